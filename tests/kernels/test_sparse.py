"""The sparse grammar's best parse against a plain recursion, and against parses worked by hand."""

import functools
import itertools
import math
import random
import sys

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from nslab.errors import InputError
from nslab.kernels import SparseGrammar, sparse, sparse_viterbi
from nslab.structures import Tree

NUMBA = pytest.param("numba", marks=pytest.mark.slow)  # on a fresh checkout, it must first be compiled
backends = pytest.mark.parametrize("backend", ["numpy", NUMBA])

SYMBOLS = "ABCDE"


def random_problem(seed, n, density, draw):
    rng = random.Random(seed)
    possible = [*itertools.product(SYMBOLS, repeat=2), *itertools.product(SYMBOLS, repeat=3)]
    rng.shuffle(possible)
    rules = {rule: draw(rng) for rule in possible if rng.random() < density}
    roots = {symbol: rng.choice([draw(rng), draw(rng), -math.inf]) for symbol in SYMBOLS}
    tags = [{symbol: draw(rng) for symbol in rng.sample(SYMBOLS, 2)} for _ in range(n)]
    return rules, roots, [f"w{i}" for i in range(n)], tags


def best_score(rules, roots, tags, span_score):
    @functools.cache
    def best(i, j, symbol, unary_rules_left):
        options = [tags[i].get(symbol, -math.inf) if j == i + 1 else -math.inf]
        for (parent, *children), score in rules.items():
            if parent == symbol and len(children) == 1 and unary_rules_left:
                options.append(score + best(i, j, children[0], unary_rules_left - 1))
            if parent == symbol and len(children) == 2:
                for k in range(i + 1, j):
                    left = best(i, k, children[0], len(SYMBOLS))
                    right = best(k, j, children[1], len(SYMBOLS))
                    options.append(score + left + right)
        return max(options) + span_score(i, j, symbol)

    return max(score + best(0, len(tags), root, len(SYMBOLS)) for root, score in roots.items())


def tree_score(tree, i, rules, tags, span_score):
    total = span_score(i, i + len(tree.leaves()), tree.label)
    if tree.is_tag():
        return total + tags[i][tree.label]
    total += rules[(tree.label, *(child.label for child in tree.children))]
    for child in tree.children:
        total += tree_score(child, i, rules, tags, span_score)
        i += len(child.leaves())
    return total


@backends
@given(
    n=st.integers(1, 6),
    density=st.sampled_from([0, 0.05, 0.15, 0.6]),
    spread=st.sampled_from([1, 10_000]),
    has_spans=st.booleans(),
    seed=st.integers(0, 9999),
)
def test_against_a_recursion(backend, n, density, spread, has_spans, seed):
    rules, roots, words, tags = random_problem(seed, n, density, lambda rng: -spread * rng.random())
    grammar = SparseGrammar(rules, roots)
    torch.manual_seed(seed)
    spans = -spread * torch.rand(n + 1, n + 1, len(SYMBOLS))
    spans[torch.rand(spans.shape) < 0.1] = -torch.inf
    spans[torch.ones(n + 1, n + 1).tril().bool()] = torch.nan  # what is not a span is never read

    def span_score(i, j, symbol):
        return spans[i, j, grammar.symbols.index(symbol)].item() if has_spans else 0

    tree, score = sparse_viterbi(grammar, words, tags, spans=spans if has_spans else None, backend=backend)
    expected = best_score(rules, roots, tags, span_score)
    assert score == pytest.approx(expected, rel=1e-5)
    if expected == -math.inf:
        assert tree is None
    else:
        assert tree.leaves() == words
        assert roots[tree.label] + tree_score(tree, 0, rules, tags, span_score) == pytest.approx(score, 1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(20))
def test_the_backends_break_ties_alike(seed):
    rules, roots, words, tags = random_problem(seed, 12, 0.2, lambda rng: rng.choice([0, -0.1, -0.2]))
    parse = functools.partial(sparse_viterbi, SparseGrammar(rules, roots), words, tags)
    assert parse(backend="numba") == parse(backend="numpy")


@backends
def test_unary_chains_over_words_and_phrases(backend):
    rules = {("TOP", "S"): 1, ("S", "VP"): -1, ("VP", "V", "NP"): -2, ("NP", "N"): -3, ("VP", "S"): 1}
    tags = [{"N": 0, "V": -4}, {"N": -5, "V": 0}]
    parse = sparse_viterbi(SparseGrammar(rules, {"TOP": -6}), ["book", "flights"], tags, backend=backend)
    assert parse == (Tree.from_string("(TOP (S (VP (V book) (NP (N flights)))))"), -20)


@backends
def test_a_cycle_that_raises_the_score_is_refused(backend):
    grammar = SparseGrammar({("A", "B"): -1, ("B", "A"): -1}, {"A": 0})
    with pytest.raises(InputError, match="cycle"):
        sparse_viterbi(grammar, ["a"], [{"A": 0}], spans=torch.full((2, 2, 2), 2.0), backend=backend)


@backends
def test_a_cycle_that_gains_once_by_rounding_does_not_hang(backend):
    grammar = SparseGrammar({("A", "B"): 1000, ("B", "A"): -1000}, {"A": 0})
    with pytest.raises(InputError, match="cycle"):
        sparse_viterbi(grammar, ["a"], [{"A": -1e-6}], backend=backend)


@backends
@pytest.mark.parametrize("mask", [-1e9, torch.finfo(torch.float32).min, -math.inf])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_a_very_negative_span_score_acts_as_a_mask(backend, mask, dtype):
    grammar = SparseGrammar({("X", "X", "X"): 0}, {"X": 0})
    spans = torch.zeros(5, 5, 1, dtype=dtype)
    spans[[1, 1, 2], [3, 4, 4]] = mask
    parse = sparse_viterbi(
        grammar, list("abcd"), [{"X": 0}] * 4, spans=spans.requires_grad_(), backend=backend
    )
    assert parse == (Tree.from_string("(X (X (X (X a) (X b)) (X c)) (X d))"), 0)


def test_it_works_without_numba(monkeypatch):
    monkeypatch.setitem(sys.modules, "nslab.kernels.sparse.numba_backend", None)
    monkeypatch.delattr(sparse, "numba_backend", raising=False)
    arguments = SparseGrammar({("S", "V"): -1}, {"S": 0}), ["go"], [{"V": -2}]
    assert sparse_viterbi(*arguments) == (Tree.from_string("(S (V go))"), -3)
    with pytest.raises(ImportError):
        sparse_viterbi(*arguments, backend="numba")


@pytest.mark.parametrize(
    "rules, roots, cause",
    [
        ({("S", "A", "B", "C"): 0}, {"S": 0}, "binarize"),
        ({"SA": 0}, {"S": 0}, r"\(parent, child\)"),
        ([("S", "A")], {"S": 0}, "map each rule"),
        ({("S", "A"): math.nan}, {"S": 0}, r"\('S', 'A'\).*got nan"),
        ({("S", "A"): 0}, {"S": math.inf}, "'S'.*got inf"),
        ({("S", "A"): 0}, "S", "roots must map"),
        ({("S", "A"): 0}, {}, "one symbol or more"),
    ],
)
def test_a_bad_grammar_is_named(rules, roots, cause):
    with pytest.raises(InputError, match=cause):
        SparseGrammar(rules, roots)


@pytest.mark.parametrize(
    "words, tags, spans, cause",
    [
        ("go", [{"V": 0}] * 2, None, "list of one string or more"),
        ([], [], None, "list of one string or more"),
        (["go"], [], None, "each of the 1 words; got 0"),
        (["go"], ["V"], None, "map symbols to scores"),
        (["go"], [{"VB": 0}], None, "'VB' is in none"),
        (["go"], [{"V": math.nan}], None, "got nan"),
        (["go"], [{"V": 0}], torch.zeros(2, 2), r"\[2, 2, 2\]; got \[2, 2\]"),
        (["go"], [{"V": 0}], torch.full((2, 2, 2), torch.nan), "NaN"),
    ],
)
def test_a_bad_sentence_is_named(words, tags, spans, cause):
    with pytest.raises(InputError, match=cause):
        sparse_viterbi(SparseGrammar({("S", "V"): 0}, {"S": 0}), words, tags, spans=spans)
