"""Sequences as rows of coloured tokens."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate, zip_longest
from typing import Any

from nslab.viz.canvas import svg
from nslab.viz.canvas.style import FAINT_INK, RULE, ink_on

_ROW, _CHIP, _GAP = 26, 21, 22

Entry = str | Sequence[str]


def draw_rows(
    rows: Iterable[Sequence[Entry]], colours: Mapping[str, Any] | None = None, header: Sequence[str] = ()
) -> svg.Drawing:
    """A table in which a string is plain text, and a list or tuple is a run of tokens.

    Each token shows its name on its colour, so that the colour is never the only sign.
    """
    rows = list(rows)
    table = [[_entry(entry, colours or {}) for entry in row] for row in rows]
    if header:
        table.insert(0, [_heading(title) for title in header])
    widths = [max(width for width, _ in column) for column in zip_longest(*table, fillvalue=(0.0, ""))]
    lefts = [0.0, *accumulate(width + _GAP for width in widths)]
    body = "".join(
        f'<g transform="translate({left:.1f} {(number + 0.5) * _ROW})">{markup}</g>'
        for number, row in enumerate(table)
        for left, (_, markup) in zip(lefts, row)
    )
    return svg.Drawing(max(0, lefts[-1] - _GAP), len(table) * _ROW, body, f"a table of {len(rows)} sequences")


def _heading(title: str) -> tuple[float, str]:
    return svg.text_width(title, 12), svg.text(0, 0, title, anchor="start", colour=FAINT_INK, size=12)


def _entry(entry: Entry, colours: Mapping[str, Any]) -> tuple[float, str]:
    if isinstance(entry, str):
        return svg.text_width(entry), svg.text(0, 0, entry, anchor="start")
    x, parts = 0.0, []
    for token in map(str, entry):
        width, fill = max(_CHIP, svg.text_width(token, 12) + 9), colours.get(token, RULE)
        parts.append(svg.box(x, -_CHIP / 2, width, _CHIP, fill, radius=_CHIP / 2))
        parts.append(svg.text(x + width / 2, 0, token, colour=ink_on(fill), size=12))
        x += width + 2
    return x, "".join(parts)
