"""Which nslab is running: the digest that checkpoints, kept sweeps, stored runs and the grader all go by."""

import hashlib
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


def _digests() -> dict[str, str]:
    """For each layer, a hash of its files and of all those beneath it."""
    hasher = hashlib.sha256()

    def add(files: list[Path]) -> None:
        for name in sorted(file.relative_to(PACKAGE).as_posix() for file in files):
            hasher.update(name.encode() + b"\0" + (PACKAGE / name).read_bytes() + b"\0")

    add(list(PACKAGE.glob("[!.]*.py")))
    digests = {}
    for layer in LAYERS:
        add([file for file in (PACKAGE / layer).rglob("[!.]*") if file.suffix in (".py", ".tsv")])
        digests[layer] = hasher.hexdigest()[:32]
    return digests


# Taken on import. After an upgrade under a running kernel, the files no longer say what is running.
_DIGESTS = _digests()


def library_digest(through: str = "lab") -> str:
    """A hash of nslab's source, up to and including one layer. By default, all that a notebook can run."""
    return _DIGESTS[through]
