# %% [markdown]
# # Assignment 1: a language of your own
#
# In the labs, other people chose the language, the test and the model. Here you choose all three. You extend
# SCAN with four operators, and find that one of them quietly breaks compositionality. You build a new test of
# generalization, and prove that it is fair. Then you give a Transformer two of the remedies that the field
# reaches for first, relative positions and a grammar at decoding time, and measure what each one buys.
#
# Allow about three hours. The seven exercises are independent, so do them in any order; the experiments and
# the two questions then use your answers. Each has a visible test under it; passing that is necessary, but
# the hidden tests hold you to every sentence of the description.

# %% setup
from nslab.lab import Assignment

lab = Assignment.from_command_line()

# %%
import random
from collections.abc import Callable, Hashable, Sequence
from functools import cache
from itertools import product

import matplotlib.pyplot as plt
import torch
from torch import Tensor, nn

from nslab import data, viz
from nslab.data import Tokens
from nslab.lab import expect, expect_gradients, require
from nslab.structures import Tree

# %% [markdown]
# ## The language
#
# A command is a tree. At the bottom are `(act walk)`, `(act jump)`, `(turn left)` and `(turn right)`. Five
# operators take one command, and three take two. `T` reads a tree from its brackets, and `say` puts it into
# words: a one-place operator follows its command, and a two-place operator stands between its two.

# %%
T = Tree.from_string
BASIC = [T("(act walk)"), T("(act jump)"), T("(turn left)"), T("(turn right)")]
ONE_PLACE = ["twice", "thrice", "backwards", "mirrored", "once"]
TWO_PLACE = ["and", "after", "while"]


def say(tree: Tree) -> Tokens:
    """The words of a command, with brackets round any two-place operator and its parts."""
    if tree.label in ONE_PLACE:
        return (*say(tree.children[0]), tree.label)
    if tree.label in TWO_PLACE:
        return ("(", *say(tree.children[0]), tree.label, *say(tree.children[1]), ")")
    return tuple(tree.leaves())


def random_command(
    rng: random.Random, operators: int, among: Sequence[str] = (*ONE_PLACE, *TWO_PLACE)
) -> Tree:
    """A command with exactly this many operators."""
    if operators == 0:
        return rng.choice(BASIC)
    label, first = rng.choice(among), rng.randrange(operators)
    sizes = [operators - 1] if label in ONE_PLACE else [first, operators - 1 - first]
    return Tree(label, [random_command(rng, size, among) for size in sizes])


example = T("(mirrored (while (twice (act jump)) (turn left)))")
viz.draw_tree(example).captioned(" ".join(say(example)))

# %% [markdown]
# ### Exercise 1: four new operators (20 minutes, 5 points)
#
# A command means a tuple of actions. The first five rows are SCAN's, and the last four are new.
#
# | Tree | Actions |
# |---|---|
# | `(act walk)`, `(turn left)` and so on | One action, the word in capitals: `("WALK",)`, `("LEFT",)` |
# | `(twice x)` | Those of *x*, two times over |
# | `(thrice x)` | Those of *x*, three times over |
# | `(and x y)` | Those of *x*, then those of *y* |
# | `(after x y)` | Those of *y*, then those of *x* |
# | `(backwards x)` | Those of *x*, from last to first |
# | `(mirrored x)` | Those of *x*, with `LEFT` and `RIGHT` exchanged |
# | `(while x y)` | One of *x*'s, then one of *y*'s, and so on in turn. When either runs out, the other finishes alone |
# | `(once x)` | Those that *x* would have if every `twice` and `thrice` inside it, at any depth, did nothing |


# %% exercise
def interpret(tree: Tree) -> Tokens:
    """The actions that a command asks for."""

    # BEGIN SOLUTION
    def actions(node: Tree, repeat: bool) -> Tokens:
        if node.label in ("act", "turn"):
            return (node.children[0].upper(),)
        x, *others = (actions(child, repeat and node.label != "once") for child in node.children)
        match node.label, others:
            case "and", [y]:
                return x + y
            case "after", [y]:
                return y + x
            case "while", [y]:
                return tuple(a for i in range(max(len(x), len(y))) for a in x[i : i + 1] + y[i : i + 1])
            case "backwards", []:
                return x[::-1]
            case "mirrored", []:
                return tuple({"LEFT": "RIGHT", "RIGHT": "LEFT"}.get(a, a) for a in x)
        return x * {"twice": 2, "thrice": 3, "once": 1}[node.label] if repeat else x

    return actions(tree, True)
    # END SOLUTION


# %% check
@lab.check("interpret")
def check_interpret(interpret: Callable) -> None:
    for brackets, actions in [
        ("(act walk)", "WALK"),
        ("(after (twice (act jump)) (turn left))", "LEFT JUMP JUMP"),
        ("(backwards (and (act walk) (turn right)))", "RIGHT WALK"),
        ("(mirrored (and (turn left) (act jump)))", "RIGHT JUMP"),
        ("(while (thrice (act jump)) (turn left))", "JUMP LEFT JUMP JUMP"),
        ("(once (thrice (act walk)))", "WALK"),
    ]:
        expect(interpret(T(brackets)), tuple(actions.split()), given=brackets)


# %% hidden
def _without_repeats(tree: Tree) -> Tree:
    if tree.label in ("twice", "thrice"):
        return _without_repeats(tree.children[0])
    return (
        tree if tree.height == 1 else Tree(tree.label, [_without_repeats(child) for child in tree.children])
    )


def _actions(tree: Tree) -> list[str]:
    if tree.height == 1:
        return [tree.leaves()[0].upper()]
    if tree.label == "once":
        return _actions(_without_repeats(tree.children[0]))
    x, y = _actions(tree.children[0]), _actions(tree.children[-1]) if len(tree.children) > 1 else []
    turns = sorted([*enumerate(x), *enumerate(y)], key=lambda pair: pair[0])
    mirror = [a.replace("LEFT", "?").replace("RIGHT", "LEFT").replace("?", "RIGHT") for a in x]
    table = {"twice": 2 * x, "thrice": 3 * x, "and": x + y, "after": y + x, "backwards": x[::-1]}
    return (table | {"mirrored": mirror, "while": [a for _, a in turns]})[tree.label]


def _try_operators(interpret: Callable, rng: random.Random, new: list[str], hint: str) -> None:
    for size in (1, 2, 3, 4, 5):
        for _ in range(30):
            tree = random_command(rng, size, ["twice", "thrice", "and", "after", *new, *new])
            tree = tree if new[0] in say(tree) or new[0] in TWO_PLACE else Tree(new[0], [tree])
            expect(interpret(tree), _actions(tree), given=str(tree), hint=hint)


@lab.hidden("interpret", points=1)
def interpret_afresh(interpret: Callable, rng: random.Random) -> None:
    """The visible cases, and new ones as simple."""
    check_interpret(interpret)
    for _ in range(5):
        tree = random_command(rng, 4, ["twice", "thrice", "and", "after"])
        expect(interpret(tree), _actions(tree), given=str(tree))


@lab.hidden("interpret", points=1)
def reversing_and_mirroring(interpret: Callable, rng: random.Random) -> None:
    """`backwards` and `mirrored`, nested among SCAN's operators."""
    hint = "Both act on all the actions of their part, and `mirrored` changes turns in both directions."
    _try_operators(interpret, rng, ["backwards", "mirrored"], hint)


@lab.hidden("interpret", points=1)
def taking_turns(interpret: Callable, rng: random.Random) -> None:
    """`while`, with parts of any lengths."""
    _try_operators(
        interpret, rng, ["while"], "Either part of `while` may be the longer, and none of it is lost."
    )


@lab.hidden("interpret", points=2)
def ignoring_repeats(interpret: Callable, rng: random.Random) -> None:
    """`once`, over repeats at any depth."""
    hint = "`once` switches off every `twice` and `thrice` below it, and nothing else: `walk and walk` stays."
    _try_operators(interpret, rng, ["once"], hint)
    for label in ["backwards", "mirrored", "while"] * 10:  # a mistake in one of these costs nothing here
        part = random_command(rng, 2, ["twice", "thrice", "and"])
        tree = Tree(label, [part, Tree("twice", [part])] if label in TWO_PLACE else [Tree("twice", [part])])
        whole = Tree("once", [tree])
        expect(interpret(whole), interpret(_without_repeats(tree)), given=str(whole), hint=hint)


# %% hints [markdown]
# ### How do I reach a `twice` that is deep inside `once`?
# Write a helper that rebuilds a tree without its `twice` and `thrice` nodes, and interpret what it returns.


# %% wrong
@lab.wrong("interpret")
def once_removes_repeated_actions(tree: Tree) -> Tokens:
    return tuple(dict.fromkeys(interpret(tree.children[0]))) if tree.label == "once" else interpret(tree)


@lab.wrong("interpret")
def while_stops_with_the_shorter(tree: Tree) -> Tokens:
    if tree.label == "while":
        return tuple(a for pair in zip(*map(interpret, tree.children)) for a in pair)
    return interpret(tree)


@lab.wrong("interpret")
def once_does_not_reach_through_mirrored(tree: Tree) -> Tokens:
    if tree.label == "once" and tree.children[0].label == "mirrored":
        return interpret(tree.children[0])
    return interpret(tree)


# %% right
@lab.right("interpret")
def returns_a_list(tree: Tree) -> list[str]:
    return list(interpret(tree))


# %% [markdown]
# ## Is it compositional?
#
# A mapping $f$ from trees to meanings is a **homomorphism** if each label has an operation $g$ such that
# $f(\text{label}(x, y)) = g(f(x), f(y))$. That says that some $g$ *exists*, which sounds hard to test. But
# $g$ exists exactly when the evidence never contradicts itself: when any two nodes with the same label, whose
# parts mean the same, themselves mean the same. Then $g$ can be a lookup table.
#
# ### Exercise 2: find a counterexample (20 minutes, 5 points)
#
# Search the given trees, *and all their subtrees*, for two nodes that show that `f` is no homomorphism. They
# have the same label and the same number of children; their children agree in order; and yet `f` gives them
# different meanings. Two children agree if both are trees with equal meanings, or both are the same word. (A
# word never agrees with a tree, and `f` cannot be called on a word.) Return any such pair, or `None` if there
# is none. Meanings can be any hashable values.


# %% exercise
def counterexample(f: Callable[[Tree], Hashable], trees: Sequence[Tree]) -> tuple[Tree, Tree] | None:
    """Two nodes with the same label and parts of the same meaning, whose own meanings differ."""
    # BEGIN SOLUTION
    first_with = {}
    for tree in trees:
        for node in tree.subtrees():
            parts = tuple(("tree", f(c)) if isinstance(c, Tree) else ("word", c) for c in node.children)
            other = first_with.setdefault((node.label, parts), node)
            if f(other) != f(node):
                return other, node
    return None
    # END SOLUTION


# %% check
@lab.check("counterexample")
def check_counterexample(counterexample: Callable) -> None:
    trees = [T("(twice (act walk))"), T("(twice (twice (act walk)))"), T("(twice (act jump))")]
    given = {"f": "the number of nodes", "trees": [str(tree) for tree in trees]}
    expect(counterexample(lambda tree: len(list(tree.subtrees())), trees), None, given=given)

    given["f"] = "whether the tree is at least three levels high"
    found = counterexample(lambda tree: tree.height >= 3, trees)
    require(found is not None, "There is a counterexample here.", given=given)
    right = len(found) == 2 and trees[1] in found and (trees[0] in found or trees[2] in found)
    require(right, "The two nodes' parts must mean the same, and the nodes not.", given=given, obtained=found)


# %% hidden
def _contradict(f: Callable, a: Tree, b: Tree) -> bool:
    def agree(x: Tree | str, y: Tree | str) -> bool:
        return type(x) is type(y) and (x == y if isinstance(x, str) else f(x) == f(y))

    alike = a.label == b.label and len(a.children) == len(b.children)
    return alike and all(map(agree, a.children, b.children)) and f(a) != f(b)


def _try_mapping(counterexample: Callable, meanings: dict, trees: list[Tree], hint: str) -> None:
    f, alike = meanings.__getitem__, {}
    for node in meanings:
        parts = tuple(child if isinstance(child, str) else (f(child),) for child in node.children)
        alike.setdefault((node.label, parts), set()).add(f(node))
    found, exists = counterexample(f, list(trees)), any(len(values) > 1 for values in alike.values())
    if not exists or found is None:
        right, problem = (
            exists == (found is not None),
            f"There is {'a' if exists else 'no'} counterexample here. {hint}",
        )
    else:
        pair = isinstance(found, list | tuple) and len(found) == 2 and all(node in meanings for node in found)
        right, problem = pair and _contradict(f, *found), "This pair is no counterexample."
    if not right:
        given = {"trees": [str(tree) for tree in trees], "f": {str(node): f(node) for node in meanings}}
        require(right, problem, given=given, obtained=found)


def _algebra(rng: random.Random, trees: list[Tree], values: list) -> dict:
    meanings, table = {}, {}
    for tree in trees:
        for _, node in tree.walk(bottom_up=True):
            parts = tuple((meanings[c],) if isinstance(c, Tree) else c for c in node.children)
            meanings[node] = table.setdefault((node.label, parts), rng.choice(values))
    return meanings


def _any_tree(rng: random.Random, depth: int) -> Tree:
    parts = [_any_tree(rng, depth - 1) if depth and rng.random() < 0.6 else rng.choice("ab") for _ in "12"]
    return Tree(rng.choice("fg"), parts[: rng.randint(1, 2)])


@lab.hidden("counterexample", points=1)
def counterexample_afresh(counterexample: Callable, rng: random.Random) -> None:
    """The visible cases, and new ones as simple."""
    check_counterexample(counterexample)
    core = f"(act w{rng.randrange(10**6)})"
    trees = [T(f"(twice {core})"), T(f"(twice (twice {core}))")]
    meanings = {node: node.height >= 3 for node in trees[1].subtrees()}
    _try_mapping(counterexample, meanings, trees, "Compare the parts' meanings.")


@lab.hidden("counterexample", points=2)
def on_commands(counterexample: Callable, rng: random.Random) -> None:
    """Random homomorphisms on commands, some spoiled at one node."""
    for count in [2] * 40 + [8] * 60:
        trees = [random_command(rng, rng.randint(1, 3), ["twice", "and", "after"]) for _ in range(count)]
        meanings = _algebra(rng, trees, [1, 2, 3])
        _try_mapping(counterexample, meanings, trees, "The label, and the order of the parts, both matter.")
        meanings[rng.choice(list(meanings))] = 4
        _try_mapping(
            counterexample, meanings, trees, "Compare the parts' meanings, and look at every subtree."
        )


@lab.hidden("counterexample", points=2)
def on_any_trees(counterexample: Callable, rng: random.Random) -> None:
    """Other trees and other meanings: words beside subtrees, and meanings such as 0, None or a word."""
    hint = "A word is not a meaning; 0 and None are meanings like any other; and count the children."
    for count in [2] * 40 + [6] * 100:
        trees = [_any_tree(rng, 2) for _ in range(count)]
        meanings = _algebra(rng, trees, ["a", "b", 0, None])
        _try_mapping(counterexample, meanings, trees, hint)
        meanings[rng.choice(list(meanings))] = rng.choice([None, 0, ()])
        _try_mapping(counterexample, meanings, trees, hint)


# %% hints [markdown]
# ### I don't know where to start
# Try to build the lookup table. Its key is a node's label with what its children mean; a counterexample is a
# key that needs two values. `tree.subtrees()` gives every node, and `isinstance(child, Tree)` tells a tree
# from a word.


# %% wrong
@lab.wrong("counterexample")
def compares_only_the_roots(f: Callable, trees: Sequence[Tree]) -> tuple | None:
    return next(((a, b) for a in trees for b in trees if _contradict(f, a, b)), None)


@lab.wrong("counterexample")
def takes_a_word_for_a_meaning(f: Callable, trees: Sequence[Tree]) -> tuple | None:
    seen = {}
    for node in (node for tree in trees for node in tree.subtrees()):
        other = seen.setdefault(
            (node.label, *(f(c) if isinstance(c, Tree) else c for c in node.children)), node
        )
        if f(other) != f(node):
            return other, node
    return None


# %% right
@lab.right("counterexample")
def tries_every_pair(f: Callable, trees: Sequence[Tree]) -> list | None:
    nodes = list({node for tree in trees for node in tree.subtrees()})
    return next(([b, a] for a in nodes for b in nodes if _contradict(f, a, b)), None)


# %% [markdown]
# Now turn it on your own interpreter, with every command of up to three operators (two, at the `smoke`
# profile). We leave out each new operator in turn, to see which one is to blame.


# %%
@cache
def commands(operators: int) -> list[Tree]:
    """Every command with exactly this many operators."""
    if operators == 0:
        return BASIC
    pairs = [pair for n in range(operators) for pair in product(commands(n), commands(operators - 1 - n))]
    ones = [Tree(label, [part]) for label in ONE_PLACE for part in commands(operators - 1)]
    return ones + [Tree(label, pair) for label in TWO_PLACE for pair in pairs]


# %% experiment
def language() -> list[Tree]:
    return [tree for operators in range(lab.pick(smoke=3, laptop=4, full=4)) for tree in commands(operators)]


if lab.ready("interpret", "counterexample"):
    meaning = cache(lambda tree: tuple(interpret(tree)))
    for operator in ["backwards", "mirrored", "while", "once"]:
        found = counterexample(meaning, [tree for tree in language() if operator not in say(tree)])
        verdict = " against ".join(" ".join(say(tree)) for tree in found) if found else "a homomorphism"
        print(f"without {operator + ':':11}{verdict}")

# %% written [markdown]
# ### Question 1: who broke compositionality? (4 points)
#
# Give a counterexample that your search found, with the meanings of the two wholes and of their parts. Is the
# failure a fact about the *language*, or about our choice of *meanings*? Propose other meanings under which
# all eight operators are homomorphic, and from which the actions can still be read off. Give the operations
# for `twice` and for the guilty operator. What stops this trick from making *every* language compositional?

# %% rubric [markdown]
# - **1 point.** A real counterexample with `once`, worked through. `walk twice` and `(walk and walk)` both
#   mean WALK WALK, but under `once` they mean WALK and WALK WALK.
# - **2 points.** The choice of meanings is at fault, with a repair that works. The usual one: a meaning is a
#   pair (actions, actions with repeats switched off). Then `twice` maps (a, b) to (aa, b), `once` maps (a, b)
#   to (b, b), and the others act on both halves. A function of a flag is the same idea. Give 1 for the right
#   idea without the operations, or for "let the meaning be the tree".
# - **1 point.** Nothing stops it: if each tree means itself, any mapping is a homomorphism followed by a
#   read-out. So compositionality says something only together with a limit on what meanings or operations may
#   be.

# %% [markdown]
# ## A new test
#
# SCAN's add-jump split holds out a word. A subtler test holds out a *nesting*: the learner has seen `twice`,
# and has seen `backwards`, and has seen each inside other things, but never the one inside the other. Call a
# tree's labels and words its **atoms**. An atom is **below** a node if it is in one of that node's children,
# at any depth, and **directly below** it if it is a child's label, or a child that is a word.
#
# ### Exercise 3: hold out a nesting (15 minutes, 4 points)
#
# Return two lists. The test set has the trees in which `inner` is *directly* below some node labelled
# `outer`. The training set has those in which `inner` is *nowhere* below any such node. A tree that is
# neither would give the game away without being a clean test, so it goes in neither. Keep the trees in the
# order given, keep only the first copy of a repeated tree, and do not change the list that you were given.
# `inner` may be a word, or the same label as `outer`.


# %% exercise
def hold_out(trees: Sequence[Tree], outer: str, inner: str) -> tuple[list[Tree], list[Tree]]:
    """The training set and the test set."""

    # BEGIN SOLUTION
    def name(part: Tree | str) -> str:
        return part.label if isinstance(part, Tree) else part

    train, test = [], []
    for tree in dict.fromkeys(trees):
        outers = [node for node in tree.subtrees() if node.label == outer]
        if any(name(child) == inner for node in outers for child in node.children):
            test.append(tree)
        elif not any(name(c) == inner for node in outers for low in node.subtrees() for c in low.children):
            train.append(tree)
    return train, test
    # END SOLUTION


# %% check
@lab.check("hold_out")
def check_hold_out(hold_out: Callable) -> None:
    brackets = [
        "(backwards (act walk))",
        "(backwards (twice (act walk)))",
        "(twice (backwards (act walk)))",
        "(backwards (mirrored (twice (act walk))))",
    ]
    halves = hold_out([T(text) for text in brackets], "backwards", "twice")
    expect(
        [[str(tree) for tree in half] for half in halves],
        [[brackets[0], brackets[2]], [brackets[1]]],
        given={"trees": brackets, "outer": "backwards", "inner": "twice"},
    )


# %% hidden
def _paths(tree: Tree | str) -> list[tuple[str, ...]]:
    return (
        [(tree,)] if isinstance(tree, str) else [(tree.label, *p) for c in tree.children for p in _paths(c)]
    )


def _try_split(hold_out: Callable, trees: list[Tree], outer: str, inner: str, hint: str) -> None:
    halves = [[], []]
    for tree in trees:
        places = [(p, i, j) for p in _paths(tree) for j in range(len(p)) for i in range(j)]
        gap = min((j - i for p, i, j in places if (p[i], p[j]) == (outer, inner)), default=0)
        if gap < 2 and str(tree) not in halves[gap]:
            halves[gap].append(str(tree))
    given, theirs = {"trees": [str(tree) for tree in trees], "outer": outer, "inner": inner}, list(trees)
    obtained = [[str(tree) for tree in half] for half in hold_out(theirs, outer, inner)]
    require(len(obtained) == 2, "Return two lists.", given=given, obtained=obtained)
    for name, their, our in zip(("training", "test"), obtained, halves):
        expect(their, our, given=given, hint=f"This is the {name} set. {hint}")
    require(theirs == trees, "The list of trees was changed.", given=given)


@lab.hidden("hold_out", points=1)
def hold_out_afresh(hold_out: Callable, rng: random.Random) -> None:
    """The visible cases, and new ones as simple."""
    check_hold_out(hold_out)
    outer, inner = rng.sample(ONE_PLACE, 2)
    core = f"(act w{rng.randrange(10**6)})"
    trees = [T(f"({outer} {core})"), T(f"({outer} ({inner} {core}))"), T(f"({inner} ({outer} {core}))")]
    _try_split(hold_out, trees, outer, inner, "It matters which of the two labels is above.")


@lab.hidden("hold_out", points=2)
def two_operators(hold_out: Callable, rng: random.Random) -> None:
    """Any two operators, anywhere in a tree."""
    hint = "`outer` can be at any node, at several, and have two children. Deeper cases go in neither set."
    for count in [1] * 150 + [5] * 20:
        among = rng.sample(ONE_PLACE, 2) + rng.sample(TWO_PLACE, 1)
        trees = list(dict.fromkeys(random_command(rng, rng.randint(1, 5), among) for _ in range(count)))
        _try_split(hold_out, trees, *rng.sample(among, 2), hint)


@lab.hidden("hold_out", points=1)
def words_and_repeats(hold_out: Callable, rng: random.Random) -> None:
    """A word as `inner`; a label inside itself; repeated trees."""
    hint = "Words are atoms too, a node is not below itself, and a repeated tree is kept once."
    for _ in range(25):
        trees = rng.choices([random_command(rng, rng.randint(0, 3), ["twice", "and"]) for _ in range(4)], k=5)
        for outer, inner in [("act", "jump"), ("twice", "left"), ("twice", "twice")]:
            _try_split(hold_out, trees, outer, inner, hint)


# %% wrong
@lab.wrong("hold_out")
def trains_on_everything_else(trees: Sequence[Tree], outer: str, inner: str) -> tuple:
    test = hold_out(trees, outer, inner)[1]
    return [tree for tree in dict.fromkeys(trees) if tree not in test], test


@lab.wrong("hold_out")
def keeps_repeats(trees: Sequence[Tree], outer: str, inner: str) -> tuple:
    return tuple([tree for tree in trees if tree in half] for half in hold_out(trees, outer, inner))


# %% [markdown]
# ### Exercise 4: prove that it is fair (15 minutes, 4 points)
#
# Splits go wrong in two opposite ways. A test is *unfair* if it uses an atom that training never showed:
# failing it says nothing about composition. A test item is *leaked* if nothing in it is new, so that passing
# it says nothing either. To be exact, a tree's **nestings** are all the pairs (a node's label, an atom below
# that node). A test tree is leaked if every one of its nestings occurs in some training tree, though not
# necessarily all in the same one.
#
# Write an auditor that knows nothing of how the split was made. It returns the set of the test's atoms that
# training lacks, and the list of the leaked test trees, in order. A split is fair when both are empty. You
# may assume that neither set is empty, and that no test tree is repeated.


# %% exercise
def audit(train: Sequence[Tree], test: Sequence[Tree]) -> tuple[set[str], list[Tree]]:
    """The atoms that only the test has, and the test trees that have no new nesting."""

    # BEGIN SOLUTION
    def atoms(part: Tree | str) -> set[str]:
        return {part} if isinstance(part, str) else {part.label}.union(*map(atoms, part.children))

    def nestings(tree: Tree) -> set[tuple[str, str]]:
        return {(node.label, atom) for node in tree.subtrees() for c in node.children for atom in atoms(c)}

    known, seen = set().union(*map(atoms, train)), set().union(*map(nestings, train))
    return set().union(*map(atoms, test)) - known, [tree for tree in test if nestings(tree) <= seen]
    # END SOLUTION


# %% check
@lab.check("audit")
def check_audit(audit: Callable) -> None:
    train = ["(twice (once (act walk)))", "(act jump)"]
    for brackets, unknown, is_leaked in [
        ("(once (twice (act walk)))", set(), False),
        ("(thrice (act walk))", {"thrice"}, False),
        ("(twice (act walk))", set(), True),
    ]:
        atoms, leaked = audit([T(text) for text in train], [T(brackets)])
        given = {"train": train, "test": [brackets]}
        expect(set(atoms), unknown, given=given, hint="These are the unknown atoms.")
        expect(
            [str(tree) for tree in leaked], [brackets] * is_leaked, given=given, hint="These are the leaks."
        )


# %% hidden
def _audits(audit: Callable, rng: random.Random) -> list[tuple]:
    def routes(part: Tree | str) -> list[list[str]]:
        return (
            [[part]]
            if isinstance(part, str)
            else [[part.label, *r] for c in part.children for r in routes(c)]
        )

    cases = []
    for count in [*[1] * 20, *[3] * 25, *[8] * 25]:
        among = [rng.choice(ONE_PLACE), rng.choice(TWO_PLACE)]
        train, test = ([random_command(rng, rng.randint(0, 3), among) for _ in range(n)] for n in (count, 3))
        test = list(dict.fromkeys(test + train[:1] * (rng.random() < 0.5)))
        known = [route for tree in train for route in routes(tree)]
        new = {a for tree in test for route in routes(tree) for a in route if not any(a in r for r in known)}
        seen = {(a, b) for route in known for i, a in enumerate(route) for b in route[i + 1 :]}
        leaks = [
            str(tree)
            for tree in test
            if all((a, b) in seen for r in routes(tree) for i, a in enumerate(r) for b in r[i + 1 :])
        ]
        given = {"train": [str(tree) for tree in train], "test": [str(tree) for tree in test]}
        cases.append((given, new, leaks, *audit(train, test)))
    return cases


@lab.hidden("audit", points=1)
def audit_afresh(audit: Callable, rng: random.Random) -> None:
    """The visible cases, and new ones as simple."""
    check_audit(audit)
    first, second, new = rng.sample(ONE_PLACE, 3)
    core = f"(act w{rng.randrange(10**6)})"
    train = f"({first} ({second} {core}))"
    for test, unknown, leaks in [(f"({new} {core})", {new}, 0), (f"({first} {core})", set(), 1)]:
        atoms, leaked = audit([T(train)], [T(test)])
        given = {"train": [train], "test": [test]}
        expect(set(atoms), unknown, given=given, hint="These are the unknown atoms.")
        expect([str(tree) for tree in leaked], [test] * leaks, given=given, hint="These are the leaks.")


@lab.hidden("audit", points=1)
def unknown_atoms(audit: Callable, rng: random.Random) -> None:
    """The atoms that training lacks."""
    for given, expected, _, atoms, _ in _audits(audit, rng):
        expect(
            set(atoms), expected, given=given, hint="Labels and words are both atoms, the root's included."
        )


@lab.hidden("audit", points=2)
def leaked_trees(audit: Callable, rng: random.Random) -> None:
    """The test trees with no new nesting."""
    hint = "Nestings reach any depth, include words, and may each come from a different training tree."
    for given, _, expected, _, leaked in _audits(audit, rng):
        expect([str(tree) for tree in leaked], expected, given=given, hint=hint)


# %% hints [markdown]
# ### It is too slow on the whole language
# Collect the training set's nestings once, in a set. Then each test tree costs one comparison of sets.


# %% wrong
@lab.wrong("audit")
def only_copies_are_leaks(train: Sequence[Tree], test: Sequence[Tree]) -> tuple:
    return audit(train, test)[0], [tree for tree in test if tree in train]


@lab.wrong("audit")
def wants_a_proper_subset(train: Sequence[Tree], test: Sequence[Tree]) -> tuple:
    atoms, leaked = audit(train, test)
    return atoms, [tree for tree in leaked if len(audit([tree], train)[1]) < len(train)]


@lab.wrong("audit")
def only_words_are_atoms(train: Sequence[Tree], test: Sequence[Tree]) -> tuple:
    return {a for a in audit(train, test)[0] if any(a in t.leaves() for t in test)}, audit(train, test)[1]


# %% [markdown]
# The commands of up to three operators are finitely many, so running the auditor over all of them is a proof.
# For contrast we audit two tempting alternatives: training on everything that is not in the test set, and a
# random split. The last column asks a question that the auditor does not: how many test commands have the
# same *actions* as some training command?

# %% experiment
OUTER, INNER = "backwards", "twice"
if lab.ready("interpret", "hold_out", "audit"):
    train, test = hold_out(language(), OUTER, INNER)
    held, shuffled = set(test), random.Random(lab.seed).sample(language(), len(language()))
    splits = {
        "yours": (train, test),
        "all the rest": ([tree for tree in language() if tree not in held], test),
        "random": (shuffled[len(test) :], shuffled[: len(test)]),
    }
    print(f"{'split':14}{'train':>7}{'test':>6}{'unknown atoms':>15}{'leaked':>8}{'familiar actions':>18}")
    for name, (learned, asked) in splits.items():
        unknown, leaked = audit(learned, asked)
        answers = {tuple(interpret(tree)) for tree in learned}
        familiar = sum(tuple(interpret(tree)) in answers for tree in asked)
        print(f"{name:14}{len(learned):7,}{len(asked):6,}{len(unknown):15}{len(leaked):8,}{familiar:18,}")

# %% [markdown]
# ## Positions that are relative
#
# The Transformer of lab 1b adds a vector for "position 17" to the seventeenth token. What it learns about one
# position need not carry over to another, and a position that never occurred in training means nothing to it.
# Shaw, Uszkoreit and Vaswani (2018) drop those vectors, and tell attention how far apart two tokens are. With
# a learned vector $a_r$ for each offset $r$ from $-R$ to $R$, the query at position $i$ scores the key at
# position $j$ as
#
# $$e_{ij} = \frac{q_i \cdot (k_j + a_{\mathrm{clip}(j - i)})}{\sqrt d}, \qquad
# \mathrm{clip}(r) = \max(-R, \min(R, r)).$$
#
# The weights are the softmax of $e_i$ over the allowed keys, and they average the values as usual.
#
# ### Exercise 5: relative attention (30 minutes, 5 points)
#
# | Argument | Shape | |
# |---|---|---|
# | `q` | `[..., m, d]` | The queries of the **last** `m` of the `n` positions. When generating, `m` can be 1 |
# | `k`, `v` | `[..., n, d]`, `[..., n, e]` | The keys and values of all `n` positions |
# | `a` | `[2R + 1, d]` | Row 0 is for the offset $-R$, and the last row for $R$ |
# | `allowed` | Broadcasts to `[..., m, n]` | Booleans. Every query is allowed at least one key |
#
# The dots stand for any number of batch or head dimensions. Return the contexts, `[..., m, e]`. Gradients
# must reach `q`, `k`, `v` and `a`. If you will run the experiment on a GPU, make any new tensor with
# `device=q.device`.


# %% exercise
def relative_attention(q: Tensor, k: Tensor, v: Tensor, a: Tensor, allowed: Tensor) -> Tensor:
    """Attention in which a key's score depends on its offset from the query."""
    # BEGIN SOLUTION
    m, n, R = q.shape[-2], k.shape[-2], len(a) // 2
    j = torch.arange(n, device=q.device)
    rows = (j - j[n - m :, None]).clamp(-R, R) + R  # [m, n]
    scores = q @ k.transpose(-1, -2) + torch.einsum("...md,mnd->...mn", q, a[rows])
    return (scores / q.shape[-1] ** 0.5).masked_fill(~allowed, -torch.inf).softmax(-1) @ v
    # END SOLUTION


# %% check
@lab.check("relative_attention")
def check_relative_attention(relative_attention: Callable) -> None:
    # All keys are alike, and the values are one-hot, so the contexts are the weights and only `a` matters.
    q, k, v, allowed = torch.ones(3, 4), torch.zeros(3, 4), torch.eye(3), torch.ones(3, 3, dtype=torch.bool)
    a = torch.tensor([[1.0], [0.0], [-1.0]]).repeat(1, 4)
    scores = torch.tensor([[0.0, -2, -2], [2, 0, -2], [2, 2, 0]])
    mistakes = [(scores.T.softmax(-1), "The offset is the key's position minus the query's.")]
    mistakes += [((2 * scores).softmax(-1), "Divide the whole score by the square root of d.")]
    given = {"q": q, "k": k, "v": v, "a": a}
    expect(relative_attention(q, k, v, a, allowed), scores.softmax(-1), given=given, mistakes=mistakes)
    last = relative_attention(q[2:], k, v, a, allowed[2:])
    expect(
        last, scores[2:].softmax(-1), given=given | {"q": q[2:]}, hint="A lone query is at the last position."
    )
    a.requires_grad_()
    causal = relative_attention(q, k, v, a, allowed.tril())
    hint = "With a causal mask, a key that is not allowed gets no weight."
    expect(causal, scores.masked_fill(~allowed.tril(), -torch.inf).softmax(-1), given=given, hint=hint)
    require(causal.requires_grad, "No gradient can flow back to `a`.")


# %% hidden
def _by_loops(q: Tensor, k: Tensor, v: Tensor, a: Tensor, allowed: Tensor) -> Tensor:
    (m, d), n, reach = q.shape[-2:], k.shape[-2], (len(a) - 1) // 2
    rows = []
    for i in range(m):
        keys = k + torch.stack([a[max(-reach, min(reach, j - (n - m + i))) + reach] for j in range(n)])
        rows.append((q[..., i, None, :] * keys).sum(-1) / d**0.5)
    return torch.where(allowed, torch.stack(rows, -2), -torch.inf).softmax(-1) @ v


def _attention_inputs(rng: random.Random, lead: tuple, m: int, n: int) -> dict[str, Tensor]:
    d, reach = rng.choice([2, 3, 4]), rng.choice([1, 2, n + 1])
    allowed = torch.rand(*(size if rng.random() < 0.5 else 1 for size in lead), m, n) < 0.7
    allowed[..., rng.randrange(n)] = True
    shapes = {"q": (*lead, m, d), "k": (*lead, n, d), "v": (*lead, n, 5), "a": (2 * reach + 1, d)}
    return {name: torch.randn(shape) for name, shape in shapes.items()} | {"allowed": allowed}


def _try_attention(attention: Callable, inputs: dict[str, Tensor], hint: str) -> None:
    expected, shapes = _by_loops(**inputs), {name: list(x.shape) for name, x in inputs.items()}
    expect(
        attention(*(x.clone() for x in inputs.values())), expected, given=shapes, hint=hint, tolerance=1e-4
    )


@lab.hidden("relative_attention", points=1)
def relative_attention_afresh(relative_attention: Callable, rng: random.Random) -> None:
    """The visible cases, and new ones as simple."""
    check_relative_attention(relative_attention)
    inputs = {
        "q": torch.ones(3, 4),
        "k": torch.zeros(3, 4),
        "v": torch.eye(3),
        "a": torch.randn(3, 4),
        "allowed": torch.ones(3, 3, dtype=torch.bool),
    }
    _try_attention(relative_attention, inputs, "This is the first visible case, with another `a`.")


@lab.hidden("relative_attention", points=2)
def whole_sequences(attention: Callable, rng: random.Random) -> None:
    """As many queries as keys, with batches, heads, masks and offsets beyond R."""
    hint = "Check the sign of the offset, the clipping, the scale, and that leading dimensions broadcast."
    for lead in [(), (), (2,), (2,), (2, 3), (2, 3)]:
        n = rng.randint(4, 7)
        _try_attention(attention, _attention_inputs(rng, lead, n, n), hint)
    inputs = _attention_inputs(rng, (2,), 4, 4)
    inputs["allowed"] = torch.tensor([[True, False, True, True]])  # the same keys for every query
    _try_attention(attention, inputs, hint)


@lab.hidden("relative_attention", points=1)
def the_last_queries(attention: Callable, rng: random.Random) -> None:
    """Fewer queries than keys."""
    hint = "The m queries belong to the last m positions, so query i is at position n - m + i."
    for m in (1, 1, 2, 3):
        _try_attention(attention, _attention_inputs(rng, (2,), m, rng.randint(4, 7)), hint)


@lab.hidden("relative_attention", points=1)
def ready_to_train(attention: Callable, rng: random.Random) -> None:
    """Gradients."""
    inputs = _attention_inputs(rng, (2,), 5, 5)
    leaves = {name: inputs[name].requires_grad_() for name in "qkva"}
    expected = _by_loops(**inputs)
    obtained = attention(*inputs.values())
    expect(obtained, expected, tolerance=1e-4, hint="The result must be right before its gradient can be.")
    expect_gradients(obtained, expected, **leaves)


# %% hints [markdown]
# ### I don't know where to start
# Make an `[m, n]` table of row numbers in `a`: subtract a column of query positions from a row of key
# positions, clamp, and add $R$. Then `a[table]` has shape `[m, n, d]`, and the score splits into the usual
# $q_i \cdot k_j$ and a second term, which is `torch.einsum` with the pattern `...md,mnd->...mn`. Loops over
# positions would pass the tests, but the experiment would crawl.


# %% wrong
@lab.wrong("relative_attention")
def offset_the_other_way(q: Tensor, k: Tensor, v: Tensor, a: Tensor, allowed: Tensor) -> Tensor:
    return relative_attention(q, k, v, a.flip(0), allowed)


@lab.wrong("relative_attention")
def queries_come_first(q: Tensor, k: Tensor, v: Tensor, a: Tensor, allowed: Tensor) -> Tensor:
    m, more = q.shape[-2], (0, 0, 0, k.shape[-2] - q.shape[-2])
    allowed = allowed.expand(*allowed.shape[:-2], m, -1)
    padded = nn.functional.pad(q, more), k, v, a, nn.functional.pad(allowed, more, value=True)
    return relative_attention(*padded)[..., :m, :]


@lab.wrong("relative_attention")
def offsets_do_not_learn(q: Tensor, k: Tensor, v: Tensor, a: Tensor, allowed: Tensor) -> Tensor:
    return relative_attention(q, k, v, a.detach(), allowed)


# %% right
@lab.right("relative_attention")
def gathers_and_adds_a_large_number(q: Tensor, k: Tensor, v: Tensor, a: Tensor, allowed: Tensor) -> Tensor:
    m, n, reach = q.shape[-2], k.shape[-2], len(a) // 2
    table = [[min(max(j - i, -reach), reach) + reach for j in range(n)] for i in range(n - m, n)]
    extra = (q @ a.T).gather(-1, torch.tensor(table, device=q.device).expand(*q.shape[:-1], n))
    return torch.softmax((q @ k.mT + extra) * k.shape[-1] ** -0.5 - 1e9 * ~allowed, -1) @ v


# %% [markdown]
# ## Decoding under a grammar
#
# Our network will be a parser: it reads a command's words and writes its tree, which your interpreter could
# then run. It writes the tree in **prefix notation**, each label before its children, as in
# `twice and act walk turn left`. No brackets are needed, because the grammar says what each symbol *is* and
# what it still *needs*.

# %%
Grammar = dict[str, tuple[str, tuple[str, ...]]]  # symbol: (its category, the categories of its parts)

GRAMMAR: Grammar = {
    "act": ("S", ("Verb",)),
    "turn": ("S", ("Side",)),
    **dict.fromkeys(["walk", "jump"], ("Verb", ())),
    **dict.fromkeys(["left", "right"], ("Side", ())),
    **dict.fromkeys(ONE_PLACE, ("S", ("S",))),
    **dict.fromkeys(TWO_PLACE, ("S", ("S", "S"))),
}


def in_prefix(tree: Tree | str) -> Tokens:
    return (tree,) if isinstance(tree, str) else sum(map(in_prefix, tree.children), (tree.label,))


" ".join(in_prefix(example))

# %% [markdown]
# Left to itself, a network can write `twice act left`, or stop half-way, or never stop. We can make all three
# impossible, by offering it only the symbols after which a whole tree can still be finished in time. For that
# we need to know how few symbols each category can take.


# %%
def shortest(grammar: Grammar) -> dict[str, float]:
    """The fewest symbols in a whole tree of each category; infinity if no tree of it is ever finished."""
    least = {c: float("inf") for category, parts in grammar.values() for c in ("S", category, *parts)}
    for _ in least:  # each sweep settles at least one more category
        for category, parts in grammar.values():
            least[category] = min(least[category], 1 + sum(least[part] for part in parts))
    return least


shortest(GRAMMAR)

# %% [markdown]
# ### Exercise 6: what may come next? (25 minutes, 6 points)
#
# A *sentence* of a grammar is one whole tree of category `"S"`, in prefix notation. Return the set of symbols
# `x` such that `prefix + (x,)` is, or begins, some sentence of at most `limit` symbols. That set is empty if
# the prefix is already a whole sentence, or cannot begin one that is short enough. The prefix has only
# symbols of the grammar. Your function must work for any grammar in this format, even one with a category
# that no finite tree has. It will be called with limits of 40 or so, when there are far too many sentences to
# list.


# %% exercise
def may_follow(grammar: Grammar, prefix: Tokens, limit: int) -> set[str]:
    """The symbols that keep the prefix on course for a sentence of at most `limit` symbols."""
    # BEGIN SOLUTION
    needed = ["S"]
    for symbol in prefix:
        if not needed or grammar[symbol][0] != needed.pop():
            return set()
        needed += reversed(grammar[symbol][1])
    if not needed:
        return set()
    least = shortest(grammar)

    def cost(categories: Sequence[str]) -> float:
        return sum(least[category] for category in categories)

    room = limit - len(prefix) - cost(needed[:-1])
    return {
        x for x, (category, parts) in grammar.items() if category == needed[-1] and 1 + cost(parts) <= room
    }
    # END SOLUTION


# %% check
@lab.check("may_follow")
def check_may_follow(may_follow: Callable) -> None:
    for prefix, limit, expected in [
        ("act", 9, {"walk", "jump"}),
        ("", 9, {"act", "turn", *ONE_PLACE, *TWO_PLACE}),
        ("and act walk turn", 9, {"left", "right"}),
        ("twice act walk", 9, set()),
        ("act left", 9, set()),
        ("", 4, {"act", "turn", *ONE_PLACE}),
        ("and", 5, {"act", "turn"}),
    ]:
        given = {"grammar": "GRAMMAR", "prefix": tuple(prefix.split()), "limit": limit}
        expect(sorted(may_follow(GRAMMAR, given["prefix"], limit)), sorted(expected), given=given)


# %% hidden
def _sentences(grammar: Grammar, needed: tuple[str, ...], room: int) -> list[Tokens]:
    if not needed or len(needed) > room:
        return [] if needed else [()]
    choices = [(x, parts) for x, (category, parts) in grammar.items() if category == needed[0]]
    return [(x, *rest) for x, parts in choices for rest in _sentences(grammar, parts + needed[1:], room - 1)]


def _some_grammar(rng: random.Random, awkward: bool) -> Grammar:
    """In an awkward one, only C has a word, so that B, A and S take more symbols each, and Z never ends."""
    rules = [("S", ("A", "B")), ("S", (rng.choice("SAB"), rng.choice("ABC"))), ("C", ()), ("B", ("C",))]
    rules += [
        ("A", rng.choice([("B",), ("C", "C")])),
        (rng.choice("AB"), (rng.choice("ABC"), rng.choice("BC"))),
    ]
    rules += [("S", ("Z",)), ("Z", ("Z", "C"))] if awkward else [(category, ()) for category in "SAB"]
    rng.shuffle(rules)
    return dict(zip(rng.sample("abcdefghijklm", len(rules)), rules))


def _try_prefixes(may_follow: Callable, rng: random.Random, awkward: bool, tight: bool, hint: str) -> None:
    for _ in range(15):
        grammar, limit = _some_grammar(rng, awkward), rng.randint(6, 9) if awkward else rng.randint(3, 6)
        if not tight:
            grammar["z"] = ("S", tuple(rng.sample("ABC", 3)))
        sentences = _sentences(grammar, ("S",), limit)
        prefixes = [s[:n] for s in rng.choices(sentences, k=3) for n in range(len(s) + 1)]
        prefixes += [(*rng.choice(prefixes), rng.choice(list(grammar))) for _ in range(6)]
        for prefix in sorted(set(prefixes), key=lambda p: (len(p), p)):
            expected = {s[len(prefix)] for s in sentences if s[: len(prefix)] == prefix and s != prefix}
            if not tight:  # with room to spare, a symbol may follow if the next category is its own
                opened = ("S",)
                for x in prefix:
                    opened = grammar[x][1] + opened[1:] if opened[:1] == (grammar[x][0],) else ()
                expected = {x for x in grammar if (grammar[x][0],) == opened[:1]}
            given = {"grammar": grammar, "prefix": prefix, "limit": limit if tight else 40}
            obtained = may_follow(dict(grammar), prefix, given["limit"])
            expect(sorted(obtained), sorted(expected), given=given, hint=hint)


@lab.hidden("may_follow", points=1)
def may_follow_afresh(may_follow: Callable, rng: random.Random) -> None:
    """The visible cases, and new ones as simple."""
    check_may_follow(may_follow)
    sentence = in_prefix(random_command(rng, 8, ["twice", "thrice", "and"]))
    for length, symbol in enumerate(sentence):
        expected = [x for x in sorted(GRAMMAR) if GRAMMAR[x][0] == GRAMMAR[symbol][0]]
        given = {"grammar": "GRAMMAR", "prefix": sentence[:length], "limit": 40}
        expect(sorted(may_follow(GRAMMAR, sentence[:length], 40)), expected, given=given)


@lab.hidden("may_follow", points=2)
def with_room_to_spare(may_follow: Callable, rng: random.Random) -> None:
    """Other grammars, when the limit is far away."""
    hint = "A symbol's parts are needed from left to right, before anything that was waiting already."
    _try_prefixes(may_follow, rng, awkward=False, tight=False, hint=hint)


@lab.hidden("may_follow", points=1)
def near_the_limit(may_follow: Callable, rng: random.Random) -> None:
    """Tight limits, in grammars where one symbol can complete any category."""
    hint = "Leave room for the symbol itself, for its parts, and for every category that is still waiting."
    _try_prefixes(may_follow, rng, awkward=False, tight=True, hint=hint)


@lab.hidden("may_follow", points=2)
def with_long_categories(may_follow: Callable, rng: random.Random) -> None:
    """Tight limits, in grammars where a category takes several symbols, or never ends."""
    hint = "A waiting category needs as many symbols as its shortest tree, which may be more than one."
    _try_prefixes(may_follow, rng, awkward=True, tight=True, hint=hint)


# %% hints [markdown]
# ### I don't know where to start
# Keep a stack of the categories that are still needed, which starts as `["S"]`. Each symbol of the prefix
# must supply the top one, and replaces it by its own parts. Get this right first, ignoring the limit: it
# earns part of the credit.
# ### How do I know that there is enough room?
# Suppose that the symbol has been written. The shortest sentence that could follow has the symbols so far,
# and the shortest tree of every category that is then needed.


# %% wrong
@lab.wrong("may_follow")
def ignores_the_limit(grammar: Grammar, prefix: Tokens, limit: int) -> set[str]:
    return may_follow(grammar, prefix, 1000)


@lab.wrong("may_follow")
def a_category_costs_one(grammar: Grammar, prefix: Tokens, limit: int) -> set[str]:
    words = {f"<{category}>": (category, ()) for category, _ in grammar.values()}
    return may_follow(grammar | words, prefix, limit) - set(words)


@lab.wrong("may_follow")
def last_part_first(grammar: Grammar, prefix: Tokens, limit: int) -> set[str]:
    return may_follow({x: (category, parts[::-1]) for x, (category, parts) in grammar.items()}, prefix, limit)


# %% right
@lab.right("may_follow")
def searches_with_a_memo(grammar: Grammar, prefix: Tokens, limit: int) -> frozenset[str]:
    @cache
    def least(category: str, depth: int) -> int:
        sizes = [
            1 + sum(least(p, depth - 1) for p in ps) for c, ps in grammar.values() if c == category and depth
        ]
        return min([*sizes, limit + 1])

    def on_course(symbols: Tokens) -> bool:
        waiting = ("S",)
        for x in symbols:
            if waiting[:1] != grammar[x][:1]:
                return False
            waiting = grammar[x][1] + waiting[1:]
        return len(symbols) + sum(least(category, len(grammar)) for category in waiting) <= limit

    return frozenset(x for x in grammar if on_course((*prefix, x)))


# %% [markdown]
# ### Exercise 7: a constrained beam search (20 minutes, 5 points)
#
# Greedy decoding under a constraint can be led astray: its first choice may leave only improbable ways to go
# on. A **beam search** keeps several prefixes alive. You are given two functions of a prefix (a tuple of
# symbols). `log_probs(prefix)` is a dictionary of the network's log-probability for every next symbol.
# `allowed(prefix)` is the set of symbols that may follow, and is empty exactly when the prefix is finished.
#
# The beam starts with the empty prefix, at score 0. In each round, replace every unfinished prefix in the
# beam by all of its allowed extensions, adding the symbol's log-probability as it is, without renormalising.
# A finished prefix stays as it is, and competes with them. Keep the `width` highest scores. When everything
# in the beam is finished, return its best. Do not call `log_probs` on a finished prefix. You need not worry
# about ties.


# %% exercise
def beam_search(
    log_probs: Callable[[Tokens], dict[str, float]], allowed: Callable[[Tokens], set[str]], width: int
) -> Tokens:
    """The best finished sequence that a beam of this width finds."""
    # BEGIN SOLUTION
    beam = {(): 0.0}
    while any(allowed(prefix) for prefix in beam):
        candidates = {}
        for prefix, score in beam.items():
            if choices := allowed(prefix):
                after = log_probs(prefix)
                candidates |= {(*prefix, x): score + after[x] for x in choices}
            else:
                candidates[prefix] = score
        beam = dict(sorted(candidates.items(), key=lambda item: -item[1])[:width])
    return max(beam, key=beam.get)
    # END SOLUTION


# %% check
@lab.check("beam_search")
def check_beam_search(beam_search: Callable) -> None:
    table = {
        (): {"act": -0.5, "turn": -1.0, "left": -4.0, "walk": -5.0},
        ("act",): {"act": -6.0, "turn": -6.0, "left": -0.1, "walk": -3.0},
        ("turn",): {"act": -6.0, "turn": -6.0, "left": -0.2, "walk": -2.0},
    }
    choices = {(): {"act", "turn"}, ("act",): {"walk"}, ("turn",): {"left"}}
    for width, expected in [(1, ("act", "walk")), (2, ("turn", "left"))]:
        found = beam_search(table.__getitem__, lambda prefix: choices.get(prefix, set()), width)
        mistakes = [(("act", "left"), "Only allowed symbols may extend a prefix.")]
        expect(
            found, expected, given={"log_probs": table, "allowed": choices, "width": width}, mistakes=mistakes
        )


# %% hidden
def _maze(rng: random.Random, ragged: bool) -> tuple[dict, dict, dict]:
    """Log-probabilities and allowed symbols for each unfinished prefix, and the score of every prefix."""
    table, choices, scores, pending = {}, {}, {(): 0.0}, [()]
    while pending:
        prefix = pending.pop()
        if len(prefix) < 3 and not (ragged and prefix and rng.random() < 0.35):
            table[prefix] = {x: -3 * rng.random() * 4 ** (len(prefix) == 2) for x in "abc"}
            table[prefix] |= {x: -rng.random() / 9 for x in "vwxyz"}  # tempting, and never allowed
            choices[prefix] = set(rng.sample("abc", rng.choice([1, 2, 2, 3])))
            for x in sorted(choices[prefix]):
                scores[(*prefix, x)] = scores[prefix] + table[prefix][x]
                pending.append((*prefix, x))
    return table, choices, scores


def _try_beams(beam_search: Callable, rng: random.Random, ragged: bool, widths: list[int], hint: str) -> None:
    for _ in range(400 if ragged else 100):
        table, choices, scores = _maze(rng, ragged)
        for width in widths:
            alive = [()]
            for _ in range(3):
                grown = [p for p in scores if p and p[:-1] in alive] + [p for p in alive if p not in choices]
                alive = sorted(grown, key=scores.get, reverse=True)[:width]

            def log_probs(prefix: Tokens, table: dict = table) -> dict[str, float]:
                require(tuple(prefix) in table, "`log_probs` was called on a finished or forbidden prefix.")
                return dict(table[tuple(prefix)])

            found = beam_search(log_probs, lambda p, choices=choices: set(choices.get(tuple(p), ())), width)
            if found != alive[0]:
                shown = {"".join(prefix): round(score, 2) for prefix, score in scores.items() if prefix}
                expect(found, alive[0], given={"scores": shown, "width": width}, hint=hint)


@lab.hidden("beam_search", points=1)
def beam_search_afresh(beam_search: Callable, rng: random.Random) -> None:
    """The visible cases, and new ones as simple."""
    check_beam_search(beam_search)
    tempting, better, last = (f"w{number}" for number in rng.sample(range(10**6), 3))
    table = {
        (): {tempting: -0.5, better: -1.0, last: -4.0},
        (tempting,): {tempting: -6.0, better: -6.0, last: -3.0},
        (better,): {tempting: -6.0, better: -6.0, last: -0.2},
    }
    choices = {(): {tempting, better}, (tempting,): {last}, (better,): {last}}
    found = beam_search(table.__getitem__, lambda prefix: choices.get(prefix, set()), 2)
    expect(found, (better, last), given={"log_probs": table, "allowed": choices, "width": 2})


@lab.hidden("beam_search", points=2)
def sequences_of_one_length(beam_search: Callable, rng: random.Random) -> None:
    """Narrow and wide beams, when all sequences are equally long."""
    hint = "Add log-probabilities as they are, and prune once a round, over the extensions of the whole beam."
    _try_beams(beam_search, rng, ragged=False, widths=[1, 2, 30], hint=hint)


@lab.hidden("beam_search", points=2)
def sequences_of_any_length(beam_search: Callable, rng: random.Random) -> None:
    """Sequences that finish at different times."""
    hint = "A finished prefix stays in the beam and competes for its place. Go on until all are finished."
    _try_beams(beam_search, rng, ragged=True, widths=[2, 30], hint=hint)


# %% wrong
@lab.wrong("beam_search")
def is_greedy(log_probs: Callable, allowed: Callable, width: int) -> Tokens:
    return beam_search(log_probs, allowed, 1)


@lab.wrong("beam_search")
def renormalises(log_probs: Callable, allowed: Callable, width: int) -> Tokens:
    def among_the_allowed(prefix: Tokens) -> dict[str, float]:
        symbols = sorted(allowed(prefix))
        return dict(
            zip(symbols, torch.tensor([log_probs(prefix)[x] for x in symbols]).log_softmax(0).tolist())
        )

    return beam_search(among_the_allowed, allowed, width)


@lab.wrong("beam_search")
def never_prunes(log_probs: Callable, allowed: Callable, width: int) -> Tokens:
    return beam_search(log_probs, allowed, 1 if width == 1 else 1000)


@lab.wrong("beam_search")
def sets_finished_prefixes_aside(log_probs: Callable, allowed: Callable, width: int) -> Tokens:
    beam, done = [(0.0, ())], []
    while beam:
        grown = sorted((s + log_probs(p)[x], (*p, x)) for s, p in beam for x in allowed(p))[-width:]
        beam, done = [g for g in grown if allowed(g[1])], done + [g for g in grown if not allowed(g[1])]
    return max(done)[1]


# %% right
@lab.right("beam_search")
def stops_when_the_best_is_finished(log_probs: Callable, allowed: Callable, width: int) -> list[str]:
    beam = [(0.0, ())]
    while allowed(beam[0][1]):
        grown = [(s + log_probs(p)[x], (*p, x)) for s, p in beam for x in allowed(p)]
        beam = sorted(grown + [(s, p) for s, p in beam if not allowed(p)], reverse=True)[:width]
    return list(beam[0][1])


# %% [markdown]
# ## The experiment
#
# The parser is a small decoder-only Transformer. It reads a command's words and an end token, and goes on to
# write the tree and another end token. It comes in two kinds, which differ in one thing. The **absolute**
# kind adds a learned vector for each position, and holds `a` at zero. The **relative** kind adds nothing, and
# learns `a`.


# %% experiment
class Block(nn.Module):
    def __init__(self, relative: bool, width: int, heads: int = 4, R: int = 8) -> None:
        super().__init__()
        self.qkv = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 3 * width), nn.Unflatten(-1, (3, heads, -1))
        )
        self.a = nn.Parameter(torch.randn(2 * R + 1, width // heads) * relative, requires_grad=relative)
        self.merge = nn.Linear(width, width)
        self.think = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 96), nn.ReLU(), nn.Linear(96, width))

    def forward(self, x: Tensor) -> Tensor:
        q, k, v = self.qkv(x).permute(2, 0, 3, 1, 4)  # each [batch, heads, tokens, d]
        earlier = torch.ones(x.shape[1], x.shape[1], dtype=torch.bool, device=x.device).tril()
        x = x + self.merge(relative_attention(q, k, v, self.a, earlier).transpose(1, 2).flatten(2))
        return x + self.think(x)


class Parser(nn.Module):
    def __init__(self, relative: bool, width: int = 48) -> None:
        super().__init__()
        self.embed = nn.Embedding(len(symbols), width)
        self.place = nn.Parameter(torch.randn(64, width) * (not relative), requires_grad=not relative)
        self.blocks = nn.Sequential(*(Block(relative, width) for _ in range(3)))
        self.output = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, len(symbols)))

    def forward(self, tokens: Tensor) -> Tensor:
        return self.output(self.blocks(self.embed(tokens) + self.place[: tokens.shape[1]]))


symbols = data.Vocabulary([[*GRAMMAR, "(", ")"]])

# %% [markdown]
# Both kinds train on random commands of one to five operators, divided by your `hold_out`. We then test each
# on three sets: commands like those of training, but unseen; the held-out nesting; and commands with six
# operators, just one more than any in training. The two cells take about two minutes. **Before you run
# them**, write down which remedy you expect to help on which set.


# %% experiment
def encoded(tree: Tree) -> tuple[list[int], list[int]]:
    """What the parser reads, and what it should predict at each place: nothing, until the words are over."""
    words, answer = symbols.encode(say(tree)), symbols.encode(in_prefix(tree))
    return words + answer[:-1], [data.PAD] * (len(words) - 1) + answer


def loss(model: Parser, tokens: Tensor, targets: Tensor) -> Tensor:
    return nn.functional.cross_entropy(model(tokens).flatten(0, 1), targets.flatten(), ignore_index=data.PAD)


parsers = {}
if lab.ready("hold_out", "relative_attention"):
    rng, count = random.Random(lab.seed), lab.pick(smoke=3, laptop=100, full=500)
    drawn = [random_command(rng, rng.randint(1, 5)) for _ in range(200 * count)]
    train, test = hold_out(drawn, OUTER, INNER)
    longer, _ = hold_out([random_command(rng, 6) for _ in range(3 * count)], OUTER, INNER)
    tests = {"like training": train[-count:], "held-out nesting": test[:count], "longer": longer[:count]}
    batches = lab.batches([encoded(tree) for tree in train[:-count]], 32)
    steps = lab.pick(smoke=4, laptop=1500, full=6000)
    for kind in ("absolute", "relative"):
        parsers[kind] = lab.train(
            kind, lambda k=kind: Parser(k == "relative"), batches, loss, steps=steps, lr=5e-3
        )


# %% experiment
@torch.no_grad()
def parse(model: Parser, words: Tokens, constrained: bool, limit: int = 24) -> Tokens:
    """A beam search, under the grammar or with nothing but the length limit."""

    def log_probs(prefix: Tokens) -> dict[str, float]:
        tokens = torch.tensor([symbols.encode(words) + symbols.encode(prefix)[:-1]], device=lab.device)
        return dict(zip(symbols.words, model(tokens)[0, -1].log_softmax(0).tolist()))

    def allowed(prefix: Tokens) -> set[str]:
        if "</s>" in prefix:
            return set()
        choices = may_follow(GRAMMAR, tuple(prefix), limit) if constrained else {*GRAMMAR, "</s>"}
        return choices if choices and len(prefix) < limit else {"</s>"}

    return tuple(beam_search(log_probs, allowed, 2))[:-1]


if parsers and lab.ready("may_follow", "beam_search"):
    bars, errors = {}, {}
    for (kind, model), constrained in product(parsers.items(), (False, True)):
        system = f"{kind}, {'constrained' if constrained else 'free'}"
        for name, trees in tests.items():
            guesses = [(tree, parse(model, say(tree), constrained)) for tree in trees]
            errors[system, name] = [(say(tree), guess) for tree, guess in guesses if guess != in_prefix(tree)]
            bars.setdefault(system, {})[name] = 100 * (1 - len(errors[system, name]) / len(trees))
    viz.grouped_bars(bars, "trees exactly right (%)", ax=plt.subplots(figsize=(9, 3.2))[1])
    plt.show()
    for (system, name), wrong in errors.items():
        for words, guess in wrong[:1]:
            print(f"{system}; {name}:\n    {' '.join(words)}\n    {' '.join(guess)}")

# %% written [markdown]
# ### Question 2: what did each remedy buy? (6 points)
#
# In about 250 words, using your own figures:
#
# 1. Did both parsers learn the task? On which test sets do relative positions help, and why there? Each bar
#    comes from one run and a sample of trees: which differences would you trust?
# 2. Look through `errors` for mistakes that the grammar repairs and mistakes that it cannot, and quote one of
#    each, or explain why you find none. What does the constraint guarantee, and what not?
# 3. Suppose that the network had been trained to write *actions* instead of trees. Use the last column of the
#    audit table to say what would then be wrong with calling your split fair.

# %% rubric [markdown]
# Mark the reasoning against the student's own figure, since runs differ.
#
# - **2 points.** Reads "like training" first, as evidence of learning. Compares the kinds set by set, and
#   gives a mechanism: a longer command puts tokens at positions that the absolute kind has rarely or never
#   trained, while offsets recur; a new nesting uses no new position, and is usually easy here: a fair test
#   need not be a hard one. Treats a gap of a few points, on 100 trees and one seed, as noise.
# - **2 points.** The grammar guarantees a well-formed tree within the limit, but not the right tree: it knows
#   nothing of the input. So it can repair a missing or surplus part, and not a dropped, swapped or
#   substituted operator. Quotes errors that bear this out.
# - **2 points.** The test commands have the same actions as training commands (`x twice backwards` always
#   means `x backwards twice`, and often just `x twice`). The audit is of inputs alone, so a network could be
#   right about the actions without treating the new nesting properly, for instance by ignoring `backwards`.
