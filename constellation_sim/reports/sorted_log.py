"""Look up a few rows of a long log, many times over, without scanning it each time."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

TICK_S = 1.5e-6
"""Logs are rounded to the microsecond, so times this close are the same instant."""

Row = dict[str, Any]


class SortedLog:
    """A log in the order of one column, its key. Rows come back in that order."""

    def __init__(self, log: pd.DataFrame, key: str) -> None:
        self._log = log.sort_values(key, kind="stable")
        self._keys = self._log[key].to_numpy(float)
        self._columns = {str(name): values.to_numpy() for name, values in self._log.items()}
        self._groups: dict[Hashable, dict[Hashable, Any]] = {}

    def at(self, key: float) -> list[Row]:
        return self._rows(range(*np.searchsorted(self._keys, [key - TICK_S, key + TICK_S])))

    def latest(self, before: float) -> list[Row]:
        """The last row with an earlier key, if there is one."""
        count = int(np.searchsorted(self._keys, before - TICK_S))
        return self._rows(range(count)[-1:])

    def where(self, by: str | tuple[str, ...], value: Hashable) -> list[Row]:
        return self._rows(self._positions(by, value))

    def last_before(self, by: str, value: Hashable, before: float) -> float:
        """The last earlier key among the rows that have this value, or else 0."""
        positions = self._positions(by, value)
        count = np.searchsorted(positions, np.searchsorted(self._keys, before - TICK_S))
        return float(self._keys[positions[count - 1]]) if count else 0.0

    def _positions(self, by: str | tuple[str, ...], value: Hashable) -> NDArray[np.intp]:
        if by not in self._groups:
            self._groups[by] = self._log.groupby(by if isinstance(by, str) else list(by)).indices
        return np.asarray(self._groups[by].get(value, ()), np.intp)

    def _rows(self, positions: Iterable[int]) -> list[Row]:
        columns = self._columns.items()
        return [{name: values.item(row) for name, values in columns} for row in positions]
