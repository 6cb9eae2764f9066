"""SyntaxGym's prediction formulas, such as `[(7;%match%) < (7;%mismatch%)]`. They are parsed, never executed."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

from nslab.errors import InputError

MAX_LENGTH = 5_000
MAX_DEPTH = 30
TOLERANCE = 1e-3
"""How far apart the two sides of `=` may be."""

_GRAMMAR = r"""
    ?formula: side | side ("&" side)+ -> all | side ("|" side)+ -> any
    ?side: sum | sum RELATION sum -> compare
    ?sum: atom (SIGN atom)*
    ?atom: REGION -> region | SIGN? NUMBER -> number | "[" formula "]" | "(" formula ")"
    REGION.2: /\(\s*([0-9]{1,6}|\*)\s*;\s*%[^%]+%\s*\)/
    NUMBER: /[0-9]+(\.[0-9]*)?|\.[0-9]+/
    RELATION: "<" | ">" | "="
    SIGN: "+" | "-"
    %ignore /\s+/
"""

Surprisals = Mapping[str, Sequence[float]]
"""For each condition of an item, the surprisal of each region."""


class Prediction:
    """A claim about surprisals. `(7;%a%)` is that of region 7, counting from 1, in condition a; `*` is all regions."""

    def __init__(self, formula: str) -> None:
        self._tree = _parse(formula)
        self.formula = formula
        self._require(self._tree, claim=True)
        self.mentions = frozenset(_mention(node) for node in self._tree.find_data("region"))
        """The (region, condition) pairs that it refers to. The region is None for `*`."""

    def holds(self, surprisals: Surprisals) -> bool:
        for region, condition in self.mentions:
            if condition not in surprisals:
                raise InputError(f"the formula needs the condition {condition}; got {', '.join(surprisals)}")
            if region is not None and not 1 <= region <= len(surprisals[condition]):
                raise InputError(f"the formula needs region {region}, which {condition} does not have")
        return bool(_value(self._tree, surprisals))

    def _require(self, node: Any, *, claim: bool) -> None:
        """Check that & and | join claims, and that everything else works on numbers."""
        is_claim = node.data in ("all", "any", "compare")
        if is_claim != claim:
            found = "a number where a comparison" if claim else "a comparison where a number"
            raise InputError(f"the formula {self.formula!r} has {found} should be")
        for child in node.children:
            if not isinstance(child, str):
                self._require(child, claim=node.data in ("all", "any"))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Prediction) and self._tree == other._tree

    def __hash__(self) -> int:
        return hash(self._tree)

    def __repr__(self) -> str:
        return f"Prediction({self.formula!r})"


def _parse(formula: str) -> Any:
    from lark import UnexpectedInput, UnexpectedToken

    if len(formula) > MAX_LENGTH or _bracket_depth(formula) > MAX_DEPTH:
        raise InputError(f"a formula may have {MAX_LENGTH:,} characters, and brackets {MAX_DEPTH} deep")
    try:
        return _parser().parse(formula)
    except UnexpectedInput as error:
        if isinstance(error, UnexpectedToken) and error.token.type == "$END":
            problem = "ends too soon"
        else:
            problem = f"goes wrong at character {(error.pos_in_stream or 0) + 1}"
        advice = "; put brackets between & and |" if "&" in formula and "|" in formula else ""
        raise InputError(f"the formula {formula!r} {problem}{advice}") from None


def _bracket_depth(formula: str) -> int:
    depth = 0
    deepest = 0
    for character in formula:
        if character in "([":
            depth += 1
            deepest = max(deepest, depth)
        elif character in ")]":
            depth -= 1
    return deepest


@cache
def _parser() -> Any:
    from lark import Lark

    return Lark(_GRAMMAR, start="formula", parser="lalr")


def _mention(node: Any) -> tuple[int | None, str]:
    """The parts of `(7;%match%)`."""
    number, _, condition = node.children[0].strip("()").partition(";")
    region = None if number.strip() == "*" else int(number)
    return region, condition.strip().strip("%")


def _value(node: Any, surprisals: Surprisals) -> Any:
    if node.data == "region":
        region, condition = _mention(node)
        return sum(surprisals[condition]) if region is None else surprisals[condition][region - 1]
    if node.data == "number":
        return float("".join(node.children))
    parts: list[Any] = [part if isinstance(part, str) else _value(part, surprisals) for part in node.children]
    if node.data == "sum":
        first = parts[0]
        signs = parts[1::2]
        terms = parts[2::2]
        return first + sum(term if sign == "+" else -term for sign, term in zip(signs, terms))
    if node.data == "compare":
        left, relation, right = parts
        if relation == "=":
            return abs(left - right) <= TOLERANCE
        return left < right if relation == "<" else left > right
    return all(parts) if node.data == "all" else any(parts)
