"""Finding a person by the name that a file was given."""

import itertools
import random

import pytest

from nslab.grading.platforms.names import NameIndex

PEOPLE = [
    "Müller, Zoë", "O'Brien, Seán", "शर्मा, सीता", "शर्मा, सीत", "山田 太郎", "Işık, İpek", "Παππάς, Νίκος", "علی‌زاده, سارا",
    "Wałęsa, Ewa", "Wang Li", "Li Wang", "José García", "Jose Garcia", "a.lee@example.org", "0042", "🚀", "",
]  # fmt: skip


def index_of(names):
    index = NameIndex()
    for name in names:
        index.add(name, name)
    return index


@pytest.mark.parametrize(
    "typed, found",
    [
        ("zoe\u0308_mu\u0308ller", ["Müller, Zoë"]),
        ("ZoeMuller (2)", ["Müller, Zoë"]),
        ("sean obrien", ["O'Brien, Seán"]),
        ("सीता शर्मा", ["शर्मा, सीता"]),
        ("शर्मासीत", ["शर्मा, सीत"]),
        ("山田太郎", ["山田 太郎"]),
        ("太郎\u3000山田", ["山田 太郎"]),
        ("İPEK IŞIK", ["Işık, İpek"]),
        ("ΝΊΚΟΣ ΠΑΠΠΆΣ", ["Παππάς, Νίκος"]),
        ("\u200fسارا علیزاده", ["علی‌زاده, سارا"]),
        ("ewa-walesa", ["Wałęsa, Ewa"]),
        ("wang li", ["Wang Li"]),
        ("wang_li", ["Li Wang", "Wang Li"]),
        ("josé_garcía", ["José García"]),
        ("jose_garcia", ["Jose Garcia", "José García"]),
        ("A.Lee", ["a.lee@example.org"]),
        ("42", ["0042"]),
        ("zoë", []),
        ("___", []),
        ("🚀", ["🚀"]),
    ],
)
def test_a_name_in_any_script(typed, found):
    assert sorted(index_of(PEOPLE).find(typed)) == found


def test_the_index_finds_what_a_search_of_every_name_does():
    rng = random.Random(0)
    parts = ["ada", "bo", "सीता", "सीत", "李", "ναι"]
    people = {", ".join(rng.sample(parts, rng.randint(2, 3))) for _ in range(30)}
    index = index_of(people)
    for typed in [*itertools.permutations(parts, 2), *itertools.permutations(parts, 3)]:
        expected = {name for name in people if sorted(name.split(", ")) == sorted(typed)}
        assert index.find("_".join(typed)) == expected


def test_namesakes_are_in_doubt_until_a_login_tells_them_apart(folder):
    roster = [["name", "login", "group"], ["Ada Lee", "alee", ""], ["Ada Lee", "alee2", ""]]
    folder.run({"Ada Lee.ipynb": 4, "alee2.ipynb": 5}, roster=roster)
    assert folder.doubts == {
        "Ada Lee": ["could be Ada Lee (alee) or Ada Lee (alee2): rename the file with a login"]
    }
    assert [row[3] for row in folder.rows[1:]] == ["", "5"]
