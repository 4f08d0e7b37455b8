"""Sketch where corruption, crosslinks and images meet it."""

import constellation_sim as sim
from learning import Form
from learning.data.sources.arrays.axes import value_names


def test_pixels_are_not_taken_for_a_signal():
    assert not Form.of(256, value_names((1, 16, 16))).windowed
    assert Form.of(256, value_names((1, 256))).windowed


def test_hostile_clients_pass_on_what_they_were_sent(tmp_path):
    changes = {
        "method": "sketch",
        "groups.sat.platform": "small",
        "data.rows_per_client": 600,
        "duration_h": 6,
    }
    hostile = {"corruption.a": {"fraction": 0.2, "kind": "sign_flip", "scale": 10}}
    scenario = sim.load_scenario("four-terminal").with_changes(changes | hostile)
    summary = sim.run_scenario(scenario, tmp_path / "run", figures=False).summary
    assert summary["client_balanced_accuracy"] > summary["server_balanced_accuracy"] - 0.05
