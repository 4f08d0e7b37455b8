"""Name each run after all that decides its result, and try the inputs before any run starts."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from constellation_sim.results.destination import safe_name
from constellation_sim.results.labels import CASE
from constellation_sim.results.study_folder import RUNS
from constellation_sim.run import prepare
from constellation_sim.scenario.model import Scenario
from constellation_sim.study import fingerprint
from constellation_sim.study.grid import Point, located, study_block
from constellation_sim.study.worker import RunRequest
from learning.inputs.code import forget_modules
from learning.inputs.errors import InputError
from learning.seeds import stream
from learning.units import HOUR_S

_DECIDING = Scenario.model_fields.keys() - {"study", "seed", "methods"}
_PREPARED = {"groups", "data", "start", "network"}


@dataclass(frozen=True)
class Planned:
    point: Point
    seed: int
    folder: str
    """Within the study's. Points that differ only in other methods' options share one."""
    files: dict[str, str]
    data: str
    software: dict[str, str]
    device: str

    @property
    def scenario(self) -> Scenario:
        return _alone(self.point, self.seed)

    @property
    def order(self) -> RunRequest:
        return RunRequest(self.scenario, self.files, self.data, self.software, self.device)


def _alone(point: Point, seed: int) -> Scenario:
    """Without what cannot matter to this run, so that its scenario.yaml stands alone."""
    whole = point.scenario
    own = {name: block for name, block in whole.methods.items() if name == whole.method}
    changes = {"study": None, "seed": seed, "orbit_offset_h": orbit_offset_h(whole, seed)}
    return whole.with_changes(changes).model_copy(update={"methods": own})


def orbit_offset_h(scenario: Scenario, seed: int) -> float:
    """Where the seed enters the orbits. `start` stays, and with it the orbits and the telemetry."""
    span_h = study_block(scenario).start_within_h
    if not span_h or scenario.network == "ideal":
        return scenario.orbit_offset_h
    drawn_s = round(stream(seed, "orbit offset").uniform(0, span_h * HOUR_S))
    return scenario.orbit_offset_h + drawn_s / HOUR_S


def plan(scenario: Scenario, points: Iterable[Point], device: str = "cpu") -> list[Planned]:
    """Every point under every seed. `device` is `cpu` or `cuda`."""
    forget_modules()
    seeds, software = study_block(scenario).seed_list(scenario.seed), fingerprint.software()
    data: dict[str, list[str]] = {}
    planned = []
    for point in points:
        with _explained(scenario, point):
            files = fingerprint.files(point.scenario)
            if (key := _text(point.scenario, _PREPARED)) not in data:
                data[key] = _data_by_seed(point, seeds)
        options = {k: v for k, v in point.scenario.method_block.items() if k != "file"}
        shared = fingerprint.digest(
            [software, device, _text(point.scenario, _DECIDING), options, files]
        )
        for seed, rows in zip(seeds, data[key], strict=True):
            digest = fingerprint.digest([shared, rows, orbit_offset_h(point.scenario, seed)])
            name = f"{safe_name(point.scenario.method_name)}-{digest}"
            folder = f"{RUNS}/{name}-seed{seed}"
            planned.append(Planned(point, seed, folder, files, rows, software, device))
    return planned


def _data_by_seed(point: Point, seeds: Sequence[int]) -> list[str]:
    if not fingerprint.python_source(point.scenario):
        return [""] * len(seeds)
    return [fingerprint.loaded_data(_alone(point, seed)) for seed in seeds]


def try_inputs(scenario: Scenario, pending: Iterable[Planned]) -> None:
    """Read each different set of orbits and data once, as its first run will."""
    clients: dict[str, int] = {}
    for run in pending:
        if (key := _text(run.point.scenario, _PREPARED)) not in clients:
            with _explained(scenario, run.point):
                nodes = prepare(run.scenario).constellation.nodes
            clients[key] = sum(node.role == "client" for node in nodes)
        with _explained(scenario, run.point):
            run.point.scenario.check_runnable(clients[key])


def _text(scenario: Scenario, blocks: set[str]) -> str:
    return scenario.model_dump_json(include=blocks)


@contextmanager
def _explained(scenario: Scenario, point: Point) -> Iterator[None]:
    try:
        with point.scenario.explain():
            yield
    except InputError as error:
        raise InputError("\n".join(located(scenario, point.values.get(CASE), error))) from error
