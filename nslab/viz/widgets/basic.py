"""Widgets whose static view is a picture, so that they still say something on GitHub or on paper."""

import base64
import io
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from nslab.errors import InputError
from nslab.structures import Tree
from nslab.viz.canvas.svg import Drawing, clean
from nslab.viz.drawings.trees import draw_tree

WIDGET_MIME = "application/vnd.jupyter.widget-view+json"
MAX_FRAMES = 1_000
FRAMES_KEY, FRAMES_FORMAT = "nslab_frames", 1
"""Where in an output's metadata a stepper leaves its frames, for a page with no kernel to replay."""
MAX_STORED_CHARACTERS = 2_000_000


@dataclass(frozen=True)
class Picture:
    mime: str
    content: str
    """SVG as text, or PNG in base 64, as a notebook stores each."""

    @staticmethod
    def of(thing: Any, caption: str = "") -> "Picture":
        """Render a drawing, a tree, or a matplotlib figure or axes."""
        thing = draw_tree(thing) if isinstance(thing, Tree) else thing
        if isinstance(thing, Drawing):
            return Picture("image/svg+xml", (thing.captioned(caption) if caption else thing).svg)
        figure = getattr(thing, "figure", thing)
        if not hasattr(figure, "savefig"):
            raise TypeError(f"expected a Drawing, a Tree or a matplotlib figure; got {type(thing).__name__}")
        from matplotlib import pyplot as plt

        if caption:
            figure.suptitle(caption, parse_math=False)
        buffer = io.BytesIO()
        figure.savefig(buffer, format="png", bbox_inches="tight")
        plt.close(figure)
        return Picture("image/png", base64.b64encode(buffer.getvalue()).decode())

    def html(self, description: str) -> str:
        encoded = (
            self.content if self.mime == "image/png" else base64.b64encode(self.content.encode()).decode()
        )
        return (
            f'<img alt="{clean(description)}" style="max-width:100%" src="data:{self.mime};base64,{encoded}">'
        )


def bundle(widget: Any, still: Picture, description: str) -> dict[str, Any]:
    view = {"version_major": 2, "version_minor": 0, "model_id": widget.model_id}
    return {WIDGET_MIME: view, still.mime: still.content, "text/plain": description}


def paragraph(text: str, role: str) -> str:
    """HTML in which the text stays text, dollar signs included."""
    return f'<p role="{role}" class="tex2jax_ignore mathjax_ignore">{clean(text)}</p>'


def advice(error: Exception) -> str:
    return str(error) if isinstance(error, ValueError) else f"{type(error).__name__}: {error}"


class Stepper:
    """Pictures to step through: back, next, play and a slider.

    A frame is a picture or a (picture, caption) pair; a picture is a `Drawing`, a `Tree` or a matplotlib
    figure. Without a kernel, the reader sees the frame numbered `still`; the course's website steps
    through them all, if together they take under 2 MB.
    """

    def __init__(self, frames: Iterable[Any], *, still: int = -1, seconds: float = 1.0) -> None:
        import ipywidgets

        self._frames: list[tuple[Picture, str]] = []
        for frame in frames:
            if len(self._frames) == MAX_FRAMES:
                raise InputError(f"a stepper holds at most {MAX_FRAMES} frames")
            picture, caption = frame if isinstance(frame, tuple) else (frame, "")
            self._frames.append((Picture.of(picture, caption), caption))
        if not self._frames:
            raise InputError("a stepper needs at least one frame")
        self._still, self._seconds = self._frames[still][0], seconds
        last, narrow = len(self._frames) - 1, {"width": "auto"}
        self.slider = ipywidgets.IntSlider(max=last, readout=False, layout={"width": "220px"})
        self.back = ipywidgets.Button(description="Back", layout=narrow)
        self.next = ipywidgets.Button(description="Next", layout=narrow)
        self.play = ipywidgets.Play(max=last, interval=round(1000 * seconds), show_repeat=False)
        self.counter, self.view = ipywidgets.Label(), ipywidgets.HTML()
        ipywidgets.link((self.play, "value"), (self.slider, "value"))
        self.back.on_click(lambda _: self.go_to(self.slider.value - 1))
        self.next.on_click(lambda _: self.go_to(self.slider.value + 1))
        self.slider.observe(lambda _: self._redraw(), "value")
        controls = [self.back, self.next, self.play, self.slider, self.counter]
        self.widget = ipywidgets.VBox(
            [ipywidgets.HBox(controls, layout={"flex_flow": "row wrap"}), self.view]
        )
        self._redraw()

    def go_to(self, index: int) -> None:
        """Show a frame, counting from 0. Past either end, show that end."""
        self.slider.value = index

    def _redraw(self) -> None:
        index = self.slider.value
        picture, caption = self._frames[index]
        self.counter.value = f"step {index + 1} of {len(self._frames)}"
        self.view.value = picture.html(caption or self.counter.value)
        self.back.disabled, self.next.disabled = index == 0, index == self.slider.max

    def _repr_mimebundle_(self, **_: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        data = bundle(self.widget, self._still, f"<Stepper: {len(self._frames)} frames>")
        if sum(len(picture.content) for picture, _ in self._frames) > MAX_STORED_CHARACTERS:
            return data, {}
        frames = [{"mime": p.mime, "content": p.content, "caption": caption} for p, caption in self._frames]
        return data, {FRAMES_KEY: {"format": FRAMES_FORMAT, "seconds": self._seconds, "frames": frames}}


class Prompt:
    """A text box, and the picture that `respond` makes of its text. A `ValueError` is shown as advice."""

    def __init__(self, respond: Callable[[str], Any], example: str, *, label: str = "Try:") -> None:
        import ipywidgets

        self._respond, self._example = respond, example
        self._still = Picture.of(respond(example))
        self.box = ipywidgets.Text(
            example, description=label, continuous_update=False, layout={"width": "min(100%, 560px)"}
        )
        self.view = ipywidgets.HTML(self._still.html(example))
        self.box.observe(lambda _: self._redraw(), "value")
        self.widget = ipywidgets.VBox([self.box, self.view])

    def _redraw(self) -> None:
        try:
            self.view.value = Picture.of(self._respond(self.box.value)).html(self.box.value)
        except Exception as error:  # raised in a widget's callback, it would be shown nowhere
            self.view.value = paragraph(advice(error), "alert")

    def _repr_mimebundle_(self, **_: Any) -> dict[str, Any]:
        return bundle(self.widget, self._still, f"<Prompt: {self._example}>")
