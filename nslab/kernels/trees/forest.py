"""The shapes of a batch of trees, as one array of parents."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from nslab.errors import InputError
from nslab.kernels.arguments import Integers, host_integers
from nslab.structures import Tree


class Forest:
    """Nodes numbered from 0. `parents[node]` is -1 for a root, and siblings are in the order of their numbers.

    The arrays here index a tensor on any device: `states[forest.roots]`.
    """

    def __init__(self, parents: Integers, nodes: Sequence[Tree | str] = ()) -> None:
        self.parents = host_integers("parents", parents)
        if self.parents.ndim != 1 or not ((self.parents >= -1) & (self.parents < len(self.parents))).all():
            raise InputError(f"parents must be one row of node numbers, from -1 to {self.parents.size - 1}")
        self.nodes = list(nodes)
        """What each node stands for, if the forest was made from trees."""
        self.arities = np.bincount(self.parents + 1, minlength=len(self) + 1)[1:]
        self.roots, self.leaves = np.flatnonzero(self.parents < 0), np.flatnonzero(self.arities == 0)
        self.depths = self._depths()

    @staticmethod
    def from_trees(trees: Iterable[Tree]) -> "Forest":
        """Nodes are numbered tree by tree, each before its children.

        A label over one word, such as (NN cat), is a leaf. A word that has siblings is a leaf of its own.
        """
        parents: list[int] = []
        nodes: list[Tree | str] = []
        for tree in trees:
            if not isinstance(tree, Tree):
                raise InputError(f"expected a list of Tree; got a {type(tree).__name__} in it")
            pending: list[tuple[Tree | str, int]] = [(tree, -1)]
            while pending:
                node, parent = pending.pop()
                if isinstance(node, Tree) and (node.height > 1 or len(node.children) > 1):
                    pending += [(child, len(nodes)) for child in reversed(node.children)]
                parents.append(parent)
                nodes.append(node)
        return Forest(parents, nodes)

    @staticmethod
    def from_heads(sentences: Iterable[Sequence[int]]) -> "Forest":
        """Dependency trees, whose nodes are the words in order. Heads count from 1, and 0 marks a root."""
        parents: list[int] = []
        for number, heads in enumerate(sentences):
            if not all(0 <= head <= len(heads) for head in heads):
                raise InputError(
                    f"the heads of sentence {number} must be from 0 to {len(heads)}; got {heads}"
                )
            parents += [len(parents) + head - 1 if head else -1 for head in heads]
        return Forest(parents)

    def __len__(self) -> int:
        return len(self.parents)

    @cached_property
    def heights(self) -> np.ndarray:
        """The longest path from each node down to a leaf."""
        parents, heights = self.parents.tolist(), [0] * (len(self) + 1)  # the roots' parent is the spare one
        for node in np.argsort(-self.depths).tolist():
            if heights[parents[node]] <= heights[node]:
                heights[parents[node]] = heights[node] + 1
        return np.array(heights[:-1], dtype=np.int64)

    @cached_property
    def ranks(self) -> np.ndarray:
        """Each node's place among its siblings, from 0. The roots count as siblings."""
        order = np.argsort(self.parents, kind="stable")
        ranks = np.empty_like(order)
        ranks[order] = np.arange(len(self)) - np.searchsorted(self.parents[order], self.parents[order])
        return ranks

    def _depths(self) -> np.ndarray:
        """By pointer jumping: each round doubles the distance that every node has looked up."""
        above, depths = np.append(self.parents, -1), np.append(self.parents >= 0, False).astype(np.int64)
        for _ in range(len(self).bit_length()):
            depths, above = depths + depths[above], above[above]
        if (above >= 0).any():
            raise InputError(f"the parents form a cycle through node {above.max()}, so this is not a forest")
        return depths[:-1]
