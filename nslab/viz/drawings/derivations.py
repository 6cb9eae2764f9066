"""A CCG derivation, drawn as a proof: the words on top, and a line under the premises of each step."""

from collections.abc import Mapping
from itertools import accumulate
from typing import Any

from nslab.errors import InputError
from nslab.symbolic.ccg import Derivation
from nslab.viz.canvas import svg
from nslab.viz.canvas.style import FAINT_INK, INK, ink_on

MAX_WORDS = 200

_ROW, _GAP, _SIZE, _RULE_SIZE = 30, 10, 13, 11


def draw_derivation(derivation: Derivation, colours: Mapping[Derivation, Any] | None = None) -> svg.Drawing:
    """Each line ends in the name of its rule. `colours` puts a colour behind the category of chosen nodes."""
    if not isinstance(derivation, Derivation):
        raise InputError(f"expected a Derivation; got a {type(derivation).__name__}")
    if len(derivation.words) > MAX_WORDS:
        raise InputError(f"a derivation of more than {MAX_WORDS} words is too wide to draw")
    edges, parts = _edges(derivation), []
    for node in derivation.nodes():
        left, right = edges[node.start - derivation.start], edges[node.end - derivation.start] - _GAP
        middle, y, name = (left + right) / 2, (node.height - 1) * _ROW + 21, str(node.category)
        if node.children:
            parts.append(svg.text(right, y, node.rule, anchor="end", colour=FAINT_INK, size=_RULE_SIZE))
            right -= svg.text_width(node.rule, _RULE_SIZE) + 3
        else:
            parts.append(svg.text(middle, 8, node.words[0], italic=True))
        parts.append(svg.line((left, y), (right, y)))
        if fill := (colours or {}).get(node):
            width = svg.text_width(name, _SIZE) + 8
            parts.append(svg.box(middle - width / 2, y + 4, width, 20, fill))
        parts.append(svg.text(middle, y + 14, name, size=_SIZE, colour=ink_on(fill) if fill else INK))
    description = f"a derivation of {derivation.bracketed()} as {derivation.category}"
    return svg.Drawing(edges[-1] - _GAP, derivation.height * _ROW + 16, "".join(parts), description)


def _edges(derivation: Derivation) -> list[float]:
    """Where each word's column begins, and the last one ends, with room for every category above it."""
    widths = [svg.text_width(word) + _GAP for word in derivation.words]
    for node in derivation.nodes():
        columns = range(node.start - derivation.start, node.end - derivation.start)
        needed = max(svg.text_width(str(node.category), _SIZE) + 8, svg.text_width(node.rule) + 16) + _GAP
        extra = max(0, needed - sum(widths[column] for column in columns))
        for column in columns:
            widths[column] += extra / len(columns)
    return [0.0, *accumulate(widths)]
