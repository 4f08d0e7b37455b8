"""Rows on the clock: the archive, the stream, its labels, and independence of the future."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from learning.data.dataset import Holder
from learning.data.live import Chunk, Event
from learning.data.load import load_dataset
from learning.data.new_rows import read_rows
from learning.inputs.errors import SettingError
from tests.data.builders import SETTINGS, holders, same_rows

START = datetime(2027, 1, 2, tzinfo=UTC)
EVENTS = [
    (1, 100, "wheel"),
    (0, 200, "cell"),
    (0, 300, "wheel"),
    (1, 400, "wheel"),
    (0, 500, "old"),
]
"""Satellite, minute from the start, and fault. Each lasts ten minutes."""


def mission(events=EVENTS):
    """Two satellites with a row a minute, from ten hours before the start to twelve after."""
    minute, sat = np.tile(np.arange(-600, 720), 2), np.repeat([0, 1], 1320)
    fault = np.where((minute < 0) & (minute % 60 // 10 == 3), "old", "normal").astype(object)
    for own, first, name in events:
        fault[(sat == own) & (first <= minute) & (minute < first + 10)] = name
    values = np.random.default_rng(0).normal(size=(2, len(sat)))
    time = pd.Timestamp(START) + pd.to_timedelta(minute, "min")
    sats = [f"sat-{own}" for own in sat]
    return pd.DataFrame({"time": time, "sat": sats, "a": values[0], "b": values[1], "fault": fault})


def load(folder, table, start=START, fleet=None, **keys):
    table.to_parquet(folder / "t.parquet", index=False)
    named = {"file": folder / "t.parquet", "label": "fault", "client": "sat", "time": "time"}
    data = SETTINGS.validate_python({"source": "table", **named, **keys})
    return load_dataset(data, fleet or holders(2), 0, start)


def streamed(live, chunks=3):
    by_client = zip(*map(live.chunk, range(chunks)), strict=True)
    return [Chunk(*map(np.concatenate, zip(*own, strict=True))) for own in by_client]


def test_new_faults_are_numbered_by_their_first_label_and_a_second_event_is_held_out(tmp_path):
    dataset = load(tmp_path, mission(), spare_classes=3)
    assert dataset.classes == ("normal", "old", "wheel", "cell", "(spare 3)")
    assert (dataset.live.new_classes, dataset.live.row_period_s) == ((2, 3, 4), 60)
    assert dataset.live.events(500 * 60) == [
        Event(1, 2, 6000, 6600, 8400),
        Event(0, 3, 12_000, 12_600, 14_400),
        Event(0, 2, 18_000, 18_600, np.inf),
        Event(1, 2, 24_000, 24_600, 26_400),
    ]
    first, _ = streamed(dataset.live)
    assert first.time_s.tolist() == list(range(0, 720 * 60, 60))
    assert set(first.label_s[first.y == 3]) == {14_400}
    assert np.isinf(first.label_s[first.y == 2]).all()
    assert np.isfinite(first.label_s[first.y == 0]).mean() == pytest.approx(0.1, abs=0.01)
    test = dataset.platforms["bus"].test
    assert np.array_equal(test.x[test.y > 1], first.x[first.y == 2])
    assert all(client.train.y.max() == 1 for client in dataset.clients)
    assert any("No event of 'cell' is held out" in note for note in dataset.notes)


def test_the_stream_has_the_rows_that_diagnose_would_make_and_learns_none_that_is_tested(tmp_path):
    table = mission()
    dataset = load(tmp_path, table, history=16)
    first, _ = streamed(dataset.live)
    table[(table.time >= START) & (table.sat == "sat-0")].to_parquet(tmp_path / "new.parquet")
    platform = dataset.platforms["bus"]
    x, _ = read_rows(tmp_path / "new.parquet", platform.channels, dataset.reading)
    assert np.array_equal(first.x, platform.scaler.apply(x))
    assert np.isinf(first.label_s[300:325]).all()
    assert np.isfinite(first.label_s[[299, 329]]).all()


@settings(max_examples=12, deadline=None)
@given(st.integers(0, 600), st.integers(0, 99), st.sampled_from([1, 16]), st.sampled_from([0, 0.5]))
def test_no_later_row_or_label_changes_anything_earlier(
    tmp_path_factory, minute, seed, history, delay_h
):
    rng, folder = np.random.default_rng(seed), tmp_path_factory.mktemp("live")
    one, other = mission(), mission()
    later = one.time >= START + timedelta(minutes=minute)
    names = rng.choice(["normal", "normal", "old", "wheel", "cell", "aaa"], len(one) // 8)
    other.loc[later, "fault"] = names.repeat(8)[later]
    other.loc[later, "a"] = 1e6 * np.arange(later.sum())
    other = other[~later | (rng.random(len(one)) < 0.9)]
    keys = {"history": history, "label_delay_h": delay_h}
    one, other = load(folder, one, **keys), load(folder, other, **keys)

    assert same_rows(one, other, but="test")
    scalers = [vars(each.platforms["bus"].scaler) for each in (one, other)]
    np.testing.assert_equal(*scalers)
    assert len(one.classes) == len(other.classes)

    def known(dataset):
        for time_s, x, y, label_s in streamed(dataset.live):
            assert (label_s >= time_s).all()
            seen, told = time_s < minute * 60, label_s < minute * 60
            yield time_s[seen], x[seen], np.take(dataset.classes, y[seen]), y[told], label_s[told]

    np.testing.assert_equal(list(known(one)), list(known(other)))


def test_without_an_archive_the_first_normal_rows_stand_in_and_no_fault_does(tmp_path):
    dataset = load(tmp_path, mission().query("time >= @START"))
    assert [own.time_s[0] for own in streamed(dataset.live)] == [200 * 60, 100 * 60]
    assert not any(client.train.y.any() for client in dataset.clients)
    assert dataset.ready_s == (199 + 30) * 60
    assert any("until hour 3.8" in note for note in dataset.notes)


@pytest.mark.parametrize("first_minute", [-29, 0, 300])
def test_a_satellite_that_joins_late_starts_with_no_rows_and_holds_up_nobody(
    tmp_path, first_minute
):
    table = mission()
    joins = START + timedelta(minutes=first_minute)
    dataset = load(tmp_path, table[(table.sat == "sat-0") | (table.time >= joins)])
    assert dataset.ready_s == 0
    assert [len(client.train) > 0 for client in dataset.clients] == [True, False]
    assert streamed(dataset.live)[1].time_s.tolist() == [
        *range(max(first_minute, 0) * 60, 720 * 60, 60)
    ]
    assert any("'sat-1' begin(s) with no training row" in note for note in dataset.notes)
    assert not any("have a gap" in note for note in dataset.notes)


def test_only_a_platform_without_an_archive_is_late(tmp_path):
    table = mission().query("sat == 'sat-0' or time >= @START")
    fleet = [Holder("sat-0", "old"), Holder("sat-1", "new")]
    platforms = load(tmp_path, table, fleet=fleet).platforms
    assert (platforms["old"].ready_s, platforms["new"].ready_s) == (0, (99 + 30) * 60)


def test_an_archive_that_is_held_out_scales_nothing(tmp_path):
    table = mission([]).assign(fault="normal").query("sat == 'sat-0' or time >= @START")
    assert load(tmp_path, table, test_clients="sat-0").ready_s == (199 + 30) * 60


def test_rows_arrive_only_after_a_stated_start_that_the_dates_run_past(tmp_path):
    table = mission([])
    assert load(tmp_path, table).live.events(1e9) == []
    assert load(tmp_path, table).ready_s == 0
    assert load(tmp_path, table, start=None).live is None
    assert load(tmp_path, table, start=START + timedelta(days=1)).live is None
    assert load(tmp_path, table, arrival="archive").live is None
    in_seconds = table.assign(time=(table.time - START).dt.total_seconds())
    assert load(tmp_path, in_seconds).live is None
    assert same_rows(load(tmp_path, in_seconds, arrival="live"), load(tmp_path, table))


def test_an_anomaly_log_may_name_only_later_events(tmp_path):
    (tmp_path / "log.csv").write_text(
        "satellite,start,end,fault\nsat-1,2027-01-02 01:00,2027-01-02 01:09,wheel\n"
    )
    dataset = load(
        tmp_path, mission().drop(columns="fault"), label=None, labels=tmp_path / "log.csv"
    )
    assert dataset.classes[:2] == ("normal", "wheel")
    assert dataset.live.events(1e9) == [Event(1, 1, 3600, 4200, 6000)]


def test_chosen_faults_and_satellites_stay_out_of_training(tmp_path):
    dataset = load(tmp_path, mission(), new_faults="old", test_clients="sat-1")
    assert dataset.classes[:4] == ("normal", "cell", "wheel", "old")
    assert not dataset.clients[0].train.y.any()
    assert np.isinf(streamed(dataset.live)[1].label_s).all()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"spare_classes": 1}, "2 faults are new"),
        ({"client": None, "ignore": "sat"}, "whose each is"),
        ({"arrival": "live", "start": None}, "state the scenario's `start`"),
        ({"arrival": "live", "start": START + timedelta(days=1)}, "start earlier"),
        ({"new_faults": "olt"}, "did you mean 'old'"),
        ({"new_faults": "old", "arrival": "archive"}, "needs rows that arrive"),
        ({"test_from": START}, "all come after `start`"),
    ],
)
def test_a_table_that_cannot_be_streamed_is_refused(tmp_path, keys, message):
    with pytest.raises(SettingError, match=message):
        load(tmp_path, mission(), **keys)


def adcs(*events, **keys):
    named = [dict(zip(("node", "fault", "start_h", "duration_h"), e, strict=False)) for e in events]
    keys = {"arrival": "live", "rows_per_client": 60, "history": 64, "events": named} | keys
    return load_dataset(SETTINGS.validate_python({"source": "adcs", **keys}), holders(2), 0)


def test_an_adcs_event_shows_in_its_rows_and_changes_nothing_before_it():
    keys = {"new_faults": ["gyro_1_bias", "tracker_2_drift"], "events_per_day": 0}
    drift = "sat-1", "tracker_2_drift", 0.2, 0.1
    one, other = adcs(drift, **keys), adcs(drift, ("sat-0", "gyro_1_bias", 1), **keys)
    assert one.classes[9:12] == ("tracker_2_drift", "gyro_1_bias", "(spare 3)")
    assert one.live.events(1e5) == [Event(1, 9, 720, 1200, 3000)]
    assert same_rows(one, other)
    assert {9, 10} <= set(one.platforms["bus"].test.y)

    ones, others = streamed(one.live, 1), streamed(other.live, 1)
    np.testing.assert_equal(ones[1], others[1])
    assert others[0].time_s[(ones[0].x != others[0].x).any(axis=1)].tolist() == [
        *range(3600, 3840, 12)
    ]
    time_s, x, y, label_s = ones[1]
    assert time_s[y == 9].tolist() == list(range(720, 1200, 12))
    assert time_s[label_s == 3000].tolist() == list(range(756, 1200, 12))
    # 20 to 60 arcsec a minute, shared between two trackers, and on through the second episode.
    platform = one.platforms["bus"]
    place = platform.channels.index("mean(tracker_2_innovation_y_arcsec)")
    arcsec = x[y == 9, place] * platform.scaler.scale[place] + platform.scaler.mean[place]
    assert 35 < arcsec[19] < 115
    assert arcsec[39] / arcsec[19] == pytest.approx((468 - 16) / (228 - 16), rel=0.15)


def test_random_adcs_events_come_at_their_rate_and_are_never_new():
    live = adcs(new_faults="gyro_1_bias", events_per_day=20, history=1).live
    events = live.events(10 * 86_400)
    assert len(events) == pytest.approx(2 * 20 * 10, abs=4 * 400**0.5)
    assert {event.label for event in events} == set(range(1, 10))
    assert live.events(86_400) == [event for event in events if event.start_s < 86_400]
    for client, chunk in enumerate(live.chunk(1)):
        y = np.zeros_like(chunk.y)
        for event in events:
            during = (event.start_s <= chunk.time_s) & (chunk.time_s < event.end_s)
            y[during & (event.client == client)] = event.label
        assert chunk.y.tolist() == y.tolist()


@pytest.mark.parametrize(
    ("events", "keys", "message"),
    [
        ([("sat-7", "gyro_1_bias", 1)], {}, "no client 'sat-7'"),
        ([("sat-0", "gyro_3_bias", 1)], {}, "no fault of sat-0 called 'gyro_3_bias'"),
        ([("sat-0", "gyro_1_bias", 1, 1), ("sat-0", "gyro_2_scale", 1.5)], {}, "another event"),
        ([("sat-0", "gyro_1_bias", 1)], {"arrival": None}, "set `arrival: live`"),
    ],
)
def test_an_impossible_adcs_event_is_refused(events, keys, message):
    with pytest.raises((SettingError, ValidationError), match=message):
        adcs(*events, **keys)
