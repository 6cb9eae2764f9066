"""Files of trees in brackets, the format of the Penn Treebank."""

from collections.abc import Iterable

from nslab.data.formats.writing import write_each
from nslab.errors import InputError
from nslab.files import StrPath, read_text
from nslab.structures.tree import Tree, parse_trees


def read_trees(path: StrPath) -> list[Tree]:
    """The trees of a file, however they are spread over its lines. No label or leaf is dropped."""
    text = read_text(path)
    try:
        return [tree for tree, _ in parse_trees(text)]
    except InputError as error:
        raise InputError(f"{path}, {error}") from None


def write_trees(trees: Iterable[Tree], path: StrPath) -> None:
    """Write one tree a line, as `str` does: brackets in a word become -LRB- and -RRB-, spaces non-breaking."""
    write_each(trees, path, Tree, _line)


def _line(tree: Tree) -> str:
    for node in tree.subtrees():
        if "" in node.children:
            raise InputError(f"a word under {node.label!r} is the empty string")
        if not node.label and node.children and isinstance(node.children[0], str):
            raise InputError(
                f"the node over {node.children[0]!r} has no label, so the word would be read as one"
            )
    return f"{tree}\n"
