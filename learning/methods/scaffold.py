"""SCAFFOLD (Karimireddy et al., 2020): correct each gradient for its client's drift.

A control is an estimate of a mean gradient: c_i of one client's, and c of all the clients'.
"""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import torch
from pydantic import Field
from torch import Tensor

from learning import (
    Change,
    Client,
    Fleet,
    Optimizer,
    Peer,
    Process,
    Reply,
    Settings,
    Train,
    Training,
    Weights,
    aggregated,
    apply_change,
    supervised,
)
from learning.methods.fedavg import deliver


class Options(Settings):
    server_rate: float = Field(1, gt=0)
    """Multiplies the clients' mean change: the paper's global step size."""


class Message(NamedTuple):
    """x and c on the way down, y_i and c_i on the way up."""

    weights: Weights
    control: Tensor


def corrected(gradients: list[Tensor], correction: list[Tensor]) -> list[Tensor]:
    return [gradient + own for gradient, own in zip(gradients, correction, strict=True)]


def local_update(client: Client, download: Message, options: Options) -> Process[Message]:
    """Under plain SGD, the turn's mean gradient is the paper's c_i - c + (x - y_i) / (K eta)."""
    client.deploy(download.weights)
    correction = Change(download.control - client.state.get("control", 0))
    optimizer = replace(
        Optimizer.of(client.mission.training),
        hook=corrected,
        hook_inputs=(correction,),
        averages_gradients=True,
    )
    trained = yield Train(
        supervised, model=download.weights, batch=client.rows, optimizer=optimizer
    )
    client.state["control"] = trained.mean_gradient
    return Message(trained.weights, trained.mean_gradient)


@dataclass
class Server:
    """What the relay keeps for one platform. A client that it has not heard from has c_i = 0."""

    model: Weights
    control: Tensor
    clients: int
    latest: dict[Peer, Tensor] = field(default_factory=dict)

    def update(self, replies: list[Reply], training: Training, options: Options) -> None:
        uploads: list[Weights] = [reply.value.weights for reply in replies]
        change = aggregated(uploads, None, training) - self.model
        self.model, _ = apply_change(self.model, change, Optimizer("sgd"), options.server_rate)
        for client, (_, control), *_ in replies:
            self.control = self.control + (control - self.latest.get(client, 0)) / self.clients
            self.latest[client] = control
        if training.aggregation != "mean":
            typical = aggregated([Change(own) for own in self.latest.values()], None, training)
            self.control = typical.values * len(self.latest) / self.clients


def relay(fleet: Fleet, options: Options) -> Process[None]:
    counts = Counter(client.platform for client in fleet.clients)
    servers = {
        platform: Server(model, torch.zeros(model.network.trainable_size), counts[platform])
        for platform, model in fleet.mission.initial_models().items()
    }
    for _ in fleet.rounds():
        clients = yield fleet.select()
        downloads = {name: Message(own.model, own.control) for name, own in servers.items()}
        replies = yield fleet.ask(clients, local_update, lambda c, d=downloads: d[c.platform])
        for platform, server in servers.items():
            if own := [reply for reply in replies if reply.client.platform == platform]:
                server.update(own, fleet.mission.training, options)
        fleet.deploy({platform: server.model for platform, server in servers.items()})
    yield from deliver(fleet, {platform: server.model for platform, server in servers.items()})
