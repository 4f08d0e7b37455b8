"""What `check` says about a scenario's nodes and data, and which other reports it calls for."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from constellation_sim.check import Check
from constellation_sim.cli.link_report import (
    say_capacity,
    say_connections,
    say_orbit_notes,
    say_windows,
    span,
)
from constellation_sim.cli.terminal import MOST_LISTED, named, say, say_table
from constellation_sim.orbits.constellation import Constellation
from constellation_sim.reports.run import apart_facts
from constellation_sim.reports.units import counted, duration, megabytes, rounded
from constellation_sim.scenario.mistakes import short_path
from constellation_sim.scenario.model import Scenario

if TYPE_CHECKING:
    from learning.data.dataset import Dataset


def say_check(found: Check, everything: bool) -> None:
    scenario, constellation = found.scenario, found.constellation
    say(_headline(scenario, constellation))
    say_table(_group_rows(scenario, constellation), text_columns=5)
    if scenario.study:
        runs = counted(scenario.study.run_count, "run") + " to begin with" * bool(
            scenario.study.find
        )
        say(f"Its study has {runs}, all with valid settings. What follows is before their changes.")
    if scenario.network != "ideal":
        say_orbit_notes(constellation, scenario.horizon_s)
    if found.dataset:
        _say_data(found.dataset, everything)
        _say_mission(found.dataset, scenario.horizon_s, everything)
    for fact in apart_facts(found.forecast.trained_apart if found.forecast else []):
        say(f"  Note: {fact}")
    if found.connections is not None:
        say_connections(found, found.connections)
    if found.clients is not None:
        say_capacity(found, found.clients, everything)
    elif found.windows is not None:
        say()
        say_windows(found.windows)
    elif turns := found.forecast:
        words = {"down": "to a client", "up": "back", "across": "to other clients"}
        sent = [
            f"{megabytes(turns.traffic[f'bytes_{way}'].max())} {words[way]}"
            for way in found.directions
        ]
        say(
            f"\nThe network is ideal, so no link is a limit. A turn of {turns.method} sends at most"
            f" {', and '.join(sent)}."
        )
    for warning in found.warnings:
        say(f"Warning: {warning}")


def _headline(scenario: Scenario, constellation: Constellation) -> str:
    if scenario.network == "ideal":
        when = "on an ideal network"
    else:
        when = f"for {scenario.duration_h:g} h from {constellation.start:%Y-%m-%d %H:%M} UTC"
    if not scenario.labelled:
        return f"{scenario.name} is valid {when}. It has no labels, so a run fits only the guard."
    if missing := [key for key in ("data", "method") if getattr(scenario, key) is None]:
        needs = " and ".join(f"`{key}`" for key in missing)
        return f"{scenario.name} is valid {when}. A run also needs {needs}."
    return f"{scenario.name} is valid: {scenario.method} {when}."


def _group_rows(scenario: Scenario, constellation: Constellation) -> Iterator[tuple[str, ...]]:
    all_ages = constellation.element_ages_days
    for name, group in scenario.groups.items():
        nodes = constellation.group(name)
        noun = "node" if group.count else "station" if group.stations else "satellite"
        remark = ""
        if ages := [abs(all_ages[node.name]) for node in nodes if node.name in all_ages]:
            days = span(f"{min(ages):.1f}", f"{max(ages):.1f}")
            remark = f"element epochs {days} days from the start"
        yield name, group.role, counted(len(nodes), noun), ", ".join(group.platforms), remark


def _say_mission(dataset: "Dataset", horizon_s: float, everything: bool) -> None:
    if not (live := dataset.live):
        return
    events = live.events(horizon_s)
    new = [dataset.classes[event.label] for event in events if event.label in live.new_classes]
    say(
        f"\nThe mission is live: the training rows above are its archive, and each client records a"
        f" row every {duration(live.row_period_s)}.\n  It has {counted(len(events), 'event')}, "
        + (f"{len(new):,} of new faults: " if new else "and no new fault")
        + f"{named(list(dict.fromkeys(new)), everything)}."
        "\n  What follows rehearses the archive alone, so it leaves out what later rows cause."
    )


def _say_data(dataset: "Dataset", everything: bool) -> None:
    rows = [len(client.train) for client in dataset.clients]
    say(
        f"\n{'Synthetic data' if dataset.synthetic else 'Data'}: "
        f"{span(rounded(min(rows)), rounded(max(rows)))} training rows a client, "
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
