"""What an assignment's source has that a lab's has not: tests and written questions, with their points."""

import ast
import re
from dataclasses import dataclass

from nslab.course.source.cells import Malformed, SourceCell
from nslab.course.source.python_code import global_names, trains

_COLUMNS = ("student", "score", "max_score", "status", "notes")


@dataclass(frozen=True)
class SourceTest:
    function: str
    title: str
    points: float
    hidden: bool


@dataclass(frozen=True)
class SourceQuestion:
    name: str
    text: str
    rubric: str
    points: float


def read_tests(exercise: str, cells: list[SourceCell]) -> list[SourceTest]:
    """The tests in an exercise's check cell and hidden cells."""
    tests = [
        _test(exercise, cell, node, decorator)
        for cell in cells
        for node in ast.parse(cell.text).body
        if isinstance(node, ast.FunctionDef)
        for decorator in node.decorator_list
        if ast.unparse(decorator).startswith(f"lab.{cell.kind}(")
    ]
    if sum(not test.hidden for test in tests) != 1 or len({test.function for test in tests}) < len(tests):
        raise Malformed(cells[0].line, f"`{exercise}` needs one visible test, and a new name for each test")
    return tests


def _test(exercise: str, cell: SourceCell, node: ast.FunctionDef, decorator: ast.expr) -> SourceTest:
    line, hidden = cell.line + decorator.lineno, cell.kind == "hidden"
    written = re.fullmatch(rf"lab\.\w+\('{exercise}', points=(\d+(?:\.\d+)?)\)", ast.unparse(decorator))
    if not written:
        raise Malformed(
            line, f'write this as `@lab.{cell.kind}("{exercise}", points=2)`, with a plain number'
        )
    title = " ".join((ast.get_docstring(node) or "").split())
    if hidden and (not title or len(node.args.args) != 2):
        raise Malformed(
            line,
            "a hidden test takes (attempt, rng), and has a docstring, which is its title in the feedback",
        )
    return SourceTest(node.name, title or "The visible test.", float(written[1]), hidden)


def read_question(cell: SourceCell, rubrics: list[SourceCell]) -> SourceQuestion:
    heading = re.match(r"#+ Question (\w+)\b.*\((\d+(?:\.\d+)?) points?\)$", cell.text, flags=re.M | re.A)
    if not heading:
        raise Malformed(
            cell.line, "a written cell begins with a heading like `# ### Question 1: why? (4 points)`"
        )
    if len(rubrics) != 1:
        raise Malformed(cell.line, "a written cell needs one `# %% rubric [markdown]` cell after it")
    return SourceQuestion(f"question_{heading[1]}", cell.text, rubrics[0].text, float(heading[2]))


def refuse_ungradable(cells: list[SourceCell], exercises: list[str]) -> None:
    """The grader runs the given code and the tests by themselves, before it has any student's answer."""
    if not exercises:
        raise Malformed(1, "an assignment needs at least one `# %% exercise` cell")
    given: set[str] = set()
    theirs = set(exercises)
    for cell in cells:
        if cell.kind not in ("code", "check", "hidden", "experiment", "exercise"):
            continue
        bound, used = global_names(cell.text)
        if cell.kind == "experiment":
            theirs |= bound - given
        elif cell.kind == "exercise":
            if bound & {*_COLUMNS} or not all(name.isascii() for name in bound):
                raise Malformed(cell.line, f"an exercise's name is in ASCII, and not {', '.join(_COLUMNS)}")
        elif needs := sorted((used - bound) & theirs) or ["training"] * trains(cell.text):
            advice = (
                "make it a `# %% experiment` cell" if cell.kind == "code" else "a test gets only its attempt"
            )
            raise Malformed(cell.line, f"the grader cannot run this cell, which needs {needs[0]}; {advice}")
        elif cell.kind == "hidden" and bound & given:
            raise Malformed(cell.line, f"{min(bound & given)} is already defined above; choose another name")
        else:
            given |= bound
            theirs -= bound
