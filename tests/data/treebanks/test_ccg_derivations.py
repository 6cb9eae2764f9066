"""Files of CCG derivations, and the built-in sentences."""

import gzip
import pickle
import re

import pytest

from nslab import data
from nslab.errors import InputError
from nslab.symbolic import ccg

SAMPLE = r""":- op(601, xfx, (/)).
ccg(1,
 ba(s:dcl,
  fa(np:nb, t(np:nb/n, 'The', 'The', 'DT'), t(n, café, café, 'NN')),
  fa(s:dcl\np,
   t((s:dcl\np)/ (np), 'sells', [lemma:'sell', from:9, to:14]),
   ba(np, lx(np, n, t(n, tea)), conj(np\np, np, t(conj, and), t(np, 7)))))).
"""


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


@pytest.mark.slow
def test_the_combinators_explain_every_step_of_real_derivations(mirror, tmp_path, monkeypatch):
    web = data.load_ccgweb("real")
    files = data.fetch("ccg-sick-auto")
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
        assert len(readings) == 2
        assert d in readings
    low = [re.search(r"(near|behind|beside) \[", d.bracketed()) is not None for d in made.train]
    assert sum(low) == 100
    assert len({d.words for d in made.train}) == 200
    train, dev, test = (
        {re.search(r"(\w+) (?:near|behind|beside) (\w+)", " ".join(d.words)).groups() for d in part}
        for part in (made.train, made.dev, made.test)
    )
    assert not train & dev
    assert not train & test
    assert not dev & test
    assert made.test == data.load_attachments(200, 20, 20).test != data.load_attachments(200, 20, 20, 1).test


@pytest.mark.parametrize("load", [data.load_ccgweb, data.load_sick_derivations], ids=["ccgweb", "sick"])
def test_the_fall_backs(load):
    corpus = load("builtin")
    assert corpus.origin == "builtin"
    assert all(map(ccg.Grammar().allows, corpus.dev + corpus.test))


def test_too_many_built_in_sentences_are_refused():
    with pytest.raises(InputError, match="from 0 to 1,000"):
        data.load_attachments(test=10**6)
