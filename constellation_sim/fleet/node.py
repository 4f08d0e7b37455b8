"""A node as its program sees it: the clock, rounds, letters, steps and work."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Hashable, Iterable, Iterator, Sequence
from inspect import isgenerator
from typing import Any

import numpy as np
import simpy

from constellation_sim.fleet.exchange import Inbox, Ticket
from constellation_sim.fleet.journal import Noted
from constellation_sim.fleet.progress import EndedError, Ending, NodeFailedError
from constellation_sim.fleet.selection import OUTAGE_RECHECK_S, within_reach_s
from constellation_sim.fleet.steps import ClientState
from constellation_sim.fleet.transport import Endpoint
from constellation_sim.fleet.world import World
from learning.inputs.errors import SettingError
from learning.records import Letter, Peer, Process, Reply, Step
from learning.units import HOUR_S

MOST_TIMELESS_ROUNDS = 30


class Host(ABC):
    """Implements `learning.Node`, where each member is described."""

    def __init__(self, world: World, endpoint: Endpoint, random: np.random.Generator) -> None:
        self.mission, self.plan, self.random = world.mission, world.plan, random
        self.peer, self.clients, self.relays = endpoint.peer, world.clients, world.relays
        self.pending = 0
        self.has_worked = self.has_served = self._awaits_last_replies = False
        self._world, self._env, self._journal = world, world.env, world.journal
        self._endpoint, self._inbox = endpoint, Inbox(endpoint, world.env.event())
        self._own_round = self._letters_round = self._rounds_begun = 0
        self._round_due_s = self._next_round_s = 0.0

    @property
    def now_s(self) -> float:
        return float(self._env.now)

    @property
    def battery(self) -> float:
        return self._world.network.charge(self._endpoint.node)

    @property
    def sunlit(self) -> bool:
        return self._world.network.is_sunlit(self._endpoint.node)

    def has_failed(self, peer: Peer) -> bool:
        return self._world.network.has_failed(self.plan.index[peer])

    def sleep(self, seconds: float) -> Process[None]:
        yield self._env.timeout(max(seconds, 0))

    def note(self, name: str, value: float, client: Peer | None = None) -> None:
        node = (client or self.peer).name
        self._journal.notes.append(Noted(self._env.now, self.round, node, name, float(value)))

    # Rounds

    @property
    def round(self) -> int:
        return self._own_round or self._letters_round

    def rounds(self, count: int | None = None, phase: str = "") -> Iterator[int]:
        training = self.mission.training
        left = training.most_rounds - self._rounds_begun
        last, timeless = self._rounds_begun + (left if count is None else min(count, left)), 0
        while self._rounds_begun < last:
            self._own_round = self._rounds_begun = self._rounds_begun + 1
            start_s = self._round_due_s = max(self.now_s, self._next_round_s)
            self._world.rounds.enter(self._endpoint.node, self._own_round, phase, start_s)
            try:
                yield self._own_round
            finally:
                self.end_round()
            if self._world.rounds.strike_if_void():
                self._rounds_begun -= 1
            else:
                self._next_round_s = start_s + (training.period_h or 0) * HOUR_S
            timeless = timeless + 1 if self._next_round_s == start_s >= self.now_s else 0
            if timeless == MOST_TIMELESS_ROUNDS and training.rounds == "unlimited":
                raise SettingError(
                    "training.rounds",
                    "these rounds take no simulated time, so they would never reach duration_h; "
                    "set training.period_h or compute_gflops, or give a number of rounds",
                )

    def end_round(self) -> None:
        if self._own_round:
            self._world.rounds.leave(self._own_round)
            self._own_round = 0

    # Letters

    def post(self, to: Peer, tag: Hashable, value: Any = None) -> None:
        self._world.mail.post(self._endpoint, to, tag, value, self.round)

    def collect(self, tag: Hashable, timeout_s: float | None = None) -> Process[Letter | None]:
        letter = yield from self._world.mail.collect(self.peer, tag, timeout_s)
        if letter and not self._rounds_begun:
            self._letters_round = letter.round
        return letter

    def gather(
        self, tag: Hashable, senders: Iterable[Peer], timeout_s: float | None = None
    ) -> Process[list[Letter]]:
        return self._world.mail.gather(self.peer, tag, list(senders), timeout_s)

    def collected(self, tag: Hashable) -> list[Letter]:
        letters = self._world.mail.collected(self.peer, tag)
        if letters and not self._rounds_begun:
            self._letters_round = letters[-1].round
        return letters

    # Steps

    def send(self, client: Peer, step: Step, message: Any = None) -> None:
        self._world.observer.asynchronous = True
        self._world.count_turn(self._world.satellites[client], self.round, False)
        self._send(client, step, message)

    def _send(self, client: Peer, step: Step, message: Any) -> Ticket:
        self.pending += 1
        self._journal.left_out.discard(client.name)
        if self.round:
            self._journal.rounds[self.round - 1].asked = True
        satellite = self._world.satellites[client]
        return self._world.exchange.send(self._inbox, satellite, step, message, self.round)

    def receive(self, timeout_s: float | None = None) -> Process[Reply | None]:
        tickets = self._inbox.tickets
        if timeout_s is None and not self.pending:
            # The clock would not show it: an earlier deadline's timer may still be running.
            detail = f"{self.peer.name} waits for a reply, but has no step under way."
            raise EndedError(Ending("stalled", detail))
        if not tickets:
            self._awaits_last_replies = timeout_s is None and not self.round
            yield self._arrival_or(None if timeout_s is None else self._env.timeout(timeout_s))
            self._awaits_last_replies = False
        return self._taken(tickets.popleft()) if tickets else None

    def _arrival_or(self, timer: simpy.Event | None) -> simpy.Event:
        return self._inbox.arrival | timer if timer else self._inbox.arrival

    def _taken(self, ticket: Ticket) -> Reply:
        assert ticket.reply
        self.pending -= 1
        self.has_served |= not ticket.reply.failure
        if ticket.payload and ticket.reply.round and not ticket.reply.failure:
            ticket.payload.staleness = max(self._rounds_begun, self.round) - ticket.reply.round
        if self.round and not ticket.reply.failure:
            self._journal.rounds[self.round - 1].participants.add(ticket.reply.client.name)
        return ticket.reply

    def ask(
        self, clients: Iterable[Peer], step: Step, message: Any = None, *, everyone: bool = False
    ) -> Process[list[Reply]]:
        world, training = self._world, self.mission.training
        asked = [world.satellites[client] for client in clients]
        world.observer.asynchronous = False
        meant = {each.peer.name for each in asked}
        if everyone:
            numbers = np.array([each.number for each in asked], np.int64)
            reached = np.isfinite(within_reach_s(world, self._endpoint, numbers))
            asked = [asked[position] for position in np.flatnonzero(reached)]
        if self.round or not (everyone and self._rounds_begun):  # a final delivery is no turn
            for each in asked:
                world.count_turn(each, self.round, bool(self.round))
        self._discard_late_replies_of(set(asked))
        tickets = [
            self._send(each.peer, step, message(each.peer) if callable(message) else message)
            for each in asked
        ]
        if not everyone:
            return (yield from self._await(tickets, training.quorum, training.deadline_s))
        replies = yield from self._await(tickets, None, training.patience_s, everyone=True)
        if not self.round:
            self._journal.left_out |= meant - {reply.client.name for reply in replies}
        return replies

    def _await(
        self,
        tickets: Sequence[Ticket],
        quorum: int | None,
        deadline_s: float | None,
        *,
        everyone: bool = False,
    ) -> Process[list[Reply]]:
        """With `everyone`, the deadline holds only for the clients that an outage holds up."""
        inbox, awaited, others = self._inbox.tickets, set(tickets), deque[Ticket]()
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
            elif everyone and {t.satellite.node for t in awaited} - self._world.network.held_up():
                deadline = self._env.timeout(OUTAGE_RECHECK_S)
            else:
                break
        inbox.extendleft(reversed(others))
        for ticket in awaited:
            ticket.mark_late()
        # In the order of asking, so that a mean does not depend on the order of arrival.
        return [replies[ticket] for ticket in tickets if ticket in replies]

    def _discard_late_replies_of(self, satellites: set[ClientState]) -> None:
        inbox = self._inbox.tickets
        kept = [ticket for ticket in inbox if not (ticket.late and ticket.satellite in satellites)]
        self.pending -= len(inbox) - len(kept)
        inbox.clear()
        inbox.extend(kept)

    def late(self) -> list[Reply]:
        inbox = self._inbox.tickets
        replies = [self._taken(inbox.popleft()) for _ in range(len(inbox))]
        return [reply for reply in replies if not reply.failure]

    # Running the program

    @property
    def is_idle(self) -> bool:
        """Whether it waits, with no time limit, for a letter or for replies outside a round."""
        wait = self._world.mail.waits.get(self.peer)
        return self._awaits_last_replies or bool(wait and not wait.timed)

    def follow(self, process: Process[Any]) -> Process[Any]:
        """Run a program as a SimPy process: wait when it waits, and charge its jobs."""
        value = None
        while True:
            if self._is_over():
                raise NodeFailedError
            try:
                request = process.send(value)
            except StopIteration as returned:
                return returned.value
            if self._round_due_s > self.now_s:  # a loop cannot wait, so its first request does
                delay_s, self._round_due_s = self._round_due_s - self.now_s, 0.0
                yield self._env.timeout(delay_s)
            if isinstance(request, simpy.Event):
                value = yield request
            elif isgenerator(request):
                value = yield from self.follow(request)
            else:
                value = yield from self._work(request)
                self.has_worked = True

    def _is_over(self) -> bool:
        return self._world.network.has_failed(self._endpoint.node)

    @abstractmethod
    def _work(self, request: object) -> Process[Any]:
        """Charge a job, or a list of jobs, and give what the program gets back."""
