# %% [markdown]
# # Assignment 5: symbols by other means
#
# This week you made symbols out of vectors, and automata out of networks. Each method needed something: the
# codebook a loss, and L\* a teacher who answers any question. Here you do without. You will move a codebook
# with no gradient, describe a picture in several words instead of one, and learn an automaton from nothing but
# a list of examples. Then you will build a measure of compositionality, and see what fools it.
#
# Allow about three hours. The seven exercises are independent, so do them in any order; the experiments and
# the two questions then use your answers. Each has a visible test under it; passing that is necessary, but
# the hidden tests hold you to every sentence of the description. **No function may change its arguments.**

# %% setup
from nslab.lab import Assignment

lab = Assignment.from_command_line()

# %%
import math
import random
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import product

import matplotlib.pyplot as plt
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from nslab import training, viz
from nslab.lab import expect, require
from nslab.symbolic import DFA, TOMITA, tomita

# %% [markdown]
# ## A codebook with no gradient
#
# In vector quantisation, an encoder's vector $h$ is replaced with the nearest of $K$ **codes** $e_k$, which
# make up the **codebook**. Lab 5a used a loss to pull each code towards the vectors that chose it. But we know
# where that pull ends: at their mean. One batch gives a noisy mean, and old batches came from an encoder that
# has since changed, so van den Oord, Vinyals and Kavukcuoglu (2017) also suggest a **moving average**, in which
# the past fades by a factor $\gamma$ at each step.
#
# Each code keeps a running count $N_k$. If $n_k$ vectors of this batch chose it, and their sum is $s_k$, then
#
# $$N_k' = \gamma N_k + (1 - \gamma)\, n_k \qquad\qquad e_k' = \frac{\gamma N_k\, e_k + (1 - \gamma)\, s_k}{N_k'}.$$
#
# Take $\gamma = 3/4$, and a code at $(2, 0)$ with a count of 10, chosen by $(3, 1)$ and $(5, 3)$. Its count
# becomes $7.5 + 0.5 = 8$, and it moves to $\big((15, 0) + (2, 1)\big) / 8$. With a count of 0 it would have
# jumped straight to their mean, $(4, 2)$.
#
# ### Exercise 1: the moving average (15 minutes, 5 points)
#
# `h` is `[n, d]`, and `chosen[i]` is the number of the code that `h[i]` was given. The codebook is `[K, d]` and
# `N` is `[K]`. All are `float32` but `chosen`, which is `int64`, and $0 \le \gamma < 1$. A code that nobody
# chose stays where it is, even if its count is tiny or 0, and its count fades like any other. Neither result
# may require a gradient, even when `h` does.


# %% exercise
def moving_average(
    h: Tensor, chosen: Tensor, codebook: Tensor, N: Tensor, gamma: float
) -> tuple[Tensor, Tensor]:
    """The new codebook [K, d], and the new counts [K]."""
    # BEGIN SOLUTION
    z = F.one_hot(chosen, len(codebook)).float()
    n, s = z.sum(0), z.T @ h
    counts = gamma * N + (1 - gamma) * n
    moved = (gamma * N[:, None] * codebook + (1 - gamma) * s) / counts[:, None]
    return torch.where(n[:, None] > 0, moved, codebook).detach(), counts.detach()
    # END SOLUTION


# %% check
@lab.check("moving_average")
def check_moving_average(moving_average: Callable) -> None:
    given = {"h": [[3.0, 1], [5, 3]], "chosen": [0, 0], "codebook": [[2.0, 0], [9, 9]], "N": [10.0, 4]}
    codebook, N = moving_average(*map(torch.tensor, given.values()), 0.75)
    given["gamma"] = 0.75
    expect(N, torch.tensor([8.0, 3]), given=given, hint="These are the counts. Both of them fade.")
    hint = "This is the codebook. Weigh a code by its old count, and divide by its new one."
    expect(codebook, torch.tensor([[17 / 8, 1 / 8], [9, 9]]), given=given, hint=hint, tolerance=1e-4)


# %% hidden
def _try_averaging(
    moving_average: Callable, chosen: list[int], N: list[float], gamma: float, hint: str, track: bool = False
) -> tuple:
    given = {
        "h": torch.randn(len(chosen), 1 + len(chosen) % 3),
        "chosen": torch.tensor(chosen),
        "codebook": torch.randn(len(N), 1 + len(chosen) % 3),
        "N": torch.tensor(N),
    }
    codes, counts = given["codebook"].clone(), gamma * given["N"]
    for vector, k in zip(given["h"], chosen):
        counts[k] += 1 - gamma
        codes[k] += (1 - gamma) / counts[k] * (vector - codes[k])
    passed = {name: value.clone().requires_grad_(track and name == "h") for name, value in given.items()}
    results, shown = moving_average(*passed.values(), gamma), given | {"gamma": gamma}
    require(isinstance(results, tuple | list) and len(results) == 2, "Return the codebook and the counts.")
    expect(results[1], counts, given=shown, hint=f"These are the counts. {hint}", tolerance=1e-4)
    expect(results[0], codes, given=shown, hint=f"This is the codebook. {hint}", tolerance=1e-4)
    for name in given if track else []:
        expect(passed[name], given[name], hint=f"The tensor `{name}` was changed. Work on a copy.")
    return results


@lab.hidden("moving_average", points=1)
def moving_average_afresh(moving_average: Callable, rng: random.Random) -> None:
    """The visible cases, and new ones as simple."""
    check_moving_average(moving_average)
    N = [rng.uniform(5, 15), rng.uniform(1, 5)]
    _try_averaging(moving_average, [0, 0], N, 0.75, "Two vectors chose the first code.")


@lab.hidden("moving_average", points=2)
def busy_codes(moving_average: Callable, rng: random.Random) -> None:
    """Random batches, in which every code is chosen."""
    hint = "Go by `chosen`, and add up all the vectors that chose a code: `s[chosen] += h` keeps only one."
    for K, extra, gamma in [(1, 0, 0.5), (2, 2, 0.9), (3, 0, 0.0), (4, 10, rng.uniform(0.6, 0.99))]:
        chosen = rng.sample([*range(K), *rng.choices(range(K), k=extra)], K + extra)
        _try_averaging(moving_average, chosen, [rng.uniform(0.5, 9) for _ in range(K)], gamma, hint)


@lab.hidden("moving_average", points=1)
def idle_codes(moving_average: Callable, rng: random.Random) -> None:
    """Codes that nobody chose, and counts that are tiny or 0."""
    hint = "An unchosen code stays put. A chosen one is divided by its exact new count, however small."
    for gamma in (0.9, 0.5, 0.0):
        N = [0.0, rng.uniform(1, 5), 0.0, 1e-30, rng.uniform(1, 5)]
        _try_averaging(moving_average, rng.sample([1, 1, 2, 2], 4), N, gamma, hint)


@lab.hidden("moving_average", points=1)
def outside_autograd(moving_average: Callable, rng: random.Random) -> None:
    """The results carry no gradient, and the arguments are unchanged."""
    chosen, N = rng.sample([0, 0, 1, 2], 4), [rng.uniform(1, 5) for _ in range(3)]
    results = _try_averaging(moving_average, chosen, N, 0.8, "The values must be right first.", track=True)
    require(
        not any(result.requires_grad for result in results),
        "A result requires a gradient, so it would keep every past batch's graph alive. Detach it.",
    )


# %% wrong
@lab.wrong("moving_average")
def averages_the_batch_means(h: Tensor, chosen: Tensor, codebook: Tensor, N: Tensor, gamma: float) -> tuple:
    means = moving_average(h, chosen, codebook, N, 0.0)[0]
    return gamma * codebook + (1 - gamma) * means, moving_average(h, chosen, codebook, N, gamma)[1]


@lab.wrong("moving_average")
def clamps_the_divisor(*arguments: object) -> tuple:
    codebook, N = moving_average(*arguments)
    return codebook * (N / N.clamp(min=1e-12))[:, None], N


@lab.wrong("moving_average")
def keeps_the_graph(h: Tensor, *rest: object) -> tuple:
    codebook, N = moving_average(h, *rest)
    return codebook + 0 * h.sum(), N


@lab.wrong("moving_average")
def counts_in_place(h: Tensor, chosen: Tensor, codebook: Tensor, N: Tensor, gamma: float) -> tuple:
    codebook, N[:] = moving_average(h, chosen, codebook, N, gamma)
    return codebook, N


# %% right
@lab.right("moving_average")
@torch.no_grad()
def steps_towards_each_mean(h: Tensor, chosen: Tensor, codebook: Tensor, N: Tensor, gamma: float) -> tuple:
    n, codebook = chosen.bincount(minlength=len(N)), codebook.clone()
    N = N.lerp(n.float(), 1 - gamma)
    for k in chosen.unique():
        codebook[k] = codebook[k].lerp(h[chosen == k].mean(0), (1 - gamma) * n[k] / N[k])
    return codebook, N


# %% [markdown]
# A code that is never chosen is **dead**. We train an encoder and a decoder to rebuild small pictures of
# handwritten digits (Alpaydin and Kaynak's, from scikit-learn) through 32 codes, which start widely scattered,
# as in the lab's worst case. The third model also **restarts** any code whose count falls below 0.1, at a
# vector from the batch. **Predict** which of the three will end with dead codes. (One curve may hide another.)

# %% experiment
from sklearn.datasets import load_digits

pictures = torch.tensor(load_digits().data / 16, dtype=torch.float32)
seen, unseen = pictures[:1200], pictures[1500:]


def mlp(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, 64), nn.ReLU(), nn.Linear(64, outputs))


def describe_digits(method: str) -> list[tuple[int, int, float]]:
    """Every 20 steps: the step, the codes in use, and the error on unseen pictures."""
    training.seed_everything(lab.seed)
    encoder, decoder, history = mlp(64, 8), mlp(8, 64), []
    codebook, N = torch.randn(32, 8).requires_grad_(method == "codebook loss"), torch.ones(32)
    optimizer = torch.optim.Adam([*encoder.parameters(), *decoder.parameters(), codebook], lr=3e-3)
    for step in range(lab.pick(smoke=2, laptop=801, full=2001)):
        if step % 20 == 0:
            with torch.no_grad():
                used, new = (torch.cdist(encoder(x), codebook).argmin(1) for x in (seen, unseen))
                history.append((step, len(used.unique()), F.mse_loss(decoder(codebook[new]), unseen).item()))
        h = encoder(x := seen[torch.randint(len(seen), (120,))])
        e = codebook[chosen := torch.cdist(h, codebook).argmin(1)]
        loss = F.mse_loss(decoder(h + (e - h).detach()), x) + 0.25 * F.mse_loss(h, e.detach())
        optimizer.zero_grad()
        (loss + F.mse_loss(h.detach(), e)).backward()
        optimizer.step()
        if method != "codebook loss":
            codebook, N = moving_average(h, chosen, codebook, N, 0.95)
        if method == "moving average, with restarts":
            dead = N < 0.1
            codebook[dead], N[dead] = h.detach()[:32][dead], 1.0
    return history


if lab.ready("moving_average"):
    figure, (left, right) = plt.subplots(1, 2, figsize=(9.5, 3.2))
    methods = ["codebook loss", "moving average", "moving average, with restarts"]
    for method, style in zip(methods, ["-", "--", "-."]):
        steps, used, errors = zip(*describe_digits(method))
        left.plot(steps, used, style, label=method)
        right.plot(steps[1:], errors[1:], style)
    left.set(xlabel="step", ylabel="codes in use, of 32", ylim=(0, 33))
    right.set(xlabel="step", ylabel="squared error on unseen pictures")
    figure.legend(loc="outside upper center", ncols=3)
    plt.show()

# %% [markdown]
# ## Several words for one vector
#
# One word from a stock of 32 carries five bits. To carry 32 bits, a codebook would need four billion codes.
# **Product quantisation** (Jégou, Douze and Schmid, 2011) cuts a vector into $G$ consecutive **pieces** of $d$
# entries, and gives each piece a codebook of its own. The message is the $G$ codes' numbers, and the vector is
# rebuilt by joining those codes end to end. So $GK$ short codes make $K^G$ messages, of $G \log_2 K$ bits.
#
# | $h = (1, 0, 4, 6)$ | piece | code 0 | code 1 | nearest |
# |---|---|---|---|---|
# | first codebook | $(1, 0)$ | $(0, 0)$ | $(4, 4)$ | 0 |
# | second codebook | $(4, 6)$ | $(1, 1)$ | $(5, 5)$ | 1 |
#
# Here the message is $(0, 1)$, and it is rebuilt as $(0, 0, 5, 5)$.
#
# ### Exercise 2: a word for each piece (10 minutes, 4 points)
#
# `h` is `[n, G * d]` and `codebooks` is `[G, K, d]`, both `float32`. Nearest means by Euclidean distance. Ties
# and gradients are not tested. $K^G$ may be far too many messages to list.


# %% exercise
def product_quantise(h: Tensor, codebooks: Tensor) -> tuple[Tensor, Tensor]:
    """The messages [n, G], as int64, and the rebuilt vectors [n, G * d]."""
    # BEGIN SOLUTION
    G, _, d = codebooks.shape
    messages = (h.reshape(-1, G, 1, d) - codebooks).square().sum(-1).argmin(-1)
    return messages, codebooks[torch.arange(G), messages].flatten(1)
    # END SOLUTION


# %% check
@lab.check("product_quantise")
def check_product_quantise(product_quantise: Callable) -> None:
    given = {"h": [[1.0, 0, 4, 6], [3, 5, 0, 2]], "codebooks": [[[0.0, 0], [4, 4]], [[1, 1], [5, 5]]]}
    messages, rebuilt = product_quantise(*map(torch.tensor, given.values()))
    expect(messages, torch.tensor([[0, 1], [1, 0]]), given=given, hint="These are the messages.")
    hint = "Look each word up in its own piece's codebook."
    expect(rebuilt, torch.tensor([[0.0, 0, 5, 5], [4, 4, 1, 1]]), given=given, hint=hint)


# %% hidden
def _try_pieces(product_quantise: Callable, rng: random.Random, shape: tuple[int, ...], hint: str) -> None:
    n, G, K, d = shape
    codebooks, rows, words, joined = torch.randn(G, K, d), [], [], []
    for book in codebooks.tolist() * n:
        while True:  # until the nearest code is clear of the next
            piece = [rng.gauss(0, 1) for _ in range(d)]
            ranked = sorted((math.dist(piece, code), k) for k, code in enumerate(book))
            if K == 1 or ranked[1][0] - ranked[0][0] > 1e-3:
                break
        rows, words, joined = rows + piece, [*words, ranked[0][1]], joined + book[ranked[0][1]]
    given = {"h": torch.tensor(rows).view(n, -1), "codebooks": codebooks}
    passed = [value.clone() for value in given.values()]
    messages, rebuilt = product_quantise(*passed)
    expect(messages, torch.tensor(words).view(n, G), given=given, hint=f"These are the messages. {hint}")
    expect(rebuilt, torch.tensor(joined).view(n, -1), given=given, hint=f"These are rebuilt vectors. {hint}")
    expect(passed, list(given.values()), hint="An argument was changed.")


@lab.hidden("product_quantise", points=1)
def product_quantise_afresh(product_quantise: Callable, rng: random.Random) -> None:
    """The visible cases, and new ones as simple."""
    check_product_quantise(product_quantise)
    codebooks = torch.randn(2, 1, 2) + torch.tensor([[0.0], [4.0]])  # in each, two codes that are far apart
    messages = torch.tensor([[0, 1], [1, 0]])
    rebuilt = codebooks[torch.arange(2), messages].flatten(1)
    h = rebuilt + torch.rand(2, 4)
    obtained = product_quantise(h.clone(), codebooks.clone())
    expect(obtained, (messages, rebuilt), given={"h": h, "codebooks": codebooks})


@lab.hidden("product_quantise", points=2)
def random_pieces(product_quantise: Callable, rng: random.Random) -> None:
    """Random vectors and codebooks."""
    hint = "Piece g is entries g * d up to (g + 1) * d, and it takes the nearest code of codebooks[g]."
    for shape in [(2, 2, 3, 2), (3, 3, 3, 3), (5, 2, 4, 3), (20, 3, 8, 5)]:
        _try_pieces(product_quantise, rng, shape, hint)


@lab.hidden("product_quantise", points=1)
def extreme_shapes(product_quantise: Callable, rng: random.Random) -> None:
    """One vector, one piece, one code, one entry; and very many pieces."""
    hint = "Keep the axes of size 1, which a bare `squeeze()` drops. Treat each piece by itself."
    for shape in [(1, 2, 3, 2), (3, 1, 4, 2), (3, 2, 1, 2), (3, 4, 2, 1), (2, 24, 8, 2)]:
        _try_pieces(product_quantise, rng, shape, hint)


# %% wrong
@lab.wrong("product_quantise")
def deals_the_entries_out(h: Tensor, codebooks: Tensor) -> tuple:
    return product_quantise(h.view(len(h), -1, len(codebooks)).mT.flatten(1), codebooks)


@lab.wrong("product_quantise")
def rebuilds_from_the_first_codebook(h: Tensor, codebooks: Tensor) -> tuple:
    messages = product_quantise(h, codebooks)[0]
    return messages, codebooks[0][messages].flatten(1)


@lab.wrong("product_quantise")
def adds_absolute_differences(h: Tensor, codebooks: Tensor) -> tuple:
    messages = (h.view(len(h), len(codebooks), 1, -1) - codebooks).abs().sum(-1).argmin(-1)
    return messages, codebooks[torch.arange(len(codebooks)), messages].flatten(1)


# %% right
@lab.right("product_quantise")
def one_piece_at_a_time(h: Tensor, codebooks: Tensor) -> tuple:
    words = [torch.cdist(part, book).argmin(1) for part, book in zip(h.chunk(len(codebooks), 1), codebooks)]
    return torch.stack(words, 1), torch.cat([book[k] for book, k in zip(codebooks, words)], 1)


# %% [markdown]
# A search engine stores only the messages, and can search them without rebuilding any. Squared distance is a
# sum over entries, so from a **query** vector with pieces $q_g$ to the vector that a message $z$ stands for, it is
#
# $$\sum_{g} \mathrm{distance}\big(q_g,\ e_{g, z_g}\big),$$
#
# where $e_{g,k}$ is code $k$ of codebook $g$. However many messages there are, only $GK$ different terms occur.
# With the codebooks above and the query $(1, 0, 4, 6)$, they are 1 and 25 for the first piece, and 34 and 2 for
# the second. So the message $(1, 0)$ is $25 + 34$ away.


# %%
def squared(a: Tensor, b: Tensor) -> Tensor:
    return (a - b).square().sum(-1)


# %% [markdown]
# ### Exercise 3: search without rebuilding (15 minutes, 4 points)
#
# The query is `[G * d]`, and is not itself quantised. `messages` is `[n, G]`, of type `int64`. Compare pieces
# only through `distance(a, b)`, which is symmetric but need not be squared distance. It works along the last
# axis and broadcasts over the others, so that `[d]` against `[K, d]` gives `[K]`, which counts as $K$
# distances. One point is for asking it for at most $GK$ distances in all.


# %% exercise
def search(query: Tensor, messages: Tensor, codebooks: Tensor, distance: Callable) -> Tensor:
    """The distance from the query to each stored message, [n]."""
    # BEGIN SOLUTION
    G, _, d = codebooks.shape
    table = distance(query.reshape(G, 1, d), codebooks)
    return table[torch.arange(G), messages].sum(1)
    # END SOLUTION


# %% check
@lab.check("search")
def check_search(search: Callable) -> None:
    given = {
        "query": [1.0, 0, 4, 6],
        "messages": [[1, 0], [0, 1], [0, 0]],
        "codebooks": [[[0.0, 0], [4, 4]], [[1, 1], [5, 5]]],
    }
    obtained = search(*map(torch.tensor, given.values()), squared)
    expect(obtained, torch.tensor([59.0, 3, 35]), given=given, hint="Add one term for each piece.")


# %% hidden
def _try_searching(search: Callable, n: int, G: int, K: int, d: int) -> int:
    """Test one search, and count the distances that it asked for."""
    query, messages, codebooks, asked = torch.randn(G * d), torch.randint(K, (n, G)), torch.randn(G, K, d), []

    def widest(a: Tensor, b: Tensor) -> Tensor:
        gaps = (a - b).abs().amax(-1)
        asked.append(gaps.numel())
        return gaps

    rebuilt = torch.stack([codebooks[g, messages[:, g]] for g in range(G)], 1)
    expected = (rebuilt - query.view(G, d)).abs().amax(-1).sum(1)
    given = {"query": query, "messages": messages, "codebooks": codebooks}
    passed = [value.clone() for value in given.values()]
    expect(
        search(*passed, widest),
        expected,
        given=given | {"distance": "the largest absolute difference"},
        hint="Use `distance` on the query's own pieces, and add the term for codebooks[g, messages[i, g]].",
        tolerance=1e-4,
    )
    expect(passed, list(given.values()), hint="An argument was changed.")
    return sum(asked)


@lab.hidden("search", points=1)
def search_afresh(search: Callable, rng: random.Random) -> None:
    """The visible cases, and new ones as simple."""
    check_search(search)
    query = torch.randn(4)
    messages = torch.tensor([[1, 0], [0, 1], [0, 0]])
    codebooks = torch.randn(2, 2, 2)
    expected = squared(query, codebooks[torch.arange(2), messages].flatten(1))
    obtained = search(query.clone(), messages.clone(), codebooks.clone(), squared)
    expect(
        obtained,
        expected,
        given={"query": query, "messages": messages, "codebooks": codebooks},
        tolerance=1e-4,
    )


@lab.hidden("search", points=2)
def another_distance(search: Callable, rng: random.Random) -> None:
    """Random messages, and a distance that is not the squared one."""
    for shape in [(1, 2, 3, 2), (3, 1, 4, 2), (3, 3, 3, 3), (4, 2, 2, 1), (rng.randint(6, 12), 4, 5, 3)]:
        _try_searching(search, *shape)


@lab.hidden("search", points=1)
def from_a_table(search: Callable, rng: random.Random) -> None:
    """At most G times K distances, however many messages there are."""
    asked = _try_searching(search, rng.randint(100, 200), 3, 4, 2)
    require(asked <= 12, f"{asked} distances were asked for, with G = 3 and K = 4. Make a [G, K] table once.")


# %% wrong
@lab.wrong("search")
def rebuilds_every_message(query: Tensor, messages: Tensor, codebooks: Tensor, distance: Callable) -> Tensor:
    pieces = query.chunk(len(codebooks))
    return sum(distance(piece, book[words]) for piece, book, words in zip(pieces, codebooks, messages.T))


@lab.wrong("search")
def quantises_the_query(query: Tensor, messages: Tensor, codebooks: Tensor, distance: Callable) -> Tensor:
    pieces = query.chunk(len(codebooks))
    nearest = [book[squared(piece, book).argmin()] for piece, book in zip(pieces, codebooks)]
    return search(torch.cat(nearest), messages, codebooks, distance)


@lab.wrong("search")
def always_squares(query: Tensor, messages: Tensor, codebooks: Tensor, distance: Callable) -> Tensor:
    return search(query, messages, codebooks, squared)


# %% right
@lab.right("search")
def remembers_each_term(query: Tensor, messages: Tensor, codebooks: Tensor, distance: Callable) -> Tensor:
    pieces, rows = query.chunk(len(codebooks)), messages.tolist()
    needed = {pair for row in rows for pair in enumerate(row)}
    terms = {(g, k): float(distance(codebooks[g, k], pieces[g])) for g, k in needed}
    return torch.tensor([sum(terms[pair] for pair in enumerate(row)) for row in rows])


# %% [markdown]
# We now quantise the 64 pixels themselves, with codebooks found by **k-means**, which moves each code to the
# mean of the vectors nearest to it, over and over. We spend bits in three ways: on one ever larger codebook;
# on more and more pieces, with 16 codes each; and on the same, after shuffling the pixels, so that a piece is
# no longer a band of the picture. On the right, each unseen picture is a query among the 1,200 stored ones. A
# search succeeds if the truly nearest picture comes in its first five. Bear in mind that a single codebook of
# 10 bits has nearly a code for every stored picture.

# %% experiment
from sklearn.cluster import KMeans


def compress(G: int, K: int, order: Tensor) -> tuple[float, float, Tensor]:
    """For the unseen pictures: the error, the share of searches that succeed, and what is rebuilt."""
    stored, queries = seen[:, order], unseen[: lab.pick(smoke=12, laptop=None, full=None), order]
    means = KMeans(K, init="random", n_init=1, random_state=lab.seed)
    codebooks = torch.stack([torch.tensor(means.fit(part).cluster_centers_) for part in stored.chunk(G, 1)])
    messages = product_quantise(stored, codebooks.float())[0]
    rebuilt = product_quantise(queries, codebooks.float())[1]
    ranked = torch.stack([search(query, messages, codebooks.float(), squared).argsort() for query in queries])
    found = (ranked[:, :5] == torch.cdist(queries, stored).argmin(1, keepdim=True)).any(1)
    return F.mse_loss(rebuilt, queries).item(), 100 * found.float().mean().item(), rebuilt


if lab.ready("product_quantise", "search"):
    training.seed_everything(lab.seed)
    pieces = [(G, 16) for G in lab.pick(smoke=[2], laptop=[1, 2, 4, 8, 16], full=[1, 2, 4, 8, 16])]
    whole = [(1, 2**bits) for bits in range(4, lab.pick(smoke=5, laptop=11, full=11), 2)]
    figure, (left, right) = plt.subplots(1, 2, figsize=(9.5, 3.2))
    for name, shapes, order, style in [
        ("one codebook", whole, torch.arange(64), "o-"),
        ("pieces of shuffled pixels", pieces, torch.randperm(64), "^:"),
        ("pieces of neighbouring pixels", pieces, torch.arange(64), "s--"),
    ]:
        errors, found, rebuilt = zip(*(compress(G, K, order) for G, K in shapes))
        bits = [G * math.log2(K) for G, K in shapes]
        left.plot(bits, errors, style, label=name)
        right.plot(bits, found, style)
    for ax, label in [(left, "squared error on unseen pictures"), (right, "searches that succeed (%)")]:
        ax.set(xscale="log", xlabel="bits in a message", ylabel=label, ylim=0)
        ax.set_xticks(bits, map(int, bits))
        ax.minorticks_off()
    figure.legend(loc="outside upper center", ncols=3)
    figure, ax = plt.subplots(figsize=(6.4, 3.2))
    rows = F.pad(torch.stack([x[:12] for x in (*rebuilt, unseen)]).view(-1, 12, 8, 8), (1, 1, 1, 1))
    ax.imshow(rows.transpose(1, 2).reshape(-1, 120), cmap="Greys", vmin=0, vmax=1)
    ax.set_yticks(range(5, 10 * len(rows), 10), [*(f"G = {G}" for G, _ in pieces), "original"])
    ax.set(xticks=[], title="unseen pictures, rebuilt from pieces of neighbouring pixels")
    ax.grid(False)
    plt.show()

# %% written [markdown]
# ### Question 1: spending a codebook (5 points)
#
# In about 150 words, using your own figures:
#
# 1. Does the moving average by itself bring dead codes back? Explain from its equations, and say what the
#    restarts add.
# 2. At 8 bits, compare one codebook with two pieces. Why does the winner win, and why would you still use
#    pieces at 32 bits?
# 3. Would shuffling the pixels matter if they were all independent, with one distribution? Why?

# %% rubric [markdown]
# Mark the reasoning against the student's own figures, since runs differ.
#
# - **2 points.** No: most codes stay dead. For an unchosen code both $n_k$ and $s_k$ are 0, so the update
#   leaves it in place, just as the loss gave it no gradient. A restart puts it among the encoder's vectors,
#   where it can be chosen; nearly all the codes are then in use, and the error is lower.
# - **2 points.** The single codebook has less error, and more searches succeed. Its 256 codes can go
#   anywhere, while the product must offer every top half with every bottom half, and wastes messages on pairs
#   that no digit has. But at 32 bits a single codebook could be neither stored, searched nor learned from
#   1,200 pictures; eight pieces need only 128 short codes.
# - **1 point.** No, since every grouping would then be alike. It matters here because neighbouring pixels vary
#   together, and a codebook can exploit only the dependence inside its own piece.

# %% [markdown]
# ## An automaton from examples alone
#
# L\* could ask about any string. Suppose that we have only a list of accepted strings and a list of rejected
# ones. The algorithm **RPNI** (Oncina and García, 1992) first memorises the accepted strings, in a deterministic
# finite automaton (DFA), and then generalizes by merging states, as far as the rejected strings allow.
#
# As in lab 5b, `DFA(transitions, start, accepting, alphabet=...)` makes an automaton, and it has those four
# attributes, `.states` and `.accepts(word)`. `transitions[state][symbol]` is the next state. Every state needs
# a row, if only an empty one. **Transitions may now be missing**, and a string that needs a missing one is
# rejected, with no need for a *trap*, a state that never accepts and is never left.
#
# The memory is a **prefix tree**. It has a state for each prefix (beginning) of an accepted string, named by
# that prefix. It starts at the empty string `""`, drawn as ε. A symbol leads from a prefix to the prefix one
# longer, if there is one, and just the listed strings accept. Here is the tree for ε, `0` and `11`.

# %%
TREE = DFA({"": {"0": "0", "1": "1"}, "0": {}, "1": {"1": "11"}, "11": {}}, "", ["", "0", "11"])


def parts_of(dfa: DFA) -> dict:
    """An automaton as the tests compare it."""
    require(isinstance(dfa, DFA), "The result should be a DFA.", obtained=dfa)
    rows = {state: dict(row) for state, row in dfa.transitions.items()}
    return {"transitions": rows, "start": dfa.start, "accepting": {*dfa.accepting}, "alphabet": dfa.alphabet}


# %% experiment
viz.draw_automaton(TREE)

# %% [markdown]
# ### Exercise 4: the prefix tree (10 minutes, 3 points)
#
# The strings come in any order, and may repeat. If there are none, the tree is its start state alone. It has
# the given alphabet, even if the strings leave some symbol unused.


# %% exercise
def prefix_tree(accepted: Sequence[str], alphabet: str) -> DFA:
    """The tree that accepts these strings and no others."""
    # BEGIN SOLUTION
    rows = {"": {}}
    for word in accepted:
        for i, symbol in enumerate(word):
            rows[word[:i]][symbol] = word[: i + 1]
            rows.setdefault(word[: i + 1], {})
    return DFA(rows, "", accepted, alphabet=alphabet)
    # END SOLUTION


# %% check
@lab.check("prefix_tree")
def check_prefix_tree(prefix_tree: Callable) -> None:
    hint = "Every prefix has a row, and there is no trap state."
    expect(parts_of(prefix_tree(["", "0", "11"], "01")), parts_of(TREE), given=["", "0", "11"], hint=hint)


# %% hidden
def _words(rng: random.Random, count: int, alphabet: str, longest: int) -> list[str]:
    return ["".join(rng.choices(alphabet, k=rng.randint(0, longest))) for _ in range(count)]


def _tree(words: Sequence[str], alphabet: str) -> DFA:
    names = sorted({"", *(word[:i] for word in words for i in range(len(word) + 1))})
    table = {u: {a: u + a for a in alphabet if u + a in names} for u in names}
    return DFA(table, "", words, alphabet=alphabet)


def _try_trees(prefix_tree: Callable, cases: list[tuple[list[str], str]], hint: str) -> None:
    for words, alphabet in cases:
        given, passed = {"accepted": words, "alphabet": alphabet}, list(words)
        expect(
            parts_of(prefix_tree(passed, alphabet)), parts_of(_tree(words, alphabet)), given=given, hint=hint
        )
        expect(passed, words, hint="The list of strings was changed.")


@lab.hidden("prefix_tree", points=1)
def prefix_tree_afresh(prefix_tree: Callable, rng: random.Random) -> None:
    """The visible cases, and new ones as simple."""
    check_prefix_tree(prefix_tree)
    words = ["", "0", "".join(["1", *rng.choices("01", k=20)])]
    _try_trees(prefix_tree, [(words, "01")], "Every prefix has a row.")


@lab.hidden("prefix_tree", points=1)
def shared_prefixes(prefix_tree: Callable, rng: random.Random) -> None:
    """Random strings, some of which begin others."""
    cases = [["01", "0"], *([*_words(rng, n, "01", 4), "10"] for n in [2] * 10 + [8] * 10)]
    hint = "A later string must not wipe out an earlier one's arrows, and a state with arrows can accept."
    _try_trees(prefix_tree, [(words, "01") for words in cases], hint)


@lab.hidden("prefix_tree", points=1)
def few_strings(prefix_tree: Callable, rng: random.Random) -> None:
    """No strings, only the empty one, and unused symbols."""
    cases = [([], "01"), ([""], "01"), (["b", "b"], "ab"), (_words(rng, 1, "ac", 3), "abc")]
    cases += [(["".join(rng.choices("ac", k=20))], "abc")]
    _try_trees(prefix_tree, cases, "The start state is always there. Pass `alphabet=` to DFA.")


# %% wrong
@lab.wrong("prefix_tree")
def accepts_at_the_leaves(accepted: Sequence[str], alphabet: str) -> DFA:
    rows = prefix_tree(accepted, alphabet).transitions
    return DFA(rows, "", [word for word in accepted if not rows[word]], alphabet=alphabet)


@lab.wrong("prefix_tree")
def forgets_the_alphabet(accepted: Sequence[str], alphabet: str) -> DFA:
    return prefix_tree(accepted, "")


# %% right
@lab.right("prefix_tree")
def grows_from_the_root(accepted: Sequence[str], alphabet: str) -> DFA:
    def below(u: str) -> dict:
        row = {a: u + a for a in alphabet if any(word.startswith(u + a) for word in accepted)}
        return {name: arrows for child in row.values() for name, arrows in below(child).items()} | {u: row}

    return DFA(below(""), "", set(accepted), alphabet=alphabet)


# %% [markdown]
# To **merge** two states is to put them in one group, which has all the arrows of both, in and out. That may
# leave a group with two arrows on one symbol, to different groups. A DFA cannot have that, so those two groups
# must be merged as well, and so on until no such clash is left. Each group then becomes one state, which
# accepts if any of its members did. It takes the name of its first member in **shortlex** order: shorter
# strings first, and alphabetically within a length, as in ε, `0`, `1`, `00`, `01`.
#
# Merge ε and `1` in the tree above. On the symbol 1, their group leads both to itself and to `11`, so `11` must
# join it. Two states are left: ε, with a loop on 1, and `0`. The automaton now accepts infinitely many strings.
#
# ### Exercise 5: merge two states (30 minutes, 6 points)
#
# `p` and `q` are two different states, in either order. All states are named by strings, but the automaton
# need not be a tree, nor start at `""`. Merge only what you are forced to, and drop no state, even if it cannot
# be reached. The result starts at the old start's group, and keeps the alphabet.


# %% exercise
def merge(dfa: DFA, p: str, q: str) -> DFA:
    """A new automaton, in which p and q are one state."""
    # BEGIN SOLUTION
    rows, joined, pending = {state: dict(row) for state, row in dfa.transitions.items()}, {}, [(p, q)]

    def name(state: str) -> str:
        while state in joined:
            state = joined[state]
        return state

    while pending:
        first, second = sorted(map(name, pending.pop()), key=lambda state: (len(state), state))
        if first != second:
            joined[second] = first
            for symbol, target in rows.pop(second).items():
                pending.append((rows[first].setdefault(symbol, target), target))
    rows = {state: {symbol: name(target) for symbol, target in row.items()} for state, row in rows.items()}
    return DFA(rows, name(dfa.start), map(name, dfa.accepting), alphabet=dfa.alphabet)
    # END SOLUTION


# %% check
@lab.check("merge")
def check_merge(merge: Callable) -> None:
    for p, q, rows, accepting, hint in [
        (
            "1",
            "0",
            {"": {"0": "0", "1": "0"}, "0": {"1": "11"}, "11": {}},
            ["", "0", "11"],
            "Keep all arrows. The group is named 0, which comes before 1.",
        ),
        ("", "1", {"": {"0": "0", "1": ""}, "0": {}}, ["", "0"], "One merge can force another."),
        ("11", "1", {"": {"0": "0", "1": "1"}, "0": {}, "1": {"1": "1"}}, ["", "0", "1"], "Now 1 accepts."),
    ]:
        obtained = merge(DFA(**parts_of(TREE)), p, q)
        expect(
            parts_of(obtained),
            parts_of(DFA(rows, "", accepting)),
            given={"dfa": TREE, "p": p, "q": q},
            hint=hint,
        )


# %% hidden
def _merged(dfa: DFA, p: str, q: str) -> DFA:
    """By relabelling, one clash at a time."""
    label, clash = {state: state for state in dfa.states}, (p, q)
    while clash:
        least = min(clash, key=lambda state: (len(state), state))
        label = {state: least if old in clash else old for state, old in label.items()}
        table, clash = {new: {} for new in label.values()}, None
        for state, row in dfa.transitions.items():
            for symbol, target in row.items():
                if (other := table[label[state]].setdefault(symbol, label[target])) != label[target]:
                    clash = other, label[target]
    return DFA(table, label[dfa.start], [label[state] for state in dfa.accepting], alphabet=dfa.alphabet)


def _any_automaton(rng: random.Random, size: int) -> DFA:
    names = rng.sample(["", "a", "b", "c", "aa", "ab", "ba", "bb", "aaa", "abc"], size)
    table = {state: {a: rng.choice(names) for a in "ab" if rng.random() < 0.65} for state in names}
    return DFA(table, rng.choice(names), rng.sample(names, size // 2), alphabet="abc")


def _try_merging(merge: Callable, dfa: DFA, rng: random.Random, hint: str) -> None:
    (p, q), passed = rng.sample(dfa.states, 2), DFA(**parts_of(dfa))
    given = {"dfa": parts_of(dfa), "p": p, "q": q}
    expect(parts_of(merge(passed, p, q)), parts_of(_merged(dfa, p, q)), given=given, hint=hint)


def _two_letters(rng: random.Random) -> list[str]:
    return sorted(rng.sample("abcdefghijklmnopqrstuvwxyz", 2))


@lab.hidden("merge", points=1)
def merge_afresh(merge: Callable, rng: random.Random) -> None:
    """The visible cases, and new ones as simple."""
    check_merge(merge)
    for _ in range(4):
        a, b = _two_letters(rng)
        tree = _tree(["", a, b + b], a + b)
        given = {"dfa": parts_of(tree), "p": "", "q": b}
        expected = parts_of(_merged(tree, "", b))
        expect(parts_of(merge(tree, "", b)), expected, given=given)


@lab.hidden("merge", points=2)
def in_prefix_trees(merge: Callable, rng: random.Random) -> None:
    """Any two states of a random prefix tree."""
    hint = "Follow every clash. A group accepts if any member does; its name goes by length, then alphabet."
    for count in [1] * 20 + [3] * 30 + [7] * 50:
        _try_merging(merge, _tree([*_words(rng, count, "01", 4), "01"], "01"), rng, hint)


@lab.hidden("merge", points=2)
def in_any_automaton(merge: Callable, rng: random.Random) -> None:
    """Loops, unreachable states, unused symbols, and any start."""
    hint = "A state in a clash may have joined a group already. Rename the start too, and keep the alphabet."
    for size in [2] * 10 + [3] * 20 + [5] * 40 + [9] * 60:
        _try_merging(merge, _any_automaton(rng, size), rng, hint)


@lab.hidden("merge", points=1)
def can_be_undone(merge: Callable, rng: random.Random) -> None:
    """The automaton that was given is unchanged."""
    for _ in range(30):
        tree = _tree([*_words(rng, 3, "01", 3), "01"], "01")
        (p, q), passed = rng.sample(tree.states, 2), DFA(**parts_of(tree))
        given, left = {"dfa": parts_of(tree), "p": p, "q": q}, parts_of(merge(passed, p, q))["transitions"]
        hint = "The automaton was changed. Copy each of its rows."
        expect(parts_of(passed), parts_of(tree), given=given, hint=hint)
        fewer = len(_merged(tree, p, q).states) <= len(left) and {*left} < {*tree.states}
        problem = "A merge must leave fewer of the same states, and lose none that it need not."
        require(fewer, problem, given=given, obtained=left)


# %% hints [markdown]
# ### How do I keep track of the groups?
# Keep a dictionary that sends each absorbed state to the state that absorbed it, and follow it to the end to
# find a group's present name. Keep a list of the pairs still to be merged, too. Rename the arrows' targets only
# once that list is empty.
#
# ### It never stops, or raises a KeyError
# By the time that you come to a pair, either state may have been absorbed, and both may be in one group.


# %% wrong
@lab.wrong("merge")
def lets_one_arrow_win(dfa: DFA, p: str, q: str) -> DFA:
    p, q = sorted([p, q], key=lambda state: (len(state), state))
    name, rows = {state: state for state in dfa.states} | {q: p}, {}
    for state, row in dfa.transitions.items():
        rows.setdefault(name[state], {}).update({symbol: name[target] for symbol, target in row.items()})
    return DFA(rows, name[dfa.start], map(name.get, dfa.accepting), alphabet=dfa.alphabet)


@lab.wrong("merge")
def accepts_only_by_name(dfa: DFA, p: str, q: str) -> DFA:
    result = merge(dfa, p, q)
    return DFA(**parts_of(result) | {"accepting": dfa.accepting & set(result.states)})


@lab.wrong("merge")
def names_by_length_alone(dfa: DFA, p: str, q: str) -> DFA:
    result = merge(dfa, p, q)
    name = {state: p if state == q and len(p) == len(q) else state for state in result.states}
    rows = {name[state]: {a: name[t] for a, t in row.items()} for state, row in result.transitions.items()}
    return DFA(rows, name[result.start], map(name.get, result.accepting), alphabet=dfa.alphabet)


@lab.wrong("merge")
def loses_unused_symbols(dfa: DFA, p: str, q: str) -> DFA:
    return DFA(**parts_of(merge(dfa, p, q)) | {"alphabet": ""})


@lab.wrong("merge")
def shares_the_rows(dfa: DFA, p: str, q: str) -> DFA:
    result = merge(dfa, p, q)
    dfa.transitions.update(result.transitions)
    return result


# %% right
@lab.right("merge")
def joins_sets_until_settled(dfa: DFA, p: str, q: str) -> DFA:
    group, forced = {state: frozenset([state]) for state in dfa.states}, [{p, q}]
    while forced:
        union = frozenset().union(*(group[state] for state in forced[0]))
        group |= dict.fromkeys(union, union)
        ends = [
            {dfa.step(s, a) for s in members} - {None} for members in group.values() for a in dfa.alphabet
        ]
        forced = [targets for targets in ends if len({group[target] for target in targets}) > 1]
    name = {state: min(sorted(members), key=len) for state, members in group.items()}
    rows = {name[s]: {a: name[t] for m in group[s] for a, t in dfa.transitions[m].items()} for s in group}
    return DFA(rows, name[dfa.start], {name[state] for state in dfa.accepting}, alphabet=dfa.alphabet)


# %% [markdown]
# A merge can only add to the strings that are accepted, so it is the rejected ones that say when to stop. RPNI
# takes the tree's states in shortlex order, and for each state $q$:
#
# 1. If $q$ is no longer a state, because some merge absorbed it, skip it.
# 2. Otherwise try merging it with each *earlier* state of the present automaton, in shortlex order. Adopt the
#    first result that accepts none of the rejected strings, and go on to the next $q$. If there is none,
#    the automaton stays as it was.
#
# Take our tree, and one rejected string, `1`. Nothing comes before ε. Merging `0` with ε does no harm, so we
# adopt it. Merging `1` with ε would accept `1`, so we do not. Merging `11` with ε does no harm. The result
# counts 1s, odd or even, though it has had no evidence about a 0 after an odd number of them.
#
# ### Exercise 6: RPNI (15 minutes, 4 points)
#
# Use the `merge(dfa, p, q)` that is passed in, which behaves as in exercise 5. The tree accepts none of the
# rejected strings, and its `.states` may be in any order. Return the last automaton as it is, not minimised.


# %% exercise
def rpni(tree: DFA, rejected: Sequence[str], merge: Callable) -> DFA:
    """What is left of a prefix tree after merging."""
    # BEGIN SOLUTION
    dfa, kept = tree, []
    for q in sorted(tree.states, key=lambda state: (len(state), state)):
        if q in dfa.transitions:
            for p in kept:
                if not any(map((trial := merge(dfa, p, q)).accepts, rejected)):
                    dfa = trial
                    break
            else:
                kept.append(q)
    return dfa
    # END SOLUTION


# %% check
@lab.check("rpni")
def check_rpni(rpni: Callable) -> None:
    looped = DFA({"": {"0": "", "1": "1"}, "1": {"1": "11"}, "11": {}}, "", ["", "11"])
    results = {  # all the merges that this example can need
        (TREE, "", "0"): looped,
        (looped, "", "1"): DFA({"": {"0": "", "1": ""}}, "", [""]),
        (looped, "", "11"): DFA({"": {"0": "", "1": "1"}, "1": {"1": ""}}, "", [""]),
        (looped, "1", "11"): DFA({"": {"0": "", "1": "1"}, "1": {"1": "1"}}, "", ["", "1"]),
    }

    def look_up(dfa: DFA, p: str, q: str) -> DFA:
        key, given = (dfa, *sorted([p, q])), {"dfa": dfa, "p": p, "q": q}
        require(key in results, "RPNI would not try this merge. Follow the example by hand.", given=given)
        return results[key]

    for rejected, last in [(["1"], "11"), ([], "1")]:
        obtained = rpni(DFA(**parts_of(TREE)), rejected, look_up)
        expect(
            parts_of(obtained),
            parts_of(results[looped, "", last]),
            given={"tree": TREE, "rejected": rejected},
        )


# %% hidden
def _try_learning(rpni: Callable, accepted: list[str], rejected: list[str], alphabet: str, hint: str) -> None:
    def checked(dfa: DFA, p: str, q: str) -> DFA:
        problem = "`merge` needs two different states of the present automaton. Was one absorbed earlier?"
        require(p != q and {p, q} <= {*dfa.states}, problem, given={"dfa": parts_of(dfa), "p": p, "q": q})
        return _merged(dfa, p, q)

    expected = tree = _tree(accepted, alphabet)
    order, passed = sorted(tree.states, key=len), list(rejected)
    for i, later in enumerate(order):
        trials = (_merged(expected, p, later) for p in order[:i] if {p, later} <= {*expected.states})
        expected = next((dfa for dfa in trials if not any(dfa.accepts(w) for w in rejected)), expected)
    backwards = DFA(dict(reversed(tree.transitions.items())), "", accepted, alphabet=alphabet)
    given = {"the tree of": accepted, "rejected": rejected}
    expect(parts_of(rpni(backwards, passed, checked)), parts_of(expected), given=given, hint=hint)
    expect([parts_of(backwards), passed], [parts_of(tree), rejected], hint="An argument was changed.")


@lab.hidden("rpni", points=1)
def rpni_afresh(rpni: Callable, rng: random.Random) -> None:
    """The visible cases, and new ones as simple."""
    check_rpni(rpni)
    for _ in range(4):
        a, b = _two_letters(rng)
        tree = _tree(["", a, b + b], a + b)
        expected = DFA({"": {a: "", b: b}, b: {b: ""}}, "", [""])
        given = {"tree": parts_of(tree), "rejected": [b]}
        expect(parts_of(rpni(tree, [b], _merged)), parts_of(expected), given=given)


@lab.hidden("rpni", points=2)
def random_samples(rpni: Callable, rng: random.Random) -> None:
    """Random strings, labelled at random."""
    hint = "Sort by length and then alphabetically, for q and for its partners. Adopt the first safe merge."
    for count, alphabet in [(4, "01")] * 15 + [(10, "01")] * 25 + [(10, "abc")] * 5 + [(50, "abc")] * 15:
        words = list(dict.fromkeys(_words(rng, count, alphabet, 4)))
        _try_learning(rpni, words[::2], words[1::2], alphabet, hint)


@lab.hidden("rpni", points=1)
def nothing_or_everything_merges(rpni: Callable, rng: random.Random) -> None:
    """Empty lists, a rejected empty string, and a tree in which no merge is safe."""
    hint = "The empty string is false in an `if`, but it is a state and a word like any other."
    for n in (2, 3, 4):
        a, b = _two_letters(rng)
        for accepted, rejected in [
            ([], [a]),
            ([a], [""]),
            ([a + b, b * n], []),
            ([b * n], [b * k for k in range(2 * n + 1) if k != n]),
        ]:
            _try_learning(rpni, accepted, rejected, a + b, hint)


# %% wrong
@lab.wrong("rpni")
def overlooks_the_empty_string(tree: DFA, rejected: Sequence[str], merge: Callable) -> DFA:
    return rpni(tree, [word for word in rejected if word], merge)


@lab.wrong("rpni")
def goes_alphabetically(tree: DFA, rejected: Sequence[str], merge: Callable) -> DFA:
    for q in sorted(tree.states):
        trials = [merge(tree, p, q) for p in sorted(tree.states) if p < q and q in tree.states]
        tree = next((dfa for dfa in trials if not any(map(dfa.accepts, rejected))), tree)
    return tree


@lab.wrong("rpni")
def adopts_the_last_safe_merge(tree: DFA, rejected: Sequence[str], merge: Callable) -> DFA:
    order = sorted(sorted(tree.states), key=len)
    for i, q in enumerate(order):
        trials = [merge(tree, p, q) for p in order[:i] if p in tree.states and q in tree.states]
        tree = next((dfa for dfa in trials[::-1] if not any(map(dfa.accepts, rejected))), tree)
    return tree


@lab.wrong("rpni")
def tries_partners_alphabetically(tree: DFA, rejected: Sequence[str], merge: Callable) -> DFA:
    order = sorted(sorted(tree.states), key=len)
    for i, q in enumerate(order):
        trials = (merge(tree, p, q) for p in sorted(order[:i]) if p in tree.states and q in tree.states)
        tree = next((dfa for dfa in trials if not any(map(dfa.accepts, rejected))), tree)
    return tree


# %% right
@lab.right("rpni")
def works_along_the_fringe(tree: DFA, rejected: Sequence[str], merge: Callable) -> DFA:
    red = [""]
    while blue := {target for state in red for target in tree.transitions[state].values()} - set(red):
        q = min(sorted(blue), key=len)
        safe = [dfa for dfa in [merge(tree, q, p) for p in red] if not any(map(dfa.accepts, rejected))]
        tree, red = (safe[0], red) if safe else (tree, [*red, q])
    return tree


# %% [markdown]
# Step through the merges that RPNI tries when it is shown a few strings of `(10)*`, the language of `10`
# repeated any number of times.

# %% experiment
frames = []
if lab.ready("prefix_tree", "merge", "rpni"):
    accepted, rejected = ["", "10", "101010"], ["1", "0", "11", "01", "100", "110"]
    tree = prefix_tree(accepted, "01")
    frames.append((viz.draw_automaton(tree), f"the prefix tree; rejected: {', '.join(rejected)}"))

    def filmed(dfa: DFA, p: str, q: str) -> DFA:
        trial = merge(dfa, p, q)
        harm = [f"accepts {word}, so it is undone" for word in rejected if trial.accepts(word)]
        frames.append((viz.draw_automaton(trial), f"{p or 'ε'} with {q or 'ε'}: {[*harm, 'safe'][0]}"))
        return trial

    rpni(tree, rejected, filmed)
viz.Stepper(frames) if frames else None

# %% [markdown]
# How many examples does it take? We draw distinct strings of up to ten symbols, label them by one of three of
# the Tomita languages of lab 5b, and test whether the result is *exactly* that language. In a fourth
# condition, one string gets the wrong label, as it might if a network had done the labelling. **Predict** what
# that does to the automaton. (RPNI needs no trap state, so it may use one state fewer than the lab did.)


# %% experiment
def learn_from(rule: DFA, size: int, mistakes: int, rng: random.Random) -> DFA:
    labels = {}
    while len(labels) < size:
        word = "".join(rng.choices("01", k=rng.randint(0, 10)))
        labels[word] = rule.accepts(word)
    for word in rng.sample(list(labels), mistakes):
        labels[word] = not labels[word]
    tree = prefix_tree([word for word in labels if labels[word]], "01")
    return rpni(tree, [word for word in labels if not labels[word]], merge)


if lab.ready("prefix_tree", "merge", "rpni"):
    sizes = lab.pick(smoke=[5, 10], laptop=[10, 20, 40, 80, 160], full=[10, 20, 40, 80, 160, 320])
    rng, runs = random.Random(lab.seed), lab.pick(smoke=2, laptop=20, full=40)
    figure, (left, right) = plt.subplots(1, 2, figsize=(9.5, 3.4))
    for number, mistakes, style in [(4, 0, "o-"), (5, 0, "s-"), (7, 0, "^-"), (4, 1, "x--")]:
        rule, name = tomita(number), TOMITA[number] + ", one wrong label" * mistakes
        learned = [[learn_from(rule, size, mistakes, rng) for _ in range(runs)] for size in sizes]
        left.plot(sizes, [100 * np.mean([*map(rule.equivalent, row)]) for row in learned], style, label=name)
        right.plot(sizes, [np.mean([len(dfa.states) for dfa in row]) for row in learned], style)
    for ax, label in [(left, "runs that find the language (%)"), (right, "mean number of states")]:
        ax.set(xscale="log", xlabel="labelled strings", ylabel=label)
        ax.set_xticks(sizes, sizes)
        ax.minorticks_off()
    figure.legend(loc="outside upper center", ncols=4)
    plt.show()

# %% [markdown]
# ## One position, one attribute
#
# Back to the game of lab 5a, in which a sender turns a meaning, such as *three red owls*, into a message.
# **Positional disentanglement** (Chaabouni and colleagues, 2020) asks whether each position of the message
# speaks of just one of the meaning's attributes.
#
# The **entropy** of a column of values is $H(x) = -\sum_v p_v \log_2 p_v$, where $p_v$ is the share of rows
# with the value $v$. The **mutual information** of two columns, $I(x; y) = H(x) + H(y) - H(x, y)$, is how much
# one tells of the other; $H(x, y)$ is the entropy of their pairs. For the column of symbols $z_j$ at position
# $j$, let $I_1$ and $I_2$ be the largest and second largest of its mutual informations with the attributes.
# They may be equal. Then
#
# $$\mathrm{posdis} = \mathrm{mean}_j\ \frac{I_1 - I_2}{H(z_j)}.$$
#
# Say that *red owl*, *red cat*, *blue owl* and *blue cat* are *ba de*, *ba de*, *go de* and *go fi*.
#
# | position | $H(z_j)$ | $I$ with colour | $I$ with animal | score |
# |---|---|---|---|---|
# | first | 1 | $1 + 1 - 1 = 1$ | $1 + 1 - 2 = 0$ | 1 |
# | second | 0.81 | $0.81 + 1 - 1.5 = 0.31$ | 0.31 | 0 |
#
# So posdis is 0.5.
#
# ### Exercise 7: positional disentanglement (20 minutes, 5 points)
#
# There are at least two attributes. Values and symbols are integers from 0 up, perhaps with gaps. Rows may
# repeat, and each one counts. A position that always holds the same symbol is left out of the mean; if all are
# left out, return 0.


# %% exercise
def posdis(meanings: np.ndarray, messages: np.ndarray) -> float:
    """From integer arrays [n, attributes] and [n, L]."""

    # BEGIN SOLUTION
    def H(*columns: np.ndarray) -> float:
        shares = np.array(list(Counter(zip(*columns)).values())) / len(meanings)
        return -(shares * np.log2(shares)).sum()

    scores = []
    for z in messages.T:
        if len(set(z)) > 1:
            *_, second, first = sorted(H(z) + H(a) - H(z, a) for a in meanings.T)
            scores.append((first - second) / H(z))
    return float(np.mean(scores)) if scores else 0.0
    # END SOLUTION


# %% check
@lab.check("posdis")
def check_posdis(posdis: Callable) -> None:
    meanings = [[0, 0], [0, 1], [1, 0], [1, 1]]
    for messages, expected, hint in [
        ([[0, 0], [0, 0], [1, 0], [1, 1]], 0.5, "This is the example above."),
        ([[0, 7], [1, 7], [0, 7], [1, 7]], 1.0, "The second position never changes."),
        ([[0], [0], [1], [2]], 1 / 3, "H is 1.5, and the informations are 1 and 0.5."),
    ]:
        given = {"meanings": meanings, "messages": messages}
        expect(posdis(*map(np.array, given.values())), expected, given=given, hint=hint, tolerance=1e-4)


# %% hidden
def _information(x: list[int], y: list[int]) -> float:
    pairs, n = list(zip(x, y)), len(x)
    return sum(math.log(n * pairs.count((u, v)) / (x.count(u) * y.count(v))) for u, v in pairs) / n


def _language(rng: random.Random, n: int, attributes: int, L: int) -> tuple[np.ndarray, np.ndarray]:
    """Each position is a noisy copy of some attribute, and none is constant."""
    meanings = np.array([rng.choices(range(3), [3, 2, 1], k=attributes) for _ in range(n)])
    copied = rng.choices(range(attributes), k=L)
    messages = np.array(
        [[row[a] if rng.random() < 0.7 else rng.randrange(4) for a in copied] for row in meanings]
    )
    messages[0], messages[1] = 0, 1
    return meanings, messages


def _try_measuring(posdis: Callable, meanings: np.ndarray, messages: np.ndarray, hint: str) -> None:
    gaps = []
    for column in messages.T.tolist():
        if entropy := _information(column, column):
            told = sorted(_information(column, attribute) for attribute in meanings.T.tolist())
            gaps.append((told[-1] - told[-2]) / entropy)
    given, passed = {"meanings": meanings, "messages": messages}, [meanings.copy(), messages.copy()]
    expect(posdis(*passed), sum(gaps) / max(len(gaps), 1), given=given, hint=hint, tolerance=1e-4)
    expect(passed, [meanings, messages], hint="An argument was changed.")


@lab.hidden("posdis", points=1)
def posdis_afresh(posdis: Callable, rng: random.Random) -> None:
    """The visible cases, and new ones as simple."""
    check_posdis(posdis)
    meanings = np.array(list(product(range(3), repeat=2)))
    for _ in range(5):
        messages = np.array([0, 1, *rng.choices(range(3), k=7)])[:, None]
        _try_measuring(posdis, meanings, messages, "There is one position.")


@lab.hidden("posdis", points=2)
def noisy_languages(posdis: Callable, rng: random.Random) -> None:
    """Random languages, with up to four attributes and with repeated rows."""
    hint = "At each position, take the gap between the top two attributes over that position's own entropy."
    for shape in [(6, 2, 1), (8, 2, 3), (12, 3, 2), (40, 3, 3), (40, 4, 5)]:
        _try_measuring(posdis, *_language(rng, *shape), hint)


@lab.hidden("posdis", points=1)
def silent_positions(posdis: Callable, rng: random.Random) -> None:
    """Positions that never change, and one that changes just once."""
    hint = "A constant position counts neither in the sum nor in the number that you divide by."
    for n in (6, 10, 30):
        meanings, messages = _language(rng, n, 2, 3)
        messages[:, rng.randrange(3)] = rng.randrange(4)
        _try_measuring(posdis, meanings, messages, hint)
        _try_measuring(posdis, meanings, 0 * messages + 2, "With no position left, the result is 0.")
    meanings, messages = _language(rng, 200, 2, 2)
    messages[:, 0], messages[2:, 1] = meanings[:, 0], 0
    _try_measuring(posdis, meanings, messages, "A position that changes at all counts, however seldom.")


@lab.hidden("posdis", points=1)
def ties_and_gaps(posdis: Callable, rng: random.Random) -> None:
    """Two attributes that tie for first place, and numbers with gaps."""
    meanings, messages = _language(rng, 20, 2, 2)
    meanings = meanings[:, [0, 0, 1]]
    _try_measuring(posdis, meanings, messages[:, :1] * 0 + meanings[:, :1], "A tie for first place scores 0.")
    meanings, messages = _language(rng, 40, 3, 3)
    for spread in np.array([[0, 1, 10, 100], [1, 11, 111, 0]]):
        _try_measuring(
            posdis, spread[meanings], spread[messages], "Only whether two numbers are equal matters."
        )


# %% wrong
@lab.wrong("posdis")
def counts_silent_positions(meanings: np.ndarray, messages: np.ndarray) -> float:
    return float(np.mean([posdis(meanings, z[:, None]) for z in messages.T]))


@lab.wrong("posdis")
def drops_quiet_positions(meanings: np.ndarray, messages: np.ndarray) -> float:
    return posdis(meanings, messages[:, [np.bincount(z).max() < 0.99 * len(z) for z in messages.T]])


@lab.wrong("posdis")
def drops_repeated_rows(meanings: np.ndarray, messages: np.ndarray) -> float:
    return posdis(*np.hsplit(np.unique(np.hstack([meanings, messages]), axis=0), [meanings.shape[1]]))


@lab.wrong("posdis")
def subtracts_the_smallest(meanings: np.ndarray, messages: np.ndarray) -> float:
    pairs = [meanings[:, [a, b]] for a in range(meanings.shape[1]) for b in range(a)]
    scores = [max(posdis(pair, z[:, None]) for pair in pairs) for z in messages.T if np.ptp(z)]
    return float(np.mean(scores or [0]))


# %% right
@lab.right("posdis")
def from_tables_of_counts(meanings: np.ndarray, messages: np.ndarray) -> float:
    def shared(x: np.ndarray, y: np.ndarray) -> float:
        joint = np.zeros((x.max() + 1, y.max() + 1))
        np.add.at(joint, (x, y), 1 / len(x))
        apart, there = np.outer(joint.sum(1), joint.sum(0)), joint > 0
        return joint[there] @ np.log(joint[there] / apart[there])

    told = [np.sort([shared(z, a) for a in meanings.T]) / shared(z, z) for z in messages.T if np.ptp(z)]
    return np.mean([row[-1] - row[-2] for row in told]) if told else 0


# %% [markdown]
# A meaning has a number, a colour and an animal, with six values each. Here are five languages for it:
#
# - **tidy**: a position for each attribute;
# - **colour only**: the colour, three times over;
# - **free order**: a word of its own for each of the 18 values, with each meaning's three words in a random order;
# - **cipher**: tidy, with the number added to the symbols for colour and animal, modulo 6;
# - **arbitrary**: the tidy messages, dealt out to the meanings at random.
#
# For each, a receiver learns to recover 160 of the 216 meanings from their messages, and is tested on the rest.
# It succeeds if it gets all three attributes. **Predict** both bars for each language.

# %% experiment
meanings = torch.tensor(list(product(range(6), repeat=3)))


def held_out_success(messages: Tensor, trained: Tensor) -> float:
    z, receiver = (
        F.one_hot(messages, 18).flatten(1).float(),
        nn.Sequential(mlp(54, 18), nn.Unflatten(1, (6, 3))),
    )
    optimizer = torch.optim.AdamW(receiver.parameters(), lr=0.01, weight_decay=0.5)
    for _ in range(lab.pick(smoke=3, laptop=700, full=2000)):
        optimizer.zero_grad()
        F.cross_entropy(receiver(z[trained]), meanings[trained]).backward()
        optimizer.step()
    return (receiver(z).argmax(1) == meanings).all(1)[~trained].float().mean().item()


if lab.ready("posdis"):
    training.seed_everything(lab.seed)
    trained, scores = torch.randperm(216) < 160, {}
    languages = {
        "tidy": meanings,
        "colour only": meanings[:, [1, 1, 1]],
        "free order": (meanings + torch.tensor([0, 6, 12])).gather(1, torch.rand(216, 3).argsort(1)),
        "cipher": (meanings + meanings[:, :1] * torch.tensor([0, 1, 1])) % 6,
        "arbitrary": meanings[torch.randperm(216)],
    }
    scores["posdis × 100"] = {
        name: 100 * posdis(meanings.numpy(), z.numpy()) for name, z in languages.items()
    }
    scores["held-out success (%)"] = {
        name: 100 * held_out_success(z, trained) for name, z in languages.items()
    }
    viz.grouped_bars(scores, "score, out of 100")
    plt.show()

# %% written [markdown]
# ### Question 2: what the evidence shows (5 points)
#
# In about 200 words, using your own figures:
#
# 1. What does one wrong label do to RPNI's automaton, and why do more examples not repair it? Suggest a change
#    to the rule for adopting a merge, and say what it would risk.
# 2. Is a high posdis sufficient for success on new meanings? Is it necessary? Name a language for each answer,
#    and explain its posdis from the formula.

# %% rubric [markdown]
# Mark the reasoning against the student's own figures, since runs differ.
#
# - **2 points.** The result must agree with every label, so it can never be the true language. The bad label
#   vetoes a correct merge, and the automaton grows extra states to fit the exception; further examples cannot
#   outvote a veto. (A rejected string wrongly listed as accepted must be fitted in the same way.)
# - **1 point.** A change with its risk: for example, allow a merge that accepts a small share of the rejected
#   strings, at the risk of erasing a distinction that is real but rarely seen.
# - **1 point.** Not sufficient. "Colour only" scores 1, since each position tells of one attribute and of no
#   other; nothing in the formula asks that every attribute be mentioned.
# - **1 point.** Not necessary. In "free order" a position tells about equally of all three attributes, so the
#   gap is near 0, and yet new meanings get across. The cipher will also do if its bar bears that out: two of
#   its positions tell nothing of any attribute taken alone.
