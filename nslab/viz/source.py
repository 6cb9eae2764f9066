"""Showing library code inside a lab, from its one source."""

import inspect
import textwrap
from typing import Any

from nslab.viz.canvas.output import show


def show_source(*objects: Any) -> None:
    """Show the code of library classes or functions. It cannot show what a cell defines."""
    code = "\n\n".join(textwrap.dedent(inspect.getsource(thing)) for thing in objects)
    show({"text/markdown": f"````python\n{code}````", "text/plain": code})
