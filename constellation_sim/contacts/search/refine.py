"""Find the open parts of single steps: by interpolation, and by SGP4 where that is in doubt."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np

from constellation_sim.contacts.search.edges import Edges, Margins, find_edges
from constellation_sim.contacts.search.spans import Spans
from constellation_sim.contacts.search.tracks import STEP_MS, Tracks
from constellation_sim.orbits.arrays import Flags, Floats, Ints

STEPS_AT_ONCE = 24_000
"""So many keep the work in the processor's cache."""


@dataclass(frozen=True)
class Refiner:
    """Takes tasks [4, count]: the node of `a`, the node of `b`, the step and the pair's code."""

    a: Tracks
    b: Tracks
    margin_km: Callable[[Floats, Floats], Floats]
    _doubts: list[Ints] = field(default_factory=list)

    def interpolate(self, tasks: Ints) -> Iterator[Spans]:
        """Doubtful steps are put aside: they are few, and cheaper to settle all together."""
        for batch in _batches(tasks):
            a, b, steps, _ = batch
            paths = self.a.paths(a, steps), self.b.paths(b, steps)
            edges = find_edges(Margins(self.margin_km, *paths))
            self._doubts.append(batch[:, edges.doubtful])
            yield from _open_parts(edges, batch, ~edges.doubtful)

    def settle_doubts(self) -> Iterator[Spans]:
        for batch in _batches(np.hstack([np.empty((4, 0), np.int64), *self._doubts])):
            a, b, steps, _ = batch
            paths = self.a.exact_paths(a, steps), self.b.exact_paths(b, steps)
            yield from _open_parts(find_edges(Margins(self.margin_km, *paths)), batch, True)


def _batches(tasks: Ints) -> Iterator[Ints]:
    for first in range(0, tasks.shape[1], STEPS_AT_ONCE):
        yield tasks[:, first : first + STEPS_AT_ONCE]


def _open_parts(edges: Edges, tasks: Ints, wanted: Flags | bool) -> Iterator[Spans]:
    """The first open part of each wanted step, and the second of those that close and reopen."""
    _, _, steps, codes = tasks
    start = Spans.moments(codes, steps * STEP_MS)
    first = start + np.rint(edges.first * STEP_MS).astype(np.int64)
    second = start + np.rint(edges.second * STEP_MS).astype(np.int64)
    is_open = edges.starts_open
    for part in (
        Spans(np.where(is_open, start, first), np.where(is_open, first, second)),
        Spans(second, np.where(is_open, start + STEP_MS, second)),
    ):
        yield part.take(wanted & (part.starts < part.ends))
