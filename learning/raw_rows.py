"""Recognise a node's own rows of telemetry in what it sends, whatever they are wrapped in."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from learning.seeds import stream

MARK_CHANNELS = 8


class Telemetry:
    """The rows that a node holds. Views and exact copies are found; anything computed is not."""

    def __init__(self, parts: Sequence[Tensor]) -> None:
        self._parts = [part for part in parts if part.numel()]
        self._widths = {math.prod(part.shape[1:]) for part in self._parts}

    def rows_in(self, tensor: Tensor) -> int:
        """How many of the rows a tensor holds. A view counts each row's worth of values."""
        for part in self._parts:
            if tensor.numel() and _memory(tensor) == _memory(part):
                columns = tensor.ndim and tensor.stride(0) == part.stride(0)
                return len(tensor) if columns else -(-tensor.numel() // part[0].numel())
        if not tensor.is_floating_point() and not any(tensor.dtype == p.dtype for p in self._parts):
            return 0
        if not _overlap(np.sort(tensor.detach().float().numpy(), axis=None), self._first_values):
            return 0  # as for nearly every message, at a fraction of the cost below
        # Rows stand along the last axes, or end to end.
        lengths = {math.prod(tensor.shape[axis:]) for axis in range(tensor.ndim)}
        whole = sum(
            self._whole_rows(_hashes(tensor.reshape(-1, width)))
            for width in self._widths
            if width in lengths or (tensor.ndim == 1 and not len(tensor) % width)
        )
        return max(whole, sum(_rows_among(tensor, marks) for marks in self._marks))

    def rows_in_numbers(self, values: Sequence[object]) -> int:
        """The same for the values of a plain container, as `tolist` makes them."""
        plain = len(values) in self._widths and all(isinstance(each, float) for each in values)
        return self.rows_in(torch.tensor(values)) if plain else 0

    def _whole_rows(self, hashes: NDArray[np.uint64]) -> int:
        return int(
            (self._hashes.take(self._hashes.searchsorted(hashes), mode="clip") == hashes).sum()
        )

    @cached_property
    def _first_values(self) -> NDArray[np.float32]:
        """Each row's, in order of size."""
        columns = (part.flatten(1)[:, 0].float() for part in self._parts)
        return np.sort(torch.cat([torch.zeros(0), *columns]).numpy())

    @cached_property
    def _marks(self) -> list[NDArray[np.float32]]:
        """For each part, a few channels of those rows that such values tell from all others."""
        marks = []
        for part in self._parts:
            flat = part.flatten(1)
            x = flat[:, :: -(-flat.shape[1] // MARK_CHANNELS)].float().numpy()
            _, first, counts = np.unique(x, return_index=True, return_counts=True)
            lone = np.zeros(x.size, bool)
            lone[first[counts == 1]] = True
            x = x[lone.reshape(x.shape).any(1)]
            order = x[:, 0].argsort()
            marks.append(np.asfortranarray(x[order]))
        return marks

    @cached_property
    def _hashes(self) -> NDArray[np.uint64]:
        return np.sort(np.concatenate([_hashes(part.flatten(1)) for part in self._parts]))


def _overlap(*ordered: NDArray[np.float32]) -> bool:
    """Whether two sorted arrays have a value in common."""
    few, many = sorted(ordered, key=len)
    return bool((many.take(many.searchsorted(few), mode="clip") == few).any())


def _rows_among(tensor: Tensor, marks: NDArray[np.float32]) -> int:
    """How many rows have all their marks among the tensor's values, in whatever arrangement."""
    values = np.unique(tensor.detach().float().numpy())
    # The marks are in the order of their first channel, so a small tensor need not meet them all.
    starts, ends = (marks[:, 0].searchsorted(values, side) for side in ("left", "right"))
    sizes = ends - starts
    marks = marks[np.repeat(ends - sizes.cumsum(), sizes) + np.arange(sizes.sum())]
    for channel in range(marks.shape[1] if len(values) else 0):
        places = values.searchsorted(marks[:, channel]).clip(max=len(values) - 1)
        marks = marks[values[places] == marks[:, channel]]
    return len(marks) if len(values) else 0


def _memory(tensor: Tensor) -> int:
    return tensor.untyped_storage().data_ptr()


def _hashes(rows: Tensor) -> NDArray[np.uint64]:
    bits = rows.detach().float().contiguous().numpy().view(np.uint32)
    factors = stream(0, "row hashes").integers(2**63, size=bits.shape[1], dtype=np.uint64)
    return np.einsum("ij,j->i", bits, factors * 2 + 1)  # type: ignore[no-any-return]
