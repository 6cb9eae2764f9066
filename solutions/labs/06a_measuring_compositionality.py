# %% [markdown]
# # 6a. Measuring compositionality: is *red circle* made of *red* and *circle*?
#
# A network looks at a red circle and produces a vector. Is there a part of that vector
# for *red* and a part for *circle*, or is it only a serial number? Nobody told the
# network which coordinate means what, so we cannot simply look.
#
# You will build a measure that answers with a number, **tree reconstruction error** or
# TRE (Andreas, 2019), then cheat it in two ways, and repair it. With it you will ask
# whether learning to talk about pictures changes how a network represents them, and
# whether a real sentence encoder knows that *red tape* is not red.
#
# It takes about 90 minutes, and gives the course's second question, *are there symbols
# inside the vectors?*, an answer in degrees.

# %% setup
from nslab.lab import Lab

lab = Lab.from_command_line()
working = lab.working

# %%
import random
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import partial
from itertools import compress, product

import matplotlib.pyplot as plt
import pandas as pd
import torch
from matplotlib.collections import LineCollection
from torch import Tensor, nn
from torch.nn import functional as F

from nslab import data, models, training, viz
from nslab.lab import effects, expect, expect_gradients, require
from nslab.structures import Tree

# %% [markdown]
# ## Three codes
#
# A **code** gives every input a vector, its **representation**. (In lab 5a a code was
# one vector; here it is the whole assignment of them.) Here are three codes for 64
# objects, in two dimensions so that we can see them. Which would you call
# compositional? Cover one object with a finger, and ask whether the others tell you
# where it must be.

# %%
COLOURS = "blue orange green red pink sky grey yellow".split()
SHAPES = "circle square triangle cross diamond star wedge pentagon".split()
objects = [Tree("object", pair) for pair in product(COLOURS, SHAPES)]
hue = torch.arange(64) // 8  # each object's colour, as a number
form = torch.arange(64) % 8  # and its shape

lattice = torch.stack([hue + 0.1 * (form - 3) ** 2, form + torch.sin(hue)], dim=1)
angle = hue * torch.pi / 4
direction = torch.stack([angle.cos(), angle.sin()], dim=1)
wheel = (form[:, None] + 1) * direction
jumble = 8 * torch.rand(64, 2)
toys = {"lattice": lattice, "wheel": wheel, "jumble": jumble}  # each [64, 2]


# %%
def draw_code(z: Tensor, ax: plt.Axes, title: str) -> None:
    paints = [*viz.PALETTE, viz.YELLOW]
    for shape, marker in enumerate("os^PD*vp"):
        x, y = z[form == shape].T.numpy()
        ax.scatter(x, y, c=paints, marker=marker, s=45, zorder=2)
    ax.set(title=title, xlabel="first coordinate", ylabel="second coordinate")
    ax.grid(False)


_, axes = plt.subplots(1, 3, figsize=(9.6, 3.2))
for ax, (name, z) in zip(axes, toys.items()):
    draw_code(z, ax, name)
plt.show()

# %% [markdown]
# In the lattice, turning a circle into a square is the same step whatever its colour.
# In the wheel, colour picks a direction and shape a distance. The jumble tells all 64
# objects apart too, but by no rule.
#
# ## The measure
#
# Suppose that we know how each input is built: a tree $d$, called its **derivation**,
# such as `(object red circle)`. The words at the leaves are **primitives**. Give each
# primitive $w$ a vector $\eta_w$, and each kind of node $f$ an **operator** $g_f$,
# which combines vectors. Then every derivation has a value:
#
# $$\hat z(w) = \eta_w \qquad \hat z\big(f(d_1, \dots, d_k)\big)
# = g_f\big(\hat z(d_1), \dots, \hat z(d_k)\big)$$
#
# This is lab 1a's homomorphism, with vectors for meanings: $\hat z$ is compositional by
# construction. So ask how closely *any* such $\hat z$ can imitate the code that we were
# given, which has $z_i$ for input $i$:
#
# $$\mathrm{TRE} = \min_\eta \; \frac1n \sum_{i=1}^n \delta\big(z_i, \hat z(d_i)\big)$$
#
# The code stays frozen, and the primitives are inferred: the network never has to see
# *red* by itself. Andreas leaves the distance $\delta$ open, and uses cosine and $L_1$
# distances. Ours is the squared difference, averaged over the coordinates.
#
# Try it by hand, with addition as the operator and a code of one dimension:
#
# | $z$ | circle | square |
# |---|---|---|
# | **red** | 1 | 3 |
# | **blue** | 2 | 8 |
#
# Becoming a square adds 2 to the red object and 6 to the blue one. A sum can have only
# one such step, so it settles for 4. With red = 0, blue = 3, circle = 0 and square = 4,
# the table is rebuilt as 0, 4, 3, 7. Every entry is off by 1, so TRE is 1. Had the 8
# been a 4, TRE would be 0.
#
# ### Exercise 1: the value of a derivation (10 minutes)
#
# Write $\hat z$. A tree has a `.label` and `.children`, each of which is a tree or a
# word. An operator takes the list of its children's values, in order, so Python's `sum`
# is one.


# %% exercise
def evaluate(
    d: Tree | str, eta: Mapping[str, Tensor], operators: Mapping[str, Callable]
) -> Tensor:
    """A derivation's value, from each word's vector and each label's operator."""
    # BEGIN SOLUTION
    if isinstance(d, str):
        return eta[d]
    parts = [evaluate(child, eta, operators) for child in d.children]
    return operators[d.label](parts)
    # END SOLUTION


# %% check
@lab.check("evaluate")
def check_evaluate(evaluate: Callable) -> None:
    eta = {
        "a": torch.tensor([1.0, 0]),
        "b": torch.tensor([2.0, 5]),
        "c": torch.tensor([4.0, 1]),
    }
    operators = {"plus": sum, "minus": lambda parts: parts[0] - parts[1]}
    for text, expected, advice in [
        ("(plus a b)", [3.0, 5], "Give the operator a list of the children's vectors."),
        (
            "(minus b a)",
            [1.0, 5],
            "Use the label's operator, on the children in order.",
        ),
        ("(plus a b a)", [4.0, 5], "A node may have any number of children."),
        ("(plus c (minus b a))", [5.0, 6], "Each node has an operator of its own."),
        ("(minus (minus c (minus b a)) a)", [2.0, -4], "A tree may be of any depth."),
    ]:
        obtained = evaluate(Tree.from_string(text), eta, operators)
        given = {"d": text, "eta": eta}
        expect(obtained, torch.tensor(expected), given=given, hint=advice)

    given = {"d": "b", "eta": eta}
    advice = "A word by itself is a derivation too: return its vector."
    try:
        obtained = evaluate("b", eta, operators)
    except AttributeError:  # the word was taken for a tree
        obtained = None
    require(obtained is not None, advice, given=given)
    expect(obtained, torch.tensor([2.0, 5]), given=given, hint=advice)


# %% hints [markdown]
# ### I don't know where to start
# There are two cases, one for each equation. `isinstance(d, str)` tells them apart, and
# the second calls `evaluate` on each child.
# ### The error says that a generator is not subscriptable
# Give the operator a list: square brackets, not round ones.


# %% wrong
@lab.wrong("evaluate")
def adds_the_leaves(d: Tree, eta: Mapping, operators: Mapping) -> Tensor:
    return sum(eta[word] for word in d.leaves())


@lab.wrong("evaluate")
def flattens_the_tree(d: Tree, eta: Mapping, operators: Mapping) -> Tensor:
    return operators[d.label]([eta[word] for word in d.leaves()])


@lab.wrong("evaluate")
def takes_two_children(d: Tree | str, eta: Mapping, operators: Mapping) -> Tensor:
    if isinstance(d, str):
        return eta[d]
    parts = [takes_two_children(child, eta, operators) for child in d.children[:2]]
    return operators[d.label](parts)


@lab.wrong("evaluate")
def fails_on_a_word(d: Tree, eta: Mapping, operators: Mapping) -> Tensor:
    parts = [working.evaluate(child, eta, operators) for child in d.children]
    return operators[d.label](parts)


# %% right
@lab.right("evaluate")
def works_from_the_bottom(d: Tree | str, eta: Mapping, operators: Mapping) -> Tensor:
    values = dict(eta)
    if isinstance(d, Tree):
        for _, node in d.walk(bottom_up=True):
            parts = [values[child] for child in node.children]
            values[node] = operators[node.label](parts)
    return values[d]


# %% [markdown]
# When every operator is addition, a derivation's value depends only on how often each
# word occurs in it. Put those counts in a matrix $C$, with a row for each input and a
# column for each word. Stack the primitives in $H$ (a capital $\eta$), and the
# representations in $Z$. Then finding the best primitives is a least-squares problem,
# like lab 4b's with words in place of bindings:
#
# $$\min_H \|CH - Z\|^2 \qquad \text{is solved by} \qquad H = C^+ Z$$
#
# Here $C^+$ is the **pseudo-inverse**, `torch.linalg.pinv`. We need it because there
# are many solutions: add 10 to every colour and take 10 from every shape, and no sum
# changes. So never read much into one primitive.
#
# ### Exercise 2: the best primitives (10 minutes)
#
# `tree.leaves()` lists a derivation's words. The measuring in this lab is small, and
# stays on the CPU.


# %% exercise
def best_primitives(trees: Sequence[Tree], z: Tensor) -> dict[str, Tensor]:
    """The words' vectors [size] whose sums are nearest to the rows of z [n, size]."""
    # BEGIN SOLUTION
    bags = [tree.leaves() for tree in trees]
    words = sorted(set().union(*bags))
    counts = []
    for bag in bags:
        counts.append([bag.count(word) for word in words])
    C = torch.tensor(counts, dtype=z.dtype)  # [n, words]
    H = torch.linalg.pinv(C) @ z  # [words, size]
    return dict(zip(words, H))
    # END SOLUTION


# %% check
@lab.check("best_primitives")
def check_best_primitives(best_primitives: Callable) -> None:
    def try_on(texts: list[str], z: list, expected: list, advice: str) -> None:
        trees = [Tree.from_string(text) for text in texts]
        eta = best_primitives(trees, torch.tensor(z))
        require(isinstance(eta, Mapping), "Return a dict.", obtained=eta)
        sums = []
        for tree in trees:
            for word in tree.leaves():
                has_vector = isinstance(eta.get(word), Tensor)
                require(has_vector, f"The word {word} needs a tensor.", obtained=eta)
            sums.append(sum(eta[word] for word in tree.leaves()))
        expect(
            torch.stack(sums),
            torch.tensor(expected),
            given={"trees": texts, "z": z},
            hint=f"These are the sums of your primitives, a row a tree. {advice}",
            tolerance=1e-3,
        )

    table = ["(o red circle)", "(o red square)", "(o blue circle)", "(o blue square)"]
    z = [[1.0], [3], [2], [8]]
    advice = "Solve for all words together, by `torch.linalg.pinv`, not `.pinverse()`."
    try_on(table, z, [[0.0], [4], [3], [7]], advice)
    try_on(table[:3], z[:3], z[:3], advice)

    repeats = ["(s (o a b) (o a c))", "(o a b)", "(o b b)", "(o c b)"]
    z = [[8.0, 1], [3, 0], [4, 2], [6, 3]]
    try_on(repeats, z, z, "Count a word each time it occurs.")


# %% hints [markdown]
# ### I don't know how to build C
# Fix an order for the words. The row of a tree is
# `[tree.leaves().count(word) for word in words]`.
# ### The error mentions a dtype, or a singular matrix
# `C` must hold floats. $C^\top C$ has no ordinary inverse, so use
# `torch.linalg.pinv(C)`.
# ### My sums are wrong, and I used `.pinverse()`
# That method takes a rounding error for a real number, and divides by it.
# `torch.linalg.pinv` treats it as 0.


# %% wrong
@lab.wrong("best_primitives")
def averages_the_inputs_with_the_word(trees: Sequence[Tree], z: Tensor) -> dict:
    bags = [tree.leaves() for tree in trees]
    eta = {}
    for word in set().union(*bags):
        has_word = torch.tensor([word in bag for bag in bags])
        eta[word] = z[has_word].mean(0) - z.mean(0) / 2
    return eta


@lab.wrong("best_primitives")
def counts_a_word_once(trees: Sequence[Tree], z: Tensor) -> dict:
    sets = [Tree("set", sorted(set(tree.leaves()))) for tree in trees]
    return working.best_primitives(sets, z)


# %% right
@lab.right("best_primitives")
def calls_a_solver(trees: Sequence[Tree], z: Tensor) -> dict:
    words = sorted(set().union(*map(Tree.leaves, trees)), reverse=True)
    C = torch.tensor([list(map(tree.leaves().count, words)) for tree in trees]).float()
    return dict(zip(words, torch.linalg.lstsq(C, z, driver="gelsd").solution))


@lab.right("best_primitives")
def solves_with_a_tiny_ridge(trees: Sequence[Tree], z: Tensor) -> dict:
    words = sorted(set().union(*map(Tree.leaves, trees)))
    C = torch.tensor([list(map(tree.leaves().count, words)) for tree in trees]).double()
    ridge = 1e-8 * torch.eye(len(words))
    return dict(zip(words, torch.linalg.solve(C.T @ C + ridge, C.T @ z.double())))


# %%
def additive(trees: Sequence[Tree], z: Tensor) -> Callable:
    """Fit a sum of primitives. Returns a function from derivations to their values."""
    eta = working.best_primitives(trees, z)
    evaluate = working.evaluate
    operators = {"object": sum, "scene": sum, "phrase": sum}

    def rebuild(trees: Sequence[Tree]) -> Tensor:
        return torch.stack([evaluate(tree, eta, operators) for tree in trees]).float()

    return rebuild


_, axes = plt.subplots(1, 3, figsize=(9.6, 3.2))
for ax, (name, z) in zip(axes, toys.items()):
    rebuild = additive(objects, z)
    rebuilt = rebuild(objects)
    lines = torch.stack([z, rebuilt], dim=1).numpy()  # [64, two ends, 2]
    ax.add_collection(LineCollection(lines, color=viz.GREY, lw=0.6, zorder=1))
    draw_code(rebuilt, ax, f"{name}, rebuilt: TRE {F.mse_loss(rebuilt, z):.2f}")
plt.show()

# %% [markdown]
# Each marker is now a sum of two primitives, and its grey line leads to where the code
# really put it. The lattice is rebuilt exactly. The jumble's sums huddle in the middle,
# since guessing the mean is about the best that they can do. And addition fails on the
# wheel: it cannot move a shape outwards, because outwards is a different direction for
# each colour.
#
# ## The first cheat: shrink the code
#
# Here is a way to make the jumble look compositional, which loses none of its
# information.

# %%
for factor in (1, 0.1, 0.01):
    z = factor * jumble
    rebuild = additive(objects, z)
    print(f"the jumble times {factor:<4}  TRE {F.mse_loss(rebuild(objects), z):.4f}")

# %% [markdown]
# In the limit, a dead network that gives every input the same vector scores a perfect
# 0. (Cosine distance ignores shrinking, but is fooled by adding one huge vector to them
# all.) So we take $n$ reference rows $r_i$ of the code, each with `size` coordinates,
# find their mean vector $\mu$ and their spread $\sigma$, and **standardise**:
#
# $$z \mapsto \frac{z - \mu}{\sigma} \qquad
# \sigma^2 = \frac{1}{n \cdot \text{size}} \sum_i \|r_i - \mu\|^2$$
#
# Now always guessing the mean scores 1, and TRE is the *share of the code's variance
# that composition fails to explain*. For the dead network it is 0/0, and rightly so:
# there is nothing to explain.
#
# ### Exercise 3: equal scale (5 minutes)
#
# Notice that $\sigma$ is one number for the whole code, so that rotating a code cannot
# change its score.


# %% exercise
def standardise(z: Tensor, reference: Tensor) -> Tensor:
    """z [..., size], shifted and scaled by the μ and σ of reference [n, size]."""
    # BEGIN SOLUTION
    mu = reference.mean(dim=0)
    sigma = (reference - mu).square().mean().sqrt()
    return (z - mu) / sigma
    # END SOLUTION


# %% check
@lab.check("standardise")
def check_standardise(standardise: Callable) -> None:
    reference = torch.tensor([[0.0, 3], [2, 17]])  # μ is (1, 10), and σ is 5
    centred = torch.tensor([[-1.0, -7], [1, 7]])
    mistakes = [
        (centred.sign(), "Use one σ for all coordinates."),
        (centred / 25, "Take the square root."),
        (centred / 50**0.5, "Divide the sum of squares by n times size."),
        (centred / centred.std(), "Pass `correction=0` to `.std()`, for a plain mean."),
    ]
    expect(
        standardise(reference.clone(), reference.clone()),
        centred / 5,
        given={"z and reference": reference},
        mistakes=mistakes,
        hint="μ is a vector, and σ is measured after taking it away.",
    )

    z = torch.tensor([[[6.0, 10], [1, 0], [11, 25]]])
    expected = torch.tensor([[[1.0, 0], [0, -2], [2, 3]]])
    given = {"z": z.clone(), "reference": reference.clone()}
    advice = "Both μ and σ come from the reference."
    expect(standardise(z, reference), expected, given=given, hint=advice)
    unchanged = z.equal(given["z"]) and reference.equal(given["reference"])
    require(unchanged, "Leave the arguments unchanged: avoid `-=` and `/=`.")

    reference = torch.tensor([[1.0, 1], [2, 0], [6, 2]])
    centred = reference - torch.tensor([3.0, 1])
    expect(
        standardise(reference.clone(), reference.clone()),
        centred / (16 / 6) ** 0.5,
        given={"z and reference": reference},
        hint="σ² is the mean of all n times size squared entries. Take the root last.",
    )


# %% hints [markdown]
# ### I don't know which axes to average over
# For $\mu$, the rows: `dim=0`. For $\sigma^2$, every entry of
# `(reference - mu).square()`.


# %% wrong
@lab.wrong("standardise")
def scales_each_coordinate(z: Tensor, reference: Tensor) -> Tensor:
    return (z - reference.mean(0)) / reference.std(0, correction=0)


@lab.wrong("standardise")
def averages_the_lengths(z: Tensor, reference: Tensor) -> Tensor:
    mu = reference.mean(0)
    return (z - mu) / (reference - mu).norm(dim=1).mean() * len(mu) ** 0.5


@lab.wrong("standardise")
def divides_the_norm_by_n(z: Tensor, reference: Tensor) -> Tensor:
    mu = reference.mean(0)
    return (z - mu) / (reference - mu).norm() * len(reference)


@lab.wrong("standardise")
def measures_before_centring(z: Tensor, reference: Tensor) -> Tensor:
    return (z - reference.mean(0)) / reference.square().mean().sqrt()


@lab.wrong("standardise")
def ignores_the_reference(z: Tensor, reference: Tensor) -> Tensor:
    return working.standardise(z, z.flatten(0, -2))


@lab.wrong("standardise")
def changes_the_code(z: Tensor, reference: Tensor) -> Tensor:
    return z.copy_(working.standardise(z, reference))


# %% right
@lab.right("standardise")
def averages_the_variances(z: Tensor, reference: Tensor) -> Tensor:
    variances, mu = torch.var_mean(reference, 0, correction=0)
    return (z - mu) * variances.mean() ** -0.5


@lab.right("standardise")
def works_in_doubles(z: Tensor, reference: Tensor) -> Tensor:
    centred = reference.double() - reference.double().mean(0)
    sigma = centred.norm() / centred.numel() ** 0.5
    return ((z - reference.mean(0)) / sigma).float()


# %% [markdown]
# ## The second cheat: learn the operator
#
# The wheel has a rule, and addition was the wrong guess at it. So let the operator be a
# small network, and minimise over its weights along with the primitives, by gradient
# descent.
#
# We will soon have several objects at once, so we write two levels. The **object
# operator** is the network, applied to an object's primitives laid end to end. The
# **scene operator** is the mean of the objects' values. So far, each scene has just one
# object; the diagram shows two.
#
# $$\hat z = \frac1k \sum_{j=1}^k
# \mathrm{network}\big([\eta_{\text{colour}_j} ; \eta_{\text{shape}_j}]\big)$$

# %%
viz.draw_dag(
    {
        ("red", "first object"): "η, network",
        ("circle", "first object"): "η, network",
        ("blue", "second object"): "η, network",
        ("square", "second object"): "η, network",
        ("first object", "scene"): "mean",
        ("second object", "scene"): "mean",
    }
)

# %% [markdown]
# ### Exercise 4: two operators, for a whole batch (10 minutes)
#
# `evaluate` is too slow to train through, so use no loop over the scenes. An object may
# have more than two parts.


# %% exercise
def compose(ids: Tensor, eta: Tensor, network: nn.Module) -> Tensor:
    """Each scene's value [n, size].

    ids [n, objects, parts] picks rows of eta [words, e]. The network maps
    [..., parts * e] to [..., size].
    """
    # BEGIN SOLUTION
    joined = eta[ids].flatten(2)  # [n, objects, parts * e]
    return network(joined).mean(dim=1)
    # END SOLUTION


# %% check
@lab.check("compose")
def check_compose(compose: Callable) -> None:
    for n, k, parts in [(1, 2, 2), (4, 1, 2), (2, 4, 3)]:
        ids = torch.randperm(n * k * parts).view(n, k, parts) % 7
        eta = torch.randn(7, 5, requires_grad=True)
        network = nn.Sequential(nn.Linear(5 * parts, 3), nn.Tanh())
        joined = torch.cat([eta[ids[:, :, part]] for part in range(parts)], dim=-1)
        expected = sum(network(joined[:, j]) for j in range(k)) / k
        mistakes = [
            (k * expected, "The scene operator is a mean, not a sum."),
            (network(joined.mean(1)), "Apply the network first, and then average."),
        ]
        obtained = compose(ids, eta, network)
        advice = "Join each object's vectors end to end, in order."
        expect(obtained, expected, given={"ids": ids}, mistakes=mistakes, hint=advice)
        expect_gradients(obtained, expected, eta=eta, network=network[0].weight)


# %% hints [markdown]
# ### I don't know where to start
# `eta[ids]` is `[n, objects, parts, e]`. Merge the last two axes, apply the network,
# and then average over one axis.


# %% wrong
@lab.wrong("compose")
def averages_first(ids: Tensor, eta: Tensor, network: nn.Module) -> Tensor:
    return network(eta[ids].flatten(2).mean(1))


@lab.wrong("compose")
def sums_the_objects(ids: Tensor, eta: Tensor, network: nn.Module) -> Tensor:
    return network(eta[ids].flatten(2)).sum(1)


@lab.wrong("compose")
def freezes_the_primitives(ids: Tensor, eta: Tensor, network: nn.Module) -> Tensor:
    return working.compose(ids, eta.detach(), network)


# %% right
@lab.right("compose")
def joins_the_parts_one_by_one(ids: Tensor, eta: Tensor, network: nn.Module) -> Tensor:
    joined = torch.cat([F.embedding(part, eta) for part in ids.unbind(-1)], dim=-1)
    return sum(network(thing) for thing in joined.unbind(1)) / ids.shape[1]


# %%
class Composer(nn.Module):
    def __init__(self, words: int, parts: int, width: int, size: int) -> None:
        super().__init__()
        e = min(8, size)  # a primitive is no larger than a representation
        self.eta = nn.Parameter(torch.randn(words, e))
        self.network = nn.Sequential(
            nn.Linear(e * parts, width), nn.GELU(), nn.Linear(width, size)
        )
        self.compose = working.compose

    def forward(self, ids: Tensor) -> Tensor:
        return self.compose(ids, self.eta, self.network)


def as_ids(trees: Sequence[Tree], words: Sequence[str]) -> Tensor:
    """The numbers of the trees' words: [n, objects, parts]."""
    rows = []
    for tree in trees:
        rows.append([words.index(word) for word in tree.leaves()])
    first = next(node for node in trees[0].subtrees() if node.label == "object")
    return torch.tensor(rows).view(len(trees), -1, len(first.children))


# %%
def learned(
    trees: Sequence[Tree], z: Tensor, width: int = 128, steps: int = 300
) -> Callable:
    """Like `additive`, but the object operator is a network of this width."""
    words = sorted(set().union(*map(Tree.leaves, trees)))
    ids = as_ids(trees, words)

    def batch(step: int) -> tuple[Tensor]:
        return (torch.randperm(len(z))[:256],)

    def loss(model: Composer, rows: Tensor) -> Tensor:
        return F.mse_loss(model(ids[rows]), z[rows])

    build = partial(Composer, len(words), ids.shape[2], width, z.shape[1])
    steps = lab.pick(smoke=2, laptop=steps, full=3 * steps)
    settings = training.Settings(steps=steps, lr=0.02, seed=lab.seed)
    model = training.fit(build, batch, loss, settings, device="cpu").model
    return lambda trees: model(as_ids(trees, words)).detach()


# %% [markdown]
# From now on we will also **hold out** some inputs: the fit never sees them, and is
# scored on them separately. Here they are a quarter of the objects, two of each colour
# and two of each shape. **Predict:** what happens to the jumble's TRE as the network
# grows, on the objects that it is fitted to and on the others?


# %%
def errors(fit: Callable, trees: Sequence[Tree], z: Tensor, held: Tensor) -> Tensor:
    """δ for every input [n], after standardising and fitting on those not held out."""
    z = working.standardise(z, z[~held])
    rebuild = fit(list(compress(trees, ~held)), z[~held])
    return (rebuild(trees) - z).square().mean(dim=1)


fits = {"sum": additive}
for width in (2, 8, 32, 128):
    fits[str(width)] = partial(learned, width=width)

held_objects = (hue + 3 * form) % 8 < 2
on_fitted = pd.DataFrame(index=list(fits), columns=list(toys), dtype=float)
on_held = on_fitted.copy()
for operator, name in product(fits, toys):
    delta = errors(fits[operator], objects, toys[name], held_objects)
    on_fitted.loc[operator, name] = delta[~held_objects].mean().item()
    on_held.loc[operator, name] = delta[held_objects].mean().item()

# %%
_, axes = plt.subplots(1, 3, figsize=(9.6, 2.9), sharey=True)
for ax, name in zip(axes, toys):
    ax.plot(on_fitted[name], "o-", label="objects fitted")
    ax.plot(on_held[name], "s--", label="objects held out")
    ax.axhline(1, color=viz.GREY, linewidth=1)
    ax.set(title=name, xlabel="operator: sum, or hidden units")
    ax.set_yscale("symlog", linthresh=0.25)
ticks = [0, 0.1, 0.25, 0.5, 1, 2, 4]
axes[0].set_yticks(ticks, labels=[str(tick) for tick in ticks])
axes[0].set(ylabel="TRE (grey: guess the mean)", ylim=(-0.03, 6))
axes[0].legend(loc="center right")
plt.show()

# %%
lab.finding(
    "tre.vacuous",
    "A wide learned operator gives a random code a TRE under 0.05, but over 1 on "
    "held-out objects.",
    on_fitted.jumble["128"],
    holds=on_fitted.jumble["128"] < 0.05 and on_held.jumble["128"] > 1,
    data="synthetic",
    unit="TRE",
)
lab.finding(
    "tre.learned_operator",
    "On the wheel's held-out objects, the same operator has a lower TRE than addition.",
    on_held.wheel["128"],
    holds=on_held.wheel["128"] < on_held.wheel["sum"],
    data="synthetic",
    unit="TRE",
)

# %% [markdown]
# Follow the blue lines (the axis is stretched near zero): with a wide enough operator,
# all three codes are perfectly compositional. The measure has become **vacuous**, true
# of everything. The primitives need only be different from each other, and the operator
# can be a look-up table. Zadrozny (1994) proved the like for language: with no limit on
# the functions allowed, any meanings at all can be made compositional.
#
# The orange lines tell the codes apart again. On the wheel, a wide network beats
# addition on new objects, so it has caught some of the rule. The jumble it has only
# memorised, and there it does worse than guessing the mean. To call a code
# compositional means something only if the operator is restricted, or is tested on new
# combinations.
#
# ## Does language make vision compositional?
#
# Wu and Goodman (2019) trained networks on pictures, with captions and without, and
# compared their representations of the pictures.

# %%
lab.claim(
    "tre.language",
    paper="Wu and Goodman (2019)",
    claim="Image representations learned with language are more compositional than "
    "those learned from images alone.",
    measure="TRE on held-out derivations, at equal scale: without captions less with "
    "them, in percent of the code's variance",
    differences="Small plain autoencoders, where they have generative models such as "
    "variational autoencoders. Our own pictures of shapes, and one training run of "
    "each kind. We standardise each code, and score the fit on held-out derivations.",
)

# %% [markdown]
# **Predict:** will captions lower TRE? If so, what will they have changed in the code?
#
# We use operators like theirs, and three objects in each picture. Each has one of four
# colours and one of four shapes, lies in one cell of a 3 by 3 grid, and varies a little
# in size and position.


# %%
def draw_pictures(rows: Mapping[str, Tensor], titles: Sequence[str]) -> None:
    """The first six pictures of each row, under six titles."""
    size = (9, 1.5 * len(rows) + 0.7)
    _, axes = plt.subplots(len(rows), 6, figsize=size, squeeze=False)
    for row, (name, pictures) in zip(axes, rows.items()):
        row[0].set_ylabel(name)
        for ax, picture in zip(row, pictures):
            ax.imshow(picture.clamp(0, 1).cpu().numpy())
            ax.set(xticks=[], yticks=[], frame_on=False)
    for ax, title in zip(axes[0], titles):
        ax.set_title(title.replace(" and ", " and\n"), fontsize=9)
    plt.show()


def render(scenes: Sequence[data.Scene]) -> Tensor:
    return torch.from_numpy(data.render_scenes(scenes)).to(lab.device)


# %%
# The encoders are trained on the album, and measured on the other scenes.
album = data.sample_scenes(lab.pick(smoke=100, laptop=16_000, full=100_000), seed=0)
scenes = data.sample_scenes(lab.pick(smoke=120, laptop=4_000, full=10_000), seed=2)
lab.held_out(scenes, train=album)
album_pictures = render(album)  # [n, 24, 24, 3]
pictures = render(scenes)
trees = [scene.derivation for scene in scenes]

draw_pictures({"": pictures}, [" ".join(scene.caption) for scene in scenes[:6]])
trees[0]

# %% [markdown]
# The tree is the first picture's derivation. Look at what a caption gives away: the
# words of the derivation, grouped into the same objects, and nothing else. (It is
# alphabetical, so that its order says nothing about places.) A network trained on these
# captions is being told *what* we will look for, though not *how* to arrange that in a
# vector.
#
# Our network is an **autoencoder**: an encoder squeezes the picture into a vector $z$,
# and a painter must redraw the picture from $z$. A speaker also starts from $z$, and
# writes the caption. It is a GRU, which is free to read any code, additive or not.

# %%
viz.draw_dag(
    {
        ("picture", "9 cells"): "the same features\nof each cell",
        ("9 cells", "z"): "mix",
        ("z", "redrawn picture"): "painter",
        ("z", "caption"): "speaker",
    },
    marked=[("z", "caption")],
)

# %%
SIZE = 64  # of z


def new_encoder() -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(3, 32, 8, stride=8),  # [n, 32, 3, 3]: 32 features of each cell
        nn.GELU(),
        nn.Flatten(),
        nn.Linear(9 * 32, 192),
        nn.GELU(),
        nn.Linear(192, SIZE),
        nn.LayerNorm(SIZE, elementwise_affine=False),
    )


def new_painter() -> nn.Module:
    return nn.Sequential(
        nn.Linear(SIZE, 9 * 32),
        nn.Unflatten(1, (3, 3, 32)),
        nn.GELU(),
        nn.Linear(32, 8 * 8 * 3),  # the pixels of each cell
        nn.Unflatten(3, (8, 8, 3)),
    )


# %%
class Autoencoder(nn.Module):
    def __init__(self, words: int) -> None:
        super().__init__()
        self.encoder = new_encoder()
        self.painter = new_painter()
        self.embed = nn.Embedding(words, 16)
        self.speaker = nn.GRU(16, SIZE, batch_first=True)
        self.to_words = nn.Linear(SIZE, words)

    def encode(self, pictures: Tensor) -> Tensor:
        return self.encoder(pictures.permute(0, 3, 1, 2))  # [n, SIZE]

    def paint(self, z: Tensor) -> Tensor:
        cells = self.painter(z)  # [n, 3 rows, 3 columns, 8, 8, 3]
        return cells.transpose(2, 3).reshape(-1, 24, 24, 3)

    def speak(self, z: Tensor, captions: Tensor) -> Tensor:
        """The logits of each word after the first, given the true words before it."""
        states, _ = self.speaker(self.embed(captions[:, :-1]), z[None])
        return self.to_words(states)  # [n, length - 1, words]


# %% [markdown]
# We train it twice, from the same initial weights and on the same batches. The only
# difference is whether the loss includes the red arrow. Afterwards, both encoders see
# only pictures.

# %%
vocabulary = data.Vocabulary(scene.caption for scene in album)


def encode_captions(scenes: Sequence[data.Scene]) -> Tensor:
    rows = [[data.BOS, *vocabulary.encode(scene.caption)] for scene in scenes]
    return training.pad(rows, lab.device)


album_captions = encode_captions(album)
captions = encode_captions(scenes)
pixel_variance = album_pictures[:2000].var(dim=0).mean()


def autoencoder_loss(model: Autoencoder, rows: Tensor, language: bool) -> Tensor:
    originals = album_pictures[rows]
    z = model.encode(originals)
    painting = F.mse_loss(model.paint(z), originals) / pixel_variance
    if not language:
        return painting
    words = album_captions[rows]
    return painting + F.cross_entropy(model.speak(z, words).mT, words[:, 1:])


# %%
def album_batch(step: int) -> tuple[Tensor]:
    return (torch.randint(len(album_pictures), (64,), device=lab.device),)


build = partial(Autoencoder, len(vocabulary))
steps = lab.pick(smoke=2, laptop=2200, full=20_000)
plans = []
for name, language in [("pictures only", False), ("with captions", True)]:
    loss = partial(autoencoder_loss, language=language)
    plans.append(lab.plan(name, build, album_batch, loss, steps=steps, lr=5e-3))
trained = lab.train_all(plans)

training.seed_everything(lab.seed)  # for the weights that those two began with
networks = {"untrained": build().to(lab.device), **trained}

# %%
with torch.no_grad():
    codes = {name: network.encode(pictures) for name, network in networks.items()}
    redrawn = {name: network.paint(codes[name]) for name, network in trained.items()}
    said = trained["with captions"].speak(codes["with captions"], captions).argmax(-1)
codes = {name: z.cpu() for name, z in codes.items()}

explained = {}
for name, copies in redrawn.items():
    missed = F.mse_loss(copies, pictures) / pixel_variance
    explained[name] = 100 * (1 - missed.item())
    print(f"{name}: {explained[name]:.1f}% of the pixels' variance is explained")
exact = (said == captions[:, 1:]).all(dim=1)
spoken = 100 * exact.float().mean().item()
print(f"{spoken:.1f}% of the captions are exactly right")
draw_pictures({"new picture": pictures, **redrawn}, titles=[])

# %% [markdown]
# Both networks redraw new pictures with the right shapes in the right colours. So both
# codes *contain* the derivation, and any difference in TRE is not for lack of it.
#
# We will fit on some scenes and score on others. A random split would not do: there are
# only 816 ways to choose three of the sixteen objects, so most held-out scenes would
# have the very objects of a fitted one.
#
# ### Exercise 5: when are two scenes the same? (10 minutes)
#
# A derivation lists its objects in no particular order. Write a key that two
# derivations share exactly when they have the same objects. We will hold a quarter of
# the *keys* out of the fit. (The encoders were trained on all kinds of scene: it is the
# fit that is being tested.)


# %% exercise
def contents(tree: Tree) -> Hashable:
    """A key for (scene (object ...) ...) that ignores only the objects' order."""
    # BEGIN SOLUTION
    return tuple(sorted(thing.children for thing in tree.children))
    # END SOLUTION


# %% check
@lab.check("contents")
def check_contents(contents: Callable) -> None:
    def key(text: str) -> Hashable:
        things = [Tree("object", thing.split()) for thing in text.split(", ")]
        found = contents(Tree("scene", things))
        require(found is not None, "Is a `return` missing?")
        advice = "A key must be hashable: a tuple, not a list."
        require(isinstance(found, Hashable), advice, obtained=found)
        return found

    for one, other in [
        ("red circle, blue square", "blue square, red circle"),
        ("red cross, red circle", "red circle, red cross"),
        ("red cross, blue cross, red cross", "blue cross, red cross, red cross"),
    ]:
        keys = [key(one), key(other)]
        problem = "These scenes differ only in order, and should have the same key."
        given = {"one scene": one, "another": other}
        require(len(set(keys)) == 1, problem, given=given, obtained=keys)

    for one, other, advice in [
        ("red circle", "blue circle", "Colours matter."),
        ("red circle", "red cross", "Shapes matter."),
        (
            "red circle, blue square",
            "red square, blue circle",
            "Keep each colour with its shape.",
        ),
        (
            "red cross, red cross, blue cross",
            "red cross, blue cross, blue cross",
            "Repeats matter.",
        ),
    ]:
        keys = [key(one), key(other)]
        problem = f"These scenes should have different keys. {advice}"
        given = {"one scene": one, "another": other}
        require(len(set(keys)) == 2, problem, given=given, obtained=keys)


# %% hints [markdown]
# ### Trees cannot be sorted
# But tuples of words can, and an object's `.children` is one.
# ### Repeats are lost
# A set forgets how many red crosses there were. A sorted tuple does not.


# %% wrong
@lab.wrong("contents")
def is_a_set_of_objects(tree: Tree) -> Hashable:
    return frozenset(tree.children)


@lab.wrong("contents")
def is_a_bag_of_words(tree: Tree) -> Hashable:
    return tuple(sorted(tree.leaves()))


@lab.wrong("contents")
def sorts_by_colour_alone(tree: Tree) -> Hashable:
    return tuple(sorted(tree.children, key=lambda thing: thing.children[0]))


# %% right
@lab.right("contents")
def counts_each_object(tree: Tree) -> Hashable:
    return frozenset((thing, tree.children.count(thing)) for thing in tree.children)


@lab.right("contents")
def writes_it_out(tree: Tree) -> Hashable:
    return " ".join(sorted(map(str, tree.children)))


# %%
keys = list(map(working.contents, trees))
distinct = list(dict.fromkeys(keys))
held_keys = random.Random(0).sample(distinct, len(distinct) // 4)
held = torch.tensor([key in held_keys for key in keys])

sentences = [scene.caption for scene in scenes]
lab.held_out(compress(sentences, held), train=compress(sentences, ~held))


def tre(fit: Callable, trees: Sequence[Tree], z: Tensor) -> pd.Series:
    """For each held-out key, the mean δ of its scenes, in percent of the variance."""
    delta = pd.Series(errors(fit, trees, z, held)[held].numpy())
    key_numbers = [held_keys.index(key) for key in compress(keys, held)]
    return 100 * delta.groupby(key_numbers).mean()


# %% [markdown]
# Two controls will tell us what a score is worth. One is the encoder before any
# training. The other pairs each vector with the derivation of a random scene, so that
# there is nothing to find. **Predict:** will the pictures-only code fall nearer the
# captioned one, or the untrained one?

# %%
shuffle = torch.randperm(len(scenes))
table = pd.DataFrame(index=list(codes))
by_key = {}
for name, z in codes.items():
    by_key[name] = tre(learned, trees, z)
    table.loc[name, "objects, then scene"] = by_key[name].mean()
    table.loc[name, "sum of words"] = tre(additive, trees, z).mean()
    table.loc[name, "shuffled derivations"] = tre(learned, trees, z[shuffle]).mean()

fall = effects.paired(
    by_key["pictures only"], by_key["with captions"], over="held-out derivations"
)


# %%
def draw_scores(columns: list[str], colours: list[str]) -> None:
    _, ax = plt.subplots(figsize=(7.4, 3.2))
    series = table[columns].to_dict()
    paints = dict(zip(columns, colours))
    viz.grouped_bars(series, "held-out TRE (% of variance)", colours=paints, ax=ax)
    plt.show()


columns = ["shuffled derivations", "sum of words", "objects, then scene"]
draw_scores(columns, [viz.GREY, viz.ORANGE, viz.BLUE])

# %%
lab.replication("tre.language", fall, data="synthetic")
lab.finding(
    "tre.without_language",
    "Both autoencoders learn their tasks. Without captions, TRE is over 80% of the "
    "variance, as it is with no training.",
    table.loc["pictures only", "objects, then scene"],
    holds=min(explained.values()) > 90
    and spoken > 95
    and table.loc[["untrained", "pictures only"], "objects, then scene"].min() > 80,
    data="synthetic",
    unit="%",
)
lab.finding(
    "tre.shuffled",
    "With shuffled derivations, no encoder's TRE is under 95% of the variance.",
    table["shuffled derivations"].min(),
    holds=table["shuffled derivations"].min() >= 95,
    data="synthetic",
    unit="%",
)

# %% [markdown]
# The grey bars stay near 100%, so the fit cannot invent structure. Training on pictures
# alone barely improves on no training, and captions make a large difference. The
# interval covers the choice of derivations; for the luck of training, try another seed.
#
# Within the captioned code, the two operators beat the sum of words. A sum must give
# *red circle and blue square* the same value as *red square and blue circle*. That is
# lab 4a's binding problem: a sum cannot tie a colour to its shape, and this code does.
# (The object operator has seen all sixteen objects, and may well be a look-up table.
# What the held-out scenes test is the scene operator.)
#
# ## What did the captions change?
#
# It is tempting to conclude that the pictures-only code is a jumble. But see which
# pictures each code puts nearest to a given one.

# %%
neighbours = {}
for name in trained:
    distances = (codes[name] - codes[name][0]).norm(dim=1)
    neighbours[name] = pictures[distances.argsort()[:6]]
titles = ["this picture", "nearest", "second", "third", "fourth", "fifth"]
draw_pictures(neighbours, titles)

# %% [markdown]
# The pictures-only code groups pictures by layout: the same cells are filled, with
# other objects. The captioned code keeps more of the objects, and lets them move.
#
# Our derivations never mention where anything is. Two pictures with one derivation get
# one $\hat z$, so any difference between their vectors counts as error, *whatever the
# operators*. That puts a **floor** under TRE: the variance of the code among pictures
# with the same derivation.
#
# ### Exercise 6: the floor (10 minutes)
#
# We can draw each scene in $k$ layouts. Estimate each coordinate's variance among them,
# and average over coordinates and scenes. Take care: $k$ points lie closer to their own
# mean than to the true one. Their mean squared distance from it is too small by a
# factor of $(k-1)/k$.


# %% exercise
def floor(z: Tensor) -> float:
    """The least TRE that any operators can expect, from z [scenes, k layouts, size]."""
    # BEGIN SOLUTION
    return z.var(dim=1, correction=1).mean().item()
    # END SOLUTION


# %% check
@lab.check("floor")
def check_floor(floor: Callable) -> None:
    z = torch.tensor([[[1.0, 5], [1, 5]], [[7, 2], [7, 2]]])
    advice = "This code ignores layout. Compare only within a scene."
    expect(floor(z), 0.0, given={"z": z}, hint=advice)

    for z in (torch.tensor([[[0.0], [4]]]), torch.randn(3, 4, 5), torch.randn(2, 3, 2)):
        _, k, size = z.shape
        gaps = z[:, :, None] - z[:, None]  # between every two layouts of a scene
        uncorrected = gaps.square().mean().item() / 2
        expected = uncorrected * k / (k - 1)
        mistakes = [
            (uncorrected, "That is the spread about their own mean: correct it."),
            (
                2 * expected,
                "The squared gap between two layouts is twice the variance.",
            ),
            (expected * size, "δ is a mean over the coordinates, not a sum."),
        ]
        expect(
            floor(z),
            expected,
            given={"z": z},
            mistakes=mistakes,
            hint="Take the variances over the layouts, for any k, and then their mean.",
            tolerance=1e-4,
        )


# %% hints [markdown]
# ### I don't know where to start
# The layouts are axis 1. Subtract `z.mean(dim=1, keepdim=True)`, square, average, and
# undo the factor. Or read what `correction` does in `torch.var`.


# %% wrong
@lab.wrong("floor")
def trusts_the_sample_mean(z: Tensor) -> float:
    return z.var(1, correction=0).mean().item()


@lab.wrong("floor")
def varies_the_scene(z: Tensor) -> float:
    return z.var(0).mean().item()


@lab.wrong("floor")
def uses_two_layouts(z: Tensor) -> float:
    return (z[:, 0] - z[:, 1]).square().mean().item() / 2


# %% right
@lab.right("floor")
def corrects_it_by_hand(z: Tensor) -> Tensor:
    return (z - z.mean(1, keepdim=True)).square().sum(1).mean() / (z.shape[1] - 1)


@lab.right("floor")
def goes_scene_by_scene(z: Tensor) -> float:
    return sum(layouts.numpy().var(axis=0, ddof=1).mean() for layouts in z) / len(z)


# %%
one_for_each_key = [scenes[keys.index(key)] for key in held_keys]
layouts = [render(data.rearrange_scenes(one_for_each_key, seed)) for seed in range(8)]
for name, network in networks.items():
    with torch.no_grad():
        z = torch.stack([network.encode(layout) for layout in layouts], dim=1).cpu()
    z = working.standardise(z, codes[name][~held])  # [held-out keys, 8, SIZE]
    table.loc[name, "its floor"] = 100 * float(working.floor(z))

floors = table["its floor"]
fall_in_floor = floors["pictures only"] - floors["with captions"]

# %% [markdown]
# There is a second way to test this explanation. Give each object a third primitive,
# its place, as in `(object red circle cell-4)`, and measure the same three codes again.
# **Predict:** which will be lowest?


# %%
def with_places(scene: data.Scene) -> Tree:
    things = []
    for thing in scene.objects:
        words = [thing.colour, thing.shape, f"cell-{thing.place}"]
        things.append(Tree("object", words))
    return Tree("scene", things)


placed = [with_places(scene) for scene in scenes]
for name, z in codes.items():
    table.loc[name, "with places"] = tre(partial(learned, steps=600), placed, z).mean()

columns = ["objects, then scene", "its floor", "with places"]
draw_scores(columns, [viz.BLUE, viz.SKY, viz.GREEN])

# %%
lab.finding(
    "tre.floor",
    "The fall in the floor is at least 85% of the fall in TRE that captions bring.",
    100 * fall_in_floor / fall.value,
    holds=fall_in_floor >= 0.85 * fall.value,
    data="synthetic",
    unit="%",
)
lab.finding(
    "tre.with_places",
    "When derivations name places, every encoder's TRE is under 15% of the variance, "
    "even the untrained one's.",
    table["with places"].max(),
    holds=table["with places"].max() < 15,
    data="synthetic",
    unit="%",
)

# %% [markdown]
# Each dark blue bar is about equal to its floor. (Both are estimates, so the floor can
# come out a little higher.) Almost none of the error was a failure to compose: it was
# layout, which the derivations left out. Once places are named, in the green bars, all
# three codes are close to a mean of objects. Even the untrained one is, for a picture
# is itself a sum of its objects' pixels, and a shallow random network does not disturb
# that much.
#
# So the captions did not turn a jumble into a compositional code. They taught the
# encoder to give more of its variance to *what* is in the picture, and less to *where*.
# That is abstraction, which Wu and Goodman also claim, and TRE alone cannot tell the
# two apart. A code is compositional only with respect to some derivations.
#
# A share of variance can also be changed by stretching some directions of a code, which
# a linear layer could undo. **Whitening** removes that freedom, by scaling every
# direction to the same variance.


# %%
def whiten(z: Tensor) -> Tensor:
    z = z - z[~held].mean(dim=0)
    _, spreads, directions = torch.linalg.svd(z[~held], full_matrices=False)
    # Layer normalisation leaves the last direction empty.
    return z @ directions[:-1].T / spreads[:-1]


for name, z in codes.items():
    table.loc[name, "whitened"] = tre(learned, trees, whiten(z)).mean()
table[["objects, then scene", "whitened"]].astype(float).round(1)

# %% [markdown]
# Most of the gap goes. That does not make whitening the true scale: a mean of sixteen
# kinds of object can fill at most 15 of these 63 directions, so with these operators no
# whitened code could score much under 75%. It does mean that the size of an effect on
# TRE depends on a choice of scale, which should be reported with it.
#
# ## Real phrases
#
# An **idiom** is a phrase whose meaning does not follow from its words: *red tape* is
# bureaucracy. If a real encoder knows an idiom, its vector for that phrase should be
# hard to rebuild from the parts. Andreas compared the TRE of two-word phrases with
# people's ratings of how compositional they are.
#
# We try MiniLM, a small Transformer that was trained to give similar sentences similar
# vectors (a download of 91 MB; offline, this section is skipped). Each idiom is paired
# with a literal phrase that has the same noun. The list is **model-labelled**: a
# language model wrote it and decided which is which. No people rated it, so this is no
# replication of his experiment.

# %%
# Each entry has an idiom's adjective, a literal adjective, and their noun.
ENTRIES = """
red white tape, red cold herring, hot wet dog, hot big potato, black white sheep,
white old elephant, cold wet feet, cold big turkey, green big thumb, wet blue blanket,
black old market, big white cheese, dark black horse, silver hot bullet,
lame white duck, sour green grapes, blue dark blood, loose old cannon, sacred black cow,
old blue flame, black big hole, white loose collar, sweet loose tooth, cold wet shoulder
""".split(",")

literal_of = {}
adjectives = set()
nouns = []
for entry in ENTRIES[: lab.pick(smoke=5, laptop=24, full=24)]:
    idiomatic, literal, noun = entry.split()
    literal_of[f"{idiomatic} {noun}"] = f"{literal} {noun}"
    adjectives |= {idiomatic, literal}
    nouns.append(noun)
listed = [*literal_of, *literal_of.values()]
phrases = [" ".join(words) for words in product(sorted(adjectives), nouns)]

# %% [markdown]
# To infer a word's primitive we need it in many phrases, so we encode every adjective
# with every noun, sensible or not. We fit a sum of words to those, and hold out all the
# listed phrases. A phrase's vector is the mean of MiniLM's last layer, scaled to length
# 1. **Predict:** which idiom will be rebuilt worst?

# %%
minilm = models.load_pretrained(
    "sentence-transformers/all-MiniLM-L6-v2", "encoder", lab.data, device=lab.device
)
if minilm:
    tokens = minilm.tokenizer(phrases, padding=True, return_tensors="pt").to(lab.device)
    states = minilm.model(**tokens).last_hidden_state  # [phrases, tokens, 384]
    states = states * tokens["attention_mask"][..., None]
    vectors = F.normalize(states.sum(dim=1)).cpu()

# %%
if minilm:
    derivations = [Tree("phrase", phrase.split()) for phrase in phrases]
    is_listed = torch.tensor([phrase in listed for phrase in phrases])
    delta = errors(additive, derivations, vectors, is_listed)
    delta = pd.Series(delta.tolist(), index=phrases)

    pairs = pd.DataFrame(columns=["idiom", "literal"], dtype=float)
    for idiom, literal in literal_of.items():
        pairs.loc[f"{idiom} / {literal}"] = [delta[idiom], delta[literal]]
    pairs["gap"] = pairs.idiom - pairs.literal
    pairs = pairs.sort_values("gap")

    worse = effects.paired(pairs.gap > 0, 0, over="pairs")
    print(f"The idiom is rebuilt worse in {worse.value:.0f}% of {worse.over}", end=" ")
    print(f"(95% interval {worse.low:.0f} to {worse.high:.0f}).")
    print("Worst unlisted phrases:", ", ".join(delta.drop(listed).nlargest(6).index))

# %%
if minilm:
    _, ax = plt.subplots(figsize=(7, 5.6))
    ax.hlines(pairs.index, pairs.literal, pairs.idiom, color=viz.GREY, linewidth=1)
    ax.plot(pairs.idiom, pairs.index, "D", color=viz.ORANGE, label="idiom (first)")
    ax.plot(pairs.literal, pairs.index, "o", color=viz.BLUE, label="literal phrase")
    ax.set_xlabel("error δ of the held-out phrase (guessing the mean: about 1)")
    ax.set_xlim(left=0)
    ax.grid(False)
    ax.legend(loc="lower right")
    plt.show()

# %%
if minilm:
    lab.finding(
        "tre.idioms",
        "In over two thirds of the model-labelled pairs, MiniLM's idiom has the larger "
        "error.",
        worse.value,
        holds=worse.value > 67,
        data="real",
        unit="%",
    )

# %% [markdown]
# Most orange diamonds lie to the right of their blue dots. At the top, *cold turkey*,
# *red herring*, *black hole* and *red tape* are far from the sums of their words. But
# look at the bottom: *cold feet* and *hot potato* are rebuilt no worse than their
# literal partners. Either MiniLM reads them literally, as one may with no sentence
# around them, or it marks the idiom too slightly for our distance to notice.
#
# Nor does a large error prove an idiom. Any familiar phrase may have associations of
# its own. Say the first of the unlisted phrases aloud, and you will hear why it is no
# sum of a colour and a tooth.
#
# ## What we found

# %%
lab.findings()

# %% [markdown]
# When you next read that a representation is compositional, ask four things: with
# respect to which derivations, under which operators, at what scale, and scored on
# what? Here we always knew the parts. Lab 6b looks inside words, where a model must
# also decide whether to use parts at all.
#
# ## To discuss
#
# 1. Suppose that the captions had named only places: *something top left, something in
#    the middle...* What would you expect of each bar in the floor figure? What captions
#    would make a fall in TRE surprising?
# 2. The wheel is compositional and addition cannot show it; the jumble is not, and a
#    wide network "shows" that it is. Is holding out combinations enough to settle every
#    such case? Design a code that follows a simple rule, and that our held-out test
#    would still call a jumble.
#
# ## Reading
#
# - Andreas (2019), [Measuring compositionality in representation
#   learning](https://arxiv.org/abs/1902.07181).
# - Wu and Goodman (2019), [Multimodal generative models for compositional
#   representation learning](https://arxiv.org/abs/1912.05075).
# - Zadrozny (1994), [From compositional to systematic
#   semantics](https://doi.org/10.1007/BF00985572). His remedy is to restrict the
#   functions.
