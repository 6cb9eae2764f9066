"""A weighted grammar whose rules are listed by name, and numbered for the chart."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import NamedTuple

import numpy as np

from nslab.errors import InputError


class UnaryRules(NamedTuple):
    parent: np.ndarray  # [rule]
    child: np.ndarray
    score: np.ndarray


class BinaryRules(NamedTuple):
    """In order of parent: symbol A's rules are those from `parent_starts[A]` up to `parent_starts[A + 1]`."""

    parent: np.ndarray  # [rule]
    left: np.ndarray
    right: np.ndarray
    score: np.ndarray
    parent_starts: np.ndarray  # [symbol + 1]


class ChildPairs(NamedTuple):
    """The binary rules again, grouped by their children, because such rules all have the same best split.

    `lefts[m]` is the left child in the pairs from `left_starts[m]` up to `left_starts[m + 1]`, and pair p has
    the rules from `rule_starts[p]` up to `rule_starts[p + 1]`.
    """

    lefts: np.ndarray  # [distinct left child]
    left_starts: np.ndarray  # [distinct left child + 1]
    right: np.ndarray  # [pair]
    rule_starts: np.ndarray  # [pair + 1]
    parent: np.ndarray  # [rule]
    score: np.ndarray  # [rule]


class SparseGrammar:
    """Rules with one child or two, for `sparse_viterbi`. Build it once, for all the sentences.

    `rules` gives the score of each (parent, child) and (parent, left, right), and `roots` that of each symbol
    that may cover a whole sentence. Scores are logarithms, and need not be normalised. Whatever is not
    listed is forbidden.
    """

    symbols: tuple[str, ...]
    """Every symbol, in order of first mention in `rules` and then `roots`."""

    def __init__(self, rules: Mapping[tuple[str, ...], float], roots: Mapping[str, float]) -> None:
        _require_rules(rules)
        _require_roots(roots)
        mentioned = [symbol for rule in rules for symbol in rule]
        self.symbols = tuple(dict.fromkeys([*mentioned, *roots]))
        self.numbers = {symbol: number for number, symbol in enumerate(self.symbols)}

        self.root_scores = np.full(len(self.symbols), -np.inf)
        for symbol, score in roots.items():
            self.root_scores[self.numbers[symbol]] = score
        (parent, child), scores = self._numbered(rules, size=2)
        self.unary = UnaryRules(parent, child, scores)
        (parent, left, right), scores = self._numbered(rules, size=3)
        self.binary = _by_parent(parent, left, right, scores, len(self.symbols))
        self.pairs = _by_children(self.binary, len(self.symbols))

    def _numbered(self, rules: Mapping[tuple[str, ...], float], size: int) -> tuple[np.ndarray, np.ndarray]:
        """The symbols [size, rule] and the scores [rule] of the rules that have so many symbols."""
        chosen = [rule for rule in rules if len(rule) == size]
        numbers = [self.numbers[symbol] for rule in chosen for symbol in rule]
        table = np.array(numbers, np.uint32).reshape(-1, size)
        scores = np.array([rules[rule] for rule in chosen], np.float64)
        return np.ascontiguousarray(table.T), scores


def require_score(score: object, owner: object) -> None:
    if not isinstance(score, float | Real) or math.isnan(score) or score == math.inf:
        raise InputError(f"the score of {owner!r} must be a finite number or -inf; got {score!r}")


def _require_rules(rules: Mapping[tuple[str, ...], float]) -> None:
    if not isinstance(rules, Mapping):
        raise InputError(f"rules must map each rule to its score; got a {type(rules).__name__}")
    for rule, score in rules.items():
        is_names = isinstance(rule, tuple) and all(isinstance(symbol, str) for symbol in rule)
        if not is_names or len(rule) not in (2, 3):
            raise InputError(
                f"a rule must be (parent, child) or (parent, left, right), all strings; got {rule!r}. "
                "`structures.binarize` cuts longer rules into steps"
            )
        require_score(score, rule)


def _require_roots(roots: Mapping[str, float]) -> None:
    if not isinstance(roots, Mapping) or not roots or not all(isinstance(root, str) for root in roots):
        raise InputError(f"roots must map one symbol or more to a score, as in {{'S': 0.0}}; got {roots!r}")
    for root, score in roots.items():
        require_score(score, root)


def _by_parent(
    parent: np.ndarray, left: np.ndarray, right: np.ndarray, score: np.ndarray, symbol_count: int
) -> BinaryRules:
    order = np.argsort(parent, kind="stable")  # a tie goes to the rule that was listed first
    parent_starts = np.searchsorted(parent[order], np.arange(symbol_count + 1))
    return BinaryRules(parent[order], left[order], right[order], score[order], parent_starts)


def _by_children(rules: BinaryRules, symbol_count: int) -> ChildPairs:
    pair_codes = rules.left.astype(np.int64) * symbol_count + rules.right
    order = np.argsort(pair_codes)
    pairs, rule_starts = _runs(pair_codes[order])
    lefts, left_starts = _runs(pairs // symbol_count)
    right = pairs % symbol_count
    return ChildPairs(
        lefts.astype(np.uint32),  # unsigned, so that compiled code need not allow for negative indices
        left_starts.astype(np.uint32),
        right.astype(np.uint32),
        rule_starts.astype(np.uint32),
        rules.parent[order],
        rules.score[order],
    )


def _runs(ordered: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct values of a sorted array, and where each begins, followed by the array's length."""
    values, starts = np.unique(ordered, return_index=True)
    return values, np.append(starts, len(ordered))
