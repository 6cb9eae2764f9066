"""Dependency trees: every word points to its head. Positions count from 1, and 0 is the root."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from nslab.errors import InputError


class Arc(NamedTuple):
    head: int
    dependent: int
    label: str = ""


class Features(Mapping[str, str]):
    """A word's grammatical features, such as `{"Number": "Plur"}`, in a mapping that cannot change."""

    def __init__(self, values: Mapping[str, str]) -> None:
        self._values = dict(values)

    def __getitem__(self, name: str) -> str:
        return self._values[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __repr__(self) -> str:
        return repr(self._values)


class NotATree(InputError):
    """The heads do not form a tree. `position` is the word at which that shows."""

    def __init__(self, message: str, position: int = 1) -> None:
        super().__init__(message)
        self.position = position


@dataclass(frozen=True, init=False, eq=False, repr=False)
class DependencyTree:
    """A sentence with a head and a label for each word. Exactly one word has the head 0.

    Every column is a tuple with an entry a word, so the word at position `p` is `words[p - 1]`. An optional
    column that was not given is None. Two trees are equal if their words, heads and labels are.

    >>> DependencyTree(["Cats", "sleep"], [2, 0], ["nsubj", "root"]).arcs()
    [Arc(head=2, dependent=1, label='nsubj'), Arc(head=0, dependent=2, label='root')]
    """

    words: tuple[str, ...]
    heads: tuple[int, ...]
    labels: tuple[str, ...]
    tags: tuple[str, ...] | None
    """Universal parts of speech: NOUN, VERB."""
    xpos: tuple[str, ...] | None
    """The treebank's own parts of speech: NNS, VBZ."""
    lemmas: tuple[str, ...] | None
    features: tuple[Features, ...] | None
    enhanced: tuple[str, ...] | None
    """CoNLL-U's DEPS column, as written."""
    misc: tuple[str, ...] | None
    """CoNLL-U's MISC column, as written."""
    comments: tuple[str, ...]
    """The lines above the sentence in its file, each with its `#`."""
    extra_rows: tuple[tuple[str, ...], ...]
    """The ten columns of each multiword token and empty node. Neither is a word of the tree."""

    def __init__(
        self,
        words: Iterable[str],
        heads: Iterable[int],
        labels: Iterable[str],
        *,
        tags: Iterable[str] | None = None,
        xpos: Iterable[str] | None = None,
        lemmas: Iterable[str] | None = None,
        features: Iterable[Mapping[str, str]] | None = None,
        enhanced: Iterable[str] | None = None,
        misc: Iterable[str] | None = None,
        comments: Iterable[str] = (),
        extra_rows: Iterable[Iterable[str]] = (),
    ) -> None:
        columns: dict[str, Any] = {
            "words": _strings("words", words),
            "heads": _integers(heads),
            "labels": _strings("labels", labels),
        }
        optional = {"tags": tags, "xpos": xpos, "lemmas": lemmas, "enhanced": enhanced, "misc": misc}
        for name, values in optional.items():
            columns[name] = None if values is None else _strings(name, values)
        columns["features"] = None if features is None else tuple(map(_as_features, features))
        length = len(columns["words"])
        for name, column in columns.items():
            if column is not None and len(column) != length:
                raise InputError(f"there are {length} words but {len(column)} {name}; give one for each word")
        _require_tree(columns["words"], columns["heads"])
        comments = _strings("comments", comments)
        extra_rows = tuple(tuple(row) for row in extra_rows)
        vars(self).update(columns, comments=comments, extra_rows=extra_rows)  # the class is frozen

    @property
    def root(self) -> int:
        """The position of the word whose head is 0."""
        return self.heads.index(0) + 1

    def arcs(self) -> list[Arc]:
        """One arc for each word, in the order of the words."""
        dependents = range(1, len(self) + 1)
        return list(map(Arc, self.heads, dependents, self.labels))

    def dependents(self, position: int) -> list[int]:
        """The positions of the words whose head is at `position`, left to right."""
        if not 0 <= position <= len(self):
            raise InputError(f"positions run from 0 (the root) to {len(self)}; got {position}")
        return [dependent for dependent, head in enumerate(self.heads, start=1) if head == position]

    def crossing_arcs(self) -> list[tuple[Arc, Arc]]:
        """Every pair of arcs that cross, the one that starts further left first. The root's arc counts."""
        if self.is_projective():
            return []
        spans = []
        for arc in self.arcs():
            left, right = sorted((arc.head, arc.dependent))
            spans.append((left, right, arc))
        crossing: list[tuple[Arc, Arc]] = []
        unfinished: list[tuple[int, int, Arc]] = []
        for left, right, arc in sorted(spans):
            unfinished = [(start, end, other) for start, end, other in unfinished if end > left]
            for start, end, other in unfinished:
                if start < left and end < right:
                    crossing.append((other, arc))
            unfinished.append((left, right, arc))
        return crossing

    def is_projective(self) -> bool:
        """Whether no two arcs cross, with the root standing to the left of the first word."""
        spans = [sorted(ends) for ends in enumerate(self.heads, start=1)]
        spans.sort(key=lambda span: (span[0], -span[1]))  # each before those inside it
        open_ends: list[int] = []
        for left, right in spans:
            while open_ends and open_ends[-1] <= left:
                open_ends.pop()
            if open_ends and open_ends[-1] < right:
                return False
            open_ends.append(right)
        return True

    def __len__(self) -> int:
        return len(self.words)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, DependencyTree):
            return NotImplemented
        return (self.words, self.heads, self.labels) == (other.words, other.heads, other.labels)

    def __hash__(self) -> int:
        return hash((self.words, self.heads, self.labels))

    def __repr__(self) -> str:
        return f"DependencyTree({list(self.words)}, {list(self.heads)}, {list(self.labels)})"

    def _repr_svg_(self) -> str | None:
        from nslab.viz.drawings.dependencies import draw_dependencies

        try:
            return draw_dependencies(self).svg
        except InputError:  # too long to draw: the notebook shows the columns
            return None


def _strings(name: str, values: Iterable[str]) -> tuple[str, ...]:
    if isinstance(values, str):
        raise TypeError(f"the {name} go in a list, not in one string; got {values!r}")
    values = tuple(values)
    for value in values:
        if not isinstance(value, str):
            raise TypeError(f"each of the {name} must be a string; got {value!r}")
    return values


def _integers(heads: Iterable[int]) -> tuple[int, ...]:
    try:
        return tuple(map(operator.index, heads))
    except TypeError as error:
        raise TypeError(f"the heads must be a list of whole numbers ({error})") from None


def _as_features(features: Mapping[str, str]) -> Features:
    if type(features) is Features:
        return features
    if not isinstance(features, Mapping):
        raise TypeError(f"a word's features go in a mapping, such as {{'Number': 'Plur'}}; got {features!r}")
    return Features(features)


def _require_tree(words: Sequence[str], heads: Sequence[int]) -> None:
    def name(position: int) -> str:
        return f"word {position} ({words[position - 1]!r})"

    if not words:
        raise InputError("a dependency tree needs at least one word")
    for position, head in enumerate(heads, start=1):
        if not 0 <= head <= len(words):
            cause = f"has the head {head}, but heads run from 1 to {len(words)}, or are 0 for the root"
            raise NotATree(f"{name(position)} {cause}", position)
        if head == position:
            cause = "is its own head; heads count from 1, and 0 is the root"
            raise NotATree(f"{name(position)} {cause}", position)
    roots = [position for position, head in enumerate(heads, start=1) if head == 0]
    if len(roots) > 1:
        raise NotATree(f"{name(roots[0])} and {name(roots[1])} both have the head 0; only one may", roots[1])
    in_cycle = _word_in_a_cycle(heads)
    if in_cycle is not None:
        cause = "the heads form a cycle" if roots else "no word has the head 0, and the heads form a cycle"
        raise NotATree(f"{cause}: following them from {name(in_cycle)} leads back to it", in_cycle)


def _word_in_a_cycle(heads: Sequence[int]) -> int | None:
    """Climb from each word until a position repeats. In a cycle, it repeats within one climb."""
    first_reached_from = {0: 0}
    for start in range(1, len(heads) + 1):
        position = start
        while position not in first_reached_from:
            first_reached_from[position] = start
            position = heads[position - 1]
        if first_reached_from[position] == start:
            return position
    return None
