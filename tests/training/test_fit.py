"""The training loop, and the choice of a device."""

import pytest
import torch
from torch import nn

from nslab import training
from nslab.errors import InputError
from nslab.training import Batches, Settings, fit
from nslab.training.device import half_precision
from tests.support.tiny_training import Net, train


def test_the_loop_equals_an_obvious_one():
    x, y = torch.arange(8.0).view(4, 2), torch.ones(4, 1)
    settings = Settings(10, lr=0.1, weight_decay=0.2, warmup=0.2)
    run = fit(lambda: nn.Linear(2, 1), [(x, y)], lambda m, x, y: (m(x) - y).square().mean(), settings)
    training.seed_everything(0)
    twin = nn.Linear(2, 1)
    optimizer = torch.optim.AdamW(twin.parameters(), weight_decay=0.2)
    for share in [0.5, 1, 1, 1, 1, 1, 0.8, 0.6, 0.4, 0.2]:
        optimizer.zero_grad()
        (twin(x) - y).square().mean().backward()
        nn.utils.clip_grad_norm_(twin.parameters(), 1)
        optimizer.param_groups[0]["lr"] = 0.1 * share
        optimizer.step()
    torch.testing.assert_close(run.model.weight, twin.weight)
    assert not run.model.training and len(run.losses) == 10


def test_misuse_is_explained():
    with pytest.raises(TypeError, match="lambda"):
        train(build=Net())
    for bad in [{"steps": 0}, {"steps": 1.5}, {"steps": 1, "lr": 0}, {"steps": 1, "seed": -1}]:
        with pytest.raises(InputError):
            train(settings=Settings(**bad))
    with pytest.raises(InputError, match="0 examples"):
        Batches([], 4)


@pytest.mark.parametrize("capability, expected", [((7, 5), torch.float16), ((8, 0), torch.bfloat16)])
def test_a_t4_gets_float16(monkeypatch, capability, expected):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: capability)
    assert half_precision(torch.device("cuda")) == expected


def test_an_absent_device_is_refused(monkeypatch):
    monkeypatch.setenv("NSLAB_DEVICE", "tpu")
    with pytest.raises(InputError, match="has only: .*cpu"):
        training.pick_device()
