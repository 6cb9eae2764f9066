"""Whole treebanks, replayed from their oracles."""

import gc

import pytest

from nslab import data
from nslab.transitions import ArcStandard, TopDown

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def no_collector():
    """Trees hold no cycles, so searching millions of nodes for some only takes time."""
    gc.disable()
    yield
    gc.enable()


@pytest.mark.parametrize(
    ("treebank", "sentences", "crossing"),
    [
        ("English-EWT", 16_622, 345),
        ("Turkish-IMST", 5_635, 229),
        ("Finnish-TDT", 2_919, None),
        ("Finnish-OOD", 2_122, None),
        ("Finnish-PUD", 1_000, None),
        ("Finnish-FTB", 3_742, None),
    ],
)
def test_every_projective_sentence_replays_and_every_other_is_refused(mirror, treebank, sentences, crossing):
    paths = (mirror / "UniversalDependencies" / f"UD_{treebank}").glob("*.conllu")
    system = ArcStandard()
    trees = [tree for path in paths for tree in data.read_conllu(path)]
    assert len(trees) == sentences
    assert crossing in (None, sum(not tree.is_projective() for tree in trees))
    for tree in trees:
        if tree.is_projective():
            assert system.replay(tree.words, system.oracle(tree)) == tree
        else:
            with pytest.raises(ValueError, match="crosses"):
                system.oracle(tree)


@pytest.mark.parametrize(
    ("files", "sentences"),
    [
        ("UCDenver-ccp/CRAFT/structural-annotation/treebank/penn/*.tree", 30_830),
        ("prrao87/fine-grained-sentiment/data/sst/raw_data/*.txt", 11_855),
    ],
    ids=["craft", "sst"],
)
def test_every_phrase_structure_tree_replays_as_written(mirror, files, sentences):
    systems = [TopDown(), TopDown(generative=True)]
    count = 0
    for path in sorted(mirror.glob(files)):
        for tree in data.read_trees(path):
            count += 1
            system = systems[count % 2]  # the two differ only in how they name a word's action
            assert system.replay(tree.leaves(), system.oracle(tree)) == tree
    assert count == sentences
