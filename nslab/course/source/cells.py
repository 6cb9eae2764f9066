"""Cutting a source file, in jupytext's percent format, into cells of known kinds."""

import ast
import re
from dataclasses import dataclass

BEGIN, END = "# BEGIN SOLUTION", "# END SOLUTION"

MARKDOWN = ("prose", "hints", "written", "rubric")
ONLY_IN_ASSIGNMENTS = ("hidden", "experiment", "written", "rubric")

_KINDS = {
    ("code", ""): "code",
    **{("code", t): t for t in ("setup", "exercise", "check", "wrong", "right", "hidden", "experiment")},
    **{("markdown", "" if kind == "prose" else kind): kind for kind in MARKDOWN},
}


@dataclass(frozen=True)
class SourceCell:
    kind: str
    text: str
    line: int


class Malformed(Exception):
    def __init__(self, line: int, cause: str) -> None:
        self.line, self.cause = line, cause


def read_cells(text: str) -> list[SourceCell]:
    """We read the format ourselves, for the line numbers, and because importing jupytext takes seconds."""
    text = re.sub(r"[ \t]+$", "", text, flags=re.M)
    preamble, *chunks = re.split(r"^(?=# ?%%)", text, flags=re.M)
    if not chunks or any(row and not row.startswith("#") for row in preamble.split("\n")):
        raise Malformed(1, "a source begins with a cell marker, `# %% [markdown]`")
    cells, line = [], preamble.count("\n") + 1
    for chunk in chunks:
        marker, _, body = chunk.partition("\n")
        title, is_markdown = re.subn(r"\s*\[(markdown|md)\]", "", marker.partition("%%")[2])
        kind = _KINDS.get(("markdown" if is_markdown else "code", title.strip()))
        if kind is None:
            titles = ", ".join(
                f"{t} [markdown]".strip() if k == "markdown" else t or "nothing" for k, t in _KINDS
            )
            raise Malformed(line, f"unknown cell marker {marker!r}; after `# %%` comes one of: {titles}")
        if not is_markdown:
            parse_at(chunk, line)
        elif stray := [n for n, row in enumerate(chunk.split("\n")) if row and not row.startswith("#")]:
            raise Malformed(line + stray[0], "code in a markdown cell; is a `# %%` missing above it?")
        body = re.sub(r"^# ?", "", body, flags=re.M) if is_markdown else body
        if body.strip():
            cells.append(SourceCell(kind, body.strip("\n"), line))
        line += chunk.count("\n")
    return cells


def parse_at(code: str, line: int) -> ast.Module:
    try:
        return ast.parse(code)
    except SyntaxError as error:
        raise Malformed(line + (error.lineno or 1) - 1, f"not plain Python: {error.msg}") from None
