"""Questions about a cell's code that are answered from its syntax tree."""

import ast
import hashlib
import symtable
from functools import lru_cache


def code_digest(*cells: str) -> str:
    """A hash that ignores comments, docstrings and layout, and is the same in every version of Python."""
    return hashlib.sha256("\0".join(map(_canonical_cell, cells)).encode()).hexdigest()[:16]


@lru_cache(maxsize=8192)  # a build asks about each cell several times
def _canonical_cell(cell: str) -> str:
    return _canonical(ast.parse(cell))


def _canonical(node: object) -> str:
    if isinstance(node, list):
        return "".join(f"{text}," for text in map(_canonical, node) if text)
    if (
        isinstance(node, ast.Expr)
        and isinstance(node.value, ast.Constant)
        and isinstance(node.value.value, str)
    ):
        return ""
    if isinstance(node, ast.JoinedStr):  # some versions pad an f-string with empty pieces
        return f"f({_canonical([v for v in node.values if not isinstance(v, ast.Constant) or v.value])})"
    if isinstance(node, ast.AST):  # newer versions add fields, which are empty in code that older ones read
        fields = [(name, value) for name, value in ast.iter_fields(node) if value is not None and value != []]
        return f"{type(node).__name__}({''.join(f'{n}={t};' for n, v in fields if (t := _canonical(v)))})"
    return ascii(node)


def renamed(code: str, old: str, new: str) -> str:
    """One definition under a new name, its references to itself included. Attributes and text are kept."""
    module = ast.parse(code)
    rows = [row.encode() for row in code.split("\n")]  # the tree counts columns in bytes
    first = module.body[0].lineno - 1
    places = [(first, rows[first].index(f" {old}".encode()) + 1)]
    places += [
        (n.lineno - 1, n.col_offset) for n in ast.walk(module) if isinstance(n, ast.Name) and n.id == old
    ]
    for row, column in sorted(places, reverse=True):
        rows[row] = rows[row][:column] + new.encode() + rows[row][column + len(old.encode()) :]
    return b"\n".join(rows).decode()


def trains(code: str) -> bool:
    """Whether the code calls `fit`, `sweep` or `lab.train`."""
    calls = (ast.unparse(node.func) for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Call))
    return any(call == "lab.train" or call.split(".")[-1] in ("fit", "sweep") for call in calls)


def global_names(code: str) -> tuple[set[str], set[str]]:
    """The global names that some code binds, and those that it reads at any depth."""
    module = symtable.symtable(code, "<cell>", "exec")
    bound = {s.get_name() for s in module.get_symbols() if s.is_assigned() or s.is_imported()}
    used, scopes = set(), [module]
    while scopes:
        scope = scopes.pop()
        used |= {s.get_name() for s in scope.get_symbols() if s.is_referenced() and s.is_global()}
        scopes += scope.get_children()
    return bound, used
