"""Mission 1 of the ESA Anomaly Dataset, with the AFDL paper's fault modes and platforms."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import numpy as np

from learning.data.audit.caveats import event_caveats
from learning.data.dataset import Dataset, Holder, Ints
from learning.data.files import require
from learning.data.settings import EsaSettings
from learning.data.sources.esa.archive import read_archive
from learning.data.sources.esa.benchmark_csv import read_benchmark_csv
from learning.data.sources.esa.cache import cached
from learning.data.sources.esa.modes import CHANNELS, CLASSES, NORMAL, TimeSteps
from learning.data.splitting.pool import PooledRows, partition_rows
from learning.inputs.errors import InputError

PLATFORM_CHANNELS = {"small": CHANNELS[:50]}
PLATFORM_FAULTS = {"small": CLASSES[1:6], "large": CLASSES[6:]}


def input_files(settings: EsaSettings) -> list[Path]:
    if settings.file.is_dir():
        return sorted(path for path in settings.file.rglob("*") if path.is_file())
    return [require(settings.file, "data.file")]


def load(
    settings: EsaSettings, holders: Sequence[Holder], seed: int, start: datetime | None
) -> Dataset:
    """Platforms other than `small` and `large` have all channels and all ten modes."""
    x, y = cached(settings, input_files(settings), lambda: _prepare(settings))
    pool = PooledRows(
        x,
        y,
        CHANNELS,
        CLASSES,
        NORMAL,
        platform_channels=PLATFORM_CHANNELS,
        platform_faults=PLATFORM_FAULTS,
        notes=(_few_events_note(y),),
    )
    dataset = partition_rows(pool, settings, holders, seed)
    shared = event_caveats(dataset.classes[1:], "event")
    return replace(dataset, files={settings.file: None}, caveats=tuple(shared))


def _prepare(settings: EsaSettings) -> TimeSteps:
    path = settings.file
    try:
        if path.is_dir() or path.suffix.lower() == ".zip":
            return read_archive(path, settings.trust_pickles)
        return read_benchmark_csv(path)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}; check the file") from error


def _few_events_note(y: Ints) -> str:
    stretches = np.count_nonzero(np.diff(y != NORMAL, prepend=False) & (y != NORMAL))
    return (
        f"ESA's fault modes come from few events: all faulty rows lie in {stretches} stretches of "
        "time, and training and test rows of a mode share events. The scores show how well a known "
        "event is recognised, not how well a new one would be."
    )
