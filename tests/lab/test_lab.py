import random

import numpy as np
import pytest
import torch
from torch import nn

from nslab.data import cache
from nslab.errors import NslabError
from nslab.lab import Assignment, CheckFailed, Lab, expect, judging, require
from nslab.lab.claims.findings import Finding
from nslab.lab.pretend_device import allowing_moves

CHECK = """
@lab.check("double")
def check_double(double):
    expect(double(3), 6, given={"x": 3}, mistakes=[(9, "That is the square.")])
"""
SOLUTION = "def double_solution(x): return 2 * x"


@pytest.fixture
def cell(capsys, monkeypatch):
    """Runs code as the next cell of a notebook, and returns what it showed."""
    namespace = {"__name__": "__main__", "lab": Lab("test"), "expect": expect, "require": require}
    namespace["working"] = namespace["lab"].working
    count = []
    monkeypatch.setattr("nslab.lab.exercises._current_cell", lambda: len(count))

    def run(code):
        count.append(code)
        capsys.readouterr()
        exec(code, namespace)
        return capsys.readouterr().out

    run.namespace = namespace
    return run


def test_stub_then_wrong_then_right_then_run_again(cell):
    cell("def double(x): raise NotImplementedError")
    assert cell(CHECK) == "double: not attempted.\n"
    cell(SOLUTION)
    assert cell("print(working.double(1), working.double(2))").count("folded solution") == 1
    cell("def double(x): return x * x")
    assert "That is the square.\n  x: 3\n  expected: 6\n  obtained: 9" in cell(CHECK)
    assert cell("print(working.double(5), double(5))") == "10 25\n"
    assert "0 of 1" in cell("lab.summary()")
    cell("def double(x): return x + x")
    for _ in range(2):
        assert "double: passed" in cell(CHECK)
        cell(SOLUTION)
        assert cell("print(working.double is double)") == "True\n"
        assert "1 of 1" in cell("lab.summary()")


def test_a_pass_does_not_outlive_the_code_that_earned_it(cell):
    cell("FACTOR = 2\ndef double(x):\n    print('debugging')\n    return FACTOR * x")
    assert "debugging" in cell(CHECK + SOLUTION)
    cell("FACTOR = 5")
    assert (
        cell("print(working.double(1))") == "Using the folded solution for double, until yours passes.\n2\n"
    )


@pytest.mark.parametrize(
    "attempt, shown",
    [
        ("def double(x): return x / 0", "x: 3\n  at: line 1 of double\n  error: ZeroDivisionError"),
        ("def double(x): x * 2", "`return` missing"),
        ("def double(x): raise SystemExit", "SystemExit"),
        ("def double(x): return double(x)", "RecursionError"),
        ("def double(x): return working.double(x)", "call it directly"),
        ("def double(x):\n    import torch\n    return torch.nn.Module()(x)", "missing the required"),
        ("def twice(x): return 2 * x", "not defined: run its cell, and keep its name"),
        (
            "def double(x):\n    while True:\n        try: x += 1\n        except Exception: pass",
            "never ends",
        ),
    ],
)
def test_accidents_become_verdicts(cell, monkeypatch, attempt, shown):
    monkeypatch.setattr(judging, "CHECK_SECONDS", 0.2 if "while" in attempt else 60)
    cell(attempt)
    assert shown in cell(CHECK + SOLUTION)
    assert cell("print(working.double(4))").endswith("8\n")


def test_skipped_cells_are_explained(cell):
    with pytest.raises(AttributeError, match="run the cells above"):
        cell("working.double")
    with pytest.raises(NslabError, match="run the solution cell"):
        cell(CHECK + "working.double")


def test_running_the_set_up_again_keeps_the_checks(cell):
    cell("def double(x): return 2 * x" + CHECK)
    again = Lab("test", seed=1).continuing(cell.namespace["lab"])
    assert again.working.double is cell.namespace["double"]


def test_a_check_has_its_own_randomness():
    def draw():
        return random.random(), np.random.rand(), torch.rand(1).item()

    Lab("test")
    undisturbed, seen = [draw(), draw()], []
    Lab("test")
    for expected in undisturbed:
        judging.judge(lambda _: seen.append(draw()), None)
        assert draw() == expected
    assert seen[0] == seen[1]


def test_a_student_s_passing_code_gets_its_own_checkpoint(cell):
    cell.namespace.update(torch=torch, nn=nn)
    train = "lab.train('m', lambda: nn.Linear(1, 1), [(torch.ones(1),)], lambda m, x: working.double(m(x)).sum(), steps=4)"
    cell(CHECK + SOLUTION)
    assert "checkpoint" not in cell(train)
    assert "Loaded from a checkpoint at step 4" in cell(train)
    cell("def double(x): return x + x")
    assert "checkpoint" not in cell(train)
    assert "lab.fresh = True" in cell(train)
    assert "checkpoint" not in cell("lab.fresh = True\n" + train)


@pytest.mark.parametrize(
    "obtained, expected, problem",
    [
        (torch.ones(3, 1), torch.ones(3), r"shape should be \[3\], but it is \[3, 1\]"),
        (torch.tensor([1.0, torch.nan]), torch.ones(2), r"first at \[1\]"),
        (torch.ones(2), torch.ones(2, dtype=torch.bool), "type bool"),
        (torch.tensor([1_000_001]), torch.tensor([1_000_000]), "differ"),
        (torch.ones(2), 1.0, "Expected a float, but got a Tensor"),
        (1.0, torch.ones(2), "Expected a Tensor"),
        ("ab", ("a", "b"), "Expected a tuple, but got a str"),
        ([1], [1, 2], "Expected 2 items"),
        ({"a": 1}, {"b": 1}, "keys differ: .b. is missing"),
        ({"a": 1, "b": 1}, {"b": 1}, ".a. should not be there"),
        (float("nan"), 0.0, "not the expected"),
    ],
)
def test_expect_rejects(obtained, expected, problem):
    with pytest.raises(CheckFailed, match=problem):
        expect(obtained, expected)


@pytest.mark.parametrize(
    "obtained, expected",
    [
        ([1, (2, 3)], (1, [2, 3])),
        (np.float32(0.1), 0.1),
        (torch.tensor(2.0), 2.0),
        (np.ones(2), torch.ones(2)),
    ],
)
def test_expect_accepts_equivalent_forms(obtained, expected):
    assert expect(obtained, expected) is None


@pytest.mark.parametrize(
    "profile, data, holds, published",
    [
        ("laptop", "real", True, 9),
        ("full", "synthetic", True, 9),
        ("laptop", "builtin", True, None),
        ("smoke", "real", None, None),
    ],
)
def test_findings(monkeypatch, profile, data, holds, published):
    shown = []
    monkeypatch.setattr("nslab.lab.cards.show", shown.append)
    lab = Lab("test", profile, seed=2)
    lab.finding("k", "<b>", torch.tensor(7.5), holds=np.True_, data=data, published=9, source="s")
    record = shown[-1]["application/vnd.nslab.finding+json"]
    expected = {"key": "k", "claim": "<b>", "value": 7.5, "published": published, "holds": holds}
    assert record.items() >= (expected | {"profile": profile, "data": data, "seed": 2}).items()
    assert "&lt;b&gt;" in shown[-1]["text/html"]
    assert ("stand-in" in shown[-1]["text/plain"]) == (data == "builtin")


@pytest.mark.parametrize("setting", [{"profile": "Laptop"}, {"data": "yes"}, {"seed": "0"}])
def test_a_mistyped_parameter_is_named(setting):
    with pytest.raises(ValueError, match=f"(?i){next(iter(setting))}"):
        Lab("test", **setting)


def test_a_check_on_the_meta_device_accepts_a_tensor_that_is_moved_afterwards():
    judge = judging.judge

    @allowing_moves
    def check(ramp):
        x = torch.ones(3)
        with torch.device("meta"):
            obtained = ramp(x)
        expect(obtained, torch.tensor([1.0, 2, 3]))

    assert judge(check, lambda x: x + torch.arange(3).to(x.device)).status == "passed"
    assert judge(check, lambda x: x - torch.arange(3).to(x.device)).text.startswith("The values differ")
    assert "without `device=`" in judge(check, lambda x: x + torch.arange(3)).text
    with torch.device("meta"):  # as when one exercise calls another through `working`
        assert judge(check, lambda x: x.cumsum(0)).status == "passed"


@pytest.mark.parametrize(
    ("value", "shown"),
    [(0, "0.0"), (0.0437, "0.044"), (2.266, "2.27"), (-7.5, "-7.5"), (9.999, "10.0"), (86.74, "86.7")],
)
def test_a_small_finding_keeps_the_digits_that_tell_it_from_its_rival(value, shown):
    assert Finding("k", "", value, None, "", True, "laptop", "real", 0).measured == shown


@pytest.mark.parametrize(
    ("value", "unit", "shown"),
    [(4.0, "of 8 runs", "4 of 8 runs"), (-0.0, "examples", "0 examples"), (4.5, "steps", "4.5 steps")],
)
def test_a_count_has_no_decimal_point(value, unit, shown):
    assert Finding("k", "", value, None, "", True, "laptop", "real", 0, unit).measured == shown


@pytest.mark.parametrize("kind", [Lab, Assignment])
def test_a_notebooks_check_on_the_meta_device_is_fair(cell, kind):
    cell.namespace.update(torch=torch, lab=kind("test"))
    check = """
@lab.check("ramp")
def check_ramp(ramp):
    x = torch.ones(2)
    with torch.device("meta"):
        obtained = ramp(x)
    expect(obtained, torch.tensor([1.0, 2.0]))
"""
    assert "not attempted" in cell("def ramp(x): raise NotImplementedError" + check)
    assert "ramp: passed" in cell("def ramp(x): return x + torch.arange(2).to(x.device)" + check)
    assert "would fail on a GPU" in cell("def ramp(x): return x + torch.arange(2)" + check)


def load(name, mode):
    return cache.real_or_none(lambda: "the data", mode, name, name, "real", "a stand-in")


def label(lab, monkeypatch, declared="real"):
    shown = []
    monkeypatch.setattr("nslab.lab.cards.show", shown.append)
    lab.finding("k", "A claim.", 1, holds=True, data=declared, published=2, source="s")
    record = shown[-1]["application/vnd.nslab.finding+json"]
    assert (record["published"] is None) == (record["data"] == "builtin")
    return record["data"]


def test_a_finding_is_not_real_once_any_stand_in_has_been_loaded(monkeypatch):
    lab = Lab("test")
    load("test set", "real")
    assert label(lab, monkeypatch) == "real"
    load("training set", "builtin")
    assert label(lab, monkeypatch) == "builtin"
    assert label(lab, monkeypatch, "synthetic") == "synthetic"


def test_a_stand_in_counts_until_the_set_up_and_the_loading_are_run_again(monkeypatch):
    lab = Lab("test")
    load("training set", "builtin")
    load("training set", "real")
    assert label(lab, monkeypatch) == "builtin"
    lab = Lab("test").continuing(lab)
    assert label(lab, monkeypatch) == "builtin"
    load("training set", "real")
    assert label(lab, monkeypatch) == "real"


def test_recognising_a_run_announces_no_solution_that_it_does_not_use(cell):
    cell.namespace.update(torch=torch, nn=nn)
    cell(CHECK + SOLUTION)
    loss = "lambda m, x: m(x).sum() if len(x) else working.double(x) + working.not_reached_yet"
    assert "folded" not in cell(
        f"lab.train('m', lambda: nn.Linear(1, 1), [(torch.ones(1),)], {loss}, steps=2)"
    )


def test_the_solution_is_announced_once_and_again_if_it_takes_over(cell):
    cell("FACTOR = 5\ndef double(x): return FACTOR * x")
    cell(CHECK + SOLUTION)
    assert "until yours passes" in cell("working.double(1)")
    assert cell("working.double(1)") == ""
    assert cell("FACTOR = 2\nworking.double(1)") == ""
    assert "yours no longer passes" in cell("FACTOR = 5\nworking.double(1)")
    assert cell("working.double(1)") == ""


def test_a_crash_on_an_object_that_cannot_be_shown_is_still_a_verdict():
    class Unprintable:
        def __repr__(self):
            raise AttributeError("not built yet")

    def attempt(tree):
        return tree.children

    verdict = judging.judge(lambda answer: answer(Unprintable()), attempt)
    assert verdict.text == "Your code raised an error."
    assert verdict.details["tree"] == "a Unprintable"
