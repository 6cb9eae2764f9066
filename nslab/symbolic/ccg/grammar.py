"""A grammar: the steps that a parser may take, and the categories at which it may stop."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeVar

from nslab.symbolic.ccg.categories import Atom, Category
from nslab.symbolic.ccg.combinators import COMPOSITIONS, combine
from nslab.symbolic.ccg.derivations import CHANGE, Derivation

T = TypeVar("T")


@dataclass(frozen=True)
class Grammar:
    """Application, conjunction and punctuation are always allowed, and the other steps only where listed.

    Free composition would give each reading of a sentence exponentially many derivations.
    """

    roots: tuple[Category, ...] = (Atom("S"),)
    changes: tuple[tuple[Category, Category], ...] = ()
    """(from, to). One change never follows another directly, so they cannot loop."""
    compositions: frozenset[tuple[Category, Category]] = frozenset()
    """The (left, right) pairs that may compose."""

    @staticmethod
    def from_derivations(derivations: Iterable[Derivation], min_count: int = 2) -> "Grammar":
        """The roots, changes and compositions that occur `min_count` times or more."""
        roots = []
        changes = []
        compositions = []
        for derivation in derivations:
            roots.append(derivation.category)
            for node in derivation.nodes():
                if node.rule == CHANGE:
                    changes.append((node.children[0].category, node.category))
                elif node.rule in COMPOSITIONS:
                    left, right = node.children
                    compositions.append((left.category, right.category))
        return Grammar(
            roots=_frequent(roots, min_count),
            changes=_frequent(changes, min_count),
            compositions=frozenset(_frequent(compositions, min_count)),
        )

    def binary(self, left: Category, right: Category) -> list[tuple[str, Category]]:
        """Each allowed rule for two neighbours, with its result."""
        return [
            (rule, result)
            for rule, result in combine(left, right)
            if rule not in COMPOSITIONS or (left, right) in self.compositions
        ]

    def unary(self, source: Category) -> list[Category]:
        """What a category may change into."""
        return [after for before, after in self.changes if before == source]

    def allows(self, derivation: Derivation) -> bool:
        """Whether it ends in a root, and every step is one of this grammar's."""
        return derivation.category in self.roots and all(map(self._allows_step, derivation.nodes()))

    def _allows_step(self, node: Derivation) -> bool:
        match node.children:
            case (left, right):
                return (node.rule, node.category) in self.binary(left.category, right.category)
            case (child,):
                is_first_change = node.rule == CHANGE and child.rule != CHANGE
                return is_first_change and node.category in self.unary(child.category)
        return True


def _frequent(things: Iterable[T], min_count: int) -> tuple[T, ...]:
    return tuple(thing for thing, count in Counter(things).items() if count >= min_count)
