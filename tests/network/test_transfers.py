"""Transfers take what arithmetic says. Links carry 1,000 bytes a second unless stated."""

import math

import pytest

from tests.network.drawn import KB_A_SECOND, LIGHT_KM_S, access, bench, link, stretches
from tests.network.rules import CAUSES

TWO_CLIENTS = access((0, 1000), b="c1") + access((0, 1000), b="c2")


def test_one_transfer_is_waiting_acquisition_sending_and_light_time():
    net = bench(access((100, 200)), {"access": link(acquisition_s=30)}, places_km={"c": LIGHT_KM_S})
    net.send("r", "c", 20_000, at_s=10)
    tables = net.run()
    assert net.outcomes == [(True, pytest.approx(151))]
    columns = ("queued_s", "acquire_s", "start_s", "end_s", "arrival_s", "bytes", "direction")
    assert stretches(tables, *columns) == [(10, 100, 130, 150, 151, 20_000, "down")]
    assert tables.messages.loc[0, CAUSES].tolist() == pytest.approx([90, 30, 0, 20, 1])


def test_a_cut_message_resumes_from_its_byte_and_acquires_again():
    net = bench(access((0, 20), (50, 53), (100, 200)), {"access": link(acquisition_s=5)})
    net.send("c", "r", 25_000)
    assert stretches(net.run()) == [(5, 20, 15_000), (105, 115, 10_000)]


def test_a_message_resumes_at_another_station_over_a_free_backhaul():
    net = bench(
        access((500, 600), a="g1") + access((0, 10), a="g2") + access((50, 90), a="g3"),
        {"access": link("gc")},
    )
    net.send("g1", "c", 15_000)
    tables = net.run()
    assert stretches(tables, "origin", "sender", "end_s") == [("g1", "g2", 10), ("g1", "g3", 55)]
    assert net.network.bytes_moved == 15_000


def test_a_busy_station_leaves_the_message_to_a_free_one():
    windows = [("access", g, c, 0, 100) for g in ("g1", "g2") for c in ("c1", "c2")]
    net = bench(windows, {"access": link("gc")})
    net.send("g1", "c1", 10_000)
    net.send("g1", "c2", 10_000)
    assert stretches(net.run(), "sender", "end_s") == [("g1", 10), ("g2", 10)]


def test_a_second_relay_satellite_is_an_access_point_even_with_direct_routing():
    windows = [("access", "r2", "c", 0, 100), ("trunk", "r1", "r2", 40, 100)]
    net = bench(windows, {"access": link(), "trunk": link("rr")})
    net.send("c", "r1", 10_000)
    assert stretches(net.run(), "receiver", "end_s") == [("r2", 10), ("r1", 50)]


def test_one_terminal_serves_the_oldest_request_first_and_acquires_when_the_peer_changes():
    net = bench(TWO_CLIENTS, {"access": link(acquisition_s=5)})
    for at_s, client in enumerate(["c1", "c2", "c1", "c1"]):
        net.send("r", client, 10_000, at_s)
    tables = net.run()
    assert stretches(tables, "message", "start_s") == [(0, 5), (1, 20), (2, 35), (3, 45)]
    assert tables.messages["queueing_s"].tolist() == pytest.approx([0, 14, 28, 42])


def test_a_request_without_contact_holds_no_terminal():
    net = bench(access((500, 600), b="c1") + access((0, 100), b="c2"))
    net.send("r", "c1", 1000)
    net.send("r", "c2", 1000)
    assert stretches(net.run(), "receiver", "start_s") == [("c2", 0), ("c1", 500)]


def test_two_terminals_serve_two_peers_and_keep_pointing_while_idle():
    net = bench(TWO_CLIENTS, {"access": link(acquisition_s=5, terminals={"r": 2})})
    for client in ("c1", "c2"):
        net.send("r", client, 1000)
        net.send(client, "r", 1000, at_s=100)
    assert net.run().transfers["start_s"].tolist() == [5, 5, 100, 100]


def test_a_fixed_topology_acquires_at_the_start_of_the_window_and_has_a_terminal_a_neighbour():
    net = bench(TWO_CLIENTS, {"access": link(acquisition_s=30, topology="four_terminal")})
    net.send("r", "c1", 50_000, at_s=10)
    net.send("r", "c2", 1000, at_s=40)
    assert stretches(net.run()) == [(30, 80, 50_000), (40, 41, 1000)]


@pytest.mark.parametrize(("duplex", "end_s"), [("full", 10), ("half", 30)])
def test_rates_by_direction_share_and_duplex(duplex, end_s):
    rates = {"r": KB_A_SECOND, "c": 2 * KB_A_SECOND}
    net = bench(access((0, 100)), {"access": link(rate_mbps=rates, share=0.5, duplex=duplex)})
    net.send("r", "c", 10_000)
    net.send("c", "r", 10_000)
    net.run()
    assert net.outcomes == [(True, pytest.approx(20)), (True, pytest.approx(end_s))]


def test_lost_packets_are_sent_again_and_logged():
    net = bench(access((0, 5), (10, 100)), {"access": link(loss_rate=0.2)})
    net.send("r", "c", 8000)
    tables = net.run()
    assert stretches(tables, "end_s", "bytes", "repeated_bytes") == [
        (5, 5000, 1000),
        (15, 5000, 1000),
    ]
    assert net.network.bytes_moved == 10_000


def test_a_contact_that_outlasts_the_known_plan_is_one_stretch():
    net = bench(access((0, 1e6)), {"access": link(acquisition_s=5)}, horizon_s=1e6)
    net.send("r", "c", 1000)
    net.send("r", "c", 10_000_000, at_s=1)
    net.send("r", "c", 10_000_000, at_s=2)
    assert stretches(net.run(), "start_s", "end_s") == [(5, 6), (6, 10_006), (10_006, 20_006)]


def test_a_message_that_cannot_arrive_before_the_horizon_fails_at_once():
    net = bench(access((0, 10), (990, 2000)))
    net.send("r", "c", 21_000, at_s=3)
    assert net.run().messages["fate"].tolist() == ["unreachable"]
    assert net.outcomes == [(False, 3)]


def test_a_message_that_queues_past_its_last_contact_fails_then():
    net = bench(access((0, 100), b="c1") + access((0, 20), b="c2"))
    net.send("r", "c1", 50_000)
    net.send("r", "c2", 1000)
    net.run()
    assert net.outcomes[1] == (False, 20)


def test_finishing_early_closes_what_is_open_and_waiting_names_what_is_held_up():
    net = bench(access((0, 100), b="c1") + access((500, 600), b="c2"))
    net.send("r", "c1", 50_000)
    net.send("c2", "r", 1000)
    net.work("c1", 70)
    net.env.run(20)
    assert net.network.waiting() == ["model from c2 to r waits at c2 for a contact, to cross to r"]
    tables = net.run(25)
    assert stretches(tables) == [(0, 25, 25_000)]
    assert tables.messages["fate"].tolist() == ["in_flight"] * 2
    assert tables.compute["end_s"].tolist() == [25]


def test_use_and_throughput_of_a_link():
    net = bench(access((0, 40), (60, 500)))
    net.send("r", "c", 20_000)
    down, up = net.run(100).links.itertuples(index=False)
    assert down == ("access", "r", "c", 80, 20, 0.25, 20_000, pytest.approx(0.16 / 100))
    assert up == ("access", "c", "r", 80, 0, 0, 0, 0)


def test_the_ideal_network_takes_no_time_and_counts_bytes():
    net = bench([], names=["c1", "c2", "r"], network="ideal", horizon_s=math.inf)
    for client in ("c1", "c2"):
        net.send("r", client, 10**9, at_s=7)
    net.send("c1", "r", 5, at_s=8)
    assert net.soonest("c1", "c2") == [0, 0]
    tables = net.run()
    assert net.outcomes == [(True, 7), (True, 7), (True, 8)]
    assert stretches(tables) == [(7, 7, 10**9), (7, 7, 10**9), (8, 8, 5)]
    assert net.network.plan is None
    assert list(tables.contacts) == ["link", "a", "b", "start_s", "end_s"]


def test_an_idle_network_sets_no_new_event():
    flicker = {"flicker": {"nodes": ["c2"], "mean_up_h": 0.01, "duration_h": 0.01}}
    failure = {"failure": {"nodes": ["c1"], "start_h": 0.01}}
    net = bench(access((900, 950), b="c1"), names=["c1", "c2", "r"], outages=flicker | failure)
    net.send("r", "c1", 1000)
    net.env.run()
    assert net.outcomes == [(False, 36)]
    assert net.env.now <= 900  # the window that it had waited for, though c2 flickers for ever
