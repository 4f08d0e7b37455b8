"""The form of a mixture's components: how one is estimated from rows, and coded in few numbers."""

import re
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from learning.models.channels import Channels

Array: TypeAlias = NDArray[np.float64]

VARIANCE_FLOOR = 1e-6
"""In scaled units. It keeps the density of a constant or discrete channel finite."""
NOISE_FLOOR = 1e-10
"""The same for a signal, whose quiet bands can lie 90 dB below its loud ones."""
LARGEST_BLOCK = 160
"""Channels. Beyond it, bytes and work grow with the width and not with its square."""
LARGEST_WARPED = 100
"""Above the `asinh` of any float32."""
SHORTEST_WINDOW = 32
LAGS = 48
BANDS = 8
BAND_VARIANCE = 0.25
"""Of the log power in a band, between windows of one process. It is a rough figure."""
MOST_REFLECTION = 0.9995
"""Below 1 in float16 too, so that every decoded process is stable."""


class Gaussians(NamedTuple):
    """`mean` is [components, blocks, size], and `covariance` has one more axis of that size."""

    mean: Array
    covariance: Array


class Form(NamedTuple):
    """How a component describes a row: as independent blocks, each with a Gaussian.

    A table's blocks are runs of channels, after `asinh`, which tames heavy tails. Windows have a
    block for each signal, an autoregressive process, whose Gaussian is that of any `size` samples
    in a row.

    Attributes
    ----------
    width
        The values in a row.
    blocks, size
        How many blocks there are, and the values in each. A table's last is filled with zeros.
    windowed
        Whether a row is a window of each signal, one after another.
    """

    width: int
    blocks: int
    size: int
    windowed: bool = False

    @classmethod
    def of(cls, width: int, channels: Channels = (), most_values: float = np.inf) -> "Form":
        """The richest form for such rows.

        Parameters
        ----------
        width, channels
            The values in a row, and their names. Those of windows are `signal[0]` and so on.
        most_values
            The numbers that a component may take. If no form fits, it is the smallest.

        Returns
        -------
        Form
            The same on every node that asks alike.
        """
        window = _window(channels)
        if window >= SHORTEST_WINDOW:
            sizes = range(min(LAGS, window // 2) + 1, 1, -1)
            forms = [cls(width, width // window, size, True) for size in sizes]
        else:
            counts = sorted({-(-width // size) for size in range(1, LARGEST_BLOCK + 1)})
            forms = [cls(width, blocks, -(-width // blocks)) for blocks in counts]
        return next((form for form in forms if form.values <= most_values), forms[-1])

    @property
    def values(self) -> int:
        """The numbers in a coded component."""
        return self.blocks * (self.size + 1 if self.windowed else self.size * (self.size + 3) // 2)

    @property
    def row_flops(self) -> int:
        """Of estimating a component from one row, or of scoring a row with one."""
        return 2 * self.width * (self.size + 1)

    @property
    def matrix_flops(self) -> int:
        """Of decoding and factoring one component."""
        return 3 * self.blocks * self.size**3


def _window(channels: Channels) -> int:
    """The samples of each signal, or 0 if the names are not those of whole windows."""
    signals = dict.fromkeys(re.sub(r"\[\d+\]$", "", name) for name in channels)
    window = len(channels) // max(1, len(signals))
    whole = tuple(f"{signal}[{sample}]" for signal in signals for sample in range(window))
    return window if whole == channels else 0


def row_positions(form: Form, x: Array) -> Array:
    """Where rows lie, for clustering. A window's log power in a few bands ignores its phase."""
    if not form.windowed:
        return np.arcsinh(x)
    power = np.square(np.abs(np.fft.rfft(x.reshape(len(x), form.blocks, -1))))
    return _log_bands(power)


def component_positions(form: Form, gaussians: Gaussians) -> tuple[Array, Array]:
    """The same for components, and the variance of their rows there."""
    mean, covariance = gaussians
    if not form.windowed:
        variance = covariance.diagonal(axis1=-2, axis2=-1)
        return mean.reshape(len(mean), -1), variance.reshape(len(mean), -1)
    waves = np.fft.rfft(np.eye(form.size))
    bands = _log_bands((waves.conj() * (covariance @ waves)).sum(-2).real)
    return bands, np.full_like(bands, BAND_VARIANCE)


def _log_bands(power: Array) -> Array:
    bands = [band.mean(2) for band in np.array_split(power, min(BANDS, power.shape[2]), 2)]
    return np.asarray(np.log(np.concatenate(bands, 1).clip(NOISE_FLOOR)))


def in_blocks(form: Form, x: Array) -> Array:
    """A table's rows as its Gaussians describe them: [blocks, rows, size]."""
    filled = np.zeros((len(x), form.blocks * form.size))
    filled[:, : form.width] = np.arcsinh(x)
    return filled.reshape(len(x), form.blocks, -1).swapaxes(0, 1)


def estimate(form: Form, x: Array) -> Array:
    """The coded component that describes these rows."""
    if form.windowed:
        signals = x.reshape(len(x), form.blocks, -1).swapaxes(0, 1)
        return np.concatenate([_burg(windows, form.size - 1) for windows in signals])
    blocks = in_blocks(form, x)
    mean = blocks.mean(1)
    centred = blocks - mean[:, None]
    covariance = centred.mT @ centred / len(x) + VARIANCE_FLOOR * np.eye(form.size)
    return encode(form, Gaussians(mean[None], covariance[None])).ravel()


def encode(form: Form, gaussians: Gaussians) -> Array:
    """[components, values]. What is coded stays a valid Gaussian however it is rounded.

    For a table's block it is the mean and a Cholesky factor, and for a signal the mean, the
    standard deviation and the reflection coefficients.
    """
    root = np.linalg.cholesky(gaussians.covariance)
    if form.windowed:
        whitening = np.linalg.inv(root)
        reflections = -whitening[..., 1:, 0] / whitening.diagonal(axis1=-2, axis2=-1)[..., 1:]
        parts = [gaussians.mean[..., :1], root[..., 0, :1], reflections]
    else:
        parts = [gaussians.mean, root[..., np.tri(form.size, dtype=bool)]]
    return np.concatenate(parts, -1, dtype=np.float64).reshape(len(root), -1)


def decode(form: Form, values: NDArray[np.floating]) -> Gaussians:
    coded = values.astype(np.float64).reshape(len(values), form.blocks, -1)
    if form.windowed:
        lags = _autocovariances(np.square(coded[..., 1]), coded[..., 2:])
        lags[..., 0] += NOISE_FLOOR * (1 + lags[..., 0])
        apart = np.abs(np.subtract.outer(np.arange(form.size), np.arange(form.size)))
        return Gaussians(coded[..., :1].repeat(form.size, -1), lags[..., apart])
    root = np.zeros((*coded.shape[:2], form.size, form.size))
    root[..., np.tri(form.size, dtype=bool)] = coded[..., form.size :]
    return Gaussians(coded[..., : form.size], root @ root.mT + VARIANCE_FLOOR * np.eye(form.size))


def is_valid(form: Form, values: NDArray[np.floating]) -> bool:
    """Whether `encode` could have given these values: finite, and with no negative deviation."""
    coded = values.reshape(len(values), form.blocks, -1)
    diagonal = form.size + np.arange(1, form.size + 1).cumsum() - 1
    deviations = coded[..., 1] if form.windowed else coded[..., diagonal]
    largest = np.inf if form.windowed else LARGEST_WARPED
    return bool((np.abs(coded) < largest).all() and (deviations >= 0).all())


def _burg(windows: Array, lags: int) -> Array:
    """Burg's estimate of one process from many windows, coded."""
    mean = windows.mean()
    forward = backward = (windows - mean).T.copy()
    values = [mean, forward.std()]
    for _ in range(lags):
        forward, backward = forward[1:], backward[:-1]
        energy = np.vdot(forward, forward) + np.vdot(backward, backward) + NOISE_FLOOR
        reflection = 2 * np.vdot(forward, backward) / energy
        forward, backward = forward - reflection * backward, backward - reflection * forward
        values.append(reflection)
    return np.array(values)


def _autocovariances(variance: Array, reflections: Array) -> Array:
    """Levinson's recursion, run from the reflection coefficients back to the lags."""
    lags = variance[..., None].repeat(reflections.shape[-1] + 1, -1)
    weights = reflections.clip(-MOST_REFLECTION, MOST_REFLECTION)
    for order in range(reflections.shape[-1]):
        known, reflection = weights[..., :order], weights[..., order]
        lags[..., order + 1] = reflection * variance + (known * lags[..., order:0:-1]).sum(-1)
        known -= reflection[..., None] * known[..., ::-1]
        variance = variance * (1 - reflection**2)
    return lags
