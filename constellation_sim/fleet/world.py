"""What all the nodes of one run share."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import simpy

from constellation_sim.fleet.corruption.rows import WrongRows
from constellation_sim.fleet.exchange import Exchange
from constellation_sim.fleet.journal import Journal
from constellation_sim.fleet.mailbox import Mailboxes
from constellation_sim.fleet.observer import Observer
from constellation_sim.fleet.plan import KeptPlan
from constellation_sim.fleet.rounds import Rounds
from constellation_sim.fleet.steps import ClientState
from constellation_sim.network.network import CommunicationNetwork
from learning.mission import Mission
from learning.records import Peer
from learning.training.deferred import DeferredJobs
from learning.training.trainer import Trainer


@dataclass(frozen=True)
class World:
    env: simpy.Environment
    network: CommunicationNetwork
    exchange: Exchange
    mail: Mailboxes
    plan: KeptPlan
    rounds: Rounds
    observer: Observer
    journal: Journal
    mission: Mission
    trainer: Trainer
    deferred: DeferredJobs
    satellites: Mapping[Peer, ClientState]
    clients: Sequence[Peer]
    relays: Sequence[Peer]
    count_turn: Callable[[ClientState, int, bool], None]
    """Told of a step or a job, with its round and whether its turn lasts for that whole round."""
    wrong_rows: WrongRows
