"""Put the channels and annotations of ESA's archive, zipped or unpacked, on one grid of time."""

import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources.abc import Traversable
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from learning.data.checksum import ESA_CHECKSUM
from learning.data.sources.esa.modes import (
    CHANNELS,
    END,
    START,
    STEP,
    Mark,
    Marks,
    TimeSteps,
    label_rows,
)
from learning.inputs.dates import in_utc
from learning.inputs.errors import InputError, SettingError, first_line
from learning.inputs.names import quoted

LABELS = "labels.csv"
COUNTERS = CHANNELS[3:11]
"""Channels 4 to 11 only ever rise, so the benchmark takes their differences."""
REMEDY = "download the archive again with `constellation-sim fetch esa`"


def read_archive(path: Path, trust_pickles: bool) -> TimeSteps:
    """The first ten months, or as much of them as the channels cover."""
    with _opened(path) as top:
        mission = _find_mission(top, path)
        if not trust_pickles and (path.is_dir() or not ESA_CHECKSUM.matches(path)):
            raise SettingError(
                "data.file",
                f"{path} is not the archive with ESA's checksum, and its channels are pickles, "
                "which run code when loaded; name the official ESA-Mission1.zip, or set "
                "data.trust_pickles to true if you trust whoever made these files",
            )
        marks = read_marks(mission / LABELS, mission / "anomaly_types.csv")
        grid = START + STEP * np.arange(len(marks))
        # Channel by channel, since fourteen years of all of them would not fit in memory.
        x = np.empty((len(CHANNELS), len(grid)), np.float32)
        first, last = END, START
        for column, name in zip(x, CHANNELS, strict=True):
            times, values = _read_channel(mission / "channels" / f"{name}.zip", name)
            column[:] = values[np.maximum(times.searchsorted(grid, "right") - 1, 0)]
            first, last = min(first, times[0]), max(last, times[-1])
    covered = slice(max((first - START) // STEP, 0), _step_at_or_after(last) + 1)
    return label_rows(np.ascontiguousarray(x[:, covered].T), marks[covered])


def read_marks(labels_file: Traversable, types_file: Traversable) -> Marks:
    """The annotations on the ten months' grid. A sample shows from the next step of the grid."""
    with _reading(types_file) as content:
        types = pd.read_csv(content, usecols=["ID", "Category"])
        marks_by_event = {
            event: Mark[category.upper().replace(" ", "_")]
            for event, category in zip(types["ID"], types["Category"], strict=True)
        }
    marks = np.zeros((_step_at_or_after(END) + 1, len(CHANNELS)), np.uint8)
    columns = {name: column for column, name in enumerate(CHANNELS)}
    with _reading(labels_file) as content:
        labels = pd.read_csv(content, usecols=["ID", "Channel", "StartTime", "EndTime"])
        starts, ends = (_utc(labels[column]) for column in ("StartTime", "EndTime"))
        for event, name, start, end in zip(
            labels["ID"], labels["Channel"], starts, ends, strict=True
        ):
            rows = slice(max(_step_at_or_after(start), 0), max(_step_at_or_after(end) + 1, 0))
            marks[rows, columns[name]] = marks_by_event[event]
    return marks


def _step_at_or_after(time: np.datetime64) -> int:
    return -int((START - time) // STEP)


def _utc(times: "pd.Series[str] | pd.Index[str]") -> NDArray[np.datetime64]:
    if np.isnat(parsed := in_utc(times, "ns")).any():
        raise ValueError("a time is missing")
    return parsed


def _read_channel(
    file: Traversable, name: str
) -> tuple[NDArray[np.datetime64], NDArray[np.float64]]:
    with _reading(file) as content:
        samples = pd.read_pickle(content, compression="zip")[name].dropna().sort_index()
        times, values = _utc(samples.index), samples.to_numpy(np.float64)
        if not len(times) or times[0] > END or times[-1] < START:
            raise ValueError("no sample from January to October 2000")
    return times, np.diff(values, append=values[-1]) if name in COUNTERS else values


@contextmanager
def _opened(path: Path) -> Iterator[Traversable]:
    if path.is_dir():
        yield path
        return
    try:
        archive = zipfile.ZipFile(path)
    except zipfile.BadZipFile as error:
        raise InputError(f"{path}: not a whole zip file; {REMEDY}") from error
    with archive:
        yield zipfile.Path(archive)


def _find_mission(top: Traversable, path: Path) -> Traversable:
    for folder in (top, top / "ESA-Mission1"):
        if (folder / LABELS).is_file():
            return folder
    raise SettingError(
        "data.file",
        f"{path} holds no {LABELS}; name ESA-Mission1.zip, the folder that it unpacks to, or the "
        "benchmark's 10_months.train.csv",
    )


@contextmanager
def _reading(file: Traversable) -> Iterator[io.BytesIO]:
    """The file's bytes. Whatever goes wrong while they are decoded is blamed on the file."""
    if not file.is_file():
        raise InputError(f"{file}: missing; {REMEDY}")
    try:
        yield io.BytesIO(file.read_bytes())
    except NotImplementedError as error:
        raise InputError(
            f"{file}: {error}; unpack the archive with 7-Zip or unzip, and name the folder"
        ) from error
    except KeyError as error:
        raise InputError(
            f"{file}: {quoted(error.args[0])} is unknown or missing; {REMEDY}"
        ) from error
    except Exception as error:  # A damaged pickle can raise anything.
        cause = first_line(error)
        raise InputError(f"{file}: not as ESA publishes it ({cause}); {REMEDY}") from error
