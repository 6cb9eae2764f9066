"""The data files and folders that Python reads during a run, and whether they still hold the same."""

import functools
import hashlib
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from nslab.training.identity.code import is_installed

Files = dict[str, str | None]
"""A hash for each path, or None if there was nothing there."""

_CODE = (".py", ".pyc", ".nbi", ".nbc")
_watches: dict[int, tuple[Files, set[str]]] = {}
"""For each run in progress, what it has read and what it has written."""


def contents_digest(path: str) -> str | None:
    with suppress(OSError):
        if Path(path).is_dir():
            return hashlib.sha256(ascii(sorted(os.listdir(path))).encode()).hexdigest()  # noqa: PTH208
        if Path(path).is_file():
            with Path(path).open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
    return None


@contextmanager
def files_read(*, watch: bool) -> Iterator[Files]:
    """Collects each file as it is when first read, unless the run has written it itself."""
    read: Files = {}
    if not watch:
        yield read
        return
    _listen()
    _watches[id(read)] = (read, set())
    try:
        yield read
    finally:
        del _watches[id(read)]


@functools.cache
def _listen() -> None:
    """An audit hook cannot be taken out again, so there is only ever one."""
    sys.addaudithook(_audit)


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if not _watches or event not in ("open", "os.listdir", "os.scandir") or isinstance(arguments[0], int):
        return
    path = os.fsdecode(arguments[0] or ".")
    is_import = "importlib" in sys._getframe(1).f_code.co_filename
    if is_import or is_installed(path) or path.endswith(_CODE) or path.startswith(("/proc/", "/sys/")):
        return
    for read, written in list(_watches.values()):
        if event == "open" and arguments[2] & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL):
            written.add(path)
        elif path not in read and path not in written:
            read[path] = None  # first, since taking its digest brings us here again
            read[path] = contents_digest(path)
