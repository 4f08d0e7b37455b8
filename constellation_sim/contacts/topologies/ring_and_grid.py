"""The pairs of a ring and of a grid, chosen from the orbits at one moment."""

from collections.abc import Iterator

import numpy as np

from constellation_sim.orbits.arrays import Floats, Ints
from constellation_sim.orbits.planes import MeanOrbits
from learning.units import HOUR_S

PAIRING_PERIOD_S = 4 * HOUR_S
"""Satellites that drift are paired at each multiple of this. OneWeb's planes slide past each other
by up to 20 degrees a day, which is under half the spacing of their satellites in this time."""
SAME_SHELL_DEG = 0.5
SAME_SHELL_KM = 30.0
"""OneWeb keeps adjacent planes up to 24 km apart in height, so that they never meet."""
SMALLEST_SHARE = 0.4
"""Of two adjacent planes' sizes, so that a stray spare never stands in for a full plane."""
SEAM_DEG = 180.0
"""Across a wider gap in RAAN, as a star shell has, satellites fly in opposite directions."""

Pairs = set[tuple[int, int]]
"""Each with its lower number first."""


def ring_pairs(orbits: MeanOrbits, planes: Ints) -> Pairs:
    """Each satellite with the next one in its plane."""
    pairs = set()
    for members in _members(planes):
        ring = members[np.argsort(orbits.lead_deg(members[0], members), kind="stable")].tolist()
        pairs |= {_ordered(a, b) for a, b in zip(ring, ring[1:] + ring[:1], strict=True) if a != b}
    return pairs


def cross_plane_pairs(orbits: MeanOrbits, planes: Ints) -> Pairs:
    """Each satellite with at most one in the next plane to the east, and one to the west."""
    members = _members(planes)
    return {
        _ordered(a, b)
        for west, east in _adjacent(orbits, members)
        for a, b in _abreast(orbits, members[west], members[east])
    }


def _members(planes: Ints) -> list[Ints]:
    by_plane = np.argsort(planes, kind="stable")
    by_plane = by_plane[planes[by_plane] >= 0]
    groups = np.split(by_plane, np.flatnonzero(np.diff(planes[by_plane])) + 1)
    return [group for group in groups if group.size]


def _adjacent(orbits: MeanOrbits, members: list[Ints]) -> list[tuple[int, int]]:
    """Each plane and the next one of its shell to the east. Of two claims the nearer wins."""
    first = np.array([plane[0] for plane in members], dtype=np.int64)
    size = np.array([len(plane) for plane in members])
    tilt_deg, axis_km, raan_deg = (
        values[first] for values in (orbits.inclination_deg, orbits.axis_km, orbits.raan_deg)
    )
    claims = []
    for west in range(len(members)):
        gap_deg = np.round(raan_deg - raan_deg[west], 6) % 360
        alike = (
            (np.abs(tilt_deg - tilt_deg[west]) < SAME_SHELL_DEG)
            & (np.abs(axis_km - axis_km[west]) < SAME_SHELL_KM)
            & (np.minimum(size, size[west]) >= SMALLEST_SHARE * np.maximum(size, size[west]))
        )
        gap_deg[~alike | (gap_deg == 0)] = np.inf
        if gap_deg.min() <= SEAM_DEG:
            claims.append((float(gap_deg.min()), west, int(gap_deg.argmin())))
    west_of = {east: west for _, west, east in sorted(claims, reverse=True)}
    return [(west, east) for east, west in west_of.items()]


def _abreast(orbits: MeanOrbits, west: Ints, east: Ints) -> Iterator[tuple[int, int]]:
    """Match two planes' satellites, nearest in phase first. A tie goes to the same slot."""
    lead_deg = _signed(orbits.phase_deg[east] - orbits.phase_deg[west, None])
    other_slot = np.arange(len(east)) != np.arange(len(west))[:, None]
    order = np.lexsort([key.ravel() for key in (lead_deg < 0, other_slot, np.abs(lead_deg))])
    # Further apart than one slot, they are leftovers and not neighbours.
    order = order[np.abs(lead_deg).ravel()[order] <= 360 / min(len(west), len(east))]
    rows, columns = np.divmod(order, len(east))
    taken: set[int] = set()
    for a, b in zip(west[rows].tolist(), east[columns].tolist(), strict=True):
        if taken.isdisjoint((a, b)):
            taken.update((a, b))
            yield a, b


def _signed(angle_deg: Floats) -> Floats:
    """From -180 to 180, and rounded so that angles equal by design are equal."""
    return np.round((angle_deg + 180) % 360 - 180, 6)


def _ordered(a: int, b: int) -> tuple[int, int]:
    return min(a, b), max(a, b)
