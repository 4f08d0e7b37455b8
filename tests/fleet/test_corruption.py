"""Corruption changes what it says it does, on the clients that it names, and nothing else."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import constellation_sim as sim
from constellation_sim.fleet.corruption.rows import WrongRows
from constellation_sim.fleet.corruption.settings import Corruption
from constellation_sim.fleet.corruption.targets import Corrupted
from constellation_sim.fleet.simulation import Simulation
from constellation_sim.run import prepare
from learning import Change, Train, supervised
from learning.inputs.errors import InputError
from learning.methods.fedkd import Upload
from learning.methods.low_rank import factors
from learning.training.inference import CPU
from learning.training.trainer import Trainer
from tests.fleet.bench import clusters, simulate

FIRST = {"nodes": ["sat-0"]}
OPTIONS = {"afdl": {"relay_steps": 10}, "sketch": {"min_rows": 5}}


def held(dataset, seed=0, **keys):
    return WrongRows(dataset, [Corrupted("bad", Corruption(**keys), ("sat-0",))], seed).archive()


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.floats(0, 1), st.integers(0, 99))
def test_just_the_stated_share_of_one_clients_labels_is_wrong(share, seed):
    true = clusters()
    wrong = held(true, seed, kind="labels", wrong_fraction=share)
    for part in ("train", "validation"):
        before, after = (getattr(each.clients[0], part) for each in (true, wrong))
        assert (before.y != after.y).sum() == round(share * len(before))
        assert set(after.y) <= {0, 1, 3}  # what the small platform's clients hold
        assert after.x is before.x
    assert all(a is b for a, b in zip(true.clients[1:], wrong.clients[1:], strict=True))
    assert wrong.platforms is true.platforms
    assert (true.clients[0].train.y == clusters().clients[0].train.y).all()


def test_noise_has_the_stated_spread():
    true = clusters()
    noise = held(true, kind="noise", noise_std=3).clients[0].train.x - true.clients[0].train.x
    assert noise.dtype == np.float32
    assert noise.std() == pytest.approx(3, abs=4 * 3 / np.sqrt(2 * noise.size))


def test_scores_and_class_counts_are_of_the_true_rows():
    clean = simulate("local", rounds=10)
    wrong = simulate("local", rounds=10, corruption={"kind": "labels"} | FIRST)
    assert wrong.classes.equals(clean.classes)
    assert wrong.clients["seen_accuracy"][0] < 0.2 < 0.9 < clean.clients["seen_accuracy"][0]
    assert wrong.clients[1:].equals(clean.clients[1:])
    assert wrong.summary["corrupted"] == {"bad": {"kind": "labels", "clients": ["sat-0"]}}


def test_rows_that_arrive_in_flight_are_corrupted_too():
    changes = {
        "method": "local",
        "duration_h": 1.1,
        "groups.sat.count": 2,
        "data": {"arrival": "live", "rows_per_client": 200, "events_per_day": 0},
        "training": {"rounds": 1, "epochs": 1},
        "corruption.bad": {"kind": "labels"} | FIRST,
    }
    setup = prepare(sim.load_scenario("study-corruption", changes))
    with Trainer(setup.method.training, CPU, 1) as trainer:
        satellites = Simulation(setup, trainer).run().satellites
    wrong, true = (each.rows.y[len(each.data.train) :] for each in satellites)
    assert len(wrong) == len(true) > 0
    assert (wrong != setup.dataset.normal).all()
    assert (true == setup.dataset.normal).all()


def exchanged(step, corruption):
    """The download of sat-0, and its reply."""
    seen = []

    def relay(fleet, _):
        model = fleet.mission.initial_models()["small"]
        model = model.with_values(model.values + 1)
        [reply] = yield fleet.ask(fleet.clients[:1], step, model)
        seen.extend([model, reply.value])

    return seen, simulate(relay=relay, corruption=corruption | FIRST).summary


def test_a_hostile_reply_reverses_the_update_against_the_download():
    def step(client, model, _):
        signed, shares = torch.tensor([-1.0, 2.0]), np.array([0.25, 0.75], np.float16)
        new = model.with_values(model.values + 0.5)
        return new, new - model, signed, shares, torch.tensor([3, 4]), 7

    (model, reply), _ = exchanged(step, {"kind": "sign_flip", "scale": 4})
    torch.testing.assert_close(reply[0].values, model.values - 2)
    torch.testing.assert_close(reply[1].values, torch.full_like(model.values, -2))
    assert [part.tolist() for part in reply[2:5]] == [[1, -2], [0.75, 0.25], [3, 4]]
    assert reply[5] == 7


def test_a_factored_change_is_reversed_too():
    matrix = torch.outer(torch.arange(6.0), torch.arange(5.0))
    left, right = Upload({"w": factors(matrix, 0.9)}, 1).sign_flipped(2).change["w"]
    torch.testing.assert_close(left @ right, -2 * matrix, atol=1e-4, rtol=1e-4)


def letters(corruption):
    """sat-0 trains and posts to sat-2, and then passes on what sat-2 has posted to it."""
    seen = {}

    def satellite(node, _):
        first, other = node.clients[0], node.clients[2]
        if node.peer == first:
            own = (yield Train(supervised, model=node.deployed, batch=node.rows)).weights
            node.post(other, "own", own)
            node.post(other, "passed", (yield node.collect("theirs")).value)
            seen["start"], seen["trained"] = node.deployed, own
        elif node.peer == other:
            seen["theirs"] = node.deployed.with_values(node.deployed.values + 1)
            node.post(first, "theirs", seen["theirs"])
            for tag in ("own", "passed"):
                seen[tag] = (yield node.collect(tag)).value
            seen["was_pending"] = bool(seen["own"].pending)

    simulate(satellite=satellite, corruption=corruption | FIRST)
    return seen


def test_a_hostile_letter_reverses_only_the_senders_own_update():
    seen = letters({"kind": "sign_flip"})
    assert seen["was_pending"]
    assert not torch.equal(seen["trained"].values, seen["start"].values)
    expected = 2 * seen["start"].values - seen["trained"].values
    torch.testing.assert_close(seen["own"].values, expected)
    assert torch.equal(seen["passed"].values, seen["theirs"].values)


def test_bits_flip_in_a_letter_that_is_still_pending():
    seen = letters({"kind": "bit_flips", "bit_error_rate": 0.01})
    assert seen["was_pending"]
    assert not torch.equal(seen["own"].values, seen["trained"].values)


@pytest.mark.parametrize("range_check", [True, False])
def test_bits_flip_at_the_stated_rate_and_leave_no_nan(range_check):
    count, rate = 50_000, 0.001
    # The highest bit of the exponent makes 1.5 NaN, and 0.75 about 10^38.
    values = torch.tensor([1.5, 0.75]).repeat(count // 2)
    keys = {"kind": "bit_flips", "bit_error_rate": rate, "range_check": range_check}
    (_, reply), summary = exchanged(lambda *_: Change(values), keys)
    flips = 32 * count * rate
    assert summary["flipped_bits"] == pytest.approx(flips, abs=4 * flips**0.5)
    assert (reply.values != values).sum() == pytest.approx(summary["flipped_bits"], rel=0.03)
    assert reply.values.isfinite().all()
    assert (reply.values.abs().max() <= 1e4) == range_check
    assert "read 0" in summary["warnings"][0]
    assert any("ruin a mean" in warning for warning in summary["warnings"]) != range_check


@pytest.mark.parametrize("method", ["fedavg", "fedbuff", "fedkd", "afdl", "sketch", "gossip"])
@pytest.mark.parametrize(
    "keys", [{"kind": "sign_flip"}, {"kind": "bit_flips", "bit_error_rate": 0.003}]
)
def test_a_method_finishes_with_corrupted_uploads(method, keys):
    result = simulate(method, OPTIONS.get(method), corruption=keys | {"fraction": 0.5}, rounds=3)
    assert result.summary["stop_reason"] == "finished"
    assert all(each.deployed.values.isfinite().all() for each in result.outcome.satellites)


def test_an_unchecked_flip_is_named_as_the_cause_of_divergence():
    keys = {"kind": "bit_flips", "bit_error_rate": 0.003, "range_check": False}
    summary = simulate("fedkd", corruption=keys, rounds=4).summary
    assert any("Training turned NaN" in warning for warning in summary["warnings"])
    assert any("ruin a mean" in warning for warning in summary["warnings"])


def struck(**keys):
    changes = {"corruption.bad": {"kind": "noise"} | keys, "data.rows_per_client": 200}
    return set(prepare(sim.load_scenario("quickstart", changes)).corrupted[0].clients)


def test_a_larger_fraction_strikes_the_clients_of_a_smaller_one():
    few, many = struck(fraction=0.25), struck(fraction=0.5)
    assert (len(few), len(many)) == (3, 6)
    assert few < many


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"group": "relay"}, "is no client"),
        ({"group": "sats"}, "did you mean 'sat'"),
        ({"nodes": ["nobody"]}, "there is no node"),
        ({"scale": 3}, "scale is for `kind: sign_flip`"),
    ],
)
def test_a_mistake_is_named(keys, words):
    with pytest.raises(InputError, match=words):
        struck(**keys)
