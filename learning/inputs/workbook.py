"""Read the sheets of an Excel or OpenDocument workbook through calamine."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from learning.inputs.csv_reader import with_stated_mark
from learning.inputs.errors import InputError
from learning.inputs.header import Dialect, find_header

WORKBOOK_MARKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
"""The first bytes of XLSX, XLSB and ODS files, and of XLS files."""


def read_grids(path: Path) -> dict[str, pd.DataFrame]:
    """The cells of each sheet that has two rows or more, by its name. An empty cell is NaN."""
    from python_calamine import CalamineError

    try:
        # Calamine warns about a default that pandas relies on, and that does not touch values.
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            grids = pd.read_excel(
                path,
                sheet_name=None,
                header=None,
                engine="calamine",
                dtype=object,
                keep_default_na=False,
                na_values=[""],
            )
    except (CalamineError, ValueError) as error:
        raise InputError(
            f"{path}: an archive, or a workbook that is damaged or locked ({error}); unpack it, "
            "or save it again without a password"
        ) from error
    filled = {str(name): grid.dropna(how="all") for name, grid in grids.items()}
    if not (tables := {name: grid for name, grid in filled.items() if len(grid) > 1}):
        raise InputError(f"{path}: no sheet holds a table; it needs a header and rows")
    return tables


def grid_table(
    grid: pd.DataFrame, dialect: Dialect, path: Path
) -> tuple[pa.Table, NDArray[np.int64]]:
    """The rows below a sheet's header, and their numbers."""
    grid = grid.dropna(how="all", axis="columns")
    lines = grid.index.to_numpy(np.int64) + 1
    first = grid.head(dialect.sample_lines).fillna("").to_numpy().tolist()
    rows = [
        (int(line), [str(cell).strip() for cell in cells])
        for line, cells in zip(lines, first, strict=False)
    ]
    header = find_header(rows, dialect, path)
    below = lines > header.lines_above
    columns = [_typed(cells[below], dialect.decimal) for _, cells in grid.items()]
    return pa.table(columns, header.names), lines[below]


def _typed(cells: pd.Series, decimal: str | None) -> pa.Array:
    """A column in its cells' one type, or as text where they have several."""
    kind = pd.api.types.infer_dtype(cells)
    if kind in ("integer", "floating", "mixed-integer-float"):
        values = cells.to_numpy(np.float64)
        is_whole = kind == "integer" and np.nanmax(np.abs(values)) < 2**53
        return pa.array(values, from_pandas=True).cast(pa.int64() if is_whole else pa.float64())
    if kind in ("datetime", "boolean", "time", "empty"):
        return pa.array(cells, from_pandas=True)
    text = pa.array(cells.astype("string"), pa.string())
    return with_stated_mark(text, decimal) if decimal and kind == "string" else text
