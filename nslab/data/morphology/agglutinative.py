"""An invented agglutinative language: long words made of a stem and a row of suffixes, with vowel harmony."""

import random
from itertools import accumulate
from typing import NamedTuple

from nslab.errors import InputError
from nslab.structures import DependencyTree

_BACK = "aou"
_FRONT = "eöü"
_CONSONANTS = "bdghklmnprstvz"
_TO_FRONT = str.maketrans(_BACK, _FRONT)

# Each slot lists its choices, in back vowels. "" leaves the slot empty, and a repeat makes a choice likelier.
_NOUN_SLOTS = (("", "", "", "", "zuk", "dom"), ("", "", "nar"), ("", "", "", "um", "ut", "sa"))
_VERB_SLOTS = (("", "", "", "tor"), ("", "", "", "mo"), ("du", "vas", "aka"), ("m", "n", "k", "lu"))
_CASES = {"nsubj": ("",), "obl": ("ta", "tan", "ga", "los"), "obj": ("u",)}


def sample_agglutinative(count: int, seed: int = 0) -> list[DependencyTree]:
    """Verb-final sentences, with lemmas. A word's `misc` gives its morphemes, as in `MSeg=kapo-nar-ta`.

    The seed also invents the stems, which are as unequally common as real ones.
    """
    if count < 0:
        raise InputError(f"count must be 0 or more; got {count}")
    language = _Language(seed)
    return [language.sentence() for _ in range(count)]


class _Word(NamedTuple):
    morphemes: list[str]
    tag: str
    label: str


class _Language:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        stems = list(dict.fromkeys(_stem(self.random) for _ in range(2_400)))
        self.stems = {"ADJ": stems[:150], "VERB": stems[150:550], "NOUN": stems[550:]}
        self.cumulative_zipf = list(accumulate(1 / rank for rank in range(1, len(stems) + 1)))

    def sentence(self) -> DependencyTree:
        noun_labels = list(_CASES)
        if self.random.random() < 0.3:
            noun_labels = self.random.choices(noun_labels, k=1)
        words = []
        for label in noun_labels:
            if self.random.random() < 0.4:
                words.append(self.word("ADJ", "amod"))
            words.append(self.word("NOUN", label, *_NOUN_SLOTS, _CASES[label]))
        words.append(self.word("VERB", "root", *_VERB_SLOTS))
        words.append(_Word(["."], "PUNCT", "punct"))
        return _tree(words)

    def word(self, tag: str, label: str, *slots: tuple[str, ...]) -> _Word:
        stems = self.stems[tag]
        (stem,) = self.random.choices(stems, cum_weights=self.cumulative_zipf[: len(stems)])
        chosen = [self.random.choice(slot) for slot in slots]
        suffixes = [suffix for suffix in chosen if suffix]
        if any(vowel in stem for vowel in _FRONT):
            suffixes = [suffix.translate(_TO_FRONT) for suffix in suffixes]
        return _Word([stem, *suffixes], tag, label)


def _tree(words: list[_Word]) -> DependencyTree:
    """An adjective depends on the next word, and all else on the verb, which stands before the full stop."""
    heads = []
    for position, word in enumerate(words, start=1):
        if word.label == "amod":
            heads.append(position + 1)
        elif word.label == "root":
            heads.append(0)
        else:
            heads.append(len(words) - 1)
    return DependencyTree(
        ["".join(word.morphemes) for word in words],
        heads,
        [word.label for word in words],
        tags=[word.tag for word in words],
        lemmas=[word.morphemes[0] for word in words],
        misc=["MSeg=" + "-".join(word.morphemes) for word in words],
    )


def _stem(rng: random.Random) -> str:
    vowels = rng.choice([_BACK, _FRONT])
    length = rng.choice([1, 2, 2, 2, 3])
    syllables = [rng.choice(_CONSONANTS) + rng.choice(vowels) for _ in range(length)]
    return "".join(syllables) + rng.choice(["", *"lnrs"])
