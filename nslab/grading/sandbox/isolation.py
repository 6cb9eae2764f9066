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

from nslab.errors import NslabError
from nslab.lab.records import GRADING
from nslab.library import PACKAGE

SERVER_MODULE = "nslab.grading.sandbox.server"
IN_SANDBOX = "NSLAB_SANDBOX"
"""An environment variable, which is "1" inside bubblewrap."""

APPARMOR_SWITCH = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")

_SYSTEM_PATHS = ("/usr", "/bin", "/lib", "/lib64", "/etc/ld.so.cache", "/etc/alternatives", "/nix/store")
_SCRATCH_BYTES = 256 * 2**20

_INHERITED_VARIABLES = ("PATH", "LD_LIBRARY_PATH", "SYSTEMROOT", "USERNAME")
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS")
_FOLDER_VARIABLES = (
    "HOME",
    "USERPROFILE",
    "TMPDIR",
    "TEMP",
    "MPLCONFIGDIR",
    "IPYTHONDIR",
    "NSLAB_CACHE",
    "NUMBA_CACHE_DIR",
)


@dataclass(frozen=True)
class Isolation:
    sandbox: bool = True
    """Whether to use bubblewrap. If it does not work here, no student code is run."""
    hidden_paths: tuple[str, ...] = ()
    """Kept out of sight, even if they lie inside a folder that Python needs."""
    fork: bool = True
    """Whether to fork, if that is safe here."""

    @property
    def forks(self) -> bool:
        return self.fork and sys.platform == "linux"

    def require_working(self) -> None:
        if self.sandbox and why_no_sandbox():
            raise NslabError(
                f"students' code needs a sandbox, and {why_no_sandbox()}. To run it as you instead, with your "
                'files and your network, add --sandbox off. See "Getting a sandbox" in docs/teaching/platforms.md'
            )

    def server_command(self, folder: Path) -> tuple[list[str], dict[str, str]]:
        """The command and its environment. Without a sandbox, `folder` is the server's scratch space."""
        mode = "fork" if self.forks else "spawn"
        server = [sys.executable, "-P", "-m", SERVER_MODULE, mode]
        self.require_working()
        if not self.sandbox:
            return [*server, str(folder)], _environment(str(folder))
        scratch = _scratch_folders()
        command = [*_bubblewrap(self.hidden_paths), *server, *scratch]
        return command, _environment(scratch[0]) | {IN_SANDBOX: "1"}


@cache
def why_no_sandbox() -> str:
    """Why student code cannot be sandboxed on this machine, and the remedy; or "" if it can."""
    if sys.platform == "win32":
        return "bubblewrap runs only on Linux: grade inside WSL 2, or in the course's container"
    if sys.platform != "linux":
        return "bubblewrap runs only on Linux: grade in the course's container"
    if not shutil.which("bwrap"):
        return (
            "bubblewrap is not installed: run `sudo apt install bubblewrap`, or `sudo dnf install bubblewrap`"
        )
    command = [*_bubblewrap(hidden_paths=()), sys.executable, "-P", "-c", "import nslab"]
    environment = _environment(_scratch_folders()[0])
    trial = subprocess.run(command, env=environment, capture_output=True, text=True, errors="replace")
    if not trial.returncode:
        return ""
    complaint = " ".join(trial.stderr.split())[-200:]
    if APPARMOR_SWITCH.exists() and APPARMOR_SWITCH.read_text().strip() == "1":
        return (
            f"AppArmor blocks bubblewrap ({complaint}): until the next restart, "
            f"`sudo sysctl kernel.{APPARMOR_SWITCH.name}=0` allows it"
        )
    return f"bubblewrap does not work here ({complaint}): it needs user namespaces, which containers often forbid"


def _visible_paths() -> list[Path]:
    """Python, its packages and nslab itself, but not the folder round nslab, which may hold the solutions."""
    wanted = [*_SYSTEM_PATHS, sys.prefix, sys.base_prefix, str(PACKAGE), *site.getsitepackages()]
    if site.ENABLE_USER_SITE:
        wanted.append(site.getusersitepackages())
    wanted += [entry for entry in sys.path if entry.endswith(("site-packages", "dist-packages"))]
    existing = {path for path in map(Path, wanted) if path.exists()}
    link_targets = {path.resolve() for path in existing}
    return sorted(existing | link_targets)


def _scratch_folders() -> list[str]:
    """Where sandboxed code may write, its working folder first."""
    tmp_is_taken = any(path.is_relative_to("/tmp") for path in _visible_paths())
    working_folder = "/scratch" if tmp_is_taken else "/tmp"
    return [working_folder, "/dev/shm"]


def _bubblewrap(hidden_paths: Sequence[str]) -> list[str]:
    visible = _visible_paths()
    scratch = _scratch_folders()

    def is_inside_visible(path: Path) -> bool:
        return any(parent in visible for parent in path.parents)

    command = [shutil.which("bwrap") or "bwrap", "--unshare-all", "--cap-drop", "ALL", "--as-pid-1"]
    command += ["--die-with-parent", "--new-session", "--proc", "/proc", "--dev", "/dev"]
    for path in visible:
        if not is_inside_visible(path):
            command += ["--ro-bind", str(path), str(path)]
    for hidden in hidden_paths:
        path = Path(hidden).resolve()
        if path.exists() and is_inside_visible(path):
            command += _covering(path)
    for folder in scratch:
        command += ["--size", str(_SCRATCH_BYTES), "--tmpfs", folder]
    command += ["--remount-ro", "/dev", "--remount-ro", "/", "--chdir", scratch[0]]
    return command


def _covering(path: Path) -> list[str]:
    """The options that put an empty folder or file in a path's place."""
    if path.is_dir():
        return ["--tmpfs", str(path), "--remount-ro", str(path)]
    return ["--ro-bind", os.devnull, str(path)]


def _environment(scratch: str) -> dict[str, str]:
    """None of the instructor's tokens or settings; one thread, no GPU, and the same hashes in every run."""
    return {
        **{name: os.environ[name] for name in _INHERITED_VARIABLES if name in os.environ},
        **dict.fromkeys(_FOLDER_VARIABLES, scratch),
        **dict.fromkeys(_THREAD_VARIABLES, "1"),
        GRADING: "1",
        "HF_HUB_OFFLINE": "1",
        "PYTHONUTF8": "1",
        "PYTHONPATH": str(PACKAGE.parent),
        "PYTHONUSERBASE": site.getuserbase(),
        "PYTHONHASHSEED": "0",
        "PYTHONBREAKPOINT": "0",
        "USER": "student",
        "MPLBACKEND": "agg",
        "NSLAB_DEVICE": "cpu",
        "CUDA_VISIBLE_DEVICES": "",
    }
