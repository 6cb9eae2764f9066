"""Where nslab keeps files, and how it reads and writes them safely."""

import gzip
import io
import logging
import os
import re
import sys
import uuid
import zlib
from collections.abc import Iterator
from pathlib import Path

import platformdirs

from nslab.errors import InputError

StrPath = str | os.PathLike[str]

MAX_TEXT_BYTES = 512 * 2**20

_GZIP_START = b"\x1f\x8b"
_PLAIN_LINE = re.compile(rb"(?<=\n)[\t\r -~]*\n")
_CONTROL_CODE = re.compile("[\x80-\x9f]")
# chardet takes many a short Windows-1252 sheet for one of these: "Émile" becomes "èmile", and "Zoë" "Zoė".
_LOOKALIKE_ENCODINGS = ["hp-roman8", "macroman", "maclatin2", "maccyrillic", "windows-1257", "iso8859-4"]

# `decode_text` refuses the files that bs4 would warn of.
logging.getLogger("bs4.dammit").addHandler(logging.NullHandler())


def cache_folder() -> Path:
    """The folder for downloads and checkpoints. `NSLAB_CACHE` moves it."""
    return Path(os.environ.get("NSLAB_CACHE") or platformdirs.user_cache_dir("nslab")).expanduser()


def checkpoint_folder() -> Path:
    """The folder for checkpoints. `NSLAB_CHECKPOINTS` moves it out of the cache."""
    return Path(os.environ.get("NSLAB_CHECKPOINTS") or cache_folder() / "checkpoints").expanduser()


def folder_settings() -> dict[str, str]:
    """The settings that name a folder, as absolute paths, for a process that starts in another folder."""
    settings = {}
    for name in ("NSLAB_CACHE", "NSLAB_CHECKPOINTS", "NSLAB_DATA_MIRROR"):
        value = os.environ.get(name, "").strip()
        if value and "://" not in value:
            settings[name] = str(Path(value).expanduser().resolve())
    return settings


def tolerate_any_terminal() -> None:
    """Print an escape, and do not crash, where standard output cannot encode a character."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def write_atomically(path: Path, content: bytes | str) -> None:
    """Replace a file in one step: a reader, or a crash, sees the old content or the new."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def read_text(path: StrPath) -> str:
    """A text file with `\\n` line ends, however it was saved: gzip, UTF-16, a Windows code page, CRLF."""
    return decode_text(read_bytes(path, MAX_TEXT_BYTES), path)


def read_bytes(path: StrPath, limit: int) -> bytes:
    """A file's content, unpacked if it is gzip. More than `limit` bytes of it are refused."""
    path = Path(path)
    too_large = InputError(f"{path}: over the limit of {limit // 2**20} MB of text; split the file")
    try:
        if path.stat().st_size > limit:
            raise too_large
        raw = path.read_bytes()
        if raw.startswith(_GZIP_START):
            with gzip.open(io.BytesIO(raw)) as file:
                raw = file.read(limit + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path}: the gzip file is damaged ({error}); copy or download it again") from None
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror})") from None
    if len(raw) > limit:
        raise too_large
    return raw


def decode_text(raw: bytes, path: StrPath) -> str:
    """`read_text` for bytes that are already in hand. `path` names them in an error."""
    from bs4 import UnicodeDammit

    decoded = UnicodeDammit(
        raw, user_encodings=_likely_encodings(raw), exclude_encodings=_LOOKALIKE_ENCODINGS
    )
    text = decoded.unicode_markup or ""
    encoding = decoded.original_encoding or ""
    marked_as = decoded.detector.sniffed_encoding
    if marked_as and marked_as != encoding:
        raise InputError(f"{path}: marked as {marked_as.upper()}, but damaged or cut short; copy it again")
    if "\0" in text:
        raise InputError(f"{path}: a binary file, or UTF-16 with no byte-order mark; save it as UTF-8 text")
    is_bad_guess = not encoding.startswith("utf") and _CONTROL_CODE.search(text)
    is_undecodable = bool(text) and (decoded.contains_replacement_characters or is_bad_guess)
    if is_undecodable or not encoding.startswith("utf"):
        _refuse_damaged_utf8(raw, path)
    if is_undecodable:
        raise InputError(f"{path}: not text in any known encoding; save it as UTF-8")
    return re.sub(r"\r*\n|\r", "\n", text.lstrip("\ufeff"))


def _likely_encodings(raw: bytes) -> Iterator[str]:
    """Plain lines after the first are no evidence: a class's rows would drown one Czech comment."""
    from bs4 import UnicodeDammit

    yield "utf-8"
    evidence = _PLAIN_LINE.sub(b"", raw)
    yield UnicodeDammit(evidence, exclude_encodings=_LOOKALIKE_ENCODINGS).original_encoding or "utf-8"


def _refuse_damaged_utf8(raw: bytes, path: StrPath) -> None:
    """One bad byte makes UTF-8 pass for a code page, in which all its other accents would be garbled."""
    try:
        raw.decode()
    except UnicodeDecodeError as error:
        sound = raw.decode(errors="ignore")
        bad_bytes = len(raw) - len(sound.encode())
        sound_accents = len(sound) - len(sound.encode("ascii", "ignore"))
        is_cut_short = error.reason == "unexpected end of data"
        if is_cut_short or sound_accents >= bad_bytes:
            line = raw.count(b"\n", 0, error.start) + 1
            raise InputError(
                f"{path}, line {line}: not UTF-8 like the rest; the file is damaged, cut short or in two "
                "encodings. Mend that line, and save it as UTF-8"
            ) from None
