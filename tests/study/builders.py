"""A tiny study on an ideal network, and made-up study folders whose numbers are given."""

import sys
import time

import numpy as np
import pandas as pd

from constellation_sim.results.csv_files import write_csv
from constellation_sim.results.folder import write_summary
from constellation_sim.results.study_folder import CLIENT_VALIDATION, SERVER_VALIDATION, open_study
from constellation_sim.scenario.load import load_scenario
from learning.scoring.names import SCORES
from tests.plots.made_up import made_up_run

PATIENCE_S = 300
BASE = """\
network: ideal
platforms:
  small: {hidden: [8]}
groups:
  sat: {role: client, platform: small, count: 3}
  relay: {role: relay, platform: small, count: 1}
data: {source: table, file: rows.csv, label: label}
method: fedavg
methods: {own: {file: own.py}}
training: {rounds: 3, learning_rate: 0.02}
"""
FOUR_RUNS = "study: {seeds: 2, vary: {method: [fedavg, own]}, target: {server_accuracy: 0.6}}"

OWN = """\
import os, time
from pathlib import Path
from learning.methods import fedavg

HERE = Path(__file__).parent

def relay(fleet, options):
    print("a method may print")
    with (HERE / "starts").open("a") as file:
        file.write(f"{os.getpid()} {os.getppid()}\\n")
    while (HERE / "hold").exists() and len((HERE / "starts").read_text().splitlines()) == 2:
        time.sleep(0.02)
    yield from fedavg.relay(fleet, options)
"""
"""FedAvg, which notes each start. The second waits for as long as the file `hold` exists."""


def tiny(folder, study=FOUR_RUNS):
    """Write the scenario, its rows and its own method. The `study` block starts on line 11."""
    fault = np.arange(1200) % 20 < 10
    rows = pd.DataFrame(
        np.random.default_rng(0).normal(fault[:, None], 1, (1200, 3)), columns=[*"abc"]
    )
    rows.assign(label=np.where(fault, "drift", "normal")).to_csv(folder / "rows.csv", index=False)
    (folder / "own.py").write_text(OWN)
    (folder / "tiny.yaml").write_text(f"{BASE}{study}\n")
    return load_scenario(folder / "tiny.yaml")


ON_ORBITS = {
    "network": "orbits",
    "duration_h": 24,
    "groups.sat.count": None,
    "groups.sat.walker": {"planes": 1, "per_plane": 2, "altitude_km": 780, "inclination_deg": 86},
    "groups.relay.count": None,
    "groups.relay.orbits": [{"altitude_km": 8000, "inclination_deg": 50}],
    "links.access": {"between": ["relay", "sat"], "rate_mbps": 1},
}


def command(*words):
    return [sys.executable, "-m", "constellation_sim", "study", *map(str, words)]


def starts(folder):
    """For each start of the own method, its process and that one's parent."""
    lines = (folder / "starts").read_text().splitlines() if (folder / "starts").exists() else []
    return [tuple(map(int, line.split())) for line in lines]


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def finished(out):
    """Each finished run's summary. It holds the wall time, so a repeat would change it."""
    return {path.parent.name: path.read_bytes() for path in out.glob("runs/*/summary.json")}


def made_up_study(folder, scores, /, *, summary=(), **columns):
    """`scores` maps (case, method) to the server's and the clients' score under each seed.

    The n-th setting moves n MB in 2n hours. Each of `columns` is a function of the table.
    """
    made_up_run(folder / "runs" / "one", names=2, scores=lambda log: log.assign(**_balanced(log)))
    rows = [
        {"case": case, "method": method, "seed": seed, "status": "done", "chosen": True}
        | {"stop_reason": "finished", "sim_time_s": 7200.0 * n, "bytes_total": n * 1e6}
        | dict.fromkeys(SCORES)
        | dict.fromkeys([*_balanced({}), SERVER_VALIDATION, CLIENT_VALIDATION], score)
        | {f"latency_{cause}_s": 10.0 * n for cause in _CAUSES}
        | {"raw_rows_sent": 0, "folder": "runs/one", "error": ""}
        for n, ((case, method), by_seed) in enumerate(scores.items(), 1)
        for seed, score in enumerate(by_seed)
    ]
    write_csv(pd.DataFrame(rows).assign(**columns), folder / "runs.csv")
    facts = {"name": "made-up", "axes": ["case", "method"], "tuned": [], "target": None}
    facts |= {"start_within_h": 24, "compared": "method", "baseline": rows[0]["method"]}
    write_summary(folder, facts | dict(summary))
    return open_study(folder)


_CAUSES = ("waiting", "queueing", "acquisition", "sending", "propagation")


def _balanced(log):
    return {f"{who}_balanced_accuracy": log.get(f"{who}_accuracy") for who in ("server", "client")}
