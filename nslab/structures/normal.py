"""Treebank trees without the annotation that parsers are not asked to predict, and the way back."""

from collections import deque
from collections.abc import Collection
from dataclasses import dataclass

from nslab.errors import InputError
from nslab.structures.tree import FlatEvent, Tree, from_flat

TRACE = "-NONE-"
WRAPPERS = ("", "ROOT", "TOP")


@dataclass(frozen=True)
class Normalization:
    """A normalized tree, and what was done to make it."""

    tree: Tree
    removed: tuple[tuple[int, FlatEvent], ...]
    """Each bracket and word that was taken out, with its place among those of the original."""
    relabelled: tuple[tuple[int, str], ...]
    """The original label of each node that lost a part of it, with its place."""

    def undo(self) -> Tree:
        """The tree as it was."""
        removed = dict(self.removed)
        old_labels = dict(self.relabelled)
        kept = deque(self.tree.events())
        original: list[FlatEvent] = []
        for place in range(len(kept) + len(removed)):
            if place in removed:
                original.append(removed[place])
                continue
            event = kept.popleft()
            if isinstance(event, Tree):
                original.append((old_labels.get(place, event.label),))
            else:
                original.append(event)
        return from_flat(original)


def normalize(tree: Tree, *, unwrap: Collection[str] = ()) -> Tree:
    """Remove traces, the phrases that they leave empty, function tags, indices and outer brackets.

    A node labelled `""`, ROOT, TOP or one of `unwrap` goes if it holds just one phrase. Otherwise it stays,
    and `""` becomes TOP. Use `normalization` to keep the way back.
    """
    return _from_kept(_kept_events(tree, unwrap))


def normalization(tree: Tree, *, unwrap: Collection[str] = ()) -> Normalization:
    """Do as `normalize` does, and keep a record: `.tree` is the result, and `.undo()` the original."""
    kept = _kept_events(tree, unwrap)
    removed: list[tuple[int, FlatEvent]] = []
    relabelled = []
    for place, event in enumerate(tree.events()):
        written = (event.label,) if isinstance(event, Tree) else event
        if place not in kept:
            removed.append((place, written))
        elif isinstance(event, Tree) and kept[place] != written:
            relabelled.append((place, event.label))
    return Normalization(_from_kept(kept), tuple(removed), tuple(relabelled))


def _from_kept(kept: dict[int, FlatEvent]) -> Tree:
    return from_flat([kept[place] for place in sorted(kept)])


@dataclass(slots=True)
class _OpenNode:
    """A node whose closing bracket is still to come, and how many of its children stay."""

    node: Tree
    place: int
    children: int = 0
    phrases: int = 0
    """The children that are neither words nor tags."""


def _kept_events(tree: Tree, unwrap: Collection[str]) -> dict[int, FlatEvent]:
    """The brackets and words that stay, by their places among the tree's events."""
    if not isinstance(tree, Tree):
        raise TypeError(f"expected a Tree; got a {type(tree).__name__}")
    if isinstance(unwrap, str):
        raise TypeError(f"the labels to unwrap go in a list: write [{unwrap!r}]")
    kept: dict[int, FlatEvent] = {}
    opened = [_OpenNode(tree, -1)]  # stands above the root
    open_traces = 0
    for place, event in enumerate(tree.events()):
        if isinstance(event, Tree):
            opened.append(_OpenNode(event, place))
            if event.label == TRACE:
                open_traces += 1
        elif event is None:
            closed = opened.pop()
            label = closed.node.label
            if label == TRACE:
                open_traces -= 1
            if not closed.children:
                continue
            opened[-1].children += 1
            if not closed.node.is_tag():
                opened[-1].phrases += 1
                label = base_label(label)
            holds_one_phrase = closed.children == closed.phrases == 1
            if holds_one_phrase and (label in WRAPPERS or label in unwrap):
                continue
            kept[closed.place] = (label or "TOP",)
            kept[place] = None
        elif not open_traces:
            kept[place] = event
            opened[-1].children += 1
    if not kept:
        raise InputError(f"the tree has no words, apart from any traces: {str(tree)[:80]}")
    return kept


def base_label(label: str) -> str:
    """A label without its function tags and indices: NP-SBJ-1 and NP=2 are NP, but -LRB- is itself."""
    base = label.partition("-")[0].partition("=")[0]
    return base or label
