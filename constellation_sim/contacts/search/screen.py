"""Find the windows of one chunk: screen blocks of pairs by one cosine, then refine what is left."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import reduce
from operator import and_

import numpy as np
from numpy.typing import NDArray

from constellation_sim.contacts.search.refine import Refiner
from constellation_sim.contacts.search.sight import LatitudeBand, Sight
from constellation_sim.contacts.search.spans import Spans
from constellation_sim.contacts.search.tracks import STEP_MS, Tracks
from constellation_sim.orbits.arrays import Floats, Ints

# Sizes at which the work stays in the processor's cache.
SAMPLES_AT_ONCE = 1_000_000
ROWS_AT_ONCE = 128

Progress = tuple[Spans, float]
"""Some pairs' windows, and the share of all pairs searched so far."""


@dataclass(frozen=True)
class PairSearch:
    """Between two groups. Within them, nodes are counted from 0."""

    a: Tracks
    b: Tracks
    sight: Sight
    pair_code: Callable[[Ints, Ints], Ints]
    """The number under which the windows of two nodes of the constellation are filed."""

    def all_pairs(self) -> Iterator[Progress]:
        """Every node of `a` with every node of `b`; within one group, each pair once."""
        height = min(len(self.a.nodes), ROWS_AT_ONCE)
        width = max(1, self._pairs_at_once // height)
        blocks = [
            (slice(top, top + height), slice(left, left + width))
            for top in range(0, len(self.a.nodes), height)
            for left in range(top if self.a is self.b else 0, len(self.b.nodes), width)
        ]
        refiner = Refiner(self.a, self.b, self.sight.margin_km)
        for done, (rows, columns) in enumerate(blocks, 1):
            yield self._block(refiner, rows, columns), done / len(blocks)
        yield Spans.join(refiner.settle_doubts()), 1.0

    def listed_pairs(self, a: Ints, b: Ints, max_latitude_deg: float | None = None) -> Spans:
        found = []
        for first in range(0, len(a), self._pairs_at_once):
            block = slice(first, first + self._pairs_at_once)
            found.append(self._listed_block(a[block], b[block], max_latitude_deg))
        return Spans.join(found)

    @property
    def _pairs_at_once(self) -> int:
        return SAMPLES_AT_ONCE // len(self.a.direction)

    def _block(self, refiner: Refiner, rows: slice, columns: slice) -> Spans:
        a, b = np.arange(len(self.a.nodes))[rows, None], np.arange(len(self.b.nodes))[None, columns]
        outer, inner = self.sight.limits(self.a.bounds.take(a), self.b.bounds.take(b))
        if self.a is self.b:
            outer[a >= b] = inner[a >= b] = np.inf
        cosine = self.a.direction[..., rows].swapaxes(1, 2) @ self.b.direction[..., columns]
        a, b = (ends.ravel() for ends in np.broadcast_arrays(a, b))
        flat = cosine.reshape(len(cosine), -1)
        return self._windows(refiner, a, b, flat, outer.ravel(), inner.ravel())

    def _listed_block(self, a: Ints, b: Ints, max_latitude_deg: float | None) -> Spans:
        directions = self.a.direction.take(a, axis=-1), self.b.direction.take(b, axis=-1)
        bounds = self.a.bounds.take(a), self.b.bounds.take(b)
        cosine = np.einsum("tkp,tkp->tp", *directions)
        conditions = [(self.sight.margin_km, cosine, self.sight.limits(*bounds))]
        if max_latitude_deg is not None:
            for end in (0, 1):
                band, level = LatitudeBand(max_latitude_deg, end), -(directions[end][:, 2] ** 2)
                conditions.append((band.margin_km, level, band.limits(bounds[end])))
        met = []
        for margin_km, level, limits in conditions:
            refiner = Refiner(self.a, self.b, margin_km)
            sure = self._windows(refiner, a, b, level, *limits)
            met.append(Spans.join([sure, *refiner.settle_doubts()]))
        return reduce(and_, met)

    def _windows(
        self,
        refiner: Refiner,
        a: Ints,
        b: Ints,
        level: NDArray[np.float32],
        outer: Floats,
        inner: Floats,
    ) -> Spans:
        """The windows of pairs whose `level` [samples, pairs] is screened by two limits, but for
        the steps that stay with the refiner as doubts."""
        codes = self.pair_code(self.a.nodes[a], self.b.nodes[b])
        near, within = level > outer.astype(np.float32), level > inner.astype(np.float32)
        # With a shut step before and after, runs of open steps have both a start and an end.
        is_open = np.zeros((len(level) + 1, len(codes)), dtype=bool)
        np.logical_and(within[:-1], within[1:], out=is_open[1:-1])
        turns = is_open[1:] != is_open[:-1]
        samples, pairs = np.divmod(np.flatnonzero(turns), len(codes))
        changes = np.sort(Spans.moments(codes[pairs], samples * STEP_MS))
        open_runs = Spans(changes[::2], changes[1::2])

        may_hide = (near[:-1] | near[1:]) > is_open[1:-1]
        steps, pairs = np.divmod(np.flatnonzero(may_hide), len(codes))
        unsure = np.stack([a[pairs], b[pairs], steps, codes[pairs]])
        return Spans.join([open_runs, *refiner.interpolate(unsure)])
