"""Windows by brute force with Skyfield, sharing no geometry with the product."""

import numpy as np
from skyfield.api import EarthSatellite, load, wgs84
from skyfield.nutationlib import iau2000b_radians

from tests.contacts.builders import by_pair

SCAN_STEP_S = 4.0
BISECTIONS = 14
LONG_S = 5.0
"""A window or a gap this long cannot hide between the scan's samples."""
TIMESCALE = load.timescale()


class Scan:
    def __init__(self, fleet, hours):
        self._start = TIMESCALE.from_datetime(fleet.start)
        self._times_s = np.arange(0, hours * 3600 + 1, SCAN_STEP_S)
        self._times = self._at(self._times_s)
        self._ground = [node.on_ground for node in fleet.nodes]
        self._bodies = [
            wgs84.latlon(place.latitude_deg, place.longitude_deg, place.altitude_m)
            if on_ground
            else EarthSatellite.from_satrec(place.satrec(), TIMESCALE)
            for place, on_ground in zip(fleet.places, self._ground, strict=True)
        ]

    def edges_s(self, link, a, b):
        """Each window's start and end in turn, the scan's own ends included."""
        seen = self._sees(link, a, b, self._times)
        before = np.flatnonzero(seen[:-1] != seen[1:])
        low_s, width_s = self._times_s[before], SCAN_STEP_S
        for _ in range(BISECTIONS if before.size else 0):
            width_s /= 2
            low_s += width_s * (self._sees(link, a, b, self._at(low_s + width_s)) == seen[before])
        first, last = self._times_s[:1][seen[:1]], self._times_s[-1:][seen[-1:]]
        return np.concatenate([first, low_s + width_s / 2, last])

    def _at(self, times_s):
        times = TIMESCALE.tt_jd(self._start.whole, self._start.tt_fraction + times_s / 86400)
        # Nutation turns both ends of a link alike, so Skyfield's short series loses nothing.
        times._nutation_angles_radians = iau2000b_radians(times)
        return times

    def _sees(self, link, a, b, times):
        if self._ground[b]:
            a, b = b, a
        if self._ground[a]:
            elevation, _, distance = (self._bodies[b] - self._bodies[a]).at(times).altaz()
            mask_deg = 10 if link.min_elevation_deg is None else link.min_elevation_deg
            seen, range_km = elevation.degrees > mask_deg, distance.km
        else:
            ends_km = np.array([self._bodies[end].at(times).xyz.km for end in (a, b)])
            range_km = np.linalg.norm(ends_km[0] - ends_km[1], axis=0)
            tangents_km2 = (ends_km**2).sum(axis=1) - (6378.135 + link.grazing_altitude_km) ** 2
            seen = (tangents_km2 > 0).all(axis=0) & (range_km < np.sqrt(abs(tangents_km2)).sum(0))
        return seen & (range_km < (link.max_range_km or np.inf))


def edge_errors_s(scan, plan):
    """The error of each of the plan's edges. A long window or gap that one side lacks raises."""
    (link,) = plan.links.values()
    planned, errors_s = by_pair(plan), []
    firsts, seconds = (plan.constellation.indices(group).tolist() for group in link.between)
    for a, b in ((a, b) for a in firsts for b in seconds if firsts != seconds or a < b):
        found_s, scanned_s = np.ravel(planned.get((a, b), [])), scan.edges_s(link, a, b)
        if len(found_s) != len(scanned_s):
            found_s, scanned_s = _without_short(found_s), _without_short(scanned_s)
        assert len(found_s) == len(scanned_s), (a, b, found_s, scanned_s)
        at_an_end = (found_s == scanned_s) & np.isin(found_s, (0, plan.horizon_s))
        errors_s += np.abs(found_s - scanned_s)[~at_an_end].tolist()
    return np.array(errors_s)


def _without_short(edges_s):
    kept = []
    for edge_s in edges_s:
        if kept and edge_s - kept[-1] < LONG_S:
            kept.pop()
        else:
            kept.append(edge_s)
    return np.array(kept)
