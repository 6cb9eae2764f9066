"""What an assignment's source has that a lab's has not: tests and written questions, with their points."""

import ast
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass

from nslab.course.source.cells import Malformed, SourceCell
from nslab.course.source.headings import Heading, exercise_headings, sections
from nslab.course.source.python_code import global_names, trains

_GRADES_COLUMNS = ("student", "score", "max_score", "status", "notes")
"""The sheet of grades has these beside a column for each exercise, so no exercise can take their names."""

_QUESTION_HEADING = re.compile(
    r"#+ Question (?P<number>\w+)\b.*\((?P<points>\d+(?:\.\d+)?) points?\)$", re.M | re.A
)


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

    @property
    def title(self) -> str:
        first_line = self.text.partition("\n")[0]
        return Heading(first_line.lstrip("# ")).title


def read_tests(exercise: str, cells: list[SourceCell]) -> list[SourceTest]:
    """The tests in an exercise's check cell and hidden cells."""
    tests: list[SourceTest] = []
    for cell in cells:
        tests += _tests_in(cell, exercise)
    visible = [test for test in tests if not test.hidden]
    functions = {test.function for test in tests}
    if len(visible) != 1 or len(functions) < len(tests):
        raise Malformed(cells[0].line, f"`{exercise}` needs one visible test, and a new name for each test")
    return tests


def repeating_tests(tests: list[SourceTest], hidden_cells: list[str]) -> list[SourceTest]:
    """The hidden tests that call the visible one, and so give the points for passing it."""
    visible, *hidden = tests
    callers = set()
    for statement in ast.parse("\n".join(hidden_cells)).body:
        if isinstance(statement, ast.FunctionDef):
            names = {node.id for node in ast.walk(statement) if isinstance(node, ast.Name)}
            if visible.function in names:
                callers.add(statement.name)
    return [test for test in hidden if test.function in callers]


def require_stated_points(cells: list[SourceCell], worth: dict[SourceCell, float]) -> None:
    """Students are told a heading's points, and get those of the exercises and questions under it."""
    exercise_under = {heading: cell for cell, heading in exercise_headings(cells).items()}
    for heading, section in sections(cells).items():
        if heading.points is None:
            continue
        totals = []
        if section:
            totals.append(sum(worth[cell] for cell in section))
        if heading in exercise_under:  # it may leave out a question that follows
            totals.append(worth[exercise_under[heading]])
        if totals and not any(math.isclose(heading.points, total) for total in totals):
            has_question = any(cell.kind == "written" for cell in section)
            parts = "tests and questions" if has_question else "tests"
            raise Malformed(
                heading.line,
                f"the heading says {heading.points:g} points, but the {parts} under it add up to {totals[0]:g}",
            )


def _tests_in(cell: SourceCell, exercise: str) -> Iterator[SourceTest]:
    for statement in ast.parse(cell.text).body:
        if not isinstance(statement, ast.FunctionDef):
            continue
        for decorator in statement.decorator_list:
            if ast.unparse(decorator).startswith(f"lab.{cell.kind}("):
                yield _test(exercise, cell, statement, decorator)


def _test(exercise: str, cell: SourceCell, function: ast.FunctionDef, decorator: ast.expr) -> SourceTest:
    line = cell.line + decorator.lineno
    pattern = rf"lab\.\w+\('{exercise}'(?:, points=(?P<points>\d+(?:\.\d+)?))?\)"
    declaration = re.fullmatch(pattern, ast.unparse(decorator))
    hidden = cell.kind == "hidden"
    if not declaration or (hidden and not declaration["points"]):
        example = f'@lab.{cell.kind}("{exercise}", points=2)'
        raise Malformed(line, f"write this as `{example}`, with a plain number")
    docstring = ast.get_docstring(function) or ""
    title = " ".join(docstring.split())
    if hidden and (not title or len(function.args.args) != 2):
        rule = "a hidden test takes (attempt, rng), and has a docstring, which is its title in the feedback"
        raise Malformed(line, rule)
    return SourceTest(function.name, title or "The visible test.", float(declaration["points"] or 0), hidden)


def read_question(cell: SourceCell, rubrics: list[SourceCell]) -> SourceQuestion:
    heading = _QUESTION_HEADING.match(cell.text)
    if not heading:
        example = "# ### Question 1: why? (4 points)"
        raise Malformed(cell.line, f"a written cell begins with a heading like `{example}`")
    if len(rubrics) != 1:
        raise Malformed(cell.line, "a written cell needs one `# %% rubric [markdown]` cell after it")
    name = f"question_{heading['number']}"
    return SourceQuestion(name, cell.text, rubrics[0].text, float(heading["points"]))


def refuse_ungradable(cells: list[SourceCell], exercises: list[str]) -> None:
    """The grader runs the given code and the tests by themselves, before it has any student's answer."""
    if not exercises:
        raise Malformed(1, "an assignment needs at least one `# %% exercise` cell")
    available: set[str] = set()  # to the grader
    unavailable = set(exercises)  # and whatever the experiments define
    for cell in cells:
        if cell.kind == "experiment":
            unavailable |= global_names(cell.text).bound - available
        elif cell.kind == "exercise":
            _refuse_unfit_name(cell)
        elif cell.kind in ("code", "check", "hidden"):
            _refuse_unmet_needs(cell, unavailable)
            bound = global_names(cell.text).bound
            redefined = bound & available
            if cell.kind == "hidden" and redefined:
                raise Malformed(cell.line, f"{min(redefined)} is already defined above; choose another name")
            available |= bound
            unavailable -= bound


def _refuse_unfit_name(exercise: SourceCell) -> None:
    for name in global_names(exercise.text).bound:
        if name in _GRADES_COLUMNS or not name.isascii():
            reserved = ", ".join(_GRADES_COLUMNS)
            raise Malformed(exercise.line, f"an exercise's name is in ASCII, and not {reserved}")


def _refuse_unmet_needs(cell: SourceCell, unavailable: set[str]) -> None:
    bound, used = global_names(cell.text)
    needs = sorted((used - bound) & unavailable)
    if trains(cell.text):
        needs.append("training")
    if needs:
        advice = "make it a `# %% experiment` cell" if cell.kind == "code" else "a test gets only its attempt"
        raise Malformed(cell.line, f"the grader cannot run this cell, which needs {needs[0]}; {advice}")
