"""Sampling against enumeration, and greedy parsing against one state at a time."""

import copy
import math
from collections import Counter
from itertools import product

import numpy as np
import pytest

from nslab import models
from tests.support.rnng import (
    TREES,
    all_trees,
    each_composition,
    probabilities,
    random_rnng,
    slow_log_prob,
)


def assert_drawn_from(draws, exact, count):
    seen = Counter(draw.tree for draw in draws)
    assert all(math.exp(score) == pytest.approx(exact[tree]) for tree, score in draws)
    for tree, chance in exact.items():
        assert abs(seen[tree] - count * chance) < 4 * math.sqrt(count * chance) + 1


@pytest.mark.slow
def test_sentences_are_drawn_from_p_and_long_ones_left_out():
    model = random_rnng("generative", max_open=2)
    sentences = [words for n in (1, 2) for words in product(["a", "b", "<unk>"], repeat=n)]
    exact = probabilities(model, [tree for words in sentences for tree in all_trees(words, 2)])
    draws = models.sample_sentences(model, 3_000, max_words=2)
    assert_drawn_from(draws, exact, 3_000)
    assert 300 < len(draws) == pytest.approx(3_000 * sum(exact.values()), abs=100)


@pytest.mark.slow
@pytest.mark.parametrize("temperature", [1.0, 2.5])
def test_parses_are_drawn_from_q_at_its_temperature(temperature):
    model = random_rnng("discriminative", max_open=2)
    sentences = [("a", "b"), ("zebra",), ("b", "b")]
    flattened = copy.deepcopy(model)
    for weight in flattened.choose[-1].parameters():
        weight.data /= temperature
    for words, draws in zip(sentences, models.sample_parses(model, sentences, 700, temperature=temperature)):
        assert len(draws) == 700
        assert_drawn_from(draws, probabilities(flattened, all_trees(words, 2)), 700)


@pytest.mark.slow
def test_importance_sampling_reaches_the_enumerated_probability():
    p = random_rnng("generative", max_open=2)
    q = random_rnng("discriminative", max_open=2)
    words = ("a", "b")
    trees, log_q = zip(*models.sample_parses(q, [words], 2_000, temperature=3)[0])
    joint = probabilities(p, all_trees(words, 2))
    estimate = np.mean([joint[tree] / math.exp(score) for tree, score in zip(trees, log_q)])
    assert estimate == pytest.approx(sum(joint.values()), rel=0.15)


@pytest.mark.slow
@each_composition
def test_greedy_parsing_takes_the_likeliest_action_at_each_state(composition):
    model = random_rnng("discriminative", composition)
    sentences = [tree.leaves() for tree in TREES]
    for words, (tree, score) in zip(sentences, models.greedy_parse(model, sentences), strict=True):
        state = model.system.start(words)
        while not model.system.is_final(state):
            chances = model.action_probabilities(state)
            state = model.system.apply(state, max(chances, key=chances.get))
        assert tree == model.system.result(state)
        assert score == pytest.approx(slow_log_prob(model, tree).item())
