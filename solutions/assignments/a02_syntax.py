# %% [markdown]
# # Assignment 2: parsers that recover, and rules that need trees
#
# The parser of lab 2b has two blind spots. It is trained only on the path to the right tree, so after its
# first mistake it is in a place where it has never been. And it cannot make arcs that cross. In the first
# half you mend both. In the second you put trees to use, on two rules that cannot be stated without them:
# which nouns can lead a verb astray, and whom *herself* can mean.
#
# Allow about three hours. The seven exercises are independent, so do them in any order; the experiments and
# the two questions then use your answers. Each has a visible test under it; passing that is necessary, but
# the hidden tests hold you to every sentence of the description.

# %% setup
from nslab.lab import Assignment

lab = Assignment.from_command_line()

# %%
import random
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import matplotlib.pyplot as plt

from nslab import data, transitions, viz
from nslab.lab import expect, require
from nslab.structures import DependencyTree, Tree

# %% [markdown]
# ## The arc-hybrid system
#
# Words are numbered from 1, and 0 is ROOT. A tree is a tuple `heads`, in which word `w` has the head
# `heads[w - 1]`; we leave labels out. A gold tree has just one word whose head is ROOT. A parser's state is a
# stack with its top last, a buffer with its next word first, and the set of (head, dependent) arcs made so
# far.


# %%
class State(NamedTuple):
    stack: tuple[int, ...]
    buffer: tuple[int, ...]
    arcs: frozenset[tuple[int, int]] = frozenset()


Heads = tuple[int, ...]


def start(n: int) -> State:
    """The state before any move, for a sentence of n words."""
    return State((0,), tuple(range(1, n + 1)))


def draw(heads: Heads, text: str) -> viz.Drawing:
    return viz.draw_dependencies(text.split(), [(head, w, "") for w, head in enumerate(heads, 1)])


def random_heads(rng: random.Random, n: int, projective: bool = True) -> Heads:
    """A random tree of n words. If it need not be projective, its words are shuffled, so that arcs may cross."""
    heads = {}

    def attach(words: list[int], head: int) -> None:
        while words:  # cut off a stretch, and let one of its words head the others
            size = rng.randint(1, len(words)) if head else len(words)
            stretch, words, chosen = words[:size], words[size:], rng.randrange(size)
            heads[stretch[chosen]] = head
            attach(stretch[:chosen], stretch[chosen])
            attach(stretch[chosen + 1 :], stretch[chosen])

    attach(list(range(1, n + 1)) if projective else rng.sample(range(1, n + 1), n), 0)
    return tuple(heads[w] for w in range(1, n + 1))


CONTROL = (2, 0, 4, 2, 2)
draw(CONTROL, "He has good control .")

# %% [markdown]
# Arc-standard makes every arc between the top two words of the stack. **Arc-hybrid** (Kuhlmann,
# Gómez-Rodríguez and Satta 2011) changes one move: a word gets a head on its right straight from the buffer.
#
# | Move | Does | Is legal when |
# |---|---|---|
# | `"SHIFT"` | Moves the buffer's first word to the top of the stack | The buffer has a word |
# | `"LEFT"` | Pops the top of the stack, whose head becomes the buffer's first word | The buffer has a word, and the top is not ROOT |
# | `"RIGHT"` | Pops the top of the stack, whose head becomes the item beneath it | The top is not ROOT |
#
# Parsing ends when no move is legal. For simplicity, nothing stops ROOT from getting several dependents.
#
# ### Exercise 1: the moves (10 minutes, 3 points)
#
# Return a dictionary from each legal move to the `State` that it leads to.


# %% exercise
def successors(state: State) -> dict[str, State]:
    """Every legal move of arc-hybrid, with its result."""
    # BEGIN SOLUTION
    stack, buffer, arcs = state
    after = {"SHIFT": State(stack + buffer[:1], buffer[1:], arcs)} if buffer else {}
    if len(stack) > 1:
        after["RIGHT"] = State(stack[:-1], buffer, arcs | {(stack[-2], stack[-1])})
        if buffer:
            after["LEFT"] = State(stack[:-1], buffer, arcs | {(buffer[0], stack[-1])})
    return after
    # END SOLUTION


# %% check
@lab.check("successors")
def check_successors(successors: Callable) -> None:
    expect(successors(start(2)), {"SHIFT": State((0, 1), (2,))}, given=str(start(2)))
    state = State((0, 1), (2,))
    left, right = State((0,), (2,), frozenset({(2, 1)})), State((0,), (2,), frozenset({(0, 1)}))
    expected = {"SHIFT": State((0, 1, 2), ()), "LEFT": left, "RIGHT": right}
    expect(successors(state), expected, given=str(state), hint="An arc is (head, dependent).")


# %% hidden
def _next_states(state: State) -> dict[str, State]:
    *below, top = state.stack
    heads = {"LEFT": state.buffer[:1], "RIGHT": below[-1:]} if top else {}
    found = {
        move: State(tuple(below), state.buffer, state.arcs | {(h[0], top)}) for move, h in heads.items() if h
    }
    shifted = State(state.stack + state.buffer[:1], state.buffer[1:], state.arcs)
    return found | {"SHIFT": shifted} if state.buffer else found


def _wander(rng: random.Random, n: int) -> list[State]:
    states = [start(n)]
    while after := _next_states(states[-1]):
        moves = sorted(after)
        states.append(after[rng.choices(moves, [2 if move == "SHIFT" else 1 for move in moves])[0]])
    return states


@lab.hidden("successors", points=1)
def successors_afresh(successors: Callable, rng: random.Random) -> None:
    """The visible cases, and new ones as simple."""
    check_successors(successors)
    for n in rng.sample(range(3, 60), 5):
        state = State((0, 1), tuple(range(2, n + 1)))
        expect(successors(state), _next_states(state), given=str(state))


@lab.hidden("successors", points=2)
def along_random_parses(successors: Callable, rng: random.Random) -> None:
    """Every state of random parses, to the very end."""
    hint = (
        "Keep the earlier arcs; ROOT is never popped; and only RIGHT can be legal once the buffer is empty."
    )
    for n in [2, 3, *[6] * 10]:
        for state in _wander(rng, n):
            expect(successors(state), _next_states(state), given=str(state), hint=hint)


# %% wrong
@lab.wrong("successors")
def forgets_earlier_arcs(state: State) -> dict[str, State]:
    return successors(state._replace(arcs=frozenset()))


@lab.wrong("successors")
def stops_when_the_buffer_is_empty(state: State) -> dict[str, State]:
    return successors(state) if state.buffer else {}


# %% [markdown]
# ## A dynamic oracle
#
# The oracle of lab 2b is *static*: it knows one path to the gold tree, and has nothing to say anywhere else.
# A **dynamic oracle** (Goldberg and Nivre 2012) gives advice in every state, however many mistakes led there.
# Write $\mathrm{best}(s)$ for the largest number of gold arcs in any finished parse that can be reached from
# the state $s$. A move's **cost** is what it throws away:
#
# $$\mathrm{cost}(s, \text{move}) = \mathrm{best}(s) - \mathrm{best}(\text{the state after the move}).$$
#
# Computing $\mathrm{best}$ by search takes exponential time. But arc-hybrid has a property that arc-standard
# lacks. For a projective gold tree, gold arcs that can each still be made can also *all* be made together. So
# a move's cost is just the number of gold arcs that could be made before it, and neither are nor can be made
# after it.
#
# ### Exercise 2: what does a move cost? (35 minutes, 6 points)
#
# Return the cost of each legal move, for a projective gold tree. Work out on paper which arcs each move rules
# out: where must a word's head be, for the arc still to be possible? Do not charge a move for an arc that was
# lost already. Your function must not search, since it will be called on sentences of 60 words.


# %% exercise
def costs(state: State, heads: Heads) -> dict[str, int]:
    """For each legal move of arc-hybrid, the number of gold arcs that it puts out of reach."""
    # BEGIN SOLUTION
    stack, buffer, top, lost = state.stack, state.buffer, state.stack[-1], {}
    if buffer:
        lost["SHIFT"] = (heads[buffer[0] - 1] in stack[:-1]) + sum(
            heads[w - 1] == buffer[0] for w in stack[1:]
        )
    if top:
        orphans = sum(heads[w - 1] == top for w in buffer)
        lost["RIGHT"] = orphans + (heads[top - 1] in buffer)
        if buffer:
            lost["LEFT"] = orphans + (heads[top - 1] in (stack[-2], *buffer[1:]))
    return lost
    # END SOLUTION


# %% check
@lab.check("costs")
def check_costs(costs: Callable) -> None:
    he, he_wrongly = frozenset({(2, 1)}), frozenset({(0, 1)})
    for state, expected, why in [
        (start(5), {"SHIFT": 0}, "Only legal moves have costs."),
        (State((0, 1), (2, 3, 4, 5)), {"SHIFT": 2, "LEFT": 0, "RIGHT": 1}, "Shifting `has` loses two arcs."),
        (
            State((0, 2), (3, 4, 5), he),
            {"SHIFT": 0, "LEFT": 3, "RIGHT": 2},
            "A popped word gets no dependents.",
        ),
        (State((0,), (2, 3, 4, 5), he_wrongly), {"SHIFT": 0}, "The arc to `He` was lost already."),
    ]:
        expect(costs(state, CONTROL), expected, given={"state": state, "heads": CONTROL}, hint=why)


# %% hidden
def _costs_by_search(heads: Heads) -> Callable[[State], dict[str, int]]:
    gold = {(head, w) for w, head in enumerate(heads, 1)}

    @cache
    def gains(stack: tuple, buffer: tuple) -> dict[str, int]:
        after = _next_states(State(stack, buffer))
        return {
            m: len(s.arcs & gold) + max(gains(s.stack, s.buffer).values(), default=0)
            for m, s in after.items()
        }

    return lambda s: {m: max(gains(*s[:2]).values()) - gain for m, gain in gains(*s[:2]).items()}


def _possible_arcs(state: State, heads: Heads) -> int:
    """How many gold arcs have been made, or still can be."""
    beneath = dict(zip(state.stack[1:], state.stack))
    return sum(
        (head, word) in state.arcs
        or (word in beneath and head in (beneath[word], *state.buffer))
        or (word in state.buffer and head in state.stack + state.buffer)
        for word, head in enumerate(heads, 1)
    )


def _try_costs(costs: Callable, rng: random.Random, astray: bool, moves: list[str], hint: str) -> None:
    for n in [3] * 5 + [4] * 10 + [6] * 25:
        heads = random_heads(rng, n)
        truth, states = _costs_by_search(heads), _wander(rng, n) + _wander(rng, n) if astray else [start(n)]
        while not astray and (free := sorted(m for m, cost in truth(states[-1]).items() if not cost)):
            states.append(_next_states(states[-1])[rng.choice(free)])
        for state in states:
            theirs, ours = (
                {m: c for m, c in found.items() if m in moves}
                for found in (costs(state, heads), truth(state))
            )
            expect(theirs, ours, given={"state": state, "heads": heads}, hint=hint)


@lab.hidden("costs", points=1)
def costs_afresh(costs: Callable, rng: random.Random) -> None:
    """The visible cases, and new ones as simple."""
    check_costs(costs)
    state = State((0, 1), (2, 3, 4, 5, 6, 7))
    for _ in range(15):
        heads = random_heads(rng, 7)
        expect(costs(state, heads), _costs_by_search(heads)(state), given={"state": state, "heads": heads})


@lab.hidden("costs", points=2)
def before_any_mistake(costs: Callable, rng: random.Random) -> None:
    """States from which the whole gold tree can still be reached."""
    hint = "A move can lose a word's head, and it can lose its dependents. ROOT is a head like any other."
    _try_costs(costs, rng, False, ["SHIFT", "LEFT", "RIGHT"], hint)


@lab.hidden("costs", points=1)
def shifting_after_mistakes(costs: Callable, rng: random.Random) -> None:
    """The cost of SHIFT after mistakes, also in a sentence too long to search."""
    hint = (
        "Once on the stack, a word can take no dependent from below it, and no head but its neighbour there."
    )
    _try_costs(costs, rng, True, ["SHIFT"], hint)
    heads = random_heads(rng, 60)
    for state in _wander(rng, 60)[:40]:
        lost = _possible_arcs(state, heads) - _possible_arcs(_next_states(state)["SHIFT"], heads)
        expect(costs(state, heads).get("SHIFT"), lost, given={"state": state, "heads": heads}, hint=hint)


@lab.hidden("costs", points=2)
def popping_after_mistakes(costs: Callable, rng: random.Random) -> None:
    """The costs of LEFT and RIGHT, after mistakes."""
    hint = "If the top word's head has been popped, or lies deeper in the stack, that arc was lost already."
    _try_costs(costs, rng, True, ["LEFT", "RIGHT"], hint)


# %% hints [markdown]
# ### I don't know where to start
# A word on the stack can get its head in only two ways: by RIGHT, from the item just beneath it, or by LEFT,
# from a word that is still in the buffer. A word in the buffer can get its head from anywhere in the stack or
# buffer. Now ask, for each move, which of these possibilities it ends.
# ### How can I test it?
# Write $\mathrm{best}$ as a recursive search over `successors`, and compare the two on `random_heads` of six
# words.


# %% wrong
@lab.wrong("costs")
def charges_for_every_wrong_arc(state: State, heads: Heads) -> dict[str, int]:
    lost = costs(state, heads)
    if "RIGHT" in lost and heads[state.stack[-1] - 1] not in (state.stack[-2], *state.buffer):
        lost["RIGHT"] += 1
    return lost


@lab.wrong("costs")
def says_only_whether(state: State, heads: Heads) -> dict[str, int]:
    return {move: min(cost, 1) for move, cost in costs(state, heads).items()}


# %% right
@lab.right("costs")
def counts_the_possible_arcs(state: State, heads: Heads) -> dict[str, int]:
    before = _possible_arcs(state, heads)
    return {move: before - _possible_arcs(after, heads) for move, after in _next_states(state).items()}


# %% [markdown]
# ### Exercise 3: learning off the path (15 minutes, 4 points)
#
# With a dynamic oracle, a parser in training can be left to make its mistakes, and be taught what to do next.
# Write the loop for one sentence. It gets everything as functions, so it works for any system:
#
# | Argument | Gives |
# |---|---|
# | `successors(state)`, `costs(state)` | As above, for this sentence. Some legal move always costs 0 |
# | `scores(state)` | The model's score for every move, legal or not |
# | `update(state, good, bad)` | Teaches the model to prefer the move `good` to the move `bad` here |
#
# In each state, the *prediction* is the legal move with the highest score, and the *target* is the move with
# the highest score among those that cost 0. If the prediction costs more than 0, call `update` with the
# target and the prediction. Then make the predicted move if `explore` is true, and the target move if not.
# Both are the ones that you chose *before* the update changed the scores. Return the final state. Break ties
# in any way.


# %% exercise
def teach(
    state: State, successors: Callable, costs: Callable, scores: Callable, update: Callable, explore: bool
) -> State:
    """Parse one sentence from this state to the end, correcting the model on the way."""
    # BEGIN SOLUTION
    while after := successors(state):
        cost, score = costs(state), scores(state)
        prediction = max(after, key=score.get)
        target = max((move for move in after if cost[move] == 0), key=score.get)
        if cost[prediction] > 0:
            update(state, target, prediction)
        state = after[prediction if explore else target]
    return state
    # END SOLUTION


# %% check
@lab.check("teach")
def check_teach(teach: Callable) -> None:
    # A toy system, whose states are strings: the moves so far. It ends after two, and "a" is always the mistake.
    def toy(state: str) -> dict[str, str]:
        return {move: state + move for move in "ab"} if len(state) < 2 else {}

    def costs(state: str) -> dict[str, int]:
        return {move: int(move == "a") for move in toy(state)}

    def update(state: str, good: str, bad: str) -> None:
        calls.append((state, good, bad))

    for explore, final, visited in [(False, "bb", ["", "b"]), (True, "aa", ["", "a"])]:
        calls, given = [], {"explore": explore, "costs": {"a": 1, "b": 0}, "scores": {"a": 2.0, "b": 1.0}}
        end = teach("", toy, costs, lambda state: {"a": 2.0, "b": 1.0}, update, explore)
        expect(end, final, given=given, hint="This is the final state.")
        expect(calls, [(s, "b", "a") for s in visited], given=given, hint="These are the updates.")


# %% hidden
def _try_teaching(teach: Callable, rng: random.Random, explore: bool, hint: str) -> None:
    for _ in range(40):
        # What is legal, what it costs and how it scores all depend on the number of moves so far.
        legal = [rng.sample("abcd", rng.randint(2, 3)) for _ in range(4)]
        price = [dict(zip(moves, [0, rng.randint(0, 1), 2])) for moves in legal]
        liking = [dict(zip("abcd", rng.sample(range(-9, 9), 4))) for _ in range(5)]
        given, path, wanted, calls = {"costs by step": price, "scores by step": liking[:4]}, "", [], []
        for cost, score in zip(price, liking):
            ranked = sorted(cost, key=score.get, reverse=True)
            target = next(move for move in ranked if not cost[move])
            wanted += [(path, target, ranked[0])] * (target != ranked[0])
            path += ranked[0] if explore else target

        def scores(state: str, liking: list = liking, calls: list = calls) -> dict:
            taught = any(call[0] == state for call in calls)
            return {move: -score if taught else score for move, score in liking[len(state)].items()}

        def after(state: str, legal: list = legal) -> dict:
            return {move: state + move for move in sorted([*legal, ""][len(state)])}

        def update(state: str, good: str, bad: str, calls: list = calls) -> None:
            calls.append((state, good, bad))

        end = teach(
            "", after, lambda state, price=price: dict([*price, {}][len(state)]), scores, update, explore
        )
        expect({"updates": calls, "end": end}, {"updates": wanted, "end": path}, given=given, hint=hint)


@lab.hidden("teach", points=1)
def teach_afresh(teach: Callable, rng: random.Random) -> None:
    """The visible cases, and new ones as simple."""
    check_teach(teach)
    good, bad = rng.sample("cdefghijklmnopqrstuvwxyz", 2)
    steps = rng.randint(2, 9)

    def toy(state: str) -> dict[str, str]:
        return {move: state + move for move in (good, bad)} if len(state) < steps else {}

    def costs(state: str) -> dict[str, int]:
        return {move: int(move == bad) for move in toy(state)}

    for explore, move in [(False, good), (True, bad)]:
        end = teach(
            "", toy, costs, lambda state: {good: 1.0, bad: 2.0}, lambda state, good, bad: None, explore
        )
        given = {"explore": explore, "steps": steps, "the free move": good, "the favourite": bad}
        expect(end, move * steps, given=given, hint="This is the final state.")


@lab.hidden("teach", points=2)
def staying_on_the_path(teach: Callable, rng: random.Random) -> None:
    """Without exploration: illegal favourites, and several moves that cost nothing."""
    _try_teaching(teach, rng, False, "Predict among the legal moves. The target is the best-liked free move.")


@lab.hidden("teach", points=1)
def exploring(teach: Callable, rng: random.Random) -> None:
    """With exploration."""
    _try_teaching(
        teach, rng, True, "Follow the prediction that you made before the update, even if it was wrong."
    )

    # An untrained model scores every move alike. However the tie is broken, a costly move needs its update.
    for _ in range(20):
        price, calls = dict(zip("abc", rng.sample([0, 1, 1], 3))), []

        def update(state: str, good: str, bad: str, calls: list = calls) -> None:
            calls.append(bad)

        def after(state: str) -> dict:
            return {} if state else {move: move for move in "abc"}

        end = teach(
            "",
            after,
            lambda state, price=price: {} if state else dict(price),
            lambda state: dict.fromkeys("abc", 0.0),
            update,
            True,
        )
        advice = "With equal scores too, update exactly when the prediction costs more than 0."
        expect(calls, [end] * price[end], given={"costs": price, "move made": end}, hint=advice)


# %% wrong
@lab.wrong("teach")
def waits_for_a_margin(
    state: State, successors: Callable, costs: Callable, scores: Callable, update: Callable, explore: bool
) -> State:
    def if_ahead(state: State, good: str, bad: str) -> None:
        if scores(state)[bad] > scores(state)[good]:
            update(state, good, bad)

    return teach(state, successors, costs, scores, if_ahead, explore)


@lab.wrong("teach")
def never_explores(state: State, *functions: Callable) -> State:
    return teach(state, *functions[:4], False)


@lab.wrong("teach")
def knows_one_right_move(state: State, successors: Callable, costs: Callable, *rest: Callable) -> State:
    def static(state: State) -> dict[str, int]:
        return {move: int(move != min(costs(state), key=costs(state).get)) for move in costs(state)}

    return teach(state, successors, static, *rest)


# %% right
@lab.right("teach")
def stops_when_nothing_has_a_cost(
    state: State, successors: Callable, costs: Callable, scores: Callable, update: Callable, explore: bool
) -> State:
    while cost := costs(state):
        ranked = sorted(cost, key=scores(state).get, reverse=True)
        target = next(move for move in ranked if cost[move] == 0)
        if cost[ranked[0]]:
            update(state, target, ranked[0])
        state = successors(state)[ranked[0] if explore else target]
    return state


# %% [markdown]
# ## The experiment
#
# Does it help? We train a perceptron, much like the baseline of lab 2b, on 2,000 sentences of the English Web
# Treebank with their gold tags. It learns in three ways. The **static** oracle accepts just one of the moves
# that cost nothing. The **dynamic** one accepts any. The third also **explores**, from the second epoch on.
# The two cells take about a minute. **Before you run them**, write down which change you expect to matter
# more.


# %% experiment
class Perceptron:
    def __init__(self) -> None:
        self.weights, self.history = (defaultdict(lambda: dict.fromkeys(MOVES, 0.0)) for _ in range(2))
        self.updates = 0

    def scores(self, features: list, averaged: bool = False) -> dict[str, float]:
        """Averaging the weights over all of training makes a perceptron much steadier."""
        known = [feature for feature in features if feature in self.weights]
        total = {move: sum(self.weights[f][move] for f in known) for move in MOVES}
        if averaged:
            return {m: total[m] - sum(self.history[f][m] for f in known) / self.updates for m in MOVES}
        return total

    def update(self, features: list, good: str, bad: str) -> None:
        self.updates += 1
        for feature in features:
            for move, change in ((good, 1), (bad, -1)):
                self.weights[feature][move] += change
                self.history[feature][move] += change * self.updates


def features(state: State, tree: DependencyTree) -> list[tuple]:
    s2, s1, s0, b0, b1, b2 = (0, 0, *state.stack)[-3:] + (*state.buffer, 0, 0, 0)[:3]
    w, t = ("", *tree.words), ("", *tree.tags)
    s0_kids, b0_kids = (sorted(d for h, d in state.arcs if h == head) or [0] for head in (s0, b0))
    seen = [(w[s0],), (w[b0],), (w[b1],), (w[s0], w[b0]), (w[s0], t[b0]), (t[s0], w[b0]), (w[s1], t[s0])]
    seen += [
        (t[s0], t[b0]),
        (t[s1], t[s0]),
        (t[s1], t[s0], t[b0]),
        (t[s0], t[b0], t[b1]),
        (t[b0], t[b1], t[b2]),
    ]
    seen += [(t[s2], t[s1], t[s0]), (t[s0], t[b0], min(b0 - s0, 5)), (t[s0], t[b0], t[b0_kids[0]])]
    seen += [(t[s1], t[s0], w[s0_kids[0]]), (t[s0], t[b0], t[s0_kids[0]]), (t[s0], t[b0], t[s0_kids[-1]])]
    return list(enumerate(seen))


def uas(model: Perceptron, trees: Sequence[DependencyTree]) -> float:
    right = 0
    for tree in trees:
        state = start(len(tree.words))
        while after := successors(state):
            state = after[max(after, key=model.scores(features(state, tree), averaged=True).get)]
        right += sum(tree.heads[word - 1] == head for head, word in state.arcs)
    return 100 * right / sum(len(tree.words) for tree in trees)


MOVES = ("LEFT", "RIGHT", "SHIFT")


# %% experiment
def lesson(model: Perceptron, tree: DependencyTree, static: bool, explore: bool) -> None:
    def oracle(state: State) -> dict[str, int]:
        cost = costs(state, tree.heads)
        first = next((move for move in MOVES if cost.get(move) == 0), None)
        return {move: int(move != first) for move in cost} if static else cost

    def update(state: State, good: str, bad: str) -> None:
        model.update(features(state, tree), good, bad)

    teach(
        start(len(tree.words)), successors, oracle, lambda s: model.scores(features(s, tree)), update, explore
    )


if lab.ready("successors", "costs", "teach"):
    treebank, size = data.load_ud("english-ewt", lab.data), lab.pick(smoke=20, laptop=2000, full=4000)
    usable = [tree for tree in treebank.train if tree.is_projective() and len(tree.words) <= 60]
    lessons = random.Random(lab.seed).sample(usable, min(size, len(usable)))
    exams = random.Random(0).sample(treebank.dev, min(size // 4, len(treebank.dev)))
    for kind in ("static", "dynamic", "dynamic, exploring"):
        model, curve = Perceptron(), []
        for epoch in range(6):
            for tree in random.Random(epoch).sample(lessons, len(lessons)):
                lesson(model, tree, static=kind == "static", explore="exploring" in kind and epoch > 0)
            curve.append(uas(model, exams))
        plt.plot(range(1, 7), curve, "o-", label=f"{kind}: {curve[-1]:.1f}")
    plt.gca().set(xlabel="epoch", ylabel="development UAS (%)")
    plt.legend()
    plt.show()

# %% written [markdown]
# ### Question 1: what did the dynamic oracle buy? (5 points)
#
# In about 150 words:
#
# 1. Give a state in which two moves both cost 0 although no mistake has been made. What does the static
#    oracle teach there, and why might that do harm?
# 2. Report your three scores. Which change mattered more, and by what mechanism? What would you run before
#    you believed a gap of that size?
# 3. Lab 1b trained its decoder by teacher forcing. Which of the three regimes is that, and why is a dynamic
#    oracle so much harder to write for translation?

# %% rubric [markdown]
# Mark the reasoning against the student's own figure, since runs differ.
#
# - **2 points.** A real case. The usual one: the top word is complete and its head is beneath it, while the
#   buffer begins with a word that must first collect its own left dependents, as with stack (0, 1, 2) and
#   buffer (3, 4) for the heads (0, 1, 4, 1). Both RIGHT and SHIFT then lead to the gold tree. The static
#   oracle punishes one right move, so the model spends its weights on an arbitrary order.
# - **2 points.** Quotes the scores. Accepting any free move changes little; exploring usually gains a little
#   more, often under a point, since the model learns in the states that its own errors produce. Asks for
#   other seeds, or for a paired test or bootstrap over sentences.
# - **1 point.** Teacher forcing is the static regime. For translation there is no cheap way to find the best
#   continuation of a wrong prefix: the score does not split into independent parts, and many outputs are
#   right.

# %% [markdown]
# ## Arcs that cross
#
# In the sentence below, *on the issue* belongs to *hearing*, but stands on the far side of the verb.

# %%
HEARING = (2, 4, 4, 0, 7, 7, 2, 4)
hearing = "A hearing is scheduled on the issue today"
draw(HEARING, hearing)

# %% [markdown]
# Say *A hearing on the issue is scheduled today*, and the very same arcs no longer cross. Every tree has such
# an order, and Nivre (2009) saw that a parser can sort the words into it as it goes.
#
# ### Exercise 4: the projective order (10 minutes, 3 points)
#
# Return the words' numbers in this order. A word's whole subtree is kept together. Within it come first the
# subtrees of the dependents that stand to its left in the sentence, then the word itself, and then the
# subtrees of those to its right. Dependents keep the order that they have in the sentence. Leave ROOT out.


# %% exercise
def projective_order(heads: Heads) -> list[int]:
    """The words, reordered so that no arcs cross."""

    # BEGIN SOLUTION
    def spelled(head: int) -> list[int]:
        family = [w for w in range(1, len(heads) + 1) if w == head or heads[w - 1] == head]
        return [word for w in family for word in ([w] if w == head else spelled(w))]

    return spelled(0)
    # END SOLUTION


# %% check
@lab.check("projective_order")
def check_projective_order(projective_order: Callable) -> None:
    expect(projective_order(CONTROL), [1, 2, 3, 4, 5], given={"heads": CONTROL}, hint="No arcs cross here.")
    expect(projective_order(HEARING), [1, 2, 5, 6, 7, 3, 4, 8], given={"heads": HEARING})


# %% hidden
def _by_ancestry(heads: Heads) -> list[int]:
    def line(w: int) -> list[int]:
        return [*line(heads[w - 1]), w] if w else []

    return sorted(range(1, len(heads) + 1), key=lambda w: [*line(w), w])


@lab.hidden("projective_order", points=1)
def projective_order_afresh(projective_order: Callable, rng: random.Random) -> None:
    """The visible cases, and new ones as simple."""
    check_projective_order(projective_order)
    for _ in range(5):  # HEARING, with more dependents of its verb at the end
        heads = (*HEARING, *[4] * rng.randint(1, 50))
        expect(projective_order(heads), _by_ancestry(heads), given={"heads": heads})


@lab.hidden("projective_order", points=2)
def on_random_trees(projective_order: Callable, rng: random.Random) -> None:
    """Random trees, most with many crossing arcs."""
    hint = "Order a head's dependents by their own positions, and not by where their subtrees begin."
    for n in [1, *[4] * 20, *[7] * 40, 30]:
        heads = random_heads(rng, n, projective=False)
        expect(projective_order(heads), _by_ancestry(heads), given={"heads": heads}, hint=hint)


# %% wrong
@lab.wrong("projective_order")
def sorts_subtrees_by_their_first_word(heads: Heads, head: int = 0) -> list[int]:
    parts = [sorts_subtrees_by_their_first_word(heads, w) for w, h in enumerate(heads, 1) if h == head]
    return sum(sorted(parts + [[head]] * bool(head), key=min), [])


# %% [markdown]
# The sorting needs one more move in arc-standard. **SWAP** takes the word *beneath* the top of the stack, and
# puts it back at the front of the buffer. So that a parser cannot swap for ever, it is legal only if the two
# words are still in their sentence order.


# %%
class WithSwap(transitions.ArcStandard):
    moves = ("SHIFT", "LEFT-ARC", "RIGHT-ARC", "SWAP")

    def legal(self, state: transitions.DependencyState) -> frozenset[str]:
        in_order = len(state.stack) > 2 and state.stack[-2] < state.stack[-1]
        return super().legal(state) | ({"SWAP"} if in_order else set())

    def step(
        self, state: transitions.DependencyState, action: transitions.Action
    ) -> transitions.DependencyState:
        if action.move != "SWAP":
            return super().step(state, action)
        *rest, beneath, top = state.stack
        return state._replace(stack=(*rest, top), buffer=(beneath, *state.buffer))


def built_by(moves: Sequence[str], n: int) -> Heads | str:
    """The heads that these moves give a sentence of n words, or what is wrong with the moves."""
    try:
        return WithSwap().replay(["word"] * n, moves).heads
    except ValueError as error:
        return str(error)


# %% [markdown]
# ### Exercise 5: an oracle for any tree (25 minutes, 5 points)
#
# Return a list of moves, as strings, that builds the tree. They are `"SHIFT"`, `"SWAP"` and the two arcs. As
# in lab 2b, `"LEFT-ARC"` makes the top word the head of the one beneath, `"RIGHT-ARC"` does the reverse, and
# the very last move attaches a word to ROOT. You are given the tree's projective order. Any derivation that
# works is accepted, as long as it is thrifty: it may swap two words only if that order has them the other way
# round.


# %% exercise
def swap_oracle(heads: Heads, order: Sequence[int]) -> list[str]:
    """Moves that build a tree whose arcs may cross."""
    # BEGIN SOLUTION
    rank, missing = {word: place for place, word in enumerate(order)}, Counter(heads)
    stack, buffer, moves = [], list(range(1, len(heads) + 1)), []
    while buffer or len(stack) > 1:
        beneath, top = stack[-2:] if len(stack) > 1 else (None, None)
        if beneath and heads[beneath - 1] == top and not missing[beneath]:
            moves.append("LEFT-ARC")
            missing[heads[stack.pop(-2) - 1]] -= 1
        elif beneath and heads[top - 1] == beneath and not missing[top]:
            moves.append("RIGHT-ARC")
            missing[heads[stack.pop() - 1]] -= 1
        elif beneath and rank[top] < rank[beneath]:
            moves.append("SWAP")
            buffer.insert(0, stack.pop(-2))
        else:
            moves.append("SHIFT")
            stack.append(buffer.pop(0))
    return [*moves, "RIGHT-ARC"]
    # END SOLUTION


# %% check
@lab.check("swap_oracle")
def check_swap_oracle(swap_oracle: Callable) -> None:
    for heads, order in [((0,), [1]), (CONTROL, [1, 2, 3, 4, 5]), ((2, 0, 1), [1, 3, 2])]:
        moves = swap_oracle(heads, order)
        built, given = built_by(moves, len(heads)), {"heads": heads, "your moves": moves}
        require(built == heads, "These moves do not build the tree.", given=given, obtained=built)


# %% hidden
def _try_swapping(
    swap_oracle: Callable, rng: random.Random, projective: bool, thrifty: bool, hint: str
) -> None:
    for n in [*[4] * 15, *[6] * 25, 15] if projective or thrifty else [*[4] * 15, *[7] * 150, 15]:
        heads = random_heads(rng, n, projective)
        order = _by_ancestry(heads)
        moves = list(swap_oracle(heads, list(order)))
        given, built = {"heads": heads, "order": order, "your moves": moves}, built_by(moves, n)
        require(built == heads, f"These moves do not build the tree. {hint}", given=given, obtained=built)
        for state, move in zip(WithSwap().states(["word"] * n, moves) if thrifty else (), moves):
            if move == "SWAP":
                beneath, top = state.stack[-2:]
                needless = f"Words {beneath} and {top} are swapped, but were in the right order."
                require(order.index(top) < order.index(beneath), needless, given=given)


@lab.hidden("swap_oracle", points=1)
def swap_oracle_afresh(swap_oracle: Callable, rng: random.Random) -> None:
    """The visible cases, and new ones as simple."""
    check_swap_oracle(swap_oracle)
    for more in rng.sample(range(1, 50), 5):
        heads = (2, 0, 1, *[2] * more)
        moves = list(swap_oracle(heads, _by_ancestry(heads)))
        built = built_by(moves, len(heads))
        given = {"heads": heads, "your moves": moves}
        require(built == heads, "These moves do not build the tree.", given=given, obtained=built)


@lab.hidden("swap_oracle", points=1)
def without_crossings(swap_oracle: Callable, rng: random.Random) -> None:
    """Projective trees, which need no swap."""
    _try_swapping(swap_oracle, rng, True, True, "A word may be attached only once it has all its dependents.")


@lab.hidden("swap_oracle", points=2)
def with_crossings(swap_oracle: Callable, rng: random.Random) -> None:
    """Trees with crossing arcs are built."""
    _try_swapping(
        swap_oracle, rng, False, False, "Once arcs can cross, LEFT-ARC too must wait for all dependents."
    )


@lab.hidden("swap_oracle", points=1)
def with_no_needless_swap(swap_oracle: Callable, rng: random.Random) -> None:
    """Trees with crossing arcs are built thriftily."""
    _try_swapping(swap_oracle, rng, False, True, "Swap when the top two words are out of projective order.")


# %% hints [markdown]
# ### When should I swap?
# Make an arc if you safely can. If not, swap when the top two words are out of projective order. Otherwise
# shift.
# ### It works until arcs cross, and then loses a word
# Lab 2b's oracle makes a left arc as soon as it can. Now either kind of arc must wait until the word that it
# removes has all its own dependents, wherever they are.


# %% wrong
@lab.wrong("swap_oracle")
def never_swaps(heads: Heads, order: Sequence[int]) -> list[str]:
    return [move for move in swap_oracle(heads, order) if move != "SWAP"]


@lab.wrong("swap_oracle")
def forgets_the_root(heads: Heads, order: Sequence[int]) -> list[str]:
    return swap_oracle(heads, order)[:-1]


# %% right
@lab.right("swap_oracle")
def swaps_before_it_attaches(heads: Heads, order: Sequence[int]) -> tuple[str, ...]:
    stack, buffer, moves = [], list(range(1, len(heads) + 1)), []
    while buffer:
        stack.append(buffer.pop(0))
        moves.append("SHIFT")
        while len(stack) > 1:
            ready = [
                w
                for w in stack[-2:]
                if heads[w - 1] in stack[-2:] and w not in [heads[v - 1] for v in stack + buffer]
            ]
            if order.index(stack[-1]) < order.index(stack[-2]):
                moves.append("SWAP")
                buffer.insert(0, stack.pop(-2))
            elif ready:
                moves.append("RIGHT-ARC" if ready[0] == stack[-1] else "LEFT-ARC")
                stack.remove(ready[0])
            else:
                break
    return (*moves, "RIGHT-ARC")


# %% [markdown]
# Watch your oracle sort the example. Then see what the new move costs on a whole treebank: in the worst case
# the number of swaps grows with the square of a sentence's length.

# %% experiment
if lab.ready("projective_order", "swap_oracle"):
    from IPython.display import display

    display(
        viz.TransitionStepper(WithSwap(), hearing.split(), swap_oracle(HEARING, projective_order(HEARING)))
    )
    trees = data.load_ud("english-ewt", lab.data).train
    swaps = [list(swap_oracle(tree.heads, projective_order(tree.heads))).count("SWAP") for tree in trees]
    print(f"{sum(map(bool, swaps)):,} of {len(trees):,} sentences need a swap, and one needs {max(swaps)}.")
    print(
        f"Moves for each word: {2 + 2 * sum(swaps) / sum(len(tree.words) for tree in trees):.3f}, against 2."
    )

# %% [markdown]
# ## Attractors
#
# In *the keys to the cabinet are here*, the verb agrees with *keys*, the head of its subject. The noun
# *cabinet* is nearer, and has the other number. It is an **attractor**, and both people and networks
# sometimes agree with it by mistake. To study that on real text, one has to find the attractors, and a
# treebank has what is needed. For the word at position `p`, a `DependencyTree` has `tags[p - 1]`,
# `heads[p - 1]`, `labels[p - 1]` and a dictionary `features[p - 1]`, which may have a `"Number"` of `"Sing"`
# or `"Plur"`. A label can have a **subtype** after a colon: `acl:relcl` is a kind of `acl`. Wherever a label
# is named below, its subtypes count too.
#
# ### Exercise 6: find the attractors (25 minutes, 5 points)
#
# You are given the positions of a subject, which has a number, and of its verb. Either may come first. A
# subject counts as plural if it has a dependent labelled `conj`, as in *the key and the lock*. (That is wrong
# for *or*, which we ignore.) An attractor is a word that
#
# - stands strictly between the two, and has the tag `NOUN` or `PROPN`;
# - has a number, and not the subject's;
# - is not labelled `compound` or `flat`, which would make it a mere piece of a longer name (*the **key**
#   rings*).
#
# Return a dictionary from each attractor's position to its kind. It is `"outside"` if it is not a descendant
# of the subject. Otherwise it is `"clause"` if any arc on the path from the subject down to it is labelled
# `acl`, which marks a clause that describes a noun (*the keys that open the **cabinet***), and `"phrase"` if
# none is.


# %% exercise
def attractors(tree: DependencyTree, subject: int, verb: int) -> dict[int, str]:
    """The nouns between a subject and its verb that have the other number, and where each one hangs."""
    # BEGIN SOLUTION
    label = {word: text.split(":")[0] for word, text in enumerate(tree.labels, 1)}
    joined = any(label[word] == "conj" for word in tree.dependents(subject))
    own, found = "Plur" if joined else tree.features[subject - 1]["Number"], {}
    for word in range(min(subject, verb) + 1, max(subject, verb)):
        differs = tree.features[word - 1].get("Number", own) != own
        if differs and tree.tags[word - 1] in ("NOUN", "PROPN") and label[word] not in ("compound", "flat"):
            path, above = [], word
            while above not in (subject, 0):
                path.append(label[above])
                above = tree.heads[above - 1]
            found[word] = "outside" if not above else "clause" if "acl" in path else "phrase"
    return found
    # END SOLUTION


# %% check
@lab.check("attractors")
def check_attractors(attractors: Callable) -> None:
    words = "keys to cabinets that hold china today vanish".split()
    tags = "NOUN ADP NOUN PRON VERB NOUN NOUN VERB".split()
    heads, labels = [8, 3, 1, 5, 3, 5, 8, 0], "nsubj case nmod nsubj acl:relcl obj obl:unmarked root".split()
    for numbers, expected in [
        ({1: "Plur", 3: "Plur", 6: "Sing", 7: "Sing"}, {6: "clause", 7: "outside"}),
        ({1: "Sing", 3: "Plur", 6: "Sing", 7: "Sing"}, {3: "phrase"}),
    ]:
        features = [{"Number": numbers[p]} if p in numbers else {} for p in range(1, 9)]
        tree = DependencyTree(words, heads, labels, tags=tags, features=features)
        given = {"words": " ".join(words), "heads": heads, "labels": labels, "numbers": numbers}
        expect(attractors(tree, 1, 8), expected, given=given)


# %% hidden
def _try_attractors(
    attractors: Callable, rng: random.Random, labels: list[str], level: int, hint: str
) -> None:
    for n in [5] * 100 + [9] * 400:
        heads, arcs = random_heads(rng, n), rng.choices(labels, k=n)
        tags = rng.choices(["NOUN", "NOUN", "PROPN", "PRON", "VERB"], k=n)
        numbers = rng.choices(["Sing", "Plur", "Sing", "Plur", ""], k=n)
        subject, verb = rng.choice(
            [(1, n), (2, n), *([(3, n), (n, 1), (n - 1, 1), (n - 2, 1)] if level == 3 else [])]
        )
        numbers[subject - 1] = own = rng.choice(["Sing", "Plur"])
        own = "Plur" if any(h == subject and a.startswith("conj") for h, a in zip(heads, arcs)) else own
        kinds, pending = {}, [(subject, "phrase")]
        while pending:
            head, kind = pending.pop()
            kinds[head] = kind
            pending += [
                (w, "clause" if arcs[w - 1][:3] == "acl" else kind)
                for w, h in enumerate(heads, 1)
                if h == head
            ]
        if verb in kinds:  # no verb hangs from its own subject
            continue
        expected = {
            w: kinds.get(w, "outside")
            for w, (tag, arc, number) in enumerate(zip(tags, arcs, numbers), 1)
            if (w - subject) * (w - verb) < 0 and tag in ("NOUN", "PROPN") and number not in ("", own)
            if not arc.startswith(("compound", "flat"))
        }
        features = [{"Number": number} if number else rng.choice([{}, {"Case": "Nom"}]) for number in numbers]
        given = {"subject": subject, "verb": verb, "heads": heads, "labels": arcs, "tags": tags}
        given["features"] = [dict(each) for each in features]
        obtained = attractors(
            DependencyTree(["w"] * n, heads, arcs, tags=tags, features=features), subject, verb
        )
        expect(
            *((sorted(obtained), sorted(expected)) if level == 1 else (obtained, expected)),
            given=given,
            hint=hint,
        )


@lab.hidden("attractors", points=1)
def attractors_afresh(attractors: Callable, rng: random.Random) -> None:
    """The visible cases, and new ones as simple."""
    check_attractors(attractors)
    n = 20  # the subject, a chain of nouns that hangs from it, and the verb
    heads = [n, *range(1, n - 1), 0]
    labels = ["nsubj", *["nmod"] * (n - 2), "root"]
    numbers = rng.choices(["Sing", "Plur"], k=n - 1)
    features = [*({"Number": number} for number in numbers), {}]
    tree = DependencyTree(["w"] * n, heads, labels, tags=[*["NOUN"] * (n - 1), "VERB"], features=features)
    expected = {word: "phrase" for word, number in enumerate(numbers, 1) if number != numbers[0]}
    expect(attractors(tree, 1, n), expected, given={"heads": heads, "labels": labels, "numbers": numbers})


@lab.hidden("attractors", points=1)
def which_words(attractors: Callable, rng: random.Random) -> None:
    """The right words, whatever kinds they are given."""
    hint = "A pronoun is not a noun, a noun may have no number, and pieces of names do not count."
    _try_attractors(attractors, rng, ["nmod", "obj", "compound", "flat"], 1, hint)


@lab.hidden("attractors", points=2)
def which_kinds(attractors: Callable, rng: random.Random) -> None:
    """Phrases, clauses, and nouns outside the subject."""
    hint = "Look at every arc from the noun up to the subject, the noun's own included and the subject's not."
    _try_attractors(attractors, rng, ["nmod", "advcl", "ccomp", "acl", "acl:relcl"], 2, hint)


@lab.hidden("attractors", points=1)
def awkward_sentences(attractors: Callable, rng: random.Random) -> None:
    """Joined subjects, subtypes of labels, and verbs that come first."""
    hint = "A `conj` dependent makes the subject plural; subtypes count; and the verb may be on the left."
    _try_attractors(
        attractors, rng, ["nmod:poss", "obj", "conj", "conj:and", "acl", "compound:nn", "flat:name"], 3, hint
    )


# %% wrong
@lab.wrong("attractors")
def assumes_the_subject_is_first(tree: DependencyTree, subject: int, verb: int) -> dict[int, str]:
    return attractors(tree, subject, verb) if subject < verb else {}


@lab.wrong("attractors")
def looks_at_one_arc(tree: DependencyTree, subject: int, verb: int) -> dict[int, str]:
    found = attractors(tree, subject, verb)
    return {
        w: "phrase" if kind == "clause" and "acl" not in tree.labels[w - 1] else kind
        for w, kind in found.items()
    }


@lab.wrong("attractors")
def takes_any_conj_below_the_subject(tree: DependencyTree, subject: int, verb: int) -> dict[int, str]:
    features = list(tree.features)
    for word, label in enumerate(tree.labels, 1):
        head = tree.heads[word - 1]
        if label.startswith("conj") and head and tree.heads[head - 1] == subject:
            features[subject - 1] = {"Number": "Plur"}
    return attractors(
        DependencyTree(tree.words, tree.heads, tree.labels, tags=tree.tags, features=features), subject, verb
    )


# %% right
@lab.right("attractors")
def climbs_no_higher_than_the_verb(tree: DependencyTree, subject: int, verb: int) -> dict[int, str]:
    def kind(word: int) -> str:
        if word in (subject, verb, 0):
            return "phrase" if word == subject else "outside"
        above = kind(tree.heads[word - 1])
        return "clause" if above == "phrase" and tree.labels[word - 1].startswith("acl") else above

    return {word: kind(word) for word in attractors(tree, subject, verb)}


# %% [markdown]
# How often does real text put a learner to this test? We take the treebank's present-tense verbs that follow
# a noun as their subject.

# %% experiment
if lab.ready("attractors"):
    from nslab.data.agreement import mine_agreement

    counts, kinds = Counter(), Counter()
    for tree in data.load_ud("english-ewt", lab.data).train:
        for pair in mine_agreement([tree]):  # it counts positions from 0
            if tree.features[pair.subject].get("Number") in ("Sing", "Plur"):
                found = attractors(tree, pair.subject + 1, pair.verb + 1)
                counts[len(found)] += 1
                kinds.update(found.values())
    for number, count in sorted(counts.items()):
        print(f"{number} attractors: {count:5,} verbs ({count / counts.total():.1%})")
    print("Kinds:", ", ".join(f"{kind} {count}" for kind, count in kinds.most_common()))

# %% [markdown]
# ## Binding
#
# In *Ann's sister praised herself*, the praise goes to the sister. In *Ann's sister praised her*, it can go
# to Ann but not to the sister. And in *she praised Ann's sister*, *she* can be neither. A noun phrase (NP)
# that a word takes its meaning from is that word's **antecedent**, and which NPs can serve depends on the
# tree.
#
# As in lab 2a, a node's *address* is the tuple of child numbers that leads to it from the root, and
# `tree.walk()` yields every (address, node). A node **c-commands** another if neither contains the other, and
# the lowest node above the first that has two or more children contains the second. The function `gender`
# below says what an NP can agree with.

# %%
Address = tuple[int, ...]
GENDER = dict.fromkeys(["Ann", "Eve", "sister", "queen", "she", "her", "herself"], "feminine")
GENDER |= dict.fromkeys(["Bob", "Tom", "brother", "king", "he", "him", "himself"], "masculine")


def gender(np: Tree) -> str:
    """That of the NP's own noun, name, pronoun or reflexive, and not of any NP inside it."""
    return next(GENDER[child.children[0]] for child in np.children if child.label in ("N", "Pron", "Refl"))


SISTER = "(NP (NP (N Ann)) (Poss 's) (N sister))"
praise = Tree.from_string(f"(S (NP (N Eve)) (VP (V said) (S {SISTER} (VP (V praised) (NP (Refl herself))))))")
viz.draw_tree(praise, colours={(1, 1, 1, 1): viz.ORANGE, (1, 1, 0): viz.GREEN})

# %% [markdown]
# ### Exercise 7: whom can it mean? (30 minutes, 6 points)
#
# You are given the address of an NP whose only child is labelled `Refl` (*herself*) or `Pron` (*she*, *her*).
# Return the set of addresses of its possible antecedents. A *candidate* is any other NP of the same gender
# that does not contain it. The given NP's *clause* is the lowest node labelled `S` above it, and there always
# is one. A candidate is a *local binder* if it is inside that clause and c-commands the given NP. Then,
# simplifying Chomsky's three principles of binding:
#
# - **A.** A reflexive's antecedents are exactly its local binders.
# - **B.** A pronoun's antecedents are the candidates that are *not* its local binders, except as C says.
# - **C.** A pronoun cannot have as its antecedent a *full* NP, one with a child labelled `N`, that it
#   c-commands.
#
# Apply these to the letter, even where the result is odd. Order plays no part in them. The tests use trees of
# many shapes, whose words are often not English.


# %% exercise
def antecedents(tree: Tree, address: Address) -> set[Address]:
    """The NPs that the reflexive or pronoun at this address can take its meaning from."""
    # BEGIN SOLUTION
    nodes = dict(tree.walk())

    def inside(a: Address, b: Address) -> bool:
        return a[: len(b)] == b

    def commands(a: Address, b: Address) -> bool:
        forks = [a[:n] for n in range(len(a)) if len(nodes[a[:n]].children) > 1]
        return not inside(a, b) and not inside(b, a) and inside(b, forks[-1])

    clause = [address[:n] for n in range(len(address)) if nodes[address[:n]].label == "S"][-1]
    nps = [a for a, node in nodes.items() if node.label == "NP" and not inside(address, a)]
    candidates = {a for a in nps if gender(nodes[a]) == gender(nodes[address])}
    binders = {a for a in candidates if inside(a, clause) and commands(a, address)}
    if nodes[address].children[0].label == "Refl":
        return binders
    full = {a for a in candidates if any(child.label == "N" for child in nodes[a].children)}
    return candidates - binders - {a for a in full if commands(address, a)}
    # END SOLUTION


# %% check
@lab.check("antecedents")
def check_antecedents(antecedents: Callable) -> None:
    eve, sister, ann, last = (0,), (1, 1, 0), (1, 1, 0, 0), (1, 1, 1, 1)
    for word, expected in [("Refl herself", {sister}), ("Refl himself", set()), ("Pron her", {eve, ann})]:
        tree = Tree.from_string(str(praise).replace("Refl herself", word))
        expect(sorted(antecedents(tree, last)), sorted(expected), given={"tree": str(tree), "address": last})

    wrapped = Tree.from_string("(S (Subj (NP (N Ann))) (VP (V praised) (NP (Refl herself))))")
    given, hint = {"tree": str(wrapped), "address": (1, 1)}, "Go up past any node that has only one child."
    expect(sorted(antecedents(wrapped, (1, 1))), [(0, 0)], given=given, hint=hint)


# %% hidden
def _noun_phrase(rng: random.Random, depth: int) -> str:
    noun = f"(N {rng.choice(['sister', 'queen', 'queen', 'king'])})"
    match rng.choice(
        ["name", "Pron", "Refl", *["owned", "placed", "described", "pronoun with more"] * (depth > 0)]
    ):
        case "name":
            return f"(NP (N {rng.choice(['Ann', 'Eve', 'Ann', 'Bob'])}))"
        case "Pron":
            return f"(NP (Pron {rng.choice(['she', 'her', 'him'])}))"
        case "Refl":
            return f"(NP (Refl {rng.choice(['herself', 'herself', 'himself'])}))"
        case "owned":
            return f"(NP {_noun_phrase(rng, depth - 1)} (Poss 's) {noun})"
        case "placed":
            return f"(NP (D the) {noun} (PP (P near) {_noun_phrase(rng, depth - 1)}))"
        case "pronoun with more":  # it may have an N among its descendants, but has none as a child
            inner = _noun_phrase(rng, depth - 1)
            return rng.choice([f"(NP (Pron her) (PP (P near) {inner}))", f"(NP {inner} (Refl herself))"])
    return f"(NP (D the) {noun} (RC (C that) (S {_noun_phrase(rng, depth - 1)} (VP (V met)))))"


def _subject(rng: random.Random, phrase: str) -> str:
    return rng.choice([phrase] * 4 + [f"(Subj {phrase})", f"(Topic (Subj {phrase}))", f"(S {phrase})"])


def _clause(rng: random.Random, depth: int) -> str:
    subject, other = _noun_phrase(rng, depth), _noun_phrase(rng, depth)
    subject = _subject(rng, subject)
    if depth and rng.random() < 0.5:
        return f"(S {subject} (VP (V told) {other} {_clause(rng, depth - 1)}))"
    if rng.random() < 0.3:
        return f"(S {subject} (VP (V showed) {other} {_noun_phrase(rng, 0)}))"
    return f"(S {subject} (VP (V praised) {other}))"


def _try_binding(antecedents: Callable, rng: random.Random, kind: str, with_c: bool, hint: str) -> None:
    sentences = [_clause(rng, depth) for depth in [0] * 30 + [1] * 100 + [2] * 30]
    if kind == "Pron":  # one that c-commands a whole clause, after it or before it
        for clause in sentences[30:]:
            she = _subject(rng, "(NP (Pron she))")
            sentences.append(
                rng.choice([f"(S {she} (VP (V said) {clause}))", f"(S {clause} {she} (VP (V said)))"])
            )
    for sentence in sentences:
        tree = Tree.from_string(sentence)
        nodes = dict(tree.walk())
        below = {a: {b for b in nodes if b[: len(a)] == a} for a in nodes}
        nps, reach = [a for a in nodes if nodes[a].label == "NP"], {}
        for a in nps:
            top = a
            while len(nodes[top[:-1]].children) == 1:
                top = top[:-1]
            reach[a] = below[top[:-1]] - below[top] - {top[:-1]}
        for a in (a for a in nps if [child.label for child in nodes[a].children] == [kind]):
            clause = max((s for s in nodes if nodes[s].label == "S" and a in below[s]), key=len)
            alike = {b for b in nps if a not in below[b] and gender(nodes[b]) == gender(nodes[a])}
            bound = {b for b in alike & below[clause] if a in reach[b]}
            barred = {b for b in alike & reach[a] if "N" in [child.label for child in nodes[b].children]}
            expected, obtained = (
                bound if kind == "Refl" else alike - bound - barred,
                set(antecedents(tree, a)),
            )
            if not with_c:
                expected, obtained = (found - (reach[a] - bound) for found in (expected, obtained))
            expect(sorted(obtained), sorted(expected), given={"tree": str(tree), "address": a}, hint=hint)


@lab.hidden("antecedents", points=1)
def antecedents_afresh(antecedents: Callable, rng: random.Random) -> None:
    """The visible cases, and new ones as simple."""
    check_antecedents(antecedents)
    brackets = "(S (NP (N Ann)) (VP (V praised) (NP (Refl herself))))"
    clause: Address = ()
    for _ in range(12):
        adverbs = rng.randint(0, 3)
        brackets = f"(S (NP (N Bob)) (VP (V said) {'(Adv then) ' * adverbs}{brackets}))"
        clause = (1, 1 + adverbs, *clause)
    address = (*clause, 1, 1)
    obtained = antecedents(Tree.from_string(brackets), address)
    expect(sorted(obtained), [(*clause, 0)], given={"tree": brackets, "address": address})


@lab.hidden("antecedents", points=2)
def principle_a(antecedents: Callable, rng: random.Random) -> None:
    """Reflexives."""
    hint = "The binder must be in the lowest clause, and c-command from its lowest branching ancestor."
    _try_binding(antecedents, rng, "Refl", True, hint)


@lab.hidden("antecedents", points=2)
def principle_b(antecedents: Callable, rng: random.Random) -> None:
    """Pronouns, leaving principle C aside."""
    hint = (
        "Any NP of its gender will do, even a later one, unless it contains the pronoun or binds it locally."
    )
    _try_binding(antecedents, rng, "Pron", False, hint)


@lab.hidden("antecedents", points=1)
def principle_c(antecedents: Callable, rng: random.Random) -> None:
    """Pronouns, with principle C."""
    hint = "Principle C reaches into lower clauses, and bars only the NPs that have an N as a child."
    _try_binding(antecedents, rng, "Pron", True, hint)


# %% hints [markdown]
# ### How do I say "contains" with addresses?
# The node at `a` contains the node at `b` when `b` begins with `a`. The nodes above `a` are at `a[:0]`,
# `a[:1]` and so on.


# %% wrong
@lab.wrong("antecedents")
def looks_only_backwards(tree: Tree, address: Address) -> set[Address]:
    is_reflexive = dict(tree.walk())[address].children[0].label == "Refl"
    return {a for a in antecedents(tree, address) if a < address or not is_reflexive}


@lab.wrong("antecedents")
def the_clause_is_the_whole_sentence(tree: Tree, address: Address) -> set[Address]:
    return antecedents(Tree.from_string(str(tree).replace(" (S ", " (X ")), address)


@lab.wrong("antecedents")
def takes_any_noun_below_for_a_child(tree: Tree, address: Address) -> set[Address]:
    def with_nouns(node: Tree) -> Tree:
        if node.is_tag():
            return node
        children = [with_nouns(child) for child in node.children]
        if node.label == "NP" and any(below.label == "N" for below in node.subtrees()):
            children.append(Tree("N", ["queen"]))
        return Tree(node.label, children)

    return antecedents(with_nouns(tree), address)


# %% written [markdown]
# ### Question 2: could a learner get by without trees? (5 points)
#
# In about 150 words:
#
# 1. Use your counts of attractors. Roughly what would "agree with the nearest noun" score on these verbs?
#    What follows for how a language model should be tested?
# 2. Write two sentences with *herself* on which "take the nearest earlier NP of the same gender" and
#    principle A disagree, for two different reasons. Say what each rule picks.
# 3. Give an English sentence on which the principles, exactly as you coded them, are wrong. What would have
#    to change?

# %% rubric [markdown]
# - **2 points.** The rule is right on the verbs with no attractor (compounds aside), which is the great
#   majority, so overall accuracy hardly separates a linear learner from a structural one. Test on the rare
#   cases with attractors, reported by their number, or on constructed ones.
# - **2 points.** One point for each kind. A nearer NP that does not c-command: *the sister of Ann praised
#   herself* (nearest: Ann; A: the sister). An NP outside the clause: *Ann said that Bob praised herself*
#   (nearest: Ann; A: none).
# - **1 point.** Any real counterexample, with a diagnosis. *Ann praised her sister*: "her" is locally bound
#   and yet fine, so an NP with a possessor must count as a domain too. Also *Ann wants herself to win*, *Ann
#   saw a snake near her*, and picture nouns.
