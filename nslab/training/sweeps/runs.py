"""One run of a sweep, made in the same way wherever it is: here, in another process, or on another machine."""

import functools
import io
import os
import pickle
import sys
import threading
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cloudpickle
import torch

from nslab.errors import InputError, NslabError
from nslab.training.device import flush_denormals
from nslab.training.identity.keys import SHARED_GENERATORS, is_installed, is_own, library_digest
from nslab.training.seeds import seed_everything
from nslab.training.sweeps.records import file_digest, plain

Experiment = Callable[..., Mapping[str, Any]]
Point = dict[str, Any]

_turn = threading.Lock()  # a process has one set of generators, so a worker's threads take turns
_watchers: list[Callable[[str, int], None]] = []


class RunFailed(NslabError):
    """A run's process died, or its exception could not be brought back from there."""


@dataclass(frozen=True)
class Outcome:
    measured: dict[str, Any] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)
    """The hash of each file that the run read."""
    error: BaseException | None = None


@dataclass(frozen=True)
class Arithmetic:
    """The state of torch that decides how a result is rounded."""

    threads: int
    dtype: torch.dtype = field(default_factory=torch.get_default_dtype)
    flush: bool = field(default_factory=lambda: sys.float_info.min / 2 == 0)

    def apply(self) -> None:
        torch.set_num_threads(self.threads)
        torch.set_default_dtype(self.dtype)
        if self.flush:
            flush_denormals()
        else:
            torch.set_flush_denormal(False)

    @contextmanager
    def applied(self) -> Iterator[None]:
        before = Arithmetic(torch.get_num_threads())
        if before != self:
            self.apply()
        try:
            yield
        finally:
            if before != self:
                before.apply()


def run(experiment: Experiment, point: Point, arithmetic: Arithmetic, portable: bool) -> Outcome:
    """A `portable` outcome is fit to be kept or sent. A result of the wrong form is raised, not returned."""
    seed_everything(point["seed"])
    with arithmetic.applied(), _files_read(portable) as files:
        try:
            measured = experiment(**point)
        except (Exception, SystemExit) as error:
            return Outcome(error=error)
    if not isinstance(measured, Mapping) or point.keys() & measured.keys():
        raise InputError(f"the experiment must return a dict whose keys are not settings; got {measured!r}")
    hashes = {file: found for file in sorted(files) if (found := file_digest(file))}
    return Outcome(plain(measured, "") if portable else dict(measured), hashes)


def pack(experiment: Experiment, points: list[Point], arithmetic: Arithmetic) -> bytes:
    """A sweep for `run_packed`. The user's own code travels whole, as it is now in this process."""
    registered = cloudpickle.list_registry_pickle_by_value()
    own = [
        module
        for name, module in list(sys.modules.items())
        if isinstance(module, type(sys)) and vars(module).get("__name__") == name
        if name != "__main__" and name not in registered and is_own(module)
    ]
    buffer = io.BytesIO()
    try:
        for module in own:
            cloudpickle.register_pickle_by_value(module)
        _Pickler(buffer).dump((experiment, points, arithmetic))
    except (pickle.PicklingError, TypeError, ValueError, RuntimeError) as error:
        raise InputError(
            f"the experiment reads something that cannot be sent to a worker ({error}); make it inside the experiment"
        ) from None
    finally:
        for module in own:
            cloudpickle.unregister_pickle_by_value(module)
    return buffer.getvalue()


def run_packed(packed: bytes, index: int, library: str) -> Outcome:
    """What a worker does. Each run gets a new copy of the experiment and its globals."""
    if library != library_digest():
        raise NslabError(
            "a worker's nslab is not the one that is running here; install the same on all, and restart them"
        )
    with _turn:
        try:
            experiment, points, arithmetic = pickle.loads(packed)
        except Exception as error:
            raise NslabError(
                f"a worker cannot load the experiment ({error}); give it the same Python and packages as here"
            ) from None
        outcome = run(experiment, points[index], arithmetic, portable=True)
    return outcome if outcome.error is None else Outcome(error=_sendable(outcome.error))


def describe_error(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"


def _sendable(error: BaseException) -> BaseException:
    sent: BaseException = RunFailed(describe_error(error))
    with suppress(Exception):
        sent = pickle.loads(pickle.dumps(error))
    sent.add_note("on the worker:\n" + "".join(traceback.format_tb(error.__traceback__)[1:]).rstrip())
    return sent


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        for index, generator in enumerate(SHARED_GENERATORS):
            if value is generator:  # after `from random import choice`, a copy would miss the run's seed
                return _shared_generator, (index,)
        if isinstance(value, type(library_digest)) and is_own(sys.modules.get(value.__module__)):
            return _cached, (value.__wrapped__, value.cache_parameters())  # a worker cannot import it
        if isinstance(value, functools.cached_property):  # it holds a lock before Python 3.12
            return functools.cached_property, (value.func,), {"attrname": value.attrname}
        return super().reducer_override(value)


def _shared_generator(index: int) -> Any:
    return SHARED_GENERATORS[index]


def _cached(function: Callable[..., Any], parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


@contextmanager
def _files_read(watch: bool) -> Iterator[set[str]]:
    """Collect the data files that Python opens for reading, less those that were written first."""
    read: set[str] = set()
    written: set[str] = set()

    def note(file: str, flags: int) -> None:
        if flags & (os.O_WRONLY | os.O_TRUNC):
            written.add(file)
        elif file not in written and not file.endswith((".py", ".pyc")) and not is_installed(file):  # noqa: SIM102
            if not file.startswith(("/proc/", "/sys/")) and Path(file).is_file():
                read.add(file)

    if watch:
        _listen()
        _watchers.append(note)
    try:
        yield read
    finally:
        if watch:
            _watchers.remove(note)


@functools.cache
def _listen() -> None:
    """An audit hook cannot be taken out again, so there is only ever one."""

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and _watchers and not isinstance(arguments[0], int):
            for watcher in _watchers:
                with suppress(OSError):
                    watcher(os.fsdecode(arguments[0]), arguments[2])

    sys.addaudithook(hook)
