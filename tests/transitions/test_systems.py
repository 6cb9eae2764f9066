from functools import cache
from itertools import product

import pytest

from nslab import transitions
from nslab.errors import InputError
from nslab.structures import MAX_DEPTH, DependencyTree, Tree
from nslab.transitions import Action, ArcStandard, TopDown
from tests.support.transition_examples import CAT, CONTROL, ArcEager


class Skipping(ArcStandard):
    """Arc-standard with an arc that skips one word (Attardi 2006), so that some arcs may cross."""

    moves, labelled = (*ArcStandard.moves, "SKIP"), (*ArcStandard.labelled, "SKIP")

    def legal(self, state):
        return super().legal(state) | ({"SKIP"} if len(state.stack) > 3 else set())

    def step(self, state, action):
        if action.move != "SKIP":
            return super().step(state, action)
        return state.attach(state.stack[-3], state.stack[-1], action.label)._replace(stack=state.stack[:-1])


def dependency_trees(length):
    """Every tree with one root."""
    for heads in product(range(length + 1), repeat=length):
        above = list(range(length + 1))
        for _ in heads:
            above = [(0, *heads)[word] for word in above]
        if heads.count(0) == 1 and not any(above):
            yield DependencyTree("abcdef"[:length].replace("", " ").split(), heads, ["x"] * length)


def is_projective(tree):
    """Whether the words under each word are contiguous."""
    under = {word: {word} for word in range(len(tree.words) + 1)}
    for word, head in enumerate(tree.heads, 1):
        while head:
            under[head].add(word)
            head = tree.heads[head - 1]
    return all(max(words) - min(words) == len(words) - 1 for words in under.values())


def futures(system, start, labels, allowed=lambda state: True):
    """By brute force: each state that can be reached, with the final states that can be reached from it."""
    found = {}

    @cache
    def finals(state):
        actions = [
            Action(move, label)
            for move in system.legal(state)
            for label in (labels[move] if move in system.labelled else [None])
        ]
        afters = filter(allowed, (system.apply(state, action) for action in actions))
        found[state] = set().union(*map(finals, afters)) if actions else {state}
        return found[state]

    finals(start)
    return found


def test_the_arc_standard_derivation_of_chen_and_mannings_example():
    actions = ArcStandard().oracle(CONTROL)
    written = "SHIFT SHIFT LEFT-ARC(nsubj) SHIFT SHIFT LEFT-ARC(amod) RIGHT-ARC(obj) SHIFT RIGHT-ARC(punct) RIGHT-ARC(root)"
    assert list(map(str, actions)) == written.split()
    assert ArcStandard().replay(CONTROL.words, written.split()) == CONTROL
    state = list(ArcStandard().states(CONTROL.words, actions))[7]
    assert (state.stack, state.buffer, state.heads) == ((0, 2), (5,), (2, None, 4, 2, None))
    assert state.dependents(2) == [1, 4]


@pytest.mark.parametrize(("length", "count"), [(1, 1), (2, 2), (3, 7), (4, 30), (5, 143)])
def test_arc_standard_builds_the_projective_trees_and_no_others(length, count):
    system, trees = ArcStandard(), list(dependency_trees(length))
    start = system.start(trees[0].words)
    found = futures(system, start, dict.fromkeys(system.labelled, "x"))
    assert set(map(system.result, found[start])) == set(filter(is_projective, trees))
    assert len(found[start]) == count
    for tree in trees:
        if is_projective(tree):
            assert system.replay(tree.words, system.oracle(tree)) == tree
        else:
            with pytest.raises(ValueError, match="crosses"):
                system.oracle(tree)


def test_the_error_names_two_arcs_that_cross():
    tree = DependencyTree("A hearing is scheduled on it".split(), [2, 4, 4, 0, 6, 2], ["x"] * 6)
    with pytest.raises(
        ValueError, match=r"ROOT -> 'scheduled' \(4\) crosses .* 'hearing' \(2\) -> 'it' \(6\)"
    ):
        ArcStandard().oracle(tree)


@pytest.mark.parametrize(
    "system", [ArcStandard(), ArcEager(), Skipping()], ids=["arc-standard", "arc-eager", "skipping"]
)
@pytest.mark.parametrize(("length", "labels"), [(3, "xy"), (4, "x")])
def test_a_dependency_tree_is_reachable_exactly_when_brute_force_reaches_it(system, length, labels):
    trees = list(dependency_trees(length))
    found = futures(system, system.start(trees[0].words), dict.fromkeys(system.labelled, labels))
    for state, finals in found.items():
        built = {(final.heads, final.labels) for final in finals}
        for gold in trees:
            expected = (tuple(gold.heads), tuple(gold.labels)) in built
            assert system.reachable(state, gold) == expected, (state, gold)


def test_the_tree_of_another_sentence_is_not_reachable():
    assert not ArcStandard().reachable(ArcStandard().start("She has good control .".split()), CONTROL)
    assert not TopDown().reachable(TopDown().start("The hungry dog meows .".split()), CAT)


def test_a_search_that_grows_too_large_is_refused(monkeypatch):
    monkeypatch.setattr("nslab.transitions.dependency.MAX_SEARCH", 3)
    with pytest.raises(InputError, match="gave up after 3 states"):
        ArcEager().reachable(ArcEager().start(CONTROL.words), CONTROL)


def test_the_top_down_derivations_of_the_papers_example():
    written = (
        "NT(S) NT(NP) GEN(The) GEN(hungry) GEN(cat) REDUCE NT(VP) GEN(meows) REDUCE GEN(.) REDUCE".split()
    )
    generator = TopDown(generative=True)
    assert list(map(str, generator.oracle(CAT))) == written
    assert generator.replay(CAT.leaves(), written) == generator.replay([], written) == CAT
    shifts = ["SHIFT" if action.startswith("GEN") else action for action in written]
    assert list(map(str, TopDown().oracle(CAT))) == shifts
    assert TopDown().replay(CAT.leaves(), shifts) == CAT


def test_top_down_has_one_derivation_a_tree_and_no_dead_end():
    system = TopDown(max_open=2)
    start = system.start(["a", "b", "c"])
    found = futures(system, start, {"NT": "X"})
    assert all(found.values())
    trees = [system.result(final) for final in found[start]]
    assert len(trees) == 13  # cut the words into runs, and bracket all of those longer than one: F(2n + 1)
    for state, finals in found.items():
        for gold in trees:
            assert system.reachable(state, gold) == (gold in map(system.result, finals))


def test_a_tree_is_reachable_in_free_generation_exactly_when_brute_force_reaches_it():
    system = TopDown(generative=True, max_open=2)

    def short(state):
        return sum(str(item).count("a") + str(item).count("b") for item in state.stack) <= 2

    found = futures(system, system.start(), {"NT": "XY", "GEN": "ab"}, short)
    trees = sorted(map(system.result, found[system.start()]), key=str)[::9]
    for state, finals in found.items():
        built = set(map(system.result, finals))
        assert [system.reachable(state, gold) for gold in trees] == [gold in built for gold in trees]


def test_odd_trees_replay():
    deep = Tree("X", ["a"])
    for _ in range(MAX_DEPTH // 4):
        deep = Tree("X", [deep])
    for tree in (deep, Tree.from_string("( (S (-NONE- *) (X -LRB-)))"), Tree("(", ["REDUCE", ")"])):
        for system in (TopDown(), TopDown(generative=True)):
            assert system.replay(tree.leaves(), map(str, system.oracle(tree))) == tree


@pytest.mark.parametrize(
    ("system", "actions", "message"),
    [
        (ArcStandard(), "SHIFT LEFT-ARC(x)", r"action 2: LEFT-ARC\(x\) is not legal here: .* SHIFT$"),
        (ArcStandard(), "shift", "'shift' is not a move; the moves are SHIFT, LEFT-ARC, RIGHT-ARC"),
        (ArcStandard(), "SHIFT SHIFT", "end before the tree is complete: LEFT-ARC or RIGHT-ARC"),
        (ArcStandard(), "SHIFT SHIFT LEFT-ARC RIGHT-ARC SHIFT", "action 5: .* the tree is complete"),
        (ArcStandard(), "SHIFT SHIFT LEFT-ARC(x", "never closed"),
        (TopDown(), "NT", "NT needs a label"),
        (TopDown(), "NT(S) REDUCE", "REDUCE is not legal"),
        (TopDown(), "NT(S) SHIFT REDUCE", "REDUCE is not legal"),
        (TopDown(generative=True), "NT(S) GEN(b)", "the next word is 'a'"),
        (TopDown(generative=True), "NT(S) GEN", "GEN needs a word"),
    ],
    ids=range(10),
)
def test_wrong_actions_are_refused_with_the_cause(system, actions, message):
    with pytest.raises(InputError, match=message):
        system.replay(["a", "b"], actions.split())


def test_wrong_arguments_are_refused_with_the_cause():
    for call, error, message in [
        (lambda: ArcStandard().start("He has"), TypeError, r"\.split\(\)"),
        (lambda: ArcStandard().start([]), InputError, "at least one word"),
        (lambda: ArcStandard().oracle(CAT), TypeError, "builds a DependencyTree"),
        (lambda: ArcStandard().replay(["a"], "SHIFT"), TypeError, "go in a list"),
        (lambda: ArcStandard().start(["a"]).attach(1, transitions.ROOT), InputError, "no arc can go"),
        (lambda: TopDown().start(), InputError, "at least one word"),
        (lambda: TopDown().oracle(CONTROL), TypeError, "builds a Tree"),
        (lambda: TopDown().oracle(Tree.from_string("(S (NP) a)")), InputError, r"empty phrase \(NP\)"),
        (lambda: TopDown(max_open=1).oracle(CAT), InputError, "needs 2 open phrases"),
    ]:
        with pytest.raises(error, match=message):
            call()
