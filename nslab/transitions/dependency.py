"""The state that dependency systems share, and what follows from it whatever the moves are."""

from collections.abc import Sequence
from typing import NamedTuple

from nslab.errors import InputError
from nslab.structures import DependencyTree
from nslab.transitions.system import Action, TransitionSystem, checked_words

ROOT = 0
NO_LABEL = "_"
MAX_SEARCH = 100_000


class DependencyState(NamedTuple):
    """A parse under way. Words are numbered from 1, and 0 is ROOT."""

    words: tuple[str, ...]
    stack: tuple[int, ...]
    """The top is last."""
    buffer: tuple[int, ...]
    """The next word is first."""
    heads: tuple[int | None, ...]
    """As in a `DependencyTree`: the head of word i is `heads[i - 1]`. It is None until the arc is made."""
    labels: tuple[str | None, ...]

    def shift(self) -> "DependencyState":
        """Move the buffer's first word to the stack."""
        words, stack, buffer, heads, labels = self
        return DependencyState(words, (*stack, buffer[0]), buffer[1:], heads, labels)

    def attach(self, head: int, dependent: int, label: str | None = None) -> "DependencyState":
        """Make an arc. The stack and the buffer stay as they are."""
        words, stack, buffer, heads, labels = self
        in_range = 0 <= head <= len(words) and 1 <= dependent <= len(words)
        if not in_range or head == dependent:
            raise InputError(f"no arc can go from {head} to {dependent}: the words are 1 to {len(words)}")
        if label is None:
            label = NO_LABEL
        heads = (*heads[: dependent - 1], head, *heads[dependent:])
        labels = (*labels[: dependent - 1], label, *labels[dependent:])
        return DependencyState(words, stack, buffer, heads, labels)

    def dependents(self, head: int) -> list[int]:
        """The words attached to a head so far, left to right."""
        found = []
        word = 0
        for _ in range(self.heads.count(head)):  # a parser's features ask this of several words at each step
            word = self.heads.index(head, word) + 1
            found.append(word)
        return found


class DependencySystem(TransitionSystem[DependencyState, DependencyTree]):
    """A system that starts with ROOT on the stack. It has only `legal`, `step` and `oracle` left to write."""

    def start(self, words: Sequence[str]) -> DependencyState:
        words = checked_words(words)
        unknown = (None,) * len(words)
        buffer = tuple(range(1, len(words) + 1))
        return DependencyState(words, stack=(ROOT,), buffer=buffer, heads=unknown, labels=unknown)

    def result(self, state: DependencyState) -> DependencyTree:
        heads = [head for head in state.heads if head is not None]
        if len(heads) < len(state.words):
            word = state.heads.index(None)
            raise InputError(f"the tree is not complete: word {word + 1}, {state.words[word]!r}, has no head")
        labels = [label for label in state.labels if label is not None]
        return DependencyTree(state.words, heads, labels)

    def reachable(self, state: DependencyState, gold: DependencyTree) -> bool:
        """Search the states that have made no wrong arc; more than `MAX_SEARCH` of them is an error."""
        if not may_become(state, gold):
            return False
        pending = [state]
        seen = {state}
        while pending:
            state = pending.pop()
            if self.is_final(state) and None not in state.heads:
                return True
            fresh = [after for after in self._promising(state, gold) if after not in seen]
            seen.update(fresh)
            pending += fresh
            if len(seen) > MAX_SEARCH:
                raise InputError(f"gave up after {MAX_SEARCH} states; give the system its own `reachable`")
        return False

    def _promising(self, state: DependencyState, gold: DependencyTree) -> list[DependencyState]:
        """The next states to try, the best last."""
        successors = []
        can_reorder = False
        for move in sorted(self.legal(state)):
            label = NO_LABEL if move in self.labelled else None
            after = self.step(state, Action(move, label))
            if len(after.buffer) > len(state.buffer):
                can_reorder = True
            after = _with_gold_labels(after, gold)
            if may_become(after, gold):
                successors.append(after)
        with_new_arc = [after for after in successors if after.heads != state.heads]
        # A gold arc is worth putting off only where its dependent could first help to reorder other words.
        if with_new_arc and not can_reorder:
            return with_new_arc
        return sorted(successors, key=lambda after: (after in with_new_arc, len(after.stack)))


def _with_gold_labels(state: DependencyState, gold: DependencyTree) -> DependencyState:
    labels = tuple(None if head is None else label for head, label in zip(state.heads, gold.labels))
    return state._replace(labels=labels)


def may_become(state: DependencyState, gold: DependencyTree) -> bool:
    """Whether every arc so far is gold, and both ends of every other gold arc are still in play."""
    if state.words != tuple(gold.words):
        return False
    in_play = {ROOT, *state.stack, *state.buffer}
    arcs = zip(state.heads, state.labels, gold.heads, gold.labels)
    for word, (head, label, gold_head, gold_label) in enumerate(arcs, 1):
        if head is None:
            if word not in in_play or gold_head not in in_play:
                return False
        elif head != gold_head or label != gold_label:
            return False
    return True
