"""A source's exercises and their tests, defined in this process, for trying other answers on."""

import ast
import contextlib
import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from nslab.course.source.cells import SourceCell
from nslab.course.source.exercise import SourceExercise
from nslab.course.source.points import SourceTest
from nslab.course.source.reading import Source
from nslab.course.source.slicing import names_in, needed_for
from nslab.lab import Assignment, Lab
from nslab.lab.assignment import judge_hidden
from nslab.lab.judging import judge
from nslab.lab.records import PASSED


@dataclass(frozen=True)
class LoadedExercise:
    source: SourceExercise
    namespace: dict[str, Any]

    @property
    def graded_tests(self) -> list[SourceTest]:
        """Those that give points. A lab's exercise has none."""
        return [test for test in self.source.tests if test.points]

    @contextlib.contextmanager
    def answered(self, code: str) -> Iterator[Callable]:
        """The definition in `code`. It has the solution's name for the while, so that it can call itself."""
        name = self.source.name
        solution = self.namespace[name]
        exec(code, self.namespace)
        try:
            yield self.namespace[name]
        finally:
            self.namespace[name] = solution

    def passes_check(self, attempt: Callable) -> bool:
        check = self.namespace["lab"].exercises[self.source.name].check
        return judge(check, attempt).status == PASSED

    def passes(self, test: SourceTest, attempt: Callable, seed: int) -> bool:
        if not test.hidden:
            return self.passes_check(attempt)
        return judge_hidden(self.namespace[test.function], attempt, seed).status == PASSED

    def score(self, code: str, seed: int) -> float:
        with self.answered(code) as attempt:
            return sum(test.points for test in self.graded_tests if self.passes(test, attempt, seed))


def loaded_exercises(source: Source) -> Iterator[LoadedExercise]:
    """Each exercise, once it and its tests are defined. Of the other code, only what they need is run."""
    pieces = []
    exercises = {}
    for part in source.parts:
        if isinstance(part, SourceExercise):
            exercises[len(pieces)] = part
            pieces.append("\n".join([part.solved, part.check, *part.hidden]))
        elif isinstance(part, SourceCell) and part.kind == "code":
            pieces += map(ast.unparse, ast.parse(part.text).body)
    lab = _lab_for(source)
    namespace = {"__name__": "__main__", "lab": lab, "working": lab.working}
    for number in needed_for(exercises, names_in(pieces)):
        with contextlib.redirect_stdout(io.StringIO()):
            exec(pieces[number], namespace)
        if number in exercises:
            yield LoadedExercise(exercises[number], namespace)


def _lab_for(source: Source) -> Lab:
    with contextlib.redirect_stdout(io.StringIO()):
        if not source.graded:
            return Lab(source.name, "smoke", "builtin")
        assignment = Assignment(source.name, "smoke", "builtin")
    assignment.runs_tests = False
    return assignment
