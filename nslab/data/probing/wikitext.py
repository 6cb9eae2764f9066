"""WikiText-2 (Merity et al. 2016), as sentences with ordinary spacing."""

import random
from collections.abc import Iterator
from typing import NamedTuple

from nslab.data.cache import real_files
from nslab.data.corpus import Corpus
from nslab.data.probing.minimal_pair_grammar import free_choices
from nslab.errors import InputError
from nslab.files import StrPath, read_text

_JOINERS = {"@-@": "-", "@.@": ".", "@,@": ","}
_STOPS = {".", "?", "!"}
_OPENERS = {"(", "[", "$", "£"}
_CLOSERS = _STOPS | {",", ";", ":", "%", ")", "]", "'s", "'t", "'m", "'d", "'ve", "'re", "'ll"}


class Article(NamedTuple):
    title: str
    sentences: list[str]


def load_wikitext(data: str = "auto") -> Corpus[str]:
    """Sentences of Wikipedia, in which the publishers replaced rare words by `<unk>`. The fall-back is generated.

    `train` is the published *validation* file. The published test file's articles go in turn to `dev` and `test`.
    """
    files = real_files("wikitext-2", data, "sentences from a built-in grammar stand in for it")
    if files is None:
        rng = random.Random(0)
        text = list(dict.fromkeys(str(free_choices(rng)) for _ in range(8_000)))
        return Corpus(
            name="Built-in sentences",
            origin="builtin",
            test=text[:500],
            dev=text[500:1000],
            train=text[1000:],
        )
    first, second = (
        read_wikitext(files[f"word_language_model/data/wikitext-2/{part}.txt"]) for part in ("valid", "test")
    )
    train, dev, test = (
        [sentence for article in articles for sentence in article.sentences]
        for articles in (first, second[::2], second[1::2])
    )
    return Corpus(name="WikiText-2", origin="real", train=train, dev=dev, test=test)


def read_wikitext(path: StrPath) -> list[Article]:
    """Read articles that begin with `= Title =`, and have a paragraph a line, with spaces between tokens."""
    articles: list[Article] = []
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if not (tokens := line.split()):
            continue
        heading = len(tokens) > 2 and tokens[0] == tokens[-1] == "="
        if heading and tokens[1] != "=":
            articles.append(Article(" ".join(_sentences(tokens[1:-1])), []))
        elif not articles:
            raise InputError(f"{path}, line {number}: expected an article's title, as in `= Lobster =`")
        elif not heading:
            articles[-1].sentences.extend(_sentences(tokens))
    if not articles:
        raise InputError(f"{path}: there are no articles")
    return articles


def _sentences(tokens: list[str]) -> Iterator[str]:
    """Cut a paragraph after each stop, and close up the spaces that were put around punctuation."""
    parts: list[str] = []
    quoting = stopped = False
    attached = True
    for token in tokens:
        closes = token in _CLOSERS or (token == '"' and quoting)
        if stopped and not closes:
            yield "".join(parts)
            parts, attached, stopped = [], True, False
        parts.append(("" if attached or closes or token in _JOINERS else " ") + _JOINERS.get(token, token))
        quoting ^= token == '"'
        attached = token in _OPENERS or token in _JOINERS or (token == '"' and quoting)
        stopped = token in _STOPS or (stopped and token in ('"', ")", "]"))
    if parts:
        yield "".join(parts)
