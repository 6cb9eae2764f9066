"""Where the project is, and changing a file in place."""

from pathlib import Path

ROOT = Path(__file__).parent.parent.parent


def edit(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new, 1), encoding="utf-8")
