"""Hashes that a marks folder keeps. Entered marks are tied to work by them, so they must never change."""

import hashlib
import json
from typing import Any


def digest(*parts: Any) -> str:
    """Of plain data."""
    return hashlib.sha256(json.dumps(parts, default=vars).encode()).hexdigest()[:32]


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
