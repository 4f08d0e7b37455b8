"""ONNX Runtime gives the answers of `diagnose`, for every kind of network and of input."""

import json
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from tests.cli.test_diagnosis import FLEET
from tests.manual import save_files

HISTORY, WINDOW = 4, 50


def exported(command, scenario, options, changes):
    """The session and its description, after `diagnose` of new.csv."""
    Path("s.yaml").write_text(
        FLEET + "training: {rounds: 3, epochs: 2, learning_rate: 0.02}\n" + scenario
    )
    changes = [word for change in changes for word in ("--set", f"platforms.bus.{change}")]
    ran = command("run", "s.yaml", "--out", "run", "--workers", 1, "--no-figures", *changes)
    assert ran.status == 0, ran.err
    assert command("diagnose", "run", "new.csv", *options).status == 0
    assert command("export", "run", *options)[::2] == (0, "")
    session = onnxruntime.InferenceSession("model.onnx")
    described = json.loads(Path("model.json").read_text())
    assert json.loads(session.get_modelmeta().custom_metadata_map["description"]) == described
    assert b"site-packages" not in Path("model.onnx").read_bytes()
    return session, described


def assert_same_answers(session, described, telemetry):
    expected = pd.read_csv("new-diagnosis.csv", keep_default_na=False, na_values={"confidence": ""})
    labels, confidence = session.run(None, {"telemetry": telemetry})
    names = np.array([*described["classes"], "", "unknown"])
    assert {"normal", "hot", "unknown"} <= set(expected["class"])
    assert list(names[labels]) == list(expected["class"])
    assert confidence == pytest.approx(expected["confidence"].fillna(0), abs=1e-4)
    assert session.run(None, {"telemetry": telemetry[:1]})[0] == labels[0]


@pytest.mark.parametrize(
    ("method", "history", "options"),
    [("fedbn", HISTORY, ["--node", "sat-1"]), ("fedavg", 1, ["--network", "convolution.py"])],
)
def test_a_tables_model(command, method, history, options):
    save_files("docs/guides/method.md", Path())
    random, is_hot = np.random.default_rng(0), np.arange(1200) % 60 >= 40
    # Single precision could not hold this channel's spread.
    x = random.normal(size=(1200, 2)) + [1e9, 0] + 4 * is_hot[:, None]
    table = pd.DataFrame(x, columns=["count", "heat"])
    table.assign(fault=np.where(is_hot, "hot", "normal")).to_csv("rows.csv", index=False)
    x = x[:200].copy()
    x[100:110, 1], x[-1, 0] = 300, np.nan
    pd.DataFrame(x, columns=table.columns).to_csv("new.csv", index=False)
    changes = ["file=convolution.py"] if "--network" in options else []
    data = f"data: {{source: table, file: rows.csv, label: fault, history: {history}}}"
    session, described = exported(command, f"method: {method}\n{data}", options, changes)
    if history > 1:
        before = np.full((history - 1, 2), np.nan)
        x = sliding_window_view(np.r_[before, x], history, axis=0).mT.copy()
    assert described["input"]["shape"] == [None, *x.shape[1:]]
    assert_same_answers(session, described, x)


@pytest.mark.parametrize(
    ("method", "features", "changes"),
    [("sketch", "samples", []), ("fedavg", "spectrum", ["convolutions=[4, 4]"])],
)
def test_a_recordings_model(command, method, features, changes):
    random = np.random.default_rng(0)

    def signals(tone, windows):
        wave = 3 * np.sin(tone * np.arange(windows * WINDOW))
        return random.normal(size=(len(wave), 2)) + wave[:, None]

    for name, tone in (("normal", 0.3), ("hot", 1.5)):
        pd.DataFrame(signals(tone, 300), columns=["a", "b"]).to_csv(f"{name}.csv", index=False)
    Path("list.csv").write_text("file,label\nnormal.csv,normal\nhot.csv,hot\n")
    x = np.r_[signals(0.3, 10), signals(1.5, 10), 1000 * signals(2.5, 10)]
    pd.DataFrame(x, columns=["a", "b"]).to_csv("new.csv", index=False)
    data = f"data: {{source: recordings, file: list.csv, window: {WINDOW}, features: {features}}}"
    session, described = exported(command, f"method: {method}\n{data}", [], changes)
    assert_same_answers(session, described, x.reshape(-1, WINDOW, 2).mT.copy())


def test_a_large_new_fault_keeps_its_name_as_on_board(command):
    """The archive spreads by 1, and the fault, which comes only after launch, lies at 300."""
    time_s = np.arange(-600, 600)
    is_hot = (time_s > 0) & (time_s % 100 >= 70)
    x = np.random.default_rng(0).normal(size=(1200, 2)) + is_hot[:, None] * [0, 300]
    table = pd.DataFrame(x, columns=["count", "heat"])
    table = table.assign(time=time_s, fault=np.where(is_hot, "hot", "normal"))
    pd.concat(table.assign(node=f"sat-{n}") for n in range(2)).to_csv("rows.csv", index=False)
    x = np.array([[0.0, 0], [0, 300], [0, -8]])
    pd.DataFrame(x, columns=["count", "heat"]).to_csv("new.csv", index=False)
    scenario = """\
duration_h: 0.3
method: fedavg
methods:
  fedavg: {rounds: unlimited, period_h: 0.03}
data:
  {source: table, file: rows.csv, label: fault, client: node, time: time,
   arrival: live, label_delay_h: 0.01}
"""
    session, described = exported(command, scenario, ["--node", "sat-1"], [])
    assert list(pd.read_csv("new-diagnosis.csv")["class"]) == ["normal", "hot", "unknown"]
    assert_same_answers(session, described, x)
