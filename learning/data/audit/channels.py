"""Ask of each column whether its values give away the label, the time or the recording.

A clock runs whatever the class is, and a code stands still while the class does. A column that
does neither, or that runs in some classes only, is a channel.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from learning.data.cuts import groups, run_starts
from learning.data.dataset import Ints, Raw
from learning.inputs.errors import SettingError
from learning.inputs.names import listed, quoted
from learning.seeds import stream

SAMPLED_ROWS = 2000
"""Of each class. Shares are then known to about two points, however long the table is."""
WAVERING_SHARE = 0.15
"""A column that rises at this share of its steps, and falls at as many, is a measurement."""
NEARLY_ALL = 0.9
FEWEST_TICKS = 30
"""Changes after which a column that moves one way counts as running."""
EXPECTED_TICKS = 5
"""A class must be long enough for this many changes before their absence means anything."""
CODE_SHARE = 0.75
"""A code has its class's value on this share of the rows, even if it is set late."""
FEW_CODES = 3
TELLING_DISTANCE = 0.3
SEPARATING_DISTANCE = 0.8
OTHER_RATE = 1.5


class Verdict(Enum):
    CHANNEL = "a channel"
    CLOCK = "a clock or a counter"
    CODE = "stands still while the class does, and gives it away: a code or a stamp, or a true sign"
    TREND = "moves one way, and its level tells the class: a clock or a counter, or a true drift"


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


def passed_over(columns: Iterable[tuple[str, Raw]], timeline: Timeline) -> dict[str, str]:
    """The columns that are plainly no channels, with what they are. Doubtful ones are refused."""
    verdicts = {name: judge(values, timeline) for name, values in columns}
    doubts = [
        f"{listed(names)} {'each ' * (len(names) > 1)}{doubt.value}"
        for doubt in (Verdict.CODE, Verdict.TREND)
        if (names := [name for name, verdict in verdicts.items() if verdict is doubt])
    ]
    if doubts:
        raise SettingError(
            "data.ignore",
            f"{'; '.join(doubts)}; list such a column under data.ignore or, if a satellite really "
            "measures it, list it with the other inputs under data.channels",
        )
    return {name: verdict.value for name, verdict in verdicts.items() if verdict is Verdict.CLOCK}


def passed_over_notes(reasons: Mapping[str, str]) -> list[str]:
    given = ", ".join(f"{quoted(name)} ({reason})" for name, reason in reasons.items())
    return [f"Not used as inputs: {given}. To use one, list it under data.channels."] * bool(given)


def judge(column: Raw, timeline: Timeline) -> Verdict:
    # Gaps and infinite values are reported later, with their line.
    sampled = (column[timeline.rows[places]] for places in timeline.samples)
    finite = (np.sort(own[np.isfinite(own)]) for own in sampled)
    by_class = [own for own in finite if len(own)]
    if len(by_class) > 1 and _is_code(by_class):
        return Verdict.CODE
    at = timeline.sampled_steps
    before, after = column[timeline.rows[at]], column[timeline.rows[at + 1]]
    if min(np.sum(after > before), np.sum(after < before)) > WAVERING_SHARE * len(at):
        return Verdict.CHANNEL
    values = column[timeline.rows].astype(np.float64, copy=False)
    values[np.isinf(values)] = np.nan
    with np.errstate(over="ignore", invalid="ignore"):
        steps = np.diff(values)
        steps[np.isnan(steps)] = 0
        if len(by_class) > 1 and _is_stamp(steps, by_class, timeline):
            return Verdict.CODE
        return _judge_motion(values, steps, by_class, timeline)


def _is_code(by_class: Sequence[Raw]) -> bool:
    """Whether each class has a value of its own, or a few, such as degrees of severity."""
    usual = [own[len(own) // 2] for own in by_class]
    shares = [np.mean(own == value) for own, value in zip(by_class, usual, strict=True)]
    if len(set(usual)) > 1 and min(shares) >= CODE_SHARE:
        return True
    counts = [len(run_starts(own)) for own in by_class]
    return min(counts) == 1 and max(counts) <= FEW_CODES and _owned_levels(by_class) > 0


def _owned_levels(by_class: Sequence[Raw]) -> int:
    """How many values there are if each belongs to one class, and else 0."""
    levels = np.concatenate([own[run_starts(own)] for own in by_class])
    return len(levels) if len(np.unique(levels)) == len(levels) else 0


def _is_stamp(steps: Raw, by_class: Sequence[Raw], timeline: Timeline) -> bool:
    """Whether the column tells the class and has one value in each run, like an event's number."""
    levels = _owned_levels(by_class)
    recurs = timeline.series_are_cut or 2 * levels <= len(timeline.runs)
    if not (levels and recurs) and _distance(by_class) < SEPARATING_DISTANCE:
        return False
    runs = timeline.runs
    moves = np.logical_or.reduceat(np.append((steps != 0) & timeline.steady, False), runs)
    length = np.diff(runs, append=len(timeline.y)) - 1
    moving, total = (np.bincount(timeline.y[runs], own) for own in (length * moves, length))
    return bool(total.any() and (moving <= (1 - NEARLY_ALL) * total).all())


def _judge_motion(values: Raw, steps: Raw, by_class: Sequence[Raw], timeline: Timeline) -> Verdict:
    within = steps.copy()
    within[timeline.starts[1:] - 1] = 0
    # A stamp such as the day's number moves only from one series to the next.
    steps = within if within.any() else steps
    rises, falls = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    ticks, returns = max(rises, falls), min(rises, falls)
    if ticks < 2 or returns > (1 - NEARLY_ALL) * (ticks + returns):
        return Verdict.CHANNEL
    forward = steps if rises > falls else -steps
    if _rests_in_a_class(forward, timeline):
        return Verdict.CHANNEL
    tells = _distance(by_class) >= TELLING_DISTANCE
    if ticks < FEWEST_TICKS:
        is_flag = len(np.unique(np.concatenate(by_class))) < 3
        return Verdict.TREND if tells and not is_flag else Verdict.CHANNEL
    tick = np.median(forward[forward > 0])
    even = np.count_nonzero(np.abs(forward - tick) <= 0.01 * tick)
    if not tells:
        is_clock = even >= NEARLY_ALL * ticks or returns <= 0.01 * ticks
        return Verdict.CLOCK if is_clock else Verdict.CHANNEL
    first = values[timeline.starts]
    from_zero = bool((np.abs(first) <= 1.01 * tick).all())
    counts = rises > falls and (from_zero or not np.nan_to_num(values % 1).any())
    if counts and even >= NEARLY_ALL * np.count_nonzero(timeline.continues):
        return Verdict.CLOCK
    # No clock starts over from a level of its own, at a rate that depends on the class.
    is_sign = not from_zero and _starts_over(values, timeline) and _rates_differ(forward, timeline)
    return Verdict.CHANNEL if is_sign else Verdict.TREND


def _rests_in_a_class(forward: Raw, timeline: Timeline) -> bool:
    """Whether the column stands still or wavers in one class, while it runs in another."""
    y, own = timeline.y[1:][timeline.steady], forward[timeline.steady]
    steps, ticks, returns = np.bincount(y), np.bincount(y, own > 0), np.bincount(y, own < 0)
    rests = ticks <= 2 * returns
    runs = ~rests & (ticks >= EXPECTED_TICKS)
    pace = (ticks[runs] / steps[runs]).max(initial=0)
    return bool((rests & (pace * steps >= EXPECTED_TICKS)).any())


def _rates_differ(forward: Raw, timeline: Timeline) -> bool:
    kept = timeline.steady & (forward >= 0)
    steps = np.bincount(timeline.y[1:][kept])
    rates = np.bincount(timeline.y[1:][kept], forward[kept])[steps > 0] / steps[steps > 0]
    return bool(len(rates) and rates.max() > OTHER_RATE * rates.min())


def _starts_over(values: Raw, timeline: Timeline) -> bool:
    """Whether most runs cover a level that another run covers too, as no running clock does."""
    low, high = (end.reduceat(values, timeline.runs) for end in (np.fmin, np.fmax))
    order = np.argsort(low)
    return bool(2 * np.sum(low[order][1:] < np.fmax.accumulate(high[order])[:-1]) >= len(low))


def _distance(by_class: Sequence[Raw]) -> float:
    """The largest Kolmogorov-Smirnov distance between the values of one class and of the others.

    One threshold on the column tells the two apart with a balanced accuracy of (1 + distance) / 2.
    """
    if len(by_class) < 2:
        return 0
    levels = np.quantile(np.concatenate(by_class), np.linspace(0, 1, 200), method="lower")
    below = np.array([own.searchsorted(levels, "right") / len(own) for own in by_class])
    others = (below.sum(axis=0) - below) / (len(below) - 1)
    return float(np.abs(below - others).max())
