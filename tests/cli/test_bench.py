"""`nslab doctor --bench`, on the CPU alone and with a pretend GPU that may do its sums wrongly."""

import getpass
from pathlib import Path

import pytest
import torch
from pretend_gpu import CARD, PretendGPU, on_card

from nslab.course.student import bench, workloads
from nslab.course.student.workloads import WORKLOADS, Workload
from tests.support.cuda_cards import cards_fixture  # noqa: F401
from tests.support.files import ROOT

TREE_FOLD = WORKLOADS[2]


@pytest.fixture(autouse=True)
def quick(monkeypatch, cards):
    cards()  # none, whatever this machine has
    monkeypatch.setattr(bench, "TIMINGS", 1)
    monkeypatch.setattr(bench, "SHORTEST_TIMING", 0)
    monkeypatch.setattr(bench, "WORKLOADS", [TREE_FOLD])
    for name, size in {"STEPS": 2, "BATCH": 3, "WORDS": 10}.items():
        monkeypatch.setattr(workloads, name, size)


@pytest.fixture
def waits(monkeypatch):
    """Gives the benchmark a pretend GPU, and lists each time that it waits for it."""
    waits = []
    monkeypatch.setattr(bench, "_other_devices", lambda: [CARD])
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda _: "a pretend GPU")
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: (7, 5))
    monkeypatch.setattr(torch.cuda, "synchronize", waits.append)
    monkeypatch.setattr(torch.backends.cudnn, "is_acceptable", lambda _: False)
    return waits


class FaultyGPU(PretendGPU):
    """One function's results on the card are spoilt."""

    def __init__(self, function, spoil):
        super().__init__(ROOT)
        self.function = function
        self.spoil = spoil

    def __torch_function__(self, func, types, args=(), kwargs=None):
        result = super().__torch_function__(func, types, args, kwargs)
        if func.__name__ != self.function or not on_card(result):
            return result
        spoilt = self.spoil(result)
        spoilt.untyped_storage().on_card = True
        return spoilt


def crash(_):
    raise RuntimeError(f"cannot load '{Path.home() / 'my lib' / 'kernels.so'}'\nand much more")


def test_the_cpu_alone_is_timed_and_not_said_to_agree(nslab):
    status, printed = nslab("doctor", "--bench")
    assert status == 0 and " ms" in printed and torch.__version__ in printed and "1 thread" in printed
    assert "nothing was compared" in printed and "agree" not in printed
    assert "/" not in printed and getpass.getuser() not in printed.split()


@pytest.mark.slow
def test_every_workload_agrees_on_a_sound_device(nslab, waits, monkeypatch):
    monkeypatch.setattr(bench, "WORKLOADS", WORKLOADS)
    with PretendGPU(ROOT) as gpu:
        status, printed = nslab("doctor", "--bench")
    assert status == 0 and printed.count("agrees (") == len(WORKLOADS), printed
    assert gpu.faults == []
    assert waits == [CARD] * 2 * len(WORKLOADS)  # before each clock is started, and before it is read


@pytest.mark.parametrize(
    ("spoil", "verdict"),
    [
        (lambda x: 1.01 * x, "DISAGREES"),
        (lambda x: x + 0.05 * (x - x.detach()), "DISAGREES: the gradients"),
        (lambda x: x * torch.nan, "FAILED"),
        (crash, "FAILED: RuntimeError: cannot load '[a path]\n"),
    ],
)
def test_a_device_that_gives_wrong_numbers_or_none_is_caught(nslab, waits, spoil, verdict):
    with FaultyGPU("tanh", spoil):
        status, printed = nslab("doctor", "--bench")
    assert status == 1 and verdict in printed and "agrees" not in printed


def test_a_failure_on_the_cpu_stops_no_other_workload_and_is_no_agreement(nslab, waits, monkeypatch):
    def prepare(device):
        return crash(device) if device.type == "cpu" else TREE_FOLD.prepare(device)

    monkeypatch.setattr(bench, "WORKLOADS", [Workload("broken", prepare), TREE_FOLD])
    with PretendGPU(ROOT):
        status, printed = nslab("doctor", "--bench")
    assert status == 1 and "not compared" in printed and printed.count("agrees") == 1


def test_a_card_without_kernels_is_a_failure(nslab, cards):
    cards("GTX 1080")
    status, printed = nslab("doctor", "--bench")
    assert status == 1 and "no kernels for the GTX 1080" in printed


def test_every_working_device_is_timed_whatever_labs_are_told_to_use(cards):
    cards("GTX 1080", "Tesla T4", mps=True, wanted="cpu")
    assert bench._other_devices() == [torch.device("cuda:1"), torch.device("mps")]
