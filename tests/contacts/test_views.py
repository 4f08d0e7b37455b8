"""The plan as a link graph, as an ION contact plan and as CZML."""

import json
import math
import re
from datetime import datetime, timedelta

import numpy as np
import pytest
from czml3 import Packet
from hypothesis import example, given, settings
from hypothesis import strategies as st

from constellation_sim.contacts.exports import write_czml, write_ion
from constellation_sim.contacts.graph import link_graph
from constellation_sim.contacts.plan import ContactPlan
from constellation_sim.contacts.settings import LinkGeometry
from learning.inputs.errors import SettingError
from tests.contacts.builders import STAR, START, by_pair, constellation, plan, station

AWKWARD = 'Tromsø#position <b>"\na contact +0 +9 1 2 3'
FLEET = constellation(
    site={"stations": [station(AWKWARD, 70, 19)]},
    sat={"orbits": [{"altitude_km": 780, "inclination_deg": 86.4}]},
)
NAMES = [node.name for node in FLEET.nodes]
DOWN = LinkGeometry(between=("site", "sat"))


def rate_mbps(link, sender, receiver, range_km):
    return (0.0096, 4.0)[sender] * (2 if link == "fast" else 1)


@pytest.fixture(scope="module")
def passes():
    return plan(FLEET, 12, between=["site", "sat"])


def test_the_graph_has_edges_from_a_windows_start_until_its_end(passes):
    start_s, end_s = by_pair(passes)[0, 1][0]
    times_s = (start_s - 0.001, start_s, end_s - 0.001, end_s)
    graphs = [link_graph(passes, time_s, rate_mbps, NAMES, passes.links) for time_s in times_s]
    assert [(len(graph), graph.size()) for graph in graphs] == [(2, 0), (2, 2), (2, 2), (2, 0)]
    range_km = math.dist(*FLEET.positions_km([0, 1], [start_s])[:, 0])
    assert graphs[1].edges["sat-0", AWKWARD] == pytest.approx(
        {"link": "link", "range_km": range_km, "delay_s": range_km / 299792.458, "rate_mbps": 4}
    )


def test_of_two_links_the_graph_shows_the_faster(passes):
    both = ContactPlan(FLEET, {"slow": DOWN, "fast": DOWN, "other": DOWN}, passes.horizon_s)
    graph = link_graph(both, passes.known().start_s[0], rate_mbps, NAMES, both.links)
    assert {link for *_, link in graph.edges(data="link")} == {"fast"}


def ion_lines(folder, contact_plan, rate=rate_mbps):
    write_ion(contact_plan, folder / "plan.ionrc", rate, dict.fromkeys(contact_plan.links, 30))
    lines = (folder / "plan.ionrc").read_text().splitlines()
    return [line for line in lines if not line.startswith("#")]


def test_ion_contacts_are_whole_seconds_and_bytes_in_both_directions(tmp_path, passes):
    times = [f"+{math.ceil(a + 30)} +{math.floor(b)}" for a, b in by_pair(passes)[0, 1]]
    forms = ("a contact {} 1 2 1200", "a contact {} 2 1 500000", "a range {} 1 2 1")
    expected = [form.format(each) for form in forms for each in times]
    assert ion_lines(tmp_path, passes) == expected
    twice = ContactPlan(FLEET, {"one": DOWN, "two": DOWN}, passes.horizon_s)
    assert ion_lines(tmp_path, twice) == expected


@settings(max_examples=10)
@given(st.lists(st.tuples(st.integers(0, 30), st.integers(1, 4)), min_size=2, max_size=3))
@example([(5, 1), (20, 4)])
def test_ion_gets_the_fastest_link_in_view_in_contacts_that_never_touch(tmp_path_factory, drawn):
    links = {
        str(n): LinkGeometry(between=("site", "sat"), min_elevation_deg=mask)
        for n, (mask, _) in enumerate(drawn)
    }
    both = ContactPlan(FLEET, links, 6 * 3600)
    lines = ion_lines(tmp_path_factory.getbasetemp(), both, lambda link, *_: drawn[int(link)][1])
    fastest, given_rate, ranged = np.zeros((3, 6 * 3600 + 1))
    for row in both.table(both.horizon_s).itertuples():
        seconds = fastest[math.ceil(row.start_s + 30) : math.floor(row.end_s)]
        np.maximum(seconds, 125_000 * drawn[int(row.link)][1], out=seconds)
    for _, kind, *numbers in map(str.split, lines):
        start, stop, sender, _, size = map(int, numbers)
        if sender == 1:
            filled = given_rate if kind == "contact" else ranged
            assert not filled[max(start - 1, 0) : stop + 1].any()
            filled[start:stop] = size
    beside_faster = np.maximum(np.roll(fastest, 1), np.roll(fastest, -1)) > fastest
    assert fastest.any()
    assert np.array_equal(given_rate, fastest * ~beside_faster)
    assert np.array_equal(ranged, fastest > 0)


def test_ion_takes_the_mean_of_a_rate_that_follows_range(tmp_path, passes):
    line = ion_lines(tmp_path, passes, lambda *hop: 1e6 / hop[-1] ** 2)[0]
    start_s, end_s = by_pair(passes)[0, 1][0]
    ranges_km = np.array([FLEET.range_km(0, 1, t) for t in np.arange(start_s + 30, end_s)])
    assert int(line.split()[-1]) == pytest.approx(np.mean(1e12 / 8 / ranges_km**2), rel=0.01)


def test_ion_gets_no_rate_or_line_longer_than_it_reads(tmp_path):
    fleet = constellation(site={"stations": [station("ø" * 200, 0, 0), station("B", 0, 1)]})
    lines = ion_lines(tmp_path, plan(fleet, 1, between=["site", "site"]), lambda *_: 100_000)
    assert lines[0] == "a contact +30 +3600 1 2 4294967295"
    assert max(map(len, (tmp_path / "plan.ionrc").read_text().splitlines())) < 255


def test_czml_is_valid_and_holds_the_plan(tmp_path, passes):
    write_czml(passes, tmp_path / "plan.czml")
    _, site, satellite, link = packets = json.loads((tmp_path / "plan.czml").read_text())
    for packet in packets:
        Packet.model_validate(packet)
        assert re.fullmatch(r"[a-z]+(-\d+)?", packet["id"])
        assert "description" not in packet
    assert site["name"] == AWKWARD
    samples = np.reshape(satellite["position"]["cartesian"], (-1, 4))
    assert (samples[0, 0], samples[-1, 0]) == (0, passes.horizon_s)
    assert np.abs(samples[:, 1:] - 1000 * FLEET.positions_km([1], samples[:, 0])[0]).max() <= 0.5
    assert [
        tuple(
            (datetime.fromisoformat(end) - START) / timedelta(seconds=1) for end in ends.split("/")
        )
        for ends in link["availability"]
    ] == by_pair(passes)[0, 1]


def test_czml_too_large_for_a_viewer_is_refused(tmp_path):
    fleet = constellation(sat={"walker": STAR | {"per_plane": 100}})
    with pytest.raises(SettingError, match="duration_h: a CZML file"):
        write_czml(ContactPlan(fleet, {}, 1000 * 3600), tmp_path / "plan.czml")
