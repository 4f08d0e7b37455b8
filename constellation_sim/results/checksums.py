"""The SHA-256 of a file, computed once for each version of it."""

import hashlib
import time
from functools import cache
from pathlib import Path

_CLOCK_TICK_NS = 2 * 10**9
"""The coarsest file times in use. A file younger than this may change again under the same time."""


def checksum(file: Path) -> str:
    status = file.stat()
    if time.time_ns() - status.st_ctime_ns < _CLOCK_TICK_NS:
        return _computed(file)
    # On Windows `st_ctime_ns` is the time of creation, and elsewhere that of any change.
    version = (status.st_ino, status.st_size, status.st_ctime_ns, status.st_mtime_ns)
    return _remembered(file.absolute(), *version)


def _computed(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


@cache
def _remembered(file: Path, *version: int) -> str:
    return _computed(file)
