"""Small constellations and made-up element files."""

import json
from datetime import UTC, datetime

from constellation_sim.orbits.constellation import build_constellation
from constellation_sim.orbits.settings import Group

START = datetime(2027, 1, 1, tzinfo=UTC)
STAR = {"pattern": "star", "planes": 4, "per_plane": 8, "phasing": 1}
STAR |= {"altitude_km": 780, "inclination_deg": 86.4}
DELTA = STAR | {"pattern": "delta", "altitude_km": 550, "inclination_deg": 53}
OMM = {
    "OBJECT_NAME": "TESTSAT 1",
    "EPOCH": "2027-01-01T12:00:00.000000",
    "MEAN_MOTION": 15.25,
    "ECCENTRICITY": 0.0012345,
    "INCLINATION": 53.05,
    "RA_OF_ASC_NODE": 120.5,
    "ARG_OF_PERICENTER": 30.25,
    "MEAN_ANOMALY": 200.125,
    "NORAD_CAT_ID": 70001,
    "BSTAR": -0.00012345,
}


def constellation(start=START, placed=True, **groups):
    settings = {name: Group(**{"role": "client"} | keys) for name, keys in groups.items()}
    return build_constellation(settings, start, placed=placed)


def station(name, latitude_deg, longitude_deg, altitude_m=0):
    place = {"latitude_deg": latitude_deg, "longitude_deg": longitude_deg}
    return place | {"name": name, "altitude_m": altitude_m}


def with_checksum(line):
    return line + str(sum(int(c) if c.isdigit() else c == "-" for c in line) % 10)


def tle_lines(number="70001", epoch="27001.50000000"):
    """The orbit of `OMM`."""
    return [
        with_checksum(f"1 {number}U 26001A   {epoch}  .00001000  00000+0 -12345-3 0  999"),
        with_checksum(f"2 {number}  53.0500 120.5000 0012345  30.2500 200.1250 15.25000000  100"),
    ]


def omm_file(folder, *changes):
    """A JSON file with one message for each set of changes to `OMM`."""
    path = folder / "elements.json"
    path.write_text(json.dumps([OMM | change for change in changes], indent=1))
    return path


def sliding_planes(folder):
    """Two planes of twelve. The eastern gains 18 degrees a day, and satellite 1 gains 4."""
    messages = [
        {
            "NORAD_CAT_ID": i + 1,
            "EPOCH": "2027-01-01T00:00:00",
            "MEAN_MOTION": 13 + 0.05 * (i // 12) + 0.011 * (i == 1),
            "INCLINATION": 88,
            "RA_OF_ASC_NODE": 15 * (i // 12),
            "ARG_OF_PERICENTER": 0,
            "MEAN_ANOMALY": 58.5 if i == 1 else 30 * (i % 12) + 10 * (i // 12),
            "BSTAR": 0,
        }
        for i in range(24)
    ]
    return omm_file(folder, *messages)
