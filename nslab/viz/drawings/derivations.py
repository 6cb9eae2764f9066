"""A CCG derivation, drawn as a proof: the words on top, and a line under the premises of each step."""

from collections.abc import Mapping
from itertools import accumulate
from typing import Any

from nslab.errors import InputError
from nslab.symbolic.ccg import Derivation
from nslab.viz.canvas import svg
from nslab.viz.canvas.style import FAINT_INK, INK, ink_on

MAX_WORDS = 200

_ROW_HEIGHT = 30
_GAP = 10  # between columns
_CATEGORY_SIZE = 13
_RULE_NAME_SIZE = 11


def draw_derivation(derivation: Derivation, colours: Mapping[Derivation, Any] | None = None) -> svg.Drawing:
    """Each line ends in the name of its rule. `colours` puts a colour behind the category of chosen nodes."""
    if not isinstance(derivation, Derivation):
        raise InputError(f"expected a Derivation; got a {type(derivation).__name__}")
    if len(derivation.words) > MAX_WORDS:
        raise InputError(f"a derivation of more than {MAX_WORDS} words is too wide to draw")
    colours = colours or {}
    edges = _column_edges(derivation)
    parts = []
    for node in derivation.nodes():
        left = edges[node.start - derivation.start]
        right = edges[node.end - derivation.start] - _GAP
        parts.append(_step(node, left, right, colours.get(node)))
    width = edges[-1] - _GAP
    height = derivation.height * _ROW_HEIGHT + 16
    description = f"a derivation of {derivation.bracketed()} as {derivation.category}"
    return svg.Drawing(width, height, "".join(parts), description)


def _step(node: Derivation, left: float, right: float, fill: Any) -> str:
    """A line, with the rule's name at its end or the word above it, and the category under it."""
    middle = (left + right) / 2
    y = (node.height - 1) * _ROW_HEIGHT + 21
    parts = []
    line_end = right
    if node.children:
        parts.append(svg.text(right, y, node.rule, anchor="end", colour=FAINT_INK, size=_RULE_NAME_SIZE))
        line_end -= svg.text_width(node.rule, _RULE_NAME_SIZE) + 3
    else:
        parts.append(svg.text(middle, 8, node.words[0], italic=True))
    parts.append(svg.line((left, y), (line_end, y)))
    ink = INK
    if fill:
        width = _category_width(node)
        parts.append(svg.box(middle - width / 2, y + 4, width, 20, fill))
        ink = ink_on(fill)
    parts.append(svg.text(middle, y + 14, str(node.category), size=_CATEGORY_SIZE, colour=ink))
    return "".join(parts)


def _category_width(node: Derivation) -> float:
    return svg.text_width(str(node.category), _CATEGORY_SIZE) + 8


def _column_edges(derivation: Derivation) -> list[float]:
    """Where each word's column begins, and the last one ends, with room for every category that spans it."""
    widths = [svg.text_width(word) + _GAP for word in derivation.words]
    for node in derivation.nodes():
        columns = range(node.start - derivation.start, node.end - derivation.start)
        needed = max(_category_width(node), svg.text_width(node.rule) + 16) + _GAP
        available = sum(widths[column] for column in columns)
        shortfall = max(0, needed - available)
        for column in columns:
            widths[column] += shortfall / len(columns)
    return [0.0, *accumulate(widths)]
