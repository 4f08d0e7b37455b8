"""A study can aim at a live mission's scores, of which some are better lower, or never come."""

import math
from types import SimpleNamespace

import pandas as pd
import pytest

from constellation_sim import figure
from constellation_sim.plots.draw import plot
from constellation_sim.reports.study.answer import answer
from constellation_sim.reports.study.tables import study_tables
from constellation_sim.reports.table_files import Best
from constellation_sim.results.csv_files import read_csv
from constellation_sim.results.folder import open_run
from constellation_sim.study.gather import _results
from tests.plots.legibility import texts
from tests.plots.made_up import made_up_run
from tests.study.builders import made_up_study


@pytest.mark.parametrize(
    ("score", "final", "target", "kept", "met"),
    [
        ("detection_delay_s", 30, 60, 30, True),
        ("detection_delay_s", 90, 60, 90, False),
        ("detection_delay_s", None, 60, math.inf, False),
        ("false_alarms_per_day", 0, 0, 0, True),
        ("false_alarms_per_day", None, 1, None, False),
        ("event_recall", 0.9, 0.8, 0.9, True),
        ("event_f05", 0.7, 0.8, 0.7, False),
    ],
)
def test_the_target_is_met_in_the_scores_direction(tmp_path, score, final, target, kept, met):
    run = open_run(
        made_up_run(tmp_path / "run", names=2, summary={"event_recall": 0, score: final})
    )
    row = _results(run, {score: target})
    assert row[score] == kept
    assert math.isnan(row["hours_to_target"]) != met


@pytest.mark.parametrize(("labelled_s", "kept"), [(100, math.inf), (math.nan, None)])
def test_a_fleet_with_no_fault_to_learn_did_not_fail_to(labelled_s, kept):
    run = SimpleNamespace(
        summary={"fleet_knows_s": None, "event_recall": None, "detection_delay_s": None},
        spread=pd.DataFrame({"labelled_s": [labelled_s], "recall": [0.1]}),
    )
    row = _results(run, None)
    assert (row["fleet_knows_s"], row["detection_delay_s"]) == (kept, None)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """The fleet knows after these hours, under two seeds."""
    hours = {"fedavg": [3, 5], "sketch": [1, 2], "afdl": [0.1, math.inf], "local": [math.inf] * 2}
    knows_s = [3600 * slower * h for slower in (1, 2) for own in hours.values() for h in own]
    costs = [1 if time_s <= 7200 else None for time_s in knows_s]
    return made_up_study(
        tmp_path_factory.mktemp("study"),
        {(period, method): [0.5, 0.6] for period in (1, 2) for method in hours},
        summary={"axes": ["method", "training.period_h"], "target": {"fleet_knows_s": 7200}},
        **{"training.period_h": lambda runs: runs["case"]},
        fleet_knows_s=knows_s,
        target_score="fleet_knows_s",
        hours_to_target=costs,
        mb_to_target=costs,
    )


def test_one_lucky_seed_does_not_hide_a_wait_that_never_ended(study):
    tables = study_tables(study)
    scores = tables["scores"].text
    column = scores.header.index("Time until the fleet knows (h)")
    cells = [row[column] for row in scores.rows[:4]]
    assert cells == ["4.00 ± 1.41", "1.50 ± 0.71", "never in 1 of 2", "never"]
    assert [isinstance(cell, Best) for cell in cells] == [False, True, False, False]
    assert [row[0] for row in tables["ranks"].text.rows[:2]] == ["Sketch", "FedAvg"]
    first, lead, target = answer(study)
    assert first.startswith("Sketch (1 h) leads, with a time until the fleet knows of 1.5 h")
    assert lead.startswith("That is 2.5 h below FedAvg")
    assert target.startswith("Sketch (1 h) reaches the target")


def test_the_figures_show_it_in_its_unit_and_direction(study):
    drawn = figure(study, "sweep")
    assert drawn.axes[0].lines[0].get_xydata().tolist() == [[1, 4], [2, 8]]
    assert {"never ", "Period (h)"} <= set(texts(drawn))
    plot(study.folder, ["methods", "pareto", "accuracy_hours"], formats=[])
    front = read_csv(study.folder / "figures" / "pareto.csv").query("on_front")
    assert front["method"].tolist() == ["fedavg", "sketch"]
