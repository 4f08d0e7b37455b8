"""Read a CSV file through Arrow, after finding its separator, its header and its decimal mark."""

import csv
import re
from collections import Counter
from collections.abc import Set
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from learning.inputs.csv_lines import BLOCK_BYTES, opened, repeated_lines, single_spaced
from learning.inputs.errors import InputError
from learning.inputs.header import NUMBER, Dialect, Header, Row, find_header
from learning.inputs.names import plain

SEPARATORS = "\t;,|"
SAMPLE_CHARACTERS = 4_000_000

COMMA_NUMBER = r"[-+]?\d*,\d+([eE][-+]?\d+)?"
POINT_NUMBER = r"[-+]?\d*\.\d+([eE][-+]?\d+)?"
THOUSANDS = r"[-+]?[1-9]\d{0,2}[.,]\d{3}"
"""A number whose mark could be a thousands separator."""


@dataclass(frozen=True)
class Layout:
    separator: str
    header: Header
    decimal: str
    decimal_is_stated: bool
    values: float
    """An estimate, from the length of the first lines."""
    is_aligned: bool
    """Runs of spaces part the cells."""
    repeated: frozenset[str]
    """The lines above the values, if the header recurs further down, as in joined files."""
    as_text: tuple[str, ...] = ()
    """Columns that are not to be read as numbers or dates."""


def read_csv(path: Path, layout: Layout, spelled: Set[str]) -> tuple[pa.Table, NDArray[np.int64]]:
    """The rows below the header, empty ones included, and the line on which each begins.

    The columns with the plain names in `spelled` stay text, unless they hold whole numbers.
    """
    table, lines = _read_rows(path, layout)
    as_text = tuple(
        field.name
        for place, field in enumerate(table.schema)
        if _could_be_hexadecimal(table, place, layout.header)
        or (plain(field.name) in spelled and _loses_spelling(field.type))
    )
    if as_text:
        table, lines = _read_rows(path, replace(layout, as_text=as_text))
    if layout.decimal_is_stated:
        columns = [with_stated_mark(cells, layout.decimal) for cells in table.columns]
    elif layout.separator != ",":
        columns = [_with_decimal_commas(cells, layout, path) for cells in table.columns]
    else:
        return table, lines
    return pa.table(columns, layout.header.names), lines


def _loses_spelling(kind: pa.DataType) -> bool:
    return bool(pa.types.is_floating(kind) or pa.types.is_temporal(kind))


def _could_be_hexadecimal(table: pa.Table, place: int, header: Header) -> bool:
    """Whether whole numbers were read as floats, which an E among their digits brings about."""
    cells = table.column(place)
    return (
        pa.types.is_floating(cells.type)
        and all(re.fullmatch("[0-9eE]*", row[place]) for row in header.values if place < len(row))
        and bool(pc.all(pc.equal(pc.floor(cells), cells)).as_py())
    )


def _read_rows(path: Path, layout: Layout) -> tuple[pa.Table, NDArray[np.int64]]:
    odd_rows: list[pyarrow.csv.InvalidRow] = []
    try:
        table = _parse(path, layout, None)
    except pa.ArrowInvalid:
        # Only the slower, serial parser knows the number of a row that does not fit.
        table = _parse(path, layout, odd_rows)
    lines = layout.header.lines_above + 1 + np.arange(len(table) + len(odd_rows))
    lines = np.delete(lines, [row.number - lines[0] for row in odd_rows])
    for cells in table.columns:
        if cells.type == pa.string():
            breaks = np.asarray(pc.count_substring(cells, "\n").fill_null(0))
            lines += np.cumsum(breaks) - breaks
            _refuse_swallowed_rows(cells.filter(breaks > 0), lines[breaks > 0], layout, path)
    return table, lines


def _refuse_swallowed_rows(
    cells: pa.ChunkedArray, lines: NDArray[np.int64], layout: Layout, path: Path
) -> None:
    """A stray quote, such as a ditto mark, makes one cell of the rows up to the next quote."""
    separators = len(layout.header.names) - 1
    for line, cell in zip(lines, cells.to_pylist(), strict=True):
        rows = len(re.findall(r"\n[^\r\n]", cell))
        if 0 < rows * separators <= cell.count(layout.separator):
            raise InputError(
                f"{path}:{line}: a quote opens a cell that takes in the next {rows:,} row(s); "
                "close the quote, or remove it"
            )


def _parse(path: Path, layout: Layout, odd_rows: list[pyarrow.csv.InvalidRow] | None) -> pa.Table:
    """Parse the rows. Given `odd_rows`, add the blank and comment lines to it and skip them."""
    refused = []

    def judge(row: pyarrow.csv.InvalidRow) -> str:
        text = row.text.strip().strip(f"{layout.separator} ")
        if odd_rows is None or (text and not text.startswith("#")):
            refused.append(row)
            return "error"
        odd_rows.append(row)
        return "skip"

    reading = pyarrow.csv.ReadOptions(
        use_threads=odd_rows is None,
        block_size=BLOCK_BYTES,
        skip_rows=layout.header.lines_above,
        column_names=layout.header.names,
    )
    parsing = pyarrow.csv.ParseOptions(
        delimiter=layout.separator,
        ignore_empty_lines=False,
        newlines_in_values=True,
        invalid_row_handler=None if odd_rows is None else judge,
    )
    converting = pyarrow.csv.ConvertOptions(
        column_types=dict.fromkeys(layout.as_text, pa.string()),
        null_values=[""],
        strings_can_be_null=True,
        decimal_point=layout.decimal,
    )
    if odd_rows is not None:
        _check_text(path)
    try:
        with opened(path, layout.is_aligned, layout.repeated) as file:
            return pyarrow.csv.read_csv(file, reading, parsing, converting)
    except pa.ArrowInvalid as error:
        if not refused:
            raise
        row = refused[0]
        raise InputError(
            f"{path}:{row.number}: {row.actual_columns} cell(s), but line {layout.header.line} "
            f"names {row.expected_columns} column(s); give every row one cell for each column, "
            f"and put quotes around a value that holds {layout.separator!r}"
        ) from error


def _check_text(path: Path) -> None:
    """Raise UnicodeDecodeError here, since Arrow only prints it when it decodes an odd row."""
    with path.open(encoding="utf-8-sig") as file:
        while file.read(BLOCK_BYTES):
            pass


def with_stated_mark(cells: pa.ChunkedArray, decimal: str) -> pa.ChunkedArray:
    """Write the numbers of a column that Arrow left as text with points, and no thousands marks."""
    if cells.type != pa.string():
        return cells
    other = "," if decimal == "." else "."
    pattern = rf"^\s*[-+]?([1-9]\d?\d?([{other}]\d\d\d)+|\d*)([{decimal}]\d+)?([eE][-+]?\d+)?\s*$"
    bare = pc.replace_substring(pc.replace_substring(cells, other, ""), decimal, ".")
    is_number = pc.match_substring_regex(cells, pattern)
    # Where the other mark is a decimal one in some cells, it is no thousands mark in the rest.
    is_stray = pc.and_not(pc.match_substring_regex(cells, rf"^[-+]?\d*[{other}]\d+$"), is_number)
    return cells if pc.any(is_stray).as_py() else pc.if_else(is_number, bare, cells)


def _with_decimal_commas(cells: pa.ChunkedArray, layout: Layout, path: Path) -> pa.ChunkedArray:
    """Turn the decimal commas of a column that Arrow left as text into points, if they are sure."""
    if cells.type != pa.string():
        return cells

    def matching(pattern: str) -> pa.ChunkedArray:
        return pc.match_substring_regex(cells, rf"^\s*({pattern})\s*$")

    commas, points = matching(COMMA_NUMBER), matching(POINT_NUMBER)
    if pc.any(points).as_py():
        if layout.decimal == "," and pc.all(matching(THOUSANDS).filter(points)).as_py():
            raise _doubtful_point(path, cells.filter(points)[0].as_py())
        return cells
    if layout.decimal == "," or pc.any(pc.and_not(commas, matching(THOUSANDS))).as_py():
        return pc.if_else(commas, pc.replace_substring(cells, ",", "."), cells)
    return cells


def _doubtful_point(path: Path, value: str) -> InputError:
    return InputError(
        f"{path}: the point in {value.strip()} could mark decimals or thousands; remove thousands "
        "separators, save the file with commas between the cells, or for telemetry set data.decimal"
    )


def find_layout(path: Path, dialect: Dialect) -> Layout:
    """Judge from the first lines what the dialect leaves open."""
    lines = _first_lines(path, dialect.sample_lines)
    if not any(line.strip(f"{SEPARATORS} \r\n") for line in lines):
        raise InputError(f"{path}: the file is empty; it needs a header and rows")
    above = (dialect.header_row or 1) - 1
    written, lines = lines, ["\n"] * above + lines[above:]
    try:
        is_aligned = dialect.separator == " " and _is_aligned(lines)
        lines = list(map(single_spaced, lines)) if is_aligned else lines
        tried = {mark: _rows(lines, mark) for mark in dialect.separator or SEPARATORS}
    except csv.Error as error:
        raise InputError(f"{path}: not a table ({error}); save it as CSV or Parquet") from error
    separator = max(tried, key=lambda candidate: _agreement(tried[candidate]))
    if not dialect.separator and (_agreement(tried[separator]) == 0 or _is_one_column(tried[";"])):
        separator = ";"
    header = find_header(tried[separator], dialect, path)
    decimal = dialect.decimal or _decimal_mark(header.values, separator, path)
    rows = path.stat().st_size * len(tried[separator]) / sum(map(len, written))
    repeated = repeated_lines(path, written[: header.lines_above], header)
    values = rows * len(header.names)
    return Layout(separator, header, decimal, bool(dialect.decimal), values, is_aligned, repeated)


def _is_aligned(lines: list[str]) -> bool:
    """Whether spaces pad the cells. Else two in a row stand around an empty cell."""
    single, padded = _rows(lines, " "), _rows(list(map(single_spaced, lines)), " ")
    return single != padded and _agreement(padded) >= _agreement(single)


def _first_lines(path: Path, count: int) -> list[str]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        lines: list[str] = []
        left = SAMPLE_CHARACTERS
        filled = 0
        while filled < count and (line := file.readline(left)):
            lines.append(line)
            left -= len(line)
            filled += bool(line.strip())
    return lines[:-1] if left == 0 and len(lines) > 1 else lines


def _rows(lines: list[str], separator: str) -> list[Row]:
    reader = csv.reader(lines, delimiter=separator)
    rows = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    return [(line, cells) for line, cells in rows if any(cells)]


def _agreement(rows: list[Row]) -> int:
    """The most rows that have one number of cells, above one."""
    widths = Counter(len(cells) for _, cells in rows if len(cells) > 1)
    return max(widths.values(), default=0)


def _is_one_column(rows: list[Row]) -> bool:
    """Whether the commas are decimal marks, under a header of one name."""
    texts = [";".join(cells) for _, cells in rows]
    return (
        len(texts) > 1
        and not re.search(f"[{SEPARATORS}]", texts[0])
        and all(NUMBER.fullmatch(text) for text in texts[1:])
    )


def _decimal_mark(rows: list[list[str]], separator: str, path: Path) -> str:
    """The mark that some number proves. Semicolons between cells suggest decimal commas."""
    if separator == ",":
        return "."
    cells = [cell for cells in rows for cell in cells]
    commas = [cell for cell in cells if re.fullmatch(COMMA_NUMBER, cell)]
    points = [cell for cell in cells if re.fullmatch(POINT_NUMBER, cell)]
    for mark, marked in ((",", commas), (".", points)):
        if not all(re.fullmatch(THOUSANDS, cell) for cell in marked):
            return mark
    if separator == ";" and points:
        raise _doubtful_point(path, points[0])
    return "," if separator == ";" and commas else "."
