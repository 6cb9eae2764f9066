# %% [markdown]
# # 9d. DIORA: trees with no treebank
#
# Fill the gap: *mutant mice lack this ___*. To guess *gene*, it helped to see that
# *mutant mice* go together, and that *this* was waiting for a noun. Nobody ever showed
# you a **treebank**, a collection of trees drawn by linguists. Could a network discover
# phrases just because they help it to fill gaps?
#
# That is the bet of **DIORA**, the deep inside-outside recursive autoencoder of Drozdov
# and colleagues (2019). You will write its two passes over a chart, its loss and its
# parser, and train it on bare text. Then you will find out how much of what it
# discovers was in the text, and how much in one innocent line of our code.
#
# Allow 90 minutes, of which training eight small DIORAs takes a few. On the course's
# third question, this is lab 9a turned round. There the chart was in the loss, and the
# model could be anything. Here *the chart is the model, and the loss never mentions a
# tree.*

# %% setup
from nslab.lab import Lab

lab = Lab.from_command_line()
working = lab.working

# %%
import math
import random
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from itertools import chain, combinations, product
from typing import Any, NamedTuple

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from nslab import data, training, viz
from nslab.data import Tokens
from nslab.data.word_vectors import load_word_vectors
from nslab.lab import effects, expect, expect_gradients, require
from nslab.structures import Tree

# %%
Span = tuple[int, int]  # (i, j) is words[i:j]
EXAMPLE = ("mutant", "mice", "lack", "this", "gene")


def as_tree(words: Tokens, spans: set[Span], i: int, j: int) -> Tree | str:
    """The binary tree over words[i:j] that has these spans."""
    if j - i == 1:
        return words[i]
    left_ends = [k for k in range(i + 2, j) if (i, k) in spans]
    k = max(left_ends, default=i + 1)
    return Tree("•", [as_tree(words, spans, i, k), as_tree(words, spans, k, j)])


drawings = []
for name, spans in [
    ("a linguist's", {(0, 5), (0, 2), (2, 5), (3, 5)}),
    ("right-branching", {(0, 5), (1, 5), (2, 5), (3, 5)}),
    ("left-branching", {(0, 5), (0, 4), (0, 3), (0, 2)}),
]:
    drawings.append(viz.draw_tree(as_tree(EXAMPLE, spans, 0, 5)).captioned(name))
viz.beside(*drawings)

# %% [markdown]
# ## The scores to beat
#
# With no labels, a tree is just a set of spans $(i, j)$, between fenceposts as in lab
# 9a. On the left is the **gold** tree, the one that we hope for. The other two are
# **blind**, made without reading the sentence: a **right-branching** tree peels off the
# first word again and again, and a **left-branching** tree peels off the last.
#
# **Unlabelled F1** compares a tree's spans with the gold tree's. With $G$ gold spans,
# $P$ predicted ones and $M$ in both, it is $100 \cdot 2M / (G + P)$. Its small print
# can move a score by many points, so here is ours.
#
# - Punctuation is removed before the model sees a sentence.
# - A single word and the whole sentence are **trivial** spans, and do not count.
# - $G$, $P$ and $M$ are summed over all the sentences before we divide.
#
# Above, the gold tree has *mutant mice*, *lack this gene* and *this gene*. The
# right-branching tree has three spans too, and two match, so its F1 is $100 \cdot 4/6$.
# Not bad, for a parser that cannot read.
#
# ### Exercise 1: unlabelled F1 (10 minutes)
#
# Every set includes its whole sentence, which tells you the length. It may or may not
# include single words.


# %% exercise
def f1(gold: Sequence[set[Span]], predicted: Sequence[set[Span]]) -> float:
    """F1 over the spans that are not trivial, from 0 to 100. There is at least one."""
    # BEGIN SOLUTION
    matched = total = 0
    for truth, guess in zip(gold, predicted):
        n = max(j for _, j in truth)
        truth = {(i, j) for i, j in truth if 1 < j - i < n}
        guess = {(i, j) for i, j in guess if 1 < j - i < n}
        matched += len(truth & guess)
        total += len(truth) + len(guess)
    return 100 * 2 * matched / total
    # END SOLUTION


# %% check
@lab.check("f1")
def check_f1(f1: Callable) -> None:
    def case(gold: list, predicted: list, expected: float, hint: str) -> None:
        gold_copy = [set(spans) for spans in gold]
        predicted_copy = [set(spans) for spans in predicted]
        obtained = f1(gold_copy, predicted_copy)
        given = {"gold": gold, "predicted": predicted}
        mistakes = [(expected / 100, "Return a percentage.")]
        expect(obtained, expected, given=given, hint=hint, mistakes=mistakes)
        hint = "You changed the caller's sets, which we need again. Make new ones."
        expect([gold_copy, predicted_copy], [gold, predicted], hint=hint)

    true = {(0, 5), (0, 2), (2, 5), (3, 5)}
    right = {(0, 5), (1, 5), (2, 5), (3, 5)}
    hint = "The whole sentence does not count, but other spans at its edges do."
    case([true], [right], 400 / 6, hint)
    hint = "Single words count on neither side."
    case([true | {(2, 3)}], [right | {(0, 1), (2, 3)}], 400 / 6, hint)
    hint = "A gold tree may have fewer spans than a predicted one."
    case([{(0, 5), (2, 5)}], [right], 50.0, hint)
    hint = "Sum the counts, and divide once."
    case([true, {(0, 3), (0, 2)}], [right, {(0, 3), (1, 3)}], 50.0, hint)
    hint = "Each sentence has its own length."
    case([true, {(0, 2)}], [right, {(0, 2)}], 400 / 6, hint)
    hint = "Spans match only within one sentence."
    case([true, {(0, 5), (1, 5)}], [right, true], 40.0, hint)
    hint = "The length is the largest j of all."
    case([{(0, 4), (0, 3), (1, 3)}], [{(0, 4), (0, 3), (0, 2)}], 50.0, hint)
    hint = "A predicted span counts even if its sentence has only trivial gold spans."
    case([true, {(0, 3)}], [right, {(0, 3), (1, 3)}], 400 / 7, hint)


# %% hints [markdown]
# ### I don't know which spans to keep
# The length is `n = max(j for _, j in spans)`. Keep those with `1 < j - i < n`, on both
# sides.


# %% wrong
@lab.wrong("f1")
def counts_trivial_spans(gold: Sequence[set], predicted: Sequence[set]) -> float:
    matched = sum(len(truth & guess) for truth, guess in zip(gold, predicted))
    return 200 * matched / sum(map(len, [*gold, *predicted]))


@lab.wrong("f1")
def averages_over_sentences(gold: Sequence[set], predicted: Sequence[set]) -> float:
    scores = [working.f1([truth], [guess]) for truth, guess in zip(gold, predicted)]
    return sum(scores) / len(scores)


@lab.wrong("f1")
def is_recall(gold: Sequence[set], predicted: Sequence[set]) -> float:
    matched = total = 0
    for truth, guess in zip(gold, predicted):
        n = max(j for _, j in truth)
        truth = {(i, j) for i, j in truth if 1 < j - i < n}
        matched += len(truth & guess)
        total += len(truth)
    return 100 * matched / total


@lab.wrong("f1")
def skips_flat_gold_trees(gold: Sequence[set], predicted: Sequence[set]) -> float:
    pairs = [(truth, guess) for truth, guess in zip(gold, predicted) if len(truth) > 1]
    return working.f1(*zip(*pairs))


# %% right
@lab.right("f1")
def by_precision_and_recall(gold: Sequence[set], predicted: Sequence[set]) -> float:
    def pooled(trees: Sequence[set]) -> set:
        spans = set()
        for number, tree in enumerate(trees):
            n = max(map(max, tree))
            spans |= {(number, i, j) for i, j in tree if j - i not in (1, n)}
        return spans

    matched = len(pooled(gold) & pooled(predicted))
    precision = matched / len(pooled(predicted))
    recall = matched / len(pooled(gold))
    return 200 * precision * recall / (precision + recall)


# %% [markdown]
# Our text is CRAFT, the biomedical treebank of lab 9a (a download of 13 MB). We throw
# the training trees away, and test on new sentences of 4 to 12 words from other
# articles. For an easier case, we do the same with the course's **built-in English**, a
# little grammar of cats and telescopes.


# %%
class Sentence(NamedTuple):
    words: Tokens
    phrases: dict[Span, str]  # the gold spans, with their labels


def is_word(token: str) -> bool:
    is_bracket = token in ("-LRB-", "-RRB-")
    return not is_bracket and any(character.isalnum() for character in token)


# %%
def read(tree: Tree) -> Sentence:
    """A tree's words, in lower case and without punctuation, and its phrases."""
    words = []
    phrases = {}

    def visit(node: Tree) -> None:
        start = len(words)
        if not node.is_tag():
            for child in node.children:
                visit(child)
        elif is_word(node.children[0]):
            words.append(node.children[0].lower())
        if len(words) > start:
            phrases[start, len(words)] = node.label

    visit(tree)
    return Sentence(tuple(words), phrases)


def unseen(trees: Sequence[Tree], known: set[Tokens]) -> list[Sentence]:
    """The distinct short sentences that are not among the known ones."""
    longest = lab.pick(smoke=5, laptop=12, full=20)
    kept = {}
    for sentence in map(read, trees):
        if 4 <= len(sentence.words) <= longest and sentence.words not in known:
            kept[sentence.words] = sentence
    return list(kept.values())


# %%
craft = data.load_craft(lab.data, max_words=lab.pick(smoke=6, laptop=25, full=60))
sampled = data.sample_english(lab.pick(smoke=200, laptop=4000, full=20000))
invented = list(dict.fromkeys(sampled))
cut = len(invented) // 5
text = {}  # for each corpus, the training sentences' words
tests = {}
gold = {}
for corpus, train, test in [
    ("CRAFT", craft.train, craft.test),
    ("built-in", invented[cut:], invented[:cut]),
]:
    text[corpus] = [read(tree).words for tree in train]
    tests[corpus] = unseen(test, known=set(text[corpus]))
    gold[corpus] = [set(sentence.phrases) for sentence in tests[corpus]]
    lab.held_out([sentence.words for sentence in tests[corpus]], train=text[corpus])
    size = sum(map(len, text[corpus]))
    print(f"{corpus}: {size:,} words of text, {len(tests[corpus]):,} test sentences")


# %%
def blind_tree(i: int, j: int, choose: Callable[[range], int]) -> set[Span]:
    """Cut the span at the place that `choose` picks, and so on down."""
    if j - i == 1:
        return set()
    k = choose(range(i + 1, j))
    return {(i, j)} | blind_tree(i, k, choose) | blind_tree(k, j, choose)


parses = defaultdict(dict)  # parses[parser][corpus] has a tree for each test sentence
scores = defaultdict(dict)
for name, choose in [
    ("left-branching", max),
    ("random", random.Random(lab.seed).choice),
    ("right-branching", min),
]:
    for corpus, sentences in tests.items():
        trees = [blind_tree(0, len(words), choose) for words, _ in sentences]
        parses[name][corpus] = trees
        scores[name][corpus] = working.f1(gold[corpus], trees)
pd.DataFrame(scores).round(1)

# %% [markdown]
# English leans to the right: words such as *lack* and *in* come before the words that
# complete them, so many phrases run on to the end of the sentence. Any learner with the
# same lean will look clever. Remember that.
#
# ## Inside: every tree at once
#
# The recursive network of lab 8a made a phrase's vector from its children's, along a
# tree that it was given. We have no tree, so we give a vector to *every* span. A span
# $(i, j)$ can be made of $(i, k)$ and $(k, j)$ for any $k$ between. We call $(i, k, j)$
# a **split**. Step through all the ways.


# %%
def spans_by_width(n: int) -> list[Span]:
    """The spans of two words or more, narrowest first."""
    spans = [(i, j) for i, j in combinations(range(n + 1), 2) if j - i > 1]
    return sorted(spans, key=lambda span: span[1] - span[0])


frames = []
done = {(i, i + 1): 0.2 for i in range(5)}  # a pale shade for each finished cell
for i, j in spans_by_width(5):
    for k in range(i + 1, j):
        names = {(i, k): "left", (k, j): "right"}
        fills = {(i, k): viz.SKY, (k, j): viz.SKY, (i, j): viz.ORANGE}
        chart = viz.draw_chart(EXAMPLE, names, shades=done, colours=fills, room="right")
        frames.append((chart, f"[{' '.join(EXAMPLE[i:k])}] [{' '.join(EXAMPLE[k:j])}]"))
    done[i, j] = 0.2
viz.Stepper(frames, still=-3)

# %% [markdown]
# The orange cell is being filled, from two blue ones that are already done. Each cell
# holds an **inside vector** $a$, for what its words mean, and a score $s$, for how well
# they hang together. A word's score is 0. Each split offers the cell a vector $v_k$ and
# a score $e_k$, by two learned functions:
#
# $$v_k = \mathrm{compose}(a_{ik}, a_{kj}) \qquad
# e_k = \mathrm{fit}(a_{ik}, a_{kj}) + s_{ik} + s_{kj}$$
#
# Keeping only the best offer would leave no gradient to say that another was better. So
# the cell averages over the splits, weighting each by its score:
#
# $$p = \mathrm{softmax}(e) \qquad a_{ij} = \mathrm{rescale}\Big(\sum_k p_k v_k\Big)
# \qquad s_{ij} = \sum_k p_k e_k$$
#
# Here *rescale* gives a vector of $d$ entries the length $\sqrt d$, so that no phrase
# can win by having a long vector. A parent sees only this blend, so $s_{ij}$ is not an
# exact total over trees, as lab 9a's $\log Z$ was.
#
# Try *lack this gene*. Suppose that *[lack] [this gene]* offers $v = (4, 0)$ with $e =
# \ln 3$, and that *[lack this] [gene]* offers $(0, 4)$ with $e = 0$. Then $p = (3/4,
# 1/4)$. The mean vector is $(3, 1)$, which rescales to $(1.34, 0.45)$, and the score is
# $\frac34 \ln 3 = 0.82$.
#
# ### Exercise 2: blend the offers (5 minutes)
#
# The splits are the *first* axis. The `...` will be a row of cells and a batch of
# sentences.


# %%
def rescale(vectors: Tensor) -> Tensor:
    return F.normalize(vectors, dim=-1) * math.sqrt(vectors.shape[-1])


# %% exercise
def blend(v: Tensor, e: Tensor) -> tuple[Tensor, Tensor]:
    """From v [splits, ..., d] and e [splits, ...] to a [..., d] and s [...]."""
    # BEGIN SOLUTION
    p = e.softmax(dim=0)
    a = rescale((p[..., None] * v).sum(dim=0))
    s = (p * e).sum(dim=0)
    return a, s
    # END SOLUTION


# %% check
@lab.check("blend")
def check_blend(blend: Callable) -> None:
    v = 4 * torch.eye(2)
    e = torch.tensor([math.log(3), 0])
    a, s = blend(v, e)
    mean = torch.tensor([3.0, 1])
    mistakes = [
        (mean, "Rescale the mean."),
        (rescale(v[0]), "Blend the offers; do not pick the best."),
    ]
    expect(a, rescale(mean), given={"v": v, "e": e}, mistakes=mistakes)
    mistakes = [(e.logsumexp(0), "DIORA takes the weighted mean of e, not logsumexp.")]
    expect(s, 0.75 * e[0], given={"v": v, "e": e}, mistakes=mistakes)

    e = torch.tensor([200.0, 200.0])
    a, _ = blend(v, e)
    hint = "`exp` overflows, as in lab 9a. `softmax` does not."
    expect(a, torch.ones(2), given={"v": v, "e": e}, hint=hint)

    v = torch.randn(3, 2, 4, 5, requires_grad=True)
    e = torch.randn(3, 2, 4, requires_grad=True)
    p = e.exp() / sum(e.exp())
    a = rescale(sum(p[k, :, :, None] * v[k] for k in range(3)))
    s = sum(p[k] * e[k] for k in range(3))
    given = "3 splits, 2 cells, 4 sentences, d = 5"
    hint = "Splits are axis 0. Rescale once, after blending."
    for obtained, expected in zip(blend(v, e), (a, s)):
        expect(obtained, expected, given=given, hint=hint)
        expect_gradients(obtained, expected, v=v, e=e)


# %% hints [markdown]
# ### The shapes do not broadcast
# `p` has one axis fewer than `v`. `p[..., None]` adds it at the end.


# %% wrong
@lab.wrong("blend")
def sums_as_a_crf_does(v: Tensor, e: Tensor) -> tuple[Tensor, Tensor]:
    return working.blend(v, e)[0], e.logsumexp(0)


@lab.wrong("blend")
def softmax_on_the_last_axis(v: Tensor, e: Tensor) -> tuple[Tensor, Tensor]:
    p = e.softmax(-1)
    return rescale((p[..., None] * v).sum(0)), (p * e).sum(0)


@lab.wrong("blend")
def detaches_the_weights(v: Tensor, e: Tensor) -> tuple[Tensor, Tensor]:
    return working.blend(v, e.detach())[0], working.blend(v, e)[1]


@lab.wrong("blend")
def overflows(v: Tensor, e: Tensor) -> tuple[Tensor, Tensor]:
    p = e.exp() / e.exp().sum(0)
    return rescale((p[..., None] * v).sum(0)), (p * e).sum(0)


# %% right
@lab.right("blend")
def by_einsum(v: Tensor, e: Tensor) -> tuple[Tensor, Tensor]:
    p = e.log_softmax(0).exp()
    mean = torch.einsum("k...,k...d->...d", p, v)
    return rescale(mean), torch.einsum("k...,k...->...", p, e)


# %% [markdown]
# Our *compose* is the mean of the two children plus a small network's correction. (The
# mean is our addition. It carries the words upward from the first step of training, and
# we have few steps.) Our *fit* is $a^\top W a' / \sqrt d$, for a learned matrix $W$.
#
# The cells in a row of the chart do not depend on each other, so `Merge` makes a whole
# row at once. It takes a dictionary from each span to the pairs of cells that can make
# it, and returns a dictionary from each span to its new cell.


# %%
class Cell(NamedTuple):
    span: Span
    vector: Tensor  # [sentences, d]
    score: Tensor  # [sentences]


Chart = dict[Span, Any]
Row = Mapping[Span, Sequence[tuple[Any, Any]]]


def stack(row: Row, side: int) -> tuple[Tensor, Tensor]:
    """The vectors and scores of every pair's first cell (side 0) or second (side 1)."""
    cells = [pair[side] for pair in chain.from_iterable(row.values())]
    vectors = torch.stack([cell.vector for cell in cells]).unflatten(0, (len(row), -1))
    scores = torch.stack([cell.score for cell in cells]).unflatten(0, (len(row), -1))
    return vectors.transpose(0, 1), scores.transpose(0, 1)  # [pairs, spans, ...]


# %%
class Merge(nn.Module):
    def __init__(self, d: int) -> None:
        super().__init__()
        self.correct = nn.Sequential(nn.Linear(2 * d, d), nn.ReLU(), nn.Linear(d, d))
        self.W = nn.Parameter(torch.randn(d, d) / math.sqrt(d))
        self.blend = working.blend

    def fit(self, first: Tensor, second: Tensor) -> Tensor:
        return (first @ self.W * second).sum(dim=-1) / math.sqrt(len(self.W))

    def forward(self, row: Row) -> Chart:
        a1, s1 = stack(row, side=0)  # a1 is [pairs, spans, sentences, d]
        a2, s2 = stack(row, side=1)
        v = (a1 + a2) / 2 + self.correct(torch.cat([a1, a2], dim=-1))
        e = self.fit(a1, a2) + s1 + s2
        vectors, scores = self.blend(v, e)
        return {span: Cell(span, a, s) for span, a, s in zip(row, vectors, scores)}


# %% [markdown]
# ### Exercise 3: the inside pass (10 minutes)
#
# Fill the chart from the words up, calling `merge` once for each row above them. Pass
# cells along without looking into them: then your function will work whatever they
# hold.


# %% exercise
def inside(leaves: Sequence[Any], merge: Callable[[Row], Chart]) -> Chart:
    """Every span's cell. `merge({span: [(left, right), ...]})` gives {span: cell}."""
    n = len(leaves)
    chart = {(i, i + 1): leaf for i, leaf in enumerate(leaves)}
    # BEGIN SOLUTION
    for width in range(2, n + 1):
        row = {}
        for i in range(n - width + 1):
            j = i + width
            row[i, j] = [(chart[i, k], chart[k, j]) for k in range(i + 1, j)]
        chart.update(merge(row))
    # END SOLUTION
    return chart


# %% check
def try_inside_on(inside: Callable, letters: str) -> None:
    """Each cell is just the letters of its span."""
    rows = []

    def merge(row: Row) -> Chart:
        rows.append(row)
        for (i, j), pairs in row.items():
            expected = [(letters[i:k], letters[k:j]) for k in range(i + 1, j)]
            swapped = sorted((right, left) for left, right in expected)
            expect(
                sorted(pairs),
                expected,
                given={"leaves": list(letters), "span": (i, j)},
                mistakes=[(swapped, "The left cell comes first.")],
                hint="Offer each split once.",
            )
        return {(i, j): letters[i:j] for i, j in row}

    spans = combinations(range(len(letters) + 1), 2)
    expected = {(i, j): letters[i:j] for i, j in spans}
    expect(inside(list(letters), merge), expected, given=letters)
    hint = "Call `merge` once a row: this counts your calls."
    expect(len(rows), len(letters) - 1, given=letters, hint=hint)


@lab.check("inside")
def check_inside(inside: Callable) -> None:
    for letters in ("abc", "a", "abcde"):
        try_inside_on(inside, letters)


# %% hints [markdown]
# ### I don't know where to start
# Loop over widths from 2 to `n`. For each, build `{(i, i + width): pairs}` for every
# `i` that fits, and add what `merge` returns with `chart.update`.
# ### I get a KeyError
# A split lies strictly between the ends: `range(i + 1, j)`.


# %% wrong
def altered(merge: Callable, change: Callable) -> Callable:
    """A `merge` that first changes each span's list of pairs."""
    return lambda row: merge({span: change(pairs) for span, pairs in row.items()})


def swap(pairs: list) -> list:
    return [(second, first) for first, second in pairs]


@lab.wrong("inside")
def swaps_the_children(leaves: Sequence[Any], merge: Callable) -> Chart:
    return working.inside(leaves, altered(merge, swap))


@lab.wrong("inside")
def stops_below_the_top(leaves: Sequence[Any], merge: Callable) -> Chart:
    chart = working.inside(leaves, merge)
    del chart[0, len(leaves)]
    return chart


@lab.wrong("inside")
def misses_the_last_split(leaves: Sequence[Any], merge: Callable) -> Chart:
    return working.inside(leaves, altered(merge, lambda pairs: pairs[:-1] or pairs))


# %% right
@lab.right("inside")
def from_the_right(leaves: Sequence[Any], merge: Callable) -> Chart:
    def backwards(row: Row) -> Chart:
        return merge({span: row[span][::-1] for span in reversed(row)})

    return working.inside(leaves, backwards)


# %% [markdown]
# Does the top cell really draw on every tree? Let each cell hold a list of its trees.


# %%
def list_trees(row: Row) -> Chart:
    cells = defaultdict(list)
    for span, pairs in row.items():
        for lefts, rights in pairs:
            cells[span] += [f"({x} {y})" for x, y in product(lefts, rights)]
    return cells


working.inside([[word] for word in EXAMPLE[1:]], list_trees)[0, 4]

# %% [markdown]
# ## Outside: everything but me
#
# An **autoencoder** learns by reconstructing its own input, which is only instructive
# if copying is made hard. DIORA makes it impossible. It gives each span a second,
# **outside vector** $b$, which describes the sentence with that span cut out, and then
# asks each word's outside vector to name the missing word.
#
# What lies outside a span? If it joins a **sibling** to make a **parent**, then it is
# whatever is *inside* the sibling, together with whatever is *outside* the parent. Step
# down from the top to the word *lack*.

# %%
frames = []
over_lack = [(i, j) for i, j in spans_by_width(5) if i <= 2 < j]
for i, j in reversed([(2, 3), *over_lack]):
    on_the_left = [((k, i), (k, j)) for k in range(i)]
    on_the_right = [((j, k), (i, k)) for k in range(j + 1, 6)]
    for sibling, parent in on_the_left + on_the_right:
        names = {sibling: "sibling", parent: "parent"}
        fills = {sibling: viz.SKY, parent: viz.PINK, (i, j): viz.ORANGE}
        chart = viz.draw_chart(EXAMPLE, names, colours=fills, room="sibling")
        frames.append((chart, " ".join([*EXAMPLE[:i], "___", *EXAMPLE[j:]])))
viz.Stepper(frames)

# %% [markdown]
# In every frame the blue sibling, whose inside vector we use, keeps clear of *lack*.
# The pink parent covers *lack*, but from the parent we take only the outside vector.
# Each such pair makes an offer,
#
# $$v = \mathrm{compose}(a_\text{sibling}, b_\text{parent}) \qquad
# e = \mathrm{fit}(a_\text{sibling}, b_\text{parent}) + s_\text{sibling} +
# o_\text{parent}$$
#
# and the very same `Merge` blends the offers into the span's vector $b$ and outside
# score $o$. As in the authors' code, the sibling comes first whichever side it is on.
# Nothing lies outside the whole sentence, so the pass starts there from a learned
# **root** vector, the same for every sentence.
#
# ### Exercise 4: the outside pass (15 minutes)
#
# Fill a new chart from the top down, again with one call a row. The check begins with
# the property on which the whole method rests: change a word, and that word's outside
# vector must not move.


# %% exercise
def outside(inner: Chart, root: Any, merge: Callable[[Row], Chart]) -> Chart:
    """Every span's outside cell. A pair is (sibling's inside, parent's outside)."""
    n = max(j for _, j in inner)
    # BEGIN SOLUTION
    outer = {(0, n): root}
    for width in range(n - 1, 0, -1):
        row = {}
        for i in range(n - width + 1):
            j = i + width
            on_the_left = [(inner[k, i], outer[k, j]) for k in range(i)]
            on_the_right = [(inner[j, k], outer[i, k]) for k in range(j + 1, n + 1)]
            row[i, j] = on_the_left + on_the_right
        outer.update(merge(row))
    return outer
    # END SOLUTION


# %% check
def try_for_leaks(outside: Callable) -> None:
    """Each word is a number, and an inside cell is the sum of its words."""
    spans = list(combinations(range(5), 2))

    def merge(row: Row) -> Chart:
        cells = {}
        for span, pairs in row.items():
            cells[span] = sum(math.sin(first + 2 * second) for first, second in pairs)
        return cells

    def outer_chart(words: list[float]) -> Chart:
        return outside({(i, j): sum(words[i:j]) for i, j in spans}, 1.0, merge)

    words = [0.3, 1.1, -0.7, 0.5]
    before = outer_chart(words)
    hint = "Fill every span, down to single words."
    expect(sorted(before), spans, given="4 words", hint=hint)
    for i in range(4):
        after = outer_chart([*words[:i], 2.0, *words[i + 1 :]])
        given = f"word {i}'s outside cell, before and after changing that word"
        hint = "It leaks. Start from `root`, and use only a parent's *outside* cell."
        expect(after[i, i + 1], before[i, i + 1], given=given, hint=hint)


@lab.check("outside")
def check_outside(outside: Callable) -> None:
    try_for_leaks(outside)
    rows = []

    def merge(row: Row) -> Chart:  # now each cell is just its own name
        rows.append(row)
        for (i, j), pairs in row.items():
            expected = [(f"in {k}-{i}", f"out {k}-{j}") for k in range(i)]
            expected += [(f"in {j}-{k}", f"out {i}-{k}") for k in range(j + 1, 5)]
            given = {"words": 4, "span": (i, j)}
            hint = "Offer every sibling, on either side. It comes first in its pair."
            expect(sorted(pairs), sorted(expected), given=given, hint=hint)
        return {(i, j): f"out {i}-{j}" for i, j in row}

    inner = {(i, j): f"in {i}-{j}" for i, j in combinations(range(5), 2)}
    outer = {(i, j): f"out {i}-{j}" for i, j in inner}
    hint = "Return an outside cell for every span."
    expect(outside(inner, "out 0-4", merge), outer, hint=hint)
    hint = "Call `merge` once a row: this counts your calls."
    expect(len(rows), 3, given="4 words", hint=hint)
    is_unchanged = all(cell.startswith("in") for cell in inner.values())
    require(is_unchanged, "Leave the inside chart as it is.")


# %% hints [markdown]
# ### I don't know which siblings a span has
# For `(i, j)`, a sibling on the left is `(k, i)` for any `k < i`, and the parent is
# then `(k, j)`. One on the right is `(j, k)` for any `k > j`, with the parent `(i, k)`.
# ### I get a KeyError
# Parents are wider than their children, so go from width `n - 1` down to 1. Begin with
# `{(0, n): root}`.


# %% wrong
@lab.wrong("outside")
def leaks_through_the_root(inner: Chart, root: Any, merge: Callable) -> Chart:
    n = max(j for _, j in inner)
    return working.outside(inner, inner[0, n], merge)


@lab.wrong("outside")
def leaks_through_the_parent(inner: Chart, root: Any, merge: Callable) -> Chart:
    n = max(j for _, j in inner)

    def from_inside(row: Row) -> Chart:
        leaky = {}
        for i, j in row:
            leaky[i, j] = [(inner[k, i], inner[k, j]) for k in range(i)]
            leaky[i, j] += [(inner[j, k], inner[i, k]) for k in range(j + 1, n + 1)]
        return merge(leaky)

    return working.outside(inner, root, from_inside)


@lab.wrong("outside")
def puts_the_parent_first(inner: Chart, root: Any, merge: Callable) -> Chart:
    return working.outside(inner, root, altered(merge, swap))


@lab.wrong("outside")
def stops_above_the_words(inner: Chart, root: Any, merge: Callable) -> Chart:
    outer = working.outside(inner, root, merge)
    return {(i, j): cell for (i, j), cell in outer.items() if j - i > 1}


@lab.wrong("outside")
def tries_one_sibling(inner: Chart, root: Any, merge: Callable) -> Chart:
    return working.outside(inner, root, altered(merge, lambda pairs: pairs[:1]))


# %% right
@lab.right("outside")
def hands_down_from_each_parent(inner: Chart, root: Any, merge: Callable) -> Chart:
    n = max(j for _, j in inner)
    outer = {(0, n): root}
    offers = defaultdict(list)
    for width in range(n, 1, -1):
        for i, k, j in combinations(range(n + 1), 3):
            if j - i == width:
                offers[i, k].append((inner[k, j], outer[i, j]))
                offers[k, j].append((inner[i, k], outer[i, j]))
        row = {(i, j): pairs for (i, j), pairs in offers.items() if j - i == width - 1}
        outer.update(merge(row))
    return outer


# %% [markdown]
# Now the whole model. It reads the pretrained word vectors of lab 8a, MiniLM's input
# table (a download of 91 MB), which we never change. `order` arranges a sibling and a
# parent for `Merge`; for now it leaves them as they are.

# %%
viz.draw_dag(
    {
        ("words", "inside a"): "read, then\nMerge upward",
        ("inside a", "outside b"): "siblings",
        ("root", "outside b"): "Merge downward",
        ("outside b", "loss"): "each word's b",
        ("words", "keys"): "key",
        ("keys", "loss"): "the line-up",
    }
)


# %%
def sibling_first(sibling: Cell, parent: Cell) -> tuple[Cell, Cell]:
    return sibling, parent


# %%
class Diora(nn.Module):
    def __init__(self, d: int, order: Callable = sibling_first) -> None:
        super().__init__()
        self.read = nn.Linear(384, d)
        self.key = nn.Linear(384, d)
        self.merge = Merge(d)
        self.root = nn.Parameter(torch.randn(d))
        self.order = order
        self.inside = working.inside
        self.outside = working.outside

    def up(self, x: Tensor) -> Chart:
        """From word vectors [sentences, n, 384] to the inside chart."""
        vectors = rescale(self.read(x).tanh()).unbind(dim=1)
        zeros = x.new_zeros(len(x))
        leaves = [Cell((i, i + 1), a, zeros) for i, a in enumerate(vectors)]
        return self.inside(leaves, self.merge)

    def merge_in_order(self, row: Row) -> Chart:
        ordered = {}
        for span, pairs in row.items():
            ordered[span] = [self.order(sibling, parent) for sibling, parent in pairs]
        return self.merge(ordered)

    def forward(self, x: Tensor, leak: bool = False) -> Tensor:
        """The words' outside vectors, [sentences, n, d]."""
        n = x.shape[1]
        inner = self.up(x)
        root = Cell((0, n), rescale(self.root).expand(len(x), -1), x.new_zeros(len(x)))
        outer = self.outside(inner, inner[0, n] if leak else root, self.merge_in_order)
        return torch.stack([outer[i, i + 1].vector for i in range(n)], dim=1)


# %% [markdown]
# ## The loss: pick the word from a line-up
#
# Every word $w$ has a **key** $u_w$, computed from its pretrained vector. The outside
# vector $b_i$ should match the key of the missing word $w_i$ better than the keys of
# other words. Our line-up $L$ is the set of *distinct* words in the batch, which is far
# cheaper than the whole vocabulary. (The paper draws 100 rivals at random.) The loss is
# the mean, over every position of every sentence, of
#
# $$-\log \frac{\exp(b_i \cdot u_{w_i})}{\sum_{w \in L} \exp(b_i \cdot u_w)}$$
#
# No tree appears in it. But a split whose offer helps to name words will have its score
# raised, and that is the only teaching that *fit* ever gets.
#
# ### Exercise 5: the reconstruction loss (10 minutes)
#
# `keys` maps any word ids `[m]` to their keys `[m, d]`.


# %% exercise
def reconstruction(b: Tensor, ids: Tensor, keys: Callable[[Tensor], Tensor]) -> Tensor:
    """The loss, from outside vectors [sentences, n, d] and words [sentences, n]."""
    # BEGIN SOLUTION
    line_up, place = ids.unique(return_inverse=True)
    logits = b.flatten(0, 1) @ keys(line_up).T  # [positions, line-up]
    return F.cross_entropy(logits, place.flatten())
    # END SOLUTION


# %% check
@lab.check("reconstruction")
def check_reconstruction(reconstruction: Callable) -> None:
    ids = torch.tensor([[7, 2, 7], [4, 7, 2]])
    b = torch.randn(2, 3, 4, requires_grad=True)
    u = torch.randn(9, 4, requires_grad=True)

    def loss_among(line_up: list[int]) -> Tensor:
        log_total = (b @ u[line_up].T).logsumexp(dim=-1)
        match = (b * u[ids]).sum(dim=-1)
        return (log_total - match).mean()

    obtained = reconstruction(b, ids, lambda words: u[words])
    expected = loss_among([2, 4, 7])
    with_repeats = loss_among([7, 2, 7, 4, 7, 2])
    mistakes = [(with_repeats, "A word that occurs twice stands in the line-up once.")]
    for count in (2, 3, 6):
        mistakes.append((expected * count, "Take the mean over all the positions."))
    hint = (
        "The whole batch shares one line-up. A target is a place in it, not a word's "
        "id. `F.cross_entropy` wants the line-up on axis 1, so flatten the positions."
    )
    expect(obtained, expected, given={"ids": ids}, mistakes=mistakes, hint=hint)
    expect_gradients(obtained, expected, b=b, keys=u)


# %% hints [markdown]
# ### I don't know how to make the line-up
# `ids.unique(return_inverse=True)` gives the distinct ids, and each word's place among
# them. Those places are the targets for `F.cross_entropy`.


# %% wrong
@lab.wrong("reconstruction")
def lets_a_word_rival_itself(b: Tensor, ids: Tensor, keys: Callable) -> Tensor:
    logits = b.flatten(0, 1) @ keys(ids.flatten()).T
    return F.cross_entropy(logits, torch.arange(ids.numel()))


@lab.wrong("reconstruction")
def one_line_up_a_sentence(b: Tensor, ids: Tensor, keys: Callable) -> Tensor:
    losses = [working.reconstruction(b[[s]], ids[[s]], keys) for s in range(len(b))]
    return sum(losses) / len(losses)


# %% right
@lab.right("reconstruction")
def by_the_formula(b: Tensor, ids: Tensor, keys: Callable) -> Tensor:
    line_up = ids.new_tensor(list(set(ids.flatten().tolist())))
    total = (b @ keys(line_up).T).exp().sum(-1)
    match = (b * keys(ids.flatten()).view_as(b)).sum(-1)
    return (total.log() - match).mean()


# %% [markdown]
# The two passes cost about $n^3/2$ compositions for $n$ words, and CRAFT has few short
# sentences. So we train on **windows**: every run of eight words in a sentence, or the
# whole of a shorter one. A batch has windows of one length, and needs no padding.

# %%
pretrained = load_word_vectors(lab.data)
origin = craft.origin if pretrained.origin == "real" else "builtin"
test_words = [words for words, _ in chain(*tests.values())]
known = dict.fromkeys(chain(*text["CRAFT"], *text["built-in"]))
new = dict.fromkeys(chain(*test_words))
number = {word: row for row, word in enumerate(known | new)}
table = torch.from_numpy(pretrained(number)).to(lab.device)  # [words, 384]
centre = table[: len(known)].mean(dim=0)
table = rescale(table - centre)


def vectors_of(words: Tokens) -> Tensor:
    """[n, 384], like rows of the table, but for any words."""
    return rescale(torch.from_numpy(pretrained(words)).to(lab.device) - centre)


# %%
SIZE, WINDOW, BATCH = lab.pick(smoke=(8, 4, 4), laptop=(48, 8, 32), full=(400, 14, 128))


def windows(sentences: Sequence[Tokens]) -> set[Tokens]:
    found = set()
    for words in sentences:
        for i in range(max(1, len(words) - WINDOW + 1)):
            found.add(words[i : i + WINDOW])
    return {window for window in found if len(window) > 2}


def batches_of(pieces: set[Tokens], steps: int, seed: int) -> list[tuple[Tensor]]:
    """A batch of word ids for each step."""
    by_length = defaultdict(list)
    for piece in sorted(pieces):
        by_length[len(piece)].append([number[word] for word in piece])
    groups = list(by_length.values())
    draw = random.Random(seed)
    chosen = draw.choices(groups, weights=map(len, groups), k=steps)
    return [(torch.tensor(draw.choices(group, k=BATCH)),) for group in chosen]


# %%
def loss(reconstruction: Callable, model: Diora, ids: Tensor) -> Tensor:
    def keys(words: Tensor) -> Tensor:
        return model.key(table[words]) / math.sqrt(SIZE)

    return reconstruction(model(table[ids]), ids, keys)


RUNS = lab.pick(smoke=2, laptop=5, full=5)


def plan(
    name: str, corpus: str, order: Callable = sibling_first, run: int = 0
) -> training.Plan:
    seed = RUNS * lab.seed + run
    steps = lab.pick(smoke=2, laptop=600 if corpus == "CRAFT" else 200, full=5000)
    pieces = windows(text[corpus]) - set(test_words)  # a window may be a test sentence
    return lab.plan(
        name,
        partial(Diora, SIZE, order),
        batches_of(pieces, steps, seed),
        partial(loss, working.reconstruction),
        steps=steps,
        lr=lab.pick(smoke=5e-3, laptop=5e-3, full=1e-3),
        seed=seed,
    )


# %% [markdown]
# Before we train, here is the claim that we shall test.

# %%
lab.claim(
    "diora.beats_right_branching",
    paper="Drozdov, Verga, Yadav, Iyyer and McCallum (2019)",
    claim=(
        "Trained only to fill gaps in text, DIORA finds better trees "
        "than right-branching ones."
    ),
    measure="DIORA's F1 on CRAFT's test sentences less right-branching's, on average "
    "over runs",
    published="F1 67.7 on the Penn Treebank's sentences of up to 10 words",
    differences=(
        "Vectors of 48 entries and not 400, fixed word vectors and not ELMo, and 600 "
        "steps on a little biomedical text. We chose the design on gold development "
        "trees. We began with one run and an interval over sentences, and changed to "
        "five runs when that gave opposite verdicts on different seeds."
    ),
)

# %% [markdown]
# **Predict** where DIORA will stand among the three blind parsers, on each corpus. Will
# it beat right-branching trees on both, on one or on neither?
#
# What DIORA learns depends much on its seed, so the claim is judged on five runs. All
# else in this lab uses the first of them.

# %%
plans = [plan(corpus, corpus) for corpus in text]
for run in range(1, RUNS):
    plans.append(plan(f"CRAFT, run {run + 1}", "CRAFT", run=run))
trained = lab.train_all(plans)

# %% [markdown]
# Neither loss comes near zero, and neither should: the rest of a sentence seldom
# settles a word. A loss that did dive would be the sign of a leak. Let us test for one,
# by putting *protein* in place of each word in turn and measuring how far every outside
# vector moves. For comparison, we also start the outside pass from the whole sentence's
# *inside* vector, which is a tempting thing to do.


# %%
@torch.no_grad()
def movements(leak: bool) -> Tensor:
    """[word replaced, word whose outside vector moves]."""
    model = trained["CRAFT"]
    before = model(vectors_of(EXAMPLE)[None], leak)  # [1, n, d]
    distances = []
    for i in range(5):
        changed = (*EXAMPLE[:i], "protein", *EXAMPLE[i + 1 :])
        after = model(vectors_of(changed)[None], leak)
        distances.append((after - before).norm(dim=-1))
    return torch.cat(distances).cpu()


sound = movements(leak=False)
leaky = movements(leak=True)

# %%
_, axes = plt.subplots(1, 2, figsize=(8, 3.3), sharey=True)
titles = ["learned root", "root from the inside pass"]
darkest = float(max(sound.max(), leaky.max()))
for ax, moved, title in zip(axes, [sound, leaky], titles):
    ax.imshow(moved, cmap="Blues", vmin=0, vmax=darkest)
    for (row, column), distance in np.ndenumerate(moved.numpy()):
        ink = "white" if distance > 0.6 * darkest else "black"
        ax.text(column, row, f"{distance:.2f}", ha="center", va="center", color=ink)
    for i in range(5):
        corner = (i - 0.5, i - 0.5)
        ax.add_patch(plt.Rectangle(corner, 1, 1, fill=False, ec=viz.ORANGE, lw=2))
    ax.set_xticks(range(5), EXAMPLE)
    ax.set_yticks(range(5), EXAMPLE)
    ax.set(title=title, xlabel="outside vector of")
    ax.grid(False)
axes[0].set_ylabel("word replaced")
plt.show()

# %%
lab.finding(
    "diora.no_leak",
    "Replacing a word does not move its own outside vector, unless the root comes from "
    "the inside pass.",
    sound.diagonal().max(),
    holds=sound.diagonal().max() < 1e-5 < leaky.diagonal().max(),
    data=origin,
    unit="in Euclidean distance",
)

# %% [markdown]
# On the left, the outlined diagonal is zero: a word can move every outside vector but
# its own. On the right, it is not. A model trained that way could copy each word
# through the root, and ignore its context.
#
# ## Getting a tree out
#
# To parse, run the inside pass, and give each split $(i, k, j)$ the score
# $\mathrm{fit}(a_{ik}, a_{kj})$. A tree's score is the sum over its splits. The best
# tree comes from lab 9a's CKY, which with no labels to track shrinks to this:
#
# $$\mathrm{best}(i, j) = \max_k \big[\, \mathrm{fit}(a_{ik}, a_{kj}) +
# \mathrm{best}(i, k) + \mathrm{best}(k, j) \,\big] \qquad \mathrm{best}(i, i + 1) = 0$$
#
# ### Exercise 6: the best tree (10 minutes)
#
# `fits[i, k, j]` is a split's score, and may be negative. `spans_by_width(n)`, from
# above, lists the spans in a good order.


# %% exercise
def cky(fits: Mapping[tuple[int, int, int], float], n: int) -> set[Span]:
    """The spans of the best tree over n words, including (0, n)."""
    # BEGIN SOLUTION
    best = {(i, i + 1): 0.0 for i in range(n)}
    tree = {span: set() for span in best}
    for i, j in spans_by_width(n):
        totals = {k: fits[i, k, j] + best[i, k] + best[k, j] for k in range(i + 1, j)}
        k = max(totals, key=totals.get)
        best[i, j] = totals[k]
        tree[i, j] = {(i, j)} | tree[i, k] | tree[k, j]
    return tree[0, n]
    # END SOLUTION


# %% check
def every_tree(i: int, j: int) -> list[list[tuple[int, int, int]]]:
    """Each binary tree over words[i:j], as a list of its splits."""
    if j - i == 1:
        return [[]]
    trees = []
    for k in range(i + 1, j):
        for left, right in product(every_tree(i, k), every_tree(k, j)):
            trees.append([(i, k, j), *left, *right])
    return trees


def try_cky_on(cky: Callable, fits: dict, n: int) -> None:
    best = max(every_tree(0, n), key=lambda splits: sum(map(fits.get, splits)))
    obtained = cky(dict(fits), n)
    require(isinstance(obtained, set | frozenset), "Return a set.", obtained=obtained)
    problem = "Include the whole sentence, (0, n)."
    require((0, n) in obtained, problem, obtained=obtained)
    expect(
        {(i, j) for i, j in obtained if j - i != 1},
        {(i, j) for i, _, j in best},
        given={"n": n, "fits": fits},
        hint="A split is worth its fit plus both halves' best totals, even if below 0.",
    )


@lab.check("cky")
def check_cky(cky: Callable) -> None:
    try_cky_on(cky, {(0, 1, 2): 5, (1, 2, 3): 0, (0, 1, 3): 2, (0, 2, 3): 1}, 3)
    for n in (2, 4, 4, 5, 5, 6, 6):
        splits = combinations(range(n + 1), 3)
        fits = {split: round(random.gauss(-1, 2), 4) for split in splits}
        try_cky_on(cky, fits, n)

    lookups = Counter()

    class Watched(dict):
        def __getitem__(self, split: tuple[int, int, int]) -> float:
            lookups[split] += 1
            return super().__getitem__(split)

    cky(Watched(fits), 6)
    problem = "You solve the same span many times, which is too slow. Keep a chart."
    require(lookups[2, 3, 4] < 6, problem)


# %% hints [markdown]
# ### I have the best score, but not the tree
# Keep a second chart, with the set of spans that earned each cell's score. A cell's set
# is its own span and the union of its two best halves' sets. Single words may be in the
# set or not.


# %% wrong
@lab.wrong("cky")
def splits_greedily(fits: Mapping, n: int) -> set[Span]:
    def choose(places: range) -> int:
        return max(places, key=lambda k: fits[places.start - 1, k, places.stop])

    return blind_tree(0, n, choose)


@lab.wrong("cky")
def starts_from_zero(fits: Mapping, n: int) -> set[Span]:
    return working.cky({split: max(0, fit) for split, fit in fits.items()}, n)


@lab.wrong("cky")
def keeps_no_chart(fits: Mapping, n: int) -> set[Span]:
    best = max(every_tree(0, n), key=lambda tree: sum(fits[split] for split in tree))
    return {(i, j) for i, _, j in best}


# %% right
@lab.right("cky")
def by_remembered_recursion(fits: Mapping, n: int) -> set[Span]:
    @cache
    def best(i: int, j: int) -> tuple[float, set[Span]]:
        options = []
        for k in range(i + 1, j):
            left_score, left = best(i, k)
            right_score, right = best(k, j)
            total = fits[i, k, j] + left_score + right_score
            options.append((total, {(i, j)} | left | right))
        return max(options, default=(0, {(i, j)}))

    return best(0, n)[1]


# %%
@torch.no_grad()
def split_fits(model: Diora, x: Tensor) -> list[dict[tuple[int, int, int], float]]:
    """Each sentence's `fits`, from word vectors [sentences, n, 384]."""
    chart = model.up(x)
    splits = list(combinations(range(x.shape[1] + 1), 3))
    fits = []
    for i, k, j in splits:
        fits.append(model.merge.fit(chart[i, k].vector, chart[k, j].vector))
    by_sentence = torch.stack(fits, dim=1).tolist()  # [sentences, splits]
    return [dict(zip(splits, row)) for row in by_sentence]


def parse(model: Diora, corpus: str) -> list[set[Span]]:
    """A tree for each test sentence. Those of one length share a batch."""
    cky = working.cky
    by_length = defaultdict(dict)
    for words, _ in tests[corpus]:
        by_length[len(words)][words] = [number[word] for word in words]
    trees = {}
    for n, group in by_length.items():
        x = table[torch.tensor(list(group.values()))]
        for words, fits in zip(group, split_fits(model, x)):
            trees[words] = cky(fits, n)
    return [trees[words] for words, _ in tests[corpus]]


# %% [markdown]
# Watch CKY work on the trained model's scores. A filled cell shows the best total for
# its span, and the orange outlines mark the best tree for the newest cell.

# %%
(fits,) = split_fits(trained["CRAFT"], vectors_of(EXAMPLE)[None])
totals = {(i, i + 1): 0.0 for i in range(5)}
frames = []
for i, j in spans_by_width(5):
    options = [fits[i, k, j] + totals[i, k] + totals[k, j] for k in range(i + 1, j)]
    totals[i, j] = max(options)
    # Parse the span as if it were a sentence, and then move its tree back into place.
    splits = combinations(range(i, j + 1), 3)
    shifted = {(p - i, q - i, r - i): fits[p, q, r] for p, q, r in splits}
    best = {(p + i, q + i) for p, q in working.cky(shifted, j - i)}
    texts = {span: f"{total:.1f}" for span, total in totals.items()}
    chart = viz.draw_chart(EXAMPLE, texts, outlines=sorted(best), room="-00.0")
    tree = viz.draw_tree(as_tree(EXAMPLE, best, i, j))
    frames.append((viz.beside(chart, tree), " ".join(EXAMPLE[i:j])))
viz.Stepper(frames)

# %% [markdown]
# Compare the last frame with the linguist's tree at the top of the page. One sentence
# proves nothing, so now for the test sets. We add a fourth rival, the same network
# before training: word vectors and a chart might favour good trees by themselves.

# %%
training.seed_everything(lab.seed)
untrained = Diora(SIZE).to(lab.device)
for corpus in tests:
    for name, model in [("untrained", untrained), ("DIORA", trained[corpus])]:
        parses[name][corpus] = parse(model, corpus)
        scores[name][corpus] = working.f1(gold[corpus], parses[name][corpus])

inks = dict(zip(scores, [viz.ORANGE, viz.GREY, viz.GREEN, viz.SKY, viz.BLUE]))
_, ax = plt.subplots(figsize=(8, 3.4))
viz.grouped_bars(scores, "unlabelled F1 on test sentences", colours=inks, ax=ax)
plt.show()

# %% [markdown]
# On the little grammar, DIORA leaves every rival behind: it has found phrases, from no
# trees at all. On real text it is far above where it started. But the claim is about
# the green bar, a parser that took one line and no training. Here is every run beside
# that parser.

# %%
run_scores = []
for name, model in trained.items():
    if name.startswith("CRAFT"):
        run_scores.append(working.f1(gold["CRAFT"], parse(model, "CRAFT")))
to_beat = scores["right-branching"]["CRAFT"]
gain = effects.paired(run_scores, to_beat, over="runs")

# %%
runs = range(1, RUNS + 1)
_, ax = plt.subplots(figsize=(6, 2.6))
ax.plot(runs, run_scores, "o", color=viz.BLUE, label="DIORA")
ax.axhline(to_beat, color=viz.GREEN, linestyle="--", label="right-branching")
ax.set(xlabel="run", xticks=runs, ylabel="F1 on CRAFT's test set")
ax.legend(loc="center left", bbox_to_anchor=(1, 0.5))
plt.show()

# %%
by_corpus = pd.DataFrame(scores).T
on_craft = by_corpus["CRAFT"]
on_invented = by_corpus["built-in"]
craft_lead = on_craft["DIORA"] - on_craft[["untrained", "random"]].max()
invented_lead = on_invented["DIORA"] - on_invented.drop("DIORA").max()

# %%
lab.replication("diora.beats_right_branching", gain, data=origin)
lab.finding(
    "diora.learned",
    "On CRAFT, DIORA leads the untrained model and random trees by at least 5 points.",
    craft_lead,
    holds=craft_lead >= 5,
    data=origin,
    unit="points of F1",
)
lab.finding(
    "diora.invented",
    "On built-in English, DIORA leads every blind parser and the untrained model by at "
    "least 5 points.",
    invented_lead,
    holds=invented_lead >= 5,
    data="synthetic",
    unit="points of F1",
)

# %% [markdown]
# The runs differ only in their seed, and yet they lie points apart. A lucky one can
# clear the line, and on so many sentences its lead would look certain. That is why the
# card's interval is over runs. At this size, expect DIORA to be level with the blind
# parser or behind it. The likely cause is scale: the published model has vectors eight
# times as long, and its recipe runs for up to 300,000 steps.
#
# So has ours merely learned to lean right? A right-branching tree finds every phrase
# that ends the sentence, and no other. Let us count the two kinds apart.


# %%
def recall(name: str, at_end: bool, labels: Sequence[str] | None) -> float:
    """The percentage of CRAFT's gold phrases of this kind that a parser finds."""
    found = []
    for (words, phrases), tree in zip(tests["CRAFT"], parses[name]["CRAFT"]):
        n = len(words)
        for (i, j), label in phrases.items():
            is_wanted = labels is None or label in labels
            if is_wanted and 1 < j - i < n and (j == n) == at_end:
                found.append((i, j) in tree)
    return 100 * sum(found) / max(1, len(found))


# %%
KINDS = {"noun": ["NP", "NML"], "prepositional": ["PP"], "verb": ["VP"], "all": None}
_, axes = plt.subplots(1, 2, figsize=(9.5, 3.4), sharey=True)
for ax, at_end in zip(axes, [True, False]):
    bars = defaultdict(dict)
    for name, kind in product(["random", "DIORA"], KINDS):
        bars[name][kind] = recall(name, at_end, KINDS[kind])
    viz.grouped_bars(bars, "", colours=inks, ax=ax)
axes[0].set(xlabel="phrases that end the sentence", ylabel="gold phrases found (%)")
axes[1].set(xlabel="phrases that end earlier")
plt.show()

# %% [markdown]
# The bars are **recall**, for noun phrases (*this gene*), prepositional phrases (*in
# the brain*) and verb phrases (*lack this gene*). In the left panel DIORA is far ahead
# of chance. In the right panel a lean can only hurt, and there its lead shrinks or
# vanishes. Whatever remains there, in noun phrases perhaps, is real learning. But most
# of our success on real text is the lean. Where did that come from?
#
# ## One innocent line
#
# We gave `Merge` the sibling first and the parent second. That looks like an arbitrary
# choice, and a wasteful one, since the network is never told which side the sibling is
# on. Here are two alternatives. The first is the mirror image. The second keeps the
# side: a sibling on the left goes first, and one on the right goes second.
#
# **Predict**, for each, whether it will fill gaps better or worse, and whether it will
# parse better or worse.


# %%
def parent_first(sibling: Cell, parent: Cell) -> tuple[Cell, Cell]:
    return parent, sibling


def as_they_stand(sibling: Cell, parent: Cell) -> tuple[Cell, Cell]:
    is_on_the_left = sibling.span[0] == parent.span[0]
    return (sibling, parent) if is_on_the_left else (parent, sibling)


plans = [
    plan("parent first", "CRAFT", parent_first),
    plan("as they stand", "CRAFT", as_they_stand),
]
variants = {"sibling first": trained["CRAFT"]} | lab.train_all(plans)

# %%
test_windows = windows([words for words, _ in tests["CRAFT"]])
batch_count = lab.pick(smoke=1, laptop=20, full=100)
test_batches = batches_of(test_windows, batch_count, lab.seed)


@torch.no_grad()
def mean_test_loss(model: Diora) -> float:
    losses = []
    for (ids,) in test_batches:
        losses.append(loss(working.reconstruction, model, ids.to(lab.device)))
    return float(torch.stack(losses).mean())


# %%
references = {"gold": gold["CRAFT"]}
for side in ["left-branching", "right-branching"]:
    references[side] = parses[side]["CRAFT"]
rows = {}
for name, model in variants.items():
    trees = parse(model, "CRAFT")
    rows[name] = {kind: working.f1(references[kind], trees) for kind in references}
    rows[name]["loss"] = mean_test_loss(model)
report = pd.DataFrame(rows).T
lean = report["right-branching"] - report["left-branching"]
fall = report.gold["sibling first"] - report.gold

# %%
bars = defaultdict(dict)
for kind, name in product(references, variants):
    label = f"{name}\ntest loss {report.loss[name]:.2f}"
    bars[f"against {kind} trees"][label] = report[kind][name]
_, ax = plt.subplots(figsize=(8, 3.4))
viz.grouped_bars(bars, "F1 of the model's trees", ax=ax)
plt.show()

# %%
lab.finding(
    "diora.mirror",
    "With the sibling first the trees lean right. With the parent first they lean "
    "left, and F1 falls by 5 or more.",
    fall["parent first"],
    holds=lean["sibling first"] > 0 > lean["parent first"]
    and fall["parent first"] >= 5,
    data=origin,
    unit="F1",
)
lab.finding(
    "diora.sides",
    "Told the sibling's side, the model has a lower test loss, and yet its F1 falls by "
    "5 or more.",
    fall["as they stand"],
    holds=report.loss["as they stand"] < report.loss["sibling first"]
    and fall["as they stand"] >= 5,
    data=origin,
    unit="F1",
)

# %% [markdown]
# The orange and green bars say which way each model leans. Swapping two arguments swaps
# the lean, and the blue bar falls with it, though the loss hardly changes. The two
# passes share one network, so putting the sibling first says that a sibling is like a
# *left* child. That is an **inductive bias**, a preference built in before any data
# arrives, and it happens to suit English.
#
# The third model is the more sobering. Look at the losses under the bars: it is better
# than the first at the task that we set, and far worse at parsing. Knowing left from
# right, it may be able to fill a gap from the nearest words, however they are
# bracketed. With only the loss to go by, we would have kept it. We chose the order of
# the pair, the windows and the mean in *compose* by F1 on *gold development trees*, so
# a treebank did shape our model after all.
#
# ## Where it goes wrong
#
# Back to the first model. Gold trees leave some phrases flat, such as *the mutant
# mice*, and a bracket inside one costs F1 without contradicting anyone. A worse error
# **crosses** a gold phrase, taking one word from inside it and one from outside. These
# are the pairs that DIORA most often joins in that way.

# %%
errors = Counter()
for (words, phrases), tree in zip(tests["CRAFT"], parses["DIORA"]["CRAFT"]):
    for i, j in sorted(tree):
        crosses = any(p < i < q < j or i < p < j < q for p, q in phrases)
        if j - i == 2 and crosses:
            errors[" ".join(words[i:j])] += 1
pd.DataFrame(errors.most_common(8), columns=["bracketed", "times"])

# %% [markdown]
# Look for a little word, such as *the* or *of*, joined to the word before it when it
# belongs with the phrase after it. Look also for scraps of the formulas that every
# article repeats. Such neighbours predict each other well, and our loss cannot tell a
# habit from a phrase.
#
# Try sentences of your own. Where does the model depart from a right-branching
# staircase, and is it right to?


# %%
def respond(typed: str) -> Tree:
    words = tuple(word for word in data.tokenize(typed) if is_word(word))
    if not 2 <= len(words) <= 20:
        raise ValueError("Type a sentence of 2 to 20 words.")
    (fits,) = split_fits(trained["CRAFT"], vectors_of(words)[None])
    return as_tree(words, working.cky(fits, len(words)), 0, len(words))


viz.Prompt(respond, "the mutant cells were found in the outer layer of the retina")

# %% [markdown]
# ## What we found
#
# Right-branching trees can be beaten on this very text, at this scale, by another
# route. Lab 9e takes it.

# %%
lab.findings()

# %% [markdown]
# ## To discuss
#
# 1. No tree was in the loss, but gold trees chose the design. Was our learning then
#    unsupervised? What would be a fair rival for a method that is tuned in that way?
# 2. In Japanese and Turkish, a verb comes after its object. Argue that *parent first*
#    on a text is the same experiment as *sibling first* on that text written backwards.
#    What would you want to see before believing that a method discovers the syntax of
#    any language?
#
# ## Reading
#
# - Drozdov, Verga, Yadav, Iyyer and McCallum (2019), ["Unsupervised latent tree
#   induction with deep inside-outside recursive
#   autoencoders"](https://aclanthology.org/N19-1116/).
# - Dyer, Melis and Blunsom (2019), ["A critical analysis of biased parsers in
#   unsupervised parsing"](https://arxiv.org/abs/1909.09428).
# - Williams, Drozdov and Bowman (2018), ["Do latent tree learning models identify
#   meaningful structure in sentences?"](https://aclanthology.org/Q18-1019/)
