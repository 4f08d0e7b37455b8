"""Rows and recordings that the data hold twice stay on one side of the split."""

import numpy as np
import pandas as pd
import pytest

from tests.data.builders import load, load_frame, load_signals, parts, telemetry


def on_both_sides(dataset):
    rows = {key: set(map(tuple, own.x)) for key, (own, _) in parts(dataset).items()}
    return rows.pop(("test", "bus")) & set().union(*rows.values())


@pytest.mark.parametrize("precision", ["float32", "float64"])
@pytest.mark.parametrize("keys", [{}, {"split": "random"}, {"episode": "pass"}])
def test_a_block_pasted_twice_goes_where_its_original_does(tmp_path, precision, keys):
    table = telemetry().astype({"bus_v": precision, "temp_c": precision})
    twice = pd.concat([table, table]).assign(**{"pass": np.arange(600) // 25})
    dataset = load_frame(tmp_path, twice, channels={"bus": ["bus_v", "temp_c"]}, **keys)
    assert not on_both_sides(dataset)
    assert sum(len(rows) for rows, _ in parts(dataset).values()) == 600
    assert any(note.startswith("300 row(s) are copies") for note in dataset.notes)


def test_copies_of_one_coarse_channel_are_found_by_their_succession(tmp_path):
    table = telemetry().drop(columns="temp_c").round(1)
    dataset = load_frame(tmp_path, pd.concat([table, table]))
    assert any(note.startswith("300 row(s) are copies") for note in dataset.notes)
    assert not (np.unique(dataset.platforms["bus"].test.x, return_counts=True)[1] % 2).any()


def test_a_copy_of_a_marked_test_row_is_not_trained_on(tmp_path):
    train, test = telemetry(seed=1), telemetry(seed=2)
    table = pd.concat([train.assign(s="train"), pd.concat([test, train[:25]]).assign(s="test")])
    dataset = load_frame(tmp_path, table, test_rows={"s": "test"})
    assert not on_both_sides(dataset)
    assert len(dataset.platforms["bus"].test) == 325


def test_coarse_rows_that_agree_by_chance_are_only_noted(tmp_path):
    [note] = load_frame(tmp_path, telemetry(events=36).round()).notes
    assert "agree by chance" in note


def test_rows_that_share_their_values_but_not_their_places_are_no_copies(tmp_path):
    pairs = np.random.default_rng(0).permutation(np.indices((30, 30)).reshape(2, -1).T)
    table = telemetry(events=36).assign(bus_v=pairs[:, 0] * 1.0, temp_c=pairs[:, 1] * 1.0)
    assert not load_frame(tmp_path, table).notes


def test_a_fault_that_zeroes_every_channel_is_still_tested(tmp_path):
    table = telemetry()
    table.loc[table.fault == "gyro_bias", ["bus_v", "temp_c"]] = 0
    assert np.bincount(load_frame(tmp_path, table).platforms["bus"].test.y)[1] == 10


def test_a_recording_saved_under_two_names_is_used_once(tmp_path):
    rng = np.random.default_rng(0)
    healthy, lines = rng.normal(size=2000), ["file,label"]
    for number in range(3):
        np.save(tmp_path / f"n{number}.npy", healthy)
        np.save(tmp_path / f"f{number}.npy", rng.normal(size=2000))
        lines += [f"n{number}.npy,normal", f"f{number}.npy,ball"]
    (tmp_path / "recordings.csv").write_text("\n".join(lines))
    dataset = load("recordings", tmp_path / "recordings.csv")
    assert not on_both_sides(dataset)
    assert "copies of other recordings: 'n1.npy', 'n2.npy'" in dataset.notes[0]


def twinned(dataset):
    return "near copies on both sides" in [caveat.kind for caveat in dataset.caveats]


NEAR_COPIES = {
    "rounded": lambda table, rng: table.round(2),
    "with a column of its own": lambda table, rng: table.assign(c0=rng.normal(size=len(table))),
    "seen by another satellite": lambda table, rng: table + rng.normal(0, 0.02, table.shape),
}


@pytest.mark.parametrize("events", [24, 400])
@pytest.mark.parametrize("copy", NEAR_COPIES.values(), ids=NEAR_COPIES)
def test_near_copies_on_both_sides_are_a_caveat(tmp_path, copy, events):
    rng, fault = np.random.default_rng(0), telemetry(events).fault
    table = pd.DataFrame(rng.normal(size=(len(fault), 6))).add_prefix("c")
    assert not twinned(load_frame(tmp_path, table.assign(fault=fault)))
    assert twinned(load_frame(tmp_path, pd.concat([table, copy(table, rng)]).assign(fault=fault)))


def test_channels_that_follow_from_one_quantity_make_no_twins(tmp_path):
    table = telemetry(60).assign(temp_c=lambda t: t.bus_v * 2, power=lambda t: t.bus_v**2)
    assert not twinned(load_frame(tmp_path, table))


@pytest.mark.parametrize(("step", "overlap"), [(80, True), (800, False)])
def test_recordings_cut_from_one_signal_are_a_caveat_if_they_overlap(tmp_path, step, overlap):
    signals = np.random.default_rng(0).normal(size=(2, 4800))
    recordings = [
        (label, "idle", pd.DataFrame({"acc": signal[cut * step :][:800]}))
        for label, signal in zip(["normal", "ball"], signals, strict=True)
        for cut in range(6)
    ]
    assert twinned(load_signals(tmp_path, recordings)) == overlap
