# %% [markdown]
# # 11c. Scratchpads: what a Transformer gains by writing things down
#
# Three cups, A, B and C, stand in a row. Someone shuffles them, again and again, and
# tells you each move. Where are the cups at the end? You can follow for as long as the
# game lasts, by remembering one row of three letters. A Transformer can look back at
# every move at once, so it seems better placed than you are. Is it?
#
# You will program a Transformer's operations by hand to play this game. Then you will
# train networks on it, some of which may write down the row after each move, and give
# them games four times as long as any that they have seen. On the way we separate two
# things that look alike on a graph: what a network *did not learn*, and what it
# *cannot compute*.
#
# This extension to week 11 takes about 100 minutes, three of them for training. It
# serves the course's third question: *when a generic network falls short, does the
# remedy lie in the model or in the data?*

# %% setup
from nslab.lab import Lab

lab = Lab.from_command_line()
working = lab.working

# %%
import operator
import random
from collections.abc import Callable, Container, Sequence
from functools import partial
from itertools import accumulate, permutations, product

import matplotlib.pyplot as plt
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from nslab import viz
from nslab.lab import effects, expect, require

# %% [markdown]
# ## The game
#
# Number the places 0, 1 and 2. A **move** says where each place gets its new cup from:
# `120` fills the row with the cups from places 1, 2 and 0, in that order. Work out each
# row before you step to it.

# %%
CUPS = {"A": viz.SKY, "B": viz.ORANGE, "C": viz.GREEN}
by_hand = [
    ["", "ABC", "the start"],
    ["120", "BCA", "the first cup goes to the end"],
    ["021", "BAC", "the last two change places"],
    ["120", "ACB", "the first cup goes to the end"],
    ["102", "CAB", "the first two change places"],
]
lines = [[move, list(row), words] for move, row, words in by_hand]
header = ["move", "row", "in words"]
viz.Stepper(viz.draw_rows(lines[:end], CUPS, header) for end in range(1, 6))

# %% [markdown]
# A move is a **permutation**, and three cups have six of them, which together are
# called $S_3$. Order matters: `120` and then `021` gave BAC, but `021` and then `120`
# gives CBA. This is an automaton, as in lab 5b, whose **states** are the six rows. A
# reader does something similar in following who has what, and where, through a story.
#
# ### Exercise 1: follow the cups (5 minutes)


# %% exercise
def play(row: str, moves: Sequence[str]) -> list[str]:
    """The row after each move, for any number of cups up to ten."""
    # BEGIN SOLUTION
    rows = []
    for move in moves:
        row = "".join(row[int(place)] for place in move)
        rows.append(row)
    return rows
    # END SOLUTION


# %% check
@lab.check("play")
def check_play(play: Callable) -> None:
    sent = "A digit says where a cup comes from, and not where it goes."
    restarted = "Apply each move to the latest row."
    for row, moves, expected, mistake in [
        ("ABC", ["120"], ["BCA"], (["CAB"], sent)),
        ("ABC", ["120", "021"], ["BCA", "BAC"], (["BCA", "ACB"], restarted)),
        ("EDCBA", ["10234", "01342"], ["DECBA", "DEBAC"], (["DECBA", "DEACB"], sent)),
    ]:
        mistakes = [mistake, ([row, *expected], "Leave out the starting row.")]
        given = {"row": row, "moves": moves}
        expect(play(row, moves), expected, given=given, mistakes=mistakes)


# %% hints [markdown]
# ### "string indices must be integers"
# A move is a string of digits. The cup that a digit names is `row[int(digit)]`.


# %% wrong
@lab.wrong("play")
def sends_the_cups(row: str, moves: Sequence[str]) -> list[str]:
    rows = []
    for move in moves:
        row = "".join(cup for _, cup in sorted(zip(move, row)))
        rows.append(row)
    return rows


@lab.wrong("play")
def always_starts_again(row: str, moves: Sequence[str]) -> list[str]:
    return [working.play(row, [move])[0] for move in moves]


# %% right
@lab.right("play")
def translates(row: str, moves: Sequence[str]) -> list[str]:
    def step(row: str, move: str) -> str:
        return move.translate(str.maketrans("0123456789"[: len(row)], row))

    return list(accumulate(moves, step, initial=row))[1:]


# %% [markdown]
# ## Programming a Transformer
#
# Your loop takes one step for each move. A Transformer has no such loop. It works on
# all positions at once, and passes information between them once in each layer. Can two
# layers follow a thousand moves?
#
# Weiss, Goldberg and Yahav (2021) made a small language, **RASP**, for thinking about
# such questions without weights. Its values are sequences, with an entry for each
# position, and it has three kinds of operation.
#
# | In RASP | In a Transformer |
# |---|---|
# | Any function of the values at one position | A feed-forward layer |
# | `select` says which positions each position looks at | Queries and keys |
# | `aggregate` averages a sequence over those positions | An attention head's output |
#
# Here are three **selectors**, with a row for each position that looks.


# %%
def select(keys: Tensor, queries: Tensor, test: Callable) -> Tensor:
    """Booleans [n, n], whose entry (i, j) is test(keys[j], queries[i])."""
    return test(keys[None, :], queries[:, None])


# %%
indices = torch.arange(5)
selectors = {
    "key == query - 1": select(indices, indices - 1, operator.eq),
    "key == 4 - query": select(indices, 4 - indices, operator.eq),
    "key <= query": select(indices, indices, operator.le),
}
figure, axes = plt.subplots(1, 3, figsize=(7.6, 2.7), sharey=True)
for ax, (title, selector) in zip(axes, selectors.items()):
    ax.imshow(selector, cmap="Blues", vmin=0, vmax=1.2)
    ax.set(title=title, xlabel="position looked at", xticks=range(5))
    ax.grid(False)
axes[0].set_ylabel("position that looks")
plt.show()

# %% [markdown]
# Aggregate the sequence 4 2 0 6 3 through each. The first shifts it along, to 0 4 2 0
# 6, since a position that selects nothing gets 0. The second reverses it. The third
# gives the mean so far: 4 3 2 3 3.
#
# ### Exercise 2: aggregate, as attention (10 minutes)
#
# Write it as lab 1b's attention. Give each selected position a score of 0 and the rest
# $-\infty$, take the softmax of each row, and use the result to weight the values.


# %% exercise
def aggregate(selector: Tensor, values: Tensor) -> Tensor:
    """For each row of the selector [n, n], the mean of the values [n] that it selects.

    The values may be integers. The result is floats [n], with 0 for an empty row.
    """
    # BEGIN SOLUTION
    scores = torch.where(selector, 0.0, -torch.inf)  # [n, n]
    weights = scores.softmax(dim=1).nan_to_num()
    return weights @ values.float()
    # END SOLUTION


# %% check
@lab.check("aggregate")
def check_aggregate(aggregate: Callable) -> None:
    values = torch.tensor([4, 1, 7])
    so_far = torch.ones(3, 3).tril().bool()
    mistakes = [
        (torch.tensor([4.0, 5, 12]), "That is the sum. Attention takes a mean."),
        (torch.tensor([4.0, 4, 7]), "Row i says where position i looks."),
    ]
    advice = "Each row's weights are equal where it selects, and add up to 1."
    given = {"selector": so_far, "values": values}
    expected = torch.tensor([4, 2.5, 4])
    obtained = aggregate(so_far, values)
    expect(obtained, expected, given=given, mistakes=mistakes, hint=advice)

    previous = torch.ones(2).diag(-1).bool()
    given = {"selector": previous, "values": values}
    advice = "The first row selects nothing, and must give 0."
    expected = torch.tensor([0.0, 4, 1])
    expect(aggregate(previous, values), expected, given=given, hint=advice)


# %% hints [markdown]
# ### I get `nan`
# The softmax of a row that is all $-\infty$ is 0/0. `nan_to_num()` turns that into 0.
# ### `@` complains about types
# The weights are floats, so use `values.float()`.


# %% wrong
@lab.wrong("aggregate")
def adds(selector: Tensor, values: Tensor) -> Tensor:
    return selector.float() @ values.float()


@lab.wrong("aggregate")
def has_no_default(selector: Tensor, values: Tensor) -> Tensor:
    return torch.where(selector, 0.0, -1e9).softmax(1) @ values.float()


@lab.wrong("aggregate")
def takes_the_booleans_as_scores(selector: Tensor, values: Tensor) -> Tensor:
    return selector.float().softmax(1) @ values.float()


# %% right
@lab.right("aggregate")
def divides(selector: Tensor, values: Tensor) -> Tensor:
    return (selector * values).sum(1) / selector.sum(1).clamp(min=1)


# %% [markdown]
# ### Exercise 3: counting in one layer (10 minutes)
#
# Attention takes means, and we shall need sums. Turn 4 2 0 6 3 into 4 6 6 12 15, by
# RASP's rules: no loop, no `cumsum`, and nothing passes between positions except
# through one call of `aggregate`. Each position knows its own index.


# %% exercise
def running_total(values: Tensor, aggregate: Callable) -> Tensor:
    """Integers [n], to integers [n]: the sum up to and including each position."""
    indices = torch.arange(len(values))
    # BEGIN SOLUTION
    so_far = select(indices, indices, operator.le)
    mean = aggregate(so_far, values)
    return (mean * (indices + 1)).round().long()
    # END SOLUTION


# %% check
@lab.check("running_total")
def check_running_total(running_total: Callable) -> None:
    calls = []

    def mean(selector: Tensor, values: Tensor) -> Tensor:
        calls.append(selector)
        return (selector * values).sum(1) / selector.sum(1).clamp(min=1)

    for values, advice in [
        (torch.tensor([4, 2, 0, 6, 3]), "Position i takes the mean of i + 1 values."),
        (torch.randint(-2, 3, (300,)), "Round first: `.long()` makes 6.9999 into 6."),
    ]:
        calls.clear()
        obtained = running_total(values, mean)
        expect(obtained, values.cumsum(0), given={"values": values}, hint=advice)
        require(len(calls) == 1, "Call `aggregate` once.", obtained=len(calls))
        require(not obtained.is_floating_point(), "Return integers, with `.long()`.")


# %% hints [markdown]
# ### I have the mean so far, and not the sum
# How many values went into the mean at position $i$? Multiplying by that number uses
# only what position $i$ knows.
# ### A few totals are off by one
# A mean is a float, so the product may be 6.9999. Round it before `.long()`.


# %% wrong
@lab.wrong("running_total")
def uses_cumsum(values: Tensor, aggregate: Callable) -> Tensor:
    return values.cumsum(0)


@lab.wrong("running_total")
def truncates(values: Tensor, aggregate: Callable) -> Tensor:
    indices = torch.arange(len(values))
    mean = aggregate(select(indices, indices, operator.le), values)
    return (mean * (indices + 1)).long()


@lab.wrong("running_total")
def leaves_itself_out(values: Tensor, aggregate: Callable) -> Tensor:
    indices = torch.arange(len(values))
    mean = aggregate(select(indices, indices, operator.lt), values)
    return (mean * indices).round().long()


# %% right
@lab.right("running_total")
def adds_itself_afterwards(values: Tensor, aggregate: Callable) -> Tensor:
    indices = torch.arange(len(values))
    mean = aggregate(select(indices, indices, operator.lt), values)
    return (mean * indices).round().long() + values


# %% [markdown]
# ### Exercise 4: three cups in two layers (20 minutes)
#
# A sum ignores order, and the game does not. But two sums are enough. Think of the
# letters as a circle, A → B → C → A. The rows ABC, BCA and CAB run **forwards** round
# it, and the other three run **backwards**. A row is fixed by its direction and its
# first cup, which we number A = 0, B = 1, C = 2.
#
# - The moves `021`, `102` and `210` are **flips**: they change the direction. So a row
#   runs backwards if the number of flips so far is odd.
# - A move's first digit is its **turn**: the new first cup stood that far along the old
#   row. So add the turn to the first cup's number if the *old* row ran forwards, and
#   subtract it if not, modulo 3.
#
# | move | flip | flips so far | old row ran | turn, with its sign | total, modulo 3 | row |
# |---|---|---|---|---|---|---|
# | `120` | 0 | 0 | forwards | +1 | 1 | BCA |
# | `021` | 1 | 1 | forwards | +0 | 1 | BAC |
# | `120` | 0 | 1 | backwards | −1 | 0 | ACB |
# | `102` | 1 | 2 | backwards | −1 | 2 | CAB |
#
# Write that in RASP. `total(values)` is your running total, and costs one layer. You
# may call it twice.


# %% exercise
def three_cups(flips: Tensor, turns: Tensor, total: Callable) -> tuple[Tensor, Tensor]:
    """After each move, the first cup (0, 1 or 2), and 1 if the row runs backwards.

    The flips (0 or 1), the turns (0, 1 or 2) and both results are integers [n].
    """
    # BEGIN SOLUTION
    backwards = total(flips) % 2  # layer 1
    was_backwards = (backwards - flips) % 2
    signed_turns = torch.where(was_backwards == 1, -turns, turns)
    first = total(signed_turns) % 3  # layer 2
    return first, backwards
    # END SOLUTION


# %% check
@lab.check("three_cups")
def check_three_cups(three_cups: Callable) -> None:
    calls = []

    def total(values: Tensor) -> Tensor:
        calls.append(values)
        return values.cumsum(0)

    all_moves = ["012", "120", "201", "021", "102", "210"]
    for moves in [["120", "021", "120", "102"], random.choices(all_moves, k=40)]:
        flips = torch.tensor([int(move in all_moves[3:]) for move in moves])
        turns = torch.tensor([int(move[0]) for move in moves])
        rows = working.play("ABC", moves)
        calls.clear()
        first, backwards = three_cups(flips, turns, total)

        given = {"moves": moves, "flips": flips, "turns": turns}
        expected = torch.tensor([int(row not in "ABCAB") for row in rows])
        advice = "The second result is 1 after an odd number of flips, and otherwise 0."
        expect(backwards, expected, given=given, hint=advice)
        expected = torch.tensor(["ABC".index(row[0]) for row in rows])
        advice = "A turn takes its sign from the direction before the move. Use `% 3`."
        expect(first, expected, given=given, hint=advice)
        require(len(calls) == 2, "Call `total` twice.", obtained=len(calls))


# %% hints [markdown]
# ### I need the previous position's direction, and have no layer left
# A position knows its own flip. Take that off the number of flips so far.
# ### My total is negative
# PyTorch's `%` is like Python's: `-1 % 3` is 2.


# %% wrong
@lab.wrong("three_cups")
def uses_the_new_direction(flips: Tensor, turns: Tensor, total: Callable) -> tuple:
    backwards = total(flips) % 2
    return total(turns * (1 - 2 * backwards)) % 3, backwards


@lab.wrong("three_cups")
def ignores_the_direction(flips: Tensor, turns: Tensor, total: Callable) -> tuple:
    return total(turns) % 3, total(flips) % 2


@lab.wrong("three_cups")
def uses_no_attention(flips: Tensor, turns: Tensor, total: Callable) -> tuple:
    return working.three_cups(flips, turns, lambda values: values.cumsum(0))


# %% right
@lab.right("three_cups")
def doubles_the_turn(flips: Tensor, turns: Tensor, total: Callable) -> tuple:
    count = total(flips)
    return total(turns * (1 + (count - flips) % 2)) % 3, count % 2


# %% [markdown]
# Now run it on a thousand moves, through your attention, and compare it with your loop.

# %%
MOVES = ["012", "120", "201", "021", "102", "210"]  # the last three are flips
ROW_OF = [["ABC", "ACB"], ["BCA", "BAC"], ["CAB", "CBA"]]  # [first cup][backwards]

long_game = random.choices(MOVES, k=1000)
flips = torch.tensor([int(move in MOVES[3:]) for move in long_game])
turns = torch.tensor([int(move[0]) for move in long_game])
total = partial(working.running_total, aggregate=working.aggregate)
first, backwards = working.three_cups(flips, turns, total)

by_attention = [ROW_OF[cup][way] for cup, way in zip(first, backwards)]
by_loop = working.play("ABC", long_game)
agreement = 100 * sum(map(operator.eq, by_attention, by_loop)) / len(long_game)

# %%
lab.finding(
    "scratchpad.program",
    "Two layers of RASP give every row of a game of 1,000 moves.",
    agreement,
    holds=agreement == 100,
    data="synthetic",
    unit="%",
)

# %% [markdown]
# Liu and colleagues (2023) call such a program a **shortcut**: it gets the automaton's
# states without taking its steps. RASP does hide a cost. A real feed-forward layer
# computes "modulo 3" only over a limited range, so longer games need a wider network.
# But they need no deeper one. Will training find this program, or any other?
#
# ## Games to learn from
#
# We number the rows and the moves, and keep the rules as a table. Training games have 8
# moves. Development games (for making choices) and test games have 32, and none begins
# with a training game. All our networks read from left to right, so their answer at
# move 8 of a long game is their answer to a game of 8 moves.

# %%
TRAINED = 8
LONG = 4 * TRAINED


class Game:
    def __init__(self, start: str, moves: list[str]) -> None:
        self.moves = moves
        self.rows = ["".join(row) for row in permutations(start)]  # the start is row 0
        table = []
        for row in self.rows:
            results = [working.play(row, [move])[0] for move in moves]
            table.append([self.rows.index(result) for result in results])
        self.table = torch.tensor(table, device=lab.device)  # [rows, moves]

    def states(self, moves: Tensor) -> Tensor:
        """Move numbers [b, n], to the number of the row after each: [b, n]."""
        state = torch.zeros_like(moves[:, 0])
        states = []
        for move in moves.T:
            state = self.table[state, move]
            states.append(state)
        return torch.stack(states, dim=1)


# %%
def draw_games(game: Game) -> list[Tensor]:
    """The moves of the training, development and test games: each [games, n]."""
    rng = random.Random(0)
    numbers = range(len(game.moves))
    count = lab.pick(smoke=3, laptop=100, full=500)
    long = [tuple(rng.choices(numbers, k=LONG)) for _ in range(3 * count)]
    openings = {moves[:TRAINED] for moves in long}
    short = [tuple(rng.choices(numbers, k=TRAINED)) for _ in range(500 * count)]
    short = [moves for moves in short if moves not in openings]
    lab.held_out(openings, train=short)
    parts = [short, long[:count], long[count:]]
    return [torch.tensor(part, device=lab.device) for part in parts]


three = Game("ABC", MOVES)
train, dev, test = draw_games(three)

# %% [markdown]
# ## Three ways to read a game
#
# Every network is trained to give the row after *every* move. They differ in what they
# read. A **one-pass** Transformer reads only the moves. One with a **scratchpad** (Nye
# and colleagues, 2021) also reads its own answers, which we call **notes**: each is put
# into the input, just before the next move. Language models do something similar when
# they write out a *chain of thought*.

# %%
moves = [move for move, _, _ in by_hand[1:]]
before = [row for _, row, _ in by_hand[:-1]]
lines = []
for name, notes in [
    ("one pass", ["ABC", "", "", ""]),
    ("blanks", ["ABC", "_", "_", "_"]),
    ("scratchpad", before),
]:
    cells = [[note, move] if note else [move] for note, move in zip(notes, moves)]
    lines.append([name, *cells])
lines.append(["all must answer", *working.play("ABC", moves)])
header = ["", "move 1", "move 2", "move 3", "move 4"]
viz.draw_rows(lines, dict.fromkeys(three.rows, viz.YELLOW), header)

# %% [markdown]
# Be clear about what the scratchpad is given. In training its notes are the *true* rows
# (this is lab 1b's teacher forcing), so it can answer from the last two tokens, with a
# table of 6 × 6 entries. We have broken the problem into steps for it. The one-pass
# network gets those same rows as targets, and never as inputs. The scratchpad also has
# twice as many tokens to compute on. To tell which of the two gifts matters, a third
# network gets the extra tokens with nothing written on them: **blanks**.
#
# ### Exercise 5: lay out the scratchpad (10 minutes)
#
# `notes[:, t]` is the row *after* move `t`. Return the tokens in the order of the
# drawing: the starting row, whose token is 0, then the first move, the first note, and
# so on, ending with the last move. Make the result on the device of `moves`.


# %% exercise
def interleave(moves: Tensor, notes: Tensor) -> Tensor:
    """The tokens of the moves [b, n] and of the notes [b, n], as one input [b, 2n]."""
    # BEGIN SOLUTION
    before = F.pad(notes[:, :-1], (1, 0))  # [b, n]: the row before each move
    pairs = torch.stack([before, moves], dim=2)  # [b, n, 2]
    return pairs.flatten(1)
    # END SOLUTION


# %% check
@lab.check("interleave")
def check_interleave(interleave: Callable) -> None:
    moves = torch.tensor([[7, 8, 9], [10, 11, 12]])
    notes = torch.tensor([[1, 2, 3], [4, 5, 1]])
    expected = torch.tensor([[0, 7, 1, 8, 2, 9], [0, 10, 4, 11, 5, 12]])
    leaked = torch.stack([notes, moves], dim=2).flatten(1)
    mistakes = [(leaked, "Each move comes just after its own answer: shift the notes.")]
    advice = "Begin with 0. The last note is not used."
    given = {"moves": moves.clone(), "notes": notes.clone()}
    obtained = interleave(*given.values())
    expect(obtained, expected, given=given, mistakes=mistakes, hint=advice)
    require(obtained.dtype == torch.long, "Tokens must be of type `torch.long`.")
    expect(given["notes"], notes, hint="Do not change the caller's notes.")

    given = {"moves": moves[:, :1], "notes": notes[:, :1]}
    expect(interleave(*given.values()), expected[:, :2], given=given, hint=advice)


# %% hints [markdown]
# ### I don't know how to alternate two tensors
# Start from `moves.new_zeros(b, 2 * n)`, and assign to the slices `[:, 1::2]` and
# `[:, 2::2]`. The second is one shorter than the notes.


# %% wrong
@lab.wrong("interleave")
def shows_the_answer(moves: Tensor, notes: Tensor) -> Tensor:
    return torch.stack([notes, moves], dim=2).flatten(1)


@lab.wrong("interleave")
def starts_with_the_last_note(moves: Tensor, notes: Tensor) -> Tensor:
    return torch.stack([notes.roll(1, 1), moves], dim=2).flatten(1)


# %% right
@lab.right("interleave")
def assigns_to_slices(moves: Tensor, notes: Tensor) -> Tensor:
    tokens = moves.new_zeros(len(moves), 2 * moves.shape[1])
    tokens[:, 1::2] = moves
    tokens[:, 2::2] = notes[:, :-1]
    return tokens


# %% [markdown]
# To find the latest note, attention needs to know where tokens are. There are several
# **position schemes**.
#
# | Scheme | What it does |
# |---|---|
# | none | Nothing, though a token still sees only those before it |
# | learned | Adds a trained vector for each position to the token's vector |
# | rotary | Rotates queries and keys by angles that grow with position, so that a score depends on the distance between the two |
# | ALiBi | Lowers each score in proportion to that distance (Press, Smith and Lewis, 2022) |
#
# ### Exercise 6: a bias towards what is near (10 minutes)
#
# In ALiBi each head has a fixed **slope** $m$. This is added to the score with which
# position $i$ looks at position $j$:
#
# $$\text{bias}_{ij} =
# \begin{cases} -m\,(i - j) & j \le i \\ -\infty & j > i \end{cases}$$
#
# With $m = 0$ it only hides the future, which is what the other schemes need.


# %% exercise
def distance_bias(slopes: Tensor, n: int) -> Tensor:
    """Slopes [heads], to biases [heads, n, n], on the same device."""
    # BEGIN SOLUTION
    indices = torch.arange(n, device=slopes.device)
    distance = indices[:, None] - indices[None, :]  # [n, n]
    bias = -slopes[:, None, None] * distance  # [heads, n, n]
    return bias.masked_fill(distance < 0, -torch.inf)
    # END SOLUTION


# %% check
@lab.check("distance_bias")
def check_distance_bias(distance_bias: Callable) -> None:
    hidden = -torch.inf
    half = [[0, hidden, hidden], [-0.5, 0, hidden], [-1, -0.5, 0]]
    flat = [[0, hidden, hidden], [0, 0, hidden], [0, 0, 0]]
    for slopes, biases, advice in [
        ([0.5], [half], "Row i falls towards the left, and is -inf to the right of i."),
        ([0.0, 0.5], [flat, half], "0 times infinity is nan: hide the future last."),
    ]:
        obtained = distance_bias(torch.tensor(slopes), 3)
        given = {"slopes": slopes, "n": 3}
        expect(obtained, torch.tensor(biases), given=given, hint=advice)


# %% hints [markdown]
# ### I don't know how to get every distance at once
# Subtract a row of indices from a column of them, as `select` compares them.
# `masked_fill` then puts $-\infty$ wherever the distance is negative.


# %% wrong
@lab.wrong("distance_bias")
def sees_the_future(slopes: Tensor, n: int) -> Tensor:
    return -slopes[:, None, None] * (torch.arange(n)[:, None] - torch.arange(n)).abs()


@lab.wrong("distance_bias")
def prefers_what_is_far(slopes: Tensor, n: int) -> Tensor:
    return working.distance_bias(-slopes, n)


@lab.wrong("distance_bias")
def hides_before_scaling(slopes: Tensor, n: int) -> Tensor:
    return slopes[:, None, None] * working.distance_bias(torch.ones(1), n)


# %% right
@lab.right("distance_bias")
def adds_a_mask(slopes: Tensor, n: int) -> Tensor:
    ahead = torch.arange(n) - torch.arange(n)[:, None]
    mask = torch.full((n, n), -torch.inf).triu(1)
    return torch.stack([slope * ahead + mask for slope in slopes])


# %% [markdown]
# We try the paper's slopes for four heads, and a steeper set of our own. Suppose that a
# head has learned nothing, so that the bias is its whole score. How much of its
# attention goes to the previous token, where the latest note is?

# %%
SCHEMES = {  # the slope of each head
    "none": [0, 0, 0, 0],
    "learned": [0, 0, 0, 0],
    "rotary": [0, 0, 0, 0],
    "ALiBi": [1 / 4, 1 / 16, 1 / 64, 1 / 256],
    "steep ALiBi": [1, 1 / 2, 1 / 4, 1 / 8],
}
slopes = torch.tensor([1, 1 / 4, 1 / 16, 0])
weights = working.distance_bias(slopes, 2 * LONG).softmax(dim=2)  # [4, tokens, tokens]
on_note = weights[:, 1::2, 0::2].diagonal(dim1=1, dim2=2)  # [4, LONG]

figure, ax = plt.subplots()
for slope, shares, style in zip(slopes, on_note, ["-", "--", "-.", ":"]):
    ax.plot(range(1, LONG + 1), 100 * shares, style, label=f"slope {slope:g}")
ax.axvspan(0.5, TRAINED + 0.5, color=viz.GREY, alpha=0.15, label="trained lengths")
ax.set(xlabel="move", ylabel="attention on the latest note (%)")
ax.legend()
plt.show()

# %% [markdown]
# With no slope, the note's share keeps shrinking as old tokens pile up. With a steep
# one it levels off within the trained lengths, so that move 32 looks to the head much
# as move 8 did.
#
# Here is the network. Like your program it has two layers. It gives its answers at the
# tokens that are moves.

# %%
viz.draw_dag(
    {
        ("tokens", "vectors"): "embed",
        ("vectors", "layer 1"): "attend,\nfeed forward",
        ("layer 1", "layer 2"): "attend,\nfeed forward",
        ("layer 2", "row"): "out",
        ("row", "tokens"): "scratchpad only: written as the next note",
    },
    marked=[("row", "tokens")],
)


# %%
def rotate(x: Tensor) -> Tensor:
    """Rotary positions: turn pairs of units of x [..., n, d], each at its own speed."""
    n, d = x.shape[-2:]
    speeds = 10_000 ** (-torch.arange(0, d, 2, device=x.device) / d)  # [d / 2]
    angles = torch.arange(n, device=x.device)[:, None] * speeds  # [n, d / 2]
    cos = angles.cos()
    sin = angles.sin()
    u, v = x.chunk(2, dim=-1)
    return torch.cat([u * cos - v * sin, u * sin + v * cos], dim=-1)


# %%
WIDTH = lab.pick(smoke=16, laptop=48, full=256)


class Layer(nn.Module):
    def __init__(self, rotary: bool) -> None:
        super().__init__()
        self.rotary = rotary
        self.qkv = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 3 * WIDTH))
        self.mix = nn.Linear(WIDTH, WIDTH)
        self.up = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 2 * WIDTH))
        self.down = nn.Linear(2 * WIDTH, WIDTH)

    def forward(self, x: Tensor, bias: Tensor) -> Tensor:
        """Vectors [b, n, WIDTH] and biases [4, n, n], to vectors [b, n, WIDTH]."""
        qkv = self.qkv(x).unflatten(2, (3, 4, -1))  # [b, n, 3, 4 heads, d]
        q, k, v = qkv.permute(2, 0, 3, 1, 4)  # each [b, 4, n, d]
        if self.rotary:
            q = rotate(q)
            k = rotate(k)
        heads = F.scaled_dot_product_attention(q, k, v, bias[None])  # [b, 4, n, d]
        x = x + self.mix(heads.transpose(1, 2).flatten(2))
        return x + self.down(self.up(x).relu())


# %%
class Transformer(nn.Module):
    def __init__(self, game: Game, scheme: str) -> None:
        super().__init__()
        self.scheme = scheme
        self.distance_bias = working.distance_bias
        self.register_buffer("slopes", torch.tensor(SCHEMES[scheme]).float())
        self.embed = nn.Embedding(len(game.rows) + 1 + len(game.moves), WIDTH)
        self.positions = nn.Parameter(torch.randn(2 * LONG, WIDTH))
        self.layers = nn.ModuleList(Layer(scheme == "rotary") for _ in range(2))
        self.out = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, len(game.rows)))

    def forward(self, tokens: Tensor) -> Tensor:
        """Tokens [b, n], to logits [b, n, rows]."""
        n = tokens.shape[1]
        x = self.embed(tokens)  # [b, n, WIDTH]
        if self.scheme == "learned":
            x = x + self.positions[:n]
        bias = self.distance_bias(self.slopes, n)
        for layer in self.layers:
            x = layer(x, bias)
        return self.out(x)


# %%
class Player(nn.Module):
    """A Transformer, and its way of reading: "one pass", "blanks" or "scratchpad"."""

    def __init__(self, game: Game, form: str, scheme: str) -> None:
        super().__init__()
        self.form = form
        self.blank = len(game.rows)  # the tokens are the rows, a blank, and the moves
        self.interleave = working.interleave
        self.transformer = Transformer(game, scheme)

    def forward(self, moves: Tensor, notes: Tensor) -> Tensor:
        """Moves and notes, each [b, n], to logits for each move's row: [b, n, rows]."""
        move_tokens = self.blank + 1 + moves
        if self.form == "one pass":
            tokens = F.pad(move_tokens, (1, 0))  # the starting row, then the moves
            return self.transformer(tokens)[:, 1:]
        if self.form == "blanks":
            notes = torch.full_like(notes, self.blank)
        tokens = self.interleave(move_tokens, notes)
        return self.transformer(tokens)[:, 1::2]


# %% [markdown]
# For comparison, an LSTM of about the same size. It reads no notes, but it has a loop
# like the one that you wrote in exercise 1.

# %%
viz.draw_dag(
    {
        ("move", "vector"): "embed",
        ("vector", "state"): "LSTM",
        ("last state", "state"): "LSTM",
        ("state", "row"): "out",
    }
)


# %%
class Recurrent(nn.Module):
    form = "LSTM"

    def __init__(self, game: Game) -> None:
        super().__init__()
        size = 3 * WIDTH // 2
        self.embed = nn.Embedding(len(game.moves), WIDTH)
        self.lstm = nn.LSTM(WIDTH, size, batch_first=True)
        self.out = nn.Linear(size, len(game.rows))

    def forward(self, moves: Tensor, notes: Tensor) -> Tensor:
        states, _ = self.lstm(self.embed(moves))  # [b, n, size]
        return self.out(states)


# %% [markdown]
# ### Exercise 7: let it run free (15 minutes)
#
# At test time nobody may hand the scratchpad a true row. We supply the moves, and it
# must live with its own notes, mistakes included. That is called **free running**.
#
# `model(moves, notes)` takes two tensors of the same shape, `[b, n]`, and returns
# logits `[b, n, rows]`. Its answer to move `t` depends only on the notes before `t`, so
# the later ones can be anything.


# %% exercise
@torch.no_grad()
def free_run(model: Callable, moves: Tensor) -> Tensor:
    """The notes [b, n] that the model writes, taking its likeliest row each time."""
    # BEGIN SOLUTION
    notes = torch.zeros_like(moves)
    for t in range(moves.shape[1]):
        logits = model(moves[:, : t + 1], notes[:, : t + 1])  # [b, t + 1, rows]
        notes[:, t] = logits[:, t].argmax(dim=1)
    return notes
    # END SOLUTION


# %% check
@lab.check("free_run")
def check_free_run(free_run: Callable) -> None:
    def adds(moves: Tensor, notes: Tensor) -> Tensor:
        require(moves.shape == notes.shape, "Give the model as many notes as moves.")
        before = F.pad(notes[:, :-1], (1, 0))
        return F.one_hot((before + moves) % 10, 10).float()

    moves = torch.tensor([[1, 2, 3, 1], [5, 0, 7, 2]])
    given = {"moves": moves, "model": "adds the move to the last note, modulo 10"}
    mistakes = [(moves, "Write each answer into the notes before asking for the next.")]
    argument = moves.clone()
    obtained = free_run(adds, argument)
    expect(obtained, moves.cumsum(1) % 10, given=given, mistakes=mistakes)
    expect(argument, moves, hint="Do not change the caller's moves.")


# %% hints [markdown]
# ### I have no notes to give it at the first move
# Start from `torch.zeros_like(moves)`, and fill in one column at a time.
# ### It is slow
# At step `t`, pass only the first `t + 1` columns of both tensors.


# %% wrong
@lab.wrong("free_run")
def never_feeds_back(model: Callable, moves: Tensor) -> Tensor:
    return model(moves, torch.zeros_like(moves)).argmax(2)


@lab.wrong("free_run")
def stops_a_move_early(model: Callable, moves: Tensor) -> Tensor:
    return F.pad(working.free_run(model, moves[:, :-1]), (0, 1))


# %% right
@lab.right("free_run")
def rewrites_every_note(model: Callable, moves: Tensor) -> Tensor:
    notes = torch.zeros_like(moves)
    for _ in moves.T:
        notes = model(moves, notes).argmax(2)
    return notes


# %%
@torch.no_grad()
def answers(model: nn.Module, moves: Tensor) -> Tensor:
    """A network's row after each move, [b, n]. No true row comes near it."""
    if model.form == "scratchpad":
        return working.free_run(model, moves)
    return model(moves, torch.zeros_like(moves)).argmax(dim=2)


def accuracy(game: Game, moves: Tensor, runs: list[nn.Module]) -> Tensor:
    """For each run and each move, the percentage of rows that are right: [runs, n]."""
    written = torch.stack([answers(model, moves) for model in runs])
    right = written == game.states(moves)  # [runs, games, n]
    return 100 * right.float().mean(dim=1).cpu()


# %%
def draw_batch(moves: Tensor, states: Tensor, size: int, step: int) -> tuple:
    chosen = torch.randint(len(moves), (size,))
    return moves[chosen], states[chosen]


def loss(model: nn.Module, moves: Tensor, states: Tensor) -> Tensor:
    logits = model(moves, states)  # the true rows are the notes, if it reads any
    return F.cross_entropy(logits.flatten(0, 1), states.flatten())


# %%
RUNS = lab.pick(smoke=1, laptop=3, full=3)
STEPS = lab.pick(smoke=1, laptop=500, full=8000)
RATE = lab.pick(smoke=5e-3, laptop=5e-3, full=1e-3)


def train_runs(
    builds: dict[str, Callable],
    batches: Callable,
    once: Container = (),
    **changes: float,
) -> dict[str, list[nn.Module]]:
    """Train each kind of network from RUNS seeds, or one if it is named in `once`."""
    settings = {"steps": STEPS, "lr": RATE, "weight_decay": 0.1} | changes
    plans = []
    kinds = []
    for name, build in builds.items():
        for run in range(1 if name in once else RUNS):
            settings["seed"] = RUNS * lab.seed + run
            title = f"{name}, run {run + 1}"
            plans.append(lab.plan(title, build, batches, loss, **settings))
            kinds.append(name)
    runs = {name: [] for name in builds}
    for name, model in zip(kinds, lab.train_all(plans).values()):
        runs[name].append(model)
    return runs


# %%
def plot_accuracy(ax: plt.Axes, curves: dict[str, Tensor], game: Game) -> None:
    """A thick line for each kind of network's mean, and a thin one for each run."""
    moves = range(1, LONG + 1)
    styles = zip(viz.PALETTE, ["-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1))])
    for (name, runs), (colour, style) in zip(curves.items(), styles):
        ax.plot(moves, runs.T, color=colour, linewidth=0.6, alpha=0.4)
        ax.plot(moves, runs.mean(dim=0), color=colour, linestyle=style, label=name)
    ax.axhline(100 / len(game.rows), color="black", linewidth=0.7, label="guessing")
    ax.axvspan(0.5, TRAINED + 0.5, color=viz.GREY, alpha=0.15, label="trained lengths")
    ax.set(xlabel="move", ylabel="rows right (%)", ylim=(-3, 103))


# %% [markdown]
# ## Which positions carry it to longer games?
#
# We choose a position scheme on the development games. Each is tried with a
# scratchpad, and also without, in case some scheme should suit one pass better. To save
# time, we train from three seeds only where a paper's claim or our choice depends on
# the result, and otherwise from one.

# %%
lab.claim(
    "scratchpad.alibi_extrapolates",
    paper="Press, Smith and Lewis (2022)",
    claim="On inputs longer than those of training, a Transformer does better with "
    "ALiBi than with rotary positions.",
    measure="the scratchpad's accuracy at move 32 with the paper's slopes, less that "
    "with rotary positions, in points",
    differences="They measure perplexity on English. Our task needs only the last two "
    "tokens, which favours a bias towards what is near. We had seen development "
    "scores when we wrote this claim.",
)

# %% [markdown]
# **Predict** which schemes will be right at move 8, and which still at move 32. What
# does the network with learned positions know about position 17?

# %%
batches = partial(draw_batch, train, three.states(train), 32)
builds = {scheme: partial(Player, three, "scratchpad", scheme) for scheme in SCHEMES}
scratchpads = train_runs(builds, batches, once=["none", "learned"])

# %%
builds = {scheme: partial(Player, three, "one pass", scheme) for scheme in SCHEMES}
one_passes = train_runs(builds, batches, once=builds)

# %%
with_notes = {name: accuracy(three, dev, runs) for name, runs in scratchpads.items()}
without = {name: accuracy(three, dev, runs) for name, runs in one_passes.items()}

figure, (left, right) = plt.subplots(1, 2, figsize=(8, 3.8), sharey=True)
plot_accuracy(left, with_notes, three)
plot_accuracy(right, without, three)
left.set_title("scratchpad, development games")
right.set(title="one pass, development games", ylabel="")
right.legend()
plt.show()

# %%
alibi = accuracy(three, test, scratchpads["ALiBi"])
rotary = accuracy(three, test, scratchpads["rotary"])
alibi_gain = effects.paired(alibi[:, -1], rotary[:, -1], over="runs")

# %%
lab.replication("scratchpad.alibi_extrapolates", alibi_gain, data="synthetic")

# %% [markdown]
# A thick line is a mean over runs, and a thin line is one run.
#
# On the left, every scheme does far better than guessing within the grey band, so
# testing at the trained length would tell us little about which to prefer. Beyond it
# they part. With no positions, the latest note is ever harder to pick out. Learned
# positions fail at once, since the vectors for later positions were never trained.
# Rotary positions meet distances that they have never seen: look at how long they last.
# ALiBi meets new distances too, but turns attention away from them, and the steeper it
# is, the less they can interfere. On the right, no scheme rescues one pass.
#
# From here on every Transformer has **steep ALiBi**. We chose it, and its slopes, for
# the scratchpad's score on long development games. So it builds in something that we
# know about this task: only the latest note matters.
#
# ## The contest
#
# Before we hold a failure against the one-pass network, we should see it succeed. There
# are 1,296 games of four moves. We keep 148 for the test, and train on the rest. With
# so few it tends to memorise them, so this run gets more steps, larger batches and more
# weight decay (a steady shrinking of the weights). We chose those settings in trials
# that held back 148 of the training games.

# %%
CHOSEN = "steep ALiBi"
short = list(product(range(6), repeat=4))
random.Random(0).shuffle(short)
lab.held_out(short[1148:], train=short[:1148])
short_train = torch.tensor(short[:1148], device=lab.device)
short_test = torch.tensor(short[1148:], device=lab.device)

short_batches = partial(draw_batch, short_train, three.states(short_train), 64)
builds = {"four moves": partial(Player, three, "one pass", CHOSEN)}
trained = train_runs(
    builds, short_batches, once=builds, steps=4 * STEPS, weight_decay=0.5
)
at_four = accuracy(three, short_test, trained["four moves"])[0, -1]

# %%
lab.finding(
    "scratchpad.one_pass_short",
    "Trained on games of four moves, one pass ends at least 85% of new ones rightly.",
    at_four,
    holds=at_four >= 85,
    data="synthetic",
    unit="%",
)

# %% [markdown]
# So it can learn short games. Now back to eight moves, where all three Transformers
# have the same size, position scheme, batches and number of steps.

# %%
lab.claim(
    "scratchpad.beats_one_pass",
    paper="Nye and colleagues (2021)",
    claim="A Transformer that writes out its intermediate steps does a computation of "
    "many steps better than one that answers directly.",
    measure="the accuracy at move 8, the trained length, with a scratchpad less that "
    "in one pass, in points",
    differences="They train large language models on arithmetic and Python programs, "
    "and the scratchpad follows the whole question. Our networks are tiny and briefly "
    "trained, our notes lie between the moves, and our one-pass network is also taught "
    "every intermediate row. We had seen development scores when we wrote this claim.",
)

# %% [markdown]
# **Predict** the move at which one pass falls to guessing. Will blanks help it?

# %%
builds = {
    "LSTM": partial(Recurrent, three),
    "one pass": partial(Player, three, "one pass", CHOSEN),
    "blanks": partial(Player, three, "blanks", CHOSEN),
}
players = {"scratchpad": scratchpads[CHOSEN]}
players |= train_runs(builds, batches, once=["blanks"])
scores = {name: accuracy(three, test, runs) for name, runs in players.items()}

# %%
figure, ax = plt.subplots(figsize=(7.6, 3.4))
plot_accuracy(ax, scores, three)
ax.set_title("three cups, test games")
ax.legend(loc="center left", bbox_to_anchor=(1, 0.5))
plt.show()

# %%
at_trained = {name: runs[:, TRAINED - 1] for name, runs in scores.items()}
at_long = {name: runs[:, -1].mean() for name, runs in scores.items()}
gain = effects.paired(at_trained["scratchpad"], at_trained["one pass"], over="runs")

# %%
lab.replication("scratchpad.beats_one_pass", gain, data="synthetic")

# %%
lab.finding(
    "scratchpad.with",
    "At four times the trained length, a free-running scratchpad with steep ALiBi "
    "gets at least 95% of last rows.",
    at_long["scratchpad"],
    holds=at_long["scratchpad"] >= 95,
    data="synthetic",
    unit="%",
)
lab.finding(
    "scratchpad.one_pass",
    "The same Transformer in one pass gets at most 30%. Guessing gets one in six.",
    at_long["one pass"],
    holds=at_long["one pass"] <= 30,
    data="synthetic",
    unit="%",
)

# %%
lab.finding(
    "scratchpad.blanks",
    "With blanks for notes it gets at most 30% too.",
    at_long["blanks"],
    holds=at_long["blanks"] <= 30,
    data="synthetic",
    unit="%",
)
lab.finding(
    "scratchpad.lstm",
    "An LSTM, with no notes, gets at least 95%.",
    at_long["LSTM"],
    holds=at_long["LSTM"] >= 95,
    data="synthetic",
    unit="%",
)

# %% [markdown]
# The scratchpad and the LSTM lie together along the top. Each has learned one step, and
# has a way to repeat it: the LSTM through its vector, and the Transformer through its
# own output. Blanks do not close the gap, so what helps is what the notes say.
#
# One pass gets the first few moves and then fades, *inside* the grey band. So its score
# at move 32 is no evidence about generalizing to longer games: it has not mastered the
# short ones. Yet you wrote a two-layer program for this very task. (It takes even
# means, which steep slopes make awkward, but the schemes with no slope failed too.)
#
# So two layers are not the obstacle. A solution is *hard to learn*, at this width and
# in this many steps: the loss was still falling when we stopped. Liu and colleagues did
# train Transformers to take shortcuts, and found those brittle on inputs unlike the
# training data. Raise `STEPS`, and see how many more moves it buys.
#
# ## Five cups: hard, or impossible?
#
# Your program worked because $S_3$ comes apart into two counters, one of which steers
# the other. A set of permutations that comes apart into a chain of counters is called
# **solvable**, and Liu and colleagues prove that each has a shortcut whose depth does
# not grow with the game. Four cups are solvable too. Five cups, $S_5$, are not.
#
# Could some other program do five cups? The argument that none can has three steps.
#
# 1. A Transformer of fixed depth, whose numbers have about $\log n$ digits for $n$
#    tokens, can be imitated by a logic circuit of fixed depth, whose gates take
#    majority votes and are polynomial in number (Merrill and Sabharwal, 2023). What
#    such circuits can compute is called $\mathsf{TC}^0$.
# 2. Following five cups is as hard as anything in $\mathsf{NC}^1$, the problems for
#    circuits of two-input gates whose depth grows as $\log n$ (Barrington, 1989).
# 3. It is widely believed, *and has not been proved*, that $\mathsf{NC}^1$ has
#    problems that $\mathsf{TC}^0$ lacks.
#
# If so, no fixed number of layers follows five cups at *every* length in one pass,
# however it is trained. A scratchpad escapes the argument, because each note sends the
# computation through the layers again (Merrill and Sabharwal, 2024).
#
# There are now 120 rows. To keep the table small, a move swaps two cups or does
# nothing, which can still reach every row. Each network gets one run, of twice the
# steps. **Predict:** will the impossible look any different from the hard?

# %%
swaps = []
for move in permutations("01234"):
    if sum(map(operator.ne, move, "01234")) <= 2:  # the places that change
        swaps.append("".join(move))
five = Game("ABCDE", swaps)
five_train, _, five_test = draw_games(five)

builds = {
    "scratchpad": partial(Player, five, "scratchpad", CHOSEN),
    "LSTM": partial(Recurrent, five),
    "one pass": partial(Player, five, "one pass", CHOSEN),
}
five_batches = partial(draw_batch, five_train, five.states(five_train), 32)
five_players = train_runs(builds, five_batches, once=builds, steps=2 * STEPS)

# %%
five_scores = {}
for name, runs in five_players.items():
    five_scores[name] = accuracy(five, five_test, runs)
figure, ax = plt.subplots(figsize=(7.6, 3.4))
plot_accuracy(ax, five_scores, five)
ax.set_title("five cups, test games")
ax.legend(loc="center left", bbox_to_anchor=(1, 0.5))
plt.show()

# %%
five_cups = five_scores["scratchpad"][0, TRAINED - 1]
five_lead = five_cups - five_scores["one pass"][0, TRAINED - 1]

# %%
lab.finding(
    "scratchpad.five_cups",
    "With five cups, the scratchpad leads one pass by 60 points or more at move 8.",
    five_lead,
    holds=five_lead >= 60,
    data="synthetic",
    unit="points",
)

# %% [markdown]
# The scratchpad has only a larger table to learn. If the LSTM drifts on long games, it
# may be because nothing rounds its vector off to an exact row, as writing a note does.
#
# One pass draws much the same curve as before: a few moves, and then a slide to
# guessing. *This graph is no evidence for the argument above.* The argument allows any
# fixed length, such as 8, and we saw the same slide with three cups, where it does not
# apply. An experiment shows what one way of training found. To show that something can
# be computed takes a program, and to show that it cannot takes a proof.
#
# ## How a scratchpad goes wrong
#
# Back to three cups. Here is the first slip that the rotary scratchpad makes in each of
# a few test games, and what follows. Wrong rows are starred.

# %%
slipping = scratchpads["rotary"][0]
truth = three.states(test)
written = answers(slipping, test)
wrong = written != truth  # [games, LONG]

lines = []
for i in wrong.any(dim=1).nonzero()[:6, 0].tolist():
    slip = wrong[i].int().argmax().item()
    notes = []
    for t in range(max(0, slip - 2), min(LONG, slip + 8)):
        star = "*" if wrong[i, t] else ""
        notes.append(three.rows[written[i, t]] + star)
    lines.append([f"move {slip + 1}", notes])
starred = {f"{row}*": viz.ORANGE for row in three.rows}
viz.draw_rows(lines, starred, header=["first slip", "the notes around it"])

# %% [markdown]
# Mistakes come in runs. A move never turns two different rows into the same one, so
# after one slip, *correct* steps keep the notes wrong, and only another slip can mend
# them. Teacher forcing hides this, by replacing each note with the truth.

# %%
with torch.no_grad():
    forced = slipping(test, truth).argmax(dim=2)  # [games, LONG]
curves = {}
for name, rows in {"true notes supplied": forced, "free running": written}.items():
    curves[name] = 100 * (rows == truth).float().mean(dim=0, keepdim=True).cpu()
figure, ax = plt.subplots(figsize=(7.6, 3.2))
plot_accuracy(ax, curves, three)
ax.set_title("one scratchpad with rotary positions, scored in two ways")
ax.legend(loc="center left", bbox_to_anchor=(1, 0.5))
plt.show()

# %% [markdown]
# The gap between the lines is credit that the network would not earn by itself. When
# you read a score for a model that reasons in steps, ask whose steps it was given.
#
# Does our best scratchpad depend on its notes in the same way? Intervene, as in lab
# 11b. We forge the last note that it reads, and leave all the moves and the earlier
# notes alone, so that it has all it needs to notice.

# %%
best = players["scratchpad"][0]
forged = truth.clone()
forged[:, -2] = (truth[:, -2] + torch.randint_like(truth[:, -2], 1, 6)) % 6
with torch.no_grad():
    last_answer = best(test, forged)[:, -1].argmax(dim=1)
from_forgery = three.table[forged[:, -2], test[:, -1]]
followed = 100 * (last_answer == from_forgery).float().mean().item()
resisted = 100 * (last_answer == truth[:, -1]).float().mean().item()
print(f"follows the forged note: {followed:.0f}%; gives the true row: {resisted:.0f}%")

# %%
lab.finding(
    "scratchpad.forged_note",
    "Given one forged note, it carries on from the forgery in at least 80% of games.",
    followed,
    holds=followed >= 80,
    data="synthetic",
    unit="%",
)

# %% [markdown]
# It believes what it reads. These notes are the network's working memory, and not a
# commentary on work done elsewhere. That need not hold for a large model's chain of
# thought, on a problem that it could also solve in one pass.
#
# Finally, try some games of your own. What happens if every move is the same?


# %%
def compare(text: str) -> viz.Drawing:
    moves = text.split()
    if not 1 <= len(moves) <= LONG or not set(moves) <= set(MOVES):
        raise ValueError(f"Type 1 to {LONG} moves, chosen from {' '.join(MOVES)}.")
    numbers = torch.tensor([[MOVES.index(move) for move in moves]], device=lab.device)
    true_rows = working.play("ABC", moves)
    lines = [[move, [row]] for move, row in zip(moves, true_rows)]
    for runs in players.values():
        states = answers(runs[0], numbers)[0].tolist()
        for line, state, true_row in zip(lines, states, true_rows):
            row = three.rows[state]
            line.append([row if row == true_row else f"{row}*"])
    return viz.draw_rows(lines, starred, header=["move", "truth", *players])


viz.Prompt(compare, "120 021 120 102 201 210 021 120 102 201")

# %% [markdown]
# ## What we found

# %%
lab.findings()

# %% [markdown]
# ## To discuss
#
# 1. We gave the scratchpad the true rows in training, a note just before each move, and
#    a bias towards what is near. Suppose that all the moves came first, and all the
#    notes after them. Which position would each note have to find, and would steep
#    ALiBi help or hinder? How much of the algorithm did our network discover?
# 2. A paper shows a large Transformer failing at 20 swaps of five objects, and
#    concludes that Transformers cannot track state. What has it shown? Say how to
#    follow five cups with about $\log_2 n$ layers by combining moves in pairs, and what
#    that implies for a model of 96 layers.
#
# ## Reading
#
# - Weiss, Goldberg and Yahav (2021), ["Thinking like
#   Transformers"](https://arxiv.org/abs/2106.06981), for RASP.
# - Nye and colleagues (2021), ["Show your work: scratchpads for intermediate
#   computation with language models"](https://arxiv.org/abs/2112.00114).
# - Liu, Ash, Goel, Krishnamurthy and Zhang (2023), ["Transformers learn shortcuts to
#   automata"](https://arxiv.org/abs/2210.10749), the paper nearest to this lab.
# - Press, Smith and Lewis (2022), ["Train short, test long: attention with linear
#   biases enables input length extrapolation"](https://arxiv.org/abs/2108.12409).
# - Merrill and Sabharwal (2023), ["The parallelism tradeoff: limitations of
#   log-precision Transformers"](https://arxiv.org/abs/2207.00729), and (2024), ["The
#   expressive power of Transformers with chain of
#   thought"](https://arxiv.org/abs/2310.07923).
# - Barrington (1989), ["Bounded-width polynomial-size branching programs recognize
#   exactly those languages in NC¹"](https://doi.org/10.1016/0022-0000%2889%2990037-8).
