"""Telemetry in every layout gives the rows of the plain table, in training and in diagnosis."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from learning.data.dataset import Holder
from learning.data.layout import TableReading
from learning.data.new_rows import read_rows
from learning.data.sources.table.reading import arrange, read_new, read_telemetry
from learning.inputs.errors import InputError
from tests.data.builders import load, raw, same_rows, telemetry

CHANNELS = ["bus_v", "temp_c"]
PLAIN = telemetry().assign(time=pd.date_range("2027-01-01", periods=300, freq="10s"))
LONG = PLAIN.melt(["time", "fault"], var_name="channel")
UNITS = pd.DataFrame([{"bus_v": "V", "temp_c": "°C", "fault": None, "time": "UTC"}])


def csv(table, above="", **saving):
    return lambda path: path.write_text(above + table.to_csv(index=False, **saving), "utf-8")


def workbook(sheets, **saving):
    def save(path):
        with path.open("wb") as file, pd.ExcelWriter(file, engine="openpyxl") as book:
            for name, table in sheets.items():
                table.to_excel(book, sheet_name=name, index=False, **saving)

    return save


def read(tmp_path, save, **keys):
    save(tmp_path / "telemetry")
    return read_telemetry(tmp_path / "telemetry", TableReading(**keys))


ABOUT = pd.DataFrame({"About": ["Downlinked in January", "Not calibrated"]})
LAYOUTS = {
    "workbook": (workbook({"a": PLAIN}), {}),
    "workbook with a margin": (workbook({"a": PLAIN}, startrow=3, startcol=2), {}),
    "workbook with units": (workbook({"a": pd.concat([UNITS, PLAIN])}), {}),
    "sheets in turn": (workbook({"about": ABOUT, "a": PLAIN[:99], "b": PLAIN[99:]}), {}),
    "chosen sheet": (workbook({"old": PLAIN[:9], "2027": PLAIN}), {"sheets": 2027}),
    "units": (csv(pd.concat([UNITS, PLAIN])), {}),
    "long": (csv(LONG), {}),
    "long with units": (csv(LONG.assign(unit=LONG.channel.str[-1])), {"time": "time"}),
    "long, downlinked twice": (csv(pd.concat([LONG, LONG[:50]])), {}),
    "long with a channel of states": (
        csv(pd.concat([LONG, LONG[:300].assign(channel="heater", value="ON")])),
        {"ignore": "heater"},
    ),
    "long with other names": (
        csv(LONG.rename(columns={"channel": "pid", "value": "eu"})),
        {"channel_column": "pid", "value_column": "eu"},
    ),
    "own rows at one time": (
        csv(pd.concat([PLAIN.assign(temp_c=None), PLAIN.assign(bus_v=None)]).sort_index()),
        {},
    ),
    "own rows with marks": (
        csv(pd.concat([PLAIN.assign(temp_c=None), PLAIN.assign(bus_v=None)]), na_rep="NA"),
        {},
    ),
    "month names": (csv(PLAIN, date_format="%d %b %Y %H:%M:%S.000"), {}),
    "separator": (csv(PLAIN, sep=" "), {"separator": "space"}),
    "decimal commas in quotes": (csv(PLAIN, decimal=","), {"decimal": ","}),
    "decimal commas on a sheet": (
        workbook({"a": PLAIN.assign(bus_v=PLAIN.bus_v.astype(str).str.replace(".", ","))}),
        {"decimal": ","},
    ),
    "header row": (csv(PLAIN, above="a,b,c,d\n" * 70), {"header_row": 71}),
}


@pytest.mark.parametrize(("save", "keys"), LAYOUTS.values(), ids=LAYOUTS)
def test_every_layout_trains_and_diagnoses_like_the_plain_table(tmp_path, save, keys):
    csv(PLAIN)(tmp_path / "plain")
    save(tmp_path / "saved")
    dataset = load("table", tmp_path / "saved", label="fault", **keys)
    assert same_rows(dataset, load("table", tmp_path / "plain", label="fault"))
    x, _ = read_rows(tmp_path / "saved", CHANNELS, json.loads(json.dumps(dataset.reading)))
    assert np.array_equal(x, PLAIN[CHANNELS])


RESTARTING = PLAIN.assign(time=np.arange(300) % 100)
DAYS = workbook({f"day {day}": RESTARTING[100 * day :][:100] for day in range(3)})
REFUSED = {
    "sheets at one time": (DAYS, {}, "data.episode: .*`episode: sheet`"),
    "no such sheet": (DAYS, {"sheets": "day 7"}, "data.sheets: .*did you mean"),
    "other columns": (workbook({"a": PLAIN, "b": PLAIN[CHANNELS]}), {}, "data.sheets: .*'fault'"),
    "a cell on a sheet": (
        workbook({"a": PLAIN[:9], "b": PLAIN[9:].assign(fault=None)}),
        {},
        "b!2: column 'fault' has no value",
    ),
    "two values at a time": (
        csv(pd.concat([LONG, LONG[:1].assign(value=0)])),
        {},
        "another value at the same time",
    ),
    "two classes at a time": (csv(LONG.assign(fault=LONG.channel)), {}, "data.label: "),
    "long with raw counts": (csv(LONG.assign(raw=range(600))), {}, "data.ignore: .*'raw'"),
    "long without times": (csv(LONG.drop(columns="time")), {}, "data.time: "),
    "no header": (csv(PLAIN, header=False), {}, "has no header"),
    "empty header row": (csv(PLAIN, above="\n"), {"header_row": 1}, "data.header_row"),
    "an outage": (
        csv(PLAIN.assign(bus_v=PLAIN.bus_v.where(PLAIN.fault == "normal"))),
        {},
        ":22: column 'bus_v' has no value",
    ),
    "only fill values": (csv(PLAIN.assign(x=-1)), {"fill_values": -1}, "nothing else in 'x'"),
}


@pytest.mark.parametrize(("save", "keys", "message"), REFUSED.values(), ids=REFUSED)
def test_a_doubtful_layout_is_refused_with_its_cause(tmp_path, save, keys, message):
    save(tmp_path / "saved")
    with pytest.raises(InputError, match=message):
        load("table", tmp_path / "saved", label="fault", **keys)


def test_a_sheet_can_be_an_episode(tmp_path):
    table = read(tmp_path, DAYS, episode="sheet", time="time").table
    assert table.sheet.tolist() == ["day 0"] * 100 + ["day 1"] * 100 + ["day 2"] * 100
    assert table.index[[0, -1]].tolist() == ["day 0!2", "day 2!101"]


SAMPLES = st.dictionaries(
    st.tuples(st.integers(0, 9), st.sampled_from("AB"), st.integers(0, 1), st.sampled_from("xyz")),
    st.integers(0, 99),
    min_size=1,
    max_size=25,
)


@settings(max_examples=40, deadline=None)
@given(SAMPLES, st.sampled_from([{"client": "craft"}, {}]))
def test_a_held_value_is_the_last_of_its_own_satellite_and_episode(samples, keys):
    rows = [(time, f"sat {craft}", *rest, value) for (time, craft, *rest), value in samples.items()]
    table = pd.DataFrame(rows, columns=["time", "craft", "run", "channel", "value"])
    table = table if keys else table.rename(columns={"craft": "satellite"})
    wide = arrange(table, Path("x"), TableReading(episode="run", **keys)).table
    expected = {}
    for time, craft, run, _ in samples:
        own = sorted((t, c, v) for (t, *key, c), v in samples.items() if key == [craft, run])
        last = {channel: value for t, channel, value in own if t <= time}
        if len(last) == len({channel for _, channel, _ in own}):
            expected[time, f"sat {craft}", run] = last
    found = wide.set_index(list(table.columns[:3]))
    assert {key: row.dropna().to_dict() for key, row in found.iterrows()} == expected


def test_a_slower_channel_is_held_unless_that_is_turned_off(tmp_path):
    save = csv(pd.DataFrame({"time": range(12), "fast": range(12), "slow": [None, 1, None, 2] * 3}))
    held = read(tmp_path, save)
    assert held.table.slow.tolist() == [1, 1, 2, 2, 1, 1, 2, 2, 1, 1, 2]
    assert "1 row(s) before a channel's first value" in held.notes[0]
    assert read(tmp_path, save, hold_last=False).table.slow.isna().sum() == 6


FILLED = PLAIN.assign(bus_v=PLAIN.bus_v.mask(PLAIN.index % 30 == 3, -999))


def test_rows_with_fill_values_are_dropped_in_training_and_kept_for_diagnosis(tmp_path):
    csv(FILLED.assign(spare=-999))(tmp_path / "filled")
    csv(FILLED[FILLED.bus_v > 0])(tmp_path / "clean")
    dataset = load("table", tmp_path / "filled", label="fault", fill_values=-999, ignore="spare")
    assert same_rows(dataset, load("table", tmp_path / "clean", label="fault"))
    assert any("10 of 300 rows" in note for note in dataset.notes)
    table = read_new(tmp_path / "filled", CHANNELS, dataset.reading).table
    assert np.flatnonzero(table.bus_v.isna()).tolist() == list(range(3, 300, 30))


def test_a_python_source_has_fill_values_in_single_precision(tmp_path):
    table = FILLED.rename(columns={"fault": "label"}).replace(-999, -999.9)
    table.astype({"bus_v": "float32"}).to_parquet(tmp_path / "rows.parquet")
    source = tmp_path / "source.py"
    source.write_text("import pandas\ndef load(clients, seed, at): return pandas.read_parquet(at)")
    options = {"at": str(tmp_path / "rows.parquet")}
    rows = np.vstack([*raw(load("python", source, options=options, fill_values=-999.9)).values()])
    assert len(rows) == 290
    assert rows[:, 0].min() > 20


def test_the_birds_workbooks_load_as_published(outside, tmp_path):
    """The log is model-labelled: the +Y panels of two satellites give no power on any sheet."""
    log = tmp_path / "log.csv"
    log.write_text("satellite,start,end,fault\nRAAVANA,0,6000,panel\nUGUISU,0,6000,panel\n")
    channels = [f"{kind}{side} (m{unit})" for kind, unit in ("VV", "IA") for side in ("py", "px")]
    dataset = load(
        "table",
        outside / "data/birds/*.xlsx",
        [Holder(name, "bus") for name in ("NEPALISAT", "RAAVANA", "UGUISU")],
        labels=log,
        time="Time Stamp",
        episode="sheet",
        missing="drop",
        channels={"bus": channels},
    )
    assert dataset.classes == ("normal", "panel")
    assert [set(client.train.y) for client in dataset.clients] == [{0}, {1}, {1}]
    # The rows of the eight sheets, less the last ten of UGUISU, which have no time.
    sheets = [1080, 880, 1080, 1079, 1080, 1079, 1080, 1111]
    assert sum(map(len, raw(dataset).values())) == sum(sheets) - 10
