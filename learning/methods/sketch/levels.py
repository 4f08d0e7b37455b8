"""The levels of discrete channels, such as counts and flags, to which `sketch` rounds its samples.

A Gaussian blurs such a channel, and blurs it most in rare classes. Without the rounding, a network
learns that a value between two levels means a fault, which no real row ever shows.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from learning import Ints
from learning.methods.sketch.forms import Array

FINEST_STEP = 0.02
"""In scaled units. A network cannot tell finer levels from a continuous channel."""
TOLERANCE = 0.05
"""In steps."""
CONTINUOUS, CONSTANT = 0.0, np.inf
"""The steps of channels that are not rounded. One that is constant, or is in all but a few rows,
agrees with any others' levels."""


class Levels(NamedTuple):
    """For each channel, the values `anchor + n * step` from `floor` to `ceiling`."""

    anchor: NDArray[np.float16]
    step: NDArray[np.float16]
    floor: NDArray[np.float16]
    ceiling: NDArray[np.float16]

    @property
    def size_bytes(self) -> int:
        return sum(part.nbytes for part in self)

    def rounded(self, x: Array) -> Array:
        discrete = _is_discrete(self.step)
        anchor, step, floor, ceiling = (part[discrete].astype(np.float64) for part in self)
        x = x.copy()
        nearest = anchor + step * np.rint((x[:, discrete] - anchor) / step)
        x[:, discrete] = nearest.clip(floor, ceiling)
        return x


def levels_of(x: Array, min_rows: int) -> Levels | None:
    """None if every channel is continuous. Each number holds for `min_rows` rows or more."""
    return _coded(np.array([_of_channel(values, min_rows) for values in x.T]).T)


def _of_channel(values: Array, min_rows: int) -> tuple[float, float, float, float]:
    distinct, rows = np.unique(values, return_counts=True)
    anchor = distinct[rows.argmax()]
    step = _step(distinct, rows, anchor, min_rows)
    if step == CONTINUOUS:
        return 0.0, CONTINUOUS, -np.inf, np.inf
    floor = distinct[0] if rows[0] >= min_rows else -np.inf
    ceiling = distinct[-1] if rows[-1] >= min_rows else np.inf
    return anchor, step, floor, ceiling


def _step(distinct: Array, rows: Ints, anchor: float, min_rows: int) -> float:
    """The smallest gap, if enough rows show it: a gap beside one lone row would give that away."""
    if rows.max() < min_rows:
        return CONTINUOUS
    if rows.sum() - rows.max() < min_rows:
        return CONSTANT
    gaps = np.diff(distinct)
    step = float(gaps.min())
    if step < FINEST_STEP or not _is_whole((distinct - anchor) / step):
        return CONTINUOUS
    below = np.flatnonzero(np.rint(gaps / step) == 1)
    rarer_sides = np.unique(below + (rows[below + 1] < rows[below]))
    return step if rows[rarer_sides].sum() >= min_rows else CONTINUOUS


def common_levels(parts: Sequence[Levels | None]) -> Levels | None:
    """The finest of the parts' levels, in each channel where those hold the levels of all."""
    if any(part is None for part in parts):
        return None
    anchors, steps, floors, ceilings = np.array(parts, np.float64).swapaxes(0, 1)
    finest = steps.min(0)
    for channel in np.flatnonzero(_is_discrete(finest)):
        gaps = np.append(anchors[:, channel] - anchors[0, channel], steps[:, channel])
        if not _is_whole(gaps[gaps != CONSTANT] / finest[channel]):
            finest[channel] = CONTINUOUS
    return _coded(np.array([anchors[0], finest, floors.min(0), ceilings.max(0)]))


def _coded(values: Array) -> Levels | None:
    levels = Levels(*values.astype(np.float16))
    return levels if (levels.step != CONTINUOUS).any() else None


def _is_discrete(step: NDArray[np.floating]) -> NDArray[np.bool_]:
    return (step > CONTINUOUS) & (step < CONSTANT)


def _is_whole(steps: Array) -> bool:
    return bool((np.abs(steps - np.rint(steps)) < TOLERANCE).all())
