"""What the audit does with each kind of leak, and with honest data that look like one."""

import numpy as np
import pandas as pd
import pytest

from learning.inputs.errors import InputError
from tests.data.builders import load, load_frame, load_signals, raw, telemetry

ROW = np.arange(300)
FAULTY = (telemetry().fault != "normal").to_numpy()
FAILING = telemetry().assign(fault=np.where(ROW < 150, "normal", "worn"))
RNG = np.random.default_rng


def channels(dataset):
    return dataset.platforms["bus"].channels


def kinds(dataset):
    return [caveat.kind for caveat in dataset.caveats]


DOUBTFUL = {
    "code": telemetry().assign(x=pd.factorize(telemetry().fault)[0]),
    "flag": telemetry().assign(x=FAULTY),
    "flag set late": telemetry().assign(x=np.roll(FAULTY, 1)),
    "event number": telemetry().assign(x=FAULTY * (ROW // 25 + 1)),
    "uneven clock": FAILING.assign(x=RNG(0).integers(0, 20, 300).cumsum()),
    "orbit number": FAILING.assign(x=ROW // 40),
    "clock with jitter": FAILING.assign(x=ROW + RNG(0).normal(0, 1.5, 300)),
    "clock of two sources": FAILING.assign(x=ROW + ROW % 2 * 5),
    "clock with dropouts": FAILING.assign(x=ROW * (RNG(0).random(300) > 0.15)),
    "severity": telemetry().assign(x=FAULTY * RNG(0).integers(1, 6, 300)),
    "code set late": telemetry().assign(x=(ROW % 25 > 22) * 7),
    "code that lingers": telemetry().assign(x=np.roll(FAULTY, 2) * 7),
    "count that speeds up": telemetry().assign(x=RNG(0).poisson(0.3 + 20 * FAULTY).cumsum()),
    "fading capacity": FAILING.assign(x=40 - ROW / 100),
}


@pytest.mark.parametrize("table", DOUBTFUL.values(), ids=DOUBTFUL)
def test_a_doubtful_column_is_refused_until_a_key_settles_it(tmp_path, table):
    with pytest.raises(InputError, match=r"data.ignore: 'x' .*data.channels"):
        load_frame(tmp_path, table)
    assert channels(load_frame(tmp_path, table, ignore="x")) == ("bus_v", "temp_c")
    assert channels(load_frame(tmp_path, table, channels={"bus": "x"})) == ("x",)


def test_a_code_is_found_in_shuffled_rows(tmp_path):
    with pytest.raises(InputError, match=r"data.ignore: 'x'"):
        load_frame(
            tmp_path, FAILING.assign(x=ROW // 150).sample(frac=1, random_state=0), split="random"
        )


HONEST = {
    "drift from the onset": FAILING.assign(x=(ROW - 150).clip(0) * 0.1),
    "errors counted in faults": telemetry().assign(x=FAULTY.cumsum()),
    "heater that cycles, then sticks": FAILING.assign(x=(ROW // 10 % 2) | (ROW >= 150)),
    "current that is zero in eclipse": telemetry().assign(
        x=ROW // 30 % 2 * RNG(0).normal(2, 0.01, 300)
    ),
    "slow drift with a step": telemetry().assign(x=ROW / 50 + RNG(0).normal(FAULTY, 0.02)),
    "noisy temperature that drifts": FAILING.assign(x=RNG(0).normal(ROW / 100, 0.3)),
    "noisy drift from an early onset": FAILING.assign(
        x=RNG(0).normal((ROW - 60).clip(0), 0.5), fault=np.where(ROW < 60, "normal", "worn")
    ),
    "mode": telemetry().assign(x=ROW // 17 % 4),
    "short ramp in faults": telemetry().assign(x=(ROW % 25 - 19).clip(0)),
    "rare pulses": telemetry().assign(x=(ROW % 40 == 3) * 5.0),
    "readings near 999": telemetry().assign(x=RNG(0).integers(900, 1000, 300)),
}


@pytest.mark.parametrize("table", HONEST.values(), ids=HONEST)
def test_a_real_channel_is_kept(tmp_path, table):
    assert "x" in channels(load_frame(tmp_path, table))


@pytest.mark.parametrize("keys", [{"episode": "run"}, {"split": "random"}])
def test_a_counter_is_found_in_shuffled_rows(tmp_path, keys):
    table = FAILING.assign(x=ROW, run=ROW // 15).sample(frac=1, random_state=0)
    dataset = load_frame(tmp_path, table, **{"ignore": "run"} if "split" in keys else {}, **keys)
    assert channels(dataset) == ("bus_v", "temp_c")


def test_an_uneven_clock_in_shuffled_episodes_is_refused(tmp_path):
    table = FAILING.assign(x=RNG(0).exponential(1, 300).cumsum(), run=ROW // 15)
    with pytest.raises(InputError, match=r"data.ignore: 'x'"):
        load_frame(tmp_path, table.sample(frac=1, random_state=0), episode="run")


def test_gaps_between_passes_do_not_make_a_clock_a_count(tmp_path):
    table = telemetry().assign(x=ROW + (ROW + 10) // 50 * 5000)
    assert channels(load_frame(tmp_path, table)) == ("bus_v", "temp_c")


@pytest.mark.parametrize(
    ("name", "kind"), [("Id", int), ("line", int), ("second", float), ("time_ms", float)]
)
def test_a_name_alone_never_drops_a_measurement(tmp_path, name, kind):
    table = telemetry().assign(**{name: RNG(0).normal(200 + 100 * FAULTY, 5).astype(kind)})
    with pytest.raises(InputError, match=f"data.ignore: '{name}' has the name"):
        load_frame(tmp_path, table)
    assert channels(load_frame(tmp_path, table, channels={"bus": name})) == (name,)


def test_a_name_that_the_values_bear_out_is_believed(tmp_path):
    table = telemetry().assign(id=RNG(0).choice(10**6, 300, replace=False), second=ROW * 23 % 60)
    assert channels(load_frame(tmp_path, table)) == ("bus_v", "temp_c")


def test_a_python_source_is_audited_like_a_file(tmp_path):
    DOUBTFUL["code"].rename(columns={"fault": "label"}).to_parquet(tmp_path / "t.parquet")
    reading = f"pandas.read_parquet({str(tmp_path / 't.parquet')!r})"
    (tmp_path / "mine.py").write_text(f"import pandas\ndef load(*_):\n    return {reading}")
    with pytest.raises(InputError, match=r"data.ignore: 'x'"):
        load("python", tmp_path / "mine.py")
    assert channels(load("python", tmp_path / "mine.py", ignore="x")) == ("bus_v", "temp_c")


def snapshots(column):
    """Four recordings of each class, with a signal of noise and `column(number, is_worn)`."""
    return [
        (
            ("normal", "worn")[n // 4],
            "idle",
            pd.DataFrame({"acc": RNG(n).normal(size=300), "x": column(n, n // 4)}),
        )
        for n in range(8)
    ]


@pytest.mark.parametrize(
    "stamp", [lambda n, worn: 9 + 7 * worn, lambda n, worn: n, lambda n, worn: n * 600 + ROW // 25]
)
def test_a_stamp_in_recordings_is_refused(tmp_path, stamp):
    with pytest.raises(InputError, match=r"data.ignore: 'x'"):
        load_signals(tmp_path, snapshots(stamp))
    assert channels(load_signals(tmp_path, snapshots(stamp), ignore="x"))[-1] == "acc[7]"


def test_a_clock_in_recordings_is_left_out(tmp_path):
    dataset = load_signals(tmp_path, snapshots(lambda n, worn: 1000 + 39 * ROW))
    assert channels(dataset)[-1] == "acc[7]"
    assert "'x' (a clock or a counter)" in dataset.notes[0]


@pytest.mark.parametrize("healthy_rate", [0, 0.001])
def test_a_temperature_that_rises_in_a_fault_is_kept(tmp_path, healthy_rate):
    rising = snapshots(lambda n, worn: 20 + ROW * (0.05 if worn else healthy_rate))
    assert channels(load_signals(tmp_path, rising))[-1] == "x[7]"


@pytest.mark.parametrize("fill", [-999, -9999.9, 65535, 9.97e36, 0])
def test_a_fill_value_that_sets_the_scale_is_refused(tmp_path, fill):
    table = telemetry().assign(bus_v=RNG(0).normal(28, 0.2, 300))
    table.loc[7::31, "bus_v"] = fill
    with pytest.raises(InputError, match=r"data.fill_values: .*'bus_v' holds .* in 10 row"):
        load_frame(tmp_path, table)


@pytest.mark.parametrize(
    ("fill", "rows"), [(-888, ROW % 100 < 10), (-888, ROW % 4 == 0), (0, ROW % 4 == 0)]
)
def test_a_fill_value_in_blocks_or_in_many_rows_is_refused(tmp_path, fill, rows):
    table = telemetry().assign(bus_v=np.where(rows, fill, RNG(0).normal(28, 0.2, 300)))
    with pytest.raises(InputError, match=f"data.fill_values: .* holds {fill} in {rows.sum()} row"):
        load_frame(tmp_path, table)


def test_a_sensor_that_saturates_in_faults_holds_no_fill_value(tmp_path):
    stuck = FAULTY | (np.roll(FAULTY, 1) & (ROW < 100))
    table = telemetry().assign(x=np.where(stuck, 4095, RNG(0).normal(500, 5, 300)))
    assert "x" in channels(load_frame(tmp_path, table))


def wandering(rows, seed=0):
    return pd.DataFrame(RNG(seed).normal(size=(rows, 4)).cumsum(axis=0)).add_prefix("c")


@pytest.mark.parametrize("keys", [{}, {"time": "t"}])
def test_an_event_that_runs_through_episodes_is_one(tmp_path, keys):
    table = wandering(300).assign(fault=np.where(ROW // 100 == 1, "worn", "normal"), t=ROW)
    dataset = load_frame(tmp_path, table.assign(run=ROW // 20), episode="run", **keys)
    assert kinds(dataset) == ["one event on both sides"]
    assert any(note.startswith("At 4 place(s) a fault runs on") for note in dataset.notes)


@pytest.mark.parametrize("keys", [{}, {"time": "time"}])
def test_independent_trials_listed_by_class_stay_apart(tmp_path, keys):
    trials = pd.concat([wandering(15, seed) + RNG(seed).normal(0, 9) for seed in range(20)])
    table = trials.assign(fault=FAILING.fault.to_numpy(), run=ROW // 15, time=ROW % 15)
    assert not load_frame(tmp_path, table, episode="run", **keys).caveats


@pytest.mark.parametrize("has_key", [True, False])
def test_satellites_that_take_turns_at_random_keep_their_events_whole(tmp_path, has_key):
    """Each event has its number as its value. That of one satellite never meets another's."""
    place = np.arange(2000)
    tables = [
        pd.DataFrame({"event": (place + 60 * n) // 200 * 3 + n + 0.5, "bus": n + 7}).assign(
            t=place + RNG(n).uniform(-3, 3, 2000),
            c=RNG(n).normal(size=2000),
            fault=np.where((place + 60 * n) % 200 >= 180, "worn", "normal"),
        )
        for n in range(3)
    ]
    table = pd.concat(tables).drop(columns=[] if has_key else "bus")
    dataset = load_frame(tmp_path, table, time="t", channels={"bus": ["event", "c"]})
    assert any("the column 'bus'" in note for note in dataset.notes) == has_key
    tested = raw(dataset)["test", "bus"][dataset.platforms["bus"].test.y > 0, 0]
    assert set(np.unique(tested.round(1), return_counts=True)[1]) == {20}


def test_shuffled_rows_are_refused_until_a_key_settles_their_order(tmp_path):
    table = telemetry().assign(time=ROW, id=ROW // 25).sample(frac=1, random_state=0)
    with pytest.raises(InputError, match=r"data.time.*data.episode.*split: random"):
        load_frame(tmp_path, table)
    for keys in ({"time": "time"}, {"episode": "id"}, {"split": "random"}):
        assert not load_frame(tmp_path, table, **keys).caveats


@pytest.mark.parametrize(("dropout", "every"), [(1, 10), (2, 5), (4, 20)])
def test_a_flickering_label_is_one_event(tmp_path, dropout, every):
    faulty = (ROW >= 100) & (ROW < 200) & (ROW % every >= dropout)
    dataset = load_frame(tmp_path, telemetry().assign(fault=np.where(faulty, "worn", "normal")))
    assert kinds(dataset) == ["one event on both sides"]


@pytest.mark.parametrize("told_by", ["the column 'unit'", "their repeated times", "their turns"])
def test_interleaved_satellites_are_told_apart(tmp_path, told_by):
    """Each event has its number as its value, and the second satellite's come at other times."""
    first = telemetry(36).assign(bus_v=lambda t: t.index // 25, unit=1)
    second = first.assign(bus_v=first.bus_v + 100, temp_c=-first.temp_c, unit=2)
    second = second.iloc[np.roll(np.arange(900), 12)].reset_index(drop=True)
    table = pd.concat([first, second]).sort_index(kind="stable")
    if "times" in told_by:
        table["time"] = pd.to_datetime(table.index, unit="s")
    if "unit" not in told_by:
        table = table.drop(columns="unit")
    keys = {"ignore": "unit"} if "unit" in told_by else {}
    dataset = load_frame(tmp_path, table, channels={"bus": ["bus_v", "temp_c"]}, **keys)
    assert f"told apart by {told_by}" in dataset.notes[0]
    values = raw(dataset)
    tested = values["test", "bus"][dataset.platforms["bus"].test.y > 0, 0].round()
    assert set(np.unique(tested, return_counts=True)[1]) == {5}


def test_a_fault_that_is_a_satellite_is_a_caveat(tmp_path):
    keys = {"client": "sat", "episode": "id"}
    owners = {"sat": np.repeat(["sat-0", "sat-1"], 150), "id": ROW // 25}
    assert kinds(load_frame(tmp_path, FAILING.assign(**owners), **keys)) == [
        "class and satellite coincide"
    ]
    assert not load_frame(tmp_path, telemetry().assign(**owners), **keys).caveats
    assert load_frame(tmp_path, FAILING.assign(**owners), ignore="sat", episode="id").caveats
    assert load_frame(tmp_path, FAILING.assign(scid=ROW // 150, id=ROW // 25), episode="id").caveats


def test_a_single_recording_is_a_caveat(tmp_path):
    recordings = snapshots(lambda n, worn: RNG(n + 9).normal(size=300))
    assert not load_signals(tmp_path, recordings).caveats
    assert kinds(load_signals(tmp_path, recordings[3:])) == ["one event on both sides"]


def test_a_split_by_row_through_timed_events_is_a_caveat(tmp_path):
    dataset = load_frame(tmp_path, telemetry().assign(t=ROW), time="t", split="random")
    assert kinds(dataset) == ["one event on both sides"]
