"""Put contacts into words: how many windows there are, and whether the links are enough."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from constellation_sim.cli.terminal import MOST_LISTED, named, say, say_table
from constellation_sim.contacts.plan import ContactPlan
from constellation_sim.network.roles import forwards
from constellation_sim.orbits.constellation import Constellation
from constellation_sim.plots.units import MB, counted, duration, megabytes, rounded
from constellation_sim.scenario.model import Scenario
from learning.units import DAY_S

if TYPE_CHECKING:
    from constellation_sim.fleet.rehearsal import Forecast

WORST_ROWS = 8
"""Of a fleet with more than `MOST_LISTED` clients, only this many are listed."""

EVEN_LOAD = 0.8
"""Above this ratio of the two directions' times, neither is called the bottleneck."""

DIRECTIONS = ("down", "up")
"""As in the logs: `down` is from the relay to a client, even from a station on the ground."""


def largest_turn(turns: Forecast) -> str:
    down, up = (megabytes(turns.traffic[f"bytes_{way}"].max()) for way in DIRECTIONS)
    return f"A turn of {turns.method} sends at most {down} to a client, and {up} back."


def say_orbit_notes(constellation: Constellation, horizon_s: float) -> None:
    """How the element files were read, and who falls out of the sky."""
    notes = list(constellation.notes)
    if decayed := [
        node.name
        for node in constellation.nodes
        if node.name in constellation.element_ages_days
        and constellation.dead_from_s(node.index, horizon_s) < horizon_s
    ]:
        notes.append(f"Decayed by the horizon, with no contacts from then on: {named(decayed)}")
    for note in notes:
        say(f"  Note: {note}")


def say_windows(plan: ContactPlan) -> None:
    """A line for each link of a plan that is known up to its horizon."""
    windows, rows = plan.known(), []
    for index, (name, link) in enumerate(plan.links.items()):
        own = windows.link == index
        lengths_s = np.minimum(windows.end_s[own], plan.horizon_s) - windows.start_s[own]
        ends = {node.index for group in link.between for node in plan.constellation.group(group)}
        never = ends - {*np.unique(windows.a[own]), *np.unique(windows.b[own])}
        median = duration(float(np.median(lengths_s))) if len(lengths_s) else "-"
        rows.append((name, f"{len(lengths_s):,}", median, f"{len(never):,} of {len(ends):,}"))
    say_table([("link", "windows", "median length", "nodes without any"), *rows])


def say_capacity(
    constellation: Constellation,
    scenario: Scenario,
    capacity: pd.DataFrame,
    turns: Forecast | None,
    everything: bool,
) -> None:
    clients = _by_client(capacity, turns)
    reached = clients[clients["reachable"]]
    say(f"\n{_reachability(clients, scenario, everything)}")
    if reached.empty:
        return
    shown = reached
    if len(reached) > MOST_LISTED and not everything:
        shown = reached.nlargest(WORST_ROWS, "turn_s" if turns else "longest_gap_s")
        say(f"These {WORST_ROWS} are served worst; --all lists every one.")
    say_table(_capacity_rows(shown, turns is not None))
    if forwards(scenario, constellation.nodes):
        say("Over several hops these are upper bounds: the worse of its links and the relay's.")
    if turns:
        say()
        for sentence in _verdict(reached, turns, _direction_names(constellation), scenario):
            say(sentence)


def _by_client(capacity: pd.DataFrame, turns: Forecast | None) -> pd.DataFrame:
    """A row for each client, with both directions side by side."""
    by_node = capacity.groupby("node", sort=False)
    clients = by_node.agg(
        reachable=("reachable", "all"),
        first_contact_s=("first_contact_s", "max"),
        longest_gap_s=("longest_gap_s", "max"),
    )
    for way in DIRECTIONS:
        own = capacity[capacity["direction"] == way].set_index("node")
        clients[f"min_per_day_{way}"] = own["contact_min_per_day"]
        clients[f"mb_per_day_{way}"] = own["mb_per_day"]
        if turns:
            turn_mb = turns.traffic.set_index("node")[f"bytes_{way}"].reindex(clients.index) / MB
            clients[f"turn_mb_{way}"] = turn_mb
            clients[f"turn_s_{way}"] = (DAY_S * turn_mb / own["mb_per_day"]).where(turn_mb > 0, 0)
    if turns:
        clients["turn_s"] = clients["turn_s_down"] + clients["turn_s_up"]
    return clients


def _reachability(clients: pd.DataFrame, scenario: Scenario, everything: bool) -> str:
    reached, missed = clients[clients["reachable"]], clients.index[~clients["reachable"]]
    words = f"{len(reached):,} of {counted(len(clients), 'client')} can be reached"
    if len(reached) and (last_s := reached["first_contact_s"].max()) >= 1:
        words += f", the last after {duration(last_s)}"
    if len(missed):
        routes = "removing `routing: direct`, " if scenario.routing == "direct" else "crosslinks, "
        words += f".\nNever reachable: {named(list(missed), everything)}."
        words += f"\nTry {routes}more relays, or more hours"
    return f"{words}."


def _capacity_rows(clients: pd.DataFrame, with_turns: bool) -> Iterator[list[str]]:
    units = {"min_per_day": "min/day", "mb_per_day": "MB/day"}
    units |= {"turn_mb": "MB/turn"} if with_turns else {}
    blanks = [""] * (len(units) - 1)
    yield ["", "longest", "to it:", *blanks, "from it:", *blanks]
    yield ["client", "gap", *units.values(), *units.values()]
    for name, client in clients.iterrows():
        numbers = (rounded(client[f"{unit}_{way}"]) for way in DIRECTIONS for unit in units)
        yield [str(name), duration(client["longest_gap_s"]), *numbers]


def _direction_names(constellation: Constellation) -> dict[str, str]:
    grounded = {node.role for node in constellation.nodes if node.on_ground}
    if "relay" in grounded and "client" not in grounded:
        return {"down": "ground-to-satellite uplink", "up": "satellite-to-ground downlink"}
    return {"down": "relay-to-client direction", "up": "client-to-relay direction"}


def _verdict(
    clients: pd.DataFrame, turns: Forecast, names: dict[str, str], scenario: Scenario
) -> Iterator[str]:
    """The bottleneck is judged at the client whose turn takes longest, if it were alone."""
    name = clients["turn_s"].idxmax()
    worst = clients.loc[[name]].iloc[0]
    if not worst["turn_s"]:
        yield f"{turns.method} sends nothing, so no link is a limit."
        return
    other, way = sorted(DIRECTIONS, key=lambda way: worst[f"turn_s_{way}"])
    even = worst[f"turn_s_{other}"] > EVEN_LOAD * worst[f"turn_s_{way}"]
    lead = "Both directions are loaded alike. Take" if even else "The bottleneck is"
    yield (
        f"{lead} the {names[way]}: it carries {rounded(worst[f'mb_per_day_{way}'])} MB a day for "
        f"{name}, where a turn of {turns.method} sends up to {rounded(worst[f'turn_mb_{way}'])} MB."
    )
    enough, time = _pace(turns, scenario)
    if turns.given_up:
        yield (
            f"That is not enough for {named(turns.given_up)}: no route carries their messages "
            f"within lookahead_h ({scenario.lookahead_h:g} h)."
        )
        if turns.rounds_done:
            yield f"Without them, {time}."
    else:
        yield f"That is {'enough' if enough else 'not enough'}: {time}."
    gap_s = clients["longest_gap_s"].max()
    if gap_s > worst["turn_s"]:
        yield f"Gaps between contacts, of up to {duration(gap_s)}, matter more than the rate."
        remedy = "more relays, crosslinks, a `quorum`, an asynchronous method"
    else:
        remedy = "a faster link, a `codec`, a smaller network, a `quorum`"
    if turns.given_up or not enough:
        yield f"Try {remedy} or fewer rounds."
    yield "This counts contacts, queues and outages. Computing adds to the time; a run measures it."


def _pace(turns: Forecast, scenario: Scenario) -> tuple[bool, str]:
    """Whether the method ends before the horizon, and the times that say so."""
    horizon, done = f"duration_h is {scenario.duration_h:g}", turns.rounds_done
    match turns.ending.reason:
        case "finished":
            what = f"{counted(done, 'round')} and the final delivery take" if done else "it takes"
            return True, f"{what} {duration(turns.end_s)}, and {horizon}"
        case "interrupted":
            needed_s = turns.end_s * turns.rounds / max(done, 1)
            return needed_s <= scenario.horizon_s, (
                f"the first {done:,} of {turns.rounds:,} rounds take {duration(turns.end_s)}, so "
                f"all take about {duration(needed_s)} at that pace, and {horizon}"
            )
        case "horizon":
            return False, f"{done:,} of {counted(turns.rounds, 'round')} fit, where {horizon}"
    return False, f"it stops after {duration(turns.end_s)}. {turns.ending.detail.rstrip('.')}"
