"""From an assignment's source to a notebook in nbgrader's format: the student's, a solved one, or nbgrader's own."""

from collections.abc import Iterator

from nslab.course.build.lab_notebook import assemble, code_cell, hints_cell, markdown_cell, setup_cells
from nslab.course.ipynb import Cell, Notebook
from nslab.course.source.points import SourceQuestion
from nslab.course.source.reading import Part, Source, SourceExercise

NO_ANSWER = "YOUR ANSWER HERE"

_HANDING_IN = """\
## Check your work and hand it in

The exercises are worth {automatic:g} points, of which the visible tests give {visible:g}. Hidden tests give the rest: they \
try the same descriptions on other inputs, and each has its own points, so a partly right answer earns some.{written}

You may add cells, imports and helpers. Keep each exercise's name and arguments, and answer in its own cell. The tests \
are taken from the instructor's copy, so editing them changes nothing."""


def answer_id(name: str) -> str:
    """The grade id, and the cell id, of the cell in which an exercise or a question is answered."""
    return f"answer-{name}"[:64]


def check_id(name: str) -> str:
    return f"tests-{name}"[:64]


def generate_assignment(
    source: Source,
    *,
    repository: str = "",
    place: str = "",
    solved: bool = False,
    master_seed: int | None = None,
) -> Notebook:
    """With a `master_seed`, this is the instructor's copy that nbgrader takes: marked solutions and hidden tests."""
    cells: list[Cell] = []
    for part in source.parts:
        cells += _cells_of(part, source.name, repository, solved, master_seed)
    exercises, written = source.exercises, sum(question.points for question in source.questions)
    closing = _HANDING_IN.format(
        automatic=sum(exercise.points for exercise in exercises),
        visible=sum(exercise.tests[0].points for exercise in exercises),
        written=f" The written answers are worth {written:g} more." if written else "",
    )
    cells += [markdown_cell(closing), _graded(code_cell("lab.summary()", "summary"), "summary", locked=True)]
    return assemble(cells, source.name, repository, place)


def _cells_of(part: Part, name: str, repository: str, solved: bool, seed: int | None) -> Iterator[Cell]:
    if isinstance(part, SourceExercise):
        answer, tests = part.solved if solved else part.stub, part.check
        if seed is not None:
            # nbgrader takes the value of a test cell's last line as its partial credit.
            hidden = "\n\n\n".join([f"lab.hidden_seed = {seed}", *part.hidden, f'lab.score("{part.name}")'])
            answer, tests = part.marked, f"{tests}\n### BEGIN HIDDEN TESTS\n{hidden}\n### END HIDDEN TESTS"
        yield _graded(code_cell(answer, "exercise", "raises-exception"), answer_id(part.name), solution=True)
        yield _graded(code_cell(tests, "check"), check_id(part.name), locked=True, points=part.points)
        yield from [hints_cell(part)] if part.hints else []
    elif isinstance(part, SourceQuestion):
        yield markdown_cell(part.text) | {"id": f"ask-{part.name}"[:64]}
        answer = part.rubric if solved or seed is not None else NO_ANSWER
        yield _graded(markdown_cell(answer), answer_id(part.name), solution=True, points=part.points)
    elif part.kind == "setup":
        yield from setup_cells("Assignment", name, repository)
    elif part.kind == "prose":
        yield markdown_cell(part.text)
    elif part.kind == "experiment":
        yield code_cell(part.text, "experiment")
    else:  # not locked, or nbgrader would undo an import that a student added to it
        yield code_cell(part.text, "given")


def _graded(
    cell: Cell, grade_id: str, *, solution: bool = False, locked: bool = False, points: float | None = None
) -> Cell:
    marks = {"schema_version": 3, "grade_id": grade_id, "solution": solution, "locked": locked, "task": False}
    marks |= {"grade": False} if points is None else {"grade": True, "points": points}
    cell["metadata"] |= {"nbgrader": marks, "deletable": False} | ({"editable": False} if locked else {})
    return cell | {"id": grade_id}
