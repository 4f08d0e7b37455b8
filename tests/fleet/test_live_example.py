"""The manual's live mission does what the manual says."""

from pathlib import Path

import pandas as pd

from tests.manual import save_files


def test_the_second_satellite_names_the_fault_that_the_first_had(command, tmp_path):
    save_files("docs/guides/live-data.md", tmp_path)
    out = Path(tmp_path, "run")
    ran = command("run", tmp_path / "mission.yaml", "--out", out, "--workers", 1, "--no-figures")
    assert ran.status == 0, ran.err
    events = pd.read_csv(out / "events.csv").query("fault == 'wheel_1_friction'")
    assert events["named_s"].notna().tolist() == [False, True]
