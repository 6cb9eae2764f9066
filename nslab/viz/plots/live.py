"""Progress that redraws itself in place, and leaves one tidy picture behind."""

import math
import time
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from nslab.viz.canvas import svg
from nslab.viz.canvas.output import shell
from nslab.viz.canvas.style import BLUE, FAINT_INK, RULE

if TYPE_CHECKING:
    from nslab.training import Progress

_WIDTH = 560
_PANEL_WIDTH = 250
_COLUMNS = 3
_PLOT_LEFT = 62
_PLOT_TOP = 42
_PLOT_BOTTOM = 122
_CURVE_POINTS = 140  # at most, in a finished curve; each is the mean of some steps' losses


class _LiveDisplay:
    """One display that is updated in a notebook; a tqdm bar in a terminal."""

    def __init__(self) -> None:
        self._handle: Any = None

    def _update(self, drawing: svg.Drawing, name: str, done: int, total: int) -> None:
        if shell() is None:
            self._update_terminal(drawing.description, name, done, total)
        else:
            self._update_notebook(drawing)

    def _update_terminal(self, summary: str, name: str, done: int, total: int) -> None:
        from tqdm import tqdm

        if self._handle is None:
            self._handle = tqdm(desc=name, total=total, initial=done, disable=None, leave=False)
        self._handle.update(done - self._handle.n)
        if done == total:
            self._handle.close()
            print(summary, flush=True)

    def _update_notebook(self, drawing: svg.Drawing) -> None:
        from IPython.display import display

        if self._handle is None:
            self._handle = display(drawing, display_id=True)
        else:
            self._handle.update(drawing)


class LiveCurve(_LiveDisplay):
    """A callback for `training.fit`: a progress bar over the loss so far."""

    def __call__(self, progress: "Progress") -> None:
        self._update(draw_progress(progress), progress.name, len(progress.losses), progress.steps)


class LiveCurves(_LiveDisplay):
    """A callback for `training.fit_all`: a small picture of each model's progress, all in one."""

    def __init__(self) -> None:
        super().__init__()
        self._drawn: list[Progress] = []

    def __call__(self, progress: list["Progress"]) -> None:
        if progress == self._drawn:
            return
        self._drawn = progress
        done = sum(len(each.losses) for each in progress)
        total = sum(each.steps for each in progress)
        self._update(draw_all_progress(progress), f"{len(progress)} models", done, total)


class LiveCount(_LiveDisplay):
    """A callback for `training.sweep`: a bar of finished runs."""

    def __init__(self, name: str, unit: str = "runs") -> None:
        super().__init__()
        self._name = name
        self._unit = unit
        self._started = time.monotonic()

    def __call__(self, done: int, total: int) -> None:
        seconds = time.monotonic() - self._started
        status = f"{done} of {total} {self._unit}, {seconds:.0f} s"
        bar = _progress_bar(self._name, status, done / total)
        drawing = svg.Drawing(_WIDTH, 28, bar, f"{self._name}: {status}")
        self._update(drawing, self._name, done, total)


def draw_progress(progress: "Progress") -> svg.Drawing:
    status, curve = _status_and_curve(progress, _WIDTH, _CURVE_POINTS)
    body = curve + _progress_bar(progress.name, status, len(progress.losses) / progress.steps)
    return svg.Drawing(_WIDTH, _PLOT_BOTTOM + 18, body, f"{progress.name}: {status}")


def draw_all_progress(progress: list["Progress"]) -> svg.Drawing:
    """Each has its own axes, since the models may have different losses and numbers of steps."""
    panels = [_panel(each) for each in progress]
    rows = [
        svg.beside(*panels[start : start + _COLUMNS], gap=24) for start in range(0, len(panels), _COLUMNS)
    ]
    picture = svg.above(*rows, gap=16)
    return replace(picture, description="\n".join(panel.description for panel in panels))


def _panel(progress: "Progress") -> svg.Drawing:
    status, curve = _status_and_curve(progress, _PANEL_WIDTH, _CURVE_POINTS // 2)
    name = progress.name
    while svg.text_width(name, 13, bold=True) > _PANEL_WIDTH:
        name = f"{name[:-2]}…"
    below_name = svg.text(0, 6, status, anchor="start", colour=FAINT_INK, size=11) + curve
    below_name += _bar(len(progress.losses) / progress.steps, _PANEL_WIDTH)
    body = (
        svg.text(0, 6, name, anchor="start", bold=True, size=13)
        + f'<g transform="translate(0 17)">{below_name}</g>'
    )
    return svg.Drawing(_PANEL_WIDTH, _PLOT_BOTTOM + 35, body, f"{progress.name}: {status}")


def _status_and_curve(progress: "Progress", width: float, max_points: int) -> tuple[str, str]:
    done = len(progress.losses)
    if not done:
        return _status(progress), ""
    points = math.ceil(max_points * done / max(progress.steps, max_points))
    chunks = np.array_split(np.array(progress.losses), points)
    mean_losses = np.array([chunk.mean() for chunk in chunks])  # [points]
    last_steps = np.cumsum([len(chunk) for chunk in chunks])  # [points]
    status = f"{_status(progress)}, loss {mean_losses[-1]:.3g}"
    return status, _loss_curve(last_steps, mean_losses, progress.steps, width)


def _status(progress: "Progress") -> str:
    done = len(progress.losses)
    total = progress.steps
    if progress.restored == total:
        return f"{total:,} steps, from a checkpoint"
    if done == total:
        return f"{total:,} steps in {progress.seconds:.0f} s"
    status = f"step {done:,} of {total:,}"
    if done > progress.restored:
        seconds_per_step = progress.seconds / (done - progress.restored)
        status += f", {seconds_per_step * (total - done):.0f} s to go"
    return status


def _progress_bar(name: str, status: str, share: float) -> str:
    return (
        svg.text(0, 6, name, anchor="start", bold=True, size=13)
        + svg.text(_WIDTH, 6, status, anchor="end", colour=FAINT_INK, size=12)
        + _bar(share, _WIDTH)
    )


def _bar(share: float, width: float) -> str:
    return svg.box(0, 20, width, 5, RULE, radius=2) + svg.box(0, 20, width * share, 5, BLUE, radius=2)


def _loss_curve(steps: np.ndarray, losses: np.ndarray, total: int, width: float) -> str:
    """The losses at some steps, on axes that reach to the last step of all."""
    lowest = losses.min()
    highest = losses.max()
    logarithmic = lowest > 0 and highest > 20 * lowest
    values = np.log(losses) if logarithmic else losses
    heights = (values - values.min()) / (np.ptp(values) or 1)  # from 0 to 1
    xs = _PLOT_LEFT + steps / total * (width - _PLOT_LEFT)
    ys = _PLOT_BOTTOM - heights * (_PLOT_BOTTOM - _PLOT_TOP)
    corner = (_PLOT_LEFT, _PLOT_BOTTOM + 4)
    axes = svg.line((_PLOT_LEFT, _PLOT_TOP - 4), corner, (width, _PLOT_BOTTOM + 4), colour=RULE)
    curve = svg.line(*zip(xs, ys), colour=BLUE, width=1.6)

    beside_axis = _PLOT_LEFT - 6
    under_axis = _PLOT_BOTTOM + 14
    labels = [
        _axis_label(beside_axis, _PLOT_TOP, _two_figures(highest), "end"),
        _axis_label(
            beside_axis, (_PLOT_TOP + _PLOT_BOTTOM) / 2, "loss (log)" if logarithmic else "loss", "end"
        ),
        _axis_label(beside_axis, _PLOT_BOTTOM - 2, _two_figures(lowest), "end"),
        _axis_label(_PLOT_LEFT, under_axis, "0", "start"),
        _axis_label((_PLOT_LEFT + width) / 2, under_axis, "step", "middle"),
        _axis_label(width, under_axis, f"{total:,}", "end"),
    ]
    return axes + curve + "".join(labels)


def _axis_label(x: float, y: float, label: str, anchor: str) -> str:
    return svg.text(x, y, label, anchor=anchor, colour=FAINT_INK, size=11)


def _two_figures(loss: float) -> str:
    """Two significant figures, written 110 and not 1.1e+02."""
    rounded = float(f"{loss:.2g}")
    return f"{rounded:g}"
