"""Changes of shape that parsers need, each with its inverse. None recurses."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import pairwise
from typing import TypeGuard
from urllib.parse import unquote

from nslab.errors import InputError, require_one_of
from nslab.structures.tree import Tree

Children = Sequence[Tree | str]

_RESERVED = re.compile(r"[%@|^+]")
"""The marks that `binarize` writes. In a label that already has one, it is escaped as in a URL."""


def binarize(
    tree: Tree, *, direction: str = "right", siblings: int = 0, parent: bool = False, collapse: bool = True
) -> Tree:
    """Give every phrase at most two children. `unbinarize` undoes it, whatever the options and labels.

    The new nodes within an NP are `@NP`, and branch in the given direction. Each remembers that many of the
    `siblings` that are already split off (`@NP|DT`). `parent` adds the label above (`NP^S`), and `collapse`
    joins a phrase to its only child if that is a phrase too (`S+VP`). Tags stay apart and get no marks.
    """
    require_one_of("direction", direction, ("left", "right"))
    if siblings < 0:
        raise InputError(f"siblings must be 0 or more; got {siblings}")
    marked = _rewrite(tree, partial(_mark, parent=parent, collapse=collapse))
    return _rewrite(marked, partial(_split, direction=direction, siblings=siblings))


def _mark(node: Tree, children: Children, *, parent: bool, collapse: bool) -> Tree:
    """Escape a node's label, and then join it to its only phrase, or add it to the labels of its phrases."""
    label = _RESERVED.sub(lambda match: f"%{ord(match[0]):02X}", node.label)
    if collapse and len(children) == 1:
        (child,) = children
        if _is_phrase(child):
            return Tree(f"{label}+{child.label}", child.children)
    if parent:
        children = [_with_parent(child, label) for child in children]
    return Tree(label, children)


def _is_phrase(child: Tree | str) -> TypeGuard[Tree]:
    return isinstance(child, Tree) and not child.is_tag()


def _with_parent(child: Tree | str, parent: str) -> Tree | str:
    return Tree(f"{child.label}^{parent}", child.children) if _is_phrase(child) else child


def _split(node: Tree, children: Children, *, direction: str, siblings: int) -> Tree:
    """Split the children off one at a time, each time putting the rest under a new node."""
    if len(children) <= 2:
        return Tree(node.label, children)

    def pair(label: str, split_off: Tree | str, rest: Tree | str) -> Tree:
        return Tree(label, [split_off, rest] if direction == "right" else [rest, split_off])

    ordered = children if direction == "right" else children[::-1]
    names = [_unmarked_label(child) for child in ordered]
    lowest_label = node.label.rpartition("+")[2]
    rest = ordered[-1]
    for index in reversed(range(1, len(ordered) - 1)):
        remembered = names[max(0, index - siblings) : index]
        label = "|".join([f"@{lowest_label}", *remembered])
        rest = pair(label, ordered[index], rest)
    return pair(node.label, ordered[0], rest)


def _unmarked_label(child: Tree | str) -> str:
    return re.split(r"[+^]", child.label)[0] if isinstance(child, Tree) else ""


def unbinarize(tree: Tree) -> Tree:
    """Undo `binarize`. It also takes a parser's output in the same labels, even with an `@` node on top."""
    return _rewrite(tree, _unmark, skip=lambda node: node.label.startswith("@"))


def _unmark(node: Tree, children: Children) -> Tree:
    chain = re.split(r"[|^]", node.label.removeprefix("@"))[0]  # without its siblings and its parent
    highest, *lower = [unquote(label) for label in chain.split("+")]
    for label in reversed(lower):
        children = [Tree(label, children)]
    return Tree(highest, children)


def split_tags(tree: Tree) -> tuple[Tree, list[str | None]]:
    """The tree with its words directly under its phrases, and each word's tag (None if it had none)."""
    bare = _rewrite(tree, _copy, skip=Tree.is_tag)
    tags: list[str | None] = []
    for previous, event in pairwise(tree.events()):
        if not isinstance(event, str):
            continue
        if isinstance(previous, Tree) and previous is not tree and previous.is_tag():
            tags.append(previous.label)
        else:
            tags.append(None)
    return bare, tags


def restore_tags(tree: Tree, tags: Iterable[str | None]) -> Tree:
    """Put a tag over each word: the inverse of `split_tags`, for that tree or any other of as many words."""
    tags = list(tags)
    if len(tags) != len(tree.leaves()):
        raise InputError(f"the tree has {len(tree.leaves())} words, but there are {len(tags)} tags")
    remaining = iter(tags)

    def tagged(word: str) -> Tree | str:
        tag = next(remaining)
        return word if tag is None else Tree(tag, [word])

    return _rewrite(tree, _copy, word=tagged)


def _copy(node: Tree, children: Children) -> Tree:
    return Tree(node.label, children)


def _rewrite(
    tree: Tree,
    phrase: Callable[[Tree, Children], Tree],
    *,
    word: Callable[[str], Tree | str] = str,
    skip: Callable[[Tree], bool] = lambda node: False,
) -> Tree:
    """Rebuild a tree from the words up. A skipped node, unless it is the root, hands its children upward."""
    if not isinstance(tree, Tree):
        raise TypeError(f"expected a Tree; got a {type(tree).__name__}")
    opened: list[tuple[Tree, int]] = []  # each node, with the index in `built` of its first child
    built: list[Tree | str] = []
    for event in tree.events():
        if isinstance(event, Tree):
            opened.append((event, len(built)))
        elif event is not None:
            built.append(word(event))
        else:
            node, start = opened.pop()
            if node is tree or not skip(node):
                built[start:] = [phrase(node, built[start:])]
    (root,) = built
    assert isinstance(root, Tree)
    return root
