"""The top-down system, against a search of every derivation."""

import pytest

from nslab.structures import MAX_DEPTH, Tree
from nslab.transitions import TopDown
from tests.support.transition_examples import CAT, futures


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


@pytest.mark.slow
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
