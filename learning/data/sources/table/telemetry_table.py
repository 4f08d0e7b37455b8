"""A table of telemetry while it is read: which columns are channels, and which rows a series."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from learning.data.audit.names import SATELLITE_NAME
from learning.data.dataset import Ints
from learning.data.layout import TableReading
from learning.data.sources.table import alignment
from learning.data.sources.table.sheets import SHEET
from learning.inputs.header import NUMBER, QUANTITY
from learning.inputs.names import plain
from learning.inputs.tables import categories, optional_column, times

CLOCK_NAME = re.compile(r"(time|timestamp|datetime|utc)(\(.*\)|s|utc)?")
SERIES_NAME = re.compile(rf"{SATELLITE_NAME.pattern}|sc|(craft|client)(id|no|number|name)?")
"""Wider than the audit's pattern, since such a column keeps rows apart and is not dropped."""


@dataclass
class TelemetryTable:
    """A table and how to read it. The index says where each row is in the file."""

    table: pd.DataFrame
    path: Path
    reading: TableReading
    is_new: bool = False
    """It is to be diagnosed: columns with a role may be absent, and rows with gaps stay."""
    notes: list[str] = field(default_factory=list)

    def columns(self, *names: str | None) -> list[str]:
        """Those of the named columns that the table has."""
        found = (optional_column(self.table, name) for name in names if name)
        return list(dict.fromkeys(filter(None, found)))

    def free(self) -> list[str]:
        """The columns that have no role, and are not ignored."""
        keys = self.reading
        taken = {
            plain(name) for name in (keys.label, keys.time, *keys.series, *keys.ignore) if name
        }
        return [name for name in self.table.columns if plain(name) not in taken and name != SHEET]

    def numeric(self) -> list[str]:
        """The free columns of numbers."""
        return [name for name in self.free() if _holds_numbers(self.table[name])]

    def channels(self) -> list[str]:
        """Those of them that `data.channels` lists, or else all."""
        chosen = {plain(name) for own in self.reading.channels.values() for name in own}
        numeric = self.numeric()
        return [name for name in numeric if plain(name) in chosen] or numeric

    def series(self, apart_from: Sequence[str] = ()) -> Ints:
        """A number for each satellite, episode and sheet, whether or not a key names its column."""
        table = self.table
        words = [name for name in self.free() if holds_words(table[name])]
        satellites = [name for name in table.columns if SERIES_NAME.fullmatch(plain(name))]
        unnamed = [name for name in (*words, *satellites) if not table[name].hasnans]
        keys = self.columns(SHEET, *self.reading.series, *unnamed)
        return self.numbered([name for name in keys if name not in apart_from])

    def numbered(self, columns: Sequence[str]) -> Ints:
        """A number for each combination of these columns' values."""
        numbers = np.zeros(len(self.table), np.int64)
        for name in columns:
            codes, names = categories(self.table, name, self.path)
            numbers = pd.factorize(numbers * len(names) + codes)[0]
        return numbers

    def clock(self) -> str | None:
        """The column of times: the one that is named, or else the only evident one."""
        if self.reading.time:
            return optional_column(self.table, self.reading.time)
        stamps = [name for name in self.free() if self.table[name].dtype.kind == "M"]
        clocks = stamps or [name for name in self.free() if CLOCK_NAME.fullmatch(plain(name))]
        return clocks[0] if len(clocks) == 1 else None

    def instants(self, series: Ints) -> Ints:
        """A number for each series and time. Without a clock, the rows are in order of time."""
        clock = self.clock()
        time = times(self.table, clock, self.path) if clock else np.arange(len(series))
        return alignment.instants(series, time)


def _holds_numbers(cells: pd.Series) -> bool:
    """Whether a column holds numbers, perhaps as text and among marks such as N/A."""
    if cells.dtype.kind != "O":
        return cells.dtype.kind in "biuf"
    return any(NUMBER.fullmatch(str(cell)) for cell in cells.dropna().head(1000))


def holds_words(cells: pd.Series) -> bool:
    return cells.dtype.kind == "O" and not any(
        QUANTITY.match(str(cell)) for cell in cells.dropna().head(1000)
    )
