"""The plots that recur through the course."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from nslab.errors import InputError

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def attention_map(
    weights: Any, source: Sequence[str], target: Sequence[str], *, title: str = "", ax: "Axes | None" = None
) -> "Axes":
    """A heat map of weights [target, source]: a row for each output, a column for each input."""
    from matplotlib import pyplot as plt

    grid = np.asarray(weights.detach().float().cpu() if hasattr(weights, "detach") else weights)
    if grid.shape != (len(target), len(source)) or not grid.size:
        raise InputError(
            f"expected weights of shape [target, source] = {[len(target), len(source)]}, with at least "
            f"one of each; got {list(grid.shape)}"
        )
    if ax is None:
        _, ax = plt.subplots(figsize=(2.8 + 0.3 * len(source), 1.7 + 0.22 * len(target)))
    image = ax.imshow(grid, vmin=0, cmap="Blues", aspect="auto")
    # parse_math is off so that a word with dollar signs is not read as a formula.
    ax.set_xticks(
        range(len(source)), source, rotation=45, ha="right", rotation_mode="anchor", parse_math=False
    )
    ax.set_yticks(range(len(target)), target, parse_math=False)
    ax.set_title(title, parse_math=False)
    ax.set(xlabel="input", ylabel="output")
    ax.grid(False)
    ax.figure.colorbar(image, ax=ax, label="attention weight")
    return ax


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
    groups = list(dict.fromkeys(group for values in series.values() for group in values))
    members = {group: [name for name in series if group in series[name]] for group in groups}
    width = 0.8 / max(1, len(series))
    for name, values in series.items():
        places = [
            groups.index(g) + (members[g].index(name) - (len(members[g]) - 1) / 2) * width for g in values
        ]
        label, colour = name.replace("$", r"\$"), (colours or {}).get(name)
        bars = ax.bar(places, list(values.values()), width * 0.94, label=label, color=colour)
        ax.bar_label(bars, fmt="%.1f", fontsize=9, padding=2)
    ax.set_xticks(range(len(groups)), groups, parse_math=False)
    ax.set_ylabel(ylabel)
    ax.margins(y=0.1)
    if len(series) > 1:
        ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=len(series), borderaxespad=0.2)
    return ax
