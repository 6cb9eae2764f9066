"""Only a whole file with the right checksum gets into a cache."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from nslab.data.downloads.failures import WrongChecksum


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def arriving(destination: Path, sha256: str | None, source: str) -> Iterator[Path]:
    """An empty file to fill. It becomes `destination` if the block ends well and the checksum is right.

    The caller holds a lock on `destination`.
    """
    incoming = destination.with_name(f".{destination.name}.partial")
    try:
        incoming.write_bytes(b"")
        yield incoming
        if sha256 is not None and sha256_of(incoming) != sha256:
            raise WrongChecksum(f"the copy from {source} has the wrong checksum")
        incoming.replace(destination)
    finally:
        incoming.unlink(missing_ok=True)
