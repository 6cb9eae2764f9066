"""Categories: atoms such as NP and S[dcl], and functors such as (S\\NP)/NP."""

import re
from typing import NamedTuple, TypeAlias

from nslab.errors import InputError

FORWARD = "/"
BACKWARD = "\\"
VARIABLE = "X"
"""The feature that stands for any other, as in S[X]/(S[X]\\NP)."""
MAX_LENGTH = 300

_OPEN = ("", VARIABLE)
"""The features that match any other."""
_ATOM = re.compile(r"([A-Za-z]+|[,.;:])(?:\[(\w+)\])?")
_TOKEN = re.compile(rf"{_ATOM.pattern}|\S")  # any other character is a token too, so that none is passed over
_END = ""


class Atom(NamedTuple):
    name: str
    feature: str = ""

    def __repr__(self) -> str:
        return f"{self.name}[{self.feature}]" if self.feature else self.name


class Functor(NamedTuple):
    """What gives `result` once it has found `argument`: on its right if `slash` is `/`, else on its left."""

    result: "Category"
    slash: str
    argument: "Category"

    def __repr__(self) -> str:
        return f"{_bracketed(self.result)}{self.slash}{_bracketed(self.argument)}"


Category: TypeAlias = Atom | Functor


def _bracketed(side: Category) -> str:
    return f"({side})" if isinstance(side, Functor) else str(side)


def category(text: str) -> Category:
    """Read a category as CCGbank writes it. Slashes group to the left: S\\NP/NP is (S\\NP)/NP."""
    if not isinstance(text, str):
        raise InputError(f"expected the text of a category; got a {type(text).__name__}")
    if len(text) > MAX_LENGTH:
        raise InputError(f"a category has at most {MAX_LENGTH} characters; this one has {len(text):,}")
    tokens = (match[0] for match in _TOKEN.finditer(text))

    def refuse(wanted: str, found: str) -> InputError:
        got = "the end" if found == _END else repr(found)
        return InputError(f"{text!r} is not a category: expected {wanted}, but found {got}")

    def read_operand() -> Category:
        token = next(tokens, _END)
        if token == "(":
            return read_until(")")
        atom = _ATOM.fullmatch(token)
        if not atom:
            raise refuse("a name such as NP", token)
        name, feature = atom.groups(default="")
        return Atom(name, feature)

    def read_until(closing: str) -> Category:
        built = read_operand()
        token = next(tokens, _END)
        while token in (FORWARD, BACKWARD):
            built = Functor(built, token, read_operand())
            token = next(tokens, _END)
        if token != closing:
            raise refuse("a slash" if closing == _END else "a slash or a closing bracket", token)
        return built

    return read_until(_END)


def matches(wanted: Category, found: Category) -> bool:
    """Whether two categories are the same, but for features that one of them leaves open."""
    if isinstance(wanted, Functor) and isinstance(found, Functor):
        return (
            wanted.slash == found.slash
            and matches(wanted.result, found.result)
            and matches(wanted.argument, found.argument)
        )
    if isinstance(wanted, Atom) and isinstance(found, Atom):
        if wanted.name != found.name:
            return False
        return wanted.feature == found.feature or wanted.feature in _OPEN or found.feature in _OPEN
    return False


def atoms(whole: Category) -> list[Atom]:
    """The atoms of a category, from left to right."""
    if isinstance(whole, Atom):
        return [whole]
    return atoms(whole.result) + atoms(whole.argument)
