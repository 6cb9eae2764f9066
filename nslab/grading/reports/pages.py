"""The pages: each student's feedback, the markers' view of each student, and the written answers."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

import jinja2
from markdown_it import MarkdownIt
from markupsafe import Markup, escape

from nslab.grading.answers.code_answers import CodeCell
from nslab.grading.answers.written_answers import WrittenAnswer
from nslab.grading.marks.grades import Grade
from nslab.grading.marks.sheets import format_points
from nslab.grading.scoring.results import Outcome
from nslab.grading.spec import AssignmentSpec
from nslab.grading.store import digest
from nslab.lab.records import FAILED, PASSED

MAX_NAME_BYTES = 150

_ILLEGAL_IN_FILE_NAME = re.compile(
    r'[<>:"/\\|?*\x00-\x1f]'
    r"|^[. ]|[. ]$"
    r"|^(?:con|prn|aux|nul|com\d|lpt\d)(?=\.|$)",  # the names of devices on Windows
    re.I,
)


def page_names(students: list[str]) -> dict[str, str]:
    """File names that are legal everywhere, and that stay distinct where case does not count."""
    caseless_counts = Counter(student.casefold() for student in students)
    names = {}
    for student in students:
        legal = _ILLEGAL_IN_FILE_NAME.sub("_", student)
        stem = legal.encode()[:MAX_NAME_BYTES].decode(errors="ignore")
        if stem != student or caseless_counts[student.casefold()] > 1:
            stem += f"-{digest(student)[:8]}"
        names[student] = f"{stem}.html"
    return names


@dataclass(frozen=True)
class Work:
    """What one student handed in."""

    code: list[CodeCell]
    """The marked notebook's code cells, as the student typed them."""
    answers: dict[str, WrittenAnswer]
    """By question; empty if the submission is unreadable."""
    uploads: dict[str, str]
    """For each uploaded file's name, its kept copy, as a POSIX path from the marks folder."""


class Pages:
    """Holds one student's work at a time, which `work_of` loads."""

    def __init__(
        self, spec: AssignmentSpec, folder: Path, students: list[str], work_of: Callable[[Grade], Work]
    ) -> None:
        self.page_names = page_names(students)
        self._spec = spec
        self._folder = folder
        self._work_of = work_of

    def write_student(self, grade: Grade, outcomes: dict[str, Outcome]) -> None:
        """The student's feedback, and the markers' page of their code."""
        name = self.page_names[grade.name]
        values = {"spec": self._spec, "grade": grade, "outcomes": outcomes, "work": self._work_of(grade)}
        write_page(self._folder / "feedback" / name, "feedback.html", **values)
        write_page(self._folder / "code" / name, "code.html", **values)

    def write_written(self, grades: list[Grade]) -> None:
        """Every readable submission's answers, a question at a time."""
        if self._spec.questions:
            values = {"spec": self._spec, "grades": grades, "work_of": self._work_of}
            write_page(self._folder / "written.html", "written.html", **values)


def write_page(path: Path, template: str, **values: Any) -> None:
    """Fill in a template, a piece at a time. All text is escaped."""
    path.parent.mkdir(parents=True, exist_ok=True)
    pieces = _templates().get_template(template).generate(**values)
    with path.open("w", encoding="utf-8", errors="replace", newline="\n") as file:
        file.writelines(pieces)


@cache
def _templates() -> jinja2.Environment:
    loader = jinja2.PackageLoader("nslab.grading.reports")
    templates = jinja2.Environment(
        loader=loader, autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined
    )
    markdown = MarkdownIt("commonmark", {"html": False}).enable("table")
    templates.globals |= {"PASSED": PASSED, "FAILED": FAILED}
    templates.filters |= {
        "points": format_points,
        "link": lambda name: f"feedback/{quote(name)}",
        "markdown": lambda text: Markup(markdown.render(text)),  # for the instructor's own text alone
        "code": _with_code_spans,
    }
    return templates


def _with_code_spans(text: str) -> Markup:
    """Escaped text, in which backquotes set code."""
    escaped = str(escape(text))
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", escaped))
