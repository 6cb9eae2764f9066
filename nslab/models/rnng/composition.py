"""How a recurrent neural network grammar makes one vector of a finished phrase."""

from torch import Tensor, nn

from nslab.kernels import Children


class BidirectionalComposition(nn.Module):
    """Two LSTMs read the phrase's label, and then its children in opposite orders (Dyer et al. 2016).

    Any module with this `forward` can take its place. `children.states` has, for each phrase, its opening bracket
    and then its children. `label` [phrases, size] is the vector of each closing bracket, which this one ignores.
    """

    def __init__(self, size: int, hidden: int | None = None) -> None:
        super().__init__()
        if not hidden:
            hidden = (size + 1) // 2
        self.rightward = nn.LSTM(size, hidden)
        self.leftward = nn.LSTM(size, hidden)
        self.join = nn.Linear(2 * hidden, size)

    def forward(self, children: Children, label: Tensor) -> Tensor:
        last_outputs = children.read_both_ways(children.states, self.rightward, self.leftward, keep=1)
        return self.join(last_outputs).relu()
