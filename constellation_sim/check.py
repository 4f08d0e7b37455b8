"""Judge a scenario without training: who is reachable, and whether the links are enough."""

from __future__ import annotations

from collections.abc import Container
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from constellation_sim.contacts.graph import connected_parts, link_graph
from constellation_sim.contacts.plan import ContactPlan
from constellation_sim.network.capacity import capacity_table
from constellation_sim.network.roles import carrying_links, network_warnings
from constellation_sim.orbits.constellation import Constellation, build_constellation
from constellation_sim.reports.units import BYTES_PER_MB
from constellation_sim.run_format import DIRECTIONS
from constellation_sim.scenario.model import Scenario
from learning.units import DAY_S

if TYPE_CHECKING:
    from constellation_sim.fleet.rehearsal import Forecast
    from learning.data.dataset import Dataset

MOMENTS = 24
"""At which the link graph is looked at, within the first day."""
GOLDEN = 0.6180339887
"""Spreads those moments so that they keep step with no orbit."""


@dataclass(eq=False)
class Check:
    """What `check_scenario` found. A part that the scenario does not have is None.

    Attributes
    ----------
    scenario, constellation, dataset
        The scenario, its nodes, and its data as they are dealt to the clients.
    forecast
        A rehearsal of the method on the network, in which computing takes no time.
    clients
        By client: `reachable`, `first_contact_s`, `longest_gap_s`, and `min_per_day` and
        `mb_per_day` with each of `directions`, as in `_down`. A forecast adds `turn_mb` and
        `turn_s` likewise.
    connections
        By `time_s`, from the link graph: the `parts` into which the clients fall, the clients in
        the `largest`, the `fewest` and `most` neighbours of one, and those `with_relay` in view.
    windows
        Where `clients` is None, by link: `windows`, `median_s`, `nodes` and `nodes_without`.
    warnings
        What is doubtful about the network.
    """

    scenario: Scenario = field(repr=False)
    constellation: Constellation = field(repr=False)
    dataset: Dataset | None = field(default=None, repr=False)
    forecast: Forecast | None = None
    clients: pd.DataFrame | None = None
    connections: pd.DataFrame | None = None
    windows: pd.DataFrame | None = None
    warnings: list[str] = field(default_factory=list)

    @property
    def has_relay(self) -> bool:
        """Whether any node is a relay."""
        return any(node.role == "relay" for node in self.constellation.nodes)

    @property
    def directions(self) -> tuple[str, ...]:
        """Those in which clients are judged: `down` and `up` with a relay, and `across`."""
        if not self.has_relay:
            return ("across",)
        letters = self.forecast and self.forecast.traffic["bytes_across"].any()
        return DIRECTIONS if letters else ("down", "up")

    @property
    def unlimited(self) -> bool:
        """Whether the method has rounds, and they go on until the horizon."""
        turns = self.forecast
        return bool(turns and turns.rounds and turns.training.rounds == "unlimited")

    @property
    def needed_s(self) -> float | None:
        """How long all rounds take, or None if the rehearsal stalled or ran out of time.

        Unlimited rounds take until the horizon.
        """
        if not (turns := self.forecast) or turns.ending.reason not in ("finished", "interrupted"):
            return None
        if self.unlimited:
            return self.scenario.horizon_s
        is_cut_short = turns.ending.reason == "interrupted"
        return (
            turns.end_s * turns.rounds / max(turns.rounds_done, 1) if is_cut_short else turns.end_s
        )

    @property
    def enough(self) -> bool | None:
        """Whether every message is carried, and the method ends before the horizon.

        Of unlimited rounds, at least one must end.
        """
        if not self.forecast:
            return None
        if self.unlimited and not self.forecast.rounds_done:
            return False
        in_time = self.needed_s is not None and self.needed_s <= self.scenario.horizon_s
        return in_time and not self.forecast.given_up

    @property
    def bottleneck(self) -> tuple[str, str] | None:
        """The client whose turn would take longest if it were alone, and its slowest direction."""
        if self.clients is None or not self.forecast:
            return None
        reached = self.clients[self.clients["reachable"]]
        if not reached["turn_s"].any():
            return None
        name = str(reached["turn_s"].idxmax())
        return name, max(self.directions[::-1], key=lambda way: reached[f"turn_s_{way}"][name])


def check(scenario: Scenario) -> Check:
    """Do everything that can refuse the scenario. Only data and a method load PyTorch."""
    placed = scenario.network != "ideal"
    if scenario.study:
        from constellation_sim.study.grid import comparison, points

        comparison(scenario.study, points(scenario))
    if scenario.data and (scenario.method or not scenario.labelled):
        from constellation_sim.fleet.rehearsal import forecast
        from constellation_sim.run import prepare

        setup = prepare(scenario)
        found = Check(scenario, setup.constellation, setup.dataset, forecast(setup))
    else:
        found = Check(
            scenario,
            build_constellation(
                scenario.groups, scenario.start, placed=placed, offset_h=scenario.orbit_offset_h
            ),
        )
    fleet, regional = found.constellation, bool(found.forecast and found.forecast.regional)
    found.warnings += network_warnings(scenario, fleet.nodes, regional=regional)
    if not placed:
        return found
    plan = ContactPlan(fleet, scenario.links, scenario.horizon_s)
    has_clients = any(node.role == "client" for node in fleet.nodes)
    if has_clients and (found.has_relay or found.forecast):
        capacity = capacity_table(
            fleet, scenario, scenario.horizon_s, found.directions, regional=regional, plan=plan
        )
        found.clients = _by_client(capacity, found.forecast)
    else:
        found.windows = windows_by_link(plan)
    if has_clients:
        found.connections = _connections(plan, carrying_links(scenario, fleet.nodes).keys())
    return found


def _connections(plan: ContactPlan, links: Container[str]) -> pd.DataFrame:
    nodes, rows = plan.constellation.nodes, []
    clients = [node.index for node in nodes if node.role == "client"]
    relays = {node.index for node in nodes if node.role == "relay"}
    times_s = np.sort(np.arange(1, MOMENTS + 1) * GOLDEN % 1) * min(plan.horizon_s, DAY_S)
    for time_s in times_s.tolist():
        graph = link_graph(plan, time_s, lambda *_: 0.0, range(len(nodes)), links)
        parts, degrees = connected_parts(graph), [len(graph[client]) for client in clients]
        with_relay = sum(not relays.isdisjoint(graph[client]) for client in clients)
        rows.append((len(parts), len(parts[0]), min(degrees), max(degrees), with_relay))
    columns = ["parts", "largest", "fewest", "most", "with_relay"]
    return pd.DataFrame(rows, pd.Index(times_s, name="time_s"), columns)


def decayed(constellation: Constellation, horizon_s: float) -> list[str]:
    """The satellites from element files that fall out of the sky before the horizon."""
    return [
        node.name
        for node in constellation.nodes
        if node.name in constellation.element_ages_days
        and constellation.dead_from_s(node.index, horizon_s) < horizon_s
    ]


def windows_by_link(plan: ContactPlan) -> pd.DataFrame:
    plan.extend(plan.horizon_s)
    windows, rows = plan.known(), []
    for index, link in enumerate(plan.links.values()):
        own = windows.link == index
        lengths_s = np.minimum(windows.end_s[own], plan.horizon_s) - windows.start_s[own]
        ends = {node.index for group in link.between for node in plan.constellation.group(group)}
        never = ends - {*np.unique(windows.a[own]), *np.unique(windows.b[own])}
        rows.append((len(lengths_s), pd.Series(lengths_s).median(), len(ends), len(never)))
    return pd.DataFrame(rows, list(plan.links), ["windows", "median_s", "nodes", "nodes_without"])


def _by_client(capacity: pd.DataFrame, turns: Forecast | None) -> pd.DataFrame:
    """A row for each client, with its directions side by side."""
    clients = capacity.groupby("node", sort=False).agg(
        {"reachable": "all", "first_contact_s": "max", "longest_gap_s": "max"}
    )
    for way in (directions := capacity["direction"].unique()):
        own = capacity[capacity["direction"] == way].set_index("node")
        clients[f"min_per_day_{way}"] = own["contact_min_per_day"]
        clients[f"mb_per_day_{way}"] = own["mb_per_day"]
        if turns:
            sent = turns.traffic.set_index("node")[f"bytes_{way}"].reindex(clients.index)
            clients[f"turn_mb_{way}"] = turn_mb = sent / BYTES_PER_MB
            clients[f"turn_s_{way}"] = (DAY_S * turn_mb / own["mb_per_day"]).where(turn_mb > 0, 0)
    if turns:
        clients["turn_s"] = sum(clients[f"turn_s_{way}"] for way in directions)
    return clients
