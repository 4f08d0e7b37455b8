"""Ask of each column whether its values give away the label, the time or the recording.

A clock runs whatever the class is, and a code stands still while the class does. A column that
does neither, or that runs in some classes only, is a channel.
"""

from collections.abc import Iterable, Mapping, Sequence
from enum import Enum

import numpy as np
from numpy.typing import NDArray

from learning.data.audit.clocks import is_numbering, tells_by_time
from learning.data.audit.events import is_shuffled
from learning.data.audit.names import role_by_name
from learning.data.audit.timeline import NEARLY_ALL, TELLING_DISTANCE, Timeline, distance
from learning.data.cuts import run_starts
from learning.data.dataset import Raw
from learning.inputs.errors import SettingError
from learning.inputs.names import listed, quoted

WAVERING_SHARE = 0.15
"""A column that rises at this share of its steps, and falls at as many, is a measurement."""
FEWEST_TICKS = 30
"""Changes after which a column that moves one way counts as running."""
EXPECTED_TICKS = 5
"""A class must be long enough for this many changes before their absence means anything."""
CODE_SHARE = 0.75
"""A code has its class's value on this share of the rows, even if it is set late."""
FEW_CODES = 6
ALARM_SHARE = 0.25
"""Of a fault's rows, for an alarm that is never set in health. One that lingers needs more."""
COUNTING_SHARE = 0.6
SEPARATING_DISTANCE = 0.8
OTHER_RATE = 0.1
"""A class has a rate of its own if it is off by this share, and by `SURE` standard errors."""
SURE = 5
LONGEST_STEP = 3
"""In usual steps. A longer one is a gap between passes, which must not set a rate."""


class Verdict(Enum):
    CHANNEL = "a channel"
    READING = "a channel that goes up and down"
    CLOCK = "a clock or a counter"
    CODE = "stands still while the class does, and gives it away: a code or a stamp, or a true sign"
    TREND = "moves one way, and its level tells the class: a clock or a counter, or a true drift"
    PACE = "moves one way, at a rate that depends on the class: a clock, or a true count"
    NAME = "has the name of a time or a row number, but the values of a measurement"


def passed_over(columns: Iterable[tuple[str, Raw]], timeline: Timeline) -> dict[str, str]:
    """The columns that are plainly no channels, with what they are. Doubtful ones are refused."""
    verdicts, named = {}, {}
    for name, values in columns:
        verdict = judge(values, timeline)
        if role := role_by_name(name, values):
            tells = distance(_by_class(values, timeline)) >= TELLING_DISTANCE
            # In shuffled rows a true time goes up and down too.
            wavers = verdict is Verdict.READING and not is_shuffled(timeline.y)
            is_doubtful = wavers or (tells and verdict in (Verdict.READING, Verdict.CHANNEL))
            verdict, named[name] = Verdict.NAME if is_doubtful else Verdict.CLOCK, role
        verdicts[name] = verdict
    doubts = [
        f"{listed(names)} {'each ' * (len(names) > 1)}{doubt.value}"
        for doubt in (Verdict.CODE, Verdict.TREND, Verdict.PACE, Verdict.NAME)
        if (names := [name for name, verdict in verdicts.items() if verdict is doubt])
    ]
    if doubts:
        raise SettingError(
            "data.ignore",
            f"{'; '.join(doubts)}; list such a column under data.ignore or, if a satellite really "
            "measures it, list it with the other inputs under data.channels",
        )
    clocks = (name for name, verdict in verdicts.items() if verdict is Verdict.CLOCK)
    return {name: named.get(name, Verdict.CLOCK.value) for name in clocks}


def passed_over_notes(reasons: Mapping[str, str]) -> list[str]:
    given = ", ".join(f"{quoted(name)} ({reason})" for name, reason in reasons.items())
    return [f"Not used as inputs: {given}. To use one, list it under data.channels."] * bool(given)


def judge(column: Raw, timeline: Timeline) -> Verdict:
    with np.errstate(over="ignore", invalid="ignore"):
        verdict = _judge_steps(column, timeline)
        if verdict is Verdict.READING and is_numbering(column, timeline):
            return Verdict.CLOCK
        if verdict is Verdict.READING and tells_by_time(column, timeline):
            return Verdict.TREND
        return verdict


def _by_class(column: Raw, timeline: Timeline) -> list[Raw]:
    return timeline.by_class(lambda places: column[timeline.rows[places]])


def _judge_steps(column: Raw, timeline: Timeline) -> Verdict:
    by_class = _by_class(column, timeline)
    at = timeline.sampled_steps
    before, after = column[timeline.rows[at]], column[timeline.rows[at + 1]]
    if len(by_class) > 1 and _is_code(by_class, before, after):
        return Verdict.CODE
    if min(np.sum(after > before), np.sum(after < before)) > WAVERING_SHARE * len(at):
        return Verdict.READING
    values = timeline.along(column)
    up, down = values[1:] > values[:-1], values[1:] < values[:-1]
    if len(by_class) > 1 and _is_stamp(up | down, by_class, timeline):
        return Verdict.CODE
    # A stamp such as the day's number moves only from one series to the next.
    counted = timeline.continues | (not ((up | down) & timeline.continues).any())
    rises, falls = np.count_nonzero(up & counted), np.count_nonzero(down & counted)
    if max(rises, falls) < 2:
        return Verdict.CHANNEL
    if min(rises, falls) > (1 - NEARLY_ALL) * (rises + falls):
        return Verdict.READING
    values = np.where(np.isinf(values), np.nan, values).astype(np.float64, copy=False)
    steps = np.diff(values)
    steps[np.isnan(steps) | ~counted] = 0
    rising = bool(rises > falls)
    return _judge_motion(values, steps if rising else -steps, rising, by_class, timeline)


def _is_code(by_class: Sequence[Raw], before: Raw, after: Raw) -> bool:
    """Whether each class has a value of its own, or one has and the others have a few more.

    The first class is the normal one, if there is any. `before` and `after` are successive values.
    """
    usual = [own[len(own) // 2] for own in by_class]
    shares = [np.mean(own == value) for own, value in zip(by_class, usual, strict=True)]
    if len(set(usual)) > 1 and min(shares) >= CODE_SHARE:
        return True
    counts = [len(run_starts(own)) for own in by_class]
    rest = usual[0]
    is_set = before != rest
    grows = np.abs(after - rest)[is_set] > np.abs(before - rest)[is_set]
    if max(counts) > FEW_CODES or grows.sum() > COUNTING_SHARE * len(grows):
        return False
    in_health, *in_faults = (np.mean(own != rest) for own in by_class)
    least = max(0.5, ALARM_SHARE + 3 * in_health) if in_health else ALARM_SHARE
    return bool(max(in_faults) >= least or (min(counts) == 1 and _owned_levels(by_class)))


def _owned_levels(by_class: Sequence[Raw]) -> int:
    """How many values there are if each belongs to one class, and else 0."""
    levels = np.concatenate([own[run_starts(own)] for own in by_class])
    return len(levels) if len(np.unique(levels)) == len(levels) else 0


def _is_stamp(changes: NDArray[np.bool_], by_class: Sequence[Raw], timeline: Timeline) -> bool:
    """Whether the column tells the class and has one value in each run, like an event's number."""
    levels = _owned_levels(by_class)
    recurs = timeline.series_are_cut or 2 * levels <= len(timeline.runs)
    if not (levels and recurs) and distance(by_class) < SEPARATING_DISTANCE:
        return False
    runs = timeline.runs
    moves = np.logical_or.reduceat(np.append(changes & timeline.steady, False), runs)
    length = np.diff(runs, append=len(timeline.y)) - 1
    moving, total = (np.bincount(timeline.y[runs], own) for own in (length * moves, length))
    return bool(total.any() and (moving <= (1 - NEARLY_ALL) * total).all())


def _judge_motion(
    values: Raw, forward: Raw, rises: bool, by_class: Sequence[Raw], timeline: Timeline
) -> Verdict:
    """For a column that moves one way. `forward` has its steps, positive in that direction."""
    ticks, returns = np.count_nonzero(forward > 0), np.count_nonzero(forward < 0)
    if _rests_in_a_class(forward, timeline):
        return Verdict.CHANNEL
    tells = distance(by_class) >= TELLING_DISTANCE
    if ticks < FEWEST_TICKS:
        is_flag = len(np.unique(np.concatenate(by_class))) < 3
        return Verdict.TREND if tells and not is_flag else Verdict.CHANNEL
    tick = np.median(forward[forward > 0])
    even = np.count_nonzero(np.abs(forward - tick) <= 0.01 * tick)
    first = values[timeline.starts]
    from_zero = bool((np.abs(first) <= 1.01 * tick).all())
    is_clock = even >= NEARLY_ALL * ticks or returns <= 0.01 * ticks
    if not (tells or is_clock):
        return Verdict.CHANNEL
    if _rates_differ(forward.clip(max=LONGEST_STEP * tick), timeline):
        # No clock starts over from a level of its own, at a rate that depends on the class.
        is_sign = not from_zero and _starts_over(values, timeline)
        return Verdict.CHANNEL if is_sign else Verdict.PACE
    if not tells:
        return Verdict.CLOCK
    counts = rises and (from_zero or not np.nan_to_num(values % 1).any())
    is_counter = counts and even >= NEARLY_ALL * np.count_nonzero(timeline.continues)
    return Verdict.CLOCK if is_counter else Verdict.TREND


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
    y, own = timeline.y[1:][kept], forward[kept]
    if not len(own):
        return False
    steps = np.bincount(y)
    rates, steps = np.bincount(y, own)[steps > 0] / steps[steps > 0], steps[steps > 0]
    usual = rates[steps.argmax()]
    least = np.maximum(OTHER_RATE * usual, SURE * own.std() / np.sqrt(steps))
    return bool((np.abs(rates - usual) > least).any())


def _starts_over(values: Raw, timeline: Timeline) -> bool:
    """Whether most runs cover a level that another run covers too, as no running clock does."""
    low, high = (end.reduceat(values, timeline.runs) for end in (np.fmin, np.fmax))
    order = np.argsort(low)
    return bool(2 * np.sum(low[order][1:] < np.fmax.accumulate(high[order])[:-1]) >= len(low))
