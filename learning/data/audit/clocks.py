"""Recognise a clock that does not rise from row to row: it jitters, or the rows are shuffled."""

import numpy as np

from learning.data.audit.timeline import (
    NEARLY_ALL,
    SAMPLED_ROWS,
    TELLING_DISTANCE,
    Timeline,
    distance,
)
from learning.data.cuts import run_lengths, run_starts
from learning.data.dataset import Ints, Raw

BLOCK_COUNTS = (24, 96, 384)
"""Few blocks even out much jitter, and many follow the clocks of several satellites in turn."""
FEWEST_BLOCK_ROWS = 8
RUNS_FOR_A_RETURN = 4
"""A column that turns back more often than once in so many runs can be following the class."""
JITTER = 0.006
"""The most by which a quarter of a clock's steps scatter, as a share of its whole range."""
MOVING_SHARE = 0.97
FEWEST_SERIES = 10
ABUTTING = 0.35
"""The middle halves of series that abut span half of the step from one series to the next."""
FEWEST_VALUES = 30


def is_numbering(column: Raw, timeline: Timeline) -> bool:
    """Whether the values, once sorted, differ by one and the same step, as no readings do."""
    surveyed = np.sort(column[timeline.rows[timeline.survey]])
    surveyed = surveyed[np.isfinite(surveyed)]
    if len(surveyed) < FEWEST_VALUES:
        return False
    # The largest few thousand values stand for all.
    top = max(2, len(surveyed) * SAMPLED_ROWS // len(timeline.y))
    lowest = surveyed[-min(top, len(surveyed))]
    largest = column.compress(column > lowest)
    steps = np.diff(np.sort(largest))
    if len(steps) < FEWEST_VALUES:
        return False
    step = np.median(steps)
    return bool(np.mean(np.abs(steps - step) < 0.01 * step) >= NEARLY_ALL)


def tells_by_time(column: Raw, timeline: Timeline) -> bool:
    """Whether the column tells when a row was recorded, and that in turn tells the class."""
    values = column[timeline.rows[timeline.survey]]
    places, values = timeline.survey[np.isfinite(values)], values[np.isfinite(values)]
    if _series_lie_apart(values, timeline.series[places]):
        by_class = timeline.by_class(lambda at: column[timeline.rows[at]])
        if distance(by_class) >= TELLING_DISTANCE:
            return True
    if len(values) < FEWEST_VALUES:
        return False
    # Rows two apart can come from one of two sources that take turns.
    jitter = np.quantile(np.abs(values[2:] - values[:-2]), 0.25)
    for count in BLOCK_COUNTS:
        if (size := len(values) // count) < FEWEST_BLOCK_ROWS:
            break
        blocks = np.sort(values[: count * size].reshape(count, size))
        # A quartile withstands dropouts, and a second source with an offset.
        for levels in blocks[:, [size // 4, -1 - size // 4]].T:
            if jitter <= (JITTER + 3 / len(values)) * np.ptp(levels) and _runs_on(levels, timeline):
                smooth = np.repeat(levels, size)
                ranks = (places[: len(smooth) - 1].searchsorted(own) for own in timeline.samples)
                tells = distance([np.sort(smooth[own]) for own in ranks]) >= TELLING_DISTANCE
                return tells or timeline.is_sorted_by_class
    return False


def _runs_on(levels: Raw, timeline: Timeline) -> bool:
    """Whether the levels move one way from beginning to end, unlike a drift from an onset."""
    later, earlier = levels[1:], levels[:-1]
    returns, ticks = sorted([np.sum(later > earlier), np.sum(later < earlier)])
    if returns > min(len(timeline.runs) / RUNS_FOR_A_RETURN, (1 - NEARLY_ALL) * (ticks + returns)):
        return False
    moves = np.abs(levels[2:] - levels[:-2])
    return bool(np.mean(moves > np.median(moves) / 5) >= MOVING_SHARE)


def _series_lie_apart(values: Raw, series: Ints) -> bool:
    """Whether each of many series has a range to itself, wholly or but for the edges."""
    starts, lengths = run_starts(series), run_lengths(series)
    if not FEWEST_SERIES <= len(starts) <= len(values) / 2:
        return False
    ranked = values[np.lexsort((values, series))]
    edges = [0 * lengths, lengths // 4, lengths - 1 - lengths // 4, lengths - 1]
    least, low, high, most = (np.sort(ranked[starts + edge]) for edge in edges)
    abut = np.median(high - low) >= ABUTTING * np.median(np.diff(low))
    return bool((least[1:] > most[:-1]).all() or (abut and (low[1:] > high[:-1]).all()))
