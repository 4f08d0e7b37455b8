"""The figure of densities shows each client's own training values."""

import numpy as np
import pandas as pd
import pytest

import constellation_sim as sim
from constellation_sim.plots.run.densities import density_table
from tests.plots.legibility import flaws, texts

SCENARIO = """
network: ideal
platforms: {bus: {hidden: [4]}}
groups:
  sat: {role: client, platform: bus, count: 2}
  relay: {role: relay, platform: bus, count: 1}
data: {source: table, file: rows.csv, label: fault, client: craft}
method: local
training: {rounds: 1, epochs: 1}
"""


def test_uniform_values_have_the_density_mean_and_deviation_of_their_range():
    narrow, wide = np.linspace(0, 1, 10_000), np.linspace(0, 4, 10_000)
    samples = pd.DataFrame({"node": np.repeat(["a", "b"], 10_000), "value": [*narrow, *wide]})
    table = density_table(samples).set_index("node")
    for node, width in (("a", 1), ("b", 4)):
        own = table.loc[node]
        assert own.query("value < @width - 0.1")["density"].to_numpy() == pytest.approx(
            1 / width, rel=0.01
        )
        assert own["mean"].iloc[0] == pytest.approx(width / 2)
        assert own["standard_deviation"].iloc[0] == pytest.approx(width / 12**0.5, rel=0.001)
    assert not table.loc["a"].query("value > 1.1")["density"].any()


def test_a_constant_is_one_bin_of_area_one():
    table = density_table(pd.DataFrame({"node": "a", "value": [3.0] * 9}))
    assert table["density"].max() * np.diff(table["value"])[0] == pytest.approx(1)


def test_a_warmer_satellite_stands_apart(tmp_path):
    """Synthetic rows: the satellites lie two standard deviations of all rows apart."""
    warm, time = np.divmod(np.arange(800), 400)
    rows = {
        "time": time,
        "craft": np.where(warm, "sat-1", "sat-0"),
        "heat": 50 * warm + np.random.default_rng(0).normal(size=800),
        "fault": np.where(time % 40 < 20, "leak", "normal"),
    }
    pd.DataFrame(rows).to_csv(tmp_path / "rows.csv", index=False)
    (tmp_path / "mine.yaml").write_text(SCENARIO)
    run = sim.run_scenario(tmp_path / "mine.yaml", tmp_path / "run", workers=1, figures=False)
    means = run.client_samples.groupby("node")["value"].mean()
    assert means["sat-1"] - means["sat-0"] == pytest.approx(2, abs=0.05)
    drawn = sim.figure(run, "densities", width_in=3.5)
    assert {"All classes", "leak", "normal", "sat-0", "sat-1"} <= set(texts(drawn))
    assert not flaws(drawn)
    peaks = [line.get_xdata()[np.argmax(line.get_ydata())] for line in drawn.axes[0].lines[::4]]
    assert peaks == pytest.approx(means.to_numpy(), abs=0.1)
