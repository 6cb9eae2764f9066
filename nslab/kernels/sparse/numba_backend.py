"""The sparse chart, compiled for the CPU.

Most symbols cannot cover a given span. So each finished cell lists the left children that it has, and a split
tries only the pairs of children that begin with one of those. Rules are applied once a span, after its splits.
"""

import numpy as np

from nslab.kernels.compiling import compiled
from nslab.kernels.sparse.grammar import BinaryRules, ChildPairs, SparseGrammar, UnaryRules


def fill(chart: np.ndarray, only_child: np.ndarray, grammar: SparseGrammar, spans: np.ndarray) -> bool:
    """Complete a chart [i, j, symbol] that holds the tags' scores. False if a unary cycle never settles."""
    return _fill(chart, only_child, grammar.pairs, grammar.unary, spans)


@compiled
def best_split(chart: np.ndarray, i: int, j: int, parent: int, rules: BinaryRules) -> tuple[int, int, int]:
    """The fencepost, the left child and the right child of the parent's best binary rule over the span."""
    best = -np.inf
    split = i + 1
    best_rule = rules.parent_starts[parent]
    for k in range(i + 1, j):
        for rule in range(rules.parent_starts[parent], rules.parent_starts[parent + 1]):
            option = chart[i, k, rules.left[rule]] + chart[k, j, rules.right[rule]] + rules.score[rule]
            if option > best:
                best = option
                split = k
                best_rule = rule
    return split, rules.left[best_rule], rules.right[best_rule]


@compiled
def _fill(
    chart: np.ndarray, only_child: np.ndarray, pairs: ChildPairs, unary: UnaryRules, spans: np.ndarray
) -> bool:
    n = len(chart)
    # For the spans that start at i: which of `pairs.lefts` the one that ends at j has, and how many.
    present = np.empty((n + 1, len(pairs.lefts)), np.uint32)
    present_counts = np.empty(n + 1, np.uint32)
    pair_scores = np.empty(len(pairs.right), np.float32)
    unary_options = np.empty(len(unary.parent), np.float32)
    for i in range(n - 1, -1, -1):
        for j in range(i + 1, n + 1):
            cell = chart[i, j]
            pair_scores[:] = -np.inf
            for k in range(i + 1, j):
                _try_split(chart[i, k], chart[k, j], present[k, : present_counts[k]], pairs, pair_scores)
            _apply_binary_rules(cell, pairs, pair_scores)
            for symbol in range(len(cell)):
                cell[symbol] += spans[i, j, symbol]
            if not _apply_unary_rules(cell, only_child[i, j], unary, spans[i, j], unary_options):
                return False
            present_counts[j] = _list_left_children(cell, pairs.lefts, present[j])
    return True


@compiled
def _try_split(
    left_cell: np.ndarray,
    right_cell: np.ndarray,
    present: np.ndarray,
    pairs: ChildPairs,
    pair_scores: np.ndarray,
) -> None:
    """Raise each pair's score to the sum of its two children's at this split."""
    for m in present:
        left_score = left_cell[pairs.lefts[m]]
        for pair in range(pairs.left_starts[m], pairs.left_starts[m + 1]):
            both = left_score + right_cell[pairs.right[pair]]
            pair_scores[pair] = both if both > pair_scores[pair] else pair_scores[pair]


@compiled
def _apply_binary_rules(cell: np.ndarray, pairs: ChildPairs, pair_scores: np.ndarray) -> None:
    for pair in range(len(pair_scores)):
        if pair_scores[pair] == -np.inf:
            continue
        for rule in range(pairs.rule_starts[pair], pairs.rule_starts[pair + 1]):
            parent = pairs.parent[rule]
            option = np.float32(pair_scores[pair] + pairs.score[rule])
            cell[parent] = option if option > cell[parent] else cell[parent]


@compiled
def _apply_unary_rules(
    cell: np.ndarray, only_child: np.ndarray, rules: UnaryRules, span_scores: np.ndarray, options: np.ndarray
) -> bool:
    """Lengthen the chains by one rule a round, until none improves. No best chain uses a rule twice."""
    for _ in range(len(options) + 1):
        for rule in range(len(options)):
            options[rule] = cell[rules.child[rule]] + rules.score[rule] + span_scores[rules.parent[rule]]
        is_settled = True
        for rule in range(len(options)):
            parent = rules.parent[rule]
            if options[rule] > cell[parent]:
                cell[parent] = options[rule]
                only_child[parent] = rules.child[rule]
                is_settled = False
        if is_settled:
            return True
    return False


@compiled
def _list_left_children(cell: np.ndarray, lefts: np.ndarray, present: np.ndarray) -> int:
    """Write the places in `lefts` of the symbols that the cell has, and return how many there are."""
    count = 0
    for m in range(len(lefts)):
        if cell[lefts[m]] != -np.inf:
            present[count] = m
            count += 1
    return count
