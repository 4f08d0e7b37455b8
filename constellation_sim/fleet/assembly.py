"""Put a method, its data and a network together."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import simpy

from constellation_sim.fleet.client import ClientHost
from constellation_sim.fleet.corruption.rows import WrongRows
from constellation_sim.fleet.corruption.targets import Corrupted
from constellation_sim.fleet.corruption.uploads import Uploads
from constellation_sim.fleet.exchange import Exchange
from constellation_sim.fleet.journal import Journal
from constellation_sim.fleet.mailbox import Mailboxes
from constellation_sim.fleet.observer import Observer
from constellation_sim.fleet.plan import KeptPlan
from constellation_sim.fleet.programs import Programs
from constellation_sim.fleet.regions import Regions
from constellation_sim.fleet.relay import RelayHost
from constellation_sim.fleet.rounds import Rounds
from constellation_sim.fleet.selection import Turns
from constellation_sim.fleet.steps import ClientState, Steps
from constellation_sim.fleet.transport import Endpoint, Transport
from constellation_sim.fleet.world import World
from constellation_sim.network.network import CommunicationNetwork
from constellation_sim.network.roles import relay_sites
from constellation_sim.network.settings import NetworkSettings
from constellation_sim.orbits.constellation import Constellation
from learning.data.dataset import Dataset
from learning.inputs.errors import SettingError
from learning.memory import require_memory
from learning.methods.registry import Method
from learning.mission import Mission
from learning.raw_rows import Telemetry
from learning.records import Peer, Process
from learning.rows import Rows
from learning.scoring.scores import Scorer
from learning.settings import Platform
from learning.training.deferred import DeferredJobs
from learning.training.trainer import Trainer

COPIES_IN_TRAINING = 8
"""A network's weights and Adam's two moments, before and after, its gradient and its start."""


@dataclass(frozen=True)
class Setup:
    """Everything that a run is made of."""

    constellation: Constellation
    network: NetworkSettings
    horizon_s: float
    platforms: Mapping[str, Platform]
    dataset: Dataset
    method: Method
    seed: int
    corrupted: tuple[Corrupted, ...] = ()


def assemble(
    setup: Setup, trainer: Trainer, start: Callable[[simpy.Environment, Process[None]], None]
) -> tuple[World, Programs]:
    """The world, with the method's programs ready to run in it. `start` makes a SimPy process."""
    env, journal, turns = simpy.Environment(), Journal(), Turns()
    wrong_rows = WrongRows(setup.dataset, setup.corrupted, setup.seed)
    truth, setup = setup.dataset, replace(setup, dataset=wrong_rows.archive())
    method, dataset, nodes = setup.method, setup.dataset, setup.constellation.nodes
    network = CommunicationNetwork(
        env, setup.constellation, setup.network, setup.horizon_s, setup.seed
    )
    plan = KeptPlan(setup.constellation, setup.network, network.plan)
    sites = [nodes[site] for site in relay_sites(nodes)]
    if not sites and method.without_relay:
        method = replace(method, satellite=method.without_relay)
    if not (sites or method.satellite):
        raise SettingError("groups", f"{method.name} needs a relay; give one group `role: relay`")
    if dataset.live and not method.satellite:
        method = replace(method, satellite=method.in_flight)
    if method.training.rounds == "unlimited" and setup.horizon_s == math.inf:
        raise SettingError("duration_h", "missing; unlimited rounds go on until then, so add it")
    if dataset.live and setup.horizon_s == math.inf:
        raise SettingError(
            "duration_h",
            "missing; the data run past `start`, so they arrive during the run. Add the hours to "
            "fly, or set data.arrival: archive to have all rows on board at launch",
        )
    lead_platform = sites[0].platform if sites else None
    mission = Mission.of(dataset, setup.platforms, lead_platform, method.training, setup.seed)
    sizes = {name: each.size for name, each in mission.networks.items()}
    size = max(sizes.values())
    if lead_platform:
        sizes[lead_platform] = mission.relay_network.size
    name = max(sizes, key=sizes.__getitem__)
    trainer.memory.next_bytes = 4 * COPIES_IN_TRAINING * sizes[name]
    require_memory(trainer.memory.next_bytes, f"platforms.{name}", "training its network")

    satellites = _satellites(setup, mission)
    journal.clients = {satellite.peer.name for satellite in satellites}
    reference = {
        name: Rows.of(data.reference, data.channels, data.scaler)
        for name, data in dataset.platforms.items()
    }
    held = Telemetry([rows.x for rows in reference.values()])
    regional = bool(method.each_relay) and len(sites) > 1
    relays = [Endpoint(plan.peers[site.index], site.index, held, True, regional) for site in sites]
    endpoints = {end.peer: end for end in (*relays, *(each.endpoint for each in satellites))}

    deferred = DeferredJobs(trainer, len(satellites), size)
    scorer = Scorer(truth, trainer, setup.seed)
    observer = Observer(env, network, satellites, scorer, journal, deferred.backlog)
    uploads = Uploads(
        setup.corrupted, mission, lambda peer: world.satellites[peer].deployed, journal.bits
    )
    transport = Transport(network, journal, method.training, uploads, trainer.memory)
    steps = Steps(mission, method.options, trainer, deferred.backlog)

    def spawn(process: Process[None]) -> None:
        start(env, process)

    world = World(
        env,
        network,
        Exchange(env, network, transport, steps, observer, journal, satellites, spawn),
        Mailboxes(env, network, transport, journal, endpoints),
        plan,
        Rounds(env, journal, observer),
        observer,
        journal,
        mission,
        trainer,
        deferred,
        {satellite.peer: satellite for satellite in satellites},
        tuple(satellite.peer for satellite in satellites),
        tuple(relay.peer for relay in relays),
        turns.served,
        wrong_rows,
    )
    if method.check:
        method.check(world.clients, method.training, method.options)

    programs = Programs(world, spawn)
    regions = Regions(world, {end.peer: end.node for end in relays}) if regional else None
    if program := method.each_relay or method.relay:
        for relay in relays if regional else relays[:1]:
            platform = relay.peer.platform or lead_platform
            gflops = setup.platforms[platform].compute_gflops if platform else None
            gflops = nodes[relay.node].compute_gflops or gflops
            host = RelayHost(world, relay, gflops, reference, turns, regions)
            host.is_alone = not (regional or method.satellite)
            programs.add(host, program, method.options)
    if method.satellite:
        for satellite in satellites:
            programs.add(ClientHost(world, satellite), method.satellite, method.options)
    return world, programs


def _satellites(setup: Setup, mission: Mission) -> list[ClientState]:
    nodes = {node.name: node for node in setup.constellation.nodes}
    initial = mission.initial_models()
    return [
        ClientState(
            Peer(data.name, data.platform),
            number,
            nodes[data.name].index,
            data,
            nodes[data.name].compute_gflops or setup.platforms[data.platform].compute_gflops,
            initial[data.platform],
            setup.dataset.platforms[data.platform].scaler,
        )
        for number, data in enumerate(setup.dataset.clients)
    ]
