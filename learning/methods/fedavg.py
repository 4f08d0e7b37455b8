"""FedAvg (McMahan et al., 2017): average the clients' weights by row count, for each platform."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from learning import (
    Client,
    Fleet,
    Process,
    Reply,
    Step,
    Terms,
    Train,
    Training,
    Weights,
    adopt,
    aggregated,
    by_platform,
    supervised,
    weighted_mean,
)


class Update(NamedTuple):
    weights: Weights
    rows: int


def train(
    client: Client, weights: Weights, loss: Callable[..., Terms], **more: Any
) -> Process[Update]:
    client.deploy(weights)
    trained = yield Train(loss, model=weights, batch=client.rows, **more)
    return Update(trained.weights, len(client.rows))


def local_update(client: Client, weights: Weights, options: object) -> Process[Update]:
    return train(client, weights, supervised)


def average(updates: Iterable[Update], training: Training | None = None) -> Weights:
    """By `training.aggregation`. Without `training` it is the mean, as partial sums need."""
    weights, rows = zip(*updates, strict=True)
    result: Weights = (
        aggregated(weights, rows, training) if training else weighted_mean(weights, rows)
    )
    return result


def deliver(fleet: Fleet, models: dict[str, Weights]) -> Process[None]:
    """Send every client the final model of its platform."""
    yield fleet.ask(fleet.region, adopt, lambda client: models[client.platform], everyone=True)


def relay(
    fleet: Fleet,
    options: object,
    step: Step = local_update,
    aggregate: Callable[[Fleet, list[Reply], Any], Process[dict[str, Weights]]] | None = None,
) -> Process[None]:
    """Other methods replace the clients' `step`, or `aggregate` the replies in their own way."""
    models = fleet.mission.initial_models()
    for _ in fleet.rounds():
        clients = yield fleet.select()
        replies = yield fleet.ask(clients, step, lambda client: models[client.platform])
        if aggregate:
            models.update((yield from aggregate(fleet, replies, options)))
        else:
            for platform, updates in by_platform(replies).items():
                models[platform] = average(updates, fleet.mission.training)
        fleet.deploy(models)
    yield from deliver(fleet, models)
