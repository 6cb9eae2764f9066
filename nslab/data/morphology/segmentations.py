"""Words cut into morphemes: the gold standards of Morpho Challenge 2010."""

import re
import unicodedata
import zlib
from dataclasses import dataclass

from nslab.data.cache import real_files
from nslab.data.corpus import Corpus, Tokens
from nslab.data.treebanks.ud import stand_in
from nslab.errors import InputError, require_one_of
from nslab.files import StrPath, read_text

_FILES = {"english": "eng", "finnish": "fin", "turkish": "tur"}
_TURKISH_LETTERS = str.maketrans("CGIOSU", "çğıöşü")
_MORPHEME = re.compile(r"((?:\\.|[^:\\])+)(?::(.*))?")  # its spelling, in which \: is a colon; its label


@dataclass(frozen=True)
class Segmented:
    """A word, and each accepted way to cut it. The pieces of each way spell the word."""

    word: str
    segmentations: tuple[Tokens, ...]


def load_segmentations(language: str = "turkish", data: str = "auto") -> Corpus[Segmented]:
    """The gold standard for "turkish", "finnish" or "english", in our own split by a hash of the word.

    About 60% of the words are for training, and 20% each for development and test. The fall-back is the
    vocabulary of the invented language that `load_running_text` falls back to.
    """
    require_one_of("the language", language, _FILES)
    files = real_files(
        "morpho-challenge", data, "words of an invented agglutinative language stand in for it"
    )
    if files is None:
        words = _invented_words("finnish" if language == "finnish" else "turkish")
    else:
        path = files[f"morphochal10data/goldstd_combined.segmentation.{_FILES[language]}"]
        words = read_segmentations(path, turkish=language == "turkish")
    return Corpus(
        name="Invented language" if files is None else f"Morpho Challenge 2010, {language.title()}",
        origin="builtin" if files is None else "real",
        train=[each for each in words if _fifth(each.word) > 1],
        dev=[each for each in words if _fifth(each.word) == 1],
        test=[each for each in words if _fifth(each.word) == 0],
    )


def _fifth(word: str) -> int:
    return zlib.crc32(word.encode()) % 5


def read_segmentations(path: StrPath, *, turkish: bool = False) -> list[Segmented]:
    """Read lines such as `faults<tab>fault:fault_N s:+PL, fault:fault_N s:+3SG`, in UTF-8 or Latin-1.

    Labels are dropped, and so are morphemes with no spelling (`~`). Ways that then agree count once, and so
    does a word listed twice. With `turkish`, the capitals CGIOSU are read as the letters çğıöşü.
    """
    found: dict[str, dict[Tokens, None]] = {}
    text = unicodedata.normalize("NFC", read_text(path))
    for number, line in enumerate(text.split("\n"), start=1):
        line = line.strip("\ufeff\x1a")
        if not line.strip():
            continue
        if turkish:
            line = line.translate(_TURKISH_LETTERS)
        try:
            word, ways = _entry(line)
        except InputError as error:
            raise InputError(f"{path}, line {number}: {error}") from None
        found.setdefault(word, {}).update(dict.fromkeys(ways))
    return [Segmented(word, tuple(ways)) for word, ways in found.items()]


def _entry(line: str) -> tuple[str, list[Tokens]]:
    word, *morphemes = line.split()
    if not morphemes:
        raise InputError(f"expected a word, a tab and its morphemes, but found only {word[:60]!r}")
    ways = []
    for way in " ".join(morphemes).split(", "):
        pieces = tuple(piece for piece in map(_spelling, way.split()) if piece != "~")
        if "".join(pieces) != word:
            raise InputError(f"the morphemes {' + '.join(pieces)[:120]!r} do not spell {word[:60]!r}")
        ways.append(pieces)
    return word, ways


def _spelling(morpheme: str) -> str:
    match = _MORPHEME.fullmatch(morpheme)
    if not match:
        raise InputError(f"expected a morpheme, written as spelling:label, but found {morpheme[:60]!r}")
    spelling, label = match.groups("")
    if re.search(",.*:", label):  # or the next way would be dropped, as a part of this label
        raise InputError(f"put a space after the comma between two ways to cut a word, in {morpheme[:60]!r}")
    return re.sub(r"\\(.)", r"\1", spelling)


def _invented_words(language: str) -> list[Segmented]:
    found: dict[str, dict[Tokens, None]] = {}
    for tree in stand_in(language).train:
        for word, misc in zip(tree.words, tree.misc or ()):
            if word.isalpha():
                morphemes = tuple(misc.removeprefix("MSeg=").split("-"))
                found.setdefault(word, {})[morphemes] = None
    words = [Segmented(word, tuple(ways)) for word, ways in found.items()]
    return words[:1_800]
