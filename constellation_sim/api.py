"""The functions for notebooks and scripts. PyTorch and matplotlib load only where needed."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from constellation_sim.check import Check, check
from constellation_sim.contacts.plan import ContactPlan
from constellation_sim.orbits.constellation import build_constellation
from constellation_sim.results import folder as run_folder
from constellation_sim.results.folder import Run
from constellation_sim.results.study_folder import Study
from constellation_sim.results.study_folder import open_study as open_study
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
    """Train the scenario's method, and write a run folder.

    Parameters
    ----------
    scenario
        A loaded scenario, a file, or the name of a shipped one.
    out
        The folder to write. By default, a new one under runs/.
    **options
        `workers`, `device` and `overwrite` as for the `run` command; `figures=False` to skip the
        report; and `progress`, a function that is called with how far the run has come.

    Returns
    -------
    Run
    """
    from constellation_sim.run import run

    return run(_loaded(scenario), None if out is None else Path(out), **options)


def open_run(folder: Path | str, scenario: Path | str | None = None) -> Run:
    """Open a run folder, unless it is damaged. No code in it can run.

    Parameters
    ----------
    folder
        The folder that a run wrote.
    scenario
        The file by which `samples` reads the inputs again, if they have moved or are Python code.

    Returns
    -------
    Run
    """
    return run_folder.open_run(folder, partial(read_samples, scenario_file=scenario))


def run_study(
    scenario: Scenario | str | Path, out: str | Path | None = None, **options: Any
) -> Study:
    """Make the runs of a scenario's `study` block, and compare them.

    Parameters
    ----------
    scenario
        A loaded scenario, a file, or the name of a shipped one.
    out
        The folder to write, whose runs are reused. By default, runs/NAME-study.
    **options
        Those of `run_scenario`, and `scheduler` and `tls` as for the `study` command.

    Returns
    -------
    Study
    """
    from constellation_sim.study import study

    return study.run_study(_loaded(scenario), None if out is None else Path(out), **options)


def check_scenario(scenario: Scenario | str | Path) -> Check:
    """Find, without training, who is reachable and whether the links are enough.

    Parameters
    ----------
    scenario
        A loaded scenario, a file, or the name of a shipped one.

    Returns
    -------
    Check
    """
    scenario = _loaded(scenario)
    with scenario.explain():
        return check(scenario)


def contact_table(scenario: Scenario | str | Path) -> pd.DataFrame:
    """Find every contact window up to the horizon.

    Parameters
    ----------
    scenario
        A loaded scenario, a file, or the name of a shipped one.

    Returns
    -------
    DataFrame
        A row for each window: link, a, b, start_s, end_s.
    """
    scenario = _loaded(scenario)
    with scenario.explain():
        return contact_plan(scenario).table(scenario.horizon_s)


def link_graph(scenario: Scenario | str | Path, time_s: float) -> "nx.DiGraph[str]":
    """Find who can reach whom at one time.

    Parameters
    ----------
    scenario
        A loaded scenario, a file, or the name of a shipped one.
    time_s
        Seconds since the start.

    Returns
    -------
    DiGraph
        Its edges have link, range_km, delay_s and rate_mbps.
    """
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
    """Draw one figure, to show or to change further.

    Parameters
    ----------
    run
        A run, a study, or the folder of either.
    name
        The figure, such as "timeline".
    scenario
        As for `open_run`.
    **options
        Those of the `plot` command, such as `width_in`.

    Returns
    -------
    matplotlib.figure.Figure
    """
    from constellation_sim.plots import draw

    folder = run.folder if isinstance(run, Run | Study) else run
    reader = run.read_samples if isinstance(run, Run) else None
    if scenario or not reader:
        reader = partial(read_samples, scenario_file=scenario)
    return draw.figure(folder, name, read_samples=reader, **options)


def explore_runs(
    *runs: Run | str | Path, out: str | Path | None = None, overwrite: bool = False
) -> Path:
    """Write explore.html, a page on which to zoom into runs and ask what they waited for.

    Parameters
    ----------
    *runs
        Runs, or their folders.
    out, overwrite
        As for the `explore` command.

    Returns
    -------
    Path
        The page.
    """
    from constellation_sim.explore.write import explore

    folders = [run.folder if isinstance(run, Run) else Path(run) for run in runs]
    return explore(folders, None if out is None else Path(out), overwrite)


def contact_plan(scenario: Scenario) -> ContactPlan:
    """The scenario's plan, still empty: it finds its windows when they are asked for."""
    if scenario.network == "ideal":
        raise SettingError(
            "network", "an ideal network has no contacts; use `network: orbits`, with `duration_h`"
        )
    constellation = build_constellation(
        scenario.groups, scenario.start, offset_h=scenario.orbit_offset_h
    )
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
