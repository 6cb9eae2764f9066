"""Finding an exercise's answer in a student's notebook, and the statements that it needs."""

import builtins
import re
from dataclasses import dataclass, field

from nslab.course.build.assignment_notebook import answer_id
from nslab.grading.answers.statements import Statement, salvaged, statements_of
from nslab.grading.scoring.spec import Paper, Task

MOST_PLACES = 3


@dataclass(frozen=True)
class CodeCell:
    source: str
    grade_id: str = ""
    cell_id: str = ""


@dataclass
class Answer:
    readings: list[list[Statement]] = field(default_factory=list)
    """Ways to run the notebook up to the answer, the likeliest first. The best result counts."""
    problem: str = ""
    """Why there is no reading, unless the stub is simply untouched."""
    syntax_error: bool = False
    salvaged: bool = False
    """The cell has a syntax error, but outside the definition."""
    copies: int = 1
    defined_again: bool = False


class Script:
    """A submission's code cells."""

    def __init__(self, paper: Paper, cells: list[CodeCell]) -> None:
        self.paper, self.cells = paper, cells
        self._stubs = {task.stub for task in paper.tasks}
        self._handed_out = {*paper.given, *paper.experiments}
        self._given_names = {name for code in paper.given for name in statements_of(code)[0].binds}
        self._errors: dict[int, str] = {}
        self._parsed = [self._parse(index) for index in range(len(cells))]

    def __len__(self) -> int:
        return sum(map(len, self._parsed))

    def is_own(self, statement: Statement) -> bool:
        """Whether the student wrote or changed it."""
        return statement.code not in self._handed_out

    def has(self, task: Task) -> bool:
        """Whether the exercise is in the notebook at all, answered or not."""
        return bool(self._marked(task) or self._defining(task))

    def answer(self, task: Task) -> Answer:
        written = [index for index in self._defining(task) if not self._is_stub(index, task)]
        places = [index for index in self._marked(task) if index in written] or self._unmarked(task, written)
        places = list({self._parsed[i] or i: i for i in places}.values())[::-1][:MOST_PLACES]
        if not places:
            return Answer(
                problem="" if self._defining(task) else f"No definition of `{task.name}` was found."
            )
        answer = Answer(copies=len(places))
        # The student's own Run All tested whatever was defined by the time that it reached the visible test.
        tested_at = self._check_after(task, places[0])
        for end in dict.fromkeys([*places, tested_at]):
            if any(
                i in written and any(task.name in s.binds for s in self._parsed[i])
                for i in range(min(places), end + 1)
            ):
                answer.readings += [r for r in self._readings(task, end) if r not in answer.readings]
        answer.defined_again = max(written) > tested_at
        answer.salvaged = places[0] in self._errors
        if not answer.readings:
            answer.problem, answer.syntax_error = (
                f"The cell has a syntax error: {self._errors[places[0]]}",
                True,
            )
        return answer

    def _parse(self, index: int) -> tuple[Statement, ...]:
        try:
            return statements_of(self.cells[index].source)
        except SyntaxError as error:
            self._errors[index] = error.msg + (f", on line {error.lineno}." if error.lineno else ".")
            return salvaged(self.cells[index].source)

    def _marked(self, task: Task) -> list[int]:
        """The answer cell and its copies, by grade id, or else by cell id."""
        wanted = answer_id(task.name)
        by_grade_id = [index for index, cell in enumerate(self.cells) if cell.grade_id == wanted]
        return by_grade_id or [index for index, cell in enumerate(self.cells) if cell.cell_id == wanted]

    def _defining(self, task: Task) -> list[int]:
        definition = re.compile(rf"^\s*(def|class) +{task.name}\b", re.M)
        return [
            index
            for index, statements in enumerate(self._parsed)
            if any(task.name in statement.binds for statement in statements)
            or (index in self._errors and definition.search(self.cells[index].source))
        ]

    def _is_stub(self, index: int, task: Task) -> bool:
        return {s.code for s in self._parsed[index] if task.name in s.binds} == {task.stub}

    def _unmarked(self, task: Task, written: list[int]) -> list[int]:
        """With no metadata to go by: the definitions above the visible test, or all of them if it is gone."""
        proper = [
            i for i in written if any(s.is_definition and task.name in s.binds for s in self._parsed[i])
        ]
        written = [i for i in written if i in proper or i in self._errors] or written
        checks = [i for i in self._checks(task) if written and i >= written[0]]
        return [i for i in written if not checks or i <= checks[-1]]

    def _checks(self, task: Task) -> list[int]:
        check = task.tests[0].function
        return [i for i, cell in enumerate(self._parsed) if any(check in s.binds for s in cell)]

    def _check_after(self, task: Task, place: int) -> int:
        return next((index for index in self._checks(task) if index >= place), place)

    def _readings(self, task: Task, end: int) -> list[list[Statement]]:
        """First only what the answer needs, by name; then, if that is less, all that the student wrote."""
        above = [s for cell in self._parsed[: end + 1] for s in cell if s.code not in self._stubs]
        below = [s for cell in self._parsed[end + 1 :] for s in cell if s.code not in self._stubs]
        needed: set[Statement] = set()
        late: list[Statement] = []
        wanted, pending = {task.name}, [task.name]
        while pending:
            name = pending.pop()
            binders = [statement for statement in above if name in statement.binds]
            if not binders and name not in self._given_names and not hasattr(builtins, name):
                # A helper or an import further down, which the student had run out of order.
                binders = [statement for statement in below if name in statement.binds][:1]
                late += binders
            needed.update(binders)
            for statement in binders:
                pending += [] if statement.code in self.paper.given else statement.uses - wanted
                wanted.update(pending)
        late = [statement for statement in below if statement in late]
        last = max(index for index, statement in enumerate(above) if task.name in statement.binds)
        imports, helpers = [s for s in late if s.is_import], [s for s in late if not s.is_import]
        ordered = imports + above[:last] + helpers + above[last:]
        needed.update(s for s in ordered if s.is_always_needed)
        lean = [s for s in ordered if s in needed]
        extra = [s for s in ordered if self.is_own(s) and s not in needed]
        if all(s.is_import or s.is_definition for s in extra):
            return [lean]
        return [lean, [s for s in ordered if s in needed or self.is_own(s) or s.code in self.paper.given]]
