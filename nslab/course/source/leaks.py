"""Finding what an author meant to keep from students, where students would get it."""

import ast
import difflib
import re
from collections.abc import Iterator

from nslab.course.source.cells import BEGIN, END, MARKDOWN, Malformed, SourceCell

SECRET = {"wrong": "a wrong answer", "right": "a solution", "hidden": "a hidden test", "rubric": "a rubric"}
SHORTEST_COPY = 50
"""In characters, spaces aside. Shorter pieces of code recur by chance."""

_NBGRADER_MARKERS = ["# BEGIN HIDDEN TESTS", "# BEGIN MARK SCHEME", "# END HIDDEN TESTS", "# END MARK SCHEME"]
_LIKE_A_REGION_MARKER = re.compile(r"(BEGIN|START|END)[ _-]*(SOL|ANS|HID|TEST|MARK)[A-Z ]*")
_LIKE_A_CELL_MARKER = re.compile(r"(%+ *\w*|hidden|rubric|wrong|right)( *\[markdown\])?|%%.*")
_SOLUTION_REGION = re.compile(f"{BEGIN}(.*?){END}", re.S)


def refuse_stray_markers(cell: SourceCell) -> None:
    """A marker that is nearly right would be read as a comment, and what follows it would be handed out."""
    for kind in ("wrong", "right", "hidden"):
        if cell.kind != kind and re.search(rf"lab\.{kind}\b", cell.text):
            raise Malformed(cell.line, f"{SECRET[kind]} would reach students; put it in a `# %% {kind}` cell")
    for line, row in enumerate(cell.text.split("\n"), start=cell.line + 1):
        if cell.kind == "exercise" and row.strip() in (BEGIN, END):
            continue
        if cell.kind in MARKDOWN:
            _refuse_near_marker(row, line, is_whole_row=True)
        else:
            code, _, comment = row.partition("#")
            _refuse_near_marker(comment, line, is_whole_row=not code.strip())


def _refuse_near_marker(comment: str, line: int, *, is_whole_row: bool) -> None:
    words = comment.strip("#= ")
    if not words:
        return
    nearest = difflib.get_close_matches(f"# {words.upper()}", [BEGIN, END, *_NBGRADER_MARKERS], cutoff=0.88)
    if nearest and nearest[0] in _NBGRADER_MARKERS:
        raise Malformed(
            line, "this would reach students; use a `# %% hidden` or `# %% rubric [markdown]` cell"
        )
    if nearest or _LIKE_A_REGION_MARKER.fullmatch(words):
        raise Malformed(line, f"a solution marker is exactly `{BEGIN}` or `{END}`, in an exercise cell")
    if is_whole_row and _LIKE_A_CELL_MARKER.fullmatch(words):
        raise Malformed(line, "this looks like a mistyped cell marker, which begins its line with `# %%`")


def refuse_copies(cells: list[SourceCell]) -> None:
    """No solution, hidden test, wrong answer or rubric may be repeated in a cell that is handed out."""
    secrets = []
    for origin in cells:
        secrets += [(origin, _without_spacing(text)) for text in _secrets(origin)]
    for cell in cells:
        if cell.kind in SECRET:
            continue
        handed_out = _without_spacing(_SOLUTION_REGION.sub("", cell.text))
        for origin, secret in secrets:
            if len(secret) >= SHORTEST_COPY and secret in handed_out:
                what = SECRET.get(origin.kind, "the solution")
                raise Malformed(cell.line, f"this cell repeats {what} from line {origin.line} to students")


def _secrets(cell: SourceCell) -> Iterator[str]:
    if cell.kind == "exercise":
        yield from _SOLUTION_REGION.findall(cell.text)
    elif cell.kind == "rubric":
        yield from cell.text.split("\n\n")
    elif cell.kind in SECRET:
        rows = cell.text.split("\n")
        for node in ast.parse(cell.text).body:
            if isinstance(node, ast.FunctionDef | ast.ClassDef):  # its signature may well be the stub's
                body_start = node.body[0].lineno - 1
                yield "\n".join(rows[body_start : node.end_lineno])


def _without_spacing(text: str) -> str:
    """Backticks go too, so that code quoted in prose matches the code itself."""
    return re.sub(r"[\s`]+", "", text)
