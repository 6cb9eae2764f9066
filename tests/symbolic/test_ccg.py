import gzip
import math
import pickle
import random
import re
from xml.etree import ElementTree

import pytest

from nslab import data, viz
from nslab.errors import InputError
from nslab.symbolic import ccg
from nslab.symbolic.ccg import category

NP, S = category("NP"), category("S")
SAMPLE = r""":- op(601, xfx, (/)).
ccg(1,
 ba(s:dcl,
  fa(np:nb, t(np:nb/n, 'The', 'The', 'DT'), t(n, café, café, 'NN')),
  fa(s:dcl\np,
   t((s:dcl\np)/ (np), 'sells', [lemma:'sell', from:9, to:14]),
   ba(np, lx(np, n, t(n, tea)), conj(np\np, np, t(conj, and), t(np, 7)))))).
"""


@pytest.mark.parametrize("text", ["NP", "S[dcl]", ",", r"((S\NP)\(S\NP))/NP", r"S[X]/(S[X]\NP)"])
def test_a_category_prints_as_it_was_written(text):
    assert str(category(text)) == text


def test_slashes_group_to_the_left():
    assert category(r" S \ NP / NP ") == category(r"((S\NP)/NP)")


@pytest.mark.parametrize("text", ["", "S/", "(S/NP", "S/NP)", "S NP", "S[", "()", "S|NP"])
def test_a_broken_category_is_refused(text):
    with pytest.raises(InputError, match="is not a category: expected"):
        category(text)


@pytest.mark.parametrize(
    ("left", "right", "made"),
    [
        ("NP/N", "N", {">": "NP"}),
        ("NP[thr]", r"S[dcl]\NP", {"<": "S[dcl]"}),
        ("N", "NP/N", {}),
        (r"(S[dcl]\NP)/(S[ng]\NP)", r"S[pss]\NP", {}),
        (r"S[ng]\NP", r"(S\NP)\(S\NP)", {"<": r"S[ng]\NP"}),
        (r"S[X]/(S[X]\NP)", r"(S[dcl]\NP)/NP", {">B": "S[dcl]/NP"}),
        (r"N\PP", r"NP\N", {"<B": r"NP\PP"}),
        ("NP/N", r"N\PP", {">Bx": r"NP\PP"}),
        (r"(S[b]\NP)/NP", r"(S\NP)\(S\NP)", {"<Bx": r"(S[b]\NP)/NP"}),
        ("conj", "N/N", {"conj": r"(N/N)\(N/N)"}),
        ("NP", ",", {"rp": "NP"}),
    ],
)
def test_combinators(left, right, made):
    assert {rule: str(result) for rule, result in ccg.combine(category(left), category(right))} == made


def test_free_composition_gives_catalan_many_derivations():
    half = category("S/S")
    for n in range(1, 8):
        tags, free = [[half]] * n + [[S]], ccg.Grammar(compositions=frozenset({(half, half)}))
        assert ccg.count_derivations(tags, free) == math.comb(2 * n, n) // (n + 1)
        assert ccg.count_derivations(tags, ccg.Grammar()) == 1


def test_the_chart_builds_each_derivation_once_in_any_order():
    options = [category(text) for text in ["N", "NP", "NP/NP", r"NP\NP", r"S\NP", r"(S\NP)/NP", "conj"]]
    noun, total = options[0], 0
    grammar = ccg.Grammar((S, NP), ((noun, NP), (NP, noun)), frozenset({(options[2], options[2])}))
    for seed in range(20):
        rng, words = random.Random(seed), list("abcd"[: 1 + seed % 4])
        tags = [rng.sample(options, 4) for _ in words]
        chart = ccg.Chart(grammar, len(words))
        agenda = [ccg.leaf(word, tag, i) for i, word in enumerate(words) for tag in tags[i]]
        while agenda:
            agenda += chart.add(agenda.pop(rng.randrange(len(agenda))))
        found, listed = (
            list(filter(chart.is_complete, chart.explored)),
            ccg.all_derivations(words, tags, grammar),
        )
        assert set(found) == set(listed) and all(map(grammar.allows, found))
        assert len(found) == len(set(found)) == len(listed) == ccg.count_derivations(tags, grammar)
        total += len(found)
    assert total > 50


def test_limits_and_misuse():
    half, word = category("S/S"), ccg.leaf("a", NP, 0)
    free = ccg.Grammar(compositions=frozenset({(half, half)}))
    for call, cause in [
        (lambda: category("(" * 5000), "at most 300 characters"),
        (lambda: ccg.combine("NP/N", "N"), "expected a category"),
        (lambda: ccg.all_derivations(["a"] * 16, [[half]] * 15 + [[S]], free), "9,694,845 derivations"),
        (lambda: ccg.all_derivations(["a"], [], free), "one for each"),
        (lambda: ccg.count_derivations([[S]] * 41, free), "at most 40 words"),
        (lambda: ccg.join(">", S, word, word), "do not meet"),
        (lambda: data.load_attachments(test=10**6), "from 0 to 1,000"),
    ]:
        with pytest.raises(InputError, match=cause):
            call()
    with pytest.raises(InputError, match="at most 100 levels"):
        for _ in range(100):
            word = ccg.join(ccg.CHANGE, NP, word)


@pytest.mark.parametrize(
    "save",
    [
        str.encode,
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: gzip.compress(text.encode()),
    ],
    ids=["plain", "windows", "gzip"],
)
def test_reading(tmp_path, save):
    (tmp_path / "a.pl").write_bytes(save(SAMPLE))
    (read,) = data.read_derivations(tmp_path / "a.pl")
    assert repr(read) == "<[[The café] [sells [tea [and 7]]]]: S[dcl]>"
    assert list(map(str, read.tags)) == ["NP/N", "N", r"(S[dcl]\NP)/NP", "N", "conj", "NP"]
    assert ccg.Grammar.from_derivations([read], min_count=1).allows(read)
    assert not ccg.Grammar.from_derivations([read]).allows(read)
    assert not ccg.Grammar(roots=(read.category,)).allows(read)
    assert pickle.loads(pickle.dumps(read)) in {read}


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("ccg(1", "tree(1", "line 7: expected ccg"),
        ("fa(np:nb", "zz(np:nb", "line 7: expected t.category"),
        ("t(n, tea)", "t(n, Tea)", "line 7: Tea is not a word"),
        ("t(n, tea)", "t(3, tea)", "line 7: expected a category"),
        ("))))).", "", "ends too soon"),
        (SAMPLE, "\n", "no derivations"),
    ],
    ids=["term", "rule", "word", "category", "cut", "empty"],
)
def test_a_broken_file_is_named(tmp_path, old, new, cause):
    (tmp_path / "a.pl").write_text(SAMPLE.replace(old, new), encoding="utf-8")
    with pytest.raises(InputError, match=rf"a\.pl.*{cause}"):
        data.read_derivations(tmp_path / "a.pl")


def test_the_combinators_explain_every_step_of_real_derivations(mirror, tmp_path, monkeypatch):
    web, files = data.load_ccgweb("real"), data.fetch("ccg-sick-auto")
    name = "ccg_sen_d/SICK_trial_eccg.pl"
    (tmp_path / "some.pl").write_text(files[name].read_text().split("ccg(241,")[0])  # the whole takes seconds
    monkeypatch.setattr(
        "nslab.data.treebanks.derivations.real_files", lambda *_: {name: tmp_path / "some.pl"}
    )
    sick = data.load_sick_derivations("real")
    parts = [web.dev, web.test, sick.train, sick.dev, sick.test]
    assert [len(part) for part in parts if part is not sick.train] == [50, 50, 20, 40]
    assert len({d.words for part in parts for d in part}) == sum(map(len, parts)) < 340
    for node in (node for part in parts for d in part for node in d.nodes()):
        if len(node.children) == 2:
            made = dict(ccg.combine(*(child.category for child in node.children)))
            assert ccg.matches(made[node.rule], node.category), node


def test_built_in_sentences_have_two_readings_with_the_same_tags():
    made = data.load_attachments(200, 20, 20)
    grammar = ccg.Grammar.from_derivations(made.train)
    for d in made.test:
        readings = ccg.all_derivations(d.words, [[tag] for tag in d.tags], grammar)
        assert len(readings) == 2 and d in readings
    low = [re.search(r"(near|behind|beside) \[", d.bracketed()) is not None for d in made.train]
    assert sum(low) == 100 and len({d.words for d in made.train}) == 200
    train, dev, test = (
        {re.search(r"(\w+) (?:near|behind|beside) (\w+)", " ".join(d.words)).groups() for d in part}
        for part in (made.train, made.dev, made.test)
    )
    assert not train & dev and not train & test and not dev & test
    assert made.test == data.load_attachments(200, 20, 20).test != data.load_attachments(200, 20, 20, 1).test


@pytest.mark.parametrize("load", [data.load_ccgweb, data.load_sick_derivations], ids=["ccgweb", "sick"])
def test_the_fall_backs(load):
    corpus = load("builtin")
    assert corpus.origin == "builtin" and all(map(ccg.Grammar().allows, corpus.dev + corpus.test))


def test_a_drawing_keeps_words_as_text_and_puts_each_step_below_its_premises():
    words = ["<script>", "&", "x"]
    (d,) = ccg.all_derivations(words, [[NP], [category(r"(S\NP)/NP")], [NP]], ccg.Grammar())
    picture = ElementTree.fromstring(viz.draw_derivation(d, {d: viz.ORANGE}).svg)
    y = {text.text: float(text.get("y")) for text in picture.findall(".//{*}text")}
    assert y["<script>"] == y["&"] < y["NP"] < y[">"] < y[r"S\NP"] < y["<"] < y["S"]
    assert [box.get("fill") for box in picture.findall(".//{*}rect")].count(viz.ORANGE) == 1
    assert r"S\NP" in d.children[1]._repr_svg_()
