"""Packing the user's code and data for another process."""

import functools
import io
import pickle
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

import cloudpickle
import torch
from torch import Tensor

from nslab.errors import NslabError
from nslab.training.identity.code import is_own
from nslab.training.identity.values import SHARED_GENERATORS

_CachedFunction = type(functools.cache(len))


class Unsendable(NslabError):
    """Some work would not be the same in another process. The message says why."""


def pack(value: Any) -> bytes:
    """For `pickle.loads`. The user's own code travels whole, as it is now in this process."""
    modules = _own_modules()
    buffer = io.BytesIO()
    try:
        for module in modules:
            cloudpickle.register_pickle_by_value(module)
        _Pickler(buffer).dump(value)
    except (pickle.PicklingError, TypeError, ValueError, RuntimeError) as error:
        raise Unsendable(str(error)) from None
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)
    return buffer.getvalue()


def _own_modules() -> list[ModuleType]:
    """The user's modules, less those that cloudpickle already sends whole."""
    already = {"__main__", *cloudpickle.list_registry_pickle_by_value()}
    modules = []
    for name, module in list(sys.modules.items()):
        under_its_own_name = isinstance(module, ModuleType) and vars(module).get("__name__") == name
        if under_its_own_name and name not in already and is_own(name):
            modules.append(module)
    return modules


class _Memory:
    """The storage under some tensors. It is sent once, and they share it again when they arrive."""

    def __init__(self, storage: torch.UntypedStorage) -> None:
        self._bytes = torch.empty(0, dtype=torch.uint8, device="cpu").set_(storage)

    def __reduce__(self) -> tuple[Any, ...]:
        return _storage, (self._bytes.numpy(),)


class _Pickler(cloudpickle.Pickler):
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self._memories: dict[int, _Memory] = {}

    def reducer_override(self, value: Any) -> Any:
        if _is_plain_tensor(value):  # torch would send all of a large tensor with each slice of it
            storage = value.untyped_storage()
            memory = self._memories.setdefault(storage.data_ptr(), _Memory(storage))
            layout = (value.storage_offset(), tuple(value.shape), value.stride())
            return _tensor, (memory, value.dtype, layout, value.requires_grad)
        for index, generator in enumerate(SHARED_GENERATORS):
            if value is generator:  # after `from random import choice`, a copy would miss the run's seed
                return _shared_generator, (index,)
        if isinstance(value, _CachedFunction) and is_own(value.__module__):
            return _cached, (value.__wrapped__, value.cache_parameters())  # a worker cannot import it
        if isinstance(value, functools.cached_property):  # it holds a lock before Python 3.12
            return functools.cached_property, (value.func,), {"attrname": value.attrname}
        return super().reducer_override(value)


def _is_plain_tensor(value: Any) -> bool:
    if type(value) is not Tensor or not value.is_cpu or value.layout != torch.strided or vars(value):
        return False
    is_special = value.is_quantized or value.is_nested or value.is_conj() or value.is_neg()
    return not is_special and value.numel() > 0


def _storage(content: Any) -> torch.UntypedStorage:
    """A copy, since the rounding of a product can depend on how torch aligns its memory."""
    return torch.tensor(content, device="cpu").untyped_storage()


def _tensor(storage: torch.UntypedStorage, dtype: torch.dtype, layout: Any, requires_grad: bool) -> Tensor:
    return torch.empty(0, dtype=dtype, device="cpu").set_(storage, *layout).requires_grad_(requires_grad)


def _shared_generator(index: int) -> Any:
    return SHARED_GENERATORS[index]


def _cached(function: Callable[..., Any], parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)
