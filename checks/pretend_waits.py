"""Which of torch's operations would make the host wait for a CUDA card, judged by where their tensors are."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

_READING = {
    "item",
    "tolist",
    "__bool__",
    "__int__",
    "__float__",
    "__index__",
    "__contains__",
    "equal",
    "allclose",
}
_SIZED_BY_VALUES = {"nonzero", "argwhere", "masked_select", "unique", "unique_consecutive", "bincount"}

OnCard = Callable[[Tensor], bool]


def reason_to_wait(name: str, args: tuple[Any, ...], kwargs: dict[str, Any], on_card: OnCard) -> str:
    """For an operation that is given a tensor on the card. "" if it is only queued."""
    if name in _READING:
        return f"{name.strip('_')} reads a value"
    if name in _SIZED_BY_VALUES or _is_sized_by_arguments(name, args, kwargs):
        return f"{name} must learn its result's size"
    if name in ("__getitem__", "__setitem__") and on_card(args[0]):
        fills = name == "__setitem__" and not isinstance(args[2], Tensor)
        return _reason_in_index(args[1], fills, on_card)
    if name == "new_tensor":
        return "a copy to the card"
    if name == "copy_" and on_card(args[0]) != on_card(args[1]):
        return "a copy between the devices"
    return ""


def _is_sized_by_arguments(name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
    if name == "where":
        return len(args) == 1 and not kwargs
    if name == "one_hot":
        return len(args) == 1 and "num_classes" not in kwargs
    if name == "repeat_interleave":
        repeats = kwargs.get("repeats", args[1] if len(args) > 1 else args[0])
        return isinstance(repeats, Tensor) and "output_size" not in kwargs
    return False


def _reason_in_index(index: Any, fills: bool, on_card: OnCard) -> str:
    """`fills` is true if one number is assigned, which a lone mask does with `masked_fill_`."""
    parts = index if isinstance(index, tuple) else (index,)
    arrays = [part for part in parts if isinstance(part, Tensor | np.ndarray | list)]
    for array in arrays:
        if not isinstance(array, Tensor) or not on_card(array):
            if isinstance(array, list) or array.ndim > 0:
                return "an index is copied to the card"
        elif array.dtype == torch.bool:
            if not (fills and len(arrays) == 1):
                return "a mask must be counted"
        elif array.ndim == 0:
            return "an index is read"
    return ""
