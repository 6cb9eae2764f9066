"""Bring files from a web server, and tell one that is out of reach from one that is busy or refuses."""

from collections.abc import Mapping
from functools import partial
from http import HTTPStatus
from pathlib import Path
from urllib.parse import urlsplit

import requests
from requests.adapters import HTTPAdapter
from urllib3 import Retry

from nslab.data.downloads.checksums import arriving
from nslab.data.downloads.failures import DataFault, DataUnavailable, Refused
from nslab.data.downloads.progress import Progress
from nslab.data.downloads.retries import Setback, requested_wait, with_retries
from nslab.timeouts import call_within

CONNECT_TIMEOUT = 6.0
"""Seconds for a host's first answer. After that it counts as out of reach."""
READ_TIMEOUT = 30.0
"""Seconds that a host which has answered may stay silent before we try it again."""

_CHUNK_BYTES = 2**16
_BUSY = {HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS}
# A proxy or a Wi-Fi sign-in page sends these in the host's place.
_INTERCEPTED = {HTTPStatus.PROXY_AUTHENTICATION_REQUIRED, HTTPStatus.NETWORK_AUTHENTICATION_REQUIRED}
# A connection that closes before any answer is reopened at once. Every other retry is `with_retries`'s.
_REOPEN = Retry(total=2, connect=0, other=0, respect_retry_after_header=False)


class Host:
    """A web server, for the length of one download of many files.

    Until its first answer, a failed connection means that it is out of reach, and we know within seconds.
    From then on we know that it is there, so a failed connection is tried again.
    """

    def __init__(self, name: str, progress: Progress, min_read_timeout: float = 0) -> None:
        self.name = name
        self.headers: Mapping[str, str] = {}
        self._progress = progress
        self._read_timeout = max(READ_TIMEOUT, min_read_timeout)
        self._has_answered = False
        self._session = requests.Session()
        for scheme in ("http://", "https://"):
            self._session.mount(scheme, HTTPAdapter(max_retries=_REOPEN))

    def head(self, address: str, headers: Mapping[str, str]) -> requests.Response:
        """The answer to a HEAD request, which may be a redirect."""
        return with_retries(lambda: self._ask("HEAD", address, headers), self._progress.announce)

    def download(self, address: str, destination: Path, sha256: str | None) -> None:
        with arriving(destination, sha256, self.name) as incoming:
            with_retries(lambda: self._receive(address, incoming), self._progress.announce)

    def close(self) -> None:
        self._session.close()

    def _receive(self, address: str, incoming: Path) -> None:
        """Fill a file, going on from where an earlier try broke off if the host allows that."""
        headers = dict(self.headers)
        earlier_bytes = incoming.stat().st_size
        if earlier_bytes:
            headers |= {"Range": f"bytes={earlier_bytes}-", "Accept-Encoding": "identity"}
        try:
            response = self._ask("GET", address, headers)
        except Refused as refusal:
            if refusal.status != HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
                raise
            incoming.write_bytes(b"")
            raise Setback(f"{self.name} cannot go on from where it broke off") from None
        resumed = response.status_code == HTTPStatus.PARTIAL_CONTENT
        with response, incoming.open("ab" if resumed else "wb") as output:
            try:
                for chunk in response.iter_content(_CHUNK_BYTES):
                    output.write(chunk)
                    self._progress.update(output.tell())
            except requests.RequestException:
                advanced = resumed and output.tell() > earlier_bytes
                raise Setback(f"the connection to {self.name} broke off", advanced=advanced) from None

    def _ask(self, method: str, address: str, headers: Mapping[str, str]) -> requests.Response:
        """One request. The answer's status is below 400, and its body is not yet read."""
        response = self._connect(method, address, headers)
        status = response.status_code
        if status in _INTERCEPTED:
            response.close()
            raise self._no_connection(f"the network asks you to sign in, with status {status}")
        self._has_answered = True
        if response.ok:
            return response
        response.close()
        if status in _BUSY or status >= HTTPStatus.INTERNAL_SERVER_ERROR:
            wait = requested_wait(response.headers)
            raise Setback(f"{self.name} is busy (status {status})", retry_after=wait)
        raise Refused(f"{self.name} refused it with status {status}", status)

    def _connect(self, method: str, address: str, headers: Mapping[str, str]) -> requests.Response:
        request = partial(
            self._session.request,
            method,
            address,
            headers=headers,
            stream=True,
            allow_redirects=method == "GET",
            timeout=(CONNECT_TIMEOUT, self._read_timeout),
        )
        try:
            # The timeout of requests starts anew for each of a host's addresses, and leaves out the
            # name look-up.
            return call_within(self._read_timeout if self._has_answered else CONNECT_TIMEOUT, request)
        except requests.exceptions.ProxyError:
            raise self._no_connection("the proxy did not let it through") from None
        except requests.exceptions.SSLError:
            detail = "it could not be made secure; behind a firewall, set REQUESTS_CA_BUNDLE"
            raise self._no_connection(detail) from None
        except (TimeoutError, requests.Timeout):
            raise self._no_connection("no answer in time") from None
        except requests.ConnectionError as error:
            failed_address = error.request.url if error.request else address
            raise self._no_connection(f"no answer from {urlsplit(str(failed_address)).hostname}") from None
        except (OSError, ValueError) as error:  # a malformed address, or a loop of redirects
            raise DataFault(f"{self.name} cannot be asked ({error})") from None

    def _no_connection(self, detail: str) -> Exception:
        cause = f"the connection to {self.name} failed ({detail})"
        return Setback(cause) if self._has_answered else DataUnavailable(cause)
