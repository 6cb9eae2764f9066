"""Generated passages about an invented town, each with a question and a sentence that only resembles it."""

import random
from dataclasses import dataclass

from nslab.data.corpus import Corpus

VERBS = (
    ("founded", "established"),
    ("built", "constructed"),
    ("bought", "purchased"),
    ("repaired", "restored"),
    ("designed", "planned"),
    ("enlarged", "extended"),
)
"""Pairs of verbs with the same meaning."""

_GIVEN = ("Ada", "Boris", "Clara", "Dev", "Elena", "Farid", "Grace", "Hugo", "Ines", "Jonas", "Keiko", "Leo")
_FAMILY = ("Archer", "Brandt", "Costa", "Dunn", "Evans", "Fischer", "Gray", "Holm", "Ito", "Jones", "Khan")
_DISTRICTS = ("Harbour", "Castle", "Forest", "Market", "River", "Station", "Abbey", "Valley", "Garden")
_BUILDINGS = ("Library", "Theatre", "School", "Museum", "Hotel", "Mill", "Hospital", "Bakery")
_PLAIN = ("{who} {did} the {what} in {when}.", "In {when}, the {what} was {did} by {who}.")
_REWORDED = ("It was {who} who, in {when}, {did} the {what}.", "The {what} was {did} in {when} by {who}.")


@dataclass(frozen=True)
class ReadingQuestion:
    """`answers` are the accepted ones. Each stands in the passage at the character given in `starts`."""

    id: str
    text: str
    passage: str
    answers: tuple[str, ...]
    starts: tuple[int, ...]


@dataclass(frozen=True)
class AdversarialPair:
    """One question, before and after a sentence was added to the end of its passage."""

    original: ReadingQuestion
    altered: ReadingQuestion

    @property
    def distractor(self) -> str:
        return self.altered.passage[len(self.original.passage) :].strip()


def town_history_corpus() -> Corpus[AdversarialPair]:
    """The stand-in for adversarial SQuAD."""
    train = sample_town_history(2000, seed=0)
    dev = sample_town_history(100, seed=1)
    test = sample_town_history(400, seed=2)
    return Corpus(name="Town history", origin="builtin", train=train, dev=dev, test=test)


def sample_town_history(count: int, seed: int = 0, *, reworded: bool = False) -> list[AdversarialPair]:
    """Passages of three events. `reworded` tells the same events, with the same questions, in other words.

    A shortcut is planted: the events of a passage differ in everything, so any one part of a question finds
    its sentence. The distractor shares the question's verb and its kind of building.
    """
    rng = random.Random(seed)
    frames = _REWORDED if reworded else _PLAIN
    return [_pair(f"town{seed}x{n}", rng, frames) for n in range(count)]


def _pair(name: str, rng: random.Random, frames: tuple[str, ...]) -> AdversarialPair:
    """The question is about event 0. The fourth person, district and year are the distractor's."""
    given_names = rng.sample(_GIVEN, 4)
    family_names = rng.sample(_FAMILY, 4)
    people = [f"{given} {family}" for given, family in zip(given_names, family_names)]
    verbs = rng.sample(VERBS, 3)
    districts = rng.sample(_DISTRICTS, 4)
    buildings = rng.sample(_BUILDINGS, 3)
    years = rng.sample(range(1900, 1940), 4)
    sentences = []
    for who, synonyms, district, building, year in zip(people, verbs, districts, buildings, years):
        frame = rng.choice(frames)
        sentences.append(
            frame.format(who=who, did=rng.choice(synonyms), what=f"{district} {building}", when=year)
        )
    rng.shuffle(sentences)
    passage = " ".join(sentences)
    did = rng.choice(verbs[0])
    what = f"{districts[0]} {buildings[0]}"
    lookalike = f"{districts[3]} {buildings[0]}"
    if rng.random() < 0.5:
        text = f"Who {did} the {what}?"
        answer = people[0]
        distractor = f"{people[3]} {did} the {lookalike} in {years[3]}."
    else:
        text = f"When was the {what} {did}?"
        answer = str(years[0])
        distractor = f"In {years[3]}, the {lookalike} was {did} by {people[3]}."
    answers = (answer,)
    starts = (passage.index(answer),)
    return AdversarialPair(
        ReadingQuestion(name, text, passage, answers, starts),
        ReadingQuestion(f"{name}-added", text, f"{passage} {distractor}", answers, starts),
    )
