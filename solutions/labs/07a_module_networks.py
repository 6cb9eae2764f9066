# %% [markdown]
# # 7a. Module networks: a new network for every question
#
# A network looks at letters scattered on a grid, and learns to answer *is A left of B?*
# and *is C above D?* It has evidently found out what *A*, *D* and *above* mean. Then we
# ask *is A above D?*, and it stumbles.
#
# Andreas and colleagues (2016) proposed to stop using one network for all questions.
# Give each word a small network, a **module**, and let the question say how to wire the
# modules together. You will build such a system, race it against two ordinary networks
# on the test of Bahdanau and colleagues (2019), and watch where each module looks. Then
# you will take it apart, to find the part that matters.
#
# Allow 90 minutes, of which the computer needs under four. The lab takes the course's
# third question, *does structure in the model help?*, as far as asking *which*
# structure.

# %% setup
from nslab.lab import Lab

lab = Lab.from_command_line()
working = lab.working

# %%
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from nslab import data, viz
from nslab.data import SqoopExample
from nslab.lab import effects, expect, expect_gradients
from nslab.structures import Tree

# %% [markdown]
# ## Questions about pairs
#
# In **SQOOP** (spatial queries on object pairs), every question has three words,
# *X R Y*: two symbols, and one of four relations between them. The paper draws its
# symbols in pixels. We hand the networks the symbols and their places directly, so that
# no failure can be blamed on eyesight.

# %%
SYMBOLS = lab.pick(smoke=12, laptop=12, full=36)
PARTNERS = lab.pick(smoke=[1, 6], laptop=[1, 3, 6], full=[1, 2, 4, 8, 18])
TRAIN = lab.pick(smoke=256, laptop=32_000, full=512_000)
TEST = lab.pick(smoke=200, laptop=4000, full=20_000)

sqoop = {}
for k in PARTNERS:
    sqoop[k] = data.load_sqoop(
        k, symbols=SYMBOLS, train=TRAIN, test=TEST, seed=lab.seed
    )


# %%
def locate(grid: Sequence[str]) -> dict[str, tuple[int, int]]:
    """Each symbol's (row, column), in reading order. Row 0 is at the top."""
    places = {}
    for row, line in enumerate(grid):
        for column, symbol in enumerate(line):
            if symbol != ".":
                places[symbol] = (row, column)
    return places


# %%
def draw_grid(
    ax: plt.Axes, grid: Sequence[str], weights: Sequence[float] = (0.15,) * 5
) -> None:
    """Each symbol's cell is shaded by its weight."""
    shade = np.zeros((5, 5))
    for (symbol, (row, column)), weight in zip(locate(grid).items(), weights):
        shade[row, column] = weight
        ink = "white" if weight > 0.6 else "black"
        ax.text(column, row, symbol, ha="center", va="center", size=13, color=ink)
    lines = {"edgecolors": "lightgrey", "linewidth": 0.5}
    ax.pcolormesh(range(5), range(5), shade, vmin=0, vmax=1, **lines)
    ax.set(aspect="equal", ylim=(4.5, -0.5))
    ax.axis("off")


# %%
positives = [example for example in sqoop[1].train if example.answer]
negatives = [example for example in sqoop[1].train if not example.answer]
figure, axes = plt.subplots(1, 4, figsize=(8.6, 2.3))
for ax, (grid, question, answer) in zip(axes, positives[:2] + negatives[:2]):
    draw_grid(ax, grid)
    ax.set_title(f"{' '.join(question)}? {'yes' if answer else 'no'}")
plt.show()

# %% [markdown]
# Only one axis counts: *left_of* means in a column further left, whatever the row. Of
# two symbols in the same column, neither is left of the other.
#
# Now look at the two grids whose answer is no. A careless generator would let a network
# spot those without comparing X with Y: perhaps Y is missing, or X is so far right that
# it is left of nothing. So each one is a **hard negative**. X and Y are both present,
# *X R Y* is false, and yet *X R Y′* is true of some other symbol Y′, and *X′ R Y* of
# some other X′. Find Y′ and X′ in each of the two.
#
# ### Exercise 1: the meaning of a question (5 minutes)
#
# Write the symbolic program that the networks will have to match. Both symbols are on
# the grid.


# %% exercise
def holds(grid: Sequence[str], question: Sequence[str]) -> bool:
    """Whether (X, R, Y) is true. R is left_of, right_of, above or below."""
    # BEGIN SOLUTION
    x, relation, y = question
    places = locate(grid)
    x_row, x_column = places[x]
    y_row, y_column = places[y]
    truths = {
        "left_of": x_column < y_column,
        "right_of": x_column > y_column,
        "above": x_row < y_row,
        "below": x_row > y_row,
    }
    return truths[relation]
    # END SOLUTION


# %% check
@lab.check("holds")
def check_holds(holds: Callable) -> None:
    grid = ("A.B..", ".....", "C....", "....D", ".E...")
    for question, expected, advice in [
        ("A left_of B", True, "X is the first word, and columns count from the left."),
        ("A above C", True, "Row 0 is at the top."),
        ("A left_of D", True, "They need not be neighbours, nor in the same row."),
        ("A left_of C", False, "In the same column, neither is left of the other."),
        ("B below A", False, "In the same row, neither is below the other."),
    ]:
        given = {"grid": grid, "question": tuple(question.split())}
        expect(holds(*given.values()), expected, given=given, hint=advice)
    advice = "Each relation compares only rows or only columns, and a tie is false."
    for grid, question, answer in data.load_sqoop(train=200, test=0).train:
        given = {"grid": grid, "question": question}
        expect(holds(grid, question), answer, given=given, hint=advice)


# %% hints [markdown]
# ### I don't know where to start
# `locate(grid)[x]` is X's row and column. Each relation compares one of them with Y's.


# %% wrong
@lab.wrong("holds")
def allows_ties(grid: Sequence[str], question: Sequence[str]) -> bool:
    return not working.holds(grid, question[::-1])


@lab.wrong("holds")
def counts_rows_upwards(grid: Sequence[str], question: Sequence[str]) -> bool:
    return working.holds(grid[::-1], question)


# %% right
@lab.right("holds")
def compares_arrays(grid: Sequence[str], question: Sequence[str]) -> bool:
    x, relation, y = question
    axis = int(relation.endswith("_of"))
    gap = np.subtract(locate(grid)[y], locate(grid)[x])[axis]
    return gap > 0 if relation in ("left_of", "above") else gap < 0


# %% [markdown]
# What makes SQOOP hard is its split. In training, each X is only ever asked about with
# $k$ of the other symbols, its **partners**. Every symbol is seen as X and as Y, with
# every relation. We then score new grids twice. The development set asks about the
# **seen pairs**, and the test set about all the **unseen pairs**.


# %%
def pairs_in(examples: Sequence[SqoopExample]) -> set[tuple[str, str]]:
    return {(x, y) for _, (x, _, y), _ in examples}


for corpus in sqoop.values():
    lab.held_out(pairs_in(corpus.test), train=pairs_in(corpus.train))

# %%
alphabet = sqoop[1].symbols
figure, axes = plt.subplots(1, len(PARTNERS), figsize=(8.6, 3.1))
for ax, (k, corpus) in zip(axes, sqoop.items()):
    table = np.zeros((SYMBOLS, SYMBOLS))
    np.fill_diagonal(table, np.nan)
    for x, y in pairs_in(corpus.train):
        table[alphabet.index(x), alphabet.index(y)] = 1
    ax.imshow(table, vmin=-0.2, vmax=1.2)
    ax.set(title=f"k = {k}", xlabel="Y", ylabel="X")
    ax.set_xticks(range(SYMBOLS), alphabet)
    ax.set_yticks(range(SYMBOLS), alphabet)
    ax.grid(False)
plt.show()

# %% [markdown]
# Dark pairs are seen, pale ones unseen, and white ones never asked. With $k = 1$ there
# is one dark cell in each row and each column. So in training, the third word of a
# question tells you nothing that the first did not. Remember that.
#
# ## What can be had without comparing anything?
#
# Half of the answers are yes, so guessing scores 50%. But that is too kind a baseline.
# If X is in the first column, it is probably left of Y, wherever Y is. A model that
# finds X and never looks for Y can take this **shortcut**, as lab 3b's reader took its
# own, and we need to know what it is worth.
#
# ### Exercise 2: the shortcut (10 minutes)
#
# Group the training examples by X's cell and the relation. Answer each test question as
# the majority of its group did, and say no if the group is tied or empty. An example is
# a named tuple of `grid`, `question` and `answer`.


# %% exercise
def shortcut(train: Sequence[SqoopExample], test: Sequence[SqoopExample]) -> float:
    """The percentage of the test set that X's cell and the relation get right."""
    # BEGIN SOLUTION
    votes = Counter()
    for grid, (x, relation, _), answer in train:
        cell = locate(grid)[x]
        votes[cell, relation] += 1 if answer else -1
    right = 0
    for grid, (x, relation, _), answer in test:
        cell = locate(grid)[x]
        guess = votes[cell, relation] > 0
        right += guess == answer
    return 100 * right / len(test)
    # END SOLUTION


# %% check
@lab.check("shortcut")
def check_shortcut(shortcut: Callable) -> None:
    def asked(rows: str, question: str, answer: bool) -> SqoopExample:
        grid = (rows.split() + ["....."] * 4)[:5]
        return SqoopExample(tuple(grid), tuple(question.split()), answer)

    yes = asked(".AB..", "A left_of B", True)
    no = asked("BA...", "A left_of B", False)
    renamed = asked(".C..D", "C left_of D", True)
    further_left = asked("A.B..", "A left_of B", True)
    lower = asked("..... .AB..", "A left_of B", True)
    right_of = asked("BA...", "A right_of B", True)
    for train, test, expected, advice in [
        ([yes], [yes, no], 50.0, "Only the training set votes. Ignore Y's place."),
        ([yes], [renamed], 100.0, "Group by X's cell, not by its name or by Y."),
        ([yes], [further_left], 0.0, "X is in another cell. An empty group says no."),
        ([yes], [lower], 0.0, "A cell is a row and a column. X is in another row."),
        ([yes], [right_of], 0.0, "Each relation has groups of its own."),
        ([no, yes, yes, yes, no], [yes], 100.0, "Take the majority of the answers."),
        ([yes, no], [no], 100.0, "A tie says no."),
        ([yes, no, no], [no, no, no, yes], 75.0, "Count every test example."),
    ]:
        given = {"train": train, "test": test}
        mistakes = [(expected / 100, "Return a percentage, from 0 to 100.")]
        obtained = shortcut(train, test)
        expect(obtained, expected, given=given, hint=advice, mistakes=mistakes)


# %% hints [markdown]
# ### I don't know how to keep the votes
# Use a `Counter` whose keys are `(locate(grid)[x], relation)`. Add 1 for a yes and
# subtract 1 for a no.


# %% wrong
@lab.wrong("shortcut")
def learns_from_the_test_set(train: Sequence, test: Sequence) -> float:
    return working.shortcut(test, test)


@lab.wrong("shortcut")
def groups_by_column(train: Sequence, test: Sequence) -> float:
    votes = Counter()
    for grid, (x, r, _), answer in train:
        votes[locate(grid)[x][1], r] += 1 if answer else -1
    right = [(votes[locate(g)[x][1], r] > 0) == a for g, (x, r, _), a in test]
    return 100 * np.mean(right)


@lab.wrong("shortcut")
def keeps_the_last_answer(train: Sequence, test: Sequence) -> float:
    last = {(locate(grid)[x], r): answer for grid, (x, r, _), answer in train}
    right = [last.get((locate(g)[x], r), False) == a for g, (x, r, _), a in test]
    return 100 * np.mean(right)


# %% right
@lab.right("shortcut")
def keeps_two_tallies(train: Sequence, test: Sequence) -> float:
    def group(e: SqoopExample) -> tuple:
        return "".join(e.grid).index(e.question[0]), e.question[1]

    tally = Counter((group(e), e.answer) for e in train)
    right = [(tally[group(e), True] > tally[group(e), False]) == e.answer for e in test]
    return 100 * np.mean(right)


# %%
baseline = working.shortcut(sqoop[1].train, sqoop[1].test)

# %%
lab.finding(
    "sqoop.shortcut",
    "X's cell and the relation alone answer over 65% of the questions.",
    baseline,
    unit="%",
    holds=baseline > 65,
    data="synthetic",
)

# %% [markdown]
# Hard negatives do not close every loophole. A score near this one is no evidence that
# a model compares two things, so we will draw it on every chart of scores.
#
# ## Two generic networks
#
# A batch holds the five `symbols` of each grid, their `places` measured from its
# centre, and the three words of the `question`.

# %%
WORDS = {word: i for i, word in enumerate([*alphabet, *data.SQOOP_RELATIONS])}


def encode(examples: Sequence[SqoopExample]) -> tuple[Tensor, ...]:
    symbols = []
    places = []
    questions = []
    for grid, question, _ in examples:
        found = locate(grid)
        symbols.append([WORDS[symbol] for symbol in found])
        places.append([(row - 2.0, column - 2.0) for row, column in found.values()])
        questions.append([WORDS[word] for word in question])
    answers = [float(example.answer) for example in examples]
    parts = (symbols, places, questions, answers)  # [b, 5], [b, 5, 2], [b, 3], [b]
    return tuple(torch.tensor(part, device=lab.device) for part in parts)


# %% [markdown]
# The usual way to answer a question about a picture is **CNN+LSTM**. An LSTM reads the
# question. A convolutional network (CNN) applies the same layers at every place in the
# picture, with the question as an extra input, and the largest value of each feature
# over the places goes to a classifier. Since a symbol fills exactly one cell, our
# convolutions are one cell wide, and skip the empty cells.
#
# An extra input to a linear layer can only *add* something to each feature. **FiLM**
# (feature-wise linear modulation; Perez and colleagues, 2018) lets the question
# *multiply* the features too, and so switch them on and off. From the question it
# computes two vectors, $\gamma$ and $\beta$, and changes the features $h_j$ of every
# object $j$ alike:
#
# $$\mathrm{film}(h_j) = (1 + \gamma) \odot h_j + \beta$$
#
# Here $\odot$ multiplies feature by feature. The 1 makes an untrained layer, with
# $\gamma$ near 0, harmless.
#
# ### Exercise 3: FiLM (5 minutes)


# %% exercise
def film(h: Tensor, gamma: Tensor, beta: Tensor) -> Tensor:
    """Features h [b, objects, d], changed by each question's gamma and beta [b, d]."""
    # BEGIN SOLUTION
    return (1 + gamma[:, None]) * h + beta[:, None]
    # END SOLUTION


# %% check
@lab.check("film")
def check_film(film: Callable) -> None:
    h = torch.tensor([[[1.0, 2], [3, 4]]])
    gamma = torch.tensor([[-1.0, 1]])
    beta = torch.tensor([[0.0, 10]])
    expected = torch.tensor([[[0.0, 14], [0, 18]]])
    mistakes = [
        (gamma * h + beta, "Multiply by 1 + gamma."),
        ((1 + gamma) * (h + beta), "Multiply first, and then add beta."),
    ]
    given = {"h": h, "gamma": gamma, "beta": beta}
    expect(film(h.clone(), gamma, beta), expected, given=given, mistakes=mistakes)

    advice = "Row i of gamma belongs to question i. Give it an axis for the objects."
    for objects in (3, 5):
        h = torch.randn(3, objects, 4, requires_grad=True)
        gamma = torch.randn(3, 4, requires_grad=True)
        beta = torch.randn(3, 4, requires_grad=True)
        expected = torch.stack([(1 + gamma[i]) * h[i] + beta[i] for i in range(3)])
        obtained = film(h.clone(), gamma.clone(), beta.clone())
        given = f"3 questions, {objects} objects, d = 4"
        expect(obtained, expected, given=given, hint=advice)
        expect_gradients(obtained, expected, h=h, gamma=gamma, beta=beta)


# %% hints [markdown]
# ### It works for one question but not for a batch
# Broadcasting lines axes up from the end, so `[b, d]` meets `[objects, d]`. You want
# `[b, 1, d]`.


# %% wrong
@lab.wrong("film")
def broadcasts_over_the_batch(h: Tensor, gamma: Tensor, beta: Tensor) -> Tensor:
    return (1 + gamma) * h + beta


@lab.wrong("film")
def forgets_the_one(h: Tensor, gamma: Tensor, beta: Tensor) -> Tensor:
    return gamma[:, None] * h + beta[:, None]


# %% right
@lab.right("film")
def moves_the_objects_first(h: Tensor, gamma: Tensor, beta: Tensor) -> Tensor:
    return torch.addcmul(beta, h.transpose(0, 1), gamma + 1).transpose(0, 1)


# %% [markdown]
# One class serves for both networks. They differ only in `mix`, which is your `film` or
# a plain addition.

# %%
viz.draw_dag(
    {
        ("symbols", "h1"): "embed,\nmix",
        ("question", "controls"): "LSTM",
        ("controls", "h1"): "γ1, β1",
        ("h1", "h2"): "layer,\nmix",
        ("places", "h2"): "add",
        ("controls", "h2"): "γ2, β2",
        ("h2", "answer"): "max over\nobjects",
        ("controls", "answer"): "summary",
    }
)


# %%
def add(h: Tensor, gamma: Tensor, beta: Tensor) -> Tensor:
    return h + beta[:, None]


class Generic(nn.Module):
    def __init__(self, mix: Callable, d: int = 48) -> None:
        super().__init__()
        self.mix = mix
        self.word = nn.Embedding(len(WORDS), d)
        self.lstm = nn.LSTM(d, d, batch_first=True)
        self.symbol = nn.Embedding(SYMBOLS, d)
        self.place = nn.Linear(2, d)
        self.layer = nn.Linear(d, d)
        self.control = nn.Linear(3 * d, 5 * d)
        self.classify = nn.Sequential(nn.Linear(2 * d, 64), nn.ReLU(), nn.Linear(64, 1))

    def forward(self, symbols: Tensor, places: Tensor, question: Tensor) -> Tensor:
        states, _ = self.lstm(self.word(question))  # [b, 3, d]
        controls = self.control(states.flatten(1))
        gamma1, beta1, gamma2, beta2, summary = controls.chunk(5, dim=1)  # [b, d] each
        h1 = self.mix(self.symbol(symbols), gamma1, beta1).relu()  # [b, 5, d]
        h2 = self.mix(self.layer(h1) + self.place(places), gamma2, beta2).relu()
        strongest = h2.max(dim=1).values  # [b, d]
        return self.classify(torch.cat([strongest, summary], dim=1))[:, 0]


# %% [markdown]
# ## From a question to a layout
#
# Now for their rival. A **layout** is a tree that says which modules to use, and whose
# output goes into whose input. Each node is labelled with the word whose module runs
# there, and its children supply that module's inputs. Andreas and colleagues got their
# layouts from a parser. Our questions are so simple that we can write two parsers in a
# few lines.
#
# - The **tree** follows the meaning. It is R(X, Y): deal with X, deal with Y
#   separately, and hand both results to the relation.
# - The **chain** follows the word order. It is Y(R(X)): each word's module works on the
#   result of the word before, and the last one gives the answer.
#
# ### Exercise 4: two parsers (10 minutes)
#
# `Tree(label, [child, ...])` makes a node, and `Tree(label)` a node with no inputs. The
# labels may be any strings. A chain should work for any number of words.


# %% exercise
def layout(words: Sequence[str], shape: str) -> Tree:
    """The layout of a question. Its shape is "tree" (for three words) or "chain"."""
    # BEGIN SOLUTION
    if shape == "tree":
        x, relation, y = words
        return Tree(relation, [Tree(x), Tree(y)])
    chain = Tree(words[0])
    for word in words[1:]:
        chain = Tree(word, [chain])
    return chain
    # END SOLUTION


# %% check
@lab.check("layout")
def check_layout(layout: Callable) -> None:
    leaf = "A module with no inputs is still a node: Tree(word), not the bare word."
    known = {
        "(above A B)": leaf,
        "(B (above A))": leaf,
        "(above (B) (A))": "X is the first input.",
        "(A (above (B)))": "The root runs last, so it is the last word.",
    }
    mistakes = [(Tree.from_string(text), advice) for text, advice in known.items()]
    for question, shape, expected in [
        ("A above B", "tree", "(above (A) (B))"),
        ("Y R X", "tree", "(R (Y) (X))"),
        ("A above B", "chain", "(B (above (A)))"),
        ("A", "chain", "(A)"),
        ("a b c d", "chain", "(d (c (b (a))))"),
    ]:
        words = tuple(question.split())
        given = {"words": words, "shape": shape}
        obtained = layout(words, shape)
        expect(obtained, Tree.from_string(expected), given=given, mistakes=mistakes)


# %% hints [markdown]
# ### I don't know how to build the chain
# Start with `Tree(words[0])`. For each later word, make a node whose only child is what
# you have so far.


# %% wrong
@lab.wrong("layout")
def puts_the_first_word_on_top(words: Sequence[str], shape: str) -> Tree:
    return working.layout(words[::-1] if shape == "chain" else words, shape)


@lab.wrong("layout")
def leaves_bare_words(words: Sequence[str], shape: str) -> Tree:
    if shape == "tree":
        return Tree(words[1], [words[0], words[2]])
    return working.layout(words, shape)


# %% right
@lab.right("layout")
def builds_the_chain_from_its_root(words: Sequence[str], shape: str) -> Tree:
    if shape == "tree":
        return Tree(words[1], (Tree(words[0], ()), Tree(words[2], ())))
    if len(words) == 1:
        return Tree(words[0])
    return Tree(words[-1], [builds_the_chain_from_its_root(words[:-1], shape)])


# %%
PAINT = {
    "A": viz.SKY,
    "B": viz.ORANGE,
    "C": viz.YELLOW,
    "above": viz.GREEN,
    "left_of": viz.PINK,
}
drawings = []
for shape in ("tree", "chain"):
    for text in ("A above B", "B left_of C"):
        wiring = working.layout(text.split(), shape)
        drawing = viz.draw_tree(wiring, colours=lambda node: PAINT[node.label])
        drawings.append(drawing.captioned(f"{shape}: {text}"))
viz.beside(*drawings)

# %% [markdown]
# Information flows upwards. These are four different networks, but a colour is one set
# of weights wherever it appears: the orange module that is trained as Y in the first
# question serves as X in the second. An unseen pair is just a new assembly of trained
# parts.
#
# ## A module
#
# We want to compare layouts and nothing else, so every module has the same form, and
# fits anywhere. It takes up to two input vectors, joined into $u$, with zeros for any
# that is missing.
#
# First it **looks**, with the attention of lab 1b, but without the division by
# $\sqrt{d}$. Its query is a vector $q_w$ that belongs to its word $w$, shifted by a
# learned matrix $A$ times its inputs. Each object $j$ has a learned key $k_j$ for its
# symbol, and its value is its place $p_j$. So the result $c$ is a point on the grid:
#
# $$\alpha_j = \mathrm{softmax}_j\big((q_w + A u) \cdot k_j\big)
# \qquad c = \sum_j \alpha_j p_j$$
#
# With weights $(0.8, 0.1, 0.1)$ on objects at $(-2, 0)$, $(0, 2)$ and $(1, -1)$, it is
# $(-1.5, 0.1)$: nearly the place of the first.
#
# ### Exercise 5: look (10 minutes)
#
# Write the equations for $\alpha$ and $c$, for a whole batch. The query that you are
# given has been shifted already.


# %% exercise
def look(query: Tensor, keys: Tensor, places: Tensor) -> tuple[Tensor, Tensor]:
    """The point c [b, 2], and the weights alpha [b, objects].

    The query is [b, d], the keys [b, objects, d] and the places [b, objects, 2].
    """
    # BEGIN SOLUTION
    scores = (query[:, None] * keys).sum(dim=2)  # [b, objects]
    alpha = scores.softmax(dim=1)
    c = (alpha[:, :, None] * places).sum(dim=1)
    return c, alpha
    # END SOLUTION


# %% check
@lab.check("look")
def check_look(look: Callable) -> None:
    query = torch.tensor([[8.0, 1, 1]]).log()
    keys = torch.eye(3)[None]
    places = torch.tensor([[[-2.0, 0], [0, 2], [1, -1]]])
    alpha = torch.tensor([[0.8, 0.1, 0.1]])
    c = torch.tensor([[-1.5, 0.1]])
    scaled = (query / 3**0.5).softmax(dim=1)
    mistakes = [
        ((alpha, c), "Return c first."),
        ((scaled @ places[0], scaled), "Do not divide by √d here."),
        ((places[:, 0], alpha), "Average the places. Picking one passes no gradient."),
    ]
    given = {"query": query, "keys": keys, "places": places}
    advice = "The softmax runs over the objects."
    obtained = look(query, keys, places)
    expect(obtained, (c, alpha), given=given, mistakes=mistakes, hint=advice)

    query = torch.randn(3, 4, requires_grad=True)
    keys = torch.randn(3, 5, 4, requires_grad=True)
    places = torch.randn(3, 5, 2)
    alpha = torch.stack([(keys[i] @ query[i]).softmax(dim=0) for i in range(3)])
    c = torch.stack([alpha[i] @ places[i] for i in range(3)])
    obtained = look(query, keys, places)
    advice = "Each query meets its own grid only."
    expect(obtained, (c, alpha), given="3 grids, 5 objects, d = 4", hint=advice)
    expect_gradients(obtained[0], c, query=query, keys=keys)


# %% hints [markdown]
# ### The shapes do not multiply
# `query[:, None]` is `[b, 1, d]`. Multiply it by the keys, and sum over the last axis.
# Then do much the same with `alpha[:, :, None]` and the places, but sum over the
# objects.


# %% wrong
@lab.wrong("look")
def picks_the_best(query: Tensor, keys: Tensor, places: Tensor) -> tuple:
    _, alpha = working.look(query, keys, places)
    return places[torch.arange(len(alpha)), alpha.argmax(dim=1)], alpha


@lab.wrong("look")
def scales_the_scores(query: Tensor, keys: Tensor, places: Tensor) -> tuple:
    return working.look(query / query.shape[1] ** 0.5, keys, places)


# %% right
@lab.right("look")
def uses_einsum(query: Tensor, keys: Tensor, places: Tensor) -> tuple:
    alpha = torch.einsum("bd,bjd->bj", query, keys).softmax(dim=1)
    return torch.einsum("bj,bjp->bp", alpha, places), alpha


# %% [markdown]
# As in a Transformer, a module looks with several **heads**. Each of our four has a
# quarter of the query and of the keys, and $c$ holds all four points. (You will see
# later what goes wrong with one head.) Then the module **computes**, with a small
# network whose features are multiplied by a second vector of the word's, its gate
# $g_w$:
#
# $$\text{output} = P c + W_2\, \mathrm{relu}\big(g_w \odot W_1 [P c; u]\big)$$
#
# The matrices are common to all modules, so a word owns only $q_w$ and $g_w$. Both
# start at random. Nothing tells the module for the word *A* that it has anything to do
# with the symbol A, or *above* what to compare.

# %%
viz.draw_dag(
    {
        ("word", "query"): "q",
        ("inputs u", "query"): "A",
        ("query", "found"): "look,\nthen P",
        ("grid", "found"): "keys,\nplaces",
        ("found", "hidden"): "W1",
        ("inputs u", "hidden"): "W1",
        ("word", "hidden"): "gate g",
        ("hidden", "output"): "W2",
        ("found", "output"): "add",
    }
)


# %%
class WordModule(nn.Module):
    def __init__(self, d: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.look = working.look
        self.A = nn.Linear(2 * d, d, bias=False)
        self.P = nn.Linear(2 * heads, d, bias=False)
        self.W1 = nn.Linear(3 * d, d)
        self.W2 = nn.Linear(d, d)

    def forward(
        self, word: Tensor, inputs: list[Tensor], keys: Tensor, places: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The output [b, d] and alpha [b, heads, 5]. In `look`, a head is a row."""
        b = len(word)
        q, g = word.chunk(2, dim=1)  # [b, d] each
        missing = [torch.zeros_like(q)] * (2 - len(inputs))
        u = torch.cat(inputs + missing, dim=1)  # [b, 2d]
        query = (q + self.A(u)).reshape(b * self.heads, -1)
        c, alpha = self.look(query, keys, places)
        found = self.P(c.reshape(b, -1))  # [b, d]
        hidden = (g * self.W1(torch.cat([found, u], dim=1))).relu()
        return found + self.W2(hidden), alpha.reshape(b, self.heads, -1)


# %% [markdown]
# ## From a layout to a network
#
# Running a layout is what an interpreter does with a program: evaluate the arguments,
# then apply the function. PyTorch records whatever calls were made, so the gradient
# finds its own way back through them.
#
# ### Exercise 6: the interpreter (10 minutes)
#
# `apply(label, inputs)` runs one module on the list of its children's outputs, which is
# empty at a leaf. Call it exactly once for each node.


# %% exercise
def execute(node: Tree, apply: Callable[[str, list], object]) -> object:
    """The output of the module at the root of a layout."""
    # BEGIN SOLUTION
    inputs = [execute(child, apply) for child in node.children]
    return apply(node.label, inputs)
    # END SOLUTION


# %% check
@lab.check("execute")
def check_execute(execute: Callable) -> None:
    calls = []

    def spell(label: str, inputs: list) -> str:
        """A module that writes down what it was given."""
        calls.append(label)
        return f"{label}({', '.join(map(str, inputs))})"

    twice = "A label may occur twice, with different inputs."
    for text, expected, advice in [
        ("(A)", "A()", "A leaf is a module too: apply it to an empty list."),
        ("(above (A) (B))", "above(A(), B())", "Pass the children's outputs in order."),
        ("(B (above (A)))", "B(above(A()))", "A child may have children of its own."),
        ("(f (g (A) (B)) (g (C)))", "f(g(A(), B()), g(C()))", twice),
    ]:
        calls.clear()
        obtained = execute(Tree.from_string(text), spell)
        expect(obtained, expected, given=text, hint=advice)
        advice = "This is the number of calls of `apply`. Run each module once."
        expect(len(calls), text.count("("), given=text, hint=advice)


# %% hints [markdown]
# ### I don't know where to start
# Each of `node.children` is itself a layout, and you are writing the function that runs
# layouts.


# %% wrong
@lab.wrong("execute")
def goes_down_one_level(node: Tree, apply: Callable) -> object:
    return apply(node.label, [apply(child.label, []) for child in node.children])


@lab.wrong("execute")
def reverses_the_inputs(node: Tree, apply: Callable) -> object:
    return working.execute(node, lambda label, inputs: apply(label, inputs[::-1]))


# %% right
@lab.right("execute")
def keeps_a_table(node: Tree, apply: Callable) -> object:
    done = {}
    for address, part in node.walk(bottom_up=True):
        inputs = [done[(*address, i)] for i in range(len(part.children))]
        done[address] = apply(part.label, inputs)
    return done[()]


# %% [markdown]
# A different network for each question sounds like the end of batching. But all our
# questions have layouts of the same shape. So we lay out the template *X R Y* once, and
# at each node look up a whole batch of words.


# %%
class ModuleNetwork(nn.Module):
    def __init__(self, shape: str, heads: int = 4, d: int = 32) -> None:
        super().__init__()
        self.layout = working.layout(("X", "R", "Y"), shape)
        self.execute = working.execute
        self.word = nn.Embedding(len(WORDS), 2 * d)  # q and g
        self.key = nn.Embedding(SYMBOLS, d)
        self.module = WordModule(d, heads)
        self.classify = nn.Linear(d, 1)
        nn.init.normal_(self.key.weight, std=0.1)  # attention starts out spread

    def embed(self, question: Tensor) -> dict[str, Tensor]:
        x, relation, y = self.word(question).unbind(dim=1)  # [b, 2d] each
        return {"X": x, "R": relation, "Y": y}

    def run(self, symbols: Tensor, places: Tensor, question: Tensor) -> tuple:
        """The logits [b], and the attention of the modules X, R and Y."""
        words = self.embed(question)
        keys = self.key(symbols).unflatten(2, (self.module.heads, -1))
        keys = keys.transpose(1, 2).flatten(0, 1)  # [b * heads, 5, d / heads]
        places = places.repeat_interleave(self.module.heads, dim=0)
        attention = {}

        def apply(slot: str, inputs: list[Tensor]) -> Tensor:
            output, attention[slot] = self.module(words[slot], inputs, keys, places)
            return output

        root = self.execute(self.layout, apply)
        return self.classify(root)[:, 0], attention

    def forward(self, symbols: Tensor, places: Tensor, question: Tensor) -> Tensor:
        logits, _ = self.run(symbols, places, question)
        return logits


# %% [markdown]
# ## The race
#
# All four models learn from yes and no alone, on the same batches, for the same number
# of steps. One run can be lucky, so each model is trained several times from different
# random weights. Every run is counted, whether or not it went well.


# %%
def loss(
    model: nn.Module, symbols: Tensor, places: Tensor, question: Tensor, answer: Tensor
) -> Tensor:
    logits = model(symbols, places, question)
    return F.binary_cross_entropy_with_logits(logits, answer)


@torch.no_grad()
def accuracy(model: nn.Module, batch: Sequence[Tensor]) -> float:
    symbols, places, question, answer = batch
    said = model(symbols, places, question) > 0
    return 100 * (said == answer).float().mean().item()


# %%
def race(builders: dict[str, Callable], k: int, runs: int, steps: int) -> pd.DataFrame:
    """Train each model with k partners. The table has a row for every run."""
    train = sqoop[k].train
    batches = [encode(train[start : start + 128]) for start in range(0, TRAIN, 128)]
    lr = lab.pick(smoke=1e-2, laptop=1e-2, full=3e-3)
    settings = {"steps": steps, "lr": lr, "weight_decay": 0.1}
    plans = []
    rows = []
    for name, build in builders.items():
        for run in range(runs):
            title = f"{name}, k = {k}, run {run}"
            seed = lab.seed * runs + run
            plans.append(lab.plan(title, build, batches, loss, seed=seed, **settings))
            rows.append({"model": name, "k": k, "run": run})
    networks = lab.train_all(plans)

    table = pd.DataFrame(rows)
    table["network"] = [networks[plan.name] for plan in plans]
    table["seen"] = table.network.apply(accuracy, batch=encode(sqoop[k].dev))
    table["unseen"] = table.network.apply(accuracy, batch=encode(sqoop[k].test))
    return table


# %% [markdown]
# Bahdanau and colleagues drew two conclusions from their race. We test both where the
# task is hardest, with one partner.

# %%
lab.claim(
    "sqoop.modules_generalize",
    paper="Bahdanau and others (2019)",
    claim="A tree of modules answers questions about unseen pairs of objects better "
    "than generic networks do.",
    measure="with one partner, the tree's mean accuracy on unseen pairs less that of "
    "the better generic network, in points",
    differences="Our networks are small, and are given symbols and places, not pixels. "
    "We have 12 symbols (36 at the full profile, as in the paper), and two of their "
    "four generic networks. Our modules attend, with four heads, where theirs pass "
    "whole feature maps. The number of heads was chosen on seen pairs.",
)
lab.claim(
    "sqoop.layout_matters",
    paper="Bahdanau and others (2019)",
    claim="The layout matters: the same modules generalize better in a tree than in a "
    "chain.",
    measure="with one partner, the tree's mean accuracy on unseen pairs less the "
    "chain's, in points",
    differences="Our networks are small, and are given symbols and places, not pixels. "
    "Our modules attend, where theirs pass whole feature maps. We try one order of the "
    "chain, that of the words.",
)

# %% [markdown]
# The tree and the chain have exactly the same parameters, and both can express the
# right solution. **Predict:** where will each of the four models land on unseen pairs:
# near 100%, near the shortcut, or below it?

# %%
MODELS = {
    "CNN+LSTM": partial(Generic, add),
    "FiLM": partial(Generic, working.film),
    "chain": partial(ModuleNetwork, "chain"),
    "tree": partial(ModuleNetwork, "tree"),
}
RUNS = lab.pick(smoke=1, laptop=5, full=5)
STEPS = lab.pick(smoke=3, laptop=1000, full=6000)
results = race(MODELS, k=1, runs=RUNS, steps=STEPS)


# %%
def label_scores(ax: plt.Axes) -> None:
    ax.axhline(baseline, color=viz.GREY, linestyle="--", linewidth=1.2, zorder=0.9)
    ax.annotate(
        " shortcut", (1, baseline), xycoords=("axes fraction", "data"), va="center"
    )
    ax.set_ylabel("right answers (%)")


def plot_runs(table: pd.DataFrame) -> None:
    """Two marks for each run, one above the other."""
    names = list(table.model.unique())
    across = table.model.map(names.index) + 0.1 * (table.run - table.run.mean())
    _, ax = plt.subplots(figsize=(7.6, 3.4))
    ax.vlines(across, table.unseen, table.seen, color="lightgrey", linewidth=1)
    ax.plot(across, table.seen, "s", markersize=5, label="seen pairs")
    ax.plot(across, table.unseen, "o", markersize=6, label="unseen pairs")
    ax.set_xticks(range(len(names)), names)
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2)
    label_scores(ax)
    plt.show()


plot_runs(results)

# %%
unseen = results.pivot(index="run", columns="model", values="unseen")
better_generic = unseen[["CNN+LSTM", "FiLM"]].mean().idxmax()
over_generic = effects.unpaired(unseen["tree"], unseen[better_generic], over="runs")
over_chain = effects.unpaired(unseen["tree"], unseen["chain"], over="runs")
medians = results.groupby("model")[["seen", "unseen"]].median()

# %%
lab.replication("sqoop.modules_generalize", over_generic, data="synthetic")
lab.replication("sqoop.layout_matters", over_chain, data="synthetic")
lab.finding(
    "sqoop.learned",
    "Each model's median run scores 95% or more on seen pairs. The lowest is shown.",
    medians.seen.min(),
    unit="%",
    holds=medians.seen.min() >= 95,
    data="synthetic",
)
lab.finding(
    "sqoop.tree",
    "With one partner, the tree's median run scores 85% or more on unseen pairs.",
    medians.unseen["tree"],
    unit="%",
    holds=medians.unseen["tree"] >= 85,
    data="synthetic",
)

# %% [markdown]
# Each grey line is one run, and its length is what that network loses on new pairs. (A
# lone dot at 50% hides its square: that run learned nothing, and counts all the same.)
# The squares can hardly tell the models apart, so a test drawn like the training set
# would call the task solved. Nothing forced the generic networks to treat a question as
# three words. Twelve pairs can be learned as twelve names, each of which means "compare
# these two symbols", and a new pair is then a name that they have never heard. And
# being made of modules is no cure in itself, as the chain shows.
#
# The verdicts rest on a few runs, so one stray run widens an interval a great deal. If
# a verdict is inconclusive, look for such a run in the figure.
#
# ## Where the modules look
#
# Type any question about this grid, and see where each head of the tree's two leaves
# looks. The network is run 0, and we begin with an unseen pair.

# %%
first_runs = results[results.run == 0].set_index("model").network
scene = sqoop[1].test[0]
true_answer = working.holds


def read_question(text: str) -> tuple[str, ...]:
    present = sorted(locate(scene.grid))
    words = text.split()
    if len(words) == 3:
        x = words[0].upper()
        relation = words[1].lower()
        y = words[2].upper()
        if x in present and y in present and relation in data.SQOOP_RELATIONS:
            return x, relation, y
    relations = ", ".join(data.SQOOP_RELATIONS)
    raise ValueError(f"Type two of {', '.join(present)}, around one of {relations}.")


# %%
@torch.no_grad()
def respond(text: str) -> plt.Figure:
    question = read_question(text)
    symbols, places, words, _ = encode([scene._replace(question=question)])
    logits, attention = first_runs["tree"].run(symbols, places, words)
    figure, axes = plt.subplots(2, 4, figsize=(8.2, 4.6))
    for row, slot, word in zip(axes, "XY", question[::2]):
        for head, ax in enumerate(row):
            draw_grid(ax, scene.grid, attention[slot][0, head].tolist())
            ax.set_title(f"module {word}, head {head}")
    said = "yes" if logits.item() > 0 else "no"
    truth = "yes" if true_answer(scene.grid, question) else "no"
    figure.suptitle(
        f"{' '.join(question)}? The tree says {said}; the truth is {truth}."
    )
    return figure


viz.Prompt(respond, " ".join(scene.question))

# %% [markdown]
# Darker cells have more attention. Look in each row for a head that has found the
# module's own symbol, although it was only ever told yes or no. One such head is
# enough. The others may look anywhere.
#
# One grid may mislead, so let us average over all the grids and runs. For each symbol,
# we take the most attention that any head of a module pays to it.


# %%
@torch.no_grad()
def gaze(network: ModuleNetwork, batch: Sequence[Tensor]) -> pd.DataFrame:
    """For each module, the mean attention on X, on Y and on each other symbol (%)."""
    symbols, places, question, _ = batch
    _, attention = network.run(symbols, places, question)
    is_x = symbols == question[:, :1]  # [b, 5]
    is_y = symbols == question[:, 2:]
    targets = {"on X": is_x, "on Y": is_y, "on another symbol": ~(is_x | is_y)}
    shares = pd.DataFrame(0.0, index=list("XRY"), columns=list(targets))
    for slot, alpha in attention.items():
        most = alpha.amax(dim=1)  # [b, 5]
        for name, is_target in targets.items():
            shares.loc[slot, name] = 100 * most[is_target].mean().item()
    return shares


# %%
splits = {"seen": encode(sqoop[1].dev), "unseen": encode(sqoop[1].test)}
colours = {"on X": viz.GREEN, "on Y": viz.PINK, "on another symbol": viz.GREY}
figure, axes = plt.subplots(2, 2, figsize=(8.6, 4.8), sharey=True)
for name, row in zip(["tree", "chain"], axes):
    networks = results[results.model == name].network
    for (pairs, batch), ax in zip(splits.items(), row):
        shares = sum(gaze(network, batch) for network in networks) / RUNS
        viz.grouped_bars(shares.to_dict(), "attention (%)", colours=colours, ax=ax)
        ax.set(xlabel=f"module of the {name}, on {pairs} pairs", ylim=(0, 115))
        ax.get_legend().set_visible(ax is axes[0, 0])
plt.show()

# %% [markdown]
# The grey bars show what a symbol gets for merely being there. In the tree, each leaf
# attends to its own symbol, on seen and unseen pairs alike. The relation's module has
# no need to look, since its inputs hold both places.
#
# Now find the chain's first module on seen pairs. It attends to Y as well as to X,
# although it has not been told the word Y. It can, because in training X gives Y away.
# On unseen pairs that bar drops, and the later modules are handed the place of the
# wrong symbol.
#
# ## More partners
#
# If the trouble is that X gives Y away, more partners should cure it. The number of
# training examples stays the same, and only their variety grows. To save time, we take
# two of the models, and fewer runs.

# %%
rivals = {name: MODELS[name] for name in ("FiLM", "chain")}
FEWER_RUNS = lab.pick(smoke=1, laptop=2, full=3)
tables = [results[results.model.isin(rivals)]]
for k in PARTNERS[1:]:
    tables.append(race(rivals, k, FEWER_RUNS, STEPS))
variety = pd.concat(tables)
means = variety.groupby(["model", "k"])[["seen", "unseen"]].mean()

# %%
figure, axes = plt.subplots(1, 2, figsize=(8.6, 3.2), sharey=True)
for ax, (name, runs) in zip(axes, variety.groupby("model")):
    for pairs, marker, colour in zip(["seen", "unseen"], "so", viz.PALETTE):
        ax.plot(runs.k, runs[pairs], marker, color=colour, alpha=0.6)
        ax.plot(means.loc[name][pairs], color=colour, label=f"{pairs} pairs")
    ax.set(title=name, xlabel="partners of each symbol, k", xticks=PARTNERS)
    label_scores(ax)
axes[0].legend(loc="lower right")
plt.show()

# %%
by_partners = means.unseen.unstack()  # a row for each model, a column for each k
gains = by_partners[PARTNERS[-1]] - by_partners[1]

# %%
lab.finding(
    "sqoop.partners",
    f"With {PARTNERS[-1]} partners in place of one, FiLM and the chain each gain 10 "
    "points or more on unseen pairs. The smaller gain is shown.",
    gains.min(),
    unit="points",
    holds=gains.min() >= 10,
    data="synthetic",
)

# %% [markdown]
# Each mark is a run, and the lines join the means. The gap between seen and unseen
# pairs narrows as $k$ grows. More pairs also take longer to learn, and a low square is
# a run that has not finished. So these models can generalize, once the data give them a
# reason. The tree differs in its **inductive bias**: what it settles on when the data
# leave a choice. The others need more variety in the data to make up for it.
#
# ## Which part does the work?
#
# Besides its shape, our tree has two properties that the generic networks lack.
#
# - **Privacy**: a module is told its own word and no other, so the leaf for Y cannot
#   lean on X.
# - **Sharing**: a word has one module, whether it comes first or last in the question.
#
# An **ablation** removes one part of a design to see what is lost. Both of these can be
# removed in `embed`, with the wiring left alone. To end sharing, give the third word a
# table of its own. To end privacy, add to each leaf a vector for the other leaf's word.
# We will also try a tree with a single head.


# %%
class Ablated(ModuleNetwork):
    def __init__(self, private: bool = True, shared: bool = True) -> None:
        super().__init__("tree")
        self.private = private
        self.shared = shared
        size = self.word.embedding_dim
        self.word = nn.Embedding(2 * len(WORDS), size)  # the second half is for Y
        self.other = nn.Embedding(2 * len(WORDS), size)

    def embed(self, question: Tensor) -> dict[str, Tensor]:
        x, relation, y = question.unbind(dim=1)
        if not self.shared:
            y = y + len(WORDS)
        words = {"X": self.word(x), "R": self.word(relation), "Y": self.word(y)}
        if not self.private:  # dividing by √2 keeps the vectors' length
            words["X"] = (words["X"] + self.other(y)) / 2**0.5
            words["Y"] = (words["Y"] + self.other(x)) / 2**0.5
        return words


# %% [markdown]
# **Predict:** which loss will hurt most? Trees learn quickly, so these runs are
# shorter, and the whole tree runs again beside them.

# %%
DESIGNS = {
    "whole tree": MODELS["tree"],
    "no privacy": partial(Ablated, private=False),
    "no sharing": partial(Ablated, shared=False),
    "neither": partial(Ablated, private=False, shared=False),
    "one head": partial(ModuleNetwork, "tree", heads=1),
}
ablations = race(DESIGNS, k=1, runs=RUNS, steps=STEPS // 3)

# %%
plot_runs(ablations)

# %% [markdown]
# The first four designs are all trees, and all can master the seen pairs. Without
# privacy the tree loses a little. Without sharing it falls to about the shortcut. So
# the shape alone is not enough: it matters that *A* is the same module in both places.
#
# To see why, think of a wrong solution. The leaf for X looks for X's partner, the leaf
# for Y looks for the symbol whose partner Y is, and the relation is read backwards.
# Without sharing, this fits the training set perfectly. With sharing, one query would
# have to find two different symbols, which is awkward whenever both are on the grid.
#
# A single head can start down that road all the same, and then it has no other to fall
# back on. Its runs tend to be either all but perfect or below the shortcut, and the bad
# ones often stick short of 100% on seen pairs. That is why we chose four heads. Had we
# shown you only the best of the one-headed runs, you would think that design flawless.
#
# ## What we found

# %%
lab.findings()

# %% [markdown]
# Remember who supplied the structure. You wrote the layout, knowing what the questions
# mean. When Bahdanau and colleagues let the network learn its layout, or which word
# goes to which module, it often chose ones that generalized badly. Lab 7b turns to
# systems that search for the program themselves.
#
# ## To discuss
#
# 1. With one partner, "compare X with its partner, and ignore the third word" agrees
#    with every training example. Is a network that learns this rule wrong? What do you
#    know about questions that it does not?
# 2. Our leaves can look for *A* without knowing the rest of the question. Could they
#    look for *the tall one* in *is the tall one left of the other child?* What would
#    privacy cost in real language?
#
# ## Reading
#
# - Bahdanau, Murty, Noukhovitch, Nguyen, de Vries and Courville (2019),
#   ["Systematic generalization: what is required and can it be learned?"](https://arxiv.org/abs/1811.12889):
#   SQOOP, and the race.
# - Andreas, Rohrbach, Darrell and Klein (2016),
#   ["Neural module networks"](https://arxiv.org/abs/1511.02799): modules and layouts,
#   for questions about photographs.
# - Perez, Strub, de Vries, Dumoulin and Courville (2018),
#   ["FiLM: visual reasoning with a general conditioning layer"](https://arxiv.org/abs/1709.07871).
