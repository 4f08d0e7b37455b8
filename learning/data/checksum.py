"""Check a file against its published checksum."""

import hashlib
from pathlib import Path
from typing import NamedTuple


class Checksum(NamedTuple):
    algorithm: str
    digest: str

    def matches(self, path: Path) -> bool:
        with path.open("rb") as file:
            return hashlib.file_digest(file, self.algorithm).hexdigest() == self.digest


ESA_CHECKSUM = Checksum("md5", "9770ad12ed730238f37c42d5c27ab436")
"""Of the official ESA-Mission1.zip, whose pickles may be loaded."""
