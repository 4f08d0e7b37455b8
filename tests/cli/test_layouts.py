"""What the commands say of runs with letters, with several relays or with none."""

import re

import pytest

import constellation_sim as sim
from tests.scenario.builders import save

# Each plane is a ring of eight whose neighbours always see each other. No link joins the planes.
TWO_RINGS = """\
start: 2027-01-01T00:00:00Z
duration_h: 10
platforms:
  small: {hidden: [4]}
groups:
  sat:
    role: client
    platform: small
    walker: {planes: 2, per_plane: 8, altitude_km: 2000, inclination_deg: 80}
links:
  ring: {between: [sat, sat], topology: ring, rate_mbps: 0.001}
data: {source: adcs, rows_per_client: 100}
method: gossip
training: {rounds: 2, epochs: 1}
"""


@pytest.fixture
def rings(tmp_path):
    return save(tmp_path, TWO_RINGS, "two-rings.yaml")


def test_check_judges_letters_and_says_who_is_connected(command, rings):
    out = command("check", rings).out
    assert re.search(r"neighbours of a client +2\n +separate parts +2\n +.* largest +8\n", out)
    assert "16 of 16 clients can be reached by another" in out
    # 1 kbit/s is 10.8 MB a day.
    assert "across, between clients: it carries 10.8 MB a day" in out
    assert "That is enough: 2 rounds take" in out
    assert "train apart" not in out


def test_check_names_satellites_that_reach_no_other(command, rings):
    out = command("check", rings, "--set", "links.ring.max_range_km=100").out
    assert "0 of 16 clients can be reached by another" in out


@pytest.mark.parametrize(
    ("rounds", "words"),
    [("unlimited", "That is enough: rounds are unlimited, and 4 end"), (9, "a shorter `period_h`")],
)
def test_check_counts_the_period(command, rings, rounds, words):
    # Rounds start at hours 0, 3, 6 and 9.
    out = command(
        "check", rings, f"--set=training.rounds={rounds}", "--set=training.period_h=3"
    ).out
    assert words in out
    assert "at most every 3 h" in out


def test_a_run_shows_traffic_across_and_that_platforms_train_apart(command, rings, tmp_path):
    two = ["--set=platforms.large.hidden=[4]", "--set=groups.sat.platform=[small, large]"]
    said = command("run", rings, *two, "--out", "run").out
    report = (tmp_path / "run/report.html").read_text("utf-8")
    for text in (said, report, command("check", rings, *two).out):
        assert "across, between clients" in text
        assert "groups.G.compute_gflops" in text
    for name in ("timeline", "latency", "throughput"):
        legends = sim.figure(tmp_path / "run", name).legends
        labels = [text.get_text().partition(",")[0] for text in legends[0].get_texts()]
        assert "Across" in labels
        assert not {"Upload", "Download"} & set(labels)
    assert "8 of 16 clients" in sim.figure(tmp_path / "run", "constellation").axes[0].get_title(
        "left"
    )


def test_overwrite_replaces_only_a_folder_of_the_same_kind(command, rings, tmp_path):
    command("run", rings, "--out", "run", "--no-figures")
    command("contacts", rings, "--out", "plan")
    models = sorted((tmp_path / "run/models").iterdir())
    for verb, folder in (("contacts", "run"), ("run", "plan")):
        status, _, err = command(verb, rings, "--out", folder, "--overwrite")
        assert status == 2
        assert "does not replace" in err
    assert models
    assert all(model.exists() for model in models)
    assert command("contacts", rings, "--out", "plan", "--overwrite").status == 0
