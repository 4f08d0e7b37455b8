"""The `table` source: telemetry in one CSV or Parquet file, or in one for each satellite."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from learning.data.audit.channels import Timeline
from learning.data.audit.copies import originals
from learning.data.audit.names import SATELLITE_NAME
from learning.data.audit.order import Succession, succession
from learning.data.audit.undeclared_fills import refuse_fills
from learning.data.dataset import Dataset, Holder, Ints
from learning.data.files import file_notes, is_pattern, matching_files, require
from learning.data.roster import Roster
from learning.data.settings import TableSettings
from learning.data.sources.table.anomaly_log import episode_names, label_rows
from learning.data.sources.table.inputs import choose_inputs, input_values
from learning.data.sources.table.reading import read_telemetry, saved_reading
from learning.data.sources.table.roles import InputFile, Kind, assign_roles, joined, time_order
from learning.data.splitting.holdout import HeldOut, future, held_out_clients
from learning.data.splitting.partition import named_channels, ordered_classes
from learning.data.splitting.pool import PooledRows, partition_rows
from learning.data.splitting.split import episodes
from learning.inputs.errors import InputError, SettingError
from learning.inputs.names import places_of, plain, positions, quoted, spellings
from learning.inputs.tables import MAX_FILE_BYTES, Times, categories, optional_column

MOST_SATELLITES = 10_000
FEWEST_ROWS = 10
"""For each value, on average, of a column that names satellites."""


def input_files(settings: TableSettings) -> list[Path]:
    log = [require(settings.labels, "data.labels")] if settings.labels else []
    return [*matching_files(settings.file, settings.labels), *log]


def load(settings: TableSettings, holders: Sequence[Holder], seed: int) -> Dataset:
    roster = Roster(holders)
    paths = matching_files(settings.file, settings.labels)
    if sum(path.stat().st_size for path in paths) > MAX_FILE_BYTES:
        raise SettingError("data.file", f"more than {MAX_FILE_BYTES / 1e9:g} GB; keep fewer rows")
    owners: dict[Path, int | None] = dict.fromkeys(paths)
    if is_pattern(settings.file) and not settings.client:
        owners = dict(zip(paths, roster.of_files(paths), strict=True))
    read = [read_telemetry(path, settings) for path in paths]
    files = [assign_roles(one.table, one.path, owners[one.path], settings, roster) for one in read]
    pool = pool_of(files, settings, holders)
    pool = replace(pool, notes=(*file_notes({one.path: one.notes for one in read}), *pool.notes))
    given = {path: None if who is None else holders[who].name for path, who in owners.items()}
    log = {settings.labels: None} if settings.labels else {}
    reading = saved_reading(read)
    return replace(
        partition_rows(pool, settings, holders, seed), files=given | log, reading=reading
    )


def pool_of(
    files: Sequence[InputFile],
    settings: TableSettings,
    holders: Sequence[Holder],
) -> PooledRows:
    """The rows of all tables, labelled, audited and in order of time."""
    roster = Roster(holders)
    _check_names(files, settings)
    client, time = joined(file.client for file in files), joined(file.time for file in files)
    if client is not None:
        roster.require_all(client, "data.client", "row")
    order = time_order(sum(len(file.table) for file in files), client, time)
    client, time, episode = _at(client, order), _at(time, order), _at(_episodes(files), order)
    y, classes, normal, notes = _labels(files, settings, roster, order, client, time)
    test = _held_out(files, settings, roster, order, client, time)

    found = _succession(files, settings, order, y, normal, client, time)
    series = next(own for own in (found.series, client, np.zeros_like(y)) if own is not None)
    series = series if episode is None else episodes(episode, series)
    along = np.argsort(series, kind="stable")
    timeline = Timeline(order[along], y[along], series[along])
    inputs, unused = choose_inputs(files, settings, holders, timeline, _at(client, along))

    channels = list({plain(name): name for own in inputs.values() for name in own}.values())
    x, whole = input_values(files, channels, inputs, holders, settings)
    kept = np.flatnonzero(whole[order])
    if not len(kept):
        raise InputError(f"{files[0].path}: every row has a gap; list empty columns as data.ignore")
    if dropped := len(x) - len(kept):
        unused.append(
            f"{dropped:,} of {len(x):,} rows were dropped for an empty or infinite value."
        )
    if dropped or (np.diff(order) < 0).any():
        x = x.take(order[kept], axis=0)
    y, client = y[kept], _at(client, kept)
    healthy = np.full(len(y), normal is None) | (y == normal)
    refuse_fills(x, channels, healthy, named_channels(settings))
    platform = pd.factorize(np.array([holder.platform for holder in holders]))[0]
    spelling = spellings(channels)
    return PooledRows(
        x,
        y,
        tuple(channels),
        tuple(classes),
        normal,
        episode=_at(episode, kept),
        client=client,
        test=test and replace(test, rows=test.rows[kept]),
        event=_at(found.event, kept),
        series=_at(found.series, kept),
        satellite=_at(found.satellite, kept),
        original=originals(x, y if client is None else platform[client] * len(classes) + y),
        platform_channels={
            platform: [spelling[plain(name)] for name in own] for platform, own in inputs.items()
        },
        notes=(*unused, *notes, *found.notes),
    )


def _at(cells: NDArray[Kind] | None, rows: Ints) -> NDArray[Kind] | None:
    return None if cells is None else cells[rows]


def _labels(
    files: Sequence[InputFile],
    settings: TableSettings,
    roster: Roster,
    order: Ints,
    client: Ints | None,
    time: Times | None,
) -> tuple[Ints, list[str], int | None, list[str]]:
    """The class of each row in `order`, the classes, the normal one, and notes."""
    if settings.labels and time is not None:
        log = require(settings.labels, "data.labels")
        named = episode_names([file.table for file in files], settings.episode, order)
        logged = label_rows(log, time, client, roster, settings.normal or "normal", named)
        codes, names, notes = logged.codes, logged.names, logged.notes
    else:
        codes, names = _label_cells(files)
        codes, notes = codes[order], []
    classes, normal = ordered_classes(names, settings.normal)
    places = places_of(classes)
    return np.array([places[plain(name)] for name in names])[codes], classes, normal, notes


def _held_out(
    files: Sequence[InputFile],
    settings: TableSettings,
    roster: Roster,
    order: Ints,
    client: Ints | None,
    time: Times | None,
) -> HeldOut | None:
    if (marked := joined(file.test for file in files)) is not None:
        return HeldOut(marked[order], "data.test_rows", "those that the data mark")
    if settings.test_clients:
        return held_out_clients(settings.test_clients, client, roster)
    if settings.split == "time" or settings.test_from is not None:
        series = np.zeros_like(order) if client is None else client
        return future(settings.test_fraction, settings.test_from, time, series)
    return None


def _succession(
    files: Sequence[InputFile],
    settings: TableSettings,
    order: Ints,
    y: Ints,
    normal: int | None,
    client: Ints | None,
    time: Times | None,
) -> Succession:
    spare = [*settings.ignore, *files[0].suspects]
    satellite = client
    if client is None:
        named = [name for name in spare if SATELLITE_NAME.fullmatch(plain(name))]
        satellite = next((key for _, key in _keys(files, named, order)), None)
    if all(file.episode is not None for file in files):
        return Succession(satellite, None)
    is_vouched = bool(settings.test_rows) or settings.split == "random"
    needs_order = not (is_vouched or settings.test_clients)
    keys = _keys(files, spare, order)
    found = succession(y, normal, satellite, time, keys, needs_order=needs_order)
    # The user has chosen this split, and nothing says that the file's order is that of time.
    return replace(found, event=None, notes=()) if is_vouched and time is None else found


def _keys(
    files: Sequence[InputFile], names: Sequence[str], order: Ints
) -> Iterator[tuple[str, Ints]]:
    """Those of these columns that have few enough values to name satellites."""
    for name in names:
        columns = [optional_column(file.table, name) for file in files]
        if all(columns):
            cells = pd.concat(file.table[own] for file, own in zip(files, columns, strict=True))
            codes, values = pd.factorize(cells, use_na_sentinel=False)
            if len(values) <= min(MOST_SATELLITES, len(order) // FEWEST_ROWS):
                yield f"the column {quoted(columns[0])}", codes[order]


def _check_names(files: Sequence[InputFile], settings: TableSettings) -> None:
    columns = list(dict.fromkeys(column for file in files for column in file.table.columns))
    positions(settings.ignore, columns, "data.ignore", "column")
    for column, wanted in (settings.test_rows or {}).items():
        values = [value for file in files for value in file.test_values]
        positions(wanted, values, f"data.test_rows.{column}", "value")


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
