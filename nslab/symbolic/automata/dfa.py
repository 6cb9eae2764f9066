"""Deterministic finite automata. A symbol is one character, and a word is a string."""

import random
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

from nslab.errors import InputError

MAX_COUNTS = 1_000_000
MAX_LENGTH = 10_000


class DFA:
    """`transitions[state][symbol]` is the next state. A state is anything hashable but `None`.

    A missing transition leads to `None`, which rejects whatever follows. The alphabet is the symbols of the
    transitions, and any others in `alphabet`. Treat an automaton as read-only; it copies its arguments.
    """

    def __init__(
        self,
        transitions: Mapping[Any, Mapping[str, Any]],
        start: Hashable,
        accepting: Iterable[Hashable],
        *,
        alphabet: Iterable[str] = "",
    ) -> None:
        if not _is_table(transitions):
            raise InputError('transitions must be a dict of dicts, such as {"even": {"1": "odd"}, "odd": {}}')
        self.transitions: dict[Any, dict[str, Any]] = {state: dict(row) for state, row in transitions.items()}
        if None in self.transitions:
            raise InputError("None cannot be a state: it stands for having followed a missing transition")
        if isinstance(accepting, str) or not isinstance(accepting, Iterable):
            raise InputError(f"accepting must be a collection of states, such as {{{accepting!r}}}")
        self.start: Any = self._checked_state(start, "the start")
        self.accepting = frozenset(self._checked_state(state, "an accepting state") for state in accepting)
        symbols = set(alphabet).union(*self.transitions.values())
        for symbol in symbols:
            if not isinstance(symbol, str) or len(symbol) != 1:
                raise InputError(f"a symbol must be a string of one character; got {symbol!r}")
        self.alphabet = "".join(sorted(symbols))
        for state, row in self.transitions.items():
            for symbol, target in row.items():
                self._checked_state(target, f"the target of {state!r} on {symbol!r}")

    def _checked_state(self, state: Any, role: str) -> Any:
        if not isinstance(state, Hashable) or state not in self.transitions:
            raise InputError(f"{role}, {state!r}, is not a state: it has no row in the transitions")
        return state

    @property
    def states(self) -> tuple[Any, ...]:
        return tuple(self.transitions)

    def step(self, state: Any, symbol: str) -> Any:
        """The next state, or `None` if there is none."""
        return None if state is None else self.transitions[state].get(symbol)

    def run(self, word: str) -> list[Any]:
        """The state after each prefix of the word, from the empty one to the whole."""
        path = [self.start]
        for symbol in word:
            if not isinstance(symbol, str) or len(symbol) != 1 or symbol not in self.alphabet:
                raise InputError(f"{symbol!r} is not in the alphabet, {self.alphabet!r}")
            path.append(self.step(path[-1], symbol))
        return path

    def accepts(self, word: str) -> bool:
        return self.run(word)[-1] in self.accepting

    def minimise(self) -> "DFA":
        """The smallest automaton for the same language that has every transition (Moore 1956).

        Its states are numbered breadth first, so two automata for one language and alphabet come out equal.
        """
        states = self._reachable_states()
        block = {state: 1 if state in self.accepting else 0 for state in states}
        while True:
            count = len(set(block.values()))
            block = self._split_blocks(block)
            if len(set(block.values())) == count:
                break
        rows = {}
        for state in states:
            rows[block[state]] = {symbol: block[self.step(state, symbol)] for symbol in self.alphabet}
        accepting = {block[state] for state in states if state in self.accepting}
        return DFA(rows, 0, accepting)

    def _reachable_states(self) -> list[Any]:
        """Breadth first. `None` is among them if a transition is missing."""
        states = [self.start]
        seen = {self.start}
        for state in states:  # the list grows as it is read
            for symbol in self.alphabet:
                target = self.step(state, symbol)
                if target not in seen:
                    seen.add(target)
                    states.append(target)
        return states

    def _split_blocks(self, block: dict[Any, int]) -> dict[Any, int]:
        """Two states stay in one block only if every symbol takes them to one block."""
        numbers: dict[tuple[int, ...], int] = {}
        finer = {}
        for state in block:
            onward = [block[self.step(state, symbol)] for symbol in self.alphabet]
            signature = (block[state], *onward)
            finer[state] = numbers.setdefault(signature, len(numbers))
        return finer

    def counterexample(self, other: "DFA") -> str | None:
        """The first of the shortest words that just one of the two accepts, or `None`. It may be `""`.

        An automaton rejects a word with a symbol that only the other knows.
        """
        alphabet = sorted(set(self.alphabet + other.alphabet))
        start = (self.start, other.start)
        pairs = [start]
        came_from: dict[Any, Any] = {start: None}
        for pair in pairs:  # breadth first: the list grows as it is read
            ours, theirs = pair
            if (ours in self.accepting) != (theirs in other.accepting):
                return _word_leading_to(pair, came_from)
            for symbol in alphabet:
                target = (self.step(ours, symbol), other.step(theirs, symbol))
                if target not in came_from:
                    came_from[target] = (pair, symbol)
                    pairs.append(target)
        return None

    def equivalent(self, other: "DFA") -> bool:
        """Whether the two accept the same words."""
        return self.counterexample(other) is None

    def count(self, length: int, *, accepted: bool = True) -> int:
        """How many words of this length are accepted, or else rejected."""
        counts = self._count_endings(length, accepted)
        return counts[length][self.start]

    def sample(
        self, length: int, size: int, *, accepted: bool = True, rng: random.Random | None = None
    ) -> list[str]:
        """Uniform draws, with replacement, from the accepted (or rejected) words of this length."""
        if not isinstance(size, int) or size < 0:
            raise InputError(f"size must be a whole number, 0 or more; got {size!r}")
        counts = self._count_endings(length, accepted)
        total = counts[length][self.start]
        if not total:
            verb = "accepts" if accepted else "rejects"
            raise InputError(f"the automaton {verb} no word of length {length}")
        randrange = random.randrange if rng is None else rng.randrange
        return [self._word_of_rank(randrange(total), length, counts) for _ in range(size)]

    def _word_of_rank(self, rank: int, length: int, counts: list[dict[Any, int]]) -> str:
        """Of the words that were counted, the one with this rank in dictionary order."""
        state = self.start
        word = []
        for remaining in reversed(range(length)):
            for symbol in self.alphabet:
                target = self.step(state, symbol)
                if rank < counts[remaining][target]:
                    break
                rank -= counts[remaining][target]
            state = target
            word.append(symbol)
        return "".join(word)

    def _count_endings(self, length: int, accepted: bool) -> list[dict[Any, int]]:
        """Entry [n][state] counts the words of n symbols that lead from that state to the wanted verdict."""
        longest = min(MAX_LENGTH, MAX_COUNTS // len(self.transitions))
        if not isinstance(length, int) or not 0 <= length <= longest:
            raise InputError(f"length must be a whole number from 0 to {longest:,}; got {length!r}")
        targets = {}
        empty_word = {}
        for state in (*self.transitions, None):
            targets[state] = [self.step(state, symbol) for symbol in self.alphabet]
            accepts = state in self.accepting
            empty_word[state] = 1 if accepts == accepted else 0
        counts = [empty_word]
        for _ in range(length):
            shorter = counts[-1]
            longer = {}
            for state, row in targets.items():
                longer[state] = sum(shorter[target] for target in row)
            counts.append(longer)
        return counts

    def __eq__(self, other: object) -> bool:
        """The same states, under the same names. For the same language, see `equivalent`."""
        return isinstance(other, DFA) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash((self.start, self.accepting, self.alphabet))

    def __repr__(self) -> str:
        accepting = [state for state in self.transitions if state in self.accepting]
        return f"DFA({self.transitions!r}, {self.start!r}, {accepting!r}, alphabet={self.alphabet!r})"

    def _repr_svg_(self) -> str | None:
        from nslab.viz.drawings.automata import draw_automaton

        try:
            return draw_automaton(self).svg
        except InputError:  # too large to draw: the notebook shows the transitions
            return None


def _is_table(transitions: object) -> bool:
    return isinstance(transitions, Mapping) and all(isinstance(row, Mapping) for row in transitions.values())


def _word_leading_to(node: Hashable, came_from: Mapping[Any, Any]) -> str:
    """`came_from` gives the node and the symbol before each node, and None for the start."""
    backwards = []
    while came_from[node] is not None:
        node, symbol = came_from[node]
        backwards.append(symbol)
    return "".join(reversed(backwards))
