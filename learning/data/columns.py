"""Gather the values of a table's columns."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from learning.data.audit.names import declared_role
from learning.data.dataset import Raw, cached_rows
from learning.inputs.errors import InputError
from learning.inputs.names import listed, plain
from learning.inputs.tables import UNNAMED, numbers_or_gaps

TIME_AXIS_NAMES = ("t", plain(f"{UNNAMED}0"))
PLACE, SERIES, LABEL = "place", "series", "label"
"""Columns about rows to diagnose: their order by series and time, their series, and their class."""


def why_no_input(cells: pd.Series) -> str | None:
    """Why a column of one signal file is no signal, where that file alone can tell."""
    name = str(cells.name)
    is_axis = plain(name) in TIME_AXIS_NAMES
    if (is_axis or name.startswith(UNNAMED)) and cells.dtype.kind in "iuf":
        values = cells.to_numpy(np.float64)
        with np.errstate(invalid="ignore"):
            steps = np.diff(values)
            counts = values[0] == 0 or not (values % 1).any()
            if (steps > 0).all() and (is_axis or (counts and np.allclose(steps, steps[:1], 0.01))):
                return "a time"
    return declared_role(cells)


def is_saved_index(table: pd.DataFrame, column: str) -> bool:
    """Whether this is the unnamed first column in which pandas and R save their row names."""
    return column == f"{UNNAMED}0" and not str(table.columns[-1]).startswith(UNNAMED)


def refuse_text(table: pd.DataFrame, columns: Sequence[str], path: Path) -> None:
    """Refuse, all at once, the columns that have no name or in which no cell is a number."""
    if unnamed := [column for column in columns if column.startswith(UNNAMED)]:
        place = int(unnamed[0].removeprefix(UNNAMED)) + 1
        raise InputError(f"{path}: column {place} has values but no name; name it or remove it")
    text = [
        column
        for column in columns
        if not pd.api.types.is_numeric_dtype(table[column])
        and not table[column].astype("string").str.match(r"\W{0,2}\d").any()
    ]
    if text:
        raise InputError(
            f"{path}: the columns {listed(text)} hold text, which cannot be an input; list them "
            "under data.ignore, or name them as data.client or data.episode"
        )


def matrix(table: pd.DataFrame, columns: Sequence[str | None], path: Path) -> Raw:
    """The columns side by side, with NaN in the gaps. None stands for a column of zeros."""
    zeros = np.zeros(len(table), np.float32)
    values = [zeros if name is None else numbers_or_gaps(table, name, path) for name in columns]
    x = np.empty((len(table), len(values)), np.result_type(*{cells.dtype for cells in values}))
    step = max(1024, cached_rows(x))
    for start in range(0, len(table), step):
        x[start : start + step] = np.array([cells[start : start + step] for cells in values]).T
    return x
