"""Trees as a linguist draws them: each label centred over its children, the words in a row below."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

from nslab.errors import InputError
from nslab.structures import Address, Tree
from nslab.viz.canvas import svg
from nslab.viz.canvas.style import BLUE, FAINT_INK, ink_on

MAX_NODES = 2_000

_GAP = 16
_NOTE_SIZE = 12


@dataclass
class _Block:
    """A subtree, laid out from x = 0. Its top node is at (`centre`, `y`)."""

    width: float
    centre: float
    y: float
    markup: str


def draw_tree(
    tree: Tree,
    *,
    colours: Mapping[Address, Any] | Callable[[Tree], Any] | None = None,
    notes: Mapping[Address, str] | None = None,
) -> svg.Drawing:
    """Draw a tree of at most `MAX_NODES` nodes and words.

    `colours` fills nodes with matplotlib colours: by address, or by a function of the node that may
    return None. `notes` writes a line of text under nodes, by address.
    """
    if sum(len(node.children) for node in islice(tree.subtrees(), MAX_NODES)) >= MAX_NODES:
        raise InputError(f"the tree has more than {MAX_NODES} nodes, too many to draw; draw a subtree")
    nodes = dict(tree.walk(bottom_up=True))
    fills = (
        {address: colours(node) for address, node in nodes.items()} if callable(colours) else colours or {}
    )
    note_height = 0 if notes is None else 17
    notes = notes or {}
    for address in (*fills, *notes):
        if address not in nodes:
            raise InputError(f"no labelled node has the address {address!r}; see `tree.walk()` for addresses")
    level = 44 + note_height
    words_y = 10 + tree.height * level - 6
    blocks: dict[Address, _Block] = {}
    for address, node in nodes.items():
        children = [
            _word(child, words_y) if isinstance(child, str) else blocks.pop((*address, index))
            for index, child in enumerate(node.children)
        ]
        y = 10 + len(address) * level
        blocks[address] = _node(node.label, y, level, children, fills.get(address), notes.get(address, ""))
    return svg.Drawing(blocks[()].width, words_y + 10, blocks[()].markup, f"tree {tree}")


def _word(word: str, y: float) -> _Block:
    width = svg.text_width(word)
    return _Block(width, width / 2, y, svg.text(width / 2, y, word, colour=BLUE, italic=True))


def _node(label: str, y: float, level: float, children: list[_Block], fill: Any, note: str) -> _Block:
    lefts, span = [], 0.0
    for child in children:
        lefts.append(span)
        span += child.width + _GAP
    centre = (children[0].centre + lefts[-1] + children[-1].centre) / 2 if children else 0
    label_width = svg.text_width(label) + 12
    half = max(label_width, svg.text_width(note, _NOTE_SIZE)) / 2
    shift = max(0, half - centre)  # a wide label pushes its children to the right
    centre += shift
    parts = []
    for left, child in zip(lefts, children):
        fork, tip = (centre, y + (28 if note else 11)), (shift + left + child.centre, child.y - 11)
        # A word may lie many levels down; a straight line to it would run through its sisters' labels.
        bend = [(tip[0], y + level - 11)] if len(children) > 1 and child.y > y + level else []
        parts += [svg.line(fork, *bend, tip, colour=FAINT_INK), _moved(child.markup, shift + left)]
    if fill is None:
        parts.append(svg.text(centre, y, label))
    else:
        parts.append(svg.box(centre - label_width / 2, y - 10, label_width, 20, fill))
        parts.append(svg.text(centre, y, label, colour=ink_on(fill)))
    if note:
        parts.append(svg.text(centre, y + 19, note, colour=FAINT_INK, size=_NOTE_SIZE))
    return _Block(max(shift + span - _GAP, centre + half), centre, y, "".join(parts))


def _moved(markup: str, x: float) -> str:
    return f'<g transform="translate({x:.1f})">{markup}</g>' if x else markup
