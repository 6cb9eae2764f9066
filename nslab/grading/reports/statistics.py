"""What the class's page counts: how the points are spread, and the commonest mistakes."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass

from nslab.grading.marks.grades import Grade
from nslab.grading.scoring.results import Outcome
from nslab.grading.spec import AssignmentSpec, ExerciseSpec
from nslab.lab.judging import Verdict
from nslab.lab.records import FAILED

_OPENING_COMPARISON = re.compile(
    r"^(The (result is not|values? differ|shape should)|Expected \d+ items?)[^.]*\. +"
)
_WRONG_LENGTH = re.compile(r"^Expected \d+ items?.*")
_LOCATION = re.compile(r", (on line \d+|first at .*?\])")


@dataclass(frozen=True)
class Distribution:
    """The points that the students have for one exercise or question."""

    name: str
    max_points: float
    points: list[float]

    @property
    def mean(self) -> float:
        return sum(self.points) / len(self.points)

    @property
    def bands(self) -> dict[str, int]:
        """How many students have all the points, part of them, and none."""
        counts = {"full": 0, "part": 0, "none": 0}
        for points in self.points:
            if points >= self.max_points:
                counts["full"] += 1
            elif points == 0:
                counts["none"] += 1
            else:
                counts["part"] += 1
        return counts


def distributions(
    spec: AssignmentSpec, grades: list[Grade], counted_questions: list[str]
) -> list[Distribution]:
    """One for each exercise and counted question for which somebody has points."""
    parts = [(exercise.name, exercise.points) for exercise in spec.exercises]
    parts += [
        (question.name, question.points) for question in spec.questions if question.name in counted_questions
    ]
    found = []
    for name, max_points in parts:
        everyones = [grade.points[name] for grade in grades]
        marked = [points for points in everyones if points is not None]
        if marked:
            found.append(Distribution(name, max_points, marked))
    return found


class Mistakes:
    def __init__(self) -> None:
        self.failures: dict[str, Counter[tuple[str, str]]] = defaultdict(Counter)
        """For each exercise, the number of students with each test's title and advice."""
        self.unattempted: dict[str, int] = {}

    def count(self, exercise: ExerciseSpec, outcome: Outcome) -> None:
        """A student counts once, for the first test that they fail."""
        self.unattempted.setdefault(exercise.name, 0)
        if outcome.unattempted:
            self.unattempted[exercise.name] += 1
        for test, verdict in zip(exercise.tests, outcome.verdicts):
            if verdict.status == FAILED:
                self.failures[exercise.name][test.title, _general_advice(verdict)] += 1
                return


def _general_advice(verdict: Verdict) -> str:
    """A verdict without its particulars, so that one mistake is counted as one."""
    error_type = verdict.details.get("error", "").partition(":")[0]
    if error_type:
        return f"Raises {error_type}."
    advice = _OPENING_COMPARISON.sub("", verdict.text)
    advice = _WRONG_LENGTH.sub("The result has the wrong length.", advice)
    return _LOCATION.sub("", advice)
