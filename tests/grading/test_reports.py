"""What the class's page counts."""

from nslab.grading.reports.statistics import Distribution, Mistakes
from nslab.grading.scoring.results import Outcome
from nslab.lab.judging import Verdict
from nslab.lab.records import FAILED, NOT_ATTEMPTED, PASSED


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
