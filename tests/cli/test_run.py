"""From a scenario to a run, its figures and a diagnosis, by command and from Python."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import constellation_sim as sim
from constellation_sim.cli.run_summary import progress_words
from constellation_sim.fleet.progress import Progress
from tests.scenario.builders import extending, save


def test_run_says_what_its_summary_holds(command, tmp_path):
    status, out, _ = command("run", save(tmp_path), "--seed", 3, "--out", "first", "--no-figures")
    summary = json.loads(Path("first/summary.json").read_text())
    assert (status, summary["seed"]) == (0, 3)
    assert out.splitlines()[len(summary["caveats"])].startswith("fedavg on mine finished after 2 ")
    assert f"{summary['server_accuracy']:.1%} accuracy" in out
    assert f"{summary['majority_accuracy']:.1%} accuracy by always" in out
    assert "synthetic" in out
    # Two rounds of three, fairly shared among four clients.
    assert "1 to 2 a client" in out

    assert command("plot", "first", "latency", "--format", "svg", "--width-in", 3.5).status == 0
    assert {path.name for path in Path("first/figures").iterdir()} == {"latency.svg", "latency.csv"}


def test_the_horizon_is_a_success_and_unreachable_clients_are_named(command, tmp_path):
    path = extending(tmp_path, "duration_h: 0.01\nlinks: {access: {rate_mbps: 1e-9}}")
    status, out, _ = command("run", path, "--out", "short", "--no-figures")
    assert status == 0
    assert "ran out of time" in out
    unreachable = sim.open_run("short").summary["unreachable"]
    assert unreachable
    assert all(name in out for name in unreachable)


def test_diagnose_labels_new_rows_and_spares_files(command, tmp_path):
    fault = np.where(np.arange(1200) % 40 < 20, "hot", "normal")
    heat = np.random.default_rng(0).normal(size=1200) + 20 * (fault == "hot")
    pd.DataFrame({"heat": heat, "fault": fault}).to_csv("rows.csv", index=False)
    save(tmp_path, "heat\n20\n0\n0\n", "new.csv")
    text = """\
    network: ideal
    data: {source: table, file: rows.csv, label: fault}
    training: {rounds: 5, epochs: 5, learning_rate: 0.03}
    """
    assert command("run", extending(tmp_path, text), "--out", "run", "--no-figures").status == 0
    assert command("diagnose", "run", "new.csv").status == 0
    assert list(pd.read_csv("new-diagnosis.csv")["class"]) == ["hot", "normal", "normal"]
    assert "pass --overwrite" in command("diagnose", "run", "new.csv").err
    assert command("diagnose", "run", "new.csv", "--out", "new.csv", "--overwrite").status == 2


def test_the_progress_line_has_time_round_accuracy_and_size():
    now = Progress(time_s=9000, round=3, rounds=12, accuracy=0.5, bytes_total=1_500_000)
    assert progress_words(now) == "2.5 h simulated, round 3/12, accuracy 50.0%, 1.5 MB"


def test_a_notebook_runs_a_scenario_and_draws_it(tmp_path):
    run = sim.run_scenario(save(tmp_path), str(tmp_path / "run"), figures=False)
    assert list(sim.open_run(tmp_path / "run").rounds["round"]) == [1, 2]
    assert sim.figure(run, "latency", width_in=4).get_figwidth() == pytest.approx(4)


def test_the_link_graph_holds_the_windows_that_are_open(tmp_path):
    scenario = sim.load_scenario(save(tmp_path), {"duration_h": 2})
    open_now = sim.contact_table(scenario).query("start_s <= 1800 < end_s")
    graph = sim.link_graph(scenario, 1800)
    assert set(graph.successors("relay-0")) == set(open_now["b"]) != set()
    assert {rate for *_, rate in graph.edges(data="rate_mbps")} == {0.5}
    with pytest.raises(sim.InputError, match="from 0 to 7200"):
        sim.link_graph(scenario, 7201)
