"""Dependency arcs, drawn above a row of words. Each arrow runs from a head to its dependent."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from nslab.errors import InputError
from nslab.structures import Arc, DependencyTree
from nslab.viz.canvas import svg
from nslab.viz.canvas.style import BLUE, FAINT_INK, INK, PAPER, ink_on

MAX_WORDS = 500

_GAP = 14  # between words
_LEVEL_HEIGHT = 22
_FOOT_OFFSET = 6  # an arc leaves its head this far from the middle, where the head's own arrow lands
_CORNER_RADIUS = 8
_LABEL_SIZE = 11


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
    _check_arguments(len(words), drawn, colours, notes)

    middles, width = _place_words(words, notes or [""] * len(words), drawn)
    level_of = arc_levels(len(words), drawn)
    floor = 8 + _LEVEL_HEIGHT * max([levels, *level_of.values()])  # the y at which arcs meet the words
    parts = []
    labels = []  # drawn last, so that no line runs over one
    for arc in drawn:
        top = floor - _LEVEL_HEIGHT * level_of[arc]
        colour = colours.get((arc.head, arc.dependent))
        parts.append(_arrow(arc, middles, floor, top, colour))
        if arc.label:
            labels.append(_arc_label(arc, middles, top, colour))
    for position, word in enumerate(words, start=1):
        x = middles[position]
        parts.append(_word(word, x, floor, colours.get(position)))
        if notes is not None:
            parts.append(svg.text(x, floor + 31, notes[position - 1], colour=FAINT_INK, size=_LABEL_SIZE))
    height = floor + (22 if notes is None else 38)
    return svg.Drawing(width, height, "".join(parts + labels), _description(words, drawn))


def arc_levels(length: int, arcs: Sequence[Arc]) -> dict[Arc, int]:
    """Each arc goes one level above the shorter arcs that it overlaps, and the root's above them all."""
    from_root = [arc for arc in arcs if arc.head == 0]
    between_words = [arc for arc in arcs if arc.head != 0]
    between_words.sort(key=lambda arc: abs(arc.head - arc.dependent))
    skyline = [0] * (length + 1)  # the highest level so far between each position and the next
    levels = {}
    for arc in between_words:
        left, right = sorted([arc.head, arc.dependent])
        levels[arc] = 1 + max(skyline[left:right])
        skyline[left:right] = [levels[arc]] * (right - left)
    for arc in from_root:
        levels[arc] = 1 + max(skyline)
    return levels


def _check_arguments(
    length: int, arcs: list[Arc], colours: Mapping[Any, Any], notes: Sequence[str] | None
) -> None:
    for head, dependent, _ in arcs:
        in_sentence = 0 <= head <= length and 1 <= dependent <= length
        if not in_sentence or head == dependent:
            raise InputError(
                f"cannot draw an arc from {head} to {dependent}: it must join two different positions, "
                f"from 1 to {length}, or start at 0"
            )
    positions = set(range(1, length + 1))
    pairs = {(arc.head, arc.dependent) for arc in arcs}
    for key in colours:
        if key not in positions and key not in pairs:
            raise InputError(f"cannot colour {key!r}: give a position from 1, or an arc's (head, dependent)")
    if notes is not None and len(notes) != length:
        raise InputError(f"there are {length} words but {len(notes)} notes; give one for each word")


def _place_words(words: Sequence[str], notes: Sequence[str], arcs: list[Arc]) -> tuple[list[float], float]:
    """The x of each position's middle, far enough apart for every label, and the width of the row."""
    by_right_end: dict[int, list[Arc]] = {}
    for arc in arcs:
        by_right_end.setdefault(max(arc.head, arc.dependent), []).append(arc)
    middles = [0.0]
    right_edge = -float(_GAP)  # of the word before
    for position, (word, note) in enumerate(zip(words, notes), start=1):
        width = max(_word_width(word), svg.text_width(note, _LABEL_SIZE))
        least_middles = []  # each leaves room for the label of an arc from or to a word on the left
        for arc in by_right_end.get(position, []):
            label_width = svg.text_width(arc.label, _LABEL_SIZE)
            if arc.head == 0:
                width = max(width, label_width)
            else:
                left_end = middles[min(arc.head, arc.dependent)]
                least_middles.append(left_end + label_width + 24)
        middle = max([right_edge + _GAP + width / 2, *least_middles])
        middles.append(middle)
        right_edge = middle + width / 2
    return middles, max(0, right_edge)


def _word_width(word: str) -> float:
    return svg.text_width(word) + 8


def _word(word: str, x: float, floor: float, fill: Any) -> str:
    if fill is None:
        return svg.text(x, floor + 12, word, colour=BLUE, italic=True)
    width = _word_width(word)
    background = svg.box(x - width / 2, floor + 2, width, 20, fill)
    return background + svg.text(x, floor + 12, word, colour=ink_on(fill), italic=True)


def _direction(arc: Arc) -> int:
    """1 for an arc that points to the right, and -1 for one that points to the left."""
    return 1 if arc.dependent > arc.head else -1


def _foot(arc: Arc, middles: list[float]) -> float:
    """The x at which an arc starts. The root's starts above its dependent."""
    if arc.head == 0:
        return middles[arc.dependent]
    return middles[arc.head] + _direction(arc) * _FOOT_OFFSET


def _arrow(arc: Arc, middles: list[float], floor: float, top: float, colour: Any) -> str:
    from matplotlib.colors import to_hex

    foot = _foot(arc, middles)
    tip = middles[arc.dependent]
    if arc.head == 0:
        route = f"M{foot:.1f} {top:.1f}"
    else:
        radius = _CORNER_RADIUS
        sideways = radius * _direction(arc)
        route = (
            f"M{foot:.1f} {floor:.1f}"
            f"V{top + radius:.1f}"  # up
            f"q0 -{radius} {sideways} -{radius}"  # round a corner
            f"H{tip - sideways:.1f}"  # across
            f"q{sideways} 0 {sideways} {radius}"  # round a corner
        )
    route += f"V{floor - 6:.1f}"  # down to the arrowhead
    ink = FAINT_INK if colour is None else to_hex(colour)
    thickness = 1 if colour is None else 2
    shaft = f'<path d="{route}" fill="none" stroke="{ink}" stroke-width="{thickness}"/>'
    arrowhead = f'<path d="M{tip:.1f} {floor:.1f}l-3.5 -7h7z" fill="{ink}"/>'
    return shaft + arrowhead


def _arc_label(arc: Arc, middles: list[float], top: float, colour: Any) -> str:
    from matplotlib.colors import to_hex

    x = (_foot(arc, middles) + middles[arc.dependent]) / 2
    width = svg.text_width(arc.label, _LABEL_SIZE) + 4
    background = svg.box(x - width / 2, top - 7, width, 14, PAPER, radius=2)
    ink = INK if colour is None else to_hex(colour)
    return background + svg.text(x, top, arc.label, colour=ink, size=_LABEL_SIZE)


def _description(words: Sequence[str], arcs: list[Arc]) -> str:
    names = ["ROOT", *words]
    relations = [f"{arc.label}({names[arc.head]}, {names[arc.dependent]})" for arc in arcs]
    listed = ", ".join(relations) or "no arcs"
    return f"dependencies of {' '.join(words)}: {listed}"
