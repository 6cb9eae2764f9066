"""Where a sweep's runs are made, if not here: on local processes, or on the workers of a Dask cluster.

Each function yields (index, outcome) as runs finish, and stops those in progress when it is closed.
"""

import threading
import time
from collections import deque
from collections.abc import Generator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from concurrent.futures.process import BrokenProcessPool
from typing import Any

from nslab.cluster import NoWorkers, connect
from nslab.library import software
from nslab.training.sweeps.runs import Outcome, RunFailed
from nslab.training.sweeps.sending import run_packed

Outcomes = Generator[tuple[int, Outcome], None, None]

NO_WORKERS_TIMEOUT = 60.0
"""Seconds for which a cluster may be left without any worker."""

_DIED = "the process that was making this run died; it may have crashed, or run out of memory"


def on_processes(packed: bytes, indices: list[int], workers: int, threads: int) -> Outcomes:
    """Each process is a pool to itself, because a death fails every run of its pool."""
    from joblib.externals.loky import ProcessPoolExecutor

    limits = {f"{library}_NUM_THREADS": str(threads) for library in ("OMP", "MKL", "OPENBLAS")}
    waiting = deque(indices)
    pools = []
    idle: list[Any] = []
    running: dict[Future[Outcome], tuple[int, Any]] = {}
    try:
        while waiting or running:
            while waiting and len(running) < workers:
                if not idle:
                    pools.append(ProcessPoolExecutor(1, env=limits))
                    idle.append(pools[-1])
                index = waiting.popleft()
                pool = idle.pop()
                future = pool.submit(run_packed, packed, index, software())
                running[future] = (index, pool)
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                index, pool = running.pop(future)
                if isinstance(future.exception(), BrokenProcessPool):
                    yield index, Outcome(error=RunFailed(_DIED))
                else:
                    idle.append(pool)
                    yield index, future.result()
    finally:
        for pool in pools:
            pool.shutdown(kill_workers=pool not in idle)


def on_cluster(packed: bytes, indices: list[int], address: str) -> Outcomes:
    """Dask gives a lost worker's run to another, and gives up on a run that has killed several."""
    with connect(address) as client:
        from distributed import KilledWorker

        waiting = deque(indices)
        finished = threading.Event()
        running: dict[Any, int] = {}
        deadline = time.monotonic() + NO_WORKERS_TIMEOUT
        # A task, unlike scattered data, outlives the worker that holds it.
        shared = client.submit(bytes, packed, pure=False)
        while waiting or running:
            workers = len(client.nthreads())
            if workers:
                deadline = time.monotonic() + NO_WORKERS_TIMEOUT
            elif time.monotonic() > deadline:
                raise NoWorkers(address)
            while waiting and len(running) < max(1, workers):  # one each, so that a death fails no other
                index = waiting.popleft()
                future = client.submit(run_packed, shared, index, software(), pure=False)
                future.add_done_callback(lambda _: finished.set())
                running[future] = index
            finished.wait(timeout=1)
            finished.clear()
            for future in [future for future in running if future.done()]:
                try:
                    outcome = future.result()
                except KilledWorker:
                    outcome = Outcome(error=RunFailed(_DIED))
                yield running.pop(future), outcome
