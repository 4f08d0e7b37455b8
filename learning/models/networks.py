"""Network architectures: layouts of weights, and a forward pass over a stack of jobs."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from learning.models.channels import Channels
from learning.models.dropout import Noise
from learning.seeds import stream
from learning.settings import Activation

NORM_MOMENTUM = 0.1
NORM_EPSILON = 1e-5
LEAKY_SLOPE = 0.2
ACTIVATIONS: Mapping[Activation, Callable[[Tensor], Tensor]] = {
    "relu": torch.relu_,
    "leaky_relu": lambda z: functional.leaky_relu(z, LEAKY_SLOPE),
    "sigmoid": torch.sigmoid,
    "tanh": torch.tanh,
}


class Output(NamedTuple):
    """What a network gives for some rows.

    Attributes
    ----------
    features
        [..., feature_width], the classifier's input.
    logits
        [..., classes]
    """

    features: Tensor
    logits: Tensor


class Entry(NamedTuple):
    """One named tensor of a network."""

    shape: tuple[int, ...]
    trainable: bool = True
    norm: bool = False
    """Whether it belongs to a BatchNorm layer."""


class Pass(NamedTuple):
    """What a forward pass needs in training, and not in inference."""

    random: Noise
    """One stream for each job."""
    share: Tensor
    """[jobs, rows]: each row's share of its batch, which is 0 for padding."""


class Network(ABC):
    """An architecture. It holds no weights, and equal architectures compare equal.

    Attributes
    ----------
    inputs, classes
        The widths of its input and of its logits.
    channels
        The names of its inputs. Without them, it reads the columns of any rows in order.
    stackable
        Whether several jobs can run as one stack.
    replayable
        Whether its pass draws and decides nothing in Python, so that a GPU may replay it.
    """

    inputs: int
    classes: int
    channels: Channels
    stackable: bool
    replayable = False

    @property
    @abstractmethod
    def layout(self) -> Mapping[str, Entry]:
        """Its tensors, in the order of the flat vector: trainable ones first."""

    @property
    @abstractmethod
    def feature_width(self) -> int:
        """The width of the classifier's input."""

    @property
    @abstractmethod
    def flops_per_row(self) -> int:
        """Of one forward pass."""

    @property
    def training_flops_per_row(self) -> int:
        """Of a forward and a backward pass: three forward passes, unless layers are frozen."""
        return 3 * self.flops_per_row

    @property
    def values_per_row(self) -> int:
        """About the most values that a row takes up in a layer, which sizes chunks of rows."""
        return self.inputs

    @property
    def constants(self) -> frozenset[str]:
        """The names of the parameters that the network itself keeps frozen."""
        return frozenset()

    def training_flops(self, frozen: frozenset[str]) -> int:
        """Count a row's forward and backward pass, with some tensors frozen.

        Parameters
        ----------
        frozen
            Names in `layout`.

        Returns
        -------
        int
            A layer counts once for the forward pass, once more if its weights train, and once more
            if it or an earlier layer trains.
        """
        return self.training_flops_per_row

    @abstractmethod
    def initial(self, seed: int) -> Mapping[str, Tensor]:
        """Draw the tensors with which it starts.

        Parameters
        ----------
        seed
            One seed gives one result.

        Returns
        -------
        mapping of Tensor
            By the names of `layout`.
        """

    @abstractmethod
    def forward(self, tensors: Mapping[str, Tensor], x: Tensor, training: Pass | None) -> Output:
        """Run a stack of models.

        Parameters
        ----------
        tensors
            By the names of `layout`, each with a leading job axis.
        x
            [jobs, rows, inputs]
        training
            None for eval mode.

        Returns
        -------
        Output
            Each [jobs, rows, ...].
        """

    @abstractmethod
    def variant(self, **changes: Any) -> "Network":
        """Make a network like this one.

        Parameters
        ----------
        **changes
            Other fields of `Mlp`, as far as it has them, such as `batch_norm=True`.

        Returns
        -------
        Network
            This one stays as it is.
        """

    @cached_property
    def size(self) -> int:
        """The number of its weights, with BatchNorm's running statistics."""
        return sum(math.prod(entry.shape) for entry in self.layout.values())

    @cached_property
    def trainable_size(self) -> int:
        """The number of those that are trained."""
        return sum(math.prod(entry.shape) for entry in self.layout.values() if entry.trainable)

    def split(self, values: Tensor) -> dict[str, Tensor]:
        """Cut a flat vector into its tensors.

        Parameters
        ----------
        values
            [size]

        Returns
        -------
        dict of Tensor
            Views, by the names of `layout`.
        """
        pieces = values.split([math.prod(entry.shape) for entry in self.layout.values()])
        return {
            name: piece.view(entry.shape)
            for (name, entry), piece in zip(self.layout.items(), pieces, strict=True)
        }

    def flatten(self, tensors: Mapping[str, Tensor]) -> Tensor:
        """Undo `split`.

        Parameters
        ----------
        tensors
            By the names of `layout`.

        Returns
        -------
        Tensor
            [size]
        """
        return torch.cat([tensors[name].reshape(-1) for name in self.layout])


@dataclass(frozen=True)
class Mlp(Network):
    """Hidden layers, an optional linear adapter, and a linear classifier.

    The features are the classifier's input. With no hidden layers it is a linear map.

    Parameters
    ----------
    inputs, classes
        The widths of its input and of its logits.
    hidden
        The widths of the hidden layers.
    adapter
        Whether a linear layer stands before the classifier.
    dropout
        The share of each hidden layer's outputs that is dropped in training.
    activation
        That of the hidden layers.
    batch_norm
        Whether BatchNorm stands before each activation.
    channels
        The names of its inputs.
    """

    inputs: int
    hidden: tuple[int, ...]
    classes: int
    adapter: bool = False
    dropout: float = 0.0
    activation: Activation = "relu"
    batch_norm: bool = False
    channels: Channels = ()
    stackable = True
    replayable = True

    @property
    def _dense_inputs(self) -> int:
        return self.inputs

    @cached_property
    def _linears(self) -> dict[str, tuple[int, int]]:
        """The fan-in and fan-out of each layer, in the order of the forward pass."""
        return self._dense_layers()

    def _dense_layers(self) -> dict[str, tuple[int, int]]:
        widths = pairwise((self._dense_inputs, *self.hidden))
        shapes = {f"hidden{depth}": shape for depth, shape in enumerate(widths)}
        if self.adapter:
            shapes["adapter"] = (self.feature_width, self.feature_width)
        return shapes | {"classifier": (self.feature_width, self.classes)}

    @cached_property
    def layout(self) -> Mapping[str, Entry]:
        entries = {}
        for name, shape in self._linears.items():
            entries[f"{name}.weight"] = Entry(shape)
            entries[f"{name}.bias"] = Entry((1, shape[1]))
        for part in ("gain", "shift", "mean", "variance") if self.batch_norm else ():
            for depth, width in enumerate(self.hidden):
                trainable = part in ("gain", "shift")
                entries[f"norm{depth}.{part}"] = Entry((1, width), trainable, norm=True)
        return entries

    @property
    def feature_width(self) -> int:
        return self.hidden[-1] if self.hidden else self._dense_inputs

    def _layer_flops(self) -> dict[str, int]:
        return {name: 2 * math.prod(shape) for name, shape in self._linears.items()}

    @cached_property
    def flops_per_row(self) -> int:
        return sum(self._layer_flops().values())

    def training_flops(self, frozen: frozenset[str]) -> int:
        total, reached = 0, False
        for layer, flops in self._layer_flops().items():
            trains = f"{layer}.weight" not in frozen
            reached |= trains
            total += (1 + trains + reached) * flops
            reached |= f"{layer}.bias" not in frozen or (self.batch_norm and "hidden" in layer)
        return total

    def variant(self, **changes: Any) -> "Mlp":
        return replace(self, **changes)

    def initial(self, seed: int) -> Mapping[str, Tensor]:
        # PyTorch's defaults. A layer's values depend on its name and shape alone.
        tensors = {}
        for name, entry in self.layout.items():
            layer, part = name.split(".")
            if entry.norm:
                tensors[name] = torch.full(entry.shape, float(part in ("gain", "variance")))
            else:
                bound = self._linears[layer][0] ** -0.5
                random = stream(seed, "weights", name, *self._linears[layer])
                tensors[name] = torch.from_numpy(random.uniform(-bound, bound, entry.shape)).float()
        return tensors

    def forward(self, tensors: Mapping[str, Tensor], x: Tensor, training: Pass | None) -> Output:
        def linear(name: str, h: Tensor) -> Tensor:
            return torch.baddbmm(tensors[f"{name}.bias"], h, tensors[f"{name}.weight"])

        h = x
        for depth in range(len(self.hidden)):
            h = linear(f"hidden{depth}", h)
            if self.batch_norm:
                h = _normalised(h, tensors, f"norm{depth}", training)
            h = ACTIVATIONS[self.activation](h)
            if training and self.dropout:
                h = training.random.dropped(h, self.dropout)
        if self.adapter:
            h = linear("adapter", h)
        return Output(h, linear("classifier", h))


def _normalised(
    h: Tensor, tensors: Mapping[str, Tensor], layer: str, training: Pass | None
) -> Tensor:
    """BatchNorm for each job, over its real rows only."""
    mean, variance = tensors[f"{layer}.mean"], tensors[f"{layer}.variance"]
    if training is None:
        centred = h - mean
    else:
        running_mean, running_variance = mean, variance
        share = training.share.unsqueeze(-1)
        mean = (share * h).sum(1, keepdim=True)
        centred = h - mean
        variance = (share * centred.square()).sum(1, keepdim=True)
        with torch.no_grad():
            rows = share.count_nonzero(1).unsqueeze(1)
            running_mean.lerp_(mean, NORM_MOMENTUM)
            running_variance.lerp_(variance * rows / (rows - 1).clamp(min=1), NORM_MOMENTUM)
    gain = tensors[f"{layer}.gain"] * (variance + NORM_EPSILON).rsqrt()
    return torch.addcmul(tensors[f"{layer}.shift"], centred, gain)
