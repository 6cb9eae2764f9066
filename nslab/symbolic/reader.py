"""Reading terms as Prolog writes them, with a fixed set of operators."""

import math
import re
from functools import cache
from typing import Any, NamedTuple

from lark import Lark, Token, Transformer, UnexpectedInput, UnexpectedToken, v_args

from nslab.errors import InputError
from nslab.files import StrPath, read_text
from nslab.symbolic.logic.terms import AND, ANONYMOUS, LIST, NOT, OR, Compound, Term, Var

# A chain of rules, from the loosest operator to the tightest.
_GRAMMAR = r"""
    one: clause END?
    many: (ended | directive)*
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

    // A directive may use any operator, so only its shape is checked: that is enough to tell where it ends.
    directive: IF PREFIX? _operand (SYMBOL+ _operand)* END
    _operand: WORD | QUOTED | (FUNCTOR | OPEN) (_operand | SYMBOL)* CLOSE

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
    PREFIX.3: /(discontiguous|dynamic|initialization|meta_predicate|multifile|public|table)\s/
    WORD: /\w+/
    SYMBOL: /[^\w\s'"()\[\].]|\.(?![\s%]|\Z)/
    OPEN: /[(\[]/
    CLOSE: /[)\]]/
    COMMENT.4: /%[^\r\n]*/ | /\/\*[\s\S]*?\*\//
    %ignore COMMENT
    %ignore /\s+/
"""
_DECLARATIONS = {
    "discontiguous",
    "dynamic",
    "encoding",
    "ensure_loaded",
    "initialization",
    "meta_predicate",
    "module",
    "multifile",
    "op",
    "public",
    "set_prolog_flag",
    "style_check",
    "table",
    "use_module",
}
"""Directives that cannot be mistaken for the body of a rule."""
_ADDING_CLAUSES = {"assert", "asserta", "assertz", "consult", "include", "["}
"""Directives by which Prolog would learn facts or rules that are not clauses of the text."""
_MAX_DIGITS = 400
_UNESCAPED = {"n": "\n", "t": "\t", "\\": "\\", "'": "'", '"': '"', "`": "`"}


class _Directive(NamedTuple):
    name: str
    """Its first word, or else its opening bracket."""


def parse_term(text: str) -> Term:
    """One term. The full stop after it is optional."""
    return _parse(text, "one")


def parse_terms(text: str) -> list[Term]:
    """Terms that each end in a full stop. Comments and directives (`:- ...`) are passed over.

    A directive is refused if passing over it could lose a clause, or the body of one.
    """
    return [term for _, term in _parse_clauses(text)]


def numbered_terms(path: StrPath) -> list[tuple[int, Term]]:
    """Each term in a file, after the number of the line on which it ends."""
    return _parse_clauses(read_text(path), source=f"{path}, ")


def has_comment(text: str) -> bool:
    """Whether a comment begins anywhere outside quotes."""
    unquoted = re.sub(_parser().get_terminal("QUOTED").pattern.to_regexp(), " ", text)
    return "%" in unquoted or "/*" in unquoted


def _parse_clauses(text: str, source: str = "") -> list[tuple[int, Term]]:
    clauses = []
    follows_a_clause = False
    for line, item in _parse(text, "many", source):
        if not isinstance(item, _Directive):
            clauses.append((line, item))
        elif item.name in _ADDING_CLAUSES:
            raise InputError(
                f"{source}line {line}: directives are not run, so what this one adds would be missing; "
                "write those facts and rules out"
            )
        elif follows_a_clause and item.name not in _DECLARATIONS:
            raise InputError(
                f"{source}line {line}: ':- {item.name}' has no head; "
                "if it is the body of a rule, remove the full stop before it"
            )
        follows_a_clause = not isinstance(item, _Directive)
    return clauses


def _parse(text: str, start: str, source: str = "") -> Any:
    """Parse from one of the grammar's rules. `source` goes before the line number in an error."""
    if not isinstance(text, str):
        raise InputError(f"expected the text of a term; got a {type(text).__name__}")
    parser = _parser().parse_interactive(text, start)
    line = 1
    blanks = 0
    try:
        for token in parser.iter_parse():
            line = token.line or line
            if token.type == "END":
                blanks = 0
            elif token == "_":  # each is a variable of its own
                blanks += 1
                token.value = f"{ANONYMOUS}{blanks}"
        return parser.feed_eof()
    except UnexpectedInput as error:
        raise InputError(source + _explain(error, text, line)) from None
    except InputError as error:
        raise InputError(f"{source}line {line}: {error}") from None


def _explain(error: UnexpectedInput, text: str, last_line: int) -> str:
    if isinstance(error, UnexpectedToken) and error.token.type == "$END":
        return f"line {last_line}: the text ends too soon; is a closing bracket or a full stop missing?"
    start = error.pos_in_stream or 0
    found = text[start : start + 30].partition("\n")[0]
    return f"line {error.line}, column {error.column}: did not expect {found!r}; {_advice(found)}"


def _advice(found: str) -> str:
    if found.startswith(("|", "!")):
        return "list tails and the cut are not supported"
    if found.startswith(("‘", "’", "“", "”")):
        return "use straight quotes"
    return "look for a missing comma, bracket, quote or full stop"


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr", start=["one", "many"], transformer=_TermBuilder())


@v_args(inline=True)
class _TermBuilder(Transformer):
    """Lark calls these as it reduces, so that nothing recurses on a term's depth."""

    def one(self, term: Term, _end: Token | None = None) -> Term:
        return term

    def many(self, *items: tuple[int, Term | _Directive]) -> list[tuple[int, Term | _Directive]]:
        return list(items)

    def directive(self, neck: Token, first: Token, *_rest: Token) -> tuple[int | None, _Directive]:
        name = first.removesuffix("(") if first.type == "FUNCTOR" else first.strip()
        return neck.line, _Directive(name)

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
        return Var(token.value) if _is_variable(token) else token.value

    def quoted(self, token: str) -> str:
        quote = token[0]

        def unescape(escape: re.Match[str]) -> str:
            if escape[0] == 2 * quote:
                return quote
            return _UNESCAPED.get(escape[1], escape[0])  # an unknown escape stays as it is written

        return re.sub(rf"\\(.)|{quote}{quote}", unescape, token[1:-1])

    def number(self, token: Token) -> Term:
        if len(token) > _MAX_DIGITS or not math.isfinite(float(token)):
            raise InputError(f"the number {token[:20]} is too large")
        digits = token.lower().partition("e")[0]
        if float(token) == 0 and digits.strip("-.0"):
            raise InputError(f"the number {token[:20]} is too small to tell from 0")
        return int(token) if token.lstrip("-").isdigit() else float(token)

    def compound(self, opening: Token, *args: Term) -> Term:
        name = opening.removesuffix("(")
        if _is_variable(name):
            raise InputError(
                f"{name} is a variable, so it cannot have arguments; begin it with a small letter"
            )
        if name.startswith(("'", '"')):
            name = self.quoted(name)
        return Compound(name, args)


def _is_variable(name: str) -> bool:
    return name[0] == "_" or name[0].isupper()
