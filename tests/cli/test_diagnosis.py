"""Unknown, alarms, scores against labels, tables without labels, and the ceiling."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import constellation_sim as sim
from learning import saved_guards
from learning.saved import read_index

FLEET = """\
network: ideal
platforms: {bus: {hidden: [16]}}
groups:
  sat: {role: client, platform: bus, count: 2}
  relay: {role: relay, platform: bus, count: 1}
"""
SCENARIO = f"""{FLEET}\
data: {{source: table, file: rows.csv, label: fault}}
method: fedavg
training: {{rounds: 5, epochs: 3, learning_rate: 0.03}}
"""
NORMAL, HOT, STRANGE = (28, 15), (28, 45), (40, 15)


@pytest.fixture
def train(command):
    """A 28 V bus whose panel runs 30 degrees hot for a quarter of the time."""

    def call(*changes, fault="hot", figures=False):
        random, is_hot = np.random.default_rng(0), np.arange(1200) % 40 >= 30
        rows = random.normal(np.where(is_hot[:, None], HOT, NORMAL), (0.15, 1.5))
        table = pd.DataFrame(rows, columns=["bus_v", "panel_c"])
        if fault:
            table["fault"] = np.where(is_hot, fault, "normal")
        table.to_csv("rows.csv", index=False)
        Path("s.yaml").write_text(SCENARIO)
        settings = [word for change in changes for word in ("--set", change)]
        settings += [] if figures else ["--no-figures"]
        return command("run", "s.yaml", "--out", "run", "--workers", 1, *settings)

    return call


def save(rows, **columns):
    table = pd.DataFrame(rows, columns=["bus_v", "panel_c"]).assign(**columns)
    table.to_csv("new.csv", index=False)


def classes(command, *options):
    assert command("diagnose", "run", "new.csv", "--overwrite", *options).status == 0
    return list(pd.read_csv("new-diagnosis.csv")["class"])


@pytest.mark.parametrize(
    "changes",
    [[], ["method=sketch"], ["data.reference_fraction=0"], ["data.reference_fraction=0.3"]],
)
def test_what_no_class_is_like_is_unknown_on_every_node(command, train, changes):
    assert train(*changes).status == 0
    save([NORMAL, HOT, STRANGE, (28, -120), (0, 15), (-9999, -9999), (28_000, 15)])
    expected = ["normal", "hot", *["unknown"] * 5]
    assert classes(command) == classes(command, "--node", "sat-1") == expected
    assert "unknown" not in classes(command, "--no-guard")


def test_a_large_fleet_shares_one_guard(train, monkeypatch):
    monkeypatch.setattr(saved_guards, "MOST_OWN_GUARDS", 1)
    train()
    first, second = read_index(Path("run/models")).clients.values()
    assert first.guard is not None
    assert first.guard == second.guard


def test_a_class_called_unknown_is_told_from_the_guards_answer(command, train):
    train(fault="Unknown")
    save([HOT, STRANGE])
    assert classes(command) == ["Unknown", "new unknown"]


def test_alarms_follow_each_satellite_in_time_and_labels_are_scored(command, train):
    train()
    a, b = [NORMAL, HOT, HOT, STRANGE, HOT, NORMAL, HOT, HOT], [HOT, NORMAL, NORMAL, NORMAL]
    truth = ["normal", "hot", "hot", "surge", "normal", "normal", "hot", None, *["normal"] * 4]
    save(a + b, satellite=["a"] * 8 + ["b"] * 4, time=[*range(8), *range(8, 12)], fault=truth)
    pd.read_csv("new.csv").sample(frac=1, random_state=0).to_csv("new.csv", index=False)
    out = command("diagnose", "run", "new.csv").out
    alarms = pd.read_csv("new-diagnosis-alarms.csv")
    wanted = ["series", "start_time", "raised_time", "end_time", "rows", "diagnosis"]
    assert alarms[wanted].to_numpy().tolist() == [["a", 1, 3, 4, 4, "hot"]]
    # Two of seven normal rows are taken for hot, and the four others with a label are right.
    assert "11 rows: 81.8% accuracy, 90.5% balanced, 28.6% false alarms" in out
    assert "100.0% got it" in out

    save([NORMAL] * 3)
    assert "No alarm" in command("diagnose", "run", "new.csv", "--overwrite").out
    assert pd.read_csv("new-diagnosis-alarms.csv").empty


def test_a_table_without_labels_trains_the_guard_alone(command, train):
    status, out, _ = train("data.label=null", "method=null", fault=None, figures=True)
    summary = sim.open_run("run").summary
    assert status == 0
    assert out.startswith("The data have no labels")
    assert "% accuracy" not in out + Path("run/report.html").read_text("utf-8")
    assert {value for key, value in summary.items() if "accuracy" in key} == {None}
    assert summary["flagged_share"] < 0.01
    save([NORMAL, HOT, STRANGE], truth=["nominal", "nominal", "surge"])
    expected = ["normal", "normal", "unknown"]
    assert classes(command) == classes(command, "--node", "sat-0") == expected
    scored = command("diagnose", "run", "new.csv", "--overwrite", "--label", "truth")
    assert "3 rows: 100.0% accuracy" in scored.out


def test_a_forgotten_label_key_is_refused(train):
    status, _, err = train("data.label=null")
    assert status == 2
    assert "data.label" in err
    assert "'fault'" in err


def test_a_damaged_guard_is_refused(command, train):
    train()
    index = json.loads(Path("run/models/models.json").read_text())
    index["relay_guards"]["bus"]["limit"] = -1
    Path("run/models/models.json").write_text(json.dumps(index))
    with pytest.raises(sim.InputError, match=r"relay_guards\.bus\.limit"):
        read_index(Path("run/models"))


def test_the_ceiling_learns_what_an_untrained_method_has_not(train):
    out = train("ceiling=true", "training.learning_rate=1e-9").out
    summary = sim.open_run("run").summary
    assert summary["server_balanced_accuracy"] < 0.9
    assert summary["ceiling_balanced_accuracy"] > 0.98  # the classes lie 20 deviations apart
    assert "Boosted trees" in out
