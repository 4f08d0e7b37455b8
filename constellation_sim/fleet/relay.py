"""A relay as its program sees it: a node with reference rows, that selects clients."""

from collections.abc import Mapping, Sequence
from typing import Any

from constellation_sim.fleet.node import Host
from constellation_sim.fleet.progress import NodeFailedError
from constellation_sim.fleet.regions import Regions, Stage
from constellation_sim.fleet.selection import Selection, Turns
from constellation_sim.fleet.steps import duration_s, job_requests, results_of
from constellation_sim.fleet.transport import Endpoint
from constellation_sim.fleet.world import World
from learning.guard import Guard
from learning.jobs import DivergedError
from learning.records import Peer, Process
from learning.rows import Rows
from learning.seeds import stream
from learning.weights import Weights


class RelayHost(Host):
    """Implements `learning.Fleet`, where each member is described."""

    def __init__(
        self,
        world: World,
        endpoint: Endpoint,
        gflops: float | None,
        reference: Mapping[str, Rows],
        turns: Turns,
        regions: Regions | None,
    ) -> None:
        own = () if endpoint.peer == world.relays[0] else (endpoint.peer.name,)
        super().__init__(world, endpoint, stream(world.mission.seed, "relay", *own))
        self.reference = reference
        self.is_alone = False
        """Whether no other node runs a program."""
        lottery = stream(world.mission.seed, "selection", *own)
        self.selection = Selection(world, self._inbox, lottery)
        self._gflops, self._turns, self._regions = gflops, turns, regions

    @property
    def region(self) -> Sequence[Peer]:
        return self._regions.of(self.peer, self._stage) if self._regions else self.clients

    @property
    def _stage(self) -> Stage:
        return self._rounds_begun, not self._own_round

    def select(
        self, count: int | None = None, *, reachable: bool = True, per_pass: bool = False
    ) -> Process[list[Peer]]:
        among = None
        if self._regions:
            among = [self._world.satellites[client].number for client in self.region]
            if not count and (per_round := self.mission.training.clients_per_round):
                count = self._regions.share(self.peer, self._stage, per_round)
                if not count:
                    return []
        chosen = yield from self.selection.select(count, among, reachable, per_pass)
        for satellite in chosen:
            self._turns.selected(satellite)
        return [satellite.peer for satellite in chosen]

    def deploy(
        self, models: Weights | Mapping[str, Weights], guards: Mapping[str, Guard] | None = None
    ) -> None:
        self._require_alive()
        if isinstance(models, Weights):
            models = dict.fromkeys(self.mission.networks, models)
        if not all(each.pending or each.values.sum().isfinite() for each in models.values()):
            raise DivergedError("the model that it was to deploy is NaN or infinite")
        self._world.observer.relay_guards[self._endpoint.node] = dict(guards or {})
        self._world.observer.deploy_on_relay(self._endpoint.node, models)

    def _is_over(self) -> bool:
        """The only program goes on while it just keeps the books of clients that work alone."""
        return self._inbox.orphaned if self.is_alone else super()._is_over()

    def _require_alive(self) -> None:
        if self._world.network.has_failed(self._endpoint.node):
            raise NodeFailedError

    def _work(self, request: object) -> Process[Any]:
        world, training = self._world, self.mission.training
        world.deferred.backlog.run()
        rate, optimizer = training.relay_learning_rate, training.relay_optimizer
        done = world.trainer.run(job_requests(request, rate, self.random, optimizer))
        for _, flops, kind in done:
            seconds = duration_s(flops, self._gflops)
            yield world.network.work(self._endpoint.node, seconds, kind, self.round)
            self._require_alive()
        return results_of(request, done)
