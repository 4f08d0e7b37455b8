"""What a method sends and how long its rounds take, from a run with one training step a job."""

import math
from dataclasses import dataclass, replace

import pandas as pd

from constellation_sim.fleet.assembly import Setup
from constellation_sim.fleet.outputs.summary import trained_apart
from constellation_sim.fleet.progress import Ending
from constellation_sim.fleet.simulation import Rehearsal, Simulation
from constellation_sim.network.settings import NetworkSettings
from learning.settings import Training
from learning.training.inference import CPU
from learning.training.trainer import Trainer

MOST_MESSAGES = 2_000
"""The round in which so many have been sent is the last to be rehearsed."""
IDEAL_ROUNDS = 4


@dataclass(frozen=True)
class Forecast:
    method: str
    traffic: pd.DataFrame
    """node, bytes_up, bytes_down, bytes_across: a turn's most on any client of its platform."""
    rounds: int
    """That the scenario allows: `sys.maxsize` if they are unlimited, 0 if the method has none."""
    rounds_done: int
    end_s: float
    """When the rehearsal ended."""
    ending: Ending
    """`interrupted` if it was cut short, with time and rounds to spare."""
    given_up: list[str]
    """Clients with a message that no route carries within the look-ahead."""
    trained_apart: list[str]
    """The platforms, if there are several and each has a model of its own."""
    training: Training
    """The scenario's, with the method's overrides."""
    regional: bool
    """Whether the method runs on each relay."""
    bytes_between_relays: int
    """The most that one relay sends to the others in a round."""


def forecast(setup: Setup) -> Forecast:
    """Rehearse the method on the scenario's own network, with its queues, quorum and outages."""
    real = _rehearse(setup)
    if not real.journal.rounds and real.end_s >= setup.horizon_s:
        real = _until_quiet(real)
    every_phase = real
    finished, rounds = real.ending.reason == "finished", setup.method.training.most_rounds
    if not finished:
        changes = {"rounds": min(IDEAL_ROUNDS, rounds), "quorum": None, "deadline_s": None}
        method = replace(setup.method, training=setup.method.training.model_copy(update=changes))
        horizon_s = setup.horizon_s if setup.dataset.live else math.inf
        ideal = replace(setup, network=NetworkSettings(network="ideal"), horizon_s=horizon_s)
        every_phase = _rehearse(replace(ideal, method=replace(method, check=None)), math.inf)
    is_whole = finished and setup.method.training.rounds != "unlimited"
    return Forecast(
        setup.method.name,
        _traffic(setup, every_phase.messages),
        rounds if real.journal.rounds or every_phase.journal.rounds else 0,
        sum(is_whole or each.end_s < real.end_s for each in real.journal.rounds),
        real.end_s,
        real.ending,
        [client.name for client in setup.dataset.clients if client.name in real.journal.given_up],
        trained_apart(setup, every_phase.server),
        setup.method.training,
        bool(setup.method.each_relay),
        _between_relays(setup, every_phase.messages),
    )


def _rehearse(setup: Setup, most_messages: float = MOST_MESSAGES) -> Rehearsal:
    with Trainer(setup.method.training, CPU, most_steps=1) as trainer:
        return Simulation(setup, trainer).rehearse(most_messages)


def _until_quiet(flown: Rehearsal) -> Rehearsal:
    """A method without rounds may listen until the horizon. Its work ends with its last message,
    if none is still under way and each sender has heard from another."""
    messages = flown.messages
    if flown.ending.reason not in ("finished", "horizon"):
        return flown
    answered = {*messages["origin"]} <= {*messages["destination"]}
    if messages.empty or not answered or (messages["fate"] == "in_flight").any():
        return flown._replace(ending=Ending("horizon"))
    return flown._replace(ending=Ending("finished"), end_s=float(messages["arrival_s"].max()))


def _between_relays(setup: Setup, messages: pd.DataFrame) -> int:
    clients = [client.name for client in setup.dataset.clients]
    own = messages[(messages["direction"] == "across") & ~messages["origin"].isin(clients)]
    return int(max(own.groupby(["origin", "round"], observed=True)["bytes"].sum(), default=0))


def _traffic(setup: Setup, messages: pd.DataFrame) -> pd.DataFrame:
    platforms = pd.Series({client.name: client.platform for client in setup.dataset.clients})
    table = pd.DataFrame({"node": platforms.index})
    for direction, end in (("up", "origin"), ("down", "destination"), ("across", "origin")):
        chosen = messages[messages["direction"] == direction]
        # A turn has one step of each kind, but an asynchronous round may hold two turns.
        sizes = chosen.groupby([chosen[end].astype(str), "round", "kind"], observed=True)["bytes"]
        kinds = sizes.sum() if direction == "across" else sizes.max()
        turns = kinds.groupby(level=[0, 1]).sum()
        most = turns.groupby(level=0).max().reindex(platforms.index, fill_value=0)
        table[f"bytes_{direction}"] = most.groupby(platforms).transform("max").to_numpy()
    return table
