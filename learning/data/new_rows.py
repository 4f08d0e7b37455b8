"""Turn new telemetry into the raw rows that a trained model reads."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from learning.data.dataset import Raw
from learning.data.features import features_of
from learning.data.sources.arrays.new_rows import read_new_arrays
from learning.data.sources.recordings.new_rows import read_new_recording
from learning.data.sources.table.new_rows import read_new_table
from learning.inputs.errors import InputError


def read_rows(
    path: Path,
    channels: Sequence[str],
    reading: Mapping[str, Any],
    *,
    platform: str | None = None,
    variable: str | None = None,
    sample_rate_hz: float | None = None,
    label: str | None = None,
) -> tuple[Raw, pd.DataFrame]:
    """Rows by `channels`, and a table that says where in the file each row is.

    If rows have gaps, which stay NaN, that table's column `missing` names them. It has `PLACE`,
    `SERIES` and `LABEL` as far as the file tells them. `label` names the column of labels.

    `reading` is the training data's. `platform` tells apart the saved features of platforms that
    have the same channels.
    """
    features = features_of(reading, channels, platform)
    if "window" in reading:
        if label:
            raise InputError(f"{path}: a recording's label stands in a manifest; leave out --label")
        return read_new_recording(path, channels, reading, features, variable, sample_rate_hz)
    if variable or sample_rate_hz:
        raise InputError(
            f"{path}: --variable and --sample-rate-hz are for recordings, and this model reads "
            "rows of a table; leave them out"
        )
    if "arrays" in reading:
        if label:
            raise InputError(f"{path}: arrays have no column of labels; leave out --label")
        return read_new_arrays(path, channels, reading["arrays"])
    return read_new_table(path, features.inputs if features else channels, reading, features, label)
