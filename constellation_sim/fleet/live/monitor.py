"""Each satellite's diagnosis of its own stream, with what it had deployed at each row's time.

No method learns from these answers, so they are worked out a chunk at a time, after the fact.
"""

import math
from collections.abc import Sequence
from functools import partial
from itertools import zip_longest
from typing import NamedTuple

import numpy as np
import torch

from constellation_sim.fleet.live.alarms import AnswerLog
from constellation_sim.fleet.steps import ClientState
from constellation_sim.network.network import CommunicationNetwork
from learning.data.dataset import Dataset, Float32s, Ints
from learning.data.live import Chunk, Spares
from learning.guard import Guard, final_answers
from learning.inputs.errors import SettingError
from learning.mission import Mission
from learning.training.trainer import Trainer
from learning.weights import Weights

KNOWN_RECALL = 0.8
"""A satellite knows a fault while it names this share of its held-out rows."""
MOST_HELD_OUT_ROWS = 400
"""Of each new fault."""


class Deployment(NamedTuple):
    time_s: float
    weights: Weights
    guard: Guard | None


class Knowledge(NamedTuple):
    since_s: float
    """From when the recall has been high enough without a break, or NaN if it is not now."""
    recall: float


class Monitor:
    def __init__(
        self,
        dataset: Dataset,
        satellites: Sequence[ClientState],
        network: CommunicationNetwork,
        trainer: Trainer,
        mission: Mission,
    ) -> None:
        assert dataset.live
        if dataset.normal is None:
            raise SettingError("data.normal", "a live mission raises alarms; name the normal class")
        self.answers = [AnswerLog() for _ in satellites]
        self.knowledge: list[dict[int, Knowledge]] = [{} for _ in satellites]
        """For each client, by new fault."""
        self._satellites, self._network, self._normal = satellites, network, dataset.normal
        self._trainer, self._mission = trainer, mission
        self._spares = Spares.of(dataset.classes, dataset.live.new_classes)
        self._deployments: list[list[Deployment]] = [[] for _ in satellites]
        self._judged = [0] * len(satellites)
        self._held_out: dict[str, tuple[Float32s, Ints]] = {}
        for platform, data in dataset.platforms.items():
            rows = [np.flatnonzero(data.test.y == label) for label in dataset.live.new_classes]
            thinned = [own[:: -(-len(own) // MOST_HELD_OUT_ROWS)] for own in rows if len(own)]
            chosen = np.concatenate([np.zeros(0, np.int64), *thinned])
            self._held_out[platform] = data.test.x[chosen], data.test.y[chosen]
        for satellite in satellites:
            self.deployed(satellite, 0.0)

    def deployed(self, satellite: ClientState, time_s: float) -> None:
        history = self._deployments[satellite.number]
        if len(history) > self._judged[satellite.number] and history[-1].time_s == time_s:
            history.pop()
        history.append(Deployment(time_s, satellite.deployed, satellite.guard))

    def diagnose(self, chunks: Sequence[Chunk], until_s: float) -> None:
        """Answer for the rows before `until_s`, and judge what has been deployed since."""
        self._trainer.map(
            partial(self._diagnose, each, chunk, until_s, self._network.downtimes(each.node))
            for each, chunk in zip_longest(self._satellites, chunks)
        )
        for number, history in enumerate(self._deployments):
            del history[:-1]
            self._judged[number] = 1

    def _diagnose(
        self,
        satellite: ClientState,
        chunk: Chunk | None,
        until_s: float,
        downtimes: Sequence[tuple[float, float]],
    ) -> None:
        history = self._deployments[satellite.number]
        for deployment in history[self._judged[satellite.number] :]:
            self._judge(satellite, deployment)
        if chunk is None:
            return
        awake = chunk.time_s < until_s
        for start_s, end_s in downtimes:
            awake &= (chunk.time_s < start_s) | (chunk.time_s >= end_s)
        in_use = np.searchsorted([each.time_s for each in history], chunk.time_s, "right") - 1
        for place in np.unique(in_use[awake]).tolist():
            rows = awake & (in_use == place)
            answers = self._answers(satellite, history[place], chunk.x[rows])
            self.answers[satellite.number].add(
                chunk.time_s[rows], answers, chunk.y[rows], self._normal
            )

    def _judge(self, satellite: ClientState, deployment: Deployment) -> None:
        x, y = self._held_out[satellite.peer.platform]
        right = self._answers(satellite, deployment, x) == y
        known = self.knowledge[satellite.number]
        for label in np.unique(y).tolist():
            recall, since_s = float(right[y == label].mean()), math.nan
            if recall >= KNOWN_RECALL:
                before_s = known[label].since_s if label in known else math.nan
                since_s = deployment.time_s if math.isnan(before_s) else before_s
            known[label] = Knowledge(since_s, recall)

    def _answers(self, satellite: ClientState, deployment: Deployment, x: Float32s) -> Ints:
        """Until a node has a trained model, its guard's densities answer. Without either, it
        answers normal."""
        _, weights, guard = deployment
        if self._mission.is_initial(weights):
            if guard is None:
                return np.full(len(x), self._normal)
            weights = guard.densities
        rows, channels = torch.from_numpy(x), satellite.rows.channels
        return final_answers(weights, guard, rows, channels, self._spares).labels.numpy()
