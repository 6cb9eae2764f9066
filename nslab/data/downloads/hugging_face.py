"""Bring a model's files from a Hugging Face hub into the hub's own cache.

huggingface_hub says where they are and where they go, but the transfer is ours. Its own checks no checksum,
waits for a busy host in silence and without a limit, and asks Colab for a token even for a public model.
"""

import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path

from filelock import FileLock
from huggingface_hub import constants, get_token, hf_hub_url
from huggingface_hub.file_download import repo_folder_name

from nslab.data.downloads.failures import DataFault, DataUnavailable, Refused
from nslab.data.downloads.progress import Progress
from nslab.data.downloads.transfer import Host
from nslab.data.registry import RemoteFile
from nslab.files import write_atomically

_COMMIT_HEADER = "X-Repo-Commit"
_MAX_REDIRECTS = 10
# The hub does not tell a stranger whether a model is private or does not exist.
_MAYBE_PRIVATE = {HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND}


@dataclass(frozen=True)
class Snapshot:
    """A commit that the hub serves under the name `revision`, and its folder in the cache."""

    revision: str
    commit: str
    folder: Path
    weight_bytes: int


class Repository:
    """One model on the hub, for the length of one download."""

    def __init__(self, name: str, progress: Progress) -> None:
        self._name = name
        self._progress = progress
        self._host = Host("Hugging Face", progress, min_read_timeout=constants.HF_HUB_DOWNLOAD_TIMEOUT)
        cache = Path(constants.HF_HUB_CACHE).expanduser()
        folder_name = repo_folder_name(repo_id=name, repo_type="model")
        self._folder = cache / folder_name
        self._lock = cache / ".locks" / folder_name / "nslab.lock"

    def find(self, revisions: Sequence[str], weights: str) -> Snapshot:
        """The first of the revisions that the hub serves.

        The user's token is looked for only once the hub has refused a stranger. On Colab the search asks
        the browser for a secret, which can take 10 seconds or open a dialogue.
        """
        if constants.HF_HUB_OFFLINE:
            raise DataUnavailable(f"could not fetch {self._name}: HF_HUB_OFFLINE is set; unset it")
        with self._with_remedy():
            try:
                return self._first_served(revisions, weights)
            except Refused as refusal:
                token = _users_token() if refusal.status in _MAYBE_PRIVATE else None
                if token is None:
                    raise
            self._host.headers = {"Authorization": f"Bearer {token}"}
            return self._first_served(revisions, weights)

    def download(self, snapshot: Snapshot, files: Sequence[str], pins: Sequence[RemoteFile]) -> None:
        """Complete a snapshot's folder. A file that is among the `pins` must have its checksum."""
        checksums = {pin.path: pin.sha256 for pin in pins if pin.commit == snapshot.commit}
        other_bytes = sum(pin.size for pin in pins if pin.path in files[1:])
        self._progress.total_bytes = snapshot.weight_bytes + other_bytes
        self._lock.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(self._lock), self._with_remedy():
            for file in files:
                path = snapshot.folder / file
                if not path.is_file():
                    path.parent.mkdir(parents=True, exist_ok=True)
                    address = hf_hub_url(self._name, file, revision=snapshot.revision)
                    self._host.download(address, path, checksums.get(file))
                self._progress.finish_file(path.stat().st_size)
            if snapshot.revision != snapshot.commit:
                write_atomically(self._folder / "refs" / snapshot.revision, snapshot.commit)

    def close(self) -> None:
        self._host.close()

    def _first_served(self, revisions: Sequence[str], weights: str) -> Snapshot:
        for revision in revisions[:-1]:
            with suppress(Refused):  # a mirror of the hub may hold the main branch alone
                return self._snapshot(revision, weights)
        return self._snapshot(revisions[-1], weights)

    def _snapshot(self, revision: str, weights: str) -> Snapshot:
        answer = self._describe(hf_hub_url(self._name, weights, revision=revision))
        commit = answer.get(_COMMIT_HEADER, "")
        if not re.fullmatch("[0-9a-f]{40}", commit):
            raise DataFault(
                "the answer names no commit, so it is not a hub's (see HF_ENDPOINT, if it is set)"
            )
        size = answer.get("X-Linked-Size", answer.get("Content-Length", "0"))
        return Snapshot(revision, commit, self._folder / "snapshots" / commit, int(size))

    def _describe(self, address: str) -> Mapping[str, str]:
        """The hub's headers for a file. We follow a renamed model, but not a redirect to the file's storage."""
        response = self._host.head(address, self._host.headers)
        for _ in range(_MAX_REDIRECTS):
            if _COMMIT_HEADER in response.headers or response.next is None:
                break
            # `next` has no token if it leads to another host.
            headers = {name: str(value) for name, value in response.next.headers.items()}
            response = self._host.head(str(response.next.url), headers)
        return response.headers

    @contextmanager
    def _with_remedy(self) -> Iterator[None]:
        """Add the model's name and a remedy to a failure."""
        try:
            yield
        except DataFault as fault:
            remedy = "try again later"
            if isinstance(fault, Refused) and fault.status in _MAYBE_PRIVATE:
                remedy = (
                    "check the name, that the model has one model.safetensors and a tokenizer.json, "
                    "and that HF_TOKEN is set if it is private"
                )
            raise DataFault(f"could not fetch {self._name}: {fault}; {remedy}") from None
        except DataUnavailable as failure:
            raise DataUnavailable(f"could not fetch {self._name}: {failure}; check the network") from None


def _users_token() -> str | None:
    """From HF_TOKEN, a login or Colab's secrets, unless the user has told the hub's client to send none."""
    if constants.HF_HUB_DISABLE_IMPLICIT_TOKEN:
        return None
    with warnings.catch_warnings(action="ignore"):  # of a secret that Colab lacks; our error says so
        return get_token()
