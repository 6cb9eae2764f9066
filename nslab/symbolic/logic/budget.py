"""The limit on a search. Work is counted in steps, so every machine gives the same answer."""

from nslab.errors import InputError
from nslab.symbolic.logic.terms import Compound, Term

MAX_STEPS = 200_000
MAX_TRACED_STEPS = 1_000

_PARTS_PER_STEP = 50


class TooManySteps(InputError):
    """A query was stopped at its limit of steps."""


class Budget:
    """Counts steps. A step is one attempt to match; a large goal counts as several."""

    def __init__(self, steps: int) -> None:
        if not isinstance(steps, int) or steps < 1:
            raise InputError(f"max_steps must be a whole number, 1 or more; got {steps!r}")
        self.limit = steps
        self.spent = 0

    def spend(self, goal: Term) -> None:
        self.spent += 1
        if isinstance(goal, Compound):
            self.spent += goal.size // _PARTS_PER_STEP
        if self.spent > self.limit:
            raise TooManySteps(
                f"stopped after {self.limit:,} steps, at the goal {str(goal)[:80]}. Look for a rule that calls "
                "itself before it has narrowed anything down, or goals that share no variable; or raise max_steps"
            )
