"""Words in files of Prolog terms."""

from nslab.errors import InputError
from nslab.symbolic import Term


def as_word(term: Term) -> str:
    """An atom or a whole number. A decimal is refused, since its spelling is lost: 1.50 is read as 1.5."""
    if not isinstance(term, str | int):
        raise InputError(f"{term} is not a word; put it in quotes")
    return str(term)
