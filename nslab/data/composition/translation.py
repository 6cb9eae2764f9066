"""Parallel text: Multi30k, and an invented verb-final language that stands in for its German."""

import re
import unicodedata
import zlib
from collections.abc import Iterable
from itertools import pairwise

from nslab.data.cache import real_files
from nslab.data.corpus import Corpus, Tokens
from nslab.data.treebanks.english import sample_english
from nslab.errors import InputError
from nslab.files import StrPath, read_text
from nslab.structures import Tree

_SYLLABLES = [consonant + vowel for consonant in "ptkmnslr" for vowel in "aeiou"]


def load_multi30k(data: str = "auto") -> Corpus[tuple[str, str]]:
    """(German, English) image captions, untokenised. The test set is that of 2016."""
    files = real_files("multi30k", data, "a built-in invented language stands in for the German")
    if files is None:
        pairs = list(dict.fromkeys(map(_invented_pair, sample_english(12_000))))
        return Corpus(
            name="Invented language",
            origin="builtin",
            test=pairs[:1000],
            dev=pairs[1000:2000],
            train=pairs[2000:],
        )

    def read(part: str) -> list[tuple[str, str]]:
        return read_parallel(files[f"data/task1/raw/{part}.de.gz"], files[f"data/task1/raw/{part}.en.gz"])

    return Corpus(
        name="Multi30k", origin="real", train=read("train"), dev=read("val"), test=read("test_2016_flickr")
    )


def read_parallel(source_path: StrPath, target_path: StrPath) -> list[tuple[str, str]]:
    """Pair the sentences of two files, one a line.

    Blank lines are passed over, unless they may stand for missing translations: if the files have as many
    lines, or both have gaps among their sentences, then the blank lines of the two must match.
    """
    source_lines = _lines(source_path)
    target_lines = _lines(target_path)
    sources = {number: line for number, line in enumerate(source_lines, start=1) if line}
    targets = {number: line for number, line in enumerate(target_lines, start=1) if line}
    same_length = len(source_lines) == len(target_lines) or max(sources, default=0) == max(targets, default=0)
    unmatched = sources.keys() ^ targets.keys()
    if unmatched and (same_length or (_has_gaps(sources) and _has_gaps(targets))):
        number = min(unmatched)
        blank, other = (target_path, source_path) if number in sources else (source_path, target_path)
        raise InputError(f"{blank}, line {number}: blank, but that line of {other} has a sentence")
    if len(sources) != len(targets):
        raise InputError(
            f"{source_path} has {len(sources)} sentences but {target_path} has {len(targets)}; "
            "each line of one must translate the same line of the other"
        )
    return list(zip(sources.values(), targets.values()))


def _lines(path: StrPath) -> list[str]:
    lines = read_text(path).removesuffix("\n").split("\n")
    return [" ".join(line.split()) for line in lines]


def _has_gaps(line_numbers: Iterable[int]) -> bool:
    """Whether the sentences are unevenly spread, as they are not in a double-spaced file."""
    steps = {after - before for before, after in pairwise(line_numbers)}
    return len(steps) > 1


def tokenize(sentence: str) -> Tokens:
    """Lower-case words and punctuation marks. Hyphens and apostrophes inside a word stay there."""
    return tuple(re.findall(r"\w+(?:['’-]\w+)*|\S", unicodedata.normalize("NFC", sentence).lower()))


def _invented_pair(tree: Tree) -> tuple[str, str]:
    """Translate a tree: verbs and prepositions end their phrases, and adjectives follow their nouns."""
    words = []
    pending: list[Tree | str] = [tree]
    while pending:
        node = pending.pop()
        if isinstance(node, str):
            words.append(node if node == "." else _invented_word(node))
            continue
        children = list(node.children)
        if node.label in ("VP", "PP"):
            children.append(children.pop(0))
        elif node.label == "NP" and len(children) == 3:
            children.append(children.pop(1))
        pending.extend(reversed(children))
    return " ".join(words), " ".join(tree.leaves())


def _invented_word(word: str) -> str:
    """Three syllables, which spell the last three digits of the word's hash."""
    number = zlib.crc32(word.encode())
    syllables = []
    for _ in range(3):
        number, digit = divmod(number, len(_SYLLABLES))
        syllables.append(_SYLLABLES[digit])
    return "".join(syllables)
