"""Put contacts into words: how many windows there are, and whether the links are enough."""

from collections.abc import Iterator

import pandas as pd

from constellation_sim.check import DIRECTIONS, Check, decayed
from constellation_sim.cli.terminal import MOST_LISTED, named, say, say_table
from constellation_sim.network.roles import forwards
from constellation_sim.orbits.constellation import Constellation
from constellation_sim.reports.units import counted, duration, rounded
from constellation_sim.scenario.model import Scenario

WORST_ROWS = 8
"""Of a fleet with more than `MOST_LISTED` clients, only this many are listed."""

EVEN_LOAD = 0.8
"""Above this ratio of the two directions' times, neither is called the bottleneck."""


def say_orbit_notes(constellation: Constellation, horizon_s: float) -> None:
    """How the element files were read, and who falls out of the sky."""
    notes = list(constellation.notes)
    if names := decayed(constellation, horizon_s):
        notes.append(f"Decayed by the horizon, with no contacts from then on: {named(names)}")
    for note in notes:
        say(f"  Note: {note}")


def say_windows(windows: pd.DataFrame) -> None:
    rows = (
        (link, f"{count:,}", duration(median_s) if count else "-", f"{without:,} of {nodes:,}")
        for link, count, median_s, nodes, without in windows.itertuples()
    )
    say_table([("link", "windows", "median length", "nodes without any"), *rows])


def say_capacity(found: Check, clients: pd.DataFrame, everything: bool) -> None:
    scenario, turns = found.scenario, found.forecast
    reached = clients[clients["reachable"]]
    say(f"\n{_reachability(clients, scenario, everything)}")
    if reached.empty:
        return
    shown = reached
    if len(reached) > MOST_LISTED and not everything:
        shown = reached.nlargest(WORST_ROWS, "turn_s" if turns else "longest_gap_s")
        say(f"These {WORST_ROWS} are served worst; --all lists every one.")
    say_table(_capacity_rows(shown, turns is not None))
    if forwards(scenario, found.constellation.nodes):
        say("Over several hops these are upper bounds: the worse of its links and the relay's.")
    if turns:
        say("\n".join(["", *_verdict(found, reached)]))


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


def _verdict(found: Check, clients: pd.DataFrame) -> Iterator[str]:
    turns, names = found.forecast, _direction_names(found.constellation)
    assert turns
    if not found.bottleneck:
        yield f"{turns.method} sends nothing, so no link is a limit."
        return
    name, way = found.bottleneck
    worst, other = clients.loc[[name]].iloc[0], "up" if way == "down" else "down"
    even = worst[f"turn_s_{other}"] > EVEN_LOAD * worst[f"turn_s_{way}"]
    lead = "Both directions are loaded alike. Take" if even else "The bottleneck is"
    yield (
        f"{lead} the {names[way]}: it carries {rounded(worst[f'mb_per_day_{way}'])} MB a day for "
        f"{name}, where a turn of {turns.method} sends up to {rounded(worst[f'turn_mb_{way}'])} MB."
    )
    if turns.given_up:
        yield (
            f"That is not enough for {named(turns.given_up)}: no route carries their messages "
            f"within lookahead_h ({found.scenario.lookahead_h:g} h)."
        )
        if turns.rounds_done:
            yield f"Without them, {_pace(found)}."
    else:
        yield f"That is {'enough' if found.enough else 'not enough'}: {_pace(found)}."
    gap_s = clients["longest_gap_s"].max()
    if gap_s > worst["turn_s"]:
        yield f"Gaps between contacts, of up to {duration(gap_s)}, matter more than the rate."
        remedy = "more relays, crosslinks, a `quorum`, an asynchronous method"
    else:
        remedy = "a faster link, a `codec`, a smaller network, a `quorum`"
    if not found.enough:
        yield f"Try {remedy} or fewer rounds."
    yield "This counts contacts, queues and outages. Computing adds to the time; a run measures it."


def _pace(found: Check) -> str:
    """The times that say whether the method ends before the horizon."""
    turns = found.forecast
    assert turns
    horizon, done = f"duration_h is {found.scenario.duration_h:g}", turns.rounds_done
    match turns.ending.reason:
        case "finished":
            what = f"{counted(done, 'round')} and the final delivery take" if done else "it takes"
            return f"{what} {duration(turns.end_s)}, and {horizon}"
        case "interrupted":
            return (
                f"the first {done:,} of {turns.rounds:,} rounds take {duration(turns.end_s)}, so "
                f"all take about {duration(found.needed_s or 0)} at that pace, and {horizon}"
            )
        case "horizon":
            return f"{done:,} of {counted(turns.rounds, 'round')} fit, where {horizon}"
    return f"it stops after {duration(turns.end_s)}. {turns.ending.detail.rstrip('.')}"
