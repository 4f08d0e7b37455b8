"""What a satellite does whatever the method: derive its inputs and, in flight, watch its stream."""

from collections.abc import Callable

import numpy as np

from constellation_sim.fleet.live.monitor import Monitor
from constellation_sim.fleet.live.recorder import Recorder
from constellation_sim.fleet.live.report import MissionLog, mission_log
from constellation_sim.fleet.steps import ClientState, job_requests
from constellation_sim.fleet.world import World
from learning.data.dataset import Dataset
from learning.guard import Guard
from learning.inputs.errors import SettingError
from learning.records import Process
from learning.training.stack import Done
from learning.units import HOUR_S


class Flight:
    def __init__(
        self, world: World, dataset: Dataset, start: Callable[[Process[None]], None]
    ) -> None:
        self._world, self._dataset = world, dataset
        self._live: tuple[Monitor, Recorder] | None = None
        satellites = list(world.satellites.values())
        guards: list[Done | None] = [None] * len(satellites)
        if dataset.live:
            monitor = Monitor(dataset, satellites, world.network, world.trainer, world.mission)
            world.observer.on_deployed = monitor.deployed
            recorder = Recorder(world, dataset.live, monitor, dataset.ready_s)
            self._live = monitor, recorder
            start(recorder.record())
            guards = [*self._own_guards(satellites)]
        for satellite, guard in zip(satellites, guards, strict=True):
            row_flops = dataset.platforms[satellite.peer.platform].feature_flops
            if dataset.live:
                satellite.stream = 1 / dataset.live.row_period_s, row_flops
            if row_flops or guard:
                start(self._prepare(satellite, row_flops, guard))

    def _own_guards(self, satellites: list[ClientState]) -> list[Done | None]:
        mission, holding = self._world.mission, [each for each in satellites if len(each.rows)]
        fits = [
            Guard.fit(each.rows, each.validation, len(mission.classes), mission.normal)
            for each in holding
        ]
        done = self._world.trainer.run(job_requests(fits, 0, np.random.default_rng(0)))
        return list(map(dict(zip(holding, done, strict=True)).get, satellites))

    def _prepare(
        self, satellite: ClientState, row_flops: float, guard: Done | None
    ) -> Process[None]:
        """Work on the rows of the archive, ahead of any job of the method."""
        exchange = self._world.exchange
        with exchange.computer(satellite).request() as free:
            yield free
            if ready_s := self._dataset.platforms[satellite.peer.platform].ready_s:
                yield self._world.env.timeout(ready_s)
            if row_flops:
                rows = len(satellite.rows) + len(satellite.validation)
                yield exchange.charge(satellite, rows * row_flops, "features", 0)
            if guard and (yield exchange.charge(satellite, guard.flops, guard.kind, 0)):
                self._world.observer.deploy_on(satellite, satellite.deployed, guard.value)

    def finish(self, method_end_s: float, *, to_the_end: bool) -> MissionLog:
        """The logs of a live mission, or empty ones."""
        if self._live is None:
            return MissionLog({}, {})
        monitor, recorder = self._live
        recorder.stop()
        if to_the_end and not recorder.has_recorded:
            raise SettingError(
                "start",
                "no row of the data lies between start and the end of duration_h; move start, or "
                "set data.arrival: archive to have all rows on board at launch",
            )
        if to_the_end and self._dataset.ready_s >= self._world.env.now:
            raise SettingError(
                "start",
                "the rows that stand in for an archive are not labelled until hour "
                f"{self._dataset.ready_s / HOUR_S:.1f}, after the end of duration_h; start later",
            )
        return mission_log(self._dataset, monitor, self._world.env.now, method_end_s)
