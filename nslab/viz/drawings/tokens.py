"""Sequences as rows of coloured tokens."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import zip_longest
from typing import Any, NamedTuple

from nslab.viz.canvas import svg
from nslab.viz.canvas.style import FAINT_INK, RULE, ink_on

_ROW_HEIGHT = 26
_TOKEN_HEIGHT = 21
_COLUMN_GAP = 22
_SMALL_SIZE = 12

Entry = str | Sequence[str]


class _Cell(NamedTuple):
    """An entry, drawn from x = 0 with its middle at y = 0."""

    width: float
    markup: str


def draw_rows(
    rows: Iterable[Sequence[Entry]], colours: Mapping[str, Any] | None = None, header: Sequence[str] = ()
) -> svg.Drawing:
    """A table in which a string is plain text, and a list or tuple is a run of tokens.

    Each token shows its name on its colour, so that the colour is never the only sign.
    """
    rows = list(rows)
    colours = colours or {}
    table = []
    if header:
        table.append([_heading(title) for title in header])
    for row in rows:
        table.append([_cell(entry, colours) for entry in row])

    lefts = [0.0]  # where each column begins, and where one more would
    for column in zip_longest(*table, fillvalue=_Cell(0.0, "")):
        column_width = max(cell.width for cell in column) + _COLUMN_GAP
        lefts.append(lefts[-1] + column_width)

    parts = []
    for number, cells in enumerate(table):
        y = (number + 0.5) * _ROW_HEIGHT
        for left, cell in zip(lefts, cells):
            parts.append(f'<g transform="translate({left:.1f} {y})">{cell.markup}</g>')
    width = max(0, lefts[-1] - _COLUMN_GAP)
    return svg.Drawing(width, len(table) * _ROW_HEIGHT, "".join(parts), f"a table of {len(rows)} sequences")


def _heading(title: str) -> _Cell:
    markup = svg.text(0, 0, title, anchor="start", colour=FAINT_INK, size=_SMALL_SIZE)
    return _Cell(svg.text_width(title, _SMALL_SIZE), markup)


def _cell(entry: Entry, colours: Mapping[str, Any]) -> _Cell:
    if isinstance(entry, str):
        return _Cell(svg.text_width(entry), svg.text(0, 0, entry, anchor="start"))
    x = 0.0
    parts = []
    for token in map(str, entry):
        width = max(_TOKEN_HEIGHT, svg.text_width(token, _SMALL_SIZE) + 9)
        fill = colours.get(token, RULE)
        parts.append(svg.box(x, -_TOKEN_HEIGHT / 2, width, _TOKEN_HEIGHT, fill, radius=_TOKEN_HEIGHT / 2))
        parts.append(svg.text(x + width / 2, 0, token, colour=ink_on(fill), size=_SMALL_SIZE))
        x += width + 2
    return _Cell(x, "".join(parts))
