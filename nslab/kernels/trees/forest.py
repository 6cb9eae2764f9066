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
        in_range = (self.parents >= -1) & (self.parents < self.parents.size)
        if self.parents.ndim != 1 or not in_range.all():
            raise InputError(f"parents must be one row of node numbers, from -1 to {self.parents.size - 1}")
        self.nodes = list(nodes)
        """What each node stands for, if the forest was made from trees."""
        self.arities = np.bincount(self.parents + 1, minlength=len(self) + 1)[1:]  # bin 0 counts the roots
        self.roots = np.flatnonzero(self.parents < 0)
        self.leaves = np.flatnonzero(self.arities == 0)
        self.depths = _depths(self.parents)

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
                number = len(nodes)
                parents.append(parent)
                nodes.append(node)
                if isinstance(node, Tree) and (node.height > 1 or len(node.children) > 1):
                    pending += [(child, number) for child in reversed(node.children)]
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
            first_node = len(parents)
            parents += [-1 if head == 0 else first_node + head - 1 for head in heads]
        return Forest(parents)

    def __len__(self) -> int:
        return len(self.parents)

    @cached_property
    def heights(self) -> np.ndarray:
        """The longest path from each node down to a leaf."""
        heights = np.zeros(len(self), dtype=np.int64)
        by_depth = np.split(np.argsort(self.depths), np.bincount(self.depths).cumsum())
        for nodes in reversed(by_depth[1:]):  # every level below the roots
            np.maximum.at(heights, self.parents[nodes], heights[nodes] + 1)
        return heights

    @cached_property
    def ranks(self) -> np.ndarray:
        """Each node's place among its siblings, from 0. The roots count as siblings."""
        order = np.argsort(self.parents, kind="stable")
        sorted_parents = self.parents[order]
        first_siblings = np.searchsorted(sorted_parents, sorted_parents)
        ranks = np.empty_like(order)
        ranks[order] = np.arange(len(self)) - first_siblings
        return ranks


def _depths(parents: np.ndarray) -> np.ndarray:
    """By pointer jumping: each round doubles the distance that every node has looked up."""
    ancestors = np.append(parents, -1)  # the spare one at the end stands for the roots' parent, -1
    depths = (ancestors >= 0).astype(np.int64)
    for _ in range(len(parents).bit_length()):
        if ancestors.max() < 0:
            break
        depths = depths + depths[ancestors]
        ancestors = ancestors[ancestors]
    if (ancestors >= 0).any():
        raise InputError(f"the parents form a cycle through node {ancestors.max()}, so this is not a forest")
    return depths[:-1]
