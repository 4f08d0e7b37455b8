"""Cut a sequence of rows into parts of given shares without breaking its units apart.

A unit is an episode, an event, or a single row. `unit` and `owner` give a number for each row,
and equal numbers stand together. Units are shuffled in stretches of neighbours, so that few
rows have a neighbour in time in another part.
"""

import numpy as np
from numpy.typing import NDArray

from learning.data.dataset import Ints

FEW_UNITS = 50
DRAWS_FOR_FEW_UNITS = 16
"""A few units of unequal size can miss the shares by far, so the best of some draws is kept."""


def run_starts(values: NDArray[np.generic]) -> Ints:
    """Where each run of equal values begins."""
    changes = values[1:] != values[:-1]
    return np.flatnonzero(np.concatenate([[len(values) > 0], changes]))


def run_lengths(values: NDArray[np.generic]) -> Ints:
    return np.diff(run_starts(values), append=len(values))


def groups(keys: NDArray[np.integer], count: int = 0) -> list[Ints]:
    """For each key from 0 on, and for at least `count` keys, the places that hold it, in order."""
    sizes = np.bincount(keys, minlength=count)
    # NumPy sorts narrow integers by radix, in linear time.
    order = np.argsort(keys.astype(np.min_scalar_type(len(sizes))), kind="stable")
    return np.split(order, np.cumsum(sizes)[:-1])


def cut(
    unit: Ints, owner: Ints, shares: NDArray[np.float64], stretches: int, rng: np.random.Generator
) -> Ints:
    """Each row's part. Parts draw evenly on the owners, and get a unit each while units last."""
    sizes = run_lengths(unit)
    owners = owner[run_starts(unit)]
    served = np.argsort(-shares, kind="stable")[: min(len(sizes), np.count_nonzero(shares))]
    wanted = shares / shares[served].sum() * len(unit)

    def draw() -> Ints:
        order, before, total = _shuffle(sizes, owners, stretches, rng)
        if owners[0] != owners[-1]:
            progress = (before + rng.random(len(sizes)) * sizes[order]) / total
            order = order[np.argsort(progress)]
        parts = rng.permutation(served)
        part = np.empty(len(sizes), np.int64)
        part[order] = np.repeat(parts, _unit_counts(sizes[order], wanted[parts]))
        return part

    def miss(part: Ints) -> float:
        return float(np.abs(np.bincount(part, sizes, len(shares)) - wanted).sum())

    uneven = len(sizes) <= FEW_UNITS and sizes.max() > sizes.min()
    best = min((draw() for _ in range(DRAWS_FOR_FEW_UNITS if uneven else 1)), key=miss)
    return np.repeat(best, sizes)


def hold_out(
    unit: Ints, owner: Ints, share: float, stretches: int, rng: np.random.Generator
) -> NDArray[np.bool_]:
    """Mark about `share` of each owner's rows: at least one of its units, but never all."""
    sizes = run_lengths(unit)
    order, before, total = _shuffle(sizes, owner[run_starts(unit)], stretches, rng)
    shuffled = sizes[order]
    held = np.empty(len(sizes), bool)
    is_wanted = (before + shuffled / 2 < share * total) | (before == 0)
    held[order] = is_wanted & (before + shuffled < total)
    return np.repeat(held, sizes)


def thin(y: Ints, count: int, rng: np.random.Generator) -> Ints:
    """The places of `count` rows with the same mix of classes, and at least one of each."""
    if len(y) <= count:
        return np.arange(len(y))
    progress = np.empty(len(y))
    present = [rows for rows in groups(y) if len(rows)]
    for rows in present:
        progress[rows] = rng.permutation(len(rows)) / len(rows)
    count = max(count, len(present))
    return np.sort(np.argpartition(progress, count - 1)[:count])


def _shuffle(
    sizes: Ints, owners: Ints, stretches: int, rng: np.random.Generator
) -> tuple[Ints, Ints, Ints]:
    """Shuffle each owner's stretches of units.

    Returns the units' order and, in that order, how many of its owner's rows come before each
    unit, and how many its owner has.
    """
    first, units = run_starts(owners), run_lengths(owners)
    rank = np.repeat(np.arange(len(first)), units)
    total = np.add.reduceat(sizes, first)[rank]
    starts = np.cumsum(sizes) - sizes
    offset = starts[first][rank]
    stretch = rank * stretches + (starts - offset) * stretches // total
    heads, lengths = run_starts(stretch), run_lengths(stretch)
    shuffled = np.argsort(rank[heads] + rng.random(len(heads)))
    heads, lengths = heads[shuffled], lengths[shuffled]
    order = np.arange(len(sizes)) + np.repeat(heads - (np.cumsum(lengths) - lengths), lengths)
    return order, np.cumsum(sizes[order]) - sizes[order] - offset, total


def _unit_counts(sizes: Ints, wanted: NDArray[np.float64]) -> Ints:
    """How many units in a row go to each part: the nearest to its wanted rows, and one or more."""
    middles = np.cumsum(sizes) - sizes / 2
    ends = np.searchsorted(middles, np.cumsum(wanted)[:-1])
    least = np.arange(1, len(wanted))
    spare = np.maximum.accumulate(ends - least).clip(0, len(sizes) - len(wanted))
    counts: Ints = np.diff(spare + least, prepend=0, append=len(sizes))
    return counts
