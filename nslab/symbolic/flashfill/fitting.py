"""The cheapest concatenation for a group of examples, found by branch and bound.

Intersection never makes a path cheaper. So the cheap paths of the first example's graph are tried first, and the
others only if none of those stays cheap. A long copied passage, which can be cut up in countless ways, is then quick.
"""

import math
from collections.abc import Sequence
from functools import cache

from nslab.errors import InputError
from nslab.symbolic.flashfill import loops
from nslab.symbolic.flashfill.intersection import intersect
from nslab.symbolic.flashfill.limits import Budget
from nslab.symbolic.flashfill.paths import Path, cheapest_path, within
from nslab.symbolic.flashfill.version_space import Dag, Example, generate

_SLACKS = (1.5, 5.0, math.inf)
"""How much dearer than the first example's best a path may be, in each round."""
_SHARE = 6
"""One intersection may use a sixth of the steps, which leaves some for a conditional."""


class Fitter:
    """Call it with the indices of some examples. `gave_up` says that a None may not have been the whole truth."""

    def __init__(self, examples: Sequence[Example], budget: Budget) -> None:
        self._examples = examples
        self._budget = budget
        self._loops = loops.propose(examples, budget)
        self._space = cache(self._find_space)
        self._fit = cache(self._find_fit)
        self.gave_up = False

    def __call__(self, group: frozenset[int]) -> Path | None:
        return self._fit(tuple(sorted(group)))

    def _find_fit(self, indices: tuple[int, ...]) -> Path | None:
        found = None
        slacks = _SLACKS if len(indices) > 1 else (math.inf,)
        for slack in slacks:
            dag = self._space(indices, slack)
            if dag is None:
                continue
            self._budget.spend(2 * dag.size)
            found = cheapest_path(dag)
            if slack == math.inf or found.cost <= self._bound(indices[0], slack):
                break
        return found

    def _bound(self, first: int, slack: float) -> float:
        alone = self._fit((first,))
        assert alone, "a constant fits any one example"
        return alone.cost + slack

    def _find_space(self, indices: tuple[int, ...], slack: float) -> Dag | None:
        """The programs that fit these examples, among those within the slack on the first of them."""
        example = self._examples[indices[-1]]
        if len(indices) > 1:
            earlier = self._space(indices[:-1], slack)
            return None if earlier is None else self._intersect(earlier, example)
        if slack == math.inf:
            return generate(example, self._loops, self._budget)
        whole = self._space(indices, math.inf)
        assert whole
        self._budget.spend(2 * whole.size)
        return within(whole, self._bound(indices[0], slack))

    def _intersect(self, dag: Dag, example: Example) -> Dag | None:
        share = Budget(self._budget.steps // _SHARE)
        try:
            return intersect(dag, example, share)
        except InputError:
            self.gave_up = True
            return None
        finally:
            self._budget.spend(share.steps - share.left)
