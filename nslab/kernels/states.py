"""A state is a tensor with a row for each node, or a tuple of them, such as an LSTM's (h, c)."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from nslab.errors import InputError
from nslab.kernels.arguments import to_device

State = Any


def tensors_of(state: State) -> tuple[Tensor, ...]:
    return (state,) if isinstance(state, Tensor) else tuple(state)


def map_tensors(function: Callable[..., Tensor], *states: State) -> State:
    """Apply a function to the corresponding tensors of some states."""
    if isinstance(states[0], Tensor):
        return function(*states)
    return _tuple_like(states[0], map(function, *states))


def take(state: State, rows: np.ndarray) -> State:
    """The rows with these numbers, in this order."""
    index = to_device(rows, tensors_of(state)[0].device)
    return map_tensors(lambda tensor: tensor.index_select(0, index), state)


def concatenate(states: Sequence[State]) -> State:
    """One state with the rows of all these."""
    if len(states) == 1:
        return states[0]
    return map_tensors(lambda *tensors: torch.cat(tensors), *states)


def split(state: State, sizes: list[int]) -> list[State]:
    """Cut a state into runs of rows of these sizes."""
    if isinstance(state, Tensor):
        return list(state.split(sizes))
    pieces_of_each_tensor = [tensor.split(sizes) for tensor in state]
    return [_tuple_like(state, pieces) for pieces in zip(*pieces_of_each_tensor)]


def require_rows(name: str, state: State, rows: int, one_for_each: str, like: State = None) -> None:
    """Refuse a state without that many rows or, given `like`, one whose rows are of another shape."""
    tensors = tensors_of(state) if isinstance(state, Tensor | tuple | list) else ()
    if not tensors or not all(isinstance(tensor, Tensor) for tensor in tensors):
        raise InputError(f"{name} must be a tensor or a tuple of tensors; got {type(state).__name__}")
    templates = tensors if like is None else tensors_of(like)
    expected = [[rows, *tensor.shape[1:]] for tensor in templates]
    shapes = [list(tensor.shape) for tensor in tensors]
    if shapes != expected:
        wanted = " and ".join(map(str, expected))
        got = " and ".join(map(str, shapes))
        raise InputError(
            f"{name} must have the shape {wanted}, with a row for each {one_for_each}; got {got}"
        )


def _tuple_like(state: State, tensors: Iterable[Tensor]) -> State:
    """The tensors as a tuple, which is a named one of the same type if `state` is."""
    if hasattr(state, "_make"):
        return state._make(tensors)
    return tuple(tensors)
