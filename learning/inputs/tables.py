"""Read tables as people save them, and take numbers, names and times from their columns."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from learning.inputs.csv_reader import COMMA_NUMBER, find_layout, read_csv
from learning.inputs.dates import in_utc, parse_dates
from learning.inputs.errors import InputError
from learning.inputs.header import NOT_A_NUMBER, Dialect
from learning.inputs.names import listed, plain, quoted, suggestion
from learning.inputs.workbook import WORKBOOK_MARKS, grid_table, read_grids

MAX_FILE_BYTES = 4 * 10**9
MAX_VALUES = 500_000_000
PARQUET_MARK = b"PAR1"
UNNAMED = "Unnamed: "
"""What a column without a name is called, before its position. It is pandas' convention."""

NULLABLE_TYPES = {pa.bool_(): pd.BooleanDtype()}
DECIMAL_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
WITH_UNIT = r"[-+\u2212]?[\d.,]*\d\s*([^\d\s.,:/+-]\S*)"

Times = NDArray[Any]
"""Either float64, or datetime64 in UTC."""


def read_table(
    path: Path,
    dialect: Dialect | None = None,
    *,
    names: Iterable[str | None] = (),
) -> pd.DataFrame:
    """A CSV or Parquet file, or a workbook of one sheet, as `read_sheets` gives it."""
    sheets = read_sheets(path, dialect or Dialect(), names=names)
    if len(sheets) > 1:
        raise InputError(
            f"{path}: has the sheets {listed(sheets)}; save the table in a workbook of its own"
        )
    return next(iter(sheets.values()))


def read_sheets(
    path: Path,
    dialect: Dialect,
    *,
    names: Iterable[str | None] = (),
    choose: Callable[[list[str]], list[str]] = list,
) -> dict[str, pd.DataFrame]:
    """A file's tables without their empty rows. The index is each row's line number.

    Those of a workbook go by the names of their sheets, among which `choose` picks; that of any
    other file goes by "". The columns in `names` keep their spelling in a CSV file, so that the
    codes 1.1 and 1.10 stay apart, as do a day and its midnight.
    """
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path}: larger than {MAX_FILE_BYTES / 1e9:g} GB; keep fewer rows")
        with path.open("rb") as file:
            mark = file.read(len(PARQUET_MARK))
        if mark in WORKBOOK_MARKS:
            grids = read_grids(path)
            check_size(sum(grid.size for grid in grids.values()), path)
            return {name: _sheet(grids[name], name, dialect, path) for name in choose(list(grids))}
        if mark == PARQUET_MARK:
            return {"": _tidy(*_read_parquet(path), path)}
        layout = find_layout(path, dialect)
        check_size(layout.values, path)
        return {"": _tidy(*read_csv(path, layout, {plain(name) for name in names if name}), path)}
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text; save it as CSV UTF-8, or as Parquet") from error
    except pa.ArrowException as error:
        raise InputError(f"{path}: not a readable table ({error}); save it again") from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}; check the path") from error


def _sheet(grid: pd.DataFrame, name: str, dialect: Dialect, path: Path) -> pd.DataFrame:
    where = path.with_name(f"{path.name}[{name.replace('/', ' ')}]")
    return _tidy(*grid_table(grid, dialect, where), where)


def check_size(values: float, path: Path, remedy: str = "keep fewer rows") -> None:
    """Refuse to hold more values than fit in a workstation's memory."""
    if values > MAX_VALUES:
        raise InputError(f"{path}: gives more than {MAX_VALUES:,} values; {remedy}")


def from_frame(frame: pd.DataFrame, path: Path) -> pd.DataFrame:
    """A table that code in `path` made, tidied like a file. The index counts its rows from 1."""
    try:
        table = pa.Table.from_pandas(frame.rename(columns=str), preserve_index=False)
    except (pa.ArrowException, ValueError) as error:
        raise InputError(f"{path}: {error}; give each column one name and one type") from error
    return _tidy(table, np.arange(1, len(table) + 1), path)


def optional_column(table: pd.DataFrame, name: str) -> str | None:
    """The column of this name, whatever its letter case and spaces, if there is one."""
    if name in table.columns:
        return name
    return next((column for column in table.columns if plain(column) == plain(name)), None)


def find_column(table: pd.DataFrame, name: str, path: Path) -> str:
    """The column of this name, whatever its letter case and spaces."""
    if (column := optional_column(table, name)) is None:
        raise InputError(f"{path}: no column {quoted(name)}; {suggestion(name, table.columns)}")
    return column


def numbers(table: pd.DataFrame, column: str, path: Path) -> NDArray[np.float64]:
    """A column of finite numbers."""
    values = numbers_or_gaps(table, column, path).astype(np.float64)
    if not np.isfinite(values).all():
        raise cell_error(table, column, path, ~np.isfinite(values), "enter a finite number")
    return values


def numbers_or_gaps(table: pd.DataFrame, column: str, path: Path) -> NDArray[np.floating]:
    """A column of numbers, in which an empty cell or a mark such as `N/A` is NaN."""
    cells = table[column]
    if cells.dtype == np.float32:
        return cells.to_numpy()
    if pd.api.types.is_numeric_dtype(cells):
        return cells.to_numpy(np.float64, na_value=np.nan)
    text = pc.replace_substring(_text(cells), "\N{MINUS SIGN}", "-")
    _refuse_hexadecimal(table, column, text, path)
    is_number = pc.match_substring_regex(text, DECIMAL_NUMBER)
    is_known = pc.or_(is_number, pc.match_substring_regex(text, NOT_A_NUMBER))
    wrong = ~np.asarray(is_known.fill_null(True))
    if wrong.any():
        remedy = _remedy_for_text(str(cells.iloc[wrong.argmax()]))
        raise cell_error(table, column, path, wrong, remedy)
    return np.asarray(pc.if_else(is_number, text, None).cast(pa.float64()))


def categories(table: pd.DataFrame, column: str, path: Path) -> tuple[NDArray[np.int64], list[str]]:
    """Each row's place among the column's distinct names, and those names as first spelled."""
    codes, values = pd.factorize(table[column])
    if (codes < 0).any():
        raise cell_error(table, column, path, codes < 0, "fill it in, or remove the row")
    names = [spelled(value) for value in values.tolist()]
    merged, _ = pd.factorize(np.array([plain(name) for name in names], object))
    first = np.unique(merged, return_index=True)[1]
    return merged[codes], [names[place] for place in first]


def spelled(value: object) -> str:
    """A cell as a name. A column with a gap holds floats, and its 1.0 is the name 1."""
    return re.sub(r"^(-?\d+)\.0+$", r"\1", str(value))


def times(table: pd.DataFrame, column: str, path: Path) -> Times:
    """A column of numbers, or of dates with only one reading. A date without a zone is in UTC."""
    cells = table[column]
    if pd.api.types.is_numeric_dtype(cells):
        return numbers(table, column, path)
    if not pd.api.types.is_datetime64_any_dtype(cells):
        cells = parse_dates(cells.astype("string"))
    stamps = in_utc(cells, "us")
    if np.isnat(stamps).any():
        remedy = "write times with the year first, as in 2027-01-31 12:00:00, or all as numbers"
        raise cell_error(table, column, path, np.isnat(stamps), remedy)
    return stamps


def cell_error(
    table: pd.DataFrame, column: str, path: Path, wrong: NDArray[np.bool_], remedy: str
) -> InputError:
    """The error that points at the first of a column's wrong cells."""
    place = int(wrong.argmax())
    value = table[column].iloc[place]
    found = "has no value" if pd.isna(value) else f"holds {quoted(value)}"
    count = f" (the first of {wrong.sum():,} such rows)" if wrong.sum() > 1 else ""
    return InputError(
        f"{path}:{table.index[place]}: column {quoted(column)} {found}{count}; {remedy}"
    )


def _refuse_hexadecimal(table: pd.DataFrame, column: str, text: pa.Array, path: Path) -> None:
    """Raw counts such as 06E1 must not pass for 6 times 10 to the 1."""

    def matching(pattern: str) -> NDArray[np.bool_]:
        return np.asarray(pc.match_substring_regex(text, f"(?i)^({pattern})$").fill_null(False))

    is_count, is_whole = matching("[0-9a-f]+"), matching("[0-9]+")
    lettered = is_count & ~is_whole
    if not lettered.any() or matching(r".*[0-9][.,][0-9].*").any():
        return
    one_width = len(pc.unique(pc.utf8_length(text.filter(is_count)))) == 1
    has_other_letters = (lettered & ~matching("[0-9]+e[0-9]+")).any()
    if has_other_letters or matching("0[0-9]+e[0-9]+").any() or (one_width and is_whole.any()):
        remedy = "convert hexadecimal counts, or leave them out with data.ignore or data.channels"
        raise cell_error(table, column, path, lettered, remedy)


def _remedy_for_text(value: str) -> str:
    if re.fullmatch(COMMA_NUMBER, value) or re.fullmatch(r"[-+\d.,' ]*\d", value):
        return (
            "enter a plain number, with one decimal mark throughout and no thousands separator "
            "(for telemetry, data.decimal states the mark)"
        )
    if found := re.fullmatch(WITH_UNIT, value, re.ASCII):
        return f"remove the unit {quoted(found[1])} from the cells, and put it in the column's name"
    return "enter a plain number"


def _text(cells: pd.Series) -> pa.Array:
    return pa.array(cells.astype("string"), pa.large_string())


def _read_parquet(path: Path) -> tuple[pa.Table, NDArray[np.int64]]:
    import pyarrow.parquet

    with pyarrow.parquet.ParquetFile(path) as file:
        check_size(file.metadata.num_rows * file.metadata.num_columns, path)
        table = file.read()
    return table, np.arange(1, len(table) + 1)


def _tidy(table: pa.Table, lines: NDArray[np.int64], path: Path) -> pd.DataFrame:
    """Trim the text, name every column, and drop the rows and unnamed columns that are empty."""
    columns: dict[str, pa.ChunkedArray] = {}
    taken: set[str] = set()
    for place, (title, cells) in enumerate(zip(table.column_names, table.columns, strict=True)):
        cells = _simple(cells, title, path)
        if not title.strip() and cells.null_count == len(cells):
            continue
        name = title.strip() or f"{UNNAMED}{place}"
        if plain(name) in taken:
            raise InputError(f"{path}: two columns are called {quoted(name)}; rename one")
        taken.add(plain(name))
        columns[name] = cells
    table = pa.table(columns)
    if columns and all(cells.null_count for cells in columns.values()):
        filled = np.logical_or.reduce([np.asarray(cells.is_valid()) for cells in table.columns])
        table, lines = table.filter(filled), lines[filled]
    if not len(table):
        raise InputError(f"{path}: no rows below the header; add some")
    frame: pd.DataFrame = table.to_pandas(split_blocks=True, types_mapper=NULLABLE_TYPES.get)
    frame.index = pd.Index(lines)
    return frame


def _simple(cells: pa.ChunkedArray, title: str, path: Path) -> pa.ChunkedArray:
    """The column as numbers, times or trimmed text."""
    if pa.types.is_dictionary(cells.type):
        cells = cells.cast(cells.type.value_type)
    kind = cells.type
    if pa.types.is_nested(kind):
        raise InputError(f"{path}: column {quoted(title)} holds lists; save one value a cell")
    if pa.types.is_decimal(kind) or pa.types.is_null(kind):
        return cells.cast(pa.float64())
    if kind in (pa.binary(), pa.large_binary()):
        try:
            cells = cells.cast(pa.string())
        except pa.ArrowInvalid as error:
            raise InputError(
                f"{path}: column {quoted(title)} is not UTF-8 text; save the file as CSV UTF-8"
            ) from error
    if cells.type in (pa.string(), pa.large_string()):
        cells = pc.utf8_trim_whitespace(cells)
        is_blank = pc.equal(cells, "")
        return pc.if_else(is_blank, None, cells) if pc.any(is_blank).as_py() else cells
    return cells
