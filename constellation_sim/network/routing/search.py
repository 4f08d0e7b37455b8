"""Dijkstra's search in time: a tree of earliest arrivals that grows only as far as it is asked.

Of routes that arrive together it finds the one with fewest hops. That route may reach a site on its
way later than another does, so a site is visited again by any later route with fewer hops.
"""

import heapq
import itertools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from constellation_sim.network.flows import Contact
from constellation_sim.network.routing.contact_graph import Barred, Edge

Hop = tuple[Edge, Contact]
"""An edge, and the contact in which the last byte is expected to cross it."""
Route = list[Hop]
"""The hops from last to first, so that the next is popped."""


class Request(NamedTuple):
    origin: int
    destination: int
    time_s: float
    size_bytes: int
    head_start: tuple[Edge, int] | None = None
    """An edge from the origin that some bytes have crossed, and the bytes that are left."""
    barred: Barred | None = None
    """Contacts that the route must not use."""
    local: bool = False
    """Whether the route should pass through no other relay, where there is such a route."""


Trail = tuple[Edge, Contact, "Trail"] | None
"""The last hop to a site, and the trail before it."""


class RouteSearch:
    def __init__(
        self,
        request: Request,
        edges_from: Callable[[int], Sequence[Edge]],
        positions_s: Sequence[Sequence[float]],
        bounds_s: Sequence[float],
        limit_s: float,
    ) -> None:
        """`bounds_s` is the least time to go from each site. Nothing arrives after `limit_s`."""
        self._request, self._edges_from = request, edges_from
        self._positions_s, self._bounds_s, self._limit_s = positions_s, bounds_s, limit_s
        self._trails: dict[int, Trail] = {}
        """The best route to each site that has been reached."""
        self._fewest_hops: dict[int, int] = {}
        self._earliest: dict[int, tuple[float, int]] = {}
        """Of the routes to each site that have joined the frontier: arrival, and hops."""
        self._serials = itertools.count(1)
        self._frontier: list[tuple[float, int, int, int, float, Trail]] = [
            (request.time_s, 0, request.origin, 0, request.time_s, None)
        ]
        if request.head_start:
            edge, left_bytes = request.head_start
            self._relax([edge], request.time_s, left_bytes, 1, None)

    def route(self, destination: int) -> Route | None:
        frontier, trails, fewest_hops = self._frontier, self._trails, self._fewest_hops
        while destination not in trails:
            if not frontier:
                return None
            _, hops, site, _, time_s, trail = frontier[0]
            trails.setdefault(site, trail)
            if site == destination:
                break  # it stays in the frontier, in case a later route leads through it
            heapq.heappop(frontier)
            if hops < fewest_hops.get(site, math.inf):
                fewest_hops[site] = hops
                edges = self._edges_from(site)
                self._relax(edges, time_s, self._request.size_bytes, hops + 1, trail)
        route, trail = [], trails[destination]
        while trail:
            edge, contact, trail = trail
            route.append((edge, contact))
        return route

    def _relax(
        self, edges: Sequence[Edge], time_s: float, size_bytes: int, hops: int, trail: Trail
    ) -> None:
        fewest_hops, earliest, positions_s = self._fewest_hops, self._earliest, self._positions_s
        barred, destination = self._request.barred, self._request.destination
        if self._request.local:
            edges = [edge for edge in edges if not edge.to_relay or edge.target == destination]
        for edge in edges:
            target = edge.target
            if target in fewest_hops and fewest_hops[target] <= hops:
                continue
            end_s, contact = edge.cross(time_s, size_bytes, barred)
            if contact is None:
                continue
            end_s += math.dist(positions_s[contact.a], positions_s[contact.b])
            best_s = end_s + self._bounds_s[target]
            rival = earliest.get(target)
            if best_s > self._limit_s or (rival and rival[0] <= end_s and rival[1] <= hops):
                continue
            if not rival or end_s <= rival[0]:
                earliest[target] = end_s, hops
            entry = (best_s, hops, target, next(self._serials), end_s, (edge, contact, trail))
            heapq.heappush(self._frontier, entry)
