"""The arc-standard system (Nivre 2004): every arc joins the top two words of the stack."""

from collections import Counter

from nslab.errors import InputError
from nslab.structures import Arc, DependencyTree
from nslab.transitions.dependency import DependencyState, DependencySystem, may_become
from nslab.transitions.system import SHIFT, Action

LEFT_ARC = "LEFT-ARC"
RIGHT_ARC = "RIGHT-ARC"


class ArcStandard(DependencySystem):
    """Builds any tree that has no crossing arcs, in two actions a word.

    SHIFT moves a word from the buffer to the stack. LEFT-ARC makes the top word the head of the one beneath it,
    and RIGHT-ARC does the reverse; the dependent leaves the stack.
    """

    moves = (SHIFT, LEFT_ARC, RIGHT_ARC)
    labelled = (LEFT_ARC, RIGHT_ARC)

    def legal(self, state: DependencyState) -> frozenset[str]:
        """The moves that can still end in a tree with exactly one root."""
        moves = [SHIFT] if state.buffer else []
        if len(state.stack) > 2:
            moves += [LEFT_ARC, RIGHT_ARC]
        elif len(state.stack) == 2 and not state.buffer:
            moves.append(RIGHT_ARC)  # attach the last word to ROOT
        return frozenset(moves)

    def step(self, state: DependencyState, action: Action) -> DependencyState:
        if action.move == SHIFT:
            return state.shift()
        beneath, top = state.stack[-2:]
        if action.move == LEFT_ARC:
            head, dependent = top, beneath
        else:
            head, dependent = beneath, top
        state = state.attach(head, dependent, action.label)
        return state._replace(stack=(*state.stack[:-2], head))

    def oracle(self, tree: DependencyTree) -> list[Action]:
        """The derivation that makes each arc as early as it can."""
        if not isinstance(tree, DependencyTree):
            raise TypeError(f"ArcStandard builds a DependencyTree; got {type(tree).__name__}")
        actions = _finish(self.start(tree.words), tree)
        if actions is None:
            raise InputError(f"arc-standard cannot build this tree: {_describe_crossing(tree)}")
        return actions

    def reachable(self, state: DependencyState, gold: DependencyTree) -> bool:
        """In linear time: making a gold arc whose dependent is complete never loses another."""
        if type(self).legal is not ArcStandard.legal or type(self).step is not ArcStandard.step:
            return super().reachable(state, gold)  # a subclass with other moves can build other trees
        return may_become(state, gold) and _finish(state, gold) is not None


def _finish(state: DependencyState, gold: DependencyTree) -> list[Action] | None:
    """The actions that add the missing gold arcs, or None if they get stuck."""
    # For each head, how many of its gold dependents are not yet attached.
    missing = Counter(head for head, made in zip(gold.heads, state.heads) if made is None)

    def is_ready(dependent: int, head: int) -> bool:
        return gold.heads[dependent - 1] == head and not missing[dependent]

    stack = list(state.stack)
    unread = list(reversed(state.buffer))
    actions = []
    while len(stack) > 1 or unread:
        left_is_legal = len(stack) > 2
        right_is_legal = left_is_legal or not unread  # ROOT takes its dependent last
        if left_is_legal and is_ready(stack[-2], stack[-1]):
            move = LEFT_ARC
            dependent = stack.pop(-2)
        elif right_is_legal and is_ready(stack[-1], stack[-2]):
            move = RIGHT_ARC
            dependent = stack.pop()
        elif unread:
            actions.append(Action(SHIFT))
            stack.append(unread.pop())
            continue
        else:
            return None
        actions.append(Action(move, gold.labels[dependent - 1]))
        missing[stack[-1]] -= 1
    return actions


def _describe_crossing(tree: DependencyTree) -> str:
    names = ["ROOT"] + [f"{word!r} ({number})" for number, word in enumerate(tree.words, 1)]

    def describe(arc: Arc) -> str:
        return f"the arc {names[arc.head]} -> {names[arc.dependent]}"

    one, other = tree.crossing_arcs()[0]
    return f"{describe(one)} crosses {describe(other)}"
