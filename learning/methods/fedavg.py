"""FedAvg (McMahan et al., 2017): average the clients' weights by row count, for each platform."""

from collections.abc import Iterable
from typing import NamedTuple

from learning.interface import Client, Fleet, Process, Step, adopt, by_platform
from learning.jobs import Train
from learning.losses import supervised
from learning.weights import Weights, weighted_mean


class Update(NamedTuple):
    weights: Weights
    rows: int


def local_update(client: Client, weights: Weights, options: object) -> Process[Update]:
    client.deploy(weights)
    trained = yield Train(supervised, model=weights, batch=client.rows)
    return Update(trained.weights, len(client.rows))


def average(updates: Iterable[Update]) -> Weights:
    weights, rows = zip(*updates, strict=True)
    return weighted_mean(weights, rows)


def deliver(fleet: Fleet, models: dict[str, Weights]) -> Process[None]:
    """Send every client the final model of its platform."""
    yield fleet.ask(fleet.region, adopt, lambda client: models[client.platform], everyone=True)


def relay(fleet: Fleet, options: object, step: Step = local_update) -> Process[None]:
    models = fleet.mission.initial_models()
    for _ in fleet.rounds():
        clients = yield fleet.select()
        replies = yield fleet.ask(clients, step, lambda client: models[client.platform])
        for platform, updates in by_platform(replies).items():
            models[platform] = average(updates)
        fleet.deploy(models)
    yield from deliver(fleet, models)
