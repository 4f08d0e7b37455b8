"""The contact plan as routes and the dispatcher read it: edges between sites, with contacts."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate

import numpy as np

from constellation_sim.contacts.plan import ContactPlan, Windows
from constellation_sim.events.availability import Target
from constellation_sim.network.flows import PLANNING_STEP_S, Carrier, Contact, carrier
from constellation_sim.network.roles import carrying_links, forwards, sites
from constellation_sim.network.settings import NetworkSettings
from constellation_sim.orbits.arrays import Flags
from constellation_sim.orbits.nodes import NodeRecord
from learning.units import HOUR_S

IDEAL = Carrier("ideal")
LEAST_GROWTH_S = 3 * HOUR_S
GROWTH = 1.3
"""The known plan grows by a factor, since each growth visits every edge that it touches."""

Barred = Callable[[Contact], bool]
Crossing = tuple[float, Contact | None]
NEVER: Crossing = (math.inf, None)


class Edge:
    """The contacts of one link from one site to another, in order of their starts."""

    __slots__ = ("back", "byte_s", "carrier", "contacts", "reach_s", "source", "target", "to_relay")
    back: "Edge"
    to_relay: bool

    def __init__(
        self, source: int, target: int, way: Carrier, contacts: list[Contact], reach_s: list[float]
    ) -> None:
        self.source, self.target, self.carrier = source, target, way
        self.contacts = contacts
        self.reach_s = reach_s
        """The latest end up to each contact. Those of a site's several stations can overlap."""
        self.byte_s = math.nan if way.varying_bytes_s else 1 / (way.bytes_s * way.kept)

    def remaining(self, time_s: float) -> Iterator[Contact]:
        """The contacts that end after `time_s`."""
        for index in range(bisect_right(self.reach_s, time_s), len(self.contacts)):
            if self.contacts[index].end_s > time_s:
                yield self.contacts[index]

    def first_usable(self, time_s: float, barred: Barred | None = None) -> Contact | None:
        """The contact that can carry bytes first; among equals, the one that lasts."""
        best, best_s = None, math.inf
        for contact in self.remaining(time_s):
            ready_s = self.carrier.ready_s(contact, time_s)
            if ready_s > best_s:
                break
            usable = ready_s < contact.end_s and not (barred and barred(contact))
            if usable and (best is None or contact.end_s > best.end_s):
                best, best_s = contact, ready_s
        return best

    def cross(self, time_s: float, size_bytes: float, barred: Barred | None = None) -> Crossing:
        """When the last byte leaves an otherwise empty edge, and in which contact."""
        index = bisect_right(self.reach_s, time_s)
        if index == len(self.contacts):
            return NEVER
        # Route searches spend their time here, so the usual case of one contact calls nothing.
        contact: Contact | None
        contact, way = self.contacts[index], self.carrier
        asked_s, acquired_s = time_s + way.slew_s, contact.start_s + way.acquisition_s
        end_s = (asked_s if asked_s > acquired_s else acquired_s) + size_bytes * self.byte_s
        if end_s < contact.end_s and not (barred and barred(contact)):
            return end_s, contact
        left = size_bytes / way.kept
        while contact := self.first_usable(time_s, barred):
            start_s = way.ready_s(contact, time_s)
            time_s, crossed = way.transmit(contact, start_s, contact.end_s, left, PLANNING_STEP_S)
            left -= crossed
            if left <= 0:
                return time_s, contact
        return NEVER

    def index_ends(self, first: int) -> None:
        """Bring `reach_s` up to date, for both directions, from the contact at `first` on."""
        before_s = self.reach_s[first - 1] if first else -math.inf
        ends_s = (contact.end_s for contact in self.contacts[first:])
        self.reach_s[first:] = list(accumulate(ends_s, max, initial=before_s))[1:]


class ContactGraph:
    """Without a plan, every pair that is asked for has one endless, ideal contact."""

    def __init__(
        self,
        nodes: Sequence[NodeRecord],
        plan: ContactPlan | None,
        settings: NetworkSettings,
        ended: Barred = lambda _: False,
        now_s: Callable[[], float] = lambda: 0.0,
    ) -> None:
        """`ended` says whether a failure for good has made a contact useless.

        Contacts that ended before `now_s` may be forgotten: a large fleet has a million a day.
        """
        self.nodes, self.plan, self._ended, self._now_s = nodes, plan, ended, now_s
        self.site = sites(nodes)
        self.known_s = 0.0 if plan else math.inf
        self.horizon_s = plan.horizon_s if plan else math.inf
        self.lookahead_s = settings.lookahead_h * HOUR_S
        self.multi_hop = plan is not None and forwards(settings, nodes)
        self.edges_from: list[list[Edge]] = [[] for _ in nodes]
        self.edges_to_relays: list[list[Edge]] = [[] for _ in nodes]
        self._between: dict[tuple[int, int], list[Edge]] = {}
        self._edges: dict[tuple[str, int, int], Edge] = {}
        self._unfinished: dict[int, Contact] = {}
        """By their row of the plan, those that were open at its end."""
        self._rows_read = 0
        self.carriers = self._directions(plan, settings) if plan else {}
        self.links = {name for name, _ in self.carriers}
        """Those that carry messages."""
        self.sites = np.array(self.site)
        """`site`, for many nodes at once."""

    def between(self, source: int, target: int) -> Sequence[Edge]:
        if self.plan is None and (source, target) not in self._between:
            edge = self._join(source, target, IDEAL, IDEAL)
            edge.contacts.append(Contact(IDEAL.link, source, target, 0.0, math.inf))
            edge.index_ends(0)
        return self._between.get((source, target), ())

    def ends(self, edge: Edge, contact: Contact) -> tuple[int, int]:
        """The nodes that send and receive on this edge in this contact."""
        forwards = self.site[contact.a] == edge.source
        return (contact.a, contact.b) if forwards else (contact.b, contact.a)

    def carrying(self, windows: Windows) -> Flags:
        """Which of the plan's windows can carry a message from one site to another."""
        assert self.plan
        carries = np.array([name in self.links for name in self.plan.links], bool)
        return np.asarray(carries[windows.link] & (self.sites[windows.a] != self.sites[windows.b]))

    def touching(self, target: Target) -> list[Edge]:
        """The edges, in both directions, that an outage of the target can affect."""
        link, node = target
        if node is None:
            edges = list(self._edges.values())
        else:
            outwards = self.edges_from[self.site[node]]
            edges = outwards + [edge.back for edge in outwards]
        return [edge for edge in edges if link in (None, edge.carrier.link)]

    def strike(self, target: Target) -> None:
        """Forget the contacts of what has failed for good."""
        for edge in self.touching(target):
            edge.contacts[:] = [each for each in edge.contacts if not self._ended(each)]
            edge.index_ends(0)

    def knows_all_of(self, site: int) -> bool:
        """Whether it decays within the known plan, so that no later contact can reach it."""
        assert self.plan
        return self.plan.constellation.dead_from_s(site, self.known_s) < math.inf

    def cover(self, time_s: float) -> None:
        """Know the plan beyond `time_s`, or up to the horizon."""
        if self.known_s <= time_s and self.known_s < self.horizon_s:
            assert self.plan is not None
            wanted_s = max(time_s + LEAST_GROWTH_S, self.known_s * GROWTH)
            self.plan.extend(min(wanted_s, self.horizon_s))
            self._read(self.plan)

    def _directions(
        self, plan: ContactPlan, settings: NetworkSettings
    ) -> dict[tuple[str, str], Carrier]:
        """Each direction of the links that carry messages, by link and sending group."""
        range_km = plan.constellation.range_km
        return {
            (name, sender): carrier(name, link, sender, receiver, range_km)
            for name, link in carrying_links(settings, self.nodes).items()
            for sender, receiver in (link.between, link.between[::-1])
        }

    def _read(self, plan: ContactPlan) -> None:
        """Take in the windows that the plan has gained, and the ends of those that were open."""
        known, names = plan.known(), list(plan.links)
        before_s, self.known_s = self.known_s, min(plan.known_s, self.horizon_s)
        rows = np.concatenate(
            [np.fromiter(self._unfinished, np.int64), np.arange(self._rows_read, len(known))]
        )
        rows = rows[self.carrying(known.take(rows))]
        continued, self._unfinished, self._rows_read = self._unfinished, {}, len(known)
        columns = (rows, *vars(known.take(rows)).values())
        changed: set[Edge] = set()
        for row, link, a, b, start_s, end_s in zip(*(c.tolist() for c in columns), strict=True):
            contact = continued.get(row) or Contact(names[link], a, b, start_s, end_s)
            if self._ended(contact):
                continue
            contact.end_s = end_s if end_s < self.known_s else self.known_s
            if end_s == math.inf:
                self._unfinished[row] = contact
            changed.add(edge := self._edge(contact))
            if row not in continued:
                edge.contacts.append(contact)
        for edge in changed:
            edge.index_ends(bisect_left(edge.reach_s, before_s))
            past = bisect_left(edge.reach_s, self._now_s())
            del edge.contacts[:past], edge.reach_s[:past]

    def _edge(self, contact: Contact) -> Edge:
        a, b = self.site[contact.a], self.site[contact.b]
        if a > b:
            a, b = b, a
        return self._edges.get((contact.link, a, b)) or self._join(
            a, b, *(self.carriers[contact.link, self.nodes[end].group] for end in (a, b))
        )

    def _join(self, a: int, b: int, there: Carrier, home: Carrier) -> Edge:
        edge = Edge(a, b, there, [], [])
        edge.back = Edge(b, a, home, edge.contacts, edge.reach_s)
        edge.back.back = edge
        for each in (edge, edge.back):
            self._edges[there.link, each.source, each.target] = each
            self._between.setdefault((each.source, each.target), []).append(each)
            self.edges_from[each.source].append(each)
            each.to_relay = self.nodes[each.target].role == "relay"
            if self.plan and each.to_relay:
                self.edges_to_relays[each.source].append(each)
        return edge
