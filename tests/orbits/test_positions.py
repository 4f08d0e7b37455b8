"""Positions, sunlight and decay, against Vallado's vectors, Skyfield and the almanac."""

from datetime import UTC, datetime, timedelta
from importlib.resources import files
from pathlib import Path

import numpy as np
import pytest
from skyfield.api import EarthSatellite, load, wgs84
from skyfield.framelib import itrs

from constellation_sim.orbits.formats.tle import parse_tle
from constellation_sim.orbits.sun import sun_direction
from tests.orbits.builders import OMM, START, constellation, omm_file, station, tle_lines

METRE_KM = 1e-3
DAY_S = 86400
FALLING = {
    "EPOCH": "2027-01-01T00:00:00",
    "MEAN_MOTION": 15.55,
    "BSTAR": 0.01,
    "ECCENTRICITY": 1e-4,
}


def vallado_errors_km():
    """The distance from each position in the verification output of AIAA 2006-6753."""
    lines = [line[:68] for line in (files("sgp4") / "SGP4-VER.TLE").read_text().splitlines()]
    lines = [line for line in lines if line.startswith(("1 ", "2 "))]
    cases = (files("sgp4") / "tcppver.out").read_text().split(" xx\n")[1:]
    errors_km = []
    for first, second, case in zip(lines[::2], lines[1::2], cases, strict=True):
        if first[2:7] == "33334":  # Made to fail, with a mean motion that no file may hold.
            continue
        (found,) = parse_tle(f"{first}\n{second}", Path("SGP4-VER.TLE")).sets
        model = found.elements.satrec()
        for row in (row.split() for row in case.splitlines() if len(row.split()) > 3):
            minutes, *r_km = map(float, row[:4])
            errors_km.append(np.linalg.norm(np.subtract(model.sgp4_tsince(minutes)[1], r_km)))
    return errors_km


def test_vallados_vectors():
    errors_km = vallado_errors_km()
    assert len(errors_km) > 600
    assert max(errors_km) < 0.01 * METRE_KM


def test_positions_and_ranges_match_skyfield(tmp_path):
    (tmp_path / "one.tle").write_text("\n".join(tle_lines()))
    start = START + timedelta(hours=5, microseconds=250_000)
    fleet = constellation(
        start,
        site={"stations": [station("Troll", -72, 2.5, 1270)]},
        sat={"elements": {"file": tmp_path / "one.tle"}},
    )
    times_s = np.linspace(0, 10 * DAY_S, 37)
    times = load.timescale().utc(2027, 1, 1, 5, 0, 0.25 + times_s)
    site, satellite = wgs84.latlon(-72, 2.5, 1270), EarthSatellite(*tle_lines())
    expected_km = np.array([body.at(times).frame_xyz(itrs).km.T for body in (site, satellite)])
    assert np.abs(fleet.positions_km([0, 1], times_s) - expected_km).max() < 0.1 * METRE_KM
    each_km = fleet.each_position_km(np.ones(37, int), times_s)
    assert np.abs(each_km - expected_km[1]).max() < 0.1 * METRE_KM
    ranges_km = [fleet.range_km(0, 1, time_s) for time_s in times_s]
    assert ranges_km == pytest.approx((satellite - site).at(times).distance().km, abs=METRE_KM / 10)


@pytest.mark.parametrize(
    ("moment", "direction"),
    [  # The equinoxes and solstices of 2000 and 2024, to the minute; the obliquity is 23.44 deg.
        (datetime(2000, 3, 20, 7, 35, tzinfo=UTC), (1, 0, 0)),
        (datetime(2024, 6, 20, 20, 51, tzinfo=UTC), (0, 0.91750, 0.39774)),
        (datetime(2024, 9, 22, 12, 44, tzinfo=UTC), (-1, 0, 0)),
        (datetime(2024, 12, 21, 9, 21, tzinfo=UTC), (0, -0.91750, -0.39774)),
    ],
)
def test_the_sun_at_the_turns_of_the_seasons(moment, direction):
    (found,) = sun_direction(np.array([2440587.5 + moment.timestamp() / DAY_S]))
    assert np.degrees(np.linalg.norm(found - direction)) < 0.015


def test_eclipses_at_the_equinox():
    """The Sun lies along x: in the first orbit's plane, and square to the second's."""
    fleet = constellation(
        datetime(2024, 3, 20, 3, 6),
        sat={
            "orbits": [
                {"altitude_km": 800, "inclination_deg": 0},
                {"altitude_km": 800, "inclination_deg": 90, "raan_deg": 90},
            ]
        },
        site={"stations": [station("Noon", 0, 135), station("Midnight", 0, -45)]},
    )
    lit = fleet.sunlit(range(4), np.arange(6044.0))
    assert 1 - lit[0].mean() == pytest.approx(np.arcsin(6378 / 7178) / np.pi, abs=0.002)
    assert (lit[0, 0], lit[0, 3000]) == (True, False)
    assert (lit[1].all(), lit[2].all(), lit[3].any()) == (True, True, False)


def falling(folder, days, **changes):
    group = {"elements": {"file": omm_file(folder, FALLING | changes), "max_age_days": 999}}
    return constellation(START + timedelta(days=days), sat=group)


def sgp4_errors(fleet, times_s):
    return fleet.places[0].satrec().sgp4_array(np.full(len(times_s), 2461406.5), times_s / DAY_S)[0]


@pytest.mark.parametrize("eccentricity", [0.0001, OMM["ECCENTRICITY"], 0.02])
def test_death_comes_with_the_first_error(tmp_path, eccentricity):
    fleet = falling(tmp_path, 0, ECCENTRICITY=eccentricity)
    times_s = np.arange(0, 60 * DAY_S, 120.0)
    first_error_s = times_s[np.flatnonzero(sgp4_errors(fleet, times_s))[0]]
    assert fleet.dead_from_s(0, first_error_s - 3600) == np.inf
    assert fleet.dead_from_s(0, 60 * DAY_S) == first_error_s - 120
    alive = np.isfinite(fleet.positions_km([0], times_s[::100])[0, :, 0])
    assert np.array_equal(alive, times_s[::100] < first_error_s)


def test_a_satellite_stays_dead_after_its_errors_stop(tmp_path):
    days = np.arange(40.0, 400)
    quiet_days = days[sgp4_errors(falling(tmp_path, 0), days * DAY_S) == 0]
    # On the first of these days, SGP4 has it back at the height of a real satellite.
    for day in (quiet_days[0], quiet_days[-1]):
        fleet = falling(tmp_path, day)
        assert fleet.dead_from_s(0, DAY_S) == 0
        assert np.isnan(fleet.positions_km([0], [0, 1000])).all()
        assert not fleet.sunlit([0], [0, 3000]).any()
        assert fleet.table().plane.isna().all()
