"""What every data source produces: each client's rows, and each platform's test rows."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from learning.data.live import Live

Float32s = NDArray[np.float32]
Ints = NDArray[np.int64]
"""An array of labels, indices or counts."""
Raw = NDArray[np.floating[Any]]
"""Unscaled values, in either precision."""

SCALED_LIMIT = 1000.0
"""Standard deviations at which a scaled value is clipped, so that an outlier cannot overflow."""


class Holder(NamedTuple):
    """A client that is to be given data.

    Parameters
    ----------
    name, platform
        Its name in the logs, and its key under `platforms`.
    catalogue_number
        Its NORAD number, if its orbit came with one.
    group
        Its key under `groups`.
    """

    name: str
    platform: str
    catalogue_number: int | None = None
    group: str | None = None


class Caveat(NamedTuple):
    """A reason why a result means little, which is shown before the result."""

    kind: str
    """A few words, for a table's cell."""
    text: str
    """A whole sentence."""


@dataclass(frozen=True)
class Labelled:
    """Rows by channels, each row's index in `Dataset.classes`, and its working condition.

    `x` may also be [rows, *shape], and uint8. Bytes stay unscaled until they are read.
    """

    x: Float32s
    y: Ints
    condition: Ints | None = None

    def __len__(self) -> int:
        return len(self.y)


@dataclass(frozen=True)
class ClientData:
    name: str
    platform: str
    train: Labelled
    validation: Labelled
    conditions: tuple[int, ...] = ()
    """Its working conditions, which pick its test rows. Empty: all rows of its platform."""


@dataclass(frozen=True)
class Scaler:
    """Scaled rows are (raw - mean) / scale, clipped at `SCALED_LIMIT`."""

    mean: NDArray[np.float64]
    scale: NDArray[np.float64]

    def apply(self, raw: Raw) -> Float32s:
        scaled = np.empty(raw.shape, np.float32)
        step = cached_rows(raw)
        with np.errstate(over="ignore"):
            for start in range(0, len(raw), step):
                block = raw[start : start + step] - self.mean
                block /= self.scale
                scaled[start : start + step] = block.clip(-SCALED_LIMIT, SCALED_LIMIT, out=block)
        return scaled


def cached_rows(raw: Raw) -> int:
    """How many rows to work on at once, so that float64 copies stay in the processor's cache."""
    return max(1, 32_768 // raw.shape[1])


@dataclass(frozen=True)
class PlatformData:
    channels: tuple[str, ...]
    test: Labelled
    reference: Labelled
    """Rows that the relay holds from launch, apart from all clients' rows and test rows."""
    scaler: Scaler
    feature_flops: float = 0
    """The work on board that derives one row from raw telemetry."""
    shape: tuple[int, ...] = ()
    """Of a row that is a signal, (planes, length), or an image, (planes, height, width).

    `channels` and `scaler` still have an entry for each value, in C order.
    """
    ready_s: float = 0.0
    """When its archive is whole, if that takes in rows from after the start."""


@dataclass(frozen=True)
class Dataset:
    """Rows are scaled (but for uint8), finite and C-contiguous, at their own platform's width."""

    classes: tuple[str, ...]
    normal: int | None
    clients: tuple[ClientData, ...]
    """In the order of the holders."""
    platforms: Mapping[str, PlatformData]
    """The clients' platforms, in order of first appearance."""
    synthetic: bool = False
    notes: tuple[str, ...] = ()
    """What a reader of the results must know, such as a fault split into blocks of time."""
    files: Mapping[Path, str | None] = field(default_factory=dict)
    """Each input file, with the client that it went to, if it went to one."""
    reading: Mapping[str, Any] = field(default_factory=dict)
    """JSON values that tell `diagnose` how to turn a new file into rows, such as the window."""
    caveats: tuple[Caveat, ...] = ()
    live: Live | None = None
    """The rows that arrive during the run, if any do. The clients then hold only the archive."""
    labelled: bool = True
    """If not, every row counts as normal, and there is nothing to score."""

    @property
    def ready_s(self) -> float:
        """When every platform's archive is whole. No method runs before."""
        return max(platform.ready_s for platform in self.platforms.values())


def with_test_rows(dataset: Dataset, more: Iterable[tuple[str, Labelled]]) -> Dataset:
    """The data set with more test rows, which are scaled already, and each name their platform."""
    tests = {name: [data.test] for name, data in dataset.platforms.items()}
    for name, rows in more:
        tests[name].append(rows)
    platforms = {}
    for name, own in tests.items():
        test = Labelled(np.concatenate([a.x for a in own]), np.concatenate([a.y for a in own]))
        platforms[name] = replace(dataset.platforms[name], test=test)
    return replace(dataset, platforms=platforms)
