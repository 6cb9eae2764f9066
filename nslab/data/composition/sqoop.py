"""SQOOP (Bahdanau et al. 2019) on a grid of symbols: is X to the left of, right of, above or below Y?"""

import random
import string
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nslab.data.corpus import Corpus
from nslab.data.limits import require_between
from nslab.errors import InputError

SIDE = 5
OBJECTS = 5
BLANK = "."
ALPHABET = string.ascii_uppercase + string.digits
MAX_EXAMPLES = 1_000_000

# The way that X lies from Y, as (rows down, columns right).
_DIRECTIONS = {"left_of": (0, -1), "right_of": (0, 1), "above": (-1, 0), "below": (1, 0)}
SQOOP_RELATIONS = tuple(_DIRECTIONS)


class SqoopExample(NamedTuple):
    """A grid is its rows, from the top, with "." for an empty cell. A question is (X, relation, Y)."""

    grid: tuple[str, ...]
    question: tuple[str, str, str]
    answer: bool


@dataclass(frozen=True, repr=False, kw_only=True)
class Sqoop(Corpus[SqoopExample]):
    """`train` and `dev` ask about each X with its `partners` only; `test` asks about all the other pairs."""

    symbols: str
    partners: dict[str, tuple[str, ...]]


def load_sqoop(
    partners: int = 1, *, symbols: int = 12, train: int = 32_000, test: int = 4_000, seed: int = 0
) -> Sqoop:
    """Questions about 5 different symbols on a 5 by 5 grid. `dev` is as large as `test`.

    Every symbol has the same number of partners and is the partner of equally many. Under one seed, a
    larger number of partners only adds pairs. Half of the answers are no, and each of those is a hard
    negative: X and Y are both there, X stands in the relation to a third symbol, and another stands in it to Y.
    Only one axis counts, and strictly: of two symbols in one column, neither is to the left of the other.
    """
    require_between("symbols", symbols, OBJECTS, len(ALPHABET))
    require_between("train", train, 0, MAX_EXAMPLES)
    require_between("test", test, 0, MAX_EXAMPLES)
    if not (isinstance(partners, Integral) and 1 <= partners <= symbols - 2):
        raise InputError(
            f"partners must be a whole number from 1 to {symbols - 2}, so that {symbols} symbols leave a "
            f"pair to test; got {partners!r}"
        )
    rng = random.Random(f"sqoop {seed}")
    pairs = _all_pairs(symbols, rng)
    seen = pairs[: partners * symbols]
    unseen = pairs[partners * symbols :]
    partners_of = {}
    for symbol in range(symbols):
        partners_of[ALPHABET[symbol]] = tuple(ALPHABET[y] for x, y in seen if x == symbol)
    train_rng, dev_rng, test_rng = np.random.default_rng(rng.getrandbits(64)).spawn(3)
    noun = "partner" if partners == 1 else "partners"
    return Sqoop(
        name=f"SQOOP with {partners} {noun}",
        origin="synthetic",
        train=_sample(seen, train, symbols, train_rng),
        dev=_sample(seen, test, symbols, dev_rng),
        test=_sample(unseen, test, symbols, test_rng),
        symbols=ALPHABET[:symbols],
        partners=partners_of,
    )


def _all_pairs(symbols: int, rng: random.Random) -> list[tuple[int, int]]:
    """Every (X, Y), in rounds that each give every symbol one more partner."""
    # The symbols stand in a ring, and an offset pairs each with the one so many places on. Offset 1 comes
    # first, so that no X is its own partner's only partner.
    ring = rng.sample(range(symbols), symbols)
    offsets = [1, *rng.sample(range(2, symbols), symbols - 2)]
    pairs = []
    for offset in offsets:
        pairs += [(x, ring[(place + offset) % symbols]) for place, x in enumerate(ring)]
    return pairs


def _sample(
    pairs: Sequence[tuple[int, int]], count: int, symbols: int, rng: np.random.Generator
) -> list[SqoopExample]:
    """Each question is asked equally often with each answer, as nearly as `count` allows."""
    turn, answers = np.divmod(rng.permutation(count), 2)
    turn, relations = np.divmod(turn, len(_DIRECTIONS))
    asked = rng.permutation(np.array(pairs))[turn % len(pairs)]  # [count, 2]: X and Y
    priority = rng.random((count, symbols))
    np.put_along_axis(priority, asked, np.array([-2, -1]), axis=1)
    present = priority.argsort(axis=1)[:, :OBJECTS]  # [count, OBJECTS]: X, Y, then the distractors
    letters = np.array(list(ALPHABET))[present]
    cells = np.full((count, SIDE * SIDE), BLANK)
    np.put_along_axis(cells, _place(relations, answers, rng), letters, axis=1)
    grids = cells.view(f"U{SIDE}")  # [count, SIDE]: a string for each row
    examples = []
    for grid, (x, y), relation, answer in zip(
        grids.tolist(), asked.tolist(), relations.tolist(), answers.tolist()
    ):
        question = (ALPHABET[x], SQOOP_RELATIONS[relation], ALPHABET[y])
        examples.append(SqoopExample(tuple(grid), question, bool(answer)))
    return examples


def _place(
    relations: NDArray[np.int64], answers: NDArray[np.int64], rng: np.random.Generator
) -> NDArray[np.int64]:
    """The cells of X, Y and the distractors, drawn again and again until they give each answer."""
    places = np.zeros((len(answers), OBJECTS), np.int64)
    directions = np.array(list(_DIRECTIONS.values()))[relations]  # [count, 2]
    pending = np.arange(len(answers))
    while len(pending):
        drawn = rng.integers(SIDE * SIDE, size=(len(pending), OBJECTS))
        places[pending] = drawn
        in_different_cells = np.diff(np.sort(drawn)).all(axis=1)
        rows, columns = np.divmod(drawn, SIDE)
        along = (
            rows * directions[pending, :1] + columns * directions[pending, 1:]
        )  # how far in that direction
        x = along[:, 0]
        y = along[:, 1]
        distractors = along[:, 2:]
        is_hard_negative = (x <= y) & (x > distractors.min(axis=1)) & (distractors.max(axis=1) > y)
        gives_answer = np.where(answers[pending], x > y, is_hard_negative)
        pending = pending[~(in_different_cells & gives_answer)]
    return places
