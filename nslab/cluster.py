"""The connection to a Dask cluster, for sweeps and for grading, and the check that it runs what we run."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from nslab.errors import NslabError
from nslab.library import Software, differences, software

if TYPE_CHECKING:
    from distributed import Client

CONNECT_TIMEOUT = "10s"

_REMEDY = "install the same on all, and restart them"


class NoWorkers(NslabError):
    def __init__(self, address: str) -> None:
        super().__init__(f"the scheduler at {address} has no workers; start one with `dask worker {address}`")


@contextmanager
def connect(address: str, through: str = "lab") -> Iterator["Client"]:
    """A client of the scheduler at `address`, which has workers, all with our `software(through)`.

    A worker may join later, so each task should call `require_same_software` as well.
    """
    try:
        from distributed import Client
    except ModuleNotFoundError:
        raise NslabError(
            'a cluster needs Dask; in the course\'s folder, run `pip install ".[cluster]"`'
        ) from None
    try:
        client = Client(address, timeout=CONNECT_TIMEOUT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise NslabError(f"no Dask scheduler answers at {address} ({error}); check the address") from None
    with client:
        if not client.nthreads():
            raise NoWorkers(address)
        _check_workers(client, through)
        yield client


def require_same_software(ours: Software, workers: Software) -> None:
    """Refuse a worker whose results could differ from those of the machine that sends it work."""
    if found := differences(ours, workers):
        raise NslabError(f"a worker does not run what is running here (it has {found}); {_REMEDY}")


def _check_workers(client: "Client", through: str) -> None:
    """A worker with no nslab, or a very different one, could not even load a task that would check it."""
    answers = client.run(software, through, on_error="return")
    for address, answer in answers.items():
        if isinstance(answer, OSError):  # it has just been lost, and so will be given no work
            continue
        if isinstance(answer, Exception):
            raise NslabError(f"the worker at {address} cannot load this nslab ({answer}); {_REMEDY}")
        require_same_software(software(through), answer)
