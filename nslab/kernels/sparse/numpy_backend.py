"""The sparse chart in NumPy, a cell at a time. It rounds as the compiled one does, so ties fall alike."""

import numpy as np

from nslab.kernels.sparse.grammar import BinaryRules, SparseGrammar, UnaryRules


@np.errstate(over="ignore")  # very negative scores, used as masks, may add up to -inf
def fill(chart: np.ndarray, only_child: np.ndarray, grammar: SparseGrammar, spans: np.ndarray) -> bool:
    """Complete a chart [i, j, symbol] that holds the tags' scores. False if a unary cycle never settles."""
    for j in range(1, len(chart) + 1):
        for i in reversed(range(j)):
            cell = chart[i, j]
            if j - i > 1:
                _apply_binary_rules(cell, chart[i, i + 1 : j], chart[i + 1 : j, j], grammar.binary)
            cell += spans[i, j]
            if not _apply_unary_rules(cell, only_child[i, j], grammar.unary, spans[i, j]):
                return False
    return True


@np.errstate(over="ignore")
def best_split(chart: np.ndarray, i: int, j: int, parent: int, rules: BinaryRules) -> tuple[int, int, int]:
    """The fencepost, the left child and the right child of the parent's best binary rule over the span."""
    own = slice(rules.parent_starts[parent], rules.parent_starts[parent + 1])
    left = rules.left[own]
    right = rules.right[own]
    options = chart[i, i + 1 : j][:, left] + chart[i + 1 : j, j][:, right] + rules.score[own]
    split, rule = np.unravel_index(options.argmax(), options.shape)
    return i + 1 + int(split), int(left[rule]), int(right[rule])


def _apply_binary_rules(cell: np.ndarray, lefts: np.ndarray, rights: np.ndarray, rules: BinaryRules) -> None:
    """`lefts` and `rights` are the cells [split, symbol] of the span's two parts."""
    bounds = lefts.max(0).take(rules.left) + rights.max(0).take(rules.right)
    possible = np.flatnonzero(bounds > -np.inf)
    children = lefts.take(rules.left[possible], 1) + rights.take(rules.right[possible], 1)  # [split, rule]
    options = children.max(0) + rules.score[possible]
    np.maximum.at(cell, rules.parent[possible], options.astype(np.float32))


def _apply_unary_rules(
    cell: np.ndarray, only_child: np.ndarray, rules: UnaryRules, span_scores: np.ndarray
) -> bool:
    """Lengthen the chains by one rule a round, until none improves. No best chain uses a rule twice."""
    for _ in range(len(rules.parent) + 1):
        options = (cell[rules.child] + rules.score + span_scores[rules.parent]).astype(np.float32)
        improving = np.flatnonzero(options > cell[rules.parent])
        if len(improving) == 0:
            return True
        for rule in improving:
            parent = rules.parent[rule]
            if options[rule] > cell[parent]:
                cell[parent] = options[rule]
                only_child[parent] = rules.child[rule]
    return False
