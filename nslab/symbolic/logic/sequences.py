"""Terms as sequences of tokens, for a network to read or write."""

from collections.abc import Iterable

from nslab.symbolic.logic.terms import AND, Compound, Term, format_term
from nslab.symbolic.reader import parse_term


def term_to_tokens(term: Term) -> tuple[str, ...]:
    """A token for each constant and variable, `f(` to open a compound and `)` to close it. No commas."""
    if not isinstance(term, Compound) or not term.args:
        return (format_term(term),)
    opening = "(" if term.functor == AND and len(term.args) > 1 else f"{format_term(term.functor)}("
    return (opening, *[token for arg in term.args for token in term_to_tokens(arg)], ")")


def term_from_tokens(tokens: Iterable[str]) -> Term:
    """The term again. Tokens that spell no term, or several, raise `InputError`."""
    text, depth, first = [], 0, True
    for token in tokens:
        text.append(token if first or token == ")" else f", {token}" if depth else f" {token}")
        first = token.endswith("(")
        depth += first - (token == ")")
    return parse_term("".join(text))
