"""What it takes for two nodes to see each other.

Each condition is stated twice. Its margin is exact, in km, and positive while it holds. Its limits
are cheap: at given distances from the Earth's centre, two nodes see each other up to some angle
between them, so one cosine settles most samples.
"""

import math
from dataclasses import dataclass

import numpy as np

from constellation_sim.contacts.search.tracks import Bounds
from constellation_sim.contacts.settings import LinkGeometry
from constellation_sim.orbits.arrays import Floats
from constellation_sim.orbits.earth import RADIUS_KM

ZENITH_TILT_RAD = math.radians(0.2)
"""The most by which a station's zenith leans from the line through the Earth's centre."""
ROUNDING = 2e-6
"""Cosines are screened in single precision."""
NEVER = 2.0
"""No cosine is this large."""


@dataclass(frozen=True)
class Sight:
    """Line of sight and range. With `from_ground`, the first node is a station."""

    link: LinkGeometry
    from_ground: bool

    def margin_km(self, a_km: Floats, b_km: Floats) -> Floats:
        line_km = b_km - a_km[:3]
        range_km2 = _dot(line_km, line_km)
        if self.from_ground:
            zenith, mask_sine = a_km[3:6], a_km[6]
            margin_km = _dot(line_km, zenith) - mask_sine * np.sqrt(range_km2)
        else:
            along = np.clip(-_dot(a_km, line_km) / np.maximum(range_km2, 1e-12), 0, 1)
            lowest_km = a_km + along * line_km
            margin_km = np.sqrt(_dot(lowest_km, lowest_km)) - self._grazing_radius_km
        if self.link.max_range_km is not None:
            margin_km = np.minimum(margin_km, self.link.max_range_km - np.sqrt(range_km2))
        return np.asarray(margin_km)

    def limits(self, a: Bounds, b: Bounds) -> tuple[Floats, Floats]:
        """A step has no contact if the cosine is under the first limit at both of its ends, and
        unbroken contact if it is over the second at both."""
        outer = np.cos(self._widest_angle(a.high_km, b.high_km, a.mask_rad - ZENITH_TILT_RAD))
        inner = np.cos(self._widest_angle(a.low_km, b.low_km, a.mask_rad + ZENITH_TILT_RAD))
        if self.from_ground:
            too_low = b.low_km <= a.high_km
        else:
            too_low = np.minimum(a.low_km, b.low_km) <= self._grazing_radius_km
        inner = np.where(too_low, NEVER, inner)
        if (reach_km := self.link.max_range_km) is not None:
            apart_km = np.maximum(a.low_km - b.high_km, b.low_km - a.high_km)
            nearest_km = np.maximum(apart_km, 0)
            furthest_km = np.maximum(a.high_km - b.low_km, b.high_km - a.low_km)
            outer = np.maximum(outer, _cosine_at(reach_km, nearest_km, a.low_km * b.low_km))
            inner = np.maximum(inner, _cosine_at(reach_km, furthest_km, a.high_km * b.high_km))
        stray = cosine_stray(a, b)
        return outer - stray, inner + stray

    @property
    def _grazing_radius_km(self) -> float:
        return RADIUS_KM + self.link.grazing_altitude_km

    def _widest_angle(self, a_km: Floats, b_km: Floats, mask_rad: Floats) -> Floats:
        if self.from_ground:
            return np.maximum(_arccos(a_km * np.cos(mask_rad) / b_km) - mask_rad, 0)
        return _arccos(self._grazing_radius_km / a_km) + _arccos(self._grazing_radius_km / b_km)


@dataclass(frozen=True)
class LatitudeBand:
    """One end of a pair, 0 or 1, is within a geocentric latitude of the equator."""

    max_latitude_deg: float
    end: int

    def margin_km(self, a_km: Floats, b_km: Floats) -> Floats:
        r_km = (a_km, b_km)[self.end]
        return np.asarray(self._sine * np.sqrt(_dot(r_km, r_km)) - np.abs(r_km[2]))

    def limits(self, bounds: Bounds) -> tuple[Floats, Floats]:
        """As for `Sight`, on minus the squared sine of the latitude."""
        stray = cosine_stray(bounds, bounds)
        return -(self._sine**2) - stray, -(self._sine**2) + stray

    @property
    def _sine(self) -> float:
        return math.sin(math.radians(self.max_latitude_deg))


def cosine_stray(a: Bounds, b: Bounds) -> Floats:
    """How far the cosine can stray within a step: an eighth of its bend, and a quarter more."""
    return (a.bend + b.bend + 2 * a.turn * b.turn) * 1.25 / 8 + ROUNDING


def _cosine_at(range_km: float, radial_gap_km: Floats, radii_km2: Floats) -> Floats:
    """The law of cosines, for nodes whose radii have this difference and this product."""
    return 1 - (range_km * range_km - radial_gap_km**2) / (2 * radii_km2)


def _arccos(cosine: Floats) -> Floats:
    return np.arccos(np.minimum(cosine, 1))


def _dot(a: Floats, b: Floats) -> Floats:
    return np.asarray(a[0] * b[0] + a[1] * b[1] + a[2] * b[2])
