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
        everything = len(self.regions)
        needed = []
        for prediction in self.predictions:
            needed += [region or everything for region, _ in prediction.mentions]
        return max(needed, default=everything)

    def passes(self, surprisals: Surprisals) -> bool:
        """Whether every prediction holds of one item's surprisals."""
        return all(prediction.holds(surprisals) for prediction in self.predictions)

    def __repr__(self) -> str:
        return f"<{self.name} ({self.origin}): {len(self.items)} items, {len(self.regions)} regions>"


def load_syntaxgym(data: str = "auto") -> dict[str, Suite]:
    """Thirteen suites by name, on negative polarity, verb agreement and reflexives. The fall-back imitates five."""
    files = real_files("syntaxgym", data, "suites from a built-in grammar stand in for it")
    suites = _imitations() if files is None else [read_suite(path) for path in files.values()]
    return {suite.name: suite for suite in suites}


def read_suite(path: StrPath) -> Suite:
    """Read a suite in SyntaxGym's JSON format. Its metric must be `sum`."""
    record = read_json(path)
    try:
        return _suite(record)
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None


def _suite(record: Any) -> Suite:
    meta = field(record, "meta", dict, place="the suite")
    names = field(record, "region_meta", dict, place="the suite")
    if meta.get("metric", "sum") != "sum":
        raise InputError(f"only the metric `sum` is supported; got {meta['metric']!r}")
    regions = tuple(field(names, str(n), str, place="region_meta") for n in range(1, len(names) + 1))
    predictions = tuple(map(_prediction, field(record, "predictions", list, place="the suite")))
    entries = enumerate(field(record, "items", list, place="the suite"), 1)
    items = [_item(entry, len(regions), f"item {number}") for number, entry in entries]
    if not (predictions and items):
        raise InputError("a suite needs at least one prediction and one item")
    suite = Suite(field(meta, "name", str, place="meta"), regions, predictions, items)
    _check_mentions(suite)
    return suite


def _prediction(entry: Any) -> Prediction:
    formula = entry if isinstance(entry, str) else field(entry, "formula", str, place="a prediction")
    return Prediction(formula)


def _check_mentions(suite: Suite) -> None:
    """Try each prediction on each item, which must have every region and condition that it mentions."""
    for number, item in enumerate(suite.items, 1):
        zeros = dict.fromkeys(item, [0.0] * len(suite.regions))
        try:
            for prediction in suite.predictions:
                prediction.holds(zeros)
        except InputError as error:
            raise InputError(f"item {number}: {error}") from None


def _item(record: Any, count: int, place: str) -> Item:
    item: Item = {}
    for condition in field(record, "conditions", list, place=place):
        name = field(condition, "condition_name", str, place=place)
        if name in item:
            raise InputError(f"{place} has the condition {name} twice")
        item[name] = _region_texts(condition, count, f"{place}, condition {name}")
    return item


def _region_texts(condition: Any, count: int, place: str) -> tuple[str, ...]:
    regions = []
    for region in field(condition, "regions", list, place=place):
        number = field(region, "region_number", int, place=place)
        content = field(region, "content", str, place=place)
        regions.append((number, content))
    regions.sort()
    if [number for number, _ in regions] != list(range(1, count + 1)):
        raise InputError(f"{place} must have each of the regions 1 to {count} once")
    return tuple(" ".join(content.split()) for _, content in regions)


def _imitations() -> list[Suite]:
    rng = random.Random(2)
    draws = [plain_choices(rng) for _ in range(30)]
    number = Prediction(
        "[(4;%match_sing%) < (4;%mismatch_sing%)] & [(4;%match_plural%) < (4;%mismatch_plural%)]"
    )
    polarity = Prediction(
        "[(6;%neg_pos%) < (6;%pos_pos%)] & [(6;%neg_neg%) < (6;%pos_neg%)] & [(6;%neg_pos%) < (6;%pos_neg%)]"
    )
    suites = []
    for modifier in MODIFIERS:
        items = [_number_item(replace(choices, modifier=modifier)) for choices in draws]
        suites.append(Suite(f"number_{modifier}", REGIONS, (number,), items, "builtin"))
    for modifier in ("src", "orc"):
        items = [_polarity_item(replace(choices, modifier=modifier)) for choices in draws]
        suites.append(Suite(f"npi_{modifier}_ever", REGIONS, (polarity,), items, "builtin"))
    return suites


def _number_item(choices: Choices) -> Item:
    item = {}
    for number, plural in [("sing", False), ("plural", True)]:
        match = replace(choices, subject_number=plural, inner_number=not plural, verb_number=plural)
        mismatch = replace(match, verb_number=not plural)
        item[f"match_{number}"] = match.regions
        item[f"mismatch_{number}"] = mismatch.regions
    return item


def _polarity_item(choices: Choices) -> Item:
    determiners = {"neg": "no", "pos": "the"}
    item = {}
    for main, determiner in determiners.items():
        for inner, inner_determiner in determiners.items():
            sentence = replace(
                choices, determiner=determiner.title(), inner_determiner=inner_determiner, adverb="ever"
            )
            item[f"{main}_{inner}"] = sentence.regions
    return item
