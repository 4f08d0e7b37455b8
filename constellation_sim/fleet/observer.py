"""Watch what the nodes deploy, and score it at a bounded rate, at no cost to the simulation."""

from collections import deque
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import simpy

from constellation_sim.fleet.journal import Journal
from constellation_sim.fleet.steps import ClientState
from constellation_sim.network.network import CommunicationNetwork
from learning.guard import Guard
from learning.pending import Backlog
from learning.scoring.scores import Scorer, Scores
from learning.weights import Weights

DENSE_SCORES = 100
"""Scoring grows sparser after every so many rounds, relay's deployments or scores."""
SCORES_PER_FLEET = 16
"""Outside rounds, how often the fleet is scored while each client deploys once."""


class _Moment(NamedTuple):
    when: dict[str, float | None]
    server: Mapping[str, Weights]
    clients: list[Weights]


class Observer:
    """Weights that are still pending are noted, and scored once they have been computed."""

    def __init__(
        self,
        env: simpy.Environment,
        network: CommunicationNetwork,
        satellites: Sequence[ClientState],
        scorer: Scorer,
        journal: Journal,
        backlog: Backlog,
    ) -> None:
        self.in_round = False
        self.asynchronous = False
        """Whether the relay takes replies one by one. Then its rounds mean nothing to scoring."""
        self.watching = True
        self.relay_guards: dict[int, dict[str, Guard]] = {}
        self.on_deployed: Callable[[ClientState, float], None] = lambda satellite, time_s: None
        self._env, self._network, self._satellites = env, network, satellites
        self._scorer, self._journal, self._backlog = scorer, journal, backlog
        self._relays: dict[int, dict[str, Weights]] = {}
        self._moments: deque[_Moment] = deque()
        self._unscored = self._updates = self._noted = 0
        backlog.when_empty = self._catch_up

    @property
    def server(self) -> Mapping[str, Weights]:
        """What the first relay has deployed, of those that work if any does."""
        return self._relays.get(self._first_relay, {})

    @property
    def server_guards(self) -> Mapping[str, Guard]:
        return self.relay_guards.get(self._first_relay, {})

    @property
    def _first_relay(self) -> int:
        return min(self._relays, key=lambda n: (self._network.has_failed(n), n), default=-1)

    @property
    def accuracy(self) -> float | None:
        latest = self._journal.scores[-1] if self._journal.scores else {}
        return latest.get("server_accuracy" if self._relays else "client_accuracy")

    def deploy_on_relay(self, node: int, models: Mapping[str, Weights]) -> None:
        self._relays[node] = dict(models)
        if self.asynchronous or not self._journal.rounds:
            self._updates += 1
            self._unscored += 1
            self._score_every_so_often(self._updates)
        else:
            self._deployed()

    def deploy_on(self, satellite: ClientState, weights: Weights, guard: Guard | None) -> None:
        before = satellite.deployed, satellite.guard
        satellite.deployed, satellite.guard = weights, guard or satellite.guard
        if before != (satellite.deployed, satellite.guard):
            self.on_deployed(satellite, self._env.now)
        if weights is not before[0]:
            self._deployed()

    def end_round(self, round: int) -> None:
        if not (self.asynchronous and self._relays):
            self._score_every_so_often(round, round)

    def finish(self) -> Scores:
        self._backlog.run()
        return self._score(self._now(), final=True)

    def _score_every_so_often(self, count: int, round: int = 0) -> None:
        # Not from the rounds that are allowed: the horizon or a target may end the run far sooner.
        if self._unscored and count % (1 + count // DENSE_SCORES) == 0:
            self._note(round)

    def _deployed(self) -> None:
        self._unscored += 1
        # The stride grows with the log, so that a long run without rounds stays cheap to score.
        stride = len(self._satellites) // SCORES_PER_FLEET
        stride = max(stride, 1) * (1 + self._noted // DENSE_SCORES) ** 2
        if not self.in_round and self._unscored >= stride:
            self._note()

    def _note(self, round: int = 0) -> None:
        self._unscored, self._noted = 0, self._noted + 1
        if self.watching:
            self._moments.append(self._now(round))
            if not self._backlog.jobs:
                self._catch_up()

    def _now(self, round: int = 0) -> _Moment:
        when: dict[str, float | None] = {
            "time_s": float(self._env.now),
            "round": round or len(self._journal.rounds),
            "bytes_total": self._network.bytes_moved,
        }
        return _Moment(when, self.server, [satellite.deployed for satellite in self._satellites])

    def _catch_up(self) -> None:
        while self._moments:
            self._score(self._moments.popleft())

    def _score(self, moment: _Moment, final: bool = False) -> Scores:
        scores = self._scorer.score(moment.server, moment.clients, final)
        self._journal.scores.append(moment.when | scores.summary)
        return scores
