"""Labelled rows as tensors: what methods train on, and sometimes send."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import torch
from torch import Tensor
from torch.nn.functional import pad

from learning.data.dataset import SCALED_LIMIT, Labelled, Scaler
from learning.models.channels import Channels, all_channels, lined_up


def widened(x: Tensor, width: int) -> Tensor:
    """Pad with zeros. Columns without names can be matched only by their position."""
    return x if x.shape[-1] == width else pad(x, (0, width - x.shape[-1]))


def reader(like: Tensor, scaler: Scaler | None, device: torch.device) -> Callable[[Tensor], Tensor]:
    """The function that makes a network's inputs of such rows: it flattens, and scales bytes."""
    if like.dtype != torch.uint8:
        return lambda x: x.flatten(1) if x.ndim > 2 else x
    if scaler is None:
        raise TypeError("rows of uint8 need their scaler, as in Rows(x, y, scaler=rows.scaler)")
    mean, scale = (
        torch.from_numpy(part).float().to(device) for part in (scaler.mean, scaler.scale)
    )
    return lambda x: x.flatten(1).float().sub_(mean).div_(scale).clamp_(-SCALED_LIMIT, SCALED_LIMIT)


@dataclass(frozen=True, eq=False)
class Rows:
    """Labelled rows. `rows[chosen]` takes some by a slice, a mask or indices.

    Parameters
    ----------
    x
        `[rows, *shape]`: scaled float32, or unscaled uint8. `inputs` gives either flat and scaled.
    y
        [rows], the labels.
    columns
        Further tensors with an entry for each row, such as soft labels.
    raw
        Whether `x` is telemetry. Raw rows are counted when they travel.
    channels
        A name for each value of a row, by which a network of any platform finds its inputs.
    scaler
        For an `x` of uint8, what scales it as it is read.
    """

    x: Tensor
    y: Tensor
    columns: Mapping[str, Tensor] = field(default_factory=dict)
    raw: bool = False
    channels: Channels = ()
    scaler: Scaler | None = None

    @classmethod
    def of(cls, telemetry: Labelled, channels: Channels, scaler: Scaler | None = None) -> "Rows":
        """Wrap a data set's arrays, without a copy.

        Parameters
        ----------
        telemetry
            The arrays.
        channels
            The names of their columns.
        scaler
            Their platform's, which only rows of uint8 still need.

        Returns
        -------
        Rows
            Marked as raw.
        """
        x, y = torch.from_numpy(telemetry.x), torch.from_numpy(telemetry.y)
        return cls(
            x, y, raw=True, channels=channels, scaler=scaler if x.dtype == torch.uint8 else None
        )

    @classmethod
    def joined(cls, parts: Iterable["Rows"]) -> "Rows":
        """Put rows end to end.

        Parameters
        ----------
        parts
            At least one, all with the same further columns.

        Returns
        -------
        Rows
            With every channel that any part has, and 0 where a part lacks it. Parts that differ
            in channels, shape or scaler come out flat and scaled.
        """
        parts = list(parts)
        channels = all_channels(part.channels for part in parts)
        alike = len({(p.channels, p.x.shape[1:], p.x.dtype, id(p.scaler)) for p in parts}) == 1
        inputs = [part.x if alike else part.inputs_for(channels) for part in parts]
        width = max(x.shape[-1] for x in inputs)
        return cls(
            torch.cat([widened(x, width) for x in inputs]),
            torch.cat([part.y for part in parts]),
            {name: torch.cat([part.columns[name] for part in parts]) for name in parts[0].columns},
            raw=any(part.raw for part in parts),
            channels=channels,
            scaler=parts[0].scaler if alike else None,
        )

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, chosen: Tensor | slice) -> "Rows":
        columns = {name: column[chosen] for name, column in self.columns.items()}
        return replace(self, x=self.x[chosen], y=self.y[chosen], columns=columns)

    @property
    def inputs(self) -> Tensor:
        """`x`, flat and scaled: [rows, channels]. For uint8 it is a copy of four times the size."""
        return reader(self.x, self.scaler, self.x.device)(self.x)

    def inputs_for(self, channels: Channels) -> Tensor:
        """`x` as a network with these channels reads it.

        Parameters
        ----------
        channels
            The network's.

        Returns
        -------
        Tensor
            [rows, channels], with 0 for a channel that the rows lack.
        """
        return lined_up(self.inputs, self.channels, channels)

    def with_columns(self, **columns: Tensor) -> "Rows":
        """Add or replace further columns, which a loss reads as `batch[name]`.

        Parameters
        ----------
        **columns
            Tensors with an entry for each row.

        Returns
        -------
        Rows
            New rows. These stay as they are.
        """
        return replace(self, columns={**self.columns, **columns})

    def of_classes(self, classes: Sequence[int] | Tensor) -> "Rows":
        """Select rows by their labels.

        Parameters
        ----------
        classes
            The labels to keep.

        Returns
        -------
        Rows
            In their order.
        """
        return self[torch.isin(self.y, torch.as_tensor(classes, dtype=self.y.dtype))]

    def hold_out(self, every: int) -> tuple["Rows", "Rows"]:
        """Split off the last rows of each class, so that neighbours in time stay on the same side.

        Parameters
        ----------
        every
            One row in so many is held out.

        Returns
        -------
        tuple of Rows
            The rest, and those held out.
        """
        held = torch.zeros(len(self), dtype=torch.bool)
        for label in self.y.unique():
            members = (self.y == label).nonzero().flatten()
            held[members[len(members) - len(members) // every :]] = True
        return self[~held], self[held]
