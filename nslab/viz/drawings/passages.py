"""Running text, with the words that a model favours shaded."""

import re
from collections.abc import Iterable

from nslab.viz.canvas import svg
from nslab.viz.canvas.style import BLUE, INK, ORANGE, ink_on

_LINE_HEIGHT = 23
_FONT_SIZE = 13
_SPACE = 4  # between words

Range = tuple[int, int]
"""The characters from a start up to, but not including, an end."""


def draw_passage(
    passage: str,
    weights: Iterable[tuple[Range, float]] = (),
    *,
    added: Range = (0, 0),
    width: float = 720,
) -> svg.Drawing:
    """Wrapped text. `weights` gives ranges of characters a shade from 0 to 1, and `added` is underlined.

    A word takes the darkest shade of any range that touches it.
    """
    weights = list(weights)
    x = 0.0
    y = _LINE_HEIGHT / 2
    parts = []
    for match in re.finditer(r"\S+", passage):
        word = match.group()
        word_width = svg.text_width(word, _FONT_SIZE)
        if x > 0 and x + word_width > width:
            x = 0.0
            y += _LINE_HEIGHT
        shades = [float(shade) for span, shade in weights if _overlap(span, match.span())]
        darkest = min(1.0, max(shades, default=0))
        parts.append(_word(word, x, y, word_width, darkest, underlined=_overlap(added, match.span())))
        x += word_width + _SPACE
        width = max(width, word_width)
    return svg.Drawing(width, y + _LINE_HEIGHT / 2, "".join(parts), "a passage with shaded words")


def _overlap(first: Range, second: Range) -> bool:
    return first[0] < second[1] and second[0] < first[1]


def _word(word: str, x: float, y: float, width: float, shade: float, *, underlined: bool) -> str:
    from matplotlib.colors import to_rgb

    markup = ""
    ink = INK
    if shade > 0.01:
        fill = tuple(1 - shade * (1 - channel) for channel in to_rgb(BLUE))  # between white and blue
        markup += svg.box(x - _SPACE / 2, y - 9, width + _SPACE, 18, fill, radius=3)
        ink = ink_on(fill)
    if underlined:
        markup += svg.box(x - _SPACE / 2, y + 9, width + _SPACE, 2.5, ORANGE, radius=0)
    return markup + svg.text(x + width / 2, y, word, colour=ink, size=_FONT_SIZE)
