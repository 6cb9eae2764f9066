"""Reading and writing brackets and CoNLL-U."""

import gzip
import zipfile

import conllu
import nltk
import pytest

from nslab import data
from nslab.errors import InputError
from nslab.structures import (
    MAX_DEPTH,
    DependencyTree,
    Tree,
    binarize,
    bracket_score,
    normalization,
    restore_tags,
    split_tags,
    unbinarize,
)

BRACKETS = """( (S (NP-SBJ-1 (CD 8\u00a01\\/2) (# #))
     (VP (VBD rose) (NP (-NONE- *T*-1)))) )
(ROOT (NN café)) (X y)
"""
CONLLU = """# text = I'm 10 000
1-2|I'm|_|_|_|_|_|_|_|_
1|I|I|PRON|PRP|Case=Nom;Number[psor]=Sing|3|nsubj|3:nsubj|_
2|'m|be|AUX|VBP|_|3|cop|3:cop|_
2.1|_|_|_|_|_|_|_|3:dep|_
3|10 000|10 000|NUM|CD|_|0|root|0:root|SpaceAfter=No

0.1|_|_|_|_|_|_|_|0:root|_
1|#é\u2028|_|SYM|_|sg;3|0|root|_|_

""".replace("|", "\t").replace(";", "|")
SAVED = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
    "no-final-newline": lambda text: text.rstrip("\n").encode(),
    "double-spaced": lambda text: ("\n" + text.replace("\n", "\n\n")).encode(),
    "no-blank-lines": lambda text: text.replace("\n\n", "\n").encode(),
    "trailing-spaces": lambda text: text.replace("\n", " \t\n").encode(),
    "tabs-as-spaces": lambda text: text.replace("\t", "    ").encode(),
    "appended-with-a-bom": lambda text: (
        text.replace("\n(R", "\n\ufeff(R").replace("\n0", "\n\ufeff0").encode()
    ),
    "commented": lambda text: (text + "# the end (\n").encode(),
}


@pytest.fixture
def save(tmp_path):
    def write(content):
        path = tmp_path / "treebank"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.mark.parametrize("how", SAVED)
def test_brackets_read_the_same_however_they_were_saved(save, how):
    trees = data.read_trees(save(SAVED[how](BRACKETS)))
    assert [tree.label for tree in trees] == ["", "ROOT", "X"]
    assert [tree.leaves() for tree in trees] == [["8\u00a01\\/2", "#", "rose", "*T*-1"], ["café"], ["y"]]
    assert trees[0].children[0].children[0].label == "NP-SBJ-1"


@pytest.mark.parametrize("how", SAVED)
def test_conllu_reads_the_same_however_it_was_saved(save, tmp_path, how):
    first, second = trees = data.read_conllu(save(SAVED[how](CONLLU)))
    assert first == DependencyTree(["I", "'m", "10 000"], [3, 3, 0], ["nsubj", "cop", "root"])
    assert first.features == ({"Case": "Nom", "Number[psor]": "Sing"}, {}, {})
    assert (first.tags[1], first.xpos[1], first.lemmas[1], second.words) == (
        "AUX",
        "VBP",
        "be",
        ("#é\u2028",),
    )
    data.write_conllu(trees, tmp_path / "out")
    assert (tmp_path / "out").read_bytes() == CONLLU.encode()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("(S a)\n(S (X b)\n(S c)\n", r"line 2, column 1: this '\(' is never closed"),
        ("(S a)\n(S b))\n", "line 2, column 6: .* closes nothing"),
        ("(S a)\nplain text\n", "line 2, column 1: .*not 'plain'"),
        pytest.param("(" * (MAX_DEPTH + 1), "line 1, .*limit", id="too-deep"),
    ],
)
def test_broken_brackets_are_reported_with_file_and_line(save, text, message):
    with pytest.raises(InputError, match=f"treebank, {message}"):
        data.read_trees(save(text))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("\tbe\t", "\t", "line 4: expected 10 columns .* found 9"),
        ("\tbe\t", "\t\t", "line 4: column 3 is empty"),
        ("\t3\tcop", "\t_\tcop", "line 4: the head of .* must be a number"),
        ("\t3\tcop", "\t7\tcop", "line 4: .* has the head 7"),
        ("\t3\tcop", "\t0\tcop", "line 6: .* both have the head 0"),
        ("\t0\troot\t0", "\t1\troot\t0", "line 3: .*cycle"),
        ("\n2\t", "\n4\t", "line 4: expected word number 2, but found '4'"),
        ("\n1\t#", "\n0.2\t#", "line 8: the sentence has no words"),
    ],
    ids=["columns", "empty", "no-head", "far-head", "two-roots", "cycle", "numbering", "no-words"],
)
def test_broken_conllu_is_reported_with_file_and_line(save, old, new, message):
    with pytest.raises(InputError, match=f"treebank, {message}"):
        data.read_conllu(save(CONLLU.replace(old, new, 1)))


def test_the_penn_treebanks_header_and_an_empty_file_hold_no_trees(save):
    assert data.read_trees(save("*x*   Copyright (C) 1995   *x*\n;; note\n(X y)")) == [Tree("X", ["y"])]
    assert data.read_trees(save("")) == data.read_conllu(save("\n")) == []


@pytest.mark.parametrize("name", ["trees.txt", "new/trees.gz"])
@pytest.mark.slow
def test_written_trees_read_back(save, tmp_path, name):
    trees = data.read_trees(save(BRACKETS + "(X " * MAX_DEPTH + "w" + ")" * MAX_DEPTH))
    data.write_trees(iter(trees), tmp_path / name)
    assert data.read_trees(tmp_path / name) == trees
    assert (tmp_path / name).read_bytes().startswith(b"\x1f\x8b") == name.endswith(".gz")
    bare = [DependencyTree(["a", "b"], [0, 1], ["root", "dep"])]
    data.write_conllu(bare, tmp_path / name)
    assert data.read_conllu(tmp_path / name) == bare


def test_what_would_not_read_back_is_not_written(save, tmp_path):
    path = save("as it was")
    for write, tree in [
        (data.write_trees, Tree("X", [""])),
        (data.write_trees, Tree("", ["word"])),
        (data.write_conllu, DependencyTree(["a\tb"], [0], ["root"])),
        (data.write_conllu, DependencyTree(["a"], [0], ["root"], comments=["no mark"])),
        (data.write_conllu, DependencyTree(["a"], [0], ["root"], extra_rows=[["1-2"]])),
    ]:
        with pytest.raises(InputError, match="tree 1 cannot be written"):
            write([tree], path)
    with pytest.raises(TypeError, match="must be a DependencyTree"):
        data.write_conllu([Tree("X", ["y"])], path)
    with pytest.raises(InputError, match="folder"):
        data.write_trees([], tmp_path)
    assert path.read_text() == "as it was"


@pytest.mark.slow
def test_every_mirrored_conllu_file_is_written_back_byte_for_byte(mirror, tmp_path):
    paths = [
        *mirror.glob("UniversalDependencies/UD_*/*-test.conllu"),
        *mirror.glob("*/tools/**/valid/*.conllu"),
    ]
    assert len(paths) == 15
    for path in paths:
        trees = data.read_conllu(path)
        data.write_conllu(trees, tmp_path / "out")
        assert (tmp_path / "out").read_bytes() == path.read_bytes(), path.name
        with path.open(encoding="utf-8") as file:
            for tree, twin in zip(trees[:60], conllu.parse_incr(file)):
                rows = [
                    (t["form"], t["head"], t["deprel"], t["feats"] or {})
                    for t in twin
                    if type(t["id"]) is int
                ]
                assert list(zip(tree.words, tree.heads, tree.labels, tree.features)) == rows


@pytest.mark.slow
def test_real_trees_agree_with_nltk_and_survive_every_change_of_shape(mirror, save):
    with zipfile.ZipFile(mirror / "nltk/nltk_data/packages/corpora/treebank.zip") as archive:
        wall_street = save(archive.read("treebank/combined/wsj_0003.mrg"))
    craft = mirror / "UCDenver-ccp/CRAFT/structural-annotation/treebank/penn/11532192.tree"
    gum = mirror / "amir-zeldes/gum/const/GUM_voyage_oakland.ptb"
    sst = mirror / "prrao87/fine-grained-sentiment/data/sst/raw_data/dev.txt"
    for path in (wall_street, craft, gum, sst):
        trees = data.read_trees(path)
        twins = nltk.Tree.fromstring(f"(ALL {path.read_text(encoding='utf-8')})", leaf_pattern=r"[^ \n\t()]+")
        assert [tree.leaves() for tree in trees] == [twin.leaves() for twin in twins]
        for tree in trees[:100]:
            record = normalization(tree)
            assert record.undo() == tree
            assert unbinarize(binarize(record.tree, siblings=1, parent=True)) == record.tree
            assert restore_tags(*split_tags(tree)) == tree
            assert bracket_score(tree, record.tree).precision == 100 or record.tree.label == "TOP"
