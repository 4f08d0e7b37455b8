"""Earliest-arrival routes over the predicted contacts, with searches shared where they can be."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import partial

from constellation_sim.network.routing.contact_graph import ContactGraph, Edge
from constellation_sim.network.routing.search import Request, Route, RouteSearch
from constellation_sim.network.routing.snapshots import SPANS_S, Snapshot
from learning.units import HOUR_S

DETOUR_S = 2 * HOUR_S
"""How much later than now a way round an outage may arrive: about one low orbit."""
STEERED_FROM_NODES = 200
"""In smaller fleets, a whole search costs less than the bounds that would steer it."""
STEERED_BEFORE_SHARING = 2
"""More routes than this from one site at one time are read from one unsteered tree."""


class Router:
    """Routes between sites. They know the plan and past failures for good, but no queues."""

    def __init__(self, contact_graph: ContactGraph) -> None:
        self._contact_graph, plan = contact_graph, contact_graph.plan
        self._snapshot = Snapshot(contact_graph, plan) if contact_graph.multi_hop and plan else None
        self._no_bounds_s = [0.0] * len(contact_graph.nodes)
        self._one_place = [[0.0]] * len(contact_graph.nodes)
        self._trees: dict[tuple[int, int, float], RouteSearch] = {}
        self._asked: Counter[tuple[int, int]] = Counter()
        self._asked_s = math.nan

    def route(self, request: Request) -> Route | None:
        """The route that arrives first, or None if none does within the look-ahead.

        A route round barred contacts must arrive within `DETOUR_S`.
        """
        route = self._route(request)
        if route is None and request.local:
            return self._route(request._replace(local=False))
        return route

    def _route(self, request: Request) -> Route | None:
        contact_graph = self._contact_graph
        limit_s = request.time_s + min(
            DETOUR_S if request.barred else math.inf, contact_graph.lookahead_s
        )
        contact_graph.cover(limit_s if request.barred else request.time_s)
        if self._snapshot:
            self._snapshot.move_to(request.time_s)
            if route := self._steered_route(request, self._snapshot):
                return route
        while True:
            route = self._search(request, limit_s).route(request.destination)
            if route is not None or contact_graph.known_s >= min(limit_s, contact_graph.horizon_s):
                return route
            if contact_graph.knows_all_of(request.destination):
                return None
            contact_graph.cover(contact_graph.known_s)

    def forget(self) -> None:
        """Drop the shared searches, after contacts were struck."""
        self._trees.clear()

    def _steered_route(self, request: Request, snapshot: Snapshot) -> Route | None:
        """The best route, if it arrives soon and a search of its own is the quick way to it."""
        if request.time_s != self._asked_s:
            self._asked_s = request.time_s
            self._asked.clear()
            self._trees.clear()
        if _is_plain(request):
            self._asked[request.origin, request.size_bytes] += 1
            if self._asked[request.origin, request.size_bytes] > STEERED_BEFORE_SHARING:
                return None
        if len(self._contact_graph.nodes) < STEERED_FROM_NODES:
            return None
        if route := self._route_to_neighbour(request, snapshot):
            return route
        for span_s in SPANS_S:
            bounds_s = snapshot.bounds_s(request.destination, request.size_bytes, span_s)
            edges_from, limit_s = partial(snapshot.edges_from, span_s), snapshot.start_s + span_s
            search = RouteSearch(request, edges_from, snapshot.positions_s, bounds_s, limit_s)
            if route := search.route(request.destination):
                return route
        return None

    def _route_to_neighbour(self, request: Request, snapshot: Snapshot) -> Route | None:
        """Few sites are reached before an open crosslink delivers, so bounds would not pay."""
        ends, positions_s = (request.origin, request.destination), snapshot.positions_s
        if any(self._contact_graph.nodes[end].on_ground for end in ends):
            return None
        for edge in self._contact_graph.between(*ends):
            end_s, contact = edge.cross(request.time_s, request.size_bytes, request.barred)
            if contact and contact.start_s <= request.time_s:
                end_s += math.dist(positions_s[contact.a], positions_s[contact.b])
                if end_s <= snapshot.start_s + SPANS_S[0]:
                    edges_from = partial(snapshot.edges_from, SPANS_S[0])
                    search = RouteSearch(request, edges_from, positions_s, self._no_bounds_s, end_s)
                    return search.route(request.destination)
        return None

    def _search(self, request: Request, limit_s: float) -> RouteSearch:
        """A new search, or the one that others from here, now and of this size have begun."""
        contact_graph = self._contact_graph

        def direct_edges(site: int) -> Sequence[Edge]:
            if site != request.origin and contact_graph.nodes[site].role != "relay":
                return ()
            return [
                *contact_graph.between(site, request.destination),
                *contact_graph.edges_to_relays[site],
            ]

        if self._snapshot is None:  # light time cannot change a direct route
            return RouteSearch(request, direct_edges, self._one_place, self._no_bounds_s, limit_s)
        trees = self._trees if _is_plain(request) else {}
        key = (request.origin, request.size_bytes, contact_graph.known_s)
        if key not in trees:
            edges_from, positions_s = (
                contact_graph.edges_from.__getitem__,
                self._snapshot.positions_s,
            )
            trees[key] = RouteSearch(request, edges_from, positions_s, self._no_bounds_s, limit_s)
        return trees[key]


def _is_plain(request: Request) -> bool:
    return request.head_start is None and request.barred is None and not request.local
