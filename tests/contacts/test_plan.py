"""The plan's rules: chunks, look-ups, the horizon, decay and limits."""

import math
from datetime import timedelta

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from constellation_sim.contacts.plan import ContactPlan
from constellation_sim.contacts.search import refine
from constellation_sim.contacts.search import screen as search
from constellation_sim.contacts.search.spans import Spans
from constellation_sim.contacts.settings import LinkGeometry
from learning.inputs.errors import SettingError
from tests.contacts.builders import STAR, START, by_pair, constellation, omm_file, plan, station
from tests.orbits.builders import sliding_planes

HORIZON_S = 4 * 3600 + 50.5
RELAY = {"altitude_km": 780, "inclination_deg": 86.4, "mean_anomaly_deg": 22.5}
FLEET = constellation(
    sat={"walker": STAR},
    relay={"orbits": [RELAY]},
    site={"stations": [station("Svalbard", 78.2, 15.4), station("Troll", -72, 2.5)]},
)
LINKS = {
    "down": LinkGeometry(between=("sat", "site")),
    "grid": LinkGeometry(between=("sat", "sat"), topology="grid", max_latitude_deg=60),
    "access": LinkGeometry(between=("relay", "sat"), topology="four_terminal"),
    "fibre": LinkGeometry(between=("site", "site")),
    "mesh": LinkGeometry(between=("sat", "sat"), max_range_km=3000),
}


@pytest.fixture(scope="module")
def whole():
    return ContactPlan(FLEET, LINKS, HORIZON_S).table(HORIZON_S)


@settings(max_examples=5)
@given(steps=st.integers(3, 100), asked_s=st.lists(st.floats(0, HORIZON_S), max_size=3))
def test_chunking_never_changes_a_window(whole, steps, asked_s):
    chunked = ContactPlan(FLEET, LINKS, HORIZON_S, chunk_steps=steps)
    for until_s in asked_s:
        chunked.extend(until_s)
    assert chunked.table(HORIZON_S).equals(whole)


@pytest.fixture(scope="module")
def drifting(tmp_path_factory):
    """Two planes of real satellites at unlike heights, a relay in one of them, and a station."""
    folder = tmp_path_factory.mktemp("drifting")
    site = station("Svalbard", 78.2, 15.4) | {"min_elevation_deg": 3}
    relay = {"mean_motion_rev_per_day": 13.011, "inclination_deg": 88, "mean_anomaly_deg": 13}
    return constellation(
        sat={"elements": {"file": sliding_planes(folder)}},
        relay={"orbits": [relay]},
        site={"stations": [site]},
    )


@pytest.mark.parametrize("link", ["down", "mesh", "ring", "grid", "access"])
@pytest.mark.parametrize("real", [True, False])
def test_a_short_plan_is_a_prefix_of_a_long_one(drifting, link, real):
    fleet = drifting if real else FLEET
    links = {link: LINKS.get(link) or LinkGeometry(between=("sat", "sat"), topology="ring")}
    long = ContactPlan(fleet, links, 17 * 3600)

    @settings(max_examples=4)
    @given(st.floats(1, 16 * 3600), st.integers(30, 200))
    @example(8 * 3600, None)
    @example(12 * 3600 + 0.5, None)
    def check(horizon_s, steps):
        short = ContactPlan(fleet, links, horizon_s, chunk_steps=steps)
        assert short.table(horizon_s).equals(long.table(horizon_s))

    check()
    assert len(long.known())


@pytest.mark.parametrize(
    ("own_deg", "link_deg", "expected_deg"),
    [(5, None, 5), (0, None, 0), (None, None, 10), (25, 20, 25), (5, 20, 20)],
)
def test_the_higher_stated_mask_holds_at_each_station(own_deg, link_deg, expected_deg):
    def passes(first, second, **link):
        sites = [station("A", 78, 15) | first, station("B", -72, 3) | second]
        fleet = constellation(site={"stations": sites}, sat={"orbits": [RELAY]})
        return by_pair(plan(fleet, 6, between=["sat", "site"], **link)), fleet.notes

    masks = ({"min_elevation_deg": mask} for mask in (own_deg, 30))
    found, notes = passes(*masks, min_elevation_deg=link_deg)
    assert found[2, 0] == passes({}, {}, min_elevation_deg=expected_deg)[0][2, 0]
    assert found[2, 1] == passes({}, {}, min_elevation_deg=30)[0][2, 1]
    assert len(notes) == (own_deg is not None and own_deg < expected_deg)


def test_block_sizes_never_change_a_window(whole, monkeypatch):
    monkeypatch.setattr(search, "SAMPLES_AT_ONCE", 6000)
    monkeypatch.setattr(search, "ROWS_AT_ONCE", 7)
    monkeypatch.setattr(refine, "STEPS_AT_ONCE", 100)
    assert ContactPlan(FLEET, LINKS, HORIZON_S).table(HORIZON_S).equals(whole)


def test_windows_are_ordered_apart_and_inside_the_horizon(whole):
    assert set(whole.link) == set(LINKS)
    assert whole.start_s.is_monotonic_increasing
    assert (whole.start_s.min(), whole.end_s.max()) == (0, HORIZON_S)
    assert (whole.start_s < whole.end_s).all()
    assert not (whole.start_s <= whole.groupby(["link", "a", "b"]).end_s.shift()).any()
    assert whole[whole.link == "down"].a.str.startswith("sat-").all()
    assert whole[whole.link == "fibre"].to_numpy().tolist() == [
        ["fibre", "Svalbard", "Troll", 0, HORIZON_S]
    ]


def test_a_plan_goes_only_as_far_as_it_is_asked(whole):
    lazy = ContactPlan(FLEET, LINKS, HORIZON_S, chunk_steps=10)
    assert lazy.known_s == 0
    lazy.extend(1)
    assert lazy.known_s == 1200
    assert lazy.known().end_s.max() == math.inf
    assert lazy.table(HORIZON_S).equals(whole)


def test_a_table_is_cut_where_it_is_asked_to_end(whole):
    expected = whole[whole.start_s < 1000].assign(end_s=whole.end_s.clip(upper=1000))
    assert ContactPlan(FLEET, LINKS, HORIZON_S).table(1000).equals(expected)
    assert list(ContactPlan(FLEET, {}, HORIZON_S).table(1000)) == list(whole)


@given(*[st.sets(st.integers(0, 30))] * 2)
def test_spans_intersect_as_sets_do(these, those):
    def spans(moments):
        starts = np.array(sorted(moments), dtype=np.int64)
        return Spans.join([Spans(starts, starts + 1)])

    found, expected = spans(these) & spans(those), spans(these & those)
    assert (list(found.starts), list(found.ends)) == (list(expected.starts), list(expected.ends))


@pytest.mark.parametrize("changes", [{}, {"ECCENTRICITY": 0.02}])
def test_contacts_end_with_a_decay(tmp_path, changes):
    path = omm_file(tmp_path, {"MEAN_MOTION": 15.9, "BSTAR": 0.05} | changes)
    ring = {"planes": 1, "per_plane": 4, "altitude_km": 35_786, "inclination_deg": 0}
    groups = {"sat": {"elements": {"file": path, "max_age_days": 99}}, "high": {"walker": ring}}
    link = {"between": ["sat", "high"], "grazing_altitude_km": 0}
    fleet = constellation(None, **groups)
    last_end_s = plan(fleet, 72, **link).known().end_s.max()
    assert 0 < last_end_s == fleet.dead_from_s(0, 72 * 3600)
    assert not by_pair(plan(constellation(START + timedelta(days=60), **groups), 3, **link))


@pytest.mark.parametrize(
    ("link", "hours", "message"),
    [
        ({"between": ["sat", "sats"]}, 1, r"link\.between: there is no group 'sats'"),
        ({"between": ["site", "site"], "topology": "ring"}, 1, r"link\.topology: .*stations"),
        ({"between": ["sat", "site"]}, 1e6, "duration_h: "),
        ({"between": ["sat", "site"]}, math.inf, "duration_h: "),
    ],
)
def test_impossible_plans(link, hours, message):
    with pytest.raises(SettingError, match=message):
        plan(FLEET, hours, **link)


@pytest.mark.parametrize(
    ("planes", "hours", "topology", "message"),
    [
        (150, 1, "any", "112,492,500 pairs pass the limit"),
        (20, 40_000, "ring", "2,000 satellites can be planned for 24,000 h"),
        (20, 10_000, "any", "pairs can be planned"),
        (10, 2400, "any", "30,000,000 windows"),
    ],
)
def test_too_much_work_is_refused_before_it_is_done(planes, hours, topology, message):
    fleet = constellation(sat={"walker": STAR | {"planes": planes, "per_plane": 100}})
    with pytest.raises(SettingError, match=message):
        plan(fleet, hours, between=["sat", "sat"], topology=topology)
