"""All the concatenations that fit some examples, as the paths of one directed acyclic graph.

A node is an offset into each example's output. A constant edge writes one character, so each program is one path.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from nslab.errors import InputError
from nslab.symbolic.flashfill.language import Const, CPos, Loop, Pos, Position
from nslab.symbolic.flashfill.limits import STEPS_PER_EDGE, STEPS_PER_LOOP, STEPS_PER_POSITION, Budget
from nslab.symbolic.flashfill.text import CASES, Row, Text, characters, offsets_of, text_of

MAX_TOKENS = 3
"""A position names at most so many tokens."""
MAX_SHIFT = 4
"""Only a position that names a single token may be shifted."""


class Example(NamedTuple):
    row: Row
    output: str


@dataclass(frozen=True, eq=False)
class Places:
    """Positions that agree on every example so far. `cuts` says that they split a run in one of them."""

    options: tuple[Position, ...]
    cuts: bool


class SubStrs(NamedTuple):
    """Every substring with one of these starts, one of these ends and one of these cases.

    `ragged` says that in the first example it took along a space from the middle of the text.
    """

    column: int
    starts: Places
    ends: Places
    cases: tuple[str, ...]
    ragged: bool


Label = Const | SubStrs | Loop
Node = tuple[int, ...]
Edges = dict[Node, list[tuple[Node, Label]]]
"""The edges that leave each node: the head to which one leads, and its label."""


class Dag(NamedTuple):
    """`edges` holds the nodes that lie on a path, in order: the first is the start and the last is the goal."""

    edges: Edges

    @property
    def start(self) -> Node:
        return next(iter(self.edges))

    @property
    def goal(self) -> Node:
        return next(reversed(self.edges))

    @property
    def size(self) -> int:
        """The number of edges."""
        return sum(map(len, self.edges.values()))


def positions(text: Text | str, k: int) -> tuple[Position, ...]:
    """Every position that finds place k in a text."""
    text = text_of(text) if isinstance(text, str) else text
    if not 0 <= k <= text.size:
        raise InputError(f"this text has the places 0 to {text.size}; got {k}")
    found: list[Position] = [CPos(k), CPos(k - text.size - 1)]
    ending, starting = text.neighbours
    first_anchor = max(0, k - MAX_SHIFT)
    last_anchor = min(text.size, k + MAX_SHIFT)
    for anchor in range(first_anchor, last_anchor + 1):
        shift = k - anchor
        max_tokens = 1 if shift else MAX_TOKENS
        for before in ending[anchor]:
            if len(before) > max_tokens:
                continue
            for after in starting[anchor]:
                if 0 < len(before) + len(after) <= max_tokens:
                    places = text.places(before, after)
                    index = places.index(anchor)
                    found.append(Pos(before, after, index + 1, shift))  # counted from the left
                    found.append(Pos(before, after, index - len(places), shift))  # and from the right
    return tuple(found)


def generate(example: Example, loops: Sequence[Loop], budget: Budget) -> Dag:
    """The programs that fit one example, with no loops but these."""
    row, output = example
    written = characters(output)
    nodes = {offset: (offset,) for offset in offsets_of(written)}
    edges: Edges = {node: [] for node in nodes.values()}

    def add_wherever_written(piece: str, label: Label) -> None:
        for start in occurrences(piece, output):
            budget.spend(STEPS_PER_EDGE)
            end = start + len(piece)
            if start in nodes and end in nodes:
                edges[nodes[start]].append((nodes[end], label))

    for start, character in zip(nodes, written):
        end = start + len(character)
        edges[nodes[start]].append((nodes[end], Const(character)))
    for column, text in enumerate(row):
        for piece, label in _substrings_in(output, text, column, budget):
            add_wherever_written(piece, label)
    for loop in loops:
        budget.spend(STEPS_PER_LOOP)
        add_wherever_written(loop.run(row), loop)
    return Dag(edges)


def _substrings_in(output: str, text: Text, column: int, budget: Budget) -> Iterator[tuple[str, SubStrs]]:
    """Each piece of a column's text that occurs in the output, with all the ways to get it."""

    @cache
    def places(place: int) -> Places:
        options = positions(text, place)
        budget.spend(STEPS_PER_POSITION * len(options))
        return Places(options, text.is_inside_a_run(place))

    for start in range(text.size):
        ragged_start = start > 0 and text.kinds[start] == "S"
        for end in range(start + 1, text.size + 1):
            budget.spend(len(CASES))
            forms = forms_in(output, text, start, end, CASES)
            if not forms:
                break  # nor will a longer substring occur
            ragged_end = end < text.size and text.kinds[end - 1] == "S"
            for piece, cases in forms.items():
                yield piece, SubStrs(column, places(start), places(end), cases, ragged_start or ragged_end)


def forms_in(
    output: str, text: Text, start: int, end: int, cases: Sequence[str]
) -> dict[str, tuple[str, ...]]:
    """The forms of a substring that occur in the output, each with the cases that give it."""
    forms: dict[str, tuple[str, ...]] = {}
    for case in cases:
        piece = text.piece(start, end, case)
        if piece in output:
            forms[piece] = (*forms.get(piece, ()), case)
    return forms


def occurrences(piece: str, string: str, start: int = 0) -> Iterator[int]:
    """Each offset, from `start` on, at which a piece occurs. The empty piece has none."""
    if not piece:
        return
    offset = string.find(piece, start)
    while offset >= 0:
        yield offset
        offset = string.find(piece, offset + 1)


def pruned(edges: Edges, goal: Node) -> Dag | None:
    """Without the nodes from which the goal is out of reach."""
    if goal not in edges:
        return None
    alive: Edges = {goal: []}
    for node, leaving in reversed(edges.items()):
        kept = [(head, label) for head, label in leaving if head in alive]
        if kept:
            alive[node] = kept
    return Dag(dict(reversed(alive.items())))
