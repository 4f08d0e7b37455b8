"""Work out how a table's rows follow each other, before any column is judged or any row split."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from learning.data.audit.events import bridged_events, interleaved, is_shuffled
from learning.data.cuts import run_lengths, run_starts
from learning.data.dataset import Ints
from learning.inputs.errors import SettingError
from learning.inputs.tables import Times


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
    if is_shuffled(y[order]):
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


def _repeat_number(time: Times) -> Ints:
    """How many rows just before each one have its time."""
    return np.arange(len(time)) - np.repeat(run_starts(time), run_lengths(time))
