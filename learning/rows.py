"""Labelled rows as tensors: what methods train on, and sometimes send."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import torch
from torch import Tensor
from torch.nn.functional import pad

from learning.data.dataset import Labelled
from learning.models.channels import Channels, all_channels, lined_up


def widened(x: Tensor, width: int) -> Tensor:
    """Pad with zeros. Columns without names can be matched only by their position."""
    return x if x.shape[-1] == width else pad(x, (0, width - x.shape[-1]))


@dataclass(frozen=True, eq=False)
class Rows:
    """Inputs `x` [rows, channels], labels `y`, and any further columns, such as soft labels."""

    x: Tensor
    y: Tensor
    columns: Mapping[str, Tensor] = field(default_factory=dict)
    raw: bool = False
    """Whether `x` is telemetry. Raw rows are counted when they travel."""
    channels: Channels = ()
    """The names of the columns of `x`, by which a network of any platform finds its inputs."""

    @classmethod
    def of(cls, telemetry: Labelled, channels: Channels) -> "Rows":
        x, y = torch.from_numpy(telemetry.x), torch.from_numpy(telemetry.y)
        return cls(x, y, raw=True, channels=channels)

    @classmethod
    def joined(cls, parts: Iterable["Rows"]) -> "Rows":
        """All the parts' rows, with every channel that any of them has."""
        parts = list(parts)
        channels = all_channels(part.channels for part in parts)
        inputs = [part.inputs_for(channels) for part in parts]
        width = max(x.shape[1] for x in inputs)
        return cls(
            torch.cat([widened(x, width) for x in inputs]),
            torch.cat([part.y for part in parts]),
            {name: torch.cat([part.columns[name] for part in parts]) for name in parts[0].columns},
            raw=any(part.raw for part in parts),
            channels=channels,
        )

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, chosen: Tensor | slice) -> "Rows":
        columns = {name: column[chosen] for name, column in self.columns.items()}
        return replace(self, x=self.x[chosen], y=self.y[chosen], columns=columns)

    def inputs_for(self, channels: Channels) -> Tensor:
        """`x` as a network with these channels reads it."""
        return lined_up(self.x, self.channels, channels)

    def with_columns(self, **columns: Tensor) -> "Rows":
        return replace(self, columns={**self.columns, **columns})

    def of_classes(self, classes: Sequence[int] | Tensor) -> "Rows":
        return self[torch.isin(self.y, torch.as_tensor(classes, dtype=self.y.dtype))]

    def hold_out(self, every: int) -> tuple["Rows", "Rows"]:
        """Split off the last one in `every` rows of each class: (the rest, those held out).

        The last rows, not scattered ones, so that neighbours in time stay on the same side.
        """
        held = torch.zeros(len(self), dtype=torch.bool)
        for label in self.y.unique():
            members = (self.y == label).nonzero().flatten()
            held[members[len(members) - len(members) // every :]] = True
        return self[~held], self[held]
