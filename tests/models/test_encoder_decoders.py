"""What the LSTM encoder-decoder and the Transformer must both do."""

import pytest
import torch

from nslab import models
from nslab.data import BOS, EOS
from nslab.training import pad

SOURCES = [[4, 5, 6, 7, EOS], [5, EOS], [EOS]]
TARGETS = [[4, EOS], [5, 5, 4, EOS], [6, EOS]]


@pytest.fixture(params=[models.Seq2Seq, models.Transformer])
def model(request):
    torch.manual_seed(0)
    return request.param(8, 7).eval()


def test_a_batch_at_once_equals_one_row_and_one_token_at_a_time(model):
    together = model(pad(SOURCES), pad(TARGETS))
    token_losses = []
    for row, (source, target) in enumerate(zip(SOURCES, TARGETS)):
        state = model.encode(pad([source]))
        for step, token in enumerate([BOS, *target[:-1]]):
            logits, state, attention = model.decode(pad([[token]]), state)
            torch.testing.assert_close(logits[0, 0], together.logits[row, step])
            torch.testing.assert_close(attention[0, 0], together.attention[row, step, : len(source)])
            token_losses.append(-logits[0, 0].log_softmax(0)[target[step]])
    loss = models.sequence_loss(model, pad(SOURCES), pad(TARGETS))
    torch.testing.assert_close(loss, torch.stack(token_losses).mean())


def test_greedy_decoding_takes_the_likeliest_token(model):
    decoded = models.greedy_decode(model, pad(SOURCES), 6)
    assert torch.equal(model(pad(SOURCES), decoded).logits.argmax(-1), decoded)


def test_every_tensor_is_made_on_the_device_of_the_inputs(model):
    source = pad(SOURCES)
    target = pad(TARGETS)
    expected = models.sequence_loss(model, source, target)
    with torch.device("meta"):
        loss = models.sequence_loss(model, source, target)
        loss.backward()
        decoded = models.greedy_decode(model, source, 3)
    assert loss == expected
    assert decoded.device.type == "cpu"


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
def test_cuda_agrees_with_the_cpu(model):
    expected = model(pad(SOURCES), pad(TARGETS)).logits
    obtained = model.cuda()(pad(SOURCES, "cuda"), pad(TARGETS, "cuda")).logits
    torch.testing.assert_close(obtained.cpu(), expected, atol=2e-3, rtol=2e-3)
