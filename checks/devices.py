"""Without a GPU, find what would fail on one. Each source runs solved at `smoke`, on a pretend GPU.

    python checks/devices.py [NAME...] [--data real] [--details]

Each model also takes one step with `meta` as the default device, where a tensor made without `device=` fails.
`--details` lists the lines that would make the host wait for the card, in the second step of each training.
"""

import runpy
import sys
import traceback
from pathlib import Path
from typing import TYPE_CHECKING, Any

from commands import ROOT
from each_source import Report, main

if TYPE_CHECKING:
    from pretend_gpu import PretendGPU


def attempt(source: Path, data: str) -> Report:
    from pretend_gpu import CARD, PretendGPU

    gpu = PretendGPU(ROOT)
    _announce_gpu()
    trainings = _add_meta_step(gpu)
    counted = _count_waits(gpu)
    sys.argv = [str(source), "--profile", "smoke", "--data", data]
    with gpu:
        namespace = runpy.run_path(str(source), run_name="__main__")
    device = namespace["lab"].device
    if device != CARD:
        return Report("not checked", [f"the lab chose {device}, and not the pretend GPU"])
    summary = f"{len(trainings)} models trained"
    if counted:
        summary += f", {gpu.waits.total() / len(counted):.1f} waits a step"
    waits = [f"{count / len(counted):6.2f} {line}" for line, count in gpu.waits.most_common()]
    return Report(summary, gpu.faults, waits)


def _count_waits(gpu: "PretendGPU") -> list[Any]:
    """Count in each training's second step, since the first also sets things up. Returns the trainers counted."""
    from nslab.training.trainer import Trainer

    counted = []
    step = Trainer.step

    def counting_step(trainer: Any) -> None:
        gpu.counts_waits = trainer.done == 1 and trainer.device.type == "cuda"
        if gpu.counts_waits:
            counted.append(trainer)
        try:
            step(trainer)
        finally:
            gpu.counts_waits = False

    Trainer.step = counting_step
    return counted


def _announce_gpu() -> None:
    """Make a `Lab` pick the pretend GPU, and take it for a T4."""
    import torch
    from pretend_gpu import CARD

    from nslab import training

    training.pick_device = lambda: CARD
    torch.cuda.get_device_name = lambda _: "a pretend GPU"
    torch.cuda.get_device_capability = lambda _: (7, 5)
    torch.backends.cudnn.is_acceptable = lambda _: False


def _add_meta_step(gpu: "PretendGPU") -> list[Any]:
    """Make `fit` use the pretend GPU, and compute its first loss once more with `meta` as the default device.

    Returns a list that grows by the result of each training.
    """
    import torch
    from pretend_gpu import CARD

    from nslab import training

    runs = []
    fit = training.fit

    def fit_with_meta_step(build: Any, batches: Any, loss: Any, settings: Any, **options: Any) -> Any:
        first_call = True

        def checked_loss(model: Any, *batch: Any) -> Any:
            nonlocal first_call
            if first_call:
                first_call = False
                try:
                    with torch.device("meta"):
                        loss(model, *batch)
                except Exception as error:
                    gpu.blame(traceback.extract_tb(error.__traceback__), f"on the meta device, {error}")
            return loss(model, *batch)

        options["device"] = options.get("device") or CARD
        runs.append(fit(build, batches, checked_loss, settings, **options))
        return runs[-1]

    training.fit = fit_with_meta_step
    return runs


if __name__ == "__main__":
    main(attempt, __doc__)
