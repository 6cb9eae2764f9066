"""Cutting a source file, in jupytext's percent format, into cells of known kinds."""

import ast
import re
from dataclasses import dataclass

BEGIN = "# BEGIN SOLUTION"
END = "# END SOLUTION"

MARKDOWN = ("prose", "hints", "written", "rubric")
ONLY_IN_ASSIGNMENTS = ("hidden", "experiment", "written", "rubric")

_KIND_BY_TITLE = {
    "": "code",
    "setup": "setup",
    "exercise": "exercise",
    "check": "check",
    "wrong": "wrong",
    "right": "right",
    "hidden": "hidden",
    "experiment": "experiment",
    "[markdown]": "prose",
    "hints [markdown]": "hints",
    "written [markdown]": "written",
    "rubric [markdown]": "rubric",
}
"""A title is what follows `# %%`."""


@dataclass(frozen=True)
class SourceCell:
    kind: str
    text: str
    line: int


class Malformed(Exception):
    def __init__(self, line: int, cause: str) -> None:
        self.line = line
        self.cause = cause


def read_cells(text: str) -> list[SourceCell]:
    """We read the format ourselves, for the line numbers, and because importing jupytext takes seconds."""
    text = re.sub(r"[ \t]+$", "", text, flags=re.M)
    preamble, *chunks = re.split(r"^(?=# ?%%)", text, flags=re.M)
    if not chunks or _rows_of_code(preamble):
        raise Malformed(1, "a source begins with a cell marker, `# %% [markdown]`")
    cells = []
    line = preamble.count("\n") + 1
    for chunk in chunks:
        cell = _read_cell(chunk, line)
        if cell.text.strip():
            cells.append(cell)
        line += chunk.count("\n")
    return cells


def _read_cell(chunk: str, line: int) -> SourceCell:
    marker, _, body = chunk.partition("\n")
    kind = _kind_of(marker, line)
    if kind in MARKDOWN:
        stray = _rows_of_code(chunk)
        if stray:
            raise Malformed(line + stray[0], "code in a markdown cell; is a `# %%` missing above it?")
        body = re.sub(r"^# ?", "", body, flags=re.M)
    else:
        parse_at(chunk, line)
    return SourceCell(kind, body.strip("\n"), line)


def _kind_of(marker: str, line: int) -> str:
    _, _, written = marker.partition("%%")
    title, markdown_flags = re.subn(r"\s*\[(markdown|md)\]", "", written)
    title = title.strip()
    if markdown_flags:
        title = f"{title} [markdown]".strip()
    if title not in _KIND_BY_TITLE:
        titles = ", ".join(known or "nothing" for known in _KIND_BY_TITLE)
        raise Malformed(line, f"unknown cell marker {marker!r}; after `# %%` comes one of: {titles}")
    return _KIND_BY_TITLE[title]


def _rows_of_code(text: str) -> list[int]:
    """The rows, counted from 0, that are neither empty nor comments."""
    return [index for index, row in enumerate(text.split("\n")) if row and not row.startswith("#")]


def parse_at(code: str, line: int) -> ast.Module:
    """Parse code that begins on this line of its source."""
    try:
        return ast.parse(code)
    except SyntaxError as error:
        line_in_code = error.lineno or 1
        raise Malformed(line + line_in_code - 1, f"not plain Python: {error.msg}") from None
