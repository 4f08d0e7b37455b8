"""Turn a file of telemetry into one row for each sample and one column for each channel."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from learning.data.fills import blank_fills, drop_fills
from learning.data.layout import TableReading
from learning.data.sources.table import alignment
from learning.data.sources.table.long_format import long_columns, widen
from learning.data.sources.table.sheets import SHEET, join_sheets, refuse_shared_times
from learning.data.sources.table.telemetry_table import SERIES_NAME, TelemetryTable
from learning.inputs.dates import parse_dates
from learning.inputs.errors import InputError
from learning.inputs.header import refuse_values_as_names
from learning.inputs.names import plain, positions, quoted
from learning.inputs.settings import Settings
from learning.inputs.tables import read_sheets


def read_telemetry(path: Path, settings: Settings) -> TelemetryTable:
    """The rows of a file that a scenario's `data` block names."""
    return _arranged(_read(path, TableReading.of(settings), is_new=False))


def arrange(table: pd.DataFrame, path: Path, settings: Settings) -> TelemetryTable:
    """The rows of a table that code in `path` made."""
    return _arranged(TelemetryTable(table, path, TableReading.of(settings)))


def saved_reading(files: Sequence[TelemetryTable]) -> dict[str, Any]:
    """What it takes to read a new file as these were read."""
    reading = next((file.reading for file in files if file.reading.hold_last), files[0].reading)
    unneeded = {"channels", "missing", "test_rows"}
    return reading.model_dump(mode="json", exclude_defaults=True, exclude=unneeded)


def read_new(path: Path, channels: Sequence[str], saved: Mapping[str, Any]) -> TelemetryTable:
    """The rows of a file to diagnose, with NaN for the values that are missing."""
    reading = TableReading.model_validate({**saved, "channels": {"": channels}})
    return _arranged(_read(path, reading, is_new=True))


def _read(path: Path, reading: TableReading, is_new: bool) -> TelemetryTable:
    def choose(names: list[str]) -> list[str]:
        if is_new:
            wanted = set(map(plain, reading.sheets))
            return [name for name in names if plain(name) in wanted] or names
        places = positions(reading.sheets, names, "data.sheets", f"sheet in {path.name} called")
        return [names[place] for place in places] or names

    spelled = (reading.label, reading.episode, reading.channel_column)
    sheets = read_sheets(path, reading.dialect, names=spelled, choose=choose)
    table, notes = join_sheets(sheets, reading, path)
    telemetry = TelemetryTable(table, path, reading, is_new, notes)
    if not is_new and not telemetry.columns(reading.label, reading.time, "time"):
        refuse_values_as_names(list(table.columns), str(path))
    return telemetry


def _arranged(telemetry: TelemetryTable) -> TelemetryTable:
    if not telemetry.is_new:
        _settle_clock(telemetry)
    if long := long_columns(telemetry):
        widen(telemetry, *long)
    _hold_last(telemetry, is_long=bool(long))
    if telemetry.reading.fill_values:
        _remove_fills(telemetry)
    telemetry.table = telemetry.table.drop(columns=SHEET, errors="ignore")
    return telemetry


def _settle_clock(telemetry: TelemetryTable) -> None:
    """Drop the rows without a time if asked to, and read dates that were saved as text."""
    if (clock := telemetry.clock()) is None:
        return
    reading, path = telemetry.reading, telemetry.path
    untimed = telemetry.table[clock].isna()
    if reading.time and untimed.any():
        if reading.missing != "drop" or untimed.all():
            raise InputError(
                f"{path}:{untimed.idxmax()}: column {quoted(clock)} has no value in "
                f"{untimed.sum():,} row(s); enter their times, or set data.missing: drop"
            )
        telemetry.notes.append(
            f"{untimed.sum():,} row(s) of {path.name} were dropped for an empty time."
        )
        telemetry.table = telemetry.table[~untimed]
    cells = telemetry.table[clock]
    if cells.dtype.kind == "O" and (dates := parse_dates(cells.astype("string"))).notna().all():
        telemetry.table = telemetry.table.copy(deep=False)
        telemetry.table[clock] = dates
    if SHEET in telemetry.table and telemetry.table[clock].dtype.kind in "iufM":
        series = telemetry.series(apart_from=[SHEET])
        refuse_shared_times(telemetry.table[clock], telemetry.table[SHEET], series, path)


def _hold_last(telemetry: TelemetryTable, is_long: bool) -> None:
    """Hold values where that is asked for or evident. A new file follows the training files."""
    table, reading, clock = telemetry.table, telemetry.reading, telemetry.clock()
    is_sure = reading.hold_last or is_long
    has_clock = clock and table[clock].dtype.kind in "iufM" and not table[clock].hasnans
    if reading.hold_last is False or not (is_sure or (has_clock and not telemetry.is_new)):
        return
    channels = [name for name in telemetry.channels() if name != clock]
    table = table.copy(deep=False)
    for name in channels:
        if table[name].dtype.kind == "O":
            table[name] = alignment.as_numbers(table[name], telemetry.path)
    if not any(table[name].hasnans for name in channels):
        return
    series = telemetry.series()
    instant = telemetry.instants(series)
    if not is_sure and not alignment.has_slower_channel(table[channels], series, instant):
        return
    held, is_merged, is_early = alignment.hold_last(table, channels, series, instant)
    is_early &= ~is_merged & (not telemetry.is_new)
    telemetry.table = held[~is_merged & ~is_early]
    telemetry.reading = reading.model_copy(update={"hold_last": True})
    early = f" {is_early.sum():,} row(s) before a channel's first value were dropped."
    telemetry.notes.append(
        f"In {telemetry.path.name}, a channel keeps its last value until its next sample."
        + (early if is_early.any() else "")
    )


def _remove_fills(telemetry: TelemetryTable) -> None:
    clock, path = telemetry.clock(), telemetry.path
    columns = [
        name
        for name in telemetry.numeric()
        if name != clock and not SERIES_NAME.fullmatch(plain(name))
    ]
    table, fills = blank_fills(telemetry.table, columns, telemetry.reading.fill_values, path)
    if not telemetry.is_new:
        satellite = telemetry.numbered(telemetry.columns(telemetry.reading.client))
        table, notes = drop_fills(table, fills.filter(telemetry.channels()), satellite, path)
        telemetry.notes += notes
    telemetry.table = table
