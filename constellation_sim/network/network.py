"""The network as a fleet sees it: send a message, compute, ask who is next, and take the logs."""

import math
from collections.abc import Callable
from functools import cache, partial

import pandas as pd
import simpy
from numpy.typing import ArrayLike

from constellation_sim.contacts.plan import ContactPlan
from constellation_sim.contacts.settings import MAX_HORIZON_H
from constellation_sim.events.availability import Availability, Target
from constellation_sim.events.timers import Timers
from constellation_sim.network import logs
from constellation_sim.network.outages import schedule_decay, schedule_outages
from constellation_sim.network.roles import leading_relay
from constellation_sim.network.routing.contact_graph import ContactGraph
from constellation_sim.network.routing.passes import Passes
from constellation_sim.network.routing.reachability import Reachability
from constellation_sim.network.routing.routes import Router
from constellation_sim.network.settings import NetworkSettings
from constellation_sim.network.transport.dispatch import Dispatcher
from constellation_sim.network.transport.forwarding import Forwarder
from constellation_sim.network.transport.terminals import Terminals
from constellation_sim.onboard.computers import Computers
from constellation_sim.onboard.power import Batteries
from constellation_sim.orbits.arrays import Floats
from constellation_sim.orbits.constellation import Constellation
from learning.units import HOUR_S

PLAN_END_S = MAX_HORIZON_H * HOUR_S
"""The plan grows as routes need it. If it ended at the horizon, that would shape the routes."""


class CommunicationNetwork:
    """Nodes go by their index. The network sets no SimPy event while it has nothing to do."""

    def __init__(
        self,
        env: simpy.Environment,
        constellation: Constellation,
        settings: NetworkSettings,
        horizon_s: float,
        seed: int,
        plan: ContactPlan | None = None,
    ) -> None:
        """`plan` saves planning again where one for the same links exists."""
        self._nodes = nodes = constellation.nodes
        self.relay = leading_relay(nodes)
        ideal = settings.network == "ideal"
        self._links = {} if ideal else settings.links
        self.plan = None if ideal else plan or ContactPlan(constellation, self._links, PLAN_END_S)

        self._timers = timers = Timers(env, horizon_s)
        self._availability = availability = Availability(timers)
        self._batteries = Batteries(
            constellation, {} if ideal else settings.power, timers, availability
        )
        self._computers = Computers(timers, availability, self._batteries)
        contact_graph = ContactGraph(
            nodes, self.plan, settings, availability.ended, lambda: timers.now
        )
        router = Router(contact_graph)
        self.lookahead_s = contact_graph.lookahead_s
        self.passes = Passes(contact_graph)
        self._reachability = cache(
            lambda origin, local: Reachability(origin, contact_graph, router, availability, local)
        )
        self._constellation = constellation
        terminals = Terminals(nodes, self._links, availability)
        self._dispatcher = Dispatcher(
            timers, contact_graph, availability, terminals, self._batteries
        )
        self._forwarder = Forwarder(timers, contact_graph, availability, router, self._dispatcher)
        schedule_outages(settings, nodes, seed, timers, availability)
        if not ideal:
            schedule_decay(constellation, timers, availability)

    @property
    def bytes_moved(self) -> int:
        """Bytes of all the stretches that have ended, over all hops and with repeats."""
        return self._forwarder.log.bytes_moved

    def send(
        self,
        origin: int,
        destination: int,
        size_bytes: int,
        kind: str,
        round: int,
        *,
        local: bool = False,
    ) -> tuple[int, simpy.Event]:
        """The message's number, and an event: True at arrival, False once it is lost or given up.

        A `local` message passes through no other relay, where there is such a route.
        """
        post = partial(self._forwarder.post, origin, destination, size_bytes, kind, round, local)
        return len(self._forwarder.messages), self._timers.promise(post)

    def fate(self, message: int) -> str:
        """What has become of a message."""
        return self._forwarder.messages[message].fate

    def work(self, node: int, duration_s: float, kind: str, round: int) -> simpy.Event:
        """True once the node has computed for this long, or False if it fails for good first."""
        return self._timers.promise(partial(self._computers.start, node, round, kind, duration_s))

    def soonest(self, clients: ArrayLike, origin: int, *, local: bool = False) -> Floats:
        """The simulated time at which a small message from `origin` could reach each client.

        It is infinite for a client that has failed for good or has no route within the look-ahead.
        """
        self._timers.catch_up()
        return self._reachability(origin, local).soonest_s(clients, self._timers.now)

    def departures(self, clients: ArrayLike, origin: int, *, local: bool = False) -> Floats:
        """From when each of those messages could leave."""
        self._timers.catch_up()
        return self._reachability(origin, local).departures_s(clients, self._timers.now)

    def out_of_service(self) -> set[int]:
        """The nodes that an outage or a low battery has silenced for a while."""
        self._timers.catch_up()
        return self._availability.struck_nodes()

    def held_up(self) -> set[int]:
        """Those nodes, and the ends of the messages that wait at one of them or for one."""
        struck = self.out_of_service() - {self.relay}
        return struck | {
            end
            for message in self._forwarder.under_way
            if message.holder in struck or (message.edge and message.edge.target in struck)
            for end in (message.origin, message.destination)
        }

    def has_failed(self, node: int) -> bool:
        """Whether the node has failed for good by now."""
        self._timers.catch_up()
        return self._availability.has_failed(node)

    def failed_nodes(self) -> set[int]:
        """All those that have."""
        self._timers.catch_up()
        return self._availability.failed_nodes()

    @property
    def failures(self) -> int:
        """How many nodes and links have failed for good by now."""
        self._timers.catch_up()
        return self._availability.failures

    def on_failure(self, listener: Callable[[], None]) -> None:
        """Have it called whenever something fails for good."""
        self._availability.listeners.append(
            lambda downtime: listener() if downtime.for_good else None
        )

    def charge(self, node: int) -> float:
        """The share of its capacity that the node's battery holds. Without a battery, 1."""
        self._timers.catch_up()
        return self._batteries.charge(node)

    def downtimes(self, node: int) -> list[tuple[float, float]]:
        """The starts and ends of the node's spells out of service so far."""
        self._timers.catch_up()
        return [
            (each.start_s, math.inf if each.end_s is None else each.end_s)
            for each in self._availability.by_target.get(Target(None, node), ())
        ]

    def is_sunlit(self, node: int) -> bool:
        """On the ideal network, always."""
        now = self._timers.env.now
        return self.plan is None or bool(self._constellation.sunlit([node], [now]).item())

    def waiting(self) -> list[str]:
        """A line for each message and job that is held up."""
        names, lines = [node.name for node in self._nodes], []
        for message in self._forwarder.under_way:
            if (state := self._dispatcher.waits_for(message)) and message.edge:
                lines.append(
                    f"{message.kind} from {names[message.origin]} to {names[message.destination]} "
                    f"waits at {names[message.holder]} for {state.value}, "
                    f"to cross to {names[message.edge.target]}"
                )
        return lines + [
            f"{job.kind} on {names[job.node]} waits for an outage to end or the battery to charge"
            for job in self._computers.jobs
            if job.timer is None
        ]

    def finish(self) -> dict[str, pd.DataFrame]:
        """Close whatever is open at the present time, and give the tables by name."""
        self._timers.catch_up()
        self._forwarder.stop()
        self._computers.stop()
        self._batteries.stop()
        nodes, now = self._nodes, self._timers.now
        contacts = (
            self.plan.table(min(now, self.plan.horizon_s)) if self.plan else logs.no_contacts()
        )
        messages = logs.messages_table(self._forwarder.messages, nodes)
        transfers = self._forwarder.log.table(messages, nodes)
        return {
            "contacts": contacts,
            "transfers": transfers,
            "messages": messages,
            "compute": logs.compute_table(self._computers.log, nodes),
            "links": logs.links_table(self._links, contacts, transfers, nodes, now),
            "outages": logs.outages_table(self._availability.log, nodes, now),
            "energy": logs.energy_table(self._batteries.all, nodes),
        }
