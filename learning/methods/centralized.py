"""The ceiling: clients send their raw rows once, and the relay trains on all of them."""

import math
from typing import Literal

from pydantic import Field

from learning import (
    HOUR_S,
    Client,
    Fleet,
    Letter,
    Optimizer,
    Peer,
    Process,
    Rows,
    Satellite,
    Settings,
    Train,
    Weights,
    adopt,
    by_platform,
    supervised,
)
from learning.methods.fedavg import deliver
from learning.methods.parts import cosine_rate, turns_per_round


class Options(Settings):
    least_steps: int = Field(1000, ge=0, le=10_000_000)
    """Steps in all for each platform's model, where the federation would take fewer."""
    retrain_on: Literal["new_faults", "every_fault"] = "new_faults"
    """In a live mission, the events after which a platform's model is retrained and sent out."""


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


def train_once(fleet: Fleet, options: Options) -> Process[None]:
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


# A live mission: send the event to the relay, retrain, and send a model back


def in_flight(node: Satellite, options: Options) -> Process[None]:
    """Send the archive, and then each event at its label, with the normal rows since the last."""
    node.post(node.relays[0], "rows", node.rows)
    sent = len(node.rows)
    while (new := (yield node.new_rows())) is not None:
        if (new.y != node.mission.normal).any():
            node.post(node.relays[0], "rows", node.rows[sent:])
            sent = len(node.rows)


def calls_for_training(fleet: Fleet, letter: Letter, options: Options) -> bool:
    known = fleet.mission.platform_classes[letter.sender.platform]
    return options.retrain_on == "every_fault" or not set(letter.value.y.tolist()) <= set(known)


def listen(fleet: Fleet, options: Options) -> Process[list[Letter]]:
    """The rows that come within an hour, or until some call for training."""
    letters: list[Letter] = []
    until_s = fleet.now_s + HOUR_S
    while letter := (yield fleet.collect("rows", max(until_s - fleet.now_s, 0))):
        letters.append(letter)
        if calls_for_training(fleet, letter, options):
            until_s = fleet.now_s
    return letters


def retraining(fleet: Fleet, model: Weights, rows: Rows, options: Options) -> Train:
    training = fleet.mission.training
    steps = max(options.least_steps, training.epochs * math.ceil(len(rows) / training.batch_size))
    return Train(supervised, steps=steps, cosine_decay=True, model=model, batch=rows)


def send_models(fleet: Fleet, models: dict[str, Weights], owed: set[Peer]) -> Process[set[Peer]]:
    """Wait only for the first receipt. Gives those whom a model, now or earlier, did not reach."""
    for client in filter(owed.__contains__, fleet.clients):
        fleet.send(client, adopt, models[client.platform])
    if owed:
        fleet.deploy(models)
    missed, timeout_s = set(), HOUR_S if owed else 0
    while reply := (yield fleet.receive(timeout_s)):
        timeout_s = 0
        if reply.failure and not fleet.has_failed(reply.client):
            missed.add(reply.client)
    return missed


def keep_training(fleet: Fleet, options: Options) -> Process[None]:
    models = fleet.mission.initial_models()
    pools = {platform: [rows] for platform, rows in fleet.reference.items()}
    unheard, owed = set(fleet.clients), set[Peer]()
    for done, _ in enumerate(fleet.rounds()):
        if done:
            letters = yield from listen(fleet, options)
        else:
            letters = yield fleet.gather("rows", fleet.clients, fleet.mission.training.patience_s)
        due = set()
        for letter in letters:
            pools[letter.sender.platform].append(letter.value)
            if letter.sender in unheard or calls_for_training(fleet, letter, options):
                due.add(letter.sender.platform)
            unheard.discard(letter.sender)
        for platform in sorted(due):
            rows = Rows.joined(pools[platform])
            models[platform] = (yield retraining(fleet, models[platform], rows, options)).weights
        owed |= {client for client in fleet.clients if client.platform in due}
        owed = yield from send_models(fleet, models, owed)


def relay(fleet: Fleet, options: Options) -> Process[None]:
    yield from (keep_training if fleet.mission.is_live else train_once)(fleet, options)
