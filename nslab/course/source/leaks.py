"""Finding what an author meant to keep from students, where students would get it."""

import ast
import difflib
import re
from collections.abc import Iterator

from nslab.course.source.cells import BEGIN, END, MARKDOWN, Malformed, SourceCell

SECRET = {"wrong": "a wrong answer", "right": "a solution", "hidden": "a hidden test", "rubric": "a rubric"}
SHORTEST_COPY = 50
"""In characters, spaces aside. Shorter pieces of code recur by chance."""

_NBGRADERS = [f"# {end} {what}" for end in ("BEGIN", "END") for what in ("HIDDEN TESTS", "MARK SCHEME")]
_LIKE_A_REGION = re.compile(r"(BEGIN|START|END)[ _-]*(SOL|ANS|HID|TEST|MARK)[A-Z ]*")
_LIKE_A_CELL = re.compile(r"(%+ *\w*|hidden|rubric|wrong|right)( *\[markdown\])?|%%.*")


def refuse_stray_markers(cell: SourceCell) -> None:
    """A marker that is nearly right would be read as a comment, and what follows it would be handed out."""
    for kind in ("wrong", "right", "hidden"):
        if cell.kind != kind and re.search(rf"lab\.{kind}\b", cell.text):
            raise Malformed(cell.line, f"{SECRET[kind]} would reach students; put it in a `# %% {kind}` cell")
    for number, row in enumerate(cell.text.split("\n"), start=cell.line + 1):
        if cell.kind == "exercise" and row.strip() in (BEGIN, END):
            continue
        comment = (row if cell.kind in MARKDOWN else row.partition("#")[2]).strip("#= ")
        if not comment:
            continue
        nearest = difflib.get_close_matches(f"# {comment.upper()}", [BEGIN, END, *_NBGRADERS], cutoff=0.88)
        if nearest and nearest[0] in _NBGRADERS:
            raise Malformed(
                number, "this would reach students; use a `# %% hidden` or `# %% rubric [markdown]` cell"
            )
        if nearest or _LIKE_A_REGION.fullmatch(comment):
            raise Malformed(number, f"a solution marker is exactly `{BEGIN}` or `{END}`, in an exercise cell")
        if _LIKE_A_CELL.fullmatch(comment) and (cell.kind in MARKDOWN or row.lstrip().startswith("#")):
            raise Malformed(
                number, "this looks like a mistyped cell marker, which begins its line with `# %%`"
            )


def refuse_copies(cells: list[SourceCell]) -> None:
    """No solution, hidden test, wrong answer or rubric may be repeated in a cell that is handed out."""
    secrets = [(cell, _squeezed(text)) for cell in cells for text in _secrets(cell)]
    for cell in cells:
        public = "" if cell.kind in SECRET else _squeezed(re.sub(_REGION, "", cell.text))
        for origin, secret in secrets:
            if len(secret) >= SHORTEST_COPY and secret in public:
                what = SECRET.get(origin.kind, "the solution")
                raise Malformed(cell.line, f"this cell repeats {what} from line {origin.line} to students")


_REGION = re.compile(f"{BEGIN}(.*?){END}", re.S)


def _secrets(cell: SourceCell) -> Iterator[str]:
    if cell.kind == "exercise":
        yield from _REGION.findall(cell.text)
    elif cell.kind == "rubric":
        yield from cell.text.split("\n\n")
    elif cell.kind in SECRET:
        rows = cell.text.split("\n")
        for node in ast.parse(cell.text).body:
            if isinstance(node, ast.FunctionDef | ast.ClassDef):  # its signature may well be the stub's
                yield "\n".join(rows[node.body[0].lineno - 1 : node.end_lineno])


def _squeezed(text: str) -> str:
    return re.sub(r"[\s`]+", "", text)
