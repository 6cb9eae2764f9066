"""Small work gets one thread, large work the cores that are free, and the user whatever they ask for."""

import pytest
import torch
from torch import nn

from nslab import threads, training
from nslab.lab import Lab

LARGE = nn.Linear(2500, 2500, device="meta")


@pytest.fixture(autouse=True)
def four_cores(monkeypatch):
    """A machine on which nobody has set anything, and torch's count is only noted."""
    count = [4]
    for name in ("OMP_NUM_THREADS", "MKL_NUM_THREADS"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    monkeypatch.setattr(torch, "get_num_threads", lambda: count[-1])
    monkeypatch.setattr(torch, "set_num_threads", count.append)
    for name, value in [("_ours", 4), ("_TORCHS_DEFAULT", 4), ("cores", lambda: 4)]:
        monkeypatch.setattr(threads, name, value)


def threads_in_fit():
    seen = []

    def loss(model, x):
        seen.append(torch.get_num_threads())
        return model(x).sum()

    training.fit(lambda: nn.Linear(1, 1), [(torch.ones(1),)], loss, training.Settings(1))
    return seen[0]


def test_a_small_model_trains_on_one_thread_and_only_a_lab_keeps_it_so():
    assert (threads_in_fit(), torch.get_num_threads()) == (1, 4)
    Lab("threads")
    assert (threads_in_fit(), torch.get_num_threads()) == (1, 1)
    assert threads.threads_to_train(LARGE) == 4
    assert threads.threads_to_train(nn.Embedding(10**5, 300, device="meta")) == 1


def test_a_count_set_in_code_wins_even_over_the_set_up_cell():
    Lab("threads")
    torch.set_num_threads(4)
    Lab("threads")
    assert threads_in_fit() == 4
    torch.set_num_threads(2)
    assert threads.threads_to_train(LARGE) == 2


def test_a_count_set_in_the_environment_wins(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "4")
    Lab("threads")
    assert threads_in_fit() == 4


def test_a_fixed_count_holds_for_models_of_any_size():
    Lab("threads")
    assert training.sweep(lambda seed: {"n": threads.threads_to_train(LARGE)}, {}).n[0] == 4
    with threads.fixed_threads(1):
        assert threads.threads_to_train(LARGE) == 1


@pytest.mark.parametrize("busy_cores, count", [(0.1, 4), (1.0, 3), (2.5, 1), (9, 1)])
def test_a_large_model_is_called_on_the_idle_cores(monkeypatch, busy_cores, count):
    Lab("threads")
    monkeypatch.setattr(threads._load, "busy_cores", lambda: busy_cores)
    with threads.using_idle_cores(LARGE):
        assert torch.get_num_threads() == count
    with threads.using_idle_cores(nn.Linear(9, 9)):
        assert torch.get_num_threads() == 1
    assert threads.users_choice() is None
