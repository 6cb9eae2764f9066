"""The rules that join two neighbouring categories."""

from functools import lru_cache

from nslab.errors import InputError
from nslab.symbolic.ccg.categories import (
    BACKWARD,
    FORWARD,
    VARIABLE,
    Atom,
    Category,
    Functor,
    atoms,
    matches,
)

COMPOSITIONS = (">B", "<B", ">Bx", "<Bx")

_CONJUNCTIONS = (Atom("conj"), Atom(","))
_PUNCTUATION = (Atom(","), Atom("."), Atom(";"), Atom(":"))


@lru_cache(maxsize=2**16)
def combine(left: Category, right: Category) -> tuple[tuple[str, Category], ...]:
    """Each rule that joins two categories, with its result.

    Application is `>` and `<`; composition is `>B` and `<B`, with an `x` if the slashes cross. `conj` turns
    a conjunction and X into X\\X, and `rp` absorbs a punctuation mark on the right.
    """
    for side in (left, right):
        if not isinstance(side, Atom | Functor):
            raise InputError(f"expected a category, such as ccg.category('NP'); got {side!r:.60}")
    found: list[tuple[str, Category]] = []
    if isinstance(left, Functor) and left.slash == FORWARD:
        found += _apply_or_compose(">", left, right)
    if isinstance(right, Functor) and right.slash == BACKWARD:
        found += _apply_or_compose("<", right, left)
    if right in _PUNCTUATION:
        found.append(("rp", left))
    elif left in _CONJUNCTIONS and right not in _CONJUNCTIONS:
        found.append(("conj", Functor(right, BACKWARD, right)))
    return tuple(found)


def _apply_or_compose(arrow: str, functor: Functor, neighbour: Category) -> list[tuple[str, Category]]:
    """What a functor makes of the neighbour on the side at which it looks."""
    found = []
    if matches(functor.argument, neighbour):
        found.append((arrow, _result(functor, neighbour)))
    if isinstance(neighbour, Functor) and matches(functor.argument, neighbour.result):
        rule = f"{arrow}B" if neighbour.slash == functor.slash else f"{arrow}Bx"
        result = _result(functor, neighbour.result)
        found.append((rule, Functor(result, neighbour.slash, neighbour.argument)))
    return found


def _result(functor: Functor, argument: Category) -> Category:
    """The functor's result, with any feature that the argument settles."""
    if functor.result == functor.argument:  # a modifier hands on the features of what it modifies
        return argument
    for wanted, given in zip(atoms(functor.argument), atoms(argument)):
        if wanted.feature == VARIABLE:
            return _bind(functor.result, given.feature)
    return functor.result


def _bind(whole: Category, feature: str) -> Category:
    """The category with this feature in place of each `VARIABLE`."""
    if isinstance(whole, Functor):
        return Functor(_bind(whole.result, feature), whole.slash, _bind(whole.argument, feature))
    return Atom(whole.name, feature) if whole.feature == VARIABLE else whole
