"""A spreadsheet in which the reader types a few outputs, and FlashFill fills in the rest."""

from collections.abc import Mapping, Sequence
from typing import Any

from nslab.errors import InputError
from nslab.symbolic import flashfill
from nslab.viz.canvas import svg
from nslab.viz.canvas.style import FAINT_INK, SKY
from nslab.viz.drawings.tokens import draw_rows
from nslab.viz.widgets.views import Picture, error_message, mime_bundle, paragraph

MAX_ROWS = 50
NO_ANSWER = "(no answer)"


class FillTable:
    """Every input can be edited, and the program is learned again whenever a box changes.

    A row is a string, or a string for each column. `examples` gives the outputs already typed, by row
    number from 0. An empty box is not an example. Without a kernel, the reader sees the table as it began.
    """

    def __init__(
        self, rows: Sequence[str | Sequence[str]], examples: Mapping[int, str] | None = None
    ) -> None:
        import ipywidgets

        table, typed = [[row] if isinstance(row, str) else list(row) for row in rows], examples or {}
        if not 1 <= len(table) <= MAX_ROWS or len({len(row) for row in table}) != 1 or not table[0]:
            raise InputError(f"a table needs 1 to {MAX_ROWS} rows, all with the same number of columns")
        if not set(typed) <= set(range(len(table))):
            raise InputError(f"examples go by row number, from 0 to {len(table) - 1}; got {list(typed)}")

        def box(value: str, hint: str) -> Any:
            widget = ipywidgets.Text(
                value, placeholder=hint, continuous_update=False, layout={"width": "auto"}
            )
            widget.observe(lambda _: self._refill(), "value")
            return widget

        self.inputs = [[box(cell, "input") for cell in row] for row in table]
        self.examples = [box(typed.get(n, ""), "type an example") for n in range(len(table))]
        self.outputs, self.message = [ipywidgets.HTML() for _ in table], ipywidgets.HTML()
        self._header = [*(f"input v{n + 1}" for n in range(len(table[0]))), "your example", "filled in"]
        cells = [ipywidgets.HTML(f"<b>{title}</b>") for title in self._header]
        for inputs, example, output in zip(self.inputs, self.examples, self.outputs):
            cells += [*inputs, example, output]
        columns = f"repeat({len(self._header)}, minmax(0, 240px))"
        grid = ipywidgets.GridBox(cells, layout={"grid_template_columns": columns, "grid_gap": "0 8px"})
        self.widget = ipywidgets.VBox([grid, self.message])
        self._still = Picture.of(self._drawing(*self._refill()))

    def _refill(self) -> tuple[list[str], str]:
        """Show the filled column, and the program or what went wrong; and return both."""
        rows = [[box.value for box in inputs] for inputs in self.inputs]
        given = [(row, box.value) for row, box in zip(rows, self.examples) if box.value]
        filled, message, role = [""] * len(rows), "Type the output for one row, and press Enter.", "status"
        try:
            if given:
                program = flashfill.learn(given)
                results = [program(row) if any(row) else "" for row in rows]
                filled, message = (
                    [NO_ANSWER if result is None else result for result in results],
                    str(program),
                )
        except Exception as error:  # raised in a widget's callback, it would be shown nowhere
            message, role = error_message(error), "alert"
        for output, text in zip(self.outputs, filled):
            output.value = f'<div style="white-space:pre-wrap">{paragraph(text, "note")}</div>'
        style = "white-space:pre-wrap;font-family:monospace;line-height:1.4"
        self.message.value = f'<div style="{style}">{paragraph(message, role)}</div>'
        return filled, message

    def _drawing(self, filled: Sequence[str], message: str) -> svg.Drawing:
        rows = [
            [*(box.value for box in inputs), [example.value] if example.value else "", text]
            for inputs, example, text in zip(self.inputs, self.examples, filled)
        ]
        table = draw_rows(rows, {box.value: SKY for box in self.examples}, self._header)
        body, width, y = table.body, table.width, table.height + 4
        for line in message.split("\n"):
            x, y = 5 * (len(line) - len(line.lstrip())), y + 17
            body += svg.text(x, y, line.strip(), anchor="start", size=12, colour=FAINT_INK)
            width = max(width, x + svg.text_width(line.strip(), 12))
        return svg.Drawing(width, y + 8, body, f"a table of {len(rows)} rows, filled in from examples")

    def _repr_mimebundle_(self, **_: Any) -> dict[str, Any]:
        return mime_bundle(self.widget, self._still, f"<FillTable: {len(self.inputs)} rows>")
