"""Load the data set that a scenario's `data` block describes."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, Protocol

from learning.data.dataset import Dataset, Holder
from learning.data.settings import DataSettings
from learning.data.splitting.partition import members
from learning.inputs.errors import SettingError
from learning.inputs.names import suggestion


class Source(Protocol):
    """What the module of a data source defines."""

    def load(
        self, settings: Any, holders: Sequence[Holder], seed: int, start: datetime | None
    ) -> Dataset: ...

    def input_files(self, settings: Any) -> list[Path]: ...


def _source(settings: DataSettings) -> Source:
    """The list of sources. They are imported late, because some need pandas or SciPy."""
    match settings.source:
        case "adcs":
            from learning.data.sources.adcs import source as adcs

            return adcs
        case "esa":
            from learning.data.sources.esa import source as esa

            return esa
        case "table":
            from learning.data.sources.table import source as table

            return table
        case "recordings":
            from learning.data.sources.recordings import source as recordings

            return recordings
        case "python":
            from learning.data.sources import python

            return python


def load_dataset(
    settings: DataSettings, holders: Sequence[Holder], seed: int, start: datetime | None = None
) -> Dataset:
    """Read or make the rows, then split, partition and scale them. One seed gives one result.

    `start` is the scenario's, if it states one. A table's later rows then arrive during the run.
    """
    _check_platforms(settings, holders)
    return _source(settings).load(settings, holders, seed, start)


def input_files(settings: DataSettings) -> list[Path]:
    """The files that the data set is read from, without reading their rows."""
    return _source(settings).input_files(settings)


def _check_platforms(settings: DataSettings, holders: Sequence[Holder]) -> None:
    platforms = members(holders)
    for key, by_platform in (("channels", settings.channels), ("faults", settings.faults)):
        for name in by_platform:
            if name not in platforms:
                raise SettingError(
                    f"data.{key}.{name}",
                    f"no client has the platform {name}; {suggestion(name, platforms)}",
                )
