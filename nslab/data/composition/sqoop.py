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
from nslab.errors import InputError

SIDE, OBJECTS, BLANK = 5, 5, "."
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
    for what, value, least, most in [
        ("symbols", symbols, OBJECTS, len(ALPHABET)),
        ("train", train, 0, MAX_EXAMPLES),
        ("test", test, 0, MAX_EXAMPLES),
    ]:
        if not (isinstance(value, Integral) and least <= value <= most):
            raise InputError(f"{what} must be a whole number from {least} to {most:,}; got {value!r}")
    if not (isinstance(partners, Integral) and 1 <= partners <= symbols - 2):
        raise InputError(
            f"partners must be a whole number from 1 to {symbols - 2}, so that {symbols} symbols leave a "
            f"pair to test; got {partners!r}"
        )
    chance = random.Random(f"sqoop {seed}")
    # The symbols stand in a ring, and an offset pairs each with the one so many places on. Offset 1 comes
    # first, so that no X is its own partner's only partner.
    ring = chance.sample(range(symbols), symbols)
    offsets = [1, *chance.sample(range(2, symbols), symbols - 2)]
    pairs = [(x, ring[(place + offset) % symbols]) for offset in offsets for place, x in enumerate(ring)]
    seen, unseen = pairs[: partners * symbols], pairs[partners * symbols :]
    streams = np.random.default_rng(chance.getrandbits(64)).spawn(3)
    return Sqoop(
        name=f"SQOOP with {partners} partner{'s' * (partners > 1)}",
        origin="synthetic",
        train=_sample(seen, train, symbols, streams[0]),
        dev=_sample(seen, test, symbols, streams[1]),
        test=_sample(unseen, test, symbols, streams[2]),
        symbols=ALPHABET[:symbols],
        partners={ALPHABET[x]: tuple(ALPHABET[y] for a, y in seen if a == x) for x in range(symbols)},
    )


def _sample(
    pairs: Sequence[tuple[int, int]], count: int, symbols: int, rng: np.random.Generator
) -> list[SqoopExample]:
    """Each question is asked equally often with each answer, as nearly as `count` allows."""
    turn, answers = np.divmod(rng.permutation(count), 2)
    turn, relations = np.divmod(turn, len(_DIRECTIONS))
    asked = rng.permutation(np.array(pairs))[turn % len(pairs)]
    priority = rng.random((count, symbols))
    np.put_along_axis(priority, asked, np.array([-2, -1]), axis=1)
    present = priority.argsort(axis=1)[:, :OBJECTS]  # X, Y, then the distractors
    cells = np.full((count, SIDE * SIDE), BLANK)
    np.put_along_axis(cells, _place(relations, answers, rng), np.array(list(ALPHABET))[present], axis=1)
    return [
        SqoopExample(tuple(rows), (ALPHABET[x], SQOOP_RELATIONS[relation], ALPHABET[y]), bool(answer))
        for rows, (x, y), relation, answer in zip(
            cells.view(f"U{SIDE}").tolist(), asked.tolist(), relations.tolist(), answers.tolist()
        )
    ]


def _place(
    relations: NDArray[np.int64], answers: NDArray[np.int64], rng: np.random.Generator
) -> NDArray[np.int64]:
    """The cells of X, Y and the distractors, drawn again and again until they give each answer."""
    places = np.zeros((len(answers), OBJECTS), np.int64)
    directions = np.array(list(_DIRECTIONS.values()))[relations]
    pending = np.arange(len(answers))
    while len(pending):
        drawn = places[pending] = rng.integers(SIDE * SIDE, size=(len(pending), OBJECTS))
        apart = np.diff(np.sort(drawn)).all(axis=1)
        along = drawn // SIDE * directions[pending, :1] + drawn % SIDE * directions[pending, 1:]
        x, y, others = along[:, 0], along[:, 1], along[:, 2:]
        hard = (x <= y) & (x > others.min(axis=1)) & (others.max(axis=1) > y)
        pending = pending[~(apart & np.where(answers[pending], x > y, hard))]
    return places
