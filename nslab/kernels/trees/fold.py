"""Run a function over every node of a forest, with one call for each level of the whole batch.

No level reads from a buffer of all the nodes, whose gradient would cost the whole buffer at every level.
Each level's output is cut up and handed to just the levels that need it, so the work is linear in the
nodes, however deep the trees are.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from nslab.errors import InputError
from nslab.kernels.states import State, concatenate, map_tensors, require_rows, split, take
from nslab.kernels.trees.children import Children
from nslab.kernels.trees.forest import Forest


class _Piece(NamedTuple):
    """The nodes of one level whose parents are all of one height, and their states."""

    nodes: np.ndarray
    states: State


def fold_up(forest: Forest, leaves: State, compose: Callable[..., State], inputs: State = None) -> State:
    """Every node's state, from the leaves up.

    `leaves` has a row for each of `forest.leaves`. `compose(children)` gets a `Children`, and returns a row
    for each parent. If `inputs` has a row for each node, the call is `compose(children, the parents' rows)`.
    """
    require_rows("leaves", leaves, len(forest.leaves), "leaf")
    if not len(forest):
        return leaves
    parent_heights = np.append(forest.heights, 0)[forest.parents]  # 0 for a root, whose parent is -1
    order = np.lexsort((parent_heights, forest.heights))  # level by level, and within one by where it goes
    places = np.argsort(order)
    level_sizes = np.bincount(forest.heights).tolist()
    level_nodes = np.split(order, np.cumsum(level_sizes)[:-1])
    level_inputs = _inputs_by_level(inputs, order, level_sizes)

    level_states = []
    children_of_level: list[list[_Piece]] = [[] for _ in level_sizes]
    for height, nodes in enumerate(level_nodes):
        if height == 0:
            states = take(leaves, np.searchsorted(forest.leaves, nodes))
        else:
            child_states = _sorted_by_parent(children_of_level[height], forest, places)
            states = compose(Children(child_states, forest.arities[nodes]), *level_inputs[height])
            require_rows("what `compose` returns", states, len(nodes), "parent", like=leaves)
        level_states.append(states)
        for parent_height, piece in _cut_by_destination(nodes, states, parent_heights[nodes]):
            children_of_level[parent_height].append(piece)
    return take(concatenate(level_states), places)


def fold_binary(forest: Forest, leaves: State, compose: Callable[..., State], inputs: State = None) -> State:
    """`fold_up` for binary trees. The call is `compose(left, right)`, or `compose(left, right, inputs)`."""
    not_binary = np.flatnonzero((forest.arities != 0) & (forest.arities != 2))
    if not_binary.size:
        node = not_binary[0]
        raise InputError(
            f"every node must have 2 children or none, but node {node} has {forest.arities[node]}; "
            "binarise the trees, or use fold_up"
        )

    def compose_pairs(children: Children, *parent_inputs: State) -> State:
        left, right = _left_and_right(children.states)
        return compose(left, right, *parent_inputs)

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
    places = np.argsort(order)
    level_sizes = np.bincount(forest.depths).tolist()
    level_starts = np.cumsum(level_sizes) - level_sizes
    places_in_level = places - level_starts[forest.depths]
    level_nodes = np.split(order, level_starts[1:])
    level_inputs = _inputs_by_level(inputs, order, level_sizes)

    level_states = [roots]
    for depth in range(1, len(level_sizes)):
        nodes = level_nodes[depth]
        parent_states = take(level_states[depth - 1], places_in_level[forest.parents[nodes]])
        states = expand(parent_states, *level_inputs[depth])
        require_rows("the new state", states, len(nodes), "node", like=roots)
        level_states.append(states)
    return take(concatenate(level_states), places)


def _inputs_by_level(inputs: State, order: np.ndarray, level_sizes: list[int]) -> list[tuple[State, ...]]:
    """The extra arguments for each level: its nodes' inputs, or nothing."""
    if inputs is None:
        return [()] * len(level_sizes)
    require_rows("inputs", inputs, len(order), "node")
    levels = split(take(inputs, order), level_sizes)
    return [(rows,) for rows in levels]


def _cut_by_destination(
    nodes: np.ndarray, states: State, parent_heights: np.ndarray
) -> Iterator[tuple[int, _Piece]]:
    """A level's piece for each height of parent. The nodes must be sorted by that height."""
    destinations, starts, counts = np.unique(parent_heights, return_index=True, return_counts=True)
    pieces = split(states, counts.tolist())
    for destination, start, count, piece in zip(destinations, starts, counts, pieces):
        yield destination, _Piece(nodes[start : start + count], piece)


def _sorted_by_parent(pieces: list[_Piece], forest: Forest, places: np.ndarray) -> State:
    """The pieces' states, in the order of their parents' places, and siblings from left to right."""
    nodes = np.concatenate([piece.nodes for piece in pieces])
    states = concatenate([piece.states for piece in pieces])
    parent_places = places[forest.parents[nodes]]
    return take(states, np.lexsort((nodes, parent_places)))


def _left_and_right(children: State) -> tuple[State, State]:
    """Rows that alternate between left and right children, as two states."""
    sides = map_tensors(lambda tensor: tensor.unflatten(0, (-1, 2)).transpose(0, 1), children)
    left, right = split(sides, [1, 1])  # each [1, parents, ...]
    left = map_tensors(lambda tensor: tensor.squeeze(0), left)
    right = map_tensors(lambda tensor: tensor.squeeze(0), right)
    return left, right
