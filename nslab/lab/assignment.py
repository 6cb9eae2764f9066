"""`Assignment`: a graded notebook's `lab`. It has points and hidden tests, and no solution to fall back on."""

import io
import os
import random
import zlib
from collections.abc import Callable
from contextlib import nullcontext, redirect_stderr, redirect_stdout
from typing import Any, TypeVar

from nslab.lab import cards
from nslab.lab.exercises import TONE, Exercise
from nslab.lab.judging import Check, Verdict, judge
from nslab.lab.notebook import Lab
from nslab.lab.pretend_device import allowing_moves
from nslab.lab.records import GRADING, NOT_ATTEMPTED, PASSED

HiddenTest = Callable[[Any, random.Random], None]
T = TypeVar("T", bound=HiddenTest)


def judge_hidden(test: HiddenTest, attempt: Any, seed: int, apart: dict[str, Any] | None = None) -> Verdict:
    """Run a hidden test on inputs that depend on the seed and the test's name, and on nothing else."""
    own_seed = zlib.crc32(f"{seed} {test.__name__}".encode())
    verdict = judge(test, attempt, random.Random(own_seed), seed=own_seed, apart=apart)
    if apart is None:  # in a shared namespace, the line that failed may be one of the test's
        verdict.details.pop("at", None)
    return verdict


class Assignment(Lab):
    """The settings and the tests of an assignment."""

    runs_tests = True
    """A grader turns this off, and runs the tests itself."""

    offers_full = False

    def __init__(
        self, name: str, profile: str = "laptop", data: str = "auto", seed: int = 0, *, drive: bool = False
    ) -> None:
        super().__init__(name, profile, data, seed, drive=drive)
        self.hidden_seed = seed
        self._earned: dict[str, dict[str, float]] = {}

    def check(self, name: str, points: float = 0) -> Callable[[Check], Check]:
        """Decorates the visible test of the definition called `name`; runs it and shows the verdict."""

        def register(check: Check) -> Check:
            check = allowing_moves(check)
            exercise = Exercise(name, check)
            self.exercises[name] = exercise
            if self.runs_tests:
                # nbgrader gives nothing to a test cell that shows a warning.
                with redirect_stderr(io.StringIO()) if os.environ.get(GRADING) else nullcontext():
                    exercise.report("The hidden tests try more cases: have you met the whole description?")
                self._earned[name] = {"": points if exercise.verdict().status == PASSED else 0}
            return check

        return register

    def hidden(self, name: str, points: float) -> Callable[[T], T]:
        """Decorates a test that students never see. It takes the attempt and a `random.Random`."""

        def register(test: T) -> T:
            test = allowing_moves(test)
            if self.runs_tests:
                namespace = self.exercises[name].namespace
                verdict = Verdict(NOT_ATTEMPTED)
                if name in namespace:
                    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
                        verdict = judge_hidden(test, namespace[name], self.hidden_seed)
                title = f"{name}, hidden test: {(test.__doc__ or '').strip().rstrip('.')}: {verdict.status}."
                cards.card(TONE[verdict.status], title, verdict.text, verdict.details)
                self._earned[name][test.__name__] = points if verdict.status == PASSED else 0
            return test

        return register

    def score(self, name: str) -> float:
        """The points that an exercise earned when its tests last ran."""
        return float(sum(self._earned[name].values()))

    def ready(self, *names: str) -> bool:
        """Whether an experiment that needs these exercises can run. If it cannot, say what it waits for."""
        if os.environ.get(GRADING):
            return False
        waiting = [name for name in names if not self._passes(name)]
        if waiting:
            cards.card("quiet", "Skipped.", f"This cell waits for your {', '.join(waiting)} to pass.")
        return not waiting

    def _passes(self, name: str) -> bool:
        return name in self.exercises and self.exercises[name].verdict().status == PASSED

    def summary(self) -> None:
        """Run every visible test again, and say how to hand in."""
        if os.environ.get(GRADING):
            return
        super().summary()
        cards.card(
            "note",
            "Handing in.",
            "Restart and run every cell, so that your results are in the file. Then upload that one file.",
            {
                "Jupyter": f"File > Save Notebook, then File > Download. You get {self.name}.ipynb.",
                "Colab": "File > Download > Download .ipynb. A link, a .py file or a PDF cannot be graded.",
            },
        )
