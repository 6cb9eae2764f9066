"""Narrowing a version space to the programs that fit one more example."""

from collections.abc import Iterator
from functools import cache

from nslab.symbolic.flashfill.language import Loop, Position
from nslab.symbolic.flashfill.limits import STEPS_PER_LOOP, STEPS_PER_POSITION, Budget
from nslab.symbolic.flashfill.text import CASES, Text, characters, offsets_of
from nslab.symbolic.flashfill.version_space import (
    Dag,
    Edges,
    Example,
    Label,
    Node,
    Places,
    SubStrs,
    forms_in,
    pruned,
)


def intersect(dag: Dag, example: Example, budget: Budget) -> Dag | None:
    """The programs of a graph that also fit another example, or None if there are none.

    This is the product with that example's own graph, which is never built: each label is run on the example.
    """
    output = example.output
    boundaries = set(offsets_of(characters(output)))
    runner = _LabelRunner(example, budget)
    reached: dict[Node, set[int]] = {dag.start: {0}}  # the offsets into this output that go with each node
    edges: Edges = {}
    for node, leaving in dag.edges.items():
        for offset in sorted(reached.get(node, ())):
            kept: list[tuple[Node, Label]] = []
            edges[(*node, offset)] = kept
            budget.spend(len(leaving))
            if offset == len(output):
                continue
            for head, label in leaving:
                for piece, narrowed in runner.results(label, offset):
                    end = offset + len(piece)
                    if piece and output.startswith(piece, offset) and end in boundaries:
                        reached.setdefault(head, set()).add(end)
                        kept.append(((*head, end), narrowed))
    return pruned(edges, (*dag.goal, len(output)))


class _LabelRunner:
    """Runs labels on one example. Many edges share their places, so what is found about those is kept."""

    def __init__(self, example: Example, budget: Budget) -> None:
        self._row, self._output = example
        self._budget = budget
        self._split = cache(self._find_split)
        self._starts = cache(self._find_starts)
        self._initials = cache(_initials)

    def results(self, label: Label, offset: int) -> Iterator[tuple[str, Label]]:
        """What a label might write at an offset, each time with the part of the label that writes it."""
        if not isinstance(label, SubStrs):
            if isinstance(label, Loop):
                self._budget.spend(STEPS_PER_LOOP)
            yield label.run(self._row), label
            return
        column = label.column
        for start, starts in self._starts(column, label.starts, offset):
            text = self._row[column]
            unwritten = self._output[offset:]
            for end, ends in self._split(column, label.ends).items():
                if end <= start:
                    continue
                self._budget.spend(1 + len(label.cases))
                forms = forms_in(unwritten, text, start, end, label.cases)
                if not forms:
                    break  # nor will a longer substring occur
                for piece, cases in forms.items():
                    yield piece, SubStrs(column, starts, ends, cases, label.ragged)

    def _find_split(self, column: int, places: Places) -> dict[int, Places]:
        """The positions, grouped by the place that they find in this example, from left to right."""
        self._budget.spend(STEPS_PER_POSITION * len(places.options))
        text = self._row[column]
        groups: dict[int, list[Position]] = {}
        for position in places.options:
            place = position.find(text)
            if place is not None:
                groups.setdefault(place, []).append(position)
        split = {}
        for place in sorted(groups):
            cuts = places.cuts or text.is_inside_a_run(place)
            split[place] = Places(tuple(groups[place]), cuts)
        return split

    def _find_starts(self, column: int, places: Places, offset: int) -> list[tuple[int, Places]]:
        """The starts whose first character could be the next one written."""
        text = self._row[column]
        groups = self._split(column, places)
        self._budget.spend(len(groups))
        wanted = self._output[offset]
        return [
            (place, starts)
            for place, starts in groups.items()
            if place < text.size and wanted in self._initials(text, place)
        ]


def _initials(text: Text, place: int) -> set[str]:
    """What a substring from this place begins with, in any case."""
    return {text.piece(place, place + 1, case)[0] for case in CASES}
