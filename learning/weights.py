"""A network's weights as a value: never changed in place, and cheap to average."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

import torch
from torch import Tensor

from learning.models.networks import Network
from learning.pending import Pending
from learning.settings import Training

V = TypeVar("V", "Weights", "Change")


class Vector:
    """Values that may still be pending. Arithmetic keeps them so, and `values` computes them."""

    def __init__(self, values: Tensor | Pending[Tensor], size: int) -> None:
        self._values, self.size = values, size

    @property
    def values(self) -> Tensor:
        """The flat float32 tensor. Never change it in place."""
        return self._values.get() if isinstance(self._values, Pending) else self._values

    @property
    def pending(self) -> Pending[Tensor] | None:
        """What the values wait for, or None once they are known."""
        return self._values if isinstance(self._values, Pending) and not self._values.done else None


def derived(function: Callable[..., Tensor], *inputs: Vector) -> Tensor | Pending[Tensor]:
    """A function of the inputs' values: now if they are all known, or else once they are."""

    def apply() -> Tensor:
        return function(*(vector.values for vector in inputs))

    waiting = [pending for vector in inputs if (pending := vector.pending)]
    return waiting[0].backlog.add_function(apply, waiting) if waiting else apply()


class Weights(Vector):
    """A network's weights. `new - old` is a `Change`, which can be added to weights.

    Parameters
    ----------
    network
        Their architecture.
    values
        One flat float32 vector, which includes BatchNorm's running statistics.
    """

    def __init__(self, network: Network, values: Tensor | Pending[Tensor]) -> None:
        super().__init__(values, network.size)
        self.network = network

    @classmethod
    def initial(cls, network: Network, seed: int) -> "Weights":
        """Draw the weights with which a network starts.

        Parameters
        ----------
        network
            The architecture.
        seed
            One seed gives one result.

        Returns
        -------
        Weights
            Untrained.
        """
        return cls(network, network.flatten(network.initial(seed)))

    def tensors(self) -> dict[str, Tensor]:
        """Look at the weights layer by layer.

        Returns
        -------
        dict of Tensor
            Views of `values`, by the names of `network.layout`.
        """
        return self.network.split(self.values)

    def with_values(self, values: Tensor | Pending[Tensor]) -> "Weights":
        """Make other weights of the same network.

        Parameters
        ----------
        values
            A flat vector of the same size.

        Returns
        -------
        Weights
            New weights. These stay as they are.
        """
        return Weights(self.network, values)

    def __add__(self, change: "Change") -> "Weights":
        return self.with_values(derived(torch.add, self, change))

    def __sub__(self, earlier: "Weights") -> "Change":
        return Change(derived(torch.sub, self, earlier), self.size)


class Change(Vector):
    """A difference of weights. Unlike weights, it can be thinned, and the rest sent later.

    Parameters
    ----------
    values
        The differences.
    size
        Their number, which is needed only while they are pending.
    """

    def __init__(self, values: Tensor | Pending[Tensor], size: int = 0) -> None:
        super().__init__(values, values.numel() if isinstance(values, Tensor) else size)

    def with_values(self, values: Tensor | Pending[Tensor]) -> "Change":
        """Make another change of the same size.

        Parameters
        ----------
        values
            The differences.

        Returns
        -------
        Change
            A new change. This one stays as it is.
        """
        return Change(values, self.size)

    def __add__(self, other: "Change") -> "Change":
        return Change(derived(torch.add, self, other), self.size)

    def __mul__(self, factor: float) -> "Change":
        return Change(derived(lambda values: values * factor, self), self.size)


def weighted_mean(models: Sequence[V], shares: Iterable[float] | None = None) -> V:
    """The mean of weights of one network, or of their changes.

    Parameters
    ----------
    models
        At least one.
    shares
        One for each, which need not add up to 1. Equal if they are not given, or all 0.

    Returns
    -------
    Weights or Change
        Of the same network.
    """
    shares = [1.0] * len(models) if shares is None else list(shares)
    total = sum(shares)

    def mean(*vectors: Tensor) -> Tensor:
        result = torch.zeros_like(vectors[0])
        for values, share in zip(vectors, shares, strict=True):
            result.add_(values, alpha=share / total if total else 1 / len(vectors))
        return result

    return models[0].with_values(derived(mean, *models))


def aggregated(models: Sequence[V], shares: Iterable[float] | None, training: Training) -> V:
    """Average weights of one network, or their changes, as `training.aggregation` says.

    Parameters
    ----------
    models
        At least one.
    shares
        As for `weighted_mean`. The median and the trimmed mean (Yin et al., 2018) count all models
        alike, so that none can claim a majority, but leave out those whose share is 0.
    training
        The scenario's.

    Returns
    -------
    Weights or Change
        Of the same network.
    """
    if training.aggregation == "mean":
        return weighted_mean(models, shares)
    if shares is not None:
        models = [model for model, share in zip(models, shares, strict=True) if share] or models
    dropped = (len(models) - 1) // 2
    if training.aggregation == "trimmed_mean":
        dropped = min(dropped, math.ceil(round(training.trim_fraction * len(models), 9)))

    def middle(*vectors: Tensor) -> Tensor:
        # NumPy sorts short rows many times as fast as PyTorch. NaN goes last, and so is dropped.
        ordered = torch.stack(vectors, -1)
        ordered.numpy().sort()
        return ordered[..., dropped : len(vectors) - dropped].mean(-1)

    return models[0].with_values(derived(middle, *models))
