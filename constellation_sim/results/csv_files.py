"""Write tables as byte-stable CSV that is safe in a spreadsheet, and read them back unchanged.

Text is always quoted and numbers never are, so a satellite called 00042 or NA comes back as text.
"""

import io
import re
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from learning.inputs.errors import InputError

TIME_SUFFIX = "_s"
TIME_DECIMALS = 6

# A spreadsheet runs a cell that starts with one of these, quoted or not, unless an apostrophe
# comes first. Apostrophes are guarded too, so that reading can always drop exactly one.
_GUARDED_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")
_FIELD = re.compile(rb'("(?:[^"]|"")*"|[^,\r\n]*)(,|\r?\n)')
_HEAD_BYTES = 1 << 20
_NUMERIC_OBJECTS = {"boolean", "integer", "floating", "mixed-integer-float", "empty"}


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write `table` without its index. Columns named `*_s` are rounded to the microsecond."""
    with path.open("wb") as file:
        _write(table, file)


def csv_bytes(table: pd.DataFrame) -> bytes:
    """What `write_csv` would write."""
    buffer = io.BytesIO()
    _write(table, buffer)
    return buffer.getvalue()


def _write(table: pd.DataFrame, file: BinaryIO) -> None:
    columns = [_written(str(name), values) for name, values in table.items()]
    names = [_guarded(str(name)) for name in table.columns]
    header = ",".join(name if re.fullmatch(r"[\w.]+", name) else _quoted(name) for name in names)
    file.write(f"{header}\n".encode())
    options = pyarrow.csv.WriteOptions(include_header=False, batch_size=1 << 16)
    pyarrow.csv.write_csv(pa.table(columns, names=names), file, options)


def read_csv(path: Path) -> pd.DataFrame:
    """Read what `write_csv` wrote. Empty cells are missing values."""
    try:
        with path.open("rb") as file:
            types = _column_types(file.read(_HEAD_BYTES))
        columns = pyarrow.csv.read_csv(
            path,
            parse_options=pyarrow.csv.ParseOptions(newlines_in_values=True),
            convert_options=pyarrow.csv.ConvertOptions(
                column_types=types, null_values=[""], strings_can_be_null=True
            ),
        )
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; check that the folder is whole") from error
    except (pa.ArrowInvalid, UnicodeDecodeError) as error:
        raise InputError(f"{path}: {error}; restore the file as the run wrote it") from error
    table: pd.DataFrame = pa.table(
        [_read(column) for column in columns.itercolumns()],
        names=[name.removeprefix("'") for name in columns.column_names],
    ).to_pandas()
    return table


def _guarded(text: str) -> str:
    return f"'{text}" if text.startswith(_GUARDED_STARTS) else text


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def _written(name: str, values: "pd.Series[Any]") -> pa.Array:
    if values.dtype == object and pd.api.types.infer_dtype(values) in _NUMERIC_OBJECTS:
        values = values.convert_dtypes() if values.notna().any() else values.astype(float)
    if pd.api.types.is_float_dtype(values) and name.endswith(TIME_SUFFIX):
        # Adding zero turns the -0.0 that rounding can leave into 0.0.
        values = values.astype(float).round(TIME_DECIMALS) + 0.0
    if pd.api.types.is_numeric_dtype(values):
        return pa.array(values, from_pandas=True)
    # Millions of rows hold few different names, so each name is guarded once.
    codes, texts = pd.factorize(
        values.map(str, na_action="ignore") if values.dtype == object else values
    )
    words = pa.array([*(_guarded(str(text)) for text in texts), ""], pa.string())
    return pa.DictionaryArray.from_arrays(np.where(codes < 0, len(texts), codes), words)


def _column_types(head: bytes) -> dict[str, pa.DataType]:
    """Text where the first row is quoted, and floats for times, even when they are all whole."""
    rows: list[list[str]] = [[]]
    for field in _FIELD.finditer(head):
        rows[-1].append(field[1].decode())
        if field[2] != b",":
            if len(rows) == 2:
                break
            rows.append([])
    names = [name[1:-1].replace('""', '"') if name[:1] == '"' else name for name in rows[0]]
    types = {name: pa.float64() for name in names if name.endswith(TIME_SUFFIX)}
    first_row = zip(names, rows[-1] if len(rows) == 2 else [], strict=False)
    return types | {name: pa.string() for name, value in first_row if value.startswith('"')}


def _read(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_null(column.type):
        return column.cast(pa.float64())
    if not pa.types.is_string(column.type):
        return column
    if not any(text and text.startswith("'") for text in column.unique().to_pylist()):
        return column
    return pa.chunked_array([[text and text.removeprefix("'") for text in column.to_pylist()]])
