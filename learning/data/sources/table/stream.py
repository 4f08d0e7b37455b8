"""Hand out a table's rows from the start on, a span of time at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from learning.data.dataset import Float32s, Ints, Raw, Scaler
from learning.data.features import Features, depths, table_moments
from learning.data.live import Chunk, Event
from learning.data.scaling import model_inputs
from learning.units import HOUR_S

SHORTEST_SPAN_S = HOUR_S
ROWS_IN_A_SPAN = 600


@dataclass(frozen=True)
class StreamedClient:
    """From `rows` on, the arrays have one entry for each of its rows, in order of time."""

    table: Raw
    """The raw values of the whole fleet."""
    columns: Sequence[int]
    features: Features | None
    scaler: Scaler
    rows: Ints
    series: Ints
    time_s: NDArray[np.float64]
    y: Ints
    label_s: NDArray[np.float64]

    @cached_property
    def _by_series(self) -> tuple[Ints, Ints, Ints]:
        along = np.argsort(self.series, kind="stable")
        return self.rows[along], depths(self.series[along]), np.argsort(along)

    def inputs(self, wanted: Ints) -> Float32s:
        if self.features is None:
            raw = self.table[self.rows[wanted]].take(self.columns, axis=1)
        else:
            order, depth, place = self._by_series
            samples = self.features.samples
            raw = table_moments(self.table, self.columns, order, depth, place[wanted], samples)
        return model_inputs(raw, self.features, self.scaler)

    def between(self, start_s: float, end_s: float) -> Chunk:
        own = np.arange(*self.time_s.searchsorted([start_s, end_s]))
        return Chunk(self.time_s[own], self.inputs(own), self.y[own], self.label_s[own])


@dataclass
class TableStream:
    """A `Live`. After the table's last row, its chunks are empty."""

    clients: Sequence[StreamedClient]
    all_events: Sequence[Event]
    new_classes: tuple[int, ...]
    row_period_s: float

    def __post_init__(self) -> None:
        self.span_s = max(SHORTEST_SPAN_S, ROWS_IN_A_SPAN * self.row_period_s)

    def chunk(self, number: int) -> list[Chunk]:
        start_s, end_s = number * self.span_s, (number + 1) * self.span_s
        return [client.between(start_s, end_s) for client in self.clients]

    def events(self, until_s: float) -> list[Event]:
        return [event for event in self.all_events if event.start_s < until_s]
