"""New Python environments, in which to install the course as a student would."""

import os
import sys
from contextlib import AbstractContextManager
from pathlib import Path

from browsing import Server, serving
from commands import call

_NOT_INHERITED = ("NSLAB_", "PYTHON", "JUPYTER")


class Environment:
    """A virtual environment with a working folder and caches of its own, and no way back to the checkout."""

    def __init__(self, folder: Path, python: str = sys.executable) -> None:
        self.work = folder / "work"
        self.bin = folder / "venv" / "bin"
        if not self.bin.exists():
            call(python, "-m", "venv", self.bin.parent)
        self.work.mkdir(exist_ok=True)
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(_NOT_INHERITED)}
        self.variables = inherited | {
            "PATH": f"{self.bin}{os.pathsep}{os.environ['PATH']}",
            "NSLAB_CACHE": str(folder / "cache"),
            "HF_HOME": str(folder / "models"),
            "JUPYTER_CONFIG_DIR": str(folder / "jupyter"),
            "JUPYTER_DATA_DIR": str(folder / "jupyter"),
        }

    def call(self, *command: object) -> str:
        return call(*command, cwd=self.work, env=self.variables)

    def install(self, *arguments: object) -> None:
        self.call("python", "-m", "pip", "install", "--quiet", "--no-compile", *arguments)

    def uninstall(self, package: str) -> None:
        self.call("python", "-m", "pip", "uninstall", "--yes", package)

    def versions(self) -> set[str]:
        """`name==version` for each installed package."""
        return set(self.call("python", "-m", "pip", "list", "--format=freeze").split())

    def serving(self, *command: str) -> AbstractContextManager[Server]:
        return serving(command, self.work.parent / "server.log", self.variables, cwd=self.work)
