import dataclasses
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from nslab import training
from nslab.errors import InputError
from nslab.kernels import Forest
from nslab.structures import Tree
from nslab.training import Batches, Settings, TrainingDiverged, fit, loop
from nslab.training.checkpoint import Checkpoint
from nslab.training.device import half_precision
from nslab.training.identity.fingerprint import digest

EXAMPLES = [([1 + n % 5] * (1 + n % 4), n % 2) for n in range(40)]
SETTINGS = Settings(steps=12, lr=0.05)
SCALE = 1.0


class Net(nn.Module):
    """With dropout, running statistics and tied weights: all that a checkpoint can get wrong."""

    def __init__(self, dropout=0.3):
        super().__init__()
        self.embed, self.out = nn.Embedding(6, 4), nn.Linear(4, 6)
        self.out.weight = self.embed.weight
        self.middle = nn.Sequential(nn.BatchNorm1d(4), nn.Dropout(dropout))

    def forward(self, x):
        return self.out(self.middle(self.embed(x).mean(1)))


def loss(model, x, y):
    return SCALE * nn.functional.cross_entropy(model(x), y) * (1 + random.random() + np.random.rand())


def train(folder=None, *, build=Net, examples=EXAMPLES, loss=loss, settings=SETTINGS, **options):
    return fit(build, Batches(examples, 8), loss, settings, checkpoints=folder, **options)


def same_weights(one, other):
    return all(map(torch.equal, one.model.state_dict().values(), other.model.state_dict().values()))


def interrupt_at(step):
    def callback(progress):
        if len(progress.losses) == step:
            raise KeyboardInterrupt

    return [callback]


@pytest.fixture(autouse=True)
def save_at_every_step(monkeypatch):
    monkeypatch.setattr(loop, "SAVE_SECONDS", -1e9)
    monkeypatch.setattr(loop, "REPORT_SECONDS", 0)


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


@pytest.mark.parametrize("mixed", [False, True])
def test_an_interrupted_run_ends_with_the_same_weights(tmp_path, mixed):
    settings = dataclasses.replace(SETTINGS, mixed_precision=mixed)
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path, settings=settings, callbacks=interrupt_at(7))
    resumed, straight = train(tmp_path, settings=settings), train(settings=settings)
    assert resumed.restored == 7 and resumed.losses == straight.losses
    assert same_weights(resumed, straight)


def test_a_killed_process_resumes_in_another(tmp_path):
    script = (
        "import os, sys, tests.training.test_fit as t\nt.loop.SAVE_SECONDS, t.loop.REPORT_SECONDS = -1e9, 0\n"
        "t.train(sys.argv[1], callbacks=[lambda progress: len(progress.losses) == 5 and os._exit(9)])"
    )
    assert subprocess.call([sys.executable, "-c", script, tmp_path], cwd=Path(__file__).parents[2]) == 9
    resumed = train(tmp_path)
    assert resumed.restored == 5 and same_weights(resumed, train())


def test_a_finished_run_is_reused_unless_fresh(tmp_path):
    first, after_training = train(tmp_path), torch.rand(1)
    again, after_loading = train(tmp_path), torch.rand(1)
    assert again.restored == 12 and same_weights(first, again) and after_training == after_loading
    assert train(tmp_path, fresh=True).restored == 0


def late_difference(model, x, y):
    return loss(model, x, y) * (2 if x.shape[1] > 99 else 1)


@pytest.mark.parametrize(
    "change",
    [
        {"settings": dataclasses.replace(SETTINGS, lr=0.04)},
        {"settings": dataclasses.replace(SETTINGS, steps=13)},
        {"settings": dataclasses.replace(SETTINGS, seed=1)},
        {"build": lambda: Net(dropout=0.3001)},
        {"loss": late_difference},
        *(
            {"examples": [*EXAMPLES[:n], ([5] * len(EXAMPLES[n][0]), 3), *EXAMPLES[n + 1 :]]}
            for n in range(5)
        ),
    ],
)
def test_a_checkpoint_is_not_reused_after_a_change(tmp_path, change):
    train(tmp_path)
    assert train(tmp_path, **change).restored == 0
    assert train(tmp_path).restored == 12


def test_a_changed_global_is_noticed_by_its_gradients(tmp_path, monkeypatch):
    train(tmp_path)
    monkeypatch.setitem(globals(), "SCALE", 1.001)
    assert train(tmp_path).restored == 0


def test_a_late_change_in_generated_batches_is_noticed(tmp_path):
    def restored(last):
        def batches(step):
            return torch.randint(6, (4, 2)), torch.full((4,), last if step == 11 else 0)

        return fit(Net, batches, loss, SETTINGS, checkpoints=tmp_path).restored

    assert [restored(1), restored(1), restored(2)] == [0, 12, 0]


def test_objects_in_a_batch_are_known_by_their_contents():
    def batch(parents, words):
        forest = Forest(parents)
        forest.itself = forest
        return forest, Tree("X", words)

    used = batch([-1, 0, 0], ["a"])
    assert used[0].heights.max() == 1  # which it now caches
    assert digest(used) == digest(batch([-1, 0, 0], ["a"]))
    assert len({digest(used), digest(batch([-1, 0, 1], ["a"])), digest(batch([-1, 0, 0], ["b"]))}) == 3


def test_comments_and_line_numbers_do_not_count(tmp_path):
    def restored(comment):
        cell = {"__name__": "__main__", "loss": loss}
        exec(f"{comment}def mine(*batch):\n    {comment}    return loss(*batch)", cell)
        return train(tmp_path, loss=cell["mine"]).restored

    assert [restored("\n"), restored("# a thought\n\n")] == [0, 12]


def test_a_damaged_checkpoint_is_reported_and_replaced(tmp_path, caplog):
    train(tmp_path)
    (file,) = tmp_path.iterdir()
    file.write_bytes(file.read_bytes()[:-20])
    assert train(tmp_path).restored == 0 and "damaged" in caplog.text
    assert len(Checkpoint.load(file).losses) == 12


def test_a_crash_while_saving_leaves_the_last_checkpoint(tmp_path, monkeypatch):
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path, callbacks=interrupt_at(3))
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr("os.fsync", sys.exit)
        train(tmp_path)
    assert len(list(tmp_path.iterdir())) == 1 and train(tmp_path).restored == 3


def test_training_goes_on_when_checkpoints_cannot_be_written(tmp_path, caplog):
    (tmp_path / "file").touch()
    assert same_weights(train(tmp_path / "file"), train())
    assert caplog.text.count("cannot be written") == 1


@pytest.mark.parametrize(
    "bad, advice",
    [
        (lambda m, x, y: m(x).sum() * torch.nan, "loss became nan at step 1. Look for log"),
        (lambda m, x, y: (m(x) * 0).sqrt().sum(), "weights NaN at step 1"),
    ],
)
def test_nan_stops_with_advice_and_is_never_saved(tmp_path, bad, advice):
    with pytest.raises(TrainingDiverged, match=advice):
        train(tmp_path, loss=bad)
    assert not list(tmp_path.iterdir())


def test_misuse_is_explained():
    with pytest.raises(TypeError, match="lambda"):
        train(build=Net())
    for bad in [{"steps": 0}, {"steps": 1.5}, {"steps": 1, "lr": 0}, {"steps": 1, "seed": -1}]:
        with pytest.raises(InputError):
            train(settings=Settings(**bad))
    with pytest.raises(InputError, match="0 examples"):
        Batches([], 4)


@given(st.lists(st.lists(st.integers(1, 9), max_size=6), min_size=1, max_size=30), st.integers(1, 7))
def test_each_epoch_has_every_example_once_with_no_spare_padding(sequences, size):
    batches = Batches([(sequence, n) for n, sequence in enumerate(sequences)], size, pool=2)
    for epoch in (1, 0):
        seen = []
        for step in range(len(batches)):
            rows, numbers = batches(epoch * len(batches) + step)
            assert torch.equal(rows, training.pad([sequences[n] for n in numbers]))
            seen += numbers.tolist()
        assert sorted(seen) == list(range(len(sequences)))


def test_bucketing_saves_padding_and_epochs_differ():
    examples = [([1] * (1 + n % 20), n) for n in range(400)]
    plain, bucketed = Batches(examples, 10, pool=1), Batches(examples, 10, pool=40)
    assert (
        sum(bucketed(s)[0].numel() for s in range(40)) == 4200 < sum(plain(s)[0].numel() for s in range(40))
    )
    assert not torch.equal(bucketed(0)[1], bucketed(40)[1])


def test_sweep():
    def experiment(a, b, seed):
        return {"sum": a + b, "noise": torch.rand(1).item()}

    table = training.sweep(experiment, {"a": [1, 2], "b": range(10, 12)}, seeds=[0, 1])
    assert list(table.columns) == ["a", "b", "seed", "sum", "noise"]
    assert table["sum"].tolist() == [11, 11, 12, 12, 12, 12, 13, 13]
    assert table.groupby("seed").noise.nunique().tolist() == [1, 1] and table.noise.nunique() == 2
    with pytest.raises(InputError, match="list of one or more values for 'a'"):
        training.sweep(experiment, {"a": "adam"})
    with pytest.raises(TypeError, match="'b': None"):
        training.sweep(experiment, {"a": [1], "b": [None]})


@pytest.mark.parametrize("capability, expected", [((7, 5), torch.float16), ((8, 0), torch.bfloat16)])
def test_a_t4_gets_float16(monkeypatch, capability, expected):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: capability)
    assert half_precision(torch.device("cuda")) == expected


def test_loss_scaling_resumes_too(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "half_precision", lambda _: torch.float16)
    settings = dataclasses.replace(SETTINGS, mixed_precision=True)
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path, settings=settings, callbacks=interrupt_at(7))
    assert Checkpoint.load(next(tmp_path.iterdir())).scaler["scale"] > 1
    assert same_weights(train(tmp_path, settings=settings), train(settings=settings))


def test_an_absent_device_is_refused(monkeypatch):
    monkeypatch.setenv("NSLAB_DEVICE", "tpu")
    with pytest.raises(InputError, match="has only: .*cpu"):
        training.pick_device()


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
@pytest.mark.parametrize("mixed", [False, True])
def test_cuda_resumes_and_stays_near_the_cpu(tmp_path, mixed):
    options = {"build": lambda: Net(0), "settings": dataclasses.replace(SETTINGS, mixed_precision=mixed)}
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path, device="cuda", callbacks=interrupt_at(7), **options)
    resumed = train(tmp_path, device="cuda", **options)
    assert resumed.restored == 7
    assert resumed.losses[:3] == pytest.approx(train(**options).losses[:3], rel=0.1)
