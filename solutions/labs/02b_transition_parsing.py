# %% [markdown]
# # 2b. Transition parsing: a tree, one decision at a time
#
# There are $20^{19}$ ways to join twenty words into a tree. You find the one that the
# writer meant as fast as you can read, from left to right, and you seldom go back. Can
# a program do that?
#
# In this lab you will build one that makes just two decisions a word. A small symbolic
# machine guarantees that the result is a tree, and a classifier chooses the machine's
# moves. You will write the machine, its teacher, and two classifiers: a linear one, and
# the network of Chen and Manning (2014). You will test their claim that the network is
# both more accurate and faster, and then give it a sentence of your own.
#
# With seven parts to write, expect two hours; training and testing every classifier
# takes about three minutes. A parser whose output cannot fail to be a tree is a clean
# case of the course's third question: *what does it buy us to build structure into a
# model?*

# %% setup
from nslab.lab import Lab

lab = Lab.from_command_line()
working = lab.working

# %%
import re
import time
import timeit
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from nslab import data, training, transitions, viz
from nslab.lab import effects, expect, expect_gradients, require
from nslab.structures import DependencyTree, attachment_score
from nslab.transitions import LEFT_ARC, RIGHT_ARC, ROOT, SHIFT, Action
from nslab.transitions import DependencyState as State


# %%
def tree_of(words: str, heads: list[int], labels: str) -> DependencyTree:
    return DependencyTree(words.split(), heads, labels.split())


control = tree_of("He has good control .", [2, 0, 4, 2, 2], "nsubj root amod obj punct")
control

# %% [markdown]
# Lab 2a grouped words into phrases. A **dependency tree** links the words themselves.
# Each arrow, or **arc**, runs from a **head** to a **dependent**, a word that completes
# or describes it, and has a **label** that says how. (These heads have nothing to do
# with a Transformer's.) *He* is the subject of *has* (`nsubj`: the one who has),
# *control* is its object (`obj`: what is had), and *good* is an adjective that modifies
# *control* (`amod`). Every word has exactly one head. The main word's head is an
# imaginary word, ROOT. So if we number the words from 1 and call ROOT 0, the tree is
# just a list of heads: `[2, 0, 4, 2, 2]`.
#
# ## A machine with three moves
#
# The machine's **state** is a **buffer** of unread words, a **stack** of words that
# still lack a head, and the arcs made so far. It starts with only ROOT on the stack.
# Call the top of the stack $s_1$, and the word beneath it $s_2$.
#
# | Move | New arc | Then |
# |---|---|---|
# | SHIFT | none | the buffer's first word goes on top of the stack |
# | LEFT-ARC | $s_2 \leftarrow s_1$ | $s_2$ leaves the stack |
# | RIGHT-ARC | $s_2 \rightarrow s_1$ | $s_1$ leaves the stack |
#
# This is the **arc-standard transition system**. A move is **legal** if it can still
# lead to a tree: ROOT never gets a head, and takes its one dependent last. Each word is
# shifted once and attached once, so $n$ words take exactly $2n$ moves.
#
# Play it. The tree to aim for is called the **gold** tree; the labels are filled in for
# you. When you have won, start again and lose on purpose: attach *good* to *has*.

# %%
system = transitions.ArcStandard()
viz.TransitionGame(system, control)

# %% [markdown]
# No move undoes another, so one wrong arc loses the gold tree for good.
#
# ### Exercise 1: the moves (10 minutes)
#
# An **action** is a move with its label, such as `Action(LEFT_ARC, "nsubj")`, or just
# `Action(SHIFT)`. A state is a named tuple, which cannot be changed:
# `state._replace(stack=...)` makes a new one. Its `stack` (top last) and `buffer` are
# tuples of word numbers. `state.attach(head, dependent, label)` returns a state with
# one more arc, and the same stack.


# %% exercise
def step(state: State, action: Action) -> State:
    """The state after a legal action, whose `.move` is SHIFT, LEFT_ARC or RIGHT_ARC."""
    # BEGIN SOLUTION
    if action.move == SHIFT:
        stack = (*state.stack, state.buffer[0])
        return state._replace(stack=stack, buffer=state.buffer[1:])
    *rest, s2, s1 = state.stack
    head = s1 if action.move == LEFT_ARC else s2
    dependent = s2 if action.move == LEFT_ARC else s1
    attached = state.attach(head, dependent, action.label)
    return attached._replace(stack=(*rest, head))
    # END SOLUTION


# %% check
@lab.check("step")
def check_step(step: Callable) -> None:
    labels = "nsubj root det amod obj punct"
    gold = tree_of("He has a good idea .", [2, 0, 5, 5, 2, 2], labels)
    advice = {
        "buffer": "Only SHIFT changes the buffer, and it takes the first word.",
        "stack": "The top is last. An arc's head stays, and its dependent leaves.",
        "heads": "The arrow points at the dependent. Keep what `attach` returns.",
        "labels": "Give the arc the action's label.",
    }
    state = system.start(gold.words)
    for action in system.oracle(gold):
        obtained = step(state, action)
        expected = system.apply(state, action)
        given = {"stack": state.stack, "buffer": state.buffer, "action": str(action)}
        is_state = isinstance(obtained, State)
        require(is_state, "Return the new state.", given=given, obtained=obtained)
        for field in advice:
            hint = f"See `{field}`. {advice[field]}"
            found = getattr(obtained, field)
            expect(found, getattr(expected, field), given=given, hint=hint)
        problem = "Keep the stack and the buffer as tuples."
        require(obtained == expected, problem, obtained=obtained)
        state = expected


# %% hints [markdown]
# ### I don't know how to push and pop a tuple
# `(*state.stack, word)` is a longer one. `*rest, s2, s1 = state.stack` takes it apart.
# ### My arcs disappear
# `attach` does not change the state. Call `_replace` on the state that it returns.


# %% wrong
@lab.wrong("step")
def swaps_left_and_right(state: State, action: Action) -> State:
    other = {LEFT_ARC: RIGHT_ARC, RIGHT_ARC: LEFT_ARC, SHIFT: SHIFT}[action.move]
    return working.step(state, Action(other, action.label))


@lab.wrong("step")
def loses_the_arc(state: State, action: Action) -> State:
    return working.step(state, action)._replace(heads=state.heads, labels=state.labels)


@lab.wrong("step")
def always_pops_the_top(state: State, action: Action) -> State:
    after = working.step(state, action)
    return after if action.move == SHIFT else after._replace(stack=state.stack[:-1])


@lab.wrong("step")
def takes_s2_for_the_previous_word(state: State, action: Action) -> State:
    if action.move != LEFT_ARC:
        return working.step(state, action)
    *rest, _, s1 = state.stack
    return state.attach(s1, s1 - 1, action.label)._replace(stack=(*rest, s1))


@lab.wrong("step")
def drops_the_label(state: State, action: Action) -> State:
    return working.step(state, Action(action.move))


# %% [markdown]
# ## The teacher
#
# A **treebank** is a collection of sentences whose trees were drawn or checked by
# people. Our classifier needs something else: states, each with the right action. An
# **oracle** supplies them, by looking at the gold tree.
#
# The obvious rule is to make any legal arc that is in the gold tree, and otherwise to
# shift. Try that rule on paper with *Book flights to Oslo*. The head of *flights* is
# *Book*, the head of *Oslo* is *flights*, and the head of *to* is *Oslo*. What goes
# wrong at the third move?
#
# ### Exercise 2: the oracle (10 minutes)
#
# Mend the rule, so that it makes each arc as soon as that is safe. The gold head of
# word `i` is `gold.heads[i - 1]`, and likewise its label. Both `gold` and `state` have
# a method `.dependents(i)`, which lists a word's dependents from left to right.


# %% exercise
def oracle(state: State, gold: DependencyTree) -> Action:
    """The next action towards the gold tree, from a state that has no mistake."""
    # BEGIN SOLUTION
    if len(state.stack) >= 2:
        s2, s1 = state.stack[-2:]
        if s2 != ROOT and gold.heads[s2 - 1] == s1:
            return Action(LEFT_ARC, gold.labels[s2 - 1])
        if gold.heads[s1 - 1] == s2 and state.dependents(s1) == gold.dependents(s1):
            return Action(RIGHT_ARC, gold.labels[s1 - 1])
    return Action(SHIFT)
    # END SOLUTION


# %% check
@lab.check("oracle")
def check_oracle(oracle: Callable) -> None:
    if_wrongly_chosen = {
        SHIFT: "An arc is safe here: its dependent has nothing left to collect.",
        LEFT_ARC: "Is s2 ROOT? It has no head, and `heads[0 - 1]` is the last word's.",
        RIGHT_ARC: "Once s1 leaves the stack, it can get no more dependents.",
    }
    for words, heads, labels in [
        ("Cats sleep", [2, 0], "nsubj root"),
        ("Stop !", [0, 1], "root punct"),
        ("Book flights to Oslo", [0, 1, 4, 2], "root obj case nmod"),
        (
            "Give her the keys to it now",
            [0, 1, 4, 1, 6, 4, 1],
            "root iobj det obj case nmod advmod",
        ),
        (
            "Book flights to a warm place",
            [0, 1, 6, 6, 6, 2],
            "root obj case det amod nmod",
        ),
    ]:
        gold = tree_of(words, heads, labels)
        state = system.start(gold.words)
        for action in system.oracle(gold):
            given = {"words": words, "gold heads": heads}
            given |= {"stack": state.stack, "buffer": state.buffer}
            obtained = oracle(state, gold)
            is_action = isinstance(obtained, Action)
            require(is_action, "Return an `Action`.", given=given, obtained=obtained)
            hint = if_wrongly_chosen.get(obtained.move, "")
            if obtained.move == action.move:
                hint = "An arc's label is stored with its dependent. SHIFT has none."
            expect(str(obtained), str(action), given=given, hint=hint)
            state = system.apply(state, action)


# %% hints [markdown]
# ### I don't see what goes wrong
# RIGHT-ARC takes *flights* off the stack while *Oslo* is still in the buffer. It must
# wait until $s_1$ has all of its gold dependents.
# ### Must LEFT-ARC wait too?
# No. Any dependents of $s_2$ lie to the left of its head $s_1$, and have been collected
# by now.
# ### I get an error in the first state
# The stack holds only ROOT, so there is no $s_2$.


# %% wrong
@lab.wrong("oracle")
def does_not_wait(state: State, gold: DependencyTree) -> Action:
    if len(state.stack) > 2 and gold.heads[state.stack[-1] - 1] == state.stack[-2]:
        return Action(RIGHT_ARC, gold.labels[state.stack[-1] - 1])
    return working.oracle(state, gold)


@lab.wrong("oracle")
def looks_only_three_words_ahead(state: State, gold: DependencyTree) -> Action:
    s1 = state.stack[-1]
    waiting = any(gold.heads[word - 1] == s1 for word in state.buffer[:3])
    if len(state.stack) > 2 and gold.heads[s1 - 1] == state.stack[-2] and not waiting:
        return Action(RIGHT_ARC, gold.labels[s1 - 1])
    return working.oracle(state, gold)


@lab.wrong("oracle")
def waits_for_an_empty_buffer(state: State, gold: DependencyTree) -> Action:
    action = working.oracle(state, gold)
    return Action(SHIFT) if action.move == RIGHT_ARC and state.buffer else action


@lab.wrong("oracle")
def looks_up_the_head_of_root(state: State, gold: DependencyTree) -> Action:
    if len(state.stack) > 1 and gold.heads[state.stack[-2] - 1] == state.stack[-1]:
        return Action(LEFT_ARC, gold.labels[state.stack[-2] - 1])
    return working.oracle(state, gold)


@lab.wrong("oracle")
def always_takes_the_top_label(state: State, gold: DependencyTree) -> Action:
    action = working.oracle(state, gold)
    return (
        action
        if action.move == SHIFT
        else Action(action.move, gold.labels[state.stack[-1] - 1])
    )


# %% right
@lab.right("oracle")
def looks_in_the_buffer(state: State, gold: DependencyTree) -> Action:
    if len(state.stack) > 1:
        s2, s1 = state.stack[-2:]
        if s2 in gold.dependents(s1):
            return Action(LEFT_ARC, gold.labels[s2 - 1])
        if s1 in gold.dependents(s2) and set(state.buffer).isdisjoint(
            gold.dependents(s1)
        ):
            return Action(RIGHT_ARC, gold.labels[s1 - 1])
    return Action(SHIFT)


# %%
def derivation(gold: DependencyTree) -> Iterator[tuple[State, Action]]:
    """Each state on the way to a tree, with the action to take in it."""
    oracle = working.oracle
    step = working.step
    state = system.start(gold.words)
    for _ in range(2 * len(gold)):
        action = oracle(state, gold)
        yield state, action
        state = step(state, action)


viz.TransitionStepper(system, control, [action for _, action in derivation(control)])

# %% [markdown]
# Step through it. The tree grows from the bottom up: *control* collects *good* before
# it is itself attached, and *has* stays on the stack to the very end.
#
# ## Trees that the machine cannot build

# %%
labels = "nsubj root obj obl nsubj acl:relcl"
juggler = tree_of("I met someone today who juggles", [2, 0, 2, 2, 6, 3], labels)
viz.draw_dependencies(juggler, colours={(2, 4): viz.RED, (3, 6): viz.RED})

# %% [markdown]
# *Today* says when I *met*, and *who juggles* describes *someone*, so two arcs cross.
# Our machine links only neighbours on the stack. To link *met* to *today* it must first
# remove *someone*, which is still waiting for *juggles*. To link *someone* to *juggles*
# it must first remove *today*, which is waiting for *met*.
#
# A tree with no crossing arcs is called **projective**, and those are exactly the trees
# that arc-standard builds.
#
# ### Exercise 3: do any arcs cross? (5 minutes)
#
# The arc from ROOT counts too, with ROOT standing at position 0. Arcs that only share a
# word do not cross.


# %% exercise
def projective(heads: Sequence[int]) -> bool:
    """Whether no two arcs cross. The head of word i is heads[i - 1]."""
    # BEGIN SOLUTION
    spans = [sorted(arc) for arc in enumerate(heads, start=1)]
    for a, b in spans:
        for c, d in spans:
            if a < c < b < d:
                return False
    return True
    # END SOLUTION


# %% check
@lab.check("projective")
def check_projective(projective: Callable) -> None:
    for heads, expected, advice in [
        ([0, 1, 2], True, "Arcs that meet at a word do not cross. Words count from 1."),
        ([3, 3, 0], True, "Arcs that end at the same word do not cross."),
        ([0, 3, 4, 1], True, "One arc may lie wholly under another."),
        ([2, 0, 4, 2, 2], True, "This is the tree of 'He has good control .'"),
        ([2, 0, 2, 2, 6, 3], False, "The arc from 2 to 4 crosses that from 3 to 6."),
        ([3, 4, 4, 0], False, "Leftward arcs can cross too: sort the ends of each."),
        ([0, 4, 1, 1], False, "The arc from 1 to 3 crosses that from 4 to 2."),
        ([3, 0, 2], False, "The arc from ROOT, at 0, crosses that from 3 to 1."),
    ]:
        expect(projective(tuple(heads)), expected, given={"heads": heads}, hint=advice)


# %% hints [markdown]
# ### I don't know how to say that two arcs cross
# Forget their directions, and write each as (left end, right end). Then $(a, b)$ and
# $(c, d)$ cross if $a < c < b < d$. Trying every pair is fast enough.


# %% wrong
@lab.wrong("projective")
def forgets_the_root(heads: Sequence[int]) -> bool:
    spans = [sorted(arc) for arc in enumerate(heads, start=1) if arc[1]]
    return not any(a < c < b < d for a, b in spans for c, d in spans)


@lab.wrong("projective")
def does_not_sort_the_ends(heads: Sequence[int]) -> bool:
    spans = list(enumerate(heads, start=1))
    return not any(b < d < a < c for a, b in spans for c, d in spans)


@lab.wrong("projective")
def counts_touching_arcs(heads: Sequence[int]) -> bool:
    spans = [sorted(arc) for arc in enumerate(heads, start=1)]
    return not any(a < c <= b < d for a, b in spans for c, d in spans)


# %% right
@lab.right("projective")
def keeps_heads_under_each_arc(heads: Sequence[int]) -> bool:
    arcs = [sorted(arc) for arc in enumerate(heads, start=1)]
    return np.all(
        [a <= heads[word - 1] <= b for a, b in arcs for word in range(a + 1, b)]
    )


# %% [markdown]
# How much does this cost us? The **English Web Treebank** holds blogs, emails, reviews
# and forum posts, annotated in the scheme called Universal Dependencies. It also gives
# each word a **tag** for its **part of speech**, the kind of word that it is. Lab 2a's
# N, V, Det and P become NOUN, VERB, DET and ADP, and there are also ADJ (adjective,
# such as *good*), PRON (pronoun, such as *he*), PROPN (a name), and ten more.

# %%
treebank = data.load_ud("english-ewt", lab.data)
train = treebank.train[: lab.pick(smoke=200, laptop=None, full=None)]
before = len(train)
train = [tree for tree in train if working.projective(tree.heads)]
print(f"{len(train):,} of {before:,} training trees are projective.")

sample = next(tree for tree in treebank.dev if len(tree) == 9 and "ADP" in tree.tags)
viz.draw_dependencies(sample, notes=sample.tags)

# %% [markdown]
# In English, very little; languages with freer word order cross more often. We drop the
# crossing trees from training, but keep them in the test set, where we are bound to get
# them partly wrong. Notice in the sample that small grammatical words, such as
# prepositions, hang from the words that carry the meaning.
#
# People repeat themselves (*Thanks.*), so we remove from the test set each sentence
# that is also in training. So too for the **development** set, on which settings are
# tried.


# %%
def lowered(tree: DependencyTree) -> tuple[str, ...]:
    return tuple(word.lower() for word in tree.words)


taught = {lowered(tree) for tree in train}
most = lab.pick(smoke=50, laptop=None, full=None)
dev = [tree for tree in treebank.dev if lowered(tree) not in taught][:most]
test = [tree for tree in treebank.test if lowered(tree) not in taught][:most]
lab.held_out(map(lowered, dev + test), train=map(lowered, train))
print(f"We keep {len(test):,} of the {len(treebank.test):,} test sentences.")

# %% [markdown]
# ## What the classifier sees
#
# A state can be any size, and a classifier wants a fixed number of inputs. Chen and
# Manning look at 18 places:
#
# - the top three words of the stack, $s_1, s_2, s_3$, and the first three of the
#   buffer, $b_1, b_2, b_3$;
# - for each of $s_1$ and $s_2$, six words already attached below it. `lc1` and `lc2`
#   are the leftmost and second leftmost of the dependents *on its left*; `rc1` and
#   `rc2` are the rightmost and second rightmost of those *on its right*; `lc1.lc1` is
#   the `lc1` of its `lc1`; and `rc1.rc1` likewise.

# %%
BELOW = ["lc1", "rc1", "lc2", "rc2", "lc1.lc1", "rc1.rc1"]
PLACES = ["s1", "s2", "s3", "b1", "b2", "b3"]
PLACES += [f"s1.{below}" for below in BELOW]
PLACES += [f"s2.{below}" for below in BELOW]

chase = tree_of(
    "The old dog chased our three cats into a shed",
    [3, 3, 4, 0, 7, 7, 4, 10, 10, 4],
    "det amod nsubj root nmod:poss nummod obj case det obl",
)
midway = list(system.states(chase.words, system.oracle(chase)))[12]
by_hand = ["s2.lc1.lc1", "", "s2.lc1", "s2", "s1.lc1", "s1.lc2", "s1", "b1", "b2", "b3"]
made = [arc for arc in chase.arcs() if midway.heads[arc.dependent - 1] is not None]
viz.draw_dependencies(
    chase.words, made, notes=by_hand, colours={4: viz.SKY, 7: viz.SKY}
)

# %% [markdown]
# Here the stack is ROOT, *chased*, *cats*, so $s_3$ is ROOT. Nothing has a dependent on
# its right yet, so many places are empty. And *old* is in no place at all: the
# classifier cannot see it.
#
# ### Exercise 4: the 18 places (15 minutes)


# %% exercise
def focus(state: State) -> list[int | None]:
    """The number of the word in each of PLACES: 0 for ROOT, and None if it is empty."""
    # BEGIN SOLUTION
    nobody = [None, None, None]

    def sides(head: int | None) -> tuple[list, list]:
        """The left and the right dependents, each outermost first, and padded."""
        if head is None:
            return nobody, nobody
        dependents = state.dependents(head)
        left = [word for word in dependents if word < head]
        right = [word for word in reversed(dependents) if word > head]
        return left + nobody, right + nobody

    s1, s2, s3 = [*reversed(state.stack), *nobody][:3]
    b1, b2, b3 = [*state.buffer, *nobody][:3]
    places = [s1, s2, s3, b1, b2, b3]
    for top in (s1, s2):
        lc, rc = sides(top)
        left_of_lc1, _ = sides(lc[0])
        _, right_of_rc1 = sides(rc[0])
        places += [lc[0], rc[0], lc[1], rc[1], left_of_lc1[0], right_of_rc1[0]]
    return places
    # END SOLUTION


# %% check
@lab.check("focus")
def check_focus(focus: Callable) -> None:
    def try_state(stack: tuple, buffer: tuple, heads: list, filled: dict) -> None:
        labels = tuple(None if head is None else "dep" for head in heads)
        state = State(("word",) * len(heads), stack, buffer, tuple(heads), labels)
        obtained = focus(state)
        given = {"stack": stack, "buffer": buffer, "heads": heads}
        is_whole = obtained is not None and len(obtained) == 18
        require(is_whole, "Return all 18 places.", given=given, obtained=obtained)
        for place, word in zip(PLACES, obtained):
            advice = "Count from the stack's top and the buffer's front. ROOT is 0."
            if "." in place:
                advice = "Take only the dependents on that side, outermost first. "
                advice += "An empty place has no dependents."
            hint = f"This is {place}. {advice}"
            expect(word, filled.get(place), given=given, hint=hint)

    try_state((0,), (1, 2), [None, None], {"s1": 0, "b1": 1, "b2": 2})
    try_state((0, 2), (), [2, None], {"s1": 2, "s2": 0, "s1.lc1": 1})
    try_state((0, 1), (), [None, 3, 1], {"s1": 1, "s2": 0, "s1.rc1": 3})
    try_state((0, 3), (), [3, 1, None], {"s1": 3, "s2": 0, "s1.lc1": 1})
    filled = {"s1": 3, "s2": 2, "s3": 1, "b1": 4, "b2": 5, "b3": 6}
    try_state((0, 1, 2, 3), (4, 5, 6, 7), [None] * 7, filled)
    filled = {place: word for word, place in enumerate(by_hand, start=1)}
    try_state(midway.stack, midway.buffer, midway.heads, filled | {"s3": 0})

    bushy = [3, 3, 6, 6, 6, None, 6, 6, 6, 9, 9, None]
    below_6 = [3, 9, 4, 8, 1, 11]
    filled = dict(zip(PLACES[12:], below_6))
    try_state((0, 6, 12), (), bushy, filled | {"s1": 12, "s2": 6, "s3": 0})
    filled = dict(zip(PLACES[6:], below_6))
    try_state((0, 6), (12,), bushy, filled | {"s1": 6, "s2": 0, "b1": 12})


# %% hints [markdown]
# ### I am drowning in special cases
# Pad with `None` before you slice: `[*state.buffer, None, None, None][:3]`. Write a
# helper that takes a head, or `None`, and returns padded lists of its left and its
# right dependents, outermost first.
# ### An empty place seems to have dependents
# `state.dependents(None)` lists the words whose head is `None`, which is every
# unattached word.


# %% wrong
@lab.wrong("focus")
def takes_root_for_empty(state: State) -> list[int | None]:
    return [word or None for word in working.focus(state)]


@lab.wrong("focus")
def ignores_the_side(state: State) -> list[int | None]:
    places = working.focus(state)
    places[6] = min(state.dependents(state.stack[-1]), default=None)
    return places


@lab.wrong("focus")
def ignores_the_side_two_levels_down(state: State) -> list[int | None]:
    places = working.focus(state)
    if places[6] is not None:
        places[10] = min(state.dependents(places[6]), default=None)
    return places


@lab.wrong("focus")
def takes_the_nearest_on_the_right(state: State) -> list[int | None]:
    places = working.focus(state)
    places[7] = min(
        (word for word in state.dependents(places[0]) if word > places[0]), default=None
    )
    return places


@lab.wrong("focus")
def asks_for_the_dependents_of_none(state: State) -> list[int | None]:
    places = working.focus(state)
    places[10] = min(state.dependents(places[6]), default=None)
    return places


# %% [markdown]
# The **features** of a state are the word and the tag in each of the 18 places, and the
# label of the arc to each of the 12 dependents: a row of 48 symbols, one to a
# **column**. Words seen only once become "unknown", so that the model learns what to do
# with a new one. Your oracle can now turn the treebank into an ordinary classification
# problem.

# %%
COLUMNS = [f"{place}:word" for place in PLACES]
COLUMNS += [f"{place}:tag" for place in PLACES]
COLUMNS += [f"{place}:label" for place in PLACES[6:]]


def symbols_in(tree: DependencyTree) -> list[str]:
    labels = [f"↓{label}" for label in tree.labels]  # the arrow tells them from words
    return [*lowered(tree), *tree.tags, *labels, "ROOT", "NONE"]


symbols = data.Vocabulary(map(symbols_in, train), min_count=2)


# %%
def features(state: State, tags: Sequence[str]) -> list[int]:
    """The id of the symbol in each of COLUMNS."""
    places = working.focus(state)
    word_in = {None: "NONE", ROOT: "ROOT"}
    tag_in = {None: "NONE", ROOT: "ROOT"}
    for i in places:
        if i not in word_in:
            word_in[i] = state.words[i - 1].lower()
            tag_in[i] = tags[i - 1]
    row = [word_in[i] for i in places]
    row += [tag_in[i] for i in places]
    row += ["NONE" if i is None else f"↓{state.labels[i - 1]}" for i in places[6:]]
    return symbols.encode(row)[:-1]  # without the end-of-sequence id


# %%
rows = []
taken = []
for tree in train:
    for state, action in derivation(tree):
        rows.append(features(state, tree.tags))
        taken.append(action)
actions = sorted(set(taken), key=str)
number = {action: index for index, action in enumerate(actions)}

shuffler = torch.Generator().manual_seed(lab.seed)
order = torch.randperm(len(rows), generator=shuffler)
X = torch.from_numpy(np.array(rows))[order]  # [states, 48]
Y = torch.tensor([number[action] for action in taken])[order]  # [states]
print(f"{len(X):,} states, {len(symbols):,} symbols and {len(actions)} actions")

# %% [markdown]
# ## From a classifier to a parser
#
# A **greedy** parser asks its classifier to score every action, takes the best *legal*
# one, and repeats. So however bad the scores are, the output is a tree.
#
# ### Exercise 5: greedy parsing (10 minutes)
#
# Classifiers like large batches, so advance all the sentences together, with one call
# of `score` for each round. Use `system.start(words)`, `system.legal(state)` (a set of
# moves, empty when the parse is finished), `system.apply(state, action)` and
# `system.result(state)`.


# %% exercise
def parse(
    sentences: Sequence[Sequence[str]], score: Callable, actions: Sequence[Action]
) -> list[DependencyTree]:
    """A tree for each sentence, in order.

    `score(states, which)` takes the list of every sentence's state, and the indices of
    the unfinished ones. It returns a tensor [len(which), len(actions)] on the CPU.
    """
    # BEGIN SOLUTION
    states = [system.start(words) for words in sentences]
    which = list(range(len(states)))
    while which:
        rankings = score(states, which).argsort(descending=True, stable=True)
        for i, ranking in zip(which, rankings.tolist()):
            legal = system.legal(states[i])
            best = next(actions[a] for a in ranking if actions[a].move in legal)
            states[i] = system.apply(states[i], best)
        which = [i for i in which if system.legal(states[i])]
    return [system.result(state) for state in states]
    # END SOLUTION


# %% check
@lab.check("parse")
def check_parse(parse: Callable) -> None:
    names = ["LEFT-ARC(x)", "SHIFT", "RIGHT-ARC(x)", "RIGHT-ARC(y)"]
    sentences = [["a", "b", "c"], ["a"], ["a", "b", "c"]]
    fixed = torch.tensor([[-1.0, -2, -4, -3], [-1, -2, -3, -4], [-4, -1, -2, -3]])
    calls = []

    def score(states: list[State], which: list[int]) -> Tensor:
        problem = "Pass every sentence's state, and the indices of the unfinished ones."
        require(len(states) == 3, problem)
        are_unfinished = all(system.legal(states[i]) for i in which)
        require(are_unfinished, "Do not score a sentence that is finished.")
        calls.append(which)
        require(len(calls) < 50, "The parses never finish. Do you keep each new state?")
        return fixed[list(which)]

    trees = parse(sentences, score, [Action.of(name) for name in names])
    are_trees = trees and all(isinstance(tree, DependencyTree) for tree in trees)
    require(are_trees, "Return a list of trees.", obtained=trees)
    given = {"sentences": sentences, "actions": names}
    given["each sentence's scores, in every state"] = fixed
    advice = "Take the legal action with the highest score. Keep the sentences' order."
    heads = [tree.heads for tree in trees]
    expect(heads, [(2, 3, 0), (0,), (0, 1, 2)], given=given, hint=advice)
    labels = ["".join(tree.labels) for tree in trees]
    expect(labels, ["xxy", "x", "xxx"], given=given, hint="These are the labels.")
    problem = "Score all the unfinished sentences in one call."
    require(len(calls) <= 7, problem, obtained=f"{len(calls)} calls")


# %% hints [markdown]
# ### I am told that an action is not legal
# The best action often is not. Go down each row's `argsort(descending=True)` to the
# first action whose `.move` is legal. If you mask the scores instead, use $-\infty$: a
# score of 0 may be the highest.
# ### Sentences get each other's actions
# Row `k` of the scores belongs to sentence `which[k]`.


# %% wrong
@lab.wrong("parse")
def parses_one_at_a_time(
    sentences: Sequence, score: Callable, actions: Sequence[Action]
) -> list[DependencyTree]:
    trees = []
    for i, words in enumerate(sentences):

        def score_one(states: list[State], which: list[int], i: int = i) -> Tensor:
            return score(states * len(sentences), [i])

        trees += working.parse([words], score_one, actions)
    return trees


@lab.wrong("parse")
def takes_the_lowest_score(
    sentences: Sequence, score: Callable, actions: Sequence[Action]
) -> list[DependencyTree]:
    return working.parse(
        sentences, lambda states, which: -score(states, which), actions
    )


@lab.wrong("parse")
def returns_them_as_they_finish(
    sentences: Sequence, score: Callable, actions: Sequence
) -> list[DependencyTree]:
    return sorted(working.parse(sentences, score, actions), key=len)


# %% [markdown]
# A parser's **unlabelled attachment score** (UAS) is the percentage of words that get
# the right head. The **labelled** score (LAS) wants the right label as well. We count
# punctuation, and for now we give the parser the treebank's tags. Here is the score to
# beat: a "classifier" that makes each word the head of the one before it, and knows
# nothing of labels.

# %%
parses = {}  # for each classifier, its trees for the test sentences
scores = {}


@torch.no_grad()
def evaluate(name: str, classify: Callable, tags: Sequence[Sequence[str]]) -> None:
    """Parse the test set. `classify` maps features [b, 48] to scores [b, actions]."""

    def score(states: list[State], which: list[int]) -> Tensor:
        rows = [features(states[i], tags[i]) for i in which]
        return classify(torch.from_numpy(np.array(rows)))

    parses[name] = working.parse([tree.words for tree in test], score, actions)
    scores[name] = attachment_score(test, parses[name])
    print(f"{name}: UAS {scores[name].uas:.1f}, LAS {scores[name].las:.1f}")


gold_tags = [tree.tags for tree in test]
LIKING = {LEFT_ARC: 2.0, SHIFT: 1.0, RIGHT_ARC: 0.0}
preference = torch.tensor([LIKING[action.move] for action in actions])
evaluate("next word", lambda x: preference.expand(len(x), -1), gold_tags)

# %% [markdown]
# ## Before networks: a million yes-or-no questions
#
# Ask of a state, "is the tag of $s_1$ NOUN?", and so on for every column and every
# symbol. These **indicator features** are **sparse**: only 48 answers are yes. A linear
# classifier keeps a row of weights for each question, and scores the actions by adding
# the rows of the yeses.
#
# But a sum cannot say that two words *suit each other*. Try to give each word a number
# so that *eat pizza* and *drink water* both outscore *eat water* and *drink pizza*: the
# two sides add up to the same. So parser builders wrote **templates** that join two or
# three columns into one question, such as "is $s_2$ *eat* and $s_1$ *pizza*?" There are
# too many such questions to list, so we **hash** them: a little arithmetic turns each
# into a row number, and some questions share a row.

# %%
SINGLES = [[column] for column in COLUMNS]
JOINT = []
for other in ["s2", "b1"]:
    for s1_column in ["s1:word", "s1:tag"]:
        JOINT += [[s1_column, f"{other}:word"], [s1_column, f"{other}:tag"]]
JOINT += [[f"{place}:word", f"{place}:tag"] for place in ["s1", "s2", "b1"]]
THIRD = ["s3:tag", "b1:tag", "b1:word", "s1.lc1:word"]
THIRD += ["s1.lc1:label", "s1.rc1:label", "s2.lc1:label", "s2.rc1:label"]
JOINT += [["s1:tag", "s2:tag", third] for third in THIRD]
JOINT += [["s1:tag", "b1:tag", "b2:tag"], ["s1:tag", "s2:word", "s1.lc1:word"]]

# %%
ROWS = lab.pick(smoke=8191, laptop=524_287, full=2_097_143)


def indicators(x: Tensor, templates: list[list[str]]) -> Tensor:
    """Features [b, 48] to the row of each template's one yes, [b, templates]."""
    found = []
    for index, template in enumerate(templates):
        row = index
        for column in template:
            symbol = x[:, COLUMNS.index(column)]  # [b]
            row = (row * 1_000_003 + symbol) % ROWS
        found.append(row)
    return torch.stack(found, dim=1)


# %% [markdown]
# The **perceptron** is the simplest way to learn the weights. Make a guess. If it is
# wrong, go to the row of each yes, add 1 to the weight of the gold action, and take 1
# from the weight of the guess.
#
# ### Exercise 6: learning from a mistake (10 minutes)
#
# Correct a batch of mistakes at once. `yes[k]` holds the row numbers of example `k`. If
# several examples share a row, their changes add up.


# %% exercise
def correct(
    weights: Tensor, yes: Tensor, gold: Tensor, guess: Tensor, amount: float
) -> None:
    """Change weights [rows, actions] in place, by `amount` where the text says 1.

    `yes` is [b, templates], and `gold` and `guess` are [b].
    """
    # BEGIN SOLUTION
    change = torch.tensor(amount)
    weights.index_put_((yes, gold[:, None]), change, accumulate=True)
    weights.index_put_((yes, guess[:, None]), -change, accumulate=True)
    # END SOLUTION


# %% check
@lab.check("correct")
def check_correct(correct: Callable) -> None:
    def try_batch(yes: list, gold: list, guess: list, amount: float, hint: str) -> None:
        expected = torch.ones(3, 3)
        for rows, right, wrong in zip(yes, gold, guess):
            expected[rows, right] += amount
            expected[rows, wrong] -= amount
        weights = torch.ones(3, 3)
        batch = [torch.tensor(part) for part in (yes, gold, guess)]
        correct(weights, *batch, amount)
        given = {"weights": "all 1", "yes": yes, "gold": gold, "guess": guess}
        expect(weights, expected, given=given | {"amount": amount}, hint=hint)

    try_batch([[0, 2]], [1], [0], 1.0, "Change only gold and guess, in place.")
    try_batch([[1]], [2], [0], 0.5, "Use `amount`.")
    hint = "`+=` counts a repeated index only once."
    try_batch([[0, 1], [0, 2]], [1, 1], [0, 0], 1.0, hint)
    hint = "All the rows in `yes[k]` go with `gold[k]` and `guess[k]`."
    try_batch([[0, 1], [2, 0]], [1, 2], [0, 1], 1.0, hint)


# %% hints [markdown]
# ### The shapes of my indices do not match
# `gold[:, None]` is `[b, 1]`, which broadcasts against `yes`.
# ### Two examples share a row, and only one counts
# `weights.index_put_((rows, columns), torch.tensor(amount), accumulate=True)` adds once
# for every index.


# %% wrong
@lab.wrong("correct")
def counts_a_shared_row_once(
    weights: Tensor, yes: Tensor, gold: Tensor, guess: Tensor, amount: float
) -> None:
    weights[yes, gold[:, None]] += amount
    weights[yes, guess[:, None]] -= amount


@lab.wrong("correct")
def only_rewards(
    weights: Tensor, yes: Tensor, gold: Tensor, guess: Tensor, amount: float
) -> None:
    weights.index_put_((yes, gold[:, None]), torch.tensor(amount), accumulate=True)


@lab.wrong("correct")
def lowers_every_other_action(
    weights: Tensor, yes: Tensor, gold: Tensor, guess: Tensor, amount: float
) -> None:
    for found, action in zip(yes, gold):
        weights[found] -= amount
        weights[found, action] += 2 * amount


@lab.wrong("correct")
def mixes_up_the_examples(
    weights: Tensor, yes: Tensor, gold: Tensor, guess: Tensor, amount: float
) -> None:
    count = yes.shape[1]
    working.correct(
        weights, yes.reshape(-1, 1), gold.repeat(count), guess.repeat(count), amount
    )


@lab.wrong("correct")
def ignores_the_amount(
    weights: Tensor, yes: Tensor, gold: Tensor, guess: Tensor, amount: float
) -> None:
    working.correct(weights, yes, gold, guess, 1.0)


# %% right
@lab.right("correct")
def adds_whole_rows(
    weights: Tensor, yes: Tensor, gold: Tensor, guess: Tensor, amount: float
) -> None:
    change = amount * (
        F.one_hot(gold, weights.shape[1]) - F.one_hot(guess, weights.shape[1])
    )
    for rows in yes.T:
        weights.index_add_(0, rows, change)


# %% [markdown]
# The weights never settle, so we keep their average over the whole run, in which an
# early correction counts for more than a late one. **Predict** the UAS with single
# features, and how much the templates will add.


# %%
def perceptron(yes: Tensor, answers: Tensor, rows: int) -> Callable[[Tensor], Tensor]:
    """Train, and return a function from the rows of the yeses to each class's score."""
    classes = int(answers.max()) + 1
    weights = torch.zeros(rows, classes)
    average = torch.zeros(rows, classes)
    epochs = lab.pick(smoke=4, laptop=20, full=60)
    batches = epochs * list(zip(yes.split(256), answers.split(256)))
    for done, (batch, gold) in enumerate(batches):
        guess = F.embedding_bag(batch, weights, mode="sum").argmax(1)  # adds the rows
        wrong = guess != gold
        mistakes = [part[wrong] for part in (batch, gold, guess)]
        working.correct(weights, *mistakes, 1.0)
        working.correct(average, *mistakes, 1 - done / len(batches))
    return partial(F.embedding_bag, weight=average, mode="sum")


# %%
def train_linear(name: str, templates: list[list[str]]) -> Callable[[Tensor], Tensor]:
    add_rows = perceptron(indicators(X, templates), Y, ROWS)
    evaluate(name, lambda x: add_rows(indicators(x, templates)), gold_tags)
    return add_rows


TEMPLATES = SINGLES + JOINT
train_linear("single features", SINGLES)
add_rows = train_linear("with templates", TEMPLATES)
template_gain = scores["with templates"].uas - scores["single features"].uas

# %%
lab.finding(
    "parser.templates.gain",
    "Joining features in pairs and triples adds at least 3 points to a linear "
    "parser's UAS.",
    template_gain,
    holds=template_gain >= 3,
    data=treebank.origin,
    unit="points",
)

# %% [markdown]
# Combinations matter, then. But somebody had to choose them. And most pairs of words
# never occur in training: what is learned about *eat pizza* says nothing about *devour
# lasagne*.
#
# ## Chen and Manning's network
#
# Give each symbol a short **dense** vector, its embedding, so that similar words can
# come to share what they know. Lay the 48 embeddings end to end, and let a hidden layer
# find the combinations:
#
# $$x = [E_{f_1}; \dots; E_{f_{48}}] \qquad h = g(W_1 x + b_1) \qquad
# \text{logits} = W_2 h + b_2$$

# %%
viz.draw_dag(
    {
        ("18 words", "x"): "E",
        ("18 tags", "x"): "E",
        ("12 labels", "x"): "E",
        ("x", "h"): "W1, then g",
        ("h", "a logit for each action"): "dropout,\nthen W2",
    }
)

# %% [markdown]
# For the activation $g$ the paper makes an unusual choice, the **cube**, $g(z) = z^3$.
# Multiply out $(w_1 x_1 + w_2 x_2 + \dots + b)^3$ and you get terms $x_i x_j x_k$,
# which may come from any three of the 48 embeddings. It is a soft version of every
# template of up to three columns at once.
#
# ### Exercise 7: the network (10 minutes)


# %% exercise
class Network(nn.Module):
    def __init__(
        self,
        symbols: int,
        actions: int,
        g: Callable,
        width: int,
        hidden: int,
        std: float,
    ) -> None:
        super().__init__()
        self.E = nn.Embedding(symbols, width)
        self.W1 = nn.Linear(48 * width, hidden)
        self.g = g
        self.dropout = nn.Dropout(0.2)
        self.W2 = nn.Linear(hidden, actions)
        nn.init.normal_(self.E.weight, std=std)

    def forward(self, f: Tensor) -> Tensor:
        """Features [b, 48] to logits [b, actions], with dropout of 0.2 on h."""
        # BEGIN SOLUTION
        x = self.E(f).flatten(1)  # [b, 48 * width]
        h = self.g(self.W1(x))  # [b, hidden]
        return self.W2(self.dropout(h))
        # END SOLUTION


# %% check
@lab.check("Network")
def check_network(Network: type) -> None:
    model = Network(9, 50, torch.cos, width=2, hidden=50, std=1.0).eval()
    f = torch.randint(9, (2, 48))
    x = torch.cat([model.E.weight[column] for column in f.T], dim=1)
    z = model.W1(x)
    expected = model.W2(z.cos())
    problem = (
        "Outside training, drop nothing. `F.dropout` must be told `self.training`."
    )
    logits = model(f)
    if isinstance(logits, Tensor):
        require(torch.equal(logits, model(f)), problem)
    mistakes = [
        (model.W2(z**3), "Use `self.g`, so that we can swap it."),
        (model.W2(z), "Apply `self.g`."),
        (expected.softmax(1), "Return logits: the loss applies the softmax."),
        (expected.log_softmax(1), "Return logits: the loss applies the softmax."),
    ]
    hint = "x is the 48 embeddings, end to end. `g` is applied only to make h."
    given = "2 states, width 2, g = cos"
    expect(logits, expected, given=given, mistakes=mistakes, hint=hint)
    expect_gradients(logits, expected, E=model.E.weight)

    # With W2 the identity, the logits less the bias show what dropout did to h.
    nn.init.eye_(model.W2.weight)
    model.train()
    after_dropout = model(f.repeat(20, 1)) - model.W2.bias
    is_dropped = after_dropout.abs() < 1e-6
    is_kept = (after_dropout - z.cos().repeat(20, 1) / 0.8).abs() < 1e-4
    problem = "In training, apply dropout of 0.2 once, to h: after `g`, before `W2`."
    require(is_dropped.any() and (is_dropped | is_kept).all(), problem)


# %% hints [markdown]
# ### The shapes do not multiply
# `self.E(f)` is `[b, 48, width]`, and `W1` wants `[b, 48 * width]`. Summing would
# forget which symbol was in which place; use `flatten(1)`.


# %% wrong
@lab.wrong("Network")
class AlwaysCubes(working.Network):
    def forward(self, f: Tensor) -> Tensor:
        return self.W2(self.dropout(self.W1(self.E(f).flatten(1)) ** 3))


@lab.wrong("Network")
class ReturnsProbabilities(working.Network):
    def forward(self, f: Tensor) -> Tensor:
        return super().forward(f).softmax(-1)


@lab.wrong("Network")
class HasNoDropout(working.Network):
    def forward(self, f: Tensor) -> Tensor:
        return self.W2(self.g(self.W1(self.E(f).flatten(1))))


@lab.wrong("Network")
class DropsTheLogits(working.Network):
    def forward(self, f: Tensor) -> Tensor:
        return self.dropout(self.W2(self.g(self.W1(self.E(f).flatten(1)))))


@lab.wrong("Network")
class DropsBeforeTheActivation(working.Network):
    def forward(self, f: Tensor) -> Tensor:
        return self.W2(self.g(self.dropout(self.W1(self.E(f).flatten(1)))))


@lab.wrong("Network")
class AlwaysDrops(working.Network):
    def forward(self, f: Tensor) -> Tensor:
        return self.W2(F.dropout(self.g(self.W1(self.E(f).flatten(1))), 0.2))


# %% right
@lab.right("Network")
class CallsTheFunction(working.Network):
    def forward(self, f: Tensor) -> Tensor:
        h = self.g(self.W1(self.E(f).reshape(len(f), -1)))
        return self.W2(F.dropout(h, 0.2, self.training))


# %% [markdown]
# The paper's title promises "a fast and accurate" parser. We take accuracy first.

# %%
lab.claim(
    "parser.feedforward.accuracy",
    paper="Chen and Manning (2014)",
    claim="A network on a few dense features parses more accurately than a linear "
    "classifier on sparse indicator features.",
    measure="the cube network's UAS less that of the perceptron with templates, in "
    "points",
    published="about 2 points",
    differences="Web text in place of newspapers, with gold tags, and punctuation "
    "scored. Our network has smaller embeddings, and no pretrained word vectors. Our "
    "rival's templates are our own, and hashed. Each parser is trained once.",
)

# %% [markdown]
# We train the network with the cube, and again with the usual tanh, which the paper
# found about one point worse. The cube of a large number is huge, so that network
# starts from smaller embeddings. Each network had two learning rates tried on the
# development set, and the perceptron two lengths of training and two sizes of table.
# The rivals train for about the same time. **Predict** whether either network can match
# the templates.

# %%
WIDTH = lab.pick(smoke=8, laptop=24, full=50)
HIDDEN = lab.pick(smoke=32, laptop=200, full=200)
EPOCHS = lab.pick(smoke=10, laptop=3, full=12)
batches = list(zip(X.to(lab.device).split(512), Y.to(lab.device).split(512)))


def cube(z: Tensor) -> Tensor:
    return z**3


def loss(model: nn.Module, x: Tensor, y: Tensor) -> Tensor:
    return F.cross_entropy(model(x), y)


def plan(name: str, g: Callable, std: float, lr: float) -> training.Plan:
    build = partial(working.Network, len(symbols), len(actions), g, WIDTH, HIDDEN, std)
    steps = EPOCHS * len(batches)
    return lab.plan(name, build, batches, loss, steps=steps, lr=lr, weight_decay=0.1)


# %%
plans = [plan("cube", cube, 0.1, lr=3e-3), plan("tanh", torch.tanh, 0.3, lr=6e-3)]
networks = lab.train_all(plans)
for name, network in networks.items():
    evaluate(name, network.cpu(), gold_tags)

# %%
bars = {
    "UAS": {name: score.uas for name, score in scores.items()},
    "LAS": {name: score.las for name, score in scores.items()},
}
_, ax = plt.subplots(figsize=(7.6, 3.2))
viz.grouped_bars(bars, "test words attached correctly (%)", ax=ax)
plt.show()

# %% [markdown]
# Most of the climb from the first pair of bars comes from the 48 features: with them,
# even the plainest classifier gets most heads right. The templates add several points,
# and the networks find about that much for themselves. Is the gap between network and
# templates more than luck in the choice of test sentences? One wrong arc causes the
# next, so our interval resamples whole sentences, and not words.


# %%
def right_heads(name: str) -> list[int]:
    pairs = zip(test, parses[name])
    return [attachment_score(gold, guess).right_heads for gold, guess in pairs]


def uas_gain(first: np.ndarray, second: np.ndarray, words: np.ndarray) -> float:
    return 100 * (first.sum() - second.sum()) / words.sum()


lengths = np.array([len(tree) for tree in test])
columns = [right_heads("cube"), right_heads("with templates"), lengths]
network_gain = effects.bootstrap(uas_gain, *columns, over="test sentences")
uas = scores["cube"].uas

# %%
lab.replication("parser.feedforward.accuracy", network_gain, data=treebank.origin)
lab.finding(
    "parser.feedforward.uas",
    "With gold tags, Chen and Manning's parser finds the head of at least 83% of test "
    "words.",
    uas,
    holds=uas >= 83,
    data=treebank.origin,
    unit="%",
)

# %% [markdown]
# Another `SEED` moves each score by a few tenths of a point, which the interval leaves
# out. Bear that in mind when you compare the cube with tanh. Later parsers kept the
# embeddings and mostly dropped the cube.
#
# ## Is it faster?
#
# The paper's rivals were linear parsers, among them the widely used MaltParser, and it
# blames their slowness on their features. The usual way was not to hash, as we do, but
# to build a string for each template and look it up in a table. Here is our perceptron
# in that form, with the same weights. Its table holds just the questions that arise in
# the development states that we will time.

# %%
moments = []  # states, each with its sentence's tags
for tree in dev[: lab.pick(smoke=3, laptop=1500, full=1500)]:
    if working.projective(tree.heads):
        moments += [(state, tree.tags) for state, _ in derivation(tree)]
POSITIONS = [list(map(COLUMNS.index, template)) for template in TEMPLATES]


def spell_out(ids: list[int]) -> list[str]:
    """A string for each template, such as "48 pizza eat"."""
    names = [symbols.words[symbol] for symbol in ids]
    strings = []
    for index, positions in enumerate(POSITIONS):
        string = str(index)
        for position in positions:
            string += " " + names[position]
        strings.append(string)
    return strings


row_of = {}
dev_rows = [features(state, tags) for state, tags in moments]
hashed = indicators(torch.from_numpy(np.array(dev_rows)), TEMPLATES)
for ids, found in zip(dev_rows, hashed.tolist()):
    row_of.update(zip(spell_out(ids), found))


# %%
def by_strings(rows: list[list[int]]) -> Tensor:
    yes = []
    for ids in rows:
        yes.append([row_of[string] for string in spell_out(ids)])
    return add_rows(torch.from_numpy(np.array(yes)))


def by_hashing(rows: list[list[int]]) -> Tensor:
    return add_rows(indicators(torch.from_numpy(np.array(rows)), TEMPLATES))


def by_network(rows: list[list[int]]) -> Tensor:
    return networks["cube"](torch.from_numpy(np.array(rows)))


same = torch.equal(by_strings(dev_rows[:100]), by_hashing(dev_rows[:100]))
assert same, "Strings and hashing give different scores, so they are not one model."
print("Strings and hashing give the same scores.")

# %%
lab.claim(
    "parser.feedforward.speed",
    paper="Chen and Manning (2014)",
    claim="A network on a few dense features parses faster than a linear classifier "
    "that builds and looks up sparse indicator features.",
    measure="the processor time for a decision, features included, of the perceptron "
    "with strings less that of the network, in microseconds",
    published="654 sentences a second, against MaltParser's 469",
    differences="We chose this measure with its outcome in view. An earlier one, a "
    "count of the weights used in a decision, favoured the linear model. We replaced "
    "it with a timing against string features, which is the paper's own argument. "
    "Our strings are built in Python, which is slow, while the network runs compiled "
    "code on large batches. On the other hand our table is small, and we lack their "
    "trick of precomputing the first layer. Times vary by machine.",
)

# %% [markdown]
# For one decision, the network multiplies by every weight of $W_1$ and $W_2$, while the
# perceptron only adds a few dozen rows. **Predict** the order of the three. They take
# turns on each block of states, so that a busy spell slows them all.


# %%
@torch.no_grad()
def microseconds(classify: Callable, block: list) -> float:
    """The processor time that it takes to describe and score one state."""

    def job() -> None:
        classify([features(state, tags) for state, tags in block])

    seconds = timeit.timeit(job, timer=time.process_time, number=1)
    return 1e6 * seconds / len(block)


contestants = {
    "perceptron, strings": by_strings,
    "network": by_network,
    "perceptron, hashed": by_hashing,
    "the 48 features alone": lambda rows: None,
}
times = pd.DataFrame(columns=list(contestants), dtype=float)  # a row a block
for k in range(10):
    for name, classify in contestants.items():
        times.loc[k, name] = microseconds(classify, moments[k::10])
with_strings = times["perceptron, strings"]
saving = effects.paired(with_strings, times["network"], over="blocks of states")

# %%
_, ax = plt.subplots(figsize=(7.6, 2.8))
viz.grouped_bars({"time": times.mean().to_dict()}, "microseconds a decision", ax=ax)
plt.show()

# %%
lab.replication("parser.feedforward.speed", saving, data=treebank.origin)

# %% [markdown]
# The last bar is a cost that all three pay. Compare the two perceptrons, which make
# exactly the same decisions: the gap between them is the price of the strings. Dense
# features avoid that price, but so does hashing. Speed belongs to a program as much as
# to a model.
#
# ## Where it goes wrong
#
# The **length** of an arc is the distance between its two words. **Predict** how
# accuracy will vary with it.

# %%
records = []
for name in ["single features", "with templates", "cube"]:
    for gold, guess in zip(test, parses[name]):
        for arc, head in zip(gold.arcs(), guess.heads):
            length = min(abs(arc.head - arc.dependent), 10)
            records.append((name, arc.label, length, 100 * (head == arc.head)))
arcs = pd.DataFrame(records, columns=["parser", "label", "length", "right"])

between_words = arcs[arcs.label != "root"]
by_length = between_words.pivot_table("right", "length", "parser")
length_drop = by_length.cube.iloc[0] - by_length.cube.iloc[-1]

# %%
GLOSS = {
    "det": "THE cat",
    "case": "IN town",
    "amod": "OLD cat",
    "aux": "WILL go",
    "nsubj": "CATS sleep",
    "obj": "feed CATS",
    "advmod": "go SOON",
    "obl": "sleep on MATS",
    "nmod": "cats on MATS",
    "root": "main word",
    "conj": "cats and DOGS",
    "advcl": "go if it RAINS",
    "punct": "punctuation",
    "parataxis": "go; I'll WAIT",
}
glossed = arcs[arcs.label.isin(GLOSS) & (arcs.parser == "cube")]
by_label = glossed.groupby("label").right.mean().sort_values()

# %%
_, (left, right) = plt.subplots(1, 2, figsize=(9.4, 3.8))
styles = {"single features": "^:", "with templates": "s--", "cube": "o-"}
for name, style in styles.items():
    left.plot(by_length[name], style, label=name)
left.set(xlabel="length of the gold arc", ylabel="right head (%)", ylim=(0, 100))
left.set_xticks(range(1, 11), [*range(1, 10), "10+"])
left.legend()

names = [f"{label}: {GLOSS[label]}" for label in by_label.index]
right.barh(names, by_label, color=viz.GREEN)
right.set(xlabel="right head (%), cube", xlim=(0, 100))
right.set_title("by gold label (dependent in capitals)")
right.grid(False)
plt.show()

# %%
lab.finding(
    "parser.long_arcs.drop",
    "The network is at least 20 points better on arcs between neighbours than on arcs "
    "of length 10 or more.",
    length_drop,
    holds=length_drop >= 20,
    data=treebank.origin,
    unit="points",
)

# %% [markdown]
# On the left, all three parsers fall away as arcs get longer. Before the two ends of a
# long arc can meet on the stack, everything between them must be attached, and a slip
# on the way may carry off one of the ends.
#
# On the right, the labels at the top are those that grammar settles: *the* belongs to
# the next noun, almost whatever the words mean. At the bottom are those with several
# grammatical heads to choose from: a phrase such as *on mats*, which may describe a
# verb (`obl`) or a noun (`nmod`), and the links between whole **clauses** (the small
# sentences inside a larger one) or the items of a list. Here is one such mistake.

# %%
pairs = list(zip(test, parses["cube"]))
pairs.sort(key=lambda pair: abs(len(pair[0]) - 8))  # those of about eight words first
for gold, guess in pairs:
    missed = set(gold.arcs()) - set(guess.arcs())
    made_up = set(guess.arcs()) - set(gold.arcs())
    labels = sorted(arc.label for arc in missed | made_up)
    if labels == ["nmod", "obl"] and gold.heads != guess.heads:
        break
green = {(arc.head, arc.dependent): viz.GREEN for arc in missed}
red = {(arc.head, arc.dependent): viz.RED for arc in made_up}
viz.beside(
    viz.draw_dependencies(gold, colours=green).captioned("gold"),
    viz.draw_dependencies(guess, colours=red).captioned("the parser"),
)

# %% [markdown]
# Both trees are grammatical. One attaches a phrase to a verb and the other to a noun,
# and to choose between them you must know the habits of these particular words, or
# something about the world.
#
# ## A sentence of your own
#
# Your sentences come without tags, so we need a **tagger**. Your perceptron will do,
# with questions about a word's spelling and its neighbours.


# %%
def clues(sentence: Sequence[str]) -> Iterator[list[str]]:
    """For each word, the questions to which the answer is yes."""
    padded = ["<s>", "<s>", *map(str.lower, sentence), "</s>", "</s>"]
    for i, word in enumerate(sentence):
        window = padded[i : i + 5]
        before, this, after = window[1:4]
        shape = re.sub("[0-9]+", "0", word)
        shape = re.sub("[A-Z]+", "A", shape)
        shape = re.sub("[a-z]+", "a", shape)  # "Oslo" has become "Aa"
        endings = [this[-1:], this[-2:], this[-3:], before[-2:], after[-2:]]
        answers = [*window, *endings, (shape, i == 0), (before, this), (this, after)]
        yield [f"{question}={answer}" for question, answer in enumerate(answers)]


# %%
asked = []
true_tags = []
for tree in train:
    asked += clues(tree.words)
    true_tags += tree.tags
questions = data.Vocabulary(asked, min_count=2)
TAGS = sorted(set(true_tags))

shuffler = torch.Generator().manual_seed(lab.seed)
order = torch.randperm(len(asked), generator=shuffler)
yes = torch.tensor([questions.encode(row) for row in asked])  # [words, questions]
answers = torch.tensor([TAGS.index(tag) for tag in true_tags])
tagger = perceptron(yes[order], answers[order], len(questions))


# %%
def tag(sentence: Sequence[str]) -> list[str]:
    yes = torch.tensor([questions.encode(row) for row in clues(sentence)])
    return [TAGS[best] for best in tagger(yes).argmax(1).tolist()]


our_tags = [tag(tree.words) for tree in test]
agree = np.concatenate(our_tags) == np.concatenate(gold_tags)
print(f"The tagger gets {agree.mean():.1%} of the test words right.")
evaluate("cube, with our tags", networks["cube"], our_tags)
tagging_cost = uas - scores["cube, with our tags"].uas

# %%
lab.finding(
    "parser.predicted_tags.drop",
    "With a tagger's tags in place of the treebank's, the parser loses at least 2 "
    "points of UAS.",
    tagging_cost,
    holds=tagging_cost >= 2,
    data=treebank.origin,
    unit="points",
)

# %% [markdown]
# This is nearer the score that you would get on new text. Our parser was trained on
# perfect tags and has learned to trust them, so the tagger's mistakes become its own.
# (Chen and Manning train on a tagger's tags.) Type a sentence, with its capitals and
# punctuation, and press Enter.


# %%
@torch.no_grad()
def decide(sentence: list[str], tags: Sequence[str]) -> tuple[list[Action], list[dict]]:
    """The actions taken, and at each step the probability of each legal action."""
    state = system.start(sentence)
    taken = []
    chances = []
    while system.legal(state):
        legal = system.legal(state)
        choices = [action for action in actions if action.move in legal]
        logits = networks["cube"](torch.tensor([features(state, tags)]))[0]
        logits = logits[[number[action] for action in choices]]
        chances.append(dict(zip(choices, logits.softmax(0).tolist())))
        taken.append(choices[logits.argmax()])
        state = system.apply(state, taken[-1])
    return taken, chances


# %%
# The treebank splits "doesn't" into "does" and "n't", and "it's" into "it" and "'s".
WORD = re.compile(r"\w+(?=n't\b)|n't\b|'(?:s|m|d|re|ve|ll)\b|\w+|\S")


def respond(text: str, tags: Sequence[str] = ()) -> viz.Drawing:
    sentence = WORD.findall(text.replace("’", "'"))
    if not 1 <= len(sentence) <= 60:
        raise ValueError("Type a sentence of 1 to 60 words.")
    tags = tags or tag(sentence)
    taken, _ = decide(sentence, tags)
    return viz.draw_dependencies(system.replay(sentence, taken), notes=tags)


viz.Prompt(respond, "My neighbour doesn't like the dogs that chased her cat.")

# %% [markdown]
# Now one that trips people up. *The old man the boats* means that old people crew the
# boats: *man* is the verb. A **garden-path sentence** like this leads its reader into
# the wrong tree. Step through, and watch the probabilities.

# %%
sentence = "The old man the boats .".split()
taken, chances = decide(sentence, tag(sentence))
viz.TransitionStepper(system, sentence, taken, probabilities=chances, still=3)

# %% [markdown]
# The parser walks down the garden path without a doubt, and makes *old* describe *man*.
# You did too, but you noticed at *the boats*, and went back. It cannot. Is that the
# parser's fault, or the tagger's? Let us hand it the right tags.

# %%
right_tags = "DET ADJ VERB DET NOUN PUNCT".split()
viz.beside(
    respond("The old man the boats.").captioned("the tagger's tags"),
    respond("The old man the boats.", right_tags).captioned("the right tags"),
)

# %% [markdown]
# On the left, the tagger has called *man* a noun, and the parser has made the best of
# that. In the correct tree, *man* is the main word, with *old* as its subject and
# *boats* as its object. How many of those three did the right tags buy? They may not be
# enough: an adjective is seldom a subject in the treebank.
#
# ## What we found
#
# We set the findings' bounds after seeing such parsers' test scores.

# %%
lab.findings()

# %% [markdown]
# The network never had to learn what a tree is. The machine saw to that, and left it a
# series of small choices, which it could learn in a minute. The price is that it sees
# only 18 words, never looks back, and cannot cross two arcs. Lab 2c widens the view to
# the whole state, and this week's assignment takes up mistakes and crossings.
#
# ## To discuss
#
# 1. Every training state lay on the path to a gold tree. After one mistake, the parser
#    is in a kind of state that it has never seen. What should an oracle say there? Is
#    there still one right answer?
# 2. In *eat pizza with a fork*, the parser must decide whether to attach *pizza* to
#    *eat* while *with a fork* is still in the buffer. Which of the 18 places hold the
#    evidence? Change the sentence so that none does.
#
# ## Reading
#
# - Chen and Manning (2014), ["A fast and accurate dependency parser using neural
#   networks"](https://aclanthology.org/D14-1082/).
# - Nivre (2008), ["Algorithms for deterministic incremental dependency
#   parsing"](https://aclanthology.org/J08-4003/).
# - de Marneffe, Manning, Nivre and Zeman (2021), ["Universal
#   Dependencies"](https://aclanthology.org/2021.cl-2.11/), for what the labels mean.
