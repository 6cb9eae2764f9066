"""Running text, with the words that a model favours shaded."""

import re
from collections.abc import Iterable

from nslab.viz.canvas import svg
from nslab.viz.canvas.style import BLUE, INK, ORANGE, ink_on

_LINE, _SIZE, _SPACE = 23, 13, 4


def draw_passage(
    passage: str,
    weights: Iterable[tuple[tuple[int, int], float]] = (),
    *,
    added: tuple[int, int] = (0, 0),
    width: float = 720,
) -> svg.Drawing:
    """Wrapped text. `weights` gives ranges of characters a shade from 0 to 1, and `added` is underlined.

    A word takes the darkest shade of any range that touches it.
    """
    from matplotlib.colors import to_rgb

    weights = list(weights)
    x, y, parts = 0.0, _LINE / 2, []
    for word in re.finditer(r"\S+", passage):
        size, (left, right) = svg.text_width(word[0], _SIZE), word.span()
        if x and x + size > width:
            x, y = 0.0, y + _LINE
        shade, ink = (
            min(1.0, max((float(w) for (a, b), w in weights if a < right and left < b), default=0)),
            INK,
        )
        if shade > 0.01:
            fill = tuple(1 - shade * (1 - channel) for channel in to_rgb(BLUE))
            parts.append(svg.box(x - _SPACE / 2, y - 9, size + _SPACE, 18, fill, radius=3))
            ink = ink_on(fill)
        if added[0] < right and left < added[1]:
            parts.append(svg.box(x - _SPACE / 2, y + 9, size + _SPACE, 2.5, ORANGE, radius=0))
        parts.append(svg.text(x + size / 2, y, word[0], colour=ink, size=_SIZE))
        x += size + _SPACE
        width = max(width, size)
    return svg.Drawing(width, y + _LINE / 2, "".join(parts), "a passage with shaded words")
