"""Try again when a host is busy or a connection drops: for how long, and how often."""

import math
import random
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from time import sleep
from typing import TypeVar

from urllib3 import Retry
from urllib3.exceptions import InvalidHeader

from nslab.data.downloads.failures import DataFault

BACK_OFF_SECONDS = (1, 2, 4, 8, 16, 32)
"""The least wait before each new try."""
MAX_WAIT_SECONDS = 300
"""The most that we wait for one file, all waits together."""

T = TypeVar("T")

# Not the global generator: a lab has seeded that, so a draw would change its results, and would be the
# same for the whole class.
_jitter = random.SystemRandom()


class Setback(Exception):
    """A failure that may pass. `advanced` means that the try still brought more of the file."""

    def __init__(self, cause: str, *, retry_after: float = 0, advanced: bool = False) -> None:
        super().__init__(cause)
        self.retry_after = retry_after
        self.advanced = advanced


def with_retries(attempt: Callable[[], T], announce: Callable[[str], None]) -> T:
    """Call `attempt` until it raises no `Setback`, and announce each wait.

    urllib3's `Retry` cannot do this part: it does not see a body that breaks off, and it waits in silence.
    """
    failures = 0
    waited = 0.0
    while True:
        try:
            return attempt()
        except Setback as setback:
            failures = 1 if setback.advanced else failures + 1
            seconds = _next_wait(setback, failures, waited)
            announce(f"{setback}; trying again in {math.ceil(seconds)} s")
        sleep(seconds)
        waited += seconds


def _next_wait(setback: Setback, failures: int, waited: float) -> float:
    """The seconds until the next try, or a `DataFault` if there is to be none."""
    if failures > len(BACK_OFF_SECONDS):
        raise DataFault(f"{setback}, on the last of {failures} tries") from None
    seconds = max(setback.retry_after, BACK_OFF_SECONDS[failures - 1])
    if waited + seconds > MAX_WAIT_SECONDS:
        raise DataFault(
            f"{setback}, and a wait of {math.ceil(seconds):,} s would pass "
            f"the limit of {MAX_WAIT_SECONDS} s for one file"
        ) from None
    return seconds + _jitter.random()  # so that a class does not all come back at the same moment


def requested_wait(headers: Mapping[str, str]) -> float:
    """The seconds that a host asks us to wait, or 0 if it does not say."""
    with suppress(KeyError, InvalidHeader):
        return Retry().parse_retry_after(headers["Retry-After"])
    # Hugging Face says it as `RateLimit: "resolvers";r=0;t=55`: no requests remain, for 55 seconds.
    spent = re.search(r";\s*r=0\s*;\s*t=(\d+)", headers.get("RateLimit", ""))
    return int(spent[1]) if spent else 0
