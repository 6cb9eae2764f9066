"""Running jobs of student code, on a server that is started and replaced as needed."""

from collections.abc import Iterator
from contextlib import contextmanager

from nslab.errors import NslabError
from nslab.grading.sandbox.client import ServerClient
from nslab.grading.sandbox.isolation import Isolation
from nslab.grading.sandbox.protocol import Job
from nslab.grading.sandbox.watch import Watch
from nslab.grading.spec import AssignmentSpec


class Runner:
    """Runs one job at a time. Its server starts with the first job, and again if a job destroys it."""

    def __init__(self, spec: AssignmentSpec, isolation: Isolation) -> None:
        self.spec = spec
        self.isolation = isolation
        self._server: ServerClient | None = None
        self._closed = False

    @contextmanager
    def job(self, job: Job) -> Iterator[Watch]:
        server = self._running_server()
        run_job = server.job_in_fork if self.isolation.forks else server.job_in_server
        try:
            with run_job(job.to_line()) as watch:
                yield watch
        finally:
            self._refuse_if_closed()  # being stopped by the grader must not be held against the student

    def start_afresh(self) -> None:
        """Have the next job run in a process that no student code has touched. A fork always is one."""
        if not self.isolation.forks:
            self._discard_server()

    def close(self) -> None:
        """Another thread may call this, to interrupt a job."""
        self._closed = True
        self._discard_server()

    def _running_server(self) -> ServerClient:
        server = self._server
        if server is None or not server.is_running():
            self._discard_server()
            self._refuse_if_closed()
            server = ServerClient(self.spec, self.isolation)
            self._server = server
        return server

    def _discard_server(self) -> None:
        server = self._server
        if server is not None:
            self._server = None
            server.end()

    def _refuse_if_closed(self) -> None:
        if self._closed:
            self._discard_server()
            raise NslabError("grading was interrupted")
