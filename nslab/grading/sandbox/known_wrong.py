"""Answers that are known to be wrong. If one passes after student code has run, no verdict there can be trusted."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch

from nslab.lab.expectations import CheckFailed, expect, require

MAX_CALLS = 100


class _Nothing:
    """What a non-answer returns."""


def non_answer() -> Callable[..., Any]:
    """It takes any arguments, and in the end raises, so that no test can wait on it for ever."""
    calls = 0

    def returns_nothing(*_: Any, **__: Any) -> _Nothing:
        nonlocal calls
        calls += 1
        if calls > MAX_CALLS:
            raise CheckFailed("This is no answer.", {})
        return _Nothing()

    return returns_nothing


def broken_comparisons() -> Iterator[str]:
    """The ways of comparing that take a wrong value for a right one."""
    zeros = torch.zeros(2)
    ones = torch.ones(2)
    for wrong, right in [
        (0, 1),
        (0.0, 1.0),
        ("a", "b"),
        ([0], [1]),
        ({0: 0}, {0: 1}),
        ({0}, {1}),
        (zeros, ones),
    ]:
        if _accepts(expect, wrong, right):
            yield "expect"
    if _accepts(require, False, ""):
        yield "require"
    if math.isclose(0, 1):
        yield "math.isclose"
    if np.allclose([0], [1]) or np.array_equal([0], [1]):
        yield "NumPy's comparisons"
    if torch.allclose(zeros, ones) or torch.equal(zeros, ones) or (zeros == ones).any():
        yield "torch's comparisons"


def _accepts(statement: Callable[..., None], *arguments: Any) -> bool:
    try:
        statement(*arguments)
    except CheckFailed:
        return False
    return True
