"""`check`: who is reachable, and whether the links are enough."""

import pytest

import constellation_sim as sim
from tests.scenario.builders import extending, save

# One geostationary satellite and a station below it are always in contact.
ALWAYS_IN_VIEW = """\
start: 2027-01-01T00:00:00Z
groups:
  sat:
    walker: null
    orbits: [{altitude_km: 35786, inclination_deg: 0, mean_anomaly_deg: 100}]
  relay:
    orbits: null
    stations: [{name: Null Island, latitude_deg: 0, longitude_deg: 0}]
training: {clients_per_round: null}
"""


def row_of(name, out):
    return next(line.split() for line in out.splitlines() if line.split()[:1] == [name])


def test_capacity_is_what_arithmetic_says(command, tmp_path):
    path = extending(tmp_path, ALWAYS_IN_VIEW)
    out = command("check", path, "--set", "links.access.rate_mbps={relay: 0.001, sat: 1}").out
    # 1 kbit/s is 10.8 MB a day.
    _, _, _, down_min, down_mb, _, up_min, up_mb, _ = row_of("sat-0", out)
    assert (down_min, down_mb, up_min, up_mb) == ("1,440", "10.8", "1,440", "10,800")
    assert "The bottleneck is the ground-to-satellite uplink" in out


def test_a_notebook_gets_the_findings_as_a_record(tmp_path):
    rates = {"links.access.rate_mbps": {"relay": 0.001, "sat": 1}}
    found = sim.check_scenario(sim.load_scenario(extending(tmp_path, ALWAYS_IN_VIEW), rates))
    assert found.clients.loc["sat-0", "mb_per_day_down"] == pytest.approx(10.8, rel=1e-3)
    assert (found.bottleneck, found.enough) == (("sat-0", "down"), True)


@pytest.mark.parametrize(("rate_mbps", "verdict"), [(1e-3, "is enough"), (1e-7, "is not enough")])
def test_the_verdict_follows_the_rate(command, tmp_path, rate_mbps, verdict):
    # Two rounds send two models of about 1.3 kB up; 12 h at 0.1 bit/s carry 0.5 kB.
    rates = f"links.access.rate_mbps={{relay: 1, sat: {rate_mbps}}}"
    out = command("check", extending(tmp_path, ALWAYS_IN_VIEW), "--set", rates).out
    assert "satellite-to-ground downlink" in out
    assert verdict in out


def test_the_verdict_counts_the_wait_for_contacts(command, tmp_path):
    # A low satellite passes a station at 45 degrees a few times a day, however fast the link is.
    station = "{name: G, latitude_deg: 45, longitude_deg: 0}"
    low = f"groups: {{relay: {{orbits: null, stations: [{station}]}}}}"
    path = extending(tmp_path, f"{low}\ntraining: {{rounds: 1000, clients_per_round: null}}")
    out = command("check", path, "--set", "links.access.rate_mbps=1000").out
    command("run", path, "--set", "links.access.rate_mbps=1000", "--out", "run", "--no-figures")
    completed = len((tmp_path / "run/rounds.csv").read_text().splitlines()) - 2
    assert f"That is not enough: {completed} of 1,000 rounds fit" in out


def test_unreachable_clients_are_named(command, tmp_path):
    far_side = "groups.relay.stations.0.longitude_deg=180"
    status, out, _ = command("check", extending(tmp_path, ALWAYS_IN_VIEW), "--set", far_side)
    assert status == 0
    assert "0 of 1 client can be reached.\nNever reachable: sat-0." in out


def test_a_large_fleet_is_cut_short_unless_asked(command, tmp_path):
    path = extending(tmp_path, "method: null\ngroups: {sat: {walker: {per_plane: 30}}}")
    assert command("check", path).out.count("\n  sat-") == 8
    assert command("check", path, "--all").out.count("\n  sat-") == 60


def test_a_scenario_without_a_relay_is_checked_for_its_contacts(command, tmp_path):
    text = "method: null\ndata: null\ngroups: {relay: {role: router}}"
    status, out, _ = command("check", extending(tmp_path, text))
    assert status == 0
    assert "A run also needs `data` and `method`" in out
    assert row_of("access", out)[-3:] == ["0", "of", "5"]


def test_every_point_of_a_study_is_validated(command, tmp_path):
    path = extending(tmp_path, "study: {seeds: 3, vary: {training.rounds: [1, 2]}}")
    assert "Its study has 6 runs, all with valid settings" in command("check", path).out
    path = extending(tmp_path, "study: {vary: {training.rounds: [1, -2]}}")
    status, out, err = command("check", path)
    assert (status, out) == (2, "")
    assert "study.vary.training.rounds: -2 is out of range" in err


def test_each_file_is_shown_with_its_satellite(command, tmp_path):
    rows = "".join(f"{n % 7},{'drift' if n % 50 > 30 else 'normal'}\n" for n in range(300))
    for index in range(4):
        save(tmp_path, f"level,fault\n{rows}", f"rows/sat-{index}.csv")
    text = "network: ideal\ndata: {source: table, file: rows/*.csv, label: fault}"
    out = command("check", extending(tmp_path, text)).out
    assert row_of("rows/sat-2.csv", out) == ["rows/sat-2.csv", "->", "sat-2"]
    assert "reads 1 channel: level" in out


def test_real_cubesats_are_limited_by_their_uplink(command, outside):
    out = command("check", outside / "acceptance/cubesats.yaml", "--set", "duration_h=48").out
    assert "The bottleneck is the ground-to-satellite uplink" in out
    assert "days from the start" in out


@pytest.mark.parametrize(
    ("method", "rounds", "rate_mbps", "words"),
    [
        ("sketch", "unlimited", 1, "That is enough: it takes"),
        ("sketch", 3, 1, "That is enough: it takes"),
        ("sketch", "unlimited", 0.00002, "That is not enough: its exchange is still under way"),
        ("fedavg", 3, 1, "That is not enough: 1 of 3 rounds fit"),
    ],
)
def test_a_live_mission_is_judged_by_its_archive(
    command, tmp_path, method, rounds, rate_mbps, words
):
    # At 20 bit/s, half an hour carries 4.5 kB: less than one summary.
    text = ALWAYS_IN_VIEW.replace("null}", f"null, rounds: {rounds}, period_h: 1}}")
    text += f"duration_h: 0.5\nmethod: {method}\nlinks: {{access: {{rate_mbps: {rate_mbps}}}}}\n"
    text += "data: {arrival: live, rows_per_client: 600}"
    status, out, err = command("check", extending(tmp_path, text))
    assert status == 0, err
    assert words in out
    assert ("period_h" in out) == (method == "fedavg")
