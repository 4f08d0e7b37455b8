"""Whole runs: from a scenario file to a folder, and on to `diagnose`."""

import os
import signal

import numpy as np
import pandas as pd
import pytest

import constellation_sim as sim
from constellation_sim.plots.draw import draw_defaults
from learning.diagnose import diagnose
from tests.data import esa_layout
from tests.manual import save_files

SMALL = {"training.rounds": 4, "data.rows_per_client": 400}


def run(scenario, changes, out, **options):
    return sim.run_scenario(sim.load_scenario(scenario, changes), out, figures=False, **options)


def logs(folder):
    files = [*folder.glob("*.csv"), *(folder / "models").iterdir()]
    return {file.name: file.read_bytes() for file in files}


@pytest.mark.parametrize("method", ["afdl", "fedavg"])
def test_one_seed_gives_the_same_bytes_with_one_worker_and_two(tmp_path, method):
    changes = SMALL | {"method": method}
    one = run("quickstart", changes, tmp_path / "one", workers=1, device="cpu")
    two = run(one.folder / "scenario.yaml", {}, tmp_path / "two", workers=2, device="cpu")
    other = run("quickstart", changes | {"seed": 1}, tmp_path / "other")
    assert logs(one.folder) == logs(two.folder)
    assert logs(one.folder)["scores.csv"] != logs(other.folder)["scores.csv"]
    total = one.summary["bytes_total"]
    assert total == one.transfers["bytes"].sum() == one.scores["bytes_total"].iloc[-1]
    assert total == one.clients[["bytes_up", "bytes_down"]].to_numpy().sum()


def test_after_ctrl_c_the_logs_so_far_are_written_and_can_be_plotted(tmp_path):
    pressed = []

    def press_in_round_two(progress):
        if progress.round == 2 and not pressed:
            pressed.append(True)
            os.kill(os.getpid(), signal.SIGINT)

    stopped = run("quickstart", SMALL, tmp_path / "out", progress=press_in_round_two)
    assert (stopped.summary["stop_reason"], len(stopped.rounds)) == ("interrupted", 2)
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    draw_defaults(stopped.folder)
    assert "interrupted" in (stopped.folder / "report.html").read_text("utf-8")


def test_the_guides_method_is_charged_for_its_bytes(tmp_path):
    save_files("docs/guides/method.md", tmp_path)
    result = run(tmp_path / "median.yaml", {}, tmp_path / "out")
    head = 129 * 128 + 129 * 21
    weights = {"small": 27 * 256 + 257 * 128 + head, "large": 34 * 512 + 513 * 128 + head}
    clients = result.clients
    size = 64 + 4 * clients["platform"].astype(str).map(weights)
    assert clients["turns"].sum() == 2 * 10
    assert result.summary["bytes_total"] == (size * (2 * clients["turns"] + 1)).sum()


TABLE_SCENARIO = """
network: ideal
platforms: {bus: {hidden: [16]}}
groups:
  sat: {role: client, platform: bus, count: 2}
  relay: {role: relay, platform: bus, count: 1}
data: {source: table, file: rows.csv, label: fault, test_rows: {part: test}}
method: fedavg
training: {rounds: 3, learning_rate: 0.01}
"""


@pytest.fixture
def test_rows(tmp_path):
    """Overlapping synthetic classes, far from unit scale, so that no accuracy is trivial."""
    random = np.random.default_rng(0)
    label = random.integers(3, size=1200)
    table = pd.DataFrame(
        {
            "bus_v": 28 + 0.01 * random.normal(label == 1, 0.6),
            "panel_c": 300 * random.normal(label == 2, 0.6),
            "fault": np.array(["normal", "sag", "hot"])[label],
            "part": np.repeat(["train", "test"], [900, 300]),
        }
    )
    table.to_csv(tmp_path / "rows.csv", index=False)
    (tmp_path / "table.yaml").write_text(TABLE_SCENARIO)
    table[900:][["fault", "panel_c", "bus_v"]].to_csv(tmp_path / "new.csv", index=False)
    return table[900:]


def accuracy(diagnosis, rows):
    return np.mean(diagnosis["class"].to_numpy() == rows["fault"].to_numpy())


def test_diagnose_on_the_test_rows_gives_the_reported_accuracy(tmp_path, test_rows):
    result = run(tmp_path / "table.yaml", {}, tmp_path / "out")
    diagnosis = diagnose(result.folder / "models", tmp_path / "new.csv", guard=False).rows
    assert 0.5 < accuracy(diagnosis, test_rows) < 0.9
    assert accuracy(diagnosis, test_rows) == pytest.approx(result.summary["server_accuracy"])


def test_diagnose_takes_a_clients_model_and_runs_no_code_unasked(tmp_path, test_rows):
    save_files("docs/guides/method.md", tmp_path)
    network, new = tmp_path / "convolution.py", tmp_path / "new.csv"
    changes = {"method": "local", "platforms.bus.file": str(network)}
    result = run(tmp_path / "table.yaml", changes, tmp_path / "out")
    models = result.folder / "models"
    with pytest.raises(sim.InputError, match="--node sat-0"):
        diagnose(models, new)
    with pytest.raises(sim.InputError, match="--network"):
        diagnose(models, new, "sat-1")
    diagnosis = diagnose(models, new, "sat-1", network_file=network, guard=False).rows
    assert accuracy(diagnosis, test_rows) == pytest.approx(result.clients["accuracy"].iloc[1])


def test_the_esa_scenario_runs_on_files_of_the_official_layout(tmp_path, outside):
    data = esa_layout.data_settings(tmp_path, esa_layout.real_annotations(outside / "data" / "esa"))
    result = run("afdl-esa", {"data": data, "training.rounds": 2}, tmp_path / "out")
    assert result.summary["stop_reason"] == "finished"
    assert result.confusion["true"].nunique() == 11
    assert result.samples.groupby("platform", observed=True)["channel"].nunique().to_dict() == {
        "small": 50,
        "large": 76,
    }
    assert any("events" in note for note in result.summary["data_notes"])
