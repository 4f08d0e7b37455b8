"""Summaries of one class's rows, as coded mixtures: fitting them, and merging them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from learning.data.dataset import Ints
from learning.densities.clusters import Points, clustering_flops, clusters
from learning.densities.departures import departure, displaced
from learning.densities.forms import (
    Form,
    Gaussians,
    component_positions,
    decode,
    encode,
    estimate,
    in_blocks,
    is_valid,
    row_positions,
)
from learning.jobs import Compute
from learning.rows import Rows

ROOM_TO_MOVE = 1.5
"""Components start with this many times the fewest rows, so that rows can change sides."""


@dataclass(frozen=True, eq=False)
class Summary:
    """A mixture that describes rows of one class. Summaries with the same numbers are equal.

    Attributes
    ----------
    label
        The class.
    form
        The form of its components.
    counts
        The rows that each component describes.
    values
        Each component, coded in float16.
    """

    label: int
    form: Form
    counts: NDArray[np.int32]
    values: NDArray[np.float16]

    @classmethod
    def fit(cls, rows: Rows, form: Form, components: int, min_rows: int) -> Compute:
        """Summarise rows of one class. Each row informs exactly one component.

        Parameters
        ----------
        rows
            At least one.
        form, components
            The form of the components, and how many there are at most.
        min_rows
            The fewest rows in a component, unless there are fewer in all.

        Returns
        -------
        Compute
            Yielded, it gives the `Summary`.
        """
        count = max(1, min(components, int(len(rows) / (ROOM_TO_MOVE * min_rows))))

        def work() -> Summary:
            x = rows.inputs.double().numpy()
            groups = clusters(Points(row_positions(form, x), 0, np.ones(len(x))), count, min_rows)
            values = np.array([estimate(form, x[own]) for own in groups], np.float16)
            return cls(int(rows.y[0]), form, np.array(list(map(len, groups)), np.int32), values)

        flops = len(rows) * form.row_flops + count * form.matrix_flops
        return Compute(work, flops + clustering_flops(len(rows), form.width, count), "fit")

    @classmethod
    def merge(cls, summaries: Sequence["Summary"], components: int) -> Compute:
        """Join summaries of one class and form, pooling like components if there are too many.

        Pooling keeps the mixture's mean and covariance, and only raises a component's rows.

        Parameters
        ----------
        summaries
            At least one.
        components
            How many the result has at most.

        Returns
        -------
        Compute
            Yielded, it gives the `Summary`.
        """
        label, form = summaries[0].label, summaries[0].form
        counts = np.concatenate([summary.counts for summary in summaries])

        def work() -> Summary:
            values = np.concatenate([summary.values for summary in summaries])
            if len(counts) <= components:
                return cls(label, form, counts, values)
            parts = decode(form, values)
            groups = clusters(Points(*component_positions(form, parts), 1.0 * counts), components)
            coded = np.concatenate([encode(form, _pooled(parts, counts, own)) for own in groups])
            totals = np.array([counts[own].sum() for own in groups], np.int32)
            return cls(label, form, totals, coded.astype(np.float16))

        flops = (len(counts) + components) * form.matrix_flops
        flops += clustering_flops(len(counts), form.width, components)
        return Compute(work, flops if len(counts) > components else 0, "merge")

    @property
    def rows(self) -> int:
        """How many it describes."""
        return int(self.counts.sum())

    @cached_property
    def valid(self) -> bool:
        """Whether any rows could have given it. One that was damaged or forged may not be."""
        return bool((self.counts > 0).all()) and is_valid(self.form, self.values)

    @cached_property
    def moments(self) -> Gaussians:
        """The whole mixture's mean and covariance, as [1, blocks, size] and one more axis."""
        return _pooled(decode(self.form, self.values), self.counts, np.arange(len(self.counts)))

    def departure(self, event: Rows) -> Compute:
        """Find how an event's rows depart from the normal ones that this summary describes.

        Parameters
        ----------
        event
            Rows of a table, not windows.

        Returns
        -------
        Compute
            Yielded, it gives a mean shift and a few axes of spread, in float16. They are all zero
            if the rows look normal.
        """

        def work() -> NDArray[np.float16]:
            blocks = in_blocks(self.form, event.inputs.double().numpy())
            return departure(self.moments, blocks).astype(np.float16)

        flops = 2 * len(event) * self.form.row_flops + 5 * self.form.matrix_flops
        return Compute(work, flops, "fit")

    def displaced(self, label: int, departure: NDArray[np.float16], rows: int) -> Compute:
        """Predict a fault's rows by adding a departure to this summary of normal ones.

        Parameters
        ----------
        label, departure
            The fault, and what `departure` gave for one of its events, on any node.
        rows
            How many the result stands for.

        Returns
        -------
        Compute
            Yielded, it gives the fault's `Summary`.
        """

        def work() -> Summary:
            coded = encode(self.form, displaced(self.moments, departure.astype(np.float64)))
            counts = np.full(len(coded), -(-rows // len(coded)), np.int32)
            with np.errstate(over="ignore"):  # a damaged departure gives what is not `valid`
                return Summary(label, self.form, counts, coded.astype(np.float16))

        return Compute(work, 2 * self.form.matrix_flops, "merge")

    def sign_flipped(self, scale: float) -> "Summary":
        """What a careful hostile client sends in its place, which no check of validity can catch.

        Parameters
        ----------
        scale
            The factor by which the reversed means are lengthened.

        Returns
        -------
        Summary
            Its means lie on the other side of 0, and its covariances are the true ones.
        """
        coded = self.values.astype(np.float64).reshape(len(self.counts), self.form.blocks, -1)
        coded[..., : 1 if self.form.windowed else self.form.size] *= -scale
        largest = np.finfo(np.float16).max
        values = coded.clip(-largest, largest).astype(np.float16).reshape(self.values.shape)
        return replace(self, values=values)

    def _content(self) -> tuple[object, ...]:
        return self.label, self.form, self.counts.tobytes(), self.values.tobytes()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Summary) and self._content() == other._content()

    def __hash__(self) -> int:
        return hash((self.label, self.counts.tobytes(), self.values[:, :8].tobytes()))


def _pooled(parts: Gaussians, counts: NDArray[np.int32], own: Ints) -> Gaussians:
    shares = counts[own] / counts[own].sum()
    mean = np.tensordot(shares, parts.mean[own], 1)
    apart = (parts.mean[own] - mean).transpose(1, 2, 0)
    covariance = np.tensordot(shares, parts.covariance[own], 1) + (apart * shares) @ apart.mT
    return Gaussians(mean[None], covariance[None])
