"""Inputs that are derived from raw telemetry: a row's history, and a window's spectrum.

Both take the logarithm of a power, above a floor that is fitted to the training rows.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    FiniteFloat,
    TypeAdapter,
    ValidationError,
    model_validator,
)

from learning.data.cuts import run_lengths, run_starts
from learning.data.dataset import Ints, Raw, cached_rows
from learning.inputs.errors import RESTORE, InputError

FLOOR_SHARE = 0.01
"""Of the usual power. It keeps a channel that stands still from becoming an extreme value."""
FITTED_ROWS = 20_000
BLOCK_VALUES = 131_072


class Recipe(NamedTuple):
    """Which features are wanted, over how many samples."""

    kind: Literal["history", "spectrum"]
    samples: int


def history_recipe(samples: int) -> Recipe | None:
    return Recipe("history", samples) if samples > 1 else None


class Features(BaseModel):
    """One platform's fitted features. They are saved with the model.

    A raw row comes from `moments` for `history`, and is each input's window for `spectrum`.
    """

    model_config = ConfigDict(frozen=True)

    kind: Literal["history", "spectrum"]
    samples: int = Field(ge=2)
    inputs: tuple[str, ...]
    """The raw channels or signals."""
    usual: list[Annotated[FiniteFloat, Field(ge=0)]]
    """The median of each power. In a short history, it stands in for the missing steps."""
    floor: list[Annotated[FiniteFloat, Field(gt=0)]]

    @model_validator(mode="after")
    def _one_floor_for_each_power(self) -> Self:
        each = 1 if self.kind == "history" else self.samples // 2 + 1
        if not len(self.usual) == len(self.floor) == each * len(self.inputs):
            raise ValueError("the lengths differ")
        return self

    @classmethod
    def fit(cls, recipe: Recipe, inputs: Sequence[str], training: Sequence[Raw]) -> Self:
        step = max(1, sum(map(len, training)) // FITTED_ROWS)
        raw = np.concatenate([part[::step] for part in training], dtype=float)
        with np.errstate(over="ignore", invalid="ignore"):
            if recipe.kind == "spectrum":
                power = _spectra(raw, recipe.samples)
            else:
                _, _, squares, missing = _parts(raw)
                has_steps = missing[:, 0] < 1
                power = squares[has_steps] / (1 - missing[has_steps])
            if not len(power):
                raise InputError(
                    "no training row follows another of its satellite and episode, so there is no "
                    "history; check data.episode, or remove data.history"
                )
            usual, mean = np.median(power, axis=0), power.mean(axis=0)
        if not np.isfinite(mean).all():
            raise InputError(
                "some values are too large to be squared; remove fill values, or change the unit"
            )
        floor = FLOOR_SHARE * np.where(usual > 0, usual, mean)
        return cls(
            **recipe._asdict(),
            inputs=tuple(inputs),
            usual=usual.tolist(),
            floor=np.where(floor > 0, floor, 1).tolist(),
        )

    @property
    def channels(self) -> tuple[str, ...]:
        """The names of a row's values."""
        if self.kind == "spectrum":
            bins = range(self.samples // 2 + 1)
            return tuple(f"spectrum({name}, {k})" for name in self.inputs for k in bins)
        derived = (f"{word}({name})" for word in ("mean", "steps") for name in self.inputs)
        return (*self.inputs, *derived)

    @property
    def flops(self) -> float:
        """For one row, worked out afresh from its samples. A real FFT takes 2.5 n log2 n."""
        n = self.samples
        return len(self.inputs) * n * (4 if self.kind == "history" else 5 * math.log2(n) + 10)

    def apply(self, raw: Raw) -> Raw:
        """Unscaled rows, laid out as `channels`."""
        rows = np.empty((len(raw), len(self.channels)), raw.dtype)
        usual, floor, step = np.array(self.usual), np.array(self.floor), cached_rows(raw)
        with np.errstate(over="ignore", invalid="ignore"):
            for start in range(0, len(raw), step):
                block = raw[start : start + step]
                if self.kind == "spectrum":
                    parts = [np.log(_spectra(block, self.samples) + floor)]
                else:
                    value, mean, squares, missing = _parts(block)
                    parts = [value, mean, np.log(squares + missing * usual + floor) / 2]
                rows[start : start + step] = np.hstack(parts)
        return rows


def saved_features(reading: Mapping[str, Any]) -> dict[str, Features]:
    """Each platform's features in a `Dataset.reading`. There are none if rows are read raw."""
    try:
        return TypeAdapter(dict[str, Features]).validate_python(reading.get("features", {}))
    except ValidationError as error:
        raise InputError(f"the model's saved features are damaged; {RESTORE}") from error


def features_of(
    reading: Mapping[str, Any], channels: Sequence[str], platform: str | None
) -> Features | None:
    if not (saved := saved_features(reading)):
        return None
    own = [one for name, one in saved.items() if platform in (None, name)]
    if len(fitting := [one for one in own if one.channels == tuple(channels)]) != 1:
        raise InputError("the model's saved features do not fit its platform's channels")
    return fitting[0]


def tapers(samples: int) -> NDArray[np.float64]:
    """Hann's window, and the same times half a cosine. They are orthogonal, with unit energy.

    Both fall smoothly to 0, so a loud band does not leak over the quiet ones. The second sees the
    flanks that the first wastes, and their mean power has half the variance of either.
    """
    angle = np.pi * np.arange(samples) / samples
    shapes = np.square(np.sin(angle)) * np.stack([np.ones(samples), np.cos(angle)])
    return np.asarray(shapes / np.linalg.norm(shapes, axis=1, keepdims=True))


def _spectra(windows: Raw, samples: int) -> Raw:
    """A window's level, such as gravity or a bus voltage, has bin 0 and is kept out of the rest."""
    signals, shapes = windows.reshape(-1, samples), tapers(samples)
    # About one of its samples, a signal that stands still is exactly 0, and not rounding noise.
    moved = signals - signals[:, :1]
    level = (moved * (shapes[0] / shapes[0].sum())).sum(axis=1, keepdims=True)
    transforms = np.fft.rfft((moved - level)[:, None] * shapes)
    power: Raw = np.square(np.abs(transforms)).mean(axis=1)
    power[:, :1] = np.square(signals[:, :1] + level)
    return power.reshape(len(windows), -1)


def moments(series: Raw, rows: Ints, depth: Ints, samples: int) -> Raw:
    """The raw history of some `rows` of `series`, which is [time, channels, ...].

    A row's history is the last `samples` up to and with itself, or its `depth` if that is fewer.
    Along the channels stand their values, their means, their summed squared steps over
    `samples - 1`, and last the share of those steps that is missing.
    """
    depth = np.minimum(depth, samples)
    count = depth.astype(series.dtype).reshape(-1, *[1] * (series.ndim - 1))
    with np.errstate(over="ignore", invalid="ignore"):
        mean = _sums(series, rows, depth) / count
        squares = _sums(np.square(series[1:] - series[:-1]), rows - 1, depth - 1) / (samples - 1)
    missing = np.broadcast_to((samples - count) / (samples - 1), mean[:, :1].shape)
    return np.concatenate([series[rows], mean, squares, missing], axis=1)


def _parts(raw: Raw) -> list[Raw]:
    return np.split(raw, np.arange(1, 4) * (raw.shape[1] // 3), axis=1)


def _sums(values: Raw, last: Ints, count: Ints) -> Raw:
    """The sums of the `count` values up to each `last`, from runs of 1, 2, 4 and so on.

    Unlike a running total, this lets no value outside a sum touch even its rounding.
    """
    total = np.zeros((len(last), *values.shape[1:]), values.dtype)
    for bit in range(int(count.max(initial=0)).bit_length()):
        if bit:
            values = values[: -(1 << bit - 1)] + values[1 << bit - 1 :]
        takes = np.flatnonzero(count & 1 << bit)
        total[takes] += values[last[takes] + 1 - count[takes] % (2 << bit)]
    return total


def depths(stretch: Ints) -> Ints:
    """How many rows up to and with each one have its number without a break."""
    return np.arange(1, len(stretch) + 1) - run_starts(stretch).repeat(run_lengths(stretch))


def table_moments(
    x: Raw, columns: Sequence[int], order: Ints, depth: Ints, wanted: Ints, samples: int
) -> Raw:
    """`moments` of the rows `order[wanted]` of a table, where `order` puts each series in time.

    `depth` follows `order`.
    """
    found = np.empty((len(wanted), 3 * len(columns) + 1))
    block = wanted // max(4 * samples, BLOCK_VALUES // x.shape[1])
    by_block = np.argsort(block, kind="stable")
    for own in np.split(by_block, np.flatnonzero(np.diff(block[by_block])) + 1):
        if len(own):
            rows = wanted[own]
            first = max(0, rows.min() - samples + 1)
            series = x[order[first : rows.max() + 1]].take(columns, axis=1).astype(float)
            found[own] = moments(series, rows - first, depth[rows], samples)
    return found
