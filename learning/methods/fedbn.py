"""FedBN (Li et al., 2021): BatchNorm layers stay on board, and the rest is averaged equally."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

from torch import Tensor

from learning import (
    Change,
    Client,
    Fleet,
    Mission,
    Process,
    Train,
    Training,
    Weights,
    aggregated,
    by_platform,
    supervised,
)

Layers: TypeAlias = Mapping[str, Tensor]


def initial_model(mission: Mission, platform: str) -> Weights:
    return mission.initial_weights(mission.networks[platform].variant(batch_norm=True))


def shared_layers(weights: Weights) -> Layers:
    layout = weights.network.layout
    return {name: tensor for name, tensor in weights.tensors().items() if not layout[name].norm}


def adopt_shared(client: Client, shared: Layers, options: object) -> None:
    """Diagnose with the shared layers around this client's own BatchNorm."""
    own = client.state.get("trained") or initial_model(client.mission, client.platform)
    client.deploy(own.with_values(own.network.flatten({**own.tensors(), **shared})))


def local_update(client: Client, shared: Layers, options: object) -> Process[dict[str, Change]]:
    """Upload changes, which weigh the same as the layers and which every codec can code."""
    adopt_shared(client, shared, options)
    trained = yield Train(supervised, model=client.deployed, batch=client.rows)
    client.state["trained"] = trained.weights
    layers = shared_layers(trained.weights)
    return {name: Change(layers[name] - shared[name]) for name in shared}


def average(shared: Layers, uploads: Sequence[Mapping[str, Change]], training: Training) -> Layers:
    return {
        name: layer + aggregated([upload[name] for upload in uploads], None, training).values
        for name, layer in shared.items()
    }


def relay(fleet: Fleet, options: object) -> Process[None]:
    mission = fleet.mission
    shared = {name: shared_layers(initial_model(mission, name)) for name in mission.networks}
    for _ in fleet.rounds():
        clients = yield fleet.select()
        replies = yield fleet.ask(clients, local_update, lambda client: shared[client.platform])
        for platform, uploads in by_platform(replies).items():
            shared[platform] = average(shared[platform], uploads, mission.training)
    yield fleet.ask(fleet.clients, adopt_shared, lambda c: shared[c.platform], everyone=True)
