"""Keeping one run's checkpoint, and carrying on from it only if it is this very run's."""

import logging
import math
import re
from pathlib import Path
from typing import Any

import torch

from nslab.errors import InputError
from nslab.training.batches import Batches
from nslab.training.checkpoint import Checkpoint
from nslab.training.identity.code import Unrecognisable
from nslab.training.identity.files import Files, contents_digest
from nslab.training.identity.values import Named, digest, digests_by_name, identity
from nslab.training.trainer import Trainer

log = logging.getLogger(__name__)


class CheckpointKeeper:
    """Made before the first step. It raises `Unrecognisable` if the run could not be recognised another time."""

    def __init__(self, trainer: Trainer[Any], folder: Path, name: str) -> None:
        self.trainer = trainer
        self.name = name
        data = Named("the batches", self._data())
        weights = trainer.model.state_dict()
        self._code_at_start = self._code()
        run = (Trainer, trainer.settings, data, list(weights.items()), self._code_at_start)
        self.identity = identity(run, trainer.device)
        stem = re.sub(r"\W+", "-", name)[:60]
        self.path = folder / f"{stem}-{self.identity[:16]}.safetensors"
        self.saved_step = 0
        self._files: Files = {}
        self._saving = True

    def _data(self) -> object:
        trainer = self.trainer
        if type(trainer.batches) is Batches:
            return Batches, trainer.batches.contents()
        if callable(trainer.batches):
            return [digest(trainer.batch_at(step)) for step in range(trainer.settings.steps)]
        return list(trainer.batches)

    def _code(self) -> list[tuple[str, str]]:
        """The model, the loss and all that they read, apart from the numbers that a checkpoint holds."""
        model = self.trainer.model
        trained = model.state_dict(keep_vars=True).values()
        frozen = [not weight.requires_grad for weight in self.trainer.weights]
        code = (Named("the loss", self.trainer.loss), Named("the model", (model, frozen)))
        return digests_by_name(code, ignoring=trained)

    def restore(self) -> None:
        if not self.path.exists():
            return
        try:
            saved = Checkpoint.load(self.path)
        except InputError as error:
            log.warning(f"The checkpoint {error}. Training starts again.")
            return
        same_files = all(contents_digest(path) == then for path, then in saved.files.items())
        if saved.identity != self.identity or not same_files or not self._repeats(float(saved.losses[0])):
            return
        trainer = self.trainer
        trainer.model.load_state_dict(saved.weights)
        trainer.optimizer.load_state_dict(trainer.optimizer.state_dict() | {"state": saved.optimizer})
        if saved.scaler:
            trainer.scaler.load_state_dict(saved.scaler)
        trainer.done = len(saved.losses)
        trainer.losses[: trainer.done] = saved.losses
        self.saved_step = trainer.done
        self._files = saved.files

    def _repeats(self, first_loss: float) -> bool:
        """Whether the first loss comes out as it did. This sees what no code names, such as a patch to torch."""
        trainer = self.trainer
        buffers = [buffer.clone() for buffer in trainer.model.buffers()]
        loss = float(trainer.loss_at(0).detach())
        with torch.no_grad():
            for buffer, before in zip(trainer.model.buffers(), buffers):
                buffer.copy_(before)
        tolerance = 1e-2 if trainer.settings.mixed_precision else 1e-4  # a GPU does not repeat itself exactly
        return math.isclose(loss, first_loss, rel_tol=tolerance)

    def save(self, files: Files) -> None:
        trainer = self.trainer
        if not self._saving or trainer.done == self.saved_step:
            return
        if effect := self._side_effect():
            self._give_up(
                f"{self.name} has no checkpoint: training changes {effect}, and loading one would not."
            )
            return
        optimizer = {} if trainer.finished else trainer.optimizer.state_dict()["state"]
        losses = trainer.losses[: trainer.done]
        weights = trainer.model.state_dict()
        scaler = trainer.scaler.state_dict()
        try:
            Checkpoint(self.identity, files | self._files, losses, weights, optimizer, scaler).save(self.path)
        except OSError as error:
            self._give_up(f"Checkpoints cannot be written ({error.strerror}). Training goes on without them.")
            return
        self.saved_step = trainer.done

    def _side_effect(self) -> str:
        """The name of something that training has changed besides the weights, such as a list or a counter."""
        try:
            code = self._code()
        except Unrecognisable:
            return "what its code reads"
        return next((before[0] for before, now in zip(self._code_at_start, code) if before != now), "")

    def _give_up(self, message: str) -> None:
        log.warning(message)
        self._saving = False
