"""The English Web Treebank, and its built-in stand-in."""

import pytest

from nslab import data


@pytest.mark.slow
def test_the_built_in_treebank_agrees_in_number_and_keeps_its_splits_apart():
    corpus = data.load_ud("english-ewt", "builtin")
    assert corpus.origin == "builtin"
    assert not set(corpus.train) & set(corpus.dev + corpus.test)
    assert {"aux", "acl:relcl", "obl", "nmod"} < {label for tree in corpus.test for label in tree.labels}
    for tree in corpus.test:
        assert tree.is_projective()
        below = {tree.labels[position - 1]: position for position in tree.dependents(tree.root)}
        subject = below["nsubj"] - 1
        verb = below.get("aux", tree.root) - 1
        assert tree.features[subject]["Number"] == tree.features[verb]["Number"]


@pytest.mark.slow
def test_the_english_web_treebank_has_its_published_sizes(mirror):
    corpus = data.load_ud("english-ewt", "real")
    parts = corpus.train, corpus.dev, corpus.test
    assert [len(part) for part in parts] == [12544, 2001, 2077]
    assert [sum(not tree.is_projective() for tree in part) for part in parts] == [288, 31, 26]
