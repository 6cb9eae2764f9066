"""The top-down system of recurrent neural network grammars (Dyer et al. 2016)."""

from collections.abc import Sequence

from nslab.errors import InputError
from nslab.structures import MAX_DEPTH, Tree
from nslab.transitions.phrases import Open, PhraseState
from nslab.transitions.system import SHIFT, Action, TransitionSystem, checked_words

NT = "NT"
GEN = "GEN"
REDUCE = "REDUCE"


class TopDown(TransitionSystem[PhraseState, Tree]):
    """Builds a tree in the order in which its brackets are written.

    NT(X) opens a phrase, SHIFT pushes the next word, and REDUCE closes the innermost open phrase. A `generative`
    system has GEN(word) in place of SHIFT. At most `max_open` phrases are open at once; the paper allows 100.
    """

    labelled = (NT, GEN)

    def __init__(self, *, generative: bool = False, max_open: int = MAX_DEPTH) -> None:
        if not 1 <= max_open <= MAX_DEPTH:
            raise InputError(f"max_open must be from 1 to {MAX_DEPTH}; got {max_open}")
        self.generative = generative
        self.max_open = max_open
        self._word_move = GEN if generative else SHIFT
        self.moves = (NT, self._word_move, REDUCE)

    def start(self, words: Sequence[str] = ()) -> PhraseState:
        """A generative system that is given words must generate them; given none, it may generate any."""
        if self.generative and not words:
            return PhraseState(stack=(), buffer=None)
        return PhraseState(stack=(), buffer=checked_words(words))

    def legal(self, state: PhraseState) -> frozenset[str]:
        stack, buffer, depth = state
        if depth == 0:  # nothing is open before the first action, or after the last
            return frozenset() if stack else frozenset([NT])
        moves = []
        if buffer is None or len(buffer) > 0:
            if depth < self.max_open:
                moves.append(NT)
            moves.append(self._word_move)
        has_a_child = not isinstance(stack[-1], Open)
        if has_a_child and (depth > 1 or not buffer):  # the root closes only after the last word
            moves.append(REDUCE)
        return frozenset(moves)

    def step(self, state: PhraseState, action: Action) -> PhraseState:
        move, label = action
        if move == REDUCE:
            return state.reduce()
        if move == SHIFT and state.buffer:
            return state.shift(state.buffer[0])
        if move == NT:
            if label is None:
                raise InputError("NT needs a label, as in NT(NP)")
            return PhraseState((*state.stack, Open(label)), state.buffer, state.depth + 1)
        if label is None:
            raise InputError("GEN needs a word, as in GEN(cat)")
        if state.buffer and label != state.buffer[0]:
            raise InputError(f"{action} is not legal here: the next word is {state.buffer[0]!r}")
        return state.shift(label)

    def result(self, state: PhraseState) -> Tree:
        if len(state.stack) != 1 or not isinstance(state.stack[0], Tree):
            raise InputError("the tree is not complete")
        return state.stack[0]

    def oracle(self, tree: Tree) -> list[Action]:
        """The tree's one derivation. Every node is a phrase here, so remove tags that should not be built."""
        if not isinstance(tree, Tree):
            raise TypeError(f"TopDown builds a Tree; got {type(tree).__name__}")
        if tree.height > self.max_open:
            raise InputError(f"the tree needs {tree.height} open phrases, but max_open is {self.max_open}")
        shift = Action(SHIFT)
        reduce = Action(REDUCE)
        actions = []
        for node in tree.events():
            if node is None:
                actions.append(reduce)
            elif isinstance(node, str):
                actions.append(Action(GEN, node) if self.generative else shift)
            elif node.children:
                actions.append(Action(NT, node.label))
            else:
                raise InputError(f"the top-down system cannot build the empty phrase {node}")
        return actions

    def reachable(self, state: PhraseState, gold: Tree) -> bool:
        if state.buffer is None:  # it must have generated the start of the gold sentence
            remaining = gold.leaves()[_count_words(state) :]
            state = state._replace(buffer=tuple(remaining))
        return super().reachable(state, gold)


def _count_words(state: PhraseState) -> int:
    """The number of words on the stack, inside its trees or not."""
    count = 0
    for item in state.stack:
        if isinstance(item, Tree):
            count += len(item.leaves())
        elif isinstance(item, str):
            count += 1
    return count
