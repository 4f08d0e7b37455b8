"""History and spectra: their arithmetic, their limits in time, and their use on new files."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError
from scipy.signal import get_window

from learning.data.features import Features, Recipe, depths, table_moments, tapers
from learning.data.load import load_dataset
from learning.data.new_rows import read_rows
from learning.inputs.errors import InputError
from tests.data.builders import SETTINGS, holders, load_frame, load_signals, raw, telemetry


@settings(max_examples=40)
@given(st.lists(st.integers(1, 40), min_size=1, max_size=5), st.integers(2, 33), st.integers(0, 99))
def test_moments_are_those_of_each_rows_own_past(lengths, samples, seed):
    rng = np.random.default_rng(seed)
    stretch = np.repeat(np.arange(len(lengths)), lengths)
    x, order = rng.normal(size=(len(stretch), 2)), rng.permutation(len(stretch))
    wanted = rng.permutation(len(x))[:20]
    found = table_moments(x, [1], order, depths(stretch), wanted, samples)
    for row, place in zip(found, wanted, strict=True):
        past = x[order[: place + 1], 1][stretch[: place + 1] == stretch[place]][-samples:]
        squares, missing = np.sum(np.diff(past) ** 2), samples - len(past)
        expected = [past[-1], past.mean(), squares / (samples - 1), missing / (samples - 1)]
        assert row == pytest.approx(expected)


def test_a_short_history_looks_usual_and_a_still_channel_stops_at_the_floor():
    x = np.array([0, 2, 0, 2, 0, 2, 0, 2, 2, 2, 2.0])[:, None]
    rows = np.arange(len(x))
    found = table_moments(x, [0], rows, rows + 1, rows, 4)
    features = Features.fit(Recipe("history", 4), ["a"], [found])
    assert features.channels == ("a", "mean(a)", "steps(a)")
    steps = np.exp(features.apply(found)[:, 2])
    assert steps[:8] == pytest.approx(np.sqrt(4 + 0.04))
    assert steps[-1] == pytest.approx(0.2)


def power(windows):
    """Of windows of one signal, above a floor that plays no part."""
    windows = np.atleast_2d(windows)
    samples, floor = windows.shape[1], [1e-100] * (windows.shape[1] // 2 + 1)
    features = Features(kind="spectrum", samples=samples, inputs=["a"], usual=floor, floor=floor)
    return np.exp(features.apply(windows))


@given(st.integers(8, 300))
def test_the_tapers_are_orthonormal_and_the_first_is_hanns(samples):
    shapes = tapers(samples)
    assert shapes @ shapes.T == pytest.approx(np.eye(2))
    assert shapes[0] == pytest.approx(get_window("hann", samples) / np.sqrt(3 * samples / 8))


def test_a_tone_stands_in_its_own_bin():
    [row] = power(3 * np.cos(2 * np.pi * 10 * np.arange(64) / 64))
    assert row.argmax() == 10
    # Hann's window passes 2/3 of N (A/2)^2, and the odd taper nothing.
    assert row.max() == pytest.approx(64 * (3 / 2) ** 2 * (2 / 3) / 2, rel=1e-4)


def test_white_noise_shows_its_variance_with_half_the_scatter_of_one_taper():
    rows = power(np.random.default_rng(0).normal(scale=3, size=(2000, 64)))[:, 4:-3]
    assert rows.mean() == pytest.approx(9, rel=0.02)
    assert rows.var() == pytest.approx(9**2 / 2, rel=0.05)


@given(st.floats(3, 8), st.floats(0, 6))
def test_a_loud_tone_does_not_hide_one_that_is_60_db_weaker(cycles, phase):
    angle = 2 * np.pi * np.arange(100) / 100
    loud = 1000 * np.cos(cycles * angle + phase)
    alone, both = power([loud, loud + np.cos(25 * angle)])[:, 25]
    assert both > 30 * alone


@given(st.floats(-1e4, 1e4), st.integers(8, 99))
def test_an_offset_moves_only_bin_0_and_a_still_signal_has_no_other(offset, samples):
    noise = np.random.default_rng(samples).normal(size=samples)
    plain, shifted, still = power([noise, noise + offset, np.full(samples, offset)])
    assert shifted[1:] == pytest.approx(plain[1:], rel=1e-6)
    assert still[0] == pytest.approx(offset**2)
    assert still[1:].max() < 1e-99


def numbered_table():
    """Two satellites take turns. The channel `n` names the row, and is exact in a mean."""
    table = telemetry(events=24).assign(time=np.arange(600) % 300, sat=np.arange(600) // 300)
    table = table.assign(n=np.arange(600.0), sat="sat-" + table.sat.astype(str))
    return table.sort_values("time", kind="stable")


KEYS = {"time": "time", "channels": {"bus": ["n", "bus_v"]}, "history": 8}


@pytest.mark.parametrize(
    "keys",
    [{"client": "sat"}, {"ignore": "sat"}, {"client": "sat", "split": "time"}, {"episode": "pass"}],
)
def test_no_history_leaves_its_part_client_satellite_or_episode(tmp_path, keys):
    table = numbered_table()
    if "episode" in keys:
        table = table.drop(columns="sat").assign(**{"pass": table.n // 25})
    for x in raw(load_frame(tmp_path, table, **KEYS, **keys)).values():
        last, first = x[:, 0].round(), (2 * x[:, 2] - x[:, 0]).round()
        assert (last - first).max() == 7
        assert (last - first).min() == 0
        assert {n for a, b in zip(first, last, strict=True) for n in np.arange(a, b)} <= set(last)
        unit = 25 if "episode" in keys else 300
        assert (first // unit == last // unit).all()


def test_a_new_file_gives_every_fault_row_as_training_had_it(tmp_path):
    table = numbered_table()
    dataset = load_frame(tmp_path, table, client="sat", **KEYS)
    new = table.drop(columns="fault").sample(frac=1, random_state=0)
    new.to_csv(tmp_path / "new.csv", index=False)
    platform, reading = dataset.platforms["bus"], json.loads(json.dumps(dataset.reading))
    x, _ = read_rows(tmp_path / "new.csv", platform.channels, reading)
    assert x[:, 0].tolist() == new.n.tolist()
    faulty = raw(dataset)["test", "bus"][platform.test.y > 0]
    assert x[new.n.argsort()][faulty[:, 0].round().astype(int)] == pytest.approx(faulty, abs=1e-3)
    assert platform.feature_flops == 2 * 8 * 4

    new.assign(bus_v=new.bus_v.mask(new.n == 50)).to_csv(tmp_path / "new.csv", index=False)
    x, _ = read_rows(tmp_path / "new.csv", platform.channels, reading)
    assert new.n[np.isnan(x).any(axis=1)].tolist() == [50]
    reading["features"]["bus"]["floor"].pop()
    with pytest.raises(InputError, match="damaged"):
        read_rows(tmp_path / "new.csv", platform.channels, reading)


def test_history_is_refused_where_rows_have_no_neighbours(tmp_path):
    with pytest.raises(ValidationError, match="across a split"):
        load_frame(tmp_path, telemetry(), history=4, split="random")
    with pytest.raises(InputError, match="no training row follows another"):
        load_frame(tmp_path, telemetry().assign(e=range(300)), history=4, episode="e")


def test_a_new_recording_gives_the_spectra_of_training(tmp_path):
    noise = np.random.default_rng(0).normal(size=(2, 640, 2)).round(4)
    tables = [pd.DataFrame(own, columns=["a", "b"]) for own in noise]
    recordings = [("normal", "slow", tables[0]), ("ball", "slow", tables[1])]
    dataset = load_signals(tmp_path, recordings, features="spectrum", channels={"bus": "b"})
    platform = dataset.platforms["bus"]
    assert platform.channels == tuple(f"spectrum(b, {k})" for k in range(5))
    x, _ = read_rows(tmp_path / "1.csv", platform.channels, dataset.reading)
    scaled = set(map(tuple, platform.scaler.apply(x)))
    assert [tuple(row) in scaled for row in platform.test.x] == (platform.test.y == 1).tolist()


def test_adcs_history_shows_a_noisy_sensor_in_every_row():
    keys = {"rows_per_client": 300, "faults": {"bus": ["gyro_4_noise"]}, "history": 64}
    dataset = load_dataset(SETTINGS.validate_python({"source": "adcs", **keys}), holders(1), 0)
    platform = dataset.platforms["bus"]
    steps = raw(dataset)["test", "bus"][:, platform.channels.index("steps(gyro_4_residual_deg_h)")]
    assert steps[platform.test.y == 1].min() > steps[platform.test.y == 0].max() + np.log(2)
