"""No command costs the user a file, leaks a row or trusts a damaged folder."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import constellation_sim as sim
from constellation_sim.plots.draw import draw_defaults, plot
from constellation_sim.results.study_folder import MARKER
from constellation_sim.samples import read_samples

SCENARIO = """
network: ideal
platforms: {bus: {hidden: [8]}}
groups:
  sat: {role: client, platform: bus, count: 2}
  relay: {role: relay, platform: bus, count: 1}
data: {source: table, file: rows.csv, label: fault}
method: fedavg
training: {rounds: 3, epochs: 5, learning_rate: 0.03}
"""
SOURCE = """
from pathlib import Path
import pandas as pd
def load(holders, seed):
    Path("ran").touch()
    return pd.read_csv("rows.csv").rename(columns={"fault": "label"})
"""


def save_rows(path, sign):
    """Synthetic rows, in which a fault adds `sign` standard deviations of heat."""
    fault = np.where(np.arange(800) % 40 < 20, "hot", "normal")
    heat, volts = np.random.default_rng(0).normal(size=(2, 800))
    columns = {"time": np.arange(800), "heat": heat + sign * (fault == "hot"), "volts": volts}
    pd.DataFrame(columns).assign(fault=fault).to_csv(path, index=False)


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    home = tmp_path_factory.mktemp("made")
    save_rows(home / "rows.csv", 20)
    (home / "new.csv").write_text("heat,volts\n20,0\n0,0\n")
    (home / "mine.yaml").write_text(SCENARIO)
    sim.run_scenario(home / "mine.yaml", home / "run", workers=1, figures=False)
    return home


@pytest.fixture(autouse=True)
def copied(made, tmp_path, monkeypatch):
    shutil.copytree(made, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def kept(folder):
    return {path.name: path.read_text() for path in Path(folder).rglob("*-kept*")}


def test_plot_stops_at_a_users_file_and_keeps_it_even_with_overwrite(command):
    Path("paper").mkdir()
    Path("paper/classes.csv").write_text("mine")
    arguments = ["plot", "run", "confusion", "classes", "--out", "paper"]
    status, _, err = command(*arguments)
    assert (status, err.split(":")[0]) == (2, "paper/classes.csv")
    assert {p.name: p.read_text() for p in Path("paper").iterdir()} == {"classes.csv": "mine"}
    assert command(*arguments, "--overwrite").status == 0
    assert kept("paper") == {"classes-kept.csv": "mine"}


def test_plot_replaces_its_own_figure_until_the_user_changes_it(command):
    arguments = ["plot", "run", "classes", "--out", "paper", "--format", "svg", "--width-in"]
    assert [command(*arguments, width).status for width in (4, 5)] == [0, 0]
    assert 'width="360pt"' in Path("paper/classes.svg").read_text("utf-8")
    Path("paper/classes.svg").write_text("retouched")
    assert command(*arguments, 5).status == 2
    assert Path("paper/classes.svg").read_text() == "retouched"


def test_overwrite_keeps_what_the_user_added_or_changed_and_says_so(command, caplog):
    plot("run", "classes", formats=[])
    names = ["report.html", "scenario.yaml", "figures/classes.csv"]
    for name in names:
        Path("run", name).write_text(name)
    assert command("run", "mine.yaml", "--out", "run", "--overwrite").status == 0
    assert sorted(kept("run").values()) == sorted(names)
    assert all(name in caplog.text for name in kept("run"))
    assert "fedavg on mine" in Path("run/report.html").read_text("utf-8")


def test_a_link_or_a_file_in_place_of_a_folder_is_not_written_through():
    Path("mine.txt").write_text("mine")
    Path("run/report.html").symlink_to("../mine.txt")
    Path("run/figures").write_text("list")
    plot("run", ["classes", "report"], formats=[])
    assert kept("run") == {"report-kept.html": "mine", "figures-kept": "list"}


def test_diagnose_replaces_only_its_own_file(command):
    Path("out.csv").write_text("mine")
    for _ in range(2):
        assert command("diagnose", "run", "new.csv", "--out", "out.csv", "--overwrite").status == 0
    assert kept(".") == {"out-kept.csv": "mine"}
    assert (
        command("diagnose", "run", "new.csv", "--out", "run/scores.csv", "--overwrite").status == 2
    )


@pytest.mark.parametrize("name", ["run", "contacts"])
@pytest.mark.parametrize("out", ["study", "study/runs/one"])
def test_a_studys_folder_is_refused(command, name, out):
    shutil.copytree("run", "study")
    shutil.copytree("run", "study/runs/one")
    Path("study", MARKER).write_text("mine")
    status, _, err = command(name, "quickstart", "--out", out, "--overwrite")
    assert (status, err.split(":")[0]) == (2, out)
    assert "study" in err.split(":")[1]


def test_by_default_the_folder_gets_no_rows(command):
    draw_defaults(Path("run"))
    written = {path.stem for path in plot("run", formats=[], read_samples=read_samples)}
    assert "confusion" in written
    stems = {path.stem for path in Path("run").rglob("*")}
    assert not stems & {"samples", "signals", "projection", "densities"}
    assert Path("paper/signals.csv") in plot(
        "run", formats=[], out="paper", read_samples=read_samples
    )


def test_the_data_figures_show_the_inputs_as_the_model_saw_them(command):
    assert command("plot", "run", "signals", "--out", "paper").status == 0
    scaler = json.loads(Path("run/models/models.json").read_text())["platforms"]["bus"]
    shown = pd.read_csv("paper/signals.csv").query("channel == 'heat'")
    rows = pd.read_csv("rows.csv")
    heat = shown["value"].to_numpy() * scaler["scale"][0] + scaler["mean"][0]
    distance = np.abs(np.subtract.outer(heat, rows["heat"].to_numpy()))
    assert distance.min(axis=1).max() < 1e-5
    assert list(rows["fault"][distance.argmin(axis=1)]) == list(shown["class"]) != []


def test_other_data_are_never_drawn_as_the_runs():
    assert len(sim.open_run("run", "mine.yaml").samples)
    Path("other.yaml").write_text(SCENARIO.replace("label:", "test_fraction: 0.5, label:"))
    with pytest.raises(sim.InputError, match="other rows than those in classes"):
        sim.figure("run", "signals", scenario="other.yaml")
    save_rows("rows.csv", 19)
    with pytest.raises(sim.InputError, match=r"rows\.csv: is not the file that the run read"):
        sim.figure("run", "signals", scenario="mine.yaml")


def test_a_folder_alone_never_runs_a_python_source(command):
    Path("source.py").write_text(SOURCE)
    data = "data: {source: python, file: source.py, split: random}"
    Path("own.yaml").write_text(SCENARIO.replace(SCENARIO.splitlines()[6], data))
    assert command("run", "own.yaml", "--out", "own", "--no-figures").status == 0
    Path("ran").unlink()
    assert "runs code" in command("plot", "own", "signals").err
    assert not Path("ran").exists()
    assert command("plot", "own", "signals", "--scenario", "own.yaml").status == 0


def test_all_files_follow_the_umask(command):
    before = os.umask(0o027)
    try:
        assert command("run", "mine.yaml", "--out", "shared", "--no-figures").status == 0
    finally:
        os.umask(before)
    assert {path.stat().st_mode & 0o777 for path in Path("shared").rglob("*.*")} == {0o640}


def test_any_log_or_model_that_is_cut_changed_or_gone_is_refused_by_name():
    files = [*Path("run").glob("*.csv"), *Path("run/models").iterdir()]
    assert len(files) > 15
    for path in files:
        whole = path.read_bytes()
        for content in (whole[: whole.rfind(b"\n", 0, -1) + 1], whole[:-2] + b"\1\n", None):
            path.unlink() if content is None else path.write_bytes(content)
            with pytest.raises(sim.InputError, match=f"^{path}: "):
                sim.open_run("run")
        path.write_bytes(whole)


def test_a_damaged_copy_without_hidden_files_can_be_run_again(command):
    shutil.copytree("run", "copy", ignore=shutil.ignore_patterns(".*"))
    Path("copy/scores.csv").write_text("cut")
    assert command("run", "mine.yaml", "--out", "copy", "--overwrite", "--no-figures").status == 0
    assert len(sim.open_run("copy").scores) > 1
    assert kept("copy")["scores-kept.csv"] == "cut"


def test_a_summary_that_lost_a_key_is_named(command):
    path = Path("run/summary.json")
    path.write_text(path.read_text().replace('"sim_time_s"', '"sim_tame_s"'))
    assert command("plot", "run").err.startswith(f"{path}: has no `sim_time_s`")


def test_a_row_with_a_gap_is_marked_and_the_rest_are_labelled(command):
    Path("new.csv").write_text("time,heat,volts\n0,20,0\n1,,0\n2,0,0\n3,N/A,inf\n")
    status, out, _ = command("diagnose", "run", "new.csv")
    rows = pd.read_csv("new-diagnosis.csv", keep_default_na=False)
    assert status == 0
    assert list(rows["class"]) == ["hot", "", "normal", ""]
    assert list(rows["missing"]) == ["", "heat", "", "heat, volts"]
    assert list(rows["confidence"] == "") == [False, True, False, True]
    assert "No class for 2 rows" in out


def test_a_result_from_noise_says_first_that_it_is_chance(command):
    assert sim.open_run("run").summary["caveats"] == []
    save_rows("rows.csv", 0)
    assert command("run", "mine.yaml", "--out", "noise").out.startswith("No better than chance")
    assert [caveat["kind"] for caveat in sim.open_run("noise").summary["caveats"]] == ["chance"]
    page = Path("noise/report.html").read_text("utf-8")
    assert page.index("No better than chance") < page.index("model reached")
    assert command("diagnose", "noise", "new.csv").out.startswith("No better than chance")
