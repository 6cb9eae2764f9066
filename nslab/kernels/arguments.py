"""Checking a kernel's arguments. Structure (lengths, parents, actions) lives on the host, in NumPy."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from nslab.errors import InputError

Integers = Sequence[int] | np.ndarray | Tensor


def host_integers(name: str, values: object) -> np.ndarray:
    """A copy as an integer array. For a tensor on a GPU this waits, so kernels call it before their loops."""
    if isinstance(values, Tensor):
        return host_integers(name, values.tolist()).reshape(values.shape)  # an empty list has lost its axes
    try:
        array = np.array(values)
    except ValueError:
        raise InputError(f"the rows of {name} must all have the same length; pad them") from None
    if array.size and array.dtype.kind not in "iub":
        raise InputError(f"{name} must be whole numbers; got {array.dtype}")
    return array.astype(np.int64)


def to_device(array: np.ndarray, device: torch.device) -> Tensor:
    """The array as a tensor. A copy to a GPU is queued, and not waited for."""
    tensor = torch.from_numpy(np.ascontiguousarray(array))
    return tensor.to(device, non_blocking=device.type == "cuda")


def checked_lengths(lengths: Integers | None, batch: int, longest: int) -> np.ndarray:
    """Each sentence's number of words. None means that every sentence fills the tensor."""
    array = np.full(batch, longest) if lengths is None else host_integers("lengths", lengths)
    if array.shape != (batch,):
        raise InputError(f"lengths must have the shape [b] = [{batch}]; got {list(array.shape)}")
    if batch and not 1 <= array.min() <= array.max() <= longest:
        wrong = array.min() if array.min() < 1 else array.max()
        raise InputError(
            f"lengths must be from 1 to {longest}, the words that there are scores for; got {wrong}"
        )
    return array


def require_floats(name: str, tensor: object) -> None:
    if not isinstance(tensor, Tensor) or not tensor.is_floating_point():
        kind = getattr(tensor, "dtype", type(tensor))
        raise InputError(f"{name} must be a tensor of floats; got {kind}")


def at_least_float32(tensor: Tensor) -> Tensor:
    """Sixteen bits are too few for a chart."""
    return tensor.to(torch.promote_types(tensor.dtype, torch.float32))


def real_spans(lengths: np.ndarray, fenceposts: int) -> np.ndarray:
    """Booleans [b, i, j]: whether i < j <= the sentence's length."""
    i = np.arange(fenceposts)[:, None]
    j = np.arange(fenceposts)
    return (i < j) & (j <= lengths[:, None, None])
