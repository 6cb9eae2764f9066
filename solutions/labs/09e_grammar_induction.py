# %% [markdown]
# # 9e. Grammar induction: from raw text to a grammar
#
# *The slithy toves gyre in the wabe.* Only the little words mean anything, and yet you
# can tell that *the slithy toves* is a phrase and that *toves gyre in* is not. The
# first has the shape of a thousand phrases that you have met, and it stands where they
# stood. Is that evidence enough to learn syntax from?
#
# **Grammar induction** is learning to parse from bare text, with no tags and no trees.
# Lab 9d's DIORA tries it with one network, and at our size it does not beat a parser
# that never reads the sentence. Here you will beat that parser, in three steps: sort
# words into classes, find the runs of classes that behave like phrases, and use those
# to guide a neural grammar.
#
# Allow two hours, of which the computer needs about two minutes. You need lab 9a's
# charts, but nothing from 9d. This lab serves the course's third question, on which
# tools help. Its answer is that the right kind of model is not enough: *it also matters
# where learning starts.*

# %% setup
from nslab.lab import Lab

lab = Lab.from_command_line()
working = lab.working

# %%
import math
import random
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import chain, combinations, combinations_with_replacement, product
from typing import NamedTuple

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import torch
from sklearn.cluster import KMeans
from torch import Tensor, nn

from nslab import data, kernels, training, viz
from nslab.data import Tokens
from nslab.data.word_vectors import load_word_vectors
from nslab.lab import effects, expect, expect_gradients, require
from nslab.structures import Tree

# %%
Span = tuple[int, int]  # (i, j) is words[i:j]


def as_tree(words: Tokens, spans: set[Span], i: int, j: int) -> Tree | str:
    """The binary tree over words[i:j] that has these spans."""
    if j - i == 1:
        return words[i]
    left_ends = [k for k in range(i + 2, j) if (i, k) in spans]
    k = max(left_ends, default=i + 1)
    return Tree("•", [as_tree(words, spans, i, k), as_tree(words, spans, k, j)])


def draw(words: Tokens, spans: set[Span], caption: str) -> viz.Drawing:
    return viz.draw_tree(as_tree(words, spans, 0, len(words))).captioned(caption)


def right_branching(n: int) -> set[Span]:
    return {(i, n) for i in range(n)}


# %%
NONSENSE = ("the", "slithy", "toves", "gyre", "in", "the", "wabe")
viz.beside(
    draw(NONSENSE, {(0, 3), (1, 3), (3, 7), (4, 7), (5, 7)}, "a reader's tree"),
    draw(NONSENSE, right_branching(7), "right-branching"),
)

# %% [markdown]
# ## The score to beat
#
# The **right-branching** tree peels off the first word again and again. English phrases
# often run on to the end of the sentence, so it is a strong rival: above, three of its
# five inner phrases are the reader's.
#
# We score trees by **unlabelled F1**. If a linguist's **gold** trees have $G$ spans,
# ours have $P$, and $M$ are in both, it is $100 \cdot 2M / (G + P)$, or 60 for the pair
# above. Single words and whole sentences do not count, and punctuation is removed.


# %%
class Sentence(NamedTuple):
    words: Tokens
    phrases: dict[Span, str]  # the gold spans, with their labels


def inner(spans: set[Span], n: int) -> set[Span]:
    """The spans of more than one word and fewer than all n."""
    return {(i, j) for i, j in spans if 1 < j - i < n}


def f1(sentences: Sequence[Sentence], trees: Sequence[set[Span]]) -> float:
    matched = total = 0
    for (words, phrases), tree in zip(sentences, trees):
        gold = inner(set(phrases), len(words))
        predicted = inner(tree, len(words))
        matched += len(gold & predicted)
        total += len(gold) + len(predicted)
    return 100 * 2 * matched / total


# %%
def is_word(token: str) -> bool:
    is_bracket = token in ("-LRB-", "-RRB-")
    return not is_bracket and any(character.isalnum() for character in token)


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


# %% [markdown]
# Our text is CRAFT, the biomedical articles of lab 9a (a download of 13 MB). Of the
# training part we keep only the words. Our parsers will learn from its short sentences,
# and be tested on short and longer ones from other articles.

# %%
craft = data.load_craft(lab.data, max_words=lab.pick(smoke=7, laptop=25, full=40))
SHORT, LONG = lab.pick(smoke=(5, 7), laptop=(12, 20), full=(12, 30))  # in words
text = sorted({read(tree).words for tree in craft.train})
short_text = [words for words in text if 2 <= len(words) <= SHORT]


def unseen(trees: Sequence[Tree], shortest: int, longest: int) -> list[Sentence]:
    """The distinct sentences of these lengths that are not in the training text."""
    known = set(text)
    kept = {}
    for sentence in map(read, trees):
        if shortest <= len(sentence.words) <= longest and sentence.words not in known:
            kept[sentence.words] = sentence
    return list(kept.values())


# %%
dev = unseen(craft.dev, 4, SHORT)
test = unseen(craft.test, 4, SHORT)
longer = unseen(craft.test, SHORT + 1, LONG)[::4]  # a sample: long charts are slow
lab.held_out([s.words for s in dev + test + longer], train=text)
print(f"Training: {len(text):,} sentences, of which {len(short_text):,} are short.")
print(f"Test: {len(test):,} short sentences and {len(longer):,} longer ones.")

# %% [markdown]
# ## Step 1: word classes
#
# Hardly any run of five words occurs twice, so there is little to count until we treat
# words as members of classes. With no tags, we use the **distributional** test: two
# words are of a kind if they have the same neighbours. In *the mice died* and *the
# cells died*, both middle words have the neighbours `the _` and `_ died`. The edge of a
# sentence is a neighbour too, written `#`.
#
# ### Exercise 1: count the neighbours (10 minutes)


# %% exercise
def count_neighbours(text: Sequence[Tokens]) -> dict[str, Counter]:
    """For each word, how often it has each neighbour, such as "the _" or "_ #"."""
    neighbours = defaultdict(Counter)
    # BEGIN SOLUTION
    for words in text:
        padded = ("#", *words, "#")
        for before, word, after in zip(padded, words, padded[2:]):
            neighbours[word][f"{before} _"] += 1
            neighbours[word][f"_ {after}"] += 1
    # END SOLUTION
    return dict(neighbours)


# %% check
@lab.check("count_neighbours")
def check_count_neighbours(count_neighbours: Callable) -> None:
    text = [("mice", "died")]
    expected = {"mice": {"# _": 1, "_ died": 1}, "died": {"mice _": 1, "_ #": 1}}
    hint = 'Each word has two neighbours. "#" is a neighbour, but is not a word.'
    expect(count_neighbours(text), expected, given={"text": text}, hint=hint)

    text = [("a", "b", "a", "b"), ("a",)]
    expected = {
        "a": {"# _": 2, "b _": 1, "_ b": 2, "_ #": 1},
        "b": {"a _": 2, "_ a": 1, "_ #": 1},
    }
    hint = "Count every occurrence, and give each sentence its own two edges."
    expect(count_neighbours(text), expected, given={"text": text}, hint=hint)


# %% hints [markdown]
# ### The first word's left neighbour is the last word
# Index -1 wraps round. Pad the sentence first: `padded = ("#", *words, "#")`. Then
# `words[i]` stands between `padded[i]` and `padded[i + 2]`.


# %% wrong
@lab.wrong("count_neighbours")
def joins_the_sentences(text: Sequence[Tokens]) -> dict[str, Counter]:
    return working.count_neighbours([tuple(chain.from_iterable(text))])


@lab.wrong("count_neighbours")
def counts_each_once(text: Sequence[Tokens]) -> dict[str, Counter]:
    neighbours = working.count_neighbours(text)
    return {word: Counter(set(counts)) for word, counts in neighbours.items()}


# %% [markdown]
# We describe a word by its counts of the 200 commonest neighbours. A rare word has few
# counts and a new word has none, so we append its vector from lab 8a, MiniLM's input
# table (a download of 91 MB). That was learned from far more text than ours, though not
# from tags or trees.

# %%
pretrained = load_word_vectors(lab.data)
origin = craft.origin if pretrained.origin == "real" else "builtin"
frequency = Counter(chain.from_iterable(text))
common = [word for word, _ in frequency.most_common(2000)]
centre = pretrained(common).mean(axis=0)

neighbours = working.count_neighbours(text)
totals = Counter()
for counts in neighbours.values():
    totals.update(counts)
columns = sorted(totals, key=lambda neighbour: (-totals[neighbour], neighbour))[:200]


# %%
def unit(vector: np.ndarray) -> np.ndarray:
    return vector / max(np.linalg.norm(vector), 1e-9)


@cache
def describe(word: str) -> np.ndarray:
    counts = neighbours.get(word, {})
    by_neighbours = np.sqrt([counts.get(neighbour, 0) for neighbour in columns])
    by_vector = pretrained([word])[0] - centre
    return np.concatenate([unit(by_neighbours), unit(by_vector) / 2])


# %% [markdown]
# **k-means** finds 25 centres such that each common word is near one, and any word then
# belongs to the class of its nearest centre. We name a class after its commonest word,
# as in `[the]`. The result depends on a random start, so we make five clusterings.


# %%
def cluster(seed: int) -> Callable[[str], str]:
    """A function from any word to the name of its class."""
    kmeans = KMeans(lab.pick(smoke=5, laptop=25, full=25), n_init=1, random_state=seed)
    points = np.stack([describe(word) for word in common])
    kmeans.fit(points, sample_weight=[frequency[word] for word in common])
    names = {}
    for word, label in zip(common, kmeans.labels_):
        names.setdefault(label, f"[{word}]")

    @cache
    def classify(word: str) -> str:
        distances = np.linalg.norm(kmeans.cluster_centers_ - describe(word), axis=1)
        return names[distances.argmin()]

    return classify


CLUSTERINGS = lab.pick(smoke=2, laptop=5, full=10)
clusterings = [cluster(CLUSTERINGS * lab.seed + k) for k in range(CLUSTERINGS)]

# %%
classify = clusterings[0]
members = defaultdict(list)
for word in common:
    members[classify(word)].append(word)
rows = [(name, " ".join(words[:8])) for name, words in members.items()]
viz.draw_rows(rows[:14], header=["class", "its commonest words"])

# %% [markdown]
# These are the first clustering's leading classes. Look for articles, prepositions,
# nouns and verbs, and also for a class that mixes kinds. A word has just one class, so
# *control* the noun and *control* the verb must share.
#
# ## Step 2: the constituent-context model
#
# A **constituent** is a span that is a phrase. Klein and Manning (2002) judge a span by
# two features: its **yield**, the classes inside it, and its **context**, the class on
# each side. With D for an article, N for a noun and V for a verb, *the mice lack the
# gene* is `D N V D N`, and these are some of its spans:
#
# | Span | Words | Yield | Context |
# |---|---|---|---|
# | (0, 2) | *the mice* | `D N` | `# _ V` |
# | (3, 5) | *the gene* | `D N` | `V _ #` |
# | (1, 3) | *mice lack* | `N V` | `D _ D` |
# | (2, 2) | none | the empty string | `N _ V` |
#
# Each feature teaches us about the other. If `D N` is often a constituent, then `# _ V`
# is a place where constituents stand. So a rare yield in that place, like that of *the
# slithy toves*, is probably one too. The empty span is never a constituent. Counting it
# tells the model that two classes which often touch, like `D _ N`, seldom have a phrase
# between them.
#
# ### Exercise 2: a span's features (5 minutes)


# %% exercise
def features(classes: Sequence[str], i: int, j: int) -> tuple[str, str]:
    """The yield and the context of the span (i, j), written as in the table."""
    # BEGIN SOLUTION
    before = classes[i - 1] if i > 0 else "#"
    after = classes[j] if j < len(classes) else "#"
    return " ".join(classes[i:j]), f"{before} _ {after}"
    # END SOLUTION


# %% check
@lab.check("features")
def check_features(features: Callable) -> None:
    classes = ["D", "N", "V", "D", "A", "N"]
    for i, j, expected, hint in [
        (2, 4, ("V D", "N _ A"), "The span holds classes[i:j], without classes[j]."),
        (0, 2, ("D N", "# _ V"), 'Before the first word stands "#".'),
        (3, 6, ("D A N", "V _ #"), 'After the last word stands "#".'),
        (1, 5, ("N V D A", "D _ N"), "This span touches neither edge."),
        (0, 6, ("D N V D A N", "# _ #"), "This span touches both edges."),
        (2, 2, ("", "N _ V"), "An empty span has an empty yield, and a context."),
    ]:
        given = {"classes": classes, "i": i, "j": j}
        expect(features(list(classes), i, j), expected, given=given, hint=hint)


# %% hints [markdown]
# ### My context is off by one
# The span is `classes[i:j]`. So the class before it is `classes[i - 1]`, unless `i` is
# 0, and the class after it is `classes[j]`, unless `j` is the length.


# %% wrong
@lab.wrong("features")
def wraps_round(classes: Sequence[str], i: int, j: int) -> tuple[str, str]:
    after = [*classes, "#"][j]
    return " ".join(classes[i:j]), f"{classes[i - 1]} _ {after}"


@lab.wrong("features")
def includes_the_end(classes: Sequence[str], i: int, j: int) -> tuple[str, str]:
    return working.features(classes, i, min(j + 1, len(classes)))


# %% right
@lab.right("features")
def by_padding(classes: Sequence[str], i: int, j: int) -> tuple[str, str]:
    padded = ["#", *classes, "#"]
    return " ".join(padded[i + 1 : j + 1]), f"{padded[i]} _ {padded[j + 1]}"


# %% [markdown]
# The **constituent-context model** (CCM) gives each feature $f$ a weight $w_f$. A
# span's score is the sum of its two weights, and a tree's probability is proportional
# to $\exp$ of its spans' total score. That is lab 9a's CRF without labels, but now we
# have no trees to learn from.
#
# **Expectation-maximization** (EM) goes round in a circle instead. The **E step** uses
# the weights to find each span's **marginal** $m$, the probability that it is in the
# tree. The **M step** treats each span as $m$ of a constituent and $1 - m$ of a
# non-constituent, and sets the weights from those counts.

# %%
viz.draw_dag(
    {
        ("weights", "span scores"): "yield + context",
        ("span scores", "marginals"): "E step:\nsum over trees",
        ("marginals", "weights"): "M step: count",
        ("first guess", "marginals"): "once",
    }
)

# %% [markdown]
# ### Exercise 3: the E step (10 minutes)
#
# Three words have two trees, one with the span (0, 2) and one with (1, 3). If those
# spans score $\ln 3$ and 0, their marginals are 3/4 and 1/4. Each word, and the whole
# sentence, has a marginal of 1.
#
# For longer sentences, recall from lab 9a that the marginals are the gradient of $\log
# Z$, the log of the sum over trees. `kernels.span_log_partition(scores, lengths)` gives
# $\log Z$ for each sentence of a batch.


# %% exercise
def e_step(scores: Tensor, lengths: Sequence[int]) -> Tensor:
    """Each span's marginal, from its score. Both are [sentences, n + 1, n + 1]."""
    # BEGIN SOLUTION
    scores = scores.detach().requires_grad_()
    log_z = kernels.span_log_partition(scores, lengths)  # [sentences]
    (marginals,) = torch.autograd.grad(log_z.sum(), scores)
    return marginals
    # END SOLUTION


# %% check
def every_tree(i: int, j: int) -> list[list[Span]]:
    """Each binary tree over words[i:j], as a list of its spans."""
    if j - i == 1:
        return [[(i, j)]]
    trees = []
    for k in range(i + 1, j):
        for left, right in product(every_tree(i, k), every_tree(k, j)):
            trees.append([(i, j), *left, *right])
    return trees


def marginals_by_listing(scores: Tensor, n: int) -> Tensor:
    trees = every_tree(0, n)
    totals = torch.zeros(len(trees))
    for number, tree in enumerate(trees):
        totals[number] = sum(scores[span] for span in tree)
    marginals = torch.zeros_like(scores)
    for tree, probability in zip(trees, totals.softmax(dim=0)):
        for span in tree:
            marginals[span] += probability
    return marginals


@lab.check("e_step")
def check_e_step(e_step: Callable) -> None:
    scores = torch.zeros(1, 4, 4, dtype=torch.float64)
    scores[0, 0, 2] = math.log(3)
    expected = marginals_by_listing(scores[0], 3)[None]
    expect(e_step(scores.clone(), [3]), expected, given={"scores": scores})

    scores = torch.randn(2, 5, 5, dtype=torch.float64)
    lengths = [4, 3]
    expected = torch.stack(list(map(marginals_by_listing, scores, lengths)))
    expect(
        e_step(scores.clone(), lengths),
        expected,
        given="two sentences, of 4 and 3 words",
        mistakes=[(expected / 2, "Sum log Z over the sentences. A mean halves it.")],
        hint="Give the kernel the lengths, or it will take padding for words.",
    )


# %% hints [markdown]
# ### "element 0 of tensors does not require grad"
# Ask for a gradient before calling the kernel: `scores.detach().requires_grad_()`.
# ### "grad can be implicitly created only for scalar outputs"
# Sum $\log Z$ over the batch. Each sentence's term depends only on its own scores.


# %% wrong
@lab.wrong("e_step")
def ignores_the_lengths(scores: Tensor, lengths: Sequence[int]) -> Tensor:
    return working.e_step(scores, [max(lengths)] * len(lengths))


@lab.wrong("e_step")
def takes_the_mean(scores: Tensor, lengths: Sequence[int]) -> Tensor:
    return working.e_step(scores, lengths) / len(lengths)


@lab.wrong("e_step")
def judges_each_span_alone(scores: Tensor, lengths: Sequence[int]) -> Tensor:
    return scores.sigmoid().triu(1)


# %% right
@lab.right("e_step")
def by_backward(scores: Tensor, lengths: Sequence[int]) -> Tensor:
    scores.requires_grad = True
    kernels.span_log_partition(scores, lengths).sum().backward()
    return scores.grad


# %% [markdown]
# ### Exercise 4: the M step (10 minutes)
#
# Over all the spans that have the feature $f$, let $c_f$ be the sum of $m$, and $d_f$
# the sum of $1 - m$. The weight is the log of the odds,
#
# $$w_f = \log \frac{c_f + 2}{d_f + 8}$$
#
# The 2 and the 8 are **smoothing**: they make us doubt that a rare feature marks a
# constituent. If `D N` occurs four times, with marginals 1, 1, 0.5 and 0.5, its weight
# is $\log (5/9)$. A feature never seen gets $\log (2/8)$. (The paper divides each count
# by its total, to make a probability. That shifts every span's score alike, and all of
# a sentence's trees have equally many spans, so it changes nothing.)


# %% exercise
def m_step(ids: Tensor, marginals: Tensor, size: int) -> Tensor:
    """The weights [size], from each span's two features [spans, 2] and m [spans]."""
    # BEGIN SOLUTION
    c = marginals.new_zeros(size)
    d = marginals.new_zeros(size)
    for column in ids.T:  # the yields, and then the contexts
        c.index_add_(0, column, marginals)
        d.index_add_(0, column, 1 - marginals)
    return torch.log((c + 2) / (d + 8))
    # END SOLUTION


# %% check
@lab.check("m_step")
def check_m_step(m_step: Callable) -> None:
    ids = torch.tensor([[0, 1], [0, 1], [0, 3], [0, 1], [2, 3]])
    marginals = torch.tensor([1, 1, 0.5, 0.5, 0.25])
    c = torch.tensor([3, 2.5, 0.25, 0.75, 0])
    d = torch.tensor([1, 0.5, 0.75, 1.25, 0])
    odds = (c + 2) / (d + 8)
    mistakes = [
        (odds, "Take the logarithm."),
        (((c + 2) / (c + d + 8)).log(), "d sums 1 - m. It does not count every span."),
        (((c + 8) / (d + 2)).log(), "Add 2 to c, and 8 to d."),
    ]
    expect(
        m_step(ids.clone(), marginals.clone(), 5),
        odds.log(),
        given={"ids": ids, "marginals": marginals, "size": 5},
        mistakes=mistakes,
        hint="A span counts for both its features, and a feature sums all its spans.",
    )


# %% hints [markdown]
# ### A feature that occurs several times is counted once
# `c[column] += marginals` keeps only one of the values for a repeated index. Use
# `c.index_add_(0, column, marginals)`, once for `ids[:, 0]` and once for `ids[:, 1]`.
# A Python loop over the spans is right too, but there are over 100,000 of them.


# %% wrong
@lab.wrong("m_step")
def loses_repeated_features(ids: Tensor, marginals: Tensor, size: int) -> Tensor:
    c = torch.zeros(size)
    d = torch.zeros(size)
    c[ids] += marginals[:, None]
    d[ids] += 1 - marginals[:, None]
    return torch.log((c + 2) / (d + 8))


@lab.wrong("m_step")
def rounds_the_marginals(ids: Tensor, marginals: Tensor, size: int) -> Tensor:
    return working.m_step(ids, marginals.round(), size)


# %% right
@lab.right("m_step")
def by_bincount(ids: Tensor, marginals: Tensor, size: int) -> Tensor:
    c = ids.flatten().bincount(marginals.repeat_interleave(2), size)
    spans = ids.flatten().bincount(minlength=size)
    return (c + 2).log() - (spans - c + 8).log()


# %% [markdown]
# EM needs a first guess at the marginals. The paper's is the **split distribution**:
# cut the sentence at a random place, then cut each part likewise, and so on. A span of
# $k$ words survives with probability $1/k$ if it touches one edge of the sentence, and
# $2 / (k(k + 1))$ if it touches neither. The guess favours neither left nor right.


# %%
@cache
def split_marginals(n: int) -> Tensor:
    marginals = torch.zeros(SHORT + 1, SHORT + 1)
    for i, j in combinations(range(n + 1), 2):
        k = j - i
        if k == n:
            marginals[i, j] = 1
        elif i == 0 or j == n:
            marginals[i, j] = 1 / k
        else:
            marginals[i, j] = 2 / (k * (k + 1))
    return marginals


def lengths_of(sentences: Sequence[Tokens]) -> list[int]:
    return [len(words) for words in sentences]


# %% [markdown]
# Now we can put the circle together. `Ccm` numbers the features of its training text,
# runs EM, and keeps the weights of every round.


# %%
def feature_ids(
    sentences: Sequence[Tokens], classify: Callable, number: Callable
) -> Tensor:
    """[sentences, n + 1, n + 1, 2]: each span's two features, and 0 elsewhere."""
    features = working.features
    size = max(SHORT, *lengths_of(sentences)) + 1
    ids = np.zeros((len(sentences), size, size, 2), dtype=np.int64)
    for row, words in enumerate(sentences):
        classes = [classify(word) for word in words]
        for i, j in combinations_with_replacement(range(len(words) + 1), 2):
            inside, context = features(classes, i, j)
            ids[row, i, j] = number(inside), number(context)
    return torch.from_numpy(ids)


# %%
class Ccm:
    def __init__(self, classify: Callable[[str], str], rounds: int) -> None:
        self.numbers = {None: 0}  # 0 stands for any feature not seen in training
        self.weights = []  # after each round
        ids = feature_ids(short_text, classify, self.add_feature)
        is_span = ids[..., 0] > 0
        lengths = lengths_of(short_text)
        marginals = torch.stack([split_marginals(n) for n in lengths])
        for _ in range(rounds):
            w = working.m_step(ids[is_span], marginals[is_span], len(self.numbers))
            marginals = working.e_step(w[ids].sum(dim=-1), lengths)
            self.weights.append(w)
        self.ids_of = cache(partial(feature_ids, classify=classify, number=self.find))

    def add_feature(self, feature: str) -> int:
        return self.numbers.setdefault(feature, len(self.numbers))

    def find(self, feature: str) -> int:
        return self.numbers.get(feature, 0)

    def marginals(self, sentences: Sequence[Tokens], after: int) -> Tensor:
        """[sentences, n + 1, n + 1], after this many rounds."""
        ids = self.ids_of(tuple(sentences))
        scores = self.weights[after - 1][ids].sum(dim=-1)
        return working.e_step(scores, lengths_of(sentences))


# %%
lab.claim(
    "grammar.ccm_beats_right_branching",
    paper="Klein and Manning (2002)",
    claim=(
        "From sequences of word classes alone, the constituent-context model "
        "finds better trees than right-branching ones."
    ),
    measure="one CCM's F1 on short sentences less right-branching's",
    published="F1 71.1 with a treebank's tags, and 63.2 with induced classes",
    differences=(
        "Biomedical text of up to 12 words, where theirs is news of up to 10. "
        "Our classes also use pretrained vectors. We test on unseen sentences, "
        "and stop EM early, at a round chosen on gold development trees."
    ),
)

# %% [markdown]
# **Predict:** will a single CCM beat right-branching trees? And will more rounds of EM
# always give better trees?

# %%
ROUNDS = lab.pick(smoke=2, laptop=15, full=15)  # the round whose weights we use
ccms = [Ccm(clustering, rounds=2 * ROUNDS) for clustering in clusterings]


def ccm_marginals(sentences: Sequence[Tokens], after: int = ROUNDS) -> Tensor:
    """The mean of all the CCMs' marginals."""
    return torch.stack([ccm.marginals(sentences, after) for ccm in ccms]).mean(dim=0)


# %% [markdown]
# To get one tree, we take the one whose marginals have the largest sum, which is the
# tree with the most correct spans in expectation. Step through the rounds on a sentence
# that the models have not seen. A darker cell is a likelier span, and the outlines mark
# the chosen tree.


# %%
def best_trees(marginals: Tensor, sentences: Sequence[Tokens]) -> list[set[Span]]:
    trees = kernels.span_viterbi(marginals, lengths_of(sentences))
    return [set(spans) for spans in trees]


EXAMPLE = ("the", "mutant", "mice", "were", "crossed", "with", "normal", "animals")
frames = []
for after in range(1, ROUNDS + 1):
    marginals = ccm_marginals([EXAMPLE], after)
    (tree,) = best_trees(marginals, [EXAMPLE])
    shades = {span: float(marginals[0][span]) for span in combinations(range(9), 2)}
    chart = viz.draw_chart(EXAMPLE, shades=shades, outlines=inner(tree, len(EXAMPLE)))
    frames.append((chart, f"After round {after}"))
viz.Stepper(frames)

# %% [markdown]
# The first frames are pale, with belief spread over many spans. Then a few spans
# darken, and starve those that overlap them, since no tree can hold both. Here is what
# that does to F1 on the development sentences.


# %%
def score(marginals_of: Callable, sentences: Sequence[Sentence]) -> float:
    """The F1 of a function from sentences to their marginals."""
    words = [sentence.words for sentence in sentences]
    return f1(sentences, best_trees(marginals_of(words), words))


def score_right_branching(sentences: Sequence[Sentence]) -> float:
    return f1(sentences, [right_branching(len(s.words)) for s in sentences])


# %%
rounds = lab.pick(smoke=[1, 2], laptop=[1, 3, 6, 10, 15, 22, 30], full=range(1, 31))
_, ax = plt.subplots(figsize=(7, 3.4))
for ccm in ccms:
    curve = [score(partial(ccm.marginals, after=after), dev) for after in rounds]
    ax.plot(rounds, curve, color=viz.SKY, label="one CCM" if ccm is ccms[0] else None)
curve = [score(partial(ccm_marginals, after=after), dev) for after in rounds]
ax.plot(rounds, curve, "o-", color=viz.BLUE, label="their marginals averaged")
ax.axhline(score_right_branching(dev), color=viz.GREY, ls="--", label="right-branching")
ax.axvline(ROUNDS, color=viz.GREY, ls=":", label="the round that we use")
ax.set(xlabel="rounds of EM", ylabel="F1 on development sentences")
ax.legend()
plt.show()

# %%
single_f1 = [score(partial(ccm.marginals, after=ROUNDS), test) for ccm in ccms]
baseline = score_right_branching(test)
ccm_gain = effects.paired(single_f1, baseline, over="clusterings")

# %%
lab.replication("grammar.ccm_beats_right_branching", ccm_gain, data=origin)

# %% [markdown]
# The card is for single CCMs, on the test sentences. In the figure, compare the dark
# line with the pale ones: different clusterings make different mistakes, which
# averaging can cancel. Look also at the right-hand end. EM seeks a better fit to the
# text, and nothing says that this means better trees. We stop at round 15 because *gold
# development trees* told us to.
#
# The CCM has two limits. It has no categories, so it cannot say that two phrases are of
# one kind. And it learns a long yield only by meeting that very yield.
#
# ## Step 3: a neural PCFG
#
# A **probabilistic context-free grammar** (PCFG) has neither limit. Ours has $N = 20$
# **nonterminals**, for phrases, and $T = 30$ **preterminals**, for single words. None
# has a meaning to begin with, and every possible rule is allowed:
#
# | Rule | Says | Sums to 1 over |
# |---|---|---|
# | root: $A$ | The sentence is the nonterminal $A$ | all $A$ |
# | $A \to B\ C$ | $A$ is made of any two symbols | all *pairs* $(B, C)$ |
# | $t \to w$ | The preterminal $t$ is the word $w$ | all $w$ |
#
# A tree's probability is the product of its rules', and a sentence's is the sum over
# its trees. In the **neural PCFG** of Kim, Dyer and Rush (2019), each symbol has a
# vector, from which a network computes its rules' scores, or **logits**.

# %%
viz.draw_dag(
    {
        ("A's vector", "A → B C"): "linear layer,\nsoftmax",
        ("t's vector", "t → w"): "small network,\nsoftmax",
        ("root logits", "root: A"): "softmax",
        ("A → B C", "chart"): "over phrases",
        ("t → w", "chart"): "over words",
        ("root: A", "chart"): "at the top",
        ("chart", "p(sentence)"): "sum over\ntrees",
    }
)

# %% [markdown]
# ### Exercise 5: from logits to a grammar (10 minutes)
#
# Follow the table's last column. The $N + T$ symbols are numbered with the nonterminals
# first, so the preterminal $t$ is the symbol $N + t$.


# %%
class Grammar(NamedTuple):
    roots: Tensor  # [N]
    rules: Tensor  # [N, N + T, N + T]: parent, left child, right child
    words: Tensor  # [T, vocabulary]


# %% exercise
def normalize(logits: Grammar) -> Grammar:
    """The log-probability of every rule, in the same shapes."""
    # BEGIN SOLUTION
    roots = logits.roots.log_softmax(dim=0)
    pairs = logits.rules.flatten(1).log_softmax(dim=1)  # [N, pairs of children]
    words = logits.words.log_softmax(dim=1)
    return Grammar(roots, pairs.view_as(logits.rules), words)
    # END SOLUTION


# %% check
@lab.check("normalize")
def check_normalize(normalize: Callable) -> None:
    shapes = [(2,), (2, 5, 5), (3, 4)]
    logits = Grammar(*[torch.randn(shape, requires_grad=True) for shape in shapes])
    grammar = normalize(logits)
    require(isinstance(grammar, Grammar), "Return a `Grammar`.", obtained=grammar)
    for name, axes, hint in [
        ("roots", [0], "The roots' probabilities sum to 1."),
        ("rules", [1, 2], "A parent's probabilities sum to 1 over both children."),
        ("words", [1], "A preterminal's probabilities sum to 1 over the words."),
    ]:
        raw = getattr(logits, name)
        obtained = getattr(grammar, name)
        expected = raw - raw.logsumexp(axes, keepdim=True)
        mistakes = [(expected.exp(), "Return the logarithms of the probabilities.")]
        given = f"logits.{name}, with N = 2, T = 3 and 4 words"
        expect(obtained, expected, given=given, mistakes=mistakes, hint=hint)
        expect_gradients(obtained, expected, logits=raw)


# %% hints [markdown]
# ### `log_softmax` takes only one axis
# Flatten the two children's axes into one, normalize, and restore the shape.


# %% wrong
@lab.wrong("normalize")
def over_the_right_child_only(logits: Grammar) -> Grammar:
    return Grammar(*[part.log_softmax(dim=-1) for part in logits])


@lab.wrong("normalize")
def over_the_preterminals(logits: Grammar) -> Grammar:
    return working.normalize(logits)._replace(words=logits.words.log_softmax(dim=0))


# %% [markdown]
# The sum over trees comes from lab 9a's inside algorithm. Let $I_{ij}(A)$ be the
# probability that the symbol $A$ produces the words from $i$ to $j$. Over one word, it
# is $p(t \to w)$ for a preterminal and 0 for a nonterminal. Over more, it is 0 for a
# preterminal, and otherwise
#
# $$I_{ij}(A) = e^{b_{ij}} \sum_{k} \sum_{B, C} p(A \to B\ C)\, I_{ik}(B)\, I_{kj}(C)$$
#
# The sentence gets $\sum_A p(\text{root: } A)\, I_{0n}(A)$. The one new thing is the
# **bonus** $b_{ij}$, which raises the weight of every tree that has the span $(i, j)$.
# With no bonuses, the result is the sentence's probability.
#
# Take one nonterminal and one preterminal, and give each of the four rules 1/4. Let
# each word have the probability 1/2. Three words then have two trees, each of
# probability $(1/4)^2 (1/2)^3 = 1/128$. A bonus of $\ln 3$ on (0, 2) triples one of
# them, for a total of $4/128$.
#
# ### Exercise 6: the inside algorithm, with a bonus (20 minutes)
#
# Write the slow version, for one short sentence. Plain probabilities will do.


# %% exercise
def inside(grammar: Grammar, ids: Sequence[int], bonus: Tensor) -> Tensor:
    """The log of the sum over trees, for two words or more. `bonus[i, j]` is b."""
    roots, rules, words = (part.exp() for part in grammar)
    n = len(ids)
    N = len(roots)
    chart = roots.new_zeros(n + 1, n + 1, N + len(words))  # [i, j, symbol]
    # BEGIN SOLUTION
    for i, word in enumerate(ids):
        chart[i, i + 1, N:] = words[:, word]
    for width in range(2, n + 1):
        for i in range(n - width + 1):
            j = i + width
            for k in range(i + 1, j):
                children = torch.outer(chart[i, k], chart[k, j])  # [left, right]
                chart[i, j, :N] += (rules * children).sum(dim=(1, 2))
            chart[i, j] *= bonus[i, j].exp()
    return (roots * chart[0, n, :N]).sum().log()
    # END SOLUTION


# %% check
@lab.check("inside")
def check_inside(inside: Callable) -> None:
    quarters = torch.full((1, 2, 2), 1 / 4)
    halves = torch.full((1, 2), 1 / 2)
    grammar = Grammar(torch.zeros(1), quarters.log(), halves.log())
    bonus = torch.zeros(4, 4)
    given = "the example above, with no bonus"
    mistakes = [(2 / 128, "Return the logarithm.")]
    obtained = inside(grammar, [0, 1, 0], bonus)
    expect(obtained, math.log(2 / 128), given=given, mistakes=mistakes)
    bonus[0, 2] = math.log(3)
    hint = "Multiply the span's cell by exp(bonus), once."
    obtained = inside(grammar, [0, 1, 0], bonus)
    expect(obtained, math.log(4 / 128), given="the example above", hint=hint)

    grammar = Grammar(torch.randn(2), torch.randn(2, 5, 5), torch.randn(3, 4))
    for ids in ([3, 1], [2, 0, 3], [1, 3, 3, 0, 2]):
        n = len(ids)
        bonus = torch.randn(n + 1, n + 1)
        expected = kernels.pcfg_log_likelihood(
            grammar.words.T[None, ids],
            grammar.rules,
            grammar.roots,
            spans=bonus[None, :, :, None].expand(-1, -1, -1, 2),
        )
        expect(
            inside(grammar, ids, bonus),
            float(expected),
            given=f"a random grammar with N = 2 and T = 3, and the words {ids}",
            hint=(
                "`rules` is [parent, left, right]. Every span of two words or more "
                "gets its bonus, and a single word gets none. Remember the roots."
            ),
            tolerance=1e-4,
        )


# %% hints [markdown]
# ### I don't know where to start
# Fill `chart[i, i + 1, N:]` from a column of `words`. Then loop over widths, starts and
# split points, adding to `chart[i, j, :N]`.
# ### I don't know how to sum over B and C
# `torch.outer(chart[i, k], chart[k, j])` has an entry for each pair. Multiply `rules`
# by it, and sum over the last two axes.


# %% wrong
@lab.wrong("inside")
def swaps_the_children(grammar: Grammar, ids: Sequence[int], bonus: Tensor) -> Tensor:
    return working.inside(grammar._replace(rules=grammar.rules.mT), ids, bonus)


@lab.wrong("inside")
def forgets_the_roots(grammar: Grammar, ids: Sequence[int], bonus: Tensor) -> Tensor:
    return working.inside(grammar._replace(roots=0 * grammar.roots), ids, bonus)


@lab.wrong("inside")
def forgets_the_bonus(grammar: Grammar, ids: Sequence[int], bonus: Tensor) -> Tensor:
    return working.inside(grammar, ids, 0 * bonus)


# %% [markdown]
# The check has just compared your loops with `kernels.pcfg_log_likelihood`, which does
# a whole batch at once. We train with that. A word seen fewer than three times is
# replaced by its class.

# %%
short_frequency = Counter(chain.from_iterable(short_text))


def token(word: str) -> str:
    return word if short_frequency[word] >= 3 else classify(word)


token_counts = Counter(map(token, chain.from_iterable(short_text)))
token_counts.update(list(members))  # so that every class has a place
token_ids = {name: number for number, name in enumerate(token_counts)}
unigram = torch.tensor(list(token_counts.values())) / token_counts.total()


def encode(sentences: Sequence[Tokens]) -> Tensor:
    """Token ids [sentences, n], padded to the longest sentence."""
    rows = []
    for words in sentences:
        rows.append([token_ids[token(word)] for word in words])
    return training.pad(rows, lab.device)


# %% [markdown]
# The words get a **head start**, which is added to their logits. It makes each word as
# likely as it is frequent, and gives 25 preterminals a liking for one class each.

# %%
N, T, d = lab.pick(smoke=(3, 6, 8), laptop=(20, 30, 64), full=(20, 30, 64))
class_names = list(members)
head_start = unigram.log().repeat(T, 1)  # [T, vocabulary]
for name, number in token_ids.items():
    its_class = name if name in members else classify(name)
    head_start[class_names.index(its_class), number] += 4


# %%
class NeuralPcfg(nn.Module):
    def __init__(self, N: int, T: int, d: int) -> None:
        super().__init__()
        self.roots = nn.Parameter(torch.zeros(N))
        self.nonterminals = nn.Parameter(torch.randn(N, d))
        self.preterminals = nn.Parameter(torch.randn(T, d))
        self.to_children = nn.Linear(d, (N + T) ** 2)
        self.hidden = nn.Sequential(nn.Linear(d, d), nn.ReLU(), nn.Linear(d, d))
        self.to_words = nn.Linear(d, len(unigram))
        self.register_buffer("head_start", head_start.clone())
        self.symbols = (N + T, N + T)
        self.normalize = working.normalize

    def forward(self, ids: Tensor, bonus: Tensor, lengths: list[int]) -> Tensor:
        """`inside` for a batch. `bonus` is [sentences, n + 1, n + 1, 1 or N]."""
        rules = self.to_children(self.nonterminals).unflatten(1, self.symbols)
        words = self.to_words(self.preterminals + self.hidden(self.preterminals))
        grammar = self.normalize(Grammar(self.roots, rules, words + self.head_start))
        terms = grammar.words.T[ids]  # [sentences, n, T]
        spans = bonus.expand(-1, -1, -1, len(self.roots))
        return kernels.pcfg_log_likelihood(
            terms, grammar.rules, grammar.roots, lengths, spans=spans
        )


# %% [markdown]
# We train it in two ways. The **plain** grammar maximizes the probability of the text,
# as in the paper. The **guided** grammar does too, but for the first third of training
# each span has a bonus of four times its averaged CCM marginal. The gradient then
# credits mostly the trees that the CCMs like. After that the bonus is gone, and the
# grammar is free to disagree with them.

# %%
STEPS = lab.pick(smoke=3, laptop=450, full=3000)
short_ids = encode(short_text)  # [sentences, SHORT]
short_lengths = lengths_of(short_text)
guide = ccm_marginals(short_text).to(lab.device)  # [sentences, SHORT + 1, SHORT + 1]


def batch(strength: float, step: int) -> tuple[Tensor, Tensor]:
    """32 sentences of one length, and their bonuses."""
    n = random.choice(short_lengths)
    candidates = [row for row, length in enumerate(short_lengths) if length == n]
    rows = random.choices(candidates, k=32)
    if step >= STEPS // 3:
        strength = 0
    return short_ids[rows, :n], strength * guide[rows, : n + 1, : n + 1, None]


def loss(model: NeuralPcfg, ids: Tensor, bonus: Tensor) -> Tensor:
    sentences, n = ids.shape
    return -model(ids, bonus, [n] * sentences).mean() / n


# %%
lab.claim(
    "grammar.plain_pcfg_beats_right_branching",
    paper="Kim, Dyer and Rush (2019)",
    claim=(
        "A neural PCFG that only maximizes the likelihood of text "
        "finds better trees than right-branching ones."
    ),
    measure="the plain grammar's F1 on short sentences less right-branching's",
    published="F1 50.8 against 39.5, on the Penn Treebank at all lengths",
    differences=(
        "Under 4,000 short biomedical sentences, where they have about 40,000 of "
        "news. A smaller network and grammar, trained for seconds and not days, "
        "with a head start from word classes. We do not test their compound PCFG, "
        "which adds a vector for each sentence."
    ),
)

# %% [markdown]
# **Predict:** the two grammars have the same form, text, starting weights and number of
# steps. Will the plain one beat right-branching trees? Once the bonus is gone, will the
# guided one keep the CCMs' trees? Which will give new text the higher probability?

# %%
RUNS = lab.pick(smoke=1, laptop=3, full=5)
STRENGTHS = {"plain": 0, "guided": 4}
plans = []
for (kind, strength), run in product(STRENGTHS.items(), range(RUNS)):
    plan = lab.plan(
        f"{kind} {run + 1}",
        partial(NeuralPcfg, N, T, d),
        partial(batch, strength),
        loss,
        steps=STEPS,
        lr=3e-3,
        seed=RUNS * lab.seed + run,
    )
    plans.append(plan)
grammars = lab.train_all(plans)

# %% [markdown]
# The guided losses jump when the bonus ends, since until then they include it. To
# parse, we want marginals again. They are the gradient with respect to a bonus of zero,
# so the CCMs play no part in it.


# %%
def labelled_marginals(model: NeuralPcfg, sentences: Sequence[Tokens]) -> Tensor:
    """[sentences, n + 1, n + 1, N]: the probability of each nonterminal over a span."""
    ids = encode(sentences)
    size = ids.shape[1] + 1
    bonus = torch.zeros(len(ids), size, size, N, device=lab.device, requires_grad=True)
    log_p = model(ids, bonus, lengths_of(sentences))
    (marginals,) = torch.autograd.grad(log_p.sum(), bonus)
    return marginals.cpu()


def pcfg_marginals(model: NeuralPcfg, sentences: Sequence[Tokens]) -> Tensor:
    return labelled_marginals(model, sentences).sum(dim=-1)


@torch.no_grad()
def perplexity(model: NeuralPcfg, sentences: Sequence[Tokens]) -> float:
    lengths = lengths_of(sentences)
    size = max(lengths) + 1
    bonus = torch.zeros(len(sentences), size, size, 1, device=lab.device)
    log_p = model(encode(sentences), bonus, lengths)
    return math.exp(-log_p.sum() / sum(lengths))


# %%
test_words = [sentence.words for sentence in test]
rows = []
for name, model in grammars.items():
    row = {"kind": name.split()[0]}
    row["short"] = score(partial(pcfg_marginals, model), test)
    row["longer"] = score(partial(pcfg_marginals, model), longer)
    row["perplexity"] = perplexity(model, test_words)
    rows.append(row)
runs = pd.DataFrame(rows)
plain = runs[runs.kind == "plain"]
guided = runs[runs.kind == "guided"]
plain_gain = effects.paired(plain.short.to_numpy(), baseline, over="runs")


# %%
def random_marginals(sentences: Sequence[Tokens]) -> Tensor:
    size = max(lengths_of(sentences)) + 1
    generator = torch.Generator().manual_seed(lab.seed)
    return torch.rand(len(sentences), size, size, generator=generator)


scores = defaultdict(dict)
for group, sentences in [("short", test), ("longer", longer)]:
    scores["random"][group] = score(random_marginals, sentences)
    scores["right-branching"][group] = score_right_branching(sentences)
    scores["CCMs averaged"][group] = score(ccm_marginals, sentences)
    scores["plain PCFG"][group] = plain[group].mean()
    scores["guided PCFG"][group] = guided[group].mean()

inks = dict(zip(scores, [viz.YELLOW, viz.GREY, viz.BLUE, viz.ORANGE, viz.GREEN]))
_, ax = plt.subplots(figsize=(8.5, 3.6))
viz.grouped_bars(scores, "F1 on test sentences", colours=inks, ax=ax)
ax.set_xticks([0, 1], [f"4 to {SHORT} words", f"{SHORT + 1} to {LONG} words"])
plt.show()

# %%
lab.replication("grammar.plain_pcfg_beats_right_branching", plain_gain, data=origin)
lab.finding(
    "grammar.right_branching",
    "The score to beat is that of right-branching trees, which is at least 15 above "
    "random trees'.",
    baseline,
    holds=baseline >= scores["random"]["short"] + 15,
    data=origin,
    unit="F1",
)
lab.finding(
    "grammar.pcfg",
    "With no tags or trees in training, the guided PCFG's score is at least 5 above "
    "that of right-branching trees.",
    guided.short.mean(),
    holds=guided.short.mean() >= baseline + 5,
    data=origin,
    unit="F1",
)
lab.finding(
    "grammar.longer",
    "On longer sentences than it trained on, it still leads them by at least 5.",
    guided.longer.mean() - scores["right-branching"]["longer"],
    holds=guided.longer.mean() >= scores["right-branching"]["longer"] + 5,
    data=origin,
    unit="points of F1",
)

# %% [markdown]
# Each grammar's bar is the mean of its runs, and a random tree is the best under random
# span scores. The guided grammar clears the grey bar, even at lengths that it never
# trained on. Set it beside the blue bar, though: it has kept what the CCMs knew about
# brackets, and added little or nothing. The plain neural PCFG, like DIORA, does not get
# there. The published one does, with a larger network, far more text and days of
# training, so the card is a verdict on this scale only.
#
# Did the plain grammar simply fail to learn? **Perplexity** is $\exp$ of the mean loss
# a word, so lower is better. Here is every run, beside a **unigram** model, which knows
# only how common each word is, and each length of sentence. (A grammar must pay for
# choosing the length, so its rival must too.)

# %%
test_ids = [token_ids[token(word)] for word in chain.from_iterable(test_words)]
log_p = float(unigram[test_ids].log().sum())
length_counts = Counter(short_lengths)
for n in lengths_of(test_words):
    log_p += math.log(length_counts[n] / len(short_lengths))
unigram_perplexity = math.exp(-log_p / len(test_ids))
perplexity_gap = 100 * abs(plain.perplexity.mean() / guided.perplexity.mean() - 1)

# %%
_, ax = plt.subplots(figsize=(7, 3.4))
ax.plot(plain.perplexity, plain.short, "s", color=viz.ORANGE, label="plain")
ax.plot(guided.perplexity, guided.short, "o", color=viz.GREEN, label="guided")
ax.axhline(baseline, color=viz.GREY, ls="--", label="right-branching")
ax.axvline(unigram_perplexity, color=viz.GREY, ls=":", label="unigram model")
ax.set(xlabel="perplexity on short test sentences", ylabel="F1", ylim=(0, 70))
ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=4)
plt.show()

# %%
lab.finding(
    "grammar.perplexity",
    "The plain and guided grammars' perplexities differ by under 15%, and every run's "
    "is below the unigram model's.",
    perplexity_gap,
    holds=perplexity_gap < 15 and runs.perplexity.max() < unigram_perplexity,
    data=origin,
    unit="%",
)

# %% [markdown]
# Both kinds have learned something about word order, and their perplexities are close.
# A grammar can tell that a noun follows *the* whether it brackets the two together or
# hangs each word on all that came before. So the loss has valleys of about the
# same depth, with very different trees at the bottom, and training goes down the
# nearest. The guide chose the valley.
#
# ## What it learned, and where it goes wrong
#
# The CCMs gave only brackets, so any categories are the grammar's own. For each kind of
# gold phrase, let us see which nonterminals the first guided run puts there. NP is a
# noun phrase (*the mice*), NML a part of one (*stem cell* in *stem cell lines*), PP a
# prepositional phrase (*in the brain*) and VP a verb phrase (*lack this gene*).

# %%
LABELS = ["NP", "NML", "PP", "VP"]
model = grammars["guided 1"]
marginals = labelled_marginals(model, test_words)
gold_spans = {label: [] for label in LABELS}  # (sentence, i, j)
for row, (words, phrases) in enumerate(test):
    for i, j in sorted(inner(set(phrases), len(words))):
        if phrases[i, j] in LABELS:
            gold_spans[phrases[i, j]].append((row, i, j))

usage = torch.zeros(len(LABELS), N)
for number, label in enumerate(LABELS):
    for place in gold_spans[label]:
        usage[number] += marginals[place] / len(gold_spans[label])

# %%
figure, ax = plt.subplots(figsize=(8.5, 2.4))
image = ax.imshow(usage, cmap="Blues", vmin=0, aspect="auto")
ax.set(xticks=range(N), xlabel="nonterminal", ylabel="gold phrase")
ax.set_yticks(range(len(LABELS)), LABELS)
ax.grid(False)
figure.colorbar(image, label="mean probability")
plt.show()

# %% [markdown]
# A column that is dark in one row only is a category that a linguist would recognize.
# One that is dark in several has merged them. Many columns are blank: the grammar had
# little use for those symbols here. Next, how many of each kind does the chosen tree
# find? That is **recall**.

# %%
parses = {
    "right-branching": [right_branching(len(words)) for words in test_words],
    "guided PCFG": best_trees(marginals.sum(dim=-1), test_words),
}
recall = defaultdict(dict)
for (name, trees), label in product(parses.items(), LABELS):
    found = [(i, j) in trees[row] for row, i, j in gold_spans[label]]
    recall[name][label] = 100 * sum(found) / max(1, len(found))
viz.grouped_bars(recall, "gold phrases found (%)", colours=inks)
plt.show()

# %% [markdown]
# A right-branching tree finds just the phrases that end the sentence, as most verb
# phrases do. The grammar's gain is in noun phrases, which may stand anywhere. Its worst
# errors **cross** a gold phrase, taking words from both inside and outside it. These
# are the pairs that it most often joins in that way.

# %%
errors = Counter()
for (words, phrases), tree in zip(test, parses["guided PCFG"]):
    for i, j in sorted(tree):
        crosses = any(p < i < q < j or i < p < j < q for p, q in phrases)
        if j - i == 2 and crosses:
            errors[" ".join(words[i:j])] += 1
pd.DataFrame(errors.most_common(8), columns=["bracketed", "times"])

# %% [markdown]
# Look for the tail of a compound, as in *wild type mice* or *in situ hybridization*.
# The treebank joins the first two words, and the grammar the last two: any noun after
# any modifier looks like a phrase to it. That is also why it finds so few NMLs.
#
# Now try your own sentences. Does it find *the slithy toves*? An invented word has no
# neighbours on record, so its class comes from its spelling alone, and may be wrong.


# %%
def respond(typed: str) -> viz.Drawing:
    words = tuple(word.lower() for word in data.tokenize(typed) if is_word(word))
    if not 2 <= len(words) <= 20:
        raise ValueError("Type a sentence of 2 to 20 words.")
    (tree,) = best_trees(pcfg_marginals(grammars["guided 1"], [words]), [words])
    return draw(words, tree, "the guided grammar's tree")


viz.Prompt(respond, " ".join(NONSENSE))

# %% [markdown]
# ## What we found
#
# No model here was trained on a tag or a tree. But *we* looked at trees. The words'
# descriptions, the rounds of EM, the head start, the guide and the learning rate were
# all chosen by F1 on CRAFT's gold development trees. For a language with no treebank,
# we could not have tuned in this way. The plain grammar borrowed those settings, and
# had no search of its own, so the verdict on it may be too harsh.

# %%
lab.findings()

# %% [markdown]
# ## To discuss
#
# 1. Suppose that you had no gold trees at all. Perplexity barely separates good trees
#    from bad. What else could you measure, to choose when to stop EM or which grammar
#    to keep? Would agreement between runs do?
# 2. DIORA owes much of its score to a built-in lean to the right. Go through this lab's
#    three steps: would any behave differently on English written backwards? What, if
#    not a lean, did we build in?
#
# ## Reading
#
# - Klein and Manning (2002), ["A generative constituent-context model for improved
#   grammar induction"](https://aclanthology.org/P02-1017/).
# - Kim, Dyer and Rush (2019), ["Compound probabilistic context-free grammars for
#   grammar induction"](https://aclanthology.org/P19-1228/).
# - Pereira and Schabes (1992), ["Inside-outside reestimation from partially bracketed
#   corpora"](https://aclanthology.org/P92-1017/), which guides a grammar with a
#   treebank's brackets.
