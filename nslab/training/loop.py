"""The training loop. Each step is a function of the seed and its own number, so a run can resume exactly."""

import logging
import re
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

import torch
from torch import Tensor, nn

from nslab.errors import InputError, NslabError
from nslab.files import StrPath
from nslab.training.batches import Batch, Batches
from nslab.training.checkpoint import FORMAT, Checkpoint
from nslab.training.device import half_precision, pick_device
from nslab.training.identity.fingerprint import Fingerprint, digest, take_fingerprint
from nslab.training.seeds import seed_everything

Model = TypeVar("Model", bound=nn.Module)

REPORT_SECONDS = 0.5
SAVE_SECONDS = 5.0

log = logging.getLogger(__name__)


class TrainingDiverged(NslabError):
    """The loss or a weight stopped being a number."""


@dataclass(frozen=True)
class Settings:
    """AdamW. The learning rate climbs for the first `warmup` of the steps and falls to 0 over the last `decay`."""

    steps: int
    lr: float = 1e-3
    weight_decay: float = 0.0
    clip: float | None = 1.0
    warmup: float = 0.05
    decay: float = 0.5
    seed: int = 0
    mixed_precision: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.steps, int) or self.steps < 1:
            raise InputError(f"steps must be a whole number, 1 or more; got {self.steps!r}")
        if not self.lr > 0 or not (self.clip is None or self.clip > 0):
            raise InputError(f"lr and clip must be positive; got {self.lr} and {self.clip}")
        if not (0 <= self.warmup <= 1 and 0 <= self.decay <= 1):
            raise InputError(f"warmup and decay are shares, from 0 to 1; got {self.warmup} and {self.decay}")

    def lr_at(self, step: int) -> float:
        rising = (step + 1) / max(1, self.warmup * self.steps)
        falling = (self.steps - step) / max(1, self.decay * self.steps)
        return self.lr * min(1, rising, falling)


@dataclass(frozen=True)
class Progress:
    """What a callback is told."""

    name: str
    losses: list[float]
    """One for each step that is done."""
    steps: int
    restored: int
    """How many of the steps came from a checkpoint."""
    seconds: float


@dataclass(frozen=True)
class Run(Generic[Model]):
    model: Model
    losses: list[float]
    restored: int


def fit(
    build: Callable[[], Model],
    batches: Callable[[int], Batch] | Sequence[Batch],
    loss: Callable[..., Tensor],
    settings: Settings,
    *,
    name: str = "model",
    device: torch.device | str | None = None,
    checkpoints: StrPath | None = None,
    fresh: bool = False,
    callbacks: Sequence[Callable[[Progress], None]] = (),
) -> Run[Model]:
    """Build a model under the seed, minimise `loss(model, *batch)`, and return it in evaluation mode.

    `batches` maps a step to its batch, or is a list to cycle through. Given a folder for `checkpoints`,
    the same call carries on from where an earlier one stopped, unless `fresh` is set.
    """
    if isinstance(build, nn.Module):
        raise TypeError(
            "pass a function that builds the model, such as `lambda: Model(...)`, so it is seeded"
        )
    seed_everything(settings.seed)
    trainer = _Trainer(build(), batches, loss, settings, torch.device(device or pick_device()))
    if checkpoints is not None:
        trainer.attach(Path(checkpoints), name, fresh)
    restored = trainer.done
    started = reported = time.monotonic()
    next_save = started + SAVE_SECONDS

    def report() -> None:
        progress = Progress(
            name, trainer.finite_losses(), settings.steps, restored, time.monotonic() - started
        )
        for callback in callbacks:
            callback(progress)

    report()
    while trainer.done < settings.steps:
        trainer.step()
        now, finished = time.monotonic(), trainer.done == settings.steps
        if finished or now >= next_save:
            trainer.save()
            next_save = now + SAVE_SECONDS + 20 * (time.monotonic() - now)  # a slow disk is asked less often
        if finished or now >= reported + REPORT_SECONDS:
            report()
            reported = now
    trainer.model.zero_grad()
    seed_everything(settings.seed, settings.steps)  # what follows is the same after training as after loading
    return Run(trainer.model.eval(), trainer.finite_losses(), restored)


class _Trainer(Generic[Model]):
    """The state of a run, and the step that advances it."""

    def __init__(
        self,
        model: Model,
        batches: Callable[[int], Batch] | Sequence[Batch],
        loss: Callable[..., Tensor],
        settings: Settings,
        device: torch.device,
    ) -> None:
        if not callable(batches) and not len(batches):
            raise InputError("there are no batches to train on")
        self.model, self.batches, self.loss = model.to(device).train(), batches, loss
        self.settings, self.device, self.half = settings, device, half_precision(device)
        self.weights = list(model.parameters())
        self.optimizer = torch.optim.AdamW(
            self.weights,
            settings.lr,
            weight_decay=settings.weight_decay,
            fused=device.type in ("cpu", "cuda"),
        )
        scaled = settings.mixed_precision and self.half == torch.float16
        self.scaler = torch.amp.GradScaler(device.type, enabled=scaled)
        self.losses = torch.zeros(settings.steps, device=device)  # read rarely, so that a GPU need not wait
        self.done = 0
        self.file: tuple[Path, Fingerprint] | None = None

    def step(self) -> None:
        loss = self.loss_at(self.done)
        self.optimizer.zero_grad()
        self.scaler.scale(loss).backward()
        if self.settings.clip is not None:
            self.scaler.unscale_(self.optimizer)
            nn.utils.clip_grad_norm_(self.weights, self.settings.clip, foreach=self.device.type != "mps")
        self.optimizer.param_groups[0]["lr"] = self.settings.lr_at(self.done)
        self.scaler.step(self.optimizer)
        self.scaler.update()
        self.losses[self.done] = loss.detach()
        self.done += 1

    def batch_at(self, step: int) -> Batch:
        seed_everything(self.settings.seed, step)
        batch = self.batches(step) if callable(self.batches) else self.batches[step % len(self.batches)]
        if not isinstance(batch, tuple | list):
            raise TypeError(f"a batch is a tuple of the loss's arguments; got a {type(batch).__name__}")
        return batch

    def loss_at(self, step: int) -> Tensor:
        batch = [part.to(self.device) if isinstance(part, Tensor) else part for part in self.batch_at(step)]
        if not self.settings.mixed_precision:
            return self.loss(self.model, *batch)
        with torch.autocast(self.device.type, self.half):
            return self.loss(self.model, *batch)

    def finite_losses(self) -> list[float]:
        losses = self.losses[: self.done].cpu()
        if not losses.isfinite().all():
            step = int(losses.isfinite().logical_not().nonzero()[0])
            raise _diverged(f"the loss became {float(losses[step])}", step)
        return losses.tolist()

    def attach(self, folder: Path, name: str, fresh: bool) -> None:
        """Choose this run's checkpoint file, and carry on from it if it is there."""
        fingerprint = take_fingerprint(
            self.model, self.loss_at, self.settings.steps, FORMAT, self.settings, self.all_data()
        )
        stem = re.sub(r"\W+", "-", name)[:60]
        path = folder / f"{stem}-{fingerprint.digest[:16]}.safetensors"
        self.file = path, fingerprint
        if fresh or not path.exists():
            return
        try:
            saved = Checkpoint.load(path)
        except InputError as error:
            log.warning(f"The checkpoint {error}. Training starts again.")
            return
        tolerance = 1e-5 if self.device.type == "cpu" else 1e-2 if self.settings.mixed_precision else 1e-3
        if saved.fingerprint.matches(fingerprint, tolerance):
            self.model.load_state_dict(saved.weights)
            self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": saved.optimizer})
            if saved.scaler:
                self.scaler.load_state_dict(saved.scaler)
            self.done = len(saved.losses)
            self.losses[: self.done] = saved.losses

    def all_data(self) -> object:
        if isinstance(self.batches, Batches):
            return self.batches.contents()
        if callable(self.batches):
            return [digest(self.batch_at(step)) for step in range(self.settings.steps)]
        return list(self.batches)

    def save(self) -> None:
        """Make sure that the run is sound, then write its checkpoint if it has one."""
        self.finite_losses()
        if not all(weight.isfinite().all() for weight in self.weights):
            raise _diverged("a gradient made the weights NaN", self.done - 1)
        if self.file is None:
            return
        path, fingerprint = self.file
        optimizer = self.optimizer.state_dict()["state"] if self.done < self.settings.steps else {}
        losses, weights = self.losses[: self.done], self.model.state_dict()
        try:
            Checkpoint(fingerprint, losses, weights, optimizer, self.scaler.state_dict()).save(path)
        except OSError as error:
            log.warning(f"Checkpoints cannot be written ({error.strerror}). Training goes on without them.")
            self.file = None


def _diverged(what: str, step: int) -> TrainingDiverged:
    advice = (
        "Look for log(0), a division by zero, sqrt(0), or a softmax over a row that is all masked."
        if step <= 1
        else "Lower `lr`, keep `clip` on, and turn `mixed_precision` off. Then look for log(0) or an overflow."
    )
    return TrainingDiverged(f"Training stopped: {what} at step {step + 1}. {advice}")
