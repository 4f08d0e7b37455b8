"""Find the events among arriving rows, and decide from the past alone when each is labelled."""

from collections import Counter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from learning.data.audit.events import DROPOUT_ROWS
from learning.data.dataset import Ints
from learning.data.features import depths
from learning.data.live import Event

NORMAL_ROWS_FOR_A_LABEL = 10
EVENTS_FOR_A_TEST = 3
"""Of a new fault's events on one platform, the second of every three is held out."""


class Series(NamedTuple):
    """Rows in order of client and time. The normal class is 0."""

    client: Ints
    series: Ints
    """One number for each client and episode."""
    time_s: NDArray[np.float64]
    y: Ints
    is_withheld: NDArray[np.bool_]
    """The user chose it as a test row."""


class Labelling(NamedTuple):
    period_s: float
    delay_s: float
    thinning: int
    """One in so many of an event's rows is labelled."""
    history: int


def label_stream(
    rows: Series, is_new: NDArray[np.bool_], platform: Ints, rule: Labelling
) -> tuple[NDArray[np.float64], NDArray[np.bool_], list[Event]]:
    """When each row is labelled, which rows test a new fault, and the events in order of start.

    `is_new` has an entry for each class, and `platform` for each client.
    """
    along = np.argsort(rows.series, kind="stable")
    client, series, y = rows.client[along], rows.series[along], rows.y[along]
    time_s, is_withheld = rows.time_s[along], rows.is_withheld[along]
    depth = depths(series)
    is_kept = depth % (NORMAL_ROWS_FOR_A_LABEL * rule.thinning) == 0
    label_s = np.where(is_kept & (y == 0), time_s + rule.delay_s, np.inf)

    events = sorted(_events(series, y), key=lambda own: (time_s[own[0]], client[own[0]]))
    seen = Counter[tuple[int, int]]()
    for own in events:
        first = int(own[0])
        label, holder = int(y[first]), int(client[first])
        if is_new[label] and not is_withheld[first]:
            kind = label, int(platform[holder])
            seen[kind] += 1
            is_withheld[own] |= seen[kind] % EVENTS_FOR_A_TEST == 2
        kept = slice(None, None, rule.thinning)
        label_s[own[kept]] = _ends_s(time_s[own], rule)[kept] + rule.delay_s

    # No row is learned from that has a withheld row in its history.
    place = np.arange(len(y))
    latest = np.maximum.accumulate(np.where(is_withheld, place, -1))
    label_s[place - latest < np.minimum(depth, rule.history)] = np.inf
    found = [
        Event(
            int(client[own[0]]),
            int(y[own[0]]),
            float(time_s[own[0]]),
            float(time_s[own[-1]] + rule.period_s),
            float(label_s[own].min()),
        )
        for own in events
    ]
    back = np.argsort(along)
    return label_s[back], (is_withheld & is_new[y])[back], found


def _events(series: Ints, y: Ints) -> list[Ints]:
    """The rows of each run of a fault, unbroken but for dropouts."""
    faulty = np.flatnonzero(y)
    faulty = faulty[np.argsort(y[faulty], kind="stable")]
    ends = np.diff([y[faulty], series[faulty]]).any(axis=0) | (np.diff(faulty) > DROPOUT_ROWS + 1)
    return np.split(faulty, np.flatnonzero(ends) + 1) if len(faulty) else []


def _ends_s(time_s: NDArray[np.float64], rule: Labelling) -> NDArray[np.float64]:
    """When the event seems over, to each of its rows: once a label is due before it goes on."""
    pauses = np.diff(time_s, append=np.inf) > rule.period_s + rule.delay_s
    last = np.flatnonzero(pauses)
    return time_s[last].repeat(np.diff(last, prepend=-1)) + rule.period_s
