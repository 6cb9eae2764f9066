"""Derivations: proofs that a run of words has a category."""

from dataclasses import dataclass, field
from typing import Any

from nslab.errors import InputError
from nslab.symbolic.ccg.categories import Category

CHANGE = "lx"
"""The rule of a step with one child, such as N to NP."""
MAX_HEIGHT = 100


@dataclass(frozen=True, slots=True, repr=False)
class Derivation:
    """It covers `words[start:end]` of a sentence. Build one with `leaf` or `join`."""

    category: Category
    rule: str
    """Empty for a leaf."""
    children: tuple["Derivation", ...]
    words: tuple[str, ...]
    start: int
    end: int
    height: int = field(init=False, compare=False)
    _hash: int = field(init=False, compare=False)

    def __post_init__(self) -> None:
        height = 1 + max((child.height for child in self.children), default=0)
        if height > MAX_HEIGHT:
            raise InputError(f"a derivation has at most {MAX_HEIGHT} levels")
        object.__setattr__(self, "height", height)
        below = self.children if self.children else self.words
        object.__setattr__(self, "_hash", hash((self.category, below, self.start)))

    def nodes(self) -> list["Derivation"]:
        """Itself and every derivation inside it, each after its children, from left to right."""
        found = []
        pending = [self]
        while pending:
            node = pending.pop()
            found.append(node)
            pending += node.children
        return found[::-1]

    def leaves(self) -> list["Derivation"]:
        return [node for node in self.nodes() if not node.children]

    @property
    def tags(self) -> tuple[Category, ...]:
        """The category of each word."""
        return tuple(node.category for node in self.leaves())

    def bracketed(self) -> str:
        """The words, with a pair of brackets for each step that joins two parts."""
        if not self.children:
            return self.words[0]
        inside = " ".join(child.bracketed() for child in self.children)
        return f"[{inside}]" if len(self.children) > 1 else inside

    def __hash__(self) -> int:
        return self._hash

    def __reduce__(self) -> tuple[Any, ...]:  # a string's hash differs from one process to the next
        return Derivation, (self.category, self.rule, self.children, self.words, self.start, self.end)

    def __repr__(self) -> str:
        return f"<{self.bracketed()}: {self.category}>"

    def _repr_svg_(self) -> str | None:
        from nslab.viz.drawings.derivations import MAX_WORDS, draw_derivation

        return draw_derivation(self).svg if len(self.words) <= MAX_WORDS else None


def leaf(word: str, category: Category, position: int) -> Derivation:
    """One word with its category. Positions count from 0."""
    return Derivation(category, "", (), (word,), position, position + 1)


def join(rule: str, category: Category, *children: Derivation) -> Derivation:
    """One step over one child or two neighbours. `Grammar.allows` says whether it is a legal one."""
    if len(children) == 1:
        (child,) = children
        return Derivation(category, rule, children, child.words, child.start, child.end)
    if len(children) != 2:
        raise InputError(f"a step has one child or two; got {len(children)}")
    left, right = children
    if left.end != right.start:
        raise InputError(f"{left} ends at {left.end} and {right} starts at {right.start}: they do not meet")
    return Derivation(category, rule, children, left.words + right.words, left.start, right.end)
