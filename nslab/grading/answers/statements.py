"""A notebook's code, cut into statements that can be run or left out one by one."""

import ast
import re
import warnings
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

from nslab.course.source.python_code import global_names

_TRANSPARENT_MAGIC = re.compile(r"\A\s*%%(?:time|capture|prun)\b.*|^( *)%time +", re.M)
_NEW_STATEMENT = re.compile(r"\n(?=[^\s#)\]}])(?!(?:else|elif|except|finally)\b)")
_OTHER_LANGUAGE = re.compile(r"\s*%%(?!time\b|capture\b|prun\b|writefile\b|file\b)")


@dataclass(frozen=True)
class Statement:
    code: str
    """In one standard layout, without comments."""
    binds: frozenset[str]
    uses: frozenset[str]
    is_import: bool
    is_definition: bool

    @property
    def is_always_needed(self) -> bool:
        """What it does cannot be told from the names in it."""
        return self.is_import and (self.code.endswith("*") or self.code.startswith("from __future__"))


@lru_cache(maxsize=256)  # most cells are the same in every submission
def statements_of(source: str) -> tuple[Statement, ...]:
    """The statements of a cell, with IPython's syntax translated. Raises `SyntaxError`."""
    if _OTHER_LANGUAGE.match(source):  # such as %%bash, %%html or %%timeit, which define nothing
        return ()
    try:
        with warnings.catch_warnings(action="ignore"):
            return tuple(_statement(part) for node in _parse(source).body for part in _apart(node))
    except (ValueError, RecursionError, MemoryError, RuntimeError) as error:
        raise SyntaxError(f"Python cannot read this cell ({type(error).__name__})") from None


def salvaged(source: str) -> tuple[Statement, ...]:
    """The statements of a cell with a syntax error that can be read by themselves."""
    found: list[Statement] = []
    decorators = ""
    for piece in _NEW_STATEMENT.split(source)[:200]:
        if piece.startswith("@"):
            decorators += f"{piece}\n"
            continue
        with suppress(SyntaxError):
            found += statements_of(decorators + piece)
        decorators = ""
    return tuple(found)


def _parse(source: str) -> ast.Module:
    try:
        return ast.parse(source)
    except SyntaxError:
        from IPython.core.inputtransformer2 import TransformerManager

        plain = _TRANSPARENT_MAGIC.sub(lambda magic: magic[1] or "", source)
        return ast.parse(TransformerManager().transform_cell(plain))


def _apart(node: ast.stmt) -> list[ast.stmt]:
    """In `import google.colab, math`, the second import does not depend on the first."""
    return [ast.Import([alias]) for alias in node.names] if isinstance(node, ast.Import) else [node]


def _statement(node: ast.stmt) -> Statement:
    code = re.sub(
        r"raise NotImplementedError\(\)$", "raise NotImplementedError", ast.unparse(node), flags=re.M
    )
    binds, uses = global_names(code)
    is_import = isinstance(node, ast.Import | ast.ImportFrom)
    is_definition = isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef)
    return Statement(code, frozenset(binds), frozenset(uses), is_import, is_definition)
