"""WAFedL, reconstructed: average the uploads in proportion to their accuracy on reference rows."""

from collections.abc import Sequence

from learning import Fleet, Process, Reply, Weights, aggregated
from learning.methods import fedavg
from learning.methods.parts import needs_reference, validate


def average_by_accuracy(fleet: Fleet, replies: Sequence[Reply]) -> Process[Weights]:
    """The replies are those of one platform."""
    accuracies = []
    for client, update, *_ in replies:
        accuracy = (yield from validate(update.weights, fleet.reference[client.platform])) or 0.0
        fleet.note("reference_accuracy", accuracy, client)
        accuracies.append(accuracy)
    uploads: list[Weights] = [reply.value.weights for reply in replies]
    return aggregated(uploads, accuracies, fleet.mission.training)


def aggregate(fleet: Fleet, replies: list[Reply], options: object) -> Process[dict[str, Weights]]:
    models = {}
    for platform in fleet.mission.networks:
        if own := [reply for reply in replies if reply.client.platform == platform]:
            models[platform] = yield from average_by_accuracy(fleet, own)
    return models


def relay(fleet: Fleet, options: object) -> Process[None]:
    needs_reference(fleet)
    yield from fedavg.relay(fleet, options, aggregate=aggregate)
