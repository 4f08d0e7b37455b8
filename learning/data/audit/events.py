"""Find which rows belong together in time: one satellite's series, and one event of a fault."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from learning.data.cuts import groups, run_lengths, run_starts
from learning.data.dataset import Ints

MOST_INTERLEAVED = 128
"""Satellites that can be told apart by their turns alone."""
FEW_TURNS = (2, 3, 4)
"""These are always tried: a few satellites can have their faults at much the same times."""
SAMPLED_ROWS = 20_000
TRIED_ROWS = 100_000
"""From the first fault on. A key that tells the satellites apart does so here."""
ORDERED_AGREEMENT = 0.2
"""Cohen's kappa between labels some rows apart, above which the rows have an order."""
NEAR_BEST = 0.6
"""Events that recur agree best a whole period apart, which is not the lag that is looked for."""
SHORT_RUN_ROWS = 3
PIECE_ROWS = 6
"""Another satellite's rows cut an event into pieces that are shorter than this on average."""
DROPOUT_ROWS = 2
DROPOUT_SHARE_OF_EVENT = 1 / 3
BURST_GAP = 1.5
DROPOUT_SHARE_OF_QUIET = 0.05
PIECE_SHARE_OF_QUIET = 0.15


def agreement(y: Ints) -> tuple[int, float]:
    """The shortest lag at which labels agree about as well as at any, and Cohen's kappa there.

    Kappa is lessened by what chance could give among so many lags.
    """
    shares = np.bincount(y) / len(y)
    lags = np.arange(1, min(MOST_INTERLEAVED, len(y) // 10) + 1)
    if not len(lags):
        return 1, 1
    # The commonest class agrees with itself in any order, so the others are looked at.
    at = np.flatnonzero(y[: -lags[-1]] != shares.argmax())
    at = at[:: max(1, len(at) // SAMPLED_ROWS)]
    if not len(at):
        return 1, 1
    own = y[at]
    expected = shares[own].mean()
    kappa = np.array([np.mean(y[at + lag] == own) - expected for lag in lags]) / (1 - expected)
    best = int(np.argmax(kappa >= min(kappa.max(), NEAR_BEST * kappa.max())))
    noise = 4 * np.sqrt(expected / (1 - expected) / len(at))
    return int(lags[best]), float(kappa[best] - noise)


def is_shuffled(y: Ints) -> bool:
    """Whether a row's class says nothing about the classes of the rows after it."""
    return _mean_run(y) < SHORT_RUN_ROWS and agreement(y)[1] < ORDERED_AGREEMENT


def _mean_run(y: Ints) -> float:
    """The mean length of the runs of all classes but the commonest."""
    rare = y[run_starts(y)] != np.bincount(y).argmax()
    return float(run_lengths(y)[rare].mean()) if rare.any() else np.inf


def interleaved(y: Ints, client: Ints, keys: Iterable[tuple[str, Ints]]) -> tuple[str, Ints] | None:
    """What tells apart satellites whose rows take turns, and each row's satellite.

    `keys` are the candidates, beside plain turns. The right one joins the pieces of the events.
    """
    if _mean_run(y) >= PIECE_ROWS:
        return None

    first = int(np.argmax(y != np.bincount(y).argmax()))
    tried = slice(max(0, min(first, len(y) - TRIED_ROWS)), first + TRIED_ROWS)

    def labels(key: Ints) -> list[Ints]:
        return [y[tried][own] for own in groups(key[tried])]

    def runs(key: Ints) -> int:
        return sum(len(run_starts(own)) for own in labels(key))

    def candidates() -> Iterator[tuple[str, Ints]]:
        for name, key in keys:
            # A column that follows from the class, such as its sign, joins rows in any order.
            if 2 * runs(key) <= sum(map(_runs_if_shuffled, labels(key))):
                yield name, key
        lags = [agreement(y)[0]] if _mean_run(y) < SHORT_RUN_ROWS else []
        for lag in {*FEW_TURNS, *lags}:
            yield "their turns", np.arange(len(y)) % lag

    joining = (own for own in candidates() if 2 * runs(own[1]) <= len(run_starts(y[tried])))
    # Of keys that join the pieces equally well, the one with the fewest satellites is right.
    best = min(joining, key=lambda own: runs(own[1]) + own[1].max(), default=None)
    if best is None:
        return None
    name, key = best
    return name, pd.factorize(client * (key.max() + 1) + key)[0]


def _runs_if_shuffled(y: Ints) -> float:
    counts = np.bincount(y)
    return float(len(y) - counts @ counts / max(1, len(y)))


def events(y: Ints, series: Ints, normal: int | None) -> Ints:
    """Number each unbroken run of a fault. Each normal row is a unit of its own."""
    begins = np.ones(len(y), bool)
    begins[1:] = (y[1:] != y[:-1]) | (series[1:] != series[:-1]) | (y[1:] == normal)
    return np.cumsum(begins, dtype=np.int64) - 1


def bridged_events(y: Ints, series: Ints, normal: int | None) -> tuple[Ints, int]:
    """Like `events`, but runs of a fault with only a dropout between them are one event.

    Also returns how many dropouts there were.
    """
    unit = events(y, series, normal)
    starts = run_starts(series * (y.max() + 1) + y)
    ends = np.append(starts[1:], len(y))
    usual = _usual_length((ends - starts)[y[starts] == normal])
    number, dropouts = np.arange(unit[-1] + 1), 0
    in_pieces = _mean_run(y) < PIECE_ROWS
    for label, runs in enumerate(groups(y[starts])):
        if label == normal or len(runs) < 2:
            continue
        first, last = starts[runs], ends[runs]
        gap, same = first[1:] - last[:-1], series[first[1:]] == series[first[:-1]]
        is_quiet = (np.diff(runs) == 2) & (y[last[:-1]] == normal)
        # A burst: the fault is on about half of the time, amid far longer quiet.
        longer = np.maximum((last - first)[1:], (last - first)[:-1])
        in_burst = is_quiet & (
            gap <= np.minimum(BURST_GAP * longer, DROPOUT_SHARE_OF_QUIET * usual)
        )
        if in_pieces:
            # Other satellites' rows may lie between the pieces, whatever their class.
            absent = _usual_length(np.append(gap, [first[0], len(y) - last[-1]]))
            in_burst |= gap <= PIECE_SHARE_OF_QUIET * absent
        joined = same & (in_burst | (gap <= DROPOUT_ROWS))
        while True:
            event = np.concatenate([[0], np.cumsum(~joined)])
            rows = np.bincount(event, last - first).take(event)
            later, earlier = rows[1:], rows[:-1]
            shorter = np.minimum(later, earlier)
            short = same & (gap <= DROPOUT_SHARE_OF_EVENT * shorter)
            if not (short & ~joined).any():
                break
            joined |= short
        number[unit[first]] = unit[first[run_starts(event)]][event]
        dropouts += int(joined.sum())
    return number[unit], dropouts


def _usual_length(lengths: Ints) -> int:
    """The length of the stretch that a row is typically in."""
    lengths = np.sort(lengths)
    return int(lengths[lengths.cumsum().searchsorted(lengths.sum() / 2)]) if len(lengths) else 0
