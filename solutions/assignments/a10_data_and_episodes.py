# %% [markdown]
# # Assignment 10: longer examples, cleaner episodes, deeper reads
#
# This week's labs left three things undone. GECA, which recombines fragments of training examples, could
# not write a longer one. The episodes that taught *jump* contained part of the test, answers and all. And the memory was read
# only once, which is no use if *dax* is defined as *wif*, and *wif* as red. You will mend all three, and find
# out what each repair costs.
#
# Allow about three hours. The seven exercises are independent, so do them in any order; the experiments and
# the two questions then use your answers. The visible test under each is only a start: the hidden tests hold
# you to every sentence of the description. No function may change its arguments.

# %% setup
from nslab.lab import Assignment

lab = Assignment.from_command_line()

# %%
import math
import random
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache
from itertools import product
from typing import NamedTuple

import matplotlib.pyplot as plt
import torch
from torch import Tensor, nn

from nslab import data, training, viz
from nslab.data import Pair, Tokens
from nslab.lab import expect, expect_gradients, require
from nslab.structures import Tree

# %% [markdown]
# ## Swapping subtrees
#
# SCAN pairs a command with its actions, which we write as initials and arrows: *jump left twice* means
# ← J ← J. To move a whole phrase from one example to another, we must know which actions are that phrase's. So
# we keep both sides in one tree, as Jia and Liang (2016) did to recombine questions with their database queries.
#
# A `Phrase` has a **kind**, some smaller phrases as its **parts**, and two **patterns**, one for its words and
# one for its actions. In a pattern, a string stands for itself, and the integer $i$ stands for all the words,
# or all the actions, of `parts[i]`. In the drawing, each node shows its kind and its pattern of actions.

# %%
Pattern = tuple[str | int, ...]


class Phrase(NamedTuple):
    kind: str
    words: Pattern
    actions: Pattern
    parts: tuple["Phrase", ...] = ()


def as_tree(phrase: Phrase) -> Tree:
    children = [as_tree(phrase.parts[t]) if isinstance(t, int) else t for t in phrase.words]
    return Tree(f"{phrase.kind}: {' '.join(map(str, phrase.actions))}", children)


JUMP, WALK = Phrase("verb", ("jump",), ("J",)), Phrase("verb", ("walk",), ("W",))
JUMP_LEFT = Phrase("motion", (0, 1), (1, 0), (JUMP, Phrase("direction", ("left",), ("←",))))
TWICE = Phrase("clause", (0, "twice"), (0, 0), (JUMP_LEFT,))
as_tree(TWICE)

# %% [markdown]
# The motion says its verb first and does its turn first, so it is *jump left* and ← J. The clause uses that
# part once in its words, and twice in its actions.
#
# ### Exercise 1: spell it out (10 minutes, 3 points)
#
# A pattern may use a part any number of times, or not at all, and may be empty. A token can be any string.


# %% exercise
def spell(phrase: Phrase) -> Pair:
    """The phrase's words and its actions, as two flat tuples of strings."""
    # BEGIN SOLUTION
    below = [spell(part) for part in phrase.parts]
    return tuple(
        tuple(token for t in pattern for token in (below[t][side] if isinstance(t, int) else [t]))
        for side, pattern in enumerate([phrase.words, phrase.actions])
    )
    # END SOLUTION


# %% check
@lab.check("spell")
def check_spell(spell: Callable) -> None:
    expect(spell(JUMP), (("jump",), ("J",)), given=repr(JUMP))
    expect(spell(TWICE), (("jump", "left", "twice"), ("←", "J", "←", "J")), given=repr(TWICE))


# %% hidden
def _any_phrase(rng: random.Random, depth: int) -> tuple[Phrase, list[Tokens]]:
    """A random phrase, with the tokens of each side."""
    below = [_any_phrase(rng, depth - 1) for _ in range(rng.randint(1, 3) if depth else 0)]
    choices = ["dax", "0", "12", "New York", *range(len(below)), *range(len(below))]
    patterns = [tuple(rng.choices(choices, k=rng.randint(0, 4))) for _ in "xy"]
    texts = [
        sum(((t,) if isinstance(t, str) else below[t][1][side] for t in patterns[side]), ())
        for side in (0, 1)
    ]
    return Phrase(rng.choice("AB"), *patterns, tuple(part for part, _ in below)), texts


@lab.hidden("spell", points=1)
def spell_afresh(spell: Callable, rng: random.Random) -> None:
    """The visible cases, and new ones as simple."""
    check_spell(spell)
    word, action = f"dax{rng.choice('aeiou') * rng.randint(1, 9)}", "".join(rng.choices("JRWL", k=10))
    phrase = Phrase("clause", (0, "twice"), (0, 0), (Phrase("verb", (word,), (action,)),))
    expect(spell(phrase), ((word, "twice"), (action, action)), given=repr(phrase))


@lab.hidden("spell", points=2)
def on_random_phrases(spell: Callable, rng: random.Random) -> None:
    """Parts that are reordered, repeated or dropped, empty patterns, and tokens with digits or spaces."""
    hint = "Each side follows its own pattern. '0' and 'New York' are one token each, and 0 is a part."
    for depth in [0] * 10 + [1] * 30 + [3] * 15:
        phrase, texts = _any_phrase(rng, depth)
        expect(spell(phrase), texts, given=repr(phrase), hint=hint)


# %% wrong
@lab.wrong("spell")
def takes_digits_for_parts(phrase: Phrase) -> Pair:
    words = tuple(0 if t == "0" and phrase.parts else t for t in phrase.words)
    return spell(phrase._replace(words=words))


@lab.wrong("spell")
def says_each_part_once(phrase: Phrase) -> Pair:
    return spell(phrase._replace(words=tuple(dict.fromkeys(phrase.words))))


@lab.wrong("spell")
def joins_and_splits(phrase: Phrase) -> Pair:
    def text(node: Phrase, side: str) -> str:
        return " ".join(t if isinstance(t, str) else text(node.parts[t], side) for t in getattr(node, side))

    return tuple(text(phrase, "words").split()), tuple(text(phrase, "actions").split())


# %% right
@lab.right("spell")
def rewrites_from_a_stack(phrase: Phrase) -> Pair:
    sides = {"words": [], "actions": []}
    for side, tokens in sides.items():
        pending = [phrase]
        while pending:
            if isinstance(top := pending.pop(), str):
                tokens.append(top)
            else:
                pending += [t if isinstance(t, str) else top.parts[t] for t in getattr(top, side)[::-1]]
    return tuple(sides["words"]), tuple(sides["actions"])


# %% [markdown]
# ### Exercise 2: every swap (20 minutes, 5 points)
#
# The **subtrees** of a phrase are the phrase itself and the subtrees of all its parts. A **swap** takes out the
# subtree at *one* place in the `host`, and puts in a subtree of the `donor` that is of the same kind. Return
# the set of all phrases that one swap can make, leaving out the host itself.
#
# With the host *jump and jump* and the donor *walk*, that is *walk and jump* and *jump and walk*. GECA, which
# replaces every occurrence, would have made *walk and walk*. Phrases compare by value, and
# `phrase._replace(parts=...)` makes a changed copy; keep `parts` a tuple.


# %% exercise
def swaps(host: Phrase, donor: Phrase) -> set[Phrase]:
    """The other phrases that are one swap away from the host."""
    # BEGIN SOLUTION
    offered = [donor]
    for subtree in offered:
        offered.extend(subtree.parts)

    def variants(node: Phrase) -> set[Phrase]:
        found = {subtree for subtree in offered if subtree.kind == node.kind}
        for i, part in enumerate(node.parts):
            found |= {node._replace(parts=(*node.parts[:i], v, *node.parts[i + 1 :])) for v in variants(part)}
        return found

    return variants(host) - {host}
    # END SOLUTION


# %% check
@lab.check("swaps")
def check_swaps(swaps: Callable) -> None:
    def both(first: Phrase, second: Phrase) -> Phrase:
        return Phrase("command", (0, "and", 1), (0, 1), (first, second))

    host = both(JUMP, JUMP)
    expect(swaps(host, WALK), {both(WALK, JUMP), both(JUMP, WALK)}, given="jump and jump; walk")
    expect(swaps(WALK, TWICE), {JUMP}, given="walk; jump left twice", hint="Look all through the donor.")


# %% hidden
def _tree_of(rng: random.Random, depth: int, tokens: Callable) -> Phrase:
    parts = tuple(_tree_of(rng, depth - 1, tokens) for _ in range(rng.randint(1, 2) if depth else 0))
    return Phrase(rng.choice("AB"), (tokens(), *range(len(parts))), tuple(range(len(parts))), parts)


def _places(node: Phrase, put: Callable = lambda new: new) -> list[tuple[Phrase, Callable]]:
    """Each subtree, with a function that rebuilds the whole around its replacement."""
    places = [(node, put)]
    for i, part in enumerate(node.parts):
        before, after = node.parts[:i], node.parts[i + 1 :]
        places += _places(part, lambda new, b=before, a=after: put(Phrase(*node[:3], (*b, new, *a))))
    return places


def _bracketed(node: object) -> str:
    """A phrase as (kind, own words, parts), short enough to read."""
    if not isinstance(node, Phrase):
        return repr(node)
    own = [t for t in node.words if isinstance(t, str)]
    return f"({' '.join([node.kind, *own, *map(_bracketed, node.parts)])})"


def _try_swapping(swaps: Callable, host: Phrase, donor: Phrase, hint: str) -> None:
    pairs = product(_places(host), _places(donor))
    expected = {put(new) for (old, put), (new, _) in pairs if old.kind == new.kind and old != new}
    obtained, given = swaps(host, donor), {"host": _bracketed(host), "donor": _bracketed(donor)}
    require(isinstance(obtained, set | frozenset), "Return a set.", obtained=obtained)
    for fault, phrases in [("is missing", expected - obtained), ("does not belong", obtained - expected)]:
        shortest = min(sorted(map(_bracketed, phrases)), key=len, default="")
        require(not phrases, f"{shortest} {fault} (each bracket begins with its kind). {hint}", given=given)


@lab.hidden("swaps", points=1)
def swaps_afresh(swaps: Callable, rng: random.Random) -> None:
    """The visible cases, and new ones as simple."""
    check_swaps(swaps)
    dax = Phrase("verb", (f"dax{rng.randrange(10**6)}",), ("D",))
    host = Phrase("command", (0, "and", 1), (0, 1), (JUMP, JUMP))
    _try_swapping(swaps, host, dax, "The donor is one verb.")


@lab.hidden("swaps", points=2)
def all_subtrees_different(swaps: Callable, rng: random.Random) -> None:
    """Random trees in which no word occurs twice."""
    hint = "Any subtree, at any depth and the root too, can replace any one of its own kind."
    for depths in [*product(range(4), repeat=2)] * 3:
        host, donor = (_tree_of(rng, depth, lambda: f"w{rng.randrange(10**6)}") for depth in depths)
        _try_swapping(swaps, host, donor, hint)


@lab.hidden("swaps", points=2)
def repeated_subtrees(swaps: Callable, rng: random.Random) -> None:
    """Equal subtrees in several places, and a host that is its own donor."""
    hint = "Change one place at a time, even if its subtree occurs elsewhere, and leave out the host."
    for depth in [0] * 5 + [1] * 10 + [2] * 10:
        part, donor = (_tree_of(rng, depth, lambda: rng.choice("ab")) for _ in "12")
        host = Phrase("A", (0, 1), (1, 0), (part, part))
        _try_swapping(swaps, host, donor, hint)
        _try_swapping(swaps, host, host, hint)


# %% hints [markdown]
# ### How do I change something deep inside a tuple?
# Ask the same question of a part. Every variant of one part gives a variant of the whole, with the other parts
# as they were.


# %% wrong
@lab.wrong("swaps")
def keeps_the_host(host: Phrase, donor: Phrase) -> set[Phrase]:
    return swaps(host, donor) | ({host} if host == donor else set())


@lab.wrong("swaps")
def never_replaces_the_root(host: Phrase, donor: Phrase) -> set[Phrase]:
    return {new for new in swaps(host, donor) if new[:3] == host[:3]}


@lab.wrong("swaps")
def finds_a_part_by_its_value(host: Phrase, donor: Phrase) -> set[Phrase]:
    twins = len(host.parts) == 2 and host.parts[0] == host.parts[1]
    return {new for new in swaps(host, donor) if not (twins and new.parts[:1] == host.parts[:1])}


# %% right
@lab.right("swaps")
def goes_by_addresses(host: Phrase, donor: Phrase) -> set[Phrase]:
    def walk(node: Phrase, at: tuple = ()) -> list:
        return [(at, node), *(x for i, part in enumerate(node.parts) for x in walk(part, (*at, i)))]

    def put(node: Phrase, at: tuple, new: Phrase) -> Phrase:
        if not at:
            return new
        parts = list(node.parts)
        parts[at[0]] = put(parts[at[0]], at[1:], new)
        return node._replace(parts=tuple(parts))

    return {put(host, at, b) for at, a in walk(host) for _, b in walk(donor) if a.kind == b.kind and a != b}


# %% [markdown]
# SCAN's **length** split trains on commands of at most 22 actions, and tests on the longer ones. We parse just
# forty of its training commands, and swap between random pairs for three rounds, feeding the results back in.
# Then we do it again with a careless parser, which gives motions, clauses and commands all one kind.
# **Predict** what will go wrong.

# %% experiment
VERBS = {"walk": "W", "run": "R", "look": "L", "jump": "J"}
SHORT = {f"I_{verb.upper()}": act for verb, act in VERBS.items()} | {"I_TURN_LEFT": "←", "I_TURN_RIGHT": "→"}
PAINT = {"W": viz.BLUE, "R": viz.GREEN, "L": viz.SKY, "J": viz.ORANGE}


def parse(words: Tokens, kinds: Sequence[str]) -> Phrase:
    """A command's tree. `kinds` are the names to give to a command, a clause and a motion."""

    def motion(verb: str, *rest: str) -> Phrase:
        parts = () if verb == "turn" else (Phrase("verb", (verb,), (VERBS[verb],)),)
        if not rest:
            return Phrase(kinds[2], (0,), (0,), parts)
        way = Phrase("direction", rest[-1:], (SHORT[f"I_TURN_{rest[-1].upper()}"],))
        act = (1,) * len(parts)
        actions = {"opposite": (0, 0, *act), "around": (0, *act) * 4}.get(rest[0], (0, *act))
        return Phrase(kinds[2], (1 if parts else verb, *rest[:-1], 0), actions, (way, *parts))

    def clause(words: Tokens) -> Phrase:
        if times := {"twice": 2, "thrice": 3}.get(words[-1]):
            return Phrase(kinds[1], (0, words[-1]), (0,) * times, (motion(*words[:-1]),))
        return Phrase(kinds[1], (0,), (0,), (motion(*words),))

    for i, word in enumerate(words):
        if order := {"and": (0, 1), "after": (1, 0)}.get(word):
            return Phrase(kinds[0], (0, word, 1), order, (clause(words[:i]), clause(words[i + 1 :])))
    return Phrase(kinds[0], (0,), (0,), (clause(words),))


def scan() -> dict[Tokens, Tokens]:
    """Commands and their true actions."""
    return {
        x: tuple(map(SHORT.get, y)) for x, y in data.scan_commands()[:: lab.pick(smoke=9, laptop=1, full=1)]
    }


# %% experiment
if lab.ready("spell", "swaps"):
    truth, dice = scan(), random.Random(lab.seed)
    short = [x for x, y in truth.items() if len(y) <= 22]
    forty = dice.sample(short[:90], 10) + dice.sample(short[90:], 30)  # single clauses come first
    figure, axes = plt.subplots(1, 2, figsize=(9.5, 3.2), sharey=True)
    for ax, kinds in zip(axes, [("command", "clause", "motion"), ("phrase",) * 3]):
        pool = {parse(x, kinds) for x in forty}
        for _ in range(3):
            parents = sorted(pool, key=repr)
            for _ in range(lab.pick(smoke=1, laptop=150, full=150)):
                pool |= swaps(*dice.sample(parents, 2))
        made = {"true": [], "not a SCAN command": [], "a command, with false actions": []}
        for x, y in sorted(set(map(spell, pool))):
            made[list(made)[0 if truth.get(x) == y else 2 if x in truth else 1]].append((x, y))
        for (verdict, pairs), colour in zip(made.items(), [viz.BLUE, viz.GREY, viz.ORANGE]):
            lengths = [min(len(y), 60) for _, y in pairs]
            label = f"{verdict}: {len(pairs):,}"
            ax.hist(lengths, range(1, 63, 2), histtype="step", linewidth=2, color=colour, label=label)
        ax.axvline(23, color="black", linestyle=":")
        title = "the careful parser" if len(set(kinds)) > 1 else "the careless parser"
        ax.set(title=title, xlabel="actions, cut off at 60 (dotted: where the test begins)")
        ax.set(yscale="symlog", ylim=(0, 1e5))
        ax.legend(loc="upper right", fontsize=8)
    axes[0].set_ylabel("examples")
    plt.show()
    false = sorted(made["a command, with false actions"], key=lambda pair: len(pair[1]))[:6]
    rows = [(" ".join(x), y, truth[x]) for x, y in false]
viz.draw_rows(rows, PAINT, header=["command", "as made", "in truth"]) if "false" in globals() else None

# %% [markdown]
# ## Episodes that leak nothing
#
# In meta-learning, each **episode** is a small language of its own: a **support set** of examples to study,
# and **queries** to answer. Its **lexicon** gives each word a meaning, and no two words the same one. Lab 10b
# withheld the true lexicon, and yet *jump twice* → J J turned up in training, under the lexicons that moved
# only the other verbs. Call that a **leak**: a training example that equals a test example, answer and all.
#
# To stop it, we say which meanings each word may take. Number the words from 0, and let `allowed[i]` be the set
# of strings that word $i$ may mean. A lexicon is then a tuple of different meanings, one from each set. If
#
# `allowed = [{"J", "R"}, {"J", "R", "W"}, {"R", "W"}]`
#
# there are three: `("J", "R", "W")`, `("J", "W", "R")` and `("R", "J", "W")`.
#
# We want each to be equally likely. Choosing word by word would not do that: word 0 would be R half the time,
# and not a third. Drawing until a lexicon fits may take for ever. So we count the lexicons, draw a number, and
# build the lexicon with that number. This loop says what the count must be, but twelve words would take it days.

# %%
Allowed = Sequence[set[str]]


def three_words() -> Allowed:
    return [{"J", "R"}, {"J", "R", "W"}, {"R", "W"}]


def count_slowly(allowed: Allowed) -> int:
    return sum(len(set(lexicon)) == len(lexicon) for lexicon in product(*allowed))


# %% [markdown]
# ### Exercise 3: count the lexicons (20 minutes, 5 points)
#
# Return what `count_slowly` would, within a second or so. In this exercise and the next two, there are up to 12
# words and up to 12 meanings in all. There may be more meanings than words, or fewer, and a set may be empty.
# With no words there is one lexicon, the empty tuple.


# %% exercise
def count_lexicons(allowed: Allowed) -> int:
    """In how many ways each word can get an allowed meaning of its own."""
    # BEGIN SOLUTION
    ways = {frozenset(): 1}  # for each set of meanings, in how many ways the words so far use up just those
    for meanings in allowed:
        before, ways = ways, Counter()
        for taken, number in before.items():
            for meaning in meanings - taken:
                ways[taken | {meaning}] += number
    return sum(ways.values())
    # END SOLUTION


# %% check
@lab.check("count_lexicons")
def check_count_lexicons(count_lexicons: Callable) -> None:
    expect(
        count_lexicons(three_words()),
        3,
        given=three_words(),
        mistakes=[(12, "No two words may share a meaning.")],
    )
    twelve = [set("ABCDEFGHIJKL") - {own} for own in "ABCDEFGHIJKL"]
    expect(count_lexicons(twelve), 176_214_841, given="twelve words, each barred from its own true meaning")


# %% hidden
def _any_allowed(rng: random.Random, words: int) -> list[set[str]]:
    meanings = rng.sample(["red", "J", "R", "W", "blue", "L"], max(1, words + rng.randint(-1, 2)))
    return [{m for m in meanings if rng.random() < 0.75} for _ in range(words)]


def _listed(allowed: Allowed) -> list[tuple]:
    return sorted(lexicon for lexicon in product(*allowed) if len(set(lexicon)) == len(allowed))


def _on_a_copy(function: Callable, allowed: Allowed) -> object:
    result = function(copy := [set(meanings) for meanings in allowed])
    require(copy == allowed, "`allowed` was changed. Make new sets, in a new list.", given=allowed)
    return result


def _nested(rng: random.Random) -> list[set[str]]:
    """Twelve large sets, each of which holds all the smaller ones."""
    meanings = rng.sample("ABCDEFGHIJKL", 12)
    return [
        set(meanings[:size])
        for size in rng.sample([10, 10, 11, 11, *[12] * 6, *rng.sample(range(9, 13), 2)], 12)
    ]


def _count(allowed: Allowed) -> int:
    @cache
    def ways(i: int, taken: frozenset) -> int:
        return 1 if i == len(sets) else sum(ways(i + 1, taken | {m}) for m in sets[i] - taken)

    sets = sorted(map(set, allowed), key=len)
    if all(a <= b for a, b in zip(sets, sets[1:])):
        return math.prod(max(0, len(meanings) - i) for i, meanings in enumerate(sets))
    return ways(0, frozenset())


def _five_words(rng: random.Random) -> list[set[str]]:
    return [set(rng.sample("ABCDE", rng.randint(3, 5))) for _ in range(5)]


@lab.hidden("count_lexicons", points=1)
def count_lexicons_afresh(count_lexicons: Callable, rng: random.Random) -> None:
    """The visible cases, and new ones as simple."""
    check_count_lexicons(count_lexicons)
    for _ in range(10):
        allowed = _five_words(rng)
        expect(count_lexicons([set(s) for s in allowed]), len(_listed(allowed)), given=allowed)


@lab.hidden("count_lexicons", points=2)
def few_words(count_lexicons: Callable, rng: random.Random) -> None:
    """Up to four words, with spare meanings, too few, or none."""
    hint = "Meanings may be left over, and words may not. No words have one lexicon."
    for allowed in [[], [set()], *(_any_allowed(rng, words) for words in sorted([1, 2, 3, 4] * 15))]:
        expect(_on_a_copy(count_lexicons, allowed), len(_listed(allowed)), given=allowed, hint=hint)


@lab.hidden("count_lexicons", points=2)
def many_words(count_lexicons: Callable, rng: random.Random) -> None:
    """Eleven or twelve words, with millions of lexicons."""
    hint = "What the later words can do depends on which meanings are taken, and not on who took them."
    for allowed in [_nested(rng), [set(rng.sample("ABCDEFGHIJKL", 10)) for _ in range(11)]]:
        expect(count_lexicons([set(s) for s in allowed]), _count(allowed), given=allowed, hint=hint)


# %% hints [markdown]
# ### Mine is too slow
# Once some words have their meanings, the number of ways to finish depends only on the *set* of meanings that
# they took. Twelve meanings have just 4,096 subsets. A `frozenset` can be a dictionary's key. Start a new
# dictionary for each `allowed`.


# %% wrong
@lab.wrong("count_lexicons")
def subtracts_the_earlier_words(allowed: Allowed) -> int:
    return math.prod(max(0, len(meanings) - i) for i, meanings in enumerate(sorted(allowed, key=len)))


@lab.wrong("count_lexicons")
def uses_up_every_meaning(allowed: Allowed) -> int:
    return count_lexicons(allowed) if len(set().union(*allowed)) == len(allowed) else 0


# %% right
@lab.right("count_lexicons")
def hands_out_the_meanings(allowed: Allowed) -> int:
    ways = [1] + [0] * (2 ** len(allowed) - 1)
    for meaning in set().union(*allowed):
        bits = [1 << i for i, meanings in enumerate(allowed) if meaning in meanings]
        ways = [n + sum(ways[served - bit] for bit in bits if served & bit) for served, n in enumerate(ways)]
    return ways[-1]


# %% [markdown]
# ### Exercise 4: the sampler (15 minutes, 4 points)
#
# Put the lexicons in the order that `sorted` would, and number them from 0. Return number `n` without listing
# them, or raise an `IndexError` if there is none (as for any negative `n`). You are handed `count`, which does
# the job of exercise 3 for any list of sets.
#
# In the example, two lexicons begin with J. So number 2 is not among them: it is number $2 - 2 = 0$ of those
# that begin with R. Since each lexicon has just one number, a uniformly random `n` gives a uniformly random
# lexicon, and never a forbidden one.


# %% exercise
def nth_lexicon(allowed: Allowed, n: int, count: Callable[[Allowed], int]) -> tuple[str, ...]:
    """The lexicon with the number n."""
    # BEGIN SOLUTION
    if not allowed and n == 0:
        return ()
    for meaning in sorted(allowed[0]) if allowed else []:
        rest = [meanings - {meaning} for meanings in allowed[1:]]
        number = count(rest)
        if 0 <= n < number:
            return (meaning, *nth_lexicon(rest, n, count))
        n -= number
    raise IndexError("no lexicon has that number")
    # END SOLUTION


# %% check
@lab.check("nth_lexicon")
def check_nth_lexicon(nth_lexicon: Callable) -> None:
    for n, lexicon in enumerate(["JRW", "JWR", "RJW"]):
        expect(
            nth_lexicon(three_words(), n, count_slowly),
            tuple(lexicon),
            given={"allowed": three_words(), "n": n},
        )


# %% hidden
@lab.hidden("nth_lexicon", points=1)
def nth_lexicon_afresh(nth_lexicon: Callable, rng: random.Random) -> None:
    """The visible cases, and new ones as simple."""
    check_nth_lexicon(nth_lexicon)
    letters = dict(zip("JRW", sorted(rng.sample(range(100, 1000), 3))))
    allowed = [{f"M{letters[meaning]}" for meaning in meanings} for meanings in three_words()]
    for n, lexicon in enumerate(_listed(allowed)):
        obtained = nth_lexicon([set(s) for s in allowed], n, count_slowly)
        expect(obtained, lexicon, given={"allowed": allowed, "n": n})


@lab.hidden("nth_lexicon", points=2)
def every_number(nth_lexicon: Callable, rng: random.Random) -> None:
    """The lexicons of up to four words, and numbers that are out of range."""
    hint = "Try the meanings in sorted order, pass over dead ends, and raise IndexError outside the range."
    for allowed in [[], [set()], *(_any_allowed(rng, words) for words in sorted([1, 2, 3, 4] * 5))]:
        lexicons = dict(enumerate(_listed(allowed)))
        for n in [*sorted(rng.sample(list(lexicons), min(12, len(lexicons)))), len(lexicons), -1]:
            try:
                obtained = _on_a_copy(lambda copy, n=n: nth_lexicon(copy, n, _count), allowed)
            except IndexError:
                obtained = "an IndexError"
            expect(obtained, lexicons.get(n, "an IndexError"), given={"allowed": allowed, "n": n}, hint=hint)


@lab.hidden("nth_lexicon", points=1)
def one_among_millions(nth_lexicon: Callable, rng: random.Random) -> None:
    """Twelve words."""
    allowed = _nested(rng)
    n = left = rng.randrange(_count(allowed) // 2, _count(allowed))
    expected = []
    for i in range(12):
        for meaning in sorted(allowed[i] - set(expected)):
            block = _count([meanings - {*expected, meaning} for meanings in allowed[i + 1 :]])
            if left < block:
                expected.append(meaning)
                break
            left -= block
    given, hint = (
        {"allowed": allowed, "n": n},
        "Count the lexicons that begin with each meaning, and skip them.",
    )
    expect(nth_lexicon([set(s) for s in allowed], n, _count), tuple(expected), given=given, hint=hint)


# %% wrong
@lab.wrong("nth_lexicon")
def wraps_round(allowed: Allowed, n: int, count: Callable) -> tuple:
    return nth_lexicon(allowed, n + count(allowed) if n < 0 else n, count)


@lab.wrong("nth_lexicon")
def assumes_equal_blocks(allowed: Allowed, n: int, count: Callable) -> tuple:
    if not allowed or not 0 <= n < count(allowed):
        return nth_lexicon(allowed, n, count)
    first = sorted(allowed[0])[n * len(allowed[0]) // count(allowed)]
    fixed = [{first}, *allowed[1:]]
    return nth_lexicon(fixed, n % max(1, count(fixed)), count)


# %% right
@lab.right("nth_lexicon")
def narrows_the_sets(allowed: Allowed, n: int, count: Callable) -> tuple:
    if n not in range(count(allowed)):
        raise IndexError(n)
    sets = list(allowed)
    for i, meanings in enumerate(allowed):
        for meaning in sorted(meanings):
            sets[i] = {meaning}
            if n < (block := count(sets)):
                break
            n -= block
    return tuple(min(meanings) for meanings in sets)


# %% [markdown]
# ### Exercise 5: the proof (15 minutes, 4 points)
#
# Searching a million episodes for a leak would say nothing about the next one. We can do better, and count the
# lexicons under which a test command gets its test answer. If that is 0 for every test example, then no
# episode can ever leak.
#
# A command's `pattern` gives its actions under any lexicon: a string stands for itself, and the integer $i$ for
# the one token that word $i$ means. With the three lexicons above, the pattern `("←", 0, 0)` becomes ← J J
# under two, ← R R under one, and ← J R under none. The `answer` may be any tuple of strings. As before, use
# `count`, and do not list the lexicons.


# %% exercise
def count_leaks(pattern: Pattern, answer: Tokens, allowed: Allowed, count: Callable[[Allowed], int]) -> int:
    """The number of lexicons under which the pattern becomes exactly the answer."""
    # BEGIN SOLUTION
    if len(pattern) != len(answer):
        return 0
    narrowed = list(allowed)
    for t, token in zip(pattern, answer):
        if isinstance(t, int):
            narrowed[t] = narrowed[t] & {token}
        elif t != token:
            return 0
    return count(narrowed)
    # END SOLUTION


# %% check
@lab.check("count_leaks")
def check_count_leaks(count_leaks: Callable) -> None:
    for answer, expected in [("←JJ", 2), ("←RR", 1), ("←JR", 0)]:
        given = {"pattern": ("←", 0, 0), "answer": tuple(answer), "allowed": three_words()}
        expect(count_leaks(*given.values(), count_slowly), expected, given=given)


# %% hidden
@lab.hidden("count_leaks", points=1)
def count_leaks_afresh(count_leaks: Callable, rng: random.Random) -> None:
    """The visible cases, and new ones as simple."""
    check_count_leaks(count_leaks)
    for _ in range(10):
        allowed = _five_words(rng)
        meaning = min(allowed[0])
        given = {"pattern": ("←", 0, 0), "answer": ("←", meaning, meaning), "allowed": allowed}
        obtained = count_leaks(given["pattern"], given["answer"], [set(s) for s in allowed], count_slowly)
        expect(obtained, sum(lexicon[0] == meaning for lexicon in _listed(allowed)), given=given)


@lab.hidden("count_leaks", points=2)
def answers_right_and_spoiled(count_leaks: Callable, rng: random.Random) -> None:
    """Answers that fit, and answers with a token changed, added or dropped."""
    hint = "Lengths and fixed tokens must match, and each word needs one allowed meaning that is its alone."
    for words in sorted([1, 2, 3, 4] * 12):
        allowed = _any_allowed(rng, words)
        pattern = tuple(rng.choices(["←", "J", *range(words), *range(words)], k=rng.randint(0, 4)))
        said = [tuple(t if isinstance(t, str) else each[t] for t in pattern) for each in _listed(allowed)]
        fit = rng.choice(said or [("J",) * len(pattern)])
        changed = [(*fit[:i], new, *fit[i + 1 :]) for i in range(len(fit)) for new in ("J", "R", fit[0])]
        for answer in [fit, fit[:-1], (*fit, "J"), *changed]:
            obtained = _on_a_copy(lambda copy, p=pattern, a=answer: count_leaks(p, a, copy, _count), allowed)
            given = {"pattern": pattern, "answer": answer, "allowed": allowed}
            expect(obtained, said.count(answer), given=given, hint=hint)


@lab.hidden("count_leaks", points=1)
def leaks_among_millions(count_leaks: Callable, rng: random.Random) -> None:
    """Twelve words, of which the command uses two."""
    allowed, (i, j) = _nested(rng), rng.sample(range(12), 2)
    a, b = rng.sample(sorted(allowed[i] & allowed[j]), 2)
    expected = _count([meanings - {a, b} for k, meanings in enumerate(allowed) if k not in (i, j)])
    given = {"pattern": (i, "←", j, i), "answer": (a, "←", b, a), "allowed": allowed}
    hint = "The words that the command does not use may take any meanings that are left."
    expect(count_leaks(*given.values(), _count), expected, given=given, hint=hint)


# %% wrong
@lab.wrong("count_leaks")
def stops_at_the_shorter(pattern: Pattern, answer: Tokens, *rest: object) -> int:
    return count_leaks(pattern[: len(answer)], answer[: len(pattern)], *rest)


@lab.wrong("count_leaks")
def overwrites_the_allowed_set(pattern: Pattern, answer: Tokens, allowed: Allowed, count: Callable) -> int:
    widened = [meanings | set(answer) if i in pattern else meanings for i, meanings in enumerate(allowed)]
    return count_leaks(pattern, answer, widened, count)


@lab.wrong("count_leaks")
def skips_the_fixed_tokens(pattern: Pattern, answer: Tokens, *rest: object) -> int:
    mended = tuple(t if isinstance(t, str) else token for t, token in zip(pattern, answer))
    return count_leaks(pattern, mended + answer[len(mended) :], *rest)


# %% right
@lab.right("count_leaks")
def binds_and_counts_the_rest(pattern: Pattern, answer: Tokens, allowed: Allowed, count: Callable) -> int:
    bound = {t: token for t, token in zip(pattern, answer) if isinstance(t, int)}
    taken = set(bound.values())
    fits = tuple(bound.get(t, t) for t in pattern) == answer and len(taken) == len(bound)
    if not fits or any(token not in allowed[i] for i, token in bound.items()):
        return 0
    return count([meanings - taken for i, meanings in enumerate(allowed) if i not in bound])


# %% [markdown]
# SCAN's **add_jump** test is every command with *jump* but the bare word. For three samplers, we count the test
# examples that could ever leak, and draw how often each verb gets each meaning. Below that is an episode from
# the middle sampler.

# %% experiment
if lab.ready("count_lexicons", "nth_lexicon", "count_leaks"):
    truth, dice, ACTS = scan(), random.Random(lab.seed), list(VERBS.values())
    patterns = {x: tuple(ACTS.index(a) if a in ACTS else a for a in y) for x, y in truth.items()}
    test = [x for x in truth if "jump" in x and len(x) > 1]
    samplers = {
        "any lexicon": [set(ACTS) for _ in ACTS],
        "jump is never J": [set(ACTS) - ({act} & {"J"}) for act in ACTS],
        "no verb has its true meaning": [set(ACTS) - {act} for act in ACTS],
    }
    figure, axes = plt.subplots(1, 3, figsize=(9.5, 3.2), sharey=True)
    for ax, (name, allowed) in zip(axes, samplers.items()):
        total = count_lexicons(allowed)
        leaky = sum(count_leaks(patterns[x], truth[x], allowed, count_lexicons) > 0 for x in test)
        lexicons = [nth_lexicon(allowed, n, count_lexicons) for n in range(total)]
        shares = [[sum(lexicon[i] == act for lexicon in lexicons) / total for act in ACTS] for i in range(4)]
        ax.imshow(shares, cmap="Blues", vmin=0, vmax=0.7, aspect="auto")
        for i, j in product(range(4), repeat=2):
            ax.text(j, i, f"{shares[i][j]:.0%}", ha="center", va="center")
        ax.set(xticks=range(4), xticklabels=ACTS, yticks=range(4), yticklabels=list(VERBS), xlabel="meaning")
        ax.set_title(f"{name}\n{total} lexicons; {leaky:,} of {len(test):,} can leak", fontsize=10)
        ax.grid(False)
    plt.show()
    allowed = samplers["jump is never J"]
    lexicon = nth_lexicon(allowed, dice.randrange(count_lexicons(allowed)), count_lexicons)
    episode = [("support", verb, (act,)) for verb, act in zip(VERBS, lexicon)]
    for x in dice.sample([x for x in test if len(truth[x]) <= 8], 3):
        episode.append(("query", " ".join(x), [t if isinstance(t, str) else lexicon[t] for t in patterns[x]]))
viz.draw_rows(episode, PAINT) if "episode" in globals() else None

# %% written [markdown]
# ### Question 1: what did we give away? (5 points)
#
# In about 200 words, using your two figures:
#
# 1. Why can swaps cross the dotted line, when GECA could not? Explain one of the careless parser's false
#    examples. Suppose that a network trained on the blue examples passes the length test: who generalized?
# 2. Two samplers provably never leak. Yet show how someone who saw only the third one's episodes could write
#    down the true lexicon. Is a *network* likely to be helped by that, or harmed? Which sampler's episodes say
#    nothing about the true lexicon, and how could you still score a network fairly after using it?

# %% rubric [markdown]
# - **1 point**, half for each. A subtree can be replaced by a larger one, and a pattern such as *thrice* repeats whatever it
#   is given; GECA puts one token for another. And a false example: with one kind, *twice* can take in a whole
#   conjunction, whose words SCAN reads as repeating the last clause alone.
# - **1 point.** The parser's author did. The patterns are SCAN's grammar, and every blue example past the
#   dotted line is itself a test example, so the network no longer has to extrapolate.
# - **2 points.** Each verb's true meaning is the only one that it never has: the empty diagonal. A network is
#   trained to give just those pairings no probability, so it is likely to be harmed, unless it learns to rely
#   wholly on the support set. The proof is about copies of examples, and not about information.
# - **1 point.** The first is the same whichever lexicon is true, although every test example can occur in it.
#   Score only the examples that did not occur, or keep the test's commands out of the queries altogether.

# %% [markdown]
# ## Reading several times
#
# A support set can define one word by another: *dax* is *wif*, *wif* is *lug*, and *lug* is red. One look in
# the memory gets from *dax* only to *wif*. A **memory network** (Sukhbaatar and colleagues 2015) uses what it
# has read to look again. The memory has **slots**, each with a key $k_s$ and a value $v_s$. A query has a state
# $u$, and one **hop** changes it:
#
# $$\alpha = \mathrm{softmax}_s(u \cdot k_s) \qquad u \leftarrow H(u) + \sum_s \alpha_s v_s.$$
#
# The linear layer $H$, the keys and the values are the same at every hop. By hand: let $H$ be the identity, the
# keys $(\ln 3, 0)$ and $(0, 0)$, and the values $(-4, 0)$ and $(4, 4)$. From $u = (1, 0)$ the weights are
# $(\frac34, \frac14)$, we read $(-2, 1)$, and $u$ becomes $(-1, 1)$. Now the weights are $(\frac14, \frac34)$,
# we read $(2, 3)$, and $u$ ends as $(1, 4)$.
#
# ### Exercise 6: hops (20 minutes, 5 points)
#
# A batch has $e$ episodes, each with $q$ queries and its own memory. `u` is `[e, q, d]`, `keys` and `values` are
# `[e, s, d]`, and `hops` is at least 1. The Boolean `present`, `[e, s]`, says which slots are in use. The
# others, which can be anywhere and hold any finite numbers, are left out of the softmax and get the weight 0.
# If an episode has no slot in use, all its weights are 0, and a hop just applies `H`. Gradients must reach `u`,
# `keys`, `values` and `H`, and never be NaN.


# %% exercise
def read_hops(
    u: Tensor, keys: Tensor, values: Tensor, present: Tensor, H: nn.Module, hops: int
) -> tuple[Tensor, Tensor]:
    """The last states [e, q, d], and the weights of every hop [e, q, hops, s]."""
    # BEGIN SOLUTION
    present, weights = present[:, None], []
    masked = ~present & present.any(-1, keepdim=True)  # a softmax over nothing would be NaN
    for _ in range(hops):
        weights.append((u @ keys.mT).masked_fill(masked, -torch.inf).softmax(-1) * present)
        u = H(u) + weights[-1] @ values
    return u, torch.stack(weights, 2)
    # END SOLUTION


# %% check
@lab.check("read_hops")
def check_read_hops(read_hops: Callable) -> None:
    given = {
        "u": torch.tensor([[[1.0, 0]]]),
        "keys": torch.tensor([[[math.log(3), 0], [0, 0], [5, 5]]]),
        "values": torch.tensor([[[-4.0, 0], [4, 4], [9, 9]]]),
        "present": torch.tensor([[True, True, False]]),
    }
    u, weights = read_hops(*given.values(), nn.Identity(), 2)
    expected = torch.tensor([[[[0.75, 0.25, 0], [0.25, 0.75, 0]]]])
    expect(weights, expected, given=given, hint="These are the weights. The last slot is not in use.")
    expect(u, torch.tensor([[[1.0, 4]]]), given=given, hint="Each hop adds what it reads to H(u).")


# %% hidden
def _try_hops(
    read_hops: Callable, present: list[list[bool]], hops: int, hint: str, learn: bool = False, junk: float = 1
) -> None:
    mask, H = torch.tensor(present), nn.Linear(3, 3)
    u, keys, values = ((0.7 * torch.randn(len(present), n, 3)).requires_grad_() for n in (2, 5, 5))
    with torch.no_grad():
        keys[~mask] *= junk
        values[~mask] *= junk
    states, weights = [], torch.zeros(len(present), 2, hops, 5)
    for e, q in product(range(len(present)), range(2)):
        state = u[e, q]
        for hop in range(hops):
            alpha = (keys[e, mask[e]] @ state).softmax(0)
            weights[e, q, hop, mask[e]] = alpha.detach()
            state = H(state) + alpha @ values[e, mask[e]]
        states.append(state)
    expected, given = torch.stack(states).view_as(u), {"present": present, "hops": hops}
    before = [u, keys, values, mask]
    copies = [tensor.clone() for tensor in before]
    obtained, theirs = read_hops(*copies, H, hops)
    expect(theirs, weights, given=given, hint=f"These are the weights. {hint}", tolerance=1e-4)
    expect(obtained, expected, given=given, hint=hint, tolerance=1e-4)
    expect(copies, before, hint="An argument was changed.")
    if learn:
        expect_gradients(obtained, expected, u=u, keys=keys, values=values, H=H.weight)


@lab.hidden("read_hops", points=1)
def read_hops_afresh(read_hops: Callable, rng: random.Random) -> None:
    """The visible cases, and new ones as simple."""
    check_read_hops(read_hops)
    u, keys, values = torch.randn(3, 1, 1, 2)
    given = {"u": u, "keys": keys, "values": values, "present": torch.tensor([[True]])}
    obtained, _ = read_hops(*(tensor.clone() for tensor in given.values()), nn.Identity(), 2)
    expect(obtained, u + 2 * values, given=given, hint="Two hops read the only slot.", tolerance=1e-4)


@lab.hidden("read_hops", points=2)
def full_memories(read_hops: Callable, rng: random.Random) -> None:
    """Several episodes and queries, a random H, and gradients."""
    hint = "Score with the current u, unscaled. H applies to u alone, and not to what is read."
    for hops in (1, 2, 4):
        _try_hops(read_hops, [[True] * 5] * rng.randint(2, 3), hops, hint, learn=True)


@lab.hidden("read_hops", points=1)
def unused_slots(read_hops: Callable, rng: random.Random) -> None:
    """Unused slots in any place, holding small numbers or large ones."""
    hint = (
        "Mask the unused slots' scores before the softmax, at every hop. Those slots may hold large numbers."
    )
    for junk in (1, 200, 200):
        present = [rng.sample([True] * n + [False] * (5 - n), 5) for n in (1, 2, 4)]
        _try_hops(read_hops, present, 3, hint, junk=junk)


@lab.hidden("read_hops", points=1)
def an_empty_memory(read_hops: Callable, rng: random.Random) -> None:
    """An episode with no slot in use, and its gradients."""
    hint = "A softmax of nothing but minus infinity is NaN, and so is its gradient. Keep such rows from it."
    _try_hops(read_hops, rng.sample([[False] * 5, [True] * 5, [False, True] * 2 + [True]], 3), 2, hint, True)


# %% wrong
@lab.wrong("read_hops")
def repeats_the_first_look(
    u: Tensor, keys: Tensor, values: Tensor, present: Tensor, H: nn.Module, hops: int
) -> tuple:
    _, weights = read_hops(u, keys, values, present, H, 1)
    for _ in range(hops):
        u = H(u) + weights[:, :, 0] @ values
    return u, weights.repeat(1, 1, hops, 1)


@lab.wrong("read_hops")
def hides_the_nan(u: Tensor, keys: Tensor, values: Tensor, present: Tensor, H: nn.Module, hops: int) -> tuple:
    weights = []
    for _ in range(hops):
        weights.append((u @ keys.mT + present[:, None].float().log()).softmax(-1).nan_to_num())
        u = H(u) + weights[-1] @ values
    return u, torch.stack(weights, 2)


@lab.wrong("read_hops")
def zeroes_the_unused_slots(u: Tensor, keys: Tensor, values: Tensor, present: Tensor, *rest: object) -> tuple:
    return read_hops(u, keys * present[..., None], values * present[..., None], present | True, *rest)


@lab.wrong("read_hops")
def masks_after_the_softmax(
    u: Tensor, keys: Tensor, values: Tensor, present: Tensor, H: nn.Module, hops: int
) -> tuple:
    weights = []
    for _ in range(hops):
        kept = (u @ keys.mT).softmax(-1) * present[:, None]
        weights.append(kept / kept.sum(-1, keepdim=True).clamp(min=1e-12))
        u = H(u) + weights[-1] @ values
    return u, torch.stack(weights, 2)


# %% right
@lab.right("read_hops")
def one_episode_at_a_time(
    u: Tensor, keys: Tensor, values: Tensor, present: Tensor, H: nn.Module, hops: int
) -> tuple:
    states, weights = list(u), u.new_zeros(*u.shape[:2], hops, keys.shape[1])
    for e, hop in product(range(len(u)), range(hops)):
        alpha = (states[e] @ keys[e][present[e]].T).softmax(1)
        weights[e, :, hop][:, present[e]] = alpha
        states[e] = H(states[e]) + alpha @ values[e][present[e]]
    return torch.stack(states), weights


@lab.right("read_hops")
def masks_with_a_large_number(
    u: Tensor, keys: Tensor, values: Tensor, present: Tensor, H: nn.Module, hops: int
) -> tuple:
    weights = []
    for _ in range(hops):
        scores = (u @ keys.mT).masked_fill(~present[:, None], -1e9)
        weights.append(scores.softmax(-1) * present[:, None])
        u = H(u) + weights[-1] @ values
    return u, torch.stack(weights, 2)


# %% [markdown]
# ### Exercise 7: wire it by hand (15 minutes, 5 points)
#
# Can those equations follow definitions *exactly*? Prove it by choosing the keys and values yourself. Symbols
# are the numbers from 0 to `size - 1`, at most 30 of them, and `definitions[a] = b` says that $a$ is $b$. A
# symbol with no definition, such as a colour, stays as it is. Under `{0: 2, 2: 1}`, symbol 0 becomes 2, then 1,
# and then stays 1. Several symbols may have the same definition, definitions may go round in a circle, and
# there may be none.
#
# $H$ is the identity, and $u$ begins as a symbol's **one-hot** vector: 1 at its number, and 0 elsewhere. After
# each of up to 20 hops, every element of $u$ must be within 0.01 of the one-hot vector of the symbol reached.
# Use as many slots as you like, but at least one; all are in use.


# %% exercise
def wire(definitions: dict[int, int], size: int) -> tuple[Tensor, Tensor]:
    """Keys and values, both float32 and [slots, size]."""
    # BEGIN SOLUTION
    one_hot = torch.eye(size)
    following = [definitions.get(symbol, symbol) for symbol in range(size)]
    return 50 * one_hot, one_hot[following] - one_hot
    # END SOLUTION


# %% check
@lab.check("wire")
def check_wire(wire: Callable) -> None:
    keys, values = wire({0: 2, 2: 1}, 3)
    u = torch.tensor([1.0, 0, 0])
    for hop, symbol in enumerate([2, 1, 1], 1):
        u = u + (keys @ u).softmax(0) @ values
        given = {"definitions": {0: 2, 2: 1}, "first symbol": 0, "hops": hop}
        expect(u, torch.eye(3)[symbol], given=given, hint="This is the state.", tolerance=0.01)


# %% hidden
def _try_wiring(wire: Callable, definitions: dict[int, int], size: int, hops: int, hint: str) -> None:
    keys, values = wire(copy := dict(definitions), size)
    require(copy == definitions, "`definitions` was changed.", given={"definitions": definitions})
    u, reached = torch.eye(size), list(range(size))
    for hop in range(1, hops + 1):
        u, reached = u + (u @ keys.T).softmax(1) @ values, [definitions.get(s, s) for s in reached]
        expected = torch.eye(size)[reached]
        worst = int((u - expected).abs().amax(1).argmax())
        given = {"definitions": definitions, "size": size, "first symbol": worst, "hops": hop}
        expect(u[worst], expected[worst], given=given, hint=f"This is the state. {hint}", tolerance=0.01)


@lab.hidden("wire", points=1)
def wire_afresh(wire: Callable, rng: random.Random) -> None:
    """The visible cases, and new ones as simple."""
    check_wire(wire)
    for _ in range(4):
        order = rng.sample(range(5), 5)
        _try_wiring(wire, dict(zip(order, order[1:])), 5, 1, "The definitions make one chain.")


@lab.hidden("wire", points=2)
def every_symbol_defined(wire: Callable, rng: random.Random) -> None:
    """Small memories with circles and shared definitions, for three hops."""
    hint = "A hop adds to the state, so a value must also take the old symbol away."
    for size in (1, 2, 3, 4, 5, 6, 6):
        _try_wiring(wire, {s: rng.randrange(size) for s in rng.sample(range(size), size)}, size, 3, hint)


@lab.hidden("wire", points=1)
def symbols_that_stay(wire: Callable, rng: random.Random) -> None:
    """Undefined symbols, symbols that are never mentioned, and no definitions at all."""
    hint = "The weights always add up to 1. Give an undefined symbol something harmless to read."
    for size, defined in [(2, 0), (3, 1), (6, 1), (6, 2), (6, 4)]:
        definitions = {s: (s + rng.randrange(1, size)) % size for s in rng.sample(range(size), defined)}
        _try_wiring(wire, definitions, size, 3, hint)


@lab.hidden("wire", points=1)
def a_long_chain(wire: Callable, rng: random.Random) -> None:
    """Thirty symbols and twenty hops, in one chain and then all with one definition."""
    order = rng.sample(range(30), 30)
    hint = "If it is only a little off, stray weight is adding up over slots and hops: sharpen the softmax."
    _try_wiring(wire, dict(zip(order, order[1:])), 30, 20, hint)
    _try_wiring(wire, dict.fromkeys(order[1:], order[0]), 30, 20, hint)


# %% hints [markdown]
# ### My state is a blur
# Work one hop on paper. What must be *added* to one one-hot vector to get another? How much weight does the
# right slot get if its score is only 1 above the rest? And what does a colour read?


# %% wrong
@lab.wrong("wire")
def leaves_the_old_symbol(definitions: dict[int, int], size: int) -> tuple:
    keys, values = wire(definitions, size)
    return keys, values.clamp(min=0)


@lab.wrong("wire")
def has_slots_only_for_definitions(definitions: dict[int, int], size: int) -> tuple:
    return tuple(rows[list(definitions) or [0]] for rows in wire(definitions, size))


@lab.wrong("wire")
def is_not_sharp_enough(definitions: dict[int, int], size: int) -> tuple:
    return 6 * torch.eye(size), wire(definitions, size)[1]


@lab.wrong("wire")
def is_sharp_enough_only_for_a_chain(definitions: dict[int, int], size: int) -> tuple:
    eye = torch.eye(size)
    return 10 * eye, eye[[definitions.get(s, s) for s in range(size)]] - eye


# %% right
@lab.right("wire")
def has_one_slot_for_doing_nothing(definitions: dict[int, int], size: int) -> tuple:
    keys, values = torch.zeros(2, len(definitions) + 1, size)
    keys[-1] = 20
    for slot, (a, b) in enumerate(definitions.items()):
        keys[slot, a] = 40
        values[slot, a] -= 1
        values[slot, b] += 1
    return keys, values


# %% [markdown]
# Will training find something like your wiring? Each episode deals words at random into four chains, one ending
# in each colour. A word's **depth** is the number of definitions between it and its colour. We train on chains
# of depth 3, with one hop and with three, and test on chains of depth 6. Since every hop has the same weights,
# we can also give the second network more hops than it was trained with. **Predict** all four curves.

# %% experiment
NAMES = "red green blue yellow".split() + [a + b for a in "dwlzkf" for b in ("ax", "if", "ug", "ep")]


def chains(episodes: int, depth: int) -> tuple[Tensor, Tensor]:
    """Words and their definitions, [episodes, 4 * depth]. Word i has the colour i % 4, and depth i // 4 + 1."""
    words = 4 + torch.rand(episodes, len(NAMES) - 4).argsort(1)[:, : 4 * depth]
    return words, torch.cat([torch.arange(4).expand(episodes, 4), words[:, :-4]], 1)


class MemoryNetwork(nn.Module):
    def __init__(self, d: int = 32) -> None:
        super().__init__()
        self.key, self.embed = nn.Embedding(len(NAMES), d), nn.Embedding(len(NAMES), d)
        self.H, self.colour = nn.Linear(d, d), nn.Linear(d, 4)
        self.key.weight.data = self.embed.weight.data.mul_(0.3).clone()  # a word starts out like its key

    def forward(self, words: Tensor, meanings: Tensor, hops: int) -> tuple[Tensor, Tensor]:
        """Every word is a query, and every definition a slot."""
        present = torch.ones_like(words, dtype=torch.bool)
        u, weights = read_hops(
            self.embed(words), self.key(words), self.embed(meanings), present, self.H, hops
        )
        return self.colour(u), weights


def trained(hops: int) -> MemoryNetwork:
    network = MemoryNetwork()
    optimizer = torch.optim.Adam(network.parameters(), lr=0.01)
    for _ in range(lab.pick(smoke=1, laptop=500, full=500)):
        logits, _ = network(*chains(32, 3), hops)
        optimizer.zero_grad()
        nn.functional.cross_entropy(logits.mT, (torch.arange(12) % 4).expand(32, 12)).backward()
        optimizer.step()
    return network.requires_grad_(False)


# %% experiment
if lab.ready("read_hops", "wire"):
    training.seed_everything(lab.seed)
    one, three, (words, meanings) = trained(1), trained(3), chains(lab.pick(smoke=2, laptop=200, full=200), 6)
    wired = []
    for a, b in zip(words.tolist(), meanings.tolist()):
        keys, values = (rows[None] for rows in wire(dict(zip(a, b)), len(NAMES)))
        u, present = torch.eye(len(NAMES))[a][None], torch.ones(keys.shape[:2], dtype=torch.bool)
        wired.append(read_hops(u, keys, values, present, nn.Identity(), 6)[0][..., :4])
    figure, (left, right) = plt.subplots(1, 2, figsize=(10.5, 3.6), width_ratios=[2, 3])
    for name, scores, style in [
        ("1 hop", one(words, meanings, 1)[0], "o-"),
        ("3 hops", three(words, meanings, 3)[0], "s-"),
        ("the same, given 6", three(words, meanings, 6)[0], "^--"),
        ("your wiring, 6 hops", torch.cat(wired), "k:"),
    ]:
        correct = scores.argmax(-1).view(-1, 6, 4) == torch.arange(4)
        left.plot(range(1, 7), 100 * correct.float().mean((0, 2)), style, label=name)
    left.set(xlabel="depth of the word", ylabel="colours right (%); chance is 25", ylim=(0, 104))
    left.legend(fontsize=8, loc="lower center", ncols=2)
    slots = [f"{NAMES[a]} = {NAMES[b]}" for a, b in zip(words[0], meanings[0])]
    looks, title = (
        three(words[:1], meanings[:1], 6)[1][0, 16],
        f"The trained network looks up {NAMES[words[0, 16]]}, of depth 5",
    )
    viz.attention_map(looks, slots, [f"hop {n}" for n in range(1, 7)], title=title, ax=right)
    right.tick_params(axis="x", labelsize=8)
    right.set(xlabel="slot", ylabel="")
    plt.show()

# %% written [markdown]
# ### Question 2: a loop in the weights (5 points)
#
# In about 200 words, using your own figure:
#
# 1. Where do the two solid curves fall, and why just there? What do the dashed curve and the map suggest that
#    the second network has learned? Propose a change to one episode's memory that would test your account.
# 2. Your wiring takes the old symbol away through its values, and gives the colours something harmless to read.
#    The trained network's slots hold only a word as the key and its definition as the value. How might it do
#    those two jobs? Which decision do we still make for it?

# %% rubric [markdown]
# Mark the reasoning against the student's own figure, since runs differ.
#
# - **2 points.** A hop follows one definition, so each curve drops to about chance once the depth exceeds its
#   hops. Given more, the same weights solve depths that they never met, and the map walks down the chain a slot
#   at a time: the network has learned one step that can be repeated. (Shallow words may lose a little, as the
#   spare hops wander.)
# - **1 point.** An intervention with a prediction: redirect a definition in mid-chain into another chain, and
#   the answer should become that chain's colour, while a change off the path should do nothing.
# - **2 points.** H can erase the directions that stand for words and keep those for colours; once at a colour,
#   the network can spread its weight, or read slots that do not outweigh it. Accept any workable account. We
#   still choose the number of hops: nothing in the network says when to stop.
