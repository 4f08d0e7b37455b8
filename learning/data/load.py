"""Load the data set that a scenario's `data` block describes."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from learning.data.dataset import Dataset, Holder
from learning.data.files import matching_files, require
from learning.data.settings import DataSettings
from learning.data.splitting.partition import members
from learning.inputs.errors import SettingError
from learning.inputs.names import suggestion


def load_dataset(settings: DataSettings, holders: Sequence[Holder], seed: int) -> Dataset:
    """Read or make the rows, then split, deal and scale them. One seed gives one result."""
    _check_platforms(settings, holders)
    if settings.source in ("recordings", "python"):
        require(settings.file, "data.file")
    return _loader(settings.source)(settings, holders, seed)


def _loader(source: str) -> Callable[[Any, Sequence[Holder], int], Dataset]:
    """Imported late, because some sources need pandas or SciPy."""
    load: Callable[[Any, Sequence[Holder], int], Dataset]
    match source:
        case "adcs":
            from learning.data.sources.adcs.source import load
        case "esa":
            from learning.data.sources.esa.source import load
        case "table":
            from learning.data.sources.table.source import load
        case "recordings":
            from learning.data.sources.recordings.source import load
        case _:
            from learning.data.sources.python import load
    return load


def input_files(settings: DataSettings) -> list[Path]:
    """The files that the data set is read from, without reading their rows."""
    match settings.source:
        case "adcs":
            return []
        case "table":
            log = [require(settings.labels, "data.labels")] if settings.labels else []
            return [*matching_files(settings.file, settings.labels), *log]
        case "recordings":
            from learning.data.sources.recordings.manifest import read_manifest

            entries = read_manifest(require(settings.file, "data.file"))
            return [settings.file, *dict.fromkeys(entry.file for entry in entries)]
        case _ if settings.file.is_dir():
            return sorted(path for path in settings.file.rglob("*") if path.is_file())
        case _:
            return [require(settings.file, "data.file")]


def _check_platforms(settings: DataSettings, holders: Sequence[Holder]) -> None:
    platforms = members(holders)
    for key, by_platform in (("channels", settings.channels), ("faults", settings.faults)):
        for name in by_platform:
            if name not in platforms:
                raise SettingError(
                    f"data.{key}.{name}",
                    f"no client has the platform {name}; {suggestion(name, platforms)}",
                )
