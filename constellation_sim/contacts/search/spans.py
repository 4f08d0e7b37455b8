"""Sets of windows within one chunk of time, for many pairs at once.

A moment of a pair is one integer, pair x SPAN + milliseconds into the chunk. All pairs then lie
apart on one line, so that joining and intersecting their windows is a sort.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from constellation_sim.orbits.arrays import Flags, Ints

SPAN_MS = 1 << 28
"""More than any chunk lasts."""


@dataclass(frozen=True)
class Spans:
    starts: Ints
    ends: Ints

    @staticmethod
    def moments(pairs: Ints, times_ms: Ints | int) -> Ints:
        return pairs * SPAN_MS + times_ms

    @classmethod
    def of(cls, pairs: Ints, start_ms: Ints | int, end_ms: Ints | int) -> "Spans":
        return cls(cls.moments(pairs, start_ms), cls.moments(pairs, end_ms))._without_empty()

    @classmethod
    def join(cls, parts: Iterable["Spans"]) -> "Spans":
        """Sort windows that do not overlap, and make one of those that touch."""
        every = [cls(np.empty(0, np.int64), np.empty(0, np.int64)), *parts]
        starts = np.sort(np.concatenate([part.starts for part in every]))
        ends = np.sort(np.concatenate([part.ends for part in every]))
        apart = np.ones(len(starts) + 1, dtype=bool)
        apart[1:-1] = starts[1:] != ends[:-1]
        return cls(starts[apart[:-1]], ends[apart[1:]])

    def __len__(self) -> int:
        return len(self.starts)

    def __and__(self, other: "Spans") -> "Spans":
        """The times in both. Two windows overlap where a start comes before the previous end."""
        starts = np.sort(np.concatenate([self.starts, other.starts]))
        ends = np.sort(np.concatenate([self.ends, other.ends]))
        return Spans(starts[1:], ends[:-1])._without_empty()

    def take(self, which: Flags) -> "Spans":
        return Spans(self.starts[which], self.ends[which])

    @property
    def pairs(self) -> Ints:
        return self.starts // SPAN_MS

    @property
    def start_ms(self) -> Ints:
        return self.starts % SPAN_MS

    @property
    def end_ms(self) -> Ints:
        return self.ends % SPAN_MS

    def _without_empty(self) -> "Spans":
        return self.take(self.starts < self.ends)
