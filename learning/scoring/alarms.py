"""The rule that turns answers row by row into alarms, on board and in `diagnose`."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from learning.data.dataset import Ints

ROWS_IN_A_ROW = 3
"""So many consecutive rows raise an alarm, or name a fault."""


class Streak(NamedTuple):
    """Places among the answers other than normal."""

    first: int
    raised: int
    last: int
    label: int
    """The commonest answer in it."""


def streaks(answers: Ints, breaks: NDArray[np.bool_]) -> Iterator[Streak]:
    """The runs of enough `answers`, none of them normal. `breaks` lies between each two."""
    edges = np.r_[0, np.flatnonzero(breaks) + 1, len(answers)]
    for run in np.flatnonzero(np.diff(edges) >= ROWS_IN_A_ROW).tolist():
        first, end = edges[run : run + 2].tolist()
        labels, counts = np.unique(answers[first:end], return_counts=True)
        yield Streak(first, first + ROWS_IN_A_ROW - 1, end - 1, int(labels[counts.argmax()]))
