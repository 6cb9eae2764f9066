"""What is said about a scored answer: notes, which only inform, and flags, which hold it for the instructor."""

import re

from nslab.grading.answers.code_answers import Answer, SubmittedCode
from nslab.grading.answers.library_use import borrowed_names
from nslab.grading.answers.shortcuts import ways_round_the_tests
from nslab.grading.scoring.results import Outcome
from nslab.grading.scoring.trials import Trial
from nslab.grading.spec import AssignmentSpec
from nslab.lab.judging import Verdict
from nslab.lab.records import NOT_ATTEMPTED

_MISSING_MODULE = re.compile(r"ModuleNotFoundError: No module named '([\w.]+)'")
_MISSING_NAME = re.compile(r"NameError: name '(\w+)' is not defined")
_OUTSIDE_WORLD = re.compile(r"\b(FileNotFound|Permission|URL|Connection|OS|Import)Error\b")
_STUB_ADVICE = "Your code reached `raise NotImplementedError`. Is the stub's line still there?"


def add_remarks(
    outcome: Outcome,
    spec: AssignmentSpec,
    code: SubmittedCode,
    answer: Answer,
    best: Trial,
    tried: list[Trial],
) -> None:
    """`best` is the one among the trials that gave the outcome."""
    name = best.exercise.name
    _note_accidents(outcome, name, answer)
    doubts = _signs_of_cheating(code, tried)
    if outcome.score:
        doubts += _doubts_about_points(spec, code, best)
    outcome.stopped = False
    outcome.missing_packages = []
    if outcome.score != best.exercise.points:
        stops = _stops(answer, tried)
        outcome.stopped = bool(stops)
        outcome.missing_packages = _missing_packages(outcome)
        doubts += stops + _doubts_about_losses(outcome, code, answer, best)
    outcome.flags += [f"{name}: {doubt}" for doubt in dict.fromkeys(doubts)]


def _note_accidents(outcome: Outcome, name: str, answer: Answer) -> None:
    if answer.versions > 1:
        outcome.notes.append(f"{name}: {answer.versions} different versions; the best counts")
    if answer.salvaged:
        outcome.notes.append(f"{name}: lines with a syntax error were left out of its cell")
    if outcome.unattempted:
        outcome.verdicts = [Verdict(NOT_ATTEMPTED, _STUB_ADVICE) for _ in outcome.verdicts]
        outcome.notes.append(f"{name}: changed, but still raises NotImplementedError")


def _own_code(code: SubmittedCode, trial: Trial) -> list[str]:
    return [statement.code for statement in trial.program if code.is_own(statement)]


def _signs_of_cheating(code: SubmittedCode, tried: list[Trial]) -> list[str]:
    """Whether or not they gained anything."""
    signs = []
    for trial in tried:
        if trial.tampered:
            signs.append(f"interferes with {', '.join(dict.fromkeys(trial.tampered))}")
        if trial.equals_everything:
            signs.append(f"returns a {trial.equals_everything} that equals everything")
        signs += [
            f"uses {way}, which can get round the tests"
            for way in ways_round_the_tests(_own_code(code, trial))
        ]
    return signs


def _doubts_about_points(spec: AssignmentSpec, code: SubmittedCode, best: Trial) -> list[str]:
    """Points that the student may not have earned."""
    doubts = [f"changes the given {name}, which the tests may read" for name in best.changed_data]
    borrowed = borrowed_names(_own_code(code, best), run_before=spec.given, allowed=spec.allowed_library)
    if borrowed:
        doubts.append(f"uses {', '.join(borrowed)} from the course library")
    return doubts


def _stops(answer: Answer, tried: list[Trial]) -> list[str]:
    """Scratch work that never ends is no doubt, if it shares no name with the answer."""
    stops = []
    for trial in tried:
        stops += trial.stops
        for statement, what_it_did in trial.left_out.items():
            if statement in answer.related:
                stops.append(f"needs `{statement.opening}`, which {what_it_did}")
    return stops


def _doubts_about_losses(outcome: Outcome, code: SubmittedCode, answer: Answer, best: Trial) -> list[str]:
    """Lost points that may not be the student's fault."""
    doubts = []
    if answer.redefined_below:
        doubts.append("defined again below its test; only the answer above was marked")
    if outcome.missing_packages:
        return [*doubts, f"needs {', '.join(outcome.missing_packages)}, which is not installed here"]
    errors = " ".join(verdict.details.get("error", "") for verdict in outcome.verdicts)
    for name in _MISSING_NAME.findall(errors):
        if code.seems_to_define(name):
            doubts.append(f"needs {name}, whose definition did not run here")
    for statement, error in best.errors.items():
        if statement in answer.related and _OUTSIDE_WORLD.match(error):
            doubts.append(f"needs `{statement.opening}`, which raised {error.partition(':')[0]} here")
    outside = _OUTSIDE_WORLD.search(errors)
    if outside:
        doubts.append(f"raised {outside[0]}, and may need a file or a package that is not here")
    return doubts


def _missing_packages(outcome: Outcome) -> list[str]:
    """A failed import matters only if a test then met an error or no definition. Colab's own never does."""
    if not any("error" in verdict.details or "did not run" in verdict.text for verdict in outcome.verdicts):
        return []
    errors = outcome.errors + [verdict.details.get("error", "") for verdict in outcome.verdicts]
    modules = {module for error in errors for module in _MISSING_MODULE.findall(error)}
    return sorted(module for module in modules if not module.startswith("google"))
