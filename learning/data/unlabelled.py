"""Turn new telemetry into the raw rows that a trained model reads."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from learning.data.audit.names import is_time
from learning.data.columns import matrix
from learning.data.dataset import Ints, Raw
from learning.data.features import Features, depths, saved_features, table_moments
from learning.data.layout import TableReading
from learning.data.sources.recordings import signals
from learning.data.sources.recordings.manifest import Entry, read_manifest, variable_names
from learning.data.sources.table.reading import read_new
from learning.data.sources.table.roles import time_order
from learning.data.sources.table.telemetry_table import SERIES_NAME, TelemetryTable
from learning.inputs.errors import InputError
from learning.inputs.names import listed, plain, spellings
from learning.inputs.tables import (
    cell_error,
    check_size,
    find_column,
    optional_column,
    spelled,
    times,
)

PLACE, SERIES, LABEL = "place", "series", "label"
"""Columns about the rows: their order by series and time, their series, and their true class."""


def read_rows(
    path: Path,
    channels: Sequence[str],
    reading: Mapping[str, Any],
    *,
    platform: str | None = None,
    variable: str | None = None,
    sample_rate_hz: float | None = None,
    label: str | None = None,
) -> tuple[Raw, pd.DataFrame]:
    """Rows by `channels`, and a table that says where in the file each row is.

    If rows have gaps, which stay NaN, that table's column `missing` names them. It has `PLACE`,
    `SERIES` and `LABEL` as far as the file tells them. `label` names the column of labels.

    `reading` is the training data's. A signal file's variable and rate are those given here, else
    those in a manifest beside it, else those of training. `platform` tells apart the saved
    features of platforms that have the same channels.
    """
    features = features_of(reading, channels, platform)
    if "window" not in reading:
        if variable or sample_rate_hz:
            raise InputError(
                f"{path}: --variable and --sample-rate-hz are for recordings, and this model reads "
                "rows of a table; leave them out"
            )
        return _table_rows(
            path, features.inputs if features else channels, reading, features, label
        )
    if label:
        raise InputError(f"{path}: a recording's label stands in a manifest; leave out --label")
    listed_as = _listing(path, reading["manifest"])
    variables = variable_names(variable) or (listed_as.variables if listed_as else ())
    rate_hz = (
        sample_rate_hz or (listed_as and listed_as.sample_rate_hz) or _usual_rate(reading, path)
    )
    variables = variables or tuple(_variables_like(reading["variables"], path))
    layout = TableReading.model_validate(reading)
    signal = signals.read_signal(path, variables, layout, keep_gaps=True)
    ratio = signals.resampling_ratio(rate_hz, reading["sample_rate_hz"], path)
    samples = signals.resample(signal.ordered_as(reading["signals"], path), ratio, path)

    window = reading["window"]
    starts = np.arange(0, len(samples) - window + 1, reading["stride"])
    if not len(starts):
        raise InputError(f"{path}: gives {len(samples)} samples, but one window needs {window}")
    names = features.inputs if features else [n.removesuffix("[0]") for n in channels[::window]]
    check_size(len(starts) * len(names) * window, path, "diagnose it in shorter pieces")
    read = [reading["signals"].index(name) for name in names]
    where = pd.DataFrame({"first_sample": starts * ratio.denominator // ratio.numerator})
    where[PLACE] = where.index
    if listed_as:
        where[LABEL] = listed_as.label
    if rate_hz:
        where["time_s"] = starts / float(ratio * rate_hz)
    x = signals.windows(samples[:, read], starts, window)
    if (gaps := np.isnan(x).any(axis=1)).any():
        where["missing"] = np.where(gaps, "fill values", "")
    return features.apply(x) if features else x, where


def features_of(
    reading: Mapping[str, Any], channels: Sequence[str], platform: str | None
) -> Features | None:
    if not (saved := saved_features(reading)):
        return None
    own = [one for name, one in saved.items() if platform in (None, name)]
    if len(fitting := [one for one in own if one.channels == tuple(channels)]) != 1:
        raise InputError("the model's saved features do not fit its platform's channels")
    return fitting[0]


def _table_rows(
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


def _listing(path: Path, manifest_name: str) -> Entry | None:
    """The file's entry, if a manifest beside it lists it once."""
    manifest = path.with_name(Path(manifest_name).name)
    entries = read_manifest(manifest) if manifest.is_file() else []
    own = [entry for entry in entries if entry.file == path.resolve()]
    return own[0] if len(own) == 1 else None


def _usual_rate(reading: Mapping[str, Any], path: Path) -> float | None:
    rates_hz: list[float] = reading["recorded_rates_hz"]
    if len(rates_hz) > 1:
        raise InputError(
            f"{path}: its sample rate is unknown, and the training recordings had several; pass "
            f"--sample-rate-hz, or list it in a {reading['manifest']} beside it"
        )
    return rates_hz[0] if rates_hz else None


def _variables_like(trained: Sequence[str], path: Path) -> Sequence[str]:
    """The variables that are named as in training, or so but for a number, like X105_DE_time."""
    if path.suffix.lower() != ".mat":
        return trained
    offered = list(signals.mat_signals(path))
    if set(trained) <= set(offered):
        return trained
    alike = [
        [name for name in offered if re.sub(r"\d+", "#", name) == re.sub(r"\d+", "#", wanted)]
        for wanted in trained
    ]
    return [names[0] for names in alike] if all(len(names) == 1 for names in alike) else ()
