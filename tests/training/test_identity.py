"""What the digest of a value covers, and what it passes over."""

import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch

from nslab.kernels import Forest
from nslab.structures import Tree
from nslab.training.identity.code import Unrecognisable
from nslab.training.identity.values import digest
from tests.support.experiments import NOTEBOOK, notebook
from tests.support.files import ROOT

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
    "keyword": ("count(3)", "count(n=3)"),
    "default": ("down=1", "down=2"),
}


@pytest.mark.parametrize("edit", EDITS)
def test_whatever_an_experiment_reads_is_in_its_key(edit):
    assert digest(notebook(NOTEBOOK.replace(*EDITS[edit])).experiment) != digest(notebook().experiment)


def test_comments_caches_and_unread_globals_are_not():
    edited = notebook("\n\n" + NOTEBOOK.replace("a comment", "another").replace("(4.0), 0", "(4.0), 1"))
    edited.experiment(1, 0)
    assert digest(edited.experiment) == digest(notebook().experiment)


def test_closures_frames_and_own_modules_are_in_the_key(tmp_path, monkeypatch):
    def reading(value):
        return lambda seed: value

    frames = [pd.DataFrame({"word": ["a", last]}) for last in "bbc"]
    assert digest(reading(frames[0])) == digest(reading(frames[1])) != digest(reading(frames[2]))
    (tmp_path / "sweep_helpers.py").write_text("RATE = 1\ndef rate():\n    return RATE\n")
    monkeypatch.syspath_prepend(tmp_path)
    sources = [
        "import sweep_helpers as h\ndef f(): return h.rate()",
        "def f(): from sweep_helpers import rate",
    ]
    before = {digest(notebook(source).f) for source in sources}
    sys.modules["sweep_helpers"].RATE = 2
    assert not before & {digest(notebook(source).f) for source in sources}
    del sys.modules["sweep_helpers"]


def test_objects_in_a_batch_are_known_by_their_contents():
    def batch(parents, words):
        forest = Forest(parents)
        forest.itself = forest
        return forest, Tree("X", words)

    used = batch([-1, 0, 0], ["a"])
    assert used[0].heights.max() == 1  # which it now caches
    assert digest(used) == digest(batch([-1, 0, 0], ["a"]))
    assert len({digest(used), digest(batch([-1, 0, 1], ["a"])), digest(batch([-1, 0, 0], ["b"]))}) == 3


def test_the_names_of_keyword_arguments_count():
    one, other = (notebook(f"def f(g): return g({name}=1)").f for name in "ab")
    assert digest(one) != digest(other)


def test_a_tensor_is_known_by_its_values_and_not_its_layout():
    square = torch.arange(4.0).view(2, 2)
    assert digest(square.t()) == digest(square.t().contiguous()) != digest(square)
    assert digest(square[:, 0]) == digest(torch.tensor([0.0, 2.0]))
    assert len({digest(square.to(kind)) for kind in (torch.bfloat16, torch.float16, torch.bool)}) == 3


def test_a_masked_array_is_known_by_its_mask_too():
    assert digest(np.ma.array([1, 2], mask=[0, 1])) != digest(np.ma.array([1, 2], mask=[1, 0]))


@pytest.mark.slow
def test_the_digest_is_the_same_in_a_process_that_orders_sets_differently():
    script = (
        "from tests.support.experiments import notebook\nfrom nslab.training.identity.values import digest\n"
        "print(digest(notebook().experiment))"
    )
    environment = os.environ | {"PYTHONHASHSEED": "12345"}
    there = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, env=environment, text=True)
    assert there.strip() == digest(notebook().experiment)


def test_what_cannot_be_hashed_is_named():
    cell = notebook("import torch\nghost = torch.ones(2, device='meta')\nf = lambda: ghost")
    with pytest.raises(Unrecognisable, match="when `ghost` changes"):
        digest(cell.f)
