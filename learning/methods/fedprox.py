"""FedProx (Li et al., 2020): FedAvg, with each client held near the model that it downloaded."""

from collections.abc import Callable

import torch
from pydantic import Field
from torch import Tensor

from learning import (
    Batch,
    Client,
    Fleet,
    Frozen,
    Model,
    Process,
    Settings,
    Terms,
    Weights,
    supervised,
)
from learning.methods import fedavg
from learning.methods.fedavg import Update


class Options(Settings):
    mu: float = Field(0.01, ge=0)
    """Strength of the pull towards the download. With 0 this is FedAvg."""


def distance(model: Model, download: Model, measure: Callable[[Tensor], Tensor]) -> Tensor:
    """For each job, the sum over its trainable weights of `measure` of how far each has moved."""
    pairs = zip(model.parameters, download.parameters, strict=True)
    sums = [measure(now - then).reshape(len(now), -1).sum(1) for now, then in pairs]
    return torch.stack(sums).sum(0)


def proximal(model: Model, download: Model, batch: Batch, mu: float) -> Terms:
    pull = mu / 2 * distance(model, download, torch.square)
    return {**supervised(model, batch), "proximal": pull}


def local_update(client: Client, weights: Weights, options: Options) -> Process[Update]:
    return fedavg.train(client, weights, proximal, download=Frozen(weights), mu=options.mu)


def relay(fleet: Fleet, options: Options) -> Process[None]:
    yield from fedavg.relay(fleet, options, local_update)
