"""What the output folder remembers between runs: the seed, each submission's result, and entered marks."""

import hashlib
import json
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from nslab.errors import InputError
from nslab.files import read_text, write_atomically

FORMAT = 1

Marks = dict[str, dict[str, dict[str, Any]]]
"""By student and question: `mark` (or None), `comment`, `earlier_marks`, `earlier_comments`, and `answer`,
which is the digest of the work that the mark was given for."""

_STATE_FILE = Path("state", "grading.json")
_OUTPUTS = ("grades.csv", "marks.csv", "gradebook.csv", "class.html", "written.html", "feedback")


def digest(*parts: Any) -> str:
    """A hash of plain data. Entered marks are tied to work by it, so it must never change."""
    return hashlib.sha256(json.dumps(parts, default=vars).encode()).hexdigest()[:32]


def random_seed() -> int:
    return secrets.randbelow(10**9)


class Store:
    """An output folder. `save` writes the attributes that come from its state file."""

    def __init__(self, out: Path, assignment: str) -> None:
        self.out = out
        self.assignment = assignment
        self.backups: list[Path] = []
        """The copies of sheets that this run has made."""

        state = _read_state(out, assignment)
        self.seed: int = state.get("seed", random_seed())
        self.marks: Marks = state.get("marks", {})
        self.shown_work: dict[str, dict[str, str]] = state.get("students", {})
        """By student and question, the digest of the work that the pages last showed to the markers."""
        self.last_class: list[str] = state.get("class", [])
        """The students in the last run's download."""
        self._sheet_hashes: dict[str, str] = state.get("written_files", {})

    def save(self) -> None:
        state = {
            "assignment": self.assignment,
            "seed": self.seed,
            "marks": self.marks,
            "written_files": self._sheet_hashes,
            "students": self.shown_work,
            "class": self.last_class,
            "format": FORMAT,
        }
        write_atomically(self.out / _STATE_FILE, json.dumps(state, indent=1))

    def recall(self, kind: str, key: str) -> Any:
        """A kept record, or None. One that is damaged is simply made again."""
        try:
            record = json.loads(self._record_path(kind, key).read_bytes())
            return record["value"] if record["format"] == FORMAT else None
        except (OSError, ValueError, KeyError, TypeError):
            return None

    def keep(self, kind: str, key: str, value: Any) -> None:
        record = {"format": FORMAT, "value": value}
        write_atomically(self._record_path(kind, key), json.dumps(record, default=vars))

    def write_sheet(self, name: str, content: bytes, *, back_up: bool = False) -> None:
        """If someone has edited the sheet since we wrote it, their version goes to `backups/` first."""
        path = self.out / name
        before = path.read_bytes() if path.exists() else None
        if before is not None and before != content:
            edited = hashlib.sha256(before).hexdigest() != self._sheet_hashes.get(name)
            if edited or back_up:
                self._back_up(path.stem, before)
        if before != content:
            _overwrite_sheet(path, content)
        self._sheet_hashes[name] = hashlib.sha256(content).hexdigest()
        self.save()

    def _back_up(self, stem: str, content: bytes) -> None:
        backup = self.out / "backups" / f"{stem}.{datetime.now():%Y-%m-%d.%H%M%S.%f}.csv"
        write_atomically(backup, content)
        self.backups.append(backup)

    def _record_path(self, kind: str, key: str) -> Path:
        return self.out / "state" / kind / f"{key}.json"


@contextmanager
def open_store(out: Path, assignment: str) -> Iterator[Store]:
    """The store of an output folder, which only one run may use at a time."""
    _refuse_foreign_folder(out)
    (out / "state").mkdir(parents=True, exist_ok=True)
    lock = FileLock(out / "state" / "lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise InputError(f"another `nslab grade` is writing to {out}; wait for it to finish") from None
    try:
        yield Store(out, assignment)
    finally:
        lock.release()


def _refuse_foreign_folder(out: Path) -> None:
    """Grading must not overwrite files that it did not write."""
    if out.exists() and not out.is_dir():
        raise InputError(f"--out {out} is a file; choose a folder")
    if (out / _STATE_FILE).exists():
        return
    for name in _OUTPUTS:
        if (out / name).exists():
            raise InputError(f"{out / name} is not from an earlier grading run; choose another --out")


def _read_state(out: Path, assignment: str) -> dict[str, Any]:
    path = out / _STATE_FILE
    if not path.exists():
        return {}
    try:
        state = dict(json.loads(read_text(path)))
    except (ValueError, TypeError):
        raise InputError(
            f"{path} is damaged; choose a new --out, and give it --marks {out / 'marks.csv'}"
        ) from None
    if state.get("format", FORMAT) > FORMAT:
        raise InputError(f"{out} was written by a newer nslab; upgrade nslab to grade there")
    if state.get("assignment", assignment) != assignment:
        raise InputError(f"{out} holds the marks of {state['assignment']}; choose another --out")
    return state


def _overwrite_sheet(path: Path, content: bytes) -> None:
    try:
        write_atomically(path, content)
    except PermissionError:
        raise InputError(f"{path} cannot be written; if a spreadsheet has it open, close that") from None
