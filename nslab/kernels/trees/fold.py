"""Run a function over every node of a forest, with one call for each level of the whole batch.

No level reads from a buffer of all the nodes, whose gradient would cost the whole buffer at every level.
Each level's output is cut up and handed to just the levels that need it, so the work is linear in the
nodes, however deep the trees are.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from nslab.errors import InputError
from nslab.kernels.states import State, each, join, require_rows, split, take
from nslab.kernels.trees.children import Children
from nslab.kernels.trees.forest import Forest


def fold_up(forest: Forest, leaves: State, compose: Callable[..., State], inputs: State = None) -> State:
    """Every node's state, from the leaves up.

    `leaves` has a row for each of `forest.leaves`. `compose(children)` gets a `Children`, and returns a row
    for each parent. If `inputs` has a row for each node, the call is `compose(children, the parents' rows)`.
    """
    require_rows("leaves", leaves, len(forest.leaves), "leaf")
    if not len(forest):
        return leaves
    heights = forest.heights
    goes_to = np.append(heights, 0)[forest.parents]  # the level that needs each node; 0 for a root
    order = np.lexsort((goes_to, heights))  # level by level, and within a level by where it goes
    place, sizes = np.argsort(order), np.bincount(heights).tolist()
    inboxes: list[list[tuple[np.ndarray, State]]] = [[] for _ in sizes]
    levels: list[State] = []
    for nodes, inbox, own in zip(np.split(order, np.cumsum(sizes)), inboxes, _rows(inputs, order, sizes)):
        if levels:
            children = np.concatenate([senders for senders, _ in inbox])
            by_parent = np.lexsort((children, place[forest.parents[children]]))
            states = take(join([piece for _, piece in inbox]), by_parent)
            state = compose(Children(states, forest.arities[nodes]), *own)
            require_rows("what `compose` returns", state, len(nodes), "parent", like=leaves)
        else:
            state = take(leaves, np.searchsorted(forest.leaves, nodes))
        levels.append(state)
        destinations, starts, counts = np.unique(goes_to[nodes], return_index=True, return_counts=True)
        for destination, start, count, piece in zip(
            destinations, starts, counts, split(state, counts.tolist())
        ):
            inboxes[destination].append((nodes[start : start + count], piece))
    return take(join(levels), place)


def fold_binary(forest: Forest, leaves: State, compose: Callable[..., State], inputs: State = None) -> State:
    """`fold_up` for binary trees. The call is `compose(left, right)`, or `compose(left, right, inputs)`."""
    if (odd := np.flatnonzero((forest.arities != 0) & (forest.arities != 2))).size:
        raise InputError(
            f"every node must have 2 children or none, but node {odd[0]} has {forest.arities[odd[0]]}; "
            "binarise the trees, or use fold_up"
        )

    def compose_pairs(children: Children, *own: State) -> State:
        sides = each(lambda tensor: tensor.unflatten(0, (-1, 2)).transpose(0, 1), children.states)
        left, right = (each(lambda tensor: tensor.squeeze(0), side) for side in split(sides, [1, 1]))
        return compose(left, right, *own)

    return fold_up(forest, leaves, compose_pairs, inputs)


def fold_down(forest: Forest, roots: State, expand: Callable[..., State], inputs: State = None) -> State:
    """Every node's state, from the roots down.

    `roots` has a row for each of `forest.roots`. `expand(parents)` gets the state of each node's parent, and
    returns the nodes' own. If `inputs` has a row for each node, the call is `expand(parents, the nodes' rows)`.
    """
    require_rows("roots", roots, len(forest.roots), "root")
    if not len(forest):
        return roots
    order = np.argsort(forest.depths, kind="stable")
    place, sizes = np.argsort(order), np.bincount(forest.depths).tolist()
    place_in_level = place - (np.cumsum(sizes) - sizes)[forest.depths]
    levels = [roots]
    for nodes, own in zip(np.split(order, np.cumsum(sizes))[1:], _rows(inputs, order, sizes)[1:]):
        levels.append(expand(take(levels[-1], place_in_level[forest.parents[nodes]]), *own))
        require_rows("the new state", levels[-1], len(nodes), "node", like=roots)
    return take(join(levels), place)


def _rows(inputs: State, order: np.ndarray, sizes: list[int]) -> list[tuple[Any, ...]]:
    """The extra arguments for each level: its nodes' inputs, or nothing."""
    if inputs is None:
        return [()] * len(sizes)
    require_rows("inputs", inputs, len(order), "node")
    return [(rows,) for rows in split(take(inputs, order), sizes)]
