"""Find numbers that stand for a missing reading, and would set their channel's scale."""

from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import NDArray

from learning.data.dataset import Raw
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
"""The same for any other number, which must also recur, in rare and short dropouts."""
SCALE_FACTOR = 3
"""A value sets the scale when it widens the channel's standard deviation so many times."""
RARE_SHARE = 0.1
FEWEST_DROPOUTS = 3
FEWEST_LEVELS = 10
SAMPLED_ROWS = 2000


def refuse_fills(
    x: Raw,
    channels: Sequence[str],
    healthy: NDArray[np.bool_],
    vouched: Collection[str],
) -> None:
    """Refuse the first channel with such a value. The rows of `x` are in order of time.

    In `vouched` channels, given by plain name, only a customary value in a healthy row counts.
    """
    sample = x[:: max(1, len(x) // SAMPLED_ROWS)].astype(np.float64)
    ends = np.array([np.fmin.reduce(x), np.fmax.reduce(x)], np.float64)
    with np.errstate(over="ignore", invalid="ignore"):
        low, high = np.quantile(sample, [RARE_SHARE, 1 - RARE_SHARE], axis=0)
        is_far = np.array([low - ends[0], ends[1] - high]) > CUSTOMARY_GAP * (high - low)
        is_customary = _is_customary(ends)
        for end, place in np.argwhere(is_customary | (is_far & (high > low))):
            values, name = x[:, place].astype(np.float64), channels[place]
            if is_customary[end, place]:
                filled = _is_customary(values)
                is_excused = plain(name) in vouched and not healthy[filled].any()
                is_fill = not is_excused and _sets_scale(values, filled, CUSTOMARY_GAP)
            else:
                filled = values == ends[end, place]
                is_fill = (
                    plain(name) not in vouched
                    and _are_dropouts(filled, healthy)
                    and _sets_scale(values, filled, OTHER_GAP)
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


def _are_dropouts(filled: NDArray[np.bool_], healthy: NDArray[np.bool_]) -> bool:
    onsets = filled[1:] & ~filled[:-1]
    is_short = filled.sum() <= FEWEST_DROPOUTS * onsets.sum()
    return bool(is_short and np.count_nonzero(onsets & healthy[1:]) >= FEWEST_DROPOUTS)


def _sets_scale(values: Raw, filled: NDArray[np.bool_], gap: float) -> bool:
    readings = values[~filled & np.isfinite(values)]
    if len(np.unique(readings[:: max(1, len(readings) // SAMPLED_ROWS)])) < FEWEST_LEVELS:
        return False
    far = values[filled]
    beyond = np.maximum(readings.min() - far, far - readings.max())
    spread = readings.std()
    widened = np.sqrt(np.sum((far - readings.mean()) ** 2) / len(values))
    return bool(beyond.max() > gap * spread and widened > SCALE_FACTOR * spread)
