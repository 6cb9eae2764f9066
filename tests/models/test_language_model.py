"""The LSTM language model, and the word layer that it shares with the RNN grammar."""

import math

import pytest
import torch
from torch import nn

from nslab import data, models
from nslab.errors import InputError

SENTENCES = [["a", "b", "zebra", "a"], ["b"], []]


def randomized(module):
    torch.manual_seed(0)
    for weight in module.parameters():
        nn.init.normal_(weight)
    return module.double().eval()


def slow_word_probability(layer, state, word):
    scores = (layer.embed.weight @ state + layer.bias).exp()
    groups = (layer.group_vectors @ state + layer.group_bias).exp()
    total = scores[data.EOS : layer.width].sum() + groups.sum()
    if (group := word // layer.width) == 0:
        return scores[word] / total
    return groups[group - 1] / total * scores[word] / scores[group * layer.width :][: layer.width].sum()


@pytest.mark.parametrize("width", [4, 7, 14, 256])
def test_the_two_levels_make_one_distribution(width):
    layer = randomized(models.WordSoftmax(14, 3, width=width))
    states, words = torch.randn(6, 3).double(), [13, 2, 5, 13, 3, 4]
    slow = torch.stack([slow_word_probability(layer, *pair) for pair in zip(states, words)]).log()
    every, fast = layer(states), layer.log_prob(states, words)
    torch.testing.assert_close(fast, slow)
    torch.testing.assert_close(every[range(6), words], slow)
    torch.testing.assert_close(*(torch.autograd.grad(x.sum(), layer.embed.weight) for x in (fast, slow)))
    assert every.exp().sum(1).tolist() == pytest.approx([1] * 6) and not every[:, : data.EOS].exp().any()
    with torch.device("meta"):
        assert layer.log_prob(states, words).equal(fast) and layer(states).equal(every)


@pytest.mark.parametrize("words", [[14], [-1], [3, 3]], ids=["high", "negative", "two"])
def test_wrong_ids_are_refused(words):
    with pytest.raises(InputError, match="from 0 to 13"):
        models.WordSoftmax(14, 3).log_prob(torch.zeros(1, 3), words)


@pytest.mark.parametrize("layers", [1, 2])
def test_a_batch_scores_as_one_word_at_a_time(layers):
    vocabulary = data.Vocabulary([["a", "b"]])
    model = randomized(models.LSTMLanguageModel(vocabulary, size=4, layers=layers))
    for sentence, total, bits in zip(SENTENCES, model.log_prob(SENTENCES), model.surprisals(SENTENCES)):
        previous, state, slow = data.BOS, None, []
        for word in vocabulary.encode(sentence):
            h, state = model.lstm(model.words.embed.weight[previous][None], state)
            slow.append(-math.log2(slow_word_probability(model.words, h[0], word).item()))
            previous = word
        assert bits == pytest.approx(slow) and total.item() == pytest.approx(-sum(slow) * math.log(2))


def test_dropout_is_for_training_and_tensors_stay_on_the_models_device():
    model = randomized(models.LSTMLanguageModel(data.Vocabulary([["a", "b"]]), size=4))
    scores, bits = model.log_prob(SENTENCES), model.surprisals(SENTENCES)
    with torch.device("meta"):
        model.log_prob(SENTENCES).sum().backward()
        assert model.log_prob(SENTENCES).equal(scores) and model.train().surprisals(SENTENCES) == bits
    assert not model.log_prob(SENTENCES).equal(scores)


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
def test_cuda_agrees_with_the_cpu():
    sentences = [[str(number) for number in range(600)], ["7"]]
    model = randomized(models.LSTMLanguageModel(data.Vocabulary(sentences), size=4))
    expected = model.log_prob(sentences)
    torch.testing.assert_close(model.cuda().log_prob(sentences).cpu(), expected)
