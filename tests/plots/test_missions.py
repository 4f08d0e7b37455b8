"""What the figures, the report and the terminal say of a live mission."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import constellation_sim as sim
from constellation_sim.plots.options import Options
from constellation_sim.plots.run.spread import share_steps
from constellation_sim.plots.study.spread import study_spread
from constellation_sim.plots.style import styled
from constellation_sim.results.folder import write_summary
from learning import InputError
from tests.plots.legibility import flaws, texts
from tests.plots.made_up import made_up_run

SCENARIO = """
network: ideal
start: 2027-01-01T00:00:00Z
duration_h: 5
platforms: {bus: {hidden: [8]}}
groups:
  sat: {role: client, platform: bus, count: 2}
  relay: {role: relay, platform: bus, count: 1}
data: {source: table, file: t.csv, label: fault, client: sat, time: time}
method: centralized
training: {rounds: unlimited, period_h: 0.5, relay_learning_rate: 0.03}
methods: {centralized: {least_steps: 100}}
"""
ONSETS_MIN = {"sat-0": 60, "sat-1": 200}
"""Of a leak of 30 minutes, with a row a minute. The first is labelled at hour 2."""


@pytest.fixture(scope="module")
def scenario(tmp_path_factory):
    folder, minutes = tmp_path_factory.mktemp("mission"), np.arange(-400, 300)
    random, parts = np.random.default_rng(0), []
    for name, onset in ONSETS_MIN.items():
        leaks = (onset <= minutes) & (minutes < onset + 30)
        part = pd.DataFrame(random.normal(size=(700, 2)) + 12 * leaks[:, None], columns=["a", "b"])
        time = pd.Timestamp("2027-01-01") + pd.to_timedelta(minutes, "min")
        parts.append(part.assign(sat=name, time=time, fault=np.where(leaks, "leak", "normal")))
    pd.concat(parts).to_csv(folder / "t.csv", index=False)
    (folder / "mission.yaml").write_text(SCENARIO)
    return folder / "mission.yaml"


def test_a_missions_run_opens_with_four_answers_and_draws_its_moments(scenario, command, tmp_path):
    lines = command("run", scenario, "--workers", "1", "--out", tmp_path / "run").out.splitlines()
    first = next(n for n, line in enumerate(lines) if "simulated time" in line) + 1
    answers = [
        "Of 2 events, 2 raised an alarm, after 2 min at the median, and 1 had the fault named",
        "Nine in ten satellites knew a new fault 0 s after its label",
        "A satellite had 0 false alarms a day",
        "The links carried",
    ]
    page = (tmp_path / "run" / "report.html").read_text()
    for answer, line in zip(answers, lines[first:], strict=False):
        assert answer in line
        assert answer in page
    assert command("plot", tmp_path / "run", "timeline", "spread").status == 0
    drawn = pd.read_csv(tmp_path / "run" / "figures" / "timeline.csv")
    moments = drawn.groupby("activity")[["node", "start_s"]].agg(list).T.to_dict("list")
    assert moments["new_onset"] == [["sat-0", "sat-1"], [3600, 12_000]]
    assert moments["alarm"] == [["sat-0", "sat-1"], [3720, 12_120]]
    assert moments["label"] == [["sat-0"], [7200]]
    assert moments["knows"] == [["sat-0", "sat-1"], [7200, 7200]]
    spread = pd.read_csv(tmp_path / "run" / "figures" / "spread.csv")
    assert spread.to_numpy().tolist() == [["leak", 2, 1], ["leak", 5, 1]]
    for name in ("timeline", "spread"):
        assert flaws(sim.figure(tmp_path / "run", name, width_in=3.5)) == []


def test_check_says_that_a_mission_is_live(scenario, command):
    said = command("check", scenario).out
    assert "The mission is live" in said
    assert "2 events, 2 of new faults: leak." in said


def test_a_studys_spread_has_a_line_for_each_method(scenario, tmp_path):
    changes = {"study": {"seeds": 1, "vary": {"method": ["centralized", "local"]}}}
    changes |= {"training.learning_rate": 0.03, "training.epochs": 10}
    study = sim.run_study(sim.load_scenario(scenario, changes), tmp_path, workers=1, figures=False)
    with styled(None):
        drawing = study_spread(study, Options(width_in=3.5))
        assert flaws(drawing.figure) == []
    last = drawing.numbers().groupby("contender").last()
    assert last["share"].to_dict() == {"Centralised": 1, "Local": 0.5}
    assert last["hours"].tolist() == [3, 3]
    assert "Leak" in texts(drawing.figure)


def test_a_run_that_was_not_live_has_no_spread(tmp_path):
    with pytest.raises(InputError, match="takes a live mission"):
        sim.figure(made_up_run(tmp_path / "run"), "spread")


def test_a_folder_from_before_arrival_existed_still_shows_its_data(scenario, tmp_path):
    archived = sim.load_scenario(scenario, {"data.arrival": "archive", "training.rounds": 1})
    run = sim.run_scenario(archived, tmp_path, workers=1, figures=False)
    saved = tmp_path / "scenario.yaml"
    text = saved.read_text()
    assert "  arrival: archive\n" in text
    saved.write_text(text.replace("  arrival: archive\n", ""))
    write_summary(tmp_path, run.summary)
    assert set(sim.open_run(tmp_path).samples["class"]) == {"normal", "leak"}


@given(st.lists(st.none() | st.integers(-2, 9), min_size=1, max_size=9))
def test_the_share_counts_those_who_know_by_each_time(known_h):
    steps = share_steps(pd.Series(known_h, dtype=float) * 3600, 0, 8 * 3600)
    assert (steps["hours"].iloc[0], steps["hours"].iloc[-1]) == (0, 8)
    for hour in range(9):
        knowing = sum(each is not None and each <= hour for each in known_h)
        assert steps.loc[steps["hours"] <= hour, "share"].iloc[-1] == knowing / len(known_h)
