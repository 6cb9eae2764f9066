"""Running text with its lemmas, and the invented language that stands in for it."""

import logging
from functools import cache

import pytest

from nslab import data
from nslab.data.morphology import running_text, segmentations
from nslab.data.treebanks import ud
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


@pytest.mark.slow
@pytest.mark.parametrize(
    ("language", "sizes"), [("turkish", (3435, 1100, 1100, 36415)), ("finnish", (3122, 1364, 1555, 35188))]
)
def test_real_text(mirror, language, sizes):
    text = data.load_running_text(language, "real")
    assert (len(text.train), len(text.dev), len(text.test), len(text.lemmas)) == sizes
    assert [token for token, _ in text.lemmas] == [token for sentence in text.train for token in sentence]
    assert {"turkish": "yakasındaki", "finnish": "ettei"}[language] in dict(text.lemmas)


@pytest.mark.slow
def test_the_fall_back_is_agglutinative_and_the_analyser_recovers_it(caplog):
    text = data.load_running_text("turkish")
    gold = data.load_segmentations("turkish")
    assert text.origin == gold.origin == "builtin"
    assert "invented agglutinative language" in caplog.text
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
    assert tree.misc[0].startswith("MSeg=")
    assert tree.tags[tree.root - 1] == "VERB"


@pytest.mark.slow
def test_a_treebank_without_a_training_file_says_so(mirror, caplog):
    with caplog.at_level(logging.WARNING):
        corpus = data.load_ud("finnish-pud", "real")
    assert (len(corpus.train), len(corpus.test)) == (0, 1000)
    assert "no train or dev file" in caplog.text
