"""FedGPD: FedAvg, with each row's features distilled from the global prototype of its class."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from pydantic import Field
from torch import Tensor

from learning import (
    Batch,
    ClassMeans,
    Client,
    Fleet,
    Infer,
    Model,
    Process,
    Settings,
    Terms,
    Weights,
    by_platform,
    cross_entropy,
    lookup,
    soften,
)
from learning.methods.fedavg import Update, average, deliver, train


class Options(Settings):
    prototype_weight: float = Field(0.5, ge=0)
    """Weight of the prototype distillation loss. With 0 the weights are FedAvg's."""
    temperature: float = Field(2, gt=0)
    """Softens the prototype and the features."""


class Download(NamedTuple):
    weights: Weights
    prototypes: ClassMeans


def prototype_distillation(
    model: Model, batch: Batch, prototypes: Tensor, known: Tensor, options: Options
) -> Terms:
    """The softmax runs over feature coordinates. A class with no prototype yet adds nothing."""
    features, logits = model(batch)
    teacher = lookup(known * soften(prototypes, options.temperature), batch.y)
    mismatch = -(teacher * (features / options.temperature).log_softmax(-1)).sum(-1)
    return {
        "cross_entropy": batch.mean(cross_entropy(logits, batch.y)),
        "prototype": options.prototype_weight * batch.mean(mismatch),
    }


def local_update(
    client: Client, download: Download, options: Options
) -> Process[tuple[Update, ClassMeans]]:
    prototypes, known = download.prototypes.table(len(client.mission.classes))
    more = {"prototypes": prototypes, "known": known, "options": options}
    update = yield from train(client, download.weights, prototype_distillation, **more)
    output = yield Infer(update.weights, client.rows)
    return update, ClassMeans.of(client.rows.y, output.features)


def no_prototypes(weights: Weights) -> ClassMeans:
    labels = torch.zeros(0, dtype=torch.int64)
    return ClassMeans.of(labels, torch.zeros(0, weights.network.feature_width))


def renewed(prototypes: ClassMeans, uploads: Sequence[ClassMeans]) -> ClassMeans:
    """Average the uploads by row count. A class that none of them holds keeps its prototype."""
    absent = ~torch.isin(prototypes.classes, torch.cat([upload.classes for upload in uploads]))
    return ClassMeans.merged([*uploads, ClassMeans(*(part[absent] for part in prototypes))])


def relay(fleet: Fleet, options: Options) -> Process[None]:
    models = fleet.mission.initial_models()
    prototypes = {platform: no_prototypes(weights) for platform, weights in models.items()}
    for _ in fleet.rounds():
        clients = yield fleet.select()
        replies = yield fleet.ask(
            clients, local_update, lambda c: Download(models[c.platform], prototypes[c.platform])
        )
        for platform, uploads in by_platform(replies).items():
            updates, means = zip(*uploads, strict=True)
            models[platform] = average(updates, fleet.mission.training)
            prototypes[platform] = renewed(prototypes[platform], means)
        fleet.deploy(models)
    yield from deliver(fleet, models)
