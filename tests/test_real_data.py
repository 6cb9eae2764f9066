"""A test that lacks its data skips on a developer's machine, and fails in GitHub's workflow."""

import pytest

from nslab.data import DataUnavailable, hub
from tests.support import real_data


def unavailable(name):
    raise DataUnavailable(f"could not fetch {name}")


@pytest.mark.parametrize(("setting", "outcome"), [("", pytest.skip.Exception), ("1", pytest.fail.Exception)])
def test_a_lack_of_data_fails_only_where_data_is_required(tmp_path, monkeypatch, setting, outcome):
    monkeypatch.setenv("NSLAB_REQUIRE_DATA", setting)
    monkeypatch.setattr(hub, "fetch_model", unavailable)
    either = (pytest.skip.Exception, pytest.fail.Exception)  # or a wrong skip would skip this test
    with pytest.raises(either, match="the data mirror lacks") as no_mirror:
        real_data.require_mirror(tmp_path)
    with pytest.raises(either, match="could not fetch") as no_model:
        real_data.require_model(real_data.MODELS[0])
    assert no_mirror.type is no_model.type is outcome
