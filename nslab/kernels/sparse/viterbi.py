"""The best parse of one sentence under a sparse grammar, by the CKY algorithm with unary chains."""

from collections.abc import Mapping, Sequence
from types import ModuleType
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from nslab.errors import InputError, require_one_of
from nslab.kernels.arguments import require_floats
from nslab.kernels.sparse import numpy_backend
from nslab.kernels.sparse.grammar import SparseGrammar, require_score
from nslab.structures import Tree

BACKENDS = ("auto", "numpy", "numba")

_NO_CHILD = -1
_RISING_CYCLE = "a cycle of unary rules raises the score each time round, so no parse is the best"


class BestParse(NamedTuple):
    """A tree and its score, or None and -inf if the grammar allows no tree."""

    tree: Tree | None
    score: float


def sparse_viterbi(
    grammar: SparseGrammar,
    words: Sequence[str],
    tags: Sequence[Mapping[str, float]],
    *,
    spans: Tensor | None = None,
    backend: str = "auto",
) -> BestParse:
    """The sentence's best parse. `tags` has, for each word, the score of each symbol that may stand over it.

    A tree's score is the sum of its root's, its rules' and its tags'. If there are `spans`, of shape
    [n + 1, n + 1, len(grammar.symbols)], each node over words i to j - 1 also adds spans[i, j, its symbol].
    """
    implementation = _choose_backend(backend)
    _require_sentence(words, tags)
    n = len(words)
    span_scores = _span_scores(spans, n, len(grammar.symbols))
    chart = _new_chart(grammar, tags)  # [i, j, symbol]: the score of the best such subtree
    only_child = np.full(chart.shape, _NO_CHILD, np.int32)  # if that subtree begins with a unary rule
    if not implementation.fill(chart, only_child, grammar, span_scores):
        raise InputError(_RISING_CYCLE)

    parse_scores = chart[0, n] + grammar.root_scores
    root = int(parse_scores.argmax())
    if parse_scores[root] == -np.inf:
        return BestParse(None, -np.inf)
    nodes = _read_nodes(chart, only_child, grammar, root, implementation)
    return BestParse(_as_tree(nodes, grammar.symbols, words), float(parse_scores[root]))


def _choose_backend(backend: str) -> ModuleType:
    """The module whose `fill` and `best_split` will do the work."""
    require_one_of("backend", backend, BACKENDS)
    if backend == "numpy":
        return numpy_backend
    try:
        from nslab.kernels.sparse import numba_backend
    except ImportError:
        if backend == "numba":
            raise
        return numpy_backend
    return numba_backend


def _require_sentence(words: Sequence[str], tags: Sequence[Mapping[str, float]]) -> None:
    if isinstance(words, str) or len(words) == 0 or not all(isinstance(word, str) for word in words):
        raise InputError(f"words must be a list of one string or more; got {words!r}")
    if len(tags) != len(words):
        raise InputError(f"tags must have an entry for each of the {len(words)} words; got {len(tags)}")
    for word, options in zip(words, tags):
        if not isinstance(options, Mapping):
            raise InputError(f"the tags of {word!r} must map symbols to scores; got {options!r}")


def _span_scores(spans: Tensor | None, n: int, symbol_count: int) -> np.ndarray:
    """An array [i, j, symbol] on the host. If there are no span scores, every cell is one row of zeros."""
    shape = (n + 1, n + 1, symbol_count)
    if spans is None:
        return np.broadcast_to(np.zeros(symbol_count, np.float32), shape)
    require_floats("spans", spans)
    if spans.shape != shape:
        raise InputError(
            f"spans must have the shape [n + 1, n + 1, symbols] = {list(shape)}; got {list(spans.shape)}"
        )
    array = spans.detach().cpu().to(torch.float32).numpy()
    real_scores = array[np.triu_indices(n + 1, 1)]
    if not (real_scores < np.inf).all():
        raise InputError("a span's score is NaN or +inf, so no parse is the best")
    return np.broadcast_to(array, shape)


def _new_chart(grammar: SparseGrammar, tags: Sequence[Mapping[str, float]]) -> np.ndarray:
    """A chart that holds only the tags' scores."""
    n = len(tags)
    chart = np.full((n, n + 1, len(grammar.symbols)), -np.inf, np.float32)
    for i, options in enumerate(tags):
        cell = chart[i, i + 1]
        for tag, score in options.items():
            if tag not in grammar.numbers:
                raise InputError(f"the tag {tag!r} is in none of the grammar's rules or roots")
            require_score(score, tag)
            cell[grammar.numbers[tag]] = score
    return chart


def _read_nodes(
    chart: np.ndarray, only_child: np.ndarray, grammar: SparseGrammar, root: int, implementation: ModuleType
) -> list[tuple[int, int, int]]:
    """Each node's (first word, symbol, number of subtrees): parents first, and left before right."""
    n = len(chart)
    most_nodes = (2 * n - 1) * len(grammar.symbols)
    nodes = []
    pending = [(0, n, root)]
    while pending:
        i, j, symbol = pending.pop()
        child = only_child.item(i, j, symbol)
        if child != _NO_CHILD:
            nodes.append((i, symbol, 1))
            pending.append((i, j, child))
        elif j - i == 1:
            nodes.append((i, symbol, 0))
        else:
            k, left, right = implementation.best_split(chart, i, j, symbol, grammar.binary)
            nodes.append((i, symbol, 2))
            pending.append((k, j, right))
            pending.append((i, k, left))
        if len(nodes) > most_nodes:  # a cycle that should add 0 can gain by rounding
            raise InputError(_RISING_CYCLE)
    return nodes


def _as_tree(nodes: list[tuple[int, int, int]], symbols: Sequence[str], words: Sequence[str]) -> Tree:
    built: list[Tree] = []  # the leftmost is on top
    for i, symbol, subtree_count in reversed(nodes):
        subtrees = [built.pop() for _ in range(subtree_count)]
        built.append(Tree(symbols[symbol], subtrees if subtrees else [words[i]]))
    return built[0]
