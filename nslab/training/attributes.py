"""What a model holds besides its weights, and training may change: a counter, a carried state, its last attention."""

import functools
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

from nslab.training.identity.code import Unrecognisable

_OF_EVERY_MODULE = frozenset(vars(nn.Module()))
_CONTAINERS = {"list": list, "tuple": tuple, "dict": dict}


def _cannot_hold(name: str) -> Unrecognisable:
    return Unrecognisable(f"training changes the model's `{name}`, which a checkpoint cannot hold")


def attributes_of(model: nn.Module) -> dict[str, Any]:
    """Those of every layer, by dotted name, less what is merely cached."""
    found = {}
    for path, module in model.named_modules():
        for name, value in vars(module).items():
            is_cached = isinstance(getattr(type(module), name, None), functools.cached_property)
            if not is_cached and name != "_flat_weight_refs":  # an RNN's weak references to its own weights
                found[f"{path}.{name}" if path else name] = value
    return found


def pack_attributes(attributes: dict[str, Any], names: Iterable[str]) -> tuple[dict[str, Any], list[Tensor]]:
    """Some attributes as JSON, and the tensors to which it refers by number."""
    tensors: list[Tensor] = []

    def packed(value: Any, name: str) -> Any:
        kind = type(value)
        if value is None or kind in (bool, int, float, str):
            return value
        if kind is Tensor:
            tensors.append(value)
            return ["tensor", len(tensors) - 1, value.device.type]
        if kind not in _CONTAINERS.values():
            raise _cannot_hold(name)
        items = value.items() if kind is dict else value
        return [kind.__name__, *(packed(item, name) for item in items)]

    about = {}
    for name in names:
        if name not in attributes or name.rpartition(".")[2] in _OF_EVERY_MODULE - {"training"}:
            raise _cannot_hold(name)
        about[name] = packed(attributes[name], name)
    return about, tensors


def restore_attributes(model: nn.Module, about: dict[str, Any], tensors: list[Tensor]) -> None:
    """Set the attributes that were packed. A list or a dict is filled in place, since others may hold it too."""

    def unpacked(value: Any) -> Any:
        if not isinstance(value, list):
            return value
        kind, *parts = value
        if kind == "tensor":
            number, device = parts
            return tensors[number].to(torch.device(device))
        return _CONTAINERS[kind](map(unpacked, parts))

    for dotted, packed in about.items():
        path, _, name = dotted.rpartition(".")
        module = model.get_submodule(path)
        value = unpacked(packed)
        present = getattr(module, name, None)
        if type(present) is type(value) is list:
            present[:] = value
        elif type(present) is type(value) is dict:
            present.clear()
            present.update(value)
        else:
            setattr(module, name, value)
