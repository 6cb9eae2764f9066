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


@pytest.mark.parametrize(
    ("code", "why"),
    [
        ("x.sum().item()", "item reads"),
        ("assert x.all()", "bool reads"),
        ("x.cpu()", "to the host"),
        ("here.to(CARD)", "to the card"),
        ("torch.tensor([1], device=CARD)", "to the card"),
        ("x[x > 0]", "mask"),
        ("x[[0, 1]]", "index is copied"),
        ("x[:, here[0].long()]", "index is copied"),
        ("x[x.argmax()]", "index is read"),
        ("x.nonzero()", "size"),
        ("x[0].repeat_interleave(x[1].long())", "size"),
        ("x.to(CARD).exp()[x[0].long()].repeat_interleave(2); torch.zeros(2, device=CARD)", None),
        ("x[x > 0] = 0; x[0, 1:]; torch.where(x > 0, x, 0); here.sum().item()", None),
        ("x.requires_grad_().exp().sum().backward(); nn.utils.clip_grad_norm_([x], 1, foreach=True)", None),
    ],
)
def test_waits_for_the_card_are_counted(code, why):
    with PretendGPU(ROOT) as gpu:
        names = NAMES | {"x": torch.ones(2, 3, device=CARD), "here": torch.ones(2, 3)}
        gpu.counts_waits = True
        exec(code, names)
    assert [why in line for line in gpu.waits.elements()] == ([True] if why else [])
