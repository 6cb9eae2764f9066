"""From a student's uploads to the one notebook that is marked, or the reason why there is none."""

import json
import re
import sys
from dataclasses import dataclass, field
from typing import Any

from nslab.course.build.assignment_notebook import answer_id
from nslab.course.ipynb import Cell
from nslab.course.publish.colab import LIBRARY_TITLE
from nslab.errors import InputError
from nslab.files import decode_text
from nslab.grading.answers.code_answers import CodeCell, Script
from nslab.grading.intake.students import Student, recency
from nslab.grading.intake.uploads import Upload, inside
from nslab.grading.scoring.spec import Paper

MAX_CELLS = 2000
MAX_STATEMENTS = 5000
MAX_CODE = 1_000_000
"""Characters, in all the code cells together."""
MOST_UPLOADS = 20

_DOCUMENT = re.compile(r"\.(pdf|docx?|odt|rtf|txt|md|html|png|jpe?g)$", re.I)
_KINDS = {b"%PDF": "a PDF", b"PK\x03\x04": "an office document", b"<!DO": "a web page", b"<htm": "a web page"}


@dataclass
class Submission:
    file: str = ""
    cells: list[Cell] = field(default_factory=list)
    """Each has `cell_type`, `source`, `grade_id`, `cell_id`, `outputs` and `pasted`, whatever the file left out."""
    code: list[CodeCell] = field(default_factory=list)
    newer_python: str = ""
    """The version that the student used, if it is newer than the grader's."""
    attempted: bool = False
    documents: list[str] = field(default_factory=list)
    """Other uploads that could hold written answers."""
    unreadable: str = ""
    notes: list[str] = field(default_factory=list)
    flags: list[str] = field(default_factory=list)


def read_submission(student: Student, paper: Paper) -> Submission:
    """The latest upload that is this assignment with work in it."""
    found: list[Submission] = []
    problems: list[tuple[str, str]] = []
    pending, read = [(upload, True) for upload in student.uploads], 0
    while pending and read < MOST_UPLOADS:
        upload, outermost = pending.pop()
        try:
            if outermost and upload.name.lower().endswith(".zip"):
                pending += [(inner, False) for inner in sorted(inside(upload), key=recency)]
                continue
            read += upload.name.lower().endswith(".ipynb")
            found.append(_notebook(upload, paper))
        except InputError as error:
            problems.append((upload.name, str(error)))
    late = ["late"] * student.late
    if not found:
        problems.sort(key=lambda problem: ".ipynb" not in problem[0].lower())
        return Submission(unreadable="; ".join(text for _, text in problems[:3]) or "no notebook", notes=late)
    worked = [submission for submission in found if submission.attempted] or found
    chosen = worked[0]
    chosen.notes += late
    chosen.documents = [name for name, _ in problems if _DOCUMENT.search(name)]
    if len(found) > 1:
        differ = any(other.code != chosen.code for other in worked)
        note = f"{len(found)} uploads; marked {chosen.file}, the latest with work in it"
        (chosen.flags if differ else chosen.notes).append(note)
    chosen.flags += [f"also uploaded {text}" for name, text in problems if name.lower().endswith(".ipynb")][
        :3
    ]
    return chosen


def _notebook(upload: Upload, paper: Paper) -> Submission:
    cells, metadata = _parsed(upload)
    cells = [cell for cell in cells if not cell["source"].startswith(LIBRARY_TITLE)]
    answers = {answer_id(task.name): task.name for task in paper.tasks}
    code = [
        CodeCell(cell["source"], cell["grade_id"], cell["cell_id"])
        for cell in cells
        # One stray key turns an answer cell into markdown.
        if cell["cell_type"] == "code" or answers.keys() & {cell["grade_id"], cell["cell_id"]}
    ]
    if len(cells) > MAX_CELLS or sum(len(cell.source) for cell in code) > MAX_CODE:
        raise InputError(
            f"{upload.name}: over the limit of {MAX_CELLS:,} cells or {MAX_CODE:,} characters of code"
        )
    script, named = Script(paper, code), _text(_at(metadata, "nslab", "name"))
    if len(script) > MAX_STATEMENTS:
        raise InputError(f"{upload.name}: over the limit of {MAX_STATEMENTS:,} statements")
    present = sum(script.has(task) for task in paper.tasks)
    if named != paper.name and present <= (len(paper.tasks) // 2 if named else 0):
        what = (
            f"this is {named[:60]}, not {paper.name}"
            if named
            else f"has none of the exercises of {paper.name}"
        )
        raise InputError(f"{upload.name}: {what}")
    version = re.match(r"(\d{1,3})\.(\d{1,3})", _text(_at(metadata, "language_info", "version")))
    newer = version[0] if version and (int(version[1]), int(version[2])) > sys.version_info[:2] else ""
    attempted = any(answer.readings or answer.syntax_error for answer in map(script.answer, paper.tasks))
    flags = [] if present else ["none of the exercises is in the notebook"]
    return Submission(upload.name, cells, code, newer, attempted, flags=flags)


def _parsed(upload: Upload) -> tuple[list[Cell], Any]:
    """By its content, since browsers save notebooks as `.json` and `.txt` too."""
    raw = upload.read()
    if raw[:4] in _KINDS or upload.name.lower().endswith(".py"):
        raise InputError(f"{upload.name}: {_KINDS.get(raw[:4], 'a script')}, not a notebook")
    text = decode_text(raw, upload.name).strip()
    if not text.startswith("{"):
        raise InputError(f"{upload.name}: {'not a notebook' if text else 'an empty file'}")
    try:
        notebook = json.loads(text, strict=False)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{upload.name}: cut short or damaged ({error})") from None
    if not isinstance(notebook.get("cells"), list):
        raise InputError(f"{upload.name}: JSON, but not a notebook")
    return [_cell(cell) for cell in notebook["cells"] if isinstance(cell, dict)], notebook.get("metadata")


def _cell(cell: dict[str, Any]) -> Cell:
    outputs = cell.get("outputs") if isinstance(cell.get("outputs"), list) else []
    pasted = cell.get("attachments") if isinstance(cell.get("attachments"), dict) else {}
    return {
        "pasted": [_text(_at(picture, "image/png")) for picture in (pasted or {}).values()],
        "cell_type": _text(cell.get("cell_type")),
        "source": re.sub(r"\r\n?", "\n", _text(cell.get("source"))),
        "grade_id": _text(_at(cell, "metadata", "nbgrader", "grade_id")),
        "cell_id": _text(cell.get("id") or _at(cell, "metadata", "id")),  # Colab's place for it
        "outputs": [
            {
                "png": _text(_at(output, "data", "image/png")),
                "text": _text(_at(output, "text") or _at(output, "data", "text/plain")),
            }
            for output in outputs or ()
        ],
    }


def _at(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _text(value: Any) -> str:
    lines = value if isinstance(value, list) else [value]
    return "".join(line for line in lines if isinstance(line, str)).encode(errors="replace").decode()
