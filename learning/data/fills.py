"""Take fill values, the numbers such as -999 that mean "missing", out of tables and signals."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from learning.data.dataset import Ints, Raw
from learning.inputs.errors import InputError, SettingError
from learning.inputs.names import listed
from learning.inputs.tables import numbers_or_gaps

LONGEST_BRIDGE = 3
"""The most samples in a row that are interpolated."""
HUGE = 1e15
"""From here on, a fill value is known to the six digits with which programs print it."""


def is_fill(values: Raw, fill_values: Sequence[float]) -> NDArray[np.bool_]:
    """Which values are fill values, also after they have been stored in single precision."""
    found = np.zeros(values.shape, bool)
    with np.errstate(over="ignore", invalid="ignore"):
        for fill in np.array(fill_values):
            found |= (values == fill) | (values == np.float32(fill))
            if abs(fill) > HUGE:
                found |= np.abs(values / fill - 1) < 1e-5
    return found


def blank_fills(
    table: pd.DataFrame, channels: Sequence[str], fill_values: Sequence[float], path: Path
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The table with NaN for its fill values, and where those were in the channels that had any."""
    table, found = table.copy(deep=False), {}
    for name in channels:
        try:
            values = numbers_or_gaps(table, name, path)
        except InputError:
            continue  # The column is refused later, if a platform reads it.
        if (fills := is_fill(values, fill_values)).any():
            table[name], found[name] = np.where(fills, np.nan, values), fills
    return table, pd.DataFrame(found, table.index)


def drop_fills(
    table: pd.DataFrame, fills: pd.DataFrame, satellite: Ints, path: Path
) -> tuple[pd.DataFrame, list[str]]:
    """Drop the rows that had a fill value, but for channels that a satellite lacks altogether."""
    if fills.empty:
        return table, []
    has_channel = table[fills.columns].notna().groupby(satellite).transform("any").to_numpy()
    if len(dead := fills.columns[np.flatnonzero(~has_channel.any(axis=0))]):
        problem = f"{path} holds nothing else in {listed(dead)}; list those under data.ignore"
        raise SettingError("data.fill_values", problem)
    dropped = (fills.to_numpy() & has_channel).any(axis=1)
    if dropped.all():
        problem = f"every row of {path} holds one; list some of {listed(fills)} under data.ignore"
        raise SettingError("data.fill_values", problem)
    note = (
        f"{dropped.sum():,} of {len(table):,} rows of {path.name} were dropped for a fill value "
        f"in {listed(fills)}."
    )
    return table[~dropped], [note] if dropped.any() else []


def bridge_fills(
    samples: NDArray[np.float64], fill_values: Sequence[float], path: Path, keep_gaps: bool
) -> tuple[NDArray[np.float64], tuple[str, ...]]:
    """Interpolate short runs of fill values. Cut long ones out, or with `keep_gaps` leave NaN."""
    if not fill_values or not (fills := is_fill(samples, fill_values)).any():
        return samples, ()
    samples, places = samples.copy(), np.arange(len(samples))
    for values, missing in zip(samples.T, fills.T, strict=True):
        if not missing.all():
            values[missing] = np.interp(places[missing], places[~missing], values[~missing])
        run = np.cumsum(~missing)
        is_long = np.bincount(run, missing)[run] > min(LONGEST_BRIDGE, len(values) - 1)
        values[missing & is_long] = np.nan
    cut = np.isnan(samples).any(axis=1)
    if cut.all():
        problem = f"every sample of {path} holds one; name the other channels as the `variable`"
        raise SettingError("data.fill_values", problem)
    bridged = np.count_nonzero(fills.any(axis=1) & ~cut)
    note = (
        f"For fill values in {path.name}, {bridged:,} sample(s) were interpolated and "
        f"{cut.sum():,} cut out."
    )
    return samples if keep_gaps else samples[~cut], (note,)
