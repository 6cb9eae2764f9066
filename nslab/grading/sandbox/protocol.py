"""What the grader and its server say to each other.

The grader sends the assignment as a line of JSON, and the server answers with the `software` that it runs.
A job is one more line, answered by a line for each statement and then one for each test. With a server that
forks, each job has a pair of pipes to itself, and the first channel carries only the bytes below.
"""

import json
from typing import Any

START = b"+"
"""Fork a process for a job. The ends of its pipes come with this byte."""
STOP = b"-"
"""End the job, and clear up after it."""
DONE = b"."
"""The server has cleared up."""

MAX_REPLY_BYTES = 2**20
MAX_REPLY_TEXT = 1500
"""The characters that are kept of each text in a reply."""


def json_line(message: dict[str, Any]) -> bytes:
    return json.dumps(message).encode() + b"\n"
