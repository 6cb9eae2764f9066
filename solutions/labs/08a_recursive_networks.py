# %% [markdown]
# # 8a. Recursive networks: this film is hardly a treat
#
# *This film is hardly a treat* has one word of praise and no word of blame, and it is a
# bad review. *This film is not bad* has no word of praise, and it is a fairly good one.
# If every word casts a vote, which way should *not* vote?
#
# You will build a network that takes the shape of each sentence's tree, and computes a
# phrase's vector from the vectors of its two parts. Lab 2a did that in one way, for a
# toy grammar. You will try three on real reviews, following Socher and colleagues
# (2013), and set them against four models that never see a tree.
#
# Allow an hour and three quarters; the seven models train in two or three minutes. We
# put the course's third question, *does structure in the model help?*, first to the
# usual score and then to *not*.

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
from itertools import pairwise

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from nslab import data, kernels, training, viz
from nslab.data import PAD, Tokens
from nslab.data.word_vectors import load_word_vectors
from nslab.lab import effects, expect, expect_gradients
from nslab.structures import Tree

# %% [markdown]
# ## A label on every phrase
#
# The **Stanford Sentiment Treebank** (a download of 3 MB) holds sentences from film
# reviews, labelled for **sentiment**: how much the writer likes or dislikes the film. A
# parser cut each sentence in two, and each part in two again, down to the words. Every
# piece, or **phrase**, was then shown by itself to people, who rated it. The ratings
# run from 0 (very negative) through 2 (neutral) to 4 (very positive). Here is our
# opening sentence in the same style. It is not in the treebank, and its ratings are
# model-labelled.

# %%
PAINT = [viz.RED, "#f5c396", "#e6e6e6", "#a9d6f2", viz.BLUE]


def rating(node: Tree) -> int:
    return int(node.label)


def paint(node: Tree) -> str:
    return PAINT[rating(node)]


treat = Tree.from_string(
    "(1 (2 (2 this) (2 film)) (1 (2 is) (1 (2 hardly) (3 (2 a) (3 treat)))))"
)
viz.draw_tree(treat, colours=paint)

# %% [markdown]
# Read it from the bottom. The blue of *treat* rises one level, meets *hardly*, and
# comes out orange. Yet *hardly* is grey. It has no opinion of its own; it does
# something to the opinion beside it.
#
# The usual score is **binary root accuracy**: leave out the sentences rated 2, and say
# whether each of the others, at the top or **root** of its tree, is positive or
# negative. We also leave out any test sentence that occurs as a phrase in training.


# %%
def words_of(tree: Tree) -> Tokens:
    return tuple(word.lower() for word in tree.leaves())


sst = data.load_sst(lab.data)
LIMIT = lab.pick(smoke=150, laptop=None, full=None)
train = sst.train[:LIMIT]
phrases = {}  # from each distinct training phrase to its rating
for tree in train:
    for node in tree.subtrees():
        phrases[words_of(node)] = rating(node)

test = [tree for tree in sst.test[:LIMIT] if words_of(tree) not in phrases]
lab.held_out(map(words_of, test), train=phrases)
polar = [tree for tree in test if rating(tree) != 2]
positive = np.array([rating(tree) > 2 for tree in polar])
print(f"{len(train):,} training sentences hold {len(phrases):,} distinct phrases.")
print(f"Of {len(polar):,} test sentences, {positive.mean():.1%} are positive.")

# %%
lengths = pd.Series([min(len(phrase), 30) for phrase in phrases])
ratings = pd.Series(list(phrases.values()))
shares = 100 * pd.crosstab(lengths, ratings, normalize="index")
ax = shares.plot.area(color=PAINT, linewidth=0, ylim=(0, 100), xlim=(1, lengths.max()))
ax.set_xlabel("words in the phrase (the longest are counted as 30)")
ax.set_ylabel("phrases (%)")
ax.legend(title="rating", loc="center left", bbox_to_anchor=(1, 0.5), reverse=True)
plt.show()

# %% [markdown]
# Most single words are neutral, and most long phrases are not. Opinion builds up on the
# way to the root, and the treebank shows each step. Every model below, with or without
# a tree, gets to learn from the phrases.
#
# ## Counting votes
#
# **Naive Bayes** is the vote, done properly. A phrase's **features** are its words and
# its **bigrams**, or pairs of adjacent words. Let $n_+(f)$ be the number of positive
# training phrases that have feature $f$. Add one to every count, so that nothing is
# impossible, and divide by the total to get a probability. A feature's vote is the
# logarithm of a ratio:
#
# $$p_+(f) = \frac{n_+(f) + 1}{\sum_{g} \big(n_+(g) + 1\big)}
# \qquad \text{vote}(f) = \log \frac{p_+(f)}{p_-(f)}$$
#
# The sum runs over all the features seen in *either* class. Suppose that we have only
# the positive *good* and the negative *not good*. There are three features. With one
# added, *good* has 2 of the 4 positive counts and 2 of the 6 negative ones, so it votes
# $\log 1.5$. Both *not* and the bigram vote $\log 0.75$.
#
# ### Exercise 1: the votes (10 minutes)


# %%
def features(phrase: Tokens) -> set[str]:
    bigrams = {f"{first} {second}" for first, second in pairwise(phrase)}
    return set(phrase) | bigrams


# %% exercise
def count_votes(good: Sequence[Tokens], bad: Sequence[Tokens]) -> dict[str, float]:
    """The vote of each feature of a positive (good) or a negative (bad) phrase."""
    # BEGIN SOLUTION
    plus = Counter()
    for phrase in good:
        plus.update(features(phrase))
    minus = Counter()
    for phrase in bad:
        minus.update(features(phrase))
    seen = plus.keys() | minus.keys()
    plus_total = plus.total() + len(seen)
    minus_total = minus.total() + len(seen)
    votes = {}
    for feature in seen:
        p_plus = (plus[feature] + 1) / plus_total
        p_minus = (minus[feature] + 1) / minus_total
        votes[feature] = math.log(p_plus / p_minus)
    return votes
    # END SOLUTION


# %% check
@lab.check("count_votes")
def check_count_votes(count_votes: Callable) -> None:
    def votes(*ratios: float) -> dict[str, float]:
        return dict(zip(["good", "not", "not good"], map(math.log, ratios)))

    given = {"good": [("good",)], "bad": [("not", "good")]}
    mistakes = [
        (votes(1, 1 / 2, 1 / 2), "Divide each class's counts by that class's total."),
        (votes(3, 3 / 2, 3 / 2), "Each total gains one for every feature seen at all."),
        (votes(2 / 3, 4 / 3, 4 / 3), "The positive class goes on top."),
    ]
    obtained = count_votes(*given.values())
    expect(obtained, votes(3 / 2, 3 / 4, 3 / 4), given=given, mistakes=mistakes)

    given = {"good": [("fun", "fun"), ("fun",)], "bad": [("dull",)]}
    expected = {"fun": math.log(2), "fun fun": math.log(4 / 3), "dull": math.log(1 / 3)}
    advice = "A phrase counts once for a feature, however often it repeats it."
    expect(count_votes(*given.values()), expected, given=given, hint=advice)


# %% hints [markdown]
# ### I don't know how to count
# Start with an empty `Counter`, and call its `update(features(phrase))` for each
# phrase. A `Counter` gives 0 for what it has not seen.
# ### The next cell takes minutes
# Work out the two totals once, outside the loop over features.


# %% wrong
@lab.wrong("count_votes")
def forgets_the_totals(good: Sequence, bad: Sequence) -> dict[str, float]:
    plus = Counter(f for phrase in good for f in features(phrase))
    minus = Counter(f for phrase in bad for f in features(phrase))
    return {f: math.log((plus[f] + 1) / (minus[f] + 1)) for f in plus | minus}


@lab.wrong("count_votes")
def only_notes_presence(good: Sequence, bad: Sequence) -> dict[str, float]:
    plus = Counter(set().union(*map(features, good)))
    minus = Counter(set().union(*map(features, bad)))
    seen = plus | minus
    ratio = (minus.total() + len(seen)) / (plus.total() + len(seen))
    return {f: math.log((plus[f] + 1) / (minus[f] + 1) * ratio) for f in seen}


# %% right
@lab.right("count_votes")
def smooths_a_table(good: Sequence, bad: Sequence) -> dict[str, float]:
    plus = Counter(f for phrase in good for f in features(phrase))
    minus = Counter(f for phrase in bad for f in features(phrase))
    counts = pd.DataFrame({"plus": plus, "minus": minus}).fillna(0) + 1
    logs = np.log(counts / counts.sum())
    return (logs.plus - logs.minus).to_dict()


# %% [markdown]
# The sum of a phrase's votes, plus a vote for the more common class, is its
# **log-odds**: $\log p(\text{positive}) - \log p(\text{negative})$. Every model today
# will be a *judge*, a function from trees to log-odds, and a sentence counts as
# positive if its log-odds are above zero.

# %%
good = [phrase for phrase in phrases if phrases[phrase] > 2]
bad = [phrase for phrase in phrases if phrases[phrase] < 2]
votes = working.count_votes(good, bad)
prior = math.log(len(good) / len(bad))


def naive_bayes(trees: Sequence[Tree]) -> np.ndarray:
    totals = []
    for tree in trees:
        cast = [votes.get(feature, 0) for feature in features(words_of(tree))]
        totals.append(prior + math.fsum(cast))
    return np.array(totals)


for feature in ["treat", "hardly", "bad", "not", "not bad"]:
    print(f"{feature:8} {votes.get(feature, 0):+.1f}")

# %%
judges = {}
right = {}  # for each model, whether it gets each test sentence right
accuracy = {}


def evaluate(name: str, judge: Callable[[Sequence[Tree]], np.ndarray]) -> None:
    judges[name] = judge
    right[name] = (judge(polar) > 0) == positive
    accuracy[name] = 100 * right[name].mean()
    print(f"{name}: {accuracy[name]:.1f}% of test sentences")


evaluate("Naive Bayes", naive_bayes)

# %%
lab.finding(
    "sst.naive_bayes",
    "Counting words and bigrams gets 82 to 84.5% of sentences right.",
    accuracy["Naive Bayes"],
    unit="%",
    holds=82 <= accuracy["Naive Bayes"] <= 84.5,
    data=sst.origin,
    published=83.1,
    source="Socher et al. 2013",
)

# %% [markdown]
# That took no gradient at all, and it is the score to beat. Notice that *not* votes
# against the film wherever it appears. A bigram can outvote it, but only if that very
# bigram was in the training set.
#
# ## Three networks with no tree
#
# The treebank is too small to teach a network what most English words mean. So all our
# networks start from the same **pretrained word vectors**: the input table of lab 6a's
# MiniLM, a small Transformer trained on far more text. We take that table alone, so a
# word's vector knows nothing of its neighbours. Each model learns to project the
# vectors down to its own size, and learns a small correction for each word that it
# meets in training. (MiniLM is a download of 91 MB. Offline, the vectors are random,
# and the figures will differ from what the text describes.)

# %%
pretrained = load_word_vectors(lab.data)
vocabulary = data.Vocabulary(map(words_of, [*train, *test, treat]))  # no labels
table = torch.from_numpy(pretrained(vocabulary.words)).to(lab.device)  # [words, 384]
table = (table - table.mean(dim=0)) / table.std()


def encode(phrase: Tokens) -> list[int]:
    return vocabulary.encode(phrase)[:-1]  # no end marker


class Words(nn.Module):
    def __init__(self, d: int) -> None:
        super().__init__()
        self.project = nn.Linear(table.shape[1], d)
        self.correction = nn.Parameter(torch.zeros(len(table), d))
        self.dropout = nn.Dropout(0.3)

    def forward(self, ids: Tensor) -> Tensor:
        projected = 0.3 * self.project(F.embedding(ids, table))  # [..., d]
        return self.dropout(projected + F.embedding(ids, self.correction))


# %% [markdown]
# There are three standard ways to get from a row of word vectors to one vector, from
# which a linear layer predicts the five ratings.
#
# - A **bag of words** adds them up. Order is lost.
# - A **convolutional network** (CNN) slides detectors over each window of three words,
#   and keeps each detector's strongest response. Order counts only within a window.
# - An **LSTM** reads from left to right, and keeps its last state.

# %%
viz.draw_dag(
    {
        ("ids", "projected"): "MiniLM's table,\nthen project",
        ("projected", "x"): "add",
        ("ids", "x"): "correction",
        ("x", "phrase"): "bag: sum\nCNN: windows, max\nLSTM: last state",
        ("phrase", "5 logits"): "rate",
    }
)


# %%
class Flat(nn.Module):
    def __init__(self, kind: str, d: int) -> None:
        super().__init__()
        self.kind = kind
        self.words = Words(d)
        self.rate = nn.Linear(d, 5)
        if kind == "CNN":
            self.convolve = nn.Conv1d(d, d, 3, padding=1)
        if kind == "LSTM":
            self.lstm = nn.LSTM(d, d, batch_first=True)

    def forward(self, ids: Tensor) -> Tensor:
        is_word = (ids != PAD)[:, :, None]  # [b, n, 1]
        x = self.words(ids) * is_word  # [b, n, d]
        if self.kind == "bag":
            phrase = x.sum(dim=1)  # [b, d]
        elif self.kind == "CNN":
            responses = self.convolve(x.mT).mT.relu()  # Conv1d wants [b, d, n]
            phrase = (responses * is_word).amax(dim=1)
        else:
            states, _ = self.lstm(x)
            last = is_word.sum(dim=1, keepdim=True) - 1  # [b, 1, 1]
            phrase = states.take_along_dim(last, dim=1)[:, 0]
        return self.rate(phrase)


# %%
def log_odds(logits: Tensor) -> np.ndarray:
    """Ratings 3 and 4 against ratings 0 and 1."""
    in_favour = logits[:, 3:].logsumexp(dim=1)
    against = logits[:, :2].logsumexp(dim=1)
    return (in_favour - against).cpu().numpy()


@torch.no_grad()
def flat_judge(model: Flat, trees: Sequence[Tree]) -> np.ndarray:
    sentences = [encode(words_of(tree)) for tree in trees]
    return log_odds(model(training.pad(sentences, lab.device)))


def flat_loss(model: Flat, ids: Tensor, ratings: Tensor) -> Tensor:
    return F.cross_entropy(model(ids), ratings)


# %%
examples = [(encode(phrase), label) for phrase, label in phrases.items()]
batches = lab.batches(examples, 256, pool=32)
d = lab.pick(smoke=8, laptop=48, full=150)
steps = lab.pick(smoke=5, laptop=1200, full=2500)
settings = {"steps": steps, "lr": 4e-3, "weight_decay": 0.1}
plans = []
for kind in ["bag", "CNN", "LSTM"]:
    build = partial(Flat, kind, d)
    plans.append(lab.plan(kind, build, batches, flat_loss, **settings))

for kind, model in lab.train_all(plans).items():  # side by side, on all your cores
    evaluate(kind, partial(flat_judge, model))

# %% [markdown]
# Keep an eye on the bag. It has the same word vectors as every other network, so
# whatever they score above it is, roughly, what word order and structure have earned.
#
# ## One fold
#
# Lab 1a's principle of **compositionality** says that the meaning of a phrase depends
# only on the meanings of its parts and how they are combined. As a program, that is a
# **fold**: look up each word, and at every other node call one function, `compose`, on
# the results for the left and the right child.
#
# ### Exercise 2: fold a tree (10 minutes)
#
# A node for which `tree.is_tag()` is true has one child, a word. Any other has two,
# both trees. Do not look at the labels, which are the answers.


# %% exercise
def fold(tree: Tree, look_up: Callable, compose: Callable) -> object:
    """The root's meaning, from `look_up(word)` and `compose(left, right)`."""
    # BEGIN SOLUTION
    if tree.is_tag():
        (word,) = tree.children
        return look_up(word)
    left, right = tree.children
    return compose(fold(left, look_up, compose), fold(right, look_up, compose))
    # END SOLUTION


# %% check
@lab.check("fold")
def check_fold(fold: Callable) -> None:
    mistakes = [
        ("fun", "Call `look_up` on the word."),
        ("3", "That is the label. The word is the node's child."),
        ("[FUN NO]", "The left child is the first argument."),
        ("[[[A B] C] D]", "Group the words as the tree does, not from left to right."),
    ]
    advice = (
        "`look_up` takes a word, and `compose` the results of folding the children."
    )
    for text, expected in [
        ("(3 fun)", "FUN"),
        ("(1 (2 no) (3 fun))", "[NO FUN]"),
        ("(2 (2 (2 a) (2 b)) (2 (2 c) (2 d)))", "[[A B] [C D]]"),
        ("(2 (2 (2 a) (2 (2 b) (2 c))) (2 d))", "[[A [B C]] D]"),
    ]:
        tree = Tree.from_string(text)
        obtained = fold(tree, lambda word: str(word).upper(), "[{} {}]".format)
        expect(obtained, expected, given=text, mistakes=mistakes, hint=advice)


# %% hints [markdown]
# ### I don't know where to start
# Two cases. The word under a tag is `tree.children[0]`. Otherwise `fold` calls itself
# on each child.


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
# Try it with meanings that we write ourselves. Let each be two numbers: an opinion $s$,
# and a flag $n$ that is 1 for a **negator**, a word such as *not* or *hardly*. So
# *treat* is $(1, 0)$, *hardly* is $(0, 1)$, and the other words are $(0, 0)$. For a
# left child $a$ and a right child $b$, let the parent's opinion be
#
# $$s = s_a + s_b - 2\, n_a s_b$$
#
# and its flag 0. Work out the root, and then step through.


# %%
def toy_meaning(word: str) -> tuple[int, int]:
    return {"treat": (1, 0), "hardly": (0, 1)}.get(word, (0, 0))


def toy_rule(a: tuple[int, int], b: tuple[int, int]) -> tuple[int, int]:
    s_a, n_a = a
    s_b, _ = b
    return s_a + s_b - 2 * n_a * s_b, 0


# %%
def frame(height: int) -> tuple[viz.Drawing, str]:
    colours = {}
    notes = {}
    for address, node in treat.walk():
        if node.height <= height:
            opinion, flag = working.fold(node, toy_meaning, toy_rule)
            colours[address] = PAINT[2 + opinion]
            notes[address] = f"({opinion}, {flag})"
    unlabelled = Tree.from_string(re.sub(r"\d", "·", str(treat)))
    picture = viz.draw_tree(unlabelled, colours=colours, notes=notes)
    return picture, f"Level {height} is done. Each node shows (opinion, flag)."


viz.Stepper([frame(height) for height in range(1, treat.height + 1)])

# %% [markdown]
# The sum $s_a + s_b$ carries an opinion upwards, as a bag would. The turn comes from
# the last term, in which one child *multiplies* the other. Remember that term.
#
# Notice too that *this film* and *a treat* were done in the same step. A node's
# **height** counts the steps down to its farthest word. All the nodes of one height, in
# a whole batch of trees, can share one call of `compose`. That is what
# `kernels.fold_binary` did for you in lab 2a. It takes a `Forest`, which numbers the
# nodes of many trees, and returns a row for every node. We will train with it, after
# making sure that it agrees with yours.


# %%
def pack(trees: Sequence[Tree]) -> tuple[kernels.Forest, Tensor]:
    """The trees' shapes, and their words' ids from left to right."""
    parents = kernels.Forest.from_trees(trees).parents
    ids = []
    for tree in trees:
        ids += encode(words_of(tree))
    return kernels.Forest(parents), torch.tensor(ids, device=lab.device)


# %%
def vector_of(word: str) -> Tensor:
    (index,) = encode([word.lower()])
    return table[index]


def any_rule(a: Tensor, b: Tensor) -> Tensor:
    return (a - 2 * b).tanh()


slow = torch.stack([working.fold(tree, vector_of, any_rule) for tree in train[:20]])
forest, ids = pack(train[:20])
fast = kernels.fold_binary(forest, table[ids], any_rule)[forest.roots]
print("They agree:", torch.allclose(fast, slow, atol=1e-4))
print("Calls of compose by your fold:", len(forest) - len(forest.leaves))
print("Calls of compose by the kernel:", forest.heights.max())

# %% [markdown]
# ## Three ways to compose
#
# Now let meanings be vectors of size $d$, and let `compose` be learned. The result is a
# **recursive network**, and its `compose` is called its **cell**. In the plain cell,
# the two children are joined end to end and passed through one layer:
#
# $$p = \tanh\big(W\,[a; b] + \text{bias}\big)$$
#
# The parent has the same size as each child, so it can be a child in its turn. One $W$
# serves every node of every tree.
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
        return self.W(torch.cat([a, b], dim=1)).tanh()
        # END SOLUTION


# %% check
@lab.check("Plain")
def check_plain(Plain: type) -> None:
    cell = Plain(2)
    a, b = torch.randn(2, 3, 2, requires_grad=True)
    left, right = cell.W.weight.T.chunk(2)
    inside = a @ left + b @ right + cell.W.bias
    swapped = b @ left + a @ right + cell.W.bias
    mistakes = [(inside, "Apply tanh."), (swapped.tanh(), "The left child is first.")]
    expect(cell(a, b), inside.tanh(), given={"a": a, "b": b}, mistakes=mistakes)
    expect_gradients(cell(a, b), inside.tanh(), a=a, b=b)


# %% hints [markdown]
# ### The shapes do not multiply
# Each row is one node. Join along the other axis: `torch.cat([a, b], dim=1)`.


# %% wrong
@lab.wrong("Plain")
class StaysLinear(working.Plain):
    def forward(self, a: Tensor, b: Tensor) -> Tensor:
        return self.W(torch.cat([a, b], dim=1))


@lab.wrong("Plain")
class PutsTheRightChildFirst(working.Plain):
    def forward(self, a: Tensor, b: Tensor) -> Tensor:
        return super().forward(b, a)


# %% [markdown]
# Inside the tanh, the two children's contributions are only added. *Hardly* can push
# the sum to where the tanh is flat, and so silence some coordinates of the other child,
# and a reversal can be pieced together from that. But nothing multiplies.
#
# The **matrix-vector** network (Socher and colleagues, 2012) takes seriously the idea
# that a word *does* something to its neighbour. Every meaning is a pair: a vector for
# what it says, and a $d \times d$ matrix for what it does. With children $(a, A)$ and
# $(b, B)$, each matrix acts on the *other* child's vector:
#
# $$p = \tanh\big(W\,[Ba; Ab] + \text{bias}\big)
# \qquad P = W_M \begin{bmatrix} A \\ B \end{bmatrix}$$
#
# A dull word's matrix can be the identity, and that of *hardly* can flip a sign. The
# paper stores a matrix for each word, which is a great many weights. We compute it from
# the word's vector, starting near the identity.
#
# ### Exercise 4: words as operators (15 minutes)

# %%
Meanings = tuple[Tensor, Tensor]  # vectors [n, d] and matrices [n, d, d]


# %% exercise
class MatrixVector(nn.Module):
    def __init__(self, d: int) -> None:
        super().__init__()
        self.W = nn.Linear(2 * d, d)
        self.W_M = nn.Parameter(torch.eye(d).repeat(1, 2) / 2)  # [d, 2d]
        self.operator = nn.Linear(d, d * d, bias=False)
        nn.init.normal_(self.operator.weight, std=0.01)

    def leaf(self, x: Tensor) -> Meanings:
        n, d = x.shape
        return x, torch.eye(d, device=x.device) + self.operator(x).view(n, d, d)

    def forward(self, left: Meanings, right: Meanings) -> Meanings:
        """The parents' vectors p and matrices P."""
        a, A = left
        b, B = right
        # BEGIN SOLUTION
        Ba = (B * a[:, None]).sum(dim=2)  # [n, d]
        Ab = (A * b[:, None]).sum(dim=2)
        p = self.W(torch.cat([Ba, Ab], dim=1)).tanh()
        P = self.W_M @ torch.cat([A, B], dim=1)
        return p, P
        # END SOLUTION


# %% check
@lab.check("MatrixVector")
def check_matrix_vector(MatrixVector: type) -> None:
    cell = MatrixVector(2)
    nn.init.normal_(cell.W_M)
    a, b = torch.randn(2, 3, 2, requires_grad=True)
    A, B = torch.randn(2, 3, 2, 2, requires_grad=True)

    def one_node_at_a_time(on_a: Tensor, on_b: Tensor) -> Meanings:
        p = []
        P = []
        for i in range(3):
            p.append(cell.W(torch.cat([on_a[i] @ a[i], on_b[i] @ b[i]])).tanh())
            P.append(cell.W_M @ torch.vstack([A[i], B[i]]))
        return torch.stack(p), torch.stack(P)

    expected = one_node_at_a_time(B, A)
    transposed = "The matrices are transposed: (Ba)[i] sums B[i, j] * a[j] over j."
    mistakes = [
        (one_node_at_a_time(A, B), "Each matrix acts on the other child's vector."),
        (one_node_at_a_time(B.mT, A.mT), transposed),
    ]
    obtained = cell((a, A), (b, B))
    advice = "Ba comes before Ab; A is stacked above B; and P has no tanh."
    expect(obtained, expected, given="3 nodes, d = 2", mistakes=mistakes, hint=advice)
    for yours, ours in zip(obtained, expected):
        expect_gradients(yours, ours, a=a, b=b, A=A, B=B)


# %% hints [markdown]
# ### I don't know how to multiply n matrices by n vectors
# `torch.einsum("nij,nj->ni", B, a)`, or `(B @ a[..., None])[..., 0]`.
# ### P has the wrong shape
# Stack A above B to get `[n, 2d, d]`. Then `self.W_M @` that treats the first axis as a
# batch.


# %% wrong
@lab.wrong("MatrixVector")
class ActsOnItself(working.MatrixVector):
    def forward(self, left: Meanings, right: Meanings) -> Meanings:
        p, _ = super().forward((left[0], right[1]), (right[0], left[1]))
        _, P = super().forward(left, right)
        return p, P


@lab.wrong("MatrixVector")
class AveragesTheMatrices(working.MatrixVector):
    def forward(self, left: Meanings, right: Meanings) -> Meanings:
        p, _ = super().forward(left, right)
        return p, (left[1] + right[1]) / 2


# %% right
@lab.right("MatrixVector")
class InTwoHalves(working.MatrixVector):
    def forward(self, left: Meanings, right: Meanings) -> Meanings:
        a, A = left
        b, B = right
        on_A, on_B = self.W_M.chunk(2, dim=1)
        acted = torch.hstack([B.bmm(a[..., None]), A.bmm(b[..., None])])[..., 0]
        return torch.tanh(self.W(acted)), on_A @ A + on_B @ B


# %% [markdown]
# The **recursive neural tensor network** (RNTN) goes back to plain vectors, and puts
# the multiplication in the cell. Write $x = [a; b]$. Each coordinate $k$ of the parent
# gets a weighted sum of *all products of two coordinates* of $x$, with weights from a
# three-way array, or **tensor**, $V$:
#
# $$p_k = \tanh\Big(\frac{1}{d}\sum_{i,j} V_{kij}\, x_i x_j
# + (Wx + \text{bias})_k\Big)$$
#
# The $1/d$ is our addition. The sum has $4d^2$ terms, and without it a small step in
# each weight is a huge step in the total. Our toy rule was a case of this cell, without
# the tanh. There $x = (s_a, n_a, s_b, n_b)$ and $d = 2$, so the term $-2\,n_a s_b$ is
# the single entry $V_{0,1,2} = -4$. The check begins with it.
#
# ### Exercise 5: the tensor cell (15 minutes)


# %% exercise
class TensorCell(nn.Module):
    def __init__(self, d: int) -> None:
        super().__init__()
        self.W = nn.Linear(2 * d, d)
        self.V = nn.Parameter(0.01 * torch.randn(d, 2 * d, 2 * d))

    def forward(self, a: Tensor, b: Tensor) -> Tensor:
        """Left and right children [n, d] to their parents [n, d], with no loop."""
        # BEGIN SOLUTION
        n, d = a.shape
        x = torch.cat([a, b], dim=1)  # [n, 2d]
        Vx = F.linear(x, self.V.flatten(0, 1)).view(n, d, 2 * d)  # the sum over j
        products = (Vx * x[:, None]).sum(dim=2)  # the sum over i
        return (products / d + self.W(x)).tanh()
        # END SOLUTION


# %% check
@lab.check("TensorCell")
def check_tensor_cell(TensorCell: type) -> None:
    cell = TensorCell(2)
    V = torch.zeros(2, 4, 4)
    V[0, 1, 2] = -4
    W = torch.tensor([[1.0, 0, 1, 0], [0, 0, 0, 0]])
    cell.load_state_dict({"V": V, "W.weight": W, "W.bias": torch.zeros(2)})
    hardly = torch.tensor([[0.0, 1]])
    a_treat = torch.tensor([[1.0, 0]])
    mistakes = [
        (a_treat.tanh(), "a's flag has not multiplied b's opinion. Is x [a; b]?"),
        ((-2 * a_treat).tanh(), "Add W x too."),
        (-a_treat, "Apply tanh."),
        ((-3 * a_treat).tanh(), "Divide the double sum by d, the size of one child."),
    ]
    given = {"a": hardly, "b": a_treat, "weights": "the toy rule"}
    expect(cell(hardly, a_treat), (-a_treat).tanh(), given=given, mistakes=mistakes)

    cell = TensorCell(3)
    nn.init.normal_(cell.V, std=0.3)
    a, b = torch.randn(2, 4, 3, requires_grad=True)
    parents = []
    for x in torch.cat([a, b], dim=1):
        products = torch.stack([x @ V_k @ x for V_k in cell.V])
        parents.append((products / 3 + cell.W(x)).tanh())
    expected = torch.stack(parents)
    advice = "Use every pair (i, j), keep the n nodes apart, and divide by d, now 3."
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
        products = torch.einsum("ni,kij,nj->nk", a, self.V[:, :d, d:], b)
        return (products / d + self.W(torch.cat([a, b], dim=1))).tanh()


@lab.wrong("TensorCell")
class AlwaysDividesByTwo(working.TensorCell):
    def forward(self, a: Tensor, b: Tensor) -> Tensor:
        x = torch.cat([a, b], dim=1)
        return (torch.einsum("ni,kij,nj->nk", x, self.V, x) / 2 + self.W(x)).tanh()


@lab.wrong("TensorCell")
class DropsTheLinearTerm(working.TensorCell):
    def forward(self, a: Tensor, b: Tensor) -> Tensor:
        x = torch.cat([a, b], dim=1)
        return (torch.einsum("ni,kij,nj->nk", x, self.V, x) / a.shape[1]).tanh()


# %% right
@lab.right("TensorCell")
class ByEinsum(working.TensorCell):
    def forward(self, a: Tensor, b: Tensor) -> Tensor:
        x = torch.cat([a, b], dim=1)
        products = torch.einsum("ni,kij,nj->nk", x, self.V, x)
        return (products / a.shape[1] + self.W(x)).tanh()


# %% [markdown]
# ## Training
#
# The three networks are one class, with the cell swapped. They get the same size,
# batches and steps. A linear layer rates *every* node, and the loss is the mean over
# all of them, so one pass over a tree learns from all its phrases at once. Here is the
# network for *hardly a treat*, with the cell's inputs in red.

# %%
viz.draw_dag(
    {
        ("a", "a treat"): "cell",
        ("treat", "a treat"): "cell",
        ("hardly", "hardly a treat"): "cell",
        ("a treat", "hardly a treat"): "cell",
        ("a", "loss"): "rate",
        ("treat", "loss"): "rate",
        ("hardly", "loss"): "rate",
        ("a treat", "loss"): "rate",
        ("hardly a treat", "loss"): "rate",
    },
    marked=[
        ("a", "a treat"),
        ("treat", "a treat"),
        ("hardly", "hardly a treat"),
        ("a treat", "hardly a treat"),
    ],
)


# %%
class Recursive(nn.Module):
    def __init__(self, Cell: type, d: int) -> None:
        super().__init__()
        self.words = Words(d)
        self.cell = Cell(d)
        self.rate = nn.Linear(d, 5)

    def forward(self, forest: kernels.Forest, ids: Tensor) -> Tensor:
        x = self.words(ids).tanh()  # [words, d]
        if hasattr(self.cell, "leaf"):  # the matrix-vector cell
            vectors, _ = kernels.fold_binary(forest, self.cell.leaf(x), self.cell)
        else:
            vectors = kernels.fold_binary(forest, x, self.cell)
        return self.rate(vectors)  # [nodes, 5]


# %%
def tree_batch(trees: Sequence[Tree]) -> tuple[kernels.Forest, Tensor, Tensor]:
    ratings = []
    for tree in trees:
        ratings += map(rating, tree.subtrees())  # in the order of a forest's nodes
    forest, ids = pack(trees)
    return forest, ids, torch.tensor(ratings, device=lab.device)


def tree_loss(
    model: Recursive, forest: kernels.Forest, ids: Tensor, ratings: Tensor
) -> Tensor:
    return F.cross_entropy(model(forest, ids), ratings)


@torch.no_grad()
def tree_judge(model: Recursive, trees: Sequence[Tree]) -> np.ndarray:
    forest, ids = pack(trees)
    return log_odds(model(forest, ids)[forest.roots])


# %% [markdown]
# Socher and colleagues report that the RNTN beats all earlier methods. Four of our
# models stand for those: Naive Bayes, the bag, and the other two cells. To beat them
# all, it must beat the best of them. Their paper has no CNN or LSTM, so those two take
# no part in the verdicts.

# %%
lab.claim(
    "sst.rntn_is_best",
    paper="Socher and others (2013)",
    claim="A recursive tensor network judges the sentiment of sentences better than "
    "bags of words and earlier recursive networks do.",
    measure="the RNTN's binary root accuracy less that of the best of Naive Bayes, the "
    "bag, the plain cell and the matrix-vector cell, in points",
    published="85.4%, against 83.1% for Naive Bayes and 82.9% for the matrix-vector "
    "network",
    differences="Our networks start from pretrained word vectors, which Naive Bayes "
    "lacks. Each is trained once, briefly, so the interval leaves out the luck of "
    "training. We compute a word's matrix from its vector.",
)

# %% [markdown]
# **Predict:** in what order will the seven models finish, and how many points will lie
# between the bag and the best? (Do not compare the losses below with the earlier ones.
# Here an easy word counts every time that it occurs; there, once.)

# %%
shuffled = random.Random(lab.seed).sample(train, len(train))
forests = [tree_batch(shuffled[i : i + 64]) for i in range(0, len(train), 64)]
cells = {
    "plain": working.Plain,
    "matrix-vector": working.MatrixVector,
    "RNTN": working.TensorCell,
}
d = lab.pick(smoke=4, laptop=20, full=30)
steps = lab.pick(smoke=4, laptop=670, full=1400)
settings = {"steps": steps, "lr": 1e-2, "weight_decay": 0.1}
plans = []
for name, Cell in cells.items():
    build = partial(Recursive, Cell, d)
    plans.append(lab.plan(name, build, forests, tree_loss, **settings))

trained = lab.train_all(plans)
for name, model in trained.items():
    evaluate(name, partial(tree_judge, model))

# %%
figure, ax = plt.subplots(figsize=(6.4, 2.8))
for row, name in enumerate(right):
    score = effects.paired(right[name], 0, over="test sentences")
    ax.hlines(-row, score.low, score.high, color=viz.GREY)
    if name in cells:
        ax.plot(score.value, -row, "o", color=viz.BLUE)
    else:
        ax.plot(score.value, -row, "s", color=viz.GREY)
ax.set_yticks(-np.arange(len(right)), list(right))
ax.set_xlabel("binary root accuracy (%), with its 95% interval; circles use the tree")
plt.show()


# %%
def lead_of_rntn(outcomes: dict[str, np.ndarray], over: str) -> effects.Effect:
    """The RNTN against the best of the paper's rivals, on the same examples."""
    rivals = ["Naive Bayes", "bag", "plain", "matrix-vector"]
    best = max(rivals, key=lambda name: outcomes[name].mean())
    print("The best rival is:", best)
    return effects.paired(outcomes["RNTN"], outcomes[best], over=over)


lead = lead_of_rntn(right, over="test sentences")
over_bag = accuracy["RNTN"] - accuracy["bag"]

# %%
lab.replication("sst.rntn_is_best", lead, data=sst.origin)
lab.finding(
    "sst.rntn_over_bag",
    "The RNTN leads a bag of the same word vectors by under 5 points.",
    over_bag,
    unit="points",
    holds=over_bag < 5,
    data=sst.origin,
)

# %% [markdown]
# All seven lie within a few points, and the bars, which show the luck of drawing a test
# set of this size, mostly overlap. The verdict compares two models sentence by
# sentence, which is sharper, but even so a lead of one point may be chance. Why is the
# RNTN not clearly ahead? Perhaps pretrained vectors lift its rivals most; and our cells
# are small and briefly trained. Look too at the CNN and the LSTM, which are given no
# tree (though they are wider, and the parser cut the phrases that they learn from).
# They keep up with the cells, or pass them. Most reviews can be judged by their
# vocabulary, so this score says little about how a model composes.
#
# ## Two tests of negation
#
# Socher and colleagues put their models to two sharper tests. Each compares a phrase
# with the same phrase negated.
#
# 1. **Negated positive.** *A treat* is positive, and *hardly a treat* is negative. The
#    model must get both signs right.
# 2. **Negated negative.** *Dull* is negative, but *not dull* need not be praise. The
#    model passes if its score *rises*, by however little.
#
# They used a small set of whole sentences. We take every node of the test trees whose
# left child is a negator, or a word and a negator (*does n't*), and where the human
# ratings move in the way that the test describes. The negated phrase must not occur in
# training, though the bare one may. (The offline stand-in has very few such phrases.)

# %%
NEGATORS = {"not", "n't", "never", "no", "hardly"}


def is_negated(node: Tree) -> bool:
    if node.is_tag():
        return False
    left = words_of(node.children[0])
    return len(left) <= 2 and left[-1] in NEGATORS


def bare(node: Tree) -> Tree:
    """A negated phrase without its negator."""
    return node.children[1]


negated = {}
for tree in test:
    for node in filter(is_negated, tree.subtrees()):
        if words_of(node) not in phrases:
            negated[words_of(node)] = node
lab.held_out(negated, train=phrases)

# %%
negated_positives = []
negated_negatives = []
for node in sorted(negated.values(), key=lambda node: node.height):
    before = rating(bare(node))
    after = rating(node)
    if before > 2 and after < 2:
        negated_positives.append(node)
    if before < 2 and after > before:
        negated_negatives.append(node)

TESTS = {"negated positive": negated_positives, "negated negative": negated_negatives}
for name, nodes in TESTS.items():
    shortest = [" ".join(words_of(node)) for node in nodes[:3]]
    print(f"{len(nodes)} {name}s, such as: {'; '.join(shortest)}")

# %% [markdown]
# ### Exercise 6: mark the tests (10 minutes)
#
# Say which examples pass.


# %% exercise
def passes(before: np.ndarray, after: np.ndarray, was_positive: bool) -> np.ndarray:
    """A boolean for each example, from its log-odds without the negator and with it.

    `was_positive` is true for the first test, and false for the second.
    """
    # BEGIN SOLUTION
    if was_positive:
        return (before > 0) & (after < 0)
    return after > before
    # END SOLUTION


# %% check
@lab.check("passes")
def check_passes(passes: Callable) -> None:
    before = np.array([2.0, 2, -1, -3, -3, 1, -2, 0.1, 2, -0.1, 0, 1])
    after = np.array([-1.0, 1, -2, -2.999, 2, 3, -2, -0.1, 0.1, -2, -1, 0])
    given = {"before": before, "after": after, "was_positive": True}
    expected = np.array([1, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0], bool)
    mistakes = [
        (after < 0, "The model must also like the phrase without its negator."),
        (after < before, "In the first test, the sign must change."),
    ]
    advice = "The log-odds must be above 0 before, and below 0 after. 0 is neither."
    obtained = passes(before, after, True)
    expect(obtained, expected, given=given, mistakes=mistakes, hint=advice)

    given["was_positive"] = False
    expected = np.array([0, 0, 0, 1, 1, 1, 0, 0, 0, 0, 0, 0], bool)
    mistakes = [
        ((before < 0) & (after > 0), "The second test asks only for a rise."),
        (after >= before, "A model that ignores the negator would pass."),
    ]
    advice = "Any rise counts, however small, whatever the signs."
    obtained = passes(before, after, False)
    expect(obtained, expected, given=given, mistakes=mistakes, hint=advice)


# %% hints [markdown]
# ### "The truth value of an array is ambiguous"
# Join arrays of booleans with `&`, and put brackets round each comparison.


# %% wrong
@lab.wrong("passes")
def wants_two_flips(
    before: np.ndarray, after: np.ndarray, was_positive: bool
) -> object:
    return (before > 0) & (after < 0) if was_positive else (before < 0) & (after > 0)


@lab.wrong("passes")
def wants_a_leap(before: np.ndarray, after: np.ndarray, was_positive: bool) -> object:
    return (before > 0) & (after < 0) if was_positive else after > before + 0.5


@lab.wrong("passes")
def ignores_before(before: np.ndarray, after: np.ndarray, was_positive: bool) -> object:
    return after < 0 if was_positive else after > before


# %% right
@lab.right("passes")
def one_by_one(before: np.ndarray, after: np.ndarray, was_positive: bool) -> object:
    return np.array(
        [b > 0 > a if was_positive else a > b for b, a in zip(before, after)]
    )


# %%
lab.claim(
    "sst.rntn_negates_best",
    paper="Socher and others (2013)",
    claim="The tensor network captures negation, of positive and of negative phrases, "
    "better than those other models do.",
    measure="the percentage of the examples in both tests that the RNTN passes, less "
    "that of the best of the same four rivals, in points",
    published="71.4% of negated positives and 81.8% of negated negatives, against "
    "19.0% and 27.3% for Naive Bayes",
    differences="Our examples are phrases from the test trees, and theirs were whole "
    "sentences. We pool the two tests. Our networks start from pretrained word "
    "vectors, and each is trained once.",
)

# %% [markdown]
# **Predict:** what will a model that gives *not* a fixed negative vote score on the
# second test? And does a cell need to multiply in order to pass it?


# %%
def before_and_after(name: str, nodes: Sequence[Tree]) -> tuple[np.ndarray, np.ndarray]:
    judge = judges[name]
    return judge([bare(node) for node in nodes]), judge(nodes)


passed = {}  # for each model, whether it passes each example of both tests
bars = {"negated positive flips": {}, "negated negative rises": {}}
for name in judges:
    flips = working.passes(*before_and_after(name, negated_positives), True)
    rises = working.passes(*before_and_after(name, negated_negatives), False)
    passed[name] = np.concatenate([flips, rises])
    bars["negated positive flips"][name] = 100 * flips.mean()
    bars["negated negative rises"][name] = 100 * rises.mean()

# %%
figure, ax = plt.subplots(figsize=(8.4, 3.2))
viz.grouped_bars(bars, "passed (%)", ax=ax)
plt.show()

# %%
lead = lead_of_rntn(passed, over="negated phrases")
best_voter = max(passed["Naive Bayes"].mean(), passed["bag"].mean())
over_votes = 100 * (passed["RNTN"].mean() - best_voter)

# %%
lab.replication("sst.rntn_negates_best", lead, data=sst.origin)
lab.finding(
    "sst.negation_over_votes",
    "On the two tests together, the RNTN leads both Naive Bayes and the bag by 20 "
    "points or more.",
    over_votes,
    unit="points",
    holds=over_votes >= 20,
    data=sst.origin,
)

# %% [markdown]
# Now the models come apart. The two that count votes pass the first test only when the
# praise is weak enough for *not* to outvote it, and they almost never pass the second:
# a vote against can only lower a score. The second test is the harder for the others
# too. Compare the plain cell there with the two that multiply, and with the LSTM, whose
# gates multiply as well. The verdict asks more than that the RNTN beat the votes: it
# must beat the other cells too, and with a few dozen examples in each test, even a gap
# of ten points may be chance.
#
# Has the RNTN found our toy rule, then? Plot each phrase's score with the negator
# against its score without. A model that reversed opinions would put the points on a
# line of slope $-1$.

# %%
slopes = {}
for name in ["bag", "CNN", "LSTM", *cells]:
    before, after = before_and_after(name, negated_positives + negated_negatives)
    slopes[name], _ = np.polyfit(before, after, deg=1)

# %%
figure, axes = plt.subplots(2, 3, figsize=(8.6, 5.2), sharex=True, sharey=True)
for ax, name in zip(axes.flat, slopes):
    ax.axline((0, 0), slope=1, color=viz.GREY, linewidth=1, linestyle="--")
    for (label, nodes), marker in zip(TESTS.items(), "o^"):
        ax.plot(*before_and_after(name, nodes), marker, alpha=0.6, label=label)
    ax.set_title(f"{name}: slope {slopes[name]:.2f}")
figure.supxlabel("log-odds of the phrase", fontsize=10)
figure.supylabel("log-odds with the negator", fontsize=10)
axes[0, 0].legend()
plt.show()

# %%
lab.finding(
    "sst.negation_slope",
    "A negator shifts the bag's score (slope over 0.7) but levels the RNTN's (slope "
    "within 0.4 of zero). The RNTN's slope is shown.",
    slopes["RNTN"],
    holds=slopes["bag"] > 0.7 and abs(slopes["RNTN"]) < 0.4,
    data=sst.origin,
)

# %% [markdown]
# The bag's points run parallel to the dashed line of no change, and below it: whatever
# the phrase, a negator subtracts about the same amount. The RNTN's lie in a nearly
# *level* band, mostly below zero. It has not learned to reverse an opinion. It has
# learned to wipe the opinion out, and put mild disapproval in its place. That passes
# the first test, and passes the second whenever the phrase began below the band. It is
# not a foolish reading of English, either: *not great* is far from *terrible*, and *not
# terrible* is no compliment.
#
# ## Watching it compose
#
# A recursive network has an opinion of every phrase, so we can see where a verdict was
# reached. Type a phrase and press Enter. Brackets group words; where you leave them
# out, words are grouped from the right. Each node shows the RNTN's likeliest rating,
# and below it the log-odds.


# %%
def binarize(node: Tree | str) -> Tree:
    if isinstance(node, str):
        if node not in vocabulary:
            raise ValueError(f"{node!r} is not in the treebank. Try another word.")
        return Tree("2", [node])
    if not node.children:
        raise ValueError("Type some words, with at least one in each pair of brackets.")
    first, *rest = node.children
    if not rest:
        return binarize(first)
    return Tree("2", [binarize(first), binarize(Tree("2", rest))])


def read_phrase(text: str) -> Tree:
    bracketed = f"({text[:200].lower()})"
    labelled = bracketed.replace("(", "(2 ")  # a tree needs a label on each node
    return binarize(Tree.from_string(labelled))


# %%
@torch.no_grad()
def opinions(tree: Tree) -> viz.Drawing:
    logits = trained["RNTN"](*pack([tree]))  # [nodes, 5], each before its children
    likeliest = iter(logits.argmax(dim=1).tolist())

    def relabel(node: Tree) -> Tree:
        label = str(next(likeliest))
        if node.is_tag():
            return Tree(label, node.children)
        return Tree(label, [relabel(child) for child in node.children])

    notes = {}
    for (address, _), odds in zip(tree.walk(), log_odds(logits)):
        notes[address] = f"{odds:+.1f}"
    return viz.draw_tree(relabel(tree), colours=paint, notes=notes)


viz.Prompt(lambda text: opinions(read_phrase(text)), "(this film) is hardly a treat")

# %% [markdown]
# See whether the colour turns at *hardly a treat*, and whether the new opinion reaches
# the root. (On a grey node the log-odds compare two unlikely ratings, so give them
# little weight.) Now move the brackets: does *(not good) (but fun)* differ from *not
# (good but fun)*? A model with no tree has to give both the same score.
#
# Last, here is the short test sentence that the RNTN gets most confidently wrong.

# %%
by_length = sorted(polar, key=lambda tree: len(tree.leaves()))
short = by_length[: len(polar) // 10]
signs = np.sign([rating(tree) - 2 for tree in short])
worst = short[np.argmin(signs * judges["RNTN"](short))]
people = viz.draw_tree(worst, colours=paint)
viz.beside(people.captioned("people"), opinions(worst).captioned("RNTN"))

# %% [markdown]
# Start at the words, and find the lowest node at which the colours part. If it is a
# word, the network lacks vocabulary, and no cell could have saved it. If the two
# children are right and their parent is wrong, it has failed to compose. Or perhaps the
# phrase is an idiom or a joke, and its meaning was never in its parts.
#
# ## What we found

# %%
lab.findings()

# %% [markdown]
# All three cells rewrite the whole vector at every node, so an opinion deep in a long
# sentence has to survive many rewritings. The extension lab 8c gives them a memory. And
# all three were handed the tree. Lab 8b builds a network that makes its own.
#
# ## To discuss
#
# 1. Take the tanh out of the plain cell. Show that the root is then a constant plus one
#    term for each word. What does a word's term depend on, besides the word? Could that
#    model pass both negation tests?
# 2. The raters saw each phrase out of context, and a recursive network computes each
#    phrase out of context. Does that make this treebank a fair test of
#    compositionality, or a rigged one? Think of *cold* in *a cold beer* and *a cold
#    performance*.
#
# ## Reading
#
# - Socher and others (2013),
#   ["Recursive deep models for semantic compositionality over a sentiment treebank"](https://aclanthology.org/D13-1170/):
#   the treebank and the RNTN.
# - Socher, Huval, Manning and Ng (2012),
#   ["Semantic compositionality through recursive matrix-vector spaces"](https://aclanthology.org/D12-1110/).
# - Kim (2014),
#   ["Convolutional neural networks for sentence classification"](https://aclanthology.org/D14-1181/).
