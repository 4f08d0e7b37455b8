"""Summaries of one class's rows, as coded mixtures: fitting, merging and drawing from them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from learning import NUMBER_BYTES, SCALED_LIMIT, Compute, Ints, Rows
from learning.methods.sketch.forms import LAGS, Array, Form, Gaussian, Joint, Stationary
from learning.methods.sketch.levels import Levels, common_levels

VALUE_BYTES = 2
COUNT_BYTES = 4
SUMMARY_BYTES = 4 * NUMBER_BYTES
"""The class, and the fields of the form."""
SHRINKAGE_ROWS = (0.1, 3.0, 100.0)
MOST_SIGNALS = 8
SHORTEST_WINDOW = 32
MOST_FITTED = 32
MOST_MERGED = 128
ROOM_TO_MOVE = 1.5
"""Components start with this many times the fewest rows, so that rows can change sides."""
PASSES = 6
TRIAL_ROWS = 500
TRIAL_COMPONENTS = 4


class Summary(NamedTuple):
    """A mixture: for each component, the rows that it describes, and its coded Gaussian."""

    label: int
    form: Form
    counts: NDArray[np.int32]
    values: NDArray[np.float16]
    levels: Levels | None = None

    @classmethod
    def of(
        cls, label: int, form: Form, counts: Sequence[int], gaussians: Sequence[Gaussian]
    ) -> "Summary":
        values = np.array([form.encode(gaussian) for gaussian in gaussians], np.float16)
        return cls(label, form, np.array(counts, np.int32), values)

    def gaussian(self, component: int) -> Gaussian:
        return self.form.decode(self.values[component].astype(np.float64))

    def sample(self, component: int, count: int, random: np.random.Generator) -> Array:
        x = self.form.sample(self.gaussian(component), count, random)
        return self.levels.rounded(x) if self.levels else x

    @property
    def size_bytes(self) -> int:
        """At most: a form may have fewer fields."""
        levels_bytes = self.levels.size_bytes if self.levels else 0
        return SUMMARY_BYTES + self.counts.nbytes + self.values.nbytes + levels_bytes


def least_bytes(width: int) -> int:
    """The smallest summary that suits any rows: a mean and a variance for each channel."""
    return SUMMARY_BYTES + COUNT_BYTES + VALUE_BYTES * Joint(width, False, rank=0).values


def afforded(form: Form, most_bytes: int) -> Form | None:
    return form.within((most_bytes - SUMMARY_BYTES - COUNT_BYTES) // VALUE_BYTES)


def _components(form: Form, most_bytes: int) -> int:
    return (most_bytes - SUMMARY_BYTES) // (COUNT_BYTES + VALUE_BYTES * form.values)


def _set_aside(levels: Levels | None, form: Form, most_bytes: int) -> tuple[Levels | None, int]:
    """The levels if they leave room for a component, and the bytes left for components."""
    if levels and isinstance(form, Joint) and _components(form, most_bytes - levels.size_bytes) > 0:
        return levels, most_bytes - levels.size_bytes
    return None, most_bytes


def _row_flops(form: Form) -> int:
    """Of estimating from one row, scoring it or drawing it."""
    return 2 * form.width * (form.width if isinstance(form, Joint) else 3 * LAGS)


def _matrix_flops(form: Form) -> int:
    """Of decoding and factoring one component."""
    return 3 * (form.width**3 if isinstance(form, Joint) else form.signals * LAGS**3)


# Fitting


class Recipe(NamedTuple):
    """How to fit a summary."""

    form: Form
    shrinkage_rows: float
    most_bytes: int
    min_rows: int

    def components(self, rows: int) -> int:
        supported = max(1, int(rows / (ROOM_TO_MOVE * self.min_rows)))
        return min(_components(self.form, self.most_bytes), supported, MOST_FITTED)


def choose_recipe(x: Array, held_out: Array, most_bytes: int, min_rows: int) -> Compute:
    """Gives the recipe whose small trial mixture, as it would arrive, fits `held_out` best.

    The median row decides, so that one outlier among a few held-out rows cannot.
    """
    x, held_out = (rows[:: -(-len(rows) // TRIAL_ROWS)] for rows in (x, held_out))
    recipes = [Recipe(*choice, most_bytes, min_rows) for choice in _choices(x, most_bytes)]
    counts = {recipe: min(recipe.components(len(x)), TRIAL_COMPONENTS) for recipe in recipes}

    def likelihood(recipe: Recipe) -> float:
        trial = _fitted(0, x, recipe, counts[recipe], passes=0)
        scores = [
            np.log(rows) + recipe.form.log_density(trial.gaussian(number), held_out)
            for number, rows in enumerate(trial.counts)
        ]
        return float(np.median(np.logaddexp.reduce(scores)))

    flops = sum(_pass_flops(r.form, len(x) + len(held_out), counts[r]) for r in recipes)
    return Compute(lambda: max(recipes, key=likelihood), flops, "fit")


def _choices(x: Array, most_bytes: int) -> Iterator[tuple[Form, float]]:
    width = x.shape[1]
    for warped in (False, True):
        if form := afforded(Joint(width, warped), most_bytes):
            yield from ((form, shrinkage_rows) for shrinkage_rows in SHRINKAGE_ROWS)
    for signals in range(1, min(MOST_SIGNALS, width // SHORTEST_WINDOW) + 1):
        process = Stationary(width, signals)
        if afforded(process, most_bytes) and process.could_give(x):
            yield process, 0.0


def fit(label: int, x: Array, recipe: Recipe, levels: Levels | None = None) -> Compute:
    """Gives a summary. Each row informs one component, and each component `min_rows` or more."""
    levels, most_bytes = _set_aside(levels, recipe.form, recipe.most_bytes)
    count = recipe._replace(most_bytes=most_bytes).components(len(x))
    passes = PASSES if count > 1 else 0
    flops = (passes + 1) * _pass_flops(recipe.form, len(x), count)
    return Compute(
        lambda: _fitted(label, x, recipe, count, passes)._replace(levels=levels), flops, "fit"
    )


def _pass_flops(form: Form, rows: int, count: int) -> int:
    return rows * (count + 1) * _row_flops(form) + count * _matrix_flops(form)


def _fitted(label: int, x: Array, recipe: Recipe, count: int, passes: int) -> Summary:
    """Expectation-maximisation with whole rows: a soft share would defeat `min_rows`."""
    form, shrinkage_rows, _, min_rows = recipe
    groups = _bisected(form.features(x), count, min_rows)
    for _ in range(passes):
        scores = [
            np.log(len(own)) + form.log_density(form.estimate(x[own], shrinkage_rows), x)
            for own in groups
        ]
        groups = _assigned(np.array(scores), min_rows)
    gaussians = [form.estimate(x[own], shrinkage_rows) for own in groups]
    return Summary.of(label, form, [len(own) for own in groups], gaussians)


def _bisected(features: Array, count: int, least: int) -> list[Ints]:
    """Up to `count` groups, by cutting the most scattered one across its longest axis."""
    groups: list[Ints] = [np.arange(len(features))]
    while len(groups) < count:
        large = [number for number, own in enumerate(groups) if len(own) >= 2 * least]
        if not large:
            break
        own = groups.pop(
            max(large, key=lambda n: features[groups[n]].var(0).sum() * len(groups[n]))
        )
        centred = features[own] - features[own].mean(0)
        along = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1]
        cut = np.clip((along < 0).sum(), least, len(own) - least)
        groups += np.split(own[along.argsort()], [cut])
    return groups


def _assigned(scores: Array, least: int) -> list[Ints]:
    """Each member joins the group that scores it best. Groups of under `least` are dissolved."""
    while True:
        best = scores.argmax(0)
        sizes = np.bincount(best, minlength=len(scores))
        if sizes.min() >= least:
            return [np.flatnonzero(best == group) for group in range(len(scores))]
        scores = np.delete(scores, sizes.argmin(), 0)


# Merging


def merge(summaries: Sequence[Summary], form: Form, most_bytes: int) -> Compute:
    """Gives one summary for several of one class and kind, by pooling like components.

    This is the clustering of Goldberger and Roweis (2004). Pooling keeps the mixture's mean and
    covariance, and can only raise the rows that a component describes.
    """
    label = summaries[0].label
    counts = np.concatenate([summary.counts for summary in summaries])
    levels, most_bytes = _set_aside(common_levels([s.levels for s in summaries]), form, most_bytes)
    count = min(_components(form, most_bytes), MOST_MERGED, len(counts))

    def work() -> Summary:
        parts = [s.gaussian(number) for s in summaries for number in range(len(s.counts))]
        means, covariances = map(np.array, zip(*parts, strict=True))

        def pooled(own: Ints) -> Gaussian:
            shares = counts[own] / counts[own].sum()
            mean = np.tensordot(shares, means[own], 1)
            spread = covariances[own] + _outer(means[own] - mean)
            return Gaussian(mean, np.tensordot(shares, spread, 1))

        groups = _clustered(Gaussian(means, covariances), counts, count, pooled)
        totals = [counts[own].sum() for own in groups]
        return Summary.of(label, form, totals, list(map(pooled, groups)))._replace(levels=levels)

    comparisons = (PASSES + 1) * count * len(counts) * _row_flops(form)
    factorings = (PASSES + 1) * count + len(counts)
    return Compute(work, comparisons + factorings * _matrix_flops(form), "merge")


def _outer(vectors: Array) -> Array:
    return vectors[..., :, None] * vectors[..., None, :]


def _clustered(
    parts: Gaussian, counts: NDArray[np.int32], count: int, pooled: Callable[[Ints], Gaussian]
) -> list[Ints]:
    """Up to `count` groups of the stacked `parts`, each close to its pool in KL divergence."""
    if count == len(counts):
        return list(np.arange(count)[:, None])
    moments = (parts.covariance + _outer(parts.mean)).reshape(len(counts), -1)
    own_volumes = np.linalg.slogdet(parts.covariance)[1].sum(1)

    def divergences(centre: Gaussian) -> Array:
        """Twice KL(part || centre), for every part."""
        precision = np.linalg.inv(centre.covariance)
        pull = np.einsum("bij,bj->bi", precision, centre.mean)
        distance = moments @ precision.ravel() - 2 * np.tensordot(parts.mean, pull, 2)
        constant = np.vdot(pull, centre.mean) + np.linalg.slogdet(centre.covariance)[1].sum()
        return np.asarray(distance + constant - centre.mean.size - own_volumes)

    # Each further centre is the part that the centres so far describe worst.
    table = [divergences(pooled(np.arange(len(counts))))]
    while len(table) < count:
        worst = (counts * np.min(table, 0)).argmax()
        table.append(divergences(pooled(np.array([worst]))))
    groups = _assigned(-np.array(table), 1)
    for _ in range(PASSES):
        groups = _assigned(-np.array([divergences(pooled(own)) for own in groups]), 1)
    return groups


# Drawing


def draw(
    summaries: Sequence[Summary], real: Rows, counts: Mapping[int, int], random: np.random.Generator
) -> Compute:
    """Gives so many rows of each class, from its real rows and components by their sizes."""
    real_x, real_y = real.x.numpy(), real.y.numpy()

    def drawn(label: int) -> Iterator[NDArray[np.floating]]:
        own = np.flatnonzero(real_y == label)
        parts = [(s, n) for s in summaries if s.label == label for n in range(len(s.counts))]
        sizes = np.array([len(own), *(summary.counts[number] for summary, number in parts)])
        from_real, *from_parts = random.multinomial(counts[label], sizes / sizes.sum())
        yield real_x[random.choice(own, from_real)]
        for (summary, number), rows in zip(parts, from_parts, strict=True):
            if rows:
                yield summary.sample(number, rows, random)

    def work() -> Rows:
        x = np.concatenate([part for label in counts for part in drawn(label)], dtype=np.float32)
        y = torch.tensor(list(counts)).repeat_interleave(torch.tensor(list(counts.values())))
        return Rows(torch.from_numpy(x.clip(-SCALED_LIMIT, SCALED_LIMIT)), y, raw=bool(len(real)))

    flops = sum(len(summary.counts) * _matrix_flops(summary.form) for summary in summaries)
    flops += sum(counts.values()) * max((_row_flops(s.form) for s in summaries), default=0)
    return Compute(work, flops, "sample")
