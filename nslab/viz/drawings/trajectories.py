"""A path through a cloud of points, as a drawing that can stand beside others."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from nslab.errors import InputError
from nslab.viz.canvas import svg
from nslab.viz.canvas.style import FAINT_INK, INK, RED, RULE

MAX_POINTS = 5_000

_WIDTH = 250
_HEIGHT = 200
_LABEL_ROOM = 18  # left of the y axis, and under the x axis
_PADDING = 12  # between the axes and the outermost points


def draw_trajectory(
    cloud: Any, colours: Sequence[Any], path: Any, *, labels: tuple[str, str] = ("", "")
) -> svg.Drawing:
    """Points [n, 2], each in its colour, and a path [steps, 2] whose last move is marked.

    `labels` names the axes. They span the cloud, and grow only if the path leaves it.
    """
    cloud = _as_points(cloud, "cloud")
    path = _as_points(path, "path")
    if len(colours) != len(cloud):
        raise InputError(f"there are {len(cloud)} points, but {len(colours)} colours")
    places = _on_page(np.concatenate([cloud, path]))  # [n + steps, 2]
    cloud_places, path_places = np.split(places, [len(cloud)])
    body = _axes(*labels) + _dots(cloud_places, colours) + _path(path_places)
    description = f"a path of {len(path)} points through a cloud of {len(cloud)}"
    return svg.Drawing(_LABEL_ROOM + _WIDTH, _HEIGHT + _LABEL_ROOM, body, description)


def _as_points(values: Any, name: str) -> np.ndarray:
    points = np.asarray(values, dtype=float)
    right_shape = points.shape[1:] == (2,) and 1 <= len(points) <= MAX_POINTS
    if not right_shape or not np.isfinite(points).all():
        raise InputError(
            f"the {name} must be 1 to {MAX_POINTS:,} finite points, [n, 2]; got shape {list(points.shape)}"
        )
    return points


def _on_page(points: np.ndarray) -> np.ndarray:
    """Points [n, 2], stretched to fill the axes. On the page, y runs down."""
    extent = np.ptp(points, axis=0)  # [2]
    shares = (points - points.min(axis=0)) / np.where(extent > 0, extent, 1)  # [n, 2], from 0 to 1
    scale = (_WIDTH - 2 * _PADDING, -(_HEIGHT - 2 * _PADDING))
    origin = (_LABEL_ROOM + _PADDING, _HEIGHT - _PADDING)
    return shares * scale + origin


def _axes(x_label: str, y_label: str) -> str:
    left = _LABEL_ROOM
    lines = svg.line((left, 0), (left, _HEIGHT), (left + _WIDTH, _HEIGHT), colour=RULE)
    x_text = svg.text(left + _WIDTH / 2, _HEIGHT + 12, x_label, colour=FAINT_INK, size=11)
    y_text = svg.text(-_HEIGHT / 2, 5, y_label, colour=FAINT_INK, size=11)
    return f'{lines}{x_text}<g transform="rotate(-90)">{y_text}</g>'


def _dots(places: np.ndarray, colours: Sequence[Any]) -> str:
    """Dots of one colour on one pixel are drawn once, which keeps the file small."""
    from matplotlib.colors import to_hex

    dots = []
    for (x, y), colour in zip(places, colours):
        dots.append(f'<circle cx="{round(x)}" cy="{round(y)}" r="3" fill="{to_hex(colour)}" opacity="0.6"/>')
    return "".join(dict.fromkeys(dots))


def _path(places: np.ndarray) -> str:
    whole = svg.line(*places, colour=INK, width=0.8)
    last_move = svg.line(*places[-2:], colour=RED, width=3)
    x, y = places[-1]
    end = f'<circle cx="{x:.1f}" cy="{y:.1f}" r="8" fill="none" stroke="{RED}" stroke-width="3"/>'
    return whole + last_move + end
