"""Best parses under the treebank grammars of lab 8b, against a chart in NumPy that was written for them."""

import math
import random
from collections import Counter
from collections.abc import Sequence
from functools import cache

import numpy as np
import torch
from measure import Work

from nslab import data, kernels
from nslab.structures import Tree, binarize

Rules = dict[tuple[str, ...], float]
Tags = dict[str, float]

_load_craft = cache(data.load_craft)


def best_parses(device: torch.device, batch: int, words: int, context: bool) -> dict[str, Work]:
    """Test sentences of up to so many words, one at a time. The work is on the CPU, whatever the device."""
    corpus = _load_craft("auto", max_words=words)
    vocabulary = data.SpellingVocabulary([tree.leaves() for tree in corpus.train], 3)
    binary = [binarize(tree, parent=context, siblings=int(context)) for tree in corpus.train]
    rules, roots, lexicon = _count(binary, vocabulary)
    any_tag = {tag: 0.0 for tags in lexicon.values() for tag in tags}
    sentences = []
    for tree in random.Random(0).sample(corpus.test, batch):
        ids = vocabulary.encode(tree.leaves())[:-1]
        sentences.append((tree.leaves(), [lexicon.get(word, any_tag) for word in ids]))
    grammar = kernels.SparseGrammar(rules, roots)
    rival = NumpyChart(rules, roots, any_tag)
    sizes = f"{len(grammar.symbols)} symbols and {len(rules):,} rules"
    print(f"\n{corpus.name}: {sizes}", end="")

    def by_nslab(backend: str) -> list[tuple[Tree | None, float]]:
        return [kernels.sparse_viterbi(grammar, *sentence, backend=backend) for sentence in sentences]

    return {
        "nslab": lambda: by_nslab("auto"),
        "nslab, NumPy path": lambda: by_nslab("numpy"),
        "a NumPy chart": lambda: [rival.parse(*sentence) for sentence in sentences],
    }


def as_mappings(parses: list[tuple[Tree | None, float]]) -> list[dict[str, float]]:
    """Each score under its tree's brackets, since `assert_close` compares text only as a mapping's keys."""
    return [{str(tree): score} for tree, score in parses]


def _count(binary: list[Tree], vocabulary: data.Vocabulary) -> tuple[Rules, Tags, dict[int, Tags]]:
    """The log-probabilities of the rules, of the roots, and of each word under each of its tags."""
    nodes = [node for tree in binary for node in tree.subtrees()]
    totals = Counter(node.label for node in nodes)
    root_counts = Counter(tree.label for tree in binary)
    rule_counts = Counter()
    word_counts = Counter()
    for node in nodes:
        if node.is_tag():
            word_counts[node.label, vocabulary.encode(node.children)[0]] += 1
        else:
            rule_counts[node.label, *(child.label for child in node.children)] += 1
    rules = {rule: math.log(count / totals[rule[0]]) for rule, count in rule_counts.items()}
    roots = {root: math.log(count / len(binary)) for root, count in root_counts.items()}
    lexicon = {}
    for (tag, word), count in word_counts.items():
        lexicon.setdefault(word, {})[tag] = math.log(count / totals[tag])
    return rules, roots, lexicon


class NumpyChart:
    """A cell at a time, over the rules whose children are both there. Unary rules stand only over tags."""

    def __init__(self, rules: Rules, roots: Tags, any_tag: Tags) -> None:
        self.names = list(dict.fromkeys([*(symbol for rule in rules for symbol in rule), *roots]))
        self.number = {name: i for i, name in enumerate(self.names)}
        self.any_tag = any_tag
        self.roots = np.array([roots.get(name, -np.inf) for name in self.names])
        self.unary = self._table(rules, 2)
        self.binary = self._table(rules, 3)

    def _table(self, rules: Rules, size: int) -> tuple[np.ndarray, np.ndarray]:
        chosen = [rule for rule in rules if len(rule) == size]
        symbols = np.array([[self.number[symbol] for symbol in rule] for rule in chosen], int)
        return symbols.reshape(-1, size).T.copy(), np.array([rules[rule] for rule in chosen])

    def chart(self, tags: Sequence[Tags]) -> np.ndarray:
        n = len(tags)
        best = np.full((n, n + 1, len(self.names)), -np.inf, np.float32)
        (above, tag), single = self.unary
        (parent, left, right), double = self.binary
        for i, options in enumerate(tags):
            best[i, i + 1, [self.number[name] for name in options]] = list(options.values())
            np.maximum.at(best[i, i + 1], above, (best[i, i + 1, tag] + single).astype(np.float32))
        for j in range(2, n + 1):
            for i in reversed(range(j - 1)):
                first = best[i, i + 1 : j]
                second = best[i + 1 : j, j]
                live = np.flatnonzero(first.max(0)[left] + second.max(0)[right] > -np.inf)
                scores = (first[:, left[live]] + second[:, right[live]]).max(0) + double[live]
                np.maximum.at(best[i, j], parent[live], scores.astype(np.float32))
        return best

    def parse(self, words: Sequence[str], tags: Sequence[Tags]) -> tuple[Tree | None, float]:
        best = self.chart(tags)
        (above, tag), single = self.unary
        (parent, left, right), double = self.binary

        def read(i: int, j: int, label: int) -> Tree:
            if j == i + 1:
                if self.names[label] in self.any_tag:
                    return Tree(self.names[label], [words[i]])
                rule = np.where(above == label, best[i, j, tag] + single, -np.inf).argmax()
                return Tree(self.names[label], [read(i, j, tag[rule])])
            own = np.flatnonzero(parent == label)
            scores = best[i, i + 1 : j][:, left[own]] + best[i + 1 : j, j][:, right[own]] + double[own]
            cut, rule = np.unravel_index(scores.argmax(), scores.shape)
            k = i + 1 + cut
            return Tree(self.names[label], [read(i, k, left[own[rule]]), read(k, j, right[own[rule]])])

        tops = best[0, -1] + self.roots
        if tops.max() == -np.inf:
            return None, -np.inf
        return read(0, len(words), tops.argmax()), float(tops.max())
