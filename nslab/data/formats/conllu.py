"""CoNLL-U, the format of Universal Dependencies: a word a line, in ten columns, and a blank line a sentence."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from sys import intern

from nslab.data.formats.writing import write_each
from nslab.errors import InputError
from nslab.files import StrPath, read_text
from nslab.structures.dependency import DependencyTree, Features, NotATree

_EXTRA_ID = re.compile(r"([0-9]{1,9})([-.])([0-9]{1,9})")
_FIRST_ID = re.compile(r"1|1-[0-9]+|0\.1")
_SENTENCE_TEXT = re.compile(r"#\s*text\s*=\s*\S")
_BREAK = re.compile(r"[\t\n\r]")


def read_conllu(path: StrPath) -> list[DependencyTree]:
    """The trees of a file, over syntactic words: "don't" is "do" and "n't"."""
    try:
        return list(_trees(read_text(path)))
    except _BadLine as error:
        number, cause = error.args
        raise InputError(f"{path}, line {number}: {cause}") from None


def write_conllu(trees: Iterable[DependencyTree], path: StrPath) -> None:
    """Write trees with all that `read_conllu` kept of them. A column that a tree lacks is filled with `_`."""
    write_each(trees, path, DependencyTree, _sentence)


class _BadLine(Exception):
    """A line's number, and what is wrong with it."""


@dataclass
class _Block:
    """A sentence's lines, by their numbers in the file."""

    comments: dict[int, str] = field(default_factory=dict)
    rows: dict[int, list[str]] = field(default_factory=dict)
    has_words: bool = False


def _trees(text: str) -> Iterator[DependencyTree]:
    """A sentence ends where the numbers start again, so a lost or doubled blank line does no harm."""
    block = _Block()
    waiting: dict[int, str] = {}  # comments that belong to the sentence of the next row
    for number, line in enumerate(text.split("\n"), start=1):
        line = line.strip(" \t\ufeff\x1a")
        if line.startswith("#"):
            waiting[number] = line
        elif line.strip():
            row = _columns(number, line)
            if block.has_words and _FIRST_ID.fullmatch(row[0]):
                yield _tree(block)
                block = _Block()
            if row[0].isdigit():
                block.has_words = True
            block.rows[number] = row
            block.comments.update(waiting)
            waiting.clear()
    if block.rows:
        yield _tree(block)
    _refuse_text_without_words(waiting, sentences=0)


def _refuse_text_without_words(comments: dict[int, str], sentences: int) -> None:
    """A `# text =` comment with no sentence of its own is all that is left of one."""
    numbers = [number for number, comment in comments.items() if _SENTENCE_TEXT.match(comment)]
    if len(numbers) > sentences:
        raise _BadLine(numbers[0], "no words follow this sentence's text; is the file cut short?")


def _columns(number: int, line: str) -> list[str]:
    columns = line.split("\t")
    if len(columns) == 1:  # an editor has turned the tabs into spaces
        columns = re.split(" +", line)
        if len(columns) != 10:
            columns = re.split("  +", line)
    elif " " in line:
        columns = [column.strip(" ") or column for column in columns]
    if len(columns) != 10:
        raise _BadLine(number, f"expected 10 columns with tabs between them, but found {len(columns)}")
    if "" in columns:
        raise _BadLine(number, f"column {columns.index('') + 1} is empty; write _ where there is no value")
    return [intern(column) for column in columns]


def _tree(block: _Block) -> DependencyTree:
    _refuse_text_without_words(block.comments, sentences=1)
    words: dict[int, list[str]] = {}
    extra_rows: dict[int, list[str]] = {}
    for number, row in block.rows.items():
        if row[0] == str(len(words) + 1):
            _check_word(number, row)
            words[number] = row
        elif _EXTRA_ID.fullmatch(row[0]):
            extra_rows[number] = row
        else:
            raise _BadLine(number, f"expected word number {len(words) + 1}, but found {row[0]!r}")
    if not words:
        raise _BadLine(min(block.rows), "the sentence has no words, only multiword tokens or empty nodes")
    for number, row in extra_rows.items():
        _check_range(number, row, len(words))
    _, forms, lemmas, tags, xpos, features, heads, labels, enhanced, misc = zip(*words.values())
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
            comments=block.comments.values(),
            extra_rows=extra_rows.values(),
        )
    except NotATree as error:
        raise _BadLine(list(words)[error.position - 1], str(error)) from None


def _check_word(number: int, row: list[str]) -> None:
    _, form, _, _, _, features, head, *_ = row
    if not (head.isascii() and head.isdigit() and len(head) < 10):
        raise _BadLine(number, f"the head of {form!r} must be a number; got {head!r}")
    if "|" in features and len(_features(features)) < len(set(features.split("|"))):
        raise _BadLine(number, f"{features!r} gives one feature twice; write its values as in Case=Acc,Nom")


def _check_range(number: int, row: list[str], words: int) -> None:
    """A multiword token such as 3-4 must stand for words that the sentence has."""
    first, dash, last = row[0].partition("-")
    if dash and not 1 <= int(first) <= int(last) <= words:
        raise _BadLine(number, f"{row[1]!r} stands for words {row[0]}, but the sentence has words 1-{words}")


@lru_cache(maxsize=2**14)
def _features(column: str) -> Features:
    pairs = [] if column == "_" else [feature.partition("=") for feature in column.split("|")]
    return Features({name: value for name, _, value in pairs})


def _features_column(features: Features) -> str:
    pairs = [f"{name}={value}" if value else name for name, value in features.items()]
    return "|".join(pairs) or "_"


def _sentence(tree: DependencyTree) -> str:
    blank = ("_",) * len(tree)
    words = zip(
        map(str, range(1, len(tree) + 1)),
        tree.words,
        tree.lemmas or blank,
        tree.tags or blank,
        tree.xpos or blank,
        map(_features_column, tree.features) if tree.features else blank,
        map(str, tree.heads),
        tree.labels,
        tree.enhanced or blank,
        tree.misc or blank,
    )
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
    if len(row) == 10:
        if row[0].isdigit():
            return int(row[0]), 0
        match = _EXTRA_ID.fullmatch(row[0])
        if match:
            word, mark, index = match.groups()
            return int(word), -1 if mark == "-" else int(index)
    raise InputError(f"an extra row has 10 columns, and a number such as 3-4 or 3.1; got {list(row)}")
