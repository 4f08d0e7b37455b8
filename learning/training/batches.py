"""The order in which a stack's jobs see their rows, and the batches that a loss receives."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from learning.models.channels import Channels
from learning.rows import Rows, reader

PADDING = -1
_ON_DEVICE: WeakKeyDictionary[Rows, dict[torch.device, dict[str, Tensor]]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Batch:
    """One step's rows, shaped [jobs, rows, ...]. Short batches are padded with zeros.

    Attributes
    ----------
    columns
        `x`, `y` and the further columns of the `Rows`. `batch[name]` gives one.
    share
        [jobs, rows]: 1 / n for each of a job's n real rows, and 0 for padding.
    channels
        The names of the columns of `x`.
    """

    columns: Mapping[str, Tensor]
    share: Tensor
    channels: Channels = ()

    @property
    def x(self) -> Tensor:
        """The inputs, flat and scaled: [jobs, rows, channels]."""
        return self.columns["x"]

    @property
    def y(self) -> Tensor:
        """The labels, [jobs, rows]."""
        return self.columns["y"]

    def __getitem__(self, name: str) -> Tensor:
        return self.columns[name]

    def mean(self, per_row: Tensor) -> Tensor:
        """Each job's mean over its real rows.

        Parameters
        ----------
        per_row
            [jobs, rows]

        Returns
        -------
        Tensor
            [jobs]
        """
        return (per_row * self.share).sum(1)


def batches_per_epoch(rows: int, batch_size: int) -> int:
    """A last batch of one row is left out, since BatchNorm cannot use it."""
    full, rest = divmod(rows, batch_size)
    return full + (rest > 1 or (rest == 1 and not full))


def rows_seen(rows: int, batch_size: int, steps: int) -> int:
    """How many rows so many steps take in, all told."""
    if not (per_epoch := batches_per_epoch(rows, batch_size)):
        return 0
    epochs, rest = divmod(steps, per_epoch)
    return epochs * min(rows, per_epoch * batch_size) + rest * batch_size


def _shuffled(rows: int, size: int, steps: int, random: np.random.Generator) -> NDArray[np.int64]:
    """[steps, size] row numbers: shuffled epochs, each padded to whole batches."""
    per_epoch = batches_per_epoch(rows, size)
    if not per_epoch:
        return np.full((steps, size), PADDING)
    order = np.full((-(-steps // per_epoch), per_epoch * size), PADDING)
    for epoch in order:
        epoch[:rows] = random.permutation(rows)[: len(epoch)]
    return order.reshape(-1, size)[:steps]


def _rebalanced(
    labels: Tensor, balance: float, count: int, random: np.random.Generator
) -> NDArray[np.int64]:
    """Row numbers, drawn with replacement, so that rare classes come more often."""
    _, member, sizes = np.unique(labels.numpy(), return_inverse=True, return_counts=True)
    odds = sizes[member] ** -float(balance)
    return random.choice(len(labels), count, p=odds / odds.sum())


def _columns(rows: Rows, device: torch.device) -> Mapping[str, Tensor]:
    columns = {"x": rows.x, "y": rows.y, **rows.columns}
    if device.type == "cpu":
        return columns
    copies = _ON_DEVICE.setdefault(rows, {})
    if device not in copies:
        copies[device] = {name: column.to(device) for name, column in columns.items()}
    return copies[device]


class Feed:
    """One stream of rows for every job of a stack, with all its batches planned ahead."""

    def __init__(
        self,
        rows: Sequence[Rows],
        steps: Sequence[int],
        batch_size: int,
        random: Sequence[np.random.Generator],
        device: torch.device,
        class_balance: float = 0,
    ) -> None:
        self._channels = rows[0].channels
        self._read = reader(rows[0].x, rows[0].scaler, device)
        # The pool holds every job's rows, after one row of zeros that padding points at.
        parts = [_columns(own, device) for own in rows]
        self._pool = {
            name: torch.cat([first.new_zeros(1, *first.shape[1:]), *(part[name] for part in parts)])
            for name, first in parts[0].items()
        }
        size = max(1, min(batch_size, max(map(len, rows))))
        index = np.zeros((max(steps), len(rows), size), np.int64)
        offset = 1
        for job, (own, count) in enumerate(zip(rows, steps, strict=True)):
            order = _shuffled(len(own), size, count, random[job])
            if class_balance and (used := order != PADDING).any():
                order[used] = _rebalanced(own.y, class_balance, int(used.sum()), random[job])
            index[:count, job] = np.where(order == PADDING, 0, order + offset)
            offset += len(own)
        real = index > 0
        counts = real.sum(2)
        self._widths = counts.max(1, initial=1).tolist()
        self._index = torch.from_numpy(index).to(device)
        share = real / np.maximum(counts, 1).astype(np.float32)[..., None]
        self._share = torch.from_numpy(share).to(device)

    def plan(self, step: int, jobs: int, trimmed: bool) -> tuple[Tensor, Tensor]:
        """A step's row numbers and shares. Trimming drops the padding that all jobs have."""
        width = self._widths[step] if trimmed else None
        return self._index[step, :jobs, :width], self._share[step, :jobs, :width]

    def batch(self, index: Tensor, share: Tensor) -> Batch:
        flat = index.reshape(-1)
        drawn = {name: column.index_select(0, flat) for name, column in self._pool.items()}
        drawn["x"] = self._read(drawn["x"])
        columns = {name: column.unflatten(0, index.shape) for name, column in drawn.items()}
        return Batch(columns, share, self._channels)
