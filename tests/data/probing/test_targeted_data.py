"""WikiText-2, BLiMP and SyntaxGym, and the grammar that stands in for them."""

import re

import pytest

from nslab import data


@pytest.mark.slow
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


@pytest.mark.slow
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
