"""Sending an experiment to another process, and bringing a run's outcome back."""

import functools
import io
import pickle
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from types import ModuleType
from typing import Any

import cloudpickle

from nslab.cluster import require_same_software
from nslab.errors import InputError, NslabError
from nslab.library import Software, software
from nslab.training.identity.code import is_own
from nslab.training.identity.values import SHARED_GENERATORS
from nslab.training.sweeps.runs import Arithmetic, Experiment, Outcome, Point, RunFailed, describe_error, run

_CachedFunction = type(functools.cache(len))

_turn = threading.Lock()  # a process has one set of generators, so a worker's threads take turns


def pack(experiment: Experiment, points: list[Point], arithmetic: Arithmetic) -> bytes:
    """A sweep for `run_packed`. The user's own code travels whole, as it is now in this process."""
    modules = _own_modules()
    buffer = io.BytesIO()
    try:
        for module in modules:
            cloudpickle.register_pickle_by_value(module)
        _Pickler(buffer).dump((experiment, points, arithmetic))
    except (pickle.PicklingError, TypeError, ValueError, RuntimeError) as error:
        raise InputError(
            f"the experiment reads something that cannot be sent to a worker ({error}); make it inside the experiment"
        ) from None
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)
    return buffer.getvalue()


def run_packed(packed: bytes, index: int, senders: Software) -> Outcome:
    """What a worker does. Each run gets a new copy of the experiment and its globals."""
    require_same_software(senders, software())
    with _turn:
        try:
            experiment, points, arithmetic = pickle.loads(packed)
        except Exception as error:
            raise NslabError(
                f"a worker cannot load the experiment ({error}); give it the same Python and packages as here"
            ) from None
        outcome = run(experiment, points[index], arithmetic, portable=True)
    return outcome if outcome.error is None else Outcome(error=_sendable(outcome.error))


def _own_modules() -> list[ModuleType]:
    """The user's modules, less those that cloudpickle already sends whole."""
    already = {"__main__", *cloudpickle.list_registry_pickle_by_value()}
    modules = []
    for name, module in list(sys.modules.items()):
        under_its_own_name = isinstance(module, ModuleType) and vars(module).get("__name__") == name
        if under_its_own_name and name not in already and is_own(name):
            modules.append(module)
    return modules


def _sendable(error: BaseException) -> BaseException:
    sent: BaseException = RunFailed(describe_error(error))
    with suppress(Exception):
        sent = pickle.loads(pickle.dumps(error))
    frames = traceback.format_tb(error.__traceback__)[1:]
    sent.add_note("on the worker:\n" + "".join(frames).rstrip())
    return sent


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        for index, generator in enumerate(SHARED_GENERATORS):
            if value is generator:  # after `from random import choice`, a copy would miss the run's seed
                return _shared_generator, (index,)
        if isinstance(value, _CachedFunction) and is_own(value.__module__):
            return _cached, (value.__wrapped__, value.cache_parameters())  # a worker cannot import it
        if isinstance(value, functools.cached_property):  # it holds a lock before Python 3.12
            return functools.cached_property, (value.func,), {"attrname": value.attrname}
        return super().reducer_override(value)


def _shared_generator(index: int) -> Any:
    return SHARED_GENERATORS[index]


def _cached(function: Callable[..., Any], parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)
