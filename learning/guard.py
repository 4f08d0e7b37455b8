"""The guard, which answers `unknown` where a row is unlike every class that a node knows."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from learning.data.live import NO_SPARES, Spares
from learning.densities.forms import Array, Form
from learning.densities.mixtures import Mixtures
from learning.densities.model import densities_flops, density_model
from learning.densities.summaries import Summary
from learning.jobs import Compute
from learning.models.channels import Channels, lined_up
from learning.models.networks import Output
from learning.rows import Rows, widened
from learning.training.inference import CHUNK_ROWS
from learning.weights import Weights

UNKNOWN = -1
"""The label of a row that is unlike every known class."""
UNKNOWN_RATE = 0.001
"""Strict, since one node's few episodes show little of what it will meet."""
NORMAL_RATE_SHARE = 0.1
"""Normal rows are held to this share of the rate, since they are nearly all of a mission."""
ABSURD = 20.0
"""Standard deviations. A class that lay so far out would be under 1 in 400 of the scaled rows."""
REACH = 4.0
"""Standard deviations of a component, in one channel."""
TAIL_SHARE = 0.2
FEWEST_VALIDATION_ROWS = 20
HELD_OUT_EVERY = 5
MOST_ROWS = 20_000
"""Of a class, for fitting."""
MOST_COMPONENTS = 8
ROWS_PER_CHANNEL = 3
"""In a component of a table. Narrower components would take each new event for something new."""
FEWEST_WINDOWS = 10


@dataclass(frozen=True, eq=False)
class Guard:
    """It overrules a model's answer with `UNKNOWN` where a row is unlike every class in it.

    Where the model names a class that has no density here, the guard cannot judge, and overrules
    only if the row is also absurd: 20 standard deviations out in some channel. A live
    mission's new fault stands even then: the scaler never saw it, so it may lie at any distance.

    Attributes
    ----------
    densities
        The weights of a mixture for each class that the node has rows or a summary of.
    limit
        The squared Mahalanobis distance from the nearest component beyond which a row is unlike.
    """

    densities: Weights
    limit: float

    @classmethod
    def fit(
        cls,
        rows: Rows,
        validation: Rows,
        classes: int,
        normal: int | None,
        rate: float = UNKNOWN_RATE,
    ) -> Compute:
        """Make a guard from a node's own rows. Normal rows alone will do.

        Parameters
        ----------
        rows
            At least one.
        validation
            They set the limit. If there are under 20, the last fifth of `rows` joins them.
        classes, normal
            The number of the model's classes, and the normal one.
        rate
            The share of the known classes' rows that may be called unknown.

        Returns
        -------
        Compute
            Yielded, it gives the `Guard`. Nothing is fitted until then.
        """
        if len(validation) < FEWEST_VALIDATION_ROWS:
            rows, held_out = rows.hold_out(HELD_OUT_EVERY)
            validation = Rows.joined([validation, held_out])
        form = Form.of(rows.x[0].numel(), rows.channels)
        min_rows = FEWEST_WINDOWS if form.windowed else ROWS_PER_CHANNEL * max(form.size, 10)
        labels = rows.y.unique().tolist()
        parts = [rows.of_classes([label]) for label in labels]
        parts = [part[:: -(-len(part) // MOST_ROWS)] for part in parts]
        fits = [Summary.fit(part, form, MOST_COMPONENTS, min_rows) for part in parts]
        validation = validation.of_classes(labels)

        def work() -> Guard:
            weights = density_model(
                [job.function() for job in fits], classes, rows.channels
            ).function()
            guard: Guard = cls.around(weights, validation, normal, rate).function()
            return guard

        components = sum(min(MOST_COMPONENTS, 1 + len(part) // min_rows) for part in parts)
        flops = densities_flops(form, len(labels), components) + sum(job.flops for job in fits)
        return Compute(work, flops + len(validation) * components * form.row_flops, "guard")

    @classmethod
    def around(
        cls, densities: Weights, validation: Rows, normal: int | None, rate: float = UNKNOWN_RATE
    ) -> Compute:
        """Make a guard from densities that a method has brought to the node.

        Parameters
        ----------
        densities
            As `density_model` gives them.
        validation, normal, rate
            As for `fit`. Rows of classes without a density are passed over.

        Returns
        -------
        Compute
            Yielded, it gives the `Guard`.
        """
        network = _mixtures(densities)
        validation = validation.of_classes(np.flatnonzero(network.components).tolist())

        def work() -> Guard:
            chunks = validation.inputs_for(network.channels).split(CHUNK_ROWS["cpu"])
            nearest = [_output(densities, x).features.amin(1) for x in chunks if len(x)]
            distances = torch.cat([torch.zeros(0), *nearest]).double().numpy()
            of_normal = distances[validation.y.numpy() == normal]
            normal_rate = NORMAL_RATE_SHARE * rate
            # What a Gaussian's own rows exceed that seldom (Laurent and Massart, 2000).
            surprise = -math.log(normal_rate)
            least = network.inputs + 2 * math.sqrt(network.inputs * surprise) + 2 * surprise
            limits = (_exceeded(distances, rate), _exceeded(of_normal, normal_rate))
            return cls(densities, max(least, *limits))

        return Compute(work, len(validation) * network.flops_per_row, "guard")

    @cached_property
    def reach(self) -> Tensor:
        """For each channel, the size of a value beyond which no distance makes a row like a class.

        A table's distances are taken after `asinh`, which leaves even 80 standard deviations in one
        channel near the limit.
        """
        form, tensors = _mixtures(self.densities).form, self.densities.tensors()
        if form.windowed:
            return torch.full((form.width,), math.inf)
        whitening = tensors["whitening"].double().view(form.blocks, form.size, -1, form.size)
        root = torch.linalg.inv(whitening.permute(0, 2, 3, 1))
        mean = root @ tensors["shift"].double().view(form.blocks, -1, form.size, 1)
        warped = (mean[..., 0].abs() + REACH * root.norm(dim=3)).amax(1).flatten()[: form.width]
        reach: Tensor = warped.sinh().clamp(min=ABSURD).float()
        return reach

    def diagnose(self, weights: Weights, rows: Rows) -> Compute:
        """Answer for rows as a node does that has deployed this guard.

        Parameters
        ----------
        weights, rows
            The model that it guards, and the rows.

        Returns
        -------
        Compute
            Yielded, it gives each row's class, or -1 for unknown.
        """
        return Compute(
            lambda: final_answers(weights, self, rows.inputs, rows.channels).labels,
            len(rows) * answer_flops(weights, self),
            "infer",
        )


class Answers(NamedTuple):
    """For each row: its class or `UNKNOWN`, and the model's probability of the class it chose."""

    labels: Tensor
    confidence: Tensor


def answers(
    weights: Weights,
    guard: Guard | None,
    x: Tensor,
    channels: Channels = (),
    spares: Spares = NO_SPARES,
) -> Answers:
    """Diagnose scaled rows in one pass of plain operations, which ONNX can export."""
    network = weights.network
    output = _output(weights, widened(lined_up(x, channels, network.channels), network.inputs))
    confidence, labels = output.logits.softmax(1).max(1)
    is_new, is_unused = (
        torch.tensor([label in own for label in range(network.classes)])[labels] for own in spares
    )
    if guard is None:
        return Answers(torch.where(~is_unused, labels, UNKNOWN), confidence)
    mixtures = _mixtures(guard.densities)
    own = lined_up(x, channels, mixtures.channels)
    if guard.densities is not weights:
        output = _output(guard.densities, own)
    has_density = torch.tensor([count > 0 for count in mixtures.components])[labels]
    # Asked this way round, a row with a NaN is neither like nor plausible.
    in_reach = (own.flatten(1).abs() / guard.reach).amax(1) <= 1
    like = (output.features.amin(1) <= guard.limit) & in_reach
    plausible = x.flatten(1).abs().amax(1) <= ABSURD
    stands = like | ((plausible | is_new) & ~has_density)
    return Answers(torch.where(stands & ~is_unused, labels, UNKNOWN), confidence)


@torch.no_grad()
def final_answers(
    weights: Weights,
    guard: Guard | None,
    x: Tensor,
    channels: Channels = (),
    spares: Spares = NO_SPARES,
) -> Answers:
    """The same for any number of rows, a few at a time. `channels` names the columns of `x`."""
    found = Answers(torch.empty(len(x), dtype=torch.int64), torch.empty(len(x)))
    step = CHUNK_ROWS["cpu"]
    for start in range(0, len(x), step):
        own = slice(start, start + step)
        found.labels[own], found.confidence[own] = answers(weights, guard, x[own], channels, spares)
    return found


def answer_flops(weights: Weights, guard: Guard | None) -> int:
    """For one row. A model that is its own guard's densities runs once."""
    own = guard.densities.network.flops_per_row if guard and guard.densities is not weights else 0
    return weights.network.flops_per_row + own


def _mixtures(weights: Weights) -> Mixtures:
    if not isinstance(weights.network, Mixtures):
        raise TypeError(
            "a guard needs weights that come from `density_model`, not a trained network's"
        )
    return weights.network


def _output(weights: Weights, x: Tensor) -> Output:
    tensors = {name: tensor[None] for name, tensor in weights.tensors().items()}
    features, logits = weights.network.forward(tensors, x[None], None)
    return Output(features[0], logits[0])


def _exceeded(distances: Array, rate: float) -> float:
    """The distance that this share of rows exceeds, though there be too few rows to show it.

    It is the larger of what the rows show, where they can, and of what a Pareto tail through their
    farthest fifth predicts. The tail's slope comes from a median, so stray rows do not set it.
    """
    if not len(distances):
        return 0.0
    logs = np.log1p(distances)
    start, middle = np.quantile(logs, [1 - TAIL_SHARE, 1 - TAIL_SHARE / 2])
    predicted = start + (middle - start) * math.log2(TAIL_SHARE / rate)
    shown = np.quantile(logs, 1 - rate) if rate * len(logs) >= 1 else 0
    return float(np.expm1(max(predicted, shown)))
