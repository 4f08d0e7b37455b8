"""Read the manifest that lists recordings with their class, condition and sample rate."""

from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

import pandas as pd

from learning.data.files import remedy_for_missing
from learning.inputs.errors import InputError
from learning.inputs.names import listed, nearest, quoted
from learning.inputs.tables import (
    categories,
    cell_error,
    find_column,
    numbers,
    optional_column,
    read_table,
    spelled,
)

COLUMNS = ("file", "label", "variable", "condition", "sample_rate_hz")
MAX_RECORDINGS = 100_000


@dataclass(frozen=True)
class Entry:
    line: int
    file: Path
    variables: tuple[str, ...]
    """The MAT variables or table columns that hold its channels. Empty: all there is."""
    label: str
    condition: str
    sample_rate_hz: float | None


def read_manifest(path: Path) -> list[Entry]:
    table = read_table(path, names=["label", "condition"])
    if len(table) > MAX_RECORDINGS:
        raise InputError(f"{path}: more than {MAX_RECORDINGS:,} recordings; list fewer")
    files, labels = find_column(table, "file", path), find_column(table, "label", path)
    _refuse_near_misses(table, path)
    if table[files].isna().any():
        raise cell_error(table, files, path, table[files].isna().to_numpy(), "name a signal file")
    column = optional_column(table, "variable")
    variables = table[column].tolist() if column else [None] * len(table)
    entries = [
        Entry(line, _beside(path, spelled(file)), variable_names(variable), *facts)
        for line, file, variable, *facts in zip(
            table.index,
            table[files],
            variables,
            _names(table, labels, path),
            _names(table, optional_column(table, "condition"), path),
            _rates(table, path),
            strict=True,
        )
    ]
    first_lines: dict[tuple[Path, tuple[str, ...]], int] = {}
    for entry in entries:
        if not entry.file.is_file():
            remedy = remedy_for_missing(entry.file)
            raise InputError(f"{path}:{entry.line}: {entry.file} does not exist; {remedy}")
        first = first_lines.setdefault((entry.file, entry.variables), entry.line)
        if first != entry.line:
            raise InputError(
                f"{path}:{entry.line}: repeats the recording of line {first}, whose samples would "
                "then be both trained on and tested on; remove one"
            )
    return entries


def variable_names(cell: str | float | None) -> tuple[str, ...]:
    """The names in a cell such as `X105_DE_time + X105_FE_time`."""
    return () if pd.isna(cell) else tuple(name.strip() for name in spelled(cell).split("+"))


def _beside(manifest: Path, name: str) -> Path:
    # A manifest written on Windows has backslashes.
    return (manifest.parent / PureWindowsPath(name.replace("\0", "")).as_posix()).resolve()


def _refuse_near_misses(table: pd.DataFrame, path: Path) -> None:
    """Other columns are the user's remarks, but a misspelt optional one must not pass for one."""
    for wanted in COLUMNS:
        for column in [] if optional_column(table, wanted) else table.columns:
            if nearest(column, [wanted], likeness=0.7):
                raise InputError(
                    f"{path}: the column {quoted(column)} is not read; rename it to one of "
                    f"{listed(COLUMNS)}, probably {wanted}"
                )


def _names(table: pd.DataFrame, column: str | None, path: Path) -> list[str]:
    if column is None:
        return [""] * len(table)
    codes, names = categories(table, column, path)
    return [names[code] for code in codes]


def _rates(table: pd.DataFrame, path: Path) -> list[float] | list[None]:
    if (column := optional_column(table, "sample_rate_hz")) is None:
        return [None] * len(table)
    rates = numbers(table, column, path)
    if (rates <= 0).any():
        raise cell_error(table, column, path, rates <= 0, "enter a rate above 0")
    return [float(rate) for rate in rates]
