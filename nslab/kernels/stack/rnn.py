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
from nslab.kernels.states import State, each, take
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
    counts, pushed = checked_actions(pops, pushes, "b, t", inputs.shape[:2], compose)
    parents, beneath, tops = _follow_pointers(counts, pushed)
    forest = Forest(parents)
    items = take(inputs.flatten(0, 1), np.flatnonzero(pushed))
    if compose is not None:
        items = fold_up(forest, take(items, forest.leaves), compose, items)
    items = torch.cat([items.new_zeros(1, items.shape[1]), items])  # entry 0 is the empty stack
    start = each(lambda tensor: tensor[None], empty)
    states = fold_down(Forest(beneath), start, lambda state, item: cell(item, state), items)
    return StackRun(
        *(each(lambda x: x.unflatten(0, tops.shape), take(rows, tops.flatten())) for rows in (states, items))
    )


def checked_actions(
    pops: object, pushes: object, axes: str, shape: tuple[int, ...], compose: Compose | None
) -> tuple[np.ndarray, np.ndarray]:
    counts = host_integers("pops", pops)
    pushed = np.ones(shape, dtype=np.int64) if pushes is None else host_integers("pushes", pushes)
    for name, array in (("pops", counts), ("pushes", pushed)):
        if array.shape != shape:
            raise InputError(f"{name} must have the shape [{axes}] = {list(shape)}; got {list(array.shape)}")
    if (counts < 0).any() or ((pushed != 0) & (pushed != 1)).any():
        raise InputError("pops must be 0 or more, and pushes True or False; pad with 0 and False")
    if compose is None and (counts * pushed).any():
        raise InputError("an action that both pops and pushes needs a `compose` function")
    return counts, pushed.astype(bool)


def _follow_pointers(pops: np.ndarray, pushes: np.ndarray) -> tuple[list[int], list[int], np.ndarray]:
    """Play the actions on numbers alone. Item i, counted in the order of pushing, is stack entry i + 1.

    Returns the item that each item is composed into, the entry beneath each entry, and each moment's top entry.
    """
    parents: list[int] = []
    beneath, tops = [-1], []
    for row, actions in enumerate(zip(pops.tolist(), pushes.tolist())):
        top = 0
        tops.append(top)
        for step, (count, push) in enumerate(zip(*actions)):
            for popped in range(count):
                if not top:
                    raise InputError(f"pops[{row}, {step}] is {count}, but the stack holds only {popped}")
                parents[top - 1], top = len(parents) if push else -1, beneath[top]
            if push:
                parents.append(-1)
                beneath.append(top)
                top = len(parents)
            tops.append(top)
    return parents, beneath, np.array(tops, dtype=np.int64).reshape(len(pops), pops.shape[1] + 1)
