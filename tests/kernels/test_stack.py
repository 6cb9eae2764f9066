"""Both forms of the stack RNN against a stack that is kept in a list."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn
from torch.testing import assert_close

from nslab.errors import InputError
from nslab.kernels import Stacks, stack_rnn
from tests.support.folds import assert_same_with_gradients, ordered_sum, slow_ordered_sum


@st.composite
def actions(draw):
    """(pops, pushes), each [b, t]: shifts, reductions, drops and padding in any legal order."""
    steps = draw(st.integers(1, 9))
    batch = draw(st.integers(1, 3))
    pops = torch.zeros(batch, steps, dtype=torch.int64)
    pushes = torch.zeros_like(pops)
    for row in range(batch):
        depth = 0
        for step in range(steps):
            pop_count = draw(st.sampled_from([0, 0, *range(depth + 1)]))
            push_count = draw(st.sampled_from([1, 1, 1, 0]))
            pops[row, step] = pop_count
            pushes[row, step] = push_count
            depth += push_count - pop_count
    return pops, pushes.bool()


def stack_parts(kind=nn.LSTMCell):
    torch.manual_seed(0)
    cell = kind(3, 2).double()
    h = torch.randn(2, dtype=torch.float64, requires_grad=True)
    empty = (h, -h) if kind is nn.LSTMCell else h
    return {"cell": cell, "empty": empty, "compose": ordered_sum}


def hidden(state):
    return state[0] if isinstance(state, tuple) else state


def with_a_list(inputs, pops, pushes, cell, empty):
    """One sentence, on a real stack: the top item and the top state at each moment."""
    items = [torch.zeros_like(inputs[0])]
    states = [empty]
    top_items = [items[-1]]
    top_states = [hidden(empty)]
    for x, count, push in zip(inputs, pops.tolist(), pushes):
        depth = len(items) - count
        popped = items[depth:]
        del items[depth:]
        del states[depth:]
        if push:
            item = slow_ordered_sum(popped, x) if popped else x
            items.append(item)
            states.append(cell(item, states[-1]))
        top_items.append(items[-1])
        top_states.append(hidden(states[-1]))
    return torch.stack(top_items), torch.stack(top_states)


def step_by_step(inputs, pops, pushes, **model):
    stacks = Stacks(len(inputs), **model)
    tops = [hidden(stacks.tops)]
    for action in zip(inputs.unbind(1), pops.T, pushes.T):
        stacks = stacks.step(*action)
        tops.append(hidden(stacks.tops))
    assert stacks.depths.tolist() == (pushes.sum(1) - pops.sum(1)).tolist()
    return torch.stack(tops, 1)


@pytest.mark.slow
@pytest.mark.parametrize("kind", [nn.LSTMCell, nn.GRUCell])
@pytest.mark.parametrize("form", ["at once", "step by step"])
@given(actions=actions())
def test_both_forms_equal_a_real_stack(kind, form, actions):
    model = stack_parts(kind)
    inputs = torch.randn(*actions[0].shape, 3, dtype=torch.float64, requires_grad=True)
    before = [x.clone() for x in (inputs, *actions)]
    by_sentence = [with_a_list(*row, model["cell"], model["empty"]) for row in zip(inputs, *actions)]
    items, tops = map(torch.stack, zip(*by_sentence))
    with torch.device("meta"):
        run = stack_rnn(inputs, *actions, **model)
        obtained = hidden(run.tops) if form == "at once" else step_by_step(inputs, *actions, **model)
    assert_close(run.items, items)
    assert_close([inputs, *actions], before, atol=0, rtol=0)
    assert_same_with_gradients(obtained, tops, [inputs, hidden(model["empty"]), model["cell"].weight_hh])


def test_gradcheck():
    model = stack_parts()
    pops = [[0, 0, 2, 0, 1], [0, 1, 0, 0, 3]]
    inputs = torch.randn(2, 5, 3, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(lambda x: stack_rnn(x, pops, **model).tops, [inputs])


def test_the_calls_follow_height_and_depth_and_not_time():
    calls = []

    def counted(name, function):
        def call(*arguments):
            calls.append(name)
            return function(*arguments)

        return call

    pops = [[0, 0, 2, 1] * 100]  # build a phrase and drop it, a hundred times
    model = {"cell": counted("cell", torch.add), "compose": counted("compose", ordered_sum)}
    stack_rnn(torch.ones(1, 400, 2), pops, [[1, 1, 1, 0] * 100], empty=torch.zeros(2), **model)
    assert calls == ["compose", "cell", "cell"]


@pytest.mark.slow
def test_a_stack_5000_deep():
    inputs = torch.ones(1, 5000, 1, requires_grad=True)
    tops = stack_rnn(inputs, [[0] * 5000], cell=torch.add, empty=torch.zeros(1)).tops
    tops[0, -1].backward()
    assert tops.flatten().tolist() == list(range(5001))
    assert torch.equal(inputs.grad, inputs)


def test_a_beam_can_fork_reorder_and_go_back():
    model = stack_parts()
    x = torch.randn(2, 3, 3, dtype=torch.float64)
    prefix = Stacks(2, **model).step(x[:, 0], [0, 0]).step(x[:, 1], [0, 1])
    before = prefix.tops
    rows = [1, 0, 0]
    forked = prefix.select(rows).step(x[rows, 2], [0, 2, 1])
    expected = stack_rnn(x[rows], [[0, 1, 0], [0, 0, 2], [0, 0, 1]], **model).tops
    assert_close(forked.tops, tuple(states[:, -1] for states in expected))
    assert_close(prefix.tops, before, atol=0, rtol=0)
    assert len(prefix.select([]).step(x[:0, 0], [])) == 0


def test_neither_form_reads_a_value_on_the_host():
    inputs = torch.empty(1, 3, 2, device="meta")  # which has no values to read
    model = {"cell": torch.add, "empty": inputs[0, 0], "compose": ordered_sum}
    pops = torch.tensor([[0, 0, 2]])
    pushes = torch.ones(1, 3).bool()
    assert stack_rnn(inputs, pops, **model).tops.shape == step_by_step(inputs, pops, pushes, **model).shape


MODEL = {"cell": torch.add, "empty": torch.zeros(2)}


@pytest.mark.parametrize(
    "call, cause",
    [
        (lambda: stack_rnn(torch.zeros(3, 2), [[0]], **MODEL), r"\[b, t, d\]; got \[3, 2\]"),
        (lambda: stack_rnn(torch.zeros(1, 3, 2), [[0, 0]], **MODEL), r"\[b, t\] = \[1, 3\]"),
        (lambda: stack_rnn(torch.zeros(2, 2, 2), [[0, 0], [0]], **MODEL), "pad them"),
        (lambda: stack_rnn(torch.zeros(1, 2, 2), [[0, 2]], [[1, 0]], **MODEL), r"pops\[0, 1\] is 2.* only 1"),
        (lambda: stack_rnn(torch.zeros(1, 2, 2), [[0, -1]], **MODEL), "pad with 0 and False"),
        (lambda: stack_rnn(torch.zeros(1, 2, 2), [[0, 1]], **MODEL), "needs a `compose`"),
        (lambda: Stacks(2, **MODEL).step(torch.zeros(2, 2), [0, 1], [1, 0]), r"pops\[1\] is 1.* only 0"),
        (lambda: Stacks(2, **MODEL).step(torch.zeros(3, 2), [0, 0]), r"\[2, 2\]"),
        (lambda: Stacks(2, **MODEL).select([2]), "from 0 to 1"),
        (lambda: Stacks(2, **MODEL).select(torch.tensor([True, False])), "stack numbers"),
        (lambda: Stacks(2, **MODEL).select(np.array([True, False])), "stack numbers"),
        (lambda: stack_rnn(torch.zeros(1, 2, 2), [[0, 0]], [[1, 2]], **MODEL), "pushes True or False"),
    ],
)
def test_bad_arguments_state_what_is_expected(call, cause):
    with pytest.raises(InputError, match=cause):
        call()


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
def test_cuda_agrees_with_the_cpu():
    model = stack_parts(nn.GRUCell)
    pops = torch.tensor([[0, 0, 2, 0, 1], [0, 1, 0, 0, 3]])
    inputs = torch.randn(2, 5, 3, dtype=torch.float64)
    expected = stack_rnn(inputs, pops, **model).tops
    model |= {"cell": model["cell"].cuda(), "empty": model["empty"].cuda()}
    assert_close(stack_rnn(inputs.cuda(), pops.cuda(), **model).tops.cpu(), expected)
    assert_close(step_by_step(inputs.cuda(), pops, torch.ones(2, 5).bool(), **model).cpu(), expected)
