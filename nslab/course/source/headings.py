"""Headings, which give exercises their titles and tell students what each part is worth."""

import re
from dataclasses import dataclass

from nslab.course.source.cells import SourceCell

_HEADING = re.compile(r"(?P<level>#+) +(?P<text>.+)")
_POINTS = re.compile(
    r"(?P<points>\d+(?:[.,]\d+)?|[.,]\d+) ?(?:points?|pts?|marks?)\.?(?= *(?:[,;)\]]|$))", re.I
)
_TIME_AND_POINTS = re.compile(
    r" *[(\[][^()\[\]]*\d ?(?:min|hours?|points?|pts?|marks?)[^()\[\]]*[)\]]$", re.I
)


@dataclass(frozen=True)
class Heading:
    text: str
    line: int = 0
    level: int = 1

    @property
    def title(self) -> str:
        return _TIME_AND_POINTS.sub("", self.text)

    @property
    def points(self) -> float | None:
        stated = _POINTS.findall(self.text)
        return float(stated[-1].replace(",", ".")) if stated else None


def exercise_headings(cells: list[SourceCell]) -> dict[SourceCell, Heading]:
    """For each exercise's cell that has a heading to itself. A heading over several exercises is none's."""
    found = {}
    for start, end in _stretches(cells):
        headings = [heading for cell in cells[start:end] for heading in _headings_in(cell)]
        named = [heading for heading in headings if heading.text.lower().startswith("exercise")]
        priced = [heading for heading in headings if heading.points is not None]
        candidates = named or priced or headings
        if candidates and not _is_shared(cells[end + 1 :]):
            found[cells[end]] = candidates[-1]
    return found


def sections(cells: list[SourceCell]) -> dict[Heading, list[SourceCell]]:
    """Each heading's exercises and questions, up to the next heading that is not beneath it."""
    found: dict[Heading, list[SourceCell]] = {}
    enclosing: list[Heading] = []
    for cell in cells:
        # Any further heading in a question is over a part of that question.
        headings = _headings_in(cell, "written")[:1] or _headings_in(cell)
        for heading in headings:
            enclosing = [outer for outer in enclosing if outer.level < heading.level]
            enclosing.append(heading)
            found[heading] = []
        if cell.kind in ("exercise", "written"):
            for heading in enclosing:
                found[heading].append(cell)
        if cell.kind == "written" and headings:
            enclosing.pop()  # its points are the question's alone
    return found


def _stretches(cells: list[SourceCell]) -> list[tuple[int, int]]:
    """From just after the set-up, a question or an exercise, up to the next exercise's index."""
    stretches = []
    start = 0
    for index, cell in enumerate(cells):
        if cell.kind == "exercise":
            stretches.append((start, index))
        if cell.kind in ("setup", "written", "exercise"):
            start = index + 1
    return stretches


def _is_shared(following: list[SourceCell]) -> bool:
    """Whether another exercise comes before another heading."""
    for cell in following:
        if cell.kind == "written" or _headings_in(cell):
            return False
        if cell.kind == "exercise":
            return True
    return False


def _headings_in(cell: SourceCell, kind: str = "prose") -> list[Heading]:
    if cell.kind != kind:
        return []
    headings = []
    in_code = False
    for line, row in enumerate(cell.text.split("\n"), start=cell.line + 1):
        if row.startswith("```"):
            in_code = not in_code
        match = _HEADING.fullmatch(row)
        if match and not in_code:
            headings.append(Heading(match["text"], line, len(match["level"])))
    return headings
