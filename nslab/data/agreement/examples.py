"""An example of subject-verb agreement, wherever it comes from."""

from dataclasses import dataclass, field

from nslab.data.agreement.verb_forms import is_singular_of
from nslab.data.corpus import Tokens
from nslab.structures import Tree


@dataclass(frozen=True)
class Agreement:
    """A sentence, and one verb in it that agrees with its subject. What the source does not say is None."""

    words: Tokens
    verb: int
    """The verb's position, from 0."""
    wrong: str
    """The verb's form in the other number."""
    attractors: int | None = None
    """How many nouns between the subject and the verb differ from the subject in number."""
    subject: int | None = None
    """The position of the subject's head noun."""
    tree: Tree | None = field(default=None, repr=False)

    @property
    def prefix(self) -> Tokens:
        """The words before the verb."""
        return self.words[: self.verb]

    @property
    def plural(self) -> bool:
        return is_singular_of(self.wrong, self.words[self.verb])

    @property
    def distance(self) -> int | None:
        """1 if the verb directly follows the subject noun."""
        return None if self.subject is None else self.verb - self.subject
