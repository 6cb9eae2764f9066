"""Take two steps with each model of each `full` profile, on the CPU.

    python checks/full_profiles.py [NAME...] [--data real]

The data and the models have their full size. A sweep tries the ends of each range. A source runs as far as
its last training, or to its end if it has none. Scoring at that size would take hours, so a statement is cut
short soon after its models have stepped, or at once if no training needs it. A training that then lacks
something is reported as not reached.
"""

import ast
import dataclasses
import inspect
import re
import signal
import sys
import warnings
from pathlib import Path
from typing import Any, NoReturn

from each_source import Report, main

STEPS = 2

# Seconds of processor time, after which a statement is cut short.
SECONDS_IF_NEEDED = 60.0
SECONDS_AFTER_TRAINING = 3.0
SECONDS_OTHERWISE = 0.3

_TRAINS = re.compile(r"\b(lab\.train|lab\.train_all|lab\.sweep|training\.fit)\(")


class CutShort(BaseException):
    """Not an `Exception`, so that no check takes it for a wrong answer."""


def attempt(source: Path, data: str) -> Report:
    statements = ast.parse(source.read_text(encoding="utf-8")).body
    needed = needed_for_training(statements)
    if needed:
        statements = statements[: needed[-1] + 1]
    model_sizes = _shorten_training()
    signal.signal(signal.SIGPROF, _cut_short)
    warnings.simplefilter("ignore")  # of figures that were cut short
    sys.argv = [str(source), "--profile", "full", "--data", data]

    namespace = {"__name__": "__main__"}
    cut_short = 0
    faults = []
    for number, statement in enumerate(statements):
        models_before = len(model_sizes)
        is_needed = number in needed
        is_import = isinstance(statement, ast.Import | ast.ImportFrom)
        code = compile(ast.Module([statement], []), source, "exec")
        try:
            _allow(SECONDS_IF_NEEDED if is_needed or is_import else SECONDS_OTHERWISE)
            exec(code, namespace)
        except CutShort:
            if is_needed and len(model_sizes) == models_before:
                return Report("stopped", [f"line {statement.lineno} took over {SECONDS_IF_NEEDED:g} s"])
            cut_short += 1
        except Exception as error:
            if not cut_short:  # nothing that we did explains it
                raise
            if is_needed:
                faults.append(f"line {statement.lineno} was not reached: {error!r:.150}")
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)  # no limit
    summary = f"{len(model_sizes)} models stepped"
    if model_sizes:
        summary += f", the largest of {max(model_sizes):,} weights"
    return Report(f"{summary}; {cut_short} statements cut short", faults)


def _allow(seconds: float) -> None:
    """Cut short whatever is running, after this much more processor time."""
    signal.setitimer(signal.ITIMER_PROF, seconds)


def _cut_short(*_: object) -> NoReturn:
    raise CutShort


def needed_for_training(statements: list[ast.stmt]) -> list[int]:
    """The numbers of the statements that train, directly or through a function, and of those that they need."""
    from nslab.course.source.slicing import names_in, needed_for

    codes = [ast.unparse(statement) for statement in statements]
    names = names_in(codes)
    training_definitions: set[str] = set()
    training_statements = []
    for number, statement in enumerate(statements):
        if _TRAINS.search(codes[number]) or names[number].read & training_definitions:
            if isinstance(statement, ast.FunctionDef | ast.ClassDef):
                training_definitions.add(statement.name)
            else:
                training_statements.append(number)
    return needed_for(training_statements, names)


def _ends_of_range(values: list[Any]) -> list[Any]:
    """The first and the last of some numbers. Anything else, such as a list of models, is kept whole."""
    numeric = all(isinstance(value, int | float) for value in values)
    if numeric and len(values) > 2:
        return [values[0], values[-1]]
    return values


def _shorten_training() -> list[int]:
    """Returns a list that grows by each trained model's number of weights."""
    from nslab import training
    from nslab.lab import Lab

    model_sizes = []
    fit = training.fit
    sweep = Lab.sweep
    sweep_options = inspect.signature(sweep).parameters

    def short_fit(build: Any, batches: Any, loss: Any, settings: Any, **options: Any) -> Any:
        _allow(SECONDS_IF_NEEDED)
        run = fit(build, batches, loss, dataclasses.replace(settings, steps=STEPS), **options)
        _allow(SECONDS_AFTER_TRAINING)
        model_sizes.append(sum(weight.numel() for weight in run.model.parameters()))
        return run

    def short_sweep(lab: Lab, name: str, experiment: Any, *, runs: int, **keywords: Any) -> Any:
        for keyword, values in keywords.items():
            if keyword not in sweep_options:  # it is an axis of the grid
                keywords[keyword] = _ends_of_range(list(values))
        return sweep(lab, name, experiment, runs=1, **keywords)

    training.fit = short_fit
    Lab.sweep = short_sweep
    return model_sizes


if __name__ == "__main__":
    main(attempt, __doc__)
