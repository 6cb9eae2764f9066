"""The two-level softmax against its definition."""

import pytest
import torch

from nslab import data, models
from nslab.errors import InputError
from tests.support.language_models import randomized, slow_word_probability


@pytest.mark.parametrize("width", [4, 7, 14, 256])
def test_the_two_levels_make_one_distribution(width):
    layer = randomized(models.WordSoftmax(14, 3, width=width))
    states = torch.randn(6, 3).double()
    words = [13, 2, 5, 13, 3, 4]
    slow = torch.stack([slow_word_probability(layer, *pair) for pair in zip(states, words)]).log()
    every = layer(states)
    fast = layer.log_prob(states, words)
    torch.testing.assert_close(fast, slow)
    torch.testing.assert_close(every[range(6), words], slow)
    fast_gradient = torch.autograd.grad(fast.sum(), layer.embed.weight)
    slow_gradient = torch.autograd.grad(slow.sum(), layer.embed.weight)
    torch.testing.assert_close(fast_gradient, slow_gradient)
    assert every.exp().sum(1).tolist() == pytest.approx([1] * 6)
    assert not every[:, : data.EOS].exp().any()
    with torch.device("meta"):
        assert layer.log_prob(states, words).equal(fast)
        assert layer(states).equal(every)


@pytest.mark.parametrize("words", [[14], [-1], [3, 3]], ids=["high", "negative", "two"])
def test_wrong_ids_are_refused(words):
    with pytest.raises(InputError, match="from 0 to 13"):
        models.WordSoftmax(14, 3).log_prob(torch.zeros(1, 3), words)
