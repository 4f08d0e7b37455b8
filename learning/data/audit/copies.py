"""Find rows that the data hold twice, which a model could learn by heart."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import compress

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from learning.data.dataset import ClientData, Ints, Raw
from learning.data.scaling import RawPlatform
from learning.inputs.names import listed
from learning.seeds import stream

NOTED_SHARE = 0.01
"""Of a class's test rows. Fewer move its score by less than a point, and chance gives a few."""
SAMPLED_ROWS = 5000
CHANCE = 0.01
"""Equal rows are copies if a row has an equal by chance less often than this."""
BLOCK_ROWS = 64
"""Where single rows agree by chance, so many in succession must agree."""
MOST_BLOCK_COPIES = 4
"""A block that recurs more often is a pattern, such as a ramp."""
STATE_SHARE = 0.2
"""A row that makes up this share of its class is a state, such as all zeros, and no copy."""


def originals(x: Raw, kind: Ints) -> Ints | None:
    """For each row, the first of its kind that it is a copy of, or itself. None without copies."""
    [prints] = _fingerprints([x])
    prints += kind.astype(np.uint64)
    ranked = np.sort(prints)
    if not len(repeated := ranked[1:][ranked[1:] == ranked[:-1]]):
        return None
    own, first = np.arange(len(x)), np.arange(len(x))
    at = np.flatnonzero(pd.Series(prints).isin(repeated))
    first[at] = at[_first_equal(prints[at])]
    distinct = np.flatnonzero(first == own)
    sample = x[distinct[:: max(1, len(distinct) // SAMPLED_ROWS)]]
    agreeing = np.prod([agreeing_share(column) for column in sample.T])
    if agreeing * len(distinct) < CHANCE:
        is_state = np.bincount(first)[first] > STATE_SHARE * np.bincount(kind)[kind]
        first = np.where(is_state, own, first)
    elif agreeing**BLOCK_ROWS * len(x) < CHANCE and len(x) > BLOCK_ROWS:
        first = _first_in_blocks(prints)
    else:
        return None
    return first if (first != own).any() else None


def agreeing_share(column: Raw) -> float:
    """How often two rows have the same value."""
    shares = np.unique(column, return_counts=True)[1] / len(column)
    return float(shares @ shares)


def _first_equal(prints: NDArray[np.uint64]) -> Ints:
    codes, _ = pd.factorize(prints)
    return np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))[codes]


def _first_in_blocks(prints: NDArray[np.uint64]) -> Ints:
    """The originals of rows in blocks that recur, and whose rows mostly differ from each other."""
    blocks = np.lib.stride_tricks.sliding_window_view(prints, BLOCK_ROWS)
    earlier = _first_equal(np.einsum("ij,j->i", blocks, _weights(BLOCK_ROWS)))
    changes = np.cumsum(np.concatenate([[False], prints[1:] != prints[:-1]]))
    is_copy = (earlier != np.arange(len(blocks))) & (
        np.bincount(earlier)[earlier] <= MOST_BLOCK_COPIES
    )
    is_copy &= changes[BLOCK_ROWS - 1 :] - changes[: len(blocks)] >= BLOCK_ROWS // 2
    first = np.arange(len(prints))
    last = np.flatnonzero(is_copy & ~np.append(is_copy[1:], False))
    for offset in range(BLOCK_ROWS):
        first[last + offset] = earlier[last] + offset
    first[np.flatnonzero(is_copy)] = earlier[is_copy]
    while (first[first] != first).any():
        first = first[first]
    return first


def repeat_notes(
    classes: Sequence[str], clients: Sequence[ClientData], platforms: Mapping[str, RawPlatform]
) -> Iterator[str]:
    """A note for each platform whose raw test rows repeat its training or reference rows."""
    for name, platform in platforms.items():
        learnt = [client.train.x for client in clients if client.platform == name]
        test, *known = _fingerprints([platform.test.x, platform.reference.x, *learnt])
        repeated = pd.Series(test).isin(np.concatenate(known)).to_numpy()
        y = platform.test.y
        noted = np.bincount(y, repeated) > NOTED_SHARE * np.bincount(y)
        if noted.any():
            yield (
                f"{repeated.sum():,} of the {len(y):,} test rows of platform {name} equal a "
                "training or reference row in every input, which can flatter the scores of "
                f"{listed(compress(classes, noted))}. Unless the channels are so coarse that rows "
                "agree by chance, remove what was saved twice."
            )


def _fingerprints(parts: Sequence[Raw]) -> list[NDArray[np.uint64]]:
    """A number for each row, which unequal rows almost never share: a random sum of its bits."""
    words = [np.ascontiguousarray(x).view(np.uint32) for x in parts]
    weights = _weights(words[0].shape[1])
    return [np.einsum("ij,j->i", own, weights) for own in words]


def _weights(count: int) -> NDArray[np.uint64]:
    return stream(0, "fingerprints").integers(2**64, size=count, dtype=np.uint64)
