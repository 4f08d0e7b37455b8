"""A relay with four terminals: fore and aft hold its neighbours, left and right hand over."""

import math
from collections.abc import Iterator

import numpy as np

from constellation_sim.contacts.search.spans import Spans
from constellation_sim.orbits.arrays import Ints
from constellation_sim.orbits.constellation import Constellation

LEFT, RIGHT = 1, -1
LOOK_AGAIN_MS = 10_000
"""How often an idle side terminal looks whether a satellite in view has crossed to its side."""


class FourTerminals:
    """Thins one relay's windows. It takes the chunks in order, and remembers whom it holds."""

    def __init__(self, constellation: Constellation, relay: int, satellites: Ints) -> None:
        self.relay, self._constellation, self._satellites = relay, constellation, satellites
        self._held: dict[int, int] = {}
        self.find_neighbours(0.0)

    def find_neighbours(self, time_s: float) -> None:
        """Point the fore and aft terminals at the nearest satellites of the relay's plane."""
        satellites = self._satellites[self._constellation.alive(self._satellites, time_s)]
        orbits = self._constellation.mean_orbits(np.append(satellites, self.relay), time_s)
        own_row, rows = len(satellites), np.arange(len(satellites))
        in_plane = rows[orbits.shares_plane(own_row, rows)]
        self._in_plane = satellites[in_plane[np.argsort(orbits.lead_deg(own_row, in_plane))]]
        self._fore_and_aft = np.concatenate([self._in_plane[:1], self._in_plane[-1:]])

    def thin(self, seen: Spans, peers: Ints, start_s: float, length_ms: int) -> Spans:
        """Of the windows `seen`, each with its peer, the parts that a terminal serves."""
        across = ~np.isin(peers, self._in_plane)
        sides = seen.take(across)
        held = list(self._hand_over(sides, peers[across], start_s, length_ms))
        rows, from_ms = np.array(held, dtype=np.int64).reshape(-1, 2).T
        return Spans.join(
            [
                seen.take(np.isin(peers, self._fore_and_aft)),
                Spans.of(sides.pairs[rows], from_ms, sides.end_ms[rows]),
            ]
        )

    def _hand_over(
        self, seen: Spans, peers: Ints, start_s: float, length_ms: int
    ) -> Iterator[tuple[int, int]]:
        """Each window that a side terminal takes, and when."""
        start_ms, end_ms = seen.start_ms, seen.end_ms
        holding = {
            side: int(row)
            for side, peer in self._held.items()
            for row in np.flatnonzero((peers == peer) & (start_ms == 0))
        }
        yield from ((row, 0) for row in holding.values())
        now_ms = 0
        while now_ms < length_ms:
            holding = {side: row for side, row in holding.items() if end_ms[row] > now_ms}
            in_view = np.flatnonzero((start_ms <= now_ms) & (now_ms < end_ms)).tolist()
            free = {int(peers[row]): row for row in in_view if row not in holding.values()}
            for side, peer in self._nearest(list(free), start_s + now_ms / 1000).items():
                if side not in holding:
                    holding[side] = free.pop(peer)
                    yield holding[side], now_ms
            changes = [length_ms, *(end_ms[row] for row in holding.values())]
            if len(holding) < 2:
                changes.append(start_ms[start_ms > now_ms].min(initial=length_ms))
                if free:
                    changes.append((now_ms // LOOK_AGAIN_MS + 1) * LOOK_AGAIN_MS)
            now_ms = int(min(changes))
        self._held = {
            side: int(peers[row]) for side, row in holding.items() if end_ms[row] == length_ms
        }

    def _nearest(self, peers: list[int], time_s: float) -> dict[int, int]:
        """The nearest of the peers on each side of the relay's orbital plane."""
        (x, y, z), (vx, vy, vz) = self._constellation.teme_state(self.relay, time_s)
        left = (y * vz - z * vy, z * vx - x * vz, x * vy - y * vx)
        places = {peer: self._constellation.teme_state(peer, time_s)[0] for peer in peers}
        nearest: dict[int, int] = {}
        for peer in sorted(peers, key=lambda peer: math.dist(places[peer], (x, y, z))):
            leftward = sum(a * b for a, b in zip(places[peer], left, strict=True))
            nearest.setdefault(LEFT if leftward > 0 else RIGHT, peer)
        return nearest
