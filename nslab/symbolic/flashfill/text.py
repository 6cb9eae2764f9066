"""A cell's text as a reader sees it: whole characters, the tokens that they form, and their cases."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cached_property, lru_cache
from itertools import accumulate, pairwise

Span = tuple[int, int]
Regex = tuple[str, ...]
"""Tokens in a row. A token is the name of a class, or the `repr` of one symbol or of one whole word."""

# Over the kinds of characters: Upper case, Lower case, Other letter, Digit, Space, and Punctuation but . and ,
_CLASSES = {
    "Space": re.compile("S+"),
    "Num": re.compile("D+"),
    "Alpha": re.compile("[ULO]+"),
    "Alnum": re.compile("[ULOD]+"),
    "NonSpace": re.compile("[^S]+"),
    "Upper": re.compile("U+"),
    "Lower": re.compile("L+"),
    "Proper": re.compile("UL+"),
    "Uncased": re.compile("O+"),
    "Decimal": re.compile("D+(?:[.,]D+)*"),
    "Words": re.compile("[ULO]+(?:S[ULO]+)*"),
}
TOKEN_CLASSES = tuple(_CLASSES)
CASES = ("", "ToUpper", "ToLower", "ToTitle")

_KINDS = {"Lu": "U", "Lt": "U", "Ll": "L", "Lo": "O", "Lm": "O", "Nd": "D", "Nl": "O"}
_ALPHANUMERIC = "ULOD"
# Joiners, the vowels and finals of decomposed Hangul, skin tones, and the tags in regional flags.
_EXTENDS = re.compile("[\u200c\u200d\u1160-\u11ff\U0001f3fb-\U0001f3ff\U000e0020-\U000e007f]")
_FLAG = re.compile("[\U0001f1e6-\U0001f1ff]{2}")


def characters(string: str) -> list[str]:
    """Split a string so that marks stay with their letter, and a joined emoji or a flag stays whole."""
    if string.isascii():
        return list(string)
    found: list[str] = []
    for point in string:
        if found and _continues(found[-1], point):
            found[-1] += point
        else:
            found.append(point)
    return found


def _continues(character: str, point: str) -> bool:
    """Whether a code point belongs to the character before it."""
    category = unicodedata.category(point)
    if category.startswith("M") or _EXTENDS.match(point):
        return True
    if category != "So":  # the "other symbols", which include emoji
        return False
    follows_joiner = character.endswith("\u200d")
    return follows_joiner or _FLAG.fullmatch(character + point) is not None


def offsets_of(pieces: Iterable[str]) -> list[int]:
    """Where each piece starts once they are joined, and then where the last one ends."""
    return list(accumulate(map(len, pieces), initial=0))


def _kind(character: str) -> str:
    if character in (".", ","):
        return character
    if character[0].isspace():
        return "S"
    return _KINDS.get(unicodedata.category(character[0]), "P")


class Text:
    """Places run from 0, before the first character, to `size`, after the last."""

    def __init__(self, string: str) -> None:
        self.string = string
        self.characters = characters(string)
        self.size = len(self.characters)
        self.kinds = "".join(map(_kind, self.characters))
        self._matches: dict[Regex, list[Span]] = {}
        self._places: dict[tuple[Regex, Regex], list[int]] = {}

    @cached_property
    def symbols(self) -> dict[str, list[Span]]:
        """Where each character stands that is not a letter, a digit or a plain space."""
        found: dict[str, list[Span]] = {}
        for place, character in enumerate(self.characters):
            if self.kinds[place] not in _ALPHANUMERIC and character != " ":
                found.setdefault(repr(character), []).append((place, place + 1))
        return found

    @cached_property
    def literals(self) -> dict[str, list[Span]]:
        """The symbols and the words."""
        words: dict[str, list[Span]] = {}
        for start, end in self.matches(("Alpha",)):
            word = self.piece(start, end)
            words.setdefault(repr(word), []).append((start, end))
        return self.symbols | words

    def matches(self, regex: Regex) -> list[Span]:
        """Every match of one or more tokens, from left to right. A class matches only a whole run."""
        if regex not in self._matches:
            self._matches[regex] = self._find_matches(regex)
        return self._matches[regex]

    def _find_matches(self, regex: Regex) -> list[Span]:
        if len(regex) > 1:
            end_of_rest = dict(self.matches(regex[1:]))
            return [(start, end_of_rest[end]) for start, end in self.matches(regex[:1]) if end in end_of_rest]
        (token,) = regex
        if token in _CLASSES:
            return [match.span() for match in _CLASSES[token].finditer(self.kinds)]
        return self.literals.get(token, [])

    def places(self, before: Regex, after: Regex) -> list[int]:
        """Where `before` ends and `after` starts. One of them may be empty."""
        found = self._places.get((before, after))
        if found is None:
            found = self._find_places(before, after)
            self._places[before, after] = found
        return found

    def _find_places(self, before: Regex, after: Regex) -> list[int]:
        if not before:
            return [start for start, _ in self.matches(after)]
        ends = [end for _, end in self.matches(before)]
        if not after or not ends:
            return ends
        starts = dict(self.matches(after))
        return [place for place in ends if place in starts]

    @cached_property
    def neighbours(self) -> tuple[list[list[Regex]], list[list[Regex]]]:
        """For each place, the regexes of up to two tokens that end there, and those that start there."""
        spans = []
        for token in (*_CLASSES, *self.literals):
            spans += [(token, start, end) for start, end in self.matches((token,))]
        ending: list[list[Regex]] = [[()] for _ in range(self.size + 1)]
        starting: list[list[Regex]] = [[()] for _ in range(self.size + 1)]
        for token, start, end in spans:
            starting[start].append((token,))
            ending[end].append((token,))
        for token, start, end in spans:
            starting[start] += [(token, *rest) for rest in starting[end] if len(rest) == 1]
            ending[end] += [(*rest, token) for rest in ending[start] if len(rest) == 1]
        return ending, starting

    def is_inside_a_run(self, place: int) -> bool:
        """Whether a cut here would split a number, or a run of letters of one case."""
        if not 0 < place < self.size:
            return False
        kind = self.kinds[place]
        return kind == self.kinds[place - 1] and kind in _ALPHANUMERIC

    @cached_property
    def _cased(self) -> dict[str, tuple[str, list[int]]]:
        """The text in each case, and the offset of each place in it: ß becomes two letters."""
        upper = [character.upper() for character in self.characters]
        whole = self.string.lower()  # at once, because Greek has a different sigma for the end of a word
        offsets = offsets_of(character.lower() for character in self.characters)
        lower = [whole[start:end] for start, end in pairwise(offsets)]
        title = []
        for place, character in enumerate(self.characters):
            is_inside_a_word = place > 0 and self.kinds[place - 1] in _ALPHANUMERIC
            title.append(lower[place] if is_inside_a_word else character.capitalize())
        forms = {"": self.characters, "ToUpper": upper, "ToLower": lower, "ToTitle": title}
        return {case: ("".join(form), offsets_of(form)) for case, form in forms.items()}

    def piece(self, start: int, end: int, case: str = "") -> str:
        """The characters between two places, in one of the `CASES`."""
        string, offsets = self._cased[case]
        if case == "ToTitle" and start < end:
            return self.characters[start].capitalize() + string[offsets[start + 1] : offsets[end]]
        return string[offsets[start] : offsets[end]]


Row = tuple[Text, ...]


@lru_cache(maxsize=64)
def text_of(string: str) -> Text:
    return Text(string)
