"""The analyser, against trying every cut."""

from itertools import product

from hypothesis import given
from hypothesis import strategies as st

from nslab.symbolic import Analyser


def test_suffixes_are_endings_that_recur_and_do_not_split():
    tokens = [(stem + end, stem) for stem in ("ev", "el", "göl", "gül") for end in ("ler", "de")]
    tokens += [(stem + "lerde", stem) for stem in ("ev", "el", "göl")] + [("evcil", "ev"), ("went", "go")]
    analyser = Analyser.from_lemmas(tokens)
    assert analyser.suffixes == {"ler", "de"}
    assert analyser.stems == {"ev": 4, "el": 3, "göl": 3, "gül": 2, "went": 1}
    assert analyser.analyse("güllerde") == [("gül", "ler", "de")]
    assert analyser.analyse("evcil") == analyser.analyse("") == analyser.analyse("ev" + "de" * 10**5) == []


pieces = st.sets(st.text("ab", min_size=1, max_size=3), max_size=8)


@given(pieces, pieces, st.text("ab", min_size=1, max_size=8), st.integers(1, 3))
def test_analyses_agree_with_trying_every_cut(stems, suffixes, word, limit):
    best = {}
    for cuts in product(["", " "], repeat=len(word) - 1):  # longer pieces come first
        stem, *rest = "".join(letter + cut for letter, cut in zip(word, [*cuts, ""])).split()
        if stem in stems and set(rest) <= suffixes and len(rest) <= 3:
            best[stem] = min(best.get(stem, (stem, *rest)), (stem, *rest), key=len)
    expected = [best[stem] for stem in sorted(best, key=len, reverse=True)][:limit]
    assert Analyser(dict.fromkeys(stems, 1), suffixes).analyse(word, limit, max_suffixes=3) == expected
