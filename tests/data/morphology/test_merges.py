"""Subword merges."""

import sys

import pytest

from nslab import data
from nslab.errors import InputError


def test_merges_join_the_commonest_pair_first():
    pytest.importorskip("tokenizers")
    words = [" ab"] * 2 + ["abc"] * 3 + ["x"]
    assert data.subword_merges(words, 2) == [("a", "b"), ("ab", "c")]
    assert data.subword_merges(words, 99)[2:] == [(" ", "ab")] and data.subword_merges(words, 0) == []
    with pytest.raises(InputError, match="not one string"):
        data.subword_merges("ab", 1)


def test_merges_without_the_package(monkeypatch, caplog):
    monkeypatch.setitem(sys.modules, "tokenizers", None)
    assert data.subword_merges([" ab"] * 2 + ["abc"] * 3, 3) == [("a", "b"), ("ab", "c"), (" ", "a")]
    assert "pip install tokenizers" in caplog.messages[-1]
