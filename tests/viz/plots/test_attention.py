"""Heat maps of attention."""

import pytest
import torch

from nslab import viz


def test_a_tensor_is_shown_with_a_column_for_each_input():
    ax = viz.attention_map(torch.tensor([[0.25, 0.75]], requires_grad=True), ["a", "b"], ["X"])
    assert ax.images[0].get_array().tolist() == [[0.25, 0.75]]
    assert [label.get_text() for label in ax.get_xticklabels()] == ["a", "b"]
    with pytest.raises(ValueError, match=r"\[2, 1\].*got \[1, 2\]"):
        viz.attention_map([[0.25, 0.75]], ["X"], ["a", "b"])
