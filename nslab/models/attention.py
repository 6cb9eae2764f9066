"""Scaled dot-product attention (Vaswani et al. 2017)."""

from collections.abc import Callable

from torch import Tensor

Attend = Callable[[Tensor, Tensor, Tensor, Tensor], tuple[Tensor, Tensor]]
"""Any function with the signature of `dot_attention`, such as a student's."""


def dot_attention(queries: Tensor, keys: Tensor, values: Tensor, allowed: Tensor) -> tuple[Tensor, Tensor]:
    """Contexts [..., m, v] and weights [..., m, n].

    Takes queries [..., m, d], keys [..., n, d], values [..., n, v], and booleans that broadcast to the weights.
    """
    scores = queries @ keys.transpose(-1, -2) / queries.shape[-1] ** 0.5
    scores = scores.masked_fill(~allowed, float("-inf"))
    weights = scores.softmax(-1)
    contexts = weights @ values
    return contexts, weights
