"""The benchmark's and the GPU check's own logic. The CPU stands in for a GPU."""

import re

import pytest
import torch

from constellation_sim import load_scenario
from learning.training.inference import CPU
from tests.benchmarks import gpu, inputs, targets
from tests.benchmarks.processes import Bench, Timing
from tests.training.stand_ins import Graph, capture_on_the_cpu

STAND_IN = torch.device("cpu", 0)


def test_a_process_is_stopped_at_the_limit_and_each_line_is_kept(tmp_path):
    bench = Bench(tmp_path / "results.txt", limit_s=0.2)
    bench.show("slow", bench.python("-c", "import time; time.sleep(60)"), "a ratio")
    bench.limit_s = 60
    bench.show("broken", bench.python("-c", "raise SystemExit('no such file')"), "a ratio")
    assert bench.show("large", bench.python("-c", "b'x' * 10**8"), "a ratio").memory_gb > 0.1
    endings = [line.partition("GB  ")[2] for line in bench.results.read_text().splitlines()]
    assert endings == ["STOPPED at the time limit", "FAILED: no such file", "a ratio"]
    assert bench.failures == 2


def test_a_ratio_needs_a_finished_rival():
    ours, other = Timing(10, 1, ""), Timing(49, 1, "")
    assert targets.faster(ours, other, "plain", 5) == "4.90 x the speed of plain (target 5, MISSED)"
    assert targets.faster(ours, other, "plain", 2).endswith("met)")
    assert targets.faster(ours, other._replace(failure="x"), "plain", 2) == "no ratio to plain"


def test_the_scenarios_have_their_stated_sizes(tmp_path):
    inputs.write_scenarios(tmp_path)
    for name, satellites in (("mesh", 1584), ("ten-thousand", 10_000)):
        walker = load_scenario(tmp_path / f"{name}.yaml").groups["sat"].walker
        assert walker.planes * walker.per_plane == satellites


def test_without_a_gpu_the_check_says_so_and_records_nothing(monkeypatch, tmp_path, capsys):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert gpu.main(["--results", str(tmp_path / "results.txt")]) == 2
    assert "No GPU can be used, so nothing was checked or timed" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("replays", [True, False])
def test_the_check_passes_a_sound_stand_in_and_no_other(replays, monkeypatch, tmp_path, capsys):
    deployed_logits, timed = gpu.deployed_logits, []

    def on_the_stand_in(method, device):
        with monkeypatch.context() as patch:
            if device is STAND_IN:
                capture_on_the_cpu(patch)
                if not replays:
                    patch.setattr(Graph, "replay", lambda graph: None)
            return deployed_logits(method, CPU)

    monkeypatch.setattr(gpu, "deployed_logits", on_the_stand_in)
    monkeypatch.setattr(gpu, "BUILT_IN", ["fedavg", "local"])
    monkeypatch.setattr(gpu, "choose_device", lambda name: STAND_IN)
    monkeypatch.setattr(gpu, "measure", lambda bench, names: timed.extend(names))
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda device: "a stand-in")
    assert gpu.main(["--results", str(tmp_path / "results.txt")]) == (0 if replays else 1)
    assert capsys.readouterr().out.count(", met" if replays else ", MISSED") == 2
    assert timed == ["yardstick", "cnn", "ten-thousand"]


def test_on_a_gpu_each_row_runs_beside_plain_pytorch_on_that_card(monkeypatch, tmp_path, capsys):
    def python(bench, *arguments, tree=None):
        assert "cuda" in arguments
        if "tests.benchmarks.peers" in arguments:
            return Timing(42, 1, "1 0.5")
        return Timing(7 if "rounds" in str(arguments) else 2, 1, "")

    ending = {"server_accuracy": 0.5, "stop_reason": "finished"}
    monkeypatch.setattr(Bench, "python", python)
    monkeypatch.setattr("tests.benchmarks.processes.summary", lambda: ending)
    monkeypatch.setattr(inputs, "table", str)
    monkeypatch.setattr(inputs, "images", str)
    gpu.measure(Bench(tmp_path / "results.txt", 1, "cuda"), gpu.TIMED_ROWS)
    ratios = re.findall(r"([\d.]+) x the speed of plain \(target 20", capsys.readouterr().out)
    assert list(map(float, ratios)) == [42 / 2, 42 / 2, 30 / 5, 42 / 2, 120 / 5, (42 + 18) / 2]
