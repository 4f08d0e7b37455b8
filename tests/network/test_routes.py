"""Routes arrive as early as exhaustive search says, and are planned again when a hop fails."""

import math
from itertools import combinations, pairwise, permutations
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from constellation_sim.network.routing import routes
from constellation_sim.network.routing.contact_graph import ContactGraph
from tests.network.drawn import LIGHT_KM_S, access, bench, link, stretches

CLIENTS = ["c1", "c2", "c3", "c4"]
HORIZON_S = 40_000
LINKS = {"access": link(), "cross": link("cc")}
DIAMOND = [
    ("cross", "c1", "c2", 0, 1000),
    ("cross", "c1", "c3", 0, 1000),
    ("access", "r", "c2", 0, 1000),
    ("access", "r", "c3", 200, 1000),
]
"""From c1, the way through c2 is the better one."""


def routed(windows, links=LINKS, **keys):
    return bench(windows, links, routing="earliest_arrival", **keys)


def path(tables):
    return tables.transfers["receiver"].tolist()


def random_plan(random):
    windows = []
    for a, b in combinations(["r", *CLIENTS], 2):
        edges_s = np.sort(random.uniform(0, HORIZON_S, (random.integers(0, 4), 2)), axis=None)
        windows += [
            ("access" if a == "r" else "cross", a, b, *span) for span in edges_s.reshape(-1, 2)
        ]
    topologies = {"access": ("rc", "four_terminal"), "cross": ("cc", "grid")}
    links = {
        name: link(
            between,
            topology=random.choice(["any", fixed]),
            rate_mbps={group: random.uniform(0.004, 0.02) for group in between},
            acquisition_s=random.uniform(0, 1000),
        )
        for name, (between, fixed) in topologies.items()
    }
    places_km = {name: random.uniform(0, 3e5) for name in ["r", *CLIENTS]}
    return windows, links, places_km


def exhaustive_s(windows, links, places_km, origin, destination, time_s, size_bytes):
    """The earliest arrival over every path without a loop."""

    def hop_s(sender, receiver, time_s):
        left = size_bytes
        for name, a, b, start_s, end_s in windows:
            keys = links[name]
            first_s = max(start_s, time_s) if keys["topology"] == "any" else start_s
            first_s = max(first_s + keys["acquisition_s"], time_s)
            if {a, b} == {sender, receiver} and first_s < end_s:
                bytes_s = keys["rate_mbps"][sender[0]] * 1e6 / 8
                if left <= (end_s - first_s) * bytes_s:
                    return first_s + left / bytes_s + abs(places_km[a] - places_km[b]) / LIGHT_KM_S
                left -= (end_s - first_s) * bytes_s
        return math.inf

    best_s = math.inf
    others = [name for name in places_km if name not in (origin, destination)]
    for count in range(len(others) + 1):
        for middle in permutations(others, count):
            arrival_s = time_s
            for sender, receiver in pairwise([origin, *middle, destination]):
                arrival_s = hop_s(sender, receiver, arrival_s)
            best_s = min(best_s, arrival_s)
    return best_s


@pytest.mark.parametrize("steered", [False, True])
@settings(max_examples=80)
@given(st.integers(0, 2**32), st.sampled_from([0, 10**5, 3 * 10**6, 10**7]), st.booleans())
def test_a_lone_message_arrives_as_early_as_exhaustive_search_says(steered, seed, size, upwards):
    random = np.random.default_rng(seed)
    windows, links, places_km = random_plan(random)
    ends, at_s = ("c1", "r") if upwards else ("r", "c1"), random.uniform(0, HORIZON_S / 3)
    net = routed(windows, links, names=list(places_km), places_km=places_km, horizon_s=HORIZON_S)
    net.send(*ends, size, at_s)
    with patch.object(routes, "STEERED_FROM_NODES", 0 if steered else math.inf):
        net.env.run()
    delivered, time_s = net.outcomes[0]
    expected_s = exhaustive_s(windows, links, places_km, *ends, at_s, size)
    one_byte_a_window_s = 0.02
    assert (time_s if delivered else math.inf) == pytest.approx(expected_s, abs=one_byte_a_window_s)


@given(st.integers(0, 2**32))
def test_soonest_stays_true_as_time_passes(seed):
    windows, links, places_km = random_plan(np.random.default_rng(seed))
    places_km = dict.fromkeys(places_km, 0)
    net = routed(windows, links, names=list(places_km), horizon_s=HORIZON_S)
    for time_s in range(1, HORIZON_S, 3000):
        net.env.run(time_s)
        expected = [exhaustive_s(windows, links, places_km, "r", c, time_s, 0) for c in CLIENTS]
        assert net.soonest(*CLIENTS) == pytest.approx(expected)


def test_a_large_message_takes_the_fast_way_and_a_small_one_the_early_way():
    windows = [*access((0, 1000), b="c1"), ("fast", "c1", "x", 50, 99), ("trunk", "x", "r", 0, 99)]
    links = {"access": link(), "fast": link("cx", rate_mbps=8), "trunk": link("xr", rate_mbps=8)}
    for size_bytes, expected in [(1000, ["r"]), (100_000, ["x", "r"])]:
        net = routed(windows, links)
        net.send("c1", "r", size_bytes)
        assert path(net.run()) == expected


def test_direct_routing_does_not_forward():
    net = bench(DIAMOND, LINKS, routing="direct")
    assert net.soonest("c1", "c2", "c3") == [math.inf, 0, 200]


def test_crosslinks_that_are_declared_are_used():
    assert bench(DIAMOND, LINKS).soonest("c1", "c2", "c3") == [0, 0, 0]


def test_of_routes_that_arrive_together_the_one_with_fewest_hops_is_taken():
    windows = [
        ("cross", "c1", "c2", 0, 100),
        ("cross", "c2", "c3", 0, 100),
        ("cross", "c1", "c3", 500, 600),
        ("access", "r", "c3", 900, 1000),
    ]
    net = routed(windows)
    net.send("c1", "r", 1000)
    assert path(net.run()) == ["c3", "r"]


def test_a_client_comes_within_reach_as_the_look_ahead_rolls_on():
    net = routed(access((9000, 9500), b="c1"), lookahead_h=1, horizon_s=HORIZON_S)
    assert net.soonest("c1") == [math.inf]
    net.env.run(7200)
    assert net.soonest("c1") == [9000]


def test_a_message_that_queues_past_its_contact_takes_another_way():
    net = routed([*DIAMOND[1:], ("cross", "c1", "c2", 0, 30)])
    net.send("c1", "c3", 50_000)
    net.send("c1", "r", 1000)
    assert path(net.run()) == ["c3", "c3", "r"]


def test_a_failed_neighbour_is_routed_around_and_the_fragment_counts_as_repeated():
    net = routed(DIAMOND, outages={"loss": {"nodes": ["c2"], "start_h": 0.001}})
    net.send("c1", "r", 10_000)
    assert stretches(net.run(), "receiver", "end_s", "bytes", "repeated_bytes") == [
        ("c2", 3.6, 3600, 3600),
        ("c3", 13.6, 10_000, 0),
        ("r", 210, 10_000, 0),
    ]


def test_a_message_is_lost_with_the_node_that_holds_it():
    net = routed(DIAMOND[1::2], outages={"loss": {"nodes": ["c3"], "start_h": 0.01}})
    net.send("c1", "r", 1000)
    net.run()
    assert net.outcomes == [(False, 36)]


def test_an_outage_is_not_foreseen_but_is_routed_around_once_met():
    outages = {"fade": {"link": "access", "nodes": ["c2"], "duration_h": 1}}
    net = routed(DIAMOND, outages=outages)
    net.send("c1", "r", 1000)
    assert path(net.run()) == ["c2", "c1", "c3", "r"]


def test_a_detour_that_waits_is_dropped_when_the_outage_ends():
    windows = [DIAMOND[0], ("cross", "c1", "c3", 500, 1000), *DIAMOND[2:]]
    net = routed(windows, outages={"reboot": {"nodes": ["c2"], "duration_h": 0.01}})
    net.send("c1", "r", 1000)
    assert stretches(net.run(), "receiver", "end_s") == [("c2", 37), ("r", 38)]


def test_a_growing_contact_graph_forgets_only_the_contacts_that_are_over():
    spans = [(0, 100), (200, 12_000), (12_500, 12_600), (30_000, 30_100)]
    net, now_s = bench(access(*spans), horizon_s=HORIZON_S), 0
    graph = ContactGraph(net.nodes, net.network.plan, net.settings, now_s=lambda: now_s)
    for now_s, kept in ((0, [(0, 100), (200, 10_800)]), (11_000, spans[1:3]), (30_000, spans[3:])):
        graph.cover(now_s)
        [edge] = graph.between(0, 1)
        assert [(each.start_s, each.end_s) for each in edge.contacts] == kept
        assert edge.reach_s == edge.back.reach_s == [end_s for _, end_s in kept]


@pytest.mark.parametrize(("dead_s", "planned_s"), [(5000, 10_800), (math.inf, HORIZON_S)])
def test_no_route_is_sought_beyond_the_decay_of_its_destination(dead_s, planned_s):
    net = bench(access((0, 100)), horizon_s=HORIZON_S)
    net.network.plan.constellation.dead_s["c"] = dead_s
    net.send("r", "c", 1000, at_s=200)
    assert net.run().messages["fate"].tolist() == ["unreachable"]
    assert net.network.plan.known_s == pytest.approx(planned_s, abs=200)
