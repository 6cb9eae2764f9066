"""The files in a zip or a folder of submissions. Nothing is ever unpacked onto the disk."""

import io
import os
import re
import stat
import unicodedata
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from nslab.errors import InputError

MAX_FILES = 20_000
MAX_TOTAL_BYTES = 4 * 2**30
MAX_FILE_BYTES = 50 * 2**20
MAX_INNER_FILES = 1000

COPY_SUFFIX = re.compile(r"(?: ?\((\d+)\)|-(\d+))$")
"""What a browser or Canvas adds to the stem of a file's second copy: ` (1)` or `-1`."""

_HIDDEN_FILE = r"\._.*|\.(?!.*_assignsubmission_).*"  # but not Moodle's folder for a group called .NET
_SYSTEM_FILE = re.compile(rf"__MACOSX|__pycache__|Thumbs\.db|desktop\.ini|{_HIDDEN_FILE}|~\$.*", re.I)
_ABSOLUTE_PATH = re.compile(r"/|[A-Za-z]:/")
_ZIP_NAME_IS_UTF8 = 0x800


@dataclass(frozen=True)
class Upload:
    parts: tuple[str, ...]
    """Its path in the download."""
    modified: tuple[int, ...]
    """From the year to the second."""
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
            megabytes = MAX_FILE_BYTES // 2**20
            raise InputError(f"{self.name}: over the limit of {megabytes} MB; clear its outputs")
        return raw


@contextmanager
def uploads_in(path: Path, skip: Sequence[Path] = ()) -> Iterator[list[Upload]]:
    """Everything in a folder or a zip; or one notebook. Folders to `skip` are left out."""
    if not path.exists():
        raise InputError(f"{path} does not exist; give a zip or a folder of submissions")
    if path.is_dir():
        yield _uploads_in_folder(path, {folder.resolve() for folder in skip})
    elif path.suffix == ".ipynb":
        yield [Upload((path.name,), (), partial(_open_file, path))]
    else:
        with _open_zip(path, str(path)) as archive:
            yield _uploads_in_zip(archive, str(path), MAX_FILES)


def uploads_inside(upload: Upload) -> list[Upload]:
    """The files in a zip that a student handed in."""
    archive = _open_zip(io.BytesIO(upload.read()), upload.name)
    return _uploads_in_zip(archive, upload.name, MAX_INNER_FILES)


def recency(upload: Upload) -> tuple[tuple[int, ...], int, tuple[str, ...]]:
    """A key to sort by: the time, and then `hw (2)` after `hw (1)` after `hw`."""
    suffix = COPY_SUFFIX.search(PurePosixPath(upload.name).stem)
    copy_number = int(suffix[1] or suffix[2]) if suffix else 0
    return upload.modified, copy_number, upload.parts


def _open_file(path: Path) -> IO[bytes]:
    return path.open("rb")


def _open_zip(file: Path | IO[bytes], name: str) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(file)
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        raise InputError(f"{name}: not a whole zip file; download it again") from None


def _uploads_in_zip(archive: zipfile.ZipFile, name: str, max_files: int) -> list[Upload]:
    members = archive.infolist()
    if len(members) > max_files:
        raise InputError(f"{name}: {len(members):,} files is over the limit of {max_files:,}; split it")
    if sum(member.file_size for member in members) > MAX_TOTAL_BYTES:
        raise InputError(f"{name}: unpacks to over the limit of {MAX_TOTAL_BYTES // 2**30} GB; split it")
    uploads = []
    for member in members:
        path = _normalized(_member_name(member)).replace("\\", "/")
        if _ABSOLUTE_PATH.match(path) or ".." in path.split("/"):
            raise InputError(f"{name}: the path {path!r} points outside the zip; remove that file from it")
        parts = tuple(part for part in path.split("/") if part not in ("", "."))
        if not parts or any(_SYSTEM_FILE.fullmatch(part) for part in parts):
            continue
        is_folder = path.endswith("/")
        is_link = stat.S_ISLNK(member.external_attr >> 16)
        opener = None if is_folder or is_link else partial(archive.open, member)
        uploads.append(Upload(parts, member.date_time, opener))
    return _without_filled_folders(uploads)


def _without_filled_folders(uploads: list[Upload]) -> list[Upload]:
    """An empty folder stays, since it stands for a student who handed in nothing."""
    filled = {upload.parts[:depth] for upload in uploads for depth in range(len(upload.parts))}
    return [upload for upload in uploads if upload.opener or upload.parts not in filled]


def _member_name(member: zipfile.ZipInfo) -> str:
    """macOS writes names in UTF-8 without saying so."""
    if member.flag_bits & _ZIP_NAME_IS_UTF8:
        return member.filename
    try:
        return member.filename.encode("cp437").decode()
    except UnicodeError:
        return member.filename


def _normalized(name: str) -> str:
    encodable = name.encode(errors="replace").decode()
    return unicodedata.normalize("NFC", encodable)


def _uploads_in_folder(root: Path, skip: set[Path]) -> list[Upload]:
    uploads: list[Upload] = []
    pending = [root]
    while pending:
        path = pending.pop()
        parts = tuple(_normalized(part) for part in path.relative_to(root).parts)
        if path != root and path.is_symlink():  # it could point at the solutions or at another student's work
            uploads.append(Upload(parts, (), None))
        elif path.is_file():
            modified = datetime.fromtimestamp(path.stat().st_mtime).timetuple()[:6]
            uploads.append(Upload(parts, modified, partial(_open_file, path)))
        else:
            children = _children(path, skip)
            pending += children
            if path != root and not children:
                uploads.append(Upload(parts, (), None))
        if len(uploads) + len(pending) > MAX_FILES:
            raise InputError(f"{root}: over the limit of {MAX_FILES:,} files; is this the right folder?")
    return uploads


def _children(folder: Path, skip: set[Path]) -> list[Path]:
    """None, if it cannot be listed."""
    if not folder.is_dir() or not os.access(folder, os.R_OK | os.X_OK):
        return []
    visible = [path for path in folder.iterdir() if not _SYSTEM_FILE.fullmatch(path.name)]
    return [path for path in visible if path.resolve() not in skip]
