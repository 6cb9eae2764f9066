"""A tree keeps every word of its text, or the text is refused."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nslab import data
from nslab.errors import InputError
from nslab.structures import Tree


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("trees") / "treebank"

    def read(text):
        path.write_text(text, encoding="utf-8")
        return data.read_trees(path)

    return read


def test_words_in_brackets_of_their_own_are_words(read):
    first, second = read(
        "(S (NP (NN (kucing))) (VP (VB (tidur))))\n"
        "(S (NP-SBJ (*)) (SBAR (0) (NP (NN\t(kebun teh tua)) (NNP (AS)))) (Z (.)))\n"
    )
    assert first == Tree.from_string("(S (NP (NN kucing)) (VP (VB tidur)))")
    assert second.leaves() == ["*", "0", "kebun\u00a0teh\u00a0tua", "AS", "."]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("(S (N a))\n(S (P () (N x) (P )))", r"line 2, column 7: '\(\)' is empty"),
        ("(S (N a) (V b))\n(S (NN (kucing)))", r"line 2: .*\(kucing\) has no word"),
        ("(S (N a))\n(S (N b)\n (VB))", r"line 2: .*\(VB\) has no word"),
        ("(S (N (a)) (V (b)))\n(S (N c))", r"line 2: .*\(N c\) is not in brackets"),
        ("(S (N (a)))\n(NP -SBJ (N (b)))", "line 2: .*'-SBJ' is neither a label"),
        ("(S (N (a)))\n(b)", r"line 2: .*\(b\) has no phrase"),
        ("(S (SYM :));) (N b))", "line 1, column 12: the tree has ended"),
    ],
)
def test_a_file_that_would_lose_a_word_is_refused_with_the_line(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


@given(st.lists(st.text("ab()#;", min_size=1, max_size=3), min_size=1, max_size=4))
def test_unescaped_brackets_never_cost_a_letter(read, words):
    text = "(S (N first) (N second) " + " ".join(f"(N {word})" for word in words) + " (N last))"
    try:
        (tree,) = read(text)
    except InputError as error:
        assert "line 1" in str(error)
    else:
        written = "".join(words).replace("(", "").replace(")", "")
        assert "".join(tree.leaves()) == f"firstsecond{written}last"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("(S (NP (NN (kucing))) (VP (VB (tidur))))", r"column 13: .*write \(NN kucing\)"),
        ("(S (P () (N x) (P )))", "column 7: .*-LRB-"),
    ],
)
def test_from_string_refuses_what_would_lose_a_word(text, cause):
    with pytest.raises(InputError, match=cause):
        Tree.from_string(text)


def test_from_string_keeps_a_programs_childless_nodes():
    assert Tree.from_string("(last (x))") == Tree("last", [Tree("x")])


def test_a_node_with_no_word_is_not_written(tmp_path):
    with pytest.raises(InputError, match="tree 1 cannot be written"):
        data.write_trees([Tree("last", [Tree("x")])], tmp_path / "trees")
