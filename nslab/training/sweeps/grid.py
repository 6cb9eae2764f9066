"""Run one experiment for every combination of settings and seeds."""

import inspect
import logging
import sys
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing, suppress
from itertools import product
from math import prod
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from nslab.errors import InputError, require_one_of
from nslab.files import StrPath
from nslab.training.device import pick_device
from nslab.training.identity.keys import key_of, library_digest
from nslab.training.seeds import seed_everything
from nslab.training.sweeps.pools import Outcomes, on_cluster, on_processes
from nslab.training.sweeps.records import Records
from nslab.training.sweeps.runs import Arithmetic, Experiment, Point, describe_error, pack, run

if TYPE_CHECKING:
    import pandas as pd

MAX_RUNS = 1_000_000

log = logging.getLogger(__name__)


def sweep(
    experiment: Experiment,
    grid: Mapping[str, Iterable[Any]],
    seeds: Iterable[int] = (0,),
    *,
    checkpoints: StrPath | None = None,
    fresh: bool = False,
    workers: int | str | None = None,
    threads: int | None = None,
    errors: str = "raise",
    callback: Callable[[int, int], None] | None = None,
) -> "pd.DataFrame":
    """A row for each call of `experiment(**settings, seed=seed)`: its settings, seed and measurements.

    Every generator is seeded before each call. Given a folder for `checkpoints`, finished runs are kept, and
    are not made again unless `fresh` is set. `workers` is a number of local processes, or the address of a
    Dask scheduler. Runs that are kept or sent to workers get one thread each, unless `threads` says more.

    A failed run's error is raised, after the other runs if those are being kept. With `errors="record"` it
    goes into a column called `error` instead. `callback` is told how many runs are done, of how many.
    """
    import pandas as pd

    _check_options(workers, threads, errors)
    points = _points(grid, seeds)
    portable = checkpoints is not None or workers is not None
    arithmetic = Arithmetic(threads or (1 if portable else torch.get_num_threads()))
    measured: dict[int, dict[str, Any]] = {}
    failures: dict[int, BaseException] = {}
    records = None
    if checkpoints is not None:
        before, keys = key_of(experiment), [key_of(_arguments(experiment, point)) for point in points]
        versions = library_digest(), sys.version_info[:2], str(torch.__version__), np.__version__
        records = Records(Path(checkpoints) / key_of((before, versions, arithmetic, pick_device().type))[:20])
        measured = _restore(records, keys, fresh)
    if measured and callback:
        callback(len(measured), len(points))
    missing = [index for index in range(len(points)) if index not in measured]
    with closing(_outcomes(experiment, points, missing, workers, arithmetic, portable)) as outcomes:
        for index, outcome in outcomes:
            if outcome.error is not None:
                failures[index] = outcome.error
                outcome.error.add_note(f"in the sweep's run with {points[index]}")
                if errors == "raise" and records is None:
                    raise outcome.error
            else:
                measured[index] = outcome.measured
                if records:
                    records.save(keys[index], repr(points[index]), outcome.measured, outcome.files)
            if errors == "record" and "error" in points[index] | outcome.measured:
                raise InputError('errors="record" needs the column `error`; give yours another name')
            if callback:
                callback(len(measured) + len(failures), len(points))
    if failures:
        _report(failures, points, errors)
    if records and missing and workers is None and key_of(experiment) != before:
        log.warning(
            "The experiment changes something that it reads, such as a global list. A kept run will not repeat "
            "that change, and nor will a worker: return what you need instead."
        )
    if portable:
        seed_everything(
            points[-1]["seed"], len(points)
        )  # what follows is the same, wherever the runs were made
    rows = [{**point, **measured.get(index, {})} for index, point in enumerate(points)]
    table = pd.DataFrame(rows)
    if errors == "record":
        table["error"] = [describe_error(failures[i]) if i in failures else "" for i in range(len(points))]
    return table


def _check_options(workers: int | str | None, threads: int | None, errors: str) -> None:
    def is_count(value: object) -> bool:
        return isinstance(value, int) and not isinstance(value, bool) and value >= 1

    require_one_of("errors", errors, ("raise", "record"))
    if not (workers is None or is_count(workers) or (isinstance(workers, str) and ":" in workers)):
        raise InputError(
            "workers must be a number of processes, 1 or more, or a Dask scheduler's address such as "
            f"'tcp://127.0.0.1:8786'; got {workers!r}"
        )
    if not (threads is None or is_count(threads)):
        raise InputError(f"threads must be a whole number, 1 or more; got {threads!r}")


def _points(grid: Mapping[str, Iterable[Any]], seeds: Iterable[int]) -> list[Point]:
    if "seed" in grid:
        raise InputError("give the seeds as `seeds`, not as a setting in the grid")
    axes = {}
    for name, values in {**grid, "seed": seeds}.items():
        axes[name] = list(values) if isinstance(values, Iterable) and not isinstance(values, str) else []
        if not axes[name]:
            raise InputError(f"the sweep needs a list of one or more values for {name!r}; got {values!r}")
    if (count := prod(map(len, axes.values()))) > MAX_RUNS:
        raise InputError(f"this grid has {count:,} runs, over the limit of {MAX_RUNS:,}; split it")
    return [dict(zip(axes, values)) for values in product(*axes.values())]


def _arguments(experiment: Experiment, point: Point) -> tuple[tuple[str, str], ...]:
    """A run is the same whether a default is spelled out or not, and in whatever order the grid names it."""
    defaults = {}
    with suppress(TypeError, ValueError):
        parameters = inspect.signature(experiment, follow_wrapped=False).parameters.values()
        defaults = {each.name: each.default for each in parameters if each.default is not each.empty}
    return tuple(sorted((name, key_of(value)) for name, value in (defaults | point).items()))


def _restore(records: Records, keys: list[str], fresh: bool) -> dict[int, dict[str, Any]]:
    if fresh:
        for key in keys:
            records.forget(key)
        return {}
    kept = {index: found for index, key in enumerate(keys) if (found := records.load(key)) is not None}
    if kept:
        log.info(f"Reusing {len(kept)} of {len(keys)} runs, kept with the same code, data and settings.")
    return kept


def _outcomes(
    experiment: Experiment,
    points: list[Point],
    missing: list[int],
    workers: int | str | None,
    arithmetic: Arithmetic,
    portable: bool,
) -> Outcomes:
    if workers is None or not missing:
        return ((index, run(experiment, points[index], arithmetic, portable)) for index in missing)
    packed = pack(experiment, points, arithmetic)
    if isinstance(workers, str):
        return on_cluster(packed, missing, workers)
    return on_processes(packed, missing, workers, arithmetic.threads)


def _report(failures: dict[int, BaseException], points: list[Point], errors: str) -> None:
    lines = [f"{points[index]}: {describe_error(failures[index])}" for index in sorted(failures)[:5]]
    count = f"{len(failures)} of {len(points)} runs failed"
    if errors == "record":
        log.warning(f"{count}; see the column `error`. The first was {lines[0]}")
        return
    first = failures[min(failures)]
    first.add_note("\n  ".join([f"{count}. Any others are kept, and need not be made again.", *lines]))
    raise first
