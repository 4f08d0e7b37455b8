"""The shipped scenarios, and those on real orbits and data, run at a reduced size."""

import pytest

import constellation_sim as sim
from constellation_sim.study.grid import points
from learning.methods.registry import BUILT_IN
from tests.data import esa_layout
from tests.manual import ROOT

SHIPPED = sorted(path.stem for path in (ROOT / "scenarios").glob("*.yaml"))
BRIEF = {"training.rounds": 2, "training.epochs": 1}
FEW_ROWS = {"data.rows_per_client": 200}
TINY = {f"platforms.{name}.hidden": [16] for name in ("small", "large", "relay")} | {
    "methods.afdl.relay_steps": 20,
    "methods.sketch.steps": 20,
    "methods.sketch.min_rows": 5,
}
SHORT_MISSION = {
    "duration_h": 1.5,
    "groups.sat.walker": {"planes": 2, "per_plane": 2},
    "data.faults_per_client": [5, 6],
    "data.rows_per_client": 600,
    "data.new_faults": ["wheel_1_friction"],
    "data.events": [],
    "training.rounds": "unlimited",
    "methods.centralized.least_steps": 20,
}


@pytest.fixture
def run(tmp_path):
    def summarised(scenario, changes=()):
        if not isinstance(scenario, sim.Scenario):
            scenario = sim.load_scenario(scenario, changes)
        return sim.run_scenario(scenario, tmp_path / "out", figures=False, overwrite=True)

    return summarised


@pytest.mark.parametrize("name", SHIPPED)
def test_a_shipped_scenario_passes_check_and_runs_or_names_its_download(name, command, run):
    if sim.load_scenario(name).data.source != "adcs":
        checked = command("check", name)
        assert checked.status == 2
        assert "constellation-sim fetch" in checked.err
        return
    smaller = BRIEF | FEW_ROWS | TINY
    if name.endswith("-mission"):
        smaller |= SHORT_MISSION
    if name == "starlink-shell":
        smaller["groups.sat.walker.planes"] = 6
    assert command("check", name, *(f"--set={k}={v}" for k, v in smaller.items())).status == 0
    assert run(name, smaller).summary["stop_reason"] == "finished"


@pytest.mark.parametrize("name", ["afdl-paper", *(n for n in SHIPPED if n.startswith("study-"))])
def test_each_case_of_a_shipped_study_runs(name, run):
    first_of_each_case = {p.values.get("case"): p for p in points(sim.load_scenario(name))[::-1]}
    for point in first_of_each_case.values():
        method = point.scenario.method
        short = {f"methods.{method}.relay_steps": 20} if method.startswith(("afdl", "ref")) else {}
        if name.endswith("-mission"):
            short |= SHORT_MISSION
        scenario = point.scenario.with_changes(BRIEF | FEW_ROWS | TINY | short)
        assert run(scenario).summary["stop_reason"] == "finished", point.values


def test_the_esa_study_runs_on_files_of_the_official_layout(tmp_path):
    data = esa_layout.data_settings(tmp_path, esa_layout.invented_annotations())
    scenario = sim.load_scenario("afdl-esa", BRIEF | TINY | {"data": data, "study.seeds": 1})
    runs = sim.run_study(scenario, tmp_path / "out", workers=1, figures=False).runs
    assert {"afdl", "feddf", "fedkd", "fedgpd", "centralized"} <= set(runs["case"])
    assert set(runs["stop_reason"]) == {"finished"}


@pytest.mark.parametrize("name", [n for n in SHIPPED if n.startswith(("cwru", "uestc", "opssat"))])
def test_a_shipped_scenario_runs_on_its_real_data(name, run, outside):
    source = name.partition("-")[0]
    file = outside / "data" / source / ("dataset.csv" if source == "opssat" else "recordings.csv")
    rate = {"data.sample_rate_hz": 12000} if source == "cwru" else {}
    summary = run(name, BRIEF | rate | {"data.file": str(file)}).summary
    assert (summary["stop_reason"], summary["synthetic"]) == ("finished", False)


def assert_finished_on_one_relay(summary):
    assert summary["stop_reason"] == "finished"
    is_regional = summary["method"] in ("hierfavg", "afdl_regional")
    assert ["there is only one" in warning for warning in summary["warnings"]] == [
        True
    ] * is_regional


@pytest.mark.parametrize("method", BUILT_IN)
def test_every_method_runs_on_orbits(method, run):
    summary = run("afdl-relay", BRIEF | FEW_ROWS | TINY | {"method": method}).summary
    assert_finished_on_one_relay(summary)


@pytest.mark.parametrize("method", BUILT_IN)
def test_every_method_runs_on_real_recordings(method, run, outside):
    small_rig = {"platforms.rig.hidden": [16], "methods.sketch.steps": 20, "method": method}
    summary = run(outside / "acceptance" / "cwru.yaml", BRIEF | small_rig).summary
    assert_finished_on_one_relay(summary)


def test_fedisl_serves_the_planes_of_real_satellites(run, outside):
    elements = {"file": str(outside / "data" / "orbits" / "iridium-next.tle")}
    real = {"start": "2026-04-27T12:00:00Z", "groups.sat": {"walker": None, "elements": elements}}
    result = run("rings", BRIEF | TINY | real | {"data.rows_per_client": 100})
    assert (result.summary["stop_reason"], result.summary["warnings"]) == ("finished", [])
    assert result.rounds["participants"].tolist() == [80, 80]
    # Six planes, and 14 spares at most, which fly lower.
    assert 6 <= len(result.messages.query("round == 1 and direction == 'up'")) <= 6 + 14


def test_real_satellites_learn_real_telemetry(run, outside):
    summary = run(outside / "acceptance" / "iridium-opssat.yaml").summary
    assert summary["stop_reason"] == "finished"
    assert summary["majority_accuracy"] == pytest.approx(0.79, abs=0.005)
    assert summary["server_accuracy"] >= 0.93


def test_the_four_terminal_relay_needs_routes_to_reach_everyone(run):
    file = "four-terminal"
    smaller = FEW_ROWS | TINY | {"training.rounds": 4, "method": "fedavg", "duration_h": 48}
    routed = run(file, smaller).summary
    assert (routed["stop_reason"], routed["unreachable"]) == ("finished", [])
    assert routed["turns"]["min"] >= 1
    direct = run(file, smaller | {"routing": "direct"})
    idle = direct.clients.loc[direct.clients["turns"] == 0, "node"]
    assert len(idle) >= 16
    assert set(idle) <= set(direct.summary["unreachable"])


@pytest.mark.parametrize("method", ["afdl", "fedavg"])
def test_a_run_survives_losing_three_clients_in_ten(method, run):
    storm = {"outages.storm": {"fraction": 0.3, "start_h": 1}, "training.rounds": 10}
    result = run("afdl-relay", FEW_ROWS | TINY | storm | {"method": method})
    assert result.summary["stop_reason"] == "finished"
    assert result.summary["sim_time_s"] > 3600
    assert len(result.summary["lost"]) == 10
    assert set(result.outages["node"]) == set(result.summary["lost"])
    assert set(result.outages["start_s"]) == {3600}
