"""Loops worth trying: guess the first two turns in an example's output, and run the guess to check it."""

from collections.abc import Iterator, Sequence
from itertools import islice, product
from typing import NamedTuple

from nslab.symbolic.flashfill.language import Atom, Concat, Const, Loop, Pos, SubStr
from nslab.symbolic.flashfill.limits import STEPS_PER_LOOP, Budget
from nslab.symbolic.flashfill.ranking import atom_cost, is_one_match, position_cost
from nslab.symbolic.flashfill.text import CASES, Regex, Text
from nslab.symbolic.flashfill.version_space import MAX_TOKENS, Example, occurrences

MAX_GAP = 12
"""The longest constant in a loop."""
MAX_SUBSTRINGS = 3
"""The most substrings in a loop's body."""

# How many of each kind of candidate are tried, the likeliest first.
_MAX_POSITIONS = 480
_MAX_MOVING_SUBSTRINGS = 240
_MAX_GUESSES = 600
_MAX_OCCURRENCES = 3
_MAX_ENDS = 5

_COUNTINGS = [(1, 1), (2, 1), (1, 2), (2, 2), (-1, -1)]
"""The match on the first turn, and the step."""
_EACH_MATCH = (1, 1)
_SHIFTS = (0, 1, 2, 3)


class MovingSubstring(NamedTuple):
    """A substring that moves with w, and what it gives on the first two turns."""

    atom: SubStr
    first: str
    second: str


def propose(examples: Sequence[Example], budget: Budget) -> list[Loop]:
    """Loops that write a part of some example's output in two turns or more, cheapest first."""
    found: dict[Loop, None] = {}  # a set that keeps its order
    for example in examples:
        substrings = list(_moving_substrings(example, examples, budget))
        substrings.sort(key=lambda substring: atom_cost(substring.atom))
        for size in range(1, MAX_SUBSTRINGS + 1):
            likeliest = substrings[: _MAX_MOVING_SUBSTRINGS // size**2]
            guesses = _guesses(likeliest, size, example.output, budget)
            for loop in islice(guesses, _MAX_GUESSES // size):
                budget.spend(STEPS_PER_LOOP)
                if loop not in found and loop.run(example.row) in example.output:
                    found[loop] = None
    by_behaviour: dict[tuple[str, ...], Loop] = {}
    for loop in sorted(found, key=atom_cost):
        budget.spend(STEPS_PER_LOOP * len(examples))
        behaviour = tuple(loop.run(example.row) for example in examples)
        by_behaviour.setdefault(behaviour, loop)
    return list(by_behaviour.values())


def _repeated_patterns(text: Text, texts: Sequence[Text], budget: Budget) -> list[tuple[Regex, Regex]]:
    """Each (before, after) that `text` has twice or more. Long ones that agree on all `texts` count once."""
    patterns: dict[tuple[Regex, Regex], None] = {}
    for ending, starting in zip(*text.neighbours):
        for before, after in product(ending, starting):
            if 0 < len(before) + len(after) <= MAX_TOKENS:
                patterns[before, after] = None
    budget.spend(2 * len(patterns))
    repeated = [
        Pos(before, after, nth=1) for before, after in patterns if len(text.places(before, after)) > 1
    ]
    distinct = []
    behaviours = set()
    for before, after, *_ in sorted(repeated, key=position_cost):
        budget.spend(2 * len(texts))
        if len(before) + len(after) > 1:
            behaviour = tuple(tuple(other.places(before, after)) for other in texts)
            if behaviour in behaviours:
                continue
            behaviours.add(behaviour)
        distinct.append((before, after))
    return distinct


def _moving_positions(text: Text, texts: Sequence[Text], budget: Budget) -> dict[tuple[int, int], list[Pos]]:
    """Positions that move with w, by their places in `text` on the first two turns."""
    moving = []
    for before, after in _repeated_patterns(text, texts, budget):
        for nth, step in _COUNTINGS:
            may_shift = len(before) + len(after) == 1 and (nth, step) == _EACH_MATCH
            shifts = _SHIFTS if may_shift else (0,)
            moving += [Pos(before, after, nth, shift, step) for shift in shifts]
    moving.sort(key=lambda position: ((position.nth, position.step) != _EACH_MATCH, position_cost(position)))
    by_places: dict[tuple[int, int], list[Pos]] = {}
    for position in moving[:_MAX_POSITIONS]:
        first = position.find(text, 1)
        second = position.find(text, 2)
        if first is not None and second is not None:
            by_places.setdefault((first, second), []).append(position)
    return by_places


def _moving_substrings(
    example: Example, examples: Sequence[Example], budget: Budget
) -> Iterator[MovingSubstring]:
    """Those whose first two turns are both in the example's output, in that order."""
    for column, text in enumerate(example.row):
        texts = [other.row[column] for other in examples]
        positions = _moving_positions(text, texts, budget)
        budget.spend(len(positions) ** 2 // 4)
        for (start1, start2), (end1, end2) in product(positions, positions):  # on turns 1 and 2
            if start1 >= end1 or start2 >= end2:
                continue
            turns_overlap = start2 < end1 and start1 < end2
            if turns_overlap or text.is_inside_a_run(start1):
                continue
            budget.spend(len(CASES))
            for case in CASES:
                first = text.piece(start1, end1, case)
                offset = example.output.find(first)
                if offset < 0:
                    continue
                second = text.piece(start2, end2, case)
                if example.output.find(second, offset + len(first)) < 0:
                    continue
                if case and not any(_is_changed_by(case, other) for other in texts):
                    continue
                starts = positions[start1, start2]
                ends = positions[end1, end2]
                budget.spend(len(starts) * len(ends))
                if (first + second).strip():
                    for start, end in _likely_pairs(starts, ends):
                        yield MovingSubstring(SubStr(column, start, end, case), first, second)


def _is_changed_by(case: str, text: Text) -> bool:
    return text.piece(0, text.size, case) != text.string


def _likely_pairs(starts: Sequence[Pos], ends: Sequence[Pos]) -> Iterator[tuple[Pos, Pos]]:
    """Starts and ends that move in step, and are among the first few, or are the two ends of one match."""
    for start_rank, start in enumerate(starts):
        for end_rank, end in enumerate(ends):
            if start.step != end.step:
                continue
            if max(start_rank, end_rank) < _MAX_ENDS or is_one_match(start, end):
                yield start, end


def _guesses(substrings: Sequence[MovingSubstring], size: int, output: str, budget: Budget) -> Iterator[Loop]:
    """Bodies of `size` substrings that write two neighbouring parts of the output on their first two turns."""

    def extend(body: tuple[Atom, ...], missing: int, end1: int, start2: int, end2: int) -> Iterator[Loop]:
        """So far, turn 1 has written the output up to `end1`, and turn 2 from `start2` to `end2`."""
        if not missing:
            separator = output[end1:start2]
            if len(separator) <= MAX_GAP:
                yield Loop(Concat(body), separator)
            return
        for gap in range(min(MAX_GAP + 1, start2 - end1)):
            next1 = end1 + gap
            next2 = end2 + gap
            constant = output[end1:next1]
            if not output.startswith(constant, end2):
                break
            budget.spend(1 + len(substrings) // 4)
            for atom, first, second in substrings:
                if output.startswith(first, next1, start2) and output.startswith(second, next2):
                    longer = (*body, Const(constant), atom) if constant else (*body, atom)
                    yield from extend(longer, missing - 1, next1 + len(first), start2, next2 + len(second))

    for atom, first, second in substrings:
        for start1 in islice(occurrences(first, output), _MAX_OCCURRENCES):
            end1 = start1 + len(first)
            for start2 in islice(occurrences(second, output, end1), _MAX_OCCURRENCES):
                yield from extend((atom,), size - 1, end1, start2, start2 + len(second))
