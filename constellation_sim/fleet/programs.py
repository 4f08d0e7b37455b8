"""Run a method's programs on their nodes, and tell when they are all done."""

from collections.abc import Callable
from typing import Any

import numpy as np

from constellation_sim.fleet.endings import Fate, judge
from constellation_sim.fleet.journal import Diverged, Failure
from constellation_sim.fleet.node import Host
from constellation_sim.fleet.progress import Ending, NodeFailedError
from constellation_sim.fleet.world import World
from learning.jobs import DivergedError
from learning.records import Peer, Process


class Programs:
    """A run is over when each program has returned, or waits for a letter that cannot come."""

    def __init__(self, world: World, start: Callable[[Process[None]], None]) -> None:
        self.hosts: list[Host] = []
        self._world, self._start = world, start
        self._programs: list[Process[None]] = []
        self._ended: dict[Host, Fate] = {}
        self._ending: Ending | None = None
        self._held_since_s: float | None = None
        self._active: Host | None = None
        """A program that is neither idle nor silenced. While it stays so, no other is looked at."""

    def add(self, host: Host, program: Callable[[Any, Any], Any], options: object) -> None:
        self.hosts.append(host)
        self._programs.append(program(host, options))

    def start(self, at_s: float) -> None:
        for host, program in zip(self.hosts, self._programs, strict=True):
            self._start(self._run(host, program, at_s))

    def _run(self, host: Host, program: Process[None], at_s: float) -> Process[None]:
        if at_s:
            yield self._world.env.timeout(at_s)
        journal, fate = self._world.journal, Fate.RETURNED
        try:
            yield from host.follow(program)
        except NodeFailedError:
            fate = Fate.FAILED
        except DivergedError as error:
            round, name = len(journal.rounds), host.peer.name
            journal.failures.append(Failure(self._world.env.now, round, name, Diverged(error)))
            self._ending = Ending("diverged", f"On {name} in round {round}, {error}.")
        host.end_round()
        self._ended[host] = fate

    def ending(self) -> Ending | None:
        """Ask between events. It may set a program going again, and then gives None."""
        mail, world = self._world.mail, self._world
        if self._ending:
            return self._ending
        idle = len(self.hosts) - len(self._ended) <= mail.untimed_waits
        if idle and not any(peer in mail.waits for peer in mail.in_flight):
            return None if mail.release_one() else self._judged(Fate.STUCK)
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
                return self._judged(Fate.HELD_UP)
        return None

    def _held_up(self) -> set[Peer]:
        """The nodes that outages hold up, if the rest of the fleet has nothing else to wait for."""
        world, mail = self._world, self._world.mail
        if not (silent := world.network.out_of_service()):
            return set()

        def is_busy(host: Host) -> bool:
            return host not in self._ended and not host.is_idle

        def is_active(host: Host) -> bool:
            return is_busy(host) and world.plan.index[host.peer] not in silent

        if not (self._active and is_active(self._active)):
            self._active = next(filter(is_active, self.hosts), None)
        if self._active:
            return set()
        busy = {host.peer for host in self.hosts if is_busy(host)}
        if len(busy) == len(self.hosts):
            return set()
        under_way = (world.clients[n] for n in np.flatnonzero(world.exchange.under_way).tolist())
        needed = {*busy, *under_way, *(mail.in_flight.keys() & mail.waits.keys())}
        held = {world.plan.peers[node] for node in world.network.held_up()} - set(world.relays)
        return needed if needed <= held else set()

    def _judged(self, waiting: Fate) -> Ending:
        """`waiting` is the fate of the programs that have not ended, on nodes that still work."""
        fates = {h: Fate.FAILED if h.has_failed(h.peer) else waiting for h in self.hosts}
        return judge(self._world, fates | self._ended)
