"""The rows without a target: contacts, commands, every method, and growth with size."""

from pathlib import Path
from uuid import uuid4

from learning.methods.registry import BUILT_IN
from tests.benchmarks import inputs
from tests.benchmarks.processes import outside, summary
from tests.manual import save_files

SKYFIELD_SATELLITES = 16
GIGABYTE_ROWS_PER_CLIENT = 84_000
FUNCTIONS = {"run": "run_scenario", "check": "check_scenario", "study": "run_study"}
AFTER_IMPORTS = """
import time
import constellation_sim as sim, constellation_sim.run, constellation_sim.plots.draw
changes, imports_s = {changes!r}, time.process_time()
{call}
print(imports_s)
"""


def contacts(bench):
    sample = bench.python(
        "-m", "tests.benchmarks.peers", "passes", "stations.csv", SKYFIELD_SATELLITES
    )
    skyfield = sample._replace(seconds=float(sample.output) * 1584)
    ours = bench.product("contacts", "passes.yaml")
    bench.show(f"Skyfield, scaled up from {SKYFIELD_SATELLITES} satellites", skyfield)
    bench.show(
        "1,584 satellites, 100 stations", ours, f"{skyfield.seconds / ours.seconds:.0f} times"
    )
    if starlink := outside("data/orbits/starlink.tle"):
        real = {
            "start": "null",
            "groups__sat__walker": "null",
            "groups__sat__elements__file": starlink,
            "groups__ground__stations__file": outside("data/stations/ksat.csv"),
            "links__access__min_elevation_deg": 10,
        }
        bench.show("all of Starlink, 36 stations", bench.product("contacts", "passes.yaml", **real))


def fleets(bench):
    bench.show("1,584-satellite grid, 100 rounds of 50", bench.product("run", "grid.yaml"))
    if scenario := outside("acceptance/starlink.yaml"):
        bench.show("1,000 Starlink satellites", bench.product("run", scenario))


def commands(bench):
    bench.show("--help", bench.product("--help"))
    bench.show("list", bench.product("list"))
    bench.show("check quickstart", bench.product("check", "quickstart"))
    bench.show("run quickstart", bench.product("run", "quickstart"))
    bench.show("plot, every figure", bench.product("plot", "out"))
    graph = "import constellation_sim as sim; sim.link_graph('iridium-like', 3600)"
    bench.show("link_graph from Python", bench.python("-c", graph))
    bench.show("study of 200 small runs", bench.product("study", "study.yaml", "--out", "study"))
    inputs.table("large.csv", GIGABYTE_ROWS_PER_CLIENT)
    brief = {"training__rounds": 1, "training__clients_per_round": 1}
    bench.show(
        "one round on a 1 GB CSV",
        bench.product("run", "table.yaml", data__file="large.csv", **brief),
    )
    inputs.table("small.csv", 3_000)
    bench.show("diagnose 96,000 rows", bench.product("diagnose", "out", "small.csv"))


def step_rate(bench, what, *arguments, **changes):
    timing = bench.product("run", *arguments, "--no-figures", **changes)
    rate = 0 if timing.failure else summary()["training_steps"] / summary()["wall_time_s"]
    bench.show(what, timing, f"{rate:6,.0f} steps/s")


def methods(bench):
    for method in BUILT_IN:
        step_rate(bench, method, "afdl-relay", method=method, training__rounds=8)


def workloads(bench):
    fedavg = {"method": "fedavg", "training__rounds": 8}
    inputs.table("small.parquet", 3_000)
    unequal = {"data__file": "small.parquet", "data__client": "null", "data__dirichlet_alpha": 0.1}
    step_rate(
        bench,
        "fedavg, clients of unequal size",
        "table.yaml",
        data__ignore="[satellite]",
        **unequal,
        **fedavg,
    )
    save_files("docs/guides/method.md", Path())
    own = {f"platforms__{name}__file": "convolution.py" for name in ("small", "large")}
    step_rate(bench, "fedavg, the guide's own network", "afdl-relay", **own, **fedavg)
    if scenario := outside("acceptance/cwru.yaml"):
        for method in ("fedavg", "fedadv_id"):
            step_rate(bench, f"{method}, three CWRU clients", scenario, method=method)


def scaling(bench):
    for command, scenario, key, size in (
        ("run", "tiny.yaml", "training__rounds", 100),
        ("run", "tiny.yaml", "data__rows_per_client", 3_000),
        ("run", "tiny.yaml", "groups__sat__walker__planes", 25),
        ("contacts", "passes.yaml", "duration_h", 24),
    ):
        small, large = (bench.product(command, scenario, **{key: size * n}) for n in (1, 10))
        what = f"{command}, {key.rpartition('__')[2]}"
        bench.show(f"{what} {size:,}", small)
        bench.show(
            f"{what} {10 * size:,}", large, f"{large.seconds / small.seconds:.1f} times as long"
        )


def _both_ways(bench, command, scenario, **changes):
    """The command, and then its function in a process that has imported the package."""
    out = {"run": "out", "study": f"study-{uuid4()}"}.get(command)
    call = f"sim.{FUNCTIONS[command]}(sim.load_scenario({scenario!r}, changes)"
    call += f", {out!r}, overwrite=True)" if out else ")"
    dotted = {key.replace("__", "."): value for key, value in changes.items()}
    words = ["--out", f"{out}-by-command"] if command == "study" else []
    return bench.product(command, scenario, *words, **changes), _called(bench, call, dotted)


def _called(bench, call, changes=None):
    timing = bench.python("-c", AFTER_IMPORTS.format(call=call, changes=changes))
    if timing.failure:
        return timing
    return timing._replace(cpu_seconds=timing.cpu_seconds - float(timing.output.split()[-1]))


def _scaled(command, scenario, key):
    return lambda bench, size: _both_ways(bench, command, scenario, **{key: size})


def _spectra(bench, samples):
    inputs.recordings(samples)
    return _both_ways(bench, "run", "spectra.yaml")


def _explore(bench, rounds):
    bench.product("run", "tiny.yaml", "--no-figures", training__rounds=rounds)
    return (
        bench.product("explore", "out"),
        _called(bench, "sim.explore_runs('out', overwrite=True)"),
    )


def _small_model(bench, **changes):
    inputs.table("small.parquet", 300)
    brief = {"data__file": "small.parquet", "training__rounds": 1}
    bench.product("run", "table.yaml", "--no-figures", **brief, **changes)


def _diagnose(bench, rows):
    _small_model(bench)
    inputs.table("new.parquet", rows // 32)
    return [bench.product("diagnose", "out", "new.parquet", "--out", "answers.csv", "--overwrite")]


def _export(bench, units):
    _small_model(bench, platforms__large__hidden=f"[{units},128]")
    return [bench.product("export", "out", "--overwrite")]


FEATURES = {
    "live mission, hours": (_scaled("run", "flight.yaml", "duration_h"), 9),
    "gossip, planes of 22": (_scaled("run", "programs.yaml", "groups__sat__walker__planes"), 6),
    "corruption, rounds": (_scaled("run", "corrupted.yaml", "training__rounds"), 40),
    "history, rows a client": (_scaled("run", "history.yaml", "data__rows_per_client"), 300),
    "spectra, samples a file": (_spectra, 480_000),
    "check, planes of 22": (_scaled("check", "shell.yaml", "groups__sat__walker__planes"), 7),
    "explore, rounds": (_explore, 40),
    "study with find, seeds": (_scaled("study", "search.yaml", "study__seeds"), 1),
    "diagnose, rows": (_diagnose, 96_000),
    "export, hidden units": (_export, 512),
}
"""How each is timed, and its usual size. `diagnose` and `export` are only commands."""


def features(bench, names=FEATURES):
    for name in names:
        timed, usual = FEATURES[name]
        for size in (usual, 10 * usual):
            for way, timing in zip(("command", "Python"), timed(bench, size), strict=False):
                bench.show(f"{name} {size:,}, {way}", timing, f"{timing.cpu_seconds:.1f} s of CPU")


ROWS = {
    row.__name__: row for row in (contacts, fleets, commands, methods, workloads, scaling, features)
}
