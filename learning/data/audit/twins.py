"""Find test rows with a twin among the training rows: a copy that need not be exact.

A twin is far nearer to its row than the row's other neighbours are. That holds whatever made it:
rounding, a second downlink, overlapping cuts of a signal, or two satellites that saw one event.
"""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from learning.data.audit.copies import agreeing_share
from learning.data.cuts import groups
from learning.data.dataset import Caveat, ClientData, Ints, Labelled, Raw
from learning.data.scaling import RawPlatform
from learning.inputs.names import listed

TWIN_KIND = "near copies on both sides"
NEARER = 0.2
NEIGHBOUR = 4
"""A twin is at `NEARER` times the distance of this neighbour, so a row may have three copies."""
TELLING_SHARE = 0.1
"""Of a class's test rows, beyond twice what chance gives."""
CHANCE = 0.06
"""A twin must be nearer still if chance would give one to a larger share of the rows."""
FEWEST_TWINS = 8
COARSE = 0.1
"""A channel in which two rows agree this often is not compared."""
MOST_CHANNELS = 12
COMPARED_ROWS = 1500
TRIED_ROWS = 60


def twin_caveats(
    classes: Sequence[str], clients: Sequence[ClientData], platforms: Mapping[str, RawPlatform]
) -> Iterator[Caveat]:
    """Name the classes in which many raw test rows have a twin among the rows that are learnt."""
    found = set[int]()
    for name, platform in platforms.items():
        learnt = [client.train for client in clients if client.platform == name]
        found.update(_twinned_classes([platform.test, platform.reference, *learnt]))
    if found:
        yield Caveat(
            TWIN_KIND,
            f"Many test rows of {listed(classes[label] for label in sorted(found))} have a near "
            "copy among the training rows, so a model can score by heart. Look for rows that were "
            "saved twice, one event that several satellites saw, or simulations with one seed.",
        )


def _twinned_classes(parts: Sequence[Labelled]) -> Iterator[int]:
    """The first of the parts holds the test rows."""
    test = parts[0].x
    sample = test[:: max(1, len(test) // COMPARED_ROWS)]
    offered = np.unique(np.linspace(0, test.shape[1] - 1, 8 * MOST_CHANNELS).astype(int))
    fine = [place for place in offered if agreeing_share(sample[:, place]) < COARSE]
    if len(fine) < 2:
        return
    fine = fine[:: -(-len(fine) // MOST_CHANNELS)]
    bounds = np.cumsum([0, *map(len, parts)])

    def values(rows: Ints) -> Raw:
        """`rows` are in order."""
        cuts = rows.searchsorted(bounds)
        found = []
        for n in np.flatnonzero(np.diff(cuts)).tolist():
            begin, end, offset = int(cuts[n]), int(cuts[n + 1]), int(bounds[n])
            own = rows[begin:end] - offset
            found.append(parts[n].x[own][:, fine])
        return np.concatenate(found)

    # A large class is thinned to the rows around one of them, which keeps twins together.
    guides = [np.concatenate([part.x[:, fine[end]] for part in parts]) for end in (0, -1)]
    for label, rows in enumerate(groups(np.concatenate([part.y for part in parts]))):
        if np.count_nonzero(rows < len(test)) < FEWEST_TWINS:
            continue
        for guide in guides if len(rows) > COMPARED_ROWS else guides[:1]:
            near = rows[_middle(guide[rows])]
            if _has_twins(values(near).astype(np.float64), near < len(test)):
                yield label


def _middle(values: Raw) -> Ints:
    """The places of the `COMPARED_ROWS` values around the median, in order."""
    if len(values) <= COMPARED_ROWS:
        return np.arange(len(values))
    median = np.median(values[:: len(values) // COMPARED_ROWS])
    return np.sort(np.argpartition(np.abs(values - median), COMPARED_ROWS)[:COMPARED_ROWS])


def _has_twins(x: Raw, is_test: NDArray[np.bool_]) -> bool:
    """Distance is the geometric mean over the channels, so that one of them may differ freely."""
    # However often a row recurs, it counts once on each side.
    distinct = ~pd.DataFrame(np.column_stack([x, is_test])).duplicated().to_numpy()
    x, is_test = x[distinct], is_test[distinct]
    tried = np.flatnonzero(is_test)
    tried = tried[:: max(1, len(tried) // TRIED_ROWS)]
    if len(tried) < FEWEST_TWINS or is_test.all() or len(x) <= 4 * NEIGHBOUR:
        return False
    logs = np.zeros((len(tried), len(x)))
    for column in x.T:
        # Equal values are as far apart as the channel's resolution lets them be.
        steps = np.diff(np.unique(column))
        resolution = np.quantile(steps, 0.1) if len(steps) else 1
        apart = np.abs(column[tried, None] - column)
        apart = np.maximum(apart, resolution / 2)
        logs += np.log(apart)
    logs[np.arange(len(tried)), tried] = np.inf
    near, far = np.sort(logs)[:, [NEIGHBOUR - 1, 4 * NEIGHBOUR - 1]].T / x.shape[1]
    # Rows along a line have near neighbours by chance. Four times the rows lie within
    # 4 ** (1 / dimensions) times the distance, which says in how many dimensions they spread.
    dimensions = np.log(4) / max(np.mean(far - near), 0.01)
    nearer = min(NEARER, (CHANCE / (NEIGHBOUR - 1)) ** (1 / dimensions))
    twins = np.sum(logs[:, ~is_test].min(axis=1) / x.shape[1] < near + np.log(nearer))
    chance = (NEIGHBOUR - 1) * nearer**dimensions
    return bool(twins >= max(FEWEST_TWINS, (TELLING_SHARE + 2 * chance) * len(tried)))
