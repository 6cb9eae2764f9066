# %% [markdown]
# # 12b. Language models that write programs
#
# *What is the elevation of the highest point in the state with the most rivers?* A
# language model will answer at once, whether or not it knows. Lab 2e's database of
# American geography, the **geobase**, does know, but it cannot read English. Can we get
# the one to write a query for the other, without training anything?
#
# You will choose examples for a small model's prompt, and build a recognizer that stops
# the model from writing anything ungrammatical. Then you will give a model an
# interpreter to do its arithmetic. Allow two hours, and a download of 1 GB. This last
# core lab serves the course's third question, *which tools help?*, with a new tool:
# leave the network as it is, and put the symbols around it.

# %% setup
from nslab.lab import Lab

lab = Lab.from_command_line()
working = lab.working

# %%
import ast
import math
import operator
import random
import re
import textwrap
import warnings
from collections import Counter
from collections.abc import Callable, Iterable
from functools import cache

import matplotlib.pyplot as plt
import pandas as pd
from torch import Tensor

from nslab import data, models, symbolic, viz
from nslab.data.word_problems import sample_word_problems
from nslab.errors import InputError
from nslab.lab import effects, expect, require
from nslab.structures import Tree
from nslab.symbolic import funql
from nslab.symbolic.funql import Grammar

# %%
# The sizes of SmolLM2 that write the queries, and that solve the word problems.
# We have not run the largest, which is a download of over 3 GB.
SIZES = lab.pick(smoke=["135M"] * 2, laptop=["135M", "360M"], full=["1.7B"] * 2)
geo = data.load_geoquery(lab.data)


@cache
def load(size: str) -> models.Writer:
    name = f"HuggingFaceTB/SmolLM2-{size}"
    otherwise = "a stand-in that only copies from its prompt takes its place"
    pretrained = models.load_pretrained(
        name, "causal", lab.data, device=lab.device, otherwise=otherwise
    )
    if pretrained is None:
        return models.TinyWriter(f"{' '.join(q.words)} {q.form}" for q in geo.train)
    return models.PretrainedWriter(pretrained)


lm = load(SIZES[0])

# %%
PUZZLE = (
    "what is the elevation of the highest point in the state with the most rivers ?"
)
LIMIT = lab.pick(smoke=4, laptop=48, full=96)  # the most tokens that a reply may have
(reply,) = lm.write([f"Q: {PUZZLE}\nA:"], limit=LIMIT)
print(textwrap.fill(f"{lm.title} says:{reply}", width=80))

# %% [markdown]
# A model this small may not even manage a number. A larger one would, and you could not
# check it, short of knowing the answer. (Offline, the country is invented, the model is
# a stand-in that copies from its prompt, and our remarks on the results do not apply.)
#
# ## A language for questions
#
# A **logical form** spells out what a question means. Lab 2e's forms were Prolog, full
# of variables to keep track of. Today's are in a dialect of **FunQL** (Kate, Wong and
# Mooney 2005), which has none. An expression stands for a set, and `all` is everything
# in the geobase. A function makes one set from another: `in(...)` is whatever lies in
# those places, and `capital(...)` keeps the capitals among them. Here is an easier
# question than ours, *how many people live in the capital of the smallest state?* Read
# its tree from the bottom up.


# %%
def execute(form: str) -> frozenset | None:
    """The form's answer on the geobase, or None if it does not run."""
    try:
        return geo.geobase.execute(funql.to_prolog(form))
    except InputError:
        return None


def spoken(answer: frozenset | None) -> str:
    if answer is None:
        return "does not run"
    names = sorted(str(getattr(thing, "args", [thing])[0]) for thing in answer)
    if len(names) > 3:
        return f"{names[0]}, {names[1]} and {len(names) - 2} more"
    return ", ".join(names) or "nothing"


# %%
form = "all"
tree = "all"
for function in ["state", "smallest", "in", "capital", "population"]:
    form = f"{function}({form})"
    tree = Tree(f"{function}: {spoken(execute(form))}", [tree])
viz.draw_tree(tree).captioned(form)

# %% [markdown]
# Each node shows its set. Here the answer can be checked, step by step, down to the
# facts. (The geobase counts the District of Columbia as a state.) All that we lack is
# someone to write the form, and this is the plan:

# %%
viz.draw_dag(
    {
        ("question", "prompt"): "add similar\nexamples",
        ("prompt", "scores"): "language\nmodel",
        ("scores", "form"): "best allowed\ntoken, repeated",
        ("grammar", "form"): "mask",
        ("form", "answer"): "geobase",
    }
)

# %% [markdown]
# ## Choosing the examples
#
# The model has never been taught our dialect. But it continues patterns, so we put a
# few questions with their forms in front of ours. This is **few-shot prompting**. The
# examples come from the training set of GeoQuery, lab 2e's questions, less a few whose
# Prolog we cannot translate.
#
# The best examples ask the same thing about another place. So, as in lab 2e, we replace
# each name by its kind before comparing questions.

# %%
pool = []  # of (question, form)
for item in geo.train:
    form = funql.from_prolog(item.form)
    if form is not None:
        pool.append((" ".join(item.words), form))

names = funql.names_in(geo.geobase)
# The geobase lists "ohio river" as a low point, but a question means the river Ohio.
findable = [name for name in names if not name.endswith(" river")]
longest_first = sorted(findable, key=len, reverse=True)
NAME = re.compile(rf"\b(?:{'|'.join(map(re.escape, longest_first))})\b")


# %%
def kinds_of(name: re.Match) -> str:
    kinds = {kind for kind, _ in names[name[0]]}
    return "/".join(sorted(kinds))


def words_of(question: str) -> set[str]:
    return set(NAME.sub(kinds_of, question).split())


pool_words = [words_of(question) for question, _ in pool]
print(f"{len(pool)} of {len(geo.train)} examples, such as", *pool[0], sep="\n  ")
print("whose words are", *sorted(pool_words[0]))

# %% [markdown]
# Sharing *the* says little, and sharing *density* a lot. If a word $w$ is in $n_w$ of
# the $N$ examples, we give it a weight that grows with its rarity. Two sets of words
# are then as similar as the share of their weight that they have in common:
#
# $$\text{weight}(w) = \log \frac{N + 1}{n_w + 1} \qquad
# \text{similarity}(A, B) = \frac{\sum_{w \in A \cap B} \text{weight}(w)}
# {\sum_{w \in A \cup B} \text{weight}(w)}$$
#
# ### Exercise 1: retrieval (10 minutes)
#
# Return the indices in `examples` of the `k` that are most similar to `words`, the best
# first. Among equals, the earlier comes first. You may assume that no denominator is 0.


# %% exercise
def nearest(words: set[str], examples: list[set[str]], k: int) -> list[int]:
    """The indices of the k most similar examples, in order."""
    # BEGIN SOLUTION
    n = Counter()
    for example in examples:
        n.update(example)

    def total_weight(some: set[str]) -> float:
        # Unlike sum, fsum does not depend on the order of a set.
        return math.fsum(math.log((len(examples) + 1) / (n[w] + 1)) for w in some)

    def similarity(i: int) -> float:
        return total_weight(words & examples[i]) / total_weight(words | examples[i])

    return sorted(range(len(examples)), key=similarity, reverse=True)[:k]
    # END SOLUTION


# %% check
@lab.check("nearest")
def check_nearest(nearest: Callable) -> None:
    for question, written, k, expected, advice in [
        ("a", "b, a, c", 1, [1], "Return indices, the most similar first."),
        ("a", "b, a, c, a", 3, [1, 3, 0], "Among equals, the earlier comes first."),
        ("a", "a b c, a, d", 2, [1, 0], "Divide by the weight of the union."),
        ("a b", "a, b, a c, a d", 2, [1, 0], "A rare word weighs more."),
        ("a z", "b, a", 5, [1, 0], "A word may be new, and k may be too large."),
        ("a b", "a, a b c, d, a e", 2, [1, 0], "The union has both sets' words."),
        ("a b c", "a, b c, b d, c d, d", 2, [1, 0], "Add up the shared weights."),
        ("a b c", "b c, a, b c d, b c e", 1, [1], "A rare word weighs more."),
        ("a b", "b c e, a, a c d", 1, [0], "Add 1 to N, and 1 to each count."),
        ("a b c", "b c d, b c e, c d", 1, [0], "Add 1 to N, and 1 to each count."),
    ]:
        words = set(question.split())
        examples = [set(example.split()) for example in written.split(",")]
        given = {"words": words, "examples": examples, "k": k}
        expect(nearest(words, examples, k), expected, given=given, hint=advice)


# %% hints [markdown]
# ### I don't know where to start
# Count $n_w$ once, with a `Counter`. Then write a function for the total weight of a
# set, and use it on `words & example` and `words | example`.
# ### My ties come out backwards
# `sorted(..., reverse=True)` keeps equals in order. Reversing afterwards does not.


# %% wrong
@lab.wrong("nearest")
def weighs_all_words_alike(words: set, examples: list, k: int) -> list[int]:
    shares = [len(words & other) / len(words | other) for other in examples]
    return sorted(range(len(examples)), key=lambda i: -shares[i])[:k]


@lab.wrong("nearest")
def ignores_the_other_words(words: set, examples: list, k: int) -> list[int]:
    return working.nearest(words, [other & words for other in examples], k)


@lab.wrong("nearest")
def prefers_the_later(words: set, examples: list, k: int) -> list[int]:
    return [len(examples) - 1 - i for i in working.nearest(words, examples[::-1], k)]


# %%
SHOTS = lab.pick(smoke=1, laptop=8, full=20)


@cache
def examples_for(question: str) -> list[tuple[str, str]]:
    return [pool[i] for i in working.nearest(words_of(question), pool_words, SHOTS)]


def prompt_for(question: str) -> str:
    """The most similar example comes last, next to the question."""
    shots = [f"Q: {asked}\nA: {form}\n" for asked, form in examples_for(question)]
    return "".join(reversed(shots)) + f"Q: {question}\nA:"


(free_form,) = lm.write([prompt_for(PUZZLE)], limit=LIMIT)
print(prompt_for(PUZZLE) + free_form)
print("The geobase:", spoken(execute(free_form)))

# %% [markdown]
# The model wrote the form after the last `A:`, taking the likeliest token at each step.
# It has the idea. But count its brackets (we picked the question to show this slip). A
# form that is nearly right is worth nothing to the geobase. We could sample another and
# hope, but it is better to make such slips impossible.
#
# ## A recognizer that reads a character at a time
#
# A **recognizer** is a program that says whether a grammar can write a text. We read
# our grammar off the examples. Its **nonterminals**, the symbols that rules expand, are
# types of thing, such as `State` and `River`. Its **terminals** are pieces of text. The
# types rule out nonsense like the population of a river, and the names come from the
# geobase.

# %%
rules = funql.read_off_rules(form for _, form in pool)
grammar = funql.with_names(rules, names)
print(f"{sum(map(len, rules.values()))} rules, besides those for names. For example:")
for right in grammar["River"][-8:-2]:
    print("  River →", *right)

# %% [markdown]
# Week 9's parsers were given a whole sentence. A recognizer only says whether a
# text fits the grammar, and ours must also know, part of the way through, *what may
# come next*. So we keep a **stack** of the symbols that are still owed, with its top on
# the left. A nonterminal on top is replaced by the right side of one of its rules. A
# terminal on top is crossed off, a character at a time. We cannot know which rule is
# meant, so we try them all, and our **state** is a set of stacks.
#
# Here it is by hand, for a grammar with three rules: S → `all`, S → `in(` S `)` and
# S → `is(` S `)`. The nonterminal is orange.

# %%
viz.draw_rows(
    [
        ("at the start", ["S"]),
        ("expand S", ["all"], ["in(", "S", ")"], ["is(", "S", ")"]),
        ("read i", "", ["n(", "S", ")"], ["s(", "S", ")"]),
        ("read n", "", ["(", "S", ")"]),
        ("read (", "", ["S", ")"]),
    ],
    {"S": viz.ORANGE},
    header=["", "the stacks"],
)

# %% [markdown]
# After `i`, two stacks are alive, and the next character must be `n` or `s`. In the
# last row we owe an `S` again, with a bracket waiting under it. That is how the stack
# counts brackets to any depth, which none of lab 5b's finite automata could do.
#
# ### Exercise 2: expand a stack (10 minutes)
#
# A stack is a tuple of symbols, and a symbol is a nonterminal if it is a key of
# `grammar`. Its value there is a list of its rules' right sides, each a tuple of
# symbols. Expand the top until it is a terminal, in every possible way. An empty stack
# stays as it is. No rule leads back to its own nonterminal without a terminal coming
# first, so this always ends.

# %%
Stack = tuple[str, ...]
State = set[Stack]


# %% exercise
def expand(stack: Stack, grammar: Grammar) -> State:
    """Every stack that this one can become, with no nonterminal on top."""
    # BEGIN SOLUTION
    if not stack or stack[0] not in grammar:
        return {stack}
    stacks = set()
    for right in grammar[stack[0]]:
        stacks |= expand(right + stack[1:], grammar)
    return stacks
    # END SOLUTION


# %% check
@lab.check("expand")
def check_expand(expand: Callable) -> None:
    grammar = {"A": [("x",), ("y", "A")], "B": [("A", "z")], "C": [("B", "w")]}
    for stack, expected, advice in [
        ("x", ["x"], "With a terminal on top, return a set of just that stack."),
        ("", [""], "An empty stack stays as it is."),
        ("A", ["x", "y A"], "Use every rule."),
        ("x A", ["x A"], "Expand only the top, which is the first symbol."),
        ("A w B", ["x w B", "y A w B"], "Keep what lay under the top."),
        ("C", ["x z w", "y A z w"], "A rule may put another nonterminal on top."),
    ]:
        stack = tuple(stack.split())
        stacks = {tuple(symbols.split()) for symbols in expected}
        given = {"stack": stack, "grammar": grammar}
        expect(expand(stack, grammar), stacks, given=given, hint=advice)


# %% hints [markdown]
# ### A nonterminal is still on top
# Call `expand` again on `right + stack[1:]`, and take the union of the results.
# ### I get a set of strings
# `set(stack)` is the set of its symbols. You want `{stack}`.


# %% wrong
@lab.wrong("expand")
def expands_once(stack: Stack, grammar: Grammar) -> State:
    if not stack or stack[0] not in grammar:
        return {stack}
    return {right + stack[1:] for right in grammar[stack[0]]}


@lab.wrong("expand")
def forgets_the_rest(stack: Stack, grammar: Grammar) -> State:
    is_ready = not stack or stack[0] not in grammar
    return {stack} if is_ready else working.expand(stack[:1], grammar)


# %% [markdown]
# ### Exercise 3: what may come next? (15 minutes)
#
# Map each character that may come next to the state after reading it. Use
# `working.expand` first. Then take one character off the terminal on top, and drop that
# terminal if nothing is left of it. Do not expand the stacks that result.


# %% exercise
def moves(state: State, grammar: Grammar) -> dict[str, State]:
    """For each character that some stack can read, the stacks after reading it."""
    # BEGIN SOLUTION
    expanded = set()
    for stack in state:
        expanded |= working.expand(stack, grammar)
    after = {}
    for stack in expanded - {()}:
        character = stack[0][0]
        remainder = stack[0][1:]
        rest = (remainder, *stack[1:]) if remainder else stack[1:]
        after.setdefault(character, set()).add(rest)
    return after
    # END SOLUTION


# %% check
@lab.check("moves")
def check_moves(moves: Callable) -> None:
    grammar = {"A": [("xy",), ("xz", "A"), ("w",)]}
    from_a = {"x": {("y",), ("z", "A")}, "w": {()}}
    for state, expected, advice in [
        ({("abc",)}, {"a": {("bc",)}}, "Take one character off the terminal."),
        ({("a", "b")}, {"a": {("b",)}}, "Drop a terminal that is used up."),
        ({("a",)}, {"a": {()}}, "Keep the empty stack: it says that we have finished."),
        ({(), ("a",)}, {"a": {()}}, "An empty stack reads nothing."),
        ({("ab",), ("ac",)}, {"a": {("b",), ("c",)}}, "Keep every stack that fits."),
        ({("A",)}, from_a, "Expand each stack first."),
        ({("a", "A")}, {"a": {("A",)}}, "Do not expand the stacks that result."),
        (set(), {}, "With no stacks there are no moves."),
    ]:
        given = {"state": set(state), "grammar": grammar}
        expect(moves(state, grammar), expected, given=given, hint=advice)
        require(state == given["state"], "Do not change the state that you are given.")


# %% hints [markdown]
# ### I get an IndexError
# Skip an empty stack, and never leave the empty string on top of one.
# ### Some stacks go missing
# Several stacks may read the same character. `after.setdefault(character, set())` gives
# you the set to add to.


# %% wrong
@lab.wrong("moves")
def keeps_one_stack(state: State, grammar: Grammar) -> dict[str, State]:
    return {c: {min(after)} for c, after in working.moves(state, grammar).items()}


@lab.wrong("moves")
def does_not_expand(state: State, grammar: Grammar) -> dict[str, State]:
    return working.moves(state, {})


@lab.wrong("moves")
def loses_the_empty_stack(state: State, grammar: Grammar) -> dict[str, State]:
    return {c: after - {()} for c, after in working.moves(state, grammar).items()}


# %% [markdown]
# A reply is a space, a form and a line break. It is **well formed** if reading it
# leaves an empty stack, which means that nothing more is owed.


# %%
def state_after(text: str) -> State:
    state = {(" ", "Form", "\n")}
    for character in text:
        state = working.moves(state, grammar).get(character, set())
    return state


def is_well_formed(reply: str) -> bool:
    return () in state_after(reply)


for text in [" len(", " len(river(all)", " len(s", " len(state("]:
    characters = sorted(working.moves(state_after(text), grammar))
    print(f"after{text:16}", " ".join(characters) or "nothing")

# %% [markdown]
# Only a river has a length. `len(s` may still become `len(shortest(`, but `len(state(`
# is dead, and we know so before the form is finished.
#
# ## From characters to tokens
#
# The model does not write characters, or terminals. It writes the byte-pair **tokens**
# of lab 3a, which were chosen with no thought for our grammar.

# %%
terminals = [" ", "count(", "river(", "in(", "stateid(", "'texas'", *"))))"]
pieces = [lm.tokens[token] for token in lm.encode("".join(terminals))]
rows = []
for title, parts in [("terminals", terminals), ("tokens", pieces)]:
    rows.append((title, [part.replace(" ", "·") for part in parts]))
viz.draw_rows(rows)

# %% [markdown]
# One terminal is spread over several tokens, and one token runs through several
# terminals. (The dot is a space.) So we allow a token if the recognizer can read *all
# its characters*, wherever that leaves it. The set of such tokens is the **mask**.
#
# Trying some 49,000 tokens at every step would be slow. Instead let the grammar
# propose: grow a text by each of its `moves`, and give up on any text with which no
# token begins.
#
# ### Exercise 4: the token mask (15 minutes)
#
# `beginnings` holds every non-empty beginning of every token, the whole token included.
# Look texts up in it and in `tokens`, but do not loop over either.


# %% exercise
def allowed_tokens(
    state: State, grammar: Grammar, tokens: set[str], beginnings: set[str]
) -> set[str]:
    """The tokens that the recognizer can read to their end, from this state."""
    # BEGIN SOLUTION
    allowed = set()
    pending = [("", state)]
    while pending:
        text, reached = pending.pop()
        if text in tokens:
            allowed.add(text)
        for character, after in working.moves(reached, grammar).items():
            if text + character in beginnings:
                pending.append((text + character, after))
    return allowed
    # END SOLUTION


# %% check
@lab.check("allowed_tokens")
def check_allowed_tokens(allowed_tokens: Callable) -> None:
    class ForLookingUp(set):
        loops = 0

        def __iter__(self) -> Iterable[str]:
            ForLookingUp.loops += 1
            return super().__iter__()

    grammar = {"S": [("all",), ("in(", "S", ")")]}
    for stack, written, expected, advice in [
        (("S",), "a i x", "a i", "A token may stop inside a terminal."),
        (("S",), "a al all", "a al all", "Go on past a token, to the longer ones."),
        (("S",), "all", "all", "The beginning of a token need not be a token."),
        (("S",), "in it ale", "in", "Every character must fit, not only the first."),
        (("(", "S", ")"), "(a (in( ()", "(a (in(", "A token may cross terminals."),
        ((")", ")"), ") )) )))", ") ))", "A token may not run past the end."),
        ((), "a )", "", "Nothing may follow the end."),
    ]:
        tokens = written.split()
        beginnings = ForLookingUp()
        for token in tokens:
            beginnings.update(token[: i + 1] for i in range(len(token)))
        allowed = allowed_tokens({stack}, grammar, ForLookingUp(tokens), beginnings)
        given = {"state": {stack}, "grammar": grammar, "tokens": tokens}
        advice_on_speed = "Do not loop over the vocabulary: the real one is too big."
        require(not ForLookingUp.loops, advice_on_speed)
        expect(allowed, set(expected.split()), given=given, hint=advice)


# %% hints [markdown]
# ### I don't know where to start
# Keep a list of (text, state) pairs to explore, starting with `("", state)`. Take one,
# note its text if that is a token, and add a pair for each of its `working.moves`.
# ### It never finishes
# The grammar has endless texts. Add a pair only if its text is in `beginnings`.


# %% wrong
@lab.wrong("allowed_tokens")
def allows_beginnings(state: State, grammar: Grammar, _: set, beginnings: set) -> set:
    return working.allowed_tokens(state, grammar, beginnings, beginnings)


@lab.wrong("allowed_tokens")
def grows_only_tokens(state: State, grammar: Grammar, tokens: set, _: set) -> set:
    return working.allowed_tokens(state, grammar, tokens, tokens)


@lab.wrong("allowed_tokens")
def stays_in_one_terminal(state: State, grammar: Grammar, *vocabulary: set) -> set:
    tops = set()
    for stack in state:
        tops |= {each[:1] for each in working.expand(stack, grammar)}
    return working.allowed_tokens(tops, grammar, *vocabulary)


@lab.wrong("allowed_tokens")
def tries_every_token(state: State, grammar: Grammar, tokens: set, starts: set) -> set:
    allowed = working.allowed_tokens(state, grammar, tokens, starts)
    return {token for token in tokens if token in allowed}


# %% right
@lab.right("allowed_tokens")
def by_recursion(state: State, grammar: Grammar, tokens: set, beginnings: set) -> set:
    def readable(text: str, state: State) -> Iterable[str]:
        for character, after in working.moves(state, grammar).items():
            if text + character in beginnings:
                yield text + character
                yield from readable(text + character, after)

    return set(readable("", state)) & tokens


# %% [markdown]
# **Constrained decoding** is now one more function. At each step `lm.write` hands it
# the model's scores, or **logits**, and it picks the best of the allowed tokens.

# %%
id_of = {token: number for number, token in enumerate(lm.tokens)}
tokens = set(id_of)
beginnings = set()
for token in tokens:
    beginnings.update(token[: i + 1] for i in range(len(token)))


@cache
def allowed_after(written: str) -> list[int]:
    allowed = working.allowed_tokens(state_after(written), grammar, tokens, beginnings)
    return sorted(id_of[token] for token in allowed)


def likeliest_allowed(written: str, logits: Tensor) -> int:
    allowed = allowed_after(written)
    return allowed[int(logits[allowed].argmax())]


# %%
def draw_step(written: str, logits: Tensor) -> viz.Drawing:
    """The model's five favourite tokens, and the one that is taken."""
    allowed = allowed_after(written)
    taken = likeliest_allowed(written, logits)
    p = logits.softmax(dim=0)  # [vocabulary]
    rows = []
    colours = {}
    for token in dict.fromkeys([*p.topk(5).indices.tolist(), taken]):
        shown = lm.tokens[token].replace(" ", "·").replace("\n", "↵")
        verdict = "allowed" if token in allowed else "forbidden"
        colours[shown] = viz.SKY if token in allowed else viz.ORANGE
        remark = "← taken" if token == taken else ""
        rows.append(([shown], f"{p[token]:.3f}", verdict, remark))
    table = viz.draw_rows(rows, colours, header=["token", "probability"])
    return table.captioned(f"{len(allowed)} of {len(p):,} tokens are allowed")


# %%
frames = []
overruled = []  # the steps at which the mask changes the choice


def watched(written: str, logits: Tensor) -> int:
    taken = likeliest_allowed(written, logits)
    if taken != models.likeliest(written, logits):
        overruled.append(len(frames))
    frames.append((draw_step(written, logits), f"A:{written}"))
    return taken


(held_form,) = lm.write([prompt_for(PUZZLE)], [watched], limit=LIMIT)
print(f"{held_form.strip()}\nThe geobase: {spoken(execute(held_form))}")
viz.Stepper(frames, still=overruled[0] if overruled else 0)

# %% [markdown]
# Step through it. Mostly the mask removes tokens that the model did not want anyway.
# Find the step at which its favourite is orange, and the stack knows better.
#
# ## Does the grammar make it right?
#
# Well formed is not the same as right. To find out what the grammar is worth, we run
# the forms, and compare their answers with those of GeoQuery's own, **gold** forms.

# %%
lab.claim(
    "constrained.accuracy",
    paper="Shin and others (2021)",
    claim="A language model that is prompted with a few examples parses more "
    "accurately if its output is held to a grammar.",
    measure="the share of test questions with the right, non-empty answer under the "
    "grammar, less that without it, in points",
    differences="A far smaller model than their GPT-3, on GeoQuery, with greedy "
    "decoding and retrieval by shared words. Ours writes forms, where their best "
    "writes a controlled English. A pilot of this design had been scored on test "
    "questions.",
)

# %% [markdown]
# Some gold forms return nothing, and so do many wrong ones. We count such matches
# apart. We also need a rival with no model at all: it copies the nearest example's
# form, and swaps in the new question's names.
#
# **Predict:** of the forms that the grammar has to repair, how many will then be right?
# The run takes a minute or so.


# %%
def copy_nearest(question: str) -> str:
    asked, form = examples_for(question)[0]
    swaps = dict(zip(NAME.findall(asked), NAME.findall(question)))
    swapped = NAME.sub(lambda name: swaps.get(name[0], name[0]), form)
    return f" {swapped}\n"


def outcome(form: str, truth: frozenset) -> str:
    answer = execute(form)
    if answer is None:
        return "does not run"
    if answer != truth:
        return "wrong"
    return "right" if truth else "both empty"


# %%
count = lab.pick(smoke=2, laptop=100, full=len(geo.test))
test = random.Random(lab.seed).sample(geo.test, count)
questions = [" ".join(item.words) for item in test]
truths = [geo.geobase.execute(item.form) for item in test]
lab.held_out([PUZZLE, *questions], train=[question for question, _ in pool])

# Each prompt is given twice, but read once: the two runs part only where they disagree.
prompts = [prompt_for(question) for question in questions]
choosers = [models.likeliest] * count + [likeliest_allowed] * count
progress = viz.LiveCount("GeoQuery", unit="forms")
replies = lm.write(2 * prompts, choosers, limit=LIMIT, callback=progress)

# %%
forms = pd.DataFrame()  # a row a question, a column a parser
forms["nearest example"] = [copy_nearest(question) for question in questions]
forms["free"] = replies[:count]
forms["with the grammar"] = replies[count:]
outcomes = forms.apply(lambda column: list(map(outcome, column, truths)))
is_right = outcomes == "right"
well_formed = forms.apply(lambda column: column.map(is_well_formed))

# %%
OUTCOMES = ["right", "both empty", "wrong", "does not run"]
_, ax = plt.subplots(figsize=(7.6, 2.4))
left = 0
for name, colour in zip(OUTCOMES, [viz.SKY, viz.YELLOW, viz.ORANGE, viz.PINK]):
    share = 100 * (outcomes == name).mean()
    bars = ax.barh(share.index, share, left=left, color=colour, label=name)
    ax.bar_label(bars, [f"{x:.0f}" if x else "" for x in share], label_type="center")
    left = left + share
ax.set(xlabel=f"share of {count} test questions (%)", xlim=(0, 100), ylim=(2.5, -0.5))
ax.grid(False)
ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=4)
plt.show()
(100 * well_formed.mean()).to_frame("well formed (%)").T.round(1)

# %%
gain = effects.paired(
    is_right["with the grammar"], is_right["free"], over="test questions"
)

# %%
lab.replication("constrained.accuracy", gain, data=geo.origin)

# %% [markdown]
# The grammar takes away the forms that do not run. It also changes some that ran but
# were not well formed, such as those with a name that the geobase lacks. See how much
# *right* grows, and how much *wrong*. Only the first is a gain, and a few questions
# either way can decide the verdict. The second is a loss of sorts, for an error that
# announced itself has become a confident answer. And notice how far mere copying gets.
#
# Here are some forms that the grammar changed.

# %%
changed = forms.index[forms["free"] != forms["with the grammar"]]
mended = is_right["with the grammar"] & ~is_right["free"]
spoiled = is_right["free"] & ~is_right["with the grammar"]
print(f"{len(changed)} changed, {mended.sum()} mended and {spoiled.sum()} spoiled")
for i in changed[:5]:
    print(f"\n{questions[i]}")
    for parser in ["free", "with the grammar"]:
        print(f"  {outcomes[parser][i]:>12}: {forms[parser][i].strip()[:80]}")

# %% [markdown]
# A stray bracket or capital letter is easily repaired. But once the model has begun the
# wrong function, the mask can only make it finish, with whatever name fits.
#
# Does the model ever do more than copy? Call a form without its names its **shape**,
# and divide the questions by whether the prompt showed the gold form's shape.


# %%
def shape(form: str) -> str:
    return re.sub(r"'[^']*'", "", form)


def is_shown(question: str, gold: symbolic.Term) -> bool:
    shapes = {shape(form) for _, form in examples_for(question)}
    return shape(funql.from_prolog(gold) or "") in shapes


shown = pd.Series([is_shown(q, item.form) for q, item in zip(questions, test)])
labels = {True: f"shown ({shown.sum()})", False: f"not shown ({(~shown).sum()})"}
by_shape = 100 * is_right.groupby(shown.map(labels)).mean()
ax = viz.grouped_bars(by_shape.to_dict(), "right (%)")
ax.set_xlabel("the gold form's shape in the prompt (number of questions)")
plt.show()

# %% [markdown]
# Most of the score comes from shapes that were there to be copied. Putting known parts
# together in a new way is still the hard case, as it was in week 1. Copying can score
# there only where two shapes happen to give one answer.
#
# Ask a question of your own. Then ask one that the geobase cannot answer, such as *what
# is the capital of france*, and see what the grammar makes of it.


# %%
def respond(typed: str) -> viz.Drawing:
    words = re.findall(r"[a-z0-9.']+", typed.lower())
    if not words or len(typed) > 120 or not typed.isascii():
        raise ValueError("Type a question of up to 120 unaccented characters.")
    prompt = prompt_for(" ".join([*words, "?"]))
    both = lm.write([prompt] * 2, [models.likeliest, likeliest_allowed], limit=LIMIT)
    rows = []
    for title, form in zip(["free", "with the grammar"], both):
        rows.append((title, "→ " + spoken(execute(form))))
        rows += [("", line) for line in textwrap.wrap(form.strip(), 80)]
    return viz.draw_rows(rows)


typed = "How high is the highest point in the state with the capital Boston?"
viz.Prompt(respond, typed)

# %% [markdown]
# ## What the mask does to the probabilities
#
# Suppose that we sample tokens, and do not just take the best. It is tempting to think
# that masking gives the model's own distribution, less the ill-formed texts. Test that
# on a model that we set by hand, with a grammar that has only the two `all` forms.

# %%
Model = dict[str, dict[str, float]]  # from a text to its next token's probabilities
TINY = {
    "": {"river(": 0.8, "state(": 0.2},
    "river(": {"all)": 0.1, "nile)": 0.9},
    "state(": {"all)": 0.9, "nile)": 0.1},
}
LANGUAGE = ["river(all)", "state(all)"]

edges = {}
for text, choices in TINY.items():
    for token, p in choices.items():
        edges[text or "start", text + token] = str(p)
viz.draw_dag(edges, marked=[edge for edge in edges if "nile" in edge[1]])

# %% [markdown]
# The red arrows are forbidden. At each step the mask shares their probability out among
# the set $A_t$ of tokens that are allowed there, so it writes $x_1 \dots x_n$ with
# probability
#
# $$q(x) = \prod_t \frac{p(x_t \mid x_{<t})}{\sum_{a \in A_t} p(a \mid x_{<t})}$$
#
# **Predict** which of the two forms the model prefers, and which the mask will.
#
# ### Exercise 5: the masked probability (10 minutes)
#
# A token is allowed if the text so far, with that token added, begins some form of
# `language`. The tokens that you are given spell one of those forms.


# %% exercise
def masked_probability(tokens: list[str], model: Model, language: list[str]) -> float:
    """The chance of sampling these tokens, with the mask applied at every step."""
    # BEGIN SOLUTION
    q = 1.0
    text = ""
    for token in tokens:
        total = 0.0
        for other, p in model[text].items():
            if any(form.startswith(text + other) for form in language):
                total += p
        q *= model[text][token] / total
        text += token
    return q
    # END SOLUTION


# %% check
@lab.check("masked_probability")
def check_masked_probability(masked_probability: Callable) -> None:
    model = {
        "": {"a": 0.5, "b": 0.3, "c": 0.2},
        "a": {"b": 0.1, "c": 0.3, "dd": 0.6},
        "ac": {"a": 0.2, "b": 0.6, "c": 0.2},
    }
    for tokens, language, expected, advice in [
        ("a", "a b c", 0.5, "With nothing forbidden, this is the model's probability."),
        ("b", "a b", 0.375, "Divide by the total of the allowed tokens."),
        ("a b", "ab b", 0.625, "Divide at each step, and multiply the steps."),
        ("a b", "ab ad", 1.0, "The whole of a token must fit, at the form's start."),
        ("a c a", "ab aca acb c", 0.1875 * 5 / 7, "Look up all of the text so far."),
    ]:
        given = {"tokens": tokens.split(), "model": model, "language": language.split()}
        q = masked_probability(*given.values())
        expect(q, expected, given=given, hint=advice)


# %% hints [markdown]
# ### I don't know which tokens are allowed
# Go through `model[text]`, and keep `other` if any form starts with `text + other`.
# ### I am right for one token, but not for two
# Each step has its own denominator. Add the token to `text` only after using it.


# %% wrong
@lab.wrong("masked_probability")
def never_divides(tokens: list[str], model: Model, language: list[str]) -> float:
    return math.prod(model["".join(tokens[:t])][x] for t, x in enumerate(tokens))


@lab.wrong("masked_probability")
def divides_at_the_end(tokens: list[str], model: Model, language: list[str]) -> float:
    p = {"": 1.0}
    for text, choices in model.items():
        p |= {text + token: p[text] * choices[token] for token in choices}
    return p["".join(tokens)] / sum(p.get(form, 0) for form in language)


# %%
own = {}
masked = {}
for first in TINY[""]:
    form = first + "all)"
    own[form] = TINY[""][first] * TINY[first]["all)"]
    masked[form] = working.masked_probability([first, "all)"], TINY, LANGUAGE)
conditional = {form: p / sum(own.values()) for form, p in own.items()}

series = {"the model": own, "given that it is well formed": conditional}
percentages = 100 * pd.DataFrame(series | {"masked": masked})
ax = viz.grouped_bars(percentages.to_dict(), "probability (%)")
ax.set_xlabel("form")
plt.show()

# %% [markdown]
# Sample freely and throw away the ill-formed, and you mostly get `state(all)`. Sample
# under the mask, and you mostly get `river(all)`. The model began with `river(` because
# it meant to go on with `nile)`. The mask does not look ahead, so it lets the model in,
# and then forces on it an ending that it thought unlikely (Park and others 2024). Our
# greedy parser has the same fault. Assignment 12 shows how to sample without it.
#
# ## Leaving the arithmetic to an interpreter
#
# The same division of labour suits word problems. We compare three prompts, which show
# the same six problems. One gives only their answers. One thinks aloud, in a **chain of
# thought**, and so is lab 11c's scratchpad in English. One writes a program, which we
# will run.

# %%
viz.draw_dag(
    {
        ("problem", "number"): "the model answers",
        ("problem", "steps"): "the model\nthinks aloud",
        ("steps", "number"): "the model\ncalculates",
        ("problem", "program"): "the model\nwrites code",
        ("program", "number"): "the interpreter\ncalculates",
    }
)

# %%
WORKED = [  # a problem, a chain of thought, a program and the answer
    (
        "Ada has 14 apples. She gives 5 away and then picks 8 more. "
        "How many apples does she have?",
        "She gives 5 away, so she has 14 - 5 = 9. "
        "She picks 8 more, so she has 9 + 8 = 17.",
        "kept = 14 - 5\nanswer = kept + 8",
        17,
    ),
    (
        "There are 6 cartons with 12 eggs in each. 7 eggs crack. "
        "How many eggs are whole?",
        "6 cartons of 12 eggs is 6 * 12 = 72. 7 crack, which leaves 72 - 7 = 65.",
        "eggs = 6 * 12\nanswer = eggs - 7",
        65,
    ),
    (
        "A club has 2150 adults and 1306 children. They fill 4 equal halls. "
        "How many people are in each hall?",
        "Together they are 2150 + 1306 = 3456. "
        "Split among 4 halls, that is 3456 / 4 = 864.",
        "people = 2150 + 1306\nanswer = people / 4",
        864,
    ),
]

# %%
WORKED += [
    (
        "Carl has 50 dollars. He buys 3 mugs for 9 dollars each. "
        "How many dollars does he have left?",
        "3 mugs at 9 dollars cost 3 * 9 = 27. He had 50, which leaves 50 - 27 = 23.",
        "cost = 3 * 9\nanswer = 50 - cost",
        23,
    ),
    (
        "An oak has 1420 leaves. An elm has 3 times as many. "
        "How many leaves do the two trees have?",
        "The elm has 3 times as many, so it has 3 * 1420 = 4260. "
        "Together they have 1420 + 4260 = 5680.",
        "elm = 1420 * 3\nanswer = 1420 + elm",
        5680,
    ),
    (
        "A bag holds 4 pens and 7 crayons. How many things are in 5 such bags?",
        "One bag holds 4 + 7 = 11. So 5 bags hold 5 * 11 = 55.",
        "each_bag = 4 + 7\nanswer = each_bag * 5",
        55,
    ),
]

# %%
shots = {"answer": "", "think aloud": "", "program": ""}
for text, steps, program, answer in WORKED[: lab.pick(smoke=1, laptop=6, full=6)]:
    shots["answer"] += f"Q: {text}\nA: The answer is {answer}.\n\n"
    shots["think aloud"] += f"Q: {text}\nA: {steps} The answer is {answer}.\n\n"
    shots["program"] += f"Q: {text}\nA:\n{program}\n\n"

# %% [markdown]
# The programs look like Python, but *never hand a model's output to `eval`*. Whoever
# writes the problem can steer what the model writes, and `eval` would delete your files
# as readily as add. Even `9 ** 9 ** 9` would hang it. `ast.parse` only builds a tree,
# and we decide what each kind of node may do.

# %%
print(ast.dump(ast.parse("eggs - 7", mode="eval").body))
OPERATIONS = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
}
LARGEST = 10**12

# %% [markdown]
# ### Exercise 6: a safe interpreter (15 minutes)
#
# Allow an `ast.Constant` whose type is `int` or `float`, an `ast.Name` that is in
# `variables`, and an `ast.BinOp` with one of the four `OPERATIONS`. Raise `ValueError`
# for anything else, for division by zero, and if any node's value is further from zero
# than `LARGEST`. (Otherwise a few lines of `x = x * x` would fill the memory.)


# %% exercise
def evaluate(node: ast.expr, variables: dict[str, float]) -> float:
    """The value of an arithmetic expression. Anything else raises ValueError."""
    # BEGIN SOLUTION
    if isinstance(node, ast.Constant) and type(node.value) in (int, float):
        value = node.value
    elif isinstance(node, ast.Name) and node.id in variables:
        value = variables[node.id]
    elif isinstance(node, ast.BinOp) and type(node.op) in OPERATIONS:
        left = evaluate(node.left, variables)
        right = evaluate(node.right, variables)
        if isinstance(node.op, ast.Div) and right == 0:
            raise ValueError("division by zero")
        value = OPERATIONS[type(node.op)](left, right)
    else:
        raise ValueError("only numbers, known names and + - * / are allowed")
    if abs(value) > LARGEST:
        raise ValueError("a number is too large")
    return value
    # END SOLUTION


# %% check
@lab.check("evaluate")
def check_evaluate(evaluate: Callable) -> None:
    variables = {"x": 6, "big": LARGEST}
    refused = "a ValueError"
    for text, expected, advice in [
        ("2.5", 2.5, "A constant's number is `node.value`."),
        ("x", 6, "Look `node.id` up in `variables`."),
        ("x - 2", 4, "The left side comes first."),
        ("(1 + x) * 3 / 2", 10.5, "Each side may be an expression itself."),
        ("0 / x + x * 0", 0, "Only a divisor may not be zero."),
        ("big", LARGEST, "`LARGEST` itself is allowed."),
        ("y", refused, "Refuse a name that has no value."),
        ("2 ** 3", refused, "Refuse every operator but the four."),
        ("abs(x)", refused, "Refuse every other kind of node."),
        ("'a'", refused, "A string is a constant too."),
        ("True", refused, "Test `type(node.value)`: a bool is an instance of int."),
        ("1 / (x - 6)", refused, "Refuse to divide by zero."),
        ("1e99", refused, "A constant can be too large."),
        ("0 - big - 1", refused, "So can a negative number."),
        ("big * big / big", refused, "Test the size at every node."),
    ]:
        try:
            value = evaluate(ast.parse(text, mode="eval").body, variables)
        except ValueError:
            value = refused
        except (KeyError, TypeError, ZeroDivisionError) as error:
            value = f"a {type(error).__name__}"
        given = {"expression": text, "variables": variables}
        expect(value, expected, given=given, hint=advice)


# %% hints [markdown]
# ### I don't know where to start
# Write a branch for each of the three kinds of node, and an `else` that raises. A
# `BinOp` has `.left`, `.op` and `.right`, and its function is
# `OPERATIONS[type(node.op)]`.
# ### A large number gets through
# Let each branch set `value`, and test it once, just before you return.


# %% wrong
@lab.wrong("evaluate")
def takes_unknown_names_for_zero(node: ast.expr, variables: dict) -> float:
    return working.evaluate(node, {"y": 0} | variables)


@lab.wrong("evaluate")
def trusts_constants(node: ast.expr, variables: dict) -> float:
    if isinstance(node, ast.Constant):
        return node.value
    return working.evaluate(node, variables)


@lab.wrong("evaluate")
def allows_powers(node: ast.expr, variables: dict) -> float:
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Pow):
        return node.left.value**node.right.value
    return working.evaluate(node, variables)


# %%
def run(program: str) -> float | None:
    """What a short list of assignments leaves in `answer`, or None if it is refused."""
    if len(program) > 500:
        return None
    variables = {}
    try:
        with warnings.catch_warnings(action="ignore"):  # about odd syntax
            statements = ast.parse(program.strip()).body
        for statement in statements:
            match statement:
                case ast.Assign(targets=[ast.Name(id=name)], value=expression):
                    variables[name] = working.evaluate(expression, variables)
                case _:
                    return None
    except (SyntaxError, ValueError):
        return None
    return variables.get("answer")


for program in ["eggs = 6 * 12; answer = eggs - 7", "answer = 9 ** 9", "import os"]:
    print(f"{program:34}", run(program))

# %% [markdown]
# The test problems come from **templates**, stories with blanks for the numbers, which
# a language model wrote for this course. Each has three versions: with small numbers,
# with large ones, and with an irrelevant sentence. Problems from one template stand or
# fall together, so our intervals are over templates.

# %%
templates = lab.pick(smoke=1, laptop=32, full=36)
draws = lab.pick(smoke=1, laptop=1, full=10)
drawn = []
for draw in range(draws):
    drawn += sample_word_problems("test", seed=lab.seed * draws + draw)
problems = pd.DataFrame([problem for problem in drawn if problem.template < templates])
lab.held_out(problems.text.tolist(), train=[text for text, *_ in WORKED])

for problem in drawn[:3]:
    print(textwrap.fill(f"{problem.version}: {problem.text}", subsequent_indent="  "))

# %%
lab.claim(
    "programs.beat_thinking",
    paper="Gao and others (2023)",
    claim="A language model solves more word problems by writing a program for an "
    "interpreter than by a chain of thought.",
    measure="accuracy with a program less that when thinking aloud, on small and large "
    "numbers together, in points",
    differences="A far smaller model than their Codex, on two-step problems from our "
    "own templates. Each method had the better of two styles of prompt, chosen on "
    "eight other templates.",
)
lab.claim(
    "programs.distracted",
    paper="Shi and others (2023)",
    claim="One irrelevant sentence makes a language model worse at word problems.",
    measure="accuracy on small problems less that with the sentence added, averaged "
    "over thinking aloud and writing a program, in points",
    differences="Their models solve nearly all of the plain problems, and ours far "
    "fewer. Our added sentence always has a number, and no example in the prompt has "
    "such a sentence.",
)

# %% [markdown]
# **Predict:** which of the two changes can an interpreter protect against? We move to
# the next size of model, since the smallest can hardly do these problems at all. This
# is the lab's longest run, at a few minutes.

# %%
solver = load(SIZES[1])
origin = "builtin" if isinstance(solver, models.TinyWriter) else "synthetic"
limit = lab.pick(smoke=2, laptop=96, full=160)
for method, examples in shots.items():
    prompts = [f"{examples}Q: {text}\nA:" for text in problems.text]
    progress = viz.LiveCount(method, unit="problems")
    replies = solver.write(prompts, limit=limit, stop="\n\n", callback=progress)
    problems[f"reply: {method}"] = replies


# %%
def numbers_in(text: str) -> list[float]:
    return [float(n) for n in re.findall(r"-?\d+(?:\.\d+)?", text.replace(",", ""))]


def last_number(text: str) -> float | None:
    numbers = numbers_in(text)
    return numbers[-1] if numbers else None


said = pd.DataFrame()  # a row a problem, a column a method
said["add every number"] = [sum(numbers_in(text)) for text in problems.text]
said["answer"] = problems["reply: answer"].map(last_number)
said["think aloud"] = problems["reply: think aloud"].map(last_number)
said["program"] = problems["reply: program"].map(run)
solved = said.astype(float).sub(problems.answer, axis="index").abs() < 1e-6
scores = 100 * solved.groupby([problems.version, problems.template]).mean()

# %%
VERSIONS = ["small", "large", "distracted"]
accuracy = scores.groupby("version").mean().loc[VERSIONS]
_, ax = plt.subplots(figsize=(7.6, 3.2))
colours = dict(zip(accuracy, [viz.GREY, viz.YELLOW, viz.ORANGE, viz.BLUE]))
viz.grouped_bars(accuracy.to_dict(), "solved (%)", colours=colours, ax=ax)
ax.set_xlabel(f"version of the problem ({templates} templates, {solver.title})")
plt.show()

# %%
plain = (scores.loc["small"] + scores.loc["large"]) / 2  # a row a template
lead = effects.paired(plain["program"], plain["think aloud"], over="templates")
reasoning = scores[["think aloud", "program"]].mean(axis="columns")
harm = effects.paired(reasoning["small"], reasoning["distracted"], over="templates")

# %%
lab.replication("programs.beat_thinking", lead, data=origin)
lab.replication("programs.distracted", harm, data=origin)

# %% [markdown]
# The grey bars use no model: they add up every number in the problem. Even with small
# numbers our model misses a great many problems, so it is a weak test of either paper.
# The intervals are wide, and another seed may move a verdict.
#
# Now follow each colour across. Large numbers should hurt whoever does the arithmetic,
# and the interpreter is indifferent to them. So look for the program's lead in the
# middle group. Any harm from an irrelevant sentence is done earlier, in deciding what
# to calculate, where the interpreter is no help. So on the right, expect thinking aloud
# and the program to fare alike.
#
# We can test the first half of that explanation, by having the interpreter check every
# equation in the chains of thought.

# %%
EQUATION = re.compile(r"(\d+(?: [-+*/] \d+)+) = (-?\d+(?:\.\d+)?)")
is_correct = {version: [] for version in VERSIONS}
for version, reply in zip(problems.version, problems["reply: think aloud"]):
    for left, right in EQUATION.findall(reply):
        value = run(f"answer = {left}")
        agrees = value is not None and abs(value - float(right)) < 0.1
        is_correct[version].append(agrees)

arithmetic = {}
for version, marks in is_correct.items():
    arithmetic[version] = 100 * sum(marks) / max(len(marks), 1)
    print(
        f"{version}: {arithmetic[version]:.0f}% of {len(marks)} equations are correct"
    )

# %% [markdown]
# With small numbers most of the equations are correct, so many of the failures there
# come from choosing the wrong ones. With large numbers the arithmetic itself gives way.
#
# ## What it still gets wrong
#
# Here is a wrong program for each version, on a different template each time.

# %%
failures = problems[~solved["program"]]
for version in VERSIONS:
    for _, problem in failures[failures.version == version].head(1).iterrows():
        program = problem["reply: program"].strip()
        print(textwrap.fill(problem.text, 88))
        print(textwrap.indent(program, "    "))
        print(f"gives {run(program)}, and not {problem.answer}\n")
        failures = failures[failures.template != problem.template]

# %% [markdown]
# The interpreter calculates the wrong thing perfectly. Like the grammar, it guarantees
# its own step, and nothing about the step from English to symbols. But the mistake is
# now written down, where you can read it.
#
# ## What we found

# %%
runs = outcomes["with the grammar"] != "does not run"
sound = 100 * (well_formed["with the grammar"] & runs).mean()
executed = 100 * is_right["with the grammar"].mean()
on_shown = 100 * is_right["with the grammar"][shown].sum() / max(shown.sum(), 1)
on_others = 100 * is_right["with the grammar"][~shown].sum() / max((~shown).sum(), 1)

# %%
lab.finding(
    "constrained.well_formed",
    "Under the mask, at least 95% of the forms are finished within the limit on "
    "tokens, are well formed, and run.",
    sound,
    holds=sound >= 95,
    data=geo.origin,
    unit="%",
)
lab.finding(
    "constrained.executed",
    "At least 45% of the test questions get the right answer, without counting any "
    "match on an empty answer.",
    executed,
    holds=executed >= 45,
    data=geo.origin,
    unit="%",
)
lab.finding(
    "constrained.new_shapes",
    "The parser is at least 25 points worse when no example in the prompt has the gold "
    "form's shape.",
    on_shown - on_others,
    holds=on_shown - on_others >= 25,
    data=geo.origin,
    unit="points",
)
lab.finding(
    "programs.arithmetic",
    "In chains of thought, the share of correct equations is at least 15 points lower "
    "with large numbers than with small.",
    arithmetic["small"] - arithmetic["large"],
    holds=arithmetic["small"] - arithmetic["large"] >= 15,
    data=origin,
    unit="points",
)

# %%
lab.findings()

# %% [markdown]
# ## Three theories, twelve weeks later
#
# Week 0 offered three views of symbol processing. The scoreboard, on the course's
# website and in its `docs/results.md`, has every claim that we have tested since. Each
# view can find there both comfort and trouble.
#
# *It is right as a mechanism*, so build symbols in. Trees led a network to the
# hierarchical rule (2a), modules carried over to new pairs of objects (7a), and an RNN
# grammar kept agreement across attractors (8e). But against a plain LSTM, trees bought
# little or nothing on sentiment (8c) or in predicting words (8d). And each time,
# somebody had to supply the structure.
#
# *It is right as a description*, so look for symbols in what a network learns. We
# found tensor products in networks that copy digits (4b), automata in recurrent ones
# (5b), heads that match and copy in GPT-2 (11a), and a variable that we could swap
# (11b). But the cleanest finds were on toy tasks. Our own copying circuit failed on a
# token that it had never had to copy (11a), and our plain neural grammar, left to find
# its own trees, lost to trees that always branch right (9e).
#
# *It is wrong*, so let the data decide. Guessing the next word taught a good deal of
# grammar (3a), and networks with no grammar inside learned to use a new verb once their
# training was changed (10a, 10b). But we designed that training with the rule in mind.
# Without it a network failed on *jump* (1b), and one added sentence misled a trained
# reader (3b).
#
# Each side could claim today's system. A network with no grammar built in did the
# reading. A stack and an interpreter did the counting, which it could not be trusted
# with. Our models were small, so no verdict here is the last word. But you now know how
# to get a better one: state the claim, choose a fair rival, and run the experiment that
# could prove you wrong.
#
# ## To discuss
#
# 1. Under the mask, the parser can never say *I don't know*. How could you use the
#    probability of the forbidden tokens to decide when to withhold an answer? On what
#    data would you set the threshold, and which wrong forms would still get through?
# 2. Which of the three theories did you hold in week 0? Pick the verdict on the
#    scoreboard that is most awkward for it. What result, with a model a thousand times
#    as large, would make you give the theory up?
#
# ## Reading
#
# - Shin and others (2021), ["Constrained language models yield few-shot semantic
#   parsers"](https://aclanthology.org/2021.emnlp-main.608/).
# - Gao and others (2023), ["PAL: program-aided language
#   models"](https://arxiv.org/abs/2211.10435).
# - Scholak, Schucher and Bahdanau (2021), ["PICARD: parsing incrementally for
#   constrained auto-regressive decoding from language
#   models"](https://aclanthology.org/2021.emnlp-main.779/), does the same for SQL.
# - Park and others (2024), ["Grammar-aligned
#   decoding"](https://arxiv.org/abs/2405.21047), on the distortion.
# - Shi and others (2023), ["Large language models can be easily distracted by
#   irrelevant context"](https://arxiv.org/abs/2302.00093), and Mirzadeh and others
#   (2025), ["GSM-Symbolic"](https://arxiv.org/abs/2410.05229), which varies the numbers
#   too.
# - Kate, Wong and Mooney (2005), "Learning to transform natural to formal languages",
#   for FunQL. Allal and others (2025) describe
#   [SmolLM2](https://arxiv.org/abs/2502.02737).
