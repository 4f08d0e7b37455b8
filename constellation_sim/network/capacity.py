"""What the links offer each client over the horizon, without traffic, outages or batteries."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import simpy

from constellation_sim.contacts.plan import ContactPlan
from constellation_sim.events.availability import Availability
from constellation_sim.events.timers import Timers
from constellation_sim.network.flows import PLANNING_STEP_S, Carrier, Contact
from constellation_sim.network.outages import outage_targets
from constellation_sim.network.roles import relay_sites
from constellation_sim.network.routing.contact_graph import ContactGraph, Edge
from constellation_sim.network.routing.reachability import Reachability
from constellation_sim.network.routing.routes import Router
from constellation_sim.network.settings import NetworkSettings
from constellation_sim.orbits.arrays import Floats
from constellation_sim.orbits.constellation import Constellation
from learning.units import DAY_S

STEPS_A_CONTACT = 16
"""How finely a rate that follows range is summed over a long contact."""
COLUMNS = (
    "node", "direction", "reachable", "first_contact_s",
    "contact_min_per_day", "mb_per_day", "longest_gap_s",
)  # fmt: skip


class Supply(NamedTuple):
    contact_min_per_day: float
    mb_per_day: float
    longest_gap_s: float

    def within(self, other: "Supply") -> "Supply":
        return Supply(
            min(self.contact_min_per_day, other.contact_min_per_day),
            min(self.mb_per_day, other.mb_per_day),
            max(self.longest_gap_s, other.longest_gap_s),
        )


def capacity_table(
    constellation: Constellation,
    settings: NetworkSettings,
    horizon_s: float,
    directions: Sequence[str] = ("up", "down"),
    *,
    regional: bool = False,
    plan: ContactPlan | None = None,
) -> pd.DataFrame:
    """A row for each client and direction, as if the client had the links to itself.

    Over several hops the figures are upper bounds: the worse of its own links and the relay's.
    With `regional`, any relay may serve it. With no relay, it is reachable if another client is
    from it. `plan` saves planning again.
    """
    nodes = constellation.nodes
    outage_targets(settings, nodes, horizon_s, seed=0)  # refuses here what a run would refuse
    if settings.network != "ideal":
        plan = plan or ContactPlan(constellation, settings.links, horizon_s)
    availability = Availability(Timers(simpy.Environment(), horizon_s))
    contact_graph = ContactGraph(nodes, plan, settings)
    contact_graph.cover(horizon_s)
    contact_graph.lookahead_s = math.inf  # whoever can be reached at all before the horizon
    router = Router(contact_graph)
    relays = relay_sites(nodes)[: None if regional else 1]
    if relays:
        reaches = (Reachability(relay, contact_graph, router, availability) for relay in relays)
        first_s = np.min([each.soonest_s(contact_graph.site, 0.0) for each in reaches], axis=0)
    else:
        first_s = _first_contacts_s(contact_graph)

    def supply(site: int, direction: str) -> Supply:
        if plan is None:
            return Supply(DAY_S / 60, math.inf, 0.0)
        edges = [edge for edge in contact_graph.edges_from[site] if first_s[edge.target] < math.inf]
        if direction == "across":
            edges = [edge for edge in edges if not edge.to_relay] or edges
        inwards = direction == ("up" if site in relays else "down")
        return _supply([edge.back for edge in edges] if inwards else edges, horizon_s)

    rows = []
    for direction in directions:
        limit = None
        if contact_graph.multi_hop and len(relays) == 1 and direction != "across":
            limit = supply(relays[0], direction)
        for node in nodes:
            if node.role != "client":
                continue
            own = supply(node.index, direction)
            reachable = first_s[node.index] < math.inf
            if not reachable:
                own = Supply(0.0, 0.0, horizon_s)
            elif limit is not None:
                own = own.within(limit)
            first_contact_s = first_s[node.index] if reachable else math.nan
            rows.append((node.index, (node.name, direction, reachable, first_contact_s, *own)))
    return pd.DataFrame([row for _, row in sorted(rows)], columns=list(COLUMNS))


def _first_contacts_s(contact_graph: ContactGraph) -> Floats:
    """Each node's first contact, if links ever join it to a client other than itself."""
    import networkx as nx

    nodes, edges_from = contact_graph.nodes, contact_graph.edges_from
    if contact_graph.plan is None:
        return np.zeros(len(nodes))
    first_s = np.full(len(nodes), math.inf)
    ever = nx.Graph((edge.source, edge.target) for edges in edges_from for edge in edges)
    for part in nx.connected_components(ever):
        if sum(nodes[site].role == "client" for site in part) > 1:
            for site in part:
                first_s[site] = min(edge.contacts[0].start_s for edge in edges_from[site])
    return first_s


def _supply(edges: Iterable[Edge], horizon_s: float) -> Supply:
    by_link: defaultdict[Carrier, list[Contact]] = defaultdict(list)
    for edge in edges:
        by_link[edge.carrier] += edge.contacts
    size_bytes = sum(_carried_bytes(way, contacts) for way, contacts in by_link.items())
    contact_s = longest_gap_s = until_s = 0.0
    for start_s, end_s in sorted((c.start_s, c.end_s) for each in by_link.values() for c in each):
        longest_gap_s = max(longest_gap_s, start_s - until_s)
        contact_s += max(0.0, end_s - max(start_s, until_s))
        until_s = max(until_s, end_s)
    days = horizon_s / DAY_S
    longest_gap_s = max(longest_gap_s, horizon_s - until_s)
    return Supply(contact_s / 60 / days, size_bytes / 1e6 / days, longest_gap_s)


def _carried_bytes(way: Carrier, contacts: list[Contact]) -> float:
    """What one endless flow delivers that stays with each contact until it ends."""
    contacts.sort(key=lambda contact: contact.start_s)
    time_s = total = 0.0
    position = 0
    while position < len(contacts):
        time_s = max(time_s, contacts[position].start_s)
        best = contacts[position]
        while position < len(contacts) and contacts[position].start_s <= time_s:
            best = max(best, contacts[position], key=lambda contact: contact.end_s)
            position += 1
        start_s = way.ready_s(best, time_s)
        if start_s < best.end_s:
            step_s = max(PLANNING_STEP_S, (best.end_s - start_s) / STEPS_A_CONTACT)
            total += way.transmit(best, start_s, best.end_s, math.inf, step_s)[1]
            time_s = best.end_s
    return total * way.kept
