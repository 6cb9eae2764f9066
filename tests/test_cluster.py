"""The connection to a Dask cluster, and the refusal of a worker that runs something else."""

import os
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager

import pytest

from nslab import cluster
from nslab.errors import NslabError
from nslab.library import PACKAGE, software


def test_a_missing_dask_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(NslabError, match=r"\.\[cluster\]"), cluster.connect("unused"):
        pass


@pytest.mark.parametrize("name", ["nslab", "Python", "torch", "NumPy"])
def test_each_difference_in_a_workers_software_is_refused_by_name(name):
    ours = software()
    cluster.require_same_software(ours, dict(ours))
    with pytest.raises(NslabError, match=f"it has {name} 0.0, not {ours[name]}"):
        cluster.require_same_software(ours, ours | {name: "0.0"})


@pytest.mark.slow
def test_an_address_where_nothing_answers_is_refused(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(cluster, "CONNECT_TIMEOUT", "200ms")
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        with pytest.raises(NslabError, match="no Dask scheduler answers"), cluster.connect(address):
            pass


@pytest.fixture
def empty_cluster():
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=0, processes=False, host="127.0.0.1", protocol="tcp://", dashboard_address="127.0.0.1:0"
    ) as local:
        yield local


@pytest.fixture
def library_copy(tmp_path):
    return shutil.copytree(PACKAGE, tmp_path / "nslab", ignore=shutil.ignore_patterns("__pycache__"))


@contextmanager
def worker_with(library, local):
    """One worker, which imports nslab from the folder `library`."""
    command = [sys.executable, "-m", "distributed.cli.dask_worker", local.scheduler_address]
    command += ["--no-nanny", "--no-dashboard", "--host", "127.0.0.1", "--local-directory", library.parent]
    environment = os.environ | {"PYTHONPATH": str(library.parent)}
    with subprocess.Popen(command, cwd=library.parent, env=environment, stderr=subprocess.DEVNULL) as worker:
        try:
            local.wait_for_workers(1, timeout=120)
            yield
        finally:
            worker.kill()


@pytest.mark.slow
def test_a_scheduler_without_workers_is_refused(empty_cluster):
    with pytest.raises(NslabError, match="has no workers"), cluster.connect(empty_cluster.scheduler_address):
        pass


@pytest.mark.slow
def test_a_worker_is_refused_only_if_it_differs_in_the_layers_that_it_will_run(empty_cluster, library_copy):
    (library_copy / "grading" / "added.py").write_text("")
    address = empty_cluster.scheduler_address
    with worker_with(library_copy, empty_cluster):
        with cluster.connect(address, "lab") as client:
            assert client.submit(abs, -1).result() == 1
        with pytest.raises(NslabError, match="it has nslab"), cluster.connect(address, "grading"):
            pass


@pytest.mark.slow
def test_a_worker_whose_nslab_cannot_load_our_tasks_is_refused(empty_cluster, library_copy):
    (library_copy / "library.py").write_text("")
    with (
        worker_with(library_copy, empty_cluster),
        pytest.raises(NslabError, match="cannot load this nslab"),
        cluster.connect(empty_cluster.scheduler_address),
    ):
        pass
