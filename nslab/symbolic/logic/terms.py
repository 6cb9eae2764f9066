"""Terms: atoms (`str`), numbers, variables and compounds. They print as Prolog writes them."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from nslab.errors import InputError

MAX_DEPTH = 150
MAX_SIZE = 100_000

LIST = "[]"
AND = ","
OR = ";"
IF = ":-"
NOT = "\\+"
COMPARISONS = ("=", "\\=", "<", ">", "=<", ">=", "is")
NEGATIONS = ((NOT, 1), ("not", 1))
ANONYMOUS = "_#"
"""How the name of each `_` begins. No variable that is spelled out can have such a name."""

_LOOSENESS = {
    IF: 8,
    OR: 7,
    AND: 6,
    NOT: 5,
    **dict.fromkeys(COMPARISONS, 4),
    **dict.fromkeys(["+", "-"], 3),
    **dict.fromkeys(["*", "/", "\\"], 2),
    ":": 1,
}
"""The higher an operator's number, the more loosely it binds."""
_ESCAPES = str.maketrans({"\\": "\\\\", "'": "\\'", "\n": "\\n", "\t": "\\t"})


class Var(NamedTuple):
    """A variable. `copy` tells apart the variables of two uses of one rule."""

    name: str
    copy: int = 0

    def __repr__(self) -> str:
        if self.name.startswith(ANONYMOUS):
            return "_"
        if not self.copy:
            return self.name
        return f"{self.name}_{self.copy}".replace("-", "_")


@dataclass(frozen=True, slots=True, init=False, repr=False)
class Compound:
    """A functor with arguments. A list has the functor `[]`, and a conjunction `,`; both are flat."""

    functor: str
    args: tuple["Term", ...]
    depth: int = field(compare=False)
    size: int = field(compare=False)
    ground: bool = field(compare=False)
    """Whether it has no variables."""

    __match_args__ = ("functor", "args")

    def __init__(self, functor: str, args: Iterable["Term"]) -> None:
        if isinstance(args, str | Var):
            raise InputError(f"the arguments of {functor} must be in a list or a tuple: write [{args!r}]")
        args = tuple(args)
        depth = 0
        size = 1
        ground = True
        for arg in args:
            if type(arg) is Compound:
                depth = max(depth, arg.depth)
                size += arg.size
                ground = ground and arg.ground
            elif isinstance(arg, (str, int, float, Var)):
                size += 1
                ground = ground and type(arg) is not Var
            else:
                raise InputError(f"{functor} has an argument that is a {type(arg).__name__}, not a term")
        if depth >= MAX_DEPTH or size > MAX_SIZE:
            raise too_large()
        assign = object.__setattr__  # the class is frozen
        assign(self, "functor", functor)
        assign(self, "args", args)
        assign(self, "depth", depth + 1)
        assign(self, "size", size)
        assign(self, "ground", ground)

    def __repr__(self) -> str:
        return format_term(self)


Term: TypeAlias = str | int | float | Var | Compound


def too_large() -> InputError:
    return InputError(f"a term may be at most {MAX_DEPTH} levels deep, with {MAX_SIZE:,} parts")


def arguments(term: Term) -> tuple[Term, ...]:
    """A compound's arguments. Any other term has none."""
    return term.args if isinstance(term, Compound) else ()


def subterms(term: Term) -> Iterator[Term]:
    """The term and everything in it, in the order of writing."""
    pending = [term]
    while pending:
        term = pending.pop()
        yield term
        if isinstance(term, Compound):
            pending += reversed(term.args)


def variables(term: Term) -> tuple[Var, ...]:
    """Each variable once, in the order of writing."""
    return tuple(dict.fromkeys(part for part in subterms(term) if isinstance(part, Var)))


def conjuncts(term: Term) -> tuple[Term, ...]:
    """The goals of `a, b, c`, however they are bracketed. Any other term is a single goal."""
    if not isinstance(term, Compound) or term.functor != AND:
        return (term,)
    goals: list[Term] = []
    for arg in term.args:
        goals += conjuncts(arg)
    return tuple(goals)


def format_term(term: Term) -> str:
    """Text that `parse_term` reads back. Unlike `str`, it puts quotes round an atom that needs them."""
    return _format(term, _LOOSENESS[IF])


def _format(term: Term, loosest: int) -> str:
    """An operator that binds more loosely than `loosest` is put in brackets."""
    if isinstance(term, str):
        return _format_atom(term)
    if not isinstance(term, Compound):
        return repr(term)
    functor = term.functor
    args = term.args
    looseness = _LOOSENESS.get(functor, 0)
    if functor == NOT and len(args) == 1:
        text = f"{NOT} {_format(args[0], looseness)}"
    elif functor in (AND, OR) and len(args) > 1:
        text = f"{functor} ".join([_format(arg, looseness - 1) for arg in args])
    elif functor in _LOOSENESS and functor != NOT and len(args) == 2:
        groups_to_the_left = looseness <= _LOOSENESS["+"]
        left = _format(args[0], looseness if groups_to_the_left else looseness - 1)
        right = _format(args[1], looseness - 1)
        gap = " " if looseness >= _LOOSENESS["+"] else ""
        text = f"{left}{gap}{functor}{gap}{right}"
    else:
        inside = ", ".join([_format(arg, _LOOSENESS[AND] - 1) for arg in args])
        return f"[{inside}]" if functor == LIST else f"{_format(functor, 0)}({inside})"
    return f"({text})" if looseness > loosest else text


def _format_atom(atom: str) -> str:
    if re.fullmatch(r"[a-z]\w*", atom) and atom != "is":
        return atom
    return f"'{atom.translate(_ESCAPES)}'"
