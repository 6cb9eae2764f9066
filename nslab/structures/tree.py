"""Ordered, labelled trees. No method recurses, so depth is bounded by `MAX_DEPTH` and not by Python."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from nslab.errors import InputError

MAX_DEPTH = 10_000

Address = tuple[int, ...]
"""The child indices that lead from the root to a node: `()` is the root, `(1, 0)` a grandchild."""
FlatEvent = tuple[str] | str | None
"""One of `Tree.events` as plain data: `(label,)` opens a node, a string is a word, and None closes a node."""

# Only ASCII space separates tokens: some treebanks have words that hold a non-breaking space.
_TOKEN = re.compile(r"[()]|[^()\s]+", re.ASCII)
# Between trees: any kind of space, the byte-order mark of a file that was appended, and a comment.
_FILLER = re.compile(r"(?:[^\S\n]|[\ufeff\x1a])*(?:(?:#|;|\*x\*).*)?")
# A tag in capitals, over a single token in brackets of its own.
_TAG_OVER_BRACKETS = re.compile(r"\(([A-Z][^()\sa-z]*)\s*\(\s*([^()\s]+)\s*\)", re.ASCII)
# What a parser writes in place of a tree when it fails: () or (()).
_FAILED_PARSE = re.compile(r"\(\s*(\(\s*\)\s*)?\)", re.ASCII)
_SPACE = re.compile(r"\s", re.ASCII)


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Tree:
    """A label over a sequence of children, each a tree or a word.

    >>> Tree("NP", [Tree("DT", ["the"]), Tree("NN", ["cat"])])
    Tree.from_string('(NP (DT the) (NN cat))')
    """

    label: str
    children: tuple[Tree | str, ...]
    height: int
    """The number of edges on the longest path down to a word."""

    __match_args__ = ("label", "children")

    def __init__(self, label: str, children: Iterable[Tree | str] = ()) -> None:
        if not isinstance(label, str):
            raise TypeError(f"a tree's label must be a string; got {label!r}")
        if isinstance(children, (str, Tree)):
            raise TypeError(f"a tree's children go in a list: write Tree({label!r}, [{children!r}])")
        children = tuple(children)
        height = 1
        for child in children:
            if isinstance(child, Tree):
                if child.height >= height:
                    height = child.height + 1
            elif not isinstance(child, str):
                raise TypeError(f"each child of {label!r} must be a Tree or a string; got {child!r}")
        if height > MAX_DEPTH:
            raise InputError(f"the tree is deeper than the limit of {MAX_DEPTH} levels")
        # The class is frozen. `vars(self)` would give each node a dictionary for the garbage collector to visit.
        set_field = object.__setattr__
        set_field(self, "label", label)
        set_field(self, "children", children)
        set_field(self, "height", height)
        set_field(self, "_hash", hash((label, children)))  # taken now, so that nothing recurses

    @staticmethod
    def from_string(text: str) -> Tree:
        """Read one tree in brackets, as written. An outer bracket with no label gets the label `""`.

        `(x)` is a node with no children, as in the program `(last (x))`. `(NN (cat))` is refused, since
        "cat" is surely meant to be a word.
        """
        text = text.lstrip("\ufeff")
        for tree, start, end in parse_trees(text):
            extra = _TOKEN.search(text, end)
            if extra:
                raise _syntax_error(text, extra.start(), f"{extra.group()!r} comes after the end of the tree")
            _refuse_words_in_brackets(text, start)
            return tree
        raise InputError("the text is empty; a tree looks like (NP (DT the) (NN cat))")

    def leaves(self) -> list[str]:
        """The words, left to right."""
        words = []
        pending: list[Tree | str] = [self]
        while pending:
            node = pending.pop()
            if isinstance(node, str):
                words.append(node)
            else:
                pending += node.children
        words.reverse()  # they were met from the right
        return words

    def is_tag(self) -> bool:
        """Whether the node's only child is a word, so that its label is a part of speech."""
        return len(self.children) == 1 and isinstance(self.children[0], str)

    def subtrees(self) -> Iterator[Tree]:
        """Every labelled node, each before its children."""
        return (node for node in self.events() if isinstance(node, Tree))

    def walk(self, *, bottom_up: bool = False) -> Iterator[tuple[Address, Tree]]:
        """Every labelled node with its address, left to right: before its children, or after them."""
        path = [-1]  # the index of the latest child at each level; the first level holds only the root
        above: list[Tree] = []
        for node in self.events():
            if node is None:
                path.pop()
                finished = above.pop()
                if bottom_up:
                    yield tuple(path[1:]), finished
                continue
            path[-1] += 1
            if isinstance(node, Tree):
                if not bottom_up:
                    yield tuple(path[1:]), node
                above.append(node)
                path.append(-1)

    def events(self) -> Iterator[Tree | str | None]:
        """The tree in the order that its brackets are written: a node opens, a word, or None to close."""
        pending: list[Tree | str | None] = [self]
        while pending:
            node = pending.pop()
            yield node
            if isinstance(node, Tree):
                pending.append(None)
                pending.extend(reversed(node.children))

    def _flat(self) -> list[FlatEvent]:
        return [(node.label,) if isinstance(node, Tree) else node for node in self.events()]

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Tree):
            return NotImplemented
        return hash(self) == hash(other) and self._flat() == other._flat()

    def __hash__(self) -> int:
        return object.__getattribute__(self, "_hash")

    def __reduce__(self) -> tuple[Callable[..., Tree], tuple[Any, ...]]:
        return from_flat, (self._flat(),)

    def __str__(self) -> str:
        """One line of brackets. In a word, brackets become -LRB- and -RRB-, and spaces non-breaking."""
        pieces = []
        for node in self.events():
            if isinstance(node, Tree):
                pieces.append(f" ({_escape(node.label)}")
            elif node is None:
                pieces.append(")")
            else:
                pieces.append(f" {_escape(node)}")
        return "".join(pieces).removeprefix(" ")

    def __repr__(self) -> str:
        return f"Tree.from_string({str(self)!r})"

    def _repr_svg_(self) -> str | None:
        from nslab.viz.drawings.trees import draw_tree

        try:
            return draw_tree(self).svg
        except InputError:  # too large to draw: the notebook shows the brackets
            return None


@dataclass(slots=True)
class _OpenBracket:
    offset: int
    label: str
    children: list[Tree | str]

    def is_empty(self) -> bool:
        return not self.label and not self.children


def parse_trees(text: str) -> Iterator[tuple[Tree, int, int]]:
    """Each tree in a text, with the offsets of its start and end. Comments between trees are passed over."""
    opened: list[_OpenBracket] = []
    skip_to = 0
    for match in _TOKEN.finditer(text):
        token = match.group()
        offset = match.start()
        if offset < skip_to:
            continue
        if token == "(":
            if len(opened) == MAX_DEPTH:
                raise _syntax_error(text, offset, f"deeper than the limit of {MAX_DEPTH} levels")
            opened.append(_OpenBracket(offset, "", []))
        elif not opened:
            skip_to = _end_of_filler(text, match)
        elif token == ")":
            bracket = opened[-1]
            if bracket.is_empty() and not _FAILED_PARSE.match(text, opened[0].offset):
                cause = "'()' is empty; write a bracket in a word as -LRB- or -RRB-"
                raise _syntax_error(text, bracket.offset, cause)
            opened.pop()
            node = Tree(bracket.label, bracket.children)
            if opened:
                opened[-1].children.append(node)
            else:
                yield node, bracket.offset, match.end()
        elif opened[-1].is_empty():
            opened[-1].label = token
        else:
            opened[-1].children.append(token)
    if opened:
        raise _syntax_error(text, opened[-1].offset, "this '(' is never closed")


def _end_of_filler(text: str, token: re.Match[str]) -> int:
    """Where the space or comment ends that this token, which is in no tree, must be a part of."""
    offset = token.start()
    filler = _FILLER.match(text, offset)
    if filler is None or filler.end() < token.end():
        if token.group() == ")":
            raise _syntax_error(text, offset, "this ')' closes nothing")
        raise _syntax_error(text, offset, f"a tree begins with '(', not {token.group()[:40]!r}")
    # In `(S (SYM :-))) ; (NN rest))`, what looks like a comment is the rest of a tree that closed too soon.
    line_so_far = text[text.rfind("\n", 0, offset) + 1 : offset]
    if ")" in line_so_far and filler.group().count(")") > filler.group().count("("):
        raise _syntax_error(
            text, offset, "the tree has ended, but its brackets go on; is there a ')' too many?"
        )
    return filler.end()


def _refuse_words_in_brackets(text: str, start: int) -> None:
    for match in _TAG_OVER_BRACKETS.finditer(text, start):
        tag, word = match.groups()
        if not word.isupper():
            cause = f"in brackets of its own, {word!r} would be a label and not a word; write ({tag} {word})"
            raise _syntax_error(text, match.start(2), cause)


def _escape(token: str) -> str:
    return _SPACE.sub("\u00a0", token).replace("(", "-LRB-").replace(")", "-RRB-")


def _syntax_error(text: str, offset: int, cause: str) -> InputError:
    line = text.count("\n", 0, offset) + 1
    column = offset - text.rfind("\n", 0, offset)
    return InputError(f"line {line}, column {column}: {cause}")


def from_flat(events: Iterable[FlatEvent]) -> Tree:
    """The tree whose brackets and words are written in this order."""
    opened: list[tuple[str, int]] = []  # each label, with the index in `built` of its first child
    built: list[Tree | str] = []
    for event in events:
        if isinstance(event, tuple):
            (label,) = event
            opened.append((label, len(built)))
        elif event is None:
            label, start = opened.pop()
            built[start:] = [Tree(label, built[start:])]
        else:
            built.append(event)
    root = built[0]
    assert isinstance(root, Tree)
    return root
