"""Programs on any node: letters, the plan, endings, and weights that are computed when read."""

import math

import pytest
import torch

from learning.jobs import Compute, Train
from learning.losses import supervised
from learning.weights import weighted_mean
from tests.fleet.bench import CLIENTS, clusters, simulate

NO_RELAY = {"groups": {"relay": None}}
RING = {
    "link": {"rate_mbps": 1},
    "groups": {
        "relay": None,
        "sat": {"walker": {"planes": 1, "per_plane": 4, "altitude_km": 8000, "inclination_deg": 0}},
    },
    "network": {
        "links": {"ring": {"between": ["sat", "sat"], "topology": "ring", "rate_mbps": 0.008}}
    },
}
"""Four satellites in a square, whose sides carry 1,000 bytes a second."""
SIDE_S = math.sqrt(2) * (6378.135 + 8000) / 299_792.458


def notes(run):
    return run.notes[["node", "name", "value"]].to_numpy().tolist()


def test_a_letter_crosses_the_ring_hop_by_hop_when_the_plan_says():
    def satellite(node, options):
        first, _, opposite, _ = node.clients
        if node.peer == first:
            node.post(opposite, "hello", torch.zeros(234))
            node.note("predicted", node.plan.arrival_s(first, opposite, 0, 1000))
        elif node.peer == opposite:
            letter = yield node.collect("hello")
            assert letter.sender == first
            node.note("arrived", node.now_s)

    run = simulate(satellite=satellite, **RING)
    assert run.notes["value"].tolist() == pytest.approx([2 * (1 + SIDE_S)] * 2, abs=1e-3)
    assert run.messages[["kind", "direction", "bytes", "hops"]].to_numpy().tolist() == [
        ["hello", "across", 1000, 2]
    ]
    assert (run.summary["stop_reason"], run.summary["server_accuracy"]) == ("finished", None)


def test_the_plan_gives_planes_neighbours_windows_and_the_graph():
    def satellite(node, options):
        a, b, c, d = node.clients
        plan = node.plan
        assert plan.planes() == [(a, b, c, d)]
        assert plan.neighbours(a, 5000) == [b, d] == sorted(plan.graph(5000)[a])
        assert plan.graph(5000)[a][b]["delay_s"] == pytest.approx(SIDE_S, rel=1e-3)
        assert plan.windows(a, b, 10, 90_000) == [(10, 90_000, "ring")]
        assert plan.windows(a, c, 0, 90_000) == []
        node.note("checked", 1)
        yield node.sleep(0)

    assert len(simulate(satellite=satellite, **RING).notes) == CLIENTS


def test_a_program_sees_its_battery_drain_and_the_shadow():
    def satellite(node, options):
        for _ in range(48):
            node.note("sunlit", node.sunlit)
            yield node.sleep(360)
        node.note("battery", node.battery)

    power = {"power": {"small": {"panel_w": 0, "battery_wh": 48, "idle_w": 1}}}
    run = simulate(satellite=satellite, **RING | {"network": RING["network"] | power})
    by_name = run.notes.groupby("name")["value"]
    assert by_name.get_group("battery").tolist() == pytest.approx([0.9, 1, 0.9, 1])
    # The shadow covers at most asin(6378 / 14378) / pi of this orbit.
    assert 1 - 0.147 - 0.03 < by_name.mean()["sunlit"] <= 1


def test_gather_does_without_the_failed_the_late_and_the_silent():
    def satellite(node, options):
        first, prompt, late, _ = node.clients
        if node.peer == first:
            for timeout_s in (50, None):
                letters = yield node.gather("x", node.clients[1:], timeout_s)
                node.note("sum", sum(letter.value for letter in letters))
        else:
            yield node.sleep({prompt: 10, late: 100}.get(node.peer, 7200))
            node.post(first, "x", {prompt: 1, late: 10}.get(node.peer, 100))

    debris = {"outages": {"debris": {"nodes": ["sat-3"], "start_h": 1}}}
    run = simulate(satellite=satellite, network=debris, **NO_RELAY)
    assert run.notes[["time_s", "value"]].to_numpy().tolist() == [[50, 1], [7200, 10]]
    assert not run.messages["late"].any()  # the second wait had begun before that letter left


def test_a_letter_is_late_if_its_receiver_went_on_without_it():
    def satellite(node, options):
        first, prompt, slow, tardy = node.clients
        if node.peer == first:
            yield node.gather("x", node.clients[1:], 5)
        else:
            yield node.sleep(8 if node.peer == tardy else 0)
            node.post(first, "x", torch.zeros(2500 if node.peer == slow else 1))
            if node.peer in (prompt, tardy):
                node.post(first, "x", 0)  # one that nobody waited for
            yield node.sleep(60)

    run = simulate(satellite=satellite, **RING)
    late = run.messages.query("late")
    assert late[["origin", "bytes"]].to_numpy().tolist() == [["sat-2", 10_064], ["sat-3", 68]]
    assert "without 2 of the letters" in " ".join(run.summary["warnings"])


def test_a_run_ends_when_programs_only_wait_for_letters_that_cannot_come():
    def satellite(node, options):
        while True:
            letter = yield node.collect("ping")
            yield node.sleep(letter.value)
            node.note("woke", node.now_s)

    def relay(fleet, options):
        yield fleet.sleep(5)
        fleet.post(fleet.clients[1], "ping", 20)

    run = simulate(relay=relay, satellite=satellite)
    assert notes(run) == [["sat-1", "woke", 25]]
    assert (run.summary["stop_reason"], run.summary["sim_time_s"]) == ("finished", 25)


def test_a_relay_that_waits_for_a_letter_that_nobody_sends_has_stalled():
    def relay(fleet, options):
        yield fleet.collect("never")

    assert simulate(relay=relay).summary["stop_reason"] == "stalled"


def test_a_run_outlives_its_relay_if_the_satellites_go_on():
    def relay(fleet, options):
        yield fleet.sleep(7200)
        fleet.note("alive", 1)

    def satellite(node, options):
        yield Compute(lambda: None, 9000e9)

    debris = {"outages": {"debris": {"group": "relay", "start_h": 1}}}
    run = simulate(relay=relay, satellite=satellite, network=debris, platform={"compute_gflops": 1})
    assert (run.summary["stop_reason"], run.summary["sim_time_s"]) == ("finished", 9000)
    assert run.notes.empty


def test_any_node_can_ask_a_client():
    def count(client, message, options):
        return len(client.rows)

    def satellite(node, options):
        if node.peer == node.clients[0]:
            replies = yield node.ask(node.clients[1:], count, 1)
            node.note("rows", sum(reply.value for reply in replies))

    run = simulate(satellite=satellite, **NO_RELAY)
    assert notes(run) == [["sat-0", "rows", 3 * 48]]
    assert set(run.messages["direction"]) == {"across"}


def training(read):
    """Twins swap their changes. `read` makes each job be computed at once."""

    def satellite(node, options):
        model, twin = node.deployed, node.clients[(node.clients.index(node.peer) + 2) % CLIENTS]
        for _ in node.rounds():
            trained = yield Train(supervised, model=model, batch=node.rows)
            if read:
                node.note("loss", trained.terms["cross_entropy"])
            node.post(twin, "change", trained.weights - model)
            change = (yield node.collect("change")).value
            model = weighted_mean([trained.weights, model + change * 0.5])
            node.deploy(model)

    return satellite


@pytest.mark.parametrize("codec", ["none", "int8", "top_k"])
def test_weights_and_bytes_are_the_same_whenever_they_are_read(codec):
    early, late = (
        simulate(satellite=training(read), codec=codec, rounds=3, **NO_RELAY)
        for read in (True, False)
    )
    assert early.messages["bytes"].equals(late.messages["bytes"])
    for one, other in zip(early.outcome.satellites, late.outcome.satellites, strict=True):
        torch.testing.assert_close(one.deployed.values, other.deployed.values, atol=1e-3, rtol=0)
    assert late.scores["round"].tolist() == [1, 2, 3, 3]
    if codec == "none":
        assert late.batches == [CLIENTS] * 3


def test_a_pending_job_is_charged_what_a_computed_one_is():
    slow = {"platform": {"compute_gflops": 1e-6}, "rounds": 1, "epochs": 3, "batch_size": 47}
    steps, programs = simulate(**slow), simulate(satellite=training(False), **slow)
    assert steps.compute[["node", "end_s"]].equals(programs.compute[["node", "end_s"]])


def test_a_job_that_is_found_to_have_diverged_leaves_the_weights_as_they_were():
    dataset = clusters()
    dataset.clients[0].train.x[3] = float("inf")
    run = simulate(satellite=training(False), dataset=dataset, **NO_RELAY)
    assert run.failures[["round", "node"]].to_numpy().tolist() == [[1, "sat-0"], [2, "sat-0"]]
    assert all(each.deployed.values.isfinite().all() for each in run.outcome.satellites)


def test_a_clients_second_queued_step_stacks_with_the_others():
    def learn(client, message, options):
        client.deploy((yield Train(supervised, model=client.deployed, batch=client.rows)).weights)

    def relay(fleet, options):
        for client in [*fleet.clients] * 3:
            fleet.send(client, learn)
        while fleet.pending:
            yield fleet.receive()

    run = simulate(relay=relay, platform={"compute_gflops": 1e-6})
    assert run.batches == [CLIENTS] * 3


def test_neighbours_follow_the_windows_whatever_was_asked_before():
    def relay(fleet, options):
        plan = fleet.plan
        windows = {peer: plan.windows(fleet.peer, peer, 0, 20_000) for peer in fleet.clients}
        edges_s = sorted(s for own in windows.values() for w in own for s in w[:2] if s < 20_000)
        assert len(edges_s) > 8
        times_s = [s + offset_s for s in edges_s for offset_s in (0, 0.5)]
        for time_s in [*times_s, *reversed(times_s)]:
            in_view = [p for p, own in windows.items() if any(w[0] <= time_s < w[1] for w in own)]
            assert plan.neighbours(fleet.peer, time_s) == in_view
        yield fleet.sleep(1)

    assert simulate(relay=relay, link={"rate_mbps": 1}).summary["stop_reason"] == "finished"
