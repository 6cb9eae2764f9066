"""Dependency arcs, drawn above a row of words. Each arrow runs from a head to its dependent."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from nslab.errors import InputError
from nslab.structures import Arc, DependencyTree
from nslab.viz.canvas import svg
from nslab.viz.canvas.style import BLUE, FAINT_INK, INK, PAPER, ink_on

MAX_WORDS = 500

_GAP = 14
_LEVEL = 22
_FOOT = 6  # an arc leaves its head this far from the middle, where the head's own arrow lands
_SMALL = 11


def draw_dependencies(
    sentence: DependencyTree | Sequence[str],
    arcs: Iterable[Arc | tuple[int, int] | tuple[int, int, str]] | None = None,
    *,
    colours: Mapping[Any, Any] | None = None,
    notes: Sequence[str] | None = None,
    levels: int = 0,
) -> svg.Drawing:
    """Draw a tree, or a list of words with any `(head, dependent, label)` arcs, even none.

    Positions count from 1; an arc from 0 comes down from above. `colours` maps a position (to fill a word)
    or a `(head, dependent)` pair (to paint an arc) to a matplotlib colour. `notes` has a line of text for
    under each word, such as its tag. `levels` keeps room for arcs nested that deep, so that the words stay
    put while a tree grows.
    """
    if isinstance(sentence, str):
        raise TypeError(f"the words go in a list: write {sentence!r}.split()")
    words = sentence.words if isinstance(sentence, DependencyTree) else tuple(sentence)
    if len(words) > MAX_WORDS:
        raise InputError(f"the sentence has more than {MAX_WORDS} words, too many to draw")
    if arcs is None:
        arcs = sentence.arcs() if isinstance(sentence, DependencyTree) else []
    drawn = [Arc(*arc) for arc in arcs]
    colours = colours or {}
    _check(len(words), drawn, colours, notes)
    middles, width = _middles(words, notes or [""] * len(words), drawn)
    heights = _heights(len(words), drawn)
    floor = 8 + _LEVEL * max([levels, *heights.values()])
    parts, labels = [], []
    for arc in drawn:
        path, label = _arc(arc, middles, floor, floor - _LEVEL * heights[arc], colours.get(arc[:2]))
        parts.append(path)
        labels.append(label)
    for position, word in enumerate(words, start=1):
        x, fill, size = middles[position], colours.get(position), svg.text_width(word) + 8
        if fill is not None:
            parts.append(svg.box(x - size / 2, floor + 2, size, 20, fill))
        parts.append(
            svg.text(x, floor + 12, word, colour=BLUE if fill is None else ink_on(fill), italic=True)
        )
        if notes is not None:
            parts.append(svg.text(x, floor + 31, notes[position - 1], colour=FAINT_INK, size=_SMALL))
    names = ["ROOT", *words]
    spoken = ", ".join(f"{arc.label}({names[arc.head]}, {names[arc.dependent]})" for arc in drawn)
    description = f"dependencies of {' '.join(words)}: {spoken or 'no arcs'}"
    return svg.Drawing(width, floor + (22 if notes is None else 38), "".join(parts + labels), description)


def _check(length: int, arcs: list[Arc], colours: Mapping[Any, Any], notes: Sequence[str] | None) -> None:
    for head, dependent, _ in arcs:
        if not (0 <= head <= length and 1 <= dependent <= length) or head == dependent:
            raise InputError(
                f"cannot draw an arc from {head} to {dependent}: it must join two different positions, "
                f"from 1 to {length}, or start at 0"
            )
    known = {*range(1, length + 1), *(arc[:2] for arc in arcs)}
    for key in colours:
        if key not in known:
            raise InputError(f"cannot colour {key!r}: give a position from 1, or an arc's (head, dependent)")
    if notes is not None and len(notes) != length:
        raise InputError(f"there are {length} words but {len(notes)} notes; give one for each word")


def _middles(words: Sequence[str], notes: Sequence[str], arcs: list[Arc]) -> tuple[list[float], float]:
    """The x of each position, far enough apart for every label, and the width of the row."""
    ending: dict[int, list[Arc]] = {}
    for arc in arcs:
        ending.setdefault(max(arc[:2]), []).append(arc)
    middles, edge = [0.0], -float(_GAP)
    for position, (word, note) in enumerate(zip(words, notes), start=1):
        here = ending.get(position, [])
        from_root = [svg.text_width(arc.label, _SMALL) for arc in here if not arc.head]
        half = max(svg.text_width(word) + 8, svg.text_width(note, _SMALL), *from_root) / 2
        room = [middles[min(arc[:2])] + svg.text_width(arc.label, _SMALL) + 24 for arc in here if arc.head]
        middles.append(max([edge + _GAP + half, *room]))
        edge = middles[-1] + half
    return middles, max(0, edge)


def _heights(length: int, arcs: list[Arc]) -> dict[Arc, int]:
    """Each arc goes one level above the shorter arcs that it overlaps, and the root's above them all."""
    skyline, heights = [0] * (length + 1), {}
    for arc in sorted((arc for arc in arcs if arc.head), key=lambda arc: abs(arc.head - arc.dependent)):
        left, right = sorted(arc[:2])
        heights[arc] = 1 + max(skyline[left:right])
        skyline[left:right] = [heights[arc]] * (right - left)
    return heights | {arc: 1 + max(skyline) for arc in arcs if not arc.head}


def _arc(arc: Arc, middles: list[float], floor: float, top: float, colour: Any) -> tuple[str, str]:
    """The arrow, and its label, which is drawn later so that no line runs over it."""
    from matplotlib.colors import to_hex

    tip = centre = middles[arc.dependent]
    route = f"M{tip:.1f} {top:.1f}"
    if arc.head:
        way = 1 if arc.dependent > arc.head else -1
        foot = middles[arc.head] + way * _FOOT
        centre = (foot + tip) / 2
        route = f"M{foot:.1f} {floor:.1f}V{top + 8:.1f}q0 -8 {8 * way} -8H{tip - 8 * way:.1f}q{8 * way} 0 {8 * way} 8"
    ink, thickness = (FAINT_INK, 1) if colour is None else (to_hex(colour), 2)
    arrow = (
        f'<path d="{route}V{floor - 6:.1f}" fill="none" stroke="{ink}" stroke-width="{thickness}"/>'
        f'<path d="M{tip:.1f} {floor:.1f}l-3.5 -7h7z" fill="{ink}"/>'
    )
    if not arc.label:
        return arrow, ""
    size = svg.text_width(arc.label, _SMALL) + 4
    label = svg.text(centre, top, arc.label, colour=INK if colour is None else ink, size=_SMALL)
    return arrow, svg.box(centre - size / 2, top - 7, size, 14, PAPER, radius=2) + label
