"""A tiny run in memory, for tests of the fleet and of the methods."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np

from constellation_sim.fleet.assembly import Setup
from constellation_sim.fleet.corruption.settings import Corruption
from constellation_sim.fleet.corruption.targets import corrupted_clients
from constellation_sim.fleet.outputs.summary import run_summary
from constellation_sim.fleet.outputs.tables import run_tables
from constellation_sim.fleet.simulation import Simulation
from constellation_sim.network.settings import NetworkSettings
from constellation_sim.orbits.constellation import build_constellation
from constellation_sim.orbits.settings import Group
from learning.data.dataset import ClientData, Dataset, Labelled, PlatformData, Scaler
from learning.methods.registry import load_method
from learning.settings import Platform, Training
from learning.training.inference import CPU
from learning.training.trainer import Trainer

CLASSES = ("normal", "a", "b", "c")
WIDTHS = {"small": 4, "large": 6}
HIDDEN = {"small": (8, 5), "large": (12, 5)}
CLIENTS = 4
ROWS = {"train": 24, "validation": 6, "reference": 10, "test": 20}
"""Of each class. Client i is small for even i, and holds normal and fault 1 + i % 3."""

ORBITS = {
    "sat": {
        "walker": {"planes": 2, "per_plane": 2, "altitude_km": 780, "inclination_deg": 86.4}
        | {"pattern": "star", "phasing": 1}
    },
    "relay": {"orbits": [{"altitude_km": 8062, "inclination_deg": 45}]},
}


def clusters(seed=0, count=CLIENTS):
    """Synthetic rows: one well separated Gaussian for each class."""
    random = np.random.default_rng(seed)

    def rows(platform, part, classes=range(4)):
        y = np.repeat(list(classes), ROWS[part])
        x = 4 * np.eye(4, WIDTHS[platform])[y] + random.normal(0, 0.5, (len(y), WIDTHS[platform]))
        return Labelled(x.astype(np.float32), y)

    clients = []
    for i in range(count):
        platform, held = list(WIDTHS)[i % 2], (0, 1 + i % 3)
        parts = (rows(platform, part, held) for part in ("train", "validation"))
        clients.append(ClientData(f"sat-{i}", platform, *parts))
    platforms = {
        name: PlatformData(
            tuple(f"ch{i}" for i in range(width)),
            rows(name, "test"),
            rows(name, "reference"),
            Scaler(np.zeros(width), np.ones(width)),
        )
        for name, width in WIDTHS.items()
    }
    return Dataset(CLASSES, 0, tuple(clients), platforms, synthetic=True)


def simulate(
    method="fedavg",
    options=None,
    *,
    relay=None,
    satellite=None,
    each_relay=None,
    groups=None,
    link=None,
    network=None,
    platform=None,
    dataset=None,
    corruption=None,
    horizon_h=48,
    timed=False,
    workers=1,
    device=CPU,
    seed=0,
    **training,
):
    """Run a built-in method, or these programs. With `link`, the network has orbits.

    `groups` places the groups otherwise, or with None leaves one out. `timed` gives an ideal
    network its horizon too.

    Gives the tables as attributes, `summary`, and `outcome` with the deployed weights.
    """
    placing = ORBITS if link else {"sat": {"count": CLIENTS}, "relay": {"count": 1}}
    roles = {"sat": ("client", list(WIDTHS)), "relay": ("relay", "large")}
    groups = {
        name: Group(role=roles[name][0], platform=roles[name][1], **place)
        for name, place in (placing | (groups or {})).items()
        if place
    }
    programs = {"relay": relay, "satellite": satellite, "each_relay": each_relay}
    keys = (
        {"links": {"access": {"between": ["relay", "sat"]} | link}}
        if link
        else {"network": "ideal"}
    )
    defaults = {"rounds": 2, "epochs": 1, "batch_size": 16, "learning_rate": 0.01}
    loaded = load_method(method, options or {}, Training(**defaults | training))
    constellation = build_constellation(groups, None, placed=bool(link))
    corruptions = {"bad": Corruption(**corruption)} if corruption else {}
    setup = Setup(
        constellation,
        NetworkSettings(**keys | (network or {})),
        horizon_h * 3600 if link or timed else float("inf"),
        {name: Platform(**{"hidden": h} | (platform or {})) for name, h in HIDDEN.items()},
        dataset or clusters(),
        replace(loaded, **programs) if any(programs.values()) else loaded,
        seed,
        corrupted_clients(corruptions, constellation.nodes, seed),
    )
    with Trainer(loaded.training, device, workers) as trainer:
        outcome = Simulation(setup, trainer).run()
    tables = run_tables(setup, outcome)
    summary = run_summary(setup, outcome, tables)
    return SimpleNamespace(**tables, summary=summary, outcome=outcome, batches=trainer.batches)
