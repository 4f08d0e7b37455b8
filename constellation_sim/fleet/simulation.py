"""Put a method, its data and a network together, and run the clock until the run ends."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd
import simpy

from constellation_sim.fleet.exchange import Exchange
from constellation_sim.fleet.journal import Failure, Journal
from constellation_sim.fleet.observer import Observer
from constellation_sim.fleet.progress import EndedError, Ending, Progress
from constellation_sim.fleet.relay import Relay
from constellation_sim.fleet.steps import Satellite, Steps
from constellation_sim.network.network import Network
from constellation_sim.network.settings import NetworkSettings
from constellation_sim.orbits.constellation import Constellation
from learning.data.dataset import Dataset
from learning.inputs.names import listed
from learning.inputs.units import HOUR_S
from learning.interface import Fleet, Mission, Peer, Process
from learning.jobs import DivergedError
from learning.methods.registry import Method
from learning.raw_rows import Telemetry
from learning.rows import Rows
from learning.scores import Scorer, Scores
from learning.settings import Platform
from learning.training.stack import StoppedError
from learning.training.trainer import Trainer
from learning.weights import Weights

MOST_WAITS_NAMED = 3
NO_ROUTE = "No route reaches any client with its messages; `check` shows the links."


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


@dataclass(frozen=True)
class Outcome:
    ending: Ending
    end_s: float
    journal: Journal
    network_tables: dict[str, pd.DataFrame]
    satellites: list[Satellite]
    server: Mapping[str, Weights]
    scores: Scores


class Rehearsal(NamedTuple):
    ending: Ending
    end_s: float
    journal: Journal
    messages: pd.DataFrame


class Simulation:
    def __init__(self, setup: Setup, trainer: Trainer) -> None:
        self._setup, self._trainer = setup, trainer
        self._env = env = simpy.Environment()
        self._journal = journal = Journal()
        self._network = network = Network(
            env, setup.constellation, setup.network, setup.horizon_s, setup.seed
        )
        self._result: Ending | Exception | None = None

        dataset, training = setup.dataset, setup.method.training
        relay = setup.constellation.nodes[network.relay]
        mission = Mission.of(dataset, setup.platforms, relay.platform, training, setup.seed)
        nodes = {node.name: node.index for node in setup.constellation.nodes}
        initial = mission.initial_models()
        self._satellites = satellites = [
            Satellite(
                Peer(data.name, data.platform),
                number,
                nodes[data.name],
                data,
                setup.platforms[data.platform].compute_gflops,
                initial[data.platform],
            )
            for number, data in enumerate(dataset.clients)
        ]
        scorer = Scorer(dataset, trainer, setup.seed)
        self._observer = observer = Observer(env, network, satellites, scorer, journal)
        steps = Steps(mission, setup.method.options, trainer)
        reference = {
            name: Rows.of(data.reference, data.channels) for name, data in dataset.platforms.items()
        }
        held = Telemetry([rows.x for rows in reference.values()])
        self._exchange = exchange = Exchange(
            env, network, steps, observer, journal, training, len(satellites), held, self._start
        )
        self._relay = Relay(
            env, network, exchange, observer, journal, mission, satellites, reference, relay.name
        )
        self._gflops = setup.platforms[relay.platform].compute_gflops if relay.platform else None

    def run(self, progress: Callable[[Progress], None] | None = None) -> Outcome:
        shown = -1

        def show() -> None:
            nonlocal shown
            if progress and shown != (logged := len(self._journal.scores) + self._relay.round):
                shown = logged
                progress(self._progress())

        ending = self._play(show)
        tables = self._network.finish()
        return Outcome(
            ending,
            self._env.now,
            self._journal,
            tables,
            self._satellites,
            self._observer.server,
            self._observer.score(final=True),
        )

    def rehearse(self, most_messages: float) -> Rehearsal:
        """Run without scoring, until the end or the first round to begin after so many messages."""
        journal, allowed = self._journal, 1
        self._observer.watching = False

        def cut_short() -> None:
            nonlocal allowed
            if len(journal.cargo) + len(journal.rounds) < most_messages:
                allowed = max(allowed, len(journal.rounds))
            elif len(journal.rounds) > allowed:
                self._result = Ending("interrupted")

        ending = self._play(cut_short)
        messages = self._network.finish()["messages"]
        return Rehearsal(ending, self._env.now, journal, messages)

    def _play(self, after_each_event: Callable[[], None]) -> Ending:
        if (method := self._setup.method).check:
            method.check(self._relay.clients, method.training, method.options)
        self._start(self._lead())
        while self._result is None:
            self._advance()
            after_each_event()
        self._relay.end_round()
        if isinstance(self._result, Exception):
            raise self._result
        return self._result

    def _advance(self) -> None:
        """Process one event, or find why there is none to process."""
        env, horizon_s = self._env, self._setup.horizon_s
        if self._trainer.stop.is_set():
            self._result = Ending("interrupted")
        elif env.peek() < math.inf and env.peek() <= horizon_s:
            env.step()
        elif horizon_s < math.inf and (env.peek() < math.inf or self._network.waiting()):
            if env.now < horizon_s:
                env.run(until=horizon_s)
            self._result = self._stranded() or Ending("horizon", self._waits())
        else:
            self._result = Ending("stalled", self._waits())

    def _stranded(self) -> Ending | None:
        if (since_s := self._relay.selection.stranded_s) is None:
            return None
        if not any(satellite.turns for satellite in self._satellites):
            return Ending("stalled", NO_ROUTE)
        cause = "carries a client's message" if self._journal.given_up else "reaches a client"
        return Ending(
            "horizon",
            f"From hour {since_s / HOUR_S:.1f} on, no route {cause} within lookahead_h "
            f"({self._setup.network.lookahead_h:g} h); `check` shows the links.",
        )

    def _waits(self) -> str:
        busy = [
            each.peer.name for each in self._satellites if self._exchange.under_way[each.number]
        ]
        if not busy:
            return "The relay was waiting, with no step under way on any client."
        causes = "".join(f" {line}." for line in self._network.waiting()[:MOST_WAITS_NAMED])
        return f"Steps were under way on {listed(busy)}.{causes}"

    def _lead(self) -> Process[None]:
        method, relay = self._setup.method, self._relay
        fleet: Fleet = relay
        try:
            yield from relay.follow(
                method.relay(fleet, method.options), self._trainer, self._gflops
            )
        except DivergedError as error:
            round = len(self._journal.rounds)
            failure = Failure(self._env.now, round, relay.name, f"diverged: {error}")
            self._journal.failures.append(failure)
            self._result = Ending("diverged", f"On {relay.name} in round {round}, {error}.")
        else:
            self._result = self._returned()

    def _returned(self) -> Ending:
        rounds = self._journal.rounds
        diverged = any(failure.diverged for failure in self._journal.failures)
        if diverged and rounds and not any(each.participants for each in rounds):
            return Ending("diverged", "Training turned NaN or infinite, and no round got a reply.")
        if self._journal.unreachable and self._exchange.served_s.max() < 0:
            return Ending("stalled", NO_ROUTE)
        return Ending("finished")

    def _start(self, process: Process[None]) -> None:
        """SimPy would rebuild an exception that leaves a process, and garble it."""

        def guarded() -> Process[None]:
            try:
                yield from process
            except EndedError as ended:
                self._result = ended.args[0]
            except StoppedError:
                self._result = Ending("interrupted")
            except Exception as error:
                self._result = error

        self._env.process(guarded())

    def _progress(self) -> Progress:
        return Progress(
            self._env.now,
            len(self._journal.rounds),
            self._setup.method.training.rounds,
            self._observer.accuracy,
            self._network.bytes_moved,
        )
