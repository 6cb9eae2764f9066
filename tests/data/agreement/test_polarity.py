"""Generated sentences with "anybody" and "somebody"."""

from itertools import product

import pytest

from nslab.data import sample_polarity
from nslab.errors import InputError

CONDITIONS = list(product([False, True], repeat=2))


def subject_of(tree):
    clause = [
        node for node in tree.subtrees() if node.label == "S" and node.leaves()[-1] in tree.leaves()[-2:]
    ]
    return next(child for child in clause[-1].children if child.label == "NP")


@pytest.mark.parametrize("between", [1, 2, 5])
@pytest.mark.parametrize(("licensed", "lured"), CONDITIONS)
def test_the_tree_bears_out_the_labels(licensed, lured, between):
    for example in sample_polarity(40, licensed=licensed, lured=lured, between=between):
        subject = subject_of(example.tree)
        words = subject.leaves()
        assert (
            (words[0] == "no", words[1:].count("no"))
            == (example.licensed, example.lured)
            == (licensed, lured)
        )
        assert example.words.count("no") == licensed + lured
        assert sum(node.label in ("NN", "NNS") for node in subject.subtrees()) == between + 1
        assert example.words == tuple(example.tree.leaves())
        assert example.words == (*example.prefix, "anybody" if licensed else "somebody", ".")


def test_the_four_conditions_share_every_other_word():
    plain = {"no": "the", "anybody": "somebody"}
    versions = [
        [
            [plain.get(word, word) for word in e.words]
            for e in sample_polarity(50, licensed=a, lured=b, between=3)
        ]
        for a, b in CONDITIONS
    ]
    assert all(version == versions[0] for version in versions)


def test_the_seed_decides_the_sentences():
    first, again, other = (sample_polarity(20, licensed=True, between=0, seed=seed) for seed in (1, 1, 2))
    assert first == again != other
    assert {example.words[0] == "no" for example in first} == {False, True}  # the subject need not come first


@pytest.mark.parametrize(
    ("count", "settings", "cause"),
    [
        (-1, {}, "count must be"),
        (1, {"between": 101}, "0 to 100"),
        (1, {"between": 0, "lured": True}, "a lure"),
    ],
    ids=["negative", "too-long", "nowhere-for-a-lure"],
)
def test_bad_arguments_are_refused(count, settings, cause):
    with pytest.raises(InputError, match=cause):
        sample_polarity(count, licensed=True, **settings)
