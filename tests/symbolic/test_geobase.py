"""Running GeoQuery's logical forms."""

from xml.etree import ElementTree

import pytest

from nslab.data.geography import sample_geobase, sample_questions
from nslab.data.geoquery import load_geoquery, read_geobase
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


@pytest.mark.parametrize("seed", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_generated_questions_agree_with_the_slow_twin_in_any_order(seed):
    geobase = sample_geobase(seed)
    tables = geo_twin.tables(geobase.facts)
    questions = sample_questions(geobase, 60, seed)
    for _, form in questions:
        assert geobase.execute(form) == geobase.execute(backwards(form)) == geo_twin.by_joins(form, tables)
    assert sum(bool(geobase.execute(form)) for _, form in questions) > 45


def backwards(term):
    if not isinstance(term, Compound):
        return term
    return Compound(term.functor, map(backwards, term.args[:: -1 if term.functor == "," else 1]))


@pytest.mark.slow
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


@pytest.mark.slow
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
