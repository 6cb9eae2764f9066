"""Reading terms as Prolog writes them, with a fixed set of operators."""

import math
import re
from collections.abc import Iterator
from functools import cache
from itertools import count
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedInput, v_args

from nslab.errors import InputError
from nslab.files import StrPath, read_text
from nslab.symbolic.logic.terms import AND, ANONYMOUS, LIST, NOT, OR, Compound, Term, Var

# A chain of rules, from the loosest operator to the tightest.
_GRAMMAR = r"""
    one: clause END?
    many: (ended | _DIRECTIVE)*
    ended: clause END
    ?clause: either | either IF either -> infix
    ?either: both (";" both)*
    ?both: goal ("," goal)*
    ?goal: comparison | "\\+" goal -> negation
    ?comparison: sum | sum COMPARE sum -> infix
    ?sum: product | sum PLUS product -> infix
    ?product: feature | product TIMES feature -> infix
    ?feature: simple | feature COLON simple -> infix
    ?simple: (NAME | MARKS) -> name
        | QUOTED -> quoted
        | NUMBER -> number
        | FUNCTOR goal ("," goal)* ")" -> compound
        | "[" (goal ("," goal)*)? "]" -> items
        | "(" clause ")"

    QUOTED: /'(?:[^'\\\n]|\\.|'')*'/ | /"(?:[^"\\\n]|\\.|"")*"/
    NAME: /[^\W\d]\w*/
    MARKS: /[?@#$&^~]+/
    FUNCTOR.2: (NAME | QUOTED) "("
    NUMBER: /-?[0-9]+(\.[0-9]+)?([eE][+-]?[0-9]+)?/
    IF.2: ":-"
    COMPARE.3: /=<|>=|\\=|[=<>]|is\b/
    PLUS: /[+-]/
    TIMES: /[*\/\\]/
    COLON: ":"
    END: /\.(?=[\s%]|\Z)/
    _DIRECTIVE: /:-(?:'(?:[^'\\\n]|\\.)*'|[^'])*?\.(?=[\s%]|\Z)/
    COMMENT.4: /%[^\n]*/ | /\/\*[\s\S]*?\*\//
    %ignore COMMENT
    %ignore /\s+/
"""
_UNESCAPED = {"n": "\n", "t": "\t", "\\": "\\", "'": "'", '"': '"', "`": "`"}


def parse_term(text: str) -> Term:
    """One term. The full stop after it is optional."""
    return _parse(text, "one", "")


def parse_terms(text: str) -> list[Term]:
    """Terms that each end in a full stop. Comments and directives (`:- ...`) are passed over."""
    return [term for _, term in _parse(text, "many", "")]


def numbered_terms(path: StrPath) -> list[tuple[int, Term]]:
    """Each term in a file, after the number of the line on which it ends."""
    return _parse(read_text(path), "many", f"{path}, ")


def _parse(text: str, start: str, place: str) -> Any:
    if not isinstance(text, str):
        raise InputError(f"expected the text of a term; got a {type(text).__name__}")
    parser, line = _parser().parse_interactive(text, start), 1
    blanks: Iterator[int] = count(1)
    try:
        for token in parser.iter_parse():
            line = token.line or line
            if token.type == "END":
                blanks = count(1)
            elif token == "_":  # each is a variable of its own
                token.value = f"{ANONYMOUS}{next(blanks)}"
        return parser.feed_eof()
    except UnexpectedInput as error:
        if getattr(getattr(error, "token", None), "type", "") == "$END":
            problem = "the text ends too soon; is a closing bracket or a full stop missing?"
            raise InputError(f"{place}line {line}: {problem}") from None
        found = text[error.pos_in_stream or 0 :][:30].split("\n")[0]
        raise InputError(
            f"{place}line {error.line}, column {error.column}: did not expect {found!r}; {_advice(found)}"
        ) from None
    except InputError as error:
        raise InputError(f"{place}line {line}: {error}") from None


def _advice(found: str) -> str:
    if found.startswith(("|", "!")):
        return "list tails and the cut are not supported"
    if found.startswith(("‘", "’", "“", "”")):
        return "use straight quotes"
    return "look for a missing comma, bracket, quote or full stop"


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr", start=["one", "many"], transformer=_Build())


@v_args(inline=True)
class _Build(Transformer):
    """Lark calls these as it reduces, so that nothing recurses on a term's depth."""

    def one(self, term: Term, _end: Token | None = None) -> Term:
        return term

    def many(self, *terms: tuple[int, Term]) -> list[tuple[int, Term]]:
        return list(terms)

    def ended(self, term: Term, end: Token) -> tuple[int | None, Term]:
        return end.line, term

    def infix(self, left: Term, operator: Token, right: Term) -> Term:
        return Compound(operator.value, (left, right))

    def either(self, *goals: Term) -> Term:
        return Compound(OR, goals)

    def both(self, *goals: Term) -> Term:
        return Compound(AND, goals)

    def negation(self, goal: Term) -> Term:
        return Compound(NOT, (goal,))

    def items(self, *items: Term) -> Term:
        return Compound(LIST, items)

    def name(self, token: Token) -> Term:
        return Var(token.value) if token[0] == "_" or token[0].isupper() else token.value

    def quoted(self, token: str) -> str:
        quote = token[0]
        return re.sub(rf"\\(.)|{quote}{quote}", lambda m: _UNESCAPED.get(m[1] or quote, m[0]), token[1:-1])

    def number(self, token: Token) -> Term:
        if len(token) > 400 or not math.isfinite(float(token)):
            raise InputError(f"the number {token[:20]} is too large")
        return int(token) if token.lstrip("-").isdigit() else float(token)

    def compound(self, opening: Token, *args: Term) -> Term:
        name = opening[:-1]
        if name[0] == "_" or name[0].isupper():
            raise InputError(
                f"{name} is a variable, so it cannot have arguments; begin it with a small letter"
            )
        return Compound(self.quoted(name) if name[0] in "'\"" else name, args)
