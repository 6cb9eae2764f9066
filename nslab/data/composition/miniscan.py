"""MiniSCAN (Lake, Linzen and Baroni 2019): 14 examples, 10 queries, and what people answered."""

import re
from dataclasses import dataclass

from nslab.data.cache import real_files
from nslab.data.corpus import Corpus, Pair
from nslab.errors import InputError
from nslab.files import StrPath, read_text

_STUDY = {
    "dax": "R",
    "lug": "B",
    "wif": "G",
    "zup": "Y",
    "lug fep": "BBB",
    "dax fep": "RRR",
    "lug blicket wif": "BGB",
    "wif blicket dax": "GRG",
    "lug kiki wif": "GB",
    "dax kiki lug": "BR",
    "lug fep kiki wif": "GBBB",
    "lug kiki wif fep": "GGGB",
    "wif kiki dax blicket lug": "RBRG",
    "wif blicket dax kiki lug": "BGRG",
}
_QUERIES = {
    "zup fep": "YYY",
    "zup blicket lug": "YBY",
    "dax blicket zup": "RYR",
    "zup kiki dax": "RY",
    "wif kiki zup": "YG",
    "zup fep kiki lug": "BYYY",
    "wif kiki zup fep": "YYYG",
    "lug kiki wif blicket zup": "GYGB",
    "zup blicket wif kiki dax fep": "RRRYGY",
    "zup blicket zup kiki zup fep": "YYYYYY",
}
# The published files use abstract symbols, because each participant saw different words and colours.
_COLOURS = {"1": "R", "2": "B", "3": "G", "DAX": "Y", "undefined_action": "?"}
_WORDS = {"1": "dax", "2": "lug", "3": "wif", "DAX": "zup"}
_WORDS |= {"thrice": "fep", "surround": "blicket", "after": "kiki"}


@dataclass(frozen=True)
class MiniScan:
    """One episode file: the examples that were studied, and the queries with the answers given."""

    support: list[Pair]
    queries: list[Pair]


def load_miniscan() -> Corpus[Pair]:
    """The task, as (pseudo-words, colour initials) pairs. Needs no network."""
    return Corpus(name="MiniSCAN", origin="synthetic", train=_pairs(_STUDY), test=_pairs(_QUERIES))


def _pairs(items: dict[str, str]) -> list[Pair]:
    return [(tuple(words.split()), tuple(colours)) for words, colours in items.items()]


def load_miniscan_answers(data: str = "auto") -> list[Pair]:
    """Every (query, answer) that a participant gave. "?" is a circle of none of the four colours.

    Nothing can stand in for these, so without the real data the list is empty.
    """
    files = real_files("miniscan", data, "not loaded, so the comparisons with people are skipped")
    if files is None:
        return []
    answers = []
    for path in files.values():
        for words, colours in read_miniscan(path).queries:
            query = tuple(_WORDS[word] for word in words)
            answer = tuple(_COLOURS[colour] for colour in colours)
            answers.append((query, answer))
    return answers


def read_miniscan(path: StrPath) -> MiniScan:
    """Read `IN: ... OUT: ...` lines under `*SUPPORT*` and `*QUERY*`. A `*GRAMMAR*` is passed over."""
    sections: dict[str, list[Pair]] = {"*SUPPORT*": [], "*QUERY*": [], "*GRAMMAR*": []}
    heading = None
    for number, raw in enumerate(read_text(path).split("\n"), start=1):
        line = raw.strip()
        if line in sections:
            heading = line
        elif not line:
            continue
        elif heading is None or (heading == "*GRAMMAR*" and line.startswith("IN:")):
            raise InputError(f"{path}, line {number}: expected *SUPPORT* or *QUERY*; got {line[:40]!r}")
        elif heading != "*GRAMMAR*":
            sections[heading].append(_example(line, f"{path}, line {number}"))
    if heading is None:
        raise InputError(f"{path}: the file is empty")
    return MiniScan(sections["*SUPPORT*"], sections["*QUERY*"])


def _example(line: str, place: str) -> Pair:
    match = re.fullmatch(r"IN:\s*(\S.*?)\s+OUT:(.*)", line)
    if not match or line.count("IN:") > 1 or line.count("OUT:") > 1:
        raise InputError(f"{place}: expected 'IN: ... OUT: ...', once on each line; got {line[:40]!r}")
    words, colours = match.groups()
    return tuple(words.split()), tuple(colours.split())
