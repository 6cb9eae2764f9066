"""Checking a decoder's arguments."""

import numpy as np

from nslab.errors import InputError
from nslab.models.rnng.base import RNNG


def require_model(model: object, kind: type[RNNG], caller: str) -> None:
    if not isinstance(model, kind):
        raise TypeError(f"{caller} needs a {kind.__name__}; got a {type(model).__name__}")


def require_positive(**numbers: int) -> None:
    for name, number in numbers.items():
        if not isinstance(number, int | np.integer) or number < 1:
            raise InputError(f"{name} must be a whole number, 1 or more; got {number!r}")
