"""Reading the files of WikiText-2, BLiMP and SyntaxGym."""

import json

import pytest

from nslab import data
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
