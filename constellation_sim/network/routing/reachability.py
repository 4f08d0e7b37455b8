"""How soon one node could reach the others, kept between calls for as long as it stays true."""

import math

import numpy as np
from numpy.typing import ArrayLike

from constellation_sim.events.availability import Availability, Downtime
from constellation_sim.network.routing.contact_graph import ContactGraph
from constellation_sim.network.routing.routes import Router
from constellation_sim.network.routing.search import Request
from constellation_sim.orbits.arrays import Floats, Ints
from learning.units import HOUR_S

RECHECK_S = HOUR_S
"""How long a node that is out of reach stays so, before the look-ahead is tried again."""


class Reachability:
    """An empty message's route to each node is the best for any start until it is stale."""

    def __init__(
        self,
        relay: int,
        contact_graph: ContactGraph,
        router: Router,
        availability: Availability,
        local: bool = False,
    ) -> None:
        self._relay, self._local, self._router = relay, local, router
        self._contact_graph, self._availability = contact_graph, availability
        self._probes = np.zeros((4, len(contact_graph.nodes)))
        self._departure_s, self._arrival_s, self._slews_s, self._stale_s = self._probes
        self._least_slew_s = {
            group: min(
                (way.slew_s for (_, by), way in contact_graph.carriers.items() if by == group),
                default=0.0,
            )
            for group in {node.group for node in contact_graph.nodes}
        }
        """The acquisition that any message to or from a group's nodes must wait for."""
        availability.listeners.append(self._availability_changed)

    def soonest_s(self, nodes: ArrayLike, time_s: float) -> Floats:
        """When an empty message would arrive, leaving out light time. Time must not run back."""
        asked = self._refreshed(nodes, time_s)
        return np.maximum(self._arrival_s[asked], time_s + self._slews_s[asked])

    def departures_s(self, nodes: ArrayLike, time_s: float) -> Floats:
        """When the contact opens, or opened, in which that message would leave the relay."""
        return self._departure_s[self._refreshed(nodes, time_s)]

    def _refreshed(self, nodes: ArrayLike, time_s: float) -> Ints:
        asked = np.asarray(nodes, dtype=np.int64)
        for node in asked[self._stale_s[asked] <= time_s].tolist():
            self._probes[:, node] = self._probe(node, time_s)
        return asked

    def _probe(self, node: int, time_s: float) -> tuple[float, float, float, float]:
        """The route's departure, arrival and acquisitions on demand, and when it is stale."""
        ends = self._relay, node
        if any(map(self._availability.has_failed, ends)):
            return math.inf, math.inf, 0.0, math.inf
        if (route := self._router.route(Request(*ends, time_s, 0, local=self._local))) is None:
            return math.inf, math.inf, 0.0, time_s + RECHECK_S
        arrival_s, slews_s, stale_s = time_s, 0.0, math.inf
        for edge, contact in reversed(route):
            arrival_s = edge.carrier.ready_s(contact, arrival_s)
            slews_s += edge.carrier.slew_s
            stale_s = min(stale_s, contact.end_s - slews_s)
        if slews_s > max(self._least_slew_s[self._contact_graph.nodes[end].group] for end in ends):
            # Once a later start delays it, a route with fewer acquisitions may overtake it.
            stale_s = min(stale_s, arrival_s - slews_s)
        return route[-1][1].start_s if route else time_s, arrival_s, slews_s, stale_s

    def _availability_changed(self, downtime: Downtime) -> None:
        if downtime.for_good:
            self._stale_s[self._arrival_s < math.inf] = 0.0
