"""The links that are up at one moment, as a NetworkX graph."""

from __future__ import annotations

from collections.abc import Callable, Container, Hashable, Iterable, Sequence
from typing import TYPE_CHECKING, TypeVar

from constellation_sim.contacts.plan import ContactPlan
from constellation_sim.orbits.constellation import Constellation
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
    up, names = plan.open_at(time_s), list(plan.links)
    contacts = zip((names[n] for n in up.link.tolist()), up.a.tolist(), up.b.tolist(), strict=True)
    chosen = (contact for contact in contacts if contact[0] in links)
    return graph_of(plan.constellation, chosen, time_s, rate_mbps, keys)


def graph_of(
    constellation: Constellation,
    contacts: Iterable[tuple[str, int, int]],
    time_s: float,
    rate_mbps: RateFunction,
    keys: Sequence[Key],
) -> nx.DiGraph[Key]:
    """The same from the link and the two ends of each open contact, as a run's log has them."""
    import networkx as nx

    graph: nx.DiGraph[Key] = nx.DiGraph(time_s=time_s)
    for node in constellation.nodes:
        graph.add_node(keys[node.index], group=node.group, role=node.role, on_ground=node.on_ground)
    for link, a, b in contacts:
        range_km = constellation.range_km(a, b, time_s)
        for sender, receiver in ((a, b), (b, a)):
            ends = keys[sender], keys[receiver]
            rate = rate_mbps(link, sender, receiver, range_km)
            if not graph.has_edge(*ends) or rate > graph.edges[ends]["rate_mbps"]:
                delay_s = range_km / LIGHT_KM_S
                graph.add_edge(*ends, link=link, range_km=range_km, delay_s=delay_s, rate_mbps=rate)
    return graph


def connected_parts(graph: nx.DiGraph[Key]) -> list[set[Key]]:
    """The clients that paths join to each other, as sets, the largest first.

    The relay stations of one group are joined by their backhaul.
    """
    import networkx as nx

    joined: nx.Graph[Key] = nx.Graph(graph.edges)
    joined.add_nodes_from(graph)
    backhauls: dict[str, Key] = {}
    for key, node in graph.nodes.items():
        if node["role"] == "relay" and node["on_ground"]:
            joined.add_edge(backhauls.setdefault(node["group"], key), key)
    clients = {key for key, node in graph.nodes.items() if node["role"] == "client"}
    parts = (part & clients for part in nx.connected_components(joined))
    return sorted(filter(None, parts), key=len, reverse=True)
