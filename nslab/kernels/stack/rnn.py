"""A stack RNN (Dyer et al. 2015) whose actions are known beforehand, as they are in training.

An action pops some items, and then may push one. A push extends the RNN from the state of the item beneath;
a pop only moves a pointer back. What is pushed is the step's input if nothing was popped, and otherwise the
composition of what was. So, with (pops, pushes):

    shift, generate, open a phrase   (0, True)
    reduce k items to one            (k, True)
    drop an item                     (1, False)
    padding                          (0, False)

Nothing has to wait for its turn in time. The items form trees, which are composed a height at a time. The
states then form one tree, in which each item hangs from the one beneath it, and that runs a depth at a time.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from nslab.errors import InputError
from nslab.kernels.arguments import host_integers
from nslab.kernels.states import State, map_tensors, take
from nslab.kernels.trees.children import Children
from nslab.kernels.trees.fold import fold_down, fold_up
from nslab.kernels.trees.forest import Forest

Cell = Callable[[Tensor, State], State]
"""(items, the states beneath them) to new states, as `nn.LSTMCell` and `nn.GRUCell` are."""
Compose = Callable[[Children, Tensor], Tensor]
"""(the popped items from the bottom up, the step's inputs) to new items. It cannot see the stack's state."""


class StackRun(NamedTuple):
    tops: State
    """The stack's state [b, t + 1, ...] before each action, and after the last."""
    items: Tensor
    """The item on top at those same moments, [b, t + 1, d]. It is zero when the stack is empty."""


class _Pointers(NamedTuple):
    """Item i, counted in the order of pushing, is stack entry i + 1. Entry 0 is the empty stack."""

    parents: list[int]
    """The item that each item is composed into, or -1."""
    beneath: list[int]
    """The entry beneath each entry, or -1."""
    tops: np.ndarray
    """The entry on top at each moment, [b, t + 1]."""


def stack_rnn(
    inputs: Tensor,
    pops: object,
    pushes: object = None,
    *,
    cell: Cell,
    empty: State,
    compose: Compose | None = None,
) -> StackRun:
    """Run a batch of action sequences, from inputs [b, t, d] and arrays `pops` and `pushes` [b, t].

    Without `pushes`, every action pushes. `empty` is the state of an empty stack, with no batch axis.
    """
    if not isinstance(inputs, Tensor) or inputs.ndim != 3:
        raise InputError(f"inputs must be a tensor of shape [b, t, d]; got {list(np.shape(inputs))}")
    pop_counts, is_push = checked_actions(pops, pushes, "b, t", inputs.shape[:2], compose)
    pointers = _follow_pointers(pop_counts, is_push)

    items = take(inputs.flatten(0, 1), np.flatnonzero(is_push))  # [pushes, d]
    if compose is not None:
        phrases = Forest(pointers.parents)
        items = fold_up(phrases, take(items, phrases.leaves), compose, items)
    no_item = items.new_zeros(1, items.shape[1])
    items = torch.cat([no_item, items])  # [entries, d]

    entries = Forest(pointers.beneath)
    empty_row = map_tensors(lambda tensor: tensor[None], empty)
    states = fold_down(entries, empty_row, lambda beneath, item: cell(item, beneath), items)
    return StackRun(_on_top(states, pointers.tops), _on_top(items, pointers.tops))


def checked_actions(
    pops: object, pushes: object, axes: str, shape: tuple[int, ...], compose: Compose | None
) -> tuple[np.ndarray, np.ndarray]:
    """How many items each action pops, and whether it pushes. `axes` names the shape in an error."""
    pop_counts = host_integers("pops", pops)
    push_counts = np.ones(shape, dtype=np.int64) if pushes is None else host_integers("pushes", pushes)
    for name, array in (("pops", pop_counts), ("pushes", push_counts)):
        if array.shape != shape:
            raise InputError(f"{name} must have the shape [{axes}] = {list(shape)}; got {list(array.shape)}")
    is_push = push_counts != 0
    if (pop_counts < 0).any() or (push_counts[is_push] != 1).any():
        raise InputError("pops must be 0 or more, and pushes True or False; pad with 0 and False")
    if compose is None and pop_counts[is_push].any():
        raise InputError("an action that both pops and pushes needs a `compose` function")
    return pop_counts, is_push


def _follow_pointers(pops: np.ndarray, pushes: np.ndarray) -> _Pointers:
    """Play the actions on numbers alone."""
    parents: list[int] = []
    beneath = [-1]
    tops = []
    for row, (row_pops, row_pushes) in enumerate(zip(pops.tolist(), pushes.tolist())):
        top = 0
        tops.append(top)
        for step, (count, push) in enumerate(zip(row_pops, row_pushes)):
            for popped in range(count):
                if top == 0:
                    raise InputError(f"pops[{row}, {step}] is {count}, but the stack holds only {popped}")
                if push:
                    parents[top - 1] = len(parents)  # the item that is about to be pushed
                top = beneath[top]
            if push:
                parents.append(-1)
                beneath.append(top)
                top = len(parents)
            tops.append(top)
    batch, steps = pops.shape
    return _Pointers(parents, beneath, np.array(tops, dtype=np.int64).reshape(batch, steps + 1))


def _on_top(entries: State, tops: np.ndarray) -> State:
    """From a row for each entry to [b, t + 1, ...], for the entry that is on top at each moment."""
    rows = take(entries, tops.flatten())
    return map_tensors(lambda tensor: tensor.unflatten(0, tops.shape), rows)
