"""A GPU that is only a label. The arithmetic stays on the CPU, and what CUDA would refuse is written down.

A tensor is "on the card" if its storage carries a mark, so a view is wherever its base is. This finds tensors
on two devices in one operation, NumPy or matplotlib given a tensor from the card, and a CPU generator
drawing on the card. It says nothing about memory, speed, rounding, or what happens inside a backward pass.

It can also count the operations that would make the host wait for the card.
"""

import traceback
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch
from pretend_waits import reason_to_wait
from torch import Tensor
from torch.overrides import TorchFunctionMode

CARD = torch.device("cuda", 0)
CPU = torch.device("cpu")

_INDEXING = {"__getitem__", "__setitem__", "index_put", "index_put_"}
_TAKE_A_TENSOR_FROM_ANYWHERE = {
    "copy_",
    "__set__",
    "_has_compatible_shallow_copy_type",
    "_pad_packed_sequence",
    "expand_as",
    "reshape_as",
    "tensor_split",
    "view_as",
}
_RECURRENT = {"lstm", "gru", "rnn_tanh", "rnn_relu"}
_MOVING = {"to", "cpu", "cuda", "type_as"}
_COPYING = {"tensor", "as_tensor", "asarray"}
_ATTRIBUTES_ON_CARD = {"device": CARD, "is_cuda": True, "is_cpu": False}


def on_card(tensor: Tensor) -> bool:
    return not tensor.is_sparse and getattr(tensor.untyped_storage(), "on_card", False)


def _tensors_in(value: Any) -> Iterator[Tensor]:
    if isinstance(value, Tensor):
        yield value
    elif isinstance(value, list | tuple):
        if len(value) > 8 and isinstance(value[0], int | float):  # a long list of numbers is slow to search
            return
        for part in value:
            yield from _tensors_in(part)


def _mark_on_card(result: Any) -> None:
    for tensor in _tensors_in(result):
        if not tensor.is_sparse:
            tensor.untyped_storage().on_card = True


def _placed(result: Tensor, original: Any, to_card: bool) -> Tensor:
    """A result on its device. A real move makes a copy, and so leaves the original where it was."""
    if result is original and to_card != on_card(result):
        result = result.clone()
    if to_card:
        _mark_on_card(result)
    return result


def _is_device(argument: Any) -> bool:
    if isinstance(argument, str):
        return argument.startswith(("cpu", "cuda"))
    return isinstance(argument, torch.device)


def _move(name: str, tensor: Tensor, args: list[Any], kwargs: dict[str, Any]) -> Tensor:
    """Do the work of `to`, `cpu`, `cuda` or `type_as`."""
    to_card = name == "cuda" or (name != "cpu" and on_card(tensor))
    for argument in [*args, kwargs.pop("device", None)]:
        if isinstance(argument, Tensor):
            to_card = on_card(argument)
        elif _is_device(argument):
            to_card = torch.device(argument).type == "cuda"
    args = [CPU if _is_device(argument) else argument for argument in args]
    converted = tensor.to(*args, **kwargs) if args or kwargs else tensor
    return _placed(converted, tensor, to_card)


def _results_on_card(name: str, args: tuple[Any, ...], result: Any) -> Any:
    """The part of an operation's result that is on the card, when at least one of its tensors was."""
    if name in ("_pack_padded_sequence", "_pad_packed_sequence"):
        return result[0]  # the lengths stay on the CPU
    if name == "tensor":  # a list of numbers makes a tensor on the CPU, wherever those were
        return result if isinstance(args[0], Tensor) else None
    if name in _TAKE_A_TENSOR_FROM_ANYWHERE or name in _INDEXING:
        return result if on_card(args[0]) else None
    return result


def _batch_sizes(name: str, args: tuple[Any, ...]) -> Tensor | None:
    """A recurrent layer's second argument, if its input is packed. That tensor belongs on the CPU."""
    packed = name in _RECURRENT and len(args) == 9 and not isinstance(args[3], bool)
    return args[1] if packed else None


class PretendGPU(TorchFunctionMode):
    """Inside `with PretendGPU(root) as gpu:`, `CARD` is a device. `gpu.faults` names lines of files under `root`."""

    def __init__(self, root: Path) -> None:
        super().__init__()
        self.root = root
        self.faults: list[str] = []
        self.counts_waits = False
        self.waits: Counter[str] = Counter()

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: tuple[Any, ...] = (), kwargs: Any = None
    ) -> Any:
        name = func.__name__
        kwargs = dict(kwargs or {})
        if name == "__get__":  # an attribute is read
            attribute = func.__self__.__name__
            if attribute in _ATTRIBUTES_ON_CARD and on_card(args[0]):
                return _ATTRIBUTES_ON_CARD[attribute]
        if func is torch.device or name == "_parse_to":
            return func(*args, **kwargs)
        if name in _MOVING:
            moved = _move(name, args[0], list(args[1:]), kwargs)
            if on_card(moved) != on_card(args[0]) and not kwargs.get("non_blocking"):
                self._wait("a copy to the card" if on_card(moved) else "a copy to the host")
            return moved
        if kwargs.get("device") is not None and torch.device(kwargs["device"]).type != "meta":
            return self._make(func, args, kwargs)
        given = list(_tensors_in([args, list(kwargs.values())]))
        if not any(map(on_card, given)):
            return func(*args, **kwargs)
        self._inspect(name, args, kwargs, given)
        if self.counts_waits:
            self._wait(reason_to_wait(name, args, kwargs, on_card))
        result = func(*args, **kwargs)
        _mark_on_card(_results_on_card(name, args, result))
        return result

    def _make(self, func: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """Call a function that was given `device=`."""
        to_card = torch.device(kwargs["device"]).type == "cuda"
        if to_card:
            self._inspect_generator(func.__name__, kwargs)
        made = func(*args, **kwargs | {"device": CPU})
        original = args[0] if args else None  # `as_tensor` may return it
        already_there = isinstance(original, Tensor) and on_card(original)
        if to_card and func.__name__ in _COPYING and not already_there:
            self._wait("a copy to the card")
        return _placed(made, original, to_card)

    def _inspect(self, name: str, args: tuple[Any, ...], kwargs: dict[str, Any], given: list[Tensor]) -> None:
        """Called when at least one of the tensors given is on the card. A scalar may be on either device."""
        self._inspect_generator(name, kwargs)
        if name in ("numpy", "__array__"):
            self._fault("NumPy is given a tensor from the card")
        elif name == "_pack_padded_sequence":
            if on_card(args[1]):
                self._fault("the lengths of a packed sequence must be on the CPU")
        elif name in _INDEXING:
            indices = [index for index in _tensors_in(args[1]) if index.dim() > 0]
            if not on_card(args[0]) and any(map(on_card, indices)):
                self._fault("a tensor on the CPU is indexed by one on the card")
        elif name not in _TAKE_A_TENSOR_FROM_ANYWHERE:
            batch_sizes = _batch_sizes(name, args)
            for tensor in given:
                exempt = tensor.dim() == 0 or tensor.is_sparse or tensor is batch_sizes
                if not exempt and not on_card(tensor):
                    self._fault(f"{name} is given tensors on both devices")
                    break

    def _inspect_generator(self, name: str, kwargs: dict[str, Any]) -> None:
        if kwargs.get("generator") is not None:
            self._fault(f"{name} draws on the card with a generator of the CPU")

    def _fault(self, what: str) -> None:
        self.blame(traceback.extract_stack(), what)

    def _wait(self, why: str) -> None:
        if not why or not self.counts_waits:
            return
        stack = traceback.extract_stack()
        # Clipping asks C++ where the gradients are, hears "on the CPU", and makes copies that CUDA would not.
        if not any(frame.filename == torch.nn.utils.clip_grad.__file__ for frame in stack):
            self.waits[f"{self._place(stack)}: {why}"] += 1

    def blame(self, stack: traceback.StackSummary, what: str) -> None:
        """Record a fault, once."""
        fault = f"{self._place(stack)}: {what}"
        if fault not in self.faults:
            self.faults.append(fault)

    def _place(self, stack: traceback.StackSummary) -> str:
        """The innermost line of the course or its library."""
        place = "outside the course"
        for frame in stack:
            path = Path(frame.filename)
            if path.is_relative_to(self.root / "solutions") or path.is_relative_to(self.root / "nslab"):
                place = f"{path.relative_to(self.root)}:{frame.lineno}"
        return place
