"""Say where a score means little, because of who recorded the rows or how they had to be split."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from learning.data.dataset import Caveat, Ints
from learning.inputs.names import listed

SATELLITE_KIND = "class and satellite coincide"
EVENT_KIND = "one event on both sides"
COINCIDING = 0.8
"""Recall less false alarms of a guess from the satellite alone: a balanced accuracy of 90%."""


def satellite_caveats(
    y: Ints, satellite: Ints, classes: Sequence[str], normal: int | None
) -> Iterator[Caveat]:
    """Name the faults that can be told from the other rows by knowing only the satellite."""
    cells = (satellite.max() + 1) * len(classes)
    counts = np.bincount(satellite * len(classes) + y, minlength=cells).reshape(-1, len(classes))
    others = counts.sum(axis=1, keepdims=True) - counts
    lead = counts / counts.sum(axis=0).clip(1) - others / others.sum(axis=0).clip(1)
    coincides = (lead.clip(0).sum(axis=0) >= COINCIDING) & others.any(axis=0)
    if names := [classes[label] for label in np.flatnonzero(coincides).tolist() if label != normal]:
        yield Caveat(
            SATELLITE_KIND,
            f"Class and satellite coincide: the satellite alone tells {listed(names)} from the "
            "other rows, so a model can score by recognising a satellite, such as by its "
            "calibration, and not the fault.",
        )


def event_caveats(classes: Iterable[str], unit: str) -> Iterator[Caveat]:
    """For the classes that have one `unit`, such as an event, among training and test rows."""
    if names := list(dict.fromkeys(classes)):
        yield Caveat(
            EVENT_KIND,
            f"One {unit} lies on both sides of the split for {listed(names)}, so the scores show "
            f"how well a known {unit} is recognised, not a new one.",
        )
