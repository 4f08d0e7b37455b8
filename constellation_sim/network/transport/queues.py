"""The queue of one edge, which also times how long its messages wait, and for what."""

from bisect import insort
from enum import Enum

from constellation_sim.events.timers import Timer, cancel
from constellation_sim.network.records import Message
from constellation_sim.network.routing.contact_graph import Edge
from constellation_sim.network.transport.terminals import TerminalPool


class Awaited(Enum):
    """What a queue's messages wait for. Only the first counts as queueing."""

    TERMINAL = "a terminal"
    CONTACT = "a contact"
    SERVICE = "the end of an outage"


class Queue:
    __slots__ = ("_open_s", "_shut_s", "_since_s", "edge", "entries", "parked", "state", "timer")

    def __init__(self, edge: Edge) -> None:
        self.edge = edge
        self.entries: list[tuple[int, Message, float, float]] = []
        """Ticket, message, and the queue's two clocks when it joined. The oldest is first."""
        self.state: Awaited | None = None
        self.timer: Timer | None = None
        self.parked: dict[TerminalPool, int] = {}
        """The full pools at which it waits, each with the ticket that it left there."""
        self._open_s = self._shut_s = self._since_s = 0.0

    def join(self, message: Message, now: float) -> None:
        self.tick(now)
        insort(self.entries, (message.ticket, message, self._open_s, self._shut_s))

    def leave(self, position: int, now: float) -> Message:
        self.tick(now)
        _, message, open_s, shut_s = self.entries.pop(position)
        message.queueing_s += self._open_s - open_s
        message.waiting_s += self._shut_s - shut_s
        if not self.entries:
            cancel(self.timer)
            self.state = self.timer = None
        return message

    def tick(self, now: float) -> None:
        """Run the clock of the present state up to now."""
        if self.state is Awaited.TERMINAL:
            self._open_s += now - self._since_s
        elif self.state is not None:
            self._shut_s += now - self._since_s
        self._since_s = now
