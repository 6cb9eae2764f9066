"""Reading the source of a lab or an assignment, and refusing one that is malformed or would leak."""

import ast
from dataclasses import dataclass
from pathlib import Path

from nslab.course.source.cells import MARKDOWN, ONLY_IN_ASSIGNMENTS, Malformed, SourceCell, read_cells
from nslab.course.source.exercise import SourceExercise, read_exercise
from nslab.course.source.headings import exercise_headings
from nslab.course.source.leaks import refuse_copies, refuse_stray_markers
from nslab.course.source.points import SourceQuestion, read_question, refuse_ungradable, require_stated_points
from nslab.errors import InputError
from nslab.files import read_text

SETUP = "from nslab.lab import Lab\nlab = Lab.from_command_line()\nworking = lab.working"
ASSIGNMENT_SETUP = "from nslab.lab import Assignment\nlab = Assignment.from_command_line()"

_FOLLOWS = {
    "check": "exercise",
    "hints": "exercise",
    "wrong": "exercise",
    "right": "exercise",
    "hidden": "exercise",
    "rubric": "written",
}
"""The kinds of cell that belong to an earlier cell, and that cell's kind."""

Part = SourceCell | SourceExercise | SourceQuestion


@dataclass(frozen=True)
class Source:
    name: str
    parts: list[Part]
    graded: bool

    @property
    def title(self) -> str:
        opening = self.parts[0]
        assert isinstance(opening, SourceCell)
        return opening.text.partition("\n")[0].lstrip("# ")

    @property
    def exercises(self) -> list[SourceExercise]:
        return [part for part in self.parts if isinstance(part, SourceExercise)]

    @property
    def questions(self) -> list[SourceQuestion]:
        return [part for part in self.parts if isinstance(part, SourceQuestion)]


def read_source(path: Path) -> Source:
    """A file in a folder called `assignments` is read as an assignment."""
    graded = path.parent.name == "assignments"
    try:
        cells = read_cells(read_text(path))
        for cell in cells:
            refuse_stray_markers(cell)
        _require_opening(cells, graded)
        source = Source(path.stem, _parts(cells, graded), graded)
        if graded:
            refuse_ungradable(cells, [exercise.name for exercise in source.exercises])
            refuse_copies(cells)
        return source
    except Malformed as problem:
        raise InputError(f"{path}, line {problem.line}: {problem.cause}") from None


def _require_opening(cells: list[SourceCell], graded: bool) -> None:
    if not cells or cells[0].kind != "prose" or not cells[0].text.startswith("# "):
        raise Malformed(1, "the first cell must be markdown that begins with the lab's title, `# # Title`")
    code = [cell for cell in cells if cell.kind not in MARKDOWN]
    setups = [cell for cell in code if cell.kind == "setup"]
    if not code or setups != [code[0]]:
        line = code[0].line if code else 1
        raise Malformed(line, "the first code cell, and no other, must be `# %% setup`")
    for cell in cells:
        if cell.kind in ONLY_IN_ASSIGNMENTS and not graded:
            raise Malformed(cell.line, f"a {cell.kind} cell belongs in a file under solutions/assignments/")
    expected = ASSIGNMENT_SETUP if graded else SETUP
    if ast.unparse(ast.parse(code[0].text)) != expected:
        raise Malformed(code[0].line, f"the build replaces the setup cell, so it holds only: {expected!r}")


def _parts(cells: list[SourceCell], graded: bool) -> list[Part]:
    parts: list[Part] = []
    names = set()
    worth = {}
    headings = exercise_headings(cells)
    for first, *followers in _groups(cells):
        part: SourceExercise | SourceQuestion
        if first.kind == "exercise":
            part = read_exercise(first, followers, headings.get(first), graded)
        elif first.kind == "written":
            part = read_question(first, followers)
        else:
            parts.append(first)
            continue
        if part.name in names:
            raise Malformed(first.line, "an earlier exercise has the same name")
        names.add(part.name)
        parts.append(part)
        worth[first] = part.points
    if graded:
        require_stated_points(cells, worth)
    return parts


def _groups(cells: list[SourceCell]) -> list[list[SourceCell]]:
    """Each cell that stands by itself, followed by those that belong to it."""
    groups: list[list[SourceCell]] = []
    for cell in cells:
        if cell.kind not in _FOLLOWS:
            groups.append([cell])
        elif groups[-1][0].kind == _FOLLOWS[cell.kind]:
            groups[-1].append(cell)
        else:
            leader = "question" if cell.kind == "rubric" else "exercise"
            raise Malformed(cell.line, f"a {cell.kind} cell must come straight after its {leader}")
    return groups
