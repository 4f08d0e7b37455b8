"""Work out how a table's rows follow each other, before any column is judged or any row split."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from learning.data.audit.events import agreement, bridged_events, interleaved, is_shuffled
from learning.data.cuts import groups, run_lengths, run_starts
from learning.data.dataset import Ints, Raw
from learning.inputs.errors import SettingError
from learning.inputs.tables import Times

FEWEST_SEAMS = 4
NEARER = 0.6
"""Episodes carry on from each other if the step between them is this share of one at random."""


@dataclass(frozen=True)
class Succession:
    """The arrays have one entry for each row."""

    satellite: Ints | None
    """As the data name it, or as told apart."""
    event: Ints | None
    """Unless the rows have episodes, or classes that follow each other at random."""
    notes: tuple[str, ...] = ()
    series: Ints | None = None
    """Rows with one number follow each other in time."""
    takes_turns: bool = False
    """The series were told apart by their labels, which a file to diagnose does not have."""


def succession(
    y: Ints,
    normal: int | None,
    satellite: Ints | None,
    time: Times | None,
    keys: Iterable[tuple[str, Ints]],
    *,
    needs_order: bool,
) -> Succession:
    """The satellites and events of rows that have no episodes, and are in order of time.

    `keys` are columns that could tell satellites apart, each with its description.
    """
    series = np.zeros_like(y) if satellite is None else satellite.copy()
    order = np.argsort(series, kind="stable")
    notes = []

    def candidates() -> Iterator[tuple[str, Ints]]:
        yield from ((name, key[order]) for name, key in keys)
        if time is not None:
            yield "their repeated times", _repeat_number(time[order])

    if found := interleaved(y[order], series[order], candidates()):
        series[order] = found[1]
        satellite = series if satellite is None else satellite
        order = np.argsort(series, kind="stable")
        notes.append(
            f"The rows of {series.max() + 1} satellites or units take turns, and were told apart "
            f"by {found[0]}, so that each one's events stay whole."
        )
    # With a time, the least sure agreement between rows shows events of several satellites.
    if is_shuffled(y[order]) and (time is None or agreement(y[order])[1] <= 0):
        if time is None and needs_order:
            raise SettingError(
                "data.split",
                "the classes change from row to row as in a shuffled table, so test rows could "
                "have their neighbours in time among the training rows; name the column that "
                "orders the rows (data.time), that groups them (data.episode) or that tells "
                "satellites apart (data.client) or, if the rows are independent, set "
                "`split: random`",
            )
        return Succession(satellite, None)
    event = np.empty_like(y)
    event[order], dropouts = bridged_events(y[order], series[order], normal)
    if dropouts:
        notes.append(
            f"{dropouts:,} short break(s) in a fault's label were taken for dropouts within one "
            "event. If they part separate events, mark those with data.episode."
        )
    return Succession(satellite, event, tuple(notes), series, takes_turns=bool(found))


def joined_episodes(
    episode: Ints, satellite: Ints | None, x: Raw, y: Ints, normal: int | None, *, timed: bool
) -> tuple[Ints, tuple[str, ...]]:
    """The episodes, with those that one event runs through as one, and a note on them.

    An event runs on if its fault ends one episode and begins the satellite's next. Rows without a
    time may be independent trials listed by class, so their channels must carry on too.
    """
    satellite = np.zeros_like(y) if satellite is None else satellite
    unit = pd.factorize(satellite * (episode.max() + 1) + episode)[0]
    first, last = np.full(unit.max() + 1, len(y)), np.zeros(unit.max() + 1, np.int64)
    np.minimum.at(first, unit, np.arange(len(y)))
    np.maximum.at(last, unit, np.arange(len(y)))
    order = np.argsort(satellite[first], kind="stable")
    end, start = last[order][:-1], first[order][1:]
    seam = (end < start) & (satellite[end] == satellite[start]) & (y[end] == y[start])
    joins = seam & (y[end] != normal)
    if not joins.any() or not (timed or _carry_on(x, y, end[seam], start[seam])):
        return episode, ()
    chain = np.append(0, np.cumsum(~joins))
    head = np.empty_like(order)
    head[order] = first[order][run_starts(chain)][chain]
    note = (
        f"At {joins.sum():,} place(s) a fault runs on from one episode into the next, so those "
        "episodes count as one."
    )
    return episode[head][unit], (note,)


def _carry_on(x: Raw, y: Ints, end: Ints, start: Ints) -> bool:
    """Whether episodes begin nearer to where the one before ended than others of the class do."""
    if len(end) < FEWEST_SEAMS:
        return False
    other = start.copy()
    for own in groups(y[end]):
        other[own] = np.roll(start[own], len(own) // 2)
    step, leap = (np.abs(x[at] - x[end]).mean(axis=0) for at in (start, other))
    moves = leap > 0
    # Chance alone brings some channels nearer, the more so the fewer seams there are.
    nearer = np.sum(step[moves] < min(NEARER, 1 - 2 / np.sqrt(len(end) + 2)) * leap[moves])
    return bool(moves.any() and 2 * nearer >= moves.sum())


def _repeat_number(time: Times) -> Ints:
    """How many rows just before each one have its time."""
    return np.arange(len(time)) - np.repeat(run_starts(time), run_lengths(time))
