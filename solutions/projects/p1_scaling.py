# %% [markdown]
# # Project 1. Scaling: what kind of *more* makes a network systematic?
#
# In lab 1b a network saw three verbs in thousands of commands, and could not use a fourth. The usual reply is
# that it needed more data. But a training set can grow in several ways: more examples, more words, deeper
# sentences, or a more even use of the words that it has. **Which of these makes a network *systematic*: able to use
# a word in a place where it has never seen it?**
#
# This notebook is a small study of that question, for you to take over. You will write a language and its word
# frequencies, and then train a few dozen networks while turning one dial at a time. Allow 45 minutes, of which
# the networks take one or two. It takes the course's first question, *when* a generic network generalizes, and
# looks for the answer in the training set.

# %% setup
from nslab.lab import Lab

lab = Lab.from_command_line()
working = lab.working

# %%
import math
import random
from collections.abc import Callable, Sequence

import matplotlib.pyplot as plt
import pandas as pd
import torch

from nslab import data, models, training, viz
from nslab.data import PAD, Tokens
from nslab.lab import expect

# %% [markdown]
# ## A language with four dials
#
# We keep only SCAN's verbs and its two connectives, so that a network can learn the language in seconds. A verb
# means its own name in capitals. A longer command is a verb, a connective, and then a whole command $c$, which
# may have connectives of its own:
#
# $$[\![v \text{ and } c]\!] = [\![v]\!]\,[\![c]\!] \qquad [\![v \text{ after } c]\!] = [\![c]\!]\,[\![v]\!]$$
#
# So *v1 after v2 and v3* is *v1 after (v2 and v3)*, and means V2 V3 V1. Its **depth**, the number of
# connectives, is 2.
#
# ### Exercise 1: the meaning of a command (10 minutes)


# %% exercise
def interpret(command: Tokens) -> Tokens:
    """The actions for a command such as ("v1", "after", "v2", "and", "v3")."""
    # BEGIN SOLUTION
    first = (command[0].upper(),)
    if len(command) == 1:
        return first
    rest = interpret(command[2:])
    return first + rest if command[1] == "and" else rest + first
    # END SOLUTION


# %% check
@lab.check("interpret")
def check_interpret(interpret: Callable) -> None:
    for text, actions, advice in [
        ("dax", "DAX", "A verb means its own name in capitals."),
        ("v1 and v2", "V1 V2", "A connective has no action of its own."),
        ("v1 after v2", "V2 V1", "What follows `after` is done first."),
        (
            "v1 after v2 and v3",
            "V2 V3 V1",
            "`after` moves its verb behind all the rest, which keeps its order.",
        ),
        ("v1 and v2 after v3", "V1 V3 V2", "The first connective joins one verb to all the rest."),
        ("v1 after v2 and v1 after v12", "V2 V12 V1 V1", "A command may have any depth, and repeat a verb."),
        ("v1 after v2 after v3", "V3 V2 V1", "The first verb waits for all the rest, so it is done last."),
    ]:
        command = tuple(text.split())
        expect(interpret(command), tuple(actions.split()), given=command, hint=advice)


# %% hints [markdown]
# ### I don't know where to start
# `command[0]` is a verb. If there is more, `command[1]` is the connective and `command[2:]` is a command.
# ### I get single letters
# `tuple("V1")` is `("V", "1")`. You want `("V1",)`.


# %% wrong
@lab.wrong("interpret")
def groups_from_the_left(command: Tokens) -> Tokens:
    done = (command[0].upper(),)
    for connective, verb in zip(command[1::2], command[2::2]):
        done = (*done, verb.upper()) if connective == "and" else (verb.upper(), *done)
    return done


@lab.wrong("interpret")
def reverses_everything(command: Tokens) -> Tokens:
    return tuple(verb.upper() for verb in command[::2])[:: -1 if "after" in command else 1]


@lab.wrong("interpret")
def queues_the_postponed_verbs(command: Tokens) -> list[str]:
    pairs = list(zip(command[::2], (*command[1::2], "and")))
    return [verb.upper() for verb, _ in sorted(pairs, key=lambda pair: pair[1] == "after")]


# %% right
@lab.right("interpret")
def sorts_the_verbs(command: Tokens) -> list[str]:
    pairs = list(zip(command[::2], (*command[1::2], "and")))
    return [v.upper() for v, c in pairs if c == "and"] + [v.upper() for v, c in pairs[::-1] if c == "after"]


# %% [markdown]
# In real text a few words are common and most are rare. **Zipf's law** says that the word of rank $r$, counting
# from 1, has a probability in proportion to $r^{-s}$. We call $s$ the **skew**: it is 0 when all words are
# equally likely, and about 1 in English.
#
# A skewed vocabulary behaves in some ways like a smaller one. Its **effective size** is the number of equally
# likely words that would be just as hard to guess:
#
# $$p_r = \frac{r^{-s}}{\sum_{k=1}^{V} k^{-s}} \qquad V_\text{effective} = \exp\Big(-\sum_r p_r \ln p_r\Big)$$
#
# ### Exercise 2: Zipf's law (10 minutes)


# %% exercise
def zipf(verbs: int, skew: float) -> tuple[list[float], float]:
    """The probability of each verb, commonest first, and the effective size of the vocabulary."""
    # BEGIN SOLUTION
    weights = [rank**-skew for rank in range(1, verbs + 1)]
    total = sum(weights)
    p = [weight / total for weight in weights]
    return p, math.exp(-sum(share * math.log(share) for share in p))
    # END SOLUTION


# %% check
@lab.check("zipf")
def check_zipf(zipf: Callable) -> None:
    for verbs, skew, p in [
        (4, 0.0, [0.25] * 4),
        (3, 1.0, [6 / 11, 3 / 11, 2 / 11]),
        (2, 1.5, [0.738796, 0.261204]),
    ]:
        given, (shares, size) = {"verbs": verbs, "skew": skew}, zipf(verbs, skew)
        mistakes = [
            ([share / p[0] for share in p], "Divide by the sum."),
            (p[::-1], "The exponent is negative."),
        ]
        expect(
            [float(share) for share in shares], p, given=given, mistakes=mistakes, hint="Ranks count from 1."
        )
        right = math.prod(share**-share for share in p)
        mistakes = [(math.log(right), "That is the entropy: take its exponential.")]
        mistakes += [(math.exp(math.log2(right)), "With `exp`, use the natural logarithm.")]
        expect(float(size), right, given=given, mistakes=mistakes, hint="The effective size is wrong.")


# %% hints [markdown]
# ### I get a division by zero
# The first rank is 1: use `range(1, verbs + 1)`.
# ### How can I test the effective size?
# With no skew it must equal `verbs`, and it falls towards 1 as the skew grows.


# %% wrong
@lab.wrong("zipf")
def returns_the_entropy(verbs: int, skew: float) -> tuple[list[float], float]:
    p, size = working.zipf(verbs, skew)
    return p, math.log(size)


@lab.wrong("zipf")
def ignores_the_skew_in_the_size(verbs: int, skew: float) -> tuple[list[float], float]:
    return working.zipf(verbs, skew)[0], verbs


# %% right
@lab.right("zipf")
def with_a_softmax(verbs: int, skew: float) -> tuple[torch.Tensor, torch.Tensor]:
    p = (-skew * torch.arange(1.0, verbs + 1).log()).softmax(0)
    return p, torch.distributions.Categorical(p).entropy().exp()


# %%
SKEWS = [0.0, 1.5, 3.0]
for skew, style in zip(SKEWS, ["o-", "s--", "^:"]):
    p, effective = working.zipf(16, skew)
    plt.semilogy(range(1, 17), p, style, label=f"skew {skew}: like {effective:.1f} verbs")
plt.gca().set(xlabel="rank of the verb", ylabel="probability")
plt.legend()
plt.show()

# %% [markdown]
# At the steepest skew one verb does most of the work, and the rarest is thousands of times less likely.
#
# ## Method: two kinds of newcomer
#
# Beside the ordinary verbs we plant four **newcomers**, whose use in training is restricted.
#
# - *dax* and *wif* only ever **begin** a command. The test called **moved** puts one last.
# - *lug* and *zup* only ever stand **alone**, like SCAN's *jump*. The test called **combined** puts one next to
#   a connective.
#
# The **ordinary** test is a new draw from the training distribution. It tells a network that failed to
# generalize from one that failed to learn. Whatever the dials say, each newcomer keeps its share of the training
# set, and the two hard tests have depth 1. Otherwise a dial would change the exam along with the lessons.

# %%
FIRST, ALONE = ("dax", "wif"), ("lug", "zup")


class Language:
    def __init__(self, verbs: int, depth: int, skew: float, seed: int) -> None:
        self.verbs, self.depth = [f"v{rank}" for rank in range(1, verbs + 1)], depth
        self.shares = [float(share) for share in working.zipf(verbs, skew)[0]]
        self.random = random.Random(seed)

    def command(self, depth: int, newcomers: Sequence[str] = (), place: int = 0) -> Tokens:
        verbs = self.random.choices(self.verbs, self.shares, k=depth + 1)
        if newcomers:
            verbs[place] = self.random.choice(newcomers)
        return tuple(word for verb in verbs for word in (self.random.choice(["and", "after"]), verb))[1:]

    def ordinary(self) -> Tokens:
        lot, depth = self.random.random(), self.random.randint(1, self.depth)
        if lot < 0.1:
            return (self.random.choice(ALONE if lot < 0.05 else self.verbs),)
        return self.command(depth, FIRST if lot < 0.2 else ())

    def moved(self) -> Tokens:
        return self.command(1, FIRST, place=1)

    def combined(self) -> Tokens:
        return self.command(1, ALONE, place=self.random.randrange(2))


# %%
language, TESTS = Language(verbs=16, depth=2, skew=0.0, seed=0), ["ordinary", "moved", "combined"]
shown = [("training", language.command(2)), ("training", language.command(1, FIRST)), ("training", ("lug",))]
shown += [(f"test: {test}", getattr(language, test)()) for test in TESTS[1:] for _ in range(2)]
paint = {form: viz.ORANGE for word in FIRST for form in (word, word.upper())}
paint |= {form: viz.GREEN for word in ALONE for form in (word, word.upper())}
viz.draw_rows([(part, c, working.interpret(c)) for part, c in shown], paint, ["", "command", "actions"])

# %% [markdown]
# Your interpreter treats the coloured words like any others. To see whether a network does, we use a smaller
# copy of lab 1b's LSTM. One **run** draws a training set, trains for a fixed number of steps, and takes the three
# tests. A command counts only if every action is right. The defaults of `experiment` are the **base** setting.

# %%
STEPS, TEST_SIZE = lab.pick(smoke=2, laptop=300, full=2000), lab.pick(smoke=10, laptop=300, full=1000)


@torch.no_grad()
def accuracy(model: models.Seq2Seq, pairs: list) -> float:
    """Greedy decoding is right exactly when each true token is the likeliest, given the true ones before it."""
    source, target = (training.pad(side, lab.device) for side in zip(*pairs))
    right = (model(source, target).logits.argmax(-1) == target) | (target == PAD)
    return 100 * right.all(1).float().mean().item()


def experiment(seed: int, examples: int = 2000, verbs: int = 16, depth: int = 2, skew: float = 0.0) -> dict:
    language, interpret = Language(verbs, depth, skew, seed), working.interpret
    known = [*language.verbs, *FIRST, *ALONE]
    words, actions = (
        data.Vocabulary([[*known, "and", "after"]]),
        data.Vocabulary([[v.upper() for v in known]]),
    )

    def draw(kind: Callable[[], Tokens], count: int) -> list:
        return [(words.encode(c), actions.encode(interpret(c))) for c in (kind() for _ in range(count))]

    tests = {test: draw(getattr(language, test), TEST_SIZE) for test in TESTS}
    model = training.fit(
        lambda: models.Seq2Seq(len(words), len(actions), embedding=24, hidden=48),
        training.Batches(draw(language.ordinary, examples), 48, seed=seed, pool=1, device=lab.device),
        models.sequence_loss,
        training.Settings(STEPS, lr=2e-2, seed=seed),
        device=lab.device,
    ).model
    return {test: accuracy(model, pairs) for test, pairs in tests.items()}


# %% [markdown]
# ## A first result
#
# We turn each dial while the other three stay at the base. `lab.sweep` repeats each setting with several seeds,
# and a seed decides both the data and the initial weights. With `keep=True`, every finished run is saved: you
# can interrupt the cell, or add a value to a dial, and only the missing runs are made. That is also why the base
# is trained once, and then reused. If you edit anything that `experiment` reads, its runs are made again.
#
# `WORKERS = None` trains in this notebook's process. Set it to `4` for four processes. For a cluster, start
# `dask scheduler` on one machine and `dask worker tcp://ADDRESS:8786 --nthreads 1` on the others, and set it to
# `"tcp://ADDRESS:8786"`. Your functions travel to the workers by themselves; see `docs/library/training.md`.
#
# **Predict** which will do more for the combined newcomers: eight times the examples, or the same number of
# examples spread over four times the verbs.

# %%
WORKERS = None
RUNS = lab.pick(smoke=2, laptop=3, full=10)
DIALS = {
    "examples": lab.pick(smoke=[250], laptop=[250, 2000, 16000], full=[125, 250, 500, 2000, 16000, 96000]),
    "verbs": lab.pick(smoke=[16], laptop=[4, 16, 64], full=[4, 8, 16, 32, 64, 128, 256]),
    "depth": lab.pick(smoke=[2], laptop=[1, 2, 3], full=[1, 2, 3, 4, 6]),
    "skew": lab.pick(smoke=[0.0], laptop=SKEWS, full=[0.0, 0.5, 1.0, 1.5, 2.0, 3.0]),
}
results = {
    dial: lab.sweep(dial, experiment, runs=RUNS, keep=True, workers=WORKERS, **{dial: values})
    for dial, values in DIALS.items()
}


# %%
def show(*dials: str) -> None:
    _, axes = plt.subplots(1, len(dials), figsize=(9, 3.4), sharey=True)
    for ax, dial in zip(axes, dials):
        viz.plot_intervals(results[dial], dial, TESTS, log=dial in ("examples", "verbs"), ax=ax)
        ax.get_legend().remove()
    axes[0].set(ylabel="commands right (%)", ylim=(-5, 105))
    plt.figlegend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    plt.show()


show("examples", "verbs")

# %% [markdown]
# Each faint dot is a network. A bar is a 95% **confidence interval** for the mean over seeds: bars made in this
# way cover the true mean 19 times in 20, if the scores are roughly normal.
#
# On the left, the smallest training set hurts even the ordinary test, so its low scores say little about
# systematicity. Beyond the base, more examples bring no clear gain, and many combined newcomers still go wrong.
# On the right, the networks with four verbs master the ordinary test and mostly fail both hard ones. Give them more
# verbs, in *the same number of examples*, and first the moved newcomers come right, and then many combined ones.
# One explanation is that four verbs can be memorized in each position, whereas with many it is cheaper to learn
# one way to carry any verb to the output. For your prediction, compare the last step of each green line, and
# notice how wide three seeds leave the bars. Only large effects show, so the findings span all of 4 to 64 verbs.


# %%
def gain(dial: str, test: str, low: float, high: float) -> float:
    means = results[dial].groupby(dial)[test].mean()
    return means.get(high, means.iloc[-1]) - means.get(low, means.iloc[0])


learned = results["verbs"].query("verbs == verbs.min()").ordinary.mean()
claim = "With four verbs, the networks learn the ordinary test (% right)."
lab.finding("scaling.learned", claim, learned, holds=learned >= 95, data="synthetic")
by_verbs = gain("verbs", "moved", 4, 64)
claim = "Going from 4 verbs to 64, with no more examples, adds over 40 points on moved newcomers."
lab.finding("scaling.vocabulary", claim, by_verbs, holds=by_verbs > 40, data="synthetic")
by_verbs = gain("verbs", "combined", 4, 64)
claim = "The same change adds over 25 points on combined newcomers."
lab.finding("scaling.combined", claim, by_verbs, holds=by_verbs > 25, data="synthetic")
by_examples = gain("examples", "combined", 2000, 16000)
claim = "Eight times the examples, with no more verbs, adds under 25 points on combined newcomers."
lab.finding("scaling.examples", claim, by_examples, holds=by_examples < 25, data="synthetic")

# %%
show("depth", "skew")

# %% [markdown]
# Depth does far less for the hard tests than vocabulary did. At the greatest depth the ordinary score slips,
# so those networks may just need more steps. Skew is different: it leaves the ordinary test almost untouched while
# it pulls both hard ones down. Someone who watched only the ordinary test would never know. How far they fall is
# another matter: one stray seed can stretch a bar over the whole axis, so raise `RUNS` before you quote a size.
#
# Is skew just a smaller vocabulary in disguise? If so, the two sweeps should fall on one curve when we plot
# both against the effective size.

# %%
both = pd.concat(
    [
        results["verbs"].assign(skew=0.0, dial="fewer verbs"),
        results["skew"].assign(verbs=16, dial="more skew"),
    ]
)
both["effective"] = [round(float(working.zipf(v, s)[1]), 1) for v, s in zip(both["verbs"], both["skew"])]
ax = viz.plot_intervals(both, "effective", "moved", by="dial", log=True)
ax.set(xlabel="effective number of verbs", ylabel="moved newcomers right (%)", ylim=(-5, 105))
plt.show()

# %% [markdown]
# Both curves fall towards the left. Where the skewed one lies higher, rare verbs may be worth more than their
# effective size says. But the only size that the two sweeps share is the base, and the lines between points are
# not measurements. To compare like with like, add 2 and 6 to the verbs dial; the third direction goes further.

# %%
by_skew = -gain("skew", "moved", 0.0, 3.0)
claim = "The steepest skew, with the same 16 verbs, costs over 15 points on moved newcomers."
lab.finding("scaling.skew", claim, by_skew, holds=by_skew > 15, data="synthetic")
lab.findings()

# %% [markdown]
# ## Threats to this result
#
# - **Steps are fixed, so passes are not.** The smallest training set is read dozens of times, and the largest
#   less than once. We varied how many distinct examples there are, and not how long the network studies.
# - **The dials are not pure.** More verbs also means more embedding weights, fewer repeated commands, and
#   newcomers that are commoner than the ordinary verbs. Any of these could be the cause. The verb beside a
#   newcomer in a hard test also follows the dials.
# - **The ordinary test overlaps the training set**, almost wholly with four verbs. It shows that training
#   worked, and no more.
# - **One base, one network, few seeds.** Turning one dial at a time cannot reveal that two dials interact, and
#   overlapping bars do not show that a dial has no effect.
#
# ## Open directions
#
# Costs are for `laptop` on one CPU core, at about two seconds a run. Tune on `SEED = 0`, and report a seed that
# you have not looked at.
#
# 1. **Does the vocabulary that is needed depend on the data?** First step: pass both `verbs=[4, 8, 16, 32, 64]`
#    and `examples=[500, 2000, 8000]` to one sweep, and plot the moved test with `by="examples"`. Where does each
#    curve cross 50%? Cost: 45 runs, two minutes. Read Zhou, Jiang and Bansal (2023), "Data factors for better
#    compositional generalization".
# 2. **Can vocabulary alone solve *jump*?** First step: try 128 and 256 verbs with five times the steps, and watch
#    the combined test. Then add invented verbs to SCAN itself. Cost: two minutes here, and a minute or two for
#    each SCAN run. Read Patel, Bhattamishra, Blunsom and Goyal (2022), "Revisiting the compositional
#    generalization abilities of neural sequence models".
# 3. **Is it the number of words, or their rarity?** First step: keep four common verbs, and add 60 that each
#    occur in just one, two or four commands. Cost: a new `Language`, and nine runs. Read Chan and others (2022),
#    "Data distributional properties drive emergent in-context learning in Transformers".
# 4. **Does a network with four verbs get there in the end?** First step: make steps and weight decay arguments
#    of `experiment`, and train up to 100 times as long. Cost: three minutes a run, so set `WORKERS`. Read Power
#    and others (2022), "Grokking: generalization beyond overfitting on small algorithmic datasets".
# 5. **Does any dial buy depth?** Our tests move words, and never ask for a new structure. First step: give
#    `Language` a method that returns `self.command(self.depth + 1)`, add its name to `TESTS`, and run the four
#    sweeps again, also with `models.Transformer`. Cost: five minutes, and a search for its learning rate. Read
#    Hupkes, Dankers, Mul and Bruni (2020), "Compositionality decomposed: how do neural networks generalise?".
