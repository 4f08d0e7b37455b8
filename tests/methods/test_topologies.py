"""FedISL, HierFAVG, regional AFDL and gossip: what they compute and send, and what they survive."""

from statistics import fmean
from types import SimpleNamespace

import pandas as pd
import pytest
import torch

from constellation_sim.network.settings import NetworkSettings
from learning import SettingError
from tests.fleet.bench import clusters, simulate
from tests.network.rules import check_rules

PLANES, PER_PLANE = 2, 6
SHELL = {"planes": PLANES, "per_plane": PER_PLANE, "altitude_km": 2000, "inclination_deg": 80}
RELAYS = {"walker": {"planes": 1, "per_plane": 3, "altitude_km": 8062, "inclination_deg": 45}}
ACCESS = {"between": ["relay", "sat"], "rate_mbps": 0.001}
LINKS = {
    "fedisl": {"ring": {"between": ["sat", "sat"], "topology": "ring", "rate_mbps": 1}},
    "hierfavg": {"trunk": {"between": ["relay", "relay"], "topology": "ring", "rate_mbps": 0.01}},
    "gossip": {"grid": {"between": ["sat", "sat"], "topology": "grid", "rate_mbps": 0.001}},
}
PLACES = {
    "fedisl": {"stations": [{"name": "Bremen", "latitude_deg": 53, "longitude_deg": 9}]},
    "hierfavg": RELAYS,
    "gossip": None,
}
LINKS["afdl_regional"], PLACES["afdl_regional"] = LINKS["hierfavg"], RELAYS
BRIEF = {"afdl_regional": {"relay_steps": 20}}


def run(method, options=None, *, on=None, outages=None, shell=SHELL, **keys):
    """`on` names the method whose constellation it runs on."""
    on = on or method
    return simulate(
        method,
        options or BRIEF.get(method),
        link=ACCESS,
        groups={"sat": {"walker": shell}, "relay": PLACES[on]},
        network={
            "links": LINKS[on] | ({"access": ACCESS} if PLACES[on] else {}),
            "outages": outages or {},
        },
        dataset=clusters(count=shell["planes"] * shell["per_plane"]),
        horizon_h=200,
        **{"rounds": 3} | keys,
    )


def assert_fedavgs_model(result, on):
    expected = run("fedavg", on=on).outcome.server
    for satellite in result.outcome.satellites:
        torch.testing.assert_close(
            satellite.deployed.values, expected[satellite.peer.platform].values, atol=1e-4, rtol=0
        )


def test_fedisl_computes_fedavg_with_one_download_and_one_sum_a_plane():
    result = run("fedisl")
    counts = result.messages.query("round > 0").groupby(["round", "direction"]).size().unstack()
    assert counts.to_dict("list") == {
        "across": [2 * PLANES * (PER_PLANE - 1)] * 3,
        "down": [PLANES] * 3,
        "up": [PLANES] * 3,
    }
    assert result.clients["turns"].tolist() == [3] * 12
    assert result.batches == [12] * 3
    assert_fedavgs_model(result, "fedisl")


@pytest.mark.parametrize("start_h", [0, 0.001, 0.4, 2])
@pytest.mark.parametrize("target", [{}, {"link": "ring"}])
def test_fedisl_goes_on_with_a_ring_broken_in_two_places(start_h, target):
    debris = {"debris": {"nodes": ["sat-1", "sat-4"], "start_h": start_h} | target}
    result = run("fedisl", outages=debris, rounds=5, platform={"compute_gflops": 1e-6})
    assert result.summary["stop_reason"] == "finished"
    assert result.rounds["participants"].iloc[-1] >= 10
    for satellite in result.outcome.satellites[5:]:
        final = result.outcome.server[satellite.peer.platform]
        assert torch.equal(satellite.deployed.values, final.values)


def test_with_a_deadline_one_outage_does_not_hold_fedisl_up():
    away = {"away": {"nodes": ["sat-1"], "duration_h": 150}}
    summary = run("fedisl", outages=away, deadline_s=8 * 3600).summary
    assert summary["stop_reason"] == "finished"
    assert summary["sim_time_s"] < 48 * 3600
    assert "sat-1" in summary["without_final_model"]


def test_hierfavg_with_one_regional_round_computes_fedavg():
    assert_fedavgs_model(run("hierfavg", {"regional_rounds": 1}), "hierfavg")


def test_hierfavg_puts_only_the_relays_averages_on_the_trunk():
    result = run("hierfavg", {"regional_rounds": 2}, rounds=4, clients_per_round=6)
    trunk = result.transfers.query("link == 'trunk'")
    assert trunk.groupby("round")["message"].nunique().to_dict() == {2: 3 * 2, 4: 3 * 2}
    assert result.clients["turns"].sum() == 4 * 6


@pytest.mark.parametrize("relay", ["relay-0", "relay-2"])
def test_hierfavg_outlives_any_one_relay(relay):
    debris = {"debris": {"nodes": [relay], "start_h": 0.1}}
    result = run("hierfavg", {"regional_rounds": 2}, outages=debris, rounds=6)
    assert result.summary["stop_reason"] == "finished"
    assert result.rounds["participants"].iloc[-1] == 12
    for satellite in result.outcome.satellites:
        final = result.outcome.server[satellite.peer.platform]
        assert torch.equal(satellite.deployed.values, final.values)


@pytest.mark.parametrize("outages", [None, {"debris": {"fraction": 0.25, "start_h": 0.01}}])
def test_gossip_teaches_unseen_faults_without_a_relay(outages):
    result = run("gossip", rounds=60, learning_rate=0.03, outages=outages)
    assert result.summary["stop_reason"] == "finished"
    assert set(result.messages["direction"]) == {"across"}
    assert result.summary["unseen_accuracy"] > 0.1  # training alone gives 0


@pytest.mark.parametrize("method", LINKS)
def test_the_logs_are_equal_for_any_number_of_workers(method):
    one, two = (run(method, workers=workers) for workers in (1, 2))
    for name in ("transfers", "scores", "clients"):
        pd.testing.assert_frame_equal(getattr(one, name), getattr(two, name))


@pytest.mark.parametrize("outages", [None, {"storm": {"mean_up_h": 0.05, "duration_h": 0.01}}])
@pytest.mark.parametrize("method", LINKS)
def test_the_logs_obey_the_networks_rules(method, outages):
    result = run(method, outages=outages, platform={"compute_gflops": 1e-5})
    links = LINKS[method] | {"access": ACCESS}
    nodes = [
        SimpleNamespace(name=n.node, group=n.group, role=n.role, on_ground=n.node == "Bremen")
        for n in result.nodes.itertuples()
    ]
    assert "across" in set(result.transfers["direction"])
    check_rules(result, NetworkSettings(links=links), nodes)
    moved = result.transfers.groupby("direction", observed=True)["bytes"].sum()
    in_rounds = result.transfers.query("round > 0 and direction == 'across'")["bytes"].sum()
    assert result.rounds["bytes_across"].sum() == in_rounds
    between_clients = 0 if PLACES[method] is RELAYS else moved["across"]
    assert result.clients["bytes_across"].sum() == between_clients


@pytest.mark.parametrize(("method", "planes", "per_plane"), [("fedisl", 5, 8), ("gossip", 6, 11)])
def test_stacks_stay_wide_though_satellites_train_at_different_times(method, planes, per_plane):
    shell = SHELL | {"planes": planes, "per_plane": per_plane}
    result = run(method, shell=shell, platform={"compute_gflops": 1e-5})
    assert result.compute["start_s"].nunique() > 10
    assert fmean(result.batches) >= 20


@pytest.mark.parametrize("neighbours", [1, 2])
@pytest.mark.parametrize("crowded", [False, True])
def test_in_gossip_every_satellite_receives_in_every_round(crowded, neighbours):
    options = {"neighbours": neighbours}
    if crowded:
        groups = {"sat": {"count": 20}, "relay": None}
        result = simulate("gossip", options, groups=groups, dataset=clusters(count=20), rounds=3)
    else:
        result = run("gossip", options)
    received = result.messages.groupby(["round", "destination"], observed=True)["origin"]
    assert received.nunique().tolist() == [neighbours] * 3 * len(result.clients)
    assert len(result.messages) == neighbours * 3 * len(result.clients)


def test_local_needs_no_relay():
    result = run("local", on="gossip", rounds=8, epochs=2)
    assert (result.summary["stop_reason"], result.summary["bytes_total"]) == ("finished", 0)
    assert result.clients["turns"].tolist() == [8] * 12
    assert result.summary["seen_accuracy"] > 0.8


def test_regions_follow_the_relays_so_that_no_download_waits_for_a_pass():
    result = run("hierfavg", rounds=12, period_h=0.5)
    downloads = result.messages.query("direction == 'down'")
    assert downloads.groupby("round")["destination"].nunique().tolist() == [12] * 13
    assert len(downloads) == 12 * 13
    assert downloads.groupby("destination", observed=True)["origin"].nunique().min() > 1
    assert downloads["waiting_s"].max() < 300  # a pass comes once in hours


@pytest.mark.parametrize("per_round", [1, 2, 5])
def test_regions_share_out_exactly_the_turns_of_a_round_and_starve_nobody(per_round):
    result = run("hierfavg", rounds=36 // per_round, clients_per_round=per_round)
    assert set(result.rounds["participants"]) == {per_round}
    assert result.clients["turns"].min() >= 1


def test_afdl_regional_on_one_relay_is_afdl_and_says_so():
    regional, plain = (
        simulate(m, {"relay_steps": 20}, rounds=4) for m in ("afdl_regional", "afdl")
    )
    pd.testing.assert_frame_equal(regional.clients, plain.clients)
    assert "there is only one" in regional.summary["warnings"][0]


def test_afdl_regional_sends_each_client_its_lesson_once_though_its_relay_changes():
    options = {"relay_steps": 20, "unseen_target": 1, "seen_target": 1}
    result = run("afdl_regional", options, rounds=8, period_h=1, learning_rate=1e-4)
    sent = result.messages.query("kind == 'task_specific_distillation' and direction == 'down'")
    assert sent.groupby("destination", observed=True)["origin"].nunique().max() > 1
    assert sorted(sent.query("raw_rows > 0")["destination"]) == sorted(result.clients["node"])
    on_trunk = result.transfers.query("link == 'trunk'")
    assert set(on_trunk["direction"]) == {"across"}
    assert "shared_local_training" in set(on_trunk["kind"])


@pytest.mark.parametrize("relay", ["relay-0", "relay-1", "relay-2"])
def test_afdl_regional_outlives_any_one_relay(relay):
    debris = {"debris": {"nodes": [relay], "start_h": 0.001}}
    result = run("afdl_regional", outages=debris, rounds=10, epochs=3, learning_rate=0.03)
    assert result.summary["stop_reason"] == "finished"
    assert result.rounds["participants"].iloc[-1] == 12
    assert result.summary["unseen_accuracy"] > 0.4  # phase 1 alone gives 0


def test_a_robust_aggregation_is_used_or_refused():
    with pytest.raises(SettingError, match="sums the updates"):
        run("fedisl", aggregation="median")
    shell = SHELL | {"per_plane": 12}  # the median of two models is their mean
    for method, options in (("hierfavg", None), ("gossip", {"neighbours": 2})):
        mean, median = (
            run(method, options, shell=shell, aggregation=rule)
            .outcome.satellites[0]
            .deployed.values
            for rule in ("mean", "median")
        )
        assert not torch.allclose(mean, median)
