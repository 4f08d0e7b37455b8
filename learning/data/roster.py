"""Match the satellite names and numbers in data files to the scenario's clients."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from learning.data.dataset import Holder, Ints
from learning.inputs.errors import SettingError
from learning.inputs.names import listed, quoted, suggestion
from learning.inputs.tables import categories, cell_error

Words = tuple[str, ...]


def _words(name: str) -> Words:
    """The runs of letters and of digits, so that `IRIDIUM 106` and `iridium-0106` agree."""
    return tuple(word.lstrip("0") for word in re.findall(r"[^\W\d_]+|\d+", name.casefold()))


class Roster:
    """The clients, by name and by catalogue number."""

    def __init__(self, holders: Sequence[Holder]) -> None:
        self.names = [holder.name for holder in holders]
        self._exact = {name: index for index, name in enumerate(self.names)}
        self._named: dict[Words, list[int]] = {}
        self._numbered: dict[Words, list[int]] = {}
        for index, holder in enumerate(holders):
            self._named.setdefault(_words(holder.name), []).append(index)
            if holder.catalogue_number is not None:
                self._numbered.setdefault(_words(str(holder.catalogue_number)), []).append(index)

    def of_rows(self, table: pd.DataFrame, column: str, path: Path) -> Ints:
        """The client that each row of a column names."""
        codes, names = categories(table, column, path)
        clients = []
        for code, name in enumerate(names):
            if len(found := self._called(name)) != 1:
                remedy = f"write a client's name or number: {suggestion(name, self.names)}"
                raise cell_error(table, column, path, codes == code, remedy)
            clients.append(found[0])
        return np.array(clients)[codes]

    def of_names(self, names: Sequence[str], key: str) -> list[int]:
        """The clients that the setting `key` lists."""
        for name in names:
            if len(self._called(name)) != 1:
                problem = f"there is no client {quoted(name)}; {suggestion(name, self.names)}"
                raise SettingError(key, problem)
        return [self._called(name)[0] for name in names]

    def of_files(self, files: Sequence[Path]) -> list[int]:
        """The client that each file is named after. Each client has exactly one file."""
        clients = [self._in_name(file.stem) or self._in_name(file.parent.name) for file in files]
        if odd := [file.name for file, own in zip(files, clients, strict=True) if len(own) != 1]:
            raise SettingError(
                "data.file",
                f"the files {listed(odd)} match no client, or several; put one client's name or "
                f"catalogue number in each file's name ({listed(self.names)}), or narrow the glob",
            )
        given: dict[int, Path] = {}
        for file, [client] in zip(files, clients, strict=True):
            if given.setdefault(client, file) != file:
                raise SettingError(
                    "data.file",
                    f"both {given[client]} and {file} match {self.names[client]}; join them, "
                    "or narrow the glob",
                )
        self.require_all(list(given), "data.file", "file")
        return list(given)

    def require_all(self, present: Sequence[int] | Ints, key: str, thing: str) -> None:
        counts = np.bincount(present, minlength=len(self.names))
        if lacking := [self.names[index] for index in np.flatnonzero(counts == 0)]:
            raise SettingError(
                key,
                f"there is no {thing} for the clients {listed(lacking)}; add their data, or take "
                "them out of the scenario",
            )

    def _called(self, name: str) -> list[int]:
        if name in self._exact:
            return [self._exact[name]]
        return self._named.get(_words(name)) or self._numbered.get(_words(name), [])

    def _in_name(self, text: str) -> list[int]:
        """The clients with the longest name in the text or, failing that, with a number in it."""
        if text in self._exact:
            return [self._exact[text]]
        words = _words(text)
        for known in (self._named, self._numbered):
            for length in range(len(words), 0, -1):
                runs = {words[start : start + length] for start in range(len(words) - length + 1)}
                if found := [client for run in runs for client in known.get(run, [])]:
                    return found
        return []
