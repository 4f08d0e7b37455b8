"""Watch what the nodes deploy, and score it at a bounded rate, at no cost to the simulation."""

from collections.abc import Mapping, Sequence

import simpy

from constellation_sim.fleet.journal import Journal
from constellation_sim.fleet.steps import Satellite
from constellation_sim.network.network import Network
from learning.scores import Scorer, Scores
from learning.weights import Weights

DENSE_SCORES = 100
"""Scoring grows sparser after every so many rounds, relay's deployments or scores."""
SCORES_PER_FLEET = 16
"""Outside rounds, how often the fleet is scored while each client deploys once."""


class Observer:
    def __init__(
        self,
        env: simpy.Environment,
        network: Network,
        satellites: Sequence[Satellite],
        scorer: Scorer,
        journal: Journal,
    ) -> None:
        self.server: dict[str, Weights] = {}
        self.round = 0
        self.asynchronous = False
        """Whether the relay takes replies one by one. Then its rounds mean nothing to scoring."""
        self.watching = True
        self._env = env
        self._network = network
        self._satellites = satellites
        self._scorer = scorer
        self._journal = journal
        self._unscored = self._updates = 0

    @property
    def clients(self) -> list[Weights]:
        return [satellite.deployed for satellite in self._satellites]

    @property
    def accuracy(self) -> float | None:
        latest = self._journal.scores[-1] if self._journal.scores else {}
        return latest.get("server_accuracy" if self.server else "client_accuracy")

    def deploy_on_relay(self, models: Mapping[str, Weights]) -> None:
        self.server = dict(models)
        if self.asynchronous or not (self.round or self._journal.rounds):
            self._updates += 1
            self._unscored += 1
            self._score_every_so_often(self._updates)
        else:
            self._deployed()

    def deploy_on(self, satellite: Satellite, weights: Weights) -> None:
        if weights is not satellite.deployed:
            satellite.deployed = weights
            self._deployed()

    def end_round(self) -> None:
        if not (self.asynchronous and self.server):
            self._score_every_so_often(self.round)
        self.round = 0

    def _score_every_so_often(self, count: int) -> None:
        # Not from the rounds that are allowed: the horizon or a target may end the run far sooner.
        if self.watching and self._unscored and count % (1 + count // DENSE_SCORES) == 0:
            self.score()

    def _deployed(self) -> None:
        self._unscored += 1
        # The stride grows with the log, so that a long run without rounds stays cheap to score.
        stride = len(self._satellites) // SCORES_PER_FLEET
        stride = max(stride, 1) * (1 + len(self._journal.scores) // DENSE_SCORES) ** 2
        if self.watching and not self.round and self._unscored >= stride:
            self.score()

    def score(self, final: bool = False) -> Scores:
        scores = self._scorer.score(self.server, self.clients, final)
        self._unscored = 0
        moment = {
            "time_s": float(self._env.now),
            "round": len(self._journal.rounds),
            "bytes_total": self._network.bytes_moved,
        }
        self._journal.scores.append(moment | scores.summary)
        return scores
