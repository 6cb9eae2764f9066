"""CRAFT, a Penn Treebank of one's own, and the Stanford Sentiment Treebank."""

import gzip

import pytest

from nslab import data
from nslab.errors import InputError
from nslab.structures import Tree, normalize

RAW = "( (S (NP-SBJ-1 (NN {}))\n  (VP (VBD left) (NP (-NONE- *-1)))) )\n( (X (-NONE- *)) )\n"


def parts(corpus):
    return corpus.train, corpus.dev, corpus.test


def write(folder, *names):
    for name in names:
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        text = RAW.format(path.name)
        path.write_bytes(gzip.compress(text.encode("utf-16")) if name.endswith(".gz") else text.encode())
    return folder


def subjects(corpus):
    return [[tree.leaves()[0] for tree in part] for part in parts(corpus)]


@pytest.mark.slow
def test_craft_is_split_by_article_and_equals_the_general_reader(mirror):
    corpus, files = data.load_craft("real", max_words=4), data.fetch("craft")
    articles = files["articles/ids/craft-ids-dev.txt"].read_text().split()
    slow = [
        normalize(tree, unwrap=["TITLE", "HEADING", "CAPTION", "CIT"])
        for article in articles
        for tree in data.read_trees(files[f"structural-annotation/treebank/penn/{article}.tree"])
    ]
    assert corpus.origin == "real" and len(slow) == 2_780
    assert corpus.dev == [tree for tree in slow if len(tree.leaves()) <= 4]
    assert len(corpus.train) > len(corpus.test) > len(corpus.dev) > 100


@pytest.mark.parametrize("load", [data.load_craft, data.load_sst], ids=["craft", "sst"])
@pytest.mark.slow
def test_the_fall_backs_are_announced_and_their_splits_share_nothing(load, caplog):
    corpus = load("auto")
    assert corpus.origin == "builtin" and "stand in" in caplog.text
    assert len({tree for part in parts(corpus) for tree in part}) == sum(map(len, parts(corpus))) > 2_000
    with pytest.raises(data.DataUnavailable):
        load("real")


@pytest.mark.slow
def test_the_length_limit_only_filters():
    whole, short = data.load_craft("builtin"), data.load_craft("builtin", max_words=6)
    assert list(parts(short)) == [[tree for tree in part if len(tree.leaves()) <= 6] for part in parts(whole)]
    with pytest.raises(InputError, match="max_words"):
        data.load_craft("builtin", max_words=0)


def test_wall_street_journal_files_are_split_by_section(tmp_path):
    names = [
        "wsj_0100.mrg",
        "wsj_0200.mrg",
        "WSJ_2199.MRG",
        "wsj_2200.mrg.gz",
        "wsj_2300.mrg",
        "wsj_2400.mrg",
    ]
    write(tmp_path, *(f"mrg/wsj/{name[4:6]}/{name}" for name in names), "prd/wsj_0200.prd", "test.txt")
    corpus = data.load_craft(penn=tmp_path, max_words=2)
    assert subjects(corpus) == [names[1:3], names[3:4], names[4:5]] and corpus.origin == "real"
    assert corpus.test == [Tree.from_string("(S (NP (NN wsj_2300.mrg)) (VP (VBD left)))")]
    assert not data.load_craft(penn=tmp_path, max_words=1).train


def test_three_named_files_are_the_three_parts(tmp_path):
    write(tmp_path, "ptb-train.txt", "valid.mrg", "Test.mrg.gz", "._Test.mrg", "README", "latest.txt")
    assert subjects(data.load_craft(penn=str(tmp_path))) == [
        ["ptb-train.txt"],
        ["valid.mrg"],
        ["Test.mrg.gz"],
    ]


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        ([], "is not a folder"),
        (["wsj_0001.mrg"], "no train or dev or test set"),
        (["wsj_0200.mrg", "wsj_2200.mrg"], "no test set"),
        (["a/wsj_0200.mrg", "b/wsj_0200.mrg.gz"], "the same article"),
        (["train.mrg", "train.txt", "dev", "test"], "could both be the train set"),
        (["train", "dev", "test.("], r"test\.\(, line 1"),
    ],
    ids=["absent", "sample", "incomplete", "twice", "ambiguous", "broken"],
)
def test_an_unusable_folder_is_refused(tmp_path, names, cause):
    with pytest.raises(InputError, match=cause):
        data.load_craft(penn=write(tmp_path / "penn", *names))


def test_an_empty_file_is_refused(tmp_path):
    (write(tmp_path, "train", "test") / "dev").touch()
    with pytest.raises(InputError, match="dev holds no trees"):
        data.load_craft(penn=tmp_path)


def assert_sentiment_trees(trees):
    nodes = [node for tree in trees for node in tree.subtrees()]
    assert {node.label for node in nodes} == set("01234")
    assert all(node.is_tag() or [type(child) for child in node.children] == [Tree, Tree] for node in nodes)


@pytest.mark.slow
def test_sst_has_its_published_sizes(mirror):
    corpus = data.load_sst("real")
    assert [len(part) for part in parts(corpus)] == [8_544, 1_101, 2_210]
    assert [sum(tree.label != "2" for tree in part) for part in parts(corpus)] == [6_920, 872, 1_821]
    assert_sentiment_trees(corpus.dev)


@pytest.mark.slow
def test_built_in_reviews_negate_and_follow_the_clause_after_but():
    trees = data.load_sst("builtin").train
    assert_sentiment_trees(trees)
    phrases = {" ".join(node.leaves()): node.label for tree in trees for node in tree.subtrees()}
    assert [phrases[text] for text in ("a treat", "hardly a treat", "not bad", "very good")] == list("3134")
    for text, label in phrases.items():
        assert label == phrases[text.split(" but ")[-1].removesuffix(" .")]
