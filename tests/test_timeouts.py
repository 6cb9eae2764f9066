import subprocess
import sys
import threading

import pytest

from nslab.timeouts import call_within


def test_a_prompt_call_gives_its_value_or_its_error():
    assert call_within(60, lambda: 7) == 7
    with pytest.raises(ZeroDivisionError):
        call_within(60, lambda: 1 / 0)


def test_a_late_call_is_abandoned():
    released = threading.Event()
    with pytest.raises(TimeoutError):
        call_within(0.01, released.wait)
    released.set()


def test_an_abandoned_call_does_not_keep_python_from_exiting():
    script = "import threading, nslab.timeouts as t; t.call_within(0.01, threading.Event().wait)"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=120)
    assert done.stderr.splitlines()[-1] == "TimeoutError"
