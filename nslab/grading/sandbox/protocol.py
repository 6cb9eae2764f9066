"""What the grader and its server say to each other.

The grader sends the assignment as a line of JSON, and the server answers with the `software` that it runs.
A job is one more line. It is answered by a line for each statement, one for each test, one that says whether
the judge is intact, and one that names the failures whose inputs came from the seed. With a server that forks,
each job has a pair of pipes to itself, and the first channel carries only the bytes below.

Student code can write replies too. So the word "passed" counts for nothing: a pass is the test's secret token
sent back, and it stands only if the job's own token follows.
"""

import json
import secrets
from dataclasses import asdict, dataclass, field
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


@dataclass(frozen=True)
class JobTest:
    function: str
    hidden: bool
    token: str = field(default_factory=secrets.token_hex)


@dataclass(frozen=True)
class Job:
    """Run the statements, and then the tests on what they define as `name`."""

    statements: list[str]
    name: str
    tests: list[JobTest]
    seed: int
    is_shown: bool
    """Whether its failures may reach the feedback."""
    token: str = field(default_factory=secrets.token_hex)

    def to_line(self) -> bytes:
        return json_line(asdict(self))

    @staticmethod
    def from_line(line: bytes) -> "Job":
        fields = json.loads(line)
        fields["tests"] = [JobTest(**test) for test in fields["tests"]]
        return Job(**fields)


def json_line(message: dict[str, Any]) -> bytes:
    return json.dumps(message).encode() + b"\n"
