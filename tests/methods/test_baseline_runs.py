"""Whole runs of the baselines: what they learn, and what they survive."""

from dataclasses import replace

import pytest

from learning.data.dataset import Labelled
from learning.inputs.errors import SettingError
from tests.fleet.bench import clusters, simulate

QUICK = {
    "fedadam": {"server_rate": 0.05},
    "feddf": {"distillation_steps": 3},
    "fedkd": {"mentee_hidden": [8]},
    "centralized": {"least_steps": 0},
}
ASYNCHRONOUS = ["fedasync", "fedbuff", "fedsat"]
SHARING = [
    "fedavg",
    "fedadam",
    "scaffold",
    "fedprox",
    "fedrl_f1",
    "wafedl",
    "feddf",
    "fedgpd",
    *ASYNCHRONOUS,
]
METHODS = [*SHARING, "fedbn", "fedkd", "local", "centralized"]
SLOW_LINK = {"rate_mbps": 0.001, "terminals": {"relay": 1, "sat": 1}}

OWN_NETWORK = """
import torch
from torch import nn

class Net(nn.Module):
    def __init__(self, inputs, classes):
        super().__init__()
        self.body = nn.Sequential(nn.Conv1d(1, 2, 3), nn.BatchNorm1d(2), nn.ReLU(), nn.Flatten())
        self.scale = nn.Parameter(torch.tensor(1.0))
        self.head = nn.Linear(2 * (inputs - 2), classes)

    def forward(self, x):
        features = self.body(x.unsqueeze(1))
        return features, self.scale * self.head(features)

network = Net
"""


def run(method, options=None, **keys):
    return simulate(method, QUICK.get(method, {}) | (options or {}), **keys)


def client_weights(result):
    return [satellite.deployed.values.tolist() for satellite in result.outcome.satellites]


def notes(result, name):
    return result.notes[result.notes.name == name]


@pytest.mark.parametrize("method", METHODS)
def test_it_learns_separable_classes(method):
    summary = run(method, rounds=6, epochs=3, learning_rate=0.02, relay_learning_rate=0.01).summary
    assert summary["seen_accuracy"] > 0.7
    assert (summary["server_accuracy"] is None) == (method in ("local", "fedbn"))


@pytest.mark.parametrize(
    ("method", "weight"),
    [("fedprox", "mu"), ("fedrl_f1", "penalty_weight"), ("fedgpd", "prototype_weight")],
)
def test_it_equals_fedavg_without_its_own_term_and_only_then(method, weight):
    fedavg = client_weights(run("fedavg"))
    assert client_weights(run(method, {weight: 0})) == fedavg
    assert client_weights(run(method)) != fedavg


@pytest.mark.parametrize("method", [*SHARING, "centralized"])
def test_every_client_ends_with_the_relays_last_model(method):
    outcome = run(method, clients_per_round=2).outcome
    for satellite in outcome.satellites:
        assert satellite.deployed.values.equal(outcome.server[satellite.peer.platform].values)


def test_fedbn_clients_end_with_equal_layers_and_their_own_batch_norm():
    first, _, second, _ = (each.deployed.tensors() for each in run("fedbn").outcome.satellites)
    for name in first:
        assert first[name].equal(second[name]) != name.startswith("norm")


def test_fedkd_compresses_the_change_and_not_the_weights():
    still = {"learning_rate": 1e-9, "rounds": 1}
    whole, cut = (run("fedkd", {"first_energy": energy}, **still) for energy in (1, 0.01))
    difference = whole.outcome.server["small"] - cut.outcome.server["small"]
    assert difference.values.abs().max() < 1e-6


def test_local_is_scored_on_the_classes_that_it_never_saw_and_misses_them():
    assert run("local", rounds=8, epochs=2).summary["unseen_accuracy"] < 0.05


def test_local_needs_no_contact():
    result = run("local", link=SLOW_LINK | {"max_range_km": 1}, deadline_s=1, quorum=1)
    assert result.summary["stop_reason"] == "finished"
    assert result.clients.turns.tolist() == [2] * 4


def test_centralized_learns_every_class_and_ignores_the_quorum():
    summary = run("centralized", {"least_steps": 100}, quorum=1, relay_learning_rate=0.02).summary
    assert summary["raw_rows_sent"] == 4 * 48
    assert summary["unseen_accuracy"] > 0.95


@pytest.mark.parametrize(("least_steps", "steps"), [(0, 2 * 6), (20, 20)])
def test_centralized_takes_the_federations_steps_or_the_least_that_it_may(least_steps, steps):
    # A platform has two clients of three batches. Its pool of 96 + 40 rows fills 17 batches of 8.
    result = run("centralized", {"least_steps": least_steps}, platform={"compute_gflops": 1e-9})
    training = result.compute[result.compute.node == "relay-0"]
    small, large = (2 * (n * h + h * 5 + 5 * 5 + 5 * 4) for n, h in ((4, 8), (6, 12)))
    rows = {12: 2 * 6 * 16, 20: 2 * (136 + 16)}[steps]
    assert (training.end_s - training.start_s).sum() == pytest.approx(3 * (small + large) * rows)


@pytest.mark.parametrize("method", ["wafedl", "feddf"])
def test_it_asks_for_reference_rows(method):
    dataset = clusters()
    platforms = {
        name: replace(data, reference=Labelled(data.test.x[:0], data.test.y[:0]))
        for name, data in dataset.platforms.items()
    }
    with pytest.raises(SettingError, match="reference rows"):
        run(method, dataset=replace(dataset, platforms=platforms))


@pytest.mark.parametrize("method", ["fedasync", "fedsat"])
def test_staleness_counts_the_platforms_updates_since_the_download(method):
    # A platform's two clients leave together, so the second back is one update behind.
    result = run(method)
    assert sorted(notes(result, "staleness").value) == [0] * 4 + [1] * 4
    assert notes(result, "staleness")["round"].tolist() == [1] * 4 + [2] * 4
    assert set(notes(run(method, {"concurrency": 1}), "staleness").value) == {0}


def test_fedbuff_with_fresh_full_buffers_is_fedavg():
    buffered, averaged = (run(method).outcome.server for method in ("fedbuff", "fedavg"))
    for platform, model in averaged.items():
        assert (buffered[platform] - model).values.abs().max() < 1e-4


@pytest.mark.parametrize("method", ASYNCHRONOUS)
def test_others_go_on_while_a_client_is_away(method):
    away = {"outages": {"away": {"nodes": ["sat-0"], "start_h": 0.001, "duration_h": 24}}}
    result = run(method, link=SLOW_LINK, network=away, rounds=3)
    assert result.clients.turns.sum() == 12
    assert result.rounds.end_s[1] < 24 * 3600


TROUBLES = {
    "quorum": {"link": SLOW_LINK, "quorum": 1, "rounds": 4},
    "no reply by the deadline": {"link": SLOW_LINK, "deadline_s": 0.001, "rounds": 3},
    "lost clients": {
        "link": SLOW_LINK,
        "network": {"outages": {"all small": {"nodes": ["sat-0", "sat-2"], "start_h": 0.001}}},
    },
    "float16": {"codec": "float16"},
    "int8": {"codec": "int8"},
    "top_k": {"codec": "top_k"},
}


@pytest.mark.parametrize("trouble", TROUBLES)
@pytest.mark.parametrize("method", METHODS)
def test_it_finishes_in_spite_of(method, trouble):
    result = run(method, **TROUBLES[trouble])
    assert result.summary["stop_reason"] == "finished"
    if trouble == "lost clients" and method != "local":
        lost = {"sat-0", "sat-2"}
        # An asynchronous method sends nothing to a client before its pass.
        assert set(result.failures.node) == ({"sat-0"} if method in ASYNCHRONOUS else lost)
    else:
        assert result.failures.empty


@pytest.mark.parametrize("method", METHODS)
def test_it_trains_a_users_own_network(method, tmp_path):
    (tmp_path / "net.py").write_text(OWN_NETWORK)
    result = run(method, platform={"file": tmp_path / "net.py"}, codec="int8")
    assert result.summary["stop_reason"] == "finished"
    assert result.failures.empty
