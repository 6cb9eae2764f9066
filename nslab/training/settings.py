"""How a model is trained: the optimiser's settings, and the schedule of its learning rate."""

from dataclasses import dataclass

from nslab.errors import InputError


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
