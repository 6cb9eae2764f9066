"""Choosing the device, and the lower precision that it really has."""

import os

import numpy as np
import torch

from nslab.errors import InputError


def pick_device() -> torch.device:
    """CUDA, else Apple's MPS, else the CPU. `NSLAB_DEVICE` overrides the choice."""
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    available = [kind for kind, is_present in present.items() if is_present]
    wanted = os.environ.get("NSLAB_DEVICE", "").strip().lower() or available[0]
    if wanted not in available + [f"cuda:{index}" for index in range(torch.cuda.device_count())]:
        raise InputError(f"NSLAB_DEVICE is {wanted!r}, but this machine has only: {', '.join(available)}")
    return torch.device(wanted)


def describe_device(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    if device.type == "mps":
        return "Apple GPU (MPS)"
    threads = torch.get_num_threads()
    return "CPU, 1 thread" if threads == 1 else f"CPU, {threads} threads"


def flush_denormals() -> None:
    """Round the very smallest floats to zero. On a CPU, vanishing gradients can otherwise slow training."""
    for dtype in (np.float32, np.float64):  # older NumPy warns if it first looks at these afterwards
        np.finfo(dtype)
    torch.set_flush_denormal(True)


def half_precision(device: torch.device) -> torch.dtype:
    """The 16-bit type for mixed precision. A T4 claims bfloat16 but emulates it, so we ask for capability."""
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.get_device_capability(device)[0] >= 8 else torch.float16
    return torch.float16 if device.type == "mps" else torch.bfloat16
