"""What version 0.1 stored opens, plots and diagnoses as it did then, unless it is damaged."""

import json
import os
import shutil
from pathlib import Path

import pandas as pd
import pytest
import torch
from safetensors.torch import load_file, save_file

import constellation_sim as sim
from constellation_sim.plots.draw import plot
from constellation_sim.results.destination import claim
from learning.saved import load_weights, read_index

RELEASED = Path(__file__).with_name("released")
MODEL = Path("run/models/model-0.safetensors")


@pytest.fixture(autouse=True)
def copied(tmp_path, monkeypatch):
    """A copy in the working directory, with all files of one age, which git does not keep."""
    shutil.copytree(RELEASED, tmp_path, dirs_exist_ok=True)
    for path in tmp_path.rglob("*"):
        os.utime(path, (1e9, 1e9))
    monkeypatch.chdir(tmp_path)


def assert_same(path, expected):
    """Columns may have been added since."""
    before = pd.read_csv(expected)
    pd.testing.assert_frame_equal(pd.read_csv(path)[before.columns], before, rtol=1e-5, obj=path)


@pytest.mark.parametrize("kind", ["run", "study"])
def test_every_figure_has_the_numbers_that_it_had(kind):
    Path("synthetic.csv").unlink()
    plot(kind, formats=[])
    expected = list(Path("expected", kind).iterdir())
    assert len(expected) == {"run": 12, "study": 6}[kind]
    for file in expected:
        assert_same(f"{kind}/figures/{file.name}", file)
    assert "100.0%" in Path(kind, "report.html").read_text("utf-8")


def test_the_model_gives_the_diagnosis_that_it_gave(command):
    assert command("diagnose", "run", "new.csv").status == 0
    assert_same("new-diagnosis.csv", "expected/diagnosis.csv")


@pytest.mark.parametrize("path", ["scenario.yaml", "study/scenario.yaml", "run"])
def test_scenarios_load(path):
    scenario = sim.load_scenario(path, thorough=True)
    assert (scenario.training.rounds, scenario.links["access"].rate_mbps) == (3, 0.5)
    assert scenario.data.file.samefile("synthetic.csv")


def test_a_resolved_scenario_runs_again_in_place_and_only_changed_files_are_kept(command):
    Path("run/classes.csv").write_text("mine")
    assert command("run", "run", "--out", "run", "--overwrite", "--no-figures").status == 0
    assert sim.open_run("run").summary["rounds"] == 3
    assert {p.name: p.read_text() for p in Path("run").rglob("*kept*")} == {
        "classes-kept.csv": "mine"
    }
    assert not Path("run/samples.csv").exists()


def test_a_method_runs_with_the_imports_that_the_built_in_ones_had():
    Path("mine.py").write_text(
        "from learning.interface import (\n"
        "    Client, Fleet, Mission, Peer, Process, Reply, Step, adopt, by_platform\n"
        ")\n"
        "from learning.methods.fedavg import relay\n"
    )
    changes = {"method": "mine", "methods": {"mine": {"file": "mine.py"}}}
    run = sim.run_scenario(sim.load_scenario("scenario.yaml", changes), "new", figures=False)
    assert run.summary["rounds"] == 3


def test_a_change_is_remembered_when_figures_are_added():
    Path("run/scenario.yaml").write_text("mine")
    plot("run", "classes", formats=[])
    with claim(Path("run"), "again", overwrite=True):
        pass
    assert [path.name for path in Path("run").glob("[!.]*")] == ["scenario-kept.yaml"]


def test_a_folder_that_was_shared_without_its_rows_plots(command):
    Path("run/samples.csv").unlink()
    assert command("plot", "run", "classes").status == 0


@pytest.mark.parametrize("name", ["run/scores.csv", "run/contacts.csv", "study/runs.csv"])
def test_a_log_cut_within_a_line_is_refused(command, name):
    Path(name).write_bytes(Path(name).read_bytes()[:-2])
    status, _, err = command("plot", Path(name).parent)
    assert (status, err.split(";")[0]) == (2, f"{name}: is cut short")


@pytest.mark.parametrize(
    "name",
    [
        "transfers",
        "messages",
        "links",
        "rounds",
        "scores",
        "confusion",
        "clients",
        "classes",
        "nodes",
    ],
)
def test_a_log_that_lost_whole_lines_is_refused(name):
    path = Path(f"run/{name}.csv")
    lines = path.read_bytes().splitlines(keepends=True)
    path.write_bytes(b"".join(lines[: len(lines) // 2]))
    with pytest.raises(sim.InputError, match=f"{name}.csv: has lost rows"):
        getattr(sim.open_run("run"), name)


@pytest.mark.parametrize(
    "changes", [{"network": "ideal"}, {"method": "local"}, {"duration_h": 1e-5}]
)
def test_no_whole_log_is_taken_for_a_cut_one(changes):
    sim.run_scenario(sim.load_scenario("scenario.yaml", changes), "new", workers=1, figures=False)
    summary = json.loads(Path("new/summary.json").read_text())
    logs = [Path(name).stem for name in summary.pop("checksums") if name.endswith(".csv")]
    Path("new/summary.json").write_text(json.dumps(summary))
    for name in logs:
        assert len(getattr(sim.open_run("new"), name)) == len(pd.read_csv(f"new/{name}.csv"))


@pytest.mark.parametrize("factor", [float("nan"), 0, 1e30])
def test_corrupt_weights_are_refused(command, factor):
    save_file({name: tensor * factor for name, tensor in load_file(MODEL).items()}, MODEL)
    status, out, err = command("diagnose", "run", "new.csv")
    assert (status, out) == (2, "")
    assert err.startswith(f"{MODEL}: is damaged")
    assert not Path("new-diagnosis.csv").exists()


def test_initial_weights_are_refused_though_averaging_has_rounded_them(command):
    network = load_weights(MODEL.parent, read_index(MODEL.parent), 0, None).network
    initial = network.initial(0).items()
    save_file({name: torch.nextafter(tensor, tensor + 1) for name, tensor in initial}, MODEL)
    status, _, err = command("diagnose", "run", "new.csv")
    assert status == 2
    assert "the relay never trained" in err
