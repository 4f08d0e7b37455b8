"""Sketch's protocol: what is learnt, what it costs, and what delay, loss and lies change."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from learning import Compute, Form, Peer, Rows, SettingError, Summary
from learning.data.dataset import Labelled
from learning.guard import UNKNOWN, final_answers
from learning.messages import Codec, pack
from learning.methods.sketch import method as sketch
from learning.methods.sketch.calibration import calibration, least_bias
from learning.methods.sketch.deployment import absorb
from learning.methods.sketch.options import Budget, Options
from learning.methods.sketch.store import SummaryStore
from learning.saved import load_weights, read_index, save_models
from learning.training.inference import CPU, infer
from tests.fleet.bench import CLIENTS, clusters, simulate

LINK = {"rate_mbps": 0.01}


def without_reference():
    dataset = clusters()
    platforms = {
        name: replace(data, reference=Labelled(data.reference.x[:0], data.reference.y[:0]))
        for name, data in dataset.platforms.items()
    }
    return replace(dataset, platforms=platforms)


def run(options=None, **changes):
    return simulate("sketch", options, **{"dataset": without_reference()} | changes)


def striking_sat_2(**outage):
    return {"outages": {"struck": {"nodes": ["sat-2"]} | outage}}


def known(weights, platform):
    """The classes of which a model recalls nine test rows in ten."""
    test = clusters().platforms[platform].test
    predicted = infer(weights, torch.from_numpy(test.x), CPU).logits.argmax(1).numpy()
    return {label for label in range(4) if (predicted[test.y == label] == label).mean() >= 0.9}


def known_by_clients(result):
    return [known(each.deployed, each.peer.platform) for each in result.outcome.satellites]


# The small clients hold the faults 1 and 3, and the large ones 2 and 1.
EVERYTHING = [{0, 1, 3}, {0, 1, 2}] * 2


@pytest.mark.parametrize("link", [None, LINK])
def test_everyone_learns_the_unseen_faults_without_rounds_raw_rows_or_a_reference(link):
    result = run(link=link)
    assert known_by_clients(result) == EVERYTHING
    assert [known(result.outcome.server[name], name) for name in ("small", "large")] == [
        {0, 1, 3},
        {0, 1, 2},
    ]
    assert result.summary["stop_reason"] == "finished"
    assert result.messages["raw_rows"].sum() == 0
    assert result.rounds.empty


def test_the_bytes_follow_from_the_widths():
    messages = run({"min_rows": 24}).messages
    for name, width in (("sat-0", 4), ("sat-1", 6)):
        # A count, and a mean and a triangle in float16. A summary adds its class and its form.
        component = 4 + 2 * (width + width * (width + 1) // 2)
        summary, tuning = 5 * 8 + component, 4 * 8
        up = messages.loc[messages["origin"] == name, "bytes"].tolist()
        assert up == [64 + 2 * summary, 64 + tuning]
        down = messages.loc[messages["destination"] == name, "bytes"].tolist()
        assert down == [64 + tuning + 3 * summary + component]


@pytest.mark.parametrize("link", [None, LINK])
def test_the_smallest_budget_is_kept_and_still_teaches_every_class(link):
    result = run({"budget_kb": 2, "min_rows": 5, "lull_s": 1, "patience_s": 1}, link=link)
    messages = result.messages
    for number in range(CLIENTS):
        own = (messages[["origin", "destination"]] == f"sat-{number}").any(axis=1)
        assert messages.loc[own, "bytes"].sum() <= 2000
    assert known_by_clients(result) == EVERYTHING


def test_a_budget_that_cannot_hold_the_classes_is_refused_with_one_that_can():
    with pytest.raises(SettingError, match="3 classes and 4 channels of small; set it to 2 or"):
        run({"budget_kb": 1})


def test_a_class_with_too_few_rows_stays_on_board_and_is_still_learnt_there():
    result = run({"min_rows": 25, "may_withhold": True})
    assert result.messages["bytes"].max() == 64
    assert known_by_clients(result) == [{0, 1}, {0, 2}, {0, 3}, {0, 1}]
    assert (result.notes["name"] == "withheld_class").sum() == 2 * CLIENTS


def thinned(rows_by_client):
    """The clusters, with only so many training rows of its fault on some clients."""
    dataset = without_reference()
    clients = list(dataset.clients)
    for number, rows in rows_by_client.items():
        train, kept = clients[number].train, slice(24 + rows)
        clients[number] = replace(clients[number], train=Labelled(train.x[kept], train.y[kept]))
    return replace(dataset, clients=tuple(clients))


@pytest.mark.parametrize(
    ("rows_by_client", "message"),
    [
        ({2: 9}, "10 training rows of 'c' on small, .*; set it to 9, "),
        ({1: 7, 2: 3}, "'c' on small, or of 'b' on large, .*; give the clients more"),
    ],
)
def test_a_fault_that_no_client_could_send_is_refused_by_name(rows_by_client, message):
    with pytest.raises(SettingError, match=message):
        run(dataset=thinned(rows_by_client))


def test_the_min_rows_that_the_refusal_names_gets_the_fault_to_the_others():
    assert known_by_clients(run({"min_rows": 9}, dataset=thinned({2: 9}))) == EVERYTHING


def test_a_class_that_one_client_withholds_comes_from_another():
    dataset = without_reference()
    train = dataset.clients[0].train
    few = replace(dataset.clients[0], train=Labelled(train.x[20:], train.y[20:]))
    result = run(dataset=replace(dataset, clients=(few, *dataset.clients[1:])))
    assert result.notes[["node", "value"]].to_numpy().tolist() == [["sat-0", 0]]
    assert known_by_clients(result) == EVERYTHING


def test_clients_without_validation_rows_hold_out_their_own():
    dataset = without_reference()
    clients = [
        replace(client, validation=Labelled(client.train.x[:0], client.train.y[:0]))
        for client in dataset.clients
    ]
    assert known_by_clients(run(dataset=replace(dataset, clients=tuple(clients)))) == EVERYTHING


def test_a_lost_client_costs_only_its_own_fault():
    result = run(link=LINK, network=striking_sat_2())
    first, second, _, fourth = known_by_clients(result)
    assert [first, second, fourth] == [{0, 1}, {0, 1, 2}, {0, 1, 2}]
    assert result.summary["stop_reason"] == "finished"


def test_nobody_waits_for_a_late_client_whose_fault_still_reaches_the_others():
    result = run(link=LINK, network=striking_sat_2(duration_h=30))
    lessons = result.messages.query("kind == 'learn' and destination == 'sat-0'")
    assert lessons["arrival_s"].min() < 10 * 3600 < 30 * 3600 < lessons["arrival_s"].max()
    assert known_by_clients(result) == EVERYTHING


def test_a_client_out_of_reach_has_a_model_of_its_own_classes():
    result = run(link=LINK, network=striking_sat_2(link="access"))
    assert known_by_clients(result)[2] == {0, 3}


class Echoing:
    """A fleet in which every step is sent twice, so that each summary and lesson is repeated."""

    def __init__(self, fleet):
        self._fleet = fleet

    def __getattr__(self, name):
        return getattr(self._fleet, name)

    def send(self, *arguments):
        self._fleet.send(*arguments)
        self._fleet.send(*arguments)


def test_repeated_messages_are_counted_once():
    result = run(relay=lambda fleet, options: sketch.relay(Echoing(fleet), options))
    knowledge = result.outcome.satellites[0].state["knowledge"]
    assert {label: own.rows for label, own in knowledge.items()} == {0: 2 * 24, 1: 24, 3: 24}


def test_fitting_and_tuning_take_time_on_board():
    compute = run(platform={"compute_gflops": 1e-3}).compute
    seconds = (compute["end_s"] - compute["start_s"]).groupby(compute["kind"], observed=True).sum()
    assert (seconds[["fit", "infer", "guard"]] > 0).all()


def test_clients_end_with_the_relays_model_and_a_guard_that_knows_the_fleets_faults():
    outcome = run(dataset=clusters()).outcome
    client = outcome.satellites[0]
    assert client.deployed is outcome.server["small"]
    # Fault 2 is in the reference set alone, and fault 3 on another client.
    x = torch.cat([4 * torch.eye(4), torch.full((1, 4), -4.0)])
    assert final_answers(client.deployed, client.guard, x).labels.tolist() == [0, 1, 2, 3, UNKNOWN]


def fleet_with_one(changed):
    """Twelve clients, of which the first has other training rows."""
    dataset = clusters(count=12)
    first = replace(dataset.clients[0], train=changed(dataset.clients[0].train))
    dataset = replace(dataset, clients=(first, *dataset.clients[1:]))
    result = run({"min_rows": 24}, dataset=dataset, groups={"sat": {"count": 12}})
    return result.notes.query("name == 'set_aside_class'")[["node", "value"]].to_numpy().tolist()


def test_a_client_whose_labels_contradict_the_others_is_set_aside():
    wrong = fleet_with_one(lambda rows: Labelled(rows.x[:, [3, 2, 1, 0]], rows.y))
    assert wrong == [["sat-0", 0], ["sat-0", 1]]


def test_a_client_that_only_differs_is_kept():
    assert fleet_with_one(lambda rows: Labelled(rows.x - 30, rows.y)) == []


def test_the_bias_leaves_exactly_the_allowed_false_alarms():
    logits = torch.stack([torch.zeros(100), 1.3 ** torch.arange(100.0) / 1e10], 1)
    bias = least_bias(logits, torch.zeros(100).long(), 0, rate=0.05)
    assert (logits[:, 1] > bias).sum() == 5
    assert least_bias(-logits, torch.zeros(100).long(), 0, rate=0.05) == 0


def test_calibration_finds_the_sharpness_and_bias_that_make_odds_true():
    # Unit Gaussians at -1 and 1 have log odds of 2x. These logits overstate them 8 times, plus 16.
    y = torch.arange(4000) % 2
    x = 2 * y - 1 + torch.randn(4000, generator=torch.Generator().manual_seed(0))
    found = calibration(torch.stack([0 * x, 16 * x + 16], 1), y, 0, normal_share=0)
    assert (found.sharpness, found.bias) == (1 / 8, 16)


# The relay's books alone, with more clients and orders of arrival than a run could try.

PEERS = [Peer(f"sat-{number}", "small") for number in range(12)]
MISSION = SimpleNamespace(
    networks={"small": SimpleNamespace(inputs=2, channels=())}, platform_classes={"small": (0, 1)}
)


def upload(number):
    """Four components of 10 rows, in class 0 or 1."""
    values = np.array([[number, part, 1, 0, 1] for part in range(4)], np.float16)
    return Summary(number % 2, Form.of(2), np.full(4, 10, np.int32), values)


def finished(process):
    value = None
    try:
        while True:
            jobs = process.send(value)
            value = jobs.function() if isinstance(jobs, Compute) else [j.function() for j in jobs]
    except StopIteration as stop:
        return stop.value


def test_knowledge_that_grows_by_steps_keeps_its_size_and_its_moments():
    knowledge = {}
    for number in range(12):
        knowledge = finished(absorb(knowledge, [upload(number)], components=3))
    assert (len(knowledge[0].counts), knowledge[0].rows) == (3, 6 * 40)
    mean, covariance = (part[0, 0] for part in knowledge[0].moments)
    assert mean == pytest.approx([5, 1.5], abs=0.01)
    assert covariance.diagonal() == pytest.approx([1 + 35 / 3, 1 + 5 / 4], rel=0.01)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    st.lists(st.tuples(st.integers(0, 11), st.sampled_from([None, False, True])), max_size=20),
    st.integers(2, 9),
)
def test_in_any_order_downloads_keep_their_budget_and_end_with_every_row_once(arrivals, budget_kb):
    options, nothing = Options(budget_kb=budget_kb), Rows(torch.zeros(0, 2), torch.zeros(0).long())
    store, lessons = SummaryStore(PEERS, nothing, MISSION, options), []
    for number, all_news in [*arrivals, *((n, None) for n in range(12)), (0, True)]:
        store.take(PEERS[number], [upload(number)])
        if all_news is not None:
            finished(store.publish(all_news))
            lessons += iter(lambda: store.next_lesson(PEERS[0]), None)
    moved = sum(pack(lesson, Codec(), {}).size_bytes + 64 + 4 * 8 for lesson in lessons)
    assert moved + 64 + Budget.of(MISSION, "small", options).upload_bytes <= 1000 * budget_kb
    last = {own.label: own.rows for lesson in lessons for own in lesson.summaries}
    assert last == {0: 6 * 40, 1: 6 * 40}


def test_a_saved_model_gives_the_same_logits(tmp_path):
    dataset, outcome = clusters(), run().outcome
    clients = [each.deployed for each in outcome.satellites]
    save_models(tmp_path / "models", dataset, outcome.server, clients)
    index = read_index(tmp_path / "models")
    loaded = load_weights(tmp_path / "models", index, index.relay["small"], None)
    x = torch.from_numpy(dataset.platforms["small"].test.x)
    assert torch.equal(infer(loaded, x).logits, infer(outcome.server["small"], x).logits)
