"""A sweep's finished runs on disk: a JSON file each, replaced in one step."""

import hashlib
import json
import logging
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor

from nslab.errors import InputError
from nslab.files import write_atomically

FORMAT = 1

log = logging.getLogger(__name__)


def plain(value: Any, name: str) -> Any:
    """A measurement as JSON will give it back, so that a new run and a kept one are alike."""
    if isinstance(value, Tensor | np.ndarray | np.generic):
        return plain(value.tolist(), name)
    if isinstance(value, list | tuple):
        return [plain(part, name) for part in value]
    if isinstance(value, Mapping) and all(isinstance(key, str) for key in value):
        return {key: plain(part, name or key) for key, part in value.items()}
    if value is None or isinstance(value, bool | int | float | str):
        return json.loads(json.dumps(value))
    raise InputError(
        "a run that is kept or sent to a worker must return numbers, text, lists, or dicts with text keys; "
        f"{repr(name) if name else 'its result'} holds a {type(value).__name__}"
    )


def file_digest(path: str) -> str | None:
    try:
        with Path(path).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return None


class Records:
    """The kept runs of one experiment, by the keys of their settings."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.writable = folder, True
        self._read: dict[str, str] = {}
        self._now: dict[str, str | None] = {}

    def load(self, key: str) -> dict[str, Any] | None:
        """The measurements, if they are there, whole, and made from files that have not changed since."""
        path = self._path(key)
        try:
            record = json.loads(path.read_bytes())
            if record["format"] > FORMAT:
                return None
            if record.pop("checksum") != _checksum(record) or record["key"] != key:
                raise ValueError
        except (FileNotFoundError, NotADirectoryError):
            return None
        except (OSError, ValueError, KeyError, TypeError):
            log.warning(f"The sweep's record {path.name} is damaged. That run is made again.")
            return None
        self._now |= {file: file_digest(file) for file in record["files"] if file not in self._now}
        if any(self._now[file] != then for file, then in record["files"].items()):
            return None
        self._read |= record["files"]
        return record["measured"]

    def save(self, key: str, settings: str, measured: dict[str, Any], files: dict[str, str]) -> None:
        self._read |= files  # a run may get from a cache what an earlier one read from a file
        record = {
            "format": FORMAT,
            "key": key,
            "settings": settings,
            "measured": measured,
            "files": self._read,
        }
        try:
            if self.writable:
                write_atomically(self._path(key), json.dumps(record | {"checksum": _checksum(record)}))
        except OSError as error:
            log.warning(f"Runs cannot be kept ({error.strerror}). The sweep goes on without keeping them.")
            self.writable = False

    def forget(self, key: str) -> None:
        with suppress(OSError):
            self._path(key).unlink()

    def _path(self, key: str) -> Path:
        return self.folder / f"{key[:20]}.json"


def _checksum(record: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(record).encode()).hexdigest()
