"""What a widget shows. Its static view is a picture, so that it still says something on GitHub or on paper."""

import base64
import io
from dataclasses import dataclass
from typing import Any

from nslab.structures import Tree
from nslab.viz.canvas.svg import Drawing, clean
from nslab.viz.drawings.trees import draw_tree

WIDGET_MIME = "application/vnd.jupyter.widget-view+json"


@dataclass(frozen=True)
class Picture:
    mime: str
    content: str
    """SVG as text, or PNG in base 64, as a notebook stores each."""

    @staticmethod
    def of(subject: Any, caption: str = "") -> "Picture":
        """Render a drawing, a tree, or a matplotlib figure or axes."""
        if isinstance(subject, Tree):
            subject = draw_tree(subject)
        if isinstance(subject, Drawing):
            drawing = subject.captioned(caption) if caption else subject
            return Picture("image/svg+xml", drawing.svg)
        figure = getattr(subject, "figure", subject)
        if not hasattr(figure, "savefig"):
            kind = type(subject).__name__
            raise TypeError(f"expected a Drawing, a Tree or a matplotlib figure; got {kind}")
        return Picture("image/png", _base64(_png(figure, caption)))

    def html(self, description: str) -> str:
        encoded = self.content if self.mime == "image/png" else _base64(self.content.encode())
        address = f"data:{self.mime};base64,{encoded}"
        return f'<img alt="{clean(description)}" style="max-width:100%" src="{address}">'


def _png(figure: Any, caption: str) -> bytes:
    """Render a figure and close it, so that the notebook does not show it a second time."""
    from matplotlib import pyplot as plt

    if caption:
        figure.suptitle(caption, parse_math=False)
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", bbox_inches="tight")
    plt.close(figure)
    return buffer.getvalue()


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()


def mime_bundle(widget: Any, still: Picture, description: str) -> dict[str, Any]:
    """One output in three forms: the live widget, a picture for where there is no kernel, and text."""
    view = {"version_major": 2, "version_minor": 0, "model_id": widget.model_id}
    return {WIDGET_MIME: view, still.mime: still.content, "text/plain": description}


def paragraph(text: str, role: str) -> str:
    """HTML in which the text stays text, dollar signs included. `role` is its ARIA role."""
    return f'<p role="{role}" class="tex2jax_ignore mathjax_ignore">{clean(text)}</p>'


def error_message(error: Exception) -> str:
    """A `ValueError` is written for the reader, and stands alone. Any other error is given with its type."""
    if isinstance(error, ValueError):
        return str(error)
    return f"{type(error).__name__}: {error}"
