"""FedAdv_ID: adversarial training on information discrepancy. Numbers are the paper's equations."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import NamedTuple

import torch
from pydantic import Field
from torch import Tensor
from torch.nn.functional import softplus

from learning import (
    Batch,
    Client,
    Fleet,
    Frozen,
    Infer,
    Mlp,
    Model,
    Optimizer,
    Peer,
    Process,
    Reply,
    Rows,
    Settings,
    Terms,
    Train,
    Weights,
    aggregated,
    cross_entropy,
    distillation,
    soften,
    supervised,
)
from learning.methods.fedavg import deliver

DISCRIMINATOR_HIDDEN = (64,)
BANDWIDTHS = (0.25, 0.5, 1.0, 2.0, 4.0)
"""Of the MMD's Gaussian kernels, in units of the median squared distance."""
TINY = 1e-12


class Options(Settings):
    """The paper gives a value for none of these but `adversarial_weight`, which is 1 there."""

    adversarial_weight: float = Field(0.1, gt=0)
    """Weight of a client's adversarial, MMD and KL terms, beside its cross-entropy."""
    gradient_penalty: float = Field(10, ge=0)
    """Weight of the discriminator's gradient penalty: gamma in equation 11."""
    discriminator_steps: int = Field(5, ge=1, le=100_000)
    """The discriminator's training steps in each round."""
    share_step: float = Field(0.1, ge=0)
    """How fast a client's discrepancy lowers its share of the average."""
    uniform_share: float = Field(0.1, gt=0, le=1)
    """Part of the average that is shared equally, so that no client's share falls for good."""


class Download(NamedTuple):
    model: Weights
    discriminator: Weights | None = None
    average: Rows | None = None
    """The global fault information. There is none before the first uploads."""


class Upload(NamedTuple):
    model: Weights
    information: Rows
    """Fault information: rows whose `x` is features, with the column `probabilities`."""
    discrepancy: float | None
    """Its adversarial loss, or None when it trained on cross-entropy alone."""


# The centre


@dataclass
class Centre:
    """What the relay keeps for one platform."""

    model: Weights
    discriminator: Weights
    optimizer: Optimizer | None = None
    average: Rows | None = None
    shares: dict[Peer, float] = field(default_factory=dict)

    def download(self) -> Download:
        if self.average is None:
            return Download(self.model)
        return Download(self.model, self.discriminator, self.average)


def relay(fleet: Fleet, options: Options) -> Process[None]:
    mission = fleet.mission
    centres = {}
    for platform, model in mission.initial_models().items():
        inputs = model.network.feature_width + len(mission.classes)
        critic = Mlp(inputs, DISCRIMINATOR_HIDDEN, 1, activation="leaky_relu")
        centres[platform] = Centre(model, mission.initial_weights(critic))

    for _ in fleet.rounds():
        clients = yield fleet.select()
        replies = yield fleet.ask(clients, local_update, lambda c: centres[c.platform].download())
        for platform, centre in centres.items():
            if own := [reply for reply in replies if reply.client.platform == platform]:
                yield from aggregate(fleet, centre, own, options)
        fleet.deploy({platform: centre.model for platform, centre in centres.items()})
    yield from deliver(fleet, {platform: centre.model for platform, centre in centres.items()})


def aggregate(
    fleet: Fleet, centre: Centre, replies: Sequence[Reply], options: Options
) -> Process[None]:
    uploads: list[Upload] = [reply.value for reply in replies]
    centre.average = average = averaged([upload.information for upload in uploads])
    trained = yield Train(  # 12
        discriminator_loss,
        discriminator=centre.discriminator,
        batch=Rows.joined(paired(upload.information, average) for upload in uploads),
        penalty=options.gradient_penalty,
        steps=options.discriminator_steps,
        optimizer=centre.optimizer,
    )
    centre.discriminator, centre.optimizer = trained.weights, trained.optimizer

    earlier = [centre.shares.get(reply.client, 1.0) for reply in replies]
    shares = next_shares(earlier, [upload.discrepancy for upload in uploads], options)
    models = [upload.model for upload in uploads]
    centre.model = aggregated(models, shares, fleet.mission.training)  # 18
    for reply, share in zip(replies, shares, strict=True):
        centre.shares[reply.client] = share * sum(earlier)  # Absent clients keep their standing.
        fleet.note("share", share, reply.client)


def next_shares(
    shares: Sequence[float], discrepancies: Sequence[float | None], options: Options
) -> list[float]:
    """Equations 16 and 17 as an exponentiated gradient step, which keeps the sum at 1."""
    typical = fmean([known for known in discrepancies if known is not None] or [0.0])
    losses = torch.tensor([typical if loss is None else loss for loss in discrepancies])
    moved = (torch.tensor(shares).log() - options.share_step * losses).softmax(0)
    mixed: list[float] = moved.lerp(moved.mean(), options.uniform_share).tolist()
    return mixed


def ranks(labels: Tensor) -> Tensor:
    """Each row's place among the rows of its class."""
    ordered, order = labels.sort(stable=True)
    places = torch.arange(len(labels)) - torch.searchsorted(ordered, ordered)
    return torch.empty_like(order).index_copy_(0, order, places)


def averaged(parts: Sequence[Rows]) -> Rows:
    """Equations 3 to 6: the mean of the n-th rows of a class, over the clients that have one."""
    rows = Rows.joined(parts)
    places = rows.y * len(rows) + torch.cat([ranks(part.y) for part in parts])
    places, member, counts = torch.unique(places, return_inverse=True, return_counts=True)

    def mean(values: Tensor) -> Tensor:
        sums = values.new_zeros(len(places), values.shape[1]).index_add_(0, member, values)
        return sums.div_(counts.unsqueeze(1))

    probabilities = mean(rows.columns["probabilities"])
    return Rows(mean(rows.x), places // len(rows), {"probabilities": probabilities})


def paired(rows: Rows, average: Rows) -> Rows:
    """Give the n-th row of each class the average's n-th, starting over where those run out."""
    first = torch.searchsorted(average.y, rows.y)
    count = torch.searchsorted(average.y, rows.y, right=True) - first
    partners = average[torch.where(count > 0, first + ranks(rows.y) % count.clamp(min=1), 0)]
    columns = {"features": partners.x, "probabilities": partners.columns["probabilities"]}
    return replace(rows, columns=columns | {"known": (count > 0).float()})


# A client


def local_update(client: Client, download: Download, options: Options) -> Process[Upload]:
    model, discriminator, average = download
    client.deploy(model)
    if discriminator is None or average is None or not len(average.of_classes(client.classes)):
        trained = yield Train(supervised, model=model, batch=client.rows)
        discrepancy = None
    else:
        trained = yield Train(  # 15
            client_loss,
            model=model,
            discriminator=Frozen(discriminator),
            batch=paired(client.rows, average),
            weight=options.adversarial_weight,
        )
        terms = (term for name, term in trained.terms.items() if name != "cross_entropy")
        discrepancy = sum(terms) / options.adversarial_weight
        client.note("discrepancy", discrepancy)
    features, logits = yield Infer(trained.weights, client.rows)  # 1, 2
    information = Rows(features, client.rows.y, {"probabilities": soften(logits)})
    return Upload(trained.weights, information, discrepancy)


# The losses


def client_loss(model: Model, discriminator: Model, batch: Batch, weight: float) -> Terms:
    """Equations 9 and 14. Rows of a class that the average lacks get cross-entropy alone."""
    features, logits = model(batch)
    share = batch.share * batch["known"]
    share = share / share.sum(1, keepdim=True).clamp(min=TINY)
    fooling = softplus(-verdict(discriminator, features, batch.y))  # -ln D(h)
    divergence = distillation(batch["probabilities"], logits)  # 8
    return {
        "cross_entropy": batch.mean(cross_entropy(logits, batch.y)),
        "adversarial": weight * (share * fooling).sum(1),
        "features": weight * squared_mmd(features, batch["features"], share),
        "probabilities": weight * (share * divergence).sum(1),
    }


def discriminator_loss(discriminator: Model, batch: Batch, penalty: float) -> Terms:
    """Equations 10 and 11: the average's features are real, and the clients' are not."""
    own = batch.x.detach().requires_grad_()
    on_own = verdict(discriminator, own, batch.y)
    (slope,) = torch.autograd.grad(on_own.sum(), own, create_graph=True)
    return {
        "average": batch.mean(softplus(-verdict(discriminator, batch["features"], batch.y))),
        "clients": batch.mean(softplus(on_own)),
        "gradient_penalty": penalty * batch.mean((slope.norm(dim=-1) - 1).square()),
    }


def verdict(discriminator: Model, features: Tensor, labels: Tensor) -> Tensor:
    """The logit of D. It is told the class, or it would tell clients apart by their classes."""
    classes = discriminator.network.inputs - features.shape[-1]
    one_hot = features.new_zeros(*labels.shape, classes).scatter_(-1, labels.unsqueeze(-1), 1.0)
    return discriminator(torch.cat([features, one_hot], -1)).logits.squeeze(-1)


def squared_mmd(features: Tensor, targets: Tensor, share: Tensor) -> Tensor:
    """Equation 7, squared. Rows whose share is 0 count neither here nor in the bandwidth."""
    points, signed = torch.cat([features, targets], 1), torch.cat([share, -share], 1)
    gram = points @ points.mT
    norms = gram.diagonal(dim1=1, dim2=2)
    distances = (norms.unsqueeze(1) + norms.unsqueeze(2) - 2 * gram).clamp(min=0)
    pairs = signed.unsqueeze(1) * signed.unsqueeze(2)
    counted = distances.detach().where(pairs.triu(1) != 0, math.nan)
    median = counted.flatten(1).nanmedian(1).values.nan_to_num(1.0).clamp(min=TINY)
    scaled = distances / median.view(-1, 1, 1)
    kernel = sum((scaled * (-1 / bandwidth)).exp() for bandwidth in BANDWIDTHS)
    return (pairs * kernel).sum((1, 2)) / len(BANDWIDTHS)
