"""The expected counts of a grammar's choices, from a scaled chart whose outside pass has run.

A count is the derivative of the log-likelihood by a log-probability, and so is the probability times the
derivative by it. The names are those of `grammar.py` and `scaled.py`.
"""

import torch
from torch import Tensor

from nslab.kernels.pcfg.grammar import batched_matmul, left_word_block, matvec, right_word_block
from nslab.kernels.pcfg.scaled import ScaledChart
from nslab.kernels.views import parts_of, spans_of


def expected_counts(chart: ScaledChart, upstream: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """The counts of terms, rules, roots and spans, with sentence b weighted by upstream[b]."""
    grammar = chart.grammar
    N = grammar.nonterminals
    sentence_weights = upstream[:, None]
    grad_totals = (chart.grad_totals * sentence_weights).permute(2, 0, 1, 3)  # [b, i, j, A]
    grad_left_word, grad_right_word = _grad_applied_words(chart, grad_totals)

    as_left_child = batched_matmul(grad_left_word, grammar.left_word_rules.mT)  # [b, i, t]
    as_right_child = batched_matmul(grad_right_word, grammar.right_word_rules.mT)
    grad_words = as_left_child + as_right_child
    # In a span of two words, the second is multiplied by rules that the first has been applied to.
    grad_words[:, 1:] += matvec(grammar.word_then_word.transpose(0, 1).mT, _of_width(grad_totals, 2))
    terms = grad_words * grammar.words

    rules = torch.empty_like(chart.scores.rules)
    _count_word_rules(grammar.words, grammar.left_word_rules, grad_left_word, out=left_word_block(rules))
    _count_word_rules(grammar.words, grammar.right_word_rules, grad_right_word, out=right_word_block(rules))
    rules[:, :, :N, :N] = _count_pair_rules(chart, grad_totals)

    roots = (chart.root_marginals * sentence_weights).sum_to_size(chart.scores.roots.shape)
    spans = (chart.marginals * sentence_weights).permute(2, 0, 1, 3)
    return terms, rules, roots, spans


def _grad_applied_words(chart: ScaledChart, grad_totals: Tensor) -> tuple[Tensor, Tensor]:
    """The derivatives [b, i, (A, other child)] by the rules with word i as the left child, and as the right."""
    # For the split that peels the first or the last word off span (i, j), the weighted cell of the rest.
    after_word = torch.zeros_like(chart.cells)  # [i, j, b, C]
    before_word = torch.zeros_like(chart.cells)
    for width, weights in chart.split_weights.items():
        left, right = parts_of(chart.cells, width)
        torch.mul(weights[0], right[0], out=spans_of(after_word, width))
        torch.mul(weights[-1], left[-1], out=spans_of(before_word, width))

    # Word i is the left child in the spans that start at i, so this product sums over j.
    _, N, symbols, _ = chart.scores.rules.shape
    grad_left_word = grad_totals.new_zeros(len(grad_totals), chart.longest, N, symbols)
    grad_left_word[..., :N] = grad_totals[:, :-1].mT @ after_word.permute(2, 0, 1, 3)[:, :-1]
    second_words = chart.grammar.words[:, 1:, None]  # [b, i, 1, u]
    grad_left_word[:, :-1, :, N:] = _of_width(grad_totals, 2)[..., None] * second_words

    # Word j - 1 is the right child in the spans that end at j, so this one sums over i.
    grad_totals_by_end = grad_totals[:, :, 1:].permute(0, 2, 3, 1)  # [b, j, A, i]
    grad_right_word = grad_totals_by_end @ before_word.permute(2, 1, 0, 3)[:, 1:]
    return grad_left_word.flatten(2), grad_right_word.flatten(2)


def _count_word_rules(words: Tensor, probabilities: Tensor, grad_applied: Tensor, *, out: Tensor) -> None:
    """Set `out` [b, t, A, other child] to the counts of the rules that have a word on one side."""
    grad_probabilities = _sum_outer_products(words, grad_applied, grammars=len(out))
    torch.mul(grad_probabilities.view(out.shape), probabilities.view(out.shape), out=out)


def _count_pair_rules(chart: ScaledChart, grad_totals: Tensor) -> Tensor:
    """[b, A, left, right]: the counts of the rules whose children are both nonterminals."""
    probabilities = chart.grammar.pair_rules
    if chart.pair_sums:
        grad_wide_spans = torch.cat([_of_width(grad_totals, width) for width in chart.pair_sums], 1)
        pair_sums = torch.cat(list(chart.pair_sums.values()), 1)  # [b, span, pair of children]
        grad_probabilities = _sum_outer_products(grad_wide_spans, pair_sums, grammars=len(probabilities))
    else:  # no sentence has room for two phrases
        grad_probabilities = torch.zeros_like(probabilities)
    return chart.grammar.unpack_pairs(grad_probabilities * probabilities)


def _of_width(values: Tensor, width: int) -> Tensor:
    """[b, i, j, A] to [b, i, A], where j = i + width."""
    return values.diagonal(width, 1, 2).mT


def _sum_outer_products(x: Tensor, y: Tensor, grammars: int) -> Tensor:
    """[b, rows, p] and [b, rows, q] to [grammars, p, q], summed over all the rows that share a grammar."""
    if grammars == 1:
        x = x.flatten(0, 1)[None]
        y = y.flatten(0, 1)[None]
    return x.mT @ y
