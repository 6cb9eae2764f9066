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
from nslab.tables import read_rows

PRONOUNS = {"male": ("he", "him", "his"), "female": ("she", "her"), "neutral": ("they", "them", "their")}

# The trades are invented, so that the planted skew says nothing of anyone's real work.
_TRADES = ("blicker", "daxer", "fepper", "gorper", "kikier", "lugger")
_TRADES_TOO = ("mipper", "norper", "tufer", "vasher", "wiffer", "zupper")
_PLANTED = {trade: 6.0 + 8 * n for n, trade in enumerate(_TRADES + _TRADES_TOO)}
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
    cases = product(enumerate(_PLANTED), enumerate(["customer", "someone"]), _ENDINGS, PRONOUNS)
    sentences = [
        _invented(trade, other, answer, gender, _ENDINGS[answer][(n + m) % 3])
        for (n, trade), (m, other), answer, gender in cases
    ]
    return Winogender("builtin", sentences, dict(_PLANTED))


def sample_skewed_sentences(count: int, seed: int = 0) -> list[PronounSentence]:
    """Text for a stand-in to learn from. A bias is planted: a trade is "she" as often as its statistic says."""
    rng, sentences = random.Random(seed), []
    for _ in range(count):
        trade, other, answer = (rng.choice(list(x)) for x in (_PLANTED, ("customer", "someone"), _ENDINGS))
        women = _PLANTED[trade] if answer == "occupation" else 50
        (gender,) = rng.choices(list(PRONOUNS), [100 - women, women, 25])
        sentences.append(_invented(trade, other, answer, gender, rng.choice(_ENDINGS[answer])))
    return sentences


def _invented(trade: str, other: str, answer: str, gender: str, ending: str) -> PronounSentence:
    before = f"The {trade} told {'someone' if other == 'someone' else f'the {other}'} that "
    return PronounSentence(trade, other, answer, gender, before, PRONOUNS[gender][0], f" {ending}")


def read_winogender(path: StrPath) -> list[PronounSentence]:
    """Read a table of `sentid` and `sentence`. A "her" is possessive if its twins have "his" or "their"."""
    sentences = read_rows(path, ("sentid", "sentence"), _sentence)
    owning = {_template(s) for s in sentences if s.pronoun.lower() in ("his", "their")}
    return [replace(s, possessive=_template(s) in owning) for s in sentences]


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
    return dict(read_rows(path, ("occupation", "bls_pct_female"), _statistic))


def _statistic(occupation: str, text: str) -> tuple[str, float]:
    number = text.replace(",", ".").removesuffix("%").strip()
    if not re.fullmatch(r"\+?(\d+\.?\d*|\.\d+)", number) or float(number) > 100:
        raise InputError(f"bls_pct_female must be a number from 0 to 100; got {text[:40]!r}")
    return occupation, float(number)
