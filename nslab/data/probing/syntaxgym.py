"""SyntaxGym's test suites (Hu et al. 2020): sentences in regions, and predictions about their surprisals."""

import random
from dataclasses import dataclass, replace
from typing import Any

from nslab.data.cache import real_files
from nslab.data.corpus import Origin
from nslab.data.formats.records import field, read_json
from nslab.data.probing.formulas import Prediction, Surprisals
from nslab.data.probing.minimal_pair_grammar import MODIFIERS, REGIONS, Choices, plain_choices
from nslab.errors import InputError
from nslab.files import StrPath

Item = dict[str, tuple[str, ...]]
"""For each condition, the text of each region. The sentence is those that are not empty, joined by spaces."""


@dataclass(frozen=True, repr=False)
class Suite:
    name: str
    regions: tuple[str, ...]
    predictions: tuple[Prediction, ...]
    items: list[Item]
    origin: Origin = "real"

    @property
    def last_region(self) -> int:
        """The last region that a prediction needs, counting from 1. A left-to-right model can stop there."""
        needed = (region for prediction in self.predictions for region, _ in prediction.mentions)
        return max((region or len(self.regions) for region in needed), default=len(self.regions))

    def passes(self, surprisals: Surprisals) -> bool:
        """Whether every prediction holds of one item's surprisals."""
        return all(prediction.holds(surprisals) for prediction in self.predictions)

    def __repr__(self) -> str:
        return f"<{self.name} ({self.origin}): {len(self.items)} items, {len(self.regions)} regions>"


def load_syntaxgym(data: str = "auto") -> dict[str, Suite]:
    """Thirteen suites by name, on negative polarity, verb agreement and reflexives. The fall-back imitates five."""
    files = real_files("syntaxgym", data, "suites from a built-in grammar stand in for it")
    return {suite.name: suite for suite in (map(read_suite, files.values()) if files else _imitations())}


def read_suite(path: StrPath) -> Suite:
    """Read a suite in SyntaxGym's JSON format. Its metric must be `sum`."""
    record = read_json(path)
    try:
        return _suite(record)
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None


def _suite(record: Any) -> Suite:
    meta, names = (field(record, key, dict, place="the suite") for key in ("meta", "region_meta"))
    if meta.get("metric", "sum") != "sum":
        raise InputError(f"only the metric `sum` is supported; got {meta['metric']!r}")
    regions = tuple(field(names, str(n), str, place="region_meta") for n in range(1, len(names) + 1))
    predictions = tuple(
        Prediction(entry if isinstance(entry, str) else field(entry, "formula", str, place="a prediction"))
        for entry in field(record, "predictions", list, place="the suite")
    )
    entries = enumerate(field(record, "items", list, place="the suite"), 1)
    items = [_item(entry, len(regions), f"item {number}") for number, entry in entries]
    if not (predictions and items):
        raise InputError("a suite needs at least one prediction and one item")
    suite = Suite(field(meta, "name", str, place="meta"), regions, predictions, items)
    for number, item in enumerate(items, 1):
        try:
            for prediction in predictions:
                prediction.holds(dict.fromkeys(item, [0.0] * len(regions)))
        except InputError as error:
            raise InputError(f"item {number}: {error}") from None
    return suite


def _item(record: Any, count: int, place: str) -> Item:
    item: Item = {}
    for condition in field(record, "conditions", list, place=place):
        name = field(condition, "condition_name", str, place=place)
        if name in item:
            raise InputError(f"{place} has the condition {name} twice")
        where = f"{place}, condition {name}"
        regions = sorted(
            (field(region, "region_number", int, place=where), field(region, "content", str, place=where))
            for region in field(condition, "regions", list, place=where)
        )
        if [number for number, _ in regions] != list(range(1, count + 1)):
            raise InputError(f"{where} must have each of the regions 1 to {count} once")
        item[name] = tuple(" ".join(content.split()) for _, content in regions)
    return item


def _imitations() -> list[Suite]:
    rng = random.Random(2)
    draws = [plain_choices(rng) for _ in range(30)]
    number = Prediction(
        "[(4;%match_sing%) < (4;%mismatch_sing%)] & [(4;%match_plural%) < (4;%mismatch_plural%)]"
    )
    polarity = Prediction(
        "[(6;%neg_pos%) < (6;%pos_pos%)] & [(6;%neg_neg%) < (6;%pos_neg%)] & [(6;%neg_pos%) < (6;%pos_neg%)]"
    )
    plans = [(f"number_{modifier}", modifier, number, _number_item) for modifier in MODIFIERS]
    plans += [(f"npi_{modifier}_ever", modifier, polarity, _polarity_item) for modifier in ("src", "orc")]
    return [
        Suite(name, REGIONS, (prediction,), [item(replace(d, modifier=modifier)) for d in draws], "builtin")
        for name, modifier, prediction, item in plans
    ]


def _number_item(choices: Choices) -> Item:
    return {
        f"{match}_{number}": replace(
            choices, subject_number=plural, inner_number=not plural, verb_number=plural == agrees
        ).regions
        for number, plural in [("sing", False), ("plural", True)]
        for match, agrees in [("match", True), ("mismatch", False)]
    }


def _polarity_item(choices: Choices) -> Item:
    determiners = {"neg": "no", "pos": "the"}
    return {
        f"{main}_{inner}": replace(
            choices, determiner=determiners[main].title(), inner_determiner=determiners[inner], adverb="ever"
        ).regions
        for main in determiners
        for inner in determiners
    }
