# %% [markdown]
# # 1b. SCAN: a network that can walk twice, and cannot jump twice
#
# A network is trained on thousands of commands, such as *walk twice* and *look around left after run*, until
# it carries out new ones almost without fault. It is also taught, over and over, what *jump* means. Then we
# ask it to *jump twice*. Can it?
#
# This is the experiment of Lake and Baroni (2018). You will write attention, a training loss, greedy decoding
# and a Transformer's mask, train two kinds of network with them, and find that one score near 100% and
# another near 0% can be true of the same model.
#
# The six exercises fill over an hour and the whole lab nearly two, with five waits of up to a minute or so
# while a model trains. SCAN is the best-known test of the course's first question: *when do generic networks
# generalize like symbol systems?*

# %% setup
from nslab.lab import Lab

lab = Lab.from_command_line()
working = lab.working

# %%
import random
from collections.abc import Callable, Sequence

import matplotlib.pyplot as plt
import pandas as pd
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from nslab import data, models, training, viz
from nslab.data import BOS, EOS, PAD, Pair, Tokens
from nslab.lab import expect, expect_gradients

# %% [markdown]
# ## The language
#
# **SCAN** pairs commands with the actions that carry them out. See if you can work out *opposite* and
# *around* from these. (We draw the two turns as arrows, and the other actions by their initials.)

# %%
commands = data.scan_commands()
meaning = dict(commands)
SHORT = {"I_WALK": "W", "I_RUN": "R", "I_LOOK": "L", "I_JUMP": "J", "I_TURN_LEFT": "←", "I_TURN_RIGHT": "→"}
PAINT = {"W": viz.BLUE, "R": viz.GREEN, "L": viz.SKY, "J": viz.ORANGE}


def short(actions: Sequence[str]) -> list[str]:
    return [SHORT.get(action, action) for action in actions]


shown = ["jump", "walk left", "turn right twice", "run opposite left", "look around right"]
shown += [
    "jump thrice and walk",
    "jump thrice after walk",
    "walk around left twice after jump opposite right",
]
viz.draw_rows([(command, short(meaning[tuple(command.split())])) for command in shown], PAINT)

# %% [markdown]
# The whole language fits in a table. Here $u$ is *walk*, *run*, *look* or *jump*, or else *turn*, which adds
# no action of its own; $d$ is a direction; and $[\![x]\!]$ is the sequence of actions that $x$ means.
#
# | Command | Actions | | Command | Actions |
# |---|---|---|---|---|
# | $u$ $d$ | turn $d$, $[\![u]\!]$ | | $x$ twice, $x$ thrice | $[\![x]\!]$ two or three times |
# | $u$ opposite $d$ | turn $d$, turn $d$, $[\![u]\!]$ | | $x$ and $y$ | $[\![x]\!]\,[\![y]\!]$ |
# | $u$ around $d$ | (turn $d$, $[\![u]\!]$) four times | | $x$ after $y$ | $[\![y]\!]\,[\![x]\!]$ |
#
# A command has at most one *and* or *after*, so there are finitely many: 20,910. No rule in the table
# mentions a particular verb. Whoever has the table, and knows what *jump* means, gets every command with
# *jump* free.
#
# ## Three ways to hold out a test set
#
# The idea of SCAN is not in the language but in the **splits**, the ways of dividing it into training and
# test commands.
#
# - **simple**: a random fifth is held out. Test and training commands come from the same distribution.
# - **add_jump**: every command with *jump* is held out, except *jump* by itself, which is repeated until it
#   is a tenth of the training set.
# - **length**: every command that takes more than 22 actions is held out.

# %%
splits = {name: data.load_scan(name) for name in ["simple", "add_jump", "length"]}
figure, axes = plt.subplots(1, 3, figsize=(9, 2.6), sharey=True)
for ax, (name, split) in zip(axes, splits.items()):
    lengths = [[len(actions) for _, actions in part] for part in (split.train, split.test)]
    ax.hist(lengths, bins=range(1, 50), align="left", stacked=True, label=["train", "test"])
    ax.set(title=name, xlabel="actions in the answer")
axes[0].set_ylabel("examples")
axes[0].legend()
plt.show()

# %% [markdown]
# By length, only the third split looks unusual (the spike at 1 in the second is the bare *jump*). A network
# might also find a split hard because the test commands put words next to each other in new ways. You can
# measure that without training anything.
#
# ### Exercise 1: what is new in a test set? (10 minutes)
#
# A **bigram** is two adjacent words. Find the percentage of test commands that contain at least one bigram
# that occurs in no training command.


# %% exercise
def novelty(train: Sequence[Tokens], test: Sequence[Tokens]) -> float:
    """The percentage of the test commands that have a bigram never seen in training."""
    # BEGIN SOLUTION
    seen = {bigram for command in train for bigram in zip(command, command[1:])}
    return 100 * sum(not seen.issuperset(zip(command, command[1:])) for command in test) / len(test)
    # END SOLUTION


# %% check
@lab.check("novelty")
def check_novelty(novelty: Callable) -> None:
    train = [("walk", "twice"), ("run", "left", "twice"), ("jump",)]
    for test, expected, advice in [
        ([("jump", "twice")], 100.0, "Both words are known, but not side by side."),
        ([("run", "left"), ("jump",)], 0.0, "A new command need not have a new bigram."),
        ([("left", "run")], 100.0, "The order within a bigram matters."),
        ([("twice", "run")], 100.0, "A bigram never reaches from one command into the next."),
        ([("run", "left", "jump")], 100.0, "One new bigram is enough, wherever it is."),
        ([("jump", "left", "walk"), ("run", "left")], 50.0, "Count commands, not bigrams."),
    ]:
        given, share = {"train": train, "test": test}, [(expected / 100, "Return a percentage, not a share.")]
        expect(novelty(train, test), expected, given=given, hint=advice, mistakes=share)


# %% hints [markdown]
# ### I don't know how to list the bigrams
# `zip(command, command[1:])`.
# ### The next cell takes minutes
# Gather the training bigrams once, into a `set`, before you look at any test command.


# %% wrong
@lab.wrong("novelty")
def counts_new_commands(train: Sequence[Tokens], test: Sequence[Tokens]) -> float:
    return 100 * sum(command not in train for command in test) / len(test)


@lab.wrong("novelty")
def wants_every_bigram_new(train: Sequence[Tokens], test: Sequence[Tokens]) -> float:
    seen = {bigram for command in train for bigram in zip(command, command[1:])}
    return 100 * sum(len(c) > 1 and seen.isdisjoint(zip(c, c[1:])) for c in test) / len(test)


# %%
for name, split in splits.items():
    new = working.novelty([command for command, _ in split.train], [command for command, _ in split.test])
    print(f"{name:9} {len(split.train):6,} train, {len(split.test):5,} test, {new:5.1f}% with a new bigram")

# %% [markdown]
# **Predict**, from the histograms and these figures, the test accuracy of a good network on each split. The
# title has given one away; will length be more like that one, or more like simple? Write three numbers down.
# An answer counts only if every action is right.
#
# ## Attention
#
# The encoder-decoder of lab 1a squeezed its whole input into one vector. We will let the decoder look back at
# the input instead. To carry out *jump after walk*, it should look at *walk* and then at *jump*.
#
# **Attention** is a soft dictionary look-up. Each input position $j$ offers a **key** $k_j$ and a **value**
# $v_j$. At output step $i$ the decoder asks with a **query** $q_i$. The better that a key matches the query,
# the more of its value goes into the answer, which is called the **context** $c_i$:
#
# $$e_{ij} = \frac{q_i \cdot k_j}{\sqrt{d}} \qquad
# \alpha_{ij} = \frac{\exp e_{ij}}{\sum_{j'} \exp e_{ij'}} \qquad c_i = \sum_j \alpha_{ij} v_j$$
#
# From here on $d$ is the size of a key. Dividing by its root keeps the scores from growing with the size of
# the model.
#
# Try one by hand. Let $d = 4$, and give *jump*, *after* and *walk* the keys $(2,0,0,0)$, $(0,2,0,0)$ and
# $(0,0,2,0)$. The query $(0,0,2,0)$ has the scores $e = (0, 0, 2)$. Since $\exp 2 \approx 7.4$, the weights
# are $(1, 1, 7.4)/9.4 \approx (0.11, 0.11, 0.79)$: mostly *walk*. Now suppose that the batch has padded this
# command with a fourth position. Its weight must be exactly zero, or the answer would depend on which other
# commands happened to share the batch. So its score is set to $-\infty$ *before* the softmax.
#
# ### Exercise 2: attention (15 minutes)
#
# Write the three equations, with no loops. The `...` in the shapes stands for any number of leading axes: the
# batch for now, and later a Transformer's heads too. So count axes from the end.


# %% exercise
def attend(q: Tensor, k: Tensor, v: Tensor, allowed: Tensor) -> tuple[Tensor, Tensor]:
    """Queries [..., m, d], keys [..., n, d], values [..., n, any] to contexts [..., m, any], weights [..., m, n].

    `allowed` broadcasts to [..., m, n], and is False where a query must not look.
    """
    # BEGIN SOLUTION
    e = q @ k.transpose(-1, -2) / q.shape[-1] ** 0.5
    alpha = e.masked_fill(~allowed, float("-inf")).softmax(dim=-1)
    return alpha @ v, alpha
    # END SOLUTION


# %% check
@lab.check("attend")
def check_attend(attend: Callable) -> None:
    q, k, v = torch.tensor([[[0.0, 0, 2, 0]]]), 2 * torch.eye(4)[None], torch.arange(8.0).view(1, 4, 2)
    allowed = torch.tensor([[[True, True, True, False]]])
    right, unscaled, unmasked = (
        torch.tensor([[[0, 0, *e]]]).softmax(-1) for e in [(2, -1e9), (4, -1e9), (2, 0.0)]
    )
    mistakes = [(unscaled, "Divide the scores by √d."), (unmasked, "The padding got some weight.")]
    mistakes += [(unmasked * allowed, "Mask with -inf, and do it before the softmax.")]
    mistakes += [(~allowed * 1.0, "The mask is inverted."), (right @ v, "Return the contexts first.")]
    expect(attend(q, k, v, allowed)[1], right, given={"q": q, "k": k, "allowed": allowed}, mistakes=mistakes)
    q, k, v = (torch.randn(2, 2, *shape, requires_grad=True) for shape in [(1, 6), (5, 6), (5, 3)])
    allowed = torch.arange(5) < torch.tensor([3, 5]).view(2, 1, 1, 1)
    c, expected = attend(q, k, v, allowed)[0], F.scaled_dot_product_attention(q, k, v, allowed)
    advice = "d is the size of the last axis of q, and the softmax runs over the last axis of the scores."
    expect(c, expected, given="2 commands, 2 heads, 1 query, 5 keys, d = 6", hint=advice)
    expect_gradients(c, expected, q=q, k=k, v=v)


# %% hints [markdown]
# ### The shapes do not multiply
# `k.transpose(-1, -2)` is `[..., d, n]`, and `@` treats all the leading axes as a batch.
# ### I don't know how to mask
# `e.masked_fill(~allowed, float("-inf"))`. A score of 0 would not do, because $\exp 0 = 1$.
# ### My weights do not sum to 1 for each query
# The softmax runs over the keys, which are the last axis.


# %% wrong
@lab.wrong("attend")
def masks_after_the_softmax(q: Tensor, k: Tensor, v: Tensor, allowed: Tensor) -> tuple[Tensor, Tensor]:
    alpha = (q @ k.mT / q.shape[-1] ** 0.5).softmax(-1) * allowed
    return alpha @ v, alpha


@lab.wrong("attend")
def counts_axes_from_the_front(q: Tensor, k: Tensor, v: Tensor, allowed: Tensor) -> tuple[Tensor, Tensor]:
    alpha = (q @ k.mT / q.shape[2] ** 0.5).masked_fill(~allowed, -torch.inf).softmax(2)
    return alpha @ v, alpha


@lab.wrong("attend")
def detaches_the_keys(q: Tensor, k: Tensor, v: Tensor, allowed: Tensor) -> tuple[Tensor, Tensor]:
    return working.attend(q, k.detach(), v, allowed)


@lab.wrong("attend")
def does_not_scale(q: Tensor, k: Tensor, v: Tensor, allowed: Tensor) -> tuple[Tensor, Tensor]:
    return working.attend(q * q.shape[-1] ** 0.5, k, v, allowed)


# %% right
@lab.right("attend")
def zeroes_the_exponentials(q: Tensor, k: Tensor, v: Tensor, allowed: Tensor) -> tuple[Tensor, Tensor]:
    e = torch.einsum("...md,...nd->...mn", q, k) * k.shape[-1] ** -0.5
    kept = (e - e.amax(-1, keepdim=True)).exp() * allowed
    alpha = kept / kept.sum(-1, keepdim=True)
    return torch.einsum("...mn,...nv->...mv", alpha, v), alpha


# %% [markdown]
# Here is the model that your function goes into. It lives in the library because later weeks return to it.
# The encoder is a pair of LSTMs (gated recurrent layers, like the GRU), one reading in each direction, so the
# state $h_j$ describes word $j$ in its context. Those states are both the keys and the values. The decoder's
# state $s_i$ is the query, and the next action is predicted from $s_i$ and $c_i$ together.

# %%
viz.show_source(models.Seq2Seq)

# %% [markdown]
# ## Training, and decoding
#
# The decoder predicts each action from the ones before it. In training we give it the *true* earlier actions,
# whatever it would have predicted. This is **teacher forcing**, and it lets all the steps be scored in one
# call. For *jump left*, in a batch whose longest answer has three actions:
#
# | step | 1 | 2 | 3 | 4 |
# |---|---|---|---|---|
# | the decoder reads | `BOS` | ← | J | `EOS` |
# | it should predict (`target`) | ← | J | `EOS` | `PAD`, not scored |
#
# `BOS` and `EOS` are the ids that begin and end a sequence. The loss is the mean, over all the scored places
# in the batch, of $-\log p(y_i \mid y_{<i}, x)$.
#
# ### Exercise 3: the loss (10 minutes)
#
# `model.encode(source)` returns a state. `model.decode(tokens, state)` returns a named tuple of three:
# `.logits`, the scores before the softmax, of shape `[batch, steps, actions]`; the next `.state`; and the
# `.attention` weights. Build the first row of the table from the second, and score it. Make any new tensor on
# the device of the inputs, so that your code will run on a GPU too.


# %% exercise
def loss(model: nn.Module, source: Tensor, target: Tensor) -> Tensor:
    """Mean cross-entropy under teacher forcing. Each row of target [b, t] is actions, then EOS, then PAD."""
    # BEGIN SOLUTION
    reads = torch.cat([torch.full_like(target[:, :1], BOS), target[:, :-1]], dim=1)
    logits = model.decode(reads, model.encode(source)).logits
    return F.cross_entropy(logits.flatten(0, 1), target.flatten(), ignore_index=PAD)
    # END SOLUTION


# %% check
@lab.check("loss")
def check_loss(loss: Callable) -> None:
    model = models.Seq2Seq(8, 8, embedding=4, hidden=4)
    for weight in model.parameters():
        nn.init.normal_(weight)
    source, target = training.pad([[4, 5, EOS], [6, EOS]]), training.pad([[7, 5, 6, EOS], [4, EOS]])

    def surprise(reads: Tensor) -> Tensor:  # -log p of each target token, [b, t]
        return (
            -model.decode(reads, model.encode(source))
            .logits.log_softmax(-1)
            .gather(2, target[..., None])[..., 0]
        )

    right, scored = surprise(torch.tensor([[BOS, 7, 5, 6], [BOS, 4, EOS, PAD]])), target != PAD
    mistakes = [(right.mean(), "Padding must not be scored."), (right[scored].sum(), "Take the mean.")]
    mistakes += [
        (surprise(target)[scored].mean(), "The decoder is reading the very token that it must predict.")
    ]
    with torch.device("meta"):  # as on a GPU, a tensor made without `device=` is now in the wrong place
        obtained = loss(model, source, target)
    advice = "`cross_entropy` takes raw logits, and applies the softmax itself."
    expect(obtained, right[scored].mean(), given={"target": target}, mistakes=mistakes, hint=advice)
    expect_gradients(obtained, right[scored].mean(), weights=model.embed_source.weight)


# %% hints [markdown]
# ### I don't know how to build what the decoder reads
# Drop the last column of `target`, and put a column of `BOS` in front. `torch.full_like(target[:, :1], BOS)`
# makes that column with the right type, on the right device.
# ### The error mentions `meta`, or a device
# You made a tensor without saying where. Pass `device=target.device`, or use `torch.full_like`.
# ### `cross_entropy` complains about shapes
# It wants logits `[N, actions]` and targets `[N]`, so flatten the first two axes. It also takes
# `ignore_index`.


# %% wrong
@lab.wrong("loss")
def does_not_shift(model: nn.Module, source: Tensor, target: Tensor) -> Tensor:
    return F.cross_entropy(model.decode(target, model.encode(source)).logits.mT, target, ignore_index=PAD)


@lab.wrong("loss")
def takes_the_softmax_twice(model: nn.Module, source: Tensor, target: Tensor) -> Tensor:
    return F.cross_entropy(model(source, target).logits.softmax(-1).mT, target, ignore_index=PAD)


@lab.wrong("loss")
def scores_the_padding(model: nn.Module, source: Tensor, target: Tensor) -> Tensor:
    return F.cross_entropy(model(source, target).logits.mT, target)


# %% right
@lab.right("loss")
def goes_step_by_step(model: nn.Module, source: Tensor, target: Tensor) -> Tensor:
    state, previous, costs = model.encode(source), target.new_full((len(target), 1), BOS), []
    for wanted in target.split(1, dim=1):
        logits, state, _ = model.decode(previous, state)
        costs.append(-logits[:, 0].log_softmax(-1).gather(1, wanted)[wanted != PAD])
        previous = wanted
    return torch.cat(costs).mean()


# %% [markdown]
# At test time there is no teacher. In **greedy decoding** the model takes its own likeliest action, reads
# that back, and goes on until it says `EOS`. It must decide for itself when to stop, which will matter.
#
# ### Exercise 4: greedy decoding (15 minutes)
#
# Decode a whole batch in step. Feed `model.decode` one token for each row, with the shape `[b, 1]`; its
# result has the `.state` to pass to the next call. Rows finish at different times. Whatever you leave after a
# row's first `EOS` is ignored, and you may stop early once every row has one.


# %% exercise
def greedy(model: nn.Module, source: Tensor, limit: int) -> Tensor:
    """The likeliest token at each step, without the BOS: [b, at most limit]."""
    # BEGIN SOLUTION
    state, tokens = model.encode(source), torch.full_like(source[:, :1], BOS)
    for _ in range(limit):
        logits, state, _ = model.decode(tokens[:, -1:], state)
        tokens = torch.cat([tokens, logits.argmax(dim=-1)], dim=1)
        if (tokens == EOS).any(dim=1).all():
            break
    return tokens[:, 1:]
    # END SOLUTION


# %% check
@lab.check("greedy")
def check_greedy(greedy: Callable) -> None:
    class Adder(models.EncoderDecoder):
        """Says the sum of its source and of all that it has read, or EOS once that is over 99."""

        def encode(self, source: Tensor) -> Tensor:
            return source.sum(1, keepdim=True)

        def decode(self, tokens: Tensor, state: Tensor) -> models.Decoded:
            sums = state + tokens.cumsum(1)
            return models.Decoded(F.one_hot(sums.where(sums < 100, EOS), 100).float(), sums[:, -1:])

    source, advice = (
        torch.tensor([[39], [9]]),
        "Start from BOS, feed back each choice, and pass the state on.",
    )
    for limit, expected in [(9, [[40, 80, EOS], [10, 20, 40, 80, EOS]]), (2, [[40, 80], [10, 20]])]:
        with torch.device("meta"):  # see the last check
            said = greedy(Adder(), source, limit)
        rows = [row[: row.index(EOS) + 1] if EOS in row else row for row in said.tolist()]
        mistakes = [([[40, 80, EOS], [10, 20, 40]], "Go on until every row has finished.")]
        mistakes += [([[BOS, *row] for row in expected], "Leave the BOS out of the result.")]
        expect(rows, expected, given={"source": source, "limit": limit}, mistakes=mistakes, hint=advice)


# %% hints [markdown]
# ### I don't know where to start
# Encode once. Then loop `limit` times: decode the latest tokens, keep the new state, and take
# `logits.argmax(dim=-1)`, which is `[b, 1]` again. Join the choices with `torch.cat(..., dim=1)`.
# ### The error mentions `meta`, or a device
# Make the column of `BOS` with `device=source.device`.
# ### The first token is right and the rest are wrong
# Are you passing the encoder's state at every step? Use the one that the last call of `decode` returned.


# %% wrong
@lab.wrong("greedy")
def forgets_the_state(model: nn.Module, source: Tensor, limit: int) -> Tensor:
    state, tokens = model.encode(source), [torch.full_like(source[:, :1], BOS)]
    for _ in range(limit):
        tokens.append(model.decode(tokens[-1], state).logits.argmax(-1))
    return torch.cat(tokens[1:], 1)


@lab.wrong("greedy")
def stops_with_the_first_row(model: nn.Module, source: Tensor, limit: int) -> Tensor:
    tokens = working.greedy(model, source, limit)
    return tokens[:, : 1 + min((row + [EOS]).index(EOS) for row in tokens.tolist())]


# %% right
@lab.right("greedy")
def rereads_the_prefix(model: nn.Module, source: Tensor, limit: int) -> Tensor:
    said = source.new_full((len(source), 1), BOS)
    for _ in range(limit):
        best = model.decode(said, model.encode(source)).logits[:, -1].argmax(-1)
        said = torch.cat([said, best.masked_fill((said == EOS).any(1), PAD)[:, None]], dim=1)
    return said[:, 1:]


# %% [markdown]
# One precaution before we train. If a model fails a test, the dull explanation is that it was trained badly.
# So from each training set we keep back some random commands. A high score on those, **in distribution**,
# shows that the model learned what it was taught, and makes a failure on the test set worth explaining.

# %%
words, actions = (data.Vocabulary(side) for side in zip(*commands))
kept_back, examples = {}, {}
for name, split in splits.items():
    candidates = sorted({pair for pair in split.train if len(pair[0]) > 1})
    kept_back[name] = set(random.Random(0).sample(candidates, 500))
    examples[name] = [
        (words.encode(x), actions.encode(y)) for x, y in split.train if (x, y) not in kept_back[name]
    ]


# %%
@torch.no_grad()
def carry_out(model: nn.Module, commands: Sequence[Tokens]) -> list[Tokens]:
    chunks = (commands[start : start + 500] for start in range(0, len(commands), 500))
    sources = (training.pad([words.encode(command) for command in chunk], lab.device) for chunk in chunks)
    return [actions.decode(row) for source in sources for row in working.greedy(model, source, 50).tolist()]


def examine(model: nn.Module, pairs: Sequence[Pair]) -> pd.DataFrame:
    """A row for each command, with the true actions, the model's, and 100 if they are the same."""
    pairs = sorted(pairs, key=lambda pair: (len(pair[1]), pair))[:: lab.pick(smoke=50, laptop=1, full=1)]
    table = pd.DataFrame(pairs, columns=["command", "truth"])
    table["said"] = carry_out(model, list(table.command))
    return table.assign(right=100 * (table.said == table.truth))


# %%
def build_lstm() -> nn.Module:
    hidden = lab.pick(smoke=16, laptop=96, full=200)
    return models.Seq2Seq(len(words), len(actions), hidden=hidden, attend=working.attend)


trained, results, scores = {}, {}, {}


def plan(kind: str, split: str, build: Callable, steps: int, size: int, lr: float) -> training.Plan:
    """How to train one kind of model on one split."""
    steps = lab.pick(smoke=2, laptop=steps, full=5 * steps)
    batches = lab.batches(examples[split], size, pool=4)
    settings = {"steps": steps, "lr": lr, "weight_decay": 0.2}
    return lab.plan(f"{kind}, {split}", build, batches, working.loss, **settings)


def score(kind: str, split: str, model: nn.Module) -> None:
    """Try a trained model in distribution, and on its split's test set."""
    trained[kind, split] = model
    results[kind, split] = examine(model, splits[split].test)
    seen = examine(model, kept_back[split]).right.mean()
    test = results[kind, split].right.mean()
    scores[kind, split] = seen, test
    print(f"{kind}, {split}: in distribution {seen:.1f}%, test {test:.1f}%")


# %% [markdown]
# We need the same model three times, trained from scratch on each split. `lab.train_all` trains them side by
# side, on as many cores as you have. We look at the random split first.

# %%
lstms = lab.train_all(
    [
        plan("LSTM", "simple", build_lstm, steps=2600, size=64, lr=8e-3),
        plan("LSTM", "add_jump", build_lstm, steps=1900, size=64, lr=8e-3),
        plan("LSTM", "length", build_lstm, steps=1000, size=64, lr=8e-3),
    ]
)
score("LSTM", "simple", lstms["LSTM, simple"])

# %%
PAPER = "Lake and Baroni 2018, their best model on this split"
test = scores["LSTM", "simple"][1]
claim = "On a random split, an LSTM with attention carries out at least 97% of new commands."
lab.finding("scan.simple", claim, test, holds=test >= 97, data="synthetic", published=99.8, source=PAPER)

# %% [markdown]
# None of those test commands was seen in training, so this is real generalization. Try the model yourself:
# type a command and press Enter.


# %%
@torch.no_grad()
def respond(text: str, model: nn.Module) -> plt.Axes:
    command = tuple(text.lower().split())
    if not 1 <= len(command) <= 15 or not all(word in words for word in command):
        raise ValueError(f"Type 1 to 15 of these words: {', '.join(words.words[4:])}.")
    (said,) = carry_out(model, [command])
    source, target = (
        training.pad([ids], lab.device) for ids in (words.encode(command), actions.encode(said))
    )
    verdict = (
        "not a SCAN command" if command not in meaning else "correct" if said == meaning[command] else "wrong"
    )
    alpha = model(source, target).attention[0]
    return viz.attention_map(alpha, [*command, "(end)"], [*short(said), "(end)"], title=verdict)


viz.Prompt(lambda text: respond(text, trained["LSTM", "simple"]), "jump opposite left after walk right twice")

# %% [markdown]
# Read the actions down the left side. Each row shows where the decoder looked while choosing that action. The
# weight begins on the part of the command that follows *after*, and crosses to the first part when that is
# done. It need not sit on the very word that you would pick, since each encoder state also knows about its
# neighbours.
#
# If we stopped here, we would say that the network has learned SCAN.
#
# ## The two hard splits
#
# The other two models also brought their training loss close to zero. Now we test them.

# %%
for split in ["add_jump", "length"]:
    score("LSTM", split, lstms[f"LSTM, {split}"])

# %%
for split, ceiling, published in [("add_jump", 15, 1.2), ("length", 25, 20.8)]:
    seen, test = scores["LSTM", split]
    claim = f"The LSTM scores 95% or more in distribution, and under {ceiling}% on the {split} test."
    holds = seen >= 95 and test < ceiling
    lab.finding(
        f"scan.{split}", claim, test, holds=holds, data="synthetic", published=published, source=PAPER
    )

# %% [markdown]
# Compare these with your predictions. The new bigrams gave warning of add_jump. But in the length split every
# pair of neighbouring words is familiar, which suggests that something different is going wrong there.
#
# ## Is recurrence to blame?
#
# The **Transformer** has no recurrence. Each position holds a vector, the sum of its token's embedding and a
# fixed pattern of sines and cosines that says where it is. Each layer updates all of them at once, by
# attention:
#
# 1. every position attends to the others in its own sequence (**self-attention**);
# 2. in the decoder, every position then attends to the encoded command;
# 3. a small feed-forward network works on each position separately.
#
# In the code below, these three are `own`, `cross` and `think`. Each first rescales the vector to a standard
# size (**layer normalisation**, `norms`), and then *adds* its result to it. `past` holds the keys and values
# of earlier positions, so that decoding need not compute them again. Each attention is really several, called
# **heads**, which use their own slices of the vector and so can look for different things. All of them call
# your `attend`.

# %%
viz.show_source(models.transformer.MultiHead, models.transformer.Layer.forward)

# %% [markdown]
# There is a catch. Under teacher forcing the decoder is handed the whole answer at once. An LSTM cannot see
# ahead, but self-attention can: it would learn to copy the next token, reach a loss of zero, and be helpless
# at test time. It needs a **causal mask**.
#
# ### Exercise 5: no looking ahead (5 minutes)
#
# Return the `allowed` argument for the decoder's self-attention. Look back at the teacher-forcing table to
# decide whether a position may look at itself.


# %% exercise
def no_peeking(length: int, device: torch.device) -> Tensor:
    """Booleans [length, length], on the device: entry (i, j) says whether position i may attend to j."""
    # BEGIN SOLUTION
    positions = torch.arange(length, device=device)
    return positions[None, :] <= positions[:, None]
    # END SOLUTION


# %% check
@lab.check("no_peeking")
def check_no_peeking(no_peeking: Callable) -> None:
    for n in (3, 1, 6):
        expected = torch.tensor([[j <= i for j in range(n)] for i in range(n)])
        mistakes = [(expected.T, "Rows are the queries, so this looks only ahead.")]
        mistakes += [
            (expected.tril(-1), "A position holds a token that is already chosen, so it may see itself.")
        ]
        expect(no_peeking(n, torch.device("cpu")), expected, given={"length": n}, mistakes=mistakes)
    elsewhere = no_peeking(3, torch.device("meta")).device.type  # a pretend device, in place of a GPU
    expect(elsewhere, "meta", hint="Pass `device=device` when you make the tensor, or it will fail on a GPU.")


# %% hints [markdown]
# ### I don't know where to start
# Compare a row of positions with a column of positions, and let broadcasting make the square. Or look up
# `torch.tril`.


# %% wrong
@lab.wrong("no_peeking")
def hides_itself(length: int, device: torch.device) -> Tensor:
    return torch.ones(length, length, dtype=torch.bool, device=device).tril(-1)


@lab.wrong("no_peeking")
def stays_on_the_cpu(length: int, device: torch.device) -> Tensor:
    return torch.ones(length, length, dtype=torch.bool).tril()


@lab.wrong("no_peeking")
def is_not_boolean(length: int, device: torch.device) -> Tensor:
    return torch.ones(length, length, device=device).tril()


# %% [markdown]
# **Predict** whether the Transformer will do better on either hard split. Its kept-back commands will tell us
# how it does on a random one.


# %%
def build_transformer() -> nn.Module:
    width, layers = lab.pick(smoke=(16, 1), laptop=(48, 2), full=(128, 3))
    parts = {"attend": working.attend, "mask": working.no_peeking}
    return models.Transformer(len(words), len(actions), width=width, layers=layers, **parts)


transformers = lab.train_all(
    [
        plan("Transformer", "add_jump", build_transformer, steps=2000, size=32, lr=2.5e-3),
        plan("Transformer", "length", build_transformer, steps=1400, size=32, lr=2.5e-3),
    ]
)
for split in ["add_jump", "length"]:
    score("Transformer", split, transformers[f"Transformer, {split}"])

# %%
bars = {
    title: {f"{kind}\n{split}": pair[column] for (kind, split), pair in scores.items()}
    for column, title in enumerate(["in distribution", "the split's test set"])
}
viz.grouped_bars(bars, "commands exactly right (%)")
plt.show()

# %%
for split in ["add_jump", "length"]:
    seen, test = scores["Transformer", split]
    claim = f"A Transformer also scores 95% or more in distribution, and under 25% on the {split} test."
    lab.finding(f"scan.transformer.{split}", claim, test, holds=seen >= 95 and test < 25, data="synthetic")

# %% [markdown]
# Every blue bar is tall, and only one orange bar is. Two very different architectures fail on the same two
# splits, and nothing in their in-distribution scores warns of it. Someone who validated on a random sample of
# the training data, as nearly everyone does, would have been pleased with all five models.
#
# ## What goes wrong with length?
#
# Perhaps the models know what to do, and only misjudge when to stop, never having seen an `EOS` so late. Lake
# and Baroni tested that, and so can we, by forbidding them to stop, and cutting the output at the true length
# ourselves. This uses the answer, so it is a diagnosis and not a cure.
#
# ### Exercise 6: a model that never stops (10 minutes)
#
# Wrap a model so that it behaves just as before, except that the logit of `EOS` is always $-\infty$. Your
# `greedy` will then work on it unchanged. `models.Decoded(logits, state)` builds the result.


# %% exercise
class NeverStops(models.EncoderDecoder):
    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def encode(self, source: Tensor) -> object:
        return self.model.encode(source)

    def decode(self, tokens: Tensor, state: object) -> models.Decoded:
        # BEGIN SOLUTION
        logits, state, _ = self.model.decode(tokens, state)
        logits = logits.clone()
        logits[..., EOS] = float("-inf")
        return models.Decoded(logits, state)
        # END SOLUTION


# %% check
@lab.check("NeverStops")
def check_never_stops(NeverStops: type) -> None:
    model, source = models.Seq2Seq(6, 6, embedding=4, hidden=4), torch.tensor([[4, 5, EOS]])
    wrapped = NeverStops(model)
    ours, yours = model.encode(source), wrapped.encode(source)
    for tokens in (torch.tensor([[BOS, 4]]), torch.tensor([[5]])):
        (logits, ours, _), (obtained, yours, _) = model.decode(tokens, ours), wrapped.decode(tokens, yours)
        expected, zeroed = (logits.index_fill(-1, torch.tensor(EOS), value) for value in (-1e3, 0))
        advice = "Change only the EOS entry of the last axis, and return the model's new state."
        mistakes = [(zeroed, "A logit of 0 can still be the largest.")]
        expect(obtained.clamp(min=-1e3), expected, given={"tokens": tokens}, mistakes=mistakes, hint=advice)


# %% hints [markdown]
# ### I don't know which entries to change
# The logits are `[batch, steps, actions]`, and `EOS` is an index into the last axis: `logits[..., EOS]`.


# %% wrong
@lab.wrong("NeverStops")
class KeepsTheOldState(working.NeverStops):
    def decode(self, tokens: Tensor, state: object) -> models.Decoded:
        return models.Decoded(super().decode(tokens, state).logits, state)


@lab.wrong("NeverStops")
class ZeroesTheLogit(working.NeverStops):
    def decode(self, tokens: Tensor, state: object) -> models.Decoded:
        logits, state, _ = self.model.decode(tokens, state)
        return models.Decoded(logits.index_fill(-1, torch.tensor(EOS), 0), state)


# %%
def plot_by_length(kind: str, top: plt.Axes, bottom: plt.Axes) -> None:
    model = trained[kind, "length"]
    table = pd.concat([examine(model, kept_back["length"]), results[kind, "length"]], ignore_index=True)
    endless = carry_out(working.NeverStops(model), list(table.command))
    table["told"] = [100 * (said[: len(truth)] == truth) for said, truth in zip(endless, table.truth)]
    extra = table.said.map(len) - table.truth.map(len)
    table["short"], table["long"] = 100 * (extra < 0), 100 * (extra > 0)
    means = table.groupby(table.truth.map(len))[["right", "told", "short", "long"]].mean()
    top.plot(means.right, "o-", label="stops by itself")
    top.plot(means.told, "s--", label="told the length")
    bottom.plot(means.short, "v-", color=viz.GREEN, label="too short")
    bottom.plot(means.long, "^--", color=viz.PINK, label="too long")
    top.set(title=kind)
    bottom.set(xlabel="actions in the true answer (shaded: trained)")


# %%
figure, axes = plt.subplots(2, 2, figsize=(8.6, 5), sharex=True, sharey="row")
for kind, column in zip(["LSTM", "Transformer"], axes.T):
    plot_by_length(kind, *column)
for ax in axes.flat:
    ax.axvspan(0, 22.5, color=viz.GREY, alpha=0.15, linewidth=0)
for ax, label in zip(axes[:, 0], ["exactly right (%)", "wrong length (%)"]):
    ax.set_ylabel(label)
    ax.legend(loc="center left")
plt.show()

# %% [markdown]
# In the top row, the blue curve falls off a cliff at the edge of the shaded region. The bottom row shows that
# the answers beyond it are mostly of the wrong length. Just past the edge they are too short: *answers are
# short* was true of every training example, and the models learned it alongside the rules that we meant.
# Further out, a model may instead lose count and run on. The orange curves show what is left once stopping is
# taken out of the models' hands. They recover many answers, but by no means all, so stopping is only part of
# the failure.
#
# ## What goes wrong with *jump*?

# %%
probes = [
    (verb, *rest.split())
    for rest in ["", "twice", "left", "around right", "after run"]
    for verb in ["walk", "jump"]
]
lstm, transformer = (carry_out(trained[kind, "add_jump"], probes) for kind in ["LSTM", "Transformer"])
rows = [
    (" ".join(command), short(meaning[command]), short(one[:10]), short(other[:10]))
    for command, one, other in zip(probes, lstm, transformer)
]
viz.draw_rows(rows, PAINT, header=["command", "true actions", "LSTM", "Transformer"])

# %% [markdown]
# Both models know the bare word, and both handle *walk* in these frames. Now follow the orange J down the
# page. Once *jump* has a neighbour, the models either write J and stop, as they always did in training, or
# lose the J altogether. Its place in the frame is left empty, or filled with some other action.
#
# From the network's side this is reasonable. *Walk*, *run* and *look* appear in exactly the same contexts,
# and *jump* in only one of those, so on the evidence it is a different kind of word. You assumed that it was
# a verb like the others, because it stands alone as they do and because you know English. Try other commands
# on this model.

# %%
viz.Prompt(lambda text: respond(text, trained["LSTM", "add_jump"]), "jump left after walk right twice")

# %% [markdown]
# ## What we found

# %%
lab.findings()

# %% [markdown]
# Keep these two failures in mind. In week 10 you will repair add_jump twice: once by making new examples out
# of old ones, and once by training a network to learn new words. Length is harder.
#
# ## To discuss
#
# 1. Is add_jump a fair test? Describe a language, consistent with its whole training set, in which *jump
#    twice* does not mean J J. What does a learner have to assume to rule that language out?
# 2. Csordás and colleagues reached 100% on a length split with a Transformer that uses relative positions,
#    but they trained on answers of up to 26 actions, not 22. Work out how many actions *walk around left
#    thrice* takes. What might a cut at 22 hide from a model, besides length?
#
# ## Reading
#
# - Lake and Baroni (2018), "Generalization without systematicity: on the compositional skills of
#   sequence-to-sequence recurrent networks".
# - Vaswani and others (2017), "Attention is all you need", section 3.
# - Csordás, Irie and Schmidhuber (2021), "The devil is in the detail: simple tricks improve systematic
#   generalization of Transformers".
