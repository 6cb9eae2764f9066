"""Running text, the analyser and the gold segmentations."""

import gzip
import logging
from functools import cache
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nslab import data
from nslab.data import Segmented
from nslab.data.morphology import running_text, segmentations
from nslab.data.treebanks import ud
from nslab.errors import InputError
from nslab.symbolic import Analyser


@pytest.fixture(autouse=True)
def generate_once(monkeypatch, remembered=cache(ud.stand_in)):  # noqa: B008
    for module in (ud, running_text, segmentations):
        monkeypatch.setattr(module, "stand_in", remembered)


def conllu(path, *rows):
    """One sentence, from (id, form, lemma) rows. Every word depends on the first."""
    head = {True: "0", False: "1"}
    lines = [
        [at, form, lemma, "_", "_", "_", head[at == "1"] if at.isdigit() else "_", "dep", "_", "_"]
        for at, form, lemma in rows
    ]
    path.write_text("\n".join(map("\t".join, lines)), encoding="utf-8")
    return path


def test_tokens_are_as_written_but_in_lower_case(tmp_path):
    rows = [("1", "IŞIK", "Işık"), ("2-3", "İçindeki", "_"), ("2", "İçinde", "iç"), ("3", "ki", "ki")]
    rows += [("3.1", "var", "var"), ("4", "6 000", "6 000"), ("5", "ev", "_"), ("6", "#", "#")]
    (tree,) = data.read_conllu(conllu(tmp_path / "a", *rows, ("7", "kotitalon", "koti#talo")))
    assert running_text.written_tokens(tree, "turkish") == [
        *[("ışık", "ışık"), ("içindeki", "iç"), ("6", "6"), ("000", "000")],
        *[("ev", "ev"), ("#", "#"), ("kotitalon", "kotitalo")],
    ]
    assert running_text.written_tokens(tree, "finnish")[0][0] == "işik"


@pytest.mark.parametrize("language", ["turkish", "finnish"])
def test_the_analyser_depends_on_training_annotations_only(language, tmp_path, monkeypatch):
    def learn(training_lemma, held_out_lemma):
        def files(treebank, _):
            paths = {}
            for split in ("train", "dev", "test"):
                trains = split == "train" or treebank in ("finnish-ood", "finnish-pud")
                word = ("evlerde", training_lemma) if trains else ("gözlerde", held_out_lemma)
                paths[split] = conllu(tmp_path / f"{treebank}-{split}", ("1", *word))
            return paths

        monkeypatch.setattr(running_text, "split_files", files)
        text = data.load_running_text(language)
        assert text.dev == text.test == [("gözlerde",)]
        return text, vars(Analyser.from_lemmas(text.lemmas, min_stems=1))

    assert learn("ev", "göz") == learn("ev", "gözler")  # the whole corpus is the same, not just the analyser
    assert learn("ev", "göz")[1] != learn("evler", "göz")[1]
    assert set(learn("ev", "göz")[1]["stems"]) == {"ev"}


@pytest.mark.parametrize(
    ("language", "sizes"), [("turkish", (3435, 1100, 1100, 36415)), ("finnish", (3122, 1364, 1555, 35188))]
)
def test_real_text(mirror, language, sizes):
    text = data.load_running_text(language, "real")
    assert (len(text.train), len(text.dev), len(text.test), len(text.lemmas)) == sizes
    assert [token for token, _ in text.lemmas] == [token for sentence in text.train for token in sentence]
    assert {"turkish": "yakasındaki", "finnish": "ettei"}[language] in dict(text.lemmas)


def test_the_fall_back_is_agglutinative_and_the_analyser_recovers_it(caplog):
    text, gold = data.load_running_text("turkish"), data.load_segmentations("turkish")
    assert text.origin == gold.origin == "builtin" and "invented agglutinative language" in caplog.text
    assert not set(text.train) & set(text.test)
    assert text.train != data.load_running_text("finnish", "builtin").train
    analyser = Analyser.from_lemmas(text.lemmas)
    assert sum(len(each.segmentations[0]) for each in gold.test) > 2 * len(gold.test)
    for each in gold.test:
        assert "".join(each.segmentations[0]) == each.word
        assert not (set(each.word) & set("aou") and set(each.word) & set("eöü"))
    stems = [{way[0] for way in analyser.analyse(each.word)} for each in gold.test]
    assert sum(each.segmentations[0][0] in found for each, found in zip(gold.test, stems)) > 0.9 * len(stems)


def test_each_treebank_falls_back_to_a_language_of_its_kind():
    tree = data.load_ud("finnish-tdt", "builtin").train[0]
    assert tree.misc[0].startswith("MSeg=") and tree.tags[tree.root - 1] == "VERB"


def test_a_treebank_without_a_training_file_says_so(mirror, caplog):
    with caplog.at_level(logging.WARNING):
        corpus = data.load_ud("finnish-pud", "real")
    assert (len(corpus.train), len(corpus.test)) == (0, 1000) and "no train or dev file" in caplog.text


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


GOLD = "tytön\ttytö:tyttö_N n:+GEN, tytö:tyttö_N n:+INS, tytön:tytön ~:+PL\nmtk:hon\tmtk\\::mtk hon:+ILL\n"
SAVED = {
    "utf-8": GOLD.encode(),
    "latin-1": GOLD.encode("latin-1"),
    "utf-16": GOLD.encode("utf-16"),
    "windows": GOLD.replace("\n", " \r\n\r\n").encode("utf-8-sig"),
    "spaces": GOLD.replace("\t", "    ").rstrip().encode(),
    "decomposed": GOLD.replace("ö", "o\u0308").encode(),
    "twice": gzip.compress(2 * GOLD.encode("latin-1")),
}


@pytest.mark.parametrize("form", SAVED)
def test_segmentations_read_alike_however_saved(form, tmp_path):
    (tmp_path / "gold").write_bytes(SAVED[form])
    assert data.read_segmentations(tmp_path / "gold") == [
        Segmented("tytön", (("tytö", "n"), ("tytön",))),
        Segmented("mtk:hon", (("mtk:", "hon"),)),
    ]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b"cats", "found only"),
        (b"cats\tcat:N", "do not spell"),
        (b"a\t:N", "spelling:label"),
        (b"\xe4", "UTF-8"),
    ],
    ids=["bare", "misspelt", "unspelt", "mixed"],
)
def test_a_broken_line_is_named(line, cause, tmp_path):
    (tmp_path / "gold").write_bytes(GOLD.encode() + line)
    with pytest.raises(InputError, match=f"gold, line 3: .*{cause}"):
        data.read_segmentations(tmp_path / "gold")


@pytest.mark.parametrize(
    ("language", "count", "pieces"),
    [
        ("turkish", 1760, ("çık", "amıyor", "um")),
        ("finnish", 1835, ("kerros", "neliö", "metri", "n")),
        ("english", 1686, ("bad", "ly", "-", "off")),
    ],
    ids=["turkish", "finnish", "english"],
)
def test_real_segmentations(mirror, language, count, pieces):
    gold = data.load_segmentations(language, "real")
    words = {each.word: each.segmentations for each in gold.train + gold.dev + gold.test}
    assert len(words) == len(gold.train) + len(gold.dev) + len(gold.test) == count
    assert words["".join(pieces)] == (pieces,) and 0.17 < len(gold.test) / count < 0.23
