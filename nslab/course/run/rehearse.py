"""Trying a notebook's tests in this process, without training: on each stub, and on right and wrong answers."""

import ast
import contextlib
import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from nslab.course.source.python_code import trains
from nslab.course.source.reading import Source, SourceCell, SourceExercise
from nslab.course.source.slicing import names_in, needed_for
from nslab.errors import InputError
from nslab.lab import Assignment, Lab
from nslab.lab.assignment import judge_hidden
from nslab.lab.judging import Verdict, judge
from nslab.lab.records import FAILED, NOT_ATTEMPTED, PASSED


@dataclass(frozen=True)
class Trial:
    exercise: str
    attempt: str
    wanted: str
    verdict: Verdict

    @property
    def surprise(self) -> str:
        """What is amiss, or "". A wrong answer that merely crashes proves nothing about a test."""
        if error := self.verdict.details.get("error"):
            return f"raised {error}"
        said = f"{self.verdict.status}. {self.verdict.text}".strip()
        return "" if self.verdict.status == self.wanted else f"should be {self.wanted!r}, but is {said}"


def rehearse(source: Source, seeds: Sequence[int] = (0,)) -> list[Trial]:
    """Run the exercises, and of the other code only the statements that define what they need.

    An assignment's hidden tests are tried on each of the seeds.
    """
    trials: list[Trial] = []
    with contextlib.redirect_stdout(io.StringIO()):
        lab = (Assignment if source.graded else Lab)(source.name, "smoke", "builtin")
        namespace: dict[str, Any] = {"__name__": "__main__", "lab": lab, "working": lab.working}
        for part in _needed(source):
            if isinstance(part, str):
                exec(part, namespace)
            else:
                trials += _try(part, lab, namespace, seeds if source.graded else [0])
    return trials


def _try(
    exercise: SourceExercise, lab: Lab, namespace: dict[str, Any], seeds: Sequence[int]
) -> Iterator[Trial]:
    name = exercise.name
    exec("\n".join([exercise.stub, exercise.check, *exercise.hidden]), namespace)
    stub, known = namespace[name], lab.exercises[name]
    exec("\n".join([exercise.solved, *exercise.wrong, *exercise.right]), namespace)
    attempts = [("the stub", NOT_ATTEMPTED, stub), ("the solution", PASSED, namespace[name])]
    attempts += [(answer.__name__, PASSED, answer) for answer in known.right_answers]
    attempts += [(answer.__name__, FAILED, answer) for answer in known.wrong_answers]
    hidden = [namespace[test.function] for test in exercise.tests if test.hidden]
    for label, wanted, attempt in attempts:
        visible = judge(known.check, attempt)
        for seed in seeds:
            # An assignment's hidden tests must catch a wrong answer by themselves, whatever the check says.
            verdicts = (judge_hidden(test, attempt, seed) for test in hidden)
            verdict = next((v for v in verdicts if v.status != PASSED), Verdict(PASSED))
            if not hidden or (wanted == PASSED and visible.status != PASSED):
                verdict = visible
            yield Trial(name, f"{label}, seed {seed}" if hidden else label, wanted, verdict)


def _needed(source: Source) -> list[str | SourceExercise]:
    """The exercises, and the statements that they need, in order."""
    parts: list[str | SourceExercise] = []
    for part in source.parts:
        if isinstance(part, SourceExercise):
            parts.append(part)
        elif isinstance(part, SourceCell) and part.kind == "code":
            parts += map(ast.unparse, ast.parse(part.text).body)
    names = names_in(map(_code_of, parts))
    exercises = [number for number, part in enumerate(parts) if isinstance(part, SourceExercise)]
    needed = needed_for(exercises, names)
    for number in needed:
        if number not in exercises and trains(_code_of(parts[number])):
            results = ", ".join(sorted(names[number].bound | names[number].changed))
            raise InputError(f"{source.name}: an exercise depends on {results}, which needs training")
    return [parts[number] for number in needed]


def _code_of(part: str | SourceExercise) -> str:
    if isinstance(part, str):
        return part
    return "\n".join([part.solved, part.check, *part.wrong, *part.right, *part.hidden])
