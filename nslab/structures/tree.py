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

# Only ASCII space separates tokens: some treebanks have words that hold a non-breaking space.
_TOKEN = re.compile(r"[()]|[^()\s]+", re.ASCII)
# Between trees: any kind of space, the byte-order mark of a file that was appended, and a comment.
_FILLER = re.compile(r"(?:[^\S\n]|[\ufeff\x1a])*(?:(?:#|;|\*x\*).*)?")
# A tag in capitals, over a single token in brackets of its own.
_TAG_OVER_BRACKETS = re.compile(r"\(([A-Z][^()\sa-z]*)\s*\(\s*([^()\s]+)\s*\)", re.ASCII)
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
        if isinstance(children, str | Tree):
            raise TypeError(f"a tree's children go in a list: write Tree({label!r}, [{children!r}])")
        children = tuple(children)
        for child in children:
            if not isinstance(child, str | Tree):
                raise TypeError(f"each child of {label!r} must be a Tree or a string; got {child!r}")
        height = 1 + max((child.height for child in children if isinstance(child, Tree)), default=0)
        if height > MAX_DEPTH:
            raise InputError(f"the tree is deeper than the limit of {MAX_DEPTH} levels")
        vars(self).update(label=label, children=children, height=height, _hash=hash((label, children)))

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
        return [node for node in self.events() if isinstance(node, str)]

    def is_tag(self) -> bool:
        """Whether the node's only child is a word, so that its label is a part of speech."""
        return len(self.children) == 1 and isinstance(self.children[0], str)

    def subtrees(self) -> Iterator[Tree]:
        """Every labelled node, each before its children."""
        return (node for node in self.events() if isinstance(node, Tree))

    def walk(self, *, bottom_up: bool = False) -> Iterator[tuple[Address, Tree]]:
        """Every labelled node with its address, left to right: before its children, or after them."""
        path = [-1]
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

    def _flat(self) -> list[tuple[str] | str | None]:
        return [(node.label,) if isinstance(node, Tree) else node for node in self.events()]

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Tree):
            return NotImplemented
        return hash(self) == hash(other) and self._flat() == other._flat()

    def __hash__(self) -> int:
        return vars(self)["_hash"]

    def __reduce__(self) -> tuple[Callable[..., Tree], tuple[Any, ...]]:
        return from_flat, (self._flat(),)

    def __str__(self) -> str:
        """One line of brackets. In a word, brackets become -LRB- and -RRB-, and spaces non-breaking."""
        pieces = []
        for node in self.events():
            if isinstance(node, Tree):
                pieces.append(f" ({_escape(node.label)}")
            else:
                pieces.append(")" if node is None else f" {_escape(node)}")
        return "".join(pieces)[1:]

    def __repr__(self) -> str:
        return f"Tree.from_string({str(self)!r})"

    def _repr_svg_(self) -> str | None:
        from nslab.viz.drawings.trees import draw_tree

        try:
            return draw_tree(self).svg
        except InputError:  # too large to draw: the notebook shows the brackets
            return None


def parse_trees(text: str) -> Iterator[tuple[Tree, int, int]]:
    """Each tree in a text, with the offsets of its start and end. Comments between trees are passed over."""
    opened: list[tuple[int, list[str], list[Tree | str]]] = []  # offset, label if any, children
    skip_to = 0
    for match in _TOKEN.finditer(text):
        token = match.group()
        offset = match.start()
        if offset < skip_to:
            continue
        if token == "(":
            if len(opened) == MAX_DEPTH:
                raise _syntax_error(text, offset, f"deeper than the limit of {MAX_DEPTH} levels")
            opened.append((offset, [], []))
        elif not opened:
            skip_to = _end_of_filler(text, match)
        elif token == ")":
            start, label, children = opened.pop()
            if not label and not children:
                raise _syntax_error(text, start, "'()' is empty; write a bracket in a word as -LRB- or -RRB-")
            node = Tree("".join(label), children)
            if opened:
                _, _, siblings = opened[-1]
                siblings.append(node)
            else:
                yield node, start, match.end()
        else:
            _, label, children = opened[-1]
            if label or children:
                children.append(token)
            else:
                label.append(token)
    if opened:
        start, _, _ = opened[-1]
        raise _syntax_error(text, start, "this '(' is never closed")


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


def from_flat(events: Iterable[tuple[str] | str | None]) -> Tree:
    """The tree whose brackets are written in this order: `(label,)` opens a node, and None closes it."""
    opened: list[tuple[str, list[Any]]] = [("", [])]
    for event in events:
        if isinstance(event, tuple):
            opened.append((event[0], []))
        else:
            child = Tree(*opened.pop()) if event is None else event
            opened[-1][1].append(child)
    return opened[0][1][0]
