"""One student's grade: the automatic result, with the entered marks on top."""

import sys
from dataclasses import dataclass, field

from nslab.grading.marks.entered import Marks
from nslab.grading.marks.sheets import shown, to_csv
from nslab.grading.scoring.batch import Entry
from nslab.grading.scoring.exercises import Outcome
from nslab.grading.scoring.spec import Paper


@dataclass
class Grade:
    entry: Entry
    max_score: float
    points: dict[str, float | None] = field(default_factory=dict)
    """For each exercise, and for each question once marking has begun: None until this one is marked."""
    comments: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    flags: list[str] = field(default_factory=list)
    outdated: bool = False
    """Some entered mark is for an earlier version of the work."""

    @property
    def score(self) -> float | None:
        return None if self.entry.unreadable else sum(points or 0 for points in self.points.values())

    @property
    def status(self) -> str:
        return "unreadable" if self.entry.unreadable else "flagged" if self.flags else "graded"

    @property
    def remarks(self) -> str:
        return "; ".join(filter(None, [self.entry.unreadable, *self.flags, *self.notes]))

    @property
    def complete(self) -> bool:
        return not (self.entry.unreadable or self.outdated) and None not in self.points.values()


def counted_questions(paper: Paper, marks: Marks) -> list[str]:
    """The written answers count from the moment that the first of them has a mark."""
    names = [question.name for question in paper.questions]
    begun = any(theirs.get(name, {}).get("mark") is not None for theirs in marks.values() for name in names)
    return names if begun else []


def grade_of(
    entry: Entry, outcomes: dict[str, Outcome], paper: Paper, marks: Marks, counted: list[str]
) -> Grade:
    most = paper.points + sum(question.points for question in paper.questions if question.name in counted)
    grade = Grade(entry, most, notes=list(entry.notes), flags=list(entry.flags))
    if entry.unreadable:
        return grade
    for name, outcome in outcomes.items():
        grade.points[name] = outcome.score
        grade.notes += outcome.notes
        grade.flags += outcome.flags
        if outcome.syntax_error and entry.newer_python:
            ours = "{}.{}".format(*sys.version_info)
            grade.flags.append(
                f"{name}: a syntax error in Python {ours}, but written in {entry.newer_python}"
            )
    grade.points |= {name: None if entry.answers[name] else 0 for name in counted}
    for name, entered in marks.get(entry.student.name, {}).items():
        grade.comments[name] = entered["comment"]
        if entered["mark"] is None or name not in grade.points:
            continue
        if name in outcomes:
            grade.notes.append(f"{name}: {shown(outcomes[name].score)} overruled by an entered mark")
        grade.points[name] = entered["mark"]
        if entered.get("answer", marked_work(entry, name)) != marked_work(entry, name):
            grade.flags.append(f"{name}: changed since its mark was entered")
            grade.outdated = True
    grade.flags += [f"{name}: not marked yet" for name, points in grade.points.items() if points is None]
    return grade


def marked_work(entry: Entry, name: str) -> str:
    """What an entered mark is for: a written answer, or the student's code."""
    return entry.answers.get(name, entry.code)


def grades_sheet(paper: Paper, grades: list[Grade], counted: list[str]) -> bytes:
    def cell(points: float | None) -> str:
        return "" if points is None else shown(points)

    columns = [*(task.name for task in paper.tasks), *counted]
    rows = [
        [g.entry.student.name, cell(g.score), cell(g.max_score), g.status, g.remarks]
        + [cell(g.points.get(name)) for name in columns]
        for g in grades
    ]
    return to_csv([["student", "score", "max_score", "status", "notes", *columns], *rows])
