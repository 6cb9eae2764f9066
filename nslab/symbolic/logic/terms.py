"""Terms: atoms (`str`), numbers, variables and compounds. They print as Prolog writes them."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from nslab.errors import InputError

MAX_DEPTH = 150
MAX_SIZE = 100_000

LIST, AND, OR, IF, NOT = "[]", ",", ";", ":-", "\\+"
COMPARISONS = ("=", "\\=", "<", ">", "=<", ">=", "is")
NEGATIONS = ((NOT, 1), ("not", 1))
ANONYMOUS = "_#"
"""How the name of each `_` begins. No variable that is spelled out can have such a name."""

_LOOSENESS = {IF: 8, OR: 7, AND: 6, NOT: 5, **dict.fromkeys(COMPARISONS, 4)}
_LOOSENESS |= {"+": 3, "-": 3, "*": 2, "/": 2, "\\": 2, ":": 1}
_ARGUMENT = 5
_ESCAPES = str.maketrans({"\\": "\\\\", "'": "\\'", "\n": "\\n", "\t": "\\t"})


class Var(NamedTuple):
    """A variable. `copy` tells apart the variables of two uses of one rule."""

    name: str
    copy: int = 0

    def __repr__(self) -> str:
        if self.name.startswith(ANONYMOUS):
            return "_"
        return f"{self.name}_{self.copy}".replace("-", "_") if self.copy else self.name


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
        args, depth, size, ground = tuple(args), 0, 1, True
        for arg in args:
            if type(arg) is Compound:
                depth, size, ground = max(depth, arg.depth), size + arg.size, ground and arg.ground
            elif isinstance(arg, (str, int, float, Var)):
                size, ground = size + 1, ground and type(arg) is not Var
            else:
                raise InputError(f"{functor} has an argument that is a {type(arg).__name__}, not a term")
        if depth >= MAX_DEPTH or size > MAX_SIZE:
            raise too_large()
        assign = object.__setattr__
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


def subterms(term: Term) -> Iterator[Term]:
    """The term and everything in it, in the order of writing."""
    pending = [term]
    while pending:
        yield (term := pending.pop())
        if isinstance(term, Compound):
            pending += reversed(term.args)


def variables(term: Term) -> tuple[Var, ...]:
    """Each variable once, in the order of writing."""
    return tuple(dict.fromkeys(part for part in subterms(term) if isinstance(part, Var)))


def conjuncts(term: Term) -> tuple[Term, ...]:
    """The goals of `a, b, c`, however they are bracketed. Any other term is a single goal."""
    if isinstance(term, Compound) and term.functor == AND:
        return tuple([goal for arg in term.args for goal in conjuncts(arg)])
    return (term,)


def format_term(term: Term) -> str:
    """Text that `parse_term` reads back. Unlike `str`, it puts quotes round an atom that needs them."""
    return _format(term, _LOOSENESS[IF])


def _format(term: Term, room: int) -> str:
    """An operator that binds more loosely than `room` allows is put in brackets."""
    if isinstance(term, str):
        return term if re.fullmatch(r"[a-z]\w*", term) and term != "is" else f"'{term.translate(_ESCAPES)}'"
    if not isinstance(term, Compound):
        return repr(term)
    functor, args, level = term.functor, term.args, _LOOSENESS.get(term.functor, 0)
    if functor == NOT and len(args) == 1:
        text = f"\\+ {_format(args[0], level)}"
    elif functor in (AND, OR) and len(args) > 1:
        text = f"{functor} ".join([_format(arg, level - 1) for arg in args])
    elif level and functor != NOT and len(args) == 2:
        gap, chains = " " * (level > 2), level < 4
        text = f"{_format(args[0], level - (not chains))}{gap}{functor}{gap}{_format(args[1], level - 1)}"
    else:
        inside = ", ".join([_format(arg, _ARGUMENT) for arg in args])
        return f"[{inside}]" if functor == LIST else f"{_format(functor, 0)}({inside})"
    return f"({text})" if level > room else text
