"""Choosing a device that works, and the lower precision that it really has."""

import os
import warnings
from dataclasses import dataclass
from functools import cache

import numpy as np
import torch

from nslab.errors import InputError

_OTHER_BUILD = "install a build of torch that supports it, from https://pytorch.org/get-started/locally/"
_CARD_WARNINGS = r"(?s)\s*(Found GPU\d|Please install PyTorch with|.* with CUDA capability sm_)"


@dataclass(frozen=True)
class CardFault:
    """Why this torch cannot use a CUDA card."""

    cause: str
    remedy: str

    def __str__(self) -> str:
        return f"{self.cause}. To use the card, {self.remedy}"


def pick_device() -> torch.device:
    """The first CUDA card that works, else the CPU. `NSLAB_DEVICE` overrides that, and alone can choose MPS."""
    wanted = requested_device()
    cards = {f"cuda:{index}": index for index in card_indices()}
    available = ["cuda", *cards] if cards else []
    if torch.backends.mps.is_available():
        available.append("mps")
    available.append("cpu")
    if wanted and wanted not in available:
        raise InputError(f"NSLAB_DEVICE is {wanted!r}, but this machine has only: {', '.join(available)}")
    if wanted in ("cpu", "mps"):
        return torch.device(wanted)

    candidates = [cards[wanted]] if wanted in cards else card_indices()
    for index in candidates:
        if card_fault(index) is not None:
            continue
        if index == 0:
            return torch.device(wanted or "cuda")
        torch.cuda.set_device(index)  # so that a plain "cuda", in torch or in a student's code, is this card
        return torch.device("cuda", index)
    if wanted:
        raise InputError(f"NSLAB_DEVICE is {wanted!r}, but {card_fault(candidates[0])}")
    return torch.device("cpu")


def requested_device() -> str:
    """What `NSLAB_DEVICE` asks for, or "" if it leaves the choice to us."""
    return os.environ.get("NSLAB_DEVICE", "").strip().lower()


def card_indices() -> range:
    """The CUDA cards that torch sees, whether or not they work."""
    return range(torch.cuda.device_count() if torch.cuda.is_available() else 0)


def card_faults() -> list[CardFault]:
    """One for each card that does not work."""
    return [fault for fault in map(card_fault, card_indices()) if fault is not None]


@cache
def card_fault(index: int) -> CardFault | None:
    """None if the card works. Torch calls a card available even if it has no kernels for it, so we run one."""
    name = f"CUDA card {index}"
    try:
        name = f"the {torch.cuda.get_device_name(index)}"
        major, minor = torch.cuda.get_device_capability(index)
        _run_a_kernel(index)
        complaint = _cudnn_complaint()
    except Exception as error:  # torch's errors from starting CUDA share no narrower class
        complaint = str(error).strip().partition("\n")[0].rstrip(".")
        if "no kernel image" in complaint:
            cause = (
                f"torch {torch.__version__} has no kernels for {name} (compute capability {major}.{minor})"
            )
            return CardFault(cause, _OTHER_BUILD)
        remedy = "close other programs that use it, check its driver, and start Python again"
        return CardFault(f"{name} could not run a kernel ({complaint})", remedy)

    about_another_card = "SM < 7.5" in complaint and (major, minor) >= (7, 5)
    if complaint and not about_another_card:
        return CardFault(f"recurrent layers cannot run on {name} ({complaint})", _OTHER_BUILD)
    return None


def _run_a_kernel(index: int) -> None:
    torch.ones(2, device=torch.device("cuda", index)).sum().item()


@cache
def _cudnn_complaint() -> str:
    """Torch tests cuDNN against the oldest card that it sees, and raises only the first time that it is asked."""
    try:
        torch.backends.cudnn.version()
    except RuntimeError as error:
        return str(error).partition(". ")[0]
    return ""


def hide_card_warnings() -> None:
    """Torch warns at length of a card that it has no kernels for, even in an optimiser's step on the CPU."""
    warnings.filterwarnings("ignore", _CARD_WARNINGS, UserWarning)


hide_card_warnings()  # on import, so that it holds in worker processes too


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
