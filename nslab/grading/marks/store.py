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
_OUTPUTS = ("grades.csv", "marks.csv", "gradebook.csv", "class.html", "written.html", "feedback")


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, default=vars).encode()).hexdigest()[:32]


class Store:
    def __init__(self, out: Path, assignment: str) -> None:
        self.out, self.folder = out, out / "state"
        self.state: dict[str, Any] = {"assignment": assignment, "seed": secrets.randbelow(10**9)}
        self.state |= {"marks": {}, "written_files": {}}
        self.backups: list[Path] = []
        path = self.folder / "grading.json"
        if path.exists():
            try:
                self.state |= json.loads(read_text(path))
            except (ValueError, TypeError):
                raise InputError(
                    f"{path} is damaged; choose a new --out, and give it --marks {out / 'marks.csv'}"
                ) from None
        if self.state.get("format", FORMAT) > FORMAT:
            raise InputError(f"{out} was written by a newer nslab; upgrade nslab to grade there")
        if self.state["assignment"] != assignment:
            raise InputError(f"{out} holds the marks of {self.state['assignment']}; choose another --out")

    def save(self) -> None:
        write_atomically(self.folder / "grading.json", json.dumps(self.state | {"format": FORMAT}, indent=1))

    def recall(self, kind: str, key: str) -> Any:
        """A kept record, or None. One that is damaged is simply made again."""
        try:
            record = json.loads((self.folder / kind / f"{key}.json").read_bytes())
            return record["value"] if record["format"] == FORMAT else None
        except (OSError, ValueError, KeyError, TypeError):
            return None

    def keep(self, kind: str, key: str, value: Any) -> None:
        write_atomically(
            self.folder / kind / f"{key}.json", json.dumps({"format": FORMAT, "value": value}, default=vars)
        )

    def replace(self, name: str, content: bytes, *, keep_old: bool = False) -> None:
        """Write a sheet. If someone has edited it since we wrote it, their version goes to `backups/` first."""
        path = self.out / name
        before = path.read_bytes() if path.exists() else None
        if before != content:
            ours = self.state["written_files"].get(name)
            if before is not None and (keep_old or hashlib.sha256(before).hexdigest() != ours):
                self.backups.append(
                    self.out / "backups" / f"{path.stem}.{datetime.now():%Y-%m-%d.%H%M%S.%f}.csv"
                )
                write_atomically(self.backups[-1], before)
            try:
                write_atomically(path, content)
            except PermissionError:
                raise InputError(
                    f"{path} cannot be written; if a spreadsheet has it open, close that"
                ) from None
        self.state["written_files"][name] = hashlib.sha256(content).hexdigest()
        self.save()


@contextmanager
def opened(out: Path, assignment: str) -> Iterator[Store]:
    """The store of an output folder, which only one run may use at a time."""
    if out.exists() and not out.is_dir():
        raise InputError(f"--out {out} is a file; choose a folder")
    if not (out / "state" / "grading.json").exists():
        for name in _OUTPUTS:
            if (out / name).exists():
                raise InputError(f"{out / name} is not from an earlier grading run; choose another --out")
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
