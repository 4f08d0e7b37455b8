"""FedAdam and SCAFFOLD against their papers' rules."""

import pytest
import torch

from learning import Mlp, Peer, Reply, Training, Weights
from learning.methods import scaffold
from tests.fleet.bench import simulate
from tests.methods import test_baseline_bytes as sizes

SGD = {"optimizer": "sgd", "learning_rate": 0.05}
STEPS = 3
"""Of a turn on the bench: 48 rows in batches of 16."""


def final(method, options=None, **keys):
    return simulate(method, options, **keys).outcome.server["small"]


def test_fedadams_first_step_is_the_mean_change_over_its_size_plus_tau():
    averaged = final("fedavg", rounds=1)
    start = Weights.initial(averaged.network, 0)
    change = (averaged - start).values
    expected = start.values + 0.2 * change / (change.abs() + 0.03)
    stepped = final("fedadam", {"server_rate": 0.2, "tau": 0.03}, rounds=1)
    torch.testing.assert_close(stepped.values, expected)


def test_fedadam_costs_what_fedavg_does_and_scaffold_twice_the_weights_in_each_turn():
    assert sizes.traffic("fedadam") == sizes.traffic("fedavg")
    turns = sizes.ROUNDS * (2 * 2 * sizes.FLOAT * (sizes.SMALL + sizes.LARGE) + 4 * sizes.HEADER)
    assert sizes.traffic("scaffold") == (turns + sizes.MODEL_EACH, turns)


def test_scaffolds_controls_are_those_of_the_papers_option_two(monkeypatch):
    turns, update = [], scaffold.local_update

    def recorded(client, download, options):
        before = client.state.get("control", 0)
        upload = yield from update(client, download, options)
        turns.append((before, download, upload))
        return upload

    monkeypatch.setattr(scaffold, "local_update", recorded)
    simulate("scaffold", rounds=3, **SGD)
    assert len(turns) == 12
    for own, (x, c), (y, renewed) in turns:
        expected = own - c + (x - y).values / (STEPS * SGD["learning_rate"])
        torch.testing.assert_close(renewed, expected, atol=1e-5, rtol=0)
    assert turns[-1][1].control.abs().max() > 0.01


@pytest.mark.parametrize(("rule", "expected"), [("mean", 13 / 4), ("median", 2 * 3 / 4)])
def test_scaffolds_control_covers_each_clients_latest_and_zero_for_the_unheard(rule, expected):
    model = Weights.initial(Mlp(1, (), 1), 0)
    server = scaffold.Server(model, torch.zeros(2), clients=4)
    for name, value in [("a", 50.0), ("b", 2.0), ("c", 10.0), ("a", 1.0)]:
        upload = scaffold.Message(model, torch.full((2,), value))
        reply = Reply(Peer(name, "p"), upload, 1, None)
        server.update([reply], Training(aggregation=rule), scaffold.Options())
    assert server.control.tolist() == [expected] * 2
