import json
import random
import subprocess
import sys
import threading
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import stats

from nslab import training, viz
from nslab.errors import InputError, NslabError
from nslab.lab import Lab
from nslab.training.identity.keys import key_of

NOTEBOOK = """
import enum, functools, os, typing
from dataclasses import dataclass
from random import choice
import numpy as np, torch
from torch import nn
from nslab import training
from nslab.structures import Tree

SCALE, WORDS, DATA, UNUSED = 2, {"a", "b", "c"}, torch.arange(4.0), 0
TREE = Tree.from_string("(S a b)")

class Kind(enum.Enum):
    ONE = 1

class Pair(typing.NamedTuple):
    left: int = 3

@dataclass
class Config:
    width: int = 4

    @functools.cached_property
    def double(self):
        return 2 * self.width

CONFIG = Config()

class Net(nn.Linear):
    def forward(self, x):
        return super().forward(x) * SCALE

@functools.cache
def count(n):
    return 1 if n == 0 else n * count(n - 1)

@torch.no_grad()
def score(net, up, down=1):
    return net(DATA).sum() * up / down  # a comment

def experiment(size, seed, fail=None):
    if fail == "raise":
        raise KeyError("no such thing")
    if fail == "die":
        os._exit(1)
    extra = [len(WORDS) + Kind.ONE.value + Pair().left + CONFIG.double + len(TREE.leaves()) for _ in "x"]
    drawn = choice(range(10**6)), np.random.rand()
    return {"score": score(Net(4, size), count(3), 2), "drawn": drawn, "extra": extra}
"""


def notebook(source=NOTEBOOK, **names):
    namespace = {"__name__": "__main__", **names}
    exec(source, namespace)
    return SimpleNamespace(**namespace, namespace=namespace)


@pytest.fixture
def made(monkeypatch):
    """The settings of the runs that are really made in this process."""
    points, run = [], training.sweeps.grid.run
    monkeypatch.setattr(training.sweeps.grid, "run", lambda *given: points.append(given[1]) or run(*given))
    return points


def test_kept_runs_serve_a_wider_grid_and_an_interrupted_sweep(tmp_path, made):
    def interrupt(done, total):
        if done == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        training.sweep(
            notebook().experiment, {"size": [1, 2]}, [0, 1], checkpoints=tmp_path, callback=interrupt
        )
    grid = {"fail": [None], "size": [3, 2, 1]}
    resumed, after = (
        training.sweep(notebook().experiment, grid, [0, 1], checkpoints=tmp_path),
        random.random(),
    )
    assert [(point["size"], point["seed"]) for point in made[3:]] == [(3, 0), (3, 1), (2, 1)]
    unbroken = training.sweep(notebook().experiment, grid, [0, 1], checkpoints=tmp_path, fresh=True)
    assert len(made) == 12 and resumed.equals(unbroken) and random.random() == after


EDITS = {
    "global": ("= 2, {", "= 3, {"),
    "set": ('"c"}', '"d"}'),
    "tensor": ("arange(4.0)", "ones(4)"),
    "tree": ("(S a b)", "(S a c)"),
    "enum": ("ONE = 1", "ONE = 2"),
    "named-tuple": ("left: int = 3", "left: int = 4"),
    "instance": ("Config()", "Config(5)"),
    "property": ("2 * self", "3 * self"),
    "method": ("* SCALE", "+ SCALE"),
    "cached": ("1 if n", "2 if n"),
    "decorated": ("up / down", "up * down"),
    "argument-order": ("up, down=1", "down, up=1"),
    "default": ("down=1", "down=2"),
}


@pytest.mark.parametrize("edit", EDITS)
def test_whatever_an_experiment_reads_is_in_its_key(edit):
    assert key_of(notebook(NOTEBOOK.replace(*EDITS[edit])).experiment) != key_of(notebook().experiment)


def test_comments_caches_and_unread_globals_are_not():
    edited = notebook("\n\n" + NOTEBOOK.replace("a comment", "another").replace("(4.0), 0", "(4.0), 1"))
    edited.experiment(1, 0)
    assert key_of(edited.experiment) == key_of(notebook().experiment)


def test_closures_frames_and_own_modules_are_in_the_key(tmp_path, monkeypatch):
    def reading(value):
        return lambda seed: value

    frames = [pd.DataFrame({"word": ["a", last]}) for last in "bbc"]
    assert key_of(reading(frames[0])) == key_of(reading(frames[1])) != key_of(reading(frames[2]))
    (tmp_path / "sweep_helpers.py").write_text("RATE = 1\ndef rate():\n    return RATE\n")
    monkeypatch.syspath_prepend(tmp_path)
    sources = [
        "import sweep_helpers as h\ndef f(): return h.rate()",
        "def f(): from sweep_helpers import rate",
    ]
    before = {key_of(notebook(source).f) for source in sources}
    sys.modules["sweep_helpers"].RATE = 2
    assert not before & {key_of(notebook(source).f) for source in sources}
    del sys.modules["sweep_helpers"]


def test_a_changed_file_is_noticed_even_behind_a_cache(tmp_path, made):
    source = "import functools\nread = functools.cache(lambda: open(FILE).read())\nf = lambda seed: {'text': read()}"
    for text, runs in [("old", 2), ("old", 2), ("new", 4)]:
        (tmp_path / "data.txt").write_text(text)
        experiment = notebook(source, FILE=str(tmp_path / "data.txt")).f
        table = training.sweep(experiment, {}, [0, 1], checkpoints=tmp_path)
        assert table.text.tolist() == [text, text] and len(made) == runs


DAMAGE = {
    "cut": lambda raw: raw[:40],
    "empty": lambda raw: b"",
    "binary": lambda raw: b"\xff\x00\xfe",
    "list": lambda raw: b"[]",
    "altered": lambda raw: raw.replace(b"0.5", b"0.6"),
    "newer": lambda raw: json.dumps(json.loads(raw) | {"format": 2}).encode(),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_record_is_run_again(tmp_path, made, caplog, damage):
    def sweep():
        return training.sweep(lambda seed: {"x": 0.5, "y": float("nan")}, {}, [0, 1], checkpoints=tmp_path)

    first, record = sweep(), next(tmp_path.rglob("*.json"))
    record.write_bytes(DAMAGE[damage](record.read_bytes()))
    assert sweep().equals(first) and sweep().equals(first) and len(made) == 3
    assert ("is damaged" in caplog.text) == (damage != "newer")


def test_a_folder_that_cannot_be_written_costs_no_result(tmp_path, caplog):
    (tmp_path / "file").touch()
    assert len(training.sweep(lambda seed: {}, {}, [0, 1], checkpoints=tmp_path / "file")) == 2
    assert caplog.text.count("cannot be kept") == 1


def test_a_failed_run_costs_only_itself(tmp_path, made):
    experiment, grid = notebook().experiment, {"size": [1], "fail": ["raise", None]}
    with pytest.raises(KeyError, match="1 of 2 runs failed"):
        training.sweep(experiment, grid, checkpoints=tmp_path)
    table = training.sweep(experiment, grid, checkpoints=tmp_path, errors="record")
    assert [point["fail"] for point in made] == ["raise", None, "raise"]
    assert table.error.tolist() == ["KeyError: 'no such thing'", ""]
    assert table.score.isna().tolist() == [True, False]


def test_a_plain_sweep_may_return_anything_and_have_side_effects(tmp_path, caplog):
    lab, networks = Lab("plain"), {}

    def experiment(seed):
        networks[seed] = torch.nn.Linear(1, 1)
        return {"network": networks[seed], "pair": (1, 2)}

    table, after = lab.sweep("plain", experiment, runs=2), torch.rand(1)
    assert table.network[1] is networks[1] and table.pair[0] == (1, 2)
    training.seed_everything(1)
    experiment(1)
    assert torch.rand(1) == after
    with pytest.raises(InputError, match="'network' holds a Linear"):
        lab.sweep("kept", experiment, runs=1, keep=True)


def test_a_side_effect_in_a_kept_sweep_is_pointed_out(tmp_path, caplog):
    seen = []
    training.sweep(lambda seed: seen.append(seed) or {}, {}, checkpoints=tmp_path)
    assert "changes something that it reads" in caplog.text


EXERCISE = """
def double(x): return 0
def double_solution(x): return x + x
@lab.check("double")
def check(double): expect(double(2), 4)
def uses_lab(seed): return {"twice": working.double(lab.pick(smoke=3, laptop=5, full=7))}
"""


def lab_notebook(source=""):
    from nslab.lab import expect

    lab = Lab("sweeps", "smoke")
    return notebook(source + EXERCISE, lab=lab, working=lab.working, expect=expect)


def test_a_lab_keeps_runs_until_an_exercise_that_they_use_changes(made):
    book = lab_notebook()

    def twice(cell=""):
        exec(cell, book.namespace)
        return book.lab.sweep("twice", book.uses_lab, runs=1, keep=True).twice[0], len(made)

    assert twice() == twice("def other(): pass\nlab.check('other')(lambda other: None)") == (6, 1)
    assert twice("def double(x): return x * x") == (9, 2)
    assert twice("lab.profile = 'laptop'") == (25, 3)
    assert twice("lab.fresh = True") == twice("lab.fresh = False") == (25, 4)


def test_local_processes_give_the_same_rows_and_survive_a_death(made):
    book = lab_notebook(NOTEBOOK)

    def both(**point):
        return experiment(**point) | uses_lab(0) | {"key": key_of(notebook().experiment)}

    experiment, uses_lab = book.experiment, book.uses_lab
    grid = {"fail": [None, "raise", "die"], "size": [2]}
    there = book.lab.sweep("there", both, runs=1, keep=True, workers=2, errors="record", **grid)
    assert [error.split(":")[0] for error in there.error] == ["", "KeyError", "RunFailed"]
    kept = book.lab.sweep("kept", both, runs=1, keep=True, fail=[None], size=[2])
    assert not made
    book.lab.fresh = True
    here = book.lab.sweep("here", both, runs=1, keep=True, fail=[None], size=[2])
    assert made and here.equals(kept) and here.drawn[0] == there.drawn[0] and here.twice[0] == 6


def test_a_cluster_gives_the_same_rows_and_survives_a_death(tmp_path):
    distributed = pytest.importorskip("distributed")
    import dask

    experiment, grid = notebook().experiment, {"size": [1, 2]}
    local = {"n_workers": 0, "host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 0}),
        distributed.LocalCluster(processes=False, **local) as cluster,
    ):
        address = cluster.scheduler_address
        with pytest.raises(NslabError, match="has no workers"):
            training.sweep(experiment, grid, workers=address)
        command = [
            sys.executable,
            "-m",
            "distributed.cli.dask_worker",
            address,
            "--no-nanny",
            "--no-dashboard",
        ]
        command += ["--nthreads", "2", "--host", "127.0.0.1", "--local-directory", tmp_path]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as worker:
            try:
                cluster.wait_for_workers(1, timeout=120)
                there = training.sweep(experiment, grid, [0, 1], workers=address)
                with pytest.raises(KeyError, match="on the worker"):
                    training.sweep(experiment, {"size": [1], "fail": ["raise"]}, workers=address)
                with pytest.raises(training.RunFailed, match="died"):
                    training.sweep(
                        experiment,
                        {"size": [1], "fail": [None, "die"]},
                        workers=address,
                        checkpoints=tmp_path / "a",
                    )
            finally:
                worker.kill()
    assert there.equals(training.sweep(experiment, grid, [0, 1], checkpoints=tmp_path / "b"))
    assert len(list((tmp_path / "a").rglob("*.json"))) == 1


@pytest.mark.parametrize(
    "options, problem",
    [
        ({"workers": 0}, "workers must be"),
        ({"workers": "4"}, "workers must be"),
        ({"threads": 0}, "threads must be"),
        ({"errors": "ignore"}, "errors must be"),
        ({"workers": 1}, "cannot be sent"),
        ({"checkpoints": "unused"}, "when `lock` changes"),
        ({"seeds": range(10**6 + 1)}, "over the limit"),
    ],
    ids=["no-workers", "no-address", "threads", "errors", "unsendable", "unhashable", "huge"],
)
def test_bad_sweeps_are_refused(options, problem):
    lock = threading.Lock()
    with pytest.raises(InputError, match=problem):
        training.sweep(lambda seed: {"locked": lock.locked()}, {}, **options)


TABLE = pd.DataFrame(
    {"size": [8, 8, 8, 2, 2, 4], "model": list("aaaaa") + ["$b$"], "score": [1, 2, 6, 3, np.nan, 5]}
)


def test_intervals_are_students():
    found = viz.mean_intervals(TABLE, "size", "score")
    assert found.runs.tolist() == [3, 1, 1] and found.low.isna().tolist() == [False, True, True]
    expected = stats.ttest_1samp([1, 2, 6], 0).confidence_interval()
    assert found.loc[8, ["low", "high"]].tolist() == pytest.approx(list(expected))


def test_the_plot_shows_means_intervals_and_runs():
    ax = viz.plot_intervals(TABLE, "size", "score", log=True)
    line, _, (bars,) = ax.containers[0]
    assert np.allclose(line.get_xydata(), [[2, 3], [4, 5], [8, 3]])
    assert bars.get_segments()[2][1, 1] == pytest.approx(viz.mean_intervals(TABLE, "size", "score").high[8])
    ax = viz.plot_intervals(TABLE, "model", "score", by="size")
    assert [label.get_text() for label in ax.get_xticklabels()] == ["a", "$b$"] and len(ax.containers) == 3
    with pytest.raises(InputError, match="no column 'accuracy'"):
        viz.plot_intervals(TABLE, "size", "accuracy")
