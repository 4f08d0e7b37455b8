"""One link's windows, chunk by chunk: which pairs to search, and what its topology keeps."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from constellation_sim.contacts.search.screen import PairSearch, Progress
from constellation_sim.contacts.search.sight import Sight
from constellation_sim.contacts.search.spans import Spans
from constellation_sim.contacts.search.tracks import STEP_MS, Flights, Sites
from constellation_sim.contacts.settings import (
    DEFAULT_MASK_DEG,
    MAX_PAIRS,
    MAX_WINDOWS,
    LinkGeometry,
)
from constellation_sim.contacts.topologies.four_terminal import FourTerminals
from constellation_sim.contacts.topologies.ring_and_grid import (
    PAIRING_PERIOD_S,
    Pairs,
    cross_plane_pairs,
    ring_pairs,
)
from constellation_sim.orbits.arrays import Floats, Ints
from constellation_sim.orbits.constellation import Constellation
from constellation_sim.orbits.settings import Station
from learning.inputs.errors import SettingError
from learning.inputs.names import listed


@dataclass(frozen=True)
class Chunk:
    start_s: float
    steps: int
    flights: Callable[[str], Flights]
    """A group of satellites, sampled once for all links."""

    @property
    def length_ms(self) -> int:
        return self.steps * STEP_MS


class LinkWindows:
    """Windows are filed under the code a x nodes + b, where `a` is from the first group."""

    def __init__(self, name: str, link: LinkGeometry, constellation: Constellation) -> None:
        self.name, self._link, self._node_count = name, link, len(constellation.nodes)
        self._constellation = constellation
        self._a, self._b = (constellation.indices(group) for group in link.between)
        for group, nodes in zip(link.between, (self._a, self._b), strict=True):
            if not nodes.size:
                known = ", ".join(dict.fromkeys(node.group for node in constellation.nodes))
                raise self._refusal("between", f"there is no group {group!r}; choose from {known}")
        self._one_group = link.between[0] == link.between[1]
        self._on_ground = [constellation.nodes[nodes[0]].on_ground for nodes in (self._a, self._b)]
        if link.topology != "any" and any(self._on_ground):
            raise self._refusal(
                "topology", f"{link.topology} joins satellites, not ground stations; use any"
            )
        self._in_plane: Pairs = set()
        self._cross_plane: Pairs = set()
        self._relays: list[FourTerminals] = []
        self._listed = link.topology in ("ring", "grid")
        if self.pair_count > (limit := MAX_WINDOWS if all(self._on_ground) else MAX_PAIRS):
            raise self._refusal(
                "between",
                f"{self.pair_count:,} pairs pass the limit of {limit:,}; use a ring or a grid, "
                "or fewer nodes",
            )
        self.drifts = link.topology != "any" and not constellation.keeps_formation(link.between[1])
        """Whether its neighbours are found again in each pairing period. No chunk may span two."""
        if self._listed:
            self._pair(0.0)
        elif link.topology == "four_terminal":
            self._relays = [FourTerminals(constellation, a, self._b) for a in self._a.tolist()]
        if self._on_ground[0] != self._on_ground[1]:
            self._stations = self._a if self._on_ground[0] else self._b
            self._masks_deg = self._masks()

    @property
    def pair_count(self) -> int:
        if self._listed:
            return len(self._in_plane) + len(self._cross_plane)
        size = len(self._a)
        return size * (size - 1) // 2 if self._one_group else size * len(self._b)

    def find(self, chunk: Chunk, allowance: float) -> Spans:
        """The chunk's windows, unless it is on course to open more than `allowance` of them."""
        if self.drifts and chunk.start_s and chunk.start_s % PAIRING_PERIOD_S == 0:
            self._pair(chunk.start_s)
        found, opened = [], 0
        for spans, share_done in self._parts(chunk):
            found.append(spans)
            opened += int(np.count_nonzero(spans.start_ms))
            # An early estimate must be far over, since pairs differ.
            if opened > allowance * min(1, 4 * share_done):
                raise self._refusal(
                    "between",
                    f"the plan would pass the limit of {MAX_WINDOWS:,} windows; shorten "
                    "duration_h, or use a topology, a shorter max_range_km or fewer nodes",
                )
        seen = Spans.join(found)
        return self._thinned(seen, chunk) if self._relays else seen

    def _pair(self, time_s: float) -> None:
        for terminals in self._relays:
            terminals.find_neighbours(time_s)
        if self._listed:
            orbits = self._constellation.mean_orbits(self._a, time_s)
            planes = self._constellation.planes(self._link.between[0], time_s)
            self._in_plane = ring_pairs(orbits, planes)
            if self._link.topology == "grid":
                self._cross_plane = cross_plane_pairs(orbits, planes)

    def _masks(self) -> Floats:
        """Each station's elevation mask on this link: the higher of the two that are stated."""
        places = (self._constellation.places[index] for index in self._stations.tolist())
        stations = [place for place in places if isinstance(place, Station)]
        own_deg = np.array([station.min_elevation_deg for station in stations], dtype=np.float64)
        if (link_deg := self._link.min_elevation_deg) is None:
            return np.nan_to_num(own_deg, nan=DEFAULT_MASK_DEG)
        if lower := [stations[row].name for row in np.flatnonzero(own_deg < link_deg)]:
            self._constellation.note(
                f"links.{self.name}.min_elevation_deg holds {listed(lower)} to {link_deg:g} "
                "degrees; set it to null to use their own, lower masks"
            )
        return np.fmax(own_deg, link_deg)

    def _parts(self, chunk: Chunk) -> Iterator[Progress]:
        if all(self._on_ground):
            a, b = (ends.ravel() for ends in np.meshgrid(self._a, self._b))
            codes = self._codes(a, b)[a < b] if self._one_group else self._codes(a, b)
            yield Spans.of(codes, 0, chunk.length_ms), 1.0
            return
        first, second = (
            Sites(self._constellation, self._stations, chunk.steps, self._masks_deg)
            if on_ground
            else chunk.flights(group)
            for group, on_ground in zip(self._link.between, self._on_ground, strict=True)
        )
        sight = Sight(self._link, from_ground=any(self._on_ground))
        if self._on_ground[1]:
            search = PairSearch(second, first, sight, lambda b, a: self._codes(a, b))
        else:
            search = PairSearch(first, second, sight, self._codes)
        if self._listed:
            yield search.listed_pairs(*_columns(self._in_plane)), 1.0
            yield (
                search.listed_pairs(*_columns(self._cross_plane), self._link.max_latitude_deg),
                1.0,
            )
        else:
            yield from search.all_pairs()

    def _thinned(self, seen: Spans, chunk: Chunk) -> Spans:
        a, b = np.divmod(seen.pairs, self._node_count)
        return Spans.join(
            terminals.thin(seen.take(own), b[own], chunk.start_s, chunk.length_ms)
            for terminals in self._relays
            for own in [a == terminals.relay]
        )

    def _codes(self, a: Ints, b: Ints) -> Ints:
        return a * self._node_count + b

    def _refusal(self, key: str, problem: str) -> SettingError:
        return SettingError(f"links.{self.name}.{key}", problem)


def _columns(pairs: Pairs) -> tuple[Ints, Ints]:
    a, b = np.array(sorted(pairs), dtype=np.int64).reshape(-1, 2).T
    return a, b
