"""Progress that redraws itself in place, and leaves one tidy picture behind."""

import math
import time
from typing import TYPE_CHECKING, Any

import numpy as np

from nslab.viz.canvas import svg
from nslab.viz.canvas.output import shell
from nslab.viz.canvas.style import BLUE, FAINT_INK, RULE

if TYPE_CHECKING:
    from nslab.training import Progress

_WIDTH, _LEFT, _TOP, _BOTTOM = 560, 62, 42, 122
_POINTS = 140


class _Live:
    """One display that is updated in a notebook; a tqdm bar in a terminal."""

    def __init__(self) -> None:
        self._handle: Any = None

    def _update(self, drawing: svg.Drawing, name: str, done: int, total: int) -> None:
        if shell() is None:
            from tqdm import tqdm

            if self._handle is None:
                self._handle = tqdm(desc=name, total=total, initial=done, disable=None, leave=False)
            self._handle.update(done - self._handle.n)
            if done == total:
                self._handle.close()
                print(drawing.description, flush=True)
        elif self._handle is None:
            from IPython.display import display

            self._handle = display(drawing, display_id=True)
        else:
            self._handle.update(drawing)


class LiveCurve(_Live):
    """A callback for `training.fit`: a progress bar over the loss so far."""

    def __call__(self, progress: "Progress") -> None:
        self._update(draw_progress(progress), progress.name, len(progress.losses), progress.steps)


class LiveCount(_Live):
    """A callback for `training.sweep`: a bar of finished runs."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self._name, self._started = name, time.monotonic()

    def __call__(self, done: int, total: int) -> None:
        status = f"{done} of {total} runs, {time.monotonic() - self._started:.0f} s"
        drawing = svg.Drawing(_WIDTH, 28, _bar(self._name, status, done / total), f"{self._name}: {status}")
        self._update(drawing, self._name, done, total)


def draw_progress(progress: "Progress") -> svg.Drawing:
    done, steps = len(progress.losses), progress.steps
    status = f"step {done:,} of {steps:,}"
    if progress.restored == steps:
        status = f"{steps:,} steps, from a checkpoint"
    elif done == steps:
        status = f"{steps:,} steps in {progress.seconds:.0f} s"
    elif done > progress.restored:
        status += f", {progress.seconds / (done - progress.restored) * (steps - done):.0f} s to go"
    body = ""
    if done:
        chunks = np.array_split(np.array(progress.losses), math.ceil(_POINTS * done / max(steps, _POINTS)))
        means = np.array([chunk.mean() for chunk in chunks])
        status += f", loss {means[-1]:.3g}"
        body = _curve(np.cumsum([len(chunk) for chunk in chunks]) / steps, means, steps)
    body += _bar(progress.name, status, done / steps)
    return svg.Drawing(_WIDTH, _BOTTOM + 18, body, f"{progress.name}: {status}")


def _bar(name: str, status: str, share: float) -> str:
    return (
        svg.text(0, 6, name, anchor="start", bold=True, size=13)
        + svg.text(_WIDTH, 6, status, anchor="end", colour=FAINT_INK, size=12)
        + svg.box(0, 20, _WIDTH, 5, RULE, radius=2)
        + svg.box(0, 20, _WIDTH * share, 5, BLUE, radius=2)
    )


def _curve(shares: np.ndarray, losses: np.ndarray, steps: int) -> str:
    logarithmic = losses.min() > 0 and losses.max() > 20 * losses.min()
    heights = np.log(losses) if logarithmic else losses
    xs = _LEFT + shares * (_WIDTH - _LEFT)
    ys = _BOTTOM - (heights - heights.min()) / (np.ptp(heights) or 1) * (_BOTTOM - _TOP)
    labels = [
        (_LEFT - 6, _TOP, _rounded(losses.max()), "end"),
        (_LEFT - 6, (_TOP + _BOTTOM) / 2, "loss (log)" if logarithmic else "loss", "end"),
        (_LEFT - 6, _BOTTOM - 2, _rounded(losses.min()), "end"),
        (_LEFT, _BOTTOM + 14, "0", "start"),
        ((_LEFT + _WIDTH) / 2, _BOTTOM + 14, "step", "middle"),
        (_WIDTH, _BOTTOM + 14, f"{steps:,}", "end"),
    ]
    return (
        svg.line((_LEFT, _TOP - 4), (_LEFT, _BOTTOM + 4), (_WIDTH, _BOTTOM + 4), colour=RULE)
        + svg.line(*zip(xs, ys), colour=BLUE, width=1.6)
        + "".join(
            svg.text(x, y, label, anchor=side, colour=FAINT_INK, size=11) for x, y, label, side in labels
        )
    )


def _rounded(loss: float) -> str:
    """Two figures, written 110 and not 1.1e+02."""
    return f"{float(f'{loss:.2g}'):g}"
