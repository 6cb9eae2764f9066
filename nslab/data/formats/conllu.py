"""CoNLL-U, the format of Universal Dependencies: a word a line, in ten columns, and a blank line a sentence."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from sys import intern

from nslab.data.formats.writing import write_each
from nslab.errors import InputError
from nslab.files import StrPath, read_text
from nslab.structures.dependency import DependencyTree, Features, NotATree

_EXTRA_ID = re.compile(r"([0-9]{1,9})([-.])([0-9]{1,9})")
_FIRST_ID = re.compile(r"1|1-[0-9]+|0\.1")
_BREAK = re.compile(r"[\t\n\r]")


def read_conllu(path: StrPath) -> list[DependencyTree]:
    """The trees of a file, over syntactic words: "don't" is "do" and "n't"."""
    try:
        return list(_trees(read_text(path)))
    except _BadLine as error:
        raise InputError(f"{path}, line {error.args[0]}: {error.args[1]}") from None


def write_conllu(trees: Iterable[DependencyTree], path: StrPath) -> None:
    """Write trees with all that `read_conllu` kept of them. A column that a tree lacks is filled with `_`."""
    write_each(trees, path, DependencyTree, _sentence)


class _BadLine(Exception):
    """A line's number, and what is wrong with it."""


def _trees(text: str) -> Iterator[DependencyTree]:
    """A sentence ends where the numbers start again, so a lost or doubled blank line does no harm."""
    comments: list[str] = []
    waiting: list[str] = []  # comments that belong to the sentence of the next row
    rows: list[tuple[int, list[str]]] = []
    has_words = False
    for number, line in enumerate(text.split("\n"), start=1):
        line = line.strip(" \t\ufeff\x1a")
        if line.startswith("#"):
            waiting.append(line)
        elif line.strip():
            row = _columns(number, line)
            if has_words and _FIRST_ID.fullmatch(row[0]):
                yield _tree(comments, rows)
                comments, rows, has_words = [], [], False
            has_words = has_words or row[0].isdigit()
            rows.append((number, row))
            comments += waiting
            waiting.clear()
    if rows:
        yield _tree(comments, rows)


def _columns(number: int, line: str) -> list[str]:
    columns = line.split("\t")
    if len(columns) == 1:  # an editor has turned the tabs into spaces
        columns = re.split(" +", line)
        columns = columns if len(columns) == 10 else re.split("  +", line)
    elif " " in line:
        columns = [column.strip(" ") or column for column in columns]
    if len(columns) != 10:
        raise _BadLine(number, f"expected 10 columns with tabs between them, but found {len(columns)}")
    if "" in columns:
        raise _BadLine(number, f"column {columns.index('') + 1} is empty; write _ where there is no value")
    return [intern(column) for column in columns]


def _tree(comments: list[str], rows: list[tuple[int, list[str]]]) -> DependencyTree:
    words: list[list[str]] = []
    numbers, extra_rows = [], []
    for number, row in rows:
        if row[0] == str(len(words) + 1):
            if not (row[6].isascii() and row[6].isdigit() and len(row[6]) < 10):
                raise _BadLine(number, f"the head of {row[1]!r} must be a number; got {row[6]!r}")
            numbers.append(number)
            words.append(row)
        elif _EXTRA_ID.fullmatch(row[0]):
            extra_rows.append(row)
        else:
            raise _BadLine(number, f"expected word number {len(words) + 1}, but found {row[0]!r}")
    if not words:
        raise _BadLine(rows[0][0], "the sentence has no words, only multiword tokens or empty nodes")
    _, forms, lemmas, tags, xpos, features, heads, labels, enhanced, misc = zip(*words)
    try:
        return DependencyTree(
            forms,
            map(int, heads),
            labels,
            tags=tags,
            xpos=xpos,
            lemmas=lemmas,
            features=map(_features, features),
            enhanced=enhanced,
            misc=misc,
            comments=comments,
            extra_rows=extra_rows,
        )
    except NotATree as error:
        raise _BadLine(numbers[error.position - 1], str(error)) from None


@lru_cache(maxsize=2**14)
def _features(column: str) -> Features:
    pairs = [] if column == "_" else [feature.partition("=") for feature in column.split("|")]
    return Features({name: value for name, _, value in pairs})


def _sentence(tree: DependencyTree) -> str:
    blank = ("_",) * len(tree)
    features = [
        "|".join(f"{name}={value}" if value else name for name, value in each.items()) or "_"
        for each in tree.features or ()
    ]
    numbers, heads = map(str, range(1, len(tree) + 1)), map(str, tree.heads)
    before = [column or blank for column in (tree.lemmas, tree.tags, tree.xpos, features)]
    words = zip(numbers, tree.words, *before, heads, tree.labels, tree.enhanced or blank, tree.misc or blank)
    rows = sorted([*words, *tree.extra_rows], key=_place)
    for row in rows:
        if "" in row or _BREAK.search("".join(row)):
            raise InputError(f"no column may be empty, or hold a tab or a line break; got {list(row)}")
    for comment in tree.comments:
        if not comment.startswith("#") or "\n" in comment or "\r" in comment:
            raise InputError(f"a comment is one line that begins with #; got {comment!r}")
    return "\n".join([*tree.comments, *map("\t".join, rows)]) + "\n\n"


def _place(row: tuple[str, ...]) -> tuple[int, int]:
    """The token 3-4 goes before word 3, and the empty node 3.1 after it."""
    if len(row) == 10 and row[0].isdigit():
        return int(row[0]), 0
    if len(row) == 10 and (match := _EXTRA_ID.fullmatch(row[0])):
        return int(match[1]), -1 if match[2] == "-" else int(match[3])
    raise InputError(f"an extra row has 10 columns, and a number such as 3-4 or 3.1; got {list(row)}")
