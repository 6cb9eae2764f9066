"""What the writers of treebanks share."""

import gzip
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

from nslab.errors import InputError
from nslab.files import StrPath, write_atomically

T = TypeVar("T")


def write_each(trees: Iterable[T], path: StrPath, kind: type[T], as_text: Callable[[T], str]) -> None:
    """Write UTF-8, compressed if the name ends in `.gz`. If any tree is refused, the file is left alone."""
    if isinstance(trees, str | Path | kind):
        raise TypeError(f"give a list of trees, and then the path; got a {type(trees).__name__} first")
    pieces = []
    for number, tree in enumerate(trees, start=1):
        if not isinstance(tree, kind):
            raise TypeError(f"tree {number} must be a {kind.__name__}; got a {type(tree).__name__}")
        try:
            pieces.append(as_text(tree).encode())
        except (InputError, UnicodeEncodeError) as error:
            raise InputError(f"{path}: tree {number} cannot be written: {error}") from None
    path = Path(path)
    content = b"".join(pieces)
    if path.suffix == ".gz":
        content = gzip.compress(content, mtime=0)
    if path.is_dir():
        raise InputError(f"{path}: this is a folder; give the name of a file")
    try:
        write_atomically(path, content)
    except OSError as error:
        raise InputError(f"{path}: cannot be written ({error.strerror})") from None
