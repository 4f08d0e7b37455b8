"""Find numbers that stand for a missing reading, and would set their channel's scale."""

from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import NDArray

from learning.data.dataset import Ints, Raw
from learning.inputs.errors import SettingError
from learning.inputs.names import plain, quoted

NINES = [
    sign * (10.0**digits - short)
    for sign in (1, -1)
    for digits in range(2, 11)
    for short in (1, 0.1, 0.01, 0.001)
]
INTEGER_LIMITS = [-(2**15), 1 - 2**15, 2**15 - 1, 2**16 - 1, -(2**31), 2**31 - 1, 2**32 - 1]
CUSTOMARY = np.array([*NINES, *INTEGER_LIMITS], np.float32)
BEYOND_ANY_READING = 1e20
CUSTOMARY_GAP = 10
"""Standard deviations of the readings that part a customary fill value from the nearest one."""
OTHER_GAP = 30
"""The same for any other number, which must also recur among normal rows."""
SCALE_FACTOR = 3
"""A value sets the scale when it widens the channel's standard deviation so many times."""
HEALTHY_SHARE = 0.25
"""A fill value is at least this much as common in normal rows as in the others."""
FEWEST_DROPOUTS = 3
FEWEST_LEVELS = 10
CUSTOMARY_LEVELS = 3
"""Distinct readings that a channel needs beside any fill value, and beside a customary one."""
SAMPLED_ROWS = 2000
FOLDED_VALUES = 4096


def refuse_fills(
    x: Raw, channels: Sequence[str], y: Ints, normal: int | None, vouched: Collection[str]
) -> None:
    """Refuse the first channel with such a value. The rows of `x` are in order of time.

    In `vouched` channels, given by plain name, only a customary value in a healthy row counts.
    """
    healthy = np.full(len(y), normal is None) | (y == normal)
    sample = x[:: max(1, len(x) // SAMPLED_ROWS)].astype(np.float64)
    ends = _ends(x)
    with np.errstate(over="ignore", invalid="ignore"):
        inner = (sample > ends[0]) & (sample < ends[1])
        mean = sample.sum(axis=0, where=inner) / inner.sum(axis=0)
        spread = np.sqrt(((sample - mean) ** 2).sum(axis=0, where=inner) / inner.sum(axis=0))
        is_far = (np.abs(ends - mean) > OTHER_GAP * spread) & (spread > 0)
        is_customary = _is_customary(ends)
        for end, place in np.argwhere(is_customary | is_far).tolist():
            values, name = x[:, place].astype(np.float64), channels[place]
            if is_customary[end, place]:
                filled = _is_customary(values)
                is_excused = plain(name) in vouched and not healthy[filled].any()
                is_fill = not is_excused and _sets_scale(
                    values, filled, CUSTOMARY_GAP, CUSTOMARY_LEVELS
                )
            else:
                filled = values == ends[end, place]
                is_fill = (
                    plain(name) not in vouched
                    and _recurs_in_health(filled, healthy, in_blocks=ends[end, place] != 0)
                    and _sets_scale(values, filled, OTHER_GAP, FEWEST_LEVELS)
                )
            if is_fill:
                spelling = str(x[filled, place][0]).removesuffix(".0")
                may_be_real = not (is_customary[end, place] and healthy[filled].any())
                raise SettingError(
                    "data.fill_values",
                    f"the channel {quoted(name)} holds {spelling} in {filled.sum():,} row(s), so "
                    "far from its readings that it would set the scale; if it means a missing "
                    f"reading, set `fill_values: [{spelling}]`"
                    + "; if it is a true one, list the inputs under data.channels"
                    * may_be_real,
                )


def _is_customary(values: Raw) -> NDArray[np.bool_]:
    return np.asarray(
        np.isin(values.astype(np.float32), CUSTOMARY) | (np.abs(values) >= BEYOND_ANY_READING)
    )


def _ends(x: Raw) -> Raw:
    """Each column's least and greatest value. NumPy reduces long rows far faster than short."""
    fold = min(len(x), max(1, FOLDED_VALUES // x.shape[1]))
    whole = len(x) // fold * fold
    folded = x[:whole].reshape(-1, fold * x.shape[1])
    return np.array(
        [
            end.reduce(np.vstack([end.reduce(folded).reshape(fold, -1), x[whole:]]))
            for end in (np.fmin, np.fmax)
        ],
        np.float64,
    )


def _recurs_in_health(
    filled: NDArray[np.bool_], healthy: NDArray[np.bool_], *, in_blocks: bool
) -> bool:
    """Without `in_blocks`, only short dropouts count: a block of zeros is a unit that is off."""
    recurs = in_blocks and not healthy.all() and filled[healthy].sum() >= FEWEST_DROPOUTS
    if recurs and filled[healthy].mean() >= HEALTHY_SHARE * filled[~healthy].mean():
        return True
    onsets = filled[1:] & ~filled[:-1]
    is_short = filled.sum() <= FEWEST_DROPOUTS * onsets.sum()
    return bool(is_short and np.count_nonzero(onsets & healthy[1:]) >= FEWEST_DROPOUTS)


def _sets_scale(values: Raw, filled: NDArray[np.bool_], gap: float, levels: int) -> bool:
    readings = values[~filled & np.isfinite(values)]
    if len(np.unique(readings[:: max(1, len(readings) // SAMPLED_ROWS)])) < levels:
        return False
    far = values[filled]
    beyond = np.maximum(readings.min() - far, far - readings.max())
    spread = readings.std()
    widened = np.sqrt(np.sum((far - readings.mean()) ** 2) / len(values))
    return bool(beyond.max() > gap * spread and widened > SCALE_FACTOR * spread)
