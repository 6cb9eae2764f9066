"""BLiMP (Warstadt et al. 2020): minimal pairs, and the published scores of people and models on them."""

import random
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from nslab.data.cache import real_files
from nslab.data.corpus import Origin
from nslab.data.formats.records import json_lines
from nslab.data.probing.minimal_pair_grammar import ADVERBS, plain_choices
from nslab.errors import InputError
from nslab.files import StrPath
from nslab.tables import read_mapping

MODELS = {"ngram": "n-gram", "lstm": "LSTM", "txl": "Transformer-XL", "gpt2": "GPT-2"}


class MinimalPair(NamedTuple):
    good: str
    bad: str


@dataclass(frozen=True, repr=False)
class Blimp:
    """Pairs by paradigm. `published[paradigm][who]` is a percentage, for "people" and each of `MODELS`."""

    origin: Origin
    paradigms: dict[str, list[MinimalPair]]
    published: dict[str, dict[str, float]]

    def __repr__(self) -> str:
        pairs = sum(map(len, self.paradigms.values()))
        return f"<BLiMP ({self.origin}): {len(self.paradigms)} paradigms, {pairs:,} pairs>"


def load_blimp(data: str = "auto") -> Blimp:
    """The 23 paradigms on agreement and negative polarity. The fall-back imitates six, and has no published scores."""
    files = real_files("blimp", data, "pairs from a built-in grammar stand in for it")
    if files is None:
        return Blimp("builtin", _imitated_paradigms(), {})
    paradigms = {}
    for name, path in files.items():
        if name.startswith("data/"):
            paradigms[Path(name).stem] = read_blimp(path)
    scores = read_blimp_scores(
        files["raw_results/summary/models_summary.jsonl"],
        files["raw_results/summary/human_validation_summary.csv"],
    )
    return Blimp("real", paradigms, {name: scores[name] for name in paradigms})


def read_blimp(path: StrPath) -> list[MinimalPair]:
    """Read JSON lines with the fields `sentence_good` and `sentence_bad`."""
    pairs = []
    for place, record in json_lines(path):
        good = _text(record, "sentence_good", place)
        bad = _text(record, "sentence_bad", place)
        pairs.append(MinimalPair(good, bad))
    if not pairs:
        raise InputError(f"{path}: there are no pairs")
    return pairs


def read_blimp_scores(models: StrPath, people: StrPath) -> dict[str, dict[str, float]]:
    """Read the two summary files of BLiMP's repository, as percentages by paradigm."""
    scores: dict[str, dict[str, float]] = {}
    for place, record in json_lines(models):
        name = _text(record, "UID", place)
        if name == "overall":
            continue
        by_model = {title: _percentage(record.get(key), f"{place}: {key}") for key, title in MODELS.items()}
        if scores.setdefault(name, by_model) != by_model:
            raise InputError(f"{place}: an earlier line gives {name} other scores; delete one")
    for name, percentage in read_mapping(people, ("condition", "total_mean"), _human_score).items():
        scores.setdefault(name, {})["people"] = percentage
    return scores


def _human_score(share: str) -> float:
    return _percentage(share, "total_mean")


def _text(record: dict[str, Any], key: str, place: str) -> str:
    text = record.get(key)
    if not isinstance(text, str) or not text.strip():
        raise InputError(f"{place}: there is no text for {key}")
    return " ".join(text.split())


def _percentage(value: Any, what: str) -> float:
    try:
        share = float(value.replace(",", ".") if isinstance(value, str) else value)
    except (TypeError, ValueError):
        share = None
    if share is None or not 0 <= share <= 1:
        raise InputError(f"{what} must be a number from 0 to 1, such as 0.95; got {value!r}")
    return round(100 * share, 6)


def _imitated_paradigms() -> dict[str, list[MinimalPair]]:
    rng = random.Random(1)
    paradigms: dict[str, list[MinimalPair]] = {}
    for _ in range(500):
        for name, pair in _imitations(rng).items():
            paradigms.setdefault(name, []).append(pair)
    return paradigms


def _imitations(rng: random.Random) -> dict[str, MinimalPair]:
    """One pair after the pattern of each of six paradigms."""
    plain = plain_choices(rng)
    adverb = rng.choice(ADVERBS)
    relative = replace(plain, modifier="src")
    licensed = replace(plain, negated=True, adverb="ever")
    distant = replace(relative, negated=True, adverb="ever")
    wrong = not plain.verb_number
    pairs = {
        "determiner_noun_agreement_1": (plain, replace(plain, object_number=not plain.object_number)),
        "regular_plural_subject_verb_agreement_1": (plain, replace(plain, verb_number=wrong)),
        "distractor_agreement_relative_clause": (relative, replace(relative, verb_number=wrong)),
        "npi_present_1": (replace(plain, adverb=adverb), replace(plain, adverb="ever")),
        "sentential_negation_npi_licensor_present": (licensed, replace(plain, adverb=f"{adverb} ever")),
        "sentential_negation_npi_scope": (distant, replace(distant, negated=False, inner_negated=True)),
    }
    return {name: MinimalPair(str(good), str(bad)) for name, (good, bad) in pairs.items()}
