"""Dropout masks, drawn on the CPU from each job's stream, so that every device gets the same."""

from collections.abc import Iterable, Sequence

import numpy as np
import torch
from torch import Tensor


class Noise(list[np.random.Generator]):
    """The random streams of a stack's jobs.

    `batch_rows` has the rows of each job's full batch. A job draws that many for every mask, so its
    masks do not depend on the padding that the stack's other jobs cause. With `reused`, the first
    step's masks stay where they are, for a CUDA graph to read, and `redraw` fills them anew.
    """

    def __init__(
        self,
        streams: Iterable[np.random.Generator],
        batch_rows: Sequence[int],
        reused: bool = False,
    ) -> None:
        super().__init__(streams)
        self._batch_rows = batch_rows
        self._reused = reused
        self._masks: list[tuple[Tensor, int]] = []
        self._taken = 0

    def dropped(self, h: Tensor, rate: float) -> Tensor:
        """`h` is [jobs, rows, width]. The rate is rounded to a multiple of 1/256."""
        threshold = round(rate * 256)
        if self._taken < len(self._masks):
            kept, _ = self._masks[self._taken]
        else:
            kept = self._drawn(h.shape, threshold).to(h.device)
            if self._reused:
                self._masks.append((kept, threshold))
        self._taken += 1
        return h * kept.to(h.dtype).mul_(256 / (256 - threshold))

    def mask_rows(self, rows: int) -> Sequence[int]:
        """How many rows each job draws for, given a tensor with so many."""
        # A loss may join batches into one tensor, which is then longer than any of them.
        return [rows] * len(self) if rows > max(self._batch_rows) else self._batch_rows[: len(self)]

    def rewind(self) -> None:
        """Call it as a step begins."""
        self._taken = 0

    def redraw(self) -> None:
        for kept, threshold in self._masks:
            kept.copy_(self._drawn(kept.shape, threshold))

    def _drawn(self, shape: torch.Size, threshold: int) -> Tensor:
        """One raw random byte an entry is ten times as fast as PyTorch's way."""
        jobs, rows, width = shape
        kept = np.zeros((jobs, rows * width), np.bool_)
        for mask, stream, own_rows in zip(kept, self, self.mask_rows(rows), strict=True):
            entries = width * own_rows
            noise = stream.bit_generator.random_raw(-(-entries // 8)).view(np.uint8)
            used = min(entries, len(mask))
            np.greater_equal(noise[:used], threshold, out=mask[:used])
            mask[used:] = True
        return torch.from_numpy(kept.view(np.uint8)).view(shape)
