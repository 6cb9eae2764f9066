"""Batches of examples of similar length."""

import torch
from hypothesis import given
from hypothesis import strategies as st

from nslab import training
from nslab.training import Batches


@given(st.lists(st.lists(st.integers(1, 9), max_size=6), min_size=1, max_size=30), st.integers(1, 7))
def test_each_epoch_has_every_example_once_with_no_spare_padding(sequences, size):
    batches = Batches([(sequence, n) for n, sequence in enumerate(sequences)], size, pool=2)
    for epoch in (1, 0):
        seen = []
        for step in range(len(batches)):
            rows, numbers = batches(epoch * len(batches) + step)
            assert torch.equal(rows, training.pad([sequences[n] for n in numbers]))
            seen += numbers.tolist()
        assert sorted(seen) == list(range(len(sequences)))


def test_bucketing_saves_padding_and_epochs_differ():
    examples = [([1] * (1 + n % 20), n) for n in range(400)]
    plain, bucketed = Batches(examples, 10, pool=1), Batches(examples, 10, pool=40)
    assert (
        sum(bucketed(s)[0].numel() for s in range(40)) == 4200 < sum(plain(s)[0].numel() for s in range(40))
    )
    assert not torch.equal(bucketed(0)[1], bucketed(40)[1])
