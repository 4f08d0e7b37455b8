"""The links that are up at one moment, as a NetworkX graph."""

from __future__ import annotations

from collections.abc import Callable, Container, Hashable, Sequence
from typing import TYPE_CHECKING, TypeVar

from constellation_sim.contacts.plan import ContactPlan
from constellation_sim.orbits.earth import LIGHT_KM_S

if TYPE_CHECKING:
    import networkx as nx

Key = TypeVar("Key", bound=Hashable)
RateFunction = Callable[[str, int, int, float], float]
"""The rate in Mbit/s, given a link's name, the sender, the receiver and the range in km."""


def link_graph(
    plan: ContactPlan,
    time_s: float,
    rate_mbps: RateFunction,
    keys: Sequence[Key],
    links: Container[str],
) -> nx.DiGraph[Key]:
    """Every node, by its key, and an edge each way for each contact of these links.

    Nodes have `group`, `role` and `on_ground`; edges have `link`, `range_km`, `delay_s` and
    `rate_mbps`. Where two links join the same nodes, the edge is the faster one.
    """
    import networkx as nx

    nodes, link_names = plan.constellation.nodes, list(plan.links)
    graph: nx.DiGraph[Key] = nx.DiGraph(time_s=time_s)
    for node in nodes:
        graph.add_node(keys[node.index], group=node.group, role=node.role, on_ground=node.on_ground)
    up = plan.open_at(time_s)
    for number, a, b in zip(up.link.tolist(), up.a.tolist(), up.b.tolist(), strict=True):
        if (link := link_names[number]) not in links:
            continue
        range_km = plan.constellation.range_km(a, b, time_s)
        for sender, receiver in ((a, b), (b, a)):
            ends = keys[sender], keys[receiver]
            rate = rate_mbps(link, sender, receiver, range_km)
            if not graph.has_edge(*ends) or rate > graph.edges[ends]["rate_mbps"]:
                delay_s = range_km / LIGHT_KM_S
                graph.add_edge(*ends, link=link, range_km=range_km, delay_s=delay_s, rate_mbps=rate)
    return graph
