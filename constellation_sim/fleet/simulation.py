"""Run the clock until the run ends."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import pandas as pd
import simpy

from constellation_sim.fleet.assembly import Setup, assemble
from constellation_sim.fleet.endings import NO_ROUTE
from constellation_sim.fleet.journal import Journal
from constellation_sim.fleet.live.flight import Flight
from constellation_sim.fleet.live.report import MissionLog
from constellation_sim.fleet.progress import EndedError, Ending, Progress
from constellation_sim.fleet.relay import RelayHost
from constellation_sim.fleet.steps import ClientState
from learning.guard import Guard
from learning.inputs.names import listed
from learning.memory import managed_memory
from learning.records import Process
from learning.scoring.scores import Scores
from learning.training.stack import StoppedError
from learning.training.trainer import Trainer
from learning.units import HOUR_S
from learning.weights import Weights

MOST_WAITS_NAMED = 3


@dataclass(frozen=True)
class RunOutcome:
    ending: Ending
    end_s: float
    journal: Journal
    network_tables: dict[str, pd.DataFrame]
    """And those of a live mission."""
    satellites: list[ClientState]
    server: Mapping[str, Weights]
    scores: Scores
    mission: MissionLog
    server_guards: Mapping[str, Guard]


class Rehearsal(NamedTuple):
    ending: Ending
    end_s: float
    journal: Journal
    messages: pd.DataFrame
    server: Mapping[str, Weights]


class Simulation:
    def __init__(self, setup: Setup, trainer: Trainer) -> None:
        self._setup, self._trainer = setup, trainer
        self._result: Ending | Exception | None = None
        self._flies_on = False
        """Whether the run goes on to the horizon after its method, as a live mission does."""
        self._methods_ending: Ending | None = None
        self._method_end_s = math.inf
        self._world, self._programs = assemble(setup, trainer, self._start)
        self._env, self._journal = self._world.env, self._world.journal
        self._satellites = list(self._world.satellites.values())

    def run(self, progress: Callable[[Progress], None] | None = None) -> RunOutcome:
        shown, journal, observer = -1, self._journal, self._world.observer

        def show() -> None:
            nonlocal shown
            if progress and shown != (logged := len(journal.scores) + len(journal.rounds)):
                shown = logged
                progress(self._progress())

        flight = Flight(self._world, self._setup.dataset, partial(self._start, self._env))
        self._flies_on = self._setup.dataset.live is not None
        ending = self._play(show)
        self._trainer.stop.clear()  # jobs that have been charged still owe their results
        mission = flight.finish(
            self._method_end_s, to_the_end=self._env.now >= self._setup.horizon_s
        )
        tables = self._world.network.finish() | mission.tables
        scores, server = observer.finish(), observer.server
        journal.failures.sort(key=lambda failure: failure.time_s)
        return RunOutcome(
            ending,
            self._env.now,
            journal,
            tables,
            self._satellites,
            server,
            scores,
            mission,
            observer.server_guards,
        )

    @managed_memory()
    def rehearse(self, most_messages: float) -> Rehearsal:
        """Run without scoring, until the end or the first round to begin after so many messages."""
        journal, allowed = self._journal, 1
        self._world.observer.watching = False

        def cut_short() -> None:
            nonlocal allowed
            if len(journal.payload) + len(journal.rounds) < most_messages:
                allowed = max(allowed, len(journal.rounds))
            elif len(journal.rounds) > allowed:
                self._result = Ending("interrupted")

        ending = self._play(cut_short)
        messages = self._world.network.finish()["messages"]
        return Rehearsal(ending, self._env.now, journal, messages, self._world.observer.server)

    def _play(self, after_each_event: Callable[[], None]) -> Ending:
        self._programs.start(self._setup.dataset.ready_s)
        while self._result is None:
            self._trainer.memory.look()
            self._advance()
            after_each_event()
        self._world.rounds.cut()
        for host in self._programs.hosts:
            host.end_round()
        if isinstance(self._result, Exception):
            raise self._result
        return self._result

    def _advance(self) -> None:
        """Process one event, or find why there is none to process."""
        env, horizon_s = self._env, self._setup.horizon_s
        if self._trainer.stop.is_set():
            self._result = Ending("interrupted")
        elif not self._methods_ending and (ending := self._programs.ending()):
            self._end_method(ending)
        elif env.peek() < math.inf and env.peek() <= horizon_s:
            env.step()
        elif horizon_s < math.inf and (env.peek() < math.inf or self._world.network.waiting()):
            if env.now < horizon_s:
                env.run(until=horizon_s)
            unlimited = self._setup.method.training.rounds == "unlimited"
            as_asked = unlimited or (self._flies_on and not self._world.observer.in_round)
            ending = Ending("finished") if as_asked else Ending("horizon", self._waits())
            self._result = self._methods_ending or self._stranded() or ending
        else:
            self._result = Ending("stalled", self._waits())

    def _end_method(self, ending: Ending) -> None:
        if self._flies_on:
            self._methods_ending, self._method_end_s = ending, self._env.now
        else:
            self._result = ending

    def _stranded(self) -> Ending | None:
        relays = [host for host in self._programs.hosts if isinstance(host, RelayHost)]
        since_s = [s for relay in relays if (s := relay.selection.stranded_s) is not None]
        if not since_s or len(since_s) < len(relays):
            return None
        if not any(satellite.turns for satellite in self._satellites):
            return Ending("stalled", NO_ROUTE)
        cause = "carries a client's message" if self._journal.given_up else "reaches a client"
        return Ending(
            "horizon",
            f"From hour {max(since_s) / HOUR_S:.1f} on, no route {cause} within lookahead_h "
            f"({self._setup.network.lookahead_h:g} h); `check` shows the links.",
        )

    def _waits(self) -> str:
        under_way = self._world.exchange.under_way
        lines = [f"{line}." for line in self._world.network.waiting()[:MOST_WAITS_NAMED]]
        if busy := [each.peer.name for each in self._satellites if under_way[each.number]]:
            lines.insert(0, f"Steps were under way on {listed(busy)}.")
        return " ".join(lines) or "No message or job was held up."

    def _start(self, env: simpy.Environment, process: Process[None]) -> None:
        """SimPy would rebuild an exception that leaves a process, and garble it."""

        def guarded() -> Process[None]:
            try:
                yield from process
            except EndedError as ended:
                self._end_method(ended.args[0])
            except StoppedError:
                self._result = Ending("interrupted")
            except Exception as error:
                self._result = error

        env.process(guarded())

    def _progress(self) -> Progress:
        return Progress(
            self._env.now,
            len(self._journal.rounds),
            rounds if isinstance(rounds := self._setup.method.training.rounds, int) else None,
            self._world.observer.accuracy,
            self._world.network.bytes_moved,
        )
