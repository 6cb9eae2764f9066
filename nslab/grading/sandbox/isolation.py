"""The command that starts a server: inside bubblewrap where that works, and plainly elsewhere."""

import os
import shutil
import site
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import nslab
from nslab.lab.records import GRADING

_SYSTEM = ("/usr", "/bin", "/lib", "/lib64", "/etc/ld.so.cache", "/etc/alternatives", "/nix/store")
_KEPT = ("PATH", "LD_LIBRARY_PATH", "SYSTEMROOT", "USERNAME")
_SCRATCH_BYTES = 256 * 2**20


@dataclass(frozen=True)
class Isolation:
    sandbox: bool = True
    """Whether to use bubblewrap, if it works here."""
    hide: tuple[str, ...] = ()
    """Paths to keep out of sight, even if they lie inside a folder that Python needs."""
    fork: bool = True
    """Whether to fork, if that is safe here."""

    @property
    def lack(self) -> str:
        """Why there will be no sandbox, or ""."""
        return why_no_sandbox() if self.sandbox else "--sandbox is off"

    @property
    def mode(self) -> str:
        return "fork" if self.fork and sys.platform == "linux" else "spawn"

    def server(self, folder: Path) -> tuple[list[str], dict[str, str]]:
        """The command and its environment. Without a sandbox, `folder` is the server's scratch space."""
        scratch = [str(folder)] if self.lack else _scratch()
        command = [sys.executable, "-P", "-m", "nslab.grading.sandbox.server", self.mode, *scratch]
        if not self.lack:
            return [*_bubblewrap(self.hide), *command], _environment(scratch[0]) | {"NSLAB_SANDBOX": "1"}
        return command, _environment(scratch[0])


@cache
def why_no_sandbox() -> str:
    """Why student code cannot be sandboxed on this machine, or "" if it can."""
    if sys.platform != "linux":
        return "bubblewrap runs only on Linux"
    if not shutil.which("bwrap"):
        return "bubblewrap is not installed (on Debian or Ubuntu: apt install bubblewrap)"
    command = [*_bubblewrap(()), sys.executable, "-P", "-c", "import nslab"]
    trial = subprocess.run(
        command, env=_environment(_scratch()[0]), capture_output=True, text=True, errors="replace"
    )
    return (
        f"bubblewrap does not work here ({' '.join(trial.stderr.split())[-200:]})" if trial.returncode else ""
    )


def _needed() -> list[Path]:
    """Python, its packages and nslab itself, but not the folder round nslab, which may hold the solutions."""
    packages = [*site.getsitepackages(), *([site.getusersitepackages()] if site.ENABLE_USER_SITE else [])]
    packages += [path for path in sys.path if path.endswith(("site-packages", "dist-packages"))]
    folders = [Path(p) for p in (*_SYSTEM, sys.prefix, sys.base_prefix, *packages, *nslab.__path__)]
    return sorted({path for folder in folders if folder.exists() for path in (folder, folder.resolve())})


def _scratch() -> list[str]:
    taken = any(path.is_relative_to("/tmp") for path in _needed())
    return ["/scratch" if taken else "/tmp", "/dev/shm"]


def _bubblewrap(hide: Sequence[str]) -> list[str]:
    command = [shutil.which("bwrap") or "bwrap", "--unshare-all", "--cap-drop", "ALL", "--as-pid-1"]
    command += ["--die-with-parent", "--new-session", "--proc", "/proc", "--dev", "/dev"]
    needed = _needed()
    for folder in needed:
        if not any(parent in needed for parent in folder.parents):
            command += ["--ro-bind", str(folder), str(folder)]
    for path in (Path(text).resolve() for text in hide):
        if path.exists() and any(parent in needed for parent in path.parents):
            covered = ["--tmpfs", str(path), "--remount-ro"] if path.is_dir() else ["--ro-bind", os.devnull]
            command += [*covered, str(path)]
    for place in _scratch():
        command += ["--size", str(_SCRATCH_BYTES), "--tmpfs", place]
    return [*command, "--remount-ro", "/dev", "--remount-ro", "/", "--chdir", _scratch()[0]]


def _environment(scratch: str) -> dict[str, str]:
    """None of the instructor's tokens or settings; one thread, no GPU, and the same hashes in every run."""
    places = (
        "HOME",
        "USERPROFILE",
        "TMPDIR",
        "TEMP",
        "MPLCONFIGDIR",
        "IPYTHONDIR",
        "NSLAB_CACHE",
        "NUMBA_CACHE_DIR",
    )
    threads = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS")
    return {
        **{name: os.environ[name] for name in _KEPT if name in os.environ},
        **dict.fromkeys(places, scratch),
        **dict.fromkeys((*threads, GRADING, "PYTHONUTF8", "HF_HUB_OFFLINE"), "1"),
        "PYTHONPATH": str(Path(nslab.__path__[0]).parent),
        "PYTHONUSERBASE": site.getuserbase(),
        "PYTHONHASHSEED": "0",
        "PYTHONBREAKPOINT": "0",
        "USER": "student",
        "MPLBACKEND": "agg",
        "NSLAB_DEVICE": "cpu",
        "CUDA_VISIBLE_DEVICES": "",
    }
