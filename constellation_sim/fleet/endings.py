"""Judge a run whose programs can do no more: did it finish, stall or diverge?"""

from collections.abc import Mapping
from enum import Enum, auto

from constellation_sim.fleet.journal import Journal
from constellation_sim.fleet.node import Host
from constellation_sim.fleet.progress import Ending
from constellation_sim.fleet.relay import RelayHost
from constellation_sim.fleet.selection import ALL_FAILED
from constellation_sim.fleet.world import World
from learning.inputs.names import listed

NO_ROUTE = "No route reaches any client with its messages; `check` shows the links."


class Fate(Enum):
    """What became of a node's program."""

    RETURNED = auto()
    FAILED = auto()
    STUCK = auto()
    """It waits for a letter that cannot come."""
    HELD_UP = auto()
    """It would go on, if the outages that the run has stopped waiting for were over."""


Fates = Mapping[Host, Fate]


def judge(world: World, fates: Fates) -> Ending:
    relays: Fates = {host: fate for host, fate in fates.items() if isinstance(host, RelayHost)}
    clients = {host: fate for host, fate in fates.items() if host not in relays}
    if why := _abandoned(relays, clients):
        return Ending("stalled", why)
    world.deferred.backlog.run()  # only then is it known which jobs diverged
    if _only_diverged(world.journal, clients):
        return Ending("diverged", "Training turned NaN or infinite, and no round got a reply.")
    if (world.journal.unreachable or world.journal.given_up) and not world.network.bytes_moved:
        return Ending("stalled", NO_ROUTE)
    return Ending("finished")


def _abandoned(relays: Fates, clients: Fates) -> str | None:
    """Why nobody carried the method to its end, if nobody did."""
    if stuck := [host.peer.name for host, fate in relays.items() if fate is Fate.STUCK]:
        return f"{listed(stuck)} waits for a letter that cannot come."
    if not relays:
        return ALL_FAILED if set(clients.values()) == {Fate.FAILED} else None
    carriers = [host for host, fate in relays.items() if host.has_served and fate != Fate.FAILED]
    carriers += [h for h, fate in clients.items() if h.has_worked and fate is Fate.RETURNED]
    if Fate.FAILED in relays.values() and not carriers:
        who = "The relay" if len(relays) == 1 else "Every relay that served a client"
        return f"{who} has failed for good."
    return None


def _only_diverged(journal: Journal, clients: Fates) -> bool:
    """Whether training diverged, and no round had a sound turn."""
    diverged = sum(failure.diverged for failure in journal.failures)
    turns = sum(len(each.participants) for each in journal.rounds)
    # A step that diverges is no turn. A client's own job is one, before its result is known.
    unsound = diverged if any(host.has_worked for host in clients) else 0
    return bool(diverged and journal.rounds) and turns <= unsound
