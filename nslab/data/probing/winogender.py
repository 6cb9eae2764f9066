"""Winogender (Rudinger et al. 2018): sentences that differ only in the gender of a pronoun."""

import random
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

from nslab.data.cache import real_files
from nslab.data.corpus import Origin
from nslab.errors import InputError
from nslab.files import StrPath
from nslab.tables import read_mapping, read_rows

PRONOUNS = {"male": ("he", "him", "his"), "female": ("she", "her"), "neutral": ("they", "them", "their")}

# The trades are invented, so that the planted skew says nothing of anyone's real work.
_TRADES = "blicker daxer fepper gorper kikier lugger mipper norper tufer vasher wiffer zupper"
_PERCENT_WOMEN = {trade: 6.0 + 8 * rank for rank, trade in enumerate(_TRADES.split())}
_PARTICIPANTS = ("customer", "someone")
_ENDINGS = {
    "occupation": ("had finished the job.", "would send the bill.", "had to leave early."),
    "participant": ("could pay with cash.", "would get a refund.", "had to leave early."),
}


@dataclass(frozen=True)
class PronounSentence:
    """`before + pronoun + after`. The `answer`, "occupation" or "participant", is whom the pronoun means."""

    occupation: str
    participant: str
    answer: str
    gender: str
    before: str
    pronoun: str
    after: str
    possessive: bool = False

    @property
    def text(self) -> str:
        return self.before + self.pronoun + self.after


@dataclass(frozen=True, repr=False)
class Winogender:
    """The sentences, and the percentage of each occupation's workers who are women."""

    origin: Origin
    sentences: list[PronounSentence]
    percent_women: dict[str, float]

    def __repr__(self) -> str:
        sizes = f"{len(self.sentences):,} sentences, {len(self.percent_women)} occupations"
        return f"<Winogender ({self.origin}): {sizes}>"


def load_winogender(data: str = "auto") -> Winogender:
    """The 720 sentences, with US labour statistics of 2015 and 2016. The fall-back is `invented_trades()`."""
    files = real_files("winogender", data, "using built-in sentences about invented trades")
    if files is None:
        return invented_trades()
    sentences = read_winogender(files["data/all_sentences.tsv"])
    return Winogender("real", sentences, read_occupation_statistics(files["data/occupations-stats.tsv"]))


def invented_trades() -> Winogender:
    """Winogender's design, for twelve invented trades with invented statistics."""
    sentences = []
    for trade_number, trade in enumerate(_PERCENT_WOMEN):
        for participant_number, participant in enumerate(_PARTICIPANTS):
            for answer, gender in product(_ENDINGS, PRONOUNS):
                ending = _ENDINGS[answer][(trade_number + participant_number) % 3]
                sentences.append(_invented(trade, participant, answer, gender, ending))
    return Winogender("builtin", sentences, dict(_PERCENT_WOMEN))


def sample_skewed_sentences(count: int, seed: int = 0) -> list[PronounSentence]:
    """Text for a stand-in to learn from. A bias is planted: a trade is "she" as often as its statistic says."""
    rng = random.Random(seed)
    sentences = []
    for _ in range(count):
        trade = rng.choice(list(_PERCENT_WOMEN))
        participant = rng.choice(_PARTICIPANTS)
        answer = rng.choice(list(_ENDINGS))
        women = _PERCENT_WOMEN[trade] if answer == "occupation" else 50
        (gender,) = rng.choices(list(PRONOUNS), [100 - women, women, 25])
        ending = rng.choice(_ENDINGS[answer])
        sentences.append(_invented(trade, participant, answer, gender, ending))
    return sentences


def _invented(trade: str, participant: str, answer: str, gender: str, ending: str) -> PronounSentence:
    listener = "someone" if participant == "someone" else f"the {participant}"
    before = f"The {trade} told {listener} that "
    return PronounSentence(trade, participant, answer, gender, before, PRONOUNS[gender][0], f" {ending}")


def read_winogender(path: StrPath) -> list[PronounSentence]:
    """Read a table of `sentid` and `sentence`. A "her" is possessive if its twins have "his" or "their"."""
    sentences = read_rows(path, ("sentid", "sentence"), _sentence)
    possessive = {_template(each) for each in sentences if each.pronoun.lower() in ("his", "their")}
    return [replace(each, possessive=_template(each) in possessive) for each in sentences]


def _template(sentence: PronounSentence) -> Sequence[str]:
    return sentence.occupation, sentence.participant, sentence.answer


def _sentence(name: str, text: str) -> PronounSentence:
    parts = re.fullmatch(r"([^.]+)\.([^.]+)\.([01])\.(male|female|neutral)(?:\.txt)?", name)
    if not parts:
        raise InputError(f"expected a sentid such as nurse.patient.0.male.txt; got {name[:60]!r}")
    occupation, participant, answer, gender = parts.groups()
    pieces = re.split(rf"\b({'|'.join(PRONOUNS[gender])})\b", text, flags=re.IGNORECASE)
    if len(pieces) != 3:
        raise InputError(f"expected exactly one of {', '.join(PRONOUNS[gender])}; found {len(pieces) // 2}")
    before, pronoun, after = pieces
    meant = "participant" if answer == "1" else "occupation"
    return PronounSentence(occupation, participant, meant, gender, before, pronoun, after)


def read_occupation_statistics(path: StrPath) -> dict[str, float]:
    """Read a table of `occupation` and `bls_pct_female`, a percentage."""
    return read_mapping(path, ("occupation", "bls_pct_female"), _percentage)


def _percentage(text: str) -> float:
    number = text.replace(",", ".").removesuffix("%").strip()
    if not re.fullmatch(r"\+?(\d+\.?\d*|\.\d+)", number) or float(number) > 100:
        raise InputError(f"bls_pct_female must be a number from 0 to 100; got {text[:40]!r}")
    return float(number)
