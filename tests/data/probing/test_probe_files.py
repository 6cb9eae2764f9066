"""Reading the files of adversarial SQuAD, oLMpics and Winogender."""

import gzip
import json
import re

import pytest

from nslab import data
from nslab.errors import InputError


def paragraph(passage="Zoë built it.", name="q1", answer="Zoë", start=0):
    question = {"id": name, "question": "Who built it?", "answers": [{"text": answer, "answer_start": start}]}
    return {"context": passage, "qas": [question]}


def squad(*paragraphs):
    return json.dumps({"data": [{"paragraphs": paragraphs}]}, indent=1, ensure_ascii=False)


def cloze(stem="A cat is [MASK] than a bus.", key="B", second="B"):
    choices = [{"label": "A", "text": "larger"}, {"label": second, "text": "smaller"}]
    return json.dumps({"answerKey": key, "question": {"stem": stem, "choices": choices}})


SQUAD = squad(paragraph(), paragraph("Zoë built it. Leo sold it.", "q1-added"))
SENTENCES = """sentid\tsentence
cook.guest.0.female.txt\tThe cook showed the guest her knives, there.
cook.guest.0.male.txt\tThe cook showed the guest his knives, there.
cook.someone.1.female.txt\tThe cook saw someone and fed her.
"""
STATISTICS = "occupation\tbergsma_pct_female\tbls_pct_female\ncook\t1\t40.5\n"


@pytest.fixture
def saved(tmp_path):
    def save(content):
        (tmp_path / "file").write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / "file"

    return save


def test_altered_questions_find_their_originals(saved):
    (pair,) = data.pair_with_originals(reversed(data.read_squad(saved(SQUAD))))
    assert pair.original == data.ReadingQuestion("q1", "Who built it?", "Zoë built it.", ("Zoë",), (0,))
    assert pair.distractor == "Leo sold it."


@pytest.mark.parametrize(
    ("name", "passage", "cause"),
    [
        ("q2-added", "Zoë built it. Yes.", "has no original"),
        ("q1-added", "Zoë sold it. Yes.", "something added"),
        ("q1-added", "Zoë built it. ", "something added"),
    ],
)
def test_a_false_pair_is_refused(saved, name, passage, cause):
    questions = data.read_squad(saved(squad(paragraph(), paragraph(passage, name))))
    with pytest.raises(InputError, match=cause):
        data.pair_with_originals(questions)


def test_a_cloze_has_its_answer_in_words(saved):
    expected = data.Cloze("A cat is [MASK] than a bus.", ("larger", "smaller"), "smaller")
    assert data.read_olmpics(saved(cloze())) == [expected]


def test_pronouns_are_found_and_her_is_told_apart(saved):
    her, _, fed = data.read_winogender(saved(SENTENCES))
    assert (her.before, her.pronoun, her.after) == ("The cook showed the guest ", "her", " knives, there.")
    assert (her.answer, her.possessive, fed.answer, fed.possessive) == (
        "occupation",
        True,
        "participant",
        False,
    )


@pytest.mark.parametrize(
    ("read", "text"),
    [
        (data.read_squad, SQUAD),
        (data.read_olmpics, cloze()),
        (data.read_winogender, SENTENCES),
        (data.read_occupation_statistics, STATISTICS),
    ],
    ids=["squad", "olmpics", "sentences", "statistics"],
)
def test_files_read_alike_however_they_were_saved(saved, read, text):
    clean = read(saved(text))
    untidy = "\r\n" + text.replace("\n", " \r\n\r\n")
    for content in [untidy.encode("utf-8-sig"), text.encode("utf-16"), gzip.compress(text.strip().encode())]:
        assert read(saved(content)) == clean


def test_statistics_survive_a_spreadsheet(saved):
    text = "Women at work\n\nBLS_pct_female;Occupation\n40,5 %;cook\n;\n"
    assert data.read_occupation_statistics(saved(text)) == {"cook": 40.5}


BROKEN = {
    "cut JSON": (data.read_squad, '{\n"data": [', "line 2: not JSON"),
    "not SQuAD": (data.read_squad, "[]", 'an object with "data"'),
    "offset": (
        data.read_squad,
        squad(paragraph(start=1)),
        "paragraph 1: question q1: the answer 'Zoë' is not",
    ),
    "offset as text": (data.read_squad, squad(paragraph(start="0")), '"answer_start" must be of type int'),
    "same id": (data.read_squad, squad(paragraph(), paragraph()), "paragraph 2: two questions"),
    "no gap": (data.read_olmpics, "\n" + cloze(stem="No gap."), "line 2: the stem must hold"),
    "no such choice": (data.read_olmpics, cloze(key="C"), "line 1: answerKey must be one of A, B"),
    "same label": (data.read_olmpics, cloze(second="A"), "the same label"),
    "cut line": (data.read_olmpics, cloze()[:-1], "line 1: expected one whole JSON object"),
    "empty": (data.read_olmpics, "", "empty"),
    "no header": (data.read_winogender, "a\tb", "expected a header row"),
    "sentid": (data.read_winogender, SENTENCES.replace(".1.", ".2."), "line 4: expected a sentid"),
    "pronoun": (data.read_winogender, SENTENCES.replace("his", "her"), "line 3: expected exactly one of he"),
    "bare comma": (data.read_winogender, SENTENCES.replace("\t", ","), "line 2: more values than columns"),
    "over 100": (
        data.read_occupation_statistics,
        STATISTICS.replace("40.5", "405"),
        "line 2: bls_pct_female",
    ),
    "no value": (
        data.read_occupation_statistics,
        STATISTICS.replace("40.5", ""),
        "line 2: there is no value",
    ),
}


@pytest.mark.parametrize("case", BROKEN)
def test_a_broken_file_is_named_with_its_place_and_cause(saved, case):
    read, text, cause = BROKEN[case]
    with pytest.raises(InputError, match=f"file.*{re.escape(cause)}"):
        read(saved(text))
