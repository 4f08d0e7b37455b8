"""One table of telemetry: the roles of its columns, and the order of its rows."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from learning.data.audit.names import declared_role
from learning.data.columns import is_saved_index
from learning.data.dataset import Ints
from learning.data.roster import Roster
from learning.data.settings import TableSettings
from learning.inputs.errors import SettingError
from learning.inputs.names import plain, quoted, suggestion
from learning.inputs.tables import Times, categories, optional_column, times

Kind = TypeVar("Kind", bound=np.generic)


@dataclass(frozen=True)
class InputFile:
    """The arrays have one entry for each row of the table."""

    path: Path
    table: pd.DataFrame
    label: str | None
    client: Ints | None
    time: Times | None
    episode: Ints | None
    test: NDArray[np.bool_] | None
    test_values: list[str]
    """The distinct values of the column that marks the test rows."""
    free: dict[str, str]
    """The columns without a role, by plain name."""
    suspects: dict[str, str]
    """Those of them whose name or type says that they are no channel, with what they are."""


def assign_roles(
    table: pd.DataFrame, path: Path, owner: int | None, settings: TableSettings, roster: Roster
) -> InputFile:
    """Find the columns that the settings name. `owner` is the client that the file belongs to."""
    taken = {plain(name) for name in settings.ignore}

    def claim(key: str, name: str) -> str:
        if (column := optional_column(table, name)) is None:
            problem = f"{path} has no column {quoted(name)}; {suggestion(name, table.columns)}"
            raise SettingError(f"data.{key}", problem)
        taken.add(plain(column))
        return column

    label = claim("label", settings.label) if settings.label else None
    client = None if owner is None else np.full(len(table), owner)
    if settings.client:
        client = roster.of_rows(table, claim("client", settings.client), path)
    episode = None
    if settings.episode:
        episode, _ = categories(table, claim("episode", settings.episode), path)
    test, test_values = None, list[str]()
    for name, wanted in (settings.test_rows or {}).items():
        codes, test_values = categories(table, claim("test_rows", name), path)
        test = np.isin(list(map(plain, test_values)), list(map(plain, wanted)))[codes]
    time = None
    if name := settings.time or _evident_time(table, taken) or ("time" if settings.labels else ""):
        time = times(table, claim("time", name), path)

    free = {plain(column): column for column in table.columns if plain(column) not in taken}
    suspects = {
        key: reason
        for key, column in free.items()
        if (
            reason := "a row number"
            if is_saved_index(table, column)
            else declared_role(table[column])
        )
    }
    return InputFile(path, table, label, client, time, episode, test, test_values, free, suspects)


def time_order(rows: int, client: Ints | None, time: Times | None) -> Ints:
    """The rows by client, then by time, then as they stand."""
    order = np.arange(rows) if time is None else np.argsort(time, kind="stable")
    return order if client is None else order[np.argsort(client[order], kind="stable")]


def _evident_time(table: pd.DataFrame, taken: set[str]) -> str | None:
    """The only column of timestamps, if there is just one and it has no gap."""
    stamps = [name for name in table if table[name].dtype.kind == "M" and plain(name) not in taken]
    return str(stamps[0]) if len(stamps) == 1 and table[stamps[0]].notna().all() else None


def joined(pieces: Iterable[NDArray[Kind] | None]) -> NDArray[Kind] | None:
    """The tables' arrays end to end, if every table has one."""
    arrays = list(pieces)
    present = [array for array in arrays if array is not None]
    if len({array.dtype for array in present}) > 1:
        raise SettingError("data.time", "some files have dates and others numbers; use one kind")
    return np.concatenate(present) if len(present) == len(arrays) else None
