"""`lab.claim` and `lab.replication`, from the card to the scoreboard."""

import logging
from pathlib import Path

import pytest
import torch

from nslab.course.ipynb import displayed, read_notebook
from nslab.course.source.python_code import only_calls
from nslab.errors import InputError, NslabError
from nslab.lab import Lab, effects
from nslab.lab.records import REPLICATION_MIME
from tests.support.files import append_cell
from tests.support.kernel import tagged

CLAIM = dict(paper="Euler (1750)", claim="A | B.", measure="A less B", differences="Smaller.", published="9")  # noqa: C408
WIN = effects.paired([3, 4, 5], 0, over="runs")


def test_a_verdict_needs_an_earlier_claim_and_a_measured_effect(capsys):
    lab = Lab("test")
    with pytest.raises(InputError, match="no claim called key"):
        lab.replication("key", WIN, data="real")
    lab.claim("key", **CLAIM)
    with pytest.raises(InputError, match="must come from"):
        lab.replication("key", 4.0, data="real")
    lab.findings()
    assert "| not run" in capsys.readouterr().out
    lab.replication("key", WIN, data="real")
    shown = capsys.readouterr().out
    assert "Euler (1750): reproduced." in shown and "+4.0 (95% interval +1.5 to +6.5, over 3 runs)" in shown


def test_runs_that_all_agree_are_not_said_to_have_an_interval(capsys):
    lab = Lab("test")
    lab.claim("key", **CLAIM)
    lab.replication("key", effects.paired([5, 5, 5], 0, over="runs"), data="real")
    assert "+5.0 (with no spread over 3 runs)" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("profile", "outcome"), [("smoke", "not tested"), ("laptop", "no test of the paper")]
)
def test_neither_smoke_nor_a_stand_in_reproduces_a_paper(profile, outcome, capsys):
    lab = Lab("test", profile)
    lab.claim("key", **CLAIM)
    logging.getLogger("nslab").info("A stand-in.", extra={"dataset": "corpus", "origin": "builtin"})
    capsys.readouterr()
    lab.replication("key", WIN, data="real")
    shown = capsys.readouterr().out
    assert shown.startswith(f"Euler (1750): {outcome}") and "published" not in shown


def test_a_test_item_in_training_stops_the_lab():
    lab = Lab("test")
    lab.held_out(["a b"], train=["a", "b"])
    with pytest.raises(NslabError, match="2 test items are also in training, such as 'a'"):
        lab.held_out(["c", "a", "b"], train=iter(["a", "b"]))


def test_a_leak_is_found_whatever_the_first_items_are_like():
    with pytest.raises(NslabError, match=r"1 test items are also in training, such as \(1.0, 2\)"):
        Lab("test").held_out([(), (1.0, 2)], train=["a", (1, 2)])


@pytest.mark.parametrize(
    ("test", "train", "cause"),
    [
        (torch.eye(2), torch.eye(2), "by value"),
        ([(torch.ones(2), 1)], [(torch.ones(2), 1)], "by value"),
        ([((torch.ones(2),), 1), (("a",), 1)], [((torch.ones(2),), 1), (("b",), 1)], "by value"),
        ([["a"]], [["a"]], "by value"),
        (["a", torch.ones(2)], ["a", torch.ones(2)], "by value"),
        (["a b"], [("a", "b")], "same form"),
        ([("a", "b")], [(("a", "b"), "label")], "same form"),
        ([("a", "b")], [(4, 7)], "same form"),
        (iter([]), ["a"], "no test items"),
        (["a"], [], "no training items"),
    ],
)
def test_items_among_which_no_leak_could_be_found_are_refused(test, train, cause):
    with pytest.raises(NslabError, match=cause):
        Lab("test").held_out(test, train=train)


@pytest.mark.slow
def test_the_scoreboard_shows_a_miss_and_a_seed_that_disagrees(course, nslab):
    append_cell(course, f'lab.claim("tiny.wins", **{CLAIM})')
    append_cell(
        course,
        "from nslab.lab import effects\ngain = effects.paired([-4, -3, -2], -3 * lab.seed, over='runs')",
    )
    append_cell(course, 'lab.replication("tiny.wins", gain, data="synthetic")')
    Path("README.md").write_text("Before\n<!-- scoreboard -->\nold\n<!-- end of scoreboard -->\nAfter\n")
    for seed in (0, 1):
        status, printed = nslab("run", "01a", "--store", "--seed", seed)
    assert status == 0 and "over 3 runs): inconclusive" in printed
    row = r"| Euler (1750): A \| B. | **not reproduced**; inconclusive on seed 1 |"
    readme = Path("README.md").read_text()
    assert "|  |  | [Euler 1750](notebooks/01a_tiny.ipynb)† |" in readme
    assert "0 reproduced, 0 inconclusive, 1 not reproduced" in readme
    assert readme.startswith("Before") and readme.endswith("After\n") and "old" not in readme
    assert (
        f"{row} A less B: -3.0 (95% interval -5.5 to -0.52, over 3 runs)"
        in Path("docs/results.md").read_text()
    )
    assert nslab("build", "--check")[0] == 0

    notebook = read_notebook(Path("notebooks/01a_tiny.ipynb"))
    (record,) = displayed(notebook, REPLICATION_MIME)
    assert (
        record["interval"] == pytest.approx([-5.484, -0.516], abs=1e-3)
        and record["verdict"] == "not reproduced"
    )
    assert [cell["source"].splitlines()[1][:9] for cell in tagged(notebook, "record")] == [
        "lab.claim",
        "lab.repli",
    ]

    Path("solutions/labs/01b_other.py").write_text(Path("solutions/labs/01a_tiny.py").read_text())
    assert nslab("run", "01b", "--store")[0] == 0
    assert "Not counted" not in Path("README.md").read_text()
    append_cell(course, "changed = True")
    nslab("build")
    assert "has changed after the stored run:** 01a." in Path("README.md").read_text()


@pytest.mark.parametrize(
    ("code", "folded"),
    [
        ("lab.finding(1)\nif gpt2:\n    lab.finding(2)\nelse:\n    lab.finding(3)", True),
        ("if gpt2:\n    lab.finding(2)\nelse:\n    print(3)", False),
        ("if gpt2:\n    score = 2\n    lab.finding(score)", False),
        ("# nothing", False),
    ],
)
def test_a_cell_of_findings_is_folded_even_if_some_depend_on_a_model(code, folded):
    assert only_calls(code, ["lab.finding"]) is folded
