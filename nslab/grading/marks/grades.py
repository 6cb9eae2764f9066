"""One student's grade: the scores of their code, with the entered marks on top."""

import sys
from dataclasses import dataclass, field
from typing import Any

from nslab.grading.marks.sheets import format_points, to_csv
from nslab.grading.scoring.records import StudentRecord
from nslab.grading.scoring.results import Outcome
from nslab.grading.spec import AssignmentSpec
from nslab.grading.store import Marks

GRADED = "graded"
FLAGGED = "flagged"
UNMARKED = "unmarked"
UNREADABLE = "unreadable"


@dataclass
class Grade:
    record: StudentRecord
    max_score: float
    points: dict[str, float | None] = field(default_factory=dict)
    """For each exercise, and for each question once marking has begun: None until this one is marked."""
    comments: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    flags: list[str] = field(default_factory=list)
    """The doubts that the instructor has not cleared. They are for the instructor's eyes alone."""
    overruled: dict[str, float] = field(default_factory=dict)
    """For each exercise with an entered mark, the score that its tests gave."""
    disputed: list[str] = field(default_factory=list)
    """The parts on which markers disagree. Their points and comments are not final."""
    outdated: bool = False
    """Some entered mark is for an earlier version of the work."""

    @property
    def name(self) -> str:
        return self.record.student.name

    @property
    def score(self) -> float | None:
        """The total so far."""
        if self.record.unreadable:
            return None
        return sum(points for points in self.points.values() if points is not None)

    @property
    def unmarked(self) -> list[str]:
        """The questions that count, and that have no mark yet."""
        return [part for part, points in self.points.items() if points is None]

    @property
    def status(self) -> str:
        if self.record.unreadable:
            return UNREADABLE
        return FLAGGED if self.flags else GRADED

    @property
    def remarks(self) -> str:
        remarks = [self.record.unreadable, *self.flags, *self.notes]
        return "; ".join(remark for remark in remarks if remark)

    @property
    def hold_reason(self) -> str:
        """Why the total must not go into a gradebook yet, or ""."""
        if self.outdated:
            return "changed since it was marked"
        if self.record.unreadable:
            return "unreadable"
        if None in self.points.values():
            return "not fully marked"
        return ""


def counted_questions(spec: AssignmentSpec, marks: Marks) -> list[str]:
    """The written answers count from the moment that the first of them has a mark."""
    questions = [question.name for question in spec.questions]
    for students_marks in marks.values():
        for part, entered in students_marks.items():
            if part in questions and entered["mark"] is not None:
                return questions
    return []


def grade_of(
    record: StudentRecord,
    outcomes: dict[str, Outcome],
    spec: AssignmentSpec,
    marks: Marks,
    counted: list[str],
) -> Grade:
    """`counted` names the written questions that count."""
    written_points = sum(question.points for question in spec.questions if question.name in counted)
    max_score = spec.exercise_points + written_points
    grade = Grade(record, max_score, notes=list(record.notes), flags=list(record.flags))
    if record.unreadable:
        return grade
    for exercise, outcome in outcomes.items():
        _add_outcome(grade, exercise, outcome)
    for question in counted:
        is_untouched = not record.answer_digests[question]
        grade.points[question] = 0 if is_untouched else None
    for part, entered in marks.get(grade.name, {}).items():
        _add_mark(grade, part, entered, outcomes.get(part))
    unmarked = [part for part, points in grade.points.items() if points is None]
    grade.flags += [f"{part}: not marked yet" for part in unmarked]
    return grade


def _add_outcome(grade: Grade, exercise: str, outcome: Outcome) -> None:
    grade.points[exercise] = outcome.score
    grade.notes += outcome.notes
    grade.flags += outcome.flags
    their_python = grade.record.newer_python
    if outcome.syntax_error and their_python:
        our_python = f"{sys.version_info.major}.{sys.version_info.minor}"
        grade.flags.append(
            f"{exercise}: a syntax error in Python {our_python}, but written in {their_python}"
        )


def _add_mark(grade: Grade, part: str, entered: dict[str, Any], overruled: Outcome | None) -> None:
    """`part` is a question, or an exercise whose outcome the mark overrules."""
    grade.comments[part] = entered["comment"]
    if entered["mark"] is None or part not in grade.points:
        return
    if overruled is not None:
        grade.overruled[part] = overruled.score
        grade.notes.append(f"{part}: {format_points(overruled.score)} overruled by an entered mark")
    grade.points[part] = entered["mark"]
    if "answer" in entered and entered["answer"] != grade.record.work_digest(part):
        grade.flags.append(f"{part}: changed since its mark was entered")
        grade.outdated = True


def grades_sheet(spec: AssignmentSpec, grades: list[Grade], counted: list[str]) -> bytes:
    parts = [exercise.name for exercise in spec.exercises] + counted
    rows = [["student", "score", "max_score", "status", "notes", *parts]]
    for grade in grades:
        totals = [_cell(grade.score), _cell(grade.max_score)]
        points = [_cell(grade.points.get(part)) for part in parts]
        rows.append([grade.name, *totals, grade.status, grade.remarks, *points])
    return to_csv(rows)


def _cell(points: float | None) -> str:
    return "" if points is None else format_points(points)
