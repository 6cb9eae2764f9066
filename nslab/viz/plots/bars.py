"""Scores as groups of bars."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from nslab.viz.canvas.style import without_maths

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def grouped_bars(
    series: Mapping[str, Mapping[str, float]],
    ylabel: str,
    *,
    colours: Mapping[str, Any] | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Bars labelled with their values, from `series[legend entry][group]`. A series may lack a group."""
    from matplotlib import pyplot as plt

    if ax is None:
        _, ax = plt.subplots()
    colours = colours or {}
    members: dict[str, list[str]] = {}  # for each group, the series that have a bar in it
    for name, values in series.items():
        for group in values:
            members.setdefault(group, []).append(name)
    groups = list(members)
    slot_width = 0.8 / max(1, len(series))
    for name, values in series.items():
        xs = []
        for group in values:
            slots_from_centre = members[group].index(name) - (len(members[group]) - 1) / 2
            xs.append(groups.index(group) + slots_from_centre * slot_width)
        heights = list(values.values())
        bars = ax.bar(xs, heights, slot_width * 0.94, label=without_maths(name), color=colours.get(name))
        ax.bar_label(bars, fmt="%.1f", fontsize=9, padding=2)
    ax.set_xticks(range(len(groups)), groups, parse_math=False)
    ax.set_ylabel(ylabel)
    ax.margins(y=0.1)
    if len(series) > 1:
        ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=len(series), borderaxespad=0.2)
    return ax
