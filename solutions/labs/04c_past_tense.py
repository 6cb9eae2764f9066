# %% [markdown]
# # 4c. Is "add -ed" a rule?
#
# *Today I spling. Yesterday I ...?* You have never met this verb, yet you have an
# answer, and perhaps two. Asking for a form of a made-up word is called a **wug test**,
# after the creature that Berko (1958) showed to children. Take one now: set up the lab,
# and type the first past tense that comes to you for each verb.

# %% setup
from nslab.lab import Lab

lab = Lab.from_command_line()
working = lab.working

# %%
my_pasts = {"spling": "", "blafe": "", "fleep": "", "glip": "", "gleed": "", "flet": ""}

# %% [markdown]
# Whatever you typed did not come from memory. For a long time the explanation seemed
# plain: speakers have a rule, and a list of exceptions. Then Rumelhart and McClelland
# (1986) built a network that formed past tenses with neither, Pinker and Prince (1988)
# replied in 120 pages, and the argument behind this course had begun.
#
# You will build a rule learner and that network, train five modern networks, and set
# them all beside people. It takes about two hours, of which the computer needs two
# minutes. The question is the course's first: *when does a generic network generalize
# as if it had a rule, and how could we tell?*

# %%
import math
import random
import textwrap
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import cache, partial

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from nslab import data, models, training, viz
from nslab.data import PAD, SOUNDS, Tokens, Verb
from nslab.lab import effects, expect, require

# %% [markdown]
# Albright and Hayes (2003) gave these made-up verbs, or *wugs*, among others, to
# American speakers. Some were asked for a past tense ("given by" is the share who gave
# each form), and some also rated forms that they heard, from 1 (bizarre) to 7
# (natural). Your answer is orange, if it is among the rated forms. (If a notice says
# that the ratings are invented, they are not people's. The cells will run, but what we
# say about people and about English needs the real data.)

# %%
wugs = data.load_wugs(lab.data)
real_people = wugs.origin == "real"
RATING = "people's mean rating" if real_people else "invented rating"

rows = []
for form in wugs.forms:
    if form.spelling in my_pasts:
        numbers = [f"{form.produced:.0%}", f"{form.rating:.1f}"]
        rows.append([form.spelling, [form.past_spelling], *numbers])
colours = {past.strip().lower(): viz.ORANGE for past in my_pasts.values()}
viz.draw_rows(rows, colours, header=["verb", "past", "given by", RATING])

# %% [markdown]
# Nearly everyone says *blafed*, but *splung* is rated above *splinged*. A theory of the
# past tense has to explain both the agreement and the doubt.
#
# ## One rule
#
# Children learn by ear, so we work with sounds, written in the International Phonetic
# Alphabet: ŋ ends *sing*, ʃ begins *shoe*, θ begins *thin*, and the vowels of *sing*,
# *sang*, *sung*, *sleep* and *slept* are ɪ, æ, ʌ, iː and ɛ. A verb with no ending is a
# **stem**. We use Kirov and Cotterell's (2018) list of about 4,000. Its accent is
# British, so the loader has put the wugs into that accent too.

# %%
verbs = data.load_past_tense(lab.data)
rows = []
for verb in verbs.train[:7]:
    rows.append([verb.spelling, verb.stem, verb.past_spelling, verb.past])
viz.draw_rows(rows, header=["verb", "stem", "past tense", "its sounds"])

# %% [markdown]
# Say *walked*, *hummed* and *needed* aloud: "-ed" is three different endings. It is
# *ɪ d* after t or d. It is *t* after any other **voiceless** consonant, one made
# without the buzz that you can feel in your throat. Otherwise it is *d*. A verb that
# obeys this is **regular**, and any other is **irregular**.
#
# ### Exercise 1: the rule (5 minutes)

# %%
VOICELESS = {"p", "t", "k", "f", "θ", "s", "ʃ", "tʃ"}


def sounds(text: str) -> Tokens:
    """A word is a tuple of sounds: "h ʌ m" gives ("h", "ʌ", "m")."""
    return tuple(text.split())


# %% exercise
def regular_past(stem: Tokens) -> Tokens:
    """The stem, followed by ("ɪ", "d"), ("t",) or ("d",)."""
    # BEGIN SOLUTION
    if stem[-1] in ("t", "d"):
        return (*stem, "ɪ", "d")
    if stem[-1] in VOICELESS:
        return (*stem, "t")
    return (*stem, "d")
    # END SOLUTION


# %% check
@lab.check("regular_past")
def check_regular_past(regular_past: Callable) -> None:
    for stem, ending, advice in [
        ("h ʌ m", "d", "m is voiced, so add d."),
        ("w ɔː k", "t", "k is voiceless, so add t."),
        ("n iː d", "ɪ d", "After d, add two sounds: ɪ and d."),
        ("w eɪ t", "ɪ d", "t is voiceless too, so test for t and d first."),
        ("w ɒ tʃ", "t", "tʃ is one sound, and it is not t."),
        ("dʒ ʌ dʒ", "d", "dʒ is one sound, and it is not d."),
        ("s t eɪ", "d", "Only the last sound matters, and vowels are voiced."),
    ]:
        obtained = regular_past(sounds(stem))
        expect(obtained, sounds(f"{stem} {ending}"), given=stem, hint=advice)
        require(isinstance(obtained, tuple), "Return a tuple.", obtained=obtained)


# %% hints [markdown]
# ### Python will not add a sound to a tuple
# Write `(*stem, "d")` or `stem + ("d",)`. The ɪ is not an ordinary i: copy it from the
# docstring.


# %% wrong
@lab.wrong("regular_past")
def tests_voicing_first(stem: Tokens) -> Tokens:
    return (*stem, "t") if stem[-1] in VOICELESS else working.regular_past(stem)


@lab.wrong("regular_past")
def goes_by_the_first_letter(stem: Tokens) -> Tokens:
    return (*stem, "ɪ", "d") if stem[-1][0] in "td" else working.regular_past(stem)


# %% [markdown]
# The list labels each verb regular or irregular. Does your rule agree with the labels?

# %%
past_by_rule = working.regular_past


def is_regular(verb: Verb) -> bool:
    return verb.past == past_by_rule(verb.stem)


disputed = {"irregular": [], "regular": []}
for verb in verbs.train + verbs.dev + verbs.test:
    if is_regular(verb) != verb.listed_regular:
        label = "regular" if verb.listed_regular else "irregular"
        disputed[label].append(verb.past_spelling)
for label, pasts in disputed.items():
    print(f"Listed as {label}, but the rule disagrees:")
    print(textwrap.fill(", ".join(pasts) or "none", width=80))

# %% [markdown]
# The list is at fault. Verbs such as *dream* have two pasts; the list calls them
# irregular, but gives *dreamed*. Trusting it would let "add -ed" score on irregular
# verbs, so we go by the sounds. In the other direction, *rent* and *shod* are indeed
# irregular, while the pasts of *repay* and *rendezvous* are just transcribed
# differently from their stems. We drop those two.
#
# The verbs come in three parts: for training, for choosing settings (**development**)
# and for the test. Verbs that sound the same (*ring*, *wring*) or differ by a prefix
# (*take*, *mistake*) are in the same part, so that no test verb is a training verb in
# disguise.

# %%
SLIPS = ("repay", "rendezvous")
train = [verb for verb in verbs.train if verb.spelling not in SLIPS]
test = [verb for verb in verbs.test if verb.spelling not in SLIPS]
train = train[: lab.pick(smoke=300, laptop=None, full=None)]
test = test[: lab.pick(smoke=150, laptop=None, full=None)]

new_stems = [each.stem for each in test + wugs.forms]
lab.held_out(new_stems, train=[verb.stem for verb in train])
for name, part in [("training", train), ("test", test)]:
    irregular = sum(not is_regular(verb) for verb in part)
    print(f"{name}: {len(part):,} verbs, of which {irregular} are irregular")

# %% [markdown]
# ## Many rules
#
# One rule cannot explain *splung*. Albright and Hayes proposed that we learn many, and
# keep a record of how well each works. In our simplified version a rule replaces one
# ending by another, where an ending is now any number of a word's last sounds. Each
# verb suggests several, from the most cautious to the boldest:
#
# | *sting*, *stung* suggests | *hum*, *hummed* suggests |
# |---|---|
# | s t ɪ ŋ → s t ʌ ŋ | h ʌ m → h ʌ m d |
# | t ɪ ŋ → t ʌ ŋ | ʌ m → ʌ m d |
# | ɪ ŋ → ʌ ŋ | m → m d |
# | | (nothing) → d |
#
# Each line drops one more sound from the front, for as long as the two sides begin with
# the same sound.
#
# ### Exercise 2: the rules that a verb suggests (10 minutes)


# %% exercise
def rules_from(stem: Tokens, past: Tokens) -> list[tuple[Tokens, Tokens]]:
    """Each (old ending, new ending), beginning with the whole of both words."""
    # BEGIN SOLUTION
    rules = [(stem, past)]
    while stem and past and stem[0] == past[0]:
        stem = stem[1:]
        past = past[1:]
        rules.append((stem, past))
    return rules
    # END SOLUTION


# %% check
@lab.check("rules_from")
def check_rules_from(rules_from: Callable) -> None:
    for stem, past, count, advice in [
        ("g əʊ", "w ɛ n t", 1, "The whole words are a rule, and here the only one."),
        ("s ɪ ŋ", "s æ ŋ", 2, "Stop at the first difference, whatever follows it."),
        ("s t ɪ ŋ", "s t ʌ ŋ", 3, "Follow the table above."),
        ("h ʌ m", "h ʌ m d", 4, "The last rule's old ending is the empty tuple."),
        ("h ɪ t", "h ɪ t", 4, "Both endings of the last rule are empty."),
        ("h ɪ t s", "h ɪ t", 4, "Either word may run out first."),
    ]:
        given = {"stem": sounds(stem), "past": sounds(past)}
        expected = [(sounds(stem)[i:], sounds(past)[i:]) for i in range(count)]
        obtained = rules_from(*given.values())
        mistakes = [(expected[::-1], "Put the longest rule first.")]
        expect(obtained, expected, given=given, hint=advice, mistakes=mistakes)
        endings = [isinstance(ending, tuple) for rule in obtained for ending in rule]
        require(all(endings), "Each ending must be a tuple.", obtained=obtained)


# %% hints [markdown]
# ### I get an IndexError
# A regular verb's stem runs out before any difference turns up. Test that both words
# have a sound left before you compare them.


# %% wrong
@lab.wrong("rules_from")
def never_empties_the_stem(stem: Tokens, past: Tokens) -> list:
    return [(old, new) for old, new in working.rules_from(stem, past) if old]


@lab.wrong("rules_from")
def passes_the_difference(stem: Tokens, past: Tokens) -> list:
    shared = [i + 1 for i, (a, b) in enumerate(zip(stem, past)) if a == b]
    return [(stem[i:], past[i:]) for i in [0, *shared]]


# %% right
@lab.right("rules_from")
def compares_beginnings(stem: Tokens, past: Tokens) -> list:
    cuts = range(min(len(stem), len(past)) + 1)
    return [(stem[i:], past[i:]) for i in cuts if stem[:i] == past[:i]]


# %% [markdown]
# A rule's **scope** is the number of training stems that have its old ending, and its
# **hits** are those for which it gives the right past. One hit out of one should count
# for less than 99 out of 100, so a rule's **confidence** is a smoothed success rate
# $p$, less one standard error:
#
# $$p = \frac{\text{hits} + 0.5}{\text{scope} + 1} \qquad
# \text{confidence} = p - \sqrt{p\,(1 - p) / \text{scope}}$$

# %%
suggest = working.rules_from
hits = Counter()
scope = Counter()
for verb in train:
    hits.update(tuple(rule) for rule in suggest(verb.stem, verb.past))
    scope.update(verb.stem[i:] for i in range(len(verb.stem) + 1))

rules = defaultdict(dict)  # old ending -> new ending -> confidence
for (old, new), count in hits.items():
    p = (count + 0.5) / (scope[old] + 1)
    rules[old][new] = p - math.sqrt(p * (1 - p) / scope[old])
rules = dict(rules)

# %%
stem = sounds("s p l ɪ ŋ")
rows = []
for i in range(len(stem) + 1):
    old = stem[i:]
    for new, confidence in rules.get(old, {}).items():
        record = [f"{hits[old, new]} of {scope[old]}", f"{confidence:.2f}"]
        rows.append([old or "(nothing)", new, stem[:i] + new, *record])
header = ["old ending", "new ending", "spling becomes", "hits", "confidence"]
viz.draw_rows(rows, header=header)

# %% [markdown]
# These are all the rules that apply to *spling*. Those that give *splung* have a tiny
# scope, but a good record within it. Albright and Hayes call such a neighbourhood an
# **island of reliability**. Notice that several rules can give the same form.
#
# ### Exercise 3: let the rules compete (10 minutes)
#
# Apply every rule that fits a stem. A form's score is the confidence of the *best* rule
# that gives it.


# %% exercise
def score_forms(stem: Tokens, rules: dict) -> dict[Tokens, float]:
    """Each form that a rule gives, and its score. `rules[old][new]` is a confidence."""
    # BEGIN SOLUTION
    scores = {}
    for i in range(len(stem) + 1):
        for new, confidence in rules.get(stem[i:], {}).items():
            form = stem[:i] + new
            scores[form] = max(confidence, scores.get(form, confidence))
    return scores
    # END SOLUTION


# %% check
@lab.check("score_forms")
def check_score_forms(score_forms: Callable) -> None:
    rules = {
        (): {("d",): 0.4, ("t",): 0.1},
        ("ŋ",): {("ŋ", "d"): 0.6},
        ("ɪ", "ŋ"): {("ʌ", "ŋ"): 0.5, ("ɪ", "ŋ", "d"): 0.2},
    }
    for stem, scores, advice in [
        ("z uː", {"z uː d": 0.4, "z uː t": 0.1}, "Every stem has the empty ending."),
        ("ŋ uː", {"ŋ uː d": 0.4, "ŋ uː t": 0.1}, "A rule fits only at the end."),
        ("b æ ŋ", {"b æ ŋ d": 0.6, "b æ ŋ t": 0.1}, "Keep the highest confidence."),
        ("z ɪ ŋ", {"z ɪ ŋ d": 0.6, "z ʌ ŋ": 0.5, "z ɪ ŋ t": 0.1}, "Keep the highest."),
        ("ɪ ŋ", {"ɪ ŋ d": 0.6, "ʌ ŋ": 0.5, "ɪ ŋ t": 0.1}, "Try the whole stem too."),
    ]:
        expected = {sounds(form): score for form, score in scores.items()}
        given = {"stem": sounds(stem), "rules": rules}
        expect(score_forms(sounds(stem), rules), expected, given=given, hint=advice)


# %% hints [markdown]
# ### It is slow, or the empty ending goes wrong
# Do not loop over all the rules. Cut the stem at each `i` from 0 to `len(stem)`
# inclusive, look up `rules.get(stem[i:], {})`, and put each new ending after
# `stem[:i]`.


# %% wrong
@lab.wrong("score_forms")
def keeps_the_last_rule(stem: Tokens, rules: dict) -> dict:
    scores = {}
    for i in range(len(stem) + 1):
        scores |= {stem[:i] + new: c for new, c in rules.get(stem[i:], {}).items()}
    return scores


@lab.wrong("score_forms")
def keeps_the_longest_rule(stem: Tokens, rules: dict) -> dict:
    scores = {}
    for i in reversed(range(len(stem) + 1)):
        scores |= {stem[:i] + new: c for new, c in rules.get(stem[i:], {}).items()}
    return scores


@lab.wrong("score_forms")
def skips_the_whole_stem(stem: Tokens, rules: dict) -> dict:
    return working.score_forms(stem, {k: v for k, v in rules.items() if k != stem})


# %% right
@lab.right("score_forms")
def lets_better_rules_overwrite(stem: Tokens, rules: dict) -> dict:
    found = []
    for i in range(len(stem) + 1):
        found += [(c, stem[:i] + new) for new, c in rules.get(stem[i:], {}).items()]
    return {form: confidence for confidence, form in sorted(found)}


# %% [markdown]
# The rules are for new verbs. One that the learner has met, it simply remembers. (No
# model that goes by sound can get both *rang* and *wrung*.)

# %%
rule_scores = partial(working.score_forms, rules=rules)
memory = {verb.stem: verb.past for verb in train}


def past_by_rules(stem: Tokens) -> Tokens:
    scores = rule_scores(stem)
    return memory.get(stem) or max(scores, key=scores.get)


# %% [markdown]
# ## No rules
#
# Rumelhart and McClelland's network has one layer, and a fixed number of inputs. So a
# word of any length must become one vector that still says something about order. They
# used the Wickel roles of lab 4b: a word is the set of its sounds, each with its two
# neighbours. With # for an edge, *sing* is {# s ɪ, s ɪ ŋ, ɪ ŋ #}. These triples are
# **Wickelphones**.
#
# A unit for each Wickelphone would not know that *sing* resembles *swim*. So each sound
# is described by four **features**, which say roughly how the mouth makes it. The first
# says whether it is a vowel, or a consonant that stops the air in the mouth
# (*interrupted*) or lets it flow (*continuous*). The second is how freely the air gets
# out, and the third is where in the mouth the sound is made. The last is voicing for a
# consonant, and length for a vowel.

# %%
FEATURES = SOUNDS | {"#": ("#", "#", "#", "#")}
rows = [[[sound], *FEATURES[sound]] for sound in sounds("s ɪ ŋ m #")]
viz.draw_rows(rows, header=["sound", "kind", "openness", "place", "voicing or length"])

# %% [markdown]
# A **Wickelfeature** is a triple of features, one from each sound of a Wickelphone. The
# middle one may come from any column of the table. To keep the number down, the outer
# two must come from the same column as each other. So s ɪ ŋ gives (continuous, front,
# interrupted), (middle, vowel, back) and fourteen more. `FEATURES[sound]` is a sound's
# row of the table. The edge has a row too, but is never in the middle of a Wickelphone.
#
# ### Exercise 4: Wickelfeatures (10 minutes)


# %% exercise
def wickelfeatures(word: Tokens) -> set[tuple[str, str, str]]:
    """Every (feature before, feature of a sound, feature after) in the word."""
    # BEGIN SOLUTION
    padded = [FEATURES[sound] for sound in ("#", *word, "#")]
    found = set()
    for before, middle, after in zip(padded, padded[1:], padded[2:]):
        for left, right in zip(before, after):
            found.update((left, feature, right) for feature in middle)
    return found
    # END SOLUTION


# %% check
@lab.check("wickelfeatures")
def check_wickelfeatures(wickelfeatures: Callable) -> None:
    expected = {("#", feature, "#") for feature in FEATURES["aɪ"]}
    advice = "A lone sound has an edge on each side. An edge is never in the middle."
    expect(wickelfeatures(("aɪ",)), expected, given=("aɪ",), hint=advice)

    word = sounds("s ɪ ŋ")
    obtained = wickelfeatures(word)
    for triple, wanted, advice in [
        (("continuous", "front", "interrupted"), True, "s ɪ ŋ gives it."),
        (("middle", "vowel", "back"), True, "s ɪ ŋ gives it."),
        (("#", "continuous", "front"), True, "# s ɪ gives it."),
        (("vowel", "back", "#"), True, "ɪ ŋ # gives it."),
        (("continuous", "front", "back"), False, "The outer two share a column."),
    ]:
        problem = f"{triple} should {'' if wanted else 'not '}be there. {advice}"
        require((triple in obtained) == wanted, problem, given=word)
    advice = "That is the size of the set. Each Wickelphone gives 4 × 4 triples."
    expect(len(obtained), 48, given=word, hint=advice)


# %% hints [markdown]
# ### I have 64 triples for each sound, or only 4
# `zip(FEATURES[before], FEATURES[after])` gives the four pairs of outer features. Put
# each of the middle sound's four features inside each pair.


# %% wrong
@lab.wrong("wickelfeatures")
def uses_one_column_for_all(word: Tokens) -> set:
    padded = [FEATURES[sound] for sound in ("#", *word, "#")]
    return {t for i in range(len(word)) for t in zip(*padded[i : i + 3])}


@lab.wrong("wickelfeatures")
def mixes_the_outer_columns(word: Tokens) -> set:
    p = [FEATURES[sound] for sound in ("#", *word, "#")]
    phones = zip(p, p[1:], p[2:])
    return {(a, b, c) for x, y, z in phones for a in x for b in y for c in z}


@lab.wrong("wickelfeatures")
def swaps_the_neighbours(word: Tokens) -> set:
    return working.wickelfeatures(word[::-1])


# %%
features_of = working.wickelfeatures
seen = set()
for verb in train:
    seen |= features_of(verb.stem) | features_of(verb.past)
units = {feature: unit for unit, feature in enumerate(sorted(seen))}


@cache
def vector(word: Tokens) -> Tensor:
    """1 for each Wickelfeature that the word has, and 0 for the others: [units]."""
    x = np.zeros(len(units), dtype=np.float32)
    x[[units[feature] for feature in features_of(word) & seen]] = 1
    return torch.from_numpy(x).to(lab.device)


def vectors(words: Sequence[Tokens]) -> Tensor:
    return torch.stack([vector(word) for word in words])  # [words, units]


# %%
words = {"sing": "s ɪ ŋ", "sang": "s æ ŋ", "singed": "s ɪ ŋ d", "walk": "w ɔː k"}
figure, ax = plt.subplots(figsize=(8, 1.9))
patterns = vectors([sounds(text) for text in words.values()]).cpu()
ax.imshow(patterns, cmap="Greys", aspect="auto", interpolation="nearest")
ax.set_yticks(range(len(words)), list(words))
ax.set(xlabel="Wickelfeature (black if the word has it)", ylabel="word")
ax.grid(False)
plt.show()

# %% [markdown]
# *Sing* shares many stripes with *sang* and with the child's mistake *singed*, and few
# with *walk*. Nothing marks off a stem from an ending: a past tense is just another
# pattern. The network is a **pattern associator**, which connects every feature of the
# stem to every feature of the past.

# %%
viz.draw_dag(
    {
        ("stem", "x"): "Wickelfeatures",
        ("x", "p"): "times W,\nthen sigmoid",
        ("p", "answer"): "the likeliest\ncandidate",
    }
)

# %% [markdown]
# Each output unit turns on with probability $p = \sigma(xW)$. If it should be on and is
# not, the weights to it from the active inputs go up; in the opposite case they go
# down. Averaged over the units' coin flips, that is the **delta rule**. With a row of
# $X$ for each stem, a row of $Y$ for each past, and a learning rate $\eta$:
#
# $$W' = W + \eta \, X^\top \big(Y - \sigma(XW)\big)$$
#
# ### Exercise 5: the delta rule (5 minutes)


# %% exercise
def delta_rule(W: Tensor, X: Tensor, Y: Tensor, eta: float) -> Tensor:
    """New weights [inputs, outputs], from X [b, inputs] and Y [b, outputs]."""
    # BEGIN SOLUTION
    error = Y - torch.sigmoid(X @ W)  # [b, outputs]
    return torch.addmm(W, X.T, error, alpha=eta)  # W + eta * X.T @ error
    # END SOLUTION


# %% check
@lab.check("delta_rule")
def check_delta_rule(delta_rule: Callable) -> None:
    X = torch.tensor([[1.0, 0.0], [1.0, 1.0]])
    Y = torch.tensor([[1.0, 0.0, 1.0], [1.0, 0.0, 0.0]])
    for W in [torch.zeros(2, 3), torch.randn(2, 3)]:
        change = torch.zeros(2, 3)
        for x, y in zip(X, Y):
            change += 0.2 * torch.outer(x, y - torch.sigmoid(x @ W))
        mistakes = [
            (W - change, "The error is the target less the probability."),
            (W + change / 2, "Add the verbs' changes; do not average them."),
            (change, "Return the new weights, not the change."),
        ]
        given = {"W": W, "X": X, "Y": Y, "eta": 0.2}
        obtained = delta_rule(W.clone(), X, Y, 0.2)
        expect(obtained, W + change, given=given, mistakes=mistakes)


# %% hints [markdown]
# ### The shapes do not fit
# The error is `[b, outputs]`, and `X.T` is `[inputs, b]`. Their product adds up the
# changes for all the verbs. You do not need autograd.


# %% wrong
@lab.wrong("delta_rule")
def averages_over_verbs(W: Tensor, X: Tensor, Y: Tensor, eta: float) -> Tensor:
    return working.delta_rule(W, X, Y, eta / len(X))


@lab.wrong("delta_rule")
def has_no_sigmoid(W: Tensor, X: Tensor, Y: Tensor, eta: float) -> Tensor:
    return W + eta * X.T @ (Y - X @ W)


# %% right
@lab.right("delta_rule")
def updates_in_place(W: Tensor, X: Tensor, Y: Tensor, eta: float) -> Tensor:
    W += eta * torch.einsum("bi,bo->io", X, Y - (X @ W).sigmoid())
    return W


# %% [markdown]
# The output is a cloud of features, and there may be no word that has exactly those.
# This was one of Pinker and Prince's complaints. We get round it with a multiple-choice
# test: the candidates are the forms that our rules can make, and the associator picks
# the one whose features $y$ are likeliest, which is the one with the largest
# $y \cdot xW$. Bear in mind that this is a good deal of symbolic help.

# %%
update = working.delta_rule


def epoch(W: Tensor, X: Tensor, Y: Tensor, eta: float) -> Tensor:
    """One pass through the verbs, in random order."""
    for batch in torch.randperm(len(X), device=X.device).split(32):
        W = update(W, X[batch], Y[batch], eta)
    return W


def support(W: Tensor, stem: Tokens, forms: Sequence[Tokens]) -> Tensor:
    """Each form's log-probability, but for a constant that all share: [forms]."""
    return vectors(forms) @ (vector(stem) @ W)


def choose(W: Tensor, stem: Tokens) -> Tokens:
    candidates = sorted(rule_scores(stem))
    return candidates[support(W, stem, candidates).argmax()]


# %%
X = vectors([verb.stem for verb in train])
Y = vectors([verb.past for verb in train])
associator = torch.zeros(len(units), len(units), device=lab.device)
for _ in range(lab.pick(smoke=1, laptop=80, full=200)):
    associator = epoch(associator, X, Y, eta=0.1)
print("spling becomes", *choose(associator, sounds("s p l ɪ ŋ")))

# %% [markdown]
# ## Getting worse before getting better
#
# A small child may say *went*, then for a while sometimes *goed*, and at last *went*
# again. *Goed* is an **over-regularisation**, and the fall and rise in accuracy is a
# **U-curve**. It had been prime evidence for rules: what else could make a child give
# up a right answer, if not discovering one? The famous result of 1986 was that the
# associator does it too.
#
# ### Exercise 6: how deep is the U? (10 minutes)
#
# We need a measure before we look. A point is in a dip if the curve is higher both
# somewhere before it and somewhere after it. Its depth is how far it lies below the
# *lower* of two peaks: the highest point before it, and the highest after it. In 20,
# 90, 40, 70 the 40 is at a depth of 30. A curve that only rises, or falls and never
# recovers, has no dip.


# %% exercise
def deepest_dip(curve: list[float]) -> float:
    """The greatest depth of any point, or 0 if there is no dip."""
    # BEGIN SOLUTION
    depths = []
    for i, value in enumerate(curve):
        peak_before = max(curve[: i + 1])
        peak_after = max(curve[i:])
        depths.append(min(peak_before, peak_after) - value)
    return max(depths)
    # END SOLUTION


# %% check
@lab.check("deepest_dip")
def check_deepest_dip(deepest_dip: Callable) -> None:
    for curve, depth, advice in [
        ([20, 90, 40, 70], 30, "Measure from the lower of the two peaks."),
        ([60, 50, 90], 10, "Measure from the lower of the two peaks."),
        ([10, 50, 90], 0, "A curve that only rises has no dip."),
        ([90, 50, 10], 0, "A fall with no recovery is no dip."),
        ([90, 60, 30, 50, 80], 50, "The peaks need not be next to the point."),
        ([0, 50, 40, 90, 20, 80, 10], 60, "Try every point, not just the lowest."),
        ([50], 0, "A single point has no dip."),
    ]:
        expect(deepest_dip(list(curve)), float(depth), given=curve, hint=advice)


# %% hints [markdown]
# ### `max` complains of an empty sequence, or a depth is negative
# Count the point itself on both of its sides. Its depth is then never below 0.


# %% wrong
@lab.wrong("deepest_dip")
def needs_no_recovery(curve: list[float]) -> float:
    return max(max(curve[: i + 1]) - value for i, value in enumerate(curve))


@lab.wrong("deepest_dip")
def tries_only_the_lowest(curve: list[float]) -> float:
    i = curve.index(min(curve))
    return min(max(curve[: i + 1]), max(curve[i:])) - curve[i]


# %% right
@lab.right("deepest_dip")
def accumulates(curve: list[float]) -> float:
    before = np.maximum.accumulate(curve)
    after = np.maximum.accumulate(curve[::-1])[::-1]
    return (np.minimum(before, after) - curve).max()


# %%
lab.claim(
    "past_tense.u_curve",
    paper="Rumelhart and McClelland (1986)",
    claim="A pattern associator that is taught ten verbs, and then hundreds, gets its "
    "first irregular verbs right, then wrong, then right again.",
    measure="the deepest dip in accuracy on the first eight irregular verbs, averaged "
    "over blocks of five epochs, less a bound of one verb in eight (12.5), in points",
    differences="The bound is ours. Our list has no frequencies, so each run draws "
    "short verbs at random. We score a choice among forms, do not blur the features, "
    "and have no coin flips. A first trial, with finer features and verbs of any "
    "length, showed little or no dip; we chose these settings after seeing it. We "
    "added the blocks on finding that mere flicker between epochs passed the bound.",
)

# %% [markdown]
# Rumelhart and McClelland's network first learned ten common verbs, eight of them
# irregular. After ten epochs it was given 410 more, mostly regular. Pinker and Prince
# objected that this flood does the work, and that nothing like it happens to children.
# So we also run the control: the same verbs, all from the start.
#
# **Predict:** will there be a U in both conditions, in one, or in neither?

# %%
short = [verb for verb in train if len(verb.stem) <= 5]
short_regular = [verb for verb in short if is_regular(verb)]
short_irregular = [verb for verb in short if not is_regular(verb)]


def draw_vocabulary(seed: int) -> list[Verb]:
    """Up to 420 verbs, a fifth of them irregular. Eight of those come first."""
    rng = random.Random(seed)
    irregular = rng.sample(short_irregular, min(84, len(short_irregular)))
    regular = rng.sample(short_regular, min(336, len(short_regular)))
    return irregular[:8] + regular + irregular[8:]


# %%
EPOCHS = lab.pick(smoke=15, laptop=40, full=200)


def childhood(schedule: str, seed: int) -> dict[str, list[float]]:
    """After each epoch, what the associator says for the first eight verbs."""
    vocabulary = draw_vocabulary(seed)
    X = vectors([verb.stem for verb in vocabulary])
    Y = vectors([verb.past for verb in vocabulary])
    W = torch.zeros_like(associator)
    curves = {"right": [], "over-regularised": []}
    for age in range(EPOCHS):
        known = 10 if schedule == "ten verbs first" and age < 10 else len(X)
        W = epoch(W, X[:known], Y[:known], eta=0.03)
        said = [(choose(W, verb.stem), verb) for verb in vocabulary[:8]]
        right = [form == verb.past for form, verb in said]
        by_rule = [form == past_by_rule(verb.stem) for form, verb in said]
        curves["right"].append(100 * np.mean(right))
        curves["over-regularised"].append(100 * np.mean(by_rule))
    return curves


# %%
SCHEDULES = ["ten verbs first", "all from the start"]
runs = lab.pick(smoke=1, laptop=10, full=50)
children = lab.sweep("associators", childhood, runs=runs, schedule=SCHEDULES)

figure, axes = plt.subplots(1, 2, figsize=(8, 3.2), sharey=True)
epochs = range(1, EPOCHS + 1)
for ax, schedule in zip(axes, SCHEDULES):
    group = children[children.schedule == schedule]
    for column, style in [("right", "C0-"), ("over-regularised", "C1--")]:
        curves = np.array(group[column].tolist())  # [runs, epochs]
        ax.plot(epochs, curves.mean(axis=0), style, label=column)
        lowest = curves.min(axis=0)
        highest = curves.max(axis=0)
        ax.fill_between(epochs, lowest, highest, color=style[:2], alpha=0.15, lw=0)
    ax.set(title=schedule, xlabel="epoch")
axes[0].axvline(10.5, color=viz.GREY, linestyle=":")
axes[0].set_ylabel("first eight irregular verbs (%)")
axes[1].legend(loc="center right")
plt.show()

# %% [markdown]
# Lines are means over the runs, and bands reach from the lowest run to the highest. A
# single run flickers by a verb or two from one epoch to the next, so we average over
# five epochs at a time before measuring its dip.

# %%
dips = {schedule: [] for schedule in SCHEDULES}
for schedule, curve in zip(children.schedule, children["right"]):
    blocks = np.reshape(curve, (-1, 5)).mean(axis=1)
    dips[schedule].append(working.deepest_dip(blocks.tolist()))
beyond_bound = effects.paired(dips["ten verbs first"], 12.5, over="runs")
control_dip = np.mean(dips["all from the start"])

# %%
lab.replication("past_tense.u_curve", beyond_bound, data=verbs.origin)
lab.finding(
    "past_tense.u_control",
    "With all the verbs there from the start, the mean dip is under that same bound of "
    "12.5 points.",
    control_dip,
    holds=control_dip < 12.5,
    data=verbs.origin,
    unit="points",
)

# %% [markdown]
# On the left of the figure, the fall comes exactly at the dotted line, where we changed
# the training set: the new verbs pull on the weights that the old ones were using. On
# the right the network over-regularises too, but it does so from the start, and grows
# out of it. So a learner with no rule can prefer *goed*. But the order, right before
# wrong, came from our schedule.
#
# ## A network that can speak for itself
#
# Thirty years later, Kirov and Cotterell (2018) argued that the faults of 1986 were
# those of Wickelfeatures and a single layer, not of networks. An **encoder-decoder**
# with attention, as in lab 1b, reads sounds in order and writes them in order. It needs
# no features and no candidates.

# %%
viz.draw_dag(
    {
        ("stem", "a state for each sound"): "encoder LSTMs,\nboth ways",
        ("a state for each sound", "context"): "attention",
        ("sounds so far", "decoder state"): "decoder LSTM",
        ("decoder state", "context"): "query",
        ("decoder state", "next sound"): "output",
        ("context", "next sound"): "output",
    }
)

# %% [markdown]
# Corkery, Matusevych and Goldwater (2019) warned that one such network may not be like
# the next. So we train five, which differ only in their random seeds. **Predict** how
# they will do on regular and on irregular verbs that they have never met.

# %%
alphabet = data.Vocabulary([list(SOUNDS)])
examples = [(alphabet.encode(verb.stem), alphabet.encode(verb.past)) for verb in train]
size = lab.pick(smoke=16, laptop=64, full=200)
build = partial(models.Seq2Seq, len(alphabet), len(alphabet), hidden=size, dropout=0.1)
steps = lab.pick(smoke=2, laptop=1500, full=5000)
lr = lab.pick(smoke=0.005, laptop=0.005, full=0.002)
NETWORKS = lab.pick(smoke=2, laptop=5, full=20)

plans = []
for number in range(NETWORKS):
    seed = NETWORKS * lab.seed + number
    batches = training.Batches(examples, 64, seed=seed, device=lab.device)
    settings = {"steps": steps, "lr": lr, "weight_decay": 0.1, "seed": seed}
    name = f"network {number + 1}"
    plans.append(lab.plan(name, build, batches, models.sequence_loss, **settings))
networks = lab.train_all(plans)


# %%
def as_ids(words: Sequence[Tokens]) -> Tensor:
    """Each word's sounds, then an end mark, then padding: [words, longest + 1]."""
    return training.pad([alphabet.encode(word) for word in words], lab.device)


def answers(stems: Sequence[Tokens]) -> dict[str, list[Tokens]]:
    """Every model's past tense for each stem."""
    said = {
        "add -ed": [past_by_rule(stem) for stem in stems],
        "many rules": [past_by_rules(stem) for stem in stems],
        "associator": [choose(associator, stem) for stem in stems],
    }
    for name, network in networks.items():
        written = models.greedy_decode(network, as_ids(stems), limit=20)
        said[name] = [alphabet.decode(ids) for ids in written.tolist()]
    return said


def accuracies(part: Sequence[Verb]) -> pd.Series:
    """The percentage of these verbs that each model gets exactly right."""
    said = pd.DataFrame(answers([verb.stem for verb in part]))
    pasts = pd.Series([verb.past for verb in part])
    return 100 * said.eq(pasts, axis=0).mean()


# %%
scores = pd.DataFrame()  # a row for each model, a column for each kind of verb
for name, part in [("training", train), ("test", test)]:
    scores[f"{name}, regular"] = accuracies([v for v in part if is_regular(v)])
    scores[f"{name}, irregular"] = accuracies([v for v in part if not is_regular(v)])
network_scores = scores.loc[list(networks)].mean()

bars = scores.drop(list(networks)).to_dict(orient="index")
bars["networks (mean)"] = network_scores.to_dict()
figure, ax = plt.subplots(figsize=(8, 3.4))
viz.grouped_bars(bars, "past tenses exactly right (%)", ax=ax)
plt.setp(ax.texts, fontsize=8)
ax.set_xlabel("verbs")
plt.show()

# %%
lab.finding(
    "past_tense.learned",
    "The networks learn at least 80% of the irregular verbs that they are taught.",
    network_scores["training, irregular"],
    holds=network_scores["training, irregular"] >= 80,
    data=verbs.origin,
    unit="%",
)
lab.finding(
    "past_tense.regular",
    "They get at least 88% of new regular verbs right.",
    network_scores["test, regular"],
    holds=network_scores["test, regular"] >= 88,
    data=verbs.origin,
    unit="%",
)
lab.finding(
    "past_tense.irregular",
    "They get under 40% of new irregular verbs right.",
    network_scores["test, irregular"],
    holds=network_scores["test, irregular"] < 40,
    data=verbs.origin,
    unit="%",
)

# %% [markdown]
# On the training verbs, "many rules" is only consulting its memory. A network has no
# such list: one set of weights holds both the pattern and its exceptions, and extends
# the pattern to most new verbs. But "add -ed" gets every regular verb, by definition,
# and the networks do not. (The associator has an easier job than they do: it cannot
# garble a stem, since no candidate does.)
#
# New irregular verbs defeat every model, and there are so few that one verb is worth
# several points. The failure is hardly a fault: a person who had never heard *went*
# would not guess it. A fairer test uses verbs that are new to people too.
#
# ## Back to the wugs
#
# People rated particular forms, so we need each model's opinion of a form that it might
# not have chosen. The rules give a confidence. For the associator we take the form's
# lead over the best other candidate. A network gives a probability:
#
# $$\log P(y \mid \text{stem}) = \sum_t \log P(y_t \mid y_{<t}, \text{stem})$$
#
# ### Exercise 7: the probability of a form (10 minutes)
#
# The end mark counts as one of the $y_t$: without it, *spling* could never be less
# likely than *splinged*. The mark is already in `y`, and `logits[:, t]` is the
# prediction for `y[:, t]`. Padding, whose id is `PAD`, does not count.


# %% exercise
def log_probability(logits: Tensor, y: Tensor) -> Tensor:
    """Logits [b, t, ids] and the forms' ids [b, t], to log-probabilities [b]."""
    # BEGIN SOLUTION
    every_id = logits.log_softmax(dim=-1)
    each_step = every_id.gather(2, y[:, :, None])[:, :, 0]  # [b, t]
    return each_step.masked_fill(y == PAD, 0).sum(dim=1)
    # END SOLUTION


# %% check
@lab.check("log_probability")
def check_log_probability(log_probability: Callable) -> None:
    y = torch.tensor([[4, 5, data.EOS], [5, data.EOS, PAD]])
    for logits in [torch.zeros(2, 3, 6), torch.randn(2, 3, 6)]:
        terms = torch.zeros(2, 3)
        for row, t in np.ndindex(2, 3):
            terms[row, t] = logits[row, t].softmax(dim=0)[y[row, t]].log()
        expected = (terms * (y != PAD)).sum(1)
        mistakes = [
            (terms.sum(1), "Leave out the padding."),
            ((terms * (y > data.EOS)).sum(1), "The end mark counts."),
            (expected / torch.tensor([3, 2]), "Add the terms; do not average them."),
            (-expected, "That is the loss. A log-probability is negative."),
        ]
        given = {"logits": logits, "y": y}
        expect(log_probability(logits, y), expected, given=given, mistakes=mistakes)


# %% hints [markdown]
# ### I don't know how to pick out each sound's term
# After `log_softmax`, use `gather(2, y[:, :, None])`. Nothing needs shifting.


# %% wrong
@lab.wrong("log_probability")
def counts_the_padding(logits: Tensor, y: Tensor) -> Tensor:
    return logits.log_softmax(-1).gather(2, y[:, :, None]).sum((1, 2))


@lab.wrong("log_probability")
def drops_the_end_mark(logits: Tensor, y: Tensor) -> Tensor:
    return working.log_probability(logits, y.masked_fill(y == data.EOS, PAD))


# %% right
@lab.right("log_probability")
def negates_the_loss(logits: Tensor, y: Tensor) -> Tensor:
    loss = nn.CrossEntropyLoss(ignore_index=PAD, reduction="none")
    return -loss(logits.mT, y).sum(1)


# %%
def lead(stem: Tokens, past: Tokens) -> float:
    """How much more the associator supports this form than any other candidate."""
    rivals = [form for form in rule_scores(stem) if form != past]
    supports = support(associator, stem, [past, *rivals])
    return float(supports[0] - supports[1:].max())


forms = pd.DataFrame(wugs.forms)  # a row for each rated form
forms = forms.rename(columns={"predicted": "published rules"})
pairs = list(zip(forms.stem, forms.past))
forms["many rules"] = [rule_scores(stem).get(past, 0.0) for stem, past in pairs]
forms["associator"] = [lead(stem, past) for stem, past in pairs]
for name, network in networks.items():
    y = as_ids(forms.past)
    logits = network(as_ids(forms.stem), y).logits.detach()
    forms[name] = working.log_probability(logits, y).tolist()

# %% [markdown]
# These scores are on different scales, so we compare only their orders. **Spearman's
# correlation**, ρ, is 1 if a model ranks the forms exactly as people do, and about 0 if
# the two rankings are unrelated. There is a trap here. **Predict** ρ for a model that
# knows nothing, and gives 1 to every regular form and 0 to every other.

# %%
pooled = forms.regular.astype(float).corr(forms.rating, method="spearman")
kinds = {"regular": forms[forms.regular], "irregular": forms[~forms.regular]}

figure, ax = plt.subplots(figsize=(7, 3))
bins = np.arange(2, 7.1, 0.25)
for (kind, group), hatch in zip(kinds.items(), ["", "//"]):
    ax.hist(group.rating, bins, alpha=0.6, hatch=hatch, label=f"{kind} forms")
ax.set(xlabel=RATING, ylabel="forms", title=f"knowing only the kind: ρ = {pooled:.2f}")
ax.legend()
plt.show()

# %% [markdown]
# Regular forms are rated higher on the whole, so any model that likes "-ed" earns a
# handsome correlation. From here on we keep the two kinds apart. Notice also how wide
# the regular heap is. A single rule applies equally to every stem, and has nothing to
# say about why *blafed* is better than *gleeded*.
#
# The rival in Kirov and Cotterell's comparison was Albright and Hayes's own learner,
# whose rules, unlike ours, can refer to features. Its predictions come with the
# ratings, and we call them the **published rules**.

# %%
for kind in kinds:
    lab.claim(
        f"past_tense.wugs_{kind}",
        paper="Kirov and Cotterell (2018)",
        claim=f"An encoder-decoder matches people on the {kind} pasts of made-up verbs "
        "better than Albright and Hayes's rule learner does.",
        measure="the networks' mean Spearman correlation with the ratings, less that "
        "of the published rules",
        differences="Our networks are smaller, and learn from 70% of the verbs, in a "
        "British accent. We use ratings, and show the shares of people who gave each "
        "form too. The rival's predictions are the published ones, and it was used to "
        "choose the wugs. We chose no setting on the wugs.",
    )

# %% [markdown]
# **Predict** the winner for each kind, and whether the five networks will agree.

# %%
MODELS = ["published rules", "many rules", "associator", *networks]


def correlations(group: pd.DataFrame, people: str = "rating") -> pd.Series:
    """Each model's ρ with one of the columns that came from people."""
    return group[[people, *MODELS]].corr(method="spearman")[people].drop(people)


# %%
figure, axes = plt.subplots(1, 2, figsize=(8, 3.4), sharex=True, sharey=True)
heights = [0, 1, 2] + [3] * NETWORKS
share = "share who gave the form" if real_people else "invented share"
for ax, (kind, group) in zip(axes, kinds.items()):
    ax.plot(correlations(group), np.add(heights, -0.12), "o", alpha=0.8, label=RATING)
    with_shares = correlations(group, "produced")
    ax.plot(with_shares, np.add(heights, 0.12), "x", label=share)
    ax.axvline(0, color=viz.GREY)
    ax.set(title=f"{len(group)} {kind} forms", xlabel="Spearman's ρ")
axes[0].set_yticks(range(4), [*MODELS[:3], "each network"])
axes[0].invert_yaxis()
figure.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=2)
plt.show()

# %% [markdown]
# For the verdicts, we draw the verbs again at random, with replacement, many times, and
# see how much the networks' lead over the published rules changes. The interval is thus
# about other wugs, for these networks.


# %%
def lead_of_networks(group: pd.DataFrame) -> effects.Effect:
    rows_of = group.groupby("spelling").indices  # a verb may have two irregular forms
    table = group[["rating", "published rules", *networks]].to_numpy()

    def gain(drawn: Sequence[str]) -> float:
        rows = np.concatenate([rows_of[spelling] for spelling in drawn])
        rho = pd.DataFrame(table[rows]).corr(method="spearman").to_numpy()[0]
        return rho[2:].mean() - rho[1]

    return effects.bootstrap(gain, list(rows_of), over="made-up verbs")


rho = pd.DataFrame({kind: correlations(group) for kind, group in kinds.items()})
network_rho = rho.loc[list(networks)]
spread = (network_rho.max() - network_rho.min()).max()

# %%
if real_people:
    for kind, group in kinds.items():
        effect = lead_of_networks(group)
        lab.replication(f"past_tense.wugs_{kind}", effect, data=verbs.origin)
else:
    print("The ratings are invented, so the claims about people get no verdict.")

# %%
if real_people:
    for kind, mean in network_rho.mean().items():
        lab.finding(
            f"past_tense.wug_{kind}",
            f"On {kind} forms, the networks' mean correlation with people's ratings is "
            "positive, but under 0.6.",
            mean,
            holds=0 < mean < 0.6,
            data=verbs.origin,
            unit="ρ",
        )
    lab.finding(
        "past_tense.seeds",
        "On one kind of form or both, the best network's correlation is more than 0.05 "
        "above the worst's.",
        spread,
        holds=spread > 0.05,
        data=verbs.origin,
        unit="ρ",
    )

# %% [markdown]
# Look first along the bottom row of the last figure. These networks have the same
# design and the same training verbs, and yet a paper that reported only the best would
# tell a different story from one that reported only the worst. That was Corkery and
# colleagues' point. Then compare the rows, remembering that a correlation over some
# sixty forms is rough: the verdicts' intervals show how rough. No model comes close
# to 1. Be wary of the associator's figure for regular forms: its best other candidate
# may be one, such as *splingt*, that no person would consider.
#
# Ask the models yourself. Type a wug from the table at the top, a real verb, or sounds
# with spaces between them, such as `s k r ɪ ŋ k`.

# %%
listed = verbs.train + verbs.dev + verbs.test + wugs.forms
STEMS = {each.spelling: each.stem for each in listed}


def ask(text: str) -> viz.Drawing:
    stem = STEMS.get(text.strip().lower(), sounds(text))
    if not 1 <= len(stem) <= 15 or not set(stem) <= set(SOUNDS):
        raise ValueError(
            "Type a verb that is in our lists, or 1 to 15 of these sounds with spaces "
            "between them: " + " ".join(SOUNDS)
        )
    rows = [["the stem", stem, "met in training" if stem in memory else "new"]]
    for name, (form,) in answers([stem]).items():
        rows.append([name, form, "regular" if form == past_by_rule(stem) else ""])
    return viz.draw_rows(rows)


viz.Prompt(ask, "spling")

# %% [markdown]
# ## What the networks get wrong
#
# Here are the first network's mistakes on test verbs, a few of each kind. An answer
# that changes the stem is an **analogy** if one of our rules could have made it.


# %%
def kind_of_error(stem: Tokens, form: Tokens) -> str:
    if form == past_by_rule(stem):
        return "over-regularised"
    if form[: len(stem)] == stem:
        return "wrong ending"
    return "analogy" if form in rule_scores(stem) else "stem changed otherwise"


errors = defaultdict(list)
for verb, form in zip(test, answers([verb.stem for verb in test])["network 1"]):
    if form != verb.past:
        errors[kind_of_error(verb.stem, form)].append([verb.spelling, verb.past, form])
rows = []
for kind, found in sorted(errors.items()):
    rows += [[f"{kind} ({len(found)})", *error] for error in found[:4]]
viz.draw_rows(rows, header=["kind (how many)", "verb", "its past", "the network says"])

# %% [markdown]
# Over-regularisations and analogies are mistakes that a person might make. Now look at
# the stems that were changed otherwise. A sound has been lost, repeated, moved or
# replaced, often in a perfectly ordinary verb. A rule cannot do that: "the stem" is a
# variable, which is copied whatever it holds. The network has had to learn copying from
# examples, and has not quite learned it. It is week 1's problem again, and Pinker and
# Prince raised it against the associator too.
#
# ## What we found

# %%
lab.findings()

# %% [markdown]
# ## To discuss
#
# 1. A child's vocabulary grows gradually, and common verbs, which are often irregular,
#    are heard far more than rare ones. Design a schedule for `childhood` that Pinker
#    and Prince could accept. What would its curve have to show to count against them?
# 2. In English the regular ending is also by far the commonest, so "apply the default
#    rule" and "follow the majority" nearly always agree. Describe a language, or a
#    training set, in which they would not. What would each of our models do there?
#
# ## Reading
#
# - Rumelhart and McClelland (1986), "On learning the past tenses of English verbs",
#   chapter 18 of *Parallel Distributed Processing*: the associator.
# - Pinker and Prince (1988), ["On language and
#   connectionism"](https://doi.org/10.1016/0010-0277%2888%2990032-7): the reply.
# - Albright and Hayes (2003), ["Rules vs. analogy in English past
#   tenses"](https://doi.org/10.1016/S0010-0277%2803%2900146-X): the ratings, and the
#   full rule learner.
# - Kirov and Cotterell (2018), ["Recurrent neural networks in linguistic
#   theory"](https://arxiv.org/abs/1807.04783), and Corkery, Matusevych and Goldwater
#   (2019), ["Are we there yet?"](https://arxiv.org/abs/1906.01280). Read them together.
