"""An exercise in a source: its solution and stub, its hints, and the tests and answers that follow it."""

import ast
import re
from dataclasses import dataclass

from nslab.course.source.cells import BEGIN, END, Malformed, SourceCell, parse_at
from nslab.course.source.headings import Heading
from nslab.course.source.points import SourceTest, read_tests

STUB = "raise NotImplementedError  # your code here"


@dataclass(frozen=True)
class SourceExercise:
    name: str
    title: str
    """That of the heading above it, less its time and points; or else its name."""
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


def read_exercise(
    cell: SourceCell, followers: list[SourceCell], heading: Heading | None, graded: bool
) -> SourceExercise:
    """`followers` are the check, hints, wrong, right and hidden cells after the exercise's own."""

    def of_kind(kind: str) -> list[SourceCell]:
        return [follower for follower in followers if follower.kind == kind]

    name = _defined_name(cell)
    checks = of_kind("check")
    wrong = of_kind("wrong")
    right = of_kind("right")
    hidden = of_kind("hidden")
    required = "hidden" if graded else "hints"
    if len(checks) != 1 or not of_kind(required) or not wrong:
        raise Malformed(
            cell.line, f"`{name}` needs one check cell, a {required} cell and a wrong cell after it"
        )
    for follower in checks + wrong + right + hidden:
        _require_decorator(follower, name)
    solved, stub = _solved_and_stub(cell)
    hints = []
    for follower in of_kind("hints"):
        hints += _hints(follower)
    tests = read_tests(name, checks + hidden) if graded else []
    return SourceExercise(
        name=name,
        title=heading.title if heading else name,
        marked=cell.text,
        solved=solved,
        stub=stub,
        check=checks[0].text,
        hints=hints,
        wrong=[follower.text for follower in wrong],
        right=[follower.text for follower in right],
        hidden=[follower.text for follower in hidden],
        tests=tests,
    )


def _defined_name(cell: SourceCell) -> str:
    match ast.parse(cell.text).body:
        case [ast.FunctionDef(name=name) | ast.ClassDef(name=name)]:
            return name
        case _:
            raise Malformed(cell.line, "an exercise cell defines one function or one class, and nothing else")


def _require_decorator(cell: SourceCell, exercise: str) -> None:
    if not re.search(rf"^@lab\.{cell.kind}\(.{exercise}.[,)]", cell.text, flags=re.M):
        raise Malformed(cell.line, f'this cell needs a definition under `@lab.{cell.kind}("{exercise}")`')


def _solved_and_stub(cell: SourceCell) -> tuple[str, str]:
    """The cell without its markers, and the cell with a `STUB` in place of each marked region."""
    solved = []
    stub = []
    in_solution = False
    for line, row in enumerate(cell.text.split("\n"), start=cell.line + 1):
        if row.strip() not in (BEGIN, END):
            solved.append(row)
            if not in_solution:
                stub.append(row)
            continue
        expected = END if in_solution else BEGIN
        if row.strip() != expected or not row.startswith(" "):
            raise Malformed(line, f"`{BEGIN}` and `{END}` must alternate, inside a function")
        in_solution = not in_solution
        if in_solution:
            stub.append(row.replace(BEGIN, STUB))
    if in_solution or solved == stub:
        raise Malformed(cell.line, f"the exercise needs its answer between `{BEGIN}` and `{END}`")
    parse_at("\n".join(stub), cell.line + 1)
    return "\n".join(solved), "\n".join(stub)


def _hints(cell: SourceCell) -> list[tuple[str, str]]:
    before, *pieces = re.split(r"^#+ (.+)$", cell.text, flags=re.M)
    if before.strip():
        raise Malformed(cell.line, "each hint begins with a heading that names a symptom, `# ### Symptom`")
    symptoms = pieces[::2]
    texts = pieces[1::2]
    return [(symptom, text.strip()) for symptom, text in zip(symptoms, texts)]
