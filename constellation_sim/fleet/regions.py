"""Deal the clients to several relays, anew in each round, by the contacts that lie just ahead."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from constellation_sim.fleet.world import World
from learning.records import Peer
from learning.units import HOUR_S

FADING_S = 600.0
"""A second of contact that lies this far ahead is worth 1/e of one now."""
SPAN_S = 6 * HOUR_S
"""Without any contact within this time, a client goes to the relay whose route arrives first."""
AS_GOOD = 0.8
"""Relays with this share of the best one's contact serve a client equally well."""
GOLDEN = (math.sqrt(5) - 1) / 2

Stage = tuple[int, bool]
"""The rounds that a relay has begun, and whether it has ended the last of them."""


@dataclass
class Deal:
    """The regions of one stage, in the order in which their relays reached it."""

    regions: dict[Peer, list[Peer]] = field(default_factory=dict)
    dealt: dict[Peer, tuple[float, int]] = field(default_factory=dict)
    """When each relay took its region, and how many relays worked then."""


class Regions:
    """Each client is in one region of a round, though the relays begin it at different times.

    A relay takes, of the clients that are left, those that no relay yet to come serves better.
    """

    def __init__(self, world: World, nodes: dict[Peer, int]) -> None:
        self._world, self._nodes = world, nodes
        self._deals: dict[Stage, Deal] = defaultdict(Deal)
        self._stages = dict.fromkeys(nodes, (0, False))
        self._homes: dict[Peer, Peer] = {}

    def of(self, relay: Peer, stage: Stage) -> Sequence[Peer]:
        network, now_s = self._world.network, self._world.env.now
        working = [each for each, node in self._nodes.items() if not network.has_failed(node)]
        if relay not in working:
            return ()
        self._stages[relay] = stage
        oldest = min(self._stages[each] for each in working)
        while self._deals and (first := next(iter(self._deals))) < oldest:
            del self._deals[first]
        deal = self._deals[stage]
        dealt_s, worked = deal.dealt.get(relay, (now_s, 0))
        if stage[1] and now_s > dealt_s + FADING_S:  # a program that counts no rounds
            deal = self._deals[stage] = Deal()
            worked = 0
        if worked != len(working):
            self._take(deal, relay, working)
            deal.dealt[relay] = now_s, len(working)
        return tuple(deal.regions[relay])

    def share(self, relay: Peer, stage: Stage, count: int) -> int:
        """The relay's part of so many turns. The parts add up, and the odd turns go round."""
        own, regions = len(self.of(relay, stage)), self._deals[stage].regions
        clients, relays = len(self._world.clients), list(regions)
        before = sum(len(regions[each]) for each in relays[: relays.index(relay)]) if own else 0
        offset = int(stage[0] * GOLDEN % 1 * clients)
        return ((before + own) * count + offset) // clients - (before * count + offset) // clients

    def _take(self, deal: Deal, relay: Peer, working: list[Peer]) -> None:
        taken = {client for each in working for client in deal.regions.get(each, ())}
        rivals = [each for each in working if each == relay or each not in deal.regions]
        region, sizes = deal.regions.setdefault(relay, []), Counter[Peer]()
        for client in self._world.clients:
            if client not in taken:
                good = self._good_relays(client, rivals)
                if (home := self._homes.get(client)) not in good:
                    home = self._homes[client] = min(good, key=sizes.__getitem__)
                assert home
                sizes[home] += 1
                if home == relay:
                    region.append(client)

    def _good_relays(self, client: Peer, relays: list[Peer]) -> list[Peer]:
        if len(relays) == 1:
            return relays
        plan, now_s = self._world.plan, self._world.env.now
        worth = {
            relay: sum(
                math.exp((now_s - start_s) / FADING_S) - math.exp((now_s - end_s) / FADING_S)
                for start_s, end_s, _ in plan.windows(relay, client, now_s, now_s + SPAN_S)
            )
            for relay in relays
        }
        if best := max(worth.values()):
            return [relay for relay in relays if worth[relay] >= AS_GOOD * best]
        return [min(relays, key=lambda relay: plan.arrival_s(relay, client, now_s))]
