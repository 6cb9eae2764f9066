"""Running a check on an attempt, and turning whatever happens into a verdict."""

import os
import random
import re
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from types import FrameType
from typing import Any

import numpy as np

from nslab.lab.expectations import CheckFailed, describe
from nslab.lab.records import FAILED, GRADING, NOT_ATTEMPTED, PASSED

Check = Callable[..., None]

CHECK_SECONDS = 20.0
TOO_SLOW = "The check gave up waiting. Is there a loop that never ends?"


class _TooSlow(BaseException):
    """Not an `Exception`, so that a student's `except Exception` lets it through."""


@dataclass(frozen=True)
class Verdict:
    status: str
    text: str = ""
    details: dict[str, str] = field(default_factory=dict)


def judge(
    check: Check,
    attempt: Any,
    *more: Any,
    seed: int = 0,
    apart: dict[str, Any] | None = None,
    _retrying: bool = False,
) -> Verdict:
    """Run a check on an attempt. Whatever the attempt does wrong, the result is a verdict.

    A grader keeps the attempt's namespace `apart` from the check's, and keeps time itself.
    """
    try:
        with _undisturbed(seed), nullcontext() if os.environ.get(GRADING) else _time_limit(check):
            check(attempt, *more)
    except NotImplementedError as error:
        if "copy out of meta tensor" in str(error) and not _retrying:
            with _on_the_cpu():
                return judge(check, attempt, *more, seed=seed, apart=apart, _retrying=True)
        *_, (frame, _) = traceback.walk_tb(error.__traceback__)
        if frame.f_globals is (apart or check.__globals__) and not error.args:  # a stub's, not torch's
            return Verdict(NOT_ATTEMPTED)
        return _crash(error, check, apart)
    except CheckFailed as failure:
        return Verdict(FAILED, failure.problem, failure.details)
    except (Exception, SystemExit, _TooSlow) as error:
        return _crash(error, check, apart)
    return Verdict(PASSED)


@contextmanager
def _undisturbed(seed: int) -> Iterator[None]:
    """A check draws the same inputs each time. It can run in the middle of training or decoding, so it
    leaves no trace on the generators or on the run's fingerprint, and ignores `no_grad`, autocast and
    another check's meta device."""
    import torch

    from nslab.training.identity.fingerprint import unrecorded

    python_state, numpy_state = random.getstate(), np.random.get_state()
    try:
        with (
            unrecorded(),
            torch.device("cpu") if torch.get_default_device().type == "meta" else nullcontext(),
            torch.random.fork_rng(devices=[]),
            torch.enable_grad(),
            torch.autocast("cpu", enabled=False),
        ):
            random.seed(seed)
            np.random.seed(seed)
            torch.default_generator.manual_seed(seed)
            yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)


def _on_the_cpu() -> Any:
    """Undo a check's `with torch.device("meta")`. That catches a tensor made on the wrong device, but it also
    stops `torch.arange(n).to(x.device)`, which is correct."""
    import torch

    class OnTheCpu(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
            moved = {"device": "cpu"} if str((kwargs or {}).get("device")) == "meta" else {}
            return function(*args, **(kwargs or {}) | moved)

    return OnTheCpu()


@contextmanager
def _time_limit(check: Check) -> Iterator[None]:
    """Stop an endless loop in the notebook's code. Tracing works on every system, where signals do not."""
    deadline = time.monotonic() + CHECK_SECONDS

    def trace(frame: FrameType, _event: str, _argument: object) -> Any:
        if frame.f_globals is not check.__globals__:
            return None
        if time.monotonic() > deadline:
            raise _TooSlow
        return trace

    debugger = sys.gettrace()
    sys.settrace(debugger or trace)
    try:
        yield
    finally:
        sys.settrace(debugger)


def _crash(error: BaseException, check: Check, apart: dict[str, Any] | None) -> Verdict:
    """Name the error, the last line of the notebook's own that it passed through, and the input."""
    notebook = apart or check.__globals__
    steps = [step for step in traceback.walk_tb(error.__traceback__) if step[0].f_globals is notebook]
    theirs = [frame for frame, _ in steps if not frame.f_code.co_qualname.startswith(check.__qualname__)]
    details = _arguments(theirs[0]) if theirs else {}
    if steps:
        place = traceback.StackSummary.extract(iter(steps[-1:]))[0]
        details["at"] = place.line or f"line {place.lineno} of {place.name}"
    details["error"] = f"{type(error).__name__}: {str(error)[:400]}"
    if isinstance(error, _TooSlow):
        del details["error"]
        return Verdict(FAILED, TOO_SLOW, details)
    text = "Your code raised an error." if theirs else "The check could not use what your code returned."
    if isinstance(error, RuntimeError) and re.search(r"\bmeta\b", str(error)):  # a check's stand-in for a GPU
        text += " It made a tensor without `device=`, which would fail on a GPU."
    return Verdict(FAILED, text, details)


def _arguments(frame: FrameType) -> dict[str, str]:
    names = [name for name in frame.f_code.co_varnames[: frame.f_code.co_argcount] if name in frame.f_locals]
    return {name: _brief(frame.f_locals[name]) for name in names if name != "self"}


def _brief(value: Any) -> str:
    if hasattr(value, "shape"):
        return f"shape {list(value.shape)}"
    return f"a {type(value).__name__}" if callable(value) else describe(value)
