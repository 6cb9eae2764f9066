"""Noticing an answer that leans on the course's library."""

import ast
from collections.abc import Iterable, Iterator


def library_names(code: Iterable[str], run_before: Iterable[str]) -> set[str]:
    """The dotted names in nslab that some code imports, or uses through an import of its own or an earlier one."""
    trees = [ast.parse(text) for text in code]
    earlier_trees = [ast.parse(text) for text in run_before if "import" in text and "nslab" in text]
    origins: dict[str, str] = {}
    for tree in earlier_trees + trees:
        origins.update(_nslab_imports(tree))
    found: set[str] = set()
    for tree in trees:
        found.update(origin for _, origin in _nslab_imports(tree))
        found.update(_attributes_used(tree, origins))
    return found


def borrowed_names(code: Iterable[str], run_before: Iterable[str], allowed: Iterable[str]) -> list[str]:
    """What the code takes from nslab beyond the `allowed` dotted names.

    Names are compared by their last part, so it does not matter from which module one is imported.
    """
    allowed_last_parts = {name.rpartition(".")[2] for name in allowed}
    names = library_names(code, run_before)
    borrowed = []
    for name in sorted(names):
        leads_to_another = any(other.startswith(f"{name}.") for other in names)
        if not leads_to_another and not _is_free_to_use(name, allowed_last_parts):
            borrowed.append(name)
    return borrowed


def _is_free_to_use(name: str, allowed: set[str]) -> bool:
    """An allowed name, any constant, or a member of an allowed class."""
    parts = name.split(".")
    is_constant = parts[-1].isupper()
    is_in_allowed_class = any(part[:1].isupper() and part in allowed for part in parts)
    return parts[-1] in allowed or is_constant or is_in_allowed_class


def _nslab_imports(tree: ast.Module) -> Iterator[tuple[str, str]]:
    """Each name that an import from nslab binds, with the dotted name that it stands for."""
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and _is_in_nslab(node.module or ""):
            for alias in node.names:
                yield alias.asname or alias.name, f"{node.module}.{alias.name}"
        elif isinstance(node, ast.Import):
            for alias in node.names:
                if _is_in_nslab(alias.name):
                    yield (alias.asname, alias.name) if alias.asname else ("nslab", "nslab")


def _is_in_nslab(module: str) -> bool:
    return module.partition(".")[0] == "nslab"


def _attributes_used(tree: ast.Module, origins: dict[str, str]) -> Iterator[str]:
    """After `from nslab import data`, `data.load` is `nslab.data.load`."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name | ast.Attribute):
            root, _, rest = ast.unparse(node).partition(".")
            if root in origins:
                yield f"{origins[root]}.{rest}"
