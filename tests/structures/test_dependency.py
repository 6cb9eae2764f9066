import pickle
from itertools import combinations, product
from xml.etree import ElementTree

import pytest

from nslab import data
from nslab.errors import InputError
from nslab.structures import Arc, DependencyTree, attachment_score
from nslab.viz.drawings.dependencies import MAX_WORDS, draw_dependencies

WORDS = "He has good control .".split()
CONTROL = DependencyTree(WORDS, [2, 0, 4, 2, 2], "nsubj root amod obj punct".split())


def from_heads(heads):
    return DependencyTree(["w"] * len(heads), heads, ["dep"] * len(heads))


def every_tree(length):
    for heads in product(range(length + 1), repeat=length):
        try:
            yield from_heads(heads)
        except InputError:
            continue


def texts(drawing):
    return [node.text for node in ElementTree.fromstring(drawing.svg).iter() if node.tag.endswith("text")]


def test_exactly_the_trees_are_accepted():
    assert [len(list(every_tree(n))) for n in range(1, 6)] == [n ** (n - 1) for n in range(1, 6)]


def test_crossing_arcs_match_a_test_of_every_pair():
    projective = 0
    for tree in every_tree(5):
        spans = sorted((*sorted(arc[:2]), arc) for arc in tree.arcs())
        expected = {(x, y) for (a, b, x), (c, d, y) in combinations(spans, 2) if a < c < b < d}
        assert sorted(tree.crossing_arcs()) == sorted(expected)
        assert tree.is_projective() == (not expected)
        projective += not expected
    assert projective == 143  # C(3n - 2, n - 1) / n


@pytest.mark.parametrize(
    ("heads", "message"),
    [
        ([], "at least one word"),
        ([0, 3], "word 2 .* has the head 3"),
        ([-1, 0], "has the head -1"),
        ([0, 2], "its own head"),
        ([0, 0], "both have the head 0"),
        ([2, 1], "no word has the head 0"),
        ([0, 3, 2], "cycle.*word 2"),
    ],
)
def test_heads_that_are_no_tree_are_refused(heads, message):
    with pytest.raises(InputError, match=message):
        from_heads(heads)


def test_bad_columns_are_refused():
    with pytest.raises(InputError, match="1 words but 2 tags"):
        DependencyTree(["a"], [0], ["root"], tags=["X", "X"])
    with pytest.raises(TypeError, match="in a list"):
        DependencyTree("a", [0], ["root"])
    with pytest.raises(TypeError, match="whole numbers"):
        DependencyTree(["a"], ["0"], ["root"])
    with pytest.raises(TypeError, match="mapping"):
        DependencyTree(["a"], [0], ["root"], features=["Number=Sing"])


def test_a_tree_is_a_value():
    tagged = DependencyTree(WORDS, CONTROL.heads, CONTROL.labels, tags=["X"] * 5, features=[{"A": "b"}] * 5)
    assert tagged == CONTROL == eval(repr(CONTROL)) and hash(tagged) == hash(CONTROL)
    assert pickle.loads(pickle.dumps(tagged)).features[0] == {"A": "b"}
    assert (CONTROL.root, CONTROL.dependents(2), CONTROL.arcs()[0]) == (2, [1, 4, 5], Arc(2, 1, "nsubj"))
    with pytest.raises(AttributeError):
        tagged.heads = ()
    with pytest.raises(TypeError):
        tagged.features[0]["A"] = "c"


def test_a_long_chain_needs_no_recursion():
    chain = from_heads([*range(2, 20_001), 0])
    assert chain.is_projective() and chain._repr_svg_() is None


def test_attachment_scores_count_words_over_the_whole_corpus():
    guess = DependencyTree(WORDS, [2, 0, 4, 2, 4], "nsubj:pass root amod iobj punct".split())
    score = attachment_score([CONTROL, from_heads([0] + [1] * 4)], [guess, from_heads([0] + [1] * 4)])
    assert (score.uas, score.las) == (90, 70)
    score = attachment_score(CONTROL, guess, punctuation=False, subtypes=False)
    assert (score.uas, score.las) == (100, 75)
    with pytest.raises(InputError, match="1 gold trees but 0"):
        attachment_score([CONTROL], [])
    with pytest.raises(InputError, match="sentence 1: word 1 is 'He'"):
        attachment_score([CONTROL], [from_heads([0])])


def test_drawings_show_words_and_labels_as_text():
    assert sorted(texts(draw_dependencies(CONTROL))) == sorted([*WORDS, *CONTROL.labels])
    partial = draw_dependencies(
        ["<b>", "&"], [(1, 2, '"x"')], colours={1: "red", (1, 2): "C0"}, notes=["a", "b"]
    )
    assert sorted(texts(partial)) == ['"x"', "&", "<b>", "a", "b"] and "#ff0000" in partial.svg
    assert draw_dependencies(WORDS, levels=4).height == draw_dependencies(CONTROL, levels=4).height
    assert texts(draw_dependencies([])) == []


def test_drawings_refuse_what_they_cannot_show():
    with pytest.raises(InputError, match="arc from 1 to 6"):
        draw_dependencies(WORDS, [(1, 6)])
    with pytest.raises(InputError, match="cannot colour"):
        draw_dependencies(CONTROL, colours={(1, 2): "red"})
    with pytest.raises(InputError, match="too many"):
        draw_dependencies(["a"] * (MAX_WORDS + 1))


def test_the_built_in_treebank_agrees_in_number_and_keeps_its_splits_apart():
    corpus = data.load_ud("english-ewt", "builtin")
    assert corpus.origin == "builtin" and not set(corpus.train) & set(corpus.dev + corpus.test)
    assert {"aux", "acl:relcl", "obl", "nmod"} < {label for tree in corpus.test for label in tree.labels}
    for tree in corpus.test:
        assert tree.is_projective()
        below = {tree.labels[position - 1]: position for position in tree.dependents(tree.root)}
        subject, verb = below["nsubj"] - 1, below.get("aux", tree.root) - 1
        assert tree.features[subject]["Number"] == tree.features[verb]["Number"]


def test_the_english_web_treebank_has_its_published_sizes(mirror):
    corpus = data.load_ud("english-ewt", "real")
    parts = corpus.train, corpus.dev, corpus.test
    assert [len(part) for part in parts] == [12544, 2001, 2077]
    assert [sum(not tree.is_projective() for tree in part) for part in parts] == [288, 31, 26]
