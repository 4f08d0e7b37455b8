"""The functions for notebooks and scripts. PyTorch and matplotlib load only where needed."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from constellation_sim.contacts.plan import ContactPlan
from constellation_sim.orbits.constellation import build_constellation
from constellation_sim.results import folder as run_folder
from constellation_sim.results.folder import Run
from constellation_sim.results.study_folder import Study
from constellation_sim.samples import read_samples
from constellation_sim.scenario.load import load_scenario
from constellation_sim.scenario.model import Scenario
from learning.inputs.errors import InputError, SettingError

if TYPE_CHECKING:
    import networkx as nx
    from matplotlib.figure import Figure


def run_scenario(
    scenario: Scenario | str | Path, out: str | Path | None = None, **options: Any
) -> Run:
    """Run a scenario into the folder `out`, or into a new one under runs/.

    The keywords are `workers`, `device`, `overwrite`, `figures` and `progress`.
    """
    from constellation_sim.run import run

    return run(_loaded(scenario), None if out is None else Path(out), **options)


def open_run(folder: Path | str, scenario: Path | str | None = None) -> Run:
    """Open a run folder, unless it is damaged. No code in it can run.

    `samples` reads the run's inputs again: as the file `scenario` says, if they have moved or are
    Python code.
    """
    return run_folder.open_run(folder, partial(read_samples, scenario_file=scenario))


def run_study(
    scenario: Scenario | str | Path, out: str | Path | None = None, **options: Any
) -> Study:
    """Run a scenario's `study` block into the folder `out`, reusing the runs that are there.

    The keywords are `workers`, `device`, `scheduler`, `tls`, `overwrite`, `figures` and
    `progress`.
    """
    from constellation_sim.study import study

    return study.run_study(_loaded(scenario), None if out is None else Path(out), **options)


def contact_table(scenario: Scenario | str | Path) -> pd.DataFrame:
    """Every contact window up to the horizon: link, a, b, start_s, end_s."""
    scenario = _loaded(scenario)
    with scenario.explain():
        return contact_plan(scenario).table(scenario.horizon_s)


def link_graph(scenario: Scenario | str | Path, time_s: float) -> "nx.DiGraph[str]":
    """Who can reach whom at a time. Edges have link, range_km, delay_s and rate_mbps."""
    from constellation_sim.contacts import graph
    from constellation_sim.network.rates import rate_function

    scenario = _loaded(scenario)
    with scenario.explain():
        plan = _kept_plan(scenario)
        if not 0 <= time_s <= plan.horizon_s:
            raise InputError(f"time_s is {time_s:g}; give seconds from 0 to {plan.horizon_s:g}")
        rate_mbps = rate_function(scenario.links, plan.constellation.nodes)
        names = [node.name for node in plan.constellation.nodes]
        return graph.link_graph(plan, time_s, rate_mbps, names, plan.links)


def figure(
    run: Run | Study | str | Path, name: str, *, scenario: Path | str | None = None, **options: Any
) -> "Figure":
    """One figure of a run or a study. The keywords are those of `plot`, such as `width_in`."""
    from constellation_sim.plots import draw

    folder = run.folder if isinstance(run, Run | Study) else run
    reader = run.read_samples if isinstance(run, Run) else None
    if scenario or not reader:
        reader = partial(read_samples, scenario_file=scenario)
    return draw.figure(folder, name, read_samples=reader, **options)


def contact_plan(scenario: Scenario) -> ContactPlan:
    """The scenario's plan, still empty: it finds its windows when they are asked for."""
    if scenario.network == "ideal":
        raise SettingError(
            "network", "an ideal network has no contacts; use `network: orbits`, with `duration_h`"
        )
    constellation = build_constellation(scenario.groups, scenario.start)
    return ContactPlan(constellation, scenario.links, scenario.horizon_s)


_kept: tuple[Scenario, ContactPlan] | None = None


def _kept_plan(scenario: Scenario) -> ContactPlan:
    """A loaded scenario's plan is kept between calls, since a graph needs far less time."""
    global _kept
    if _kept is None or _kept[0] is not scenario:
        _kept = scenario, contact_plan(scenario)
    return _kept[1]


def _loaded(scenario: Scenario | str | Path) -> Scenario:
    return scenario if isinstance(scenario, Scenario) else load_scenario(scenario)
