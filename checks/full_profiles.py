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

from each_source import main

STEPS = 2
SECONDS_IF_NEEDED, SECONDS_AFTER_TRAINING, SECONDS_OTHERWISE = 60.0, 3.0, 0.3
_TRAINS = re.compile(r"\b(lab\.train|lab\.sweep|training\.fit)\(")


class CutShort(BaseException):
    """Not an `Exception`, so that no check takes it for a wrong answer."""


def attempt(source: Path, data: str) -> tuple[str, list[str]]:
    statements = ast.parse(source.read_text(encoding="utf-8")).body
    needed = _needed_for_training(statements)
    stepped = _shorten_training()
    signal.signal(signal.SIGPROF, _cut_short)
    warnings.simplefilter("ignore")  # of figures that were cut short
    sys.argv = [str(source), "--profile", "full", "--data", data]
    namespace, cut, missed = {"__name__": "__main__"}, 0, []
    for index, statement in enumerate(statements[: max(needed, default=len(statements)) + 1]):
        before, unhurried = (
            len(stepped),
            index in needed or isinstance(statement, ast.Import | ast.ImportFrom),
        )
        signal.setitimer(signal.ITIMER_PROF, SECONDS_IF_NEEDED if unhurried else SECONDS_OTHERWISE)
        try:
            exec(compile(ast.Module([statement], []), source, "exec"), namespace)
        except CutShort:
            if index in needed and len(stepped) == before:
                return "stopped", [f"line {statement.lineno} took over {SECONDS_IF_NEEDED:g} s"]
            cut += 1
        except Exception as error:
            if not cut:
                raise
            missed += [f"line {statement.lineno} was not reached: {error!r:.150}"] * (index in needed)
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
    largest = f", the largest of {max(stepped):,} weights" if stepped else ""
    return f"{len(stepped)} models stepped{largest}; {cut} statements cut short", missed


def _cut_short(*_: object) -> NoReturn:
    raise CutShort


def _needed_for_training(statements: list[ast.stmt]) -> set[int]:
    """The statements that train, directly or through a function, and those that bind what they read."""
    from nslab.course.source.python_code import global_names

    reads: dict[str, set[str]] = {}  # by each function and class, since it may read what is bound after it
    trainers, needed, wanted, names = set[str](), set[int](), set[str](), []
    for index, statement in enumerate(statements):
        bound, used = global_names(code := ast.unparse(statement))
        used = used.union(*(reads.get(name, ()) for name in used))
        names.append((bound, used))
        training = _TRAINS.search(code) or used & trainers
        if isinstance(statement, ast.FunctionDef | ast.ClassDef):
            reads[statement.name] = used
            trainers |= bound if training else set()
        elif training:
            needed.add(index)
    for index, (bound, used) in reversed(list(enumerate(names))):
        if index in needed or (bound | _filled(statements[index])) & wanted:
            needed.add(index)
            wanted = used | wanted - bound
    return needed


def _filled(statement: ast.stmt) -> set[str]:
    """The containers that a statement adds to, as in `table[key] = ...` or `rows.append(...)`."""
    nodes = () if isinstance(statement, ast.FunctionDef | ast.ClassDef) else ast.walk(statement)
    return {
        ast.unparse(node.value).partition("[")[0]
        for node in nodes
        if (isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store))
        or (isinstance(node, ast.Attribute) and node.attr in ("add", "append", "extend", "update"))
    }


def _ends(values: list[Any]) -> list[Any]:
    numbers = all(isinstance(value, int | float) for value in values)
    return values[:: max(1, len(values) - 1)] if numbers else values


def _shorten_training() -> list[int]:
    """Returns a list that grows by each trained model's number of weights."""
    from nslab import training
    from nslab.lab import Lab

    stepped, fit, sweep = [], training.fit, Lab.sweep
    options = inspect.signature(sweep).parameters

    def short_fit(build: Any, batches: Any, loss: Any, settings: Any, **options: Any) -> Any:
        signal.setitimer(signal.ITIMER_PROF, SECONDS_IF_NEEDED)
        run = fit(build, batches, loss, dataclasses.replace(settings, steps=STEPS), **options)
        signal.setitimer(signal.ITIMER_PROF, SECONDS_AFTER_TRAINING)
        stepped.append(sum(weight.numel() for weight in run.model.parameters()))
        return run

    def short_sweep(lab: Lab, name: str, experiment: Any, *, runs: int, **grid: Any) -> Any:
        ends = {key: values if key in options else _ends([*values]) for key, values in grid.items()}
        return sweep(lab, name, experiment, runs=1, **ends)

    training.fit, Lab.sweep = short_fit, short_sweep
    return stepped


if __name__ == "__main__":
    main(attempt, __doc__)
