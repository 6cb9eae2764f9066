# %% [markdown]
# # 11a. Induction heads: a rule with variables, inside a Transformer
#
# > The prize went to Quillibet Zorn. Nobody was more surprised than Quillibet ...
#
# You know the next word, though you have never met the name. So does a language model,
# and it cannot have stored the answer in its weights. It seems to follow a rule:
# *if A was followed by B, then after A again, say B*. That rule has two **variables**,
# blanks that anything can fill, and the network of lab 0 could not learn even one.
#
# In this lab you build the rule into a Transformer by setting its weights by hand. You
# watch training find the same mechanism, test whether its variables really take any
# value, and then find it in GPT-2 and switch it off. Allow two hours, and a download of
# 0.8 GB. We are taking the course's second question to language models: *when a network
# behaves as if it had symbols, how does it do it?*

# %% setup
from nslab.lab import Lab

lab = Lab.from_command_line()
working = lab.working

# %%
import math
import random
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import pairwise, product

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from nslab import data, models, training, viz
from nslab.lab import effects, expect, require
from nslab.threads import using_idle_cores

# %%
COLOURS = {"ga": viz.ORANGE, "ti": viz.SKY, "wo": viz.GREEN, "fe": viz.YELLOW}
story = "^ wo ga ti fe li ga ti".split()  # ^ marks the start
viz.draw_rows([("What comes next?", [*story, "?"])], COLOURS)

# %% [markdown]
# ## The rule
#
# Earlier in this string, *ti* was followed by *fe*. Guessing that it will be again is
# called **induction**. It is the simplest case of **in-context learning**: learning
# from the text at hand, with no change to any weight.
#
# ### Exercise 1: induction in Python (5 minutes)
#
# If the last token has occurred several times before, go by the latest of them.


# %% exercise
def induce(tokens: Sequence[str]) -> str | None:
    """What followed the last token when it last occurred, or None if it is new."""
    # BEGIN SOLUTION
    follower = {}
    for a, b in pairwise(tokens):
        follower[a] = b
    return follower.get(tokens[-1])
    # END SOLUTION


# %% check
@lab.check("induce")
def check_induce(induce: Callable) -> None:
    for text, expected, advice in [
        ("ga ti ga", "ti", "Give the token after the earlier `ga`."),
        ("wo ga ti fe ga", "ti", "Give the token after the earlier `ga`."),
        ("ga ti", None, "The last token does not count as an earlier one."),
        ("ga", None, "The last token does not count as an earlier one."),
        ("ga ti ga wo ga", "wo", "Go by the latest of the earlier places."),
        ("ti ga ga", "ga", "A token can follow itself."),
    ]:
        expect(induce(text.split()), expected, given=text, hint=advice)


# %% hints [markdown]
# ### I don't know where to start
# `pairwise(tokens)` gives each token with the one after it. Put them in a dictionary.


# %% wrong
@lab.wrong("induce")
def goes_by_the_first(tokens: Sequence[str]) -> str | None:
    return next((b for a, b in pairwise(tokens) if a == tokens[-1]), None)


@lab.wrong("induce")
def stops_one_early(tokens: Sequence[str]) -> str | None:
    return dict(pairwise(tokens[:-1])).get(tokens[-1])


# %% right
@lab.right("induce")
def searches_backwards(tokens: Sequence[str]) -> str | None:
    for place in reversed(range(len(tokens) - 1)):
        if tokens[place] == tokens[-1]:
            return tokens[place + 1]
    return None


# %% [markdown]
# Attention (lab 1b) is a dictionary look-up too: it finds a place by what is stored
# there, and fetches from *that same place*. But we must search for *ti* and fetch its
# neighbour. So we first write under each token the one that came before it.

# %%
viz.draw_rows(
    [
        ["token", *([token] for token in story)],
        ["before", "", *([token] for token in story[:-1])],
    ],
    COLOURS,
)

# %% [markdown]
# Now find *ti* in the lower row, and read off the token above it. That is two steps,
# and so it will take two layers.
#
# ## Setting the weights by hand
#
# Each place $i$ of a Transformer has a vector $x_i$, its **residual stream**, which
# every layer reads and adds to. An attention **head** comes down to two matrices.
# $W_{QK}$ (query and key) says where to look, and $W_{OV}$ (output and value) says what
# to bring back:
#
# $$a_{ij} = \operatorname{softmax}_{j \le i}\big(x_i W_{QK}\, x_j^\top\big) \qquad
# x_i \leftarrow x_i + \sum_j a_{ij}\, x_j W_{OV}$$


# %%
def causal_softmax(scores: Tensor) -> Tensor:
    """Attention [..., t, t] in which no place looks ahead."""
    t = scores.shape[-1]
    ahead = torch.full((t, t), -math.inf, device=scores.device).triu(1)
    return (scores + ahead).softmax(-1)


def run_head(x: Tensor, qk: Tensor, ov: Tensor) -> tuple[Tensor, Tensor]:
    """The new stream [t, width], and the attention [t, t]."""
    attention = causal_softmax(x @ qk @ x.T)
    return x + attention @ x @ ov, attention


# %% [markdown]
# We divide the stream into four **slots** of eight numbers. A slot holds a **one-hot**
# vector, all 0 but for a single 1. `x @ TOKEN` reads the token slot, and `v @ TOKEN.T`
# puts `v` in it. At first only the token and the place are filled in.

# %%
LETTERS = "^ ga ti wo fe li na du".split()
TOKEN, PLACE, BEFORE, GUESS = torch.eye(32).split(8, dim=1)  # each [32, 8]
SHARP = 20  # a lead of this much in the scores takes almost all the attention


def embed_by_hand(tokens: Sequence[str]) -> Tensor:
    one_hot = torch.eye(8)
    letters = one_hot[[LETTERS.index(token) for token in tokens]]  # [t, 8]
    places = one_hot[: len(tokens)]  # [t, 8]
    return letters @ TOKEN.T + places @ PLACE.T  # [t, 32]


viz.draw_dag(
    {
        ("place", "head 1"): "where to look",
        ("token", "head 1"): "what to bring",
        ("head 1", "before"): "writes",
        ("before", "head 2"): "is searched",
        ("token", "head 2"): "what to search for,\nand what to bring",
        ("head 2", "guess"): "writes",
    }
)

# %% [markdown]
# A path like this through a network, whose parts each have a job, is a **circuit**.
#
# ### Exercise 2: the previous-token head (15 minutes)
#
# Place $i$ should look at place $i - 1$, and copy the token that it finds there into
# its own `BEFORE` slot. For a start, `SHARP * PLACE @ PLACE.T` is a $W_{QK}$ that makes
# each place look at itself. Place 0 can only do that, and is not checked.


# %% exercise
def previous_token_head() -> tuple[Tensor, Tensor]:
    """The matrices qk and ov, each [32, 32]."""
    # BEGIN SOLUTION
    one_back = torch.diag(torch.ones(7), -1)  # row i has its 1 in column i - 1
    qk = SHARP * PLACE @ one_back @ PLACE.T
    ov = TOKEN @ BEFORE.T
    return qk, ov
    # END SOLUTION


# %% check
@lab.check("previous_token_head")
def check_previous_token_head(previous_token_head: Callable) -> None:
    qk, ov = previous_token_head()
    expect([list(qk.shape), list(ov.shape)], [[32, 32], [32, 32]], given="the shapes")
    for text in ["^ ga ti", "^ du na li fe wo ti ga", "^ ga ga du ga du du ti"]:
        x = embed_by_hand(text.split())
        after, attention = run_head(x, qk, ov)
        one_back = torch.eye(len(x))[:-1]
        advice = "This is the attention from place 1 on. Each should look one back."
        expect(attention[1:], one_back, given=text, hint=advice, tolerance=1e-2)
        added = (after - x)[1:]
        advice = "This is what is added from place 1 on. Only `BEFORE` should change."
        expected = x[:-1] @ TOKEN @ BEFORE.T
        expect(added, expected, given=text, hint=advice, tolerance=1e-2)


# %% hints [markdown]
# ### I don't know where to start
# With `qk = PLACE @ M @ PLACE.T`, the score from place $i$ to place $j$ is `M[i, j]`.
# ### The attention is spread evenly
# Your 1s may be above the diagonal, where the future is masked. Did you use `SHARP`?
# ### The attention is right, and nothing is written
# `x @ ov` should first read one slot, and then write to another.


# %% wrong
@lab.wrong("previous_token_head")
def looks_ahead() -> tuple[Tensor, Tensor]:
    qk, ov = working.previous_token_head()
    return qk.T, ov


@lab.wrong("previous_token_head")
def is_blunt() -> tuple[Tensor, Tensor]:
    qk, ov = working.previous_token_head()
    return qk / SHARP, ov


@lab.wrong("previous_token_head")
def copies_the_whole_stream() -> tuple[Tensor, Tensor]:
    qk, ov = working.previous_token_head()
    return qk, ov + torch.eye(32)


# %% right
@lab.right("previous_token_head")
def sets_each_weight() -> tuple[Tensor, Tensor]:
    qk = torch.zeros(32, 32)
    ov = torch.zeros(32, 32)
    for i in range(8):
        qk[8 + i, 8 + (i - 1) % 8] = 50
        ov[i, 16 + i] = 1
    return qk, ov


# %% [markdown]
# ### Exercise 3: the induction head (10 minutes)
#
# Each place should look for a place whose `BEFORE` matches its own token, and copy the
# token that it finds there into its own `GUESS` slot.


# %% exercise
def induction_head() -> tuple[Tensor, Tensor]:
    """The matrices qk and ov, each [32, 32]."""
    # BEGIN SOLUTION
    qk = SHARP * TOKEN @ BEFORE.T
    ov = TOKEN @ GUESS.T
    return qk, ov
    # END SOLUTION


# %% check
@lab.check("induction_head")
def check_induction_head(induction_head: Callable) -> None:
    qk, ov = induction_head()
    expect([list(qk.shape), list(ov.shape)], [[32, 32], [32, 32]], given="the shapes")
    for a, b in pairwise([*LETTERS[1:], LETTERS[1]]):
        for tokens in (["^", a, b, a], ["^", "^", "^", a, b, b, "^", a]):
            x = embed_by_hand(tokens)
            x += torch.cat([x[:1], x[:-1]]) @ TOKEN @ BEFORE.T  # the first head's work
            after, attention = run_head(x, qk, ov)
            place = tokens.index(b)
            advice = f"This is the last place's attention. It belongs on place {place}."
            expected = torch.eye(len(x))[place]
            expect(attention[-1], expected, given=tokens, hint=advice, tolerance=1e-2)
            added = (after - x)[-1]
            advice = (
                f"This is what the last place gains. It should be `{b}` in `GUESS`."
            )
            expected = GUESS[:, LETTERS.index(b)]
            expect(added, expected, given=tokens, hint=advice, tolerance=1e-2)


# %% hints [markdown]
# ### It looks at the wrong place
# In `x_i @ qk @ x_j`, the left of `qk` reads the place that is looking, and the right
# reads the place that is looked at. They need different slots.


# %% wrong
@lab.wrong("induction_head")
def finds_its_twin() -> tuple[Tensor, Tensor]:
    return SHARP * TOKEN @ TOKEN.T, TOKEN @ GUESS.T


@lab.wrong("induction_head")
def swaps_query_and_key() -> tuple[Tensor, Tensor]:
    return SHARP * BEFORE @ TOKEN.T, TOKEN @ GUESS.T


@lab.wrong("induction_head")
def brings_back_the_key() -> tuple[Tensor, Tensor]:
    return SHARP * TOKEN @ BEFORE.T, BEFORE @ GUESS.T


# %% right
@lab.right("induction_head")
def penalises_mismatches() -> tuple[Tensor, Tensor]:
    return 30 * TOKEN @ (torch.eye(8) - 1) @ BEFORE.T, (GUESS @ TOKEN.T).T


# %%
def draw_slots(x: Tensor, place: int, attention: Tensor) -> viz.Drawing:
    """The stream, with one place's attention. A slot that holds a blend shows ?."""
    rows = [["place", *map(str, range(len(x)))]]
    for name, slot in [("token", TOKEN), ("before", BEFORE), ("guess", GUESS)]:
        row = [name]
        for vector in x @ slot:
            letter = LETTERS[vector.argmax()] if vector.max() > 0.9 else "?"
            row.append([letter] if vector.any() else "")
        rows.append(row)
    shares = [f"{share:.2f}" for share in attention[place]]
    rows.append([f"attention of place {place}", *shares])
    return viz.draw_rows(rows, COLOURS)


# %%
by_hand = {"Head 1": working.previous_token_head(), "Head 2": working.induction_head()}
x = embed_by_hand(story)
frames = []
for name, (qk, ov) in by_hand.items():
    after, attention = run_head(x, qk, ov)
    for place in range(1, len(story)):
        so_far = torch.cat([after[: place + 1], x[place + 1 :]])
        share, found = attention[place].max(0)
        outcome = f"looks at place {found}" if share > 0.9 else "finds no match"
        caption = f"{name} at place {place} {outcome}."
        frames.append((draw_slots(so_far, place, attention), caption))
    x = after
viz.Stepper(frames)

# %% [markdown]
# Step through it. Head 2 spreads its attention evenly until a token comes round again,
# and then guesses as `induce` does. No weight singles out *ga* or *ti*: both of that
# head's matrices are identity matrices from one slot to another. A variable, here, is a
# slot together with weights that treat all its values alike.
#
# ## Will training find it?
#
# We make random strings of 32 syllables, in which a **span** of ten occurs twice. The
# distance between the copies varies, so that looking back a fixed number of places is
# not enough. The loss counts only the nine guesses that induction can get right. Eight
# syllables are kept out of every span, for a later test. They occur only as filler.

# %%
SYLLABLES = [
    consonant + vowel for consonant, vowel in product("bdfgklmnprstw", "aeiou")
]
SYLLABLES = SYLLABLES[:64]
RESERVED = 8  # the last ids of an alphabet, which are never repeated
Example = tuple[list[int], list[int]]  # ids, and a 1 wherever the guess is scored


def repeat(
    span: list[int], alphabet: Sequence[int], rng: random.Random, length: int = 32
) -> Example:
    """The span twice, among filler in which no token recurs."""
    spare = length - 2 * len(span)
    drawn = rng.sample(alphabet, spare + len(span))
    filler = [token for token in drawn if token not in span][:spare]
    gap = rng.randint(0, spare)
    start = rng.randint(0, spare - gap)
    first_part = filler[:start] + span + filler[start : start + gap]
    ids = first_part + span + filler[start + gap :]
    scored = [0] * len(first_part) + [1] * (len(span) - 1)
    return ids, scored + [0] * (length - len(scored))


# %%
def make_examples(
    count: int, size: int, split: str, new_at: int | None = None
) -> list[Example]:
    """Over an alphabet of `size`. `new_at` puts a reserved token there in the span."""
    rng = random.Random(f"{split} {lab.seed}")
    examples = []
    for _ in range(count):
        span = rng.sample(range(size - RESERVED), 10)
        if new_at is not None:
            span[new_at] = rng.randrange(size - RESERVED, size)
        examples.append(repeat(span, range(size), rng))
    return examples


def as_tensors(examples: Sequence[Example]) -> tuple[Tensor, Tensor]:
    ids, scored = torch.tensor(examples, device=lab.device).unbind(1)  # each [b, t]
    return ids, scored


# %%
steps = lab.pick(smoke=3, laptop=500, full=2000)
test_size = lab.pick(smoke=8, laptop=400, full=4000)
train = {size: make_examples(32 * steps, size, "train") for size in (64, 256)}
test = make_examples(test_size, 64, "test")
lab.held_out(
    [tuple(ids) for ids, _ in test], train=[tuple(ids) for ids, _ in train[64]]
)

shown_ids, shown_scored = test[0]
shown = [SYLLABLES[token] for token in shown_ids]
twice = {syllable: viz.SKY for syllable in shown if shown.count(syllable) == 2}
viz.draw_rows([[shown[:16]], [shown[16:]]], twice)

# %% [markdown]
# The blue span is all that can be predicted. Our learner has attention and nothing
# else, like the circuit that you built, but nobody has divided its stream into slots.
# As is usual, it keeps $W_{QK}$ as the product of `query` and `key`, and $W_{OV}$ as
# that of `value` and `join`.

# %%
viz.draw_dag(
    {
        ("tokens", "x"): "embed",
        ("places", "x"): "embed",
        ("x", "x′"): "+ attention",
        ("x′", "x″"): "+ attention",
        ("x″", "state"): "read",
        ("state", "next token"): "compare with\noutput vectors",
    }
)

# %%
WIDTH = 48


class Attention(nn.Module):
    def __init__(self, heads: int) -> None:
        super().__init__()
        self.query = nn.Linear(WIDTH, heads * WIDTH, bias=False)
        self.key = nn.Linear(WIDTH, heads * WIDTH, bias=False)
        self.value = nn.Linear(WIDTH, heads * WIDTH, bias=False)
        self.join = nn.Linear(heads * WIDTH, WIDTH, bias=False)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        def by_head(project: nn.Module) -> Tensor:  # [b, heads, t, width]
            return project(x).unflatten(-1, (-1, WIDTH)).transpose(1, 2)

        scores = by_head(self.query) @ by_head(self.key).mT / WIDTH**0.5
        attention = causal_softmax(scores)  # [b, heads, t, t]
        fetched = attention @ by_head(self.value)  # [b, heads, t, width]
        side_by_side = fetched.transpose(1, 2).flatten(2)  # [b, t, heads * width]
        return x + self.join(side_by_side), attention


# %%
class Copier(nn.Module):
    def __init__(self, size: int, layers: int, heads: int, fixed: bool = False) -> None:
        super().__init__()
        tokens = 3 * F.normalize(torch.randn(size, WIDTH))
        self.embed = nn.Parameter(tokens, requires_grad=not fixed)
        self.places = nn.Parameter(3 * F.normalize(torch.randn(32, WIDTH)))
        self.layers = nn.ModuleList([Attention(heads) for _ in range(layers)])
        self.read = nn.Linear(WIDTH, WIDTH, bias=False)
        outputs = nn.Parameter(0.1 * torch.randn(size, WIDTH))
        self.unembed = self.embed if fixed else outputs  # we use `fixed` later
        self.history = []

    def forward(self, ids: Tensor) -> tuple[Tensor, list[Tensor]]:
        """States [b, t, width] to compare with `unembed`, and the attentions."""
        x = F.embedding(ids, self.embed) + self.places[: ids.shape[1]]
        attentions = []
        for layer in self.layers:
            x, attention = layer(x)
            attentions.append(attention)
        return self.read(x), attentions


# %% [markdown]
# To recognise your two heads in a learned model we need a score for each. The
# **previous-token score** is the mean attention to the place one back. The **induction
# score** is the mean attention to where induction would look.
#
# ### Exercise 4: the induction score (15 minutes)
#
# For place $i$, the right places are those $j \le i$ whose *previous* token is the
# token at $i$. Add up the attention that $i$ gives them. Average over all the places in
# the batch that have a right place at all; there will be at least one.


# %% exercise
def induction_score(attention: Tensor, ids: Tensor) -> Tensor:
    """From attention [b, heads, t, t] and ids [b, t] to scores [heads]."""
    # BEGIN SOLUTION
    same = ids[:, :, None] == ids[:, None, :]  # [b, t, t]
    earlier_copy = same.tril(-1)
    right = earlier_copy.roll(1, dims=2)  # one place further on
    total = (attention * right[:, None]).sum(dim=(0, 2, 3))  # [heads]
    return total / right.any(dim=2).sum()
    # END SOLUTION


# %% check
@lab.check("induction_score")
def check_induction_score(induction_score: Callable) -> None:
    ids = torch.tensor([[5, 7, 5]])
    attention = torch.tensor([[[[1, 0, 0], [0.5, 0.5, 0], [0.1, 0.6, 0.3]]]])
    mistakes = [
        (torch.tensor([0.1]), "That is the earlier copy. Look one place after it."),
        (torch.tensor([0.2]), "Average only over places that have a right place."),
    ]
    given = {"attention": attention, "ids": ids}
    obtained = induction_score(attention, ids)
    expect(obtained, torch.tensor([0.6]), given=given, mistakes=mistakes)

    for rows, advice in [
        ([[1, 2, 1, 3, 1]], "Add up over a place's right places, and count it once."),
        ([[4, 4, 2, 3, 2]], "After a doubled token, a place is its own right place."),
        ([[1, 2, 1, 2, 1], [0, 1, 2, 3, 0]], "Take one average over the whole batch."),
    ]:
        ids = torch.tensor(rows)
        attention = causal_softmax(torch.randn(len(rows), 3, 5, 5))
        sums = []
        for b, i in product(range(len(rows)), range(5)):
            right = [j for j in range(1, i + 1) if rows[b][j - 1] == rows[b][i]]
            if right:
                sums.append(attention[b, :, i, right].sum(-1))
        expected = torch.stack(sums).mean(0)
        expect(induction_score(attention, ids), expected, given=rows, hint=advice)


# %% hints [markdown]
# ### I don't know where to start
# `ids[:, :, None] == ids[:, None, :]` marks the pairs of equal tokens. Keep the earlier
# copies with `tril(-1)`, and move the marks one column to the right.
# ### Training takes minutes
# It calls your function at every step. Replace Python loops by a mask.


# %% wrong
@lab.wrong("induction_score")
def scores_the_earlier_copy(attention: Tensor, ids: Tensor) -> Tensor:
    return working.induction_score(attention.roll(1, 3), ids)


@lab.wrong("induction_score")
def counts_the_right_places(attention: Tensor, ids: Tensor) -> Tensor:
    right = (ids[:, :, None] == ids[:, None, :]).tril(-1).roll(1, 2)
    return (attention * right[:, None]).sum((0, 2, 3)) / right.sum()


@lab.wrong("induction_score")
def averages_the_strings(attention: Tensor, ids: Tensor) -> Tensor:
    scores = map(working.induction_score, attention.split(1), ids.split(1))
    return torch.stack(list(scores)).mean(0)


# %% right
@lab.right("induction_score")
def compares_with_the_token_before(attention: Tensor, ids: Tensor) -> Tensor:
    before = F.pad(ids, (1, -1), value=-1)
    right = (ids[:, :, None] == before[:, None, :]).tril()
    sums = torch.einsum("bhij,bij->bih", attention, right.float())
    return sums[right.any(2)].mean(0)


# %%
def previous_token_score(attention: Tensor) -> Tensor:
    return attention.diagonal(-1, dim1=2, dim2=3).mean(dim=(0, 2))  # [heads]


def scored_mean(values: Tensor, scored: Tensor) -> Tensor:
    return (values * scored).sum() / scored.sum()


def loss(model: Copier, ids: Tensor, scored: Tensor) -> Tensor:
    states, attentions = model(ids)
    logits = states @ model.unembed.T  # [b, t, size]
    targets = ids.roll(-1, dims=1)  # the last place is never scored
    with torch.no_grad():  # every batch is new, so these are fair measurements
        accuracy = scored_mean(logits.argmax(-1) == targets, scored)
        previous = previous_token_score(attentions[0]).max()
        induction = working.induction_score(attentions[-1], ids).max()
        model.history.append(torch.stack([accuracy, previous, induction]))
    nats = F.cross_entropy(logits.flatten(0, 1), targets.flatten(), reduction="none")
    return scored_mean(nats.view_as(scored), scored)


# %%
batches_of = {size: lab.batches(examples, 32) for size, examples in train.items()}


def plan(name: str, run: int, size: int, **shape: int) -> training.Plan:
    build = partial(Copier, size, **shape)
    batches = batches_of[size]
    settings = {"steps": steps, "lr": 6e-3, "decay": 0.2, "seed": 100 * lab.seed + run}
    return lab.plan(f"{name}, run {run + 1}", build, batches, loss, **settings)


# %%
lab.claim(
    "induction.needs_two_layers",
    paper="Elhage and others (2021)",
    claim="Attention-only Transformers learn induction with two layers, and not "
    "with one.",
    measure="the accuracy on the repeat with two layers, less that with one, in points",
    differences="They trained far larger models on text, with a loss on every token. "
    "Ours see random strings, and are scored on the repeat alone. We chose the recipe "
    "in trials where two layers learned; one layer was tried at three learning rates.",
)

# %% [markdown]
# The one-layer rival gets two heads, and so has just as many weights. **Predict** the
# shape of the two-layer learning curve. Neither of your heads is any use without the
# other, so which can be learned first?

# %%
runs = lab.pick(smoke=1, laptop=3, full=10)
plans = []
for run in range(runs):
    plans.append(plan("two layers", run, 64, layers=2, heads=1))
    plans.append(plan("one layer", run, 64, layers=1, heads=2))
trained = list(lab.train_all(plans).values())
copiers = {"two layers": trained[0::2], "one layer": trained[1::2]}

# %%
titles = ["share of guesses right", "previous-token score", "induction score"]
_, axes = plt.subplots(1, 3, figsize=(8, 2.7), sharey=True)
for (name, group), colour in zip(copiers.items(), [viz.BLUE, viz.ORANGE]):
    histories = torch.stack([torch.stack(model.history) for model in group]).cpu()
    for ax, title, curves in zip(axes, titles, histories.unbind(2)):
        lines = ax.plot(curves.T, color=colour, linewidth=0.8)
        lines[0].set_label(name)
        ax.set(title=title, xlabel="step")
axes[0].set_ylabel("on each new batch")
axes[1].legend(loc="upper left")
plt.show()

# %% [markdown]
# Each line is a run. For a while two layers do no better than one, and then they jump.
# Both heads appear during the jump, since each makes the other worth improving. Olsson
# and others (2022) saw such a **phase change** early in the training of real language
# models, at every size that had more than one layer.
#
# One layer does get somewhere. We set it beside a guesser that ignores the tokens, and
# looks back by whatever distance was commonest for that place in training.


# %%
@torch.no_grad()
def accuracy_of(model: Copier, examples: Sequence[Example]) -> float:
    ids, scored = as_tensors(examples)
    states, _ = model(ids)
    guesses = (states @ model.unembed.T).argmax(-1)  # [b, t]
    return 100 * scored_mean(guesses == ids.roll(-1, dims=1), scored).item()


def count_distances(examples: Sequence[Example]) -> np.ndarray:
    """How often each scored place had its earlier copy at each distance."""
    counts = np.zeros((32, 32))  # [place, distance]
    for ids, scored in examples:
        begin = scored.index(1)
        counts[:, begin - ids.index(ids[begin])] += scored
    return counts


# %%
accuracies = {}
for name, group in copiers.items():
    accuracies[name] = [accuracy_of(model, test) for model in group]
commonest = count_distances(train[64]).argmax(axis=1)  # [place]
counts = count_distances(test)
accuracies["place alone"] = [100 * counts[range(32), commonest].sum() / counts.sum()]

for name, scores in accuracies.items():
    print(f"{name:12}", *(f"{score:5.1f}%" for score in scores))
depth_gain = effects.unpaired(
    accuracies["two layers"], accuracies["one layer"], over="runs"
)

# %%
lab.replication("induction.needs_two_layers", depth_gain, data="synthetic")

# %% [markdown]
# Knowing the place is enough to explain the one-layer score. Now look inside the first
# two-layer model, as it reads the string that we drew.


# %%
def plot_heads(heads: dict[str, Tensor], tokens: Sequence[str]) -> plt.Figure:
    figure, axes = plt.subplots(1, 2, figsize=(8, 4.1))
    for ax, (title, attention) in zip(axes, heads.items()):
        image = ax.imshow(attention.cpu(), vmin=0, vmax=1)
        style = {"size": 7, "parse_math": False}
        ax.set_xticks(range(len(tokens)), tokens, rotation=90, **style)
        ax.set_yticks(range(len(tokens)), tokens, **style)
        ax.set(title=title, xlabel="token looked at", ylabel="token looking")
        ax.grid(False)
    figure.colorbar(image, ax=axes, label="attention", shrink=0.6)
    return figure


copier = copiers["two layers"][0]
with torch.no_grad():
    _, (first, second) = copier(torch.tensor([shown_ids], device=lab.device))
plot_heads({"layer 1": first[0, 0], "layer 2": second[0, 0]}, shown)
plt.show()

# %% [markdown]
# On the left is a line just below the diagonal: your previous-token head. It gives out
# in the last third, where a first copy never lies, so the loss has no use for it. On
# the right, find the rows of the second copy. They make a stripe, each looking one past
# its own earlier copy. Training has found your circuit. Or has it?
#
# ## A token that it never saw repeated
#
# Lab 0's network copied every bit but the one that was never on. Our eight reserved
# syllables are in the same position: the model has read them, but never had to copy
# one. In *A B ... A → B*, call A the **cue** and B the **answer**. We make one or the
# other a reserved syllable, and record two things, so as to place the blame. Does the
# second head *look* at B, and does the model *say* B?
#
# **Predict** both, for a new cue and for a new answer. Your circuit would pass all
# four.


# %%
@torch.no_grad()
def first_guess(model: Copier, examples: Sequence[Example]) -> dict[str, float]:
    """Percentages, at the first token of the repeat."""
    ids, scored = as_tensors(examples)
    rows = torch.arange(len(ids), device=lab.device)
    cue = scored.argmax(dim=1)  # [b]
    answer = ids[rows, cue + 1]  # [b]
    states, attentions = model(ids)
    looked_at = attentions[-1][rows, 0, cue].argmax(-1)  # [b]
    logits = states[rows, cue] @ model.unembed.T  # [b, size]
    best_reserved = logits[:, -RESERVED:].argmax(-1) + logits.shape[1] - RESERVED
    choices = {
        "looks at B": ids[rows, looked_at],
        "says B": logits.argmax(-1),
        "prefers B among the reserved": best_reserved,
    }
    percentages = {}
    for name, choice in choices.items():
        percentages[name] = 100 * (choice == answer).float().mean().item()
    return percentages


# %%
def test_new_tokens(group: Sequence[Copier]) -> pd.DataFrame:
    """Means over the runs, with a column for each kind of test."""
    size = len(group[0].embed)
    studied = [tuple(ids) for ids, _ in train[size]]
    table = pd.DataFrame()
    for kind, new_at in {"familiar": None, "new cue": 0, "new answer": 1}.items():
        examples = make_examples(test_size, size, "test", new_at)
        lab.held_out([tuple(ids) for ids, _ in examples], train=studied)
        by_run = pd.DataFrame([first_guess(model, examples) for model in group])
        table[kind] = by_run.mean()
    return table


novel = test_new_tokens(copiers["two layers"])
viz.grouped_bars(novel.loc[["looks at B", "says B"]].to_dict("index"), "strings (%)")
plt.show()

# %% [markdown]
# There are two different failures. With a new answer, the head looks in the right
# place, and the model still does not say it. That much could be blamed on the output
# layer, which has only ever been told that these syllables are wrong. But with a new
# cue the answer is familiar, and the head *looks* in the wrong place. That fault is in
# the circuit's matching.
#
# Is the new answer fetched properly, and merely outvoted? We can ask the weights. With
# embeddings $E$, the matrix $R$ of `read` and output vectors $U$, the table
#
# $$C = E\, W_{OV}\, R\, U^\top$$
#
# says how much looking at token $a$ adds to the logit of token $b$.
#
# ### Exercise 5: what does the head copy? (10 minutes)
#
# Compute $C$ for the last layer of a `Copier` with one head. An `nn.Linear` stores its
# matrix transposed, so it is easiest to call the modules.


# %% exercise
def copy_table(model: Copier) -> Tensor:
    """[token looked at, token whose logit changes]"""
    # BEGIN SOLUTION
    layer = model.layers[-1]
    written = layer.join(layer.value(model.embed))  # [size, width]
    return model.read(written) @ model.unembed.T
    # END SOLUTION


# %% check
@lab.check("copy_table")
def check_copy_table(copy_table: Callable) -> None:
    for layers in (1, 2, 3):
        model = Copier(3, layers, heads=1)
        last = model.layers[-1]
        fetched = model.embed @ last.value.weight.T @ last.join.weight.T
        expected = fetched @ model.read.weight.T @ model.unembed.T
        mistakes = [
            (expected.T, "A row is for the token that is looked at."),
            (fetched @ model.unembed.T, "The stream goes through `read` as well."),
        ]
        expect(
            copy_table(model),
            expected,
            given=f"a Copier with 3 tokens and layers={layers}",
            mistakes=mistakes,
            hint="Use the last layer's `value` and `join`, then `read` and `unembed`.",
            tolerance=1e-4,
        )


# %% hints [markdown]
# ### I don't know where to start
# Follow what `Attention.forward` does to a value, starting from `model.embed` in place
# of `x`. Leave out the attention, and the `x +`.


# %% wrong
@lab.wrong("copy_table")
def uses_the_first_layer(model: Copier) -> Tensor:
    layer = model.layers[0]
    return model.read(layer.join(layer.value(model.embed))) @ model.unembed.T


@lab.wrong("copy_table")
def forgets_to_transpose(model: Copier) -> Tensor:
    layer = model.layers[-1]
    matrix = layer.value.weight @ layer.join.weight @ model.read.weight
    return model.embed @ matrix @ model.unembed.T


# %% right
@lab.right("copy_table")
def multiplies_from_the_output(model: Copier) -> Tensor:
    layer = model.layers[-1]
    matrix = model.read.weight @ layer.join.weight @ layer.value.weight
    return (model.unembed @ matrix @ model.embed.T).T.detach()


# %%
def plot_copy_table(model: Copier) -> None:
    """Its last 64 rows and columns, with lines before the reserved tokens."""
    table = working.copy_table(model).detach().cpu()
    size = len(table)
    reach = table.abs().max()
    _, ax = plt.subplots(figsize=(4.9, 3.8))
    image = ax.imshow(table, cmap="RdBu", vmin=-reach, vmax=reach)
    ax.axhline(size - RESERVED - 0.5, color="black", linewidth=0.6)
    ax.axvline(size - RESERVED - 0.5, color="black", linewidth=0.6)
    ax.set(xlabel="token whose logit changes", xlim=(size - 64.5, size - 0.5))
    ax.set(ylabel="token looked at", ylim=(size - 0.5, size - 64.5))
    ax.grid(False)
    plt.colorbar(image, label="change in the logit")
    plt.show()


plot_copy_table(copier)
among_reserved = novel.loc["prefers B among the reserved", "new answer"]
print(f"Choosing among the reserved alone: {among_reserved:.1f}% right, chance 12.5%.")

# %% [markdown]
# You saw this picture in lab 0: a diagonal that stops short. The new answer is not
# merely outvoted, since the model is near chance even when only reserved syllables may
# compete. Nothing has connected their input vectors to their output vectors. Where you
# wrote an identity matrix, it has learned 56 separate facts.
#
# Lab 0 mended this by sharing weights, and lab 1a by variety. We try both. With
# `fixed=True`, each token keeps one random vector for both input and output, so no
# learned weight belongs to any one token. For variety, we use an alphabet of 256.
# **Predict:** is either enough alone?

# %%
REMEDIES = {
    "learned, 256": {"size": 256},
    "fixed, 64": {"size": 64, "fixed": True},
    "fixed, 256": {"size": 256, "fixed": True},
}
remedy_runs = lab.pick(smoke=1, laptop=2, full=10)
plans = []
for name, run in product(REMEDIES, range(remedy_runs)):
    plans.append(plan(name, run, layers=2, heads=1, **REMEDIES[name]))
remedied = lab.train_all(plans)

# %%
says = pd.DataFrame({"learned, 64": novel.loc["says B"]})
for name in REMEDIES:
    group = [model for title, model in remedied.items() if title.startswith(name)]
    says[name] = test_new_tokens(group).loc["says B"]

_, ax = plt.subplots(figsize=(7.6, 3))
colours = {"familiar": viz.GREY, "new cue": viz.GREEN, "new answer": viz.PINK}
viz.grouped_bars(says.to_dict("index"), "says B (%)", colours=colours, ax=ax)
ax.set_xlabel("token vectors, and size of the alphabet")
plt.show()

# %% [markdown]
# The grey bars show that every kind of model learned its task. Variety alone leaves a
# new answer unsayable, as its output vector still has no example to learn from. Fixed
# vectors help, but with about as many tokens as dimensions there is room to treat each
# in its own way. With 248 tokens in 48 dimensions, the easy way to serve them all is to
# match and copy *any* vector, and most new tokens come along too. The attention
# pattern on familiar strings could not have told us which kind of model we had.

# %%
two_layers = np.mean(accuracies["two layers"])
one_layer = np.mean(accuracies["one layer"])
jumps = []
for model in copiers["two layers"]:
    curve = torch.stack(model.history)[:, 0]
    jumps.append(((curve > 0.2) & (curve < 0.8)).sum().item())
new_answer = novel["new answer"]
new_cue = novel["new cue"]
mended = says["fixed, 256"][["new cue", "new answer"]].min()

# %%
lab.finding(
    "induction.two_layers",
    "Two layers get at least 95% of the repeat right.",
    two_layers,
    holds=two_layers >= 95,
    data="synthetic",
    unit="%",
)
lab.finding(
    "induction.one_layer",
    "One layer with as many weights gets at most 25%.",
    one_layer,
    holds=one_layer <= 25,
    data="synthetic",
    unit="%",
)
lab.finding(
    "induction.jump",
    "On average, two layers spend under 100 steps between 20% and 80% right.",
    np.mean(jumps),
    holds=two_layers > 80 and np.mean(jumps) < 100,
    data="synthetic",
    unit="steps",
)
lab.finding(
    "induction.new_answer",
    "They look at a never-repeated answer over 90% of the time, and say it under 5%.",
    new_answer["says B"],
    holds=new_answer["looks at B"] > 90 and new_answer["says B"] < 5,
    data="synthetic",
    unit="%",
)
lab.finding(
    "induction.new_cue",
    "After a never-repeated cue, they look at the answer under 50% of the time.",
    new_cue["looks at B"],
    holds=new_cue["looks at B"] < 50,
    data="synthetic",
    unit="%",
)
lab.finding(
    "induction.mended",
    "With fixed vectors and 256 tokens, the worse of those two tests is passed over "
    "70% of the time.",
    mended,
    holds=mended > 70,
    data="synthetic",
    unit="%",
)

# %% [markdown]
# ## Finding the heads in GPT-2
#
# GPT-2 (lab 3a) has 12 layers of 12 heads, each layer followed by a feed-forward
# network. It was trained on web pages, with no task about copying. We wrap it to answer
# as a `Copier` does, and give it repeated lists of random words. Offline, a `Copier`
# with four heads a layer stands in, and our remarks on GPT-2 may not apply.


# %%
class OpenedGPT2(nn.Module):
    def __init__(self, gpt2: models.Pretrained) -> None:
        super().__init__()
        gpt2.model.set_attn_implementation("eager")  # the fast kinds keep no weights
        self.body = gpt2.model.transformer
        self.unembed = gpt2.model.lm_head.weight
        self.start = gpt2.tokenizer.bos_token_id

    def forward(self, ids: Tensor) -> tuple[Tensor, list[Tensor]]:
        """It reads a start token first, which we cut out of the results."""
        ids = F.pad(ids, (1, 0), value=self.start)
        with using_idle_cores(self):
            output = self.body(ids, output_attentions=True, use_cache=False)
        attentions = [attention[:, :, 1:, 1:] for attention in output.attentions]
        return output.last_hidden_state[:, 1:], attentions


def common_words(pretrained: models.Pretrained) -> dict[str, int]:
    """Tokens that are a space and three to seven small letters, with their ids."""
    texts = {
        token: pretrained.tokenizer.decode([token]) for token in range(1000, 10000)
    }
    is_word = re.compile(" [a-z]{3,7}").fullmatch
    return {text: token for token, text in texts.items() if is_word(text)}


# %%
gpt2 = models.load_pretrained(
    "openai-community/gpt2",
    "causal",
    lab.data,
    device=lab.device,
    otherwise="a small Copier stands in",
)
if gpt2:
    subject = OpenedGPT2(gpt2)
    joins = [block.attn.c_proj for block in subject.body.h]
    alphabet = list(common_words(gpt2).values())
    title = "GPT-2"
    origin = "real"
    head_width = 64
    span_size = 20  # the words that are repeated
    length = 44
    chosen = 10  # the heads that we shall remove
else:
    (subject,) = lab.train_all([plan("stand-in", 0, 64, layers=2, heads=4)]).values()
    joins = [layer.join for layer in subject.requires_grad_(False).layers]
    alphabet = range(64 - RESERVED)
    title = "the stand-in"
    origin = "builtin"
    head_width = WIDTH
    span_size = 10
    length = 32
    chosen = 3

# %%
rng = random.Random(0)  # we did not train GPT-2, so no result on it depends on SEED
list_count = lab.pick(smoke=1, laptop=8, full=64)
lists = []
for _ in range(2 * list_count):
    lists.append(repeat(rng.sample(alphabet, span_size), alphabet, rng, length))
for_choosing = lists[:list_count]
for_testing = lists[list_count:]

ids, _ = as_tensors(for_choosing)
_, attentions = subject(ids)
previous = torch.stack([previous_token_score(each) for each in attentions])
induction = torch.stack([working.induction_score(each, ids) for each in attentions])
head_scores = {"previous-token": previous.cpu(), "induction": induction.cpu()}

# %%
figure, axes = plt.subplots(1, 2, figsize=(7.6, 3.3))
for ax, (name, scores) in zip(axes, head_scores.items()):
    image = ax.imshow(scores, vmin=0, vmax=1, origin="lower")
    ax.set(title=f"{name} score", xlabel="head", ylabel=f"layer of {title}")
    ax.set(xticks=range(scores.shape[1]), yticks=range(len(scores)))
    ax.grid(False)
figure.colorbar(image, ax=axes, label="mean attention")
plt.show()

# %%
Head = tuple[int, int]  # a layer, and a head within it
all_heads: list[Head] = list(np.ndindex(induction.shape))
best_previous = max(all_heads, key=lambda head: head_scores["previous-token"][head])
ranked = sorted(all_heads, key=lambda head: -head_scores["induction"][head])
print("The best previous-token head:", best_previous)
print("The best induction heads:", *ranked[:chosen])

# %% [markdown]
# A few heads stand out, and in the order that your circuit requires: the strong
# induction heads all lie above the best previous-token head. Try them on your own text.
# A pale row means that the head is resting on the start token, which is not drawn.


# %%
def tokenize(typed: str) -> tuple[list[int], list[str]]:
    if gpt2:
        ids = gpt2.tokenizer(typed).input_ids
        return ids, [gpt2.tokenizer.decode([token]) for token in ids]
    if not set(typed.split()) <= set(SYLLABLES):
        raise ValueError("The stand-in knows only these: " + " ".join(SYLLABLES))
    return [SYLLABLES.index(syllable) for syllable in typed.split()], typed.split()


def respond(typed: str) -> plt.Figure:
    if len(typed) > 300 or not (typed.isascii() and typed.isprintable()):
        raise ValueError("Type up to 300 unaccented characters.")
    ids, tokens = tokenize(typed.strip())
    if not 2 <= len(ids) <= 32:
        raise ValueError(f"Type 2 to 32 tokens. That was {len(ids)}.")
    _, attentions = subject(torch.tensor([ids], device=lab.device))
    heads = {}
    for name, (layer, head) in [
        ("previous-token", best_previous),
        ("induction", ranked[0]),
    ]:
        heads[f"{name} head ({layer}, {head})"] = attentions[layer][0, head]
    return plot_heads(heads, tokens)


PUZZLE = "The prize went to Quillibet Zorn. Nobody was more surprised than Quillibet"
viz.Prompt(respond, PUZZLE if gpt2 else " ".join(shown))

# %% [markdown]
# In the last row on the right, the end of *Quillibet* looks at the start of *Zorn*.
#
# ## Switching them off
#
# A head may look in the right place and contribute nothing. To find out, we **ablate**
# it: set its output to zero, and see what breaks. PyTorch lets us reach into a model
# with a **hook**. After `handle = module.register_forward_pre_hook(hook)`, each call of
# the module first calls `hook(module, inputs)`, where `inputs` is a tuple, and uses
# the tuple that the hook returns in place of `inputs`. This goes on until
# `handle.remove()`.
#
# ### Exercise 6: ablation (20 minutes)
#
# `joins[layer]` is the module whose one input is that layer's heads side by side,
# `[b, t, heads * width]`. Write the function for `with ablated(...):`. What comes
# before its `yield` runs on entry, and the rest on leaving. Leave no hook behind, even
# after an error, or every later result will be quietly wrong.


# %% exercise
@contextmanager
def ablated(joins: Sequence[nn.Module], heads: Sequence[Head], width: int) -> Iterator:
    """Within it, these heads output zero."""

    # BEGIN SOLUTION
    def silence(head: int, module: nn.Module, inputs: tuple[Tensor]) -> tuple[Tensor]:
        side_by_side = inputs[0].clone()
        side_by_side[..., head * width : (head + 1) * width] = 0
        return (side_by_side,)

    handles = []
    try:
        for layer, head in heads:
            hook = partial(silence, head)
            handles.append(joins[layer].register_forward_pre_hook(hook))
        yield
    finally:
        for handle in handles:
            handle.remove()
    # END SOLUTION


# %% check
@lab.check("ablated")
def check_ablated(ablated: Callable) -> None:
    joins = [nn.Linear(6, 6), nn.Linear(6, 6)]
    x = torch.randn(2, 3, 6)
    intact = [join(x) for join in joins]
    for heads, width, kept in [
        ([(0, 0)], 2, ["001111", "111111"]),
        ([(1, 1)], 3, ["111111", "111000"]),
        ([(0, 0), (0, 2), (1, 1)], 2, ["001100", "110011"]),
        ([], 2, ["111111", "111111"]),
    ]:
        given = {"heads": heads, "width": width}
        masks = [torch.tensor(list(map(int, digits))) for digits in kept]
        expected = [join(x * mask) for join, mask in zip(joins, masks)]
        with ablated(joins, heads, width):
            obtained = [join(x.clone()) for join in joins]
        advice = f"Of the two joins' inputs, these columns should be kept: {kept}."
        expect(obtained, expected, given=given, hint=advice)
        advice = "A hook is still there after the `with`."
        expect([join(x.clone()) for join in joins], intact, given=given, hint=advice)

    was_raised = False
    try:
        with ablated(joins, [(0, 1)], 2):
            raise ZeroDivisionError
    except ZeroDivisionError:
        was_raised = True
    require(was_raised, "An error inside the `with` must not be swallowed.")
    advice = "A hook is still there after an error. Use `try` and `finally`."
    expect(joins[0](x.clone()), intact[0], hint=advice)


# %% hints [markdown]
# ### I don't know where to start
# Head `h` owns columns `h * width` up to `(h + 1) * width`. Register a hook for each
# head, which zeroes them in a clone of `inputs[0]`. Keep the handles in a list.
# ### One head works, and several do not
# A function defined in a loop sees the loop variable's *last* value. Give each hook its
# own head with `partial`.


# %% wrong
@lab.wrong("ablated")
@contextmanager
def leaks_after_an_error(joins: list, heads: list, width: int) -> Iterator:
    stack = ExitStack()
    for layer, head in heads:
        columns = torch.arange(head * width, (head + 1) * width)
        hook = partial(lambda at, _, inputs: inputs[0].index_fill(-1, at, 0), columns)
        stack.enter_context(joins[layer].register_forward_pre_hook(hook))
    yield
    stack.close()


@lab.wrong("ablated")
def sees_only_the_last_head(joins: list, heads: list, width: int) -> object:
    return working.ablated(joins, [(layer, heads[-1][1]) for layer, _ in heads], width)


@lab.wrong("ablated")
@contextmanager
def zeroes_the_output(joins: list, heads: list, width: int) -> Iterator:
    with ExitStack() as stack:
        for layer, head in heads:
            columns = torch.arange(head * width, (head + 1) * width)
            hook = partial(lambda at, _, inputs, y: y.index_fill(-1, at, 0), columns)
            stack.enter_context(joins[layer].register_forward_hook(hook))
        yield


# %% right
@lab.right("ablated")
@contextmanager
def hooks_each_layer_once(joins: list, heads: list, width: int) -> Iterator:
    def silence(module: nn.Module, inputs: tuple) -> None:
        for layer, head in heads:
            if joins[layer] is module:
                inputs[0].unflatten(-1, (-1, width))[..., head, :] = 0

    with ExitStack() as stack:
        for join in joins:
            stack.enter_context(join.register_forward_pre_hook(silence))
        yield


# %% [markdown]
# Removing any heads does some harm, so we also remove as many others at random, several
# times over. We measure surprisal in bits (lab 3a), on lists that played no part in
# choosing the heads. **Predict:** can the remaining 134 heads cover for the best ten?


# %%
def bits_without(heads: Sequence[Head], examples: Sequence[Example]) -> Tensor:
    """The surprisal of each scored guess, [examples, guesses]."""
    rows = []
    for start in range(0, len(examples), 4):
        ids, scored = as_tensors(examples[start : start + 4])
        with working.ablated(joins, heads, head_width):
            states, _ = subject(ids)
        logits = states[scored == 1] @ subject.unembed.T  # [guesses, vocabulary]
        targets = ids.roll(-1, dims=1)[scored == 1]
        nats = F.cross_entropy(logits, targets, reduction="none")
        rows.append(nats.view(len(ids), -1) / math.log(2))
    return torch.cat(rows).cpu()


# %%
lab.held_out(
    [tuple(ids) for ids, _ in for_testing],
    train=[tuple(ids) for ids, _ in for_choosing],
)
induction_heads = ranked[:chosen]
draw_count = lab.pick(smoke=1, laptop=8, full=30)
draws = [rng.sample(ranked[chosen:], chosen) for _ in range(draw_count)]

intact = bits_without([], for_testing)
no_induction = bits_without(induction_heads, for_testing)
no_others = torch.stack([bits_without(draw, for_testing) for draw in draws])

# %%
_, ax = plt.subplots(figsize=(7.6, 3))
read = range(1, span_size)
ax.plot(read, no_induction.mean(0), color=viz.ORANGE, label="no induction heads")
lines = ax.plot(read, no_others.mean(1).T, color=viz.GREY, linewidth=0.8)
lines[0].set_label("no others (each draw)")
ax.plot(read, intact.mean(0), color=viz.BLUE, label="intact")
ax.axhline(math.log2(len(alphabet)), color="black", ls=":", label="blind guessing")
ax.set(xlabel="tokens of the repeat read so far", xticks=read[::2])
ax.set_ylabel(f"surprisal in {title} (bits)")
ax.legend(loc="center left", bbox_to_anchor=(1, 0.5))
plt.show()

# %% [markdown]
# Intact, GPT-2 needs a few words to notice the repeat, and then the rest is nearly
# free. Without its ten best induction heads it is mostly worse than a blind guess from
# our stock of words. The grey lines show how much a single random draw would have left
# to luck. (The stand-in has so few heads that a random draw often takes part of its
# circuit, so expect no contrast there.)
#
# But we chose those heads on just such lists. Olsson and colleagues' hypothesis is far
# bolder: that induction heads do most of a model's in-context learning on *ordinary
# text*. So we score the same 32 tokens of a Wikipedia paragraph twice, after 96 tokens
# of context and after only the last 16. The bits saved by the longer context are the
# in-context learning. **Predict** what share of it the ten heads take with them.

# %%
lab.claim(
    "induction.most_of_context",
    paper="Olsson and others (2022)",
    claim="Induction heads are the mechanism of most in-context learning.",
    measure="the percentage of GPT-2's saving from a longer context that is lost "
    "without its ten best induction heads, less 50",
    differences="They compare a text's 500th token with its 50th, and we compare two "
    "much shorter contexts for the same tokens. They ablated heads only in small "
    "models of their own, and call their evidence for large ones indirect. We remove "
    "ten heads, and weaker induction heads remain.",
)


# %%
def bits_by_context(heads: Sequence[Head], paragraphs: list[list[int]]) -> pd.DataFrame:
    """The bits a token, with a row for each paragraph and a column for each context."""
    bits = pd.DataFrame()
    for name, context in {"short context": 16, "long context": 96}.items():
        scored = [0] * (context - 1) + [1] * 32 + [0]
        examples = [(ids[96 - context : 128], scored) for ids in paragraphs]
        bits[name] = bits_without(heads, examples).mean(dim=1).tolist()
    return bits


def lost_beyond_half(before: np.ndarray, after: np.ndarray) -> float:
    return 100 * (1 - after.mean() / before.mean()) - 50


# %%
if gpt2:
    squad = data.load_adversarial_squad(lab.data)  # lab 3b's, before they were altered
    texts = sorted({pair.original.passage for pair in squad.test})
    long_enough = [ids for ids in gpt2.tokenizer(texts).input_ids if len(ids) >= 128]
    paragraph_count = min(lab.pick(smoke=1, laptop=20, full=300), len(long_enough))
    paragraphs = rng.sample(long_enough, paragraph_count)
else:
    paragraphs = []
if not paragraphs:
    print("Skipped: this test needs GPT-2, and real paragraphs.")

# %%
if paragraphs:
    removals = {"none": [], "induction heads": induction_heads, "ten others": draws[0]}
    savings = pd.DataFrame()
    for name, heads in removals.items():
        bits = bits_by_context(heads, paragraphs)
        savings[name] = bits["short context"] - bits["long context"]
        short, long = bits.mean()
        print(f"removing {name:16}{short:5.2f} bits after 16,{long:5.2f} after 96")
    share_lost = effects.bootstrap(
        lost_beyond_half, savings["none"], savings["induction heads"], over="paragraphs"
    )

# %%
if paragraphs:
    _, ax = plt.subplots(figsize=(6, 2.8))
    ax.plot(savings.T, color=viz.GREY, linewidth=0.6)
    ax.plot(savings.mean(), "o-", color=viz.BLUE, label="mean")
    ax.set(xlabel="heads removed", ylabel="bits saved a token")
    ax.legend()
    plt.show()

# %%
if paragraphs:
    lab.replication("induction.most_of_context", share_lost, data=squad.origin)

# %% [markdown]
# Each grey line is a paragraph. The claim needs the blue line to fall by half from
# "none" to "induction heads". If it does not, look at the printed surprisals: the
# saving is a difference, and grows if the short context is harmed more than the long.
# Harm that appears even after 16 tokens, with little to copy, warns that zero is an
# unnatural value for these heads. Some of the collapse on random lists may be such
# general damage too. Besides, weaker heads remain to do the copying, 96 tokens hold few
# repeats, and context also gives the topic, which needs no copying. So a miss here
# counts only weakly against the hypothesis.
#
# ## A pattern with nothing to copy
#
# Marcus and others (1999) played seven-month-old infants a stream of syllables, in
# the pattern **ABA** (*ga ti ga*) or **ABB** (*ga ti ti*). The infants then attended
# longer to the other pattern, even when it was made of *new* syllables (*wo fe fe*).
# What they had picked up was a relation between places, whatever filled them.
#
# We give that test to SmolLM2, a newer model of GPT-2's size. Every line of its prompt
# has two fresh words or pieces of words, and it must supply the third. (Offline, only
# three simple strategies take the test.)

# %%
smol = models.load_pretrained(
    "HuggingFaceTB/SmolLM2-135M",
    "causal",
    lab.data,
    device=lab.device,
    otherwise="only the simple strategies take this test",
)
words = list(common_words(smol)) if smol else [f" {each}" for each in SYLLABLES]
Pair = tuple[str, str]


def prompt_of(pairs: Sequence[Pair], rule: str) -> list[str]:
    """Six tokens for each line."""
    tokens = []
    for a, b in pairs:
        tokens += [a, ",", b, ",", a if rule == "ABA" else b, "\n"]
    return tokens


# %%
LINES = 11
rng = random.Random(0)
word_lists = []
for _ in range(lab.pick(smoke=1, laptop=32, full=500)):
    drawn = rng.sample(words, 2 * LINES)
    word_lists.append(list(zip(drawn[0::2], drawn[1::2])))

for rule in ("ABA", "ABB"):
    print(rule, "".join(prompt_of(word_lists[0][:3], rule)[:-2]) + " ?", sep="\n")

# %% [markdown]
# A high score on one rule proves little: *always repeat the last word* is perfect on
# ABB. So we show the same words under both rules, and ask that the answer change with
# the rule.
#
# ### Exercise 7: a score that habits cannot earn (5 minutes)
#
# For the words `pairs[i]`, which are (A, B), a system said `after_aba[i]` when the
# earlier lines were ABA, and `after_abb[i]` when they were ABB. A pair counts only if
# both are right.


# %% exercise
def both_rules(
    pairs: Sequence[Pair], after_aba: Sequence[str], after_abb: Sequence[str]
) -> float:
    """The percentage of pairs that are completed rightly under both rules."""
    # BEGIN SOLUTION
    passed = 0
    for (a, b), said_aba, said_abb in zip(pairs, after_aba, after_abb):
        if said_aba == a and said_abb == b:
            passed += 1
    return 100 * passed / len(pairs)
    # END SOLUTION


# %% check
@lab.check("both_rules")
def check_both_rules(both_rules: Callable) -> None:
    pairs = [("ga", "ti"), ("wo", "fe"), ("li", "na"), ("du", "ko")]
    for aba, abb, expected, advice in [
        ("ga", "ti", 100.0, "Both are right. Return a percentage."),
        ("ti", "ti", 0.0, "Always repeating the last word earns nothing."),
        ("ga", "ga", 0.0, "Always repeating the first word earns nothing."),
        ("ti", "ga", 0.0, "The answers must be right, and not merely differ."),
        ("ga fe", "ga fe", 0.0, "Both must be right for the same pair."),
        ("ga wo li so", "ti fe na ko", 75.0, "Each pair has one vote."),
    ]:
        arguments = (pairs[: len(aba.split())], aba.split(), abb.split())
        given = dict(zip(["pairs", "after_aba", "after_abb"], arguments))
        expect(both_rules(*arguments), expected, given=given, hint=advice)


# %% hints [markdown]
# ### A fixed habit scores 50
# You are averaging the two rules. Join the two comparisons with `and`.


# %% wrong
@lab.wrong("both_rules")
def takes_the_worse_rule(pairs: list, after_aba: list, after_abb: list) -> float:
    return 100 * ([after_aba, after_abb] == np.array(pairs).T).mean(1).min()


@lab.wrong("both_rules")
def averages_the_rules(pairs: list, after_aba: list, after_abb: list) -> float:
    return 100 * ([after_aba, after_abb] == np.array(pairs).T).mean()


# %% right
@lab.right("both_rules")
def compares_tuples(pairs: list, after_aba: list, after_abb: list) -> float:
    return 100 * np.mean([x == y for x, y in zip(pairs, zip(after_aba, after_abb))])


# %%
lab.claim(
    "induction.rule_from_two_examples",
    paper="Yang and others (2025)",
    claim="A large language model completes ABA and ABB with arbitrary tokens, from "
    "two examples.",
    measure="the percentage of pairs that SmolLM2 gets right under both rules after "
    "two examples, less 50, a bound of ours",
    differences="Our model is 500 times smaller, so a miss is no evidence against "
    "their result. The words and punctuation are ours, and their mechanism is not "
    "tested. Our first measure, the mean over the two rules less 50, passed although "
    "ABA was below chance. We replaced it after seeing that.",
)

# %% [markdown]
# One pass over a prompt gives the model's answer on every line, and so a whole learning
# curve. Three simple strategies take the test too. **Predict** what your `induce` will
# do. The words are new, but the last token is a comma.


# %%
def ask_smol(prompt: list[str]) -> list[str]:
    """Its likeliest token after each line's second comma."""
    ids = smol.tokenizer(prompt, add_special_tokens=False).input_ids  # [t, 1]
    ids = torch.tensor(ids, device=lab.device).T  # [1, t]
    with using_idle_cores(smol.model):
        states = smol.model.model(ids, use_cache=False).last_hidden_state
        logits = smol.model.lm_head(states[0, 3::6])  # [lines, vocabulary]
    return [smol.tokenizer.decode([token]) for token in logits.argmax(-1).tolist()]


systems = {
    "first word": lambda prompt: prompt[0::6],
    "last word": lambda prompt: prompt[2::6],
    "induce": lambda prompt: [
        working.induce(prompt[:end]) for end in range(4, len(prompt), 6)
    ],
}
if smol:
    systems["SmolLM2"] = ask_smol

# %%
said = {}  # each is [word lists, lines]
for name, rule in product(systems, ["ABA", "ABB"]):
    prompts = [prompt_of(pairs, rule) for pairs in word_lists]
    said[name, rule] = np.array([systems[name](prompt) for prompt in prompts])
firsts, lasts = np.moveaxis(np.array(word_lists), 2, 0)  # each [word lists, lines]

rows = []
for name, line in product(systems, range(LINES)):
    pairs = [pairs[line] for pairs in word_lists]
    after_aba = said[name, "ABA"][:, line].tolist()
    after_abb = said[name, "ABB"][:, line].tolist()
    row = {"system": name, "examples": line}
    row["ABA"] = 100 * np.mean(firsts[:, line] == after_aba)
    row["ABB"] = 100 * np.mean(lasts[:, line] == after_abb)
    row["both"] = working.both_rules(pairs, after_aba, after_abb)
    rows.append(row)
curves = pd.DataFrame(rows).set_index(["system", "examples"])

# %%
_, axes = plt.subplots(1, 3, figsize=(8, 2.7), sharey=True)
styles = {"first word": "C2--", "last word": "C6-", "induce": "C1x", "SmolLM2": "C0o-"}
for ax, column in zip(axes, curves):
    for name in systems:
        ax.plot(curves.loc[name, column], styles[name], label=name)
    ax.set(title=column, xlabel="examples so far", xticks=range(0, LINES, 2))
axes[0].set_ylabel("right (%)")
axes[2].legend(loc="center left", bbox_to_anchor=(1, 0.5))
plt.show()

# %%
if smol:
    aba_right = said["SmolLM2", "ABA"] == firsts  # [word lists, lines]
    abb_right = said["SmolLM2", "ABB"] == lasts
    after_two = aba_right[:, 2] & abb_right[:, 2]
    over_half = effects.paired(after_two, 50.0, over="word lists")

# %%
if smol:
    lab.replication("induction.rule_from_two_examples", over_half, data="real")

# %% [markdown]
# Plain induction solves ABB by accident, since the line's first comma was followed by
# B. It can never solve ABA, and on the right all three strategies score nothing.
# SmolLM2 gets ABB early, as they might, and needs several more examples for ABA. So in
# the end it does something that your circuit cannot. A miss after two examples, at this
# size, says nothing against a result at 70 billion weights. In such large models, Yang
# and colleagues trace the ability to heads that turn tokens into roles, such as *same
# as the first*, heads that do induction over those roles, and heads that turn a role
# back into its token.
#
# ## What it still gets wrong
#
# Here is what SmolLM2 says on ABA lines, and some mistakes from late in a prompt.

# %%
if smol:
    answers = said["SmolLM2", "ABA"]
    kinds = {"A (right)": answers == firsts, "B": answers == lasts}
    kinds["something else"] = (answers != firsts) & (answers != lasts)
    for kind, is_kind in kinds.items():
        early = 100 * is_kind[:, 1:3].mean()
        late = 100 * is_kind[:, 8:].mean()
        print(
            f"{kind:15}{early:4.0f}% after 1 or 2 examples,{late:4.0f}% after 8 to 10"
        )
    late_mistakes = np.argwhere(~aba_right[:, 8:]) + [0, 8]
    for row, line in late_mistakes[:6]:
        a, b = word_lists[row][line]
        print(f"{a},{b}, -> {answers[row, line].item()!r}")

# %% [markdown]
# A learner with a variable would be right on every word once it had the rule. See
# whether these mistakes follow the other rule, or are merely *near* the right word.
#
# ## What we found

# %%
ablated_bits = no_induction.mean().item()
random_bits = no_others.mean().item()
extra_bits = random_bits - intact.mean().item()
if smol:
    late_both = curves.loc["SmolLM2", "both"].iloc[8:].mean()

# %%
lab.finding(
    "induction.ablated",
    f"Without its best induction heads, the surprisal of {title} on a repeat is at "
    "least three times what it is without as many others.",
    ablated_bits,
    holds=ablated_bits >= 3 * random_bits,
    data=origin,
    unit="bits",
)
lab.finding(
    "induction.ablated_random",
    "Without the others it is, on average over the draws, within 2 bits of the intact "
    "model's.",
    random_bits,
    holds=extra_bits < 2,
    data=origin,
    unit="bits",
)
if smol:
    lab.finding(
        "induction.both_rules",
        "After 8 to 10 examples, SmolLM2 completes over half of the pairs under both "
        "rules. A coin toss between the two words would get 25%.",
        late_both,
        holds=late_both > 50,
        data="real",
        unit="%",
    )

# %%
lab.findings()

# %% [markdown]
# Two attention heads can carry out a rule with variables, and training finds them. But
# the same attention pattern can belong to a general rule or to a list of cases, and
# only new tokens told them apart. Ablation showed that a part is needed. Lab 11b asks
# what a part *holds*, by changing its value.
#
# ## To discuss
#
# 1. GPT-2 has probably seen nearly every one of its tokens repeated. Does its copying,
#    then, answer Marcus? Design a test that is as new to it as our reserved syllables
#    were to the `Copier`.
# 2. A head may never output zero by itself. What else could you put in its place, to
#    remove its copying and nothing more? Which of today's results might change?
#
# ## Reading
#
# - Elhage and others (2021), ["A mathematical framework for Transformer
#   circuits"](https://transformer-circuits.pub/2021/framework/index.html).
# - Olsson and others (2022), ["In-context learning and induction
#   heads"](https://arxiv.org/abs/2209.11895).
# - Marcus, Vijayan, Bandi Rao and Vishton (1999), ["Rule learning by seven-month-old
#   infants"](https://doi.org/10.1126/science.283.5398.77).
# - Yang, Campbell, Huang, Wang, Cohen and Webb (2025), ["Emergent symbolic mechanisms
#   support abstract reasoning in large language
#   models"](https://arxiv.org/abs/2502.20332).
