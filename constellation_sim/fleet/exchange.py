"""A step's journey in simulated time: the download, the work on board, and the reply."""

import math
from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import simpy

from constellation_sim.fleet.journal import Cause, Failure, Journal, Noted, Payload, Undelivered
from constellation_sim.fleet.observer import Observer
from constellation_sim.fleet.steps import Call, ClientState, Steps
from constellation_sim.fleet.transport import Endpoint, Transport
from constellation_sim.network.network import CommunicationNetwork
from learning.guard import Guard
from learning.messages import Packet
from learning.records import Process, Reply, Step
from learning.weights import Weights


@dataclass(eq=False)
class Ticket:
    """A node's handle on a step that it sent."""

    satellite: ClientState
    reply: Reply | None = None
    payload: Payload | None = None
    late: bool = False

    def mark_late(self) -> None:
        self.late = True
        if self.payload:
            self.payload.late = True


@dataclass(eq=False)
class Inbox:
    """The replies and failures that a node has yet to receive."""

    owner: Endpoint
    arrival: simpy.Event
    """Fires when the next one comes."""
    tickets: deque[Ticket] = field(default_factory=deque)
    orphaned: bool = False
    """Whether a message has found that the owner has failed for good."""


class Exchange:
    def __init__(
        self,
        env: simpy.Environment,
        network: CommunicationNetwork,
        transport: Transport,
        steps: Steps,
        observer: Observer,
        journal: Journal,
        satellites: Sequence[ClientState],
        start: Callable[[Process[None]], None],
    ) -> None:
        clients = len(satellites)
        self.nodes = np.array([satellite.node for satellite in satellites])
        """Each client's node."""
        self.arrival = env.event()
        """Fires when the next reply or failure reaches any inbox."""
        self.under_way = np.zeros(clients, np.int64)
        """The steps of each client that have been sent, and have not been answered."""
        self.served_s = np.full(clients, -math.inf)
        """When the last step reached each client."""
        self.given_up_until_s = np.full(clients, -math.inf)
        """A client whose message was given up is passed over for the length of the look-ahead."""
        self._env, self._network, self._transport = env, network, transport
        self._steps, self._observer, self._journal, self._start = steps, observer, journal, start
        self._in_touch: set[ClientState] = set()
        self._queues: dict[ClientState, simpy.Resource] = defaultdict(lambda: simpy.Resource(env))
        self._computers: dict[ClientState, simpy.Resource] = defaultdict(
            lambda: simpy.Resource(env)
        )

    def computer(self, satellite: ClientState) -> simpy.Resource:
        """A client's steps and its own program take turns on it."""
        return self._computers[satellite]

    def charge(self, satellite: ClientState, flops: float, kind: str, round: int) -> simpy.Event:
        """True once the client has done this work, or False if it fails for good first."""
        return self._network.work(satellite.node, satellite.duration_s(flops), kind, round)

    def send(
        self, inbox: Inbox, satellite: ClientState, step: Step, message: Any, round: int
    ) -> Ticket:
        call, packet = Call(satellite, step, None, round, satellite.steps_sent), None
        # Once a client has talked to anyone, it must be told of its turn, if only by a header.
        if message is not None or satellite in self._in_touch:
            packet = self._transport.pack(inbox.owner, satellite.endpoint, call.kind, message)
            call.message = packet.value
        satellite.steps_sent += 1
        self._steps.expect(call)
        self.under_way[satellite.number] += 1
        ticket = Ticket(satellite)
        self._start(self._journey(inbox, call, packet, ticket))
        return ticket

    def _journey(
        self, inbox: Inbox, call: Call, download: Packet | None, ticket: Ticket
    ) -> Process[None]:
        satellite, owner, client = call.satellite, inbox.owner, call.satellite.endpoint
        value = failure = None
        # A step queues as it is sent, or one overtaken on the way could undo a newer one's work.
        with self._queues[satellite].request() as turn:
            if download:
                failure = yield from self._carry(inbox, call, owner, client, download)
            if not failure:
                self.served_s[satellite.number] = self._env.now
                yield turn
                failure = yield from self._work(call)
            self._steps.forget(call)
        if not failure and call.computed and (reply := call.computed.reply) is not None:
            upload = self._transport.pack(client, owner, call.kind, reply, call.message)
            failure = yield from self._carry(inbox, call, client, owner, upload, ticket)
            value = None if failure else upload.value

        self.under_way[satellite.number] -= 1
        if failure and not inbox.orphaned:
            name = satellite.peer.name
            self._journal.failures.append(Failure(self._env.now, call.round, name, failure))
        ticket.reply = Reply(satellite.peer, value, call.round, call.step, failure)
        inbox.tickets.append(ticket)
        for listener in (inbox, self):
            listener.arrival.succeed()
            listener.arrival = self._env.event()

    def _carry(
        self,
        inbox: Inbox,
        call: Call,
        sender: Endpoint,
        receiver: Endpoint,
        packet: Packet,
        reply: Ticket | None = None,
    ) -> Process[Cause | None]:
        """Gives the reason if the message never arrives."""
        self._in_touch.add(call.satellite)
        dispatch = self._transport.send(sender, receiver, packet, call.kind, call.round)
        if reply:
            reply.payload, dispatch.payload.late = dispatch.payload, reply.late
        if (yield dispatch.arrival):
            return None
        inbox.orphaned = self._network.has_failed(inbox.owner.node)
        failure = self._transport.failure(dispatch)
        if failure is Undelivered.OUT_OF_REACH and not inbox.orphaned:
            self._give_up(call)
        return failure

    def _give_up(self, call: Call) -> None:
        now, number, name = self._env.now, call.satellite.number, call.satellite.peer.name
        if self.given_up_until_s[number] <= now and call.round:
            self._journal.rounds[-1].gave_up = True
        self.given_up_until_s[number] = now + self._network.lookahead_s
        self._journal.unreachable.add(name)
        self._journal.given_up.add(name)

    def _work(self, call: Call) -> Process[Cause | None]:
        """Replay a computed step, and commit the client's new state if it completes."""
        satellite = call.satellite
        with self.computer(satellite).request() as free:
            yield free
            computed = self._steps.computed(call)
            latest = computed.basis.deployed

            def deploy(weights: Weights, guard: Guard | None) -> None:
                """A step that deploys nothing leaves alone what the client's program has."""
                nonlocal latest
                changed, latest = weights is not latest, weights
                self._observer.deploy_on(
                    satellite, weights if changed else satellite.deployed, guard
                )

            for deployed, guard, kind, flops in computed.charges:
                deploy(deployed, guard)
                if not (yield self.charge(satellite, flops, kind, call.round)):
                    return Undelivered.LOST
        if computed.failure:
            return computed.failure
        deploy(computed.client.deployed, computed.client.guard)
        satellite.state = computed.client.state
        moment = (self._env.now, call.round, satellite.peer.name)
        self._journal.notes += [Noted(*moment, *note) for note in computed.client.notes]
        return None
