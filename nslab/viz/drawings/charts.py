"""A chart as a pyramid: a cell for each span of a sentence, centred over its words."""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, combinations
from typing import Any

from nslab.errors import InputError
from nslab.viz.canvas import svg
from nslab.viz.canvas.arrays import as_array
from nslab.viz.canvas.style import BLUE, FAINT_INK, ORANGE, RULE, ink_on

MAX_WORDS = 60

_FONT_SIZE = 12
_LINE_HEIGHT = 15
_GAP = 4  # between cells
_EMPTY_FILL = "#f3f5f7"

Span = tuple[int, int]


def draw_chart(
    words: Sequence[str],
    texts: Mapping[Span, Any] | None = None,
    *,
    shades: Any = None,
    colours: Mapping[Span, Any] | None = None,
    outlines: Mapping[Span, Any] | Iterable[Span] = (),
    room: str = "",
) -> svg.Drawing:
    """Draw the spans (i, j) of up to `MAX_WORDS` words, for fenceposts 0 <= i < j <= len(words).

    `texts` writes in cells, on several lines if a text has them. `shades` tints them blue, from 0 to 1: it
    is a mapping, or an array or tensor [n + 1, n + 1] of which only i < j is read. `colours` fills cells with
    matplotlib colours, over any shade. `outlines` frames cells: in orange, or in the colours of a mapping.
    Every cell is large enough for the text `room`, which keeps the frames of a stepper the same size.
    """
    n = len(words)
    if isinstance(words, str) or not 1 <= n <= MAX_WORDS:
        raise InputError(f"a chart needs a list of 1 to {MAX_WORDS} words")
    spans = list(combinations(range(n + 1), 2))
    lines = {span: str(text).split("\n") for span, text in (texts or {}).items()}
    outline_colours = dict(outlines) if isinstance(outlines, Mapping) else dict.fromkeys(outlines, ORANGE)
    fills = {span: _tint(span, shade) for span, shade in _shades_by_span(shades, spans, n).items()}
    fills.update(colours or {})
    unknown = {*lines, *outline_colours, *fills}.difference(spans)
    if unknown:
        span = unknown.pop()
        raise InputError(f"{span!r} is not a span of {n} words: expected (i, j) with 0 <= i < j <= {n}")

    width, height = _cell_size(words, [*lines.values(), room.split("\n")])
    parts = []
    for span in spans:
        i, j = span
        middle = (i + j) / 2 * width
        top = (n - (j - i)) * height
        fill = fills.get(span, _EMPTY_FILL)
        parts.append(_cell(middle, top, width - _GAP, height - _GAP, fill, outline_colours.get(span)))
        parts.append(_cell_text(middle, top, height - _GAP, lines.get(span, []), fill))
    base = n * height
    for i, word in enumerate(words):
        parts.append(svg.text((i + 0.5) * width, base + 10, word, colour=BLUE, italic=True))
    for fencepost in range(n + 1):
        parts.append(svg.text(fencepost * width, base + 26, str(fencepost), colour=FAINT_INK, size=11))
    return svg.Drawing(n * width, base + 32, "".join(parts), f"a chart of the spans of: {' '.join(words)}")


def _cell_size(words: Sequence[str], texts: Sequence[list[str]]) -> tuple[float, int]:
    """A width and a height, with the gap, that hold any of the words, and the lines of any of the texts."""
    widest_line = max(svg.text_width(line, _FONT_SIZE) for line in chain.from_iterable(texts))
    widest_word = max(map(svg.text_width, words))
    most_lines = max(map(len, texts))
    width = max(32, widest_line + 10 + _GAP, widest_word + 8)
    height = _LINE_HEIGHT * most_lines + 8 + _GAP
    return width, height


def _cell(middle: float, top: int, width: float, height: int, fill: Any, outline: Any) -> str:
    from matplotlib.colors import to_hex

    stroke = RULE if outline is None else to_hex(outline)
    thickness = 1 if outline is None else 3
    return (
        f'<rect x="{middle - width / 2:.1f}" y="{top}" width="{width:.1f}" height="{height}" '
        f'rx="4" fill="{to_hex(fill)}" stroke="{stroke}" stroke-width="{thickness}"/>'
    )


def _cell_text(middle: float, top: int, height: int, lines: Sequence[str], fill: Any) -> str:
    first_y = top + (height - _LINE_HEIGHT * (len(lines) - 1)) / 2
    parts = []
    for number, line in enumerate(lines):
        y = first_y + _LINE_HEIGHT * number
        parts.append(svg.text(middle, y, line, size=_FONT_SIZE, colour=ink_on(fill)))
    return "".join(parts)


def _shades_by_span(shades: Any, spans: list[Span], n: int) -> Mapping[Span, Any]:
    if shades is None:
        return {}
    if isinstance(shades, Mapping):
        return shades
    grid = as_array(shades)  # [n + 1, n + 1]
    if grid.shape != (n + 1, n + 1):
        raise InputError(f"expected shades of shape {[n + 1, n + 1]} for {n} words; got {list(grid.shape)}")
    return {span: grid[span] for span in spans}


def _tint(span: Span, shade: Any) -> tuple[float, ...]:
    """The colour that lies this share of the way from an empty cell's to blue."""
    from matplotlib.colors import to_rgb

    if hasattr(shade, "detach"):
        shade = shade.detach()
    share = float(shade)
    if math.isnan(share) or not -0.01 <= share <= 1.01:  # a probability may overshoot by its rounding
        raise InputError(f"a shade is a number from 0 to 1; the span {span!r} has {share:g}")
    share = min(1.0, max(0.0, share))
    channels = zip(to_rgb(_EMPTY_FILL), to_rgb(BLUE))
    return tuple(empty + share * (full - empty) for empty, full in channels)
