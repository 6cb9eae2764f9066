"""Numbers to be drawn, from wherever they were computed."""

from typing import Any

import numpy as np


def as_array(values: Any) -> np.ndarray:
    """A NumPy array of nested lists, of an array, or of a tensor on any device and with any gradient."""
    if hasattr(values, "detach"):  # asked by name, so that drawing does not import torch
        values = values.detach().float().cpu()
    return np.asarray(values)
