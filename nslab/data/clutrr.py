"""CLUTRR (Sinha et al. 2019): stories from which a family relation must be inferred."""

import ast
from typing import Any

from nslab.data.cache import real_files
from nslab.data.corpus import Corpus
from nslab.data.kinship import MAX_HOPS, KinshipStory, sample_kinship
from nslab.errors import InputError
from nslab.files import StrPath
from nslab.tables import read_rows

COLUMNS = ("story", "target_text", "story_edges", "edge_types", "query_edge", "genders")


def load_clutrr(data: str = "auto") -> Corpus[KinshipStory]:
    """Stories of 2 or 3 hops to train on, and of 2 to 10 to test on. The fall-back is generated.

    The published validation file is divided, four to one, into `train` and `dev`.
    """
    files = real_files("clutrr", data, "using built-in stories about a generated family")
    if files is None:
        short, test = sample_kinship(1500), sample_kinship(270, range(2, MAX_HOPS + 1), seed=1)
    else:
        short, test = (read_clutrr(files[f"gen_train23_test2to10/{n}.csv"]) for n in ("validation", "test"))
    train, dev = [story for index, story in enumerate(short) if index % 5], short[::5]
    return Corpus(name="CLUTRR", origin="real" if files else "builtin", train=train, dev=dev, test=test)


def read_clutrr(path: StrPath) -> list[KinshipStory]:
    """Read a CLUTRR table with the `COLUMNS`. Its edges must be one chain, with no distracting facts."""
    return read_rows(path, COLUMNS, _story)


def _story(
    story: str, answer: str, story_edges: str, edge_types: str, query_edge: str, genders: str
) -> KinshipStory:
    edges, relations = _sequence(story_edges, "story_edges", tuple), _sequence(edge_types, "edge_types", str)
    query = _sequence(query_edge, "query_edge", int)
    names = [entry.partition(":")[0].strip() for entry in genders.split(",")]
    if not all(
        len(edge) == 2 and all(type(n) is int and 0 <= n < len(names) for n in edge) for edge in edges
    ):
        raise InputError(f"story_edges must be pairs of numbers below {len(names)}, the number of people")
    chain = [edges[0][0], *(b for _, b in edges)]
    if list(zip(chain, chain[1:])) != edges or [chain[0], chain[-1]] != query or len(relations) != len(edges):
        raise InputError("story_edges must be one chain between the ends of query_edge, with a type for each")
    return KinshipStory(story, tuple(names[n] for n in chain), tuple(relations), answer)


def _sequence(text: str, column: str, kind: type) -> list[Any]:
    try:
        value = ast.literal_eval(text)
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        value = None
    if not value or not isinstance(value, list | tuple) or not all(isinstance(item, kind) for item in value):
        raise InputError(f"{column} must be a Python sequence of {kind.__name__}; got {text[:40]!r}")
    return list(value)
