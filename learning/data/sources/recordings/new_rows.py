"""Cut a new recording into the raw rows that a trained model takes."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from learning.data.columns import LABEL, PLACE
from learning.data.dataset import Raw
from learning.data.features import Features
from learning.data.layout import TableReading
from learning.data.sources.recordings import signals
from learning.data.sources.recordings.manifest import Entry, read_manifest, variable_names
from learning.inputs.errors import InputError
from learning.inputs.tables import (
    check_size,
)


def read_new_recording(
    path: Path,
    channels: Sequence[str],
    reading: Mapping[str, Any],
    features: Features | None,
    variable: str | None,
    sample_rate_hz: float | None,
) -> tuple[Raw, pd.DataFrame]:
    """The variable and rate are as given, else as in a manifest beside it, else as in training."""
    listed_as = _listing(path, reading["manifest"])
    variables = variable_names(variable) or (listed_as.variables if listed_as else ())
    rate_hz = (
        sample_rate_hz or (listed_as and listed_as.sample_rate_hz) or _usual_rate(reading, path)
    )
    variables = variables or tuple(_variables_like(reading["variables"], path))
    layout = TableReading.model_validate(reading)
    signal = signals.read_signal(path, variables, layout, keep_gaps=True)
    ratio = signals.resampling_ratio(rate_hz, reading["sample_rate_hz"], path)
    samples = signals.resample(signal.ordered_as(reading["signals"], path), ratio, path)

    window = reading["window"]
    starts = np.arange(0, len(samples) - window + 1, reading["stride"])
    if not len(starts):
        raise InputError(f"{path}: gives {len(samples)} samples, but one window needs {window}")
    names = features.inputs if features else signals.window_signals(channels, window)
    check_size(len(starts) * len(names) * window, path, "diagnose it in shorter pieces")
    read = [reading["signals"].index(name) for name in names]
    where = pd.DataFrame({"first_sample": starts * ratio.denominator // ratio.numerator})
    where[PLACE] = where.index
    if listed_as:
        where[LABEL] = listed_as.label
    if rate_hz:
        where["time_s"] = starts / float(ratio * rate_hz)
    x = signals.windows(samples[:, read], starts, window)
    if (gaps := np.isnan(x).any(axis=1)).any():
        where["missing"] = np.where(gaps, "fill values", "")
    return features.apply(x) if features else x, where


def _listing(path: Path, manifest_name: str) -> Entry | None:
    """The file's entry, if a manifest beside it lists it once."""
    manifest = path.with_name(Path(manifest_name).name)
    entries = read_manifest(manifest) if manifest.is_file() else []
    own = [entry for entry in entries if entry.file == path.resolve()]
    return own[0] if len(own) == 1 else None


def _usual_rate(reading: Mapping[str, Any], path: Path) -> float | None:
    rates_hz: list[float] = reading["recorded_rates_hz"]
    if len(rates_hz) > 1:
        raise InputError(
            f"{path}: its sample rate is unknown, and the training recordings had several; pass "
            f"--sample-rate-hz, or list it in a {reading['manifest']} beside it"
        )
    return rates_hz[0] if rates_hz else None


def _variables_like(trained: Sequence[str], path: Path) -> Sequence[str]:
    """The variables that are named as in training, or so but for a number, like X105_DE_time."""
    if path.suffix.lower() != ".mat":
        return trained
    offered = list(signals.mat_signals(path))
    if set(trained) <= set(offered):
        return trained
    alike = [
        [name for name in offered if re.sub(r"\d+", "#", name) == re.sub(r"\d+", "#", wanted)]
        for wanted in trained
    ]
    return [names[0] for names in alike] if all(len(names) == 1 for names in alike) else ()
