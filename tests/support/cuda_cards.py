"""CUDA cards that exist only in torch's answers. They fail in the words of torch 2.13."""

import functools
import types

import pytest
import torch

from nslab.training import device

NO_KERNELS = (
    "CUDA error: no kernel image is available for execution on the device\n"
    "CUDA kernel errors might be asynchronously reported at some other API call"
)
CARDS = {
    "GTX 1080": ((6, 1), NO_KERNELS),
    "Tesla T4": ((7, 5), None),
    "Tesla V100": ((7, 0), None),
    "full A100": ((8, 0), "CUDA error: out of memory"),
}


def _install(monkeypatch, *names, mps=False, wanted=""):
    """Returns what was done to them: the cards that were `probed`, and those that were made `current`."""
    done = types.SimpleNamespace(probed=[], current=[])

    def name_of(card):
        return names[card if isinstance(card, int) else card.index or 0]

    def run_a_kernel(index):
        done.probed.append(index)
        if error := CARDS[names[index]][1]:
            raise RuntimeError(error)

    cudnn_errors = []
    if any(CARDS[name][0] < (7, 5) for name in names):
        cudnn_errors.append(
            "cuDNN version 91900 is not compatible with devices with SM < 7.5. Please install"
        )

    def cudnn_version():
        if cudnn_errors:
            raise RuntimeError(cudnn_errors.pop())

    monkeypatch.setenv("NSLAB_DEVICE", wanted)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: bool(names))
    monkeypatch.setattr(torch.cuda, "device_count", lambda: len(names))
    monkeypatch.setattr(torch.cuda, "get_device_name", name_of)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda card: CARDS[name_of(card)][0])
    monkeypatch.setattr(torch.cuda, "set_device", done.current.append)
    monkeypatch.setattr(torch.backends.cudnn, "version", cudnn_version)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
    monkeypatch.setattr(device, "_run_a_kernel", run_a_kernel)
    return done


@pytest.fixture(name="cards")
def cards_fixture(monkeypatch):
    """Call it with the names of the machine's cards."""
    yield functools.partial(_install, monkeypatch)
    device.card_fault.cache_clear()
    device._cudnn_complaint.cache_clear()
