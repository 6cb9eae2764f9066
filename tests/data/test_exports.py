"""What `nslab.data` offers."""

from nslab import data


def test_every_loader_is_exported():
    assert {"load_agreement", "load_clutrr", "load_craft", "load_geoquery", "load_sst"} <= set(data.__all__)
    assert set(data.__all__) <= set(vars(data))
