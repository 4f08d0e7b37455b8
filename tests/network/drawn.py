"""Networks on contact plans that a test writes down, with nodes that stand still on a line."""

import math
from types import SimpleNamespace

import numpy as np
import pandas as pd
import simpy

from constellation_sim.contacts.plan import Windows
from constellation_sim.network.network import CommunicationNetwork
from constellation_sim.network.settings import NetworkSettings
from constellation_sim.orbits.nodes import NodeRecord

LIGHT_KM_S = 299_792.458
ROLES = {"r": "relay", "g": "relay", "c": "client", "x": "router"}
"""A node's first letter is its group. Those of `g` are ground stations."""
KB_A_SECOND = 0.008


class StillNodes:
    def __init__(self, names, places_km, shadows_s):
        self.nodes = tuple(
            NodeRecord(
                index, name, name[0], ROLES[name[0]], platform=name[0], on_ground=name[0] == "g"
            )
            for index, name in enumerate(names)
        )
        self.places_km = [places_km.get(name, 0.0) for name in names]
        self.shadows_s, self.dead_s = shadows_s, {}

    def range_km(self, a, b, time_s):
        return abs(self.places_km[a] - self.places_km[b])

    def positions_km(self, indices, times_s):
        places = np.array([[[self.places_km[index], 0, 0]] for index in indices], dtype=float)
        return places.repeat(len(times_s), axis=1)

    def sunlit(self, indices, times_s):
        lit = np.ones((len(indices), len(times_s)), dtype=bool)
        for start_s, end_s in self.shadows_s:
            lit[:, (start_s <= times_s) & (times_s < end_s)] = False
        return lit

    def dead_from_s(self, index, horizon_s):
        dead_s = self.dead_s.get(self.nodes[index].name, math.inf)
        return dead_s if dead_s < horizon_s else math.inf


class DrawnPlan:
    """It tells only as much as it was extended to, as a real plan does."""

    def __init__(self, constellation, links, horizon_s, windows):
        self.constellation, self.links, self.horizon_s = constellation, links, horizon_s
        self.known_s = 0.0
        self.frame = pd.DataFrame(windows, columns=["link", "a", "b", "start_s", "end_s"])
        index = {node.name: node.index for node in constellation.nodes}
        self.rows = np.array(
            [(list(links).index(link), index[a], index[b], *span) for link, a, b, *span in windows],
            dtype=float,
        ).reshape(-1, 5)
        self.rows = self.rows[self.rows[:, 3].argsort(kind="stable")]

    def extend(self, until_s):
        self.known_s = max(self.known_s, min(until_s, self.horizon_s))

    def known(self):
        link, a, b, start_s, end_s = self.rows[self.rows[:, 3] < self.known_s].T
        open_s = self.horizon_s if self.known_s == self.horizon_s else math.inf
        return Windows(
            link=link.astype(int),
            a=a.astype(int),
            b=b.astype(int),
            start_s=start_s,
            end_s=np.where(end_s > self.known_s, open_s, end_s),
        )

    def table(self, until_s):
        return self.frame


class Bench:
    """A network that is driven by node names, and notes when each event fired and with what."""

    def __init__(self, constellation, settings, horizon_s, seed=0, plan=None):
        self.env, self.settings, self.nodes = simpy.Environment(), settings, constellation.nodes
        self.network = CommunicationNetwork(
            self.env, constellation, settings, horizon_s, seed, plan
        )
        self.index = {node.name: node.index for node in self.nodes}
        self.outcomes = []

    def send(self, origin, destination, size_bytes, at_s=0):
        ends = self.index[origin], self.index[destination]
        self._start(at_s, lambda: self.network.send(*ends, size_bytes, "model", 1)[1])

    def work(self, node, duration_s, at_s=0):
        self._start(at_s, lambda: self.network.work(self.index[node], duration_s, "train", 1))

    def soonest(self, *names):
        return self.network.soonest(
            [self.index[name] for name in names], self.network.relay
        ).tolist()

    def run(self, until_s=None):
        if until_s is not None:
            self.env.run(until_s)
        while until_s is None and None in self.outcomes and self.env.peek() < math.inf:
            self.env.step()
        return SimpleNamespace(**self.network.finish())

    def _start(self, at_s, begin):
        place = len(self.outcomes)
        self.outcomes.append(None)

        def process():
            yield self.env.timeout(at_s)
            value = yield begin()
            self.outcomes[place] = (value, self.env.now)

        self.env.process(process())


def link(between="rc", **keys):
    """1,000 bytes a second, unless the keys say otherwise."""
    return {"between": tuple(between), "rate_mbps": KB_A_SECOND, **keys}


def bench(
    windows, links=None, *, horizon_s=1000, names=None, places_km=None, shadows_s=(), seed=0, **keys
):
    """Windows are (link, a, b, start_s, end_s). Other keys are the scenario's."""
    names = names or sorted({name for window in windows for name in window[1:3]})
    constellation = StillNodes(names, places_km or {}, shadows_s)
    settings = NetworkSettings(links=links or {"access": link()}, **keys)
    plan = DrawnPlan(constellation, settings.links, horizon_s, windows)
    return Bench(constellation, settings, horizon_s, seed, plan)


def access(*spans, a="r", b="c"):
    return [("access", a, b, start_s, end_s) for start_s, end_s in spans]


def stretches(tables, *columns):
    """Rows of the transfer log as tuples, with times rounded to a microsecond."""
    table = tables.transfers[list(columns or ("start_s", "end_s", "bytes"))]
    return list(table.round(6).itertuples(index=False, name=None))
