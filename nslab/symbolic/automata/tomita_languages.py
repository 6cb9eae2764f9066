"""The seven regular languages over 0 and 1 of Tomita (1982), a benchmark for learning automata."""

from nslab.errors import InputError
from nslab.symbolic.automata.dfa import DFA

TOMITA = {
    1: "1*",
    2: "(10)*",
    3: "no odd run of 0s anywhere after an odd run of 1s",
    4: "no 000",
    5: "even 0s and even 1s",
    6: "as many 0s as 1s, modulo 3",
    7: "0*1*0*1*",
}

# For each state in turn, its targets on 0 and on 1; then the accepting states. State 0 is the start.
_TABLES = {
    1: ([(1, 0), (1, 1)], [0]),
    2: ([(1, 2), (1, 1), (0, 1)], [0]),
    3: ([(0, 1), (2, 0), (3, 4), (2, 3), (4, 4)], [0, 1, 3]),
    4: ([(1, 0), (2, 0), (3, 0), (3, 3)], [0, 1, 2]),
    5: ([(1, 2), (0, 3), (3, 0), (2, 1)], [0]),
    6: ([(1, 2), (2, 0), (0, 1)], [0]),
    7: ([(0, 1), (2, 1), (2, 3), (4, 3), (4, 4)], [0, 1, 2, 3]),
}


def tomita(number: int) -> DFA:
    """The minimal automaton of the language that `TOMITA[number]` describes."""
    if not isinstance(number, int) or number not in _TABLES:
        raise InputError(f"the Tomita languages are numbered 1 to 7; got {number!r}")
    rows, accepting = _TABLES[number]
    transitions = {state: {"0": on_zero, "1": on_one} for state, (on_zero, on_one) in enumerate(rows)}
    return DFA(transitions, 0, accepting)
