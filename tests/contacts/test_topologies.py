"""Which pairs a ring, a grid and a four-terminal relay hold."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from constellation_sim.contacts.settings import LinkGeometry
from constellation_sim.contacts.topologies.ring_and_grid import cross_plane_pairs, ring_pairs
from tests.contacts.builders import STAR, by_pair, constellation, omm_file, plan
from tests.orbits.builders import sliding_planes

IRIDIUM = STAR | {"planes": 6, "per_plane": 11, "phasing": 2}
WITHIN = {"between": ["sat", "sat"]}
RELAY = {"altitude_km": 780, "inclination_deg": 86.4, "mean_anomaly_deg": 22.5}


def fixed_pairs(fleet):
    orbits, planes = fleet.mean_orbits(fleet.indices("sat")), fleet.planes("sat")
    return ring_pairs(orbits, planes), cross_plane_pairs(orbits, planes), planes


def test_a_ring_joins_neighbours_for_ever():
    windows = by_pair(plan(constellation(sat={"walker": IRIDIUM}), 3, **WITHIN, topology="ring"))
    ring = [(11 * plane + i, 11 * plane + (i + 1) % 11) for plane in range(6) for i in range(11)]
    assert windows == {tuple(sorted(pair)): [(0, 10_800)] for pair in ring}


@given(st.sampled_from(["delta", "star"]), st.integers(3, 9), st.integers(3, 9), st.integers(0, 8))
def test_a_grid_closes_unless_it_has_a_seam(pattern, planes, per_plane, phasing):
    shell = {"pattern": pattern, "planes": planes, "per_plane": per_plane, "phasing": phasing}
    _, across, plane = fixed_pairs(constellation(sat={"walker": STAR | shell}))
    expected = {(p, p + 1): per_plane for p in range(planes - 1)}
    if pattern == "delta":
        expected[0, planes - 1] = per_plane
    assert Counter((plane[a], plane[b]) for a, b in across) == expected
    terminals = [(a, plane[b]) for pair in across for a, b in (pair, pair[::-1])]
    assert len(set(terminals)) == len(terminals)


def test_a_topology_only_filters_the_windows():
    fleet = constellation(sat={"walker": IRIDIUM})
    free = by_pair(plan(fleet, 2, **WITHIN, max_range_km=3500))
    grid = by_pair(plan(fleet, 2, **WITHIN, max_range_km=3500, topology="grid"))
    assert grid == {(a, a + 11): free[a, a + 11] for a in range(55)}


def test_links_across_planes_are_off_near_the_poles():
    fleet = constellation(sat={"walker": IRIDIUM})
    windows = by_pair(plan(fleet, 2, **WITHIN, topology="grid", max_latitude_deg=60))
    times_s = np.arange(0.0005, 7200)
    r_km = fleet.positions_km(range(66), times_s)
    low = np.abs(r_km[..., 2]) < np.sin(np.radians(60)) * np.linalg.norm(r_km, axis=-1)
    assert len(windows) == 66 + 55
    for (a, b), found in windows.items():
        is_open = np.searchsorted(np.ravel(found), times_s) % 2 == 1
        assert np.array_equal(is_open, (low[a] & low[b]) | (a // 11 == b // 11))


@settings(max_examples=5)
@given(order=st.permutations(range(66)))
def test_planes_are_found_in_a_shuffled_file_with_a_spare(tmp_path_factory, order):
    """Each satellite has an epoch of its own, so its place in the ring is not in the file."""
    messages = [
        {
            "NORAD_CAT_ID": i + 1,
            "EPOCH": f"2027-01-01T00:{i % 50:02}:00",
            "MEAN_MOTION": 14.4,
            "INCLINATION": 86.4,
            "RA_OF_ASC_NODE": (i // 11 * 31.6 - 31.7 + i % 3 * 0.1) % 360,
            "MEAN_ANOMALY": (i % 11 * 360 / 11 + i % 50 * 3.6) % 360,
        }
        for i in order
    ]
    spare = messages[0] | {"NORAD_CAT_ID": 99, "MEAN_MOTION": 14.48}
    path = omm_file(tmp_path_factory.getbasetemp(), *messages, spare)
    ring, across, _ = fixed_pairs(constellation(sat={"elements": {"file": path}}))
    assert Counter(abs(order[a] - order[b]) for a, b in ring) == {1: 60, 10: 6}
    assert Counter(abs(order[a] - order[b]) for a, b in across) == {11: 55}


def pairs_at(contact_plan, hours):
    up = contact_plan.open_at(hours * 3600)
    return set(zip(up.a.tolist(), up.b.tolist(), strict=True))


def test_real_satellites_are_paired_again_as_they_drift(tmp_path):
    fleet = constellation(sat={"elements": {"file": sliding_planes(tmp_path)}})
    grid = plan(fleet, 7 * 24 + 1, **WITHIN, topology="grid")
    # The eastern plane starts 10 degrees ahead, and a slot is 30: 28 after a day, 136 after a week.
    for hours, slots in ((0, 0), (24, 1), (7 * 24, 5)):
        assert (6, 12 + (6 - slots)) in pairs_at(grid, hours)
    # Satellite 1 starts 1.5 degrees behind satellite 2, and overtakes it after nine hours.
    assert {(0, 1), (1, 2), (2, 3)} <= pairs_at(grid, 11.9)
    assert {(0, 2), (1, 2), (1, 3)} <= pairs_at(grid, 12)
    assert pairs_at(grid, 12).isdisjoint({(0, 1), (2, 3)})
    assert by_pair(grid)[5, 6] == [(0, grid.horizon_s)]


def test_a_relay_finds_new_neighbours_among_real_satellites(tmp_path):
    relay = {"mean_motion_rev_per_day": 13.011, "inclination_deg": 88, "mean_anomaly_deg": 178.5}
    fleet = constellation(
        sat={"elements": {"file": sliding_planes(tmp_path)}}, relay={"orbits": [relay]}
    )
    held = plan(fleet, 13, between=["relay", "sat"], topology="four_terminal")
    assert [{b for _, b in pairs_at(held, hours) if b < 12} for hours in (0, 12)] == [
        {5, 6},
        {6, 7},
    ]


def test_a_ring_closes_over_a_decayed_satellite(tmp_path):
    messages = [
        {"NORAD_CAT_ID": i + 1, "MEAN_MOTION": 15.9, "MEAN_ANOMALY": 5 * i, "BSTAR": 0.2 * (i == 1)}
        for i in range(3)
    ]
    fleet = constellation(None, sat={"elements": {"file": omm_file(tmp_path, *messages)}})
    assert list(fleet.planes("sat", 72 * 3600)) == [0, -1, 0]
    assert pairs_at(plan(fleet, 72, **WITHIN, topology="ring"), 72) == {(0, 2)}


@pytest.mark.parametrize(
    ("name", "count", "spacing_deg"), [("iridium-next", 6, 31.6), ("oneweb", 12, 15.2)]
)
def test_real_star_shells(outside, name, count, spacing_deg):
    fleet = constellation(None, sat={"elements": {"file": outside / f"data/orbits/{name}.tle"}})
    _, across, plane = fixed_pairs(fleet)
    full = np.bincount(plane) >= 11
    across = np.array([pair for pair in across if full[plane[pair[0]]]])
    raan_deg = fleet.mean_orbits(fleet.indices("sat")).raan_deg
    gaps_deg = np.abs((np.subtract(*raan_deg[across.T]) + 180) % 360 - 180)
    assert full.sum() == count
    assert len({frozenset(pair) for pair in plane[across].tolist()}) == count - 1
    assert gaps_deg == pytest.approx(spacing_deg, abs=0.6)


def test_nearly_all_of_starlink_gets_a_grid_of_four_links_at_most(outside):
    path = outside / "data/orbits/starlink.tle"
    ring, across, plane = fixed_pairs(constellation(None, sat={"elements": {"file": path}}))
    links = np.bincount(np.ravel([*ring, *across]), minlength=len(plane))
    assert links.max() == 4
    assert (links >= 2).mean() > 0.9


@pytest.fixture(scope="module")
def four_terminal():
    fleet = constellation(sat={"walker": STAR | {"planes": 8}}, relay={"orbits": [RELAY]})
    seen, held = (
        by_pair(plan(fleet, 4, between=["relay", "sat"], topology=topology, max_range_km=3500))
        for topology in ("any", "four_terminal")
    )
    return fleet, *({b: found for (_, b), found in pairs.items()} for pairs in (seen, held))


def test_fore_and_aft_hold_the_neighbours(four_terminal):
    _, _, held = four_terminal
    assert {b: held[b] for b in held if b < 8} == {0: [(0, 14_400)], 1: [(0, 14_400)]}


def test_side_terminals_take_the_nearest_and_hold_to_the_end(four_terminal):
    fleet, seen, held = four_terminal
    holds = sorted((*window, b) for b in held if b >= 8 for window in held[b])
    assert len(holds) > 10

    def side(b, time_s):
        return np.sign(np.cross(*fleet.teme_state(64, time_s)) @ fleet.teme_state(b, time_s)[0])

    def free(time_s):
        busy = {b for start_s, end_s, b in holds if start_s < time_s < end_s}
        in_view = {b for b in seen if any(low <= time_s < high for low, high in seen[b])}
        return in_view - busy - set(range(8))

    busy_until_s = {1: 0, -1: 0}
    for start_s, end_s, b in holds:
        own_side = side(b, start_s)
        assert end_s in [seen_end_s for _, seen_end_s in seen[b]]
        assert start_s >= busy_until_s[own_side]
        rivals = [other for other in free(start_s) if side(other, start_s) == own_side]
        assert b == min(rivals, key=lambda other: fleet.range_km(64, other, start_s))
        for idle_s in range(10 * int(busy_until_s[own_side] // 10 + 1), int(start_s), 10):
            assert own_side not in [side(other, idle_s) for other in free(idle_s)]
        busy_until_s[own_side] = end_s


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"between": ["a", "b"], "topology": "grid"}, "name it twice"),
        ({"between": ["a", "a"], "topology": "four_terminal"}, "two groups"),
        ({"between": ["a", "a"], "max_latitude_deg": 60}, "grid"),
    ],
)
def test_topologies_that_do_not_fit(keys, message):
    with pytest.raises(ValidationError, match=message):
        LinkGeometry(**keys)
