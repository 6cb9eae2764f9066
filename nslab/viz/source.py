"""Showing library code inside a lab, from its one source."""

import inspect
import textwrap
from typing import Any

from nslab.viz.canvas.output import show


def show_source(*objects: Any) -> None:
    """Show the code of library classes or functions. It cannot show what a cell defines."""
    definitions = [textwrap.dedent(inspect.getsource(each)) for each in objects]
    code = "\n\n".join(definitions)
    show({"text/markdown": f"````python\n{code}````", "text/plain": code})
