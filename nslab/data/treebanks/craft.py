"""Gold phrase structure: the CRAFT treebank of biomedical articles, or the reader's own Penn Treebank."""

import logging
import re
from collections.abc import Iterator
from pathlib import Path

from nslab.data.cache import DATA_MODES, real_files
from nslab.data.corpus import Corpus, Origin
from nslab.data.formats.bracketed import read_trees
from nslab.data.registry import DATASETS
from nslab.data.treebanks.english import sample_english
from nslab.errors import InputError, require_one_of
from nslab.files import StrPath, read_text
from nslab.structures import Tree, normalize
from nslab.structures.normal import TRACE

_PARTS = ("train", "dev", "test")
_LAYOUT = ("TITLE", "HEADING", "CAPTION", "CIT")
_SECTIONS = dict.fromkeys(range(2, 22), "train") | {22: "dev", 23: "test"}
_WSJ_FILE = re.compile(r"(?P<article>wsj_(?P<section>\d\d)\d\d)\.mrg(\.gz)?", re.IGNORECASE)
_TAGGED_WORD = re.compile(r"\([^() ]+ [^()]+\)")
_PART_NAMES = {"train": "train", "dev": "dev", "valid": "dev", "test": "test"}

log = logging.getLogger(__name__)


def load_craft(
    data: str = "auto", *, max_words: int | None = None, penn: StrPath | None = None
) -> Corpus[Tree]:
    """Normalized trees with their tags, in CRAFT's published split, less any of over `max_words` words.

    `penn` names a folder to read instead, whatever `data` is. It holds the Wall Street Journal's `wsj_NNNN.mrg`
    files, of which sections 02-21, 22 and 23 are taken, or else files named train, dev and test.
    """
    require_one_of("DATA", data, DATA_MODES)
    if max_words is not None and (not isinstance(max_words, int) or max_words < 1):
        raise InputError(f"max_words must be a whole number, 1 or more, or None; got {max_words!r}")
    origin: Origin = "real"
    if penn is not None:
        name = "Penn Treebank"
        paths = _penn_files(Path(penn).expanduser())
        parts = [_read_penn(paths[part], max_words) for part in _PARTS]
        log.info(f"{name}: your own files, in place of CRAFT.", extra={"dataset": "penn", "origin": origin})
    else:
        files = real_files("craft", data, "sentences from a built-in grammar stand in for it")
        if files is None:
            name = "Built-in English"
            origin = "builtin"
            trees = list(dict.fromkeys(sample_english(4_000)))
            parts = [_short_enough(part, max_words) for part in (trees[800:], trees[400:800], trees[:400])]
        else:
            name = DATASETS["craft"].title
            parts = [_read_craft(files, part, max_words) for part in _PARTS]
    train, dev, test = map(_normalized, parts)
    return Corpus(name=name, origin=origin, train=train, dev=dev, test=test)


def _normalized(trees: Iterator[Tree]) -> list[Tree]:
    return [normalize(tree, unwrap=_LAYOUT) for tree in trees]


def _fits(words: int, max_words: int | None) -> bool:
    return words > 0 and (max_words is None or words <= max_words)


def _short_enough(trees: list[Tree], max_words: int | None) -> Iterator[Tree]:
    """Traces are not words, so a tree that has nothing else is left out too."""
    for tree in trees:
        words = 0
        for node in tree.subtrees():
            if node.label != TRACE:
                words += sum(1 for child in node.children if isinstance(child, str))
        if _fits(words, max_words):
            yield tree


def _read_craft(files: dict[str, Path], part: str, max_words: int | None) -> Iterator[Tree]:
    """CRAFT has a tree on each line and a tag on each word, so a long sentence need not even be parsed."""
    for article in read_text(files[f"articles/ids/craft-ids-{part}.txt"]).split():
        text = read_text(files[f"structural-annotation/treebank/penn/{article}.tree"])
        for line in text.split("\n"):
            words = len(_TAGGED_WORD.findall(line)) - line.count(f"({TRACE} ")
            if _fits(words, max_words):
                yield Tree.from_string(line)


def _read_penn(paths: list[Path], max_words: int | None) -> Iterator[Tree]:
    for path in paths:
        trees = read_trees(path)
        if not trees:
            raise InputError(f"{path} holds no trees")
        yield from _short_enough(trees, max_words)


def _penn_files(folder: Path) -> dict[str, list[Path]]:
    """The files of each part: by section number if there are any such files, and otherwise by name."""
    if not folder.is_dir():
        raise InputError(f"penn must name a folder of treebank files, and {folder} is not a folder")
    parts = _files_by_section(folder)
    if not any(parts.values()):
        parts = _files_by_name(folder)
    missing = [part for part in _PARTS if not parts[part]]
    if missing:
        raise InputError(
            f"{folder} has no {' or '.join(missing)} set. It needs wsj_NNNN.mrg files from sections 02-21 (train), "
            "22 (dev) and 23 (test), or three files with names such as train.mrg, dev.mrg and test.mrg"
        )
    return parts


def _files_by_section(folder: Path) -> dict[str, list[Path]]:
    articles: dict[str, Path] = {}
    parts: dict[str, list[Path]] = {part: [] for part in _PARTS}
    for path in sorted(folder.rglob("*"), key=lambda path: (path.name.lower(), path)):
        match = _WSJ_FILE.fullmatch(path.name)
        if not match or int(match["section"]) not in _SECTIONS:
            continue
        article = match["article"].lower()
        if article in articles:
            raise InputError(
                f"{articles[article]} and {path} are the same article; name a folder with one copy"
            )
        articles[article] = path
        part = _SECTIONS[int(match["section"])]
        parts[part].append(path)
    return parts


def _files_by_name(folder: Path) -> dict[str, list[Path]]:
    parts: dict[str, list[Path]] = {part: [] for part in _PARTS}
    for path in sorted(folder.iterdir()):
        pieces = re.split("[-_. ]", path.name.lower())
        named = {_PART_NAMES[piece] for piece in pieces if piece in _PART_NAMES}
        if len(named) == 1 and path.is_file() and not path.name.startswith("."):
            parts[named.pop()].append(path)
    for part, paths in parts.items():
        if len(paths) > 1:
            raise InputError(f"{paths[0]} and {paths[1]} could both be the {part} set; keep one there")
    return parts
