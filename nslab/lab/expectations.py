"""The statements that a check is written with."""

import math
import pprint
from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

_MAX_SHOWN_CHARACTERS = 900


class CheckFailed(AssertionError):
    """A student's code gave a wrong result."""

    def __init__(self, problem: str, details: Mapping[str, str]) -> None:
        super().__init__("\n".join([problem, *(f"{label}: {value}" for label, value in details.items())]))
        self.problem = problem
        self.details = dict(details)


def expect(
    obtained: Any,
    expected: Any,
    *,
    given: Any = None,
    hint: str = "",
    mistakes: Iterable[tuple[Any, str]] = (),
    tolerance: float = 1e-5,
) -> None:
    """Fail unless the values agree: shapes first, then numbers within a tolerance. A list equals a tuple.

    `given` is the input to show. `mistakes` pairs the results of known mistakes with what to say about
    each; `hint` is said when none of them matches.
    """
    problem = _difference(obtained, expected, tolerance)
    if not problem:
        return
    likely = next((advice for value, advice in mistakes if not _difference(obtained, value, tolerance)), "")
    if obtained is None:
        likely = likely or "Is a `return` missing?"
    details = {"expected": describe(expected), "obtained": describe(obtained)}
    raise CheckFailed(f"{problem} {likely or hint}".strip(), _given(given) | details)


def require(condition: Any, problem: str, *, given: Any = None, obtained: Any = None) -> None:
    """Fail unless a property holds. `problem` says what should have been true."""
    if not condition:
        details = {} if obtained is None else {"obtained": describe(obtained)}
        raise CheckFailed(problem, _given(given) | details)


def expect_gradients(obtained: Any, expected: Any, **inputs: Any) -> None:
    """Fail unless two results, computed from the same named tensors, send the same gradients back to them."""
    import torch

    advice = "`torch.tensor(...)`, `.item()`, `.detach()` and NumPy all cut a result off from its inputs."
    advice += " So does `clamp`, wherever it changes a value."
    require(getattr(obtained, "requires_grad", False), f"No gradient can flow back from the result. {advice}")
    upstream = torch.randn_like(expected)
    tensors = list(inputs.values())

    def gradients(result: Any) -> tuple[Any, ...]:
        return torch.autograd.grad(result, tensors, upstream, retain_graph=True, materialize_grads=True)

    for name, theirs, ours in zip(inputs, gradients(obtained), gradients(expected)):
        hint = f"The result is right, but this is its gradient with respect to `{name}`. {advice}"
        expect(theirs, ours, hint=hint, tolerance=1e-3)


def describe(value: Any) -> str:
    """A value as a student should see it, cut short if it is long."""
    if _is_array(value):
        array = _as_array(value)
        text = np.array2string(array, precision=3, suppress_small=True, separator=", ", threshold=80)
        text += f"  (shape {list(array.shape)})" if array.ndim else ""
    else:
        text = pprint.pformat(value, width=90, compact=True, sort_dicts=False)
    return text if len(text) <= _MAX_SHOWN_CHARACTERS else text[:_MAX_SHOWN_CHARACTERS] + " ..."


def _given(given: Any) -> dict[str, str]:
    if given is None:
        return {}
    if isinstance(given, Mapping):
        return {str(name): describe(value) for name, value in given.items()}
    return {"input": given if isinstance(given, str) else describe(given)}


def _is_array(value: Any) -> bool:
    return hasattr(value, "__array__") and hasattr(value, "shape") and not isinstance(value, np.generic)


def _as_array(value: Any) -> np.ndarray:
    return np.asarray(value.detach().cpu() if hasattr(value, "detach") else value)


def _difference(obtained: Any, expected: Any, tolerance: float) -> str:
    """A sentence on how the values differ, or "" if they agree."""
    wrong_kind = f"Expected a {type(expected).__name__}, but got a {type(obtained).__name__}."
    if _is_array(expected):
        if not _is_array(obtained) and (expected.shape or not isinstance(obtained, Real)):
            return wrong_kind
        return _array_difference(_as_array(obtained), _as_array(expected), tolerance)
    if _is_array(obtained):
        if obtained.shape:
            return wrong_kind
        obtained = obtained.item()
    if isinstance(expected, list | tuple):
        is_sequence = isinstance(obtained, list | tuple)
        return _sequence_difference(obtained, expected, tolerance) if is_sequence else wrong_kind
    if isinstance(expected, Mapping):
        is_mapping = isinstance(obtained, Mapping)
        return _mapping_difference(obtained, expected, tolerance) if is_mapping else wrong_kind
    if isinstance(expected, float) and isinstance(obtained, Real):
        agree = math.isclose(obtained, expected, rel_tol=tolerance, abs_tol=tolerance)
    else:
        agree = obtained == expected
    if agree and _equals_everything(obtained) and not _equals_everything(expected):
        return "The result would pass any comparison, so it is no answer."
    return "" if agree else "The result is not the expected one."


def _equals_everything(value: Any) -> bool:
    try:
        return bool(value == object())
    except (AttributeError, TypeError):  # its `__eq__` takes only its own kind
        return False


def _sequence_difference(obtained: Sequence[Any], expected: Sequence[Any], tolerance: float) -> str:
    if len(obtained) != len(expected):
        items = "item" if len(expected) == 1 else "items"
        return f"Expected {len(expected)} {items}, but got {len(obtained)}."
    for theirs, ours in zip(obtained, expected):
        problem = _difference(theirs, ours, tolerance)
        if problem:
            return problem
    return ""


def _mapping_difference(obtained: Mapping[Any, Any], expected: Mapping[Any, Any], tolerance: float) -> str:
    for key in expected:
        if key not in obtained:
            return f"The keys differ: {key!r:.60} is missing."
    for key in obtained:
        if key not in expected:
            return f"The keys differ: {key!r:.60} should not be there."
    return _sequence_difference([obtained[key] for key in expected], list(expected.values()), tolerance)


def _array_difference(obtained: np.ndarray, expected: np.ndarray, tolerance: float) -> str:
    if obtained.shape != expected.shape:
        return f"The shape should be {list(expected.shape)}, but it is {list(obtained.shape)}."
    if obtained.dtype.kind != expected.dtype.kind and expected.dtype.kind in "bi":
        return f"The elements should be of type {expected.dtype}, but they are {obtained.dtype}."
    slack = tolerance if expected.dtype.kind in "fc" else 0
    wrong = ~np.isclose(obtained, expected, rtol=slack, atol=slack, equal_nan=True)
    if not wrong.any():
        return ""
    if wrong.ndim == 0:
        return "The value differs."
    return f"The values differ, first at {np.argwhere(wrong)[0].tolist()}."
