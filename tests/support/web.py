"""A web server on this machine that serves files, and misbehaves as a test tells it to."""

import socket
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote


@dataclass
class Reply:
    """One answer. With no `body`, a reply of status 200 carries the file that was asked for."""

    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)
    body: bytes | None = None
    cut_after: int | None = None
    """The connection drops after so many bytes of the body."""


HANG_UP = Reply(status=0)
"""The connection closes with no answer."""
SILENCE = Reply(status=-1)
"""The connection stays open with no answer."""


class Server(ThreadingHTTPServer):
    """It gives the replies in `script` first, and then `usual` if that is set, or else serves `files`."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.address = f"http://127.0.0.1:{self.server_port}"
        self.files = {}
        self.script = []
        self.usual = None
        self.serves_ranges = True
        self.paths = []
        self.request_headers = []
        self.stopping = threading.Event()

    def reply_to(self, request):
        if self.script:
            return self.script.pop(0)
        if self.usual:
            return self.usual
        return Reply(200 if unquote(request.path) in self.files else 404)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.paths.append(self.path)
        self.server.request_headers.append(self.headers)
        reply = self.server.reply_to(self)
        if reply is SILENCE:
            self.server.stopping.wait()
        elif reply is not HANG_UP:
            self._send(reply)

    do_HEAD = do_CONNECT = do_GET

    def _send(self, reply):
        status = reply.status
        body = reply.body or b""
        if status == 200 and reply.body is None:
            body = self.server.files[unquote(self.path)]
        if status == 200 and "Range" in self.headers and self.server.serves_ranges:
            start = int(self.headers["Range"].removeprefix("bytes=").removesuffix("-"))
            status = 206
            body = body[start:]
        self.send_response(status)
        for name, value in ({"Content-Length": str(len(body))} | reply.headers).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body[: reply.cut_after])

    def log_message(self, *_):
        pass


@contextmanager
def serving(kind=Server):
    with kind() as server:
        threading.Thread(target=server.serve_forever, args=[0.005], daemon=True).start()
        try:
            yield server
        finally:
            server.stopping.set()
            server.shutdown()


@contextmanager
def closed_port():
    """The address of a port of our own that refuses every connection."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{reserved.getsockname()[1]}"
