"""A series of pictures, shown one at a time."""

from collections.abc import Iterable
from typing import Any

from nslab.errors import InputError
from nslab.viz.widgets.views import Picture, mime_bundle

MAX_FRAMES = 1_000
MAX_STORED_CHARACTERS = 2_000_000
FRAMES_KEY = "nslab_frames"
"""Where in an output's metadata a stepper leaves its frames, for a page with no kernel to replay."""
FRAMES_FORMAT = 1


class Stepper:
    """Pictures to step through: back, next, play and a slider.

    A frame is a picture or a (picture, caption) pair; a picture is a `Drawing`, a `Tree` or a matplotlib
    figure. Without a kernel, the reader sees the frame numbered `still`; the course's website steps
    through them all, if together they take under 2 MB.
    """

    def __init__(self, frames: Iterable[Any], *, still: int = -1, seconds: float = 1.0) -> None:
        import ipywidgets

        self._frames = _render(frames)
        self._still, _ = self._frames[still]
        self._seconds = seconds

        last = len(self._frames) - 1
        self.slider = ipywidgets.IntSlider(max=last, readout=False, layout={"width": "220px"})
        self.back = ipywidgets.Button(description="Back", layout={"width": "auto"})
        self.next = ipywidgets.Button(description="Next", layout={"width": "auto"})
        self.play = ipywidgets.Play(max=last, interval=round(1000 * seconds), show_repeat=False)
        self.counter = ipywidgets.Label()
        self.view = ipywidgets.HTML()
        controls = [self.back, self.next, self.play, self.slider, self.counter]
        toolbar = ipywidgets.HBox(controls, layout={"flex_flow": "row wrap"})
        self.widget = ipywidgets.VBox([toolbar, self.view])

        ipywidgets.link((self.play, "value"), (self.slider, "value"))
        self.back.on_click(lambda _: self.go_to(self.slider.value - 1))
        self.next.on_click(lambda _: self.go_to(self.slider.value + 1))
        self.slider.observe(lambda _: self._redraw(), "value")
        self._redraw()

    def go_to(self, index: int) -> None:
        """Show a frame, counting from 0. Past either end, show that end."""
        self.slider.value = index

    def _redraw(self) -> None:
        index = self.slider.value
        picture, caption = self._frames[index]
        self.counter.value = f"step {index + 1} of {len(self._frames)}"
        self.view.value = picture.html(caption or self.counter.value)
        self.back.disabled = index == 0
        self.next.disabled = index == self.slider.max

    def _repr_mimebundle_(self, **_: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        data = mime_bundle(self.widget, self._still, f"<Stepper: {len(self._frames)} frames>")
        characters = sum(len(picture.content) for picture, _ in self._frames)
        if characters > MAX_STORED_CHARACTERS:
            return data, {}
        frames = [
            {"mime": picture.mime, "content": picture.content, "caption": caption}
            for picture, caption in self._frames
        ]
        replay = {"format": FRAMES_FORMAT, "seconds": self._seconds, "frames": frames}
        return data, {FRAMES_KEY: replay}


def _render(frames: Iterable[Any]) -> list[tuple[Picture, str]]:
    """Each frame's picture and caption. The frames are taken one by one, since they may be endless."""
    rendered: list[tuple[Picture, str]] = []
    for frame in frames:
        if len(rendered) == MAX_FRAMES:
            raise InputError(f"a stepper holds at most {MAX_FRAMES} frames")
        subject, caption = frame if isinstance(frame, tuple) else (frame, "")
        rendered.append((Picture.of(subject, caption), caption))
    if not rendered:
        raise InputError("a stepper needs at least one frame")
    return rendered
