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
from nslab.tables import read_rows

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
        rng = random.Random(1)
        draws = [_imitations(rng) for _ in range(500)]
        return Blimp("builtin", {name: [draw[name] for draw in draws] for name in draws[0]}, {})
    paradigms = {
        Path(name).stem: read_blimp(path) for name, path in files.items() if name.startswith("data/")
    }
    scores = read_blimp_scores(
        files["raw_results/summary/models_summary.jsonl"],
        files["raw_results/summary/human_validation_summary.csv"],
    )
    return Blimp("real", paradigms, {name: scores[name] for name in paradigms})


def read_blimp(path: StrPath) -> list[MinimalPair]:
    """Read JSON lines with the fields `sentence_good` and `sentence_bad`."""
    pairs = [
        MinimalPair(_text(record, "sentence_good", place), _text(record, "sentence_bad", place))
        for place, record in json_lines(path)
    ]
    if not pairs:
        raise InputError(f"{path}: there are no pairs")
    return pairs


def read_blimp_scores(models: StrPath, people: StrPath) -> dict[str, dict[str, float]]:
    """Read the two summary files of BLiMP's repository, as percentages by paradigm."""
    scores: dict[str, dict[str, float]] = {}
    for place, record in json_lines(models):
        if (name := _text(record, "UID", place)) != "overall":
            scores[name] = {
                title: _percentage(record.get(key), f"{place}: {key}") for key, title in MODELS.items()
            }
    for name, share in read_rows(people, ("condition", "total_mean"), _human_score):
        scores.setdefault(name, {})["people"] = share
    return scores


def _human_score(paradigm: str, share: str) -> tuple[str, float]:
    return paradigm, _percentage(share, "total_mean")


def _text(record: dict[str, Any], key: str, place: str) -> str:
    if not isinstance(text := record.get(key), str) or not text.strip():
        raise InputError(f"{place}: there is no text for {key}")
    return " ".join(text.split())


def _percentage(value: Any, what: str) -> float:
    try:
        if 0 <= (share := float(value)) <= 1:
            return round(100 * share, 6)
    except (TypeError, ValueError):
        pass
    raise InputError(f"{what} must be a number from 0 to 1, such as 0.95; got {value!r}")


def _imitations(rng: random.Random) -> dict[str, MinimalPair]:
    """One pair after the pattern of each of six paradigms."""
    plain, adverb = plain_choices(rng), rng.choice(ADVERBS)
    relative = replace(plain, modifier="src")
    licensed, distant = (replace(choices, negated=True, adverb="ever") for choices in (plain, relative))
    other = not plain.verb_number
    pairs = {
        "determiner_noun_agreement_1": (plain, replace(plain, object_number=not plain.object_number)),
        "regular_plural_subject_verb_agreement_1": (plain, replace(plain, verb_number=other)),
        "distractor_agreement_relative_clause": (relative, replace(relative, verb_number=other)),
        "npi_present_1": (replace(plain, adverb=adverb), replace(plain, adverb="ever")),
        "sentential_negation_npi_licensor_present": (licensed, replace(plain, adverb=f"{adverb} ever")),
        "sentential_negation_npi_scope": (distant, replace(distant, negated=False, inner_negated=True)),
    }
    return {name: MinimalPair(str(good), str(bad)) for name, (good, bad) in pairs.items()}
