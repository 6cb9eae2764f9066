"""The scores of RNN grammars against a twin that keeps its stack in a list, and against enumeration."""

import math
from itertools import product

import pytest
import torch

from nslab import viz
from nslab.transitions import Action
from tests.support.rnng import (
    TREES,
    all_trees,
    each_composition,
    each_kind,
    probabilities,
    random_rnng,
    slow_beam,
    slow_log_prob,
)


@each_kind
@each_composition
def test_batched_scores_and_gradients_equal_the_slow_twins(kind, composition):
    model = random_rnng(kind, composition)
    fast = model.log_prob(TREES)
    slow = torch.stack([slow_log_prob(model, tree) for tree in TREES])
    torch.testing.assert_close(fast, slow)
    mix = torch.arange(1.0, len(TREES) + 1).double()
    gradients = [
        torch.autograd.grad(scores @ mix, list(model.parameters()), materialize_grads=True)
        for scores in (fast, slow)
    ]
    torch.testing.assert_close(*gradients)


@each_kind
def test_remembered_derivations_score_the_same_in_another_batch(kind):
    model = random_rnng(kind)
    expected = model.log_prob(TREES)
    model.train().dropout.p = 0.0
    model.log_prob(TREES)
    torch.testing.assert_close(model.log_prob(TREES[::-1]), expected.flip(0))


@each_kind
@each_composition
def test_the_probabilities_at_each_state_sum_to_one_and_multiply_to_the_trees(kind, composition):
    model = random_rnng(kind, composition)
    tree = TREES[0]
    actions = model.system.oracle(tree)
    *tables, last = map(model.action_probabilities, model.system.states(tree.leaves(), actions))
    assert [sum(table.values()) for table in tables] == pytest.approx([1] * len(actions))
    assert last == {}
    total = sum(math.log(table[action]) for table, action in zip(tables, actions))
    assert total == pytest.approx(slow_log_prob(model, tree).item())


@each_kind
def test_the_stepper_draws_the_models_probabilities(kind):
    model = random_rnng(kind)
    state = model.system.start(["b"])
    chances = model.action_probabilities(state)
    assert set(chances) == {Action("NT", "X"), Action("NT", "Y")}
    assert "NT(X)" in viz.draw_state(state, "NT(Y)", probabilities=chances).svg
    viz.TransitionStepper(model.system, TREES[1], probabilities=model.action_probabilities)


def test_q_sums_to_one_over_the_trees_of_a_sentence():
    trees = all_trees(("a", "b"), 3)
    assert len(set(trees)) == len(trees) > 100
    assert sum(probabilities(random_rnng("discriminative"), trees).values()) == pytest.approx(1)


@pytest.mark.slow
def test_p_sums_to_one_over_short_sentences_and_the_starts_of_longer_ones():
    model = random_rnng("generative", max_open=2)
    words = ["a", "b", "<unk>"]
    short = [tree for word in words for tree in all_trees((word,), 2)]
    longer = 0
    for start in product(words, repeat=2):
        prefix_log_probs, _ = slow_beam(model, start, 99, 99)
        longer += math.exp(prefix_log_probs[-1])
    assert sum(probabilities(model, short).values()) + longer == pytest.approx(1)
