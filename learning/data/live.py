"""Telemetry that reaches its satellites during a run, each row at its own time."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from learning.inputs.errors import SettingError
from learning.inputs.names import listed


class Chunk(NamedTuple):
    """Some rows of one client, in order of time. Times are seconds from the scenario's `start`."""

    time_s: NDArray[np.float64]
    x: NDArray[np.float32]
    """Scaled, and with its history, like the platform's other rows."""
    y: NDArray[np.int64]
    """The true class."""
    label_s: NDArray[np.float64]
    """When the row joins the client's training rows, with its label: no earlier than `time_s`, and
    in no order. It is infinite for a row that is only diagnosed."""


class Event(NamedTuple):
    """A fault on one client. It has the rows with `start_s <= time_s < end_s`."""

    client: int
    label: int
    start_s: float
    end_s: float
    labelled_s: float
    """Infinite for an event that is held out for testing."""


class Live(Protocol):
    """The rows from `start` on."""

    span_s: float
    """Of one chunk."""
    new_classes: tuple[int, ...]
    """The spare outputs, used or not: the classes of which the archive has no row."""
    row_period_s: float
    """The usual time from one row of a client to its next."""

    def chunk(self, number: int) -> Sequence[Chunk]:
        """Every client's rows with `number * span_s <= time_s < (number + 1) * span_s`.

        It keeps no state, so any thread may ask for any chunk.
        """

    def events(self, until_s: float) -> Sequence[Event]:
        """The events that start before `until_s`, in order of their start."""


def with_spares(known: Sequence[str], new: Sequence[str], spares: int) -> tuple[str, ...]:
    """The archive's classes, and then `spares` more: the new faults, and placeholders."""
    if len(new) > spares:
        raise SettingError(
            "data.spare_classes",
            f"{len(new)} faults are new ({listed(new)}), but the classifier has only {spares} "
            f"spare output(s); raise it to {len(new)} or more",
        )
    return (*known, *new, *(_placeholder(n) for n in range(len(new), spares)))


class Spares(NamedTuple):
    """The outputs that a live mission keeps for new faults, which the scaler never saw."""

    labels: Sequence[int] = ()
    unused: Sequence[int] = ()
    """Those that no fault has taken. A model that answers one knows no name."""

    @classmethod
    def of(cls, classes: Sequence[str], labels: Sequence[int]) -> "Spares":
        return cls(labels, [own for n, own in enumerate(labels) if classes[own] == _placeholder(n)])


NO_SPARES = Spares()


def _placeholder(number: int) -> str:
    return f"(spare {number + 1})"
