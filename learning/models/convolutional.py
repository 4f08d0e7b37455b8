"""The built-in convolutional network, for signals and images. A stack is a grouped convolution."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Annotated

import torch
from pydantic import Field, PositiveInt
from torch import Tensor
from torch.nn import functional

from learning.models.networks import ACTIVATIONS, Mlp, Output, Pass


@dataclass(frozen=True, kw_only=True)
class Cnn(Mlp):
    """Stages of convolution, activation and max pooling, and after them the layers of an `Mlp`.

    A stage's weights are the matrix [planes in x kernel height x kernel width, planes out].

    Parameters
    ----------
    inputs, hidden, classes, adapter, dropout, activation, batch_norm, channels
        As in `Mlp`. Dropout and BatchNorm belong to the hidden layers alone.
    shape
        Of a row: (planes, length) for signals, or (planes, height, width) for images.
    convolutions
        The planes that each stage gives.
    kernel
        A kernel's side. Rows are padded with half as many zeros at each edge.
    pooling
        The side of a pooling window. One that overhangs the edge counts too.
    global_pooling
        Whether each of the last planes is reduced to its mean.
    """

    shape: Annotated[tuple[PositiveInt, ...], Field(min_length=2, max_length=3)]
    convolutions: Annotated[tuple[PositiveInt, ...], Field(min_length=1)]
    kernel: PositiveInt = 5
    pooling: PositiveInt = 2
    global_pooling: bool = False

    def __post_init__(self) -> None:
        if math.prod(self.shape) != self.inputs:
            raise ValueError(f"a row of shape {self.shape} does not hold {self.inputs} inputs")

    def _square(self, side: int) -> tuple[int, int]:
        """A signal is an image of height 1."""
        return (side, side) if len(self.shape) == 3 else (1, side)

    @cached_property
    def _positions(self) -> tuple[list[int], int]:
        """The values in a plane after each convolution, and after the last pooling."""
        sides, convolved = list(self.shape[1:]), []
        for _ in self.convolutions:
            sides = [side + 1 - self.kernel % 2 for side in sides]
            convolved.append(math.prod(sides))
            sides = [-(-side // self.pooling) for side in sides]
        return convolved, 1 if self.global_pooling else math.prod(sides)

    @property
    def _dense_inputs(self) -> int:
        return self.convolutions[-1] * self._positions[1]

    @cached_property
    def _linears(self) -> dict[str, tuple[int, int]]:
        area = math.prod(self._square(self.kernel))
        stages = enumerate(pairwise((self.shape[0], *self.convolutions)))
        return {
            f"conv{n}": (area * given, made) for n, (given, made) in stages
        } | self._dense_layers()

    def _layer_flops(self) -> dict[str, int]:
        flops = super()._layer_flops()
        for stage, positions in enumerate(self._positions[0]):
            flops[f"conv{stage}"] *= positions
        return flops

    @property
    def values_per_row(self) -> int:
        return max(map(math.prod, zip(self.convolutions, self._positions[0], strict=True)))

    def forward(self, tensors: Mapping[str, Tensor], x: Tensor, training: Pass | None) -> Output:
        jobs, rows, _ = x.shape
        kernel = self._square(self.kernel)
        extent = (1, *self.shape[1:])[-2:]
        # Each job's planes are one group. Planes go last in memory, which is fastest on a CPU.
        h = x.transpose(0, 1).reshape(rows, jobs * self.shape[0], *extent)
        for stage, planes in enumerate(self.convolutions):
            weight = tensors[f"conv{stage}.weight"].mT.reshape(jobs * planes, -1, *kernel)
            h = functional.conv2d(
                h.to(memory_format=torch.channels_last),
                weight.to(memory_format=torch.channels_last),
                tensors[f"conv{stage}.bias"].flatten(),
                padding=(kernel[0] // 2, kernel[1] // 2),
                groups=jobs,
            )
            # Every activation rises with its input, so pooling first gives the same for less work.
            if self.pooling > 1:
                h = functional.max_pool2d(h, self._square(self.pooling), ceil_mode=True)
            h = ACTIVATIONS[self.activation](h)
        if self.global_pooling:
            h = h.mean((2, 3))
        flat = h.reshape(rows, jobs, self._dense_inputs).transpose(0, 1)
        return super().forward(tensors, flat, training)
