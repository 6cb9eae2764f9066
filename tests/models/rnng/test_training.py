"""RNN grammars learn, under the library's training loop."""

import pytest

from nslab import data, models, training
from nslab.structures import BracketRules, bracket_score, split_tags
from tests.support.rnng import KINDS


@pytest.mark.slow
def test_both_models_learn_to_parse_and_resume_from_a_checkpoint(tmp_path):
    trees = [split_tags(tree)[0] for tree in data.sample_english(200, embedding=0)]
    vocabulary = data.Vocabulary(tree.leaves() for tree in trees)
    labels = {node.label for tree in trees for node in tree.subtrees()}
    batches = [(trees[start : start + 10],) for start in range(20, 200, 10)]

    def loss(model, batch):
        return -model.log_prob(batch).mean()

    def fit(kind):
        def build():
            composition = models.BidirectionalComposition(24)
            return KINDS[kind](vocabulary, labels, composition, size=24, dropout=0.0)

        return training.fit(build, batches, loss, training.Settings(70, lr=3e-2), checkpoints=tmp_path)

    gold = trees[:20]
    sentences = [tree.leaves() for tree in gold]
    results = models.word_beam_search(fit("generative").model, sentences, beam=20)
    beam = [result.parses[0].tree for result in results]
    greedy = [parse.tree for parse in models.greedy_parse(fit("discriminative").model, sentences)]
    for parses in (beam, greedy):
        assert bracket_score(gold, parses, BracketRules(tagged=False)).f1 > 70
    assert fit("generative").restored == 70
