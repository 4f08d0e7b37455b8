"""Terminals: how many each node has on a link, whom they point at, and when they have acquired."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from constellation_sim.events.availability import Availability
from constellation_sim.network.flows import Carrier, Contact
from constellation_sim.network.settings import Link
from constellation_sim.orbits.nodes import NodeRecord


@dataclass(slots=True, eq=False)
class TerminalPool:
    """One node's terminals on one link."""

    count: int
    busy: int = 0
    idle: dict["Beam", None] = field(default_factory=dict)
    """Beams that carry nothing but still point, longest unused first."""


@dataclass(slots=True, eq=False)
class Beam:
    """Two terminals that point at each other."""

    contact: Contact
    pools: tuple[TerminalPool, ...]
    pointed_s: float
    senders: list[int] = field(default_factory=list)


def _count(link: Link, group: str) -> float:
    count = link.terminals.get(group) if isinstance(link.terminals, dict) else link.terminals
    return count or (1 if link.topology == "any" else math.inf)


class Terminals:
    def __init__(
        self, nodes: Sequence[NodeRecord], links: Mapping[str, Link], availability: Availability
    ) -> None:
        self._availability = availability
        self._pools = {
            name: {
                node.index: TerminalPool(int(count))
                for node in nodes
                if node.group in link.between and (count := _count(link, node.group)) < math.inf
            }
            for name, link in links.items()
        }
        self._beams: dict[Contact, Beam] = {}

    def ready_s(self, contact: Contact, way: Carrier, now: float) -> float:
        """When the first byte could leave, if the terminals were granted now."""
        if not way.acquisition_s:
            return now
        from_s = self._availability.steady_since_s(contact)
        if way.slew_s:
            beam = self._beams.get(contact)
            from_s = beam.pointed_s if beam and beam.pointed_s >= from_s else now
        return max(now, from_s + way.acquisition_s)

    def in_use(self, contact: Contact, way: Carrier, sender: int) -> bool:
        """Whether this pair is carrying something that the sender must wait for."""
        beam = self._beams.get(contact)
        return beam is not None and bool(
            sender in beam.senders or (way.half_duplex and beam.senders)
        )

    def full_pool(self, contact: Contact) -> TerminalPool | None:
        """An end whose terminals all serve other peers."""
        if contact not in self._beams:
            for pool in self._pools_of(contact):
                if pool.busy == pool.count:
                    return pool
        return None

    def take(self, contact: Contact, sender: int, now: float) -> None:
        beam = self._beams.get(contact)
        if beam is None:
            beam = self._beams[contact] = Beam(contact, self._pools_of(contact), now)
            for pool in beam.pools:
                if pool.busy + len(pool.idle) == pool.count:
                    self._turn_one_away(pool, now)
        elif beam.pointed_s < self._availability.steady_since_s(contact):
            beam.pointed_s = now
        if not beam.senders:
            for pool in beam.pools:
                pool.idle.pop(beam, None)
                pool.busy += 1
        beam.senders.append(sender)

    def release(self, contact: Contact, sender: int) -> tuple[TerminalPool, ...]:
        """The pools that this leaves a terminal to give."""
        beam = self._beams[contact]
        beam.senders.remove(sender)
        if beam.senders:
            return ()
        if not beam.pools:
            del self._beams[contact]
        for pool in beam.pools:
            pool.busy -= 1
            pool.idle[beam] = None
        return beam.pools

    def _pools_of(self, contact: Contact) -> tuple[TerminalPool, ...]:
        pools = self._pools.get(contact.link)
        if not pools:
            return ()
        return tuple(pools[end] for end in (contact.a, contact.b) if end in pools)

    def _turn_one_away(self, pool: TerminalPool, now: float) -> None:
        """Free a terminal whose peer has gone, or else the one that has been idle longest."""
        spent = (beam for beam in pool.idle if beam.contact.end_s <= now)
        beam = next(spent, None) or next(iter(pool.idle))
        del self._beams[beam.contact]
        for each in beam.pools:
            del each.idle[beam]
