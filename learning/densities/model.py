"""Turn summaries into weights that score rows by their density under each class."""

from collections.abc import Collection, Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from learning.densities.forms import VARIANCE_FLOOR, Array, Form, Gaussians, decode
from learning.densities.mixtures import Mixtures
from learning.densities.summaries import Summary
from learning.jobs import Compute
from learning.models.channels import Channels
from learning.weights import Weights

SHRINKAGE = 0.6
PRIOR_ROWS = 0.3
"""For each channel: the rows that the typical covariance is worth, even without `shrinkage`."""
MEAN_STEPS = 3
LEAST_SHARE = 0.05
"""Of the typical variance. A class that stands still in some direction counts as having it."""
CONSTANT_VARIANCE = 1e-4
"""Of a channel that has never moved in any class, so that the guard notices when it does."""
EIGEN_COST = 4
"""Of an eigendecomposition, in factorings."""
STILL_BELOW, STILL_VARIANCE = 1e-5, 0.1
"""A flag or a count that happens not to move in a component's rows is given this variance."""


def density_model(
    summaries: Sequence[Summary],
    classes: int,
    channels: Channels,
    shrinkage: float = SHRINKAGE,
    predicted: Collection[int] = (),
) -> Compute:
    """Make the model whose logits are the log densities of the summaries' classes.

    A fault is seen in few events, so its own covariance is too narrow for the next one. Each
    component of a table therefore moves towards the covariance that is typical of all classes.

    Parameters
    ----------
    summaries
        One for each known class, all of one form.
    classes, channels
        The number of logits, and the names of the inputs.
    shrinkage
        The least share of the way that a component moves. One of few rows moves further.
    predicted
        Classes whose spread is a guess. They do not count towards what is typical.

    Returns
    -------
    Compute
        Yielded, it gives `Weights`, whose features are the squared distances from the components.
    """
    summaries = sorted(summaries, key=lambda summary: summary.label)
    form, sizes = summaries[0].form, {each.label: len(each.counts) for each in summaries}
    network = Mixtures(form, tuple(sizes.get(label, 0) for label in range(classes)), channels)

    def work() -> Weights:
        counts = np.concatenate([summary.counts for summary in summaries])
        shares = np.concatenate([summary.counts / summary.rows for summary in summaries])
        parts = decode(form, np.concatenate([summary.values for summary in summaries]))
        mean, covariance = parts
        if not form.windowed:
            covariance = _smoothed(parts, counts, shares, sizes, shrinkage, predicted)
        whitening = np.linalg.inv(np.linalg.cholesky(covariance))
        log_scales = np.log(whitening.diagonal(axis1=-2, axis2=-1))
        later_samples = form.width // form.blocks - form.size if form.windowed else 0
        log_height = np.log(shares) + log_scales.sum((1, 2))
        tensors = {
            "whitening": whitening.transpose(1, 3, 0, 2),
            "shift": -(whitening @ mean[..., None]).swapaxes(0, 1),
            "log_height": log_height + later_samples * log_scales[..., -1].sum(1),
            "bias": np.zeros(classes),
            "sharpness": np.ones(1),
        }
        values = np.concatenate([tensors[name].ravel() for name in network.layout], dtype="f4")
        return Weights(network, torch.from_numpy(values))

    return Compute(work, densities_flops(form, len(summaries), network.feature_width), "fit")


def densities_flops(form: Form, classes: int, components: int) -> int:
    smoothing = 0 if form.windowed else MEAN_STEPS * EIGEN_COST * (classes + 1)
    return (components + smoothing) * form.matrix_flops


def _smoothed(
    parts: Gaussians,
    counts: NDArray[np.int32],
    shares: Array,
    sizes: dict[int, int],
    shrinkage: float,
    predicted: Collection[int],
) -> Array:
    """`sizes` are the components of each class, and `shares` are those of their class's rows."""
    size = parts.mean.shape[-1]
    still = parts.covariance.diagonal(axis1=-2, axis2=-1) < STILL_BELOW
    constant = still.all(0) & (parts.mean.var(0) < STILL_BELOW)
    added = still * np.where(constant, CONSTANT_VARIANCE, STILL_VARIANCE)
    covariances = parts.covariance + added[..., None] * np.eye(size)
    firsts = np.cumsum([0, *sizes.values()][:-1])
    within = np.add.reduceat(shares[:, None, None, None] * covariances, firsts)
    measured = [n for n, label in enumerate(sizes) if label not in predicted] or slice(None)
    typical = _typical(within[measured], np.add.reduceat(1.0 * counts, firsts)[measured])
    prior_rows = (PRIOR_ROWS + shrinkage) * size
    kept = ((1 - shrinkage) * counts / (counts + prior_rows))[:, None, None, None]
    return np.asarray(kept * covariances + (1 - kept) * typical)


def _typical(covariances: Array, class_rows: Array) -> Array:
    """The classes' geometric mean, which a few violent faults cannot inflate as they do a sum."""
    size, rows = covariances.shape[-1], class_rows.sum()
    # A few rows show no spread at all in most directions, which is no evidence that there is none.
    unseen = (size / (size + 2 * class_rows))[:, None, None]
    typical: Array = covariances.mean(0)
    for _ in range(MEAN_STEPS if len(covariances) > 1 else 0):
        root = np.linalg.cholesky(typical)
        whitening = np.linalg.inv(root)
        ratios, axes = np.linalg.eigh(whitening @ covariances @ whitening.mT)
        ratios = (1 - unseen) * ratios.clip(0) + unseen.clip(LEAST_SHARE)
        logs = (axes * np.log(ratios)[..., None, :]) @ axes.mT
        steps, axes = np.linalg.eigh(logs.mean(0))
        root = root @ axes * np.exp(steps / 2)[..., None, :]
        typical = root @ root.mT + VARIANCE_FLOOR * np.eye(size)
    # Correlations shrink as if as many rows as there are channels had shown none.
    return np.where(np.eye(size, dtype=bool), typical, typical * rows / (rows + size))
