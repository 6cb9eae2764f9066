"""Recognising an experiment without running it: a hash of its code, and of everything that the code can read.

`fingerprint` notices a changed global by trying a few steps. An experiment has no steps to try, so here the
bytecode is followed to its globals, and those to theirs. Installed code counts by its name and version.
"""

import dis
import functools
import hashlib
import importlib
import importlib.util
import random
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from types import BuiltinFunctionType, CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import cloudpickle
import numpy as np
import torch

import nslab
from nslab.errors import InputError
from nslab.structures import Tree
from nslab.training.identity.fingerprint import digest

SHARED_GENERATORS = (random.seed.__self__, np.random.rand.__self__, torch.default_generator)  # type: ignore[attr-defined]
"""Each run seeds these, so their state is no part of an experiment."""

_PACKAGE = Path(nslab.__file__).parent
_COMPUTING = ("structures", "transitions", "symbolic", "data", "kernels", "models", "training")
_INSTALLED = (*{sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib")}, str(_PACKAGE))
_PLAIN = frozenset({type(None), bool, int, float, complex, str, bytes})
_BOOKKEEPING = frozenset(
    f"__{name}__"
    for name in "annotations builtins cached dataclass_fields dict doc file firstlineno loader module package "  # noqa: SIM905
    "path slotnames spec warningregistry weakref".split()
) | {"_abc_impl"}


def key_of(value: Any) -> str:
    """A hash that is the same in every process, and changes if `value` could behave differently."""
    return _walk(value, "the experiment", {})


@functools.singledispatch
def part_read(value: Any, attribute: str | None) -> Any:
    """What code depends on when it reads `value.attribute`, or any of `value` if that is None."""
    if isinstance(value, ModuleType) and attribute in vars(value) and is_own(value):
        return vars(value)[attribute]
    return value


@functools.cache
def library_digest() -> str:
    """A hash of those parts of nslab that can shape a result."""
    files = sorted(file for layer in _COMPUTING for file in (_PACKAGE / layer).rglob("*.py"))
    return digest([file.read_text(encoding="utf-8") for file in [*files, _PACKAGE / "data" / "files.tsv"]])


def is_installed(file: str) -> bool:
    return file.startswith(_INSTALLED) or "site-packages" in file or "dist-packages" in file


def is_own(module: ModuleType | None) -> bool:
    """Whether a module is the user's: a notebook, a script, or a source file outside any installation."""
    if module is None or vars(module).get("__name__") == "__main__":
        return True
    file = vars(module).get("__file__")
    if file is None:  # built in, or a folder without an __init__.py
        return any(not is_installed(folder) for folder in vars(module).get("__path__", ()))
    return Path(file).is_absolute() and file.endswith(".py") and not is_installed(file)


class _Global:
    """A value with the name that an error should give it."""

    def __init__(self, name: str, value: Any) -> None:
        self.name, self.value = name, value


def _walk(root: Any, name: str, seen: dict[int, tuple[int, Any]]) -> str:
    hasher, pending = hashlib.sha256(), [(root, name)]
    while pending:
        value, name = pending.pop()
        kind = type(value)
        if kind in _PLAIN:
            hasher.update(f"{value!r},".encode())
        elif kind is _Global:
            pending.append((value.value, f"`{value.name}`"))
        elif kind is tuple:
            hasher.update(f"({len(value)},".encode())
            pending += [(part, name) for part in value]
        elif id(value) in seen:  # met before, perhaps inside itself
            hasher.update(f"#{seen[id(value)][0]},".encode())
        else:
            seen[id(value)] = len(seen), value
            if kind in (set, frozenset):
                parts = sorted(_walk(item, name, {id(value): (0, value)}) for item in value)
            else:
                parts = list(_parts(value, name))
            pending.append(((kind.__name__, *parts), name))
    return hasher.hexdigest()


def _parts(value: Any, name: str) -> tuple[Any, ...]:
    """What an object is made of."""
    if (read := part_read(value, None)) is not value:
        return (read,)
    if type(value) in (list, dict):
        return tuple(value.items() if isinstance(value, dict) else value)
    if any(value is generator for generator in SHARED_GENERATORS):
        return ()
    if isinstance(value, torch.Tensor):
        return digest(value.to_dense()), value.requires_grad
    if isinstance(value, np.ndarray) and not value.dtype.hasobject or isinstance(value, Tree):
        return (digest(value),)
    if isinstance(value, CodeType):  # neither line numbers, comments nor docstrings count
        count = value.co_argcount + value.co_kwonlyargcount + 2
        steps = tuple((op.opname, op.argval) for op in dis.get_instructions(value))
        return value.co_argcount, value.co_varnames[:count], value.co_exceptiontable, steps
    if isinstance(value, FunctionType):
        return _function(value)
    if isinstance(value, MethodType):
        return value.__func__, value.__self__
    if isinstance(value, BuiltinFunctionType):
        return value.__qualname__, value.__self__
    if isinstance(value, ModuleType):
        return _members(value) if is_own(value) else _release(value.__name__)
    if isinstance(value, type):
        if value.__module__ != "types" and not is_own(sys.modules.get(value.__module__)):
            return value.__qualname__, _release(value.__module__)
        return value.__qualname__, value.__bases__, _members(value)
    if isinstance(value, functools.cached_property):
        return (value.func,)
    if "__wrapped__" in getattr(value, "__dict__", ()) and not is_own(
        sys.modules.get(type(value).__module__)
    ):
        return (value.__wrapped__,)  # under a cache or a compiler
    return _pickled(value, name)


def _function(function: FunctionType) -> tuple[Any, ...]:
    code, module = function.__code__, function.__globals__.get("__name__", "")
    cells = dict(zip(code.co_freevars, function.__closure__ or ()))
    enclosed = {name: cell.cell_contents for name, cell in cells.items() if cell != CellType()}
    defaults = function.__defaults__, function.__kwdefaults__
    if not is_own(sys.modules.get(module)):
        if getattr(sys.modules.get(function.__module__), function.__name__, None) is function and not is_own(
            sys.modules.get(function.__module__)
        ):
            return function.__name__, _release(function.__module__)
        return code.co_qualname, _release(module), defaults, enclosed  # such as a decorator's wrapper
    return code, defaults, _members(function), *_reads(code, function.__globals__, enclosed)


def _reads(code: CodeType, namespace: dict[str, Any], enclosed: dict[str, Any]) -> Iterator[_Global]:
    """The globals, enclosed variables and modules of the user's that some code names."""
    ops = [op for op in dis.get_instructions(code) if op.opname != "EXTENDED_ARG"]
    for op, following in zip(ops, [*ops[1:], ops[-1]]):
        scope = namespace if op.opname in ("LOAD_GLOBAL", "LOAD_NAME") else {}
        scope = enclosed if "DEREF" in op.opname else scope
        if isinstance(op.argval, CodeType):
            yield from _reads(op.argval, namespace, enclosed)
        elif op.opname == "IMPORT_NAME":
            with suppress(ImportError, ValueError):
                spec = importlib.util.find_spec(op.argval.partition(".")[0])
                if spec and spec.has_location and not is_installed(str(spec.origin)):
                    yield _Global(op.argval, importlib.import_module(op.argval))
        elif scope and op.argval in scope:
            attribute = following.argval if following.opname in ("LOAD_ATTR", "LOAD_METHOD") else None
            yield _Global(op.argval, part_read(scope[op.argval], attribute))


def _members(owner: Any) -> tuple[Any, ...]:
    members = sorted((name, value) for name, value in vars(owner).items() if name not in _BOOKKEEPING)
    return tuple((name, _Global(name, value)) for name, value in members)


def _release(module: str) -> tuple[str, str]:
    package = sys.modules.get(module.partition(".")[0])
    return module, str(vars(package).get("__version__")) if package else ""


def _pickled(value: Any, name: str) -> tuple[Any, ...]:
    """Any other object is what pickling it would save, less what it merely caches."""
    kind = type(value)
    try:
        reducer = cloudpickle.Pickler.dispatch_table.get(kind)
        reduced = reducer(value) if reducer else value.__reduce_ex__(4)
    except Exception as error:
        raise InputError(
            f"runs cannot be kept, because there is no telling when {name} changes ({error}); "
            "make it inside the experiment"
        ) from None
    if isinstance(reduced, str):
        return (reduced,)
    build, arguments, state, items, pairs = (*reduced, None, None, None)[:5]
    if isinstance(state, dict):
        cached = [
            part for part in state if isinstance(getattr(kind, str(part), None), functools.cached_property)
        ]
        state = tuple(item for item in state.items() if item[0] not in cached)
    return kind, build, arguments, state or None, tuple(items or ()), tuple(pairs or ())
