"""Recognising a run, so that a checkpoint serves only the very run that wrote it.

What is exactly repeatable goes into a digest: settings, data, initial weights, and the bytecode that ran.
The first losses and gradients catch what bytecode misses, such as a changed global. A GPU does not
repeat them bit for bit, so they are kept as numbers and compared with a tolerance.
"""

import dataclasses
import dis
import hashlib
import sys
import sysconfig
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from enum import Enum
from functools import cached_property
from pathlib import Path
from types import CodeType, FrameType
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from nslab.structures import Tree

PROBED_STEPS = 3

_INSTALLED = tuple({sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib")})


@dataclasses.dataclass(frozen=True)
class Fingerprint:
    digest: str
    probe: Tensor

    def matches(self, other: "Fingerprint", tolerance: float) -> bool:
        if self.digest != other.digest or self.probe.shape != other.probe.shape:
            return False
        # Each row is a size, then a signed sum whose rounding error is in proportion to that size.
        sizes = self.probe[:, :1].abs()
        return bool(((self.probe - other.probe).abs() <= tolerance * (sizes + 1e-3 * sizes.max())).all())


def take_fingerprint(
    model: nn.Module, loss_at: Callable[[int], Tensor], steps: int, *inputs: Any
) -> Fingerprint:
    """Try the first steps without changing the model. `inputs` is whatever else decides the run."""
    initial = digest(model.state_dict(), _plain_attributes(model))
    buffers = [buffer.clone() for buffer in model.buffers()]
    rows = []
    with _recording_code() as ran:
        for step in range(min(steps, PROBED_STEPS)):
            loss = loss_at(step)
            loss.backward()
            rows.append(_summary(loss))
            rows += [_summary(weight.grad) for weight in model.parameters() if weight.grad is not None]
            model.zero_grad()
    with torch.no_grad():
        for buffer, saved in zip(model.buffers(), buffers):
            buffer.copy_(saved)
    return Fingerprint(digest(initial, inputs, sorted({digest(code) for code in ran})), torch.stack(rows))


def digest(*values: Any) -> str:
    """A hash of tensors, arrays, code and plain data that is the same in every process."""
    hasher = hashlib.sha256()
    pending: list[Any] = [values]
    objects: dict[int, tuple[int, Any]] = {}
    while pending:
        value = pending.pop()
        if isinstance(value, Tensor):
            raw = value.detach().cpu().contiguous().flatten().view(torch.uint8)
            hasher.update(f"{value.dtype}{value.shape}".encode() + raw.numpy().tobytes())
        elif isinstance(value, np.ndarray):
            hasher.update(f"{value.dtype}{value.shape}".encode() + value.tobytes())
        elif isinstance(value, CodeType):  # neither line numbers, comments nor docstrings count
            pending.append([(op.opname, op.argval) for op in dis.get_instructions(value)])
        elif isinstance(value, Mapping):
            pending.append(list(value.items()))
        elif isinstance(value, set | frozenset):
            pending.append(sorted(map(digest, value)))
        elif isinstance(value, list | tuple):
            hasher.update(f"[{len(value)}".encode())
            pending.extend(value)
        elif id(value) in objects:  # met before, perhaps inside itself
            hasher.update(f"#{objects[id(value)][0]}".encode())
        elif (attributes := _attributes(value)) is not None:
            objects[id(value)] = len(objects), value
            pending.append(attributes)
        else:
            hasher.update(f"{value!r},".encode())
    return hasher.hexdigest()


def _attributes(value: Any) -> dict[str, Any] | None:
    """What an object holds, less what it merely caches. None if its `repr` is the thing to go by."""
    if isinstance(value, Tree | Enum | str | int | float) or callable(value):
        return None
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if not hasattr(value, "__dict__"):
        return None
    kind = type(value)
    return {
        name: part
        for name, part in vars(value).items()
        if not isinstance(getattr(kind, name, None), cached_property)
    }


def _plain_attributes(model: nn.Module) -> list[Any]:
    """Settings that are not weights, such as a dropout rate or a frozen layer."""
    settings = [
        {name: value for name, value in vars(module).items() if isinstance(value, int | float | str)}
        for module in model.modules()
    ]
    return [settings, [weight.requires_grad for weight in model.parameters()]]


def _summary(tensor: Tensor) -> Tensor:
    values = tensor.detach().to_dense().cpu().double().flatten()
    signs = torch.arange(len(values), dtype=torch.float64, device="cpu").cos()
    return torch.stack([values.norm(), values @ signs])


@contextmanager
def _recording_code() -> Iterator[set[CodeType]]:
    """Collect the functions that get called, if they are the user's own or belong to our models."""
    ran: set[CodeType] = set()

    def record(frame: FrameType, event: str, _: object) -> None:
        if event == "call" and _shapes_the_model(frame):
            ran.add(frame.f_code)

    with _profiler(record):
        yield ran


def unrecorded() -> AbstractContextManager[None]:
    """Keep the code that runs inside this block out of any fingerprint being taken."""
    return _profiler(None)


@contextmanager
def _profiler(function: Callable[..., None] | None) -> Iterator[None]:
    previous = sys.getprofile()
    sys.setprofile(function)
    try:
        yield
    finally:
        sys.setprofile(previous if callable(previous) else None)


def _shapes_the_model(frame: FrameType) -> bool:
    module, file = str(frame.f_globals.get("__name__")), frame.f_code.co_filename
    if module.startswith("nslab."):
        return module.startswith(("nslab.models", "nslab.kernels"))
    installed = file.startswith((*_INSTALLED, "<")) or {"site-packages", "dist-packages"} & {
        *Path(file).parts
    }
    return module == "__main__" or not installed
