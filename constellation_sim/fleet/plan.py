"""The contact plan as a method sees it: predictions, which know no outage and no queue."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

from constellation_sim.contacts.graph import link_graph
from constellation_sim.contacts.plan import ContactPlan
from constellation_sim.network.rates import rate_function
from constellation_sim.network.routing.contact_graph import ContactGraph
from constellation_sim.network.routing.routes import Router
from constellation_sim.network.routing.search import Request
from constellation_sim.network.settings import NetworkSettings
from constellation_sim.orbits.constellation import Constellation
from constellation_sim.orbits.earth import LIGHT_KM_S
from learning.records import Peer, Window

if TYPE_CHECKING:
    import networkx as nx


class KeptPlan:
    """Implements `learning.Plan`, where each member is described."""

    def __init__(
        self, constellation: Constellation, settings: NetworkSettings, contacts: ContactPlan | None
    ) -> None:
        self.peers = [
            Peer(node.name, node.platform or "" if node.role != "router" else "")
            for node in constellation.nodes
        ]
        self._constellation, self._settings, self._contacts = constellation, settings, contacts
        self._graphs = lru_cache(8)(self._graph)
        self._in_view: dict[int, tuple[float, float, list[Peer]]] = {}
        """Each site's neighbours when last asked, after the times between which they hold."""

    @cached_property
    def index(self) -> Mapping[Peer, int]:
        return {peer: index for index, peer in enumerate(self.peers)}

    @cached_property
    def _contact_graph(self) -> ContactGraph:
        return ContactGraph(self._constellation.nodes, self._contacts, self._settings)

    @cached_property
    def _router(self) -> Router:
        return Router(self._contact_graph)

    def _site(self, peer: Peer) -> int:
        return self._contact_graph.site[self.index[peer]]

    def planes(self, time_s: float = 0.0) -> list[tuple[Peer, ...]]:
        nodes, members = self._constellation.nodes, defaultdict(list)
        for group in dict.fromkeys(node.group for node in nodes if node.role == "client"):
            planes = self._constellation.planes(group, time_s).tolist()
            for node, plane in zip(self._constellation.group(group), planes, strict=True):
                members[group, plane].append(self.peers[node.index])
        return [tuple(peers) for peers in members.values()]

    def neighbours(self, peer: Peer, time_s: float) -> list[Peer]:
        contact_graph, site = self._contact_graph, self._site(peer)
        if self._contacts is None:
            return [other for other in self.peers if other != peer]
        from_s, until_s, peers = self._in_view.get(site, (math.inf, math.inf, []))
        if not from_s <= time_s < until_s:
            contact_graph.cover(time_s)
            sites, until_s = set(), contact_graph.known_s
            for edge in contact_graph.edges_from[site]:
                if (contact := next(edge.remaining(time_s), None)) and contact.start_s <= time_s:
                    sites.add(edge.target)
                    until_s = min(until_s, contact.end_s)
                elif contact:
                    until_s = min(until_s, contact.start_s)
            peers = [self.peers[other] for other in sorted(sites)]
            self._in_view[site] = time_s, until_s, peers
        return list(peers)

    def windows(self, a: Peer, b: Peer, start_s: float, end_s: float) -> list[Window]:
        self._contact_graph.cover(end_s)
        windows = []
        for edge in self._contact_graph.between(self._site(a), self._site(b)):
            for contact in edge.remaining(start_s):
                if contact.start_s >= end_s:
                    break
                span = max(contact.start_s, start_s), min(contact.end_s, end_s)
                windows.append(Window(*span, contact.link))
        return sorted(windows)

    def arrival_s(self, sender: Peer, receiver: Peer, time_s: float, size_bytes: int = 0) -> float:
        request = Request(self._site(sender), self._site(receiver), time_s, size_bytes)
        if (route := self._router.route(request)) is None:
            return math.inf
        for edge, _ in reversed(route):
            time_s, contact = edge.cross(time_s, size_bytes)
            if contact and self._contacts:
                time_s += self._constellation.range_km(contact.a, contact.b, time_s) / LIGHT_KM_S
        return time_s

    def graph(self, time_s: float) -> nx.DiGraph[Peer]:
        return self._graphs(time_s)

    def _graph(self, time_s: float) -> nx.DiGraph[Peer]:
        import networkx as nx

        if self._contacts is None:
            graph: nx.DiGraph[Peer] = nx.complete_graph(self.peers, nx.DiGraph)
        else:
            rate_mbps = rate_function(self._settings.links, self._constellation.nodes)
            graph = link_graph(
                self._contacts, time_s, rate_mbps, self.peers, self._contact_graph.links
            )
        nx.freeze(graph)
        return graph
