"""Keep each row's history on its own side of the split."""

import numpy as np
from numpy.typing import NDArray

from learning.data.dataset import Ints
from learning.data.splitting.split import Part, Split

NOTED_SHARE = 0.2


def keep_surroundings(
    split: Split, order: Ints, series: Ints, movable: NDArray[np.bool_], samples: int, drawn: bool
) -> None:
    """Send the normal rows within a history of an event where the nearest event goes.

    Otherwise a history would begin with the fault, and end with it, as none does in flight.
    `series` follows `order`. `drawn`: the test rows were drawn, so they may change too.
    """
    free = split.part[order] < (Part.UNUSED if drawn else Part.TEST)
    is_normal = split.y[order] == split.normal
    faulty = np.flatnonzero(free & ~is_normal)
    if not len(faulty):
        return
    normal = np.flatnonzero(free & is_normal & movable[order])
    after = np.searchsorted(faulty, normal)
    sides = faulty[np.clip([after, after - 1], 0, len(faulty) - 1)]
    distance = np.where(series[sides] == series[normal], np.abs(sides - normal), samples)
    is_near = distance.min(axis=0) < samples
    rows, nearest = (
        order[normal[is_near]],
        order[np.choose(distance.argmin(axis=0), sides)[is_near]],
    )
    split.part[rows], split.client[rows] = split.part[nearest], split.client[nearest]


def stretches(split: Split, order: Ints, series: Ints) -> Ints:
    """Number the runs, along `order`, of rows of one series that went to one part and client."""
    part = split.part[order]
    client = np.where(part <= Part.VALIDATION, split.client[order], 0)
    changes = np.diff([series, part, client], prepend=-1).any(axis=0)
    return np.cumsum(changes, dtype=np.int64)


def short_history_notes(depth: Ints, samples: int) -> list[str]:
    share = np.count_nonzero(depth < samples) / max(1, len(depth))
    note = (
        f"{share:.0%} of the rows have a history of fewer than {samples} samples, as none reaches "
        "across an episode or a split. A shorter data.history would be nearer to flight."
    )
    return [note] if share > NOTED_SHARE else []
