"""How much FlashFill takes on. Work is counted in steps, so every machine gives the same answer."""

from nslab.errors import InputError

# For learning. The lengths are in code points, and `MAX_INPUT` is for all the columns of a row together.
MAX_EXAMPLES = 1_000
MAX_COLUMNS = 20
MAX_INPUT = 500
MAX_OUTPUT = 200

MAX_ROW = 10_000
"""The longest row that a learned program runs on."""
MAX_BRANCHES = 6
MAX_STEPS = 2_000_000

# What it costs to make or try one position, to place one edge, and to run one loop on one row.
STEPS_PER_POSITION = 3
STEPS_PER_EDGE = 12
STEPS_PER_LOOP = 20


class Budget:
    """Steps that are left."""

    def __init__(self, steps: int) -> None:
        self.steps = steps
        self.left = steps

    def spend(self, steps: int) -> None:
        self.left -= steps
        if self.left < 0:
            raise self.exhausted()

    def exhausted(self) -> InputError:
        return InputError(
            f"these examples are too long, repetitive or varied to search in {self.steps:,} steps; "
            "give shorter ones, or build the output in several columns"
        )
