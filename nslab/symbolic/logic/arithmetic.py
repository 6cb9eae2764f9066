"""The numbers that `is` and the comparisons work on."""

import operator
from collections.abc import Callable

from nslab.errors import InputError
from nslab.symbolic.logic.terms import Compound, Term, Var, format_term

LARGEST = 1e300

ORDERINGS = {"<": operator.lt, ">": operator.gt, "=<": operator.le, ">=": operator.ge}
_OPERATIONS: dict[str, Callable[[float, float], float]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
}


def evaluate(term: Term) -> float:
    """The value of a number, or of an expression in + - * and /."""
    if isinstance(term, int | float):
        return term
    if isinstance(term, Var):
        raise InputError(f"{term} has no value yet; put the goal that finds it before the arithmetic")
    if not isinstance(term, Compound) or term.functor not in _OPERATIONS or len(term.args) != 2:
        raise InputError(f"{format_term(term)} is not a number")
    left = evaluate(term.args[0])
    right = evaluate(term.args[1])
    if term.functor == "/" and right == 0:
        raise InputError(f"{term} divides by zero")
    value = _OPERATIONS[term.functor](left, right)
    if not abs(value) <= LARGEST:  # so written that NaN is refused too
        raise InputError(f"a result of arithmetic is larger than {LARGEST}")
    return value
