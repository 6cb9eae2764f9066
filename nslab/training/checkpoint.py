"""A training run on disk: one safetensors file, replaced in one step. It holds no pickles."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
from torch import Tensor

from nslab.errors import InputError
from nslab.files import write_atomically
from nslab.training.identity.fingerprint import Fingerprint

FORMAT = 1


@dataclass(frozen=True)
class Checkpoint:
    fingerprint: Fingerprint
    losses: Tensor
    """One for each step that is done."""
    weights: dict[str, Tensor]
    optimizer: dict[int, dict[str, Tensor]]
    """Each parameter's running averages. Empty once the run is finished."""
    scaler: dict[str, Any]

    def save(self, path: Path) -> None:
        tensors = {"probe": self.fingerprint.probe, "losses": self.losses}
        tensors |= {f"weights/{name}": tensor for name, tensor in self.weights.items()}
        for index, state in self.optimizer.items():
            tensors |= {f"optimizer/{index}/{name}": tensor for name, tensor in state.items()}
        # Copies, because safetensors refuses tied weights.
        tensors = {name: tensor.detach().cpu().contiguous().clone() for name, tensor in tensors.items()}
        about = {"format": FORMAT, "digest": self.fingerprint.digest, "scaler": self.scaler}
        write_atomically(path, safetensors.torch.save(tensors, {"nslab": json.dumps(about)}))

    @staticmethod
    def load(path: Path) -> "Checkpoint":
        try:
            with safetensors.safe_open(path, framework="pt") as file:
                about = json.loads((file.metadata() or {})["nslab"])
                if about["format"] > FORMAT:
                    raise InputError(f"{path.name} was written by a newer nslab")
                tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
            fingerprint, losses = Fingerprint(about["digest"], tensors.pop("probe")), tensors.pop("losses")
        except (safetensors.SafetensorError, OSError, KeyError, json.JSONDecodeError):
            raise InputError(f"{path.name} is damaged, or is not an nslab checkpoint") from None
        checkpoint = Checkpoint(fingerprint, losses, {}, {}, about["scaler"])
        for key, tensor in tensors.items():
            kind, name = key.split("/", 1)
            if kind == "weights":
                checkpoint.weights[name] = tensor
            else:
                index, name = name.split("/", 1)
                checkpoint.optimizer.setdefault(int(index), {})[name] = tensor
        return checkpoint
