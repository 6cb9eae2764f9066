"""Files of trees in brackets, the format of the Penn Treebank."""

import gc
import re
from collections.abc import Collection, Iterable

from nslab.data.formats.writing import write_each
from nslab.errors import InputError
from nslab.files import StrPath, read_text
from nslab.structures.tree import Tree, from_flat, parse_trees

_CHILDLESS_NODE = re.compile(r"\(\s*[^()\s]+\s*\)", re.ASCII)


def read_trees(path: StrPath) -> list[Tree]:
    """The trees of a file, however they are spread over its lines. Every word is kept, or the file is refused.

    A file may put each word in brackets of its own, as in `(NN (pesta olahraga))`. A space in such a word
    becomes a non-breaking one.
    """
    text = read_text(path)
    was_collecting = gc.isenabled()
    gc.disable()  # trees have no cycles, and looking for some among all these new nodes takes as long as parsing
    try:
        return _trees(text)
    except InputError as error:
        raise InputError(f"{path}, {error}") from None
    finally:
        if was_collecting:
            gc.enable()


def _trees(text: str) -> list[Tree]:
    parsed = {start: tree for tree, start, _ in parse_trees(text)}
    if not _CHILDLESS_NODE.search(text):
        return list(parsed.values())
    nodes = [node for tree in parsed.values() for node in tree.subtrees()]
    words_have_brackets = _words_have_brackets(nodes)
    labels = {node.label for node in nodes if node.height > 1}
    trees = []
    for start, tree in parsed.items():
        try:
            if words_have_brackets:
                tree = _without_word_brackets(tree, labels)
            _require_words(tree)
        except InputError as error:
            line = text.count("\n", 0, start) + 1
            raise InputError(f"line {line}: in the tree that begins here, {error}") from None
        trees.append(tree)
    return trees


def _words_have_brackets(nodes: list[Tree]) -> bool:
    """Whether most of the innermost brackets hold a lone word, as `(cat)`, and no tag, as `(NN cat)` or `(NN)`."""
    innermost = [node for node in nodes if node.height == 1]
    lone_words = [node for node in innermost if not node.children and not node.label.isupper()]
    return 2 * len(lone_words) > len(innermost)


def _without_word_brackets(tree: Tree, labels: Collection[str]) -> Tree:
    """Make a word of all that each innermost pair of brackets holds."""
    if tree.height == 1:
        raise InputError(f"the word {tree} has no phrase or tag over it")
    events: list[tuple[str] | str | None] = []
    is_in_word = False
    for event in tree.events():
        if is_in_word:
            is_in_word = event is not None
        elif event is None:
            events.append(None)
        elif isinstance(event, str):
            raise InputError(
                f"{event!r} is neither a label nor in brackets of its own, as the file's words are"
            )
        elif event.height > 1:
            events.append((event.label,))
        elif event.is_tag() and event.label in labels:
            raise InputError(
                f"the word in {event} is not in brackets of its own, as the file's other words are"
            )
        else:
            events.append("\u00a0".join([event.label, *event.leaves()]))
            is_in_word = True
    return from_flat(events)


def _require_words(tree: Tree) -> None:
    for node in tree.subtrees():
        if not node.children:
            raise InputError(f"{node} has no word; write (TAG word), and a bracket as -LRB- or -RRB-")


def write_trees(trees: Iterable[Tree], path: StrPath) -> None:
    """Write one tree a line, as `str` does: brackets in a word become -LRB- and -RRB-, spaces non-breaking."""
    write_each(trees, path, Tree, _line)


def _line(tree: Tree) -> str:
    _require_words(tree)
    for node in tree.subtrees():
        if "" in node.children:
            raise InputError(f"a word under {node.label!r} is the empty string")
        if not node.label and node.children and isinstance(node.children[0], str):
            raise InputError(
                f"the node over {node.children[0]!r} has no label, so the word would be read as one"
            )
    return f"{tree}\n"
