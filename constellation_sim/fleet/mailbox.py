"""Letters between any two nodes: posting them, holding them, and waiting for them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import simpy

from constellation_sim.fleet.journal import Failure, Journal, Payload, Undelivered
from constellation_sim.fleet.transport import Dispatch, Endpoint, Transport
from constellation_sim.network.network import CommunicationNetwork
from learning.records import Letter, Peer, Process

Origin = tuple[Hashable, Peer]
"""A letter's tag and sender."""


@dataclass(eq=False)
class Wait:
    """A program that waits for letters."""

    woken: simpy.Event
    senders: set[Peer]
    """Those whose letters it still waits for, if it has named any."""
    timed: bool
    released: bool = False


@dataclass
class Mailbox:
    letters: dict[Hashable, list[Letter]] = field(default_factory=lambda: defaultdict(list))
    missing: dict[Hashable, set[Peer]] = field(default_factory=dict)
    """By tag, the senders of letters that will never arrive."""
    under_way: dict[Origin, list[Payload]] = field(default_factory=dict)
    overdue: set[Origin] = field(default_factory=set)
    """Letters that the program went on without, and that have yet to be posted."""


class Mailboxes:
    def __init__(
        self,
        env: simpy.Environment,
        network: CommunicationNetwork,
        transport: Transport,
        journal: Journal,
        endpoints: Mapping[Peer, Endpoint],
    ) -> None:
        self.in_flight: Counter[Peer] = Counter()
        """The letters on their way to each node."""
        self.waits: dict[Peer, Wait] = {}
        self.untimed_waits = 0
        self._env, self._network, self._transport, self._journal = env, network, transport, journal
        self._endpoints = endpoints
        self._boxes: dict[Peer, Mailbox] = defaultdict(Mailbox)
        network.on_failure(self._node_failed)

    def post(self, sender: Endpoint, to: Peer, tag: Hashable, value: Any, round: int) -> None:
        if (receiver := self._endpoints.get(to)) is None or receiver is sender:
            raise TypeError(f"{sender.peer.name} posted to {to!r}; give another node's Peer")
        kind = str(tag[0] if isinstance(tag, tuple) and tag else tag)
        packet = self._transport.pack(sender, receiver, kind, value)
        dispatch = self._transport.send(sender, receiver, packet, kind, round)
        letter = Letter(sender.peer, packet.value, round, self._env.now)
        self.in_flight[to] += 1
        box, origin = self._boxes[to], (tag, sender.peer)
        box.under_way.setdefault(origin, []).append(dispatch.payload)
        dispatch.payload.late = origin in box.overdue
        box.overdue.discard(origin)
        dispatch.arrival.callbacks.append(partial(self._settle, to, tag, letter, dispatch))

    def _settle(
        self, to: Peer, tag: Hashable, letter: Letter, dispatch: Dispatch, arrival: simpy.Event
    ) -> None:
        self.in_flight[to] -= 1
        if not self.in_flight[to]:
            del self.in_flight[to]
        box, origin = self._boxes[to], (tag, letter.sender)
        box.under_way[origin].remove(dispatch.payload)
        if not box.under_way[origin]:
            del box.under_way[origin]
        if arrival.value:
            box.letters[tag].append(letter)
        else:
            box.missing.setdefault(tag, set()).add(letter.sender)
            cause = self._transport.failure(dispatch)
            self._journal.failures.append(Failure(self._env.now, letter.round, to.name, cause))
            if cause is Undelivered.OUT_OF_REACH:
                self._journal.given_up |= {to.name, letter.sender.name} & self._journal.clients
        self._wake(to)

    def collected(self, peer: Peer, tag: Hashable) -> list[Letter]:
        return self._boxes[peer].letters.pop(tag, [])

    def collect(self, peer: Peer, tag: Hashable, timeout_s: float | None) -> Process[Letter | None]:
        letters = self._boxes[peer].letters
        yield from self._wait(peer, lambda: bool(letters.get(tag)), set(), timeout_s)
        return letters[tag].pop(0) if letters.get(tag) else None

    def gather(
        self, peer: Peer, tag: Hashable, senders: list[Peer], timeout_s: float | None
    ) -> Process[list[Letter]]:
        box, awaited, taken = self._boxes[peer], set(senders), dict[Peer, Letter]()
        box.overdue -= {(tag, sender) for sender in awaited}
        failures = 0

        def complete() -> bool:
            nonlocal failures
            for letter in box.letters.pop(tag, []):
                if letter.sender in awaited:
                    awaited.remove(letter.sender)
                    taken[letter.sender] = letter
                else:
                    box.letters[tag].append(letter)
            missing = box.missing.get(tag, set())
            gone = missing & awaited
            if failures != (failures := self._network.failures):
                gone |= {s for s in awaited if self._network.has_failed(self._endpoints[s].node)}
            missing.difference_update(gone)
            awaited.difference_update(gone)
            return not awaited

        yield from self._wait(peer, complete, awaited, timeout_s)
        self._journal.late_letters += len(awaited)
        for sender in awaited:
            if posted := box.under_way.get((tag, sender)):
                for payload in posted:
                    payload.late = True
            else:
                box.overdue.add((tag, sender))
        return [taken[sender] for sender in senders if sender in taken]

    def _wait(
        self, peer: Peer, is_over: Callable[[], bool], senders: set[Peer], timeout_s: float | None
    ) -> Process[None]:
        timer = None if timeout_s is None else self._env.timeout(timeout_s)
        while not (is_over() or (timer and timer.processed)):
            wait = self.waits[peer] = Wait(self._env.event(), senders, timer is not None)
            self.untimed_waits += not wait.timed
            yield wait.woken | timer if timer else wait.woken
            self.waits.pop(peer, None)
            if wait.released:
                return

    def _wake(self, peer: Peer) -> None:
        if wait := self.waits.pop(peer, None):
            self.untimed_waits -= not wait.timed
            wait.woken.succeed()

    def _node_failed(self) -> None:
        for peer, wait in list(self.waits.items()):
            if wait.senders:
                self._wake(peer)

    def release_one(self, held: Collection[Peer] = ()) -> bool:
        """End one wait for named senders, if there is any, so that the others may yet be met.

        That is a wait for a node that is `held` up, before a client's, before the latest.
        """
        waiting = [peer for peer, wait in self.waits.items() if wait.senders and peer not in held]
        if waiting:

            def urgency(peer: Peer) -> tuple[bool, bool]:
                stuck = not self.waits[peer].senders.isdisjoint(held)
                return stuck, not self._endpoints[peer].is_relay

            self.waits[peer := max(reversed(waiting), key=urgency)].released = True
            self._wake(peer)
        return bool(waiting)
