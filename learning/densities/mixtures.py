"""A network whose weights are a mixture for each class, and whose logits are log densities."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import conv1d, pad

from learning.densities.forms import Form
from learning.models.channels import Channels
from learning.models.networks import Entry, Network, Output, Pass

TABLE_FREEDOM, WINDOW_FREEDOM = 30, 1000
"""Components are Student's t, so that one wild channel cannot outvote all the others. Those of
windows are nearly Gaussian, since a window's loudness is evidence."""
NO_DENSITY = -1e9
"""The log density of a class that has no component."""


@dataclass(frozen=True)
class Mixtures(Network):
    """It is computed from summaries, and never trained.

    Its features are each row's squared Mahalanobis distance from each component.
    """

    form: Form
    components: tuple[int, ...]
    """How many each class has. They stand in the order of the classes."""
    channels: Channels = ()
    stackable = False

    @property
    def inputs(self) -> int:  # type: ignore[override]
        return self.form.width

    @property
    def classes(self) -> int:  # type: ignore[override]
        return len(self.components)

    @property
    def feature_width(self) -> int:
        return sum(self.components)

    @cached_property
    def layout(self) -> Mapping[str, Entry]:
        _, blocks, size, _ = self.form
        shapes = {
            "whitening": (blocks, size, self.feature_width * size),
            "shift": (blocks, 1, self.feature_width * size),
            "log_height": (self.feature_width,),
            "bias": (self.classes,),
            "sharpness": (1,),
        }
        return {name: Entry(shape) for name, shape in shapes.items()}

    @property
    def flops_per_row(self) -> int:
        return self.feature_width * self.form.row_flops

    def initial(self, seed: int) -> Mapping[str, Tensor]:
        return {name: torch.zeros(entry.shape) for name, entry in self.layout.items()}

    def variant(self, **changes: Any) -> "Mixtures":
        return replace(self, channels=changes.get("channels", self.channels))

    def forward(self, tensors: Mapping[str, Tensor], x: Tensor, training: Pass | None) -> Output:
        own = {name: tensor[0] for name, tensor in tensors.items()}
        distances = self._distances(own["whitening"], own["shift"], x[0].flatten(1))
        freedom = WINDOW_FREEDOM if self.form.windowed else TABLE_FREEDOM
        power = (freedom + self.inputs) / 2
        each = own["log_height"] - power * torch.log(1 + distances / freedom)
        places = torch.tensor(self._places, device=x.device)
        by_class = pad(each, (0, 1), value=NO_DENSITY)[:, places].logsumexp(2)
        return Output(distances[None], ((by_class + own["bias"]) * own["sharpness"])[None])

    def _distances(self, whitening: Tensor, shift: Tensor, x: Tensor) -> Tensor:
        width, blocks, size, windowed = self.form
        if windowed:
            parts = x.reshape(-1, blocks, width // blocks)
        else:
            parts = pad(torch.asinh(x), (0, blocks * size - width)).reshape(-1, blocks, size)
        white = torch.baddbmm(shift, parts[..., :size].transpose(0, 1), whitening)
        distances = white.reshape(blocks, -1, self.feature_width, size).square().sum((0, 3))
        if not windowed:
            return distances
        # A component's last column takes from a sample what those before it predict.
        filters = whitening[..., size - 1 :: size].transpose(1, 2).reshape(-1, 1, size)
        rest = conv1d(
            parts[..., 1:], filters, shift[..., size - 1 :: size].flatten(), groups=blocks
        )
        return distances + rest.square().sum(2).reshape(-1, blocks, self.feature_width).sum(1)

    @cached_property
    def _places(self) -> list[list[int]]:
        """Each class's components, filled up with the place after the last."""
        places, first = [], 0
        for count in self.components:
            spare = max(self.components) - count
            places.append([*range(first, first + count), *[self.feature_width] * spare])
            first += count
        return places
