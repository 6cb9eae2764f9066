"""Terms as sequences of tokens, for a network to read or write."""

from collections.abc import Iterable

from nslab.errors import InputError
from nslab.symbolic.logic.terms import AND, Compound, Term, format_term
from nslab.symbolic.reader import has_comment, parse_term


def term_to_tokens(term: Term) -> tuple[str, ...]:
    """A token for each constant and variable, `f(` to open a compound and `)` to close it. No commas."""
    if not isinstance(term, Compound) or not term.args:
        return (format_term(term),)
    is_conjunction = term.functor == AND and len(term.args) > 1
    tokens = ["(" if is_conjunction else f"{format_term(term.functor)}("]
    for arg in term.args:
        tokens += term_to_tokens(arg)
    tokens.append(")")
    return tuple(tokens)


def term_from_tokens(tokens: Iterable[str]) -> Term:
    """The term again. Tokens that spell no term, or several, raise `InputError`."""
    text = ""
    depth = 0
    is_first = True  # in the text, or in its brackets
    for token in tokens:
        if not is_first and token != ")":
            text += ", " if depth else " "
        text += token
        is_first = token.endswith("(")
        if is_first:
            depth += 1
        elif token == ")":
            depth -= 1
    if has_comment(text):
        raise InputError(f"a token begins a comment, so those after it would be lost: {text[:60]}")
    return parse_term(text)
