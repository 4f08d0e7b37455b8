"""The page, in a browser without a network."""

import json
import shutil
from datetime import datetime

import numpy as np
import pandas as pd
import pytest

from constellation_sim import link_graph, open_run
from constellation_sim.explore.write import explore
from constellation_sim.orbits.constellation import Constellation
from constellation_sim.results.folder import write_run
from tests.manual import ROOT

MODELS = "facts.runs[0].models"
MARKUP = "</script><img src=x onerror=alert(1)>$$x$$"


@pytest.fixture(scope="module")
def page(ring, tmp_path_factory):
    return explore([ring.folder], tmp_path_factory.mktemp("page"))


def lane(tab, name):
    return tab.value("facts.runs[0].lanes.map(lane => lane.name)").index(name)


def span(tab):
    return tab.value("[times.start, times.end]")


def test_zoom_to_one_transfer_and_read_its_bytes(tab, page, ring):
    tab.open(page)
    hop = ring.transfers[ring.transfers["direction"] == "up"].iloc[-1]
    place = "lanes", (hop["start_s"] + hop["end_s"]) / 2, lane(tab, hop["sender"]) + 0.2
    length_s = hop["end_s"] - hop["start_s"]
    assert np.ptp(span(tab)) > 30 * length_s
    for _ in range(12):
        if np.ptp(span(tab)) > 4 * length_s:
            tab.scroll(*place, by=-200)
    start_s, end_s = span(tab)
    assert start_s < place[1] < end_s < start_s + 4 * length_s
    tip = tab.point(*place)
    assert f"Upload: {hop['sender']} → {hop['receiver']}" in tip
    assert f"\n{hop['bytes']:,} bytes on {hop['link']}" in tip
    drawn = pd.DataFrame(tab.value(f"{MODELS}.Upload.data"))
    assert len(drawn.query(f"left < {place[1]} < right and top < {place[2]} < bottom")) == 1
    tab.drag(place, by=(-50, 0))
    assert span(tab)[0] > start_s
    assert np.ptp(span(tab)) == pytest.approx(end_s - start_s)
    tab.press("#whole")
    assert span(tab) == [0, ring.summary["sim_time_s"]]


def test_follow_a_message_over_several_hops(tab, page, ring):
    tab.open(page)
    message = ring.messages.loc[ring.messages["hops"].idxmax()]
    hops = ring.transfers[ring.transfers["message"] == message["message"]]
    assert message["hops"] > 1
    tab.enter(".message", int(message["message"]))
    tab.press(".zoom")
    tab.enter(".message", "")
    last = hops.iloc[-1]
    y = lane(tab, last["receiver"]) + (0.2 if last["direction"] == "up" else 0.8)
    tab.click("lanes", (last["start_s"] + last["end_s"]) / 2, y)
    causes, shown = tab.tables()
    assert [row[1:4] for row in shown] == hops[["sender", "receiver", "link"]].to_numpy().tolist()
    shares = {label: share for label, _, share in causes}
    assert shares["Sending"] == f"{message['sending_s'] / message['latency_s']:.1%}"
    path = tab.value(f"{MODELS}.chosen.data.y")
    visited = [lane(tab, name) + 0.5 for name in [message["origin"], *hops["receiver"]]]
    assert list(dict.fromkeys(path)) == list(dict.fromkeys(visited))


def test_a_click_on_a_round_shows_its_chain(tab, page, ring):
    tab.open(page)
    start_s, end_s = ring.rounds.loc[1, ["start_s", "end_s"]]
    assert tab.point("curves", (start_s + end_s) / 2, 0.5).startswith("Round 2\n")
    tab.click("curves", (start_s + end_s) / 2, 0.5)
    causes, waits = tab.tables()
    assert sum(float(row[2][:-1]) for row in causes) == pytest.approx(100, abs=0.3)
    path = tab.value(f"{MODELS}.chosen.data.x")
    assert (path[0], path[-1]) == (start_s, end_s)
    tab.press(".choice .link")
    assert tab.text(".choice h3").startswith(f"Message {waits[0][4]}: relay-0 → ")


def test_the_cursor_shows_the_links_of_the_contact_plan(tab, page, ring):
    tab.open(page)
    counts = set()
    for share in (0.03, 0.2, 0.5, 0.7, 0.99):
        tab.enter("#slider", share)
        time_s = share * ring.summary["sim_time_s"]
        links = link_graph(ring.folder, time_s).to_undirected().number_of_edges()
        under_way = ring.messages.query("sent_s <= @time_s < arrival_s")
        assert f": {links} open links" in tab.text(".status")
        assert f" in {len(under_way)} message" in tab.text(".status")
        drawn = pd.DataFrame(tab.value(f"{MODELS}.open_links.data"))
        assert drawn["x0"].between(-180, 180).sum() == links  # not their copies at the date line
        counts.add(links)
    assert len(counts) > 1
    tab.press("#play")
    assert tab.value("cursor") > time_s


def test_the_map_agrees_with_sgp4(tab, simulate, tmp_path):
    molniya = "{altitude_km: 20200, eccentricity: 0.72, inclination_deg: 63.4, raan_deg: 40}"
    station = "groups.gs={role: router, stations: [{name: a, latitude_deg: 78, longitude_deg: 15}]}"
    wait = "methods.gossip.period_s=30000"
    run = simulate(
        "method=gossip", wait, "duration_h=24", f"groups.relay.orbits=[{molniya}]", station
    )
    tab.open(explore([run.folder], tmp_path))
    fleet = Constellation.from_table(run.nodes, datetime.fromisoformat(run.summary["start"]))
    for time_s in (0, 10_700, 33_000, 80_000):
        tab.enter("#time", time_s)
        longitude, latitude = (np.radians(tab.value(f"{MODELS}.places.data.{c}")) for c in "xy")
        x, y, z = fleet.positions_km(run.nodes.index, [time_s])[:, 0].T
        level = np.cos(latitude) * (x * np.cos(longitude) + y * np.sin(longitude))
        cosine = (level + z * np.sin(latitude)) / np.sqrt(x**2 + y**2 + z**2)
        # Mean elements leave out the Moon's periodic pull, which shows at a Molniya's perigee.
        assert (cosine > np.cos(np.radians(np.where(run.nodes["role"] == "relay", 2, 0.25)))).all()
    assert tab.point("map", 15, 78).startswith("a\nrouter")


def test_lanes_are_filtered_and_grouped_by_plane(tab, page):
    tab.open(page)
    names = f"{MODELS}.lane_names.data.name"
    tab.enter("#grouping", "planes")
    assert tab.value(names) == ["relay-0", "sat plane 0", "sat plane 1"]
    tab.enter("#grouping", "sorted")
    tab.enter("#filter", "Relay, plane 1")
    assert tab.value(names) == ["relay-0", "sat-4", "sat-5", "sat-6", "sat-7"]
    tab.enter("#filter", "nobody")
    assert tab.text(".note") == "No node matches the filter."


def test_runs_share_one_axis_in_a_narrow_window_and_one_is_of_version_0_1(tab, ring, tmp_path):
    released = open_run(ROOT / "tests/released/run")
    tab.open(explore([ring.folder, released.folder], tmp_path), width=420, height=2400)
    assert span(tab)[1] == max(run.summary["sim_time_s"] for run in (ring, released))
    tab.scroll("lanes", 600, 1.5, 1, by=-100)
    places = [tab.pixel(plot, 600, 0.5, run) for run in (0, 1) for plot in ("curves", "lanes")]
    assert np.ptp([x for x, _ in places]) < 1
    assert places[1][1] < places[2][1]
    assert tab.point("lanes", 600, 1.5, 1).startswith("Contact: relay-0 and sat-0")
    assert tab.value("document.documentElement.scrollWidth") <= 420


def test_a_run_that_took_no_time_opens(tab, tmp_path):
    (folder,) = (ROOT / "tests/released/study/runs").glob("local-*")
    tab.open(explore([folder], tmp_path))
    assert "took no simulated time" in tab.text("section")


def test_names_with_markup_stay_text(tab, simulate, tmp_path):
    orbit = {"name": MARKUP, "altitude_km": 1000, "inclination_deg": 10}
    outage = "outages.jam={link: ring, duration_h: 0.002}"
    run = simulate(f"groups.relay.orbits=[{json.dumps(orbit)}]", outage)
    tab.open(explore([shutil.copytree(run.folder, tmp_path / "<b>&amp;")]))
    tab.enter(".message", 0)
    hop = run.transfers.iloc[0]
    assert "<b>&amp;" in tab.text("h2")
    assert MARKUP in tab.text(".choice")
    assert MARKUP in tab.point("lanes", hop["end_s"], 0.8)
    assert tab.value("document.images.length") == 0
    assert tab.point("lanes", 3, lane(tab, "ring") + 0.5).startswith("Outage of ring")


def test_a_live_mission_shows_who_knows_which_fault(tab, ring, tmp_path):
    folder = shutil.copytree(ring.folder, tmp_path / "live")
    tables = {
        "events": {"node": ["sat-2"], "fault": "drift", "start_s": 10.0, "end_s": 50.0}
        | {"alarm_s": 30.0, "named_s": np.nan},
        "alarms": {"node": ["sat-2"], "start_s": 30.0, "end_s": 45.0, "diagnosis": "unknown"}
        | {"is_false": False},
        "spread": {"fault": "drift", "node": ["sat-0", "sat-1", "sat-2"], "onset_s": 10.0}
        | {"labelled_s": 55.0, "known_s": [90.0, np.nan, 60.0], "recall": [0.9, 0.1, 1]},
    }
    logs = {name: pd.DataFrame(columns) for name, columns in tables.items()}
    logs["rounds"] = ring.rounds.assign(phase=["phase 1", "warm-up", None])
    write_run(folder, logs, ring.summary | {"event_recall": 1.0}, "")
    tab.open(explore([folder]))
    colours = tab.value("facts.node_colours")
    for time_s, having, knowing in ((20, [2], []), (70, [], [2]), (100, [], [0, 2])):
        tab.enter("#time", time_s)
        shown = np.array(tab.value(f"{MODELS}.places.data.colour"))
        assert np.flatnonzero(shown == colours["Has a fault"]).tolist() == having
        assert np.flatnonzero(shown == colours["Knows the fault"]).tolist() == knowing
        assert f"drift is known to {len(knowing)} of 3." in tab.text(".status")
    for label, expected in (("Fault", [10]), ("Alarm", [30]), ("Learns a fault", [60, 90])):
        assert sorted(tab.value(f"{MODELS}[{label!r}].data.left")) == expected
    assert tab.point("lanes", 38, lane(tab, "sat-2") + 0.02).startswith("Alarm on sat-2: unknown")
    middles_s = ring.rounds[["start_s", "end_s"]].mean(axis=1)
    titles = [tab.point("curves", time_s, 0.5).partition("\n")[0] for time_s in middles_s]
    assert titles == ["Round 1, phase 1", "Round 2, phase warm-up", "Round 3"]
