"""Where Graphviz puts a graph's nodes and edges, with or without its `dot` program."""

import json
import shutil
import subprocess
import sys
from functools import lru_cache
from importlib.util import find_spec
from typing import Any

from nslab.errors import NslabError

SECONDS = 60

# The libraries in pygraphviz's wheel write font warnings straight to the process's stderr, where Python cannot
# catch them. So they get a process of their own, as `dot` does.
_BUNDLED = """
import sys, pygraphviz
graph = pygraphviz.AGraph(string=sys.stdin.buffer.read().decode())
sys.stdout.buffer.write(graph.draw(format="json0", prog="dot"))
"""


@lru_cache(maxsize=64)
def lay_out(source: str) -> dict[str, Any]:
    """Graphviz's `json0` output for a graph in the DOT language. Do not change the result: it is cached."""
    commands = {}
    if program := shutil.which("dot"):
        commands["dot"] = [program, "-Tjson0"]
    if find_spec("pygraphviz"):
        commands["pygraphviz"] = [sys.executable, "-P", "-c", _BUNDLED]
    problems = []
    for name, command in commands.items():
        try:
            done = subprocess.run(command, input=source.encode(), capture_output=True, timeout=SECONDS)
            if done.returncode == 0:
                return json.loads(done.stdout, strict=False)
            said = done.stderr.decode(errors="replace").strip().splitlines()
            problems.append(f"{name} failed: {said[-1] if said else f'status {done.returncode}'}")
        except subprocess.TimeoutExpired:
            raise NslabError(f"Graphviz took over {SECONDS} seconds; draw a smaller graph") from None
        except (OSError, ValueError) as error:
            problems.append(f"{name} failed: {error}")
    cause = "; ".join(problems) or "there is no `dot` program and no pygraphviz"
    raise NslabError(f'this drawing needs Graphviz, but {cause}. Run `pip install "pygraphviz>=2"`')
