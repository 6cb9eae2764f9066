"""What every system refuses, and how it says so."""

import pytest

from nslab import transitions
from nslab.errors import InputError
from nslab.structures import Tree
from nslab.transitions import ArcStandard, TopDown
from tests.support.transition_examples import CAT, CONTROL


def test_the_tree_of_another_sentence_is_not_reachable():
    assert not ArcStandard().reachable(ArcStandard().start("She has good control .".split()), CONTROL)
    assert not TopDown().reachable(TopDown().start("The hungry dog meows .".split()), CAT)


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
