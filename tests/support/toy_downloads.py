"""A data set of two files, and a server that answers as a Hugging Face hub does."""

import hashlib
import re

from nslab.data.registry import Dataset, RemoteFile
from tests.support.web import Reply, Server

CONTENT = b"".join(b"line %d\n" % number for number in range(100_000))
TOY_FILES = {"a b/f.txt": CONTENT, "g.txt": b"more data\n"}


def _pinned(path):
    content = TOY_FILES[path]
    return RemoteFile("o/r", "c0", path, len(content), hashlib.sha256(content).hexdigest())


TOY = Dataset("toy", "Toy", "us", "MIT", tuple(map(_pinned, TOY_FILES)))


class Hub(Server):
    """`commits[commit][file]` is a file's content, under any model's name."""

    def __init__(self):
        super().__init__()
        self.commits = {}
        self.main = None
        self.serves_only_main = False
        self.token = None
        """If set, the model is private."""

    def publish(self, commit, files):
        self.commits[commit] = dict(files)
        self.main = commit

    def reply_to(self, request):
        if self.script or self.usual:
            return super().reply_to(request)
        if self.token and request.headers["Authorization"] != f"Bearer {self.token}":
            return Reply(401)
        revision, file = re.fullmatch(".*/resolve/(.*?)/(.*)", request.path).groups()
        if self.serves_only_main and revision != "main":
            return Reply(404)
        commit = self.main if revision == "main" else revision
        content = self.commits.get(commit, {}).get(file)
        if content is None:
            return Reply(404)
        return Reply(200, {"X-Repo-Commit": commit, "ETag": hashlib.sha256(content).hexdigest()}, content)
