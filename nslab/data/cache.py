"""Fetch real data into the cache, from the mirror or else from GitHub, and decide when a stand-in will do."""

import logging
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import TypeVar

from nslab.data.downloads.checksums import sha256_of
from nslab.data.downloads.failures import DataFault, DataUnavailable
from nslab.data.registry import DATASETS, RemoteFile
from nslab.errors import require_one_of
from nslab.files import cache_folder

UPSTREAM = "https://raw.githubusercontent.com"
DATA_MODES = ("auto", "real", "builtin")

T = TypeVar("T")

log = logging.getLogger(__name__)


def real_files(name: str, mode: str, otherwise: str) -> dict[str, Path] | None:
    """A data set's files, or None if `mode` calls for the fall-back, which `otherwise` describes."""
    dataset = DATASETS[name]
    credit = f"real data ({dataset.credit}; licence: {dataset.licence})"
    return real_or_none(lambda: fetch(name), mode, name, dataset.title, credit, otherwise)


def real_or_none(
    load: Callable[[], T], mode: str, key: str, title: str, credit: str, otherwise: str
) -> T | None:
    """What `load` gives, or None if `mode` forbids it, or is "auto" and the data is out of reach.

    `load` says that it is out of reach by raising `DataUnavailable`. A `DataFault` is always an error.

    One log record says which it was: the title, then `credit` or `otherwise`. A lab shows it as a notice, and
    keeps the origin under `key`.
    """
    require_one_of("DATA", mode, DATA_MODES)
    reason = 'DATA is "builtin"'
    if mode != "builtin":
        try:
            loaded = load()
        except DataFault as error:
            raise DataFault(f'{title}: {error}. To go on without it, set DATA="builtin"') from None
        except DataUnavailable as error:
            if mode == "real":
                raise
            reason = str(error)
        else:
            log.info(f"{title}: {credit}.", extra={"dataset": key, "origin": "real"})
            return loaded
    log.warning(f"{title}: {otherwise} ({reason}).", extra={"dataset": key, "origin": "builtin"})
    return None


def fetch(name: str) -> dict[str, Path]:
    """The cached files of a data set, by their paths in its repository. Missing ones are downloaded."""
    require_one_of("the data set", name, DATASETS)
    dataset = DATASETS[name]
    fetch_files(dataset.title, dataset.files)
    return {file.path: _cached_path(file) for file in dataset.files}


def fetch_files(title: str, files: Sequence[RemoteFile]) -> None:
    """Bring into the cache those files that are missing or damaged there, under one progress indicator."""
    try:
        missing = [file for file in files if not _is_intact(file)]
        if missing:
            _download(title, missing)
    except OSError as error:
        remedy = "make room, or set NSLAB_CACHE to another folder"
        raise DataFault(f"cannot use the cache at {cache_folder()}: {error.strerror}; {remedy}") from None


def is_cached(name: str) -> bool:
    """Whether every file of a data set is in the cache, with the right checksum."""
    require_one_of("the data set", name, DATASETS)
    return all(_is_intact(file) for file in DATASETS[name].files)


def _cached_path(file: RemoteFile) -> Path:
    return cache_folder() / "data" / file.location


def _is_intact(file: RemoteFile) -> bool:
    path = _cached_path(file)
    return path.is_file() and sha256_of(path) == file.sha256


def _download(title: str, files: Sequence[RemoteFile]) -> None:
    from filelock import FileLock

    from nslab.data.downloads.progress import Progress
    from nslab.data.downloads.sources import Sources  # slow to import, and most runs download nothing

    total_bytes = sum(file.size for file in files)
    with Progress(title, total_bytes) as progress, closing(Sources(UPSTREAM, progress)) as sources:
        for file in files:
            path = _cached_path(file)
            path.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(path.with_name(f".{path.name}.lock")):
                if not _is_intact(file):  # another process may have fetched it while we waited
                    sources.download(file, path)
            progress.finish_file(file.size)
