"""Turkish and Finnish as they are written, for language models."""

import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass

from nslab.data.corpus import Corpus, Tokens
from nslab.data.formats.conllu import read_conllu
from nslab.data.treebanks.ud import split_files, stand_in
from nslab.errors import require_one_of
from nslab.structures import DependencyTree

# For each language, the treebanks that it draws on, and for each of those the use of each of its files.
_SOURCES = {
    "turkish": {"turkish-imst": {"train": "train", "dev": "dev", "test": "test"}},
    "finnish": {
        "finnish-ood": {"test": "train"},
        "finnish-pud": {"test": "train"},
        "finnish-tdt": {"dev": "dev", "test": "test"},
    },
}
_TURKISH_CAPITALS = str.maketrans("Iİ", "ıi")


@dataclass(frozen=True, repr=False, kw_only=True)
class RunningText(Corpus[Tokens]):
    """Sentences of lower-case tokens. Nothing is kept of the development and test sets' annotations."""

    lemmas: list[tuple[str, str]]
    """Each token of the training set, in order, with its dictionary form."""


def load_running_text(language: str = "turkish", data: str = "auto") -> RunningText:
    """The text of "turkish" (IMST) or "finnish" (OOD and PUD to train; TDT for development and test)."""
    require_one_of("the language", language, _SOURCES)
    trees = _real_trees(language, data) or stand_in(language)
    train, dev, test = (
        [written_tokens(tree, language) for tree in split] for split in (trees.train, trees.dev, trees.test)
    )
    return RunningText(
        name=trees.name,
        origin=trees.origin,
        train=[tuple(token for token, _ in sentence) for sentence in train],
        dev=[tuple(token for token, _ in sentence) for sentence in dev],
        test=[tuple(token for token, _ in sentence) for sentence in test],
        lemmas=[pair for sentence in train for pair in sentence],
    )


def written_tokens(tree: DependencyTree, language: str) -> list[tuple[str, str]]:
    """A sentence's (token, lemma) pairs, in lower case. No token holds a space.

    A multiword token, which the treebank cuts into several words, is whole again, with the lemma of the first.
    """
    pairs = []
    for form, lemma in _uncut(tree):
        tokens = _lower(form, language).split()
        is_usable = len(tokens) == 1 and lemma != "_"
        lemma = _lower(lemma, language).replace("#", "")  # Finnish marks the seam of a compound with #
        pairs += [(token, lemma if is_usable and lemma else token) for token in tokens]
    return pairs


def _uncut(tree: DependencyTree) -> Iterator[tuple[str, str]]:
    ranges = ((*row[0].split("-"), row[1]) for row in tree.extra_rows if "-" in row[0])
    multiword = {int(first): (int(last), form) for first, last, form in ranges}
    last = 0
    for position, (word, lemma) in enumerate(zip(tree.words, tree.lemmas or tree.words), start=1):
        if position > last:
            last, form = multiword.get(position, (position, word))
            yield form, lemma


def _lower(text: str, language: str) -> str:
    text = unicodedata.normalize("NFC", text)
    return (text.translate(_TURKISH_CAPITALS) if language == "turkish" else text).lower()


def _real_trees(language: str, data: str) -> Corpus[DependencyTree] | None:
    splits: dict[str, list[DependencyTree]] = {"train": [], "dev": [], "test": []}
    for treebank, uses in _SOURCES[language].items():
        paths = split_files(treebank, data)
        if paths is None:
            return None
        for split, use in uses.items():
            splits[use] += read_conllu(paths[split])
    return Corpus(name=language.title(), origin="real", **splits)
