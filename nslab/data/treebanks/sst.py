"""The Stanford Sentiment Treebank (Socher et al. 2013), and a grammar of reviews that stands in for it."""

import random

from nslab.data.cache import real_files
from nslab.data.corpus import Corpus
from nslab.data.formats.bracketed import read_trees
from nslab.data.registry import DATASETS
from nslab.structures import Tree

# The words for each label, from 0 to 4.
_ADJECTIVES = (
    "awful dreadful unbearable terrible",
    "dull slow clumsy bad",
    "long quiet familiar recent",
    "good funny charming clever",
    "superb brilliant wonderful moving",
)
_NOUNS = ("disaster failure", "mess bore", "drama sequel", "treat pleasure", "masterpiece triumph")
_SUBJECTS = "film movie story plot script cast ending music"
_NEGATED = (2, 3, 2, 1, 1)  # "not bad" is mild praise, and "not awful" is none
_INTENSIFIED = (0, 0, 2, 4, 4)


def load_sst(data: str = "auto") -> Corpus[Tree]:
    """Binary trees in the published split. Every node's label is from "0", very negative, to "4", very positive.

    The two-class task leaves out the sentences whose root is "2".
    """
    files = real_files("sst", data, "reviews from a built-in grammar stand in for it")
    if files is None:
        critic = _Critic()
        trees = list(dict.fromkeys(critic.review() for _ in range(4_000)))
        critic.random.shuffle(trees)  # or the short reviews, which are soon used up, would all come first
        return Corpus(
            name="Built-in reviews", origin="builtin", test=trees[:400], dev=trees[400:800], train=trees[800:]
        )
    train = read_trees(files["data/sst/raw_data/train.txt"])
    dev = read_trees(files["data/sst/raw_data/dev.txt"])
    test = read_trees(files["data/sst/raw_data/test.txt"])
    return Corpus(name=DATASETS["sst"].title, origin="real", train=train, dev=dev, test=test)


def _phrase(sentiment: int | str, left: Tree, right: Tree) -> Tree:
    return Tree(str(sentiment), [left, right])


class _Critic:
    """Negation turns a judgement round, "very" strengthens it, and of two clauses the one after "but" wins."""

    def __init__(self) -> None:
        self.random = random.Random(0)

    def word(self, choices: str, sentiment: int = 2) -> Tree:
        return Tree(str(sentiment), [self.random.choice(choices.split())])

    def review(self) -> Tree:
        body = self.clause()
        if self.random.random() < 0.4:
            concession = _phrase(body.label, body, self.word("but"))
            verdict = self.clause()
            body = _phrase(verdict.label, concession, verdict)
        return _phrase(body.label, body, self.word("."))

    def clause(self) -> Tree:
        subject = _phrase(2, self.word("this the"), self.word(_SUBJECTS))
        judgement = self.judgement()
        predicate = _phrase(judgement.label, self.word("is was"), judgement)
        return _phrase(judgement.label, subject, predicate)

    def judgement(self) -> Tree:
        sentiment = self.random.randrange(5)
        if self.random.random() < 0.3:
            phrase = _phrase(sentiment, self.word("a"), self.word(_NOUNS[sentiment], sentiment))
        else:
            phrase = self.word(_ADJECTIVES[sentiment], sentiment)
            if self.random.random() < 0.3:
                phrase = _phrase(_INTENSIFIED[sentiment], self.word("very really"), phrase)
        if self.random.random() < 0.35:
            phrase = _phrase(_NEGATED[int(phrase.label)], self.word("not hardly never"), phrase)
        return phrase
