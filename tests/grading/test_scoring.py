"""Scoring a class: the seed, and what stops one submission or all of them."""

import re

import pytest

from nslab.grading.scoring.exercises import score_exercises
from tests.support.classroom import Work, grades_in, write_files
from tests.support.files import edit

pytestmark = pytest.mark.slow


def test_remembered_outputs_fail_on_another_seed(tmp_path, source, nslab):
    write_files(tmp_path / "in", {"spy.ipynb": Work(source).body("factorial", "return 6 if n == 3 else 1")})
    assert nslab("grade", "a09", "in", "--out", "one", "--seed", 1)[0] == 0
    asked = re.search(r"<dt>n</dt><dd>(\d+)", (tmp_path / "one/feedback/spy.html").read_text())[1]
    write_files(
        tmp_path / "in",
        {"spy.ipynb": Work(source).body("factorial", f"return math.factorial(n) * (n in (0, 3, {asked}))")},
    )
    for seed, score in [(1, "9"), (2, "8")]:
        nslab("grade", "a09", "in", "--out", "one", "--seed", seed)
        assert grades_in(tmp_path / "one")["spy"]["score"] == score


def test_a_submission_that_defeats_the_grader_is_unreadable_and_stops_nobody(
    tmp_path, source, nslab, monkeypatch
):
    def score_or_fail(runner, cells):
        if any("trouble" in cell.source for cell in cells):
            raise RecursionError("too deep")
        return score_exercises(runner, cells)

    monkeypatch.setattr("nslab.grading.scoring.pools.score_exercises", score_or_fail)
    odd = Work(source).after("summary", "trouble = 1")
    write_files(tmp_path / "in", {"a.ipynb": odd, "b.ipynb": odd, "c.ipynb": Work(source)})
    assert nslab("grade", "a09", "in", "--out", "out", "--workers", 1)[0] == 0
    assert [row["score"] for row in grades_in(tmp_path / "out").values()] == ["", "", "9"]


def test_nobody_is_marked_if_the_solution_fails_its_own_tests(tmp_path, source, nslab):
    write_files(tmp_path / "in", {"ada.ipynb": Work(source)})
    edit(source, "factorial(0), 1,", "factorial(0), 0,")
    status, printed = nslab("grade", "a09", "in", "--out", "out")
    assert (
        status == 2
        and "solution of factorial fails" in printed
        and not (tmp_path / "out/grades.csv").exists()
    )
