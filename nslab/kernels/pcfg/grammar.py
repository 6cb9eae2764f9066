"""A grammar's rules as probabilities, arranged for the matrix products of the scaled chart.

A is a parent and C a child, both nonterminals; t and u are preterminals. The batch axis of anything that is
made from the rules alone has size 1 if the sentences share a grammar.
"""

import torch
from torch import Tensor

from nslab.kernels.logspace import finite, rescaled
from nslab.kernels.pcfg.scores import Scores, phrase_pair_rules


class ScaledGrammar:
    """Each parent's rules are divided by their largest, and so are each word's preterminals.

    A rule with a word as a child is applied here, once for each word.
    """

    def __init__(self, scores: Scores) -> None:
        rules = scores.rules
        N = rules.shape[1]
        symbols = rules.shape[2]
        self.nonterminals = N

        self.rule_log_scale = rules.amax((2, 3))  # [b, A]
        shift = finite(self.rule_log_scale)[:, None, :, None]
        self.left_word_rules = _probabilities(left_word_block(rules), shift)  # [b, t, (A, right child)]
        self.right_word_rules = _probabilities(right_word_block(rules), shift)  # [b, t, (A, C)]
        pair_scores, self.used_pairs = phrase_pair_rules(rules)
        self.pair_rules = (pair_scores - shift[:, 0]).exp_()  # [b, A, pair of children]

        self.words, self.word_log_scale = rescaled(scores.terms)  # [b, i, t] and [b, i]
        # With word i as the left child, and then as the right.
        left_word = batched_matmul(self.words, self.left_word_rules)
        left_word = left_word.unflatten(2, (N, symbols)).transpose(0, 1)  # [i, b, A, right child]
        self.word_then_phrase = left_word[..., :N].contiguous()  # [i, b, A, C]
        self.word_then_word = left_word[:-1, ..., N:]  # [i, b, A, u]
        right_word = batched_matmul(self.words, self.right_word_rules)
        self.phrase_then_word = right_word.unflatten(2, (N, N)).transpose(0, 1).contiguous()  # [i, b, A, C]

    def pack_pairs(self, values: Tensor) -> Tensor:
        """[b, x, left, right] to [b, x, pair of children], with the pairs of `pair_rules`."""
        values = values.flatten(2)
        if self.used_pairs is None:
            return values
        index = self.used_pairs.expand(*values.shape[:2], -1)
        return values.gather(2, index)

    def unpack_pairs(self, values: Tensor) -> Tensor:
        """[b, x, pair of children] to [b, x, left, right], with 0 for a pair that was left out."""
        N = self.nonterminals
        if self.used_pairs is not None:
            index = self.used_pairs.expand(*values.shape[:2], -1)
            all_pairs = values.new_zeros(*values.shape[:2], N * N)
            values = all_pairs.scatter_(2, index, values)
        return values.unflatten(2, (N, N))


def left_word_block(rules: Tensor) -> Tensor:
    """A view [b, t, A, right child] of the rules whose left child is a preterminal."""
    N = rules.shape[1]
    return rules[:, :, N:].transpose(1, 2)


def right_word_block(rules: Tensor) -> Tensor:
    """A view [b, t, A, C] of the rules with a nonterminal on the left and a preterminal on the right."""
    N = rules.shape[1]
    return rules[:, :, :N, N:].permute(0, 3, 1, 2)


def matvec(matrices: Tensor, vectors: Tensor) -> Tensor:
    """[..., p, q] times [..., q]: [..., p]."""
    products = vectors[..., None, :] @ matrices.mT
    return products[..., 0, :]


def batched_matmul(rows: Tensor, matrices: Tensor) -> Tensor:
    """[b, x, p] times [b, p, q], which is one large product if the batch shares one matrix."""
    if len(matrices) == 1:
        return rows @ matrices[0]
    return rows @ matrices


def _probabilities(block: Tensor, shift: Tensor) -> Tensor:
    """exp(block - shift), with its last two axes joined."""
    contiguous = block.new_empty(block.shape)  # so that joining the axes copies nothing
    torch.sub(block, shift, out=contiguous)
    return contiguous.exp_().flatten(2)
