"""What all encoder-decoders share: one interface, one loss, and greedy decoding."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from nslab.data.vocabulary import BOS, EOS, PAD


class Decoded(NamedTuple):
    logits: Tensor
    """Scores [b, t, words] for the token after each of those given."""
    state: Any
    """What `decode` needs to carry on from here."""
    attention: Tensor | None = None
    """Weights [b, t, n] over the source."""


class EncoderDecoder(nn.Module):
    """Decoding a whole target at once, to train, gives the same scores as a token at a time, to generate."""

    def encode(self, source: Tensor) -> Any:
        """Read padded sources [b, n], and return the decoder's first state."""
        raise NotImplementedError

    def decode(self, tokens: Tensor, state: Any) -> Decoded:
        """Read further target tokens [b, t]."""
        raise NotImplementedError

    def forward(self, source: Tensor, target: Tensor) -> Decoded:
        """Teacher forcing: predict each target token from the true ones before it."""
        previous_tokens = shift_right(target)
        state = self.encode(source)
        return self.decode(previous_tokens, state)


def shift_right(target: Tensor) -> Tensor:
    """What the decoder reads while it predicts `target`: `BOS`, then all but the last token."""
    return F.pad(target[:, :-1], (1, 0), value=BOS)


def sequence_loss(model: nn.Module, source: Tensor, target: Tensor) -> Tensor:
    """Cross-entropy for each target token, padding aside."""
    logits = model(source, target).logits  # [b, t, words]
    return F.cross_entropy(logits.flatten(0, 1), target.flatten(), ignore_index=PAD)


@torch.no_grad()
def greedy_decode(model: EncoderDecoder, source: Tensor, limit: int) -> Tensor:
    """The likeliest token at each step, [b, at most limit]. Whatever follows a row's `EOS` means nothing."""
    state = model.encode(source)
    tokens = torch.full_like(source[:, :1], BOS)
    for _ in range(limit):
        logits, state, _ = model.decode(tokens[:, -1:], state)
        next_tokens = logits.argmax(-1)  # [b, 1]
        tokens = torch.cat([tokens, next_tokens], dim=1)
        has_ended = (tokens == EOS).any(1)  # [b]
        if has_ended.all():
            break
    return tokens[:, 1:]
