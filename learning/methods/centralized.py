"""The ceiling: clients send their raw rows once, and the relay trains on all of them."""

import math

from pydantic import Field

from learning import (
    Client,
    Fleet,
    Optimizer,
    Process,
    Rows,
    Settings,
    Train,
    by_platform,
    supervised,
)
from learning.methods.fedavg import deliver
from learning.methods.parts import cosine_rate, turns_per_round


class Options(Settings):
    least_steps: int = Field(1000, ge=0, le=10_000_000)
    """Steps in all for each platform's model, where the federation would take fewer."""


def send_rows(client: Client, _: None, options: Options) -> Rows:
    return client.rows


def gather(fleet: Fleet) -> Process[dict[str, list[Rows]]]:
    """Wait for every client in reach: a ceiling that a quorum had cut would be none."""
    clients = yield fleet.select(len(fleet.clients))
    return by_platform((yield fleet.ask(clients, send_rows, everyone=True)))


def steps_per_round(fleet: Fleet, uploads: list[Rows], options: Options) -> int:
    """As many as these clients would take together in an average round of FedAvg, or more."""
    training = fleet.mission.training
    batches = sum(math.ceil(len(rows) / training.batch_size) for rows in uploads)
    federated = training.epochs * batches * turns_per_round(fleet) / len(fleet.clients)
    return math.ceil(max(federated, options.least_steps / training.planned_rounds))


def learning_rate(fleet: Fleet) -> float:
    """Half a cosine over the rounds, since a model at a constant rate never settles."""
    training, span = fleet.mission.training, fleet.mission.training.planned_rounds
    return cosine_rate(training.relay_learning_rate, (fleet.round - 1) % span, span)


def relay(fleet: Fleet, options: Options) -> Process[None]:
    models = fleet.mission.initial_models()
    pools: dict[str, tuple[Rows, int]] = {}
    optimizers: dict[str, Optimizer] = {}
    for _ in fleet.rounds():
        if fleet.round == 1:
            for platform, uploads in (yield from gather(fleet)).items():
                rows = Rows.joined([*uploads, fleet.reference[platform]])
                pools[platform] = rows, steps_per_round(fleet, uploads, options)
        results = yield [
            Train(
                supervised,
                steps=steps,
                learning_rate=learning_rate(fleet),
                optimizer=optimizers.get(platform),
                model=models[platform],
                batch=rows,
            )
            for platform, (rows, steps) in pools.items()
        ]
        for platform, trained in zip(pools, results, strict=True):
            models[platform], optimizers[platform] = trained.weights, trained.optimizer
        fleet.deploy(models)
        training = fleet.mission.training
        if training.rounds == "unlimited" and fleet.round % training.planned_rounds == 0:
            yield from deliver(fleet, models)
    yield from deliver(fleet, models)
