"""From seconds after the start to SGP4's dates, and from its frame to the turning Earth's."""

import math
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

import numpy as np
from sgp4.api import jday

from constellation_sim.orbits.arrays import Floats
from constellation_sim.orbits.earth import SPIN_RAD_S
from learning.units import DAY_S


def as_utc(moment: datetime) -> datetime:
    """The same moment in UTC. One without a zone is taken to be in UTC already."""
    return moment.replace(tzinfo=UTC) if moment.tzinfo is None else moment.astimezone(UTC)


class Clock:
    """Times are elapsed seconds, so a leap second inside a run makes nothing jump."""

    def __init__(self, start: datetime) -> None:
        self.start = start = as_utc(start)
        seconds = start.second + start.microsecond / 1e6
        self.day, self.fraction = jday(*start.timetuple()[:5], seconds)
        self._daily_leads: dict[int, float] = {}

    def julian(self, times_s: Floats) -> tuple[Floats, Floats]:
        """Julian dates in the two parts that SGP4 takes."""
        return np.full(len(times_s), self.day), self.fraction + times_s / DAY_S

    def earth_angles_rad(self, times_s: Floats) -> Floats:
        """How far the Earth-fixed frame has turned from TEME, the frame of SGP4."""
        if not times_s.size:
            return times_s
        days = np.floor(times_s / DAY_S)
        ends = np.union1d(days, days + 1)
        leads_rad = [self._lead_rad(int(day)) for day in ends]
        return SPIN_RAD_S * times_s + np.interp(times_s / DAY_S, ends, leads_rad)

    def earth_angle_rad(self, time_s: float) -> float:
        """The same for one time, without the cost of arrays."""
        day, share = divmod(time_s / DAY_S, 1)
        before, after = self._lead_rad(int(day)), self._lead_rad(int(day) + 1)
        return SPIN_RAD_S * time_s + before + share * (after - before)

    def _lead_rad(self, day: int) -> float:
        """The Earth's lead over a steady spin. It changes by milliseconds a day, and smoothly."""
        if day not in self._daily_leads:
            from skyfield.sgp4lib import theta_GMST1982

            start = self._skyfield_start
            time = start.ts.tt_jd(start.whole + day, start.tt_fraction)
            angle_rad = theta_GMST1982(time.whole, time.ut1_fraction)[0]
            near_rad = self._lead_rad(0) if day else 0.0
            lead_rad = angle_rad - SPIN_RAD_S * DAY_S * day
            self._daily_leads[day] = near_rad + math.remainder(lead_rad - near_rad, math.tau)
        return self._daily_leads[day]

    @cached_property
    def _skyfield_start(self) -> Any:
        from skyfield.api import load

        return load.timescale(builtin=True).from_datetime(self.start)


def turn_to_earth(r_teme: Floats, angles_rad: Floats) -> Floats:
    """Make vectors [..., times, 3] Earth-fixed, in place. Polar motion, some 10 m, is left out."""
    r_teme[..., :2].view(np.complex128)[..., 0] *= np.exp(-1j * angles_rad)
    return r_teme
