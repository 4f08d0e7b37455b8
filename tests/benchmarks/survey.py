"""Time the product beside its peers, as whole processes: python -m tests.benchmarks.compare [PART]

The parts that need real orbits or recordings find them through CONSTELLATION_SIM_TEST_DATA.
"""

import json
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from learning.methods.registry import BUILT_IN
from tests.benchmarks import inputs
from tests.manual import ROOT, save_files

SKYFIELD_SATELLITES = 16
GIGABYTE_ROWS_PER_CLIENT = 84_000


class Timing(NamedTuple):
    seconds: float
    memory_gb: float
    output: str

    def __str__(self):
        return f"{self.seconds:6.2f} s {self.memory_gb:5.2f} GB"


def python(*arguments):
    began = time.perf_counter()
    with subprocess.Popen(
        [sys.executable, *map(str, arguments)],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        env=os.environ | {"PYTHONPATH": str(ROOT)},
    ) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{arguments} failed:\n{output}")
    return Timing(time.perf_counter() - began, usage.ru_maxrss / 1e6, output)


def product(command, *arguments, **changes):
    """Keywords are `--set` keys, with `__` for the dots."""
    settings = [f"--set={key.replace('__', '.')}={value}" for key, value in changes.items()]
    out = ["--out", "out", "--overwrite"] if command in ("run", "contacts") else []
    return python("-m", "constellation_sim", command, *arguments, *settings, *out)


def summary():
    return json.loads(Path("out/summary.json").read_text())


def show(what, timing, remark=""):
    print(f"  {what:<52}{timing}  {remark}", flush=True)


def write_table(name, *size):
    """In a process of its own, since a child's peak memory starts from its parent's."""
    writer = multiprocessing.Process(target=inputs.write_table, args=(Path(name), *size))
    writer.start()
    writer.join()


def outside():
    if folder := os.environ.get("CONSTELLATION_SIM_TEST_DATA"):
        yield Path(folder)


def training():
    write_table("table.parquet")
    ours = product("run", "table.yaml")
    device, accuracy = summary()["device"], summary()["server_accuracy"]
    plain = python("-m", "tests.benchmarks.peers", "fedavg", "table.parquet", device)
    show(f"plain PyTorch on {device}", plain, f"accuracy {float(plain.output):.4f}")
    show("run, float32", ours, f"accuracy {accuracy:.4f}, {plain.seconds / ours.seconds:.1f} times")
    processor = Path("/proc/cpuinfo")
    if device == "cuda" or (processor.exists() and "bf16" in processor.read_text()):
        half = product("run", "table.yaml", training__precision="bfloat16")
        accuracy, ratio = summary()["server_accuracy"], plain.seconds / half.seconds
        show("run, bfloat16", half, f"accuracy {accuracy:.4f}, {ratio:.1f} times")


def contacts():
    sample = python("-m", "tests.benchmarks.peers", "passes", "stations.csv", SKYFIELD_SATELLITES)
    skyfield = sample._replace(seconds=float(sample.output) * 1584)
    ours = product("contacts", "passes.yaml")
    show(f"Skyfield, scaled up from {SKYFIELD_SATELLITES} satellites", skyfield)
    show("1,584 satellites, 100 stations", ours, f"{skyfield.seconds / ours.seconds:.0f} times")
    for folder in outside():
        real = {
            "start": "null",
            "groups__sat__walker": "null",
            "groups__sat__elements__file": folder / "data/orbits/starlink.tle",
            "groups__ground__stations__file": folder / "data/stations/ksat.csv",
            "links__access__min_elevation_deg": 10,
        }
        show("all of Starlink, 36 stations", product("contacts", "passes.yaml", **real))


def fleets():
    show("1,584-satellite grid, 100 rounds of 50", product("run", "grid.yaml"))
    for folder in outside():
        show("1,000 Starlink satellites", product("run", folder / "acceptance/starlink.yaml"))


def commands():
    show("--help", product("--help"))
    show("list", product("list"))
    show("check quickstart", product("check", "quickstart"))
    show("run quickstart", product("run", "quickstart"))
    show("plot, every figure", product("plot", "out"))
    graph = "import constellation_sim as sim; sim.link_graph('iridium-like', 3600)"
    show("link_graph from Python", python("-c", graph))
    show("study of 200 small runs", product("study", "study.yaml", "--out", "study"))
    write_table("large.csv", GIGABYTE_ROWS_PER_CLIENT)
    brief = {"training__rounds": 1, "training__clients_per_round": 1}
    show("one round on a 1 GB CSV", product("run", "table.yaml", data__file="large.csv", **brief))
    write_table("small.csv", 3_000)
    show("diagnose 96,000 rows", product("diagnose", "out", "small.csv"))


def step_rate(what, *arguments, **changes):
    timing = product("run", *arguments, "--no-figures", **changes)
    rate = summary()["training_steps"] / summary()["wall_time_s"]
    show(what, timing, f"{rate:6,.0f} steps/s")


def methods():
    for method in BUILT_IN:
        step_rate(method, "afdl-relay", method=method, training__rounds=8)


def workloads():
    fedavg = {"method": "fedavg", "training__rounds": 8}
    write_table("small.parquet", 3_000)
    unequal = {"data__file": "small.parquet", "data__client": "null", "data__dirichlet_alpha": 0.1}
    step_rate(
        "fedavg, clients of unequal size",
        "table.yaml",
        data__ignore="[satellite]",
        **unequal,
        **fedavg,
    )
    save_files("docs/guides/method.md", Path())
    own = {f"platforms__{name}__file": "convolution.py" for name in ("small", "large")}
    step_rate("fedavg, the guide's own network", "afdl-relay", **own, **fedavg)
    for folder in outside():
        for method in ("fedavg", "fedadv_id"):
            step_rate(
                f"{method}, three CWRU clients", folder / "acceptance/cwru.yaml", method=method
            )


def scaling():
    for command, scenario, key, size in (
        ("run", "tiny.yaml", "training__rounds", 100),
        ("run", "tiny.yaml", "data__rows_per_client", 3_000),
        ("run", "tiny.yaml", "groups__sat__walker__planes", 25),
        ("contacts", "passes.yaml", "duration_h", 24),
    ):
        small, large = (product(command, scenario, **{key: size * n}) for n in (1, 10))
        what = f"{command}, {key.rpartition('__')[2]}"
        show(f"{what} {size:,}", small)
        show(f"{what} {10 * size:,}", large, f"{large.seconds / small.seconds:.1f} times as long")


PARTS = {
    part.__name__: part
    for part in (training, contacts, fleets, commands, methods, workloads, scaling)
}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        inputs.write_scenarios(Path())
        for name in sys.argv[1:] or PARTS:
            print(name)
            PARTS[name]()
