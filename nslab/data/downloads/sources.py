"""Where a data set's files come from: the mirror, if there is one, and then GitHub."""

import os
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path
from urllib.parse import quote, urlsplit
from urllib.request import url2pathname

from nslab.data.downloads.checksums import arriving
from nslab.data.downloads.failures import DataFault, DataUnavailable, Refused, WrongChecksum
from nslab.data.downloads.progress import Progress
from nslab.data.downloads.transfer import Host
from nslab.data.registry import RemoteFile


class _NotMirrored(DataUnavailable):
    """The mirror lacks a file. That is no fault: a mirror may hold only some of the data sets."""


@dataclass
class _GitHub:
    host: Host
    address: str

    def download(self, file: RemoteFile, destination: Path) -> None:
        address = f"{self.address}/{file.repository}/{file.commit}/{quote(file.path)}"
        self.host.download(address, destination, file.sha256)


@dataclass
class _WebMirror:
    host: Host
    address: str

    def download(self, file: RemoteFile, destination: Path) -> None:
        try:
            self.host.download(f"{self.address}/{quote(file.location)}", destination, file.sha256)
        except Refused as refusal:
            if refusal.status == HTTPStatus.NOT_FOUND:
                raise _NotMirrored("the mirror does not have it") from None
            raise


@dataclass
class _FolderMirror:
    folder: Path

    def download(self, file: RemoteFile, destination: Path) -> None:
        try:
            content = (self.folder / file.location).read_bytes()
        except FileNotFoundError:
            raise _NotMirrored("the mirror does not have it") from None
        except OSError as error:
            raise DataFault(f"the mirror cannot be read ({error.strerror})") from None
        with arriving(destination, file.sha256, "the mirror") as incoming:
            incoming.write_bytes(content)


class Sources:
    """The places to try for each file, in order, for the length of one download."""

    def __init__(self, upstream: str, progress: Progress) -> None:
        self._github = Host("GitHub", progress)
        self._mirror = Host("the mirror", progress)
        self._order: list[_GitHub | _WebMirror | _FolderMirror] = []
        mirror = os.environ.get("NSLAB_DATA_MIRROR", "").strip()
        if "://" in mirror and not mirror.startswith("file:"):
            self._order.append(_WebMirror(self._mirror, mirror.rstrip("/")))
        elif mirror:
            self._order.append(_FolderMirror(_folder_at(mirror)))
        self._order.append(_GitHub(self._github, upstream))

    def download(self, file: RemoteFile, destination: Path) -> None:
        """Take the file from the first place that gives it. If none does, a fault at any of them is a fault."""
        failures: list[DataUnavailable] = []
        for source in list(self._order):
            try:
                source.download(file, destination)
                return
            except (_NotMirrored, Refused, WrongChecksum) as failure:
                failures.append(failure)
            except DataUnavailable as failure:
                failures.append(failure)
                # It is silent or busy. Ask it last from now on, or every file would wait for it.
                self._order.remove(source)
                self._order.append(source)
        raise _overall_failure(destination.name, failures)

    def close(self) -> None:
        self._github.close()
        self._mirror.close()


def _folder_at(mirror: str) -> Path:
    """The folder that a path or a `file:` URL names."""
    if not mirror.startswith("file:"):
        return Path(mirror).expanduser()
    url = urlsplit(mirror)
    if url.netloc in ("", "localhost"):
        return Path(url2pathname(url.path))
    return Path(url2pathname(f"//{url.netloc}{url.path}"))  # a Windows share


def _overall_failure(name: str, failures: list[DataUnavailable]) -> DataUnavailable:
    causes = " and ".join(str(failure) for failure in failures)
    summary = f"could not fetch {name}: {causes}"
    if any(isinstance(failure, DataFault) for failure in failures):
        return DataFault(f"{summary}; try again later, or point NSLAB_DATA_MIRROR at a good copy")
    return DataUnavailable(f"{summary}; check the network, or point NSLAB_DATA_MIRROR at a copy")
