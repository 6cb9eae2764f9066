"""GeoQuery (Zelle and Mooney 1996): questions about US geography, their logical forms, and the facts."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from nslab.data.cache import real_files
from nslab.data.corpus import Corpus, Tokens
from nslab.data.formats.prolog import as_word
from nslab.data.geography import sample_geobase, sample_questions
from nslab.errors import InputError
from nslab.files import StrPath
from nslab.symbolic import Compound, Geobase, Term, format_term
from nslab.symbolic.geobase import checked_fact
from nslab.symbolic.reader import numbered_terms

T = TypeVar("T")


class GeoQuestion(NamedTuple):
    words: Tokens
    form: Term


@dataclass(frozen=True, repr=False, kw_only=True)
class GeoQuery(Corpus[GeoQuestion]):
    geobase: Geobase


def load_geoquery(data: str = "auto") -> GeoQuery:
    """The usual 600 training and 280 test questions. The fall-back asks about an invented country."""
    files = real_files("geoquery", data, "using built-in questions about an invented country")
    if files is None:
        geobase = sample_geobase()
        asked = [GeoQuestion(*pair) for pair in sample_questions(geobase, 440)]
        return GeoQuery(
            name="GeoQuery", origin="builtin", train=asked[:300], test=asked[300:], geobase=geobase
        )
    train = read_geoquery(files["data/geo880-train"])
    test = read_geoquery(files["data/geo880-test"])
    geobase = read_geobase(files["data/original/geography-db.txt"])
    return GeoQuery(name="GeoQuery", origin="real", train=train, test=test, geobase=geobase)


def read_geoquery(path: StrPath) -> list[GeoQuestion]:
    """Read terms of the shape `parse([word, ...], answer(A, Goal)).`"""
    return _read_each(path, _question)


def read_geobase(path: StrPath) -> Geobase:
    """Read facts such as `city('alabama','al','mobile',200452).`"""
    return Geobase(_read_each(path, checked_fact))


def _question(term: Term) -> GeoQuestion:
    match term:
        case Compound("parse", (Compound("[]", words), Compound("answer", (_, _)) as form)) if words:
            return GeoQuestion(tuple(map(as_word, words)), form)
    raise InputError(f"expected parse([word, ...], answer(A, Goal)); got {format_term(term)[:60]}")


def _read_each(path: StrPath, convert: Callable[[Term], T]) -> list[T]:
    converted = []
    for line, term in numbered_terms(path):
        try:
            converted.append(convert(term))
        except InputError as error:
            raise InputError(f"{path}, line {line}: {error}") from None
    if not converted:
        raise InputError(f"{path}: the file is empty")
    return converted
