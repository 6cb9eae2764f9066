"""Attention weights as a heat map."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from nslab.errors import InputError
from nslab.viz.canvas.arrays import as_array

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def attention_map(
    weights: Any, source: Sequence[str], target: Sequence[str], *, title: str = "", ax: "Axes | None" = None
) -> "Axes":
    """A heat map of weights [target, source]: a row for each output, a column for each input."""
    from matplotlib import pyplot as plt

    grid = as_array(weights)  # [target, source]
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
