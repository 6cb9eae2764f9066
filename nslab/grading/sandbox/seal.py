"""Noticing that student code has replaced something on which the tests rely."""

import builtins
import operator
import sys
import types
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

_JUDGE = (
    "nslab.lab.assignment",
    "nslab.lab.expectations",
    "nslab.lab.judging",
    "nslab.lab.pretend_device",
    "nslab.lab.records",
)
_GRADER = "nslab.grading"
_LIBRARIES = ("builtins", "math", "random", "numpy", "numpy.random", "torch", "torch.testing", "nslab.lab")
_HARMLESS = {
    *("input", "print", "open", "display", "get_ipython", "exit", "quit", "_", "cuda", "show", "tqdm"),
    "Storage",  # which `torch.set_default_dtype` replaces
}


def hide_judge() -> list[types.ModuleType]:
    """From now on an import gives a copy of the judge's modules, and a fresh grader. Returns the real ones."""
    hidden = []
    for name in _JUDGE:
        real = sys.modules[name]
        copy = types.ModuleType(name)
        vars(copy).update(vars(real))
        sys.modules[name] = copy
        package, _, attribute = name.rpartition(".")
        setattr(sys.modules[package], attribute, copy)
        hidden += [real, copy]
    for name in [name for name in sys.modules if name.startswith(_GRADER)]:
        module = sys.modules.pop(name)
        if name.startswith(f"{_GRADER}.sandbox."):
            hidden.append(module)
    vars(sys.modules["nslab"]).pop("grading", None)
    return hidden


@dataclass(frozen=True)
class _Watched:
    label: str
    namespace: Mapping[str, Any]
    before: dict[str, Any]
    is_judges: bool
    """Then constants count too, and so does a new name that hides a built-in one."""

    def replaced(self) -> Iterator[str]:
        now = self.namespace
        is_as_it_was = len(now) == len(self.before) and all(
            map(operator.is_, now.values(), self.before.values())
        )
        if is_as_it_was:
            return
        for name in {**self.before, **now}:
            if name not in _HARMLESS and self._matters(name):
                yield f"{self.label}.{name}"

    def _matters(self, name: str) -> bool:
        new = self.namespace.get(name)
        if name not in self.before:
            return name in ("__eq__", "__ne__") or (
                self.is_judges and name in vars(builtins) and name[0] != "_"
            )
        old = self.before[name]
        if new is old:
            return False
        if callable(old) or isinstance(old, types.ModuleType):
            return not _is_librarys_own_wrapper(new, old)
        return self.is_judges and name.isupper()


class Seal:
    """Made before any student code runs. `judge` is from `hide_judge`, and `trusted` is the tests' namespace."""

    def __init__(self, judge: list[types.ModuleType], trusted: dict[str, Any]) -> None:
        self._trusted = trusted
        self._watched: dict[int, _Watched] = {}
        self._functions: list[tuple[types.FunctionType, types.CodeType, Any, Any]] = []
        for module in judge:
            self._watch_with_contents(module.__name__, vars(module), module.__name__)
        self._watch_with_contents("the tests", trusted, "__main__")
        imported = [value for value in trusted.values() if isinstance(value, types.ModuleType)]
        libraries = [sys.modules[name] for name in _LIBRARIES if name in sys.modules]
        for owner in [*libraries, *imported, sys.modules["random"].Random, sys.modules["torch"].Tensor]:
            self._watch(owner, owner.__name__, vars(owner), is_judges=False)
        self._data = self._given_data()

    def replaced(self) -> list[str]:
        """The functions, classes and modules that are no longer what they were."""
        found = [name for watched in self._watched.values() for name in watched.replaced()]
        for function, code, defaults, keyword_defaults in self._functions:
            is_intact = function.__code__ is code and function.__defaults__ is defaults
            if not is_intact or function.__kwdefaults__ != keyword_defaults:
                found.append(function.__qualname__)
        return list(dict.fromkeys(found))

    def changed_data(self) -> list[str]:
        """The given lists, dictionaries and sets whose contents have changed. Tests may read them."""
        now = self._given_data()
        return [name for name, before in self._data.items() if now.get(name) != before]

    def _watch(self, owner: object, label: str, namespace: Mapping[str, Any], *, is_judges: bool) -> None:
        self._watched.setdefault(id(owner), _Watched(label, namespace, dict(namespace), is_judges))

    def _watch_with_contents(self, label: str, namespace: dict[str, Any], module: str) -> None:
        self._watch(namespace, label, namespace, is_judges=module != "__main__")
        for value in namespace.values():
            if isinstance(value, type) and value.__module__.partition(".")[0] in ("nslab", "__main__"):
                self._watch(value, value.__name__, vars(value), is_judges=False)
            elif type(value) is types.FunctionType and value.__module__ == module:
                keyword_defaults = value.__kwdefaults__ and dict(value.__kwdefaults__)
                self._functions.append((value, value.__code__, value.__defaults__, keyword_defaults))

    def _given_data(self) -> dict[str, bytes]:
        contents = {}
        for name, value in self._trusted.items():
            if isinstance(value, list | dict | set) and not name.startswith("_"):
                contents[name] = repr(value).encode(errors="replace")
        return contents


def _is_librarys_own_wrapper(new: Any, old: Any) -> bool:
    """On first use, parts of torch wrap functions such as `manual_seed`."""
    is_function = type(new) is types.FunctionType
    return (
        is_function and new.__name__ == getattr(old, "__name__", "") and "torch" in new.__code__.co_filename
    )
