"""The rows in order of time, and the samples of them by which a column is judged."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from learning.data.cuts import groups, run_starts
from learning.data.dataset import Ints, Raw
from learning.seeds import stream

SAMPLED_ROWS = 2000
"""Of each class. Shares are then known to about two points, however long the table is."""
SURVEYED_ROWS = 8192
NEARLY_ALL = 0.9
TELLING_DISTANCE = 0.3


@dataclass(frozen=True)
class Timeline:
    """Rows in order of time within each series: one satellite's rows, an episode or a recording."""

    rows: Ints
    """Each one's place in the columns."""
    y: Ints
    series: Ints
    series_are_cut: bool = False
    """A series may lie on both sides of the split, so it is enough to recognise the series."""

    @cached_property
    def continues(self) -> NDArray[np.bool_]:
        """The steps from one row to the next within a series."""
        return np.asarray(self.series[1:] == self.series[:-1])

    @cached_property
    def steady(self) -> NDArray[np.bool_]:
        """Those of them that stay within a class."""
        return np.asarray(self.continues & (self.y[1:] == self.y[:-1]))

    @cached_property
    def starts(self) -> Ints:
        """Where each series begins."""
        return run_starts(self.series)

    @cached_property
    def runs(self) -> Ints:
        """Where each run of one class within a series begins."""
        return np.flatnonzero(np.concatenate([[True], ~self.steady]))

    @cached_property
    def samples(self) -> list[Ints]:
        """Some places of each class."""
        rng = stream(0, "audit")
        return [
            own if len(own) <= SAMPLED_ROWS else rng.choice(own, SAMPLED_ROWS)
            for own in groups(self.y)
            if len(own)
        ]

    @cached_property
    def sampled_steps(self) -> Ints:
        places = np.concatenate(self.samples)
        places = places[places < len(self.continues)]
        return places[self.continues[places]]

    @cached_property
    def survey(self) -> Ints:
        """Places all along the timeline, in order."""
        rows = len(self.y)
        return np.sort(stream(0, "survey").choice(rows, min(rows, SURVEYED_ROWS), replace=False))

    @cached_property
    def is_sorted_by_class(self) -> bool:
        """Whether most series have the class of the one before, so that any clock tells it."""
        y = self.y[self.runs]
        shares = np.bincount(y) / len(y)
        return bool(2 * np.sum(y[1:] == y[:-1]) > (1 + shares @ shares) * len(y))

    @cached_property
    def is_in_place(self) -> bool:
        """Whether the rows stand in the columns as they do here."""
        return np.array_equal(self.rows, np.arange(len(self.rows)))

    def along(self, column: Raw) -> Raw:
        return column[: len(self.rows)] if self.is_in_place else column[self.rows]

    def by_class(self, values_at: Callable[[Ints], Raw]) -> list[Raw]:
        """The sorted values at each class's samples. Gaps are reported later, with their line."""
        finite = (np.sort(own[np.isfinite(own)]) for own in map(values_at, self.samples))
        return [own for own in finite if len(own)]


def distance(by_class: Sequence[Raw]) -> float:
    """The largest Kolmogorov-Smirnov distance between the values of one class and of the others.

    One threshold on the column tells the two apart with a balanced accuracy of (1 + distance) / 2.
    """
    if len(by_class) < 2:
        return 0
    levels = np.quantile(np.concatenate(by_class), np.linspace(0, 1, 200), method="lower")
    below = np.array([own.searchsorted(levels, "right") / len(own) for own in by_class])
    others = (below.sum(axis=0) - below) / (len(below) - 1)
    return float(np.abs(below - others).max())
