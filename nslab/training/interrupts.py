"""Stopping at a good moment, and saying so in one line."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def first_interrupt_deferred() -> Iterator[threading.Event]:
    """Ctrl-C, or a notebook's stop button, only sets the event. A second one is raised at once, as usual."""
    requested = threading.Event()
    in_main_thread = threading.current_thread() is threading.main_thread()
    if not in_main_thread or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield requested  # an interrupt is someone else's to handle
        return

    def request(*_: object) -> None:
        requested.set()
        signal.signal(signal.SIGINT, signal.default_int_handler)

    signal.signal(signal.SIGINT, request)
    try:
        yield requested
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)


def one_line_interrupt(message: str) -> KeyboardInterrupt:
    """It still stops a notebook's "Run All", but IPython shows the message in place of a traceback."""
    interrupt = KeyboardInterrupt(message)
    interrupt._render_traceback_ = lambda: [message]  # type: ignore[attr-defined]
    return interrupt


def run_again(fresh: bool) -> str:
    """The start of the advice on how to go on. A `fresh` run would throw away what was saved."""
    return "Turn `fresh` off, and run the same code again" if fresh else "Run the same code again"
