"""Compute clients' steps ahead of simulated time, so that many can train as one stack.

A step depends only on its client's state and its message. So when one result is needed, every step
under way is computed with it, as a record that the exchange later replays in simulated time.
"""

from collections import defaultdict, deque
from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import takewhile
from operator import is_
from typing import Any, NamedTuple

import numpy as np
import simpy

from constellation_sim.fleet.journal import Diverged
from constellation_sim.fleet.transport import Endpoint
from learning.data.dataset import ClientData, Scaler
from learning.guard import Guard, answer_flops
from learning.inputs.errors import SettingError
from learning.jobs import DivergedError, Infer, Job
from learning.mission import Mission
from learning.pending import Backlog
from learning.raw_rows import Telemetry
from learning.records import Client, Peer, Process, Step
from learning.rows import Rows
from learning.seeds import stream
from learning.settings import OptimizerName
from learning.training.stack import Done
from learning.training.trainer import JobRequest, Trainer
from learning.weights import Weights

INFERRING_AT_ONCE = 16


@dataclass(eq=False)
class ClientState:
    """A client as it is at the present simulated time."""

    peer: Peer
    number: int
    """Its place among the clients."""
    node: int
    data: ClientData
    gflops: float | None
    deployed: Weights
    scaler: Scaler
    state: dict[str, Any] = field(default_factory=dict)
    steps_sent: int = 0
    turns: int = 0
    guard: Guard | None = None
    growth: simpy.Event | None = None
    """In a live mission, fires when it next gets labelled rows."""
    stream: tuple[float, float] = (0.0, 0.0)
    """The rows that it diagnoses in a second, and the FLOPs of deriving one."""

    def __post_init__(self) -> None:
        channels = self.deployed.network.channels
        self.rows = Rows.of(self.data.train, channels, self.scaler)
        self.validation = Rows.of(self.data.validation, channels, self.scaler)
        self.endpoint = Endpoint(self.peer, self.node, Telemetry([self.rows.x, self.validation.x]))

    def hold(self, rows: Rows) -> None:
        self.rows = rows
        self.endpoint.telemetry = Telemetry([rows.x, self.validation.x])

    def duration_s(self, flops: float) -> float:
        """On what is left of its computer beside the diagnosis of its stream."""
        rate, row_flops = self.stream
        if not (self.gflops and rate):
            return duration_s(flops, self.gflops)
        load = rate * (row_flops + answer_flops(self.deployed, self.guard)) / 1e9
        if load >= self.gflops:
            raise SettingError(
                f"platforms.{self.peer.platform}.compute_gflops",
                f"diagnosing its stream alone takes {self.peer.name} {load:.3g} GFLOP/s; raise it",
            )
        return duration_s(flops, self.gflops - load)


class Charge(NamedTuple):
    """Work on board, and what the client has deployed by the time that it begins."""

    deployed: Weights
    guard: Guard | None
    kind: str
    flops: float


class Basis(NamedTuple):
    """What a step starts from."""

    state: dict[str, Any]
    deployed: Weights
    rows: Rows

    def holds_for(self, satellite: ClientState) -> bool:
        return all(map(is_, self, (satellite.state, satellite.deployed, satellite.rows)))


@dataclass
class ComputedStep:
    """A computed step."""

    basis: Basis
    client: Client
    charges: list[Charge] = field(default_factory=list)
    reply: Any = None
    failure: Diverged | None = None


@dataclass(eq=False)
class Call:
    """One step, sent to one client."""

    satellite: ClientState
    step: Step
    message: Any
    round: int
    number: int
    """Counts the steps sent to this client."""
    computed: ComputedStep | None = None
    has_begun: bool = False

    @property
    def kind(self) -> str:
        """The step's name, which its messages carry in the logs."""
        step = self.step.func if isinstance(self.step, partial) else self.step
        return getattr(step, "__name__", type(step).__name__)


def jobs_in(request: object) -> list[Job]:
    """What a method yielded, as a list of jobs."""
    jobs: list[Any] = request if isinstance(request, list) else [request]
    if strangers := [job for job in jobs if not isinstance(job, Job)]:
        found = type(strangers[0]).__name__
        raise TypeError(f"a method yielded a {found}; yield Train, Infer or Compute, or a list")
    return jobs


def results_of(request: object, done: Sequence[Done]) -> Any:
    """What to send back to the method for `request`."""
    values = [each.value for each in done]
    for value in values:
        if isinstance(value, DivergedError):
            raise value
    return values if isinstance(request, list) else values[0]


class Steps:
    def __init__(
        self, mission: Mission, options: object, trainer: Trainer, backlog: Backlog
    ) -> None:
        self._mission, self._options = mission, options
        self._trainer, self._backlog = trainer, backlog
        self._queued: dict[ClientState, list[Call]] = defaultdict(list)
        self._uncomputed: dict[Call, None] = {}

    def expect(self, call: Call) -> None:
        """This step will run on its client after those before it, unless its message is lost."""
        self._queued[call.satellite].append(call)
        self._uncomputed[call] = None

    def forget(self, call: Call) -> None:
        self._queued[call.satellite].remove(call)
        self._uncomputed.pop(call, None)

    def computed(self, call: Call) -> ComputedStep:
        """A step that was computed from a state that never came about is computed again."""
        if self._is_stale(call):
            # New rows come to many clients at once, and their steps should still stack.
            for queue in self._queued.values():
                if queue and self._is_stale(queue[0]):
                    for stale in queue:
                        stale.computed, self._uncomputed[stale] = None, None
        call.has_begun = True
        if call.computed is None:
            self._backlog.run()
            while self._uncomputed:
                bases = {each: basis for each in self._uncomputed if (basis := self._basis(each))}
                self._compute(bases)
                for each in bases:
                    del self._uncomputed[each]
        assert call.computed
        return call.computed

    def _is_stale(self, call: Call) -> bool:
        computed = None if call.has_begun else call.computed
        return computed is not None and not computed.basis.holds_for(call.satellite)

    def _basis(self, call: Call) -> Basis | None:
        """What the client's earlier steps will leave. None until they have been computed."""
        basis = Basis(call.satellite.state, call.satellite.deployed, call.satellite.rows)
        for earlier in takewhile(lambda each: each is not call, self._queued[call.satellite]):
            if earlier.computed is None:
                return None
            if not earlier.computed.failure:
                basis = Basis(
                    earlier.computed.client.state, earlier.computed.client.deployed, basis.rows
                )
        return basis

    def _compute(self, calls: Mapping[Call, Basis]) -> None:
        """Advance all the steps together, each to its next request, until all have returned."""
        asked: dict[Process[None], list[JobRequest]] = {}

        def advance(process: Process[None], done: Sequence[Done] | None) -> None:
            self._trainer.memory.look()
            try:
                asked[process] = process.send(done)
            except StopIteration:
                asked.pop(process, None)

        for each in calls.items():
            advance(self._run(*each), None)
        while asked:
            for batch in _batches(asked):
                results = deque(
                    self._trainer.run([order for each in batch for order in asked[each]])
                )
                for process in batch:
                    advance(process, [results.popleft() for _ in asked[process]])

    def _run(self, call: Call, basis: Basis) -> Process[None]:
        """Yields lists of job requests, and records the step in `call.computed`."""
        satellite, mission = call.satellite, self._mission
        random = stream(mission.seed, "step", satellite.peer.name, call.number)
        client = Client(
            mission,
            *satellite.peer,
            basis.rows,
            satellite.validation,
            dict(basis.state),
            random,
            basis.deployed,
        )
        computed = call.computed = ComputedStep(basis, client)
        process = call.step(client, call.message, self._options)
        if not isinstance(process, Generator):
            computed.reply = process
            return
        value = None
        try:
            while True:
                request, value = process.send(value), None
                done = yield job_requests(request, mission.training.learning_rate, random)
                computed.charges += [
                    Charge(client.deployed, client.guard, d.kind, d.flops) for d in done
                ]
                value = results_of(request, done)
                del done  # A thousand waiting steps must not keep outputs that they have used.
        except StopIteration as returned:
            computed.reply = returned.value
        except DivergedError as error:
            computed.failure = Diverged(error)


def _batches(asked: Mapping[Process[None], Sequence[JobRequest]]) -> list[list[Process[None]]]:
    """Inference does not stack, and its outputs are large, so they are used up a few at a time."""
    inferring = [p for p, own in asked.items() if all(isinstance(o.job, Infer) for o in own)]
    apart, firsts = set(inferring), range(0, len(inferring), INFERRING_AT_ONCE)
    together = [process for process in asked if process not in apart]
    return [together, *(inferring[first : first + INFERRING_AT_ONCE] for first in firsts)]


def job_requests(
    request: object,
    learning_rate: float,
    random: np.random.Generator,
    optimizer: OptimizerName | None = None,
) -> list[JobRequest]:
    jobs = jobs_in(request)
    streams = random.spawn(len(jobs))
    return [
        JobRequest(job, learning_rate, own, optimizer)
        for job, own in zip(jobs, streams, strict=True)
    ]


def duration_s(flops: float, gflops: float | None) -> float:
    return flops / (gflops * 1e9) if gflops else 0.0
