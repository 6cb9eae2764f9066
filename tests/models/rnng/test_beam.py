"""Beam search against enumeration, and against a twin that batches nothing."""

import math

import numpy as np
import pytest

from nslab import models
from nslab.errors import InputError
from tests.support.rnng import all_trees, each_composition, probabilities, random_rnng, slow_beam


@each_composition
def test_a_wide_beam_finds_every_tree_and_the_exact_probability(composition):
    model = random_rnng("generative", composition, max_open=2)
    sentences = [("a", "zebra", "b"), ("b",), ("b", "a")]
    for words, result in zip(sentences, models.word_beam_search(model, sentences, beam=250, word_beam=250)):
        exact = probabilities(model, all_trees(words, 2))
        found = {tree: math.exp(score) for tree, score in result.parses}
        assert found == pytest.approx(exact, rel=1e-6, abs=0)
        assert result.parses[0].tree == max(exact, key=exact.get)
        assert result.log_prob == pytest.approx(math.log(sum(exact.values())))


@pytest.mark.slow
@pytest.mark.parametrize(("beam", "word_beam"), [(1, 1), (4, 2), (2, 5)])
def test_a_narrow_beam_equals_its_slow_twin_and_bounds_the_probability(beam, word_beam):
    model = random_rnng("generative")
    sentences = [("a", "b", "zebra", "a"), ("b", "a"), ("a",)]
    results = models.word_beam_search(model, sentences, beam=beam, word_beam=word_beam)
    for words, result in zip(sentences, results):
        prefixes, trees = slow_beam(model, words, beam, word_beam)
        assert {parse.tree for parse in result.parses} == set(trees)
        assert result.log_prob == pytest.approx(model.log_prob(trees).logsumexp(0).item())
        assert -np.cumsum(result.surprisals) * math.log(2) == pytest.approx([*prefixes, result.log_prob])
    assert results[1].log_prob < model.log_prob(all_trees(sentences[1], 3)).logsumexp(0)


@each_composition
def test_neither_batching_nor_pruning_changes_the_results(composition, monkeypatch):
    model = random_rnng("generative", composition, max_open=4)
    sentences = [("a", "b", "zebra", "a", "a", "b", "b"), ("b", "a"), ("a",), ("b", "a", "a", "b")]
    alone = [models.word_beam_search(model, [words], beam=6, word_beam=4)[0] for words in sentences]
    monkeypatch.setattr("nslab.models.rnng.beam.AT_ONCE", 18)  # three sentences, pruned every few rounds
    together = models.word_beam_search(model, sentences, beam=6, word_beam=4)
    for result, expected in zip(together, alone, strict=True):
        trees, scores = zip(*result.parses)
        assert list(trees) == [parse.tree for parse in expected.parses]
        assert scores == pytest.approx(model.log_prob(trees).tolist())
        assert result.surprisals == pytest.approx(expected.surprisals)


def test_a_model_whose_training_diverged_is_refused():
    model = random_rnng("generative")
    model.cell.bias_ih.data.fill_(math.nan)
    with pytest.raises(InputError, match="no parse of 'a b'.*NaN"):
        models.word_beam_search(model, [["a", "b"]])
