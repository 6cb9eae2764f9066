"""Finding people and groups by name, in any script, with one look-up for each."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Hashable
from typing import Generic, TypeVar

from nslab.tables import squeezed

T = TypeVar("T", bound=Hashable)

_MAX_ROTATIONS = 8
_APOSTROPHES = "'’ʼ`"
_LATIN_ACCENT = re.compile("(?<=[a-z])[\u0300-\u036f]+")
_STROKED_LETTERS = str.maketrans("øłđħ", "oldh")
_BROWSERS_COPY = re.compile(r" ?\(\d+\)$")


class NameIndex(Generic[T]):
    """A name finds what is spelled the same; failing that, what has the same words in any order."""

    def __init__(self) -> None:
        self._exact: dict[str, set[T]] = defaultdict(set)
        self._loose: dict[str, set[T]] = defaultdict(set)

    def add(self, name: str, value: T) -> None:
        """An address is also known by what comes before its `@`."""
        for text in {name, name.partition("@")[0]} - {""}:
            self._exact[_exact_key(text)].add(value)
            for key in _spellings(text):
                self._loose[key].add(value)

    def find(self, name: str) -> set[T]:
        for text in (name, _BROWSERS_COPY.sub("", name)):
            name_words = words(text)
            found = self._exact.get(_exact_key(text))
            found = found or self._loose.get(" ".join(sorted(name_words)))
            found = found or self._loose.get("".join(name_words))
            if found:
                return set(found)
        return set()


def words(name: str) -> list[str]:
    """Vowel signs and other combining marks are part of a word, though `\\w` does not match them."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    folded = folded.replace("i\u0307", "i").replace("ı", "i")  # Turkish capitals fold to other letters
    kept = []
    for character in folded:
        category = unicodedata.category(character)
        if category != "Cf" and character not in _APOSTROPHES:
            kept.append(character if category[0] in "LMN" else " ")
    return "".join(kept).split()


def _exact_key(name: str) -> str:
    """A spreadsheet turns 0042 into 42."""
    text = squeezed(name)
    return text.lstrip("0") if text.isdecimal() else text


def _spellings(name: str) -> set[str]:
    """`Lee, Zoë` is typed as `zoë lee`, `leezoë` or `zoëlee`, and each of those without its accent."""
    decomposed = unicodedata.normalize("NFD", name.casefold())
    unaccented = _LATIN_ACCENT.sub("", decomposed).translate(_STROKED_LETTERS)
    spellings = set()
    for name_words in (words(name), words(unaccented)):
        spellings.add(" ".join(sorted(name_words)))
        has_digits = any(character.isdigit() for word in name_words for character in word)
        rotations = 1 if has_digits else min(len(name_words), _MAX_ROTATIONS)
        for start in range(rotations):
            spellings.add("".join(name_words[start:] + name_words[:start]))
    return spellings - {""}
