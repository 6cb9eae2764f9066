"""What is said about a scored answer: notes, which only inform, and flags, which the instructor should act on."""

import re

from nslab.grading.answers.code_answers import Answer
from nslab.grading.answers.library_use import borrowed_names, introspection_calls
from nslab.grading.scoring.results import Outcome
from nslab.grading.spec import AssignmentSpec, ExerciseSpec
from nslab.lab.judging import Verdict
from nslab.lab.records import NOT_ATTEMPTED

_MISSING_MODULE = re.compile(r"ModuleNotFoundError: No module named '([\w.]+)'")
_STUB_ADVICE = "Your code reached `raise NotImplementedError`. Is the stub's line still there?"


def add_remarks(
    outcome: Outcome, spec: AssignmentSpec, exercise: ExerciseSpec, answer: Answer, own_code: list[str]
) -> None:
    """`own_code` is what the student wrote of the program that gave the outcome."""
    _note_accidents(outcome, exercise.name, answer)
    if outcome.score:
        _flag_doubtful_points(outcome, exercise.name, spec, own_code)
    if outcome.score != exercise.points:
        _flag_doubtful_losses(outcome, exercise.name, answer)


def _note_accidents(outcome: Outcome, name: str, answer: Answer) -> None:
    if answer.versions > 1:
        outcome.notes.append(f"{name}: {answer.versions} different versions; the best counts")
    if answer.salvaged:
        outcome.notes.append(f"{name}: lines with a syntax error were left out of its cell")
    if outcome.unattempted:
        outcome.verdicts = [Verdict(NOT_ATTEMPTED, _STUB_ADVICE) for _ in outcome.verdicts]
        outcome.notes.append(f"{name}: changed, but still raises NotImplementedError")


def _flag_doubtful_points(outcome: Outcome, name: str, spec: AssignmentSpec, own_code: list[str]) -> None:
    """Points that the student may not have earned."""
    borrowed = borrowed_names(own_code, run_before=spec.given, allowed=spec.allowed_library)
    if borrowed:
        outcome.flags.append(f"{name}: uses {', '.join(borrowed)} from the course library")
    calls = introspection_calls(own_code)
    if calls:
        outcome.flags.append(f"{name}: uses {', '.join(calls)}, which can reach the tests")


def _flag_doubtful_losses(outcome: Outcome, name: str, answer: Answer) -> None:
    """Lost points that may not be the student's fault."""
    if answer.redefined_below:
        outcome.flags.append(f"{name}: defined again below its test; only the answer above was marked")
    outcome.missing_packages = _missing_packages(outcome)
    if outcome.missing_packages:
        outcome.flags.append(
            f"{name}: needs {', '.join(outcome.missing_packages)}, which is not installed here"
        )


def _missing_packages(outcome: Outcome) -> list[str]:
    """A failed import matters only if a test then met an error or no definition. Colab's own never does."""
    if not any("error" in verdict.details or "did not run" in verdict.text for verdict in outcome.verdicts):
        return []
    errors = outcome.errors + [verdict.details.get("error", "") for verdict in outcome.verdicts]
    modules = {module for error in errors for module in _MISSING_MODULE.findall(error)}
    return sorted(module for module in modules if not module.startswith("google"))
