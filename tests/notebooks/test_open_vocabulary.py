"""The mixture of lab 6b is a distribution over words. The model is taken from the lab's own source."""

import ast
from itertools import product
from types import SimpleNamespace

import pytest
import torch

from nslab.data import EOS, Vocabulary
from nslab.symbolic import Analyser
from nslab.training import pad
from tests.support.files import ROOT

ANALYSER = Analyser({"a": 2, "ab": 2}, ["b", "bb"])
WORDS = ["".join(letters) for length in range(8) for letters in product("ab?", repeat=length)]  # ? is UNK


@pytest.fixture(scope="module")
def lab():
    """The lab's imports, and its definitions other than checks and their answers."""
    source = ast.parse((ROOT / "solutions" / "labs" / "06b_inside_words.py").read_text(encoding="utf-8"))
    kinds = ast.Import | ast.ImportFrom | ast.ClassDef | ast.FunctionDef
    source.body = [s for s in source.body if isinstance(s, kinds) and not getattr(s, "decorator_list", [])]
    lab = SimpleNamespace(lab=SimpleNamespace(device="cpu"))
    lab.working = lab
    exec(compile(source, "06b_inside_words.py", "exec"), vars(lab))
    return lab


@pytest.mark.parametrize("table", [False, True])
@pytest.mark.parametrize("morphemes", [False, True])
@torch.no_grad()
def test_the_mixture_sums_to_one_less_the_analyses_never_proposed(lab, morphemes, table):
    torch.manual_seed(0)
    lexicon = lab.Lexicon([("a", "a", "abb", "abb", "ba", "ba", "b")], Vocabulary([["a", "b"]]), ANALYSER)
    model, h = lab.Mixture(lexicon, 6, morphemes, table).eval(), torch.randn(1, 6)
    model.speller.out.bias[EOS] += 3.5  # so that words of over 7 letters have next to no probability
    if morphemes:
        model.morphemes.suffixes.out.bias[EOS] += 3.5

    def total(analyse):
        words, (ids,) = lexicon.encode([tuple(WORDS[1:])], analyse)  # the empty word comes last, as EOS
        return (
            lab.mix(*model.routes(h.expand(len(ids), -1), words.take(torch.tensor(ids)))).double().exp().sum()
        )

    assert total(lab.every_cut(ANALYSER)) == pytest.approx(1, abs=1e-5)

    lost = 0
    if morphemes:
        sequences = [
            (s, *rest) for s in ANALYSER.stems for n in range(7) for rest in product(["b", "bb"], repeat=n)
        ]
        missed = [each for each in sequences if each not in ANALYSER.analyse("".join(each), limit=2)]
        stems = torch.tensor([lexicon.stems.encode(each[:1])[0] for each in missed])
        suffixes = pad([lexicon.suffixes.encode(each[1:]) for each in missed])
        gate = (model.gate(h) + model.closed).softmax(1)[0, 1]
        lost = float(gate * model.morphemes(h.expand(len(missed), -1), stems, suffixes).exp().sum())
        assert lost > 1e-4
    assert total(None) == pytest.approx(1 - lost, abs=1e-5)
