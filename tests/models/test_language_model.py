"""The LSTM language model against one word at a time."""

import math

import pytest
import torch

from nslab import data, models
from tests.support.language_models import randomized, slow_word_probability

SENTENCES = [["a", "b", "zebra", "a"], ["b"], []]


@pytest.mark.parametrize("layers", [1, 2])
def test_a_batch_scores_as_one_word_at_a_time(layers):
    vocabulary = data.Vocabulary([["a", "b"]])
    model = randomized(models.LSTMLanguageModel(vocabulary, size=4, layers=layers))
    for sentence, total, bits in zip(SENTENCES, model.log_prob(SENTENCES), model.surprisals(SENTENCES)):
        previous = data.BOS
        state = None
        slow = []
        for word in vocabulary.encode(sentence):
            h, state = model.lstm(model.words.embed.weight[previous][None], state)
            slow.append(-math.log2(slow_word_probability(model.words, h[0], word).item()))
            previous = word
        assert bits == pytest.approx(slow)
        assert total.item() == pytest.approx(-sum(slow) * math.log(2))


def test_dropout_is_for_training_and_tensors_stay_on_the_models_device():
    model = randomized(models.LSTMLanguageModel(data.Vocabulary([["a", "b"]]), size=4))
    scores = model.log_prob(SENTENCES)
    bits = model.surprisals(SENTENCES)
    with torch.device("meta"):
        model.log_prob(SENTENCES).sum().backward()
        assert model.log_prob(SENTENCES).equal(scores)
        assert model.train().surprisals(SENTENCES) == bits
    assert not model.log_prob(SENTENCES).equal(scores)


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
def test_cuda_agrees_with_the_cpu():
    sentences = [[str(number) for number in range(600)], ["7"]]
    model = randomized(models.LSTMLanguageModel(data.Vocabulary(sentences), size=4))
    expected = model.log_prob(sentences)
    torch.testing.assert_close(model.cuda().log_prob(sentences).cpu(), expected)
