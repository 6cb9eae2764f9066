"""An encoder-decoder Transformer (Vaswani et al. 2017), normalised before each sublayer."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from nslab.data.vocabulary import PAD
from nslab.models.attention import Attend, dot_attention
from nslab.models.decoding import Decoded, EncoderDecoder

Memory = tuple[Tensor, Tensor]
"""Keys and values, each [b, heads, n, width / heads]."""


def causal_mask(length: int, device: torch.device | None = None) -> Tensor:
    """Booleans [length, length]: position i may look at position j unless j comes later."""
    return torch.ones(length, length, dtype=torch.bool, device=device).tril()


def sinusoids(length: int, width: int, device: torch.device | None = None) -> Tensor:
    """A vector for each position [length, width]: waves whose lengths grow geometrically."""
    exponents = torch.arange(0, width, 2, device=device) / width
    frequencies = 10_000**-exponents
    positions = torch.arange(length, device=device)
    angles = positions[:, None] * frequencies  # [length, width / 2]
    interleaved = torch.stack([angles.sin(), angles.cos()], -1).flatten(1)
    return interleaved[:, :width]  # an odd width has no room for the last cosine


class MultiHead(nn.Module):
    """Several attentions side by side, each in its own slice of the vectors."""

    def __init__(self, width: int, heads: int, attend: Attend) -> None:
        super().__init__()
        if width % heads:
            raise ValueError(f"the width ({width}) must be a multiple of the number of heads ({heads})")
        self.query, self.key, self.value, self.merge = (nn.Linear(width, width) for _ in range(4))
        self.heads, self.attend = heads, attend

    def split(self, x: Tensor) -> Tensor:
        return x.unflatten(-1, (self.heads, -1)).transpose(1, 2)

    def remember(self, x: Tensor) -> Memory:
        return self.split(self.key(x)), self.split(self.value(x))

    def forward(self, x: Tensor, memory: Memory, allowed: Tensor) -> tuple[Tensor, Tensor]:
        contexts, weights = self.attend(self.split(self.query(x)), *memory, allowed)
        return self.merge(contexts.transpose(1, 2).flatten(2)), weights


class Layer(nn.Module):
    """Attend to one's own sequence, then (in a decoder) to the source, then feed each position forward."""

    def __init__(self, width: int, heads: int, dropout: float, attend: Attend, *, decoder: bool) -> None:
        super().__init__()
        self.own = MultiHead(width, heads, attend)
        self.cross = MultiHead(width, heads, attend) if decoder else None
        self.think = nn.Sequential(nn.Linear(width, 2 * width), nn.ReLU(), nn.Linear(2 * width, width))
        sublayers = 3 if decoder else 2
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(sublayers))
        self.dropout = nn.Dropout(dropout)

    def forward(
        self,
        x: Tensor,
        allowed: Tensor,
        past: Memory | None = None,
        source: tuple[Memory, Tensor] | None = None,
    ) -> tuple[Tensor, Memory, Tensor]:
        normed = self.norms[0](x)
        keys, values = self.own.remember(normed)
        if past is not None:  # when generating, earlier positions are not computed again
            keys, values = torch.cat([past[0], keys], 2), torch.cat([past[1], values], 2)
        found, weights = self.own(normed, (keys, values), allowed)
        x = x + self.dropout(found)
        if self.cross is not None and source is not None:
            found, weights = self.cross(self.norms[1](x), *source)
            x = x + self.dropout(found)
        return x + self.dropout(self.think(self.norms[-1](x))), (keys, values), weights


class Transformer(EncoderDecoder):
    """Its reported attention is the last decoder layer's over the source, averaged over the heads."""

    def __init__(
        self,
        source_words: int,
        target_words: int,
        *,
        width: int = 64,
        heads: int = 4,
        layers: int = 2,
        dropout: float = 0.0,
        attend: Attend = dot_attention,
        mask: Callable[[int, torch.device], Tensor] = causal_mask,
    ) -> None:
        super().__init__()
        self.embed_source = nn.Embedding(source_words, width)
        self.embed_target = nn.Embedding(target_words, width)
        self.encoder = nn.ModuleList(
            Layer(width, heads, dropout, attend, decoder=False) for _ in range(layers)
        )
        self.decoder = nn.ModuleList(
            Layer(width, heads, dropout, attend, decoder=True) for _ in range(layers)
        )
        self.encoder_norm = nn.LayerNorm(width)
        self.output = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, target_words))
        self.width = width
        self.mask = mask

    def encode(self, source: Tensor) -> Any:
        allowed = (source != PAD)[:, None, None, :]  # [b, 1, 1, n]
        positions = sinusoids(source.shape[1], self.width, source.device)
        x = self.embed_source(source) + positions  # [b, n, width]
        for layer in self.encoder:
            x, _, _ = layer(x, allowed)
        x = self.encoder_norm(x)

        layers: Any = self.decoder  # a ModuleList does not keep the type of its items
        sources = [(layer.cross.remember(x), allowed) for layer in layers]
        pasts = [None] * len(layers)
        return sources, pasts, 0

    def decode(self, tokens: Tensor, state: Any) -> Decoded:
        """The state is each layer's memory of the source and of the earlier tokens, and the count of those."""
        sources, pasts, already_read = state
        length = already_read + tokens.shape[1]
        positions = sinusoids(length, self.width, tokens.device)[already_read:]
        x = self.embed_target(tokens) + positions  # [b, t, width]
        allowed = self.mask(length, tokens.device)[already_read:]  # [t, length]
        memories = []
        for layer, past, source in zip(self.decoder, pasts, sources):
            x, memory, weights = layer(x, allowed, past, source)
            memories.append(memory)
        logits = self.output(x)
        attention = weights.mean(1)  # [b, t, n]
        return Decoded(logits, (sources, memories, length), attention)
