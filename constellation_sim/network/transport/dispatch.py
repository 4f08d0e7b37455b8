"""The one dispatcher: it grants both ends of a hop together, oldest request first.

A queue is looked at only when something that it waits for changes: a window's edge, an outage, its
own pair's terminals, or a full pool at which it is parked.
"""

import heapq
import itertools
import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable

from constellation_sim.events.availability import Availability
from constellation_sim.events.timers import Timers, cancel
from constellation_sim.network.flows import SENDING_STEP_S, Contact
from constellation_sim.network.records import Message, Stretch
from constellation_sim.network.routing.contact_graph import ContactGraph, Edge
from constellation_sim.network.transport.queues import Awaited, Queue
from constellation_sim.network.transport.terminals import TerminalPool, Terminals
from constellation_sim.onboard.power import Batteries

BYTE_ROUNDING = 1e-6


class Dispatcher:
    on_stretch: Callable[[Stretch], None]
    """Called when a stretch has ended, in full or cut short."""
    on_stranded: Callable[[Message], None]
    """Called with a message that was taken off its queue because the hop fell through."""

    def __init__(
        self,
        timers: Timers,
        contact_graph: ContactGraph,
        availability: Availability,
        terminals: Terminals,
        batteries: Batteries,
    ) -> None:
        self._timers, self._contact_graph, self._availability = timers, contact_graph, availability
        self._terminals, self._batteries = terminals, batteries
        self._queues: dict[Edge, Queue] = {}
        self._stretches: dict[Message, Stretch] = {}
        self._serials = itertools.count()
        self._due: list[tuple[int, int, Queue, TerminalPool | None]] = []
        self._parked: defaultdict[TerminalPool, list[tuple[int, int, Queue]]] = defaultdict(list)
        timers.settle = self._dispatch

    def enqueue(self, message: Message, edge: Edge) -> None:
        queue = self._queues.get(edge)
        if queue is None:
            queue = self._queues[edge] = Queue(edge)
        queue.join(message, self._timers.now)
        self._wake(queue)

    def waits_for(self, message: Message) -> Awaited | None:
        """What a message is queued for. None if it is being sent or is in the air."""
        found = self._find(message)
        return (found[0].state or Awaited.TERMINAL) if found else None

    def withdraw(self, message: Message) -> None:
        """Take a message out of its queue, or cut its stretch short."""
        if found := self._find(message):
            queue, position = found
            queue.leave(position, self._timers.now)
            self._wake(queue)
        elif message in self._stretches:
            self._end(self._stretches[message])

    def reconsider(self, edges: Iterable[Edge]) -> None:
        """Act on a change of availability that touches these edges."""
        for stretch in list(self._stretches.values()):
            if self._availability.blocks(stretch.contact):
                self._end(stretch)
        for edge in edges:
            self._wake(self._queues.get(edge))

    def _find(self, message: Message) -> tuple[Queue, int] | None:
        queue = self._queues.get(message.edge) if message.edge else None
        if queue is None:
            return None
        position = bisect_left(queue.entries, (message.ticket,))
        is_there = position < len(queue.entries) and queue.entries[position][1] is message
        return (queue, position) if is_there else None

    def _wake(self, queue: Queue | None) -> None:
        if queue is not None and queue.entries:
            heapq.heappush(self._due, (queue.entries[0][0], next(self._serials), queue, None))

    def _call_next(self, pool: TerminalPool) -> None:
        """Let the oldest queue that is parked at a pool try for its free terminal."""
        if pool.busy < pool.count and (parked := self._parked[pool]):
            ticket, serial, queue = heapq.heappop(parked)
            if queue.parked.get(pool) == ticket:
                del queue.parked[pool]
            heapq.heappush(self._due, (ticket, serial, queue, pool))

    def _dispatch(self) -> None:
        while self._due:
            ticket, _, queue, pool = heapq.heappop(self._due)
            if queue.entries and queue.entries[0][0] > ticket:
                self._wake(queue)  # the older message has left, so the queue's turn comes later
            elif queue.entries:
                self._review(queue)
            if pool is not None:
                self._call_next(pool)

    def _review(self, queue: Queue) -> None:
        """Grant the queue's oldest message a contact, or arrange to look again."""
        now, edge, way = self._timers.now, queue.edge, queue.edge.carrier
        self._contact_graph.cover(now + way.acquisition_s)
        state = Awaited.CONTACT
        change_s = self._contact_graph.known_s
        best, best_s, full = None, math.inf, []
        for contact in edge.remaining(now):
            if contact.start_s > now:
                change_s = min(change_s, contact.start_s)
                break
            change_s = min(change_s, contact.end_s)
            ready_s = self._terminals.ready_s(contact, way, now)
            if ready_s >= contact.end_s or self._availability.blocks(contact):
                if state is Awaited.CONTACT and way.ready_s(contact, now) < contact.end_s:
                    state = Awaited.SERVICE
                continue
            state = Awaited.TERMINAL
            if self._terminals.in_use(contact, way, self._contact_graph.ends(edge, contact)[0]):
                continue
            if pool := self._terminals.full_pool(contact):
                full.append(pool)
            elif best is None or (ready_s, -contact.end_s) < (best_s, -best.end_s):
                best, best_s = contact, ready_s
        queue.tick(now)
        before, queue.state = queue.state, state
        if best is not None:
            self._grant(queue, best, best_s)
        elif state is not Awaited.TERMINAL and before not in (None, state):
            for message in [queue.leave(0, now) for _ in range(len(queue.entries))]:
                self.on_stranded(message)
        else:
            self._park(queue, full, change_s)

    def _park(self, queue: Queue, pools: list[TerminalPool], change_s: float) -> None:
        ticket = queue.entries[0][0]
        for pool in pools:
            if queue.parked.get(pool) != ticket:
                queue.parked[pool] = ticket
                heapq.heappush(self._parked[pool], (ticket, next(self._serials), queue))
        if queue.timer is None or queue.timer[0] != change_s:
            cancel(queue.timer)
            within = self._timers.now < change_s < math.inf
            queue.timer = self._timers.at(change_s, self._wake, queue) if within else None

    def _grant(self, queue: Queue, contact: Contact, start_s: float) -> None:
        now, contact_graph = self._timers.now, self._contact_graph
        edge, way = queue.edge, queue.edge.carrier
        message = queue.leave(0, now)
        sender, receiver = contact_graph.ends(edge, contact)
        self._terminals.take(contact, sender, now)
        wire = round((message.size_bytes - message.crossed_bytes) / way.kept)
        while True:
            end_s, crossed = way.transmit(contact, start_s, contact.end_s, wire, SENDING_STEP_S)
            if (
                crossed >= wire
                or not contact.end_s == contact_graph.known_s < contact_graph.horizon_s
            ):
                break
            contact_graph.cover(contact_graph.known_s)  # the contact's true end is not known yet
        crossed = int(crossed + BYTE_ROUNDING)
        stretch = self._stretches[message] = Stretch(
            message, edge, contact, sender, receiver, now, start_s, end_s, crossed, crossed >= wire
        )
        if self._batteries.powers(sender):
            stretch.timer = self._timers.at(start_s, self._switch_on, stretch)
        else:
            stretch.timer = self._timers.at(end_s, self._end, stretch)
        self._wake(queue)
        self._wake(self._queues.get(edge.back))  # the other direction can share these terminals

    def _switch_on(self, stretch: Stretch) -> None:
        stretch.draws_power = True
        stretch.timer = self._timers.at(stretch.end_s, self._end, stretch)
        self._batteries.send(stretch.sender, stretch.edge.carrier.share)

    def _end(self, stretch: Stretch) -> None:
        now, way = self._timers.now, stretch.edge.carrier
        cancel(stretch.timer)
        stretch.timer = None
        del self._stretches[stretch.message]
        if now < stretch.end_s:
            stretch.start_s, stretch.end_s = min(stretch.start_s, now), now
            stretch.completes = False
            if stretch.start_s < now:
                _, crossed = way.transmit(
                    stretch.contact, stretch.start_s, now, math.inf, SENDING_STEP_S
                )
                stretch.wire_bytes = min(stretch.wire_bytes, int(crossed + BYTE_ROUNDING))
            else:
                stretch.wire_bytes = 0
        if stretch.draws_power:
            self._batteries.send(stretch.sender, -way.share)
        for pool in self._terminals.release(stretch.contact, stretch.sender):
            self._call_next(pool)
        self._wake(self._queues.get(stretch.edge))
        self._wake(self._queues.get(stretch.edge.back))
        self.on_stretch(stretch)
