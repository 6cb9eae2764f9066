"""Inside and outside as matrix products, on probabilities that are rescaled for each span.

Three things make it fast. The splits of a span are summed before any rule is applied. Rules with a word as
a child are applied once for each word, and not once for each span. And the rules' gradients are left until
the outside pass is over, when they are a few large products.

Scaled numbers can underflow. So every cell gets a tiny floor, which is more than underflow could have taken
from it. The outside pass then tells what share of the sentence's probability came from floors. If that is
negligible, so was the underflow.

Charts are [i, j, b, ...]. A and C are nonterminals, t and u preterminals.
"""

import numpy as np
import torch
from torch import Tensor

from nslab.kernels.arguments import to_device
from nslab.kernels.logspace import finite, rescaled
from nslab.kernels.pcfg.scores import Scores, used_pairs
from nslab.kernels.views import parts_of, spans_of

_FLOORS = {torch.float32: 1e-30, torch.float64: 1e-290}


class ScaledChart:
    """Making one runs the inside pass, and the outside pass too if `counts` or a small cell calls for it."""

    def __init__(self, scores: Scores, counts: bool) -> None:
        self.scores, self.floor = scores, _FLOORS[scores.terms.dtype]
        self.n, self.N = scores.terms.shape[1], scores.roots.shape[1]
        self._apply_words()
        self.log_likelihood = self._inside()
        self.trusted = np.ones(len(scores.lengths), dtype=bool)
        negligible = 16 * torch.finfo(scores.terms.dtype).eps
        if counts or (self.totals * negligible < self.floor * self.n * self.N).any():
            self._outside()
            self.trusted = ~(self.floor * self.outer.sum((0, 1, 3)) > negligible).cpu().numpy()

    def _apply_words(self) -> None:
        rules, N = self.scores.rules, self.N
        self.rule_scale = rules.amax((2, 3))
        shift = finite(self.rule_scale)[:, None, :, None]

        def probabilities(block: Tensor) -> Tensor:
            return torch.sub(block, shift, out=block.new_empty(block.shape)).exp_().flatten(2)

        self.word_left = probabilities(rules[:, :, N:].transpose(1, 2))  # [b, t, (A, right child)]
        self.word_right = probabilities(rules[:, :, :N, N:].permute(0, 3, 1, 2))  # [b, t, (A, C)]
        phrases, self.used = used_pairs(rules)
        self.phrases = (phrases - shift[:, 0]).exp_()  # [b, A, pair of children]
        self.words, self.word_scale = rescaled(self.scores.terms)
        # [i, b, A, other child], with word i as the left child, and as the right.
        begun = _times(self.words, self.word_left).unflatten(2, (N, rules.shape[2])).transpose(0, 1)
        self.opens, self.awaits_word = begun[..., :N].contiguous(), begun[:-1, ..., N:]
        self.closes = _times(self.words, self.word_right).unflatten(2, (N, N)).transpose(0, 1).contiguous()

    def _inside(self) -> Tensor:
        """Times exp(scales), `cells` are the inside probabilities. `totals` are those before rescaling."""
        scores, n, N = self.scores, self.n, self.N
        self.cells = scores.terms.new_zeros(n + 1, n + 1, len(scores.lengths), N)
        self.totals, scales = torch.ones_like(self.cells), self.cells.new_zeros(self.cells.shape[:3])
        wholes = torch.full_like(self.cells[0], -torch.inf)  # the log inside scores of the spans from 0
        spans_of(scales, 1).copy_(self.word_scale.T)
        self.splits: dict[int, Tensor] = {}
        self.pairs: dict[int, Tensor] = {}
        for width in range(2, n + 1):
            weights, split_scale = rescaled(torch.add(*parts_of(scales, width)), 0)
            weights = self.splits[width] = weights[..., None]
            left, right = parts_of(self.cells, width)
            if width == 2:
                total = _apply(self.awaits_word, self.words.transpose(0, 1)[1:])
            else:
                total = _apply(self.opens[: 1 - width], weights[0] * right[0])
                total += _apply(self.closes[width - 1 :], weights[-1] * left[-1])
            if width > 3:
                pairs = (
                    (weights * left)[1:-1].permute(2, 1, 3, 0) @ right[1:-1].permute(2, 1, 0, 3)
                ).flatten(2)
                self.pairs[width] = pairs if self.used is None else pairs.gather(2, self._used_like(pairs))
                total += _times(self.pairs[width], self.phrases.mT).transpose(0, 1)
            inside = torch.add(total, self.floor, out=spans_of(self.totals, width)).log() + self.rule_scale
            if scores.spans is not None:
                inside += scores.spans.diagonal(width, 1, 2).permute(2, 0, 1)
            cells, scale = rescaled(inside)
            spans_of(self.cells, width).copy_(cells)
            torch.add(scale, split_scale, out=spans_of(scales, width))
            torch.add(inside[0], split_scale[0, :, None], out=wholes[width])
        self.roots = (
            to_device(scores.lengths, wholes.device),
            torch.arange(wholes.shape[1], device=wholes.device),
        )
        tops, scale = rescaled(wholes[self.roots] + scores.roots)
        self.root_marginals = tops / tops.sum(1, keepdim=True).clamp(min=1)
        return tops.sum(1).log() + scale

    def _outside(self) -> None:
        """`marginals` is each labelled span's probability, and `outer` the derivative by its total."""
        self.marginals, by_cell = torch.zeros_like(self.cells), torch.zeros_like(self.cells)
        self.marginals[0][self.roots] = self.root_marginals
        for width in range(self.n, 1, -1):
            marginals = spans_of(self.marginals, width).addcmul_(
                spans_of(self.cells, width), spans_of(by_cell, width)
            )
            outer, weights = marginals / spans_of(self.totals, width), self.splits[width]
            (left, right), (by_left, by_right) = parts_of(self.cells, width), parts_of(by_cell, width)
            if width > 2:
                by_right[0].addcmul_(weights[0], _apply(self.opens[: 1 - width].mT, outer))
                by_left[-1].addcmul_(weights[-1], _apply(self.closes[width - 1 :].mT, outer))
            if width > 3:
                by_pair = self._all_pairs(_times(outer.transpose(0, 1), self.phrases))
                for into, sibling, matrices in [(by_left, right, by_pair.mT), (by_right, left, by_pair)]:
                    into[1:-1].addcmul_(
                        weights[1:-1], (sibling[1:-1].permute(2, 1, 0, 3) @ matrices).permute(2, 1, 0, 3)
                    )
        self.outer = self.marginals / self.totals

    def gradients(self, upstream: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """The expected counts of terms, rules, roots and spans, with sentence b weighted by upstream[b]."""
        N, grammars = self.N, len(self.scores.rules)
        outer = (self.outer * upstream[:, None]).permute(2, 0, 1, 3)  # [b, i, j, A] from here on
        # For the split that peels a word off span (i, j), the weighted cell of the rest.
        after_word, before_word = torch.zeros_like(self.cells), torch.zeros_like(self.cells)
        for width, weights in self.splits.items():
            left, right = parts_of(self.cells, width)
            torch.mul(weights[0], right[0], out=spans_of(after_word, width))
            torch.mul(weights[-1], left[-1], out=spans_of(before_word, width))
        of_two = outer.diagonal(2, 1, 2).mT  # [b, i, A]
        by_begun = outer.new_zeros(len(outer), self.n, N, self.scores.rules.shape[2])
        by_begun[..., :N] = outer[:, :-1].mT @ after_word.permute(2, 0, 1, 3)[:, :-1]
        by_begun[:, :-1, :, N:] = of_two[..., None] * self.words[:, 1:, None]
        by_closes = outer[:, :, 1:].permute(0, 2, 3, 1) @ before_word.permute(2, 1, 0, 3)[:, 1:]

        by_words = _times(by_begun.flatten(2), self.word_left.mT) + _times(
            by_closes.flatten(2), self.word_right.mT
        )
        by_words[:, 1:] += _apply(self.awaits_word.transpose(0, 1).mT, of_two)
        rules = torch.empty_like(self.scores.rules)
        for block, probabilities, by_applied in [
            (rules[:, :, N:].transpose(1, 2), self.word_left, by_begun),
            (rules[:, :, :N, N:].permute(0, 3, 1, 2), self.word_right, by_closes),
        ]:
            by_rule = _summed_outer(self.words, by_applied.flatten(2), grammars)
            torch.mul(by_rule.view(block.shape), probabilities.view(block.shape), out=block)
        by_phrases = torch.zeros_like(self.phrases)
        if self.pairs:
            wide = torch.cat([outer.diagonal(width, 1, 2).mT for width in self.pairs], 1)
            by_phrases = _summed_outer(wide, torch.cat(list(self.pairs.values()), 1), grammars)
        rules[:, :, :N, :N] = self._all_pairs(by_phrases * self.phrases)
        roots = (self.root_marginals * upstream[:, None]).sum_to_size(self.scores.roots.shape)
        return by_words * self.words, rules, roots, (self.marginals * upstream[:, None]).permute(2, 0, 1, 3)

    def _used_like(self, tensor: Tensor) -> Tensor:
        assert self.used is not None
        return self.used.expand(*tensor.shape[:2], -1)

    def _all_pairs(self, values: Tensor) -> Tensor:
        """[b, x, used pair] to [b, x, left, right]."""
        if self.used is not None:
            values = values.new_zeros(*values.shape[:2], self.N**2).scatter_(
                2, self._used_like(values), values
            )
        return values.unflatten(2, (self.N, self.N))


def _apply(matrices: Tensor, vectors: Tensor) -> Tensor:
    return (vectors[..., None, :] @ matrices.mT)[..., 0, :]


def _times(rows: Tensor, matrices: Tensor) -> Tensor:
    """[b, x, p] times [b, p, q], which is one large product if the batch shares one matrix."""
    return rows @ (matrices[0] if len(matrices) == 1 else matrices)


def _summed_outer(x: Tensor, y: Tensor, grammars: int) -> Tensor:
    """[b, rows, p] and [b, rows, q] to [grammars, p, q], summed over all the rows that share a grammar."""
    if grammars == 1:
        x, y = x.flatten(0, 1)[None], y.flatten(0, 1)[None]
    return x.mT @ y
