# %% [markdown]
# # Project 3. Tree-shaped attention: what a Transformer gains by seeing less
#
# > The cats near the dog behind the bird \_\_\_ old.
#
# To choose *are*, a model must ignore two nouns. An RNN grammar (labs 8b and 8e) squeezes each finished
# phrase into one vector. A Transformer keeps every word in view. Sartran and colleagues (2022) showed how to give
# it the same squeeze with little more than an attention mask, and called the result a **Transformer Grammar**.
# They also measured positions in the tree, not along the string. **Does either change help on sentences unlike
# those in training, and which one does the work?**
#
# You will build the mask, work out on paper what it lets through, and run a small study that you can then extend.
# Allow an hour, with about two minutes of training. This is the course's third question, *which kinds of built-in
# structure help?*, put to the architecture that everyone now uses.

# %% setup
from nslab.lab import Lab

lab = Lab.from_command_line()
working = lab.working

# %%
import random
from collections.abc import Callable, Sequence
from itertools import accumulate

import matplotlib.pyplot as plt
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from nslab import data, training, viz
from nslab.data import PAD
from nslab.lab import expect
from nslab.structures import Tree

# %% [markdown]
# ## A tree as a sequence
#
# A **phrase** is a group of words that act as a unit: here a sentence (S), two noun phrases (NP), a
# prepositional phrase (PP) and a verb phrase (VP). The verb agrees with the **subject** noun, *cats*. *Dog* is an
# **attractor**: a noun of the other number, singular against plural, that stands in between.

# %%
example = Tree.from_string("(S (NP the cats (PP near (NP the dog))) (VP sleep))")
example

# %% [markdown]
# The model writes a tree from left to right: an opening bracket, the children, and a closing bracket. Every
# closing bracket is written **twice**, since it will have two jobs. So `(NP the dog)` becomes the five tokens
# `(NP`, `the`, `dog`, `NP)`, `NP)`.
#
# ### Exercise 1: write the tree out (5 minutes)


# %% exercise
def linearize(tree: Tree) -> list[str]:
    """The tree's tokens. It has a `.label`, and `.children` that are trees or strings."""
    # BEGIN SOLUTION
    inside = [token for c in tree.children for token in ([c] if isinstance(c, str) else linearize(c))]
    return [f"({tree.label}", *inside, f"{tree.label})", f"{tree.label})"]
    # END SOLUTION


# %% check
@lab.check("linearize")
def check_linearize(linearize: Callable) -> None:
    for text, tokens, advice in [
        (
            "(NP the dog)",
            "(NP the dog NP) NP)",
            "Both brackets carry the label, and the closing one comes twice.",
        ),
        (
            "(PP near (NP it) now)",
            "(PP near (NP it NP) NP) now PP) PP)",
            "Inner phrases are written in place.",
        ),
        ("(S (S (VP go)))", "(S (S (VP go VP) VP) S) S) S) S)", "A phrase with one child is still a phrase."),
    ]:
        expect(linearize(Tree.from_string(text)), tokens.split(), given=text, hint=advice)


# %% hints [markdown]
# ### My words fall apart into letters
# A child that is a `str` is one token. Call `linearize` only on the others.


# %% wrong
@lab.wrong("linearize")
def doubles_only_the_last(tree: Tree) -> list[str]:
    inside = [
        t for c in tree.children for t in ([c] if isinstance(c, str) else doubles_only_the_last(c)[:-1])
    ]
    return [f"({tree.label}", *inside, f"{tree.label})", f"{tree.label})"]


# %% [markdown]
# ## The mask
#
# An ordinary, **causal** mask lets each position attend to itself and to all before it. The **tree mask** keeps a
# stack of positions instead, and treats tokens in three ways.
#
# | Token | Attends to | Then |
# |---|---|---|
# | A word, or an opening bracket | itself and the whole stack | is pushed |
# | A first closing bracket | itself, and the stack down to and including the topmost opening bracket | pops those, and is pushed |
# | A second closing bracket | itself and the whole stack | is not pushed |
#
# The first copy **composes**: it sees one phrase and nothing else, and from then on it alone stands for that
# phrase. It is too blinkered to predict the next token, so the second copy does that. Step through the example,
# and watch *dog* leave the stack.


# %%
def composing(tokens: Sequence[str]) -> list[bool]:
    """True at the first copy of each closing bracket."""
    return list(accumulate(tokens, lambda last, token: token.endswith(")") and not last, initial=False))[1:]


tokens, stack, frames = working.linearize(example), [], []
PAINT = {"cats": viz.BLUE, "dog": viz.ORANGE} | {f"{label})": viz.GREEN for label in ["S", "NP", "PP", "VP"]}
for count, (token, first) in enumerate(zip(tokens, composing(tokens)), 1):
    if first:
        while not stack.pop().startswith("("):
            pass
    if first or not token.endswith(")"):
        stack.append(token)
    frames.append(viz.draw_rows([("written", tokens[:count]), ("stack", stack)], PAINT))
viz.Stepper(frames, still=tokens.index("(VP"))

# %% [markdown]
# ### Exercise 2: the tree mask (20 minutes)
#
# Turn the table into a matrix. Keep positions on your stack, not tokens. The sequence may stop in mid-sentence.


# %% exercise
def tree_mask(tokens: Sequence[str]) -> Tensor:
    """Booleans [n, n], on the CPU: True at [i, j] if position i may attend to position j."""
    # BEGIN SOLUTION
    allowed, stack = torch.eye(len(tokens), dtype=torch.bool), []
    for i, (token, first) in enumerate(zip(tokens, composing(tokens))):
        start = max(k for k, j in enumerate(stack) if tokens[j].startswith("(")) if first else 0
        allowed[i, stack[start:]] = True
        if first:
            stack[start:] = [i]
        elif not token.endswith(")"):
            stack.append(i)
    return allowed
    # END SOLUTION


# %% check
@lab.check("tree_mask")
def check_tree_mask(tree_mask: Callable) -> None:
    advice = {
        "first": "A first closing bracket sees itself, its own opening bracket and its children, and no more.",
        "other": "This token sees itself and the stack, where a finished phrase is just its first closing bracket.",
    }
    for text, rows in [
        ("(S (NP it NP) NP) (VP", "0 01 012 123 034 035"),
        ("(S a (X (X b X) X) X) X) c", "0 01 012 0123 01234 345 01256 257 0178 0179"),
        ("(S (X a X) X) (Y b Y) Y) S)", "0 01 012 123 034 035 0356 567 0378 0379"),
    ]:
        tokens = text.split()
        allowed = tree_mask(tokens)
        expect(tuple(allowed.shape), (len(tokens),) * 2, given=text, hint="The mask has the wrong shape.")
        for i, (row, first) in enumerate(zip(rows.split(), composing(tokens))):
            seen, given = (
                allowed[i].nonzero().flatten().tolist(),
                {"tokens": text, "row": f"{i}, {tokens[i]}"},
            )
            expect(seen, [int(j) for j in row], given=given, hint=advice["first" if first else "other"])
        expect(str(allowed.dtype), "torch.bool", hint="Make the mask with `dtype=torch.bool`.")


# %% hints [markdown]
# ### I can't tell the two copies apart
# `composing(tokens)` does. Comparing neighbours will not do, since `NP) NP) NP) NP)` closes two phrases.
# ### I don't know how to fill a row
# Start from `torch.eye(n, dtype=torch.bool)`. Then `allowed[i, positions] = True` takes a list.


# %% wrong
@lab.wrong("tree_mask")
def never_forgets(tokens: Sequence[str]) -> Tensor:
    first = torch.tensor(composing(tokens))[:, None]
    return working.tree_mask(tokens).where(first, torch.ones(len(tokens), len(tokens)).bool().tril())


@lab.wrong("tree_mask")
def composes_with_the_context(tokens: Sequence[str]) -> Tensor:
    allowed = working.tree_mask(tokens)
    for i, first in enumerate(composing(tokens)[:-1]):
        if first:
            allowed[i, :i] |= allowed[i + 1, :i]
    return allowed


# %% right
@lab.right("tree_mask")
def with_a_stack_of_phrases(tokens: Sequence[str]) -> Tensor:
    phrases, rows = [[]], []
    for i, (token, first) in enumerate(zip(tokens, composing(tokens))):
        seen = phrases.pop() if first else sum(phrases, [])
        rows.append([j == i or j in seen for j in range(len(tokens))])
        if token[0] == "(":
            phrases.append([])
        if first or token[-1] != ")":
            phrases[-1].append(i)
    return torch.tensor(rows)


# %%
masks = {
    "causal mask": torch.ones(len(tokens), len(tokens)).bool().tril(),
    "tree mask": working.tree_mask(tokens),
}
figure, axes = plt.subplots(1, 2, figsize=(9, 4.6))
for ax, (name, allowed) in zip(axes, masks.items()):
    shades = allowed * (0.4 + 0.6 * (torch.arange(len(tokens)) == tokens.index("(VP")))[:, None]
    ax.pcolormesh(shades, vmin=0, vmax=1, edgecolors="white", linewidth=0.5)
    ax.set_xticks(torch.arange(len(tokens)) + 0.5, tokens, rotation=90, fontsize=8)
    ax.set_yticks(torch.arange(len(tokens)) + 0.5, tokens, fontsize=8)
    ax.set(title=name, xlabel="may attend to this token", ylabel="this token", ylim=(len(tokens), 0))
plt.show()

# %% [markdown]
# The dark row is `(VP`, where the verb is predicted. Under the tree mask it sees no word at all, not even the
# subject. News of *cats* has to come by relay: one layer carries it to the bracket that closes its phrase, and
# the next from there to `(VP`.
#
# ### Exercise 3: how many layers away? (10 minutes)
#
# In each layer, a position reads the *previous* layer's vectors at the positions that it may attend to. Find the
# fewest layers through which each token can affect a given position. Try *dog* by hand first.


# %% exercise
def layers_away(allowed: Tensor, target: int) -> dict[int, int]:
    """For each position that can affect `target`, the fewest layers that it takes. `target` itself takes 0."""
    # BEGIN SOLUTION
    away, queue = {target: 0}, [target]
    for i in queue:
        for j in allowed[i].nonzero().flatten().tolist():
            if j not in away:
                away[j] = away[i] + 1
                queue.append(j)
    return away
    # END SOLUTION


# %% check
@lab.check("layers_away")
def check_layers_away(layers_away: Callable) -> None:
    for rows, target, expected, advice in [
        ("0 01 12", 2, {0: 2, 1: 1, 2: 0}, "Row i lists what i reads. Follow those on to what they read."),
        ("0 1 02 23", 2, {0: 1, 2: 0}, "Leave out any position from which there is no route."),
        ("0 01 12 03 234", 4, {0: 2, 1: 2, 2: 1, 3: 1, 4: 0}, "Of two routes, count the shorter."),
        ("0 01 2 123 034", 4, {0: 1, 1: 2, 2: 2, 3: 1, 4: 0}, "Of two routes, count the shorter."),
        ("0 01 12 23 134", 4, {0: 2, 1: 1, 2: 2, 3: 1, 4: 0}, "Of two routes, count the shorter."),
        ("0 01 02 23 134", 4, {0: 2, 1: 1, 2: 2, 3: 1, 4: 0}, "Of two routes, count the shorter."),
        ("0 01 12 23 34", 4, {0: 4, 1: 3, 2: 2, 3: 1, 4: 0}, "Go on until nothing new is reached."),
    ]:
        allowed = torch.tensor([[str(j) in row for j in range(len(rows.split()))] for row in rows.split()])
        obtained = {int(j): int(count) for j, count in sorted(layers_away(allowed, target).items())}
        expect(obtained, expected, given={"allowed": allowed.int(), "target": target}, hint=advice)


# %% hints [markdown]
# ### I don't know where to start
# It is a breadth-first search from `target`. The neighbours of `i` are `allowed[i].nonzero().flatten().tolist()`.


# %% wrong
@lab.wrong("layers_away")
def follows_the_columns(allowed: Tensor, target: int) -> dict[int, int]:
    return working.layers_away(allowed.T, target)


@lab.wrong("layers_away")
def uses_a_stack_for_the_queue(allowed: Tensor, target: int) -> dict[int, int]:
    away, pending = {target: 0}, [target]
    while pending:
        i = pending.pop()
        new = [j for j in allowed[i].nonzero().flatten().tolist() if j not in away]
        away |= dict.fromkeys(new, away[i] + 1)
        pending += new
    return away


@lab.wrong("layers_away")
def searches_depth_first(allowed: Tensor, target: int) -> dict[int, int]:
    away, pending = {}, [(target, 0)]
    while pending:
        i, count = pending.pop()
        if i not in away:
            away[i] = count
            pending += [(j, count + 1) for j in allowed[i].nonzero().flatten().tolist()]
    return away


# %%
verb = tokens.index("(VP")
words = [i for i in range(verb) if tokens[i].isalpha()]
away = {name: working.layers_away(allowed, verb) for name, allowed in masks.items()}
bars = {name: {f"{n}. {tokens[i]}": found[i] for n, i in enumerate(words, 1)} for name, found in away.items()}
viz.grouped_bars(bars, "layers needed to reach the verb")
plt.show()

# %% [markdown]
# The causal mask puts every word one layer from the verb. The tree mask puts the subject two layers away, and the
# attractor four. That gives us predictions before any training. With one layer, a Transformer Grammar must fail.
# With two, it *cannot* be misled by *dog*. With four, it could be.
#
# ## Method
#
# The sentences come from lab 2d's agreement grammar, and we cut them off at the verb. In training, up to two nouns
# follow the subject, and they always share its number. So *agree with the subject* and *agree with the last noun*
# both fit. The **ordinary** test is more of the same. The **hard** tests have 1, 2 or 4 attractors. A model is
# right if, given the true brackets so far, it prefers the verb to its other form. Guessing scores 50%.
#
# Some sentences also have a noun *before* the subject, and some have a clause such as *that the dog saw*, labelled
# SBAR. The subject is always two layers from the verb, and the nearest attractor four or five. Below, `sentences`
# makes the data, and `batch` adds your masks. A first closing bracket predicts nothing, so its target is `PAD`.


# %%
def simplify(tree: Tree) -> Tree:
    """Drop the parts of speech and some inner brackets, so that a noun is a child of the phrase that it heads."""
    children = []
    for child in tree.children:
        inner = (tree.label, child.label) in [("NP", "NP"), ("SBAR", "S"), ("SBAR", "WHNP")]
        children += (
            child.leaves() if child.is_tag() else simplify(child).children if inner else [simplify(child)]
        )
    return Tree(tree.label, children)


def sentences(count: int, seed: int, attractors: int = 0) -> list[tuple[list[str], str]]:
    """The tokens up to and including the verb, and the verb's wrong form."""
    found, mix = [], [0] if attractors else [0, 0, 1, 1, 2]
    for part, agreeing in enumerate(mix):
        for item in data.sample_agreement(
            count // len(mix), attractors, agreeing=agreeing, seed=5 * seed + part
        ):
            tokens = list(working.linearize(simplify(item.tree)))
            words = [i for i, token in enumerate(tokens) if token[0] != "(" and token[-1] != ")"]
            found.append((tokens[: words[item.verb] + 1], item.wrong))
    return found


# %%
def batch(group: list[tuple[list[str], str]]) -> tuple[Tensor, ...]:
    """Ids, depths and next ids [b, n]; tree masks [b, n, n]; the wrong verbs [b]."""
    ids, depths, targets, n = [], [], [], max(len(tokens) for tokens, _ in group) - 1
    allowed = torch.eye(n, dtype=torch.bool).repeat(len(group), 1, 1)
    for mask, (tokens, _) in zip(allowed, group):
        read, firsts, numbers = tokens[:-1], composing(tokens), vocabulary.encode(tokens)[:-1]
        mask[: len(read), : len(read)] = working.tree_mask(read)
        opened = accumulate((token[0] == "(") - first for token, first in zip(read, firsts))
        depths.append([count - (token[0] == "(") for token, count in zip(read, opened)])
        ids.append(numbers[:-1])
        targets.append([PAD if first else number for number, first in zip(numbers[1:], firsts)])
    wrong = torch.tensor([vocabulary.encode([verb])[0] for _, verb in group], device=lab.device)
    return *(training.pad(rows, lab.device) for rows in (ids, depths, targets)), allowed.to(lab.device), wrong


train = sentences(lab.pick(smoke=20, laptop=1200, full=20_000), seed=2 * lab.seed)
vocabulary = data.Vocabulary(tokens for tokens, _ in train)
train.sort(key=lambda item: len(item[0]) // 8)  # similar lengths together, to save on padding
batches = [batch(train[start : start + 20]) for start in range(0, len(train), 20)]
size = lab.pick(smoke=5, laptop=150, full=1000)
tests = {count: batch(sentences(size, 2 * lab.seed + 1, count)) for count in [0, 1, 2, 4]}

# %% [markdown]
# The model is a small Transformer that predicts every next token, brackets included. It has two switches. `mask`
# is *causal* or *tree*. `position` decides what "how far apart" means: *string* counts tokens, and *depth* takes
# the difference between the numbers of phrases that enclose the two tokens. Each head learns a **bias** for each
# such offset, which is added to its attention scores. All four models read exactly the same tokens.

# %%
WIDTH, HEADS, FAR = lab.pick(smoke=8, laptop=32, full=128), 2, 8


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.ask = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 3 * WIDTH))
        self.merge, wide = nn.Linear(WIDTH, WIDTH), 2 * WIDTH
        self.think = nn.Sequential(
            nn.LayerNorm(WIDTH), nn.Linear(WIDTH, wide), nn.ReLU(), nn.Linear(wide, WIDTH)
        )

    def forward(self, x: Tensor, bias: Tensor) -> Tensor:
        q, k, v = self.ask(x).unflatten(-1, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        contexts = (q @ k.mT / q.shape[-1] ** 0.5 + bias).softmax(-1) @ v
        x = x + self.merge(contexts.transpose(1, 2).flatten(2))
        return x + self.think(x)


# %%
class TreeWriter(nn.Module):
    def __init__(self, mask: str, position: str, layers: int) -> None:
        super().__init__()
        self.mask, self.position = mask, position
        self.embed, self.bias = (
            nn.Embedding(len(vocabulary), WIDTH),
            nn.Parameter(torch.zeros(HEADS, 2 * FAR + 1)),
        )
        nn.init.normal_(self.embed.weight, std=0.2)  # with the default of 1, the relay is slow to form
        self.blocks = nn.ModuleList(Block() for _ in range(layers))
        self.output = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, len(vocabulary)))

    def forward(self, ids: Tensor, depths: Tensor, allowed: Tensor) -> Tensor:
        places = depths if self.position == "depth" else torch.arange(ids.shape[1], device=ids.device)[None]
        allowed = allowed if self.mask == "tree" else torch.ones_like(allowed[:1]).tril()
        offsets = (places[:, None, :, None] - places[:, None, None, :]).clamp(-FAR, FAR) + FAR
        table = 5 * self.bias[None, :, None].expand(
            len(places), -1, ids.shape[1], -1
        )  # scaled, to learn faster
        bias = table.gather(3, offsets.expand(-1, HEADS, -1, -1)) + torch.where(
            allowed[:, None], 0, -torch.inf
        )
        x = self.embed(ids)
        for block in self.blocks:
            x = block(x, bias)
        return self.output(x)


# %%
def loss(
    model: nn.Module, ids: Tensor, depths: Tensor, targets: Tensor, allowed: Tensor, _: Tensor
) -> Tensor:
    return F.cross_entropy(model(ids, depths, allowed).flatten(0, 1), targets.flatten(), ignore_index=PAD)


def agreement(
    model: nn.Module, ids: Tensor, depths: Tensor, targets: Tensor, allowed: Tensor, wrong: Tensor
) -> float:
    rows, last = torch.arange(len(ids), device=ids.device), (ids != PAD).sum(1) - 1
    logits = model(ids, depths, allowed)[rows, last]
    return 100 * (logits[rows, targets[rows, last]] > logits[rows, wrong]).float().mean().item()


def experiment(seed: int, mask: str = "tree", position: str = "depth", layers: int = 2) -> dict:
    steps, lr = lab.pick(smoke=(1, 1e-2), laptop=(800, 6e-3), full=(4000, 2e-3))
    parts = lambda: TreeWriter(mask, position, layers), lambda step: random.choice(batches), loss
    model = training.fit(*parts, training.Settings(steps, lr=lr, seed=seed), device=lab.device).model
    with torch.no_grad():
        scores = {str(count): agreement(model, *test) for count, test in tests.items()}
        return {**scores, "perplexity": loss(model, *tests[0]).exp()}


# %% [markdown]
# ## A first result
#
# We cross the two switches, with several seeds each. `keep=True` saves every finished run, so you can stop the
# cell and start it again. `WORKERS = None` trains here; `WORKERS = 4` uses four processes, and
# `WORKERS = "tcp://ADDRESS:8786"` a Dask cluster, which `docs/library/training.md` shows how to start.
#
# **Predict** the causal models' score with four attractors. Will it be above guessing, or below?

# %%
WORKERS = None
options = {"runs": lab.pick(smoke=2, laptop=3, full=10), "keep": True, "workers": WORKERS}
designs = lab.sweep("Designs", experiment, mask=["causal", "tree"], position=["string", "depth"], **options)
designs["design"] = designs["mask"] + " mask, " + designs["position"]

# %%
scores = designs.melt(["design", "seed"], [str(count) for count in tests], "attractors", "right")
_, ax = plt.subplots(figsize=(8, 3.6))
viz.plot_intervals(scores.astype({"attractors": int}), "attractors", "right", by="design", ax=ax)
ax.axhline(50, color=viz.GREY, linestyle=":", linewidth=1)
ax.set(xlabel="attractors (0 is the ordinary test)", ylabel="verbs right (%)", ylim=(-5, 105))
ax.legend(loc="center left", bbox_to_anchor=(1, 0.5))
plt.show()

# %% [markdown]
# Each faint dot is a model, and each bar a 95% confidence interval for the mean over seeds. The ordinary test, at
# the left, barely tells the designs apart. The hard tests split them by their masks. With the tree mask, both
# curves stay high, which leaves little room to see whether depth adds anything. As attractors are added, the plain
# Transformer falls *below* guessing, as it would if it followed the nearby nouns, which now all lie. Counting in
# depth does not rescue the causal mask.

# %%
ordinary = designs.query("design == 'causal mask, string'")["0"].mean()
claim = "The plain Transformer, with a causal mask and string positions, learns the ordinary test (% right)."
lab.finding("tree_attention.ordinary", claim, ordinary, holds=ordinary >= 95, data="synthetic")
hard = designs.groupby("mask")["4"].mean()
gain = hard["tree"] - hard["causal"]
claim = "With four attractors, the tree mask beats the causal one by over 40 points."
lab.finding("tree_attention.hard", claim, gain, holds=gain > 40, data="synthetic")
viz.mean_intervals(designs, "design", "perplexity").round(2)

# %% [markdown]
# The table gives **perplexity** on the ordinary test: the number of equally likely tokens among which the model
# is, in effect, choosing at each step. The four means are nearly the same. The verb's number is one choice among
# many, and these sentences have no attractors, so the usual measure of a language model misses the gulf.
#
# Our two-layer winner was safe by construction. The real test is to give it enough layers to hear the attractor.

# %%
deeper = lab.sweep(
    "Layers", experiment, layers=lab.pick(smoke=[1], laptop=[1, 2, 4], full=[1, 2, 4, 8]), **options
)
deeper = deeper.rename(columns={"0": "ordinary test", "1": "one attractor"})
ax = viz.plot_intervals(deeper, "layers", ["ordinary test", "one attractor"])
ax.axhline(50, color=viz.GREY, linestyle=":", linewidth=1)
ax.set(title="tree mask, depth", ylabel="verbs right (%)", ylim=(-5, 105))
plt.show()

# %% [markdown]
# With one layer the models guess, as your `layers_away` said they must. They all take the same small tests, so
# luck can put a whole bar above or below the dotted line. With four, most attractors could reach the verb. Yet
# the score does not fall as the causal models' did. A route through the mask is only a possibility, and a model that finds the
# short one has little reason to build the long one.

# %%
shallow = deeper.query("layers == 1")["ordinary test"].mean()
claim = "With one layer, the tree mask hides the subject too, and the model can only guess (% right)."
lab.finding("tree_attention.one_layer", claim, shallow, holds=shallow < 62, data="synthetic")
lab.findings()

# %% [markdown]
# ## Threats to this result
#
# - **The brackets are given.** Every model is told where the subject ends, which is half of the problem. Sartran
#   and colleagues' tests make the model weigh possible trees for itself.
# - **The trees suit the mask.** `simplify` puts the subject noun directly under its phrase, and the attractors
#   lower. To that extent the effect is planted.
# - **Training never tells the two rules apart.** The causal models are not wrong about their data. We have
#   measured what each design prefers, and not what it can learn.
# - **The hard sentences are also longer**, and the models are tiny and share one learning rate, which was chosen
#   with the tree mask. The intervals cover initial weights and batch order, on one sample of sentences.
#
# ## Open directions
#
# Costs are for `laptop` on one CPU core, at five or six seconds a run. Tune on `SEED = 0`, and report another.
#
# 1. **How much evidence is the mask worth?** First step: add 1%, 5% or 20% of sentences with an attractor to
#    `train`, before `batches` is made: `sentences(60, 2 * lab.seed, 1)` is 5%, and avoids the tests' seed. Where do
#    the causal models catch up? Cost: 36 runs, four minutes. Read McCoy, Frank and Linzen (2020),
#    "Does syntax need to grow on trees?".
# 2. **Must the trees be right?** First step: replace `simplify` with a function that nests the words to the left,
#    or at random. Use `layers_away` to predict each result. Cost: 12 runs for each kind of tree. Read Kuncoro and
#    others (2018), "LSTMs can learn syntax-sensitive dependencies well, but modeling structure makes them better".
# 3. **Can it find the brackets itself?** First step: train on whole sentences, and extend prefixes with a beam
#    that advances one word at a time, as in lab 8b. Cost: a day's programming, and minutes for each test. Read
#    Stern, Fried and Klein (2017), "Effective inference for generative neural parsing".
# 4. **What does the squeeze cost?** First step: write your own `sentences`, which end in a pronoun (*it* or
#    *them*) that must match the *attractor*. Then give only one head the tree mask. Cost: an hour's programming,
#    and two minutes a sweep. Read Murty, Sharma, Andreas and Manning (2023), "Pushdown layers: encoding recursive
#    structure in Transformer language models".
# 5. **Does it hold on real text?** First step: simplify and linearize the biomedical trees of
#    `data.load_craft(max_words=20)`, give `batch` any word as the wrong verb, and compare the masks' perplexities
#    as layers are added. Cost: hours on a CPU, so use a GPU or `WORKERS`. Read Sartran and others (2022),
#    "Transformer Grammars: augmenting Transformer language models with syntactic inductive biases at scale", who
#    found gains on tests of syntax, and worse perplexity on whole documents.
