"""Hold the last values of channels that are sampled at different instants."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from learning.data.dataset import Ints
from learning.inputs.errors import InputError
from learning.inputs.tables import Times, numbers_or_gaps

FEWEST_SAMPLES = 5
"""Fewer values among empty cells do not show that a channel has a slower rate."""


def instants(series: Ints, time: Times) -> Ints:
    """A number for each pair of series and time, which rises with the time within a series."""
    order = np.lexsort((time, series))
    is_new = (np.diff(series[order]) != 0) | (time[order][1:] != time[order][:-1])
    numbers = np.empty(len(order), np.int64)
    numbers[order] = np.concatenate([[0], np.cumsum(is_new)])
    return numbers


def as_numbers(cells: pd.Series, path: Path) -> Any:
    """The cells as numbers, with NaN for marks such as NA. Other text stays, to be judged later."""
    if cells.dtype.kind == "O":
        with suppress(InputError):
            return numbers_or_gaps(cells.to_frame("cells"), "cells", path)
    return cells.array


def has_slower_channel(cells: pd.DataFrame, series: Ints, instant: Ints) -> bool:
    """Whether an empty cell follows most values of some channel. Outages do not look like that."""
    gappy = [name for name in cells if cells[name].hasnans]
    if not gappy:
        return False
    order = np.argsort(instant, kind="stable")
    present = cells[gappy].notna().to_numpy()[order]
    followed = present[:-1] & (np.diff(series[order]) == 0)[:, None]
    lone = (followed & ~present[1:]).sum(axis=0)
    return bool(((lone >= FEWEST_SAMPLES) & (2 * lone > followed.sum(axis=0))).any())


def hold_last(
    table: pd.DataFrame, channels: Sequence[str], series: Ints, instant: Ints
) -> tuple[pd.DataFrame, NDArray[np.bool_], NDArray[np.bool_]]:
    """The table with each empty cell given its channel's last value in the same series.

    Also which rows are merged into a later one of the same instant, and which rows come before
    the first value of a channel that their series has.
    """
    order = np.argsort(instant, kind="stable")
    back = np.argsort(order)
    cells = table[list(channels)].iloc[order]
    series, instant = series[order], instant[order]
    held = cells.groupby(series).ffill()
    present = cells.notna()
    is_early = (held.isna() & present.groupby(series).transform("any")).any(axis="columns")
    # Under a coarse clock, one channel has several values at an instant, and all are samples.
    is_one_sample = (present.groupby(instant).sum() <= 1).all(axis="columns")
    is_merged = np.append(np.diff(instant) == 0, False) & is_one_sample[instant].to_numpy()
    table = table.copy(deep=False)
    for name in channels:
        table[name] = held[name].array[back]
    return table, is_merged[back], is_early.to_numpy()[back]
