"""A corpus that draws on several treebanks is real only if all of them are."""

import pytest

from nslab import data
from nslab.data.morphology import running_text


@pytest.mark.slow
def test_finnish_with_one_treebank_missing_is_built_in(tmp_path, monkeypatch):
    path = tmp_path / "real.conllu"
    path.write_text("1\ttodellinen\t_\t_\t_\t_\t0\troot\t_\t_\n")

    def split_files(treebank, mode):
        return None if treebank == "finnish-tdt" else {"test": path}

    monkeypatch.setattr(running_text, "split_files", split_files)
    corpus = data.load_running_text("finnish")
    assert corpus.origin == "builtin"
    assert ("todellinen",) not in corpus.train
