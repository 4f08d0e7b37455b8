"""Turns, passes, the look-ahead and the final delivery."""

from functools import partial

import pytest
import torch

from learning.inputs.errors import SettingError
from learning.weights import Change
from tests.fleet.bench import CLIENTS, ROWS, simulate

PASSES = {"rate_mbps": 1, "max_range_km": 10_000}


def answer(client, message, options):
    return 1


@pytest.mark.parametrize("method", ["fedasync", "fedbuff", "fedsat"])
def test_an_asynchronous_method_gives_one_turn_a_pass(method):
    run = simulate(method, link=PASSES, rounds=5)
    turns = run.messages.query("direction == 'down' and round > 0")
    assert len(turns) == 5 * CLIENTS
    passes = [
        run.contacts[
            run.contacts[["a", "b"]].eq(turn.destination).any(axis=1)
            & run.contacts["start_s"].le(turn.sent_s + 1e-3)
            & run.contacts["end_s"].ge(turn.sent_s)
        ].index.item()
        for turn in turns.itertuples()
    ]
    assert len(set(passes)) == len(passes)


def test_asynchronous_scores_do_not_depend_on_how_arrivals_are_cut_into_rounds():
    first, second = (
        simulate("fedasync", {"concurrency": 4}, link=PASSES, rounds=rounds, clients_per_round=each)
        for rounds, each in ((12, 1), (3, 4))
    )
    columns = ["time_s", "server_accuracy"]
    assert first.scores[columns].equals(second.scores[columns])
    assert first.scores["time_s"][0] == 0
    assert len(first.scores.query("time_s <= @first.rounds.end_s.max()")) >= 1 + 12


@pytest.mark.parametrize("waiting", [{"quorum": 2}, {"deadline_s": 600}])
@pytest.mark.parametrize("target", [{}, {"link": "access"}])
def test_one_outage_cannot_stretch_the_final_delivery(waiting, target):
    away = {"away": {"nodes": ["sat-1"], "duration_h": 150} | target}
    run = simulate(link=PASSES, network={"outages": away}, horizon_h=200, **waiting)
    assert run.summary["stop_reason"] == "finished"
    assert run.summary["sim_time_s"] < 12 * 3600
    assert run.summary["without_final_model"] == ["sat-1"]
    assert "did not reach 'sat-1'" in run.summary["warnings"][-1]


@pytest.mark.parametrize("method", ["fedisl", "gossip", "sketch", "fedbuff"])
def test_nor_can_it_stretch_any_other_kind_of_method(method):
    away = {"away": {"nodes": ["sat-1"], "start_h": 1e-6, "duration_h": 150}}
    slow = {"link": PASSES, "platform": {"compute_gflops": 1e-3}, "horizon_h": 200}
    summary = simulate(method, network={"outages": away}, quorum=2, **slow).summary
    assert summary["stop_reason"] == "finished"
    assert summary["sim_time_s"] < 48 * 3600
    assert summary["without_final_model"] == ["sat-1"]


@pytest.mark.parametrize("method", ["fedavg", "fedisl", "sketch"])
def test_a_method_that_reaches_nobody_has_not_finished(method):
    summary = simulate(method, link={"rate_mbps": 1, "max_range_km": 100}, horizon_h=2).summary
    assert summary["stop_reason"] == "stalled"


def test_without_a_quorum_or_a_deadline_the_final_delivery_waits():
    away = {"away": {"nodes": ["sat-1"], "duration_h": 150}}
    summary = simulate(network={"outages": away}).summary
    assert (summary["sim_time_s"], summary["without_final_model"]) == (150 * 3600, [])


def test_clients_whose_messages_cannot_cross_cost_the_others_no_round():
    def relay(fleet, options):
        sizes = {"small": 1, "large": 10**7}  # 40 MB take four days at 1 kbit/s
        for _ in fleet.rounds():
            chosen = yield fleet.select()
            yield fleet.ask(chosen, answer, lambda client: torch.zeros(sizes[client.platform]))

    run = simulate(relay=relay, link={"rate_mbps": 0.001}, rounds=6, clients_per_round=1)
    assert run.summary["stop_reason"] == "finished"
    assert run.rounds["participants"].tolist() == [1] * 6
    assert run.summary["unreachable"] == ["sat-1", "sat-3"]


def test_a_run_waits_out_gaps_that_are_longer_than_the_look_ahead():
    rare = {"rate_mbps": 0.0002, "max_range_km": 7600}
    run = simulate(link=rare, network={"lookahead_h": 1}, rounds=12, horizon_h=500)
    assert run.summary["stop_reason"] == "finished"
    assert run.rounds["start_s"].diff().max() > 3600


def test_a_link_that_is_too_slow_is_named_as_the_cause():
    summary = simulate(link={"rate_mbps": 1e-9}, horizon_h=6).summary
    assert "no route carries a client's message within lookahead_h" in summary["stop_detail"]


def test_a_method_that_picks_its_own_clients_has_their_turns_counted():
    def relay(fleet, options):
        for _ in fleet.rounds():
            yield fleet.ask(fleet.clients[:2], answer)
            yield fleet.ask(fleet.clients[:1], answer)
            for _ in range(2):
                fleet.send(fleet.clients[2], answer)
                yield fleet.receive()
        yield fleet.ask(fleet.clients, answer, everyone=True)

    assert simulate(relay=relay, rounds=3).clients["turns"].tolist() == [3, 3, 6, 0]


def test_a_buffer_that_cannot_fill_is_refused():
    with pytest.raises(SettingError, match="about 4 arrivals"):
        simulate("fedbuff", {"buffer_size": 5}, rounds=2)


def test_a_message_is_what_it_was_when_it_was_sent():
    def total(client, message, options):
        return [float(part.sum()) for part in (message[0], message[1].values)]

    def relay(fleet, options):
        weights = fleet.mission.initial_models()["small"].with_values(torch.ones(3))
        tensor = torch.ones(2)
        for client in fleet.clients[:2]:
            fleet.send(client, total, (tensor, weights))
            tensor += 1
            weights.values.add_(1)
        for _ in range(2):
            for value in (yield fleet.receive()).value:
                fleet.note("sum", value)

    assert simulate(relay=relay).notes["value"].tolist() == [2, 3, 4, 6]


def test_top_k_keeps_its_leftovers_apart_for_each_kind_of_message():
    def first(client, message, options):
        return Change(torch.tensor([9.0, 5, 0, 0]))

    def second(client, message, options, size):
        return Change(torch.tensor([0.0, 0, size, 0]))

    def relay(fleet, options):
        for step in (first, partial(second, size=1)):
            (reply,) = yield fleet.ask(fleet.clients[:1], step)
            fleet.note("sum", reply.value.values.sum())

    run = simulate(relay=relay, codec="top_k", top_k_fraction=0.25)
    assert run.notes["value"].tolist() == [9, 1]


@pytest.mark.parametrize(
    ("wrap", "rows"),
    [
        (lambda x: x, 2 * ROWS["train"]),
        (lambda x: x[:5, :2], 5),
        (lambda x: x.T, 2 * ROWS["train"]),
        (lambda x: {"copy": x[[1, 5, 7]].double().numpy()}, 3),
        (lambda x: x[:6].clone().flatten(), 6),
        (lambda x: x[:2].tolist(), 2),
        (lambda x: x[:9].numpy().T, 9),
        (lambda x: torch.cat([x[:9], torch.ones(9, 1)], 1), 9),
        (lambda x: x.mean(0, keepdim=True), 0),
    ],
)
def test_rows_are_counted_however_they_are_wrapped(wrap, rows):
    def relay(fleet, options):
        yield fleet.ask(fleet.clients[:1], lambda client, *_: wrap(client.rows.x))

    assert simulate(relay=relay).summary["raw_rows_sent"] == rows


@pytest.mark.parametrize("method", ["fedavg", "afdl", "fedsat", "fedkd", "gossip", "hierfavg"])
def test_unlimited_rounds_start_at_their_period_until_the_horizon(method):
    run = simulate(method, rounds="unlimited", period_h=0.5, horizon_h=1.9, timed=True)
    assert run.rounds["start_s"].tolist() == [0, 1800, 3600, 5400]
    assert (run.summary["stop_reason"], run.summary["sim_time_s"]) == ("finished", 1.9 * 3600)


def test_unlimited_rounds_that_take_no_time_are_refused():
    with pytest.raises(SettingError, match="no simulated time"):
        simulate(rounds="unlimited", timed=True)
    with pytest.raises(SettingError, match="duration_h"):
        simulate(rounds="unlimited")


def test_a_groups_computers_change_the_time_and_not_the_model():
    alike = simulate(platform={"compute_gflops": 1e-6}, rounds=1)
    mixed = simulate(groups={"sat": {"count": 4, "compute_gflops": [1e-6, 1e-6, 4e-6]}}, rounds=1)
    before, after = (run.compute.set_index("node")["end_s"].sort_index() for run in (alike, mixed))
    assert (before / after).tolist() == pytest.approx([1, 1, 4, 1])
    assert torch.equal(alike.outcome.server["small"].values, mixed.outcome.server["small"].values)


@pytest.mark.parametrize(("method", "apart"), [("fedavg", ["small", "large"]), ("afdl", [])])
def test_the_summary_says_where_platforms_train_apart(method, apart):
    assert simulate(method).summary["trained_apart"] == apart
