"""Running logical forms, and the GeoQuery and CLUTRR data."""

import csv
import re
from xml.etree import ElementTree

import pytest

from nslab.data.clutrr import load_clutrr, read_clutrr
from nslab.data.geography import sample_geobase, sample_questions
from nslab.data.geoquery import load_geoquery, read_geobase, read_geoquery
from nslab.data.kinship import KinshipStory, sample_kinship
from nslab.errors import InputError
from nslab.symbolic import Compound, Geobase, TooManySteps, parse_term, parse_terms
from tests.support import geo_twin

# West and mid are equally populous; a town called ash is in each; the isle has no neighbours.
FACTS = """
country(land, 1100000, 1100).
state(west, w, ash, 500000, 100, 1, ash, elm, ash, elm).
state(mid, m, oak, 500000, 500, 2, ash, ash, ash, ash).
state(east, e, fir, 90000, 300, 3, fir, fir, fir, fir).
state(isle, i, yew, 10000, 200, 4, yew, yew, yew, yew).
city(west, w, ash, 150001). city(west, w, elm, 150000). city(mid, m, ash, 200000). city(east, e, fir, 900).
border(west, w, [mid]). border(mid, m, [west, east]). border(east, e, [mid]). border(isle, i, []).
river(long, 751, [west, mid, mid]). river(short, 750, [mid]).
highlow(west, w, tor, 900, pit, -5). highlow(east, e, fell, 300, shore, 0).
mountain(west, w, tor, 900).
"""
SMALL = Geobase(parse_terms(FACTS))
TABLE = """,story,target_text,story_edges,edge_types,query_edge,genders
0,"[Zoë]'s son, [Bo]; ""big"" [Al].",daughter,"[(0, 2), (2, 1)]","['son', 'sister']","(0, 1)","Zoë:female,Al:female,Bo:male"
"""
STORY = KinshipStory('[Zoë]\'s son, [Bo]; "big" [Al].', ("Zoë", "Bo", "Al"), ("son", "sister"), "daughter")


def names(answer):
    return {"/".join(x.args) if isinstance(x, Compound) else x for x in answer}


@pytest.mark.parametrize(
    "goal, expected",
    [
        ("const(B,stateid(mid)), next_to(A,B)", ["west", "east"]),
        ("next_to(A,stateid(isle))", []),
        ("population(B,A), const(B,cityid(ash,_))", [150001, 200000]),
        ("capital(A), loc(A,stateid(mid))", ["oak/m"]),
        ("major(A)", ["ash/w", "ash/m", "long"]),
        ("density(stateid(west),A)", [5000]),
        ("lake(A)", []),
        ("largest(A,state(A))", ["mid"]),
        ("smallest(A,city(A))", ["fir/e"]),
        ("largest(B,(state(A),population(A,B)))", ["west", "mid"]),
        ("next_to(A,stateid(mid)), largest(A,state(A))", []),
        ("largest(A,(next_to(A,stateid(mid)),state(A)))", ["east"]),
        ("highest(A,place(A))", ["tor"]),
        ("state(A), lowest(B,(place(B),loc(B,A)))", ["west"]),
        ("shortest(A,river(A))", ["short"]),
        ("longest(A,(river(A),loc(A,stateid(isle))))", []),
        ("most(A,B,(state(A),loc(B,A),river(B)))", ["mid"]),
        ("fewest(A,B,next_to(A,B))", ["west", "east"]),
        ("count(B,(traverse(_,B),state(B)),A)", [2]),
        ("count(B,next_to(B,stateid(isle)),A)", [0]),
        ("count(B,next_to(A,B),0), state(A)", ["isle"]),
        ("sum(B,(population(C,B),state(C)),A)", [1100000]),
        ("\\+ next_to(A,_), state(A)", ["isle"]),
        ("river(A), not((traverse(A,B),const(B,stateid(west))))", ["short"]),
        ("lower(A,B), const(B,placeid(fell))", ["pit", "shore"]),
        ("longer(A,riverid(short))", ["long"]),
    ],
)
def test_answers_worked_out_from_a_small_geobase(goal, expected):
    assert names(SMALL.execute(f"answer(A,({goal}))")) == set(expected)


@pytest.mark.parametrize(
    "form, message",
    [
        ("state(A)", "looks like answer"),
        ("answer(A,(lake(A),rivre(A)))", "did you mean river/1"),
        ("answer(A,state(B))", "does not say what A is"),
        ("answer(A,largest(B,state(A)))", "does not say what B is"),
        ("answer(A,sum(B,state(B),A))", "sum needs numbers"),
        ("answer(A,B)", "is a variable"),
        pytest.param(f"answer(A,({'state(A),' * 300}state(A)))", "at most 500 parts", id="long"),
    ],
)
def test_a_form_that_cannot_run_is_explained(form, message):
    with pytest.raises(InputError, match=message):
        SMALL.execute(form)


def test_a_form_that_explodes_is_stopped():
    with pytest.raises(TooManySteps):
        SMALL.execute("answer(A,(loc(A,B),loc(C,D),loc(E,F),loc(G,H)))", max_steps=5000)


@pytest.mark.parametrize("seed", [1, 2])
def test_generated_questions_agree_with_the_slow_twin_in_any_order(seed):
    geobase = sample_geobase(seed)
    tables, questions = geo_twin.tables(geobase.facts), sample_questions(geobase, 60, seed)
    for _, form in questions:
        assert geobase.execute(form) == geobase.execute(backwards(form)) == geo_twin.by_joins(form, tables)
    assert sum(bool(geobase.execute(form)) for _, form in questions) > 45


def backwards(term):
    if not isinstance(term, Compound):
        return term
    return Compound(term.functor, map(backwards, term.args[:: -1 if term.functor == "," else 1]))


def test_real_questions_get_the_answers_in_an_atlas(mirror):
    geo = load_geoquery("real")
    assert (len(geo.train), len(geo.test), len(geo.geobase.facts), geo.origin) == (600, 280, 698, "real")
    forms = {" ".join(words[:-1]): form for words, form in geo.train + geo.test}
    for question, expected in {
        "what states border texas": ["arkansas", "louisiana", "new mexico", "oklahoma"],
        "what is the capital of vermont": ["montpelier/vt"],
        "what is the largest state": ["alaska"],
        "what is the most populous state": ["california"],
        "what is the largest city in texas": ["houston/tx"],
        "which state borders most states": ["missouri", "tennessee"],
        "which states border no other states": ["alaska", "hawaii"],
        "how many states border tennessee": [8],
        "how high is mount mckinley": [6194],
        "what is the lowest point in the united states": ["death valley"],
        "which is the highest peak not in alaska": ["whitney"],
        "what is the longest river in the us": ["missouri"],
        "what states capital is dover": ["delaware"],
        "which states have points higher than the highest point in colorado": ["alaska", "california"],
    }.items():
        assert names(geo.geobase.execute(forms[question])) == set(expected), question
    assert sum(not geo.geobase.execute(form) for _, form in geo.test) == 11


def test_real_forms_agree_with_their_funql_annotation(mirror):
    folder = mirror / "jkkummerfeld/text2sql-data/data"
    geobase = read_geobase(folder / "original/geography-db.txt")
    tables = geo_twin.tables(geobase.facts)
    examples = ElementTree.parse(folder / "non-sql-data/geography-multilingual.xml").getroot()
    differ = []
    for example in examples[:880]:
        forms = {mrl.get("lang"): parse_term(mrl.text) for mrl in example.findall("mrl")}
        if geobase.execute(forms["geo-prolog"]) != geo_twin.funql(forms["geo-funql"], tables):
            differ.append(int(example.get("id")))
    # The two annotations differ here: 196 omits `state(A)`; the others scope a superlative differently.
    assert differ == [196, 210, 376]


def test_the_fall_backs_have_the_same_types_and_keep_their_test_sets_apart():
    geo, kin = load_geoquery("auto"), load_clutrr("auto")
    assert (geo.origin, kin.origin) == ("builtin", "builtin")
    assert len({question.words for question in geo.train + geo.test}) == 440
    assert geo.train == load_geoquery("builtin").train and kin.test == load_clutrr("builtin").test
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


def test_real_clutrr(mirror):
    kin = load_clutrr("real")
    assert (len(kin.train), len(kin.dev), len(kin.test)) == (1616, 404, 1146)
    assert {s.hops for s in kin.train} == {2, 3} and {s.hops for s in kin.test} == set(range(2, 11))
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
