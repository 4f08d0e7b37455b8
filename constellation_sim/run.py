"""One run: from a scenario to a finished run folder."""

import platform
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path

from constellation_sim.fleet.assembly import Setup
from constellation_sim.fleet.corruption.targets import corrupted_clients
from constellation_sim.fleet.outputs.summary import run_summary
from constellation_sim.fleet.outputs.tables import run_tables
from constellation_sim.fleet.progress import Progress
from constellation_sim.fleet.simulation import RunOutcome, Simulation
from constellation_sim.orbits.constellation import build_constellation
from constellation_sim.results.checksums import checksum
from constellation_sim.results.destination import claim_outside_studies
from constellation_sim.results.folder import Run, open_run, write_run
from constellation_sim.samples import read_samples
from constellation_sim.scenario.model import Scenario
from learning.data.dataset import Dataset, Holder
from learning.data.load import input_files, load_dataset
from learning.inputs.errors import InputError
from learning.memory import managed_memory
from learning.methods import guard_alone
from learning.methods.registry import Method, NoOptions, load_method
from learning.saved import save_models
from learning.saved_guards import FinalClient, Guards, final_guards
from learning.scoring.ceiling import ceiling_scores, require_trees
from learning.scoring.chance import chance_caveats
from learning.scoring.scores import flagged_share
from learning.training.trainer import Trainer, choose_device

RECORDED_VERSIONS = ("constellation-sim", "torch", "numpy", "sgp4", "skyfield", "simpy")


def prepare(scenario: Scenario) -> Setup:
    """Read the orbits, the data and the method, and refuse what cannot run."""
    scenario.check_runnable()
    assert scenario.data
    if scenario.ceiling:
        require_trees()
    with scenario.explain():
        placed = scenario.network != "ideal"
        constellation = build_constellation(
            scenario.groups, scenario.start, placed=placed, offset_h=scenario.orbit_offset_h
        )
        holders = [
            Holder(node.name, str(node.platform), node.catalogue_number, node.group)
            for node in constellation.nodes
            if node.role == "client"
        ]
        scenario.check_runnable(len(holders))
        dataset = load_dataset(scenario.data, holders, scenario.seed, scenario.start)
        return Setup(
            constellation,
            scenario,
            scenario.horizon_s,
            scenario.platforms,
            dataset,
            _method(scenario),
            scenario.seed,
            corrupted_clients(scenario.corruption, constellation.nodes, scenario.seed),
        )


def _method(scenario: Scenario) -> Method:
    if not scenario.labelled:
        program = guard_alone.satellite
        return Method("guard", None, None, program, NoOptions(), scenario.training, None)
    name = str(scenario.method)
    return load_method(name, scenario.methods.get(name, {}), scenario.training)


@managed_memory()
def run(
    scenario: Scenario,
    out: Path | None = None,
    *,
    workers: int | None = None,
    device: str = "auto",
    overwrite: bool = False,
    figures: bool = True,
    progress: Callable[[Progress], None] | None = None,
) -> Run:
    """After Ctrl-C, the logs so far are written, with the stop reason `interrupted`."""
    began = time.perf_counter()
    chosen, method = choose_device(device), scenario.method_name
    with claim_outside_studies(out, f"{scenario.name}-{method}", overwrite) as claimed:
        setup = prepare(scenario)
        inputs = input_checksums(scenario)
        with (
            scenario.explain(),
            Trainer(setup.method.training, chosen, workers) as trainer,
            _stopping_on_ctrl_c(trainer.stop),
        ):
            outcome = Simulation(setup, trainer).run(progress)
            guards = _save_models(claimed.staging / "models", setup.dataset, outcome, trainer)
        tables = run_tables(setup, outcome)
        beside: dict[str, float | None] = {}
        if not setup.dataset.labelled:
            beside = {"flagged_share": flagged_share(setup.dataset, guards.relay)}
        elif scenario.ceiling and outcome.ending.reason != "interrupted":
            beside = ceiling_scores(setup.dataset, scenario.seed, workers)
        caveats = [*setup.dataset.caveats, *chance_caveats(setup.dataset, outcome.scores.confusion)]
        summary = {
            "name": scenario.name,
            "caveats": [caveat._asdict() for caveat in caveats],
            **run_summary(setup, outcome, tables),
            **beside,
            "labelled": setup.dataset.labelled,
            "data_source": scenario.data and scenario.data.source,
            "training_steps": trainer.steps_done,
            "device": chosen.type,
            "wall_time_s": time.perf_counter() - began,
            "versions": _versions(),
            "inputs": inputs,
        }
        write_run(claimed.staging, tables, summary, scenario.to_yaml())
    if figures:
        from constellation_sim.plots.draw import draw_defaults

        draw_defaults(claimed.final)
    # The caller has just run this scenario's code, so reading its data again may do so too.
    return open_run(claimed.final, partial(read_samples, scenario_file=claimed.final))


def _save_models(folder: Path, dataset: Dataset, outcome: RunOutcome, trainer: Trainer) -> Guards:
    """Without labels the relay has no model, and is given each platform's guard as one."""
    server, satellites = outcome.server, outcome.satellites
    nodes = [
        FinalClient(own.peer.platform, own.rows, own.validation, own.guard) for own in satellites
    ]
    platforms = server if dataset.labelled else dataset.platforms
    deployed = {name: outcome.server_guards.get(name) for name in platforms}
    guards = final_guards(dataset, deployed, nodes, trainer)
    clients = [satellite.deployed for satellite in satellites]
    if not dataset.labelled:
        server = {name: guard.densities for name, guard in guards.relay.items() if guard}
        clients = [g.densities if g else w for g, w in zip(guards.clients, clients, strict=True)]
    save_models(folder, dataset, server, clients, guards)
    return guards


@contextmanager
def _stopping_on_ctrl_c(stop: threading.Event) -> Iterator[None]:
    """The first Ctrl-C ends the run between two events. A second one ends it at once."""
    in_main_thread = threading.current_thread() is threading.main_thread()
    if not in_main_thread or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return

    def request_stop(*_: object) -> None:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        stop.set()

    signal.signal(signal.SIGINT, request_stop)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)


def input_checksums(scenario: Scenario) -> dict[str, str]:
    """The SHA-256 of every file that the run reads. Of users' methods, only its own counts."""
    orbital = [
        source for group in scenario.groups.values() for source in (group.elements, group.stations)
    ]
    with scenario.explain():
        files = [
            *(getattr(source, "file", None) for source in orbital),
            *(kind.file for kind in scenario.platforms.values()),
            *(kind.initial_weights for kind in scenario.platforms.values()),
            *(input_files(scenario.data) if scenario.data else ()),
            _method(scenario).file,
        ]
    try:
        return {str(file): checksum(file) for file in files if file}
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}; check the path") from error


@cache
def _versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {
        name: version(name) for name in RECORDED_VERSIONS
    }
