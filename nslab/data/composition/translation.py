"""Parallel text: Multi30k, and an invented verb-final language that stands in for its German."""

import re
import unicodedata
import zlib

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
    train, dev, test = (
        read_parallel(files[f"data/task1/raw/{part}.de.gz"], files[f"data/task1/raw/{part}.en.gz"])
        for part in ("train", "val", "test_2016_flickr")
    )
    return Corpus(name="Multi30k", origin="real", train=train, dev=dev, test=test)


def read_parallel(source_path: StrPath, target_path: StrPath) -> list[tuple[str, str]]:
    """Pair the sentences of two files, one a line.

    Blank lines are passed over, unless both files have as many lines and one lacks a translation.
    """
    files = [
        [" ".join(line.split()) for line in read_text(path).rstrip().split("\n")]
        for path in (source_path, target_path)
    ]
    if len(files[0]) == len(files[1]):
        for number, (source, target) in enumerate(zip(*files), start=1):
            if bool(source) != bool(target):
                blank, other = (target_path, source_path) if source else (source_path, target_path)
                raise InputError(f"{blank}, line {number}: blank, but that line of {other} has a sentence")
    sources, targets = ([line for line in lines if line] for lines in files)
    if len(sources) != len(targets):
        raise InputError(
            f"{source_path} has {len(sources)} sentences but {target_path} has {len(targets)}; "
            "each line of one must translate the same line of the other"
        )
    return list(zip(sources, targets))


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
    number, base = zlib.crc32(word.encode()), len(_SYLLABLES)
    return "".join(_SYLLABLES[number // base**place % base] for place in range(3))
