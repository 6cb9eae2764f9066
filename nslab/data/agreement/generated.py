"""Generated agreement sentences, in which we control what stands between the subject and its verb."""

import random

from nslab.data.agreement.examples import Agreement
from nslab.data.agreement.grammar import MAX_BETWEEN, Speaker
from nslab.data.corpus import Corpus
from nslab.errors import InputError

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
    speaker = Speaker(f"{seed} {attractors} {agreeing} {fillers}")
    examples = []
    for index in range(count):
        plural = index % 2 == 1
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
    train: list[Agreement] = []
    for (attractors, agreeing, fillers), count in _TRAINING_MIX.items():
        train += sample_agreement(count * rounds, attractors, agreeing=agreeing, fillers=fillers)
    random.Random(0).shuffle(train)
    seen = {example.words for example in train}
    dev: list[Agreement] = []
    test: list[Agreement] = []
    for attractors in range(5):
        drawn = sample_agreement(600, attractors, agreeing=0 if attractors else 1, seed=1)
        unseen = {example.words: example for example in drawn if example.words not in seen}
        for plural in (False, True):
            half = [example for example in unseen.values() if example.plural == plural]
            dev += half[:50]
            test += half[50:250]
    return Corpus(name="Controlled agreement", origin="synthetic", train=train, dev=dev, test=test)
