"""Run a method's programs on their nodes, and tell when they are all done."""

from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from constellation_sim.fleet.journal import Diverged, Failure
from constellation_sim.fleet.node import Host
from constellation_sim.fleet.progress import Ending, NodeFailedError
from constellation_sim.fleet.relay import RelayHost
from constellation_sim.fleet.selection import ALL_FAILED
from constellation_sim.fleet.world import World
from learning.inputs.names import listed
from learning.interface import Peer, Process
from learning.jobs import DivergedError

NO_ROUTE = "No route reaches any client with its messages; `check` shows the links."


class Programs:
    """A run is over when each program has returned, or waits for a letter that cannot come."""

    def __init__(self, world: World, start: Callable[[Process[None]], None]) -> None:
        self.hosts: list[Host] = []
        self._world, self._start = world, start
        self._programs: list[Process[None]] = []
        self._running: set[Host] = set()
        self._failed: set[Host] = set()
        self._ending: Ending | None = None
        self._held_since_s: float | None = None
        self._active: Host | None = None
        """A program that is neither idle nor silenced. While it stays so, no other is looked at."""

    def add(self, host: Host, program: Callable[[Any, Any], Any], options: object) -> None:
        self.hosts.append(host)
        self._running.add(host)
        self._programs.append(program(host, options))

    def start(self, at_s: float) -> None:
        for host, program in zip(self.hosts, self._programs, strict=True):
            self._start(self._run(host, program, at_s))

    def _run(self, host: Host, program: Process[None], at_s: float) -> Process[None]:
        if at_s:
            yield self._world.env.timeout(at_s)
        journal = self._world.journal
        try:
            yield from host.follow(program)
        except NodeFailedError:
            self._failed.add(host)
        except DivergedError as error:
            round, name = len(journal.rounds), host.peer.name
            journal.failures.append(Failure(self._world.env.now, round, name, Diverged(error)))
            self._ending = Ending("diverged", f"On {name} in round {round}, {error}.")
        host.end_round()
        self._running.remove(host)

    def ending(self) -> Ending | None:
        """Ask between events. It may set a program going again, and then gives None."""
        mail, world = self._world.mail, self._world
        if self._ending:
            return self._ending
        idle = len(self._running) <= mail.untimed_waits
        if idle and not any(peer in mail.waits for peer in mail.in_flight):
            return None if mail.release_one() else self._cause()
        if world.mission.training.patience_s is None or world.env.peek() == world.env.now:
            return None
        if not (held := self._held_up()):
            self._held_since_s = None
        elif self._held_since_s is None:
            self._held_since_s = world.env.now
            world.env.timeout(world.mission.training.patience_s)
        elif world.env.now >= self._held_since_s + world.mission.training.patience_s:
            self._held_since_s = None
            if not mail.release_one(held):
                world.journal.left_out |= {peer.name for peer in held} & world.journal.clients
                return self._cause(held)
        return None

    def _held_up(self) -> set[Peer]:
        """The nodes that outages hold up, if the rest of the fleet has nothing else to wait for."""
        world, mail = self._world, self._world.mail
        if not (silent := world.network.out_of_service()):
            return set()

        def is_active(host: Host) -> bool:
            is_busy = host in self._running and not host.is_idle
            return is_busy and world.plan.index[host.peer] not in silent

        if not (self._active and is_active(self._active)):
            self._active = next(filter(is_active, self.hosts), None)
        if self._active:
            return set()
        busy = {host.peer for host in self._running if not host.is_idle}
        if len(busy) == len(self.hosts):
            return set()
        under_way = (world.clients[n] for n in np.flatnonzero(world.exchange.under_way).tolist())
        needed = {*busy, *under_way, *(mail.in_flight.keys() & mail.waits.keys())}
        held = {world.plan.peers[node] for node in world.network.held_up()} - set(world.relays)
        return needed if needed <= held else set()

    def _cause(self, held: Collection[Peer] = ()) -> Ending:
        world, journal = self._world, self._world.journal
        relays = [host for host in self.hosts if isinstance(host, RelayHost)]
        self._failed |= {host for host in self._running if host.has_failed(host.peer)}
        self._running -= self._failed
        returned = set(self.hosts) - self._running - self._failed
        waiting = [host.peer.name for host in relays if host in self._running]
        if waiting and not held:
            return Ending("stalled", f"{listed(waiting)} waits for a letter that cannot come.")
        clients_went_on = any(host.has_worked for host in returned if host not in relays)
        serving = [host for host in relays if host.has_served or host in self._failed]
        if serving and self._failed.issuperset(serving) and not clients_went_on:
            who = "The relay" if len(relays) == 1 else "Every relay that served a client"
            return Ending("stalled", f"{who} has failed for good.")
        if self._failed.issuperset(self.hosts):
            return Ending("stalled", ALL_FAILED)
        world.deferred.backlog.run()
        diverged = sum(failure.diverged for failure in journal.failures)
        answers = sum(len(each.participants) for each in journal.rounds)
        deferred = any(host.has_worked for host in self.hosts if host not in relays)
        if diverged and journal.rounds and answers <= (diverged if deferred else 0):
            return Ending("diverged", "Training turned NaN or infinite, and no round got a reply.")
        if (journal.unreachable or journal.given_up) and not world.network.bytes_moved:
            return Ending("stalled", NO_ROUTE)
        return Ending("finished")
