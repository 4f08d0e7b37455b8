"""What the links offer each client over the horizon, without traffic, outages or batteries."""

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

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
    constellation: Constellation, settings: NetworkSettings, horizon_s: float
) -> pd.DataFrame:
    """Two rows a client, each as if it had the relay to itself.

    Over several hops the figures are upper bounds: the worse of its own links and the relay's.
    """
    nodes = constellation.nodes
    outage_targets(settings, nodes, horizon_s, seed=0)  # refuses here what a run would refuse
    plan = None
    if settings.network != "ideal":
        plan = ContactPlan(constellation, settings.links, horizon_s)
    availability = Availability(Timers(simpy.Environment(), horizon_s))
    contact_graph = ContactGraph(nodes, plan, settings)
    contact_graph.cover(horizon_s)
    contact_graph.lookahead_s = math.inf  # whoever can be reached at all before the horizon
    router = Router(contact_graph)
    relay = relay_sites(nodes)[0]
    first_s = Reachability(relay, contact_graph, router, availability).soonest_s(
        contact_graph.site, 0.0
    )

    def supply(site: int, *, outwards: bool) -> Supply:
        if plan is None:
            return Supply(DAY_S / 60, math.inf, 0.0)
        edges = [edge for edge in contact_graph.edges_from[site] if first_s[edge.target] < math.inf]
        return _supply(edges if outwards else [edge.back for edge in edges], horizon_s)

    rows = []
    for direction in ("up", "down"):
        limit = supply(relay, outwards=direction == "down") if contact_graph.multi_hop else None
        for node in nodes:
            if node.role != "client":
                continue
            own = supply(node.index, outwards=direction == "up")
            reachable = first_s[node.index] < math.inf
            if not reachable:
                own = Supply(0.0, 0.0, horizon_s)
            elif limit is not None:
                own = own.within(limit)
            first_contact_s = first_s[node.index] if reachable else math.nan
            rows.append((node.index, (node.name, direction, reachable, first_contact_s, *own)))
    return pd.DataFrame([row for _, row in sorted(rows)], columns=list(COLUMNS))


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
