"""A study of a table without labels."""

import pandas as pd
import pytest

from tests.study.builders import tiny


@pytest.mark.parametrize("method", ["null", "fedavg"])
@pytest.mark.usefixtures("in_this_process")
def test_its_method_is_called_guard_as_in_a_single_run(command, tmp_path, method):
    tiny(tmp_path, "study: {seeds: 1}")
    path = tmp_path / "tiny.yaml"
    text = path.read_text().replace("label: label", "ignore: [label]")
    path.write_text(text.replace("method: fedavg", f"method: {method}"))
    status, out, err = command(
        "study", path, "--out", tmp_path / "s", "--workers", 1, "--no-figures"
    )
    assert status == 0, err
    [run] = pd.read_csv(tmp_path / "s/runs.csv").itertuples()
    assert (run.method, run.folder[:11]) == ("guard", "runs/guard-")
    assert "None" not in out
