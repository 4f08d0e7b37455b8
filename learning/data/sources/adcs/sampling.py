"""Draw rows from whole episodes, flown in batches by the satellites of one platform."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from learning.data.dataset import Float32s, Ints, Labelled
from learning.data.sources.adcs.episodes import Satellites, draw_flights
from learning.data.sources.adcs.faults import inject
from learning.data.sources.adcs.loop import Loop
from learning.data.sources.adcs.telemetry import KEPT_STEPS, Recorder

BATCH_EPISODES = 4096
"""Enough to hide the cost of a NumPy call, and few enough to stay in the processor's cache."""
BATCH_EPISODES_WITH_HISTORY = 1024
"""Every sample of a batch is then held: up to 80 MB."""
SERIES_EPISODES = 32_768
"""The batches of a series share a random stream. Series are flown side by side."""
THREADS = 2
"""Only the drawing of noise, which is over half of the work, leaves Python's lock free for long."""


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

    def fly(batch: Ints, rng: np.random.Generator) -> Float32s:
        healthy = hardware.take(episodes.satellite[batch])
        faulty = inject(design, healthy, states[episodes.state[batch]], rng)
        flights = draw_flights(design, agility_rad_s[episodes.satellite[batch]], rng)
        loop = Loop(design, healthy, flights)
        telemetry = recorder.record(loop, loop.run(healthy, faulty, rng), KEPT_STEPS, rng)
        wanted = np.arange(len(KEPT_STEPS)) < episodes.rows[batch, None]
        return np.asarray(telemetry[rng.permuted(wanted, axis=1)])

    def fly_series(series: Ints, rng: np.random.Generator) -> list[Float32s]:
        return [fly(batch, rng) for batch in _cut(series, most)]

    series = _cut(np.arange(count), SERIES_EPISODES)
    with ThreadPoolExecutor(THREADS, "episodes") as pool:
        each = pool.map if len(series) > 1 else map
        flown = each(fly_series, series, [rng, *rng.spawn(len(series) - 1)])
        parts = [part for own in flown for part in own]
    edges = np.cumsum([demand.rows.sum() for demand in demands])[:-1]
    x = np.split(np.concatenate(parts), edges)
    y = np.split(episodes.state.repeat(episodes.rows), edges)
    return list(map(Labelled, x, y))


def _cut(episodes: Ints, most: int) -> list[Ints]:
    return np.array_split(episodes, -(-len(episodes) // most))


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
