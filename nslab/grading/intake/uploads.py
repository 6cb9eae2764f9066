"""The files in a zip or a folder of submissions. Nothing is ever unpacked onto the disk."""

import io
import os
import re
import stat
import unicodedata
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import IO

from nslab.errors import InputError

MAX_FILES = 20_000
MAX_TOTAL_BYTES = 4 * 2**30
MAX_FILE_BYTES = 50 * 2**20
MAX_INNER_FILES = 1000

_LITTER = re.compile(r"__MACOSX|__pycache__|Thumbs\.db|desktop\.ini|\..*|~\$.*", re.I)


@dataclass(frozen=True)
class Upload:
    parts: tuple[str, ...]
    modified: tuple[int, ...]
    opener: Callable[[], IO[bytes]] | None
    """None for an empty folder or a link."""

    @property
    def name(self) -> str:
        return self.parts[-1]

    def read(self) -> bytes:
        if self.opener is None:
            raise InputError(f"{self.name}: a link or an empty folder, not a file")
        try:
            with self.opener() as file:
                raw = file.read(MAX_FILE_BYTES + 1)
        except Exception as error:  # zipfile has a different error for each kind of damage
            raise InputError(f"{self.name}: cannot be read ({error})") from None
        if len(raw) > MAX_FILE_BYTES:
            raise InputError(
                f"{self.name}: over the limit of {MAX_FILE_BYTES // 2**20} MB; clear its outputs"
            )
        return raw


@contextmanager
def uploads_in(path: Path, skip: Sequence[Path] = ()) -> Iterator[list[Upload]]:
    """Everything in a folder or a zip; or one notebook. Folders to `skip` are left out."""
    if not path.exists():
        raise InputError(f"{path} does not exist; give a zip or a folder of submissions")
    if path.is_dir():
        yield _in_folder(path, {folder.resolve() for folder in skip})
    elif path.suffix == ".ipynb":
        yield [Upload((path.name,), (), partial(_open_file, path))]
    else:
        with _open_zip(path, str(path)) as archive:
            yield _in_zip(archive, str(path), MAX_FILES)


def inside(upload: Upload) -> list[Upload]:
    """The files in a zip that a student handed in."""
    return _in_zip(_open_zip(io.BytesIO(upload.read()), upload.name), upload.name, MAX_INNER_FILES)


def _open_file(path: Path) -> IO[bytes]:
    return path.open("rb")


def _open_zip(file: Path | IO[bytes], name: str) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(file)
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        raise InputError(f"{name}: not a whole zip file; download it again") from None


def _in_zip(archive: zipfile.ZipFile, name: str, most: int) -> list[Upload]:
    members = archive.infolist()
    if len(members) > most:
        raise InputError(f"{name}: {len(members):,} files is over the limit of {most:,}; split it")
    if sum(member.file_size for member in members) > MAX_TOTAL_BYTES:
        raise InputError(f"{name}: unpacks to over the limit of {MAX_TOTAL_BYTES // 2**30} GB; split it")
    uploads = []
    for member in members:
        path = _normal(_decoded(member)).replace("\\", "/")
        if re.match(r"/|[A-Za-z]:/", path) or ".." in path.split("/"):
            raise InputError(f"{name}: the path {path!r} points outside the zip; remove that file from it")
        parts = tuple(part for part in path.split("/") if part not in ("", "."))
        if parts and not any(_LITTER.fullmatch(part) for part in parts):
            is_file = not path.endswith("/") and not stat.S_ISLNK(member.external_attr >> 16)
            uploads.append(
                Upload(parts, member.date_time, partial(archive.open, member) if is_file else None)
            )
    folders = {upload.parts[:depth] for upload in uploads for depth in range(len(upload.parts))}
    return [upload for upload in uploads if upload.opener or upload.parts not in folders]


def _decoded(member: zipfile.ZipInfo) -> str:
    """macOS writes names in UTF-8 without saying so."""
    with suppress(UnicodeError):
        return member.filename if member.flag_bits & 0x800 else member.filename.encode("cp437").decode()
    return member.filename


def _normal(name: str) -> str:
    return unicodedata.normalize("NFC", name.encode(errors="replace").decode())


def _in_folder(root: Path, skip: set[Path]) -> list[Upload]:
    uploads: list[Upload] = []
    pending = [root]
    while pending:
        path = pending.pop()
        parts = tuple(_normal(part) for part in path.relative_to(root).parts)
        # A link is not followed, since it could point at the solutions or at another student's work.
        usable, children = path == root or not path.is_symlink(), []
        if usable and path.is_dir() and os.access(path, os.R_OK | os.X_OK):
            children = [
                p for p in path.iterdir() if not _LITTER.fullmatch(p.name) and p.resolve() not in skip
            ]
        pending += children
        if usable and path.is_file():
            modified = datetime.fromtimestamp(path.stat().st_mtime).timetuple()[:6]
            uploads.append(Upload(parts, modified, partial(_open_file, path)))
        elif parts and not children:
            uploads.append(Upload(parts, (), None))
        if len(uploads) + len(pending) > MAX_FILES:
            raise InputError(f"{root}: over the limit of {MAX_FILES:,} files; is this the right folder?")
    return uploads
