"""The fleet as a method's relay sees it: rounds, selection, sending and waiting."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from inspect import isgenerator
from typing import Any

import numpy as np
import simpy

from constellation_sim.fleet.exchange import Exchange, Ticket
from constellation_sim.fleet.journal import Journal, Noted, Round
from constellation_sim.fleet.observer import Observer
from constellation_sim.fleet.progress import EndedError, Ending
from constellation_sim.fleet.selection import OUTAGE_RECHECK_S, Selection, Turns
from constellation_sim.fleet.steps import Satellite, duration_s, orders_for, results_of
from constellation_sim.network.network import Network
from learning.interface import Mission, Peer, Process, Reply, Step
from learning.jobs import DivergedError
from learning.rows import Rows
from learning.seeds import stream
from learning.training.trainer import Trainer
from learning.weights import Weights


class Relay:
    """Implements `learning.interface.Fleet`, where each member is described."""

    def __init__(
        self,
        env: simpy.Environment,
        network: Network,
        exchange: Exchange,
        observer: Observer,
        journal: Journal,
        mission: Mission,
        satellites: Sequence[Satellite],
        reference: Mapping[str, Rows],
        name: str,
    ) -> None:
        self.mission = mission
        self.clients = tuple(satellite.peer for satellite in satellites)
        self.reference = reference
        self.random = stream(mission.seed, "relay")
        self.pending = 0
        self.name = name
        self._env = env
        self._network = network
        self._exchange = exchange
        self._observer = observer
        self._journal = journal
        self._satellites = {satellite.peer: satellite for satellite in satellites}
        self.selection = Selection(env, network, exchange, journal, mission, satellites)
        self._turns = Turns()

    @property
    def round(self) -> int:
        return self._observer.round

    def rounds(self, count: int | None = None, phase: str = "") -> Iterator[int]:
        log = self._journal.rounds
        left = self.mission.training.rounds - len(log)
        last = len(log) + (left if count is None else min(count, left))
        while len(log) < last:
            log.append(record := Round(len(log) + 1, phase, self._env.now, self._env.now))
            self._observer.round = record.round
            try:
                yield record.round
            finally:
                self.end_round()
            if record.is_void:
                log.pop()

    def end_round(self) -> None:
        if self.round:
            self._journal.rounds[-1].end_s = self._env.now
            self._observer.end_round()

    def select(
        self, count: int | None = None, *, reachable: bool = True, per_pass: bool = False
    ) -> Process[list[Peer]]:
        chosen = yield from self.selection.select(count, reachable=reachable, per_pass=per_pass)
        for satellite in chosen:
            self._turns.selected(satellite)
        return [satellite.peer for satellite in chosen]

    def send(self, client: Peer, step: Step, message: Any = None) -> None:
        self._observer.asynchronous = True
        self._turns.served(self._satellites[client], self.round, whole_round=False)
        self._send(client, step, message)

    def _send(self, client: Peer, step: Step, message: Any) -> Ticket:
        self.pending += 1
        self._journal.left_out.clear()
        if self.round:
            self._journal.rounds[-1].asked = True
        return self._exchange.send(self._satellites[client], step, message, self.round)

    def receive(self, timeout_s: float | None = None) -> Process[Reply | None]:
        inbox = self._exchange.inbox
        if timeout_s is None and not self.pending:
            # The clock would not show it: an earlier deadline's timer may still be running.
            raise EndedError(Ending("stalled", "The relay waits, but no step is under way."))
        if not inbox:
            yield self._arrival_or(None if timeout_s is None else self._env.timeout(timeout_s))
        return self._taken(inbox.popleft()) if inbox else None

    def _arrival_or(self, timer: simpy.Event | None) -> simpy.Event:
        return self._exchange.arrival | timer if timer else self._exchange.arrival

    def _taken(self, ticket: Ticket) -> Reply:
        assert ticket.reply
        self.pending -= 1
        rounds = self._journal.rounds
        if ticket.cargo and ticket.reply.round and not ticket.reply.failure:
            ticket.cargo.staleness = len(rounds) - ticket.reply.round
        if self.round and not ticket.reply.failure:
            rounds[-1].participants.add(ticket.reply.client.name)
        return ticket.reply

    def ask(
        self, clients: Iterable[Peer], step: Step, message: Any = None, *, everyone: bool = False
    ) -> Process[list[Reply]]:
        training, asked = self.mission.training, [self._satellites[client] for client in clients]
        self._observer.asynchronous = False
        meant = {each.peer.name for each in asked}
        if everyone:
            soonest_s = self.selection.soonest_s(np.array([each.number for each in asked], int))
            asked = [asked[position] for position in np.flatnonzero(np.isfinite(soonest_s))]
        if self.round or not (everyone and self._journal.rounds):  # a final delivery is no turn
            for each in asked:
                self._turns.served(each, self.round, whole_round=bool(self.round))
        self._discard_late_replies_of(set(asked))
        tickets = [
            self._send(each.peer, step, message(each.peer) if callable(message) else message)
            for each in asked
        ]
        if everyone:
            replies = yield from self._gather(tickets, None, training.patience_s, everyone=True)
            if not self.round:
                self._journal.left_out = meant - {reply.client.name for reply in replies}
            return replies
        return (yield from self._gather(tickets, training.quorum, training.deadline_s))

    def _gather(
        self,
        tickets: Sequence[Ticket],
        quorum: int | None,
        deadline_s: float | None,
        *,
        everyone: bool = False,
    ) -> Process[list[Reply]]:
        """With `everyone`, the deadline holds only for the clients that an outage holds up."""
        inbox, awaited, others = self._exchange.inbox, set(tickets), deque[Ticket]()
        deadline = None if deadline_s is None else self._env.timeout(deadline_s)
        replies: dict[Ticket, Reply] = {}
        while awaited and len(replies) < (quorum or len(tickets)):
            if inbox and inbox[0] in awaited:
                awaited.remove(ticket := inbox.popleft())
                if not (reply := self._taken(ticket)).failure:
                    replies[ticket] = reply
            elif inbox:
                others.append(inbox.popleft())
            elif not (deadline and deadline.processed):
                yield self._arrival_or(deadline)
            elif everyone and {each.satellite.node for each in awaited} - self._network.held_up():
                deadline = self._env.timeout(OUTAGE_RECHECK_S)
            else:
                break
        inbox.extendleft(reversed(others))
        for ticket in awaited:
            ticket.mark_late()
        # In the order of asking, so that a mean does not depend on the order of arrival.
        return [replies[ticket] for ticket in tickets if ticket in replies]

    def _discard_late_replies_of(self, satellites: set[Satellite]) -> None:
        inbox = self._exchange.inbox
        kept = [ticket for ticket in inbox if not (ticket.late and ticket.satellite in satellites)]
        self.pending -= len(inbox) - len(kept)
        inbox.clear()
        inbox.extend(kept)

    def late(self) -> list[Reply]:
        inbox = self._exchange.inbox
        replies = [self._taken(inbox.popleft()) for _ in range(len(inbox))]
        return [reply for reply in replies if not reply.failure]

    def deploy(self, models: Weights | Mapping[str, Weights]) -> None:
        self._exchange.require_relay()
        if isinstance(models, Weights):
            models = dict.fromkeys(self.mission.networks, models)
        if not all(weights.values.sum().isfinite() for weights in models.values()):
            raise DivergedError("the model that it was to deploy is NaN or infinite")
        self._observer.deploy_on_relay(models)

    def note(self, name: str, value: float, client: Peer | None = None) -> None:
        node = client.name if client else self.name
        self._journal.notes.append(Noted(self._env.now, self.round, node, name, float(value)))

    def follow(self, process: Process[Any], trainer: Trainer, gflops: float | None) -> Process[Any]:
        """Run the method's loop as a SimPy process: wait when it waits, and charge its jobs."""
        learning_rate, value = self.mission.training.relay_learning_rate, None
        while True:
            try:
                request = process.send(value)
            except StopIteration as returned:
                return returned.value
            if isinstance(request, simpy.Event):
                value = yield request
            elif isgenerator(request):
                value = yield from self.follow(request, trainer, gflops)
            else:
                done = trainer.run(orders_for(request, learning_rate, self.random))
                for _, flops, kind in done:
                    seconds = duration_s(flops, gflops)
                    yield self._network.work(self._network.relay, seconds, kind, self.round)
                    self._exchange.require_relay()
                value = results_of(request, done)
