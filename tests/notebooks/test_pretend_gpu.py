"""The pretend GPU of `checks/devices.py` refuses what CUDA refuses, and allows what it allows."""

import matplotlib.pyplot as plt
import pytest
import torch
from pretend_gpu import CARD, PretendGPU
from torch.nn.utils import rnn

from tests.support.files import ROOT

NAMES = {"torch": torch, "nn": torch.nn, "plt": plt, "rnn": rnn, "CARD": CARD}


def faults(code):
    """What the code does wrong, given a tensor `x` on the card and a tensor `here` on the CPU."""
    with PretendGPU(ROOT) as gpu:
        exec(code, NAMES | {"x": torch.ones(2, 3, device=CARD), "here": torch.ones(2, 3)})
    return " ".join(gpu.faults)


@pytest.mark.parametrize(
    ("code", "fault"),
    [
        ("x + torch.arange(3)", "both devices"),
        ("torch.cat([x[0].exp(), here[0]])", "both devices"),
        ("nn.Linear(3, 1)(x)", "both devices"),
        ("nn.Linear(3, 1).to(CARD)(here)", "both devices"),
        ("x.new_zeros(3) * here", "both devices"),
        ("x.T.numpy()", "NumPy"),
        ("plt.imshow(x)", "NumPy"),
        ("here[x[0].long()]", "indexed"),
        ("rnn.pack_padded_sequence(x, x[0].long())", "lengths"),
        ("torch.randn(3, device=x.device, generator=torch.Generator())", "generator"),
        ("w = nn.Linear(3, 1).to(CARD); w(x).sum().backward(); w.weight.grad + here", "both devices"),
    ],
)
@pytest.mark.filterwarnings("ignore:__array__ implementation")  # NumPy's, about torch's tensors
def test_a_fault_is_found(code, fault):
    assert fault in faults(code)


@pytest.mark.parametrize(
    "code",
    [
        "x + torch.arange(3, device=x.device) + here.to(x.device) + here.to(x) + here.sum()",
        "x.cpu().numpy(); plt.plot(x.tolist()); x.cpu() + here; here.to(CARD); here.numpy()",
        "x[here[0].long()] + x[0]",
        "rnn.pad_packed_sequence(rnn.pack_padded_sequence(x, [1, 1, 1]))[0] + x[:1]",
        "assert x.device.type == 'cuda' and here.device.type == x.cpu().device.type == 'cpu'",
    ],
)
def test_sound_code_is_allowed(code):
    assert faults(code) == ""
