"""Find which rows belong together in time: one satellite's series, and one event of a fault."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from learning.data.cuts import groups, run_lengths, run_starts
from learning.data.dataset import Ints

MOST_INTERLEAVED = 128
"""Satellites that can be told apart by their turns alone."""
SAMPLED_ROWS = 20_000
ORDERED_AGREEMENT = 0.2
"""Cohen's kappa between labels some rows apart, above which the rows have an order."""
SHORT_RUN_ROWS = 3
DROPOUT_ROWS = 2
DROPOUT_SHARE_OF_EVENT = 1 / 3
DROPOUT_SHARE_OF_QUIET = 0.05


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
    best = int(np.argmax(kappa >= kappa.max() - 0.05))
    noise = 4 * np.sqrt(expected / (1 - expected) / len(at))
    return int(lags[best]), float(kappa[best] - noise)


def is_shuffled(y: Ints) -> bool:
    """Whether a row's class says nothing about the classes of the rows after it."""
    return _is_choppy(y) and agreement(y)[1] < ORDERED_AGREEMENT


def _is_choppy(y: Ints) -> bool:
    """Whether the classes, but for the commonest, come in short runs."""
    starts, counts = run_starts(y), np.bincount(y)
    rare = y[starts] != counts.argmax()
    return bool(rare.any() and run_lengths(y)[rare].mean() < SHORT_RUN_ROWS)


def interleaved(y: Ints, client: Ints, keys: Iterable[tuple[str, Ints]]) -> tuple[str, Ints] | None:
    """What tells apart satellites whose rows take turns, and each row's satellite.

    `keys` are the candidates, beside plain turns. The right one joins the pieces of the events.
    """
    if not _is_choppy(y):
        return None

    def runs(key: Ints) -> int:
        return sum(len(run_starts(y[own])) for own in groups(key))

    def candidates() -> Iterator[tuple[str, Ints]]:
        for name, key in keys:
            # A column that follows from the class, such as its code, would join everything.
            if runs(key) > key.max() + 1:
                yield name, key
        yield "their turns", np.arange(len(y)) % agreement(y)[0]

    name, key = min(candidates(), key=lambda candidate: runs(candidate[1]))
    if SHORT_RUN_ROWS * runs(key) > len(run_starts(y)):
        return None
    return name, pd.factorize(client * (key.max() + 1) + key)[0]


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
    quiet = np.sort((ends - starts)[y[starts] == normal])
    # The length of the stretch that a normal row is typically in.
    usual = quiet[np.searchsorted(quiet.cumsum(), quiet.sum() / 2)] if len(quiet) else 0
    number, dropouts = np.arange(unit[-1] + 1), 0
    for label, runs in enumerate(groups(y[starts])):
        if label == normal or len(runs) < 2:
            continue
        first, last = starts[runs], ends[runs]
        gap, same = first[1:] - last[:-1], series[first[1:]] == series[first[:-1]]
        is_quiet = (np.diff(runs) == 2) & (y[last[:-1]] == normal)
        joined = same & (gap <= np.where(is_quiet, DROPOUT_SHARE_OF_QUIET * usual, 0))
        joined |= same & (gap <= DROPOUT_ROWS)
        while True:
            event = np.concatenate([[0], np.cumsum(~joined)])
            rows = np.bincount(event, last - first)[event]
            short = same & (gap <= DROPOUT_SHARE_OF_EVENT * np.minimum(rows[1:], rows[:-1]))
            if not (short & ~joined).any():
                break
            joined |= short
        number[unit[first]] = unit[first[run_starts(event)]][event]
        dropouts += int(joined.sum())
    return number[unit], dropouts
