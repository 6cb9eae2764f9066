"""Reading an uploaded notebook, of whose shape nothing is taken on trust."""

import base64
import json
import re
from dataclasses import dataclass
from typing import Any

from nslab.errors import InputError
from nslab.files import decode_text
from nslab.grading.answers.cells import Output, SubmittedCell
from nslab.grading.intake.uploads import Upload

_KINDS_BY_FIRST_BYTES = {
    b"%PDF": "a PDF",
    b"PK\x03\x04": "an office document",
    b"<!DO": "a web page",
    b"<htm": "a web page",
}
_SVG = "image/svg+xml"


@dataclass(frozen=True)
class SubmittedNotebook:
    cells: list[SubmittedCell]
    assignment: str
    """The name in its metadata, if that is still there."""
    python_version: str


def read_uploaded_notebook(upload: Upload) -> SubmittedNotebook:
    """Raises `InputError`, saying what the file is, if it is no notebook."""
    notebook = _notebook_json(upload)
    return SubmittedNotebook(
        cells=[_cell(cell) for cell in notebook["cells"] if isinstance(cell, dict)],
        assignment=_text(_lookup(notebook, "metadata", "nslab", "name")),
        python_version=_text(_lookup(notebook, "metadata", "language_info", "version")),
    )


def _notebook_json(upload: Upload) -> dict[str, Any]:
    """It goes by the content, since browsers save notebooks as `.json` and `.txt` too."""
    raw = upload.read()
    kind = _KINDS_BY_FIRST_BYTES.get(raw[:4])
    if kind:
        raise InputError(f"{upload.name}: {kind}, not a notebook")
    if upload.name.lower().endswith(".py"):
        raise InputError(f"{upload.name}: a script, not a notebook")
    text = decode_text(raw, upload.name).strip()
    if not text:
        raise InputError(f"{upload.name}: an empty file")
    if not text.startswith("{"):
        raise InputError(f"{upload.name}: not a notebook")
    try:
        notebook = json.loads(text, strict=False)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{upload.name}: cut short or damaged ({error})") from None
    if not isinstance(notebook.get("cells"), list):
        raise InputError(f"{upload.name}: JSON, but not a notebook")
    return notebook


def _cell(cell: dict[str, Any]) -> SubmittedCell:
    outputs = cell["outputs"] if isinstance(cell.get("outputs"), list) else []
    attachments = cell["attachments"] if isinstance(cell.get("attachments"), dict) else {}
    colab_id = _lookup(cell, "metadata", "id")
    return SubmittedCell(
        cell_type=_text(cell.get("cell_type")),
        source=re.sub(r"\r\n?", "\n", _text(cell.get("source"))),
        grade_id=_text(_lookup(cell, "metadata", "nbgrader", "grade_id")),
        cell_id=_text(cell.get("id") or colab_id),
        outputs=[_output(output) for output in outputs],
        attachments={_text(name): _picture(forms) for name, forms in attachments.items()},
    )


def _output(output: Any) -> Output:
    forms = _lookup(output, "data")
    error = [_text(_lookup(output, "ename")), _text(_lookup(output, "evalue"))]
    return Output(
        text=_text(_lookup(output, "text") or _lookup(forms, "text/plain")),
        picture=_picture(forms),
        html=_text(_lookup(forms, "text/html")),
        markdown=_text(_lookup(forms, "text/markdown") or _lookup(forms, "text/latex")),
        error=": ".join(part for part in error if part),
    )


def _picture(forms: Any) -> str:
    """The picture among a thing's forms, in base 64, or "". A notebook may hold an SVG as plain text."""
    if not isinstance(forms, dict):
        return ""
    media_types = sorted(media_type for media_type in forms if media_type.startswith("image/"))
    if not media_types:
        return ""
    content = _text(forms[media_types[0]])
    if media_types[0] == _SVG and "<" in content:
        return base64.b64encode(content.encode()).decode()
    return "".join(content.split())


def _lookup(value: Any, *keys: str) -> Any:
    """`value[key][key]...`, or None if any step is missing."""
    for key in keys:
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    return value


def _text(value: Any) -> str:
    """A notebook stores text whole or as a list of lines. Anything else counts as empty."""
    lines = value if isinstance(value, list) else [value]
    text = "".join(line for line in lines if isinstance(line, str))
    return text.encode(errors="replace").decode()  # a lone surrogate could not be written out again
