"""Grammar charts against enumeration, the textbook inside algorithm and closed forms."""

import math
from itertools import product

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.testing import assert_close

from nslab.errors import InputError
from nslab.kernels import pcfg_log_likelihood, pcfg_viterbi, span_log_partition
from nslab.kernels.pcfg import likelihood


def grammar(batch, n, N, T, *, spread=1, forbidden=0, shared=False, seed=0):
    """[terms, rules, roots, spans], with about the share `forbidden` of the rules, and less of the rest, at -inf."""

    def log_probs(*shape):
        return (spread * torch.randn(shape)).log_softmax(-1)

    def forbid(scores, share):
        return scores.masked_fill(torch.rand(scores.shape) < share, -torch.inf)

    torch.manual_seed(seed)
    batch_axis = () if shared else (batch,)
    terms = log_probs(batch, n, T)
    rules = log_probs(*batch_axis, N, (N + T) ** 2).unflatten(-1, (N + T, N + T))
    roots = log_probs(*batch_axis, N)
    spans = log_probs(batch, n + 1, n + 1, N)
    return [
        forbid(terms, forbidden / 4),
        forbid(rules, forbidden),
        forbid(roots, forbidden / 4),
        forbid(spans, forbidden / 8),
    ]


def sentence(tensors, b):
    terms, rules, roots, spans = tensors
    is_shared = roots.ndim == 1
    if is_shared:
        return terms[b], rules, roots, spans[b]
    return terms[b], rules[b], roots[b], spans[b]


def textbook_inside(terms, rules, roots, spans, length, total=torch.logsumexp):
    """The textbook inside algorithm. A very low score stands for -inf, to keep autograd out of trouble."""
    terms, rules, roots, spans = (x.clamp(min=-1e9) for x in (terms, rules, roots, spans))
    N = len(roots)
    T = terms.shape[1]
    inside = {(i, i + 1): torch.cat([terms.new_full((N,), -1e9), terms[i]]) for i in range(length)}
    for width in range(2, length + 1):
        for i in range(length - width + 1):
            j = i + width
            ways = torch.stack([rules + inside[i, k][:, None] + inside[k, j] for k in range(i + 1, j)])
            inside[i, j] = torch.cat([total(ways, (0, 2, 3)) + spans[i, j], terms.new_full((T,), -1e9)])
    return total(inside[0, length][:N] + roots, 0)


def parses(terms, rules, spans, i, j):
    """Every parse of words i to j, with its score."""
    N = len(rules)
    if j - i == 1:
        return [([(i, j, N + t)], score) for t, score in enumerate(terms[i])]
    found = []
    for k in range(i + 1, j):
        left_parses = parses(terms, rules, spans, i, k)
        right_parses = parses(terms, rules, spans, k, j)
        for (left, left_score), (right, right_score), A in product(left_parses, right_parses, range(N)):
            rule_score = rules[A][top_symbol(left)][top_symbol(right)]
            score = left_score + right_score + rule_score + spans[i][j][A]
            found.append(([(i, j, A), *left, *right], score))
    return found


def top_symbol(parse):
    _, _, symbol = parse[0]
    return symbol


def value_and_counts(tensors, lengths):
    tensors = [x.detach().requires_grad_() for x in tensors]
    value = pcfg_log_likelihood(*tensors[:3], lengths, spans=tensors[3])
    return value, torch.autograd.grad(value.sum(), tensors)


def assert_agrees_with_the_textbook(tensors, lengths, atol):
    value, counts = value_and_counts(tensors, lengths)
    exact = [x.double().requires_grad_() for x in tensors]
    expected = torch.stack([textbook_inside(*sentence(exact, b), length) for b, length in enumerate(lengths)])
    possible = expected > -1e8
    assert_close(value, expected.where(possible, -torch.inf).float(), rtol=1e-5, atol=1e-4)
    assert_close(pcfg_log_likelihood(*tensors[:3], lengths, spans=tensors[3]), value)  # with no outside pass
    expected_counts = torch.autograd.grad(expected[possible].sum(), exact, materialize_grads=True)
    assert_close(counts, expected_counts, rtol=0, atol=atol, check_dtype=False)


@pytest.fixture(params=["scaled", pytest.param("log space", marks=pytest.mark.slow)])
def chart_kind(request, monkeypatch):
    class AlwaysUnderflowing(likelihood.ScaledChart):
        def __init__(self, *arguments):
            super().__init__(*arguments)
            self.underflowed[:] = True

    if request.param == "log space":
        monkeypatch.setattr(likelihood, "ScaledChart", AlwaysUnderflowing)


@pytest.mark.parametrize("forbidden", [0, 0.5])
@pytest.mark.parametrize("shared", [False, True])
def test_against_enumeration(chart_kind, shared, forbidden):
    lengths = [5, 2, 1, 4, 3]
    tensors = grammar(5, 5, 2, 2, shared=shared, forbidden=forbidden)
    value = pcfg_log_likelihood(*tensors[:3], lengths, spans=tensors[3])
    best = pcfg_viterbi(*tensors[:3], lengths, spans=tensors[3])
    for b, length in enumerate(lengths):
        terms, rules, roots, spans = (x.tolist() for x in sentence(tensors, b))
        found = parses(terms, rules, spans, 0, length)
        root_scores = [*roots, -math.inf, -math.inf]  # neither preterminal can be the root
        totals = torch.tensor([score + root_scores[top_symbol(parse)] for parse, score in found])
        assert_close(value[b], totals.logsumexp(0))
        best_parse, _ = found[totals.argmax()]
        assert best[b] == (best_parse if totals.max() > -math.inf else [])


@pytest.mark.slow
@settings(max_examples=40)
@given(
    lengths=st.lists(st.integers(1, 7), min_size=1, max_size=3),
    N=st.integers(1, 4),
    T=st.integers(1, 3),
    spread=st.sampled_from([1, 20, 40, 1000]),
    forbidden=st.sampled_from([0, 0.4, 0.9]),
    shared=st.booleans(),
    seed=st.integers(0, 999),
)
def test_values_and_counts_against_the_textbook(lengths, N, T, **options):
    tensors = grammar(len(lengths), 8, N, T, **options)
    terms, _, _, spans = tensors
    for b, length in enumerate(lengths):  # padding is never read
        terms[b, length:] = torch.nan
        spans[b, :, length + 1 :] = torch.nan
    before = [x.clone() for x in tensors]
    assert_agrees_with_the_textbook(tensors, lengths, atol=1e-4 * options["spread"])
    pcfg_viterbi(*tensors[:3], lengths, spans=tensors[3])
    assert_close(tensors, before, equal_nan=True, atol=0, rtol=0)


@pytest.mark.parametrize("spread, forbidden", [(1, 0.97), (20, 0), (40, 0), (100, 0), (40, 0.97)])
def test_a_larger_grammar_with_peaked_or_few_rules(chart_kind, spread, forbidden):
    tensors = grammar(2, 12, 8, 12, spread=spread, forbidden=forbidden, shared=True)
    assert_agrees_with_the_textbook(tensors, [12, 7], atol=2e-3)


def test_the_best_parse_under_a_sparse_grammar_has_the_best_score():
    tensors = grammar(3, 12, 8, 12, forbidden=0.95, shared=True)
    for b, parse in enumerate(pcfg_viterbi(*tensors[:3], spans=tensors[3])):
        terms, rules, roots, spans = sentence(tensors, b)
        score = roots[top_symbol(parse)]
        for at, (i, j, A) in enumerate(parse):
            if j - i == 1:
                score = score + terms[i, A - 8]
            else:
                _, k, left = parse[at + 1]
                _, _, right = parse[at + 2 * (k - i)]  # after the spans of the left child
                score = score + spans[i, j, A] + rules[A, left, right]
        assert_close(score, textbook_inside(terms, rules, roots, spans, 12, torch.amax))


def test_equal_scores_count_the_parses():
    lengths = [200, 2, 3, 17]
    counts = []
    for n in lengths:
        bracketings = math.comb(2 * n - 2, n - 1) // n
        labellings = 2 ** (n - 1) * 3**n
        counts.append(bracketings * labellings)
    value = pcfg_log_likelihood(torch.zeros(4, 200, 3), torch.zeros(2, 5, 5), torch.zeros(2), lengths)
    assert value.tolist() == pytest.approx([math.log(count) for count in counts], rel=1e-5)


@pytest.mark.slow
def test_with_no_grammar_to_speak_of_it_is_a_span_chart():
    torch.manual_seed(0)
    spans = torch.randn(2, 10, 10, 3)
    terms = spans.diagonal(1, 1, 2).mT
    value = pcfg_log_likelihood(terms, torch.zeros(3, 6, 6), torch.zeros(3), [9, 4], spans=spans)
    assert_close(value, span_log_partition(spans, [9, 4]))


@pytest.mark.slow
def test_first_and_second_derivatives(chart_kind):
    tensors = [x.double().requires_grad_() for x in grammar(2, 5, 2, 2)]
    for check in (torch.autograd.gradcheck, torch.autograd.gradgradcheck):
        assert check(lambda *x: pcfg_log_likelihood(*x[:3], [5, 3], spans=x[3]), tensors, fast_mode=True)


def test_devices_autocast_and_an_empty_batch(chart_kind):
    tensors = grammar(2, 6, 4, 2, forbidden=0.8, shared=True)
    value, counts = value_and_counts(tensors, [6, 4])
    best = pcfg_viterbi(*tensors[:3])
    with torch.device("meta"):
        assert_close(value_and_counts(tensors, [6, 4]), (value, counts))
        assert pcfg_viterbi(*tensors[:3]) == best
    with torch.autocast("cpu"):
        assert_close(pcfg_log_likelihood(*tensors[:3], [6, 4], spans=tensors[3]), value)
    assert pcfg_log_likelihood(tensors[0][:0], *tensors[1:3]).shape == (0,)
    assert pcfg_viterbi(tensors[0][:0], *tensors[1:3]) == []


@pytest.mark.parametrize("kernel", [pcfg_log_likelihood, pcfg_viterbi])
@pytest.mark.parametrize(
    "change, cause",
    [
        ({"terms": torch.zeros(5, 4)}, r"terms must have the shape \[b, n, T\]"),
        ({"rules": torch.zeros(2, 3, 3, 3)}, r"= \[2, 3, 7, 7\].*got \[2, 3, 3, 3\]"),
        ({"roots": torch.zeros(4, 3)}, r"roots .* = \[2, 3\]"),
        ({"spans": torch.zeros(2, 5, 5, 3)}, r"= \[2, 6, 6, 3\]"),
        ({"lengths": [5, 6]}, "from 1 to 5"),
    ],
)
def test_bad_arguments_state_what_is_expected(kernel, change, cause):
    terms, rules, roots, _ = grammar(2, 5, 3, 4)
    arguments = {"terms": terms, "rules": rules, "roots": roots} | change
    with pytest.raises(InputError, match=cause):
        kernel(**arguments)


def test_no_parse_is_the_best_when_a_score_is_nan():
    terms, rules, roots, _ = grammar(2, 5, 3, 4)
    terms[1, 2] = torch.nan
    with pytest.raises(InputError, match="NaN"):
        pcfg_viterbi(terms, rules, roots)


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
@pytest.mark.parametrize("spread", [1, 40])
def test_cuda_agrees_with_the_cpu(spread):
    tensors = grammar(2, 9, 4, 5, spread=spread)
    on_gpu = [x.cuda() for x in tensors]
    expected = value_and_counts(tensors, [9, 4])
    assert_close(value_and_counts(on_gpu, [9, 4]), expected, check_device=False, atol=1e-3, rtol=1e-5)
    assert pcfg_viterbi(*on_gpu[:3]) == pcfg_viterbi(*tensors[:3])
