"""Two ways to build derivations: one at a time, for a best-first search, or all at once, as its twin."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import product
from math import prod
from typing import NamedTuple

from nslab.errors import InputError
from nslab.symbolic.ccg.categories import Category
from nslab.symbolic.ccg.derivations import CHANGE, Derivation, join, leaf
from nslab.symbolic.ccg.grammar import Grammar

MAX_WORDS = 40
MAX_DERIVATIONS = 100_000


class Chart:
    """The derivations that a search has explored. Two with the same span and category stay apart."""

    def __init__(self, grammar: Grammar, length: int) -> None:
        self.grammar = grammar
        self.length = length
        self.explored: list[Derivation] = []
        # The same derivations, by the position at which they start or end, and then by category.
        self._starting: dict[int, dict[Category, list[Derivation]]] = defaultdict(dict)
        self._ending: dict[int, dict[Category, list[Derivation]]] = defaultdict(dict)

    def add(self, new: Derivation) -> list[Derivation]:
        """Record a derivation, and return all that one more step makes of it, alone or with a neighbour."""
        changes = [] if new.rule == CHANGE else self.grammar.unary(new.category)
        made = [join(CHANGE, result, new) for result in changes]
        for category, lefts in self._ending[new.start].items():
            for rule, result in self.grammar.binary(category, new.category):
                made += [join(rule, result, left, new) for left in lefts]
        for category, rights in self._starting[new.end].items():
            for rule, result in self.grammar.binary(new.category, category):
                made += [join(rule, result, new, right) for right in rights]
        self.explored.append(new)
        self._starting[new.start].setdefault(new.category, []).append(new)
        self._ending[new.end].setdefault(new.category, []).append(new)
        return made

    def is_complete(self, derivation: Derivation) -> bool:
        """Whether it covers the sentence and has a root category."""
        return len(derivation.words) == self.length and derivation.category in self.grammar.roots


class _Entry(NamedTuple):
    """All the derivations of one span and category. Those that end in a `CHANGE` are kept apart."""

    start: int
    end: int
    category: Category
    changed: bool = False


_Ways = dict[_Entry, list[tuple[str, tuple[_Entry, ...]]]]
"""For each entry, the rules and children that make it. Children come before their parents."""
_Cells = dict[tuple[int, int], list[_Entry]]
"""The entries of each span."""


def count_derivations(tags: Sequence[Iterable[Category]], grammar: Grammar) -> int:
    """How many complete derivations there are, when each word may take any of its categories."""
    ways, roots = _pack(tags, grammar)
    return _count(ways, roots)


def all_derivations(
    words: Sequence[str], tags: Sequence[Iterable[Category]], grammar: Grammar
) -> list[Derivation]:
    """Every complete derivation, when each word may take any of its categories."""
    if isinstance(words, str) or len(words) != len(tags):
        raise InputError(f"expected a list of {len(tags)} words, one for each set of categories")
    ways, roots = _pack(tags, grammar)
    count = _count(ways, roots)
    if count > MAX_DERIVATIONS:
        raise InputError(f"there are {count:,} derivations, and at most {MAX_DERIVATIONS:,} can be listed")

    @cache
    def unpack(entry: _Entry) -> list[Derivation]:
        derivations = []
        for rule, parts in ways[entry]:
            if not parts:
                derivations.append(leaf(words[entry.start], entry.category, entry.start))
                continue
            for children in product(*map(unpack, parts)):
                derivations.append(join(rule, entry.category, *children))
        return derivations

    complete = []
    for root in roots:
        complete += unpack(root)
    return complete


def _count(ways: _Ways, roots: list[_Entry]) -> int:
    counts: dict[_Entry, int] = {}
    for entry, options in ways.items():
        total = 0
        for _, parts in options:
            total += prod(counts[part] for part in parts)
        counts[entry] = total
    return sum(counts[root] for root in roots)


def _pack(tags: Sequence[Iterable[Category]], grammar: Grammar) -> tuple[_Ways, list[_Entry]]:
    """CKY. Returns the packed forest and its complete entries."""
    length = len(tags)
    if length > MAX_WORDS:
        raise InputError(f"a full chart takes at most {MAX_WORDS} words; got {length}")
    ways: _Ways = {}
    cells: _Cells = {}
    for width in range(1, length + 1):
        for start in range(length - width + 1):
            end = start + width
            if width == 1:
                cell: _Ways = {_Entry(start, end, tag): [("", ())] for tag in tags[start]}
            else:
                cell = _binary_steps(start, end, cells, grammar)
            cell |= _changes(cell, grammar)
            ways |= cell
            cells[start, end] = list(cell)
    whole_sentence = cells.get((0, length), [])
    roots = [entry for entry in whole_sentence if entry.category in grammar.roots]
    return ways, roots


def _binary_steps(start: int, end: int, cells: _Cells, grammar: Grammar) -> _Ways:
    """The ways to cover a span by joining two entries of shorter ones."""
    ways: _Ways = {}
    for cut in range(start + 1, end):
        for left, right in product(cells[start, cut], cells[cut, end]):
            for rule, result in grammar.binary(left.category, right.category):
                entry = _Entry(start, end, result)
                ways.setdefault(entry, []).append((rule, (left, right)))
    return ways


def _changes(entries: Iterable[_Entry], grammar: Grammar) -> _Ways:
    """The ways to change the category of one of these entries."""
    ways: _Ways = {}
    for entry in entries:
        for result in grammar.unary(entry.category):
            changed = _Entry(entry.start, entry.end, result, changed=True)
            ways.setdefault(changed, []).append((CHANGE, (entry,)))
    return ways
