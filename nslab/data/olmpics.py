"""oLMpics (Talmor et al. 2020): comparisons with one word left out."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations
from typing import Any

from nslab.data.cache import real_files
from nslab.data.corpus import Corpus
from nslab.data.formats.records import field, json_lines
from nslab.errors import InputError, require_one_of
from nslab.files import StrPath

MASK = "[MASK]"
TASKS = {"ages": "number_comparison_age_compare_masked_dev", "sizes": "size_comparison_dev"}
FRAMES = {
    "ages": "A {} year old person is [MASK] than me in age, If I am a {} year old person.",
    "years": "A person born in {} is [MASK] than me in age, If i was born in {}.",
    "sizes": "The size of a {} is usually much [MASK] than the size of a {}.",
}
"""Sentences after the paper's, with a place for each of the two things compared."""

THINGS = ("seed", "nail", "pen", "laptop", "table", "house", "city", "planet")
"""From small to large."""

# For each frame, its values from least to most, and the words for less and more.
_SCALES: dict[str, tuple[Sequence[object], tuple[str, str]]] = {
    "ages": (range(15, 39), ("younger", "older")),
    "years": (range(2000, 1919, -5), ("younger", "older")),
    "sizes": (THINGS, ("smaller", "larger")),
}


@dataclass(frozen=True)
class Cloze:
    """A text with one `MASK`, the words that are offered for it, and the right one."""

    text: str
    choices: tuple[str, ...]
    answer: str


def load_olmpics(task: str, data: str = "auto") -> Corpus[Cloze]:
    """The published development items of "ages" or "sizes", as `test`. The fall-back is generated."""
    require_one_of("the task", task, TASKS)
    files = real_files("olmpics", data, "using built-in comparisons")
    test = read_olmpics(files[f"train/data/{TASKS[task]}.jsonl"]) if files else all_comparisons(task)
    return Corpus(name=f"oLMpics {task}", origin="real" if files else "builtin", train=[], test=test)


def all_comparisons(frame: str) -> list[Cloze]:
    """One of the `FRAMES`, with every pair of ages from 15 to 38, of years from 1920 to 2000, or of `THINGS`."""
    require_one_of("the frame", frame, FRAMES)
    values, choices = _SCALES[frame]
    less, more = choices
    items = []
    for (first_rank, first), (second_rank, second) in permutations(enumerate(values), 2):
        answer = more if first_rank > second_rank else less
        items.append(Cloze(FRAMES[frame].format(first, second), choices, answer))
    return items


def sample_comparisons(count: int, seed: int = 0) -> list[Cloze]:
    """Text for a stand-in to learn from. A shortcut is planted: no frame ever holds another's kind of value."""
    rng = random.Random(seed)
    kinds = [all_comparisons(frame) for frame in FRAMES]
    return [rng.choice(rng.choice(kinds)) for _ in range(count)]


def read_olmpics(path: StrPath) -> list[Cloze]:
    """Read JSON lines, each with an `answerKey` and a `question` that has a `stem` and labelled `choices`."""
    items = []
    for place, record in json_lines(path):
        try:
            items.append(_cloze(record))
        except InputError as error:
            raise InputError(f"{place}: {error}") from None
    if not items:
        raise InputError(f"{path}: the file is empty")
    return items


def _cloze(record: Any) -> Cloze:
    question = field(record, "question", dict)
    key = field(record, "answerKey", str)
    text = field(question, "stem", str)
    offered = field(question, "choices", list)
    choices = {field(choice, "label", str): field(choice, "text", str) for choice in offered}
    if text.count(MASK) != 1:
        raise InputError(f"the stem must hold {MASK} exactly once")
    if len(choices) != len(offered):
        raise InputError("two choices have the same label")
    require_one_of("answerKey", key, choices)
    return Cloze(text, tuple(choices.values()), choices[key])
