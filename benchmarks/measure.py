"""Timing contenders fairly, and finding their peak memory."""

import os
import statistics
import time
import tracemalloc
from collections.abc import Callable, Mapping
from itertools import accumulate

import torch

os.environ.setdefault("KINETO_LOG_LEVEL", "6")  # the profiler otherwise announces each start and stop

Work = Callable[[], object]

SHORTEST_TIMING = 0.05
"""Quick work is repeated for at least this many seconds."""


def median_seconds(contenders: Mapping[str, Work], device: torch.device, rounds: int) -> dict[str, float]:
    """The contenders take turns, so that a busy machine slows them all alike. Warm them up first."""
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, work in contenders.items():
            times[name].append(_seconds_per_call(work, device))
    return {name: statistics.median(seconds) for name, seconds in times.items()}


def peak_bytes(work: Work, device: torch.device) -> int | None:
    """The most that one call has allocated at once, beyond its inputs. MPS does not say."""
    work()  # leave out what is compiled or cached on a first call
    if device.type == "cuda":
        return _peak_on_cuda(work, device)
    if device.type == "cpu":
        return _peak_in_torch(work) + _peak_outside_torch(work)
    return None


def _seconds_per_call(work: Work, device: torch.device) -> float:
    """On the CPU this is the process's own time, which leaves out its waits for a busy core."""
    clock = time.process_time if device.type == "cpu" else time.perf_counter
    _synchronize(device)
    started = clock()
    calls = 0
    elapsed = 0.0
    while elapsed < SHORTEST_TIMING:
        work()
        _synchronize(device)
        calls += 1
        elapsed = clock() - started
    return elapsed / calls


def _synchronize(device: torch.device) -> None:
    if device.type != "cpu":
        torch.accelerator.synchronize(device)


def _peak_on_cuda(work: Work, device: torch.device) -> int:
    torch.cuda.reset_peak_memory_stats(device)
    before = torch.cuda.memory_allocated(device)
    work()
    return torch.cuda.max_memory_allocated(device) - before


def _peak_in_torch(work: Work) -> int:
    with torch.autograd.profiler.profile(profile_memory=True) as profile:
        work()
    events = [event for event in profile.kineto_results.events() if event.name() == "[memory]"]
    events.sort(key=lambda event: event.start_ns())
    in_use = accumulate(event.nbytes() for event in events)  # freeing counts as negative
    return max(in_use, default=0)


def _peak_outside_torch(work: Work) -> int:
    """For NumPy's and numba's arrays, which torch does not see."""
    tracemalloc.start()
    work()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak
