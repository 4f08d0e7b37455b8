"""A step's journey in simulated time: the download, the work on board, and the reply."""

import math
from collections import defaultdict, deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import simpy

from constellation_sim.fleet.journal import Cargo, Failure, Journal, Noted
from constellation_sim.fleet.observer import Observer
from constellation_sim.fleet.progress import EndedError, Ending
from constellation_sim.fleet.steps import Call, Satellite, Steps, duration_s
from constellation_sim.network.network import Network
from learning.interface import Process, Reply, Step
from learning.messages import Codec, Packet, pack, snapshot
from learning.raw_rows import Telemetry
from learning.settings import Training
from learning.weights import Weights

LOST = "lost: the client, or a node that held its message, failed for good"
OUT_OF_REACH = "out of reach: no route carries its message within lookahead_h"


@dataclass(eq=False)
class Ticket:
    """The relay's handle on a step that it sent."""

    satellite: Satellite
    reply: Reply | None = None
    cargo: Cargo | None = None
    late: bool = False

    def mark_late(self) -> None:
        self.late = True
        if self.cargo:
            self.cargo.late = True


class Exchange:
    def __init__(
        self,
        env: simpy.Environment,
        network: Network,
        steps: Steps,
        observer: Observer,
        journal: Journal,
        training: Training,
        clients: int,
        reference: Telemetry,
        start: Callable[[Process[None]], None],
    ) -> None:
        self.inbox: deque[Ticket] = deque()
        self.arrival = env.event()
        """Fires when the next reply or failure reaches the inbox."""
        self.under_way = np.zeros(clients, np.int64)
        """The steps of each client that have been sent, and have not been answered."""
        self.served_s = np.full(clients, -math.inf)
        """When the last step reached each client."""
        self.given_up_until_s = np.full(clients, -math.inf)
        """A client whose message was given up is passed over for the length of the look-ahead."""
        self._reference = reference
        self._env = env
        self._network = network
        self._steps = steps
        self._observer = observer
        self._journal = journal
        self._start = start
        self._up = Codec(training.codec, training.top_k_fraction)
        self._down = Codec(training.download_codec or training.codec, training.top_k_fraction)
        self._in_touch: set[Satellite] = set()
        self._computers: dict[Satellite, simpy.Resource] = defaultdict(lambda: simpy.Resource(env))
        # All who are sent the same coded model hold one copy, which is scored and saved once.
        self._downloads: WeakKeyDictionary[Weights, Packet] = WeakKeyDictionary()

    def send(self, satellite: Satellite, step: Step, message: Any, round: int) -> Ticket:
        # Once a client has talked to the relay, it must be told of its turn, if only by a header.
        unasked = message is None and satellite not in self._in_touch
        call = Call(satellite, step, None, round, satellite.steps_sent)
        packet = None if unasked else self._packed_download(call, message)
        call.message = packet and packet.value
        satellite.steps_sent += 1
        if not self.under_way[satellite.number]:
            self._steps.expect(call)
        self.under_way[satellite.number] += 1
        ticket = Ticket(satellite)
        self._start(self._journey(call, packet, ticket))
        return ticket

    def require_relay(self) -> None:
        """End the run if the relay has failed for good. Clients that work alone never ask."""
        if self._network.has_failed(self._network.relay):
            raise EndedError(Ending("stalled", "The relay has failed for good."))

    def _packed_download(self, call: Call, message: Any) -> Packet:
        if not isinstance(message, Weights) or self._down.name not in ("float16", "int8"):
            residuals = call.satellite.residuals.setdefault(("down", call.kind), {})
            return pack(message, self._down, residuals, telemetry=self._reference)
        message = snapshot(message)
        if message not in self._downloads:
            self._downloads[message] = pack(message, self._down, {})
        return self._downloads[message]

    def _journey(self, call: Call, download: Packet | None, ticket: Ticket) -> Process[None]:
        satellite, relay = call.satellite, self._network.relay
        value = failure = None
        # A step queues as it is sent, or one overtaken on the way could undo a newer one's work.
        with self._computers[satellite].request() as turn:
            if download:
                failure = yield from self._carry(call, relay, satellite.node, download)
            if not failure:
                self.served_s[satellite.number] = self._env.now
                yield turn
                failure = yield from self._work(call)
        if not failure and call.script and call.script.reply is not None:
            residuals = satellite.residuals.setdefault(("up", call.kind), {})
            upload = pack(call.script.reply, self._up, residuals, call.message, satellite.telemetry)
            failure = yield from self._carry(call, satellite.node, relay, upload, ticket)
            value = None if failure else upload.value

        self._steps.forget(call)
        self.under_way[satellite.number] -= 1
        if failure:
            name = satellite.peer.name
            self._journal.failures.append(Failure(self._env.now, call.round, name, failure))
        ticket.reply = Reply(satellite.peer, value, call.round, call.step, failure)
        self.inbox.append(ticket)
        self.arrival.succeed()
        self.arrival = self._env.event()

    def _carry(
        self, call: Call, origin: int, destination: int, packet: Packet, reply: Ticket | None = None
    ) -> Process[str | None]:
        """Gives the reason if the message never arrives."""
        number, cargo = len(self._journal.cargo), Cargo(packet.raw_rows)
        self._journal.cargo.append(cargo)
        self._in_touch.add(call.satellite)
        if reply:
            reply.cargo, cargo.late = cargo, reply.late
        if (
            yield self._network.send(origin, destination, packet.size_bytes, call.kind, call.round)
        ):
            return None
        self.require_relay()
        if self._network.fate(number) == "lost":
            return LOST
        self._give_up(call)
        return OUT_OF_REACH

    def _give_up(self, call: Call) -> None:
        now, number, name = self._env.now, call.satellite.number, call.satellite.peer.name
        if self.given_up_until_s[number] <= now and call.round:
            self._journal.rounds[-1].gave_up = True
        self.given_up_until_s[number] = now + self._network.lookahead_s
        self._journal.unreachable.add(name)
        self._journal.given_up.add(name)

    def _work(self, call: Call) -> Process[str | None]:
        """Replay the step's script, and commit the client's new state if it completes."""
        satellite = call.satellite
        script = self._steps.script(call)
        for deployed, kind, flops in script.charges:
            self._observer.deploy_on(satellite, deployed)
            seconds = duration_s(flops, satellite.gflops)
            if not (yield self._network.work(satellite.node, seconds, kind, call.round)):
                return LOST
        if script.failure:
            return script.failure
        self._observer.deploy_on(satellite, script.client.deployed)
        satellite.state = script.client.state
        moment = (self._env.now, call.round, satellite.peer.name)
        self._journal.notes += [Noted(*moment, *note) for note in script.client.notes]
        return None
