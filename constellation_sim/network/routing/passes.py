"""Passes: the stretches of time in which open links join a client to the relay."""

import math
from functools import lru_cache

import numpy as np

from constellation_sim.network.routing.contact_graph import ContactGraph
from constellation_sim.orbits.arrays import Ints

SAMPLE_S = 60.0
"""A gap that is shorter than this may pass for a handover."""
LONGEST_PASS_SAMPLES = 360
"""A connection that lasts these six hours does not come and go, so it is no pass."""


class Passes:
    def __init__(self, contact_graph: ContactGraph) -> None:
        self._contact_graph = contact_graph
        self._parts = lru_cache(4 * LONGEST_PASS_SAMPLES)(self._find_parts)

    def end_s(self, relay: int, node: int, time_s: float) -> float:
        """When the node's pass at this time is over. On a lasting connection, that is at once."""
        if self._contact_graph.plan:
            first = math.ceil(time_s / SAMPLE_S)
            for sample in range(first, first + LONGEST_PASS_SAMPLES):
                parts = self._parts(sample)
                if parts[node] != parts[relay]:
                    return sample * SAMPLE_S
        return time_s

    def _find_parts(self, sample: int) -> Ints:
        """For each node, the number of the connected part of the network that it is in."""
        from scipy.sparse import coo_array  # slow to load, and few methods need it
        from scipy.sparse.csgraph import connected_components

        plan, sites = self._contact_graph.plan, self._contact_graph.sites
        assert plan
        windows = plan.open_at(sample * SAMPLE_S)
        used = self._contact_graph.carrying(windows)
        pairs = sites[windows.a[used]], sites[windows.b[used]]
        graph = coo_array((np.ones(used.sum()), pairs), shape=(len(sites), len(sites)))
        _, parts = connected_components(graph, directed=False)
        return np.asarray(parts[sites])
