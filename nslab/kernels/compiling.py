"""Compiling a loop for the CPU. Importing this fails where numba is absent, or refuses a newer NumPy."""

from collections.abc import Callable
from typing import Any

import numba


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first use, and cache on disk.

    Functions that call each other must share a file: the cache notices a change only to a function's own.
    """
    try:
        return numba.njit(function, cache=True, nogil=True, error_model="numpy")
    except RuntimeError:  # there is no folder that the cache could be written to
        return numba.njit(function, nogil=True, error_model="numpy")
