"""Whose a piece of code is, and what it can read. Nothing is run: the bytecode names all that may ever matter."""

import dis
import importlib
import importlib.util
import os
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

from nslab.errors import InputError
from nslab.library import PACKAGE

_INSTALLED = (sysconfig.get_path("stdlib"), sysconfig.get_path("purelib"), f"{PACKAGE}{os.sep}")


class Unrecognisable(InputError):
    """There is no telling whether a run has changed."""


class UnknownReads(Unrecognisable):
    """The code finds its globals by computing their names."""


def is_installed(file: str) -> bool:
    return file.startswith(_INSTALLED) or "site-packages" in file or "dist-packages" in file


def is_own(module_name: str) -> bool:
    """Whether a module is the user's: a notebook, a script, or a source file outside any installation."""
    if module_name == "__main__" or module_name not in sys.modules:
        return True
    attributes = vars(sys.modules[module_name])
    file = attributes.get("__file__")
    if file is None:  # built in, or a folder without an __init__.py
        return any(not is_installed(folder) for folder in attributes.get("__path__", ()))
    return Path(file).is_absolute() and file.endswith(".py") and not is_installed(file)


def is_followed(module_name: str) -> bool:
    """The user's code and nslab's count as they are in memory. Other packages count by their versions."""
    return module_name.partition(".")[0] == "nslab" or is_own(module_name)


def instructions(code: CodeType) -> list[tuple[str, Any]]:
    """What the code does, with no line numbers, comments or docstring."""
    return [
        (op.opname, code.co_consts[op.arg or 0] if op.opcode in dis.hasconst else op.argval)
        for op in dis.get_instructions(code)
        if op.opname not in ("EXTENDED_ARG", "NOP")
    ]


def enclosed_by(function: FunctionType) -> dict[str, Any]:
    cells = zip(function.__code__.co_freevars, function.__closure__ or ())
    return {name: cell.cell_contents for name, cell in cells if cell != CellType()}


def reads(code: CodeType, namespace: dict[str, Any], enclosed: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """Each global, enclosed variable, module of the user's and environment variable that some code names."""
    steps = instructions(code)
    for (operation, name), (next_operation, next_name) in zip(steps, steps[1:]):
        attribute = next_name if next_operation in ("LOAD_ATTR", "LOAD_METHOD") else None
        is_global = operation in ("LOAD_GLOBAL", "LOAD_NAME", "STORE_GLOBAL")
        if isinstance(name, CodeType):
            yield from reads(name, namespace, enclosed)
        elif operation == "IMPORT_NAME":
            yield from _own_module(name)
        elif "DEREF" in operation and name in enclosed:
            yield name, part_read(enclosed[name], attribute)
        elif is_global and name in namespace:
            yield name, part_read(namespace[name], attribute)
        elif is_global and name in ("eval", "exec", "globals"):
            raise UnknownReads(f"there is no telling what `{name}` reads in `{code.co_name}`")
    if {"environ", "getenv"} & set(code.co_names):
        texts = [*code.co_consts, *enclosed.values(), *map(namespace.get, code.co_names)]
        yield "environ", [os.environ.get(text) for text in texts if isinstance(text, str)]


def part_read(value: Any, attribute: str | None) -> Any:
    """What code depends on when it reads `value.attribute`, or any of `value` if that is None.

    A class narrows this with a method `_identity_(attribute)`, as a notebook's `lab` and `working` do.
    """
    if hasattr(type(value), "_identity_"):
        return value._identity_(attribute)
    if isinstance(value, ModuleType) and attribute in vars(value) and is_followed(value.__name__):
        return vars(value)[attribute]
    return value


def _own_module(name: str) -> Iterator[tuple[str, ModuleType]]:
    with suppress(ImportError, ValueError):
        package = importlib.util.find_spec(name.partition(".")[0])
        if package is None:
            return
        places = [package.origin] if package.has_location else package.submodule_search_locations
        if any(not is_installed(str(place)) for place in places or ()):
            yield name, importlib.import_module(name)
