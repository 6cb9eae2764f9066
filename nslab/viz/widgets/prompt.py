"""A box to type into, with a picture of the result."""

from collections.abc import Callable
from typing import Any

from nslab.viz.widgets.views import Picture, error_message, mime_bundle, paragraph


class Prompt:
    """A text box, and the picture that `respond` makes of its text. A `ValueError` is shown as advice."""

    def __init__(self, respond: Callable[[str], Any], example: str, *, label: str = "Try:") -> None:
        import ipywidgets

        self._respond = respond
        self._example = example
        self._still = Picture.of(respond(example))
        self.box = ipywidgets.Text(
            example, description=label, continuous_update=False, layout={"width": "min(100%, 560px)"}
        )
        self.view = ipywidgets.HTML(self._still.html(example))
        self.widget = ipywidgets.VBox([self.box, self.view])
        self.box.observe(lambda _: self._redraw(), "value")

    def _redraw(self) -> None:
        typed = self.box.value
        try:
            picture = Picture.of(self._respond(typed))
            self.view.value = picture.html(typed)
        except Exception as error:  # raised in a widget's callback, it would be shown nowhere
            self.view.value = paragraph(error_message(error), "alert")

    def _repr_mimebundle_(self, **_: Any) -> dict[str, Any]:
        return mime_bundle(self.widget, self._still, f"<Prompt: {self._example}>")
