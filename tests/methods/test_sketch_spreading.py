"""Sketch in flight and over crosslinks: what is passed on, by which links, past which losses."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from constellation_sim.fleet.node import Host
from learning import Form, Rows, Summary, density_model
from learning.data.live import Event
from learning.densities.departures import departure
from learning.densities.forms import Gaussians
from learning.methods.sketch.reports import Report, report, with_reports
from learning.training.inference import infer
from tests.fleet import bench
from tests.fleet.bench import clusters, simulate
from tests.fleet.stream import NEW, Stream, event, mission
from tests.fleet.test_live import FIRST, SECOND, fly
from tests.fleet.test_prefix import SETTLED_BY, until
from tests.methods.test_sketch import finished, known_by_clients
from tests.methods.test_topologies import ACCESS, LINKS, PER_PLANE, PLACES, PLANES, SHELL

COUNT = PLANES * PER_PLANE
ALL = {0, 1, 2, 3}
RING, GRID, STATION = LINKS["fedisl"], LINKS["gossip"], PLACES["fedisl"]
LULL_S = 60


def run(links, relay=None, outages=None, dataset=None, horizon_h=100, **keys):
    """Every three neighbours of a platform hold the three faults between them."""
    return simulate(
        "sketch",
        link=ACCESS,
        groups={"sat": {"walker": SHELL}, "relay": relay},
        network={"links": links | ({"access": ACCESS} if relay else {}), "outages": outages or {}},
        dataset=dataset or clusters(count=COUNT),
        horizon_h=horizon_h,
        **keys,
    )


def lost(*numbers, **outage):
    return {"debris": {"nodes": [f"sat-{number}" for number in numbers]} | outage}


# In flight


@pytest.mark.parametrize("groups", [None, {"relay": None}])
def test_one_report_teaches_a_new_fault_and_what_is_known_is_not_sent_again(groups):
    run = fly("sketch", Stream([FIRST, event(2, 1, 9000), SECOND]), groups=groups)
    reported = run.notes.query("name == 'reported_class'")
    assert reported[["node", "value"]].to_numpy().tolist() == [["sat-0", NEW]]
    assert run.spread["known_s"].between(FIRST.labelled_s, FIRST.labelled_s + LULL_S).all()
    assert run.events["named_s"].isna().tolist() == [True, False, False]
    assert run.messages["sent_s"].max() <= FIRST.labelled_s + LULL_S
    assert run.summary["raw_rows_sent"] == 0
    assert (run.summary["stop_reason"], run.summary["warnings"]) == ("finished", [])
    assert all(known >= {0, 1, NEW} for known in known_by_clients(run)[::2])


def test_a_report_of_a_mere_shift_is_two_vectors():
    [size_bytes] = fly("sketch", hours=2).messages.query("kind == 'report'")["bytes"]
    assert size_bytes == 64 + 8 + 2 * 4 * 2  # the header, the class, and 4 channels in float16


def test_short_events_stay_on_board_until_they_have_min_rows_together():
    short = [Event(0, NEW, start_s, start_s + 60, start_s + 600) for start_s in (1000, 3000)]
    run = fly("sketch", Stream(short), 2)
    assert run.notes["name"].tolist() == ["withheld_class", "reported_class"]
    assert (run.spread["known_s"] >= short[1].labelled_s).all()


def test_satellites_tell_each_other_once_the_relay_has_failed():
    debris = {"debris": {"nodes": ["relay-0"], "start_h": 0.5}}
    run = fly("sketch", hours=2, network={"outages": debris})
    assert run.spread["known_s"].notna().all()


def test_a_satellite_that_was_away_learns_when_it_is_back():
    run = fly("sketch", hours=3, network={"outages": lost(2, start_h=1, duration_h=1.5)})
    assert run.spread["known_s"].iloc[1] == pytest.approx(2.5 * 3600, abs=LULL_S)


def test_a_satellite_whose_normal_rows_differ_raises_no_false_alarm():
    dataset, stream = mission(Stream([])), Stream([])
    offset, rows = np.float32([0, 2.5, 0, 0]), stream._rows
    stream._rows = lambda client, n: (own := rows(client, n))._replace(
        x=own.x + offset if client == 0 else own.x
    )
    first = dataset.clients[0]
    first = replace(first, train=replace(first.train, x=first.train.x + offset))
    dataset = replace(dataset, clients=(first, *dataset.clients[1:]), live=stream)
    run = simulate("sketch", {"budget_kb": 2}, dataset=dataset, timed=True, horizon_h=2)
    assert run.alarms.empty


@given(st.integers(0, 2**31), st.floats(6, 30))
def test_a_departure_keeps_the_shift_and_drops_what_normal_rows_do_too(seed, shift):
    rows = np.random.default_rng(seed).normal(size=(1, 200, 5)) * [1, 2, 3, 4, 5]
    normal = Gaussians(np.zeros((1, 1, 5)), np.diag([1.0, 16, 36, 64, 100])[None, None])
    found = departure(normal, rows + shift * np.eye(5)[0])[:, 0]
    assert found.shape == (2, 5)
    assert found[0, 0] == pytest.approx(shift, abs=0.4)  # over five standard errors
    assert abs(found[1, 0]) == pytest.approx(1, abs=0.3)


def test_a_departure_carries_over_to_other_sizes_and_to_the_other_sign():
    noise = torch.randn(3, 400, 6, generator=torch.Generator().manual_seed(0)) / 50
    form, push, labels = Form.of(6), torch.eye(6)[0] / 4, torch.zeros(400).long()
    normal = Summary.fit(Rows(noise[0], labels), form, 1, 10).function()
    news = finished(report(Rows(noise[1, :20] + push, labels[:20] + 1), normal, form))
    fault = normal.displaced(1, news.content, 400).function()
    weights = density_model([normal, fault], 2, (), predicted=[1]).function()
    for size, label in ((0, 0), (0.5, 1), (3, 1), (-1, 1)):
        assert (
            infer(weights, noise[2] + size * push).logits.argmax(1) == label
        ).float().mean() > 0.95
    assert finished(report(Rows(noise[1] / 2, labels + 1), normal, form)) is None


@pytest.mark.parametrize("place", [0, 4, 8, 11])
def test_a_report_with_a_flipped_bit_is_dropped_if_no_rows_could_have_given_it(place):
    noise = torch.randn(400, 6, generator=torch.Generator().manual_seed(0))
    normal = Summary.fit(Rows(noise, torch.zeros(400).long()), Form.of(6), 1, 10).function()
    for bit in range(16):
        sent = np.linspace(-0.9, 0.9, 12, dtype=np.float16)
        sent.view(np.uint16)[place] ^= 1 << bit
        known = finished(with_reports({0: normal}, [Report(1, sent.reshape(2, 1, 6))], 0))
        assert known[0] is normal
        assert all(summary.valid for summary in known.values())
        # The exponent's highest bit multiplies these values by 65,536. No other takes one past 4.
        assert (1 in known) == (bit != 14)


# Over crosslinks


@pytest.mark.parametrize(("links", "relay"), [(GRID, None), (RING, STATION)])
def test_each_satellite_gets_each_lesson_once_and_none_crosses_a_link_twice(
    links, relay, monkeypatch
):
    stamps, post = [], Host.post

    def recording(node, to, tag, value=None):
        if tag == "news":
            stamps.append(value.stamp)
        post(node, to, tag, value)

    monkeypatch.setattr(Host, "post", recording)
    dataset = clusters(count=2 * COUNT)
    dataset = replace(dataset, platforms={"small": dataset.platforms["small"]})
    monkeypatch.setattr(bench, "WIDTHS", {"small": 4})
    clients = [replace(c, name=f"sat-{n}") for n, c in enumerate(dataset.clients[::2])]
    result = run(links, relay, dataset=replace(dataset, clients=tuple(clients)))
    monkeypatch.undo()
    assert (result.summary["stop_reason"], result.summary["warnings"]) == ("finished", [])
    assert known_by_clients(result) == [ALL] * COUNT
    news = result.messages.query("kind == 'news'").assign(stamp=list(map(str, stamps)))
    assert not news.duplicated(["stamp", "destination"]).any()
    if relay:
        assert set(news.query("direction == 'down'").groupby("stamp").size()) == {PLANES}
    hops = result.transfers.query("kind != 'receipt'").drop_duplicates(
        ["message", "sender", "receiver"]
    )
    content = (
        hops["message"].map(news.set_index("message")["stamp"]).fillna(hops["message"].astype(str))
    )
    crossings = Counter(
        zip(
            content, map(frozenset, zip(hops["sender"], hops["receiver"], strict=True)), strict=True
        )
    )
    assert set(crossings.values()) == {1}


@pytest.mark.parametrize(
    ("numbers", "start_h"), [((0,), 0), ((0, 1, 2), 1e-6), ((0,), 0.01), ((4,), 0.01)]
)
@pytest.mark.parametrize("target", [{}, {"link": "grid"}])
def test_the_others_learn_though_the_hub_or_a_peer_is_lost(numbers, start_h, target):
    result = run(GRID, outages=lost(*numbers, start_h=start_h, **target))
    assert result.summary["stop_reason"] == "finished"
    known = known_by_clients(result)
    assert all(known[number] == ALL for number in range(COUNT) if number not in numbers)


def test_planes_that_no_link_joins_each_find_a_hub():
    result = run(RING)
    assert result.summary["stop_reason"] == "finished"
    assert known_by_clients(result) == [ALL] * COUNT


@pytest.mark.parametrize("outage", [{}, {"link": "ring"}, {"duration_h": 60}])
def test_satellites_behind_breaks_in_a_ring_get_their_own_copy(outage):
    result = run(RING, STATION, lost(1, 4, start_h=0.1, **outage))
    assert result.summary["stop_reason"] == "finished"
    known = known_by_clients(result)
    assert all(known[number] == ALL for number in range(COUNT) if number not in (1, 4))


@pytest.mark.parametrize(("links", "relay"), [(GRID, None), (RING, STATION)])
def test_the_logs_are_equal_for_any_number_of_workers(links, relay):
    one, two = (run(links, relay, workers=workers) for workers in (1, 2))
    for name in ("transfers", "scores", "clients"):
        pd.testing.assert_frame_equal(getattr(one, name), getattr(two, name))


@settings(max_examples=3)
@given(st.integers(0, 2**31), st.floats(0.01, 0.2), st.sampled_from([None, STATION]))
def test_the_logs_of_a_short_run_are_a_prefix_of_a_long_ones(seed, hours, relay):
    storm = {"storm": {"mean_up_h": 0.2, "duration_h": 0.02}}
    short, long = (run(GRID, relay, storm, horizon_h=h, seed=seed) for h in (hours, 1))
    cut_s = short.summary["sim_time_s"]
    for name in SETTLED_BY:
        pd.testing.assert_frame_equal(until(short, name, cut_s), until(long, name, cut_s), obj=name)
