"""Universal Dependencies treebanks."""

import logging
from pathlib import Path

from nslab.data.cache import real_files
from nslab.data.corpus import Corpus
from nslab.data.formats.conllu import read_conllu
from nslab.data.morphology.agglutinative import sample_agglutinative
from nslab.data.registry import DATASETS
from nslab.data.treebanks.english import sample_english
from nslab.data.treebanks.english_ud import english_dependencies
from nslab.errors import require_one_of
from nslab.structures import DependencyTree

UD_TREEBANKS = tuple(name.removeprefix("ud-") for name in DATASETS if name.startswith("ud-"))

_SPLITS = ("train", "dev", "test")

log = logging.getLogger(__name__)


def load_ud(treebank: str = "english-ewt", data: str = "auto") -> Corpus[DependencyTree]:
    """One of `UD_TREEBANKS`, in its published splits. Trees with crossing arcs are kept.

    A split that nslab has no file for is empty, and a notice says so.
    """
    require_one_of("the treebank", treebank, UD_TREEBANKS)
    paths = split_files(treebank, data)
    if paths is None:
        return stand_in(treebank.partition("-")[0])
    title = DATASETS[f"ud-{treebank}"].title
    missing = [split for split in _SPLITS if split not in paths]
    if missing:
        log.warning(f"{title}: nslab has no {' or '.join(missing)} file for it, so only the rest is loaded.")
    trees = {split: read_conllu(paths[split]) if split in paths else [] for split in _SPLITS}
    return Corpus(name=title, origin="real", **trees)


def split_files(treebank: str, data: str) -> dict[str, Path] | None:
    """The file of each split that a treebank has, or None if `data` calls for its `stand_in`."""
    source = "a built-in grammar" if treebank.startswith("english") else "an invented agglutinative language"
    files = real_files(f"ud-{treebank}", data, f"sentences from {source} stand in for it")
    if files is None:
        return None
    return {name.removesuffix(".conllu").rpartition("-")[2]: path for name, path in files.items()}


def stand_in(language: str) -> Corpus[DependencyTree]:
    """Generated trees, none of them twice. Turkish and Finnish get invented languages with different stems."""
    if language == "english":
        name = "Built-in English"
        drawn = list(map(english_dependencies, sample_english(4_000)))
    else:
        name = "Invented language"
        drawn = sample_agglutinative(4_000, seed=1 if language == "finnish" else 0)
    trees = list(dict.fromkeys(drawn))
    return Corpus(name=name, origin="builtin", test=trees[:400], dev=trees[400:800], train=trees[800:])
