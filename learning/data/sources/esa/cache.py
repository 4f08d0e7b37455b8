"""Keep ESA's prepared table on disk, as plain arrays, until its source changes."""

import hashlib
import os
import zipfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
from filelock import FileLock

from learning.atomic_write import replacing
from learning.data.settings import EsaSettings
from learning.data.sources.esa.modes import TimeSteps
from learning.inputs.errors import SettingError

VERSION = 1
"""Raise it whenever the same files would give another table."""


def cached(
    settings: EsaSettings, sources: list[Path], prepare: Callable[[], TimeSteps]
) -> TimeSteps:
    """What `prepare` gives, from the cache if it is there. Each source has one entry."""
    folder = settings.cache or _default_folder()
    entry = folder / f"esa-{hashlib.sha256(bytes(settings.file)).hexdigest()[:16]}.npz"
    stamp = _stamp(settings, sources)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        # A study's runs start together: one prepares the table, and the others wait for it.
        with FileLock(entry.with_suffix(".lock")):
            if (telemetry := _read(entry, stamp)) is None:
                telemetry = prepare()
                with replacing(entry) as draft, draft.open("wb") as file:
                    np.savez(file, stamp=stamp, x=telemetry.x, y=telemetry.y)
    except OSError as error:
        raise SettingError(
            "data.cache", f"{folder}: {error.strerror or error}; name a folder that can be written"
        ) from error
    return telemetry


def _default_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "constellation-sim"


def _stamp(settings: EsaSettings, sources: list[Path]) -> str:
    """It covers trust too, so that whether a scenario is refused never depends on the cache."""
    # The cache may lie inside an unpacked folder.
    sources = [path for path in sources if path.suffix not in (".npz", ".lock")]
    files = [(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in sources]
    return hashlib.sha256(repr((VERSION, settings.trust_pickles, files)).encode()).hexdigest()


def _read(entry: Path, stamp: str) -> TimeSteps | None:
    try:
        with entry.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
            return TimeSteps(arrays["x"], arrays["y"]) if arrays["stamp"] == stamp else None
    except (FileNotFoundError, EOFError, KeyError, ValueError, zipfile.BadZipFile):
        return None
