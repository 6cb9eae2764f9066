"""One step of training. It is a function of the seed and its own number, so a run can resume exactly."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Generic, Literal, TypeVar

import torch
from torch import Tensor, nn

from nslab.errors import InputError, NslabError
from nslab.training.batches import Batch
from nslab.training.device import half_precision
from nslab.training.seeds import seed_everything
from nslab.training.settings import Settings

Model = TypeVar("Model", bound=nn.Module)


class TrainingDiverged(NslabError):
    """The loss or a weight stopped being a number."""


class Trainer(Generic[Model]):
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
        self.model = model.to(device).train()
        self.batches = batches
        self.loss = loss
        self.settings = settings
        self.device = device
        self.half = half_precision(device)
        self.weights = list(model.parameters())
        scaled = settings.mixed_precision and self.half == torch.float16
        self.scaler = torch.amp.GradScaler(device.type, enabled=scaled)
        self.losses = torch.zeros(settings.steps, device=device)  # read rarely, so that a GPU need not wait
        self.done = 0
        self.phase: Literal["between steps", "loss", "update"] = "between steps"

    @cached_property
    def optimizer(self) -> torch.optim.AdamW:
        """The first one takes seconds to import, which a model that is only loaded does not need."""
        settings = self.settings
        fused = self.device.type in ("cpu", "cuda")
        return torch.optim.AdamW(self.weights, settings.lr, weight_decay=settings.weight_decay, fused=fused)

    @property
    def finished(self) -> bool:
        return self.done == self.settings.steps

    def step(self) -> None:
        self.phase = "loss"
        loss = self.loss_at(self.done)
        self.optimizer.zero_grad()
        self.scaler.scale(loss).backward()
        self.phase = "update"
        if self.settings.clip is not None:
            self.scaler.unscale_(self.optimizer)
            nn.utils.clip_grad_norm_(self.weights, self.settings.clip, foreach=self.device.type != "mps")
        self.optimizer.param_groups[0]["lr"] = self.settings.lr_at(self.done)
        self.scaler.step(self.optimizer)
        self.scaler.update()
        self.losses[self.done] = loss.detach()
        self.done += 1
        self.phase = "between steps"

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

    def require_finite(self) -> None:
        self.finite_losses()
        if not all(weight.isfinite().all() for weight in self.weights):
            raise _diverged("a gradient made the weights NaN", self.done - 1)


def _diverged(what: str, step: int) -> TrainingDiverged:
    if step <= 1:
        advice = "Look for log(0), a division by zero, sqrt(0), or a softmax over a row that is all masked."
    else:
        advice = (
            "Lower `lr`, keep `clip` on, and turn `mixed_precision` off. Then look for log(0) or an overflow."
        )
    return TrainingDiverged(f"Training stopped: {what} at step {step + 1}. {advice}")
