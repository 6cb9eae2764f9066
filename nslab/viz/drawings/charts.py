"""A chart as a pyramid: a cell for each span of a sentence, centred over its words."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from nslab.errors import InputError
from nslab.viz.canvas import svg
from nslab.viz.canvas.style import BLUE, FAINT_INK, ORANGE, RULE, ink_on

MAX_WORDS = 60

_SIZE, _LINE, _GAP = 12, 15, 4
_EMPTY = "#f3f5f7"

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
    from matplotlib.colors import to_hex

    n = len(words)
    if isinstance(words, str) or not 1 <= n <= MAX_WORDS:
        raise InputError(f"a chart needs a list of 1 to {MAX_WORDS} words")
    spans = [(i, j) for i in range(n) for j in range(i + 1, n + 1)]
    lines = {span: str(text).split("\n") for span, text in (texts or {}).items()}
    frames = dict(outlines) if isinstance(outlines, Mapping) else dict.fromkeys(outlines, ORANGE)
    fills = {span: _tint(span, share) for span, share in _shares(shades, spans, n).items()}
    fills.update(colours or {})
    for span in {*lines, *frames, *fills}.difference(spans):
        raise InputError(f"{span!r} is not a span of {n} words: expected (i, j) with 0 <= i < j <= {n}")

    blocks = [*lines.values(), room.split("\n")]
    widest = max(svg.text_width(line, _SIZE) for block in blocks for line in block)
    width = max(32, widest + 10 + _GAP, *(svg.text_width(word) + 8 for word in words))
    height = _LINE * max(map(len, blocks)) + 8 + _GAP
    parts = []
    for i, j in spans:
        x, y, fill = (i + j) / 2 * width, (n - (j - i)) * height, fills.get((i, j), _EMPTY)
        stroke, thickness = (frames[i, j], 3) if (i, j) in frames else (RULE, 1)
        parts.append(
            f'<rect x="{x - (width - _GAP) / 2:.1f}" y="{y}" width="{width - _GAP:.1f}" height="{height - _GAP}" '
            f'rx="4" fill="{to_hex(fill)}" stroke="{to_hex(stroke)}" stroke-width="{thickness}"/>'
        )
        block = lines.get((i, j), [])
        top = y + (height - _GAP - _LINE * (len(block) - 1)) / 2
        parts += [
            svg.text(x, top + _LINE * row, line, size=_SIZE, colour=ink_on(fill))
            for row, line in enumerate(block)
        ]
    base = n * height
    parts += [
        svg.text((i + 0.5) * width, base + 10, word, colour=BLUE, italic=True) for i, word in enumerate(words)
    ]
    parts += [svg.text(i * width, base + 26, str(i), colour=FAINT_INK, size=11) for i in range(n + 1)]
    return svg.Drawing(n * width, base + 32, "".join(parts), f"a chart of the spans of: {' '.join(words)}")


def _shares(shades: Any, spans: list[Span], n: int) -> Mapping[Span, Any]:
    if shades is None or isinstance(shades, Mapping):
        return shades or {}
    grid = np.asarray(shades.detach().float().cpu() if hasattr(shades, "detach") else shades)
    if grid.shape != (n + 1, n + 1):
        raise InputError(f"expected shades of shape {[n + 1, n + 1]} for {n} words; got {list(grid.shape)}")
    return {span: grid[span] for span in spans}


def _tint(span: Span, share: Any) -> Any:
    from matplotlib.colors import to_rgb

    share = float(share.detach() if hasattr(share, "detach") else share)
    if math.isnan(share) or not -0.01 <= share <= 1.01:  # a probability may overshoot by its rounding
        raise InputError(f"a shade is a number from 0 to 1; the span {span!r} has {share:g}")
    share = min(1.0, max(0.0, share))
    return tuple(empty + share * (full - empty) for empty, full in zip(to_rgb(_EMPTY), to_rgb(BLUE)))
