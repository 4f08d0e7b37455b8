"""Label telemetry from an operator's log of the intervals in which a satellite had a fault."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from learning.data.dataset import Ints
from learning.data.roster import Roster
from learning.inputs.errors import InputError, SettingError
from learning.inputs.names import places_of, plain
from learning.inputs.tables import (
    Times,
    categories,
    cell_error,
    find_column,
    numbers,
    optional_column,
    read_table,
    times,
)

TIME_OF_DAY = r"\d:\d|\dT\d|\d \d\d$"


@dataclass(frozen=True)
class LoggedLabels:
    codes: Ints
    names: list[str]
    notes: list[str]


def label_rows(
    path: Path,
    time: Times,
    client: Ints | None,
    roster: Roster,
    normal: str,
    episodes: pd.Series | None = None,
) -> LoggedLabels:
    """Label rows in any order. Both ends of an interval belong to it.

    A row in several intervals goes to the one that began last, or of those to the shortest.
    If the log has a column named like `episodes`, an interval holds only in the episode it names.
    """
    log = read_table(path, names=["fault", "end", None if episodes is None else str(episodes.name)])
    starts, ends, notes = _intervals(log, time, path)
    faults, names = categories(log, find_column(log, "fault", path), path)
    series, logged_series = _satellites(log, client, len(time), roster, path)
    if episodes is not None and (column := optional_column(log, str(episodes.name))):
        own, logged = _episodes(log, column, episodes, path)
        series = series + len(roster.names) * own
        logged_series = logged_series + len(roster.names) * logged
    order = np.lexsort((time, series))
    series, ordered_time = series[order], time[order]

    unlogged = len(names)
    codes, is_shared = np.full(len(time), unlogged), np.zeros(len(time), bool)
    idle, overlapping = [], []
    for entry in np.lexsort((starts - ends, starts)):
        first, last = series.searchsorted([logged_series[entry], logged_series[entry] + 1])
        clock = ordered_time[first:last]
        rows = order[first:last][
            clock.searchsorted(starts[entry]) : clock.searchsorted(ends[entry], "right")
        ]
        shared = rows[(codes[rows] != unlogged) & (codes[rows] != faults[entry])]
        codes[rows], is_shared[shared] = faults[entry], True
        idle += [] if len(rows) else [log.index[entry]]
        overlapping += [log.index[entry]] if len(shared) else []
    if len(idle) == len(log):
        raise InputError(
            f"{path}: no interval covers a row of the telemetry, which runs from {time.min()} to "
            f"{time.max()}; check the dates, the time zone and the satellites"
        )
    if idle:
        notes.append(
            f"{len(idle)} interval(s) of {path.name} cover no row, the first on line {min(idle)}."
        )
    if overlapping:
        notes.append(
            f"{is_shared.sum():,} row(s) lie in intervals of different faults, as on line "
            f"{min(overlapping)} of {path.name}. Each went to the interval that began last, or "
            "of those to the shortest."
        )
    return LoggedLabels(codes, [*names, normal], notes)


def episode_names(tables: Sequence[pd.DataFrame], name: str | None, rows: Ints) -> pd.Series | None:
    """The cells of the column `name` in these rows of the tables, which are taken end to end."""
    if name is None:
        return None
    cells = [table[optional_column(table, name) or name].astype(object) for table in tables]
    return pd.Series(np.concatenate(cells)[rows], name=name)


def _intervals(log: pd.DataFrame, time: Times, path: Path) -> tuple[Times, Times, list[str]]:
    """The first and last instant of each interval, and a note if some end with a whole day."""
    start_column, end_column = find_column(log, "start", path), find_column(log, "end", path)
    starts = times(log, start_column, path)
    if starts.dtype.kind == "M":
        ends = times(log, end_column, path)
    else:
        ends = numbers(log, end_column, path)
    if not starts.dtype == ends.dtype == time.dtype:
        raise InputError(
            f"{path}: start, end and the telemetry's time mix dates with numbers; use one kind"
        )
    notes = []
    if ends.dtype.kind == "M" and (is_day := _are_days(log[end_column], starts, ends)).any():
        ends = np.where(is_day, ends + np.timedelta64(1, "D") - np.timedelta64(1, "us"), ends)
        notes.append(
            f"{is_day.sum():,} interval(s) of {path.name} end on a date without a time, and take "
            "in that whole day."
        )
    if (ends < starts).any():
        raise cell_error(log, end_column, path, ends < starts, "it must not be before the start")
    return starts, ends, notes


def _are_days(cells: pd.Series, starts: Times, ends: Times) -> NDArray[np.bool_]:
    """Which ends are dates without a time. A workbook stores those as it stores midnight."""
    at_midnight: NDArray[np.bool_] = ends == ends.astype("datetime64[D]")
    if cells.dtype.kind == "M":
        return at_midnight if at_midnight.all() else at_midnight & (starts >= ends)
    return at_midnight & ~cells.astype("string").str.contains(TIME_OF_DAY).to_numpy(bool)


def _satellites(
    log: pd.DataFrame, client: Ints | None, rows: int, roster: Roster, path: Path
) -> tuple[Ints, Ints]:
    """The satellite of each row of the telemetry, and of each interval."""
    if client is not None:
        return client, roster.of_rows(log, find_column(log, "satellite", path), path)
    if (column := optional_column(log, "satellite")) and len(categories(log, column, path)[1]) > 1:
        raise SettingError(
            "data.client",
            f"{path} names several satellites, but the telemetry does not say whose each row is; "
            "name that column here, or give data.file a glob with one file a satellite",
        )
    return np.zeros(rows, np.int64), np.zeros(len(log), np.int64)


def _episodes(log: pd.DataFrame, column: str, episodes: pd.Series, path: Path) -> tuple[Ints, Ints]:
    """The episode of each row of the telemetry, and of each interval."""
    own, names = categories(episodes.to_frame(column), column, path)
    logged, logged_names = categories(log, column, path)
    places = places_of(names)
    found = np.array([places.get(plain(name), len(names)) for name in logged_names])
    return own, found[logged]
