"""Turn answers row by row into alarms, and score those against the true events."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from constellation_sim.orbits.arrays import Floats
from learning.data.dataset import Ints
from learning.data.live import Event
from learning.scoring.alarms import streaks


class Alarm(NamedTuple):
    start_s: float
    """The time of the row that raised it."""
    end_s: float
    label: int
    """The commonest answer in it."""
    normal_rows: int
    """Its rows that were in truth normal."""


@dataclass
class AnswerLog:
    """One satellite's answers other than normal, in the order of its rows."""

    rows: int = 0
    normal_rows: int = 0
    _parts: list[tuple[Ints, Floats, Ints, NDArray[np.bool_]]] = field(default_factory=list)

    def add(self, time_s: Floats, answers: Ints, truth: Ints, normal: int) -> None:
        odd = np.flatnonzero(answers != normal)
        self._parts.append((self.rows + odd, time_s[odd], answers[odd], truth[odd] == normal))
        self.rows += len(answers)
        self.normal_rows += int((truth == normal).sum())

    def runs(self, *, of_one_answer: bool) -> Iterator[Alarm]:
        """Unbroken runs of enough rows: with any answers but normal, or with the same one."""
        if not self._parts:
            return
        row, time_s, answer, was_normal = map(np.concatenate, zip(*self._parts, strict=True))
        breaks = (np.diff(row) > 1) | (of_one_answer & (np.diff(answer) != 0))
        for _, raised, last, label in streaks(answer, breaks):
            normal_rows = int(was_normal[raised : last + 1].sum())
            yield Alarm(float(time_s[raised]), float(time_s[last]), label, normal_rows)


def first_during(event: Event, alarms: Sequence[Alarm], slack_s: float) -> float:
    """When one of the alarms first sounds in the event; NaN if none does."""
    times_s = (
        max(alarm.start_s, event.start_s) for alarm in alarms if overlap(alarm, event, slack_s)
    )
    return next(times_s, math.nan)


def overlap(alarm: Alarm, event: Event, slack_s: float) -> bool:
    """An alarm that the event's last rows help to raise may start `slack_s` after its end."""
    return alarm.start_s <= event.end_s + slack_s and alarm.end_s >= event.start_s


def corrected_f_half(found: int, missed: int, false: int, normal_share_in_alarm: float) -> float:
    """ESA-ADB's corrected event-wise F0.5."""
    if not found:
        return 0.0
    precision = found / (found + false) * (1 - normal_share_in_alarm)
    recall = found / (found + missed)
    return 1.25 * precision * recall / (0.25 * precision + recall)
