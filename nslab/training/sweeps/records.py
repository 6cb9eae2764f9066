"""A sweep's finished runs on disk: a JSON file each, replaced in one step."""

import functools
import hashlib
import inspect
import json
import logging
from contextlib import suppress
from pathlib import Path
from typing import Any

from nslab.files import write_atomically
from nslab.training.device import pick_device
from nslab.training.identity.files import Files, contents_digest
from nslab.training.identity.values import Named, digest, identity
from nslab.training.sweeps.runs import Experiment, Outcome, Point
from nslab.training.workers.arithmetic import Arithmetic

FORMAT = 1

log = logging.getLogger(__name__)


class KeptRuns:
    """The runs of one experiment, by their places in `points`.

    Making one raises `Unrecognisable` if the experiment could not be recognised another time.
    """

    def __init__(
        self, folder: Path, experiment: Experiment, points: list[Point], arithmetic: Arithmetic
    ) -> None:
        self._experiment = Named("the experiment", experiment)
        self._digest_at_start = digest(self._experiment)
        self._folder = folder / identity((self._digest_at_start, arithmetic), pick_device())[:20]
        self._points = points
        defaults = _defaults(experiment)
        self._keys = [_key(defaults | point) for point in points]
        self._writable = True
        self._files: Files = {}
        """Of all runs so far, since one may get from a cache what an earlier one read from a file."""

    def load(self) -> dict[int, dict[str, Any]]:
        """The measurements of each run that is there, whole, and made from files that have not changed since."""
        digest_now = functools.cache(contents_digest)
        kept = {}
        for index in range(len(self._keys)):
            record = self._read(index)
            if record and all(digest_now(path) == then for path, then in record["files"].items()):
                kept[index] = record["measured"]
                self._files |= record["files"]
        if kept:
            log.info(
                f"Reusing {len(kept)} of {len(self._keys)} runs, kept with the same code, data and settings."
            )
        return kept

    def save(self, index: int, outcome: Outcome) -> None:
        self._files |= outcome.files
        record = {
            "format": FORMAT,
            "key": self._keys[index],
            "settings": repr(self._points[index]),
            "measured": outcome.measured,
            "files": self._files,
        }
        try:
            if self._writable:
                write_atomically(self._path(index), json.dumps(record | {"checksum": _checksum(record)}))
        except OSError as error:
            log.warning(f"Runs cannot be kept ({error.strerror}). The sweep goes on without keeping them.")
            self._writable = False

    def forget(self) -> None:
        for index in range(len(self._keys)):
            with suppress(OSError):
                self._path(index).unlink()

    def count(self) -> int:
        return sum(self._path(index).exists() for index in range(len(self._keys)))

    def has_side_effects(self) -> bool:
        return digest(self._experiment) != self._digest_at_start

    def _read(self, index: int) -> dict[str, Any] | None:
        path = self._path(index)
        try:
            record = json.loads(path.read_bytes())
            if record["format"] > FORMAT:
                return None
            if record.pop("checksum") == _checksum(record) and record["key"] == self._keys[index]:
                return record
        except (FileNotFoundError, NotADirectoryError):
            return None
        except (OSError, ValueError, KeyError, TypeError):
            pass
        log.warning(f"The sweep's record {path.name} is damaged. That run is made again.")
        return None

    def _path(self, index: int) -> Path:
        return self._folder / f"{self._keys[index][:20]}.json"


def _defaults(experiment: Experiment) -> Point:
    try:
        parameters = inspect.signature(experiment, follow_wrapped=False).parameters.values()
    except (TypeError, ValueError):
        return {}
    return {each.name: each.default for each in parameters if each.default is not each.empty}


def _key(arguments: Point) -> str:
    """A run is the same whether a default is spelled out or not, and in whatever order the grid names it."""
    return digest([(name, digest(Named(f"`{name}`", arguments[name]))) for name in sorted(arguments)])


def _checksum(record: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(record).encode()).hexdigest()
