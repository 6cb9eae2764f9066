"""CLUTRR (Sinha et al. 2019): stories from which a family relation must be inferred."""

import ast
from itertools import pairwise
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
        short = sample_kinship(1500)
        test = sample_kinship(270, range(2, MAX_HOPS + 1), seed=1)
    else:
        short = read_clutrr(files["gen_train23_test2to10/validation.csv"])
        test = read_clutrr(files["gen_train23_test2to10/test.csv"])
    train = [story for index, story in enumerate(short) if index % 5 != 0]
    dev = short[::5]
    return Corpus(name="CLUTRR", origin="real" if files else "builtin", train=train, dev=dev, test=test)


def read_clutrr(path: StrPath) -> list[KinshipStory]:
    """Read a CLUTRR table with the `COLUMNS`. Its edges must be one chain, with no distracting facts."""
    return read_rows(path, COLUMNS, _story)


def _story(
    story: str, answer: str, story_edges: str, edge_types: str, query_edge: str, genders: str
) -> KinshipStory:
    edges = _sequence(story_edges, "story_edges", tuple)
    relations = _sequence(edge_types, "edge_types", str)
    query = _sequence(query_edge, "query_edge", int)
    names = _names(genders)
    if not all(_is_edge(edge, len(names)) for edge in edges):
        raise InputError(f"story_edges must be pairs of numbers below {len(names)}, the number of people")
    chain = [edges[0][0]] + [end for _, end in edges]
    is_one_chain = list(pairwise(chain)) == edges
    if not is_one_chain or [chain[0], chain[-1]] != query or len(relations) != len(edges):
        raise InputError("story_edges must be one chain between the ends of query_edge, with a type for each")
    people = tuple(names[person] for person in chain)
    return KinshipStory(story, people, tuple(relations), answer)


def _names(genders: str) -> list[str]:
    """The edges number people by their places in this list, so a lost or stray comma would rename them."""
    names = []
    for entry in genders.rstrip(", ").split(","):
        name, _, gender = entry.partition(":")
        if not name.strip() or ":" in gender:
            raise InputError(f"genders must be a list such as Ada:female,Ben:male; got {genders[:40]!r}")
        names.append(name.strip())
    return names


def _is_edge(edge: tuple[Any, ...], people: int) -> bool:
    return len(edge) == 2 and all(type(person) is int and 0 <= person < people for person in edge)


def _sequence(text: str, column: str, kind: type) -> list[Any]:
    try:
        value = ast.literal_eval(text)
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        value = None
    if not value or not isinstance(value, list | tuple) or not all(isinstance(item, kind) for item in value):
        raise InputError(f"{column} must be a Python sequence of {kind.__name__}; got {text[:40]!r}")
    return list(value)
