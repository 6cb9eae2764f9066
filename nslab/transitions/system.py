"""What every transition system has in common."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import ClassVar, Generic, NamedTuple, TypeVar

from nslab.errors import InputError

State = TypeVar("State")
Result = TypeVar("Result")

SHIFT = "SHIFT"


class Action(NamedTuple):
    """A move, with the label or word that it needs: `Action("SHIFT")`, `Action("LEFT-ARC", "nsubj")`."""

    move: str
    label: str | None = None

    @staticmethod
    def of(action: "Action | str") -> "Action":
        """The action itself, or the one that prints as this text."""
        if isinstance(action, Action):
            return action
        if not isinstance(action, str):
            raise TypeError(f"expected an Action, or text such as 'LEFT-ARC(nsubj)'; got {action!r}")
        move, bracket, rest = action.strip().partition("(")
        if not bracket:
            return Action(move.strip())
        if not rest.endswith(")"):
            raise InputError(f"the bracket in the action {action!r} is never closed")
        return Action(move.strip(), rest.removesuffix(")"))

    def __str__(self) -> str:
        return self.move if self.label is None else f"{self.move}({self.label})"


class TransitionSystem(ABC, Generic[State, Result]):
    """States, and the moves between them. A state is immutable, and can be compared and hashed.

    A new system names its `moves` and writes `start`, `legal`, `step`, `result` and `oracle`.
    """

    moves: Sequence[str] = ()
    """Every move, in the order in which to list them."""
    labelled: ClassVar[Collection[str]] = ()
    """The moves that take a label."""

    @abstractmethod
    def start(self, words: Sequence[str]) -> State:
        """The state before any action."""

    @abstractmethod
    def legal(self, state: State) -> Collection[str]:
        """The moves that can still end in a tree. There are none once the tree is complete."""

    @abstractmethod
    def step(self, state: State, action: Action) -> State:
        """The state after an action that is known to be legal. Callers use `apply`."""

    @abstractmethod
    def result(self, state: State) -> Result:
        """The tree that a final state holds."""

    @abstractmethod
    def oracle(self, tree: Result) -> list[Action]:
        """Actions that build the tree, or a `ValueError` that says why there are none."""

    def is_final(self, state: State) -> bool:
        """Whether there is nothing left to do."""
        return not self.legal(state)

    def apply(self, state: State, action: Action | str) -> State:
        """The state after an action. An illegal one is refused."""
        action = Action.of(action)
        legal = self.legal(state)
        if action.move not in legal:
            if self.moves and action.move not in self.moves:
                raise InputError(f"{action.move!r} is not a move; the moves are {', '.join(self.moves)}")
            choice = f"the legal moves are {', '.join(sorted(legal))}" if legal else "the tree is complete"
            raise InputError(f"{action} is not legal here: {choice}")
        return self.step(state, action)

    def states(self, words: Sequence[str], actions: Iterable[Action | str]) -> Iterator[State]:
        """The state before each action, and the one after the last."""
        if isinstance(actions, str):
            raise TypeError(f"the actions go in a list; got the string {actions!r}")
        state = self.start(words)
        yield state
        for number, action in enumerate(actions, 1):
            try:
                state = self.apply(state, action)
            except InputError as error:
                raise InputError(f"action {number}: {error}") from None
            yield state

    def replay(self, words: Sequence[str], actions: Iterable[Action | str]) -> Result:
        """The tree that the actions build."""
        (state,) = deque(self.states(words, actions), maxlen=1)  # keeps only the last
        if not self.is_final(state):
            legal = " or ".join(sorted(self.legal(state)))
            raise InputError(f"the actions end before the tree is complete: {legal} could come next")
        return self.result(state)

    def reachable(self, state: State, gold: Result) -> bool:
        """Whether some actions lead from the state to the gold tree, labels included.

        This version asks if the oracle passes through the state. That is exact when each tree has only one
        derivation; a system in which it has several overrides this.
        """
        try:
            actions = self.oracle(gold)
        except ValueError:
            return False
        return state in self.states(words_of(gold), actions)


def words_of(tree: object) -> Sequence[str]:
    """The sentence under a tree of either kind."""
    if hasattr(tree, "leaves"):
        return tree.leaves()
    if hasattr(tree, "words"):
        return tree.words
    raise TypeError(f"expected a Tree or a DependencyTree; got {type(tree).__name__}")


def checked_words(words: Iterable[str]) -> tuple[str, ...]:
    """The words of a sentence, which must be strings, and at least one."""
    if isinstance(words, str):
        raise TypeError(f"the words go in a list: write {words!r}.split()")
    words = tuple(words)
    if not words:
        raise InputError("a sentence needs at least one word")
    for word in words:
        if not isinstance(word, str):
            raise TypeError(f"each word must be a string; got {word!r}")
    return words
