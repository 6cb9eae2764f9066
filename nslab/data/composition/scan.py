"""SCAN (Lake and Baroni 2018), generated from its grammar."""

import random
from collections.abc import Callable, Iterator
from functools import cache
from itertools import product

from nslab.data.corpus import Corpus, Pair, Tokens
from nslab.errors import require_one_of

SCAN_SPLITS = ("simple", "length", "add_jump", "add_turn_left", "around_right")

_VERBS: dict[str, Tokens] = {
    "walk": ("I_WALK",),
    "look": ("I_LOOK",),
    "run": ("I_RUN",),
    "jump": ("I_JUMP",),
    "turn": (),
}
_TURNS = {"left": ("I_TURN_LEFT",), "right": ("I_TURN_RIGHT",)}
_REPEATS: dict[Tokens, int] = {(): 1, ("twice",): 2, ("thrice",): 3}


def load_scan(split: str = "simple") -> Corpus[Pair]:
    """One of `SCAN_SPLITS`, as (command, actions) pairs.

    Four splits hold the same pairs as the published files, a new primitive's repeats included.
    "simple" has the published sizes, but is our own fixed random draw.
    """
    require_one_of("the SCAN split", split, SCAN_SPLITS)
    pairs = scan_commands()
    if split == "simple":
        shuffler = random.Random(0)  # of its methods, only random() is the same in every Python
        pairs.sort(key=lambda _: shuffler.random())
        train_size = len(pairs) * 4 // 5
        train = pairs[:train_size]
        test = pairs[train_size:]
    elif split == "length":
        train, test = _partition(pairs, lambda pair: len(pair[1]) > 22)
    elif split == "around_right":
        train, test = _partition(pairs, _says("around right"))
        test, _ = _partition(test, _says("turn around right"))
    else:
        primitive = split.removeprefix("add_").replace("_", " ")
        train, test = _partition(pairs, _says(primitive))
        test, alone = _partition(test, lambda pair: " ".join(pair[0]) == primitive)
        train += alone * (len(train) // 9)  # the bare primitive is a tenth of the training set
    return Corpus(name=f"SCAN {split}", origin="synthetic", train=train, test=test)


def scan_commands() -> list[Pair]:
    """All 20,910 commands, each with its actions."""
    return list(_commands())


@cache
def _commands() -> tuple[Pair, ...]:
    clauses = []
    for words, actions in _verb_phrases():
        for adverb, times in _REPEATS.items():
            clauses.append((words + adverb, actions * times))
    commands = list(clauses)
    for (first, do_first), (second, do_second) in product(clauses, repeat=2):
        commands.append(((*first, "and", *second), do_first + do_second))
        commands.append(((*first, "after", *second), do_second + do_first))
    return tuple(commands)


def _verb_phrases() -> Iterator[Pair]:
    for verb, act in _VERBS.items():
        if act:
            yield (verb,), act
        for direction, turn in _TURNS.items():
            yield (verb, direction), turn + act
            yield (verb, "opposite", direction), turn * 2 + act
            yield (verb, "around", direction), (turn + act) * 4


def _says(phrase: str) -> Callable[[Pair], bool]:
    return lambda pair: phrase in " ".join(pair[0])


def _partition(pairs: list[Pair], held_out: Callable[[Pair], bool]) -> tuple[list[Pair], list[Pair]]:
    """The pairs that are not held out, and those that are."""
    kept = [pair for pair in pairs if not held_out(pair)]
    held = [pair for pair in pairs if held_out(pair)]
    return kept, held
