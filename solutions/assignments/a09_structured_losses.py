# %% [markdown]
# # Assignment 9: what a loss can know
#
# A parser has just given you a tree. How sure was it? Would it have done better if training had told it that
# some wrong trees are more wrong than others? And could a network that has never heard of trees learn to
# produce them, from sentences that nobody has parsed? Each question is about more answers than you could
# list, and each yields to a short program that shares work between them.
#
# Allow about three hours. The six exercises are independent, so do them in any order; the experiments and the
# two questions then use your answers. Each has a visible test under it; passing that is necessary, but the
# hidden tests hold you to every sentence of the description. Use nothing from `nslab.kernels` in an answer,
# except through the function `best_tree` below.

# %% setup
from nslab.lab import Assignment

lab = Assignment.from_command_line()

# %%
import math
import random
from collections.abc import Callable, Sequence
from itertools import product

import matplotlib.pyplot as plt
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from nslab import data, kernels, training, viz
from nslab.lab import expect, expect_gradients, require
from nslab.structures import Tree, binarize

# %% [markdown]
# ## How unsure is a parser?
#
# Our trees are binary, and have no labels. Number the gaps around $n$ words from 0 to $n$. The **span**
# $(i, j)$ is the words between gaps $i$ and $j$, and a tree $y$ is a set of $2n - 1$ spans, which include each
# single word and the whole sentence. A table `scores`, of shape `[n + 1, n + 1]`, gives each span a score
# $s_{ij}$; its entries with $i \ge j$ mean nothing. A **conditional random field** (CRF) takes a softmax over
# all the trees:
#
# $$s(y) = \sum_{(i, j) \in y} s_{ij} \qquad p(y) = \frac{\exp s(y)}{Z} \qquad Z = \sum_y \exp s(y).$$

# %%
Spans = frozenset[tuple[int, int]]


def all_trees(i: int, j: int) -> list[Spans]:
    """Every tree over the span (i, j). There are too many beyond about ten words."""
    pairs = [pair for k in range(i + 1, j) for pair in product(all_trees(i, k), all_trees(k, j))]
    return [left | right | {(i, j)} for left, right in pairs] or [frozenset({(i, j)})]


def best_tree(scores: Tensor) -> Spans:
    """A tree with the highest score, found with a chart."""
    return frozenset(kernels.span_viterbi(scores[None], backend="torch")[0])


RIGHT, LEFT = all_trees(0, 3)
viz.beside(
    viz.draw_chart(["old", "book", "shop"], outlines=LEFT).captioned("LEFT: the books are old"),
    viz.draw_chart(["old", "book", "shop"], outlines=RIGHT).captioned("RIGHT: the shop is old"),
)

# %% [markdown]
# The **entropy** $H = -\sum_y p(y) \log p(y)$ measures the parser's doubt. It is 0 if one tree is certain, and
# $\log N$ if $N$ trees are equally likely. Our logarithms are natural, so its unit is the *nat*.
#
# We need not list the trees, because a tree can be drawn from the top, one split at a time. Let $Z_{ij}$ be
# the sum of $\exp s$ over the trees of the span $(i, j)$. That span splits at $k$ with probability $q_k$:
#
# $$Z_{ij} = e^{s_{ij}} \sum_{i<k<j} Z_{ik} Z_{kj} \qquad
# q_k = \frac{Z_{ik} Z_{kj}}{\sum_{k'} Z_{ik'} Z_{k'j}}.$$
#
# After that, its halves are independent. So the doubt about a span is the doubt about its split, plus the
# doubt that we expect to be left in the halves:
#
# $$H_{ij} = \sum_{i<k<j} q_k \big(-\log q_k + H_{ik} + H_{kj}\big).$$
#
# Fill in a **chart**, with a cell for each span, from the shortest spans to the longest.
# A single word has $Z_{ij} = e^{s_{ij}}$ and $H_{ij} = 0$. Try four words with every score 0. Two words have
# one tree. Three have two, and an entropy of $\log 2$. So the whole splits with $q = (0.4, 0.2, 0.4)$, and
# $H_{04} = 1.055 + 0.8 \log 2 = 1.609$. That is $\log 5$, as it should be for five equal trees.
#
# ### Exercise 1: the entropy of a tree CRF (25 minutes, 7 points)
#
# `scores` has the type `float64`, and covers 1 to 20 words. The scores are finite, but may be in the
# thousands, of either sign. Gradients must reach them, so that the entropy can itself serve as a loss.


# %% exercise
def entropy(scores: Tensor) -> Tensor:
    """The entropy of the distribution over trees, as a tensor with no axes."""
    # BEGIN SOLUTION
    n = len(scores) - 1
    cells = {(i, i + 1): torch.stack([scores[i, i + 1], scores.new_zeros(())]) for i in range(n)}
    for width in range(2, n + 1):
        for i in range(n - width + 1):
            j = i + width
            log_z, doubt = torch.stack([cells[i, k] + cells[k, j] for k in range(i + 1, j)]).T
            log_q = log_z.log_softmax(0)
            cells[i, j] = torch.stack([scores[i, j] + log_z.logsumexp(0), log_q.exp() @ (doubt - log_q)])
    return cells[0, n][1]
    # END SOLUTION


# %% check
@lab.check("entropy")
def check_entropy(entropy: Callable) -> None:
    scores = torch.zeros(4, 4, dtype=torch.float64)
    scores[0, 2] = math.log(3)
    expected = -0.75 * math.log(0.75) - 0.25 * math.log(0.25)
    expect(
        entropy(scores), expected, given={"scores": scores}, hint="LEFT is three times as likely as RIGHT."
    )
    hint = "Add the doubt that is left in the halves."
    expect(entropy(torch.zeros(5, 5, dtype=torch.float64)), math.log(5), given="four words, all 0", hint=hint)


# %% hidden
def _table(rng: random.Random, rows: int, columns: int, spread: float = 1.0) -> Tensor:
    return torch.tensor([[rng.gauss(0, spread) for _ in range(columns)] for _ in range(rows)])


def _total(scores: Tensor, tree: Spans) -> Tensor:
    return scores[tuple(zip(*tree))].sum()


def _try_entropy(entropy: Callable, scores: Tensor, hint: str, tolerance: float = 1e-3) -> None:
    log_p = torch.stack([_total(scores, tree) for tree in all_trees(0, len(scores) - 1)]).log_softmax(0)
    expected, obtained = -(log_p.exp() * log_p).sum(), entropy(scores.clone())
    expect(obtained, expected, given={"scores": scores}, hint=hint, tolerance=tolerance)
    if scores.requires_grad:
        expect_gradients(obtained, expected, scores=scores)


@lab.hidden("entropy", points=1)
def entropy_afresh(entropy: Callable, rng: random.Random) -> None:
    """The visible cases, and new ones as simple."""
    check_entropy(entropy)
    for _ in range(3):
        scores = torch.zeros(4, 4, dtype=torch.float64)
        scores[0, 2] = rng.uniform(0.3, 3)
        _try_entropy(entropy, scores, "Three words have two trees.")


@lab.hidden("entropy", points=3)
def against_every_tree(entropy: Callable, rng: random.Random) -> None:
    """Random scores for one to six words, against a list of all the trees."""
    for n in (1, 2, 3, 4, 5, 6):
        hint = "A split's probability comes from Z of both halves, and each Z includes its span's own score."
        _try_entropy(entropy, _table(rng, n + 1, n + 1).double(), hint)


@lab.hidden("entropy", points=2)
def long_and_large(entropy: Callable, rng: random.Random) -> None:
    """Scores in the thousands, and a sentence of twenty words."""
    hint = "Keep log Z and log q. If q underflows to 0, then q * log(q) is NaN, but q * log_q is not."
    for spread, shift in [(1, 1000), (1, -1000), (1000, 0)]:
        _try_entropy(entropy, _table(rng, 6, 6, spread).double() + shift, hint, tolerance=1e-2)
    scores, trees = torch.full((21, 21), rng.random(), dtype=torch.float64), math.comb(38, 19) // 20
    hint = f"All {trees:,} trees are equally likely."
    expect(
        entropy(scores), math.log(trees), given="twenty words, with equal scores", hint=hint, tolerance=1e-3
    )


@lab.hidden("entropy", points=1)
def entropy_as_a_loss(entropy: Callable, rng: random.Random) -> None:
    """Gradients."""
    scores = _table(rng, 6, 6).double().requires_grad_()
    _try_entropy(entropy, scores, "The result must be right before its gradient can be.")


# %% hints [markdown]
# ### I get NaN or infinity
# Store $\log Z_{ij}$, and never $Z_{ij}$. Get $\log q$ from `log_softmax`, and $q$ from that.
#
# ### Autograd complains of an in-place operation
# Keep the chart in a dictionary from spans to tensors, and `torch.stack` the ones that you need.


# %% wrong
@lab.wrong("entropy")
def adds_up_each_spans_doubt(scores: Tensor) -> Tensor:
    scores = scores.detach().requires_grad_()
    (p,) = torch.autograd.grad(kernels.span_log_partition(scores[None]).sum(), scores)
    return torch.special.entr(p).sum()


@lab.wrong("entropy")
def answers_in_bits(scores: Tensor) -> Tensor:
    return entropy(scores) / math.log(2)


@lab.wrong("entropy")
def overflows(scores: Tensor) -> Tensor:
    return entropy(scores.exp().log())


@lab.wrong("entropy")
def loses_the_gradient(scores: Tensor) -> Tensor:
    return entropy(scores.detach())


# %% right
@lab.right("entropy")
def subtracts_the_expected_score(scores: Tensor) -> Tensor:
    n, scores = len(scores) - 1, scores if scores.requires_grad else scores.clone().requires_grad_()
    inside = {1: scores.diagonal(1)}
    for width in range(2, n + 1):
        splits = [inside[k][: n + 1 - width] + inside[width - k][k:] for k in range(1, width)]
        inside[width] = scores.diagonal(width) + torch.stack(splits).logsumexp(0)
    (p,) = torch.autograd.grad(inside[n][0], scores, create_graph=True)
    return inside[n][0] - (p * scores).sum()


# %% [markdown]
# ## Winning by a margin
#
# The CRF's loss is $\log Z - s(y^*)$, where $y^*$ is the true or **gold** tree. It is never satisfied, and it
# is not told how bad each mistake is. A **margin loss** (Taskar and colleagues 2004) asks only that the gold
# tree beat every other by at least that tree's **cost** $\Delta$. We charge $c$ for each wrong span:
#
# $$\Delta(y) = c \times (\text{the number of spans of } y \text{ that are not in } y^*) \qquad
# s(y^*) \ge s(y) + \Delta(y) \ \text{ for every } y.$$
#
# That is one demand for each tree, but it is enough to meet the hardest. Finding it is called
# **cost-augmented decoding**, and we will call the result the **rival**:
#
# $$\hat y = \arg\max_y \big(s(y) + \Delta(y)\big).$$
#
# Say that LEFT is gold, with $s_{02} = 2$, $s_{13} = 1.5$ and every other score 0. The parser gets it right.
# But with $c = 1$, RIGHT has $1.5 + 1$ against LEFT's $2 + 0$, so RIGHT is the rival. With $c = 0.25$ the rival
# is the gold tree itself, and every demand is met.
#
# ### Exercise 2: the rival (10 minutes, 4 points)
#
# There are 1 to 20 words, and `cost` is $c \ge 0$. If trees tie, return any of them. `scores` is `float32`,
# and may require a gradient; leave it unchanged. You need no new chart: one call to `best_tree` is enough.


# %% exercise
def rival(scores: Tensor, gold: Spans, cost: float) -> Spans:
    """The tree whose score plus cost is highest."""
    # BEGIN SOLUTION
    charges = torch.full_like(scores, cost)
    for span in gold:
        charges[span] = 0
    return best_tree(scores.detach() + charges)
    # END SOLUTION


# %% check
@lab.check("rival")
def check_rival(rival: Callable) -> None:
    for cost, expected in [(1.0, RIGHT), (0.25, LEFT)]:
        scores = torch.zeros(4, 4)
        scores[0, 2], scores[1, 3] = 2, 1.5
        given = {"scores": scores.clone(), "gold": sorted(LEFT), "cost": cost}
        expect(sorted(rival(scores, LEFT, cost)), sorted(expected), given=given)
        expect(scores, given["scores"], hint="`scores` was changed. Work on a `clone` of it.")


# %% hidden
def _some_tree(rng: random.Random, i: int, j: int) -> Spans:
    if j - i == 1:
        return frozenset({(i, j)})
    k = rng.randrange(i + 1, j)
    return _some_tree(rng, i, k) | _some_tree(rng, k, j) | {(i, j)}


@lab.hidden("rival", points=1)
def rival_afresh(rival: Callable, rng: random.Random) -> None:
    """The visible cases, and new ones as simple."""
    check_rival(rival)
    for _ in range(30):
        scores = torch.zeros(4, 4)
        scores[1, 3] = rng.uniform(1, 2)
        scores[0, 2] = scores[1, 3] + 0.5
        cost, expected = rng.choice([(1.0, RIGHT), (0.25, LEFT)])
        given = {"scores": scores, "gold": sorted(LEFT), "cost": cost}
        expect(sorted(rival(scores.clone(), LEFT, cost)), sorted(expected), given=given)


@lab.hidden("rival", points=2)
def the_hardest_demand(rival: Callable, rng: random.Random) -> None:
    """Random scores and costs, against a list of all the trees."""
    hint = "Each span that is not gold earns `cost`, once, and this must happen before the search."
    for n, count in [(1, 1), (2, 1), (4, 20), (6, 30)]:
        trees = all_trees(0, n)
        for _ in range(count):
            scores, gold, cost = (
                _table(rng, n + 1, n + 1),
                rng.choice(trees),
                rng.choice([0.0, 0.6, 1.5, 3.0]),
            )
            for span in gold:
                scores[span] += cost
            rows = scores.tolist()
            worth = {y: sum(rows[i][j] for i, j in y) + cost * len(y - gold) for y in trees}
            obtained, expected = frozenset(rival(scores.clone(), gold, cost)), max(trees, key=worth.get)
            if worth.get(obtained, -math.inf) < worth[expected] - 1e-4:
                given = {"scores": scores, "gold": sorted(gold), "cost": cost}
                expect(sorted(obtained), sorted(expected), given=given, hint=hint)


@lab.hidden("rival", points=1)
def during_training(rival: Callable, rng: random.Random) -> None:
    """Twenty words, with scores that may require a gradient and must not change."""
    for learning in (False, True):
        gold, favourite, scores = _some_tree(rng, 0, 20), _some_tree(rng, 0, 20), torch.zeros(21, 21)
        for span in favourite:
            scores[span] = 50
        before = scores.clone()
        obtained = rival(scores.requires_grad_(learning), gold, 1.0)
        expect(scores, before, hint="`scores` was changed. `detach` shares its memory; `clone` makes a copy.")
        expect(
            sorted(obtained), sorted(favourite), hint="The spans of this tree score 50 each, and the rest 0."
        )


# %% wrong
@lab.wrong("rival")
def ignores_the_cost(scores: Tensor, gold: Spans, cost: float) -> Spans:
    return best_tree(scores)


@lab.wrong("rival")
def charges_for_missing_spans_too(scores: Tensor, gold: Spans, cost: float) -> Spans:
    return rival(scores, gold, 2 * cost)


@lab.wrong("rival")
def always_charges_one(scores: Tensor, gold: Spans, cost: float) -> Spans:
    return rival(scores, gold, 1.0)


@lab.wrong("rival")
def spoils_the_scores(scores: Tensor, gold: Spans, cost: float) -> Spans:
    for span in gold:
        scores.detach()[span] -= cost
    return best_tree(scores)


# %% right
@lab.right("rival")
def handicaps_the_gold_spans(scores: Tensor, gold: Spans, cost: float) -> Spans:
    scores = scores.clone()
    for span in gold:
        scores[span] -= cost
    return set(best_tree(scores))


# %% [markdown]
# The loss is the amount by which the demand is missed, if it is:
#
# $$L = \max\big(0,\ s(\hat y) + \Delta(\hat y) - s(y^*)\big).$$
#
# In the example with $c = 1$, it is $2.5 - 2 = 0.5$. A gradient step raises $s_{02}$, lowers $s_{13}$, and
# leaves the spans that both trees share alone. With $c = 0$ this is the **perceptron** loss, which asks only
# that no tree beat the gold one.
#
# ### Exercise 3: the margin loss (10 minutes, 4 points)
#
# You are handed $\hat y$ as `other`. Use it as it is: it may come from a hasty search, and be no threat at
# all. The rest is as in exercise 2. Return a tensor from which gradients flow back to `scores`, even when the
# loss and its gradient are 0.


# %% exercise
def margin_loss(scores: Tensor, gold: Spans, other: Spans, cost: float) -> Tensor:
    """By how much the gold tree's lead over the other falls short, as a tensor with no axes."""
    # BEGIN SOLUTION
    lead = sum(scores[span] for span in gold) - sum(scores[span] for span in other)
    return (cost * len(other - gold) - lead).relu()
    # END SOLUTION


# %% check
@lab.check("margin_loss")
def check_margin_loss(margin_loss: Callable) -> None:
    scores = torch.zeros(4, 4)
    scores[0, 2], scores[1, 3] = 2, 1.5
    for other, cost, expected in [(RIGHT, 1.0, 0.5), (RIGHT, 0.25, 0.0), (LEFT, 1.0, 0.0)]:
        given = {"scores": scores, "gold": sorted(LEFT), "other": sorted(other), "cost": cost}
        expect(margin_loss(scores.clone(), LEFT, other, cost), expected, given=given)


# %% hidden
def _try_margins(margin_loss: Callable, rng: random.Random, gradients: bool) -> None:
    hint = "Charge `cost` for each span of `other` that is not gold, and take one maximum with 0, at the end."
    for n, bonus, cost in product([1, 4, 7, 9], [-2, 0, 5], [0.0, 0.7, 2.0]):
        scores, gold, other = _table(rng, n + 1, n + 1), _some_tree(rng, 0, n), _some_tree(rng, 0, n)
        scores[tuple(zip(*gold))] += bonus
        scores.requires_grad_(gradients)
        short = _total(scores, other) - _total(scores, gold) + cost * len(other - gold)
        obtained = margin_loss(scores.clone(), gold, other, cost)
        given = {"scores": scores, "gold": sorted(gold), "other": sorted(other), "cost": cost}
        expect(obtained, short.relu(), given=given, hint=hint, tolerance=1e-3)
        if gradients and (other == gold or abs(short) > 1e-3):
            advice = "Even a loss of 0 must be computed from `scores`. Python's `max` and an empty `sum` lose them."
            require(getattr(obtained, "requires_grad", False), advice, given=given)
            expect_gradients(obtained, short.relu(), scores=scores)


@lab.hidden("margin_loss", points=1)
def margin_loss_afresh(margin_loss: Callable, rng: random.Random) -> None:
    """The visible cases, and new ones as simple."""
    check_margin_loss(margin_loss)
    lead = rng.uniform(0.1, 0.9)
    scores = torch.zeros(4, 4)
    scores[0, 2] = lead
    given = {"scores": scores, "gold": sorted(LEFT), "other": sorted(RIGHT), "cost": 1.0}
    expect(margin_loss(scores.clone(), LEFT, RIGHT, 1.0), 1 - lead, given=given)


@lab.hidden("margin_loss", points=2)
def leads_and_deficits(margin_loss: Callable, rng: random.Random) -> None:
    """Random pairs of trees, with the gold one ahead or behind."""
    _try_margins(margin_loss, rng, gradients=False)


@lab.hidden("margin_loss", points=1)
def pushes_the_right_spans(margin_loss: Callable, rng: random.Random) -> None:
    """Gradients, also when the loss is 0."""
    _try_margins(margin_loss, rng, gradients=True)


# %% wrong
@lab.wrong("margin_loss")
def goes_below_zero(scores: Tensor, gold: Spans, other: Spans, cost: float) -> Tensor:
    return sum(scores[span] + cost * (span not in gold) for span in other) - sum(
        scores[span] for span in gold
    )


@lab.wrong("margin_loss")
def charges_once_for_a_wrong_tree(scores: Tensor, gold: Spans, other: Spans, cost: float) -> Tensor:
    return margin_loss(scores, gold, other, cost / max(1, len(other - gold)))


@lab.wrong("margin_loss")
def returns_a_bare_zero(scores: Tensor, gold: Spans, other: Spans, cost: float) -> Tensor:
    return max(torch.tensor(0.0), margin_loss(scores, gold, other, cost))


# %% right
@lab.right("margin_loss")
def with_a_table_of_signs(scores: Tensor, gold: Spans, other: Spans, cost: float) -> Tensor:
    signs = torch.zeros_like(scores)
    for span in gold ^ other:
        signs[span] = -1 if span in gold else 1
    return ((signs * scores).sum() + cost * len(gold ^ other) / 2).clamp(min=0)


# %% [markdown]
# ### Three losses, one network
#
# CRAFT is a set of biomedical articles that linguists have parsed (a download of 13 MB; offline, a built-in grammar stands in). We take
# every ten-word phrase from its shorter sentences, and make the trees binary. Ten words have 4,862 trees. A small
# feed-forward network reads the words' **tags**, such as noun or verb, and
# fills the table of scores. We train it three times, and then read each table as a CRF,
# whatever loss produced it. **Before you run it**, write down which loss will leave the highest entropy. The
# three runs take most of a minute.


# %% experiment
def phrases(trees: Sequence[Tree], n: int) -> tuple[Tensor, list[Spans]]:
    """The numbers of the tags [phrases, n] and the gold trees, for all the phrases of n words."""

    def spans(node: Tree, i: int) -> Spans:
        found = frozenset({(i, i + len(node.leaves()))})
        for child in [] if node.is_tag() else node.children:
            found, i = found | spans(child, i), i + len(child.leaves())
        return found

    found = [binarize(node) for tree in trees for node in tree.subtrees() if len(node.leaves()) == n]
    tags = [[node.label for node in tree.subtrees() if node.is_tag()] for tree in found]
    return torch.tensor([TAGS.encode(row)[:n] for row in tags]), [spans(tree, 0) for tree in found]


def fit(n: int, outputs: int, loss: Callable[[nn.Module], Tensor], steps: int) -> nn.Module:
    """A network from the tags of n words to so many numbers, trained to lower the loss."""
    training.seed_everything(lab.seed)
    layers = [nn.Embedding(len(TAGS), 12), nn.Flatten(), nn.Linear(12 * n, 128), nn.ReLU()]
    network = nn.Sequential(*layers, nn.Linear(128, outputs))
    optimizer = torch.optim.Adam(network.parameters())
    for step in range(steps):
        optimizer.param_groups[0]["lr"] = 0.01 * (1 - step / steps)
        optimizer.zero_grad()
        loss(network).backward()
        optimizer.step()
    return network.requires_grad_(False)


def load() -> tuple[list[Tree], list[Tree], data.Vocabulary]:
    """Trees to learn from, held-out trees, and the tags."""
    if lab.profile == "smoke":
        taught = asked = data.sample_english(60)
    else:
        corpus = data.load_craft(lab.data, max_words=25)
        taught, asked = list(corpus.train), list(corpus.dev)
    return taught, asked, data.Vocabulary([n.label for n in tree.subtrees() if n.is_tag()] for tree in taught)


def mean(values: Sequence[float]) -> float:
    return sum(values) / len(values)


# %% experiment
def tree_loss(network: nn.Module, cost: float | None) -> Tensor:
    rows = torch.randint(len(golds), (16,)).tolist()
    tables = network(tags[rows]).view(-1, 11, 11)
    pairs = [(scores, golds[row]) for scores, row in zip(tables, rows)]
    if cost is None:
        gold_scores = torch.stack([scores[tuple(zip(*gold))].sum() for scores, gold in pairs])
        return (kernels.span_log_partition(tables, backend="torch") - gold_scores).mean()
    return mean([margin_loss(scores, gold, rival(scores, gold, cost), cost) for scores, gold in pairs])


if lab.ready("entropy", "rival", "margin_loss"):
    taught, asked, TAGS = load()
    (tags, golds), (new_tags, new_golds) = phrases(taught, 10), phrases(asked, 10)
    _, (left, right) = plt.subplots(1, 2, figsize=(10, 3.4), layout="constrained")
    bars = {"probability of its best tree": {}, "best tree is gold": {}}
    for name, cost, style in [("CRF", None, "o-"), ("margin", 1.0, "s--"), ("perceptron", 0.0, "^:")]:
        steps, count = lab.pick(smoke=(1, 5), laptop=(300, 400), full=(300, 400))
        network = fit(10, 11 * 11, lambda network, cost=cost: tree_loss(network, cost), steps)
        tables = network(new_tags[:count]).view(-1, 11, 11).double()
        trees, doubt = map(best_tree, tables), torch.tensor([float(entropy(scores)) for scores in tables])
        best = [
            (float(s[tuple(zip(*y))].sum()), float(y == gold)) for s, y, gold in zip(tables, trees, new_golds)
        ]
        top, hits = torch.tensor(best).T
        fifths = doubt.argsort().tensor_split(5)
        left.plot(
            [doubt[f].mean() for f in fifths], [100 * hits[f].mean() for f in fifths], style, label=name
        )
        bars["probability of its best tree"][name] = (
            100 * (top - kernels.span_log_partition(tables)).exp().mean()
        )
        bars["best tree is gold"][name] = 100 * hits.mean()
    left.set(
        xlabel="entropy (nats)",
        ylabel="best tree is gold (%)",
        title="Held-out phrases, in fifths by entropy",
    )
    left.legend()
    viz.grouped_bars(bars, "mean (%)", ax=right)
    plt.show()

# %% written [markdown]
# ### Question 1: three kinds of confidence (5 points)
#
# In about 150 words, using your own figure:
#
# 1. You can pay a linguist to check a fifth of the phrases. Does the entropy tell you which? And for which
#    losses could you quote the best tree's probability as its chance of being right?
# 2. Multiply every score by 0.01. What happens to the best tree, to the entropy, and to each of the three
#    losses? Use that to explain where the perceptron's curve lies.

# %% rubric [markdown]
# Mark the reasoning against the student's own figure, since runs differ.
#
# - **2 points.** For the CRF and the margin loss, accuracy falls steeply as entropy rises, so send the fifth with
#   the highest entropy. Only the CRF's probability is near its accuracy, because only its loss is about
#   probabilities. The margin model ranks its doubts well, but the scale of its scores is set by the cost.
#   The perceptron's two bars look close only because both are near 0; do not penalise a student who names it too.
# - **2 points.** The best tree stays, and the entropy goes towards $\log 4862 = 8.5$. So does the CRF's loss.
#   The margin loss goes towards the cost of the most wrong tree. The perceptron loss is multiplied by 0.01.
# - **1 point.** So the perceptron can lower its loss without parsing any better, by making all trees tie, and
#   its points sit at the greatest possible entropy. The cost is what forbids that way out.

# %% [markdown]
# ## A rule as a loss
#
# So far a chart has guaranteed that the answer is a tree. Now take the chart away. A network makes $m$ separate
# yes-or-no decisions: it gives a **logit** $z_v$ for each **variable** $x_v$, which is 1 with probability
# $p_v = \sigma(z_v) = 1 / (1 + e^{-z_v})$. An **assignment** $x$ is a tuple of $m$ zeros and ones, and a
# **constraint** is a rule that allows some assignments only. Toss all $m$ coins. The **semantic loss** (Xu and
# colleagues 2018) is minus the log-probability that the result obeys the rule:
#
# $$L = -\log \sum_{x \text{ allowed}} \ \prod_v p_v^{\,x_v} (1 - p_v)^{1 - x_v}.$$
#
# It needs no gold answer. And it depends only on what the rule allows, not on how it is worded, which is why
# it is called semantic.
#
# Take the rule "$x_0$ or $x_1$, and also $x_2$", with $p = (0.5, 0.2, 0.9)$. It allows 011, 101 and 111, whose
# probabilities are $0.5 \times 0.2 \times 0.9 = 0.09$, then $0.36$ and $0.09$. So $L = -\log 0.54$.
#
# ### Exercise 4: by enumeration (15 minutes, 4 points)
#
# Try every assignment: `allows(x)` takes a tuple of integers, and says whether it is allowed. `logits` is
# `[batch, m]` and `float32`, with $m$ from 1 to 14, and may reach $\pm 200$. Gradients must reach it. If nothing
# is allowed, every loss is $+\infty$, and needs no gradient.


# %% exercise
def semantic_loss(logits: Tensor, allows: Callable[[tuple[int, ...]], bool]) -> Tensor:
    """The loss of each row, [batch]."""
    # BEGIN SOLUTION
    m = logits.shape[1]
    x = logits.new_tensor([x for x in product((0, 1), repeat=m) if allows(x)]).view(-1, m)
    return -(F.logsigmoid(logits) @ x.T + F.logsigmoid(-logits) @ (1 - x).T).logsumexp(1)
    # END SOLUTION


# %% check
@lab.check("semantic_loss")
def check_semantic_loss(semantic_loss: Callable) -> None:
    p = torch.tensor([[0.5, 0.2, 0.9], [0.5, 0.5, 0.5]])
    obtained = semantic_loss(p.logit(), lambda x: x in {(0, 1, 1), (1, 0, 1), (1, 1, 1)})
    expect(obtained, -torch.tensor([0.54, 3 / 8]).log(), given={"p": p, "rule": "(x0 or x1) and x2"})


# %% hidden
def _some_rule(rng: random.Random, m: int) -> frozenset[tuple[int, ...]]:
    """Some assignments but not all. If there are four variables, one of them makes no difference."""
    if m == 4:
        free = rng.randrange(m)
        return frozenset((*x[:free], bit, *x[free:]) for x in _some_rule(rng, 3) for bit in (0, 1))
    return frozenset(rng.sample(list(product((0, 1), repeat=m)), rng.randint(1, 2**m - 1)))


def _try_loss(loss: Callable, logits: Tensor, allowed: frozenset, shown: dict, hint: str) -> None:
    signs = 2 * torch.tensor(sorted(allowed), dtype=torch.float64) - 1
    expected = -F.logsigmoid(logits[:, None] * signs).sum(2).logsumexp(1).float()
    obtained = loss(logits.clone())
    expect(obtained, expected, given={"logits": logits, **shown}, hint=hint, tolerance=1e-3)
    if logits.requires_grad:
        expect_gradients(obtained, expected, logits=logits)


def _extreme(rng: random.Random, m: int) -> Tensor:
    return torch.tensor([[rng.choice([-1, 1]) * rng.uniform(120, 200) for _ in range(m)] for _ in range(8)])


_IN_LOGARITHMS = "Stay in logarithms: log p is `F.logsigmoid(z)`, and log(1 - p) is `F.logsigmoid(-z)`."


@lab.hidden("semantic_loss", points=1)
def semantic_loss_afresh(semantic_loss: Callable, rng: random.Random) -> None:
    """The visible cases, and new ones as simple."""
    check_semantic_loss(semantic_loss)
    allowed = frozenset({(0, 1, 1), (1, 0, 1), (1, 1, 1)})
    shown = {"allowed": sorted(allowed)}
    hint = "Only the logits are new."
    _try_loss(lambda z: semantic_loss(z, allowed.__contains__), _table(rng, 2, 3), allowed, shown, hint)


@lab.hidden("semantic_loss", points=2)
def random_rules(semantic_loss: Callable, rng: random.Random) -> None:
    """Random rules, with gradients."""
    hint = "Each variable has its own sigmoid, a 0 contributes 1 - p, and the sum is inside the logarithm."
    for m in (1, 2, 3, 4, 5, 5):
        allowed, logits = _some_rule(rng, m), _table(rng, rng.randint(1, 4), m, 2).requires_grad_()
        shown = {"allowed": sorted(allowed)}
        _try_loss(
            lambda z, allowed=allowed: semantic_loss(z, allowed.__contains__), logits, allowed, shown, hint
        )


@lab.hidden("semantic_loss", points=1)
def certain_and_impossible(semantic_loss: Callable, rng: random.Random) -> None:
    """Very large logits, and rules that allow everything or nothing."""
    allowed = frozenset(rng.sample(list(product((0, 1), repeat=4)), 3))
    shown = {"allowed": sorted(allowed)}
    _try_loss(
        lambda z: semantic_loss(z, allowed.__contains__), _extreme(rng, 4), allowed, shown, _IN_LOGARITHMS
    )
    for answer, loss in [(True, 0.0), (False, math.inf)]:
        obtained = semantic_loss(_table(rng, 2, 3), lambda x, answer=answer: answer)
        expect(obtained, torch.full((2,), loss), given=f"a rule that always says {answer}", tolerance=1e-3)


# %% wrong
@lab.wrong("semantic_loss")
def rounds_to_certainty(logits: Tensor, allows: Callable) -> Tensor:
    return -(-semantic_loss(logits, allows)).exp().log()


@lab.wrong("semantic_loss")
def takes_the_likeliest_assignment(logits: Tensor, allows: Callable) -> Tensor:
    allowed = filter(allows, product((0, 1), repeat=logits.shape[1]))
    losses = [semantic_loss(logits, x.__eq__) for x in allowed]
    return torch.stack([torch.full((len(logits),), math.inf), *losses]).amin(0)


@lab.wrong("semantic_loss")
def forgets_the_zeros(logits: Tensor, allows: Callable) -> Tensor:
    x = torch.tensor(list(filter(allows, product((0, 1), repeat=logits.shape[1])))).view(-1, logits.shape[1])
    return -(F.logsigmoid(logits) @ x.T.float()).logsumexp(1)


# %% right
@lab.right("semantic_loss")
def as_a_ratio_of_two_sums(logits: Tensor, allows: Callable) -> Tensor:
    every = list(product((0, 1), repeat=logits.shape[1]))
    totals = logits @ torch.tensor(every).float().T
    return totals.logsumexp(1) - totals[:, torch.tensor([allows(x) for x in every])].logsumexp(1)


# %% [markdown]
# Each new variable doubles that work. So Xu and colleagues turn the rule, once, into a graph of sums and
# products, and run that at every step. We use a simple kind, the **decision diagram** (Bryant 1986). Node 0 means "forbidden"
# and node 1 "allowed". Every other node is a triple `(v, low, high)`: look at $x_v$, and go on to node `low` if
# it is 0, or to node `high` if it is 1. A diagram is the list of those triples, **numbered from 2**. Each comes
# after the nodes that it points to, and the last is the **root**, where we start. Here is our rule:
#
# | Node | Triple | What remains to be satisfied | $W$ |
# |---|---|---|---|
# | 2 | `(2, 0, 1)` | $x_2$ | $0.1 \times 0 + 0.9 \times 1 = 0.9$ |
# | 3 | `(1, 0, 2)` | $x_1$ and $x_2$ | $0.8 \times 0 + 0.2 \times 0.9 = 0.18$ |
# | 4 | `(0, 3, 2)` | the whole rule | $0.5 \times 0.18 + 0.5 \times 0.9 = 0.54$ |
#
# $W$ is the chance of getting from a node to node 1:
#
# $$W_0 = 0 \qquad W_1 = 1 \qquad W_{(v,\, low,\, high)} = (1 - p_v)\, W_{low} + p_v\, W_{high} \qquad
# L = -\log W_{root}.$$
#
# Two paths share node 2, as trees share a cell of a chart. One of them skips $x_1$, which no longer matters.
# All our diagrams are **ordered**: $v$ rises along every path. They are also **reduced**: no node has `low`
# equal to `high`, no two have the same triple, and each triple can be reached from the root.
#
# ### Exercise 5: on a diagram (20 minutes, 6 points)
#
# `logits` is as in exercise 4, gradients included, but $m$ may be 40. The list has 1 to 1,000 triples, and may
# have billions of paths.

# %%
Diagram = list[tuple[int, int, int]]
EXAMPLE = [(2, 0, 1), (1, 0, 2), (0, 3, 2)]


# %% exercise
def diagram_loss(logits: Tensor, diagram: Diagram) -> Tensor:
    """The semantic loss of each row, [batch]."""
    # BEGIN SOLUTION
    yes, no = F.logsigmoid(logits).unbind(1), F.logsigmoid(-logits).unbind(1)
    log_w = [logits.new_full((len(logits),), value) for value in (-math.inf, 0)]
    for v, low, high in diagram:
        log_w.append(torch.logaddexp(no[v] + log_w[low], yes[v] + log_w[high]))
    return -log_w[-1]
    # END SOLUTION


# %% check
@lab.check("diagram_loss")
def check_diagram_loss(diagram_loss: Callable) -> None:
    p = torch.tensor([[0.5, 0.2, 0.9], [0.5, 0.5, 0.5]])
    expected = -torch.tensor([0.54, 3 / 8]).log()
    expect(diagram_loss(p.logit(), list(EXAMPLE)), expected, given={"p": p, "diagram": EXAMPLE})


# %% hidden
def _diagram_of(allowed: frozenset) -> Diagram:
    """Built from the last variable backwards, by merging the assignments that begin alike."""
    nodes, layer = {}, dict.fromkeys(allowed, 1)
    for v in reversed(range(len(min(allowed)))):
        below, layer = layer, {}
        for start in sorted({x[:v] for x in below}):
            low, high = (below.get((*start, bit), 0) for bit in (0, 1))
            layer[start] = low if low == high else nodes.setdefault((v, low, high), len(nodes) + 2)
    return list(nodes)


def _try_diagram(diagram_loss: Callable, logits: Tensor, allowed: frozenset, hint: str) -> None:
    diagram = _diagram_of(allowed)
    _try_loss(lambda z: diagram_loss(z, list(diagram)), logits, allowed, {"diagram": diagram}, hint)


@lab.hidden("diagram_loss", points=1)
def diagram_loss_afresh(diagram_loss: Callable, rng: random.Random) -> None:
    """The visible cases, and new ones as simple."""
    check_diagram_loss(diagram_loss)
    allowed = frozenset({(0, 1, 1), (1, 0, 1), (1, 1, 1)})
    _try_diagram(diagram_loss, _table(rng, 2, 3), allowed, "Only the logits are new.")


@lab.hidden("diagram_loss", points=3)
def against_enumeration(diagram_loss: Callable, rng: random.Random) -> None:
    """Random diagrams, against the sum over every allowed assignment."""
    hint = "The first triple is node 2, `low` goes with 1 - p, and a variable that is skipped contributes nothing."
    for m in (1, 2, 3, 4, 4, 5, 5):
        _try_diagram(diagram_loss, _table(rng, rng.randint(1, 4), m, 2), _some_rule(rng, m), hint)


@lab.hidden("diagram_loss", points=1)
def gradients_through_a_diagram(diagram_loss: Callable, rng: random.Random) -> None:
    """Gradients."""
    for m in (3, 4, 5):
        hint = "The result must be right before its gradient can be."
        _try_diagram(diagram_loss, _table(rng, 3, m, 2).requires_grad_(), _some_rule(rng, m), hint)


@lab.hidden("diagram_loss", points=1)
def certain_and_wide(diagram_loss: Callable, rng: random.Random) -> None:
    """Very large logits, and forty variables."""
    allowed = frozenset(rng.sample(list(product((0, 1), repeat=4)), 3))
    _try_diagram(diagram_loss, _extreme(rng, 4), allowed, _IN_LOGARITHMS)
    hint = "Here W is too small even for float64, and log W is in the thousands. log 0 is `-math.inf`."
    logits = -_extreme(rng, 40)[:2].abs()
    _try_diagram(diagram_loss, logits.requires_grad_(), frozenset({(1,) * 40}), f"{_IN_LOGARITHMS} {hint}")
    diagram, odd, even = [], 0, 1
    for v in reversed(range(40)):
        diagram += [(v, even, odd), (v, odd, even)]
        even, odd = len(diagram), len(diagram) + 1
    del diagram[-2]
    logits = _table(rng, 2, 40) - 5
    expected = -((1 - (1 - 2 * logits.sigmoid()).prod(1)) / 2).log()
    hint = "An odd number of the variables must be 1. Work out each node once, in the order of the list."
    expect(diagram_loss(logits, diagram), expected, given={"diagram": diagram}, hint=hint, tolerance=1e-3)


# %% hints [markdown]
# ### Large logits give me infinity
# Store $\log W$, and never $W$. Look up `F.logsigmoid` and `torch.logaddexp`.


# %% wrong
@lab.wrong("diagram_loss")
def swaps_low_and_high(logits: Tensor, diagram: Diagram) -> Tensor:
    return diagram_loss(-logits, diagram)


@lab.wrong("diagram_loss")
def multiplies_probabilities(logits: Tensor, diagram: Diagram) -> Tensor:
    p, w = logits.sigmoid(), [0, 1]
    for v, low, high in diagram:
        w.append((1 - p[:, v]) * w[low] + p[:, v] * w[high])
    return -w[-1].log()


@lab.wrong("diagram_loss")
def trusts_double_precision(logits: Tensor, diagram: Diagram) -> Tensor:
    z, w = logits.double(), [0, 1]
    for v, low, high in diagram:
        w.append((-z[:, v]).sigmoid() * w[low] + z[:, v].sigmoid() * w[high])
    return -w[-1].log().float()


@lab.wrong("diagram_loss")
def forbids_too_gently(logits: Tensor, diagram: Diagram) -> Tensor:
    return -torch.logaddexp(-diagram_loss(logits, diagram), torch.tensor(-1000.0))


# %% right
@lab.right("diagram_loss")
def flows_down_from_the_root(logits: Tensor, diagram: Diagram) -> Tensor:
    arriving = [[] for _ in range(len(diagram) + 1)] + [[torch.zeros(len(logits))]]
    for node, (v, low, high) in reversed(list(enumerate(diagram, 2))):
        here = torch.stack(arriving[node]).logsumexp(0)
        arriving[low].append(here - F.softplus(logits[:, v]))
        arriving[high].append(here - F.softplus(-logits[:, v]))
    return -torch.stack(arriving[1]).logsumexp(0)


# %% [markdown]
# Where does a diagram come from? Split the allowed assignments by their first value, and each half is a rule
# about the remaining variables. For $\{011, 101, 111\}$, the half with $x_0 = 0$ is $\{11\}$ and the other is
# $\{01, 11\}$. Split that one again, and both its halves are $\{1\}$. They lead to the same node, so no node
# need ask about $x_1$ there.
#
# ### Exercise 6: build the diagram (25 minutes, 6 points)
#
# `allowed` holds at least one assignment and at most a few hundred, and never all that are possible. They have
# the same length $m$, from 1 to 40, so you cannot try all $2^m$. Return an ordered, reduced diagram that allows
# exactly those. Any numbering will do, if each node comes after those that it points to.


# %% exercise
def build_diagram(allowed: frozenset[tuple[int, ...]]) -> Diagram:
    """The triples (v, low, high) of nodes 2, 3 and so on, with the root last."""
    # BEGIN SOLUTION
    numbers: dict[tuple[int, int, int], int] = {}

    def node_for(rests: set[tuple[int, ...]], v: int) -> int:
        if not rests or () in rests:
            return len(rests)
        low, high = (node_for({x[1:] for x in rests if x[0] == bit}, v + 1) for bit in (0, 1))
        return low if low == high else numbers.setdefault((v, low, high), len(numbers) + 2)

    node_for(set(allowed), 0)
    return list(numbers)
    # END SOLUTION


# %% check
@lab.check("build_diagram")
def check_build_diagram(build_diagram: Callable) -> None:
    for allowed, expected in [
        ({(1,)}, [(0, 0, 1)]),
        ({(0, 0), (1, 0)}, [(1, 1, 0)]),
        ({(0, 1, 1), (1, 0, 1), (1, 1, 1)}, EXAMPLE),
    ]:
        hint = "This rule has only one ordered, reduced diagram, and only one way to number it."
        expect(build_diagram(frozenset(allowed)), expected, given={"allowed": sorted(allowed)}, hint=hint)


# %% hidden
def _try_building(build_diagram: Callable, allowed: frozenset, reduced: bool) -> None:
    diagram, m = [tuple(node) for node in build_diagram(allowed)], len(min(allowed))
    shown = {"given": {"allowed": sorted(allowed)}, "obtained": diagram}
    levels, counts = [m, m], [0, 1]  # each node's variable, and how many assignments from there on it allows
    for node, (v, *children) in enumerate(diagram, 2):
        require(all(0 <= c < node for c in children), f"Node {node} must point to earlier nodes.", **shown)
        require(
            all(0 <= v < levels[c] for c in children), f"The variable must rise after node {node}.", **shown
        )
        counts.append(sum(counts[c] * 2 ** (levels[c] - v - 1) for c in children))
        levels.append(v)
    for x in sorted(allowed):
        node = len(diagram) + 1
        while node > 1:
            v, *children = diagram[node - 2]
            node = children[x[v]]
        require(node == 1, f"From the last node, {x} leads to node 0, although it is allowed.", **shown)
    require(counts[-1] * 2 ** levels[-1] == len(allowed), "The diagram allows too many assignments.", **shown)
    if reduced:
        fewest = len(_diagram_of(allowed))
        advice = "Make no node with `low` equal to `high`, and look a triple up before you add it."
        require(len(diagram) == fewest, f"It has {len(diagram)} triples, not {fewest}. {advice}", **shown)


@lab.hidden("build_diagram", points=1)
def build_diagram_afresh(build_diagram: Callable, rng: random.Random) -> None:
    """The visible cases, and new ones as simple."""
    check_build_diagram(build_diagram)
    for _ in range(4):
        only = tuple(rng.choices((0, 1), k=8))
        _try_building(build_diagram, frozenset({only}), reduced=False)


@lab.hidden("build_diagram", points=2)
def allows_what_it_should(build_diagram: Callable, rng: random.Random) -> None:
    """Random rules: the diagram is ordered, and allows the right assignments."""
    for m in sorted([1, 2, 3, 4, 5] * 5):
        _try_building(build_diagram, _some_rule(rng, m), reduced=False)


@lab.hidden("build_diagram", points=2)
def has_no_spare_node(build_diagram: Callable, rng: random.Random) -> None:
    """Random rules: the diagram is also reduced."""
    for m in sorted([2, 3, 4, 5, 6] * 5):
        _try_building(build_diagram, _some_rule(rng, m), reduced=True)


@lab.hidden("build_diagram", points=1)
def forty_variables(build_diagram: Callable, rng: random.Random) -> None:
    """Exactly one of forty variables is 1, or they follow one other pattern."""
    ones = [tuple(int(v == k) for v in range(40)) for k in range(40)]
    _try_building(build_diagram, frozenset([*ones, tuple(rng.choices((0, 1), k=40))]), reduced=True)


# %% hints [markdown]
# ### I don't know where to start
# Write an inner function that takes $v$ and what remains of some assignments, and returns a node's *number*.
# Which node is it if no assignment remains? And if one does, but it has no values left?
#
# ### My diagram is too large
# Find the numbers of both halves first. Only then decide whether you need a new triple.


# %% wrong
def _grow(rests: set, v: int, nodes: list, share: bool, skip: bool) -> int:
    if not rests or () in rests:
        return len(rests)
    low, high = (_grow({x[1:] for x in rests if x[0] == b}, v + 1, nodes, share, skip) for b in (0, 1))
    if skip and low == high:
        return low
    if share and (v, low, high) in nodes:
        return nodes.index((v, low, high)) + 2
    nodes.append((v, low, high))
    return len(nodes) + 1


@lab.wrong("build_diagram")
def never_shares(allowed: frozenset) -> Diagram:
    _grow(allowed, 0, nodes := [], share=False, skip=True)
    return nodes


@lab.wrong("build_diagram")
def never_skips(allowed: frozenset) -> Diagram:
    _grow(allowed, 0, nodes := [], share=True, skip=False)
    return nodes


@lab.wrong("build_diagram")
def allows_whatever_ends_well(allowed: frozenset) -> Diagram:
    return [(v, low, high or int(low > 1)) for v, low, high in build_diagram(allowed)]


# %% right
@lab.right("build_diagram")
def numbers_the_remaining_rules(allowed: frozenset) -> Diagram:
    def halves(rests: frozenset) -> list[frozenset]:
        return [frozenset(x[1:] for x in rests if x[0] == bit) for bit in (0, 1)]

    m, nodes, number = len(min(allowed)), [], {frozenset(): 0, frozenset({()}): 1}
    layers = [{allowed}]
    while len(layers) < m:
        layers.append({half for rests in layers[-1] for half in halves(rests) if half})
    for v in reversed(range(m)):
        for rests in layers[v]:
            low, high = (number[half] for half in halves(rests))
            nodes += [[v, low, high]] * (low != high)
            number[rests] = low if low == high else len(nodes) + 1
    return nodes


# %% [markdown]
# ### The rule "be a tree"
#
# Six words have 14 spans that a tree may or may not contain. Give each a variable. Of the 16,384 assignments,
# just 42 are trees. First we check your diagram against your enumeration.

# %% experiment
OPTIONAL = [(i, j) for i in range(6) for j in range(i + 2, 7) if j - i < 6]


def as_bits(tree: Spans) -> tuple[int, ...]:
    return tuple(int(span in tree) for span in OPTIONAL)


if lab.ready("semantic_loss", "diagram_loss", "build_diagram"):
    TREES = frozenset(map(as_bits, all_trees(0, 6)))
    is_tree, logits = build_diagram(TREES), torch.stack([torch.zeros(14), 20 * torch.tensor(max(TREES)) - 10])
    print(f"The diagram has {len(is_tree)} triples.")
    losses = zip(semantic_loss(logits, TREES.__contains__), diagram_loss(logits, is_tree))
    for name, (slow, fast) in zip(["Fair coins", "Sure of one tree"], losses):
        print(f"{name}: {slow:.3f} by enumeration, {fast:.3f} on the diagram")

# %% [markdown]
# Now the network makes those 14 decisions for six-word phrases, and says yes wherever a logit is positive. It
# sees only 200 gold trees, through the usual **binary cross-entropy**, which is
# $-\log \prod_v p_v^{\,x_v} (1 - p_v)^{1 - x_v}$ at the gold $x$. We add a weight times your semantic loss, on
# all the training phrases, for which it needs no trees. For comparison we also *repair* each answer, by taking the
# tree whose logits have the highest sum.
# **Predict** which of the four curves the rule will raise.


# %% experiment
def loss_with_rule(network: nn.Module, weight: float) -> Tensor:
    known, unknown = torch.randint(min(200, len(bits)), (32,)), torch.randint(len(bits), (64,))
    loss = (
        F.binary_cross_entropy_with_logits(network(tags[known]), bits[known], reduction="none").sum(1).mean()
    )
    return loss + weight * diagram_loss(network(tags[unknown]), is_tree).mean() if weight else loss


if lab.ready("semantic_loss", "diagram_loss", "build_diagram"):
    taught, asked, TAGS = (taught, asked, TAGS) if "TAGS" in globals() else load()
    (tags, golds), (new_tags, new_golds) = phrases(taught, 6), phrases(asked, 6)
    order = torch.randperm(len(golds), generator=torch.Generator().manual_seed(lab.seed))
    tags, bits = tags[order], torch.tensor([as_bits(tree) for tree in golds]).float()[order]
    truth, forest = torch.tensor([as_bits(tree) for tree in new_golds]), torch.tensor(sorted(TREES))
    weights, results = [0, 0.1, 0.3, 1, 3, 10][: lab.pick(smoke=2, laptop=None, full=None)], []
    steps = lab.pick(smoke=1, laptop=300, full=300)
    for weight in weights:
        logits = fit(6, 14, lambda network, weight=weight: loss_with_rule(network, weight), steps)(new_tags)
        said, repaired = (logits > 0).long(), forest[(logits @ forest.T.float()).argmax(1)]
        valid = (said[:, None] == forest).all(2).any(1)
        outcomes = [said == truth, valid, (said == truth).all(1), (repaired == truth).all(1)]
        results.append([100 * outcome.float().mean().item() for outcome in outcomes])
        share = said.unique(dim=0, return_counts=True)[1].max() / len(said)
        print(f"Weight {weight}: {share:.0%} of the held-out phrases get the network's commonest answer.")
    _, ax = plt.subplots(figsize=(8, 3.5), layout="constrained")
    names = [
        "a single decision is right",
        "the answer is a tree",
        "it is the gold tree",
        "it is gold after repair",
    ]
    for name, curve, style in zip(names, zip(*results), ["o-", "s-", "^-", "v:"]):
        ax.plot([str(weight) for weight in weights], curve, style, label=name)
    ax.set(xlabel="weight of the semantic loss", ylabel="%, on held-out phrases", ylim=(0, 102))
    ax.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    plt.show()

# %% written [markdown]
# ### Question 2: well formed, or right? (5 points)
#
# In about 150 words and a few lines of algebra:
#
# 1. What does a moderate weight improve, and does it beat repair alone? Describe a useless network whose
#    semantic loss is nearly 0. Does the heaviest weight give you one?
# 2. Use the 14 logits as a CRF's span scores, with 0 for the other spans. Show that the CRF's loss is the binary
#    cross-entropy *minus* the semantic loss, on the same phrase. (Write $p_v / (1 - p_v)$ in terms of $z_v$.)
# 3. So a CRF subtracts the semantic loss, and we *added* it. Why can both make sense?

# %% rubric [markdown]
# - **2 points.** Describes their own curves. Usually more answers are trees as the weight grows, and a few more
#   are gold at moderate weights, while single decisions hardly improve and repair alone gains about as much. A
#   network that is sure of the same tree for every input satisfies the rule. The rule rewards confidence in any
#   tree, so a heavy weight can lock in early guesses: answers are well formed, and wrong. The printed share
#   of the commonest answer shows how far this went.
# - **2 points.** The odds are $e^{z_v}$, so an assignment has the probability $C \exp s(x)$, where
#   $C = \prod_v (1 - p_v)$. The cross-entropy is then $-\log C - s(y^*)$ and the semantic loss $-\log C - \log Z$,
#   which differ by $\log Z - s(y^*)$. Give both points also for arguing that
#   the CRF is the coins conditioned on forming a tree.
# - **1 point.** A CRF is decoded with a chart, so probability on other assignments does no harm, and it is let
#   off that part of the loss. The bare network has nothing to protect it, and is charged for it again.
