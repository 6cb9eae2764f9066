"""Each package imports only those below it."""

import ast
import subprocess
import sys

from nslab.library import LAYERS, PACKAGE


def imported_parts(module):
    """The parts of nslab that a module imports, outside `_repr_svg_`, which only a notebook calls."""
    displays = [node for node in ast.walk(module) if getattr(node, "name", "") == "_repr_svg_"]
    exempt = {inner for display in displays for inner in ast.walk(display)}
    names = []
    for node in set(ast.walk(module)) - exempt:
        if isinstance(node, ast.ImportFrom):
            assert node.level == 0, "imports are absolute"
            names += [f"{node.module}.{alias.name}" for alias in node.names]
        elif isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
    return {name.split(".")[1] for name in names if name.startswith("nslab.")}


def test_imports_point_down_the_layers():
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} == set(LAYERS)
    offences = []
    for path in set(PACKAGE.rglob("*.py")) - {PACKAGE / "__main__.py"}:
        layer = path.relative_to(PACKAGE).parts[0]
        above = LAYERS[LAYERS.index(layer) + 1 :] if layer in LAYERS else LAYERS
        offences += [(path, name) for name in imported_parts(ast.parse(path.read_bytes())) if name in above]
    assert offences == []


def test_the_symbolic_parts_load_neither_torch_nor_jupyter():
    script = "import sys\nfrom nslab import cli, data, structures, symbolic, transitions\nprint(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"torch", "IPython", "ipywidgets", "matplotlib"} & set(loaded)
