"""Turkish and Finnish as they are written, for language models."""

import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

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
    trees = _real_trees(language, data)
    if trees is None:
        trees = stand_in(language)
    train = [written_tokens(tree, language) for tree in trees.train]
    dev = [written_tokens(tree, language) for tree in trees.dev]
    test = [written_tokens(tree, language) for tree in trees.test]
    return RunningText(
        name=trees.name,
        origin=trees.origin,
        train=list(map(_without_lemmas, train)),
        dev=list(map(_without_lemmas, dev)),
        test=list(map(_without_lemmas, test)),
        lemmas=list(chain.from_iterable(train)),
    )


def _without_lemmas(sentence: list[tuple[str, str]]) -> Tokens:
    return tuple(token for token, _ in sentence)


def written_tokens(tree: DependencyTree, language: str) -> list[tuple[str, str]]:
    """A sentence's (token, lemma) pairs, in lower case. No token holds a space.

    A multiword token, which the treebank cuts into several words, is whole again, with the lemma of the first.
    """
    pairs = []
    for form, lemma in _written_forms(tree):
        tokens = _lower(form, language).split()
        plain_lemma = _lower(lemma, language).replace("#", "")  # Finnish marks the seam of a compound with #
        if len(tokens) == 1 and lemma != "_" and plain_lemma:
            pairs.append((tokens[0], plain_lemma))
        else:
            pairs += [(token, token) for token in tokens]
    return pairs


def _written_forms(tree: DependencyTree) -> Iterator[tuple[str, str]]:
    """Each word and its lemma, with a multiword token in place of the words that it was cut into."""
    multiword = {}
    for word_range, form, *_ in tree.extra_rows:
        if "-" in word_range:
            start, end = word_range.split("-")
            multiword[int(start)] = (int(end), form)
    last = 0
    for position, (word, lemma) in enumerate(zip(tree.words, tree.lemmas or tree.words), start=1):
        if position > last:
            last, form = multiword.get(position, (position, word))
            yield form, lemma


def _lower(text: str, language: str) -> str:
    text = unicodedata.normalize("NFC", text)
    if language == "turkish":
        text = text.translate(_TURKISH_CAPITALS)
    return text.lower()


def _real_trees(language: str, data: str) -> Corpus[DependencyTree] | None:
    """None unless every one of the language's treebanks is there: real and generated text are never mixed."""
    splits: dict[str, list[DependencyTree]] = {"train": [], "dev": [], "test": []}
    for treebank, uses in _SOURCES[language].items():
        paths = split_files(treebank, data)
        if paths is None:
            return None
        for split, use in uses.items():
            splits[use] += read_conllu(paths[split])
    return Corpus(name=language.title(), origin="real", **splits)
