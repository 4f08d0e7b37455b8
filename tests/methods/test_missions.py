"""Every built-in method in a live mission, and what each does with the rows that arrive."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from learning import Mlp, Peer, Rows, SettingError, Training, Weights, weighted_mean
from learning.methods.asynchronous import Arrival
from learning.methods.fedavg import Update
from learning.methods.fedsat import LatestUploads
from learning.methods.registry import BUILT_IN
from learning.training.batches import Feed
from learning.training.inference import CPU
from tests.fleet.bench import simulate
from tests.fleet.stream import NEW, Stream, event, mission
from tests.fleet.test_live import FIRST, PERIODIC, SECOND, fly

BRIEF = {
    "centralized": {"least_steps": 100, "relay_learning_rate": 0.03},
    "feddf": {"distillation_steps": 2},
    "fedkd": {"mentee_hidden": [8]},
}
AFDL = {"relay_steps": 10, "phase1_share": 0.04, "seen_target": 0, "unseen_target": 0}
BRIEF |= dict.fromkeys(["afdl", "afdl_m1", "afdl_m2", "afdl_regional"], AFDL)
BRIEF["reference_only"] = {"relay_steps": 10}


@pytest.mark.parametrize("method", sorted(set(BUILT_IN) - {"afdl_m3", "sketch"}))
def test_a_method_goes_on_training_once_a_new_fault_has_its_label(method):
    keys = {"period_h": 0.5, "epochs": 1, "platform": {"compute_gflops": 1}}
    run = fly(method, Stream([FIRST]), 2.2, options=BRIEF.get(method), **keys)
    assert (run.summary["stop_reason"], run.summary["sim_time_s"]) == (
        "finished",
        pytest.approx(2.2 * 3600),
    )
    later = run.compute[run.compute["start_s"] >= FIRST.labelled_s]
    trainers = set(later.loc[later["kind"] == "train", "node"])
    assert ("relay-0" if method == "centralized" else "sat-0") in trainers
    assert (run.rounds["start_s"].diff().dropna() >= 1800 - 1e-6).all()
    assert not any("method ended" in warning for warning in run.summary["warnings"])


def test_the_ablation_that_ends_with_phase_1_is_refused():
    with pytest.raises(SettingError, match="ends with phase 1"):
        fly("afdl_m3")


def test_afdl_teaches_a_fault_outside_the_reference_set_to_no_other_satellite():
    run = fly("afdl", Stream([FIRST]), 3, options=AFDL, period_h=0.3)
    assert run.spread["known_s"].notna().tolist() == [True, False]


@pytest.mark.parametrize(("retrain_on", "models"), [("new_faults", 2), ("every_fault", 3)])
def test_centralized_sends_each_event_at_its_label_and_a_model_back(retrain_on, models):
    old = event(2, 1, 9000)
    options = BRIEF["centralized"] | {"retrain_on": retrain_on}
    run = fly("centralized", Stream([FIRST, old]), options=options)
    rows = run.messages.query("kind == 'rows' and sent_s > 0")
    assert rows[["origin", "sent_s"]].to_numpy().tolist() == [
        ["sat-0", FIRST.labelled_s],
        ["sat-2", old.labelled_s],
    ]
    sent = run.messages.query("direction == 'down'")["destination"].value_counts()
    assert (sent["sat-2"], sent["sat-1"]) == (models, 1)  # The other platform has no news.
    assert run.spread["known_s"].tolist() == [FIRST.labelled_s] * 2
    assert run.summary["warnings"] == []


def test_the_guard_lets_a_new_fault_be_named_however_far_out_it_lies():
    def far(x, y):
        return x + np.float32(40) * (y == NEW)[:, None]

    class Far(Stream):
        def chunk(self, number):
            return [rows._replace(x=far(rows.x, rows.y)) for rows in super().chunk(number)]

    data = mission(Far([FIRST, SECOND]))
    for platform in data.platforms.values():
        platform.test.x[:] = far(platform.test.x, platform.test.y)
    options = BRIEF["centralized"]
    run = simulate("centralized", options, dataset=data, timed=True, horizon_h=5, **PERIODIC)
    assert run.spread["recall"].tolist() == [1, 1]
    assert run.events["named_s"].iloc[1] == SECOND.start_s + 20


def test_a_method_that_ends_before_a_label_is_warned_of():
    [warning] = fly(stream=Stream([FIRST]), hours=2, rounds=3).summary["warnings"]
    assert "ended at hour 0.2, so it learnt nothing from the 1 event" in warning


def test_an_alarm_that_never_stops_is_warned_of():
    def satellite(node, options):
        tensors = {name: torch.zeros_like(t) for name, t in node.deployed.tensors().items()}
        list(tensors.values())[-1][..., NEW] = 1  # the classifier's bias
        node.deploy(node.deployed.with_values(node.network.flatten(tensors)))
        yield node.sleep(7200)

    summary = fly(satellite=satellite, stream=Stream([FIRST]), hours=2).summary
    assert summary["normal_share_in_alarm"] > 0.99
    assert any("One that never stops" in warning for warning in summary["warnings"])


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(1, 99)), min_size=1, max_size=8))
def test_fedsat_keeps_the_mean_of_the_latest_uploads_as_their_rows_change(arrivals):
    network, uploads, latest = Mlp(2, (), 2), LatestUploads(Training()), {}
    model = Weights.initial(network, 0)
    for seed, (client, rows) in enumerate(arrivals, 1):
        latest[client] = Update(Weights.initial(network, seed), rows)
        model = uploads.merge(model, Arrival(Peer(str(client), "bus"), latest[client], 0))
    expected = weighted_mean(*zip(*latest.values(), strict=True))
    torch.testing.assert_close(model.values, expected.values, atol=1e-3, rtol=0)


@pytest.mark.parametrize(("balance", "share"), [(0, 0.1), (0.5, 0.25), (1, 0.5)])
def test_class_balance_draws_a_rare_class_more_often(balance, share):
    rows = Rows(torch.zeros(100, 1), (torch.arange(100) < 10).long())
    feed = Feed([rows], [100], 50, [np.random.default_rng(0)], CPU, balance)
    drawn = torch.cat([feed.batch(*feed.plan(step, 1, False)).y for step in range(100)])
    assert drawn.float().mean() == pytest.approx(share, abs=0.025)  # 3.5 standard errors at most
