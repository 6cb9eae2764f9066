"""A student's own copy of the course. Nothing that they changed there is ever overwritten."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from nslab.course.folder import handouts, select
from nslab.course.ipynb import Notebook, cleared, read_notebook, to_text
from nslab.errors import InputError
from nslab.files import read_text, write_atomically

FORMAT = 1
MANIFEST = ".nslab-workspace.json"
"""Records what each notebook held when we handed it out, to tell the student's changes from ours."""


@dataclass
class Changes:
    added: list[str] = field(default_factory=list)
    updated: list[str] = field(default_factory=list)
    held_back: list[str] = field(default_factory=list)
    """Changed by the student, although the course has a newer version."""
    backups: list[Path] = field(default_factory=list)


def copy_course(notebooks: Path, workspace: Path, reset: Sequence[str] = ()) -> Changes:
    """Add what is missing and update what is untouched. A notebook to `reset` is backed up first."""
    generated = (notebooks, notebooks.parent / "assignments")
    if workspace.resolve() == notebooks.parent.resolve() or any(
        workspace.resolve().is_relative_to(folder.resolve()) for folder in generated
    ):
        raise InputError(f"{workspace} holds the course's own notebooks; choose another folder to work in")
    if workspace.exists() and not workspace.is_dir():
        raise InputError(f"{workspace} is a file; choose a folder to work in")
    originals = handouts(notebooks)
    to_reset = select(reset, originals)
    handed_out, changes = _read_manifest(workspace), Changes()
    for name, (original, place) in originals.items():
        fresh, path = cleared(read_notebook(original)), workspace / place
        theirs, ours = _content_at(path), _content(fresh)
        untouched = theirs in (ours, handed_out.get(place, ours))
        if path.exists() and not untouched and name not in to_reset:
            changes.held_back += [name] if handed_out.get(place) != ours else []
            continue
        if not path.exists():
            changes.added.append(name)
        elif not untouched:
            changes.backups.append(_back_up(path, workspace))
        elif theirs != ours:
            changes.updated.append(name)
        if theirs != ours:
            write_atomically(path, to_text(fresh))
        handed_out[place] = ours
    write_atomically(workspace / MANIFEST, json.dumps({"format": FORMAT, "notebooks": handed_out}, indent=1))
    return changes


def _content(notebook: Notebook) -> str:
    """A digest of the cells and their outputs. Merely opening and saving a notebook leaves it the same."""
    cells = [(cell["cell_type"], cell["source"], cell.get("outputs", [])) for cell in notebook["cells"]]
    return hashlib.sha256(json.dumps(cells, sort_keys=True).encode()).hexdigest()


def _content_at(path: Path) -> str:
    try:
        return _content(read_notebook(path))
    except InputError:
        return "unreadable"


def _back_up(path: Path, workspace: Path) -> Path:
    backup = workspace / "backups" / f"{path.stem}.{datetime.now():%Y-%m-%d.%H%M%S.%f}.ipynb"
    write_atomically(backup, path.read_bytes())
    return backup


def _read_manifest(workspace: Path) -> dict[str, str]:
    """Without a readable manifest, every notebook that differs from ours counts as the student's."""
    try:
        manifest = json.loads(read_text(workspace / MANIFEST))
        if manifest["format"] <= FORMAT:
            return dict(manifest["notebooks"])
    except (ValueError, KeyError, TypeError):
        return {}
    raise InputError(f"{workspace} was set up by a newer nslab; upgrade nslab to work there")
