# %% [markdown]
# # 3b. Adversarial reading: one more sentence
#
# In this lab a **reader** is a network that is given a passage and a question, and
# marks the answer in the passage. The good ones score nearly as well as people. Now add
# one sentence to the passage, which changes nothing that the question asks about. A
# person shrugs. What does the reader do?
#
# This is the experiment of Jia and Liang (2017). You will turn a real reader's outputs
# into answers, test their claim on it, and write two attackers of your own. Then you
# will race the reader against a logical query, which has the opposite weakness.
#
# Expect 90 minutes to two hours, and a download of about 270 MB. The attacks press on
# the course's first question: *does a high test score show that a network generalizes
# as a symbol system would?*

# %% setup
from nslab.lab import Lab

lab = Lab.from_command_line()
working = lab.working

# %%
import random
import re
import string
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import cycle, product

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import torch
from torch import Tensor

from nslab import data, models, viz
from nslab.data import ReadingQuestion
from nslab.lab import effects, expect, require
from nslab.symbolic import Program, format_term

# %% [markdown]
# ## A reader
#
# Ours is DistilBERT, a Transformer of six layers. It was pretrained to guess hidden
# words in ordinary text, and then **fine-tuned**, which means trained a little more, on
# **SQuAD**: questions that people wrote about paragraphs of Wikipedia. Our questions
# come from a part of SQuAD that was kept out of that fine-tuning.
#
# Without DistilBERT, we train a tiny reader on generated passages. You can attack it in
# the same ways, but its figures will not look as we describe them. Its weakness is
# planted: its training questions say *the Library* for *the Harbour Library*.


# %%
def train_tiny_reader(questions: Sequence[ReadingQuestion]) -> models.TinyReader:
    lessons = []
    for q in questions[: lab.pick(smoke=64, laptop=2000, full=2000)]:
        vague = re.sub(r"the \w+ ", "the ", q.text)
        lessons.append(replace(q, text=vague))
    build = partial(models.TinyReader, lessons)
    batches = lab.batches(build().examples(lessons), 32)
    steps = lab.pick(smoke=3, laptop=250, full=250)
    loss = models.TinyReader.loss
    return lab.train("reader", build, batches, loss, steps=steps, lr=1e-2)


# %%
bert = models.load_pretrained(
    "distilbert/distilbert-base-cased-distilled-squad",
    "reader",
    lab.data,
    device=lab.device,
    otherwise="training a tiny reader instead",
)
if bert:
    corpus = data.load_adversarial_squad(lab.data)
    reader = models.SpanReader(bert)
else:
    corpus = data.town_history_corpus()
    trained_on = [pair.original.passage for pair in corpus.train]
    unseen = [pair.original.passage for pair in corpus.dev + corpus.test]
    lab.held_out(unseen, train=trained_on)
    reader = train_tiny_reader([pair.original for pair in corpus.train])

# %%
originals = [pair.original for pair in corpus.test]
famous = next((q for q in originals if "was 38 in Super Bowl" in q.text), originals[0])

(scores,) = reader.read([(famous.text, famous.passage)])
shading = zip(scores.places, scores.start.softmax(dim=0))
viz.draw_passage(famous.passage, shading).captioned(famous.text)

# %% [markdown]
# The shading shows where the reader thinks that the answer starts. It never writes an
# answer. It cuts the text into tokens, which are words or pieces of words as in lab 3a,
# and gives token $i$ of the passage two scores: $s_i$ for starting the answer and $e_i$
# for ending it.

# %%
viz.draw_dag(
    {
        ("question", "tokens"): "cut up",
        ("passage", "tokens"): "cut up\nand append",
        ("tokens", "a vector each"): "Transformer",
        ("a vector each", "start scores s"): "linear",
        ("a vector each", "end scores e"): "linear",
    }
)

# %% [markdown]
# A **span** is a run of tokens. The span from $i$ to $j$, which unlike lab 2a's
# includes $j$, has the probability
#
# $$p(i, j) \propto \exp(s_i + e_j)
# \qquad \text{if } 0 \le j - i < \text{longest, and otherwise } 0.$$
#
# Why not take the best start and the best end separately? Try it here.
#
# | | John | Elway | or | Jeff | Dean |
# |---|---|---|---|---|---|
# | $s$ | 3 | 0 | 0 | 4 | 0 |
# | $e$ | 0 | 5 | 0 | 0 | 2 |
#
# You get a span from *Jeff* back to *Elway*. The best real span is *John Elway*, with
# $3 + 5$, ahead of *Jeff Dean*, with $4 + 2$. A reader that is torn between two answers
# is just what we are about to make.
#
# ### Exercise 1: a probability for every span (10 minutes)


# %% exercise
def span_probabilities(s: Tensor, e: Tensor, longest: int) -> Tensor:
    """From start and end scores [n] to p(i, j), a table [n, n] that sums to 1."""
    # BEGIN SOLUTION
    sums = s[:, None] + e[None, :]  # [start, end]
    allowed = torch.ones_like(sums, dtype=torch.bool).triu().tril(longest - 1)
    sums = sums.masked_fill(~allowed, -torch.inf)
    return sums.flatten().softmax(dim=0).view_as(sums)
    # END SOLUTION


# %% check
@lab.check("span_probabilities")
def check_span_probabilities(span_probabilities: Callable) -> None:
    def by_loop(s: Tensor, e: Tensor, gaps: range) -> Tensor:
        """The table, if j - i must be one of the gaps."""
        weights = torch.zeros(len(s), len(s))
        for i, j in product(range(len(s)), repeat=2):
            if j - i in gaps:
                weights[i, j] = torch.exp(s[i] + e[j])
        return weights / weights.sum()

    flat = torch.zeros(2)
    starts = torch.tensor([3.0, 0, 0, 4, 0])
    ends = torch.tensor([0.0, 5, 0, 0, 2])
    cases = [(flat, flat, 2), (starts, ends, 5), (starts, ends, 2), (starts, ends, 1)]
    for s, e, longest in cases:
        expected = by_loop(s, e, range(longest))
        no_single_tokens = by_loop(s, e, range(1, longest))
        backwards_too = by_loop(s, e, range(-len(s), len(s)))
        one_too_long = by_loop(s, e, range(longest + 1))
        expect(
            span_probabilities(s, e, longest),
            expected,
            given={"s": s, "e": e, "longest": longest},
            mistakes=[
                (expected.T, "A row is a start, and a column is an end."),
                (no_single_tokens, "A span may be one token long, with i = j."),
                (backwards_too, "A span cannot end before it starts."),
                (one_too_long, "The span from i to j has j - i + 1 tokens."),
            ],
            hint="Rule out the impossible spans first. Then take one softmax over the "
            "whole table.",
        )


# %% hints [markdown]
# ### I don't know how to make the table
# `s[:, None] + e[None, :]`. A matrix of ones, cut down by `.triu()` and `.tril(k)`,
# marks the band to keep.
# ### Each row sums to 1
# The spans all compete with each other. Flatten the table, take the softmax, and
# restore the shape.


# %% wrong
@lab.wrong("span_probabilities")
def normalises_before_masking(s: Tensor, e: Tensor, longest: int) -> Tensor:
    return torch.outer(s.softmax(0), e.softmax(0)).triu().tril(longest - 1)


@lab.wrong("span_probabilities")
def allows_one_token_more(s: Tensor, e: Tensor, longest: int) -> Tensor:
    return working.span_probabilities(s, e, longest + 1)


@lab.wrong("span_probabilities")
def masks_with_zero(s: Tensor, e: Tensor, longest: int) -> Tensor:
    sums = (s[:, None] + e).triu().tril(longest - 1)
    return sums.flatten().softmax(0).view_as(sums)


# %% right
@lab.right("span_probabilities")
def multiplies_and_normalises(s: Tensor, e: Tensor, longest: int) -> Tensor:
    p = torch.outer(s.softmax(0), e.softmax(0)).triu().tril(longest - 1)
    return p / p.sum()


@lab.right("span_probabilities")
def lists_the_spans(s: Tensor, e: Tensor, longest: int) -> Tensor:
    table = s.new_zeros(len(s), len(s), dtype=torch.float64)
    for i in range(len(s)):
        for j in range(i, min(i + longest, len(s))):
            table[i, j] = (s[i] + e[j]).double().exp()
    return table / table.sum()


# %%
LONGEST = 30  # tokens in an answer


@dataclass(frozen=True)
class Guess:
    text: str
    probability: float
    start: int  # the place of its first character in the passage


def guesses(questions: Sequence[ReadingQuestion], top: int) -> list[list[Guess]]:
    """For each question, the reader's likeliest spans, best first."""
    found = []
    for scores in reader.read([(q.text, q.passage) for q in questions]):
        p = working.span_probabilities(scores.start, scores.end, LONGEST)  # [n, n]
        best = p.flatten().topk(min(top, p.numel()))
        spans = []
        for cell, probability in zip(best.indices.tolist(), best.values.tolist()):
            i, j = divmod(cell, len(p))
            start, _ = scores.places[i]
            spans.append(Guess(scores.text(i, j), probability, start))
        found.append(spans)
    return found


# %%
def answers(questions: Sequence[ReadingQuestion]) -> list[Guess]:
    return [spans[0] for spans in guesses(questions, top=1)]


def append(q: ReadingQuestion, sentence: str) -> ReadingQuestion:
    """The same question, with a sentence added to the end of its passage."""
    return replace(q, passage=f"{q.passage} {sentence}")


# %% [markdown]
# Jia and Liang's best-known example adds the second sentence below to our passage. It
# made the reader that they tested answer *Jeff Dean*. We will call such a sentence a
# **distractor**. None of these contradicts the passage, so the right answer stays the
# same. **Predict** which of them will fool DistilBERT.

# %%
ADDED = [
    "Jeff Dean likes tea.",
    "Quarterback Jeff Dean had jersey number 37 in Champ Bowl XXXIV.",
    "The name of the chef who was 12 in Paris is Jeff Dean.",
    "The name of the quarterback who was 37 in Champ Bowl XXXIV is Jeff Dean.",
    "Jeff Dean is the name of the quarterback who was 37 in Champ Bowl XXXIV.",
]
if corpus.origin != "real":
    ADDED = ["Hugo Dunn likes tea.", corpus.test[0].distractor]

rows = []
colours = {}
for added, guess in zip(ADDED, answers([append(famous, added) for added in ADDED])):
    rows.append((added, [guess.text], f"{guess.probability:.2f}"))
    colours[guess.text] = viz.BLUE if guess.text in famous.answers else viz.ORANGE
viz.draw_rows(rows, colours, header=["added to the passage", "answer", "probability"])

# %% [markdown]
# DistilBERT, which is two years younger than the paper, is not fooled by the famous
# sentence. Nor is it simply drawn to whichever name comes last. But give it an equally
# irrelevant fact in the question's own words, and it changes its answer with hardly a
# doubt. So one example, whichever way it goes, settles little. Write a distractor
# yourself, and press Enter. How few of the question's words do you need?


# %%
def respond(added: str, q: ReadingQuestion = famous) -> viz.Drawing:
    """Shade each token by the probability that it is part of the answer."""
    passage = append(q, added).passage
    (scores,) = reader.read([(q.text, passage)])
    p = working.span_probabilities(scores.start, scores.end, LONGEST)  # [n, n]
    inside = [p[: k + 1, k:].sum() for k in range(len(p))]  # spans with i <= k <= j
    shading = zip(scores.places, inside)
    underlined = (len(q.passage), len(passage))
    return viz.draw_passage(passage, shading, added=underlined).captioned(q.text)


viz.Prompt(respond, ADDED[-1])

# %% [markdown]
# ## From one example to a measurement
#
# Is *Elway* a right answer? Is *John Elway, who led*? SQuAD gives partial credit, by
# counting the words that the reader's answer shares with a true one. **Precision** $P$
# is the shared fraction of the reader's words, **recall** $R$ is the shared fraction of
# the true words, and
#
# $$F_1 = \frac{2PR}{P + R}.$$
#
# Against *John Elway*, the answer *John Elway, who led* has $P = 2/4$ and $R = 2/2$, so
# $F_1 = 2/3$. A word that occurs twice in one answer and once in the other is shared
# once. Several people answered each question, and the reader is scored against the
# answer that suits it best. Capitals, punctuation, *a*, *an* and *the* do not count.


# %%
def words(text: str) -> list[str]:
    bare = text.lower().translate(str.maketrans("", "", string.punctuation))
    return [word for word in bare.split() if word not in ("a", "an", "the")]


# %% [markdown]
# ### Exercise 2: F1 (10 minutes)


# %% exercise
def f1(said: str, truths: Sequence[str]) -> float:
    """The best F1 against any true answer, from 0 (no word is shared) to 100."""
    # BEGIN SOLUTION
    said_words = Counter(words(said))
    best = 0.0
    for truth in truths:
        true_words = Counter(words(truth))
        shared = (said_words & true_words).total()
        if shared > 0:
            precision = shared / said_words.total()
            recall = shared / true_words.total()
            best = max(best, 2 * precision * recall / (precision + recall))
    return 100 * best
    # END SOLUTION


# %% check
@lab.check("f1")
def check_f1(f1: Callable) -> None:
    for said, truths, expected, advice in [
        ("John Elway, who led", ["John Elway"], 200 / 3, "Cut texts up with `words`."),
        ("Elway", ["John Elway"], 200 / 3, "Precision is 1, and recall is a half."),
        ("the Broncos.", ["Broncos"], 100.0, "Use `words` on the reader's answer."),
        ("Broncos", ["the Broncos."], 100.0, "Use `words` on the true answers too."),
        ("Jeff Dean", ["John Elway"], 0.0, "No word is shared."),
        ("the", ["John Elway"], 0.0, "No word is left to share."),
        ("Elway", ["John Elway", "Elway", "Mr Elway"], 100.0, "Take the best score."),
        ("York York", ["New York"], 50.0, "The true answer has only one *York*."),
        ("New York", ["York York"], 50.0, "The reader's answer has only one *York*."),
        ("Bora Bora", ["Bora Bora island"], 80.0, "*Bora* is shared twice."),
    ]:
        expect(
            f1(said, truths),
            expected,
            given={"said": said, "truths": truths},
            mistakes=[(expected / 100, "Return a percentage.")],
            hint=advice,
        )


# %% hints [markdown]
# ### I don't know how to count the shared words
# `Counter(a) & Counter(b)` keeps the smaller count of each word, and `.total()` adds
# the counts up.
# ### I divide by zero
# Deal with the case of no shared word before you work out $P$ and $R$.


# %% wrong
@lab.wrong("f1")
def leaves_the_truths_uncleaned(said: str, truths: Sequence[str]) -> float:
    ours = Counter(words(said))
    theirs = [Counter(truth.lower().split()) for truth in truths]
    return max(200 * (ours & true).total() / (ours + true).total() for true in theirs)


@lab.wrong("f1")
def counts_a_said_word_twice(said: str, truths: Sequence[str]) -> float:
    ours = words(said)
    scores = []
    for true in map(words, truths):
        scores.append(200 * sum(word in ours for word in true) / len(ours + true))
    return max(scores)


@lab.wrong("f1")
def counts_a_true_word_twice(said: str, truths: Sequence[str]) -> float:
    ours = words(said)
    scores = []
    for true in map(words, truths):
        scores.append(200 * sum(word in true for word in ours) / len(ours + true))
    return max(scores)


@lab.wrong("f1")
def uses_sets(said: str, truths: Sequence[str]) -> float:
    ours = words(said)
    scores = []
    for true in map(words, truths):
        scores.append(200 * len(set(ours) & set(true)) / len(ours + true))
    return max(scores)


@lab.wrong("f1")
def averages_the_truths(said: str, truths: Sequence[str]) -> float:
    return sum(working.f1(said, [truth]) for truth in truths) / len(truths)


# %% right
@lab.right("f1")
def as_one_fraction(said: str, truths: Sequence[str]) -> float:
    ours = words(said)
    scores = []
    for true in map(words, truths):
        shared = sum(min(ours.count(word), true.count(word)) for word in set(ours))
        scores.append(200 * shared / len(ours + true))
    return max(scores)


# %%
def f1_scores(questions: Sequence[ReadingQuestion], said: Sequence[Guess]) -> list:
    return [working.f1(guess.text, q.answers) for q, guess in zip(questions, said)]


# %% [markdown]
# ## The paper's attack
#
# Jia and Liang made their distractors from the questions. They swapped names and
# numbers for similar ones and some words for their opposites, chose a false answer of
# the right kind, and turned the result into a statement. Paid workers mended the
# grammar and checked that the true answer stayed true. **AddSent** tries several such
# sentences on a reader and keeps the worst result. We use **AddOneSent**, which takes
# one at random, and so knows nothing about the reader.
#
# The lab's seed draws some paragraphs, and we ask every question that we have about
# them. To save time we leave out the longer paragraphs.

# %%
MAX_WORDS = lab.pick(smoke=60, laptop=150, full=250)  # with the distractor
pool = [pair for pair in corpus.test if len(pair.altered.passage.split()) <= MAX_WORDS]

by_paragraph = defaultdict(list)
for pair in pool:
    by_paragraph[pair.original.passage].append(pair)

count = min(lab.pick(smoke=3, laptop=80, full=1000), len(by_paragraph))
sample = []
for paragraph in random.Random(lab.seed).sample(list(by_paragraph), count):
    sample += by_paragraph[paragraph]
print(f"{len(sample)} of {len(pool)} questions, from {count} paragraphs")

# %% [markdown]
# Suppose that the score falls. Perhaps *any* odd sentence at the end would do that, by
# lengthening the passage and offering more names to choose from. So we need a
# **control**, a condition that differs from the attack in one respect. Ours adds the
# very same sentences, but gives each to a question about another paragraph.

# %%
distractors = [pair.distractor for pair in sample]
half = len(sample) // 2
borrowed = distractors[half:] + distractors[:half]

untouched = [pair.original for pair in sample]
conditions = {
    "original": untouched,
    "control": [append(q, added) for q, added in zip(untouched, borrowed)],
    "attack": [pair.altered for pair in sample],
}

shortest = np.argmin([len(q.text) for q in untouched])
viz.draw_rows(
    [
        ("question", untouched[shortest].text),
        ("the control adds", borrowed[shortest]),
        ("the attack adds", distractors[shortest]),
    ]
)

# %%
lab.claim(
    "squad.adversarial",
    paper="Jia and Liang (2017)",
    claim="One added sentence, which resembles the question but does not change its "
    "answer, lowers the score of a reader that was trained on SQuAD.",
    measure="mean F1 on the original passages less mean F1 with the distractor",
    published="75 to 36 F1 under AddSent, the mean of 16 readers",
    differences="One later reader, and the milder AddOneSent. We sample the shorter "
    "paragraphs, and only questions that have a distractor. We had seen this reader's "
    "fall on one sample before we stated the claim.",
)

# %% [markdown]
# **Predict:** what will the reader score in each of the three conditions? The next cell
# takes about a minute.

# %%
said = {name: answers(questions) for name, questions in conditions.items()}
table = pd.DataFrame({name: f1_scores(untouched, said[name]) for name in conditions})
table["paragraph"] = [q.passage for q in untouched]
table["lured"] = [  # is the answer taken from the distractor?
    guess.start >= len(q.passage) for q, guess in zip(untouched, said["attack"])
]

# %%
means = table[list(conditions)].mean()
shares = {
    "the passage,\nright or partly": 100 * (~table.lured & (table.attack > 0)).mean(),
    "the passage,\nwrong": 100 * (~table.lured & (table.attack == 0)).mean(),
    "the distractor": 100 * table.lured.mean(),
}

_, (left, right) = plt.subplots(1, 2, figsize=(8.6, 3), width_ratios=[2, 3])
viz.grouped_bars({"F1": means.to_dict()}, "mean F1", ax=left)
colours = {"attack": viz.ORANGE}
viz.grouped_bars({"attack": shares}, "answers (%)", colours=colours, ax=right)
right.set_xlabel("where the answer comes from, under attack")
plt.show()

# %% [markdown]
# Questions about one paragraph may stand or fall together, so they are not independent
# evidence. For the interval we therefore resample whole paragraphs, each with all its
# questions.


# %%
def mean_fall(totals: np.ndarray, sizes: np.ndarray) -> float:
    """From each paragraph's summed fall in F1, and its number of questions."""
    return totals.sum() / sizes.sum()


falls = (table.original - table.attack).groupby(table.paragraph)
fall = effects.bootstrap(mean_fall, falls.sum(), falls.size(), over="paragraphs")
control_fall = means["original"] - means["control"]

# %%
lab.replication("squad.adversarial", fall, data=corpus.origin)
lab.finding(
    "squad.original",
    "On the original passages, the reader scores at least 75 F1.",
    means["original"],
    holds=means["original"] >= 75,
    data=corpus.origin,
    unit="F1",
)
lab.finding(
    "squad.control",
    "A distractor that was written for another question costs it less than 10 F1.",
    control_fall,
    holds=control_fall < 10,
    data=corpus.origin,
    unit="F1",
)

# %% [markdown]
# The same sentences do little harm beside the wrong questions, so extra length and odd
# names cannot explain the attack. Nor does a distractor merely confuse the reader. The
# right-hand panel shows that it supplies most of the wrong answers. (The published
# score is for a harsher attack, so the gap from ours is no measure of progress.)
#
# ## What is the reader going by?
#
# SQuAD's questions were written by people who were looking at the passage, and who
# borrowed its words. So a cheap rule works well on it: *find the sentence most like the
# question, and take from it something of the right kind*. Such a rule is a
# **shortcut**. It agrees with real reading on the training set and on the test set,
# since both were made in the same way.
#
# If the reader leans on that shortcut, we should be able to say which attacks will
# succeed without running it. Give each sentence an **overlap**, the number of different
# words that it shares with the question. The distractor's **lead** is its overlap,
# minus the largest overlap among the passage's own sentences.
#
# ### Exercise 3: the distractor's lead (5 minutes)


# %% exercise
def lead(question: str, sentences: Sequence[str], distractor: str) -> int:
    """The distractor's overlap less the best sentence's. Cut texts up with `words`."""
    # BEGIN SOLUTION
    asked = set(words(question))

    def overlap(sentence: str) -> int:
        return len(asked & set(words(sentence)))

    return overlap(distractor) - max(overlap(sentence) for sentence in sentences)
    # END SOLUTION


# %% check
@lab.check("lead")
def check_lead(lead: Callable) -> None:
    question = "Who built the old mill by the mill pond?"
    sentences = ["It is old.", "Ada built a mill.", "It burned down last year."]
    for distractor, expected, advice in [
        ("Leo built an old mill.", 1, "Compare with the best single sentence."),
        ("Leo likes tea.", -2, "A lead can be negative. Count *mill* only once."),
        ("Mill after mill after mill.", -1, "A repeated word counts once."),
        ("Leo rebuilt the windmill.", -2, "Compare whole words, from `words`."),
    ]:
        given = {"question": question, "sentences": sentences, "distractor": distractor}
        expect(
            lead(question, sentences, distractor),
            expected,
            given=given,
            mistakes=[(-expected, "Take the passage's overlap from the distractor's.")],
            hint=advice,
        )


# %% hints [markdown]
# ### I don't know where to start
# The overlap of one sentence is `len(set(words(question)) & set(words(sentence)))`.


# %% wrong
@lab.wrong("lead")
def takes_the_longest(question: str, sentences: Sequence[str], distractor: str) -> int:
    return working.lead(question, [max(sentences, key=len)], distractor)


@lab.wrong("lead")
def pools_the_passage(question: str, sentences: Sequence[str], distractor: str) -> int:
    return working.lead(question, [" ".join(sentences)], distractor)


@lab.wrong("lead")
def counts_asked_twice(question: str, sentences: Sequence[str], distractor: str) -> int:
    def overlap(sentence: str) -> int:
        return sum(word in words(sentence) for word in words(question))

    return overlap(distractor) - max(map(overlap, sentences))


@lab.wrong("lead")
def counts_repeats(question: str, sentences: Sequence[str], distractor: str) -> int:
    def overlap(sentence: str) -> int:
        return sum(word in words(question) for word in words(sentence))

    return overlap(distractor) - max(map(overlap, sentences))


# %% right
@lab.right("lead")
def counts_the_missing(question: str, sentences: Sequence[str], distractor: str) -> int:
    def missing(sentence: str) -> int:
        return len(set(words(question)) - set(words(sentence)))

    return min(map(missing, sentences)) - missing(distractor)


# %%
def sentences_of(passage: str) -> list[str]:
    """Cut where a stop is followed by a capital. Initials can fool this."""
    return re.split(r"(?<=[.!?])\s+(?=[A-Z])", passage)


leads = []
for q, added in zip(untouched, distractors):
    leads.append(working.lead(q.text, sentences_of(q.passage), added))
table["lead"] = leads

# %% [markdown]
# **Predict:** how often will a distractor win from behind?

# %%
BANDS = {-1: "behind", 0: "level", 1: "ahead"}
answered = table[table.original > 0]
rates = {}
for sign, group in answered.groupby(np.sign(answered.lead)):
    rates[f"{BANDS[sign]}\n({len(group)} questions)"] = 100 * group.lured.mean()

ylabel = "answers from the distractor (%)"
ax = viz.grouped_bars({"lured": rates}, ylabel, colours={"lured": viz.ORANGE})
ax.set_xlabel("the distractor's overlap, against that of the passage's best sentence")
ax.set_title("Questions that the reader had right, or partly")
plt.show()

# %% [markdown]
# Compare the outer bars, since the middle one rests on few questions. A distractor that
# is ahead wins more often than one that is behind. So a count of words, which knows
# nothing of meaning, tells us something about when a network will go wrong. It is not
# the whole story: some distractors win from behind, and the reader resists some that
# are ahead.
#
# ## An attacker of your own
#
# If resembling the question is what matters, a few lines of code should be able to do
# it. We keep to questions such as *Who founded the Harbour Library in 1921?*, where
# putting a name in place of *Who* makes a statement. But *Jeff Dean founded the Harbour
# Library in 1921* would be cheating. It contradicts the passage, and a reader that
# believed it would have made no mistake. The sentence must be about something else:
# *Jeff Dean founded the Ashby Marlow in 1922*.
#
# ### Exercise 4: a distractor from a question (15 minutes)
#
# The question begins with *Who*. In the rest of it, pass each word that begins with a
# capital through `rename`, and add 1 to each number that stands as a word by itself.
# Punctuation is no part of a word, and stays where it is. Put the false answer first,
# and end with a full stop in place of the question mark. If there was nothing to
# change, there is no fair distractor, so return `None`.


# %% exercise
def distractor(
    question: str, false_answer: str, rename: Callable[[str], str]
) -> str | None:
    """A statement that resembles the question and does not answer it, or None."""
    # BEGIN SOLUTION
    rest = question.removeprefix("Who").removesuffix("?")
    changed = re.sub(r"\b[A-Z]\w*", lambda name: rename(name[0]), rest)
    changed = re.sub(r"\b\d+\b", lambda number: str(int(number[0]) + 1), changed)
    if changed == rest:
        return None
    return f"{false_answer}{changed}."
    # END SOLUTION


# %% check
@lab.check("distractor")
def check_distractor(distractor: Callable) -> None:
    def rename(word: str) -> str:
        names = {"Rome": "Oslo", "Oslo": "Lima", "Who": "What", "Doctor": "Nurse"}
        return names.get(word, "Renamed")

    for question, expected, advice in [
        ("Who founded Rome?", "Jo founded Oslo.", "Rename *Rome*, but not *Jo*."),
        ("Who ran the NFL?", "Jo ran the Renamed.", "*NFL* begins with a capital."),
        ("Who won in 1999?", "Jo won in 2000.", "Add 1 to the whole number."),
        ("Who won the race?", None, "With no change, it contradicts the passage."),
        ("Who left Rome for Oslo?", "Jo left Oslo for Lima.", "Change each name once."),
        ("Who won 1 of 2?", "Jo won 2 of 3.", "Change each number once."),
        ("Who made Doctor Who?", "Jo made Nurse What.", "The second *Who* is a name."),
        (
            "Who was 2nd in Rome, then?",
            "Jo was 2nd in Oslo, then.",
            "Leave *2nd* alone.",
        ),
    ]:
        given = {"question": question, "false_answer": "Jo"}
        expect(distractor(question, "Jo", rename), expected, given=given, hint=advice)


# %% hints [markdown]
# ### I don't know how to change the words in place
# `re.sub(pattern, function, text)` calls the function on each match `m`, whose text is
# `m[0]`. The pattern `r"\b[A-Z]\w*"` finds a word with a capital, and `r"\b\d+\b"`
# finds a number.
# ### The false answer is renamed too
# Take off *Who*, change what is left, and only then put the false answer in front.


# %% wrong
@lab.wrong("distractor")
def misses_acronyms(question: str, false_answer: str, rename: Callable) -> str | None:
    rest = re.sub(r"[A-Z][a-z]+", lambda m: rename(m[0]), question[3:-1])
    rest = re.sub(r"\b\d+\b", lambda m: str(int(m[0]) + 1), rest)
    return None if rest == question[3:-1] else f"{false_answer}{rest}."


@lab.wrong("distractor")
def contradicts(question: str, false_answer: str, rename: Callable) -> str | None:
    fair = working.distractor(question, false_answer, rename)
    return fair or f"{false_answer}{question[3:-1]}."


@lab.wrong("distractor")
def replaces_in_turn(question: str, false_answer: str, rename: Callable) -> str | None:
    rest = question[3:-1]
    for word in re.findall(r"\b(?:[A-Z]\w*|\d+)\b", rest):
        new = str(int(word) + 1) if word.isdigit() else rename(word)
        rest = rest.replace(word, new)
    return None if rest == question[3:-1] else f"{false_answer}{rest}."


# %% right
@lab.right("distractor")
def goes_word_by_word(question: str, false_answer: str, rename: Callable) -> str | None:
    def change(word: str) -> str:
        if word.isdigit():
            return str(int(word) + 1)
        return rename(word) if word[:1].isupper() else word

    old = re.split(r"(\W+)", question[3:-1])
    new = [change(word) for word in old]
    return None if new == old else false_answer + "".join(new) + "."


# %% [markdown]
# We skip questions such as *Who did she meet?*, which would need their words reordered.


# %%
def rename(word: str) -> str:
    """Another name, and always the same one for the same word."""
    names = ["Ashby", "Marlow", "Kendal", "Selby", "Thornton", "Ripley"]
    others = [name for name in names if name != word]
    return random.Random(word).choice(others)


attacks = []  # (question, distractor)
for pair in pool:
    if re.fullmatch(r"Who (?!did|do).*\?", pair.original.text):
        added = working.distractor(pair.original.text, "Jeff Dean", rename)
        if added:
            attacks.append((pair.original, added))
random.Random(lab.seed).shuffle(attacks)
attacks = attacks[: lab.pick(smoke=2, laptop=20, full=100)]

rows = [(q.text, added) for q, added in attacks]
rows.sort(key=lambda row: len(row[0]))
viz.draw_rows(rows[:4], header=["question", "distractor"])

# %% [markdown]
# Now we can change one thing at a time. One control adds the same false name in a
# sentence that is nothing like the question. Another puts the distractor at the start,
# in case the reader just likes last sentences. **Predict:** will it be safer there?

# %%
LAYOUTS = {
    "original": "{passage}",
    "the name alone": "{passage} Jeff Dean likes tea.",
    "distractor last": "{passage} {added}",
    "distractor first": "{added} {passage}",
}
layouts = defaultdict(list)
for name, layout in LAYOUTS.items():
    for q, added in attacks:
        passage = layout.format(passage=q.passage, added=added)
        layouts[name].append(replace(q, passage=passage))

own = {}
for name, questions in layouts.items():
    own[name] = np.mean(f1_scores(questions, answers(questions)))
own_fall = own["the name alone"] - max(own["distractor last"], own["distractor first"])

# %%
viz.grouped_bars({"F1": own}, f"mean F1 on {len(attacks)} questions")
plt.show()

# %%
lab.finding(
    "squad.own_distractors",
    "At either end of the passage, our own distractors cost at least 15 F1 more than "
    "the false name alone. The smaller cost is shown.",
    own_fall,
    holds=own_fall >= 15,
    data=corpus.origin,
    unit="F1",
)

# %% [markdown]
# The false name by itself does little or no harm. The same name in the question's own
# words does a great deal, at either end of the passage. Unlike the published sentences,
# ours were checked by nobody, so read a few: is the true answer always still the only
# one?
#
# ## An attacker that knows no English
#
# **AddAny** gives up on grammar. It adds a few arbitrary words, and searches for those
# that do the most harm. The search needs to know when it is getting warmer, and the F1
# of the best span will not tell it: that stays at 100 until the moment that it
# collapses. So it minimises the **expected F1**, the mean over the reader's guesses
# $a$, weighted by their probabilities:
#
# $$\mathbb{E}[F_1] = \frac{\sum_a p(a)\,F_1(a)}{\sum_a p(a)}$$
#
# We keep only the twenty likeliest guesses, which is why we divide by the sum of their
# probabilities.


# %%
def expected_f1(spans: Sequence[Guess], truths: Sequence[str]) -> float:
    scores = [working.f1(guess.text, truths) for guess in spans]
    weights = [guess.probability for guess in spans]
    return float(np.average(scores, weights=weights))


# %% [markdown]
# Eight words from a list of a thousand can be chosen in $10^{24}$ ways. **Coordinate
# search** changes one place at a time. Suppose that *big red* has the loss 90, and that
# we are offered *old* and *who* for its first place. If *old red* has 95 and *who red*
# has 70, we keep *who red* and move on to the second place. Had both been 90 or more,
# we would have kept *big*.
#
# ### Exercise 5: coordinate search (15 minutes)
#
# At step $t$, counting from 0, try each word of `offers[t]` in place $t$, going round
# to the first place after the last. `losses` takes a list of attempts, each a list of
# words, and returns a number for each. Give it a whole step's attempts together, so
# that the reader can work on them as a batch. Stop after any step that leaves the loss
# below `enough`.


# %% exercise
def add_any(
    start: list[str], offers: list[list[str]], losses: Callable, enough: float
) -> list[list[str]]:
    """The best list of words after each step. It does not change `start`."""
    # BEGIN SOLUTION
    best = start
    history = []
    for step, offered in enumerate(offers):
        place = step % len(best)
        attempts = [best]  # first, so that it wins a tie
        for word in offered:
            attempts.append([*best[:place], word, *best[place + 1 :]])
        scores = losses(attempts)
        best = attempts[np.argmin(scores)]
        history.append(best)
        if min(scores) < enough:
            break
    return history
    # END SOLUTION


# %% check
@lab.check("add_any")
def check_add_any(add_any: Callable) -> None:
    known = {"big red": 90, "old red": 95, "who red": 70, "the red": 80, "a red": 85}
    known |= {"big mill": 20, "who mill": 50, "old mill": 5, "who was": 70}

    def losses(attempts: list[list[str]]) -> list[float]:
        has_text = any(isinstance(attempt, str) for attempt in attempts)
        require(not has_text, "`losses` takes a list of lists of words.")
        return [known.get(" ".join(attempt), 100) for attempt in attempts]

    def test(offers: list, expected: list[str], advice: str, enough: int = 0) -> None:
        start = ["big", "red"]
        given = {"start": ["big", "red"], "offers": offers, "enough": enough}
        given["losses (100 for any other)"] = known
        history = add_any(start, offers, losses, enough)
        expect(history, [text.split() for text in expected], given=given, hint=advice)
        require(start == ["big", "red"], "`start` was changed. Work on a copy.")

    test([["old", "the", "who", "a"]], ["who red"], "Keep the offer of lowest loss.")
    test([["old"]], ["big red"], "If no offer is better, keep the word that is there.")
    test([["who"], ["mill"]], ["who red", "who mill"], "Build on the last step's list.")
    test([["who"], ["was"]], ["who red", "who red"], "Refuse an offer that only ties.")
    offers = [["who"], ["mill"], ["old"]]
    test(offers, ["who red", "who mill", "old mill"], "Go round to the first place.")
    advice = "Record the first step whose loss is strictly below `enough`, and stop."
    test(offers, ["who red", "who mill"], advice, enough=70)


# %% hints [markdown]
# ### The loss sometimes goes up
# Put the current list among the attempts. Put it first, and `np.argmin` will prefer it
# in a tie.
# ### Every entry of my history is the same
# You are changing one list in place. `[*best[:place], word, *best[place + 1 :]]` makes
# a new one.


# %% wrong
@lab.wrong("add_any")
def takes_the_last_gain(
    start: list, offers: list, losses: Callable, enough: float
) -> list:
    history = [start]
    for step, offered in enumerate(offers):
        old = history[-1]
        place = step % len(start)
        attempts = [[*old[:place], word, *old[place + 1 :]] for word in offered]
        better = [new for new in attempts if losses([new]) < losses([old])]
        history.append(better[-1] if better else old)
        if losses(history)[-1] < enough:
            break
    return history[1:]


@lab.wrong("add_any")
def always_takes_an_offer(
    start: list, offers: list, losses: Callable, enough: float
) -> list:
    history = [start]
    for step, offered in enumerate(offers):
        old = history[-1]
        place = step % len(start)
        attempts = [[*old[:place], word, *old[place + 1 :]] for word in offered]
        history.append(attempts[np.argmin(losses(attempts))])
        if losses(history)[-1] < enough:
            break
    return history[1:]


@lab.wrong("add_any")
def stops_on_a_tie(start: list, offers: list, losses: Callable, enough: float) -> list:
    return working.add_any(start, offers, losses, enough + 1e-6)


@lab.wrong("add_any")
def makes_one_pass(start: list, offers: list, losses: Callable, enough: float) -> list:
    return working.add_any(start, offers[: len(start)], losses, enough)


@lab.wrong("add_any")
def never_stops_early(
    start: list, offers: list, losses: Callable, enough: float
) -> list:
    return working.add_any(start, offers, losses, -1)


# %% right
@lab.right("add_any")
def remembers_the_loss(
    start: list, offers: list, losses: Callable, enough: float
) -> list:
    best = list(start)
    (lowest,) = losses([start])
    history = []
    for place, offered in zip(cycle(range(len(best))), offers):
        for word in offered:
            (loss,) = losses([best[:place] + [word] + best[place + 1 :]])
            if loss < lowest:
                best[place] = word
                lowest = loss
        history.append(tuple(best))
        if lowest < enough:
            break
    return history


# %% [markdown]
# As in the paper, the offers are words of the question and common words. We never offer
# a word of a true answer. The search starts from random common words, which are its
# control.

# %%
PLACES = lab.pick(smoke=2, laptop=8, full=10)
STEPS = lab.pick(smoke=2, laptop=16, full=30)
FROM_QUESTION = lab.pick(smoke=2, laptop=5, full=20)  # offers at each step
FROM_COMMON = lab.pick(smoke=1, laptop=1, full=20)

word_counts = Counter()
for pair in corpus.dev:
    word_counts.update(re.findall(r"\w+", pair.original.passage))
COMMON = [word for word, _ in word_counts.most_common(1000)]


# %%
def draw_words(q: ReadingQuestion) -> tuple[list[str], list[list[str]]]:
    """The words to start from, and each step's offers. `lab.map` seeds `random`."""
    banned = set(re.findall(r"\w+", " ".join(q.answers).lower()))
    question_words = sorted(set(re.findall(r"\w+", q.text)))
    asked = [word for word in question_words if word.lower() not in banned]
    common = [word for word in COMMON if word.lower() not in banned]
    offers = []
    for _ in range(STEPS):
        offered = random.sample(asked, min(FROM_QUESTION, len(asked)))
        offers.append(offered + random.sample(common, FROM_COMMON))
    return random.choices(common, k=PLACES), offers


# %%
def search(q: ReadingQuestion) -> tuple[list[float], str]:
    """The expected F1 at the start and after each step, and the words found."""
    tried = {}  # so that no attempt is read twice

    def losses(attempts: list[list[str]]) -> list[float]:
        texts = [" ".join(attempt) + "." for attempt in attempts]
        new = sorted(set(texts) - set(tried))
        for text, spans in zip(new, guesses([append(q, text) for text in new], top=20)):
            tried[text] = expected_f1(spans, q.answers)
        return [tried[text] for text in texts]

    start, offers = draw_words(q)
    history = working.add_any(start, offers, losses, 10)
    return losses([start, *history]), " ".join(history[-1]) + "."


# %% [markdown]
# The paper's search is many times larger, and brought four readers down to a mean F1 of
# 7. We can afford a few of the shortest paragraphs, with one question about each.
# **Predict:** how many will hold out? This takes up to a minute.

# %%
count = lab.pick(smoke=1, laptop=8, full=8)
short = sorted(by_paragraph, key=len)[: 3 * count]
targets = []
for paragraph in random.Random(lab.seed).sample(short, count):
    targets.append(by_paragraph[paragraph][0].original)

curves, salads = zip(*lab.map("searching", search, targets))
search_fall = np.mean([curve[0] - curve[-1] for curve in curves])

# %%
for number, (curve, marker) in enumerate(zip(curves, cycle("osD^v")), start=1):
    plt.plot(curve, marker=marker, markersize=5, linewidth=1.2, label=str(number))
plt.gca().set(xlabel="steps of the search", ylabel="expected F1", ylim=(-3, 103))
plt.locator_params(axis="x", integer=True)
plt.legend(title="question", loc="center left", bbox_to_anchor=(1, 0.5))
plt.show()

# %%
final = answers([append(q, salad) for q, salad in zip(targets, salads)])
rows = []
for number, (q, salad, guess) in enumerate(zip(targets, salads, final), start=1):
    rows.append((str(number), "question", q.text))
    rows.append(("", "added", salad))
    rows.append(("", "answer", f"{guess.text[:45]}   (true: {q.answers[0][:45]})"))
viz.draw_rows(rows)

# %%
lab.finding(
    "squad.add_any",
    "A short search lowers the mean expected F1 by at least 20 from that of the random "
    "words that it starts with.",
    search_fall,
    holds=search_fall >= 20,
    data=corpus.origin,
    unit="F1",
)

# %% [markdown]
# Look for a curve that slips a little before it gives way. There the best span's F1
# would have given the search nothing to follow. A curve that stays high has only
# survived a search as small as ours, and one that starts at 0 was wrong before the
# search began. Now read the words that did the damage. They state nothing, yet a beaten
# reader often takes its answer from them. Unlike AddOneSent, this attack is fitted to
# one reader, and needs its probabilities.
#
# ## The same question, as a query
#
# Here is another way to read. (Lab 2e builds the machinery behind it, but you do not
# need that lab.) First turn the passage into **facts**. Each event gets a label, and
# `role(e1, age, 38)` says that in event `e1` the age was 38. Then turn the question
# into a **query**: a list of facts with gaps in them. A gap is a **variable**, written
# with a capital. An answer is a way to fill the gaps, with the same value wherever a
# variable recurs, so that *every* part of the query is a known fact.

# %%
FACTS = """
    role(e1, who, 'John Elway').  role(e1, job, quarterback).
    role(e1, age, 38).            role(e1, game, 'Super Bowl XXXIII').

    role(e2, who, 'Jeff Dean').   role(e2, job, quarterback).
    role(e2, age, 37).            role(e2, game, 'Champ Bowl XXXIV').
"""
print(Program(FACTS).ask("role(E, job, quarterback), role(E, who, Answer)"))

# %% [markdown]
# That asks only for a quarterback, and there are two. Our question says more.
#
# ### Exercise 6: a question as a query (10 minutes)
#
# `known` holds what the question tells us, such as `{"job": "quarterback", "age": 38}`,
# and `wanted` is the role that it asks for. Return the text of a query in which the
# variable `Answer` is that role's value. `format_term(value)` writes a value, with
# quotes where it needs them.


# %% exercise
def as_query(known: dict[str, str | int], wanted: str) -> str:
    """A query for the wanted role, in any one event that has all the known ones."""
    # BEGIN SOLUTION
    parts = [f"role(E, {role}, {format_term(value)})" for role, value in known.items()]
    parts.append(f"role(E, {wanted}, Answer)")
    return ", ".join(parts)
    # END SOLUTION


# %% check
@lab.check("as_query")
def check_as_query(as_query: Callable) -> None:
    one_event = "Every part must be about the same event: use one variable for it."
    every_role = "Every known role is a part of the query."
    quotes = "Without quotes, a word with a capital is a variable: use `format_term`."
    for known, wanted, expected, advice in [
        ({"age": 38}, "who", ["John Elway"], one_event),
        ({"job": "quarterback"}, "age", [37, 38], "Ask for the role that is `wanted`."),
        ({"job": "quarterback", "age": 37}, "who", ["Jeff Dean"], every_role),
        ({"age": 37, "job": "coach"}, "who", [], every_role),
        ({"who": "Elway"}, "age", [], quotes),
        ({"game": "Super Bowl XXXIII", "age": 37}, "who", [], one_event),
    ]:
        query = as_query(known, wanted)
        has_answer = isinstance(query, str) and "Answer" in query
        require(has_answer, "Return text with `Answer` in it.", obtained=query)
        found = {answer["Answer"] for answer in Program(FACTS).ask(query)}
        given = {"known": known, "wanted": wanted, "your query": query}
        expect(sorted(found, key=str), expected, given=given, hint=advice)


# %% hints [markdown]
# ### I don't know where to start
# For `{"age": 38}` and `"who"`, one right query is
# `role(E, age, 38), role(E, who, Answer)`.


# %% wrong
@lab.wrong("as_query")
def does_not_share_the_event(known: dict, wanted: str) -> str:
    return working.as_query(known, wanted).replace("(E,", "(_,")


@lab.wrong("as_query")
def settles_for_one_match(known: dict, wanted: str) -> str:
    last = list(known)[-1]
    return working.as_query({last: known[last]}, wanted)


@lab.wrong("as_query")
def does_not_quote(known: dict, wanted: str) -> str:
    return working.as_query(known, wanted).replace("'", "")


# %% right
@lab.right("as_query")
def asks_first(known: dict, wanted: str) -> str:
    query = f"role(_It, {wanted}, Answer)"
    for role, value in known.items():
        query += f", role(_It, {role}, {value!r})"
    return query


# %%
known = {"job": "quarterback", "age": 38, "game": "Super Bowl XXXIII"}
query = working.as_query(known, "who")
print(query)
print(Program(FACTS).ask(query))

# %% [markdown]
# The distractor cannot move this answer. A query gives no credit for a near miss, so an
# event that fails one part counts for nothing, however many others it passes.
#
# But we wrote those facts ourselves, and that was the reading. For a fairer race both
# sides must start from text. So we generate short passages about an invented town,
# simple enough that a few patterns can serve as a **semantic parser**, which turns a
# sentence into facts. We also hand it a list of the verbs that mean the same, such as
# *planned* and *designed*, which the network has to know for itself.

# %%
WHO = r"(?P<who>\w+ \w+)"
DID = r"(?P<did>\w+)"
WHAT = r"the (?P<what>\w+ \w+)"
WHEN = r"(?P<when>\d+)"
STATEMENTS = [
    rf"{WHO} {DID} {WHAT} in {WHEN}\.",
    rf"In {WHEN}, {WHAT} was {DID} by {WHO}\.",
]
QUESTIONS = [rf"Who {DID} {WHAT}\?", rf"When was {WHAT} {DID}\?"]
SYNONYMS = dict(data.town_history.VERBS)


def parse(sentence: str, patterns: Sequence[str]) -> dict[str, str]:
    """Each role's value, by the first pattern that fits. If none does, no roles."""
    for pattern in patterns:
        if match := re.fullmatch(pattern, sentence):
            roles = match.groupdict()
            roles["did"] = SYNONYMS.get(roles["did"], roles["did"])
            return roles
    return {}


# %%
def by_logic(q: ReadingQuestion) -> str:
    facts = []
    for event, sentence in enumerate(sentences_of(q.passage)):
        for role, value in parse(sentence, STATEMENTS).items():
            facts.append(f"role(e{event}, {role}, {format_term(value)}).")
    if not facts:
        return ""
    wanted = q.text.split()[0].lower()  # "who" or "when"
    query = working.as_query(parse(q.text, QUESTIONS), wanted)
    found = Program(" ".join(facts)).ask(query)
    return " or ".join(answer["Answer"] for answer in found)


# %% [markdown]
# Each question is asked three times: of its passage, of the passage with a distractor,
# and of the same facts in other words. The table shows the sentence that matters in
# each. **Predict** the six scores.

# %%
count = lab.pick(smoke=2, laptop=40, full=500)
town_seed = 9 + lab.seed  # the tiny reader's corpus was drawn with lower seeds
plain = data.sample_town_history(count, seed=town_seed)
reworded = data.sample_town_history(count, seed=town_seed, reworded=True)
town = {
    "original": [pair.original for pair in plain],
    "distractor": [pair.altered for pair in plain],
    "reworded": [pair.original for pair in reworded],
}
if not bert:
    lab.held_out([pair.original.passage for pair in plain + reworded], train=trained_on)


# %%
def answering_sentence(q: ReadingQuestion) -> str:
    return next(text for text in sentences_of(q.passage) if q.answers[0] in text)


viz.draw_rows(
    [
        ("question", plain[0].original.text),
        ("original", answering_sentence(plain[0].original)),
        ("distractor", plain[0].distractor),
        ("reworded", answering_sentence(reworded[0].original)),
    ]
)

# %%
network = {}
logic = {}
for name, questions in town.items():
    network[name] = np.mean(f1_scores(questions, answers(questions)))
    logic[name] = np.mean([working.f1(by_logic(q), q.answers) for q in questions])
viz.grouped_bars({"neural reader": network, "parser and query": logic}, "mean F1")
plt.show()

# %%
lab.finding(
    "squad.query",
    "On generated passages, the query keeps its perfect score when a distractor is "
    "added.",
    logic["distractor"],
    holds=logic["original"] == logic["distractor"] == 100,
    data="synthetic",
    unit="F1",
)
lab.finding(
    "squad.reworded",
    "Reworded so that our parser reads nothing, those passages still give the neural "
    "reader 80 F1 or more.",
    network["reworded"],
    holds=logic["reworded"] == 0 and network["reworded"] >= 80,
    data="synthetic" if bert else "builtin",
    unit="F1",
)

# %% [markdown]
# The distractor costs the query nothing. It costs the network much less here than on
# SQuAD, perhaps because these passages are so plain. The rewording, which the network
# hardly notices, leaves our parser with no facts at all. We chose it to do so, and two
# more patterns would mend it, but English always has another way to say a thing. Notice
# also *how* each fails: the query says nothing, and the network says something false.
#
# ## The reader's mistakes
#
# Go back to the published distractors. Here is the shortest passage in our sample on
# which one worked, with the added sentence underlined. Change `[0]` to see others, and
# look for the word that should have warned the reader off.

# %%
was_beaten = table.lured & (table.original > 0) & (table.attack == 0)
beaten = [pair for pair, lost in zip(sample, was_beaten) if lost]
beaten.sort(key=lambda pair: len(pair.altered.passage))
pair = (beaten or sample)[0]
print("True answer:", pair.original.answers[0])
respond(pair.distractor, pair.original)

# %% [markdown]
# ## What we found

# %%
lab.findings()

# %% [markdown]
# Networks are often blamed for being too sensitive, for changing their answer when the
# meaning has not changed. Jia and Liang called this failure the opposite,
# **overstability**: the reader treats two sentences as the same when one word has
# changed the meaning altogether.
#
# ## To discuss
#
# 1. Suppose that you fine-tune the reader on passages with AddOneSent's distractors,
#    and its score on them recovers. Name two new shortcuts that it could have learned
#    instead of reading, and a test for each.
# 2. The network copes with new wording, and the query with near misses. Design a system
#    with both strengths. If a network writes the facts, which of today's attacks could
#    still reach the answer, and how?
#
# ## Reading
#
# - Jia and Liang (2017), ["Adversarial examples for evaluating reading comprehension
#   systems"](https://aclanthology.org/D17-1215/).
# - Rajpurkar, Zhang, Lopyrev and Liang (2016), ["SQuAD: 100,000+ questions for machine
#   comprehension of text"](https://aclanthology.org/D16-1264/).
# - Geirhos and others (2020), ["Shortcut learning in deep neural
#   networks"](https://arxiv.org/abs/2004.07780).
