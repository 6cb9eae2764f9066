"""Means over seeds, with their confidence intervals."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from nslab.errors import InputError
from nslab.viz.canvas.style import PALETTE

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


def mean_intervals(
    table: "pd.DataFrame", by: str | Sequence[str], y: str, level: float = 0.95
) -> "pd.DataFrame":
    """For each group of rows: `runs`, the `mean` of column `y`, and Student's t interval, `low` to `high`.

    Missing values are left out. A single run has no interval.
    """
    from scipy import stats

    groups = [by] if isinstance(by, str) else list(by)
    for column in [*groups, y]:
        if column not in table:
            raise InputError(f"there is no column {column!r}; the table has {', '.join(map(str, table))}")
    if table[y].dtype.kind not in "biuf":
        raise InputError(f"the column {y!r} must hold numbers")
    if not 0 < level < 1:
        raise InputError(f"level is a share between 0 and 1, such as 0.95; got {level!r}")
    found = table.groupby(groups, sort=False, dropna=False, observed=True)[y].agg(["count", "mean", "sem"])
    half = found.pop("sem") * stats.t.ppf((1 + level) / 2, found["count"] - 1)
    return found.rename(columns={"count": "runs"}).assign(low=found["mean"] - half, high=found["mean"] + half)


def plot_intervals(
    table: "pd.DataFrame",
    x: str,
    y: str | Sequence[str],
    by: str | None = None,
    *,
    level: float = 0.95,
    log: bool = False,
    ax: "Axes | None" = None,
) -> "Axes":
    """Means of `y` at each `x`, with a bar for the interval and a dot for each run.

    There is a series for each value of the column `by`, or for each of several columns `y`. Numbers on the x
    axis are joined by lines, on a logarithmic scale if `log` is set.
    """
    from matplotlib import pyplot as plt

    columns = [y] if isinstance(y, str) else list(y)
    if table.empty or not columns:
        raise InputError("there is nothing to plot")
    for column in columns:
        mean_intervals(table, [x, by] if by else x, column, level)
    parts = list(table.groupby(by, sort=False, dropna=False, observed=True)) if by else [("", table)]
    series = [(name, rows, column) for name, rows in parts for column in columns]
    numeric = table[x].dtype.kind in "iuf" and table[x].notna().all()
    if log and not (numeric and table[x].min() > 0):
        raise InputError(f"a logarithmic axis needs positive numbers in the column {x!r}")
    values = sorted(table[x].unique()) if numeric else list(dict.fromkeys(map(str, table[x])))
    ticks = np.array(values, dtype=float) if numeric else np.arange(len(values), dtype=float)
    ticks = np.log(ticks) if log else ticks
    place = dict(zip(values, ticks))
    step = (np.diff(ticks).min() if len(ticks) > 1 else 1) * (0.2 if numeric else 0.6) / len(series)
    if ax is None:
        _, ax = plt.subplots()
    for number, (name, rows, column) in enumerate(series):
        shift = (number - (len(series) - 1) / 2) * step  # so that no bar hides another
        at = np.array([place[value if numeric else str(value)] for value in rows[x]]) + shift
        runs = rows[[column]].set_axis(["y"], axis=1).assign(x=np.exp(at) if log else at)
        found = mean_intervals(runs, "x", "y", level).sort_index()
        colour, marker = PALETTE[number % len(PALETTE)], "os^vDPX"[number % 7]
        label = ", ".join([str(name)] * bool(by) + [column] * (len(columns) > 1)).replace("$", r"\$")
        ax.plot(runs.x, runs.y, "o", color=colour, alpha=0.3, markersize=5.5, markeredgewidth=0)
        half, style = found.high - found["mean"], marker + "-" * int(numeric)
        ax.errorbar(
            found.index, found["mean"], half, fmt=style, color=colour, elinewidth=1, capsize=3, label=label
        )
    if log:
        ax.set_xscale("log")
        ax.minorticks_off()
    if not numeric:
        ax.set_xlim(-0.5, len(values) - 0.5)
    if not numeric or len(values) <= 10:
        labels = [f"{value:g}" if numeric else value for value in values]
        ax.set_xticks(np.exp(ticks) if log else ticks, labels, parse_math=False)
    ax.set_xlabel(x, parse_math=False)
    ax.set_ylabel(columns[0] if len(columns) == 1 else "", parse_math=False)
    if len(series) > 1:
        ax.legend(title=by.replace("$", r"\$") if by else None)
    return ax
