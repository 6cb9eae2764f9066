"""The pages: one for each student, one for the class, and one of written answers. All text is escaped."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

import jinja2
from markdown_it import MarkdownIt
from markupsafe import Markup, escape

from nslab.grading.marks.sheets import shown
from nslab.grading.marks.store import Store, digest
from nslab.grading.marks.totals import Grade
from nslab.grading.scoring.exercises import Outcome
from nslab.grading.scoring.spec import Paper
from nslab.lab.records import FAILED, NOT_ATTEMPTED, PASSED

_UNFIT = re.compile(r'[<>:"/\\|?*\x00-\x1f]|^[. ]|[. ]$|^(?:con|prn|aux|nul|com\d|lpt\d)(?=\.|$)', re.I)


def page_names(students: Iterable[str]) -> dict[str, str]:
    """File names that are legal everywhere, and that stay distinct where case does not count."""
    students = list(students)
    folded = Counter(name.casefold() for name in students)
    names = {}
    for student in students:
        safe = _UNFIT.sub("_", student).encode()[:150].decode(errors="ignore")
        distinct = safe == student and folded[student.casefold()] == 1
        names[student] = f"{safe}.html" if distinct else f"{safe}-{digest(student)[:8]}.html"
    return names


class Pages:
    """Takes the students one at a time, and counts their mistakes for the class's page."""

    def __init__(self, paper: Paper, store: Store, students: Iterable[str]) -> None:
        self.paper, self.store, self.names = paper, store, page_names(students)
        self.mistakes: dict[str, Counter[tuple[str, str]]] = defaultdict(Counter)
        self.unattempted: Counter[str] = Counter()

    def add(self, grade: Grade, outcomes: dict[str, Outcome]) -> None:
        entry = grade.entry
        writings = {name: entry.writing(self.store, name) for name in entry.answers}
        path = self.store.out / "feedback" / self.names[entry.student.name]
        self._write(path, "feedback.html", grade=grade, outcomes=outcomes, writings=writings)
        for task in self.paper.tasks if outcomes else ():
            verdicts = outcomes[task.name].verdicts
            self.unattempted[task.name] += all(verdict.status == NOT_ATTEMPTED for verdict in verdicts)
            # A student counts once, for the first test that they fail.
            for test, verdict in [(t, v) for t, v in zip(task.tests, verdicts) if v.status == FAILED][:1]:
                error = verdict.details.get("error", "").partition(":")[0]
                self.mistakes[task.name][
                    test.title, f"Raises {error}." if error else _gist(verdict.text)
                ] += 1

    def finish(self, grades: list[Grade], counted: list[str]) -> None:
        readable = [grade for grade in grades if not grade.entry.unreadable]
        parts = [(t.name, t.points) for t in self.paper.tasks]
        parts += [(q.name, q.points) for q in self.paper.questions if q.name in counted]
        spread = {
            name: (most, [points for g in readable if (points := g.points[name]) is not None])
            for name, most in parts
        }
        self._write(
            self.store.out / "class.html", "class.html", grades=grades, readable=readable, spread=spread
        )
        if self.paper.questions:
            self._write(self.store.out / "written.html", "written.html", readable=readable, store=self.store)

    def _write(self, path: Path, template: str, **values: Any) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        page = _templates().get_template(template).generate(paper=self.paper, pages=self, **values)
        with path.open("w", encoding="utf-8", errors="replace") as file:
            file.writelines(page)


def _gist(text: str) -> str:
    """A verdict without its particulars, so that one mistake is counted as one."""
    advice = re.sub(
        r"^(The (result is not|values? differ|shape should)|Expected \d+ items?)[^.]*\. +", "", text
    )
    advice = re.sub(r"^Expected \d+ items?.*", "The result has the wrong length.", advice)
    return re.sub(r", (on line \d+|first at .*?\])", "", advice)


@cache
def _templates() -> jinja2.Environment:
    loader = jinja2.PackageLoader("nslab.grading.reports")
    templates = jinja2.Environment(
        loader=loader, autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined
    )
    markdown = MarkdownIt("commonmark", {"html": False}).enable("table")
    templates.globals |= {"PASSED": PASSED, "FAILED": FAILED}
    templates.filters |= {
        "points": shown,
        "link": lambda name: f"feedback/{quote(name)}",
        "markdown": lambda text: Markup(markdown.render(text)),  # for the instructor's own text alone
        "code": lambda text: Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text)))),
    }
    return templates
