"""Whether the machine had other work to do while an answer ran. Even processor time grows when it has."""

import os

import psutil

OUR_CORES = 1.2
"""An answer's, and a little for watching it."""
OTHERS_SHARE = 0.2
"""Of the remaining cores, how much may be in use on a machine that counts as quiet."""


class Load:
    """Measures from its making."""

    def __init__(self) -> None:
        self._before = psutil.cpu_times()

    def was_light(self) -> bool:
        after = psutil.cpu_times()
        total = sum(after) - sum(self._before)
        idle = after.idle - self._before.idle
        cores = os.cpu_count() or 1
        busy_cores = cores * (1 - idle / total) if total else cores
        return busy_cores <= OUR_CORES + OTHERS_SHARE * (cores - 1) and cores > 1
