"""WikiText-2 (Merity et al. 2016), as sentences with ordinary spacing."""

import random
import re
from collections.abc import Iterator
from typing import NamedTuple

from nslab.data.cache import real_files
from nslab.data.corpus import Corpus
from nslab.data.probing.minimal_pair_grammar import free_choices
from nslab.errors import InputError
from nslab.files import StrPath, read_text

_SECTION_HEADING = re.compile(r"(= ){2,}((?!= = ).)+( =)+")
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
    valid_articles = read_wikitext(files["word_language_model/data/wikitext-2/valid.txt"])
    test_articles = read_wikitext(files["word_language_model/data/wikitext-2/test.txt"])
    return Corpus(
        name="WikiText-2",
        origin="real",
        train=_all_sentences(valid_articles),
        dev=_all_sentences(test_articles[::2]),
        test=_all_sentences(test_articles[1::2]),
    )


def _all_sentences(articles: list[Article]) -> list[str]:
    return [sentence for article in articles for sentence in article.sentences]


def read_wikitext(path: StrPath) -> list[Article]:
    """Read articles that begin with `= Title =`, and have a paragraph a line, with spaces between tokens.

    The headings of sections, such as `= = History = =`, are not sentences, and are left out.
    """
    articles: list[Article] = []
    for number, line in enumerate(read_text(path).split("\n"), 1):
        tokens = line.split()
        if not tokens:
            continue
        is_title = len(tokens) > 2 and tokens[0] == tokens[-1] == "=" and tokens[1] != "="
        if is_title:
            title = " ".join(_sentences(tokens[1:-1]))
            articles.append(Article(title, []))
        elif not articles:
            raise InputError(f"{path}, line {number}: expected an article's title, as in `= Lobster =`")
        elif not _SECTION_HEADING.fullmatch(" ".join(tokens)):
            articles[-1].sentences.extend(_sentences(tokens))
    if not articles:
        raise InputError(f"{path}: there are no articles")
    return articles


def _sentences(tokens: list[str]) -> Iterator[str]:
    """Cut a paragraph after each stop, and close up the spaces that were put around punctuation."""
    sentence = ""
    in_quotes = False
    after_stop = False
    after_opener = False
    for token in tokens:
        is_quote = token == '"'
        closes = token in _CLOSERS or (is_quote and in_quotes)
        if after_stop and not closes:
            yield sentence
            sentence = ""
            after_stop = False
        if sentence and not (after_opener or closes or token in _JOINERS):
            sentence += " "
        sentence += _JOINERS.get(token, token)
        if is_quote:
            in_quotes = not in_quotes
        after_opener = token in _OPENERS or token in _JOINERS or (is_quote and in_quotes)
        after_stop = token in _STOPS or (after_stop and token in ('"', ")", "]"))
    if sentence:
        yield sentence
