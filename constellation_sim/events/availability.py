"""Which nodes and links are out of service now, whatever the cause, and the log of when."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from constellation_sim.events.timers import Timers


class Contact(Protocol):
    """A window of a link between two nodes."""

    link: str
    a: int
    b: int
    start_s: float


class Target(NamedTuple):
    """A whole link, a whole node, or a node's terminals on one link."""

    link: str | None
    node: int | None


@dataclass(slots=True)
class Downtime:
    target: Target
    cause: str
    start_s: float
    for_good: bool
    end_s: float | None = None


def _targets(contact: Contact) -> tuple[tuple[str | None, int | None], ...]:
    link, a, b = contact.link, contact.a, contact.b
    return (None, a), (None, b), (link, a), (link, b), (link, None)


class Availability:
    def __init__(self, timers: Timers) -> None:
        self._timers = timers
        self.log: list[Downtime] = []
        self.by_target: dict[Target, list[Downtime]] = {}
        self.listeners: list[Callable[[Downtime], None]] = []
        """Called when a downtime begins, and again, with its `end_s`, when it is over."""
        self._down: Counter[tuple[str | None, int | None]] = Counter()
        self._failed: set[tuple[str | None, int | None]] = set()
        self._back_s: dict[tuple[str | None, int | None], float] = {}

    def close(self, target: Target, cause: str, *, for_good: bool = False) -> Downtime | None:
        """Take the target out of service, unless it has failed for good already."""
        if target in self._failed or (None, target.node) in self._failed:
            return None
        downtime = Downtime(target, cause, self._timers.now, for_good)
        self.log.append(downtime)
        self.by_target.setdefault(target, []).append(downtime)
        self._down[target] += 1
        if for_good:
            self._failed.add(target)
        self._tell(downtime)
        return downtime

    def reopen(self, downtime: Downtime) -> None:
        downtime.end_s = self._back_s[downtime.target] = self._timers.now
        self._down[downtime.target] -= 1
        if not self._down[downtime.target]:
            del self._down[downtime.target]
        self._tell(downtime)

    @property
    def failures(self) -> int:
        return len(self._failed)

    def is_down(self, node: int) -> bool:
        return (None, node) in self._down

    def struck_nodes(self) -> set[int]:
        """The nodes that are out of service for a while, whole or on some link."""
        return {node for _, node in self._down.keys() - self._failed if node is not None}

    def failed_nodes(self) -> set[int]:
        return {node for link, node in self._failed if link is None and node is not None}

    def has_failed(self, node: int) -> bool:
        return (None, node) in self._failed

    def blocks(self, contact: Contact) -> bool:
        return bool(self._down) and not self._down.keys().isdisjoint(_targets(contact))

    def ended(self, contact: Contact) -> bool:
        """Whether a failure for good has made the contact useless."""
        return bool(self._failed) and not self._failed.isdisjoint(_targets(contact))

    def steady_since_s(self, contact: Contact) -> float:
        """Since when a contact that is open now has been unbroken."""
        if not self._back_s:
            return contact.start_s
        return max(contact.start_s, *(self._back_s.get(each, 0.0) for each in _targets(contact)))

    def _tell(self, downtime: Downtime) -> None:
        for listener in self.listeners:
            listener(downtime)
