"""Where the project is, and changing a file in place."""

from pathlib import Path

ROOT = Path(__file__).parent.parent.parent


def edit(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new, 1), encoding="utf-8")


def append_cell(source, code):
    """Add a code cell to the end of a lab's source."""
    text = source.read_text(encoding="utf-8")
    source.write_text(f"{text}\n# %%\n{code}\n", encoding="utf-8")
