"""Where submissions are scored: threads here, each with its own server, or the workers of a Dask cluster."""

import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

import psutil

from nslab.cluster import connect, require_same_software
from nslab.errors import NslabError
from nslab.grading.answers.code_answers import CodeCell
from nslab.grading.sandbox.isolation import Isolation
from nslab.grading.sandbox.runner import Runner
from nslab.grading.scoring.exercises import score_exercises
from nslab.grading.scoring.load import Load
from nslab.grading.scoring.results import Outcome, Result
from nslab.grading.spec import AssignmentSpec, Limits
from nslab.library import Software, software

SERVER_MB = 500
"""The memory of a server that has loaded torch."""

_this_thread = threading.local()  # its `runner`


@dataclass(frozen=True)
class Task:
    cells: list[CodeCell]
    seed: int
    earlier: dict[str, Outcome] | None = None
    """The outcomes of a first try, if this is a second."""


@dataclass(frozen=True)
class Pool:
    submit: Callable[[Task], Future[Result]]
    size: int


def affordable_workers(limits: Limits) -> int:
    """A core each, as long as all of them could reach the memory limit at once."""
    if hasattr(os, "sched_getaffinity"):  # noqa: SIM108
        cores = len(os.sched_getaffinity(0))
    else:
        cores = os.cpu_count() or 1
    bytes_each = (limits.memory_mb + SERVER_MB) * 2**20
    fitting_in_memory = psutil.virtual_memory().available // bytes_each
    return max(1, min(cores, fitting_in_memory))


@contextmanager
def local_pool(spec: AssignmentSpec, isolation: Isolation, workers: int) -> Iterator[Pool]:
    runners: list[Runner] = []

    def give_thread_a_runner() -> None:
        _this_thread.runner = Runner(spec, isolation)
        runners.append(_this_thread.runner)

    def submit(task: Task) -> Future[Result]:
        return threads.submit(lambda: _score(_this_thread.runner, task))

    threads = ThreadPoolExecutor(workers, initializer=give_thread_a_runner)
    try:
        yield Pool(submit, workers)
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        for runner in runners:
            runner.close()
        threads.shutdown()


@contextmanager
def cluster_pool(spec: AssignmentSpec, isolation: Isolation, address: str) -> Iterator[Pool]:
    """Dask gives a lost worker's submissions to another. Workers need nslab, but no files of the course."""
    with connect(address, through="grading") as client:
        executor = client.get_executor(pure=False)

        def submit(task: Task) -> Future[Result]:
            # The arguments are bound here, since Dask would search its own for the names of its tasks.
            call = partial(_score_on_worker, spec, isolation, task, software("grading"))
            return executor.submit(call)

        try:
            yield Pool(submit, size=sum(client.nthreads().values()))
        finally:
            executor.shutdown(wait=False)


def _score_on_worker(
    spec: AssignmentSpec, isolation: Isolation, task: Task, graders_software: Software
) -> Result:
    """A worker's thread keeps its runner for as long as it is sent the same assignment."""
    require_same_software(graders_software, software("grading"))
    runner: Runner | None = getattr(_this_thread, "runner", None)
    if runner is None or runner.spec.digest != spec.digest or runner.isolation != isolation:
        if runner is not None:
            runner.close()
        runner = Runner(spec, isolation)
        _this_thread.runner = runner
    return _score(runner, task)


def _score(runner: Runner, task: Task) -> Result:
    sandboxed = runner.isolation.sandbox
    load = Load()
    try:
        outcomes = score_exercises(runner, task.cells, task.seed, task.earlier)
    except (NslabError, OSError):  # the machine's fault, which would be everybody's
        raise
    except Exception as error:
        return Result({}, sandboxed, failure=f"{type(error).__name__}: {error}")
    return Result(outcomes, sandboxed, tried_when_quiet=task.earlier is not None and load.was_light())
