"""FedISL, HierFAVG and gossip: what they compute and send, and what they survive."""

import pandas as pd
import pytest
import torch

from tests.fleet.bench import clusters, simulate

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


def run(method, options=None, *, on=None, outages=None, **keys):
    """`on` names the method whose constellation it runs on."""
    on = on or method
    return simulate(
        method,
        options,
        link=ACCESS,
        groups={"sat": {"walker": SHELL}, "relay": PLACES[on]},
        network={
            "links": LINKS[on] | ({"access": ACCESS} if PLACES[on] else {}),
            "outages": outages or {},
        },
        dataset=clusters(count=PLANES * PER_PLANE),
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
