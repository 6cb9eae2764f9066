"""Subject-verb agreement: Linzen et al.'s Wikipedia sentences, a treebank's, and generated ones."""

import random
import re
import zlib
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from nslab.data.agreement.grammar import Speaker
from nslab.data.cache import real_files
from nslab.data.corpus import Corpus, Tokens
from nslab.errors import InputError
from nslab.files import StrPath, read_text
from nslab.structures import DependencyTree, Tree

MAX_BETWEEN = 100
"""The most nouns and fillers that a generated sentence may have between its subject and verb."""

_STEM = "data/linzen_testset/subj_agr_filtered"
_IRREGULAR = {"are": "is", "have": "has", "were": "was"}
_ADD_S = [(r"(?<=[^aeiou])y$", "ies"), (r"(s|x|z|ch|sh|[dg]o)$", r"\1es"), (r"$", "s")]
_DROP_S = [(r"(?<=..)ies$", "y"), (r"(ss|x|zz|ch|sh|[dg]o)es$", r"\1"), (r"s$", "")]
_NOUN_IS_PLURAL = {"NN": False, "NNP": False, "NNS": True, "NNPS": True}
_HELPERS = ("aux", "aux:pass", "cop")

# Of every 160 training sentences, how many have each (attractors, agreeing nouns, fillers).
_TRAINING_MIX = {
    (0, 0, 0): 60,
    (0, 0, 1): 10,
    (0, 0, 2): 6,
    (0, 1, 0): 48,
    (0, 1, 1): 6,
    (0, 2, 0): 14,
    (1, 0, 0): 12,
    (1, 0, 1): 2,
    (1, 1, 0): 2,
}


@dataclass(frozen=True)
class Agreement:
    """A sentence, and one verb in it that agrees with its subject. What the source does not say is None."""

    words: Tokens
    verb: int
    """The verb's position, from 0."""
    wrong: str
    """The verb's form in the other number."""
    attractors: int | None = None
    """How many nouns between the subject and the verb differ from the subject in number."""
    subject: int | None = None
    """The position of the subject's head noun."""
    tree: Tree | None = field(default=None, repr=False)

    @property
    def prefix(self) -> Tokens:
        """The words before the verb."""
        return self.words[: self.verb]

    @property
    def plural(self) -> bool:
        return _is_singular_of(self.wrong, self.words[self.verb])

    @property
    def distance(self) -> int | None:
        """1 if the verb directly follows the subject noun."""
        return None if self.subject is None else self.verb - self.subject


def _is_singular_of(singular: str, plural: str) -> bool:
    regular = (plural + "s", plural + "es", plural.removesuffix("y") + "ies", plural + plural[-1:] + "es")
    return singular == _IRREGULAR[plural] if plural in _IRREGULAR else singular in regular


def _are_a_pair(one: str, other: str) -> bool:
    return _is_singular_of(one, other) or _is_singular_of(other, one)


def _other_form(verb: str, plural: bool) -> str:
    """By the usual spelling rules, so a rare verb may come out misspelt."""
    if irregular := (_IRREGULAR if plural else {one: many for many, one in _IRREGULAR.items()}).get(verb):
        return irregular
    for pattern, replacement in _ADD_S if plural else _DROP_S:
        if re.search(pattern, verb):
            return re.sub(pattern, replacement, verb)
    return ""


def load_agreement(data: str = "auto") -> Corpus[Agreement]:
    """The Wikipedia sample, which was published as a test set, in a fixed split of our own.

    `train` has about half of the sentences without attractors, and no others. About a quarter of the rest
    is `dev`. Sentences with the same prefix are in the same part.
    """
    files = real_files("linzen-agreement", data, "generated sentences stand in for Wikipedia's")
    if files is None:
        made = load_controlled_agreement(1_120)
        return replace(
            made, origin="builtin", train=[example for example in made.train if not example.attractors]
        )
    train: list[Agreement] = []
    dev: list[Agreement] = []
    test: list[Agreement] = []
    examples = read_agreement(files[f"{_STEM}.text"], files[f"{_STEM}.gold"])
    with_attractors = {example.prefix for example in examples if example.attractors}
    for example in examples:
        lot = zlib.crc32(" ".join(example.prefix).encode()) % 8
        if lot < 4 and example.prefix not in with_attractors:
            train.append(example)
        else:
            (dev if lot % 4 == 0 else test).append(example)
    return Corpus(name="Agreement in Wikipedia", origin="real", train=train, dev=dev, test=test)


def read_agreement(text_path: StrPath, gold_path: StrPath) -> list[Agreement]:
    """Read sentences, and for each a row of: the verb's position, its form, its wrong form, the attractors.

    Words are lower-cased, and a final `<eos>` is dropped. A row that gives the same form twice has no
    choice to offer, and is left out: the published file has four.
    """
    sentences, rows = _lines(text_path), _lines(gold_path)
    if len(sentences) != len(rows):
        raise InputError(
            f"{text_path} has {len(sentences)} sentences but {gold_path} has {len(rows)} rows; "
            "each row must describe the sentence on the same line"
        )
    examples = []
    for (text_line, words), (line, row) in zip(sentences, rows):
        where = f"{gold_path}, line {line}"
        if len(row) != 4 or not all(cell.isdecimal() and len(cell) < 10 for cell in (row[0], row[3])):
            raise InputError(
                f"{where}: expected a position, the verb, its wrong form and a count of attractors, with "
                f"tabs between them, such as '5 are is 1'; got {' '.join(row)[:80]!r}"
            )
        verb, right, wrong = int(row[0]), row[1], row[2]
        words = words[:-1] if words[-1] == "<eos>" else words
        if words[verb : verb + 1] != (right,):
            found = repr(words[verb]) if verb < len(words) else "past the end"
            raise InputError(
                f"{where}: word {verb} (counting from 0) of {text_path}, line {text_line}, should be "
                f"{right!r}, but is {found}"
            )
        if right == wrong:
            continue
        if not _are_a_pair(right, wrong):
            raise InputError(
                f"{where}: {right!r} and {wrong!r} are not an English verb's singular and plural"
            )
        examples.append(Agreement(words, verb, wrong, int(row[3])))
    return examples


def _lines(path: StrPath) -> list[tuple[int, Tokens]]:
    """The number and the lower-cased fields of each line that is not blank."""
    lines = enumerate(read_text(path).lower().split("\n"), start=1)
    return [(number, tuple(line.split())) for number, line in lines if line.strip()]


def mine_agreement(trees: Iterable[DependencyTree]) -> list[Agreement]:
    """Each present-tense verb in English trees whose subject is an earlier noun of the same number.

    The trees need Universal Dependencies labels, and Penn Treebank tags as `xpos`. Words are lower-cased.
    Subjects joined by "and" and verbs such as "'s" are passed over, and attractors are not counted.
    """
    examples = []
    for number, tree in enumerate(trees, start=1):
        if tree.xpos is None:
            raise InputError(f"tree {number} has no `xpos`; mining needs Penn Treebank tags, such as NNS")
        words, arcs = tuple(word.lower() for word in tree.words), tree.arcs()
        for head, noun, label in arcs:
            if label not in ("nsubj", "nsubj:pass") or tree.xpos[noun - 1] not in _NOUN_IS_PLURAL:
                continue
            if any(arc.head == noun and arc.label == "conj" for arc in arcs):
                continue
            # In "the keys have been lost" and "the keys are here", the head is not the word that agrees.
            helpers = [arc.dependent for arc in arcs if arc.head == head and arc.label in _HELPERS]
            verb, plural = min(helpers, default=head), _NOUN_IS_PLURAL[tree.xpos[noun - 1]]
            if verb > noun and tree.xpos[verb - 1] == ("VBP" if plural else "VBZ"):
                wrong = _other_form(words[verb - 1], plural)
                if words[verb - 1].isalpha() and wrong and _are_a_pair(words[verb - 1], wrong):
                    examples.append(Agreement(words, verb - 1, wrong, subject=noun - 1))
    return examples


def sample_agreement(
    count: int, attractors: int = 0, *, agreeing: int = 0, fillers: int = 0, seed: int = 0
) -> list[Agreement]:
    """Random sentences with their trees, singular and plural by turns. A sentence may occur twice.

    Between subject and verb stand `attractors` nouns of the other number and `agreeing` nouns of the same
    number, shuffled, and then `fillers` verbs ("that slept and sang"), which add two words each and no noun.
    """
    if min(count, attractors, agreeing, fillers) < 0 or attractors + agreeing + fillers > MAX_BETWEEN:
        raise InputError(
            f"count, attractors, agreeing and fillers must be 0 or more, and the last three at most "
            f"{MAX_BETWEEN} together; got {count}, {attractors}, {agreeing} and {fillers}"
        )
    speaker, examples = Speaker(f"{seed} {attractors} {agreeing} {fillers}"), []
    for index in range(count):
        plural = bool(index % 2)
        between = [not plural] * attractors + [plural] * agreeing
        speaker.random.shuffle(between)
        tree, subject, verb, wrong = speaker.sentence([plural, *between], fillers)
        examples.append(Agreement(tuple(tree.leaves()), verb, wrong, attractors, subject, tree))
    return examples


def load_controlled_agreement(size: int = 8_000) -> Corpus[Agreement]:
    """Generated sentences. A tenth of the `size` in `train` have one attractor, and none has more.

    `dev` has 100 sentences and `test` 400 for each count of attractors from 0 to 4, with no other noun
    between subject and verb, except for one that agrees in those without attractors. No sentence is in
    two parts.
    """
    rounds, rest = divmod(size, sum(_TRAINING_MIX.values()))
    if rest or not 0 < size <= 16_000:
        raise InputError(f"size must be a multiple of 160, up to 16,000; got {size}")
    train = [
        example
        for (attractors, agreeing, fillers), count in _TRAINING_MIX.items()
        for example in sample_agreement(count * rounds, attractors, agreeing=agreeing, fillers=fillers)
    ]
    random.Random(0).shuffle(train)
    seen = {example.words for example in train}
    dev: list[Agreement] = []
    test: list[Agreement] = []
    for attractors in range(5):
        drawn = sample_agreement(600, attractors, agreeing=0 if attractors else 1, seed=1)
        new = {example.words: example for example in drawn if example.words not in seen}.values()
        for plural in (False, True):
            half = [example for example in new if example.plural == plural]
            dev += half[:50]
            test += half[50:250]
    return Corpus(name="Controlled agreement", origin="synthetic", train=train, dev=dev, test=test)
