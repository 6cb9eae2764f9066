"""Span charts against enumeration and closed forms."""

import itertools
import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from nslab.errors import InputError
from nslab.kernels import span_log_partition, span_viterbi

NUMBA = pytest.param("numba", marks=pytest.mark.slow)  # on a fresh checkout, it must first be compiled
backends = pytest.mark.parametrize("backend", ["torch", NUMBA])


def bracketings(i, j):
    if j - i == 1:
        return [[(i, j)]]
    trees = []
    for k in range(i + 1, j):
        for left, right in itertools.product(bracketings(i, k), bracketings(k, j)):
            trees.append([(i, j), *left, *right])
    return trees


def labellings(tree, label_count):
    choices = []
    for i, j in tree:
        choices.append([(i, j, label) for label in range(label_count)])
    return [list(spans) for spans in itertools.product(*choices)]


def tree_count(words, label_count):
    catalan = math.comb(2 * words - 2, words - 1) // words
    return catalan * label_count ** (2 * words - 1)


def enumerated(scores, length):
    """Every tree of one sentence, with every labelling, and the score of each."""
    trees = bracketings(0, length)
    if scores.ndim == 3:
        trees = [labelled for tree in trees for labelled in labellings(tree, scores.shape[2])]
    index = torch.tensor(trees).unbind(2)  # i, j and perhaps the label, each [trees, spans]
    return trees, scores[index].sum(1)


def value_and_marginals(scores, lengths, backend="auto"):
    scores = scores.detach().requires_grad_()
    value = span_log_partition(scores, lengths, backend=backend)
    return value, torch.autograd.grad(value.sum(), scores)[0]


@backends
@given(
    lengths=st.lists(st.integers(1, 5), min_size=1, max_size=3),
    labels=st.sampled_from([(), (1,), (2,)]),
    spread=st.sampled_from([1, 100]),
    forbidden=st.sampled_from([0, 0.15, 0.6]),
    seed=st.integers(0, 999),
)
def test_against_enumeration(backend, lengths, labels, spread, forbidden, seed):
    torch.manual_seed(seed)
    scores = spread * torch.randn(len(lengths), 7, 7, *labels)
    scores[torch.rand(scores.shape) < forbidden] = -torch.inf
    for b, length in enumerate(lengths):  # what is not a span is never read
        scores[b, :, length + 1 :] = torch.nan
        scores[b, torch.ones(7, 7).tril().bool()] = torch.nan
    before = scores.clone()
    value, marginals = value_and_marginals(scores, torch.tensor(lengths), backend)
    best = span_viterbi(scores, lengths, backend=backend)
    assert_close(scores, before, equal_nan=True, atol=0, rtol=0)
    for b, length in enumerate(lengths):
        own = scores[b].double().requires_grad_()
        trees, totals = enumerated(own, length)
        expected = totals.logsumexp(0)
        possible = totals.max() > -torch.inf
        assert_close(value[b], expected.float(), atol=1e-4, rtol=1e-5)
        gradient = torch.autograd.grad(expected, own)[0] if possible else torch.zeros_like(own)
        assert_close(marginals[b], gradient.float(), atol=1e-4, rtol=0)
        assert best[b] == (trees[totals.argmax()] if possible else [])


@pytest.mark.slow
@backends
@pytest.mark.parametrize("labels", [(), (3,)])
def test_equal_scores_count_the_trees(backend, labels):
    lengths = [200, *range(1, 40)]
    counts = [tree_count(length, math.prod(labels)) for length in lengths]
    value = span_log_partition(torch.zeros(40, 201, 201, *labels), lengths, backend=backend)
    assert value.tolist() == pytest.approx([math.log(count) for count in counts], rel=1e-5, abs=1e-6)


@backends
@pytest.mark.parametrize("spread", [0.01, 1, 100, 10_000])
def test_long_sentences_agree_with_double_precision(backend, spread):
    torch.manual_seed(0)
    scores = spread * torch.randn(37, 61, 61)
    lengths = torch.randint(1, 61, (37,))
    value, marginals = value_and_marginals(scores, lengths, backend)
    exact, exact_marginals = value_and_marginals(scores.double(), lengths)
    assert_close(value, exact.float(), rtol=1e-5, atol=1e-5 * spread)
    assert_close(marginals, exact_marginals.float(), rtol=0, atol=1e-5 if backend == "numba" else 5e-3)
    assert_close(marginals.sum((1, 2)), 2.0 * lengths - 1, rtol=1e-4, atol=0)
    assert span_viterbi(scores, lengths, backend=backend) == span_viterbi(scores, lengths, backend="torch")


@backends
@pytest.mark.parametrize("spread", [0.01, 1, 30, 10_000])
def test_many_labels_agree_with_double_precision(backend, spread):
    torch.manual_seed(0)
    scores = spread * torch.randn(5, 13, 13, 30)
    scores[torch.rand(scores.shape) < 0.2] = -torch.inf
    scores[:, 2, 5] = -torch.inf
    lengths = [12, 1, 7, 12, 3]
    value, marginals = value_and_marginals(scores, lengths, backend)
    exact, exact_marginals = value_and_marginals(scores.double(), lengths)
    assert_close(value, exact.float(), rtol=1e-6, atol=0)
    assert_close(marginals, exact_marginals.float(), rtol=0, atol=5e-5)
    assert (marginals[scores == -torch.inf] == 0).all()


@backends
def test_a_labels_nan_is_not_hidden(backend):
    scores = torch.zeros(2, 5, 5, 9)
    scores[0, 1, 3, 4] = torch.nan
    assert span_log_partition(scores, backend=backend).isnan().tolist() == [True, False]


@backends
@pytest.mark.parametrize("mask", [-1e9, -1e30, torch.finfo(torch.float32).min])
def test_a_very_negative_score_acts_as_a_mask(backend, mask):
    torch.manual_seed(0)
    scores = torch.randn(2, 9, 9)
    forbidden = torch.zeros(9, 9, dtype=torch.bool)
    forbidden[:3, 4:8] = True
    expected = value_and_marginals(scores.masked_fill(forbidden, -torch.inf), None, backend)
    assert_close(value_and_marginals(scores.masked_fill(forbidden, mask), None, backend), expected)


@backends
def test_nan_is_not_hidden_and_stays_in_its_sentence(backend):
    scores = torch.zeros(2, 5, 5)
    scores[0, 1, 3] = torch.nan
    assert span_log_partition(scores, backend=backend).isnan().tolist() == [True, False]
    with pytest.raises(InputError, match="NaN"):
        span_viterbi(scores, backend=backend)


@pytest.mark.parametrize("labels", [(), (2,)])
def test_first_and_second_derivatives(labels):
    torch.manual_seed(0)
    scores = torch.randn(3, 5, 5, *labels, dtype=torch.float64, requires_grad=True)
    for check in (torch.autograd.gradcheck, torch.autograd.gradgradcheck):
        assert check(lambda x: span_log_partition(x, [4, 1, 3]), [scores], fast_mode=True)


@pytest.mark.slow
@backends
@pytest.mark.parametrize("labels", [(), (2,)])
def test_layouts_types_devices_and_an_empty_batch(backend, labels):
    torch.manual_seed(0)
    scores = torch.randn(6, 6, 2, *labels).bfloat16().movedim(2, 0)
    expected_value = span_log_partition(scores.float().contiguous(), [5, 2])
    expected_trees = span_viterbi(scores.float(), [5, 2])
    with torch.device("meta"):
        assert_close(value_and_marginals(scores, [5, 2], backend)[0], expected_value)
        assert span_viterbi(scores, [5, 2], backend=backend) == expected_trees
    assert value_and_marginals(scores[:0], [], backend)[0].shape == (0,)
    assert span_viterbi(scores[:0], [], backend=backend) == []


@pytest.mark.slow
def test_the_torch_path_never_reads_a_value_on_the_host():
    scores = torch.empty(2, 9, 9, 3, device="meta")  # which has no values to read
    assert value_and_marginals(scores, [8, 3])[1].shape == scores.shape


@pytest.mark.parametrize("kernel", [span_log_partition, span_viterbi])
@pytest.mark.parametrize(
    "scores, lengths, cause",
    [
        (torch.zeros(2, 4, 5), [3, 3], r"\[b, n \+ 1, n \+ 1\].*got \[2, 4, 5\]"),
        (torch.zeros(4, 4), [3], r"\[b, n \+ 1, n \+ 1\]"),
        (torch.zeros(2, 4, 4), [3], r"\[b\] = \[2\]"),
        (torch.zeros(2, 4, 4), [3, 4], "from 1 to 3.*got 4"),
        (torch.zeros(2, 4, 4), [0, 3], "from 1 to 3.*got 0"),
        (torch.zeros(2, 4, 4), torch.ones(2), "whole numbers"),
        (torch.zeros(2, 4, 4).long(), [3, 3], "floats"),
    ],
)
def test_bad_arguments_state_what_is_expected(kernel, scores, lengths, cause):
    with pytest.raises(InputError, match=cause):
        kernel(scores, lengths)


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
def test_cuda_agrees_with_the_cpu():
    torch.manual_seed(0)
    scores = torch.randn(3, 12, 12, 4)
    lengths = torch.tensor([11, 1, 6])
    on_gpu = value_and_marginals(scores.cuda(), lengths.cuda())
    assert_close(on_gpu, value_and_marginals(scores, lengths), check_device=False)
    assert span_viterbi(scores.cuda(), lengths) == span_viterbi(scores, lengths)
