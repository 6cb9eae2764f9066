# %% [markdown]
# # 5b. The automaton inside a recurrent network
#
# Two networks are trained on the same strings of 0s and 1s, to tell those that follow a
# rule from those that break it. Both score close to 100% on new and longer strings. One
# has all but learned the rule, and the other has learned something else. How would you
# find out which?
#
# In two hours you will turn a network into a diagram of circles and arrows: by looking
# inside it, by asking it questions, and by both at once. That puts the course's second
# question, *are there symbols inside the vectors?*, to a vector that changes as it
# reads.

# %% setup
from nslab.lab import Lab

lab = Lab.from_command_line()
working = lab.working

# %%
import random
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from itertools import count, product
from string import ascii_lowercase

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import torch
from scipy.special import expit
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from torch import Tensor, nn
from torch.nn import functional as F

from nslab import viz
from nslab.lab import effects, expect, require
from nslab.symbolic import DFA, TOMITA, tomita
from nslab.training import Plan

# %% [markdown]
# ## Machines with a finite memory
#
# Step through this machine as it reads a string. What does each circle remember?

# %%
word = "10010001"
frames = []
for n in range(len(word) + 1):
    drawing = viz.draw_automaton(tomita(4), after=word[:n])
    frames.append((drawing, f"read so far: {word[:n] or 'nothing'}"))
viz.Stepper(frames)

# %% [markdown]
# It counts the 0s since the last 1, and a count of three is a trap. This is a
# **deterministic finite automaton**, or DFA. The circles are its **states**. It begins
# at the arrow from nowhere, follows one **transition** for each symbol, and **accepts**
# the string if it ends in a double ring. The strings that it accepts are its
# **language**: here, those without `000`. A language that has a DFA is **regular**.
#
# Many patterns in the sounds of words are regular. Finnish has **vowel harmony**: a
# simple native word may have *back* vowels (a, o, u) or *front* vowels (ä, ö, y), but
# not both, while *neutral* vowels (e, i) go with either. So "in the house" is
# *talossa*, and "in the village" is *kylässä*.
#
# A small automaton can be tested on every short string. This function lists them, and
# we shall use it throughout.


# %%
def strings(longest: int, alphabet: str = "01") -> list[str]:
    """Every string up to a length, shortest first."""
    words = []
    for length in range(longest + 1):
        words += ["".join(symbols) for symbols in product(alphabet, repeat=length)]
    return words


strings(2, "aä")

# %% [markdown]
# ### Exercise 1: vowel harmony (5 minutes)
#
# Let `a`, `ä` and `i` stand for the three kinds. Build a DFA that accepts a string
# unless it has both `a` and `ä`. This one accepts an even number of `a`s:
#
# ```python
# DFA({"even": {"a": "odd"}, "odd": {"a": "even"}}, start="even", accepting=["even"])
# ```


# %% exercise
def harmony() -> DFA:
    """An automaton over a, ä and i that rejects just the strings with both a and ä."""
    # BEGIN SOLUTION
    transitions = {
        "either": {"a": "back", "ä": "front", "i": "either"},
        "back": {"a": "back", "ä": "clash", "i": "back"},
        "front": {"a": "clash", "ä": "front", "i": "front"},
        "clash": {"a": "clash", "ä": "clash", "i": "clash"},
    }
    return DFA(transitions, start="either", accepting=["either", "back", "front"])
    # END SOLUTION


# %% check
@lab.check("harmony")
def check_harmony(harmony: Callable) -> None:
    dfa = harmony()
    require(isinstance(dfa, DFA), "Return a DFA.", obtained=dfa)
    expect(dfa.alphabet, "aiä", hint="These are the symbols on your transitions.")
    for word in [*strings(6, "aäi"), "a" + "i" * 50 + "ä"]:
        clash = "a" in word and "ä" in word
        advice = "A string is rejected just if it has both a and ä, however far apart."
        given = {"word": word, "your states": dfa.run(word)}
        expect(dfa.accepts(word), not clash, given=given, hint=advice)


# %% hints [markdown]
# ### I don't know what the states should be
# Halfway through a word, what must you remember in order to judge the rest? There are
# four possibilities.


# %% wrong
@lab.wrong("harmony")
def forgets_at_a_neutral_vowel() -> DFA:
    rows = {0: {"a": 1, "ä": 2, "i": 0}, 1: {"a": 1, "i": 0}, 2: {"ä": 2, "i": 0}}
    return DFA(rows, 0, [0, 1, 2])


@lab.wrong("harmony")
def rejects_all_neutral() -> DFA:
    rows = {0: {"a": 1, "ä": 2, "i": 0}, 1: {"a": 1, "i": 1}, 2: {"ä": 2, "i": 2}}
    return DFA(rows, 0, [1, 2])


# %% right
@lab.right("harmony")
def leaves_out_the_trap() -> DFA:
    rows = {0: {"a": 1, "ä": 2, "i": 0}, 1: {"a": 1, "i": 1}, 2: {"ä": 2, "i": 2}}
    return DFA(rows, 0, [0, 1, 2])


# %%
KIND = dict(zip("aouäöyei", "aaaäääii"))
finnish = working.harmony()
for word in ["talossa", "kylässä", "talossä", "kirjassa", "olympialaiset"]:
    vowels = "".join(KIND.get(letter, "") for letter in word)
    print(f"{word:14}", finnish.accepts(vowels))
viz.draw_automaton(finnish)

# %% [markdown]
# *Talossä* is rightly refused. So is *olympialaiset*, "the Olympics", a borrowed word
# that really does break the rule.
#
# ## Five networks
#
# A recurrent network also reads a symbol at a time and updates a state,
# $h_t = g(h_{t-1}, x_t)$. But its state is a vector, and nothing obliges it to use only
# a few of them. To see whether it does, we take five languages of Tomita (1982). In
# their names a star means "any number of times, or none".

# %%
rules = {TOMITA[number]: tomita(number) for number in (1, 2, 4, 5, 7)}
print(f"Of the {2**30:,} strings of length 30:")
for name, rule in rules.items():
    print(f"{name:20} ({len(rule.states)} states) accepts {rule.count(30):11,}")

# %% [markdown]
# On random strings, a network that always said no would look excellent on four of
# these. So we **balance** the classes: at each length we draw, with replacement, as
# many accepted strings as rejected ones. Saying no now scores 50%.
#
# For `1*` and `(10)*`, the accepted half is *one string repeated* at each length. So we
# also keep **near misses**: accepted strings with one symbol flipped. Test strings are
# longer than training strings, and so are the *development* strings, on which we choose
# settings.


# %%
def balanced(rule: DFA, lengths: Sequence[int], each: int) -> list[str]:
    words = []
    for length in lengths:
        words += rule.sample(length, each, accepted=True)
        words += rule.sample(length, each, accepted=False)
    return words


def flip_one(word: str) -> str:
    i = random.randrange(len(word))
    flipped = "1" if word[i] == "0" else "0"
    return word[:i] + flipped + word[i + 1 :]


# %%
EACH = lab.pick(smoke=64, laptop=1920, full=6400)
LONGER = range(24, lab.pick(smoke=29, laptop=49, full=201), 4)
train = {name: balanced(rule, [16], EACH) for name, rule in rules.items()}
dev = {name: balanced(rule, LONGER, 25) for name, rule in rules.items()}
test = {name: balanced(rule, LONGER, 100) for name, rule in rules.items()}
near = {}
for name, rule in rules.items():
    near[name] = [flip_one(word) for word in test[name] if rule.accepts(word)]
    lab.held_out(test[name] + near[name], train=train[name])
for words in train.values():
    random.shuffle(words)

# %% [markdown]
# The network is a GRU with one output, the logit of "accept". It reads a start mark
# first, so that it has a state for the empty string, ε, too. We tell it the right
# verdict for every **prefix** (every beginning) of each training string, and nothing
# about states.

# %%
viz.draw_dag(
    {
        ("zeros", "h₀"): "GRU reads\nstart mark",
        ("h₀", "h₁"): "GRU reads 1",
        ("h₁", "h₂"): "GRU reads 0",
        ("h₀", "accept ε?"): "judge",
        ("h₁", "accept 1?"): "judge",
        ("h₂", "accept 10?"): "judge",
    }
)


# %%
class Acceptor(nn.Module):
    def __init__(self, alphabet: str, size: int) -> None:
        super().__init__()
        self.alphabet = alphabet
        self.embed = nn.Embedding(len(alphabet) + 1, 4)  # the last is the start mark
        self.gru = nn.GRU(4, size, batch_first=True)
        self.judge = nn.Linear(size, 1)

    def forward(self, ids: Tensor) -> tuple[Tensor, Tensor]:
        """The state and the logit after each symbol."""
        states, _ = self.gru(self.embed(ids))  # [batch, length, size]
        logits = self.judge(states).squeeze(-1)  # [batch, length]
        return states, logits


def encode(words: Sequence[str], alphabet: str) -> Tensor:
    """A row for each word: the start mark, its symbols, and padding."""
    longest = max(map(len, words))
    rows = []
    for word in words:
        padded = word.ljust(longest, alphabet[0])
        rows.append([len(alphabet), *map(alphabet.index, padded)])
    return torch.tensor(rows, device=lab.device)  # [batch, 1 + longest]


# %%
def make_batches(words: Sequence[str], rule: DFA) -> list[tuple[Tensor, Tensor]]:
    """Encoded strings, with the rule's verdict on each prefix."""
    truth = []
    for word in words:
        truth.append([float(state in rule.accepting) for state in rule.run(word)])
    ids = encode(words, rule.alphabet)
    return list(zip(ids.split(64), torch.tensor(truth).split(64)))


def prefix_loss(net: Acceptor, ids: Tensor, truth: Tensor) -> Tensor:
    _, logits = net(ids)
    return F.binary_cross_entropy_with_logits(logits, truth)


# %%
SIZE = lab.pick(smoke=8, laptop=16, full=100)
STEPS = lab.pick(smoke=8, laptop=400, full=3000)
RATE = lab.pick(smoke=0.03, laptop=0.03, full=0.005)


def plan(title: str, language: str, loss: Callable) -> Plan:
    build = partial(Acceptor, "01", SIZE)
    batches = make_batches(train[language], rules[language])
    return lab.plan(title, build, batches, loss, steps=STEPS, lr=RATE)


nets = lab.train_all(plan(name, name, prefix_loss) for name in rules)

# %% [markdown]
# ## Watching the states
#
# We record the state after every prefix of some training strings and their near misses,
# and draw it in the plane along which the states vary most (two **principal
# components**). Its colour is the state of the rule's DFA after the same prefix.
# **Predict:** will a colour be one point, one blob, or scattered?


# %%
@torch.no_grad()
def watch(net: Acceptor, words: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """The states [words, prefixes, size] and the verdicts [words, prefixes]."""
    states, logits = net(encode(words, net.alphabet))
    return states.cpu().numpy(), (logits > 0).cpu().numpy()


def verdicts(net: Acceptor, words: Sequence[str]) -> np.ndarray:
    """The network's verdict on each whole string."""
    _, said = watch(net, words)
    return np.array([answers[len(word)] for word, answers in zip(words, said)])


watched = {}
for name, words in train.items():
    watched[name] = words[:120] + [flip_one(word) for word in words[:120]]


# %%
def plot_states(ax: plt.Axes, net: Acceptor, name: str) -> None:
    vectors, _ = watch(net, watched[name])
    points = PCA(2).fit_transform(np.concatenate(vectors))  # [prefixes, 2]
    states = np.concatenate([rules[name].run(word) for word in watched[name]])
    for state in reversed(rules[name].states):
        x, y = points[states == state].T
        marker = "os^Dv"[state]
        ax.scatter(x, y, s=12, color=viz.PALETTE[state], marker=marker, label=state)
    ax.set(xticks=[], yticks=[])


figure, axes = plt.subplots(2, 5, figsize=(10.5, 4.4))
for (top, bottom), name in zip(axes.T, rules):
    plot_states(top, Acceptor("01", SIZE).to(lab.device), name)
    plot_states(bottom, nets[name], name)
    top.set_title(name)
    bottom.set_xlabel("component 1")
axes[0, 0].set_ylabel("untrained\ncomponent 2")
axes[1, 0].set_ylabel("trained\ncomponent 2")
legend = bottom.get_legend_handles_labels()
figure.legend(*legend, title="rule's state", loc="outside right center", reverse=True)
plt.show()

# %% [markdown]
# An untrained network (top) mostly records the last few symbols, and its colours run
# into each other. After training they are apart, though two may overlap in this flat
# view. A colour is often several clumps: the network remembers more than it needs to.
# Does the extra detail ever change a verdict?
#
# ## Extraction by clustering
#
# If not, we can replace each vector with its cluster, and read off the transitions.
# Omlin and Giles (1996) cut the space into a grid; we use **k-means**, which places $k$
# centres and gives each point to the nearest. Say that three strings pass through these
# clusters:
#
# | string | clusters | moves |
# |---|---|---|
# | `00` | A B A | A –0→ B, B –0→ A |
# | `01` | A B B | A –0→ B, B –1→ B |
# | `10` | A A A | A –1→ A, A –0→ A |
#
# From A on `0`, the network went twice to B and once to A. A DFA must choose, so we
# take a vote, and B wins.
#
# ### Exercise 2: vote for an automaton (15 minutes)
#
# Give each cluster its commonest next cluster on each of `0` and `1` (break ties as you
# like); if it never met that symbol, let it stay where it is. A cluster accepts if the
# network said yes on more than half of its visits there. Every path begins in the same
# cluster, which is the start.


# %% exercise
def vote(
    words: Sequence[str], paths: Sequence[Sequence[int]], said: Sequence[Sequence[bool]]
) -> DFA:
    """After words[i][:t], the cluster was paths[i][t] and the verdict said[i][t]."""
    # BEGIN SOLUTION
    moves = defaultdict(Counter)
    margin = Counter()  # each cluster's yeses less its noes
    for word, path, answers in zip(words, paths, said):
        for here, symbol, there in zip(path, word, path[1:]):
            moves[here, symbol][there] += 1
        for here, yes in zip(path, answers):
            margin[here] += 1 if yes else -1
    transitions = defaultdict(dict)
    for here, symbol in product(margin, "01"):
        votes = moves[here, symbol]
        transitions[here][symbol] = max(votes, key=votes.get, default=here)
    accepting = [cluster for cluster in margin if margin[cluster] > 0]
    return DFA(transitions, paths[0][0], accepting)
    # END SOLUTION


# %% check
@lab.check("vote")
def check_vote(vote: Callable) -> None:
    words = ["0001", "00", "001", "01", "10"]
    paths = [[5, 5, 1, 1, 2], [5, 1, 5], [5, 1, 1, 2], [5, 1, 5], [5, 5, 5]]
    said = []
    for answers in ["nnyyy", "nyy", "nnyn", "nyy", "nny"]:
        said.append([answer == "y" for answer in answers])
    for order in (1, -1):
        given = {
            "words": words[::order],
            "paths": paths[::order],
            "said": said[::order],
        }
        dfa = vote(*given.values())
        require(isinstance(dfa, DFA), "Return a DFA.", obtained=dfa)
        advice = "The start is the cluster in which every path begins."
        expect(dfa.start, 5, given=given, hint=advice)
        rows = {5: {"0": 1, "1": 5}, 1: {"0": 1, "1": 2}, 2: {"0": 2, "1": 2}}
        advice = (
            "Symbol t leads from path[t] to path[t + 1]. Count every move. "
            "A cluster that never met a symbol stays where it is."
        )
        expect(dfa.transitions, rows, given=given, hint=advice)
        mistakes = [
            ({1, 2}, "A tie is not more than half."),
            ({1, 2, 5}, "One yes is not enough."),
        ]
        advice = "Count the verdict at every visit, not only at the end of a string."
        expect(set(dfa.accepting), {1}, given=given, mistakes=mistakes, hint=advice)

    paths = [[0, 0], [0, 7], [0, 7]]
    given = {"words": ["1"] * 3, "paths": paths, "said": [[False, True]] * 3}
    dfa = vote(*given.values())
    advice = "Choose a target by its count, not by its cluster's number."
    expect(dfa.transitions[0], {"0": 0, "1": 7}, given=given, hint=advice)

    said = [[True, False, True, True, False]]
    given = {"words": ["1111"], "paths": [[3, 4, 6, 6, 6]], "said": said}
    dfa = vote(*given.values())
    expect(dfa.start, 3, given=given, hint="The start is the first cluster of a path.")
    advice = "One yes in one visit is more than half, and so are two in three."
    expect(set(dfa.accepting), {3, 6}, given=given, hint=advice)


# %% hints [markdown]
# ### I don't know how to line up the moves
# A path is one longer than its word. `zip(path, word, path[1:])` gives (from, symbol,
# to).
# ### `DFA` says that something is not a state
# A cluster that is only ever reached at the end of a string needs a row too.


# %% wrong
@lab.wrong("vote")
def keeps_the_last_move(words: Sequence[str], paths: Sequence, said: Sequence) -> DFA:
    dfa = working.vote(words, paths, said)
    rows = {state: dict(row) for state, row in dfa.transitions.items()}
    for word, path in zip(words, paths):
        for here, symbol, there in zip(path, word, path[1:]):
            rows[here][symbol] = there
    return DFA(rows, dfa.start, dfa.accepting)


@lab.wrong("vote")
def takes_the_lowest_target(
    words: Sequence[str], paths: Sequence, said: Sequence
) -> DFA:
    dfa = working.vote(words, paths, said)
    moves = []
    for word, path in zip(words, paths):
        moves += zip(path, word, path[1:])
    rows = {state: dict(row) for state, row in dfa.transitions.items()}
    for here, symbol, there in sorted(moves, reverse=True):
        rows[here][symbol] = there
    return DFA(rows, dfa.start, dfa.accepting)


@lab.wrong("vote")
def accepts_on_any_yes(words: Sequence[str], paths: Sequence, said: Sequence) -> DFA:
    dfa = working.vote(words, paths, said)
    accepting = []
    for path, answers in zip(paths, said):
        accepting += [cluster for cluster, yes in zip(path, answers) if yes]
    return DFA(dfa.transitions, dfa.start, accepting)


@lab.wrong("vote")
def counts_only_final_verdicts(
    words: Sequence[str], paths: Sequence, said: Sequence
) -> DFA:
    dfa = working.vote(words, paths, said)
    margin = Counter()
    for path, answers in zip(paths, said):
        margin[path[-1]] += 1 if answers[-1] else -1
    accepting = [cluster for cluster in margin if margin[cluster] > 0]
    return DFA(dfa.transitions, dfa.start, accepting)


# %% right
@lab.right("vote")
def counts_in_lists(words: Sequence[str], paths: Sequence, said: Sequence) -> DFA:
    moves = []
    visits = []
    for word, path, answers in zip(words, paths, said):
        moves += zip(path, word, path[1:])
        visits += zip(path, answers)
    states = sorted({state for state, _ in visits})
    rows = {state: {} for state in states}
    for state, symbol in product(states, "01"):
        targets = [move[2] for move in moves if move[:2] == (state, symbol)]
        rows[state][symbol] = max([state, *states], key=targets.count)
    accepting = {
        s for s in states if visits.count((s, True)) > visits.count((s, False))
    }
    return DFA(rows, paths[0][0], accepting)


# %%
def by_clustering(name: str, k: int) -> DFA:
    vectors, said = watch(nets[name], watched[name])
    k_means = KMeans(k, n_init=1, random_state=lab.seed)
    clusters = k_means.fit_predict(np.concatenate(vectors))
    paths = clusters.reshape(said.shape)  # [words, prefixes]
    return working.vote(watched[name], paths.tolist(), said.tolist())


raw = by_clustering("no 000", k=10)
viz.draw_automaton(raw)

# %% [markdown]
# This is the network for "no 000", with ten clusters. It looks nothing like our first
# diagram, but it may only be wasteful.
#
# ## Minimising
#
# Two states are **equivalent** if every continuation gets the same verdict from both.
# To find them (Moore, 1956), begin with two **blocks**, the accepting states and the
# others. Split a block wherever two of its states go, on the same symbol, to different
# blocks, and repeat until nothing splits. In our first diagram, $\{0,1,2\},\{3\}$
# becomes $\{0,1\},\{2\},\{3\}$, because only 2 leaves its block on a `0`; the next
# round parts 0 from 1. The final blocks that can be reached are the states of the
# **minimal** DFA, which is unique.
#
# ### Exercise 3: one round of splitting (10 minutes)
#
# `dfa.step(state, symbol)` is the next state, and `dfa.alphabet` holds the symbols.


# %% exercise
def refine(dfa: DFA, blocks: list[set]) -> list[set]:
    """Two states stay in one block only if each symbol takes them to one block."""
    # BEGIN SOLUTION
    number = {}
    for i, block in enumerate(blocks):
        for state in block:
            number[state] = i
    finer = defaultdict(set)
    for state in number:
        targets = [number[dfa.step(state, symbol)] for symbol in dfa.alphabet]
        signature = (number[state], *targets)
        finer[signature].add(state)
    return list(finer.values())
    # END SOLUTION


# %% check
@lab.check("refine")
def check_refine(refine: Callable) -> None:
    def compare(dfa: DFA, blocks: list[set], expected: list[list], advice: str) -> None:
        obtained = refine(dfa, [set(block) for block in blocks])
        require(obtained is not None, "Return the new blocks.")
        given = {"transitions": dfa.transitions, "blocks": blocks}
        expect(sorted(map(sorted, obtained)), expected, given=given, hint=advice)

    advice = "Do one round, and judge by the old blocks."
    compare(tomita(4), [{0, 1, 2}, {3}], [[0, 1], [2], [3]], advice)

    twins = DFA({0: {"a": 1}, 1: {"a": 0}, 2: {"a": 0}}, 2, [0, 1])
    advice = "Compare the targets' blocks, and never join two blocks."
    compare(twins, [{0, 1}, {2}], [[0, 1], [2]], advice)

    all_apart = [[0], [1], [2], [3]]
    rows = {
        0: {"a": 0, "b": 0, "c": 3},
        1: {"a": 0, "b": 0, "c": 0},
        2: {"a": 0, "b": 3, "c": 0},
        3: {"a": 3, "b": 3, "c": 3},
    }
    advice = "Each symbol counts, separately."
    compare(DFA(rows, 0, [3]), [{0, 1, 2}, {3}], all_apart, advice)

    advice = "Use the given blocks, not `dfa.accepting`."
    compare(tomita(4), [{0, 1}, {2}, {3}], all_apart, advice)

    exits = DFA({0: {"a": 2}, 1: {"a": 3}, 2: {"a": 2}, 3: {"a": 3}}, 0, [3])
    advice = "Two states that leave their block may enter different blocks."
    compare(exits, [{0, 1}, {2}, {3}], all_apart, advice)


# %% hints [markdown]
# ### I don't know where to start
# Give each state a signature: a tuple of its own block's number and its targets' block
# numbers. Group by that.


# %% wrong
def grouped(states: Iterable, signature: Callable) -> list[set]:
    groups = defaultdict(set)
    for state in states:
        groups[signature(state)].add(state)
    return list(groups.values())


def block_of(state: int, blocks: list[set]) -> int:
    return next(i for i, block in enumerate(blocks) if state in block)


def entered(dfa: DFA, state: int, blocks: list[set]) -> tuple[int, ...]:
    return tuple(block_of(dfa.step(state, symbol), blocks) for symbol in dfa.alphabet)


@lab.wrong("refine")
def forgets_its_own_block(dfa: DFA, blocks: list[set]) -> list[set]:
    return grouped(dfa.states, lambda state: entered(dfa, state, blocks))


@lab.wrong("refine")
def compares_the_targets_themselves(dfa: DFA, blocks: list[set]) -> list[set]:
    def signature(state: int) -> tuple:
        return (block_of(state, blocks), *dfa.transitions[state].values())

    return grouped(dfa.states, signature)


@lab.wrong("refine")
def pools_the_symbols(dfa: DFA, blocks: list[set]) -> list[set]:
    def signature(state: int) -> tuple:
        return (block_of(state, blocks), frozenset(entered(dfa, state, blocks)))

    return grouped(dfa.states, signature)


@lab.wrong("refine")
def asks_only_whether_it_leaves(dfa: DFA, blocks: list[set]) -> list[set]:
    def signature(state: int) -> tuple:
        own = block_of(state, blocks)
        return (own, *(block == own for block in entered(dfa, state, blocks)))

    return grouped(dfa.states, signature)


@lab.wrong("refine")
def takes_its_verdict_for_its_block(dfa: DFA, blocks: list[set]) -> list[set]:
    def signature(state: int) -> tuple:
        return (state in dfa.accepting, *entered(dfa, state, blocks))

    return grouped(dfa.states, signature)


# %% right
@lab.right("refine")
def splits_by_each_block_in_turn(dfa: DFA, blocks: list[set]) -> list[set]:
    for block, symbol in product(blocks, dfa.alphabet):
        entering = {state for state in dfa.states if dfa.step(state, symbol) in block}
        inside = [old & entering for old in blocks]
        outside = [old - entering for old in blocks]
        blocks = [part for part in inside + outside if part]
    return blocks


# %%
COLOURS = [*viz.PALETTE, viz.YELLOW, "black", "white"]
accepting = set(raw.accepting)
blocks = [block for block in (accepting, set(raw.states) - accepting) if block]
frames = []
for n in count():
    colours = {}
    for block, colour in zip(blocks, COLOURS):
        colours |= dict.fromkeys(block, colour)
    listed = "  ".join(str(sorted(block)) for block in blocks)
    frames.append((viz.draw_automaton(raw, colours=colours), f"round {n}: {listed}"))
    finer = working.refine(raw, blocks)
    if len(finer) == len(blocks):
        break
    blocks = finer
viz.Stepper(frames)

# %% [markdown]
# In the last round, each colour can be shrunk to a single state, which is what
# `minimise` does. Here is the result, stepping beside its network on a new string.

# %%
small = raw.minimise()
vectors, _ = watch(nets["no 000"], watched["no 000"])
plane = PCA(2)
cloud = plane.fit_transform(np.concatenate(vectors))  # [prefixes, 2]
states = np.concatenate([small.run(word) for word in watched["no 000"]])
paint = [COLOURS[state] for state in states]

word = "10011010001011"
vectors, said = watch(nets["no 000"], [word])
path = plane.transform(vectors[0])  # [1 + length, 2]

# %%
ANSWER = {True: "yes", False: "no"}
AXES = ("component 1", "component 2")
frames = []
for n in range(len(word) + 1):
    left = viz.draw_trajectory(cloud, paint, path[: n + 1], labels=AXES)
    left = left.captioned(f"the network says {ANSWER[said[0, n]]}")
    right = viz.draw_automaton(small, colours=dict(enumerate(COLOURS)), after=word[:n])
    right = right.captioned(f"the automaton says {ANSWER[small.accepts(word[:n])]}")
    caption = f"read: {word[:n] or 'nothing'}; to come: {word[n:] or 'nothing'}"
    frames.append((viz.beside(left, right), caption))
viz.Stepper(frames, still=9)

# %% [markdown]
# This is our first diagram, recovered from vectors. Each hop on the left is an arrow on
# the right.
#
# Was ten a lucky $k$? **Fidelity** is how often the automaton agrees with the
# *network*. Accuracy is agreement with the *rule*: a faithful automaton copies the
# network's mistakes. **Predict:** will too many clusters hurt as much as too few?


# %%
def agreement(dfa: DFA, net: Acceptor, words: Sequence[str]) -> float:
    """The percentage of the strings on which the two give the same verdict."""
    accepted = [dfa.accepts(word) for word in words]
    return 100 * float(np.mean(verdicts(net, words) == accepted))


# %%
ks = lab.pick(smoke=[2, 8], laptop=[2, 3, 4, 6, 8, 16, 32], full=[2, 4, 8, 16, 32, 64])
figure, (left, right) = plt.subplots(1, 2, figsize=(9.5, 3.1))
for name, marker in zip(rules, "os^Dv"):
    automata = [by_clustering(name, k).minimise() for k in ks]
    fidelities = [agreement(dfa, nets[name], dev[name]) for dfa in automata]
    left.plot(ks, fidelities, marker=marker, label=name)
    right.plot(ks, [len(dfa.states) for dfa in automata], marker=marker)
for ax in (left, right):
    ax.set(xscale="log", xlabel="clusters, k")
    ax.set_xticks(ks, ks)
    ax.minorticks_off()
left.set_ylabel("development fidelity (%)")
right.set_ylabel("states after minimising")
right.yaxis.get_major_locator().set_params(integer=True)
figure.legend(loc="outside right center")
plt.show()

# %% [markdown]
# With too few clusters, different states are forced together and fidelity can fall to
# chance. With plenty, it stays high, and minimising folds most of them back. A level
# stretch on the right is evidence that the automaton belongs to the network, and not to
# our choice of $k$.
#
# ## Extraction by asking
#
# Angluin's (1987) algorithm **L\*** needs no $k$. It puts two kinds of question to a
# teacher. A **membership query** asks, "Do you accept this string?" An **equivalence
# query** asks, "Is this DFA right?", and the answer is yes or a **counterexample**, a
# string that the DFA gets wrong.
#
# The learner names each state by a prefix that leads to it, and keeps a list of
# **suffixes** (endings). The **row** of a prefix holds the teacher's verdict on it
# followed by each suffix. Prefixes with different rows must be different states; those
# with equal rows are taken to be the same. For "no 000", with the suffixes ε and `00`:
#
# | prefix | + ε | + `00` | so |
# |---|---|---|---|
# | ε | yes | yes | the start state |
# | `0` | yes | no | a new row: a new state |
# | `1` | yes | yes | from ε, `1` leads to ε |
# | `00` | yes | no | from `0`, `0` leads to `0` |
# | `01` | yes | yes | from `0`, `1` leads to ε |
#
# Both states have been extended by both symbols, so we have a DFA, the learner's
# **conjecture**.
#
# ### Exercise 4: make a conjecture (15 minutes)
#
# Start from the state `""`. Extend each state by each symbol. If the longer prefix has
# the row of a known state, the transition goes there; if not, that prefix is a new
# state. A state accepts if the teacher accepts its name.


# %% exercise
def conjecture(
    member: Callable[[str], bool], suffixes: Sequence[str], alphabet: str = "01"
) -> DFA:
    """An automaton whose states are prefixes with different rows."""

    def row(prefix: str) -> tuple[bool, ...]:
        return tuple(member(prefix + suffix) for suffix in suffixes)

    # BEGIN SOLUTION
    states = [""]
    state_with = {row(""): ""}
    transitions = defaultdict(dict)
    for state in states:  # the list grows as we go
        for symbol in alphabet:
            longer = state + symbol
            answers = row(longer)
            if answers not in state_with:
                state_with[answers] = longer
                states.append(longer)
            transitions[state][symbol] = state_with[answers]
    accepting = [state for state in states if member(state)]
    return DFA(transitions, "", accepting)
    # END SOLUTION


# %% check
@lab.check("conjecture")
def check_conjecture(conjecture: Callable) -> None:
    def examine(language: str, rule: DFA, suffixes: list[str]) -> None:
        def row(prefix: str) -> tuple[bool, ...]:
            return tuple(rule.accepts(prefix + suffix) for suffix in suffixes)

        given = {"language": language, "suffixes": suffixes, "alphabet": rule.alphabet}

        def member(word: str) -> bool:
            problem = "Extend each state by the symbols of `alphabet`, and no others."
            require(set(word) <= set(rule.alphabet), problem, given=given)
            return rule.accepts(word)

        dfa = conjecture(member, list(suffixes), rule.alphabet)
        require(isinstance(dfa, DFA), "Return a DFA.", obtained=dfa)
        expect(dfa.start, "", given=given, hint="The start is the empty prefix.")
        advice = "Extend each state by every symbol of `alphabet`."
        expect(dfa.alphabet, rule.alphabet, given=given, hint=advice)
        for state in dfa.states:
            is_prefix = isinstance(state, str) and set(state) <= set(dfa.alphabet)
            named = is_prefix and dfa.run(state)[-1] == state
            problem = f"The state {state!r} should be a prefix that leads to itself."
            require(named, problem, given=given, obtained=dfa)
        for state, symbol in product(dfa.states, dfa.alphabet):
            target = dfa.step(state, symbol)
            matches = target is not None and row(target) == row(state + symbol)
            problem = (
                f"From {state!r}, {symbol} should lead to a state with the row of "
                f"{state + symbol!r}. Is every state extended?"
            )
            require(matches, problem, given=given, obtained=dfa)
        distinct = len(set(map(row, dfa.states))) == len(dfa.states)
        require(distinct, "Two states have the same row.", given=given, obtained=dfa)
        accepted = set(filter(rule.accepts, dfa.states))
        advice = "A state accepts if `member` accepts its name."
        expect(set(dfa.accepting), accepted, given=given, hint=advice)

    examine(TOMITA[4], tomita(4), ["", "00"])
    examine(TOMITA[4], tomita(4), ["", "00", "0"])
    examine(TOMITA[2], tomita(2), ["", "0"])
    examine(TOMITA[7], tomita(7), ["", "10", "0", "010"])
    rows = {
        0: {"a": 1, "b": 0, "c": 0},
        1: {"a": 1, "b": 2, "c": 0},
        2: {"a": 2, "b": 2, "c": 2},
    }
    examine("contains ab", DFA(rows, 0, [2]), ["", "b"])


# %% hints [markdown]
# ### I don't know how to find the state that has a row
# Keep a dictionary from rows to states, starting with `{row(""): ""}`.
# ### My new states have no transitions
# Keep a list of the states that wait to be extended, and add to it whenever a new row
# appears.


# %% wrong
@lab.wrong("conjecture")
def extends_only_the_start(member: Callable, suffixes: list, alphabet: str) -> DFA:
    first = working.conjecture(member, suffixes, alphabet).transitions[""]
    rows = {state: {} for state in first.values()}
    rows[""] = first
    return DFA(rows, "", filter(member, rows))


@lab.wrong("conjecture")
def uses_only_the_verdict(member: Callable, suffixes: list, alphabet: str) -> DFA:
    return working.conjecture(member, [""], alphabet)


@lab.wrong("conjecture")
def ignores_the_alphabet(member: Callable, suffixes: list, alphabet: str) -> DFA:
    return working.conjecture(member, suffixes, "01")


@lab.wrong("conjecture")
def accepts_on_any_suffix(member: Callable, suffixes: list, alphabet: str) -> DFA:
    rows = working.conjecture(member, suffixes, alphabet).transitions
    accepting = [u for u, suffix in product(rows, suffixes) if member(u + suffix)]
    return DFA(rows, "", accepting)


# %% right
@lab.right("conjecture")
def goes_depth_first(member: Callable, suffixes: list, alphabet: str) -> DFA:
    rows: dict[str, dict[str, str]] = {}

    def visit(prefix: str) -> str:
        for state in rows:
            if all(member(prefix + end) == member(state + end) for end in suffixes):
                return state
        rows[prefix] = {}
        rows[prefix] = {symbol: visit(prefix + symbol) for symbol in alphabet[::-1]}
        return prefix

    visit("")
    return DFA(rows, "", filter(member, rows))


# %% [markdown]
# The conjecture in the table accepts everything, so the teacher objects: `1000`.
# Somewhere along that string, the learner took two states for one. To find where,
# replace the first $i$ symbols with the name of the state that they lead to, and ask
# the teacher (Rivest and Schapire, 1993):
#
# | $i$ | 0 | 1 | 2 | 3 | 4 |
# |---|---|---|---|---|---|
# | state + the rest | ε+`1000` | ε+`000` | `0`+`00` | `0`+`0` | `0`+ε |
# | teacher | no | no | no | yes | yes |
#
# The first answer is the teacher's verdict on the counterexample, and the last is the
# conjecture's, so the answer must flip somewhere. Here it flips at $i = 3$, where `00`
# was replaced with `0`. The rest of the string, `0`, tells those two apart.
#
# ### Exercise 5: learn from a counterexample (10 minutes)
#
# `dfa.run(word)[i]` is the state after $i$ symbols.


# %% exercise
def new_suffix(dfa: DFA, member: Callable[[str], bool], word: str) -> str:
    """The rest of the counterexample `word`, just after the teacher's answer flips."""
    # BEGIN SOLUTION
    for i, state in enumerate(dfa.run(word)):
        rest = word[i:]
        if member(state + rest) != member(word):
            break
    return rest
    # END SOLUTION


# %% check
@lab.check("new_suffix")
def check_new_suffix(new_suffix: Callable) -> None:
    table = DFA({"": {"0": "0", "1": ""}, "0": {"0": "0", "1": ""}}, "", ["", "0"])
    parity = DFA({"": {"0": "0", "1": "0"}, "0": {"0": "", "1": "0"}}, "", [""])
    for dfa, number, first in [(table, 4, "1000"), (parity, 5, "11")]:
        member = tomita(number).accepts
        others = [word for word in strings(6) if dfa.accepts(word) != member(word)]
        for word in [first, *others]:
            path = dfa.run(word)
            suffix = new_suffix(dfa, member, word)
            given = {"language": TOMITA[number], "word": word, "states": path}
            is_ending = isinstance(suffix, str) and word.endswith(suffix)
            problem = "Return an ending of the word."
            require(is_ending, problem, given=given, obtained=suffix)
            i = len(word) - len(suffix)
            answers = [member(state + word[n:]) for n, state in enumerate(path)]
            flips = i > 0 and answers[i - 1] != answers[i]
            problem = (
                "This suffix splits no state. "
                "If the answers at i - 1 and i differ, return word[i:]."
            )
            require(flips, problem, given=given, obtained=suffix)


# %% hints [markdown]
# ### I don't know what to ask the teacher
# `member(dfa.run(word)[i] + word[i:])`, for `i` from 0 to `len(word)`. The states are
# strings.


# %% wrong
@lab.wrong("new_suffix")
def is_one_step_early(dfa: DFA, member: Callable, word: str) -> str:
    return word[-len(working.new_suffix(dfa, member, word)) - 1 :]


@lab.wrong("new_suffix")
def follows_the_prefixes(dfa: DFA, member: Callable, word: str) -> str:
    places = range(len(word) + 1)
    return next(word[i:] for i in places if member(word[:i]) != dfa.accepts(word[:i]))


@lab.wrong("new_suffix")
def returns_the_last_symbol(dfa: DFA, member: Callable, word: str) -> str:
    return word[-1:]


# %% right
@lab.right("new_suffix")
def bisects(dfa: DFA, member: Callable, word: str) -> str:
    path = dfa.run(word)
    low = 0
    high = len(word)
    while high - low > 1:
        i = (low + high) // 2
        if member(path[i] + word[i:]) == member(word):
            low = i
        else:
            high = i
    return word[high:]


@lab.right("new_suffix")
def takes_the_last_flip(dfa: DFA, member: Callable, word: str) -> str:
    answers = [member(state + word[i:]) for i, state in enumerate(dfa.run(word))]
    flips = [i for i in range(1, len(answers)) if answers[i] != answers[i - 1]]
    return word[flips[-1] :]


# %% [markdown]
# Now let the network teach. It remembers every prefix that it has read, and we count
# its **steps**: one for each new symbol through the GRU. L\* ends when no
# counterexample is found, or the steps run out.

# %%
BUDGET = lab.pick(smoke=300, laptop=30_000, full=200_000)


class OutOfSteps(Exception):
    """The teacher has spent its budget."""


# %%
def one_step_of(net: Acceptor) -> Callable:
    """The network's step in NumPy, which is much quicker for one symbol at a time."""
    weights = {name: w.cpu().numpy() for name, w in net.state_dict().items()}
    inputs = weights["embed.weight"] @ weights["gru.weight_ih_l0"].T
    inputs += weights["gru.bias_ih_l0"]  # [symbols, 3 * size]

    def step(h: np.ndarray, symbol: str) -> tuple[np.ndarray, bool]:
        from_x = inputs[net.alphabet.index(symbol)].reshape(3, -1)  # [3, size]
        from_h = weights["gru.weight_hh_l0"] @ h + weights["gru.bias_hh_l0"]
        from_h = from_h.reshape(3, -1)
        reset, keep = expit(from_x[:2] + from_h[:2])
        new = np.tanh(from_x[2] + reset * from_h[2])
        h = new + keep * (h - new)
        logit = weights["judge.weight"][0] @ h + weights["judge.bias"][0]
        return h, bool(logit > 0)

    return step


# %%
class Teacher:
    def __init__(self, net: Acceptor) -> None:
        self.alphabet = net.alphabet
        self.step = one_step_of(net)
        self.steps = 0
        vectors, said = watch(net, [""])
        self.vectors = {"": vectors[0, 0]}
        self.verdicts = {"": bool(said[0, 0])}

    def member(self, word: str) -> bool:
        """Read on from the longest prefix that has been read before."""
        done = len(word)
        while word[:done] not in self.vectors:
            done -= 1
        for i in range(done, len(word)):
            if self.steps == BUDGET:
                raise OutOfSteps
            self.steps += 1
            h, verdict = self.step(self.vectors[word[:i]], word[i])
            self.vectors[word[: i + 1]] = h
            self.verdicts[word[: i + 1]] = verdict
        return self.verdicts[word]


# The teacher and the network should reach the same state.
teacher = Teacher(nets["no 000"])
teacher.member("1001")
vectors, _ = watch(nets["no 000"], ["1001"])
assert np.allclose(teacher.vectors["1001"], vectors[0, -1], atol=0.01)


# %%
Query = Callable[[DFA], str | None]  # an equivalence query: a counterexample, or None


@dataclass
class Round:
    dfa: DFA
    steps: int  # spent by the time that the conjecture was made
    counterexample: str | None = None
    approved: bool = False  # the query ended, and found no counterexample


def first_error(dfa: DFA, member: Callable, words: Iterable[str]) -> str | None:
    """The first of the words that is a counterexample."""
    return next((word for word in words if dfa.accepts(word) != member(word)), None)


# %%
def l_star(
    teacher: Teacher, query: Query, examples: Sequence[str], limit: int = 100
) -> list[Round]:
    """Before each query, we try the examples and all earlier counterexamples."""
    known = list(examples)
    suffixes = [""]
    rounds = []
    with suppress(OutOfSteps):
        while len(rounds) < limit:
            dfa = working.conjecture(teacher.member, suffixes, teacher.alphabet)
            rounds.append(Round(dfa, teacher.steps))
            word = first_error(dfa, teacher.member, known)
            if word is None:
                word = query(dfa)
            if word is None:
                rounds[-1].approved = True
                break
            rounds[-1].counterexample = word
            known.append(word)
            suffixes.append(working.new_suffix(dfa, teacher.member, word))
    return rounds


# %% [markdown]
# ## Answering an equivalence query
#
# That query is about infinitely many strings. Which should we try? Weiss, Goldberg and
# Yahav (2018) let the vectors say. They cut the space into **regions**, an
# **abstraction** of the network, and explore only from the first string to visit each.
# Suppose that two strings share a region, but lead to different states of the
# conjecture. Some suffix tells those states apart, so they try it on the network.
#
# For "no 000", let ε and `0` share a region, and let the conjecture tell them apart by
# `00`. If the network contradicts it on `00` or `000`, we have a counterexample. If
# not, the network tells them apart too, so the *region* was wrong, and we split it.
# That is **abstraction refinement**.
#
# Our first cut halves the ten coordinates in which an accepted and a rejected example
# differ most, making up to 1,024 regions. Each later cut divides one region.


# %%
class Regions:
    """A decision tree on vectors. A region is named by the answers that lead to it."""

    def __init__(self, teacher: Teacher, examples: Sequence[str]) -> None:
        self.teacher = teacher
        self.last_found = {}
        yes, no = map(self.vector, examples)
        widest = np.argsort(-abs(yes - no))[:10]
        middle = (yes + no) / 2
        self.cuts = {(): lambda h: tuple((h > middle)[widest].tolist())}

    def vector(self, word: str) -> np.ndarray:
        self.teacher.member(word)
        return self.teacher.vectors[word]

    def find(self, word: str) -> tuple:
        region = self.last_found.get(word, ())
        while region in self.cuts:
            answer = self.cuts[region](self.vector(word))
            region += (answer,)
        self.last_found[word] = region
        return region

    def split(self, earlier: Sequence[str], word: str) -> None:
        """Make a region of whatever is nearer to `word` than to all of `earlier`."""
        points = np.stack([self.vector(w) for w in [*earlier, word]])  # [n + 1, size]

        def is_nearest_to_word(h: np.ndarray) -> bool:
            distances = np.square(points - h).sum(axis=1)
            return bool(distances.argmin() == len(points) - 1)

        self.cuts[self.find(word)] = is_nearest_to_word


# %%
def telling_suffix(dfa: DFA, u: str, v: str) -> str | None:
    """A shortest suffix that the DFA accepts after just one of u and v, or None."""
    state_u = dfa.run(u)[-1]
    state_v = dfa.run(v)[-1]
    if state_u == state_v:
        return None
    from_u = DFA(dfa.transitions, state_u, dfa.accepting)
    from_v = DFA(dfa.transitions, state_v, dfa.accepting)
    return from_u.counterexample(from_v)


# %% [markdown]
# ### Exercise 6: search and refine (20 minutes)
#
# Keep a queue of strings, starting with `""`, and each region's visitors. For each
# string in turn:
#
# 1. If it is a counterexample, return it.
# 2. If its region, `regions.find(word)`, has visitors, ask for a `telling_suffix` for
#    the string and the first of them. If there is one, try that suffix after every
#    visitor, and after the string. Return any counterexample. Failing that, call
#    `regions.split(visitors, word)`, which moves the string to a new region.
# 3. Record its visit. If it is its region's first, queue its extensions by each symbol
#    of `dfa.alphabet`.


# %% exercise
def search(dfa: DFA, member: Callable[[str], bool], regions: Regions) -> str | None:
    """A counterexample, or None if the queue empties."""
    # BEGIN SOLUTION
    visitors = defaultdict(list)
    queue = deque([""])
    while queue:
        word = queue.popleft()
        if dfa.accepts(word) != member(word):
            return word
        earlier = visitors[regions.find(word)]
        suffix = telling_suffix(dfa, earlier[0], word) if earlier else None
        if suffix is not None:
            candidates = [prefix + suffix for prefix in [*earlier, word]]
            error = first_error(dfa, member, candidates)
            if error is not None:
                return error
            regions.split(earlier, word)
        region = regions.find(word)  # a new one, after a split
        if not visitors[region]:
            queue.extend(word + symbol for symbol in dfa.alphabet)
        visitors[region].append(word)
    return None
    # END SOLUTION


# %% check
class ToyRegions:
    """One region at first. A split moves out all strings that end in a word's state."""

    def __init__(self, dfa: DFA) -> None:
        self.dfa = dfa
        self.moved = set()
        self.splits = {}

    def find(self, word: str) -> tuple:
        state = self.dfa.run(word)[-1]
        return (state,) if state in self.moved else ()

    def split(self, earlier: Sequence[str], word: str) -> None:
        self.moved.add(self.dfa.run(word)[-1])
        self.splits[word] = sorted(earlier)


@lab.check("search")
def check_search(search: Callable) -> None:
    def compare(number: int, odd: str, found: bool, splits: dict, advice: str) -> None:
        dfa = tomita(number)
        given = {
            "conjecture": TOMITA[number],
            "network": f"the same, except on {odd!r}",
            "regions": "one at first; a split gives the string's state its own region",
        }

        def member(word: str) -> bool:
            problem = "The search goes too far. Extend only a region's first visitor."
            require(len(word) < 9, problem, given=given)
            return dfa.accepts(word) != (word == odd)

        regions = ToyRegions(dfa)
        obtained = search(dfa, member, regions)
        expect(obtained, odd if found else None, given=given, hint=advice)
        advice = (
            "These are the splits, as {word: earlier visitors}. Go breadth first, "
            "record every visit, and split only if the suffix gave no counterexample."
        )
        expect(regions.splits, splits, given=given, hint=advice)

    compare(4, "", True, {}, "The empty string can be a counterexample.")
    compare(4, "00", True, {}, "Try the suffix after the region's first visitor.")
    compare(4, "000", True, {}, "Try the suffix after the new string too.")
    splits = {"0": [""]}
    compare(4, "1", True, splits, "Compare the two verdicts on every string.")
    compare(4, "10", True, splits, "Try the suffix after every visitor.")
    splits = {"0": [""], "00": ["", "1"], "000": ["", "01", "1"]}
    advice = "After a split, the string is the first visitor of its new region."
    compare(4, "0001", True, splits, advice)
    compare(4, "111", False, splits, "Extend only a region's first visitor.")
    advice = 'A suffix may be "", which is not None. Go on after a split.'
    compare(1, "01", True, {"0": [""]}, advice)


# %% hints [markdown]
# ### My search misses a split or a counterexample
# The empty string is a suffix, and can be a counterexample. Test with `is not None`.
# ### My search stops just after a split
# Call `regions.find(word)` again: the string is now a first visitor.


# %% wrong
def search_with(slip: str, dfa: DFA, member: Callable, regions: Regions) -> str | None:
    visitors = defaultdict(list)
    queue = [""]
    for word in queue:
        if dfa.accepts(word) != member(word):
            return word
        earlier = visitors[regions.find(word)]
        suffix = telling_suffix(dfa, earlier[0], word) if earlier else None
        if slip == "empty suffix" and suffix == "":
            suffix = None
        if suffix is not None:
            tried = earlier[:1] if slip == "first visitor" else earlier
            error = first_error(dfa, member, [u + suffix for u in [*tried, word]])
            if error is not None and slip != "always splits":
                return error
            regions.split(earlier, word)
            if slip != "old region":
                earlier = visitors[regions.find(word)]
        if not earlier or slip == "extends all":
            queue += [word + symbol for symbol in dfa.alphabet]
        earlier.append(word)
    return None


@lab.wrong("search")
def skips_the_empty_suffix(dfa: DFA, member: Callable, regions: Regions) -> str | None:
    return search_with("empty suffix", dfa, member, regions)


@lab.wrong("search")
def tries_one_visitor(dfa: DFA, member: Callable, regions: Regions) -> str | None:
    return search_with("first visitor", dfa, member, regions)


@lab.wrong("search")
def always_splits(dfa: DFA, member: Callable, regions: Regions) -> str | None:
    return search_with("always splits", dfa, member, regions)


@lab.wrong("search")
def keeps_the_old_region(dfa: DFA, member: Callable, regions: Regions) -> str | None:
    return search_with("old region", dfa, member, regions)


@lab.wrong("search")
def extends_every_string(dfa: DFA, member: Callable, regions: Regions) -> str | None:
    return search_with("extends all", dfa, member, regions)


# %% right
@lab.right("search")
def looks_up_the_visitors(dfa: DFA, member: Callable, regions: Regions) -> str | None:
    queue = [""]
    for i, word in enumerate(queue):
        if member(word) != dfa.accepts(word):
            return word
        earlier = [u for u in queue[:i] if regions.find(u) == regions.find(word)]
        if earlier:
            suffix = telling_suffix(dfa, word, earlier[0])
            if suffix is None:
                continue
            for prefix in [word, *earlier]:
                if member(prefix + suffix) != dfa.accepts(prefix + suffix):
                    return prefix + suffix
            regions.split(earlier, word)
        queue += [word + symbol for symbol in dfa.alphabet]
    return None


# %% [markdown]
# The two examples for the first cut come from `strings(4)`, which lists every string of
# up to four symbols. With only those two, the search sometimes approves a poor first
# conjecture. So for these five networks we add 20 training strings to them.


# %%
def by_refinement(net: Acceptor, examples: Sequence[str]) -> list[Round]:
    teacher = Teacher(net)
    regions = Regions(teacher, examples[:2])  # one accepted, one rejected

    def query(dfa: DFA) -> str | None:
        return working.search(dfa.minimise(), teacher.member, regions)

    return l_star(teacher, query, examples)


extracted = {}
for name, rule in rules.items():
    accepted = next(word for word in strings(4) if rule.accepts(word))
    rejected = next(word for word in strings(4) if not rule.accepts(word))
    examples = [accepted, rejected, *train[name][:20]]
    extracted[name] = by_refinement(nets[name], examples)

# %%
frames = []
for found in extracted["0*1*0*1*"][:6]:
    caption = f"counterexample: {found.counterexample or 'none found'}"
    frames.append((viz.draw_automaton(found.dfa), caption))
viz.Stepper(frames)

# %% [markdown]
# These are conjectures for `0*1*0*1*`, which needs a state for each of four stretches,
# and a trap. One counterexample can serve for several rounds.
#
# Now we score both methods on the test strings, with $k = 16$ for clustering.
# `dfa.equivalent(rule)` decides whether two automata agree on *every* string.

# %%
scores = {}
for name, rule in rules.items():
    net = nets[name]
    clustered = by_clustering(name, 16)
    asked = extracted[name][-1].dfa
    scores[name] = {
        "network's accuracy": agreement(rule, net, test[name]),
        "clustering: fidelity": agreement(clustered, net, test[name]),
        "clustering: on near misses": agreement(clustered, net, near[name]),
        "L*: fidelity": agreement(asked, net, test[name]),
        "L*: on near misses": agreement(asked, net, near[name]),
        "L*: states": len(asked.states),
        "L*: is the rule": asked.equivalent(rule),
    }
table = pd.DataFrame.from_dict(scores, orient="index")
lowest = table.min()
table.round(1)

# %%
lab.finding(
    "automata.accuracy",
    "Even the worst of five networks follows its rule on 99% or more of longer, "
    "balanced strings.",
    lowest["network's accuracy"],
    holds=lowest["network's accuracy"] >= 99,
    data="synthetic",
    unit="%",
)
lab.finding(
    "automata.fidelity",
    "Even the worst automaton from L* agrees with its network on 99% or more of them.",
    lowest["L*: fidelity"],
    holds=lowest["L*: fidelity"] >= 99,
    data="synthetic",
    unit="%",
)
lab.finding(
    "automata.fidelity.clustering",
    "Even the worst automaton from clustering agrees with its network on 99% or more "
    "of them.",
    lowest["clustering: fidelity"],
    holds=lowest["clustering: fidelity"] >= 99,
    data="synthetic",
    unit="%",
)

# %% [markdown]
# Where fidelity is high, an automaton stands in for its network well beyond the
# training length. The last column can prove that the *automaton* is the rule. That the
# *network* is the automaton is still a measurement. A fidelity under 100 means that the
# two differ, and that the search's regions were too coarse to show it.
#
# ## A race
#
# Why not just try random strings? The authors' test is **balanced brackets** among
# letters, as in `a(b(c))d`: every `(` is paired with a later `)`, and none of either is
# left over. No DFA counts to every depth, so the question is how far L\* gets on a
# budget.

# %%
lab.claim(
    "automata.refinement",
    paper="Weiss, Goldberg and Yahav (2018)",
    claim="Abstraction refinement answers L*'s equivalence queries more effectively "
    "than random sampling does.",
    measure="on balanced brackets, the test fidelity of the last conjecture within "
    f"{BUDGET:,} network steps: refinement's less random sampling's, in points",
    differences="Small GRUs, taught on every prefix. The budget is in network steps, "
    "not seconds, so work on the regions is free. Regions are split by nearest "
    "neighbour, not by a support vector machine, and the first cut is made at the "
    "start. Our L* takes one suffix from each counterexample.",
)

# %% [markdown]
# We train several networks, on balanced and spoiled strings of 24 symbols, and run L\*
# three times on each. The paper's rival tries ten random strings of each length in turn
# (1, 3, 100 or 1,000 did no better on development strings). A third racer tries the
# network's training strings. All start from `()` and `(`, and pay for L\*'s membership
# queries too. **Predict:** in which order will they finish?

# %%
LENGTH = 24


def depth_counter(letters: str) -> DFA:
    """Balanced brackets among these letters, exact up to LENGTH symbols."""
    rows = {depth: dict.fromkeys(letters, depth) for depth in range(LENGTH + 1)}
    for depth in range(LENGTH):
        rows[depth]["("] = depth + 1
        rows[depth + 1][")"] = depth
    return DFA(rows, 0, [0])


brackets = depth_counter(ascii_lowercase)
outlines = depth_counter("x")  # x stands for any letter, so that brackets are common


# %%
def spoil(outline: str) -> str:
    """Redraw a few symbols, or else all, until the brackets do not balance."""
    share = random.choice([0.1, 1.0])
    while outlines.accepts(outline):
        symbols = [
            random.choice("()x") if random.random() < share else s for s in outline
        ]
        outline = "".join(symbols)
    return outline


def bracket_strings(size: int) -> list[str]:
    """Every second string is balanced."""
    words = []
    for i, outline in enumerate(outlines.sample(LENGTH, size)):
        if i % 2:
            outline = spoil(outline)
        symbols = [random.choice(ascii_lowercase) if s == "x" else s for s in outline]
        words.append("".join(symbols))
    return words


bracket_train = bracket_strings(lab.pick(smoke=64, laptop=6400, full=25_600))
bracket_test = bracket_strings(lab.pick(smoke=20, laptop=500, full=2000))
lab.held_out(bracket_test, train=bracket_train)
bracket_train[:4]

# %%
build = partial(Acceptor, brackets.alphabet, lab.pick(smoke=8, laptop=32, full=100))
batches = make_batches(bracket_train, brackets)
settings = {
    "steps": lab.pick(smoke=4, laptop=600, full=4000),
    "lr": lab.pick(smoke=0.02, laptop=0.02, full=0.005),
}
plans = []
for run in range(1, lab.pick(smoke=2, laptop=8, full=20) + 1):
    seed = 100 * run + lab.seed
    title = f"brackets {run}"
    plans.append(lab.plan(title, build, batches, prefix_loss, seed=seed, **settings))
bracket_nets = lab.train_all(plans)


# %%
def random_strings(seed: int) -> Iterator[str]:
    """The same strings at every query, so that none is paid for twice."""
    rng = random.Random(seed)
    for length in count(1):
        for _ in range(10):
            yield "".join(rng.choices(brackets.alphabet, k=length))


def by_trying(net: Acceptor, examples: Sequence[str], words: Callable) -> list[Round]:
    teacher = Teacher(net)

    def query(dfa: DFA) -> str | None:
        return first_error(dfa, teacher.member, words())

    return l_star(teacher, query, examples)


# %%
EXAMPLES = ["()", "("]
races = defaultdict(list)  # for each racer, its rounds on each network
for net in bracket_nets.values():
    sampled = partial(random_strings, random.getrandbits(32))
    races["refinement"].append(by_refinement(net, EXAMPLES))
    races["random sampling"].append(by_trying(net, EXAMPLES, sampled))
    races["training strings"].append(by_trying(net, EXAMPLES, bracket_train.copy))

# %%
for racer, runs in races.items():
    words = [found.counterexample for found in runs[0] if found.counterexample]
    print(f"{racer}, first counterexamples:")
    for word in list(dict.fromkeys(words))[:4]:
        print("   ", word)

# %%
early = [found.dfa for found in races["refinement"][0] if len(found.dfa.states) <= 6]
dfa = early[-1]
rows = {}
for state in dfa.states:
    rows[state] = {symbol: dfa.step(state, symbol) for symbol in "()a"}
viz.draw_automaton(DFA(rows, dfa.start, dfa.accepting).minimise())

# %% [markdown]
# This is an early conjecture from refinement, with `a` as the only letter drawn. Look
# for a ladder, with a state for each depth. To climb it, L\* needs a counterexample
# that nests more deeply than the conjecture can count.


# %%
def fidelity_curve(rounds: list[Round], net: Acceptor) -> list[float]:
    said = verdicts(net, bracket_test)
    curve = []
    for found in rounds:
        accepted = [found.dfa.accepts(word) for word in bracket_test]
        curve.append(100 * float(np.mean(said == accepted)))
    return curve


curves = {}
final = {}
for racer, runs in races.items():
    curves[racer] = list(map(fidelity_curve, runs, bracket_nets.values()))
    final[racer] = [curve[-1] for curve in curves[racer]]

# %%
figure, axes = plt.subplots(1, 3, figsize=(10, 3.1), sharex=True, sharey=True)
for racer, ax, colour in zip(races, axes, viz.PALETTE):
    for rounds, curve in zip(races[racer], curves[racer]):
        steps = [found.steps for found in rounds]
        if rounds[-1].approved:
            ax.plot(steps[-1], curve[-1], "x", color="black", zorder=3)
        steps.append(BUDGET)
        ax.step(steps, [*curve, curve[-1]], where="post", color=colour, linewidth=1)
    ax.axhline(50, color=viz.GREY, linestyle=":")
    ax.set(title=racer, xlabel="network steps", xticks=[0, BUDGET // 2, BUDGET])
axes[0].set_ylabel("test fidelity (%)")
plt.show()

# %%
gain = effects.paired(final["refinement"], final["random sampling"], over="networks")
accuracy = [agreement(brackets, net, bracket_test) for net in bracket_nets.values()]
columns = {"network's accuracy": accuracy}
for racer, fidelities in final.items():
    columns[f"fidelity: {racer}"] = fidelities
pd.DataFrame(columns, index=list(bracket_nets)).round(1)

# %%
lab.replication("automata.refinement", gain, data="synthetic")
lab.finding(
    "automata.training_strings",
    "Trying the training strings, with no look at a vector, gives a mean fidelity of "
    "over 90% on brackets.",
    np.mean(final["training strings"]),
    holds=np.mean(final["training strings"]) > 90,
    data="synthetic",
    unit="%",
)

# %% [markdown]
# Each line is a network (many coincide), and the dotted one is chance. With 26
# letters to choose from, a random string seldom nests deeply and balances, so sampling
# has little to teach.
#
# Refinement climbs quickly for as long as each new depth falls in a new region. But it
# splits a region only when the *conjecture* tells two visitors apart. If a new depth
# shares a region with strings that the conjecture also takes for hopeless, it is never
# explored, and a poor conjecture is approved. A cross marks an approved conjecture; low
# ones shrink the effect and widen its interval. Our cuts are not quite the authors',
# which may change how often that happens. We first raced five networks, and went to
# eight when that was inconclusive on seed 0. Adding runs after a look flatters a claim
# slightly, so read a narrow win with that in mind.
#
# Training strings nest often, so they are a much harder rival than the paper's. What
# refinement offers is short counterexamples, with no data but two examples.
#
# ## A network that only seems to know
#
# Here is the second network of the opening puzzle. It is like our network for
# `0*1*0*1*`, but is told the verdict only for each whole string, as most classifiers
# are.


# %%
def whole_string_loss(net: Acceptor, ids: Tensor, truth: Tensor) -> Tensor:
    _, logits = net(ids)
    return F.binary_cross_entropy_with_logits(logits[:, -1], truth[:, -1])


NAME = "0*1*0*1*"
rule = rules[NAME]
trained = lab.train_all([plan("whole strings only", NAME, whole_string_loss)])
second = trained["whole strings only"]
print(f"test accuracy {agreement(rule, second, test[NAME]):.1f}%")

# %% [markdown]
# That score suggests no fault. But call a string a **suspect** if a conjecture and the
# rule disagree on it. The network must contradict one of them, so we find either an
# error in the network or a counterexample for L\*. The suspects have a DFA too, the
# **product**, which runs both automata at once: a state is a pair of states.
#
# ### Exercise 7: where two automata disagree (10 minutes)
#
# Both have the same alphabet, and no missing transitions.


# %% exercise
def disagreement(a: DFA, b: DFA) -> DFA:
    """An automaton for the strings that exactly one of the two accepts."""
    # BEGIN SOLUTION
    transitions = {}
    accepting = []
    for p, q in product(a.states, b.states):
        transitions[p, q] = {x: (a.step(p, x), b.step(q, x)) for x in a.alphabet}
        if (p in a.accepting) != (q in b.accepting):
            accepting.append((p, q))
    return DFA(transitions, (a.start, b.start), accepting)
    # END SOLUTION


# %% check
@lab.check("disagreement")
def check_disagreement(disagreement: Callable) -> None:
    rows = {"yes": {"0": "no", "1": "yes"}, "no": {"0": "no", "1": "yes"}}
    ends_in_1 = DFA(rows, "no", ["yes"])
    pairs = [(tomita(1), ends_in_1), (ends_in_1, tomita(5)), (tomita(4), tomita(7))]
    advice = "Start at the pair of starts. Accept where just one does, whichever it is."
    for a, b in pairs:
        dfa = disagreement(a, b)
        require(isinstance(dfa, DFA), "Return a DFA.", obtained=dfa)
        for word in strings(6):
            answers = {"a accepts": a.accepts(word), "b accepts": b.accepts(word)}
            given = {"a": a, "b": b, "word": word, **answers}
            differ = a.accepts(word) != b.accepts(word)
            expect(dfa.accepts(word), differ, given=given, hint=advice)


# %% hints [markdown]
# ### I don't know where to start
# `product(a.states, b.states)` lists the pairs. On a symbol, each half of a pair takes
# its own `step`.


# %% wrong
@lab.wrong("disagreement")
def looks_one_way(a: DFA, b: DFA) -> DFA:
    both = working.disagreement(a, b)
    accepting = [(p, q) for p, q in both.accepting if p in a.accepting]
    return DFA(both.transitions, both.start, accepting)


@lab.wrong("disagreement")
def starts_at_the_first_pair(a: DFA, b: DFA) -> DFA:
    both = working.disagreement(a, b)
    return DFA(both.transitions, both.states[0], both.accepting)


@lab.wrong("disagreement")
def takes_the_union(a: DFA, b: DFA) -> DFA:
    both = working.disagreement(a, b)
    accepting = [(p, q) for p, q in both.states if p in a.accepting or q in b.accepting]
    return DFA(both.transitions, both.start, accepting)


# %% right
@lab.right("disagreement")
def also_minimises(a: DFA, b: DFA) -> DFA:
    return working.disagreement(b, a).minimise()


@lab.right("disagreement")
def builds_only_reachable_pairs(a: DFA, b: DFA) -> DFA:
    rows = {}
    waiting = [(a.start, b.start)]
    while waiting:
        p, q = waiting.pop()
        rows[p, q] = {x: (a.step(p, x), b.step(q, x)) for x in a.alphabet}
        waiting += [pair for pair in rows[p, q].values() if pair not in rows]
    accepting = {(p, q) for p, q in rows if (p in a.accepting) ^ (q in b.accepting)}
    return DFA(rows, (a.start, b.start), accepting)


# %% [markdown]
# Each equivalence query now tries 50 suspects of length 32, then every short string.
# **Predict:** how many states will L\* need for this network?

# %%
ROUNDS = lab.pick(smoke=3, laptop=16, full=24)


@cache
def suspects_of(dfa: DFA) -> list[str]:
    differ = working.disagreement(dfa, rule)
    return differ.sample(32, 50) if differ.count(32) else []


def hunt(net: Acceptor) -> list[DFA]:
    teacher = Teacher(net)

    def query(dfa: DFA) -> str | None:
        return first_error(dfa, teacher.member, suspects_of(dfa) + strings(8))

    return [found.dfa for found in l_star(teacher, query, [], limit=ROUNDS)]


# %%
both = {"every prefix": nets[NAME], "whole strings only": second}
conjectures = {title: hunt(net) for title, net in both.items()}
suspects = {}
errors = defaultdict(dict)
for title, net in both.items():
    suspects[title] = sorted(set().union(*map(suspects_of, conjectures[title])))
    sets = {
        "test set": test[NAME],
        "near misses": near[NAME],
        "suspects": suspects[title],
    }
    for kind, words in sets.items():
        errors[title][kind] = 100 - agreement(rule, net, words)
wrong_on = errors["whole strings only"]

# %%
figure, (left, right) = plt.subplots(1, 2, figsize=(9.5, 3.3))
for title, style, size in zip(both, ["o-", "s--"], [9, 4]):
    sizes = [len(dfa.states) for dfa in conjectures[title]]
    left.plot(range(1, len(sizes) + 1), sizes, style, markersize=size, label=title)
left.set(xlabel="round of L*", ylabel="states in the conjecture", ylim=0)
left.legend(loc="upper left")
left.xaxis.get_major_locator().set_params(integer=True)
viz.grouped_bars(errors, "network's errors (%)", ax=right)
plt.show()

# %%
lab.finding(
    "automata.suspects",
    "A network that is wrong on under 1% of the test set is wrong over ten times as "
    "often on the suspects.",
    wrong_on["suspects"],
    holds=wrong_on["test set"] < 1 and wrong_on["suspects"] > 10 * wrong_on["test set"],
    data="synthetic",
    unit="% of suspects",
)

# %% [markdown]
# For the first network (blue), L\* soon finds no counterexample. For the second, it is
# still adding states when we cut it off. The test set can hardly tell the two apart,
# while the suspects can. So can near misses, but we had to think of those ourselves.
# Here are some suspects that the network gets wrong. Count the **runs**, the stretches
# of one symbol.

# %%
words = suspects["whole strings only"]
rows = []
for word, yes in zip(words, verdicts(second, words)):
    if yes != rule.accepts(word):
        rows.append((list(word), ANSWER[rule.accepts(word)], ANSWER[yes]))
shown = random.sample(rows, min(6, len(rows)))
colours = {"0": viz.SKY, "1": viz.ORANGE}
viz.draw_rows(shown, colours, header=["string", "rule", "network"])


# %%
def with_runs(runs: int) -> str:
    """A random string of 32 symbols that starts with 0 and has this many runs."""
    ends = [*sorted(random.sample(range(1, 32), runs - 1)), 32]
    word = ""
    for i, end in enumerate(ends):
        word = word.ljust(end, str(i % 2))
    return word


groups = {}
for runs in range(1, 21):
    groups[runs] = [with_runs(runs) for _ in range(50)]

figure, ax = plt.subplots(figsize=(6.4, 2.9))
for (title, net), style in zip(both.items(), ["o-", "s--"]):
    accepted = [100 * verdicts(net, words).mean() for words in groups.values()]
    ax.plot(list(groups), accepted, style, label=title)
ax.axvspan(0.5, 4.5, color=viz.GREY, alpha=0.15, linewidth=0)
ax.set_xlabel("runs in a string of 32 that starts with 0 (shaded: legal)")
ax.set(ylabel="accepted (%)", xticks=range(2, 21, 2))
ax.legend()
plt.show()

# %% [markdown]
# The rule allows four runs, and the first network falls off a cliff just there. The
# second accepts a few more. It has learned something like "the symbol seldom changes".
# And why not? A random rejected string changes symbol at about every other step.
# Balancing the classes did nothing to put the examples near the boundary.
#
# ## What we found

# %%
lab.findings()

# %% [markdown]
# A network *can* be a symbol system: a few regions of its state space act as states.
# Whether it becomes one depends on how it is taught, and a test score need not show the
# difference.
#
# ## To discuss
#
# 1. How would the race change with no letters among the brackets? Could a sampler use
#    the conjecture to choose its strings, and never look at a vector?
# 2. Our suspects needed the rule. For a network that judges English sentences we have
#    none. What partial rule could you write as an automaton?
#
# ## Reading
#
# - Weiss, Goldberg and Yahav (2018), [Extracting automata from recurrent neural
#   networks using queries and counterexamples](https://arxiv.org/abs/1711.09576).
# - Angluin (1987), [Learning regular sets from queries and
#   counterexamples](https://doi.org/10.1016/0890-5401%2887%2990052-6).
# - Rivest and Schapire (1993), [Inference of finite automata using homing
#   sequences](https://doi.org/10.1006/inco.1993.1021).
# - Omlin and Giles (1996), "Extraction of rules from discrete-time recurrent neural
#   networks", *Neural Networks* 9(1).
