"""The instructor's copy of an assignment, as the grader needs it. It holds no solution."""

import hashlib
import json
import math
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

from nslab import __version__
from nslab.course.build.assignment_notebook import generate_assignment
from nslab.course.ipynb import code_cells, tags
from nslab.course.source.points import SourceQuestion, SourceTest
from nslab.course.source.reading import Source
from nslab.errors import InputError
from nslab.grading.answers.library_use import library_names
from nslab.grading.answers.statements import statements_of


@dataclass(frozen=True)
class Limits:
    """What each test of an exercise may use."""

    seconds: float = 10
    """Of processor time, so that a busy machine wrongs nobody."""
    memory_mb: int = 1024
    printed: int = 2000
    """Characters of output that are kept. The rest is dropped, at no cost in points."""

    def __post_init__(self) -> None:
        if not (0 < self.seconds < math.inf and self.memory_mb > 0):
            raise InputError(
                f"--timeout and --memory must be above 0; got {self.seconds} and {self.memory_mb}"
            )

    @property
    def patience(self) -> float:
        """Seconds on the clock, for code that waits without computing."""
        return 5 * self.seconds + 5


@dataclass(frozen=True)
class Task:
    """One exercise."""

    name: str
    stub: str
    tests: list[SourceTest]
    """The visible test, and then the hidden ones."""

    @property
    def points(self) -> float:
        return sum(test.points for test in self.tests)


@dataclass(frozen=True)
class Paper:
    name: str
    seed: int
    limits: Limits
    tasks: list[Task]
    questions: list[SourceQuestion]
    given: list[str]
    """The statements of the set-up, the given code and the visible tests."""
    experiments: list[str]
    hidden: list[str]
    library: list[str]
    """The parts of nslab that the assignment itself uses, and an answer therefore may."""
    handout: list[str]
    """The text of every cell as it was handed out."""

    @staticmethod
    def of(source: Source, seed: int, limits: Limits) -> "Paper":
        handout = generate_assignment(source)

        def tagged(*wanted: str) -> list[str]:
            cells = [cell for cell in code_cells(handout) if {*wanted} & {*tags(cell)}]
            return [statement.code for cell in cells for statement in statements_of(cell["source"])]

        given, experiments = tagged("parameters", "setup", "given", "check"), tagged("experiment")
        return Paper(
            source.name,
            seed,
            limits,
            [Task(e.name, statements_of(e.stub)[0].code, e.tests) for e in source.exercises],
            source.questions,
            given,
            experiments,
            hidden=[cell for exercise in source.exercises for cell in exercise.hidden],
            library=sorted(library_names([*given, *(e.solved for e in source.exercises)], given)),
            handout=[cell["source"] for cell in handout["cells"]],
        )

    @property
    def points(self) -> float:
        """The automatic points."""
        return sum(task.points for task in self.tasks)

    @cached_property
    def digest(self) -> str:
        """Everything of the instructor's that can change an automatic mark. Prose and rubrics cannot."""
        relevant = asdict(self) | {"questions": None, "handout": None, "nslab": __version__}
        return hashlib.sha256(json.dumps(relevant, sort_keys=True).encode()).hexdigest()

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @staticmethod
    def from_json(text: str) -> "Paper":
        fields: dict[str, Any] = json.loads(text)
        fields["limits"] = Limits(**fields["limits"])
        fields["questions"] = [SourceQuestion(**question) for question in fields["questions"]]
        fields["tasks"] = [
            Task(**task | {"tests": [SourceTest(**test) for test in task["tests"]]})
            for task in fields["tasks"]
        ]
        return Paper(**fields)
