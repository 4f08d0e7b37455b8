"""Read a new table as the raw rows that a trained model takes."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from learning.data.audit.names import is_time
from learning.data.columns import LABEL, PLACE, SERIES, matrix
from learning.data.dataset import Ints, Raw
from learning.data.features import Features, depths, table_moments
from learning.data.sources.table.reading import read_new
from learning.data.sources.table.roles import time_order
from learning.data.sources.table.telemetry_table import SERIES_NAME, TelemetryTable
from learning.inputs.errors import InputError
from learning.inputs.names import listed, plain, spellings
from learning.inputs.tables import (
    cell_error,
    find_column,
    optional_column,
    spelled,
    times,
)


def read_new_table(
    path: Path,
    channels: Sequence[str],
    reading: Mapping[str, Any],
    features: Features | None,
    label: str | None,
) -> tuple[Raw, pd.DataFrame]:
    telemetry = read_new(path, channels, {**reading, "label": label or reading.get("label")})
    table, time = telemetry.table, reading.get("time")
    spelling = spellings(table.columns)
    if len(lacking := [name for name in channels if plain(name) not in spelling]) > 1:
        raise InputError(f"{path}: lacks the columns {listed(lacking)}, which the model reads")
    columns = [spelling.get(plain(name)) or find_column(table, name, path) for name in channels]
    x = matrix(table, columns, path)
    gaps = ~np.isfinite(x)
    if gaps.any(axis=1).all():
        place = int(gaps.sum(axis=0).argmax())
        remedy = "no row has a finite number for every channel, so none can be labelled"
        raise cell_error(table, columns[place], path, gaps[:, place], remedy)
    where = pd.DataFrame({"line": table.index})
    clocks = (name for name in table.columns if name not in columns and is_time(table[name]))
    if clock := (time and optional_column(table, time)) or next(clocks, None):
        where["time"] = table[clock].array
    if features and (clock := telemetry.clock()):
        gaps, columns = np.c_[gaps, table[clock].isna()], [*columns, clock]
    if gaps.any():
        where["missing"] = _gap_names(gaps, columns)
    truth = reading.get("label", "label")
    if truth := find_column(table, label, path) if label else optional_column(table, truth):
        where[LABEL] = table[truth].array
    order, series = _in_time(telemetry, np.flatnonzero(~gaps.any(axis=1)), bool(features))
    places = np.full(len(x), -1)
    places[order] = np.arange(len(order))
    where[PLACE] = places
    if len(series.categories) > 1:
        where[SERIES] = series
    return _with_history(x, order, series.codes.astype(int), features) if features else x, where


def _in_time(
    telemetry: TelemetryTable, whole: Ints, has_history: bool
) -> tuple[Ints, pd.Categorical]:
    """The `whole` rows by series and time, and each row's series: its satellite and episode."""
    table = telemetry.table
    satellites = [name for name in table.columns if SERIES_NAME.fullmatch(plain(name))]
    named = telemetry.columns(telemetry.reading.client) or satellites
    keys = [*named, *telemetry.columns(telemetry.reading.episode)]
    order, series = whole, np.zeros(len(table), np.int64)
    # Only a history cannot do without readable times and series. Alarms then follow the file.
    with suppress(*() if has_history else (InputError,)):
        series = telemetry.numbered(keys)
        clock = telemetry.clock()
        stamps = times(table.iloc[whole], clock, telemetry.path) if clock else None
        order = whole[time_order(len(whole), series[whole], stamps)]
    firsts = table[keys].iloc[np.unique(series, return_index=True)[1]].to_numpy(object)
    names = np.array([", ".join(map(spelled, row)) for row in firsts], object)
    codes, distinct = pd.factorize(names)
    return order, pd.Categorical.from_codes(codes[series], pd.Index(distinct))


def _with_history(x: Raw, order: Ints, series: Ints, features: Features) -> Raw:
    """Each row with the history of its satellite and episode. `order` passes over gaps."""
    columns, wanted = range(x.shape[1]), np.arange(len(order))
    rows = np.full((len(x), len(features.channels)), np.nan)
    rows[order] = features.apply(
        table_moments(x, columns, order, depths(series[order]), wanted, features.samples)
    )
    return rows


def _gap_names(gaps: NDArray[np.bool_], columns: Sequence[str]) -> NDArray[np.object_]:
    """For each row, the columns in which it has no finite number."""
    names = np.full(len(gaps), "", object)
    for column, lacking in zip(columns, gaps.T, strict=True):
        names[lacking] = [f"{so_far}, {column}" if so_far else column for so_far in names[lacking]]
    return names
