"""Which nslab is running: the digest that checkpoints, kept sweeps, stored runs and the grader all go by."""

import hashlib
import os
import platform
from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).parent

LAYERS = (
    "structures",
    "transitions",
    "symbolic",
    "data",
    "kernels",
    "models",
    "training",
    "viz",
    "lab",
    "course",
    "grading",
    "cli",
)
"""A package imports only from those before it, and from the modules beside this one."""

Software = dict[str, str]
"""The versions of nslab, Python, torch and NumPy, by name. That of nslab is the digest of its source."""


def _source_files(layer: str) -> list[str]:
    files = []
    for folder, _, names in os.walk(PACKAGE / layer):
        place = Path(folder).relative_to(PACKAGE).as_posix()
        files += [f"{place}/{name}" for name in names if name.endswith((".py", ".tsv")) and name[0] != "."]
    return files


def _digests() -> dict[str, str]:
    """For each layer, a hash of its files and of all those beneath it."""
    hasher = hashlib.sha256()

    def add(files: list[str]) -> None:
        for name in sorted(files):
            hasher.update(name.encode() + b"\0" + (PACKAGE / name).read_bytes() + b"\0")

    add([file.name for file in PACKAGE.glob("[!.]*.py")])
    digests = {}
    for layer in LAYERS:
        add(_source_files(layer))
        digests[layer] = hasher.hexdigest()[:32]
    return digests


# Taken on import. After an upgrade under a running kernel, the files no longer say what is running.
_DIGESTS = _digests()


def library_digest(through: str = "lab") -> str:
    """A hash of nslab's source, up to and including one layer. By default, all that a notebook can run."""
    return _DIGESTS[through]


@cache
def software(through: str = "lab") -> Software:
    """What this process runs, with nslab up to and including one layer. It does not import torch."""
    from importlib import metadata  # slow to import

    return {
        "nslab": library_digest(through),
        "Python": platform.python_version(),
        "torch": metadata.version("torch").partition("+")[0],  # less the build's label, such as +cpu
        "NumPy": metadata.version("numpy"),
    }


def differences(ours: Software, theirs: Software) -> str:
    """Like "torch 2.8.0, not 2.9.0", or "" if the two are the same."""
    differing = [name for name in ours if theirs.get(name) != ours[name]]
    return "; ".join(f"{name} {theirs.get(name)}, not {ours[name]}" for name in differing)
