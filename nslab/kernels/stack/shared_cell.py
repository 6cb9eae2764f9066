"""A step of an RNN for many pairs of an item and a state, when each of those occurs in several pairs."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag, linear

from nslab.kernels.activations import tanh
from nslab.kernels.arguments import to_device
from nslab.kernels.stack.rnn import Cell
from nslab.kernels.states import State, take


def step_shared(
    cell: Cell, items: Tensor, item_rows: np.ndarray, states: State, state_rows: np.ndarray
) -> State:
    """`cell(items[item_rows], states[state_rows])`.

    An LSTM's gates are a term for the item plus a term for the state, so each needs only one product.
    """
    if type(cell) is not nn.LSTMCell:
        return cell(take(items, item_rows), take(states, state_rows))
    h, c = states
    distinct_states, places = np.unique(state_rows, return_inverse=True)
    item_terms = linear(items, cell.weight_ih, cell.bias_ih)  # [items, 4 * hidden]
    state_terms = linear(take(h, distinct_states), cell.weight_hh, cell.bias_hh)
    pairs = to_device(np.stack([item_rows, len(items) + places], 1), items.device)
    gates = embedding_bag(
        pairs, torch.cat([item_terms, state_terms]), mode="sum"
    )  # each pair's two rows, added
    i, f, g, o = gates.chunk(4, 1)
    new_c = take(c, state_rows).mul_(f.sigmoid_()).addcmul_(i.sigmoid_(), tanh(g))
    return tanh(new_c).mul_(o.sigmoid_()), new_c
