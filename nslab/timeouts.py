"""A limit on the time that we wait for a call which has no reliable limit of its own."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")


def call_within(seconds: float, function: Callable[[], T]) -> T:
    """What `function` returns or raises, or `TimeoutError` if it takes longer than `seconds`.

    A late call is abandoned, not stopped. It runs in a daemon thread, because Python waits for the
    threads of an executor before it exits.
    """
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(function())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return outcome.result(timeout=seconds)
