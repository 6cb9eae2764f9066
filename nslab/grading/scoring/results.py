"""What the tests made of a submission, as it is kept in the output folder."""

from dataclasses import dataclass, field, replace
from typing import Any

from nslab.lab.judging import Verdict
from nslab.lab.records import NOT_ATTEMPTED


@dataclass
class Outcome:
    """How one exercise went."""

    verdicts: list[Verdict]
    """One for each test."""
    score: float = 0.0
    cells: list[int] = field(default_factory=list)
    """Which of the submission's code cells hold the answer that was marked, and the helpers that it uses."""
    printed: str = ""
    """By the visible test."""
    errors: list[str] = field(default_factory=list)
    """Raised by the statements that were run before the tests."""
    notes: list[str] = field(default_factory=list)
    flags: list[str] = field(default_factory=list)
    """Notes that the instructor should act on."""
    syntax_error: bool = False
    missing_packages: list[str] = field(default_factory=list)
    """Those that it needs, and that the grader does not have."""

    @property
    def unattempted(self) -> bool:
        return all(verdict.status == NOT_ATTEMPTED for verdict in self.verdicts)

    @staticmethod
    def from_record(record: dict[str, Any]) -> "Outcome":
        verdicts = [Verdict(**verdict) for verdict in record["verdicts"]]
        return replace(Outcome(**record), verdicts=verdicts)


@dataclass
class Result:
    """How one submission went."""

    outcomes: dict[str, Outcome]
    """By exercise."""
    no_sandbox_reason: str
    """Empty if it ran in a sandbox."""
    failure: str = ""
    """The error, if the grader itself could not cope with the code. There are then no outcomes."""

    @property
    def lacked_a_package(self) -> bool:
        return any(outcome.missing_packages for outcome in self.outcomes.values())

    @staticmethod
    def from_record(record: dict[str, Any]) -> "Result":
        outcomes = {name: Outcome.from_record(outcome) for name, outcome in record["outcomes"].items()}
        return replace(Result(**record), outcomes=outcomes)
