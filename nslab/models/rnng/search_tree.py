"""Every derivation that a beam search has begun, as one tree of actions that is kept in arrays.

A search tries hundreds of hypotheses for each that it keeps, so here a hypothesis is only a number: its node.
Each action pushes exactly one item, so a node is also the entry on top of its hypothesis's neural stack.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np
import torch
from torch import Tensor

from nslab.data.vocabulary import PAD
from nslab.kernels import Children
from nslab.kernels.stack.shared_cell import step_shared
from nslab.kernels.states import require_rows, take
from nslab.models.rnng.actions import CLOSE, FIRST_LABEL, WORD
from nslab.models.rnng.generative import GenerativeRNNG
from nslab.structures import Tree

ROOT = 0
"""The node before any action, whose stack is empty."""

_LINKS = (
    "previous",  # the node that this one extends
    "beneath",  # the node whose item is next down the stack
    "opener",  # the node that opened the innermost open phrase, or ROOT
)
_FACTS = (
    "action",  # the number of the last action
    "depth",  # how many phrases are open
    "item",  # a name for the item on top: two items with one name are equal
    "child_count",  # of the innermost open phrase
)
_NODE = np.dtype([(field, np.int64) for field in (*_LINKS, *_FACTS)])


class SearchTree:
    """It starts with `ROOT` alone. Use it in evaluation mode, without gradients."""

    def __init__(self, model: GenerativeRNNG) -> None:
        self.model = model
        self._size = 1
        self._nodes = np.zeros(1, dtype=_NODE)
        self._h, self._c = model.empty[:, None].clone()  # each [nodes, size]
        self._items = torch.zeros_like(self._h)
        self._unused_name = (
            len(model.vocabulary) * model.table.bracket_count
        )  # past every word's and bracket's

    def __len__(self) -> int:
        return self._size

    def tops(self, nodes: np.ndarray) -> Tensor:
        """The output of each node's stack, [n, size]."""
        return take(self._h, nodes)

    def depths(self, nodes: np.ndarray) -> np.ndarray:
        """How many phrases are open at each node."""
        return self._nodes["depth"][nodes]

    def action_log_probs(self, nodes: np.ndarray) -> np.ndarray:
        """[n, actions], on the host. No node's tree may be finished."""
        legal = self.model.table.legal_by_counts(
            self.depths(nodes), self._nodes["child_count"][nodes], unread=0
        )
        return self.model.action_log_probs(self.tops(nodes), legal).cpu().numpy()

    def parses(self, nodes: np.ndarray, sentences: Sequence[Sequence[str]]) -> list[Tree]:
        """The tree that each finished node has built over its sentence's words."""
        previous = self._nodes["previous"][: self._size].tolist()
        actions = self._nodes["action"][: self._size].tolist()
        build = cache(Tree)  # a sentence's parses have most of their phrases in common
        trees = []
        for node, words in zip(nodes.tolist(), sentences):
            unread = list(words)
            backwards: list[list[Tree | str]] = [
                []
            ]  # the children of each phrase that we are inside, last first
            while node != ROOT:
                if actions[node] == CLOSE:
                    backwards.append([])
                elif actions[node] == WORD:
                    backwards[-1].append(unread.pop())
                else:
                    label = self.model.table.labels[actions[node] - FIRST_LABEL]
                    phrase = build(label, tuple(reversed(backwards.pop())))
                    backwards[-1].append(phrase)
                node = previous[node]
            trees.append(phrase)
        return trees

    def extend(self, nodes: np.ndarray, actions: np.ndarray, words: np.ndarray | int = PAD) -> np.ndarray:
        """The new nodes that these legal actions lead to. `words` has ids, with `PAD` where none is generated."""
        new = self._successors(nodes, actions)
        items, names, item_rows = self._items_pushed(nodes, actions, words)
        new["item"] = names[item_rows]
        state = (self._h, self._c)
        h, c = step_shared(self.model.cell, items, item_rows, state, new["beneath"])
        start = self._size
        self._write(start, new, take(items, item_rows), h, c)
        return np.arange(start, self._size)

    def prune(self, nodes: np.ndarray) -> np.ndarray:
        """Keep only these nodes and their ancestors. Return an array that maps their old numbers to their new ones."""
        is_kept = np.arange(self._size) == ROOT
        while len(nodes):
            nodes = nodes[~is_kept[nodes]]
            is_kept[nodes] = True
            nodes = self._nodes["previous"][nodes]
        new_numbers = np.cumsum(is_kept) - 1
        kept = np.flatnonzero(is_kept)
        records = self._nodes.take(kept)
        for link in _LINKS:
            records[link] = new_numbers[records[link]]
        self._write(ROOT, records, *take((self._items, self._h, self._c), kept))
        return new_numbers

    def _successors(self, nodes: np.ndarray, actions: np.ndarray) -> np.ndarray:
        """The records of the nodes that `extend` adds."""
        closes = np.flatnonzero(actions == CLOSE)
        opens = np.flatnonzero(actions >= FIRST_LABEL)

        # A closed phrase is one more child of whatever was open before it began, just as a word is.
        before_child = nodes.copy()
        openers = self._nodes["opener"][nodes[closes]]
        before_child[closes] = self._nodes["previous"][openers]
        new = self._nodes.take(before_child)
        new["child_count"] += 1

        new["opener"][opens] = self._size + opens
        new["depth"][opens] += 1
        new["child_count"][opens] = 0

        new["previous"] = nodes
        new["action"] = actions
        new["beneath"] = nodes if self.model.composition is None else before_child
        return new

    def _items_pushed(
        self, nodes: np.ndarray, actions: np.ndarray, words: np.ndarray | int
    ) -> tuple[Tensor, np.ndarray, np.ndarray]:
        """The different items [items, size] that the actions push, their names, and the row of each action's."""
        table = self.model.table
        closes = np.flatnonzero(actions == CLOSE)
        openers = self._nodes["opener"][nodes[closes]]
        brackets = table.opening_brackets[actions]
        brackets[closes] = table.opening_brackets[self._nodes["action"][openers]] + 1
        names, rows = np.unique(words * table.bracket_count + brackets, return_inverse=True)
        items = self.model.inputs(*np.divmod(names, table.bracket_count))
        if self.model.composition is None or not len(closes):
            return items, names, rows

        # Hypotheses that differ only further down the stack close the same phrase.
        entries = self._open_phrases(nodes[closes])
        examples, phrase_rows = _distinct_rows(self._nodes["item"][entries])
        is_in_phrase = entries[examples] != ROOT
        children = Children(take(self._items, entries[examples][is_in_phrase]), is_in_phrase.sum(1))
        phrases = self.model.composition(children, take(items, rows[closes[examples]]))
        require_rows("what `compose` returns", phrases, len(examples), "parent", like=items)
        phrase_names = self._unused_name + np.arange(len(phrases))
        self._unused_name += len(phrases)
        rows[closes] = len(items) + phrase_rows
        return torch.cat([items, phrases]), np.concatenate([names, phrase_names]), rows

    def _open_phrases(self, nodes: np.ndarray) -> np.ndarray:
        """[n, longest]: the stack from each node's innermost open bracket up to the node, after a padding of `ROOT`."""
        child_counts = self._nodes["child_count"][nodes]
        from_the_top = [nodes]
        for passed in range(child_counts.max()):
            beneath = self._nodes["beneath"][from_the_top[-1]]
            from_the_top.append(np.where(passed < child_counts, beneath, ROOT))
        return np.stack(from_the_top[::-1], 1)

    def _write(self, start: int, nodes: np.ndarray, items: Tensor, h: Tensor, c: Tensor) -> None:
        """Make these the last nodes, numbered from `start`."""
        stop = start + len(nodes)
        if stop > len(self._nodes):
            self._grow(stop)  # at least doubling, so that the copying is linear in all
        self._nodes[start:stop] = nodes
        self._items[start:stop] = items
        self._h[start:stop] = h
        self._c[start:stop] = c
        self._size = stop

    def _grow(self, extra: int) -> None:
        """Make room for this many more nodes."""
        self._nodes = np.concatenate([self._nodes, np.zeros(extra, dtype=_NODE)])
        room = self._h.new_empty(extra, self._h.shape[1])
        self._items = torch.cat([self._items, room])
        self._h = torch.cat([self._h, room])
        self._c = torch.cat([self._c, room])


def _distinct_rows(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The place of one example of each different row, and which of those examples each row equals."""
    as_bytes = matrix.view(f"V{matrix[0].nbytes}")[:, 0]  # several times as fast as `np.unique(axis=0)`
    _, examples, inverse = np.unique(as_bytes, return_index=True, return_inverse=True)
    return examples, inverse
