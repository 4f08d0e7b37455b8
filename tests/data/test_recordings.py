"""The `recordings` source: signals are split in time before windows are cut."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import savemat

from learning.data.sources.recordings.signals import read_signal
from learning.inputs.errors import InputError
from tests.data.builders import load, parts, raw, same_rows

CELLS = [(label, condition) for label in ("normal", "ball") for condition in ("slow", "fast")]
LENGTH = 2000


def rig(folder, signal, rates_hz=(100, 100, 100, 100), takes=1):
    """A manifest of NPY files, in which recording `n` holds `signal(n)`."""
    lines = ["file,label,condition,sample_rate_hz"]
    for number in range(len(CELLS) * takes):
        np.save(folder / f"{number}.npy", signal(number))
        lines.append(f"{number}.npy,{','.join(CELLS[number % 4])},{rates_hz[number % 4]}")
    (folder / "recordings.csv").write_text("\n".join(lines))
    return folder / "recordings.csv"


def numbered(number):
    """A signal whose every sample is a different whole number."""
    return number * LENGTH + np.arange(LENGTH)


@pytest.fixture(scope="module")
def counting(tmp_path_factory):
    return rig(tmp_path_factory.mktemp("rig"), numbered)


@given(st.integers(0, 99), st.integers(1, 40), st.integers(3, 50), st.integers(1, 4))
def test_no_sample_is_in_two_parts(counting, seed, window, stride, clients):
    dataset = load("recordings", counting, clients, seed, window=window, stride=stride)
    windows = {key: x.round().astype(int) for key, x in raw(dataset).items()}
    samples = np.concatenate([np.unique(x) for x in windows.values()])
    assert len(samples) == len(np.unique(samples))
    for key, (rows, _) in parts(dataset).items():
        assert (np.diff(windows[key]) == 1).all()
        assert np.array_equal(windows[key][:, 0] // LENGTH // 2, rows.y)
        assert np.array_equal(windows[key][:, -1] // LENGTH % 2, 1 - rows.condition)


def test_recordings_stay_whole_where_there_are_enough(tmp_path):
    dataset = load("recordings", rig(tmp_path, numbered, takes=12), window=50)
    files = np.concatenate([np.unique(x.round() // LENGTH) for x in raw(dataset).values()])
    assert sorted(files) == list(range(48))
    assert not dataset.notes


def test_clients_get_their_conditions_classes_and_number_of_windows(counting):
    clients = [{"conditions": "Slow", "classes": ["ball"]}, {}]
    dataset = load("recordings", counting, window=20, stride=10, rows_per_class=22, clients=clients)
    first, second = dataset.clients
    assert np.bincount(first.train.y).tolist() == [0, 22]
    assert set(first.train.condition) == set(first.conditions) == {1}
    assert (np.bincount(second.train.y).tolist(), second.conditions) == ([22, 22], ())
    assert len(second.validation) == 2 * 4
    assert "single recording" in dataset.notes[0]


def test_resampling_keeps_a_tone_and_removes_what_would_alias(tmp_path):
    rates_hz = (400, 100, 250, 50)

    def tones(number):
        time_s = np.arange(0, 20, 1 / rates_hz[number])
        return np.sin(2 * np.pi * 5 * time_s) + (number == 0) * np.sin(2 * np.pi * 170 * time_s)

    dataset = load("recordings", rig(tmp_path, tones, rates_hz), sample_rate_hz=100, window=20)
    amplitudes = np.abs(np.fft.rfft(np.concatenate(list(raw(dataset).values())))) / 10
    assert np.allclose(amplitudes, np.eye(11)[1], atol=0.01)


def test_the_resampling_filter_carries_no_test_sample_into_training(tmp_path):
    def loaded(signal):
        manifest = rig(tmp_path, signal, (400, 400, 400, 400))
        return load("recordings", manifest, sample_rate_hz=100, window=3, stride=1)

    before = loaded(numbered)
    # The filter reaches 10 new samples, which are 40 old ones, to each side.
    tested = np.unique(raw(before)["test", "bus"].round())
    reached = np.unique(tested[:, None] + np.arange(-40, 41))
    after = loaded(lambda number: np.where(np.isin(numbered(number), reached), 0, numbered(number)))
    assert same_rows(before, after, but="test")
    assert not same_rows(before, after)


def test_every_format_gives_the_same_channels(tmp_path):
    samples = np.random.default_rng(0).normal(size=(50, 2)).round(3)
    np.save(tmp_path / "a.npy", samples.T)
    savemat(tmp_path / "a.mat", {"acc": samples, "rpm": 1800})
    savemat(tmp_path / "b.mat", {"y": samples[:, 1], "x": samples[:, 0], "z": samples[:, 0]})
    np.savetxt(tmp_path / "a.csv", samples, delimiter=",")
    table = pd.DataFrame(samples, columns=["x", "y"]).assign(t=np.arange(50) / 100)
    table.to_csv(tmp_path / "b.csv", sep=";", decimal=",")
    for name in ("a.npy", "a.mat", "a.csv", "b.csv"):
        assert np.array_equal(read_signal(tmp_path / name).samples, samples)
    assert np.array_equal(read_signal(tmp_path / "b.mat", ["X", "y"]).samples, samples)
    with pytest.raises(InputError, match="holds 3 signals"):
        read_signal(tmp_path / "b.mat")


def test_a_platform_can_read_some_of_the_channels(tmp_path):
    manifest = rig(tmp_path, lambda number: np.stack([-numbered(number), numbered(number)]))
    dataset = load("recordings", manifest, window=2, channels={"bus": "signal_2"})
    assert dataset.platforms["bus"].channels == ("signal_2[0]", "signal_2[1]")
    assert raw(dataset)["test", "bus"].min() > -0.5


@pytest.mark.parametrize(
    ("old", "new", "keys", "message"),
    [
        ("fast,100", "fast,200", {}, r"data.sample_rate_hz: .*100 to 200 Hz"),
        ("1.npy", "0.npy", {}, r"csv:3: repeats the recording of line 2"),
        ("1.npy", "cwru/9.npy", {}, r"csv:3: .*constellation-sim fetch cwru"),
        ("sample_rate_hz", "sample rate", {}, r"'sample rate' is not read"),
        ("", "", {"window": 3000}, r"csv:2: 0.npy gives 2000 samples"),
        ("", "", {"window": 1500}, r"too small to split"),
        ("", "", {"rows_per_class": 500}, r"data.rows_per_class: only \d+ training windows"),
        ("", "", {"clients": [{}]}, r"1 are listed, but the scenario has 2"),
        ("", "", {"clients": [{}, {"classes": "bal"}]}, r"clients.1.classes: .*mean 'ball'"),
    ],
)
def test_a_mistake_is_refused_with_its_cause(counting, old, new, keys, message):
    changed = counting.with_name("changed.csv")
    changed.write_text(counting.read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        load("recordings", changed, **keys)


def test_gaps_and_pickles_in_a_signal_are_refused(tmp_path):
    np.save(tmp_path / "gap.npy", [1, 2, np.nan])
    with pytest.raises(InputError, match="sample 3 is missing"):
        read_signal(tmp_path / "gap.npy")
    np.save(tmp_path / "objects.npy", np.array([{}, {}]))
    with pytest.raises(InputError, match="not a NumPy file of numbers"):
        read_signal(tmp_path / "objects.npy")


@given(st.sampled_from(["mat", "npy"]), st.integers(0, 600))
def test_a_truncated_signal_file_is_an_input_error(counting, suffix, kept):
    path = counting.with_name(f"cut.{suffix}")
    samples = np.arange(80.0)
    savemat(path, {"x": samples}) if suffix == "mat" else np.save(path, samples)
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(InputError):
        read_signal(path)


def test_cwru_experiment_3_has_the_papers_rows(outside):
    clients = [
        {"conditions": ["0hp", "1hp"], "classes": ["ball", "inner_race", "outer_race"]},
        {"conditions": ["1hp", "2hp"], "classes": ["normal", "ball", "outer_race"]},
        {"conditions": ["2hp", "3hp"], "classes": ["normal", "inner_race", "outer_race"]},
    ]
    keys = {"sample_rate_hz": 12_000, "window": 100, "stride": 50, "rows_per_class": 120}
    dataset = load("recordings", outside / "data/cwru/recordings.csv", 3, clients=clients, **keys)
    assert dataset.classes == ("normal", "ball", "inner_race", "outer_race")
    counts = [np.bincount(client.train.y).tolist() for client in dataset.clients]
    assert counts == [[0, 120, 120, 120], [120, 120, 0, 120], [120, 0, 120, 120]]
    assert [client.conditions for client in dataset.clients] == [(0, 1), (1, 2), (2, 3)]


def test_uestc_is_tested_on_every_class_at_every_speed(outside):
    dataset = load("recordings", outside / "data/uestc/recordings.csv", 3, window=128)
    test = dataset.platforms["bus"].test
    assert np.bincount(4 * test.y + test.condition).tolist() == [round(0.3 * 131_072 / 128)] * 16


@pytest.mark.parametrize(
    ("rates_hz", "wanted_hz", "is_shortened", "gives_class_away"),
    [
        ((400, 400, 100, 100), 100, False, False),
        ((400, 400, 100, 100), 400, True, True),
        ((400, 100, 400, 100), 400, True, False),
        ((100, 100, 100, 100), 400, True, False),
    ],
)
def test_resampling_upwards_is_reported(
    tmp_path, rates_hz, wanted_hz, is_shortened, gives_class_away
):
    file = rig(tmp_path, lambda n: np.random.default_rng(n).normal(size=2 * LENGTH), rates_hz)
    dataset = load("recordings", file, window=20, sample_rate_hz=wanted_hz)
    assert any("spans only 5 of their" in note for note in dataset.notes) == is_shortened
    assert any("above 50 Hz" in caveat.text for caveat in dataset.caveats) == gives_class_away
