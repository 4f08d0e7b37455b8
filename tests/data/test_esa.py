"""The source `esa` reads each official layout alike, and loads no pickle that it cannot trust."""

import hashlib
import pickle
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from learning.data.checksum import Checksum
from learning.data.dataset import Holder
from learning.data.load import load_dataset
from learning.data.settings import EsaSettings
from learning.data.sources.esa import archive as esa_archive
from learning.data.sources.esa import benchmark_csv as esa_csv
from learning.data.sources.esa import source as esa
from learning.data.sources.esa.archive import read_archive, read_marks
from learning.data.sources.esa.benchmark_csv import read_benchmark_csv
from learning.data.sources.esa.modes import label_rows
from learning.inputs.errors import InputError, SettingError
from tests.data import esa_layout

STEPS_PER_MODE = 40
HOLDERS = [Holder(f"sat-{i}", platform) for i, platform in enumerate(["small", "large"] * 2)]


@pytest.fixture(scope="module")
def layouts(tmp_path_factory):
    parent = tmp_path_factory.mktemp("esa")
    annotations = esa_layout.invented_annotations(STEPS_PER_MODE)
    archive = esa_layout.write_zip(parent, annotations)
    table = esa_layout.write_csv(parent, annotations)
    return {"zip": archive, "folder": archive.with_suffix(""), "csv": table}


@pytest.fixture
def folder(layouts, tmp_path):
    return shutil.copytree(layouts["folder"], tmp_path / "ESA-Mission1")


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))

    def load(file, holders=HOLDERS, **settings):
        return load_dataset(EsaSettings(source="esa", file=file, **settings), holders, seed=0)

    return load


def test_esas_annotations_give_the_papers_table_6(outside):
    annotations = outside / "data/esa"
    marks = read_marks(
        annotations / "labels_first_10_months.csv", annotations / "anomaly_types.csv"
    )
    counts = np.bincount(label_rows(marks, marks).y)
    paper = np.array([753_472, 20_560, 18_561, 8_139, 3_909, 18_222, 21_595, 6_953, 5_638, 4_287])
    # The paper labels samples before resampling, which moves the edges of events.
    edge_rows = 60
    assert counts.sum() == 753_472 + 69_391 + 55_538
    assert list(counts[[1, 2, 3, 4, 7, 8]]) == list(paper[[1, 2, 3, 4, 7, 8]])
    assert counts[:10] == pytest.approx(paper, abs=edge_rows)
    # Its modes 6 to 10 add up to more than their total: its 22,703 for mode 10 holds mode 8 again.
    assert counts[10] == pytest.approx(22_703 - 5_638, abs=edge_rows)
    assert counts[1:6].sum() == pytest.approx(69_391, abs=edge_rows)
    assert counts[6:].sum() == pytest.approx(55_538, abs=edge_rows)


def test_an_archive_with_esas_annotations_gives_all_ten_modes(outside, tmp_path, load):
    annotations = esa_layout.real_annotations(outside / "data/esa", shrink=100)
    dataset = load(esa_layout.write_zip(tmp_path, annotations), trust_pickles=True)
    tested = [set(platform.test.y) for platform in dataset.platforms.values()]
    assert tested == [{0, 1, 2, 3, 4, 5}, {0, 6, 7, 8, 9, 10}]


@pytest.mark.parametrize("layout", ["zip", "folder", "csv"])
def test_each_layout_gives_the_rows_that_were_written(layouts, layout):
    path = layouts[layout]
    x, y = read_benchmark_csv(path) if layout == "csv" else read_archive(path, trust_pickles=True)
    stretches = [0, 1, 0, 2, 0, 3, 0, 4, 0, 5, 0, 6, 0, 7, 0, 8, 0, 9, 0, 10, 0]
    np.testing.assert_array_equal(y, np.repeat(stretches, STEPS_PER_MODE))
    expected = np.tile(np.arange(1.0, 77), (len(y), 1))
    for mode, numbers in enumerate(esa_layout.MODE_CHANNELS, 1):
        expected[np.ix_(y == mode, np.array(numbers.split(","), int) - 1)] += 5 if mode <= 5 else -5
    expected[-1, 3:11] = 0
    np.testing.assert_allclose(x, expected, atol=6 * esa_layout.NOISE)


def test_history_triples_each_platforms_own_channels(layouts, load):
    small, large = load(layouts["csv"], history=4).platforms.values()
    assert (small.test.x.shape[1], large.test.x.shape[1]) == (150, 228)


def test_the_platforms_have_the_papers_channels_and_modes(layouts, load):
    dataset = load(layouts["csv"], [*HOLDERS, Holder("other", "other")])
    small, large, other = dataset.platforms.values()
    assert small.channels == tuple(f"channel_{number}" for number in range(1, 51))
    assert (large.test.x.shape[1], other.test.x.shape[1]) == (76, 76)
    assert set(small.test.y) == {0, 1, 2, 3, 4, 5}
    assert set(large.test.y) == {0, 6, 7, 8, 9, 10}
    assert set(other.test.y) == set(range(11))
    assert "few events: all faulty rows lie in 10 stretches" in dataset.notes[0]


@given(st.sets(st.integers(1, 76), max_size=2), st.sets(st.integers(1, 76), max_size=2))
def test_other_combinations_are_modes_5_and_10_and_an_anomaly_outranks_a_rare_event(rare, anomaly):
    marks = np.array([[1 if n in anomaly else 2 * (n in rare) for n in range(1, 77)]], np.uint8)
    assert list(label_rows(marks, marks).y) == [10 if anomaly else 5 if rare else 0]


def test_rows_in_a_communication_gap_are_dropped(tmp_path):
    events = [("Communication Gap", [3], 2, 4), ("Anomaly", [1], 4, 6)]
    table = esa_layout.write_csv(tmp_path, esa_layout.annotations_of(events, steps=8))
    assert list(read_benchmark_csv(table).y) == [0, 0, 10, 10, 0]


def test_a_longer_table_is_read_up_to_the_first_of_november(layouts, tmp_path, monkeypatch):
    table = pd.read_csv(layouts["csv"])
    table["timestamp"] = pd.date_range("2000-10-31 23:00", periods=len(table), freq="30s")
    table.to_csv(tmp_path / "21_months.train.csv", index=False)
    monkeypatch.setattr(esa_csv, "BLOCK_BYTES", 30_000)
    assert len(read_benchmark_csv(tmp_path / "21_months.train.csv").y) == 121


class LeavesATrace:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


@pytest.mark.parametrize("zipped", [False, True])
def test_a_pickle_runs_only_when_it_is_trusted(folder, tmp_path, load, zipped):
    trace = tmp_path / "trace"
    with zipfile.ZipFile(folder / "channels/channel_1.zip", "w") as channel:
        channel.writestr("channel_1", pickle.dumps(LeavesATrace(trace)))
    file = shutil.make_archive(folder, "zip", folder) if zipped else folder
    with pytest.raises(SettingError, match="trust_pickles"):
        load(file)
    assert not trace.exists()
    with pytest.raises(InputError, match=r"channel_1\.zip: not as ESA publishes it"):
        load(file, trust_pickles=True)
    assert trace.exists()


def test_an_archive_with_the_official_checksum_needs_no_trust(layouts, load, monkeypatch):
    digest = hashlib.md5(layouts["zip"].read_bytes()).hexdigest()
    monkeypatch.setattr(esa_archive, "ESA_CHECKSUM", Checksum("md5", digest))
    assert len(load(layouts["zip"]).classes) == 11


def test_a_cached_table_does_not_stand_in_for_trust(layouts, load):
    load(layouts["zip"], trust_pickles=True)
    with pytest.raises(SettingError, match="trust_pickles"):
        load(layouts["zip"])


def test_the_cache_is_used_until_it_is_damaged_or_the_source_changes(
    layouts, tmp_path, load, monkeypatch
):
    table, reads = shutil.copy(layouts["csv"], tmp_path), []
    monkeypatch.setattr(
        esa, "read_benchmark_csv", lambda path: reads.append(path) or read_benchmark_csv(path)
    )
    first, second = load(table), load(table)
    np.testing.assert_array_equal(first.clients[0].train.x, second.clients[0].train.x)
    assert len(reads) == 1
    (entry,) = (tmp_path / "cache/constellation-sim").glob("*.npz")
    entry.write_bytes(entry.read_bytes()[:5000])
    load(table)
    assert len(reads) == 2
    pd.read_csv(table).assign(channel_1=lambda rows: rows.channel_1 + 100).to_csv(table)
    assert load(table).platforms["small"].scaler.mean[0] == pytest.approx(101, abs=0.1)


def test_a_cache_that_cannot_be_written_names_its_setting(layouts, load):
    with pytest.raises(SettingError, match=r"data\.cache"):
        load(layouts["csv"], cache=layouts["csv"] / "cache")


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("channel_7", "", ":702: channel_7 is empty"),
        ("is_anomaly_channel_9", 4, ":702: is_anomaly_channel_9 is empty or out of range"),
        ("channel_7", "high", "Row #702.*'high'"),
    ],
)
def test_a_bad_cell_is_refused_with_its_line(
    layouts, tmp_path, monkeypatch, column, value, message
):
    table = pd.read_csv(layouts["csv"], dtype={column: object})
    table.loc[700, column] = value
    table.to_csv(tmp_path / "table.csv", index=False)
    monkeypatch.setattr(esa_csv, "BLOCK_BYTES", 100_000)
    with pytest.raises(InputError, match=message):
        read_benchmark_csv(tmp_path / "table.csv")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("channels/channel_2.zip", None, r"channel_2\.zip: missing"),
        ("labels.csv", None, r"holds no labels\.csv"),
        ("labels.csv", "ID,Channel\n", r"labels\.csv: not as ESA publishes it.*Time"),
        ("anomaly_types.csv", "ID,Category\nid_1,Anomaly\n", "'id_2' is unknown"),
    ],
)
def test_a_damaged_folder_is_refused_with_the_files_name(folder, load, name, content, message):
    (folder / name).unlink()
    if content:
        (folder / name).write_text(content)
    with pytest.raises(InputError, match=message):
        load(folder, trust_pickles=True)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("ESA-Mission1.zip", b"PK\x03\x04 cut short", "not a whole zip file"),
        ("other.csv", b"timestamp,a\n2000-01-01,1\n", "channel_1.*10_months.train.csv"),
        ("empty.csv", b"", "Empty"),
    ],
)
def test_a_wrong_file_is_refused(tmp_path, load, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        load(tmp_path / name)


def test_missing_data_name_the_command_that_fetches_them(tmp_path, load):
    with pytest.raises(SettingError, match="constellation-sim fetch esa"):
        load(tmp_path / "data/esa/ESA-Mission1.zip")
