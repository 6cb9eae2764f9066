"""A path through a cloud of points, as a drawing that can stand beside others."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from nslab.errors import InputError
from nslab.viz.canvas import svg
from nslab.viz.canvas.style import FAINT_INK, INK, RED, RULE

MAX_POINTS = 5_000

_WIDTH, _HEIGHT, _EDGE, _PAD = 250, 200, 18, 12


def draw_trajectory(
    cloud: Any, colours: Sequence[Any], path: Any, *, labels: tuple[str, str] = ("", "")
) -> svg.Drawing:
    """Points [n, 2], each in its colour, and a path [steps, 2] whose last move is marked.

    `labels` names the axes. They span the cloud, and grow only if the path leaves it.
    """
    from matplotlib.colors import to_hex

    cloud, path = np.asarray(cloud, dtype=float), np.asarray(path, dtype=float)
    for name, points in [("cloud", cloud), ("path", path)]:
        if points.shape[1:] != (2,) or not 1 <= len(points) <= MAX_POINTS or not np.isfinite(points).all():
            raise InputError(
                f"the {name} must be 1 to {MAX_POINTS:,} finite points, [n, 2]; got shape {list(points.shape)}"
            )
    if len(colours) != len(cloud):
        raise InputError(f"there are {len(cloud)} points, but {len(colours)} colours")
    both = np.concatenate([cloud, path])
    span = np.ptp(both, axis=0)
    shares = (both - both.min(axis=0)) / np.where(span > 0, span, 1)
    places = shares * (_WIDTH - 2 * _PAD, 2 * _PAD - _HEIGHT) + (_EDGE + _PAD, _HEIGHT - _PAD)
    dots = dict.fromkeys((round(x), round(y), to_hex(colour)) for (x, y), colour in zip(places, colours))
    steps = [(x, y) for x, y in places[len(cloud) :]]
    body = [
        svg.line((_EDGE, 0), (_EDGE, _HEIGHT), (_EDGE + _WIDTH, _HEIGHT), colour=RULE),
        svg.text(_EDGE + _WIDTH / 2, _HEIGHT + 12, labels[0], colour=FAINT_INK, size=11),
        f'<g transform="rotate(-90)">{svg.text(-_HEIGHT / 2, 5, labels[1], colour=FAINT_INK, size=11)}</g>',
        *(f'<circle cx="{x}" cy="{y}" r="3" fill="{fill}" opacity="0.6"/>' for x, y, fill in dots),
        svg.line(*steps, colour=INK, width=0.8),
        svg.line(*steps[-2:], colour=RED, width=3),
        f'<circle cx="{steps[-1][0]:.1f}" cy="{steps[-1][1]:.1f}" r="8" fill="none" stroke="{RED}" stroke-width="3"/>',
    ]
    description = f"a path of {len(path)} points through a cloud of {len(cloud)}"
    return svg.Drawing(_EDGE + _WIDTH, _HEIGHT + _EDGE, "".join(body), description)
