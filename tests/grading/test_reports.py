"""The pages, and what they count."""

import re

from nslab.grading.reports.pages import page_names
from nslab.grading.reports.statistics import Distribution, Mistakes
from nslab.grading.scoring.results import Outcome
from nslab.lab.judging import Verdict
from nslab.lab.records import FAILED, NOT_ATTEMPTED, PASSED


def test_feedback_files_have_legal_distinct_names():
    names = page_names(["ada", "Bo", "bo", "a/b", "a:b", "CON", "..", "é" * 300])
    assert names["ada"] == "ada.html" and len({name.casefold() for name in names.values()}) == 8
    assert all(re.fullmatch(r"[\w.-]{1,100}", name) and name != "CON.html" for name in names.values())


def test_points_fall_into_three_bands():
    assert Distribution("double", 3, [3, 3, 1.5, 0]).bands == {"full": 2, "part": 1, "none": 1}
    assert Distribution("worth nothing", 0, [0]).bands == {"full": 1, "part": 0, "none": 0}


def test_a_student_counts_once_for_a_mistake_whatever_its_particulars(spec):
    factorial = spec.exercises[1]
    mistakes = Mistakes()
    for line in (3, 8):
        failure = Verdict(FAILED, f"The result is not 6. It never returns, on line {line}.")
        mistakes.count(factorial, Outcome([Verdict(PASSED), failure, failure]))
    mistakes.count(factorial, Outcome([Verdict(NOT_ATTEMPTED)] * 3))
    assert mistakes.failures == {"factorial": {("Larger numbers.", "It never returns."): 2}}
    assert mistakes.unattempted == {"factorial": 1}
