"""Inside and outside as matrix products, on probabilities that are rescaled for each span.

Three things make it fast. The splits of a span are summed before any rule is applied. Rules with a word as
a child are applied once for each word, and not once for each span. And the rules' gradients are left until
the outside pass is over, when they are a few large products.

Scaled numbers can underflow. So every cell gets a tiny floor, which is more than underflow could have taken
from it. The outside pass then tells what share of the sentence's probability came from floors. If that is
negligible, so was the underflow.

Charts are [i, j, b, ...]. A and C are nonterminals, and k counts a span's splits. `grad_x` is the derivative
of the log-likelihood by x.
"""

import numpy as np
import torch
from torch import Tensor

from nslab.kernels.arguments import to_device
from nslab.kernels.logspace import rescaled
from nslab.kernels.pcfg.grammar import ScaledGrammar, batched_matmul, matvec
from nslab.kernels.pcfg.scores import Scores
from nslab.kernels.views import parts_of, spans_of

_FLOORS = {torch.float32: 1e-30, torch.float64: 1e-290}


class ScaledChart:
    """Making one runs the inside pass, and the outside pass too if the counts or a small cell call for it."""

    def __init__(self, scores: Scores, needs_counts: bool) -> None:
        batch, n, _ = scores.terms.shape
        N = scores.roots.shape[1]
        device = scores.terms.device
        self.scores = scores
        self.grammar = ScaledGrammar(scores)
        self.longest = n
        self.floor = _FLOORS[scores.terms.dtype]
        self.root_index = (to_device(scores.lengths, device), torch.arange(batch, device=device))
        """The j and the b of each sentence's whole span."""
        self.cells = scores.terms.new_zeros(n + 1, n + 1, batch, N)
        """The inside probabilities, divided by each span's largest."""
        self.totals = torch.ones_like(self.cells)
        """The sum over each cell's rules and splits, with its floor, before rescaling."""
        self.split_weights: dict[int, Tensor] = {}
        """For each width, [k, i, b, 1]: the scale of a split's two parts, over that of the largest split."""
        self.pair_sums: dict[int, Tensor] = {}
        """For each width from 4 up, [b, i, pair of children]: the sum over the splits into two phrases."""

        root_scores = self._inside() + scores.roots  # [b, A]
        root_weights, log_scale = rescaled(root_scores)
        root_total = root_weights.sum(1)  # at least 1, or else 0
        self.root_marginals = root_weights / root_total[:, None].clamp(min=1)
        self.log_likelihood = root_total.log() + log_scale

        self.underflowed = np.zeros(batch, dtype=bool)
        """The sentences whose results cannot be trusted."""
        negligible = 16 * torch.finfo(scores.terms.dtype).eps
        if needs_counts or (self.totals * negligible < self.floor * n * N).any():
            self.marginals = self._outside()
            self.grad_totals = self.marginals / self.totals
            share_from_floors = self.floor * self.grad_totals.sum((0, 1, 3))  # [b]
            self.underflowed = (share_from_floors > negligible).cpu().numpy()

    def _inside(self) -> Tensor:
        """Fill the chart, and return the log inside scores [b, A] of the whole sentences."""
        span_scores = self.scores.spans
        log_scales = self.cells.new_zeros(self.cells.shape[:3])  # [i, j, b]: what each cell was divided by
        spans_of(log_scales, 1).copy_(self.grammar.word_log_scale.T)
        prefixes = torch.full_like(self.cells[0], -torch.inf)  # [j, b, A]: log inside scores of spans from 0
        for width in range(2, self.longest + 1):
            left_scales, right_scales = parts_of(log_scales, width)  # [k, i, b]
            weights, split_log_scale = rescaled(left_scales + right_scales, 0)
            self.split_weights[width] = weights[..., None]

            totals = spans_of(self.totals, width)  # [i, b, A]
            torch.add(self._sum_rules(width), self.floor, out=totals)
            inside = totals.log() + self.grammar.rule_log_scale
            if span_scores is not None:
                inside += span_scores.diagonal(width, 1, 2).permute(2, 0, 1)

            cells, log_scale = rescaled(inside)
            spans_of(self.cells, width).copy_(cells)
            torch.add(log_scale, split_log_scale, out=spans_of(log_scales, width))
            torch.add(inside[0], split_log_scale[0, :, None], out=prefixes[width])
        return prefixes[self.root_index]

    def _sum_rules(self, width: int) -> Tensor:
        """[i, b, A]: the sum over all the rules and splits of each span of the width."""
        grammar = self.grammar
        if width == 2:
            second_words = grammar.words.transpose(0, 1)[1:]
            return matvec(grammar.word_then_word, second_words)

        weights = self.split_weights[width]
        left, right = parts_of(self.cells, width)  # [k, i, b, C]
        total = matvec(grammar.word_then_phrase[: 1 - width], weights[0] * right[0])
        total += matvec(grammar.phrase_then_word[width - 1 :], weights[-1] * left[-1])
        if width > 3:  # the splits between the first and the last have a phrase on each side
            left_phrases = (weights * left)[1:-1].permute(2, 1, 3, 0)  # [b, i, C, k]
            right_phrases = right[1:-1].permute(2, 1, 0, 3)  # [b, i, k, C]
            pair_sums = grammar.pack_pairs(left_phrases @ right_phrases)
            total += batched_matmul(pair_sums, grammar.pair_rules.mT).transpose(0, 1)
            self.pair_sums[width] = pair_sums
        return total

    def _outside(self) -> Tensor:
        """[i, j, b, A]: the marginal probability of each labelled span."""
        marginals = torch.zeros_like(self.cells)
        marginals[0][self.root_index] = self.root_marginals
        grad_cells = torch.zeros_like(self.cells)
        for width in range(self.longest, 1, -1):
            span_marginals = spans_of(marginals, width)  # [i, b, A]
            span_marginals.addcmul_(spans_of(self.cells, width), spans_of(grad_cells, width))
            if width > 2:
                grad_totals = span_marginals / spans_of(self.totals, width)
                self._add_to_parts(grad_cells, width, grad_totals)
        return marginals

    def _add_to_parts(self, grad_cells: Tensor, width: int, grad_totals: Tensor) -> None:
        """The backward pass of `_sum_rules`, as far as the cells of the spans' parts."""
        grammar = self.grammar
        weights = self.split_weights[width]
        grad_left, grad_right = parts_of(grad_cells, width)  # [k, i, b, C]
        grad_right[0].addcmul_(weights[0], matvec(grammar.word_then_phrase[: 1 - width].mT, grad_totals))
        grad_left[-1].addcmul_(weights[-1], matvec(grammar.phrase_then_word[width - 1 :].mT, grad_totals))
        if width > 3:
            left, right = parts_of(self.cells, width)
            grad_pair_sums = batched_matmul(grad_totals.transpose(0, 1), grammar.pair_rules)
            grad_pairs = grammar.unpack_pairs(grad_pair_sums)  # [b, i, left, right]
            grad_left[1:-1].addcmul_(weights[1:-1], _times_each_split(right[1:-1], grad_pairs.mT))
            grad_right[1:-1].addcmul_(weights[1:-1], _times_each_split(left[1:-1], grad_pairs))


def _times_each_split(parts: Tensor, matrices: Tensor) -> Tensor:
    """Parts [k, i, b, C] times their span's matrix, from [b, i, C, C]: [k, i, b, C]."""
    products = parts.permute(2, 1, 0, 3) @ matrices
    return products.permute(2, 1, 0, 3)
