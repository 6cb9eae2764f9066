"""Train the generative RNN grammar on short CRAFT sentences, and parse development sentences by beam search.

    OMP_NUM_THREADS=1 python benchmarks/rnng.py

The model sees no tags. They are put back afterwards only so that the scorer can leave out punctuation.
"""

import argparse
import math
import random
import time
from pathlib import Path

import torch

from nslab import data, models, training
from nslab.structures import Tree, bracket_score, restore_tags, split_tags

MAX_WORDS = 25
DEFAULTS = {
    "data": "real",
    "device": "cpu",
    "seed": 0,
    "min-count": 3,
    "size": 128,
    "dropout": 0.2,
    "epochs": 5,
    "batch": 64,
    "lr": 6e-3,
    "sentences": 300,
    "beam": 100,
    "word-beam": 10,
}


def train(
    trees: list[Tree], options: argparse.Namespace, checkpoints: Path | None = None
) -> models.GenerativeRNNG:
    vocabulary = data.SpellingVocabulary([tree.leaves() for tree in trees], options.min_count)
    labels = {node.label for tree in trees for node in tree.subtrees()}
    shuffler = random.Random(options.seed)
    stream = []
    for _ in range(options.epochs):
        stream += shuffler.sample(trees, len(trees))
    batches = [(stream[start : start + options.batch],) for start in range(0, len(stream), options.batch)]
    print(f"{len(trees):,} training trees, {len(vocabulary):,} word types, {len(batches):,} steps")

    def build() -> models.GenerativeRNNG:
        composition = models.BidirectionalComposition(options.size)
        return models.GenerativeRNNG(
            vocabulary, labels, composition, size=options.size, dropout=options.dropout
        )

    def loss(model: models.GenerativeRNNG, batch: list[Tree]) -> torch.Tensor:
        return -model.log_prob(batch).mean()

    settings = training.Settings(len(batches), lr=options.lr, seed=options.seed)
    return training.fit(build, batches, loss, settings, device=options.device, checkpoints=checkpoints).model


def evaluate(model: models.GenerativeRNNG, gold: list[Tree], options: argparse.Namespace) -> None:
    sentences = [tree.leaves() for tree in gold]
    results = models.word_beam_search(model, sentences, beam=options.beam, word_beam=options.word_beam)
    parses = []
    for result, tree in zip(results, gold):
        _, tags = split_tags(tree)
        parses.append(restore_tags(result.parses[0].tree, tags))
    score = bracket_score(gold, parses)
    tokens = sum(len(sentence) + 1 for sentence in sentences)
    log_prob = sum(result.log_prob for result in results)
    perplexity = math.exp(-log_prob / tokens)
    print(
        f"{len(gold):,} development sentences: F1 {score.f1:.1f} (precision {score.precision:.1f}, "
        f"recall {score.recall:.1f}); perplexity at most {perplexity:.1f}"
    )


def argument_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name, default in DEFAULTS.items():
        parser.add_argument(f"--{name}", type=type(default), default=default, help=f"default: {default}")
    return parser


def main() -> None:
    options = argument_parser().parse_args()
    threads = torch.get_num_threads()
    print(f"torch {torch.__version__}, {options.device}, {threads} thread(s), seed {options.seed}")
    started = time.process_time()
    corpus = data.load_craft(options.data, max_words=MAX_WORDS)
    loaded = time.process_time()

    untagged = [split_tags(tree)[0] for tree in corpus.train]
    model = train(untagged, options)
    trained = time.process_time()

    gold = random.Random(0).sample(corpus.dev, min(options.sentences, len(corpus.dev)))
    evaluate(model, gold, options)
    decoded = time.process_time()
    print(
        f"CPU seconds: {loaded - started:.0f} to load, {trained - loaded:.0f} to train, "
        f"{decoded - trained:.0f} to decode"
    )


if __name__ == "__main__":
    main()
