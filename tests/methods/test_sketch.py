"""Sketch's protocol: what is learnt, what it costs, and what delay, repeats and loss change."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from learning.data.dataset import Labelled
from learning.inputs.errors import SettingError
from learning.interface import Peer
from learning.messages import Codec, pack
from learning.methods.sketch import method as sketch
from learning.methods.sketch import summaries as sketch_summaries
from learning.methods.sketch.forms import Joint
from learning.methods.sketch.store import LESSON_BYTES, SummaryStore
from learning.methods.sketch.summaries import Summary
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
    defaults = {"dataset": without_reference(), "learning_rate": 0.02, "relay_learning_rate": 0.02}
    platform = {"hidden": (16,)} | changes.pop("platform", {})
    return simulate(
        "sketch", {"steps": 60} | (options or {}), platform=platform, **defaults | changes
    )


@pytest.fixture
def one_form(monkeypatch):
    """On these few rows the warp wins by chance, and summaries of two forms are not merged."""
    monkeypatch.setattr(sketch_summaries, "_choices", lambda x, _: [(Joint(x.shape[1], False), 3)])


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


def test_the_bytes_follow_from_the_widths(one_form):
    messages = run({"min_rows": 24}).messages
    for name, width in (("sat-0", 4), ("sat-1", 6)):
        # The class, the width and the warp; a count; a mean and a triangle in float16.
        component = 4 + 2 * (width + width * (width + 1) // 2)
        summary = 3 * 8 + component
        up = messages.loc[messages["origin"] == name, "bytes"].tolist()
        assert up == [64 + summary, 64 + summary, 64 + 8, 64 + 8]
        # The fault that it lacks comes first, then the two clients' normal rows. Never its own.
        down = messages.loc[messages["destination"] == name, "bytes"].tolist()
        assert down == [64 + 8 + 8 + summary, 64 + 8 + 8 + summary + component]


@pytest.mark.parametrize("link", [None, LINK])
def test_the_smallest_budget_is_kept_and_still_teaches_every_class(link):
    result = run({"budget_kb": 3, "min_rows": 5, "lull_s": 1, "patience_s": 1}, link=link)
    messages = result.messages
    for number in range(CLIENTS):
        own = (messages[["origin", "destination"]] == f"sat-{number}").any(axis=1)
        assert messages.loc[own, "bytes"].sum() <= 3000
    assert known_by_clients(result) == EVERYTHING


def test_a_budget_that_cannot_hold_the_classes_is_refused_with_one_that_can():
    with pytest.raises(SettingError, match="3 classes and 4 channels of small; set it to 3 or"):
        run({"budget_kb": 2})


def test_a_class_with_too_few_rows_stays_on_board_and_is_still_learnt_there():
    result = run({"min_rows": 25, "may_withhold": True, "steps": 120})
    assert result.messages["bytes"].max() <= 64 + 8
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


@pytest.mark.parametrize(("activation", "rate"), [("sigmoid", 1e-5), ("relu", 10)])
def test_no_activation_or_rate_keeps_the_training_from_settling(activation, rate, monkeypatch):
    monkeypatch.setattr(sketch, "STAGE_STEPS", 25)
    rates = {"learning_rate": rate, "relay_learning_rate": rate}
    result = run({"steps": 1_000_000}, platform={"activation": activation}, **rates)
    assert known_by_clients(result) == EVERYTHING
    assert known(result.outcome.server["small"], "small") == {0, 1, 3}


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
    result = run({"steps": 120}, link=LINK, network=striking_sat_2(link="access"))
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


def test_repeated_messages_are_counted_once(one_form):
    result = run(relay=lambda fleet, options: sketch.relay(Echoing(fleet), options))
    assert known_by_clients(result) == EVERYTHING
    state = result.outcome.satellites[0].state
    rows = {summary.label: summary.counts.sum() for summary in state["entries"].values()}
    assert rows == {0: 2 * 24, 3: 24}
    assert len(state["entries"]) == len(state["own"]) == 2


def test_fitting_merging_and_sampling_take_time_on_board():
    compute = run(platform={"compute_gflops": 1e-3}).compute
    seconds = (compute["end_s"] - compute["start_s"]).groupby(compute["kind"], observed=True).sum()
    assert (seconds[["fit", "merge", "sample", "train"]] > 0).all()


def test_normal_rows_get_their_least_share_only_where_balance_would_give_less():
    assert sketch.class_shares({0, 5}, 0, 0.2) == {0: 0.5, 5: 0.5}
    assert sketch.class_shares({0, 1, 2}, 1, 0.5) == {0: 0.25, 1: 0.5, 2: 0.25}
    assert sketch.class_shares({0, 2}, None, 0.9) == {0: 0.5, 2: 0.5}


# The relay's books alone, with more clients and orders of arrival than a run could try.

PEERS = [Peer(f"sat-{number}", "small") for number in range(12)]


def upload(number):
    """Four components of 10 rows, in class 0 or 1."""
    values = np.array([[number, part, 1, 0, 1] for part in range(4)], np.float16)
    return Summary(number % 2, Joint(2, warped=False), np.full(4, 10, np.int32), values)


def publish(store, everything):
    process, value = store.publish(everything), None
    try:
        while True:
            value = process.send(value).function()
    except StopIteration:
        return


def lessons_of_a_listener(arrivals, class_bytes):
    """`arrivals` are pairs of a client's number and what the relay does next."""
    listener = Peer("listener", "small")
    store = SummaryStore([*PEERS, listener], class_bytes)
    store.stop_awaiting(listener)
    lessons = []
    for number, everything in [*arrivals, *((n, None) for n in range(12)), (0, True)]:
        store.take(PEERS[number], [upload(number)])
        store.stop_awaiting(PEERS[number])
        if everything is not None:
            publish(store, everything)
            lessons += iter(lambda: store.next_lesson(listener), None)
    return lessons


def rows_taught(lessons):
    return sum(entry.summary.counts.sum() for lesson in lessons for entry in lesson.entries)


ARRIVALS = st.lists(
    st.tuples(st.integers(0, 11), st.sampled_from([None, False, True])), max_size=20
)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(ARRIVALS)
def test_in_any_order_and_with_any_repeats_every_row_is_passed_on_once(arrivals):
    lessons = lessons_of_a_listener(arrivals, class_bytes=10_000)
    assert rows_taught(lessons) == 12 * 40
    assert lessons[-1].thorough


@settings(max_examples=30, deadline=None, derandomize=True)
@given(ARRIVALS, st.integers(350, 3000))
def test_in_any_order_the_downloads_keep_their_budget_and_reach_every_class(arrivals, class_bytes):
    lessons = lessons_of_a_listener(arrivals, class_bytes)
    moved = sum(pack(lesson, Codec(), {}).size_bytes + 64 + 8 for lesson in lessons)
    assert moved <= 2 * class_bytes + LESSON_BYTES
    assert {entry.summary.label for lesson in lessons for entry in lesson.entries} == {0, 1}
