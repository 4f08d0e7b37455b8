"""FedRL_F1, reconstructed: FedAvg, with an L1 penalty on the distance to the download."""

import torch
from pydantic import Field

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
from learning.methods.fedprox import distance


class Options(Settings):
    penalty_weight: float = Field(1e-4, ge=0)
    """Weight of the summed absolute distance to the download. With 0 this is FedAvg."""


def penalised(model: Model, download: Model, batch: Batch, options: Options) -> Terms:
    penalty = options.penalty_weight * distance(model, download, torch.abs)
    return {**supervised(model, batch), "penalty": penalty}


def local_update(client: Client, weights: Weights, options: Options) -> Process[Update]:
    return fedavg.train(client, weights, penalised, download=Frozen(weights), options=options)


def relay(fleet: Fleet, options: Options) -> Process[None]:
    yield from fedavg.relay(fleet, options, local_update)
