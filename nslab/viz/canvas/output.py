"""Showing something, whether the code runs in a notebook or as a plain script."""

import sys
from typing import Any


def shell() -> Any:
    """The IPython shell of the notebook that we run in, or None."""
    ipython = sys.modules.get(
        "IPython"
    )  # a notebook has imported it already, and a script need not wait for it
    if ipython is None:
        return None
    current = ipython.get_ipython()
    return current if hasattr(current, "kernel") else None


def show(bundle: dict[str, Any]) -> None:
    """Display forms of one thing, by MIME type. Outside a notebook, print the `text/plain` one."""
    if shell() is None:
        print(bundle["text/plain"], flush=True)
        return
    from IPython.display import display

    display(bundle, raw=True)
