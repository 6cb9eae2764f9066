"""Questions about a cell's code that are answered from its syntax tree."""

import ast
import hashlib
import symtable
from collections.abc import Collection
from functools import lru_cache
from typing import NamedTuple

_SIDE_BY_SIDE = ("lab.train_all", "lab.map")


def code_digest(*cells: str) -> str:
    """A hash that ignores comments, docstrings and layout, and is the same in every version of Python."""
    canonical = "\0".join(_canonical_cell(cell) for cell in cells)
    return hashlib.sha256(canonical.encode()).hexdigest()[:16]


@lru_cache(maxsize=8192)  # a build asks about each cell several times
def _canonical_cell(cell: str) -> str:
    return _canonical(ast.parse(cell))


def _canonical(node: object) -> str:
    """A syntax tree as text. Notebooks store digests of this text, so it must never change."""
    match node:
        case list():
            texts = [_canonical(child) for child in node]
            return "".join(f"{text}," for text in texts if text)
        case ast.Expr(value=ast.Constant(value=str())):  # a docstring
            return ""
        case ast.JoinedStr():  # some versions pad an f-string with empty pieces
            pieces = [piece for piece in node.values if not isinstance(piece, ast.Constant) or piece.value]
            return f"f({_canonical(pieces)})"
        case ast.AST():
            return f"{type(node).__name__}({_canonical_fields(node)})"
        case _:
            return ascii(node)


def _canonical_fields(node: ast.AST) -> str:
    """Empty fields are left out: newer versions add fields, which are empty in code that older ones read."""
    fields = ""
    for name, value in ast.iter_fields(node):
        text = "" if value is None else _canonical(value)
        if text:
            fields += f"{name}={text};"
    return fields


def renamed(code: str, old: str, new: str) -> str:
    """One definition under a new name, its references to itself included. Attributes and text are kept."""
    module = ast.parse(code)
    rows = [row.encode() for row in code.split("\n")]  # the tree counts columns in bytes
    header_row = module.body[0].lineno - 1
    header_column = rows[header_row].index(f" {old}".encode()) + 1
    places = [(header_row, header_column)]
    for node in ast.walk(module):
        if isinstance(node, ast.Name) and node.id == old:
            places.append((node.lineno - 1, node.col_offset))
    for row, start in sorted(places, reverse=True):  # from the end, so that earlier columns stay true
        end = start + len(old.encode())
        rows[row] = rows[row][:start] + new.encode() + rows[row][end:]
    return b"\n".join(rows).decode()


def trains(code: str) -> bool:
    """Whether the code calls `fit`, `sweep`, `lab.train`, or one of those that do several at once."""
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.Call):
            called = ast.unparse(node.func)
            if called in ("lab.train", *_SIDE_BY_SIDE) or called.split(".")[-1] in (
                "fit",
                "fit_all",
                "sweep",
            ):
                return True
    return False


def uses_workers(code: str) -> bool:
    calls = [node for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Call)]
    return any(ast.unparse(call.func) in _SIDE_BY_SIDE for call in calls)


def loads_data(code: str) -> bool:
    """Whether the code reads `lab.data`, and so gets real data or a stand-in, by what the machine can reach."""
    attributes = [node for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Attribute)]
    return any(ast.unparse(attribute) == "lab.data" for attribute in attributes)


def only_calls(code: str, functions: Collection[str]) -> bool:
    """Whether every statement is a call of one of these, or an `if` around such calls."""

    def is_such(statement: ast.stmt) -> bool:
        match statement:
            case ast.If(body=body, orelse=otherwise):
                return all(map(is_such, body + otherwise))
            case ast.Expr(value=ast.Call(func=function)):
                return ast.unparse(function) in functions
        return False

    statements = ast.parse(code).body
    return bool(statements) and all(map(is_such, statements))


class GlobalNames(NamedTuple):
    bound: set[str]
    used: set[str]


def global_names(code: str) -> GlobalNames:
    """The global names that some code binds, and those that it reads at any depth."""
    module = symtable.symtable(code, "<cell>", "exec")
    bound = set()
    for symbol in module.get_symbols():
        if symbol.is_assigned() or symbol.is_imported():
            bound.add(symbol.get_name())
    used = set()
    scopes = [module]
    while scopes:
        scope = scopes.pop()
        for symbol in scope.get_symbols():
            if symbol.is_referenced() and symbol.is_global():
                used.add(symbol.get_name())
        scopes += scope.get_children()
    return GlobalNames(bound, used)
