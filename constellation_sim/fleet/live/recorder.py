"""Bring each satellite its telemetry at the time it is recorded, and its labels when they come."""

import math
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import torch

from constellation_sim.fleet.live.monitor import Monitor
from constellation_sim.fleet.world import World
from learning.data.dataset import Labelled
from learning.data.live import Chunk, Live
from learning.records import Process
from learning.rows import Rows
from learning.units import HOUR_S

NORMAL_BATCH_S = HOUR_S
"""Normal rows join the training rows this often, since each change makes early steps stale."""


class GrowingRows:
    """Earlier views stay as they were, since rows are only ever added at the end."""

    def __init__(self, rows: Rows) -> None:
        self._room, self._count = rows, len(rows)

    def extended(self, x: torch.Tensor, y: torch.Tensor) -> Rows:
        begin, self._count = self._count, self._count + len(y)
        if self._count > len(self._room):
            room = self._room
            spare = 2 * self._count - len(room)
            x_room, y_room = (
                torch.cat([t, t.new_zeros(spare, *t.shape[1:])]) for t in (room.x, room.y)
            )
            self._room = replace(room, x=x_room, y=y_room)
        self._room.x[begin : self._count], self._room.y[begin : self._count] = x, y
        return self._room[: self._count]


class Recorder:
    def __init__(self, world: World, live: Live, monitor: Monitor, ready_s: float) -> None:
        self.has_recorded = False
        self._env, self._live, self._monitor = world.env, live, monitor
        self._normal = world.mission.normal
        self._first_due_s = ready_s and ready_s + 1
        """Programs that start late must still find the archive alone, as at launch."""
        self._satellites = satellites = list(world.satellites.values())
        self._backlog, self._wrong_rows = world.deferred.backlog, world.wrong_rows
        for satellite in satellites:
            satellite.growth = world.env.event()
        self._rows = [GrowingRows(satellite.rows) for satellite in satellites]
        self._due: dict[float, dict[int, list[Chunk]]] = defaultdict(lambda: defaultdict(list))
        self._present: Sequence[Chunk] = ()
        self._maker = ThreadPoolExecutor(1, "telemetry")

    def record(self) -> Process[None]:
        """Runs for ever. The next chunk is made on another thread meanwhile."""
        number, coming = 0, self._maker.submit(self._live.chunk, 0)
        while True:
            self._present, number = coming.result(), number + 1
            coming = self._maker.submit(self._live.chunk, number)
            for client, chunk in enumerate(self._present):
                self._schedule(client, chunk)
            end_s = number * self._live.span_s
            while (time_s := min(self._due, default=math.inf)) < end_s:
                yield self._env.timeout(max(0, time_s - self._env.now))
                for client, chunks in self._due.pop(time_s).items():
                    self._deliver(client, chunks)
            yield self._env.timeout(end_s - self._env.now)
            self._diagnose(end_s)

    def stop(self) -> None:
        """Diagnose what has been recorded since the last whole chunk."""
        self._maker.shutdown(wait=False, cancel_futures=True)
        self._diagnose(self._env.now)

    def _schedule(self, client: int, chunk: Chunk) -> None:
        batched_s = np.ceil(chunk.label_s / NORMAL_BATCH_S) * NORMAL_BATCH_S
        due_s = np.where(chunk.y == self._normal, batched_s, chunk.label_s).clip(self._first_due_s)
        for time_s in np.unique(due_s[due_s < math.inf]).tolist():
            self._due[time_s][client].append(Chunk(*(column[due_s == time_s] for column in chunk)))

    def _deliver(self, client: int, chunks: Sequence[Chunk]) -> None:
        x, y = np.concatenate([c.x for c in chunks]), np.concatenate([c.y for c in chunks])
        held = self._wrong_rows.held(client, Labelled(x, y))
        rows = self._rows[client].extended(torch.from_numpy(held.x), torch.from_numpy(held.y))
        satellite = self._satellites[client]
        satellite.hold(rows)
        assert satellite.growth
        satellite.growth.succeed()
        satellite.growth = self._env.event()

    def _diagnose(self, until_s: float) -> None:
        self._backlog.run()
        self.has_recorded |= any((chunk.time_s < until_s).any() for chunk in self._present)
        self._monitor.diagnose(self._present, until_s)
        self._present = ()
