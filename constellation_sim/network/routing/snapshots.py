"""What route searches share within one minute: positions, and lower bounds on the time to go.

The bounds come from a static graph in which every contact of the near future is open already.
No real route is quicker, so they steer a search (A*) without changing its answer.
"""

import math
from typing import TYPE_CHECKING

import numpy as np

from constellation_sim.contacts.plan import ContactPlan
from constellation_sim.network.routing.contact_graph import ContactGraph, Edge
from constellation_sim.orbits.arrays import Flags, Ints
from constellation_sim.orbits.earth import LIGHT_KM_S
from learning.units import HOUR_S

if TYPE_CHECKING:
    from scipy.sparse import csr_array

SNAPSHOT_S = 60.0
SPANS_S = (120.0, 480.0, 1920.0)
"""How far past the start of the minute a steered search looks, in one try after another."""


class Snapshot:
    def __init__(self, contact_graph: ContactGraph, plan: ContactPlan) -> None:
        self._contact_graph, self._plan = contact_graph, plan
        self._sites = contact_graph.sites
        self.start_s = self._hour_s = math.nan
        self.positions_s: list[list[float]] = []
        """Every node's position at `start_s`, in light seconds."""
        self._positions_s = np.empty((0, 3))
        self._rows_of_hour = np.empty(0, np.int64)
        self._graphs: dict[tuple[int, float], csr_array] = {}
        self._bounds_s: dict[tuple[int, int, float], list[float]] = {}
        self._edges: dict[tuple[int, float], list[Edge]] = {}
        # By link and sending node. Links that carry nothing take for ever.
        self._slew_s = np.full((len(plan.links), len(self._sites)), np.inf)
        self._byte_s = np.zeros_like(self._slew_s)
        for (name, group), way in contact_graph.carriers.items():
            senders = [node.index for node in contact_graph.nodes if node.group == group]
            link = list(plan.links).index(name)
            self._slew_s[link, senders] = way.slew_s
            self._byte_s[link, senders] = 1 / (way.bytes_s * way.kept)

    def move_to(self, time_s: float) -> None:
        start_s = time_s - time_s % SNAPSHOT_S
        if start_s != self.start_s:
            everyone = np.arange(len(self._sites))
            positions_km = self._plan.constellation.positions_km(everyone, np.array([start_s]))
            self._positions_s = np.nan_to_num(positions_km[:, 0] / LIGHT_KM_S)
            self.start_s, self.positions_s = start_s, self._positions_s.tolist()
            self._graphs.clear()
            self._bounds_s.clear()
            self._edges.clear()

    def edges_from(self, span_s: float, site: int) -> list[Edge]:
        """Those that have a contact within the span: few of a ground network's thousands."""
        if (edges := self._edges.get((site, span_s))) is None:
            self._contact_graph.cover(end_s := self.start_s + span_s)
            edges = self._edges[site, span_s] = [
                edge
                for edge in self._contact_graph.edges_from[site]
                if (contact := next(edge.remaining(self.start_s), None))
                and contact.start_s <= end_s
            ]
        return edges

    def bounds_s(self, destination: int, size_bytes: int, span_s: float) -> list[float]:
        """The least time from each site, for routes that arrive within the span."""
        from scipy.sparse.csgraph import dijkstra  # slow to load, and only large fleets need it

        key = (destination, size_bytes, span_s)
        if key not in self._bounds_s:
            if key[1:] not in self._graphs:
                self._graphs[key[1:]] = self._reversed_graph(size_bytes, span_s)
            self._bounds_s[key] = dijkstra(self._graphs[key[1:]], indices=[destination])[0].tolist()
        return self._bounds_s[key]

    def _reversed_graph(self, size_bytes: int, span_s: float) -> "csr_array":
        from scipy.sparse import csr_array

        rows = self._open_rows(span_s)
        windows, count = self._plan.known(), len(self._sites)
        link, a, b = np.tile(windows.link[rows], 2), windows.a[rows], windows.b[rows]
        senders, receivers = np.concatenate([a, b]), np.concatenate([b, a])
        light_s = np.linalg.norm(self._positions_s[a] - self._positions_s[b], axis=1)
        least_s = self._slew_s[link, senders] + size_bytes * self._byte_s[link, senders]
        least_s += np.tile(light_s, 2)
        # Of several contacts between two sites, the quickest is the bound.
        pairs = self._sites[receivers] * count + self._sites[senders]
        order = pairs.argsort()
        pairs, firsts = np.unique(pairs[order], return_index=True)
        least_s = np.minimum.reduceat(least_s[order], firsts)
        row_starts = pairs.searchsorted(np.arange(count + 1) * count)
        columns = (pairs % count).astype(np.int32)
        return csr_array((least_s, columns, row_starts.astype(np.int32)), shape=(count, count))

    def _open_rows(self, span_s: float) -> Ints:
        """The plan's windows that overlap the span. The whole plan is read once an hour."""
        hour_s = self.start_s - self.start_s % HOUR_S
        self._contact_graph.cover(hour_s + HOUR_S + SPANS_S[-1])
        windows = self._plan.known()

        def overlapping(rows: Ints | slice, from_s: float, until_s: float) -> Flags:
            return (windows.end_s[rows] >= from_s) & (windows.start_s[rows] <= until_s)

        if hour_s != self._hour_s:
            wanted = overlapping(slice(None), hour_s, hour_s + HOUR_S + SPANS_S[-1])
            self._hour_s, self._rows_of_hour = hour_s, np.flatnonzero(wanted)
        rows = self._rows_of_hour
        return rows[overlapping(rows, self.start_s, self.start_s + span_s)]
