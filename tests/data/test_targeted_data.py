"""WikiText-2, BLiMP, SyntaxGym and its formulas, and subword merges."""

import json
import re
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nslab import data
from nslab.data import Prediction
from nslab.errors import InputError

ARTICLE = """
 = Mill Lane =

 It is a well @-@ known road ( 1 @.@ 5 km ) . " We can 't pave it . " Its <unk> cost $ 1 @,@ 000 , or 5 %

 = = Name = =

 St. Anne 's is on it .
"""
SUITE = {
    "meta": {"name": "mine", "metric": "sum"},
    "region_meta": {"1": "subject", "2": "verb", "3": "rest"},
    "predictions": [{"type": "formula", "formula": "(2;%good%) < (2;%bad%)"}],
    "items": [
        {
            "conditions": [
                {
                    "condition_name": name,
                    "regions": [
                        {"region_number": number, "content": content}
                        for number, content in [(2, verb), (1, " The  cat "), (3, "")]
                    ],
                }
                for name, verb in [("good", "is"), ("bad", "are")]
            ]
        }
    ],
}


@pytest.fixture(
    params=[("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", " \r\n\r\n")], ids=["clean", "bom", "utf16"]
)
def save(request, tmp_path):
    def write(text, name="file"):
        encoding, ending = request.param
        (tmp_path / name).write_bytes(text.replace("\n", ending).encode(encoding))
        return tmp_path / name

    return write


def test_wikitext_is_cut_into_sentences_with_ordinary_spacing(save):
    sentences = ["It is a well-known road (1.5 km).", '"We can\'t pave it."', "Its <unk> cost $1,000, or 5%"]
    assert data.read_wikitext(save(ARTICLE)) == [("Mill Lane", [*sentences, "St. Anne's is on it."])]


def test_blimp_pairs_and_scores(save):
    line = '{"sentence_good": "Cats\u00a0purr. ", "sentence_bad": "Cats purrs."}\n'
    assert data.read_blimp(save(line * 2)) == [("Cats purr.", "Cats purrs.")] * 2
    models = save(
        '{"UID": "a", "ngram": 0.5, "lstm": 0.57, "txl": 0.7, "gpt2": 1}\n{"UID": "overall"}\n', "m"
    )
    people = save('Scores\n"Condition";"total_mean"\n"a";0.96\n', "p")
    expected = {"n-gram": 50, "LSTM": 57, "Transformer-XL": 70, "GPT-2": 100, "people": 96}
    assert data.read_blimp_scores(models, people) == {"a": expected}
    with pytest.raises(InputError, match=r"line \d: total_mean must be a number from 0 to 1"):
        data.read_blimp_scores(models, save("Condition,total_mean\na,96\n", "p"))


def test_a_suite_has_its_regions_in_order(save):
    suite = data.read_suite(save(json.dumps(SUITE, indent=1)))
    assert suite.items == [{"good": ("The cat", "is", ""), "bad": ("The cat", "are", "")}]
    assert (suite.name, suite.regions, suite.last_region) == ("mine", ("subject", "verb", "rest"), 2)
    assert suite.passes({"good": [9, 1], "bad": [0, 2]}) and not suite.passes({"good": [0, 2], "bad": [9, 2]})


BROKEN = {
    "untitled": (data.read_wikitext, "\nSome text .", "line 2: expected an article's title"),
    "no articles": (data.read_wikitext, " \n", "no articles"),
    "no pairs": (data.read_blimp, "", "no pairs"),
    "cut line": (data.read_blimp, '\n{"sentence_good": "A', "line 2: expected one whole JSON object"),
    "half a pair": (data.read_blimp, '{"sentence_good": "A"}', "line 1: there is no text for sentence_bad"),
    "not json": (data.read_suite, "{\n,", "line 2: not JSON"),
    "a list": (data.read_suite, "[]", 'the suite: expected an object with "meta"'),
    **{
        message: (data.read_suite, json.dumps(SUITE).replace(old, new, 1), message)
        for old, new, message in [
            ('"sum"', '"mean"', "only the metric `sum`"),
            ("%bad%", "%worse%", "item 1: the formula needs the condition worse"),
            ("(2;", "(4;", "item 1: the formula needs region 4"),
            ('"region_number": 3', '"region_number": 2', "each of the regions 1 to 3 once"),
            ('"bad"', '"good"', "the condition good twice"),
        ]
    },
}


@pytest.mark.parametrize("case", BROKEN)
def test_a_broken_file_is_named_with_the_cause(tmp_path, case):
    read, text, message = BROKEN[case]
    (tmp_path / "mine").write_text(text)
    with pytest.raises(InputError, match=f"mine.*{message}"):
        read(tmp_path / "mine")


@given(st.lists(st.integers(0, 3), min_size=4, max_size=4))
def test_formulas_agree_with_python(values):
    a, b, c, d = values
    for formula, expected in [
        ("(1;%x%) < (2;%x%)", a < b),
        ("[(1;%x%) - (2;%x%) - (1;%y-2%)] > -1.5", a - b - c > -1.5),
        ("(1;%x%) - [(2;%x%) - (1;%y-2%)] = 1", a - (b - c) == 1),
        ("( * ; %x% ) > (*;%y-2%) + 1", a + b > c + d + 1),
        ("(1;%x%) > 1 & (2;%x%) > 1 & ((1;%y-2%) = 0 | (2;%y-2%) = 0)", a > 1 and b > 1 and 0 in (c, d)),
    ]:
        assert Prediction(formula).holds({"x": [a, b], "y-2": [c, d]}) is expected


BAD_FORMULAS = {
    "empty": ("", "ends too soon"),
    "open": ("[(1;%a%) < 2", "ends too soon"),
    "python": ("abs(1) < 2", "goes wrong at character 1"),
    "mixed": ("1 < 2 & 2 < 3 | 3 < 4", "put brackets between"),
    "no claim": ("(1;%a%) + 1", "a number where a comparison"),
    "sum of claims": ("[1 < 2] + 1 < 3", "a comparison where a number"),
    "deep": ("[" * 31 + "1 < 2" + "]" * 31, "30 deep"),
    "long": ("1 + " * 2000 + "1 < 2", "5,000 characters"),
}


@pytest.mark.parametrize("case", BAD_FORMULAS)
def test_a_bad_formula_is_refused(case):
    formula, message = BAD_FORMULAS[case]
    with pytest.raises(InputError, match=message):
        Prediction(formula)


def test_the_stand_ins_follow_one_grammar():
    def grammatical(sentence):
        pattern = r"(The|No) (\w+) (?:.* )?(has|have) (not )?((?:\w+ )*)\w+ed (this|these) (\w+)\."
        determiner, subject, verb, negated, adverbs, pointer, last = re.fullmatch(pattern, sentence).groups()
        plural, plurals = (n.endswith(("s", "men", "mice", "children")) for n in (subject, last))
        licensed = "ever" not in adverbs or bool(negated) or determiner == "No"
        return plural == (verb == "have") and plurals == (pointer == "these") and licensed

    text, blimp, suites = (
        load("builtin") for load in (data.load_wikitext, data.load_blimp, data.load_syntaxgym)
    )
    assert {text.origin, blimp.origin, *(suite.origin for suite in suites.values())} == {"builtin"}
    assert all(map(grammatical, text.train)) and not set(text.train) & set(text.dev + text.test)
    assert len(blimp.paradigms) == 6 and len(suites) == 5 and not blimp.published
    assert all(
        grammatical(good) and not grammatical(bad) for p in blimp.paradigms.values() for good, bad in p
    )
    for suite in suites.values():
        for item in suite.items:
            faults = {
                name: not grammatical(" ".join(filter(None, regions))) for name, regions in item.items()
            }
            assert suite.passes({name: [fault] * 7 for name, fault in faults.items()})


def test_the_real_files(mirror):
    text, blimp, suites = (
        load("real") for load in (data.load_wikitext, data.load_blimp, data.load_syntaxgym)
    )
    assert (len(text.train), len(text.dev), len(text.test)) == (8007, 4582, 4745)
    assert not any(re.search("@[-.,]@", sentence) for sentence in text.train)
    assert [len(pairs) for pairs in blimp.paradigms.values()] == [1000] * 23
    assert (
        blimp.published["npi_present_1"]["people"] == 83 and blimp.published["npi_present_1"]["GPT-2"] == 64.8
    )
    assert sorted(len(suite.items) for suite in suites.values()) == [19] * 9 + [38] * 4
    assert suites["npi_src_ever"].items[0]["pos_neg"][suites["npi_src_ever"].last_region - 1] == "ever"
    assert data.load_blimp("builtin").paradigms.keys() < blimp.paradigms.keys()
    assert data.load_syntaxgym("builtin").keys() < suites.keys()


def test_merges_join_the_commonest_pair_first():
    pytest.importorskip("tokenizers")
    words = [" ab"] * 2 + ["abc"] * 3 + ["x"]
    assert data.subword_merges(words, 2) == [("a", "b"), ("ab", "c")]
    assert data.subword_merges(words, 99)[2:] == [(" ", "ab")] and data.subword_merges(words, 0) == []
    with pytest.raises(InputError, match="not one string"):
        data.subword_merges("ab", 1)


def test_merges_without_the_package(monkeypatch, caplog):
    monkeypatch.setitem(sys.modules, "tokenizers", None)
    assert data.subword_merges([" ab"] * 2 + ["abc"] * 3, 3) == [("a", "b"), ("ab", "c"), (" ", "a")]
    assert "pip install tokenizers" in caplog.messages[-1]
