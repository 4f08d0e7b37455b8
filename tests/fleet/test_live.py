"""Telemetry on the clock: when rows and labels arrive, alarms, and the spread of a new fault."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from constellation_sim.fleet.live.alarms import AnswerLog, corrected_f_half
from learning import Compute, SettingError
from learning.data.dataset import Labelled
from tests.fleet.bench import simulate
from tests.fleet.stream import NEW, Stream, event, mission
from tests.fleet.test_prefix import SETTLED_BY, until

FIRST, SECOND = event(0, NEW, 4000), event(2, NEW, 15_000)
PERIODIC = {"rounds": "unlimited", "period_h": 0.1, "epochs": 6, "learning_rate": 0.03}


def fly(method="fedavg", stream=None, hours=5, **keys):
    dataset = mission(stream or Stream([FIRST, SECOND]))
    return simulate(method, dataset=dataset, timed=True, horizon_h=hours, **PERIODIC | keys)


def ready_at(dataset, **times_s):
    late = {name: replace(dataset.platforms[name], ready_s=own) for name, own in times_s.items()}
    return replace(dataset, platforms=dataset.platforms | late)


def test_an_alarm_needs_three_rows_in_a_row_also_across_chunks():
    answers, normal = AnswerLog(), np.zeros(5, np.int64)
    answers.add(np.arange(5.0), np.array([1, 1, 0, 2, -1]), normal, 0)
    answers.add(np.arange(5.0, 10), np.array([2, 2, 2, 0, 1]), normal + 2, 0)
    assert list(answers.runs(of_one_answer=False)) == [(5, 7, 2, 0)]
    assert list(answers.runs(of_one_answer=True)) == [(7, 7, 2, 0)]


def test_the_corrected_f_score_is_what_arithmetic_says():
    precision, recall = 3 / 4 * 0.9, 3 / 5
    expected = (1 + 0.5**2) * precision * recall / (0.5**2 * precision + recall)
    assert corrected_f_half(3, 2, 1, 0.1) == pytest.approx(expected)


def test_a_faults_rows_reach_its_satellite_with_their_label_and_no_sooner():
    def satellite(node, options):
        while (rows := (yield node.new_rows())) is not None:
            if new := int((rows.y == NEW).sum()):
                node.note("rows", new)

    run = fly(satellite=satellite, rounds=1)
    assert run.notes[["time_s", "node", "value"]].to_numpy().tolist() == [
        [FIRST.labelled_s, "sat-0", 30],
        [SECOND.labelled_s, "sat-2", 30],
    ]
    assert (run.summary["stop_reason"], run.summary["sim_time_s"]) == ("finished", 5 * 3600)


def test_a_step_that_was_computed_early_sees_the_rows_of_its_own_time():
    def count(client, message, options):
        yield Compute(lambda: None, message * 1e9)
        client.note("new rows", (client.rows.y == NEW).sum())

    def relay(fleet, options):
        for seconds in (FIRST.labelled_s + 1, 1):
            fleet.send(fleet.clients[0], count, seconds)
        while fleet.pending:
            yield fleet.receive()

    run = fly(relay=relay, platform={"compute_gflops": 1})
    assert run.notes["value"].tolist() == [0, 30]


def test_a_new_fault_is_unknown_at_first_and_named_once_the_fleet_has_learnt_it():
    run = fly()
    first, second = run.events.itertuples()
    assert first.alarm_s == FIRST.start_s + 20
    assert np.isnan(first.named_s)
    assert SECOND.start_s + 20 <= second.named_s < SECOND.end_s
    assert run.alarms[~run.alarms["is_false"]]["diagnosis"].iloc[[0, -1]].tolist() == [
        "unknown",
        "c",
    ]
    assert run.spread["node"].tolist() == ["sat-0", "sat-2"]
    assert run.spread["known_s"].between(FIRST.labelled_s, SECOND.start_s).all()
    assert run.summary["fleet_knows_s"] == run.spread["known_s"].max() - FIRST.labelled_s
    assert (run.summary["event_recall"], run.summary["detection_delay_s"]) == (1, 20)


def test_satellites_that_train_alone_never_know_each_others_faults():
    run = fly("local", Stream([FIRST]))
    assert run.spread["known_s"].notna().tolist() == [True, False]
    assert run.summary["fleet_knows_s"] is None


def test_a_satellite_that_is_out_of_service_raises_no_alarm():
    away = {"away": {"nodes": ["sat-0"], "start_h": 1, "duration_h": 0.5}}
    run = fly(network={"outages": away}, rounds=3)
    assert run.events["alarm_s"].isna().tolist() == [True, False]
    assert run.summary["event_recall"] == 0.5


@pytest.mark.parametrize("method", ["fedavg", "gossip", "sketch"])
def test_nothing_is_sent_computed_or_found_before_the_archive_is_whole(method):
    late = ready_at(mission(Stream([FIRST, SECOND])), small=12_000, large=12_000)
    run = simulate(method, dataset=late, timed=True, horizon_h=5, **PERIODIC | {"period_h": 0.5})
    assert run.compute["start_s"].min() == 12_000 <= run.messages["sent_s"].min()
    assert run.events["alarm_s"].isna().tolist() == [True, False]


@pytest.mark.parametrize(
    ("method", "groups"), [("centralized", None), ("sketch", None), ("sketch", {"relay": None})]
)
def test_a_satellite_without_an_archive_reports_a_new_fault_and_comes_to_name_it(method, groups):
    data = mission(Stream([FIRST]))
    first, *others = data.clients
    no_rows = Labelled(first.train.x[:0], first.train.y[:0])
    data = replace(data, clients=(replace(first, train=no_rows, validation=no_rows), *others))
    options = {"centralized": {"least_steps": 100, "relay_learning_rate": 0.03}}.get(method)
    run = simulate(
        method, options, dataset=data, groups=groups, timed=True, horizon_h=2.2, **PERIODIC
    )
    assert run.spread["known_s"].notna().tolist() == [True, True]


def test_a_platform_without_an_archive_holds_up_the_method_but_not_the_alarms_of_others():
    late = ready_at(mission(Stream([FIRST, event(1, NEW, 5000)])), large=7000)
    run = simulate("fedavg", dataset=late, timed=True, horizon_h=2)
    assert run.events["alarm_s"].tolist() == pytest.approx([4020, np.nan], nan_ok=True)
    assert run.messages["sent_s"].min() == 7000


def test_an_archive_that_is_not_whole_by_the_end_is_refused():
    late = ready_at(mission(Stream([FIRST])), large=7200)
    with pytest.raises(SettingError, match=r"not labelled until hour 2\.0"):
        simulate("fedavg", dataset=late, timed=True, horizon_h=1)


def test_a_computer_that_cannot_keep_up_with_its_stream_is_refused():
    with pytest.raises(SettingError, match="diagnosing its stream alone"):
        fly(platform={"compute_gflops": 1e-9})


@pytest.mark.parametrize("method", ["fedavg", "gossip", "centralized", "sketch"])
@settings(max_examples=3)
@given(st.floats(1000, 9000), st.integers(0, 3))
def test_what_comes_after_a_time_changes_nothing_before_it(method, time_s, client):
    other = Stream([FIRST], time_s, [event(client, NEW, time_s + 10)])
    options = {"centralized": {"least_steps": 0}}.get(method)
    runs = [
        fly(method, each, 3, options=options, period_h=0.5) for each in (Stream([FIRST]), other)
    ]
    for name in SETTLED_BY:
        pd.testing.assert_frame_equal(*(until(run, name, time_s) for run in runs), obj=name)
    alarms = (run.alarms[run.alarms["start_s"] < time_s][["node", "start_s"]] for run in runs)
    pd.testing.assert_frame_equal(*alarms, check_dtype=False)
