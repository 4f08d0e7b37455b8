"""The nodes of a scenario, and where each of them is at any time."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike
from sgp4.api import Satrec, SatrecArray

from constellation_sim.orbits import stations
from constellation_sim.orbits.arrays import Flags, Floats, Ints
from constellation_sim.orbits.clock import Clock, turn_to_earth
from constellation_sim.orbits.decay import Decay
from constellation_sim.orbits.elements import Elements
from constellation_sim.orbits.members import Member, Roster
from constellation_sim.orbits.names import made_unique
from constellation_sim.orbits.nodes import NodeRecord
from constellation_sim.orbits.planes import MeanOrbits, find_planes, mean_orbits
from constellation_sim.orbits.settings import MAX_NODES, Group, Station
from constellation_sim.orbits.sun import outside_shadow, sun_direction
from learning.inputs.errors import SettingError
from learning.units import DAY_S

if TYPE_CHECKING:
    import pandas as pd


class Constellation:
    """Times are seconds after `start`, and nodes are given by their index in `nodes`."""

    def __init__(
        self,
        nodes: Sequence[NodeRecord],
        members: Sequence[Member],
        start: datetime,
        notes: Sequence[str] = (),
    ) -> None:
        self.nodes = tuple(nodes)
        self.places = tuple(member.place for member in members)
        self.notes = list(notes)
        """What a user should know about how the files were read."""
        self.element_ages_days = {
            node.name: member.age_days
            for node, member in zip(nodes, members, strict=True)
            if member.age_days is not None
        }
        self._clock = Clock(start)
        self.start = self._clock.start
        self._designed_planes = [member.plane for member in members]
        self._groups: dict[str, list[NodeRecord]] = defaultdict(list)
        for node in nodes:
            self._groups[node.group].append(node)

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def group(self, name: str) -> tuple[NodeRecord, ...]:
        return tuple(self._groups.get(name, ()))

    def indices(self, group: str) -> Ints:
        return np.array([node.index for node in self.group(group)], dtype=np.int64)

    def positions_km(self, indices: ArrayLike, times_s: ArrayLike) -> Floats:
        """Earth-fixed positions [nodes, times, 3]; NaN once a satellite is dead."""
        nodes = np.asarray(indices, dtype=np.int64).tolist()
        times = np.asarray(times_s, dtype=np.float64)
        flying = [index for index in nodes if index in self._models]
        r_km = self._propagate(flying, times) if flying and times.size else None
        if r_km is not None and len(flying) == len(nodes):
            return r_km
        mixed_km = np.full((len(nodes), len(times), 3), np.nan)
        if r_km is not None:
            mixed_km[np.isin(nodes, flying)] = r_km
        for row, index in enumerate(nodes):
            if index in self._sites_km:
                mixed_km[row] = self._sites_km[index]
        return mixed_km

    def each_position_km(self, satellites: Ints, times_s: Floats) -> Floats:
        """The same for satellites that each have a time of their own: [satellites, 3]."""
        states = map(self.teme_state, satellites.tolist(), times_s.tolist())
        r_km = np.array([position for position, _ in states]).reshape(-1, 3)
        r_km[times_s > self._decay.last_alive_s(times_s.max(initial=0))[satellites]] = np.nan
        return turn_to_earth(r_km, self._clock.earth_angles_rad(times_s))

    def teme_state(self, satellite: int, time_s: float) -> tuple[Sequence[float], Sequence[float]]:
        """A living satellite's position and velocity in SGP4's own frame, in km and km/s."""
        clock = self._clock
        _, r_km, v_km_s = self._models[satellite].sgp4(clock.day, clock.fraction + time_s / DAY_S)
        return r_km, v_km_s

    def range_km(self, a: int, b: int, time_s: float) -> float:
        """The straight distance between two living nodes."""
        return math.dist(self._teme_km(a, time_s), self._teme_km(b, time_s))

    def sunlit(self, indices: ArrayLike, times_s: ArrayLike) -> Flags:
        """Whether each node is outside the Earth's shadow: [nodes, times]."""
        times = np.asarray(times_s, dtype=np.float64)
        sun = sun_direction(np.add(*self._clock.julian(times)))
        turn_to_earth(sun, self._clock.earth_angles_rad(times))
        return outside_shadow(self.positions_km(indices, times), sun)

    def dead_from_s(self, index: int, horizon_s: float) -> float:
        """When a satellite decays, at most two minutes early; inf if it outlives the horizon."""
        last_alive_s = float(self._decay.last_alive_s(horizon_s)[index])
        return max(last_alive_s, 0.0) if last_alive_s < horizon_s else math.inf

    def alive(self, indices: Ints, time_s: float) -> Flags:
        """Which of the nodes have not decayed by then."""
        return self._decay.last_alive_s(time_s - 1)[indices] >= time_s

    def mean_orbits(self, satellites: Ints, time_s: float = 0.0) -> MeanOrbits:
        models = [self._models[index] for index in satellites.tolist()]
        return mean_orbits(models, self._clock, time_s)

    def keeps_formation(self, group: str) -> bool:
        """Whether the group is a Walker shell, whose satellites all drift alike."""
        return all(self._designed_planes[node.index] is not None for node in self.group(group))

    def planes(self, group: str, time_s: float = 0.0) -> Ints:
        """The plane of each node of the group; -1 for one that is not in orbit."""
        indices = self.indices(group)
        if self.keeps_formation(group):
            return np.array([self._designed_planes[i] for i in indices.tolist()], dtype=np.int64)
        planes = np.full(len(indices), -1)
        if indices[0] in self._models:
            alive = self.alive(indices, time_s)
            planes[alive] = find_planes(self.mean_orbits(indices[alive], time_s))
        return planes

    def table(self) -> pd.DataFrame:
        """A row for each node, from which `from_table` builds the same constellation."""
        from constellation_sim.orbits.node_table import write_rows

        planes = np.full(len(self.nodes), -1)
        for group in self._groups:
            planes[self.indices(group)] = self.planes(group)
        return write_rows(self.nodes, self.places, planes)

    @classmethod
    def from_table(cls, table: pd.DataFrame, start: datetime) -> Constellation:
        from constellation_sim.orbits.node_table import read_rows

        return cls(*read_rows(table), start)

    def _propagate(self, satellites: list[int], times_s: Floats) -> Floats:
        models = SatrecArray([self._models[index] for index in satellites])
        _, r_km, _ = models.sgp4(*self._clock.julian(times_s))
        last_alive_s = self._decay.last_alive_s(times_s.max())[satellites]
        for row in np.flatnonzero(last_alive_s < times_s.max()):
            r_km[row, times_s > last_alive_s[row]] = np.nan
        return turn_to_earth(r_km, self._clock.earth_angles_rad(times_s))

    def _teme_km(self, index: int, time_s: float) -> Sequence[float]:
        if index in self._models:
            return self.teme_state(index, time_s)[0]
        x, y, z = self._sites_km[index]
        angle = self._clock.earth_angle_rad(time_s)
        cosine, sine = math.cos(angle), math.sin(angle)
        return x * cosine - y * sine, x * sine + y * cosine, z

    @cached_property
    def _models(self) -> dict[int, Satrec]:
        return {i: p.satrec() for i, p in enumerate(self.places) if isinstance(p, Elements)}

    @cached_property
    def _sites_km(self) -> dict[int, list[float]]:
        return {
            index: stations.position_km(place).tolist()
            for index, place in enumerate(self.places)
            if isinstance(place, Station)
        }

    @cached_property
    def _decay(self) -> Decay:
        return Decay(self._models, len(self.nodes), self._clock)


def build_constellation(
    groups: Mapping[str, Group], start: datetime | None, *, placed: bool = True, offset_h: float = 0
) -> Constellation:
    """Read and name every group's nodes. Unless `placed`, they may be counted or out of date.

    The orbits are those of `start`, and the constellation's own clock starts `offset_h` later.
    """
    roster = Roster.open(groups, start, placed)
    members: list[Member] = []
    seats: list[tuple[str, int]] = []
    for name, group in groups.items():
        joining = roster.members(name, group)
        members += joining
        seats += [(name, seat) for seat in range(len(joining))]
        if len(members) > MAX_NODES:
            raise SettingError(
                f"groups.{name}", f"brings the nodes past the limit of {MAX_NODES:,}; use fewer"
            )
    names = made_unique([m.name for m in members], [m.catalogue_number for m in members])
    nodes = []
    for index, (member, (group_name, seat)) in enumerate(zip(members, seats, strict=True)):
        group = groups[group_name]
        platforms = group.platforms or (None,)
        nodes.append(
            NodeRecord(
                index,
                names[index],
                group_name,
                group.role,
                platforms[seat % len(platforms)],
                on_ground=isinstance(member.place, Station),
                catalogue_number=member.catalogue_number,
                compute_gflops=group.gflops_of(seat),
            )
        )
    return Constellation(nodes, members, roster.start + timedelta(hours=offset_h), roster.notes())
