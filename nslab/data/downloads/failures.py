"""The ways in which real data can fail to arrive. Only the plain `DataUnavailable` brings a stand-in."""

from nslab.errors import NslabError


class DataUnavailable(NslabError):
    """Real data is not in the cache and could not be fetched.

    This class itself means that the data is out of reach: no host answers, or an optional package is
    missing. Under `DATA="auto"`, built-in data then stands in.
    """


class DataFault(DataUnavailable):
    """The data is within reach, but something is wrong: a refusal, a bad copy, an unwritable cache.

    It is an error under `DATA="auto"` too, since a stand-in would hide a fault that can be mended.
    """


class Refused(DataFault):
    """A host answered with an HTTP status that asking again would not change."""

    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


class WrongChecksum(DataFault):
    """A whole file arrived, and it is not the one that was pinned."""
