import pytest
import torch
from torch import nn

from nslab import models
from nslab.data import BOS, EOS
from nslab.training import pad

SOURCES, TARGETS = [[4, 5, 6, 7, EOS], [5, EOS], [EOS]], [[4, EOS], [5, 5, 4, EOS], [6, EOS]]


@pytest.fixture(params=[models.Seq2Seq, models.Transformer])
def model(request):
    torch.manual_seed(0)
    return request.param(8, 7).eval()


def test_attention_agrees_with_torch():
    torch.manual_seed(0)
    q, k, v = torch.randn(2, 3, 4, 5), torch.randn(2, 3, 6, 5), torch.randn(2, 3, 6, 7)
    allowed = models.causal_mask(6)[2:]
    expected = nn.functional.scaled_dot_product_attention(q, k, v, allowed)
    torch.testing.assert_close(models.dot_attention(q, k, v, allowed)[0], expected)


@pytest.mark.parametrize("cell", [nn.LSTM, nn.GRU])
def test_bidirectional_agrees_with_torch_on_each_row_alone(cell):
    torch.manual_seed(0)
    layer, twin = models.Bidirectional(cell, 3, 8), cell(3, 4, bidirectional=True)
    leftward = {f"{name}_reverse": weight for name, weight in layer.leftward.state_dict().items()}
    twin.load_state_dict(layer.rightward.state_dict() | leftward)
    inputs, lengths = torch.randn(3, 5, 3), torch.tensor([5, 1, 3])
    states, summary = layer(inputs, torch.arange(5) < lengths[:, None])
    for row, length in enumerate(lengths):
        expected = twin(inputs[row, :length])[0]
        torch.testing.assert_close(states[row, :length], expected)
        torch.testing.assert_close(summary[row], torch.cat([expected[-1, :4], expected[0, 4:]]))


def test_a_batch_at_once_equals_one_row_and_one_token_at_a_time(model):
    together = model(pad(SOURCES), pad(TARGETS))
    surprises = []
    for row, (source, target) in enumerate(zip(SOURCES, TARGETS)):
        state = model.encode(pad([source]))
        for step, token in enumerate([BOS, *target[:-1]]):
            logits, state, attention = model.decode(pad([[token]]), state)
            torch.testing.assert_close(logits[0, 0], together.logits[row, step])
            torch.testing.assert_close(attention[0, 0], together.attention[row, step, : len(source)])
            surprises.append(-logits[0, 0].log_softmax(0)[target[step]])
    torch.testing.assert_close(
        models.sequence_loss(model, pad(SOURCES), pad(TARGETS)), torch.stack(surprises).mean()
    )


def test_greedy_decoding_takes_the_likeliest_token(model):
    said = models.greedy_decode(model, pad(SOURCES), 6)
    assert torch.equal(model(pad(SOURCES), said).logits.argmax(-1), said)


def test_every_tensor_is_made_on_the_device_of_the_inputs(model):
    source, target = pad(SOURCES), pad(TARGETS)
    expected = models.sequence_loss(model, source, target)
    with torch.device("meta"):
        loss = models.sequence_loss(model, source, target)
        loss.backward()
        said = models.greedy_decode(model, source, 3)
    assert loss == expected and said.device.type == "cpu"


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
def test_cuda_agrees_with_the_cpu(model):
    expected = model(pad(SOURCES), pad(TARGETS)).logits
    obtained = model.cuda()(pad(SOURCES, "cuda"), pad(TARGETS, "cuda")).logits
    torch.testing.assert_close(obtained.cpu(), expected, atol=2e-3, rtol=2e-3)
