"""An invented agglutinative language: long words made of a stem and a row of suffixes, with vowel harmony."""

import random
from itertools import accumulate

from nslab.errors import InputError
from nslab.structures import DependencyTree

_BACK, _FRONT, _CONSONANTS = "aou", "eöü", "bdghklmnprstvz"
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
    rng = random.Random(seed)
    stems = list(dict.fromkeys(_stem(rng) for _ in range(2_400)))
    classes = {"ADJ": stems[:150], "VERB": stems[150:550], "NOUN": stems[550:]}
    zipf = list(accumulate(1 / rank for rank in range(1, len(stems) + 1)))

    def word(tag: str, *slots: tuple[str, ...]) -> list[str]:
        (stem,) = rng.choices(classes[tag], cum_weights=zipf[: len(classes[tag])])
        suffixes = filter(None, map(rng.choice, slots))
        is_front = any(vowel in stem for vowel in _FRONT)
        return [stem, *(suffix.translate(_TO_FRONT) if is_front else suffix for suffix in suffixes)]

    def sentence() -> DependencyTree:
        rows = []  # each word's morphemes, tag and label
        for label in rng.choices(list(_CASES), k=1) if rng.random() < 0.3 else _CASES:
            if rng.random() < 0.4:
                rows.append((word("ADJ"), "ADJ", "amod"))
            rows.append((word("NOUN", *_NOUN_SLOTS, _CASES[label]), "NOUN", label))
        rows += [(word("VERB", *_VERB_SLOTS), "VERB", "root"), (["."], "PUNCT", "punct")]
        words, tags, labels = zip(*rows)
        heads = [{"amod": at + 1, "root": 0}.get(label, len(rows) - 1) for at, label in enumerate(labels, 1)]
        lemmas, misc = [each[0] for each in words], ["MSeg=" + "-".join(each) for each in words]
        return DependencyTree(map("".join, words), heads, labels, tags=tags, lemmas=lemmas, misc=misc)

    return [sentence() for _ in range(count)]


def _stem(rng: random.Random) -> str:
    vowels = rng.choice([_BACK, _FRONT])
    syllables = [rng.choice(_CONSONANTS) + rng.choice(vowels) for _ in range(rng.choice([1, 2, 2, 2, 3]))]
    return "".join(syllables) + rng.choice(["", *"lnrs"])
