"""Run a method's programs on their nodes, and tell when they are all done."""

from collections.abc import Callable
from typing import Any

from constellation_sim.fleet.journal import Diverged, Failure
from constellation_sim.fleet.node import Host
from constellation_sim.fleet.progress import Ending, NodeFailedError
from constellation_sim.fleet.relay import RelayHost
from constellation_sim.fleet.selection import ALL_FAILED, OUTAGE_RECHECK_S
from constellation_sim.fleet.world import World
from learning.inputs.names import listed
from learning.interface import Process
from learning.jobs import DivergedError

NO_ROUTE = "No route reaches any client with its messages; `check` shows the links."


class Programs:
    """A run is over when each program has returned, or waits for a letter that cannot come."""

    def __init__(self, world: World, start: Callable[[Process[None]], None]) -> None:
        self.hosts: list[Host] = []
        self._world, self._start = world, start
        self._running: set[Host] = set()
        self._failed: set[Host] = set()
        self._ending: Ending | None = None
        self._patience_ends_s: float | None = None

    def launch(self, host: Host, program: Callable[[Any, Any], Any], options: object) -> None:
        self.hosts.append(host)
        self._running.add(host)
        self._start(self._run(host, program(host, options)))

    def _run(self, host: Host, program: Process[None]) -> Process[None]:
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
        mail = self._world.mail
        if self._ending or len(self._running) > mail.untimed_waits:
            self._patience_ends_s = None
            return self._ending
        awaited = any(peer in mail.waits for peer in mail.in_flight)
        if (awaited and not self._outage_outlasts_patience()) or mail.release_one():
            return None
        return self._cause()

    def _outage_outlasts_patience(self) -> bool:
        """Whether the relays are done, and all that is left is held up by outages."""
        world, patience_s = self._world, self._world.mission.training.patience_s
        if patience_s is None or any(isinstance(host, RelayHost) for host in self._running):
            return False
        if self._patience_ends_s is not None and world.env.now < self._patience_ends_s:
            return False
        if self._patience_ends_s is not None:
            if {world.plan.index[peer] for peer in world.mail.in_flight} <= world.network.held_up():
                world.journal.left_out |= {peer.name for peer in world.mail.in_flight}
                return True
            patience_s = OUTAGE_RECHECK_S
        self._patience_ends_s = world.env.now + patience_s
        world.env.timeout(patience_s)
        return False

    def _cause(self) -> Ending:
        world, journal = self._world, self._world.journal
        relays = [host for host in self.hosts if isinstance(host, RelayHost)]
        self._failed |= {host for host in self._running if host.has_failed(host.peer)}
        self._running -= self._failed
        returned = set(self.hosts) - self._running - self._failed
        if waiting := [host.peer.name for host in relays if host in self._running]:
            return Ending("stalled", f"{listed(waiting)} waits for a letter that cannot come.")
        clients_went_on = any(host.has_worked for host in returned if host not in relays)
        if relays and self._failed.issuperset(relays) and not clients_went_on:
            lone = len(relays) == 1
            return Ending("stalled", f"{'The' if lone else 'Every'} relay has failed for good.")
        if self._failed.issuperset(self.hosts):
            return Ending("stalled", ALL_FAILED)
        world.deferred.backlog.run()
        diverged = sum(failure.diverged for failure in journal.failures)
        answers = sum(len(each.participants) for each in journal.rounds)
        deferred = any(host.has_worked for host in self.hosts if host not in relays)
        if diverged and journal.rounds and answers <= (diverged if deferred else 0):
            return Ending("diverged", "Training turned NaN or infinite, and no round got a reply.")
        if journal.unreachable and not deferred and world.exchange.served_s.max() < 0:
            return Ending("stalled", NO_ROUTE)
        return Ending("finished")
