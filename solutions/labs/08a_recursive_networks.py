# %% [markdown]
# # 8a. Recursive networks: this film is hardly a treat
#
# *This film is hardly a treat* has one word of praise and no word of blame, and it is a bad review. *This
# film is not bad* has no word of praise, and it is a fairly good one. If every word casts a vote, which way
# should *not* vote?
#
# You will build a network that has no fixed shape. It takes the shape of each sentence's tree, and computes
# a phrase's vector from the vectors of its two parts. Lab 2a did that in one way, for a toy grammar. You will
# try three on real reviews, following Socher and colleagues (2013), and set them against four models that
# never see a tree.
#
# Seven models make for an hour and three quarters, though they train in two or three minutes. The course's
# third question, *does structure in the model help?*, will get one answer from the usual score and another
# from *not*.

# %% setup
from nslab.lab import Lab

lab = Lab.from_command_line()
working = lab.working

# %%
import math
import random
import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from nslab import data, kernels, training, viz
from nslab.data import PAD, Tokens
from nslab.data.word_vectors import load_word_vectors
from nslab.lab import expect, expect_gradients
from nslab.structures import Tree

# %% [markdown]
# ## A label on every phrase
#
# The **Stanford Sentiment Treebank** (a download of 3 MB) holds sentences from film reviews, labelled for
# **sentiment**: how much the writer likes or dislikes the film. A parser cut each sentence in two, and each
# part in two again, down to the words. Every piece, or **phrase**, was then shown by itself to people, who
# rated it. The ratings run from 0 (very negative) through 2 (neutral) to 4 (very positive). Here is our
# opening sentence in the same style. It is not in the treebank, and its ratings are model-labelled.

# %%
PAINT = dict(zip("01234", [viz.RED, "#f5c396", "#e6e6e6", "#a9d6f2", viz.BLUE]))
treat = Tree.from_string("(1 (2 (2 this) (2 film)) (1 (2 is) (1 (2 hardly) (3 (2 a) (3 treat)))))")
viz.draw_tree(treat, colours=lambda node: PAINT[node.label])

# %% [markdown]
# Read it from the bottom. The blue of *treat* rises one level, meets *hardly*, and comes out orange. Yet
# *hardly* is grey. It has no opinion of its own; it does something to the opinion beside it.
#
# The usual score is **binary root accuracy**: leave out the sentences rated 2, and say whether each of the
# others, at the top or **root** of its tree, is positive or negative.

# %%
sst = data.load_sst(lab.data)
train, test = (part[: lab.pick(smoke=150, laptop=None, full=None)] for part in (sst.train, sst.test))
polar = [tree for tree in test if tree.label != "2"]
positive = np.array([tree.label > "2" for tree in polar])


def words_of(tree: Tree) -> Tokens:
    return tuple(map(str.lower, tree.leaves()))


phrases = {words_of(node): int(node.label) for tree in train for node in tree.subtrees()}
print(f"{len(train):,} training sentences hold {len(phrases):,} distinct phrases.")
print(f"{len(polar):,} test sentences are not neutral, and {positive.mean():.1%} of those are positive.")

# %%
lengths = pd.Series([min(len(phrase), 30) for phrase in phrases])
shares = 100 * pd.crosstab(lengths, pd.Series(list(phrases.values())), normalize="index")
ax = shares.plot.area(color=list(PAINT.values()), linewidth=0, ylim=(0, 100), xlim=(1, lengths.max()))
ax.set(xlabel="words in the phrase (the longest are counted as 30)", ylabel="phrases (%)")
ax.legend(title="rating", loc="center left", bbox_to_anchor=(1, 0.5), reverse=True)
plt.show()

# %% [markdown]
# Most single words are neutral, and most long phrases are not. Opinion builds up on the way to the root, and
# the treebank shows each step. Every model below, with or without a tree, gets to learn from the phrases.
#
# ## Counting votes
#
# **Naive Bayes** is the vote, done properly. A phrase's **features** are its words and its **bigrams**, or
# pairs of adjacent words. Let $n_+(f)$ be the number of positive training phrases that have feature $f$. Add
# one to every count, so that nothing is impossible, and divide by the total to get a probability. A feature's
# vote is the logarithm of a ratio:
#
# $$p_+(f) = \frac{n_+(f) + 1}{\sum_{g} \big(n_+(g) + 1\big)} \qquad \text{vote}(f) = \log \frac{p_+(f)}{p_-(f)}$$
#
# The sum runs over all the features seen in *either* class. Suppose that we have only the positive *good* and
# the negative *not good*. There are three features. With one added, *good* has 2 of the 4 positive counts and
# 2 of the 6 negative ones, so it votes $\log 1.5$. Both *not* and the bigram vote $\log 0.75$.
#
# ### Exercise 1: the votes (10 minutes)


# %%
def features(phrase: Tokens) -> set[str]:
    return {*phrase, *map(" ".join, zip(phrase, phrase[1:]))}


# %% exercise
def count_votes(good: Sequence[Tokens], bad: Sequence[Tokens]) -> dict[str, float]:
    """The vote of each feature that occurs in a positive (good) or a negative (bad) phrase."""
    # BEGIN SOLUTION
    plus, minus = (Counter(f for phrase in side for f in features(phrase)) for side in (good, bad))
    seen = plus.keys() | minus.keys()
    ratio = (minus.total() + len(seen)) / (plus.total() + len(seen))
    return {f: math.log((plus[f] + 1) / (minus[f] + 1) * ratio) for f in seen}
    # END SOLUTION


# %% check
@lab.check("count_votes")
def check_count_votes(count_votes: Callable) -> None:
    def votes(*ratios: float) -> dict[str, float]:
        return dict(zip(["good", "not", "not good"], map(math.log, ratios)))

    given = {"good": [("good",)], "bad": [("not", "good")]}
    mistakes = [(votes(1, 1 / 2, 1 / 2), "Divide each class's counts by that class's total.")]
    mistakes += [(votes(3, 3 / 2, 3 / 2), "The total gains one for every feature seen in either class.")]
    mistakes += [(votes(2 / 3, 4 / 3, 4 / 3), "The positive class goes on top.")]
    expect(count_votes(*given.values()), votes(3 / 2, 3 / 4, 3 / 4), given=given, mistakes=mistakes)
    given = {"good": [("fun", "fun"), ("fun",)], "bad": [("dull",)]}
    expected = {"fun": math.log(2), "fun fun": math.log(4 / 3), "dull": math.log(1 / 3)}
    advice = "Count the phrases that have a feature: once each, however often it is repeated."
    expect(count_votes(*given.values()), expected, given=given, hint=advice)


# %% hints [markdown]
# ### I don't know how to count
# `Counter(f for phrase in good for f in features(phrase))`. A `Counter` gives 0 for what it has not seen.
# ### The next cell takes minutes
# Work out the two totals once, outside the loop over features.


# %% wrong
@lab.wrong("count_votes")
def forgets_the_totals(good: Sequence[Tokens], bad: Sequence[Tokens]) -> dict[str, float]:
    plus, minus = (Counter(f for phrase in side for f in features(phrase)) for side in (good, bad))
    return {f: math.log((plus[f] + 1) / (minus[f] + 1)) for f in plus | minus}


@lab.wrong("count_votes")
def only_notes_presence(good: Sequence[Tokens], bad: Sequence[Tokens]) -> dict[str, float]:
    plus, minus = (Counter({f for phrase in side for f in features(phrase)}) for side in (good, bad))
    seen = plus | minus
    ratio = (minus.total() + len(seen)) / (plus.total() + len(seen))
    return {f: math.log((plus[f] + 1) / (minus[f] + 1) * ratio) for f in seen}


# %% right
@lab.right("count_votes")
def smooths_a_table(good: Sequence[Tokens], bad: Sequence[Tokens]) -> dict[str, float]:
    plus, minus = (Counter(f for phrase in side for f in features(phrase)) for side in (good, bad))
    counts = pd.DataFrame({"plus": plus, "minus": minus}).fillna(0) + 1
    logs = np.log(counts / counts.sum())
    return (logs.plus - logs.minus).to_dict()


# %% [markdown]
# The sum of a phrase's votes, plus a vote for the more common class, is its **log-odds**:
# $\log p(\text{positive}) - \log p(\text{negative})$. Every model today will be a *judge*, a function from
# trees to log-odds, and a sentence counts as positive if its log-odds are above zero.

# %%
good, bad = ([phrase for phrase in phrases if phrases[phrase] in side] for side in [(3, 4), (0, 1)])
votes, prior = working.count_votes(good, bad), math.log(len(good) / len(bad))
judges, accuracy = {}, {}


def naive_bayes(trees: Sequence[Tree]) -> np.ndarray:
    return np.array([prior + math.fsum(votes.get(f, 0) for f in features(words_of(tree))) for tree in trees])


def enter(name: str, judge: Callable[[Sequence[Tree]], np.ndarray]) -> None:
    judges[name], accuracy[name] = judge, 100 * ((judge(polar) > 0) == positive).mean()
    print(f"{name}: {accuracy[name]:.1f}% of test sentences")


enter("Naive Bayes", naive_bayes)
print({f: round(votes.get(f, 0), 1) for f in ["treat", "hardly", "bad", "not", "not bad"]})

# %%
claim, value = "Counting words and bigrams gets 82 to 84.5% of sentences right.", accuracy["Naive Bayes"]
holds, source = 82 <= value <= 84.5, "Socher et al. 2013"
lab.finding("sst.naive_bayes", claim, value, holds=holds, data=sst.origin, published=83.1, source=source)

# %% [markdown]
# That took no gradient at all, and it is the score to beat. Notice that *not* votes against the film wherever
# it appears. A bigram can outvote it, but only if that very bigram was in the training set.
#
# ## Three networks with no tree
#
# The treebank is too small to teach a network what most English words mean. So all our networks start from
# the same **pretrained word vectors**: the input table of lab 6a's MiniLM, a small Transformer trained on far
# more text. We take that table alone, so a word's vector knows nothing of its neighbours. Each model learns
# to project the vectors down to its own size, and learns a small correction for each word that it meets in
# training. (MiniLM is a download of 91 MB. Offline, the vectors are random, and the figures will differ from
# what the text describes.)

# %%
pretrained = load_word_vectors(lab.data)
origin = sst.origin if pretrained.origin == "real" else "builtin"
vocabulary = data.Vocabulary(words_of(tree) for tree in [*train, *test, treat])  # spellings, and no labels
table = torch.from_numpy(pretrained(vocabulary.words)).to(lab.device)
table = (table - table.mean(0)) / table.std()


class Words(nn.Module):
    def __init__(self, d: int) -> None:
        super().__init__()
        self.project, self.dropout = nn.Linear(table.shape[1], d), nn.Dropout(0.3)
        self.correction = nn.Parameter(torch.zeros(len(table), d))

    def forward(self, ids: Tensor) -> Tensor:
        distinct, places = ids.unique(return_inverse=True)
        vectors = 0.3 * self.project(table[distinct]) + F.embedding(distinct, self.correction)
        return self.dropout(F.embedding(places, vectors))


# %% [markdown]
# There are three standard ways to get from a row of word vectors to one vector, from which a linear layer
# predicts the five ratings.
#
# - A **bag of words** adds them up. Order is lost.
# - A **convolutional network** (CNN) slides detectors over each window of three words, and keeps each
#   detector's strongest response. Order counts only within a window.
# - An **LSTM** reads from left to right, and keeps its last state.


# %%
class Flat(nn.Module):
    def __init__(self, kind: str, d: int) -> None:
        super().__init__()
        self.kind, self.words, self.rate = kind, Words(d), nn.Linear(d, 5)
        self.read = {"CNN": nn.Conv1d(d, d, 3, padding=1), "LSTM": nn.LSTM(d, d, batch_first=True)}.get(kind)

    def forward(self, ids: Tensor) -> Tensor:
        real = (ids != PAD)[..., None]
        x = self.words(ids) * real
        if self.kind == "CNN":
            return self.rate((self.read(x.mT).mT.relu() * real).amax(1))
        if self.kind == "LSTM":
            return self.rate(self.read(x)[0].take_along_dim(real.sum(1, keepdim=True) - 1, 1)[:, 0])
        return self.rate(x.sum(1))


# %%
def encode(phrase: Tokens) -> list[int]:
    return vocabulary.encode(phrase)[:-1]  # no end marker


def log_odds(logits: Tensor) -> np.ndarray:
    return (logits[:, 3:].logsumexp(1) - logits[:, :2].logsumexp(1)).cpu().numpy()


@torch.no_grad()
def flat_judge(model: Flat, trees: Sequence[Tree]) -> np.ndarray:
    return log_odds(model(training.pad([encode(words_of(tree)) for tree in trees], lab.device)))


def flat_loss(model: Flat, ids: Tensor, ratings: Tensor) -> Tensor:
    return F.cross_entropy(model(ids), ratings)


# %%
batches = lab.batches([(encode(phrase), rating) for phrase, rating in phrases.items()], 256, pool=32)
d, steps = lab.pick(smoke=(8, 5), laptop=(48, 1200), full=(150, 2500))
settings = {"steps": steps, "lr": 4e-3, "weight_decay": 0.1}
plans = []
for kind in ["bag", "CNN", "LSTM"]:
    build = partial(Flat, kind, d)
    plans.append(lab.plan(kind, build, batches, flat_loss, **settings))

for kind, model in lab.train_all(plans).items():  # side by side, on all your cores
    enter(kind, partial(flat_judge, model))

# %% [markdown]
# Keep an eye on the bag. It has the same word vectors as every other network, so whatever they score above it
# is, roughly, what word order and structure have earned.
#
# ## One fold
#
# Lab 1a's principle of **compositionality** says that the meaning of a phrase depends only on the meanings of
# its parts and how they are combined. As a program, that is a **fold**: look up each word, and at every other
# node call one function, `compose`, on the results for the left and the right child.
#
# ### Exercise 2: fold a tree (10 minutes)
#
# A node for which `tree.is_tag()` is true has one child, a word. Any other has two, both trees. Do not look at
# the labels, which are the answers.


# %% exercise
def fold(tree: Tree, look_up: Callable, compose: Callable) -> object:
    """The root's meaning, from `look_up(word)` at the words and `compose(left, right)` above them."""
    # BEGIN SOLUTION
    if tree.is_tag():
        return look_up(tree.children[0])
    left, right = (fold(child, look_up, compose) for child in tree.children)
    return compose(left, right)
    # END SOLUTION


# %% check
@lab.check("fold")
def check_fold(fold: Callable) -> None:
    for text, expected, mistakes in [
        ("(3 fun)", "FUN", [("fun", "Call `look_up` on the word."), ("3", "That is the label.")]),
        ("(1 (2 no) (3 fun))", "[NO FUN]", [("[FUN NO]", "The left child is the first argument.")]),
        ("(2 (2 (2 a) (2 b)) (2 (2 c) (2 d)))", "[[A B] [C D]]", [("[[[A B] C] D]", "Follow the tree.")]),
        ("(2 (2 (2 a) (2 (2 b) (2 c))) (2 d))", "[[A [B C]] D]", [("[[A B] [C D]]", "Follow the tree.")]),
    ]:
        obtained = fold(Tree.from_string(text), lambda word: str(word).upper(), "[{} {}]".format)
        advice = "`look_up` takes the word itself, and `compose` takes the results of folding the children."
        expect(obtained, expected, given=text, mistakes=mistakes, hint=advice)


# %% hints [markdown]
# ### I don't know where to start
# Two cases. The word under a tag is `tree.children[0]`. Otherwise `fold` calls itself on each child.


# %% wrong
@lab.wrong("fold")
def reads_left_to_right(tree: Tree, look_up: Callable, compose: Callable) -> object:
    meaning, *rest = map(look_up, tree.leaves())
    for word in rest:
        meaning = compose(meaning, word)
    return meaning


@lab.wrong("fold")
def halves_the_words(tree: Tree, look_up: Callable, compose: Callable) -> object:
    def join(row: list) -> object:
        half = len(row) // 2
        return compose(join(row[:half]), join(row[half:])) if half else row[0]

    return join([look_up(word) for word in tree.leaves()])


@lab.wrong("fold")
def swaps_the_children(tree: Tree, look_up: Callable, compose: Callable) -> object:
    return working.fold(tree, look_up, lambda left, right: compose(right, left))


# %% [markdown]
# Try it with meanings made by hand. Let each be two numbers: an opinion $s$, and a flag $n$ that is 1 for a
# **negator**, a word such as *not* or *hardly*. So *treat* is $(1, 0)$, *hardly* is $(0, 1)$, and the other
# words are $(0, 0)$. For a left child $a$ and a right child $b$, let the parent's opinion be
#
# $$s = s_a + s_b - 2\, n_a s_b$$
#
# and its flag 0. Work out the root, and then step through.

# %%
BY_HAND = {"treat": (1, 0), "hardly": (0, 1)}


def by_hand(tree: Tree) -> tuple[int, int]:
    return working.fold(
        tree, lambda word: BY_HAND.get(word, (0, 0)), lambda a, b: (a[0] + b[0] - 2 * a[1] * b[0], 0)
    )


def frame(height: int) -> tuple[object, str]:
    done = {address: by_hand(node) for address, node in treat.walk() if node.height <= height}
    colours = {address: PAINT[str(2 + s)] for address, (s, _) in done.items()}
    blank = Tree.from_string(re.sub(r"\d", "·", str(treat)))
    picture = viz.draw_tree(blank, colours=colours, notes={address: str(m) for address, m in done.items()})
    return picture, f"Level {height} is done. Each node shows (opinion, flag)."


viz.Stepper([frame(height) for height in range(1, treat.height + 1)])

# %% [markdown]
# The sum $s_a + s_b$ carries an opinion upwards, as a bag would. The turn comes from the last term, in which
# one child *multiplies* the other. Remember that term.
#
# Notice too that *this film* and *a treat* were done in the same step. A node's **height** counts the steps
# down to its farthest word. All the nodes of one height, in a whole batch of trees, can share one call of
# `compose`. That is what `kernels.fold_binary` did for you in lab 2a. It takes a `Forest`, which numbers the
# nodes of many trees, and returns a row for every node. We will train with it, after making sure that it
# agrees with yours.


# %%
def pack(trees: Sequence[Tree]) -> tuple[kernels.Forest, Tensor]:
    """The trees' shapes, and their words' ids from left to right."""
    ids = encode([word for tree in trees for word in words_of(tree)])
    return kernels.Forest(kernels.Forest.from_trees(trees).parents), torch.tensor(ids, device=lab.device)


forest, ids = pack(train[:20])
fast = kernels.fold_binary(forest, table[ids], lambda a, b: (a - 2 * b).tanh())[forest.roots]
slow = [
    working.fold(tree, lambda word: table[encode([word.lower()])[0]], lambda a, b: (a - 2 * b).tanh())
    for tree in train[:20]
]
print("They agree:", torch.allclose(fast, torch.stack(slow), atol=1e-4))
print(f"Calls of compose: {len(forest) - len(forest.leaves)} by yours, {forest.heights.max()} by the kernel.")

# %% [markdown]
# ## Three ways to compose
#
# Now let meanings be vectors of size $d$, and let `compose` be learned. The result is a **recursive
# network**, and its `compose` is called its **cell**. In the plain cell, the two children are joined end to
# end and passed through one layer:
#
# $$p = \tanh\big(W\,[a; b] + \text{bias}\big)$$
#
# The parent has the same size as each child, so it can be a child in its turn. One $W$ serves every node of
# every tree.
#
# ### Exercise 3: the plain cell (5 minutes)


# %% exercise
class Plain(nn.Module):
    def __init__(self, d: int) -> None:
        super().__init__()
        self.W = nn.Linear(2 * d, d)  # with the bias

    def forward(self, a: Tensor, b: Tensor) -> Tensor:
        """Left and right children [n, d] to their parents [n, d]."""
        # BEGIN SOLUTION
        return self.W(torch.cat([a, b], -1)).tanh()
        # END SOLUTION


# %% check
@lab.check("Plain")
def check_plain(Plain: type) -> None:
    cell, (a, b) = Plain(2), torch.randn(2, 3, 2, requires_grad=True)
    left, right = cell.W.weight.T.chunk(2)
    inside, swapped = a @ left + b @ right + cell.W.bias, b @ left + a @ right + cell.W.bias
    mistakes = [(inside, "Apply tanh."), (swapped.tanh(), "The left child comes first.")]
    expect(cell(a, b), inside.tanh(), given={"a": a, "b": b}, mistakes=mistakes)
    expect_gradients(cell(a, b), inside.tanh(), a=a, b=b)


# %% hints [markdown]
# ### The shapes do not multiply
# Each row is one node. Join along the last axis: `torch.cat([a, b], -1)`.


# %% wrong
@lab.wrong("Plain")
class StaysLinear(working.Plain):
    def forward(self, a: Tensor, b: Tensor) -> Tensor:
        return self.W(torch.cat([a, b], -1))


@lab.wrong("Plain")
class PutsTheRightChildFirst(working.Plain):
    def forward(self, a: Tensor, b: Tensor) -> Tensor:
        return super().forward(b, a)


# %% [markdown]
# Inside the tanh, the two children's contributions are only added. *Hardly* can push the sum to where the tanh
# is flat, and so silence some coordinates of the other child, and a reversal can be pieced together from that.
# But nothing multiplies.
#
# The **matrix-vector** network (Socher and colleagues, 2012) takes seriously the idea that a word *does*
# something to its neighbour. Every meaning is a pair: a vector for what it says, and a $d \times d$ matrix for
# what it does. With children $(a, A)$ and $(b, B)$, each matrix acts on the *other* child's vector:
#
# $$p = \tanh\big(W\,[Ba; Ab] + \text{bias}\big) \qquad P = W_M \begin{bmatrix} A \\ B \end{bmatrix}$$
#
# A dull word's matrix can be the identity, and that of *hardly* can flip a sign. The paper stores a matrix for
# each word, which is a great many weights. We compute it from the word's vector, starting near the identity.
#
# ### Exercise 4: words as operators (15 minutes)


# %% exercise
class MatrixVector(nn.Module):
    def __init__(self, d: int) -> None:
        super().__init__()
        self.W, self.W_M = nn.Linear(2 * d, d), nn.Parameter(torch.eye(d).repeat(1, 2) / 2)
        self.operator = nn.Linear(d, d * d, bias=False)
        nn.init.normal_(self.operator.weight, std=0.01)

    def leaf(self, x: Tensor) -> tuple[Tensor, Tensor]:
        d = x.shape[1]
        return x, torch.eye(d, device=x.device) + self.operator(x).view(-1, d, d)

    def forward(self, left: tuple[Tensor, Tensor], right: tuple[Tensor, Tensor]) -> tuple[Tensor, Tensor]:
        """Each child, and the parent, is (vectors [n, d], matrices [n, d, d]). W_M is [d, 2d]."""
        (a, A), (b, B) = left, right
        # BEGIN SOLUTION
        Ba, Ab = (B * a[:, None]).sum(2), (A * b[:, None]).sum(2)
        return self.W(torch.cat([Ba, Ab], 1)).tanh(), self.W_M @ torch.cat([A, B], 1)
        # END SOLUTION


# %% check
@lab.check("MatrixVector")
def check_matrix_vector(MatrixVector: type) -> None:
    cell = MatrixVector(2)
    nn.init.normal_(cell.W_M)
    (a, b), (A, B) = torch.randn(2, 3, 2, requires_grad=True), torch.randn(2, 3, 2, 2, requires_grad=True)

    def parents(on_a: Tensor, on_b: Tensor) -> tuple[Tensor, Tensor]:  # one node at a time
        p = [cell.W(torch.cat([on_a[i] @ a[i], on_b[i] @ b[i]])).tanh() for i in range(3)]
        return torch.stack(p), torch.stack([cell.W_M @ torch.vstack([A[i], B[i]]) for i in range(3)])

    mistakes = [(parents(A, B), "Each matrix acts on the other child's vector, not on its own.")]
    mistakes += [(parents(B.mT, A.mT), "The matrices are transposed: (Ba)[i] sums B[i, j] * a[j] over j.")]
    obtained, advice = cell((a, A), (b, B)), "Ba comes before Ab; A is stacked above B; and P has no tanh."
    expect(obtained, parents(B, A), given="3 nodes, d = 2", mistakes=mistakes, hint=advice)
    for yours, ours in zip(obtained, parents(B, A)):
        expect_gradients(yours, ours, a=a, b=b, A=A, B=B)


# %% hints [markdown]
# ### I don't know how to multiply n matrices by n vectors
# `torch.einsum("nij,nj->ni", B, a)`, or `(B @ a[..., None])[..., 0]`.
# ### P has the wrong shape
# Stack A above B to get `[n, 2d, d]`. Then `self.W_M @` that treats the first axis as a batch.


# %% wrong
@lab.wrong("MatrixVector")
class ActsOnItself(working.MatrixVector):
    def forward(self, left: tuple, right: tuple) -> tuple[Tensor, Tensor]:
        return super().forward((left[0], right[1]), (right[0], left[1]))[0], super().forward(left, right)[1]


@lab.wrong("MatrixVector")
class AveragesTheMatrices(working.MatrixVector):
    def forward(self, left: tuple, right: tuple) -> tuple[Tensor, Tensor]:
        return super().forward(left, right)[0], (left[1] + right[1]) / 2


# %% right
@lab.right("MatrixVector")
class InTwoHalves(working.MatrixVector):
    def forward(self, left: tuple, right: tuple) -> tuple[Tensor, Tensor]:
        (a, A), (b, B), (on_A, on_B) = left, right, self.W_M.chunk(2, dim=1)
        acted = torch.hstack([B.bmm(a[..., None]), A.bmm(b[..., None])])[..., 0]
        return torch.tanh(self.W(acted)), on_A @ A + on_B @ B


# %% [markdown]
# The **recursive neural tensor network** (RNTN) goes back to plain vectors, and puts the multiplication in the
# cell. Write $x = [a; b]$. Each coordinate $k$ of the parent gets a weighted sum of *all products of two
# coordinates* of $x$, with weights from a three-way array, or **tensor**, $V$:
#
# $$p_k = \tanh\Big(\frac{1}{d}\sum_{i,j} V_{kij}\, x_i x_j + (Wx + \text{bias})_k\Big)$$
#
# The $1/d$ is our addition. The sum has $4d^2$ terms, and without it a small step in each weight is a huge
# step in the total. Our rule by hand was a case of this cell, without the tanh. There $x = (s_a, n_a, s_b, n_b)$
# and $d = 2$, so the term $-2\,n_a s_b$ is the single entry $V_{0,1,2} = -4$. The check begins with it.
#
# ### Exercise 5: the tensor cell (15 minutes)


# %% exercise
class TensorCell(nn.Module):
    def __init__(self, d: int) -> None:
        super().__init__()
        self.W, self.V = nn.Linear(2 * d, d), nn.Parameter(0.01 * torch.randn(d, 2 * d, 2 * d))

    def forward(self, a: Tensor, b: Tensor) -> Tensor:
        """Left and right children [n, d] to their parents [n, d], with no loop."""
        # BEGIN SOLUTION
        x = torch.cat([a, b], 1)
        Vx = F.linear(x, self.V.flatten(0, 1)).unflatten(1, self.V.shape[:2])
        return ((Vx * x[:, None]).sum(2) / a.shape[1] + self.W(x)).tanh()
        # END SOLUTION


# %% check
@lab.check("TensorCell")
def check_tensor_cell(TensorCell: type) -> None:
    cell, V, W = TensorCell(2), torch.zeros(2, 4, 4), torch.tensor([[1.0, 0, 1, 0], [0, 0, 0, 0]])
    V[0, 1, 2] = -4
    cell.load_state_dict({"V": V, "W.weight": W, "W.bias": torch.zeros(2)})
    hardly, a_treat = torch.tensor([[0.0, 1]]), torch.tensor([[1.0, 0]])
    mistakes = [(a_treat.tanh(), "The product of a's flag and b's opinion is missing. Is x [a; b]?")]
    mistakes += [((-2 * a_treat).tanh(), "Add W x too."), (-a_treat, "Apply tanh.")]
    mistakes += [((-3 * a_treat).tanh(), "Divide the double sum by d, the size of one child.")]
    given = {"a": hardly, "b": a_treat, "weights": "the rule by hand"}
    expect(cell(hardly, a_treat), (-a_treat).tanh(), given=given, mistakes=mistakes)
    cell, (a, b) = TensorCell(3), torch.randn(2, 4, 3, requires_grad=True)
    nn.init.normal_(cell.V, std=0.3)
    slow = [torch.stack([x @ V_k @ x / 3 for V_k in cell.V]) + cell.W(x) for x in torch.cat([a, b], 1)]
    expected = torch.stack(slow).tanh()
    advice = "Use every pair (i, j), keep the n nodes apart, and divide by d, which is now 3."
    expect(cell(a, b), expected, given={"a": a, "b": b}, hint=advice)
    expect_gradients(cell(a, b), expected, a=a, b=b, V=cell.V)


# %% hints [markdown]
# ### I don't know how to write the double sum
# `torch.einsum("ni,kij,nj->nk", x, self.V, x)` is the sum, letter for letter.
# ### Training is very slow
# `F.bilinear` gives the right numbers, but slowly. Use `einsum`.


# %% wrong
@lab.wrong("TensorCell")
class OnlyMultipliesAcross(working.TensorCell):
    def forward(self, a: Tensor, b: Tensor) -> Tensor:
        d = a.shape[1]
        return (
            torch.einsum("ni,kij,nj->nk", a, self.V[:, :d, d:], b) / d + self.W(torch.cat([a, b], 1))
        ).tanh()


@lab.wrong("TensorCell")
class AlwaysDividesByTwo(working.TensorCell):
    def forward(self, a: Tensor, b: Tensor) -> Tensor:
        x = torch.cat([a, b], 1)
        return (torch.einsum("ni,kij,nj->nk", x, self.V, x) / 2 + self.W(x)).tanh()


@lab.wrong("TensorCell")
class DropsTheLinearTerm(working.TensorCell):
    def forward(self, a: Tensor, b: Tensor) -> Tensor:
        x = torch.cat([a, b], 1)
        return (torch.einsum("ni,kij,nj->nk", x, self.V, x) / a.shape[1]).tanh()


# %% right
@lab.right("TensorCell")
class ByEinsum(working.TensorCell):
    def forward(self, a: Tensor, b: Tensor) -> Tensor:
        x = torch.cat([a, b], 1)
        return (torch.einsum("ni,kij,nj->nk", x, self.V, x) / a.shape[1] + self.W(x)).tanh()


# %% [markdown]
# ## Training
#
# The three networks are one class, with the cell swapped. A linear layer rates *every* node, and the loss is
# the mean over all of them, so one pass over a tree learns from all its phrases at once. (Do not
# compare this loss with the earlier ones. Here an easy word counts every time that it occurs; there, once.)


# %%
class Recursive(nn.Module):
    def __init__(self, Cell: type, d: int) -> None:
        super().__init__()
        self.words, self.cell, self.rate = Words(d), Cell(d), nn.Linear(d, 5)

    def forward(self, forest: kernels.Forest, ids: Tensor) -> Tensor:
        x = self.words(ids).tanh()
        if hasattr(self.cell, "leaf"):  # a state is (vector, matrix), and we rate the vector
            return self.rate(kernels.fold_binary(forest, self.cell.leaf(x), self.cell)[0])
        return self.rate(kernels.fold_binary(forest, x, self.cell))


def tree_loss(model: Recursive, forest: kernels.Forest, ids: Tensor, ratings: Tensor) -> Tensor:
    return F.cross_entropy(model(forest, ids), ratings)


@torch.no_grad()
def tree_judge(model: Recursive, trees: Sequence[Tree]) -> np.ndarray:
    forest, ids = pack(trees)
    return log_odds(model(forest, ids)[forest.roots])


# %% [markdown]
# **Predict** the order in which the seven models will finish, and the gap in points between the bag and the
# best of them.

# %%
shuffled = random.Random(lab.seed).sample(train, len(train))
groups = [shuffled[start : start + 64] for start in range(0, len(train), 64)]
forests = [(*pack(g), torch.tensor([int(n.label) for tree in g for n in tree.subtrees()])) for g in groups]
cells = {"plain": working.Plain, "matrix-vector": working.MatrixVector, "RNTN": working.TensorCell}
d, steps = lab.pick(smoke=(4, 4), laptop=(25, 670), full=(30, 1400))
settings = {"steps": steps, "lr": 1e-2, "weight_decay": 0.1}
plans = []
for name, Cell in cells.items():
    size = 2 * d // 3 if name == "matrix-vector" else d  # matrices are costly
    build = partial(Recursive, Cell, size)
    plans.append(lab.plan(name, build, forests, tree_loss, **settings))

trained = lab.train_all(plans)
for name, model in trained.items():
    enter(name, partial(tree_judge, model))

# %%
share = np.array(list(accuracy.values())) / 100
margin = 196 * np.sqrt(share * (1 - share) / len(polar))
figure, ax = plt.subplots(figsize=(6.4, 2.8))
for row, name in enumerate(accuracy):
    style = {"fmt": "o", "color": viz.BLUE} if name in cells else {"fmt": "s", "color": viz.GREY}
    ax.errorbar(accuracy[name], -row, xerr=margin[row], **style)
ax.set_yticks(-np.arange(len(accuracy)), accuracy)
ax.set_xlabel("binary root accuracy (%), with its 95% interval; circles use the tree")
plt.show()

# %%
claim, value = "The tensor network gets at least 84% of sentences right.", accuracy["RNTN"]
source = "Socher et al. 2013, with no pretrained vectors"
lab.finding("sst.rntn", claim, value, holds=value >= 84, data=origin, published=85.4, source=source)
claim, gap = "A bag of the same word vectors comes within 5 points of it.", value - accuracy["bag"]
lab.finding("sst.rntn_over_bag", claim, gap, holds=gap < 5, data=origin)

# %% [markdown]
# All seven lie within a few points, and the bars, which show the luck of drawing a test set of this size,
# mostly overlap. The bag does about as well as Naive Bayes, and the three cells add a little to that. But so
# do the CNN and the LSTM, which are given no tree (though the phrases that they learn from were cut by the
# parser). On this score, and with small models briefly trained, **we cannot show that the tree helps**. Most
# reviews can be judged by their vocabulary, and so say little about how a model composes.
#
# ## Two tests of negation
#
# Socher and colleagues put their models to two sharper tests. Each compares a phrase with the same phrase
# negated.
#
# 1. **Negated positive.** *A treat* is positive, and *hardly a treat* is negative. The model must get both
#    signs right.
# 2. **Negated negative.** *Dull* is negative, but *not dull* need not be praise. The model passes if its score
#    *rises*, by however little.
#
# They used a small set of whole sentences. We take every node of the test trees whose left child is a negator,
# or a word and a negator (*does n't*), and where the human ratings move in the way that the test describes.

# %%
NEGATORS = {"not", "n't", "never", "no", "hardly"}
negated = {
    words_of(node): node
    for tree in test
    for node in tree.subtrees()
    if not node.is_tag() and node.children[0].height <= 2 and words_of(node.children[0])[-1] in NEGATORS
}
turned = [node for node in negated.values() if node.label < "2" < node.children[1].label]
softened = [node for node in negated.values() if node.children[1].label < min(node.label, "2")]
print(f"{len(turned)} negated positives and {len(softened)} negated negatives, such as:")
for nodes in (turned, softened):
    print("  ", "; ".join(" ".join(words_of(node)) for node in sorted(nodes, key=lambda n: n.height)[:3]))

# %% [markdown]
# ### Exercise 6: mark the tests (10 minutes)
#
# Say which examples pass. Before you run anything, **predict** what a model that gives *not* a fixed negative
# vote will score on the second test.


# %% exercise
def passes(before: np.ndarray, after: np.ndarray, was_positive: bool) -> np.ndarray:
    """A boolean for each example, from the model's log-odds without the negator and with it.

    `was_positive` says what people made of the phrases without the negator, and so which test this is.
    """
    # BEGIN SOLUTION
    return (before > 0) & (after < 0) if was_positive else after > before
    # END SOLUTION


# %% check
@lab.check("passes")
def check_passes(passes: Callable) -> None:
    before, after = np.array([2.0, 2, -1, -3, -3, 1, -2]), np.array([-1.0, 1, -2, -2.999, 2, 3, -2])
    mistakes = [(after < 0, "A model that dislikes everything would pass. It must like the bare phrase.")]
    mistakes += [(after < before, "In the first test a fall is not enough: the sign must change.")]
    given = {"before": before, "after": after, "was_positive": True}
    expect(passes(*given.values()), np.array([1, 0, 0, 0, 0, 0, 0], bool), given=given, mistakes=mistakes)
    mistakes = [((before < 0) & (after > 0), "The second test asks only for a rise.")]
    mistakes += [(after >= before, "A model that ignores the negator would pass.")]
    given, advice = given | {"was_positive": False}, "Any rise counts, however small, whatever the signs."
    expected = np.array([0, 0, 0, 1, 1, 1, 0], bool)
    expect(passes(*given.values()), expected, given=given, mistakes=mistakes, hint=advice)


# %% hints [markdown]
# ### "The truth value of an array is ambiguous"
# Join arrays of booleans with `&`, and put brackets round each comparison.


# %% wrong
@lab.wrong("passes")
def wants_a_flip_both_ways(before: np.ndarray, after: np.ndarray, was_positive: bool) -> np.ndarray:
    return (before > 0) & (after < 0) if was_positive else (before < 0) & (after > 0)


@lab.wrong("passes")
def wants_a_clear_rise(before: np.ndarray, after: np.ndarray, was_positive: bool) -> np.ndarray:
    return (before > 0) & (after < 0) if was_positive else after > before + 0.5


@lab.wrong("passes")
def ignores_the_bare_phrase(before: np.ndarray, after: np.ndarray, was_positive: bool) -> np.ndarray:
    return after < 0 if was_positive else after > before


# %% right
@lab.right("passes")
def marks_one_by_one(before: np.ndarray, after: np.ndarray, was_positive: bool) -> np.ndarray:
    return np.array([b > 0 > a if was_positive else a > b for b, a in zip(before, after)])


# %%
def before_and_after(name: str, nodes: Sequence[Tree]) -> tuple[np.ndarray, np.ndarray]:
    return judges[name]([node.children[1] for node in nodes]), judges[name](nodes)


turned, softened = (nodes or [treat.children[1].children[1]] for nodes in (turned, softened))  # a tiny run
flips, rises = (
    {name: 100 * working.passes(*before_and_after(name, nodes), sign).mean() for name in judges}
    for nodes, sign in [(turned, True), (softened, False)]
)
_, ax = plt.subplots(figsize=(8.4, 3.2))
viz.grouped_bars({"negated positive flips": flips, "negated negative rises": rises}, "passed (%)", ax=ax)
plt.show()

# %% [markdown]
# Now the models come apart. The two that count votes pass the first test only when the praise is weak enough
# for *not* to outvote it, and they almost never pass the second: a vote against can only lower a score. The
# plain cell does well on the first test and badly on the second. The cells that multiply do better there, and
# so does the LSTM, whose gates multiply too. But the CNN also beats the plain cell, with no products at all, so
# they are not the only way. With a few dozen examples, a gap of ten points means little.
#
# Has the RNTN found our rule, then? Plot each phrase's score with the negator against its score without. A
# model that reversed opinions would put the points on a line of slope $-1$.

# %%
figure, axes = plt.subplots(2, 3, figsize=(8.6, 5.2), sharex=True, sharey=True)
slopes = {}
for ax, name in zip(axes.flat, ["bag", "CNN", "LSTM", *cells]):
    ax.axline((0, 0), slope=1, color=viz.GREY, linewidth=1, linestyle="--")
    ax.plot(*before_and_after(name, turned), "o", alpha=0.6, label="negated positive")
    ax.plot(*before_and_after(name, softened), "^", alpha=0.6, label="negated negative")
    before, after = before_and_after(name, turned + softened)
    slopes[name] = np.cov(before, after)[0, 1] / (before.var(ddof=1) + 1e-9)
    ax.set(title=f"{name}: slope {slopes[name]:.2f}")
figure.supxlabel("log-odds of the phrase", fontsize=10)
figure.supylabel("log-odds with the negator", fontsize=10)
axes[0, 0].legend()
plt.show()

# %% [markdown]
# The bag's points run parallel to the dashed line of no change, and below it: whatever the phrase, a negator
# subtracts about the same amount. The RNTN's lie in a nearly *level* band, below zero. It has not
# learned to reverse an opinion. It has learned to wipe the opinion out, and put mild disapproval in its place.
# That passes the first test, and passes the second whenever the phrase began below the band. It is not a
# foolish reading of English, either: *not great* is far from *terrible*, and *not terrible* is no compliment.

# %%
source = "Socher et al. 2013, on their own sentences"
for key, scores, test_name, published in [
    ("sst.negated_positive", flips, "flips more negated positives", 71.4),
    ("sst.negated_negative", rises, "raises more negated negatives", 81.8),
]:
    claim = f"The tensor network {test_name} than Naive Bayes or the bag."
    holds = scores["RNTN"] > max(scores["Naive Bayes"], scores["bag"])
    lab.finding(key, claim, scores["RNTN"], holds=holds, data=origin, published=published, source=source)
claim = "A negator shifts the bag's score (slope over 0.7) but levels the RNTN's (slope within 0.4 of zero)."
holds = slopes["bag"] > 0.7 and abs(slopes["RNTN"]) < 0.4
lab.finding("sst.negation_slope", claim, slopes["RNTN"], holds=holds, data=origin)

# %% [markdown]
# ## Watching it compose
#
# A recursive network has an opinion of every phrase, so we can see where a verdict was reached. Type a phrase
# and press Enter. Brackets group words; where you leave them out, words are grouped from the right. Each node
# shows the RNTN's likeliest rating, and below it the log-odds.


# %%
def bracket(text: str) -> Tree:
    def binary(node: Tree | str) -> Tree:
        if isinstance(node, str):
            if node not in vocabulary:
                raise ValueError(f"{node!r} is not in the treebank. Try another word.")
            return Tree("2", [node])
        if not node.children:
            raise ValueError("Type some words, and put at least one in each pair of brackets.")
        first, *rest = node.children
        return Tree("2", [binary(first), binary(Tree("2", rest))]) if rest else binary(first)

    return binary(Tree.from_string(f"({text[:200].lower()})".replace("(", "(2 ")))


@torch.no_grad()
def opinions(tree: Tree) -> object:
    logits = trained["RNTN"](*pack([tree]))
    ratings = iter(logits.argmax(1).tolist())

    def rated(node: Tree) -> Tree:  # parents first, as in a forest
        return Tree(str(next(ratings)), node.children if node.is_tag() else map(rated, node.children))

    notes = {address: f"{odds:+.1f}" for (address, _), odds in zip(tree.walk(), log_odds(logits))}
    return viz.draw_tree(rated(tree), colours=lambda node: PAINT[node.label], notes=notes)


viz.Prompt(lambda text: opinions(bracket(text)), "(this film) is hardly a treat")

# %% [markdown]
# The colour turns at *hardly a treat*, and the new opinion is carried to the root. (On a grey node the log-odds
# compare two unlikely ratings, so give them little weight.) Now move the brackets: does *(not good) (but fun)*
# differ from *not (good but fun)*? A model with no tree has to give both the same score.
#
# Last, here is the short test sentence that the RNTN gets most confidently wrong.

# %%
short = [tree for tree in polar if len(tree.leaves()) <= 8] or polar
worst = short[np.argmin(judges["RNTN"](short) * [1 if tree.label > "2" else -1 for tree in short])]
people = viz.draw_tree(worst, colours=lambda node: PAINT[node.label])
viz.beside(people.captioned("people"), opinions(worst).captioned("RNTN"))

# %% [markdown]
# Start at the words, and find the lowest node at which the colours part. If it is a word, the network lacks
# vocabulary, and no cell could have saved it. If the two children are right and their parent is wrong, it has
# failed to compose. Or perhaps the phrase is an idiom or a joke, and its meaning was never in its parts.
#
# ## What we found

# %%
lab.findings()

# %% [markdown]
# All three cells rewrite the whole vector at every node, so an opinion deep in a long sentence has to survive
# many rewritings. The extension lab 8c gives them a memory. And all three were handed the tree. Lab 8b builds
# a network that makes its own.
#
# ## To discuss
#
# 1. Take the tanh out of the plain cell. Show that the root is then a sum with one term for each word. What does
#    a word's term depend on, besides the word? Could that model pass both negation tests?
# 2. The raters saw each phrase out of context, and a recursive network computes each phrase out of context.
#    Does that make this treebank a fair test of compositionality, or a rigged one? Think of *cold* in *a cold
#    beer* and *a cold performance*.
#
# ## Reading
#
# - Socher and others (2013), "Recursive deep models for semantic compositionality over a sentiment treebank".
# - Socher, Huval, Manning and Ng (2012), "Semantic compositionality through recursive matrix-vector spaces".
# - Kim (2014), "Convolutional neural networks for sentence classification".
