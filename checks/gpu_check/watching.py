"""Inside each process of a source: forbid downloads, and record where each model trains and how often it waits."""

import json
import os
import sys
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

EVENTS = "NSLAB_GPU_EVENTS"
"""The variable that names the file of events, which has a line of JSON for each."""

COUNTED_STEPS = range(1, 6)
"""Counting is slow, so it is done for a few steps of each training. The first step also sets things up."""

_SYNC_WARNING = "called a synchronizing CUDA operation"
_ROOT = Path(__file__).resolve().parents[2]


def record(kind: str, **details: Any) -> None:
    with Path(os.environ[EVENTS]).open("a", encoding="utf-8") as events:
        events.write(json.dumps({"kind": kind, **details}) + "\n")


def line_of_the_course() -> str:
    """The innermost line of a source or of the library that is running now."""
    frame = sys._getframe()
    while frame:
        path = Path(frame.f_code.co_filename)
        if path.is_relative_to(_ROOT / "solutions") or path.is_relative_to(_ROOT / "nslab"):
            return f"{path.relative_to(_ROOT)}:{frame.f_lineno}"
        frame = frame.f_back
    return "outside the course"


@contextmanager
def counting_waits() -> Iterator[Counter[str]]:
    """Count, by line, the operations that make the host wait for the card."""
    import torch

    waits: Counter[str] = Counter()
    show = warnings.showwarning

    def count(message: Any, *details: Any) -> None:
        if _SYNC_WARNING in str(message):
            waits[line_of_the_course()] += 1
        else:
            show(message, *details)

    with warnings.catch_warnings():
        warnings.filterwarnings("always", f".*{_SYNC_WARNING}")
        warnings.filterwarnings("ignore", "Synchronization debug mode")
        warnings.showwarning = count
        torch.cuda.set_sync_debug_mode("warn")
        try:
            yield waits
        finally:
            torch.cuda.set_sync_debug_mode("default")


@cache
def _can_count(device: Any) -> bool:
    """Whether a known wait is seen. If it were not, every count would be a false zero."""
    import torch

    if device.type != "cuda":
        return False
    one = torch.ones(1, device=device)
    with counting_waits() as waits:
        one.item()
    return bool(waits)


def _watch_training(module: ModuleType) -> None:
    step = module.Trainer.step

    def watched_step(trainer: Any) -> None:
        if trainer.done == 0:
            record("training", device=trainer.device.type)
        if trainer.done in COUNTED_STEPS and _can_count(trainer.device):
            with counting_waits() as waits:
                step(trainer)
            record("step", waits=waits)
        else:
            step(trainer)

    module.Trainer.step = watched_step


def _forbid_downloads(module: ModuleType) -> None:
    """A machine with no network may let each attempt run to its time-out."""
    from nslab.data.downloads.failures import DataUnavailable

    def refuse(*_: Any) -> None:
        raise DataUnavailable("it is not on this machine, and this check downloads nothing")

    assert callable(module._download)
    module._download = refuse


_PATCHES = {
    "nslab.training.trainer": _watch_training,
    "nslab.data.cache": _forbid_downloads,
    "nslab.data.hub": _forbid_downloads,
}


class _PatchOnImport:
    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if name not in _PATCHES:
            return None
        spec = PathFinder.find_spec(name, path)
        execute = spec.loader.exec_module

        def execute_and_patch(module: ModuleType) -> None:
            execute(module)
            _PATCHES[name](module)

        spec.loader.exec_module = execute_and_patch
        return spec


def install() -> None:
    sys.meta_path.insert(0, _PatchOnImport())
