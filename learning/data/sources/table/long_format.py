"""Recognise a table with a row for each channel and time, and give each channel a column."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from learning.data.dataset import Ints
from learning.data.sources.table.alignment import as_numbers
from learning.data.sources.table.telemetry_table import SERIES_NAME, TelemetryTable, holds_words
from learning.inputs.errors import InputError, SettingError
from learning.inputs.names import listed, plain, positions, quoted
from learning.inputs.tables import UNNAMED, categories, cell_error, check_size

CHANNEL_NAME = re.compile(
    r"(channel|param(eter)?|variable|signal|sensor|mnemonic|metric|tag|field|point|item)(name|id)?"
    r"|name|key"
)
VALUE_NAME = re.compile(r"(eng(ineering)?|cal(ibrated)?|converted|physical)?(value|val)|reading")


def long_columns(telemetry: TelemetryTable) -> tuple[str, str] | None:
    """The columns of channels and of values, if the table has a row for each channel and time."""
    reading, free = telemetry.reading, telemetry.free()
    found = {}
    for key, pattern in (("channel_column", CHANNEL_NAME), ("value_column", VALUE_NAME)):
        if not (stated := getattr(reading, key)):
            found[key] = [name for name in free if pattern.fullmatch(plain(name))]
        elif telemetry.is_new:
            found[key] = telemetry.columns(stated)
        else:
            found[key] = [free[positions([stated], free, f"data.{key}", "column")[0]]]
    is_stated = bool(reading.channel_column or reading.value_column) and not telemetry.is_new
    # A model or a platform that reads the column of values takes the table as it stands.
    inputs = {plain(name) for own in reading.channels.values() for name in own}
    is_read = any(plain(name) in inputs for name in found["value_column"])
    is_evident = (
        all(found.values())
        and not is_read
        and (telemetry.clock() or telemetry.table[found["channel_column"][0]].dtype.kind == "O")
    )
    if not is_stated and not is_evident:
        return None
    for key, columns in found.items():
        if len(columns) != 1:
            problem = f"{telemetry.path} has a row for each channel and time; name one of "
            raise SettingError(f"data.{key}", problem + listed(columns or free))
    if telemetry.clock() is None:
        problem = f"{telemetry.path} has a row for each channel and time; name the column of times"
        raise SettingError("data.time", problem)
    return found["channel_column"][0], found["value_column"][0]


def widen(telemetry: TelemetryTable, channel: str, value: str) -> None:
    """Give each channel a column, and refuse columns that would lose values by it."""
    table, path, reading = telemetry.table, telemetry.path, telemetry.reading
    others = [name for name in telemetry.free() if name not in (channel, value, telemetry.clock())]
    by_channel = table.groupby(telemetry.numbered([channel]))
    # What never changes within a channel, such as its unit, describes it.
    unread = [
        name
        for name in others
        if name.startswith(UNNAMED) or (by_channel[name].nunique() <= 1).all()
        if not SERIES_NAME.fullmatch(plain(name))
    ]
    instant = telemetry.instants(telemetry.series(apart_from=[channel, value, *unread]))
    by_instant = table.groupby(instant)
    for name in telemetry.columns(reading.label):
        if not telemetry.is_new and (by_instant[name].nunique() > 1).any():
            raise SettingError(
                "data.label",
                f"in {path}, rows of one time differ in {quoted(name)}; give each time one class, "
                "or use an anomaly log as data.labels",
            )
    for name in [] if reading.channels else others:
        is_series = holds_words(table[name]) or SERIES_NAME.fullmatch(plain(name))
        is_shared = by_instant.ngroups < len(table) and (by_instant[name].nunique() <= 1).all()
        if name not in unread and not is_series and not is_shared:
            raise SettingError(
                "data.ignore",
                f"{path} has a row for each channel and time, with the values in {quoted(value)}; "
                f"list {quoted(name)} here. If each row is a whole sample, list the inputs under "
                "data.channels",
            )
    telemetry.table, names = _pivoted(table.drop(columns=unread), channel, value, instant, path)
    telemetry.reading = reading.model_copy(
        update={"channel_column": channel, "value_column": value}
    )
    telemetry.notes.append(
        f"{path.name} has a row for each channel and time. Its {quoted(channel)} gives the "
        f"channels {listed(names)}" + (f"; {listed(unread)} is not read." if unread else ".")
    )


def _pivoted(
    table: pd.DataFrame, channel: str, value: str, instant: Ints, path: Path
) -> tuple[pd.DataFrame, list[str]]:
    """A row for each instant and a column for each channel, and the names of those columns.

    The other columns, and the line, are those of an instant's first row.
    """
    codes, names = categories(table, channel, path)
    rest = table.drop(columns=[channel, value])
    if twice := {plain(name) for name in names} & {plain(name) for name in rest}:
        raise InputError(f"{path}: {quoted(min(twice))} is a channel and a column; rename one")
    first = np.unique(instant, return_index=True)[1]
    check_size(len(first) * len(names), path, "keep fewer rows or channels")
    cells = table[value].reset_index(drop=True)
    has_value = cells.notna().to_numpy()
    source = np.full((len(names), len(first)), -1)
    source[codes[has_value], instant[has_value]] = np.flatnonzero(has_value)
    same = pd.factorize(cells)[0]
    if (differs := has_value & (same != same[source[codes, instant]])).any():
        remedy = (
            "another row gives this channel another value at the same time; name the column that "
            "tells them apart as data.client or data.episode, or remove one"
        )
        raise cell_error(table, channel, path, differs, remedy)
    # A channel of states, such as ON and OFF, makes text of all values.
    columns = {
        name: as_numbers(cells.reindex(rows).set_axis(table.index[rows]), path)
        for name, rows in zip(names, source, strict=True)
    }
    rest = rest.iloc[first]
    return pd.concat([rest, pd.DataFrame(columns, rest.index)], axis="columns"), names
