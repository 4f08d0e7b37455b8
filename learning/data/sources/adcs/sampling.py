"""Draw rows from whole episodes, flown in batches by the satellites of one platform."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from learning.data.dataset import Ints, Labelled
from learning.data.sources.adcs.episodes import Satellites, draw_flights
from learning.data.sources.adcs.faults import inject
from learning.data.sources.adcs.loop import Loop
from learning.data.sources.adcs.telemetry import KEPT_STEPS, Recorder

BATCH_EPISODES = 4096
"""Enough to hide the cost of a NumPy call, and few enough to stay in the processor's cache."""
BATCH_EPISODES_WITH_HISTORY = 1024
"""Every sample of a batch is then held: up to 80 MB."""


class Demand(NamedTuple):
    """Rows that get episodes of their own."""

    rows: Ints
    """Of each state."""
    satellite: int | None
    """Who flies them. None: the satellites take turns."""
    fewest_episodes: int
    """Of each state."""


class Episodes(NamedTuple):
    satellite: Ints
    state: Ints
    rows: Ints


def draw_rows(
    recorder: Recorder,
    satellites: Satellites,
    states: Ints,
    demands: Sequence[Demand],
    rng: np.random.Generator,
) -> list[Labelled]:
    """The rows of each demand, labelled with places in `states`: HEALTHY or a fault's index."""
    design, hardware, agility_rad_s = recorder.design, satellites.hardware, satellites.agility_rad_s
    episodes = _plan(demands, len(satellites))
    count = len(episodes.rows)
    most = BATCH_EPISODES if recorder.history == 1 else BATCH_EPISODES_WITH_HISTORY
    parts = []
    for batch in np.array_split(np.arange(count), -(-count // most)):
        healthy = hardware.take(episodes.satellite[batch])
        faulty = inject(design, healthy, states[episodes.state[batch]], rng)
        flights = draw_flights(design, agility_rad_s[episodes.satellite[batch]], rng)
        loop = Loop(design, healthy, flights)
        telemetry = recorder.record(loop, loop.run(healthy, faulty, rng), KEPT_STEPS, rng)
        wanted = np.arange(len(KEPT_STEPS)) < episodes.rows[batch, None]
        parts.append(telemetry[rng.permuted(wanted, axis=1)])
    edges = np.cumsum([demand.rows.sum() for demand in demands])[:-1]
    x = np.split(np.concatenate(parts), edges)
    y = np.split(episodes.state.repeat(episodes.rows), edges)
    return list(map(Labelled, x, y))


def _plan(demands: Sequence[Demand], satellites: int) -> Episodes:
    """Spread each demand's rows of each state evenly over as few episodes as it allows."""
    rows = np.array([demand.rows for demand in demands])
    fewest = np.array([[demand.fewest_episodes] for demand in demands])
    counts = np.maximum(-(-rows // len(KEPT_STEPS)), np.minimum(rows, fewest)).ravel()
    cell = np.arange(counts.size).repeat(counts)
    turn = np.arange(len(cell))
    demand, state = np.divmod(cell, rows.shape[1])
    owner = np.array([-1 if each.satellite is None else each.satellite for each in demands])[demand]
    share, left_over = np.divmod(rows.ravel()[cell], counts[cell])
    return Episodes(
        satellite=np.where(owner < 0, turn % satellites, owner),
        state=state,
        rows=share + (turn % counts[cell] < left_over),
    )
