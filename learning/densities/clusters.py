"""Group points under Gaussians with a variance for each channel. Nothing here is random.

Likelihood, unlike distance, does not spend groups on channels that hold only noise.
"""

from typing import NamedTuple

import numpy as np

from learning.data.dataset import Ints
from learning.densities.forms import VARIANCE_FLOOR, Array

PASSES = 3
KEPT_VARIANCE = 0.05
"""The share of a group's variance that its parts are given, so that no cut gains without limit."""
MOST_TRIED = 32
"""Channels along which a cut is tried."""


class Points(NamedTuple):
    """Rows, or components, which have a variance of their own and stand for many rows."""

    position: Array
    variance: Array | float
    rows: Array


def clusters(points: Points, count: int, least: int = 1) -> list[Ints]:
    """Up to `count` groups, each of `least` points or more unless there are fewer in all.

    The group that gains most is cut in two, again and again. Then points change sides.
    """
    groups: list[Ints] = [np.arange(len(points.rows))]
    if count == 1:
        return groups
    x = points.position - points.position.mean(0)
    moments = np.column_stack([np.ones(len(x)), x, np.square(x) + points.variance])
    sums = points.rows[:, None] * moments
    cuts = [_cut(x, sums, least)]
    while len(groups) < count:
        best = max(range(len(cuts)), key=lambda number: cuts[number][0])
        if not cuts[best][1]:
            break
        own = groups.pop(best)
        for half in cuts.pop(best)[1]:
            groups.append(own[half])
            cuts.append(_cut(x[own[half]], sums[own[half]], least))
    for _ in range(PASSES if len(groups) > 1 else 0):
        rows, mean, variance = _gaussians(np.array([sums[own].sum(0) for own in groups]))
        variance += KEPT_VARIANCE * rows @ variance / rows.sum()
        # Components go by likeness alone, or the largest group would swallow all that overlap it.
        prior = 0 if np.ndim(points.variance) else 2 * np.log(rows)
        constant = prior - (np.log(variance) + np.square(mean) / variance).sum(1)
        weights = np.column_stack([constant, 2 * mean / variance, -1 / variance])
        groups = _assigned(moments @ weights.T, least)
    return groups


def clustering_flops(points: int, width: int, count: int) -> int:
    depth = (count - 1).bit_length()
    return 4 * points * width * (depth * min(width, MOST_TRIED) + PASSES * (count - 1))


def _gaussians(sums: Array) -> tuple[Array, Array, Array]:
    """Rows, means and variances, from the sums of 1, x and its square along the last axis."""
    rows, width = sums[..., 0], sums.shape[-1] // 2
    moments = sums[..., 1:] / rows[..., None]
    mean = moments[..., :width]
    variance = moments[..., width:] - np.square(mean)
    return rows, mean, np.maximum(variance, VARIANCE_FLOOR)


def _cut(x: Array, sums: Array, least: int) -> tuple[float, list[Ints]]:
    """The log likelihood that the best cut at a channel's mean gains, and its two halves."""
    total = sums.sum(0)
    rows, mean, variance = _gaussians(total)
    tried = np.argsort(-variance, kind="stable")[:MOST_TRIED]
    sides = (x[:, tried] > mean[tried]).T
    sides = sides[(sides.sum(1) >= least) & ((~sides).sum(1) >= least)]
    if not len(sides):
        return -np.inf, []
    above = sides @ sums
    sizes, _, narrower = _gaussians(np.stack([above, total - above]))
    shares = KEPT_VARIANCE + (1 - KEPT_VARIANCE) * narrower / variance
    gains = (sizes * (np.log(sizes / rows) - np.log(shares).sum(2) / 2)).sum(0)
    best = sides[gains.argmax()]
    return float(gains.max()), [np.flatnonzero(best), np.flatnonzero(~best)]


def _assigned(scores: Array, least: int) -> list[Ints]:
    """Each point joins the group that scores it best. Groups of under `least` are dissolved."""
    while True:
        best = scores.argmax(1)
        sizes = np.bincount(best, minlength=scores.shape[1])
        if sizes.min() >= least:
            return [np.flatnonzero(best == group) for group in range(len(sizes))]
        scores = np.delete(scores, sizes.argmin(), 1)
