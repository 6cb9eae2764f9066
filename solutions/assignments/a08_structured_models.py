# %% [markdown]
# # Assignment 8: other ways round a tree
#
# Every structured model of this week makes choices that could have gone otherwise. An RNN grammar announces a
# phrase before its first word. A Tree-LSTM passes vectors upwards. Composition mixes a phrase's children in a
# way that nobody can read. And a beam keeps the likeliest analyses. Here you take the other road each time,
# and the last one leads to a reader that is fooled by *the horse raced past the barn fell*, just as you are.
#
# Allow about three hours. The seven exercises are independent, so do them in any order; the experiments and
# the two questions then use your answers. Each has a visible test under it; passing that is necessary, but
# the hidden tests hold you to every sentence of the description.

# %% setup
from nslab.lab import Assignment

lab = Assignment.from_command_line()

# %%
import math
import random
from collections import defaultdict
from collections.abc import Callable, Sequence

import matplotlib.pyplot as plt
import torch
from torch import Tensor, nn

from nslab import data, training, viz
from nslab.lab import expect, expect_gradients, require
from nslab.structures import Tree

CAT = Tree.from_string("(S (NP The hungry cat) (VP meows) .)")
CAT

# %% [markdown]
# ## In order
#
# A top-down parser must say `NT(S)` and `NT(NP)` before it has seen a word. A bottom-up parser names a phrase
# only when it is over, too late to predict anything. The **in-order** system (Liu and Zhang 2017) takes the
# middle way, known as *left-corner* parsing: it builds a phrase's first child, then **projects** the phrase,
# and then builds the rest.
#
# | Action | Does | Is legal when |
# |---|---|---|
# | `"SHIFT"` | Moves the next word to the stack | A word is unread, and either the stack is empty or some phrase is open |
# | `"PJ(X)"` | Opens a phrase labelled X, by pushing a mark. The item just *under* the mark is its first child | The top of the stack is a word or a finished phrase |
# | `"REDUCE"` | Closes the latest open phrase. Its first child, its mark and all above the mark become one tree | Some phrase is open |
# | `"FINISH"` | Ends the parse | No word is unread, and the stack holds one finished phrase and nothing else |
#
# So the cat's derivation begins `SHIFT`, `PJ(NP)`, `SHIFT`, `SHIFT`, `REDUCE`, `PJ(S)`. Every tree has
# exactly one.
#
# ### Exercise 1: the oracle (10 minutes, 3 points)
#
# A node has a `.label` and one or more `.children`, each a `Tree` or a word. `Tree(label, children)` makes
# one.


# %% exercise
def in_order(tree: Tree) -> list[str]:
    """The actions that build a tree, with FINISH last."""

    # BEGIN SOLUTION
    def build(part: Tree | str) -> list[str]:
        if isinstance(part, str):
            return ["SHIFT"]
        first, *rest = map(build, part.children)
        return [*first, f"PJ({part.label})", *(action for actions in rest for action in actions), "REDUCE"]

    return [*build(tree), "FINISH"]
    # END SOLUTION


# %% check
@lab.check("in_order")
def check_in_order(in_order: Callable) -> None:
    expected = "SHIFT PJ(NP) SHIFT SHIFT REDUCE PJ(S) SHIFT PJ(VP) REDUCE SHIFT REDUCE FINISH".split()
    expect(in_order(CAT), expected, given=str(CAT))


# %% hidden
def _any_tree(rng: random.Random, depth: int) -> Tree:
    parts = [
        _any_tree(rng, depth - 1) if depth and rng.random() < 0.55 else rng.choice(["a", "b", "NP"])
        for _ in "123"
    ]
    return Tree(rng.choice(["S", "NP", "VP"]), parts[: rng.randint(1, 3)])


def _derivation(tree: Tree) -> list[str]:
    actions, waiting = [], []
    for token in str(tree).replace(")", " )").split():
        if token[0] == "(":
            waiting.append(token[1:])
            continue
        if token == ")":
            waiting.pop()
        actions.append("REDUCE" if token == ")" else "SHIFT")
        if waiting and waiting[-1]:
            actions.append(f"PJ({waiting[-1]})")
            waiting[-1] = ""
    return [*actions, "FINISH"]


def _like_the_cat(rng: random.Random) -> Tree:
    subject = Tree("NP", rng.choices(["the", "hungry", "cat"], k=rng.randint(1, 20)))
    predicate = Tree("VP", rng.choices(["meows", "often"], k=rng.randint(1, 20)))
    return Tree("S", [subject, predicate, "."])


@lab.hidden("in_order", points=1)
def in_order_afresh(in_order: Callable, rng: random.Random) -> None:
    """The visible cases, and new ones as simple."""
    check_in_order(in_order)
    for _ in range(3):
        tree = _like_the_cat(rng)
        expect(in_order(tree), _derivation(tree), given=str(tree))


@lab.hidden("in_order", points=2)
def on_random_trees(in_order: Callable, rng: random.Random) -> None:
    """Random trees, with chains of only children."""
    hint = "A phrase is projected after its whole first child, however deep, even if that is its only child."
    for depth in [0] * 5 + [1] * 20 + [3] * 30:
        tree = _any_tree(rng, depth)
        expect(in_order(tree), _derivation(tree), given=str(tree), hint=hint)


# %% wrong
@lab.wrong("in_order")
def projects_after_the_first_word(tree: Tree) -> list[str]:
    actions = in_order(tree)
    actions.insert(1, actions.pop(len(in_order(Tree("X", tree.children[:1]))) - 3))
    return actions


# %% [markdown]
# ### Exercise 2: the machine (25 minutes, 5 points)
#
# Run a list of actions on some words, and return the tree. Raise a `ValueError` if an action is not legal by
# the table, or if the list does not end with its only `FINISH`. Every action has one of the four forms. A
# word can be any string, even one that looks like a label or an action.


# %% exercise
def replay(words: Sequence[str], actions: Sequence[str]) -> Tree:
    """The tree that the actions build."""
    # BEGIN SOLUTION
    unread, stack, opened = (
        list(words)[::-1],
        [],
        [],
    )  # an open phrase is its label, and where its children begin
    for number, action in enumerate(actions, 1):
        just_opened = bool(opened) and opened[-1][1] == len(stack) - 1
        if action == "SHIFT" and unread and (opened or not stack):
            stack.append(unread.pop())
        elif action.startswith("PJ(") and stack and not just_opened:
            opened.append((action[3:-1], len(stack) - 1))
        elif action == "REDUCE" and opened:
            label, first = opened.pop()
            stack[first:] = [Tree(label, stack[first:])]
        elif action == "FINISH" and number == len(actions) and stack and not (unread or opened):
            if isinstance(stack[0], Tree):
                return stack[0]
        else:
            raise ValueError(f"action {number}, {action}, is not legal")
    raise ValueError("the actions do not end in a tree")
    # END SOLUTION


# %% check
@lab.check("replay")
def check_replay(replay: Callable) -> None:
    for words, actions, expected in [
        ("cats", "SHIFT PJ(NP) REDUCE FINISH", "(NP cats)"),
        ("cats meow", "SHIFT PJ(NP) REDUCE PJ(S) SHIFT REDUCE FINISH", "(S (NP cats) meow)"),
        ("cats meow", "SHIFT PJ(NP) REDUCE FINISH", "a ValueError"),
        ("cats", "SHIFT PJ(NP) PJ(S) REDUCE REDUCE FINISH", "a ValueError"),
    ]:
        try:
            obtained = str(replay(words.split(), actions.split()))
        except ValueError:
            obtained = "a ValueError"
        expect(obtained, expected, given={"words": words, "actions": actions})


# %% hidden
def _outcome(replay: Callable, words: list[str], actions: list[str]) -> str:
    try:
        return str(replay(list(words), list(actions)))
    except ValueError:
        return "a ValueError"


def _all_trees(size: int, phrases: int) -> list[Tree]:
    """The trees labelled X over so many words, with exactly so many phrases."""

    def rows(size: int, phrases: int) -> list[tuple]:
        if not size:
            return [] if phrases else [()]
        firsts = [("w", 1, 0)] + [
            (t, n, k) for n in range(1, size + 1) for k in range(1, phrases + 1) for t in _all_trees(n, k)
        ]
        return [(first, *rest) for first, n, k in firsts for rest in rows(size - n, phrases - k)]

    return [Tree("X", row) for row in rows(size, phrases - 1)]


@lab.hidden("replay", points=1)
def replay_afresh(replay: Callable, rng: random.Random) -> None:
    """The visible cases, and new ones as simple."""
    check_replay(replay)
    for _ in range(3):
        tree = _like_the_cat(rng)
        actions = _derivation(tree)
        given = {"words": tree.leaves(), "actions": " ".join(actions)}
        expect(_outcome(replay, tree.leaves(), actions), str(tree), given=given)


@lab.hidden("replay", points=2)
def legal_derivations(replay: Callable, rng: random.Random) -> None:
    """Derivations of random trees."""
    hint = "The first child lies under the mark. Keep marks apart from words, which can be any string."
    for depth in [0] * 5 + [1] * 20 + [3] * 30:
        tree = _any_tree(rng, depth)
        actions, words = _derivation(tree), tree.leaves()
        given = {"words": words, "actions": " ".join(actions)}
        expect(_outcome(replay, words, actions), str(tree), given=given, hint=hint)
    actions = "SHIFT PJ(S) SHIFT SHIFT REDUCE FINISH".split()
    for word in ["PJ(X)", "PJ(S)", "REDUCE", "SHIFT", "FINISH", "S"]:
        given = {"words": [word] * 3, "actions": " ".join(actions)}
        expect(_outcome(replay, [word] * 3, actions), str(Tree("S", [word] * 3)), given=given, hint=hint)


def _near_misses(actions: list[str]) -> list[list[str]]:
    """The actions with one dropped, moved, added or changed, or with one more phrase opened and closed."""
    found = []
    for i in range(len(actions) + 1):
        before, rest = actions[:i], actions[i:]
        found.append(before + rest[1:])
        found.append(before + rest[:2][::-1] + rest[2:])
        for extra in ("SHIFT", "PJ(X)", "REDUCE", "FINISH"):
            found.append([*before, extra, *rest])
            found.append([*before, extra, *rest[1:]])
        found += [[*before, "PJ(X)", *rest[:k], "REDUCE", *rest[k:]] for k in range(len(rest))]
    return found


@lab.hidden("replay", points=2)
def spoiled_derivations(replay: Callable, rng: random.Random) -> None:
    """Derivations with an action dropped, added, changed or moved."""
    hint = "Test each action against the table before you carry it out, and raise ValueError."
    trees = [tree for size in (1, 2) for phrases in (1, 2, 3) for tree in _all_trees(size, phrases)]
    known = {(len(tree.leaves()), *_derivation(tree)): str(tree) for tree in trees}
    cases = {(0, "FINISH"), (1, "SHIFT", "FINISH"), (1,), (1, "FINISH")}
    for size, *actions in (key for key in known if key.count("REDUCE") < 3):
        cases |= {(size, *spoiled) for spoiled in _near_misses(actions)}
        cases |= {(3 - size, *actions), (size, *rng.sample(actions, len(actions)))}
    word = f"w{rng.randrange(10**6)}"
    for size, *actions in sorted(cases, key=lambda case: (len(case), case)):
        tree = known.get((size, *actions))
        expected = tree.replace("w", word) if tree else "a ValueError"
        given = {"words": [word] * size, "actions": " ".join(actions)}
        expect(_outcome(replay, [word] * size, actions), expected, given=given, hint=hint)


# %% wrong
@lab.wrong("replay")
def ignores_what_follows_finish(words: Sequence[str], actions: Sequence[str]) -> Tree:
    return replay(words, actions[: actions.index("FINISH") + 1])


@lab.wrong("replay")
def ignores_unread_words(words: Sequence[str], actions: Sequence[str]) -> Tree:
    return replay(words[: actions.count("SHIFT")], actions)


# %% right
@lab.right("replay")
def keeps_marks_on_the_stack(words: Sequence[str], actions: Sequence[str]) -> Tree:
    stack, buffer = [], list(words)
    if list(actions[-1:]) != ["FINISH"]:
        raise ValueError
    for action in actions[:-1]:
        marks = [i for i, item in enumerate(stack) if isinstance(item, list)]
        if action == "SHIFT" and buffer and (marks or not stack):
            stack.append(buffer.pop(0))
        elif action[:2] == "PJ" and stack and not isinstance(stack[-1], list):
            stack.append([action[3:-1]])
        elif action == "REDUCE" and marks:
            i = marks[-1]
            stack[i - 1 :] = [Tree(stack[i][0], [stack[i - 1], *stack[i + 1 :]])]
        else:
            raise ValueError
    if buffer or len(stack) != 1 or not isinstance(stack[0], Tree):
        raise ValueError
    return stack[0]


# %% [markdown]
# ## Downwards
#
# A bottom-up Tree-LSTM tells each node what it *contains*. A **top-down** one (Zhang, Lu and Lapata 2016)
# tells each node where it *is*, which is what a model needs in order to generate it. A node has only one
# parent, so an ordinary LSTM cell will do, run along every path from the root. There is a separate cell for
# each *kind* of edge, such as "to a dependent on the left":
#
# $$(h_i, c_i) = \mathrm{cell}_{\,\mathrm{kind}(i)}\big(x_i,\ (h_{\mathrm{parent}(i)},\ c_{\mathrm{parent}(i)})\big).$$
#
# ### Exercise 3: a top-down Tree-LSTM (30 minutes, 6 points)
#
# The nodes of several trees are numbered together, in any order: a parent may come after its child.
# `parents[i]` is node `i`'s parent, or -1 for a root, whose parent's $h$ and $c$ count as zero. `kinds[i]`
# says which of the `cells` it uses. Call a cell as you would an `nn.LSTMCell`: `h, c = cell(x, (h, c))`, with
# a row for each node. Return every node's $h$.
#
# Gradients must reach `x` and the cells. One point is for batching: call each cell at most once for each
# depth. Write the traversal yourself, without `nslab.kernels`.


# %% exercise
def top_down(
    x: Tensor, parents: Sequence[int], kinds: Sequence[int], cells: Sequence[Callable], size: int
) -> Tensor:
    """From inputs [nodes, inputs] to states [nodes, size]."""
    # BEGIN SOLUTION
    h = c = x.new_zeros(len(x) + 1, size)  # the extra last row is the parent of the roots
    level = {-1}
    while level := {node for node, parent in enumerate(parents) if parent in level}:
        for kind, cell in enumerate(cells):
            if nodes := [node for node in sorted(level) if kinds[node] == kind]:
                above, rows = [parents[node] for node in nodes], torch.tensor(nodes, device=x.device)
                new_h, new_c = cell(x[rows], (h[above], c[above]))
                h, c = h.index_copy(0, rows, new_h), c.index_copy(0, rows, new_c)
    return h[:-1]
    # END SOLUTION


# %% check
@lab.check("top_down")
def check_top_down(top_down: Callable) -> None:
    x, cells = torch.randn(4, 2), [nn.LSTMCell(2, 3), nn.LSTMCell(2, 3)]
    root = cells[0](x[1:2])
    left, right = cells[0](x[0:1], root), cells[1](x[2:3], root)
    expected = torch.cat([left[0], root[0], right[0], cells[0](x[3:4], right)[0]])
    given = {"parents": [1, -1, 1, 2], "kinds": [0, 0, 1, 0]}
    hint = "Pass both h and c down, and return the rows in the nodes' own order."
    expect(top_down(x, given["parents"], given["kinds"], cells, 3), expected, given=given, hint=hint)


# %% hidden
def _forest(rng: random.Random, nodes: int) -> tuple[dict, Tensor, list, Tensor]:
    order, parents = rng.sample(range(nodes), nodes), [-1] * nodes
    for place, node in enumerate(order[2:], 2):
        parents[node] = rng.choice(order[:place])
    kinds = [rng.randrange(3) for _ in parents]
    x, cells = torch.randn(nodes, 2, requires_grad=True), [nn.LSTMCell(2, 3) for _ in range(3)]

    def state(node: int) -> tuple | None:
        return None if node < 0 else cells[kinds[node]](x[node][None], state(parents[node]))

    return (
        {"parents": parents, "kinds": kinds},
        x,
        cells,
        torch.cat([state(node)[0] for node in range(nodes)]),
    )


@lab.hidden("top_down", points=1)
def top_down_afresh(top_down: Callable, rng: random.Random) -> None:
    """The visible cases, and new ones as simple."""
    check_top_down(top_down)  # it draws its own numbers, here from the hidden seed


@lab.hidden("top_down", points=3)
def on_random_forests(top_down: Callable, rng: random.Random) -> None:
    """Several trees, numbered in any order."""
    hint = "A node needs its parent's state first, wherever that is in the list. A root uses its own kind of cell."
    for nodes in (1, 3, 5, 5, 9, 14):
        given, x, cells, expected = _forest(rng, nodes)
        expect(top_down(x, *map(list, given.values()), cells, 3), expected, given=given, hint=hint)


@lab.hidden("top_down", points=1)
def ready_to_train(top_down: Callable, rng: random.Random) -> None:
    """Gradients."""
    given, x, cells, expected = _forest(rng, 12)
    obtained = top_down(x, *map(list, given.values()), cells, 3)
    expect(obtained, expected, given=given, hint="The result must be right before its gradient can be.")
    expect_gradients(obtained, expected, x=x, weights=cells[given["kinds"][0]].weight_ih)


@lab.hidden("top_down", points=1)
def in_batches(top_down: Callable, rng: random.Random) -> None:
    """Each cell is called at most once for each depth."""
    given, x, cells, expected = _forest(rng, 60)
    calls, depths, level = [], 0, [-1]
    while level := [node for node, parent in enumerate(given["parents"]) if parent in level]:
        depths += 1
    for cell in cells:
        cell.register_forward_hook(lambda cell, *_: calls.append(cell))
    obtained = top_down(x, *map(list, given.values()), cells, 3)
    expect(obtained, expected, hint="The result must be right before it is fast.")
    most = max(map(calls.count, cells))
    require(most <= depths, f"A cell was called {most} times, for a forest with {depths} depths.")


# %% hints [markdown]
# ### How do I batch it?
# The roots are depth 0, and their children depth 1. For each depth and each kind, gather those nodes' inputs
# and their parents' states, and call the cell once. A dictionary from each node to its row of results is
# enough to remember them.


# %% wrong
@lab.wrong("top_down")
def forgets_the_memory(
    x: Tensor, parents: Sequence[int], kinds: Sequence[int], cells: Sequence, size: int
) -> Tensor:
    cells = [lambda x, state, cell=cell: cell(x, (state[0], 0 * state[1])) for cell in cells]
    return top_down(x, parents, kinds, cells, size)


@lab.wrong("top_down")
def one_node_at_a_time(
    x: Tensor, parents: Sequence[int], kinds: Sequence[int], cells: Sequence, size: int
) -> Tensor:
    def state(node: int) -> tuple | None:
        return cells[kinds[node]](x[[node]], state(parents[node])) if node >= 0 else None

    return torch.cat([state(node)[0] for node in range(len(x))])


# %% right
@lab.right("top_down")
def runs_every_node_at_every_depth(
    x: Tensor, parents: Sequence[int], kinds: Sequence[int], cells: Sequence, size: int
) -> Tensor:
    def depth(node: int) -> int:
        return 0 if node < 0 else 1 + depth(parents[node])

    state = torch.zeros(2, len(x), size)
    for _ in range(max(map(depth, range(len(x))))):
        above = nn.functional.pad(state, (0, 0, 0, 1))[:, list(parents)]
        results = torch.stack([torch.stack(cell(x, tuple(above))) for cell in cells])
        state = results[list(kinds), :, range(len(x))].transpose(0, 1)
    return state[0]


# %% [markdown]
# ## Composition that can be read
#
# Linguists say that a phrase has a **head**, the child that decides how the whole behaves: *the keys to the
# cabinet* is plural because *keys* is. To ask whether an RNN grammar agrees, Kuncoro and colleagues (2017)
# replaced its composition by attention over the children $c_1 \dots c_n$. In a simplified form, with a vector
# $t$ for the phrase's label:
#
# $$a = \mathrm{softmax}_i\big(c_i \cdot V t\big) \qquad m = \sum_i a_i c_i \qquad
# g = \sigma\big(W\,[t; m] + b\big) \qquad \text{phrase} = g \odot t + (1 - g) \odot m.$$
#
# The weights $a$ say who the head is. The gate $g$ says how much the phrase is its label, and how much its
# words.
#
# ### Exercise 4: attention as composition (20 minutes, 5 points)
#
# `children` is `[phrases, n, d]`, and `t` is `[phrases, d]`. Phrase `p` has `counts[p]` children, at least
# one. The rest of its row is padding, which may hold anything, even NaN or infinity; it must get the weight
# 0, and have no effect on the results or the gradients. `V` and `W` are `nn.Linear` layers: `V` has no bias,
# and `W` includes $b$. Leave the inputs unchanged.


# %% exercise
def compose(children: Tensor, counts: Tensor, t: Tensor, V: nn.Linear, W: nn.Linear) -> tuple[Tensor, Tensor]:
    """The phrases' vectors [phrases, d], and the weights [phrases, n]."""
    # BEGIN SOLUTION
    padding = torch.arange(children.shape[1], device=children.device) >= counts[:, None]
    children = children.masked_fill(padding[..., None], 0)
    a = (children * V(t)[:, None]).sum(-1).masked_fill(padding, -torch.inf).softmax(-1)
    m = (a[..., None] * children).sum(1)
    g = W(torch.cat([t, m], -1)).sigmoid()
    return g * t + (1 - g) * m, a
    # END SOLUTION


# %% check
@lab.check("compose")
def check_compose(compose: Callable) -> None:
    V, W = nn.Linear(2, 2, bias=False), nn.Linear(4, 2)
    V.weight.data, W.weight.data, W.bias.data = torch.eye(2), torch.zeros(2, 4), torch.full((2,), math.log(3))
    children, t = torch.tensor([[[math.log(3), 0], [0, 8.0], [9, 9]]]), torch.tensor([[1.0, 0]])
    given = {"children": children, "counts": [2], "t": t, "V": "the identity", "g": "3/4, whatever W reads"}
    phrase, a = compose(children, torch.tensor([2]), t, V, W)
    expect(
        a,
        torch.tensor([[0.75, 0.25, 0]]),
        given=given,
        hint="These are the weights. The third child is padding.",
    )
    expect(
        phrase,
        0.75 * t + 0.25 * torch.tensor([[0.75 * math.log(3), 2]]),
        given=given,
        hint="The gate lets t through.",
    )


# %% hidden
def _try_composing(compose: Callable, rng: random.Random, filler: float | None, hint: str) -> None:
    for _ in range(4):
        counts = [4] * 3 if filler is None else rng.sample([1, 2, 3, 4], 4)
        V, W, t = (
            nn.Linear(3, 3, bias=False),
            nn.Linear(6, 3),
            torch.randn(len(counts), 3, requires_grad=True),
        )
        real = [torch.randn(count, 3, requires_grad=True) for count in counts]
        weights = [(row @ V(label)).softmax(0) for row, label in zip(real, t)]
        m = torch.stack([a @ row for a, row in zip(weights, real)])
        expected = m + W(torch.cat([t, m], 1)).sigmoid() * (t - m)
        children = nn.utils.rnn.pad_sequence(real, batch_first=True, padding_value=filler or 0.0)
        before, given = children.detach().clone(), {"counts": counts, "padding": filler}
        phrase, a = compose(children, torch.tensor(counts), t, V, W)
        expect(
            a,
            nn.utils.rnn.pad_sequence(weights, batch_first=True),
            given=given,
            hint=f"These are the weights. {hint}",
        )
        expect(phrase, expected, given=given, hint=hint)
        expect(children, before, hint="The tensor `children` was changed.")
        expect_gradients(phrase, expected, t=t, V=V.weight, W=W.weight, children=real[0])


@lab.hidden("compose", points=1)
def compose_afresh(compose: Callable, rng: random.Random) -> None:
    """The visible cases, and new ones as simple."""
    check_compose(compose)
    V = nn.Linear(2, 2, bias=False)
    W = nn.Linear(4, 2)
    nn.init.eye_(V.weight)
    nn.init.zeros_(W.weight)
    nn.init.zeros_(W.bias)
    children = torch.randn(1, 2, 2)
    t = torch.randn(1, 2)
    a = (children[0] @ t[0]).softmax(0)[None]
    expected = ((t + a @ children[0]) / 2, a)
    given = {"children": children, "counts": [2], "t": t, "V": "the identity", "g": "1/2, whatever W reads"}
    expect(compose(children.clone(), torch.tensor([2]), t.clone(), V, W), expected, given=given)


@lab.hidden("compose", points=2)
def without_padding(compose: Callable, rng: random.Random) -> None:
    """Random layers, and phrases of one length."""
    _try_composing(compose, rng, None, "V applies to t, with no scaling, and W reads t and then m.")


@lab.hidden("compose", points=1)
def with_padding(compose: Callable, rng: random.Random) -> None:
    """Phrases of different lengths."""
    _try_composing(compose, rng, 7.0, "Mask the scores before the softmax.")
    _try_composing(compose, rng, 1000.0, "Mask the scores before the softmax, and not the weights after it.")


@lab.hidden("compose", points=1)
def with_nan_as_padding(compose: Callable, rng: random.Random) -> None:
    """Padding that is NaN or infinite."""
    for filler in (math.nan, math.inf, -math.inf):
        _try_composing(
            compose, rng, filler, "0 times NaN is NaN: replace the padding before you use it at all."
        )


# %% wrong
@lab.wrong("compose")
def attends_to_padding(children: Tensor, counts: Tensor, *rest: object) -> tuple:
    return compose(children, torch.full_like(counts, children.shape[1]), *rest)


@lab.wrong("compose")
def multiplies_padding_by_zero(children: Tensor, counts: Tensor, *rest: object) -> tuple:
    phrase, a = compose(children, counts, *rest)
    return phrase + 0 * children.sum(1), a


@lab.wrong("compose")
def masks_after_the_softmax(children: Tensor, counts: Tensor, t: Tensor, V: nn.Linear, W: nn.Linear) -> tuple:
    real = torch.arange(children.shape[1]) < counts[:, None]
    children = children.nan_to_num(0, 0, 0)
    a = (children @ V(t)[..., None])[..., 0].softmax(1) * real
    a = a / a.sum(1, keepdim=True)
    m = (a[:, None] @ children)[:, 0]
    return m.lerp(t, W(torch.cat([t, m], 1)).sigmoid()), a


# %% right
@lab.right("compose")
def masks_with_a_large_number(
    children: Tensor, counts: Tensor, t: Tensor, V: nn.Linear, W: nn.Linear
) -> tuple:
    real = torch.arange(children.shape[1]) < counts[:, None]
    children = torch.where(real[..., None], children, 0)
    a = (children @ V(t)[..., None])[..., 0].masked_fill(~real, -1e9).softmax(1)
    m = (a[:, None] @ children)[:, 0]
    return m.lerp(t, W(torch.cat([t, m], 1)).sigmoid()), a


# %% [markdown]
# Does attention find heads? We give the network the gold tree of a subject such as *the keys near the
# cabinet*, compose it from the bottom up, and ask only whether the verb will be plural. Nobody tells it which
# child matters. The numbers under the nodes are the weights that each got from its parent. This takes under a
# minute.


# %% experiment
class Reader(nn.Module):
    def __init__(self, d: int = 16) -> None:
        super().__init__()
        self.embed, self.decide = nn.Embedding(len(symbols), d), nn.Linear(d, 1)
        self.V, self.W = nn.Linear(d, d, bias=False), nn.Linear(2 * d, d)
        nn.init.normal_(self.embed.weight, std=0.3)

    def forward(self, tree: Tree, weights: dict, address: tuple = ()) -> Tensor:
        if tree.is_tag():  # a part of speech over one word
            return self.embed.weight[symbols.encode(tree.children)[0]]
        children = torch.stack([self(child, weights, (*address, i)) for i, child in enumerate(tree.children)])
        t, count = self.embed.weight[symbols.encode([tree.label])[:1]], torch.tensor([len(children)])
        phrase, a = compose(children[None], count, t, self.V, self.W)
        weights |= {(*address, i): f"{weight:.2f}" for i, weight in enumerate(a[0].tolist())}
        return phrase[0]


def subjects(count: int, attractors: int, agreeing: int, seed: int) -> list[tuple[Tree, bool]]:
    examples = data.sample_agreement(count, attractors, agreeing=agreeing, seed=seed)
    firsts = [(e.tree.children[0], e) for e in examples]  # in a few sentences, the subject comes later
    return [(part, e.plural) for part, e in firsts if len(part.leaves()) == e.verb]


if lab.ready("compose"):
    taught = [pair for mix in [(0, 0), (1, 0), (0, 1)] for pair in subjects(300, *mix, seed=0)]
    symbols = data.Vocabulary(
        [*tree.leaves(), *(node.label for node in tree.subtrees())] for tree, _ in taught
    )
    training.seed_everything(lab.seed)
    reader, rng = Reader(), random.Random(lab.seed)
    optimizer = torch.optim.Adam(reader.parameters(), lr=0.02)
    for _ in range(lab.pick(smoke=2, laptop=400, full=400)):
        trees, plural = zip(*rng.sample(taught, 8))
        logits = reader.decide(torch.stack([reader(tree, {}) for tree in trees]))[:, 0]
        optimizer.zero_grad()
        nn.functional.binary_cross_entropy_with_logits(logits, torch.tensor(plural).float()).backward()
        optimizer.step()
    for attractors in range(4):
        asked = subjects(lab.pick(smoke=10, laptop=100, full=100), attractors, 0, seed=1)
        right = sum(bool(reader.decide(reader(tree, {})) > 0) == plural for tree, plural in asked)
        print(f"{attractors} nouns of the other number: {100 * right / len(asked):.0f}% right")
    drawings = []
    for tree, _ in subjects(10, 1, 0, seed=2)[:3]:
        reader(tree, weights := {})
        drawings.append(viz.draw_tree(tree, notes=weights))
viz.beside(*drawings) if "drawings" in globals() else None

# %% written [markdown]
# ### Question 1: orders and heads (5 points)
#
# In about 150 words:
#
# 1. *The key to the cabinet* can be `(NP (NP the key) (PP to (NP the cabinet)))`. At which word must a
#    top-down parser commit itself to the outer NP, and at which an in-order one? Why does that matter to a
#    beam of fixed size?
# 2. Look at your three trees. Where does the weight go? Does that show that the network has discovered heads
#    in the linguist's sense? Name a training task on which you would expect it to go elsewhere.

# %% rubric [markdown]
# - **2 points.** Top-down opens both NPs before *the*, so it must guess how many modifiers will follow, and
#   keep a hypothesis for each number. In-order projects the outer NP only after *key*, just before *to*
#   settles it. So fewer analyses have to stay in the beam through the first words.
# - **2 points.** Describes their own weights. Usually most goes along the path from the root to the subject
#   noun, and little to the phrase that holds the other noun. But the task rewards exactly the word that
#   carries number, so this shows which child is *useful*, and a weight is no proof of influence.
# - **1 point.** A task with a reason: predicting where something is would favour the preposition's object,
#   and predicting definiteness the determiner.

# %% [markdown]
# ## A crowd of guesses
#
# A generative parser can never keep every analysis of the words so far. A beam keeps the likeliest. A
# **particle filter** keeps $K$ random ones, called particles, each with a weight $w_k$. At each word, every
# particle samples a way forward, and its weight is multiplied by the probability that it gives to that word.
# Soon a few particles hold nearly all the weight, and the rest are wasted. The **effective sample size** says
# how many still count:
#
# $$\mathrm{ESS} = \frac{\big(\sum_k w_k\big)^2}{\sum_k w_k^2}.$$
#
# ### Exercise 5: how many still count? (10 minutes, 3 points)
#
# The weights come as logarithms, `[..., K]`, which can be as low as -10,000, or $-\infty$ for a particle that
# has died. Return the ESS of each row, `[...]`. A row in which every particle is dead has an ESS of 0.


# %% exercise
def effective_size(log_weights: Tensor) -> Tensor:
    """From K if all the weights are equal, down to 1 if one particle has them all."""
    # BEGIN SOLUTION
    return (1 / log_weights.softmax(-1).square().sum(-1)).nan_to_num(0)
    # END SOLUTION


# %% check
@lab.check("effective_size")
def check_effective_size(effective_size: Callable) -> None:
    weights = torch.tensor([[2.0, 2, 2], [5, 0, 0], [1, 1, 2]])
    expect(
        effective_size(weights.log()),
        torch.tensor([3, 1, 16 / 6]),
        given={"weights": weights},
        tolerance=1e-4,
    )


# %% hidden
def _try_sizes(effective_size: Callable, logs: Tensor, shift: float, hint: str) -> None:
    weights = logs.exp()
    expected = weights.sum(-1) ** 2 / weights.square().sum(-1).clamp(min=1e-300)
    expect(
        effective_size(logs + shift), expected, given={"log_weights": logs + shift}, hint=hint, tolerance=1e-3
    )


@lab.hidden("effective_size", points=1)
def effective_size_afresh(effective_size: Callable, rng: random.Random) -> None:
    """The visible cases, and new ones as simple."""
    check_effective_size(effective_size)
    _try_sizes(effective_size, torch.randn(3, 3), 0, "No weight is tiny, and no particle is dead.")


@lab.hidden("effective_size", points=1)
def tiny_weights(effective_size: Callable, rng: random.Random) -> None:
    """Any number of dimensions, and weights too small to exponentiate."""
    for shape in [(4,), (2, 3), (2, 2, 5)]:
        logs = torch.randn(shape, dtype=torch.float64)
        rows = torch.randperm(logs[..., 0].numel()).view(*shape[:-1], 1)
        shifts = -rng.uniform(2000, 3000) - 2000 * rows.double()  # no one shift suits two rows
        _try_sizes(
            effective_size, logs, shifts, "Scaling a row's weights changes nothing, so scale each row first."
        )


@lab.hidden("effective_size", points=1)
def dead_particles(effective_size: Callable, rng: random.Random) -> None:
    """Rows in which some or all particles are dead."""
    logs = torch.randn(3, 5, dtype=torch.float64)
    logs[0], logs[1, rng.sample(range(5), 3)] = -math.inf, -math.inf
    _try_sizes(effective_size, logs, 0, "A row of minus infinities must give 0, and not NaN.")


# %% wrong
@lab.wrong("effective_size")
def exponentiates_first(log_weights: Tensor) -> Tensor:
    return effective_size(log_weights.exp().log())


@lab.wrong("effective_size")
def scales_all_the_rows_alike(log_weights: Tensor) -> Tensor:
    return effective_size((log_weights - log_weights.max()).exp().log())


# %% right
@lab.right("effective_size")
def stays_in_logarithms(log_weights: Tensor) -> Tensor:
    size = (2 * log_weights.logsumexp(-1) - (2 * log_weights).logsumexp(-1)).exp()
    return torch.where(size.isnan(), 0.0, size)


# %% [markdown]
# When too few count, we **resample**: copy the heavy particles, drop the light ones, and start again with
# equal weights. Drawing $K$ times at random would add noise of its own. **Systematic** resampling uses one
# random number, $u \in [0, 1)$. Lay the normalised weights end to end along $[0, 1)$, in order, each with its
# left end and without its right. Then take the particle under each of the $K$ points $(u + j) / K$, for
# $j = 0 \dots K - 1$.
#
# ### Exercise 6: systematic resampling (15 minutes, 4 points)
#
# The logarithms are as above, but in one row of type `float64`, and some particle is alive. A dead one is
# never chosen, even when $u$ is 0. Other ties, which rounding would decide, are not tested.


# %% exercise
def resample(log_weights: Tensor, u: float) -> list[int]:
    """The numbers of the K particles that go on, in rising order, with repeats."""
    # BEGIN SOLUTION
    ends = log_weights.softmax(0).cumsum(0)
    points = (u + torch.arange(len(ends), dtype=ends.dtype)) / len(ends)
    return torch.searchsorted(ends / ends[-1], points, right=True).tolist()
    # END SOLUTION


# %% check
@lab.check("resample")
def check_resample(resample: Callable) -> None:
    for weights, u, expected in [
        ([1, 1, 1], 0.5, [0, 1, 2]),
        ([6, 1, 1, 2], 0.2, [0, 0, 0, 3]),
        ([6, 1, 1, 2], 0.6, [0, 0, 1, 3]),
    ]:
        obtained = resample(torch.tensor(weights, dtype=torch.float64).log(), u)
        expect([int(k) for k in obtained], expected, given={"weights": weights, "u": u})


# %% hidden
def _try_resampling(resample: Callable, weights: list[float], u: float, shift: float, hint: str) -> None:
    points = [(u + j) / len(weights) * sum(weights) for j in range(len(weights))]
    expected = [next(k for k in range(len(weights)) if point < sum(weights[: k + 1])) for point in points]
    logs = torch.tensor(weights, dtype=torch.float64).log() + shift
    expect([int(k) for k in resample(logs, u)], expected, given={"log_weights": logs, "u": u}, hint=hint)


@lab.hidden("resample", points=1)
def resample_afresh(resample: Callable, rng: random.Random) -> None:
    """The visible cases, and new ones as simple."""
    check_resample(resample)
    for _ in range(15):
        weights = [rng.random() + 0.01 for _ in range(4)]
        _try_resampling(resample, weights, rng.uniform(0.01, 0.99), 0, "There are four particles, all alive.")


@lab.hidden("resample", points=2)
def random_weights(resample: Callable, rng: random.Random) -> None:
    """Random weights."""
    for count in [1, *[3] * 10, *[8] * 10]:
        weights = [rng.random() ** 2 + 0.01 for _ in range(count)]
        _try_resampling(
            resample, weights, rng.uniform(0.01, 0.99), 0, "Normalise, and space the points 1/K apart."
        )


@lab.hidden("resample", points=1)
def tiny_and_dead(resample: Callable, rng: random.Random) -> None:
    """Tiny weights, dead particles, and u = 0."""
    hint = "Scale the weights before you exponentiate. A point on a boundary belongs to the particle on its right."
    for u in [0.0, 0.0, *(rng.uniform(0.01, 0.99) for _ in range(8))]:
        weights = [0.0, *rng.sample([0.0, 0.0, rng.random(), rng.random(), rng.random()], 5)]
        _try_resampling(resample, weights, u, -5000, hint)


# %% wrong
@lab.wrong("resample")
def takes_the_left_particle(log_weights: Tensor, u: float) -> list[int]:
    return [0, *resample(log_weights, u)[1:]] if u == 0 else resample(log_weights, u)


@lab.wrong("resample")
def ignores_u(log_weights: Tensor, u: float) -> list[int]:
    return resample(log_weights, 0.5)


# %% [markdown]
# ### Exercise 7: the filter (25 minutes, 5 points)
#
# Start with the given particles, all of equal weight. For each word in turn:
#
# 1. Call `advance(particle, word)` on every particle, in order, dead or alive. It returns the new particle
#    and the log-probability $\log p_k$ that it gave to the word.
# 2. Estimate the word's probability given the earlier ones, as the weighted mean
#    $\sum_k w_k p_k / \sum_k w_k$.
# 3. Multiply each $w_k$ by $p_k$.
# 4. If `effective_size(log_weights)` is *less than* `threshold` times $K$, replace the particles by those
#    that `resample(log_weights)` numbers, and make the weights equal again. Here `resample` draws its own
#    $u$. Both functions take a `float64` tensor `[K]`, and neither minds how the weights are scaled.
#
# Return the logarithm of each word's estimate. If every particle has died, that word and all later ones get
# $-\infty$, and nothing more is called. Work in logarithms throughout.


# %% exercise
def follow(
    particles: Sequence,
    words: Sequence,
    advance: Callable,
    effective_size: Callable,
    resample: Callable,
    threshold: float,
) -> list[float]:
    """An estimate of log p(word | earlier words) for each word."""
    # BEGIN SOLUTION
    log_weights, estimates = torch.zeros(len(particles), dtype=torch.float64), []
    for word in words:
        particles, gains = zip(*(advance(particle, word) for particle in particles))
        log_weights = log_weights.log_softmax(0) + torch.tensor(gains, dtype=torch.float64)
        estimates.append(log_weights.logsumexp(0).item())
        if estimates[-1] == -math.inf:
            break
        if effective_size(log_weights) < threshold * len(particles):
            particles, log_weights = (
                [particles[k] for k in resample(log_weights)],
                torch.zeros_like(log_weights),
            )
    return estimates + [-math.inf] * (len(words) - len(estimates))
    # END SOLUTION


# %% check
@lab.check("follow")
def check_follow(follow: Callable) -> None:
    # Each particle is a coin's chance of heads, and never changes. The words are two heads.
    def advance(coin: float, word: str) -> tuple[float, float]:
        return coin, math.log(coin)

    for threshold, second, why in [
        (0.0, 0.82, "After one head, the biased coin weighs nine times as much."),
        (0.6, 0.82, "The effective size equals the threshold times K, and is not less."),
        (1.0, 0.9, "Resample."),
    ]:
        estimates = follow(
            [0.1, 0.9], ["H", "H"], advance, lambda log_weights: 1.2, lambda log_weights: [1, 1], threshold
        )
        given = {
            "particles (coins)": [0.1, 0.9],
            "threshold": threshold,
            "effective_size says": 1.2,
            "resample says": [1, 1],
        }
        expect(
            [math.exp(value) for value in estimates],
            [0.5, second],
            given=given,
            hint=f"These are probabilities. {why}",
        )


# %% hidden
def _try_following(
    follow: Callable, rng: random.Random, threshold: float, shift: float, deadly: bool, hint: str
) -> None:
    def size(log_weights: Tensor) -> Tensor:
        return 1 / log_weights.softmax(0).square().sum()

    def heaviest(log_weights: Tensor) -> list[int]:
        return (
            sorted(log_weights.argsort(descending=True)[[0, 0, 0, 1]].tolist())
            if not deadly
            else [int(log_weights.argmax())] * 4
        )

    for _ in range(15):
        # A particle is a number, which moves on by one with each word.
        table = {
            (n, word): rng.random() ** 2 * (not deadly or rng.random() < 0.6)
            for n in range(9)
            for word in range(5)
        }
        particles, weights, expected, wanted = [0, 1, 2, 3], [0.25] * 4, [], []
        for word in range(5):
            if sum(weights):
                wanted += [(particle, word) for particle in particles]
            weights, particles = (
                [w * table[n, word] for w, n in zip(weights, particles)],
                [n + 1 for n in particles],
            )
            expected.append(math.log(sum(weights)) + shift if sum(weights) else -math.inf)
            weights = [w / (sum(weights) or 1) for w in weights]
            if sum(weights) and 1 / sum(w * w for w in weights) < 4 * threshold:
                particles, weights = (
                    [particles[k] for k in heaviest(torch.tensor(weights, dtype=torch.float64).log())],
                    [0.25] * 4,
                )

        calls = []

        def advance(particle: int, word: int, table: dict = table, calls: list = calls) -> tuple[int, float]:
            calls.append((particle, word))
            return particle + 1, math.log(table[particle, word]) + shift if table[
                particle, word
            ] else -math.inf

        obtained = follow([0, 1, 2, 3], list(range(5)), advance, size, heaviest, threshold)
        obtained, expected = (
            torch.tensor([float(v) - shift for v in values]) for values in (obtained, expected)
        )
        expect(obtained, expected, given={"threshold": threshold, "K": 4}, hint=hint, tolerance=1e-3)
        advice = "`advance` is called on every particle in order, dead or alive, until all are dead."
        expect(calls, wanted, given={"K": 4}, hint=f"These are its (particle, word) calls. {advice}")


@lab.hidden("follow", points=1)
def follow_afresh(follow: Callable, rng: random.Random) -> None:
    """The visible cases, and new ones as simple."""
    check_follow(follow)
    a, b = rng.uniform(0.05, 0.45), rng.uniform(0.55, 0.95)

    def advance(coin: float, word: str) -> tuple[float, float]:
        return coin, math.log(coin)

    estimates = follow([a, b], ["H", "H"], advance, lambda log_weights: 1.2, lambda log_weights: [1, 1], 0.0)
    expected = [(a + b) / 2, (a * a + b * b) / (a + b)]
    given = {"particles (coins)": [a, b], "threshold": 0.0}
    expect([math.exp(value) for value in estimates], expected, given=given, hint="These are probabilities.")


@lab.hidden("follow", points=1)
def never_resampling(follow: Callable, rng: random.Random) -> None:
    """A threshold of 0."""
    _try_following(
        follow, rng, 0, 0, False, "The mean uses the weights from before this word, and they accumulate."
    )


@lab.hidden("follow", points=2)
def sometimes_resampling(follow: Callable, rng: random.Random) -> None:
    """Thresholds of a half and more."""
    for threshold in (0.5, 0.8):
        _try_following(
            follow,
            rng,
            threshold,
            0,
            False,
            "Resample the advanced particles, after the estimate, and reset the weights.",
        )


@lab.hidden("follow", points=1)
def unlikely_and_impossible_words(follow: Callable, rng: random.Random) -> None:
    """Tiny probabilities, and the death of every particle."""
    _try_following(
        follow,
        rng,
        0.45,
        -1000,
        True,
        "Stay in logarithms, and give minus infinity from the word that kills them all.",
    )


# %% wrong
@lab.wrong("follow")
def always_resamples(*arguments: object) -> list[float]:
    return follow(*arguments[:5], 2.0)


@lab.wrong("follow")
def stops_short(*arguments: object) -> list[float]:
    return [value for value in follow(*arguments) if value > -math.inf]


# %% [markdown]
# ## The experiment
#
# To know the true probabilities, we use a small grammar in place of a network. A particle is the tuple of
# symbols that it still expects. It advances by expanding the first of them at random, until it comes to a
# word class. `exact` follows every analysis at once, which only so small a grammar allows.

# %% experiment
RULES = {
    "S": {"NP VP End": 1.0},
    "NP": {
        "Det N": 0.73,
        "Det N PP": 0.25,
        "Det N Participle PP": 0.02,
    },  # the horse [that was] raced past the barn
    "VP": {"Verb": 0.3, "Verb PP": 0.4, "Verb NP": 0.3},
    "PP": {"P NP": 1.0},
}
CLASSES = {
    "Det": "the",
    "N": "horse barn man hill",
    "Verb": "raced fell saw",
    "Participle": "raced seen",
    "P": "past on",
    "End": ".",
}


def chance(word: str, word_class: str) -> float:
    return CLASSES[word_class].split().count(word) / len(CLASSES[word_class].split())


def advance(expected: tuple, word: str) -> tuple[tuple, float]:
    while expected and expected[0] in RULES:
        sides = RULES[expected[0]]
        expected = (*dice.choices(list(sides), list(sides.values()))[0].split(), *expected[1:])
    p = chance(word, expected[0]) if expected else 0
    return (expected[1:], math.log(p)) if p else ((), -math.inf)


def exact(words: Sequence[str]) -> list[float]:
    analyses, estimates = {("S",): 1.0}, []
    for word in words:
        pending, after = list(analyses.items()), defaultdict(float)
        while pending:
            (first, *rest), p = pending.pop()
            if first in RULES:
                pending += [((*side.split(), *rest), p * q) for side, q in RULES[first].items()]
            else:
                after[tuple(rest)] += p * chance(word, first)
        estimates.append(math.log(sum(after.values()) / sum(analyses.values())))
        analyses = {expected: p for expected, p in after.items() if p and expected}
    return estimates


# %% [markdown]
# One sentence is long and unremarkable. The other is a **garden path**: *raced* looks like the main verb
# until *fell* arrives. We count how often some particle is still alive at the full stop. **Before you run
# it**, write down which sentence you expect resampling to help.

# %% experiment
SENTENCES = [
    "the man on the hill saw the horse past the barn on the hill .",
    "the horse raced past the barn fell .",
]
if lab.ready("effective_size", "resample", "follow"):
    dice, runs, sizes = random.Random(lab.seed), lab.pick(smoke=2, laptop=100, full=300), [5, 10, 20, 50, 100]
    figure, axes = plt.subplots(1, 2, figsize=(9.5, 3.3), sharey=True)
    for ax, words in zip(axes, map(str.split, SENTENCES)):
        for name, threshold, style in [
            ("never resample", 0.0, "o-"),
            ("when ESS < K / 2", 0.5, "s--"),
            ("when ESS < 0.99 K", 0.99, "^:"),
        ]:
            tools = (
                advance,
                effective_size,
                lambda log_weights: resample(log_weights, dice.random()),
                threshold,
            )
            totals = {K: [sum(follow([("S",)] * K, words, *tools)) for _ in range(runs)] for K in sizes}
            ax.plot(
                sizes, [100 * sum(t > -math.inf for t in totals[K]) / runs for K in sizes], style, label=name
            )
            mean = sum(math.exp(total) for total in totals[100]) / runs / math.exp(sum(exact(words)))
            print(
                f"{words[1]:6}{name:18} at K = 100, the mean estimate of p(sentence) is {mean:.2f} times the truth"
            )
        ax.set(xscale="log", xlabel="particles, K", title=" ".join(words[:6]) + " ...")
        ax.set_xticks(sizes, sizes)
    axes[0].set_ylabel("runs that reach the end (%)")
    axes[1].legend()
    plt.show()

# %% written [markdown]
# ### Question 2: a reader with a small memory (5 points)
#
# In about 150 words, using your own figure:
#
# 1. On which sentence does resampling help more, and why? Why does the garden path still defeat a small
#    crowd?
# 2. The estimates of $p(\text{sentence})$ are right on average, apart from noise. What can you say about the
#    average of their logarithms, and so about a perplexity that was computed in this way?

# %% rubric [markdown]
# Mark the reasoning against the student's own figure, since runs differ.
#
# - **3 points.** On the long sentence a particle must guess right at several places, so without resampling
#   the survivors dwindle geometrically, and resampling refills the crowd. The garden path needs an unlikely
#   guess, made long before the evidence for it; resampling can multiply only the analyses that somebody still
#   holds, and may drop that one.
# - **2 points.** The logarithm is concave, so by Jensen's inequality the mean of the logarithm is below the
#   logarithm of the mean; a run in which all die gives minus infinity. So perplexity comes out too high, and
#   is an upper bound in expectation.
