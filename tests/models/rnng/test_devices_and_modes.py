"""Every use of an RNN grammar keeps to the model's device, and decoding turns dropout off."""

import pytest
import torch

from nslab import models
from tests.support.rnng import TREES, both_models


def results_of_every_use(p, q):
    """Numbers from each way of using the models, apart from random ones."""
    loss = -(p.log_prob(TREES) + q.log_prob(TREES)).sum()
    loss.backward()
    assert models.sample_sentences(p, 50, max_words=5)
    assert models.sample_parses(q, [["a", "b"]], 2)
    return [
        loss.item(),
        models.word_beam_search(p, [["a", "b"]], beam=4)[0].log_prob,
        models.greedy_parse(q, [["a", "b"]])[0].log_prob,
        *p.action_probabilities(p.system.apply(p.system.start(), "NT(X)")).values(),
        *q.action_probabilities(q.system.start(["a"])).values(),
    ]


@pytest.mark.slow
def test_every_tensor_is_made_on_the_models_device():
    p, q = both_models()
    expected = results_of_every_use(p, q)
    with torch.device("meta"):
        assert results_of_every_use(p, q) == expected


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
def test_cuda_agrees_with_the_cpu():
    p, q = both_models()
    for model in (p, q):
        model.train()  # cuDNN has no backward pass in evaluation mode
        model.dropout.p = 0.0
    expected = results_of_every_use(p, q)
    assert results_of_every_use(p.cuda(), q.cuda()) == pytest.approx(expected)


def test_decoders_turn_dropout_off_and_back_on():
    p, q = both_models()
    expected = results_of_every_use(p, q)
    during_training = results_of_every_use(p.train(), q.train())
    assert during_training[0] != expected[0]
    assert during_training[1:] == expected[1:]
    assert p.dropout.training and q.dropout.training
