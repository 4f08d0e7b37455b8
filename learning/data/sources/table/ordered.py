"""The rows of all tables in order of client and time, with their labels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from learning.data.dataset import Ints
from learning.data.files import require
from learning.data.roster import Roster
from learning.data.settings import TableSettings
from learning.data.sources.table.anomaly_log import episode_names, label_rows
from learning.data.sources.table.roles import InputFile, Kind, joined, time_order
from learning.data.splitting.holdout import HeldOut, future, held_out_clients
from learning.data.splitting.partition import numbered_classes
from learning.inputs.tables import Times, categories


@dataclass(frozen=True)
class OrderedRows:
    """The arrays have one entry for each row."""

    order: Ints
    """Its place in the tables, end to end."""
    client: Ints | None
    time: Times | None
    episode: Ints | None
    y: Ints
    classes: Sequence[str]
    normal: int | None
    notes: Sequence[str]

    def only(self, rows: Ints) -> "OrderedRows":
        """These rows, as if the tables had no others, nor their classes."""
        present, y = np.unique(self.y[rows], return_inverse=True)
        client, time, episode = at(self.client, rows), at(self.time, rows), at(self.episode, rows)
        classes = [self.classes[label] for label in present.tolist()]
        normal = present.tolist().index(self.normal) if self.normal in present.tolist() else None
        return OrderedRows(self.order[rows], client, time, episode, y, classes, normal, self.notes)


def at(cells: NDArray[Kind] | None, rows: Ints) -> NDArray[Kind] | None:
    return None if cells is None else cells[rows]


def ordered_rows(
    files: Sequence[InputFile], settings: TableSettings, roster: Roster
) -> OrderedRows:
    client, time = joined(file.client for file in files), joined(file.time for file in files)
    if client is not None:
        roster.require_all(client, "data.client", "row")
    order = time_order(sum(len(file.table) for file in files), client, time)
    client, time, episode = at(client, order), at(time, order), at(_episodes(files), order)
    if settings.labels and time is not None:
        log = require(settings.labels, "data.labels")
        named = episode_names([file.table for file in files], settings.episode, order)
        logged = label_rows(log, time, client, roster, settings.normal or "normal", named)
        codes, names, notes = logged.codes, logged.names, logged.notes
    elif not settings.labelled:
        codes, names, notes = np.zeros_like(order), [settings.normal or "normal"], []
    else:
        codes, names = _label_cells(files)
        codes, notes = codes[order], []
    y, classes, normal = numbered_classes(names, codes, settings.normal)
    return OrderedRows(order, client, time, episode, y, classes, normal, notes)


def held_out(
    files: Sequence[InputFile], rows: OrderedRows, settings: TableSettings, roster: Roster
) -> HeldOut | None:
    if (marked := joined(file.test for file in files)) is not None:
        return HeldOut(marked[rows.order], "data.test_rows", "those that the data mark")
    if settings.test_clients:
        return held_out_clients(settings.test_clients, rows.client, roster)
    if settings.split == "time" or settings.test_from is not None:
        series = np.zeros_like(rows.order) if rows.client is None else rows.client
        return future(settings.test_fraction, settings.test_from, rows.time, series)
    return None


def _label_cells(files: Sequence[InputFile]) -> tuple[Ints, list[str]]:
    codes, names = [], list[str]()
    for file in files:
        own_codes, own_names = categories(file.table, str(file.label), file.path)
        codes.append(own_codes + len(names))
        names += own_names
    return np.concatenate(codes), names


def _episodes(files: Sequence[InputFile]) -> Ints | None:
    """Each row's episode. An episode lies within one file."""
    return joined(
        None if file.episode is None else file.episode * len(files) + index
        for index, file in enumerate(files)
    )
