"""The forms that a component of a summary can take: how each is estimated, coded and sampled."""

from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import solve_triangular, toeplitz

from learning import SCALED_LIMIT

Array: TypeAlias = NDArray[np.float64]

VARIANCE_FLOOR = 1e-6
"""In scaled units. It keeps the density of a constant or discrete channel finite."""
WARP_LIMIT = float(np.arcsinh(SCALED_LIMIT))
LAGS = 32
BANDS = 8
MOST_REFLECTION = 0.9995
"""Below 1 in float16 too, so that every decoded process is stable."""
MOST_UNEVEN = 10
FEW_ROWS = 50
"""With so many rows, chance is taken to double the unevenness of a window's variances."""


class Gaussian(NamedTuple):
    """Independent blocks: `mean` is [blocks, size] and `covariance` [blocks, size, size]."""

    mean: Array
    covariance: Array


def _log_density(centred: Array, covariance: Array) -> Array:
    """Of each row, less a constant that depends on the width alone."""
    root = np.linalg.cholesky(covariance)
    white = solve_triangular(root, centred.T, lower=True, check_finite=False)
    density: Array = -0.5 * np.square(white).sum(0) - np.log(root.diagonal()).sum()
    return density


@dataclass(frozen=True)
class Joint:
    """A Gaussian over all channels, or over their inverse hyperbolic sines if tails are heavy.

    With a `rank`, only that many principal directions travel, and each channel's other variance.
    """

    width: int
    warped: bool
    rank: int | None = None

    @property
    def values(self) -> int:
        if self.rank is None:
            return self.width + self.width * (self.width + 1) // 2
        return self.width * (2 + self.rank)

    def within(self, values: int) -> "Joint | None":
        """The richest form of this kind that codes a component in so many values."""
        whole = Joint(self.width, self.warped)
        if whole.values <= values:
            return whole
        rank = values // self.width - 2
        return Joint(self.width, self.warped, rank) if rank >= 0 else None

    def features(self, x: Array) -> Array:
        return np.arcsinh(x) if self.warped else x

    def estimate(self, x: Array, shrinkage_rows: float) -> Gaussian:
        """Correlations shrink as if `shrinkage_rows` further rows had shown none."""
        x = self.features(x)
        mean = x.mean(0)
        centred = x - mean
        scatter = centred.T @ centred
        covariance = scatter / (len(x) + shrinkage_rows)
        np.fill_diagonal(covariance, scatter.diagonal() / len(x) + VARIANCE_FLOOR)
        return Gaussian(mean[None], covariance[None])

    def log_density(self, gaussian: Gaussian, x: Array) -> Array:
        density = _log_density(self.features(x) - gaussian.mean, gaussian.covariance[0])
        return density - np.log(np.hypot(x, 1)).sum(1) if self.warped else density

    def sample(self, gaussian: Gaussian, count: int, random: np.random.Generator) -> Array:
        root = np.linalg.cholesky(gaussian.covariance[0])
        x: Array = gaussian.mean + random.standard_normal((count, self.width)) @ root.T
        return np.sinh(x.clip(-WARP_LIMIT, WARP_LIMIT)) if self.warped else x

    def encode(self, gaussian: Gaussian) -> Array:
        """A square root travels: unlike a covariance, it stays valid however it is rounded."""
        mean, covariance = gaussian.mean[0], gaussian.covariance[0]
        if self.rank is None:
            return np.append(mean, np.linalg.cholesky(covariance)[np.tri(self.width, dtype=bool)])
        scale = np.sqrt(covariance.diagonal())
        strengths, directions = np.linalg.eigh(covariance / np.outer(scale, scale))
        kept = slice(self.width - self.rank, None)
        factors = directions[:, kept] * np.sqrt(strengths[kept].clip(0))
        rest = np.sqrt((1 - np.square(factors).sum(1)).clip(0))
        return np.concatenate([mean, scale * rest, (scale[:, None] * factors).ravel()])

    def decode(self, values: Array) -> Gaussian:
        mean, coded = np.split(values, [self.width])
        if self.rank is None:
            rest, root = np.zeros(self.width), np.zeros((self.width, self.width))
            root[np.tri(self.width, dtype=bool)] = coded
        else:
            rest, root = coded[: self.width], coded[self.width :].reshape(self.width, self.rank)
        covariance = root @ root.T + np.diag(np.square(rest) + VARIANCE_FLOOR)
        return Gaussian(mean[None], covariance[None])


@dataclass(frozen=True)
class Stationary:
    """A row is windows of `signals` independent autoregressive processes, one after another.

    Its Gaussian has a block for each signal, which describes any `lags + 1` samples in a row.
    """

    width: int
    signals: int

    @property
    def lags(self) -> int:
        return min(LAGS, self.width // self.signals // 2)

    @property
    def values(self) -> int:
        return self.signals * (2 + self.lags)

    def within(self, values: int) -> "Stationary | None":
        return self if self.values <= values else None

    def could_give(self, x: Array) -> bool:
        """Whether the samples of each window are alike in mean and spread, as a table's are not.

        The likelihood alone prefers a vague process if the held-out rows have moved.
        """
        if self.width % self.signals:
            return False
        windows = self._windows(x)
        variances = windows.var(1) + VARIANCE_FLOOR
        low, high = np.percentile(variances, (10, 90), axis=1)
        even = high / low < MOST_UNEVEN * (1 + FEW_ROWS / len(x))
        return bool((even & (windows.mean(1).var(1) < variances.mean(1))).all())

    def _windows(self, x: Array) -> Array:
        """[signals, rows, samples]."""
        return x.reshape(len(x), self.signals, -1).swapaxes(0, 1)

    def features(self, x: Array) -> Array:
        """Log power in a few bands, which tells loads and speeds apart whatever the phase."""
        power = np.square(np.abs(np.fft.rfft(self._windows(x))))
        bands = [band.mean(2) for band in np.array_split(power, min(BANDS, power.shape[2]), 2)]
        levels: Array = np.log(np.concatenate(bands).T + VARIANCE_FLOOR)
        return levels

    def estimate(self, x: Array, shrinkage_rows: float) -> Gaussian:
        """Every sample of every row informs so few values that they need no shrinking."""
        return self.decode(np.concatenate([_burg(own, self.lags) for own in self._windows(x)]))

    def log_density(self, gaussian: Gaussian, x: Array) -> Array:
        density = np.zeros(len(x))
        for windows, mean, covariance in zip(self._windows(x), *gaussian, strict=True):
            centred = windows - mean[0]
            whitening = _whitening(covariance)[-1]
            stretches = np.lib.stride_tricks.sliding_window_view(centred, self.lags + 1, 1)
            surprises = np.einsum("rsl,l->rs", stretches, whitening)
            density += (np.log(whitening[-1]) - 0.5 * np.square(surprises)).sum(1)
            density += _log_density(centred[:, : self.lags], covariance[1:, 1:])
        return density

    def sample(self, gaussian: Gaussian, count: int, random: np.random.Generator) -> Array:
        x = random.standard_normal((self.signals, self.width // self.signals, count))
        for samples, mean, covariance in zip(x, *gaussian, strict=True):
            whitening = _whitening(covariance)[-1]
            weights = np.append(-whitening[:-1], 1) / whitening[-1]
            samples[: self.lags] = np.linalg.cholesky(covariance[1:, 1:]) @ samples[: self.lags]
            for now in range(self.lags, len(samples)):
                samples[now] = weights @ samples[now - self.lags : now + 1]
            samples += mean[0]
        return x.reshape(self.width, count).T

    def encode(self, gaussian: Gaussian) -> Array:
        """For each signal: its mean, its standard deviation and its reflection coefficients."""
        values = []
        for mean, covariance in zip(*gaussian, strict=True):
            whitening = _whitening(covariance)
            reflections = -whitening[1:, 0] / whitening.diagonal()[1:]
            values += [mean[0], np.sqrt(covariance[0, 0]), *reflections]
        return np.array(values)

    def decode(self, values: Array) -> Gaussian:
        signals = values.reshape(self.signals, -1)
        covariances = [toeplitz(_autocovariance(own[1] ** 2, own[2:])) for own in signals]
        floor = VARIANCE_FLOOR * np.eye(self.lags + 1)
        return Gaussian(signals[:, :1].repeat(self.lags + 1, 1), np.array(covariances) + floor)


Form: TypeAlias = Joint | Stationary


def _whitening(covariance: Array) -> Array:
    """Row i takes from sample i what the earlier ones predict, and scales the rest to 1."""
    return np.asarray(np.linalg.inv(np.linalg.cholesky(covariance)), np.float64)


def _burg(windows: Array, lags: int) -> Array:
    """Burg's estimate of one process from many windows, in the layout of `Stationary.encode`."""
    mean = windows.mean()
    forward = backward = (windows - mean).T.copy()
    values = [mean, forward.std()]
    for _ in range(lags):
        forward, backward = forward[1:], backward[:-1]
        energy = np.vdot(forward, forward) + np.vdot(backward, backward) + VARIANCE_FLOOR
        reflection = 2 * np.vdot(forward, backward) / energy
        forward, backward = forward - reflection * backward, backward - reflection * forward
        values.append(reflection)
    return np.array(values)


def _autocovariance(variance: float, reflections: Array) -> Array:
    """Levinson's recursion, run from the reflection coefficients back to the lags."""
    lags = np.full(len(reflections) + 1, variance)
    weights = np.zeros(len(reflections))
    for order, reflection in enumerate(reflections.clip(-MOST_REFLECTION, MOST_REFLECTION)):
        known = weights[:order]
        lags[order + 1] = reflection * variance + known @ lags[order:0:-1]
        known -= reflection * known[::-1]
        weights[order] = reflection
        variance *= 1 - reflection**2
    return lags
