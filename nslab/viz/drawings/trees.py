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

_GAP = 16  # between sisters
_TOP = 10  # the y of the root
_LEVEL_HEIGHT = 44
_NOTE_HEIGHT = 17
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
    _refuse_if_too_large(tree)
    nodes = dict(tree.walk(bottom_up=True))
    if callable(colours):
        colours = {address: colours(node) for address, node in nodes.items()}
    level_height = _LEVEL_HEIGHT if notes is None else _LEVEL_HEIGHT + _NOTE_HEIGHT
    fills = colours or {}
    notes = notes or {}
    for address in (*fills, *notes):
        if address not in nodes:
            raise InputError(f"no labelled node has the address {address!r}; see `tree.walk()` for addresses")

    words_y = _TOP + tree.height * level_height - 6
    blocks: dict[Address, _Block] = {}
    for address, node in nodes.items():
        children = []
        for index, child in enumerate(node.children):
            if isinstance(child, str):
                children.append(_word(child, words_y))
            else:
                children.append(blocks.pop((*address, index)))
        y = _TOP + len(address) * level_height
        note = notes.get(address, "")
        blocks[address] = _node(node.label, y, level_height, children, fills.get(address), note)
    root = blocks[()]
    return svg.Drawing(root.width, words_y + 10, root.markup, f"tree {tree}")


def _refuse_if_too_large(tree: Tree) -> None:
    first_nodes = islice(tree.subtrees(), MAX_NODES)  # enough to tell, however large the tree is
    size = 1 + sum(len(node.children) for node in first_nodes)
    if size > MAX_NODES:
        raise InputError(f"the tree has more than {MAX_NODES} nodes, too many to draw; draw a subtree")


def _word(word: str, y: float) -> _Block:
    width = svg.text_width(word)
    return _Block(width, width / 2, y, svg.text(width / 2, y, word, colour=BLUE, italic=True))


def _node(label: str, y: float, level_height: float, children: list[_Block], fill: Any, note: str) -> _Block:
    """The children side by side, under their label."""
    lefts = []
    next_left = 0.0
    for child in children:
        lefts.append(next_left)
        next_left += child.width + _GAP
    centre = (children[0].centre + lefts[-1] + children[-1].centre) / 2 if children else 0
    half_width = max(_label_width(label), svg.text_width(note, _NOTE_SIZE)) / 2
    shift = max(0, half_width - centre)  # a wide label pushes its children to the right
    centre += shift

    fork = (centre, y + (28 if note else 11))
    next_level_y = y + level_height
    parts = []
    for left, child in zip(lefts, children):
        child_x = shift + left + child.centre
        points = [fork]
        # A word may lie many levels down; a straight line to it would run through its sisters' labels.
        if len(children) > 1 and child.y > next_level_y:
            points.append((child_x, next_level_y - 11))
        points.append((child_x, child.y - 11))
        parts.append(svg.line(*points, colour=FAINT_INK))
        parts.append(_moved(child.markup, shift + left))
    parts.append(_label(label, centre, y, fill))
    if note:
        parts.append(svg.text(centre, y + 19, note, colour=FAINT_INK, size=_NOTE_SIZE))
    width = max(shift + next_left - _GAP, centre + half_width)
    return _Block(width, centre, y, "".join(parts))


def _label_width(label: str) -> float:
    return svg.text_width(label) + 12


def _label(label: str, x: float, y: float, fill: Any) -> str:
    if fill is None:
        return svg.text(x, y, label)
    width = _label_width(label)
    background = svg.box(x - width / 2, y - 10, width, 20, fill)
    return background + svg.text(x, y, label, colour=ink_on(fill))


def _moved(markup: str, x: float) -> str:
    return f'<g transform="translate({x:.1f})">{markup}</g>' if x else markup
