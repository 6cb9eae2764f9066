"""Dot-product attention against torch's."""

import torch
from torch import nn

from nslab import models


def test_attention_agrees_with_torch():
    torch.manual_seed(0)
    queries = torch.randn(2, 3, 4, 5)
    keys = torch.randn(2, 3, 6, 5)
    values = torch.randn(2, 3, 6, 7)
    allowed = models.causal_mask(6)[2:]
    expected = nn.functional.scaled_dot_product_attention(queries, keys, values, allowed)
    contexts, _ = models.dot_attention(queries, keys, values, allowed)
    torch.testing.assert_close(contexts, expected)
