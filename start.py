"""Set up the course in .venv and open it.

    python start.py          open JupyterLab on the welcome notebook
    python start.py test     run the tests (further arguments go to pytest)
    python start.py ...      run `nslab ...`

This file uses the standard library alone, in syntax that Python 3.6 can read, so that an unsupported
Python gets an explanation.
"""

import hashlib
import os
import signal
import subprocess
import sys
from pathlib import Path
from typing import List

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
OLDEST = (3, 11)
NEWEST = (3, 13)


def fail(message: str) -> None:
    print(f"start.py: {message}", file=sys.stderr)
    raise SystemExit(2)


def succeeds(*command: object) -> bool:
    words = [str(part) for part in command]
    try:
        return subprocess.call(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) == 0
    except OSError:
        return False


def make_environment() -> None:
    if not OLDEST <= sys.version_info[:2] <= NEWEST:
        fail(
            f"this is Python {sys.version_info[0]}.{sys.version_info[1]}, and the course's packages are tested "
            "on 3.11 to 3.13. Install one of those and run, for example, `python3.13 start.py`."
        )
    print("Making a Python environment in .venv", flush=True)
    if not succeeds(sys.executable, "-m", "venv", "--clear", VENV):
        fail("could not make .venv. Is this folder writable? On Debian or Ubuntu, install python3-venv.")


def install(extras: str) -> None:
    size = "about 3 GB, most of it PyTorch's GPU support" if sys.platform == "linux" else "about 400 MB"
    print(f"Installing the course's packages. The first time, this downloads {size}.", flush=True)
    pip_install = [str(PYTHON), "-m", "pip", "install"]
    command = [*pip_install, "--constraint", "constraints.txt", "--editable", f".[{extras}]"]
    if subprocess.call(command, cwd=str(ROOT)) != 0:
        fail("pip could not install the packages; its reason is above. Run this again to carry on.")


def set_up(extras: str) -> None:
    """Install, unless these very requirements were installed from this very folder."""
    requirements = b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt"))
    wanted = hashlib.sha256(requirements + os.fsencode(str(ROOT))).hexdigest()
    stamps = [VENV / f"installed-{extra}" for extra in extras.split(",")]
    installed = all(stamp.exists() and stamp.read_text(encoding="utf-8") == wanted for stamp in stamps)
    if installed and succeeds(PYTHON, "-c", ""):
        return
    if not succeeds(PYTHON, "-m", "pip", "--version"):
        make_environment()
    install(extras)
    for stamp in stamps:
        stamp.write_text(wanted, encoding="utf-8")


def hand_over(arguments: List[str]) -> int:
    """Run a module in .venv's Python: in place of this process, except on Windows, which cannot do that."""
    command = [str(PYTHON), "-m", *arguments]
    if os.name != "nt":
        os.execv(command[0], command)
    process = subprocess.Popen(command)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the command to handle
    return process.wait()


def main(arguments: List[str]) -> int:
    if arguments[:1] == ["test"]:
        set_up("lab,pretrained,dev,teach,cluster,site")
        os.chdir(str(ROOT))
        return hand_over(["pytest", "--numprocesses=2", "--dist=loadgroup", *arguments[1:]])
    set_up("lab,pretrained,site" if arguments[:1] == ["site"] else "lab,pretrained")
    if not arguments:
        arguments = ["lab", str(ROOT / "my-course")]
    return hand_over(["nslab", *arguments])


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
