"""How one event's rows depart from normal ones, and the density of further events like it.

One event shows one manoeuvre, one satellite and one size of its fault. Its departure leaves the
first two behind, and is added again to all that the fleet knows of normal.
"""

import numpy as np

from learning.densities.forms import Array, Gaussians

MOST_DIRECTIONS = 8
SIZE_VARIANCE = 0.5
"""Of the next event's size, where this one's is 1."""
CHANNEL_SHARE = 0.3
"""Of a channel's squared departure, by which it may also vary alone in a like event."""
WIDENING = 10
"""Of the variance, for events that are some three times as large, or of the other sign."""
UNSEEN_EFFECTS = 3
"""Times the normal variance, for what the fault does in manoeuvres that this event lacked."""


def departure(normal: Gaussians, blocks: Array) -> Array:
    """The shift of rows [blocks, rows, size], then their axes of spread: [1 + axes, blocks, size].

    Only directions count in which the whitened rows lie further out than as many normal rows
    would by chance (Marchenko and Pastur's edge). If there is none, all is zero.
    """
    _, count, size = blocks.shape
    root = np.linalg.cholesky(normal.covariance[0])
    white = np.linalg.solve(root, (blocks - normal.mean[0][:, None]).mT)
    powers, axes = np.linalg.eigh(white @ white.mT / count)
    stands_out = powers[:, -MOST_DIRECTIONS:] > (1 + np.sqrt(size / count)) ** 2
    kept = max(1, stands_out.sum(1).max())
    axes = axes[..., -kept:] * stands_out[:, None, -kept:]
    along = axes.mT @ white
    shift = along.mean(2, keepdims=True)
    variances, turn = np.linalg.eigh((along - shift) @ (along - shift).mT / count)
    spread = turn * np.sqrt(variances.clip(0))[:, None]
    return np.asarray(root @ axes @ np.concatenate([shift, spread], 2)).transpose(2, 0, 1)


def displaced(normal: Gaussians, departure: Array) -> Gaussians:
    """Two components: events much like this one, and events that only disturb the same channels."""
    squares = departure[..., None] * departure[..., None, :]
    second = squares.sum(0)
    alone = second * np.eye(second.shape[-1])
    alike = second + CHANNEL_SHARE * alone - (1 - SIZE_VARIANCE) * squares[0]
    unlike = WIDENING * (second + alone) + UNSEEN_EFFECTS * normal.covariance[0]
    return Gaussians(
        normal.mean + np.stack([departure[0], np.zeros_like(departure[0])]),
        normal.covariance + np.stack([alike, unlike]),
    )
