"""One training loop for every lab, with what it needs: a device, seeds, batches and checkpoints."""

from nslab.training.batches import Batch, Batches, pad
from nslab.training.device import describe_device, flush_denormals, pick_device
from nslab.training.loop import Progress, Run, fit
from nslab.training.seeds import seed_everything
from nslab.training.settings import Settings
from nslab.training.sweeps.grid import sweep
from nslab.training.sweeps.runs import RunFailed
from nslab.training.trainer import TrainingDiverged

__all__ = [
    "Batch",
    "Batches",
    "Progress",
    "Run",
    "RunFailed",
    "Settings",
    "TrainingDiverged",
    "describe_device",
    "fit",
    "flush_denormals",
    "pad",
    "pick_device",
    "seed_everything",
    "sweep",
]
