"""Reading the source of a lab or an assignment, and refusing one that is malformed or would leak."""

import ast
import re
from dataclasses import dataclass
from pathlib import Path

from nslab.course.source.cells import (
    BEGIN,
    END,
    MARKDOWN,
    ONLY_IN_ASSIGNMENTS,
    Malformed,
    SourceCell,
    parse_at,
    read_cells,
)
from nslab.course.source.leaks import refuse_copies, refuse_stray_markers
from nslab.course.source.points import (
    SourceQuestion,
    SourceTest,
    read_question,
    read_tests,
    refuse_ungradable,
)
from nslab.errors import InputError
from nslab.files import read_text

SETUP = "from nslab.lab import Lab\nlab = Lab.from_command_line()\nworking = lab.working"
ASSIGNMENT_SETUP = "from nslab.lab import Assignment\nlab = Assignment.from_command_line()"
STUB = "raise NotImplementedError  # your code here"

_FOLLOWS = dict.fromkeys(("check", "hints", "wrong", "right", "hidden"), "exercise") | {"rubric": "written"}


@dataclass(frozen=True)
class SourceExercise:
    name: str
    marked: str
    """The cell as it was written, with its solution markers."""
    solved: str
    stub: str
    check: str
    hints: list[tuple[str, str]]
    """Each hint's symptom and text."""
    wrong: list[str]
    right: list[str]
    hidden: list[str]
    tests: list[SourceTest]
    """In an assignment, the check and then the hidden tests."""

    @property
    def points(self) -> float:
        return sum(test.points for test in self.tests)


Part = SourceCell | SourceExercise | SourceQuestion


@dataclass(frozen=True)
class Source:
    name: str
    parts: list[Part]
    graded: bool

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
        source = Source(path.stem, _group(cells, graded), graded)
        if graded:
            refuse_ungradable(cells, [exercise.name for exercise in source.exercises])
            refuse_copies(cells)
        return source
    except Malformed as problem:
        raise InputError(f"{path}, line {problem.line}: {problem.cause}") from None


def _require_opening(cells: list[SourceCell], graded: bool) -> None:
    code = [cell for cell in cells if cell.kind not in MARKDOWN]
    if not cells or cells[0].kind != "prose" or not cells[0].text.startswith("# "):
        raise Malformed(1, "the first cell must be markdown that begins with the lab's title, `# # Title`")
    if [cell for cell in code if cell.kind == "setup"] != code[:1] or not code:
        raise Malformed(
            code[0].line if code else 1, "the first code cell, and no other, must be `# %% setup`"
        )
    for cell in cells:
        if cell.kind in ONLY_IN_ASSIGNMENTS and not graded:
            raise Malformed(cell.line, f"a {cell.kind} cell belongs in a file under solutions/assignments/")
    setup = ASSIGNMENT_SETUP if graded else SETUP
    if ast.unparse(ast.parse(code[0].text)) != setup:
        raise Malformed(code[0].line, f"the build replaces the setup cell, so it holds only: {setup!r}")


def _group(cells: list[SourceCell], graded: bool) -> list[Part]:
    groups: list[list[SourceCell]] = []
    for cell in cells:
        if cell.kind not in _FOLLOWS:
            groups.append([cell])
        elif groups[-1][0].kind == _FOLLOWS[cell.kind]:
            groups[-1].append(cell)
        else:
            leader = "question" if cell.kind == "rubric" else "exercise"
            raise Malformed(cell.line, f"a {cell.kind} cell must come straight after its {leader}")
    parts: dict[str | int, Part] = {}
    for first, *rest in groups:
        part: Part = first
        if first.kind in ("exercise", "written"):
            part = _exercise(first, rest, graded) if first.kind == "exercise" else read_question(first, rest)
        if parts.setdefault(getattr(part, "name", first.line), part) is not part:
            raise Malformed(first.line, "an earlier exercise has the same name")
    return list(parts.values())


def _exercise(cell: SourceCell, rest: list[SourceCell], graded: bool) -> SourceExercise:
    match ast.parse(cell.text).body:
        case [ast.FunctionDef(name=name) | ast.ClassDef(name=name)]:
            pass
        case _:
            raise Malformed(cell.line, "an exercise cell defines one function or one class, and nothing else")
    kinds = ("check", "hints", "wrong", "right", "hidden")
    checks, hints, wrong, right, hidden = ([c for c in rest if c.kind == kind] for kind in kinds)
    if len(checks) != 1 or not (hidden if graded else hints) or not wrong:
        second = "hidden" if graded else "hints"
        raise Malformed(
            cell.line, f"`{name}` needs one check cell, a {second} cell and a wrong cell after it"
        )
    for other in checks + wrong + right + hidden:
        if not re.search(rf"^@lab\.{other.kind}\(.{name}.[,)]", other.text, flags=re.M):
            raise Malformed(other.line, f'this cell needs a definition under `@lab.{other.kind}("{name}")`')
    solved, stub = _solved_and_stub(cell)
    return SourceExercise(
        name,
        cell.text,
        solved,
        stub,
        checks[0].text,
        hints=[hint for other in hints for hint in _hints(other)],
        wrong=[other.text for other in wrong],
        right=[other.text for other in right],
        hidden=[other.text for other in hidden],
        tests=read_tests(name, checks + hidden) if graded else [],
    )


def _solved_and_stub(cell: SourceCell) -> tuple[str, str]:
    solved, stub, inside = [], [], False
    for number, row in enumerate(cell.text.split("\n"), start=cell.line + 1):
        if row.strip() not in (BEGIN, END):
            solved.append(row)
            stub += [] if inside else [row]
            continue
        if inside != (row.strip() == END) or not row.startswith(" "):
            raise Malformed(number, f"`{BEGIN}` and `{END}` must alternate, inside a function")
        inside = not inside
        stub += [row.replace(BEGIN, STUB)] if inside else []
    if inside or solved == stub:
        raise Malformed(cell.line, f"the exercise needs its answer between `{BEGIN}` and `{END}`")
    parse_at("\n".join(stub), cell.line + 1)
    return "\n".join(solved), "\n".join(stub)


def _hints(cell: SourceCell) -> list[tuple[str, str]]:
    before, *pieces = re.split(r"^#+ (.+)$", cell.text, flags=re.M)
    if before.strip():
        raise Malformed(cell.line, "each hint begins with a heading that names a symptom, `# ### Symptom`")
    return [(symptom, text.strip()) for symptom, text in zip(pieces[::2], pieces[1::2])]
