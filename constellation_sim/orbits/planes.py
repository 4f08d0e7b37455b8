"""Find which satellites share an orbital plane, from their mean elements at one moment."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sgp4.api import Satrec

from constellation_sim.orbits.arrays import Flags, Floats, Ints
from constellation_sim.orbits.clock import Clock
from constellation_sim.orbits.earth import RADIUS_KM
from learning.units import DAY_S

SAME_PLANE_DEG = 1.0
SAME_PLANE_KM = 5.0
"""A spare parked further above or below drifts through the plane, and is no member of it."""


@dataclass(frozen=True)
class MeanOrbits:
    """Orbits at one moment, without the wobble within a revolution. One row a satellite."""

    axis_km: Floats
    inclination_deg: Floats
    raan_deg: Floats
    phase_deg: Floats
    """Angle flown since the ascending node."""
    normal: Floats
    direction: Floats

    def shares_plane(self, one: int, others: Ints) -> Flags:
        aligned = self.normal[others] @ self.normal[one] > np.cos(np.radians(SAME_PLANE_DEG))
        level = np.abs(self.axis_km[others] - self.axis_km[one]) < SAME_PLANE_KM
        return np.asarray(aligned & level)

    def lead_deg(self, one: int, others: Ints) -> Floats:
        """How far the others fly ahead of `one` in its plane, from 0 to 360."""
        ahead = np.cross(self.normal[one], self.direction[one])
        directions = self.direction[others]
        angles = np.degrees(np.arctan2(directions @ ahead, directions @ self.direction[one]))
        return np.asarray(np.round(angles, 9) % 360)


def mean_orbits(models: Sequence[Satrec], clock: Clock, time_s: float) -> MeanOrbits:
    rows, fraction = [], clock.fraction + time_s / DAY_S
    for model in models:
        model.sgp4(clock.day, fraction)  # Leaves that moment's mean elements on the model.
        rows.append((model.am, model.im, model.Om, model.om + model.mm))
    axis, tilt, raan, phase = np.array(rows).reshape(-1, 4).T
    node = np.stack([np.cos(raan), np.sin(raan), np.zeros_like(raan)], axis=1)
    normal = np.stack([np.sin(tilt) * node[:, 1], -np.sin(tilt) * node[:, 0], np.cos(tilt)], axis=1)
    direction = node * np.cos(phase)[:, None] + np.cross(normal, node) * np.sin(phase)[:, None]
    raan_deg, phase_deg = np.degrees(raan) % 360, np.degrees(phase) % 360
    return MeanOrbits(axis * RADIUS_KM, np.degrees(tilt), raan_deg, phase_deg, normal, direction)


def find_planes(orbits: MeanOrbits) -> Ints:
    """Each satellite's plane, numbered by rising RAAN.

    The satellite with the most companions founds a plane and takes them, and so on. Joining
    neighbours of neighbours instead would let satellites in transit chain the planes together.
    """
    by_x = np.argsort(orbits.normal[:, 0], kind="stable")
    reach = np.radians(SAME_PLANE_DEG) * np.array([-1, 1])
    slabs = np.searchsorted(orbits.normal[by_x, 0], orbits.normal[:, :1] + reach)

    def companions(one: int) -> Ints:
        nearby = by_x[slabs[one, 0] : slabs[one, 1]]
        return nearby[orbits.shares_plane(one, nearby)]

    crowds = np.array([len(companions(one)) for one in range(len(by_x))])
    founder = np.full(len(by_x), -1)
    for one in np.argsort(-crowds, kind="stable").tolist():
        if founder[one] < 0:
            members = companions(one)
            is_free = founder[members] < 0
            founder[members[is_free]] = founder[one] = one
    founders, plane = np.unique(founder, return_inverse=True)
    rank = np.argsort(np.argsort(orbits.raan_deg[founders], kind="stable"))
    return rank[plane]
