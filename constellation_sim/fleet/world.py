"""What all the nodes of one run share."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import simpy

from constellation_sim.fleet.exchange import Exchange
from constellation_sim.fleet.journal import Journal
from constellation_sim.fleet.mail import Mail
from constellation_sim.fleet.observer import Observer
from constellation_sim.fleet.plan import KeptPlan
from constellation_sim.fleet.rounds import Rounds
from constellation_sim.fleet.steps import Satellite
from constellation_sim.network.network import Network
from learning.interface import Peer
from learning.mission import Mission
from learning.training.deferred import DeferredJobs
from learning.training.trainer import Trainer


@dataclass(frozen=True)
class World:
    env: simpy.Environment
    network: Network
    exchange: Exchange
    mail: Mail
    plan: KeptPlan
    rounds: Rounds
    observer: Observer
    journal: Journal
    mission: Mission
    trainer: Trainer
    deferred: DeferredJobs
    satellites: Mapping[Peer, Satellite]
    clients: Sequence[Peer]
    relays: Sequence[Peer]
    count_turn: Callable[[Satellite, int, bool], None]
    """Told of a step or a job, with its round and whether its turn lasts for that whole round."""
