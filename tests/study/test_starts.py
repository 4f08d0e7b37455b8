"""With `start_within_h`, seeds enter the same orbits at different times."""

import numpy as np
import pytest

from constellation_sim.reports.study.cautions import cautions
from constellation_sim.run import prepare
from constellation_sim.study import grid, plan
from tests.study.builders import ON_ORBITS, made_up_study, tiny

STUDY = "study: {seeds: 20, start_within_h: 6, vary: {method: [fedavg, local]}}"


def planned(scenario):
    return plan.plan(scenario, grid.points(scenario))


def test_each_seed_has_one_start_for_all_methods_and_the_telemetry_keeps_its_own(tmp_path):
    scenario = tiny(tmp_path, STUDY).with_changes(ON_ORBITS | {"start": "2027-03-20"})
    runs = planned(scenario)
    offsets_h = [run.scenario.orbit_offset_h for run in runs]
    assert offsets_h[:20] == offsets_h[20:]
    assert len(set(offsets_h)) == 20
    assert 0 <= min(offsets_h) < 2 < 4 < max(offsets_h) <= 6
    assert {run.scenario.start for run in runs} == {scenario.start}
    fixed = planned(scenario.with_changes({"study.start_within_h": None}))
    assert not {run.folder for run in runs} & {run.folder for run in fixed}


def test_an_offset_enters_the_same_orbits_later(tmp_path):
    scenario = tiny(tmp_path).with_changes(ON_ORBITS)
    early, late = (
        prepare(scenario.with_changes({"orbit_offset_h": hours})).constellation for hours in (0, 5)
    )
    nodes, times_s = [0, 1, 2], np.array([0.0, 900.0])
    one_metre_km = 1e-3
    assert late.positions_km(nodes, times_s) == pytest.approx(
        early.positions_km(nodes, times_s + 5 * 3600), abs=one_metre_km
    )


def test_an_ideal_network_has_no_start_to_vary(tmp_path):
    assert {run.scenario.orbit_offset_h for run in planned(tiny(tmp_path, STUDY))} == {0}


def test_times_from_one_start_are_said_to_be_so(tmp_path):
    study = made_up_study(tmp_path, {("a", "afdl"): [0.5, 0.6]}, summary={"start_within_h": None})
    (caution,) = cautions(study)
    assert "hold for that start alone" in caution
