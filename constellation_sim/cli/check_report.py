"""What `check` says about a scenario's nodes and data, and which other reports it calls for."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from constellation_sim.cli.link_report import (
    largest_turn,
    say_capacity,
    say_orbit_notes,
    say_windows,
)
from constellation_sim.cli.terminal import MOST_LISTED, named, say, say_table
from constellation_sim.contacts.plan import ContactPlan
from constellation_sim.network.capacity import capacity_table
from constellation_sim.network.roles import network_warnings
from constellation_sim.orbits.constellation import Constellation, build_constellation
from constellation_sim.plots.units import counted, rounded
from constellation_sim.scenario.mistakes import short_path
from constellation_sim.scenario.model import Scenario

if TYPE_CHECKING:
    from learning.data.dataset import Dataset


def say_check(scenario: Scenario, everything: bool) -> None:
    """Everything that can refuse the scenario is done before it is called valid."""
    ideal = scenario.network == "ideal"
    dataset = turns = None
    if scenario.study:
        from constellation_sim.study.grid import comparison, points

        comparison(scenario.study, points(scenario))
    if scenario.data and scenario.method:
        from constellation_sim.fleet.rehearsal import forecast
        from constellation_sim.run import prepare

        prepared = prepare(scenario)
        constellation, dataset = prepared.constellation, prepared.dataset
        turns = forecast(prepared)
    else:
        constellation = build_constellation(scenario.groups, scenario.start, placed=not ideal)
    capacity = plan = None
    if {"client", "relay"} <= {node.role for node in constellation.nodes} and not ideal:
        capacity = capacity_table(constellation, scenario, scenario.horizon_s)
    elif not ideal:
        plan = ContactPlan(constellation, scenario.links, scenario.horizon_s)
        plan.extend(plan.horizon_s)

    say(_headline(scenario, constellation))
    say_table(_group_rows(scenario, constellation), text_columns=5)
    if scenario.study:
        runs = counted(scenario.study.run_count, "run")
        say(f"Its study has {runs}, all with valid settings. What follows is before their changes.")
    if not ideal:
        say_orbit_notes(constellation, scenario.horizon_s)
    if dataset:
        _say_data(dataset, everything)
    if capacity is not None:
        say_capacity(constellation, scenario, capacity, turns, everything)
        for warning in network_warnings(scenario, constellation.nodes):
            say(f"Warning: {warning}")
    elif plan:
        say()
        say_windows(plan)
    elif turns:
        say(f"\nThe network is ideal, so no link is a limit. {largest_turn(turns)}")


def _headline(scenario: Scenario, constellation: Constellation) -> str:
    if scenario.network == "ideal":
        when = "on an ideal network"
    else:
        when = f"for {scenario.duration_h:g} h from {constellation.start:%Y-%m-%d %H:%M} UTC"
    if missing := [key for key in ("data", "method") if getattr(scenario, key) is None]:
        needs = " and ".join(f"`{key}`" for key in missing)
        return f"{scenario.name} is valid {when}. A run also needs {needs}."
    return f"{scenario.name} is valid: {scenario.method} {when}."


def _group_rows(scenario: Scenario, constellation: Constellation) -> Iterator[tuple[str, ...]]:
    all_ages = constellation.element_ages_days
    for name, group in scenario.groups.items():
        nodes = constellation.group(name)
        noun = "node" if group.count else "station" if group.stations else "satellite"
        remarks = []
        if ages := [all_ages[node.name] for node in nodes if node.name in all_ages]:
            span = _span(f"{min(map(abs, ages)):.1f}", f"{max(map(abs, ages)):.1f}")
            remarks.append(f"element epochs {span} days from the start")
        yield (
            name,
            group.role,
            counted(len(nodes), noun),
            ", ".join(group.platforms),
            *(remarks or [""]),
        )


def _say_data(dataset: "Dataset", everything: bool) -> None:
    rows = [len(client.train) for client in dataset.clients]
    say(
        f"\n{'Synthetic data' if dataset.synthetic else 'Data'}: "
        f"{_span(rounded(min(rows)), rounded(max(rows)))} training rows a client, "
        f"in {len(dataset.classes):,} classes."
    )
    if not dataset.synthetic:
        say(f"  Classes: {named(dataset.classes, everything)}")
    for name, platform in dataset.platforms.items():
        channels = counted(len(platform.channels), "channel")
        if not (dataset.synthetic or dataset.reading.get("window")):
            channels += f": {named(platform.channels, everything)}"
        say(f"  {name} has {counted(len(platform.test), 'test row')} and reads {channels}")
    owned = [(short_path(path), "->", owner) for path, owner in dataset.files.items() if owner]
    say_table(owned if everything else owned[:MOST_LISTED], text_columns=3)
    if len(owned) > MOST_LISTED and not everything:
        say(f"  and {len(owned) - MOST_LISTED:,} more files, which --all lists")
    for note in dataset.notes:
        say(f"  Note: {note}")


def _span(least: str, most: str) -> str:
    return least if least == most else f"{least} to {most}"
