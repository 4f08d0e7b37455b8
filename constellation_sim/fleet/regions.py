"""Deal the clients to several relays, each to the one with which it has most contact."""

from collections.abc import Sequence

from constellation_sim.fleet.world import World
from learning.interface import Peer

AS_GOOD = 0.95
"""Relays with this share of the best one's contact time serve a client equally well."""


class Regions:
    """A client stays with its relay until that fails for good."""

    def __init__(self, world: World, nodes: dict[Peer, int]) -> None:
        self._world, self._nodes = world, nodes
        self._regions: dict[Peer, list[Peer]] = {relay: [] for relay in nodes}
        self._homeless = list(world.clients)

    def of(self, relay: Peer) -> Sequence[Peer]:
        self._update()
        return tuple(self._regions.get(relay, ()))

    def share(self, relay: Peer, count: int) -> int:
        """The relay's part of so many turns. Each region with a client gets at least one."""
        self._update()
        before, clients = 0, len(self._world.clients)
        for other, region in self._regions.items():
            if other == relay:
                return max(1, (before + len(region)) * count // clients - before * count // clients)
            before += len(region)
        return 0

    def _update(self) -> None:
        for relay in list(self._regions):
            if self._world.network.has_failed(self._nodes[relay]):
                self._homeless += self._regions.pop(relay)
        if self._regions:
            for client in self._homeless:
                self._regions[self._best_relay(client)].append(client)
            self._homeless.clear()

    def _best_relay(self, client: Peer) -> Peer:
        plan, now = self._world.plan, self._world.env.now
        until_s = now + self._world.network.lookahead_s
        contact_s = {
            relay: sum(
                each.end_s - each.start_s for each in plan.windows(relay, client, now, until_s)
            )
            for relay in self._regions
        }
        if not (best_s := max(contact_s.values())):
            return min(self._regions, key=lambda relay: plan.arrival_s(relay, client, now))
        good = [relay for relay in self._regions if contact_s[relay] >= AS_GOOD * best_s]
        return min(good, key=lambda relay: len(self._regions[relay]))
