"""`nslab doctor`."""

import pytest


@pytest.mark.slow
def test_doctor(nslab, monkeypatch):
    status, printed = nslab("doctor")
    assert status == 0 and "torch" in printed and "not yet downloaded" in printed
    monkeypatch.setenv("NSLAB_DATA_MIRROR", "nowhere")
    monkeypatch.setenv("NSLAB_DEVICE", "abacus")
    status, printed = nslab("doctor")
    assert status == 1 and "unset NSLAB_DATA_MIRROR" in printed and "set NSLAB_DEVICE=cpu" in printed
