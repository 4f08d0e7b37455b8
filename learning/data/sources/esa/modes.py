"""The AFDL paper's view of ESA's Mission 1: its time grid, its channels and its ten fault modes."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from learning.data.dataset import Float32s, Ints

START = np.datetime64("2000-01-01", "ns")
END = np.datetime64("2000-11-01", "ns")
STEP = np.timedelta64(30, "s")
CHANNELS = tuple(f"channel_{number}" for number in range(1, 77))
CLASSES = ("normal", *(f"mode_{number}" for number in range(1, 11)))
NORMAL = 0

Marks = NDArray[np.uint8]
"""[rows, channels] of `Mark`."""


class Mark(IntEnum):
    """A sample's annotation, numbered as in the benchmark's table."""

    NOMINAL = 0
    ANOMALY = 1
    RARE_EVENT = 2
    COMMUNICATION_GAP = 3


class TimeSteps(NamedTuple):
    """One row for each step of time."""

    x: Float32s
    y: Ints


# Table 6 of the paper: the marked channels of modes 1 to 4, and of modes 6 to 9. Any other
# combination is mode 5 or mode 10. Anomalies come last, so they take the rows that are both.
COMBINATIONS = {
    Mark.RARE_EVENT: (
        {22, 30, 31, 38, 39},
        {15, 22, 23, 31, 39},
        {15, 16, 22, 23, 24, 31, 32, 33, 39, 40},
        {22, 31, 39},
    ),
    Mark.ANOMALY: (
        {16, 24, 32, 33, 40},
        {16, 24, 32, 33, 40, *range(47, 53), *range(57, 61), 66},
        {12, 13, *range(17, 21), *range(25, 29), *range(34, 38), *range(41, 53)},
        {16, 24, 32, 33, 40, *range(47, 53), 66},
    ),
}


def label_rows(x: Float32s, marks: Marks) -> TimeSteps:
    """Give each row its class. Rows in a communication gap hold stale values, and are dropped."""
    y = np.full(len(marks), NORMAL)
    numbers = np.arange(1, len(CHANNELS) + 1)
    first = 1
    for mark, combinations in COMBINATIONS.items():
        rows = np.flatnonzero((marks == mark.value).any(axis=1))
        marked = marks[rows] == mark.value
        y[rows] = first + len(combinations)
        for mode, combination in enumerate(combinations, first):
            y[rows[(marked == np.isin(numbers, list(combination))).all(axis=1)]] = mode
        first += len(combinations) + 1
    received = (marks != Mark.COMMUNICATION_GAP.value).all(axis=1)
    return TimeSteps(x, y) if received.all() else TimeSteps(x[received], y[received])
