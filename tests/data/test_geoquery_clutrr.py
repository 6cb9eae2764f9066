"""The GeoQuery and CLUTRR data."""

import csv
import re

import pytest

from nslab.data.clutrr import load_clutrr, read_clutrr
from nslab.data.geoquery import load_geoquery, read_geobase, read_geoquery
from nslab.data.kinship import KinshipStory, sample_kinship
from nslab.errors import InputError

TABLE = """,story,target_text,story_edges,edge_types,query_edge,genders
0,"[Zoë]'s son, [Bo]; ""big"" [Al].",daughter,"[(0, 2), (2, 1)]","['son', 'sister']","(0, 1)","Zoë:female,Al:female,Bo:male"
"""
STORY = KinshipStory('[Zoë]\'s son, [Bo]; "big" [Al].', ("Zoë", "Bo", "Al"), ("son", "sister"), "daughter")


@pytest.mark.slow
def test_the_fall_backs_have_the_same_types_and_keep_their_test_sets_apart():
    geo = load_geoquery("auto")
    kin = load_clutrr("auto")
    assert (geo.origin, kin.origin) == ("builtin", "builtin")
    assert len({question.words for question in geo.train + geo.test}) == 440
    assert geo.train == load_geoquery("builtin").train
    assert kin.test == load_clutrr("builtin").test
    assert {s.hops for s in kin.train} == {s.hops for s in kin.dev} == {2, 3}
    assert {s.hops for s in kin.test} == set(range(2, 11))


@pytest.mark.parametrize(
    "read, text, message",
    [
        (
            read_geobase,
            "road(a, []).\ncity(a, b, c, many).",
            r"line 2: expected city\(name, name, name, number\)",
        ),
        (read_geobase, "town(a).", "line 1: expected a fact about one of"),
        (read_geobase, "% nothing", "empty"),
        (read_geoquery, "\nparse([a], state(A)).", "line 2: expected parse"),
        (read_geoquery, "parse([What], answer(A, state(A))).", "What is not a word"),
        (read_clutrr, "", "expected a header"),
        (read_clutrr, TABLE.replace("genders", "sexes"), "line 1: the header lacks genders"),
        (read_clutrr, TABLE.replace("(2, 1)", "(0, 1)"), "line 2: story_edges must be one chain"),
        (read_clutrr, TABLE.replace("(2, 1)", "(2, 7)"), "below 3"),
        (read_clutrr, TABLE.replace("'son'", "son()"), "edge_types must be"),
        (read_clutrr, TABLE + "1,cut short", "line 3: there is no value for target_text"),
    ],
    ids=range(11),
)
def test_a_broken_file_is_explained(tmp_path, read, text, message):
    (tmp_path / "broken").write_text(text, encoding="utf-8")
    with pytest.raises(InputError, match=f"broken.*{message}"):
        read(tmp_path / "broken")


@pytest.mark.parametrize("delimiter, encoding", [(",", "utf-8-sig"), (";", "utf-8"), ("\t", "utf-16")])
def test_clutrr_as_a_spreadsheet_saves_it(tmp_path, delimiter, encoding):
    with (tmp_path / "stories").open("w", encoding=encoding, newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows(
            [["A title"], *csv.reader(TABLE.splitlines()), ["", ""]]
        )
    assert read_clutrr(tmp_path / "stories") == [STORY]


@pytest.mark.slow
def test_real_clutrr(mirror):
    kin = load_clutrr("real")
    assert (len(kin.train), len(kin.dev), len(kin.test)) == (1616, 404, 1146)
    assert {s.hops for s in kin.train} == {2, 3}
    assert {s.hops for s in kin.test} == set(range(2, 11))
    assert all(f"[{s.people[0]}]" in s.text and len(s.people) == s.hops + 1 for s in kin.train)


def test_generated_stories_keep_generations_and_genders_straight():
    def generation(word):
        up = bool(re.search("mother|father|aunt|uncle", word)) - bool(
            re.search("daughter|son|niece|nephew", word)
        )
        return up * (2 if word.startswith("grand") else 1)

    def female(word):
        return bool(re.search("mother|daughter|sister|wife|aunt|niece", word))

    for story in sample_kinship(300, range(1, 11)):
        assert sum(map(generation, story.relations)) == generation(story.answer)
        assert female(story.answer) == female(story.relations[-1])
        assert set(re.findall(r"\[(\w+)\]", story.text)) == set(story.people)
        assert len(set(story.people)) == story.hops + 1
    with pytest.raises(InputError, match="from 1 to 10"):
        sample_kinship(1, [11])
