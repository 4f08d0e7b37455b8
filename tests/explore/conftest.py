"""Tiny real runs, and one browser for all the tests that need it."""

import numpy as np
import pandas as pd
import pytest

from constellation_sim import load_scenario, run_scenario
from tests.browser import opened_tab

# Two rings of four under a low relay, which sees few of them, so many messages take several hops.
SCENARIO = """
start: 2027-01-01T00:00:00Z
duration_h: 6
platforms:
  bus: {hidden: [8], compute_gflops: 0.00001}
groups:
  sat:
    role: client
    platform: bus
    walker: {planes: 2, per_plane: 4, altitude_km: 4000, inclination_deg: 60}
  relay:
    role: relay
    platform: bus
    orbits: [{altitude_km: 1000, inclination_deg: 10, eccentricity: 0.05}]
links:
  access: {between: [relay, sat], rate_mbps: 0.0001, acquisition_s: 5, max_range_km: 5000}
  ring: {between: [sat, sat], topology: ring, rate_mbps: 0.002}
data: {source: table, file: rows.csv, label: fault, split: random}
method: fedavg
training: {rounds: 3, epochs: 1}
"""


@pytest.fixture(scope="session")
def simulate(tmp_path_factory):
    """Run the scenario with some keys changed."""
    folder = tmp_path_factory.mktemp("inputs")
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 2)), columns=["volts", "heat"])
    rows["fault"] = np.where(rows["heat"] > 0, "hot", "normal")
    rows.to_csv(folder / "rows.csv", index=False)
    (folder / "ring.yaml").write_text(SCENARIO, "utf-8")

    def simulate(*assignments):
        scenario = load_scenario(folder / "ring.yaml", assignments)
        return run_scenario(scenario, tmp_path_factory.mktemp("run"), workers=1, figures=False)

    return simulate


@pytest.fixture(scope="session")
def ring(simulate):
    return simulate()


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with opened_tab(tmp_path_factory.mktemp("profile")) as tab:
        yield tab


@pytest.fixture
def tab(browser):
    """No test may leave an error in the console, or a request for anything outside the page."""
    yield browser
    assert browser.complaints() == []
