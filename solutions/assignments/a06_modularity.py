# %% [markdown]
# # Assignment 6: what are the parts?
#
# In both of this week's labs, somebody told us the parts: derivations came with the pictures, and dictionary
# forms with the words. Here you first keep the parts and change the way that they combine, and see how much
# a verdict of "compositional" hangs on that choice. Then you are given a thousand Turkish words and nothing
# else, and look for their parts in two ways, both of which are used to cut up text for large language models.
# Does either find what a linguist would?
#
# Allow about three hours. The seven exercises are independent, so do them in any order; the experiments and
# the two questions then use your answers. Each has a visible test under it; passing that is necessary, but
# the hidden tests hold you to every sentence of the description. No function may change its arguments.

# %% setup
from nslab.lab import Assignment

lab = Assignment.from_command_line()

# %%
import math
import random
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate, pairwise

import matplotlib.pyplot as plt
import torch
from torch import Tensor

from nslab import data, viz
from nslab.lab import expect, require

Pieces = tuple[str, ...]  # one way to cut a word, such as ("ev", "ler", "de")

# %% [markdown]
# ## Multiplying meanings
#
# A **code** gives each object $i$, such as a red circle, a vector $z_i$. **Tree reconstruction error** (TRE)
# asks how well those vectors can be rebuilt by giving each word a vector $\eta$, its **primitive**, and
# combining the primitives with an **operator**. Lab 6a tried a sum, which could not rebuild every code, and a
# network, which could rebuild anything. Mitchell and Lapata (2008) proposed an operator with no more
# parameters than the sum, the coordinate-wise **product**:
#
# $$\hat z_i = \eta_{\mathrm{colour}(i)} \odot \eta_{\mathrm{shape}(i)}.$$
#
# The best primitives no longer come from one least-squares problem. But hold the shapes' primitives still,
# and the colours' do. Call the vector that multiplies a word in object $i$ its **partner** $v_i$. Then the
# squared error of the objects that have the word $w$ is least when, in each coordinate $j$,
#
# $$\eta_{wj} = \frac{\sum_{i \text{ has } w} z_{ij}\, v_{ij}}{\sum_{i \text{ has } w} v_{ij}^2}.$$
#
# | $z$ | circle, held at 1 | square, held at 2 | The best primitive |
# |---|---|---|---|
# | **red** | 1 | 3 | (1 × 1 + 3 × 2) / (1 + 4) = 1.4 |
# | **blue** | 2 | 8 | (2 × 1 + 8 × 2) / (1 + 4) = 3.6 |
#
# ### Exercise 1: half of the fit (10 minutes, 4 points)
#
# Object $i$ has the word numbered `ids[i]`, from 0 to `words - 1`. `partners` and `z` are `float64`. Where
# the denominator is exactly 0, as it is for a word that no object has, any value fits equally well: give 0.
# Everywhere else follow the formula, however small the partners are.


# %% exercise
def best_factors(ids: Tensor, partners: Tensor, z: Tensor, words: int) -> Tensor:
    """The primitives [words, size], from ids [n], partners [n, size] and z [n, size]."""
    # BEGIN SOLUTION
    zeros = z.new_zeros(words, z.shape[1])
    above, below = zeros.index_add(0, ids, z * partners), zeros.index_add(0, ids, partners.square())
    return torch.where(below > 0, above / below, zeros)
    # END SOLUTION


# %% check
@lab.check("best_factors")
def check_best_factors(best_factors: Callable) -> None:
    ids = torch.tensor([0, 0, 1, 1])
    partners, z = torch.tensor([[1, 2, 1, 2], [1, 3, 2, 8]]).double()[..., None]
    for words, expected in [(2, [[1.4], [3.6]]), (3, [[1.4], [3.6], [0]])]:
        given = {"ids": ids, "partners": partners, "z": z, "words": words}
        hint = "This is the table above. Every word gets a row, even if no object has it."
        expect(best_factors(ids, partners, z, words), torch.tensor(expected), given=given, hint=hint)


# %% hidden
def _factors(ids: Tensor, partners: Tensor, z: Tensor, words: int) -> Tensor:
    eta = torch.zeros(words, z.shape[1], dtype=torch.float64)
    for w in range(words):
        for j, (v, target) in enumerate(zip(partners[ids == w].T, z[ids == w].T, strict=True)):
            if v.any():
                eta[w, j] = (v @ target) / (v @ v)
    return eta


def _try_factors(best_factors: Callable, ids: list[int], partners: Tensor, words: int, hint: str) -> None:
    inputs = {"ids": torch.tensor(ids), "partners": partners, "z": torch.randn_like(partners)}
    copies = [tensor.clone() for tensor in inputs.values()]
    expected, given = _factors(*copies, words), inputs | {"words": words}
    expect(best_factors(*copies, words), expected, given=given, hint=hint, tolerance=1e-4)
    require(all(map(torch.equal, copies, inputs.values())), "An argument was changed.")


@lab.hidden("best_factors", points=1)
def best_factors_afresh(best_factors: Callable, rng: random.Random) -> None:
    """The visible cases, and new ones as simple."""
    check_best_factors(best_factors)
    partners = 1 + torch.rand(4, 1, dtype=torch.float64)
    _try_factors(best_factors, [0, 0, 1, 1], partners, 2, "Each word has two objects.")


@lab.hidden("best_factors", points=2)
def random_objects(best_factors: Callable, rng: random.Random) -> None:
    """Words of unequal frequency, in any order, in several dimensions."""
    hint = "Both sums run over all the objects that have the word, and each coordinate has sums of its own."
    for words, size in [(1, 1), (2, 1), (2, 2), (3, 3), (4, 2)]:
        ids = [*range(words), *rng.choices(range(words), k=words + 1)]
        rng.shuffle(ids)
        _try_factors(best_factors, ids, torch.randn(len(ids), size).double(), words, hint)


@lab.hidden("best_factors", points=1)
def small_denominators(best_factors: Callable, rng: random.Random) -> None:
    """Missing words, partners of zero, and tiny partners."""
    hint = "Give 0 in just the coordinates whose denominator is 0. Use no epsilon or clamp in the others."
    ids, partners = rng.sample([1, 1, 3, 3, 3], 5), torch.randn(5, 2).double()
    partners[torch.tensor(ids) == 1, rng.randrange(2)] = 0
    _try_factors(best_factors, ids, partners, 5, hint)
    for scale in (1e-4, 1e-17):
        _try_factors(
            best_factors, rng.sample([0, 0, 1, 1, 1], 5), scale * torch.randn(5, 2).double(), 2, hint
        )


# %% wrong
@lab.wrong("best_factors")
def averages_the_ratios(ids: Tensor, partners: Tensor, z: Tensor, words: int) -> Tensor:
    return best_factors(ids, torch.ones_like(z), z / partners, words)


@lab.wrong("best_factors")
def adds_an_epsilon(ids: Tensor, partners: Tensor, z: Tensor, words: int) -> Tensor:
    has = torch.eye(words).double()[:, ids]
    return has @ (z * partners) / (has @ partners.square() + 1e-12)


@lab.wrong("best_factors")
def clamps_the_denominator(ids: Tensor, partners: Tensor, z: Tensor, words: int) -> Tensor:
    has = torch.eye(words).double()[:, ids]
    return has @ (z * partners) / (has @ partners.square()).clamp(min=1e-30)


# %% right
@lab.right("best_factors")
def solves_each_coordinate(ids: Tensor, partners: Tensor, z: Tensor, words: int) -> Tensor:
    C = torch.eye(words).double()[ids]
    return torch.stack([torch.linalg.pinv(C * v[:, None]) @ y for v, y in zip(partners.T, z.T)], dim=1)


# %% [markdown]
# Now let colours and shapes take turns, which is called **alternating least squares**. No turn can raise the
# error on the objects that are fitted, although the turns may settle short of the best fit.
#
# ### Exercise 2: TRE under the product (20 minutes, 4 points)
#
# Object $i$ has the colour `colours[i]` and the shape `shapes[i]`. Each kind is numbered from 0, with no
# gaps. The objects for which `held` is true, some but not all, are **held out**: the fit never sees them.
# A colour or a shape may occur only among those.
#
# 1. Start with every shape's primitive at all ones, in `float64` like `z`.
# 2. Do this `rounds` times, which is at least once: fit the colours' primitives, with the shapes' as
#    partners; then fit the shapes', with the new colours' as partners. Use the `best_factors` that is passed
#    in, which is called as in exercise 1.
# 3. Return the mean of $(z_{ij} - \hat z_{ij})^2 / \sigma^2$ over the fitted objects and all coordinates, and
#    the same over the held-out objects.
#
# In both, $\sigma^2$ is the mean of $(z_{ij} - \mu_j)^2$ over the *fitted* objects and all coordinates, and
# $\mu$ is their mean vector. It is never 0. So guessing the mean scores about 1, as in the lab. But unlike
# the lab, do not take $\mu$ away from the code before you fit it: a product depends on where the origin is.


# %% exercise
def product_tre(
    colours: Tensor, shapes: Tensor, z: Tensor, held: Tensor, best_factors: Callable, rounds: int
) -> tuple[float, float]:
    """TRE on the fitted objects and on the held-out ones. z is [n, size]; the other tensors are [n]."""
    # BEGIN SOLUTION
    c, s, seen = colours[~held], shapes[~held], z[~held]
    eta_shape = z.new_ones(int(shapes.max()) + 1, z.shape[1])
    for _ in range(rounds):
        eta_colour = best_factors(c, eta_shape[s], seen, int(colours.max()) + 1)
        eta_shape = best_factors(s, eta_colour[c], seen, len(eta_shape))
    delta = (z - eta_colour[colours] * eta_shape[shapes]).square() / (seen - seen.mean(0)).square().mean()
    return delta[~held].mean().item(), delta[held].mean().item()
    # END SOLUTION


# %% check
@lab.check("product_tre")
def check_product_tre(product_tre: Callable) -> None:
    # A cruder fit than exercise 1's, which is easy to follow by hand: the mean of z / partner.
    def crude(ids: Tensor, partners: Tensor, z: Tensor, words: int) -> Tensor:
        return torch.stack([(z / partners)[ids == w].mean(0) for w in range(words)])

    colours, shapes = torch.tensor([[0, 0, 1, 1], [0, 1, 0, 1]])
    z, held = torch.tensor([[1], [3], [2], [8]]).double(), torch.tensor([False, False, False, True])
    for rounds, expected, hint in [
        (1, (0.25, 37.5), "The colours become 2 and 2, and then the shapes 0.75 and 1.5. σ² is 2/3."),
        (50, (0.0, 6.0), "In the end three objects are rebuilt exactly, and the fourth as 6."),
    ]:
        given = {"colours": colours, "shapes": shapes, "z": z, "held": held, "rounds": rounds}
        expect(product_tre(colours, shapes, z, held, crude, rounds), expected, given=given, hint=hint)


# %% hidden
def _try_tre(product_tre: Callable, pairs: list, kept: list, size: int, rounds: int, hint: str) -> None:
    (colours, shapes), held = torch.tensor(pairs).T, torch.tensor([pair not in kept for pair in pairs])
    z = (torch.randn(len(pairs), size) + 2 + torch.arange(size)).double()
    rebuilt = [None, torch.ones_like(z)]
    for side in [0, 1] * rounds:
        ids = (colours, shapes)[side]
        rebuilt[side] = _factors(ids[~held], rebuilt[1 - side][~held], z[~held], 9)[ids]
    errors = (z - rebuilt[0] * rebuilt[1]).square().mean(1) / z[~held].var(0, correction=0).mean()
    inputs = {"colours": colours, "shapes": shapes, "z": z, "held": held}
    copies = [tensor.clone() for tensor in inputs.values()]
    expected, given = [errors[~held].mean().item(), errors[held].mean().item()], inputs | {"rounds": rounds}
    expect(product_tre(*copies, _factors, rounds), expected, given=given, hint=hint, tolerance=1e-4)
    require(all(map(torch.equal, copies, inputs.values())), "An argument was changed.")


@lab.hidden("product_tre", points=1)
def product_tre_afresh(product_tre: Callable, rng: random.Random) -> None:
    """The visible cases, and new ones as simple."""
    check_product_tre(product_tre)
    pairs = [(0, 0), (0, 1), (1, 0), (1, 1)]
    _try_tre(product_tre, pairs, pairs[:3], 1, 1, "There is one coordinate, and one round.")


@lab.hidden("product_tre", points=2)
def random_codes(product_tre: Callable, rng: random.Random) -> None:
    """Random codes in several dimensions, after one round and after a few."""
    hint = "Colours go first. Fit the code unshifted. σ² is one number, from the fitted objects' mean vector."
    for size, rounds in [(1, 1), (2, 1), (1, 2), (3, 2), (2, 4)]:
        pairs = rng.sample([(colour, shape) for colour in range(3) for shape in range(4)], 12)
        _try_tre(product_tre, pairs, rng.sample(pairs, 10), size, rounds, hint)


@lab.hidden("product_tre", points=1)
def unseen_words(product_tre: Callable, rng: random.Random) -> None:
    """A colour and a shape that only held-out objects have."""
    hint = "Count the colours and shapes before you hold objects out. `best_factors` gives unseen ones 0."
    for colours, shapes in [(3, 4), (4, 3)]:
        pairs = [(colour, shape) for colour in range(colours) for shape in range(shapes)]
        kept = [(colour, shape) for colour, shape in pairs if colour < colours - 1 and shape < shapes - 1]
        _try_tre(product_tre, rng.sample(pairs, 12), kept, 1, 2, hint)


# %% wrong
@lab.wrong("product_tre")
def centres_the_code(colours: Tensor, shapes: Tensor, z: Tensor, held: Tensor, *rest: object) -> tuple:
    return product_tre(colours, shapes, z - z[~held].mean(0), held, *rest)


@lab.wrong("product_tre")
def fits_the_shapes_first(colours: Tensor, shapes: Tensor, *rest: object) -> tuple:
    return product_tre(shapes, colours, *rest)


@lab.wrong("product_tre")
def takes_one_mean_for_all(colours: Tensor, shapes: Tensor, z: Tensor, held: Tensor, *rest: object) -> tuple:
    ratio = (z[~held].var(0, correction=0).mean() / z[~held].var(correction=0)).item()
    return tuple(ratio * error for error in product_tre(colours, shapes, z, held, *rest))


# %% right
@lab.right("product_tre")
def scales_the_code_first(
    colours: Tensor, shapes: Tensor, z: Tensor, held: Tensor, fit: Callable, rounds: int
) -> list:
    rows = (~held).nonzero()[:, 0].flip(0)
    z = z / z[rows].var(0, correction=0).mean().sqrt()
    old = new = torch.ones_like(z)
    for ids in [colours, shapes] * rounds:
        old, new = new, fit(ids=ids[rows], partners=new[rows], z=z[rows], words=len(ids.unique()))[ids]
    return [torch.nn.functional.mse_loss((old * new)[part], z[part]) for part in (~held, held)]


# %% [markdown]
# Here are two of the lab's codes for 64 objects and a new one, each with its mean at the origin. The *lattice*
# is a sum. In the *wheel*, colour picks a direction and shape a distance. In the *fan*, each coordinate is a
# different product. We hold out a quarter of the objects, and change each code in two ways that keep every
# distance between its vectors: we slide it away from the origin, and we turn it. **Before you run it**, write
# down which of those changes you expect each operator to notice.

# %% experiment
hue, form = torch.cartesian_prod(torch.arange(8), torch.arange(8)).T
unseen, x, y = (hue + 3 * form) % 8 < 2, hue.double(), form.double()
lattice = torch.stack([x + 0.1 * (y - 3) ** 2, y + x.sin()], dim=1)
codes = {
    "lattice": lattice - lattice.mean(0),
    "wheel": (y[:, None] + 1) * torch.stack([(x * math.pi / 4).cos(), (x * math.pi / 4).sin()], dim=1),
    "fan": torch.stack([(x - 3.5) * (y + 1) / 4, (y - 3.5) * (x + 1) / 4], dim=1),
}


def sum_tre(z: Tensor) -> float:
    C = torch.cat([torch.eye(8)[hue], torch.eye(8)[form]], dim=1).double()
    errors = (C @ torch.linalg.pinv(C[~unseen]) @ z[~unseen] - z).square()
    return (errors[unseen].mean() / z[~unseen].var(0, correction=0).mean()).item()


def turned(z: Tensor, degrees: float) -> Tensor:
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return z @ z.new_tensor([[cos, sin], [-sin, cos]])


# %% experiment
if lab.ready("best_factors", "product_tre"):
    rounds = lab.pick(smoke=2, laptop=30, full=30)
    changes = {
        "added to both coordinates": ([0, 1, 2, 4, 8, 16, 32, 64], torch.add),
        "turned by (degrees)": ([0, 15, 30, 45, 60, 75, 90], turned),
    }
    figure, axes = plt.subplots(2, 3, figsize=(9.6, 5), sharey=True, layout="constrained")
    for row, (label, (amounts, change)) in zip(axes, changes.items()):
        for ax, (name, code) in zip(row, codes.items()):
            moved, ticks = [change(code, amount) for amount in amounts], list(map(str, amounts))
            products = [product_tre(hue, form, z, unseen, best_factors, rounds) for z in moved]
            fitted, held_out = torch.tensor(products).clamp(max=1.5).T.tolist()
            ax.plot(ticks, held_out, "o-", label="product, held out")
            ax.plot(ticks, [sum_tre(z) for z in moved], "s--", label="sum, held out", markerfacecolor="none")
            ax.plot(ticks, fitted, ".:", label="product, fitted")
            ax.set(title=name, xlabel=label)
        row[0].set_ylabel("TRE")
    axes[0, 0].set_yticks([0, 0.5, 1, 1.5], ["0", "0.5", "1", "1.5 or\nmore"])
    axes[0, 1].legend()
    plt.show()

# %% [markdown]
# Look at the lattice near the origin. A product suits it badly, and the fit makes up for that with some very
# large primitives, which give wild values when they meet in a held-out object.

# %% written [markdown]
# ### Question 1: compositional, in whose coordinates? (5 points)
#
# In about 150 words, using your own figure:
#
# 1. The lattice is a sum, yet far from the origin the product rebuilds it. Explain why, by multiplying out
#    $(t + a)(1 + b/t)$, where $a$ is the colour's term in a coordinate, $b$ the shape's and $t$ a large shift.
# 2. Turning spoils the product's fit to the fan, but not to the wheel. Why? And why is the fan mended at 90°?
# 3. A network's code is read only by a linear layer with a bias. A colleague finds that it has a high TRE
#    under the product, and concludes that the network does not multiply its concepts. What do you reply?

# %% rubric [markdown]
# - **2 points.** The product is $t + a + b + ab/t$: the shifted sum, with an error that shrinks as $t$ grows.
#   The shift leaves $\sigma^2$ alone, so TRE goes to 0. Far from the origin the product behaves as a sum, which
#   is also why the held-out curves meet for the other codes.
# - **2 points.** The product needs each coordinate by itself to be a number for the colour times a number for
#   the shape. A turned coordinate of the fan mixes two different products, which is not one, until at 90° the
#   coordinates have merely changed places (and one its sign). Both of the wheel's coordinates have the same
#   factor for the shape, so any mixture of them has it too.
# - **1 point.** The layer could undo any shift or turn, so a code that is an exact product and one that scores
#   badly can belong to networks that behave alike. The score is evidence only about these coordinates. A fair
#   test would fit a linear map and a bias after the product, and score it on held-out objects.

# %% [markdown]
# ## Building pieces up
#
# A **morpheme** is the smallest part of a word that has a meaning: Turkish *evlerde*, "in the houses", is
# *ev* + *ler* + *de*. Morphemes recur, so perhaps whatever recurs is a morpheme.
#
# **Byte-pair encoding** (BPE; Sennrich, Haddow and Birch 2016) starts with every word cut into letters. It
# finds the commonest pair of neighbouring pieces, **merges** it into one piece everywhere, and repeats. Lab 3a
# applied such a list of merges. Here you learn one, and leave open what makes a pair the best. It has a
# `score`, computed from its own count $n_{ab}$ and its pieces' counts $n_a$ and $n_b$. BPE's is just
# $n_{ab}$. The **ratio** $n_{ab} / (n_a n_b)$ prefers pieces that are seldom seen apart.
#
# Take *ev* three times, *evde* twice and *de* once:
#
# | Pair | $n_{ab}$ | $n_a$ | $n_b$ | Ratio |
# |---|---|---|---|---|
# | `e`, `v` | 5 | 8 | 5 | 1/8 |
# | `v`, `d` | 2 | 5 | 3 | 2/15 |
# | `d`, `e` | 3 | 3 | 8 | 1/8 |
#
# So BPE begins with `e` + `v`, and the ratio with `v` + `d`. This function carries out one merge.


# %%
def merge(pieces: Pieces, pair: tuple[str, str]) -> Pieces:
    """Join every occurrence of the pair, from the left."""
    if pair[0] not in pieces or pair[1] not in pieces:
        return pieces
    joined = []
    for piece in pieces:
        if joined and (joined[-1], piece) == pair:
            joined[-1] += piece
        else:
            joined.append(piece)
    return tuple(joined)


merge(tuple("evde"), ("e", "v"))

# %% [markdown]
# ### Exercise 3: learn the merges (20 minutes, 5 points)
#
# `counts` says how often each word occurs, and everything in a word counts that many times. In each round,
# count the pieces and the pairs as the words are cut *now*, and `merge` the pair with the highest
# `score(n_ab, n_a, n_b)`, which may be any number.
#
# - Pairs may overlap, so `a a a` holds (`a`, `a`) twice. They never span two words.
# - Of pairs with equal scores, take the one that Python sorts first, as a tuple of two strings: (`a`, `c`) comes
#   before (`ab`, `d`).
# - Stop after `rounds` merges, or sooner if no pair is left.
#
# Counting afresh in each round is fast enough. Do not call `data.subword_merges` or the `tokenizers` package.
# Neither takes a score, and the grader flags an answer that borrows from the course library.


# %% exercise
def learn_merges(counts: Mapping[str, int], score: Callable, rounds: int) -> list[tuple[str, str]]:
    """The pairs that were merged, in order."""
    # BEGIN SOLUTION
    words, merges = [(tuple(word), count) for word, count in counts.items()], []
    for _ in range(rounds):
        singles, pairs = Counter(), Counter()
        for pieces, count in words:
            for piece in pieces:
                singles[piece] += count
            for pair in pairwise(pieces):
                pairs[pair] += count
        if not pairs:
            break
        _, best = min((-score(n, singles[a], singles[b]), (a, b)) for (a, b), n in pairs.items())
        words = [(merge(pieces, best), count) for pieces, count in words]
        merges.append(best)
    return merges
    # END SOLUTION


# %% check
@lab.check("learn_merges")
def check_learn_merges(learn_merges: Callable) -> None:
    for name, score, rounds, expected in [
        ("n_ab", lambda n_ab, n_a, n_b: n_ab, 1, [("e", "v")]),
        ("n_ab", lambda n_ab, n_a, n_b: n_ab, 9, [("e", "v"), ("d", "e"), ("ev", "de")]),
        ("the ratio", lambda n_ab, n_a, n_b: n_ab / (n_a * n_b), 2, [("v", "d"), ("d", "e")]),
    ]:
        given = {"counts": {"ev": 3, "evde": 2, "de": 1}, "score": name, "rounds": rounds}
        hint = "Weigh each word by its count, count again after each merge, and mind the rule for ties."
        expect(learn_merges(dict(given["counts"]), score, rounds), expected, given=given, hint=hint)


# %% hidden
def _merges(counts: dict, score: Callable, rounds: int) -> list[tuple[str, str]]:
    text, merges = [tuple(word) for word in Counter(counts).elements()], []
    while len(merges) < rounds and (pairs := [pair for pieces in text for pair in pairwise(pieces)]):
        singles = [piece for pieces in text for piece in pieces]
        scores = {pair: score(pairs.count(pair), *map(singles.count, pair)) for pair in sorted(set(pairs))}
        merges.append(max(scores, key=scores.get))
        text = [merge(pieces, merges[-1]) for pieces in text]
    return merges


def _try_merges(learn_merges: Callable, rng: random.Random, scores: dict, rounds: list, hint: str) -> None:
    for words in [1] * 10 + [3] * 15 + [6] * 15:
        counts = {"".join(rng.choices("aabç", k=rng.randint(1, 7))): rng.randint(1, 4) for _ in range(words)}
        for name, score in scores.items():
            given, copy = {"counts": counts, "score": name, "rounds": rng.choice(rounds)}, dict(counts)
            expected = _merges(counts, score, given["rounds"])
            expect(learn_merges(copy, score, given["rounds"]), expected, given=given, hint=hint)
            require(copy == counts, "`counts` was changed.")


@lab.hidden("learn_merges", points=1)
def learn_merges_afresh(learn_merges: Callable, rng: random.Random) -> None:
    """The visible cases, and new ones as simple."""
    check_learn_merges(learn_merges)
    for _ in range(3):
        d, e, v = sorted(rng.sample("abcdefghijklmnopqrstuvwxyz", 3))
        counts = {e + v: 3, e + v + d + e: 2, d + e: 1}
        obtained = learn_merges(dict(counts), lambda n_ab, n_a, n_b: n_ab, 9)
        given = {"counts": counts, "score": "n_ab", "rounds": 9}
        expect(obtained, [(e, v), (d, e), (e + v, d + e)], given=given)


@lab.hidden("learn_merges", points=2)
def by_frequency(learn_merges: Callable, rng: random.Random) -> None:
    """Plain BPE, with repeated letters and ties."""
    hint = "Count overlapping pairs, weigh by the word's count, and give a tie to the tuple that sorts first."
    _try_merges(learn_merges, rng, {"n_ab": lambda n_ab, n_a, n_b: n_ab}, [1, 2, 4, 40], hint)


@lab.hidden("learn_merges", points=2)
def by_other_scores(learn_merges: Callable, rng: random.Random) -> None:
    """Scores that use the pieces' counts or are negative, and no rounds or too many."""
    scores = {
        "n_ab / (n_a * n_b)": lambda n_ab, n_a, n_b: n_ab / (n_a * n_b),
        "n_ab - 2 * n_a - n_b": lambda n_ab, n_a, n_b: n_ab - 2 * n_a - n_b,
    }
    hint = "Count pieces afresh, also in words that are one piece. The best score may be negative."
    _try_merges(learn_merges, rng, scores, [0, 2, 5, 40], hint)


# %% wrong
@lab.wrong("learn_merges")
def counts_each_word_once(counts: Mapping, score: Callable, rounds: int) -> list:
    return learn_merges(dict.fromkeys(counts, 1), score, rounds)


@lab.wrong("learn_merges")
def skips_words_without_pairs(counts: Mapping, score: Callable, rounds: int) -> list:
    return learn_merges({word: count for word, count in counts.items() if len(word) > 1}, score, rounds)


@lab.wrong("learn_merges")
def swaps_the_pieces_counts(counts: Mapping, score: Callable, rounds: int) -> list:
    return learn_merges(counts, lambda n_ab, n_a, n_b: score(n_ab, n_b, n_a), rounds)


@lab.wrong("learn_merges")
def breaks_ties_by_the_joined_pair(counts: Mapping, score: Callable, rounds: int) -> list:
    text, merges = tuple(" ".join(Counter(counts).elements())), []
    while len(merges) < rounds and (pairs := Counter(pair for pair in pairwise(text) if " " not in pair)):
        best = min(pairs, key=lambda pair: (-score(pairs[pair], *map(text.count, pair)), "".join(pair), pair))
        text, merges = merge(text, best), [*merges, best]
    return merges


# %% right
@lab.right("learn_merges")
def keeps_one_long_text(counts: Mapping, score: Callable, rounds: int) -> list:
    text, merges = tuple(" ".join(Counter(counts).elements())), []
    while len(merges) < rounds and (pairs := Counter(pair for pair in pairwise(text) if " " not in pair)):
        ranked = sorted(sorted(pairs), key=lambda pair: -score(pairs[pair], *map(text.count, pair)))
        text, merges = merge(text, ranked[0]), [*merges, list(ranked[0])]
    return merges


# %% [markdown]
# ## Are they morphemes?
#
# Linguists have cut some words by hand, which gives a **gold standard**. We compare **boundaries**: the places
# inside a word where it is cut. *ev* + *ler* + *de* has boundaries after 2 and 5 letters; the word's two ends
# do not count. The guess *evl* + *er* + *d* + *e* has them after 3, 5 and 6, so one is a **hit**.
#
# $$\text{precision} = \frac{\text{hits}}{\text{guessed boundaries}} = \frac13 \qquad
# \text{recall} = \frac{\text{hits}}{\text{gold boundaries}} = \frac12 \qquad
# F_1 = \frac{2 \cdot \text{hits}}{\text{guessed} + \text{gold}} = \frac25$$
#
# ### Exercise 4: score the boundaries (15 minutes, 4 points)
#
# A word can have several right cuts, so `golds[i]` lists one or more for `guesses[i]`. Compare the guess with
# just one of them: the one that gives the most hits, and of those, one with the fewest boundaries. Add up
# each of the three counts over all the words, and only then divide. A fraction whose denominator is 0 is 0.


# %% exercise
def boundary_scores(
    guesses: Sequence[Pieces], golds: Sequence[Sequence[Pieces]]
) -> tuple[float, float, float]:
    """Precision, recall and F1, each from 0 to 1."""

    # BEGIN SOLUTION
    def boundaries(pieces: Pieces) -> set[int]:
        return set(accumulate(map(len, pieces[:-1])))

    hits = guessed = wanted = 0
    for guess, cuts in zip(map(boundaries, guesses), golds):
        gold = max(map(boundaries, cuts), key=lambda gold: (len(gold & guess), -len(gold)))
        hits, guessed, wanted = hits + len(gold & guess), guessed + len(guess), wanted + len(gold)
    return (hits / guessed, hits / wanted, 2 * hits / (guessed + wanted)) if hits else (0.0, 0.0, 0.0)
    # END SOLUTION


# %% check
@lab.check("boundary_scores")
def check_boundary_scores(boundary_scores: Callable) -> None:
    for guesses, golds, expected in [
        ([("evl", "er", "d", "e")], [[("ev", "ler", "de")]], (1 / 3, 1 / 2, 2 / 5)),
        ([("yaz", "ar"), ("evde",)], [[("yazar",), ("yaz", "ar")], [("ev", "de")]], (1.0, 1 / 2, 2 / 3)),
    ]:
        hint = "A boundary is a position inside a word. Add the counts of all the words before you divide."
        expect(
            boundary_scores(guesses, golds), expected, given={"guesses": guesses, "golds": golds}, hint=hint
        )


# %% hidden
def _cut_at(word: str, marks: list[bool]) -> Pieces:
    return tuple("".join(letter + " " * mark for letter, mark in zip(word, [*marks, False])).split())


def _try_scores(boundary_scores: Callable, rng: random.Random, words: int, ways: int, hint: str) -> None:
    guesses, golds, hits, guessed, wanted = [], [], 0, 0, 0
    for _ in range(words):
        word = "".join(rng.choices("ab", k=rng.randint(1, 8)))
        guess, *cuts = ([rng.random() < 0.45 for _ in word[1:]] for _ in range(1 + rng.randint(1, ways)))
        missed, size = min((sum(g > c for g, c in zip(guess, cut)), sum(cut)) for cut in cuts)
        hits, guessed, wanted = hits + sum(guess) - missed, guessed + sum(guess), wanted + size
        guesses.append(_cut_at(word, guess))
        golds.append([_cut_at(word, cut) for cut in cuts])
    expected = [hits / (guessed or 1), hits / (wanted or 1), 2 * hits / (guessed + wanted or 1)]
    copies = list(guesses), [list(cuts) for cuts in golds]
    expect(boundary_scores(*copies), expected, given={"guesses": guesses, "golds": golds}, hint=hint)
    require(copies == (guesses, golds), "An argument was changed.")


@lab.hidden("boundary_scores", points=1)
def boundary_scores_afresh(boundary_scores: Callable, rng: random.Random) -> None:
    """The visible cases, and new ones as simple."""
    check_boundary_scores(boundary_scores)
    for _ in range(3):
        _try_scores(boundary_scores, rng, 20, 1, "Each word has one gold cut.")


@lab.hidden("boundary_scores", points=2)
def one_gold_cut(boundary_scores: Callable, rng: random.Random) -> None:
    """One gold cut for each word, and words with no boundaries."""
    hint = "Compare positions, not pieces. Pool the counts, and give 0 when a denominator is 0."
    for words in [1] * 50 + [2] * 10 + [5] * 10:
        _try_scores(boundary_scores, rng, words, 1, hint)


@lab.hidden("boundary_scores", points=1)
def several_gold_cuts(boundary_scores: Callable, rng: random.Random) -> None:
    """A choice of gold cuts."""
    hint = "Choose one gold cut for each word: most hits first, and then fewest boundaries."
    for words in [1] * 60 + [6] * 100:
        _try_scores(boundary_scores, rng, words, 4, hint)


# %% wrong
@lab.wrong("boundary_scores")
def averages_over_words(guesses: Sequence, golds: Sequence) -> tuple:
    each = [boundary_scores([guess], [cuts]) for guess, cuts in zip(guesses, golds)]
    return tuple(sum(column) / len(each) for column in zip(*each))


@lab.wrong("boundary_scores")
def takes_the_first_of_a_tie(guesses: Sequence, golds: Sequence) -> tuple:
    best = [[max(cuts, key=lambda c: boundary_scores([g], [[c]])[0])] for g, cuts in zip(guesses, golds)]
    return boundary_scores(guesses, best)


@lab.wrong("boundary_scores")
def chooses_by_f1(guesses: Sequence, golds: Sequence) -> tuple:
    best = [
        [max(cuts, key=lambda c: (boundary_scores([g], [[c]])[2], -len(c)))]
        for g, cuts in zip(guesses, golds)
    ]
    return boundary_scores(guesses, best)


# %% right
@lab.right("boundary_scores")
def compares_beginnings(guesses: Sequence, golds: Sequence) -> list:
    ours, theirs = set(), set()
    for i, (guess, cuts) in enumerate(zip(guesses, golds)):
        ours |= {(i, start) for start in accumulate(guess[:-1])}
        options = [{(i, start) for start in accumulate(cut[:-1])} for cut in sorted(cuts, key=len)]
        theirs |= max(options, key=lambda option: len(option & ours))
    p, r = (len(ours & theirs) / max(1, len(side)) for side in (ours, theirs))
    return [p, r, 2 * p * r / (p + r) if p else 0]


# %% [markdown]
# ## Paring pieces down
#
# BPE can never take a merge back. The **unigram model** (Kudo 2018) works from the other end: it starts with
# far too many pieces, gives each a probability, and drops those that it uses least. It treats pieces as
# independent, so a cut $s = (s_1, \dots, s_k)$ has the probability $p(s) = \prod_i p(s_i)$. With the pieces
# *ev* 0.2, *de* 0.2, *e* 0.5 and *d* 0.1, there are two ways to cut *evde*:
#
# | Cut | $p(s)$ | Share of the total |
# |---|---|---|
# | ev + de | 0.2 × 0.2 = 0.04 | 0.8 |
# | ev + d + e | 0.2 × 0.1 × 0.5 = 0.01 | 0.2 |
#
# A word $w$ of $n$ letters can have $2^{n-1}$ cuts, too many to list. But the best cut ends in some piece, and
# what comes before that piece must itself be cut in the best way. So the **Viterbi** algorithm finds the best
# log-probability $b_j$ of the first $j$ letters, for each $j$ in turn:
#
# $$b_0 = 0 \qquad b_j = \max_{i < j} \big(b_i + \log p(w_{i:j})\big).$$
#
# Here $w_{i:j}$ is Python's `word[i:j]`, and a string that is not a piece has probability 0.
#
# ### Exercise 5: the likeliest cut (20 minutes, 5 points)
#
# `log_p` maps each piece to the natural logarithm of its probability. That is finite, but may be as low as
# -10,000, and the probabilities need not add up to 1. A piece can have any length from 1, and a single letter
# need not be a piece. The word has from 1 to 200 letters. Return its likeliest cut, or any of them if there
# is a tie, or `None` if it has no cut at all. Use Python's own floats here and in the next exercise:
# `float32` is too coarse.


# %% exercise
def viterbi(word: str, log_p: Mapping[str, float]) -> Pieces | None:
    """The pieces of the likeliest cut, from left to right."""
    # BEGIN SOLUTION
    best = {0: (0.0, ())}  # for each beginning that can be cut, b and the cut that has it
    for j in range(1, len(word) + 1):
        ways = [
            (b + log_p[word[i:j]], (*cut, word[i:j])) for i, (b, cut) in best.items() if word[i:j] in log_p
        ]
        if ways:
            best[j] = max(ways)
    return best[len(word)][1] if len(word) in best else None
    # END SOLUTION


# %% check
@lab.check("viterbi")
def check_viterbi(viterbi: Callable) -> None:
    p = {"ev": 0.2, "de": 0.2, "e": 0.5, "d": 0.1}
    for word, more, expected, hint in [
        ("evde", {}, ("ev", "de"), "This is the table above."),
        ("evde", {"evd": 0.05}, ("ev", "de"), "The longest first piece need not begin the best cut."),
        ("evde", {"evde": 0.03}, ("ev", "de"), "The fewest pieces need not be the likeliest."),
        ("eve", {"ve": 0.3}, ("e", "ve"), "0.5 × 0.3 is more than 0.2 × 0.5."),
        ("dev", {}, ("d", "ev"), "After `de`, no piece fits."),
        ("ved", {}, None, "No piece begins this word."),
    ]:
        log_p = {piece: math.log(value) for piece, value in (p | more).items()}
        expect(viterbi(word, log_p), expected, given={"word": word, "p": p | more}, hint=hint)


# %% hidden
_EXTREMES = (
    "Keep logarithms in Python's floats, with -math.inf for the impossible. A piece can have any length, "
    "and a log-probability of 0."
)


def _all_cuts(word: str, log_p: dict) -> dict[Pieces, float]:
    cuts = {(word,): log_p[word]} if word in log_p else {}
    for i in range(1, len(word)):
        if word[:i] in log_p:
            cuts |= {(word[:i], *cut): log_p[word[:i]] + v for cut, v in _all_cuts(word[i:], log_p).items()}
    return cuts


def _any_model(rng: random.Random, length: int, letters: bool) -> tuple[str, dict]:
    word = "".join(rng.choices("abc", [3, 2, 1], k=length))
    inside = sorted({word[i:j] for j in range(length + 1) for i in range(j)} | {"cc"})
    pieces = [piece for piece in inside if rng.random() < 0.5 or (letters and len(piece) == 1)]
    return word, {piece: round(-rng.uniform(0.5, 2) * len(piece), 2) for piece in pieces}


def _long_word(rng: random.Random) -> tuple[list[str], dict]:
    """Blocks that no piece can span, to be joined by hyphens. The last is one long piece."""
    blocks = ["".join(rng.choices("ab", k=6)) for _ in range(23)]
    pieces = sorted({block[i : i + n] for block in blocks for i in range(6) for n in (1, 2, 3)})
    log_p = {piece: round(-rng.uniform(0.5, 2) - 900 * len(piece), 2) for piece in pieces}
    return [*blocks, "c" * 35], log_p | {"-": -9000.0, "c" * 35: 0.0}


def _try_viterbi(viterbi: Callable, word: str, log_p: dict, best: float | None, hint: str) -> None:
    given, copy = {"word": word, "log_p": log_p}, dict(log_p)
    cut = viterbi(word, copy)
    require(copy == log_p, "`log_p` was changed.")
    if best is None:
        require(cut is None, "This word has no cut, so the result should be None.", given=given, obtained=cut)
        return
    spelled = isinstance(cut, list | tuple) and all(isinstance(s, str) and s in log_p for s in cut)
    problem = f"The result should be pieces from `log_p` that spell the word. {hint}"
    require(spelled and "".join(cut) == word, problem, given=given, obtained=cut)
    total = sum(log_p[piece] for piece in cut)
    problem = f"This cut has the log-probability {total:.2f}, but another has {best:.2f}. {hint}"
    require(total > best - 1e-3, problem, given=given, obtained=cut)


@lab.hidden("viterbi", points=1)
def viterbi_afresh(viterbi: Callable, rng: random.Random) -> None:
    """The visible cases, and new ones as simple."""
    check_viterbi(viterbi)
    for _ in range(3):
        e, v, d = rng.sample("abcdefghijklmnopqrstuvwxyz", 3)
        log_p = {e + v: math.log(0.2), d + e: math.log(0.2), e: math.log(0.5), d: math.log(0.1)}
        _try_viterbi(viterbi, e + v + d + e, log_p, math.log(0.04), "The word has two cuts.")


@lab.hidden("viterbi", points=2)
def against_every_cut(viterbi: Callable, rng: random.Random) -> None:
    """Short words, all of whose letters are pieces."""
    for length in sorted([*range(1, 9)] * 10):
        word, log_p = _any_model(rng, length, letters=True)
        hint = "At each position, try every piece that ends there, and remember which was best."
        _try_viterbi(viterbi, word, log_p, max(_all_cuts(word, log_p).values()), hint)


@lab.hidden("viterbi", points=1)
def with_dead_ends(viterbi: Callable, rng: random.Random) -> None:
    """Letters that are not pieces, and words with no cut."""
    for length in sorted([*range(1, 8)] * 15):
        word, log_p = _any_model(rng, length, letters=False)
        hint = "A beginning that has no cut cannot be continued, but a longer beginning may have one."
        _try_viterbi(viterbi, word, log_p, max(_all_cuts(word, log_p).values(), default=None), hint)


@lab.hidden("viterbi", points=1)
def a_long_word(viterbi: Callable, rng: random.Random) -> None:
    """Words with too many cuts to list, tiny probabilities, and a long piece of probability 1."""
    blocks, log_p = _long_word(rng)
    best = sum(max(_all_cuts(block, log_p).values()) for block in blocks) + log_p["-"] * (len(blocks) - 1)
    _try_viterbi(viterbi, "-".join(blocks), log_p, best, _EXTREMES)
    _try_viterbi(viterbi, "ab" * 100, {"a": -1e4, "b": -1e4}, -2e6, _EXTREMES)


# %% hints [markdown]
# ### I have the best score, but not the pieces
# Beside each $b_j$, keep the $i$ that gave it. Then walk back from the end of the word, and reverse what you
# collect.


# %% wrong
@lab.wrong("viterbi")
def takes_the_fewest_pieces(word: str, log_p: Mapping) -> Pieces | None:
    return viterbi(word, dict.fromkeys(log_p, -1.0))


@lab.wrong("viterbi")
def limits_the_length(word: str, log_p: Mapping) -> Pieces | None:
    return viterbi(word, {piece: value for piece, value in log_p.items() if len(piece) <= 20})


@lab.wrong("viterbi")
def falls_back_on_letters(word: str, log_p: Mapping) -> Pieces | None:
    return viterbi(word, dict.fromkeys(word, -1e9) | log_p)


@lab.wrong("viterbi")
def takes_zero_for_missing(word: str, log_p: Mapping) -> Pieces | None:
    return viterbi(word, {piece: value for piece, value in log_p.items() if value})


@lab.wrong("viterbi")
def takes_a_million_for_infinity(word: str, log_p: Mapping) -> Pieces | None:
    cut = viterbi(word, log_p)
    return cut if cut and sum(log_p[piece] for piece in cut) > -1e6 else None


# %% right
@lab.right("viterbi")
def finds_the_shortest_path(word: str, log_p: Mapping) -> list | None:
    frontier, visited = [(0.0, word, [])], set()
    while frontier:
        frontier.sort(reverse=True)
        cost, rest, cut = frontier.pop()
        if not rest:
            return cut
        if rest not in visited:
            visited.add(rest)
            frontier += [(cost - v, rest[: -len(s)], [s, *cut]) for s, v in log_p.items() if rest.endswith(s)]
    return None


# %% [markdown]
# Where do the probabilities come from? If we knew the cuts, we would count the pieces. We do not, so every cut
# votes with its share of the total. In the table, *ev* gets an **expected count** of 1, *de* 0.8, and *d* and
# *e* 0.2 each. Scaling all the words' expected counts to add up to 1 gives better probabilities, and we go
# round again. This is **expectation-maximisation** (EM).
#
# Again there is no need to list the cuts. Let $\alpha_j$ be the total probability of all the cuts of the first
# $j$ letters, and $\beta_i$ that of all the cuts of `word[i:]`:
#
# $$\alpha_0 = 1 \qquad \alpha_j = \sum_{i < j} \alpha_i \, p(w_{i:j}) \qquad\qquad
# \beta_n = 1 \qquad \beta_i = \sum_{j > i} p(w_{i:j}) \, \beta_j.$$
#
# The cuts that have a piece from $i$ to $j$ then hold the share $\alpha_i \, p(w_{i:j}) \, \beta_j / \alpha_n$.
# For *de*, that is 0.2 × 0.2 × 1 / 0.05.
#
# ### Exercise 6: expected counts (25 minutes, 6 points)
#
# The arguments are as in exercise 5, so work in logarithms, with `log_sum`. A piece's expected count is the sum
# of its shares, over every place where it fits. You may leave out a piece whose count is 0. If the word has
# no cut, every count is 0.


# %%
def log_sum(logs: Sequence[float]) -> float:
    """The logarithm of a sum, from a list of its terms' logarithms. The empty sum gives minus infinity."""
    top = max(logs, default=-math.inf)
    return top if top == -math.inf else top + math.log(sum(math.exp(value - top) for value in logs))


# %% exercise
def expected_counts(word: str, log_p: Mapping[str, float]) -> dict[str, float]:
    """How often each piece occurs in a cut of the word, on average. These are counts, not logarithms."""
    # BEGIN SOLUTION
    n, counts = len(word), Counter()
    alpha, beta = {0: 0.0}, {n: 0.0}
    fits = {(i, j): log_p[word[i:j]] for j in range(n + 1) for i in range(j) if word[i:j] in log_p}
    for j in range(1, n + 1):
        alpha[j] = log_sum([alpha[i] + fits[i, j] for i in range(j) if (i, j) in fits])
    for i in reversed(range(n)):
        beta[i] = log_sum([fits[i, j] + beta[j] for j in range(i + 1, n + 1) if (i, j) in fits])
    if alpha[n] > -math.inf:
        for (i, j), value in fits.items():
            counts[word[i:j]] += math.exp(alpha[i] + value + beta[j] - alpha[n])
    return dict(counts)
    # END SOLUTION


# %% check
@lab.check("expected_counts")
def check_expected_counts(expected_counts: Callable) -> None:
    p = {"ev": 0.2, "de": 0.2, "e": 0.5, "d": 0.1}
    for word, expected, hint in [
        (
            "evde",
            {"ev": 1.0, "de": 0.8, "e": 0.2, "d": 0.2},
            "The first `e` fits, but no cut goes on from it.",
        ),
        ("dede", {"de": 1.6, "e": 0.4, "d": 0.4}, "Add a piece's shares over its places."),
        ("devv", {}, "This word has no cut."),
    ]:
        counts = expected_counts(word, {piece: math.log(value) for piece, value in p.items()})
        require(isinstance(counts, Mapping), "Return a dictionary, even if it is empty.", obtained=counts)
        counts = {piece: count for piece, count in counts.items() if count != 0}
        expect(counts, expected, given={"word": word, "p": p}, hint=hint)


# %% hidden
def _votes(word: str, log_p: dict) -> Counter:
    cuts, votes = _all_cuts(word, log_p), Counter()
    for cut, share in zip(cuts, torch.tensor(list(cuts.values()), dtype=torch.float64).softmax(0).tolist()):
        for piece in cut:
            votes[piece] += share
    return votes


def _try_counts(expected_counts: Callable, word: str, log_p: dict, votes: Counter, hint: str) -> None:
    given, copy = {"word": word, "log_p": log_p}, dict(log_p)
    counts = expected_counts(word, copy)
    require(copy == log_p, "`log_p` was changed.")
    require(
        isinstance(counts, Mapping), "Return a dictionary, even if it is empty.", given=given, obtained=counts
    )
    pieces = sorted({*votes, *counts}, key=str)
    obtained, expected = ({s: float(side.get(s, 0)) for s in pieces} for side in (counts, votes))
    expect(obtained, expected, given=given, hint=hint, tolerance=1e-4)


@lab.hidden("expected_counts", points=1)
def expected_counts_afresh(expected_counts: Callable, rng: random.Random) -> None:
    """The visible cases, and new ones as simple."""
    check_expected_counts(expected_counts)
    log_p = {piece: -rng.uniform(0.5, 2) for piece in ["ev", "de", "e", "d"]}
    for word in ("evde", "dede"):
        _try_counts(expected_counts, word, log_p, _votes(word, log_p), "Only the probabilities are new.")


@lab.hidden("expected_counts", points=3)
def against_every_vote(expected_counts: Callable, rng: random.Random) -> None:
    """Short words, all of whose letters are pieces."""
    hint = "Sum over the cuts, divide by the word's total, and add up a piece's shares over all its places."
    for length in sorted([*range(1, 8)] * 6):
        word, log_p = _any_model(rng, length, letters=True)
        _try_counts(expected_counts, word, log_p, _votes(word, log_p), hint)


@lab.hidden("expected_counts", points=1)
def pieces_in_no_cut(expected_counts: Callable, rng: random.Random) -> None:
    """Pieces that fit but lead nowhere, and words with no cut."""
    hint = "Minus infinity less minus infinity is NaN, so treat a word with no cut separately."
    for length in sorted([*range(1, 8)] * 15):
        word, log_p = _any_model(rng, length, letters=False)
        _try_counts(expected_counts, word, log_p, _votes(word, log_p), hint)


@lab.hidden("expected_counts", points=1)
def a_long_unlikely_word(expected_counts: Callable, rng: random.Random) -> None:
    """Words with too many cuts to list, tiny probabilities, and a long piece of probability 1."""
    blocks, log_p = _long_word(rng)
    votes = sum((_votes(block, log_p) for block in blocks), Counter({"-": len(blocks) - 1}))
    hint = f"{_EXTREMES} Exponentiate only a finished share."
    _try_counts(expected_counts, "-".join(blocks), log_p, votes, hint)
    _try_counts(expected_counts, "ab" * 100, {"a": -1e4, "b": -1e4}, Counter(a=100, b=100), hint)


# %% hints [markdown]
# ### I don't know where to start
# Fill a list of $\log \alpha$ from the left, as in Viterbi but with `log_sum` for `max`. Fill $\log \beta$
# from the right.
# ### How can I tell which half is wrong?
# $\alpha_n$ must equal $\beta_0$. And the counts, each times its piece's length, must add up to $n$.


# %% wrong
@lab.wrong("expected_counts")
def counts_only_the_best_cut(word: str, log_p: Mapping) -> dict:
    return expected_counts(word, {piece: 1000 * value for piece, value in log_p.items()})


@lab.wrong("expected_counts")
def scales_the_counts(word: str, log_p: Mapping) -> dict:
    counts = expected_counts(word, log_p)
    return {piece: count / sum(counts.values()) for piece, count in counts.items()}


@lab.wrong("expected_counts")
def leaves_the_logarithms(word: str, log_p: Mapping) -> dict:
    return expected_counts(word, {piece: value for piece, value in log_p.items() if math.exp(value) > 0})


# %% right
@lab.right("expected_counts")
def carries_the_counts_along(word: str, log_p: Mapping) -> dict:
    states = {0: (0.0, dict.fromkeys(log_p, 0))}
    for j in range(1, len(word) + 1):
        if ways := [
            (a + log_p[word[i:j]], word[i:j], c) for i, (a, c) in states.items() if word[i:j] in log_p
        ]:
            total = log_sum([a for a, _, _ in ways])
            mean = {s: sum(math.exp(a - total) * (c[s] + (s == last)) for a, last, c in ways) for s in log_p}
            states[j] = total, mean
    return states.get(len(word), states[0])[1]


# %% [markdown]
# ## When to stop
#
# Both methods need to be told how many pieces to keep, and the training words' probability is no guide,
# since more pieces can always fit them at least as well. **Minimum description length** charges for the
# pieces too. Count the bits that it takes to send a list of the pieces, and then the words in terms of them:
#
# $$\text{list} = \sum_{\text{distinct pieces } s} (|s| + 1) \log_2 (A + 1) \qquad
# \text{text} = \sum_{\text{symbols } s} n_s \log_2 \frac{N}{n_s}.$$
#
# The list spells each piece once, with its $|s|$ letters and an end mark; $A$ is the number of different
# letters in the words. The text is each word's pieces and then an end mark, which is a symbol like the pieces,
# but is not on the list. Symbol $s$ occurs $n_s$ times, out of $N$ in all. (We leave out the cost of sending
# the counts.)
#
# Take the two words *ev* + *de* and *de* + *de* + *de* + *ev*. They have 3 different letters, so the list
# costs (3 + 3) × 2 = 12 bits. The text has 8 symbols: *de* four times at 1 bit, and *ev* and the end mark twice
# each at 2 bits, which makes 12 bits too.
#
# ### Exercise 7: description length (10 minutes, 3 points)
#
# There is at least one word, and a word that is listed twice is sent twice. Any character can be a letter.
# Do not round to whole bits.


# %% exercise
def description_length(cuts: Sequence[Pieces]) -> tuple[float, float]:
    """The bits for the list, and the bits for the text."""
    # BEGIN SOLUTION
    pieces = Counter(piece for cut in cuts for piece in cut)
    counts, letters = [*pieces.values(), len(cuts)], set("".join(pieces))
    total, spelling = sum(counts), sum(len(piece) + 1 for piece in pieces)
    return spelling * math.log2(len(letters) + 1), sum(n * math.log2(total / n) for n in counts)
    # END SOLUTION


# %% check
@lab.check("description_length")
def check_description_length(description_length: Callable) -> None:
    for cuts, expected, hint in [
        ([("ev", "de"), ("de", "de", "de", "ev")], (12.0, 12.0), "This is the example above."),
        ([("evde",), ("dededeev",)], (28.0, 6.0), "The text has four symbols, of which two are end marks."),
    ]:
        expect(description_length(cuts), expected, given={"cuts": cuts}, hint=hint)


# %% hidden
def _try_lengths(description_length: Callable, cuts: list[Pieces], hint: str) -> None:
    text = [symbol for cut in cuts for symbol in (*cut, None)]
    spelled = [letter for piece in set(text) - {None} for letter in (*piece, None)]
    expected = (
        len(spelled) * math.log2(len(set(spelled))),
        -sum(math.log2(text.count(symbol) / len(text)) for symbol in text),
    )
    copy = list(cuts)
    expect(description_length(copy), expected, given={"cuts": cuts}, hint=hint)
    require(copy == cuts, "`cuts` was changed.")


@lab.hidden("description_length", points=1)
def description_length_afresh(description_length: Callable, rng: random.Random) -> None:
    """The visible cases, and new ones as simple."""
    check_description_length(description_length)
    for _ in range(3):
        cuts = [("ev", *["de"] * rng.randint(1, 20)), ("de", *["ev"] * rng.randint(1, 20))]
        _try_lengths(description_length, cuts, "There are two words, made of two pieces.")


@lab.hidden("description_length", points=1)
def random_cuts(description_length: Callable, rng: random.Random) -> None:
    """Random words, cut at random."""
    hint = "The list has each piece once. The text has one end mark for each word, and N includes those."
    for count in [1, 1, 2, 2, 4, 8, 8]:
        letters = rng.sample("abcçdeğ", rng.randint(2, 6))
        words = dict.fromkeys("".join(rng.choices(letters, k=rng.randint(1, 6))) for _ in range(count))
        _try_lengths(
            description_length, [_cut_at(w, [rng.random() < 0.6 for _ in w[1:]]) for w in words], hint
        )


@lab.hidden("description_length", points=1)
def repeats_and_odd_letters(description_length: Callable, rng: random.Random) -> None:
    """Repeated words, and letters that look like end marks."""
    hint = (
        "A repeated word counts each time. Keep the end mark apart from the pieces, which can be any string."
    )
    for mark in [*"_#$|. \n", "</w>", "<end>", "<eos>", "EOS", "END"]:
        other = "".join(rng.choices("abA", k=rng.randint(2, 12)))
        _try_lengths(description_length, [("a", mark)] * rng.randint(2, 4) + [(other,)], hint)


# %% wrong
@lab.wrong("description_length")
def sends_each_word_once(cuts: Sequence) -> tuple:
    return description_length(list(set(cuts)))


@lab.wrong("description_length")
def forgets_the_end_marks(cuts: Sequence) -> tuple:
    counts = Counter(piece for cut in cuts for piece in cut)
    return description_length(cuts)[0], sum(n * math.log2(counts.total() / n) for n in counts.values())


# %% right
@lab.right("description_length")
def uses_the_entropy(cuts: Sequence) -> list:
    counts = Counter(piece for cut in cuts for piece in [*cut, ""])
    n = torch.tensor(list(counts.values()))
    entropy = torch.special.entr(n / n.sum()).sum() / math.log(2)
    letters = "".join(counts)
    return [(len(letters) + len(counts) - 1) * math.log2(len(set(letters)) + 1), n.sum() * entropy]


# %% [markdown]
# ## The experiment
#
# The words are Turkish, from the gold standard of Morpho Challenge 2010 (Kurimo, Virpioja and Turunen; a
# download of under 1 MB). Offline, an invented language stands in. The learners see only the spellings of the
# training words, once each, and are scored on other words. Each leaves a **snapshot** at several sizes: how it
# cuts every word when it has learned that many pieces, beyond the single letters.
#
# The unigram model starts from every string of up to ten letters that occurs more than once. We drop pieces
# by their expected counts, which is simpler than Kudo's rule. The cells below take about a minute.

# %% experiment
corpus = data.load_segmentations("turkish", lab.data)
few = lab.pick(smoke=30, laptop=None, full=None)
train, test = [each.word for each in corpus.train[:few]], corpus.test[:few]
everything = [*train, *(each.word for each in test)]
SIZES = lab.pick(smoke=[5, 20], laptop=[25, 50, 100, 200, 400, 800], full=[25, 50, 100, 200, 400, 800, 1600])


def by_merging(name: str, score: Callable) -> dict[int, list[Pieces]]:
    merges = learn_merges(dict.fromkeys(train, 1), score, SIZES[-1])
    print(f"{name} begins with", ", ".join(map("+".join, merges[:12])))
    cuts, snapshots = list(map(tuple, everything)), {}
    for done, size in pairwise([0, *SIZES]):
        for pair in map(tuple, merges[done:size]):
            cuts = [merge(cut, pair) for cut in cuts]
        snapshots[size] = cuts
    return snapshots


def by_paring() -> dict[int, list[Pieces]]:
    counts = Counter(w[i:j] for w in train for j in range(len(w) + 1) for i in range(max(0, j - 10), j))
    letters, snapshots = sorted(set("".join(everything))), {}

    def model(size: int) -> dict[str, float]:
        longer = [piece for piece, count in counts.most_common() if len(piece) > 1][:size]
        kept = {piece: counts[piece] + 0.01 for piece in letters + longer}  # so that every word has a cut
        total = sum(kept.values())
        return {piece: math.log(count / total) for piece, count in kept.items()}

    repeated = sum(count > 1 for piece, count in counts.items() if len(piece) > 1)
    for size in [repeated, 2 * SIZES[-1], *SIZES[::-1]]:
        for target in (size * 3 // 2, size):  # drop the pieces in two steps, with a round of EM after each
            log_p, counts = model(min(target, repeated)), Counter()
            for word in train:
                counts.update(expected_counts(word, log_p))
        if size in SIZES:
            log_p = model(size)
            snapshots[size] = [tuple(viterbi(word, log_p)) for word in everything]
    return dict(sorted(snapshots.items()))


# %% [markdown]
# **Before you run it**, write down how you expect precision and recall to change as a learner gets more
# pieces, and which learner you expect to win.

# %% experiment
learners = {}
if lab.ready("learn_merges"):
    learners["BPE"] = by_merging("BPE", lambda n_ab, n_a, n_b: n_ab)
    learners["ratio"] = by_merging("The ratio", lambda n_ab, n_a, n_b: n_ab / (n_a * n_b))
if lab.ready("viterbi", "expected_counts"):
    learners["unigram"] = by_paring()

# %% experiment
if lab.ready("boundary_scores", "description_length") and learners:
    golds, chosen = [each.segmentations for each in test], {}
    figure, axes = plt.subplots(2, 2, figsize=(9, 5.8), sharex=True, layout="constrained")
    for (name, snapshots), style in zip(learners.items(), ["o-", "^:", "s--"]):
        scores = [boundary_scores(cuts[len(train) :], golds) for cuts in snapshots.values()]
        bits = [
            float(sum(description_length(cuts[: len(train)]))) / len(train) for cuts in snapshots.values()
        ]
        shortest = bits.index(min(bits))
        chosen[name] = snapshots[SIZES[shortest]][len(train) :]
        print(
            f"{name}: the description is shortest at {SIZES[shortest]} pieces; F1 {scores[shortest][2]:.0%}"
        )
        for ax, values in zip(axes.flat, [*(100 * torch.tensor(scores)).T.tolist(), bits]):
            ax.plot(SIZES, values, style, label=name)
    blind = boundary_scores([tuple(each.word) for each in test], golds)
    for ax, label, value in zip(axes.flat, ["precision", "recall", "F1"], blind):
        ax.axhline(100 * float(value), color=viz.GREY, linewidth=1, label="cut everywhere")
        ax.set_ylabel(f"{label} on test words (%)")
    axes[1, 1].set(ylabel="description length\n(bits per training word)", xscale="log")
    for ax in axes[1]:
        ax.set_xticks(SIZES, SIZES)
        ax.minorticks_off()
        ax.set_xlabel("pieces beyond the letters")
    axes[0, 0].legend()
    plt.show()

# %% [markdown]
# The grey lines are the scores for cutting between every two letters. Here are some test words, as each
# learner cuts them at the size where its description is shortest. You need no Turkish to read the table: a
# word's first morpheme is its **stem**, and the others are nearly always **suffixes**, such as the plural *ler*.

# %% experiment
rows = []
if "chosen" in globals():
    short = [i for i, each in enumerate(test) if len(each.word) < 14]
    for i in random.Random(lab.seed).sample(short, min(12, len(short))):
        rows.append([golds[i][0], *(cuts[i] for cuts in chosen.values())])
viz.draw_rows(rows, header=["gold", *chosen]) if rows else None

# %% written [markdown]
# ### Question 2: is whatever recurs a morpheme? (5 points)
#
# In about 150 words, using your own results:
#
# 1. The ratio sounds like the better sign that two pieces belong together. Why does it score like cutting
#    everywhere? Look at its first merges, and work out which counts give the highest ratio.
# 2. Find in the table a false boundary inside a stem, and a missed boundary between suffixes. Why do BPE and
#    the unigram model make each kind of mistake? Which would more words and more pieces do more to cure?
# 3. Description length never saw a gold boundary. Was it a good way to choose the size?

# %% rubric [markdown]
# Mark the reasoning against the student's own results, which differ on the invented language. On these few
# Turkish words, BPE and the unigram model are within a few points of each other in F1. Give no credit and no
# blame for naming a winner.
#
# - **2 points.** Since $n_{ab}$ is at most $n_a$ and at most $n_b$, the ratio is highest, at 1, for two pieces
#   that each occur once, and is small for any common piece. So the merges go to rare letters and then spell
#   out the few training words that have them. They hardly ever apply to a test word, which stays in letters.
# - **2 points.** One for an example of each with its reason, and one for the cure. Most stems are rare in a
#   thousand words, so they never earn a piece and are built from common syllables. A run of suffixes such as
#   *me* + *ye* recurs as reliably as one suffix, so it becomes one piece. More words, with more pieces, would
#   let stems earn pieces, which cures the first mistake; but the runs would recur more too.
# - **1 point.** Compares the two lower panels. For BPE and the unigram model, the shortest description comes at
#   or near the best F1, where precision is still rising and recall falling. But that F1 is little over a half,
#   and cutting everywhere gets two fifths: the pieces that compress best are only partly morphemes.
