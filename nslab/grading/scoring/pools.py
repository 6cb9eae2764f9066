"""Where submissions are marked: threads here, each minding its own server, or the workers of a Dask cluster."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from typing import Any

from nslab.cluster import Software, connect, require_same_software, software
from nslab.errors import NslabError
from nslab.grading.answers.code_answers import CodeCell
from nslab.grading.sandbox.isolation import Isolation
from nslab.grading.sandbox.runner import Runner
from nslab.grading.scoring.exercises import mark
from nslab.grading.scoring.spec import Paper

Marked = dict[str, Any]
"""`exercises` has a record of each outcome; `no_sandbox` says why there was none, or is empty.

If the grader itself could not cope with the code, there is a `failure`.
"""

_of_this_thread = threading.local()


@dataclass(frozen=True)
class Pool:
    submit: Callable[[list[CodeCell]], "Future[Marked]"]
    size: int


@contextmanager
def local_pool(paper: Paper, isolation: Isolation, workers: int) -> Iterator[Pool]:
    runners: list[Runner] = []

    def begin() -> None:
        _of_this_thread.runner = Runner(paper, isolation)
        runners.append(_of_this_thread.runner)

    threads = ThreadPoolExecutor(workers, initializer=begin)
    try:
        yield Pool(lambda cells: threads.submit(_mark, paper, isolation, cells, software("grading")), workers)
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        for runner in runners:
            runner.close()
        threads.shutdown()


@contextmanager
def cluster_pool(paper: Paper, isolation: Isolation, address: str) -> Iterator[Pool]:
    """Dask gives a lost worker's submissions to another. Workers need nslab, but no files of the course."""
    with connect(address, "grading") as client:
        threads = sum(client.nthreads().values())
        executor, text = client.get_executor(pure=False), paper.to_json()

        def submit(cells: list[CodeCell]) -> "Future[Marked]":
            return executor.submit(_mark_text, text, isolation, _Opaque(cells), software("grading"))

        try:
            yield Pool(submit, threads)
        finally:
            executor.shutdown(wait=False)


class _Opaque:
    """Dask would otherwise search a list for the names of its own tasks."""

    def __init__(self, cells: list[CodeCell]) -> None:
        self.cells = cells


def _mark_text(paper: str, isolation: Isolation, wrapped: _Opaque, expected: Software) -> Marked:
    return _mark(Paper.from_json(paper), isolation, wrapped.cells, expected)


def _mark(paper: Paper, isolation: Isolation, cells: list[CodeCell], expected: Software) -> Marked:
    require_same_software(expected, software("grading"))
    runner: Runner | None = getattr(_of_this_thread, "runner", None)
    if runner is None or (runner.paper.digest, runner.isolation) != (paper.digest, isolation):
        if runner:
            runner.close()
        runner = _of_this_thread.runner = Runner(paper, isolation)
    try:
        outcomes = mark(runner, cells)
    except (NslabError, OSError):  # the machine's fault, which would be everybody's
        raise
    except Exception as error:
        return {"exercises": {}, "no_sandbox": isolation.lack, "failure": f"{type(error).__name__}: {error}"}
    return {
        "exercises": {name: asdict(outcome) for name, outcome in outcomes.items()},
        "no_sandbox": isolation.lack,
    }
