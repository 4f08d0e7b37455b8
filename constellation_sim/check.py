"""Judge a scenario without training: who is reachable, and whether the links are enough."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from constellation_sim.contacts.plan import ContactPlan
from constellation_sim.network.capacity import capacity_table
from constellation_sim.network.roles import network_warnings
from constellation_sim.orbits.constellation import Constellation, build_constellation
from constellation_sim.reports.units import BYTES_PER_MB
from constellation_sim.scenario.model import Scenario
from learning.units import DAY_S

if TYPE_CHECKING:
    from constellation_sim.fleet.rehearsal import Forecast
    from learning.data.dataset import Dataset

DIRECTIONS = ("down", "up")
"""As in the logs: `down` is from the relay to a client, even from a station on the ground."""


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
        `mb_per_day` with `_down` and `_up`. A forecast adds `turn_mb` and `turn_s` likewise.
    windows
        Without clients or a relay, by link: `windows`, `median_s`, `nodes` and `nodes_without`.
    warnings
        What is doubtful about the network.
    """

    scenario: Scenario = field(repr=False)
    constellation: Constellation = field(repr=False)
    dataset: Dataset | None = field(default=None, repr=False)
    forecast: Forecast | None = None
    clients: pd.DataFrame | None = None
    windows: pd.DataFrame | None = None
    warnings: list[str] = field(default_factory=list)

    @property
    def needed_s(self) -> float | None:
        """How long all rounds take, or None if the rehearsal stalled or ran out of time."""
        if not (turns := self.forecast) or turns.ending.reason not in ("finished", "interrupted"):
            return None
        is_cut_short = turns.ending.reason == "interrupted"
        return (
            turns.end_s * turns.rounds / max(turns.rounds_done, 1) if is_cut_short else turns.end_s
        )

    @property
    def enough(self) -> bool | None:
        """Whether every message is carried, and the method ends before the horizon."""
        if not self.forecast:
            return None
        in_time = self.needed_s is not None and self.needed_s <= self.scenario.horizon_s
        return in_time and not self.forecast.given_up

    @property
    def bottleneck(self) -> tuple[str, str] | None:
        """The client whose turn would take longest if it were alone, and its slower direction."""
        if self.clients is None or not self.forecast:
            return None
        reached = self.clients[self.clients["reachable"]]
        if not reached["turn_s"].any():
            return None
        name = str(reached["turn_s"].idxmax())
        is_down = reached["turn_s_down"][name] > reached["turn_s_up"][name]
        return name, "down" if is_down else "up"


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
        found = Check(scenario, build_constellation(scenario.groups, scenario.start, placed=placed))
    fleet = found.constellation
    if placed and {"client", "relay"} <= {node.role for node in fleet.nodes}:
        capacity = capacity_table(fleet, scenario, scenario.horizon_s)
        found.clients = _by_client(capacity, found.forecast)
        found.warnings += network_warnings(scenario, fleet.nodes)
    elif placed:
        found.windows = windows_by_link(ContactPlan(fleet, scenario.links, scenario.horizon_s))
    return found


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
    """A row for each client, with both directions side by side."""
    clients = capacity.groupby("node", sort=False).agg(
        {"reachable": "all", "first_contact_s": "max", "longest_gap_s": "max"}
    )
    for way in DIRECTIONS:
        own = capacity[capacity["direction"] == way].set_index("node")
        clients[f"min_per_day_{way}"] = own["contact_min_per_day"]
        clients[f"mb_per_day_{way}"] = own["mb_per_day"]
        if turns:
            sent = turns.traffic.set_index("node")[f"bytes_{way}"].reindex(clients.index)
            clients[f"turn_mb_{way}"] = turn_mb = sent / BYTES_PER_MB
            clients[f"turn_s_{way}"] = (DAY_S * turn_mb / own["mb_per_day"]).where(turn_mb > 0, 0)
    if turns:
        clients["turn_s"] = clients["turn_s_down"] + clients["turn_s_up"]
    return clients
