"""The state that phrase-structure systems share."""

from dataclasses import dataclass
from typing import NamedTuple

from nslab.structures import Tree


@dataclass(frozen=True)
class Open:
    """On a stack, a phrase that has begun. The items above it are its children so far."""

    label: str

    def __str__(self) -> str:
        return f"({self.label}"


class PhraseState(NamedTuple):
    """A parse under way, or a sentence being generated."""

    stack: tuple[Open | Tree | str, ...]
    """The top is last."""
    buffer: tuple[str, ...] | None
    """The words to come, the next one first. It is None when they are the system's to choose."""
    depth: int = 0
    """How many items of the stack are `Open`."""

    def shift(self, word: str) -> "PhraseState":
        """Push a word, and move the buffer on by one."""
        buffer = None if self.buffer is None else self.buffer[1:]
        return PhraseState((*self.stack, word), buffer, self.depth)

    def reduce(self) -> "PhraseState":
        """Replace the topmost open phrase, and all that is above it, by one tree."""
        stack = list(self.stack)
        children: list[Tree | str] = []
        item = stack.pop()
        while not isinstance(item, Open):
            children.append(item)
            item = stack.pop()
        phrase = Tree(item.label, reversed(children))
        return PhraseState((*stack, phrase), self.buffer, self.depth - 1)
