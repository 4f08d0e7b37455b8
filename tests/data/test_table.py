"""The `table` source, from files as users keep them."""

import contextlib

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from learning.data.dataset import Holder
from learning.data.load import input_files
from learning.inputs.errors import InputError
from tests.data.builders import SETTINGS, holders, load, parts, raw, same_rows, telemetry

ROWS = 300
STAMPS = pd.date_range("2027-01-01", periods=ROWS, freq="min")


@pytest.fixture(scope="module")
def loaded(tmp_path_factory):
    path = tmp_path_factory.mktemp("table") / "telemetry.csv"

    def save_and_load(table, saving=None, **keys):
        table.to_csv(path, **{"index": False} | (saving or {}))
        return load("table", path, **{"label": "fault"} | keys)

    return save_and_load


MESSY = {
    "semicolons": (lambda t: t, {"sep": ";", "decimal": ",", "encoding": "utf-8-sig"}),
    "saved index": (lambda t: t.set_axis(np.arange(ROWS) * 7 % ROWS), {"index": True}),
    "row numbers": (lambda t: t.assign(frame=np.arange(ROWS) + 1000), {}),
    "uneven clock": (lambda t: t.assign(obt=np.arange(ROWS) ** 1.1), {}),
    "coarse clock": (lambda t: t.assign(t=np.arange(ROWS) // 3), {}),
    "restarting clock": (lambda t: t.assign(met_s=np.arange(ROWS) % 100 * 0.1), {}),
    "wrapping counter": (lambda t: t.assign(packet=(np.arange(ROWS) + 250) % 256), {}),
    "counter with a gap": (lambda t: t.assign(n=t.index.where(t.index != 5)), {}),
    "calendar": (lambda t: t.assign(Day=STAMPS.day, Hour=STAMPS.hour), {}),
    "repeated seconds": (lambda t: t.assign(**{"Time (s)": np.arange(ROWS) // 4}), {}),
    "local dates": (lambda t: t.assign(Date=STAMPS.strftime("%d.%m.%Y %H:%M")), {}),
    "newest first": (lambda t: t.assign(received=STAMPS)[::-1], {}),
    "spelling": (
        lambda t: t.assign(fault=t.fault.mask(t.index > 99, t.fault.str.upper() + " ")).rename(
            columns={"fault": " Fault"}
        ),
        {},
    ),
}


@pytest.mark.parametrize(("change", "saving"), MESSY.values(), ids=MESSY)
def test_a_messy_table_gives_the_clean_data_set(loaded, change, saving):
    dataset = loaded(change(telemetry()), saving)
    assert dataset.classes == ("normal", "gyro_bias", "wheel_stuck")
    assert dataset.platforms["bus"].channels == ("bus_v", "temp_c")
    assert same_rows(dataset, loaded(telemetry()))


def test_a_counter_is_named_in_the_notes_and_can_be_chosen(loaded):
    table = telemetry().assign(charge=np.arange(ROWS))
    assert "'charge' (a clock or a counter)" in loaded(table).notes[0]
    chosen = loaded(table, channels={"bus": ["charge", "Bus V"]})
    assert chosen.platforms["bus"].channels == ("charge", "bus_v")


def test_a_satellites_number_is_no_input(loaded):
    dataset = loaded(telemetry().assign(NORAD_CAT_ID=np.repeat([41000, 41001], ROWS // 2)))
    assert dataset.platforms["bus"].channels == ("bus_v", "temp_c")


def test_fault_codes_that_are_equal_as_numbers_stay_apart(loaded):
    table = telemetry()
    codes = table["fault"].map({"normal": "0.0", "gyro_bias": "1.1", "wheel_stuck": "1.10"})
    assert loaded(table.assign(fault=codes), normal=0).classes == ("0", "1.1", "1.10")


def with_cell(column, value):
    table = telemetry().astype(object)
    table.loc[40, column] = value
    return table


REFUSED = {
    "gap": (with_cell("temp_c", None), {}, r"csv:42: column 'temp_c' has no value.*data.missing"),
    "infinity": (with_cell("temp_c", np.inf), {}, r"csv:42: column 'temp_c' holds 'inf'"),
    "a word": (with_cell("bus_v", "ERR"), {"missing": "drop"}, r":42: column 'bus_v' holds 'ERR'"),
    "no label": (with_cell("fault", None), {}, r"csv:42: column 'fault' has no value"),
    "misspelt label": (with_cell("fault", "nromal"), {}, r"'nromal' is too small to split"),
    "text": (telemetry().assign(mode="SAFE", pilot="A"), {}, r"'mode', 'pilot' hold text"),
    "label": (telemetry(), {"label": "faults"}, r"data.label: .*did you mean 'fault'"),
    "ignore": (telemetry(), {"ignore": "tmp_c"}, r"data.ignore: .*did you mean 'temp_c'"),
    "normal": (telemetry(), {"normal": 0}, r"data.normal: there is no class '0'"),
    "platform": (telemetry(), {"faults": {"buss": []}}, r"data.faults.buss: .*mean 'bus'"),
    "test value": (telemetry().assign(s="a"), {"test_rows": {"s": "b"}}, r"no value 'b'"),
    "one class": (telemetry().assign(fault="normal"), {}, r"only the class 'normal'"),
    "stranger": (telemetry().assign(s="sat-9"), {"client": "s"}, r":2: column 's' holds 'sat-9'"),
    "idle client": (telemetry().assign(s="sat-0"), {"client": "s"}, r"no row for .*'sat-1'"),
}


@pytest.mark.parametrize(("table", "keys", "message"), REFUSED.values(), ids=REFUSED)
def test_a_mistake_is_refused_with_its_cause(loaded, table, keys, message):
    with pytest.raises(InputError, match=message):
        loaded(table, **keys)


def test_rows_with_gaps_are_dropped_on_request_and_counted(loaded):
    dataset = loaded(with_cell("temp_c", "N/A"), missing="drop")
    assert "1 of 300 rows were dropped" in dataset.notes[0]
    assert same_rows(dataset, loaded(telemetry().drop(40)))


def test_a_gap_in_a_channel_that_the_platform_does_not_read_is_no_mistake(loaded):
    table = telemetry().assign(satellite=np.repeat([41000, 41001], ROWS // 2))
    table.loc[table.satellite == 41000, "temp_c"] = None
    clients = holders(2, ("small", "large"))
    dataset = loaded(table, fleet=clients, client="satellite", channels={"small": "bus_v"})
    assert all(np.isfinite(rows.x).all() for rows, _ in parts(dataset).values())
    assert [client.train.x.shape[1] for client in dataset.clients] == [1, 2]


def test_the_tables_own_test_rows_are_used_and_no_input(loaded):
    table = telemetry().assign(train=(np.arange(ROWS) < 200).astype(int))
    dataset = loaded(table, test_rows={"train": 0})
    assert np.allclose(raw(dataset)["test", "bus"], table[["bus_v", "temp_c"]][200:], atol=1e-5)


IRIDIUM = [Holder("IRIDIUM 10", "bus", 24839), Holder("IRIDIUM 106", "bus", 41917)]


@pytest.fixture
def operator(tmp_path):
    """One file a satellite, an offset that tells them apart, and a log of six intervals each."""
    for offset, name in enumerate(["tm_iridium-010.csv", "41917.csv"]):
        table = telemetry().drop(columns="fault").assign(time=STAMPS)
        table.assign(bus_v=table.bus_v + 100 * offset).to_csv(tmp_path / name, index=False)
    log = [
        f"{name},2027-01-01T0{hour}:{minute}0:00+0{zone}:00,"
        f"2027-01-01 0{hour - zone}:{minute}4,{fault}"
        for name, zone in [("Iridium 10", 0), ("41917", 1)]
        for hour in (1, 2, 3)
        for minute, fault in [(1, "Latch-up"), (3, "drift")]
    ]
    (tmp_path / "log.csv").write_text("\n".join(["Satellite,Start,End,Fault", *log, ""]))
    return tmp_path


def load_logged(folder, clients=IRIDIUM):
    return load("table", folder / "*.csv", clients, labels=folder / "log.csv")


def test_files_go_to_the_satellites_that_they_are_named_after(operator):
    dataset = load_logged(operator)
    assert {path.name: client for path, client in dataset.files.items()} == {
        "tm_iridium-010.csv": "IRIDIUM 10",
        "41917.csv": "IRIDIUM 106",
        "log.csv": None,
    }
    assert raw(dataset)["train", "IRIDIUM 10"][:, 0].max() < 50
    assert raw(dataset)["train", "IRIDIUM 106"][:, 0].min() > 100
    keys = {"source": "table", "file": operator / "*.csv", "labels": operator / "log.csv"}
    assert sorted(input_files(SETTINGS.validate_python(keys))) == sorted(dataset.files)


def test_a_log_labels_the_rows_of_its_intervals_with_both_ends(operator):
    dataset = load_logged(operator)
    assert dataset.classes == ("normal", "drift", "Latch-up")
    values = raw(dataset)
    drifting = np.concatenate(
        [values[key][rows.y == 1] for key, (rows, _) in parts(dataset).items()]
    )
    minutes = [60 * hour + minute for hour in (0, 1, 2) for minute in range(30, 35)]
    temperatures = telemetry().temp_c[[*minutes, *(minute + 60 for minute in minutes)]]
    assert np.allclose(np.sort(drifting[:, 1]), np.sort(temperatures), atol=1e-5)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("41917,2027-01-01 04:30,2027-01-01 04:20,drift", r":14: .*before the start"),
        ("IRIDIUM 7,2027-01-01 04:00,2027-01-01 04:20,drift", r":14: .*holds 'IRIDIUM 7'"),
        ("41917,2027-01-01 04:00,,drift", r":14: column 'End' has no value"),
    ],
)
def test_a_mistake_in_the_log_is_refused_with_its_line(operator, line, message):
    with (operator / "log.csv").open("a") as log:
        log.write(line)
    with pytest.raises(InputError, match=message):
        load_logged(operator)


def test_an_interval_outside_the_telemetry_is_noted(operator):
    with (operator / "log.csv").open("a") as log:
        log.write("41917,2026-01-01 04:00,2026-01-01 05:00,fire")
    dataset = load_logged(operator)
    assert "cover no row, the first on line 14" in dataset.notes[0]
    assert "fire" not in dataset.classes


def test_leftover_files_and_clients_are_errors(operator):
    with pytest.raises(InputError, match=r"'41917.csv' match no client"):
        load_logged(operator, IRIDIUM[:1])
    with pytest.raises(InputError, match="no file for the clients 'IRIDIUM 7'"):
        load_logged(operator, [*IRIDIUM, Holder("IRIDIUM 7", "bus")])
    (operator / "iridium106.csv").write_text("")
    with pytest.raises(InputError, match=r"both .* match IRIDIUM 106"):
        load_logged(operator)


def test_the_files_of_one_platform_must_have_the_same_columns(operator):
    path = operator / "41917.csv"
    pd.read_csv(path).drop(columns="temp_c").to_csv(path, index=False)
    with pytest.raises(InputError, match=r"41917.csv: lacks the columns 'temp_c'"):
        load_logged(operator)
    dataset = load_logged(operator, [IRIDIUM[0], IRIDIUM[1]._replace(platform="small")])
    assert dataset.platforms["small"].channels == ("bus_v",)


def test_a_missing_public_data_set_names_its_command(tmp_path):
    with pytest.raises(InputError, match="constellation-sim fetch opssat"):
        load("table", tmp_path / "data/opssat/dataset.csv", label="anomaly")


def test_opssat_keeps_its_published_split_and_its_tiny_columns(outside):
    keys = {"label": "anomaly", "normal": 0, "ignore": ["segment", "channel"]}
    dataset = load("table", outside / "data/opssat/dataset.csv", 8, test_rows={"train": 0}, **keys)
    published = pd.read_csv(outside / "data/opssat/dataset.csv")
    assert (
        dataset.platforms["bus"].test.y.tolist() == published.query("train == 0").anomaly.tolist()
    )
    assert sum(len(rows) for rows, _ in parts(dataset).values()) == 2123
    training = np.concatenate([client.train.x for client in dataset.clients])
    assert training.std(axis=0) == pytest.approx(np.ones(19), abs=1e-3)


CELLS = ["", " ", "nan", "inf", "1e400", "1e200", "x", "1,5", '"', "#", "sat-1", "2027-01-01", "\n"]
KEYS = [{}, {"missing": "drop"}, {"episode": "pass"}, {"client": "sat"}, {"time": "pass"}]


@settings(max_examples=80)
@given(
    st.lists(st.tuples(st.integers(0, 100), st.integers(0, 4), st.sampled_from(CELLS)), max_size=3),
    st.integers(1, 101),
    st.sampled_from(KEYS),
)
def test_a_damaged_table_gives_finite_rows_or_an_input_error(tmp_path_factory, damage, kept, keys):
    table = telemetry(4).assign(**{"pass": np.arange(100) // 10, "sat": [41000, 41001] * 50})
    cells = [list(table.columns), *table.astype(str).to_numpy().tolist()]
    for row, column, value in damage:
        cells[row][column] = value
    path = tmp_path_factory.getbasetemp() / "damaged.csv"
    path.write_text("\n".join(",".join(row) for row in cells[: 102 - kept]))
    with contextlib.suppress(InputError):
        dataset = load("table", path, label="fault", **keys)
        assert all(np.isfinite(rows.x).all() for rows, _ in parts(dataset).values())


def test_channels_that_move_in_whole_steps_are_inputs(loaded):
    row = np.arange(ROWS)
    table = telemetry().assign(heater=row // 4 % 2, cycle=abs(row % 140 - 70), resets=row // 100)
    assert loaded(table).platforms["bus"].channels[2:] == ("heater", "cycle", "resets")


def test_labels_that_differ_in_their_numbers_stay_apart(loaded):
    table = telemetry().replace({"wheel_stuck": "cell_1_11", "gyro_bias": "cell_11_1"})
    assert loaded(table).classes == ("normal", "cell_1_11", "cell_11_1")
