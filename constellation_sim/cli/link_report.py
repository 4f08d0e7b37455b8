"""Put contacts into words: how many windows there are, and whether the links are enough."""

from collections.abc import Iterator

import pandas as pd

from constellation_sim.check import Check, decayed
from constellation_sim.cli.terminal import MOST_LISTED, named, say, say_table
from constellation_sim.network.roles import forwards
from constellation_sim.orbits.constellation import Constellation
from constellation_sim.reports.units import counted, duration, megabytes, rounded
from learning.units import DAY_S, HOUR_S

WORST_ROWS = 8
"""Of a fleet with more than `MOST_LISTED` clients, only this many are listed."""

EVEN_LOAD = 0.8
"""Above this ratio of the times up and down, neither is called the bottleneck."""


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


def span(least: str, most: str) -> str:
    return least if least == most else f"{least} to {most}"


def say_connections(found: Check, moments: pd.DataFrame) -> None:
    """Who is connected to whom, by the link graph."""

    def between(least: str, most: str | None = None) -> str:
        return span(f"{moments[least].min():,}", f"{moments[most or least].max():,}")

    when = f"{len(moments)} moments of the first {duration(min(found.scenario.horizon_s, DAY_S))}"
    rows = [("neighbours of a client", between("fewest", "most"))]
    if found.has_relay:
        rows.append(("clients with a relay in view", between("with_relay")))
    if whole := int((moments["parts"] == 1).sum()):
        always = whole == len(moments)
        rows.append(("paths join all clients", "always" if always else f"at {whole} moments"))
    if whole < len(moments):
        rows.append(("separate parts", between("parts")))
        rows.append(("clients in the largest", between("largest")))
    say(f"\nWho is connected, at {when}:")
    say_table(rows, text_columns=2)


def say_capacity(found: Check, clients: pd.DataFrame, everything: bool) -> None:
    scenario, turns = found.scenario, found.forecast
    reached = clients[clients["reachable"]]
    say(f"\n{_reachability(found, clients, everything)}")
    if reached.empty:
        return
    shown = reached
    if len(reached) > MOST_LISTED and not everything:
        shown = reached.nlargest(WORST_ROWS, "turn_s" if turns else "longest_gap_s")
        say(f"These {WORST_ROWS} are served worst; --all lists every one.")
    say_table(_capacity_rows(shown, found.directions, turns is not None))
    if found.has_relay and forwards(scenario, found.constellation.nodes):
        say("Over several hops these are upper bounds: the worse of its links and the relay's.")
    if turns:
        say("\n".join(["", *_verdict(found, reached)]))


def _reachability(found: Check, clients: pd.DataFrame, everything: bool) -> str:
    scenario = found.scenario
    reached, missed = clients[clients["reachable"]], clients.index[~clients["reachable"]]
    words = f"{len(reached):,} of {counted(len(clients), 'client')} can be reached"
    words += "" if found.has_relay else " by another"
    if len(reached) and (last_s := reached["first_contact_s"].max()) >= 1:
        words += f", the last after {duration(last_s)}"
    if len(missed):
        routes = "removing `routing: direct`, " if scenario.routing == "direct" else "crosslinks, "
        words += f".\nNever reachable: {named(list(missed), everything)}."
        words += f"\nTry {routes}more relays, or more hours"
    return f"{words}."


def _capacity_rows(
    clients: pd.DataFrame, directions: tuple[str, ...], with_turns: bool
) -> Iterator[list[str]]:
    units = {"min_per_day": "min/day", "mb_per_day": "MB/day"}
    units |= {"turn_mb": "MB/turn"} if with_turns else {}
    blanks = [""] * (len(units) - 1)
    headings = {"down": "to it:", "up": "from it:", "across": "across:"}
    yield ["", "longest", *(cell for way in directions for cell in (headings[way], *blanks))]
    yield ["client", "gap", *list(units.values()) * len(directions)]
    for name, client in clients.iterrows():
        numbers = (rounded(client[f"{unit}_{way}"]) for way in directions for unit in units)
        yield [str(name), duration(client["longest_gap_s"]), *numbers]


def _direction_names(constellation: Constellation) -> dict[str, str]:
    grounded = {node.role for node in constellation.nodes if node.on_ground}
    across = {"across": "direction across, between clients"}
    if "relay" in grounded and "client" not in grounded:
        return across | {"down": "ground-to-satellite uplink", "up": "satellite-to-ground downlink"}
    return across | {"down": "relay-to-client direction", "up": "client-to-relay direction"}


def _verdict(found: Check, clients: pd.DataFrame) -> Iterator[str]:
    turns, names = found.forecast, _direction_names(found.constellation)
    assert turns
    if not found.bottleneck:
        yield f"{turns.method} sends nothing, so no link is a limit."
        return
    name, way = found.bottleneck
    worst, other = clients.loc[[name]].iloc[0], {"down": "up", "up": "down"}.get(way)
    even = other and worst[f"turn_s_{other}"] > EVEN_LOAD * worst[f"turn_s_{way}"]
    lead = "Both directions are loaded alike. Take" if even else "The bottleneck is"
    yield (
        f"{lead} the {names[way]}: it carries {rounded(worst[f'mb_per_day_{way}'])} MB a day for "
        f"{name}, where a turn of {turns.method} sends up to {rounded(worst[f'turn_mb_{way}'])} MB."
    )
    if between := turns.bytes_between_relays:
        yield f"A relay also sends up to {megabytes(between)} in a round to the other relays."
    if turns.given_up:
        yield (
            f"That is not enough for {named(turns.given_up)}: no route carries their messages "
            f"within lookahead_h ({found.scenario.lookahead_h:g} h)."
        )
        if turns.rounds_done:
            yield f"Without them, {_pace(found)}."
    else:
        yield f"That is {'enough' if found.enough else 'not enough'}: {_pace(found)}."
    if period_h := turns.rounds and turns.training.period_h:
        yield f"A round starts at most every {period_h:g} h (period_h), which these times include."
    gap_s = clients["longest_gap_s"].max()
    if gap_s > worst["turn_s"]:
        yield f"Gaps between contacts, of up to {duration(gap_s)}, matter more than the rate."
        remedy = "more relays, crosslinks, a `quorum`, an asynchronous method"
    else:
        remedy = "a faster link, a `codec`, a smaller network, a `quorum`"
    if not found.has_relay:
        remedy = "more or faster crosslinks, a `codec`, a smaller network"
    needs_hours = found.unlimited or not turns.rounds
    last_start_s = 0 if needs_hours else (turns.rounds - 1) * (period_h or 0) * HOUR_S
    if last_start_s >= found.scenario.horizon_s:
        remedy = "a shorter `period_h`"
    if not found.enough:
        yield f"Try {remedy} or {'more hours' if needs_hours else 'fewer rounds'}."
    yield "This counts contacts, queues and outages. Computing adds to the time; a run measures it."


def _pace(found: Check) -> str:
    """The times that say whether the method ends before the horizon."""
    turns = found.forecast
    assert turns
    horizon, done = f"duration_h is {found.scenario.duration_h:g}", turns.rounds_done
    unlimited = found.unlimited
    match turns.ending.reason:
        case "interrupted" if unlimited:
            fitting = round(done * found.scenario.horizon_s / turns.end_s) if turns.end_s else done
            return (
                f"rounds are unlimited, and the first {done:,} take {duration(turns.end_s)}, so "
                f"about {fitting:,} fit at that pace, where {horizon}"
            )
        case "finished" | "horizon" if unlimited:
            return f"rounds are unlimited, and {done:,} end in time, where {horizon}"
        case "finished":
            delivery = " and the final delivery" if turns.traffic["bytes_down"].any() else ""
            what = f"{counted(done, 'round')}{delivery} take" if done else "it takes"
            return f"{what} {duration(turns.end_s)}, and {horizon}"
        case "interrupted":
            return (
                f"the first {done:,} of {turns.rounds:,} rounds take {duration(turns.end_s)}, so "
                f"all take about {duration(found.needed_s or 0)} at that pace, and {horizon}"
            )
        case "horizon" if not turns.rounds:
            return f"its exchange is still under way at the end, where {horizon}"
        case "horizon":
            return f"{done:,} of {counted(turns.rounds, 'round')} fit, where {horizon}"
    return f"it stops after {duration(turns.end_s)}. {turns.ending.detail.rstrip('.')}"
