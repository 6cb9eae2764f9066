"""Subject-verb agreement: read, mined and generated."""

import gzip
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nslab.data.agreement import (
    Agreement,
    load_agreement,
    load_controlled_agreement,
    mine_agreement,
    read_agreement,
    sample_agreement,
)
from nslab.errors import InputError
from nslab.structures import DependencyTree

TEXT = "the keys to the café are lost . <eos>\nthe bridge crosses it . <eos>\n"
GOLD = "5\tare\tis\t1\n2\tcrosses\tcross\t0\n"
EXPECTED = [
    Agreement(("the", "keys", "to", "the", "café", "are", "lost", "."), 5, "is", 1),
    Agreement(("the", "bridge", "crosses", "it", "."), 2, "cross", 0),
]
SAVED = {
    "clean": str.encode,
    "windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "gzip": lambda text: gzip.compress(text.encode()),
    "blank-lines": lambda text: ("\n" + text.replace("\n", " \n\n")).encode(),
    "spaces": lambda text: text.replace("\t", "  ").rstrip().encode(),
    "no-eos": lambda text: text.replace(" <eos>", "").encode(),
    "capitals": lambda text: text.title().encode(),
}


def read(folder, text=TEXT, gold=GOLD, save=str.encode):
    (folder / "a.text").write_bytes(save(text))
    (folder / "a.gold").write_bytes(save(gold))
    return read_agreement(folder / "a.text", folder / "a.gold")


@pytest.mark.parametrize("way", SAVED)
def test_files_read_the_same_however_they_were_saved(tmp_path, way):
    assert read(tmp_path, save=SAVED[way]) == EXPECTED


def test_a_row_with_one_form_twice_is_left_out(tmp_path):
    assert read(tmp_path, gold=GOLD.replace("\tis", "\tare")) == EXPECTED[1:]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("2\tcrosses\tcross\t0\n", "", "has 2 sentences but .* has 1 rows"),
        ("\t0", "", r"a.gold, line 2: expected a position"),
        ("2\t", "-3\t", r"a.gold, line 2: expected a position"),
        ("2\t", "\n3\t", r"a.gold, line 3: word 3 .* line 2, should be 'crosses', but is 'it'"),
        ("5\t", "50\t", "line 1: word 50 .* past the end"),
        ("\tcross\t", "\tcrossed\t", "line 2: 'crosses' and 'crossed' are not"),
    ],
    ids=["row-missing", "column-missing", "negative", "counted-from-1", "too-far", "no-pair"],
)
def test_a_broken_file_is_refused_with_its_line(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, gold=GOLD.replace(old, new))


@pytest.mark.parametrize("pair", ["is are", "has have", "was were", "passes pass", "tries try", "goes go"])
def test_number_is_read_off_the_two_forms(pair):
    singular, plural = pair.split()
    assert Agreement(("they", plural), 1, singular).plural
    assert not Agreement(("it", singular), 1, plural).plural


def parsed(text):
    words, xpos, heads, labels = zip(*(word.split("/") for word in text.split()))
    return DependencyTree(words, map(int, heads), labels, xpos=xpos)


MINED = {
    "main-verb": ("Ann/NNP/2/nsubj tries/VBZ/0/root", [(0, 1, "try")]),
    "copula": ("Keys/NNS/4/nsubj here/RB/1/advmod are/VBP/4/cop old/JJ/0/root", [(0, 2, "is")]),
    "first-helper": (
        "Keys/NNS/4/nsubj:pass have/VBP/4/aux been/VBN/4/aux:pass lost/VBN/0/root",
        [(0, 1, "has")],
    ),
    "spelling": ("Cats/NNS/2/nsubj hiss/VBP/0/root", [(0, 1, "hisses")]),
    "short-ies": ("Ann/NNP/2/nsubj lies/VBZ/0/root", [(0, 1, "lie")]),
    "pronoun": ("She/PRP/2/nsubj sleeps/VBZ/0/root", []),
    "past": ("Cats/NNS/2/nsubj slept/VBD/0/root", []),
    "question": ("Do/VBP/3/aux cats/NNS/3/nsubj sleep/VB/0/root", []),
    "clitic": ("Ann/NNP/3/nsubj 's/VBZ/3/cop here/RB/0/root", []),
    "disagrees": ("Staff/NN/2/nsubj sleep/VBP/0/root", []),
    "joined": ("Cats/NNS/4/nsubj and/CC/3/cc dogs/NNS/1/conj sleep/VBP/0/root", []),
}


@pytest.mark.parametrize("case", MINED)
def test_mining_finds_the_word_that_agrees(case):
    text, expected = MINED[case]
    assert [(e.subject, e.verb, e.wrong) for e in mine_agreement([parsed(text)])] == expected


def test_mining_needs_penn_tags():
    with pytest.raises(InputError, match="tree 1 has no `xpos`"):
        mine_agreement([DependencyTree(["Go"], [0], ["root"])])


@given(st.integers(0, 5), st.integers(0, 3), st.integers(0, 3), st.integers(0, 99))
def test_a_generated_sentence_has_what_was_asked_for(attractors, agreeing, fillers, seed):
    examples = sample_agreement(4, attractors, agreeing=agreeing, fillers=fillers, seed=seed)
    assert [example.plural for example in examples] == [False, True, False, True]
    for example in examples:
        tagged = [(address, node.label) for address, node in example.tree.walk() if node.height == 1]
        addresses, tags = zip(*tagged)
        same, other, finite = ("NNS", "NN", "VBP") if example.plural else ("NN", "NNS", "VBZ")
        between = Counter(tags[example.subject + 1 : example.verb])
        assert tuple(example.tree.leaves()) == example.words
        assert (tags[example.subject], tags[example.verb]) == (same, finite)
        assert (between[other], between[same], between["CC"]) == (attractors, agreeing, max(0, fillers - 1))
        assert tags.count("VBP") + tags.count("VBZ") == 1
        # The subject is the first noun of the phrase just before the verb's.
        *clause, place = addresses[example.verb][:-1]
        inside = [i for i, a in enumerate(addresses) if a[: len(clause) + 1] == (*clause, place - 1)]
        assert example.subject == next(i for i in inside if tags[i].startswith("NN"))


def test_sampling_follows_its_seed_and_its_limits():
    assert sample_agreement(5, 2, seed=1) == sample_agreement(5, 2, seed=1) != sample_agreement(5, 2, seed=2)
    assert sample_agreement(1, 100)[0].distance > 300
    for arguments in [(-1, 0), (1, -1), (1, 101)]:
        with pytest.raises(InputError, match="0 or more"):
            sample_agreement(*arguments)


@pytest.mark.slow
def test_the_controlled_corpus_is_balanced_and_its_parts_share_no_sentence():
    corpus = load_controlled_agreement(800)
    assert Counter(example.attractors for example in corpus.train) == {0: 720, 1: 80}
    for part, size in [(corpus.dev, 50), (corpus.test, 200)]:
        cells = Counter((example.attractors, example.plural) for example in part)
        assert cells == {(k, plural): size for k in range(5) for plural in (False, True)}
    train, dev, test = ({e.words for e in part} for part in (corpus.train, corpus.dev, corpus.test))
    assert not (train & dev or train & test or dev & test)
    with pytest.raises(InputError, match="multiple of 160"):
        load_controlled_agreement(100)


@pytest.mark.slow
def test_without_a_network_generated_sentences_stand_in():
    corpus = load_agreement("auto")
    assert corpus.origin == "builtin"
    assert {example.attractors for example in corpus.train} == {0}
    assert {example.attractors for example in corpus.test} == set(range(5))


@pytest.mark.slow
def test_the_wikipedia_sample(mirror):
    corpus = load_agreement("real")
    parts = corpus.train, corpus.dev, corpus.test
    counts = Counter(example.attractors for part in parts for example in part)
    assert counts == {0: 1970, 1: 1957, 2: 1943, 3: 1285, 4: 330}
    assert {example.attractors for example in corpus.train} == {0}
    train, dev, test = ({example.prefix for example in part} for part in parts)
    assert not (train & dev or train & test or dev & test)
