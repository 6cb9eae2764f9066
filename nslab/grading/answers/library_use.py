"""Noticing an answer that leans on the course's library, or that reaches into the grader."""

import ast
import re
from collections.abc import Iterable

_PRYING = re.compile(r"\b(_getframe|currentframe|f_back|__globals__|gc\.get_objects|gc\.get_referrers)\b")


def library_names(code: Iterable[str], imports: Iterable[str]) -> set[str]:
    """The dotted names in nslab that some code imports or uses. `imports` is code that was run before it."""
    modules = [ast.parse(text) for text in code]
    earlier = [ast.parse(text) for text in imports if "import" in text and "nslab" in text]
    origins = {name: origin for module in earlier + modules for name, origin in _imports(module)}
    found = {origin for module in modules for _, origin in _imports(module)}
    for module in modules:
        for node in ast.walk(module):
            if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name | ast.Attribute):
                root, _, rest = ast.unparse(node).partition(".")
                found |= {f"{origins[root]}.{rest}"} if root in origins else set()
    return found


def borrowed(code: Iterable[str], imports: Iterable[str], provided: Iterable[str]) -> list[str]:
    """What the code takes from nslab beyond the `provided` names. Constants, and methods of those, are free."""
    free = {name.rpartition(".")[2] for name in provided}
    names = library_names(code, imports)
    leaves = [name for name in names if not any(other.startswith(f"{name}.") for other in names)]
    return sorted(
        name
        for name in leaves
        if not name.rpartition(".")[2].isupper()
        and name.rpartition(".")[2] not in free
        and not any(part[:1].isupper() and part in free for part in name.split("."))
    )


def prying(code: Iterable[str]) -> list[str]:
    """The ways in which the code looks at the interpreter's insides, where the tests are."""
    return sorted({word for text in code for word in _PRYING.findall(text)})


def _imports(module: ast.Module) -> Iterable[tuple[str, str]]:
    for node in ast.walk(module):
        if isinstance(node, ast.ImportFrom) and (node.module or "").split(".")[0] == "nslab":
            yield from ((alias.asname or alias.name, f"{node.module}.{alias.name}") for alias in node.names)
        elif isinstance(node, ast.Import):
            ours = [alias for alias in node.names if alias.name.split(".")[0] == "nslab"]
            yield from ((alias.asname, alias.name) if alias.asname else ("nslab", "nslab") for alias in ours)
