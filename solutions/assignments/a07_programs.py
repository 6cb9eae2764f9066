# %% [markdown]
# # Assignment 7: programs, assembled and found
#
# This week a sentence became a program whose steps are networks, and a few examples became a program that
# edits strings. Here you take each idea a step further. Your module network will answer *how many A are above
# a B that is not next to a C?*, although it was taught only much shorter questions. Your synthesizer will
# search a language of which it knows nothing but how to run it. And when your examples leave it in doubt, it
# will work out what to ask you.
#
# Allow about three hours. The six exercises are independent, so do them in any order; the experiments and
# the two questions then use your answers. Each has a visible test under it; passing that is necessary, but
# the hidden tests hold you to every sentence of the description.

# %% setup
from nslab.lab import Assignment

lab = Assignment.from_command_line()

# %%
import itertools
import math
import random
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import matplotlib.pyplot as plt
import torch
from torch import Tensor, nn

from nslab import training, viz
from nslab.lab import expect, expect_gradients, require
from nslab.structures import Tree

RELATIONS = ("above", "left_of", "next_to")

# %% [markdown]
# ## Modules that pass sets
#
# In the lab, each symbol was on the grid once, and a module could point to *the* B. Now a symbol may be in
# many cells, so a module must pass on a *set* of cells. We make it soft, so that it has a gradient: an
# **attention map** gives each cell its own probability of being in the set. These need not sum to 1. Cells are
# (row, column), with row 0 at the top.
#
# | Module | Takes | Gives |
# |---|---|---|
# | A symbol, such as `B` | Nothing | 1 in the cells that hold it, and 0 elsewhere |
# | `and` | Several maps | Their product, cell by cell |
# | `not` | A map $a$ | $1 - a$ |
# | A relation, such as `above` | A map | The cells that are above *some* cell of the set: exercise 1 |
# | `count` | A map | The probability of each size of the set: exercise 2 |
#
# A relation is a learned table, its **kernel**. $K(\Delta r, \Delta c)$ is the probability that the relation
# holds of a cell that is $\Delta r$ rows below the other, and $\Delta c$ columns to its right. So `above`
# should learn 1 wherever $\Delta r < 0$. A cell $(r, c)$ is in the result unless every cell $(r', c')$,
# itself included, fails to put it there. This is called a **noisy or**:
#
# $$\mathrm{relate}(a)_{r,c} = 1 - \prod_{r',\,c'} \big(1 - a_{r',c'}\ K(r - r',\ c - c')\big).$$
#
# Take a grid of one row, with $a = (0,\ 0.5,\ 1)$, and let $K$ be 0.8 if $\Delta c < 0$ and otherwise 0. The
# first cell gets $1 - (1 - 0.4)(1 - 0.8) = 0.88$, the second 0.8, and the third 0.
#
# ### Exercise 1: a module that moves attention (20 minutes, 5 points)
#
# The grids have $H$ rows and $W$ columns. The kernel is `[2H - 1, 2W - 1]`, with $K(0, 0)$ in its middle:
# $K(\Delta r, \Delta c)$ is `kernel[Δr + H - 1, Δc + W - 1]`. Both tensors are `float32`, with entries from 0
# to 1 inclusive, and must be left unchanged. Gradients must reach both, and be right as long as the kernel's
# entries are below 1, even where the attention is 0 or 1. Beware of `clamp`: an entry that it changes gets no
# gradient. One loop over the cells is fast enough.


# %% exercise
def relate(attention: Tensor, kernel: Tensor) -> Tensor:
    """From maps [b, H, W] to maps [b, H, W]."""
    # BEGIN SOLUTION
    places = [torch.arange(n, device=kernel.device) for n in attention.shape[1:]]
    down, right = (place[:, None] - place + len(place) - 1 for place in places)
    links = kernel[down[:, None, :, None], right[None, :, None, :]]  # [r, c, r', c']
    return 1 - (1 - attention[:, None, None] * links).flatten(3).prod(-1)
    # END SOLUTION


# %% check
@lab.check("relate")
def check_relate(relate: Callable) -> None:
    attention, kernel = torch.tensor([[[0, 0.5, 1]]]), torch.tensor([[0.8, 0.8, 0, 0, 0]])
    for turn in (torch.clone, lambda tensor: tensor.mT.contiguous()):  # one row, and then one column
        expect(
            relate(turn(attention), turn(kernel)),
            turn(torch.tensor([[[0.88, 0.8, 0]]])),
            given={"attention": turn(attention), "kernel": turn(kernel)},
            mistakes=[
                (turn(torch.tensor([[[0, 0, 0.4]]])), "The offset is the result's cell minus the input's."),
                (turn(torch.tensor([[[1.2, 0.8, 0]]])), "Multiply the chances of failure; do not add."),
            ],
        )


# %% hidden
def _noisy_or(attention: Tensor, kernel: Tensor) -> Tensor:
    _, height, width = attention.shape
    missed = torch.ones_like(attention)
    for r, c in itertools.product(range(height), range(width)):
        window = kernel[height - 1 - r : 2 * height - 1 - r, width - 1 - c : 2 * width - 1 - c]
        missed = missed * (1 - attention[:, r, c, None, None] * window)
    return 1 - missed


def _try_relating(relate: Callable, attention: Tensor, kernel: Tensor, hint: str) -> tuple[Tensor, Tensor]:
    given = {"attention": attention.detach().clone(), "kernel": kernel.detach().clone()}
    expected, obtained = _noisy_or(attention, kernel), relate(attention, kernel)
    expect(obtained, expected, given=given, hint=hint, tolerance=1e-4)
    expect([attention, kernel], list(given.values()), hint="One of the inputs was changed.")
    return obtained, expected


@lab.hidden("relate", points=1)
def relate_afresh(relate: Callable, rng: random.Random) -> None:
    """The visible cases, and new ones as simple."""
    check_relate(relate)
    kernel = rng.uniform(0.1, 0.7) * torch.tensor([[1.0, 1, 0, 0, 0]])
    _try_relating(relate, torch.rand(1, 1, 3), kernel, "The grid is one row.")


@lab.hidden("relate", points=2)
def soft_maps(relate: Callable, rng: random.Random) -> None:
    """Batches of soft maps, on grids that need not be square."""
    hint = "Take the product over every input cell, the cell itself included. Keep H and W apart."
    for height, width in [(1, 1), (2, 2), (2, 3), (4, 2), (3, 3), (rng.randint(3, 5), 6)]:
        attention, kernel = (
            torch.rand(rng.randint(2, 3), height, width),
            torch.rand(2 * height - 1, 2 * width - 1),
        )
        _try_relating(relate, attention**2, kernel**2, hint)


@lab.hidden("relate", points=1)
def crisp_maps(relate: Callable, rng: random.Random) -> None:
    """Maps and kernels of zeros and ones, and an empty set."""
    for _ in range(6):
        attention, kernel = (torch.rand(3, 3, 4) < 0.25).float(), (torch.rand(5, 7) < 0.3).float()
        attention[rng.randrange(3)] = 0
        _try_relating(relate, attention, kernel, "With zeros and ones, a noisy or is an ordinary or.")


@lab.hidden("relate", points=1)
def learnable_kernel(relate: Callable, rng: random.Random) -> None:
    """Gradients, also where the attention is 0 or 1."""
    attention, kernel = torch.rand(2, 2, 3), (0.05 + 0.8 * torch.rand(3, 5)).requires_grad_()
    attention[0, 0, rng.randrange(3)], attention[1, 1, rng.randrange(3)] = 0, 1
    hint = "The result must be right before its gradient can be."
    results = _try_relating(relate, attention.requires_grad_(), kernel, hint)
    expect_gradients(*results, attention=attention, kernel=kernel)


# %% hints [markdown]
# ### I am lost in the indices
# Fix one input cell $(r', c')$. As $(r, c)$ runs over the grid, the entries of the kernel that you need form
# one `[H, W]` slice. Where does it start when $(r', c')$ is $(0, 0)$? And when it is the last cell?


# %% wrong
@lab.wrong("relate")
def reverses_the_relation(attention: Tensor, kernel: Tensor) -> Tensor:
    return relate(attention, kernel.flip(0, 1))


@lab.wrong("relate")
def skips_the_cell_itself(attention: Tensor, kernel: Tensor) -> Tensor:
    kernel = kernel.clone()
    kernel[attention.shape[1] - 1, attention.shape[2] - 1] = 0
    return relate(attention, kernel)


@lab.wrong("relate")
def adds_and_clips(attention: Tensor, kernel: Tensor) -> Tensor:
    sums = nn.functional.conv2d(attention[:, None], kernel.flip(0, 1)[None, None], padding="same")
    return sums[:, 0].clamp(max=1)


@lab.wrong("relate")
def freezes_the_kernel(attention: Tensor, kernel: Tensor) -> Tensor:
    return relate(attention, kernel.detach())


# %% right
@lab.right("relate")
def sums_logarithms_over_patches(attention: Tensor, kernel: Tensor) -> Tensor:
    patches = nn.functional.unfold(attention[:, None], kernel.shape, padding=[n // 2 for n in kernel.shape])
    logs = (1 - patches * kernel.flip(0, 1).reshape(-1, 1)).clamp(min=1e-7).log()
    return 1 - logs.sum(1).exp().view_as(attention)


# %% [markdown]
# How many cells are in a soft set? Summing the map gives only the mean, and cannot tell one sure cell from
# two doubtful ones. We want the probability $P(n)$ of each count $n$, if every cell is in or out
# independently. Start with no cells, so that $P(0) = 1$, and bring in one cell at a time. If its attention
# is $a$, then
#
# $$P_{\text{new}}(n) = (1 - a)\,P(n) + a\,P(n - 1), \qquad \text{where } P(-1) = 0.$$
#
# For the map $(0.5,\ 0.2)$, $P$ goes from $(1)$ to $(0.5,\ 0.5)$ to $(0.4,\ 0.5,\ 0.1)$.
#
# ### Exercise 2: a module that counts (15 minutes, 5 points)
#
# The answers are 0, 1, and so on up to `most`, which stands for "`most` *or more*". So each row of the result
# sums to 1. `most` is at least 1, and may exceed the number of cells. The maps are `float32`, have up to 100
# cells, and must be left unchanged. Values and gradients must be right even where the attention is exactly 0
# or 1, so do not `clamp` it.


# %% exercise
def count(attention: Tensor, most: int) -> Tensor:
    """From maps [b, H, W] to the probabilities of the answers, [b, most + 1]."""
    # BEGIN SOLUTION
    exactly = attention.new_zeros(len(attention), most)
    exactly[:, 0] = 1
    more = attention.new_zeros(len(attention), 1)
    for a in attention.flatten(1).split(1, dim=1):
        more = more + a * exactly[:, -1:]
        exactly = (1 - a) * exactly + a * nn.functional.pad(exactly[:, :-1], (1, 0))
    return torch.cat([exactly, more], 1)
    # END SOLUTION


# %% check
@lab.check("count")
def check_count(count: Callable) -> None:
    for most, expected in [(2, [0.4, 0.5, 0.1]), (1, [0.4, 0.6]), (3, [0.4, 0.5, 0.1, 0])]:
        given = {"attention": torch.tensor([[[0.5, 0.2]]]), "most": most}
        hint = "The last answer means `most` or more."
        expect(count(*given.values()), torch.tensor([expected]), given=given, hint=hint)


# %% hidden
def _over_subsets(attention: Tensor, most: int) -> Tensor:
    cells = attention.flatten(1)[:, None]
    subsets = torch.tensor(list(itertools.product([False, True], repeat=cells.shape[-1])))
    answers = nn.functional.one_hot(subsets.sum(1).clamp(max=most), most + 1)
    return torch.where(subsets, cells, 1 - cells).prod(-1) @ answers.float()


@lab.hidden("count", points=1)
def count_afresh(count: Callable, rng: random.Random) -> None:
    """The visible cases, and new ones as simple."""
    check_count(count)
    attention = torch.rand(1, 1, 2)
    given = {"attention": attention, "most": 2}
    expect(count(attention.clone(), 2), _over_subsets(attention, 2), given=given, tolerance=1e-4)


@lab.hidden("count", points=2)
def against_every_subset(count: Callable, rng: random.Random) -> None:
    """Batches of small maps, with `most` below and above the number of cells."""
    hint = "Each step must read the old P throughout. What has reached `most` stays there."
    for shape, most in [((1, 1), 1), ((1, 2), 4), ((2, 2), 4), ((2, 3), 1), ((3, 2), rng.randint(2, 4))]:
        attention = torch.rand(3, *shape)
        given = {"attention": attention.clone(), "most": most}
        expected = _over_subsets(attention, most)
        expect(count(attention, most), expected, given=given, hint=hint, tolerance=1e-4)
        expect(attention, given["attention"], hint="The tensor `attention` was changed.")


@lab.hidden("count", points=1)
def large_maps(count: Callable, rng: random.Random) -> None:
    """A hundred cells, of which some are sure and the rest equally doubtful."""
    sure, a = rng.randint(1, 3), rng.uniform(0.02, 0.05)
    attention = torch.full((100,), a)
    attention[rng.sample(range(100), sure)] = 1
    exactly = [0.0] * sure + [math.comb(100 - sure, n) * a**n * (1 - a) ** (100 - sure - n) for n in range(5)]
    expect(
        count(attention.view(1, 10, 10), sure + 5),
        torch.tensor([[*exactly, 1 - sum(exactly)]]),
        given={"cells with attention 1": sure, "the others' attention": a, "most": sure + 5},
        hint="Bring in one cell at a time, and never divide by 1 - a.",
        tolerance=1e-4,
    )


@lab.hidden("count", points=1)
def learnable_from_counts(count: Callable, rng: random.Random) -> None:
    """Gradients, also where the attention is 0 or 1."""
    attention = torch.rand(3, 2, 3)
    attention[0, 0, rng.randrange(3)], attention[1, 1, rng.randrange(3)] = 0, 1
    obtained, expected = count(attention.requires_grad_(), 3), _over_subsets(attention, 3)
    hint = "The result must be right before its gradient can be."
    expect(obtained, expected, given={"attention": attention, "most": 3}, hint=hint, tolerance=1e-4)
    expect_gradients(obtained, expected, attention=attention)


# %% hints [markdown]
# ### PyTorch complains of an in-place operation
# Make a new tensor at each step. $P(n - 1)$, for every $n$ at once, is $P$ with a column of zeros in front.


# %% wrong
@lab.wrong("count")
def drops_the_larger_counts(attention: Tensor, most: int) -> Tensor:
    return count(attention, most + 1)[:, :-1]


@lab.wrong("count")
def rounds_the_sum(attention: Tensor, most: int) -> Tensor:
    return nn.functional.one_hot(attention.sum((1, 2)).round().long().clamp(max=most), most + 1).float()


@lab.wrong("count")
def clamps_away_the_gradient(attention: Tensor, most: int) -> Tensor:
    return count(attention.clamp(1e-7, 1 - 1e-7), most)


# %% right
@lab.right("count")
def multiplies_transition_matrices(attention: Tensor, most: int) -> Tensor:
    stay = torch.eye(most + 1)
    step, state = stay[[*range(1, most + 1), most]], stay[:1].expand(len(attention), 1, -1)
    for a in attention.flatten(1).T:
        state = state @ (stay + a[:, None, None] * (step - stay))
    return state[:, 0]


# %% [markdown]
# ## Layouts from a parse
#
# A **layout** is a tree of modules, in which a node's children supply its inputs. No template will do now,
# because *A above B left_of C* has two meanings: is it the B that is left of a C, or the A? A **dependency
# parse** settles it, by giving each word a **head**, the word that it says more about. The word is then a
# **dependent** of its head. `heads[i]` is the place of the head of `words[i]`, *counting from 1*. It is 0 for
# the one word that has no head, the **root**.
#
# | Words | Heads | Layout |
# |---|---|---|
# | A above B left_of C | 0 1 2 **3** 4 | and(A, above(and(B, left_of(C)))) |
# | A above B left_of C | 0 1 2 **1** 4 | and(A, above(B), left_of(C)) |
# | A not above B | 0 3 1 3 | and(A, not(above(B))) |
# | not A above B | 2 0 2 3 | and(not(A), above(B)) |
#
# ### Exercise 3: from a parse to a layout (15 minutes, 5 points)
#
# A word is `"not"`, one of the `RELATIONS`, or else a symbol. The root is a symbol. Any word but `not` may have
# one `not` as a dependent, and `not` itself has none. Apart from that, a relation has exactly one dependent,
# a symbol, and a symbol has any number, all relations. Return the root's layout, where a word's layout is made
# in three steps:
#
# 1. Make its own node. A symbol is a leaf, `Tree(word)`. A relation is `Tree(word, [its symbol's layout])`.
# 2. If it has a `not`, put that node under a node labelled `"not"`.
# 3. If it is a symbol with relations as dependents, make *one* node labelled `"and"`. Its children are the
#    result so far, and then those relations' layouts, in the order of the sentence.
#
# Words may repeat. Languages differ in their order, so a head may be anywhere, before or after its dependent.


# %% exercise
def layout(words: Sequence[str], heads: Sequence[int]) -> Tree:
    """The modules that find the cells which the words describe."""

    # BEGIN SOLUTION
    def build(place: int) -> Tree:
        word, dependents = words[place], [i for i, head in enumerate(heads) if head == place + 1]
        parts = [build(i) for i in dependents if words[i] != "not"]
        node = Tree(word, parts if word in RELATIONS else [])
        if len(parts) < len(dependents):
            node = Tree("not", [node])
        return Tree("and", [node, *parts]) if parts and word not in RELATIONS else node

    return build(heads.index(0))
    # END SOLUTION


# %% check
@lab.check("layout")
def check_layout(layout: Callable) -> None:
    for words, heads, expected in [
        ("A", [0], "(A)"),
        ("A above B left_of C", [0, 1, 2, 3, 4], "(and (A) (above (and (B) (left_of (C)))))"),
        ("A above B left_of C", [0, 1, 2, 1, 4], "(and (A) (above (B)) (left_of (C)))"),
        ("A not above B", [0, 3, 1, 3], "(and (A) (not (above (B))))"),
    ]:
        given, hint = {"words": words, "heads": heads}, "Each node prints in brackets, its label first."
        expect(str(layout(words.split(), heads)), expected, given=given, hint=hint)


# %% hidden
def _try_layouts(layout: Callable, rng: random.Random, negation: float, shuffled: bool, hint: str) -> None:
    def say(word: str, head: int | None) -> tuple[int, int, str]:
        """Adds a word to the sentence. Gives its number, its rank in the word order, and a frame for it."""
        number, negated = len(said), rng.random() < negation
        said.append((rng.random() if shuffled else number, word, head))
        if negated:
            said.append((rng.random() if shuffled else number - 0.5, "not", number))
        return number, said[number][0], "(not ({}))" if negated else "({})"

    def phrase(head: int | None, depth: int) -> str:
        number, _, frame = say(symbol := rng.choice(["A", "B", "star"]), head)
        parts = []
        for _ in range(rng.randint(0, 3 if depth == 1 else 2) if depth else 0):
            link, rank, around = say(relation := rng.choice(RELATIONS), number)
            parts.append((rank, around.format(f"{relation} {phrase(link, depth - 1)}")))
        own = frame.format(symbol)
        return f"(and {own} {' '.join(text for _, text in sorted(parts))})" if parts else own

    for depth in [0] * 4 + [1] * 20 + [2] * 15 + [3] * 10:
        said = []
        expected = phrase(None, depth)
        order = sorted(range(len(said)), key=lambda number: said[number][0])
        words = [said[number][1] for number in order]
        heads = [0 if said[number][2] is None else order.index(said[number][2]) + 1 for number in order]
        given = {"words": " ".join(words), "heads": heads}
        expect(str(layout(words, list(heads))), expected, given=given, hint=hint)


@lab.hidden("layout", points=1)
def layout_afresh(layout: Callable, rng: random.Random) -> None:
    """The visible cases, and new ones as simple."""
    check_layout(layout)
    for _ in range(3):
        a, b, c = rng.sample("ABCDEFGHIJKLMNOPQRSTUVWXYZ", 3)
        words = [a, "above", b, "left_of", c]
        expected = f"(and ({a}) (above (and ({b}) (left_of ({c})))))"
        expect(
            str(layout(list(words), [0, 1, 2, 3, 4])),
            expected,
            given={"words": words, "heads": [0, 1, 2, 3, 4]},
        )


@lab.hidden("layout", points=2)
def nested_descriptions(layout: Callable, rng: random.Random) -> None:
    """Descriptions in English order, with repeated words and no `not`."""
    _try_layouts(
        layout, rng, 0, False, "Know a word by its place. One `and` takes all of a symbol's relations."
    )


@lab.hidden("layout", points=1)
def negated_words(layout: Callable, rng: random.Random) -> None:
    """A `not` on relations and on symbols."""
    _try_layouts(layout, rng, 0.4, False, "A symbol's `not` covers the symbol alone, inside the `and`.")


@lab.hidden("layout", points=1)
def any_word_order(layout: Callable, rng: random.Random) -> None:
    """The words in any order."""
    _try_layouts(layout, rng, 0.2, True, "Go by the heads alone. In an `and`, the symbol always comes first.")


# %% wrong
@lab.wrong("layout")
def negates_the_whole_phrase(words: Sequence[str], heads: Sequence[int]) -> Tree:
    tree = layout(words, heads)
    if tree.label == "and" and tree.children[0].label == "not":
        return Tree("not", [Tree("and", [*tree.children[0].children, *tree.children[1:]])])
    return tree


@lab.wrong("layout")
def joins_two_at_a_time(words: Sequence[str], heads: Sequence[int]) -> Tree:
    tree = layout(words, heads)
    return Tree("and", [Tree("and", tree.children[:2]), *tree.children[2:]]) if tree.children[2:] else tree


@lab.wrong("layout")
def takes_not_to_precede_its_head(words: Sequence[str], heads: Sequence[int]) -> Tree:
    heads = [i + 2 if word == "not" else head for i, (word, head) in enumerate(zip(words, heads))]
    return layout(words, heads)


# %% right
@lab.right("layout")
def works_up_from_the_deepest_word(words: Sequence[str], heads: Sequence[int]) -> Tree:
    def depth(place: int) -> int:
        return place and 1 + depth(heads[place - 1])

    inputs, negated = defaultdict(list), {head for word, head in zip(words, heads) if word == "not"}
    for place in sorted(range(1, len(words) + 1), key=depth, reverse=True):
        if (word := words[place - 1]) != "not":
            own = Tree(word, inputs.pop(place) if word in RELATIONS else ())
            own = Tree("not", [own]) if place in negated else own
            inputs[heads[place - 1]].append(Tree("and", [own, *inputs[place]]) if inputs[place] else own)
    return inputs[0][0]


# %% [markdown]
# ## The first experiment
#
# `attend` runs a layout on a batch of grids, in which 0, 1 and 2 stand for A, B and C. With the true kernels
# it gives the true set, and so the answer. The network's kernels start at 0.5 everywhere. It is asked only
# questions like *how many A are above a B?*, with one relation and two *different* symbols, and is told only
# the number, never which cells were meant. **Before you run it**, sketch the kernel that you expect `next_to`
# to learn. It means touching, at a side or a corner.

# %% experiment
DOWN, RIGHT = torch.meshgrid(torch.arange(-4, 5), torch.arange(-4, 5), indexing="ij")
TRUE_KERNELS = torch.stack([DOWN < 0, RIGHT < 0, torch.maximum(DOWN.abs(), RIGHT.abs()) == 1]).float()
MOST = 5


def attend(node: Tree, grids: Tensor, kernels: Tensor) -> Tensor:
    inputs = [attend(child, grids, kernels) for child in node.children]
    if node.label in RELATIONS:
        return relate(inputs[0], kernels[RELATIONS.index(node.label)])
    if node.label == "and":
        return math.prod(inputs)
    return 1 - inputs[0] if node.label == "not" else (grids == "ABC".index(node.label)).float()


def ask(words: Sequence[str], heads: Sequence[int], kernels: Tensor, size: int) -> tuple[Tensor, Tensor]:
    """The network's maps and the true answers, on random grids in which half the cells are empty."""
    tree, grids = layout(words, heads), torch.randint(6, (size, 5, 5))
    answers = attend(tree, grids, TRUE_KERNELS).sum((1, 2)).round().long().clamp(max=MOST)
    return attend(tree, grids, kernels), answers


if lab.ready("relate", "count", "layout"):
    training.seed_everything(lab.seed)
    logits, rng = nn.Parameter(torch.zeros(3, 9, 9)), random.Random(lab.seed)
    optimizer = torch.optim.Adam([logits], lr=0.2)
    for _ in range(lab.pick(smoke=2, laptop=300, full=1000)):
        x, y = rng.sample("ABC", 2)
        maps, answers = map(
            torch.cat, zip(*(ask([x, r, y], [0, 1, 2], logits.sigmoid(), 32) for r in RELATIONS))
        )
        optimizer.zero_grad()
        nn.functional.nll_loss(count(maps, MOST).clamp(min=1e-12).log(), answers).backward()
        optimizer.step()
    kernels = logits.detach().sigmoid()
    figure, axes = plt.subplots(1, 3, figsize=(9.5, 3.1))
    for ax, relation, kernel in zip(axes, RELATIONS, kernels):
        image = ax.imshow(kernel, vmin=0, vmax=1, extent=(-4.5, 4.5, 4.5, -4.5))
        ax.set(title=relation, xlabel="columns to the right, Δc", ylabel="rows below, Δr")
        ax.grid(False)
    figure.colorbar(image, ax=axes, label="learned K")
    plt.show()
    print(f"{'How many ...':42}{'network':>8}{'commonest answer':>18}")
    for text, heads in [
        ("A above B", [0, 1, 2]),
        ("A above B left_of C", [0, 1, 2, 3, 4]),
        ("A above B not next_to C", [0, 1, 2, 5, 3, 5]),
        ("C next_to B not above A next_to C", [0, 1, 2, 5, 3, 5, 6, 7]),
        ("A above A", [0, 1, 2]),
        ("B next_to B", [0, 1, 2]),
    ]:
        maps, answers = ask(text.split(), heads, kernels, lab.pick(smoke=10, laptop=1000, full=1000))
        right = (count(maps, MOST).argmax(1) == answers).float().mean()
        print(f"{text:42}{right:8.0%}{answers.bincount().max() / len(answers):18.0%}")

# %% [markdown]
# The same trained modules can be wired for either meaning of *A above B left_of C*. The shading is the map
# that reaches `count`.

# %% experiment
GRID = ["A...A", "..A..", ".B.C.", "...A.", "....B"]
if lab.ready("relate", "count", "layout"):
    grid = torch.tensor([[["ABC.".index(symbol) for symbol in line] for line in GRID]])
    figure, axes = plt.subplots(1, 2, figsize=(7, 3.2))
    for ax, head, meaning in zip(axes, (3, 1), ("the B is left of a C", "the A is left of a C")):
        maps = attend(layout("A above B left_of C".split(), [0, 1, 2, head, 4]), grid, kernels)
        p, answer = count(maps, MOST)[0].max(0)
        ax.pcolormesh(range(5), range(5), maps[0], vmin=0, vmax=1, edgecolors="lightgrey", linewidth=0.5)
        for r, c in (grid[0] < 3).nonzero().tolist():
            ax.text(
                c, r, GRID[r][c], ha="center", va="center", color="white" if maps[0, r, c] > 0.6 else "black"
            )
        ax.set(title=f"{meaning}\nP({answer}) = {p:.2f}", aspect="equal", ylim=(4.5, -0.5))
        ax.axis("off")
    plt.show()

# %% written [markdown]
# ### Question 1: what came free, and what did not? (5 points)
#
# In about 150 words, using your kernels and the table of scores:
#
# 1. The network never trained on a question with two relations, or with *not*. Why can it answer them? Say
#    what it learned, and what we gave it.
# 2. Explain its scores on the last two questions, by pointing to an entry of the kernels and to the equation
#    of `relate`. Would training for longer help? What would?

# %% rubric [markdown]
# - **2 points.** Only the kernels are learned. Each relation takes a map and gives a map with the same meaning,
#   so a longer question is a new wiring of parts that already work. We gave it the parse, the symbols' cells,
#   `and`, `not`, `count`, and the rule that only offsets matter. One point for the reuse, and one for naming at
#   least two of the gifts.
# - **2 points.** The middle entry, $K(0, 0)$, is still 0.5. It acts only on a cell that is in the input set,
#   so in *A above B* a B; `and` then multiplies that cell by 0, since it is no A. Its gradient is exactly zero.
#   In *A above A*, every A gets at least 0.5 for being above itself, and the count is too high.
# - **1 point.** More steps cannot help. Training questions with the same symbol twice would, or building in
#   that nothing is related to itself (fixing that entry at 0, or starting it near 0).

# %% [markdown]
# ## Search from the bottom up
#
# The lab's FlashFill works backwards from the output, and needs special code for each part of its language.
# **Enumeration** needs only to run programs: try them all, smallest first. A program is a `Tree`, like a
# layout, and its **size** is its number of nodes. A **language** maps each label to an operator, whose
# **arity** is the number of children that it takes. Its function `apply` gets the program's input `x`, and
# then the children's values.


# %%
class Operator(NamedTuple):
    arity: int
    apply: Callable[..., str]


Language = Mapping[str, Operator]
STRINGS = {
    "x": Operator(0, lambda x: x),
    "space": Operator(0, lambda x: " "),
    "dot": Operator(0, lambda x: "."),
    "first": Operator(1, lambda x, s: s.partition(" ")[0]),  # the first word
    "rest": Operator(1, lambda x, s: s.partition(" ")[2]),  # all but the first word
    "last": Operator(1, lambda x, s: s.rpartition(" ")[2]),  # the last word
    "initial": Operator(1, lambda x, s: s[:1]),
    "upper": Operator(1, lambda x, s: s.upper()),
    "concat": Operator(2, lambda x, s, t: s + t),
}


def run(program: Tree, x: str, language: Language = STRINGS) -> str:
    return language[program.label].apply(x, *(run(child, x, language) for child in program.children))


SHORTEN = Tree.from_string("(concat (concat (initial (x)) (dot)) (last (x)))")
viz.draw_tree(SHORTEN, notes={address: repr(run(node, "New York")) for address, node in SHORTEN.walk()})

# %% [markdown]
# This program has size 7, and under each node is its value for the input *New York*. We build large programs
# out of small ones, which we keep in a **bank**: a dictionary from a size to a list of programs of that size.
# A program of size $n$ is an operator over children whose sizes add up to $n - 1$. So for size 4, `upper`
# needs a child of size 3, and `concat` needs sizes 1 and 2, or 2 and 1.
#
# ### Exercise 4: the programs of one size (20 minutes, 5 points)
#
# List every program of exactly this size (at least 1) that is an operator of the language over children from
# the bank. List each once, in any order. One program may serve as several children. An arity can be any number
# from 0 up. The bank may lack some sizes, and may hold sizes that are too large to use; leave it unchanged.


# %% exercise
def candidates(bank: Mapping[int, Sequence[Tree]], size: int, language: Language) -> list[Tree]:
    """The programs of this size whose children are all in the bank."""

    # BEGIN SOLUTION
    def children(arity: int, total: int) -> list[tuple[Tree, ...]]:
        if arity == 0:
            return [()] if total == 0 else []
        return [
            (first, *others)
            for spent in range(1, total + 1)
            for others in children(arity - 1, total - spent)
            for first in bank.get(spent, ())
        ]

    return [Tree(label, parts) for label in language for parts in children(language[label].arity, size - 1)]
    # END SOLUTION


# %% check
@lab.check("candidates")
def check_candidates(candidates: Callable) -> None:
    language = {label: STRINGS[label] for label in ("x", "upper", "concat")}
    x, upper = Tree("x"), Tree("upper", [Tree("x")])
    for bank, size, expected in [
        ({}, 1, ["(x)"]),
        ({1: [x]}, 2, ["(upper (x))"]),
        ({1: [x], 2: [upper]}, 3, ["(concat (x) (x))", "(upper (upper (x)))"]),
        ({1: [x], 2: [upper]}, 4, ["(concat (upper (x)) (x))", "(concat (x) (upper (x)))"]),
    ]:
        given = {"bank": bank, "size": size, "operators": list(language)}
        expect(sorted(map(str, candidates(bank, size, language))), expected, given=given)


# %% hidden
def _try_candidates(
    candidates: Callable, rng: random.Random, arities: list[int], gaps: bool, hint: str
) -> None:
    def chain(leaf: str, size: int) -> Tree:
        return Tree(leaf) if size == 1 else Tree("f1", [chain(leaf, size - 1)])

    language = {f"f{arity}": Operator(arity, lambda x, *values: x) for arity in arities}
    language |= {leaf: Operator(0, lambda x: x) for leaf in "ab"}
    for size in [1, 2, 3, 4, 5, 6, 7] * 2:
        sizes = sorted(rng.sample(range(1, 7), 4)) if gaps else range(1, size)
        bank = {n: [chain(leaf, n) for leaf in rng.sample("ab", rng.randint(1 - gaps, 2))] for n in sizes}
        sized = [(n, f" {program}") for n in bank for program in bank[n]]
        expected = [
            f"({label}{''.join(text for _, text in parts)})"
            for label, operator in language.items()
            for parts in itertools.product(
                [p for p in sized if p[0] <= size - operator.arity], repeat=operator.arity
            )
            if sum(n for n, _ in parts) == size - 1
        ]
        given = {"bank": bank, "size": size, "arities": {label: language[label].arity for label in language}}
        lent = {n: list(programs) for n, programs in bank.items()}
        expect(sorted(map(str, candidates(lent, size, language))), sorted(expected), given=given, hint=hint)
        require(lent == bank, "The bank was changed.", given=given, obtained=lent)


@lab.hidden("candidates", points=1)
def candidates_afresh(candidates: Callable, rng: random.Random) -> None:
    """The visible cases, and new ones as simple."""
    check_candidates(candidates)
    leaf = f"x{rng.randrange(10**6)}"
    language = {leaf: STRINGS["x"], "upper": STRINGS["upper"], "concat": STRINGS["concat"]}
    bank = {1: [Tree(leaf)], 2: [Tree("upper", [Tree(leaf)])]}
    expected = [f"(concat ({leaf}) ({leaf}))", f"(upper (upper ({leaf})))"]
    given = {"bank": bank, "size": 3, "operators": list(language)}
    expect(sorted(map(str, candidates(dict(bank), 3, language))), expected, given=given)


@lab.hidden("candidates", points=2)
def up_to_two_children(candidates: Callable, rng: random.Random) -> None:
    """Operators of arity 0, 1 and 2, and a bank with every smaller size."""
    hint = "The operator itself counts 1. Try both orders of two children, and the same child twice."
    _try_candidates(candidates, rng, [1, 2], False, hint)


@lab.hidden("candidates", points=1)
def any_arity(candidates: Callable, rng: random.Random) -> None:
    """Operators with three and four children."""
    hint = "Choose the first child's size, and share out what is left among the others in the same way."
    _try_candidates(candidates, rng, [1, 3, 4], False, hint)


@lab.hidden("candidates", points=1)
def banks_with_gaps(candidates: Callable, rng: random.Random) -> None:
    """Banks with sizes that are missing, empty or too large."""
    _try_candidates(candidates, rng, [1, 2], True, "Use only the bank. A missing size has no programs.")


# %% hints [markdown]
# ### How do I handle any arity?
# First list the ways of writing `size - 1` as a sum of so many positive numbers, in order. For each way,
# `itertools.product` gives the choices of children. An empty sum is 0, which takes care of the leaves.


# %% wrong
@lab.wrong("candidates")
def stops_at_two_children(bank: Mapping, size: int, language: Language) -> list[Tree]:
    return [program for program in candidates(bank, size, language) if len(program.children) < 3]


@lab.wrong("candidates")
def never_repeats_a_child(bank: Mapping, size: int, language: Language) -> list[Tree]:
    return [p for p in candidates(bank, size, language) if len(set(p.children)) == len(p.children)]


@lab.wrong("candidates")
def offers_leaves_at_every_size(bank: Mapping, size: int, language: Language) -> list[Tree]:
    return list({*candidates(bank, size, language), *candidates(bank, 1, language)})


# %% right
@lab.right("candidates")
def filters_tuples_of_sizes(bank: Mapping, size: int, language: Language) -> list[Tree]:
    return [
        Tree(label, children)
        for label, (arity, _) in language.items()
        for sizes in itertools.product(bank, repeat=arity)
        if 1 + sum(sizes) == size
        for children in itertools.product(*(bank[n] for n in sizes))
    ]


# %% [markdown]
# Most of these programs are a waste: `upper(upper(x))` is only `upper(x)` again. We need no algebra to notice
# that. A program's **behaviour** is the tuple of its outputs on the inputs that we have, and two programs with
# the same behaviour are **observationally equivalent** (Udupa and colleagues, 2013; Albarghouthi and
# colleagues, 2013). Either could stand for the other inside any larger program, and on those inputs nothing
# would change. So we bank only the first, and never build anything on the second.
#
# With the one input *New York*, `rest(x)` and `last(x)` both behave as `("York",)`, and only one is kept. Add
# the input *Rio de Janeiro*, and both are.
#
# ### Exercise 5: search with observational equivalence (25 minutes, 6 points)
#
# Start with an empty bank. For each size from 1 to `max_size` inclusive, call the `candidates(bank, size,
# language)` that you are passed, once, and go through its programs in order. Keep and bank a program only if
# no program so far has had its behaviour. A size may add nothing, and a later one still add something.
#
# One point is for never running a subprogram again. Work out a candidate's behaviour from the remembered
# behaviours of its children, with at most one call of `apply` for each input.


# %% exercise
def search(
    inputs: Sequence[str], max_size: int, language: Language, candidates: Callable
) -> dict[tuple[str, ...], Tree]:
    """Each behaviour, with one output for each of the inputs, and the first program that had it."""
    # BEGIN SOLUTION
    bank, found, behaviours = {}, {}, {}
    for size in range(1, max_size + 1):
        kept = []
        for program in candidates(bank, size, language):
            values = [behaviours[child] for child in program.children]
            behaviour = tuple(map(language[program.label].apply, inputs, *values))
            if behaviour not in found:
                found[behaviour], behaviours[program] = program, behaviour
                kept.append(program)
        bank[size] = kept
    return found
    # END SOLUTION


# %% check
@lab.check("search")
def check_search(search: Callable) -> None:
    language = {label: STRINGS[label] for label in ("x", "rest", "last")}

    def unary(bank: Mapping, size: int, language: Language) -> list[Tree]:
        larger = [Tree(label, [child]) for label in ("rest", "last") for child in bank.get(size - 1, [])]
        return larger if size > 1 else [Tree("x")]

    for inputs, max_size, expected in [
        (["New York"], 3, {("New York",): "(x)", ("York",): "(rest (x))", ("",): "(rest (rest (x)))"}),
        (["a b", "c"], 2, {("a b", "c"): "(x)", ("b", ""): "(rest (x))", ("b", "c"): "(last (x))"}),
    ]:
        found = search(inputs, max_size, language, unary)
        given = {"inputs": inputs, "max_size": max_size, "operators": list(language)}
        expect({behaviour: str(program) for behaviour, program in found.items()}, expected, given=given)


# %% hidden
def _searches(search: Callable, rng: random.Random) -> list[tuple[dict, dict, dict]]:
    """For a few problems: what was given, and a record each of the attempt and of a plain search."""
    operators = {
        "x": Operator(0, lambda x: x),
        "a": Operator(0, lambda x: "a"),
        "tail": Operator(1, lambda x, s: s[1:]),
        "flip": Operator(1, lambda x, s: s[::-1]),
        "strip": Operator(1, lambda x, s: s.strip(x[0])),
        "join": Operator(2, lambda x, s, t: s + t),
        "swap": Operator(3, lambda x, s, t, u: s.replace(t, u)),
    }

    def plain(inputs: list[str], max_size: int, language: Language, offer: Callable) -> dict:
        bank, first = defaultdict(list), {}
        for size in range(1, max_size + 1):
            for program in offer(bank, size, language):
                if first.setdefault(tuple(run(program, x, language) for x in inputs), program) is program:
                    bank[size].append(program)
        return first

    def record(search: Callable, inputs: list[str], max_size: int, labels: list[str]) -> dict:
        tally = Counter()

        def counted(apply: Callable) -> Callable:
            return lambda *values: tally.update(["calls"]) or apply(*values)

        def offer(bank: Mapping, size: int, language: Language) -> list[Tree]:
            programs = [
                Tree(label, children)
                for label in labels
                for sizes in itertools.product(range(1, size), repeat=operators[label].arity)
                if sum(sizes) == size - 1
                for children in itertools.product(*(sorted(bank.get(n, []), key=str) for n in sizes))
            ]
            tally["offered"] += len(programs)
            return programs

        language = {
            label: Operator(operators[label].arity, counted(operators[label].apply)) for label in labels
        }
        found = search(list(inputs), max_size, language, offer)
        require(
            isinstance(found, Mapping), "Return a dictionary from behaviours to programs.", obtained=found
        )
        return {"found": found, "calls": tally["calls"], "offered": tally["offered"]}

    results = []
    for labels, max_size in [("x tail", 1), ("x tail flip", 5), ("x a join", 5), (" ".join(operators), 5)]:
        words = ["".join(rng.choices("abc", k=length)) for length in rng.sample([1, 2, 3, 4], 3)]
        given = {"inputs": [*words, words[0]], "max_size": max_size, "operators": labels.split()}
        rng.shuffle(given["operators"])
        results.append((given, record(search, *given.values()), record(plain, *given.values())))
    return results


@lab.hidden("search", points=1)
def search_afresh(search: Callable, rng: random.Random) -> None:
    """The visible cases, and new ones as simple."""
    check_search(search)
    first, second = (f"w{number}" for number in rng.sample(range(10**6), 2))
    row = f"{first} {second}"
    offered = {1: [Tree("x")], 2: [Tree("rest", [Tree("x")])]}
    found = search([row], 2, STRINGS, lambda bank, size, language: list(offered.get(size, [])))
    obtained = {behaviour: str(program) for behaviour, program in found.items()}
    expect(obtained, {(row,): "(x)", (second,): "(rest (x))"}, given={"inputs": [row], "candidates": offered})


@lab.hidden("search", points=2)
def every_behaviour(search: Callable, rng: random.Random) -> None:
    """Every behaviour is found, in other languages too."""
    hint = "Use the language that is passed, keep the inputs' order, and go on to max_size even after an empty size."
    for given, theirs, ours in _searches(search, rng):
        expect(
            sorted(theirs["found"]), sorted(ours["found"]), given=given, hint=f"These are behaviours. {hint}"
        )


@lab.hidden("search", points=1)
def the_first_program(search: Callable, rng: random.Random) -> None:
    """Each behaviour comes with the first program that had it."""
    for given, theirs, ours in _searches(search, rng):
        for behaviour, program in ours["found"].items():
            obtained, hint = (
                str(theirs["found"].get(behaviour)),
                "A later program never replaces an earlier one.",
            )
            expect(obtained, str(program), given=given | {"behaviour": behaviour}, hint=hint)


@lab.hidden("search", points=1)
def a_pruned_bank(search: Callable, rng: random.Random) -> None:
    """Nothing is built on a program that was not kept."""
    hint = "This is how many programs `candidates` returned in all. Bank just the new behaviours."
    for given, theirs, ours in _searches(search, rng):
        expect(theirs["offered"], ours["offered"], given=given, hint=hint)


@lab.hidden("search", points=1)
def no_running_again(search: Callable, rng: random.Random) -> None:
    """At most one call of `apply` for each candidate and input."""
    for given, theirs, ours in _searches(search, rng):
        hint = "These are behaviours. The result must be right before it is fast."
        expect(sorted(theirs["found"]), sorted(ours["found"]), given=given, hint=hint)
        limit = theirs["offered"] * len(given["inputs"])
        problem = (
            f"`apply` was called {theirs['calls']} times, and {limit} would do. Remember the behaviours."
        )
        require(theirs["calls"] <= limit, problem, given=given)


# %% hints [markdown]
# ### How do I find a child's behaviour?
# A `Tree` can be the key of a dictionary, and every child of a candidate is a program that you banked.


# %% wrong
@lab.wrong("search")
def stops_at_an_empty_size(inputs: Sequence[str], max_size: int, *rest: object) -> dict:
    found = search(inputs, max_size, *rest)
    sizes = {behaviour: len(list(program.subtrees())) for behaviour, program in found.items()}
    return {key: found[key] for key, size in sizes.items() if set(range(1, size)) <= set(sizes.values())}


@lab.wrong("search")
def banks_everything(inputs: Sequence[str], max_size: int, language: Language, candidates: Callable) -> dict:
    bank, values = {}, {}
    for size in range(1, max_size + 1):
        bank[size] = candidates(bank, size, language)
        for p in bank[size]:
            values[p] = tuple(map(language[p.label].apply, inputs, *map(values.get, p.children)))
    return {behaviour: program for program, behaviour in reversed(values.items())}


@lab.wrong("search")
def keeps_the_last_of_a_size(
    inputs: Sequence[str], max_size: int, language: Language, offer: Callable
) -> dict:
    return search(inputs, max_size, language, lambda *arguments: offer(*arguments)[::-1])


@lab.wrong("search")
def drops_empty_outputs(*arguments: object) -> dict:
    return {outputs: program for outputs, program in search(*arguments).items() if any(outputs)}


@lab.wrong("search")
def runs_whole_programs(inputs: Sequence[str], max_size: int, language: Language, offer: Callable) -> dict:
    programs = search(inputs, max_size, language, offer).values()
    return {tuple(run(program, x, language) for x in inputs): program for program in programs}


# %% right
@lab.right("search")
def caches_each_value(inputs: Sequence[str], max_size: int, language: Language, candidates: Callable) -> dict:
    def value(program: Tree, x: str) -> str:
        if (key := (str(program), x)) not in cache:
            cache[key] = language[program.label].apply(x, *[value(child, x) for child in program.children])
        return cache[key]

    cache, bank, first = {}, defaultdict(list), {}
    for size in range(1, max_size + 1):
        for program in candidates(bank, size, language):
            if (outputs := tuple(value(program, x) for x in inputs)) not in first:
                first[outputs] = program
                bank[size].insert(0, program)
    return first


# %% [markdown]
# How much does that save? Here is a column of a spreadsheet, in which most rows are alike and a few are odd.
# We search with its first row, its first ten, and all of it. To **synthesize** a program is now to look up the
# outputs that you want in the dictionary.

# %% experiment
ROWS = (
    "New York, Buenos Aires, Cape Town, Hong Kong, Kuala Lumpur, Addis Ababa, Tel Aviv, Phnom Penh, La Paz, "
    "Abu Dhabi, Oslo, Las Vegas, Rio de Janeiro, New Delhi, Santo Domingo, san juan, Port Louis, LOS ANGELES, "
    "Ho Chi Minh City, Porto Alegre"
).split(", ")
MAX_SIZE = lab.pick(smoke=6, laptop=9, full=10)


def size_of(program: Tree) -> int:
    return len(list(program.subtrees()))


if lab.ready("candidates", "search"):
    sizes, every = range(1, MAX_SIZE + 1), {1: 3}  # three leaves, five unary operators and one binary
    for n in sizes[1:]:
        every[n] = 5 * every[n - 1] + sum(every[k] * every[n - 1 - k] for k in range(1, n - 1))
    _, ax = plt.subplots(figsize=(6.5, 3.5))
    ax.plot(sizes, list(every.values()), "o-", label="all programs")
    for rows, style in [(1, "s--"), (10, "v-."), (len(ROWS), "^:")]:
        found = search(ROWS[:rows], MAX_SIZE, STRINGS, candidates)
        kept = Counter(map(size_of, found.values()))
        ax.plot(sizes, [kept[n] for n in sizes], style, label=f"kept, with {rows} of the rows")
        fitting = [program for outputs, program in found.items() if outputs[0] == "N.York"]
        print(f"With {rows:2} of the rows, programs kept that turn New York into N.York: {len(fitting)}")
    ax.set(yscale="log", xlabel="size", ylabel="programs of that size")
    ax.legend()
    plt.show()

# %% [markdown]
# The scale is logarithmic: the search is still exponential, but with a much smaller base. Two of the curves
# lie together, because nine more rows of the same kind tell almost no more programs apart.
#
# ## What to ask next
#
# One example rarely settles the matter. In the lab, the user had to hunt for a row that came out wrong. It is
# kinder to ask, and the row to ask about is the one whose answer we can least predict.
#
# Give each program a weight $w > 0$, larger for those that we find more plausible. The **survivors** are the
# programs that agree with every example so far: the lab's version space. For a row $i$, let $p_i(y)$ be the share of the survivors'
# total weight that belongs to those whose output on that row is $y$. The **entropy**
#
# $$H_i = -\sum_y p_i(y)\,\log_2 p_i(y)$$
#
# is the number of bits that we expect to learn from the answer, if the user means one of our programs.
#
# | Program | Weight | New York | Oslo | Rio de Janeiro |
# |---|---|---|---|---|
# | `last(x)` | 2 | York | Oslo | Janeiro |
# | `rest(x)` | 1 | York | *empty* | de Janeiro |
# | `first(rest(x))` | 1 | York | *empty* | de |
# | `first(x)` | 4 | New | Oslo | Rio |
#
# The example *New York* → *York* leaves three survivors. *Oslo* splits their weight into two halves, which is
# 1 bit. *Rio de Janeiro* splits it into a half and two quarters, which is 1.5 bits, so that is the row to ask.
#
# ### Exercise 6: what is a row worth? (15 minutes, 5 points)
#
# `behaviours[k][i]` is the output of program `k` on row `i`, and `weights[k]` is its weight. Two programs may
# behave alike. `examples` maps the numbers of any rows, perhaps none, to their true outputs. Return $H_i$ for
# every row, answered or not. Raise a `ValueError` if no program survives.


# %% exercise
def information(
    behaviours: Sequence[Sequence[str]], weights: Sequence[float], examples: Mapping[int, str]
) -> list[float]:
    """The bits that each row's answer is expected to give."""
    # BEGIN SOLUTION
    shares, total = [defaultdict(float) for _ in zip(*behaviours[:1])], 0.0
    for outputs, weight in zip(behaviours, weights):
        if all(outputs[row] == output for row, output in examples.items()):
            total += weight
            for share, output in zip(shares, outputs):
                share[output] += weight
    if not total:
        raise ValueError("no program agrees with every example")
    return [sum(w / total * math.log2(total / w) for w in share.values()) for share in shares]
    # END SOLUTION


# %% check
@lab.check("information")
def check_information(information: Callable) -> None:
    table = [
        ("York", "Oslo", "Janeiro"),
        ("York", "", "de Janeiro"),
        ("York", "", "de"),
        ("New", "Oslo", "Rio"),
    ]
    for examples, expected in [({0: "York"}, [0.0, 1.0, 1.5]), ({0: "York", 1: ""}, [0.0, 0.0, 1.0])]:
        expect(
            information(table, [2, 1, 1, 4], examples),
            expected,
            given={"behaviours": table, "weights": [2, 1, 1, 4], "examples": examples},
            mistakes=[([bits * math.log(2) for bits in expected], "Bits need logarithms to base 2.")],
        )


# %% hidden
def _try_informing(information: Callable, rng: random.Random, answered: int, hint: str) -> None:
    for programs in [1, 2, 3, 4, 6, 10, 20, 40, 40]:
        table = [tuple(rng.choices(["", "a", "A"], k=4)) for _ in range(programs)]
        table.append(rng.choice(table))
        scale, truth = rng.choice([1e-12, 1, 50]), rng.choice(table)
        weights = [scale * rng.uniform(0.1, 1) for _ in table]
        examples = {row: truth[row] for row in rng.sample(range(4), answered)}
        alive = [(b, w) for b, w in zip(table, weights) if examples.items() <= dict(enumerate(b)).items()]
        total = sum(w for _, w in alive)
        expected = [  # the mean surprise of a survivor at its own output
            -sum(w * math.log2(sum(v for c, v in alive if c[i] == b[i]) / total) for b, w in alive) / total
            for i in range(4)
        ]
        given = {"behaviours": table, "weights": weights, "examples": examples}
        obtained = information(list(table), list(weights), dict(examples))
        expect(obtained, expected, given=given, hint=hint, tolerance=1e-4)


@lab.hidden("information", points=1)
def information_afresh(information: Callable, rng: random.Random) -> None:
    """The visible cases, and new ones as simple."""
    check_information(information)
    table = [("York", "Oslo"), ("York", ""), ("New", "Oslo")]
    for _ in range(3):
        p = rng.uniform(0.05, 0.45)
        weights = [4 * p, 4 * (1 - p), 4]
        bits = -p * math.log2(p) - (1 - p) * math.log2(1 - p)
        given = {"behaviours": table, "weights": weights, "examples": {0: "York"}}
        expect(information(list(table), list(weights), {0: "York"}), [0.0, bits], given=given, tolerance=1e-4)


@lab.hidden("information", points=1)
def before_any_example(information: Callable, rng: random.Random) -> None:
    """No examples, and weights on any scale."""
    _try_informing(
        information, rng, 0, "Add up the weights of all the programs that give an output; then normalise."
    )


@lab.hidden("information", points=2)
def after_some_examples(information: Callable, rng: random.Random) -> None:
    """Examples for any of the rows, some with an empty output."""
    for answered in (1, 2, 2, 4):
        _try_informing(
            information, rng, answered, "A survivor fits every example. Normalise over the survivors."
        )


@lab.hidden("information", points=1)
def nobody_survives(information: Callable, rng: random.Random) -> None:
    """A ValueError when, and only when, no one program fits all the examples."""
    a, b, c = (f"w{number}" for number in rng.sample(range(10**6), 3))
    cases = [({0: c}, "a ValueError"), ({0: a, 1: b}, "a ValueError"), ({1: b}, [0.0, 0.0])] * 8
    for examples, expected in rng.sample(cases, len(cases)):
        given = {"behaviours": [(a, a), (b, b)], "weights": [1.0, 2.0], "examples": dict(examples)}
        try:
            obtained = information(*given.values())
        except ValueError:
            obtained = "a ValueError"
        expect(obtained, expected, given=given, hint="One and the same program must fit every example.")


# %% wrong
@lab.wrong("information")
def ignores_the_weights(behaviours: Sequence, weights: Sequence[float], examples: Mapping) -> list[float]:
    return information(behaviours, [1.0] * len(weights), examples)


@lab.wrong("information")
def skips_empty_outputs(behaviours: Sequence, weights: Sequence[float], examples: Mapping) -> list[float]:
    return information(behaviours, weights, {row: output for row, output in examples.items() if output})


@lab.wrong("information")
def loses_a_twin(behaviours: Sequence, weights: Sequence[float], examples: Mapping) -> list[float]:
    return information(*zip(*dict(zip(behaviours, weights)).items()), examples)


# %% right
@lab.right("information")
def uses_tensors(behaviours: Sequence, weights: Sequence[float], examples: Mapping) -> list[float]:
    w = torch.tensor(
        [w * all(b[i] == examples[i] for i in examples) for b, w in zip(behaviours, weights)]
    ).double()
    if not w.any():
        raise ValueError
    groups = [torch.tensor([column.index(y) for y in column]) for column in zip(*behaviours)]
    return [torch.special.entr(group.bincount(w / w.sum())).sum().item() / math.log(2) for group in groups]


# %% [markdown]
# ## The second experiment
#
# We search with all the rows, and give each program the weight $3^{-\text{size}}$. A simulated user draws a
# program by those weights, and types its output for *New York*. If that leaves more than one survivor, we ask
# about other rows until only one is left; the curves count just those users. A row is **disputed** if the survivors disagree on it. **Before you
# run it**, write down which row you would ask about after *New York* → *York*.


# %% experiment
def interview(truth: tuple, rivals: list[tuple], choose: Callable[[list[float], dict], int]) -> int:
    """The number of examples after which only the truth survives."""
    examples = {0: truth[0]}
    for _ in ROWS[1:]:
        if max(bits := information(rivals, [prior[rival] for rival in rivals], examples)) < 1e-4:
            break
        row = choose(bits, examples)
        examples[row] = truth[row]
    return len(examples)


STRATEGIES = {
    "any new row": lambda bits, examples: rng.choice([i for i in range(len(bits)) if i not in examples]),
    "any disputed row": lambda bits, examples: rng.choice([i for i, h in enumerate(bits) if h >= 1e-4]),
    "the most informative": lambda bits, examples: bits.index(max(bits)),
}
if lab.ready("candidates", "search", "information"):
    prior, rivals, rng = {}, defaultdict(list), random.Random(lab.seed)
    for behaviour, program in found.items():
        prior[behaviour] = 3.0 ** -size_of(program)
        rivals[behaviour[0]].append(behaviour)
    doubtful = [behaviour for behaviour in prior if len(rivals[behaviour[0]]) > 1]
    wishes = rng.choices(doubtful, [prior[b] for b in doubtful], k=lab.pick(smoke=5, laptop=300, full=1000))
    _, (left, right) = plt.subplots(1, 2, figsize=(9.5, 4.2))
    left.barh(ROWS, information(list(prior), list(prior.values()), {0: "York"}))
    left.set(
        title="After New York → York", xlabel="entropy of the answer (bits)", ylim=(len(ROWS) - 0.5, -0.5)
    )
    left.grid(False)
    for (name, choose), style in zip(STRATEGIES.items(), ["o-", "s--", "^:"]):
        needed = [interview(truth, rivals[truth[0]], choose) for truth in wishes]
        settled = [100 * sum(n <= k for n in needed) / len(needed) for k in range(1, 21)]
        right.plot(range(1, 21), settled, style, label=f"{name} (mean {sum(needed) / len(needed):.1f})")
    right.set(
        title="Which row to ask about", xlabel="examples, with the first", ylabel="one survivor left (%)"
    )
    right.set_xticks([1, 5, 10, 15, 20])
    right.legend(loc="upper center", bbox_to_anchor=(0.5, -0.15), fontsize="small")
    plt.show()

# %% written [markdown]
# ### Question 2: the same, as far as we can see (5 points)
#
# In about 150 words, using your last two figures:
#
# 1. Which rows are worth asking about, and why? How much of the gain over *any new row* needs the entropy, and
#    how much only the disagreement?
# 2. Searching with just the answered rows would keep fewer programs. What would `information` then say about
#    the other rows, if we ran the kept programs on them? Why?
# 3. Only one survivor is left. Give two different reasons why it may still not do what the user wants.

# %% rubric [markdown]
# Mark the reasoning against the student's own figures.
#
# - **2 points.** The rows with more or fewer than two words, where programs such as `last(x)` and `rest(x)`
#   part company. After this example, rows that are odd only in their capitals tell us nothing. Most of the gain
#   comes from asking only disputed rows, and the entropy saves a little more.
# - **2 points.** Zero for every row. All the programs that fit the examples have one behaviour on the answered
#   rows, so the search keeps exactly one of them, and it has nobody to disagree with. The doubt has been thrown
#   away, not resolved. Unanswered inputs keep the rivals apart, and cost the user nothing.
# - **1 point.** Both of: the survivor stands for every program that agrees with it on this column, and these
#   may differ on a new kind of row; and the intended program may be too large, or outside the language. A
#   mistyped example can replace either.
