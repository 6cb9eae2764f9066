"""Looking at what an answer returns, before a test does, for a value that would pass any comparison."""

import gc
import types
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import torch

from nslab.lab.expectations import CheckFailed

MAX_OBJECTS_IN_A_RESULT = 2000
MAX_OBJECTS_IN_A_TEST = 200_000
MAX_PROBES_OF_A_TYPE = 10

_PLAIN = {type(None), bool, int, float, complex, str, bytes, torch.Tensor, torch.nn.Parameter}
_NOT_DATA = (
    type,
    types.ModuleType,
    types.FunctionType,
    types.MethodType,
    types.GeneratorType,
    types.FrameType,
)
_UNEQUAL_PAIRS: list[tuple[object, object]] = [
    (object(), object()),
    (0, 1),
    (0.5, 1.5),
    ("", "?"),
    ([], [0]),
    ((), (0,)),
    ({}, {0: 0}),
    (set(), {0}),
]


class Screen:
    """Stands between one test and an answer. `caught` names the type of a value that it stopped, if any."""

    def __init__(self) -> None:
        self.caught = ""
        self._objects_left = MAX_OBJECTS_IN_A_TEST
        self._probes: Counter[type] = Counter()

    def round(self, attempt: Any) -> Any:
        """A class is passed as it is, since tests subclass it. `expect` refuses such values too."""
        is_function = callable(attempt) and not isinstance(attempt, type)
        return _Screened(attempt, self._inspect) if is_function else attempt

    def _inspect(self, result: Any) -> None:
        for part in self._parts_of(result):
            kind = type(part)
            if _has_own_comparisons(kind) and self._probes[kind] < MAX_PROBES_OF_A_TYPE:
                self._probes[kind] += 1
                if _decides_for_the_test(part):
                    self.caught = kind.__name__
                    raise CheckFailed("The result would pass any comparison, so it is no answer.", {})

    def _parts_of(self, result: Any) -> Iterator[Any]:
        """The result and what it holds, level by level, less plain numbers, text and tensors."""
        seen: set[int] = set()
        level = [result]
        while level and len(seen) < MAX_OBJECTS_IN_A_RESULT and self._objects_left > 0:
            holders = []
            for part in level:
                if (
                    type(part) not in _PLAIN
                    and id(part) not in seen
                    and not issubclass(type(part), _NOT_DATA)
                ):
                    seen.add(id(part))
                    holders.append(part)
            self._objects_left -= len(level)
            yield from holders
            level = gc.get_referents(*holders)


class _Screened:
    """A function whose results are inspected. In every other way it passes for the function itself."""

    def __init__(self, function: Callable[..., Any], inspect: Callable[[Any], None]) -> None:
        self._function = function
        self._inspect = inspect

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        result = object.__getattribute__(self, "_function")(*arguments, **keywords)
        object.__getattribute__(self, "_inspect")(result)
        return result

    def __getattribute__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_function"), name)

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        """A test may make the function a method of its own class."""
        return self if instance is None else types.MethodType(self, instance)


def _has_own_comparisons(kind: type) -> bool:
    if issubclass(kind, torch.Tensor | np.ndarray):
        return kind.__module__.partition(".")[0] not in ("torch", "numpy")
    built_in = types.WrapperDescriptorType
    return type(kind.__eq__) is not built_in or type(kind.__ne__) is not built_in


def _decides_for_the_test(value: Any) -> bool:
    if isinstance(value, torch.Tensor | np.ndarray):  # such a subclass can answer for `allclose`
        return True
    for first, second in _UNEQUAL_PAIRS:
        with suppress(Exception):
            if value == first and value == second:
                return True
        with suppress(Exception):
            if not (value != first or value != second):
                return True
    return False
