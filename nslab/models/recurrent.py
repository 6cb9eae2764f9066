"""A bidirectional recurrent layer that padding cannot disturb."""

import torch
from torch import Tensor, nn


class Bidirectional(nn.Module):
    """Two recurrent networks, one reading each way.

    Each row is mirrored within its own length, so that both networks meet the padding last. Unlike a
    packed sequence, that needs no lengths on the host and keeps the CPU's fused kernels.
    """

    def __init__(self, cell: type[nn.LSTM] | type[nn.GRU], inputs: int, outputs: int) -> None:
        super().__init__()
        if outputs % 2:
            raise ValueError(f"each direction gives half of the outputs, so {outputs} must be even")
        self.rightward = cell(inputs, outputs // 2, batch_first=True)
        self.leftward = cell(inputs, outputs // 2, batch_first=True)

    def forward(self, inputs: Tensor, real: Tensor) -> tuple[Tensor, Tensor]:
        """States [b, n, outputs], and both networks' last states [b, outputs]. `real` is False at padding."""
        rows = torch.arange(inputs.shape[0], device=inputs.device)
        positions = torch.arange(inputs.shape[1], device=inputs.device)
        last = real.sum(1) - 1  # [b]
        mirror = (last[:, None] - positions).clamp(min=0)  # [b, n]

        rightward, _ = self.rightward(inputs)  # [b, n, outputs / 2]
        mirrored, _ = self.leftward(_reorder(inputs, mirror))
        leftward = _reorder(mirrored, mirror)
        states = torch.cat([rightward, leftward], -1)
        last_states = torch.cat([rightward[rows, last], leftward[:, 0]], -1)
        return states, last_states


def _reorder(vectors: Tensor, positions: Tensor) -> Tensor:
    """Vectors [b, n, d], with each row rearranged by its positions [b, n]."""
    return vectors.gather(1, positions[..., None].expand_as(vectors))
