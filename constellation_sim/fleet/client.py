"""A client as its own program sees it: a node with rows, whose jobs are computed when read."""

from functools import partial
from typing import Any

from constellation_sim.fleet.journal import Diverged, Failure
from constellation_sim.fleet.node import Host
from constellation_sim.fleet.progress import NodeFailedError
from constellation_sim.fleet.steps import ClientState, job_requests
from constellation_sim.fleet.world import World
from learning.guard import Guard
from learning.jobs import DivergedError
from learning.models.networks import Network
from learning.records import Process
from learning.rows import Rows
from learning.seeds import stream
from learning.weights import Weights


class ClientHost(Host):
    """Implements `learning.Satellite`, where each member is described."""

    def __init__(self, world: World, satellite: ClientState) -> None:
        random = stream(world.mission.seed, "program", satellite.peer.name)
        super().__init__(world, satellite.endpoint, random)
        self.name, self.platform = satellite.peer
        self.validation = satellite.validation
        self._satellite, self._rows_seen = satellite, len(satellite.rows)

    @property
    def rows(self) -> Rows:
        return self._satellite.rows

    def new_rows(self, timeout_s: float | None = None) -> Process[Rows | None]:
        if (growth := self._satellite.growth) is None:
            return None
        if len(self.rows) == self._rows_seen:
            yield growth if timeout_s is None else growth | self._env.timeout(timeout_s)
        new, self._rows_seen = self.rows[self._rows_seen :], len(self.rows)
        return new

    @property
    def network(self) -> Network:
        return self.mission.networks[self.platform]

    @property
    def classes(self) -> tuple[int, ...]:
        return tuple(self.rows.y.unique().tolist())

    @property
    def deployed(self) -> Weights:
        return self._satellite.deployed

    def deploy(self, weights: Weights, guard: Guard | None = None) -> None:
        self._world.observer.deploy_on(self._satellite, weights, guard)

    def _work(self, request: object) -> Process[Any]:
        world, satellite, round = self._world, self._satellite, self.round
        # The streams that steps have, so that the same training gives the same weights either way.
        random = stream(self.mission.seed, "step", self.name, satellite.steps_sent)
        satellite.steps_sent += 1
        orders = job_requests(request, self.mission.training.learning_rate, random)
        failure = partial(Failure, self._env.now, round, self.name)

        def diverged(error: DivergedError) -> None:
            self._journal.failures.append(failure(Diverged(error)))

        submitted = [world.deferred.submit(order, diverged) for order in orders]
        if any(kind == "train" for _, _, kind in submitted):
            world.count_turn(satellite, round, bool(round))
            if world.rounds.is_open(round):
                self._journal.rounds[round - 1].participants.add(self.name)
        with world.exchange.computer(satellite).request() as free:
            yield free
            for _, flops, kind in submitted:
                if not (yield world.exchange.charge(satellite, flops, kind, round)):
                    raise NodeFailedError
        values = [result() for result, _, _ in submitted]
        return values if isinstance(request, list) else values[0]
