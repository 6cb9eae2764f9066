"""Scoring a class: the seed, and what stops one submission or all of them."""

import math

import pytest
from bs4 import BeautifulSoup

from nslab.grading.scoring.exercises import score_exercises
from nslab.grading.scoring.trials import WITHHELD
from tests.support.classroom import Work, grades_in, write_files
from tests.support.files import edit

pytestmark = pytest.mark.slow


def test_what_feedback_shows_earns_nothing_in_a_resubmission(tmp_path, source, nslab):
    write_files(tmp_path / "in", {"spy.ipynb": Work(source).body("factorial", "return 6 if n == 3 else 7")})
    assert nslab("grade", "a09", "in", "--out", "out", "--seed", 1)[0] == 0
    feedback = BeautifulSoup((tmp_path / "out/feedback/spy.html").read_text(), "html.parser")
    asked = [term.find_next("dd").text for term in feedback.find_all("dt", string="n")]
    expected = [term.find_next("dd").text for term in feedback.find_all("dt", string="expected")]
    assert asked[1] == "0" and expected[1] == WITHHELD  # the empty product is the same case for every seed
    assert expected[0].startswith(str(math.factorial(int(asked[0])))[:50])

    pasted = Work(source).body("factorial", f"return {{3: 6, {asked[0]}: math.factorial({asked[0]})}}.get(n)")
    write_files(tmp_path / "in", {"spy.ipynb": pasted, "late_friend.ipynb": pasted})
    assert nslab("grade", "a09", "in", "--out", "out", "--seed", 1)[0] == 0
    assert [row["factorial"] for row in grades_in(tmp_path / "out").values()] == ["1", "1"]
    assert nslab("grade", "a09", "in", "--out", "unshown", "--seed", 1)[0] == 0
    assert grades_in(tmp_path / "unshown")["spy"]["factorial"] == "2"  # so the pasted value was the right one


def test_a_submission_that_defeats_the_grader_is_unreadable_and_stops_nobody(
    tmp_path, source, nslab, monkeypatch
):
    def score_or_fail(runner, cells, *rest):
        if any("trouble" in cell.source for cell in cells):
            raise RecursionError("too deep")
        return score_exercises(runner, cells, *rest)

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
