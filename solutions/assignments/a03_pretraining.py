# %% [markdown]
# # Assignment 3: grammar, or just common words?
#
# > The senator behind the plumber knew that the butcher shivered.
# >
# > \*The king knew who the nurse smiled.
#
# The first sentence is English, and the second, with its star, is not. Yet a language model may well find the
# second likelier, because it is short and its words are common. Lab 3a ended there: a model has one number,
# in which grammar competes with frequency. Here you pull the two apart, first by correcting the number, and
# then by designing a test in which frequency cancels out.
#
# Allow about three hours. Nothing has to be downloaded. The seven exercises are independent, so do them in any
# order; the experiments and the two questions then use your answers. Each has a visible test under it; passing
# that is necessary, but the hidden tests hold you to every sentence of the description. All logarithms here
# are natural ones, and a higher score is always better.

# %% setup
from nslab.lab import Assignment

lab = Assignment.from_command_line()

# %%
import math
import random
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from copy import deepcopy
from typing import NamedTuple

import matplotlib.pyplot as plt
import torch
from torch import Tensor, nn

from nslab import data, models, training, viz
from nslab.lab import expect, require

# %% [markdown]
# ## Scoring with a masked model
#
# A **masked language model**, such as BERT, does not read from left to right. Some of a sentence's tokens are
# replaced by a special token, the **mask**, and it guesses them from both sides. So it gives no probability to
# a whole sentence. Salazar and colleagues (2020) make do with the **pseudo-log-likelihood**: hide each token
# $x_t$ in turn, in a copy of its own, and add up how well it was guessed.
#
# $$\mathrm{PLL}(x) = \sum_t \log p\big(x_t \mid x \text{ with } x_t \text{ hidden}\big)$$
#
# There is a catch. A rare word is cut into several tokens, and each gives the others away: anybody can guess
# *shi* when *-vered* is in view. So Kauf and Ivanova (2023) also hide the **later tokens of the same word**.
# With ■ for the mask, the four copies of one sentence are:
#
# | The token to guess | `<s>` | the | king | shi | -vered | `</s>` |
# |---|---|---|---|---|---|---|
# | the | `<s>` | ■ | king | shi | -vered | `</s>` |
# | king | `<s>` | the | ■ | shi | -vered | `</s>` |
# | shi | `<s>` | the | king | ■ | ■ | `</s>` |
# | -vered | `<s>` | the | king | shi | ■ | `</s>` |
#
# ### Exercise 1: what to hide (10 minutes, 4 points)
#
# `owners` gives the number of the word that each token belongs to: above, `[None, 0, 1, 2, 2, None]`. A word's
# tokens are neighbours, and there is at least one word. `None` marks a special token, which can stand
# anywhere between or around the words, and is never hidden or guessed. Return a tensor of type `torch.bool`,
# with a row for each token to guess, from left to right.


# %% exercise
def hide(owners: Sequence[int | None]) -> Tensor:
    """A table [copies, tokens] that is True where a copy has the mask."""
    # BEGIN SOLUTION
    guessed = [(t, word) for t, word in enumerate(owners) if word is not None]
    return torch.tensor([[i >= t and owner == word for i, owner in enumerate(owners)] for t, word in guessed])
    # END SOLUTION


# %% check
@lab.check("hide")
def check_hide(hide: Callable) -> None:
    rows = [[0, 1, 0, 0, 0, 0], [0, 0, 1, 0, 0, 0], [0, 0, 0, 1, 1, 0], [0, 0, 0, 0, 1, 0]]
    owners = [None, 0, 1, 2, 2, None]
    expect(hide(list(owners)), torch.tensor(rows).bool(), given={"owners": owners})


# %% hidden
def _try_hiding(hide: Callable, rng: random.Random, specials: bool, hint: str) -> None:
    for count in [1, 1, 1, *[2] * 6, *[5] * 10]:
        owners, runs = [], []
        for word in range(count):
            owners += [None] * rng.randint(0, 2 * specials)
            start, end = len(owners), len(owners) + rng.randint(1, 4)
            owners += [word] * (end - start)
            runs += [(first, end) for first in range(start, end)]
        owners += [None] * rng.randint(0, 2 * specials)
        expected = torch.zeros(len(runs), len(owners), dtype=torch.bool)
        for row, (first, end) in zip(expected, runs):
            row[first:end] = True
        expect(hide(list(owners)), expected, given={"owners": owners}, hint=hint)


@lab.hidden("hide", points=1)
def hide_afresh(hide: Callable, rng: random.Random) -> None:
    """The visible cases, and new ones as simple."""
    check_hide(hide)
    owners = [None]
    for word in range(20):
        owners += [word] * rng.randint(1, 2)
    owners.append(None)
    expected = torch.zeros(len(owners) - 2, len(owners), dtype=torch.bool)
    for place, row in enumerate(expected, start=1):
        row[place] = True
        row[place + 1] = owners[place + 1] == owners[place]
    expect(hide(list(owners)), expected, given={"owners": owners})


@lab.hidden("hide", points=2)
def words_of_any_length(hide: Callable, rng: random.Random) -> None:
    """Words of one to four tokens, with no special token."""
    _try_hiding(
        hide, rng, False, "Hide the token and all later ones of its word, and leave the earlier ones."
    )


@lab.hidden("hide", points=1)
def special_tokens_anywhere(hide: Callable, rng: random.Random) -> None:
    """Special tokens before, between and after the words."""
    _try_hiding(hide, rng, True, "A special token has a column, but no row. Word 0 is an ordinary word.")


# %% wrong
@lab.wrong("hide")
def hides_only_the_next_piece(owners: Sequence[int | None]) -> Tensor:
    return hide(owners) & (hide(owners).cumsum(1) <= 2)


@lab.wrong("hide")
def hides_the_whole_word(owners: Sequence[int | None]) -> Tensor:
    return torch.tensor([[other == word for other in owners] for word in owners if word is not None])


@lab.wrong("hide")
def expects_specials_only_at_the_ends(owners: Sequence[int | None]) -> Tensor:
    return hide([-1 if w is None and 0 < t < len(owners) - 1 else w for t, w in enumerate(owners)])


# %% right
@lab.right("hide")
def takes_a_triangle(owners: Sequence[int | None]) -> Tensor:
    numbers = torch.tensor([-1 if word is None else word for word in owners])
    return (numbers[:, None] == numbers).triu()[numbers >= 0]


# %% [markdown]
# ### Exercise 2: the terms of the sum (20 minutes, 5 points)
#
# `ids` is one sentence, `[tokens]`, and `hidden` is any boolean table `[copies, tokens]` with at least one
# `True` in each row. Make the copies, with `mask_id` in the hidden places. In each copy, the token to guess is
# the *first* hidden one. Return its log-probability for each copy, in the order of the rows; the PLL is their
# sum. If the model gives the true tokens 1/2 and 1/4, you return $[-\log 2, -\log 4]$.
#
# `model` takes ids `[rows, tokens]` to logits `[rows, tokens, vocabulary]`. Unlike lab 3a's, its logits at a
# place are about the token *in that place*. Two logits may differ by thousands, and your result must still be
# right. Give the model at most `batch` rows at a time, in as few calls as that allows, with gradients turned
# off. Leave `ids` and `hidden` unchanged.


# %% exercise
def pll_terms(model: Callable, ids: Tensor, hidden: Tensor, mask_id: int, batch: int) -> Tensor:
    """The log-probability of the true token at each copy's first hidden place, as a tensor [copies]."""
    # BEGIN SOLUTION
    terms = []
    with torch.no_grad():
        for part in hidden.split(batch):
            rows, places = torch.arange(len(part), device=ids.device), part.int().argmax(1)
            logits = model(torch.where(part, mask_id, ids))[rows, places]
            terms.append(logits.log_softmax(-1)[rows, ids[places]])
    return torch.cat(terms)
    # END SOLUTION


# %% check
@lab.check("pll_terms")
def check_pll_terms(pll_terms: Callable) -> None:
    def model(copies: Tensor) -> Tensor:
        """The tokens are 0, 1 and the mask, 2. Everywhere, it guesses each as often as the copy has it."""
        counts = nn.functional.one_hot(copies, 3).sum(1, keepdim=True)
        return (counts + 1e-9).log().repeat(1, copies.shape[1], 1)

    ids, hidden = torch.tensor([1, 0, 1, 1]), torch.tensor([[1, 0, 0, 0], [0, 0, 1, 1]]).bool()
    given = {"ids": ids.tolist(), "hidden": hidden.tolist(), "mask_id": 2}
    expected = torch.tensor([1 / 2, 1 / 4]).log()
    hint = "The copies are [2, 0, 1, 1] and [1, 0, 2, 2], and the token to guess is 1 in both."
    mistakes = [
        (-expected, "Those are surprisals: change the sign."),
        (expected / math.log(2), "Not in bits."),
    ]
    expect(pll_terms(model, ids, hidden, 2, 8), expected, given=given, hint=hint, mistakes=mistakes)


# %% hidden
def _try_terms(pll_terms: Callable, rng: random.Random, batch: int, scale: float, hint: str) -> list[tuple]:
    """Test the values on seven copies, and return the size and the gradient mode of each call."""
    table, calls, mask_id = scale * torch.randn(6, 9, 6, 9), [], rng.choice([0, 4, 8])

    def model(copies: Tensor) -> Tensor:
        calls.append((len(copies), torch.is_grad_enabled()))
        return table[torch.arange(6), copies].sum(1)

    tokens = rng.sample([token for token in range(9) if token != mask_id], 6)
    firsts = [*rng.sample(range(6), 6), rng.randrange(6)]
    rows = [[t == first or (t > first and rng.random() < 0.5) for t in range(6)] for first in firsts]
    expected = []
    for first, row in zip(firsts, rows):
        z = sum(table[t, mask_id if row[t] else tokens[t], first] for t in range(6))
        expected.append(z[tokens[first]] - z.logsumexp(0))
    ids, hidden = torch.tensor(tokens), torch.tensor(rows)
    given = {"ids": tokens, "hidden": torch.tensor(rows), "mask_id": mask_id, "batch": batch}
    obtained = pll_terms(model, ids, hidden, mask_id, batch)
    expect(obtained, torch.stack(expected), given=given, hint=hint, tolerance=1e-4 if scale == 1 else 1e-2)
    require(ids.tolist() == tokens and hidden.tolist() == rows, "An input was changed: work on a copy.")
    return calls


@lab.hidden("pll_terms", points=1)
def pll_terms_afresh(pll_terms: Callable, rng: random.Random) -> None:
    """The visible cases, and new ones as simple."""
    check_pll_terms(pll_terms)
    log_p = torch.randn(5).log_softmax(0)
    ids = torch.randperm(4)
    hidden = torch.eye(4, dtype=torch.bool)[:2]
    obtained = pll_terms(lambda copies: log_p.repeat(*copies.shape, 1), ids.clone(), hidden.clone(), 4, 8)
    given = {"the logits at every place": log_p, "ids": ids, "hidden": hidden, "mask_id": 4}
    expect(obtained, log_p[ids[:2]], given=given, tolerance=1e-4)


@lab.hidden("pll_terms", points=2)
def on_random_models(pll_terms: Callable, rng: random.Random) -> None:
    """Random models, sentences and tables."""
    for _ in range(6):
        _try_terms(pll_terms, rng, 50, 1, "Mask every hidden place, but read the logits only at the first.")


@lab.hidden("pll_terms", points=1)
def large_logits(pll_terms: Callable, rng: random.Random) -> None:
    """Logits in the thousands."""
    for _ in range(3):
        _try_terms(pll_terms, rng, 50, 500, "A softmax can round to 0. Stay in logarithms: use log_softmax.")


@lab.hidden("pll_terms", points=1)
def few_small_calls(pll_terms: Callable, rng: random.Random) -> None:
    """Batches, with gradients off."""
    for batch in (1, 2, 3, 7, 9):
        sizes, modes = zip(*_try_terms(pll_terms, rng, batch, 1, "Keep each batch's places with its copies."))
        given, fewest = {"copies": 7, "batch": batch, "rows in your calls": sizes}, math.ceil(7 / batch)
        require(max(sizes) <= batch, "A call had more than `batch` rows.", given=given)
        require(len(sizes) == fewest, f"The number of calls should be {fewest}.", given=given)
        require(not any(modes), "Call the model under `torch.no_grad()`.")


# %% hints [markdown]
# ### How do I find the first `True` in a row?
# `argmax` gives the first of several equal maxima, but wants numbers and not booleans.


# %% wrong
@lab.wrong("pll_terms")
def masks_only_the_guessed_token(model: Callable, ids: Tensor, hidden: Tensor, *rest: int) -> Tensor:
    return pll_terms(model, ids, hidden & (hidden.cumsum(1) == 1), *rest)


@lab.wrong("pll_terms")
def one_copy_at_a_time(*arguments: object) -> Tensor:
    return pll_terms(*arguments[:4], 1)


@lab.wrong("pll_terms")
def takes_the_log_of_a_softmax(*arguments: object) -> Tensor:
    return pll_terms(*arguments).exp().log()


# %% right
@lab.right("pll_terms")
@torch.inference_mode()
def uses_cross_entropy(model: Callable, ids: Tensor, hidden: Tensor, mask_id: int, batch: int) -> Tensor:
    copies = ids.repeat(len(hidden), 1)
    copies[hidden] = mask_id
    logits = torch.cat([model(part) for part in copies.tensor_split(math.ceil(len(copies) / batch))])
    losses = nn.functional.cross_entropy(logits.mT.double(), ids.expand_as(copies), reduction="none")
    return -losses[hidden & (hidden.cumsum(1) == 1)]


# %% [markdown]
# ## Correcting the number
#
# Every word lowers a sentence's log-probability, and a rare word lowers it more. A **unigram model** measures
# just that, since it knows how common each word is and nothing about their order. Suppose that a corpus has
# $N$ words, of $V$ kinds, and has the word $w$ in it $c(w)$ times. Adding one to every count, and keeping one
# more kind for whatever was never seen, gives
#
# $$u(w) = \frac{c(w) + 1}{N + V + 1}.$$
#
# The **syntactic log-odds ratio** (Pauls and Klein 2012; Lau, Clark and Lappin 2017) asks how much more the
# model likes a sentence than the unigram model does, for each of its $n$ words:
#
# $$\mathrm{SLOR} = \frac{\log p(w_1 \dots w_n) - \sum_i \log u(w_i)}{n}.$$
#
# With 3 *dogs* and 2 *bark* in the corpus, $u$ gives 4/8 and 3/8, and 1/8 to any other word. If the model gives
# *dogs bark* the probability 3/4, that is four times the unigram model's 3/16, and the SLOR is
# $(\log 4) / 2$. For a masked model, the PLL takes the place of $\log p$.
#
# ### Exercise 3: SLOR (10 minutes, 4 points)
#
# `counts` is a plain dictionary from each word of the corpus to $c(w)$; leave it unchanged. The sentence has at
# least one word, and may have a thousand.


# %% exercise
def slor(log_p: float, words: Sequence[str], counts: dict[str, int]) -> float:
    """The score of a sentence to which a model gave the log-probability log_p."""
    # BEGIN SOLUTION
    total = sum(counts.values()) + len(counts) + 1
    return (log_p - sum(math.log((counts.get(word, 0) + 1) / total) for word in words)) / len(words)
    # END SOLUTION


# %% check
@lab.check("slor")
def check_slor(slor: Callable) -> None:
    given = {"log_p": math.log(3 / 4), "words": ["dogs", "bark"], "counts": {"dogs": 3, "bark": 2}}
    mistakes = [(math.log(4), "Divide by the number of words."), (-math.log(2), "The sign is reversed.")]
    expect(slor(*given.values()), math.log(2), given=given, mistakes=mistakes, hint="N + V + 1 is 8 here.")


# %% hidden
def _try_slor(slor: Callable, rng: random.Random, lengths: list[int], kinds: str, hint: str) -> None:
    for length in lengths:
        counts = {word: rng.randint(1, 30) for word in "abcde"}
        urn = [*Counter(counts).elements(), *counts, "?"]
        words, expected = rng.choices(kinds, k=length), rng.uniform(-2, 0.3)
        log_p = sum(expected + math.log(urn.count(w if w in counts else "?") / len(urn)) for w in words)
        handed, given = dict(counts), {"log_p": log_p, "words": " ".join(words[:40]), "counts": counts}
        expect(slor(log_p, words, handed), expected, given=given, hint=hint, tolerance=1e-4)
        expect(handed, counts, hint="`counts` was changed.")


@lab.hidden("slor", points=1)
def slor_afresh(slor: Callable, rng: random.Random) -> None:
    """The visible cases, and new ones as simple."""
    check_slor(slor)
    _try_slor(slor, rng, [1, 1], "abcde", "The sentence is one known word.")


@lab.hidden("slor", points=2)
def known_words(slor: Callable, rng: random.Random) -> None:
    """Sentences of known words, some of them repeated."""
    _try_slor(
        slor, rng, [1, 2, 3, 8, 8], "abcde", "A word counts each time it occurs. N and V are the corpus's."
    )


@lab.hidden("slor", points=1)
def unseen_words_and_long_sentences(slor: Callable, rng: random.Random) -> None:
    """Words that the corpus lacks, and a very long sentence."""
    _try_slor(slor, rng, [1, 3, 12], "axyz", "An unseen word has the count 0, and does not change V.")
    _try_slor(slor, rng, [1000], "abcxA", "Add logarithms: a product of so many probabilities rounds to 0.")


# %% wrong
@lab.wrong("slor")
def skips_unseen_words(log_p: float, words: Sequence[str], counts: dict) -> float:
    return slor(log_p, [word for word in words if word in counts] or words, counts)


@lab.wrong("slor")
def counts_each_word_once(log_p: float, words: Sequence[str], counts: dict) -> float:
    return slor(log_p, sorted(set(words)), counts) * len(set(words)) / len(words)


@lab.wrong("slor")
def adds_unseen_words_to_the_corpus(log_p: float, words: Sequence[str], counts: dict) -> float:
    return slor(log_p, words, dict.fromkeys(words, 0) | counts)


# %% right
@lab.right("slor")
def averages_in_torch(log_p: float, words: Sequence[str], counts: dict) -> Tensor:
    u = torch.tensor([*counts.values(), 0.0]).log1p().log_softmax(0)
    return log_p / len(words) - u[[list(counts).index(w) if w in counts else -1 for w in words]].mean()


# %% [markdown]
# A speaker needs no second sentence for comparison: she hears one, and stars it or not. If a score measures
# grammar, one **threshold** should do the same for sentences of every kind. We accept a sentence whose score
# is *at least* the threshold, and star the rest.
#
# ### Exercise 4: where to put the star (15 minutes, 4 points)
#
# You have the scores of some good sentences and of some bad ones, at least one of each, in no order. Find the
# threshold that treats the greatest number of sentences rightly. The candidates are all the scores, and
# `math.inf`, which stars everything. Among equally good candidates, take the lowest. With good scores -1 and
# -3, and bad ones -2 and -4, the thresholds -3 and -1 each get three right, so the answer is -3.


# %% exercise
def threshold(good: Sequence[float], bad: Sequence[float]) -> float:
    """The lowest of the candidates that make the fewest mistakes."""

    # BEGIN SOLUTION
    def mistakes(bar: float) -> int:
        return sum(score < bar for score in good) + sum(score >= bar for score in bad)

    return min(sorted([*good, *bad, math.inf]), key=mistakes)
    # END SOLUTION


# %% check
@lab.check("threshold")
def check_threshold(threshold: Callable) -> None:
    for good, bad, expected in [([2.0, 5.0], [1.0], 2.0), ([-1.0, -3.0], [-2.0, -4.0], -3.0)]:
        hint = "A score equal to the threshold is accepted. On a tie, take the lowest threshold."
        expect(threshold(list(good), list(bad)), expected, given={"good": good, "bad": bad}, hint=hint)


# %% hidden
def _try_threshold(threshold: Callable, good: list[float], bad: list[float], hint: str) -> None:
    expected, gain, best = math.inf, 0, 0
    for score in sorted({*good, *bad}, reverse=True):
        gain += good.count(score) - bad.count(score)
        if gain >= best:
            expected, best = score, gain
    expect(threshold(list(good), list(bad)), expected, given={"good": good, "bad": bad}, hint=hint)


@lab.hidden("threshold", points=1)
def threshold_afresh(threshold: Callable, rng: random.Random) -> None:
    """The visible cases, and new ones as simple."""
    check_threshold(threshold)
    lowest, low, high, highest = sorted(n / 4 for n in rng.sample(range(-4000, 0), 4))
    _try_threshold(threshold, [highest, low], [high, lowest], "On a tie, take the lowest threshold.")


@lab.hidden("threshold", points=2)
def different_scores(threshold: Callable, rng: random.Random) -> None:
    """Scores that all differ, in lists of different lengths."""
    hint = "Every sentence counts the same, whichever list it is in. On a tie, take the lowest threshold."
    for size in [4] * 15 + [12] * 40:
        scores = [n / 4 for n in rng.sample(range(-60, 20), size)]
        cut = rng.randint(1, size - 2)
        _try_threshold(threshold, [*scores[:cut], 6.0], scores[cut:], hint)


@lab.hidden("threshold", points=1)
def equal_and_useless_scores(threshold: Callable, rng: random.Random) -> None:
    """Repeated scores, and cases in which it is best to star everything."""
    _try_threshold(threshold, [0.0], [1.0, 2.0], "Infinity is a candidate too.")
    for size in [2] * 15 + [7] * 40:
        good, bad = ([float(rng.randint(-2, 1)) for _ in range(rng.randint(1, size))] for _ in "gb")
        _try_threshold(threshold, good, bad, "Sentences with one score are accepted together, good or bad.")


# %% wrong
@lab.wrong("threshold")
def never_stars_everything(good: Sequence[float], bad: Sequence[float]) -> float:
    return min(threshold(good, bad), max(*good, *bad))


@lab.wrong("threshold")
def weighs_the_two_lists_equally(good: Sequence[float], bad: Sequence[float]) -> float:
    return threshold(list(good) * len(bad), list(bad) * len(good))


@lab.wrong("threshold")
def splits_equal_scores(good: Sequence[float], bad: Sequence[float]) -> float:
    return threshold(good, [score - 1e-9 for score in bad])


# %% right
@lab.right("threshold")
def fills_a_table(good: Sequence[float], bad: Sequence[float]) -> Tensor:
    bars = torch.tensor([*good, *bad, math.inf]).unique()[:, None]
    return bars[((torch.tensor(good) >= bars).sum(1) + (torch.tensor(bad) < bars).sum(1)).argmax(), 0]


# %% [markdown]
# ## A language, and a model of it
#
# A **transitive** verb, such as *admired*, needs an object: one admires somebody. An **intransitive** one, such
# as *smiled*, cannot have one. In *the king knew who the nurse admired*, the word *who* stands in for the
# object. *That* stands in for nothing. So the choice of verb depends on a word that can be any distance away.
# Our small language has only such sentences:
#
# | Part | Is |
# |---|---|
# | A sentence | A noun phrase, `knew`, `who` or `that`, a noun phrase, a verb, `.` |
# | A noun phrase | `the` and a noun, followed by up to two **modifiers** |
# | A modifier | A preposition, `the` and a noun: *near the cook* |
#
# A sentence is **grammatical** if it has `who` and a transitive verb, or `that` and an intransitive one. Some
# verbs, such as *helped*, are of both kinds.
#
# We plant three things in the training text. Some nouns are far commoner than others. Two intransitive verbs do
# most of the work, so the rest are rare. And one sentence in twenty has the wrong kind of verb, for real text
# has slips too. For the model, `cut` makes two tokens of every word of more than five letters.

# %%
NOUNS = "king nurse cook judge doctor pilot teacher farmer sailor butcher senator plumber".split()
PREPOSITIONS = ["near", "behind", "beside"]
TRANSITIVE = """admired blamed praised thanked greeted insulted rescued betrayed invited punished arrested
    ignored helped called""".split()
INTRANSITIVE = """smiled laughed arrived sneezed fainted yawned coughed vanished snored frowned blushed
    shivered helped called""".split()


def sample(rng: random.Random, grammatical: bool) -> list[str]:
    def pick(words: list[str], skew: float) -> str:
        return rng.choices(words, [rank**-skew for rank in range(1, len(words) + 1)])[0]

    def phrase() -> list[str]:
        modifiers = [
            [pick(PREPOSITIONS, 1), "the", pick(NOUNS, 1.5)] for _ in range(rng.choice([0, 0, 1, 2]))
        ]
        return sum(modifiers, ["the", pick(NOUNS, 1.5)])

    link = rng.choice(["who", "that"])
    verb = pick(TRANSITIVE, 0.5) if (link == "who") == grammatical else pick(INTRANSITIVE, 2)
    if not grammatical and verb in TRANSITIVE and verb in INTRANSITIVE:
        return sample(rng, grammatical)
    return [*phrase(), "knew", link, *phrase(), verb, "."]


def cut(words: Sequence[str]) -> tuple[list[str], list[int]]:
    """The tokens, and the number of the word that each belongs to."""
    parts = [[word[:3], "-" + word[3:]] if len(word) > 5 else [word] for word in words]
    return sum(parts, []), [number for number, part in enumerate(parts) for _ in part]


# %% [markdown]
# The masked model is an LSTM that reads in both directions. We keep copies of it from several points in its
# training, which takes a minute or so.


# %% experiment
class Masked(nn.Module):
    def __init__(self, kinds: int, width: int = 32) -> None:
        super().__init__()
        self.embed, self.guess = nn.Embedding(kinds, width), nn.Linear(2 * width, kinds)
        self.read = nn.LSTM(width, width, batch_first=True, bidirectional=True)
        self.read.bias_hh_l0.data[width : 2 * width] = 2  # begin by forgetting little
        self.read.bias_hh_l0_reverse.data[width : 2 * width] = 2

    def forward(self, ids: Tensor) -> Tensor:
        return self.guess(self.read(self.embed(ids))[0])


def pll(model: nn.Module, words: Sequence[str]) -> float:
    tokens, owners = cut(words)  # `encode` adds an end token, which belongs to no word
    ids = torch.tensor(vocabulary.encode(tokens))
    return float(pll_terms(model, ids, hide([*owners, None]), MASK, 64).sum())


def unigram(words: Sequence[str]) -> float:
    return -len(words) * float(slor(0.0, words, counts))


if lab.ready("hide", "pll_terms"):
    rng = random.Random(lab.seed)
    text = [sample(rng, rng.random() < 0.95) for _ in range(lab.pick(smoke=200, laptop=20_000, full=20_000))]
    counts = dict(Counter(word for words in text for word in words))
    vocabulary, MASK = data.Vocabulary(cut(words)[0] for words in text), data.BOS  # an id that the text lacks
    batches = training.Batches([(vocabulary.encode(cut(words)[0]),) for words in text], size=48, pool=100)
    STEPS = lab.pick(smoke=[1, 2], laptop=[50, 100, 200, 400, 1600], full=[50, 100, 200, 400, 800, 1600])
    training.seed_everything(lab.seed)
    model, snapshots = Masked(len(vocabulary)), {}
    optimizer = torch.optim.Adam(model.parameters())
    for step in range(1, STEPS[-1] + 1):
        (ids,) = batches(step)
        gaps = torch.rand(ids.shape) < 0.15
        gaps = gaps | (gaps.roll(1, 1) & (torch.rand(ids.shape) < 0.6))  # often two in a row
        optimizer.param_groups[0]["lr"] = 0.02 * min(1, 2 - 2 * step / STEPS[-1])
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(ids.masked_fill(gaps, MASK))[gaps], ids[gaps]).backward()
        optimizer.step()
        if step in STEPS:
            snapshots[step] = deepcopy(model)

# %% [markdown]
# First, does the way of hiding matter? Each bar is what one token takes off the PLL. Look at the words that
# were cut in two.


# %% experiment
def compare_hiding(model: Callable, ids: list[int], tokens: list[str], owners: list, mask_id: int) -> None:
    alone = [None if word is None else t for t, word in enumerate(owners)]  # as if each token were a word
    _, ax = plt.subplots(figsize=(9, 2.7))
    for shift, label, words in [(-0.2, "the token alone", alone), (0.2, "and the rest of its word", owners)]:
        costs = -pll_terms(model, torch.tensor(ids), hide(words), mask_id, 16)
        ax.bar(torch.arange(len(costs)) + shift, costs, 0.4, label=label)
    ax.set_xticks(range(len(tokens)), tokens)
    ax.set(xlabel="token", ylabel="minus the log-probability")
    ax.legend(title="hidden", loc="center left", bbox_to_anchor=(1, 0.5))
    plt.show()


if lab.ready("hide", "pll_terms"):
    tokens, owners = cut("the senator knew that the king near the judge shivered .".split())
    compare_hiding(model, vocabulary.encode(tokens), tokens, [*owners, None], MASK)

# %% [markdown]
# Now the model must hand out stars, to sentences that come in no pairs. For each of three scores, we choose
# the threshold on one sample, and test it on another, which the figure shows. A sentence further to the left
# is longer, or has rarer words: in the first two panels, sentences of one length form a slanting streak.
# **Before you run it**, predict whether dividing by the length is enough.

# %% experiment
if lab.ready("hide", "pll_terms", "slor", "threshold"):
    rng, count = random.Random(lab.seed + 1), lab.pick(smoke=4, laptop=150, full=500)
    groups = [[sample(rng, grammatical) for _ in range(count)] for grammatical in (True, False, True, False)]
    totals = [[pll(model, words) for words in group] for group in groups]
    rules = {"PLL": lambda total, words: total, "PLL per word": lambda total, words: total / len(words)}
    rules["SLOR"] = lambda total, words: float(slor(total, words, counts))
    figure, axes = plt.subplots(1, 3, figsize=(10, 3.4), sharex=True)
    for ax, (name, rule) in zip(axes, rules.items()):
        *practice, good, bad = (list(map(rule, *both)) for both in zip(totals, groups))
        bar = float(threshold(*practice))
        right = sum(score >= bar for score in good) + sum(score < bar for score in bad)
        ax.plot(list(map(unigram, groups[2])), good, "o", markersize=3, label="grammatical")
        ax.plot(list(map(unigram, groups[3])), bad, "x", markersize=4, label="not")
        ax.axhline(bar, color=viz.GREY, linestyle="--", label="threshold")
        ax.set(
            title=f"{name}: {50 * right / count:.0f}% right", xlabel="unigram log-probability", ylabel=name
        )
    figure.legend(*ax.get_legend_handles_labels(), loc="outside upper center", ncols=3)
    plt.show()

# %% written [markdown]
# ### Question 1: what does each correction buy? (5 points)
#
# In about 200 words, using your own figures:
#
# 1. What does hiding the token alone do to the cost of a rare word such as *shivered*? If you computed SLOR
#    from that PLL, which sentences would it flatter, and why?
# 2. Where does the PLL's threshold go wrong, and why? What does dividing by the length mend, and what is left for
#    the unigram model to mend?
# 3. Suppose that a sentence has one error, and we add fifty faultless words to it. What happens to its SLOR,
#    and would a speaker's judgement do the same? Is there a sign of this in your third panel?

# %% rubric [markdown]
# Mark the reasoning against the student's own figures, since runs differ.
#
# - **2 points.** Each half of the word gives the other away, so a rare word costs almost nothing. SLOR still
#   refunds its whole unigram cost, which was never paid, so sentences with rare words of several tokens would
#   score too high.
# - **2 points.** The PLL falls with every added word, by more in all than an error costs, so a level line stars
#   long good sentences and accepts short bad ones. Dividing brings the streaks of good sentences
#   level with each other, yet gains only a few points, since each still slants: a good sentence with rare words
#   scores like a bad one with common words. Subtracting the unigram term removes most of that slant.
# - **1 point.** The error's fixed cost is divided by a growing length, so SLOR nears that of a good sentence:
#   the crosses rise towards the threshold on the left. To a speaker the sentence stays ungrammatical.

# %% [markdown]
# ## A test in which frequency cancels
#
# SLOR assumes that a model charges for a word just what the unigram model does. A good experiment need not
# assume that. A **minimal pair** is two sentences that differ in one word, which makes one of them wrong:
#
# > the king knew who the nurse admired .
# >
# > \*the king knew who the nurse shivered .
#
# A model may prefer the first merely because *admired* is the commoner verb. So each such **test** pair needs
# a **control**: a second pair in which the same two verbs have changed roles. A liking for one verb then wins
# one pair only by losing the other. We call the four sentences an **item**. Items that use the same two verbs,
# and differ in their noun phrases, make up a **template**, and a list of templates is a **suite**.


# %%
class Item(NamedTuple):
    good: str
    bad: str
    control_good: str
    control_bad: str


# %% [markdown]
# ### Exercise 5: build the suite (30 minutes, 6 points)
#
# Write a function that makes a suite from any lists of words. A sentence is a string, with one space between
# words and before the full stop. The choices are yours, and may be random, as long as these properties hold.
#
# 1. **Pairs.** `good` is a grammatical sentence of our language, by the table above, and has `who`. `bad`
#    differs from it only in the verb, and is not grammatical.
# 2. **Controls.** The control's sentences are those two with `that` in place of `who`. `control_good` is
#    grammatical, and `control_bad` is not.
# 3. **Templates.** Each is a list of `size` items with the same two verbs. No verb is in two templates, and
#    there are as many templates as properties 1 and 2 then allow. Beware of a verb that is in both lists.
# 4. **Variety.** No sentence has a noun twice. Within a template, no two items have the same noun just before
#    the verb, and in exactly `size // 2` items the noun phrase after `who` has at least one modifier.
#
# No list is empty or repeats a word, and only the two lists of verbs can share one. At least one template is
# possible. `size` is 1 or more, and there are at least six nouns, and at least `size`.


# %% exercise
def make_suite(
    nouns: list[str], prepositions: list[str], transitive: list[str], intransitive: list[str], size: int
) -> list[list[Item]]:
    """A list of templates, each a list of items."""
    # BEGIN SOLUTION
    needs_object = [verb for verb in transitive if verb not in intransitive]
    refuses_object = [verb for verb in intransitive if verb not in transitive]
    rng, suite = random.Random(0), []
    for one, other in zip(needs_object, refuses_object):
        suite.append([])
        for number, last in enumerate(rng.sample(nouns, size)):
            knower, head = rng.sample([noun for noun in nouns if noun != last], 2)
            subject = f"the {head} {rng.choice(prepositions)} the {last}" if number % 2 else f"the {last}"
            versions = [("who", one), ("who", other), ("that", other), ("that", one)]
            suite[-1].append(
                Item(*(f"the {knower} knew {link} {subject} {verb} ." for link, verb in versions))
            )
    return suite
    # END SOLUTION


# %% check
@lab.check("make_suite")
def check_make_suite(make_suite: Callable) -> None:
    suite = make_suite(NOUNS[:6], ["near"], ["admired"], ["smiled"], 2)
    given = {"nouns": NOUNS[:6], "prepositions": ["near"], "verbs": ["admired", "smiled"], "size": 2}
    require(isinstance(suite, list | tuple), "Return a list of templates.", obtained=suite)
    expect([len(template) for template in suite], [2], given=given, hint="These are the templates' sizes.")
    noun = f"the (?:{'|'.join(NOUNS[:6])})"
    phrase = f"{noun}(?: near {noun}){{0,2}}"
    for good, *others in suite[0]:
        well_formed = re.fullmatch(rf"{phrase} knew who {phrase} admired \.", good)
        require(well_formed, "`good` breaks property 1.", given=given, obtained=good)
        bad = good.replace("admired", "smiled")
        expected = [bad, bad.replace("who", "that"), good.replace("who", "that")]
        expect(others, expected, given={"good": good}, hint="These are bad, control_good and control_bad.")


# %% hidden
def _cut_suite(make_suite: Callable, given: dict, size: int) -> list:
    """The suite for these lists of words, with its sentences cut into words."""
    suite = [list(template) for template in make_suite(*map(list, given.values()), size)]
    shown = given | {"size": size}
    require(suite and all(suite), "The suite, or one of its templates, is empty.", given=shown)
    for item in (item for template in suite for item in template):
        whole = len(item) == 4 and all(isinstance(s, str) and s.count(" ") >= 7 for s in item)
        require(whole, "An item is four whole sentences, each a string.", given=shown, obtained=item)
    return [[[s.split(" ") for s in item] for item in template] for template in suite]


def _suites(make_suite: Callable, rng: random.Random, shared: int) -> list[tuple[dict, list]]:
    """Invented words, each with the suite for them."""
    results = []
    for size, nouns, ones, others in [
        (1, 6, 1, 1),
        (2, 6, 2, 3),
        (3, 7, 4, 2),
        (6, 6, 3, 3),
        (9, 10, 2, 2),
    ] * 2:
        words = rng.sample([a + b + c for a in "bdfgklmpvz" for b in "aeiou" for c in ("x", "sh", "rp")], 30)
        both = words[28 : 28 + shared]
        given = {"nouns": words[:nouns], "prepositions": words[10 : 10 + rng.randint(1, 3)]}
        for name, verbs in [("transitive", words[14 : 14 + ones]), ("intransitive", words[20 : 20 + others])]:
            given[name] = rng.sample(verbs + both, len(verbs) + shared)
        results.append((given | {"size": size}, _cut_suite(make_suite, given, size)))
    return results


def _try_pairs(given: dict, suite: list) -> None:
    noun = f"the ({'|'.join(given['nouns'])})"
    phrase = f"{noun}( ({'|'.join(given['prepositions'])}) {noun}){{0,2}}"
    for good, bad, *_ in (item for template in suite for item in template):
        shown = {"given": given, "obtained": [" ".join(good), " ".join(bad)]}
        formed = re.fullmatch(rf"{phrase} knew who {phrase} \w+ \.", " ".join(good))
        require(
            formed and good[-2] in given["transitive"], "`good` must be grammatical, with `who`.", **shown
        )
        require(bad == [*good[:-2], bad[-2], "."], "`bad` must differ only in the verb.", **shown)
        wrong = bad[-2] in given["intransitive"] and bad[-2] not in given["transitive"]
        require(wrong, "The verb of `bad` must be intransitive, and not also transitive.", **shown)


def _try_controls(given: dict, suite: list) -> None:
    for good, bad, *control in (item for template in suite for item in template):
        shown = {**given, "good": " ".join(good), "bad": " ".join(bad)}
        expected = [" ".join(words).replace(" who ", " that ") for words in (bad, good)]
        hint = "This is the control. It keeps the test's noun phrases, and `that` reverses the verdicts."
        expect([" ".join(words) for words in control], expected, given=shown, hint=hint)
        kinds = [words[-2] in given["intransitive"] for words in control if "that" in words]
        require(kinds == [True, False], "With `that`, just `control_good` must be grammatical.", given=shown)


def _try_templates(given: dict, suite: list) -> None:
    ones, others = set(given["transitive"]), set(given["intransitive"])
    sizes = [given["size"]] * min(len(ones - others), len(others - ones))
    hint = "These are the templates' sizes. Each template uses up one verb that is only of each kind."
    expect([len(template) for template in suite], sizes, given=given, hint=hint)
    verbs = [sorted({words[-2] for item in template for words in item}) for template in suite]
    apart = all(len(pair) == 2 for pair in verbs) and len(set(sum(verbs, []))) == 2 * len(suite)
    apart = apart and set(sum(verbs, [])) <= ones | others
    require(
        apart,
        "Each template needs two of the given verbs to itself. These are yours.",
        given=given,
        obtained=verbs,
    )


@lab.hidden("make_suite", points=1)
def make_suite_afresh(make_suite: Callable, rng: random.Random) -> None:
    """The visible cases, and new ones as simple."""
    check_make_suite(make_suite)
    words = [f"w{number}" for number in rng.sample(range(100, 1000), 9)]
    given = {
        "nouns": words[:6],
        "prepositions": words[6:7],
        "transitive": words[7:8],
        "intransitive": words[8:],
    }
    suite = _cut_suite(make_suite, given, 2)
    _try_pairs(given, suite)


@lab.hidden("make_suite", points=2)
def pairs_and_controls(make_suite: Callable, rng: random.Random) -> None:
    """Properties 1 and 2, on invented words."""
    for case in _suites(make_suite, rng, 0):
        _try_pairs(*case)
        _try_controls(*case)


@lab.hidden("make_suite", points=1)
def separate_templates(make_suite: Callable, rng: random.Random) -> None:
    """Property 3, with different numbers of verbs."""
    for case in _suites(make_suite, rng, 0):
        _try_templates(*case)


@lab.hidden("make_suite", points=1)
def verbs_of_both_kinds(make_suite: Callable, rng: random.Random) -> None:
    """Properties 1 to 3, when some verbs are in both lists."""
    for case in _suites(make_suite, rng, 2):
        _try_pairs(*case)
        _try_controls(*case)
        _try_templates(*case)


@lab.hidden("make_suite", points=1)
def varied_items(make_suite: Callable, rng: random.Random) -> None:
    """Property 4."""
    for given, suite in _suites(make_suite, rng, 0):
        for template in suite:
            goods = [item[0] for item in template]
            shown = {"given": given, "obtained": [" ".join(words) for words in goods]}
            once = all(words.count(noun) <= 1 for words in goods for noun in given["nouns"])
            require(once, "A sentence has a noun twice.", **shown)
            lasts = {words[-3] for words in goods} & set(given["nouns"])
            require(
                len(lasts) == given["size"], "Each item needs a noun of its own before the verb.", **shown
            )
            far, wanted = sum(words[-5] in given["prepositions"] for words in goods), given["size"] // 2
            problem = f"Items with a modifier after `who`: this template needs {wanted}, and has {far}."
            require(far == wanted, problem, **shown)


# %% hints [markdown]
# ### Where do I start?
# Decide which verbs can be used at all, and pair them off. For each template, choose the nouns that will stand
# just before the verb. Build one opening around each, and make all four sentences from it.


# %% wrong
@lab.wrong("make_suite")
def keeps_verbs_of_both_kinds(nouns: list, prepositions: list, ones: list, others: list, size: int) -> list:
    return make_suite(nouns, prepositions, ones, [verb for verb in others if verb not in ones], size)


@lab.wrong("make_suite")
def does_not_reverse_the_control(*arguments: object) -> list:
    return [[Item(a, b, d, c) for a, b, c, d in template] for template in make_suite(*arguments)]


@lab.wrong("make_suite")
def borrows_another_items_control(*arguments: object) -> list:
    return [[Item(*item[:2], *template[0][2:]) for item in template] for template in make_suite(*arguments)]


@lab.wrong("make_suite")
def repeats_two_items(*arguments: object) -> list:
    return [[template[n % 2] for n in range(len(template))] for template in make_suite(*arguments)]


@lab.wrong("make_suite")
def repeats_a_template(*arguments: object) -> list:
    return make_suite(*arguments)[:1] * len(make_suite(*arguments))


# %% right
@lab.right("make_suite")
def rotates_long_phrases(nouns: list, prepositions: list, ones: list, others: list, size: int) -> list:
    def item(n: int, one: str, other: str) -> tuple:
        six, join = [f"the {noun}" for noun in (nouns * 2)[n : n + 6]], f" {prepositions[-1]} ".join
        start = f"{join(six[:3])} knew who {join(six[3:]) if n < size // 2 else six[5]}"
        control = start.replace(" who ", " that ")
        return f"{start} {one} .", f"{start} {other} .", f"{control} {other} .", f"{control} {one} ."

    verbs = zip(sorted(set(ones) - set(others)), sorted(set(others) - set(ones), reverse=True))
    return [[item(n, *pair) for n in range(size)] for pair in verbs]


# %% [markdown]
# An item's four scores can be taken apart. Write each as an amount $a$ for the opening (all that comes before
# the verb), an amount $v$ for the verb, and a bonus $g$ if the two fit:
#
# | Sentence | Its score | For example |
# |---|---|---|
# | `good` | $a_\text{who} + v_\text{transitive} + g$ | -10 |
# | `bad` | $a_\text{who} + v_\text{intransitive}$ | -15 |
# | `control_good` | $a_\text{that} + v_\text{intransitive} + g$ | -12 |
# | `control_bad` | $a_\text{that} + v_\text{transitive}$ | -11 |
#
# We call $g$ the **grammar effect**, and $v_\text{transitive} - v_\text{intransitive}$ the **liking**. In the
# example they are 2 and 3. That model knows something of the rule, but its liking is the stronger, and so it
# fails the control.
#
# ### Exercise 6: take them apart (10 minutes, 3 points)
#
# Solve the four equations for those two quantities. `scores` is a tensor of floats, `[..., 4]`, in the order of
# the table, with any number of leading dimensions, or none. Either result can be negative.


# %% exercise
def effects(scores: Tensor) -> tuple[Tensor, Tensor]:
    """The grammar effect [...] and the liking [...] of each item."""
    # BEGIN SOLUTION
    test, control = scores[..., 0] - scores[..., 1], scores[..., 2] - scores[..., 3]
    return (test + control) / 2, (test - control) / 2
    # END SOLUTION


# %% check
@lab.check("effects")
def check_effects(effects: Callable) -> None:
    scores, expected = torch.tensor([[-10.0, -15, -12, -11]]), (torch.tensor([2.0]), torch.tensor([3.0]))
    mistakes = [
        ([2 * x for x in expected], "Each was counted twice."),
        (expected[::-1], "Grammar comes first."),
    ]
    expect(effects(scores.clone()), expected, given={"scores": scores}, mistakes=mistakes)


# %% hidden
def _try_effects(effects: Callable, shape: tuple, hint: str) -> None:
    who, that, one, other, g = 3 * torch.randn(5, *shape)
    scores = torch.stack([who + one + g, who + other, that + other + g, that + one], -1)
    expect(effects(scores.clone()), (g, one - other), given={"scores": scores}, hint=hint, tolerance=1e-4)


@lab.hidden("effects", points=1)
def effects_afresh(effects: Callable, rng: random.Random) -> None:
    """The visible cases, and new ones as simple."""
    check_effects(effects)
    scale = rng.uniform(0.1, 0.9)
    scores = scale * torch.tensor([[-10.0, -15, -12, -11]])
    expected = (torch.tensor([2 * scale]), torch.tensor([3 * scale]))
    expect(effects(scores.clone()), expected, given={"scores": scores}, tolerance=1e-4)


@lab.hidden("effects", points=1)
def planted_effects(effects: Callable, rng: random.Random) -> None:
    """Lists of items, with planted effects of either sign."""
    for count in (1, 3, 30):
        _try_effects(
            effects, (count,), "Subtract within each pair, which removes the opening. Keep the signs."
        )


@lab.hidden("effects", points=1)
def any_dimensions(effects: Callable, rng: random.Random) -> None:
    """One item by itself, and tables of items."""
    for shape in [(), (2, 3), (4, 4), (2, 1, 3)]:
        _try_effects(effects, shape, "An item's four scores lie along the last dimension.")


# %% wrong
@lab.wrong("effects")
def drops_the_likings_sign(scores: Tensor) -> tuple:
    return effects(scores)[0], effects(scores)[1].abs()


@lab.wrong("effects")
def ignores_the_control(scores: Tensor) -> tuple:
    return scores[..., 0] - scores[..., 1], scores[..., 0] - scores[..., 2]


# %% right
@lab.right("effects")
def solves_by_least_squares(scores: Tensor) -> tuple:
    design = torch.tensor([[1.0, 0, 1, 1], [1, 0, 0, 0], [0, 1, 1, 0], [0, 1, 0, 1]])
    return (scores @ design.inverse().T)[..., 2:].unbind(-1)


# %% [markdown]
# ## How many pieces of evidence?
#
# Suppose that one model, A, beats another, B, on your suite. Would it do so on a suite that had other
# verbs? The **bootstrap** imitates new suites by drawing from the one that we have, with replacement, and sees
# how much the result varies. It is **paired** if A and B are always compared on the same draw.
#
# But what should be drawn? A template's items share their verbs, and tend to be won or lost together. So we
# draw *whole templates*. Let $a_i$ and $b_i$ be the two models' **marks** on item $i$, such as 1 for a win and 0
# for a loss. With $I_t$ for the items of template $t$, a draw $t_1 \dots t_m$ gives the difference
#
# $$d = \frac{\sum_{j=1}^{m} \sum_{i \in I_{t_j}} (a_i - b_i)}{\sum_{j=1}^{m} |I_{t_j}|}.$$
#
# Say that template x has three items, each with $a_i - b_i = 1$, and y has one, with $-1$. The draw (x, y)
# gives $2/4$, the draw (y, y) gives $-2/2$, and (x, y, y) gives $1/5$.
#
# ### Exercise 7: a paired bootstrap over templates (20 minutes, 5 points)
#
# Item `i` has the marks `a[i]` and `b[i]`, and belongs to the template named `templates[i]`. Templates can
# differ in size, and their items need not be neighbours. The $R$ draws are made for you: each is a list of one
# or more of those names. Compute $d$ for each draw. For a 95% interval, drop the `R // 40` lowest values and
# the `R // 40` highest, and return the lowest and the highest that remain. $R$ is at least 1.


# %% exercise
def bootstrap(
    a: Sequence[float], b: Sequence[float], templates: Sequence[str], draws: Sequence[Sequence[str]]
) -> tuple[float, float]:
    """The low and high ends of an interval for A's mean mark minus B's."""
    # BEGIN SOLUTION
    gains, sizes = defaultdict(float), Counter(templates)
    for one, other, template in zip(a, b, templates):
        gains[template] += one - other
    d = sorted(sum(gains[name] for name in draw) / sum(sizes[name] for name in draw) for draw in draws)
    return d[len(d) // 40], d[-1 - len(d) // 40]
    # END SOLUTION


# %% check
@lab.check("bootstrap")
def check_bootstrap(bootstrap: Callable) -> None:
    for draws, expected in [([["x", "y"]], (0.5, 0.5)), ([["x", "y", "y"], ["y", "y"]], (-1.0, 0.2))]:
        given = {
            "a": [1.0, 1.0, 1.0, 0.0],
            "b": [0.0, 0.0, 0.0, 1.0],
            "templates": list("xxxy"),
            "draws": draws,
        }
        hint = "Pool the items of the drawn templates, as often as each was drawn."
        expect(bootstrap(*given.values()), expected, given=given, hint=hint)


# %% hidden
def _try_bootstrap(bootstrap: Callable, rng: random.Random, sizes: list[int], rounds: int, hint: str) -> None:
    names = rng.sample([f"t{n}" for n in range(20)], len(sizes))
    templates = [name for name, size in zip(names, sizes) for _ in range(size)]
    even = len(set(sizes)) == 1
    if not even:
        rng.shuffle(templates)
    a, b = ([round(rng.random(), 3) for _ in templates] for _ in "ab")
    draws = [rng.choices(names, k=len(names) if even else rng.randint(1, 6)) for _ in range(rounds)]
    pools = [[x - y for name in draw for x, y, t in zip(a, b, templates) if t == name] for draw in draws]
    means = [sum(pool) / len(pool) for pool in pools]
    d = [round(mean, 4) for mean in sorted(means)]
    for _ in range(rounds // 40):
        means.remove(min(means))
        means.remove(max(means))
    given = {"a": a, "b": b, "templates": templates, "R": rounds, "draws": draws}
    if rounds >= 10:  # too many draws to read
        given = {"R": rounds, "the lowest values of d": d[:7], "the highest": d[-7:]}
    expect(bootstrap(*deepcopy([a, b, templates, draws])), (min(means), max(means)), given=given, hint=hint)


@lab.hidden("bootstrap", points=1)
def bootstrap_afresh(bootstrap: Callable, rng: random.Random) -> None:
    """The visible cases, and new ones as simple."""
    check_bootstrap(bootstrap)
    win = rng.uniform(2, 100)
    given = {
        "a": [win, win, win, 0.0],
        "b": [0.0, 0.0, 0.0, win],
        "templates": list("xxxy"),
        "draws": [["x", "y", "y"], ["y", "y"]],
    }
    expect(bootstrap(*deepcopy(list(given.values()))), (-win, win / 5), given=given)


@lab.hidden("bootstrap", points=1)
def repeated_templates(bootstrap: Callable, rng: random.Random) -> None:
    """A few draws, from templates of one size."""
    for rounds in (1, 1, 1, 2, 5, 5, 9):
        _try_bootstrap(bootstrap, rng, [2] * 4, rounds, "A template that is drawn twice counts twice.")


@lab.hidden("bootstrap", points=2)
def unequal_templates(bootstrap: Callable, rng: random.Random) -> None:
    """Templates of different sizes, with their items shuffled."""
    for rounds in (1, 1, 1, 2, 5, 5, 9):
        _try_bootstrap(bootstrap, rng, [1, 2, 4], rounds, "Divide by the number of items in this very draw.")


@lab.hidden("bootstrap", points=1)
def trimmed_ends(bootstrap: Callable, rng: random.Random) -> None:
    """Many draws, and the ends of the interval."""
    hint = "Drop R // 40 values from each end, equal ones included, and do not interpolate."
    for rounds in (39, 40, 79, 80, 130):
        _try_bootstrap(bootstrap, rng, [2] * 8, rounds, hint)
    for count in (2, 4, 4, 4):  # so few templates that many draws have the same d
        _try_bootstrap(bootstrap, rng, [2] * count, 200, hint)


# %% wrong
@lab.wrong("bootstrap")
def counts_a_template_once(a: list, b: list, templates: list, draws: list) -> tuple:
    return bootstrap(a, b, templates, [sorted(set(draw)) for draw in draws])


@lab.wrong("bootstrap")
def averages_the_templates_means(a: list, b: list, templates: list, draws: list) -> tuple:
    means = {name: bootstrap(a, b, templates, [[name]])[0] for name in templates}
    return bootstrap(list(means.values()), [0.0] * len(means), list(means), draws)


@lab.wrong("bootstrap")
def interpolates(a: list, b: list, templates: list, draws: list) -> tuple:
    d = torch.tensor([bootstrap(a, b, templates, [draw])[0] for draw in draws])
    return d.quantile(0.025), d.quantile(0.975)


@lab.wrong("bootstrap")
def keeps_equal_values_once(a: list, b: list, templates: list, draws: list) -> tuple:
    d = sorted({bootstrap(a, b, templates, [draw])[0] for draw in draws})
    return d[len(d) // 40], d[-1 - len(d) // 40]


# %% right
@lab.right("bootstrap")
def weighs_the_items(a: list, b: list, templates: list, draws: list) -> tuple:
    weights = torch.tensor([[float(draw.count(name)) for name in templates] for draw in draws])
    d, k = weights @ (torch.tensor(a) - torch.tensor(b)) / weights.sum(1), len(draws) // 40 + 1
    return d.kthvalue(k).values, -(-d).kthvalue(k).values


# %% [markdown]
# ## The experiment
#
# We put your suite to the unigram model, and to the masked model at each stage of its training. A model wins a
# pair if it gives the grammatical sentence the higher score. **Before you run it**, predict how often the
# unigram model will win the test pair, the control, and both pairs of an item.


# %% experiment
def wins(scores: Tensor) -> Tensor:
    """From scores [..., 4] to marks [..., 2] for the test pair and the control: 100 or 0."""
    return 100.0 * (scores[..., 0::2] > scores[..., 1::2])


if lab.ready("hide", "pll_terms", "slor", "make_suite", "effects"):
    SIZE = lab.pick(smoke=2, laptop=12, full=12)
    suite = make_suite(*map(list, [NOUNS, PREPOSITIONS, TRANSITIVE, INTRANSITIVE]), SIZE)
    sentences = [sentence.split() for template in suite for item in template for sentence in item]
    found = {step: [pll(snapshots[step], words) for words in sentences] for step in STEPS}
    found["unigram"] = list(map(unigram, sentences))
    found = {name: torch.tensor(values).view(len(suite), SIZE, 4) for name, values in found.items()}

    figure, (left, right) = plt.subplots(1, 2, figsize=(10.5, 3.5), width_ratios=[3, 2])
    bars = {"test": {}, "control": {}, "both": {}}
    for name in ["unigram", STEPS[0], STEPS[-1]]:
        marks, label = wins(found[name]), name if name == "unigram" else f"{name} steps"
        for series, values in zip(bars.values(), [marks[..., 0], marks[..., 1], marks.amin(-1)]):
            series[label] = float(values.mean())
    viz.grouped_bars(bars, "items right (%)", ax=left)
    curves = effects(torch.stack([found[step] for step in STEPS]))
    for label, curve, style, colour in zip(["grammar", "liking"], curves, ["o-", "s--"], [viz.PINK, "black"]):
        right.plot(STEPS, curve.mean(2), color=colour, alpha=0.25, linewidth=0.7)
        right.plot(STEPS, curve.mean((1, 2)), style, color=colour, label=label)
    right.set(
        xscale="log", xlabel="steps of training", ylabel="effect on the PLL", title="thin: one template"
    )
    right.set_xticks(STEPS, STEPS)
    right.minorticks_off()
    right.legend()
    plt.show()

# %% [markdown]
# How much did training help with the controls? A is the masked model at its last stage, and B is the same
# model at its first. We use more and more of each template's items. One interval draws templates. The other
# draws single items, as if each were a template by itself.

# %% experiment
if lab.ready("hide", "pll_terms", "slor", "make_suite", "effects", "bootstrap"):
    controls, rng = [wins(found[step])[..., 1] for step in (STEPS[-1], STEPS[0])], random.Random(lab.seed)
    sizes = [size for size in (1, 2, 4, 8, 12) if size <= SIZE]
    _, ax = plt.subplots(figsize=(7, 3.3))
    for place, size in enumerate(sizes):
        a, b = (marks[:, :size].flatten().tolist() for marks in controls)
        for shift, unit, group, colour in [
            (-0.1, "templates", size, viz.BLUE),
            (0.1, "items", 1, viz.ORANGE),
        ]:
            templates = [str(i // group) for i in range(len(a))]
            names = list(dict.fromkeys(templates))
            draws = [
                rng.choices(names, k=len(names)) for _ in range(lab.pick(smoke=10, laptop=800, full=4000))
            ]
            ends = [float(end) for end in bootstrap(a, b, templates, draws)]
            style = "s-" if unit == "templates" else "o-"
            ax.plot(
                [place + shift] * 2, ends, style, color=colour, label=None if place else f"drawing {unit}"
            )
    ax.axhline(0, color=viz.GREY, linestyle=":")
    ax.set_xticks(range(len(sizes)), sizes)
    ax.set(xlabel="items used from each template", ylabel="gain on the controls\n(points, 95% interval)")
    ax.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    plt.show()

# %% written [markdown]
# ### Question 2: what has the model learned, and how sure are you? (5 points)
#
# In about 200 words, using your own figures:
#
# 1. What would the test pairs alone have told you about the unigram model? Which does the masked model learn
#    first, frequency or grammar, and does the one replace the other?
# 2. Suppose that you give `effects` an item's SLORs in place of its PLLs. What happens to the grammar effect,
#    and what to the liking? Argue from the equations.
# 3. Why do the two intervals part company as items are added? You can afford twice as many sentences, and want
#    a narrower interval that is still honest. What do you add?

# %% rubric [markdown]
# Mark the reasoning against the student's own figures, since suites and runs differ.
#
# - **2 points.** The unigram model, which knows no grammar, wins most test pairs, so they alone would have
#   credited it with the rule. It can never win both pairs of an item. The liking is there early, and the
#   grammar effect grows later. The liking may shrink, but it does not go away, nor should it, since the verbs
#   really differ in frequency: grammar comes to outweigh it.
# - **1 point.** The four sentences have one length, $n$. The unigram terms belong to the openings and the verbs,
#   so they cancel from the grammar effect, which is merely divided by $n$. The liking loses the difference
#   between the verbs' unigram log-probabilities, and is then divided by $n$.
# - **2 points.** Items of one template are near copies. Drawing them singly counts each as fresh evidence, so
#   that interval shrinks with the square root of their number, and is too narrow for a claim about other verbs.
#   The other is limited by the twelve templates. So add templates, with new verbs, and not items.

# %% [markdown]
# ## If you like: a real model
#
# This part earns no points. Set `WANTED` to `True` to download RoBERTa-base (500 MB), and your functions will
# score it unchanged. Then try an item of your own, on a rule that our small language lacks.

# %% experiment
WANTED = False
if not WANTED:
    print("Skipped: set WANTED = True to try RoBERTa.")
elif lab.ready("hide", "pll_terms", "effects") and (
    roberta := models.load_pretrained("FacebookAI/roberta-base", "masked", lab.data)
):
    tokenizer, mask_id = roberta.tokenizer, roberta.tokenizer.mask_token_id

    def real_model(ids: Tensor) -> Tensor:
        return roberta.model(input_ids=ids).logits

    read = tokenizer("The archivist knew that the ventriloquist shivered.")
    tokens = [tokenizer.decode([number]) for number in read.input_ids[1:-1]]
    compare_hiding(real_model, read.input_ids, tokens, read.word_ids(), mask_id)
    versions = ["who she admired", "who she shivered", "that she shivered", "that she admired"]
    totals = []
    for version in versions:
        read = tokenizer(f"The king knew {version}.")
        totals.append(
            pll_terms(real_model, torch.tensor(read.input_ids), hide(read.word_ids()), mask_id, 16).sum()
        )
        print(f"{totals[-1]:6.1f}  The king knew {version}.")
    print("grammar effect {:.1f}, liking {:.1f}".format(*effects(torch.stack(totals))))
