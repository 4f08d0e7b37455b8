"""The Earth as SGP4 models it (WGS72), and Kepler's third law."""

import math

from learning.units import DAY_S

MU_KM3_S2 = 398600.8
RADIUS_KM = 6378.135
SPIN_RAD_S = 7.2921158553e-5
LIGHT_KM_S = 299792.458


def mean_motion_rev_per_day(semi_major_axis_km: float) -> float:
    return math.sqrt(MU_KM3_S2 / semi_major_axis_km**3) * DAY_S / math.tau


def semi_major_axis_km(rev_per_day: float) -> float:
    return math.cbrt(MU_KM3_S2 / (rev_per_day * math.tau / DAY_S) ** 2)
