"""The pages: one for each student, one for the class, and one of written answers. All text is escaped."""

import re
from collections import Counter
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

import jinja2
from markdown_it import MarkdownIt
from markupsafe import Markup, escape

from nslab.grading.marks.grades import GRADED, Grade
from nslab.grading.marks.sheets import format_points
from nslab.grading.reports.statistics import Mistakes, distributions
from nslab.grading.scoring.results import Outcome
from nslab.grading.spec import AssignmentSpec
from nslab.grading.store import Store, digest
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


class Pages:
    """Takes the students one at a time, and counts their mistakes for the class's page."""

    def __init__(self, spec: AssignmentSpec, store: Store, students: list[str]) -> None:
        self.spec = spec
        self.store = store
        self.page_names = page_names(students)
        self.mistakes = Mistakes()

    def write_feedback(self, grade: Grade, outcomes: dict[str, Outcome]) -> None:
        record = grade.record
        answers = {
            question: record.written_answer(self.store, question) for question in record.answer_digests
        }
        path = self.store.out / "feedback" / self.page_names[grade.name]
        self._write(path, "feedback.html", grade=grade, outcomes=outcomes, answers=answers)
        if not record.unreadable:
            for exercise in self.spec.exercises:
                self.mistakes.count(exercise, outcomes[exercise.name])

    def write_overviews(self, grades: list[Grade], counted_questions: list[str]) -> None:
        """The class's page and the page of written answers, once every student has their feedback."""
        readable = [grade for grade in grades if not grade.record.unreadable]
        self._write(
            self.store.out / "class.html",
            "class.html",
            grades=grades,
            readable=readable,
            distributions=distributions(self.spec, readable, counted_questions),
            mistakes=self.mistakes,
            page_names=self.page_names,
        )
        if self.spec.questions:
            self._write(self.store.out / "written.html", "written.html", readable=readable, store=self.store)

    def _write(self, path: Path, template: str, **values: Any) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        pieces = _templates().get_template(template).generate(spec=self.spec, **values)
        with path.open("w", encoding="utf-8", errors="replace") as file:
            file.writelines(pieces)


@cache
def _templates() -> jinja2.Environment:
    loader = jinja2.PackageLoader("nslab.grading.reports")
    templates = jinja2.Environment(
        loader=loader, autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined
    )
    markdown = MarkdownIt("commonmark", {"html": False}).enable("table")
    templates.globals |= {"PASSED": PASSED, "FAILED": FAILED, "GRADED": GRADED}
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
