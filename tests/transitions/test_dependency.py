"""Arc-standard and other dependency systems, against a search of every derivation."""

from itertools import product

import pytest

from nslab.errors import InputError
from nslab.structures import DependencyTree
from nslab.transitions import ArcStandard
from tests.support.transition_examples import CONTROL, ArcEager, futures


class Skipping(ArcStandard):
    """Arc-standard with an arc that skips one word (Attardi 2006), so that some arcs may cross."""

    moves = (*ArcStandard.moves, "SKIP")
    labelled = (*ArcStandard.labelled, "SKIP")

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
    system = ArcStandard()
    trees = list(dependency_trees(length))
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


def test_a_search_that_grows_too_large_is_refused(monkeypatch):
    monkeypatch.setattr("nslab.transitions.dependency.MAX_SEARCH", 3)
    with pytest.raises(InputError, match="gave up after 3 states"):
        ArcEager().reachable(ArcEager().start(CONTROL.words), CONTROL)
