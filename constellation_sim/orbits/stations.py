"""Where a ground station stands, and which way is up there."""

import math

import numpy as np

from constellation_sim.orbits.arrays import Floats
from constellation_sim.orbits.settings import Station


def position_km(station: Station) -> Floats:
    """Earth-fixed."""
    from skyfield.toposlib import wgs84

    place = wgs84.latlon(station.latitude_deg, station.longitude_deg, station.altitude_m)
    return np.asarray(place.itrs_xyz.km)


def zenith(station: Station) -> Floats:
    """The unit vector normal to the ellipsoid, which is up to 0.19 degrees from the radial one."""
    latitude, longitude = math.radians(station.latitude_deg), math.radians(station.longitude_deg)
    level = math.cos(latitude)
    return np.array([level * math.cos(longitude), level * math.sin(longitude), math.sin(latitude)])
